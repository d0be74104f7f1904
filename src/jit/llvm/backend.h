/* From a prepared program to machine code. */
#ifndef COLOAD_JIT_LLVM_BACKEND_H
#define COLOAD_JIT_LLVM_BACKEND_H

#include "jit/ir/passes.h"

/* Registers the host's target and AMD's disassembler, once. */
void coload_llvm_initialize(void);

/* The caller frees `*out_code`. Unlike the passes, this returns its failures. */
coload_status coload_llvm_compile(const ir_program *program, const ir_plans *plans,
                                  const coload_compile_job *job, coload_code **out_code);

/* Lays out the code and constants of a relocatable x86-64 ELF file, which must need nothing from outside, and
 * sets the result's size and entry. */
coload_status coload_llvm_link(const uint8_t *object, const char *entry, coload_code **out_code);

#endif
