/* What the IR's terms are in base/wave_abi.h, for both tiers. */
#include "jit/target/cpu/plan.h"

size_t coload_plan_special_field(ir_special special) {
    static const size_t specials[] = {
        [IR_BLOCK_X] = offsetof(coload_block, id[0]),
        [IR_BLOCK_Y] = offsetof(coload_block, id[1]),
        [IR_BLOCK_Z] = offsetof(coload_block, id[2]),
        [IR_GRID_X] = offsetof(coload_block, grid[0]),
        [IR_GRID_Y] = offsetof(coload_block, grid[1]),
        [IR_GRID_Z] = offsetof(coload_block, grid[2]),
        [IR_DYNAMIC_SHARED] = offsetof(coload_block, dynamic_shared),
        [IR_WORKSPACE_LOW] = offsetof(coload_block, workspace[0]),
        [IR_WORKSPACE_HIGH] = offsetof(coload_block, workspace[1]),
        [IR_REACH_LOW] = offsetof(coload_block, reach[0]),
        [IR_REACH_HIGH] = offsetof(coload_block, reach[1]),
        [IR_MULTIPROCESSOR] = offsetof(coload_block, worker),
        [IR_MULTIPROCESSORS] = offsetof(coload_block, workers),
    };
    return specials[special];
}

size_t coload_plan_space_field(ir_space space) {
    static const size_t spaces[] = {[IR_SHARED] = offsetof(coload_block, shared),
                                    [IR_ARGUMENTS] = offsetof(coload_block, arguments),
                                    [IR_MODULE] = offsetof(coload_block, module)};
    return spaces[space];
}

coload_request coload_plan_request(ir_op service) {
    static const coload_request requests[] = {
        [IR_NAMED_BARRIER] = COLOAD_REQUEST_BARRIER,
        [IR_ARRIVE] = COLOAD_REQUEST_ARRIVE,
        [IR_CLUSTER_ARRIVE] = COLOAD_REQUEST_CLUSTER_ARRIVE,
        [IR_CLUSTER_WAIT] = COLOAD_REQUEST_CLUSTER_WAIT,
        [IR_YIELD] = COLOAD_REQUEST_YIELD,
        [IR_TRAP] = COLOAD_REQUEST_TRAP,
        [IR_ASSERT] = COLOAD_REQUEST_ASSERT,
        [IR_PRINTF] = COLOAD_REQUEST_PRINTF,
        [IR_MALLOC] = COLOAD_REQUEST_MALLOC,
        [IR_FREE] = COLOAD_REQUEST_FREE,
        [IR_TIME] = COLOAD_REQUEST_TIME,
        [IR_RUNTIME] = COLOAD_REQUEST_RUNTIME,
        [IR_HOSTCALL] = COLOAD_REQUEST_HOSTCALL,
        [IR_TENSOR_COPY] = COLOAD_REQUEST_TENSOR_COPY,
    };
    return requests[service];
}

void coload_plan_describe(const ir_program *program, coload_code *code) {
    code->wave_size = program->wave_size;
    code->padding = program->padding;
    code->local_size = program->local_size;
    code->sequential = ((const cpu_plans *)program->analysis)->sequential;
    code->in_any_order = ((const cpu_plans *)program->analysis)->in_any_order;
    code->flushes = program->flushes;
}
