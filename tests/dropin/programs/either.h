// Lets one source be a CUDA program and a HIP program: GPU(Malloc) is cudaMalloc or hipMalloc.
#ifndef COLOAD_TESTS_DROPIN_EITHER_H
#define COLOAD_TESTS_DROPIN_EITHER_H

#if defined(__HIP_PLATFORM_AMD__)
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#define EITHER(cuda, hip) hip
#else
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#define EITHER(cuda, hip) cuda
#endif

#include <stdio.h>
#include <stdlib.h>

#define EXPECT(...)                                                                                          \
    ((__VA_ARGS__) ? (void)0                                                                                 \
                   : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #__VA_ARGS__), exit(1)))
#define OK(...) EXPECT((__VA_ARGS__) == 0)

#endif
