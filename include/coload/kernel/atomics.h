/* Part of <coload/kernel.h>: atomic operations. As in CUDA, each returns the old value, is atomic across the
 * device, and orders no other access. */

#define __COLOAD_ATOMIC(name, operation, T)                                                                  \
    __COLOAD_OVERLOAD T name(volatile T *address, T value) {                                                 \
        __coload_may_spin();                                                                                 \
        return __scoped_atomic_##operation((T *)address, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);    \
    }

#define __COLOAD_ARITHMETIC_ATOMICS(T)                                                                       \
    __COLOAD_ATOMIC(atomicAdd, fetch_add, T)                                                                 \
    __COLOAD_ATOMIC(atomicMin, fetch_min, T)                                                                 \
    __COLOAD_ATOMIC(atomicMax, fetch_max, T)                                                                 \
    __COLOAD_OVERLOAD T atomicSub(volatile T *address, T value) {                                            \
        return atomicAdd(address, -value);                                                                   \
    }                                                                                                        \
    __COLOAD_OVERLOAD T atomicExch(volatile T *address, T value) {                                           \
        T old;                                                                                               \
        __coload_may_spin();                                                                                 \
        __scoped_atomic_exchange((T *)address, &value, &old, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);       \
        return old;                                                                                          \
    }                                                                                                        \
    __COLOAD_OVERLOAD T atomicCAS(volatile T *address, T expected, T value) {                                \
        __coload_may_spin();                                                                                 \
        __scoped_atomic_compare_exchange((T *)address, &expected, &value, false, __ATOMIC_RELAXED,           \
                                         __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);                           \
        return expected;                                                                                     \
    }

#define __COLOAD_INTEGER_ATOMICS(T)                                                                          \
    __COLOAD_ARITHMETIC_ATOMICS(T)                                                                           \
    __COLOAD_ATOMIC(atomicAnd, fetch_and, T)                                                                 \
    __COLOAD_ATOMIC(atomicOr, fetch_or, T)                                                                   \
    __COLOAD_ATOMIC(atomicXor, fetch_xor, T)

__COLOAD_INTEGER_ATOMICS(int)
__COLOAD_INTEGER_ATOMICS(unsigned)
__COLOAD_INTEGER_ATOMICS(long)
__COLOAD_INTEGER_ATOMICS(unsigned long)
__COLOAD_INTEGER_ATOMICS(long long)
__COLOAD_INTEGER_ATOMICS(unsigned long long)
__COLOAD_ARITHMETIC_ATOMICS(float)
__COLOAD_ARITHMETIC_ATOMICS(double)

/* These count from 0 to `limit`, and wrap around. */
#if defined(__NVPTX__)
#define atomicInc(address, limit) __nvvm_atom_inc_gen_ui((unsigned *)(address), limit)
#define atomicDec(address, limit) __nvvm_atom_dec_gen_ui((unsigned *)(address), limit)
#elif defined(__AMDGCN__)
#define atomicInc(address, limit) __builtin_amdgcn_atomic_inc32(address, limit, __ATOMIC_RELAXED, "agent")
#define atomicDec(address, limit) __builtin_amdgcn_atomic_dec32(address, limit, __ATOMIC_RELAXED, "agent")
#else
__COLOAD_INLINE unsigned atomicInc(volatile unsigned *address, unsigned limit) {
    __coload_may_spin();
    unsigned old = *address;
    *address = old >= limit ? 0 : old + 1;
    return old;
}

__COLOAD_INLINE unsigned atomicDec(volatile unsigned *address, unsigned limit) {
    __coload_may_spin();
    unsigned old = *address;
    *address = old == 0 || old > limit ? limit : old - 1;
    return old;
}
#endif
