/* wgmma: D = A * B + D across the four warps of a warpgroup, done at once.
 *
 * Each warp has 16 rows of A and D, laid out as for mma. It goes over its columns in a loop, and each round
 * is the product that one or two of mma's would make side by side, with B fetched from shared memory. The
 * warps meet only when they wait, since one thread may then tell a producer that all four have done with a
 * buffer. */
#include "jit/ptx/fragment.h"
#include "jit/ptx/frame.h"
#include "jit/soft/cursor.h"

#include <stdio.h>
#include <string.h>

enum { ROWS = 16, COLUMNS = 8, MOST_COLUMNS = 256, A_REGISTERS = 4, DEPTH_BITS = 256 };

/* What the modifiers and the constant operands say. */
typedef union variant {
    struct {
        uint8_t form, types[IR_MATRIX_B + 1], tiles;
        unsigned origin : 5; /* the logarithm of the first address in shared memory */
        unsigned selector : 1, saturates : 1, a_transposed : 1, b_transposed : 1;
        unsigned takes_two : 1; /* tiles in each round */
    };
    uint64_t bits;
} variant;
_Static_assert(sizeof(variant) == sizeof(uint64_t), "a variant is known by its bits");

static ir_fragment fragment_of(variant how, int which, const char *spelling) {
    ptx_type type = (ptx_type)how.types[which];
    char layout[sizeof(ir_fragment)];
    snprintf(layout, sizeof layout, "%s%s", spelling, which != IR_MATRIX_A && how.takes_two ? "n" : "");
    return coload_ir_fragment(ptx_element_format(type), ptx_element_width(type), layout);
}

/* In a matrix that comes from memory, each register holds one word of it. */
static ir_fragment fragment_of_a(variant how) {
    return fragment_of(how, IR_MATRIX_A, how.a_transposed ? "mMMKKKmk" : coload_ptx_matrix_forms[how.form].a);
}

static ir_fragment fragment_of_b(variant how) {
    const ptx_matrix_form *form = &coload_ptx_matrix_forms[how.form];
    return fragment_of(how, IR_MATRIX_B,
                       !how.b_transposed ? form->b
                       : form->metadata  ? "nNNKKKkk"
                                         : "nNNKKKk");
}

/* ---- Matrices in shared memory ---- */

/* Tells the target that all lanes have the same. */
static ir_value *uniform(ir_builder *b, ir_value *x) {
    if (x->width == 64) {
        ir_value *low = uniform(b, soft_half(b, x, 0));
        return soft_join(b, uniform(b, soft_half(b, x, 1)), low);
    }
    ir_value *active = coload_ir_ballot(b, NULL, IR_ANY_LANES, coload_ir_const(b, 1, 1));
    return coload_ir_shuffle(b, NULL, IR_ANY_LANES, x, coload_ir_op1(b, IR_CTZ, active));
}

/* A matrix lies in lines along k or, if it is transposed, along m or n. It is made of atoms: eight lines,
 * each cut to the span of the swizzle, one after the other. */
typedef struct stored_matrix {
    ir_axis across, along;
    unsigned element_size, origin;
    ir_value *start, *span_bits;
    ir_value *step_across, *step_along; /* from one atom to the next */
    ir_value *phase;                    /* the line of 128 bytes at which the swizzle's pattern starts */
} stored_matrix;

static stored_matrix decode(ir_builder *b, variant how, ir_axis own, bool transposed, ir_value *descriptor) {
    enum { ADDRESS_BITS = 14, UNIT_BITS = 4 };
    ir_value *low = soft_half(b, descriptor, 0), *high = soft_half(b, descriptor, 1);
    ir_value *leading = soft_shlk(b, soft_field(b, low, 16, ADDRESS_BITS, false), UNIT_BITS);
    ir_value *stride = soft_shlk(b, soft_field(b, high, 0, ADDRESS_BITS, false), UNIT_BITS);
    ir_value *mode = soft_lshrk(b, high, 30); /* spans of 16, 128, 64 and 32 bytes */
    ir_value *swaps = transposed ? soft_eqk(b, mode, 0) : coload_ir_const(b, 1, 0);
    return (stored_matrix){.across = transposed ? IR_AXIS_K : own,
                           .along = transposed ? own : IR_AXIS_K,
                           .element_size = ptx_element_width((ptx_type)how.types[IR_MATRIX_A]) / 8,
                           .origin = 1U << how.origin,
                           .start = soft_shlk(b, soft_field(b, low, 0, ADDRESS_BITS, false), UNIT_BITS),
                           .span_bits = soft_addk(b, soft_andk(b, soft_negate(b, mode), 3), UNIT_BITS),
                           .step_across = coload_ir_select(b, swaps, leading, stride),
                           .step_along = coload_ir_select(b, swaps, stride, leading),
                           .phase = soft_field(b, high, 17, 3, false)};
}

/* Before the swizzle. The offsets of positions that have no bit in common add up. */
static ir_value *offset_of(ir_builder *b, const stored_matrix *m, ir_value *position) {
    ir_value *line = soft_field(b, position, m->across, 8, false);
    ir_value *byte = soft_mulk(b, soft_field(b, position, m->along, 8, false), m->element_size);
    ir_value *atoms_along = soft_lshr(b, byte, m->span_bits);
    ir_value *atom = soft_add(b, soft_mul(b, soft_lshrk(b, line, 3), m->step_across),
                              soft_mul(b, atoms_along, m->step_along));
    ir_value *in_line = soft_sub(b, byte, soft_shl(b, atoms_along, m->span_bits));
    return soft_add(b, atom, soft_add(b, soft_shl(b, soft_andk(b, line, 7), m->span_bits), in_line));
}

/* The fragment whose first element has the position `corner`. As for ldmatrix, each lane finds the 16 bytes
 * of one quad in one of four registers. The swizzle goes by the address itself. */
static void load_fragment(ir_builder *b, const stored_matrix *m, const ir_fragment *fragment,
                          ir_value *corner, ir_value **out_registers) {
    ir_layout layout = coload_ir_layout(fragment->layout);
    uint32_t count = coload_ir_register_count(fragment), packed = layout.count / count;
    ir_layout quads = {.lane = {layout.lane[2], layout.lane[3], layout.lane[4],
                                coload_ir_element_position(&layout, packed),
                                coload_ir_element_position(&layout, 2 * packed)}};
    ir_value *in_lane = offset_of(b, m, coload_soft_lane_position(b, &quads, UINT32_MAX));
    ir_value *first = soft_add(b, m->start, offset_of(b, m, corner));
    ir_value *chunks = soft_subk(b, soft_shl(b, soft_like(b, first, 1), m->span_bits), 16);
    for (uint32_t i = 0; i < count; i += 4) {
        ir_value *word = soft_like(b, first, coload_ir_element_position(&layout, i * packed));
        ir_value *address = soft_add(b, in_lane, soft_add(b, first, offset_of(b, m, word)));
        ir_value *line = soft_sub(b, soft_lshrk(b, address, 7), m->phase);
        address = soft_subk(b, soft_xor(b, address, soft_and(b, soft_shlk(b, line, 4), chunks)), m->origin);
        for (uint32_t tile = 0; tile < 4 && i + tile < count; tile++)
            out_registers[i + tile] = coload_ptx_load_tile(b, address, tile, false);
    }
}

/* A descriptor to this warp's registers of A. */
static void build_load_a(ir_builder *b, uint64_t bits, ir_value *const *parameters, ir_value **out_results) {
    b->function->takes_whole_wave = true;
    variant how = {.bits = bits};
    stored_matrix a = decode(b, how, IR_AXIS_M, how.a_transposed, uniform(b, parameters[0]));
    ir_fragment fragment = fragment_of_a(how);
    ir_value *warp = soft_andk(b, coload_ir_special(b, IR_WAVE_INDEX), COLOAD_WARPGROUP_WAVES - 1);
    load_fragment(b, &a, &fragment, soft_mulk(b, warp, ROWS << IR_AXIS_M), out_results);
}

/* ---- The product ---- */

enum { DESCRIPTOR = A_REGISTERS, METADATA, KEEPS_SUMS, SUMS, PARAMETERS };

static ir_matrix describe(variant how) {
    const ptx_matrix_form *form = &coload_ptx_matrix_forms[how.form];
    ir_matrix product = {.selector = how.selector, .saturates = how.saturates};
    product.of[IR_MATRIX_D] = product.of[IR_MATRIX_C] = fragment_of(how, IR_MATRIX_D, form->c);
    product.of[IR_MATRIX_A] = fragment_of_a(how);
    product.of[IR_MATRIX_B] = fragment_of_b(how);
    if (form->metadata)
        product.of[IR_MATRIX_PLACES] = coload_ir_fragment(IR_UNSIGNED, 2, form->metadata);
    return product;
}

/* The words that the sums of one tile have in each lane. */
static uint32_t find_sums(ir_builder *b, variant how, ir_value *start, ir_value *tile, ir_access *out_words) {
    ir_matrix product = describe(how);
    uint32_t count = coload_ir_register_count(&product.of[IR_MATRIX_D]);
    ir_value *first = soft_add(b, start, soft_mulk(b, tile, 4 * (uint64_t)count));
    for (uint32_t i = 0; i < count; i++)
        out_words[i] = (ir_access){IR_LOCAL, first, 4 * (int64_t)i, .width = 32, .count = 1};
    return count;
}

static void clear_tile(ir_builder *b, variant how, ir_value *const *parameters, ir_value *tile) {
    ir_access sums[IR_MAX_ELEMENTS];
    for (uint32_t i = 0, count = find_sums(b, how, parameters[SUMS], tile, sums); i < count; i++)
        coload_ir_store(b, &sums[i], (ir_value *[]){coload_ir_const(b, 32, 0)});
}

static void multiply_tile(ir_builder *b, variant how, ir_value *const *parameters, ir_value *tile) {
    ir_matrix product = describe(how);
    ir_value *operands[A_REGISTERS + 2 * IR_MAX_ELEMENTS + 1], *results[IR_MAX_ELEMENTS];
    memcpy((void *)operands, (const void *)parameters, A_REGISTERS * sizeof(ir_value *));
    stored_matrix in_memory = decode(b, how, IR_AXIS_N, how.b_transposed, parameters[DESCRIPTOR]);
    load_fragment(b, &in_memory, &product.of[IR_MATRIX_B],
                  soft_mulk(b, tile, COLUMNS << how.takes_two << IR_AXIS_N), operands + A_REGISTERS);

    ir_value **addends = operands + A_REGISTERS + coload_ir_register_count(&product.of[IR_MATRIX_B]);
    ir_access sums[IR_MAX_ELEMENTS];
    uint32_t count = find_sums(b, how, parameters[SUMS], tile, sums);
    for (uint32_t i = 0; i < count; i++)
        coload_ir_load(b, &sums[i], &addends[i]);
    addends[count] = parameters[METADATA];
    coload_ir_multiply(b, &product, operands, results);
    for (uint32_t i = 0; i < count; i++) {
        if (how.types[IR_MATRIX_D] == PTX_F32)
            results[i] = coload_ir_canonical(b, results[i], PTX_NAN_32);
        coload_ir_store(b, &sums[i], &results[i]);
    }
}

static void for_each_tile(ir_builder *b, variant how, const ir_reg *parameters,
                          void (*step)(ir_builder *, variant, ir_value *const *, ir_value *)) {
    ir_reg tile;
    ir_block *loop = coload_ptx_begin_loop(b, (ir_value *[]){coload_ir_const(b, 32, 0)}, 1, &tile);
    ir_value *now[PARAMETERS];
    for (size_t i = 0; i < PARAMETERS; i++)
        now[i] = coload_ir_get(b, parameters[i]);
    step(b, how, now, coload_ir_get(b, tile));
    ir_value *next = soft_addk(b, coload_ir_get(b, tile), 1);
    coload_ir_set(b, tile, next);
    coload_ptx_branch_if(b, loop, soft_ultk(b, next, how.tiles >> how.takes_two));
}

static void build_product(ir_builder *b, uint64_t bits, ir_value *const *parameters, ir_value **out_results) {
    (void)out_results;
    b->function->takes_whole_wave = true;
    variant how = {.bits = bits};
    ir_reg held[PARAMETERS];
    for (size_t i = 0; i < PARAMETERS; i++)
        held[i] = coload_ir_hold(b, i == DESCRIPTOR || i == SUMS ? uniform(b, parameters[i]) : parameters[i]);
    ir_block *ready = coload_ir_block(b->function);
    coload_ptx_branch_if(b, ready, soft_nek(b, uniform(b, parameters[KEEPS_SUMS]), 0));
    for_each_tile(b, how, held, clear_tile);
    coload_ir_jump(b, ready);
    b->block = ready;
    for_each_tile(b, how, held, multiply_tile);
}

/* ---- The instructions ---- */

/* Takes the types and the shape, and returns the form of mma that makes one tile. */
static const ptx_matrix_form *take_types(ptx_lowering *l, bool is_sparse, variant *how) {
    const ptx_type_set factors = PTX_SET(F16) | PTX_SET(BF16) | PTX_SET(TF32) | PTX_SET(E4M3) |
                                 PTX_SET(E5M2) | PTX_SET(S8) | PTX_SET(U8) | (is_sparse ? 0 : PTX_SET(B1));
    ptx_type d = coload_ptx_take_type(l, PTX_SET(F16) | PTX_SET(F32) | PTX_SET(S32));
    ptx_type a = coload_ptx_take_type(l, factors);
    unsigned depth = (DEPTH_BITS << is_sparse) / coload_ptx_type_bits(a);
    char shape[32];
    snprintf(shape, sizeof shape, "m%dn%dk%u", ROWS, COLUMNS, depth);
    const ptx_matrix_form *form = coload_ptx_matrix_forms;
    while (form->family != (is_sparse ? PTX_SPARSE_MMA : PTX_MMA) || !ptx_is_in(a, form->factors) ||
           strcmp(form->shape, shape) != 0)
        form++;
    coload_ptx_require_sum(l, form, a, d);
    how->form = (uint8_t)(form - coload_ptx_matrix_forms);
    how->types[IR_MATRIX_D] = (uint8_t)d;
    how->types[IR_MATRIX_A] = (uint8_t)a;
    how->types[IR_MATRIX_B] = (uint8_t)coload_ptx_take_type(l, form->factors & factors);
    for (int columns = COLUMNS; columns <= MOST_COLUMNS; columns += COLUMNS) {
        how->tiles = (uint8_t)(columns / COLUMNS);
        snprintf(shape, sizeof shape, "m64n%dk%u", columns, depth);
        if (coload_ptx_take(l, shape))
            return form;
    }
    coload_ptx_unsupported(l, NULL, "its shapes for .%s are m64nNk%u, where N is a multiple of %d up to %d",
                           coload_ptx_type_name(a), depth, COLUMNS, MOST_COLUMNS);
}

/* Whether a constant operand, which has two choices, is the second. */
static bool take_choice(ptx_lowering *l, uint32_t index, int32_t usual, int32_t other) {
    const ptx_operand *operand = coload_ptx_operand(l, index);
    int32_t number = (int32_t)coload_ptx_constant(l, operand);
    if (number != usual && number != other)
        coload_ptx_malformed(l, operand->text.start, "expected %d or %d", usual, other);
    return number == other;
}

/* Takes the operands from number `index` on, and returns the bits of A's registers that are to be flipped. */
static uint32_t take_options(ptx_lowering *l, uint32_t index, bool a_in_memory, variant *how) {
    ptx_type a = (ptx_type)how->types[IR_MATRIX_A];
    if (coload_ptx_type_class(a) != PTX_FLOAT)
        return 0;
    unsigned width = ptx_element_width(a);
    bool negates = take_choice(l, index, 1, -1);
    negates ^= take_choice(l, index + 1, 1, -1);
    if (width == 16) {
        how->a_transposed = a_in_memory && take_choice(l, index + 2, 0, 1);
        how->b_transposed = take_choice(l, index + 2 + a_in_memory, 0, 1);
    }
    return negates ? (uint32_t)(UINT32_MAX / coload_low_bits(width) * soft_sign_bit(width)) : 0;
}

static void lower_multiply(ptx_lowering *l) {
    ir_builder *b = l->b;
    variant how = {.bits = 0};
    ptx_take_warp_wide(l);
    bool is_sparse = coload_ptx_take(l, "sp");
    const ptx_matrix_form *form = take_types(l, is_sparse, &how);
    ptx_type d = (ptx_type)how.types[IR_MATRIX_D];
    if (how.types[IR_MATRIX_A] == PTX_B1) {
        coload_ptx_need_one(l, "and");
        coload_ptx_need_one(l, "popc");
    } else if (d == PTX_S32) {
        how.saturates = coload_ptx_take(l, "satfinite");
    }
    how.origin = __builtin_ctzll(coload_ptx_origin(l, IR_SHARED));
    /* Where the product is no idiom, more columns would only make more code. */
    bool is_unrolled = is_sparse || b->function->program->checked || how.types[IR_MATRIX_A] == PTX_B1;
    how.takes_two = !is_unrolled && how.tiles % 2 == 0;
    how.selector = is_sparse ? coload_ptx_take_selector(l, form, 4) : 0;

    const ptx_operand *a = coload_ptx_operand(l, IR_MATRIX_A);
    bool a_in_memory =
        a->kind != PTX_OPERAND_VECTOR && (a->kind != PTX_OPERAND_REGISTER || a->variable->vector == 1);
    uint32_t scale_index = is_sparse ? 5 : 3, signs = take_options(l, scale_index + 1, a_in_memory, &how);
    ir_value *arguments[PARAMETERS];
    if (a_in_memory) {
        variant of_a = how;
        of_a.tiles = of_a.b_transposed = of_a.takes_two = 0;
        coload_ir_call_helper(b, &(ir_helper){"wgmma.a", 1, A_REGISTERS, build_load_a}, of_a.bits,
                              (ir_value *[]){coload_ptx_read(l, a, PTX_B64)}, arguments);
    } else {
        coload_ptx_read_vector(l, a, PTX_B32, A_REGISTERS, arguments);
    }
    for (uint32_t i = 0; i < A_REGISTERS; i++)
        arguments[i] = soft_xork(b, arguments[i], signs);
    arguments[DESCRIPTOR] = coload_ptx_source(l, IR_MATRIX_B, PTX_B64);
    arguments[METADATA] = is_sparse ? coload_ptx_source(l, 3, PTX_B32) : coload_ir_const(b, 32, 0);
    arguments[KEEPS_SUMS] = coload_ir_resize(b, coload_ptx_source(l, scale_index, PTX_PRED), 32, true);

    ptx_accumulators sums = coload_ptx_open_accumulators(
        l, coload_ptx_operand(l, IR_MATRIX_D), ptx_fragment_register(d),
        how.tiles * (ROWS * COLUMNS / PTX_WARP_SIZE) / ptx_elements_per_register(d));
    arguments[SUMS] = coload_ir_const(b, 32, sums.offset);
    coload_ir_call_helper(b, &(ir_helper){"wgmma", PARAMETERS, 0, build_product}, how.bits, arguments, NULL);
    coload_ptx_close_accumulators(l, &sums);
}

static void lower_wait(ptx_lowering *l) {
    ptx_take_warp_wide(l);
    coload_ptx_constant(l, coload_ptx_operand(l, 0));
    coload_ir_service(l->b, IR_WARPGROUP_BARRIER, NULL, 0);
}

static const ptx_opcode rows[] = {
    {"wgmma.mma_async", lower_multiply, .branches = true,
     .note = "every shape, type and swizzle, dense and sparse (`.sp`); multiplies at once, and rounds as "
             "`mma` does"},
    {"wgmma.fence", ptx_take_warp_wide, .note = "no effect"},
    {"wgmma.commit_group", ptx_take_warp_wide, .note = "no effect"},
    {"wgmma.wait_group", lower_wait, .note = "waits for the warpgroup's other warps", .branches = true},
};

PTX_FAMILY(warpgroup, "Matrix products across a warpgroup", rows);
