/* Drives LLVM. Each compilation has a context of its own, so any number can run at once. */
#include "jit/llvm/backend.h"

#include "jit/llvm/emit.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* The input was optimized by its own compiler; this is what is left to gain from vectorizing it. */
#define PASSES "function(mem2reg,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),adce)"
#define TRIPLE "x86_64-unknown-linux-gnu"

typedef struct session {
    emitter emitter;
    const coload_compile_job *job;
    LLVMTargetMachineRef machine;
    bool failed; /* LLVM has reported an error, which is in the thread's message */
} session;

static void initialize_llvm(void) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    /* LLVM moves a computation down to its use, and so keeps all operands of a long sum alive across the
     * branches in between. Only these process-wide options stop that. They change no other user's results. */
    const char *const options[] = {"coload", "-disable-machine-sink", "-instcombine-code-sinking=false"};
    LLVMParseCommandLineOptions(COLOAD_COUNT(options), options, NULL);
}

void coload_llvm_initialize(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialize_llvm);
}

/* Takes over `message`. */
static coload_status llvm_failure(const char *step, char *message) {
    coload_status status =
        coload_fail(COLOAD_INTERNAL_ERROR, "LLVM failed to %s: %s", step, message ? message : "");
    LLVMDisposeMessage(message);
    return status;
}

/* Without a handler LLVM would print the error and end the process. */
static void on_diagnostic(LLVMDiagnosticInfoRef info, void *context) {
    session *s = context;
    if (LLVMGetDiagInfoSeverity(info) == LLVMDSError && !s->failed)
        s->failed = llvm_failure("generate code", LLVMGetDiagInfoDescription(info)) != COLOAD_OK;
}

static coload_status create_machine(session *s) {
    LLVMTargetRef target;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(TRIPLE, &target, &message))
        return llvm_failure("find its x86-64 back end", message);
    char *cpu = LLVMGetHostCPUName(), *features = LLVMGetHostCPUFeatures();
    bool lowered = s->job->isa == COLOAD_ISA_AVX2 && strstr(features, "+avx512f");
    s->machine = LLVMCreateTargetMachine(target, TRIPLE, lowered ? "x86-64-v3" : cpu, lowered ? "" : features,
                                         LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
    s->emitter.slow_gathers = strncmp(cpu, "znver", strlen("znver")) == 0;
    LLVMDisposeMessage(cpu);
    LLVMDisposeMessage(features);
    return s->machine ? COLOAD_OK : llvm_failure("describe this processor", NULL);
}

static void dump_module(const session *s, const char *stage) {
    if (!s->job->dump)
        return;
    char *text = LLVMPrintModuleToString(s->emitter.module);
    s->job->dump(stage, text);
    LLVMDisposeMessage(text);
}

static coload_status optimize(const session *s) {
    char *message = NULL;
    if (LLVMVerifyModule(s->emitter.module, LLVMReturnStatusAction, &message)) {
        dump_module(s, "invalid LLVM IR");
        return llvm_failure("accept the code that coload made", message);
    }
    LLVMDisposeMessage(message);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(s->emitter.module, PASSES, s->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (error) {
        char *text = LLVMGetErrorMessage(error);
        coload_status status = llvm_failure("optimize", LLVMCreateMessage(text));
        LLVMDisposeErrorMessage(text);
        return status;
    }
    dump_module(s, "LLVM IR");
    return COLOAD_OK;
}

static coload_status generate(session *s, LLVMModuleRef module, LLVMCodeGenFileType type,
                              LLVMMemoryBufferRef *out_file) {
    char *message = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(s->machine, module, type, &message, out_file))
        return llvm_failure("generate code", message);
    return s->failed ? COLOAD_INTERNAL_ERROR : COLOAD_OK;
}

static void dump_assembly(session *s) {
    LLVMModuleRef copy = LLVMCloneModule(s->emitter.module);
    LLVMMemoryBufferRef file = NULL;
    if (generate(s, copy, LLVMAssemblyFile, &file) == COLOAD_OK) {
        char *text = strndup(LLVMGetBufferStart(file), LLVMGetBufferSize(file));
        s->job->dump("assembly", text ? text : "");
        free(text);
    }
    LLVMDisposeMemoryBuffer(file);
    LLVMDisposeModule(copy);
}

static coload_status emit_program(void *e) {
    coload_emit_program(e);
    return COLOAD_OK;
}

static coload_status compile(session *s, coload_code **out_code) {
    COLOAD_TRY(create_machine(s));
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(s->machine);
    LLVMSetModuleDataLayout(s->emitter.module, layout);
    LLVMDisposeTargetData(layout);
    LLVMSetTarget(s->emitter.module, TRIPLE);
    COLOAD_TRY(coload_guard(s->emitter.program->arena, emit_program, &s->emitter));
    COLOAD_TRY(optimize(s));
    if (s->job->dump)
        dump_assembly(s);

    LLVMMemoryBufferRef object = NULL;
    coload_status status = generate(s, s->emitter.module, LLVMObjectFile, &object);
    if (status == COLOAD_OK)
        status = coload_llvm_link((const uint8_t *)LLVMGetBufferStart(object), COLOAD_ENTRY_NAME, out_code);
    LLVMDisposeMemoryBuffer(object);
    return status;
}

coload_status coload_llvm_compile(const ir_program *program, const ir_plans *plans,
                                  const coload_compile_job *job, coload_code **out_code) {
    coload_llvm_initialize();
    LLVMContextRef context = LLVMContextCreate();
    session s = {
        .job = job,
        .emitter = {.program = program,
                    .plans = plans,
                    .isa = job->isa,
                    .lanes = program->wave_size,
                    .context = context,
                    .module = LLVMModuleCreateWithNameInContext("kernel", context),
                    .builder = LLVMCreateBuilderInContext(context),
                    .prologue = LLVMCreateBuilderInContext(context)},
    };
    LLVMContextSetDiscardValueNames(context, !job->dump);
    LLVMContextSetDiagnosticHandler(context, on_diagnostic, &s);
    coload_status status = compile(&s, out_code);
    LLVMDisposeBuilder(s.emitter.builder);
    LLVMDisposeBuilder(s.emitter.prologue);
    LLVMDisposeModule(s.emitter.module);
    LLVMDisposeTargetMachine(s.machine);
    LLVMContextDispose(context);
    return status;
}
