/* Addresses. One whose shape is known, perhaps with doubt, is patterned at once. A varying one is patterned
 * if a test at run time bears out the analysis's guess. Any can be scattered. */
#include "jit/target/cpu/emit/address.h"

static int64_t lane_stride(const emitter *e, const ir_value *access) {
    return access->space == IR_LOCAL ? e->program->local_stride : 0;
}

static LLVMValueRef to_pointer(const emitter *e, ir_space space, LLVMValueRef address) {
    if (coload_ir_is_flat(space))
        return LLVMBuildIntToPtr(e->builder, coload_emit_as_int(e, address), e->pointer_type, "");
    return coload_emit_element(e, e->spaces[space], coload_emit_resize(e, address, 64, true), 1);
}

LLVMValueRef coload_emit_lane_address(const emitter *e, const ir_value *access, unsigned lane) {
    LLVMValueRef pointer = to_pointer(e, access->space, coload_emit_scalar(e, access->operands[0], lane));
    return coload_emit_offset(e, pointer, lane * lane_stride(e, access));
}

LLVMValueRef coload_emit_true_address(const emitter *e, const ir_value *access, unsigned lane) {
    return to_pointer(e, access->space, coload_emit_in_lane(e, access->operands[0], lane));
}

/* ---- Scattered ---- */

/* The factor, if the value is something times a small positive constant; else 1. */
static unsigned scale_of(const ir_value *value) {
    if ((value->op != IR_SHL && value->op != IR_MUL) || value->operands[1]->op != IR_CONST)
        return 1;
    uint64_t constant = value->operands[1]->imm;
    if (value->op == IR_SHL)
        return constant < 12 ? 1U << constant : 1;
    return constant && constant < 4096 ? (unsigned)constant : 1;
}

/* A 64-bit address is usually uniform terms, and a widened 32-bit index times the size of an element. */
static scattered take_apart(const emitter *e, const ir_value *address) {
    LLVMValueRef base = coload_emit_int(e, 64, 0);
    for (int terms = 0; terms < 8 && address->op == IR_ADD; terms++) {
        unsigned uniform = coload_emit_is_uniform(e, address->operands[0]) ? 0 : 1;
        if (!coload_emit_is_uniform(e, address->operands[uniform]))
            break;
        base = LLVMBuildAdd(e->builder,
                            coload_emit_as_int(e, coload_emit_scalar(e, address->operands[uniform], 0)), base,
                            "");
        address = address->operands[1 - uniform];
    }
    scattered s = {.scale = scale_of(address)};
    if (s.scale > 1)
        address = address->operands[0];
    if (address->op != IR_SEXT && address->op != IR_ZEXT) {
        s.index = coload_emit_as_int(e, coload_emit_vector(e, address));
    } else {
        const ir_value *narrow = address->operands[0];
        s.index = coload_emit_resize(e, coload_emit_vector(e, narrow), 32, address->op == IR_SEXT);
        if (address->op == IR_ZEXT && narrow->width == 32) { /* Measure from the middle of the range. */
            s.index =
                LLVMBuildXor(e->builder, s.index, coload_emit_int_like(e, s.index, UINT64_C(1) << 31), "");
            base = LLVMBuildAdd(e->builder, base, coload_emit_int(e, 64, (uint64_t)s.scale << 31), "");
        }
    }
    s.base = to_pointer(e, IR_GENERIC, base);
    return s;
}

scattered coload_emit_scattered(const emitter *e, const ir_value *access) {
    const ir_value *address = access->operands[0];
    scattered s;
    if (coload_ir_is_flat(access->space)) {
        s = take_apart(e, address);
    } else {
        s = (scattered){e->spaces[access->space], coload_emit_as_int(e, coload_emit_vector(e, address)), 1};
        if (lane_stride(e, access))
            s.index = LLVMBuildAdd(e->builder, s.index,
                                   coload_emit_ramp(e, 32, (uint64_t)lane_stride(e, access), e->lanes), "");
    }
    s.base = coload_emit_offset(e, s.base, (int64_t)access->imm);
    return s;
}

void coload_emit_addresses(const emitter *e, const ir_value *access, LLVMValueRef *out_pointers) {
    cpu_shape shape = coload_emit_shape(e, access->operands[0]);
    if (shape.groups && !shape.doubt) {
        patterned p = {0};
        if (coload_emit_steps(e, access, &p)) {
            coload_emit_firsts(e, access, NULL, &p);
            for (unsigned lane = 0; lane < e->lanes; lane++)
                out_pointers[lane] =
                    coload_emit_offset(e, p.firsts[lane * p.groups / e->lanes], p.steps[lane]);
            return;
        }
    }
    scattered s = coload_emit_scattered(e, access);
    for (unsigned lane = 0; lane < e->lanes; lane++)
        out_pointers[lane] = coload_emit_element(e, s.base, coload_emit_extract(e, s.index, lane), s.scale);
}

lane_loop coload_emit_for_addresses(emitter *e, const ir_value *access, LLVMValueRef mask,
                                    LLVMValueRef *out_address) {
    scattered s = coload_emit_scattered(e, access);
    unsigned width = coload_emit_width(s.index);
    LLVMValueRef indices = coload_emit_scratch(e, 0);
    coload_emit_store_to(e, indices, s.index);
    lane_loop loop = coload_emit_for_lanes(e, mask);
    LLVMValueRef index = coload_emit_load_from(e, coload_emit_int_type(e, width),
                                               coload_emit_element(e, indices, loop.lane, width / 8));
    *out_address = coload_emit_element(e, s.base, index, s.scale);
    return loop;
}

/* ---- Patterned ---- */

/* The checker's own accesses may have inherited the flag. */
static bool goes_by_quads(const emitter *e, const ir_value *access) {
    return access->flags & IR_IN_QUADS && !e->program->checked &&
           !coload_emit_shape(e, access->operands[0]).groups;
}

bool coload_emit_steps(const emitter *e, const ir_value *access, patterned *out) {
    if (goes_by_quads(e, access)) {
        out->groups = e->lanes / QUAD;
        for (unsigned lane = 0; lane < e->lanes; lane++)
            out->steps[lane] = lane % QUAD * access->count * access->width / 8;
        return true;
    }
    const ir_value *address = access->operands[0];
    cpu_shape shape = coload_emit_shape(e, address);
    if (!shape.groups && (shape.guess == CPU_NO_GUESS || lane_stride(e, access)))
        return false;
    out->groups = shape.groups ? shape.groups : e->lanes / shape.run;
    unsigned size = e->lanes / out->groups;
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        int64_t place = lane % size;
        uint64_t step = shape.groups ? coload_plan_lane_offset(shape, lane) -
                                           coload_plan_lane_offset(shape, lane - lane % size)
                                     : (uint64_t)(place * shape.guess);
        out->steps[lane] =
            coload_sign_extend(step + (uint64_t)(place * lane_stride(e, access)), address->width);
        if (out->steps[lane] > INT32_MAX || out->steps[lane] < INT32_MIN)
            return false;
    }
    return true;
}

/* Each group is measured from its first lane. If that one is inactive and holds something else, the test
 * fails, which is safe. */
static LLVMValueRef test_guess(const emitter *e, const ir_value *access, LLVMValueRef mask, patterned *p) {
    LLVMBuilderRef b = e->builder;
    scattered s = coload_emit_scattered(e, access);
    unsigned run = coload_emit_shape(e, access->operands[0]).run;
    int64_t step = p->steps[1] / (int64_t)s.scale, reach = step * (run - 1);
    LLVMValueRef holds = coload_emit_int(e, 1, p->steps[1] % (int64_t)s.scale == 0);
    uint64_t leaders[COLOAD_MAX_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++)
        leaders[lane] = lane - lane % run;
    unsigned width = coload_emit_width(s.index);
    for (unsigned i = 0; i < p->groups; i++) {
        LLVMValueRef first =
            LLVMBuildExtractElement(b, s.index, coload_emit_int(e, 32, (uint64_t)i * run), "");
        p->firsts[i] = coload_emit_element(e, s.base, first, s.scale);
        if (width == 32 && coload_ir_is_flat(access->space) && step) {
            LLVMValueRef no_wrap =
                step > 0 ? coload_emit_test(e, LLVMIntSLE, first, (uint64_t)(INT32_MAX - reach))
                         : coload_emit_test(e, LLVMIntSGE, first, (uint64_t)(INT32_MIN - reach));
            holds = LLVMBuildAnd(b, holds, no_wrap, "");
        }
    }
    LLVMValueRef expected = LLVMBuildAdd(b, coload_emit_permute(e, s.index, leaders, e->lanes),
                                         coload_emit_ramp(e, width, (uint64_t)step, run), "");
    return LLVMBuildAnd(b, holds, LLVMBuildNot(b, coload_emit_any_differ(e, mask, s.index, expected), ""),
                        "");
}

LLVMValueRef coload_emit_firsts(const emitter *e, const ir_value *access, LLVMValueRef mask,
                                patterned *in_out) {
    if (goes_by_quads(e, access)) {
        for (unsigned i = 0; i < in_out->groups; i++)
            in_out->firsts[i] =
                coload_emit_offset(e, coload_emit_true_address(e, access, i * QUAD), (int64_t)access->imm);
        return coload_emit_int(e, 1, 1);
    }
    if (!coload_emit_shape(e, access->operands[0]).groups)
        return test_guess(e, access, mask, in_out);
    for (unsigned i = 0; i < in_out->groups; i++)
        in_out->firsts[i] = coload_emit_offset(
            e, coload_emit_lane_address(e, access, i * (e->lanes / in_out->groups)), (int64_t)access->imm);
    return LLVMBuildNot(e->builder, coload_emit_wrapped(e, access->operands[0]), "");
}
