#include <gpuintrin.h>

__gpu_kernel void add_one(int *values) {
    values[__gpu_thread_id_x()] += 1;
}
