/* A sweep rebuilds each block's list in order. A pure value is simplified, or else looked up among those that
 * dominate it, and stays only if neither gives another. Terminators are set aside until the end, so that the
 * operands of new phis can be appended to the blocks that they come from. */
#include "jit/pass/lift/lift.h"

#include <string.h>

enum { MAX_DEPTH = 48, INTERNED = 1 };

lift_note *coload_lift_note(lifter *l, const ir_value *value) {
    if (value->id >= l->note_count) {
        uint32_t count = l->function->value_count + l->function->value_count / 2;
        lift_note *notes = COLOAD_NEW(l->arena, lift_note, count);
        if (l->note_count)
            memcpy(notes, l->notes, l->note_count * sizeof *notes);
        l->notes = notes;
        l->note_count = count;
    }
    return &l->notes[value->id];
}

/* ---- Constants. They have no place in the function, so their id can mark the chosen ones. ---- */

ir_value *coload_lift_constant(lifter *l, unsigned width, uint64_t bits) {
    uint64_t key[] = {width, bits & coload_low_bits(width)};
    ir_value *value = coload_map_get(&l->constants, key, sizeof key);
    if (!value) {
        value = coload_ir_const(&(ir_builder){.function = l->function}, width, bits);
        value->id = INTERNED;
        coload_map_put(&l->constants, l->arena,
                       memcpy(coload_arena_alloc(l->arena, 1, sizeof key), key, sizeof key), sizeof key,
                       value);
    }
    return value;
}

ir_value *coload_lift_resolve(lifter *l, ir_value *value) {
    value = coload_ir_resolve(value);
    return value->op == IR_CONST && value->id != INTERNED ? coload_lift_constant(l, value->width, value->imm)
                                                          : value;
}

/* ---- Equal values ---- */

static ir_value **bucket_of(const lifter *l, const ir_value *value) {
    uint64_t hash = value->imm * 131 + value->op;
    for (uint32_t i = 0; i < value->operand_count; i++)
        hash = (hash + (uintptr_t)value->operands[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return &l->buckets[(hash ^ hash >> 32) & (l->bucket_count - 1)];
}

static bool is_same(const ir_value *x, const ir_value *y) {
    bool same = x->op == y->op && x->width == y->width && x->imm == y->imm && x->space == y->space &&
                x->rounding == y->rounding && x->flags == y->flags;
    for (uint32_t i = 0; same && i < x->operand_count; i++)
        same = x->operands[i] == y->operands[i];
    return same;
}

/* The latest is first in its bucket, and the likeliest to dominate; a long search would be quadratic. */
static ir_value *find_same(lifter *l, const ir_value *value) {
    enum { MAX_TRIES = 16 };
    ir_value *other = *bucket_of(l, value);
    for (int tries = 0; other && tries < MAX_TRIES; tries++, other = coload_lift_note(l, other)->chain)
        if (is_same(value, other) && coload_ir_dominates(other->block, l->block))
            return other;
    return NULL;
}

static void keep_pure(lifter *l, ir_value *value) {
    uint64_t zeros = ~coload_lift_find_possible(l, value);
    ir_value **bucket = bucket_of(l, value);
    coload_ir_put_value(l->block, value);
    lift_note *note = coload_lift_note(l, value);
    note->zeros = zeros;
    note->chain = *bucket;
    *bucket = value;
}

/* A value to use in its place, or NULL. */
static ir_value *find_other(lifter *l, ir_value *value) {
    if (coload_ir_is(value->op, IR_COMMUTES) && value->operands[0]->op == IR_CONST) {
        ir_value *constant = value->operands[0];
        value->operands[0] = value->operands[1];
        value->operands[1] = constant;
    }
    ir_value *other = NULL;
    if (l->stage != LIFT_STRIPPING && l->depth < MAX_DEPTH) {
        l->depth++;
        other = coload_lift_simplify(l, value);
        l->depth--;
    }
    return other ? other : find_same(l, value);
}

ir_value *coload_lift_make(lifter *l, ir_op op, unsigned width, uint64_t imm, ir_value *x, ir_value *y,
                           ir_value *z) {
    ir_value *operands[] = {x, y, z};
    ir_value wanted = {.op = op,
                       .width = (uint8_t)width,
                       .imm = imm,
                       .operand_count = z   ? 3
                                        : y ? 2
                                            : 1,
                       .operands = operands};
    ir_value *value = find_other(l, &wanted);
    if (value)
        return value;
    value = coload_ir_new_value(l->block, op, width, wanted.operand_count);
    value->imm = imm;
    value->line = l->line;
    memcpy((void *)value->operands, (const void *)operands, wanted.operand_count * sizeof(ir_value *));
    keep_pure(l, value);
    return value;
}

/* ---- Phis ---- */

ir_value *coload_lift_phi(lifter *l, ir_value *first, ir_value *second, unsigned width,
                          ir_value *(*operand)(lift_phi *made, uint32_t edge)) {
    ir_value *key[] = {first, second};
    lift_phi *made = coload_map_get(&l->phis_by_source, (const void *)key, sizeof key);
    if (made)
        return made->phi;
    ir_block *block = first->block;
    made = COLOAD_NEW(l->arena, lift_phi, 1);
    *made = (lift_phi){first, second, coload_ir_new_value(block, IR_PHI, width, first->operand_count),
                       operand, l};
    made->phi->next = block->first;
    block->first = made->phi;
    coload_map_put(&l->phis_by_source, l->arena, made, sizeof key, made);
    COLOAD_PUSH(l->arena, l->phis, l->phi_count, made);
    return made->phi;
}

static void fill_phis(lifter *l) {
    for (uint32_t i = 0; i < l->phi_count; i++) {
        lift_phi *made = l->phis[i];
        for (uint32_t edge = 0; edge < made->phi->operand_count; edge++) {
            l->block = made->phi->block->predecessors[edge];
            made->phi->operands[edge] = made->operand(made, edge);
        }
    }
}

/* The one value that a phi merges, other than itself. */
static ir_value *sole_operand(lifter *l, ir_value *phi) {
    ir_value *sole = NULL;
    for (uint32_t i = 0; i < phi->operand_count; i++) {
        ir_value *operand = coload_lift_resolve(l, phi->operands[i]);
        if (operand == phi || operand == sole || (sole && sole->op == IR_UNDEF && operand->op == IR_UNDEF))
            continue;
        if (sole)
            return NULL;
        sole = operand;
    }
    return sole;
}

/* Inner loops come last, and their phis must go before those of outer ones can. */
static void remove_trivial_phis(lifter *l) {
    bool changed = true;
    for (int round = 0; changed && round < 8; round++) {
        changed = false;
        IR_FOR_BLOCKS (block, l->function)
            for (ir_value *phi = block->first; phi->op == IR_PHI; phi = phi->next)
                if (!phi->replacement && (phi->replacement = sole_operand(l, phi)))
                    changed = l->again = true;
    }
}

/* ---- The walk ---- */

/* Loads from the kernel's arguments are from their own space, which never changes. False if it does nothing.
 */
static bool visit_access(lifter *l, ir_value *access) {
    ir_value *address = access->operands[0];
    uint64_t offset = access->imm;
    if (address->op == IR_ADD && address->operands[1]->op == IR_CONST) {
        offset += address->operands[1]->imm;
        address = address->operands[0];
    }
    if (access->op == IR_LOAD && address->op == IR_BASE && address->space == IR_ARGUMENTS &&
        offset < l->argument_count && offset + access->count * access->width / 8U <= l->argument_count) {
        access->space = IR_ARGUMENTS;
        access->order = IR_PLAIN;
        access->scope = IR_THREAD_SCOPE;
        access->imm = offset;
        access->operands[0] = coload_lift_constant(l, 32, 0);
        access->operands[1] = coload_lift_constant(l, 1, 1);
    }
    return !coload_ir_is_constant(access->operands[1], 0);
}

static void visit(lifter *l, ir_value *value) {
    for (uint32_t i = 0; i < value->operand_count; i++)
        value->operands[i] = coload_lift_resolve(l, value->operands[i]);
    l->line = value->line;
    if (value->op == IR_STARTS_UNDER) {
        l->blocks[l->block->id].exec = value->operands[0];
        if (l->stage == LIFT_MASKS)
            coload_ir_put_value(l->block, value);
    } else if (coload_ir_is(value->op, IR_IS_TERMINATOR)) {
        l->blocks[l->block->id].terminator = value;
    } else if (value->op == IR_UNDER && l->stage == LIFT_STRIPPING) {
        value->replacement = coload_lift_strip(l, value->operands[0], value->operands[1]);
    } else if (value->op == IR_PHI) {
        value->replacement = l->stage == LIFT_STRIPPING ? NULL : sole_operand(l, value);
        if (!value->replacement)
            coload_ir_put_value(l->block, value);
    } else if (coload_ir_is(value->op, IR_IS_MEMORY)) {
        if (visit_access(l, value) || l->stage == LIFT_STRIPPING) {
            coload_lift_visit_pair(l, value);
            coload_ir_put_value(l->block, value);
        }
    } else if (coload_ir_is(value->op, IR_IS_EFFECT)) {
        if (value->op != IR_SHUFFLE || !(value->replacement = coload_lift_simplify(l, value)))
            coload_ir_put_value(l->block, value);
    } else if (l->stage == LIFT_STRIPPING) {
        coload_lift_forget_overwritten(l, value);
        coload_ir_put_value(l->block, value);
    } else if (!(value->replacement = find_other(l, value))) {
        keep_pure(l, value);
        coload_lift_visit_pair(l, value);
    }
}

void coload_lift_sweep(lifter *l, lift_stage stage) {
    if (!l->buckets) {
        for (l->bucket_count = 64; l->bucket_count < l->function->value_count;)
            l->bucket_count *= 2;
        l->buckets = COLOAD_NEW(l->arena, ir_value *, l->bucket_count);
    }
    memset((void *)l->buckets, 0, l->bucket_count * sizeof(ir_value *));
    l->stage = stage;
    l->phis_by_source = (coload_map){0};
    l->phis = NULL;
    l->phi_count = 0;
    l->again = false;
    IR_FOR_BLOCKS (block, l->function) {
        l->block = block;
        for (ir_value *value = coload_ir_take_values(block), *next; value; value = next) {
            next = value->next;
            visit(l, value);
        }
    }
    fill_phis(l);
    IR_FOR_BLOCKS (block, l->function)
        coload_ir_put_value(block, l->blocks[block->id].terminator);
    remove_trivial_phis(l);
    coload_ir_remove_dead_code(l->function);
}
