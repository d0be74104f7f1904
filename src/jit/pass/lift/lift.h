/* Lifting: passes over the kernel's SSA form that undo what register allocation and instruction selection
 * did, so that the analysis of shapes sees much what it would see from PTX.
 *
 *   lift.c   the order of the passes, and what they find out about memory
 *   sweep.c  one walk that simplifies each value and finds those that are equal
 *   rules.c  the algebra of integers
 *   floats.c the scaling and the corrections around approximate instructions
 *   pairs.c  values of 64 bits, from their halves
 *   masks.c  restored masks, and reads that need not see the merges under EXEC
 *   prove.c  whether one mask lies within another
 *   polls.c  a pass of its own: loops that may wait for another wave
 *
 * Every branch of the kernel is uniform, so a value may leave its loop without a phi. */
#ifndef COLOAD_JIT_PASS_LIFT_H
#define COLOAD_JIT_PASS_LIFT_H

#include "base/map.h"
#include "jit/pass/passes.h"

/* The 64 bits of which the value is plainly the low half, or NULL. */
static inline ir_value *coload_lift_whole_of_low(const ir_value *value) {
    return value->op == IR_TRUNC && value->width == 32 ? value->operands[0] : NULL;
}

static inline ir_value *coload_lift_whole_of_high(const ir_value *value) {
    const ir_value *shifted = coload_lift_whole_of_low(value);
    return shifted && shifted->op == IR_LSHR && coload_ir_is_constant(shifted->operands[1], 32)
               ? shifted->operands[0]
               : NULL;
}

/* What a sweep does besides simplifying. */
typedef enum lift_stage {
    LIFT_MASKS,     /* joins only the phis of scalar registers, which masks pass through */
    LIFT_STRIPPING, /* replaces IR_UNDER, and simplifies nothing */
    LIFT_CLEANING,
    LIFT_NARROWING, /* computes in 32 bits where the high half is not used */
    LIFT_JOINING,
    LIFT_EXPANDING, /* replaces the idioms that are left */
} lift_stage;

typedef struct lift_note {
    uint64_t zeros;  /* the bits that are known to be zero */
    ir_value *chain; /* the next value in its bucket */
    ir_value *sum;   /* for IR_WITH_CARRY: the same sum in 64 bits */
    uint32_t order;  /* its place in the function, for proofs */
    uint8_t uses;    /* counted up to 2 */
    bool is_exec, is_clone, widens;
} lift_note;

/* A new phi, whose operands are made at the end of the sweep from those of others. */
typedef struct lift_phi {
    ir_value *first, *second; /* what it was made from, and the key by which it is found */
    ir_value *phi;
    ir_value *(*operand)(struct lift_phi *made, uint32_t edge);
    struct lifter *lifter;
} lift_phi;

typedef struct lift_block {
    ir_value *exec;       /* at its start */
    ir_value *terminator; /* set aside during a sweep */
} lift_block;

typedef struct lifter {
    ir_function *function;
    coload_arena *arena;
    lift_stage stage;
    lift_note *notes; /* by value; they move when a value is made */
    uint32_t note_count;
    lift_block *blocks;
    coload_map constants;
    const uint8_t *argument_bytes, *argument_is_known;
    uint32_t argument_count;
    struct lift_prover *prover;

    /* For the sweep. */
    ir_block *block; /* new values go at its end */
    uint32_t line;
    unsigned depth; /* of rules within rules */
    ir_value **buckets;
    size_t bucket_count;
    coload_map phis_by_source;
    lift_phi **phis;
    uint32_t phi_count;
    bool again; /* another sweep would find more */
} lifter;

/* ---- sweep.c ---- */

/* Ends by removing dead code. */
void coload_lift_sweep(lifter *l, lift_stage stage);

lift_note *coload_lift_note(lifter *l, const ir_value *value);

/* Follows replacements. Equal constants give one value. */
ir_value *coload_lift_resolve(lifter *l, ir_value *value);
ir_value *coload_lift_constant(lifter *l, unsigned width, uint64_t bits);

/* The simplest form of an operation, at the end of l->block. Operands that it does not take are NULL. */
ir_value *coload_lift_make(lifter *l, ir_op op, unsigned width, uint64_t imm, ir_value *x, ir_value *y,
                           ir_value *z);

static inline ir_value *coload_lift_binary(lifter *l, ir_op op, ir_value *x, ir_value *y) {
    return coload_lift_make(l, op, coload_ir_is(op, IR_IS_TEST) ? 1 : x->width, 0, x, y, NULL);
}

static inline ir_value *coload_lift_binaryk(lifter *l, ir_op op, ir_value *x, uint64_t constant) {
    return coload_lift_binary(l, op, x, coload_lift_constant(l, x->width, constant));
}

static inline ir_value *coload_lift_unary(lifter *l, ir_op op, unsigned width, ir_value *x) {
    return coload_lift_make(l, op, width, 0, x, NULL, NULL);
}

/* A phi beside `first`, made once in a sweep for each `second`. */
ir_value *coload_lift_phi(lifter *l, ir_value *first, ir_value *second, unsigned width,
                          ir_value *(*operand)(lift_phi *made, uint32_t edge));

/* ---- rules.c ---- */

/* A simpler value, or NULL. */
ir_value *coload_lift_simplify(lifter *l, const ir_value *value);

/* The bits that may be set. */
uint64_t coload_lift_possible(lifter *l, const ir_value *value);
uint64_t coload_lift_find_possible(lifter *l, const ir_value *value);

/* ---- floats.c ---- */

ir_value *coload_lift_simplify_float(lifter *l, const ir_value *value);

/* ---- pairs.c ---- */

/* As coload_lift_simplify, for IR_JOIN, the carries, and the results of loads that have been widened. */
ir_value *coload_lift_simplify_pair(lifter *l, const ir_value *value);

/* For a value that has stayed: prepares what a later IR_JOIN may want, or widens an access. */
void coload_lift_visit_pair(lifter *l, ir_value *value);

/* ---- masks.c ---- */

void coload_lift_find_equal_masks(lifter *l);

/* A value that is the same as this one in the mask's lanes. */
ir_value *coload_lift_strip(lifter *l, ir_value *value, ir_value *mask);

/* Lets a merge pass over the earlier ones that it overwrites in all their lanes. */
void coload_lift_forget_overwritten(lifter *l, ir_value *value);

/* ---- prove.c. Both masks must be available at one place. False if unsure. ---- */

/* Call after anything has added a mask. */
void coload_lift_start_proofs(lifter *l);
bool coload_lift_is_within(lifter *l, ir_value *inner, ir_value *outer);
bool coload_lift_is_apart(lifter *l, ir_value *x, ir_value *y);

#endif
