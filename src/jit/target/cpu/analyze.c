/* Shapes and control flow depend on each other: a branch on a value that is not uniform makes lanes wait, and
 * a phi that merges waiting lanes is varying. So one optimistic walk finds both, going round each loop until
 * its header stops changing. Nothing ever becomes more precise again, which bounds the rounds. */
#include "jit/target/cpu/shape.h"

/* A phi that has changed this often gives up its alignment, which could otherwise fall one bit at a time. */
enum { PATIENCE = 4 };

static bool same_shape(cpu_shape x, cpu_shape y) {
    return x.groups == y.groups && x.aligned == y.aligned && x.doubt == y.doubt && x.guessed == y.guessed &&
           x.bias == y.bias && x.pattern == y.pattern;
}

/* Widens a phi's shape to cover its first `operand_count` operands. True if that changed it. */
static bool update_phi(cpu_analysis *a, const ir_value *phi, uint32_t operand_count, uint8_t *changes) {
    cpu_shape *own = &a->plan.shapes[phi->id], shape = *own;
    bool started = *changes != 0;
    for (uint32_t i = 0; i < operand_count; i++) {
        if (phi->operands[i]->op == IR_UNDEF)
            continue;
        cpu_shape incoming = coload_plan_shape(&a->plan, phi->operands[i]);
        shape = coload_plan_merge_shapes(a, phi->width, started ? shape : incoming, incoming);
        started = true;
    }
    if (!started)
        shape = (cpu_shape){.groups = 1};
    if (*changes >= PATIENCE)
        shape = coload_plan_forget_alignment(a, phi->width, shape);
    if (shape.aligned < phi->width && coload_plan_phi_blends(&a->plan, phi))
        shape = CPU_VARYING;
    bool changed = !*changes || !same_shape(shape, *own);
    *changes += changed;
    *own = shape;
    return changed;
}

static void find_shapes(cpu_analysis *a) {
    const ir_function *function = a->plan.function;
    uint8_t *changes = COLOAD_NEW(function->program->arena, uint8_t, function->value_count);
    for (uint32_t next = 0; next < function->block_count;) {
        const ir_block *block = function->blocks[next++];
        IR_FOR_VALUES (value, block) {
            if (value->op == IR_PHI)
                update_phi(a, value, coload_ir_is_header(block) ? 1 : value->operand_count,
                           &changes[value->id]);
            else
                a->plan.shapes[value->id] = coload_plan_infer_shape(a, value);
        }
        bool diverges = block->last->op == IR_BRANCH &&
                        !coload_plan_is_uniform(coload_plan_shape(&a->plan, block->last->operands[0]));
        bool changed = coload_plan_route(&a->plan, block, diverges);
        if (!coload_ir_is_latch(block))
            continue;
        for (const ir_value *phi = block->loop->header->first; phi->op == IR_PHI; phi = phi->next)
            changed |= update_phi(a, phi, 2, &changes[phi->id]);
        if (changed)
            next = block->loop->header->id;
    }
}

/* ---- Guesses. A wrong one costs a failed test at run time, and nothing else. ---- */

static int64_t guess_of(const cpu_plan *plan, const ir_value *value) {
    return value->block ? plan->shapes[value->id].guess : 0;
}

/* The longest runs in which the pattern counts evenly, up to those of a guess. */
static unsigned run_of_pattern(const cpu_plan *plan, cpu_shape shape, unsigned width) {
    unsigned lanes = plan->function->program->wave_size,
             run = COLOAD_MIN(lanes / shape.groups, CPU_GUESSED_GROUP);
    for (unsigned lane = 1; shape.pattern && lane < lanes; lane++)
        if ((shape.pattern[lane] - shape.pattern[lane - 1] - shape.pattern[1]) & coload_low_bits(width))
            run = COLOAD_MIN(run, lane & -lane);
    return run;
}

static unsigned run_of_operands(const cpu_plan *plan, const ir_value *value) {
    unsigned run = CPU_GUESSED_GROUP;
    for (uint32_t i = value->op == IR_SELECT; i < value->operand_count; i++) {
        const ir_value *operand = value->operands[i];
        if (operand->block && operand->width > 1 && plan->shapes[operand->id].run >= CPU_QUAD)
            run = COLOAD_MIN(run, plan->shapes[operand->id].run);
    }
    return run;
}

/* For a choice among values, such as a clamped index: that the interesting one wins. */
static int64_t guess_for_choice(const cpu_plan *plan, const ir_value *value, uint32_t first, uint32_t count) {
    int64_t guess = 0;
    for (uint32_t i = first; i < count && !guess; i++)
        guess = guess_of(plan, value->operands[i]);
    return guess;
}

static int64_t guess_from_operands(const cpu_plan *plan, const ir_value *value) {
    if (value->op == IR_PHI)
        return guess_for_choice(plan, value, 0, coload_ir_is_header(value->block) ? 1 : value->operand_count);
    if (value->op == IR_SELECT)
        return guess_for_choice(plan, value, 1, 3);
    if (!value->operand_count || coload_ir_is(value->op, IR_IS_EFFECT))
        return CPU_NO_GUESS;
    const ir_value *last = value->operands[value->op == IR_LOAD ? 0 : value->operand_count - 1];
    int64_t x = guess_of(plan, value->operands[0]), y = guess_of(plan, last);
    if (x == CPU_NO_GUESS || y == CPU_NO_GUESS)
        return CPU_NO_GUESS;
    int64_t constant = last->op == IR_CONST ? coload_sign_extend(last->imm, last->width) : INT64_MAX;
    switch (value->op) {
    case IR_ADD:
    case IR_OR: return x + y;
    case IR_SUB: return x - y;
    case IR_MUL:
        return constant >= INT16_MIN && constant <= INT16_MAX ? x * constant : x || y ? CPU_NO_GUESS : 0;
    case IR_SHL: return constant >= 0 && constant < 16 ? x * (1 << constant) : x || y ? CPU_NO_GUESS : 0;
    case IR_UMIN:
    case IR_UMAX:
    case IR_SMIN:
    case IR_SMAX: return x ? x : y;
    case IR_AND:
        return y ? CPU_NO_GUESS : constant & (CPU_GUESSED_GROUP - 1) ? x : 0; /* it wraps, or rounds down */
    case IR_UREM:
    case IR_SREM: return y ? CPU_NO_GUESS : x; /* an index that wraps round */
    case IR_UDIV:
    case IR_SDIV:
    case IR_UMULHI:
    case IR_SMULHI:
    case IR_LSHR:
    case IR_ASHR: return y ? CPU_NO_GUESS : 0; /* the row of a flat index */
    case IR_ZEXT:
    case IR_SEXT:
    case IR_TRUNC:
    case IR_RESULT: return x;
    default: return x || y || (value->op == IR_LOAD && value->space == IR_LOCAL) ? CPU_NO_GUESS : 0;
    }
}

static void find_guesses(cpu_plan *plan) {
    IR_FOR_BLOCKS (block, plan->function) {
        IR_FOR_VALUES (value, block) {
            cpu_shape *shape = &plan->shapes[value->id];
            int64_t guess = !shape->groups   ? guess_from_operands(plan, value)
                            : shape->pattern ? coload_sign_extend(shape->pattern[1], value->width)
                                             : 0;
            shape->run = (uint8_t)(shape->groups ? run_of_pattern(plan, *shape, value->width)
                                                 : run_of_operands(plan, value));
            bool is_sound = shape->run >= CPU_QUAD && guess >= INT16_MIN && guess <= INT16_MAX;
            shape->guess = is_sound ? (int32_t)guess : CPU_NO_GUESS;
        }
    }
}

static cpu_plan analyze(ir_function *function) {
    coload_arena *arena = function->program->arena;
    cpu_analysis a = {
        .plan = {.function = function,
                 .shapes = COLOAD_NEW(arena, cpu_shape, function->value_count),
                 .flows = COLOAD_NEW(arena, cpu_flow, function->block_count)},
        .lanes = function->program->wave_size,
    };
    find_shapes(&a);
    find_guesses(&a.plan);
    return a.plan;
}

cpu_plan *coload_plan_of(const ir_function *function) {
    return &((cpu_plans *)function->program->analysis)->of[function->id];
}

void coload_plan_renew(ir_function *function) {
    coload_ir_remove_dead_code(function);
    *coload_plan_of(function) = analyze(function);
}

static void analyze_all(ir_program *program) {
    cpu_plans *plans = program->analysis = COLOAD_NEW(program->arena, cpu_plans, 1);
    plans->of = COLOAD_NEW(program->arena, cpu_plan, program->function_count);
    IR_FOR_FUNCTIONS (function, program)
        plans->of[function->id] = analyze(function);
}

const ir_pass coload_pass_analyze = {"analyze", .on_program = analyze_all};
