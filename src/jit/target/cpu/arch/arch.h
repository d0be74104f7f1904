/* What the emitter asks of an instruction set. Each architecture has a file here, which alone spells its
 * instructions; the back end's side is in backend/cpu/arch. */
#ifndef COLOAD_JIT_TARGET_CPU_ARCH_ARCH_H
#define COLOAD_JIT_TARGET_CPU_ARCH_ARCH_H

#include "base/wave_abi.h"
#include "jit/ir/ir.h"
#include "jit/llvm/session.h"

struct emitter;
struct scattered;

enum { LEAST_VECTOR_BITS = 128 };

/* The text of inline assembly, or of its constraints. Zero is empty. */
typedef struct asm_text {
    char chars[2048];
    size_t length;
} asm_text;

void coload_asm_append(asm_text *text, const char *format, ...) COLOAD_PRINTF(2, 3);

/* An ARITHMETIC operation on `count` registers. The results are $0 and on, and each operand's registers
 * follow in turn. An addend's are the results' own. */
typedef struct float_instructions {
    ir_op op;
    ir_rounding rounding;
    unsigned width, operand_count, count;
    bool is_vector;
    bool corrects_nans; /* to those of ops.def; never asked of a set that `has_nan_rule` */
} float_instructions;

typedef struct instruction_set {
    /* ---- Capabilities ---- */
    unsigned vector_bits;
    bool has_mask_registers;
    unsigned least_masked_size; /* of the items that one access can pick by a mask, in bytes; 0 if none can */
    bool has_gathers, has_scatters;
    bool shuffles_delay_fmas; /* they share a port */
    bool has_static_rounding; /* an instruction can name its own */
    bool has_nan_rule;        /* arithmetic gives the NaNs of ops.def */
    bool can_flush;           /* it has a mode that flushes subnormals after rounding, as GPUs do */
    /* Other processors see loads, and stores, in their order, and no vector access tears an aligned item. */
    bool has_total_store_order;

    /* ---- LLVM ---- */
    coload_status (*open)(struct emitter *e, llvm_session *session);
    const char *const (*attributes)[2]; /* of each function, up to a NULL name */
    /* Optional: lets a function that calls no other, or a call of it, pass and return many vectors cheaply.
     */
    void (*pass_in_registers)(const struct emitter *e, LLVMValueRef function_or_call);
    /* Patches `code`, which lies at offset `place`, to refer to offset `target`. False if it cannot. */
    bool (*relocate)(unsigned type, uint8_t *code, uint64_t place, uint64_t target);

    /* ---- Assembly, and its constraints ---- */
    const char *suspend[2]; /* calls the routine $1 for the wave $0 */
    const char *zero[2];    /* clears the 32 bits of $0 */
    /* Gives way to the next wave, as wave_abi.h says. The wave is its operand and its result. */
    void (*spell_switch)(const struct emitter *e, asm_text *code, asm_text *constraints);
    void (*spell_floats)(const struct emitter *e, const float_instructions *in, asm_text *code);
    const char *float_class, *float_clobbers;

    /* ---- Intrinsics ---- */
    /* A register of the words that `index` picks, modulo `permute_reach`, from that many of `values`,
     * starting at `first`. */
    LLVMValueRef (*permute)(const struct emitter *e, LLVMValueRef values, unsigned first, LLVMValueRef index);
    unsigned permute_reach;
    /* Optional, where LLVM's own gather will not do. The scale is 1, 2, 4 or 8. */
    LLVMValueRef (*gather)(const struct emitter *e, const struct scattered *s, LLVMValueRef mask,
                           unsigned width);
    /* Optional: reciprocal roots of a register of floats, to 14 bits. */
    LLVMValueRef (*estimate_rsqrt)(const struct emitter *e, LLVMValueRef x);
} instruction_set;

extern const instruction_set coload_avx2, coload_avx512, coload_neon, coload_neon_lse;

/* For a job's `variant`. */
const instruction_set *coload_instruction_set(coload_isa isa);

#endif
