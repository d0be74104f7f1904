/* The few CUDA names that the kernels use, for clang without an SDK. There is no math library then, so the
 * transcendental functions are the GPU's approximate instructions. */
#ifndef __HIP__
#include <__clang_cuda_builtin_vars.h>
#endif
#include <stddef.h>

#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))

struct alignas(16) float4 {
    float x, y, z, w;
};

#define atomicAdd(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#define min __builtin_elementwise_min
#define max __builtin_elementwise_max
#define fmaxf __builtin_fmaxf
#define fabsf __builtin_fabsf

#ifdef __HIP__
struct triple {
    unsigned x, y, z;
};
#define TRIPLE(name)                                                                                         \
    (triple{__builtin_amdgcn_##name##_x(), __builtin_amdgcn_##name##_y(), __builtin_amdgcn_##name##_z()})
#define threadIdx TRIPLE(workitem_id)
#define blockIdx TRIPLE(workgroup_id)
#define blockDim TRIPLE(workgroup_size)
#define gridDim (triple{__builtin_amdgcn_grid_size_x() / blockDim.x})
#define __syncthreads()                                                                                      \
    (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(),                    \
     __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define LANE __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0))
#define __shfl_down_sync(mask, value, delta)                                                                 \
    __builtin_bit_cast(float,                                                                                \
                       __builtin_amdgcn_ds_bpermute(4 * (LANE % 32 + delta < 32 ? LANE + delta : LANE),      \
                                                    __builtin_bit_cast(int, value)))
#define __umulhi(x, y) ((unsigned)((unsigned long long)(x) * (y) >> 32))
#define sqrtf __builtin_sqrtf
#define rsqrtf __builtin_amdgcn_rsqf
#define sinf __builtin_sinf
#define cosf __builtin_cosf
#define expf(x) __builtin_amdgcn_exp2f((x) * 1.442695041f)
#define logf(x) (__builtin_amdgcn_logf(x) * 0.6931471806f)
#else
#define __shfl_down_sync(mask, value, delta) __nvvm_shfl_sync_down_f32(mask, value, delta, 31)
#define __umulhi __nvvm_mulhi_ui
#define sqrtf __nvvm_sqrt_rn_f
#define rsqrtf __nvvm_rsqrt_approx_f
#define sinf __nvvm_sin_approx_f
#define cosf __nvvm_cos_approx_f
#define expf(x) __nvvm_ex2_approx_f((x) * 1.442695041f)
#define logf(x) (__nvvm_lg2_approx_f(x) * 0.6931471806f)
#endif
