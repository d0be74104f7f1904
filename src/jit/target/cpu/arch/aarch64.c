/* AArch64, with NEON. SVE stays off even where there is some, since a wave that suspends saves NEON's
 * registers alone. */
#include "jit/target/cpu/emit/emit.h"

#include <elf.h>
#include <string.h>

/* ---- LLVM ---- */

static coload_status open_session(emitter *e, llvm_session *session) {
    const char *features = e->isa == &coload_neon_lse ? "+neon,+lse" : "+neon";
    return coload_llvm_open(
        session, &(llvm_machine){"aarch64-unknown-linux-gnu", "generic", features, LLVMCodeModelSmall});
}

static const char *const attributes[][2] = {{NULL}};

/* An address is the distance to its 4 KiB page, and then an offset in that. A call reaches 128 MiB. */
static bool relocate(unsigned type, uint8_t *code, uint64_t place, uint64_t target) {
    enum { PAGE_BITS = 12, OFFSET_FIELD = 10, CALL_BITS = 26 };
    uint64_t distance = target - place, pages = (target >> PAGE_BITS) - (place >> PAGE_BITS);
    uint64_t offset = target & coload_low_bits(PAGE_BITS), field;
    switch (type) {
    case R_AARCH64_ADR_PREL_PG_HI21:
        field = (pages & 3) << 29 | (pages >> 2 & coload_low_bits(19)) << 5;
        break;
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: field = offset << OFFSET_FIELD; break;
    case R_AARCH64_LDST16_ABS_LO12_NC: field = offset / 2 << OFFSET_FIELD; break;
    case R_AARCH64_LDST32_ABS_LO12_NC: field = offset / 4 << OFFSET_FIELD; break;
    case R_AARCH64_LDST64_ABS_LO12_NC: field = offset / 8 << OFFSET_FIELD; break;
    case R_AARCH64_LDST128_ABS_LO12_NC: field = offset / 16 << OFFSET_FIELD; break;
    case R_AARCH64_PREL32: field = distance; break;
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26:
        if (coload_sign_extend(distance, CALL_BITS + 2) != (int64_t)distance)
            return false;
        field = distance / 4 & coload_low_bits(CALL_BITS);
        break;
    default: return false;
    }
    uint32_t word;
    memcpy(&word, code, sizeof word);
    word |= (uint32_t)field;
    memcpy(code, &word, sizeof word);
    return true;
}

/* ---- Assembly ---- */

static void spell_switch(const emitter *e, asm_text *code, asm_text *constraints) {
    (void)e;
    _Static_assert(offsetof(coload_wave, bp) == offsetof(coload_wave, sp) + 8, "they move as a pair");
    coload_asm_append(
        code,
        "mov x16, sp; adr x17, 1f; stp x16, x29, [x0, %1$zu]; str x17, [x0, %2$zu]; ldr x0, [x0, %3$zu];"
        "ldp x16, x29, [x0, %1$zu]; ldr x17, [x0, %2$zu]; mov sp, x16; br x17; 1:",
        offsetof(coload_wave, sp), offsetof(coload_wave, pc), offsetof(coload_wave, next));
    coload_asm_append(constraints, "={x0},0,~{memory},~{cc},~{lr}");
    for (int number = 1; number < 29; number++)
        coload_asm_append(constraints, ",~{x%d}", number);
    for (int number = 0; number < 32; number++)
        coload_asm_append(constraints, ",~{v%d}", number);
}

/* Leaves in v30 the NaN that register number `i` of the result should have, where it has one. LLVM would take
 * five times as long to compile this, if it saw it. */
static void spell_nan(const float_instructions *in, unsigned i, const char *shape, asm_text *code) {
    enum { ADDEND = 3 };
    coload_asm_append(code, "movi v30.16b, 255; shl v30.%1$s, v30.%1$s, %2$d;", shape,
                      in->width == 32 ? 22 : 51);
    for (unsigned operand = in->operand_count; operand > 0; operand--)
        coload_asm_append(code, "fcmeq v31.%1$s, $%2$u.%1$s, $%2$u.%1$s; bif v30.16b, $%2$u.16b, v31.16b;",
                          shape, operand == ADDEND ? i : operand * in->count + i);
    coload_asm_append(code, "fmax v30.%1$s, v30.%1$s, v30.%1$s;", shape); /* That makes it quiet. */
}

/* FPCR is otherwise zero. A scalar is the first lane of its register. */
static void spell_floats(const emitter *e, const float_instructions *in, asm_text *code) {
    (void)e;
    static const char *const mnemonics[] = {[IR_FADD] = "fadd", [IR_FSUB] = "fsub", [IR_FMUL] = "fmul",
                                            [IR_FDIV] = "fdiv", [IR_FMA] = "fmla",  [IR_FSQRT] = "fsqrt"};
    static const unsigned modes[] = {[IR_UP] = 1 << 22, [IR_DOWN] = 2 << 22, [IR_TOWARD_ZERO] = 3 << 22};
    const char *shape = in->width == 32 ? "4s" : "2d";
    if (in->rounding != IR_NEAREST)
        coload_asm_append(code, "mov x16, %u; msr fpcr, x16;", modes[in->rounding]);
    for (unsigned i = 0; i < in->count; i++) {
        if (in->corrects_nans)
            spell_nan(in, i, shape, code);
        coload_asm_append(code, "%s $%u.%s", mnemonics[in->op], i, shape);
        for (unsigned operand = 1; operand <= COLOAD_MIN(in->operand_count, 2); operand++)
            coload_asm_append(code, ", $%u.%s", operand * in->count + i, shape);
        coload_asm_append(code, ";");
        if (in->corrects_nans)
            coload_asm_append(
                code, "fcmeq v31.%1$s, $%2$u.%1$s, $%2$u.%1$s; bif $%2$u.16b, v30.16b, v31.16b;", shape, i);
    }
    if (in->rounding != IR_NEAREST)
        coload_asm_append(code, "msr fpcr, xzr");
}

/* ---- Intrinsics ---- */

enum { TABLE_REGISTERS = 4, REGISTER_WORDS = 4, TABLE_WORDS = TABLE_REGISTERS * REGISTER_WORDS };

/* The instruction looks up bytes. */
static LLVMValueRef permute(const emitter *e, LLVMValueRef values, unsigned first, LLVMValueRef index) {
    LLVMBuilderRef b = e->builder;
    LLVMTypeRef bytes = LLVMVectorType(coload_emit_int_type(e, 8), 4 * REGISTER_WORDS);
    LLVMValueRef arguments[TABLE_REGISTERS + 1];
    for (unsigned i = 0; i < TABLE_REGISTERS; i++)
        arguments[i] = LLVMBuildBitCast(
            b, coload_emit_slice(e, values, first + i * REGISTER_WORDS, REGISTER_WORDS), bytes, "");
    LLVMValueRef word = LLVMBuildAnd(b, index, coload_emit_int_like(e, index, TABLE_WORDS - 1), "");
    LLVMValueRef starts = LLVMBuildMul(b, word, coload_emit_int_like(e, index, 0x04040404), "");
    arguments[TABLE_REGISTERS] = LLVMBuildBitCast(
        b, LLVMBuildAdd(b, starts, coload_emit_int_like(e, index, 0x03020100), ""), bytes, "");
    return LLVMBuildBitCast(b,
                            coload_emit_call(e, "llvm.aarch64.neon.tbl4", arguments, COLOAD_COUNT(arguments)),
                            LLVMTypeOf(index), "");
}

#define AARCH64                                                                                              \
    .vector_bits = 128, .open = open_session, .attributes = attributes, .relocate = relocate,                \
    .suspend = {"blr $1", "{x0},r,~{memory},~{cc},~{lr}"}, .zero = {"mov ${0:w}, wzr", "=r"},                \
    .spell_switch = spell_switch, .spell_floats = spell_floats, .float_class = "w",                          \
    .float_clobbers = "~{x16},~{v30},~{v31}", .permute = permute, .permute_reach = TABLE_WORDS

const instruction_set coload_neon = {AARCH64}, coload_neon_lse = {AARCH64};
