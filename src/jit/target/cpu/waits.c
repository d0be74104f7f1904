/* Finds the places where a thread may wait for another, and so where the scheduler may have to split a wave
 * (see base/wave_abi.h). Code that cannot follow a split pays nothing for the possibility. */
#include "jit/target/cpu/plan.h"

static bool waits_for_waves(const ir_value *value) {
    return value->op == IR_YIELD || value->op == IR_NAMED_BARRIER || value->op == IR_ARRIVE ||
           value->op == IR_BARRIER || value->op == IR_CLUSTER_ARRIVE || value->op == IR_CLUSTER_WAIT ||
           (value->op == IR_JUMP && coload_ir_is_latch(value->block) && value->block->loop->polls);
}

bool coload_plan_may_be_partial(const cpu_plan *plan, const ir_block *block) {
    return plan->function->id != 0 || plan->flows[block->id].waiting_count != 0;
}

/* Checked code relies on no such promise. */
bool coload_plan_takes_whole_wave(const ir_function *function) {
    return function->takes_whole_wave && !function->program->checked;
}

static bool waits_for_whole_wave(const ir_value *value) {
    if (!coload_ir_is_meeting(value))
        return value->op == IR_BARRIER;
    const ir_value *members = value->operands[0];
    return members->op == IR_CONST && members->imm == coload_low_bits(members->width);
}

/* Whether lanes at the block do nothing that another thread could see before they wait for all others. */
static bool leads_to_barrier(const ir_block *block) {
    for (int hops = 0; hops < 8; hops++, block = block->successors[0]) {
        IR_FOR_VALUES (value, block) {
            if (waits_for_whole_wave(value))
                return true;
            if (coload_ir_is(value->op, IR_IS_EFFECT) && value->op != IR_JUMP && value->op != IR_FENCE &&
                value->op != IR_WATCH)
                return false;
        }
    }
    return false;
}

/* One thread polling while the rest wait at a barrier is how blocks usually wait for each other. */
bool coload_plan_may_hold_up_lanes(const cpu_plan *plan, const ir_block *latch) {
    const cpu_flow *flow = &plan->flows[latch->id];
    for (uint32_t i = 0; i < flow->waiting_count; i++)
        if (!leads_to_barrier(flow->waiting[i]))
            return true;
    return plan->function->id != 0;
}

bool coload_plan_must_meet(const cpu_plan *plan, const ir_value *collective) {
    return (collective->flags & IR_ANY_LANES) != IR_ANY_LANES &&
           plan->flows[collective->block->id].may_be_split;
}

static bool names_several_barriers(const cpu_plan *plan, const ir_value *value) {
    return value->op == IR_NAMED_BARRIER &&
           !coload_plan_is_uniform(coload_plan_shape(plan, value->operands[0]));
}

typedef struct waits {
    bool for_waves;
    const ir_block *first_split; /* the first block that may run with the wave split */
} waits;

static waits find_waits(const cpu_plan *plan, bool calls_split) {
    waits found = {0};
    IR_FOR_BLOCKS (block, plan->function) {
        IR_FOR_VALUES (value, block) {
            found.for_waves = found.for_waves || waits_for_waves(value);
            bool splits = coload_plan_may_be_partial(plan, block) &&
                          (waits_for_waves(value) || coload_ir_is_meeting(value));
            if (splits && value->op == IR_JUMP)
                splits = coload_plan_may_hold_up_lanes(plan, block);
            splits = splits || names_several_barriers(plan, value);
            if (!found.first_split && (splits || (calls_split && value->op == IR_CALL)))
                found.first_split = block;
        }
    }
    if (found.first_split)
        for (const ir_loop *loop = found.first_split->loop; loop; loop = loop->parent)
            found.first_split = loop->header;
    return found;
}

/* A loop over the waves saves a few nanoseconds for each. Around a large kernel that is nothing, and the
 * constants that LLVM would hoist out of the loop make register allocation quadratic. */
static bool is_small(const ir_function *kernel) {
    enum { LARGE = 600 };
    return coload_ir_size(kernel) < LARGE;
}

static bool may_see_other_blocks(const ir_function *function) {
    IR_FOR_BLOCKS (block, function)
        IR_FOR_VALUES (value, block)
            if ((block->loop && block->loop->polls) || value->op == IR_PRINTF ||
                (coload_ir_is(value->op, IR_IS_MEMORY) && value->order != IR_PLAIN &&
                 coload_ir_is_flat((ir_space)value->space)))
                return true;
    return false;
}

static void plan_waits(ir_program *program) {
    cpu_plans *all = program->analysis;
    cpu_plan *plans = all->of;
    coload_ir_find_polling_loops(program);
    all->in_any_order = true;
    IR_FOR_FUNCTIONS (function, program)
        all->in_any_order = all->in_any_order && !may_see_other_blocks(function);
    bool calls_split = false;
    for (uint32_t i = 1; i < program->function_count; i++)
        calls_split = calls_split || (!coload_plan_takes_whole_wave(program->functions[i]) &&
                                      find_waits(&plans[i], false).first_split);
    waits kernel = find_waits(&plans[0], calls_split);
    all->sequential = !kernel.first_split && !kernel.for_waves && is_small(program->functions[0]);
    if (!kernel.first_split)
        return;
    IR_FOR_FUNCTIONS (function, program)
        IR_FOR_BLOCKS (block, function)
            plans[function->id].flows[block->id].may_be_split =
                function->id != 0 || block->id >= kernel.first_split->id;
    coload_plan_find_steps(program, plans);
}

const ir_pass coload_pass_waits = {"waits", .on_program = plan_waits};
