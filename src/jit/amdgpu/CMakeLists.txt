coload_layer(coload_jit_amdgpu
    valu/compare.c
    valu/convert.c
    valu/divide.c
    valu/dot.c
    valu/float.c
    valu/integer.c
    valu/lanes.c
    valu/matrix.c
    valu/move.c
    valu/types.c
    valu/valu.c
)
target_link_libraries(coload_jit_amdgpu PUBLIC coload_jit_ir coload_jit_soft)
