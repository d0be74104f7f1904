/* Checked buffers lie far apart, and a freed one keeps its addresses for a long time, so that a stray address
 * still says which buffer it came from. */
#include "backend/cpu/check.h"
#include "backend/cpu/heap.h"
#include "backend/cpu/host.h"
#include "backend/cpu/region.h"
#include "base/error.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define GRANULE ((size_t)1 << COLOAD_GRANULE_SHIFT)

/* Linux allows a process some 65,000 mappings, and a live buffer takes up to three. */
enum { MAX_LIVE = 12288, MAX_REMEMBERED = 4096 };

static _Atomic(coload_granule *) granules;

static struct {
    bool configured;
    size_t live_count, freed_count;
    uint8_t *freed[MAX_REMEMBERED];
} buffers;

static coload_status configure(void) {
    uint32_t wanted = 0;
    COLOAD_TRY(coload_cpu_env_number("COLOAD_CHECK", 0, 1, &wanted));
    size_t size = COLOAD_GRANULES * sizeof(coload_granule);
    void *table =
        wanted ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
               : NULL;
    if (table == MAP_FAILED)
        return coload_fail(
            COLOAD_OUT_OF_MEMORY,
            "COLOAD_CHECK needs %zu MiB of address space, and more for each buffer; raise `ulimit -v`",
            size / CPU_MIB);
    granules = table;
    buffers.configured = true;
    return COLOAD_OK;
}

coload_status coload_cpu_check_configure(void) {
    coload_cpu_heap_lock();
    coload_status status = buffers.configured ? COLOAD_OK : configure();
    coload_cpu_heap_unlock();
    return status;
}

const coload_granule *coload_cpu_granules(void) {
    return granules;
}

/* A buffer's own granules, and the one on either side. */
static cpu_region surroundings(uint8_t *start, size_t size) {
    return (cpu_region){start - GRANULE, coload_align_up(size, GRANULE) + 2 * GRANULE};
}

static void describe(cpu_region region, coload_granule entry) {
    for (size_t offset = 0; offset < region.size; offset += GRANULE)
        granules[((uintptr_t)region.start + offset) / GRANULE] = entry;
}

void *coload_cpu_tracked_alloc(size_t size) {
    cpu_region reserved;
    if (!granules || buffers.live_count == MAX_LIVE || size > COLOAD_GRANULES * GRANULE ||
        !coload_cpu_region_reserve(&reserved, coload_align_up(size, GRANULE) + 3 * GRANULE))
        return NULL;
    size_t skipped = (size_t)(-(uintptr_t)reserved.start % GRANULE);
    uint8_t *start = reserved.start + skipped + GRANULE;
    cpu_region region = surroundings(start, size);
    if (skipped)
        munmap(reserved.start, skipped);
    munmap(region.start + region.size, GRANULE - skipped);
    if (!coload_cpu_region_open(start, coload_align_up(size, CPU_PAGE))) {
        coload_cpu_region_release(&region);
        return NULL;
    }
    madvise(start, coload_align_up(size, CPU_PAGE), MADV_HUGEPAGE);
    describe(region,
             (coload_granule){.start = (uintptr_t)start, .not_usable = ~(uint64_t)size, .size = size});
    buffers.live_count++;
    return start;
}

static size_t size_at(const uint8_t *start) {
    return granules[(uintptr_t)start / GRANULE].size;
}

void coload_cpu_tracked_free(void *address) {
    size_t size = size_at(address);
    cpu_region region = surroundings(address, size);
    madvise(region.start, region.size, MADV_DONTNEED);
    mprotect(region.start, region.size, PROT_NONE);
    describe(region, (coload_granule){.start = (uintptr_t)address, .not_usable = UINT64_MAX, .size = size});
    buffers.live_count--;

    uint8_t **oldest = &buffers.freed[buffers.freed_count++ % MAX_REMEMBERED];
    if (*oldest) {
        region = surroundings(*oldest, size_at(*oldest));
        describe(region, (coload_granule){0});
        coload_cpu_region_release(&region);
    }
    *oldest = address;
}
