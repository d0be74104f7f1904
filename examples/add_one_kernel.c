#include <coload/kernel.h>

__global__ void add_one(int *values) {
    values[threadIdx.x] += 1;
}
