# Arithmetic that GPUs have and the wave IR lacks, built from IR operations for any front end.
coload_layer(coload_jit_soft approximate.c arithmetic.c formats.c)
target_link_libraries(coload_jit_soft PUBLIC coload_jit_ir m)
