#include <coload/kernel.h>

__global__ void count_threads(unsigned *count) {
    atomicAdd(count, 1);
}
