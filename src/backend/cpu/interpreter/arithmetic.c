/* The pure operations, as jit/ir/ops.def defines them. */
#include "backend/cpu/interpreter/machine.h"

#include <string.h>

__extension__ typedef unsigned __int128 uint128;
__extension__ typedef __int128 int128;

/* ---- Integers ---- */

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define INTEGER_FORM(name, result_type, expression, bits, word, signed_word, twice, signed_twice,            \
                     form_width)                                                                             \
    ROUTINE(name) {                                                                                          \
        typedef twice wide __attribute__((unused));                                                          \
        typedef signed_twice signed_wide __attribute__((unused));                                            \
        const unsigned width = form_width, spare = bits - width;                                             \
        const word *xs = ROW(word, in->operands[0]), *ys = ROW(word, in->operands[1]),                       \
                   *zs = ROW(word, in->operands[2]);                                                         \
        result_type *results = ROW(result_type, in->result);                                                 \
        FOR_LANES (lane) {                                                                                   \
            __attribute__((unused)) word x = xs[lane], y = ys[lane], z = zs[lane];                           \
            __attribute__((unused)) signed_word sx = (signed_word)(x << spare) >> spare,                     \
                                                sy = (signed_word)(y << spare) >> spare;                     \
            results[lane] = (result_type)((word)(expression) & (word) - 1 >> spare);                         \
        }                                                                                                    \
        return in + 1;                                                                                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define INTEGER_FORMS(name, wide_result, expression)                                                         \
    INTEGER_FORM(name##_narrow, uint32_t, expression, 32, uint32_t, int32_t, uint64_t, int64_t, in->width)   \
    INTEGER_FORM(name##_32, uint32_t, expression, 32, uint32_t, int32_t, uint64_t, int64_t, 32)              \
    INTEGER_FORM(name##_64, wide_result, expression, 64, uint64_t, int64_t, uint128, int128, 64)
#define INTEGER(name, result) INTEGER_FORMS(name, uint64_t, result)
#define TEST(name, truth) INTEGER_FORMS(name, uint32_t, truth)
#include "base/integers.def"
#undef INTEGER
#undef TEST

uint64_t coload_cpu_compute(coload_opcode opcode, unsigned width, uint64_t x, uint64_t y) {
    typedef uint128 wide;
    typedef int128 signed_wide;
    int64_t sx = coload_sign_extend(x, width), sy = coload_sign_extend(y, width);
    uint64_t z = 0;
    switch (opcode) {
#define INTEGER(name, result)                                                                                \
    case COLOAD_OP_##name: return (uint64_t)(result) & coload_low_bits(width);
#define TEST INTEGER
#include "base/integers.def"
#undef INTEGER
#undef TEST
    default: return 0;
    }
}

/* A routine that gives each lane an expression of its x. */
#define MAP(name, from, to, expression)                                                                      \
    ROUTINE(name) {                                                                                          \
        const from *xs = ROW(from, in->operands[0]);                                                         \
        __typeof__(to) *results = ROW(to, in->result);                                                       \
        __attribute__((unused)) const uint64_t imm = in->imm, kept = coload_low_bits(in->width);             \
        FOR_LANES (lane) {                                                                                   \
            from x = xs[lane];                                                                               \
            results[lane] = (to)(expression);                                                                \
        }                                                                                                    \
        return in + 1;                                                                                       \
    }

/* One that chooses by the width of its result. */
#define CONVERSION(name, from, to_32, to_64, expression)                                                     \
    MAP(name##_to_32, from, to_32, expression)                                                               \
    MAP(name##_to_64, from, to_64, expression)                                                               \
    ROUTINE(name) {                                                                                          \
        return in->width == 64 ? name##_to_64(m, in) : name##_to_32(m, in);                                  \
    }

CONVERSION(resize_32, uint32_t, uint32_t, uint64_t, ((x ^ imm) - imm) & kept)
CONVERSION(resize_64, uint64_t, uint32_t, uint64_t, x &kept)

#define SELECT(name, word)                                                                                   \
    ROUTINE(name) {                                                                                          \
        const uint32_t *tests = ROW(uint32_t, in->operands[0]);                                              \
        const word *xs = ROW(word, in->operands[1]), *ys = ROW(word, in->operands[2]);                       \
        __typeof__(word) *results = ROW(word, in->result);                                                   \
        FOR_LANES (lane)                                                                                     \
            results[lane] = ys[lane] ^ ((xs[lane] ^ ys[lane]) & -(word)(tests[lane] & 1));                   \
        return in + 1;                                                                                       \
    }
SELECT(select_32, uint32_t)
SELECT(select_64, uint64_t)

/* ---- Floats ---- */

#define REAL float
#define WORD uint32_t
#define FRACTION_BITS 23
#define NAMED(name) name##_32
#define LIBRARY(name) __builtin_##name##f
#include "backend/cpu/interpreter/floats.inc"

#define REAL double
#define WORD uint64_t
#define FRACTION_BITS 52
#define NAMED(name) name##_64
#define LIBRARY(name) __builtin_##name
#include "backend/cpu/interpreter/floats.inc"

uint64_t coload_cpu_add_floats(unsigned width, bool flushes, uint64_t x, uint64_t y) {
    if (width == 64)
        return add_one_64(flushes, x, y);
    uint32_t sum = add_one_32(flushes, (uint32_t)x, (uint32_t)y);
    return is_nan_32(sum) ? INT32_MAX : sum;
}

MAP(canonical_16, uint32_t, uint32_t, (x & 0x7fff) > 0x7c00 ? imm : x)
MAP(widen_16, uint32_t, float, _cvtsh_ss((uint16_t)x))
MAP(narrow_to_16, float, uint32_t,
    (uint16_t)_mm_extract_epi16(_mm_cvtps_ph(_mm_set_ss(x), _MM_FROUND_TO_NEAREST_INT), 0))
MAP(widen_32, float, double, x)
MAP(narrow_64, double, float, x)

ROUTINE(convert_32) {
    return in->width == 64 ? widen_32(m, in) : narrow_to_16(m, in);
}

CONVERSION(signed_to_float_32, int32_t, float, double, x)
CONVERSION(signed_to_float_64, int64_t, float, double, x)
CONVERSION(unsigned_to_float_32, uint32_t, float, double, x)
CONVERSION(unsigned_to_float_64, uint64_t, float, double, x)

__attribute__((target("avx512f,avx512vl"))) ROUTINE(reciprocal_root) {
    __m256 *results = ROW(__m256, in->result);
    for (unsigned i = 0; i < m->lanes / 8; i++) {
        __m256 x = ROW(__m256, in->operands[0])[i], estimate = _mm256_rsqrt14_ps(x), root = x * estimate;
        __m256 refined =
            _mm256_fmadd_ps(estimate * 0.5F, _mm256_fnmadd_ps(root, estimate, _mm256_set1_ps(1)), estimate);
        results[i] = _mm256_blendv_ps(refined, estimate, _mm256_cmp_ps(root, root, _CMP_UNORD_Q));
    }
    return in + 1;
}

ROUTINE(round_as) {
    enum { SHIFT = 13 };
    (void)m;
    _mm_setcsr((_mm_getcsr() & ~(unsigned)_MM_ROUND_MASK) | (unsigned)in->imm << SHIFT);
    return in + 1;
}

#define BY_WIDTH(name) {NULL, name##_32, name##_64}

routine *const coload_cpu_arithmetic[COLOAD_OP_SPLAT][COLOAD_FORMS] = {
#define INTEGER(name, result) [COLOAD_OP_##name] = {name##_narrow, name##_32, name##_64},
#define TEST INTEGER
#include "base/integers.def"
    [COLOAD_OP_SELECT] = {select_32, select_32, select_64},
    [COLOAD_OP_FADD] = BY_WIDTH(add),
    [COLOAD_OP_FSUB] = BY_WIDTH(subtract),
    [COLOAD_OP_FMUL] = BY_WIDTH(multiply),
    [COLOAD_OP_FMA] = BY_WIDTH(multiply_add),
    [COLOAD_OP_FDIV] = BY_WIDTH(divide),
    [COLOAD_OP_FSQRT] = BY_WIDTH(root),
    [COLOAD_OP_FRSQRT] = {NULL, reciprocal_root},
    [COLOAD_OP_FROUND] = BY_WIDTH(round),
    [COLOAD_OP_FMIN] = BY_WIDTH(minimum),
    [COLOAD_OP_FMAX] = BY_WIDTH(maximum),
    [COLOAD_OP_FCMP] = BY_WIDTH(compare),
    [COLOAD_OP_CANONICAL] = {canonical_16, canonical_32, canonical_64},
    [COLOAD_OP_FLUSH] = BY_WIDTH(flush),
    [COLOAD_OP_ROUND_AS] = {round_as},
    [COLOAD_OP_RESIZE] = {resize_32, resize_32, resize_64},
    [COLOAD_OP_FCONVERT] = {widen_16, convert_32, narrow_64},
    [COLOAD_OP_FTOS] = BY_WIDTH(to_signed),
    [COLOAD_OP_FTOU] = BY_WIDTH(to_unsigned),
    [COLOAD_OP_STOF] = BY_WIDTH(signed_to_float),
    [COLOAD_OP_UTOF] = BY_WIDTH(unsigned_to_float),
};
