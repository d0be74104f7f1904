/* Calls and long branches go through registers: s_getpc_b64, an addition, perhaps a load from the global
 * offset table, and then s_swappc_b64 or s_setpc_b64. So the walk over a routine carries facts, each saying
 * that a scalar register, or the lane of a vector register that it was spilled to, holds the low half of a
 * known address. Where paths meet, the facts that differ are dropped.
 *
 * A target that stays unknown may be any function whose address the code object takes. */
#include "jit/amdgpu/routine.h"

enum { RETURN_REGISTER = 30 };

/* Lists of these are shared, and never change. */
typedef struct amd_fact {
    uint32_t place;
    uint64_t address;
    const struct amd_fact *next;
} amd_fact;

typedef struct explorer {
    amd_code *code;
    coload_map relocations; /* by place */
    amd_relocation **code_relocations;
    uint32_t code_relocation_count;
    amd_routine **routines; /* in the order found */
    uint32_t routine_count;
    bool has_pointees;
    /* For the routine. */
    amd_step **steps, **queue;
    uint32_t step_count, queue_count;
} explorer;

/* ---- The code object ---- */

/* From `address` to the end of its segment, which has this type and these flags; else empty. */
static coload_bytes segment_from(const amd_code *code, uint64_t address, uint32_t type, uint32_t flags) {
    const coload_elf *elf = &code->image->amd->elf;
    for (size_t i = 0; i < elf->segment_count; i++) {
        coload_elf_segment segment = coload_elf_segment_at(elf, i);
        if (segment.header.p_type == type && (segment.header.p_flags & flags) == flags &&
            address - segment.header.p_vaddr < segment.bytes.size)
            return coload_skip(segment.bytes, address - segment.header.p_vaddr);
    }
    return (coload_bytes){0};
}

static coload_bytes code_from(const amd_code *code, uint64_t address) {
    return address % sizeof(uint32_t) ? (coload_bytes){0} : segment_from(code, address, PT_LOAD, PF_X);
}

static coload_status note_relocation(void *context, const amd_relocation *relocation) {
    explorer *x = context;
    if (relocation->is_absolute || !code_from(x->code, relocation->target).size)
        return COLOAD_OK;
    amd_relocation *copy = COLOAD_NEW(x->code->arena, amd_relocation, 1);
    *copy = *relocation;
    COLOAD_PUSH(x->code->arena, x->code_relocations, x->code_relocation_count, copy);
    coload_map_put(&x->relocations, x->code->arena, &copy->place, sizeof copy->place, copy);
    return COLOAD_OK;
}

/* The function that a word which never changes points to. */
static uint64_t constant_pointer_at(const explorer *x, uint64_t place) {
    const amd_relocation *relocation = coload_map_get(&x->relocations, &place, sizeof place);
    return relocation && segment_from(x->code, place, PT_GNU_RELRO, 0).size ? relocation->target
                                                                            : AMD_UNKNOWN_ADDRESS;
}

static const amd_instruction *instruction_at(amd_code *code, uint64_t address) {
    amd_instruction *instruction = coload_map_get(&code->instructions, &address, sizeof address);
    if (!instruction) {
        instruction = coload_amd_decode(&code->decoder, code->arena, code_from(code, address), address);
        coload_map_put(&code->instructions, code->arena, &instruction->address, sizeof address, instruction);
        code->uses_apertures |= strstr(instruction->text, "_base") || strstr(instruction->text, "MEM_BASES");
    }
    return instruction;
}

/* ---- Facts ---- */

static uint64_t known(const amd_fact *facts, uint32_t place) {
    while (facts && facts->place != place)
        facts = facts->next;
    return facts ? facts->address : AMD_UNKNOWN_ADDRESS;
}

static const amd_fact *add(const explorer *x, const amd_fact *facts, uint32_t place, uint64_t address) {
    if (address == AMD_UNKNOWN_ADDRESS)
        return facts;
    amd_fact *fact = COLOAD_NEW(x->code->arena, amd_fact, 1);
    *fact = (amd_fact){place, address, facts};
    return fact;
}

static const amd_fact *forget(const explorer *x, const amd_fact *facts, uint32_t first, uint32_t count) {
    const amd_fact *rest = facts;
    for (const amd_fact *fact = facts; fact; fact = fact->next)
        if (fact->place - first < count)
            rest = fact->next;
    for (const amd_fact *fact = facts, *end = rest; fact != end; fact = fact->next)
        if (fact->place - first >= count)
            rest = add(x, rest, fact->place, fact->address);
    return rest;
}

/* `facts` itself if `others` holds them all. */
static const amd_fact *common(const explorer *x, const amd_fact *facts, const amd_fact *others) {
    for (const amd_fact *fact = facts; fact && fact != others; fact = fact->next)
        if (known(others, fact->place) != fact->address)
            facts = forget(x, facts, fact->place, 1);
    return facts;
}

static bool is(const amd_instruction *instruction, const char *mnemonic) {
    return strcmp(instruction->mnemonic, mnemonic) == 0;
}

static bool begins(const amd_instruction *instruction, const char *prefix) {
    return strncmp(instruction->mnemonic, prefix, strlen(prefix)) == 0;
}

static uint64_t known_in(const amd_fact *facts, const amd_instruction *instruction, unsigned index) {
    return index < instruction->operand_count && instruction->operands[index].kind == AMD_SGPR
               ? known(facts, instruction->operands[index].index)
               : AMD_UNKNOWN_ADDRESS;
}

static bool is_number(const amd_instruction *instruction, unsigned index) {
    return index < instruction->operand_count && (instruction->operands[index].kind == AMD_INTEGER ||
                                                  instruction->operands[index].kind == AMD_LITERAL);
}

/* For v_readlane_b32 and v_writelane_b32, whose operand 2 is a number. */
static uint32_t lane_place(const amd_instruction *instruction, unsigned vector) {
    return AMD_SGPRS + instruction->operands[vector].index * 64U +
           (uint32_t)(instruction->operands[2].integer & 63);
}

/* What the instruction leaves in its first scalar register. */
static uint64_t result_of(const explorer *x, const amd_fact *facts, const amd_instruction *instruction) {
    if (is(instruction, "s_getpc_b64"))
        return instruction->address + instruction->size;
    if (is(instruction, "v_readlane_b32") && is_number(instruction, 2))
        return known(facts, lane_place(instruction, 1));
    uint64_t source = known_in(facts, instruction, 1);
    if (begins(instruction, "s_mov_b"))
        return source;
    if (source >= AMD_RETURN_ADDRESS || instruction->operand_count != 3)
        return AMD_UNKNOWN_ADDRESS;
    if (!is_number(instruction, 2) && instruction->operands[2].kind != AMD_NULL)
        return AMD_UNKNOWN_ADDRESS;
    uint64_t sum = source + (uint64_t)(int32_t)instruction->operands[2].integer;
    if (is(instruction, "s_add_u32") || is(instruction, "s_add_co_u32") || is(instruction, "s_add_nc_u64"))
        return sum;
    return begins(instruction, "s_load_") && !instruction->modifier_count ? constant_pointer_at(x, sum)
                                                                          : AMD_UNKNOWN_ADDRESS;
}

/* A call forgets nothing: compilers do not read what it may have overwritten. */
static const amd_fact *facts_after(const explorer *x, const amd_fact *facts,
                                   const amd_instruction *instruction) {
    if (is(instruction, "v_writelane_b32") && is_number(instruction, 2)) {
        uint32_t place = lane_place(instruction, 0);
        uint64_t address = known_in(facts, instruction, 1);
        facts = forget(x, facts, place, 1);
        return address == AMD_RETURN_ADDRESS || code_from(x->code, address).size
                   ? add(x, facts, place, address)
                   : facts;
    }
    if (!instruction->operand_count || is(instruction, "s_setpc_b64"))
        return facts;
    uint64_t result = result_of(x, facts, instruction);
    unsigned results = begins(instruction, "v_") ? 2 : 1; /* the second may be a carry */
    for (unsigned i = 0; i < COLOAD_MIN(results, instruction->operand_count); i++)
        if (instruction->operands[i].kind == AMD_SGPR)
            facts = forget(x, facts, instruction->operands[i].index, instruction->operands[i].count);
    return instruction->operands[0].kind == AMD_SGPR ? add(x, facts, instruction->operands[0].index, result)
                                                     : facts;
}

/* ---- The walk ---- */

static amd_routine *find_routine(explorer *x, uint64_t entry) {
    amd_routine *routine = coload_amd_routine_at(x->code, entry);
    if (!routine) {
        routine = COLOAD_NEW(x->code->arena, amd_routine, 1);
        routine->entry = entry;
        coload_map_put(&x->code->routines, x->code->arena, &routine->entry, sizeof entry, routine);
        COLOAD_PUSH(x->code->arena, x->routines, x->routine_count, routine);
    }
    return routine;
}

static amd_flow flow_of(const amd_instruction *instruction) {
    enum { DEBUG_TRAP = 3 };
    if (!instruction->mnemonic || begins(instruction, "s_endpgm") || is(instruction, "s_code_end"))
        return AMD_STOP;
    if (is(instruction, "s_trap"))
        return (uint8_t)instruction->words[0] == DEBUG_TRAP ? AMD_NEXT : AMD_STOP;
    if (is(instruction, "s_branch") || is(instruction, "s_setpc_b64"))
        return AMD_JUMP;
    if (is(instruction, "s_swappc_b64") || is(instruction, "s_call_b64"))
        return AMD_CALL;
    return begins(instruction, "s_cbranch_") ? AMD_BRANCH : AMD_NEXT;
}

static uint64_t target_of(const amd_step *step) {
    const amd_instruction *instruction = step->instruction;
    if (is(instruction, "s_swappc_b64")) {
        uint64_t target = known_in(step->facts, instruction, 1);
        return target == AMD_RETURN_ADDRESS ? AMD_UNKNOWN_ADDRESS : target;
    }
    if (!is(instruction, "s_setpc_b64"))
        return instruction->address + instruction->size + (uint64_t)(4 * (int16_t)instruction->words[0]);
    uint64_t target = known_in(step->facts, instruction, 0);
    bool usual = instruction->operand_count && instruction->operands[0].index == RETURN_REGISTER;
    return target == AMD_UNKNOWN_ADDRESS && usual ? AMD_RETURN_ADDRESS : target;
}

static void reach(explorer *x, amd_routine *routine, uint64_t address, const amd_fact *facts, bool jumped) {
    coload_arena *arena = x->code->arena;
    amd_step *step = coload_amd_step_at(routine, address);
    bool changed = !step;
    if (step) {
        facts = common(x, step->facts, facts);
        changed = facts != step->facts;
    } else {
        step = COLOAD_NEW(arena, amd_step, 1);
        step->instruction = instruction_at(x->code, address);
        step->flow = flow_of(step->instruction);
        coload_map_put(&routine->steps, arena, &step->instruction->address, sizeof address, step);
        COLOAD_PUSH(arena, x->steps, x->step_count, step);
    }
    step->facts = facts;
    step->starts_block |= jumped;
    if (changed && !step->queued) {
        step->queued = true;
        COLOAD_PUSH(arena, x->queue, x->queue_count, step);
    }
}

static void walk(explorer *x, amd_routine *routine) {
    reach(x, routine, routine->entry, add(x, NULL, RETURN_REGISTER, AMD_RETURN_ADDRESS), true);
    /* First in, first out, so that the arms of a branch tend to meet before the walk goes far beyond them. */
    for (uint32_t next = 0; next < x->queue_count; next++) {
        amd_step *step = x->queue[next];
        const amd_instruction *instruction = step->instruction;
        step->queued = false;
        if (step->flow == AMD_STOP)
            continue;
        const amd_fact *facts = facts_after(x, step->facts, instruction);
        if (step->flow != AMD_NEXT)
            step->target = target_of(step);
        if (step->flow != AMD_JUMP)
            reach(x, routine, instruction->address + instruction->size, facts, step->flow != AMD_NEXT);
        if ((step->flow == AMD_JUMP || step->flow == AMD_BRANCH) && step->target < AMD_RETURN_ADDRESS)
            reach(x, routine, step->target, facts, true);
    }
}

/* ---- Function pointers ---- */

static void add_pointee(explorer *x, coload_map *seen, uint64_t address) {
    if (!code_from(x->code, address).size || coload_map_get(seen, &address, sizeof address))
        return;
    amd_routine *routine = find_routine(x, address);
    coload_map_put(seen, x->code->arena, &routine->entry, sizeof address, routine);
    COLOAD_PUSH(x->code->arena, x->code->pointees, x->code->pointee_count, routine);
}

static bool reads(const amd_fact *facts, const amd_instruction *instruction, uint64_t address) {
    for (unsigned i = is(instruction, "s_setpc_b64") ? 0 : 1; i < instruction->operand_count; i++)
        if (known_in(facts, instruction, i) == address)
            return true;
    return instruction->partner && reads(facts, instruction->partner, address);
}

/* What the instructions from an s_getpc_b64 compute, unless all that their block does with it is to go there.
 */
static uint64_t address_taken_at(explorer *x, uint64_t address) {
    enum { REACH = 256 };
    const amd_instruction *instruction = instruction_at(x->code, address);
    const amd_fact *facts = NULL;
    uint64_t taken = AMD_UNKNOWN_ADDRESS, start = address + instruction->size;
    uint32_t place = instruction->operand_count ? instruction->operands[0].index : 0;
    bool goes_there = false;
    for (int i = 0; i < REACH && flow_of(instruction) != AMD_STOP; i++) {
        amd_flow flow = flow_of(instruction);
        bool copies = begins(instruction, "s_mov_b") || is(instruction, "v_writelane_b32");
        if (taken != AMD_UNKNOWN_ADDRESS && !copies && reads(facts, instruction, taken)) {
            if (flow == AMD_NEXT)
                return taken;
            goes_there = true;
        }
        if (flow == AMD_JUMP || flow == AMD_BRANCH)
            break;
        facts = facts_after(x, facts, instruction);
        if (taken == AMD_UNKNOWN_ADDRESS && known(facts, place) != start) {
            taken = known(facts, place);
            if (!code_from(x->code, taken).size)
                break;
        }
        instruction = instruction_at(x->code, instruction->address + instruction->size);
    }
    return goes_there ? AMD_UNKNOWN_ADDRESS : taken;
}

/* Another kernel may have made the pointer, so this looks at all the code, though it decodes little. */
static void find_pointees(explorer *x) {
    const uint32_t destination = 0x7f0000;
    amd_generation generation = x->code->generation;
    uint32_t getpc = generation & AMD_GFX9 ? 0xbe801c00 : generation == AMD_GFX10 ? 0xbe801f00 : 0xbe804700;
    const coload_elf *elf = &x->code->image->amd->elf;
    coload_map seen = {0};
    x->has_pointees = true;
    for (uint32_t i = 0; i < x->code_relocation_count; i++)
        add_pointee(x, &seen, x->code_relocations[i]->target);
    for (size_t i = 0; i < elf->segment_count; i++) {
        coload_elf_segment segment = coload_elf_segment_at(elf, i);
        for (size_t at = 0; (segment.header.p_flags & PF_X) && at < segment.bytes.size; at += sizeof getpc)
            if ((coload_load_u32(segment.bytes, at) & ~destination) == getpc)
                add_pointee(x, &seen, address_taken_at(x, segment.header.p_vaddr + at));
    }
}

static void find_callees(explorer *x, amd_routine *routine) {
    for (uint32_t i = 0; i < x->step_count; i++) {
        const amd_step *step = x->steps[i];
        routine->returns |= step->flow == AMD_JUMP && step->target >= AMD_RETURN_ADDRESS;
        if (step->target == AMD_UNKNOWN_ADDRESS && !x->has_pointees)
            find_pointees(x);
        else if (step->flow == AMD_CALL && step->target != AMD_UNKNOWN_ADDRESS)
            find_routine(x, step->target);
    }
}

amd_routine *coload_amd_explore(amd_code *code, uint64_t entry) {
    explorer x = {.code = code};
    coload_status status = coload_amd_relocations(code->image, note_relocation, &x);
    if (status != COLOAD_OK)
        longjmp(*code->arena->escape, (int)status);
    amd_routine *kernel = find_routine(&x, entry);
    for (uint32_t i = 0; i < x.routine_count; i++) {
        x.steps = x.queue = NULL;
        x.step_count = x.queue_count = 0;
        walk(&x, x.routines[i]);
        find_callees(&x, x.routines[i]);
    }
    return kernel;
}
