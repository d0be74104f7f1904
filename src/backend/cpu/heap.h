/* The memory that the host and kernels allocate. Thread-safe. */
#ifndef COLOAD_BACKEND_CPU_HEAP_H
#define COLOAD_BACKEND_CPU_HEAP_H

#include "base/util.h"

enum { CPU_HEAP_CLASSES = 18 };

/* Zero is an empty heap. */
typedef struct cpu_heap {
    void *live; /* a search tree, by address */
    struct cpu_allocation *slabs;
    struct cpu_allocation *freed[CPU_HEAP_CLASSES]; /* by the logarithm of their size */
    uint8_t *unused;                                /* what the newest slab has left */
    size_t unused_size;
} cpu_heap;

/* `alignment` is a power of two from 16 to 256. NULL if there is no room. */
void *coload_cpu_heap_alloc(cpu_heap *heap, size_t size, size_t alignment);

/* False unless `address` came from this heap and has not been freed. */
bool coload_cpu_heap_free(cpu_heap *heap, void *address);

/* Frees everything, and leaves an empty heap. */
void coload_cpu_heap_clear(cpu_heap *heap);

/* Holds all heaps still, across a fork. */
void coload_cpu_heap_lock(void);
void coload_cpu_heap_unlock(void);

#endif
