coload_layer(coload_jit_llvm
    address.c
    atomic.c
    backend.c
    collective.c
    float.c
    function.c
    integer.c
    link.c
    llvm.c
    memory.c
    predicate.c
    scatter.c
    spans.c
    value.c
    wave.c
)
target_link_libraries(coload_jit_llvm PUBLIC coload_jit_ir PRIVATE coload_llvm)
