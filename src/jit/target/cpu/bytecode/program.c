/* Control flows as ../flow.c has planned it, and as ../emit/function.c compiles it. A jump first names a
 * block or a function, and gets the number of its instruction when all have been written. */
#include "base/texture_abi.h"
#include "jit/target/cpu/bytecode/writer.h"

#include <string.h>

/* A block changes tiers only by starting again, which is not always possible. Kernels in which it is not,
 * with fewer operations than this, are compiled in a few hundredths of a second, and are not worth the risk
 * of a long block. */
enum { SMALL = 1000, SMALL_IF_CHECKED = 3000 };

typedef struct jump {
    uint32_t instruction;
    const uint32_t *label;
} jump;

typedef struct program_writer {
    writer w;
    uint32_t *entries; /* by function */
    uint32_t *labels;  /* by block of the function at hand, and then that of its end */
    jump *jumps;
    uint32_t jump_count;
} program_writer;

static void add_jump(program_writer *p, coload_opcode opcode, coload_instruction rest,
                     const uint32_t *label) {
    COLOAD_PUSH(p->w.program->arena, p->jumps, p->jump_count, ((jump){p->w.count, label}));
    coload_bytecode_add(&p->w, opcode, 0, rest);
}

/* Of the block to run after this one has sent lanes to `targets`. */
static const uint32_t *next_label(const program_writer *p, ir_block *const *targets, uint32_t count) {
    const ir_block *next = coload_plan_next_block(p->w.plan, p->w.block, targets, count);
    return &p->labels[next ? next->id : p->w.plan->function->block_count];
}

static void go_on(program_writer *p, ir_block *const *targets, uint32_t count) {
    add_jump(p, COLOAD_OP_GO, (coload_instruction){0}, next_label(p, targets, count));
}

static uint32_t arrivals_at(const writer *w, const ir_block *block) {
    return own_rows(w)->arrivals + block->id * (uint32_t)sizeof(uint64_t);
}

static void blend(writer *w, uint32_t to, const ir_value *value, uint8_t flags) {
    uint32_t from = coload_bytecode_row(w, value, 0);
    coload_bytecode_add(w, COLOAD_OP_BLEND, value->width,
                        (coload_instruction){.flags = flags, .result = to, .operands = {from}});
}

/* A phi with a shape gets it in all lanes, so that any of them can stand for a uniform value. */
static void send(writer *w, const ir_block *target, uint32_t predicate) {
    coload_bytecode_add(w, COLOAD_OP_SEND, 0,
                        (coload_instruction){.result = arrivals_at(w, target), .operands = {predicate}});
    bool others = coload_plan_is_waiting(w->plan, w->block, target);
    uint32_t edge = coload_ir_edge_index(w->block, target);
    for (const ir_value *phi = target->first; phi->op == IR_PHI; phi = phi->next) {
        const ir_value *value = phi->operands[edge];
        uint32_t row = own_rows(w)->incoming[phi->id];
        if (others && value->op == IR_UNDEF)
            continue;
        if (others && coload_plan_phi_blends(w->plan, phi) && !coload_plan_shape(w->plan, phi).groups)
            blend(w, row, value, 0);
        else
            coload_bytecode_copy(w, row, coload_bytecode_row(w, value, 0), phi->width);
    }
}

static void branch(program_writer *p, const ir_value *condition) {
    writer *w = &p->w;
    ir_block *const *successors = w->block->successors;
    uint32_t predicate = coload_bytecode_row(w, condition, 1), test = w->count;
    if (!coload_plan_is_uniform(coload_plan_shape(w->plan, condition))) {
        send(w, successors[0], predicate);
        send(w, successors[1], COLOAD_NO_ROW);
        go_on(p, successors, 2);
        return;
    }
    coload_bytecode_add(w, COLOAD_OP_GO, 0, (coload_instruction){.operands = {predicate}});
    for (unsigned i = 0; i < 2; i++) {
        w->instructions[test].target = w->count;
        send(w, successors[i], COLOAD_NO_ROW);
        go_on(p, &successors[i], 1);
    }
}

static void end_round(writer *w, const ir_value *jump_back) {
    const ir_loop *loop = w->block->loop;
    uint8_t flags = coload_bytecode_split_flag(w) | (loop->counts ? COLOAD_COUNTS : 0) |
                    (coload_plan_may_hold_up_lanes(w->plan, w->block) ? COLOAD_HOLDS_UP_LANES : 0);
    coload_bytecode_add(
        w, loop->polls ? COLOAD_OP_POLL : COLOAD_OP_LAP, 0,
        (coload_instruction){.flags = flags, .position = coload_bytecode_loop_position(w, jump_back)});
}

static void call(program_writer *p, const ir_value *value) {
    writer *w = &p->w;
    const function_rows *callee = &w->rows[value->callee->id];
    for (uint32_t i = 0; i < value->operand_count; i++)
        coload_bytecode_copy(w, callee->parameters[i], coload_bytecode_row(w, value->operands[i], 0),
                             value->operands[i]->width);
    add_jump(p, COLOAD_OP_CALL, (coload_instruction){0}, &p->entries[value->callee->id]);
    const uint32_t *items = own_rows(w)->items[value->id];
    for (uint32_t i = 0; i < value->callee->result_count; i++)
        if (items[i] != COLOAD_NO_ROW)
            coload_bytecode_copy(w, items[i], callee->results[i], value->callee->result_widths[i]);
    if (w->calls_may_exit || coload_bytecode_split_flag(w))
        coload_bytecode_add(w, COLOAD_OP_KEEP, 0, (coload_instruction){0});
}

static void end_threads(writer *w, uint32_t predicate) {
    coload_bytecode_add(w, COLOAD_OP_EXIT, 0, (coload_instruction){.operands = {predicate}});
}

/* Whether other blocks or the host may rightly see it, or by its means what the block has stored. */
static bool is_for_good(const ir_value *value, bool hides_flags) {
    bool is_private = value->space == IR_SHARED || value->space == IR_LOCAL;
    switch (value->op) {
    case IR_STORE: return !is_private && (value->order != IR_PLAIN || hides_flags);
    case IR_ATOMIC: return !is_private;
    case IR_FENCE: return value->scope > IR_BLOCK_SCOPE;
    case IR_TEXTURE: return ((coload_texture_op){.bits = value->imm}).action >= COLOAD_SURFACE_LOAD;
    case IR_NAMED_BARRIER:
    case IR_ARRIVE:
    case IR_YIELD:
    case IR_TIME: return false;
    default: return coload_ir_is(value->op, IR_IS_SERVICE);
    }
}

static void write_value(program_writer *p, const ir_value *value) {
    writer *w = &p->w;
    coload_request step = w->plan->steps ? w->plan->steps[value->id].request : COLOAD_REQUEST_NONE;
    if (step != COLOAD_REQUEST_NONE && !coload_ir_is(value->op, IR_IS_COLLECTIVE))
        coload_bytecode_add(
            w, COLOAD_OP_KEEP_STEP, 0,
            (coload_instruction){.count = (uint8_t)step, .position = coload_bytecode_position(w, value)});
    if (w->may_restart && is_for_good(value, w->hides_flags))
        coload_bytecode_add(w, COLOAD_OP_COMMIT, 0, (coload_instruction){0});
    switch (value->op) {
    case IR_PHI:
        if (coload_ir_is_header(w->block))
            coload_bytecode_copy(w, own_rows(w)->values[value->id], own_rows(w)->incoming[value->id],
                                 value->width);
        break;
    case IR_CALL: call(p, value); break;
    case IR_EXIT_IF: end_threads(w, coload_bytecode_row(w, value->operands[0], 0)); break;
    case IR_EXIT: end_threads(w, COLOAD_NO_ROW); break;
    case IR_RETURN:
        for (uint32_t i = 0; i < value->operand_count; i++)
            blend(w, own_rows(w)->results[i], value->operands[i], COLOAD_IS_RESULT);
        go_on(p, NULL, 0);
        break;
    case IR_BRANCH: branch(p, value->operands[0]); break;
    case IR_JUMP:
        if (coload_ir_is_latch(w->block))
            end_round(w, value);
        send(w, w->block->successors[0], COLOAD_NO_ROW);
        go_on(p, w->block->successors, 1);
        break;
    default: coload_bytecode_value(w, value);
    }
}

static void write_function(program_writer *p, const ir_function *function) {
    writer *w = &p->w;
    w->plan = coload_plan_of(function);
    p->labels = COLOAD_NEW(w->program->arena, uint32_t, function->block_count + 1);
    p->entries[function->id] = w->count;
    IR_FOR_BLOCKS (block, function) {
        w->block = block;
        p->labels[block->id] = w->count;
        add_jump(p, COLOAD_OP_ENTER, (coload_instruction){.result = arrivals_at(w, block)},
                 next_label(p, NULL, 0));
        IR_FOR_VALUES (value, block)
            write_value(p, value);
    }
    p->labels[function->block_count] = w->count;
    coload_bytecode_add(w, COLOAD_OP_FINISH, 0, (coload_instruction){0});
}

/* ---- Whether to ---- */

enum { UNSEEN, OPEN, SEEN };

typedef struct census {
    uint8_t *marks; /* by function */
    uint64_t size;
    bool has_loop, has_strong_access, commits, calls_may_exit, is_recursive;
} census;

static void take_census(census *c, const ir_function *function) {
    c->is_recursive |= c->marks[function->id] == OPEN;
    if (c->marks[function->id] != UNSEEN)
        return;
    c->marks[function->id] = OPEN;
    IR_FOR_BLOCKS (block, function) {
        c->has_loop |= block->loop != NULL;
        IR_FOR_VALUES (value, block) {
            c->size++;
            c->commits |= is_for_good(value, false);
            c->has_strong_access |= coload_ir_is(value->op, IR_IS_MEMORY) &&
                                    coload_ir_is_flat((ir_space)value->space) && value->order != IR_PLAIN;
            c->calls_may_exit |= function->id != 0 && (value->op == IR_EXIT || value->op == IR_EXIT_IF);
            if (value->op == IR_CALL)
                take_census(c, value->callee);
        }
    }
    c->marks[function->id] = SEEN;
}

static coload_status make_product(const writer *w, coload_product **out_product) {
    const ir_program *program = w->program;
    size_t size = w->count * sizeof *w->instructions;
    COLOAD_TRY(
        coload_jit_product(COLOAD_PRODUCT_BYTECODE, NULL, sizeof(coload_bytecode) + size, out_product));
    coload_bytecode *made = (coload_bytecode *)(*out_product)->bytes;
    uint32_t lanes = coload_ir_block_lanes(program);
    coload_plan_describe(program, &made->code);
    made->lanes = program->whole_waves ? (uint32_t)coload_align_up(lanes, program->wave_size) : lanes;
    made->frame_size = (uint32_t)w->frame_size;
    made->arrivals_size = w->arrivals_size;
    made->may_restart = w->may_restart;
    made->instruction_count = w->count;
    memcpy(made->instructions, w->instructions, size);
    return COLOAD_OK;
}

coload_status coload_bytecode_write(ir_program *program, const coload_compile_job *job,
                                    coload_product **out_product) {
    const instruction_set *isa = coload_instruction_set((coload_isa)job->variant);
    census c = {.marks = COLOAD_NEW(program->arena, uint8_t, program->function_count)};
    take_census(&c, program->functions[0]);
    bool may_restart = c.has_loop && !program->checked && coload_ir_cluster_blocks(program) == 1;
    bool may_be_stuck = c.has_loop && (!may_restart || c.commits || c.has_strong_access);
    bool is_small = may_be_stuck && c.size < (program->checked ? SMALL_IF_CHECKED : SMALL);
    *out_product = NULL;
    if (c.is_recursive || !isa->has_total_store_order ||
        (is_small && !(job->flags & COLOAD_JOB_PREFERS_BYTECODE)))
        return COLOAD_OK;

    program_writer p = {{.program = program,
                         .isa = isa,
                         .calls_may_exit = c.calls_may_exit,
                         .may_restart = may_restart,
                         .hides_flags = program->hides_atomic_stores && c.has_strong_access},
                        .entries = COLOAD_NEW(program->arena, uint32_t, program->function_count)};
    coload_bytecode_lay_out(&p.w);
    if (p.w.frame_size > COLOAD_LARGEST_FRAME)
        return COLOAD_OK;
    IR_FOR_FUNCTIONS (function, program)
        write_function(&p, function);
    for (uint32_t i = 0; i < p.jump_count; i++)
        p.w.instructions[p.jumps[i].instruction].target = *p.jumps[i].label;
    return p.w.is_incomplete ? COLOAD_OK : make_product(&p.w, out_product);
}
