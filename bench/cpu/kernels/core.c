/* The core kernels as plain C, for `coload build`. */
#include <coload/kernel.h>

#define KERNEL __global__ void
#include "core.h"
