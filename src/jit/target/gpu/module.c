/* One LLVM module for all the kernels of a job. Each keeps its symbol, and its parameters at their offsets.
 *
 * Static shared memory is one variable, and the kernel's only one. Both vendors put dynamic shared memory
 * behind that, so it is reached by going past the variable's end, as the IR does. */
#include "jit/target/gpu/gpu.h"

#include <ctype.h>
#include <stdio.h>

enum { WORD = 4, MAX_LOCAL_ALIGNMENT = 4096, MAX_VALUES_TO_COPY = 4000 };

/* The source has been optimized for a GPU once, so this only cleans up. */
#define COMBINE "instcombine<no-verify-fixpoint>"
static const char optimizations[] =
    "function(sroa,early-cse," COMBINE ",simplifycfg,infer-address-spaces,sroa,"
    "early-cse<memssa>,loop-mssa(licm)," COMBINE ",adce,simplifycfg)";

void coload_scalar_refuse(const scalar_emitter *e, const char *thing) {
    coload_ir_fail(e->program, COLOAD_UNSUPPORTED, "it needs %s, which coload does not translate for %s GPUs",
                   thing, e->vendor->name);
}

/* ---- Parameters ---- */

/* AMD's metadata gives offsets alone. Returns an alignment that takes the parameter from `end` to its own. */
static uint32_t alignment_of(const scalar_emitter *e, const coload_param_info *param, uint32_t end) {
    uint32_t likely = param->alignment ? param->alignment : COLOAD_MIN(param->size & -param->size, 8);
    if (likely && coload_align_up(end, likely) == param->offset)
        return likely;
    for (uint32_t alignment = 1; alignment <= MAX_LOCAL_ALIGNMENT; alignment *= 2)
        if (coload_align_up(end, alignment) == param->offset)
            return alignment;
    coload_scalar_refuse(e, "a gap among its parameters");
}

/* NULL for one that is passed as bytes. */
static LLVMTypeRef type_of(const scalar_emitter *e, const coload_param_info *param, uint32_t alignment) {
    if (param->size != alignment || alignment > sizeof(uint64_t) || param->type == COLOAD_PARAM_AGGREGATE)
        return NULL;
    if (param->type == COLOAD_PARAM_POINTER && param->size == sizeof(uint64_t))
        return LLVMPointerTypeInContext(e->context, GLOBAL_SPACE);
    return (param->type == COLOAD_PARAM_FLOAT && param->size >= WORD ? scalar_real_type
                                                                     : scalar_type)(e, 8 * param->size);
}

bool coload_scalar_is_symbol(const scalar_emitter *e, const char *text) {
    static const char *const taken[] = {"llvm.", "__coload_", COLOAD_CONTEXT_SYMBOL};
    bool is_valid = *text && !isdigit((unsigned char)*text);
    for (const char *at = text; *at; at++)
        is_valid &= (*at > 0 && isalnum((unsigned char)*at)) || strchr(e->vendor->name_characters, *at);
    for (size_t i = 0; i < COLOAD_COUNT(taken); i++)
        is_valid &= !coload_starts_with(coload_bytes_of(text), taken[i]);
    return is_valid;
}

static void declare(scalar_emitter *e, const char *symbol) {
    const coload_param_info *params = e->info->params;
    uint32_t count = e->info->param_count;
    LLVMTypeRef *types = COLOAD_NEW(e->program->arena, LLVMTypeRef, count);
    uint32_t *aggregates = COLOAD_NEW(e->program->arena, uint32_t, count); /* their alignments */
    for (uint32_t i = 0, end = 0; i < count; end = params[i].offset + params[i].size, i++) {
        uint32_t alignment = alignment_of(e, &params[i], end);
        types[i] = type_of(e, &params[i], alignment);
        aggregates[i] = types[i] ? 0 : alignment;
        types[i] = types[i] ? types[i] : LLVMPointerTypeInContext(e->context, e->vendor->aggregate_space);
    }
    if (!coload_scalar_is_symbol(e, symbol) || LLVMGetNamedFunction(e->session.module, symbol))
        coload_ir_fail(e->program, COLOAD_UNSUPPORTED,
                       "its symbol cannot be one in code for %s GPUs; rename it", e->vendor->name);
    e->function =
        LLVMAddFunction(e->session.module, symbol, LLVMFunctionType(scalar_type(e, 0), types, count, false));
    LLVMSetFunctionCallConv(e->function, e->vendor->kernel_convention);
    LLVMAddAttributeAtIndex(e->function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                            coload_scalar_attribute(e, "convergent", 0));
    const char *passing = e->vendor->aggregate_attribute;
    for (uint32_t i = 0; i < count; i++) {
        if (!aggregates[i])
            continue;
        LLVMAddAttributeAtIndex(
            e->function, 1 + i,
            LLVMCreateTypeAttribute(e->context, LLVMGetEnumAttributeKindForName(passing, strlen(passing)),
                                    LLVMArrayType2(scalar_type(e, 8), params[i].size)));
        LLVMSetParamAlignment(LLVMGetParam(e->function, i), aggregates[i]);
    }
}

/* ---- Memory ---- */

static bool has_votes(const ir_function *kernel) {
    IR_FOR_BLOCKS (block, kernel)
        IR_FOR_VALUES (value, block)
            if (value->op == IR_NAMED_BARRIER && value->used)
                return true;
    return false;
}

static void require_room(const scalar_emitter *e, const char *memory, uint32_t size, uint32_t limit) {
    if (size > limit)
        coload_ir_fail(e->program, COLOAD_LIMIT_EXCEEDED,
                       "it needs %u bytes of %s memory, and %s GPUs allow %u", size, memory, e->vendor->name,
                       limit);
}

static void make_shared_memory(scalar_emitter *e, coload_translated_kernel *facts) {
    uint32_t before = !e->vendor->counts_votes && has_votes(e->program->functions[0]) ? WIDEST_ACCESS : 0;
    facts->shared_size = before + e->program->shared_size;
    require_room(e, "static shared", facts->shared_size, e->vendor->max_shared);
    if (facts->shared_size) {
        char name[32];
        snprintf(name, sizeof name, "__coload_shared_%u", facts->index);
        LLVMTypeRef type = LLVMArrayType2(scalar_type(e, 8), facts->shared_size);
        e->tally = LLVMAddGlobalInAddressSpace(e->session.module, type, name, SHARED_SPACE);
        LLVMSetInitializer(e->tally, LLVMGetUndef(type));
        LLVMSetLinkage(e->tally, LLVMInternalLinkage);
    } else {
        e->tally = coload_scalar_external(e, "__coload_dynamic", SHARED_SPACE);
    }
    LLVMSetAlignment(e->tally, WIDEST_ACCESS);
    e->spaces[IR_SHARED] = scalar_step(e, e->tally, scalar_number(e, 32, before));
}

static void make_local_memory(scalar_emitter *e) {
    uint32_t size = e->program->local_size;
    require_room(e, "local", size, e->vendor->max_local);
    e->spaces[IR_LOCAL] = LLVMBuildAlloca(e->builder, LLVMArrayType2(scalar_type(e, 8), size), "local");
    LLVMSetAlignment(e->spaces[IR_LOCAL], size ? COLOAD_MIN(size & -size, MAX_LOCAL_ALIGNMENT) : 1);
}

/* ---- Kernels ---- */

static bool widens_an_access(const ir_function *kernel, const known_bits *before, const known_bits *after) {
    IR_FOR_BLOCKS (block, kernel)
        IR_FOR_VALUES (value, block)
            if (coload_ir_is(value->op, IR_IS_MEMORY) && value->order == IR_PLAIN &&
                coload_scalar_alignment(after, value) > coload_scalar_alignment(before, value))
                return true;
    return false;
}

static LLVMValueRef are_pointers_aligned(const scalar_emitter *e) {
    LLVMValueRef all = scalar_number(e, 64, 0);
    for (uint32_t i = 0; i < e->info->param_count; i++) {
        const coload_param_info *param = &e->info->params[i];
        if (param->type != COLOAD_PARAM_POINTER || param->size != sizeof(uint64_t) ||
            param->offset % param->size)
            continue;
        LLVMValueRef place = scalar_step(e, e->spaces[IR_ARGUMENTS], scalar_number(e, 32, param->offset));
        all = LLVMBuildOr(e->builder, all, LLVMBuildLoad2(e->builder, scalar_type(e, 64), place, ""), "");
    }
    return scalar_test(e, LLVMIntEQ, scalar_opk(e, LLVMAnd, all, WIDEST_ACCESS - 1), 0);
}

/* Machine code does not say how its pointers are aligned. If the usual alignment of an allocation would keep
 * some access whole, the kernel gets a second body for that case. */
static void emit_bodies(scalar_emitter *e) {
    const ir_function *kernel = e->program->functions[0];
    const known_bits *sure = NULL;
    if (e->program->most_alignment)
        sure = coload_scalar_find_known_bits(e, e->vendor->needs_alignment ? e->program->most_alignment : 1);
    if (sure && e->vendor->needs_alignment && coload_ir_size(kernel) <= MAX_VALUES_TO_COPY) {
        e->known = coload_scalar_find_known_bits(e, WIDEST_ACCESS);
        if (widens_an_access(kernel, sure, e->known)) {
            LLVMBasicBlockRef aligned = scalar_block(e), other = scalar_block(e);
            LLVMBuildCondBr(e->builder, are_pointers_aligned(e), aligned, other);
            LLVMPositionBuilderAtEnd(e->builder, aligned);
            coload_scalar_body(e);
            LLVMPositionBuilderAtEnd(e->builder, other);
        }
    }
    e->known = sure;
    coload_scalar_body(e);
}

static void emit_kernel(scalar_emitter *e, jit_kernel *kernel) {
    const uint32_t *asked = e->job->block;
    e->program = kernel->program;
    e->info = &e->job->image->kernels[kernel->facts.index];
    if (!(e->job->flags & COLOAD_JOB_STANDALONE))
        kernel->entry = "translated"; /* Not every symbol of one vendor's is one of the other's. */
    const uint32_t *block = e->program->block[0] ? e->program->block
                            : asked[0]           ? asked
                                                 : e->info->required_block;

    e->points_to_data = e->data.is_split ? coload_scalar_find_data_pointers(e->program) : NULL;
    declare(e, kernel->entry);
    LLVMPositionBuilderAtEnd(e->builder, scalar_block(e));
    make_local_memory(e);
    make_shared_memory(e, &kernel->facts);
    e->vendor->enter(e, block, block[0] ? block[0] * block[1] * block[2] : e->info->max_threads);
    emit_bodies(e);
}

typedef struct translation {
    scalar_emitter e;
    const llvm_machine *machine;
    jit_kernel *kernels;
    size_t count;
    coload_bytes code;
} translation;

static coload_status translate(void *context) {
    translation *t = context;
    scalar_emitter *e = &t->e;
    COLOAD_TRY(coload_llvm_open(&e->session, t->machine));
    e->context = e->session.context;
    e->builder = LLVMCreateBuilderInContext(e->context);
    coload_scalar_describe_data(e, t->kernels, t->count);
    for (size_t i = 0; i < t->count; i++)
        emit_kernel(e, &t->kernels[i]);
    e->vendor->finish(e);

    char passes[2 * sizeof optimizations];
    snprintf(passes, sizeof passes, "%s%s", optimizations, e->vendor->last_passes);
    COLOAD_TRY(coload_llvm_optimize(&e->session, passes));
    COLOAD_TRY(coload_llvm_generate(&e->session, e->vendor->file_type));
    t->code = e->vendor->package(e, (coload_bytes){(const uint8_t *)LLVMGetBufferStart(e->session.file),
                                                   LLVMGetBufferSize(e->session.file)});
    return COLOAD_OK;
}

/* LLVM's memory is not in the arena, so failures come back here to free it. */
coload_bytes coload_scalar_translate(const scalar_vendor *vendor, const llvm_machine *machine,
                                     jit_kernel *kernels, size_t count, const coload_compile_job *job) {
    coload_arena *arena = kernels->program->arena;
    translation t = {
        {vendor, job, {.dump = job->dump}, .program = kernels->program}, machine, kernels, .count = count};
    coload_llvm_initialize_gpus();
    coload_status status = coload_guard(arena, translate, &t);
    LLVMDisposeBuilder(t.e.builder);
    coload_llvm_close(&t.e.session);
    if (status != COLOAD_OK)
        longjmp(*arena->escape, (int)status);
    return t.code;
}
