/* Moving matrices between memory and fragments: ldmatrix, stmatrix, movmatrix, wmma.load and wmma.store. */
#include "jit/ptx/fragment.h"
#include "jit/soft/build.h"

enum { LOAD, STORE };

/* ---- Tiles of 8 by 8 halves. Lane l holds word l % 4 of row l / 4. ---- */

static ir_value *transpose(ir_builder *b, ir_value *word) {
    ptx_fragment_layout given = coload_ptx_fragment_layout("nNNMMM"),
                        wanted = coload_ptx_fragment_layout("mMMNNN");
    ir_value *halves[] = {soft_andk(b, word, 0xffff), soft_lshrk(b, word, 16)};
    uint32_t second = coload_ptx_element_position(&wanted, 1), mask = wanted.last & ~second;
    ptx_cursor cursor =
        coload_ptx_cursor(b, &given, halves, coload_ptx_lane_position(b, &wanted, mask), mask);
    ir_value *low = coload_ptx_element(b, &cursor, 0);
    return soft_or(b, low, soft_shlk(b, coload_ptx_element(b, &cursor, second), 16));
}

/* The access to each lane's word of a tile, whose rows are at the `addresses` of lanes 8 * tile and up. */
static ir_access word_of_tile(ir_builder *b, ir_value *addresses, uint32_t tile) {
    ir_value *lane = coload_ir_lane(b);
    ir_value *source = soft_addk(b, soft_lshrk(b, lane, 2), (uint64_t)8 * tile);
    ir_value *row = coload_ir_shuffle(b, NULL, IR_CONVERGED, addresses, source);
    ir_value *address = soft_add(b, row, soft_shlk(b, soft_andk(b, lane, 3), 2));
    return (ir_access){.space = IR_SHARED, .address = address, .width = 32, .count = 1};
}

/* For both helpers, the variant is twice the number of tiles, plus one if they are transposed. */
static void build_load(ir_builder *b, uint64_t variant, ir_value *const *parameters, ir_value **out_results) {
    for (uint32_t tile = 0; tile < variant / 2; tile++) {
        ir_access access = word_of_tile(b, parameters[0], tile);
        ir_value *word;
        coload_ir_load(b, &access, &word);
        out_results[tile] = variant % 2 ? transpose(b, word) : word;
    }
}

static void build_store(ir_builder *b, uint64_t variant, ir_value *const *parameters,
                        ir_value **out_results) {
    (void)out_results;
    for (uint32_t tile = 0; tile < variant / 2; tile++) {
        ir_access access = word_of_tile(b, parameters[0], tile);
        ir_value *word = variant % 2 ? transpose(b, parameters[1 + tile]) : parameters[1 + tile];
        coload_ir_store(b, &access, &word);
    }
}

static void take_tile_modifiers(ptx_lowering *l) {
    ptx_take_warp_wide(l);
    coload_ptx_need_one(l, "m8n8");
    coload_ptx_take_type(l, PTX_SET(B16));
}

/* An offset into shared memory, where even a generic address must point. */
static ir_value *row_address(ptx_lowering *l, const ptx_operand *operand) {
    ir_builder *b = l->b;
    ptx_space space = coload_ptx_take_one(l, "shared shared::cta") >= 0 ? PTX_SHARED : PTX_GENERIC;
    ir_access access = coload_ptx_address(l, operand, space);
    ir_value *address = soft_addk(b, access.address, (uint64_t)access.offset);
    if (access.space == IR_GENERIC)
        address = soft_sub(b, address, coload_ir_base(b, IR_SHARED));
    return soft_resize(b, address, 32);
}

static void lower_tiles(ptx_lowering *l) {
    take_tile_modifiers(l);
    uint32_t count = 1U << coload_ptx_need_one(l, "x1 x2 x4");
    uint64_t variant = 2 * count + coload_ptx_take(l, "trans");
    ir_value *values[1 + 4], **words = values + 1;
    values[0] = row_address(l, coload_ptx_operand(l, l->variant == LOAD ? 1 : 0));
    if (l->variant == LOAD) {
        coload_ir_call_helper(l->b, &(ir_helper){"ldmatrix", 1, count, build_load}, variant, values, words);
        coload_ptx_write_vector(l, coload_ptx_operand(l, 0), PTX_B32, count, words);
    } else {
        coload_ptx_read_vector(l, coload_ptx_operand(l, 1), PTX_B32, count, words);
        coload_ir_call_helper(l->b, &(ir_helper){"stmatrix", 1 + count, 0, build_store}, variant, values,
                              NULL);
    }
}

static void lower_movmatrix(ptx_lowering *l) {
    take_tile_modifiers(l);
    coload_ptx_need_one(l, "trans");
    coload_ptx_result(l, 0, PTX_B32, transpose(l->b, coload_ptx_source(l, 1, PTX_B32)));
}

/* ---- wmma's matrices, which lie in memory as lines (rows or columns) a stride apart ---- */

typedef struct stored_matrix {
    ptx_type type;
    ptx_fragment_layout layout;
    ptx_axis across, along; /* the coordinate that picks a line, and the one within it */
    ir_access first;        /* of each lane's first element */
    ir_value *stride;       /* in bytes */
    uint32_t run;           /* how many of a lane's elements one access moves */
} stored_matrix;

static void take_layout(ptx_lowering *l, stored_matrix *m) {
    enum { A, B, C };
    ptx_take_warp_wide(l);
    int which = C;
    if (l->variant == LOAD)
        which = coload_ptx_need_one(l, "a b c");
    else
        coload_ptx_need_one(l, "d");
    m->type = coload_ptx_take_type(l, PTX_ANY_TYPE);
    const ptx_matrix_form *form = coload_ptx_take_matrix_form(l, PTX_WMMA, m->type, which != C);
    m->layout = coload_ptx_fragment_layout(which == A ? form->a : which == B ? form->b : form->c);

    ptx_axis row = which == B ? PTX_AXIS_K : PTX_AXIS_M, column = which == A ? PTX_AXIS_K : PTX_AXIS_N;
    bool row_major = coload_ptx_need_one(l, "row col") == 0;
    m->across = row_major ? row : column;
    m->along = row_major ? column : row;
    bool adjacent = m->layout.element[0] == 1U << m->along;
    m->run = adjacent ? ptx_elements_per_register(m->type) : 1;
    if (coload_ptx_type_bits(m->type) < 8 && m->along != PTX_AXIS_K)
        coload_ptx_unsupported(l, NULL, "with less than a byte to an element, A must be .row and B .col");
}

/* `count` things of `bits` bits each, in bytes. */
static ir_value *in_bytes(ir_builder *b, ir_value *count, unsigned bits) {
    return bits >= 8 ? soft_mulk(b, count, bits / 8) : soft_lshrk(b, count, __builtin_ctz(8 / bits));
}

static stored_matrix take_stored_matrix(ptx_lowering *l, uint32_t address_operand) {
    ir_builder *b = l->b;
    stored_matrix m;
    take_layout(l, &m);
    ptx_space space = coload_ptx_take_space(l);
    if (space != PTX_GENERIC && space != PTX_GLOBAL && space != PTX_SHARED)
        coload_ptx_unsupported(l, NULL, "a matrix lies in .global or .shared memory");
    m.first = coload_ptx_address(l, coload_ptx_operand(l, address_operand), space);

    unsigned element_width = ptx_element_width(m.type), address_width = m.first.address->width;
    uint64_t line_bytes = (ptx_coordinate(m.layout.last, m.along) + 1) * element_width / 8;
    m.stride = coload_ir_const(b, address_width, line_bytes);
    if (l->statement->operand_count > 2)
        m.stride = in_bytes(b, soft_resize(b, coload_ptx_source(l, 2, PTX_U32), address_width),
                            coload_ptx_type_bits(m.type));

    ir_value *position = coload_ptx_lane_position(b, &m.layout, m.layout.last);
    ir_value *line = soft_resize(b, soft_field(b, position, m.across, 8, false), address_width);
    ir_value *within = soft_resize(b, soft_field(b, position, m.along, 8, false), address_width);
    ir_value *offset = soft_add(b, soft_mul(b, line, m.stride), in_bytes(b, within, element_width));
    m.first.address = soft_add(b, m.first.address, offset);
    m.first.width = m.run * element_width;
    m.first.count = 1;
    return m;
}

static ir_access access_element(ir_builder *b, const stored_matrix *m, uint32_t element) {
    uint32_t position = coload_ptx_element_position(&m->layout, element);
    ir_access access = m->first;
    access.address =
        soft_add(b, access.address, soft_mulk(b, m->stride, ptx_coordinate(position, m->across)));
    access.offset += ptx_coordinate(position, m->along) * ptx_element_width(m->type) / 8;
    return access;
}

static ir_value *load_register(ir_builder *b, const stored_matrix *m, uint32_t first_element) {
    ir_value *word = coload_ir_const(b, COLOAD_MAX(32, m->first.width), 0);
    for (uint32_t i = 0; i < ptx_elements_per_register(m->type); i += m->run) {
        ir_access access = access_element(b, m, first_element + i);
        ir_value *part;
        coload_ir_load(b, &access, &part);
        word = soft_or(b, word, soft_shlk(b, soft_resize(b, part, word->width), (uint64_t)i * access.width));
    }
    return word;
}

static void lower_wmma_load(ptx_lowering *l) {
    stored_matrix m = take_stored_matrix(l, 1);
    uint32_t packed = ptx_elements_per_register(m.type), count = m.layout.count / packed;
    ir_value *registers[PTX_FRAGMENT_REGISTERS] = {0};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t position = coload_ptx_element_position(&m.layout, i * packed);
        uint32_t original = coload_ptx_element_at(&m.layout, position) / packed;
        registers[i] = original < i ? registers[original] : load_register(l->b, &m, i * packed);
    }
    coload_ptx_write_vector(l, coload_ptx_operand(l, 0), ptx_fragment_register(m.type), count, registers);
}

static void lower_wmma_store(ptx_lowering *l) {
    ir_builder *b = l->b;
    stored_matrix m = take_stored_matrix(l, 0);
    uint32_t packed = ptx_elements_per_register(m.type);
    ir_value *registers[PTX_FRAGMENT_REGISTERS];
    coload_ptx_read_vector(l, coload_ptx_operand(l, 1), ptx_fragment_register(m.type),
                           m.layout.count / packed, registers);
    for (uint32_t i = 0; i < m.layout.count; i += m.run) {
        ir_access access = access_element(b, &m, i);
        ir_value *part = soft_lshrk(b, registers[i / packed], (uint64_t)(i % packed) * access.width);
        part = soft_resize(b, part, access.width);
        coload_ir_store(b, &access, &part);
    }
}

static const ptx_opcode rows[] = {
    {"ldmatrix", lower_tiles, .variant = LOAD, .branches = true,
     .note = "`.m8n8.b16`: `.x1`, `.x2`, `.x4`, `.trans`"},
    {"stmatrix", lower_tiles, .variant = STORE, .branches = true, .note = "as `ldmatrix`"},
    {"movmatrix", lower_movmatrix, .branches = true, .note = "`.m8n8.trans.b16`"},
    {"wmma.load", lower_wmma_load, .variant = LOAD,
     .note = "every shape, type and layout; fragments are laid out as on an H100"},
    {"wmma.store", lower_wmma_store, .variant = STORE, .note = "as `wmma.load`"},
};

PTX_FAMILY(matrix_move, "Matrix loads and stores", rows);
