/* Video instructions: scalar ones on a chosen part of each operand, computed in 64 bits, and SIMD ones on two
 * or four parts, computed in 32.
 *
 * Since sm_70 the GPU's compiler builds these from other instructions, and some of its scalar forms depart
 * from the specification. This file follows an H100, and says "departs" wherever the two differ. */
#include "jit/ptx/arithmetic.h"

typedef enum video_op { ADD, SUB, ABSDIFF, MIN, MAX, AVERAGE, SHL, SHR, SET } video_op;

/* A row's variant. */
#define VIDEO(op, parts) ((parts) << 4 | (op))

typedef struct video {
    video_op op;
    unsigned parts;
    bool is_signed[3]; /* the destination, then the sources */
    bool saturates, clamps_count;
    int order; /* of a comparison */
} video;

typedef struct field {
    unsigned start, length;
} field;

static video take_video(ptx_lowering *l) {
    video v = {.op = (video_op)(l->variant & 15), .parts = (unsigned)l->variant >> 4};
    bool shifts = v.op == SHL || v.op == SHR;
    for (unsigned i = v.op == SET; i < 3; i++)
        v.is_signed[i] =
            ptx_is_signed(coload_ptx_take_type(l, shifts && i == 2 ? PTX_SET(U32) : PTX_INTEGERS_32));
    if (v.op == SET)
        v.order = coload_ptx_need_one(l, PTX_ORDERS);
    else
        v.saturates = coload_ptx_take(l, "sat");
    v.clamps_count = shifts && coload_ptx_need_one(l, "wrap clamp");
    return v;
}

static ir_value *whole_source(ptx_lowering *l, uint32_t index) {
    ptx_operand bare = coload_ptx_bare(coload_ptx_operand(l, index));
    return coload_ptx_read(l, &bare, PTX_B32);
}

static void whole_result(ptx_lowering *l, ir_value *x) {
    ptx_operand bare = coload_ptx_bare(coload_ptx_operand(l, 0));
    coload_ptx_write(l, &bare, PTX_B32, soft_resize(l->b, x, 32));
}

static void refuse_minus_signs(ptx_lowering *l, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (coload_ptx_operand(l, i)->negated)
            coload_ptx_malformed(l, coload_ptx_operand(l, i)->text.start, "this operand cannot be negated");
}

/* x and y are extended, and so are signed numbers. */
static ir_value *compute(ir_builder *b, const video *v, ir_value *x, ir_value *y) {
    switch (v->op) {
    case ADD: return soft_add(b, x, y);
    case SUB: return soft_sub(b, x, y);
    case ABSDIFF: return soft_abs(b, soft_sub(b, x, y));
    case MIN: return soft_smin(b, x, y);
    case MAX: return soft_smax(b, x, y);
    case SET: return soft_resize(b, coload_ptx_compare_integers(b, v->order, true, x, y), x->width);
    case AVERAGE: {
        ir_value *sum = soft_add(b, x, y); /* a half rounds away from zero */
        return soft_ashrk(b, soft_add(b, soft_addk(b, sum, 1), soft_ashrk(b, sum, 31)), 1);
    }
    default:
        y = v->clamps_count ? soft_umink(b, y, 32) : soft_andk(b, y, 31);
        return v->op == SHL ? soft_shl(b, x, y) : soft_ashr(b, x, y);
    }
}

/* `into`, with the low bits of x in one field. */
static ir_value *merge(ir_builder *b, ir_value *into, field place, ir_value *x) {
    uint64_t mask = coload_low_bits(place.length) << place.start;
    return soft_or(b, soft_andk(b, into, ~mask), soft_andk(b, soft_shlk(b, x, place.start), mask));
}

/* ---- Scalar ---- */

static field chosen_field(ptx_lowering *l, uint32_t index) {
    ptx_text selector = coload_ptx_operand(l, index)->selector;
    if (selector.length == 0)
        return (field){0, 32};
    int choice = coload_ptx_word_index(selector, "b0 b1 b2 b3 h0 h1");
    if (choice < 0)
        coload_ptx_malformed(l, selector.start, "the selector .%.*s is not one of .b0 to .b3, .h0 and .h1",
                             PTX_TEXT(selector));
    return choice < 4 ? (field){8 * (unsigned)choice, 8} : (field){16 * (unsigned)(choice - 4), 16};
}

static ir_value *chosen_source(ptx_lowering *l, const video *v, uint32_t index) {
    field place = chosen_field(l, index);
    return soft_field(l->b, whole_source(l, index), place.start, place.length, v->is_signed[index]);
}

static ir_value *extend(ir_builder *b, ir_value *x, bool is_signed) {
    return coload_ir_resize(b, soft_resize(b, x, 32), 64, is_signed);
}

static ir_value *saturate(ir_builder *b, const video *v, ir_value *x, unsigned length) {
    bool is_signed = v->is_signed[0];
    /* Departs: a shift saturates to a whole word, and then counts as signed. */
    if (v->op == SHL || v->op == SHR)
        return extend(b, soft_clamp(b, soft_field(b, x, 0, 34, true), 32, is_signed), true);
    /* Departs: in part of a word, a negative number becomes the largest. */
    if (length < 32)
        return soft_umink(b, x, coload_low_bits(length - is_signed));
    /* Departs: an unsigned word has no upper limit. */
    return is_signed ? soft_clamp(b, x, 32, true) : soft_smaxk(b, x, 0);
}

static ir_value *minimum_or_maximum(ir_builder *b, const video *v, bool maximum, ir_value *x,
                                    ir_value *other) {
    /* Departs: a sum is cut to a signed word, an unsigned comparison takes a negative number for a huge one,
     * and after vset the first source says which comparison it is. */
    bool is_signed = v->is_signed[v->op == SET];
    if (v->op == ADD || v->op == SUB)
        x = extend(b, x, true);
    ir_op op = maximum ? (is_signed ? IR_SMAX : IR_UMAX) : (is_signed ? IR_SMIN : IR_UMIN);
    return coload_ir_op2(b, op, x, extend(b, other, is_signed));
}

static void lower_scalar(ptx_lowering *l) {
    ir_builder *b = l->b;
    video v = take_video(l);
    refuse_minus_signs(l, 3);
    field place = chosen_field(l, 0);
    ir_value *x = extend(b, chosen_source(l, &v, 1), v.is_signed[1]);
    ir_value *result = compute(b, &v, x, extend(b, chosen_source(l, &v, 2), v.is_signed[2]));
    if (v.saturates)
        result = saturate(b, &v, result, place.length);

    if (place.length < 32) {
        /* Departs: .h1 gets the result's high half. */
        ir_value *bits = soft_lshrk(b, soft_resize(b, result, 32), place.length == 16 ? place.start : 0);
        result = merge(b, coload_ptx_source(l, 3, PTX_B32), place, bits);
    } else if (coload_ptx_take(l, "add")) {
        result = soft_add(b, soft_resize(b, result, 32), coload_ptx_source(l, 3, PTX_B32));
    } else {
        int second = coload_ptx_take_one(l, "min max");
        if (second >= 0)
            result = minimum_or_maximum(b, &v, second == 1, result, coload_ptx_source(l, 3, PTX_B32));
    }
    whole_result(l, result);
}

static void lower_vmad(ptx_lowering *l) {
    ir_builder *b = l->b;
    video v = take_video(l);
    bool plus_one = coload_ptx_take(l, "po");
    bool negates_product = coload_ptx_operand(l, 1)->negated != coload_ptx_operand(l, 2)->negated;
    bool negates_addend = coload_ptx_operand(l, 3)->negated;
    if (plus_one + negates_product + negates_addend > 1)
        coload_ptx_malformed(l, NULL, "vmad takes only one of .po, a negated product and a negated addend");
    if (chosen_field(l, 3).length < 32)
        coload_ptx_malformed(l, coload_ptx_operand(l, 3)->selector.start, "the addend takes no selector");
    bool is_signed = v.is_signed[1] || v.is_signed[2] || negates_product || negates_addend;

    /* Departs: whole words always count as signed. */
    ir_value *x = extend(b, chosen_source(l, &v, 1), true);
    ir_value *product = soft_mul(b, x, extend(b, chosen_source(l, &v, 2), true));
    ir_value *addend = extend(b, whole_source(l, 3), true);
    ir_value *result = negates_product ? soft_sub(b, addend, product)
                                       : coload_ir_op2(b, negates_addend ? IR_SUB : IR_ADD, product, addend);
    result = soft_addk(b, result, plus_one);
    int scale = coload_ptx_take_one(l, "shr7 shr15");
    if (scale >= 0)
        result = coload_ir_opk(b, is_signed ? IR_ASHR : IR_LSHR, result, scale == 0 ? 7 : 15);
    if (v.saturates)
        result = soft_clamp(b, result, 32, is_signed);
    coload_ptx_result(l, 0, PTX_B32, soft_resize(b, result, 32));
}

/* ---- SIMD ---- */

/* The digits of a selector such as .b3210, as those of a hexadecimal number. The destination names any of its
 * own parts; a source names a part of either source for each of them. `out_count` is the number of digits. */
static unsigned selector_digits(ptx_lowering *l, const video *v, uint32_t index, unsigned *out_count) {
    ptx_text selector = coload_ptx_operand(l, index)->selector;
    unsigned limit = index == 0 ? v->parts : 2 * v->parts, digits = 0;
    *out_count = v->parts;
    if (selector.length == 0)
        return index < 2 ? 0x3210 : v->parts == 2 ? 0x32 : 0x7654;

    char letter = v->parts == 2 ? 'h' : 'b';
    size_t count = selector.length - 1;
    bool valid =
        selector.start[0] == letter && (index == 0 ? count >= 1 && count <= v->parts : count == v->parts);
    for (size_t i = 1; valid && i <= count; i++) {
        unsigned digit = (unsigned)(selector.start[i] - '0');
        valid = digit < limit;
        digits = digits << 4 | digit;
    }
    if (!valid)
        coload_ptx_malformed(l, selector.start, "the selector .%.*s must be .%c and %s%u digits from 0 to %u",
                             PTX_TEXT(selector), letter, index == 0 ? "up to " : "", v->parts, limit - 1);
    *out_count = (unsigned)count;
    return digits;
}

static ir_value *simd_source(ptx_lowering *l, const video *v, uint32_t index, unsigned part) {
    unsigned count, length = 32 / v->parts;
    unsigned from = selector_digits(l, v, index, &count) >> (4 * part) & 15;
    return soft_field(l->b, whole_source(l, 1 + from / v->parts), from % v->parts * length, length,
                      v->is_signed[index]);
}

static void lower_simd(ptx_lowering *l) {
    ir_builder *b = l->b;
    video v = take_video(l);
    refuse_minus_signs(l, 3);
    bool accumulates = !v.saturates && coload_ptx_take(l, "add");
    unsigned count, length = 32 / v.parts;
    unsigned chosen = selector_digits(l, &v, 0, &count);
    ir_value *result = coload_ptx_source(l, 3, PTX_B32);
    for (; count > 0; count--, chosen >>= 4) {
        unsigned part = chosen & 15;
        ir_value *x = simd_source(l, &v, 1, part);
        x = compute(b, &v, x, simd_source(l, &v, 2, part));
        if (v.saturates)
            x = soft_clamp(b, x, length, v.is_signed[0]);
        result = accumulates ? soft_add(b, result, x) : merge(b, result, (field){part * length, length}, x);
    }
    whole_result(l, result);
}

#define SCALAR(name, op) {#name, lower_scalar, .note = "all forms", .variant = VIDEO(op, 1)}
#define SIMD(name, op, parts) {#name #parts, lower_simd, .note = "all forms", .variant = VIDEO(op, parts)}

static const ptx_opcode opcodes[] = {
    SCALAR(vadd, ADD),
    SCALAR(vsub, SUB),
    SCALAR(vabsdiff, ABSDIFF),
    SCALAR(vmin, MIN),
    SCALAR(vmax, MAX),
    SCALAR(vshl, SHL),
    SCALAR(vshr, SHR),
    SCALAR(vset, SET),
    {"vmad", lower_vmad, .note = "all forms", .variant = VIDEO(ADD, 1)},
    SIMD(vadd, ADD, 2),
    SIMD(vadd, ADD, 4),
    SIMD(vsub, SUB, 2),
    SIMD(vsub, SUB, 4),
    SIMD(vavrg, AVERAGE, 2),
    SIMD(vavrg, AVERAGE, 4),
    SIMD(vabsdiff, ABSDIFF, 2),
    SIMD(vabsdiff, ABSDIFF, 4),
    SIMD(vmin, MIN, 2),
    SIMD(vmin, MIN, 4),
    SIMD(vmax, MAX, 2),
    SIMD(vmax, MAX, 4),
    SIMD(vset, SET, 2),
    SIMD(vset, SET, 4),
};

PTX_FAMILY(video, "Video (as on an H100, where that departs from the specification)", opcodes);
