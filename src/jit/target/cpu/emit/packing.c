/* Packs the factors of products. Those of one block share what is packed. */
#include "jit/soft/formats.h"
#include "jit/target/cpu/emit/product.h"

#include <string.h>

enum { LOOK_AHEAD = 4000 }; /* values, for another use of a packed factor */

static uint8_t label_of(uint32_t position_bit) {
    return position_bit ? (uint8_t)__builtin_ctz(position_bit) : UNUSED_LABEL;
}

static bool is_along_k(uint8_t label) {
    return label / 8 == IR_AXIS_K / 8;
}

static const ir_value *transposed_operand(const ir_value *value) {
    const ir_value *call = value->op == IR_RESULT ? value->operands[0] : value;
    return call->op == IR_CALL && call->callee->idiom == IR_TRANSPOSES ? call->operands[0] : NULL;
}

/* A transposition that has just made each register costs nothing but other labels. */
static void label_factor(emitter *e, const product *p, const packed_factor *factor,
                         const ir_value **out_words, labelled *out) {
    const ir_fragment *fragment = &p->how->of[factor->which];
    ir_layout layout = coload_ir_layout(fragment->layout);
    unsigned count = coload_ir_register_count(fragment), in_word = fragment->width < 32;
    bool is_transposed = in_word && !coload_emit_may_be_split(e);
    for (unsigned i = 0; i < count; i++)
        is_transposed = is_transposed && transposed_operand(factor->operands[i]);
    LLVMValueRef vectors[IR_MAX_ELEMENTS];
    for (unsigned i = 0; i < count; i++) {
        out_words[i] = is_transposed ? transposed_operand(factor->operands[i]) : factor->operands[i];
        vectors[i] = coload_emit_vector(e, out_words[i]);
    }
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
    case IR_UNSIGNED:
        return coload_emit_recut(
            e, coload_emit_resize(e, coload_emit_recut(e, x, 8), 16, format == IR_SIGNED), 32);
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
    const ir_value *words[IR_MAX_ELEMENTS];
    label_factor(e, p, factor, words, &data);
    factor->loaded_bits = choose_order(p, &data, order);
    if (!loop && !coload_emit_may_be_split(e))
        coload_emit_reload(e, words, coload_ir_register_count(&p->how->of[factor->which]), p->call, order,
                           factor->loaded_bits, &data);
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
packed_factor *coload_emit_pack(emitter *e, const product *p, int which) {
    enum { KEPT = 16 };
    const ir_value *call = p->call;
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

void coload_emit_release_packed(emitter *e, const ir_value *call, packed_factor *factor) {
    unsigned distance = 0;
    for (call = call->next; call && distance++ < LOOK_AHEAD; call = call->next)
        if (takes(e, call, factor))
            return;
    forget(e, factor);
}
