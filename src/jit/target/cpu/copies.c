/* Kernels move tiles 16 bytes to a thread. Taking those apart into a vector for each item, only to put them
 * together again, would cost more than the move. So a load whose items all go to one store, and nowhere else,
 * is marked together with it. */
#include "jit/target/cpu/plan.h"

/* NULL unless the store takes exactly what one load gives. */
static ir_value *find_source(const ir_value *store, const uint32_t *uses) {
    ir_value *load = store->operands[2]->op == IR_RESULT ? store->operands[2]->operands[0] : NULL;
    if (!load || load->op != IR_LOAD || load->order != IR_PLAIN || load->count != store->count ||
        uses[load->id] != load->count)
        return NULL;
    for (unsigned i = 0; i < store->count; i++) {
        const ir_value *item = store->operands[2 + i];
        if (item->op != IR_RESULT || item->operands[0] != load || item->imm != i || uses[item->id] != 1)
            return NULL;
    }
    return load;
}

static void mark_copies(ir_function *function) {
    uint32_t *uses = COLOAD_NEW(function->program->arena, uint32_t, function->value_count);
    IR_FOR_BLOCKS (block, function)
        IR_FOR_VALUES (value, block)
            for (uint32_t i = 0; i < value->operand_count; i++)
                if (value->operands[i]->block)
                    uses[value->operands[i]->id]++;
    IR_FOR_BLOCKS (block, function) {
        IR_FOR_VALUES (store, block) {
            if (store->op != IR_STORE || store->order != IR_PLAIN || store->count == 1 ||
                !coload_is_power_of_two(store->count))
                continue;
            ir_value *load = find_source(store, uses);
            if (load && !coload_plan_shape(coload_plan_of(function), load).groups) {
                load->flags |= IR_COPIES;
                store->flags |= IR_COPIES;
            }
        }
    }
}

const ir_pass coload_pass_copies = {"copies", .on_function = mark_copies};
