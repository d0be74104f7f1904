#include <coload/kernel.h>

/* Each thread strides over the vectors, so that any grid covers any length. */
__global__ void sum(int *out, const int *a, const int *b, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        out[i] = a[i] + b[i];
}
