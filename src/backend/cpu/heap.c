/* A large allocation is a guarded region of its own. Small ones are rounded up to a power of two, cut from
 * guarded slabs and reused by size. The records are kept apart, where a kernel's overrun cannot reach. */
#include "backend/cpu/heap.h"

#include "backend/cpu/check.h"
#include "backend/cpu/region.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#define LARGEST_SMALL ((size_t)1 << (CPU_HEAP_CLASSES - 1))
#define SLAB_SIZE CPU_MIB
#define HUGE_PAGE (2 * CPU_MIB)
#define GUARD (256 * CPU_KIB)

typedef struct cpu_allocation {
    uint8_t *address;
    cpu_region region; /* of a large allocation, or a slab */
    bool is_tracked;   /* for --check, in place of either kind */
    unsigned size_class;
    struct cpu_allocation *next;
} cpu_allocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void coload_cpu_heap_lock(void) {
    pthread_mutex_lock(&lock);
}

void coload_cpu_heap_unlock(void) {
    pthread_mutex_unlock(&lock);
}

static int compare_addresses(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const cpu_allocation *)left)->address;
    uintptr_t b = (uintptr_t)((const cpu_allocation *)right)->address;
    return (a > b) - (a < b);
}

static void destroy(void *record) {
    cpu_allocation *allocation = record;
    if (allocation->is_tracked)
        coload_cpu_tracked_free(allocation->address);
    coload_cpu_region_release(&allocation->region);
    free(allocation);
}

static void destroy_list(cpu_allocation *list) {
    for (cpu_allocation *next; list; list = next) {
        next = list->next;
        destroy(list);
    }
}

static cpu_allocation *map_region(size_t size, size_t alignment) {
    cpu_allocation *allocation = calloc(1, sizeof *allocation);
    if (allocation &&
        (allocation->address = coload_cpu_region_map(&allocation->region, size, alignment, GUARD)))
        return allocation;
    free(allocation);
    return NULL;
}

/* Buffers that all began on a huge page would compete, element for element, for the same sets of the L2
 * cache, so each starts some pages in. Within a page they agree, which keeps a store to one from seeming to
 * overlap the next loads from another. */
static cpu_allocation *take_large(size_t size) {
    static atomic_uint turn;
    size_t offset = (atomic_fetch_add(&turn, 1) % 16) * CPU_PAGE;
    if (size > SIZE_MAX - offset)
        return NULL;
    bool huge = size >= HUGE_PAGE;
    cpu_allocation *allocation = map_region(size + offset, huge ? HUGE_PAGE : CPU_PAGE);
    if (!allocation)
        return NULL;
    if (huge)
        madvise(allocation->address, size + offset, MADV_HUGEPAGE);
    allocation->address += offset;
    return allocation;
}

static cpu_allocation *take_small(cpu_heap *heap, size_t size) {
    unsigned size_class = 64 - (unsigned)__builtin_clzll(size - 1);
    cpu_allocation *allocation = heap->freed[size_class];
    if (allocation) {
        heap->freed[size_class] = allocation->next;
        return allocation;
    }
    size = (size_t)1 << size_class;
    size_t padding = heap->unused_size % COLOAD_MIN(size, 256);
    if (heap->unused_size < padding + size) {
        cpu_allocation *slab = map_region(SLAB_SIZE, CPU_PAGE);
        if (!slab)
            return NULL;
        slab->next = heap->slabs;
        heap->slabs = slab;
        heap->unused = slab->address;
        heap->unused_size = SLAB_SIZE;
        padding = 0;
    }
    if (!(allocation = malloc(sizeof *allocation)))
        return NULL;
    *allocation = (cpu_allocation){.address = heap->unused + padding, .size_class = size_class};
    heap->unused += padding + size;
    heap->unused_size -= padding + size;
    return allocation;
}

static cpu_allocation *take_tracked(size_t size) {
    cpu_allocation *allocation = coload_cpu_granules() ? calloc(1, sizeof *allocation) : NULL;
    if (allocation && (allocation->address = coload_cpu_tracked_alloc(size))) {
        allocation->is_tracked = true;
        return allocation;
    }
    free(allocation);
    return NULL;
}

void *coload_cpu_heap_alloc(cpu_heap *heap, size_t size, size_t alignment) {
    coload_cpu_heap_lock();
    cpu_allocation *allocation = take_tracked(size);
    if (!allocation)
        allocation = size > LARGEST_SMALL ? take_large(size) : take_small(heap, COLOAD_MAX(size, alignment));
    void *address = NULL;
    if (allocation && tsearch(allocation, &heap->live, compare_addresses))
        address = allocation->address;
    else if (allocation)
        destroy(allocation);
    coload_cpu_heap_unlock();
    return address;
}

bool coload_cpu_heap_free(cpu_heap *heap, void *address) {
    cpu_allocation key = {.address = address};
    coload_cpu_heap_lock();
    cpu_allocation **node = tfind(&key, &heap->live, compare_addresses);
    if (node) {
        cpu_allocation *allocation = *node;
        tdelete(&key, &heap->live, compare_addresses);
        if (allocation->region.start || allocation->is_tracked) {
            destroy(allocation);
        } else {
            allocation->next = heap->freed[allocation->size_class];
            heap->freed[allocation->size_class] = allocation;
        }
    }
    coload_cpu_heap_unlock();
    return node != NULL;
}

void coload_cpu_heap_clear(cpu_heap *heap) {
    coload_cpu_heap_lock();
    tdestroy(heap->live, destroy);
    destroy_list(heap->slabs);
    for (size_t i = 0; i < CPU_HEAP_CLASSES; i++)
        destroy_list(heap->freed[i]);
    *heap = (cpu_heap){0};
    coload_cpu_heap_unlock();
}
