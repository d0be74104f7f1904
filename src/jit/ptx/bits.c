/* Logic, shifts, bit fields and byte permutations.
 *
 * Much here leans on two things: the IR shifts every bit out when a count is too large, as PTX does, and the
 * builder folds constants, so that a general formula shrinks to a shift and a mask for constant operands. */
#include "jit/ptx/arithmetic.h"

#define LONG_BITS (PTX_SET(B32) | PTX_SET(B64))

static void lower_logic(ptx_lowering *l) {
    ptx_type type = coload_ptx_take_type(l, PTX_SET(PRED) | PTX_WORD_BITS);
    ir_value *x = coload_ptx_source(l, 1, type);
    coload_ptx_result(l, 0, type, coload_ir_op2(l->b, (ir_op)l->variant, x, coload_ptx_source(l, 2, type)));
}

static void lower_not(ptx_lowering *l) {
    ptx_type type = coload_ptx_take_type(l, PTX_SET(PRED) | PTX_WORD_BITS);
    coload_ptx_result(l, 0, type, coload_ir_not(l->b, coload_ptx_source(l, 1, type)));
}

static void lower_cnot(ptx_lowering *l) {
    ptx_type type = coload_ptx_take_type(l, PTX_WORD_BITS);
    ir_value *x = coload_ptx_source(l, 1, type);
    coload_ptx_result(l, 0, type, soft_resize(l->b, soft_eqk(l->b, x, 0), x->width));
}

/* The function with the truth table `table`, of `count` inputs. The last input picks between even and odd
 * bits. */
static ir_value *truth_table(ir_builder *b, unsigned table, ir_value *const *inputs, unsigned count) {
    if (count == 0)
        return coload_ir_const(b, 32, table ? UINT32_MAX : 0);
    unsigned rows = 1U << --count;
    unsigned if_clear = 0, if_set = 0;
    for (unsigned i = 0; i < rows; i++) {
        if_clear |= (table >> (2 * i) & 1) << i;
        if_set |= (table >> (2 * i + 1) & 1) << i;
    }
    ir_value *input = inputs[count];
    if (if_set == 0 && if_clear != 0)
        return soft_and(b, coload_ir_not(b, input), truth_table(b, if_clear, inputs, count));
    ir_value *base = truth_table(b, if_clear, inputs, count);
    if (if_set == coload_low_bits(rows))
        return soft_or(b, base, input);
    return soft_xor(b, base, soft_and(b, input, truth_table(b, if_clear ^ if_set, inputs, count)));
}

static void lower_lop3(ptx_lowering *l) {
    ir_builder *b = l->b;
    int combine = coload_ptx_take_one(l, "and or");
    ptx_type type = coload_ptx_take_type(l, PTX_SET(B32));
    ir_value *inputs[3];
    for (uint32_t i = 0; i < 3; i++)
        inputs[i] = coload_ptx_source(l, 1 + i, type);
    const ptx_operand *operand = coload_ptx_operand(l, 4);
    uint64_t table = coload_ptx_constant(l, operand);
    if (table > UINT8_MAX)
        coload_ptx_malformed(l, operand->text.start, "the truth table is %lld, but must be from 0 to 255",
                             (long long)table);
    ir_value *result = truth_table(b, (unsigned)table, inputs, 3);
    if (combine < 0) {
        coload_ptx_result(l, 0, type, result);
        return;
    }
    ir_value *other = coload_ptx_source(l, 5, PTX_PRED);
    ir_value *predicate = coload_ir_op2(b, combine == 0 ? IR_AND : IR_OR, soft_nek(b, result, 0), other);
    coload_ptx_write_pair(l, coload_ptx_operand(l, 0), type, result, predicate);
}

/* A .u32 operand that counts bits of x, in x's width. */
static ir_value *bit_count(ptx_lowering *l, uint32_t index, const ir_value *x) {
    ir_value *count = coload_ptx_source(l, index, PTX_U32);
    return soft_resize(l->b, x->width < 32 ? soft_umink(l->b, count, x->width) : count, x->width);
}

static void lower_shift(ptx_lowering *l) {
    ir_op op = (ir_op)l->variant;
    ptx_type type = coload_ptx_take_type(l, op == IR_SHL ? PTX_WORD_BITS : PTX_WORD_BITS | PTX_INTEGERS);
    ir_value *x = coload_ptx_source(l, 1, type);
    coload_ptx_result(l, 0, type,
                      coload_ir_op2(l->b, ptx_is_signed(type) ? IR_ASHR : op, x, bit_count(l, 2, x)));
}

static void lower_shf(ptx_lowering *l) {
    ir_builder *b = l->b;
    bool right = coload_ptx_need_one(l, "l r");
    bool clamps = coload_ptx_need_one(l, "wrap clamp");
    ptx_type type = coload_ptx_take_type(l, PTX_SET(B32));
    ir_value *low = coload_ptx_source(l, 1, type);
    ir_value *high = coload_ptx_source(l, 2, type);
    ir_value *count = coload_ptx_source(l, 3, PTX_U32);
    ir_value *result = coload_ir_op3(b, right ? IR_FSHR : IR_FSHL, high, low, count);
    if (clamps)
        result = coload_ir_select(b, soft_ultk(b, count, 32), result, right ? high : low);
    coload_ptx_result(l, 0, type, result);
}

static void lower_count(ptx_lowering *l) {
    ptx_type type = coload_ptx_take_type(l, LONG_BITS);
    ir_value *count = coload_ir_op1(l->b, (ir_op)l->variant, coload_ptx_source(l, 1, type));
    coload_ptx_result(l, 0, PTX_U32, soft_resize(l->b, count, 32));
}

static void lower_brev(ptx_lowering *l) {
    ptx_type type = coload_ptx_take_type(l, LONG_BITS);
    coload_ptx_result(l, 0, type, coload_ir_op1(l->b, IR_BIT_REVERSE, coload_ptx_source(l, 1, type)));
}

static void lower_bfind(ptx_lowering *l) {
    ir_builder *b = l->b;
    ptx_type type = coload_ptx_take_type(l, PTX_LONG_INTEGERS);
    ir_value *x = coload_ptx_source(l, 1, type);
    unsigned top = x->width - 1U;
    if (ptx_is_signed(type))
        x = soft_xor(b, x, soft_ashrk(b, x, top));
    ir_value *zeros = soft_resize(b, coload_ir_op1(b, IR_CLZ, x), 32);
    if (coload_ptx_take(l, "shiftamt"))
        coload_ptx_result(l, 0, PTX_U32, soft_replace(b, zeros, soft_eqk(b, x, 0), UINT32_MAX));
    else
        coload_ptx_result(l, 0, PTX_U32, soft_sub(b, soft_like(b, zeros, top), zeros));
}

/* The place of the set bit of `mask` that has `skip` others below it, by binary search. */
static ir_value *find_set_bit(ir_builder *b, ir_value *mask, ir_value *skip) {
    ir_value *place = soft_like(b, mask, 0);
    for (unsigned step = 16; step > 0; step /= 2) {
        ir_value *further = soft_addk(b, place, step);
        ir_value *below = soft_shl(b, mask, soft_sub(b, soft_like(b, mask, 32), further));
        place = coload_ir_select(b, soft_ult(b, skip, coload_ir_op1(b, IR_POPCOUNT, below)), place, further);
    }
    return place;
}

/* A search downward is one upward in the mirrored word. */
static void lower_fns(ptx_lowering *l) {
    ir_builder *b = l->b;
    ptx_type type = coload_ptx_take_type(l, PTX_SET(B32));
    ir_value *mask = coload_ptx_source(l, 1, type);
    ir_value *base = coload_ptx_source(l, 2, PTX_U32);
    ir_value *offset = coload_ptx_source(l, 3, PTX_S32);
    ir_value *mirror = soft_andk(b, soft_ashrk(b, offset, 31), 31);
    mask = coload_ir_select(b, soft_sltk(b, offset, 0), coload_ir_op1(b, IR_BIT_REVERSE, mask), mask);
    ir_value *reach = soft_replace(b, soft_like(b, mask, UINT32_MAX), soft_eqk(b, offset, 0), 1);
    mask = soft_and(b, mask, soft_shl(b, reach, soft_xor(b, base, mirror)));
    ir_value *skip = soft_subk(b, coload_ir_opk(b, IR_UMAX, soft_abs(b, offset), 1), 1);
    ir_value *missing = coload_ir_op2(b, IR_ULE, coload_ir_op1(b, IR_POPCOUNT, mask), skip);
    coload_ptx_result(l, 0, type,
                      soft_replace(b, soft_xor(b, find_set_bit(b, mask, skip), mirror), missing, UINT32_MAX));
}

static ir_value *low_mask(ir_builder *b, ir_value *length) {
    return coload_ir_not(b, soft_shl(b, soft_like(b, length, UINT64_MAX), length));
}

/* A start or length of a field in x. The specification keeps its low byte; the GPU does so only for 32 bits.
 */
static ir_value *field_bound(ptx_lowering *l, uint32_t index, const ir_value *x) {
    ir_value *bound = bit_count(l, index, x);
    return x->width == 32 ? soft_andk(l->b, bound, 0xff) : bound;
}

static ir_value *extract(ir_builder *b, ir_value *x, ir_value *start, ir_value *length, bool is_signed) {
    if (!is_signed)
        return soft_and(b, soft_lshr(b, x, start), low_mask(b, length));
    ir_value *above =
        soft_sub(b, soft_like(b, x, x->width), soft_umink(b, soft_add(b, start, length), x->width));
    ir_value *field = soft_ashr(b, soft_shl(b, x, above), soft_add(b, above, start));
    return soft_replace(b, field, soft_eqk(b, length, 0), 0);
}

static void lower_bfe(ptx_lowering *l) {
    ptx_type type = coload_ptx_take_type(l, PTX_LONG_INTEGERS);
    ir_value *x = coload_ptx_source(l, 1, type);
    ir_value *start = field_bound(l, 2, x);
    coload_ptx_result(l, 0, type, extract(l->b, x, start, field_bound(l, 3, x), ptx_is_signed(type)));
}

static void lower_bfi(ptx_lowering *l) {
    ir_builder *b = l->b;
    ptx_type type = coload_ptx_take_type(l, LONG_BITS);
    ir_value *field = coload_ptx_source(l, 1, type);
    ir_value *x = coload_ptx_source(l, 2, type);
    ir_value *start = field_bound(l, 3, x);
    ir_value *mask = soft_shl(b, low_mask(b, field_bound(l, 4, x)), start);
    ir_value *kept = soft_and(b, x, coload_ir_not(b, mask));
    coload_ptx_result(l, 0, type, soft_or(b, kept, soft_and(b, soft_shl(b, field, start), mask)));
}

/* A .u32 operand under .clamp, or else .wrap. */
static ir_value *limited_count(ptx_lowering *l, uint32_t index, bool clamps) {
    ir_value *count = coload_ptx_source(l, index, PTX_U32);
    return clamps ? count : soft_andk(l->b, count, 31);
}

static void lower_szext(ptx_lowering *l) {
    bool clamps = coload_ptx_need_one(l, "wrap clamp");
    ptx_type type = coload_ptx_take_type(l, PTX_INTEGERS_32);
    ir_value *x = coload_ptx_source(l, 1, type);
    ir_value *length = limited_count(l, 2, clamps);
    coload_ptx_result(l, 0, type, extract(l->b, x, soft_like(l->b, x, 0), length, ptx_is_signed(type)));
}

static void lower_bmsk(ptx_lowering *l) {
    bool clamps = coload_ptx_need_one(l, "wrap clamp");
    ptx_type type = coload_ptx_take_type(l, PTX_SET(B32));
    ir_value *start = limited_count(l, 1, clamps);
    coload_ptx_result(l, 0, type, soft_shl(l->b, low_mask(l->b, limited_count(l, 2, clamps)), start));
}

/* Bytes that come from one word and move the same distance share a shift and a mask. */
static ir_value *permute_by_constant(ir_builder *b, ir_value *const words[2], uint64_t selectors) {
    enum { FURTHEST = 3 };
    uint32_t masks[2][2 * FURTHEST + 1] = {{0}};
    ir_value *result = soft_like(b, words[0], 0);
    for (unsigned to = 0; to < 4; to++, selectors >>= 4) {
        unsigned from = selectors & 3, word = selectors >> 2 & 1;
        uint32_t mask = 0xffU << (8 * to);
        if (selectors & 8)
            result =
                soft_or(b, result, soft_andk(b, soft_field(b, words[word], 8 * from + 7, 1, true), mask));
        else
            masks[word][FURTHEST + to - from] |= mask;
    }
    for (unsigned word = 0; word < 2; word++) {
        for (unsigned i = 0; i <= 2 * FURTHEST; i++) {
            if (masks[word][i] == 0)
                continue;
            unsigned distance = 8 * (i > FURTHEST ? i - FURTHEST : FURTHEST - i);
            ir_value *moved = coload_ir_opk(b, i > FURTHEST ? IR_SHL : IR_LSHR, words[word], distance);
            result = soft_or(b, result, soft_andk(b, moved, masks[word][i]));
        }
    }
    return result;
}

static ir_value *permute(ir_builder *b, ir_value *const words[2], ir_value *selectors) {
    if (selectors->op == IR_CONST)
        return permute_by_constant(b, words, selectors->imm);
    ir_value *result = soft_like(b, selectors, 0);
    for (unsigned to = 0; to < 32; to += 8, selectors = soft_lshrk(b, selectors, 4)) {
        ir_value *word = coload_ir_select(b, soft_eqk(b, soft_andk(b, selectors, 4), 0), words[0], words[1]);
        ir_value *byte = soft_lshr(b, word, soft_shlk(b, soft_andk(b, selectors, 3), 3));
        byte = coload_ir_select(b, soft_eqk(b, soft_andk(b, selectors, 8), 0), byte,
                                soft_field(b, byte, 7, 1, true));
        result = soft_or(b, result, soft_shlk(b, soft_andk(b, byte, 0xff), to));
    }
    return result;
}

static void lower_prmt(ptx_lowering *l) {
    /* For each mode, the four sets of selectors that the operand's low two bits choose among. */
    static const uint64_t modes[] = {0x6543543243213210, 0x0123701267015670, 0x3333222211110000,
                                     0x3333322232113210, 0x3210221011100000, 0x3232101032321010};
    ir_builder *b = l->b;
    int mode = coload_ptx_take_one(l, "f4e b4e rc8 ecl ecr rc16");
    ptx_type type = coload_ptx_take_type(l, PTX_SET(B32));
    ir_value *words[] = {coload_ptx_source(l, 1, type), coload_ptx_source(l, 2, type)};
    ir_value *selectors = coload_ptx_source(l, 3, type);
    if (mode >= 0) {
        ir_value *shift = soft_resize(b, soft_shlk(b, soft_andk(b, selectors, 3), 4), 64);
        selectors = soft_resize(b, soft_lshr(b, coload_ir_const(b, 64, modes[mode]), shift), 32);
    }
    coload_ptx_result(l, 0, type, permute(b, words, selectors));
}

static const ptx_opcode opcodes[] = {
    {"and", lower_logic, .note = "all forms", .variant = IR_AND},
    {"or", lower_logic, .note = "all forms", .variant = IR_OR},
    {"xor", lower_logic, .note = "all forms", .variant = IR_XOR},
    {"not", lower_not, .note = "all forms"},
    {"cnot", lower_cnot, .note = "all forms"},
    {"lop3", lower_lop3, .note = "`.and`, `.or`"},
    {"shl", lower_shift, .note = "all forms", .variant = IR_SHL},
    {"shr", lower_shift, .note = "all forms", .variant = IR_LSHR},
    {"shf", lower_shf, .note = "`.l`, `.r`, `.clamp`, `.wrap`"},
    {"popc", lower_count, .note = "all forms", .variant = IR_POPCOUNT},
    {"clz", lower_count, .note = "all forms", .variant = IR_CLZ},
    {"brev", lower_brev, .note = "all forms"},
    {"bfind", lower_bfind, .note = "`.shiftamt`"},
    {"fns", lower_fns, .note = "all forms"},
    {"bfe", lower_bfe, .note = "all forms"},
    {"bfi", lower_bfi, .note = "all forms"},
    {"szext", lower_szext, .note = "`.clamp`, `.wrap`"},
    {"bmsk", lower_bmsk, .note = "`.clamp`, `.wrap`"},
    {"prmt", lower_prmt, .note = "all modes"},
};

PTX_FAMILY(bits, "Logic, shifts and bit fields", opcodes);
