/* What loads, stores and atomics share, whichever memory they address. */
#ifndef COLOAD_JIT_AMDGPU_MEMORY_H
#define COLOAD_JIT_AMDGPU_MEMORY_H

#include "jit/amdgpu/frame.h"

/* In patterns, in this order. */
#define AMD_SEGMENTS "{global,flat,scratch,buffer}"
typedef enum amd_segment { AMD_GLOBAL, AMD_FLAT, AMD_SCRATCH, AMD_BUFFER } amd_segment;

/* A row's `variant`: what goes in each register. The operand says how many registers there are. */
enum { AMD_WORDS = 0, AMD_BYTE = 1, AMD_SHORT = 2, AMD_SIGNED = 4, AMD_LOW_HALF = 8, AMD_HIGH_HALF = 16 };

typedef struct amd_address {
    ir_access access;
    /* For a buffer: an item is out of range unless `offset` is below `limit`. Else NULL. */
    ir_value *offset, *limit;
    /* If `is_private` is there and holds, the buffer is the private one, and `private_access` is used. */
    ir_value *is_private;
    ir_access private_access;
} amd_address;

/* ---- address.c ---- */

/* Takes the offset and the cache modifiers. The vector address is operand `first`, and the scalar ones are
 * the last. */
amd_address coload_amd_address(amd_lowering *l, amd_segment segment, uint32_t first);

/* Operand `index` plus `offset`, in shared memory. */
amd_address coload_amd_shared_address(amd_lowering *l, uint32_t index, int64_t offset);

/* The access for one item, which starts `skipped` bytes on. */
ir_access coload_amd_checked_item(amd_lowering *l, const amd_address *address, unsigned skipped,
                                  unsigned width);

/* ---- memory.c ---- */

void coload_amd_load_into(amd_lowering *l, const amd_address *address, const amd_operand *destination);
void coload_amd_store_from(amd_lowering *l, const amd_address *address, const amd_operand *source);

#endif
