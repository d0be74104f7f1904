/* Part of <coload/kernel.h>: shuffles and votes. Masks have 64 bits, for AMD's wider waves. */

#define __syncwarp(...) __coload_sync_warp(__COLOAD_SECOND(~, ##__VA_ARGS__, ~0ull, ~))
#define __COLOAD_SECOND(first, second, ...) second

#define __ballot_sync(mask, predicate) ((unsigned long long)__coload_ballot(mask, !!(predicate)))
#define __any_sync(mask, predicate) (__ballot_sync(mask, predicate) != 0)
#define __all_sync(mask, predicate) (__ballot_sync(mask, !(predicate)) == 0)

/* Where a target can only read a given lane, these choose it within the caller's group of `width` lanes. A
 * lane with no partner reads itself. */
#ifndef __coload_shuffle
#define __coload_shuffle(kind, mask, word, operand, width)                                                   \
    __coload_read_lane(mask, word, __coload_lane_##kind((int)__lane_id(), operand, width))

__COLOAD_INLINE int __coload_lane_idx(int self, int lane, int width) {
    return (self & -width) + (lane & (width - 1));
}

__COLOAD_INLINE int __coload_lane_up(int self, unsigned delta, int width) {
    return delta > (unsigned)(self & (width - 1)) ? self : self - (int)delta;
}

__COLOAD_INLINE int __coload_lane_down(int self, unsigned delta, int width) {
    return delta >= (unsigned)(width - (self & (width - 1))) ? self : self + (int)delta;
}

__COLOAD_INLINE int __coload_lane_bfly(int self, int bits, int width) {
    return (unsigned)(self ^ bits) >= (unsigned)((self & -width) + width) ? self : self ^ bits;
}
#endif

#define __COLOAD_SHUFFLE(name, kind, T)                                                                      \
    __COLOAD_OVERLOAD T name(unsigned long long mask, T value, int operand, int width) {                     \
        int words[sizeof(T) / sizeof(int)];                                                                  \
        __builtin_memcpy(words, &value, sizeof value);                                                       \
        for (size_t i = 0; i < sizeof(T) / sizeof(int); i++)                                                 \
            words[i] = __coload_shuffle(kind, mask, words[i], operand, width);                               \
        __builtin_memcpy(&value, words, sizeof value);                                                       \
        return value;                                                                                        \
    }                                                                                                        \
    __COLOAD_OVERLOAD T name(unsigned long long mask, T value, int operand) {                                \
        return name(mask, value, operand, warpSize);                                                         \
    }

#define __COLOAD_SHUFFLES(T)                                                                                 \
    __COLOAD_SHUFFLE(__shfl_sync, idx, T)                                                                    \
    __COLOAD_SHUFFLE(__shfl_up_sync, up, T)                                                                  \
    __COLOAD_SHUFFLE(__shfl_down_sync, down, T)                                                              \
    __COLOAD_SHUFFLE(__shfl_xor_sync, bfly, T)

__COLOAD_SHUFFLES(int)
__COLOAD_SHUFFLES(unsigned)
__COLOAD_SHUFFLES(long)
__COLOAD_SHUFFLES(unsigned long)
__COLOAD_SHUFFLES(long long)
__COLOAD_SHUFFLES(unsigned long long)
__COLOAD_SHUFFLES(float)
__COLOAD_SHUFFLES(double)

/* HIP's forms, among the lanes that are active. */
#define __ballot(predicate) __ballot_sync(__activemask(), predicate)
#define __any(predicate) __any_sync(__activemask(), predicate)
#define __all(predicate) __all_sync(__activemask(), predicate)
#define __shfl(...) __shfl_sync(__activemask(), __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(__activemask(), __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(__activemask(), __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(__activemask(), __VA_ARGS__)
