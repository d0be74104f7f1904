/* Finds the tags of an access, and replaces those that are plainly harmless: of the thread itself, or from
 * before a barrier. Lanes at consecutive addresses form a run, which goes as vectors. Any other tag is for
 * conflicts.c. No address has been checked yet. */
#include "backend/cpu/check/access.h"

enum { TAGS = 4 };
typedef int64_t tag_vector __attribute__((vector_size(TAGS * sizeof(cpu_tag)), aligned(8), may_alias));
typedef uint64_t long_vector __attribute__((vector_size(32), aligned(8), may_alias));
typedef uint32_t int_vector __attribute__((vector_size(32), aligned(4), may_alias));

/* ---- Finding tags ---- */

static inline bool find_in_shared(const cpu_access *a, uint64_t address, cpu_tagged *out_tags) {
    const cpu_block *block = a->block;
    if (block->cluster) {
        cpu_shared_place place =
            coload_cpu_shared_place(block, (int64_t)(address - (uintptr_t)block->abi.shared));
        if (place.rank < 0 || place.rank >= block->cluster->size)
            return false;
        block = block->cluster->blocks[place.rank];
    }
    cpu_races *owner = coload_cpu_races_of(block);
    uint64_t start = (uintptr_t)block->abi.shared;
    *out_tags = (cpu_tagged){start, start + owner->shared_size, {owner->planes[0], owner->planes[1]}, NULL};
    return address - start < owner->shared_size;
}

static inline bool find_in_buffer(const cpu_access *a, uint64_t address, cpu_tagged *out_tags) {
    uint64_t page = address - address % CPU_FOOTPRINT_BYTES, granule = address >> COLOAD_GRANULE_SHIFT;
    cpu_footprint **recent = &a->races->recent[(page / CPU_FOOTPRINT_BYTES + granule * 5) % CPU_RECENT_PAGES];
    if (!*recent || (*recent)->page != page || !(*recent)->planes[a->writes]) {
        const coload_granule *buffer = coload_cpu_access_buffer(a, address);
        cpu_work *work = a->races->work;
        if (buffer && buffer->is_for_host && a->writes && work->may_raise_flag && !work->footprints)
            coload_cpu_work_signal(work, true);
        if (!buffer || !(*recent = coload_cpu_footprint_on(work, page, a->writes)))
            return false;
    }
    if (a->writes && a->block->abi.quiet[granule % COLOAD_QUIET_GRANULES] == granule)
        a->block->abi.quiet[granule % COLOAD_QUIET_GRANULES] = 0;
    *out_tags =
        (cpu_tagged){page, page + CPU_FOOTPRINT_BYTES, {(*recent)->planes[0], (*recent)->planes[1]}, *recent};
    return true;
}

static inline bool find_tags(const cpu_access *a, uint64_t address, cpu_tagged *tags) {
    if (address - tags->start < tags->end - tags->start)
        return true;
    if (find_in_shared(a, address, tags) || (!a->watch.is_shared && find_in_buffer(a, address, tags)))
        return true;
    *tags = (cpu_tagged){0};
    return false;
}

bool coload_cpu_access_is_shared(const cpu_access *a, uint64_t address) {
    cpu_tagged tags;
    return a->watch.is_shared || find_in_shared(a, address, &tags);
}

/* ---- Harmless tags ---- */

/* Those from `first` up to `floor` are behind a barrier, and those up to `now` of an earlier time. */
typedef struct limits {
    int64_t first, floor, now;
    int64_t who; /* the bits that are the same in the thread's own */
} limits;

static inline limits limits_of(const cpu_access *a, const cpu_tagged *tags) {
    const cpu_races *r = a->races;
    int64_t block = (int64_t)r->number << r->block_shift;
    return (limits){tags->footprint || a->block->cluster ? block : 0,
                    block + ((int64_t)(r->floor + 1) << CPU_TAG_TIME),
                    (int64_t)(a->tag >> CPU_TAG_TIME << CPU_TAG_TIME), (int64_t)r->who};
}

/* For a tag, or for a vector of them. */
#define IS_BELOW(tag, l, limit) (((tag) == 0) | (((tag) >= (l).first) & ((tag) < (l).limit)))
#define IS_HARMLESS(tag, l, own) (IS_BELOW(tag, l, floor) | ((((tag) ^ (own)) & (l).who) == 0))

static inline bool is_all_set(tag_vector x) {
    x &= __builtin_shufflevector(x, x, 2, 3, 0, 1);
    return (x[0] & x[1]) < 0;
}

/* ---- Runs ---- */

/* Whether 16 lanes, active or not, have consecutive addresses. */
static inline bool is_consecutive(const cpu_access *a, unsigned first) {
    long_vector gaps;
    uint64_t size = a->size;
    if (a->watch.is_shared) {
        const int_vector *row = (const int_vector *)(a->rows->offsets + first);
        int_vector expected = (int_vector){0, 1, 2, 3, 4, 5, 6, 7} * a->size + row[0][0];
        gaps = (long_vector)((row[0] ^ expected) | (row[1] ^ (expected + 8 * a->size)));
    } else {
        const long_vector *row = (const long_vector *)(a->rows->addresses + first);
        long_vector expected = ((long_vector){0, 1, 2, 3} << __builtin_ctzll(size)) + row[0][0];
        gaps = (row[0] ^ expected) | (row[1] ^ (expected + 4 * size)) | (row[2] ^ (expected + 8 * size)) |
               (row[3] ^ (expected + 12 * size));
    }
    return is_all_set((tag_vector)(gaps == 0));
}

/* Takes whole vectors of words, until one needs a closer look. Returns how many words it took. */
static inline unsigned take_words(const cpu_access *a, const cpu_tagged *tags, uint64_t address,
                                  unsigned lane, unsigned count) {
    limits l = limits_of(a, tags);
    uint64_t word = (address - tags->start) / CPU_WORD;
    tag_vector *own = (tag_vector *)(tags->planes[a->writes] + word);
    const tag_vector *other =
        tags->planes[!a->writes] ? (tag_vector *)(tags->planes[!a->writes] + word) : NULL;
    int64_t tag = (int64_t)(a->tag | lane | coload_low_bits(COLOAD_MIN(a->size, CPU_WORD)) << CPU_TAG_BYTES);
    long_vector offsets = (long_vector){0, 1, 2, 3} * CPU_WORD;
    unsigned shift = (unsigned)__builtin_ctz(a->size), vectors = count / TAGS;

    /* Most often there are none yet or, in a block's own shared memory, only old ones. */
    int64_t limit = l.first ? 1 : l.floor;
    tag_vector below = ~(tag_vector){0};
    for (unsigned i = 0; i < vectors; i++)
        below &= (own[i] - limit) & ((other ? other : own)[i] - limit);
    if (is_all_set(below)) {
        for (unsigned i = 0; i < vectors; i++, offsets += TAGS * CPU_WORD)
            own[i] = tag + (tag_vector)(offsets >> shift);
        return count;
    }
    for (unsigned i = 0; i < vectors; i++, offsets += TAGS * CPU_WORD) {
        tag_vector mine = tag + (tag_vector)(offsets >> shift), old = own[i], x = other ? other[i] : mine;
        tag_vector writer = a->writes ? old : mine;
        if (!is_all_set(IS_HARMLESS(x, l, mine) & IS_HARMLESS(writer, l, mine)))
            return i * TAGS;
        tag_vector replaces = IS_BELOW(old, l, now) | -(int64_t)a->writes;
        own[i] = (mine & replaces) | (old & ~replaces);
    }
    return count;
}

static inline bool is_contested(const cpu_tagged *tags) {
    return tags->footprint && atomic_load_explicit(&tags->footprint->is_contested, memory_order_relaxed);
}

/* Returns the lanes that it has dealt with, among the first active ones in and beyond a group of 16. */
static inline uint64_t take_run(const cpu_access *a, unsigned group, uint64_t lanes, cpu_tagged *tags) {
    unsigned lane = group + (unsigned)__builtin_ctzll(lanes >> group),
             shift = (unsigned)__builtin_ctz(a->size);
    uint64_t address = coload_cpu_access_address(a, lane);
    unsigned end = group + 16;
    while (end < COLOAD_MAX_LANES && lanes >> end & 1 &&
           coload_cpu_access_address(a, end) == address + ((end - lane) << shift) && is_consecutive(a, end))
        end += 16;
    uint64_t gaps = ~(lanes >> lane);
    unsigned count = COLOAD_MIN(end - lane, gaps ? (unsigned)__builtin_ctzll(gaps) : COLOAD_MAX_LANES);
    unsigned words = (count << shift) / CPU_WORD;
    if (words < TAGS || address % CPU_WORD || !find_tags(a, address, tags) || is_contested(tags))
        return 0;
    words = (unsigned)COLOAD_MIN(words, (tags->end - address) / CPU_WORD) / TAGS * TAGS;
    return coload_low_bits(take_words(a, tags, address, lane, words) * CPU_WORD >> shift) << lane;
}

/* ---- Single lanes ---- */

static void judge_lane(const cpu_access *a, uint64_t lane, cpu_tagged *tags) {
    uint64_t address = coload_cpu_access_address(a, lane), skipped = address % CPU_WORD;
    uint64_t bytes = a->used << skipped;
    for (address -= skipped; bytes; address += CPU_WORD, bytes >>= CPU_WORD)
        if (bytes % (1 << CPU_WORD) && find_tags(a, address, tags))
            coload_cpu_races_judge(a, lane, tags, address, bytes % (1 << CPU_WORD));
}

/* Takes the first lanes, as far as each has whole words of a buffer with no tags yet. Returns the rest. */
static inline __attribute__((always_inline)) uint64_t take_fresh(const cpu_access *a, const cpu_tagged *tags,
                                                                 uint64_t lanes, unsigned words) {
    cpu_tag *own = tags->planes[a->writes], tag = a->tag | coload_low_bits(CPU_WORD) << CPU_TAG_BYTES;
    const cpu_tag *other = tags->planes[!a->writes] ? tags->planes[!a->writes] : own;
    const uint64_t *addresses = a->rows->addresses, start = tags->start;
    for (; lanes; lanes &= lanes - 1) {
        uint64_t lane = (uint64_t)__builtin_ctzll(lanes), offset = addresses[lane] - start,
                 word = offset / CPU_WORD;
        if (offset % CPU_WORD || word > CPU_FOOTPRINT_WORDS - words)
            break;
        for (unsigned i = 0; i < words; i++)
            if (own[word + i] | other[word + i])
                return lanes;
        for (unsigned i = 0; i < words; i++)
            own[word + i] = tag | lane;
    }
    return lanes;
}

static uint64_t take_fresh_words(const cpu_access *a, const cpu_tagged *tags, uint64_t lanes) {
    if (!tags->footprint || a->used != coload_low_bits(a->size))
        return lanes;
    switch (a->size) {
    case CPU_WORD: return take_fresh(a, tags, lanes, 1);
    case 2 * CPU_WORD: return take_fresh(a, tags, lanes, 2);
    case 3 * CPU_WORD: return take_fresh(a, tags, lanes, 3);
    case 4 * CPU_WORD: return take_fresh(a, tags, lanes, 4);
    default: return lanes;
    }
}

/* Takes the first lanes, as far as they are within the tags and plainly harmless. Returns the rest. The
 * compiler makes one of these for each action. */
static inline __attribute__((always_inline)) uint64_t take_lanes(const cpu_access *a, const cpu_tagged *tags,
                                                                 uint64_t lanes, coload_watch_action action) {
    lanes = take_fresh_words(a, tags, lanes);
    limits l = limits_of(a, tags);
    int64_t *own = (int64_t *)tags->planes[action != COLOAD_WATCH_READ];
    const int64_t *other = (int64_t *)tags->planes[action == COLOAD_WATCH_READ];
    const coload_watch_row *rows = a->rows;
    bool is_shared = a->watch.is_shared, keeps_sums = tags->footprint != NULL;
    uint64_t start = tags->start - (is_shared ? (uintptr_t)a->block->abi.shared : 0), used = a->used,
             tag = a->tag;
    uint64_t lane_bits = a->races->lane_bits, size = a->size, length = tags->end - tags->start;
    for (; lanes; lanes &= lanes - 1) {
        uint64_t lane = (uint64_t)__builtin_ctzll(lanes);
        uint64_t offset = (is_shared ? (uint64_t)rows->offsets[lane] : rows->addresses[lane]) - start;
        if (offset >= length || offset + size > length)
            break;
        for (uint64_t word = offset / CPU_WORD, bytes = used << offset % CPU_WORD; bytes;
             word++, bytes >>= CPU_WORD) {
            int64_t mine = (int64_t)(tag | lane | bytes % (1 << CPU_WORD) << CPU_TAG_BYTES), old = own[word];
            if (bytes % (1 << CPU_WORD) == 0)
                continue;
            if (other && other[word] && !IS_HARMLESS(other[word], l, mine))
                return lanes;
            if (old && action == COLOAD_WATCH_WRITE && !IS_HARMLESS(old, l, mine))
                return lanes;
            if (old && action == COLOAD_WATCH_ATOMIC &&
                cpu_tag_strength((cpu_tag)old) != COLOAD_STRONG_IN_DEVICE)
                return lanes;
            /* As conflicts.c would. */
            if (!old || action == COLOAD_WATCH_WRITE ||
                (action == COLOAD_WATCH_ATOMIC
                     ? !keeps_sums
                     : IS_BELOW(old, l, now) || (cpu_tag)(old ^ mine) >> lane_bits == 0))
                own[word] = mine;
        }
    }
    return lanes;
}

static __attribute__((noinline)) void take_singly(const cpu_access *a, uint64_t lanes, cpu_tagged *tags) {
    bool sums = a->watch.action == COLOAD_WATCH_ATOMIC && cpu_tag_strength(a->tag) == COLOAD_STRONG_IN_DEVICE;
    while (lanes) {
        uint64_t lane = (uint64_t)__builtin_ctzll(lanes), left = lanes;
        if (find_tags(a, coload_cpu_access_address(a, lane), tags) && !is_contested(tags))
            left = a->watch.action == COLOAD_WATCH_READ    ? take_lanes(a, tags, lanes, COLOAD_WATCH_READ)
                   : a->watch.action == COLOAD_WATCH_WRITE ? take_lanes(a, tags, lanes, COLOAD_WATCH_WRITE)
                   : sums                                  ? take_lanes(a, tags, lanes, COLOAD_WATCH_ATOMIC)
                                                           : lanes;
        if (left == lanes)
            judge_lane(a, lane, tags);
        lanes = left == lanes ? lanes & (lanes - 1) : left;
    }
}

void coload_cpu_races_tag(const cpu_access *a) {
    cpu_tagged tags = {0};
    uint64_t left = a->lanes;
    if (a->watch.action <= COLOAD_WATCH_WRITE && a->used == coload_low_bits(a->size) &&
        coload_is_power_of_two(a->size))
        for (unsigned group = 0; group < COLOAD_MAX_LANES && left >> group; group += 16)
            if (left >> group & 0xffff && is_consecutive(a, group))
                left &= ~take_run(a, group, left, &tags);
    if (left)
        take_singly(a, left, &tags);
}
