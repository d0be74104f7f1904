#include <coload/kernel.h>

/* Each block adds its share to `total`. It needs a power of two of threads, and a double of shared memory for
 * each. */
__global__ void dot(double *total, const float *a, const float *b, int n) {
    extern __shared__ double partial[];
    double own = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        own += (double)a[i] * b[i];
    partial[threadIdx.x] = own;
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        atomicAdd(total, partial[0]);
}
