/* Part of <coload/kernel.h>: the primitives for `coload run --debug` and `coload build --target host`. One
 * thread runs at a time, so the indices are plain variables, which a debugger can print and test. */
#include "hooks.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* In this convention each parameter takes one slot of 8 bytes, so that its size is all a caller must know. */
#define __COLOAD_KERNEL __attribute__((ms_abi))
#define __COLOAD_SHARED_SPACE
#define __COLOAD_CONSTANT_SPACE
#define __launch_bounds__(...)

#ifdef __cplusplus
extern "C" {
#endif

__attribute__((weak)) uint3 threadIdx, blockIdx, blockDim, gridDim;
__attribute__((weak)) struct __coload_hooks __coload_hooks;
__attribute__((weak, aligned(1024))) char __coload_dynamic_shared[__COLOAD_DYNAMIC_SHARED_BYTES];
static const int warpSize __attribute__((used)) = __COLOAD_LANES;

/* A variadic call puts a double in both of the registers where the callee might look for that slot. */
#define __COLOAD_4(slots) (slots)[0], (slots)[1], (slots)[2], (slots)[3]
#define __COLOAD_16(slots)                                                                                   \
    __COLOAD_4(slots), __COLOAD_4(slots + 4), __COLOAD_4(slots + 8), __COLOAD_4(slots + 12)
__attribute__((weak, nodebug)) void __coload_call(void *kernel, const double slots[__COLOAD_MAX_PARAMS]) {
    ((void(__COLOAD_KERNEL *)(double, ...))kernel)(__COLOAD_16(slots), __COLOAD_16(slots + 16),
                                                   __COLOAD_16(slots + 32), __COLOAD_16(slots + 48));
}

#ifdef __cplusplus
}
#endif

__COLOAD_INLINE int __syncthreads_count(int predicate) {
    return __coload_hooks.barrier(predicate);
}

#define __syncthreads() ((void)__syncthreads_count(0))
#define __syncthreads_and(predicate) (__syncthreads_count(!(predicate)) == 0)
#define __syncthreads_or(predicate) (__syncthreads_count(!!(predicate)) != 0)

__COLOAD_INLINE void __coload_may_spin(void) {
    if (__coload_hooks.may_spin)
        __coload_hooks.may_spin();
}

#define __threadfence_block() __coload_may_spin()
#define __threadfence() __coload_may_spin()
#define __threadfence_system() __coload_may_spin()

__COLOAD_INLINE unsigned __lane_id(void) {
    return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % __COLOAD_LANES;
}

__COLOAD_INLINE unsigned long long __activemask(void) {
    int words[__COLOAD_LANES];
    return __coload_hooks.meet(0, __builtin_return_address(0), 0, words);
}

__COLOAD_INLINE int __coload_read_lane(unsigned long long mask, int word, int lane) {
    int words[__COLOAD_LANES];
    return __coload_hooks.meet((unsigned)mask, NULL, word, words) >> lane & 1 ? words[lane] : word;
}

__COLOAD_INLINE unsigned long long __coload_ballot(unsigned long long mask, bool predicate) {
    int words[__COLOAD_LANES];
    unsigned lanes = __coload_hooks.meet((unsigned)mask, NULL, predicate, words), votes = 0;
    for (int lane = 0; lane < __COLOAD_LANES; lane++)
        votes |= (unsigned)(lanes >> lane & 1 && words[lane]) << lane;
    return votes;
}

#define __coload_sync_warp(mask) ((void)__coload_ballot(mask, false))

#define __coload_rsqrt(x) (1 / sqrtf(x))
#define __coload_divide(x, y) ((x) / (y))
#define __sinf sinf
#define __cosf cosf
#define __expf expf
#define __log2f log2f
#define __logf logf
#define __powf powf
