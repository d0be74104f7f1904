/* Matrix products, in place of the helpers that are marked IR_MULTIPLIES.
 *
 * The sums stay as the wave's registers have them. Each factor is first *packed*: widened to floats and
 * stored in such an order that, for one register of sums and one k, what it needs is a load and at most a
 * shuffle within 128 bits. Two bytes along k count as one element, and widen to two integers of 16 bits. */
#ifndef COLOAD_JIT_TARGET_CPU_EMIT_PRODUCT_H
#define COLOAD_JIT_TARGET_CPU_EMIT_PRODUCT_H

#include "jit/target/cpu/emit/transpose.h"

/* An index bit's label is the bit of a position that it stands for, or else one of these. */
enum {
    COPY_LABEL = 32, /* plus the number of a lane's bit that picks a copy */
    UNUSED_LABEL = 63,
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
    const ir_value *call;
    const ir_matrix *how;
    ir_layout sums;
    unsigned lane_bits, vector_bits, bits;
    unsigned in_pairs; /* 1 for bytes, else 0 */
    packed_factor *factors[2];
} product;

static inline uint32_t position_of(const product *p, unsigned bit) {
    return bit < p->lane_bits ? p->sums.lane[bit] : p->sums.element[bit - p->lane_bits];
}

static inline ir_value *const *operands_of(const emitter *e, const ir_value *call, int which) {
    const ir_matrix *how = &e->program->matrices[call->callee->variant];
    ir_value *const *operands = call->operands;
    for (int before = IR_MATRIX_A; before < which; before++)
        operands += coload_ir_register_count(&how->of[before]);
    return operands;
}

/* ---- packing.c ---- */

packed_factor *coload_emit_pack(emitter *e, const product *p, int which);
/* Unless a later product in the block wants it. */
void coload_emit_release_packed(emitter *e, const ir_value *call, packed_factor *factor);

#endif
