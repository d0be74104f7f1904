/* The meaning of the integer operations, for the builder's constants and for shape analysis. */
#include "jit/ir/ir.h"

__extension__ typedef unsigned __int128 uint128;
__extension__ typedef __int128 int128;

static uint64_t reverse_bits(uint64_t x, unsigned width) {
    uint64_t result = 0;
    for (unsigned i = 0; i < width; i++)
        result = result << 1 | (x >> i & 1);
    return result;
}

uint64_t coload_ir_fold(ir_op op, unsigned width, uint64_t x, uint64_t y, uint64_t z) {
    int64_t sx = coload_sign_extend(x, width), sy = coload_sign_extend(y, width);
    uint128 pair = (uint128)x << width | y;
    switch (op) {
    case IR_ADD: return x + y;
    case IR_SUB: return x - y;
    case IR_MUL: return x * y;
    case IR_UMULHI: return (uint64_t)((uint128)x * y >> width);
    case IR_SMULHI: return (uint64_t)((uint128)((int128)sx * sy) >> width);
    case IR_UDIV: return y ? x / y : UINT64_MAX;
    case IR_SDIV: return y ? (uint64_t)((int128)sx / sy) : UINT64_MAX;
    case IR_UREM: return y ? x % y : UINT64_MAX;
    case IR_SREM: return y ? (uint64_t)((int128)sx % sy) : UINT64_MAX;
    case IR_UMIN: return x < y ? x : y;
    case IR_UMAX: return x < y ? y : x;
    case IR_SMIN: return sx < sy ? x : y;
    case IR_SMAX: return sx < sy ? y : x;
    case IR_AND: return x & y;
    case IR_OR: return x | y;
    case IR_XOR: return x ^ y;
    case IR_SHL: return y < width ? x << y : 0;
    case IR_LSHR: return y < width ? x >> y : 0;
    case IR_ASHR: return (uint64_t)(sx >> (y < width ? y : width - 1));
    case IR_FSHL: return (uint64_t)(pair << z % width >> width);
    case IR_FSHR: return (uint64_t)(pair >> z % width);
    case IR_POPCOUNT: return (uint64_t)__builtin_popcountll(x);
    case IR_CLZ: return x ? (uint64_t)__builtin_clzll(x) + width - 64 : width;
    case IR_CTZ: return x ? (uint64_t)__builtin_ctzll(x) : width;
    case IR_BIT_REVERSE: return reverse_bits(x, width);
    case IR_EQ: return x == y;
    case IR_NE: return x != y;
    case IR_ULT: return x < y;
    case IR_ULE: return x <= y;
    case IR_SLT: return sx < sy;
    case IR_SLE: return sx <= sy;
    case IR_SELECT: return x ? y : z;
    case IR_SEXT: return (uint64_t)sx;
    default: return x; /* ZEXT and TRUNC */
    }
}
