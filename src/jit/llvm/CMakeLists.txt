coload_layer(coload_jit_llvm demote.c session.c)
target_link_libraries(coload_jit_llvm PUBLIC coload_base coload_llvm)
