#include "jit/llvm/session.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* LLVM's headers name a native target too, but in a cross build that is the builder's. */
#ifdef __aarch64__
#define INITIALIZE_HOST(part) LLVMInitializeAArch64##part()
#else
#define INITIALIZE_HOST(part) LLVMInitializeX86##part()
#endif

static void initialize_llvm(void) {
    INITIALIZE_HOST(TargetInfo);
    INITIALIZE_HOST(Target);
    INITIALIZE_HOST(TargetMC);
    INITIALIZE_HOST(AsmPrinter);
    INITIALIZE_HOST(AsmParser);
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    LLVMInitializeNVPTXTargetInfo(); /* The list of targets must not change once threads read it. */
    /* LLVM moves a computation down to its use, and so keeps all operands of a long sum alive across the
     * branches in between. Only these process-wide options stop that. They change no other user's results. */
    const char *const options[] = {
        "coload",
        "-disable-machine-sink",
        "-instcombine-code-sinking=false",
#ifdef __aarch64__
        "-disable-interleaved-load-combine", /* It takes minutes over a kernel with many vector loads. */
#else
        "-x86-machine-combiner=false", /* It takes VNNI's sums of products apart. */
#endif
    };
    LLVMParseCommandLineOptions(COLOAD_COUNT(options), options, NULL);
}

void coload_llvm_initialize(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialize_llvm);
}

static void initialize_gpus(void) {
    coload_llvm_initialize();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

void coload_llvm_initialize_gpus(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialize_gpus);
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
    llvm_session *s = context;
    if (LLVMGetDiagInfoSeverity(info) == LLVMDSError && !s->failed)
        s->failed = llvm_failure("generate code", LLVMGetDiagInfoDescription(info)) != COLOAD_OK;
}

coload_status coload_llvm_open(llvm_session *s, const llvm_machine *machine) {
    coload_llvm_initialize();
    s->context = LLVMContextCreate();
    s->module = LLVMModuleCreateWithNameInContext("kernel", s->context);
    LLVMContextSetDiscardValueNames(s->context, !s->dump);
    LLVMContextSetDiagnosticHandler(s->context, on_diagnostic, s);
    LLVMTargetRef target;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(machine->triple, &target, &message))
        return llvm_failure("find its back end", message);
    s->machine = LLVMCreateTargetMachine(target, machine->triple, machine->processor, machine->features,
                                         LLVMCodeGenLevelDefault, LLVMRelocPIC, machine->code_model);
    if (!s->machine)
        return llvm_failure("describe the processor", NULL);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(s->machine);
    LLVMSetModuleDataLayout(s->module, layout);
    LLVMDisposeTargetData(layout);
    LLVMSetTarget(s->module, machine->triple);
    return COLOAD_OK;
}

void coload_llvm_close(llvm_session *s) {
    LLVMDisposeMemoryBuffer(s->file);
    LLVMDisposeModule(s->module);
    LLVMDisposeTargetMachine(s->machine);
    LLVMContextDispose(s->context);
}

static void dump_module(const llvm_session *s, const char *stage) {
    if (!s->dump)
        return;
    char *text = LLVMPrintModuleToString(s->module);
    s->dump(stage, text);
    LLVMDisposeMessage(text);
}

coload_status coload_llvm_optimize(const llvm_session *s, const char *passes) {
    char *message = NULL;
    if (LLVMVerifyModule(s->module, LLVMReturnStatusAction, &message)) {
        dump_module(s, "invalid LLVM IR");
        return llvm_failure("accept the code that coload made", message);
    }
    LLVMDisposeMessage(message);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(s->module, passes, s->machine, options);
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

static coload_status generate(llvm_session *s, LLVMModuleRef module, LLVMCodeGenFileType type,
                              LLVMMemoryBufferRef *out_file) {
    char *message = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(s->machine, module, type, &message, out_file))
        return llvm_failure("generate code", message);
    return s->failed ? COLOAD_INTERNAL_ERROR : COLOAD_OK;
}

static void dump_assembly(llvm_session *s) {
    LLVMModuleRef copy = LLVMCloneModule(s->module);
    LLVMMemoryBufferRef file = NULL;
    if (generate(s, copy, LLVMAssemblyFile, &file) == COLOAD_OK) {
        char *text = strndup(LLVMGetBufferStart(file), LLVMGetBufferSize(file));
        s->dump("assembly", text ? text : "");
        free(text);
    }
    LLVMDisposeMemoryBuffer(file);
    LLVMDisposeModule(copy);
}

coload_status coload_llvm_generate(llvm_session *s, LLVMCodeGenFileType type) {
    if (s->dump)
        dump_assembly(s);
    return generate(s, s->module, type, &s->file);
}
