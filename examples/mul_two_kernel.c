#include <coload/kernel.h>

__global__ void mul_two(int *values) {
    values[threadIdx.x] *= 2;
}
