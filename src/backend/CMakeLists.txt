coload_layer(coload_backend_gpu
    cuda/cuda.c
    cuda/graph.c
    gpu/driver.c
    gpu/kernels.c
    gpu/queues.c
    hip/hip.c
)
target_link_libraries(coload_backend_gpu PUBLIC coload_object)

add_subdirectory(cpu)
