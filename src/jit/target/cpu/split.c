/* A GPU's compiler joins a thread's neighbouring loads even if the next thread's overlap them, as in a
 * stencil. Here each of the narrow ones is a plain load of a vector, while the wide one needs shuffles, or a
 * gather if the lanes are out of step with its items. So those are taken apart again. */
#include "jit/soft/build.h"
#include "jit/target/cpu/plan.h"

#include <stdlib.h>

/* The bytes from one lane's address to the next's; 0 if that is not known. */
static unsigned stride_of(const cpu_plan *plan, const ir_value *load) {
    cpu_shape shape = coload_plan_shape(plan, load->operands[0]);
    bool is_free = load->order == IR_PLAIN && load->space != IR_LOCAL && !(load->flags & IR_IN_QUADS);
    return is_free && shape.run > CPU_QUAD && shape.guess != CPU_NO_GUESS ? (unsigned)abs(shape.guess) : 0;
}

/* Gives the load's items from new loads, if it gains by that. */
static ir_value **load_apart(ir_builder *b, const ir_value *load) {
    unsigned stride = stride_of(coload_plan_of(b->function), load), item = load->width / 8U,
             size = load->count * item, unit = COLOAD_MIN(item, stride & -stride);
    if (!stride || (unit == item && stride >= size) || size / unit > IR_MAX_ITEMS)
        return NULL;
    ir_value *units[IR_MAX_ITEMS] = {0},
             **items = COLOAD_NEW(b->function->program->arena, ir_value *, load->count);
    ir_access access = coload_ir_access_of(load);
    access.width = 8 * unit;
    for (unsigned first = 0; first < size / unit; first += access.count) {
        access.offset = (int64_t)load->imm + (int64_t)first * unit;
        access.count = COLOAD_MIN(stride, size - first * unit) / unit;
        coload_ir_load(b, &access, units + first);
    }
    for (unsigned place = 0; place < size; place += unit) {
        ir_value *part =
            soft_shlk(b, soft_resize(b, units[place / unit], load->width), 8 * (uint64_t)(place % item));
        items[place / item] = place % item ? soft_or(b, items[place / item], part) : part;
    }
    return items;
}

static void split_loads(ir_function *function) {
    ir_value ***items = COLOAD_NEW(function->program->arena, ir_value **, function->value_count);
    bool changed = false;
    IR_FOR_BLOCKS (block, function) {
        ir_builder b = {.function = function, .block = block};
        for (ir_value *value = coload_ir_take_values(block), *next; value; value = next) {
            next = value->next;
            b.line = value->line;
            if (value->op == IR_LOAD && (items[value->id] = load_apart(&b, value)))
                changed = true;
            if (value->op == IR_RESULT && items[value->operands[0]->id])
                value->replacement = items[value->operands[0]->id][value->imm];
            coload_ir_put_value(block, value);
        }
    }
    if (changed)
        coload_plan_renew(function);
}

const ir_pass coload_pass_split = {"split", .on_function = split_loads};
