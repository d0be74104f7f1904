coload_layer(coload_jit_ir
    analyze.c
    build.c
    check.c
    flow.c
    fold.c
    helper.c
    ir.c
    local.c
    passes.c
    print.c
    shape.c
    simplify.c
    ssa.c
    structure.c
    waits.c
)
target_link_libraries(coload_jit_ir PUBLIC coload_base)
