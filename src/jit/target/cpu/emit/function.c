/* Functions and their control flow, as ../flow.c has planned it. This file owns the masks.
 *
 * Each block has a variable for the lanes that have reached it, and each phi has variables that its edges
 * write; LLVM turns them into registers. They are cleared on the edge where the block may first have lanes,
 * rather than once, to keep their lives short. */
#include "jit/ir/matrix.h"
#include "jit/target/cpu/emit/emit.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_STRETCH = 400 }; /* of straight code, in simple operations */
enum { WAVE_PARAMETER, MASK_PARAMETER, FIRST_PARAMETER };

static const cpu_flow *flow_of(const emitter *e, const ir_block *block) {
    return &e->plan->flows[block->id];
}

static bool is_kernel(const emitter *e) {
    return e->plan->function->id == 0;
}

static LLVMValueRef without(const emitter *e, LLVMValueRef mask, LLVMValueRef lanes) {
    return LLVMBuildAnd(e->builder, mask, LLVMBuildNot(e->builder, lanes, ""), "");
}

/* ---- Edges ---- */

/* The variable for a block's lanes. It and those of the phis exist from the first edge that needs them. */
static LLVMValueRef arrivals_at(emitter *e, const ir_block *block) {
    emitted_block *emitted = &e->blocks[block->id];
    if (!emitted->arrivals) {
        emitted->arrivals = coload_emit_variable(e, e->mask_type, "arrivals");
        for (const ir_value *phi = block->first; phi->op == IR_PHI; phi = phi->next)
            coload_emit_declare_phi(e, phi);
    }
    return emitted->arrivals;
}

static void release_variables(emitter *e, const ir_block *block) {
    coload_emit_release(e, arrivals_at(e, block));
    for (const ir_value *phi = block->first; phi->op == IR_PHI; phi = phi->next)
        coload_emit_release_phi(e, phi);
}

/* Hands `lanes` of the current block to a successor. */
static void send(emitter *e, const ir_block *target, LLVMValueRef lanes) {
    bool others = coload_plan_is_waiting(e->plan, e->block, target);
    LLVMValueRef arrivals = arrivals_at(e, target);
    coload_emit_write(e, arrivals,
                      others ? LLVMBuildOr(e->builder, coload_emit_read(e, arrivals), lanes, "") : lanes);
    uint32_t edge = coload_ir_edge_index(e->block, target);
    for (const ir_value *phi = target->first; phi->op == IR_PHI; phi = phi->next) {
        const ir_value *value = phi->operands[edge]->op == IR_UNDEF ? NULL : phi->operands[edge];
        if (value || !others)
            coload_emit_write_phi(e, phi, value,
                                  others && coload_plan_phi_blends(e->plan, phi) ? lanes : NULL);
    }
}

/* Leaves the current block, which has sent lanes to `targets`. */
static void go_on(emitter *e, ir_block *const *targets, uint32_t count) {
    const ir_block *next = coload_plan_next_block(e->plan, e->block, targets, count);
    for (uint32_t i = 0; next && i < flow_of(e, next)->waiting_count; i++) {
        const ir_block *block = flow_of(e, next)->waiting[i];
        if (coload_plan_is_waiting(e->plan, e->block, block) || (count > 0 && block == targets[0]) ||
            (count > 1 && block == targets[1]))
            continue;
        coload_emit_write(e, arrivals_at(e, block), NULL);
        for (const ir_value *phi = block->first; phi->op == IR_PHI; phi = phi->next)
            coload_emit_write_phi(e, phi, NULL, NULL);
    }
    LLVMBuildBr(e->builder, next ? e->blocks[next->id].start : e->finish);
}

/* Goes on with the block only if `e->mask` has a lane. */
static void skip_if_empty(emitter *e, likelihood odds_of_lanes) {
    emitted_block *own = &e->blocks[e->block->id];
    bool first_use = !own->skip;
    if (first_use)
        own->skip = coload_emit_new_block(e, "skip");
    LLVMBasicBlockRef run = coload_emit_new_block(e, "");
    coload_emit_branch(e, coload_emit_test(e, LLVMIntNE, e->mask, 0), odds_of_lanes, run, own->skip);
    if (first_use) {
        LLVMPositionBuilderAtEnd(e->builder, own->skip);
        go_on(e, NULL, 0);
    }
    LLVMPositionBuilderAtEnd(e->builder, run);
}

static void branch(emitter *e, const ir_value *condition) {
    ir_block *const *successors = e->block->successors;
    if (!coload_emit_is_uniform(e, condition)) {
        LLVMValueRef taken = coload_emit_lanes_where(e, condition);
        send(e, successors[0], taken);
        send(e, successors[1], LLVMBuildXor(e->builder, e->mask, taken, ""));
        go_on(e, successors, 2);
        return;
    }
    LLVMBasicBlockRef edges[2] = {coload_emit_new_block(e, "taken"), coload_emit_new_block(e, "not_taken")};
    coload_emit_branch(e, coload_emit_scalar(e, condition, 0), EITHER, edges[0], edges[1]);
    for (unsigned i = 0; i < 2; i++) {
        LLVMPositionBuilderAtEnd(e->builder, edges[i]);
        send(e, successors[i], e->mask);
        go_on(e, &successors[i], 1);
    }
}

LLVMBasicBlockRef coload_emit_before_loop(const emitter *e, const ir_loop *loop) {
    LLVMBasicBlockRef here = LLVMGetInsertBlock(e->builder);
    LLVMPositionBuilderBefore(e->builder, LLVMGetBasicBlockTerminator(e->blocks[loop->preheader->id].end));
    return here;
}

/* ---- Lanes that leave ---- */

static void leave_function(emitter *e, LLVMValueRef lanes) {
    coload_emit_write(e, e->live, without(e, coload_emit_read(e, e->live), lanes));
}

static void end_threads(emitter *e, LLVMValueRef lanes) {
    leave_function(e, lanes);
    if (is_kernel(e) && e->plans->sequential)
        return; /* Nobody asks. */
    LLVMValueRef alive = WAVE_FIELD(e, alive);
    coload_emit_set_wave_mask(e, alive, without(e, coload_emit_wave_mask(e, alive), lanes));
}

static void exit_if(emitter *e, const ir_value *condition) {
    if (coload_emit_is_uniform(e, condition)) { /* The mask stays what it was, perhaps constant. */
        LLVMBasicBlockRef rest = coload_emit_if(e, coload_emit_scalar(e, condition, 0), EITHER, "exit");
        end_threads(e, e->mask);
        go_on(e, NULL, 0);
        LLVMPositionBuilderAtEnd(e->builder, rest);
        return;
    }
    LLVMValueRef leaving = coload_emit_lanes_where(e, condition);
    end_threads(e, leaving);
    e->mask = without(e, e->mask, leaving);
    skip_if_empty(e, EITHER);
}

void coload_emit_keep(emitter *e, LLVMValueRef alive) {
    coload_emit_write(e, e->live, LLVMBuildAnd(e->builder, coload_emit_read(e, e->live), alive, ""));
    e->mask = LLVMBuildAnd(e->builder, e->mask, alive, "");
    skip_if_empty(e, ALMOST_SURE);
}

/* ---- Calls ---- */

/* Checked code passes more than an idiom's own operands. */
static bool is_idiom(const emitter *e, const ir_function *function) {
    return function->idiom != IR_NO_IDIOM && !e->program->checked;
}

static void use_idiom(emitter *e, const ir_value *call) {
    LLVMValueRef vectors[IR_MAX_ELEMENTS];
    if (call->callee->idiom == IR_MULTIPLIES) {
        coload_emit_product(e, call, vectors);
    } else {
        vectors[0] = coload_emit_vector(e, call->operands[0]);
        coload_emit_fill_lanes(e, vectors, 1);
        vectors[0] = coload_emit_transposition(e, vectors[0]);
    }
    held *results = e->values[call->id].results =
        COLOAD_NEW(e->program->arena, held, call->callee->result_count);
    for (uint32_t i = 0; i < call->callee->result_count; i++)
        results[i] = coload_emit_hold(e, &vectors[i], 1);
}

LLVMValueRef coload_emit_invoke(const emitter *e, LLVMValueRef function, LLVMValueRef *arguments,
                                unsigned count) {
    LLVMValueRef call =
        LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, arguments, count, "");
    LLVMSetInstructionCallConv(call, LLVMFastCallConv);
    return call;
}

static void call(emitter *e, const ir_value *value) {
    const ir_function *callee = value->callee;
    LLVMValueRef *arguments =
        COLOAD_NEW(e->program->arena, LLVMValueRef, FIRST_PARAMETER + value->operand_count);
    arguments[WAVE_PARAMETER] = coload_emit_read(e, e->wave);
    arguments[MASK_PARAMETER] = e->mask;
    for (uint32_t i = 0; i < value->operand_count; i++)
        arguments[FIRST_PARAMETER + i] = coload_emit_as_int(e, coload_emit_vector(e, value->operands[i]));
    LLVMValueRef all =
        coload_emit_invoke(e, e->functions[callee->id], arguments, FIRST_PARAMETER + value->operand_count);

    held *results = e->values[value->id].results = COLOAD_NEW(e->program->arena, held, callee->result_count);
    for (uint32_t i = 0; i < callee->result_count; i++) {
        LLVMValueRef result = LLVMBuildExtractValue(e->builder, all, i, "");
        results[i] = coload_emit_hold(e, &result, 1);
    }
    if (e->calls_may_exit || coload_emit_may_be_split(e))
        coload_emit_keep(e, coload_emit_wave_mask(e, WAVE_FIELD(e, alive)));
}

static void give_results(emitter *e, const ir_value *value) {
    for (uint32_t i = 0; i < value->operand_count; i++)
        coload_emit_write(e, e->returned[i],
                          coload_emit_blend(e, e->mask, coload_emit_vector(e, value->operands[i]),
                                            coload_emit_read(e, e->returned[i])));
    leave_function(e, e->mask);
}

/* ---- Blocks ---- */

static void define(emitter *e, const ir_value *value, LLVMValueRef part) {
    e->values[value->id] = coload_emit_hold(e, &part, 1);
}

static void emit_value(emitter *e, const ir_value *value) {
    switch (value->op) {
    case IR_LANE: break;
    case IR_SPECIAL: define(e, value, e->specials[value->imm]); break;
    case IR_BASE:
        define(e, value,
               LLVMBuildPtrToInt(e->builder, e->spaces[value->space], coload_emit_int_type(e, 64), ""));
        break;
    case IR_PARAMETER:
        define(e, value, LLVMGetParam(e->function, FIRST_PARAMETER + (unsigned)value->imm));
        break;
    case IR_CLOCK: define(e, value, coload_emit_clock(e)); break;
    case IR_MASK_OF: define(e, value, coload_emit_lanes_where(e, value->operands[0])); break;
    case IR_FIRST: define(e, value, coload_emit_first(e, value)); break;
    case IR_IN_MASK: {
        LLVMValueRef mask = coload_emit_as_int(e, coload_emit_scalar(e, value->operands[0], 0));
        e->values[value->id] = coload_emit_hold_mask(e, mask);
        break;
    }
    case IR_ASSUME: coload_emit_assumption(e, value); break;
    case IR_EXPAND: coload_emit_expansion(e, value); break;
    case IR_PHI: coload_emit_read_phi(e, value); break;
    case IR_RESULT: e->values[value->id] = e->values[value->operands[0]->id].results[value->imm]; break;
    case IR_LOAD: coload_emit_load(e, value); break;
    case IR_STORE: coload_emit_store(e, value); break;
    case IR_ATOMIC: coload_emit_atomic(e, value); break;
    case IR_FENCE: coload_emit_fence(e, (ir_order)value->order, (ir_scope)value->scope); break;
    case IR_BARRIER: coload_emit_barrier(e); break;
    case IR_TEXTURE: coload_emit_texture(e, value); break;
    case IR_REPORT: coload_emit_report(e, value); break;
    case IR_WATCH: coload_emit_watch(e, value); break;
    case IR_CALL: (is_idiom(e, value->callee) ? use_idiom : call)(e, value); break;
    case IR_EXIT_IF: exit_if(e, value->operands[0]); break;
    case IR_BRANCH: branch(e, value->operands[0]); break;
    case IR_JUMP:
        if (coload_ir_is_latch(e->block) && e->block->loop->polls)
            coload_emit_poll(e, value);
        send(e, e->block->successors[0], e->mask);
        go_on(e, e->block->successors, 1);
        break;
    case IR_RETURN:
        give_results(e, value);
        go_on(e, NULL, 0);
        break;
    case IR_EXIT:
        end_threads(e, e->mask);
        go_on(e, NULL, 0);
        break;
    default:
        if (coload_ir_is(value->op, IR_IS_COLLECTIVE))
            coload_emit_collective(e, value);
        else if (coload_ir_is(value->op, IR_IS_SERVICE))
            coload_emit_service(e, value);
        else
            coload_emit_computed(e, value);
    }
}

/* LLVM's schedulers take quadratic time in a basic block, and it merges blocks again unless a branch that it
 * cannot see through parts them. */
static void cut_block(const emitter *e) {
    LLVMValueRef zero =
        coload_emit_asm(e, coload_emit_int_type(e, 32), e->isa->zero[0], e->isa->zero[1], true, NULL, 0);
    LLVMBasicBlockRef rest = coload_emit_if(e, coload_emit_test(e, LLVMIntNE, zero, 0), RARE, "never");
    coload_emit_intrinsic(e, "llvm.trap", NULL, 0, NULL, 0);
    LLVMBuildUnreachable(e->builder);
    LLVMPositionBuilderAtEnd(e->builder, rest);
}

static void emit_block(emitter *e, const ir_block *block) {
    const cpu_flow *flow = flow_of(e, block);
    e->block = block;
    LLVMMoveBasicBlockAfter(e->blocks[block->id].start, LLVMGetLastBasicBlock(e->function));
    LLVMPositionBuilderAtEnd(e->builder, e->blocks[block->id].start);
    /* If no lane can be elsewhere, all are here; LLVM may then see that the mask is constant. */
    e->mask = coload_emit_read(e, flow->waiting_count ? e->blocks[block->id].arrivals : e->live);
    if (flow->waiting_count && flow->may_be_split)
        e->mask = LLVMBuildAnd(e->builder, e->mask, coload_emit_read(e, e->live), "");
    if (flow->guarded)
        skip_if_empty(e, flow->waiting_count ? EITHER : ALMOST_SURE);
    unsigned weight = 0;
    IR_FOR_VALUES (value, block) {
        weight += value->op == IR_BARRIER ? 64 : coload_ir_is(value->op, IR_IS_MEMORY) ? 4 * value->count : 1;
        if (weight > LONGEST_STRETCH && value->op != IR_PHI) {
            cut_block(e);
            weight = 0;
        }
        if (!coload_ir_is(value->op, IR_IS_COLLECTIVE))
            coload_emit_keep_step(e, value);
        e->blocks[block->id].end = LLVMGetInsertBlock(e->builder);
        emit_value(e, value);
    }
    if (!coload_ir_is_header(block))
        release_variables(e, block);
    if (coload_ir_is_latch(block))
        release_variables(e, block->loop->header);
}

/* ---- Functions ---- */

static void declare_blocks(emitter *e) {
    const ir_function *function = e->plan->function;
    e->values = COLOAD_NEW(e->program->arena, held, function->value_count);
    e->nan_sources = COLOAD_NEW(e->program->arena, const ir_value *, function->value_count);
    e->blocks = COLOAD_NEW(e->program->arena, emitted_block, function->block_count);
    IR_FOR_BLOCKS (block, function) {
        char name[16];
        snprintf(name, sizeof name, "b%u_", block->id);
        e->blocks[block->id].start = coload_emit_new_block(e, name);
    }
    e->finish = coload_emit_new_block(e, "finish");
}

static void emit_blocks(emitter *e, LLVMValueRef lanes) {
    coload_emit_write(e, e->live, lanes);
    LLVMBuildBr(e->builder, e->blocks[0].start);
    IR_FOR_BLOCKS (block, e->plan->function)
        emit_block(e, block);
    LLVMMoveBasicBlockAfter(e->finish, LLVMGetLastBasicBlock(e->function));
    LLVMPositionBuilderAtEnd(e->builder, e->finish);
}

static void emit_kernel(emitter *e) {
    uint32_t threads = coload_ir_block_lanes(e->program), last_wave = (threads - 1) / e->lanes;
    if (e->program->whole_waves)
        threads = (last_wave + 1) * e->lanes;
    LLVMValueRef index = coload_emit_variable(e, coload_emit_int_type(e, 32), "wave_index");
    LLVMBasicBlockRef each_wave = coload_emit_new_block(e, "each_wave");
    coload_emit_write(e, index, e->plans->sequential ? NULL : e->specials[IR_WAVE_INDEX]);
    coload_emit_end_if(e, each_wave);

    LLVMValueRef current = e->specials[IR_WAVE_INDEX] = coload_emit_read(e, index);
    LLVMValueRef is_last = coload_emit_test(e, LLVMIntEQ, current, last_wave);
    LLVMValueRef lanes = coload_emit_int(e, e->lanes, coload_low_bits(threads - last_wave * e->lanes));
    if (last_wave && threads % e->lanes)
        lanes = LLVMBuildSelect(e->builder, is_last, lanes, LLVMConstAllOnes(e->mask_type), "");
    if (e->plans->sequential) {
        coload_emit_store_to(e, WAVE_FIELD(e, index), current);
        coload_emit_set_wave_mask(e, WAVE_FIELD(e, alive), lanes);
    }
    emit_blocks(e, lanes);
    if (e->plans->sequential && last_wave) {
        LLVMBasicBlockRef done = coload_emit_new_block(e, "done");
        coload_emit_write(e, index, LLVMBuildAdd(e->builder, current, coload_emit_int(e, 32, 1), ""));
        coload_emit_branch(e, is_last, EITHER, done, each_wave);
        LLVMPositionBuilderAtEnd(e->builder, done);
    }
    LLVMBuildRetVoid(e->builder);
}

static void emit_callee(emitter *e) {
    const ir_function *function = e->plan->function;
    e->returned = COLOAD_NEW(e->program->arena, LLVMValueRef, function->result_count);
    for (uint32_t i = 0; i < function->result_count; i++) {
        e->returned[i] =
            coload_emit_variable(e, coload_emit_wave_type(e, function->result_widths[i]), "result");
        coload_emit_write(e, e->returned[i], NULL);
    }
    bool is_whole = coload_plan_takes_whole_wave(function) && !e->plan->flows[0].may_be_split;
    emit_blocks(e, is_whole ? LLVMConstAllOnes(e->mask_type) : LLVMGetParam(e->function, MASK_PARAMETER));
    LLVMValueRef all = LLVMGetUndef(LLVMGetReturnType(LLVMGlobalGetValueType(e->function)));
    for (uint32_t i = 0; i < function->result_count; i++)
        all = LLVMBuildInsertValue(e->builder, all, coload_emit_read(e, e->returned[i]), i, "");
    LLVMBuildRet(e->builder, all);
}

static void emit_function(emitter *e, const cpu_plan *plan) {
    e->plan = plan;
    e->function = e->functions[plan->function->id];
    e->scratch = NULL;
    e->spare_count = 0;
    LLVMBasicBlockRef variables = coload_emit_new_block(e, "variables"),
                      start = coload_emit_new_block(e, "start");
    LLVMPositionBuilderAtEnd(e->prologue, variables);
    LLVMPositionBuilderAtEnd(e->builder, start);
    e->wave = coload_emit_variable(e, e->pointer_type, "wave");
    e->live = coload_emit_variable(e, e->mask_type, "live");
    coload_emit_write(e, e->wave, LLVMGetParam(e->function, WAVE_PARAMETER));
    coload_emit_load_state(e, LLVMGetParam(e->function, WAVE_PARAMETER));
    declare_blocks(e);
    if (is_kernel(e))
        emit_kernel(e);
    else
        emit_callee(e);
    LLVMBuildBr(e->prologue, start);
}

static void add_attributes(const emitter *e, LLVMValueRef function) {
    /* Requests push onto the stack unannounced, and a stack that overflows must meet its guard page. */
    static const char *const flags[] = {"nounwind", "noredzone", "null_pointer_is_valid"};
    static const char *const options[][2] = {{"probe-stack", "inline-asm"}, {"no-builtins", ""}};
    for (size_t i = 0; i < COLOAD_COUNT(flags); i++) {
        unsigned kind = LLVMGetEnumAttributeKindForName(flags[i], strlen(flags[i]));
        LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                LLVMCreateEnumAttribute(e->context, kind, 0));
    }
    for (size_t i = 0; i < COLOAD_COUNT(options); i++)
        LLVMAddTargetDependentFunctionAttr(function, options[i][0], options[i][1]);
    for (const char *const(*option)[2] = e->isa->attributes; (*option)[0]; option++)
        LLVMAddTargetDependentFunctionAttr(function, (*option)[0], (*option)[1]);
    if (e->program->flushes)
        LLVMAddTargetDependentFunctionAttr(function, "denormal-fp-math", "preserve-sign,preserve-sign");
}

static LLVMTypeRef *wave_types(const emitter *e, const uint8_t *widths, uint32_t count,
                               uint32_t room_before) {
    LLVMTypeRef *types = COLOAD_NEW(e->program->arena, LLVMTypeRef, (size_t)room_before + count);
    for (uint32_t i = 0; i < count; i++)
        types[room_before + i] = coload_emit_wave_type(e, widths[i]);
    return types;
}

LLVMValueRef coload_emit_declare(const emitter *e, const char *name, LLVMTypeRef type) {
    LLVMValueRef declared = LLVMAddFunction(e->module, name, type);
    LLVMSetLinkage(declared, LLVMInternalLinkage);
    LLVMSetFunctionCallConv(declared, LLVMFastCallConv);
    add_attributes(e, declared);
    return declared;
}

static LLVMValueRef declare_function(emitter *e, const ir_function *function) {
    LLVMTypeRef *parameters =
        wave_types(e, function->parameter_widths, function->parameter_count, FIRST_PARAMETER);
    parameters[WAVE_PARAMETER] = e->pointer_type;
    parameters[MASK_PARAMETER] = e->mask_type;
    if (function->id == 0) {
        LLVMValueRef kernel =
            LLVMAddFunction(e->module, COLOAD_ENTRY_NAME,
                            LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters, 1, false));
        add_attributes(e, kernel);
        return kernel;
    }
    IR_FOR_BLOCKS (block, function)
        IR_FOR_VALUES (value, block)
            e->calls_may_exit = e->calls_may_exit || value->op == IR_EXIT || value->op == IR_EXIT_IF;
    LLVMTypeRef results =
        LLVMStructTypeInContext(e->context, wave_types(e, function->result_widths, function->result_count, 0),
                                function->result_count, false);
    char name[64]; /* The prefix keeps a user's name from meaning something to LLVM. */
    snprintf(name, sizeof name, "f%u_%s", function->id, function->name);
    return coload_emit_declare(
        e, name, LLVMFunctionType(results, parameters, FIRST_PARAMETER + function->parameter_count, false));
}

void coload_emit_program(emitter *e) {
    e->mask_type = coload_emit_int_type(e, e->lanes);
    e->pointer_type = LLVMPointerTypeInContext(e->context, 0);
    e->functions = COLOAD_NEW(e->program->arena, LLVMValueRef, e->program->function_count);
    IR_FOR_FUNCTIONS (function, e->program)
        e->functions[function->id] = is_idiom(e, function) ? NULL : declare_function(e, function);
    IR_FOR_FUNCTIONS (function, e->program)
        if (e->functions[function->id])
            emit_function(e, &e->plans->of[function->id]);
}
