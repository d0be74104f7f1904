/* All the kernels that are timed, as one CUDA file. */
#include "core.h"

#include "more.h"

#include "kinds.h"
#include "unseen.h"
