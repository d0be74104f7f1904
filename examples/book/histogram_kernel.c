#include <coload/kernel.h>

/* All threads contend for the same 256 counters. */
__global__ void histogram_global(unsigned *bins, const unsigned char *bytes, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&bins[bytes[i]], 1);
}

/* Each block, of 256 threads, counts on its own, and adds its counts at the end. */
__global__ void histogram_shared(unsigned *bins, const unsigned char *bytes, int n) {
    __shared__ unsigned counts[256];
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&counts[bytes[i]], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}
