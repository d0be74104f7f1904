/* A varying pointer is often contiguous after all: its index came from a division, or from a phi. Each access
 * would test that anew, in vectors. For a pointer that a loop only advances, one test before the loop is
 * enough, and gives it a doubtful shape. */
#include "jit/target/cpu/plan.h"

enum { LARGEST_STRIDE = 64 }; /* in bytes; beyond it, knowing the stride is no help */

static bool is_worth_assuming(const cpu_plan *plan, const ir_value *value, const ir_loop *loop) {
    cpu_shape shape = coload_plan_shape(plan, value);
    return value->width == 64 && !shape.groups && shape.run == CPU_GUESSED_GROUP &&
           shape.guess >= -LARGEST_STRIDE && shape.guess <= LARGEST_STRIDE &&
           !coload_ir_loop_holds(loop, value->block);
}

static ir_value *assume_before(const cpu_plan *plan, const ir_loop *loop, ir_value *pointer) {
    ir_value *assumed = coload_ir_new_value(loop->preheader, IR_ASSUME, 64, 1);
    assumed->operands[0] = pointer;
    assumed->imm = (uint64_t)(int64_t)coload_plan_shape(plan, pointer).guess;
    assumed->used = true;
    ir_value **link = &loop->preheader->first;
    while (*link != loop->preheader->last)
        link = &(*link)->next;
    assumed->next = *link;
    return *link = assumed;
}

static void add_assumptions(ir_function *function) {
    const cpu_plan *plan = coload_plan_of(function);
    /* Where code masks its own lanes, the idle ones would spoil the test. */
    if (function->program->whole_waves)
        return;
    uint32_t old_count = function->value_count;
    ir_value **latest = COLOAD_NEW(function->program->arena, ir_value *, old_count);
    IR_FOR_BLOCKS (block, function) {
        IR_FOR_VALUES (value, block) {
            bool advances = value->op == IR_ADD || (value->op == IR_PHI && coload_ir_is_header(block));
            for (uint32_t i = 0; block->loop && advances && i < 2; i++) {
                ir_value *pointer = value->operands[i];
                if (!is_worth_assuming(plan, pointer, block->loop))
                    continue;
                if (!latest[pointer->id] || latest[pointer->id]->block != block->loop->preheader)
                    latest[pointer->id] = assume_before(plan, block->loop, pointer);
                value->operands[i] = latest[pointer->id];
            }
        }
    }
    if (function->value_count > old_count)
        coload_plan_renew(function);
}

const ir_pass coload_pass_assume = {"assume", .on_function = add_assumptions};
