/* Checks all that passes take for granted. Each rule is a function that says what is wrong, or gives NULL. */
#include "jit/ir/verify.h"

#include "base/map.h"
#include "jit/ir/cfg.h"
#include "jit/ir/matrix.h"
#include "jit/ir/syntax.h"

#include <string.h>

typedef struct verifier {
    const ir_function *function;
    const ir_value **listed; /* by id */
    uint32_t *places;        /* by id: its place in its block */
} verifier;

/* ---- Values by themselves ---- */

static unsigned flags_allowed(const ir_value *value) {
    unsigned flags = coload_ir_is(value->op, IR_IS_FLOAT) ? IR_NAN_SEEN : 0;
    if (coload_ir_is(value->op, IR_IS_ARITHMETIC | IR_IS_TRANSCENDENTAL) || value->op == IR_NARROW)
        flags |= value->width == 32 ? IR_FLUSHES : 0;
    if (coload_ir_is(value->op, IR_IS_ARITHMETIC) && value->width == 16)
        flags |= IR_BFLOAT;
    if (coload_ir_is(value->op, IR_IS_COLLECTIVE))
        flags |= IR_ANY_LANES;
    switch (value->op) {
    case IR_FDIV:
    case IR_FSQRT: return flags | IR_APPROXIMATE;
    case IR_FSIN:
    case IR_FCOS: return flags | IR_IN_TURNS;
    case IR_BARRIER: return IR_CONVERGED;
    case IR_LOAD: return IR_UNCHANGING | IR_IN_QUADS | IR_COPIES | IR_WALKS;
    case IR_STORE: return IR_IN_QUADS | IR_COPIES;
    case IR_ATOMIC: return value->atomic == IR_ATOMIC_FADD ? IR_FLUSHES : 0;
    default: return flags;
    }
}

static const char *attribute_fault(const ir_value *value) {
    for (const ir_field *field = coload_ir_fields; field->owner; field++) {
        unsigned number = ((const uint8_t *)value)[field->offset];
        if (coload_ir_is(value->op, field->owner) ? number >= field->words.count : number != 0)
            return "has an attribute that it cannot have";
    }
    if (value->flags & ~flags_allowed(value))
        return "has a flag that it cannot have";
    ir_immediate kind = coload_ir_immediate(value->op);
    ir_words words = coload_ir_immediate_words(kind);
    uint64_t most = words.count                 ? words.count - 1
                    : value->op == IR_CANONICAL ? coload_low_bits(value->width)
                    : kind == IR_IMM_NONE       ? 0
                                                : UINT64_MAX;
    if (value->imm > most)
        return "has an immediate that it cannot have";
    if ((value->count && !coload_ir_is(value->op, IR_IS_MEMORY)) || !value->callee != (value->op != IR_CALL))
        return "has an attribute that it cannot have";
    if (value->width == 16 && coload_ir_is(value->op, IR_IS_ARITHMETIC) && value->rounding != IR_NEAREST)
        return "rounds 16 bits to nearest only";
    return NULL;
}

static const char *memory_fault(const ir_value *value) {
    bool may_be_plain =
        value->op == IR_LOAD || value->op == IR_STORE || !coload_ir_is(value->op, IR_HAS_ORDER);
    if ((value->order == IR_PLAIN) != (value->scope == IR_THREAD_SCOPE) || (!value->order && !may_be_plain))
        return "needs both an order and a scope";
    bool writes = coload_ir_is(value->op, IR_HAS_SPACE) && coload_ir_is(value->op, IR_IS_EFFECT);
    if (writes && (value->space == IR_ARGUMENTS || value->space == IR_MODULE))
        return "writes to a space that is constant";
    if (value->op == IR_BASE && coload_ir_is_flat((ir_space)value->space))
        return "names a space that starts at zero";
    return NULL;
}

/* ---- Values and what they refer to ---- */

static bool has_widths(const ir_value *value, const uint8_t *widths, uint32_t count) {
    bool same = value->operand_count == count;
    for (uint32_t i = 0; same && i < count; i++)
        same = value->operands[i]->width == widths[i];
    return same;
}

static const ir_matrix *product_of(const ir_program *program, const ir_value *value) {
    return value->imm < program->matrix_count ? &program->matrices[value->imm] : NULL;
}

static bool has_fragments(const ir_value *value, const ir_matrix *product) {
    uint32_t next = 0;
    for (const ir_fragment *part = &product->of[IR_MATRIX_A]; part < product->of + IR_FRAGMENTS; part++)
        for (uint32_t left = coload_ir_register_count(part); left > 0; left--, next++)
            if (next == value->operand_count ||
                value->operands[next]->width != coload_ir_register_width(part))
                return false;
    return next == value->operand_count;
}

/* 0 if there is no such result. */
static unsigned result_width(const ir_program *program, const ir_value *of, uint64_t index) {
    if (of->op == IR_CALL)
        return of->callee && index < of->callee->result_count ? of->callee->result_widths[index] : 0;
    if (of->op == IR_TEXTURE)
        return index < 4 ? 32 : 0;
    if (of->op != IR_MATRIX)
        return index < of->count ? of->width : 0;
    const ir_fragment *d = product_of(program, of) ? &product_of(program, of)->of[IR_MATRIX_D] : NULL;
    return d && index < coload_ir_register_count(d) ? coload_ir_register_width(d) : 0;
}

static bool fits_its_subject(const ir_function *function, const ir_value *value) {
    const ir_program *program = function->program;
    switch (value->op) {
    case IR_GET:
    case IR_SET:
        return function->form != IR_SSA && value->imm < function->register_count &&
               function->register_widths[value->imm] ==
                   (value->op == IR_GET ? value : value->operands[0])->width;
    case IR_PHI: return function->form == IR_SSA && value->operand_count == value->block->predecessor_count;
    case IR_PARAMETER:
        return value->imm < function->parameter_count &&
               function->parameter_widths[value->imm] == value->width;
    case IR_RESULT: return result_width(program, value->operands[0], value->imm) == value->width;
    case IR_REDUCE: return coload_ir_is((ir_op)value->imm, IR_REDUCES);
    case IR_EXPAND: return coload_is_power_of_two(value->imm) && value->imm <= program->wave_size;
    case IR_CARRY:
    case IR_WITH_CARRY: return value->imm == IR_ADD || value->imm == IR_SUB;
    case IR_MATRIX: return product_of(program, value) && has_fragments(value, product_of(program, value));
    case IR_CALL:
        return value->callee->id != 0 &&
               has_widths(value, value->callee->parameter_widths, value->callee->parameter_count);
    case IR_RETURN:
        return function->id != 0 && has_widths(value, function->result_widths, function->result_count);
    default: return true;
    }
}

static const char *operand_fault(const verifier *v, const ir_value *value, uint32_t index) {
    const ir_value *operand = value->operands[index];
    if (operand->replacement)
        return "reads a value that has been replaced";
    if (!operand->block)
        return (operand->op == IR_CONST || operand->op == IR_UNDEF) &&
                       operand->imm <= coload_low_bits(operand->width)
                   ? NULL
                   : "has a constant that is too wide";
    if (operand->id >= v->function->value_count || v->listed[operand->id] != operand)
        return "reads a value that is not in the function";
    const ir_block *reader = value->op == IR_PHI ? value->block->predecessors[index] : value->block;
    if (operand->block == reader)
        return value->op == IR_PHI || v->places[operand->id] < v->places[value->id]
                   ? NULL
                   : "comes before its operand";
    if (v->function->form != IR_SSA)
        return "reads a value of another block";
    if (!coload_ir_dominates(operand->block, reader))
        return "reads a value that does not dominate it";
    if (!v->function->program->whole_waves && !coload_ir_loop_holds(operand->block->loop, reader))
        return "reads a value of a loop from outside, without a phi";
    return NULL;
}

static const char *value_fault(const verifier *v, const ir_value *value, const ir_value *before) {
    const char *fault = attribute_fault(value);
    fault = fault ? fault : coload_ir_signature_fault(v->function->program, value);
    fault = fault ? fault : memory_fault(value);
    if (!fault && !fits_its_subject(v->function, value))
        fault = "does not fit what it refers to";
    for (uint32_t i = 0; !fault && i < value->operand_count; i++)
        fault = operand_fault(v, value, i);
    if (value->op == IR_CONST || value->op == IR_UNDEF ||
        (value->op == IR_PHI && before && before->op != IR_PHI) ||
        (coload_ir_is(value->op, IR_IS_TERMINATOR) && value->next))
        fault = "is out of place";
    return fault;
}

/* ---- Blocks ---- */

static const char *edge_fault(const ir_block *from, const ir_block *to) {
    const ir_function *function = from->function;
    if (to->id == 0 || to->id >= function->block_count || function->blocks[to->id] != to)
        return "branches to the entry, or out of its function";
    if (function->form == IR_UNSTRUCTURED)
        return NULL;
    if (!to->predecessor_count || to->predecessors[coload_ir_edge_index(from, to)] != from)
        return "is not among the predecessors of its successor";
    if (coload_ir_is_header(to))
        return from->successor_count == 1 &&
                       (from == to->loop->latch || (from == to->loop->preheader && from->id + 1 == to->id))
                   ? NULL
                   : "branches to a loop's header, and is no latch or preheader";
    if (to->id <= from->id)
        return "branches backward, and is no latch";
    return coload_ir_loop_holds(to->loop, from) ? NULL : "branches into the middle of a loop";
}

static const char *block_fault(const ir_block *block) {
    if (!coload_ir_has_ended(block))
        return "has no terminator";
    uint32_t successors = block->last->op == IR_BRANCH ? 2 : block->last->op == IR_JUMP;
    if (block->successor_count != successors ||
        (successors == 2 && block->successors[0] == block->successors[1]))
        return "has the wrong successors";
    const char *fault = NULL;
    for (uint32_t i = 0; !fault && i < successors; i++)
        fault = edge_fault(block, block->successors[i]);
    return fault;
}

/* False if a value is listed twice, or in a block other than its own. */
static bool list_values(verifier *v, const ir_block *block) {
    uint32_t place = 0;
    IR_FOR_VALUES (value, block) {
        if (value->id >= v->function->value_count || v->listed[value->id] || value->block != block ||
            (!value->next && value != block->last))
            return false;
        v->listed[value->id] = value;
        v->places[value->id] = place++;
    }
    return true;
}

static void verify_function(const ir_function *function, coload_status status, const char *when) {
    const ir_program *program = function->program;
    verifier v = {function, COLOAD_NEW(program->arena, const ir_value *, function->value_count),
                  COLOAD_NEW(program->arena, uint32_t, function->value_count)};
    IR_FOR_BLOCKS (block, function) {
        const char *fault = list_values(&v, block) ? block_fault(block) : "has a broken list of values";
        if (fault)
            coload_ir_fail(program, status, "%s: in %s, block %u %s", when, function->name, block->id, fault);
    }
    IR_FOR_BLOCKS (block, function) {
        for (const ir_value *value = block->first, *before = NULL; value;
             before = value, value = value->next) {
            const char *fault = value_fault(&v, value, before);
            if (fault)
                coload_ir_fail(program, status, "%s: in %s, block %u, from line %u: %s %s", when,
                               function->name, block->id, value->line, coload_ir_name(value->op), fault);
        }
    }
}

/* ---- The program ---- */

static bool is_fragment(const ir_fragment *fragment, bool may_be_absent) {
    if (!fragment->width)
        return may_be_absent;
    uint32_t bits = coload_ir_layout(fragment->layout).count * fragment->width;
    return fragment->format <= IR_BITS && coload_is_power_of_two(fragment->width) && fragment->width <= 64 &&
           bits >= 32;
}

static const char *program_fault(const ir_program *program) {
    if (program->wave_size != 32 && program->wave_size != 64)
        return "a wave has 32 or 64 lanes";
    const uint32_t *block = program->block;
    if (!block[0] != !block[1] || !block[0] != !block[2])
        return "a block has a size along each axis, or along none";
    if (!program->function_count || program->functions[0]->parameter_count ||
        program->functions[0]->result_count)
        return "the first function is the kernel, which has no parameters or results";
    for (uint32_t i = 0; i < program->matrix_count; i++)
        for (int which = 0; which < IR_FRAGMENTS; which++)
            if (!is_fragment(&program->matrices[i].of[which], which == IR_MATRIX_PLACES))
                return "a matrix has a fragment that is not whole registers of a valid layout";
    for (const ir_implicit *at = program->implicits; at && at < program->implicits + program->implicit_count;
         at++)
        if (at->size > 8 || (uint64_t)at->offset + at->size > program->argument_size ||
            (at->source >= IR_FROM_BLOCK_SIZE && at->source <= IR_FROM_GRID_THREADS && at->value > 2))
            return "an implicit argument is not among the arguments";
    coload_map names = {0};
    IR_FOR_FUNCTIONS (function, program) {
        if (coload_map_get(&names, function->name, strlen(function->name)))
            return "two functions have one name";
        coload_map_put(&names, program->arena, function->name, strlen(function->name), function);
    }
    return NULL;
}

void coload_ir_verify(const ir_program *program, coload_status status, const char *when) {
    const char *fault = program_fault(program);
    if (fault)
        coload_ir_fail(program, status, "%s: %s", when, fault);
    IR_FOR_FUNCTIONS (function, program)
        verify_function(function, status, when);
}
