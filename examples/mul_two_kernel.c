#include <gpuintrin.h>

__gpu_kernel void mul_two(int *values) {
    values[__gpu_thread_id_x()] *= 2;
}
