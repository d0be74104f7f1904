/* Loads and stores, each by the cheapest of three means: an address that a group of lanes shares is read
 * once, a pattern of nearby addresses is a span, and everything else is gathered or scattered. Memory that no
 * active lane names never changes, and is not touched unless it is sure to be mapped. */
#include "jit/target/cpu/emit/transfer.h"

/* Whether the access may stream through memory that no recent one has asked for. */
static bool wants_prefetch(emitter *e, const ir_value *access) {
    if (!coload_ir_is_flat((ir_space)access->space) || access->order != IR_PLAIN)
        return false;
    for (size_t i = 0; i < COLOAD_COUNT(e->prefetched); i++) {
        const ir_value *earlier = e->prefetched[i];
        if (earlier && earlier->operands[0] == access->operands[0] &&
            access->imm - earlier->imm + CPU_CACHE_LINE / 2 <= CPU_CACHE_LINE)
            return false;
    }
    e->prefetched[e->prefetch_count++ % COLOAD_COUNT(e->prefetched)] = access;
    return true;
}

static void move(emitter *e, transfer *t) {
    if (coload_emit_needs_atomicity(e, t->access)) {
        coload_emit_scatter(e, t);
        return;
    }
    patterned p = {0};
    unsigned span_lanes = coload_emit_steps(e, t->access, &p) ? coload_emit_choose_spans(e, t, &p) : 0;
    if (!span_lanes) {
        coload_emit_scatter_quickly(e, t);
        return;
    }
    transfer fast = *t;
    fast.prefetches = span_lanes > QUAD && wants_prefetch(e, t->access);
    LLVMValueRef holds = coload_emit_firsts(e, t->access, t->mask, &p);
    cpu_shape shape = coload_emit_shape(e, t->access->operands[0]);
    bool is_masked = transfer_masks(e, t, span_lanes);
    bool only_wraps_fail = shape.groups && !shape.guessed && is_masked;
    if (!is_masked) {
        holds = LLVMBuildAnd(e->builder, holds, coload_emit_test(e, LLVMIntEQ, t->mask, UINT64_MAX), "");
        fast.mask = NULL;
    }
    /* Made here, and not in a branch, it can serve the loads that follow. */
    if (fast.mask && !t->is_store && !e->isa->has_mask_registers)
        fast.signs = coload_emit_signs(e, t->mask, t->access->width);
    if (holds == coload_emit_int(e, 1, 1)) {
        coload_emit_spans(e, &fast, &p, span_lanes);
        *t = fast;
        return;
    }

    choice ways = coload_emit_choose(e, holds, only_wraps_fail ? ALMOST_SURE : LIKELY, "spans");
    coload_emit_spans(e, &fast, &p, span_lanes);
    coload_emit_otherwise(e, &ways);
    coload_emit_scatter(e, t);
    transfer_end_choice(e, &ways, &fast, t);
}

static void move_or_walk(emitter *e, transfer *t) {
    if (!(t->access->flags & IR_WALKS)) {
        move(e, t);
        return;
    }
    transfer kept = *t;
    choice ways = coload_emit_walk(e, &kept);
    coload_emit_otherwise(e, &ways);
    move(e, t);
    transfer_end_choice(e, &ways, &kept, t);
}

/* A group without an active lane reads where another group does, or from the wave's own state. */
static void load_by_group(emitter *e, const transfer *t, unsigned groups, held *out_results) {
    const ir_value *load = t->access;
    unsigned size = e->lanes / groups;
    LLVMValueRef addresses[CPU_MAX_GROUPS], active[CPU_MAX_GROUPS], parts[IR_MAX_ITEMS][CPU_MAX_GROUPS];
    LLVMValueRef fallback =
        t->mask == e->mask ? NULL : coload_emit_offset(e, WAVE_FIELD(e, operands), (int64_t)(0 - load->imm));
    for (unsigned g = 0; g < groups; g++) {
        addresses[g] = coload_emit_lane_address(e, load, g * size);
        active[g] = coload_emit_test(e, LLVMIntNE, coload_emit_part_of_mask(e, t->mask, g * size, size), 0);
        fallback =
            fallback ? LLVMBuildSelect(e->builder, active[g], addresses[g], fallback, "") : addresses[g];
    }
    for (unsigned g = 0; g < groups; g++) {
        LLVMValueRef address =
            g + 1 < groups ? LLVMBuildSelect(e->builder, active[g], addresses[g], fallback, "") : fallback;
        uint64_t offset = load->imm;
        if (coload_emit_needs_atomicity(e, load)) {
            LLVMValueRef copy = coload_emit_scratch(e, 1);
            coload_emit_move_atomically(e, t, coload_emit_offset(e, address, (int64_t)offset), copy);
            address = copy;
            offset = 0;
        }
        for (unsigned i = 0; i < t->count; i++) {
            LLVMValueRef item =
                coload_emit_offset(e, address, (int64_t)(offset + (uint64_t)i * t->item_size));
            parts[i][g] = coload_emit_load_from(e, coload_emit_int_type(e, load->width), item);
            if (load->space == IR_ARGUMENTS && t->mask == e->mask)
                coload_emit_mark_invariant(e, parts[i][g]);
        }
    }
    for (unsigned i = 0; i < t->count; i++)
        out_results[i] = coload_emit_hold(e, parts[i], groups);
}

static transfer start_transfer(const emitter *e, const ir_value *access) {
    coload_emit_before_access(e, access);
    return (transfer){.access = access,
                      .is_store = access->op == IR_STORE,
                      .item_size = access->width / 8U,
                      .count = access->count,
                      .is_packed = access->flags & IR_COPIES,
                      .mask = coload_emit_lanes_where(e, access->operands[1])};
}

void coload_emit_load(emitter *e, const ir_value *load) {
    transfer t = start_transfer(e, load);
    held *results = e->values[load->id].results = COLOAD_NEW(e->program->arena, held, t.count);
    unsigned groups = coload_emit_shape(e, load).groups;
    if (groups) {
        load_by_group(e, &t, groups, results);
    } else {
        move_or_walk(e, &t);
        for (unsigned i = 0; i < transfer_vectors(&t); i++)
            results[i] = coload_emit_hold(e, &t.items[i], 1);
    }
    coload_emit_after_access(e, load);
}

void coload_emit_store(emitter *e, const ir_value *store) {
    transfer t = start_transfer(e, store);
    for (unsigned i = 0; i < transfer_vectors(&t); i++)
        t.items[i] = coload_emit_as_int(e, coload_emit_vector(e, store->operands[2 + i]));
    move(e, &t);
    coload_emit_after_access(e, store);
}
