/* Matrix products over a wave: MFMA, WMMA and their sparse forms. D = A * B + C.
 *
 * A lane holds a run of items from one row of A, and the same run from one column of B; further runs are in
 * further groups of lanes. An instruction applies its modifiers to its items, and widens them to 32 bits (or
 * 64), before it multiplies; halves that need no change stay as they are. EXEC is ignored, as on the GPU.
 * With scales, each run is summed by itself, and that sum scaled. */
#include "jit/amdgpu/valu/valu.h"
#include "jit/soft/cursor.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_RUN = VALU_MAX_ITEMS, MAX_RESULTS = 32, WMMA_SIDE = 16, HALF_OPERAND = 4 };

enum { SPARSE = 1, ANY_FORMATS }; /* a row's variant */

typedef enum layout { MFMA, WMMA_GFX11, WMMA_GFX12 } layout;

typedef union geometry {
    struct {
        uint8_t layout;
        uint8_t side, blocks; /* the results are `blocks` squares */
        uint8_t run, groups;  /* the inner dimension is their product */
        uint8_t results;      /* in each lane */
        uint8_t width;
        bool is_float : 1, has_scales : 1, has_gaps : 1;
    };
    uint64_t variant;
} geometry;

static ir_value *divided(ir_builder *b, ir_value *x, unsigned divisor) {
    return coload_ir_opk(b, IR_UDIV, x, divisor);
}

/* ---- Layouts; see ir/matrix.h ---- */

/* Adds the letters for a coordinate with `count` values. */
static void spell(ir_fragment *fragment, char letter, unsigned count) {
    for (size_t length = strlen(fragment->layout); count > 1 && length + 1 < sizeof fragment->layout;
         count /= 2)
        fragment->layout[length++] = letter;
}

static ir_fragment new_fragment(geometry g) {
    return coload_ir_fragment(!g.is_float ? IR_SIGNED : g.width == 64 ? IR_F64 : IR_F32, g.width, "");
}

/* `letter` is M for A, and N for B. On gfx11, every group of lanes has a copy. */
static ir_fragment factor_fragment(geometry g, char letter, unsigned run) {
    ir_fragment fragment = new_fragment(g);
    spell(&fragment, 'k', run);
    spell(&fragment, letter, g.side);
    spell(&fragment, 'P', g.blocks);
    spell(&fragment, 'K', g.groups);
    spell(&fragment, 'X', g.layout == WMMA_GFX11 ? WMMA_SIDE / g.results : 1);
    return fragment;
}

/* In MFMA, results run down a column for four rows, or for one row of doubles; then on in the next lanes of
 * that column, and then in the next registers. Blocks follow one another in the same way. */
static ir_fragment sum_fragment(geometry g) {
    ir_fragment fragment = new_fragment(g);
    unsigned height = g.width == 64 ? 1 : 4, lane_groups = 64U / g.side;
    spell(&fragment, 'N', g.side);
    if (g.layout == WMMA_GFX11) {
        spell(&fragment, 'M', WMMA_SIDE / g.results);
        spell(&fragment, 'm', g.results);
    } else if (g.layout == WMMA_GFX12) {
        spell(&fragment, 'm', g.results);
        spell(&fragment, 'H', 2);
        spell(&fragment, 'M', WMMA_SIDE / 2 / g.results);
    } else if (g.width == 64 && g.blocks > 1) {
        /* Here AMD's matrix calculator has the blocks before the rows, unlike the general formula in the
         * manual. */
        spell(&fragment, 'P', g.blocks);
        spell(&fragment, 'M', g.side);
    } else {
        unsigned in_lanes = COLOAD_MIN(g.side / height, lane_groups);
        spell(&fragment, 'm', height);
        spell(&fragment, 'M', in_lanes);
        spell(&fragment, 'P', lane_groups / in_lanes);
        spell(&fragment, 'm', g.side / height / in_lanes);
        spell(&fragment, 'p', g.blocks * in_lanes / lane_groups);
    }
    return fragment;
}

static ir_matrix matrix_of(geometry g) {
    return (ir_matrix){
        {sum_fragment(g), factor_fragment(g, 'M', g.run), factor_fragment(g, 'N', g.run), sum_fragment(g)},
        .has_gaps = g.has_gaps};
}

/* ---- Scales: each is a biased exponent, and 255 is a NaN ---- */

static ir_value *scale_sum(ir_builder *b, const soft_cursor scales[2], uint32_t position, ir_value *sum) {
    ir_value *x = coload_soft_element_at(b, &scales[0], position),
             *y = coload_soft_element_at(b, &scales[1], position);
    sum = coload_valu_ldexp(b, IR_NEAREST, sum, soft_subk(b, soft_add(b, x, y), 254));
    return soft_replace(b, sum, soft_or(b, soft_eqk(b, x, 255), soft_eqk(b, y, 255)), VALU_NAN);
}

/* The parameters are the runs of A and of B, the items of C, and then the scales of the two runs. */
static void build_scaled(ir_builder *b, uint64_t variant, ir_value *const *parameters,
                         ir_value **out_results) {
    geometry g = {.variant = variant};
    ir_matrix product = matrix_of(g);
    ir_value *operands[2 * MAX_RUN + MAX_RESULTS],
        *sums[MAX_RESULTS], *const *addends = parameters + g.run + g.run;
    memcpy((void *)operands, (const void *)parameters, sizeof(ir_value *) * 2 * g.run);
    for (unsigned i = 0; i < g.results; i++) {
        operands[2 * g.run + i] = coload_ir_float(b, 32, -0.0);
        out_results[i] = addends[i];
    }
    ir_layout results = coload_ir_layout(product.of[IR_MATRIX_D].layout), layouts[2];
    soft_cursor scales[2];
    for (unsigned i = 0; i < 2; i++) {
        layouts[i] = coload_ir_layout(factor_fragment(g, "MN"[i], 1).layout);
        scales[i] = coload_soft_follow(b, &results, UINT32_MAX, &layouts[i], addends + g.results + i);
    }
    for (product.parts = g.groups; product.part < product.parts; product.part++) {
        coload_ir_multiply(b, &product, operands, sums);
        for (unsigned i = 0; i < g.results; i++) {
            uint32_t position = coload_ir_element_position(&results, i) | (uint32_t)product.part << IR_AXIS_K;
            out_results[i] = soft_fadd(b, out_results[i], scale_sum(b, scales, position, sums[i]));
        }
    }
}

/* ---- Instructions ---- */

typedef struct product {
    amd_lowering *l;
    geometry g;
    valu_type factors[2];
    const valu_type *result;
    bool is_sparse;          /* A has two of every four items, the last operand says which, and C is D */
    unsigned neg_lo, neg_hi; /* a bit for each of A, B and C; for C, neg_hi takes the absolute value */
    bool flushes;            /* all that is read and written */
    ir_value *lanes[2];      /* from which A and B are fetched first, or NULL */
} product;

static const valu_type *take_format(amd_lowering *l, const char *name) {
    static const char *const formats[] = {"fp8", "bf8", "fp6", "bf6", "fp4"};
    uint64_t number = (uint64_t)coload_amd_take_number(l, name, 0);
    if (number >= COLOAD_COUNT(formats))
        coload_amd_unsupported(l, "%s names no format", name);
    return coload_valu_type(formats[number]);
}

static product describe(amd_lowering *l) {
    const char *mnemonic = l->instruction->mnemonic;
    const valu_type *named[VALU_MAX_NAMED];
    unsigned count = coload_valu_named_types(mnemonic, named);
    if (l->variant == ANY_FORMATS) {
        named[count++] = take_format(l, "cbsz");
        named[count++] = take_format(l, "blgp");
    }
    product p = {.l = l, .result = named[0], .factors = {*named[1], *named[count - 1]}};
    p.is_sparse = l->variant == SPARSE;

    /* The shape is printed as side x side x depth. */
    const char *second_side = strchr(mnemonic, 'x') + 1;
    char *rest;
    unsigned side = (unsigned)strtoul(second_side, &rest, 10), depth = (unsigned)strtoul(rest + 1, NULL, 10);
    geometry *g = &p.g;
    g->layout = l->generation & AMD_GFX9 ? MFMA : l->generation == AMD_GFX11 ? WMMA_GFX11 : WMMA_GFX12;
    g->side = (uint8_t)side;
    g->width = (uint8_t)COLOAD_MAX(p.result->bits, 32);
    g->is_float = p.result->kind == VALU_FLOAT;
    g->has_gaps = p.is_sparse && g->is_float;
    g->has_scales = l->variant == ANY_FORMATS && l->choices[0];
    g->results = (uint8_t)(g->layout == MFMA ? coload_amd_operand(l, 0)->count * 32U / g->width
                                             : side * side / l->lanes);
    g->blocks = (uint8_t)(g->results * l->lanes / (side * side));
    g->groups = (uint8_t)(g->layout == WMMA_GFX11 ? 1 : l->lanes / (side * g->blocks));
    /* Too few nibbles to fill a register in each of 64 lanes stay in the first 32. */
    if (p.factors[0].bits == 4 && depth / g->groups < 8)
        g->groups /= 2;
    g->run = (uint8_t)(depth / g->groups);
    return p;
}

/* cbsz and abid hand one block's A to its neighbours, and blgp rearranges B's groups of lanes. */
static void take_broadcasts(product *p) {
    static const struct {
        uint8_t add, keep, first;
    } patterns[] = {{0, 63, 0}, {0, 31, 0},  {0, 31, 32}, {16, 63, 0},
                    {0, 15, 0}, {0, 15, 16}, {0, 15, 32}, {0, 15, 48}};
    amd_lowering *l = p->l;
    ir_builder *b = l->b;
    unsigned sharing = 1U << (coload_amd_take_number(l, "cbsz", 0) & 7);
    uint64_t chosen = (uint64_t)coload_amd_take_number(l, "abid", 0) % sharing;
    unsigned pattern = coload_amd_take_number(l, "blgp", 0) & 7;
    if (sharing > p->g.blocks)
        coload_amd_unsupported(l, "cbsz names %u blocks, and it has %u", sharing, p->g.blocks);
    ir_value *lane = coload_ir_lane(b);
    if (sharing > 1)
        p->lanes[0] = soft_ork(b, soft_andk(b, lane, ~((sharing - 1) * p->g.side)), chosen * p->g.side);
    if (pattern)
        p->lanes[1] =
            soft_ork(b, soft_andk(b, soft_addk(b, lane, patterns[pattern].add), patterns[pattern].keep),
                     patterns[pattern].first);
}

static void take_modifiers(product *p) {
    amd_lowering *l = p->l;
    if (p->g.layout == MFMA) {
        p->neg_lo = coload_amd_take_bits(l, "neg", 0);
        p->flushes = l->generation == AMD_GFX90A && p->factors[0].bits == 16;
        if (p->g.width == 32 && !l->variant)
            take_broadcasts(p);
        return;
    }
    p->neg_lo = coload_amd_take_bits(l, "neg_lo", 0);
    p->neg_hi = coload_amd_take_bits(l, "neg_hi", 0);
    coload_amd_take(l, "op_sel_hi");
    for (unsigned i = 0; i < 2; i++)
        if (!p->g.is_float && p->neg_lo >> i & 1)
            p->factors[i].kind = VALU_SIGNED;
}

static ir_value *widened(const product *p, const valu_type *type, ir_value *bits, bool flushes) {
    return coload_valu_widen(p->l, type, flushes ? coload_valu_flush(p->l->b, type, bits) : bits);
}

/* An operand of eight registers is laid out as two of four, each for one half of the inner dimension. This
 * gives each lane a whole run instead. */
static void join_halves(const product *p, ir_value **words) {
    ir_builder *b = p->l->b;
    ir_value *lane = coload_ir_lane(b), *given[2 * HALF_OPERAND];
    memcpy((void *)given, (const void *)words, sizeof given);
    for (unsigned i = 0; i < 2 * HALF_OPERAND; i++) {
        ir_value *group = soft_addk(b, soft_shlk(b, divided(b, lane, p->g.side), 1), i / HALF_OPERAND);
        ir_value *from = soft_or(b, soft_mulk(b, soft_andk(b, group, p->g.groups - 1U), p->g.side),
                                 soft_andk(b, lane, p->g.side - 1U));
        words[i] =
            coload_ir_select(b, soft_ultk(b, lane, 32), coload_valu_shuffle(b, given[i % HALF_OPERAND], from),
                             coload_valu_shuffle(b, given[i % HALF_OPERAND + HALF_OPERAND], from));
    }
}

/* Reads the words that hold `count` of each lane's items of A (0) or B (1), and returns how many they are. */
static unsigned read_words(const product *p, unsigned which, unsigned count, ir_value **words) {
    amd_lowering *l = p->l;
    unsigned registers = p->g.width / 32, word_count = (count * p->factors[which].bits - 1) / p->g.width + 1;
    for (unsigned i = 0; i < word_count; i++) {
        amd_operand part = coload_amd_part(l, coload_amd_operand(l, 1 + which), i * registers, registers);
        words[i] = coload_amd_read_wave(l, &part, registers == 2 ? AMD_F64 : AMD_B32);
        words[i] = p->lanes[which] ? coload_valu_shuffle(l->b, words[i], p->lanes[which]) : words[i];
    }
    if (p->g.layout == MFMA && word_count == 2 * HALF_OPERAND)
        join_halves(p, words);
    return word_count;
}

static void read_items(const product *p, unsigned which, unsigned count, ir_value **out_items) {
    amd_lowering *l = p->l;
    const valu_type *type = &p->factors[which];
    bool flushes = p->flushes || (type->format == IR_F32 && l->mode.flush_sources[0]);
    ir_value *words[MAX_RUN];
    read_words(p, which, count, words);
    for (unsigned k = 0; k < count; k++) {
        ir_value *item = coload_valu_item(l->b, type, words, k);
        if (p->g.is_float) {
            bool neg = (type->bits == 16 && k % 2 ? p->neg_hi : p->neg_lo) >> which & 1;
            item = widened(p, type, coload_valu_sign(l->b, item, false, neg), flushes);
        }
        out_items[k] = item;
    }
}

/* Spreads a sparse A's items over a whole run. */
static void read_sparse_run(const product *p, ir_value **out_items) {
    amd_lowering *l = p->l;
    ir_builder *b = l->b;
    ir_value *stored[MAX_RUN / 2] = {0};
    read_items(p, 0, p->g.run / 2, stored);
    /* The register has room for several sets of places. */
    int64_t set = coload_amd_take_number(l, p->g.layout == MFMA ? "abid" : "index_key", 0);
    unsigned start = coload_amd_take_number(l, "cbsz", 0) & 3 ? 0 : (unsigned)set * p->g.run % 32;
    ir_value *places = coload_amd_read_wave(l, coload_amd_operand(l, 3), AMD_B32);
    for (unsigned k = 0; k < p->g.run; k++) {
        out_items[k] = coload_ir_const(b, 32, p->g.has_gaps ? IR_MATRIX_GAP : 0);
        for (unsigned i = k / 4 * 2; i < k / 4 * 2 + 2; i++) {
            ir_value *here = soft_eqk(b, soft_field(b, places, start + 2 * i, 2, false), k % 4);
            out_items[k] = coload_ir_select(b, here, stored[i], out_items[k]);
        }
    }
}

/* Gives the operands for A (0) or B (1), and returns how many they are. */
static unsigned read_factor(const product *p, unsigned which, ir_fragment *fragment,
                            ir_value **out_operands) {
    const valu_type *type = &p->factors[which];
    if (p->is_sparse && which == 0) {
        read_sparse_run(p, out_operands);
    } else if (type->bits != 16 || p->flushes || (p->neg_lo | p->neg_hi) >> which & 1) {
        read_items(p, which, p->g.run, out_operands);
    } else {
        fragment->format = (uint8_t)type->format;
        fragment->width = 16;
        return read_words(p, which, p->g.run, out_operands);
    }
    return p->g.run;
}

/* Where an operand keeps an item of C or D. Halves share registers on gfx12; on gfx11 op_sel picks one. */
static amd_operand place_of(const product *p, uint32_t index, unsigned item) {
    amd_lowering *l = p->l;
    bool halves = p->result->bits == 16, packed = halves && p->g.layout == WMMA_GFX12;
    unsigned registers = p->g.width / 32;
    amd_operand place =
        coload_amd_part(l, coload_amd_operand(l, index), packed ? item / 2 : item * registers, registers);
    if (halves && place.kind == AMD_VGPR)
        place.half = (packed ? item % 2 : coload_amd_take_bits(l, "op_sel", 0) & 4) ? AMD_HIGH : AMD_LOW;
    return place;
}

static ir_value *read_addend(const product *p, unsigned item) {
    amd_operand place = place_of(p, p->is_sparse ? 0 : 3, item);
    ir_value *bits = coload_amd_read_wave(p->l, &place, p->result->constants);
    if (!p->g.is_float)
        return bits;
    return widened(p, p->result, coload_valu_sign(p->l->b, bits, p->neg_hi & 4, p->neg_lo & 4), p->flushes);
}

/* A byte of a register, or the exponent of a constant. */
static ir_value *read_scale(amd_lowering *l, unsigned which) {
    const amd_operand *operand = coload_amd_operand(l, 4 + which);
    ir_value *word = coload_amd_read_wave(l, operand, AMD_F32);
    unsigned byte = (coload_amd_take_bits(l, "op_sel", 0) >> which & 1) +
                    2 * (coload_amd_take_bits(l, "op_sel_hi", ~0U) >> which & 1);
    return operand->kind == AMD_FLOAT ? valu_exponent(l->b, word)
                                      : soft_field(l->b, word, 8 * byte, 8, false);
}

static void lower_product(amd_lowering *l) {
    ir_builder *b = l->b;
    product p = describe(l);
    take_modifiers(&p);
    ir_matrix matrix = matrix_of(p.g);
    matrix.saturates = !p.g.is_float && coload_amd_take(l, "clamp");
    ir_value *arguments[2 * MAX_RUN + MAX_RESULTS + 2], *results[MAX_RESULTS];
    uint32_t count = 0;
    for (unsigned i = 0; i < 2; i++)
        count += read_factor(&p, i, &matrix.of[IR_MATRIX_A + i], arguments + count);
    for (unsigned i = 0; i < p.g.results; i++)
        arguments[count++] = read_addend(&p, i);
    for (unsigned i = 0; p.g.has_scales && i < 2; i++)
        arguments[count++] = read_scale(l, i);

    if (p.g.has_scales)
        coload_ir_call_helper(b, &(ir_helper){"mfma.scaled", count, p.g.results, build_scaled}, p.g.variant,
                              arguments, results);
    else
        coload_ir_multiply(b, &matrix, arguments, results);

    for (unsigned i = 0; i < p.g.results; i++) {
        ir_value *x = results[i];
        if (p.g.is_float)
            x = coload_valu_narrow(l, p.result, IR_NEAREST, p.flushes ? coload_soft_flush(b, x) : x);
        amd_operand place = place_of(&p, 0, i);
        coload_amd_write_wave(l, &place, x);
    }
}

#define SHAPES "{4x4,16x16,32x32}x{1,2,4,8,16,32,64}"

static const amd_opcode opcodes[] = {
    {"v_mfma_f32_" SHAPES "{,_,_2b_,_4b_,_16b_}{f32,xf32,f16,bf16,bf16_1k}", .lower = lower_product},
    {"v_mfma_i32_" SHAPES "{,_,_2b_,_4b_,_16b_}i8", .lower = lower_product},
    {"v_mfma_f64_{4x4,16x16}x4{,_,_4b_}f64", .lower = lower_product},
    {"v_mfma_f32_" SHAPES "_{fp8,bf8}_{fp8,bf8}", .lower = lower_product},
    {"v_mfma{,_scale}_f32_{16x16x128,32x32x64}_f8f6f4", lower_product, .variant = ANY_FORMATS},
    {"v_wmma_{f32,f16,bf16,i32}_16x16x{16,32}_{f16,bf16,iu8,iu4}", .lower = lower_product},
    {"v_wmma_f32_16x16x16_{fp8,bf8}_{fp8,bf8}", .lower = lower_product},
    {"v_smfmac_f32_{16x16x32,32x32x16,16x16x64,32x32x32}_{f16,bf16}", lower_product, .variant = SPARSE},
    {"v_smfmac_{f32,i32}_{16x16x64,32x32x32,16x16x128,32x32x64}_{i8,fp8_fp8,fp8_bf8,bf8_fp8,bf8_bf8}",
     lower_product, .variant = SPARSE},
    {"v_swmmac_{f32,f16,bf16,i32}_16x16x32_{f16,bf16,iu8,fp8_fp8,fp8_bf8,bf8_fp8,bf8_bf8}", lower_product,
     .variant = SPARSE},
};

AMD_FAMILY(matrix, "Matrix products", opcodes);
