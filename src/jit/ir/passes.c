#include "jit/ir/passes.h"

ir_plans coload_ir_prepare(ir_program *program) {
    ir_plans plans = {.of = COLOAD_NEW(program->arena, ir_plan, program->function_count)};
    IR_FOR_FUNCTIONS (function, program) {
        coload_ir_structure(function);
        coload_ir_build_ssa(function);
        coload_ir_fold_constants(function);
        coload_ir_remove_dead_code(function);
    }
    coload_ir_lay_out_local(program);
    IR_FOR_FUNCTIONS (function, program) {
        coload_ir_fold_constants(function);
        coload_ir_remove_dead_code(function);
        coload_ir_remove_canonicals(function);
        coload_ir_remove_dead_code(function);
        plans.of[function->id] = coload_ir_analyze(function);
    }
    plans.sequential = coload_ir_find_waits(program, plans.of);
    return plans;
}
