/* Each write to a vector register is a select between the new value and the old, by EXEC. Left like that, no
 * address or counter would have a shape. But an instruction reads only the lanes in EXEC, and compiled code
 * mostly reads lanes that it has written: so a read looks through the selects that it provably does not need,
 * and through phis, by making new ones of what it sees on each edge. The rest is then dead code. */
#include "jit/pass/lift/lift.h"

enum {
    MAX_MERGES = 12,   /* that one read looks through */
    MAX_ENCLOSING = 6, /* different masks of dominating blocks that are tried */
    MAX_DOMINATORS = 64,
};

static ir_value *exec_of(lifter *l, const ir_block *block) {
    return coload_lift_resolve(l, l->blocks[block->id].exec);
}

/* The masks at the starts of the block and of its dominators, nearest first. Returns how many. */
static unsigned enclosing_masks(lifter *l, const ir_block *block, ir_value *out_masks[MAX_ENCLOSING]) {
    unsigned count = 0;
    for (int steps = 0; block && count < MAX_ENCLOSING && steps < MAX_DOMINATORS;
         steps++, block = block->dominator) {
        out_masks[count] = exec_of(l, block);
        count += !count || out_masks[count] != out_masks[count - 1];
    }
    return count;
}

static bool is_available_to_phis(const ir_value *value, const ir_block *block) {
    return !value->block || (value->block != block && coload_ir_dominates(value->block, block));
}

/* ---- Masks that restore an earlier one ---- */

static bool is_bitwise(const ir_value *value) {
    return value->op == IR_AND || value->op == IR_OR || value->op == IR_XOR;
}

static bool try_equal(lifter *l, ir_value *mask, ir_value *other) {
    other = coload_lift_resolve(l, other);
    if (other == mask || other->op == IR_UNDEF ||
        (mask->op == IR_PHI && !is_available_to_phis(other, mask->block)))
        return false;
    if (coload_lift_is_within(l, other, mask) && coload_lift_is_within(l, mask, other))
        mask->replacement = other;
    return mask->replacement;
}

static bool try_operands(lifter *l, ir_value *mask, const ir_value *part, unsigned look) {
    for (uint32_t i = 0; i < COLOAD_MIN(part->operand_count, 2); i++) {
        ir_value *operand = coload_lift_resolve(l, part->operands[i]);
        bool looks = look && mask->op != IR_PHI && is_bitwise(operand);
        if (try_equal(l, mask, operand) || (looks && try_operands(l, mask, operand, look - 1)))
            return true;
    }
    return false;
}

static void find_equal(lifter *l, ir_value *mask) {
    ir_value *others[MAX_ENCLOSING];
    bool found = try_equal(l, mask, coload_lift_constant(l, mask->width, UINT64_MAX)) ||
                 try_operands(l, mask, mask, 2);
    for (unsigned i = 0, count = enclosing_masks(l, mask->block, others); !found && i < count; i++)
        found = try_equal(l, mask, others[i]);
}

void coload_lift_find_equal_masks(lifter *l) {
    coload_lift_start_proofs(l);
    IR_FOR_BLOCKS (block, l->function) {
        IR_FOR_VALUES (value, block) {
            bool uses_exec = value->op == IR_UNDER || value->op == IR_IN_MASK || value->op == IR_STARTS_UNDER;
            if (uses_exec && value->operands[value->operand_count - 1]->block)
                coload_lift_note(l, value->operands[value->operand_count - 1])->is_exec = true;
        }
    }
    IR_FOR_BLOCKS (block, l->function)
        IR_FOR_VALUES (value, block)
            if ((is_bitwise(value) || value->op == IR_PHI) && coload_lift_note(l, value)->is_exec)
                find_equal(l, value);
}

/* ---- Reads ---- */

static ir_value *stripped_operand(lift_phi *made, uint32_t edge) {
    lifter *l = made->lifter;
    ir_value *mask = made->second;
    if (mask->op == IR_PHI && mask->block == made->phi->block)
        mask = coload_lift_resolve(l, mask->operands[edge]);
    return coload_lift_strip(l, coload_lift_resolve(l, made->first->operands[edge]), mask);
}

/* A mask that holds this one and is known on the block's edges, or NULL. Few are chosen, so that reads share
 * their phis. */
static ir_value *cover(lifter *l, ir_value *mask, const ir_block *block) {
    ir_value *others[MAX_ENCLOSING];
    for (unsigned i = 0, count = enclosing_masks(l, block, others); i < count; i++) {
        if (coload_lift_is_within(l, mask, others[i]))
            return others[i];
        if (is_available_to_phis(mask, block) || (mask->op == IR_PHI && mask->block == block))
            return mask;
    }
    return NULL;
}

static ir_value *strip_phi(lifter *l, ir_value *phi, ir_value *mask) {
    mask = coload_lift_note(l, phi)->is_clone ? NULL : cover(l, mask, phi->block);
    if (!mask || coload_ir_is_constant(mask, UINT64_MAX))
        return phi;
    ir_value *clone = coload_lift_phi(l, phi, mask, phi->width, stripped_operand);
    coload_lift_note(l, clone)->is_clone = true;
    return clone;
}

/* A comparison clears the bits of the lanes outside EXEC, which a reader within it need not know. */
static ir_value *strip_predicate(lifter *l, ir_value *predicate, ir_value *mask) {
    ir_value *bits = predicate->operands[0];
    for (unsigned i = 0; bits->op == IR_AND && i < 2; i++)
        if (bits->operands[i]->op == IR_MASK_OF && coload_lift_is_within(l, mask, bits->operands[1 - i]))
            return bits->operands[i]->operands[0];
    return predicate;
}

/* The lanes that a merge has written, or NULL if the value is no merge. */
static ir_value *written_by(const ir_value *value) {
    return value->op == IR_SELECT && value->operands[0]->op == IR_IN_MASK ? value->operands[0]->operands[0]
                                                                          : NULL;
}

static ir_value *strip(lifter *l, ir_value *value, ir_value *mask, unsigned merges) {
    value = coload_lift_resolve(l, value);
    if (value->op == IR_PHI)
        return strip_phi(l, value, mask);
    if (value->op == IR_IN_MASK)
        return strip_predicate(l, value, mask);
    ir_value *written = written_by(value);
    if (!written || !merges)
        return value;
    if (coload_lift_is_within(l, mask, written))
        return value->operands[1];
    ir_value *old = strip(l, value->operands[2], mask, merges - 1);
    if (coload_lift_is_apart(l, mask, written))
        return old;
    return old == value->operands[2]
               ? value
               : coload_lift_make(l, IR_SELECT, value->width, 0, value->operands[0], value->operands[1], old);
}

ir_value *coload_lift_strip(lifter *l, ir_value *value, ir_value *mask) {
    return strip(l, value, mask, MAX_MERGES);
}

void coload_lift_forget_overwritten(lifter *l, ir_value *value) {
    ir_value *written = written_by(value);
    for (unsigned merges = 0; written && merges < MAX_MERGES; merges++) {
        ir_value *earlier = written_by(value->operands[2]);
        if (!earlier || !coload_lift_is_within(l, earlier, written))
            return;
        value->operands[2] = value->operands[2]->operands[2];
    }
}
