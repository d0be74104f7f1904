/* The first tier: a kernel as instructions for the CPU back end's interpreter. They are made from the same
 * planned IR as its machine code, and keep the contract of wave_abi.h, so a launch may change tiers between
 * any two blocks.
 *
 * A wave has one frame, on its stack, and operands are offsets into that. A value is a row with a word for
 * each lane: of 64 bits if it has as many, and otherwise of 32, zero-extended. Arithmetic runs in all lanes,
 * and only effects look at the mask. Whatever else an operation takes or gives goes through the wave's
 * `operands`. */
#ifndef COLOAD_BASE_BYTECODE_ABI_H
#define COLOAD_BASE_BYTECODE_ABI_H

#include "base/wave_abi.h"

/* An opcode has a routine for each form. */
enum { COLOAD_FORMS = 3 };

/* 0 for fewer than 32 bits, 1 for 32, and 2 for 64. */
static inline unsigned coload_form_of(unsigned width) {
    return width / 32;
}

/* "0" stands for operands[0], and so on. Where one is a predicate, `lanes` are the active ones for which it
 * holds. */
typedef enum coload_opcode {
#define INTEGER(name, result) COLOAD_OP_##name,
#define TEST INTEGER
#include "base/integers.def"
#undef INTEGER
#undef TEST
    COLOAD_OP_SELECT,
    COLOAD_OP_FADD,
    COLOAD_OP_FSUB,
    COLOAD_OP_FMUL,
    COLOAD_OP_FMA,
    COLOAD_OP_FDIV,
    COLOAD_OP_FSQRT,
    COLOAD_OP_FRSQRT, /* from AVX-512's estimate, as in machine code */
    COLOAD_OP_FROUND, /* as the present rounding says */
    COLOAD_OP_FMIN,
    COLOAD_OP_FMAX,
    COLOAD_OP_FCMP,      /* `imm` has the relations */
    COLOAD_OP_CANONICAL, /* `imm` is the NaN */
    COLOAD_OP_FLUSH,
    COLOAD_OP_ROUND_AS, /* `imm`, an ir_rounding, from here on */

    /* The form is the operand's, and `width` the result's. */
    COLOAD_OP_RESIZE, /* `imm` is the sign bit, if that is to be extended */
    COLOAD_OP_FCONVERT,
    COLOAD_OP_FTOS,
    COLOAD_OP_FTOU,
    COLOAD_OP_STOF,
    COLOAD_OP_UTOF,

    COLOAD_OP_SPLAT, /* `imm` */
    COLOAD_OP_LANE,
    COLOAD_OP_WAVE_INDEX,
    COLOAD_OP_FIELD,   /* of the coload_block, at the offset `imm` */
    COLOAD_OP_ADDRESS, /* of the offset 0 in a space: `count` is its field, or COLOAD_LOCAL_SPACE; `imm` is
                          the stride */
    COLOAD_OP_PACK, /* row 0 to byte `imm` of the wave's operands, as items of `count` bytes, `stride` apart
                     */
    COLOAD_OP_UNPACK,

    /* 0 is an address, to which `imm` is added, and 1 a predicate. With no `count`, the data is the result or
     * row 2. Otherwise it is that many bytes of each lane's record. */
    COLOAD_OP_LOAD,
    COLOAD_OP_STORE,
    COLOAD_OP_ATOMIC, /* `count` is a coload_atomic; the data are row 2 and, for a swap, the record */
    COLOAD_OP_FENCE,
    COLOAD_OP_COMMIT, /* what follows cannot be undone */

    /* 0: members, 1: a value, 2: a shuffle's lanes. `imm` is the position, and `count` a REDUCE's opcode. */
    COLOAD_OP_MEET,
    COLOAD_OP_BALLOT,
    COLOAD_OP_SHUFFLE,
    COLOAD_OP_MATCH,
    COLOAD_OP_REDUCE,
    COLOAD_OP_MASK_OF,
    COLOAD_OP_IN_MASK,
    COLOAD_OP_FIRST,

    COLOAD_OP_REQUEST, /* `count`, for the lanes of 0, at the position `imm` */
    COLOAD_OP_KEEP_STEP,
    COLOAD_OP_KEEP, /* drops the lanes that are no longer alive */
    COLOAD_OP_BARRIER,
    COLOAD_OP_POLL, /* in a loop at the position `imm` */
    COLOAD_OP_LAP,  /* in any other */
    COLOAD_OP_TEXTURE,
    COLOAD_OP_WATCH, /* 1: the bytes used */

    /* `target` is the number of an instruction. A block's arrivals are a mask in the frame. */
    COLOAD_OP_ENTER,  /* takes the arrivals `result` as the mask; goes to `target` whenever that is empty */
    COLOAD_OP_SEND,   /* adds the lanes of 0 to the arrivals `result`, and takes them from the mask */
    COLOAD_OP_BLEND,  /* row 0, in the lanes that were sent last */
    COLOAD_OP_GO,     /* to `target`, unless 0 has a lane; COLOAD_NO_ROW has none */
    COLOAD_OP_EXIT,   /* ends the threads of 0 */
    COLOAD_OP_CALL,   /* `target` */
    COLOAD_OP_FINISH, /* ends a function */
    COLOAD_OP_COUNT,
} coload_opcode;

/* In the order of ir_atomic. */
typedef enum coload_atomic {
    COLOAD_ATOMIC_ADD,
    COLOAD_ATOMIC_AND,
    COLOAD_ATOMIC_OR,
    COLOAD_ATOMIC_XOR,
    COLOAD_ATOMIC_UMIN,
    COLOAD_ATOMIC_UMAX,
    COLOAD_ATOMIC_SMIN,
    COLOAD_ATOMIC_SMAX,
    COLOAD_ATOMIC_EXCHANGE,
    COLOAD_ATOMIC_FADD,
    COLOAD_ATOMIC_INC,
    COLOAD_ATOMIC_DEC,
    COLOAD_ATOMIC_CAS,
} coload_atomic;

typedef enum coload_instruction_flag {
    COLOAD_IS_UNIFORM = 1 << 0,   /* LOAD: one read serves all lanes */
    COLOAD_IS_JOURNALED = 1 << 0, /* STORE */
    COLOAD_FLUSHES = 1 << 0,      /* ATOMIC */
    COLOAD_IS_PRIVATE = 1 << 1,   /* ATOMIC: no other host thread has the memory */
    COLOAD_AWAITS_MEMBERS =
        1 << 0, /* across lanes: some may be in another coroutine, or have to be put in one */
    COLOAD_AWAITS_WAVE = 1 << 1,    /* likewise, for the lanes that would be active were the wave not split */
    COLOAD_HOLDS_UP_LANES = 1 << 0, /* POLL: only the active lanes yield */
    COLOAD_COUNTS = 1 << 1,         /* POLL: see `counts` in coload_wave */
    COLOAD_IS_RESULT = 1 << 0,      /* BLEND: in the active lanes */
    COLOAD_MAY_BE_PARTIAL = 1 << 0, /* BARRIER */
    COLOAD_MAY_BE_SPLIT = 1 << 2,   /* after any wait, do as KEEP does */
} coload_instruction_flag;

enum {
    COLOAD_NO_ROW = 0, /* as a predicate, it holds in all lanes */
    COLOAD_LOCAL_SPACE = UINT8_MAX,
    /* Where the rows of textures and watches start among the wave's operands, and so do the lanes' records.
     */
    COLOAD_SCRATCH = 2 * sizeof(uint64_t) * COLOAD_MAX_LANES,
    COLOAD_RECORD_BYTES = 64,
    COLOAD_LARGEST_FRAME = 3 << 20, /* It leaves a mebibyte of the stack for what routines call. */
};

typedef struct coload_instruction {
    uint8_t opcode, form;
    uint8_t width, count, flags, stride;
    uint32_t result;
    uint32_t operands[3];
    union {
        uint64_t imm;
        uint32_t target;
        coload_position position;
    };
} coload_instruction;

/* A product. The kernel starts at the first instruction. */
typedef struct coload_bytecode {
    coload_code code;                   /* as for its machine code, of which there is none */
    uint32_t lanes;                     /* in a block */
    uint32_t frame_size, arrivals_size; /* in bytes; the latter are at its start, and begin as zeros */
    uint32_t instruction_count;
    uint32_t may_restart; /* it keeps its block's journal */
    coload_instruction instructions[];
} coload_bytecode;

#endif
