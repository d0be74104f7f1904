/* Reserved address space, of which only chosen parts can be touched. Whatever kernels address lives in such
 * regions, away from the host's heap, so that running off an end faults instead of corrupting the process. */
#ifndef COLOAD_BACKEND_CPU_HOST_REGION_H
#define COLOAD_BACKEND_CPU_HOST_REGION_H

#include "base/util.h"

#include <unistd.h>

#define CPU_PAGE ((size_t)getpagesize()) /* 4 to 64 KiB */
#define CPU_KIB ((size_t)1 << 10)
#define CPU_MIB ((size_t)1 << 20)

/* Zero is no region. */
typedef struct cpu_region {
    uint8_t *start;
    size_t size;
} cpu_region;

bool coload_cpu_region_reserve(cpu_region *out_region, size_t size);
void coload_cpu_region_release(cpu_region *region);

/* Reserves exactly `size` bytes at a multiple of `alignment`, near `hint` if there is room. However much of
 * them is opened, none counts against the system's commit limit. */
bool coload_cpu_region_reserve_aligned(cpu_region *out_region, size_t size, size_t alignment, void *hint);

/* Makes whole pages of a region readable and writable. They start zeroed. */
bool coload_cpu_region_open(uint8_t *start, size_t size);

/* Replaces whole pages, whatever is mapped there, by private ones that are zeroed, or else closed. False, and
 * no change, if the system has no mapping left for them. */
bool coload_cpu_region_reset(uint8_t *start, size_t size, bool is_open);

/* Both steps: `size` bytes, aligned to a page at least, with `guard` closed bytes or more on either side.
 * NULL, and no region, if there is no room. */
uint8_t *coload_cpu_region_map(cpu_region *out_region, size_t size, size_t alignment, size_t guard);

/* How many there have been. */
uint64_t coload_cpu_regions_released(void);

/* The pages that hold a range of bytes. */
static inline cpu_region coload_cpu_pages_of(void *address, size_t size) {
    size_t offset = (uintptr_t)address % CPU_PAGE;
    return (cpu_region){(uint8_t *)address - offset, coload_align_up(offset + size, CPU_PAGE)};
}

static inline bool coload_cpu_region_holds(const cpu_region *region, uintptr_t address) {
    return address - (uintptr_t)region->start < region->size;
}

#endif
