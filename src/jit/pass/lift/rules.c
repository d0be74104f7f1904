/* Simplifications of single values. LLVM would find most of them too, but shapes are decided before it runs.
 * Knowing which bits may be set takes the packed thread index apart, and removes the masks of 24-bit
 * multiplications. */
#include "jit/pass/lift/lift.h"

/* ---- Possible bits ---- */

uint64_t coload_lift_possible(lifter *l, const ir_value *value) {
    if (value->op == IR_CONST)
        return value->imm;
    return coload_low_bits(value->width) & ~(value->block ? coload_lift_note(l, value)->zeros : 0);
}

static unsigned length_of(uint64_t bits) {
    return bits ? 64U - (unsigned)__builtin_clzll(bits) : 0;
}

static uint64_t up_to(uint64_t most) {
    return coload_low_bits(length_of(most));
}

static uint64_t from_lowest(uint64_t bits) {
    return bits | (0 - bits);
}

uint64_t coload_lift_find_possible(lifter *l, const ir_value *value) {
    const ir_program *program = l->function->program;
    uint64_t in[3] = {0}, result;
    for (uint32_t i = 0; i < value->operand_count; i++)
        in[i] = coload_lift_possible(l, value->operands[i]);
    bool by_constant = value->operand_count == 2 && value->operands[1]->op == IR_CONST;
    switch (value->op) {
    case IR_LANE: return program->wave_size - 1;
    case IR_SPECIAL:
        return value->imm == IR_WAVE_INDEX ? up_to((coload_ir_block_lanes(program) - 1) / program->wave_size)
                                           : UINT64_MAX;
    case IR_THREAD_ID:
        return up_to((program->block[0] ? program->block[value->imm] : COLOAD_MAX_BLOCK_LANES) - 1);
    case IR_BLOCK_SIZE: return up_to(COLOAD_MAX_BLOCK_LANES);
    case IR_AND: return in[0] & in[1];
    case IR_OR:
    case IR_XOR: return in[0] | in[1];
    case IR_SELECT: return in[1] | in[2];
    case IR_ZEXT:
    case IR_TRUNC: return in[0];
    case IR_SHL:
    case IR_LSHR: return by_constant ? coload_ir_fold(value->op, value->width, in[0], in[1], 0) : UINT64_MAX;
    case IR_UDIV: return by_constant && in[1] ? up_to(in[0] / in[1]) : UINT64_MAX;
    case IR_UREM: return by_constant && in[1] ? up_to(in[1] - 1) : UINT64_MAX;
    case IR_ADD:
        return __builtin_add_overflow(in[0], in[1], &result) ? UINT64_MAX
                                                             : up_to(result) & from_lowest(in[0] | in[1]);
    case IR_MUL: return __builtin_mul_overflow(in[0], in[1], &result) ? UINT64_MAX : up_to(result);
    default: return UINT64_MAX;
    }
}

/* ---- Operations with a constant ---- */

static bool has_constant(const ir_value *value, ir_op op) {
    return value->op == op && value->operands[1]->op == IR_CONST;
}

static ir_value *simplify_and(lifter *l, ir_value *x, uint64_t mask) {
    if (!(coload_lift_possible(l, x) & ~mask))
        return x;
    if (has_constant(x, IR_AND))
        return coload_lift_binaryk(l, IR_AND, x->operands[0], mask & x->operands[1]->imm);
    for (unsigned i = 0; x->op == IR_OR && i < 2; i++)
        if (!(coload_lift_possible(l, x->operands[i]) & mask))
            return coload_lift_binaryk(l, IR_AND, x->operands[1 - i], mask);
    return NULL;
}

static ir_value *simplify_shift_right(lifter *l, ir_value *x, uint64_t count) {
    if (x->op == IR_JOIN && count == 32)
        return coload_lift_unary(l, IR_ZEXT, 64, x->operands[1]);
    if (has_constant(x, IR_SHL) && x->width == 32) {
        uint64_t left = x->operands[1]->imm;
        if (length_of(coload_lift_possible(l, x->operands[0])) + left > x->width)
            return NULL;
        return left > count ? coload_lift_binaryk(l, IR_SHL, x->operands[0], left - count)
                            : coload_lift_binaryk(l, IR_LSHR, x->operands[0], count - left);
    }
    bool is_packed = x->op == IR_OR && has_constant(x->operands[1], IR_SHL) &&
                     x->operands[1]->operands[1]->imm >= count &&
                     !(coload_lift_possible(l, x->operands[0]) & coload_lift_possible(l, x->operands[1]));
    if (!is_packed || x->width != 32)
        return NULL;
    ir_value *low = coload_lift_binaryk(l, IR_LSHR, x->operands[0], count);
    return coload_lift_binary(l, IR_OR, low, coload_lift_binaryk(l, IR_LSHR, x->operands[1], count));
}

static ir_value *simplify_signed_shift(lifter *l, ir_value *x, uint64_t count) {
    if (!(coload_lift_possible(l, x) >> (x->width - 1)))
        return coload_lift_binaryk(l, IR_LSHR, x, count);
    /* A bit that has just been set, as in M0 for indexing. */
    if (count == x->width - 1U && has_constant(x, IR_SHL) && has_constant(x->operands[0], IR_OR) &&
        coload_ir_fold(IR_SHL, x->width, x->operands[0]->operands[1]->imm, x->operands[1]->imm, 0) >> count &
            1)
        return coload_lift_constant(l, x->width, UINT64_MAX);
    /* Compilers extend and scale an index in one instruction this way. */
    if (x->op == IR_JOIN && coload_ir_is_constant(x->operands[0], 0) && count <= 32)
        return coload_lift_binaryk(l, IR_SHL, coload_lift_unary(l, IR_SEXT, 64, x->operands[1]), 32 - count);
    /* The sign extension of a 24-bit operand that is not negative. */
    if (has_constant(x, IR_SHL) && x->operands[1]->imm == count &&
        length_of(coload_lift_possible(l, x->operands[0])) + count < x->width)
        return x->operands[0];
    return NULL;
}

static ir_value *with_constant(lifter *l, ir_op op, ir_value *x, ir_value *constant) {
    uint64_t bits = constant->imm;
    if (!bits && (op == IR_ADD || op == IR_SUB || op == IR_OR || op == IR_XOR || coload_ir_is(op, IR_SHIFTS)))
        return x;
    switch (op) {
    case IR_ADD:
        return x->width == 64 && has_constant(x, IR_ADD)
                   ? coload_lift_binaryk(l, op, x->operands[0], bits + x->operands[1]->imm)
                   : NULL;
    case IR_XOR:
        return has_constant(x, op) ? coload_lift_binaryk(l, op, x->operands[0], bits ^ x->operands[1]->imm)
                                   : NULL;
    case IR_OR: return coload_ir_is_constant(constant, UINT64_MAX) ? constant : NULL;
    case IR_MUL:
        return coload_is_power_of_two(bits) ? coload_lift_binaryk(l, IR_SHL, x, length_of(bits) - 1) : NULL;
    case IR_AND: return simplify_and(l, x, bits);
    case IR_LSHR: return simplify_shift_right(l, x, bits);
    case IR_ASHR: return simplify_signed_shift(l, x, bits);
    default: return NULL;
    }
}

/* ---- Widths ---- */

/* The low half of these depends only on the low halves of their operands. */
static bool narrows(const ir_value *value) {
    return coload_ir_is(value->op, IR_IS_MODULAR) ||
           (has_constant(value, IR_SHL) && value->operands[1]->imm < 32);
}

static ir_value *simplify_truncation(lifter *l, const ir_value *value, ir_value *x) {
    unsigned width = value->width;
    if (x->op == IR_JOIN || coload_ir_is(x->op, IR_RESIZES)) {
        ir_value *inner = x->operands[0];
        return inner->width == width
                   ? inner
                   : coload_lift_unary(l, inner->width > width ? IR_TRUNC : x->op, width, inner);
    }
    const ir_value *whole = coload_lift_whole_of_high(value);
    if (whole && whole->op == IR_SEXT && whole->operands[0]->width == 32)
        return coload_lift_binaryk(l, IR_ASHR, whole->operands[0], 31);
    if (l->stage != LIFT_NARROWING || width != 32 || !narrows(x) || coload_lift_note(l, x)->uses != 1)
        return NULL;
    ir_value *first = coload_lift_unary(l, IR_TRUNC, width, x->operands[0]);
    return coload_lift_binary(l, x->op, first, coload_lift_unary(l, IR_TRUNC, width, x->operands[1]));
}

static ir_value *simplify_extension(lifter *l, const ir_value *value, ir_value *x) {
    if (value->op == IR_SEXT)
        return coload_lift_possible(l, x) >> (x->width - 1) ? NULL
                                                            : coload_lift_unary(l, IR_ZEXT, value->width, x);
    ir_value *inner = x->op == IR_TRUNC ? x->operands[0] : NULL;
    return inner && inner->width == value->width && !(coload_lift_possible(l, inner) >> x->width) ? inner
                                                                                                  : NULL;
}

/* ---- Memory and lanes ---- */

static ir_value *simplify_result(lifter *l, const ir_value *value, const ir_value *access) {
    if (!coload_ir_is(access->op, IR_IS_MEMORY))
        return NULL;
    if (coload_ir_is_constant(access->operands[1], 0))
        return coload_lift_constant(l, value->width, 0);
    if (access->space != IR_ARGUMENTS || access->width != value->width)
        return coload_lift_simplify_pair(l, value);
    uint64_t bits = 0, size = value->width / 8U, start = access->imm + value->imm * size;
    for (uint64_t i = 0; i < size; i++) {
        if (start + i >= l->argument_count || !l->argument_is_known[start + i])
            return NULL;
        bits |= (uint64_t)l->argument_bytes[start + i] << 8 * i;
    }
    return coload_lift_constant(l, value->width, bits);
}

static bool writes_one_lane(const ir_value *x) {
    return x->op == IR_SELECT && has_constant(x->operands[0], IR_EQ) &&
           x->operands[0]->operands[0]->op == IR_LANE;
}

/* Looks through writes to other lanes. */
static ir_value *last_write(lifter *l, ir_value *x, const ir_value *lane) {
    for (x = coload_lift_resolve(l, x); writes_one_lane(x) && x->operands[0]->operands[1]->imm != lane->imm;)
        x = coload_lift_resolve(l, x->operands[2]);
    return x;
}

/* Whether the lane has been written alone on every way to x, if at all. */
static bool is_spilled(lifter *l, ir_value *x, const ir_value *lane) {
    enum { MAX_PHIS = 256 };
    ir_value *phis[MAX_PHIS] = {x};
    for (unsigned next = 0, count = 1; next < count; next++) {
        for (uint32_t i = 0; i < phis[next]->operand_count; i++) {
            ir_value *from = phis[next]->operands[i] ? last_write(l, phis[next]->operands[i], lane) : NULL;
            if (from && (writes_one_lane(from) || !from->block))
                continue;
            unsigned seen = 0;
            while (seen < count && phis[seen] != from)
                seen++;
            if (!from || from->op != IR_PHI || seen == MAX_PHIS)
                return false;
            phis[seen] = from;
            count += seen == count;
        }
    }
    return true;
}

static ir_value *spilled_operand(lift_phi *made, uint32_t edge);

static ir_value *read_spill(lifter *l, ir_value *x, ir_value *lane) {
    if (x->op == IR_PHI)
        return coload_lift_phi(l, x, lane, 32, spilled_operand);
    return x->block ? coload_lift_resolve(l, x->operands[1]) : x;
}

static ir_value *spilled_operand(lift_phi *made, uint32_t edge) {
    lifter *l = made->lifter;
    l->again = true;
    return read_spill(l, last_write(l, made->first->operands[edge], made->second), made->second);
}

/* Scalar registers are spilled to single lanes of vector registers, from values that are uniform. */
static ir_value *simplify_shuffle(lifter *l, ir_value *x, ir_value *lane) {
    if (lane->op != IR_CONST)
        return NULL;
    x = last_write(l, x, lane);
    return writes_one_lane(x) || (x->op == IR_PHI && is_spilled(l, x, lane)) ? read_spill(l, x, lane) : NULL;
}

static ir_value *simplify_select(lifter *l, const ir_value *value) {
    ir_value *const *in = value->operands;
    if (in[0]->op == IR_CONST)
        return in[in[0]->imm ? 1 : 2];
    return in[1] == in[2] || in[2]->op == IR_UNDEF ? in[1] : coload_lift_simplify_float(l, value);
}

/* The constant that x is if the predicate holds, or if it does not; else NULL. */
static const ir_value *constant_if(const ir_value *x, const ir_value *predicate, bool holds) {
    x = x->op == IR_SELECT && x->operands[0] == predicate ? x->operands[holds ? 1 : 2] : x;
    return x->op == IR_CONST ? x : NULL;
}

/* Arithmetic on a choice between constants is another such choice, as in an exponent for ldexp. */
static ir_value *fold_choice(lifter *l, const ir_value *value) {
    ir_value *const *in = value->operands, *results[2];
    if (in[0]->op != IR_SELECT || value->width != 32 || l->stage <= LIFT_STRIPPING)
        return NULL;
    for (unsigned holds = 0; holds < 2; holds++) {
        const ir_value *x = constant_if(in[0], in[0]->operands[0], holds),
                       *y = constant_if(in[1], in[0]->operands[0], holds);
        if (!x || !y)
            return NULL;
        results[holds] = coload_lift_constant(l, 32, coload_ir_fold(value->op, 32, x->imm, y->imm, 0));
    }
    return coload_lift_make(l, IR_SELECT, 32, 0, in[0]->operands[0], results[1], results[0]);
}

static ir_value *simplify_integer(lifter *l, const ir_value *value) {
    ir_value *const *in = value->operands;
    uint64_t bits[3] = {0};
    bool is_constant = true;
    for (uint32_t i = 0; i < value->operand_count; i++) {
        is_constant &= in[i]->op == IR_CONST;
        bits[i] = in[i]->imm;
    }
    if (is_constant)
        return coload_lift_constant(l, value->width,
                                    coload_ir_fold(value->op, in[0]->width, bits[0], bits[1], bits[2]));
    if (!(coload_lift_find_possible(l, value) & coload_low_bits(value->width)))
        return coload_lift_constant(l, value->width, 0);
    switch (value->op) {
    case IR_SELECT: return simplify_select(l, value);
    case IR_TRUNC: return simplify_truncation(l, value, in[0]);
    case IR_ZEXT:
    case IR_SEXT: return simplify_extension(l, value, in[0]);
    default: break;
    }
    if (value->operand_count != 2)
        return NULL;
    if (in[0] == in[1] && (value->op == IR_AND || value->op == IR_OR))
        return in[0];
    if (in[0] == in[1] && (value->op == IR_XOR || value->op == IR_EQ))
        return coload_lift_constant(l, value->width, value->op == IR_EQ);
    ir_value *simpler = in[1]->op == IR_CONST ? with_constant(l, value->op, in[0], in[1]) : NULL;
    return simpler ? simpler : fold_choice(l, value);
}

ir_value *coload_lift_simplify(lifter *l, const ir_value *value) {
    ir_value *const *in = value->operands;
    switch (value->op) {
    case IR_UNDER: return !in[0]->block || coload_ir_is_constant(in[1], UINT64_MAX) ? in[0] : NULL;
    case IR_MASK_OF:
        return in[0]->op == IR_CONST     ? coload_lift_constant(l, value->width, 0 - in[0]->imm)
               : in[0]->op == IR_IN_MASK ? in[0]->operands[0]
                                         : NULL;
    case IR_IN_MASK:
        if (coload_ir_is_constant(in[0], 0) || coload_ir_is_constant(in[0], UINT64_MAX))
            return coload_lift_constant(l, 1, in[0]->imm);
        /* Until then, merges are known by their masks. */
        return in[0]->op == IR_MASK_OF && l->stage > LIFT_STRIPPING ? in[0]->operands[0] : NULL;
    case IR_RESULT: return simplify_result(l, value, in[0]);
    case IR_SHUFFLE: return l->stage == LIFT_MASKS ? simplify_shuffle(l, in[1], in[2]) : NULL;
    case IR_JOIN:
    case IR_CARRY:
    case IR_WITH_CARRY: return coload_lift_simplify_pair(l, value);
    default:
        return coload_ir_is(value->op, IR_IS_INTEGER) ? simplify_integer(l, value)
                                                      : coload_lift_simplify_float(l, value);
    }
}
