/* The wave IR: what a kernel means, whichever compiler made it and whichever processor will run it.
 *
 * A function is written as one thread sees it, with a few operations across lanes; ops.def has them all. A
 * front end makes it with build.h, the passes of pass/passes.h work on it, and text.h prints and reads it.
 *
 * Everything lives in one arena. Running out of memory, or coload_ir_fail, leaves the whole compilation
 * through the arena's escape, so nothing here returns a status. */
#ifndef COLOAD_JIT_IR_H
#define COLOAD_JIT_IR_H

#include "base/guard.h"
#include "base/kernel_abi.h"

typedef enum ir_op {
#define OP(name, signature, immediate, traits) IR_##name,
#include "jit/ir/ops.def"
#undef OP
} ir_op;

typedef enum ir_trait {
    IR_IS_PURE = 0,
    IR_IS_EFFECT = 1 << 0,  /* must stay even if its result is unused */
    IR_IS_INTEGER = 1 << 1, /* coload_ir_fold can evaluate it */
    IR_IS_FLOAT = 1 << 2,   /* treats all NaN operands alike, but for the bits of a NaN result */
    IR_IS_TEST = 1 << 3,    /* compares its two operands */
    IR_IS_MEMORY = 1 << 4,
    IR_IS_COLLECTIVE = 1 << 5,
    IR_IS_ARITHMETIC = 1 << 6, /* rounds an exact result */
    IR_IS_TRANSCENDENTAL = 1 << 7,
    IR_IS_MBARRIER = 1 << 8,
    IR_IS_SERVICE = 1 << 9,
    IR_IS_TERMINATOR = 1 << 10,
    IR_IS_MODULAR = 1 << 11, /* the low bits of its result depend on the low bits of its operands alone */
    IR_COMMUTES = 1 << 12,
    IR_REDUCES = 1 << 13, /* may be the operation of a REDUCE */
    IR_DIVIDES = 1 << 14,
    IR_SHIFTS = 1 << 15,
    IR_RESIZES = 1 << 16,
    IR_HAS_RESULTS = 1 << 17, /* which RESULT reads */
    /* The fields of ir_value that it uses; the others are zero. */
    IR_HAS_SPACE = 1 << 18,
    IR_HAS_ORDER = 1 << 19,
    IR_HAS_ROUNDING = 1 << 20,
    IR_HAS_ATOMIC_KIND = 1 << 21,
} ir_trait;

typedef enum ir_rounding { IR_NEAREST, IR_DOWN, IR_UP, IR_TOWARD_ZERO } ir_rounding;
typedef enum ir_relation { IR_EQUAL = 1, IR_GREATER = 2, IR_LESS = 4, IR_UNORDERED = 8 } ir_relation;

typedef enum ir_format {
    IR_F64,
    IR_F32,
    IR_TF32, /* 32 bits wide; the low 13 are ignored when read, and zero when written */
    IR_F16,
    IR_BF16,
    IR_E5M2,
    IR_E4M3, /* has no infinity, and one NaN of each sign */
    /* These have no infinity and no NaN. They lie in the low bits of 8; the rest are ignored when read, and
     * zero when written. */
    IR_E3M2,
    IR_E2M3,
    IR_E2M1,
    /* Only for the elements of matrices. */
    IR_SIGNED,
    IR_UNSIGNED,
    IR_BITS,
} ir_format;

/* Numbers that all lanes of a wave share. */
typedef enum ir_special {
#define SPECIAL(name) IR_##name,
#include "jit/ir/specials.def"
#undef SPECIAL
} ir_special;

/* A generic address has 64 bits and may point into any space. A global one is a generic one that points into
 * neither shared nor local memory. In the other spaces an address is an offset of 32 bits from IR_BASE, which
 * for local memory differs by lane. Distributed memory is the shared memory of a whole cluster, in which a
 * block's own has its usual offsets, and the others lie at multiples of COLOAD_RANK_STRIDE, up and down. */
typedef enum ir_space {
    IR_GENERIC,
    IR_GLOBAL,
    IR_SHARED,
    IR_DISTRIBUTED,
    IR_LOCAL,
    IR_ARGUMENTS,
    IR_MODULE,
    IR_SCRATCH, /* shared memory that passes add for their own use; it has no generic addresses */
} ir_space;

/* As in C11 and PTX. Other threads may race with any access that is not plain. A volatile one is a relaxed
 * one in code that counts on the lanes of a wave to keep step. */
typedef enum ir_order {
    IR_PLAIN,
    IR_VOLATILE,
    IR_RELAXED,
    IR_ACQUIRE,
    IR_RELEASE,
    IR_ACQUIRE_RELEASE,
    IR_SEQUENTIAL,
} ir_order;

/* The threads for which an order holds. Only what is plain has the first. */
typedef enum ir_scope {
    IR_THREAD_SCOPE,
    IR_BLOCK_SCOPE,
    IR_CLUSTER_SCOPE,
    IR_DEVICE_SCOPE,
    IR_SYSTEM_SCOPE
} ir_scope;

/* For 32 and 64 bits; CAS (data: expected, then new) and EXCHANGE also for 16, and for two items of 64 as
 * one. INC and DEC wrap as in CUDA. FADD rounds to nearest, stores the NaN 0x7fffffff for 32 bits, and with
 * the flag IR_FLUSHES flushes operands and sum. Front ends build the rest from a CAS loop. */
typedef enum ir_atomic {
    IR_ATOMIC_ADD,
    IR_ATOMIC_AND,
    IR_ATOMIC_OR,
    IR_ATOMIC_XOR,
    IR_ATOMIC_UMIN,
    IR_ATOMIC_UMAX,
    IR_ATOMIC_SMIN,
    IR_ATOMIC_SMAX,
    IR_ATOMIC_EXCHANGE,
    IR_ATOMIC_FADD,
    IR_ATOMIC_INC,
    IR_ATOMIC_DEC,
    IR_ATOMIC_CAS,
} ir_atomic;

typedef enum ir_flag {
    /* On a float operation of 32 bits, or an atomic sum: subnormal operands and results count as zeros. A
     * result is flushed, as on GPUs, if it would be below the least normal number had the exponent no lower
     * limit. */
    IR_FLUSHES = 1 << 0,
    IR_BFLOAT = 1 << 1,
    /* FDIV and FSQRT may be wrong by one unit in the last place; a quotient other than a reciprocal, by two.
     */
    IR_APPROXIMATE = 1 << 2,
    IR_IN_TURNS = 1 << 3,
    IR_NAN_SEEN = 1 << 4,   /* something tells its NaNs apart; set by the pass `nans` */
    IR_UNCHANGING = 1 << 5, /* a load of memory that the kernel never writes */
    /* On a collective operation. In checked code, the first also marks a BARRIER that PTX calls aligned. */
    IR_CONVERGED = 1 << 6, /* the members are known to arrive together */
    IR_NO_WAIT = 1 << 7,   /* only the active lanes take part */
    IR_ANY_LANES = IR_NO_WAIT | IR_CONVERGED,
    IR_IN_QUADS = 1 << 8, /* an access in which the items of lanes 4n to 4n + 3 adjoin, if all are active */
    IR_COPIES = 1 << 9,   /* a load whose items go to one store alone, and that store */
    /* A load whose address each round of its loop moves alike in all lanes, over memory that stays as it is.
     */
    IR_WALKS = 1 << 10,
} ir_flag;

enum {
    IR_MAX_ITEMS = 8, /* in one memory access */
    IR_MAX_LOOP_DEPTH = 500,
};

typedef struct ir_value ir_value;
typedef struct ir_block ir_block;
typedef struct ir_function ir_function;
typedef struct ir_program ir_program;
typedef uint32_t ir_reg;

struct ir_value {
    ir_op op;
    uint8_t width; /* of the result, or of each item in memory; 0 if there is none */
    uint8_t count, space, order, scope, atomic, rounding;
    bool used; /* as of the latest removal of dead code */
    uint32_t id, operand_count;
    uint32_t line; /* of PTX, or the address of a machine instruction */
    uint64_t imm;
    ir_value **operands;
    ir_function *callee;
    ir_block *block; /* NULL for CONST and UNDEF */
    ir_value *next;
    ir_value *replacement; /* within a pass */
    uint16_t flags;
};

/* The header has two predecessors: the preheader, which comes just before it, and the latch. */
typedef struct ir_loop {
    struct ir_loop *parent;
    ir_block *preheader, *header, *latch;
    uint32_t mark; /* scratch for one pass */
    /* Set by coload_ir_find_polling_loops. */
    bool polls;  /* it may be waiting for another thread */
    bool counts; /* by an atomic operation of its own */
} ir_loop;

struct ir_block {
    ir_function *function;
    uint32_t id; /* its place in the function's `blocks` */
    ir_value *first, *last;
    ir_block *successors[2];
    uint32_t successor_count;
    uint32_t mark; /* scratch for one pass */
    /* Once the function is structured. */
    ir_block **predecessors; /* in order, which is that of a phi's operands */
    uint32_t predecessor_count;
    ir_block *dominator;
    uint32_t preorder, beyond; /* it dominates the blocks whose `preorder` is in this range */
    ir_loop *loop;             /* the innermost, or NULL */
};

typedef enum ir_form {
    /* Any control-flow graph, reducible or not. State passes between blocks in registers: a value may be used
     * only in the block that made it. */
    IR_UNSTRUCTURED,
    /* Each cycle is a loop with one entry. The blocks of a loop are adjacent, as are those that a block
     * dominates, and only latches branch backward. */
    IR_STRUCTURED,
    /* There are no registers, and a value may be used wherever its block dominates. Lanes leave a loop in
     * different rounds, so a value leaves only through a phi, unless the program has `whole_waves`. */
    IR_SSA,
} ir_form;

/* What a helper does, if a target may have better code for that than the helper's own. */
typedef enum ir_idiom {
    IR_NO_IDIOM,
    /* The product numbered `variant`: dense, and summed in 32 bits in one layout. Its factors are floats of
     * 16 or 32 bits, or else integers of 8 whose lowest bit of k is that of their index. It does not
     * saturate. */
    IR_MULTIPLIES,
    IR_TRANSPOSES, /* 8 by 8 halves, which lie in a wave of 32 row by row */
} ir_idiom;

struct ir_function {
    ir_program *program;
    const char *name; /* of no other */
    uint32_t id;      /* its place in the program's `functions` */
    ir_form form;
    uint8_t *parameter_widths, *result_widths, *register_widths;
    uint32_t parameter_count, result_count, register_count, value_count;
    ir_block **blocks; /* the entry comes first, and nothing branches to it */
    uint32_t block_count;
    bool keeps_mask; /* it is machine code, and the register `mask` has the lanes that are to run */
    ir_reg mask;
    bool takes_whole_wave; /* all lanes make each call, or else it is undefined */
    ir_idiom idiom;
    uint64_t variant;                /* of a helper */
    struct ir_register_state *known; /* the builder's: each register's latest value */
};

/* What an implicit argument holds, given its `value`. */
typedef enum ir_source {
    IR_FROM_VALUE,
    /* Along the axis `value`. */
    IR_FROM_BLOCK_SIZE,
    IR_FROM_GRID_BLOCKS,
    IR_FROM_GRID_THREADS,
    /* Plus `value`. */
    IR_FROM_DIMENSIONS, /* 1 to 3: up to the last axis along which the grid has several threads */
    IR_FROM_DYNAMIC_SHARED,
    IR_FROM_ARGUMENTS, /* their address */
    IR_FROM_MODULE,
    /* Addresses that only a host can give; see object/amd_abi.h. */
    IR_FROM_GRID_RECORD, /* 0 unless the launch is cooperative */
    IR_FROM_WAVE_SYNCS,
    IR_FROM_HEAP,
    IR_FROM_HOSTCALL_BUFFER,
    IR_FROM_PRINTF_BUFFER,
} ir_source;

/* Bytes among the kernel's arguments that the caller does not give. Any others after its own are zero. */
typedef struct ir_implicit {
    uint32_t offset, size;
    ir_source source;
    uint64_t value;
} ir_implicit;

struct ir_program {
    coload_arena *arena;
    ir_function **functions; /* the kernel comes first, and has no parameters or results */
    uint32_t function_count;
    /* Set by the caller. */
    uint32_t block[3];   /* all zero if the code must take any shape */
    uint32_t cluster[3]; /* all zero for none; the front end then puts in any that the kernel needs */
    bool checked;        /* it must touch no byte that it has no use for */
    uint32_t stack_size; /* in bytes, for recursion and alloca; 0 for as much as suits a CPU */
    /* Set by the front end. */
    uint32_t wave_size;
    uint32_t argument_size;  /* in bytes */
    uint32_t parameter_size; /* those of them that the caller gives */
    uint32_t shared_size;    /* where dynamic shared memory starts */
    uint32_t local_size;     /* bytes for each thread, a multiple of its alignment, which is at most 4096 */
    uint32_t most_alignment; /* that any access needs, in bytes; 0 if each needs that of its whole size */
    bool any_nan_32;         /* nothing depends on which NaN arithmetic on 32 bits gives */
    bool lockstep; /* a wave's lanes may count on each instruction to finish in all before the next starts */
    /* Every branch is uniform, and lanes beyond the block's last thread are active too: the code masks them.
     */
    bool whole_waves;
    bool hides_releases;      /* a plain store to global memory may be a release, at any scope */
    bool hides_atomic_stores; /* it may at least be atomic */
    ir_implicit *implicits;
    struct ir_matrix *matrices;
    uint32_t implicit_count, matrix_count;
    /* Set by passes. */
    bool may_misalign_local; /* an access to it need not be aligned to the size of its items */
    bool flushes;            /* every FLOAT operation takes subnormals as zero, and gives zero for them */
    uint32_t padding;        /* idle lanes after each row of the block */
    uint32_t local_stride;   /* from one lane's local memory to the next's; 0 if the addresses say it all */
    uint32_t scratch_size;   /* in bytes */
    void *analysis;          /* the target's own; it adds nothing to the meaning */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare. */
#define IR_FOR_FUNCTIONS(function, program)                                                                  \
    for (ir_function **function##_at = (program)->functions, *function;                                      \
         function##_at < (program)->functions + (program)->function_count && (function = *function##_at);    \
         function##_at++)
#define IR_FOR_BLOCKS(block, function)                                                                       \
    for (ir_block **block##_at = (function)->blocks, *block;                                                 \
         block##_at < (function)->blocks + (function)->block_count && (block = *block##_at); block##_at++)
#define IR_FOR_VALUES(value, block) for (ir_value *value = (block)->first; value; value = value->next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* In capitals. */
const char *coload_ir_name(ir_op op);
/* Whether it has any of the traits. */
bool coload_ir_is(ir_op op, ir_trait traits);

/* The result of an INTEGER operation whose first operand has `width` bits, before it is cut to the result's
 * width. Operands must be zero-extended. */
uint64_t coload_ir_fold(ir_op op, unsigned width, uint64_t x, uint64_t y, uint64_t z);

/* Sets the error message and abandons the compilation. */
_Noreturn void coload_ir_fail(const ir_program *program, coload_status status, const char *format, ...)
    COLOAD_PRINTF(3, 4);

/* Whether the space has addresses of 64 bits. */
static inline bool coload_ir_is_flat(ir_space space) {
    return space == IR_GENERIC || space == IR_GLOBAL;
}

static inline unsigned coload_ir_address_width(ir_space space) {
    return coload_ir_is_flat(space) ? 64 : 32;
}

/* Whether it is a load or a store that other threads may race with. */
static inline bool coload_ir_may_race(const ir_value *value) {
    return (value->op == IR_LOAD || value->op == IR_STORE) && value->order != IR_PLAIN;
}

static inline bool coload_ir_acquires(ir_order order) {
    return order >= IR_ACQUIRE && order != IR_RELEASE;
}

static inline bool coload_ir_releases(ir_order order) {
    return order >= IR_RELEASE;
}

static inline bool coload_ir_is_constant(const ir_value *value, uint64_t bits) {
    return value->op == IR_CONST && value->imm == (bits & coload_low_bits(value->width));
}

/* In values. */
static inline uint32_t coload_ir_size(const ir_function *function) {
    uint32_t size = 0;
    IR_FOR_BLOCKS (block, function)
        IR_FOR_VALUES (value, block)
            size++;
    return size;
}

/* One value, or constants with the same bits. */
static inline bool coload_ir_is_same(const ir_value *x, const ir_value *y) {
    return x == y || (x->op == IR_CONST && y->op == IR_CONST && x->imm == y->imm);
}

/* Whether it is an operation in which lanes wait for those of a mask. */
static inline bool coload_ir_is_meeting(const ir_value *value) {
    return coload_ir_is(value->op, IR_IS_COLLECTIVE) && !(value->flags & IR_ANY_LANES);
}

static inline bool coload_ir_has_ended(const ir_block *block) {
    return block->last && coload_ir_is(block->last->op, IR_IS_TERMINATOR);
}

/* The lanes that a block takes up, or the most that one can if its shape is open. */
static inline uint32_t coload_ir_block_lanes(const ir_program *program) {
    return program->block[0] ? (program->block[0] + program->padding) * program->block[1] * program->block[2]
                             : COLOAD_MAX_BLOCK_LANES;
}

static inline uint64_t coload_ir_cluster_blocks(const ir_program *program) {
    const uint32_t *shape = program->cluster;
    return (uint64_t)COLOAD_MAX(shape[0], 1) * COLOAD_MAX(shape[1], 1) * COLOAD_MAX(shape[2], 1);
}

/* ---- Containers ---- */

/* Adds a function with an empty entry block. The arrays are copied; the name is not. */
ir_function *coload_ir_function(ir_program *program, const char *name, const uint8_t *parameter_widths,
                                uint32_t parameter_count, const uint8_t *result_widths,
                                uint32_t result_count);
ir_block *coload_ir_block(ir_function *function);

/* A value that is in no block's list yet, with room for its operands. */
ir_value *coload_ir_new_value(ir_block *block, ir_op op, unsigned width, uint32_t operand_count);

/* For a pass that rebuilds a block: takes its list of values away, and puts one back at the end. */
ir_value *coload_ir_take_values(ir_block *block);
void coload_ir_put_value(ir_block *block, ir_value *value);

/* Follows `replacement` to its end. */
ir_value *coload_ir_resolve(ir_value *value);

#endif
