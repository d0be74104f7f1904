/* A load or store of a whole wave, and the two means of making it. memory.c chooses between them. */
#ifndef COLOAD_JIT_TARGET_CPU_EMIT_TRANSFER_H
#define COLOAD_JIT_TARGET_CPU_EMIT_TRANSFER_H

#include "jit/target/cpu/emit/address.h"

typedef struct transfer {
    const ir_value *access;
    bool is_store;
    unsigned item_size, count;
    bool prefetches;
    LLVMValueRef mask;
    LLVMValueRef signs;               /* the mask as a vector, where a load needs that; else NULL */
    LLVMValueRef items[IR_MAX_ITEMS]; /* wave-long: what is stored, or what was loaded */
    bool is_packed; /* there is one vector instead, in which each lane's items are adjacent */
} transfer;

static inline unsigned transfer_vectors(const transfer *t) {
    return t->is_packed ? 1 : t->count;
}

static inline LLVMTypeRef transfer_type(const emitter *e, const transfer *t, unsigned count) {
    return LLVMVectorType(coload_emit_int_type(e, t->access->width), count);
}

/* Spans that are not masked serve only when all lanes are active. For quads, masks would cost too much. */
static inline bool transfer_masks(const emitter *e, const transfer *t, unsigned span_lanes) {
    return e->isa->least_masked_size && t->item_size >= e->isa->least_masked_size && span_lanes > QUAD;
}

/* Ends a choice between two ways to make the same transfer, and leaves what was loaded in the second. */
static inline void transfer_end_choice(const emitter *e, choice *ways, const transfer *first,
                                       transfer *second) {
    coload_emit_end_choice(e, ways);
    for (unsigned i = 0; !second->is_store && i < transfer_vectors(second); i++)
        second->items[i] = coload_emit_chosen(e, ways, first->items[i], second->items[i]);
}

/* ---- spans.c ---- */

/* How many lanes should go to a span; 0 if spans would be no better than a gather. */
unsigned coload_emit_choose_spans(const emitter *e, const transfer *t, const patterned *p);
/* With no mask, all lanes take part. */
void coload_emit_spans(emitter *e, transfer *t, const patterned *p, unsigned span_lanes);
/* Takes the items from a vector in which each lane's are adjacent. */
void coload_emit_unpack(const emitter *e, transfer *t, LLVMValueRef data);

/* ---- structs.c: `count` fields of eight structs fill `count` registers ---- */

enum { STRUCTS_AT_ONCE = 8 };
/* Whether the other two suit the access. */
bool coload_emit_shuffles_structs(const emitter *e, const transfer *t);
void coload_emit_to_fields(const emitter *e, unsigned count, const LLVMValueRef *registers,
                           LLVMValueRef *out_fields);
void coload_emit_to_structs(const emitter *e, unsigned count, const LLVMValueRef *fields,
                            LLVMValueRef *out_registers);

/* ---- walk.c ---- */

/* Starts a choice, and makes the load in its first way. */
choice coload_emit_walk(emitter *e, transfer *t);

/* ---- ordering.c ---- */

/* Whether another processor may race with the access, and only scalar instructions would keep its items
 * whole. */
bool coload_emit_needs_atomicity(const emitter *e, const ir_value *access);
/* Copies one lane's items between memory at `address` and `own`, by atomic accesses. */
void coload_emit_move_atomically(const emitter *e, const transfer *t, LLVMValueRef address, LLVMValueRef own);

/* ---- scatter.c ---- */

/* Both serve whatever the addresses are. The first is the shorter, and the second the quicker. */
void coload_emit_scatter(emitter *e, transfer *t);
void coload_emit_scatter_quickly(emitter *e, transfer *t);

#endif
