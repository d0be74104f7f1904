/* Lanes whose addresses lie close together in a known pattern (adjacent, strided, reversed, repeated, an
 * array of structs) form a span: one masked vector access, and a constant shuffle. */
#include "jit/llvm/transfer.h"

#include <stdlib.h>

enum {
    REGISTER_SIZE = 64, /* the unit of cost, in bytes */
    MAX_WASTE = 4,      /* a span may be this many times the size of its data */
    MAX_SPAN_LANES = 32,
    PREFETCH_DISTANCE = 3072, /* in bytes */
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
    for (unsigned lanes = COLOAD_MIN(e->lanes / p->groups, MAX_SPAN_LANES); lanes >= IR_SMALLEST_GROUP;
         lanes /= 2) {
        unsigned cost = 0;
        for (unsigned first = 0; first < e->lanes && cost <= least_cost; first += lanes) {
            span s;
            bool fits = measure(t, p, first, lanes, &s);
            if (fits && t->is_store && !is_point(&s, t))
                fits = !s.has_overlaps && (transfer_can_mask(e, t) || !s.has_gaps);
            cost += fits ? (s.length * t->item_size + REGISTER_SIZE - 1) / REGISTER_SIZE : least_cost + 1;
        }
        if (cost <= least_cost) {
            best = lanes;
            least_cost = cost;
        }
    }
    return best;
}

/* The span's length as a whole number of registers, or a power of two below that. */
static unsigned padded_length(const span *s, const transfer *t) {
    unsigned unit = REGISTER_SIZE / t->item_size;
    while (unit / 2 >= s->length && unit > 1)
        unit /= 2;
    return (unsigned)coload_align_up(s->length, unit);
}

/* For each item of the span, whether an active lane uses it. */
static LLVMValueRef items_in_use(const emitter *e, const transfer *t, const span *s, unsigned length) {
    LLVMValueRef mask = t->mask;
    /* LLVM 22 can loop for ever over a store of bytes whose mask it finds to be constant, so hide that. */
    if (t->is_store && t->item_size == 1)
        mask = coload_emit_hide(e, mask);
    LLVMValueRef active = coload_emit_part_of_mask(e, mask, s->first_lane, s->lanes);
    bool in_order = length == s->lanes;
    for (unsigned i = 0; in_order && i < length; i++)
        in_order = s->users[i] == UINT64_C(1) << i;
    if (in_order)
        return coload_emit_expand(e, active, t->access->width);
    unsigned width = e->isa == COLOAD_ISA_AVX512 ? 32 : t->access->width;
    LLVMValueRef copies = coload_emit_splat(e, coload_emit_resize(e, active, width, false), length);
    return coload_emit_test(
        e, LLVMIntNE, LLVMBuildAnd(e->builder, copies, coload_emit_ints(e, width, s->users, length), ""), 0);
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

static void load_span(const emitter *e, const transfer *t, const patterned *p, const span *s,
                      LLVMValueRef address, LLVMValueRef *out_items) {
    unsigned length = t->mask ? padded_length(s, t) : s->length;
    LLVMValueRef data = !t->mask || is_surely_mapped(t, p, s)
                            ? coload_emit_load_from(e, transfer_type(e, t, length), address)
                            : coload_emit_masked(e, "llvm.masked.load", transfer_type(e, t, length), NULL,
                                                 address, items_in_use(e, t, s, length));
    for (unsigned i = 0; i < t->count; i++) {
        uint64_t sources[MAX_SPAN_LANES];
        for (unsigned lane = 0; lane < s->lanes; lane++)
            sources[lane] = place_in(s, t, p, lane) + i;
        out_items[i] = coload_emit_permute(e, data, sources, s->lanes);
    }
}

/* A point that no active lane wants is replaced by the wave's own state. */
static LLVMValueRef point_address(const emitter *e, const transfer *t, const span *s, LLVMValueRef address) {
    if (!t->mask)
        return address;
    LLVMValueRef wanted =
        coload_emit_test(e, LLVMIntNE, coload_emit_part_of_mask(e, t->mask, s->first_lane, s->lanes), 0);
    return LLVMBuildSelect(e->builder, wanted, address, WAVE_FIELD(e, operands), "");
}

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
        LLVMValueRef active = coload_emit_part_of_mask(e, t->mask, s->first_lane, s->lanes);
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

/* AMD's processors take ten times as long over a masked store of AVX2 as over a plain one. Shared memory
 * belongs to this thread, so the items that stay may as well be written back. */
static void store_in_use(const emitter *e, const transfer *t, const span *s, LLVMValueRef address,
                         LLVMValueRef data) {
    unsigned length = coload_emit_length(data);
    bool avoids_masks = e->isa != COLOAD_ISA_AVX512;
    if (avoids_masks && t->access->space == IR_SHARED &&
        length * t->item_size <= COLOAD_REQUEST_OPERANDS * ROW_SIZE) {
        address = point_address(e, t, s, address);
        LLVMValueRef old = coload_emit_load_from(e, LLVMTypeOf(data), coload_emit_hide(e, address));
        coload_emit_store_to(e, address,
                             LLVMBuildSelect(e->builder, items_in_use(e, t, s, length), data, old, ""));
        return;
    }
    LLVMBasicBlockRef after = coload_emit_new_block(e, "");
    if (avoids_masks && !s->has_gaps) {
        LLVMValueRef active = coload_emit_part_of_mask(e, t->mask, s->first_lane, s->lanes);
        LLVMBasicBlockRef some =
            coload_emit_if(e, coload_emit_test(e, LLVMIntEQ, active, UINT64_MAX), LIKELY, "all");
        coload_emit_store_to(e, address, coload_emit_slice(e, data, 0, s->length));
        LLVMBuildBr(e->builder, after);
        LLVMPositionBuilderAtEnd(e->builder, some);
    }
    coload_emit_masked(e, "llvm.masked.store", LLVMTypeOf(data), data, address,
                       items_in_use(e, t, s, length));
    coload_emit_end_if(e, after);
}

static void store_span(const emitter *e, const transfer *t, const patterned *p, const span *s,
                       LLVMValueRef address) {
    LLVMValueRef pieces[IR_MAX_ITEMS];
    unsigned piece_count = 0, length = t->mask ? padded_length(s, t) : s->length;
    for (; piece_count < t->count || !coload_is_power_of_two(piece_count); piece_count++)
        pieces[piece_count] =
            coload_emit_slice(e, t->items[piece_count < t->count ? piece_count : 0], s->first_lane, s->lanes);
    uint64_t sources[MAX_LENGTH] = {0};
    for (unsigned lane = 0; lane < s->lanes; lane++)
        for (unsigned i = 0; i < t->count; i++)
            sources[place_in(s, t, p, lane) + i] = (uint64_t)i * s->lanes + lane;
    LLVMValueRef data = coload_emit_permute(e, coload_emit_concat(e, pieces, piece_count), sources, length);
    if (t->mask)
        store_in_use(e, t, s, address, data);
    else
        coload_emit_store_to(e, address, data);
}

/* Later waves and blocks usually go on where this one stops. The processor notices that too late, because
 * a wave has few accesses in flight between the long stretches of other work. */
static void prefetch_beyond(const emitter *e, const transfer *t, const span *s, LLVMValueRef address) {
    enum { FOR_READING = 0, ALL_LEVELS = 3, DATA = 1 };
    for (unsigned at = 0; at < s->length * t->item_size; at += CACHE_LINE) {
        LLVMValueRef arguments[] = {coload_emit_offset(e, address, PREFETCH_DISTANCE + at),
                                    coload_emit_int(e, 32, FOR_READING), coload_emit_int(e, 32, ALL_LEVELS),
                                    coload_emit_int(e, 32, DATA)};
        coload_emit_call(e, "llvm.prefetch", arguments, COLOAD_COUNT(arguments));
    }
}

void coload_emit_spans(emitter *e, transfer *t, const patterned *p, unsigned span_lanes) {
    LLVMValueRef pieces[IR_MAX_ITEMS][IR_MAX_GROUPS];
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
    for (unsigned i = 0; !t->is_store && i < t->count; i++)
        t->items[i] = coload_emit_concat(e, pieces[i], e->lanes / span_lanes);
}
