/* The passes that any target may ask for. A target lists those that it wants, with its own, in the order in
 * which they are to run; see target/target.h. Each leaves a program that the verifier accepts. */
#ifndef COLOAD_JIT_PASS_PASSES_H
#define COLOAD_JIT_PASS_PASSES_H

#include "jit/ir/build.h"
#include "jit/ir/cfg.h"

/* It has one of the two functions. */
typedef struct ir_pass {
    const char *name;
    void (*on_program)(ir_program *program);
    void (*on_function)(ir_function *function);
} ir_pass;

/* A program that was in SSA form stays so, whatever functions the pass adds. */
void coload_pass_run(const ir_pass *pass, ir_program *program);

/* ---- Lowerings: each replaces some operations with simpler ones, which only later ones in this list may
 * have to lower again. They take a function in any form. ---- */

extern const ir_pass coload_pass_lower_threads;  /* THREAD_ID and PRESENT, by LANE and the wave's index */
extern const ir_pass coload_pass_specialize;     /* what follows from the block's shape, if that is known */
extern const ir_pass coload_pass_lower_clusters; /* for a device on which a cluster is one block */
extern const ir_pass
    coload_pass_place_clusters; /* for one that runs each on a thread, and has their barrier */
extern const ir_pass coload_pass_lower_mbarriers; /* by atomics, if no other wave runs between two of those */
extern const ir_pass coload_pass_lower_matrices;  /* by shuffles */
extern const ir_pass coload_pass_lower_matches;   /* by ballots */
extern const ir_pass coload_pass_lower_reductions; /* by ballots */
extern const ir_pass coload_pass_lower_halves;     /* arithmetic on 16 bits */
extern const ir_pass coload_pass_lower_transcendentals;
extern const ir_pass coload_pass_lower_flushes; /* IR_FLUSHES, but on atomics */
extern const ir_pass coload_pass_lower_formats; /* WIDEN and NARROW */

/* ---- Lowerings for devices that lack things, in this order, after those above. The functions that they add
 * have loops, but no operation across lanes. ---- */

extern const ir_pass coload_pass_soft_rounding; /* arithmetic that does not round to nearest */
extern const ir_pass coload_pass_soft_fma;      /* FMA on 32 bits */
extern const ir_pass coload_pass_soft_division; /* FDIV and FSQRT on 32 bits, unless approximate */
extern const ir_pass coload_pass_soft_f16;      /* FCONVERT to and from 16 bits */
extern const ir_pass
    coload_pass_soft_f64; /* each float operation, but atomics, with an operand or result of 64 bits */
/* Makes operations on 32 bits right on a device that flushes: arithmetic tests its operands, and is seldom
 * done in software. */
extern const ir_pass coload_pass_soft_subnormals;
/* Leaves of 64 bits only what moves them: JOIN, TRUNC to 32, LSHR by 32, phis, and what is not INTEGER. */
extern const ir_pass coload_pass_lower_i64;
/* Leaves of 8 and 16 bits only what moves or resizes them. */
extern const ir_pass coload_pass_promote;
extern const ir_pass coload_pass_lower_mulhi;
/* Leaves no FSHL or FSHR, no shift by the width or more, and no division by zero or of MIN by -1. */
extern const ir_pass coload_pass_lower_integers;

/* ---- On the front end's form ---- */

extern const ir_pass coload_pass_unrecurse; /* makes a loop, with a stack in local memory, of self-calls */

/* ---- On any form ---- */

extern const ir_pass coload_pass_inline;        /* all calls; refuses recursion */
extern const ir_pass coload_pass_show_releases; /* by fences, if the program `hides_releases` */

/* ---- From form to form, in this order. Each leaves alone a function that it is not for. ---- */

extern const ir_pass coload_pass_structure;
extern const ir_pass coload_pass_lift; /* machine code to SSA, less the machine's idioms; see lift/lift.h */
extern const ir_pass coload_pass_ssa;

/* ---- On SSA form ---- */

extern const ir_pass coload_pass_mark_polls; /* machine code's loads that may be waiting for another wave */
/* Gives generic accesses their spaces where it can. A global one that may be to the arguments becomes
 * generic. */
extern const ir_pass coload_pass_infer_spaces;
extern const ir_pass coload_pass_simplify; /* folds constants, and removes dead code */
extern const ir_pass coload_pass_ranges;   /* likewise, and what the bounds of integers decide */
/* Removes the CANONICALs that nothing can see and, if the program `flushes`, the FLUSHes. Sets IR_NAN_SEEN.
 */
extern const ir_pass coload_pass_nans;

/* After the passes of wave/wave.h. TRAP, ASSERT, PRINTF and the WORKSPACE, by way of the context in
 * base/translation_abi.h.
 */
extern const ir_pass coload_pass_reports;

/* ---- For the making of passes ---- */

/* Builds what is to take the value's place, and returns that; for a value without a result, anything. NULL
 * leaves the value, which it may have changed. */
typedef ir_value *ir_rewriter(ir_builder *b, ir_value *value);

/* Offers each value to `rewriter`, if there is one, and folds the constants that this brings together. */
void coload_ir_rewrite(ir_function *function, ir_rewriter *rewriter);

/* Defines the pass that does that. */
#define IR_REWRITING_PASS(identifier, text, rewriter)                                                        \
    static void run_##identifier(ir_function *function) {                                                    \
        coload_ir_rewrite(function, rewriter);                                                               \
    }                                                                                                        \
    const ir_pass coload_pass_##identifier = {text, .on_function = run_##identifier}

/* Inlines all calls, and leaves the kernel unstructured. */
void coload_ir_flatten(ir_program *program);

/* Replaces registers with phis, and leaves the GETs and SETs as dead code. */
void coload_ir_build_ssa(ir_function *function);

/* For SSA form. Also applies replacements, and sets `used`. */
void coload_ir_remove_dead_code(ir_function *function);

/* For SSA form. By value: which of its two low bits may be set. */
uint8_t *coload_ir_find_odd_bits(const ir_function *function);

static inline unsigned coload_ir_odd_bits(const uint8_t *odd, const ir_value *value) {
    return value->block ? odd[value->id] : value->imm & 3;
}

/* The part of `mark-polls` that keeps a load in its loop: it makes volatile those of one address that steer.
 */
void coload_ir_mark_fixed_loads(ir_program *program);

/* Sets each loop's `polls` and `counts`. */
void coload_ir_find_polling_loops(const ir_program *program);

#endif
