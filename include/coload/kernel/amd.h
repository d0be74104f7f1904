/* Part of <coload/kernel.h>: the primitives on AMD. A wave's lanes move together, so the mask of a shuffle
 * plays no part. */

#define __COLOAD_KERNEL __attribute__((amdgpu_kernel, visibility("protected")))
#define __COLOAD_SHARED_SPACE __attribute__((address_space(3)))
#define __COLOAD_CONSTANT_SPACE __attribute__((address_space(4)))
#define __COLOAD_LIBRARY(name, suffix, bits) __ocml_##name##_f##bits

#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))

#define __COLOAD_REGISTER(name)                                                                              \
    ((uint3){__builtin_amdgcn_##name##_x(), __builtin_amdgcn_##name##_y(), __builtin_amdgcn_##name##_z()})
#define threadIdx __COLOAD_REGISTER(workitem_id)
#define blockIdx __COLOAD_REGISTER(workgroup_id)
#define blockDim __COLOAD_REGISTER(workgroup_size)
#define gridDim __coload_grid_dim()
#define warpSize ((int)__builtin_amdgcn_wavefrontsize())

__COLOAD_INLINE uint3 __coload_grid_dim(void) {
    uint3 threads = __COLOAD_REGISTER(grid_size);
    return make_uint3(threads.x / blockDim.x, threads.y / blockDim.y, threads.z / blockDim.z);
}

#define __threadfence_block() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup")
#define __threadfence() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent")
#define __threadfence_system() __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "")

__COLOAD_INLINE void __syncthreads(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

__COLOAD_INLINE int __syncthreads_count(int predicate) {
    __shared__ int count;
    if ((threadIdx.x | threadIdx.y | threadIdx.z) == 0)
        count = 0;
    __syncthreads();
    if (predicate)
        __scoped_atomic_fetch_add(&count, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
    __syncthreads();
    int result = count;
    __syncthreads(); /* The next call must not clear it yet. */
    return result;
}

#define __syncthreads_and(predicate) (__syncthreads_count(!(predicate)) == 0)
#define __syncthreads_or(predicate) (__syncthreads_count(!!(predicate)) != 0)

#define __lane_id() __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0))
#define __activemask() ((unsigned long long)__builtin_amdgcn_ballot_w64(true))
#define __coload_read_lane(mask, word, lane) __builtin_amdgcn_ds_bpermute((lane) * 4, word)
#define __coload_may_spin()

__COLOAD_INLINE void __coload_sync_warp(unsigned long long mask) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

/* CUDA's full mask means a whole wave, even one of 64 lanes. */
__COLOAD_INLINE unsigned long long __coload_ballot(unsigned long long mask, bool predicate) {
    return __builtin_amdgcn_ballot_w64(predicate) & (mask == 0xffffffff ? ~0ull : mask);
}

/* The instruction takes a subnormal number for zero. */
__COLOAD_INLINE float __coload_rsqrt(float x) {
    bool is_tiny = x < __FLT_MIN__;
    return __builtin_amdgcn_rsqf(is_tiny ? x * 0x1p24f : x) * (is_tiny ? 0x1p12f : 1.0f);
}

#define __coload_sin(x) __builtin_sinf(x)
#define __coload_cos(x) __builtin_cosf(x)
#define __coload_exp2(x) __builtin_amdgcn_exp2f(x)
#define __coload_log2(x) __builtin_amdgcn_logf(x)
#define __coload_divide(x, y) ((x) * __builtin_amdgcn_rcpf(y))

/* printf sends the format and then each argument to the host, through ROCm's device library. For HIP, clang
 * writes those calls itself. */
#ifdef __HIP__
__COLOAD_EXTERN int printf(const char *format, ...);
#else
uint64_t __ockl_printf_begin(uint64_t version);
uint64_t __ockl_printf_append_string_n(uint64_t message, const char *text, uint64_t size, unsigned is_last);
uint64_t __ockl_printf_append_args(uint64_t message, unsigned count, uint64_t, uint64_t, uint64_t, uint64_t,
                                   uint64_t, uint64_t, uint64_t, unsigned is_last);

/* Moves past the next thing in a format that takes an argument, and returns its kind: 's', 'f', 'l' for 64
 * bits or 'i' for 32. Returns 0 at the end. `*is_open` says that a conversion goes on after a '*'. */
__COLOAD_INLINE char __coload_next_argument(const char **format, bool *is_open) {
    bool is_wide = false;
    for (char c; (c = **format);) {
        ++*format;
        if (c == '%')
            *is_open = !*is_open;
        else if (*is_open && c == '*')
            return 'i';
        else if (*is_open && (c == 'l' || c == 'z' || c == 'j' || c == 't'))
            is_wide = true;
        else if (*is_open && c >= 'A' && c != 'h') {
            char lower = c | ' ';
            *is_open = false;
            if (lower == 'a' || (lower >= 'e' && lower <= 'g'))
                return 'f';
            return c == 's' ? 's' : is_wide || c == 'p' ? 'l' : 'i';
        }
    }
    return 0;
}

static __inline__ __attribute__((nodebug, noinline)) int __coload_printf(const char *format, ...) {
    __builtin_va_list arguments;
    __builtin_va_start(arguments, format);
    uint64_t message = __ockl_printf_begin(0), word = 0;
    const char *text = format;
    bool is_open = false;
    for (char kind = 's', next; kind; kind = next) {
        next = __coload_next_argument(&format, &is_open);
        if (kind == 's') {
            uint64_t size = 0;
            while (text && text[size++]) {
            }
            message = __ockl_printf_append_string_n(message, text, size, !next);
        } else {
            message = __ockl_printf_append_args(message, 1, word, 0, 0, 0, 0, 0, 0, !next);
        }
        if (next == 's')
            text = __builtin_va_arg(arguments, const char *);
        else if (next == 'f')
            word = __builtin_bit_cast(uint64_t, __builtin_va_arg(arguments, double));
        else if (next)
            word =
                next == 'l' ? __builtin_va_arg(arguments, uint64_t) : __builtin_va_arg(arguments, unsigned);
    }
    __builtin_va_end(arguments);
    return (int)message;
}
#define printf(...) __coload_printf(__VA_ARGS__)
#endif

/* glibc's name, so that its <assert.h> works too. */
__COLOAD_INLINE void __assert_fail(const char *text, const char *file, unsigned line, const char *function) {
    printf("%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n", file, line, function,
           blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z, text);
    __builtin_trap();
}
