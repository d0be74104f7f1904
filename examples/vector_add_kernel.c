/* A kernel in plain C, which stock clang compiles for NVIDIA and for AMD. */
#include <coload/kernel.h>

__global__ void vector_add(float *out, const float *a, const float *b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = a[i] + b[i];
}
