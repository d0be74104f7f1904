/* Barriers in shared memory. The word holds three counts of 21 bits and the phase:
 *
 *     63: phase | 62..42: bytes in flight, plus a bias | 41..21: arrivals expected | 20..0: arrivals pending
 *
 * Every operation is one atomic sum. The lane that brings pending arrivals and bytes to zero starts the next
 * phase with a second sum. No other wave runs in between, since a block has one host thread. The state that
 * an arrival returns is the word before it. */
#include "jit/ptx/frame.h"

enum { PENDING = 0, EXPECTED = 21, BYTES = 42, PHASE = 63, FIELD_BITS = 21 };

#define NO_BYTES (UINT64_C(1) << (BYTES + FIELD_BITS - 1))

static ir_value *in_field(ptx_lowering *l, ir_value *count, unsigned field) {
    return soft_shlk(l->b, soft_resize(l->b, count, 64), field);
}

static ir_access word_at(ptx_lowering *l, uint32_t index, ptx_space space) {
    ir_access access = coload_ptx_address(l, coload_ptx_operand(l, index), space);
    coload_ptx_require_writable(l, &access);
    coload_ptx_shape_access(l, &access, PTX_B64, 1);
    access.flags = IR_VOLATILE;
    return access;
}

/* Takes the modifiers that all forms share. */
static ir_access take_word(ptx_lowering *l, uint32_t index) {
    coload_ptx_take_order(l);
    coload_ptx_take_type(l, PTX_SET(B64));
    return word_at(l, index, coload_ptx_take_space(l));
}

/* Adds `change` to the word, and returns what it held. */
static ir_value *advance(ptx_lowering *l, ir_access word, ir_value *change) {
    ir_builder *b = l->b;
    ir_value *before, *unused;
    coload_ir_atomic(b, &word, IR_ATOMIC_ADD, &change, &before);
    ir_value *after = soft_add(b, before, change);
    uint64_t outstanding = coload_low_bits(FIELD_BITS) << BYTES | coload_low_bits(FIELD_BITS) << PENDING;
    ir_value *restart = soft_ork(b, soft_field(b, after, EXPECTED, FIELD_BITS, false), UINT64_C(1) << PHASE);
    word.predicate =
        soft_and(b, coload_ptx_guard(l), soft_eqk(b, soft_andk(b, after, outstanding), NO_BYTES));
    coload_ir_atomic(b, &word, IR_ATOMIC_ADD, &restart, &unused);
    return before;
}

void coload_ptx_complete_bytes(ptx_lowering *l, uint32_t index, ptx_space space, ir_value *bytes) {
    advance(l, word_at(l, index, space), soft_negate(l->b, in_field(l, bytes, BYTES)));
}

static void lower_init(ptx_lowering *l) {
    ir_access word = take_word(l, 0);
    ir_value *count = coload_ptx_source(l, 1, PTX_U32);
    ir_value *value =
        soft_ork(l->b, soft_or(l->b, in_field(l, count, PENDING), in_field(l, count, EXPECTED)), NO_BYTES);
    coload_ir_store(l->b, &word, &value);
}

static void lower_inval(ptx_lowering *l) {
    take_word(l, 0);
}

/* `variant` is 1 to expect bytes, and -1 to complete them. */
static void lower_bytes(ptx_lowering *l) {
    ir_access word = take_word(l, 0);
    advance(l, word,
            soft_mulk(l->b, in_field(l, coload_ptx_source(l, 1, PTX_U32), BYTES), (uint64_t)l->variant));
}

/* `variant` is 1 if the arrivals also drop out of later phases. */
static void lower_arrive(ptx_lowering *l) {
    ir_builder *b = l->b;
    bool expects_bytes = coload_ptx_take_one(l, "expect_tx noComplete") == 0;
    ir_access word = take_word(l, 1);
    ir_value *one = coload_ir_const(b, 32, 1);
    ir_value *given =
        expects_bytes || l->statement->operand_count > 2 ? coload_ptx_source(l, 2, PTX_U32) : one;
    ir_value *arrivals = expects_bytes ? one : given;
    ir_value *change = soft_negate(b, in_field(l, arrivals, PENDING));
    if (l->variant)
        change = soft_sub(b, change, in_field(l, arrivals, EXPECTED));
    if (expects_bytes)
        change = soft_add(b, change, in_field(l, given, BYTES));
    coload_ptx_result(l, 0, PTX_B64, advance(l, word, change));
}

/* Earlier copies are already done. Without .noinc, the arrival only undoes its own increment. */
static void lower_copy_arrive(ptx_lowering *l) {
    ir_access word = take_word(l, 0);
    if (coload_ptx_take(l, "noinc"))
        advance(l, word, coload_ir_const(l->b, 64, -(UINT64_C(1) << PENDING)));
}

/* `variant` is 1 if the thread may be suspended. */
static void lower_wait(ptx_lowering *l) {
    ir_builder *b = l->b;
    ir_access word = take_word(l, 1);
    ir_value *awaited = coload_ptx_take(l, "parity") ? in_field(l, coload_ptx_source(l, 2, PTX_U32), PHASE)
                                                     : coload_ptx_source(l, 2, PTX_B64);
    if (l->variant && l->statement->operand_count > 3)
        coload_ptx_source(l, 3, PTX_U32);
    ir_value *now;
    coload_ir_load(b, &word, &now);
    ir_value *complete = soft_sltk(b, soft_xor(b, now, awaited), 0);
    coload_ptx_result(l, 0, PTX_PRED, complete);
    if (l->variant) {
        ir_block *next = coload_ptx_if(l, coload_ir_not(b, complete));
        coload_ir_request(b, COLOAD_REQUEST_YIELD, NULL, 0);
        coload_ptx_end_if(l, next);
    }
}

static void lower_pending_count(ptx_lowering *l) {
    ir_value *state = coload_ptx_source(l, 1, coload_ptx_take_type(l, PTX_SET(B64)));
    coload_ptx_result(l, 0, PTX_U32,
                      soft_resize(l->b, soft_field(l->b, state, PENDING, FIELD_BITS, false), 32));
}

static const ptx_opcode rows[] = {
    {"mbarrier.init", lower_init, .note = "all forms"},
    {"mbarrier.inval", lower_inval, .note = "no effect"},
    {"mbarrier.expect_tx", lower_bytes, .note = "all forms", .variant = 1},
    {"mbarrier.complete_tx", lower_bytes, .note = "all forms", .variant = -1},
    {"mbarrier.arrive", lower_arrive, .note = "all forms"},
    {"mbarrier.arrive_drop", lower_arrive, .note = "all forms", .variant = 1},
    {"mbarrier.test_wait", lower_wait, .note = "all forms"},
    {"mbarrier.try_wait", lower_wait, .note = "lets other threads run if it fails", .variant = 1,
     .branches = true},
    {"mbarrier.pending_count", lower_pending_count, .note = "all forms"},
    {"cp.async.mbarrier.arrive", lower_copy_arrive, .note = "all forms"},
};

PTX_FAMILY(mbarrier, "Barriers in memory", rows);
