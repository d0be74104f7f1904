/* The floating-point operations of ops.def.
 *
 * No fast-math flag is ever set, so LLVM keeps IEEE results. But it takes one NaN for another when it folds a
 * constant, moves a negation or swaps operands. So where a NaN's bits can be seen, the operation is written
 * as the machine's instruction, whose NaNs are corrected unless its rule for them is the IR's. */
#include "jit/target/cpu/emit/float.h"

enum { MAX_PIECES = COLOAD_MAX_LANES * 64 / LEAST_VECTOR_BITS, PIECES_PER_ASM = 4 };

static uint64_t sign_bit(unsigned width) {
    return UINT64_C(1) << (width - 1);
}

static LLVMValueRef is_nan(const emitter *e, LLVMValueRef x) {
    return LLVMBuildFCmp(e->builder, LLVMRealUNO, x, x, "");
}

static LLVMValueRef real_like(const emitter *e, LLVMValueRef model, double value) {
    LLVMValueRef scalar = LLVMConstReal(coload_emit_float_type(e, coload_emit_width(model)), value);
    return coload_emit_length(model) ? coload_emit_splat(e, scalar, coload_emit_length(model)) : scalar;
}

LLVMValueRef coload_emit_flush(const emitter *e, LLVMValueRef x) {
    LLVMValueRef bits = coload_emit_as_int(e, x);
    unsigned width = coload_emit_width(x);
    uint64_t exponent = width == 32 ? 0x7f800000 : UINT64_C(0x7ff0000000000000);
    LLVMValueRef tiny = coload_emit_test(
        e, LLVMIntEQ, LLVMBuildAnd(e->builder, bits, coload_emit_int_like(e, x, exponent), ""), 0);
    return LLVMBuildSelect(e->builder, tiny,
                           LLVMBuildAnd(e->builder, bits, coload_emit_int_like(e, x, sign_bit(width)), ""),
                           bits, "");
}

LLVMValueRef coload_emit_canonical(const emitter *e, LLVMValueRef x, uint64_t nan) {
    return LLVMBuildSelect(e->builder, is_nan(e, coload_emit_as_float(e, x)), coload_emit_int_like(e, x, nan),
                           coload_emit_as_int(e, x), "");
}

/* The same float, which LLVM can neither fold nor look behind. It costs no instruction. */
static LLVMValueRef fenced(const emitter *e, LLVMValueRef x) {
    return coload_emit_call(e, "llvm.arithmetic.fence", &x, 1);
}

/* LLVM makes the machine's minimum of a comparison and a choice, whatever that does with a signalling NaN. */
static LLVMValueRef compare(const emitter *e, LLVMRealPredicate relation, LLVMValueRef x, LLVMValueRef y) {
    return LLVMBuildFCmp(e->builder, relation, e->isa->has_nan_rule ? x : fenced(e, x), y, "");
}

/* Equal operands may be zeros of both signs, which one bitwise operation sorts out. */
static LLVMValueRef extreme(const emitter *e, bool is_max, LLVMValueRef x, LLVMValueRef y) {
    LLVMBuilderRef b = e->builder;
    LLVMValueRef x_wins =
        LLVMBuildOr(b, compare(e, is_max ? LLVMRealOGT : LLVMRealOLT, x, y), is_nan(e, y), "");
    LLVMValueRef tie =
        LLVMBuildBinOp(b, is_max ? LLVMAnd : LLVMOr, coload_emit_as_int(e, x), coload_emit_as_int(e, y), "");
    return LLVMBuildSelect(b, LLVMBuildFCmp(b, LLVMRealOEQ, x, y, ""), coload_emit_as_float(e, tie),
                           LLVMBuildSelect(b, x_wins, x, y, ""), "");
}

/* ---- Machine instructions, which take one register at a time ---- */

static unsigned cut_into_registers(const emitter *e, LLVMValueRef x, LLVMValueRef *out_pieces) {
    unsigned size = e->isa->vector_bits / coload_emit_width(x), length = coload_emit_length(x);
    if (!length) {
        out_pieces[0] = coload_emit_splat(e, x, size);
        return 1;
    }
    for (unsigned i = 0; i < length / size; i++)
        out_pieces[i] = coload_emit_slice(e, x, i * size, size);
    return length / size;
}

static LLVMValueRef join_registers(const emitter *e, LLVMValueRef model, LLVMValueRef *pieces,
                                   unsigned count) {
    return coload_emit_length(model)
               ? coload_emit_concat(e, pieces, count)
               : LLVMBuildExtractElement(e->builder, pieces[0], coload_emit_int(e, 32, 0), "");
}

typedef struct instruction {
    ir_op op;
    ir_rounding rounding;
    bool corrects_nans;
    unsigned operand_count;
    LLVMValueRef pieces[3][MAX_PIECES];
} instruction;

/* Applies the instruction to `count` registers of each operand, starting at number `first`, and leaves the
 * results in operand 0. A mode of rounding is set and put back inside one piece of assembly, lest LLVM move
 * other arithmetic in between. */
static void assemble(const emitter *e, instruction *in, unsigned first, unsigned count) {
    enum { ADDEND = 2 };
    LLVMValueRef model = in->pieces[0][first];
    asm_text code = {0}, constraints = {0};
    LLVMValueRef arguments[3 * PIECES_PER_ASM];
    LLVMTypeRef results[PIECES_PER_ASM];

    e->isa->spell_floats(e,
                         &(float_instructions){in->op, in->rounding, coload_emit_width(model),
                                               in->operand_count, count, coload_emit_length(model) > 0,
                                               in->corrects_nans},
                         &code);
    for (unsigned i = 0; i < count; i++) {
        coload_asm_append(&constraints, "=%s%s,", count > 1 ? "&" : "", e->isa->float_class);
        results[i] = LLVMTypeOf(model);
    }
    for (unsigned i = 0; i < in->operand_count * count; i++) {
        arguments[i] = in->pieces[i / count][first + i % count];
        if (i / count == ADDEND)
            coload_asm_append(&constraints, "%u,", i % count);
        else
            coload_asm_append(&constraints, "%s,", e->isa->float_class);
    }
    coload_asm_append(&constraints, "%s", e->isa->float_clobbers);

    LLVMTypeRef type = count > 1 ? LLVMStructTypeInContext(e->context, results, count, false) : results[0];
    LLVMValueRef all =
        coload_emit_asm(e, type, code.chars, constraints.chars, false, arguments, in->operand_count * count);
    for (unsigned i = 0; i < count; i++)
        in->pieces[0][first + i] = count > 1 ? LLVMBuildExtractValue(e->builder, all, i, "") : all;
}

static LLVMValueRef machine_operation(const emitter *e, ir_op op, ir_rounding rounding, bool nan_seen,
                                      const LLVMValueRef *operands) {
    instruction in = {op, rounding, .corrects_nans = nan_seen && !e->isa->has_nan_rule,
                      .operand_count = op == IR_FSQRT ? 1
                                       : op == IR_FMA ? 3
                                                      : 2};
    unsigned count = 1;
    for (unsigned i = 0; i < in.operand_count; i++) {
        in.pieces[i][0] = operands[i];
        if (coload_emit_length(operands[i]))
            count = cut_into_registers(e, operands[i], in.pieces[i]);
    }
    bool sets_mode = rounding != IR_NEAREST && !e->isa->has_static_rounding;
    unsigned batch = sets_mode || in.corrects_nans ? COLOAD_MIN(count, PIECES_PER_ASM) : 1;
    for (unsigned first = 0; first < count; first += batch)
        assemble(e, &in, first, batch);
    return coload_emit_concat(e, in.pieces[0], count);
}

LLVMValueRef coload_emit_instruction(const emitter *e, ir_op op, ir_rounding rounding,
                                     const LLVMValueRef *operands) {
    return machine_operation(e, op, rounding, true, operands);
}

static LLVMValueRef reciprocal_root(const emitter *e, LLVMValueRef x) {
    LLVMBuilderRef b = e->builder;
    if (!e->isa->estimate_rsqrt || coload_emit_width(x) != 32) {
        LLVMValueRef quotient[] = {real_like(e, x, 1), coload_emit_instruction(e, IR_FSQRT, IR_NEAREST, &x)};
        return coload_emit_instruction(e, IR_FDIV, IR_NEAREST, quotient);
    }
    LLVMValueRef pieces[MAX_PIECES] = {0};
    unsigned count = cut_into_registers(e, x, pieces);
    for (unsigned i = 0; i < count; i++)
        pieces[i] = e->isa->estimate_rsqrt(e, pieces[i]);
    /* One Newton step. It makes a NaN of zero and infinity, for which the estimate is exact. */
    LLVMValueRef estimate = join_registers(e, x, pieces, count);
    LLVMValueRef root = LLVMBuildFMul(b, x, estimate, "");
    LLVMValueRef residue = coload_emit_call(
        e, "llvm.fma", (LLVMValueRef[]){LLVMBuildFNeg(b, root, ""), estimate, real_like(e, x, 1)}, 3);
    LLVMValueRef half = LLVMBuildFMul(b, estimate, real_like(e, x, 0.5), "");
    LLVMValueRef refined = coload_emit_call(e, "llvm.fma", (LLVMValueRef[]){half, residue, estimate}, 3);
    return LLVMBuildSelect(b, is_nan(e, root), estimate, refined, "");
}

/* ---- Arithmetic whose NaNs need no assembly, which LLVM schedules badly ---- */

/* Whether LLVM could drop an operation for this operand's sake, or the operand is a NaN. */
static bool is_special(const ir_value *constant, bool is_addend) {
    uint64_t size = constant->imm & 0x7fffffff;
    return constant->op != IR_CONST || size == 0 || size >= 0x7f800000 || (size == 0x3f800000 && !is_addend);
}

/* The one value from which arithmetic alone leads to this one, as in a polynomial; else NULL. All NaNs on the
 * way are then the same, and so the operands' order does not matter. */
static const ir_value *find_nan_source(const emitter *e, const ir_value *value) {
    bool is_sum = value->op == IR_FADD || value->op == IR_FSUB;
    if (!(is_sum || value->op == IR_FMUL || value->op == IR_FMA) || value->width != 32 ||
        value->rounding != IR_NEAREST || !e->isa->has_nan_rule || e->program->flushes)
        return NULL;
    const ir_value *source = NULL;
    for (uint32_t i = 0; i < value->operand_count; i++) {
        const ir_value *operand = value->operands[i];
        if (!operand->block) {
            if (is_special(operand, is_sum || i == 2))
                return NULL;
            continue;
        }
        operand = e->nan_sources[operand->id] ? e->nan_sources[operand->id] : operand;
        if (source && operand != source)
            return NULL;
        source = operand;
    }
    return source;
}

static LLVMValueRef between_fences(const emitter *e, const ir_value *value, LLVMValueRef *in) {
    LLVMOpcode code = value->op == IR_FMUL ? LLVMFMul : value->op == IR_FADD ? LLVMFAdd : LLVMFSub;
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (value->operands[i]->block && !e->nan_sources[value->operands[i]->id])
            in[i] = fenced(e, in[i]);
    return fenced(e, value->op == IR_FMA ? coload_emit_call(e, "llvm.fma", in, 3)
                                         : LLVMBuildBinOp(e->builder, code, in[0], in[1], ""));
}

LLVMValueRef coload_emit_float(const emitter *e, const ir_value *value, const LLVMValueRef *operands) {
    static const char *const roundings[] = {[IR_NEAREST] = "llvm.roundeven",
                                            [IR_DOWN] = "llvm.floor",
                                            [IR_UP] = "llvm.ceil",
                                            [IR_TOWARD_ZERO] = "llvm.trunc"};
    LLVMBuilderRef b = e->builder;
    bool from_integer = value->op == IR_STOF || value->op == IR_UTOF;
    LLVMValueRef in[3] = {0};
    for (uint32_t i = 0; i < value->operand_count; i++)
        in[i] = from_integer ? coload_emit_as_int(e, operands[i]) : coload_emit_as_float(e, operands[i]);
    bool nan_seen = value->flags & IR_NAN_SEEN;
    if (nan_seen && (e->nan_sources[value->id] = find_nan_source(e, value)))
        return between_fences(e, value, in);
    if (coload_ir_is(value->op, IR_IS_ARITHMETIC) && (nan_seen || value->rounding != IR_NEAREST))
        return machine_operation(e, value->op, (ir_rounding)value->rounding, nan_seen, in);
    /* LLVM would drop a conversion there and back, which makes a NaN quiet. And it does not flush as the host
     * does, so it must fold nothing in that mode. */
    if ((nan_seen && value->op == IR_FCONVERT) ||
        (e->program->flushes && coload_ir_is(value->op, IR_IS_FLOAT)))
        in[0] = fenced(e, in[0]);

    LLVMTypeRef real = coload_emit_type_like(in[0], coload_emit_float_type(e, value->width));
    LLVMTypeRef integer = coload_emit_type_like(in[0], coload_emit_int_type(e, value->width));
    switch (value->op) {
    case IR_FADD: return LLVMBuildFAdd(b, in[0], in[1], "");
    case IR_FSUB: return LLVMBuildFSub(b, in[0], in[1], "");
    case IR_FMUL: return LLVMBuildFMul(b, in[0], in[1], "");
    case IR_FDIV: return LLVMBuildFDiv(b, in[0], in[1], "");
    case IR_FMA: return coload_emit_call(e, "llvm.fma", in, 3);
    case IR_FSQRT: return coload_emit_call(e, "llvm.sqrt", in, 1);
    case IR_FROUND: return coload_emit_call(e, roundings[value->rounding], in, 1);
    case IR_FRSQRT: return reciprocal_root(e, in[0]);
    case IR_FMIN: return extreme(e, false, in[0], in[1]);
    case IR_FMAX: return extreme(e, true, in[0], in[1]);
    /* LLVM numbers its predicates as sets of relations, with the bits of ir_relation. */
    case IR_FCMP: return compare(e, (LLVMRealPredicate)value->imm, in[0], in[1]);
    case IR_FCONVERT: return LLVMBuildFPCast(b, in[0], real, "");
    case IR_FTOS: return LLVMBuildFreeze(b, LLVMBuildFPToSI(b, in[0], integer, ""), "");
    case IR_FTOU: return LLVMBuildFreeze(b, LLVMBuildFPToUI(b, in[0], integer, ""), "");
    case IR_STOF: return LLVMBuildSIToFP(b, in[0], real, "");
    case IR_UTOF: return LLVMBuildUIToFP(b, in[0], real, "");
    case IR_FNEG: return LLVMBuildFNeg(b, in[0], "");
    case IR_FABS: return coload_emit_call(e, "llvm.fabs", in, 1);
    case IR_CANONICAL: return coload_emit_canonical(e, in[0], value->imm);
    case IR_FLUSH: return coload_emit_flush(e, in[0]);
    default:
        coload_ir_fail(e->program, COLOAD_INTERNAL_ERROR, "the emitter does not know %s",
                       coload_ir_name(value->op));
    }
}
