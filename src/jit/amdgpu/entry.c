/* The kernel descriptor, and the registers that it asks the hardware to set. Private memory is the IR's local
 * memory, so every base and offset of it is zero. */
#include "jit/amdgpu/frame.h"
#include "jit/soft/build.h"

/* The descriptor's fields, by offset. */
enum { PRIVATE_SIZE = 4, RSRC1 = 48, RSRC2 = 52, PROPERTIES = 56, PRELOAD = 58 };

/* The bits of PROPERTIES. The first ones ask for user registers, in this order. */
enum {
    SCRATCH_BUFFER = 0,
    PACKET = 1,
    QUEUE = 2,
    ARGUMENTS = 3,
    DISPATCH_ID = 4,
    FLAT_SCRATCH = 5,
    SCRATCH_SIZE = 6,
    WAVE32 = 10,
    DYNAMIC_STACK = 11
};

enum {
    PRELOAD_PROLOGUE = 256, /* code that loads the arguments, which hardware that preloads them skips */
    DYNAMIC_STACK_SIZE = 128 * 1024,
    LEAF_FRAME_SIZE = 4096, /* a function that calls none uses the stack without moving its pointer */
    MAX_PRIVATE_SIZE = 4 << 20,
    CPU_CACHE_LINE = 64,
};

static uint32_t field(const amd_frame *frame, unsigned offset, unsigned first_bit, unsigned bits) {
    uint32_t word =
        coload_load_u32((coload_bytes){frame->kernel->descriptor, COLOAD_AMD_DESCRIPTOR_SIZE}, offset);
    return (uint32_t)(word >> first_bit & coload_low_bits(bits));
}

static bool has(const amd_frame *frame, unsigned property) {
    return field(frame, PROPERTIES, property, 1);
}

static void size_private_memory(amd_frame *frame) {
    uint32_t size = field(frame, PRIVATE_SIZE, 0, 32);
    if (size > MAX_PRIVATE_SIZE)
        coload_ir_fail(frame->program, COLOAD_LIMIT_EXCEEDED,
                       "it needs %u bytes of private memory for each thread; the limit is %d", size,
                       MAX_PRIVATE_SIZE);
    if (has(frame, DYNAMIC_STACK) || frame->kernel->uses_dynamic_stack) {
        uint32_t stack = frame->program->stack_size ? frame->program->stack_size : DYNAMIC_STACK_SIZE;
        /* With a scratch buffer, the pointer counts the bytes of the whole wave. */
        frame->stack_limit = (size + stack) * (has(frame, SCRATCH_BUFFER) ? frame->program->wave_size : 1);
        /* The odd line keeps the lanes out of each other's cache sets. */
        size = (uint32_t)coload_align_up(2 * size + stack + LEAF_FRAME_SIZE, CPU_CACHE_LINE) | CPU_CACHE_LINE;
    }
    frame->program->local_size = (uint32_t)coload_align_up(size, 16);
}

static void describe_arguments(const amd_frame *frame) {
    ir_program *program = frame->program;
    uint32_t area = coload_amd_packet_offset(frame->kernel);
    const struct {
        ir_source source;
        uint64_t value;
    } meanings[AMD_SOURCES] = {
        [AMD_BLOCK_X] = {IR_FROM_BLOCK_SIZE, 0},
        [AMD_BLOCK_Y] = {IR_FROM_BLOCK_SIZE, 1},
        [AMD_BLOCK_Z] = {IR_FROM_BLOCK_SIZE, 2},
        [AMD_SHARED_BASE] = {IR_FROM_VALUE, AMD_SHARED_APERTURE},
        [AMD_PRIVATE_BASE] = {IR_FROM_VALUE, AMD_PRIVATE_APERTURE},
        [AMD_GRID_X] = {IR_FROM_GRID_BLOCKS, 0},
        [AMD_GRID_Y] = {IR_FROM_GRID_BLOCKS, 1},
        [AMD_GRID_Z] = {IR_FROM_GRID_BLOCKS, 2},
        [AMD_THREADS_X] = {IR_FROM_GRID_THREADS, 0},
        [AMD_THREADS_Y] = {IR_FROM_GRID_THREADS, 1},
        [AMD_THREADS_Z] = {IR_FROM_GRID_THREADS, 2},
        [AMD_DIMENSIONS] = {IR_FROM_DIMENSIONS, 0},
        [AMD_DYNAMIC_SHARED] = {IR_FROM_DYNAMIC_SHARED, 0},
        [AMD_ALL_SHARED] = {IR_FROM_DYNAMIC_SHARED, program->shared_size},
        [AMD_PRIVATE_SIZE] = {IR_FROM_VALUE, program->local_size},
        [AMD_KERNEL_OBJECT] = {IR_FROM_MODULE, frame->kernel->descriptor_address},
        [AMD_ARGUMENTS] = {IR_FROM_ARGUMENTS, 0},
        [AMD_QUEUE] = {IR_FROM_ARGUMENTS, area + offsetof(amd_launch_area, queue)},
        [AMD_GRID_RECORD] = {IR_FROM_GRID_RECORD, 0},
        [AMD_HEAP] = {IR_FROM_HEAP, 0},
        [AMD_HOSTCALL_BUFFER] = {IR_FROM_HOSTCALL_BUFFER, 0},
        [AMD_PRINTF_BUFFER] = {IR_FROM_PRINTF_BUFFER, 0},
    };
    amd_fields fields;
    coload_amd_find_fields(frame->kernel, &fields);
    program->argument_size = coload_amd_argument_bytes(frame->kernel);
    program->parameter_size = frame->info->param_bytes;
    for (const amd_field *at = fields.at; at < fields.at + fields.count; at++)
        COLOAD_PUSH(
            program->arena, program->implicits, program->implicit_count,
            ((ir_implicit){at->offset, at->size, meanings[at->source].source, meanings[at->source].value}));
    COLOAD_PUSH(
        program->arena, program->implicits, program->implicit_count,
        ((ir_implicit){area + offsetof(amd_launch_area, wave_syncs_address), 8, IR_FROM_WAVE_SYNCS, 0}));
}

void coload_amd_describe(amd_frame *frame) {
    amd_generation generation = frame->processor->generation;
    frame->program->wave_size = generation & AMD_RDNA && has(frame, WAVE32) ? 32 : 64;
    frame->has_scratch_buffer = has(frame, SCRATCH_BUFFER);
    frame->entry = frame->kernel->entry_address + (field(frame, PRELOAD, 0, 7) ? PRELOAD_PROLOGUE : 0);
    frame->here.mode = field(frame, RSRC1, 12, 8) | field(frame, RSRC1, 26, 1) * AMD_MODE_FP16_OVERFLOW;
    if (generation != AMD_GFX12)
        frame->here.mode |=
            field(frame, RSRC1, 21, 1) * AMD_MODE_DX10_CLAMP | field(frame, RSRC1, 23, 1) * AMD_MODE_IEEE;
    bool in_eights = frame->program->wave_size == 32 || generation & (AMD_GFX90A | AMD_GFX942 | AMD_GFX950);
    frame->vgpr_count = COLOAD_MIN((field(frame, RSRC1, 0, 6) + 1) * (in_eights ? 8 : 4), AMD_AGPR);
    frame->program->shared_size = frame->info->shared_bytes;
    size_private_memory(frame);
    describe_arguments(frame);
}

typedef struct entry {
    amd_frame *frame;
    ir_builder *b;
    unsigned next; /* scalar register */
} entry;

static void put(entry *e, ir_value *value) {
    unsigned count = value->width / 32;
    if (e->next + count > AMD_VCC)
        coload_ir_fail(e->frame->program, COLOAD_MALFORMED,
                       "its descriptor asks for more than %d scalar registers", AMD_VCC);
    for (unsigned i = 0; i < count; i++)
        coload_ir_set(e->b, e->frame->sgprs[e->next++], count == 1 ? value : soft_half(e->b, value, i));
}

static void put_user_registers(entry *e) {
    const amd_frame *frame = e->frame;
    ir_builder *b = e->b;
    ir_value *arguments = coload_ir_base(b, IR_ARGUMENTS), *zero = coload_ir_const(b, 64, 0);
    uint32_t packet = coload_amd_packet_offset(frame->kernel);
    if (has(frame, SCRATCH_BUFFER)) {
        put(e, zero);
        put(e, coload_ir_const(b, 64, (uint64_t)AMD_ADD_THREAD_ID << 32 | UINT32_MAX));
    }
    ir_value *values[] = {
        [PACKET] = soft_addk(b, arguments, packet),
        [QUEUE] = soft_addk(b, arguments, packet + offsetof(amd_launch_area, queue)),
        [ARGUMENTS] = arguments,
        [DISPATCH_ID] = zero,
        [FLAT_SCRATCH] = zero,
        [SCRATCH_SIZE] = coload_ir_const(b, 32, frame->program->local_size),
    };
    for (unsigned property = PACKET; property < COLOAD_COUNT(values); property++)
        if (has(frame, property))
            put(e, values[property]);
    for (uint32_t i = 0; i < field(frame, PRELOAD, 0, 7); i++) {
        uint32_t offset = 4 * (field(frame, PRELOAD, 7, 9) + i);
        ir_value *word = coload_ir_const(b, 32, 0);
        if (offset < packet)
            coload_ir_load(b, &(ir_access){IR_ARGUMENTS, word, offset, .width = 32, .count = 1}, &word);
        put(e, word);
    }
}

ir_value *coload_amd_thread_count(ir_builder *b) {
    ir_value *plane = soft_mul(b, coload_ir_block_size(b, 0), coload_ir_block_size(b, 1));
    return soft_mul(b, plane, coload_ir_block_size(b, 2));
}

static void put_system_registers(entry *e) {
    const amd_frame *frame = e->frame;
    ir_builder *b = e->b;
    ir_value *zero = coload_ir_const(b, 32, 0), *wave = coload_ir_special(b, IR_WAVE_INDEX), *ids[3];
    e->next = field(frame, RSRC2, 1, 5);
    for (unsigned axis = 0; axis < 3; axis++) {
        bool wanted = field(frame, RSRC2, 7 + axis, 1);
        ids[axis] = wanted ? coload_ir_special(b, (ir_special)(IR_BLOCK_X + axis)) : zero;
        if (wanted)
            put(e, ids[axis]);
    }
    if (field(frame, RSRC2, 10, 1)) { /* the first wave's flag, this wave's number, and the number of waves */
        uint32_t lanes = frame->program->wave_size;
        ir_value *waves =
            coload_ir_opk(b, IR_UDIV, soft_addk(b, coload_amd_thread_count(b), lanes - 1), lanes);
        ir_value *first = soft_shlk(b, soft_resize(b, soft_eqk(b, wave, 0), 32), 31);
        put(e, soft_or(b, soft_or(b, first, soft_shlk(b, wave, 20)), waves));
    }
    put(e, zero); /* this wave's offset in the scratch buffer */
    if (frame->processor->generation & (AMD_GFX942 | AMD_GFX950 | AMD_GFX12)) {
        coload_ir_set(b, frame->sgprs[AMD_TTMP + 7], soft_or(b, ids[1], soft_shlk(b, ids[2], 16)));
        coload_ir_set(b, frame->sgprs[AMD_TTMP + 8], soft_shlk(b, wave, 25));
        coload_ir_set(b, frame->sgprs[AMD_TTMP + 9], coload_ir_special(b, IR_BLOCK_X));
    }
}

static void put_thread_indices(const amd_frame *frame, ir_builder *b) {
    bool packed = !(frame->processor->generation & (AMD_GFX900 | AMD_GFX906 | AMD_GFX908 | AMD_GFX10));
    ir_value *all = coload_ir_const(b, 32, 0);
    for (unsigned axis = 0; axis <= COLOAD_MIN(field(frame, RSRC2, 11, 2), 2); axis++) {
        ir_value *index = coload_ir_thread_index(b, axis);
        all = soft_or(b, all, soft_shlk(b, index, 10 * (uint64_t)axis));
        coload_ir_set(b, frame->vgprs[packed ? 0 : axis], packed ? all : index);
    }
}

void coload_amd_enter(amd_frame *frame, ir_builder *b) {
    entry e = {frame, b, 0};
    put_user_registers(&e);
    put_system_registers(&e);
    put_thread_indices(frame, b);
    uint32_t lanes = frame->program->wave_size;
    coload_ir_set(b, frame->exec, coload_ir_append(b, IR_PRESENT, lanes, NULL, 0));
    if (lanes == 32)
        coload_ir_set(b, frame->sgprs[AMD_EXEC + 1], coload_ir_const(b, 32, 0));
}
