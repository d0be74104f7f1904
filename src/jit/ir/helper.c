/* A helper's function is found again by its name, which holds the variant. */
#include "jit/ir/helper.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static ir_function *build_helper(const ir_builder *caller, const ir_helper *helper, uint64_t variant,
                                 const char *name, ir_value *const *arguments) {
    ir_program *program = caller->function->program;
    coload_arena *arena = program->arena;
    uint8_t *widths = COLOAD_NEW(arena, uint8_t, COLOAD_MAX(helper->parameter_count, helper->result_count));
    for (uint32_t i = 0; i < helper->parameter_count; i++)
        widths[i] = arguments[i]->width;
    /* The widths of the results are known only once they are built. */
    ir_function *function = coload_ir_function(program, coload_arena_string(arena, name, strlen(name)),
                                               widths, helper->parameter_count, widths, helper->result_count);
    function->variant = variant;
    ir_builder b = {.function = function, .block = function->blocks[0], .line = caller->line};
    ir_value **parameters = COLOAD_NEW(arena, ir_value *, helper->parameter_count);
    ir_value **results = COLOAD_NEW(arena, ir_value *, helper->result_count);
    for (uint32_t i = 0; i < helper->parameter_count; i++)
        parameters[i] = coload_ir_parameter(&b, i);
    helper->build(&b, variant, parameters, results);
    for (uint32_t i = 0; i < helper->result_count; i++)
        function->result_widths[i] = results[i]->width;
    coload_ir_return(&b, results);
    return function;
}

ir_value *coload_ir_call_helper(ir_builder *b, const ir_helper *helper, uint64_t variant,
                                ir_value *const *arguments, ir_value **out_results) {
    const ir_program *program = b->function->program;
    char name[128];
    snprintf(name, sizeof name, "%s.%" PRIx64, helper->name, variant);
    /* Helpers are the latest functions, so the search starts from the end. */
    uint32_t after = program->function_count;
    while (after > 0 && strcmp(program->functions[after - 1]->name, name) != 0)
        after--;
    ir_function *function =
        after > 0 ? program->functions[after - 1] : build_helper(b, helper, variant, name, arguments);
    return coload_ir_call(b, function, arguments, out_results);
}

/* No name in PTX has a dot, and machine code is one function. */
bool coload_ir_is_helper(const ir_function *function) {
    return function->id != 0 && strchr(function->name, '.');
}
