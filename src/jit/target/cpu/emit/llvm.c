/* Shorthand for LLVM's C API. Nothing here knows the wave IR. */
#include "jit/target/cpu/emit/emit.h"

#include <llvm/Config/llvm-config.h>
#include <string.h>

enum { MAX_ARGUMENTS = 16 };

/* ---- Types ---- */

LLVMTypeRef coload_emit_int_type(const emitter *e, unsigned width) {
    return LLVMIntTypeInContext(e->context, width);
}

LLVMTypeRef coload_emit_wave_type(const emitter *e, unsigned width) {
    return LLVMVectorType(coload_emit_int_type(e, width), e->lanes);
}

LLVMTypeRef coload_emit_float_type(const emitter *e, unsigned width) {
    return width == 16   ? LLVMHalfTypeInContext(e->context)
           : width == 32 ? LLVMFloatTypeInContext(e->context)
                         : LLVMDoubleTypeInContext(e->context);
}

unsigned coload_emit_length(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 0;
}

unsigned coload_emit_width(LLVMValueRef value) {
    LLVMTypeRef type = coload_emit_length(value) ? LLVMGetElementType(LLVMTypeOf(value)) : LLVMTypeOf(value);
    switch (LLVMGetTypeKind(type)) {
    case LLVMIntegerTypeKind: return LLVMGetIntTypeWidth(type);
    case LLVMHalfTypeKind: return 16;
    case LLVMFloatTypeKind: return 32;
    default: return 64;
    }
}

LLVMTypeRef coload_emit_type_like(LLVMValueRef model, LLVMTypeRef element) {
    unsigned length = coload_emit_length(model);
    return length ? LLVMVectorType(element, length) : element;
}

/* ---- Constants and casts ---- */

LLVMValueRef coload_emit_int(const emitter *e, unsigned width, uint64_t bits) {
    return LLVMConstInt(coload_emit_int_type(e, width), bits & coload_low_bits(width), false);
}

LLVMValueRef coload_emit_int_like(const emitter *e, LLVMValueRef model, uint64_t bits) {
    LLVMValueRef scalar = coload_emit_int(e, coload_emit_width(model), bits);
    unsigned length = coload_emit_length(model);
    return length ? coload_emit_splat(e, scalar, length) : scalar;
}

LLVMValueRef coload_emit_ints(const emitter *e, unsigned width, const uint64_t *bits, unsigned count) {
    LLVMValueRef elements[MAX_LENGTH];
    for (unsigned i = 0; i < count; i++)
        elements[i] = coload_emit_int(e, width, bits[i]);
    return LLVMConstVector(elements, count);
}

LLVMValueRef coload_emit_ramp(const emitter *e, unsigned width, uint64_t step, unsigned period) {
    uint64_t bits[COLOAD_MAX_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++)
        bits[lane] = lane % period * step;
    return coload_emit_ints(e, width, bits, e->lanes);
}

LLVMValueRef coload_emit_as_int(const emitter *e, LLVMValueRef value) {
    return LLVMBuildBitCast(e->builder, value,
                            coload_emit_type_like(value, coload_emit_int_type(e, coload_emit_width(value))),
                            "");
}

LLVMValueRef coload_emit_as_float(const emitter *e, LLVMValueRef value) {
    return LLVMBuildBitCast(e->builder, value,
                            coload_emit_type_like(value, coload_emit_float_type(e, coload_emit_width(value))),
                            "");
}

LLVMValueRef coload_emit_recut(const emitter *e, LLVMValueRef x, unsigned width) {
    unsigned length = coload_emit_length(x) * coload_emit_width(x) / width;
    return LLVMBuildBitCast(e->builder, x, LLVMVectorType(coload_emit_int_type(e, width), length), "");
}

LLVMValueRef coload_emit_resize(const emitter *e, LLVMValueRef value, unsigned width, bool is_signed) {
    return LLVMBuildIntCast2(e->builder, coload_emit_as_int(e, value),
                             coload_emit_type_like(value, coload_emit_int_type(e, width)), is_signed, "");
}

LLVMValueRef coload_emit_test(const emitter *e, LLVMIntPredicate relation, LLVMValueRef value,
                              uint64_t bits) {
    return LLVMBuildICmp(e->builder, relation, value, coload_emit_int_like(e, value, bits), "");
}

/* ---- Vectors and masks ---- */

LLVMValueRef coload_emit_splat(const emitter *e, LLVMValueRef scalar, unsigned count) {
    if (LLVMIsConstant(scalar)) {
        LLVMValueRef elements[MAX_LENGTH];
        for (unsigned i = 0; i < count; i++)
            elements[i] = scalar;
        return LLVMConstVector(elements, count);
    }
    LLVMValueRef nothing = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), count));
    LLVMValueRef one = LLVMBuildInsertElement(e->builder, nothing, scalar, coload_emit_int(e, 32, 0), "");
    return LLVMBuildShuffleVector(e->builder, one, nothing,
                                  LLVMConstNull(LLVMVectorType(coload_emit_int_type(e, 32), count)), "");
}

LLVMValueRef coload_emit_permute(const emitter *e, LLVMValueRef vector, const uint64_t *sources,
                                 unsigned count) {
    bool identity = count == coload_emit_length(vector);
    for (unsigned i = 0; identity && i < count; i++)
        identity = sources[i] == i;
    if (identity)
        return vector;
    return LLVMBuildShuffleVector(e->builder, vector, LLVMGetPoison(LLVMTypeOf(vector)),
                                  coload_emit_ints(e, 32, sources, count), "");
}

static void count_from(uint64_t *numbers, unsigned first, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        numbers[i] = first + i;
}

LLVMValueRef coload_emit_slice(const emitter *e, LLVMValueRef vector, unsigned first, unsigned count) {
    uint64_t sources[MAX_LENGTH];
    count_from(sources, first, count);
    return coload_emit_permute(e, vector, sources, count);
}

LLVMValueRef coload_emit_concat(const emitter *e, LLVMValueRef *pieces, unsigned count) {
    for (; count > 1; count = (count + 1) / 2) {
        uint64_t sources[MAX_LENGTH];
        unsigned length = 2 * coload_emit_length(pieces[0]);
        count_from(sources, 0, length);
        LLVMValueRef both = coload_emit_ints(e, 32, sources, length);
        for (unsigned i = 0; i < count; i += 2)
            pieces[i / 2] =
                LLVMBuildShuffleVector(e->builder, pieces[i], pieces[COLOAD_MIN(i + 1, count - 1)], both, "");
    }
    return pieces[0];
}

LLVMValueRef coload_emit_part_of_mask(const emitter *e, LLVMValueRef mask, unsigned first, unsigned count) {
    return coload_emit_resize(e, LLVMBuildLShr(e->builder, mask, coload_emit_int_like(e, mask, first), ""),
                              count, false);
}

/* Without mask registers, the instructions that take a mask look at the sign of each element. */
LLVMValueRef coload_emit_signs(const emitter *e, LLVMValueRef mask, unsigned width) {
    unsigned length = coload_emit_width(mask), size = COLOAD_MIN(length, width);
    uint64_t counts[COLOAD_MAX_LANES];
    for (unsigned i = 0; i < size; i++)
        counts[i] = width - 1 - i;
    LLVMValueRef pieces[COLOAD_MAX_LANES / 32] = {0};
    unsigned count = 0;
    for (unsigned first = 0; first < length; first += size) {
        LLVMValueRef bits =
            coload_emit_resize(e, coload_emit_part_of_mask(e, mask, first, size), width, false);
        pieces[count++] = LLVMBuildShl(e->builder, coload_emit_splat(e, bits, size),
                                       coload_emit_ints(e, width, counts, size), "");
    }
    return coload_emit_concat(e, pieces, count);
}

LLVMValueRef coload_emit_expand(const emitter *e, LLVMValueRef mask, unsigned width) {
    if (e->isa->has_mask_registers)
        return LLVMBuildBitCast(e->builder, mask,
                                LLVMVectorType(coload_emit_int_type(e, 1), coload_emit_width(mask)), "");
    return coload_emit_test(e, LLVMIntSLT, coload_emit_signs(e, mask, COLOAD_MAX(width, 32)), 0);
}

/* LLVM would take each part of the mask from the vector again, and without mask registers do that bit by bit.
 */
LLVMValueRef coload_emit_compress(const emitter *e, LLVMValueRef predicates) {
    LLVMValueRef mask =
        LLVMBuildBitCast(e->builder, predicates, coload_emit_int_type(e, coload_emit_length(predicates)), "");
    return e->isa->has_mask_registers || LLVMIsConstant(mask) ? mask : coload_emit_hide(e, mask);
}

LLVMValueRef coload_emit_blend(const emitter *e, LLVMValueRef mask, LLVMValueRef value, LLVMValueRef old) {
    return LLVMBuildSelect(e->builder, coload_emit_expand(e, mask, coload_emit_width(value)), value,
                           LLVMBuildBitCast(e->builder, old, LLVMTypeOf(value), ""), "");
}

LLVMValueRef coload_emit_any_differ(const emitter *e, LLVMValueRef mask, LLVMValueRef x, LLVMValueRef y) {
    LLVMValueRef different = coload_emit_compress(e, LLVMBuildICmp(e->builder, LLVMIntNE, x, y, ""));
    return coload_emit_test(e, LLVMIntNE, LLVMBuildAnd(e->builder, different, mask, ""), 0);
}

LLVMValueRef coload_emit_first_lane(const emitter *e, LLVMValueRef mask) {
    return coload_emit_integer(e, IR_CTZ, coload_emit_width(mask), &mask);
}

/* ---- Calls ---- */

LLVMValueRef coload_emit_intrinsic(const emitter *e, const char *name, LLVMTypeRef *types,
                                   unsigned type_count, LLVMValueRef *arguments, unsigned count) {
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    if (!id)
        coload_ir_fail(e->program, COLOAD_INTERNAL_ERROR, "this version of LLVM has no %s", name);
    LLVMValueRef callee = LLVMGetIntrinsicDeclaration(e->module, id, types, type_count);
    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(callee), callee, arguments, count, "");
}

LLVMValueRef coload_emit_call(const emitter *e, const char *name, LLVMValueRef *arguments, unsigned count) {
    LLVMTypeRef type = LLVMTypeOf(arguments[0]);
    return coload_emit_intrinsic(e, name, &type, 1, arguments, count);
}

LLVMValueRef coload_emit_asm(const emitter *e, LLVMTypeRef result, const char *text, const char *constraints,
                             bool has_effects, LLVMValueRef *arguments, unsigned count) {
    LLVMTypeRef parameters[MAX_ARGUMENTS];
    for (unsigned i = 0; i < count; i++)
        parameters[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result, parameters, count, false);
    LLVMValueRef code = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints),
                                         has_effects, false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = LLVMBuildCall2(e->builder, type, code, arguments, count, "");
    static const char *const pure[] = {"memory" /* none */, "nounwind", "willreturn"};
    for (size_t i = 0; !has_effects && i < COLOAD_COUNT(pure); i++) {
        unsigned kind = LLVMGetEnumAttributeKindForName(pure[i], strlen(pure[i]));
        LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                                 LLVMCreateEnumAttribute(e->context, kind, 0));
    }
    return call;
}

LLVMValueRef coload_emit_hide(const emitter *e, LLVMValueRef scalar) {
    return coload_emit_asm(e, LLVMTypeOf(scalar), "", "=r,0", false, &scalar, 1);
}

/* Leaving a vector register is slow, so its elements do it 64 bits at a time. LLVM must not see that. */
LLVMValueRef coload_emit_extract(const emitter *e, LLVMValueRef vector, unsigned lane) {
    unsigned width = coload_emit_width(vector);
    LLVMValueRef word = LLVMBuildExtractElement(e->builder, coload_emit_recut(e, vector, 64),
                                                coload_emit_int(e, 32, lane * width / 64), "");
    word =
        LLVMBuildLShr(e->builder, coload_emit_hide(e, word), coload_emit_int(e, 64, lane * width % 64), "");
    return coload_emit_resize(e, word, width, false);
}

/* ---- Memory ---- */

/* LLVM's time to put a variable in registers grows with the whole function, so there should be few. */
LLVMValueRef coload_emit_variable(emitter *e, LLVMTypeRef type, const char *name) {
    for (size_t i = e->spare_count; i-- > 0;) {
        LLVMValueRef spare = e->spares[i];
        if (LLVMGetAllocatedType(spare) == type) {
            e->spares[i] = e->spares[--e->spare_count];
            return spare;
        }
    }
    return LLVMBuildAlloca(e->prologue, type, name);
}

void coload_emit_release(emitter *e, LLVMValueRef variable) {
    if (e->spare_count < COLOAD_COUNT(e->spares))
        e->spares[e->spare_count++] = variable;
}

LLVMValueRef coload_emit_take(emitter *e, LLVMValueRef variable) {
    coload_emit_release(e, variable);
    return coload_emit_read(e, variable);
}

LLVMValueRef coload_emit_read(const emitter *e, LLVMValueRef variable) {
    return LLVMBuildLoad2(e->builder, LLVMGetAllocatedType(variable), variable, "");
}

void coload_emit_write(const emitter *e, LLVMValueRef variable, LLVMValueRef value) {
    LLVMTypeRef type = LLVMGetAllocatedType(variable);
    LLVMBuildStore(e->builder, value ? LLVMBuildBitCast(e->builder, value, type, "") : LLVMConstNull(type),
                   variable);
}

LLVMValueRef coload_emit_element(const emitter *e, LLVMValueRef pointer, LLVMValueRef index, unsigned size) {
    LLVMTypeRef byte = coload_emit_int_type(e, 8);
    return LLVMBuildGEP2(e->builder, size == 1 ? byte : LLVMArrayType2(byte, size), pointer, &index, 1, "");
}

LLVMValueRef coload_emit_offset(const emitter *e, LLVMValueRef pointer, int64_t bytes) {
    return bytes ? coload_emit_element(e, pointer, coload_emit_int(e, 64, (uint64_t)bytes), 1) : pointer;
}

LLVMValueRef coload_emit_load_from(const emitter *e, LLVMTypeRef type, LLVMValueRef pointer) {
    LLVMValueRef load = LLVMBuildLoad2(e->builder, type, pointer, "");
    LLVMSetAlignment(load, 1);
    return load;
}

void coload_emit_store_to(const emitter *e, LLVMValueRef pointer, LLVMValueRef value) {
    LLVMSetAlignment(LLVMBuildStore(e->builder, value, pointer), 1);
}

/* Before LLVM 22 the masked intrinsics took an alignment after the address. */
LLVMValueRef coload_emit_masked(const emitter *e, const char *name, LLVMTypeRef type, LLVMValueRef data,
                                LLVMValueRef address, LLVMValueRef predicates) {
    LLVMValueRef arguments[4];
    unsigned count = 0;
    if (data)
        arguments[count++] = data;
    arguments[count++] = address;
    if (LLVM_VERSION_MAJOR < 22)
        arguments[count++] = coload_emit_int(e, 32, 1);
    arguments[count++] = predicates;
    if (!data)
        arguments[count++] = LLVMConstNull(type);
    return coload_emit_intrinsic(e, name, (LLVMTypeRef[]){type, LLVMTypeOf(address)}, 2, arguments, count);
}

void coload_emit_prefetch(const emitter *e, LLVMValueRef pointer) {
    enum { FOR_READING = 0, ALL_LEVELS = 3, DATA = 1 };
    LLVMValueRef arguments[] = {pointer, coload_emit_int(e, 32, FOR_READING),
                                coload_emit_int(e, 32, ALL_LEVELS), coload_emit_int(e, 32, DATA)};
    coload_emit_call(e, "llvm.prefetch", arguments, COLOAD_COUNT(arguments));
}

static void set_metadata(const emitter *e, LLVMValueRef instruction, const char *kind, LLVMMetadataRef *items,
                         size_t count) {
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(e->context, kind, (unsigned)strlen(kind)),
                    LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, items, count)));
}

void coload_emit_mark_invariant(const emitter *e, LLVMValueRef load) {
    set_metadata(e, load, "invariant.load", NULL, 0);
}

LLVMValueRef coload_emit_scratch(emitter *e, unsigned row) {
    if (!e->scratch) {
        e->scratch = coload_emit_variable(
            e, LLVMArrayType2(coload_emit_int_type(e, 8), (uint64_t)SCRATCH_ROWS * ROW_SIZE), "scratch");
        LLVMSetAlignment(e->scratch, 64);
    }
    return coload_emit_offset(e, e->scratch, (int64_t)row * ROW_SIZE);
}

/* ---- Control ---- */

LLVMBasicBlockRef coload_emit_new_block(const emitter *e, const char *name) {
    return LLVMAppendBasicBlockInContext(e->context, e->function, name);
}

void coload_emit_branch(const emitter *e, LLVMValueRef condition, likelihood odds, LLVMBasicBlockRef if_true,
                        LLVMBasicBlockRef if_false) {
    static const unsigned weights[][2] = {
        [LIKELY] = {20, 1}, [ALMOST_SURE] = {10000, 1}, [RARE] = {1, 10000}};
    LLVMValueRef branch = LLVMBuildCondBr(e->builder, condition, if_true, if_false);
    if (odds == EITHER)
        return;
    LLVMMetadataRef profile[] = {
        LLVMMDStringInContext2(e->context, "branch_weights", strlen("branch_weights")),
        LLVMValueAsMetadata(coload_emit_int(e, 32, weights[odds][0])),
        LLVMValueAsMetadata(coload_emit_int(e, 32, weights[odds][1])),
    };
    set_metadata(e, branch, "prof", profile, COLOAD_COUNT(profile));
}

LLVMBasicBlockRef coload_emit_if(const emitter *e, LLVMValueRef condition, likelihood odds,
                                 const char *name) {
    LLVMBasicBlockRef body = coload_emit_new_block(e, name), after = coload_emit_new_block(e, "");
    coload_emit_branch(e, condition, odds, body, after);
    LLVMPositionBuilderAtEnd(e->builder, body);
    return after;
}

void coload_emit_end_if(const emitter *e, LLVMBasicBlockRef after) {
    LLVMBuildBr(e->builder, after);
    LLVMPositionBuilderAtEnd(e->builder, after);
}

choice coload_emit_choose(const emitter *e, LLVMValueRef condition, likelihood odds, const char *name) {
    LLVMBasicBlockRef second = coload_emit_if(e, condition, odds, name);
    return (choice){.ends[1] = second, .after = coload_emit_new_block(e, "")};
}

void coload_emit_otherwise(const emitter *e, choice *ways) {
    ways->ends[0] = LLVMGetInsertBlock(e->builder);
    LLVMBuildBr(e->builder, ways->after);
    LLVMPositionBuilderAtEnd(e->builder, ways->ends[1]);
}

void coload_emit_end_choice(const emitter *e, choice *ways) {
    ways->ends[1] = LLVMGetInsertBlock(e->builder);
    coload_emit_end_if(e, ways->after);
}

LLVMValueRef coload_emit_chosen(const emitter *e, choice *ways, LLVMValueRef first, LLVMValueRef second) {
    LLVMValueRef phi = LLVMBuildPhi(e->builder, LLVMTypeOf(first), "");
    LLVMAddIncoming(phi, (LLVMValueRef[]){first, second}, ways->ends, 2);
    return phi;
}

lane_loop coload_emit_for_lanes(const emitter *e, LLVMValueRef mask) {
    LLVMBasicBlockRef before = LLVMGetInsertBlock(e->builder);
    lane_loop loop = {.after =
                          coload_emit_if(e, coload_emit_test(e, LLVMIntNE, mask, 0), LIKELY, "each_lane")};
    loop.body = LLVMGetInsertBlock(e->builder);
    loop.remaining = LLVMBuildPhi(e->builder, LLVMTypeOf(mask), "remaining");
    LLVMAddIncoming(loop.remaining, &mask, &before, 1);
    loop.lane = coload_emit_resize(e, coload_emit_first_lane(e, loop.remaining), 64, false);
    return loop;
}

void coload_emit_end_for(const emitter *e, const lane_loop *loop, LLVMValueRef done) {
    LLVMValueRef kept =
        done ? LLVMBuildNot(e->builder, done, "")
             : LLVMBuildSub(e->builder, loop->remaining, coload_emit_int_like(e, loop->remaining, 1), "");
    LLVMValueRef remaining = LLVMBuildAnd(e->builder, loop->remaining, kept, "");
    LLVMBasicBlockRef end = LLVMGetInsertBlock(e->builder);
    LLVMAddIncoming(loop->remaining, &remaining, &end, 1);
    coload_emit_branch(e, coload_emit_test(e, LLVMIntNE, remaining, 0), EITHER, loop->body, loop->after);
    LLVMPositionBuilderAtEnd(e->builder, loop->after);
}
