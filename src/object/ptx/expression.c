/* Literals and constant expressions, evaluated as they are parsed. Integers have 64 bits and wrap. */
#include "object/ptx/parser.h"

#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>

typedef enum binary_operator {
    LOGICAL_OR,
    LOGICAL_AND,
    BIT_OR,
    BIT_XOR,
    BIT_AND,
    EQUAL,
    NOT_EQUAL,
    LESS,
    GREATER,
    LESS_EQUAL,
    GREATER_EQUAL,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
} binary_operator;

static const char spellings[] = "|| && | ^ & == != < > <= >= << >> + - * / %";
static const int precedences[] = {1, 2, 3, 4, 5, 6, 6, 7, 7, 7, 7, 8, 8, 9, 9, 10, 10, 10};

static bool is_real(ptx_number number) {
    return number.type == PTX_F32 || number.type == PTX_F64;
}

static ptx_number truth(bool value) {
    return (ptx_number){PTX_S64, value};
}

static ptx_number need_integer(const ptx_parser *p, const char *at, ptx_number number) {
    if (is_real(number))
        PTX_MALFORMED(p, at, "expected an integer, but found a floating-point number");
    return number;
}

static _Noreturn void bad_number(const ptx_parser *p) {
    coload_ptx_expected(p, "a well-formed number");
}

static unsigned digit_value(char c) {
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    return (c | ' ') >= 'a' && (c | ' ') <= 'f' ? (unsigned)((c | ' ') - 'a' + 10) : UINT8_MAX;
}

/* The current token from byte `first` up to byte `end`. */
static uint64_t read_digits(const ptx_parser *p, size_t first, size_t end, unsigned base) {
    ptx_text text = p->token.text;
    if (first == end)
        bad_number(p);
    uint64_t value = 0;
    for (size_t i = first; i < end; i++) {
        unsigned digit = digit_value(text.start[i]);
        if (digit >= base)
            bad_number(p);
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value))
            PTX_MALFORMED(p, text.start, "this number does not fit in 64 bits");
    }
    return value;
}

static ptx_number read_decimal_real(const ptx_parser *p) {
    char *copy = coload_arena_string(p->arena, p->token.text.start, p->token.text.length), *end;
    /* The host program's locale may have a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        PTX_FAIL(p, p->token.text.start, COLOAD_OUT_OF_MEMORY, "out of host memory");
    double value = strtod_l(copy, &end, plain);
    freelocale(plain);
    if (*end)
        bad_number(p);
    return coload_ptx_real(value);
}

static ptx_number read_literal(const ptx_parser *p) {
    ptx_text text = p->token.text;
    int prefix = text.length > 1 && text.start[0] == '0' ? text.start[1] | ' ' : 0;
    if (prefix == 'f' || prefix == 'd') {
        if (text.length != (prefix == 'f' ? 10 : 18))
            bad_number(p);
        return (ptx_number){prefix == 'f' ? PTX_F32 : PTX_F64, read_digits(p, 2, text.length, 16)};
    }
    for (size_t i = 0; prefix != 'x' && i < text.length; i++)
        if (text.start[i] == '.' || (text.start[i] | ' ') == 'e')
            return read_decimal_real(p);
    bool is_unsigned = (text.start[text.length - 1] | ' ') == 'u';
    unsigned base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : prefix ? 8 : 10;
    uint64_t value = read_digits(p, base == 16 || base == 2 ? 2 : 0, text.length - is_unsigned, base);
    return (ptx_number){is_unsigned || value > INT64_MAX ? PTX_U64 : PTX_S64, value};
}

bool coload_ptx_at_symbol(const ptx_parser *p) {
    return p->token.kind == PTX_TOKEN_NAME && !ptx_at(p, "WARP_SZ");
}

static ptx_number negate(ptx_number x) {
    if (is_real(x))
        return (ptx_number){x.type, x.bits ^ UINT64_C(1) << (coload_ptx_type_bits(x.type) - 1)};
    return (ptx_number){x.type, -x.bits};
}

/* unary = literal | "WARP_SZ" | "(" expression ")" | ("+" | "-" | "!" | "~" | "(.s64)" | "(.u64)") unary */
static ptx_number parse_unary(ptx_parser *p) {
    const char *at = p->token.text.start;
    ptx_number x;
    coload_ptx_nest(p);
    if (p->token.kind == PTX_TOKEN_NUMBER) {
        x = read_literal(p);
        coload_ptx_advance(p);
    } else if (ptx_accept(p, "WARP_SZ")) {
        x = (ptx_number){PTX_S64, PTX_WARP_SIZE};
    } else if (ptx_accept(p, "+")) {
        x = parse_unary(p);
    } else if (ptx_accept(p, "-")) {
        x = negate(parse_unary(p));
    } else if (ptx_accept(p, "!")) {
        x = truth(!need_integer(p, at, parse_unary(p)).bits);
    } else if (ptx_accept(p, "~")) {
        x = (ptx_number){PTX_U64, ~need_integer(p, at, parse_unary(p)).bits};
    } else if (!ptx_accept(p, "(")) {
        coload_ptx_expected(p, "a value");
    } else if (ptx_at_word(p, "s64 u64")) {
        x.type = coload_ptx_type_named(ptx_word(coload_ptx_advance(p)));
        coload_ptx_expect(p, ")");
        x.bits = need_integer(p, at, parse_unary(p)).bits;
    } else {
        x = coload_ptx_parse_expression(p);
        coload_ptx_expect(p, ")");
    }
    p->depth--;
    return x;
}

static ptx_number apply_real(const ptx_parser *p, const char *at, binary_operator op, double x, double y) {
    switch (op) {
    case EQUAL: return truth(x == y);
    case NOT_EQUAL: return truth(x != y);
    case LESS: return truth(x < y);
    case GREATER: return truth(x > y);
    case LESS_EQUAL: return truth(x <= y);
    case GREATER_EQUAL: return truth(x >= y);
    case ADD: return coload_ptx_real(x + y);
    case SUBTRACT: return coload_ptx_real(x - y);
    case MULTIPLY: return coload_ptx_real(x * y);
    case DIVIDE: return coload_ptx_real(x / y);
    default: PTX_MALFORMED(p, at, "this operator takes only integers");
    }
}

static uint64_t shift_right(ptx_number x, uint64_t count) {
    uint64_t fill = x.type == PTX_S64 && (int64_t)x.bits < 0 ? UINT64_MAX : 0;
    return count >= 64 ? fill : ((x.bits ^ fill) >> count) ^ fill;
}

static uint64_t divide(ptx_type type, uint64_t x, uint64_t y) {
    if (type == PTX_U64)
        return x / y;
    return y == UINT64_MAX ? -x : (uint64_t)((int64_t)x / (int64_t)y);
}

static ptx_number apply(const ptx_parser *p, const char *at, binary_operator op, ptx_number left,
                        ptx_number right) {
    if (is_real(left) || is_real(right))
        return apply_real(p, at, op, coload_ptx_number_value(left), coload_ptx_number_value(right));
    ptx_type type = left.type == PTX_U64 ? PTX_U64 : right.type;
    uint64_t x = left.bits, y = right.bits;
    bool less = type == PTX_U64 ? x < y : (int64_t)x < (int64_t)y;
    if ((op == DIVIDE || op == REMAINDER) && y == 0)
        PTX_MALFORMED(p, at, "division by zero");
    switch (op) {
    case LOGICAL_OR: return truth(x || y);
    case LOGICAL_AND: return truth(x && y);
    case BIT_OR: return (ptx_number){type, x | y};
    case BIT_XOR: return (ptx_number){type, x ^ y};
    case BIT_AND: return (ptx_number){type, x & y};
    case EQUAL: return truth(x == y);
    case NOT_EQUAL: return truth(x != y);
    case LESS: return truth(less);
    case GREATER: return truth(!less && x != y);
    case LESS_EQUAL: return truth(less || x == y);
    case GREATER_EQUAL: return truth(!less);
    case SHIFT_LEFT: return (ptx_number){left.type, y >= 64 ? 0 : x << y};
    case SHIFT_RIGHT: return (ptx_number){left.type, shift_right(left, y)};
    case ADD: return (ptx_number){type, x + y};
    case SUBTRACT: return (ptx_number){type, x - y};
    case MULTIPLY: return (ptx_number){type, x * y};
    case DIVIDE: return (ptx_number){type, divide(type, x, y)};
    default: return (ptx_number){PTX_S64, x % y};
    }
}

/* binary = unary (operator unary)*, for operators that bind more tightly than `weakest` */
static ptx_number parse_binary(ptx_parser *p, int weakest) {
    ptx_number left = parse_unary(p);
    while (p->token.kind == PTX_TOKEN_MARK && !ptx_at(p, ",")) {
        int op = coload_ptx_word_index(p->token.text, spellings);
        if (op < 0 || precedences[op] <= weakest)
            break;
        const char *at = coload_ptx_advance(p).text.start;
        left = apply(p, at, (binary_operator)op, left, parse_binary(p, precedences[op]));
    }
    return left;
}

/* expression = binary ("?" expression ":" expression)? */
ptx_number coload_ptx_parse_expression(ptx_parser *p) {
    const char *at = p->token.text.start;
    ptx_number condition = parse_binary(p, 0);
    if (!ptx_accept(p, "?"))
        return condition;
    coload_ptx_nest(p);
    ptx_number if_true = coload_ptx_parse_expression(p);
    coload_ptx_expect(p, ":");
    ptx_number if_false = coload_ptx_parse_expression(p);
    p->depth--;
    ptx_number chosen = need_integer(p, at, condition).bits ? if_true : if_false;
    if (!is_real(chosen) && (if_true.type == PTX_U64 || if_false.type == PTX_U64))
        chosen.type = PTX_U64;
    return chosen;
}

uint64_t coload_ptx_parse_integer(ptx_parser *p) {
    const char *at = p->token.text.start;
    return need_integer(p, at, coload_ptx_parse_expression(p)).bits;
}

uint64_t coload_ptx_parse_count(ptx_parser *p, const char *what, uint64_t limit) {
    const char *at = p->token.text.start;
    if (p->token.kind != PTX_TOKEN_NUMBER)
        coload_ptx_expected(p, what);
    uint64_t value = need_integer(p, at, parse_unary(p)).bits;
    if (value > limit)
        PTX_FAIL(p, at, COLOAD_LIMIT_EXCEEDED, "%s is %" PRIu64 ", over the limit of %" PRIu64, what, value,
                 limit);
    return value;
}
