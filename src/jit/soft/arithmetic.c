/* Float arithmetic beyond the IR's own.
 *
 * A float of 32 bits has over twice the precision of the narrow formats, so a sum or product that is rounded
 * to it first still rounds to the right narrow number. A fused multiply-add does not, and rounds to odd. */
#include "jit/soft/arithmetic.h"

#include "jit/soft/build.h"

ir_value *coload_soft_binary(ir_builder *b, soft_format format, ir_op op, ir_value *x, ir_value *y) {
    x = coload_soft_widen(b, format, x);
    y = coload_soft_widen(b, format, y);
    return coload_soft_narrow(b, format, IR_NEAREST, coload_ir_op2(b, op, x, y));
}

ir_value *coload_soft_fma_for_narrowing(ir_builder *b, ir_value *x, ir_value *y, ir_value *z) {
    /* Knuth's two-sum finds the rounding error. Directed roundings would be shorter, but AVX2 is very slow at
     * them. */
    ir_value *sum = coload_ir_op3(b, IR_FMA, x, y, z);
    ir_value *minus_product = soft_fsub(b, z, sum);
    ir_value *error = soft_fadd(b, coload_ir_op3(b, IR_FMA, x, y, minus_product),
                                soft_fsub(b, z, soft_fadd(b, sum, minus_product)));
    ir_value *toward_zero = soft_add(b, sum, soft_ashrk(b, soft_xor(b, sum, error), 31));
    return coload_ir_select(b, soft_fcmpk(b, IR_LESS | IR_GREATER, error, 0), soft_ork(b, toward_zero, 1),
                            sum);
}

ir_value *coload_soft_flush(ir_builder *b, ir_value *x) {
    unsigned fraction = coload_soft_layout(x->width == 64 ? SOFT_F64 : SOFT_F32)->fraction;
    if (x->op != IR_CONST)
        return x->op == IR_FLUSH ? x : coload_ir_op1(b, IR_FLUSH, x);
    uint64_t sign = x->imm & soft_sign_bit(x->width);
    return (x->imm ^ sign) >> fraction == 0 ? soft_like(b, x, sign) : x;
}

/* x, but a zero of its sign where `gauge` is smaller in size than `limit`. */
static ir_value *flush_where(ir_builder *b, ir_value *x, ir_value *gauge, double limit) {
    ir_value *tiny = soft_fcmpk(b, IR_LESS, soft_fabs(b, gauge), limit);
    return coload_ir_select(b, tiny, soft_andk(b, x, soft_sign_bit(32)), x);
}

/* `doubled` is the same result computed at twice the size, where it has all its bits. If that overflowed on
 * the way, the result is zero or far from tiny. */
static ir_value *flush_result(ir_builder *b, ir_value *result, ir_value *doubled) {
    return flush_where(b, result, doubled, 0x1p-125);
}

static bool cannot_shrink(const ir_value *factor) {
    const uint64_t one = 0x3f800000;
    return factor->op == IR_CONST && (factor->imm & coload_low_bits(31)) >= one;
}

ir_value *coload_soft_flushing(ir_builder *b, ir_op op, ir_rounding rounding, ir_value *x, ir_value *y,
                               ir_value *z) {
    ir_value *result = coload_ir_rounded(b, op, rounding, x, y, z);
    /* A tiny sum is exact, and the rest of these are never tiny. */
    if (b->function->program->flushes || op == IR_FADD || op == IR_FSUB || op == IR_FSQRT ||
        (op == IR_FMUL && cannot_shrink(y)))
        return coload_soft_flush(b, result);
    ir_value *twice_x = soft_fadd(b, x, x);
    ir_value *twice_z = z ? soft_fadd(b, z, z) : NULL;
    return flush_result(b, result, coload_ir_rounded(b, op, rounding, twice_x, y, twice_z));
}

ir_value *coload_soft_narrow_flushing(ir_builder *b, ir_rounding rounding, ir_value *x) {
    ir_value *result = coload_soft_narrow(b, SOFT_F32, rounding, x);
    return flush_result(b, result, coload_soft_narrow(b, SOFT_F32, rounding, soft_fadd(b, x, x)));
}

ir_value *coload_soft_flush_half(ir_builder *b, ir_value *x) {
    return flush_where(b, x, x, 0x1p-14 - 0x1p-26);
}

ir_value *coload_soft_saturate(ir_builder *b, ir_value *x) {
    return soft_limit(b, soft_limit(b, x, IR_LESS | IR_EQUAL | IR_UNORDERED, 0), IR_GREATER, 1);
}

/* Whether x is a NaN whenever `cause` is one. */
static bool follows_nan(const ir_value *x, const ir_value *cause) {
    if (x->op == IR_CONST)
        return x->imm == coload_low_bits(x->width - 1U);
    if (x->op == IR_OR)
        return x->operands[0] == cause;
    return (x->op == IR_FCONVERT || x->op == IR_FNEG || x->op == IR_FABS) && x->operands[0] == cause;
}

ir_value *coload_soft_any_nan(ir_value *x) {
    if (x->op == IR_CANONICAL)
        return x->operands[0];
    if (x->op != IR_SELECT)
        return x;
    const ir_value *test = x->operands[0];
    if (test->op != IR_FCMP || test->imm != IR_UNORDERED || test->operands[0] != test->operands[1])
        return x;
    const ir_value *cause = test->operands[0];
    return follows_nan(x->operands[1], cause) && follows_nan(x->operands[2], cause) ? x->operands[2] : x;
}
