/* All the kernels that are timed, as one CUDA file. */
#include "core.h"

#include "more.h"
