/* A kernel in plain C, which stock clang compiles for NVIDIA and for AMD. */
#include <gpuintrin.h>

__gpu_kernel void vector_add(float *out, const float *a, const float *b, int n) {
    int i = __gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x();
    if (i < n)
        out[i] = a[i] + b[i];
}
