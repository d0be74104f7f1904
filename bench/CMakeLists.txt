find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

foreach(name launch gpu)
    add_executable(bench_${name} ${name}.c)
    target_link_libraries(bench_${name} PRIVATE coload ${CMAKE_DL_LIBS})
endforeach()
add_custom_target(bench COMMAND bench_launch COMMAND bench_gpu USES_TERMINAL)

if(COLOAD_HAS_CPU_DEVICE AND COLOAD_JIT)
    add_subdirectory(cpu)
    add_subdirectory(webgpu)
    add_executable(bench_dropin dropin.c)
    target_link_libraries(bench_dropin PRIVATE coload coload_libcudart_13 coload_libcuda_1 Threads::Threads)
    add_executable(bench_blas blas.c)
    target_link_libraries(bench_blas PRIVATE coload coload_libcublas_13 coload_libcudart_13 ${COLOAD_OPENBLAS} Threads::Threads m)
    file(GLOB intel ${COLOAD_TEST_TOOLS}/intel/etc/OpenCL/vendors/*.icd)
    add_dependencies(bench cpu_bench_programs coload_cli coload_dropins bench_dropin bench_blas)
    add_custom_command(TARGET bench POST_BUILD
        COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cpu/compare.py ${PROJECT_BINARY_DIR}
            "$<$<BOOL:${intel}>:--opencl-prefix=${COLOAD_TEST_TOOLS}/intel>"
        COMMAND cpu_products ${CMAKE_CURRENT_BINARY_DIR}/cpu
        COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cpu/threads.py ${PROJECT_BINARY_DIR}
        COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cpu/first_result.py $<TARGET_FILE:coload_cli> ${COLOAD_NVCC}
        COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cpu/checking.py ${PROJECT_BINARY_DIR}
        COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cpu/scaling.py $<TARGET_FILE:coload_cli>
        COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/exec.py $<TARGET_FILE:coload_cli>
        COMMAND bench_dropin
        COMMAND bench_blas
        COMMAND_EXPAND_LISTS VERBATIM)
endif()
