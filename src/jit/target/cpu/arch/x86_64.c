/* x86-64, with AVX2 or AVX-512. */
#include "jit/target/cpu/emit/address.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

static bool is_avx512(const emitter *e) {
    return e->isa == &coload_avx512;
}

/* ---- LLVM ---- */

static coload_status open_session(emitter *e, llvm_session *session) {
    char *cpu = LLVMGetHostCPUName(), *features = LLVMGetHostCPUFeatures();
    bool lowered = !is_avx512(e) && strstr(features, "+avx512f");
    e->slow_gathers = strncmp(cpu, "znver", strlen("znver")) == 0;
    coload_status status =
        coload_llvm_open(session, &(llvm_machine){"x86_64-unknown-linux-gnu", lowered ? "x86-64-v3" : cpu,
                                                  lowered ? "" : features, LLVMCodeModelSmall});
    LLVMDisposeMessage(cpu);
    LLVMDisposeMessage(features);
    return status;
}

static const char *const attributes[][2] = {
    {"min-legal-vector-width", "512"}, {"prefer-vector-width", "512"}, {NULL}};

/* LLVM pushes the frame pointer around such a call, which leaves the callee's stack misaligned. */
static void pass_in_registers(const emitter *e, LLVMValueRef value) {
    static const char *const names[] = {"no_callee_saved_registers", "stackrealign"};
    bool is_call = LLVMIsACallInst(value);
    (is_call ? LLVMSetInstructionCallConv : LLVMSetFunctionCallConv)(value, LLVMX86RegCallCallConv);
    for (size_t i = 0; i < COLOAD_COUNT(names); i++)
        (is_call ? LLVMAddCallSiteAttribute : LLVMAddAttributeAtIndex)(
            value, LLVMAttributeFunctionIndex,
            LLVMCreateStringAttribute(e->context, names[i], (unsigned)strlen(names[i]), "", 0));
}

static bool relocate(unsigned type, uint8_t *code, uint64_t place, uint64_t target) {
    uint32_t distance = (uint32_t)(target - place);
    if (type != R_X86_64_PC32 && type != R_X86_64_PLT32)
        return false;
    memcpy(code, &distance, sizeof distance);
    return true;
}

/* ---- Assembly ---- */

static void spell_switch(const emitter *e, asm_text *code, asm_text *constraints) {
    coload_asm_append(
        code,
        "leaq 1f(%%rip),%%rax; movq %%rsp,%1$zu(%%rdi); movq %%rbp,%2$zu(%%rdi); movq %%rax,%3$zu(%%rdi);"
        "movq %4$zu(%%rdi),%%rdi; movq %1$zu(%%rdi),%%rsp; movq %2$zu(%%rdi),%%rbp; jmpq *%3$zu(%%rdi); 1:",
        offsetof(coload_wave, sp), offsetof(coload_wave, bp), offsetof(coload_wave, pc),
        offsetof(coload_wave, next));
    coload_asm_append(constraints, "={rdi},0,~{memory},~{flags},~{rax},~{rbx},~{rcx},~{rdx},~{rsi}");
    const struct {
        const char *prefix;
        int first, end;
    } banks[] = {{"r", 8, 16}, {"xmm", 0, is_avx512(e) ? 32 : 16}, {"k", 0, is_avx512(e) ? 8 : 0}};
    for (size_t i = 0; i < COLOAD_COUNT(banks); i++)
        for (int number = banks[i].first; number < banks[i].end; number++)
            coload_asm_append(constraints, ",~{%s%d}", banks[i].prefix, number);
}

static void spell_floats(const emitter *e, const float_instructions *in, asm_text *code) {
    static const char *const mnemonics[] = {[IR_FADD] = "add", [IR_FSUB] = "sub",     [IR_FMUL] = "mul",
                                            [IR_FDIV] = "div", [IR_FMA] = "fmadd231", [IR_FSQRT] = "sqrt"};
    static const char *const modes[] = {
        [IR_NEAREST] = "", [IR_DOWN] = "{rd-sae},", [IR_UP] = "{ru-sae},", [IR_TOWARD_ZERO] = "{rz-sae},"};
    enum { MXCSR_ROUNDING_SHIFT = 13 };
    unsigned mxcsr = e->program->flushes ? COLOAD_FLUSHING_MXCSR : COLOAD_DEFAULT_MXCSR;
    bool sets_mode = in->rounding != IR_NEAREST && !is_avx512(e);
    /* Left to choose, the assembler swaps operands where that saves a byte. */
    const char *encoding = is_avx512(e) ? "{evex}" : "{vex3}";
    if (sets_mode)
        coload_asm_append(code, "pushq $$%u; ldmxcsr (%%rsp);", mxcsr | in->rounding << MXCSR_ROUNDING_SHIFT);
    for (unsigned i = 0; i < in->count; i++) {
        coload_asm_append(code, "%s v%s%c%c %s", encoding, mnemonics[in->op], in->is_vector ? 'p' : 's',
                          in->width == 32 ? 's' : 'd', sets_mode ? "" : modes[in->rounding]);
        /* A scalar root has a second source too, for the rest of its register. */
        if (in->operand_count > 1 || !in->is_vector)
            coload_asm_append(code, "$%u,", COLOAD_MIN(in->operand_count, 2) * in->count + i);
        coload_asm_append(code, "$%u,$%u;", in->count + i, i);
    }
    if (sets_mode)
        coload_asm_append(code, "movl $$%u,(%%rsp); ldmxcsr (%%rsp); leaq 8(%%rsp),%%rsp", mxcsr);
}

/* ---- Intrinsics ---- */

static LLVMValueRef permute_avx2(const emitter *e, LLVMValueRef values, unsigned first, LLVMValueRef index) {
    LLVMValueRef arguments[] = {coload_emit_slice(e, values, first, 8), index};
    return coload_emit_intrinsic(e, "llvm.x86.avx2.permd", NULL, 0, arguments, COLOAD_COUNT(arguments));
}

static LLVMValueRef permute_avx512(const emitter *e, LLVMValueRef values, unsigned first,
                                   LLVMValueRef index) {
    LLVMValueRef arguments[] = {coload_emit_slice(e, values, first, 16), index,
                                coload_emit_slice(e, values, first + 16, 16)};
    return coload_emit_intrinsic(e, "llvm.x86.avx512.vpermi2var.d.512", NULL, 0, arguments,
                                 COLOAD_COUNT(arguments));
}

/* LLVM's own gather is cut into scalar code for AVX2, on most processors. */
static LLVMValueRef gather_avx2(const emitter *e, const scattered *s, LLVMValueRef mask, unsigned width) {
    unsigned index_width = coload_emit_width(s->index), size = 256 / COLOAD_MAX(width, index_width);
    char name[48];
    snprintf(name, sizeof name, "llvm.x86.avx2.gather.%c.%c.256", index_width == 32 ? 'd' : 'q',
             width == 32 ? 'd' : 'q');
    LLVMValueRef signs = coload_emit_signs(e, mask, width), pieces[COLOAD_MAX_LANES / 4];
    for (unsigned first = 0; first < e->lanes; first += size) {
        LLVMValueRef wanted = coload_emit_slice(e, signs, first, size);
        LLVMValueRef arguments[] = {LLVMConstNull(LLVMTypeOf(wanted)), s->base,
                                    coload_emit_slice(e, s->index, first, size), wanted,
                                    coload_emit_int(e, 8, s->scale)};
        pieces[first / size] = coload_emit_intrinsic(e, name, NULL, 0, arguments, COLOAD_COUNT(arguments));
    }
    return coload_emit_concat(e, pieces, e->lanes / size);
}

static LLVMValueRef estimate_rsqrt(const emitter *e, LLVMValueRef x) {
    LLVMValueRef arguments[] = {x, LLVMConstNull(LLVMTypeOf(x)), coload_emit_int(e, 16, UINT16_MAX)};
    return coload_emit_intrinsic(e, "llvm.x86.avx512.rsqrt14.ps.512", NULL, 0, arguments,
                                 COLOAD_COUNT(arguments));
}

#define X86_64                                                                                               \
    .has_gathers = true, .has_nan_rule = true, .can_flush = true, .has_total_store_order = true,             \
    .open = open_session, .attributes = attributes, .pass_in_registers = pass_in_registers,                  \
    .relocate = relocate, .suspend = {"callq *$1", "{rdi},r,~{memory},~{flags}"},                            \
    .zero = {"xorl $0,$0", "=r,~{flags}"}, .spell_switch = spell_switch, .spell_floats = spell_floats,       \
    .float_class = "v", .float_clobbers = "~{fpsr}"

const instruction_set coload_avx2 = {
    X86_64,
    .vector_bits = 256,
    .least_masked_size = 4,
    .permute = permute_avx2,
    .permute_reach = 8,
    .gather = gather_avx2,
};

const instruction_set coload_avx512 = {
    X86_64,
    .vector_bits = 512,
    .has_mask_registers = true,
    .least_masked_size = 1,
    .has_scatters = true,
    .shuffles_delay_fmas = true,
    .has_static_rounding = true,
    .permute = permute_avx512,
    .permute_reach = 32,
    .estimate_rsqrt = estimate_rsqrt,
};
