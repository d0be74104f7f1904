/* A region is one PROT_NONE mapping. Only its opened parts count against the system's commit limit. */
#include "backend/cpu/host/region.h"

#include "backend/cpu/host/hiding.h"
#include "backend/cpu/host/reach.h"

#include <sys/mman.h>

bool coload_cpu_region_reserve(cpu_region *out_region, size_t size) {
    void *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *out_region = start == MAP_FAILED ? (cpu_region){0} : (cpu_region){start, size};
    return start != MAP_FAILED;
}

enum { SPARSE = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

bool coload_cpu_region_reserve_aligned(cpu_region *out_region, size_t size, size_t alignment, void *hint) {
    *out_region = (cpu_region){0};
    size_t slack = COLOAD_MAX(alignment, CPU_PAGE) - CPU_PAGE;
    uint8_t *start =
        size > SIZE_MAX - slack ? MAP_FAILED : mmap(hint, size + slack, PROT_NONE, SPARSE, -1, 0);
    if (start == MAP_FAILED)
        return false;
    size_t skipped = (size_t)(-(uintptr_t)start % (slack + CPU_PAGE));
    if (skipped)
        munmap(start, skipped);
    if (skipped < slack)
        munmap(start + skipped + size, slack - skipped);
    *out_region = (cpu_region){start + skipped, size};
    return true;
}

static void forget(const uint8_t *start, size_t size) {
    coload_cpu_reach_remove(start, size);
    coload_cpu_hiding_forget(start, size);
}

bool coload_cpu_region_reset(uint8_t *start, size_t size, bool is_open) {
    if (!is_open)
        forget(start, size);
    return mmap(start, size, is_open ? PROT_READ | PROT_WRITE : PROT_NONE, SPARSE | MAP_FIXED, -1, 0) ==
           start;
}

static _Atomic uint64_t released;

uint64_t coload_cpu_regions_released(void) {
    return released;
}

void coload_cpu_region_release(cpu_region *region) {
    if (region->start) {
        released++;
        forget(region->start, region->size);
        munmap(region->start, region->size);
    }
    *region = (cpu_region){0};
}

bool coload_cpu_region_open(uint8_t *start, size_t size) {
    if (mprotect(start, size, PROT_READ | PROT_WRITE) != 0)
        return false;
    coload_cpu_reach_add(start, size);
    return true;
}

uint8_t *coload_cpu_region_map(cpu_region *out_region, size_t size, size_t alignment, size_t guard) {
    *out_region = (cpu_region){0};
    if (size > SIZE_MAX / 4 || alignment > SIZE_MAX / 4)
        return NULL;
    size = coload_align_up(size, CPU_PAGE);
    alignment = COLOAD_MAX(alignment, CPU_PAGE);
    if (!coload_cpu_region_reserve(out_region, size + 2 * guard + alignment - CPU_PAGE))
        return NULL;
    uintptr_t base = (uintptr_t)out_region->start;
    uint8_t *start = out_region->start + (coload_align_up(base + guard, alignment) - base);
    if (coload_cpu_region_open(start, size))
        return start;
    coload_cpu_region_release(out_region);
    return NULL;
}
