/* Comparisons, and the test of a float's class. valu.c sends the answer to a mask, to EXEC or to SCC. */
#include "jit/amdgpu/valu/valu.h"

/* In the rows' patterns, a relation's place is a set of these. */
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8, FLOAT_RELATIONS = 15 };

static ir_value *compare_floats(valu *v) {
    unsigned set = COLOAD_MIN(v->l->choices[1], FLOAT_RELATIONS);
    unsigned relations = (set & LESS ? IR_LESS : 0) | (set & EQUAL ? IR_EQUAL : 0) |
                         (set & GREATER ? IR_GREATER : 0) | (set & UNORDERED ? IR_UNORDERED : 0);
    return coload_ir_fcmp(v->b, relations, v->x[0], v->x[1]);
}

static ir_value *compare_integers(valu *v) {
    bool is_signed = v->types[0]->kind == VALU_SIGNED;
    ir_op less = is_signed ? IR_SLT : IR_ULT, at_most = is_signed ? IR_SLE : IR_ULE;
    unsigned set = v->l->choices[1];
    switch (set) {
    case LESS: return coload_ir_op2(v->b, less, v->x[0], v->x[1]);
    case LESS | EQUAL: return coload_ir_op2(v->b, at_most, v->x[0], v->x[1]);
    case GREATER: return coload_ir_op2(v->b, less, v->x[1], v->x[0]);
    case GREATER | EQUAL: return coload_ir_op2(v->b, at_most, v->x[1], v->x[0]);
    case EQUAL: return soft_eq(v->b, v->x[0], v->x[1]);
    case LESS | GREATER: return soft_ne(v->b, v->x[0], v->x[1]);
    default: return coload_ir_const(v->b, 1, set != 0);
    }
}

/* Flipping the sign on both sides changes nothing, but tells the target survey that x is no integer. */
static ir_value *is_between(ir_builder *b, ir_value *x, uint64_t first, uint64_t last) {
    uint64_t sign = soft_sign_bit(x->width);
    x = coload_ir_opk(b, IR_XOR, x, sign);
    return first == last ? soft_eqk(b, x, first ^ sign)
                         : coload_ir_opk(b, IR_ULE, soft_subk(b, x, first ^ sign), last - first);
}

/* Read as an unsigned number, a float's bits pass through the classes in order: first the positive ones, then
 * the negative. The answer flips at each border between two that the mask treats differently, so a constant
 * mask leaves only the few comparisons that it needs. */
static ir_value *is_in_class(valu *v) {
    ir_builder *b = v->b;
    const soft_layout *layout = coload_soft_layout(v->types[0]->format);
    uint64_t infinity = layout->largest + 1;
    const struct {
        uint64_t start;
        unsigned bit[2]; /* in the mask, for each sign */
    } classes[] = {
        {0, {6, 5}},
        {1, {7, 4}},
        {UINT64_C(1) << layout->fraction, {8, 3}},
        {infinity, {9, 2}},
        {infinity + 1, {0, 0}},
        {infinity + valu_quiet_bit(layout), {1, 1}},
    };
    ir_value *x = v->bits[0];
    ir_value *answer = coload_ir_const(b, 1, 0), *before = answer;
    uint64_t edge = 0; /* with a constant mask, where the range that is wanted began */
    for (size_t n = 0; n <= 2 * COLOAD_COUNT(classes); n++) {
        uint64_t sign = n / COLOAD_COUNT(classes), i = n % COLOAD_COUNT(classes);
        uint64_t start = sign << (x->width - 1) | classes[i].start; /* After the last, it wraps to 0. */
        ir_value *wanted = soft_nek(b, soft_andk(b, v->x[1], sign < 2 ? 1U << classes[i].bit[sign] : 0), 0);
        if (v->x[1]->op != IR_CONST && sign < 2) {
            ir_value *reached = coload_ir_op2(b, IR_ULE, soft_like(b, x, start), x);
            answer = soft_xor(b, answer, soft_and(b, reached, soft_xor(b, wanted, before)));
        } else if (v->x[1]->op == IR_CONST && wanted->imm != before->imm) {
            if (before->imm)
                answer = soft_or(b, answer, is_between(b, x, edge, start - 1));
            edge = start;
        }
        before = wanted;
    }
    return answer;
}

static const amd_opcode opcodes[] = {
    VALU("v_{cmp,cmpx}_{f,lt,eq,le,gt,ne,ge,t}_{u,i}{16,32,64}", "mask <- T T", compare_integers),
    VALU("{v_cmp,v_cmpx,s_cmp}_{f,lt,eq,le,gt,lg,ge,o,u,nge,nlg,ngt,nle,neq,nlt,t,tru}_f{16,32,64}",
         "mask <- T T", compare_floats),
    VALU("v_{cmp,cmpx}_class_f{32,64}", "mask <- T u32", is_in_class),
    VALU("v_{cmp,cmpx}_class_f16", "mask <- T u16", is_in_class),
};

AMD_FAMILY(vector_compare, "Vector and float comparisons", opcodes);
