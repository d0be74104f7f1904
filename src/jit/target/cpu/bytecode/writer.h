/* From a planned program to the instructions of base/bytecode_abi.h:
 *
 *   rows.c     gives each value its place in the frame
 *   values.c   the instructions of each operation
 *   program.c  blocks and functions, and whether the first tier is of any use */
#ifndef COLOAD_JIT_TARGET_CPU_BYTECODE_WRITER_H
#define COLOAD_JIT_TARGET_CPU_BYTECODE_WRITER_H

#include "base/bytecode_abi.h"
#include "jit/target/cpu/arch/arch.h"
#include "jit/target/cpu/plan.h"

/* Offsets in the frame. No function is recursive, so each has a part of it for itself. */
typedef struct function_rows {
    uint32_t *values;   /* by value */
    uint32_t *incoming; /* by value: where edges put a phi's operands */
    uint32_t **items;   /* by value and by result: its row, or COLOAD_NO_ROW if nothing reads it */
    uint32_t *parameters, *results;
    uint32_t arrivals; /* of its first block */
} function_rows;

enum { TEMPORARIES = 4 }; /* rows that last for one instruction: one for each operand, and a spare */

typedef struct writer {
    ir_program *program;
    const instruction_set *isa;
    const cpu_plan *plan;
    const ir_block *block;
    function_rows *rows; /* by function */
    uint32_t temporaries[TEMPORARIES];
    uint64_t frame_size;
    uint32_t arrivals_size;
    coload_instruction *instructions;
    uint32_t count;
    bool calls_may_exit, may_restart;
    bool hides_flags;   /* a plain store may be what another block waits for */
    bool is_incomplete; /* some operation has no instructions */
} writer;

/* ---- rows.c ---- */

void coload_bytecode_lay_out(writer *w);

/* ---- values.c ---- */

/* The result lasts until the next one is added. */
coload_instruction *coload_bytecode_add(writer *w, coload_opcode opcode, unsigned width,
                                        coload_instruction rest);

/* The row that holds a value. A constant is put in that temporary. */
uint32_t coload_bytecode_row(writer *w, const ir_value *value, unsigned temporary);
/* Likewise, but COLOAD_NO_ROW for one that always holds. */
uint32_t coload_bytecode_predicate(writer *w, const ir_value *value, unsigned temporary);

void coload_bytecode_copy(writer *w, uint32_t to, uint32_t from, unsigned width);

/* COLOAD_MAY_BE_SPLIT, if that is so in the block at hand. */
uint8_t coload_bytecode_split_flag(const writer *w);
coload_position coload_bytecode_position(const writer *w, const ir_value *value);
/* That of the innermost loop, if there is one. */
coload_position coload_bytecode_loop_position(const writer *w, const ir_value *value);

/* Any that does not decide where lanes go. */
void coload_bytecode_value(writer *w, const ir_value *value);

/* ---- program.c ---- */

/* Leaves `*out_product` NULL if the kernel is to be compiled at once. */
coload_status coload_bytecode_write(ir_program *program, const coload_compile_job *job,
                                    coload_product **out_product);

static inline const function_rows *own_rows(const writer *w) {
    return &w->rows[w->plan->function->id];
}

#endif
