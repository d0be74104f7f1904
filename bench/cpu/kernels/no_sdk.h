/* The few CUDA names that the kernels use, for clang without the SDK. There is no math library then, so the
 * transcendental functions are the GPU's approximate instructions. */
#include <__clang_cuda_builtin_vars.h>
#include <stddef.h>

#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))

struct alignas(16) float4 {
    float x, y, z, w;
};

#define atomicAdd(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#define __shfl_down_sync(mask, value, delta) __nvvm_shfl_sync_down_f32(mask, value, delta, 31)
#define __umulhi __nvvm_mulhi_ui
#define min __builtin_elementwise_min
#define max __builtin_elementwise_max
#define fmaxf __builtin_fmaxf
#define fabsf __builtin_fabsf
#define sqrtf __nvvm_sqrt_rn_f
#define rsqrtf __nvvm_rsqrt_approx_f
#define sinf __nvvm_sin_approx_f
#define cosf __nvvm_cos_approx_f
#define expf(x) __nvvm_ex2_approx_f((x) * 1.442695041f)
#define logf(x) (__nvvm_lg2_approx_f(x) * 0.6931471806f)
