/* One bit at a time comes from the number of the register into the index within it, by interleaving pairs of
 * registers. Processors do that in a cycle within 128 bits, and LLVM would not find such steps by itself. */
#include "jit/target/cpu/emit/transpose.h"

#include <string.h>

static unsigned log_of(unsigned power_of_two) {
    return (unsigned)__builtin_ctz(power_of_two);
}

void coload_emit_cut(const emitter *e, const LLVMValueRef *vectors, unsigned count, unsigned width,
                     labelled *out) {
    unsigned words = e->isa->vector_bits / 32, each = e->lanes / words;
    out->within = log_of(e->isa->vector_bits / width);
    out->bits = out->within + log_of(count * each);
    for (unsigned i = 0; i < count * each; i++)
        out->registers[i] =
            coload_emit_recut(e, coload_emit_slice(e, vectors[i / each], i % each * words, words), width);
}

unsigned coload_emit_bit_of(const labelled *data, unsigned label) {
    const uint8_t *found = memchr(data->labels, (int)label, data->bits);
    return found ? 1U << (found - data->labels) : 0;
}

LLVMValueRef coload_emit_register_of(const labelled *data, unsigned labels) {
    unsigned index = 0;
    for (unsigned bit = 0; bit < data->bits; bit++)
        index |= labels >> bit & 1 ? coload_emit_bit_of(data, bit) : 0;
    return data->registers[index >> data->within];
}

/* Makes bit `incoming` the lowest. Bit `outgoing`, which is within a register, takes its place. */
static void interleave(const emitter *e, labelled *data, unsigned incoming, unsigned outgoing) {
    unsigned length = 1U << data->within, distance = 1U << (incoming - data->within);
    LLVMValueRef masks[2];
    for (unsigned side = 0; side < 2; side++) {
        uint64_t sources[MAX_LENGTH];
        for (unsigned i = 0; i < length; i++)
            sources[i] = i % 2 * length + (i & ~coload_low_bits(outgoing + 1)) + (side << outgoing) +
                         (i / 2 & coload_low_bits(outgoing));
        masks[side] = coload_emit_ints(e, 32, sources, length);
    }
    for (unsigned i = 0; i < 1U << data->bits >> data->within; i++) {
        if (i & distance)
            continue;
        LLVMValueRef x = data->registers[i], y = data->registers[i + distance];
        data->registers[i] = LLVMBuildShuffleVector(e->builder, x, y, masks[0], "");
        data->registers[i + distance] = LLVMBuildShuffleVector(e->builder, x, y, masks[1], "");
    }
    uint8_t label = data->labels[incoming];
    data->labels[incoming] = data->labels[outgoing];
    memmove(data->labels + 1, data->labels, outgoing);
    data->labels[0] = label;
}

/* The highest that is not wanted, and one within 128 bits if there is any. */
static unsigned choose_outgoing(const emitter *e, const labelled *data, const uint8_t *wanted,
                                unsigned count) {
    unsigned bit = data->within - log_of(e->isa->vector_bits / LEAST_VECTOR_BITS);
    do
        bit = (bit ? bit : data->within) - 1;
    while (memchr(wanted, data->labels[bit], count));
    return bit;
}

void coload_emit_arrange(const emitter *e, labelled *data, const uint8_t *wanted, unsigned count) {
    for (unsigned i = count; i-- > 0;) {
        unsigned bit = log_of(coload_emit_bit_of(data, wanted[i]));
        if (bit >= data->within)
            interleave(e, data, bit, choose_outgoing(e, data, wanted, count));
    }
    uint8_t labels[MAX_INDEX_BITS] = {0};
    memcpy(labels, wanted, count);
    for (unsigned bit = 0, next = count; bit < data->within; bit++)
        if (!memchr(wanted, data->labels[bit], count))
            labels[next++] = data->labels[bit];
    uint64_t sources[MAX_LENGTH] = {0};
    for (unsigned i = 0; i < 1U << data->within; i++)
        for (unsigned bit = 0; bit < data->within; bit++)
            sources[i] |= i >> bit & 1 ? coload_emit_bit_of(data, labels[bit]) : 0;
    for (unsigned i = 0; i < 1U << data->bits >> data->within; i++)
        data->registers[i] = coload_emit_permute(e, data->registers[i], sources, 1U << data->within);
    memcpy(data->labels, labels, data->within);
}

LLVMValueRef coload_emit_transposition(const emitter *e, LLVMValueRef tile) {
    static const uint8_t in_order[] = {0, 1, 2, 3, 4, 5};
    labelled data = {0};
    coload_emit_cut(e, &tile, 1, 16, &data);
    for (unsigned bit = 0; bit < data.bits; bit++)
        data.labels[bit] = (uint8_t)transposed_bit(bit);
    coload_emit_arrange(e, &data, in_order, data.within);
    LLVMValueRef pieces[COLOAD_MAX_LANES * 32 / LEAST_VECTOR_BITS];
    unsigned count = 1U << data.bits >> data.within;
    for (unsigned i = 0; i < count; i++)
        pieces[i] = coload_emit_register_of(&data, i << data.within);
    return LLVMBuildBitCast(e->builder, coload_emit_concat(e, pieces, count), coload_emit_wave_type(e, 32),
                            "");
}
