/* IR_MATRIX, as one helper for each kind of product. Every lane turns its elements into floats, and then, for
 * each k, fetches the factors that its elements of D need and adds their products with FMAs. Sums of small
 * integers are exact that way too.
 *
 * A product that is IR_MULTIPLIES but for its formats converts them, and calls one that is. */
#include "jit/ir/helper.h"
#include "jit/pass/passes.h"
#include "jit/soft/build.h"
#include "jit/soft/cursor.h"
#include "jit/soft/formats.h"

#include <string.h>

typedef struct matrix {
    ir_format format;
    unsigned width;
    ir_layout layout;
    ir_value *const *registers;
    ir_value *elements[IR_MAX_ELEMENTS];
} matrix;

typedef struct product {
    const ir_matrix *how;
    matrix of[IR_FRAGMENTS];
    bool in_floats;
} product;

static bool is_float(const matrix *m) {
    return m->format < IR_SIGNED;
}

/* Floats become ones of 32 or 64 bits, and integers are extended. */
static void unpack(ir_builder *b, matrix *m, ir_value *const *registers) {
    unsigned width = m->width, packed = COLOAD_MAX(32 / width, 1);
    m->registers = registers;
    for (uint32_t i = 0; i < m->layout.count; i++) {
        ir_value *bits =
            soft_field(b, registers[i / packed], i % packed * width, width, m->format == IR_SIGNED);
        if (m->format == IR_E2M1 && width == 8)
            bits = soft_lshrk(b, bits, 2);
        m->elements[i] =
            is_float(m) ? coload_soft_widen(b, m->format, soft_resize(b, bits, COLOAD_MAX(width, 8))) : bits;
    }
}

static soft_cursor follow_result(ir_builder *b, const product *p, int which, uint32_t axes) {
    return coload_soft_follow(b, &p->of[IR_MATRIX_D].layout, axes, &p->of[which].layout,
                              p->of[which].elements);
}

/* The factor from B for stored element number `k` of a sparse A's row. */
static ir_value *fetch_sparse(ir_builder *b, const product *p, const soft_cursor *in_b,
                              const soft_cursor *in_places, uint32_t position, uint32_t k) {
    unsigned width = p->of[IR_MATRIX_A].width, piece_width = width >= 16 ? 16 : 8;
    uint32_t piece = k * width / piece_width, row = position & ir_axis_mask(IR_AXIS_M);
    ir_value *place = coload_soft_element_at(
        b, in_places, row | piece << IR_AXIS_K | (uint32_t)p->how->selector << IR_AXIS_P);
    uint32_t fixed_k = (piece / 2 * 4 * piece_width + k * width % piece_width) / width;
    uint32_t open_k = 3 * piece_width / width << IR_AXIS_K;
    ir_value *varying_k = soft_andk(b, soft_mulk(b, place, (piece_width << IR_AXIS_K) / width), open_k);
    soft_cursor moved = coload_soft_cursor(b, in_b->layout, in_b->elements,
                                           soft_or(b, in_b->position, varying_k), in_b->mask | open_k);
    return coload_soft_element_at(b, &moved, (position & ir_axis_mask(IR_AXIS_N)) | fixed_k << IR_AXIS_K);
}

static ir_value *add_product(ir_builder *b, const product *p, ir_value *x, ir_value *y, ir_value *sum) {
    if (p->of[IR_MATRIX_A].format == IR_BITS)
        return soft_add(
            b, sum,
            coload_ir_op1(b, IR_POPCOUNT, coload_ir_op2(b, p->how->uses_xor ? IR_XOR : IR_AND, x, y)));
    if (!p->in_floats)
        return soft_add(b, soft_mul(b, x, y), sum);
    ir_value *more = coload_ir_rounded(b, IR_FMA, (ir_rounding)p->how->rounding, x, y, sum);
    return p->how->has_gaps ? coload_ir_select(b, soft_eqk(b, x, IR_MATRIX_GAP), sum, more) : more;
}

/* The factor for an element of D, which an earlier element may have fetched. `fetched` is by element. */
static ir_value *fetch(ir_builder *b, const product *p, const soft_cursor *cursor, ir_value **fetched,
                       uint32_t position) {
    position &= cursor->layout->last;
    ir_value **factor = &fetched[coload_ir_element_at(&p->of[IR_MATRIX_D].layout, position)];
    if (!*factor)
        *factor = coload_soft_element_at(b, cursor, position);
    return *factor;
}

static bool is_dense(const ir_matrix *how) {
    return !how->of[IR_MATRIX_PLACES].width && !how->has_gaps && !how->parts;
}

static bool is_plain_factor(const ir_fragment *factor) {
    return factor->format >= IR_F32 && factor->format <= IR_BF16;
}

static bool has_bytes_in_pairs(const ir_fragment *factor) {
    return factor->format >= IR_SIGNED && factor->width == 8 &&
           coload_ir_layout(factor->layout).element[0] == 1U << IR_AXIS_K;
}

static bool is_idiom(const ir_matrix *how) {
    const ir_fragment *d = &how->of[IR_MATRIX_D], *a = &how->of[IR_MATRIX_A], *b = &how->of[IR_MATRIX_B];
    bool suits = d->format == IR_F32 ? is_plain_factor(a) && is_plain_factor(b)
                                     : has_bytes_in_pairs(a) && has_bytes_in_pairs(b) && !how->saturates;
    return suits && is_dense(how) && memcmp(d, &how->of[IR_MATRIX_C], sizeof *d) == 0;
}

static void multiply_as_idiom(ir_builder *b, product *p) {
    ir_matrix plain = {0};
    ir_value *operands[3 * IR_MAX_ELEMENTS];
    uint32_t count = 0;
    for (int which = IR_MATRIX_A; which <= IR_MATRIX_C; which++) {
        int source = which == IR_MATRIX_C ? IR_MATRIX_D : which;
        const ir_fragment *given = &p->how->of[source];
        bool stays = which != IR_MATRIX_C && is_plain_factor(given);
        plain.of[which] = stays ? *given : coload_ir_fragment(IR_F32, 32, given->layout);
        for (uint32_t i = 0; i < coload_ir_register_count(&plain.of[which]); i++)
            operands[count++] = stays ? p->of[source].registers[i] : p->of[source].elements[i];
    }
    plain.of[IR_MATRIX_D] = plain.of[IR_MATRIX_C];
    coload_ir_multiply(b, &plain, operands, p->of[IR_MATRIX_D].elements);
}

/* Adds the products to the elements of D. */
static void multiply(ir_builder *b, product *p) {
    matrix *d = &p->of[IR_MATRIX_D];
    if (is_dense(p->how) && !is_idiom(p->how) && p->in_floats && d->width <= 32) {
        multiply_as_idiom(b, p);
        return;
    }
    uint32_t rows = ir_axis_mask(IR_AXIS_M), columns = ir_axis_mask(IR_AXIS_N);
    soft_cursor in_a = follow_result(b, p, IR_MATRIX_A, ~columns),
                in_b = follow_result(b, p, IR_MATRIX_B, ~rows),
                in_places = follow_result(b, p, IR_MATRIX_PLACES, rows);
    uint32_t depth = (ir_coordinate(in_a.layout->last, IR_AXIS_K) + 1) / COLOAD_MAX(p->how->parts, 1);
    for (uint32_t k = p->how->part * depth; k < (p->how->part + 1) * depth; k++) {
        ir_value *from_a[IR_MAX_ELEMENTS] = {0}, *from_b[IR_MAX_ELEMENTS] = {0};
        for (uint32_t i = 0; i < d->layout.count; i++) {
            uint32_t position = coload_ir_element_position(&d->layout, i) | k << IR_AXIS_K;
            ir_value *x = fetch(b, p, &in_a, from_a, position);
            ir_value *y = p->of[IR_MATRIX_PLACES].width ? fetch_sparse(b, p, &in_b, &in_places, position, k)
                                                        : fetch(b, p, &in_b, from_b, position);
            d->elements[i] = add_product(b, p, x, y, d->elements[i]);
        }
    }
}

static void multiply_floats(ir_builder *b, product *p, ir_value **out_registers) {
    matrix *d = &p->of[IR_MATRIX_D], *c = &p->of[IR_MATRIX_C];
    bool same_layout = memcmp(&c->layout, &d->layout, sizeof d->layout) == 0;
    soft_cursor in_c = follow_result(b, p, IR_MATRIX_C, UINT32_MAX);
    for (uint32_t i = 0; i < d->layout.count; i++)
        d->elements[i] = same_layout
                             ? c->elements[i]
                             : coload_soft_element_at(b, &in_c, coload_ir_element_position(&d->layout, i));
    multiply(b, p);
    for (uint32_t i = 0; i < d->layout.count; i++) {
        ir_value *x = coload_soft_narrow(b, d->format, IR_NEAREST, d->elements[i]);
        ir_value **place = &out_registers[d->width == 16 ? i / 2 : i];
        *place = d->width == 16 && i % 2 ? soft_join(b, x, *place) : x;
    }
}

/* A sum of products of bytes stays below 2^22, which a float holds exactly. C is added afterwards. */
static void multiply_integers(ir_builder *b, product *p, ir_value **out_registers) {
    matrix *d = &p->of[IR_MATRIX_D];
    for (matrix *m = &p->of[IR_MATRIX_A]; p->in_floats && m <= &p->of[IR_MATRIX_B]; m++)
        for (uint32_t i = 0; i < m->layout.count; i++)
            m->elements[i] = coload_ir_convert(b, IR_STOF, m->elements[i], 32);
    for (uint32_t i = 0; i < d->layout.count; i++)
        d->elements[i] = coload_ir_const(b, 32, 0);
    multiply(b, p);
    for (uint32_t i = 0; i < d->layout.count; i++) {
        ir_value *sum = p->in_floats ? coload_ir_convert(b, IR_FTOS, d->elements[i], 32) : d->elements[i];
        ir_value *c = p->of[IR_MATRIX_C].elements[i];
        if (p->how->saturates) {
            ir_value *wide =
                soft_add(b, coload_ir_resize(b, sum, 64, true), coload_ir_resize(b, c, 64, true));
            out_registers[i] = soft_resize(b, soft_clamp(b, wide, 32, true), 32);
        } else {
            out_registers[i] = soft_add(b, sum, c);
        }
    }
}

static void build_product(ir_builder *b, uint64_t number, ir_value *const *parameters,
                          ir_value **out_results) {
    ir_matrix how = b->function->program->matrices[number]; /* That list may grow. */
    product p = {.how = &how};
    b->function->takes_whole_wave = true;
    for (int which = 0; which < IR_FRAGMENTS; which++) {
        const ir_fragment *fragment = &p.how->of[which];
        p.of[which] = (matrix){(ir_format)fragment->format, fragment->width,
                               .layout = coload_ir_layout(fragment->layout)};
        if (which == IR_MATRIX_D || !fragment->width)
            continue;
        unpack(b, &p.of[which], parameters);
        parameters += coload_ir_register_count(fragment);
    }
    p.in_floats = is_float(&p.of[IR_MATRIX_D]) || p.of[IR_MATRIX_A].width <= 8;
    (is_float(&p.of[IR_MATRIX_D]) ? multiply_floats : multiply_integers)(b, &p, out_results);
}

static ir_value *lower(ir_builder *b, ir_value *value) {
    if (value->op != IR_MATRIX)
        return NULL;
    const ir_matrix *how = &b->function->program->matrices[value->imm];
    ir_helper helper = {"matrix", value->operand_count, coload_ir_register_count(&how->of[IR_MATRIX_D]),
                        build_product};
    ir_idiom idiom = is_idiom(how) ? IR_MULTIPLIES : IR_NO_IDIOM;
    ir_value *call = coload_ir_call_helper(b, &helper, value->imm, value->operands, NULL);
    call->callee->idiom = idiom;
    return call;
}

IR_REWRITING_PASS(lower_matrices, "lower-matrices", lower);
