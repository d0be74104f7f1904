/* Front ends correct the bits of each NaN, and flush each operand. Only we know which of those fixes anything
 * can see, so LLVM cannot drop the others. */
#include "jit/ir/matrix.h"
#include "jit/pass/passes.h"
#include "jit/pass/worklist.h"

static bool chooses(const ir_value *value) {
    return value->op == IR_PHI || value->op == IR_SELECT;
}

/* A value's NaN: the one that it would hold, if it can hold only that one. */
#define NO_NAN UINT64_C(0)
#define ANY_NAN UINT64_C(1)

static uint64_t nan_of(const ir_value *value, const uint64_t *nans) {
    if (value->width < 32)
        return ANY_NAN;
    if (!value->block) {
        uint64_t infinity = value->width == 32 ? 0x7f800000 : UINT64_C(0x7ff0000000000000);
        if ((value->imm & coload_low_bits(value->width - 1U)) <= infinity)
            return NO_NAN;
        return value->imm > coload_low_bits(value->width - 1U)
                   ? ANY_NAN
                   : value->imm; /* The first is likelier an integer. */
    }
    return value->op == IR_CANONICAL ? value->imm : chooses(value) ? nans[value->id] : ANY_NAN;
}

/* Brings the NaN of each phi and select up to date with its operands. True if one changed. */
static bool update_nans(const ir_function *function, uint64_t *nans) {
    bool changed = false;
    IR_FOR_BLOCKS (block, function) {
        IR_FOR_VALUES (value, block) {
            for (uint32_t i = value->op == IR_SELECT; chooses(value) && i < value->operand_count; i++) {
                uint64_t *own = &nans[value->id], nan = nan_of(value->operands[i], nans);
                if (nan == NO_NAN || nan == *own || *own == ANY_NAN)
                    continue;
                *own = *own == NO_NAN ? nan : ANY_NAN;
                changed = true;
            }
        }
    }
    return changed;
}

/* A phi or select that chooses among canonical values gets a CANONICAL of its own, so that those inside a
 * loop need not stay for the sake of a store after it. */
static void canonicalize_choices(ir_function *function) {
    uint64_t *nans = COLOAD_NEW(function->program->arena, uint64_t, function->value_count);
    for (int round = 0; update_nans(function, nans); round++)
        if (round == 16)
            return;
    uint32_t old_count = function->value_count;
    ir_value **canonicals = COLOAD_NEW(function->program->arena, ir_value *, old_count);
    IR_FOR_BLOCKS (block, function) {
        ir_value *last_phi = coload_ir_last_phi(block);
        IR_FOR_VALUES (value, block) {
            if (!chooses(value) || nans[value->id] <= ANY_NAN)
                continue;
            ir_value *canonical = coload_ir_new_value(block, IR_CANONICAL, value->width, 1);
            ir_value *after = value->op == IR_PHI ? last_phi : value;
            canonical->imm = nans[value->id];
            canonical->operands[0] = value;
            canonical->next = after->next;
            after->next = canonicals[value->id] = canonical;
        }
    }
    IR_FOR_BLOCKS (block, function)
        IR_FOR_VALUES (value, block)
            for (uint32_t i = 0; value->id < old_count && i < value->operand_count; i++)
                if (value->operands[i]->block && canonicals[value->operands[i]->id])
                    value->operands[i] = canonicals[value->operands[i]->id];
}

/* Whether the result is the same with and without `filter`, a CANONICAL or a FLUSH, on its operands. */
static bool hides(const ir_value *value, ir_op filter) {
    return value->op == filter || value->op == IR_FCMP || value->op == IR_FTOS || value->op == IR_FTOU;
}

/* Whether such a filter on the result makes those on the operands needless. */
static bool passes_on(const ir_value *value) {
    if (value->flags & IR_BFLOAT || value->op == IR_WIDEN) /* They read 16 bits in another way. */
        return false;
    return coload_ir_is(value->op, IR_IS_FLOAT) || chooses(value) || value->op == IR_FNEG ||
           value->op == IR_FABS || value->op == IR_FLUSH;
}

/* Those of its operands that may tell a filter's work, which come first. A product's sums are the last. */
static uint32_t count_telling(const ir_value *value, ir_op filter) {
    bool multiplies =
        value->op == IR_CALL && value->callee->idiom == IR_MULTIPLIES && filter == IR_CANONICAL &&
        value->callee->program->matrices[value->callee->variant].of[IR_MATRIX_D].format == IR_F32;
    return value->operand_count - (multiplies ? value->callee->result_count : 0);
}

/* By value: whether the bits of its operands matter. */
static const bool *find_inspected(const ir_function *function, ir_op filter) {
    worklist inspected = new_worklist(function);
    IR_FOR_BLOCKS (block, function)
        IR_FOR_VALUES (value, block)
            if (!passes_on(value))
                add_once(&inspected, value);
    while (inspected.count) {
        const ir_value *value = inspected.values[--inspected.count];
        for (uint32_t i = 0; i < count_telling(value, filter); i++)
            if (!hides(value->operands[i], filter))
                add_once(&inspected, value->operands[i]);
    }
    return inspected.seen;
}

static void remove_unseen(ir_function *function, ir_op filter, const bool *inspected) {
    IR_FOR_BLOCKS (block, function)
        IR_FOR_VALUES (value, block)
            for (uint32_t i = inspected[value->id] ? count_telling(value, filter) : 0;
                 i < value->operand_count; i++)
                while (value->operands[i]->op == filter)
                    value->operands[i] = value->operands[i]->operands[0];
}

/* The rest may give any NaN, which leaves LLVM free to rearrange them. */
static void mark_seen_nans(ir_function *function, const bool *inspected) {
    IR_FOR_BLOCKS (block, function) {
        IR_FOR_VALUES (value, block) {
            if (!inspected[value->id] || !coload_ir_is(value->op, IR_IS_FLOAT))
                continue;
            if (!function->program->any_nan_32 || value->width == 64 || value->operands[0]->width == 64)
                value->flags |= IR_NAN_SEEN;
        }
    }
}

static void remove_unseen_fixes(ir_function *function) {
    canonicalize_choices(function);
    const bool *inspected = find_inspected(function, IR_CANONICAL);
    remove_unseen(function, IR_CANONICAL, inspected);
    mark_seen_nans(function, inspected);
    if (function->program->flushes) {
        coload_ir_remove_dead_code(function);
        remove_unseen(function, IR_FLUSH, find_inspected(function, IR_FLUSH));
    }
    coload_ir_remove_dead_code(function);
}

const ir_pass coload_pass_nans = {"nans", .on_function = remove_unseen_fixes};
