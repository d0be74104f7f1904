#ifndef COLOAD_JIT_LLVM_DEMOTE_H
#define COLOAD_JIT_LLVM_DEMOTE_H

#include "base/arena.h"

#include <llvm-c/Core.h>

/* In a long function, moves to the stack the values that are used far from where they are made. No pass may
 * follow but the code generator's. The arena must have an escape. */
void coload_llvm_demote(coload_arena *arena, LLVMBuilderRef builder, LLVMValueRef function);

#endif
