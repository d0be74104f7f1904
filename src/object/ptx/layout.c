/* Where variables go. Shared memory is laid out for each kernel: it holds the shared variables of every
 * function that the kernel can call, in the order of their declarations, and then the dynamic part, at which
 * all .extern .shared arrays start. */
#include "object/ptx/syntax.h"

#include <inttypes.h>
#include <stdlib.h>

/* Kernels share functions, so walking from each can take more than linear time. */
enum { MAX_STEPS = 1 << 28 };

struct ptx_walk {
    uint32_t mark; /* what the current kernel has reached carries this */
    uint32_t *function_marks, *variable_marks;
    const ptx_function **queue;
    uint32_t *found; /* ids of variables */
    uint32_t queued, found_count;
    uint64_t steps;
};

uint64_t coload_ptx_place(const ptx_module *module, const ptx_variable *variable, coload_arena *arena,
                          uint64_t *end) {
    uint64_t offset = coload_align_up(*end, variable->alignment);
    *end = offset + variable->size;
    if (*end > PTX_MAX_BYTES)
        coload_ptx_fail(arena, &module->source, variable->name.start, COLOAD_LIMIT_EXCEEDED,
                        "the variables up to %.*s take more than the limit of %" PRIu64 " bytes",
                        PTX_TEXT(variable->name), PTX_MAX_BYTES);
    return offset;
}

static void reach(struct ptx_walk *walk, const ptx_function *function) {
    walk->steps++;
    if (walk->function_marks[function->id] != walk->mark) {
        walk->function_marks[function->id] = walk->mark;
        walk->queue[walk->queued++] = function;
    }
}

static void find_shared(const ptx_module *module, const ptx_function *kernel, struct ptx_walk *walk) {
    bool reached_pointees = false;
    walk->mark++;
    walk->queued = walk->found_count = 0;
    reach(walk, kernel);
    for (uint32_t next = 0; next < walk->queued; next++) {
        const ptx_function *function = walk->queue[next];
        for (uint32_t i = 0; i < function->callee_count; i++)
            reach(walk, function->callees[i]);
        for (uint32_t i = 0; function->calls_indirectly && !reached_pointees && i < module->pointee_count;
             i++)
            reach(walk, module->pointees[i]);
        reached_pointees |= function->calls_indirectly;
        walk->steps += function->shared_count;
        for (uint32_t i = 0; i < function->shared_count; i++) {
            uint32_t id = function->shared[i]->id;
            if (walk->variable_marks[id] != walk->mark)
                walk->found[walk->found_count++] = id;
            walk->variable_marks[id] = walk->mark;
        }
    }
}

static int compare_ids(const void *left, const void *right) {
    uint32_t x = *(const uint32_t *)left, y = *(const uint32_t *)right;
    return (x > y) - (x < y);
}

void coload_ptx_place_shared(const ptx_module *module, const ptx_function *kernel, coload_arena *arena,
                             ptx_layout *layout) {
    if (!layout->walk) {
        layout->offsets = COLOAD_NEW(arena, uint64_t, module->variable_count);
        layout->walk = COLOAD_NEW(arena, struct ptx_walk, 1);
        *layout->walk = (struct ptx_walk){
            .function_marks = COLOAD_NEW(arena, uint32_t, module->function_count),
            .variable_marks = COLOAD_NEW(arena, uint32_t, module->variable_count),
            .queue = COLOAD_NEW(arena, const ptx_function *, module->function_count),
            .found = COLOAD_NEW(arena, uint32_t, module->variable_count),
        };
    }
    struct ptx_walk *walk = layout->walk;
    find_shared(module, kernel, walk);
    if (walk->steps > MAX_STEPS)
        coload_ptx_fail(arena, &module->source, kernel->name.start, COLOAD_LIMIT_EXCEEDED,
                        "the call graphs of the kernels have more than %d edges in all; split the module",
                        MAX_STEPS);
    qsort(walk->found, walk->found_count, sizeof *walk->found, compare_ids);

    uint64_t dynamic_alignment = 1;
    layout->size = 0;
    layout->alignment = 1;
    layout->is_used = walk->found_count > 0;
    for (uint32_t i = 0; i < walk->found_count; i++) {
        const ptx_variable *variable = module->variables[walk->found[i]];
        layout->alignment = COLOAD_MAX(layout->alignment, variable->alignment);
        if (variable->is_extern)
            dynamic_alignment = COLOAD_MAX(dynamic_alignment, variable->alignment);
        else
            layout->offsets[variable->id] = coload_ptx_place(module, variable, arena, &layout->size);
    }
    layout->size = coload_align_up(layout->size, dynamic_alignment);
    for (uint32_t i = 0; i < walk->found_count; i++)
        if (module->variables[walk->found[i]]->is_extern)
            layout->offsets[walk->found[i]] = layout->size;
}
