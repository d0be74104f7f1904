coload_layer(coload_jit_ir
    build.c
    fold.c
    ir.c
)
target_link_libraries(coload_jit_ir PUBLIC coload_base)
