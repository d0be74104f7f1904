/* LLVM, for the targets that use it. Each session has a context of its own, so any number can run at once. */
#ifndef COLOAD_JIT_LLVM_SESSION_H
#define COLOAD_JIT_LLVM_SESSION_H

#include "base/error.h"
#include "base/util.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

/* Registers the processors that coload uses, once. */
void coload_llvm_initialize(void);
/* Also their code generators for GPUs, for which the CPU device need not wait. */
void coload_llvm_initialize_gpus(void);

typedef struct llvm_machine {
    const char *triple, *processor, *features;
    LLVMCodeModel code_model;
} llvm_machine;

typedef struct llvm_session {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMTargetMachineRef machine;
    LLVMMemoryBufferRef file;                          /* what coload_llvm_generate made */
    void (*dump)(const char *stage, const char *text); /* may be NULL */
    bool failed; /* LLVM has reported an error, which is in the thread's message */
} llvm_session;

/* Makes an empty module. The session starts with nothing but its `dump`, and must be closed even if this
 * fails. */
coload_status coload_llvm_open(llvm_session *s, const llvm_machine *machine);
void coload_llvm_close(llvm_session *s);

/* Verifies the module, and runs a pipeline of LLVM's passes. */
coload_status coload_llvm_optimize(const llvm_session *s, const char *passes);
/* Sets `file`. */
coload_status coload_llvm_generate(llvm_session *s, LLVMCodeGenFileType type);

#endif
