#include "jit/ir/passes.h"

/* A loop over the waves saves a few nanoseconds for each. Around a large kernel that is nothing, and the
 * constants that LLVM would hoist out of the loop make register allocation quadratic. */
static bool is_small(const ir_function *kernel) {
    enum { LARGE = 600 };
    uint32_t size = 0;
    IR_FOR_BLOCKS (block, kernel)
        IR_FOR_VALUES (value, block)
            size++;
    return size < LARGE;
}

/* Analyzes the function, and runs the passes that go by shapes. */
static ir_plan plan_function(ir_function *function) {
    static bool (*const passes[])(const ir_plan *) = {coload_ir_merge_accesses, coload_ir_add_assumptions,
                                                      coload_ir_separate_advances};
    ir_plan plan = coload_ir_analyze(function);
    for (size_t i = 0; i < COLOAD_COUNT(passes); i++) {
        if (!passes[i](&plan))
            continue;
        coload_ir_remove_dead_code(function);
        plan = coload_ir_analyze(function);
    }
    return plan;
}

ir_plans coload_ir_prepare(ir_program *program) {
    ir_plans plans = {.of = COLOAD_NEW(program->arena, ir_plan, program->function_count)};
    if (program->padding)
        coload_ir_end_padding(program->functions[0]);
    IR_FOR_FUNCTIONS (function, program) {
        coload_ir_structure(function);
        if (function->id == 0 && program->lift)
            program->lift(function);
        else
            coload_ir_build_ssa(function);
        coload_ir_fold_constants(function);
        coload_ir_remove_dead_code(function);
    }
    if (program->checked)
        coload_ir_add_checks(program);
    coload_ir_lay_out_local(program);
    IR_FOR_FUNCTIONS (function, program) {
        coload_ir_fold_constants(function);
        coload_ir_remove_dead_code(function);
        coload_ir_remove_unseen_fixes(function);
        coload_ir_remove_dead_code(function);
        plans.of[function->id] = plan_function(function);
    }
    plans.sequential = coload_ir_find_waits(program, plans.of) && is_small(program->functions[0]);
    return plans;
}
