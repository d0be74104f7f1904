/* The GPU's roots and logarithms are approximate and have no subnormals, so compilers scale what goes in and
 * correct what comes out. These rules take away what the IR's own operations make needless. */
#include "jit/pass/lift/lift.h"

enum {
    ONE = 0x3f800000,
    LEAST_NORMAL = 0x00800000,
    LIFTS_ALL = 0x4b000000, /* 2^23, which makes any subnormal normal */
    LARGEST = 0x7f7fffff,
    /* Below 2^-96, a root is that of 2^32 times as much, times 2^-16. */
    ROOT_LIMIT = 0x0f800000,
    ROOT_UP = 0x4f800000,
    ROOT_DOWN = 0x37800000,
};

/* All of these take NULL for a value that did not match. */
static ir_value *operand_of(const ir_value *x, ir_op op, unsigned index) {
    return x && x->op == op ? x->operands[index] : NULL;
}

static bool is_within(const ir_value *x, uint32_t least, uint32_t most) {
    return x && x->op == IR_CONST && x->width == 32 && x->imm >= least && x->imm <= most;
}

/* The operand of x beside a constant of that range. */
static ir_value *beside(const ir_value *x, ir_op op, uint32_t least, uint32_t most) {
    for (unsigned i = 0; i < 2; i++)
        if (is_within(operand_of(x, op, i), least, most))
            return x->operands[1 - i];
    return NULL;
}

/* What the test compares with a constant of that range, by relations that read `value RELATION constant`. */
static ir_value *compared(const ir_value *test, unsigned relations, uint32_t least, uint32_t most) {
    unsigned mirrored = relations ^ (IR_LESS | IR_GREATER);
    ir_value *x = beside(test, IR_FCMP, least, most);
    return x && test->imm == (x == test->operands[0] ? relations : mirrored) ? x : NULL;
}

/* ---- Scaling ---- */

/* Whether x is `y < limit ? y * factor : y`, or the same as one product, and so is never subnormal. */
static bool is_lifted(const ir_value *x) {
    const ir_value *choice = x->op == IR_FMUL ? x->operands[1] : x;
    const ir_value *y = compared(operand_of(choice, IR_SELECT, 0), IR_LESS, LEAST_NORMAL, LARGEST);
    if (!y)
        return false;
    if (choice == x)
        return x->operands[2] == y && beside(x->operands[1], IR_FMUL, LIFTS_ALL, LARGEST) == y;
    return x->operands[0] == y && is_within(choice->operands[1], LIFTS_ALL, LARGEST) &&
           is_within(choice->operands[2], ONE, ONE);
}

/* A product makes a NaN quiet by itself. */
static ir_value *simplify_product(lifter *l, const ir_value *product) {
    ir_value *x = product->flags || product->rounding != IR_NEAREST || product->operands[0]->flags
                      ? NULL
                      : beside(product->operands[0], IR_FMUL, ONE, ONE);
    return x ? coload_lift_binary(l, IR_FMUL, x, product->operands[1]) : NULL;
}

/* ---- Roots ---- */

/* Whether `choice` takes the neighbour of a root of x if x - neighbour * root is so related to zero. */
static bool tries_neighbour(const ir_value *choice, const ir_value *root, const ir_value *x, uint32_t step,
                            unsigned relations) {
    const ir_value *rest = compared(operand_of(choice, IR_SELECT, 0), relations, 0, 0);
    if (operand_of(rest, IR_FMA, 2) != x || beside(choice->operands[1], IR_ADD, step, step) != root)
        return false;
    unsigned place = rest->operands[0] == root;
    return rest->operands[!place] == root &&
           operand_of(rest->operands[place], IR_FNEG, 0) == choice->operands[1];
}

/* The whole sequence for a root that is correctly rounded. */
static ir_value *simplify_root(lifter *l, const ir_value *select) {
    ir_value *x = compared(select->operands[0], IR_LESS, ROOT_LIMIT, ROOT_LIMIT);
    const ir_value *above = select->operands[2], *below = operand_of(above, IR_SELECT, 2),
                   *root = operand_of(below, IR_SELECT, 2), *scaled = operand_of(root, IR_FSQRT, 0);
    bool is_scaled = x && operand_of(scaled, IR_SELECT, 0) == select->operands[0] &&
                     scaled->operands[2] == x &&
                     beside(scaled->operands[1], IR_FMUL, ROOT_UP, ROOT_UP) == x &&
                     beside(select->operands[1], IR_FMUL, ROOT_DOWN, ROOT_DOWN) == above;
    return is_scaled && tries_neighbour(below, root, scaled, UINT32_MAX, IR_LESS | IR_EQUAL) &&
                   tries_neighbour(above, root, scaled, 1, IR_GREATER)
               ? coload_lift_unary(l, IR_FSQRT, 32, x)
               : NULL;
}

ir_value *coload_lift_simplify_float(lifter *l, const ir_value *value) {
    switch (value->op) {
    case IR_FLUSH: return is_lifted(value->operands[0]) ? value->operands[0] : NULL;
    case IR_FMUL: return simplify_product(l, value);
    case IR_SELECT: return simplify_root(l, value);
    default: return NULL;
    }
}
