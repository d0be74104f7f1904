/* libcuda: the second column of the table. */
#define PICK(runtime, driver, hip) driver

#include "export.h"

#include "calls.def"

/* NVIDIA's own runtime reaches the driver through these undocumented tables, so whoever asks has a copy of
 * it. */
/* clang-format off */
EARLY(_, cuGetExportTable, _,
      explain(DROPIN_NOT_SUPPORTED, "this program, or one of its libraries, has NVIDIA's CUDA runtime linked "
              "statically, which cannot run on coload; rebuild it with nvcc -cudart shared (in CMake, "
              "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared), from CUDA 12 or 13"),
      (void *, table), (const void *, id))
/* clang-format on */
