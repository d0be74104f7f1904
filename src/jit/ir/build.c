/* The builder. It checks widths, so that a front end's slip cannot reach LLVM, and folds just enough that
 * front ends need not special-case constant operands. */
#include "jit/ir/build.h"

#include "jit/ir/signature.h"

#include <string.h>

struct ir_register_state {
    const ir_block *block;
    ir_value *value;
};

static coload_arena *arena_of(const ir_builder *b) {
    return b->function->program->arena;
}

static void require(const ir_builder *b, bool holds, ir_op op) {
    if (!holds)
        coload_ir_fail(b->function->program, COLOAD_INTERNAL_ERROR,
                       "line %u: %s has operands of the wrong width or kind", b->line, coload_ir_name(op));
}

static ir_value *with_imm(ir_value *value, uint64_t imm) {
    value->imm = imm;
    return value;
}

ir_value *coload_ir_add(ir_builder *b, ir_value model) {
    ir_function *function = b->function;
    const char *fault = coload_ir_signature_fault(function->program, &model);
    if (!b->block || coload_ir_has_ended(b->block))
        fault = "follows the end of its block";
    for (uint32_t i = 0; !fault && function->form != IR_SSA && i < model.operand_count; i++)
        if (model.operands[i]->block && model.operands[i]->block != b->block)
            fault = "has an operand from another block";
    if (fault)
        coload_ir_fail(function->program, COLOAD_INTERNAL_ERROR, "line %u: %s %s", b->line,
                       coload_ir_name(model.op), fault);

    ir_value *value = coload_ir_new_value(b->block, model.op, model.width, model.operand_count);
    for (uint32_t i = 0; i < model.operand_count; i++)
        value->operands[i] = model.operands[i];
    model.id = value->id;
    model.operands = value->operands;
    model.line = b->line;
    model.block = b->block;
    *value = model;
    coload_ir_put_value(b->block, value);
    return value;
}

ir_value *coload_ir_append(ir_builder *b, ir_op op, unsigned width, ir_value *const *operands,
                           uint32_t count) {
    return coload_ir_add(
        b, (ir_value){
               .op = op, .width = (uint8_t)width, .operand_count = count, .operands = (ir_value **)operands});
}

ir_value *coload_ir_result(ir_builder *b, ir_value *of, unsigned width, uint32_t index) {
    return with_imm(coload_ir_append(b, IR_RESULT, width, &of, 1), index);
}

/* ---- Registers and leaves ---- */

ir_reg coload_ir_register(ir_function *function, unsigned width) {
    coload_arena *arena = function->program->arena;
    function->known =
        coload_arena_grow(arena, function->known, function->register_count, sizeof *function->known);
    COLOAD_PUSH(arena, function->register_widths, function->register_count, (uint8_t)width);
    return function->register_count - 1;
}

ir_value *coload_ir_get(ir_builder *b, ir_reg reg) {
    require(b, reg < b->function->register_count, IR_GET);
    struct ir_register_state *known = &b->function->known[reg];
    if (!known->value || known->block != b->block) {
        known->value = with_imm(coload_ir_append(b, IR_GET, b->function->register_widths[reg], NULL, 0), reg);
        known->block = b->block;
    }
    return known->value;
}

void coload_ir_set(ir_builder *b, ir_reg reg, ir_value *value) {
    require(b, reg < b->function->register_count && value->width == b->function->register_widths[reg],
            IR_SET);
    coload_ir_append(b, IR_SET, 0, &value, 1)->imm = reg;
    b->function->known[reg] = (struct ir_register_state){b->block, value};
}

ir_reg coload_ir_hold(ir_builder *b, ir_value *value) {
    ir_reg reg = coload_ir_register(b->function, value->width);
    coload_ir_set(b, reg, value);
    return reg;
}

ir_value *coload_ir_const(ir_builder *b, unsigned width, uint64_t bits) {
    require(b, width == 1 || (width >= 8 && width <= 64 && coload_is_power_of_two(width)), IR_CONST);
    ir_value *value = COLOAD_NEW(arena_of(b), ir_value, 1);
    *value = (ir_value){.op = IR_CONST, .width = (uint8_t)width, .imm = bits & coload_low_bits(width)};
    return value;
}

ir_value *coload_ir_float(ir_builder *b, unsigned width, double value) {
    require(b, width >= 32, IR_CONST);
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (width == 32) {
        float narrow = (float)value;
        uint32_t narrow_bits;
        memcpy(&narrow_bits, &narrow, sizeof narrow_bits);
        bits = narrow_bits;
    }
    return coload_ir_const(b, width, bits);
}

ir_value *coload_ir_undef(ir_builder *b, unsigned width) {
    ir_value *value = coload_ir_const(b, width, 0);
    value->op = IR_UNDEF;
    return value;
}

ir_value *coload_ir_lane(ir_builder *b) {
    return coload_ir_append(b, IR_LANE, 32, NULL, 0);
}

ir_value *coload_ir_special(ir_builder *b, ir_special which) {
    return with_imm(coload_ir_append(b, IR_SPECIAL, 32, NULL, 0), which);
}

ir_value *coload_ir_thread_index(ir_builder *b, unsigned axis) {
    return with_imm(coload_ir_append(b, IR_THREAD_ID, 32, NULL, 0), axis);
}

ir_value *coload_ir_block_size(ir_builder *b, unsigned axis) {
    return with_imm(coload_ir_append(b, IR_BLOCK_SIZE, 32, NULL, 0), axis);
}

ir_value *coload_ir_array(ir_builder *b, ir_value *address, ir_space space, uint64_t start, uint64_t size) {
    if (size == 0 || start > INT32_MAX || size > INT32_MAX)
        return address;
    ir_value *operands[] = {address, coload_ir_const(b, 64, start), coload_ir_const(b, 64, size)};
    return coload_ir_add(b, (ir_value){IR_ARRAY, 64, .space = (uint8_t)space,
                                       .operand_count = COLOAD_COUNT(operands), .operands = operands});
}

ir_value *coload_ir_base(ir_builder *b, ir_space space) {
    if (coload_ir_is_flat(space))
        return coload_ir_const(b, 64, 0);
    return coload_ir_add(b, (ir_value){.op = IR_BASE, .width = 64, .space = (uint8_t)space});
}

ir_value *coload_ir_parameter(ir_builder *b, uint32_t index) {
    require(b, index < b->function->parameter_count, IR_PARAMETER);
    return with_imm(coload_ir_append(b, IR_PARAMETER, b->function->parameter_widths[index], NULL, 0), index);
}

/* ---- Arithmetic ---- */

static ir_value *fold_or_append(ir_builder *b, ir_op op, unsigned width, ir_value *const *operands,
                                uint32_t count) {
    uint64_t bits[3] = {0};
    bool constant = coload_ir_is(op, IR_IS_INTEGER);
    for (uint32_t i = 0; i < count; i++) {
        constant = constant && operands[i]->op == IR_CONST;
        bits[i] = operands[i]->imm;
    }
    if (constant)
        return coload_ir_const(b, width, coload_ir_fold(op, operands[0]->width, bits[0], bits[1], bits[2]));
    return coload_ir_append(b, op, width, operands, count);
}

/* An operation whose operands all have one width. */
static ir_value *arithmetic(ir_builder *b, ir_op op, ir_value *const *operands, uint32_t count) {
    for (uint32_t i = 1; i < count; i++)
        require(b, operands[i]->width == operands[0]->width, op);
    return fold_or_append(b, op, coload_ir_is(op, IR_IS_TEST) ? 1 : operands[0]->width, operands, count);
}

/* A number that a 32-bit value cannot exceed. It sees through what thread indices are made of. */
static uint64_t ceiling(const ir_value *value, int depth) {
    if (value->op == IR_CONST)
        return value->imm;
    if (value->op == IR_LANE || (value->op == IR_SPECIAL && value->imm == IR_WAVE_INDEX))
        return COLOAD_MAX_LANES - 1;
    if (value->op == IR_THREAD_ID || value->op == IR_BLOCK_SIZE)
        return COLOAD_MAX_BLOCK_LANES;
    if (depth == 0 || value->operand_count != 2)
        return UINT32_MAX;
    const ir_value *x = value->operands[0], *y = value->operands[1];
    bool by_constant = y->op == IR_CONST && y->imm != 0;
    uint64_t most = UINT32_MAX;
    if (value->op == IR_ADD)
        most = ceiling(x, depth - 1) + ceiling(y, depth - 1);
    else if (value->op == IR_MUL)
        most = ceiling(x, depth - 1) * ceiling(y, depth - 1);
    else if (value->op == IR_SHL && by_constant && y->imm < 32)
        most = ceiling(x, depth - 1) << y->imm;
    else if ((value->op == IR_AND || value->op == IR_UREM) && by_constant)
        most = y->imm;
    else if (value->op == IR_LSHR || (value->op == IR_UDIV && by_constant))
        most = ceiling(x, depth - 1);
    return COLOAD_MIN(most, UINT32_MAX);
}

/* A simpler form of `x op constant`, or NULL. */
static ir_value *with_constant(ir_builder *b, ir_op op, ir_value *x, ir_value *constant) {
    bool zero = coload_ir_is_constant(constant, 0), ones = coload_ir_is_constant(constant, UINT64_MAX);
    bool power = coload_is_power_of_two(constant->imm);
    uint64_t log = power ? (uint64_t)__builtin_ctzll(constant->imm) : 0;
    /* Signed division starts with the sign. Knowing it to be zero keeps the shape of `(int)threadIdx.x / 32`.
     */
    if (op == IR_ASHR && x->width == 32 && constant->imm == 31 && ceiling(x, 4) <= INT32_MAX)
        return coload_ir_const(b, 32, 0);
    switch (op) {
    case IR_ADD:
    case IR_SUB:
    case IR_XOR:
    case IR_SHL:
    case IR_LSHR:
    case IR_ASHR: return zero ? x : NULL;
    case IR_AND: return zero ? constant : ones ? x : NULL;
    case IR_OR: return zero ? x : ones ? constant : NULL;
    case IR_MUL: return zero ? constant : power ? coload_ir_opk(b, IR_SHL, x, log) : NULL;
    case IR_UDIV: return power ? coload_ir_opk(b, IR_LSHR, x, log) : NULL;
    case IR_UREM: return power ? coload_ir_opk(b, IR_AND, x, constant->imm - 1) : NULL;
    default: return NULL;
    }
}

ir_value *coload_ir_op1(ir_builder *b, ir_op op, ir_value *x) {
    return arithmetic(b, op, &x, 1);
}

ir_value *coload_ir_op2(ir_builder *b, ir_op op, ir_value *x, ir_value *y) {
    if (coload_ir_is(op, IR_COMMUTES) && x->op == IR_CONST && y->op != IR_CONST)
        return coload_ir_op2(b, op, y, x);
    ir_value *simpler = y->op == IR_CONST && x->width == y->width ? with_constant(b, op, x, y) : NULL;
    return simpler ? simpler : arithmetic(b, op, (ir_value *[]){x, y}, 2);
}

ir_value *coload_ir_op3(ir_builder *b, ir_op op, ir_value *x, ir_value *y, ir_value *z) {
    return op == IR_SELECT ? coload_ir_select(b, x, y, z) : arithmetic(b, op, (ir_value *[]){x, y, z}, 3);
}

ir_value *coload_ir_opk(ir_builder *b, ir_op op, ir_value *x, uint64_t constant) {
    return coload_ir_op2(b, op, x, coload_ir_const(b, x->width, constant));
}

ir_value *coload_ir_not(ir_builder *b, ir_value *x) {
    return coload_ir_opk(b, IR_XOR, x, UINT64_MAX);
}

ir_value *coload_ir_select(ir_builder *b, ir_value *predicate, ir_value *if_true, ir_value *if_false) {
    require(b, predicate->width == 1 && if_true->width == if_false->width, IR_SELECT);
    if (predicate->op == IR_CONST || if_true == if_false)
        return coload_ir_is_constant(predicate, 0) ? if_false : if_true;
    return coload_ir_append(b, IR_SELECT, if_true->width, (ir_value *[]){predicate, if_true, if_false}, 3);
}

ir_value *coload_ir_resize(ir_builder *b, ir_value *x, unsigned width, bool is_signed) {
    if (width == x->width)
        return x;
    if (width < x->width && (x->op == IR_ZEXT || x->op == IR_SEXT))
        return coload_ir_resize(b, x->operands[0], width, x->op == IR_SEXT);
    return fold_or_append(b, width < x->width ? IR_TRUNC : is_signed ? IR_SEXT : IR_ZEXT, width, &x, 1);
}

ir_value *coload_ir_convert(ir_builder *b, ir_op op, ir_value *x, unsigned width) {
    /* There and back changes nothing but a signalling NaN, which no arithmetic gives. */
    if (op == IR_FCONVERT && x->op == IR_FCONVERT && width == 16 && x->operands[0]->width == 16 &&
        coload_ir_is(x->operands[0]->op, IR_IS_ARITHMETIC))
        return x->operands[0];
    return coload_ir_append(b, op, width, &x, 1);
}

ir_value *coload_ir_rounded(ir_builder *b, ir_op op, ir_rounding rounding, ir_value *x, ir_value *y,
                            ir_value *z) {
    require(b, coload_ir_is(op, IR_HAS_ROUNDING), op);
    ir_value *value = arithmetic(b, op, (ir_value *[]){x, y, z}, z ? 3 : y ? 2 : 1);
    value->rounding = (uint8_t)rounding;
    return value;
}

ir_value *coload_ir_fcmp(ir_builder *b, unsigned relations, ir_value *x, ir_value *y) {
    return with_imm(arithmetic(b, IR_FCMP, (ir_value *[]){x, y}, 2), relations & 15);
}

ir_value *coload_ir_canonical(ir_builder *b, ir_value *x, uint64_t nan) {
    return with_imm(arithmetic(b, IR_CANONICAL, &x, 1), nan & coload_low_bits(x->width));
}

ir_value *coload_ir_flagged(ir_builder *b, ir_op op, unsigned flags, ir_value *const *operands) {
    ir_value *given[3];
    unsigned width = operands[0]->width;
    uint32_t count = 0;
    for (; count < COLOAD_COUNT(given) && operands[count]; count++) {
        bool is_needless = operands[count]->op == IR_FLUSH && flags & IR_FLUSHES;
        given[count] = is_needless ? operands[count]->operands[0] : operands[count];
    }
    ir_value *value = coload_ir_append(b, op, width, given, count);
    value->flags = (uint16_t)flags;
    return value;
}

/* ---- Memory ---- */

/* Completes a model whose operands start with an address and a predicate. */
static ir_value *add_at(ir_builder *b, ir_value model, const ir_access *access, ir_value *const *data,
                        uint32_t data_count) {
    require(b, data_count <= IR_MAX_ITEMS, model.op);
    ir_value *operands[2 + IR_MAX_ITEMS] = {
        coload_ir_resize(b, access->address, coload_ir_address_width(access->space), false),
        access->predicate ? access->predicate : coload_ir_const(b, 1, 1),
    };
    for (uint32_t i = 0; i < data_count; i++)
        operands[2 + i] = data[i];
    ir_ordering ordering = access->ordering;
    if (model.op != IR_LOAD && model.op != IR_STORE && ordering.order == IR_PLAIN)
        ordering = (ir_ordering){IR_RELAXED, IR_DEVICE_SCOPE};
    model.operands = operands;
    model.operand_count = 2 + data_count;
    model.imm = (uint64_t)access->offset;
    model.space = (uint8_t)access->space;
    model.order = (uint8_t)ordering.order;
    model.scope = (uint8_t)ordering.scope;
    return coload_ir_add(b, model);
}

static void add_access(ir_builder *b, ir_value model, const ir_access *access, ir_value *const *data,
                       uint32_t data_count, ir_value **out_items) {
    model.width = (uint8_t)access->width;
    model.count = (uint8_t)access->count;
    model.flags = (uint16_t)access->flags;
    ir_value *value = add_at(b, model, access, data, data_count);
    for (uint32_t i = 0; out_items && i < access->count; i++)
        out_items[i] = coload_ir_result(b, value, access->width, i);
}

void coload_ir_load(ir_builder *b, const ir_access *access, ir_value **out_items) {
    add_access(b, (ir_value){.op = IR_LOAD}, access, NULL, 0, out_items);
}

void coload_ir_store(ir_builder *b, const ir_access *access, ir_value *const *items) {
    add_access(b, (ir_value){.op = IR_STORE}, access, items, access->count, NULL);
}

void coload_ir_atomic(ir_builder *b, const ir_access *access, ir_atomic atomic, ir_value *const *data,
                      ir_value **out_items) {
    add_access(b, (ir_value){.op = IR_ATOMIC, .atomic = (uint8_t)atomic}, access, data,
               access->count * (atomic == IR_ATOMIC_CAS ? 2 : 1), out_items);
}

void coload_ir_order(ir_builder *b, ir_op op, ir_ordering ordering) {
    coload_ir_add(b,
                  (ir_value){.op = op, .order = (uint8_t)ordering.order, .scope = (uint8_t)ordering.scope});
}

static ir_value of_fixed_width(const ir_builder *b, ir_op op) {
    ir_value model = {.op = op};
    model.width = (uint8_t)coload_ir_fixed_width(b->function->program, &model);
    return model;
}

ir_value *coload_ir_mbarrier(ir_builder *b, ir_op op, const ir_access *place, ir_value *const *data,
                             uint32_t count) {
    return add_at(b, of_fixed_width(b, op), place, data, count);
}

/* ---- Across lanes and waves ---- */

static ir_value *collective(ir_builder *b, ir_op op, unsigned width, ir_value *members, unsigned flags,
                            ir_value *x, ir_value *y) {
    unsigned lanes = b->function->program->wave_size;
    ir_value *operands[] = {members ? members : coload_ir_const(b, lanes, UINT64_MAX), x, y};
    ir_value *value = coload_ir_append(b, op, width, operands, y ? 3 : x ? 2 : 1);
    value->flags = (uint16_t)flags;
    return value;
}

void coload_ir_meet(ir_builder *b, ir_value *members, unsigned flags) {
    collective(b, IR_MEET, 0, members, flags, NULL, NULL);
}

ir_value *coload_ir_ballot(ir_builder *b, ir_value *members, unsigned flags, ir_value *predicate) {
    return collective(b, IR_BALLOT, b->function->program->wave_size, members, flags, predicate, NULL);
}

ir_value *coload_ir_shuffle(ir_builder *b, ir_value *members, unsigned flags, ir_value *x, ir_value *lane) {
    ir_value *source = coload_ir_opk(b, IR_AND, lane, b->function->program->wave_size - 1);
    return collective(b, IR_SHUFFLE, 32, members, flags, x, source);
}

ir_value *coload_ir_match(ir_builder *b, ir_value *members, unsigned flags, ir_value *x) {
    return collective(b, IR_MATCH, b->function->program->wave_size, members, flags, x, NULL);
}

ir_value *coload_ir_reduce(ir_builder *b, ir_value *members, unsigned flags, ir_op op, ir_value *x) {
    require(b, coload_ir_is(op, IR_REDUCES), IR_REDUCE);
    return with_imm(collective(b, IR_REDUCE, x->width, members, flags, x, NULL), op);
}

void coload_ir_barrier(ir_builder *b) {
    coload_ir_append(b, IR_BARRIER, 0, NULL, 0);
}

ir_value *coload_ir_service(ir_builder *b, ir_op op, ir_value *const *operands, uint32_t count) {
    return coload_ir_append(b, op, of_fixed_width(b, op).width, operands, count);
}

ir_value *coload_ir_clock(ir_builder *b) {
    return coload_ir_append(b, IR_CLOCK, 64, NULL, 0);
}

/* ---- Control ---- */

static ir_value *append_list(ir_builder *b, ir_op op, ir_value *const *values, const uint8_t *widths,
                             uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        require(b, values[i]->width == widths[i], op);
    return coload_ir_append(b, op, 0, values, count);
}

ir_value *coload_ir_call(ir_builder *b, ir_function *callee, ir_value *const *arguments,
                         ir_value **out_results) {
    require(b, callee->id != 0, IR_CALL);
    ir_value *call = append_list(b, IR_CALL, arguments, callee->parameter_widths, callee->parameter_count);
    call->callee = callee;
    for (uint32_t i = 0; out_results && i < callee->result_count; i++)
        out_results[i] = coload_ir_result(b, call, callee->result_widths[i], i);
    return call;
}

void coload_ir_jump(ir_builder *b, ir_block *target) {
    require(b, target->id != 0, IR_JUMP);
    coload_ir_append(b, IR_JUMP, 0, NULL, 0);
    b->block->successors[0] = target;
    b->block->successor_count = 1;
}

void coload_ir_branch(ir_builder *b, ir_value *predicate, ir_block *if_true, ir_block *if_false) {
    require(b, predicate->width == 1 && if_true->id != 0 && if_false->id != 0, IR_BRANCH);
    if (predicate->op == IR_CONST || if_true == if_false) {
        coload_ir_jump(b, coload_ir_is_constant(predicate, 0) ? if_false : if_true);
        return;
    }
    coload_ir_append(b, IR_BRANCH, 0, &predicate, 1);
    b->block->successors[0] = if_true;
    b->block->successors[1] = if_false;
    b->block->successor_count = 2;
}

void coload_ir_return(ir_builder *b, ir_value *const *results) {
    if (b->function->id == 0)
        coload_ir_exit(b);
    else
        append_list(b, IR_RETURN, results, b->function->result_widths, b->function->result_count);
}

void coload_ir_exit(ir_builder *b) {
    coload_ir_append(b, IR_EXIT, 0, NULL, 0);
}

void coload_ir_trap(ir_builder *b, coload_trap reason) {
    coload_ir_service(b, IR_TRAP, NULL, 0)->imm = reason;
    coload_ir_exit(b);
}
