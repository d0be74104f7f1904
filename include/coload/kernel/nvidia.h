/* Part of <coload/kernel.h>: the primitives on NVIDIA. */

#define __COLOAD_KERNEL __attribute__((nvptx_kernel))
#define __COLOAD_SHARED_SPACE __attribute__((address_space(3)))
#define __COLOAD_CONSTANT_SPACE __attribute__((address_space(4)))
#define __COLOAD_LIBRARY(name, suffix, bits) __nv_##name##suffix

#ifdef __CUDA__
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#else
#define __launch_bounds__(...) /* clang takes it only from CUDA. */
#endif

#define __COLOAD_REGISTER(name)                                                                              \
    ((uint3){(unsigned)__nvvm_read_ptx_sreg_##name##_x(), (unsigned)__nvvm_read_ptx_sreg_##name##_y(),       \
             (unsigned)__nvvm_read_ptx_sreg_##name##_z()})
#define threadIdx __COLOAD_REGISTER(tid)
#define blockIdx __COLOAD_REGISTER(ctaid)
#define blockDim __COLOAD_REGISTER(ntid)
#define gridDim __COLOAD_REGISTER(nctaid)
#define warpSize 32

/* __syncthreads is built into clang. */
#define __syncthreads_count(predicate) __nvvm_bar0_popc(!!(predicate))
#define __syncthreads_and(predicate) __nvvm_bar0_and(!!(predicate))
#define __syncthreads_or(predicate) __nvvm_bar0_or(!!(predicate))

#define __threadfence_block() __nvvm_membar_cta()
#define __threadfence() __nvvm_membar_gl()
#define __threadfence_system() __nvvm_membar_sys()

#define __lane_id() ((unsigned)__nvvm_read_ptx_sreg_laneid())
#define __activemask() ((unsigned long long)__nvvm_activemask())
#define __coload_sync_warp(mask) __nvvm_bar_warp_sync((unsigned)(mask))
#define __coload_ballot(mask, predicate) __nvvm_vote_ballot_sync((unsigned)(mask), predicate)
#define __coload_may_spin()

/* Each shuffle has an instruction. Its last operand holds the lane bits that stay fixed, and a bound. */
#define __coload_shuffle(kind, mask, word, operand, width)                                                   \
    __nvvm_shfl_sync_##kind##_i32((unsigned)(mask), word, operand,                                           \
                                  (32 - (width)) << 8 | __COLOAD_BOUND_##kind)
#define __COLOAD_BOUND_idx 31
#define __COLOAD_BOUND_up 0
#define __COLOAD_BOUND_down 31
#define __COLOAD_BOUND_bfly 31

#define __coload_rsqrt(x) __nvvm_rsqrt_approx_f(x)
#define __coload_sin(x) __nvvm_sin_approx_f(x)
#define __coload_cos(x) __nvvm_cos_approx_f(x)
#define __coload_exp2(x) __nvvm_ex2_approx_f(x)
#define __coload_log2(x) __nvvm_lg2_approx_f(x)
#define __coload_divide(x, y) __nvvm_div_approx_f(x, y)

/* clang turns a call into one of the driver's vprintf. */
#ifdef __CUDA__
__COLOAD_EXTERN int printf(const char *format, ...);
#else
#define printf(...) __builtin_printf(__VA_ARGS__)
#endif

__COLOAD_EXTERN void __assertfail(const char *text, const char *file, unsigned line, const char *function,
                                  size_t character_size);

/* glibc's name, so that its <assert.h> works too. */
__COLOAD_INLINE void __assert_fail(const char *text, const char *file, unsigned line, const char *function) {
    __assertfail(text, file, line, function, 1);
}
