/* What follows from the least and the most that each integer can be. A kernel's compiler did not know the
 * block's shape, so it left tests of thread indices that always come out alike, corrections for indices that
 * are never negative, and trip counts that only seem to differ between threads. */
#include "jit/pass/passes.h"

/* Unsigned, and inclusive. */
typedef struct range {
    uint64_t least, most;
} range;

static range whole(unsigned width) {
    return (range){0, coload_low_bits(width)};
}

static range range_of(const range *ranges, const ir_value *value) {
    if (value->block)
        return ranges[value->id];
    return value->op == IR_CONST ? (range){value->imm, value->imm} : whole(value->width);
}

static range either(range x, range y) {
    return (range){COLOAD_MIN(x.least, y.least), COLOAD_MAX(x.most, y.most)};
}

static bool is_natural(range x, unsigned width) {
    return x.most <= coload_low_bits(width - 1);
}

/* All the bits up to the highest that is set. */
static uint64_t fill(uint64_t bits) {
    return bits ? UINT64_MAX >> __builtin_clzll(bits) : 0;
}

/* The operation that does the same, if signs cannot matter. */
static ir_op without_sign(const ir_value *value, range x, range y) {
    static const ir_op twins[IR_TRUNC + 1] = {[IR_SDIV] = IR_UDIV, [IR_SREM] = IR_UREM, [IR_SMIN] = IR_UMIN,
                                              [IR_SMAX] = IR_UMAX, [IR_ASHR] = IR_LSHR, [IR_SLT] = IR_ULT,
                                              [IR_SLE] = IR_ULE,   [IR_SEXT] = IR_ZEXT};
    unsigned width = value->operands[0]->width;
    return twins[value->op] && is_natural(x, width) && is_natural(y, width) ? twins[value->op] : value->op;
}

/* A sum's ends may wrap, if both do. */
static range wrapping(uint64_t least, range x, range y, unsigned width) {
    uint64_t top = coload_low_bits(width), span, most;
    least &= top;
    if (__builtin_add_overflow(x.most - x.least, y.most - y.least, &span) ||
        __builtin_add_overflow(least, span, &most) || most > top)
        return whole(width);
    return (range){least, most};
}

static range product(range x, range y, unsigned width) {
    uint64_t most;
    if (__builtin_mul_overflow(x.most, y.most, &most) || most > coload_low_bits(width))
        return whole(width);
    return (range){x.least * y.least, most};
}

static range range_of_result(ir_op op, unsigned width, range x, range y) {
    bool are_apart = x.most < y.least || y.most < x.least;
    switch (op) {
    case IR_ADD: return wrapping(x.least + y.least, x, y, width);
    case IR_SUB: return wrapping(x.least - y.most, x, y, width);
    case IR_MUL: return product(x, y, width);
    case IR_SHL:
        return y.most < width ? product(x, (range){UINT64_C(1) << y.least, UINT64_C(1) << y.most}, width)
                              : whole(width);
    case IR_LSHR:
        return (range){y.most < width ? x.least >> y.most : 0, y.least < width ? x.most >> y.least : 0};
    case IR_UDIV: return y.least ? (range){x.least / y.most, x.most / y.least} : whole(width);
    case IR_UREM: return y.least ? (range){0, COLOAD_MIN(x.most, y.most - 1)} : whole(width);
    case IR_UMIN: return (range){COLOAD_MIN(x.least, y.least), COLOAD_MIN(x.most, y.most)};
    case IR_UMAX: return (range){COLOAD_MAX(x.least, y.least), COLOAD_MAX(x.most, y.most)};
    case IR_AND: return (range){0, COLOAD_MIN(x.most, y.least == y.most ? y.most & fill(x.most) : y.most)};
    case IR_OR: return (range){COLOAD_MAX(x.least, y.least), fill(x.most | y.most)};
    case IR_XOR: return (range){0, fill(x.most | y.most)};
    case IR_EQ: return (range){0, !are_apart};
    case IR_NE: return (range){are_apart, 1};
    case IR_ULT: return (range){x.most < y.least, x.least < y.most};
    case IR_ULE: return (range){x.most <= y.least, x.least <= y.most};
    case IR_ZEXT:
    case IR_TRUNC: return x.most <= coload_low_bits(width) ? x : whole(width);
    default: return whole(width);
    }
}

/* The operand that the operation would leave as it is, or NULL. */
static ir_value *unchanged_operand(const ir_value *value, ir_op op, range x, range y) {
    ir_value *const *in = value->operands;
    switch (op) {
    case IR_UMIN: return x.most <= y.least ? in[0] : y.most <= x.least ? in[1] : NULL;
    case IR_UMAX: return x.most <= y.least ? in[1] : y.most <= x.least ? in[0] : NULL;
    case IR_UREM: return x.most < y.least ? in[0] : NULL;
    case IR_AND: return y.least == y.most && !(fill(x.most) & ~y.most) ? in[0] : NULL;
    default: return NULL;
    }
}

static range range_of_other(const range *ranges, const ir_value *value) {
    const ir_program *program = value->block->function->program;
    if (value->op == IR_LANE)
        return (range){0, program->wave_size - 1};
    if (value->op == IR_SPECIAL && value->imm == IR_WAVE_INDEX)
        return (range){0, (coload_ir_block_lanes(program) - 1) / program->wave_size};
    if (value->op != IR_SELECT && value->op != IR_MASK_OF && value->op != IR_IN_MASK)
        return whole(value->width);
    range predicate = range_of(ranges, value->operands[0]);
    uint64_t all = coload_low_bits(program->wave_size);
    if (value->op == IR_MASK_OF)
        return (range){predicate.least && program->whole_waves ? all : 0, predicate.most ? all : 0};
    if (value->op == IR_IN_MASK)
        return (range){predicate.least == all, predicate.most != 0};
    return either(range_of(ranges, value->operands[2 - predicate.least]),
                  range_of(ranges, value->operands[2 - predicate.most]));
}

/* Notes the range, and returns its one number, or NULL. */
static ir_value *settle(ir_builder *b, range *ranges, const ir_value *value, range own) {
    ranges[value->id] = own;
    return value->width && own.least == own.most ? coload_ir_const(b, value->width, own.least) : NULL;
}

/* Finds the value's range, and returns what may take its place, or NULL. */
static ir_value *narrow(ir_builder *b, range *ranges, ir_value *value) {
    if (!coload_ir_is(value->op, IR_IS_INTEGER) || value->op == IR_SELECT)
        return settle(b, ranges, value, range_of_other(ranges, value));
    range x = range_of(ranges, value->operands[0]),
          y = range_of(ranges, value->operands[value->operand_count - 1]);
    ir_op op = without_sign(value, x, y);
    range own = range_of_result(op, value->width, x, y);
    if (value->operand_count < 3 && x.least == x.most && y.least == y.most)
        own.least = own.most = coload_ir_fold(op, value->operands[0]->width, x.least, y.least, 0) &
                               coload_low_bits(value->width);
    if (coload_ir_is(op, IR_DIVIDES))
        value->op = op;
    ir_value *constant = settle(b, ranges, value, own);
    return constant ? constant : unchanged_operand(value, op, x, y);
}

/* ---- Loops ---- */

enum { LARGE = 1 << 28 }; /* A few numbers below this add up without reaching a sign. */

/* What the value adds to the phi, or LARGE. */
static uint64_t lead_over(const ir_value *phi, const ir_value *value) {
    uint64_t lead = 0;
    for (int sums = 0; sums < 8 && value->op == IR_ADD && value->operands[1]->op == IR_CONST; sums++) {
        lead += COLOAD_MIN(value->operands[1]->imm, LARGE);
        value = value->operands[0];
    }
    return value == phi ? COLOAD_MIN(lead, LARGE) : LARGE;
}

/* Bounds a counter that goes up by a constant, if the loop goes round only while it is below another. */
static range range_of_counter(const range *ranges, const ir_value *phi) {
    const ir_block *latch = phi->block->loop->latch, *last = latch->predecessors[0];
    if (phi->width < 32 || latch->predecessor_count != 1 || last->last->op != IR_BRANCH ||
        last->successors[0] == last->successors[1])
        return whole(phi->width);
    const ir_value *test = last->last->operands[0];
    unsigned negates = last->successors[1] == latch;
    if (!coload_ir_is(test->op, IR_IS_TEST) || coload_ir_is(test->op, IR_COMMUTES | IR_IS_FLOAT) ||
        test->operands[!negates]->op != IR_CONST)
        return whole(phi->width);
    range first = range_of(ranges, phi->operands[0]);
    uint64_t step = lead_over(phi, phi->operands[1]), limit = test->operands[!negates]->imm;
    if ((first.most | step | limit | lead_over(phi, test->operands[negates])) >= LARGE)
        return whole(phi->width);
    return (range){first.least, COLOAD_MAX(first.most, limit + step)};
}

/* ---- Blocks. Those that no thread reaches keep their place in the structure, but do nothing. ---- */

static bool is_taken(const range *ranges, const ir_block *from, const ir_block *to) {
    if (!from->mark || from->last->op != IR_BRANCH)
        return from->mark;
    range predicate = range_of(ranges, from->last->operands[0]);
    return from->successors[!predicate.least] == to || from->successors[!predicate.most] == to;
}

static range range_of_join(ir_builder *b, const range *ranges, ir_value *phi) {
    range all = {UINT64_MAX, 0};
    for (uint32_t i = 0; i < phi->operand_count; i++) {
        if (is_taken(ranges, phi->block->predecessors[i], phi->block))
            all = either(all, range_of(ranges, phi->operands[i]));
        else
            phi->operands[i] = coload_ir_undef(b, phi->width);
    }
    return all;
}

/* Its `mark` says whether it is reached. */
static void visit(ir_builder *b, range *ranges, ir_block *block) {
    block->mark = block->id == 0;
    for (uint32_t i = 0; i < block->predecessor_count - coload_ir_is_header(block); i++)
        block->mark |= is_taken(ranges, block->predecessors[i], block);
    for (ir_value *phi = block->first; block->mark && phi->op == IR_PHI; phi = phi->next)
        ranges[phi->id] =
            coload_ir_is_header(block) ? range_of_counter(ranges, phi) : range_of_join(b, ranges, phi);
    for (ir_value *value = coload_ir_take_values(block), *next; value; value = next) {
        next = value->next;
        if (!block->mark && next)
            value->replacement = coload_ir_const(b, COLOAD_MAX(value->width, 1), 0);
        else if (value->op != IR_PHI)
            value->replacement = narrow(b, ranges, value);
        if (!value->replacement)
            coload_ir_put_value(block, value);
    }
    if (!block->mark && block->last->op == IR_BRANCH)
        block->last->operands[0] = coload_ir_const(b, 1, 0);
}

static void use_ranges(ir_function *function) {
    range *ranges = COLOAD_NEW(function->program->arena, range, function->value_count);
    IR_FOR_BLOCKS (block, function)
        visit(&(ir_builder){.function = function}, ranges, block);
    coload_pass_simplify.on_function(function);
}

const ir_pass coload_pass_ranges = {"ranges", .on_function = use_ranges};
