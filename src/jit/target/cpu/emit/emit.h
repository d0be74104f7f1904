/* The emitter: wave IR, with its plan, to LLVM IR for one host thread that runs the wave's lanes as vectors.
 *
 * A varying value is one LLVM vector as long as the wave. Any other is a few scalars, and becomes a vector
 * only where one is needed. Masks are integers with a bit for each lane. Inactive lanes compute too, on
 * whatever they hold, so nothing here may produce poison: one poisoned lane would spoil a whole mask. */
#ifndef COLOAD_JIT_TARGET_CPU_EMIT_EMIT_H
#define COLOAD_JIT_TARGET_CPU_EMIT_EMIT_H

#include "jit/target/cpu/arch/arch.h"
#include "jit/target/cpu/plan.h"

#include <llvm-c/Core.h>

enum { MAX_LENGTH = COLOAD_MAX_LANES * IR_MAX_ITEMS }; /* of any vector */

/* How a value is held, according to its shape. LLVM types are integer or float, whichever came out. */
typedef struct held {
    LLVMValueRef *parts;    /* the vector, or the value in the first lane of each group */
    LLVMValueRef mask;      /* of a varying predicate, if that is cheaper than making it from the vector */
    bool is_from_mask;      /* the vector is made from that, and so is the dearer form */
    LLVMValueRef wrapped;   /* with a doubtful shape: whether the pattern may be wrong */
    const ir_value *origin; /* with a doubtful shape: the value whose error this one shares */
    LLVMValueRef error;     /* for a doubtful phi: the true value less what the shape gives, by lane */
    struct held *results;   /* of a load, an atomic or a call */
    struct held *slots;     /* for a phi: the same fields, but variables, which its edges write */
} held;

typedef struct emitted_block {
    LLVMBasicBlockRef start;
    LLVMBasicBlockRef skip; /* goes on to the lanes that wait elsewhere; made on demand */
    LLVMBasicBlockRef end;  /* where its terminator starts */
    LLVMValueRef arrivals;  /* a variable: the lanes that have reached the block; made on demand */
} emitted_block;

typedef struct emitter {
    /* For the whole program. */
    const ir_program *program;
    const cpu_plans *plans;
    const instruction_set *isa;
    bool slow_gathers; /* they are microcode, which waits for one cache miss after another */
    unsigned lanes;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMBuilderRef prologue; /* stays at the end of the function's first block */
    LLVMValueRef *functions;
    bool calls_may_exit;
    unsigned unrolled_accesses; /* so far; see scatter.c */
    LLVMTypeRef mask_type, pointer_type;

    /* For the function. */
    const cpu_plan *plan;
    LLVMValueRef function;
    held *values;
    const ir_value **nan_sources; /* by value; see float.c */
    emitted_block *blocks;
    LLVMBasicBlockRef finish;
    LLVMValueRef wave;      /* a variable: the coload_wave */
    LLVMValueRef live;      /* a variable: the lanes in this function, active or waiting */
    LLVMValueRef *returned; /* variables: the results */
    LLVMValueRef specials[IR_MULTIPROCESSORS + 1];
    LLVMValueRef spaces[IR_MODULE + 1]; /* where each starts; for local memory, lane 0's */
    LLVMValueRef scratch;
    LLVMValueRef spares[256]; /* variables that are free again */
    size_t spare_count;
    const ir_value *prefetched[8]; /* the latest accesses that prefetch */
    size_t prefetch_count;
    struct packed_factor *packed[2]; /* see packing.c */

    /* For the block. */
    const ir_block *block;
    LLVMValueRef mask; /* the active lanes; never zero */
} emitter;

/* ---- compile.c ---- */

coload_status coload_emit_code(ir_program *program, const coload_compile_job *job,
                               coload_product **out_product);

/* ---- function.c ---- */

/* Fills e->module. The caller has set the fields up to `prologue`. */
void coload_emit_program(emitter *e);
#define COLOAD_ENTRY_NAME "kernel"

/* A function that only this program calls, and such a call. */
LLVMValueRef coload_emit_declare(const emitter *e, const char *name, LLVMTypeRef type);
LLVMValueRef coload_emit_invoke(const emitter *e, LLVMValueRef function, LLVMValueRef *arguments,
                                unsigned count);

/* Moves the builder to the end of the loop's preheader, for straight code. Returns where to go back to. */
LLVMBasicBlockRef coload_emit_before_loop(const emitter *e, const ir_loop *loop);

/* Keeps only the lanes of `alive`, and leaves the block if no active one is among them. */
void coload_emit_keep(emitter *e, LLVMValueRef alive);

/* ---- llvm.c: shorthand for LLVM's C API ---- */

LLVMTypeRef coload_emit_int_type(const emitter *e, unsigned width);
/* A vector with an integer for each lane. */
LLVMTypeRef coload_emit_wave_type(const emitter *e, unsigned width);
/* `element`, or a vector of it as long as `model`. */
LLVMTypeRef coload_emit_type_like(LLVMValueRef model, LLVMTypeRef element);
LLVMTypeRef coload_emit_float_type(const emitter *e, unsigned width);
unsigned coload_emit_width(LLVMValueRef value);
unsigned coload_emit_length(LLVMValueRef value); /* 0 for a scalar */

LLVMValueRef coload_emit_int(const emitter *e, unsigned width, uint64_t bits);
/* An integer constant with the width and length of `model`. */
LLVMValueRef coload_emit_int_like(const emitter *e, LLVMValueRef model, uint64_t bits);
LLVMValueRef coload_emit_ints(const emitter *e, unsigned width, const uint64_t *bits, unsigned count);
/* 0, step, 2 * step... starting again every `period` lanes. */
LLVMValueRef coload_emit_ramp(const emitter *e, unsigned width, uint64_t step, unsigned period);
LLVMValueRef coload_emit_as_int(const emitter *e, LLVMValueRef value);
LLVMValueRef coload_emit_as_float(const emitter *e, LLVMValueRef value);
LLVMValueRef coload_emit_resize(const emitter *e, LLVMValueRef value, unsigned width, bool is_signed);
/* The bits of a vector, as integers of another width. */
LLVMValueRef coload_emit_recut(const emitter *e, LLVMValueRef x, unsigned width);
/* `value` compared with an integer constant. */
LLVMValueRef coload_emit_test(const emitter *e, LLVMIntPredicate relation, LLVMValueRef value, uint64_t bits);

LLVMValueRef coload_emit_splat(const emitter *e, LLVMValueRef scalar, unsigned count);
LLVMValueRef coload_emit_permute(const emitter *e, LLVMValueRef vector, const uint64_t *sources,
                                 unsigned count);
LLVMValueRef coload_emit_slice(const emitter *e, LLVMValueRef vector, unsigned first, unsigned count);
/* Joins equal vectors, and fills up with copies to a power of two of them. Overwrites `pieces`. */
LLVMValueRef coload_emit_concat(const emitter *e, LLVMValueRef *pieces, unsigned count);
LLVMValueRef coload_emit_part_of_mask(const emitter *e, LLVMValueRef mask, unsigned first, unsigned count);
/* A vector of 32- or 64-bit integers whose signs are the mask's bits. */
LLVMValueRef coload_emit_signs(const emitter *e, LLVMValueRef mask, unsigned width);
/* Between a mask and a vector of predicates. `width` is that of the elements that they will probably choose.
 */
LLVMValueRef coload_emit_expand(const emitter *e, LLVMValueRef mask, unsigned width);
LLVMValueRef coload_emit_compress(const emitter *e, LLVMValueRef predicates);
/* The lanes of `mask` from `value`, the others from `old`; both are wave-long. */
LLVMValueRef coload_emit_blend(const emitter *e, LLVMValueRef mask, LLVMValueRef value, LLVMValueRef old);
LLVMValueRef coload_emit_any_differ(const emitter *e, LLVMValueRef mask, LLVMValueRef x, LLVMValueRef y);
LLVMValueRef coload_emit_first_lane(const emitter *e, LLVMValueRef mask);

/* Calls an intrinsic that is overloaded on `type_count` types. */
LLVMValueRef coload_emit_intrinsic(const emitter *e, const char *name, LLVMTypeRef *types,
                                   unsigned type_count, LLVMValueRef *arguments, unsigned count);
/* The common case: overloaded on the type of its first argument. */
LLVMValueRef coload_emit_call(const emitter *e, const char *name, LLVMValueRef *arguments, unsigned count);
LLVMValueRef coload_emit_asm(const emitter *e, LLVMTypeRef result, const char *text, const char *constraints,
                             bool has_effects, LLVMValueRef *arguments, unsigned count);

/* The same value, of which LLVM knows nothing. */
LLVMValueRef coload_emit_hide(const emitter *e, LLVMValueRef scalar);
/* One of many integers that are to leave the same vector. */
LLVMValueRef coload_emit_extract(const emitter *e, LLVMValueRef vector, unsigned lane);

/* A variable, which LLVM will keep in registers. */
LLVMValueRef coload_emit_variable(emitter *e, LLVMTypeRef type, const char *name);
/* Gives the variable up for another use; the second reads it first. */
void coload_emit_release(emitter *e, LLVMValueRef variable);
LLVMValueRef coload_emit_take(emitter *e, LLVMValueRef variable);
LLVMValueRef coload_emit_read(const emitter *e, LLVMValueRef variable);
/* NULL writes zero. */
void coload_emit_write(const emitter *e, LLVMValueRef variable, LLVMValueRef value);
LLVMValueRef coload_emit_offset(const emitter *e, LLVMValueRef pointer, int64_t bytes);
/* The address of element number `index`, which has `size` bytes. Either may be a vector. */
LLVMValueRef coload_emit_element(const emitter *e, LLVMValueRef pointer, LLVMValueRef index, unsigned size);
/* Neither assumes any alignment. */
LLVMValueRef coload_emit_load_from(const emitter *e, LLVMTypeRef type, LLVMValueRef pointer);
void coload_emit_store_to(const emitter *e, LLVMValueRef pointer, LLVMValueRef value);
/* One of LLVM's masked loads or, given `data`, stores. */
LLVMValueRef coload_emit_masked(const emitter *e, const char *name, LLVMTypeRef type, LLVMValueRef data,
                                LLVMValueRef address, LLVMValueRef predicates);
void coload_emit_prefetch(const emitter *e, LLVMValueRef pointer);
/* Tells LLVM that a load always gives the same. */
void coload_emit_mark_invariant(const emitter *e, LLVMValueRef load);
/* Row `row` of the function's scratch memory. A row holds 64 bits for each lane, and the rows adjoin. */
enum { SCRATCH_ROWS = 1 + IR_MAX_ITEMS, ROW_SIZE = 8 * COLOAD_MAX_LANES };
LLVMValueRef coload_emit_scratch(emitter *e, unsigned row);

LLVMBasicBlockRef coload_emit_new_block(const emitter *e, const char *name);
typedef enum likelihood { EITHER, LIKELY, ALMOST_SURE, RARE } likelihood;
void coload_emit_branch(const emitter *e, LLVMValueRef condition, likelihood odds, LLVMBasicBlockRef if_true,
                        LLVMBasicBlockRef if_false);
/* Starts code that runs if the condition holds. Returns what coload_emit_end_if needs. */
LLVMBasicBlockRef coload_emit_if(const emitter *e, LLVMValueRef condition, likelihood odds, const char *name);
void coload_emit_end_if(const emitter *e, LLVMBasicBlockRef after);

/* Code in two ways. The first starts at once, and runs if the condition holds. */
typedef struct choice {
    LLVMBasicBlockRef ends[2], after;
} choice;
choice coload_emit_choose(const emitter *e, LLVMValueRef condition, likelihood odds, const char *name);
void coload_emit_otherwise(const emitter *e, choice *ways);
void coload_emit_end_choice(const emitter *e, choice *ways);
/* Just after that: the value from the way that ran. */
LLVMValueRef coload_emit_chosen(const emitter *e, choice *ways, LLVMValueRef first, LLVMValueRef second);

/* A loop over the lanes of a mask, lowest first. */
typedef struct lane_loop {
    LLVMBasicBlockRef body, after;
    LLVMValueRef remaining; /* includes `lane` */
    LLVMValueRef lane;
} lane_loop;
lane_loop coload_emit_for_lanes(const emitter *e, LLVMValueRef mask);
/* `done` is the lanes that this round has dealt with, or NULL for just its own. */
void coload_emit_end_for(const emitter *e, const lane_loop *loop, LLVMValueRef done);

/* ---- value.c: values in the forms that their shapes allow ---- */

cpu_shape coload_emit_shape(const emitter *e, const ir_value *value);
bool coload_emit_is_uniform(const emitter *e, const ir_value *value);
/* The value in one lane. Its shape must not be varying. */
LLVMValueRef coload_emit_scalar(const emitter *e, const ir_value *value, unsigned lane);
/* The same for any shape, by scalar code if a little will do. */
LLVMValueRef coload_emit_in_lane(const emitter *e, const ir_value *value, unsigned lane);
LLVMValueRef coload_emit_vector(const emitter *e, const ir_value *value);
/* The active lanes in which a predicate holds. */
LLVMValueRef coload_emit_lanes_where(const emitter *e, const ir_value *predicate);
/* Whether the value's pattern may be wrong this time. */
LLVMValueRef coload_emit_wrapped(const emitter *e, const ir_value *value);
held coload_emit_hold(const emitter *e, const LLVMValueRef *parts, unsigned count);
/* A varying predicate that is known as a mask. */
held coload_emit_hold_mask(const emitter *e, LLVMValueRef mask);
/* An operation of integer.c or float.c. */
void coload_emit_computed(emitter *e, const ir_value *value);

void coload_emit_assumption(emitter *e, const ir_value *value);
void coload_emit_expansion(emitter *e, const ir_value *value);

/* Give the phi its variables, and take them back. */
void coload_emit_declare_phi(emitter *e, const ir_value *phi);
void coload_emit_release_phi(emitter *e, const ir_value *phi);
void coload_emit_read_phi(emitter *e, const ir_value *phi);
/* Passes `value` to the phi for the lanes of `mask`, or for all if that is NULL. No value clears it. */
void coload_emit_write_phi(emitter *e, const ir_value *phi, const ir_value *value, LLVMValueRef mask);

/* ---- predicate.c ---- */

/* A predicate as a mask, inactive lanes included. */
LLVMValueRef coload_emit_mask_of(const emitter *e, const ir_value *predicate);
/* The mask for a varying predicate that scalar code can compute, or NULL. */
LLVMValueRef coload_emit_scalar_predicate(const emitter *e, const ir_value *value);
/* The mask for logic between such a predicate and a vector, where masks have no registers; else NULL. */
LLVMValueRef coload_emit_mixed_predicate(const emitter *e, const ir_value *value);

/* ---- integer.c, float.c: operations on scalars and vectors alike ---- */

/* `width` is that of the result. A SELECT's predicate and a divisor may be scalars beside vectors. */
LLVMValueRef coload_emit_integer(const emitter *e, ir_op op, unsigned width, const LLVMValueRef *operands);
LLVMValueRef coload_emit_float(const emitter *e, const ir_value *value, const LLVMValueRef *operands);
LLVMValueRef coload_emit_flush(const emitter *e, LLVMValueRef x);
LLVMValueRef coload_emit_canonical(const emitter *e, LLVMValueRef x, uint64_t nan);

/* ---- memory.c, ordering.c, atomic.c, collective.c, texture.c, watch.c ---- */

void coload_emit_load(emitter *e, const ir_value *load);
void coload_emit_store(emitter *e, const ir_value *store);
void coload_emit_atomic(emitter *e, const ir_value *atomic);
/* Keeps LLVM, and beyond a block also the processor, from moving accesses across it against `order`. */
void coload_emit_fence(const emitter *e, ir_order order, ir_scope scope);
/* The fences on either side of an access that is not plain. */
void coload_emit_before_access(const emitter *e, const ir_value *access);
void coload_emit_after_access(const emitter *e, const ir_value *access);
void coload_emit_collective(emitter *e, const ir_value *value);
/* Gives each vector the values of the lanes that are in the wave's other coroutines, if it is split. */
void coload_emit_fill_lanes(emitter *e, LLVMValueRef *vectors, unsigned count);
void coload_emit_texture(emitter *e, const ir_value *value);
void coload_emit_watch(emitter *e, const ir_value *value);

/* ---- matrix.c, transpose.c: for calls of the helpers that are idioms ---- */

void coload_emit_product(emitter *e, const ir_value *call, LLVMValueRef *out_results);
LLVMValueRef coload_emit_transposition(const emitter *e, LLVMValueRef tile);

/* ---- checks.c ---- */

void coload_emit_report(emitter *e, const ir_value *report);
LLVMValueRef coload_emit_first(const emitter *e, const ir_value *first);
/* The mask of a comparison of an address with a bound, in a checked program; else NULL. */
LLVMValueRef coload_emit_bounds_test(const emitter *e, const ir_value *test);

/* ---- wave.c: the scheduler's side of base/wave_abi.h ---- */

#define WAVE_FIELD(e, field)                                                                                 \
    coload_emit_offset((e), coload_emit_read((e), (e)->wave), offsetof(coload_wave, field))
/* The wave's `alive` or `apart`, as a mask. */
LLVMValueRef coload_emit_wave_mask(const emitter *e, LLVMValueRef field);
void coload_emit_set_wave_mask(const emitter *e, LLVMValueRef field, LLVMValueRef mask);
/* Sets e->specials and e->spaces. */
void coload_emit_load_state(emitter *e, LLVMValueRef wave);

void coload_emit_put_operand(const emitter *e, unsigned index, LLVMValueRef vector);
LLVMValueRef coload_emit_get_operand(const emitter *e, unsigned index, unsigned width);
/* Makes a request for the active lanes. Call coload_emit_resume afterwards. */
void coload_emit_suspend(const emitter *e, coload_request request);
void coload_emit_resume(emitter *e);
/* Code between these two runs if the condition holds, and may change e->mask. */
typedef struct rare_request {
    LLVMBasicBlockRef after;
    LLVMValueRef active;
} rare_request;
rare_request coload_emit_begin_rare(emitter *e, LLVMValueRef condition, const char *name);
void coload_emit_end_rare(emitter *e, rare_request rare);
void coload_emit_service(emitter *e, const ir_value *service);
/* A scalar. */
LLVMValueRef coload_emit_clock(const emitter *e);
void coload_emit_barrier(emitter *e);
/* Lets others run now and then. */
void coload_emit_poll(emitter *e, const ir_value *jump);
/* If the wave is split, waits for the coroutines that are behind an operation, as its cpu_step says. */
void coload_emit_keep_step(emitter *e, const ir_value *value);
bool coload_emit_may_be_split(const emitter *e);
LLVMValueRef coload_emit_is_split(const emitter *e);
/* Tells the scheduler where the next request comes from. */
void coload_emit_position(const emitter *e, const ir_value *first, const ir_value *last);

#endif
