/* Moving matrices between memory and fragments: ldmatrix, stmatrix, movmatrix, wmma.load and wmma.store. */
#include "jit/ptx/fragment.h"
#include "jit/soft/build.h"
#include "jit/soft/cursor.h"

enum { LOAD, STORE };

/* ---- Tiles of 8 by 8 halves. Lane l holds word l % 4 of row l / 4. ---- */

static void build_transposition(ir_builder *b, uint64_t variant, ir_value *const *parameters,
                                ir_value **out_results) {
    (void)variant;
    b->function->takes_whole_wave = true;
    ir_value *word = parameters[0];
    ir_layout given = coload_ir_layout("nNNMMM"), wanted = coload_ir_layout("mMMNNN");
    ir_value *halves[] = {soft_andk(b, word, 0xffff), soft_lshrk(b, word, 16)};
    uint32_t second = coload_ir_element_position(&wanted, 1), mask = wanted.last & ~second;
    soft_cursor cursor =
        coload_soft_cursor(b, &given, halves, coload_soft_lane_position(b, &wanted, mask), mask);
    ir_value *low = coload_soft_element_at(b, &cursor, 0);
    out_results[0] = soft_or(b, low, soft_shlk(b, coload_soft_element_at(b, &cursor, second), 16));
}

static ir_value *transpose(ir_builder *b, ir_value *word) {
    static const ir_helper helper = {"transpose", 1, 1, build_transposition};
    coload_ir_call_helper(b, &helper, 0, (ir_value *[]){word}, &word)->callee->idiom = IR_TRANSPOSES;
    return word;
}

static ir_access in_shared(ir_value *address, unsigned width) {
    return (ir_access){.space = IR_SHARED, .address = address, .width = width, .count = 1};
}

/* The address that lane number `first + row` gave. */
static ir_value *row_start(ir_builder *b, ir_value *addresses, ir_value *row, uint32_t first) {
    return coload_ir_shuffle(b, NULL, IR_CONVERGED, addresses, soft_addk(b, row, first));
}

static ir_value *quad(ir_builder *b) {
    return soft_lshrk(b, coload_ir_lane(b), 2);
}

/* The lane's place in its quad, times `factor`. */
static ir_value *place_in_quad(ir_builder *b, unsigned factor) {
    return soft_mulk(b, soft_andk(b, coload_ir_lane(b), 3), factor);
}

/* The access to each lane's word of a tile, whose rows are at the `addresses` of lanes 8 * tile and up. */
static ir_access word_of_tile(ir_builder *b, ir_value *addresses, uint32_t tile) {
    ir_access access =
        in_shared(soft_add(b, row_start(b, addresses, quad(b), 8 * tile), place_in_quad(b, 4)), 32);
    access.flags = IR_IN_QUADS;
    return access;
}

ir_value *coload_ptx_load_tile(ir_builder *b, ir_value *addresses, uint32_t tile, bool transposes) {
    ir_access access = word_of_tile(b, addresses, tile);
    ir_value *word;
    coload_ir_load(b, &access, &word);
    return transposes ? transpose(b, word) : word;
}

static void store_tile(ir_builder *b, ir_value *addresses, uint32_t tile, bool transposes, ir_value *word) {
    ir_access access = word_of_tile(b, addresses, tile);
    word = transposes ? transpose(b, word) : word;
    coload_ir_store(b, &access, &word);
}

/* ---- Tiles whose rows have 16 elements of 8, 6 or 4 bits. In a register, each takes a byte. ---- */

typedef union byte_tiles {
    struct {
        uint8_t registers, bits, transposed;
    };
    uint64_t variant;
} byte_tiles;

static ir_value *load_word(ir_builder *b, ir_value *row, ir_value *bit) {
    ir_access access = in_shared(soft_add(b, row, soft_shlk(b, soft_lshrk(b, bit, 5), 2)), 32);
    ir_value *word;
    coload_ir_load(b, &access, &word);
    return word;
}

static ir_value *load_element(ir_builder *b, ir_value *row, ir_value *column, unsigned bits) {
    ir_value *first = soft_mulk(b, column, bits), *low = load_word(b, row, first);
    ir_value *high = 32 % bits ? load_word(b, row, soft_addk(b, first, bits - 1)) : low;
    return soft_andk(b, coload_ir_op3(b, IR_FSHR, high, low, first), coload_low_bits(bits));
}

/* Lane l gets four elements of row l / 4, from column l % 4 * 4. Transposed, a tile has 16 rows, and two
 * registers hold the columns l / 4 and l / 4 + 8 of four rows. */
static void build_byte_load(ir_builder *b, uint64_t variant, ir_value *const *parameters,
                            ir_value **out_results) {
    byte_tiles tiles = {.variant = variant};
    for (uint32_t i = 0; i < tiles.registers; i++) {
        out_results[i] = coload_ir_const(b, 32, 0);
        for (uint32_t byte = 0; byte < 4; byte++) {
            ir_value *along = soft_addk(b, place_in_quad(b, 4), byte);
            ir_value *row = tiles.transposed ? row_start(b, parameters[0], along, i / 2 * 16)
                                             : row_start(b, parameters[0], quad(b), i * 8);
            ir_value *column = tiles.transposed ? soft_addk(b, quad(b), (uint64_t)i % 2 * 8) : along;
            ir_value *element = load_element(b, row, column, tiles.bits);
            out_results[i] = soft_or(b, out_results[i], soft_shlk(b, element, (uint64_t)8 * byte));
        }
    }
}

/* A register is laid out as mma's sums are, and goes to 8 rows of memory transposed. */
static void build_byte_store(ir_builder *b, uint64_t variant, ir_value *const *parameters,
                             ir_value **out_results) {
    (void)out_results;
    for (uint32_t i = 0; i < variant; i++) {
        for (uint32_t byte = 0; byte < 4; byte++) {
            ir_value *row = row_start(b, parameters[0], place_in_quad(b, 2), i * 8 + byte % 2);
            ir_access access = in_shared(soft_add(b, row, soft_addk(b, quad(b), (uint64_t)byte / 2 * 8)), 8);
            ir_value *element = soft_resize(b, soft_lshrk(b, parameters[1 + i], (uint64_t)8 * byte), 8);
            coload_ir_store(b, &access, &element);
        }
    }
}

/* ---- The instructions for tiles ---- */

/* An offset into shared memory, where even a generic address must point. */
static ir_value *row_address(ptx_lowering *l, const ptx_operand *operand) {
    ir_builder *b = l->b;
    ptx_space space = coload_ptx_take_one(l, "shared shared::cta") >= 0 ? PTX_SHARED : PTX_GENERIC;
    ir_access access = coload_ptx_address(l, operand, space);
    ir_value *address = soft_addk(b, access.address, (uint64_t)access.offset);
    if (coload_ir_is_flat(access.space))
        address = soft_sub(b, address, coload_ir_base(b, IR_SHARED));
    return soft_resize(b, address, 32);
}

/* Takes the type of a tile of small elements, and returns their bits in memory. */
static uint8_t take_small_type(ptx_lowering *l, bool may_be_bytes) {
    if (may_be_bytes && coload_ptx_take(l, "b8"))
        return 8;
    coload_ptx_need_one(l, "b8x16");
    return coload_ptx_need_one(l, "b4x16_p64 b6x16_p32") ? 6 : 4;
}

static void lower_ldmatrix(ptx_lowering *l) {
    enum { HALVES, BYTES, TRANSPOSED_BYTES };
    ptx_take_warp_wide(l);
    int shape = coload_ptx_need_one(l, "m8n8 m8n16 m16n16");
    uint32_t count = shape == TRANSPOSED_BYTES ? 2U << coload_ptx_need_one(l, "x1 x2")
                                               : 1U << coload_ptx_need_one(l, "x1 x2 x4");
    byte_tiles tiles = {.variant = 0};
    tiles.registers = (uint8_t)count;
    if (shape == HALVES) {
        coload_ptx_take_type(l, PTX_SET(B16));
        tiles.transposed = coload_ptx_take(l, "trans");
    } else {
        tiles.transposed = shape == TRANSPOSED_BYTES && coload_ptx_need_one(l, "trans") == 0;
        tiles.bits = take_small_type(l, tiles.transposed);
    }
    ir_value *address = row_address(l, coload_ptx_operand(l, 1)), *words[4];
    for (uint32_t tile = 0; shape == HALVES && tile < count; tile++)
        words[tile] = coload_ptx_load_tile(l->b, address, tile, tiles.transposed);
    if (shape != HALVES)
        coload_ir_call_helper(l->b, &(ir_helper){"ldmatrix.b8", 1, count, build_byte_load}, tiles.variant,
                              &address, words);
    coload_ptx_write_vector(l, coload_ptx_operand(l, 0), PTX_B32, count, words);
}

static void lower_stmatrix(ptx_lowering *l) {
    ptx_take_warp_wide(l);
    bool of_bytes = coload_ptx_need_one(l, "m8n8 m16n8") == 1;
    coload_ptx_take_type(l, of_bytes ? PTX_SET(B8) : PTX_SET(B16));
    uint32_t count = 1U << coload_ptx_need_one(l, "x1 x2 x4");
    ir_value *values[1 + 4] = {row_address(l, coload_ptx_operand(l, 0))};
    coload_ptx_read_vector(l, coload_ptx_operand(l, 1), PTX_B32, count, values + 1);
    if (of_bytes) {
        coload_ptx_need_one(l, "trans");
        coload_ir_call_helper(l->b, &(ir_helper){"stmatrix.b8", 1 + count, 0, build_byte_store}, count,
                              values, NULL);
    } else {
        bool transposes = coload_ptx_take(l, "trans");
        for (uint32_t tile = 0; tile < count; tile++)
            store_tile(l->b, values[0], tile, transposes, values[1 + tile]);
    }
}

static void lower_movmatrix(ptx_lowering *l) {
    ptx_take_warp_wide(l);
    coload_ptx_need_one(l, "m8n8");
    coload_ptx_take_type(l, PTX_SET(B16));
    coload_ptx_need_one(l, "trans");
    coload_ptx_result(l, 0, PTX_B32, transpose(l->b, coload_ptx_source(l, 1, PTX_B32)));
}

/* ---- wmma's matrices, which lie in memory as lines (rows or columns) a stride apart ---- */

typedef struct stored_matrix {
    ptx_type type;
    ir_layout layout;
    ir_axis across, along; /* the coordinate that picks a line, and the one within it */
    ir_access first;       /* of each lane's first element */
    ir_value *stride;      /* in bytes */
    uint32_t run;          /* how many of a lane's elements one access moves */
    bool transposes;       /* each register; `layout` is what memory sees */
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
    m->layout = coload_ir_layout(which == A ? form->a : which == B ? form->b : form->c);

    ir_axis row = which == B ? IR_AXIS_K : IR_AXIS_M, column = which == A ? IR_AXIS_K : IR_AXIS_N;
    bool row_major = coload_ptx_need_one(l, "row col") == 0;
    m->across = row_major ? row : column;
    m->along = row_major ? column : row;
    m->transposes = coload_ptx_type_bits(m->type) == 16 && m->layout.element[0] != 1U << m->along;
    uint32_t *bits[] = {m->layout.element, m->layout.lane, m->layout.lane + 1};
    for (unsigned i = 0; m->transposes && i < IR_TILE_BITS; i++) {
        m->layout.lane[2 + i] = *bits[i];
        *bits[i] = 1U << m->along << i;
    }
    bool adjacent = m->layout.element[0] == 1U << m->along;
    m->run = adjacent ? ptx_elements_per_register(m->type) : 1;
    if (coload_ptx_type_bits(m->type) < 8 && m->along != IR_AXIS_K)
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
    uint64_t line_bytes = (ir_coordinate(m.layout.last, m.along) + 1) * element_width / 8;
    m.stride = coload_ir_const(b, address_width, line_bytes);
    if (l->statement->operand_count > 2)
        m.stride = in_bytes(b, soft_resize(b, coload_ptx_source(l, 2, PTX_U32), address_width),
                            coload_ptx_type_bits(m.type));

    ir_value *position = coload_soft_lane_position(b, &m.layout, m.layout.last);
    ir_value *line = soft_resize(b, soft_field(b, position, m.across, 8, false), address_width);
    ir_value *within = soft_resize(b, soft_field(b, position, m.along, 8, false), address_width);
    ir_value *offset = soft_add(b, soft_mul(b, line, m.stride), in_bytes(b, within, element_width));
    m.first.address = soft_add(b, m.first.address, offset);
    m.first.width = m.run * element_width;
    m.first.count = 1;
    if (m.layout.lane[0] == m.run << m.along && m.layout.lane[1] == 2 * m.layout.lane[0])
        m.first.flags |= IR_IN_QUADS;
    return m;
}

static ir_access access_element(ir_builder *b, const stored_matrix *m, uint32_t element) {
    uint32_t position = coload_ir_element_position(&m->layout, element);
    ir_access access = m->first;
    access.address = soft_add(b, access.address, soft_mulk(b, m->stride, ir_coordinate(position, m->across)));
    access.offset += ir_coordinate(position, m->along) * ptx_element_width(m->type) / 8;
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
    return m->transposes ? transpose(b, word) : word;
}

static void lower_wmma_load(ptx_lowering *l) {
    stored_matrix m = take_stored_matrix(l, 1);
    uint32_t packed = ptx_elements_per_register(m.type), count = m.layout.count / packed;
    ir_value *registers[PTX_FRAGMENT_REGISTERS] = {0};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t position = coload_ir_element_position(&m.layout, i * packed);
        uint32_t original = coload_ir_element_at(&m.layout, position) / packed;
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
        ir_value *word = m.transposes ? transpose(b, registers[i / packed]) : registers[i / packed];
        ir_value *part = soft_lshrk(b, word, (uint64_t)(i % packed) * access.width);
        part = soft_resize(b, part, access.width);
        coload_ir_store(b, &access, &part);
    }
}

static const ptx_opcode rows[] = {
    {"ldmatrix", lower_ldmatrix, .branches = true,
     .note = "`.m8n8` of 16 bits; `.m16n16` and `.m8n16` of 8, 6 and 4"},
    {"stmatrix", lower_stmatrix, .branches = true, .note = "`.m8n8` of 16 bits, `.m16n8` of 8"},
    {"movmatrix", lower_movmatrix, .branches = true, .note = "`.m8n8.trans.b16`"},
    {"wmma.load", lower_wmma_load, .variant = LOAD,
     .note = "every shape, type and layout; fragments are laid out as on an H100"},
    {"wmma.store", lower_wmma_store, .variant = STORE, .note = "as `wmma.load`"},
};

PTX_FAMILY(matrix_move, "Matrix loads and stores", rows);
