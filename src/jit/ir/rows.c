/* In a block of 20 by 20 threads, each row starts at another place in its wave, so no index has a shape and
 * every access is a gather. If the kernel cannot tell which threads share a wave, its rows are padded to
 * whole groups instead, with lanes that exit at once. */
#include "jit/ir/passes.h"

/* Volatile accesses are how old code lets the lanes of a warp talk to each other. */
static bool depends_on_waves(const ir_value *value) {
    if (value->op == IR_REQUEST)
        return value->imm == COLOAD_REQUEST_BARRIER || value->imm == COLOAD_REQUEST_ARRIVE;
    return coload_ir_is(value->op, IR_IS_COLLECTIVE) || (value->flags & IR_VOLATILE);
}

uint32_t coload_ir_choose_padding(const ir_program *program) {
    uint32_t width = program->block[0], rows = program->block[1] * program->block[2];
    uint32_t padded = (uint32_t)coload_align_up(width, IR_SMALLEST_GROUP);
    bool wastes_little = 5 * padded <= 8 * width && padded * rows <= COLOAD_MAX_BLOCK_LANES;
    if (rows == 1 || !wastes_little || program->names_lanes || program->whole_waves || program->checked)
        return 0;
    IR_FOR_FUNCTIONS (function, program)
        IR_FOR_BLOCKS (block, function)
            IR_FOR_VALUES (value, block)
                if (depends_on_waves(value))
                    return 0;
    return padded - width;
}

void coload_ir_end_padding(ir_function *kernel) {
    ir_builder b = {.function = kernel, .block = kernel->blocks[0]};
    ir_value *rest = coload_ir_take_values(b.block);
    ir_value *width = coload_ir_const(&b, 32, kernel->program->block[0]);
    ir_value *beyond = coload_ir_op2(&b, IR_ULE, width, coload_ir_thread_index(&b, 0));
    coload_ir_append(&b, IR_EXIT_IF, 0, &beyond, 1);
    for (ir_value *next; rest; rest = next) {
        next = rest->next;
        coload_ir_put_value(b.block, rest);
    }
}
