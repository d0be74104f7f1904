/* Comparison and selection. */
#include "jit/ptx/arithmetic.h"

#include <float.h>
#include <math.h>

#define SELECTABLE (PTX_WORD_BITS | PTX_INTEGERS | PTX_LONG_FLOATS)

static ir_value *compare_integers(ptx_lowering *l, ptx_type type) {
    enum { ORDERS = 6, ALIASES = 4 };
    ptx_class class = coload_ptx_type_class(type);
    const char *choices = class == PTX_BITS     ? "eq ne"
                          : class == PTX_SIGNED ? PTX_ORDERS
                                                : PTX_ORDERS " lo ls hi hs";
    int order = coload_ptx_need_one(l, choices);
    ir_value *x = coload_ptx_source(l, 1, type);
    ir_value *y = coload_ptx_source(l, 2, type);
    return coload_ptx_compare_integers(l->b, order < ORDERS ? order : order - ALIASES, class == PTX_SIGNED, x,
                                       y);
}

/* Takes the source type and the relation, and compares operands 1 and 2. Returns how many parts they have. */
static unsigned compare(ptx_lowering *l, ir_value *out_parts[2]) {
    if (!ptx_is_in(coload_ptx_peek_type(l), PTX_FLOATS)) {
        out_parts[0] = compare_integers(l, coload_ptx_take_type(l, SELECTABLE | PTX_HALVES));
        return 1;
    }
    /* In this order, a name's place plus one is its set of ir_relation. */
    unsigned relations =
        1U + (unsigned)coload_ptx_need_one(l, "eq gt ge lt le ne num nan equ gtu geu ltu leu neu");
    ptx_float as = coload_ptx_take_float(l, PTX_FLOATS);
    for (unsigned part = 0; part < as.parts; part++) {
        ir_value *x = coload_ptx_float_source(l, &as, 1, part);
        out_parts[part] = coload_ir_fcmp(l->b, relations, x, coload_ptx_float_source(l, &as, 2, part));
    }
    return as.parts;
}

/* Combines each predicate with operand 3, if the instruction says how. */
static void combine(ptx_lowering *l, ir_value **predicates, unsigned count) {
    static const ir_op ops[] = {IR_AND, IR_OR, IR_XOR};
    int choice = coload_ptx_take_one(l, "and or xor");
    for (unsigned i = 0; choice >= 0 && i < count; i++)
        predicates[i] = coload_ir_op2(l->b, ops[choice], predicates[i], coload_ptx_source(l, 3, PTX_PRED));
}

static void lower_setp(ptx_lowering *l) {
    const ptx_operand *destination = coload_ptx_operand(l, 0);
    ir_value *predicates[2] = {NULL};
    if (compare(l, predicates) == 1)
        predicates[1] = coload_ir_not(l->b, predicates[0]);
    combine(l, predicates, 2);
    coload_ptx_write_pair(l, destination, PTX_PRED, predicates[0], predicates[1]);
}

static void lower_set(ptx_lowering *l) {
    ir_builder *b = l->b;
    ptx_type type =
        coload_ptx_take_type(l, PTX_INTEGERS_32 | PTX_SET(U16) | PTX_SET(S16) | PTX_SET(F32) | PTX_HALVES);
    ir_value *parts[2] = {NULL};
    unsigned count = compare(l, parts);
    combine(l, parts, count);

    unsigned width = coload_ptx_type_bits(type) / (count == 2 ? 2 : 1);
    uint64_t truth = UINT64_MAX;
    bool fits = width >= 16;
    if (ptx_is_in(type, PTX_FLOATS)) {
        const soft_layout *layout = coload_soft_layout(coload_ptx_float(type).format);
        truth = (uint64_t)layout->bias << layout->fraction;
        fits = width == layout->width;
    }
    if (!fits)
        coload_ptx_malformed(l, NULL, "a .%s cannot hold the result of comparing %s",
                             coload_ptx_type_name(type), count == 2 ? "pairs" : "single values");
    for (unsigned i = 0; i < count; i++)
        parts[i] = soft_replace(b, coload_ir_const(b, width, 0), parts[i], truth);
    coload_ptx_result(l, 0, type, count == 2 ? soft_join(b, parts[1], parts[0]) : parts[0]);
}

static void select_by(ptx_lowering *l, ptx_type type, ir_value *predicate) {
    ir_value *if_true = coload_ptx_source(l, 1, type);
    coload_ptx_result(l, 0, type, coload_ir_select(l->b, predicate, if_true, coload_ptx_source(l, 2, type)));
}

static void lower_selp(ptx_lowering *l) {
    ptx_type type = coload_ptx_take_type(l, SELECTABLE);
    select_by(l, type, coload_ptx_source(l, 3, PTX_PRED));
}

static void lower_slct(ptx_lowering *l) {
    ptx_type type = coload_ptx_take_type(l, SELECTABLE);
    if (coload_ptx_peek_type(l) == PTX_F32) {
        ptx_float as = coload_ptx_take_float(l, PTX_SET(F32));
        select_by(l, type, soft_fcmpk(l->b, IR_GREATER | IR_EQUAL, coload_ptx_float_source(l, &as, 3, 0), 0));
    } else {
        ir_value *sign = coload_ptx_source(l, 3, coload_ptx_take_type(l, PTX_SET(S32) | PTX_SET(F32)));
        select_by(l, type, coload_ir_op2(l->b, IR_SLE, soft_like(l->b, sign, 0), sign));
    }
}

static void lower_testp(ptx_lowering *l) {
    enum { FINITE, INFINITE, NUMBER, NOT_A_NUMBER, NORMAL, SUBNORMAL };
    static const unsigned against_infinity[] = {
        [FINITE] = IR_LESS,
        [INFINITE] = IR_EQUAL,
        [NUMBER] = IR_LESS | IR_EQUAL,
        [NOT_A_NUMBER] = IR_UNORDERED,
        [NORMAL] = IR_LESS,
        [SUBNORMAL] = IR_LESS,
    };
    ir_builder *b = l->b;
    int test = coload_ptx_need_one(l, "finite infinite number notanumber normal subnormal");
    ptx_type type = coload_ptx_take_type(l, PTX_LONG_FLOATS);
    ir_value *size = soft_fabs(b, coload_soft_any_nan(coload_ptx_source(l, 1, type)));
    ir_value *result = soft_fcmpk(b, against_infinity[test], size, INFINITY);
    if (test == NORMAL || test == SUBNORMAL) {
        /* PTX counts zeros as normal. */
        ir_value *tiny = soft_fcmpk(b, IR_LESS, size, type == PTX_F32 ? FLT_MIN : DBL_MIN);
        ir_value *subnormal = soft_and(b, tiny, soft_nek(b, size, 0));
        result = test == SUBNORMAL ? subnormal : soft_xor(b, result, subnormal);
    }
    coload_ptx_result(l, 0, PTX_PRED, result);
}

static const ptx_opcode opcodes[] = {
    {"set", lower_set, .note = "integers, floats, halves and their pairs"},
    {"setp", lower_setp, .note = "integers, floats, halves and their pairs"},
    {"selp", lower_selp, .note = "all forms"},
    {"slct", lower_slct, .note = "all forms"},
    {"testp", lower_testp, .note = "all forms"},
};

PTX_FAMILY(compare, "Comparison and selection", opcodes);
