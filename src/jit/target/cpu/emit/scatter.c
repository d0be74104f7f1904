/* Accesses whose addresses follow no pattern: by the processor's gathers and scatters where those pay, and
 * else lane by lane. */
#include "jit/target/cpu/emit/transfer.h"

/* ---- By instructions ---- */

/* Whether one can move each lane's items as a word. A loop beats slow ones that take a mask register, outside
 * the cache. */
static bool fits_instruction(const emitter *e, const transfer *t) {
    unsigned size = t->count * t->item_size;
    if (t->is_packed)
        return false;
    if (size != 4 && size != 8 && (size != 1 || t->is_store))
        return false;
    if (!(t->is_store ? e->isa->has_scatters : e->isa->has_gathers))
        return false;
    return !(e->slow_gathers && e->isa->has_mask_registers && coload_ir_is_flat(t->access->space));
}

static scattered without_scale(const emitter *e, scattered s) {
    LLVMValueRef index = coload_emit_resize(e, s.index, 64, true);
    return (scattered){s.base, LLVMBuildMul(e->builder, index, coload_emit_int_like(e, index, s.scale), ""),
                       1};
}

/* LLVM 22 moves a constant base into the index and back for ever, so hide it. */
static LLVMValueRef all_addresses(const emitter *e, scattered s) {
    return coload_emit_element(e, coload_emit_hide(e, s.base), s.index, s.scale);
}

static LLVMValueRef gather(const emitter *e, scattered s, LLVMValueRef mask, unsigned width) {
    if (e->isa->gather) {
        s = s.scale > 8 || !coload_is_power_of_two(s.scale) ? without_scale(e, s) : s;
        return e->isa->gather(e, &s, mask, width);
    }
    return coload_emit_masked(e, "llvm.masked.gather", coload_emit_wave_type(e, width), NULL,
                              all_addresses(e, s), coload_emit_expand(e, mask, width));
}

/* There is no gather of bytes, but the aligned word around one is in the same page. */
static LLVMValueRef gather_bytes(const emitter *e, scattered s, LLVMValueRef mask) {
    LLVMBuilderRef b = e->builder;
    s = s.scale > 1 ? without_scale(e, s) : s;
    LLVMValueRef three = coload_emit_int_like(e, s.index, 3), two = coload_emit_int_like(e, s.index, 2);
    LLVMValueRef skew = LLVMBuildAnd(b, LLVMBuildPtrToInt(b, s.base, coload_emit_int_type(e, 64), ""),
                                     coload_emit_int(e, 64, 3), "");
    /* The index is taken in two parts, since its sum with the skew could overflow. */
    LLVMValueRef skews =
        coload_emit_splat(e, coload_emit_resize(e, skew, coload_emit_width(s.index), false), e->lanes);
    LLVMValueRef low = LLVMBuildAdd(b, LLVMBuildAnd(b, s.index, three, ""), skews, "");
    scattered words = {
        coload_emit_element(e, s.base, LLVMBuildNeg(b, skew, ""), 1),
        LLVMBuildAdd(b, LLVMBuildAShr(b, s.index, two, ""), LLVMBuildLShr(b, low, two, ""), ""), 4};
    LLVMValueRef bits =
        coload_emit_resize(e, LLVMBuildShl(b, LLVMBuildAnd(b, low, three, ""), three, ""), 32, false);
    return coload_emit_resize(e, LLVMBuildLShr(b, gather(e, words, mask, 32), bits, ""), 8, false);
}

static void move_words(const emitter *e, transfer *t) {
    scattered s = coload_emit_scattered(e, t->access);
    LLVMValueRef words = NULL;
    unsigned width = t->access->width, word_width = t->count * width;
    for (unsigned i = 0; t->is_store && i < t->count; i++) {
        LLVMValueRef item = coload_emit_resize(e, t->items[i], word_width, false);
        item = LLVMBuildShl(e->builder, item, coload_emit_int_like(e, item, (uint64_t)i * width), "");
        words = words ? LLVMBuildOr(e->builder, words, item, "") : item;
    }
    if (t->is_store)
        coload_emit_masked(e, "llvm.masked.scatter", LLVMTypeOf(words), words, all_addresses(e, s),
                           coload_emit_expand(e, t->mask, word_width));
    else
        words = word_width == 8 ? gather_bytes(e, s, t->mask) : gather(e, s, t->mask, word_width);
    for (unsigned i = 0; !t->is_store && i < t->count; i++)
        t->items[i] = coload_emit_resize(
            e, LLVMBuildLShr(e->builder, words, coload_emit_int_like(e, words, (uint64_t)i * width), ""),
            width, false);
}

/* ---- By a loop over the active lanes, through scratch memory ---- */

/* Moves the items between their vectors and scratch memory, where each lane's are adjacent. */
static void move_packed(emitter *e, transfer *t, LLVMValueRef buffer) {
    patterned packed = {.groups = 1, .firsts = {buffer}};
    for (unsigned lane = 0; lane < e->lanes; lane++)
        packed.steps[lane] = (int64_t)lane * t->count * t->item_size;
    LLVMValueRef mask = t->mask;
    t->mask = NULL;
    coload_emit_spans(e, t, &packed, t->item_size < 4 ? 32 : 16);
    t->mask = mask;
}

static void move_by_loop(emitter *e, transfer *t) {
    LLVMValueRef buffer = coload_emit_scratch(e, 1), address;
    if (t->is_store)
        move_packed(e, t, buffer);
    lane_loop loop = coload_emit_for_addresses(e, t->access, t->mask, &address);
    LLVMValueRef own = coload_emit_element(e, buffer, loop.lane, t->count * t->item_size);
    if (coload_emit_needs_atomicity(e, t->access))
        coload_emit_move_atomically(e, t, address, own);
    else
        coload_emit_store_to(
            e, t->is_store ? address : own,
            coload_emit_load_from(e, transfer_type(e, t, t->count), t->is_store ? own : address));
    coload_emit_end_for(e, &loop, NULL);
    if (!t->is_store)
        move_packed(e, t, buffer);
}

/* ---- By straight code for all lanes. That takes half as long as the loop, or as slow gathers, but
 * is slow to compile. ---- */

enum { MOST_UNROLLED = 12, MOST_UNROLLED_IN_LOOPS = 40 }; /* accesses in a kernel */

static LLVMValueRef in_lane(const emitter *e, LLVMValueRef vector, unsigned lane) {
    return LLVMBuildExtractElement(e->builder, vector, coload_emit_int(e, 32, lane), "");
}

static void store_lanes(const emitter *e, const transfer *t, LLVMValueRef *addresses) {
    for (unsigned lane = 0; lane < e->lanes; lane++)
        for (unsigned i = 0; i < transfer_vectors(t); i++)
            coload_emit_store_to(e, coload_emit_offset(e, addresses[lane], (int64_t)i * t->item_size),
                                 t->is_packed ? coload_emit_slice(e, t->items[0], lane * t->count, t->count)
                                              : in_lane(e, t->items[i], lane));
}

static void load_items(const emitter *e, transfer *t, LLVMValueRef *addresses) {
    t->items[0] = LLVMConstNull(transfer_type(e, t, e->lanes));
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        LLVMValueRef item =
            coload_emit_load_from(e, coload_emit_int_type(e, t->access->width), addresses[lane]);
        t->items[0] = LLVMBuildInsertElement(e->builder, t->items[0], item, coload_emit_int(e, 32, lane), "");
    }
}

/* Each lane's items are padded to a power of two. */
static void load_structs(const emitter *e, transfer *t, LLVMValueRef *addresses) {
    transfer padded = *t;
    while (!coload_is_power_of_two(padded.count))
        padded.count++;
    uint64_t sources[IR_MAX_ITEMS];
    for (unsigned i = 0; i < padded.count; i++)
        sources[i] = COLOAD_MIN(i, t->count - 1);
    LLVMValueRef structs[COLOAD_MAX_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++)
        structs[lane] =
            coload_emit_permute(e, coload_emit_load_from(e, transfer_type(e, t, t->count), addresses[lane]),
                                sources, padded.count);
    padded.items[0] = coload_emit_concat(e, structs, e->lanes);
    if (!t->is_packed)
        coload_emit_unpack(e, &padded, padded.items[0]);
    for (unsigned i = 0; i < t->count; i++)
        t->items[i] = padded.items[i];
}

static void move_unrolled(const emitter *e, transfer *t) {
    LLVMValueRef addresses[COLOAD_MAX_LANES];
    coload_emit_addresses(e, t->access, addresses);
    if (t->is_store)
        store_lanes(e, t, addresses);
    else if (t->count == 1)
        load_items(e, t, addresses);
    else
        load_structs(e, t, addresses);
}

/* ---- The choice ---- */

void coload_emit_scatter(emitter *e, transfer *t) {
    if (fits_instruction(e, t))
        move_words(e, t);
    else
        move_by_loop(e, t);
}

static bool is_worth_unrolling(const emitter *e, const transfer *t) {
    bool has_quick_instruction = fits_instruction(e, t) && !(e->slow_gathers && !e->isa->has_mask_registers);
    return !has_quick_instruction && (!t->is_store || transfer_vectors(t) <= 2) &&
           e->unrolled_accesses < (e->block->loop ? MOST_UNROLLED_IN_LOOPS : MOST_UNROLLED);
}

void coload_emit_scatter_quickly(emitter *e, transfer *t) {
    if (!is_worth_unrolling(e, t)) {
        coload_emit_scatter(e, t);
        return;
    }
    e->unrolled_accesses++;
    transfer all = *t;
    choice ways = coload_emit_choose(e, coload_emit_test(e, LLVMIntEQ, t->mask, UINT64_MAX), LIKELY, "all");
    move_unrolled(e, &all);
    coload_emit_otherwise(e, &ways);
    coload_emit_scatter(e, t);
    transfer_end_choice(e, &ways, &all, t);
}
