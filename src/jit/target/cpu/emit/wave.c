/* Compiled code's side of base/wave_abi.h: the state that the scheduler provides, and the ways to give way.
 */
#include "jit/target/cpu/emit/emit.h"

LLVMValueRef coload_emit_wave_mask(const emitter *e, LLVMValueRef field) {
    return coload_emit_load_from(e, e->mask_type, field);
}

void coload_emit_set_wave_mask(const emitter *e, LLVMValueRef field, LLVMValueRef mask) {
    coload_emit_store_to(e, field, coload_emit_resize(e, mask, 64, false));
}

/* A field that does not change while the block runs. */
static LLVMValueRef constant_field(const emitter *e, LLVMTypeRef type, LLVMValueRef structure,
                                   size_t offset) {
    LLVMValueRef value = coload_emit_load_from(e, type, coload_emit_offset(e, structure, (int64_t)offset));
    coload_emit_mark_invariant(e, value);
    return value;
}

void coload_emit_load_state(emitter *e, LLVMValueRef wave) {
    LLVMTypeRef word = coload_emit_int_type(e, 32);
    LLVMValueRef block = constant_field(e, e->pointer_type, wave, offsetof(coload_wave, block));
    for (ir_special i = IR_BLOCK_X; i <= IR_MULTIPROCESSORS; i++)
        e->specials[i] = constant_field(e, word, block, coload_plan_special_field(i));
    e->specials[IR_WAVE_INDEX] =
        coload_emit_load_from(e, word, coload_emit_offset(e, wave, offsetof(coload_wave, index)));
    e->spaces[IR_SHARED] = constant_field(e, e->pointer_type, block, coload_plan_space_field(IR_SHARED));
    e->spaces[IR_ARGUMENTS] =
        constant_field(e, e->pointer_type, block, coload_plan_space_field(IR_ARGUMENTS));
    e->spaces[IR_MODULE] = constant_field(e, e->pointer_type, block, coload_plan_space_field(IR_MODULE));
    e->spaces[IR_LOCAL] = constant_field(e, e->pointer_type, wave, offsetof(coload_wave, local));
}

/* ---- Requests ---- */

static LLVMValueRef operand_row(const emitter *e, unsigned index) {
    return coload_emit_offset(e, WAVE_FIELD(e, operands), (int64_t)index * ROW_SIZE);
}

void coload_emit_put_operand(const emitter *e, unsigned index, LLVMValueRef vector) {
    coload_emit_store_to(e, operand_row(e, index), coload_emit_resize(e, vector, 64, false));
}

LLVMValueRef coload_emit_get_operand(const emitter *e, unsigned index, unsigned width) {
    return coload_emit_resize(
        e, coload_emit_load_from(e, coload_emit_wave_type(e, 64), operand_row(e, index)), width, false);
}

/* The routine keeps every register, so a request on a rare path costs the common one nothing. */
void coload_emit_suspend(const emitter *e, coload_request request) {
    coload_emit_store_to(e, WAVE_FIELD(e, request), coload_emit_int(e, 32, request));
    coload_emit_set_wave_mask(e, WAVE_FIELD(e, request_lanes), e->mask);
    LLVMValueRef block = coload_emit_load_from(e, e->pointer_type, WAVE_FIELD(e, block));
    LLVMValueRef routine = coload_emit_load_from(
        e, e->pointer_type, coload_emit_offset(e, block, offsetof(coload_block, suspend)));
    coload_emit_asm(e, LLVMVoidTypeInContext(e->context), e->isa->suspend[0], e->isa->suspend[1], true,
                    (LLVMValueRef[]){coload_emit_read(e, e->wave), routine}, 2);
}

void coload_emit_resume(emitter *e) {
    if (coload_emit_may_be_split(e))
        coload_emit_keep(e, coload_emit_wave_mask(e, WAVE_FIELD(e, alive)));
}

void coload_emit_position(const emitter *e, const ir_value *first, const ir_value *last) {
    const cpu_step *steps = e->plan->steps;
    if (!steps)
        return;
    coload_emit_store_to(e, WAVE_FIELD(e, position.first), coload_emit_int(e, 32, steps[first->id].number));
    coload_emit_store_to(e, WAVE_FIELD(e, position.last), coload_emit_int(e, 32, steps[last->id].number));
}

static void give_loop_as_position(const emitter *e, const ir_value *value) {
    const ir_loop *loop = value->block->loop;
    coload_emit_position(e, loop ? loop->header->first : value, loop ? loop->latch->last : value);
}

bool coload_emit_may_be_split(const emitter *e) {
    return e->plan->flows[e->block->id].may_be_split;
}

LLVMValueRef coload_emit_is_split(const emitter *e) {
    return coload_emit_test(e, LLVMIntNE, coload_emit_wave_mask(e, WAVE_FIELD(e, apart)), 0);
}

/* A coroutine that waits here is not split further, so it goes on as it was. */
void coload_emit_keep_step(emitter *e, const ir_value *value) {
    if (!e->plan->steps || e->plan->steps[value->id].request == COLOAD_REQUEST_NONE)
        return;
    LLVMBasicBlockRef after = coload_emit_if(e, coload_emit_is_split(e), RARE, "keep_step");
    coload_emit_position(e, value, value);
    coload_emit_suspend(e, e->plan->steps[value->id].request);
    coload_emit_end_if(e, after);
}

void coload_emit_service(emitter *e, const ir_value *service) {
    unsigned row = 0;
    if (service->op == IR_YIELD)
        give_loop_as_position(e, service);
    if (service->op == IR_TRAP || service->op == IR_RUNTIME)
        coload_emit_put_operand(e, row++,
                                coload_emit_splat(e, coload_emit_int(e, 64, service->imm), e->lanes));
    for (uint32_t i = 0; i < service->operand_count; i++)
        coload_emit_put_operand(e, row++, coload_emit_vector(e, service->operands[i]));
    if (service->op == IR_ARRIVE) /* its vote */
        coload_emit_put_operand(e, row, LLVMConstNull(coload_emit_wave_type(e, 64)));
    coload_emit_suspend(e, coload_plan_request(service->op));
    coload_emit_resume(e);
    if (service->used) {
        LLVMValueRef result = coload_emit_get_operand(e, 0, 64);
        e->values[service->id] = coload_emit_hold(e, &result, 1);
    }
}

/* The processor's own counter would be quicker to read, but nothing tells its rate. */
LLVMValueRef coload_emit_clock(const emitter *e) {
    coload_emit_suspend(e, COLOAD_REQUEST_TIME);
    LLVMValueRef own = coload_emit_element(e, operand_row(e, 0), coload_emit_first_lane(e, e->mask), 8);
    return coload_emit_load_from(e, coload_emit_int_type(e, 64), own);
}

/* The wave is not split here, so it goes on as it was. */
rare_request coload_emit_begin_rare(emitter *e, LLVMValueRef condition, const char *name) {
    LLVMValueRef active = coload_emit_variable(e, e->mask_type, "active");
    coload_emit_write(e, active, e->mask);
    return (rare_request){coload_emit_if(e, condition, RARE, name), active};
}

void coload_emit_end_rare(emitter *e, rare_request rare) {
    coload_emit_write(e, rare.active, e->mask);
    coload_emit_end_if(e, rare.after);
    e->mask = coload_emit_take(e, rare.active);
}

static LLVMValueRef add_to_field(const emitter *e, LLVMValueRef field, int32_t step) {
    LLVMValueRef sum = LLVMBuildAdd(e->builder, coload_emit_load_from(e, coload_emit_int_type(e, 32), field),
                                    coload_emit_int(e, 32, (uint32_t)step), "");
    coload_emit_store_to(e, field, sum);
    return sum;
}

void coload_emit_poll(emitter *e, const ir_value *jump) {
    LLVMValueRef polls = add_to_field(e, WAVE_FIELD(e, polls), -1);
    rare_request rare = coload_emit_begin_rare(e, coload_emit_test(e, LLVMIntSLT, polls, 0), "yield");
    LLVMValueRef active = e->mask;
    if (!coload_plan_may_hold_up_lanes(e->plan,
                                       e->block)) /* The scheduler splits off only lanes that do not yield. */
        e->mask = coload_emit_read(e, e->live);
    if (e->block->loop->counts)
        add_to_field(e, WAVE_FIELD(e, counts), 1);
    give_loop_as_position(e, jump);
    coload_emit_suspend(e, COLOAD_REQUEST_YIELD);
    e->mask = active;
    coload_emit_resume(e);
    coload_emit_end_rare(e, rare);
}

/* ---- Barriers ---- */

/* Every register is lost, so LLVM saves just the values that are live, and can keep them saved across a loop.
 */
static void switch_to_next_wave(const emitter *e) {
    asm_text code = {0}, constraints = {0};
    e->isa->spell_switch(e, &code, &constraints);
    LLVMValueRef wave = coload_emit_read(e, e->wave);
    coload_emit_write(e, e->wave,
                      coload_emit_asm(e, e->pointer_type, code.chars, constraints.chars, true, &wave, 1));
}

void coload_emit_barrier(emitter *e) {
    if (!coload_plan_may_be_partial(e->plan, e->block)) {
        switch_to_next_wave(e);
        return;
    }
    LLVMValueRef whole =
        LLVMBuildICmp(e->builder, LLVMIntEQ, e->mask, coload_emit_wave_mask(e, WAVE_FIELD(e, alive)), "");
    LLVMBasicBlockRef after = coload_emit_if(e, whole, ALMOST_SURE, "barrier");
    switch_to_next_wave(e);
    coload_emit_end_if(e, after);
    rare_request rare = coload_emit_begin_rare(e, LLVMBuildNot(e->builder, whole, ""), "partial_barrier");
    for (unsigned i = 0; i < 3; i++)
        coload_emit_put_operand(e, i, LLVMConstNull(coload_emit_wave_type(e, 64)));
    coload_emit_suspend(e, COLOAD_REQUEST_BARRIER);
    coload_emit_resume(e);
    coload_emit_end_rare(e, rare);
}
