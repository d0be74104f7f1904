/* For test_walks.py: each thread below `rows` hashes `count` items of its row, from number `first` on. */
#include <coload/kernel.h>

#define KERNEL(name, type)                                                                                   \
    __global__ void name(unsigned *out, type *in, int rows, int pitch, int first, int count)
#define ROW (int)threadIdx.x

#define HASH(name, type, item)                                                                               \
    KERNEL(name, type) {                                                                                     \
        unsigned hash = 0;                                                                                   \
        for (int k = 0; ROW < rows && k < count; k++)                                                        \
            hash = 3 * hash + (unsigned)(item);                                                              \
        out[ROW] = hash;                                                                                     \
    }

HASH(forward, unsigned, in[ROW * pitch + first + k])
HASH(backward, unsigned, in[ROW * pitch + first + count - 1 - k])
HASH(wide, unsigned long long, in[ROW * pitch + first + k] >> 7)
HASH(some, unsigned, (ROW + k) % 5 ? in[ROW * pitch + first + k] : 0)
/* The offset in bytes wraps round. */
HASH(wrapping, char, *(unsigned *)(in + (4U * (unsigned)(ROW * pitch + k) + (unsigned)first)))

/* It changes its row between two walks. */
KERNEL(again, unsigned) {
    unsigned hash = 0, *row = in + (long)ROW * pitch + first;
    for (int round = 0; round < rows; round++) {
        for (int k = 0; k < count; k++)
            hash = 3 * hash + row[k];
        row[count - 1] = hash;
    }
    out[ROW] = hash;
}
