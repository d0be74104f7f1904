/* Operations across lanes. When all the members that are still alive are active, which is nearly always, they
 * are plain vector operations. Otherwise the scheduler first fetches the others' values. */
#include "jit/ir/matrix.h"
#include "jit/target/cpu/emit/emit.h"

typedef struct meeting {
    LLVMValueRef present; /* the lanes that take part */
    LLVMValueRef values;  /* what they brought */
} meeting;

static LLVMValueRef reduce(const emitter *e, ir_op op, LLVMValueRef mask, LLVMValueRef values) {
    static const struct {
        const char *intrinsic;
        bool ones, flip_sign; /* the identity: zero or all ones, perhaps with the other sign */
    } reductions[] = {
        [IR_ADD] = {"llvm.vector.reduce.add", false, false},
        [IR_AND] = {"llvm.vector.reduce.and", true, false},
        [IR_OR] = {"llvm.vector.reduce.or", false, false},
        [IR_XOR] = {"llvm.vector.reduce.xor", false, false},
        [IR_UMIN] = {"llvm.vector.reduce.umin", true, false},
        [IR_UMAX] = {"llvm.vector.reduce.umax", false, false},
        [IR_SMIN] = {"llvm.vector.reduce.smin", true, true},
        [IR_SMAX] = {"llvm.vector.reduce.smax", false, true},
    };
    uint64_t identity = (reductions[op].ones ? UINT64_MAX : 0) ^ (uint64_t)reductions[op].flip_sign
                                                                     << (coload_emit_width(values) - 1);
    LLVMValueRef chosen =
        coload_emit_blend(e, mask, coload_emit_as_int(e, values), coload_emit_int_like(e, values, identity));
    return coload_emit_call(e, reductions[op].intrinsic, &chosen, 1);
}

/* Whether some member is alive, and not active. */
static LLVMValueRef lacks_members(const emitter *e, const ir_value *members) {
    LLVMBuilderRef b = e->builder;
    LLVMValueRef alive = LLVMBuildOr(b, coload_emit_wave_mask(e, WAVE_FIELD(e, alive)),
                                     coload_emit_wave_mask(e, WAVE_FIELD(e, apart)), "");
    LLVMValueRef absent = LLVMBuildAnd(b, alive, LLVMBuildNot(b, e->mask, ""), "absent");
    LLVMValueRef awaited = coload_emit_is_uniform(e, members)
                               ? coload_emit_scalar(e, members, 0)
                               : reduce(e, IR_OR, e->mask, coload_emit_vector(e, members));
    return coload_emit_test(e, LLVMIntNE, LLVMBuildAnd(b, coload_emit_as_int(e, awaited), absent, "awaited"),
                            0);
}

/* An operation among the active lanes takes in those that would be active, were the wave not split. */
static meeting meet(emitter *e, const ir_value *collective) {
    const ir_value *members = collective->operands[0];
    meeting m = {e->mask, NULL};
    if (collective->operand_count > 1)
        m.values = coload_emit_as_int(e, coload_emit_vector(e, collective->operands[1]));
    if (!coload_plan_must_meet(e->plan, collective))
        return m;

    LLVMValueRef present = coload_emit_variable(e, e->mask_type, "present");
    LLVMValueRef values = m.values ? coload_emit_variable(e, LLVMTypeOf(m.values), "values") : NULL;
    coload_emit_write(e, present, e->mask);
    if (values)
        coload_emit_write(e, values, m.values);

    bool names_members = !(collective->flags & IR_NO_WAIT);
    rare_request rare = coload_emit_begin_rare(
        e, names_members ? lacks_members(e, members) : coload_emit_is_split(e), "meet");
    if (names_members)
        coload_emit_put_operand(e, 0, coload_emit_vector(e, members));
    else
        coload_emit_position(e, collective, collective);
    if (values)
        coload_emit_put_operand(e, 1, m.values);
    coload_emit_suspend(e, names_members ? COLOAD_REQUEST_MEET : COLOAD_REQUEST_CONVERGE);
    coload_emit_resume(e);
    coload_emit_write(e, present, coload_emit_wave_mask(e, WAVE_FIELD(e, request_lanes)));
    if (values)
        coload_emit_write(e, values, coload_emit_get_operand(e, 1, coload_emit_width(m.values)));
    coload_emit_end_rare(e, rare);
    return (meeting){coload_emit_take(e, present), values ? coload_emit_take(e, values) : NULL};
}

void coload_emit_fill_lanes(emitter *e, LLVMValueRef *vectors, unsigned count) {
    if (!coload_emit_may_be_split(e))
        return;
    LLVMValueRef variables[IR_MAX_ELEMENTS];
    for (unsigned i = 0; i < count; i++) {
        vectors[i] = coload_emit_as_int(e, vectors[i]);
        variables[i] = coload_emit_variable(e, LLVMTypeOf(vectors[i]), "whole");
        coload_emit_write(e, variables[i], vectors[i]);
    }
    rare_request rare = coload_emit_begin_rare(e, coload_emit_is_split(e), "fill");
    for (unsigned i = 0; i < count; i++) {
        coload_emit_put_operand(e, 0, LLVMConstAllOnes(coload_emit_wave_type(e, e->lanes)));
        coload_emit_put_operand(e, 1, vectors[i]);
        coload_emit_suspend(e, COLOAD_REQUEST_MEET);
        coload_emit_resume(e);
        coload_emit_write(e, variables[i], coload_emit_get_operand(e, 1, coload_emit_width(vectors[i])));
    }
    coload_emit_end_rare(e, rare);
    for (unsigned i = 0; i < count; i++)
        vectors[i] = coload_emit_take(e, variables[i]);
}

/* values[sources[lane]], by permutes of as much of the wave as one instruction can index. */
static LLVMValueRef permute_by(const emitter *e, LLVMValueRef values, LLVMValueRef sources) {
    unsigned size = e->isa->vector_bits / 32;
    LLVMValueRef pieces[COLOAD_MAX_LANES * 32 / LEAST_VECTOR_BITS];
    for (unsigned i = 0; i < e->lanes / size; i++) {
        LLVMValueRef index = coload_emit_slice(e, sources, i * size, size);
        for (unsigned first = 0; first < e->lanes; first += e->isa->permute_reach) {
            LLVMValueRef found = e->isa->permute(e, values, first, index);
            pieces[i] = first ? LLVMBuildSelect(e->builder, coload_emit_test(e, LLVMIntSGE, index, first),
                                                found, pieces[i], "")
                              : found;
        }
    }
    return coload_emit_concat(e, pieces, e->lanes / size);
}

static LLVMValueRef shuffle(const emitter *e, const ir_value *source, LLVMValueRef values) {
    cpu_shape shape = coload_emit_shape(e, source);
    if (coload_plan_is_uniform(shape))
        return LLVMBuildExtractElement(e->builder, values,
                                       coload_emit_as_int(e, coload_emit_scalar(e, source, 0)), "");
    if (!shape.groups || shape.aligned < source->width)
        return permute_by(e, values, coload_emit_as_int(e, coload_emit_vector(e, source)));
    uint64_t sources[COLOAD_MAX_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++)
        sources[lane] = coload_plan_lane_offset(shape, lane) % e->lanes;
    return coload_emit_permute(e, values, sources, e->lanes);
}

/* Handles each set of active lanes with the same key at once: a MATCH gives them the lanes present with that
 * key, and a REDUCE, whose keys are the members, the total over those. */
static LLVMValueRef by_key(emitter *e, const ir_value *collective, meeting m, LLVMValueRef keys) {
    LLVMBuilderRef b = e->builder;
    LLVMValueRef results = coload_emit_variable(e, coload_emit_wave_type(e, collective->width), "results");
    coload_emit_write(e, results, NULL);
    keys = LLVMBuildFreeze(b, keys, ""); /* The loop ends only if a key equals itself. */
    lane_loop loop = coload_emit_for_lanes(e, e->mask);
    LLVMValueRef key = LLVMBuildExtractElement(b, keys, loop.lane, "key");
    LLVMValueRef same =
        coload_emit_compress(e, LLVMBuildICmp(b, LLVMIntEQ, keys, coload_emit_splat(e, key, e->lanes), ""));
    LLVMValueRef result = collective->op == IR_MATCH ? LLVMBuildAnd(b, same, m.present, "")
                                                     : reduce(e, (ir_op)collective->imm,
                                                              LLVMBuildAnd(b, key, m.present, ""), m.values);
    coload_emit_write(
        e, results,
        coload_emit_blend(e, same, coload_emit_splat(e, result, e->lanes), coload_emit_read(e, results)));
    coload_emit_end_for(e, &loop, same);
    return coload_emit_take(e, results);
}

void coload_emit_collective(emitter *e, const ir_value *value) {
    meeting m = meet(e, value);
    if (!value->used)
        return;
    LLVMBuilderRef b = e->builder;
    bool one_set = coload_emit_is_uniform(e, value->operands[0]) && value->op != IR_MATCH;
    LLVMValueRef members = coload_emit_as_int(e, one_set ? coload_emit_scalar(e, value->operands[0], 0)
                                                         : coload_emit_vector(e, value->operands[0]));
    LLVMValueRef result;
    if (value->op == IR_SHUFFLE) {
        result = shuffle(e, value->operands[2], m.values);
    } else if (value->op == IR_MATCH) {
        result = LLVMBuildAnd(b, by_key(e, value, m, m.values), members, "");
    } else if (value->op == IR_REDUCE) {
        result = one_set ? reduce(e, (ir_op)value->imm, LLVMBuildAnd(b, members, m.present, ""), m.values)
                         : by_key(e, value, m, members);
    } else {
        LLVMValueRef votes = LLVMBuildAnd(b, coload_emit_compress(e, m.values), m.present, "votes");
        result = LLVMBuildAnd(b, one_set ? votes : coload_emit_splat(e, votes, e->lanes), members, "");
    }
    e->values[value->id] = coload_emit_hold(e, &result, 1);
}
