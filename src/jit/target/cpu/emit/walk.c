/* A load that is marked IR_WALKS reads each lane's whole cache line, and keeps those transposed, so that the
 * next rounds find their items in a vector. That takes lanes that stand at the same place in their lines. A
 * line lies within one page, so the items that no round wants cannot fault. */
#include "jit/target/cpu/emit/transfer.h"
#include "jit/target/cpu/emit/transpose.h"

/* Its variables. */
typedef struct walk {
    LLVMValueRef items;  /* a wave-long vector for each place in a line */
    LLVMValueRef lanes;  /* those whose lines are there */
    LLVMValueRef origin; /* lane 0's address at the start of those */
    LLVMValueRef suits;  /* false once the lanes have been found out of step */
} walk;

static walk start_walk(emitter *e, const transfer *t) {
    LLVMTypeRef items = LLVMArrayType2(transfer_type(e, t, e->lanes), CPU_CACHE_LINE / t->item_size);
    walk w = {LLVMBuildAlloca(e->prologue, items, "lines"), LLVMBuildAlloca(e->prologue, e->mask_type, ""),
              LLVMBuildAlloca(e->prologue, coload_emit_int_type(e, 64), ""),
              LLVMBuildAlloca(e->prologue, coload_emit_int_type(e, 1), "")};
    LLVMSetAlignment(w.items, CPU_CACHE_LINE);
    LLVMBasicBlockRef here = coload_emit_before_loop(e, e->block->loop);
    coload_emit_write(e, w.lanes, NULL);
    coload_emit_write(e, w.origin, NULL);
    coload_emit_write(e, w.suits, coload_emit_int(e, 1, 1));
    LLVMPositionBuilderAtEnd(e->builder, here);
    return w;
}

/* For as many lanes as a register holds. An index's label is its own bit, where the lanes lie above the
 * items. */
static void transpose_lines(const emitter *e, const transfer *t, LLVMValueRef starts, LLVMValueRef items) {
    unsigned length = e->isa->vector_bits / t->access->width, each = CPU_CACHE_LINE / t->item_size;
    unsigned item_bits = (unsigned)__builtin_ctz(each);
    labelled data = {.within = (unsigned)__builtin_ctz(length)};
    data.bits = data.within + item_bits;
    for (unsigned i = 0; i < each; i++) {
        LLVMValueRef line = coload_emit_load_from(
            e, e->pointer_type, coload_emit_offset(e, starts, 8 * (int64_t)(i * length / each)));
        data.registers[i] =
            coload_emit_load_from(e, transfer_type(e, t, length),
                                  coload_emit_offset(e, line, (int64_t)(i * length % each) * t->item_size));
    }
    uint8_t labels[MAX_INDEX_BITS];
    for (unsigned bit = 0; bit < MAX_INDEX_BITS; bit++)
        labels[bit] = data.labels[bit] = (uint8_t)bit;
    coload_emit_arrange(e, &data, labels + item_bits, data.within);
    for (unsigned item = 0; item < each; item++)
        coload_emit_store_to(e, coload_emit_offset(e, items, (int64_t)item * e->lanes * t->item_size),
                             coload_emit_register_of(&data, item));
}

static void read_lines(emitter *e, const transfer *t, const walk *w, LLVMValueRef lines) {
    uint64_t leaders = coload_low_bits(e->lanes) / coload_low_bits(e->isa->vector_bits / t->access->width);
    LLVMValueRef starts = coload_emit_scratch(e, 0);
    coload_emit_store_to(e, starts, lines);
    lane_loop loop = coload_emit_for_lanes(e, coload_emit_int(e, e->lanes, leaders));
    transpose_lines(e, t, coload_emit_element(e, starts, loop.lane, 8),
                    coload_emit_element(e, w->items, loop.lane, t->item_size));
    coload_emit_end_for(e, &loop, NULL);
}

/* Whether the access's items would be whole ones of a line, if they started at that distance from it. */
static LLVMValueRef fits_line(const emitter *e, const transfer *t, LLVMValueRef distance) {
    LLVMValueRef odd = LLVMBuildAnd(e->builder, distance, coload_emit_int(e, 64, t->item_size - 1), "");
    return LLVMBuildAnd(e->builder, coload_emit_test(e, LLVMIntEQ, odd, 0),
                        coload_emit_test(e, LLVMIntULE, distance, CPU_CACHE_LINE - t->count * t->item_size),
                        "");
}

/* The lanes in which the address has an index of 32 bits that could wrap within a line. */
static LLVMValueRef near_wrapping(const emitter *e, const ir_value *value) {
    LLVMValueRef lanes = LLVMConstNull(e->mask_type);
    if (!value->block || !coload_ir_loop_holds(e->block->loop, value->block) || value->op == IR_PHI)
        return lanes;
    if (!coload_ir_is(value->op, IR_RESIZES)) {
        for (uint32_t i = 0; i < value->operand_count; i++)
            lanes = LLVMBuildOr(e->builder, lanes, near_wrapping(e, value->operands[i]), "");
        return lanes;
    }
    LLVMValueRef index = coload_emit_as_int(e, coload_emit_vector(e, value->operands[0]));
    uint64_t end = value->op == IR_SEXT ? UINT64_C(1) << 31 : 0;
    index = LLVMBuildAdd(e->builder, index, coload_emit_int_like(e, index, CPU_CACHE_LINE - end), "");
    return coload_emit_compress(e, coload_emit_test(e, LLVMIntULT, index, 2 * CPU_CACHE_LINE));
}

/* Idle lanes take the first active one's line. */
static void refill(emitter *e, const transfer *t, const walk *w, LLVMValueRef now) {
    LLVMBuilderRef b = e->builder;
    LLVMValueRef all = coload_emit_as_int(e, coload_emit_vector(e, t->access->operands[0]));
    all = LLVMBuildAdd(b, all, coload_emit_int_like(e, all, t->access->imm), "");
    LLVMValueRef first = LLVMBuildExtractElement(b, all, coload_emit_first_lane(e, t->mask), "");
    LLVMValueRef place = LLVMBuildAnd(b, first, coload_emit_int(e, 64, CPU_CACHE_LINE - 1), "");
    LLVMValueRef lines =
        LLVMBuildSub(b, coload_emit_blend(e, t->mask, all, coload_emit_splat(e, first, e->lanes)),
                     coload_emit_splat(e, place, e->lanes), "");
    LLVMValueRef strays = LLVMBuildAnd(b, coload_emit_call(e, "llvm.vector.reduce.or", &lines, 1),
                                       coload_emit_int(e, 64, CPU_CACHE_LINE - 1), "");
    LLVMValueRef suits =
        LLVMBuildAnd(b, coload_emit_test(e, LLVMIntEQ, strays, 0), fits_line(e, t, place), "");
    LLVMValueRef risky = LLVMBuildAnd(b, near_wrapping(e, t->access->operands[0]), t->mask, "");
    suits = LLVMBuildAnd(b, suits, coload_emit_test(e, LLVMIntEQ, risky, 0), "");
    coload_emit_write(e, w->suits, suits);
    LLVMBasicBlockRef after = coload_emit_if(e, suits, LIKELY, "lines");
    read_lines(e, t, w, lines);
    coload_emit_write(e, w->lanes, t->mask);
    coload_emit_write(e, w->origin, LLVMBuildSub(b, now, place, ""));
    coload_emit_end_if(e, after);
}

static LLVMValueRef distance_in(const emitter *e, const walk *w, LLVMValueRef now) {
    return LLVMBuildSub(e->builder, now, coload_emit_read(e, w->origin), "");
}

static LLVMValueRef has_items(const emitter *e, const transfer *t, const walk *w, LLVMValueRef now) {
    LLVMValueRef lacking =
        LLVMBuildAnd(e->builder, t->mask, LLVMBuildNot(e->builder, coload_emit_read(e, w->lanes), ""), "");
    return LLVMBuildAnd(e->builder, fits_line(e, t, distance_in(e, w, now)),
                        coload_emit_test(e, LLVMIntEQ, lacking, 0), "");
}

choice coload_emit_walk(emitter *e, transfer *t) {
    LLVMBuilderRef b = e->builder;
    walk w = start_walk(e, t);
    LLVMValueRef now = coload_emit_as_int(e, coload_emit_in_lane(e, t->access->operands[0], 0));
    LLVMValueRef may =
        LLVMBuildAnd(b, coload_emit_read(e, w.suits), coload_emit_test(e, LLVMIntNE, t->mask, 0), "");
    LLVMBasicBlockRef after = coload_emit_if(
        e, LLVMBuildAnd(b, may, LLVMBuildNot(b, has_items(e, t, &w, now), ""), ""), EITHER, "refill");
    refill(e, t, &w, now);
    coload_emit_end_if(e, after);

    choice ways = coload_emit_choose(e, has_items(e, t, &w, now), EITHER, "walk");
    LLVMValueRef items = coload_emit_element(e, w.items, distance_in(e, &w, now), e->lanes);
    for (unsigned i = 0; i < t->count; i++)
        t->items[i] =
            coload_emit_load_from(e, transfer_type(e, t, e->lanes),
                                  coload_emit_offset(e, items, (int64_t)i * e->lanes * t->item_size));
    return ways;
}
