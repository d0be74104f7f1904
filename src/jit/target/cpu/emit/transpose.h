/* Transpositions of data that lies in several registers. */
#ifndef COLOAD_JIT_TARGET_CPU_EMIT_TRANSPOSE_H
#define COLOAD_JIT_TARGET_CPU_EMIT_TRANSPOSE_H

#include "jit/ir/matrix.h"
#include "jit/target/cpu/emit/emit.h"

enum {
    MAX_INDEX_BITS = IR_LANE_BITS + IR_ELEMENT_BITS,
    MAX_REGISTERS = (32 << MAX_INDEX_BITS) / LEAST_VECTOR_BITS,
};

/* Each bit of an element's index has a label. The lowest `within` pick the element in a register, and the
 * rest the register. */
typedef struct labelled {
    LLVMValueRef registers[MAX_REGISTERS];
    unsigned within, bits;
    uint8_t labels[MAX_INDEX_BITS];
} labelled;

/* Cuts wave-long vectors of words into registers, of elements of `width` bits. Leaves the labels to be set.
 */
void coload_emit_cut(const emitter *e, const LLVMValueRef *vectors, unsigned count, unsigned width,
                     labelled *out);

/* Gives the lowest bits of the index those labels, and the others whichever come cheapest. */
void coload_emit_arrange(const emitter *e, labelled *data, const uint8_t *wanted, unsigned count);

/* In reload.c. Given what was cut from those words for the sake of `user`, it may put the same in an order
 * that is cheaper to come by, and nearer to the wanted one. The whole wave must be here. */
void coload_emit_reload(const emitter *e, const ir_value *const *words, unsigned count, const ir_value *user,
                        const uint8_t *wanted, unsigned wanted_count, labelled *data);

/* The bit of the index that has the label, or 0. */
unsigned coload_emit_bit_of(const labelled *data, unsigned label);
/* Where the labels are the numbers of bits: the register with the element that has just those set. */
LLVMValueRef coload_emit_register_of(const labelled *data, unsigned labels);

/* For IR_TRANSPOSES: the bit of the operand's index that a bit of the result's comes from. */
static inline unsigned transposed_bit(unsigned bit) {
    return (bit + IR_TILE_BITS) % (2 * IR_TILE_BITS);
}

#endif
