/* The sums of a product go through one small function, a *tile* of registers at a time. Each takes its
 * products in the order of k, as in the helper. */
#include "jit/target/cpu/emit/product.h"

#include <stdio.h>

/* More would fill the registers that x86 has for some instructions, and LLVM then fails around a call. */
enum { MAX_TILE = 8 };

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
        factors[side] = coload_emit_resize(e, coload_emit_recut(e, operands[side], 16), 32, true);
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
    product p = {call, .how = &e->program->matrices[call->callee->variant]};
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
        p.factors[side] = coload_emit_pack(e, &p, IR_MATRIX_A + side);
    multiply_tiles(e, &p, sums.registers);
    for (int side = 0; side < 2; side++)
        coload_emit_release_packed(e, call, p.factors[side]);
    for (size_t i = 0, each = e->lanes >> p.vector_bits; i < p.sums.count; i++)
        out_results[i] = coload_emit_concat(e, sums.registers + i * each, (unsigned)each);
}
