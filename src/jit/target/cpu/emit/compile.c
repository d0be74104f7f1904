/* From a planned program to machine code for this processor. */
#include "jit/llvm/demote.h"
#include "jit/target/cpu/emit/emit.h"
#include "jit/target/cpu/emit/link.h"

/* The input was optimized by its own compiler; this is what is left to gain from vectorizing it. */
#define PASSES "function(mem2reg,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),adce)"

static coload_status emit_program(void *e) {
    coload_emit_program(e);
    return COLOAD_OK;
}

static coload_status demote_far_values(void *context) {
    const emitter *e = context;
    for (LLVMValueRef function = LLVMGetFirstFunction(e->module); function;
         function = LLVMGetNextFunction(function))
        coload_llvm_demote(e->program->arena, e->builder, function);
    return COLOAD_OK;
}

/* The module has only what the kernel can reach, and says nothing of where that stood in its image. */
static coload_product *recall(const llvm_session *session, const emitter *e, const coload_compile_job *job) {
    enum { TRIFLE = 40 }; /* values, which compile too quickly to deserve a second entry */
    if (!job->recall ||
        (e->program->function_count == 1 && coload_ir_size(e->program->functions[0]) < TRIFLE))
        return NULL;
    char *texts[] = {LLVMPrintModuleToString(session->module), LLVMGetTargetMachineCPU(session->machine),
                     LLVMGetTargetMachineFeatureString(session->machine)};
    coload_product *product = job->recall(job->memory, texts, COLOAD_COUNT(texts));
    for (size_t i = 0; i < COLOAD_COUNT(texts); i++)
        LLVMDisposeMessage(texts[i]);
    return product;
}

static coload_status compile(llvm_session *session, emitter *e, const coload_compile_job *job,
                             coload_product **out_product) {
    COLOAD_TRY(e->isa->open(e, session));
    e->context = session->context;
    e->module = session->module;
    e->builder = LLVMCreateBuilderInContext(e->context);
    e->prologue = LLVMCreateBuilderInContext(e->context);
    COLOAD_TRY(coload_guard(e->program->arena, emit_program, e));
    if ((*out_product = recall(session, e, job)))
        return COLOAD_OK;
    COLOAD_TRY(coload_llvm_optimize(session, PASSES));
    COLOAD_TRY(coload_guard(e->program->arena, demote_far_values, e));
    COLOAD_TRY(coload_llvm_generate(session, LLVMObjectFile));
    return coload_emit_link(e->isa, (const uint8_t *)LLVMGetBufferStart(session->file), COLOAD_ENTRY_NAME,
                            out_product);
}

coload_status coload_emit_code(ir_program *program, const coload_compile_job *job,
                               coload_product **out_product) {
    emitter e = {.program = program,
                 .plans = program->analysis,
                 .isa = coload_instruction_set((coload_isa)job->variant),
                 .lanes = program->wave_size};
    llvm_session session = {.dump = job->dump};
    coload_status status = compile(&session, &e, job, out_product);
    LLVMDisposeBuilder(e.builder);
    LLVMDisposeBuilder(e.prologue);
    coload_llvm_close(&session);
    COLOAD_TRY(status);
    coload_plan_describe(program, (coload_code *)(*out_product)->bytes);
    return COLOAD_OK;
}
