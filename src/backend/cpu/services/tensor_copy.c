/* cp.async.bulk.tensor and cp.reduce.async.bulk.tensor, done at once. A box is a list of rows along dimension
 * 0. Each goes through a buffer, between the part of it that lies within the tensor, and its swizzled chunks
 * in shared memory. Nothing in the map is trusted. */
#include "backend/cpu/arch/switch.h"
#include "backend/cpu/services/services.h"
#include "backend/cpu/services/tensor_elements.h"
#include "object/lines.h"

#include <string.h>

enum {
    LINE = 128, /* of shared memory, by whose number a swizzle goes */
    LONGEST_ROW = COLOAD_TENSOR_BOX * 2 * COLOAD_TENSOR_CHUNK,
    LEAST_PAGE = 4096,
};

typedef struct copy {
    cpu_block *block;
    const coload_wave *wave;
    uint64_t lane;
    coload_tensor_operation operation;
    coload_tensor_map map;
    uint8_t *shared;
    uint32_t shared_size;
    int64_t next; /* where the next row starts in shared memory, before the swizzle */
    uint32_t unit, step, row_size;
    uint64_t copied;
    alignas(LINE) uint8_t row[LONGEST_ROW];
} copy;

/* Returns false. */
COLOAD_PRINTF(3, 4) static bool fail(const copy *c, coload_fault fault, const char *format, ...) {
    char what[2 * COLOAD_TENSOR_FLAW_SIZE], site[COLOAD_SITE_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    const coload_image_contents *contents = c->block->executor->launch->program->contents;
    coload_cpu_thread_fault(c->block, c->wave, c->lane, fault, "a tensor copy %s\n  at %s", what,
                            coload_describe_site(contents, c->operation.site, site));
    return false;
}

static bool fail_for_address(const copy *c) {
    char text[CPU_FAULT_TEXT_SIZE];
    return fail(c, COLOAD_FAULT_ADDRESS, "%s",
                coload_cpu_catcher_report(&c->block->executor->worker->catcher, text));
}

/* Operand number `index` after the addresses. */
static int64_t coordinate(const copy *c, unsigned index) {
    return (int32_t)c->wave->operands[COLOAD_TENSOR_COORDINATES + index][c->lane];
}

/* ---- Rows ---- */

static bool passes_check(const copy *c, uint64_t address, unsigned size, coload_access_kind kind) {
    coload_suspect suspect = {
        .site = c->operation.site, .kind = (uint8_t)kind, .size = (uint8_t)size, .alignment = 1};
    return coload_cpu_check_global(c->block, c->wave, c->lane, address, suspect);
}

static bool is_writable(uint8_t *start, size_t size) {
    for (size_t at = 0; at < size; at += LEAST_PAGE)
        if (!coload_cpu_try_touch(start + at))
            return false;
    return coload_cpu_try_touch(start + size - 1);
}

/* Between adjacent bytes of the tensor and of the buffer. */
static bool move_run(const copy *c, uint64_t address, uint8_t *own, size_t size) {
    coload_tensor_action action = c->operation.action;
    coload_access_kind kind = action == COLOAD_TENSOR_LOAD    ? COLOAD_ACCESS_READ
                              : action == COLOAD_TENSOR_STORE ? COLOAD_ACCESS_WRITE
                                                              : COLOAD_ACCESS_ATOMIC;
    if (!passes_check(c, address, c->unit, kind) || !passes_check(c, address + size - c->unit, c->unit, kind))
        return false;
    uint8_t *global = (uint8_t *)(uintptr_t)address;
    if (kind != COLOAD_ACCESS_READ)
        coload_cpu_check_write(c->block, global, size);
    bool is_there = kind == COLOAD_ACCESS_READ    ? coload_cpu_try_copy(own, global, size)
                    : kind == COLOAD_ACCESS_WRITE ? coload_cpu_try_copy(global, own, size)
                                                  : is_writable(global, size);
    if (!is_there)
        return fail_for_address(c);
    if (kind == COLOAD_ACCESS_READ)
        coload_cpu_tensor_round(&c->map, own, size);
    if (kind == COLOAD_ACCESS_ATOMIC)
        coload_cpu_tensor_reduce(&c->map, action, global, own, size);
    return true;
}

/* Leaves out what is not within the tensor. A GPU writes the last chunk of a row whole, though. */
static bool move_global(copy *c, const int64_t *at) {
    const coload_tensor_map *map = &c->map;
    uint64_t start = map->address;
    for (unsigned i = 1; i <= map->last; i++) {
        if ((uint64_t)at[i] >= map->sizes[i])
            return true;
        start += (uint64_t)at[i] * map->strides[i - 1];
    }
    int64_t count = c->row_size / c->unit, step = c->step, size = (int64_t)map->sizes[0];
    if (c->operation.action != COLOAD_TENSOR_LOAD && c->unit < COLOAD_TENSOR_CHUNK)
        size += -size & (COLOAD_TENSOR_CHUNK / c->unit - 1);
    int64_t first = at[0] < 0 ? (step - 1 - at[0]) / step : 0;
    int64_t end = COLOAD_MIN(count, (size - at[0] + step - 1) / step), run = step == 1 ? end - first : 1;
    for (int64_t i = first; i < end; i += run)
        if (!move_run(c, start + (uint64_t)(at[0] + i * step) * c->unit, c->row + i * c->unit,
                      (size_t)run * c->unit))
            return false;
    return true;
}

/* A row takes up the whole span of a swizzle, unless the tensor is interleaved. */
static bool move_shared(copy *c) {
    uint32_t span = COLOAD_TENSOR_CHUNK << c->map.swizzle, atom = COLOAD_TENSOR_CHUNK << c->map.atom;
    for (uint32_t done = 0; done < c->row_size; done += COLOAD_TENSOR_CHUNK) {
        int64_t offset = c->next + done;
        offset ^= (int64_t)((uint64_t)offset / LINE * atom & (span - atom));
        if (offset < 0 || offset + COLOAD_TENSOR_CHUNK > c->shared_size)
            return fail(c, COLOAD_FAULT_ADDRESS, "reached offset %" PRId64 " of shared memory of %u bytes",
                        offset, c->shared_size);
        if (c->operation.action == COLOAD_TENSOR_LOAD) {
            coload_cpu_check_write(c->block, c->shared + offset, COLOAD_TENSOR_CHUNK);
            memcpy(c->shared + offset, c->row + done, COLOAD_TENSOR_CHUNK);
        } else {
            memcpy(c->row + done, c->shared + offset, COLOAD_TENSOR_CHUNK);
        }
    }
    c->next += c->map.slice ? c->row_size : COLOAD_MAX(c->row_size, span);
    c->copied += c->row_size;
    return true;
}

static bool move_row(copy *c, const int64_t *at) {
    if (c->operation.action != COLOAD_TENSOR_LOAD)
        return move_shared(c) && move_global(c, at);
    coload_cpu_tensor_fill(&c->map, c->row, c->row_size);
    return move_global(c, at) && move_shared(c);
}

/* ---- Boxes ---- */

static void copy_tile(copy *c) {
    const coload_tensor_map *map = &c->map;
    int64_t at[COLOAD_TENSOR_RANK] = {0};
    for (unsigned i = 0; i <= map->last; i++)
        at[i] = coordinate(c, i);
    for (unsigned i = 0; i <= map->last && move_row(c, at);)
        for (i = 1; i <= map->last && (at[i] += map->steps[i]) >= coordinate(c, i) + map->box[i]; i++)
            at[i] = coordinate(c, i);
}

static void copy_four_rows(copy *c) {
    for (unsigned i = 1; i <= 4; i++)
        if (!move_row(c, (int64_t[COLOAD_TENSOR_RANK]){coordinate(c, 0), coordinate(c, i)}))
            return;
}

/* The filter's corner walks through the bounding box of one image after another. */
static void copy_pixels(copy *c) {
    const coload_tensor_map *map = &c->map;
    int64_t corner[COLOAD_TENSOR_RANK] = {0}, at[COLOAD_TENSOR_RANK];
    for (unsigned i = 0; i <= map->last; i++)
        corner[i] = coordinate(c, i);
    for (unsigned pixel = 0; pixel < map->box[1]; pixel++) {
        memcpy(at, corner, sizeof at);
        for (unsigned i = 1; i < map->last && c->operation.action == COLOAD_TENSOR_LOAD; i++)
            at[i] += coordinate(c, map->last + i);
        if (!move_row(c, at))
            return;
        unsigned i = 1;
        for (; i < map->last && (corner[i] += map->steps[i]) >= (int64_t)map->sizes[i] + map->upper[i - 1];
             i++)
            corner[i] = map->lower[i - 1];
        corner[i] += i == map->last;
    }
}

/* ---- The operands ---- */

static bool read_map(copy *c) {
    uint64_t address = c->wave->operands[COLOAD_TENSOR_MAP][c->lane];
    coload_tensor_map *map = &c->map;
    char flaw[COLOAD_TENSOR_FLAW_SIZE];
    if (address % COLOAD_TENSOR_MAP_ALIGNMENT)
        return fail(c, COLOAD_FAULT_MISALIGNED, "has its map at 0x%" PRIx64 ", which is not a multiple of %d",
                    address, COLOAD_TENSOR_MAP_ALIGNMENT);
    if (!passes_check(c, address, sizeof *map, COLOAD_ACCESS_READ))
        return false;
    if (!coload_cpu_try_copy(map, (const void *)(uintptr_t)address, sizeof *map))
        return fail_for_address(c);
    if (!coload_tensor_is_valid(map, false, flaw))
        return fail(c, COLOAD_FAULT_OTHER, "found no tensor map at 0x%" PRIx64 ": %s", address, flaw);
    c->unit = coload_tensor_unit(map);
    c->step = map->slice ? map->steps[0] : 1;
    c->row_size = (map->box[0] + c->step - 1) / c->step * c->unit;
    return true;
}

static bool fits_map(const copy *c) {
    const coload_tensor_map *map = &c->map;
    coload_tensor_operation operation = c->operation;
    if (operation.rank != map->last + 1)
        return fail(c, COLOAD_FAULT_OTHER, "of rank %u has a map of rank %u", operation.rank, map->last + 1);
    if ((operation.mode == COLOAD_TENSOR_IM2COL) != map->is_im2col)
        return fail(c, COLOAD_FAULT_OTHER, "has a map that is %s for im2col",
                    map->is_im2col ? "only" : "not");
    if (operation.mode == COLOAD_TENSOR_FOUR_ROWS && map->box[1] != 1)
        return fail(c, COLOAD_FAULT_OTHER, "of four rows needs a box of 1 row, and has one of %u",
                    map->box[1]);
    if (operation.action > COLOAD_TENSOR_STORE && !coload_cpu_tensor_can_reduce(map, operation.action))
        return fail(c, COLOAD_FAULT_OTHER, "has no such reduction for its map's .elemtype, which is %u",
                    map->type);
    if (map->is_im2col)
        return true;
    if (coordinate(c, 0) * c->unit % COLOAD_TENSOR_CHUNK)
        return fail(c, COLOAD_FAULT_MISALIGNED,
                    "starts at byte %" PRId64 " of a row, which is not a multiple of %d",
                    coordinate(c, 0) * c->unit, COLOAD_TENSOR_CHUNK);
    for (unsigned i = 0; i <= map->last && operation.action != COLOAD_TENSOR_LOAD; i++)
        if (coordinate(c, i) < 0)
            return fail(c, COLOAD_FAULT_OTHER, "to global memory has the negative coordinate %" PRId64,
                        coordinate(c, i));
    return true;
}

static bool find_box(copy *c) {
    const cpu_cluster *cluster = c->block->cluster;
    cpu_shared_place place =
        coload_cpu_shared_place(c->block, (int32_t)c->wave->operands[COLOAD_TENSOR_SHARED][c->lane]);
    uint32_t blocks = cluster ? cluster->size : 1;
    if (place.rank < 0 || place.rank >= blocks)
        return fail(c, COLOAD_FAULT_ADDRESS,
                    "has its box in the block of rank %" PRId64 ", in a cluster of %u", place.rank, blocks);
    if (place.offset % LINE)
        return fail(c, COLOAD_FAULT_MISALIGNED,
                    "has its box at offset %d of shared memory, which is not a multiple of %d", place.offset,
                    LINE);
    c->shared = c->block->abi.shared + (place.rank - c->block->rank) * COLOAD_RANK_STRIDE;
    c->shared_size = c->block->executor->launch->program->info->shared_bytes + c->block->abi.dynamic_shared;
    c->next = place.offset;
    return true;
}

uint64_t coload_cpu_tensor_serve(cpu_block *block, const coload_wave *wave, uint64_t lane) {
    static void (*const walks[])(copy *) = {[COLOAD_TENSOR_TILE] = copy_tile,
                                            [COLOAD_TENSOR_FOUR_ROWS] = copy_four_rows,
                                            [COLOAD_TENSOR_IM2COL] = copy_pixels};
    copy c = {block, wave, lane, .operation.bits = wave->operands[COLOAD_TENSOR_OPERATION][lane]};
    if (read_map(&c) && fits_map(&c) && find_box(&c))
        walks[c.operation.mode](&c);
    return c.copied;
}
