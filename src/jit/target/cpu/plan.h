/* How the CPU runs a wave as vectors: the passes that decide it, and the plan that they leave for each
 * function. docs/architecture.md tells the whole story. */
#ifndef COLOAD_JIT_TARGET_CPU_PLAN_H
#define COLOAD_JIT_TARGET_CPU_PLAN_H

#include "base/wave_abi.h"
#include "jit/target/target.h"

enum {
    CPU_SMALLEST_GROUP = 8, /* lanes */
    CPU_MAX_GROUPS = COLOAD_MAX_LANES / CPU_SMALLEST_GROUP,
    CPU_GUESSED_GROUP = 16, /* the most lanes for which a guess must hold */
    CPU_QUAD = 4,           /* and the fewest */
    CPU_NO_GUESS = INT32_MIN,
    CPU_CACHE_LINE = 64,
};

/* How a value differs from lane to lane. The wave falls into equal groups of adjacent lanes, and
 *
 *     value[lane] = base[lane's group] + bias + pattern[lane]
 *
 * where only the bases are unknown until run time. So one scalar per group stands for the whole vector. A
 * uniform value has one group and no pattern; a thread index has one group and the pattern 0, 1, 2... */
typedef struct cpu_shape {
    uint8_t groups;  /* 0 if the value is varying, and the rest says nothing */
    uint8_t aligned; /* each base is a multiple of 2 to this power; the value's width if the bases are zero */
    /* Not zero if the value comes from widening a 32-bit one that may wrap within a group, or from a guess.
     * The equation then holds only while a test at run time says so. The number is the length of that
     * ancestry. */
    uint8_t doubt;
    bool guessed;  /* else it can be wrong only by multiples of 2^32 */
    uint8_t run;   /* the lanes throughout which `guess` probably holds */
    int32_t guess; /* the likely difference between neighbouring lanes, or CPU_NO_GUESS; also if varying */
    uint64_t bias;
    const uint64_t *pattern; /* NULL if all zero; equal patterns are one array */
} cpu_shape;

/* Blocks run in order, each for the lanes that have reached it, while other lanes wait at later blocks. */
typedef struct cpu_flow {
    ir_block **waiting; /* where lanes may be waiting while this block runs, in order */
    uint32_t waiting_count;
    bool guarded;      /* control may come here when no lane has */
    bool joins;        /* its lanes may have come along different edges, or in different rounds of a loop */
    bool may_be_split; /* the wave may be in several coroutines by the end of this block */
} cpu_flow;

/* What a split wave does before an operation. */
typedef struct cpu_step {
    coload_request request; /* KEEP_STEP, CONVERGE or NONE */
    uint32_t number;        /* for a coload_position */
} cpu_step;

typedef struct cpu_plan {
    ir_function *function;
    cpu_shape *shapes; /* by value */
    cpu_flow *flows;   /* by block */
    cpu_step *steps;   /* by value; NULL if the wave is never split */
} cpu_plan;

/* A program's `analysis`. */
typedef struct cpu_plans {
    cpu_plan *of;                  /* by function */
    bool sequential, in_any_order; /* as in coload_code */
} cpu_plans;

/* ---- The passes, each in the file of its name ---- */

extern const ir_pass coload_pass_warpgroups; /* gives each one a named barrier */
extern const ir_pass coload_pass_rows;       /* pads a block's rows, if the kernel cannot tell */
extern const ir_pass
    coload_pass_subnormals; /* sets `flushes`, if the host's mode for that would change no result */
extern const ir_pass coload_pass_strict; /* tests pointers, for --strict */
extern const ir_pass coload_pass_races;  /* shows accesses and synchronization to the race detector */
extern const ir_pass coload_pass_check;  /* tests each memory access, for --check */
extern const ir_pass
    coload_pass_local; /* interleaves the lanes' local memory, if no generic pointer escapes */
extern const ir_pass
    coload_pass_analyze; /* finds shapes and flow; the passes below need it, and keep it true */
extern const ir_pass coload_pass_split, coload_pass_merge, coload_pass_assume, coload_pass_advance,
    coload_pass_copies, coload_pass_walks;
extern const ir_pass coload_pass_verify_shapes; /* tests each shape at run time, for COLOAD_VERIFY=2 */
extern const ir_pass
    coload_pass_waits; /* finds where a wave may be split, and whether waves wait for each other */

/* ---- analyze.c, with shape.c and flow.c ---- */

cpu_plan *coload_plan_of(const ir_function *function);

/* For a pass that has changed the function: removes dead code, and analyzes it again. */
void coload_plan_renew(ir_function *function);

cpu_shape coload_plan_shape(const cpu_plan *plan, const ir_value *value);

static inline bool coload_plan_is_uniform(cpu_shape shape) {
    return shape.groups == 1 && !shape.pattern && !shape.doubt;
}

/* Whether each lane's value is a constant. */
static inline bool coload_plan_is_known(cpu_shape shape, unsigned width) {
    return shape.groups && shape.aligned >= width;
}

/* What the shape adds to the base in `lane`. Only the value's width of it counts. */
static inline uint64_t coload_plan_lane_offset(cpu_shape shape, unsigned lane) {
    return shape.bias + (shape.pattern ? shape.pattern[lane] : 0);
}

/* Whether the phi's lanes must be merged under masks. */
bool coload_plan_phi_blends(const cpu_plan *plan, const ir_value *phi);

/* Records where control and lanes go from `block`. True if lanes may now wait somewhere new while the
 * block's successor runs, which matters at a latch. */
bool coload_plan_route(cpu_plan *plan, const ir_block *block, bool diverges);

/* The block to run after `from` sends lanes to `targets`: the first at which any may be. NULL if none. */
ir_block *coload_plan_next_block(const cpu_plan *plan, const ir_block *from, ir_block *const *targets,
                                 uint32_t count);

/* Whether lanes may be waiting at `block` while `running` runs. */
bool coload_plan_is_waiting(const cpu_plan *plan, const ir_block *running, const ir_block *block);

/* ---- waits.c ---- */

/* Whether lanes other than the active ones may be alive: waiting at a later block, or in a caller. */
bool coload_plan_may_be_partial(const cpu_plan *plan, const ir_block *block);

/* Whether, while a latch's lanes poll, their wave has others that could get somewhere if it were split. */
bool coload_plan_may_hold_up_lanes(const cpu_plan *plan, const ir_block *latch);

/* Whether a call has all the lanes of its coroutine, and so gives no cause for a split. */
bool coload_plan_takes_whole_wave(const ir_function *function);

/* Whether a collective operation has to look for members that are not active. */
bool coload_plan_must_meet(const cpu_plan *plan, const ir_value *collective);

/* ---- converge.c: finds the operations that the coroutines of a split wave must do together. ---- */
void coload_plan_find_steps(const ir_program *program, cpu_plan *plans);

/* ---- abi.c ---- */

/* Offsets in a coload_block. The wave has its own index, and its own local memory. */
size_t coload_plan_special_field(ir_special special);
size_t coload_plan_space_field(ir_space space);

coload_request coload_plan_request(ir_op service);

/* Fills in what the back end must know of the program, but for the place of its code. */
void coload_plan_describe(const ir_program *program, coload_code *code);

/* ---- annotate.c: the plan, as comments in the IR's text ---- */
extern const ir_annotator coload_plan_annotator;

#endif
