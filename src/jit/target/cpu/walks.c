/* In many plain kernels each thread walks along a row of its own. Its wave then touches as many cache lines
 * as it has lanes in every round, and if the rows are a power of two apart, those drive each other out of the
 * cache. This marks such loads, where the loop cannot change what they read; see emit/walk.c. */
#include "jit/target/cpu/plan.h"

enum {
    LONGEST_STEP = 16, /* in bytes */
    MOST_WALKS = 16,   /* in a function; each takes a cache line of stack for each lane */
    MOST_TERMS = 32,   /* of an address */
};

static bool may_write(const ir_value *value) {
    if (value->op == IR_REPORT ||
        (value->op == IR_STORE && (value->space == IR_SHARED || value->space == IR_LOCAL)))
        return false;
    return coload_ir_may_race(value) ||
           (coload_ir_is(value->op, IR_IS_EFFECT) && !coload_ir_is(value->op, IR_IS_TERMINATOR));
}

/* Sets the `mark` of each loop in which global memory may change. */
static void mark_writers(const ir_function *function) {
    IR_FOR_BLOCKS (block, function) {
        if (coload_ir_is_header(block))
            block->loop->mark = false;
        IR_FOR_VALUES (value, block)
            for (ir_loop *loop = block->loop; loop && !loop->mark && may_write(value); loop = loop->parent)
                loop->mark = true;
    }
}

/* Adds to the step what each round adds to the value, times a factor. False unless that is the same in all
 * lanes, idle ones too, but for the wrapping of an index. */
static bool add_step(const cpu_plan *plan, const ir_loop *loop, const ir_value *value, uint64_t factor,
                     uint64_t *step, int *budget) {
    if (!value->block || !coload_ir_loop_holds(loop, value->block))
        return true;
    if (--*budget < 0)
        return false;
    ir_value *const *in = value->operands;
    switch (value->op) {
    case IR_ADD:
        return add_step(plan, loop, in[0], factor, step, budget) &&
               add_step(plan, loop, in[1], factor, step, budget);
    case IR_SHL:
        return in[1]->op == IR_CONST && in[1]->imm < 64 &&
               add_step(plan, loop, in[0], factor << in[1]->imm, step, budget);
    case IR_SEXT:
    case IR_ZEXT: return in[0]->width == 32 && add_step(plan, loop, in[0], factor, step, budget);
    case IR_PHI:
        if (value->block != loop->header || coload_plan_phi_blends(plan, value) || in[1]->op != IR_ADD ||
            in[1]->operands[0] != value || in[1]->operands[1]->op != IR_CONST)
            return false;
        *step += factor * (uint64_t)coload_sign_extend(in[1]->operands[1]->imm, value->width);
        return true;
    default: return false;
    }
}

/* Rows that start where a table says, as in a sparse matrix, seldom start at the same place in a line. */
static bool is_looked_up(const cpu_plan *plan, const ir_value *value, int *budget) {
    if (coload_plan_shape(plan, value).groups || value->op == IR_MUL || --*budget < 0)
        return false;
    bool found = value->op == IR_RESULT;
    for (uint32_t i = 0; !found && i < (value->op == IR_PHI ? 1 : value->operand_count); i++)
        found = is_looked_up(plan, value->operands[i], budget);
    return found;
}

static bool walks(const cpu_plan *plan, const ir_value *load) {
    if (load->op != IR_LOAD || load->space != IR_GLOBAL || load->width < 32 || load->flags & IR_COPIES ||
        load->count * load->width / 8 > LONGEST_STEP || coload_plan_shape(plan, load).groups ||
        is_looked_up(plan, load->operands[0], &(int){MOST_TERMS}))
        return false;
    cpu_shape shape = coload_plan_shape(plan, load->operands[0]);
    if (shape.guess != CPU_NO_GUESS && (!shape.guess || shape.guess % CPU_CACHE_LINE))
        return false;
    uint64_t step = 0;
    return add_step(plan, load->block->loop, load->operands[0], 1, &step, &(int){MOST_TERMS}) && step &&
           step + LONGEST_STEP <= 2 * LONGEST_STEP;
}

static void mark_walks(ir_function *function) {
    if (function->program->checked)
        return;
    mark_writers(function);
    unsigned count = 0;
    IR_FOR_BLOCKS (block, function) {
        IR_FOR_VALUES (value, block) {
            if (block->loop && (!block->loop->mark || value->flags & IR_UNCHANGING) &&
                walks(coload_plan_of(function), value) && count++ < MOST_WALKS)
                value->flags |= IR_WALKS;
        }
    }
}

const ir_pass coload_pass_walks = {"walks", .on_function = mark_walks};
