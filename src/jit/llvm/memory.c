/* Loads and stores, each by the cheapest of three means.
 *
 * An address that a group of lanes shares is read once. Lanes whose addresses lie close together in a known
 * pattern (adjacent, strided, reversed, repeated, an array of structs) form a span: one masked vector access,
 * and a constant shuffle. Everything else is gathered or scattered. Memory that no active lane names is never
 * written, and never read unless it is sure to be mapped. */
#include "jit/llvm/address.h"

#include <llvm/Config/llvm-config.h>
#include <stdlib.h>

enum {
    REGISTER_SIZE = 64, /* the unit of cost, in bytes */
    MAX_WASTE = 4,      /* a span may be this many times the size of its data */
    MAX_SPAN_LANES = 32,
    CACHE_LINE = 64,
    PREFETCH_DISTANCE = 3072, /* in bytes */
};

typedef struct transfer {
    const ir_value *access;
    bool is_store;
    unsigned item_size, count;
    bool prefetches;
    LLVMValueRef mask;
    LLVMValueRef items[IR_MAX_ITEMS]; /* wave-long: what is stored, or what was loaded */
} transfer;

/* The memory that some adjacent lanes use, in items. */
typedef struct span {
    unsigned first_lane, lanes;
    int64_t start;   /* in bytes from the group's pointer */
    unsigned length; /* up to the last item used */
    bool has_gaps, has_overlaps;
    uint64_t users[MAX_LENGTH]; /* for each item, a mask of the span's lanes */
} span;

static LLVMTypeRef items_type(const emitter *e, const transfer *t, unsigned count) {
    return LLVMVectorType(coload_emit_int_type(e, t->access->width), count);
}

/* Before LLVM 22 the masked intrinsics took an alignment after the address. */
static LLVMValueRef masked(const emitter *e, const char *name, LLVMTypeRef type, LLVMValueRef data,
                           LLVMValueRef address, LLVMValueRef predicates) {
    LLVMValueRef arguments[4];
    unsigned count = 0;
    if (data)
        arguments[count++] = data;
    arguments[count++] = address;
    if (LLVM_VERSION_MAJOR < 22)
        arguments[count++] = coload_emit_int(e, 32, 1);
    arguments[count++] = predicates;
    if (!data)
        arguments[count++] = LLVMConstNull(type);
    return coload_emit_intrinsic(e, name, (LLVMTypeRef[]){type, LLVMTypeOf(address)}, 2, arguments, count);
}

static LLVMValueRef part_of_mask(const emitter *e, LLVMValueRef mask, unsigned first, unsigned count) {
    return coload_emit_resize(e, LLVMBuildLShr(e->builder, mask, coload_emit_int_like(e, mask, first), ""),
                              count, false);
}

/* ---- Spans ---- */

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

/* AVX2 masks nothing narrower than 32 bits, so such spans serve only when all lanes are active. */
static bool can_mask(const emitter *e, const transfer *t) {
    return e->isa == COLOAD_ISA_AVX512 || t->item_size >= 4;
}

/* All its lanes have one address. */
static bool is_point(const span *s, const transfer *t) {
    return s->length == t->count;
}

/* How many lanes should go to a span; 0 if spans would be no better than a gather. */
static unsigned choose_span_lanes(const emitter *e, const transfer *t, const patterned *p) {
    unsigned best = 0,
             least_cost = COLOAD_MAX(MAX_WASTE * e->lanes * t->count * t->item_size / REGISTER_SIZE, 4);
    for (unsigned lanes = COLOAD_MIN(e->lanes / p->groups, MAX_SPAN_LANES); lanes >= IR_SMALLEST_GROUP;
         lanes /= 2) {
        unsigned cost = 0;
        for (unsigned first = 0; first < e->lanes && cost <= least_cost; first += lanes) {
            span s;
            bool fits = measure(t, p, first, lanes, &s);
            if (fits && t->is_store && !is_point(&s, t))
                fits = !s.has_overlaps && (can_mask(e, t) || !s.has_gaps);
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
        mask = coload_emit_asm(e, e->mask_type, "", "=r,0", false, &mask, 1);
    LLVMValueRef active = part_of_mask(e, mask, s->first_lane, s->lanes);
    bool in_order = length == s->lanes;
    for (unsigned i = 0; in_order && i < length; i++)
        in_order = s->users[i] == UINT64_C(1) << i;
    if (in_order)
        return coload_emit_expand(e, active);
    LLVMValueRef copies = coload_emit_splat(e, coload_emit_resize(e, active, 32, false), length);
    return coload_emit_test(
        e, LLVMIntNE, LLVMBuildAnd(e->builder, copies, coload_emit_ints(e, 32, s->users, length), ""), 0);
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
                            ? coload_emit_load_from(e, items_type(e, t, length), address)
                            : masked(e, "llvm.masked.load", items_type(e, t, length), NULL, address,
                                     items_in_use(e, t, s, length));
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
        coload_emit_test(e, LLVMIntNE, part_of_mask(e, t->mask, s->first_lane, s->lanes), 0);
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
        LLVMValueRef active = part_of_mask(e, t->mask, s->first_lane, s->lanes);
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
        masked(e, "llvm.masked.store", LLVMTypeOf(data), data, address, items_in_use(e, t, s, length));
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

/* Whether the access may stream through memory that no recent one has asked for. */
static bool wants_prefetch(emitter *e, const ir_value *access) {
    if (access->space != IR_GENERIC || (access->flags & IR_VOLATILE))
        return false;
    for (size_t i = 0; i < COLOAD_COUNT(e->prefetched); i++) {
        const ir_value *earlier = e->prefetched[i];
        if (earlier && earlier->operands[0] == access->operands[0] &&
            access->imm - earlier->imm + CACHE_LINE / 2 <= CACHE_LINE)
            return false;
    }
    e->prefetched[e->prefetch_count++ % COLOAD_COUNT(e->prefetched)] = access;
    return true;
}

/* With no mask, all lanes take part. */
static void move_spans(emitter *e, transfer *t, const patterned *p, unsigned span_lanes) {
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

/* ---- Gathers and scatters ---- */

/* Moves the items between their vectors and scratch memory, where each lane's are adjacent. */
static void move_packed(emitter *e, transfer *t, LLVMValueRef buffer) {
    patterned packed = {.groups = 1, .firsts = {buffer}};
    for (unsigned lane = 0; lane < e->lanes; lane++)
        packed.steps[lane] = (int64_t)lane * t->count * t->item_size;
    LLVMValueRef mask = t->mask;
    t->mask = NULL;
    move_spans(e, t, &packed, t->item_size < 4 ? 32 : 16);
    t->mask = mask;
}

static void move_scattered(emitter *e, transfer *t) {
    bool loop_is_faster = e->slow_gathers && t->access->space == IR_GENERIC;
    if (e->isa == COLOAD_ISA_AVX512 && !loop_is_faster && t->count == 1 && t->item_size >= 4) {
        scattered s = coload_emit_scattered(e, t->access);
        LLVMValueRef addresses = coload_emit_element(e, s.base, s.index, s.scale);
        LLVMValueRef result =
            masked(e, t->is_store ? "llvm.masked.scatter" : "llvm.masked.gather", items_type(e, t, e->lanes),
                   t->is_store ? t->items[0] : NULL, addresses, coload_emit_expand(e, t->mask));
        t->items[0] = t->is_store ? t->items[0] : result;
        return;
    }
    LLVMValueRef buffer = coload_emit_scratch(e, 1), address;
    if (t->is_store)
        move_packed(e, t, buffer);
    lane_loop loop = coload_emit_for_addresses(e, t->access, t->mask, &address);
    LLVMValueRef own = coload_emit_element(e, buffer, loop.lane, t->count * t->item_size);
    coload_emit_store_to(e, t->is_store ? address : own,
                         coload_emit_load_from(e, items_type(e, t, t->count), t->is_store ? own : address));
    coload_emit_end_for(e, &loop, NULL);
    if (!t->is_store)
        move_packed(e, t, buffer);
}

/* ---- The choice between them ---- */

static void move(emitter *e, transfer *t) {
    patterned p = {0};
    unsigned span_lanes = coload_emit_steps(e, t->access, &p) ? choose_span_lanes(e, t, &p) : 0;
    if (!span_lanes) {
        move_scattered(e, t);
        return;
    }
    transfer fast = *t;
    fast.prefetches = wants_prefetch(e, t->access);
    LLVMValueRef holds = coload_emit_firsts(e, t->access, t->mask, &p);
    ir_shape shape = coload_emit_shape(e, t->access->operands[0]);
    bool only_wraps_fail = shape.groups && !shape.guessed && can_mask(e, t);
    if (!can_mask(e, t)) {
        holds = LLVMBuildAnd(e->builder, holds, coload_emit_test(e, LLVMIntEQ, t->mask, UINT64_MAX), "");
        fast.mask = NULL;
    }
    if (holds == coload_emit_int(e, 1, 1)) {
        move_spans(e, &fast, &p, span_lanes);
        *t = fast;
        return;
    }

    LLVMBasicBlockRef ends[2] = {coload_emit_new_block(e, "spans"), coload_emit_new_block(e, "scattered")};
    LLVMBasicBlockRef after = coload_emit_new_block(e, "");
    coload_emit_branch(e, holds, only_wraps_fail ? ALMOST_SURE : LIKELY, ends[0], ends[1]);
    for (unsigned way = 0; way < 2; way++) {
        LLVMPositionBuilderAtEnd(e->builder, ends[way]);
        if (way == 0)
            move_spans(e, &fast, &p, span_lanes);
        else
            move_scattered(e, t);
        ends[way] = LLVMGetInsertBlock(e->builder);
        coload_emit_end_if(e, after);
    }
    for (unsigned i = 0; !t->is_store && i < t->count; i++) {
        LLVMValueRef phi = LLVMBuildPhi(e->builder, LLVMTypeOf(t->items[i]), "");
        LLVMAddIncoming(phi, (LLVMValueRef[]){fast.items[i], t->items[i]}, ends, 2);
        t->items[i] = phi;
    }
}

/* A group without an active lane reads where another group does, or from the wave's own state. */
static void load_by_group(emitter *e, const transfer *t, unsigned groups, held *out_results) {
    const ir_value *load = t->access;
    unsigned size = e->lanes / groups;
    LLVMValueRef addresses[IR_MAX_GROUPS], active[IR_MAX_GROUPS], parts[IR_MAX_ITEMS][IR_MAX_GROUPS];
    LLVMValueRef fallback =
        t->mask == e->mask ? NULL : coload_emit_offset(e, WAVE_FIELD(e, operands), (int64_t)(0 - load->imm));
    for (unsigned g = 0; g < groups; g++) {
        addresses[g] = coload_emit_lane_address(e, load, g * size);
        active[g] = coload_emit_test(e, LLVMIntNE, part_of_mask(e, t->mask, g * size, size), 0);
        fallback =
            fallback ? LLVMBuildSelect(e->builder, active[g], addresses[g], fallback, "") : addresses[g];
    }
    for (unsigned g = 0; g < groups; g++) {
        LLVMValueRef address =
            g + 1 < groups ? LLVMBuildSelect(e->builder, active[g], addresses[g], fallback, "") : fallback;
        for (unsigned i = 0; i < t->count; i++) {
            LLVMValueRef item =
                coload_emit_offset(e, address, (int64_t)(load->imm + (uint64_t)i * t->item_size));
            parts[i][g] = coload_emit_load_from(e, coload_emit_int_type(e, load->width), item);
            if (load->space == IR_ARGUMENTS && t->mask == e->mask)
                coload_emit_mark_invariant(e, parts[i][g]);
        }
    }
    for (unsigned i = 0; i < t->count; i++)
        out_results[i] = coload_emit_hold(e, parts[i], groups);
}

/* x86 keeps loads and stores in the order that acquire and release need, so only LLVM must be told. */
void coload_emit_fence(const emitter *e, bool sequentially_consistent) {
    LLVMBuildFence(e->builder, LLVMAtomicOrderingSequentiallyConsistent, !sequentially_consistent, "");
}

static void order_if_volatile(const emitter *e, const ir_value *access) {
    if (access->flags & IR_VOLATILE)
        coload_emit_fence(e, false);
}

static transfer start_transfer(const emitter *e, const ir_value *access) {
    order_if_volatile(e, access);
    return (transfer){.access = access,
                      .is_store = access->op == IR_STORE,
                      .item_size = access->width / 8U,
                      .count = access->count,
                      .mask = coload_emit_lanes_where(e, access->operands[1])};
}

void coload_emit_load(emitter *e, const ir_value *load) {
    transfer t = start_transfer(e, load);
    held *results = e->values[load->id].results = COLOAD_NEW(e->program->arena, held, t.count);
    unsigned groups = coload_emit_shape(e, load).groups;
    if (groups) {
        load_by_group(e, &t, groups, results);
    } else {
        move(e, &t);
        for (unsigned i = 0; i < t.count; i++)
            results[i] = coload_emit_hold(e, &t.items[i], 1);
    }
    order_if_volatile(e, load);
}

void coload_emit_store(emitter *e, const ir_value *store) {
    transfer t = start_transfer(e, store);
    for (unsigned i = 0; i < t.count; i++)
        t.items[i] = coload_emit_as_int(e, coload_emit_vector(e, store->operands[2 + i]));
    move(e, &t);
    order_if_volatile(e, store);
}
