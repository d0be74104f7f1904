/* Values in the forms that their shapes allow.
 *
 * A doubtful shape (see cpu_shape) is a model of the value: right unless a 32-bit ancestor wrapped. Such a
 * value carries a scalar flag for that, which is all that a memory access tests. The true vector is the model
 * plus an error, and the error is rebuilt from the ancestors only where it is needed, which is in the path
 * that almost never runs. Adding an ordinary value leaves the error alone, so a pointer that a loop advances
 * keeps one that LLVM sees to be invariant. */
#include "jit/target/cpu/emit/emit.h"

#include <string.h>

cpu_shape coload_emit_shape(const emitter *e, const ir_value *value) {
    return coload_plan_shape(e->plan, value);
}

bool coload_emit_is_uniform(const emitter *e, const ir_value *value) {
    return coload_plan_is_uniform(coload_emit_shape(e, value));
}

held coload_emit_hold(const emitter *e, const LLVMValueRef *parts, unsigned count) {
    held value = {.parts = COLOAD_NEW(e->program->arena, LLVMValueRef, count)};
    memcpy((void *)value.parts, (const void *)parts, count * sizeof(LLVMValueRef));
    return value;
}

held coload_emit_hold_mask(const emitter *e, LLVMValueRef mask) {
    held value = coload_emit_hold(e, (LLVMValueRef[]){coload_emit_expand(e, mask, 32)}, 1);
    value.mask = mask;
    value.is_from_mask = true;
    return value;
}

/* A lane's value less that of the first lane in its group. */
static uint64_t step_to(const emitter *e, cpu_shape shape, unsigned lane) {
    return coload_plan_lane_offset(shape, lane) -
           coload_plan_lane_offset(shape, lane - lane % (e->lanes / shape.groups));
}

LLVMValueRef coload_emit_scalar(const emitter *e, const ir_value *value, unsigned lane) {
    cpu_shape shape = coload_emit_shape(e, value);
    if (coload_plan_is_known(shape, value->width))
        return coload_emit_int(e, value->width, coload_plan_lane_offset(shape, lane));
    LLVMValueRef first = e->values[value->id].parts[lane / (e->lanes / shape.groups)];
    uint64_t step = step_to(e, shape, lane);
    return step ? LLVMBuildAdd(e->builder, coload_emit_as_int(e, first),
                               coload_emit_int(e, value->width, step), "")
                : first;
}

/* The vector that the shape describes. */
static LLVMValueRef model(const emitter *e, const ir_value *value) {
    cpu_shape shape = coload_emit_shape(e, value);
    bool known = coload_plan_is_known(shape, value->width);
    uint64_t steps[COLOAD_MAX_LANES], any = 0;
    for (unsigned lane = 0; lane < e->lanes; lane++)
        any |= steps[lane] = known ? coload_plan_lane_offset(shape, lane) : step_to(e, shape, lane);
    if (known)
        return coload_emit_ints(e, value->width, steps, e->lanes);

    if (value->width == 1)
        return coload_emit_expand(e, coload_emit_mask_of(e, value), 32);

    const LLVMValueRef *parts = e->values[value->id].parts;
    LLVMValueRef pieces[CPU_MAX_GROUPS];
    for (unsigned i = 0; i < shape.groups; i++)
        pieces[i] = coload_emit_splat(e, parts[i], e->lanes / shape.groups);
    LLVMValueRef bases = coload_emit_concat(e, pieces, shape.groups);
    return any ? LLVMBuildAdd(e->builder, coload_emit_as_int(e, bases),
                              coload_emit_ints(e, value->width, steps, e->lanes), "")
               : bases;
}

/* If so, the lane becomes the one that it is a copy of. */
static bool is_fixed_shuffle(const emitter *e, const ir_value *value, unsigned *lane) {
    if (value->op != IR_SHUFFLE || !(value->flags & IR_CONVERGED) || coload_plan_must_meet(e->plan, value))
        return false;
    cpu_shape sources = coload_emit_shape(e, value->operands[2]);
    if (!coload_plan_is_known(sources, 32))
        return false;
    *lane = coload_plan_lane_offset(sources, *lane) % e->lanes;
    return true;
}

static bool is_exact(cpu_shape shape) {
    return shape.groups && !shape.doubt;
}

/* Whether a lane of the value takes no more than `budget` scalar operations, and no vector. */
static bool is_near_scalars(const emitter *e, const ir_value *value, int *budget) {
    if (is_exact(coload_emit_shape(e, value)))
        return true;
    if (is_fixed_shuffle(e, value, &(unsigned){0}))
        return is_near_scalars(e, value->operands[1], budget);
    bool is_near = coload_ir_is(value->op, IR_IS_MODULAR | IR_SHIFTS | IR_RESIZES) && value->width > 1 &&
                   (value->operands[value->operand_count - 1]->op == IR_CONST || --*budget >= 0);
    for (uint32_t i = 0; is_near && i < value->operand_count; i++)
        is_near = is_near_scalars(e, value->operands[i], budget);
    return is_near;
}

LLVMValueRef coload_emit_in_lane(const emitter *e, const ir_value *value, unsigned lane) {
    enum { SCALAR_OPERATIONS = 6 };
    if (is_exact(coload_emit_shape(e, value)))
        return coload_emit_scalar(e, value, lane);
    if (is_fixed_shuffle(e, value, &lane))
        return coload_emit_in_lane(e, value->operands[1], lane);
    bool is_offset = value->op == IR_ADD && is_exact(coload_emit_shape(e, value->operands[1]));
    if (!is_offset && !is_near_scalars(e, value, &(int){SCALAR_OPERATIONS}))
        return coload_emit_extract(e, coload_emit_vector(e, value), lane);
    LLVMValueRef operands[2];
    for (uint32_t i = 0; i < value->operand_count; i++)
        operands[i] = coload_emit_in_lane(e, value->operands[i], lane);
    return coload_emit_integer(e, value->op, value->width, operands);
}

static bool is_extension(const ir_value *value) {
    return value->op == IR_SEXT || value->op == IR_ZEXT;
}

/* The true value less the model. */
static LLVMValueRef error_of(const emitter *e, const ir_value *value) {
    if (!coload_emit_shape(e, value).doubt)
        return LLVMConstNull(coload_emit_wave_type(e, 64));
    const ir_value *origin = e->values[value->id].origin;
    if (origin->op == IR_PHI)
        return e->values[origin->id].error;
    if (is_extension(origin) || origin->op == IR_ASSUME)
        return LLVMBuildSub(e->builder, coload_emit_vector(e, origin), model(e, origin), "error");
    bool scales = origin->op == IR_MUL || origin->op == IR_SHL;
    LLVMValueRef operands[2];
    for (unsigned i = 0; i < 2; i++) {
        const ir_value *operand = origin->operands[i];
        operands[i] =
            scales && !coload_emit_shape(e, operand).doubt ? model(e, operand) : error_of(e, operand);
    }
    return coload_emit_integer(e, origin->op, 64, operands);
}

LLVMValueRef coload_emit_vector(const emitter *e, const ir_value *value) {
    cpu_shape shape = coload_emit_shape(e, value);
    if (!shape.groups)
        return e->values[value->id].parts[0];
    if (!shape.doubt)
        return model(e, value);
    if (value->op == IR_ASSUME)
        return coload_emit_as_int(e, coload_emit_vector(e, value->operands[0]));
    if (is_extension(value))
        return coload_emit_resize(e, model(e, value->operands[0]), 64, value->op == IR_SEXT);
    return LLVMBuildAdd(e->builder, model(e, value), error_of(e, value), "");
}

LLVMValueRef coload_emit_lanes_where(const emitter *e, const ir_value *predicate) {
    if (predicate->op == IR_CONST && predicate->imm)
        return e->mask;
    if (coload_emit_is_uniform(e, predicate))
        return LLVMBuildSelect(e->builder, coload_emit_scalar(e, predicate, 0), e->mask,
                               LLVMConstNull(e->mask_type), "");
    return LLVMBuildAnd(e->builder, e->mask, coload_emit_mask_of(e, predicate), "");
}

LLVMValueRef coload_emit_wrapped(const emitter *e, const ir_value *value) {
    return coload_emit_shape(e, value).doubt ? e->values[value->id].wrapped : coload_emit_int(e, 1, 0);
}

/* ---- Operations ---- */

/* Whether the operand of an extension wraps within some group. */
static LLVMValueRef wraps(const emitter *e, const ir_value *extension) {
    const ir_value *narrow = extension->operands[0];
    cpu_shape shape = coload_emit_shape(e, narrow);
    unsigned size = e->lanes / shape.groups;
    LLVMValueRef wrapped = coload_emit_int(e, 1, 0);
    for (unsigned first = 0; first < e->lanes; first += size) {
        int64_t least = 0, most = 0;
        for (unsigned lane = first; lane < first + size; lane++) {
            int64_t step = coload_sign_extend(step_to(e, shape, lane), 32);
            least = COLOAD_MIN(least, step);
            most = COLOAD_MAX(most, step);
        }
        /* Shifted so that the smallest number of the type is 0, the lowest lane must leave room for the rest.
         */
        uint64_t shift = (uint64_t)least + (extension->op == IR_SEXT ? UINT64_C(1) << 31 : 0);
        LLVMValueRef lowest =
            LLVMBuildAdd(e->builder, coload_emit_as_int(e, coload_emit_scalar(e, narrow, first)),
                         coload_emit_int(e, 32, shift), "");
        wrapped = LLVMBuildOr(e->builder,
                              coload_emit_test(e, LLVMIntUGT, lowest, UINT32_MAX - (uint64_t)(most - least)),
                              wrapped, "wrapped");
    }
    return wrapped;
}

static void track_doubt(emitter *e, const ir_value *value) {
    held *own = &e->values[value->id];
    own->origin = value;
    if (is_extension(value)) {
        own->wrapped = wraps(e, value);
        return;
    }
    const ir_value *x = value->operands[0], *y = value->operands[1];
    bool x_doubtful = coload_emit_shape(e, x).doubt, y_doubtful = coload_emit_shape(e, y).doubt;
    const held *source = &e->values[(x_doubtful ? x : y)->id];
    own->wrapped = x_doubtful && y_doubtful
                       ? LLVMBuildOr(e->builder, source->wrapped, coload_emit_wrapped(e, y), "wrapped")
                       : source->wrapped;
    /* The analysis counts a step of ancestry for each operation that changes the error. */
    if (coload_emit_shape(e, value).doubt ==
        COLOAD_MAX(coload_emit_shape(e, x).doubt, coload_emit_shape(e, y).doubt))
        own->origin = source->origin;
}

static bool may_be_scalar(ir_op op, uint32_t operand) {
    return op == IR_SELECT ? operand == 0 : operand == 1 && coload_ir_is(op, IR_DIVIDES);
}

void coload_emit_computed(emitter *e, const ir_value *value) {
    cpu_shape shape = coload_emit_shape(e, value);
    if (coload_plan_is_known(shape, value->width))
        return;
    LLVMValueRef mask = value->width == 1 && !shape.groups ? coload_emit_scalar_predicate(e, value) : NULL;
    if (mask) {
        e->values[value->id] = coload_emit_hold_mask(e, mask);
        return;
    }
    LLVMValueRef parts[CPU_MAX_GROUPS];
    unsigned count = COLOAD_MAX(shape.groups, 1);
    for (unsigned part = 0; part < count; part++) {
        LLVMValueRef operands[3] = {0};
        for (uint32_t i = 0; i < value->operand_count; i++) {
            const ir_value *operand = value->operands[i];
            operands[i] = shape.groups || (may_be_scalar(value->op, i) && coload_emit_is_uniform(e, operand))
                              ? coload_emit_scalar(e, operand, part * (e->lanes / count))
                              : coload_emit_vector(e, operand);
        }
        parts[part] = coload_ir_is(value->op, IR_IS_INTEGER)
                          ? coload_emit_integer(e, value->op, value->width, operands)
                          : coload_emit_float(e, value, operands);
        if (count > 1)
            parts[part] = coload_emit_as_int(e, parts[part]);
    }
    e->values[value->id] = coload_emit_hold(e, parts, count);
    if (value->width == 1 && !shape.groups) /* LLVM drops whichever form is not used. */
        e->values[value->id].mask = coload_emit_mixed_predicate(e, value);
    if (shape.doubt)
        track_doubt(e, value);
}

void coload_emit_assumption(emitter *e, const ir_value *value) {
    const ir_value *operand = value->operands[0];
    held *own = &e->values[value->id];
    if (coload_emit_shape(e, operand).groups) {
        *own = e->values[operand->id];
        return;
    }
    LLVMValueRef vector = coload_emit_vector(e, value), firsts[CPU_MAX_GROUPS];
    for (unsigned lane = 0; lane < e->lanes; lane += CPU_GUESSED_GROUP)
        firsts[lane / CPU_GUESSED_GROUP] =
            LLVMBuildExtractElement(e->builder, vector, coload_emit_int(e, 32, lane), "");
    *own = coload_emit_hold(e, firsts, e->lanes / CPU_GUESSED_GROUP);
    own->origin = value;
    own->wrapped = coload_emit_any_differ(e, e->mask, vector, model(e, value));
}

void coload_emit_expansion(emitter *e, const ir_value *value) {
    const ir_value *operand = value->operands[0];
    LLVMValueRef vector = coload_emit_as_int(e, coload_emit_vector(e, operand));
    if (coload_emit_shape(e, operand).doubt)
        vector = LLVMBuildSelect(e->builder, coload_emit_wrapped(e, operand), vector,
                                 coload_emit_as_int(e, model(e, operand)), "");
    uint64_t sources[COLOAD_MAX_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++)
        sources[lane] = lane - lane % value->imm;
    vector = coload_emit_permute(e, vector, sources, e->lanes);
    e->values[value->id] = coload_emit_hold(e, &vector, 1);
}

/* ---- Phis ---- */

static unsigned part_count(cpu_shape shape, const ir_value *phi) {
    return coload_plan_is_known(shape, phi->width) ? 0 : COLOAD_MAX(shape.groups, 1);
}

void coload_emit_declare_phi(emitter *e, const ir_value *phi) {
    cpu_shape shape = coload_emit_shape(e, phi);
    LLVMTypeRef type =
        shape.groups ? coload_emit_int_type(e, phi->width) : coload_emit_wave_type(e, phi->width);
    LLVMValueRef parts[CPU_MAX_GROUPS];
    for (unsigned i = 0; i < part_count(shape, phi); i++)
        parts[i] = coload_emit_variable(e, type, "phi");
    held *slots = e->values[phi->id].slots = COLOAD_NEW(e->program->arena, held, 1);
    *slots = coload_emit_hold(e, parts, part_count(shape, phi));
    if (shape.doubt) {
        slots->wrapped = coload_emit_variable(e, coload_emit_int_type(e, 1), "wrapped");
        slots->error = coload_emit_variable(e, coload_emit_wave_type(e, 64), "error");
    }
}

void coload_emit_release_phi(emitter *e, const ir_value *phi) {
    cpu_shape shape = coload_emit_shape(e, phi);
    const held *slots = e->values[phi->id].slots;
    for (unsigned i = 0; i < part_count(shape, phi); i++)
        coload_emit_release(e, slots->parts[i]);
    if (shape.doubt) {
        coload_emit_release(e, slots->wrapped);
        coload_emit_release(e, slots->error);
    }
}

void coload_emit_read_phi(emitter *e, const ir_value *phi) {
    cpu_shape shape = coload_emit_shape(e, phi);
    held *own = &e->values[phi->id];
    own->parts = COLOAD_NEW(e->program->arena, LLVMValueRef, part_count(shape, phi));
    for (unsigned i = 0; i < part_count(shape, phi); i++)
        own->parts[i] = coload_emit_read(e, own->slots->parts[i]);
    if (shape.doubt) {
        own->origin = phi;
        own->wrapped = coload_emit_read(e, own->slots->wrapped);
        own->error = coload_emit_read(e, own->slots->error);
    }
}

/* A short loop would otherwise spend most of its time on finding that there is none. */
static LLVMValueRef error_if_wrapped(const emitter *e, const ir_value *value) {
    if (!coload_emit_shape(e, value).doubt || e->values[value->id].origin->op == IR_PHI)
        return error_of(e, value);
    choice ways = coload_emit_choose(e, coload_emit_wrapped(e, value), RARE, "wrapped");
    LLVMValueRef error = error_of(e, value);
    coload_emit_otherwise(e, &ways);
    coload_emit_end_choice(e, &ways);
    return coload_emit_chosen(e, &ways, error, LLVMConstNull(LLVMTypeOf(error)));
}

void coload_emit_write_phi(emitter *e, const ir_value *phi, const ir_value *value, LLVMValueRef mask) {
    cpu_shape shape = coload_emit_shape(e, phi);
    const held *slots = e->values[phi->id].slots;
    unsigned count = part_count(shape, phi);
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef part = NULL;
        if (value)
            part = shape.groups ? coload_emit_scalar(e, value, i * (e->lanes / count))
                                : coload_emit_vector(e, value);
        else if (shape.groups) /* Even an undefined value has the low bits that its shape says. */
            part = coload_emit_int(e, phi->width, coload_plan_lane_offset(shape, i * (e->lanes / count)));
        if (part && mask)
            part = coload_emit_blend(e, mask, part, coload_emit_read(e, slots->parts[i]));
        coload_emit_write(e, slots->parts[i], part);
    }
    if (shape.doubt) {
        coload_emit_write(e, slots->wrapped, value ? coload_emit_wrapped(e, value) : NULL);
        coload_emit_write(e, slots->error, value ? error_if_wrapped(e, value) : NULL);
    }
}
