// What HIP's headers leave to ROCm's device libraries, as far as the tests' kernels need it.
#define __AMDGCN_WAVEFRONT_SIZE 64
#include <hip/hip_runtime.h>

#define BY_AXIS(name, builtin)                                                                               \
    extern "C" __device__ __attribute__((always_inline)) inline size_t name(uint axis) {                     \
        return axis == 0 ? builtin##_x() : axis == 1 ? builtin##_y() : builtin##_z();                        \
    }
BY_AXIS(__ockl_get_local_id, __builtin_amdgcn_workitem_id)
BY_AXIS(__ockl_get_group_id, __builtin_amdgcn_workgroup_id)
BY_AXIS(__ockl_get_local_size, __builtin_amdgcn_workgroup_size)
