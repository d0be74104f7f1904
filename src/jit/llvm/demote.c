/* LLVM's register allocator spends time on each value for each block that it lives through, which is
 * quadratic in a long kernel. It would spill such values in the end, so they are put in memory beforehand. */
#include "jit/llvm/demote.h"

#include "base/map.h"

#include <llvm-c/Target.h>

enum {
    LONG_FUNCTION = 1000, /* in blocks */
    FAR = 64,
    MOST_BYTES = 256 << 10, /* of each function's stack */
};

typedef struct demoter {
    coload_arena *arena;
    LLVMBuilderRef builder;
    LLVMBasicBlockRef *blocks;
    coload_map places; /* from a block to its entry in those */
    coload_map slots;  /* from a value to its memory */
    size_t bytes;
} demoter;

static bool is_far(const demoter *d, LLVMValueRef value, const LLVMBasicBlockRef *user) {
    if (!LLVMIsAInstruction(value) || LLVMIsAAllocaInst(value))
        return false;
    LLVMBasicBlockRef block = LLVMGetInstructionParent(value);
    const LLVMBasicBlockRef *own =
        coload_map_get(&d->places, (const void *)&block, sizeof(LLVMBasicBlockRef));
    return own - user > FAR || user - own > FAR;
}

/* NULL if the stack has no room. */
static LLVMValueRef slot_of(demoter *d, LLVMValueRef value) {
    LLVMValueRef slot = coload_map_get(&d->slots, (const void *)&value, sizeof(LLVMValueRef));
    if (slot || d->bytes > MOST_BYTES)
        return slot;
    LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(d->blocks[0]));
    d->bytes += LLVMABISizeOfType(LLVMGetModuleDataLayout(module), LLVMTypeOf(value));
    LLVMPositionBuilderBefore(d->builder, LLVMGetFirstInstruction(d->blocks[0]));
    slot = LLVMBuildAlloca(d->builder, LLVMTypeOf(value), "far");
    LLVMSetAlignment(slot, COLOAD_MIN(LLVMGetAlignment(slot), 64));
    LLVMValueRef next = LLVMGetNextInstruction(value);
    while (LLVMIsAPHINode(next))
        next = LLVMGetNextInstruction(next);
    LLVMPositionBuilderBefore(d->builder, next);
    LLVMSetAlignment(LLVMBuildStore(d->builder, value, slot), LLVMGetAlignment(slot));
    LLVMValueRef *key = COLOAD_NEW(d->arena, LLVMValueRef, 1);
    *key = value;
    coload_map_put(&d->slots, d->arena, (const void *)key, sizeof(LLVMValueRef), slot);
    return slot;
}

/* The load is volatile, or LLVM would merge it with an earlier one. A phi may name a block twice, and then
 * with one value, so its operands stay. */
static void reload_operands(demoter *d, const LLVMBasicBlockRef *block, LLVMValueRef user) {
    for (unsigned i = 0; !LLVMIsAPHINode(user) && i < (unsigned)LLVMGetNumOperands(user); i++) {
        LLVMValueRef value = LLVMGetOperand(user, i),
                     slot = is_far(d, value, block) ? slot_of(d, value) : NULL;
        if (!slot)
            continue;
        LLVMPositionBuilderBefore(d->builder, user);
        LLVMValueRef load = LLVMBuildLoad2(d->builder, LLVMTypeOf(value), slot, "");
        LLVMSetVolatile(load, true);
        LLVMSetAlignment(load, LLVMGetAlignment(slot));
        LLVMSetOperand(user, i, load);
    }
}

void coload_llvm_demote(coload_arena *arena, LLVMBuilderRef builder, LLVMValueRef function) {
    unsigned count = LLVMCountBasicBlocks(function);
    if (count < LONG_FUNCTION)
        return;
    demoter d = {arena, builder, COLOAD_NEW(arena, LLVMBasicBlockRef, count), .bytes = 0};
    LLVMGetBasicBlocks(function, d.blocks);
    for (LLVMBasicBlockRef *block = d.blocks; block < d.blocks + count; block++)
        coload_map_put(&d.places, arena, (const void *)block, sizeof(LLVMBasicBlockRef), (void *)block);
    for (LLVMBasicBlockRef *block = d.blocks; block < d.blocks + count; block++)
        for (LLVMValueRef user = LLVMGetFirstInstruction(*block); user; user = LLVMGetNextInstruction(user))
            reload_operands(&d, block, user);
}
