/* The two forms in which loads, stores and atomics see their lanes' addresses. */
#ifndef COLOAD_JIT_TARGET_CPU_EMIT_ADDRESS_H
#define COLOAD_JIT_TARGET_CPU_EMIT_ADDRESS_H

#include "jit/target/cpu/emit/emit.h"

enum { QUAD = CPU_QUAD, MAX_QUADS = COLOAD_MAX_LANES / QUAD };

/* A pointer for each group of lanes, and a constant distance from it for each lane. */
typedef struct patterned {
    unsigned groups;
    LLVMValueRef firsts[MAX_QUADS];
    int64_t steps[COLOAD_MAX_LANES];
} patterned;

/* base + scale * index, where the index is a signed vector, of 32 bits if possible. */
typedef struct scattered {
    LLVMValueRef base, index;
    unsigned scale;
} scattered;

/* The address of one lane, without the access's constant offset. Its shape must not be varying. */
LLVMValueRef coload_emit_lane_address(const emitter *e, const ir_value *access, unsigned lane);
/* The same for any shape, and whatever its doubt, but not in local memory. */
LLVMValueRef coload_emit_true_address(const emitter *e, const ir_value *access, unsigned lane);

/* Fill in the steps alone, so that the caller can decide before any code exists. False if there are none. */
bool coload_emit_steps(const emitter *e, const ir_value *access, patterned *out);

/* Fills in the pointers. Returns whether the pattern holds for the lanes of `mask`. */
LLVMValueRef coload_emit_firsts(const emitter *e, const ir_value *access, LLVMValueRef mask,
                                patterned *in_out);

scattered coload_emit_scattered(const emitter *e, const ir_value *access);

/* A pointer for each lane. */
void coload_emit_addresses(const emitter *e, const ir_value *access, LLVMValueRef *out_pointers);

/* Starts a loop over the lanes of `mask`, using row 0 of the scratch memory, and gives each one's address. */
lane_loop coload_emit_for_addresses(emitter *e, const ir_value *access, LLVMValueRef mask,
                                    LLVMValueRef *out_address);

#endif
