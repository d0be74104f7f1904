/* Matrix products, in place of the helpers that are marked IR_MULTIPLIES.
 *
 * The sums stay as the wave's registers have them. Each factor is first *packed*: widened to floats and
 * stored in such an order that, for one register of sums and one k, what it needs is a load and at most a
 * shuffle within 128 bits. A block's products share their packed factors. The sums then go through one small
 * function, a *tile* of registers at a time. Each takes its products in the order of k, as in the helper.
 *
 * Two bytes along k count as one element, and widen to two integers of 16 bits in a float's place. */
#include "jit/soft/formats.h"
#include "jit/target/cpu/emit/transpose.h"

#include <stdio.h>
#include <string.h>

enum {
    /* An index bit's label is the bit of a position that it stands for, or else one of these. */
    COPY_LABEL = 32, /* plus the number of a lane's bit that picks a copy */
    UNUSED_LABEL = 63,
    /* More would fill the registers that x86 has for some instructions, and LLVM then fails around a call. */
    MAX_TILE = 8,
    LOOK_AHEAD = 4000, /* values, for another use of a packed factor */
};

typedef struct packed_factor {
    ir_value *const *operands; /* NULL if this entry is free */
    uint64_t product;
    int which;
    LLVMValueRef memory;
    bool is_hoisted;      /* out of a loop, in which nothing else may then use the memory */
    unsigned loaded_bits; /* the lowest of the index, which one load covers */
    unsigned bits;
    uint8_t labels[MAX_INDEX_BITS + 1];
} packed_factor;

/* The sums have an index too: a lane's number, and above it an element's. */
typedef struct product {
    const ir_matrix *how;
    ir_layout sums;
    unsigned lane_bits, vector_bits, bits;
    unsigned in_pairs; /* 1 for bytes, else 0 */
    packed_factor *factors[2];
} product;

static uint8_t label_of(uint32_t position_bit) {
    return position_bit ? (uint8_t)__builtin_ctz(position_bit) : UNUSED_LABEL;
}

static bool is_along_k(uint8_t label) {
    return label / 8 == IR_AXIS_K / 8;
}

static uint32_t position_of(const product *p, unsigned bit) {
    return bit < p->lane_bits ? p->sums.lane[bit] : p->sums.element[bit - p->lane_bits];
}

/* ---- Packing ---- */

static const ir_value *transposed_operand(const ir_value *value) {
    const ir_value *call = value->op == IR_RESULT ? value->operands[0] : value;
    return call->op == IR_CALL && call->callee->idiom == IR_TRANSPOSES ? call->operands[0] : NULL;
}

/* A transposition that has just made each register costs nothing but other labels. */
static void label_factor(emitter *e, const product *p, const packed_factor *factor, labelled *out) {
    const ir_fragment *fragment = &p->how->of[factor->which];
    ir_layout layout = coload_ir_layout(fragment->layout);
    unsigned count = coload_ir_register_count(fragment), in_word = fragment->width < 32;
    bool is_transposed = in_word && !coload_emit_may_be_split(e);
    for (unsigned i = 0; i < count; i++)
        is_transposed = is_transposed && transposed_operand(factor->operands[i]);
    LLVMValueRef vectors[IR_MAX_ELEMENTS];
    for (unsigned i = 0; i < count; i++)
        vectors[i] = coload_emit_vector(e, is_transposed ? transposed_operand(factor->operands[i])
                                                         : factor->operands[i]);
    coload_emit_fill_lanes(e, vectors, count);
    coload_emit_cut(e, vectors, count, 32 >> in_word, out);
    for (unsigned bit = 0; bit < out->bits; bit++) {
        unsigned lane_bit = bit - in_word;
        uint8_t *label =
            &out->labels[is_transposed && lane_bit + 1 <= p->lane_bits ? transposed_bit(bit) : bit];
        if (bit < in_word || lane_bit >= p->lane_bits)
            *label = label_of(layout.element[p->in_pairs + (bit < in_word ? 0 : bit - p->lane_bits)]);
        else
            *label = layout.copies >> lane_bit & 1 ? (uint8_t)(COPY_LABEL + lane_bit)
                                                   : label_of(layout.lane[lane_bit]);
    }
}

/* The lanes of a register of sums find their elements in the same places of a load. Where two lanes want the
 * same, and later ones do not, the place holds another k. */
static unsigned choose_order(const product *p, const labelled *data, uint8_t *out_labels) {
    unsigned count = 0, used = 0, spare = 0;
    for (unsigned bit = 0; bit < p->vector_bits; bit++) {
        uint8_t label = label_of(p->sums.lane[bit]);
        if (label != UNUSED_LABEL && coload_emit_bit_of(data, label)) {
            out_labels[count++] = label;
            used = count;
            continue;
        }
        while (spare < data->bits && !is_along_k(data->labels[spare]))
            spare++;
        if (spare < data->bits)
            out_labels[count++] = data->labels[spare++];
    }
    return used;
}

/* The same bits, as integers of another width. */
static LLVMValueRef recut(const emitter *e, LLVMValueRef x, unsigned width) {
    unsigned length = coload_emit_length(x) * coload_emit_width(x) / width;
    return LLVMBuildBitCast(e->builder, x, LLVMVectorType(coload_emit_int_type(e, width), length), "");
}

static LLVMValueRef widen(const emitter *e, ir_format format, LLVMValueRef x) {
    switch (format) {
    case IR_F16:
        return LLVMBuildFPExt(e->builder, coload_emit_as_float(e, x),
                              coload_emit_type_like(x, coload_emit_float_type(e, 32)), "");
    case IR_BF16:
        x = coload_emit_resize(e, x, 32, false);
        return LLVMBuildShl(e->builder, x, coload_emit_int_like(e, x, 16), "");
    case IR_TF32:
        return LLVMBuildAnd(e->builder, x, coload_emit_int_like(e, x, ~coload_low_bits(SOFT_TF32_UNUSED)),
                            "");
    case IR_SIGNED:
    case IR_UNSIGNED: return recut(e, coload_emit_resize(e, recut(e, x, 8), 16, format == IR_SIGNED), 32);
    default: return x;
    }
}

/* The loop that the product is in, if that does not change the factor. */
static const ir_loop *loop_around(const emitter *e, const product *p, const packed_factor *factor) {
    const ir_loop *loop = coload_emit_may_be_split(e) ? NULL : e->block->loop;
    for (unsigned i = 0; loop && i < coload_ir_register_count(&p->how->of[factor->which]); i++)
        if (factor->operands[i]->block && coload_ir_loop_holds(loop, factor->operands[i]->block))
            return NULL;
    return loop;
}

/* x86 can double the even or the odd floats as it loads them, while any other shuffle takes an FMA's turn. So
 * where a load holds four k for four lanes that want the same, two loads hold two each, twice. */
static bool is_doubled(const emitter *e, const packed_factor *factor) {
    return e->isa->shuffles_delay_fmas && factor->loaded_bits > 2 && is_along_k(factor->labels[0]) &&
           is_along_k(factor->labels[1]);
}

static void store_doubled(const emitter *e, LLVMValueRef place, LLVMValueRef floats, unsigned half) {
    uint64_t sources[COLOAD_MAX_LANES];
    for (unsigned i = 0; i < coload_emit_length(floats); i++)
        sources[i] = i / 4 * 4 + 2 * half + i % 2;
    coload_emit_store_to(e, place, coload_emit_permute(e, floats, sources, coload_emit_length(floats)));
}

static void pack(emitter *e, const product *p, packed_factor *factor) {
    const ir_loop *loop = loop_around(e, p, factor);
    LLVMBasicBlockRef here = loop ? coload_emit_before_loop(e, loop) : NULL;
    labelled data;
    uint8_t order[MAX_INDEX_BITS];
    label_factor(e, p, factor, &data);
    factor->loaded_bits = choose_order(p, &data, order);
    coload_emit_arrange(e, &data, order, factor->loaded_bits);
    factor->bits = data.bits;
    memcpy(factor->labels, data.labels, data.bits);
    bool doubles = is_doubled(e, factor);
    if (doubles) {
        factor->labels[factor->bits++] = factor->labels[1];
        factor->labels[1] = COPY_LABEL + 1;
    }
    LLVMTypeRef type = LLVMArrayType2(coload_emit_float_type(e, 32), 1U << factor->bits);
    factor->is_hoisted = loop != NULL;
    factor->memory =
        loop ? LLVMBuildAlloca(e->prologue, type, "packed") : coload_emit_variable(e, type, "packed");
    LLVMSetAlignment(factor->memory, 64);

    unsigned unused = 0, length = 1U << p->vector_bits;
    for (unsigned bit = data.within; bit < data.bits; bit++)
        unused |= (unsigned)(data.labels[bit] == UNUSED_LABEL) << bit;
    for (unsigned first = 0; first < 1U << data.bits; first += length) {
        if (first & unused)
            continue;
        LLVMValueRef part =
            coload_emit_slice(e, data.registers[first >> data.within], first % (1U << data.within), length);
        part = widen(e, (ir_format)p->how->of[factor->which].format, part);
        LLVMValueRef place = coload_emit_offset(e, factor->memory, 4 * (int64_t)first);
        for (unsigned half = 0; doubles && half < 2; half++)
            store_doubled(e, coload_emit_offset(e, place, (int64_t)half * 4 << data.bits), part, half);
        if (!doubles)
            coload_emit_store_to(e, place, part);
    }
    if (loop)
        LLVMPositionBuilderAtEnd(e->builder, here);
}

/* ---- Sharing what is packed ---- */

static ir_value *const *operands_of(const emitter *e, const ir_value *call, int which) {
    const ir_matrix *how = &e->program->matrices[call->callee->variant];
    ir_value *const *operands = call->operands;
    for (int before = IR_MATRIX_A; before < which; before++)
        operands += coload_ir_register_count(&how->of[before]);
    return operands;
}

static bool takes(const emitter *e, const ir_value *call, const packed_factor *factor) {
    if (call->op != IR_CALL || call->callee->idiom != IR_MULTIPLIES ||
        call->callee->variant != factor->product)
        return false;
    ir_value *const *operands = operands_of(e, call, factor->which);
    unsigned count = coload_ir_register_count(&e->program->matrices[factor->product].of[factor->which]);
    for (unsigned i = 0; i < count; i++)
        if (!coload_ir_is_same(operands[i], factor->operands[i]))
            return false;
    return true;
}

static void forget(emitter *e, packed_factor *factor) {
    if (factor->operands && !factor->is_hoisted)
        coload_emit_release(e, factor->memory);
    factor->operands = NULL;
}

/* The first entry of each side serves when all are taken. */
static packed_factor *find_packed(emitter *e, const product *p, const ir_value *call, int which) {
    enum { KEPT = 16 };
    packed_factor **entries = &e->packed[which - IR_MATRIX_A];
    if (!*entries)
        *entries = COLOAD_NEW(e->program->arena, packed_factor, KEPT);
    packed_factor *vacant = *entries;
    for (packed_factor *entry = *entries; entry < *entries + KEPT; entry++) {
        if (entry->operands && takes(e, call, entry))
            return entry;
        vacant = entry->operands ? vacant : entry;
    }
    forget(e, vacant);
    *vacant = (packed_factor){operands_of(e, call, which), call->callee->variant, .which = which};
    pack(e, p, vacant);
    return vacant;
}

/* So nothing stays packed beyond its block. */
static void forget_unless_wanted(emitter *e, const ir_value *call, packed_factor *factor) {
    unsigned distance = 0;
    for (call = call->next; call && distance++ < LOOK_AHEAD; call = call->next)
        if (takes(e, call, factor))
            return;
    forget(e, factor);
}

/* ---- Tiles ---- */

/* Where a packed factor has what the sum of that index needs for a k. */
static unsigned place_in(const product *p, const packed_factor *factor, unsigned index, unsigned k) {
    uint64_t labels = (uint64_t)k << IR_AXIS_K | (index & coload_low_bits(p->lane_bits)) << COPY_LABEL;
    for (unsigned bit = 0; bit < p->bits; bit++)
        labels |= index >> bit & 1 ? position_of(p, bit) : 0;
    unsigned place = 0;
    for (unsigned bit = 0; bit < factor->bits; bit++)
        place |= (unsigned)(labels >> factor->labels[bit] & 1) << bit;
    return place;
}

/* The bits of the sums' index that pick a register. */
static unsigned register_bits(const product *p) {
    return (1U << p->bits) - (1U << p->vector_bits);
}

/* The bits of the sums' index in which a tile's registers differ. It is as square as it can be. */
static unsigned choose_tile(const product *p) {
    unsigned tile = 0;
    for (unsigned size = 1, axis = IR_AXIS_N; size < MAX_TILE; size *= 2) {
        unsigned open = register_bits(p) & ~tile, fit = 0;
        for (unsigned bit = 0; bit < p->bits; bit++)
            fit |= position_of(p, bit) & ir_axis_mask((ir_axis)axis) ? open & 1U << bit : 0;
        fit = fit ? fit : open;
        tile |= fit & -fit;
        axis = axis == IR_AXIS_N ? IR_AXIS_M : IR_AXIS_N;
    }
    return tile;
}

/* The numbers that have only bits of `mask`, in order. After the last comes 0. */
static unsigned next_in(unsigned number, unsigned mask) {
    return (number - mask) & mask;
}

static LLVMValueRef fetch(const emitter *e, const product *p, unsigned side, unsigned index, unsigned k) {
    const packed_factor *factor = p->factors[side];
    unsigned length = 1U << factor->loaded_bits;
    uint64_t sources[COLOAD_MAX_LANES];
    for (unsigned lane = 0; lane < 1U << p->vector_bits; lane++)
        sources[lane] = place_in(p, factor, index | lane, k) % length;
    LLVMValueRef start = coload_emit_offset(e, LLVMGetParam(e->function, side),
                                            4 * (int64_t)(place_in(p, factor, index, k) & -length));
    LLVMValueRef loaded =
        coload_emit_load_from(e, LLVMVectorType(coload_emit_float_type(e, 32), length), start);
    /* Or LLVM would keep it for the next k, and spill the sums. */
    LLVMSetVolatile(loaded, (place_in(p, factor, index, k ^ 1U << p->in_pairs) ^
                             place_in(p, factor, index, k)) < length &&
                                length == 1U << p->vector_bits);
    return coload_emit_permute(e, loaded, sources, 1U << p->vector_bits);
}

/* LLVM makes one instruction of this with VNNI, and two on other x86 processors. */
static LLVMValueRef add_pairs(const emitter *e, const LLVMValueRef *operands) {
    LLVMValueRef factors[2], sum = NULL;
    for (unsigned side = 0; side < 2; side++)
        factors[side] = coload_emit_resize(e, recut(e, operands[side], 16), 32, true);
    LLVMValueRef products = LLVMBuildMul(e->builder, factors[0], factors[1], "");
    for (unsigned half = 0, length = coload_emit_length(operands[2]); half < 2; half++) {
        uint64_t sources[COLOAD_MAX_LANES];
        for (unsigned i = 0; i < length; i++)
            sources[i] = 2 * i + half;
        LLVMValueRef part = coload_emit_permute(e, products, sources, length);
        sum = sum ? LLVMBuildAdd(e->builder, sum, part, "") : part;
    }
    return coload_emit_as_float(e, LLVMBuildAdd(e->builder, coload_emit_as_int(e, operands[2]), sum, ""));
}

static void build_tile(const emitter *e, const product *p, unsigned tile, unsigned size) {
    LLVMValueRef sums[MAX_TILE];
    for (unsigned i = 0; i < size; i++)
        sums[i] = LLVMGetParam(e->function, 2 + i);
    uint32_t last_k = ir_coordinate(coload_ir_layout(p->how->of[IR_MATRIX_A].layout).last, IR_AXIS_K);
    for (unsigned k = 0; k <= last_k; k += 1 + p->in_pairs) {
        LLVMValueRef fetched[2][MAX_TILE];
        unsigned places[2][MAX_TILE];
        for (unsigned i = 0, index = 0; i < size; i++, index = next_in(index, tile)) {
            for (unsigned side = 0, first; side < 2; side++) {
                places[side][i] = place_in(p, p->factors[side], index, k);
                for (first = 0; places[side][first] != places[side][i];)
                    first++;
                fetched[side][i] = first < i ? fetched[side][first] : fetch(e, p, side, index, k);
            }
            LLVMValueRef operands[] = {fetched[0][i], fetched[1][i], sums[i]};
            sums[i] = p->in_pairs ? add_pairs(e, operands) : coload_emit_call(e, "llvm.fma", operands, 3);
        }
    }
    LLVMBuildAggregateRet(e->builder, sums, size);
}

/* It takes a place in each packed factor and the tile's sums, and returns those. */
static LLVMValueRef tile_function(const emitter *e, const product *p, unsigned tile, unsigned size) {
    char name[32 + 2 * sizeof p->factors[0]->labels], *end = name;
    end += sprintf(name, "tile%u_", (unsigned)p->factors[0]->product);
    for (unsigned side = 0; side < 2; side++)
        for (unsigned bit = 0; bit < p->factors[side]->bits; bit++)
            *end++ = (char)('0' + p->factors[side]->labels[bit]);
    *end = '\0';
    emitter own = *e;
    if ((own.function = LLVMGetNamedFunction(e->module, name)))
        return own.function;

    LLVMTypeRef types[2 + MAX_TILE] = {e->pointer_type, e->pointer_type};
    for (unsigned i = 0; i < size; i++)
        types[2 + i] = LLVMVectorType(coload_emit_float_type(e, 32), 1U << p->vector_bits);
    LLVMTypeRef results = LLVMStructTypeInContext(e->context, types + 2, size, false);
    own.function = coload_emit_declare(e, name, LLVMFunctionType(results, types, 2 + size, false));
    if (e->isa->pass_in_registers)
        e->isa->pass_in_registers(e, own.function);
    LLVMBasicBlockRef caller = LLVMGetInsertBlock(e->builder);
    LLVMPositionBuilderAtEnd(e->builder, coload_emit_new_block(&own, ""));
    build_tile(&own, p, tile, size);
    LLVMPositionBuilderAtEnd(e->builder, caller);
    return own.function;
}

static void multiply_tiles(const emitter *e, const product *p, LLVMValueRef *sums) {
    unsigned tile = choose_tile(p), size = 1U << __builtin_popcount(tile), corner = 0;
    unsigned others = register_bits(p) & ~tile;
    LLVMValueRef function = tile_function(e, p, tile, size);
    do {
        LLVMValueRef arguments[2 + MAX_TILE];
        for (unsigned side = 0; side < 2; side++)
            arguments[side] = coload_emit_offset(e, p->factors[side]->memory,
                                                 4 * (int64_t)place_in(p, p->factors[side], corner, 0));
        for (unsigned i = 0, index = 0; i < size; i++, index = next_in(index, tile))
            arguments[2 + i] = coload_emit_as_float(e, sums[(corner | index) >> p->vector_bits]);
        LLVMValueRef all = coload_emit_invoke(e, function, arguments, 2 + size);
        if (e->isa->pass_in_registers)
            e->isa->pass_in_registers(e, all);
        for (unsigned i = 0, index = 0; i < size; i++, index = next_in(index, tile))
            sums[(corner | index) >> p->vector_bits] = LLVMBuildExtractValue(e->builder, all, i, "");
    } while ((corner = next_in(corner, others)));
}

void coload_emit_product(emitter *e, const ir_value *call, LLVMValueRef *out_results) {
    product p = {.how = &e->program->matrices[call->callee->variant]};
    p.sums = coload_ir_layout(p.how->of[IR_MATRIX_D].layout);
    p.in_pairs = p.how->of[IR_MATRIX_A].width == 8;
    LLVMValueRef addends[IR_MAX_ELEMENTS];
    for (unsigned i = 0; i < p.sums.count; i++)
        addends[i] = coload_emit_vector(e, operands_of(e, call, IR_MATRIX_C)[i]);
    labelled sums;
    coload_emit_cut(e, addends, p.sums.count, 32, &sums);
    p.lane_bits = (unsigned)__builtin_ctz(e->lanes);
    p.vector_bits = sums.within;
    p.bits = sums.bits;

    for (int side = 0; side < 2; side++)
        p.factors[side] = find_packed(e, &p, call, IR_MATRIX_A + side);
    multiply_tiles(e, &p, sums.registers);
    for (int side = 0; side < 2; side++)
        forget_unless_wanted(e, call, p.factors[side]);
    for (size_t i = 0, each = e->lanes >> p.vector_bits; i < p.sums.count; i++)
        out_results[i] = coload_emit_concat(e, sums.registers + i * each, (unsigned)each);
}
