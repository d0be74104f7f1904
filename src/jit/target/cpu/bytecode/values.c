/* Most operations are one instruction. The others put their operands where the back end expects them first,
 * as the code of ../emit does. */
#include "base/check_abi.h"
#include "base/texture_abi.h"
#include "jit/target/cpu/bytecode/writer.h"

enum { SPARE = TEMPORARIES - 1, ROW_BYTES = sizeof(uint64_t) * COLOAD_MAX_LANES };

_Static_assert(COLOAD_SCRATCH + sizeof(coload_texture_rows) <= (size_t)COLOAD_REQUEST_OPERANDS * ROW_BYTES &&
                   COLOAD_SCRATCH + (1 + IR_MAX_ITEMS) * ROW_BYTES <=
                       (size_t)COLOAD_REQUEST_OPERANDS * ROW_BYTES &&
                   IR_MAX_ITEMS * sizeof(uint64_t) <= COLOAD_RECORD_BYTES,
               "the rows must fit");
_Static_assert((int)COLOAD_ATOMIC_CAS == IR_ATOMIC_CAS && (int)COLOAD_ATOMIC_FADD == IR_ATOMIC_FADD,
               "atomics keep their numbers");

#define ADD(w, opcode, width, ...)                                                                           \
    coload_bytecode_add(w, COLOAD_OP_##opcode, width, (coload_instruction){__VA_ARGS__})

coload_instruction *coload_bytecode_add(writer *w, coload_opcode opcode, unsigned width,
                                        coload_instruction rest) {
    rest.opcode = (uint8_t)opcode;
    rest.form = (uint8_t)coload_form_of(width);
    rest.width = rest.width ? rest.width : (uint8_t)width;
    COLOAD_PUSH(w->program->arena, w->instructions, w->count, rest);
    return &w->instructions[w->count - 1];
}

static uint32_t constant(writer *w, unsigned width, uint64_t bits, unsigned temporary) {
    return ADD(w, SPLAT, width, .result = w->temporaries[temporary], .imm = bits)->result;
}

uint32_t coload_bytecode_row(writer *w, const ir_value *value, unsigned temporary) {
    return value->block ? own_rows(w)->values[value->id]
                        : constant(w, value->width, value->op == IR_CONST ? value->imm : 0, temporary);
}

uint32_t coload_bytecode_predicate(writer *w, const ir_value *value, unsigned temporary) {
    return coload_ir_is_constant(value, 1) ? COLOAD_NO_ROW : coload_bytecode_row(w, value, temporary);
}

void coload_bytecode_copy(writer *w, uint32_t to, uint32_t from, unsigned width) {
    ADD(w, RESIZE, width, .result = to, .operands = {from});
}

uint8_t coload_bytecode_split_flag(const writer *w) {
    return w->plan->flows[w->block->id].may_be_split ? COLOAD_MAY_BE_SPLIT : 0;
}

static coload_position span(const writer *w, const ir_value *first, const ir_value *last) {
    const cpu_step *steps = w->plan->steps;
    return steps ? (coload_position){steps[first->id].number, steps[last->id].number} : (coload_position){0};
}

coload_position coload_bytecode_position(const writer *w, const ir_value *value) {
    return span(w, value, value);
}

coload_position coload_bytecode_loop_position(const writer *w, const ir_value *value) {
    const ir_loop *loop = value->block->loop;
    return span(w, loop ? loop->header->first : value, loop ? loop->latch->last : value);
}

/* With the value's own row, immediate and operands. */
static coload_instruction like(writer *w, const ir_value *value) {
    coload_instruction made = {.result = own_rows(w)->values[value->id], .imm = value->imm};
    for (uint32_t i = 0; i < value->operand_count; i++)
        made.operands[i] = coload_bytecode_row(w, value->operands[i], i);
    return made;
}

static void pack(writer *w, const ir_value *value, uint64_t offset, unsigned size, unsigned stride) {
    uint32_t row = coload_bytecode_row(w, value, SPARE);
    ADD(w, PACK, value->width, .count = (uint8_t)size, .stride = (uint8_t)stride, .operands = {row},
        .imm = offset);
}

static void unpack(writer *w, uint32_t row, unsigned width, uint64_t offset, unsigned stride) {
    if (row != COLOAD_NO_ROW)
        ADD(w, UNPACK, width, .count = (uint8_t)(width / 8), .stride = (uint8_t)stride, .result = row,
            .imm = offset);
}

static void put_number(writer *w, unsigned index, uint64_t number) {
    pack(w, &(ir_value){IR_CONST, 64, .imm = number}, (uint64_t)index * ROW_BYTES, 8, 8);
}

/* ---- Arithmetic ---- */

static const coload_opcode opcodes[] = {
#define INTEGER(name, result) [IR_##name] = COLOAD_OP_##name,
#define TEST INTEGER
#include "base/integers.def"
    [IR_SELECT] = COLOAD_OP_SELECT, [IR_FADD] = COLOAD_OP_FADD,         [IR_FSUB] = COLOAD_OP_FSUB,
    [IR_FMUL] = COLOAD_OP_FMUL,     [IR_FMA] = COLOAD_OP_FMA,           [IR_FDIV] = COLOAD_OP_FDIV,
    [IR_FSQRT] = COLOAD_OP_FSQRT,   [IR_FROUND] = COLOAD_OP_FROUND,     [IR_FMIN] = COLOAD_OP_FMIN,
    [IR_FMAX] = COLOAD_OP_FMAX,     [IR_FCMP] = COLOAD_OP_FCMP,         [IR_CANONICAL] = COLOAD_OP_CANONICAL,
    [IR_FLUSH] = COLOAD_OP_FLUSH,   [IR_FCONVERT] = COLOAD_OP_FCONVERT, [IR_FTOS] = COLOAD_OP_FTOS,
    [IR_FTOU] = COLOAD_OP_FTOU,     [IR_STOF] = COLOAD_OP_STOF,         [IR_UTOF] = COLOAD_OP_UTOF,
    [IR_MEET] = COLOAD_OP_MEET,     [IR_BALLOT] = COLOAD_OP_BALLOT,     [IR_SHUFFLE] = COLOAD_OP_SHUFFLE,
    [IR_MATCH] = COLOAD_OP_MATCH,   [IR_REDUCE] = COLOAD_OP_REDUCE,
};

static void compute(writer *w, const ir_value *value) {
    coload_instruction made = like(w, value);
    unsigned width = value->operands[value->operand_count - 1]->width;
    bool converts = opcodes[value->op] > COLOAD_OP_RESIZE;
    w->is_incomplete |= width < 32 && coload_ir_is(value->op, IR_IS_ARITHMETIC);
    made.width = converts ? value->width : 0;
    if (value->rounding != IR_NEAREST)
        ADD(w, ROUND_AS, 0, .imm = value->rounding);
    coload_bytecode_add(w, opcodes[value->op], width, made);
    if (value->rounding != IR_NEAREST)
        ADD(w, ROUND_AS, 0, .imm = IR_NEAREST);
}

static void resize(writer *w, const ir_value *value) {
    coload_instruction made = like(w, value);
    unsigned from = value->operands[0]->width;
    made.width = value->width;
    made.imm = value->op == IR_SEXT ? UINT64_C(1) << (from - 1) : 0;
    coload_bytecode_add(w, COLOAD_OP_RESIZE, from, made);
}

static void change_sign(writer *w, const ir_value *value) {
    coload_instruction made = like(w, value);
    uint64_t sign = UINT64_C(1) << (value->width - 1);
    made.operands[1] = constant(w, value->width, value->op == IR_FNEG ? sign : sign - 1, 1);
    coload_bytecode_add(w, value->op == IR_FNEG ? COLOAD_OP_XOR : COLOAD_OP_AND, value->width, made);
}

static void reciprocal_root(writer *w, const ir_value *value) {
    coload_instruction made = like(w, value);
    if (value->width == 32 && w->isa->estimate_rsqrt) {
        coload_bytecode_add(w, COLOAD_OP_FRSQRT, 32, made);
        return;
    }
    uint32_t root =
        ADD(w, FSQRT, value->width, .result = w->temporaries[1], .operands = {made.operands[0]})->result;
    uint32_t one =
        constant(w, value->width, value->width == 32 ? 0x3f800000 : UINT64_C(0x3ff0000000000000), 0);
    ADD(w, FDIV, value->width, .result = made.result, .operands = {one, root});
}

/* ---- Memory ---- */

static uint32_t locate(writer *w, ir_space space, uint32_t offsets, uint32_t result, uint32_t stride) {
    uint8_t field = space == IR_LOCAL ? COLOAD_LOCAL_SPACE : (uint8_t)coload_plan_space_field(space);
    return ADD(w, ADDRESS, 64, .count = field, .result = result, .operands = {offsets}, .imm = stride)
        ->result;
}

/* It takes the temporaries of the address and the predicate, and the spare. */
static coload_instruction start_access(writer *w, const ir_value *access) {
    if (access->order == IR_SEQUENTIAL && access->scope > IR_BLOCK_SCOPE)
        ADD(w, FENCE, 0, .imm = 0);
    uint32_t address = coload_bytecode_row(w, access->operands[0], 0);
    ir_space space = (ir_space)access->space;
    if (!coload_ir_is_flat(space))
        address = locate(w, space, address, w->temporaries[SPARE],
                         space == IR_LOCAL ? w->program->local_stride : 0);
    uint32_t predicate = coload_bytecode_predicate(w, access->operands[1], 1);
    return (coload_instruction){.operands = {address, predicate}, .imm = access->imm};
}

static bool needs_records(const ir_value *access) {
    return access->count > 1 || access->width < 32;
}

static void load(writer *w, const ir_value *access) {
    const uint32_t *items = own_rows(w)->items[access->id];
    unsigned size = access->width / 8U;
    coload_instruction made = start_access(w, access);
    made.flags = coload_plan_shape(w->plan, access).groups == 1 ? COLOAD_IS_UNIFORM : 0;
    made.count = needs_records(access) ? (uint8_t)(size * access->count) : 0;
    made.result = items[0] != COLOAD_NO_ROW ? items[0] : w->temporaries[2];
    coload_bytecode_add(w, COLOAD_OP_LOAD, access->width, made);
    for (unsigned i = 0; made.count && i < access->count; i++)
        unpack(w, items[i], access->width, COLOAD_SCRATCH + (uint64_t)i * size, COLOAD_RECORD_BYTES);
}

static void store(writer *w, const ir_value *access) {
    unsigned size = access->width / 8U;
    for (unsigned i = 0; needs_records(access) && i < access->count; i++)
        pack(w, access->operands[2 + i], COLOAD_SCRATCH + (uint64_t)i * size, size, COLOAD_RECORD_BYTES);
    coload_instruction made = start_access(w, access);
    if (needs_records(access))
        made.count = (uint8_t)(size * access->count);
    else
        made.operands[2] = coload_bytecode_row(w, access->operands[2], 2);
    made.flags =
        w->may_restart && access->space != IR_SHARED && access->space != IR_LOCAL ? COLOAD_IS_JOURNALED : 0;
    coload_bytecode_add(w, COLOAD_OP_STORE, access->width, made);
}

static void update(writer *w, const ir_value *atomic) {
    w->is_incomplete |= atomic->count > 1;
    if (atomic->atomic == IR_ATOMIC_CAS)
        pack(w, atomic->operands[3], COLOAD_SCRATCH, sizeof(uint64_t), COLOAD_RECORD_BYTES);
    coload_instruction made = start_access(w, atomic);
    made.operands[2] = coload_bytecode_row(w, atomic->operands[2], 2);
    made.result = own_rows(w)->items[atomic->id][0];
    made.count = atomic->atomic;
    made.flags = (atomic->flags & IR_FLUSHES ? COLOAD_FLUSHES : 0) |
                 (atomic->space == IR_SHARED || atomic->space == IR_LOCAL ? COLOAD_IS_PRIVATE : 0);
    coload_bytecode_add(w, COLOAD_OP_ATOMIC, atomic->width, made);
}

/* ---- What the back end does ---- */

static void collective(writer *w, const ir_value *value) {
    coload_instruction made = like(w, value);
    made.position = coload_bytecode_position(w, value);
    made.count = value->op == IR_REDUCE ? (uint8_t)opcodes[value->imm] : 0;
    if (coload_plan_must_meet(w->plan, value))
        made.flags =
            COLOAD_MAY_BE_SPLIT | (value->flags & IR_NO_WAIT ? COLOAD_AWAITS_WAVE : COLOAD_AWAITS_MEMBERS);
    coload_bytecode_add(w, opcodes[value->op], value->operand_count > 1 ? value->operands[1]->width : 0,
                        made);
}

static void service(writer *w, const ir_value *value) {
    unsigned row = 0;
    if (value->op == IR_TRAP || value->op == IR_RUNTIME)
        put_number(w, row++, value->imm);
    for (uint32_t i = 0; i < value->operand_count; i++)
        pack(w, value->operands[i], (uint64_t)row++ * ROW_BYTES, 8, 8);
    if (value->op == IR_ARRIVE) /* its vote */
        put_number(w, row, 0);
    ADD(w, REQUEST, 0, .count = (uint8_t)coload_plan_request(value->op),
        .flags = coload_bytecode_split_flag(w), .position = coload_bytecode_loop_position(w, value));
    if (value->width)
        unpack(w, own_rows(w)->values[value->id], 64, 0, 8);
}

static void read_clock(writer *w, const ir_value *value) {
    ADD(w, REQUEST, 0, .count = COLOAD_REQUEST_TIME);
    unpack(w, w->temporaries[1], 64, 0, 8);
    ADD(w, FIRST, 64, .result = own_rows(w)->values[value->id],
        .operands = {COLOAD_NO_ROW, w->temporaries[1]});
}

static void report(writer *w, const ir_value *value) {
    uint32_t lanes = coload_bytecode_row(w, value->operands[0], 0), test = w->count;
    ADD(w, GO, 0, .operands = {lanes});
    coload_row_forms forms = {.bits = 0};
    for (uint32_t row = 0; row + 1 < value->operand_count; row++) {
        pack(w, value->operands[1 + row], (uint64_t)row * ROW_BYTES, 8, 8);
        forms.of[row] = COLOAD_ROW_WHOLE;
    }
    put_number(w, COLOAD_CHECK_ROWS, forms.bits);
    ADD(w, REQUEST, 0, .count = COLOAD_REQUEST_CHECK, .operands = {lanes});
    w->instructions[test].target = w->count;
}

static void watch(writer *w, const ir_value *value) {
    enum { PREDICATE, ADDRESS, USED, DATA };
    coload_watch told = {.bits = value->imm};
    told.site = value->line;
    for (uint32_t i = ADDRESS, row = 0; i < value->operand_count; i++) {
        unsigned size = value->operands[i]->width / 8U;
        if (i != USED)
            pack(w, value->operands[i], COLOAD_SCRATCH + (uint64_t)row++ * ROW_BYTES, size, size);
    }
    uint32_t lanes = coload_bytecode_predicate(w, value->operands[PREDICATE], 0);
    uint32_t used = constant(w, 64, value->operand_count > USED ? value->operands[USED]->imm : 0, 1);
    ADD(w, WATCH, 0, .operands = {lanes, used}, .imm = told.bits);
}

static void sample(writer *w, const ir_value *value) {
    enum { BYTES = sizeof(coload_texture_rows) / COLOAD_ROW_COUNT };
    for (uint64_t i = 1; i < value->operand_count; i++)
        if (value->operands[i]->op != IR_UNDEF)
            pack(w, value->operands[i], COLOAD_SCRATCH + (i - 1) * BYTES, 4, 4);
    uint32_t lanes = coload_bytecode_predicate(w, value->operands[0], 0);
    ADD(w, TEXTURE, 0, .operands = {lanes}, .imm = value->imm);
    for (uint64_t i = 0; i < 4; i++)
        unpack(w, own_rows(w)->items[value->id][i], 32, COLOAD_SCRATCH + (COLOAD_ROW_RESULTS + i) * BYTES, 4);
}

void coload_bytecode_value(writer *w, const ir_value *value) {
    uint32_t own = own_rows(w)->values[value->id];
    switch (value->op) {
    case IR_PARAMETER:
    case IR_RESULT: break;
    case IR_LANE: ADD(w, LANE, 32, .result = own); break;
    case IR_SPECIAL:
        if (value->imm == IR_WAVE_INDEX)
            ADD(w, WAVE_INDEX, 32, .result = own);
        else
            ADD(w, FIELD, 32, .result = own, .imm = coload_plan_special_field((ir_special)value->imm));
        break;
    case IR_BASE:
        locate(w, (ir_space)value->space, constant(w, 32, 0, 0), own,
               value->space == IR_LOCAL ? w->program->local_stride : 0);
        break;
    case IR_ASSUME:
    case IR_ZEXT:
    case IR_SEXT:
    case IR_TRUNC: resize(w, value); break;
    case IR_FNEG:
    case IR_FABS: change_sign(w, value); break;
    case IR_FRSQRT: reciprocal_root(w, value); break;
    case IR_MASK_OF: coload_bytecode_add(w, COLOAD_OP_MASK_OF, value->width, like(w, value)); break;
    case IR_IN_MASK:
        coload_bytecode_add(w, COLOAD_OP_IN_MASK, value->operands[0]->width, like(w, value));
        break;
    case IR_FIRST: coload_bytecode_add(w, COLOAD_OP_FIRST, 64, like(w, value)); break;
    case IR_LOAD: load(w, value); break;
    case IR_STORE: store(w, value); break;
    case IR_ATOMIC: update(w, value); break;
    case IR_FENCE: /* The host keeps every other order by itself. */
        if (value->order == IR_SEQUENTIAL && value->scope > IR_BLOCK_SCOPE)
            ADD(w, FENCE, 0, .imm = 0);
        break;
    case IR_BARRIER:
        ADD(w, BARRIER, 0,
            .flags = coload_bytecode_split_flag(w) |
                     (coload_plan_may_be_partial(w->plan, w->block) ? COLOAD_MAY_BE_PARTIAL : 0));
        break;
    case IR_CLOCK: read_clock(w, value); break;
    case IR_TEXTURE: sample(w, value); break;
    case IR_REPORT: report(w, value); break;
    case IR_WATCH: watch(w, value); break;
    default:
        if (coload_ir_is(value->op, IR_IS_COLLECTIVE))
            collective(w, value);
        else if (coload_ir_is(value->op, IR_IS_SERVICE))
            service(w, value);
        else if (value->op == IR_ADD ||
                 (value->op < COLOAD_COUNT(opcodes) && opcodes[value->op] != COLOAD_OP_ADD))
            compute(w, value);
        else
            w->is_incomplete = true;
    }
}
