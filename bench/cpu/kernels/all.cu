/* All the kernels as CUDA, for `coload build`. */
#include "all.h"
