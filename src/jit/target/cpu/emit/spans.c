/* Lanes whose addresses lie close together in a known pattern (adjacent, strided, reversed, repeated, an
 * array of structs) form a span: one masked vector access, and a constant shuffle. */
#include "jit/target/cpu/emit/transfer.h"

#include <stdlib.h>

enum {
    REGISTER_SIZE = 64, /* the unit of cost, in bytes */
    MAX_WASTE = 4,      /* a span may be this many times the size of its data */
    MAX_SPAN_LANES = 32,
    MAX_PIECES = MAX_LENGTH * 8 / REGISTER_SIZE,
    PREFETCH_BYTES = 3072, /* ahead, in all rows of a block together */
    SHORTEST_PREFETCH = 256,
};

/* The memory that some adjacent lanes use, in items. */
typedef struct span {
    unsigned first_lane, lanes;
    int64_t start;   /* in bytes from the group's pointer */
    unsigned length; /* up to the last item used */
    bool has_gaps, has_overlaps;
    uint64_t users[MAX_LENGTH]; /* for each item, a mask of the span's lanes */
} span;

static unsigned place_in(const span *s, const transfer *t, const patterned *p, unsigned lane) {
    return (unsigned)((p->steps[s->first_lane + lane] - s->start) / t->item_size);
}

/* False if the lanes are too far apart, or out of step with each other's items. */
static bool measure(const transfer *t, const patterned *p, unsigned first_lane, unsigned lanes, span *out) {
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (unsigned lane = first_lane; lane < first_lane + lanes; lane++) {
        least = COLOAD_MIN(least, p->steps[lane]);
        most = COLOAD_MAX(most, p->steps[lane]);
        if ((p->steps[lane] - p->steps[first_lane]) % t->item_size)
            return false;
    }
    if ((most - least) / t->item_size + t->count > MAX_LENGTH)
        return false;
    *out = (span){.first_lane = first_lane,
                  .lanes = lanes,
                  .start = least,
                  .length = (unsigned)((most - least) / t->item_size) + t->count};
    for (unsigned lane = 0; lane < lanes; lane++) {
        for (unsigned i = 0; i < t->count; i++) {
            uint64_t *users = &out->users[place_in(out, t, p, lane) + i];
            out->has_overlaps = out->has_overlaps || *users;
            *users |= UINT64_C(1) << lane;
        }
    }
    for (unsigned i = 0; i < out->length; i++)
        out->has_gaps = out->has_gaps || !out->users[i];
    return true;
}

/* All its lanes have one address. */
static bool is_point(const span *s, const transfer *t) {
    return s->length == t->count;
}

unsigned coload_emit_choose_spans(const emitter *e, const transfer *t, const patterned *p) {
    unsigned best = 0,
             least_cost = COLOAD_MAX(MAX_WASTE * e->lanes * t->count * t->item_size / REGISTER_SIZE, 4);
    for (unsigned lanes = COLOAD_MIN(e->lanes / p->groups, MAX_SPAN_LANES); lanes >= QUAD; lanes /= 2) {
        if (lanes == QUAD && (best || t->count * t->item_size < 4))
            break;
        unsigned cost = 0;
        for (unsigned first = 0; first < e->lanes && cost <= least_cost; first += lanes) {
            span s;
            bool fits = measure(t, p, first, lanes, &s);
            if (fits && t->is_store && !is_point(&s, t))
                fits = !s.has_overlaps && (transfer_masks(e, t, lanes) || !s.has_gaps);
            fits = fits && !(t->is_packed && (s.has_gaps || s.has_overlaps));
            cost += fits ? (s.length * t->item_size + REGISTER_SIZE - 1) / REGISTER_SIZE : least_cost + 1;
        }
        if (cost <= least_cost) {
            best = lanes;
            least_cost = cost;
        }
    }
    return best;
}

/* LLVM takes a vector apart item by item unless its length is a power of two. So a span is moved in pieces of
 * this many items, of which the last may reach beyond it. */
static unsigned piece_length(const span *s, const transfer *t) {
    unsigned length = REGISTER_SIZE / t->item_size;
    while (length / 2 >= s->length && length > 1)
        length /= 2;
    return coload_is_power_of_two(s->length) ? s->length : length;
}

static unsigned padded_length(const span *s, const transfer *t) {
    return (unsigned)coload_align_up(s->length, piece_length(s, t));
}

static bool is_in_order(const span *s) {
    bool in_order = s->length == s->lanes;
    for (unsigned i = 0; in_order && i < s->length; i++)
        in_order = s->users[i] == UINT64_C(1) << i;
    return in_order;
}

static LLVMValueRef active_in(const emitter *e, const transfer *t, const span *s) {
    return coload_emit_part_of_mask(e, t->mask, s->first_lane, s->lanes);
}

/* For each item of the piece that starts at `first`, whether an active lane uses it. */
static LLVMValueRef items_in_use(const emitter *e, const transfer *t, const span *s, unsigned first) {
    LLVMValueRef mask = t->mask;
    /* LLVM 22 can loop for ever over a store of bytes whose mask it finds to be constant, so hide that. */
    if (t->is_store && t->item_size == 1)
        mask = coload_emit_hide(e, mask);
    LLVMValueRef active = coload_emit_part_of_mask(e, mask, s->first_lane, s->lanes);
    if (is_in_order(s) && t->signs)
        return coload_emit_test(e, LLVMIntSLT, coload_emit_slice(e, t->signs, s->first_lane, s->lanes), 0);
    if (is_in_order(s))
        return coload_emit_expand(e, active, t->access->width);
    unsigned width = e->isa->has_mask_registers ? 32 : t->access->width, length = piece_length(s, t);
    LLVMValueRef copies = coload_emit_splat(e, coload_emit_resize(e, active, width, false), length);
    return coload_emit_test(
        e, LLVMIntNE,
        LLVMBuildAnd(e->builder, copies, coload_emit_ints(e, width, s->users + first, length), ""), 0);
}

/* Shared memory is padded, so a load near an active lane's address cannot fault. */
static bool is_surely_mapped(const transfer *t, const patterned *p, const span *s) {
    if (t->access->space != IR_SHARED || p->groups != 1 || t->access->operands[1]->op != IR_CONST)
        return false;
    for (unsigned lane = 0; lane < COLOAD_MAX_LANES; lane++)
        if (llabs(p->steps[lane] - s->start) + (int64_t)padded_length(s, t) * t->item_size >
            COLOAD_SHARED_PADDING)
            return false;
    return true;
}

/* ---- Between a span and memory. Its `data` is a vector that starts with its items. ---- */

static LLVMValueRef piece_address(const emitter *e, const transfer *t, LLVMValueRef address, unsigned first) {
    return coload_emit_offset(e, address, (int64_t)first * t->item_size);
}

/* Reads the first `length` items, or with none just those in use. */
static LLVMValueRef read_span(const emitter *e, const transfer *t, const span *s, LLVMValueRef address,
                              unsigned length) {
    LLVMValueRef pieces[MAX_PIECES];
    unsigned size = piece_length(s, t), count = 0;
    for (unsigned first = 0; first < s->length; first += size) {
        LLVMValueRef start = piece_address(e, t, address, first);
        if (!length) {
            pieces[count++] = coload_emit_masked(e, "llvm.masked.load", transfer_type(e, t, size), NULL,
                                                 start, items_in_use(e, t, s, first));
            continue;
        }
        /* A short last piece is read together with what precedes it, where there is enough. */
        unsigned taken = COLOAD_MIN(size, length), early = first + taken - COLOAD_MIN(first + taken, length);
        uint64_t sources[MAX_LENGTH];
        for (unsigned i = 0; i < size; i++)
            sources[i] = COLOAD_MIN(early + i, taken - 1);
        LLVMValueRef piece =
            coload_emit_load_from(e, transfer_type(e, t, taken), piece_address(e, t, address, first - early));
        pieces[count++] = coload_emit_permute(e, piece, sources, size);
    }
    return coload_emit_concat(e, pieces, count);
}

static void write_all(const emitter *e, const transfer *t, const span *s, LLVMValueRef address,
                      LLVMValueRef data) {
    for (unsigned first = 0, size = piece_length(s, t); first < s->length; first += size) {
        while (first + size > s->length)
            size /= 2;
        coload_emit_store_to(e, piece_address(e, t, address, first), coload_emit_slice(e, data, first, size));
    }
}

/* With `writes_back`, the other items are written too, as they were. */
static void write_in_use(const emitter *e, const transfer *t, const span *s, LLVMValueRef address,
                         LLVMValueRef data, bool writes_back) {
    /* LLVM would turn that into a masked store again, if it saw that the addresses are the same. */
    LLVMValueRef same = writes_back ? coload_emit_hide(e, address) : NULL;
    for (unsigned first = 0, size = piece_length(s, t); first < s->length; first += size) {
        LLVMValueRef piece = coload_emit_slice(e, data, first, size), in_use = items_in_use(e, t, s, first);
        LLVMValueRef start = piece_address(e, t, address, first);
        if (writes_back) {
            LLVMValueRef old = coload_emit_load_from(e, LLVMTypeOf(piece), piece_address(e, t, same, first));
            coload_emit_store_to(e, start, LLVMBuildSelect(e->builder, in_use, piece, old, ""));
        } else {
            coload_emit_masked(e, "llvm.masked.store", LLVMTypeOf(piece), piece, start, in_use);
        }
    }
}

static choice if_all_active(const emitter *e, const transfer *t, const span *s) {
    return coload_emit_choose(e, coload_emit_test(e, LLVMIntEQ, active_in(e, t, s), UINT64_MAX), LIKELY,
                              "all");
}

/* Without mask registers a test is cheaper than the masks of a shuffled span. */
static LLVMValueRef load_data(const emitter *e, const transfer *t, const patterned *p, const span *s,
                              LLVMValueRef address) {
    if (!t->mask)
        return read_span(e, t, s, address, s->length);
    if (is_surely_mapped(t, p, s))
        return read_span(e, t, s, address, padded_length(s, t));
    if (e->isa->has_mask_registers || is_in_order(s))
        return read_span(e, t, s, address, 0);
    choice ways = if_all_active(e, t, s);
    LLVMValueRef all = read_span(e, t, s, address, s->length);
    coload_emit_otherwise(e, &ways);
    LLVMValueRef some = read_span(e, t, s, address, 0);
    coload_emit_end_choice(e, &ways);
    return coload_emit_chosen(e, &ways, all, some);
}

/* Memory that no active lane wants is replaced by the wave's own state. */
static LLVMValueRef point_address(const emitter *e, const transfer *t, const span *s, LLVMValueRef address) {
    if (!t->mask)
        return address;
    LLVMValueRef wanted = coload_emit_test(e, LLVMIntNE, active_in(e, t, s), 0);
    return LLVMBuildSelect(e->builder, wanted, address, WAVE_FIELD(e, operands), "");
}

/* Without mask registers, a masked store may take ten times as long as a plain one. Shared memory
 * belongs to this thread, so the items that stay may as well be written back. */
static void store_data(const emitter *e, const transfer *t, const span *s, LLVMValueRef address,
                       LLVMValueRef data) {
    bool avoids_masks = !e->isa->has_mask_registers;
    if (!t->mask) {
        write_all(e, t, s, address, data);
    } else if (avoids_masks && t->access->space == IR_SHARED &&
               padded_length(s, t) * t->item_size <= COLOAD_REQUEST_OPERANDS * ROW_SIZE) {
        write_in_use(e, t, s, point_address(e, t, s, address), data, true);
    } else if (avoids_masks && !s->has_gaps) {
        choice ways = if_all_active(e, t, s);
        write_all(e, t, s, address, data);
        coload_emit_otherwise(e, &ways);
        write_in_use(e, t, s, address, data, false);
        coload_emit_end_choice(e, &ways);
    } else {
        write_in_use(e, t, s, address, data, false);
    }
}

/* ---- Between a span and its lanes ---- */

static void load_point(const emitter *e, const transfer *t, const span *s, LLVMValueRef address,
                       LLVMValueRef *out_items) {
    for (unsigned i = 0; i < t->count; i++) {
        LLVMValueRef item = coload_emit_offset(e, address, (int64_t)i * t->item_size);
        out_items[i] = coload_emit_splat(
            e, coload_emit_load_from(e, coload_emit_int_type(e, t->access->width), item), s->lanes);
    }
}

/* One of the active lanes wins. */
static void store_point(const emitter *e, const transfer *t, const span *s, LLVMValueRef address) {
    LLVMValueRef lane = coload_emit_int(e, 32, 0);
    if (t->mask) {
        LLVMValueRef active = active_in(e, t, s);
        lane = coload_emit_first_lane(
            e, LLVMBuildOr(e->builder, active, coload_emit_int_like(e, active, UINT64_C(1) << (s->lanes - 1)),
                           ""));
    }
    for (unsigned i = 0; i < t->count; i++) {
        LLVMValueRef item = LLVMBuildExtractElement(
            e->builder, coload_emit_slice(e, t->items[i], s->first_lane, s->lanes), lane, "");
        coload_emit_store_to(e, coload_emit_offset(e, address, (int64_t)i * t->item_size), item);
    }
}

static bool is_of_structs(const emitter *e, const transfer *t, const patterned *p, const span *s) {
    bool fits = coload_emit_shuffles_structs(e, t) && s->lanes >= STRUCTS_AT_ONCE;
    for (unsigned lane = 0; fits && lane < s->lanes; lane++)
        fits = place_in(s, t, p, lane) == lane * t->count;
    return fits;
}

static void split_structs(const emitter *e, const transfer *t, const span *s, LLVMValueRef data,
                          LLVMValueRef *out_items) {
    LLVMValueRef pieces[IR_MAX_ITEMS][COLOAD_MAX_LANES / STRUCTS_AT_ONCE];
    for (unsigned n = 0; n < s->lanes / STRUCTS_AT_ONCE; n++) {
        LLVMValueRef registers[IR_MAX_ITEMS], fields[IR_MAX_ITEMS];
        for (unsigned i = 0; i < t->count; i++)
            registers[i] = coload_emit_slice(e, data, (n * t->count + i) * STRUCTS_AT_ONCE, STRUCTS_AT_ONCE);
        coload_emit_to_fields(e, t->count, registers, fields);
        for (unsigned i = 0; i < t->count; i++)
            pieces[i][n] = fields[i];
    }
    for (unsigned i = 0; i < t->count; i++)
        out_items[i] = coload_emit_concat(e, pieces[i], s->lanes / STRUCTS_AT_ONCE);
}

static LLVMValueRef join_structs(const emitter *e, const transfer *t, const span *s) {
    LLVMValueRef registers[MAX_SPAN_LANES / STRUCTS_AT_ONCE * IR_MAX_ITEMS];
    unsigned count = 0;
    for (unsigned lane = s->first_lane; lane < s->first_lane + s->lanes; lane += STRUCTS_AT_ONCE) {
        LLVMValueRef fields[IR_MAX_ITEMS];
        for (unsigned i = 0; i < t->count; i++)
            fields[i] = coload_emit_slice(e, t->items[i], lane, STRUCTS_AT_ONCE);
        coload_emit_to_structs(e, t->count, fields, registers + count);
        count += t->count;
    }
    return coload_emit_concat(e, registers, count);
}

static void unpack(const emitter *e, const transfer *t, unsigned lanes, LLVMValueRef data,
                   LLVMValueRef *out_items) {
    if (coload_emit_shuffles_structs(e, t) && lanes >= STRUCTS_AT_ONCE) {
        split_structs(e, t, &(span){.lanes = lanes}, data, out_items);
        return;
    }
    for (unsigned i = 0; i < t->count; i++) {
        uint64_t sources[COLOAD_MAX_LANES];
        for (unsigned lane = 0; lane < lanes; lane++)
            sources[lane] = lane * t->count + i;
        out_items[i] = coload_emit_permute(e, data, sources, lanes);
    }
}

void coload_emit_unpack(const emitter *e, transfer *t, LLVMValueRef data) {
    unpack(e, t, e->lanes, data, t->items);
}

/* Where each lane has a whole small register, as in the padded rows of a tile, the rest is best not read. */
static bool is_of_wide_structs(const transfer *t, const patterned *p, const span *s) {
    return s->has_gaps && !t->is_packed && t->count * t->item_size * 8 == LEAST_VECTOR_BITS &&
           (!t->mask || is_surely_mapped(t, p, s));
}

static void load_wide_structs(const emitter *e, const transfer *t, const patterned *p, const span *s,
                              LLVMValueRef address, LLVMValueRef *out_items) {
    LLVMValueRef structs[MAX_SPAN_LANES];
    for (unsigned lane = 0; lane < s->lanes; lane++)
        structs[lane] = coload_emit_load_from(e, transfer_type(e, t, t->count),
                                              piece_address(e, t, address, place_in(s, t, p, lane)));
    unpack(e, t, s->lanes, coload_emit_concat(e, structs, s->lanes), out_items);
}

static void load_span(const emitter *e, const transfer *t, const patterned *p, const span *s,
                      LLVMValueRef address, LLVMValueRef *out_items) {
    if (is_of_wide_structs(t, p, s)) {
        load_wide_structs(e, t, p, s, address, out_items);
        return;
    }
    LLVMValueRef data = load_data(e, t, p, s, address);
    if (t->is_packed) {
        uint64_t sources[MAX_LENGTH];
        for (unsigned i = 0; i < s->lanes * t->count; i++)
            sources[i] = place_in(s, t, p, i / t->count) + i % t->count;
        out_items[0] = coload_emit_permute(e, data, sources, s->lanes * t->count);
        return;
    }
    if (is_of_structs(e, t, p, s)) {
        split_structs(e, t, s, data, out_items);
        return;
    }
    for (unsigned i = 0; i < t->count; i++) {
        uint64_t sources[MAX_SPAN_LANES];
        for (unsigned lane = 0; lane < s->lanes; lane++)
            sources[lane] = place_in(s, t, p, lane) + i;
        out_items[i] = coload_emit_permute(e, data, sources, s->lanes);
    }
}

static void store_span(const emitter *e, const transfer *t, const patterned *p, const span *s,
                       LLVMValueRef address) {
    if (!t->is_packed && is_of_structs(e, t, p, s)) {
        store_data(e, t, s, address, join_structs(e, t, s));
        return;
    }
    LLVMValueRef pieces[IR_MAX_ITEMS];
    uint64_t sources[MAX_LENGTH] = {0};
    unsigned each = t->is_packed ? t->count : 1;
    for (unsigned i = 0; i < transfer_vectors(t); i++)
        pieces[i] = coload_emit_slice(e, t->items[i], s->first_lane * each, s->lanes * each);
    for (unsigned i = 0; i < t->count; i++)
        for (unsigned lane = 0; lane < s->lanes; lane++)
            sources[place_in(s, t, p, lane) + i] = t->is_packed ? lane * each + i : i * s->lanes + lane;
    unsigned length = 1;
    while (length < s->length)
        length *= 2;
    store_data(e, t, s, address,
               coload_emit_permute(e, coload_emit_concat(e, pieces, transfer_vectors(t)), sources, length));
}

/* Later waves and blocks usually go on where this one stops. The processor notices that too late, because
 * a wave has few accesses in flight between the long stretches of other work. */
static void prefetch_beyond(const emitter *e, const transfer *t, const span *s, LLVMValueRef address) {
    unsigned distance =
        COLOAD_MAX(PREFETCH_BYTES / (e->program->block[1] * e->program->block[2]), SHORTEST_PREFETCH);
    for (unsigned at = 0; at < s->length * t->item_size; at += CPU_CACHE_LINE)
        coload_emit_prefetch(e, coload_emit_offset(e, address, distance + at));
}

void coload_emit_spans(emitter *e, transfer *t, const patterned *p, unsigned span_lanes) {
    LLVMValueRef pieces[IR_MAX_ITEMS][MAX_QUADS];
    for (unsigned n = 0; n < e->lanes / span_lanes; n++) {
        span s;
        if (!measure(t, p, n * span_lanes, span_lanes, &s))
            coload_ir_fail(e->program, COLOAD_INTERNAL_ERROR, "line %u: an access does not fit its spans",
                           t->access->line);
        LLVMValueRef first = p->firsts[s.first_lane * p->groups / e->lanes];
        LLVMValueRef address = coload_emit_offset(e, first, s.start), items[IR_MAX_ITEMS] = {0};
        if (t->prefetches && !is_point(&s, t))
            prefetch_beyond(e, t, &s, address);
        if (is_point(&s, t) && t->is_store)
            store_point(e, t, &s, point_address(e, t, &s, address));
        else if (is_point(&s, t))
            load_point(e, t, &s, point_address(e, t, &s, address), items);
        else if (t->is_store)
            store_span(e, t, p, &s, address);
        else
            load_span(e, t, p, &s, address, items);
        for (unsigned i = 0; i < t->count; i++)
            pieces[i][n] = items[i];
    }
    for (unsigned i = 0; !t->is_store && i < transfer_vectors(t); i++)
        t->items[i] = coload_emit_concat(e, pieces[i], e->lanes / span_lanes);
}
