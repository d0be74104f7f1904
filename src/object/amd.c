/* The ELF header gives the target. The metadata note lists the kernels, each with its arguments and the
 * symbol of its descriptor; the other data symbols are the variables. */
#include "object/amd.h"

#include "base/guard.h"
#include "base/map.h"

#include <inttypes.h>
#include <msgpack.h>

enum {
    NOTE_METADATA = 32,
    VERSION_OVER_ABI = 2, /* Code object v4 has ELF ABI version 2. */
    FLAG_MACHINE = 0xff,
    V3_FLAG_XNACK = 0x100,
    V3_FLAG_SRAMECC = 0x200,
    XNACK_SHIFT = 8,
    SRAMECC_SHIFT = 10,
    DESCRIPTOR_ENTRY_OFFSET = 16,
    SECTION_LDS = 0xff00,
    MAX_KERNARG_BYTES = 1 << 20,
};

/* Metadata */

/* A missing key gives nil, so that look-ups can be chained. */
static msgpack_object field(msgpack_object map, const char *key) {
    for (uint32_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++) {
        const msgpack_object_kv *pair = &map.via.map.ptr[i];
        if (pair->key.type == MSGPACK_OBJECT_STR && pair->key.via.str.size == strlen(key) &&
            memcmp(pair->key.via.str.ptr, key, strlen(key)) == 0)
            return pair->val;
    }
    return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
}

static msgpack_object_array as_array(msgpack_object value) {
    return value.type == MSGPACK_OBJECT_ARRAY ? value.via.array : (msgpack_object_array){0};
}

static coload_bytes as_text(msgpack_object value) {
    if (value.type != MSGPACK_OBJECT_STR || value.via.str.size == 0)
        return coload_bytes_of("");
    return (coload_bytes){(const uint8_t *)value.via.str.ptr, value.via.str.size};
}

static uint32_t as_number(msgpack_object value) {
    return value.type == MSGPACK_OBJECT_POSITIVE_INTEGER ? (uint32_t)COLOAD_MIN(value.via.u64, UINT32_MAX)
                                                         : 0;
}

/* The caller destroys `metadata`, also after a failure. Code without kernels may have no note. */
static coload_status unpack_metadata(const coload_elf *elf, msgpack_unpacked *metadata) {
    msgpack_unpacked_init(metadata);
    coload_bytes note;
    if (!coload_elf_find_note(elf, "AMDGPU", NOTE_METADATA, &note))
        return COLOAD_OK;
    size_t offset = 0;
    if (msgpack_unpack_next(metadata, (const char *)note.data, note.size, &offset) !=
            MSGPACK_UNPACK_SUCCESS ||
        metadata->data.type != MSGPACK_OBJECT_MAP)
        return coload_fail(COLOAD_MALFORMED, "the %zu bytes of kernel metadata are not a MessagePack map",
                           note.size);
    return COLOAD_OK;
}

/* Target */

static unsigned version_of(const coload_elf *elf) {
    return elf->header.e_ident[EI_ABIVERSION] + VERSION_OVER_ABI;
}

/* For a processor that is newer than our table: "amdgcn-amd-amdhsa--gfx1310". */
static void target_from_metadata(const coload_elf *elf, coload_target *target) {
    msgpack_unpacked metadata;
    if (unpack_metadata(elf, &metadata) == COLOAD_OK) {
        coload_bytes text = as_text(field(metadata.data, "amdhsa.target"));
        while (text.size > 0 && !coload_starts_with(text, "gfx"))
            text = coload_skip(text, 1);
        coload_target named;
        if (coload_target_parse((const char *)text.data, text.size, &named))
            *target = named;
    }
    msgpack_unpacked_destroy(&metadata);
}

void coload_amd_identify(const coload_elf *elf, coload_image *image) {
    /* Two bits each: not supported, any, off, on. */
    static const coload_feature settings[] = {COLOAD_FEATURE_ANY, COLOAD_FEATURE_ANY, COLOAD_FEATURE_OFF,
                                              COLOAD_FEATURE_ON};
    uint32_t flags = elf->header.e_flags;
    image->obsolete = version_of(elf) < 3;
    const char *processor = coload_amd_processor(flags & FLAG_MACHINE);
    if (!processor) {
        target_from_metadata(elf, &image->target);
        return;
    }
    coload_target *target = &image->target;
    coload_target_parse(processor, strlen(processor), target);
    if (version_of(elf) >= 4) {
        target->xnack = settings[flags >> XNACK_SHIFT & 3];
        target->sramecc = settings[flags >> SRAMECC_SHIFT & 3];
    } else {
        target->xnack = flags & V3_FLAG_XNACK ? COLOAD_FEATURE_ON : COLOAD_FEATURE_ANY;
        target->sramecc = flags & V3_FLAG_SRAMECC ? COLOAD_FEATURE_ON : COLOAD_FEATURE_ANY;
    }
}

/* Contents */

typedef struct reader {
    coload_arena *arena;
    coload_image_contents *contents;
    coload_amd_module *module;
    coload_map descriptors; /* Name to Elf64_Sym. */
    msgpack_unpacked metadata;
} reader;

static const char *copy_text(reader *r, msgpack_object value) {
    coload_bytes text = as_text(value);
    return coload_arena_string(r->arena, (const char *)text.data, text.size);
}

static coload_param_info read_param(reader *r, msgpack_object argument) {
    coload_param_info param = {
        .offset = as_number(field(argument, ".offset")),
        .size = as_number(field(argument, ".size")),
    };
    if (coload_equals(as_text(field(argument, ".value_kind")), "global_buffer"))
        param.type = COLOAD_PARAM_POINTER;
    else if (param.size > sizeof(uint64_t) || !coload_is_power_of_two(param.size))
        param.type = COLOAD_PARAM_AGGREGATE;
    msgpack_object type_name = field(argument, ".type_name"); /* OpenCL has it. */
    if (as_text(type_name).size > 0)
        param.type_name = copy_text(r, type_name);
    return param;
}

static coload_status read_arguments(reader *r, msgpack_object_array arguments, coload_kernel_info *info,
                                    coload_amd_kernel *kernel) {
    coload_param_info *params = NULL;
    for (uint32_t i = 0; i < arguments.size; i++) {
        coload_param_info param = read_param(r, arguments.ptr[i]);
        uint64_t end = (uint64_t)param.offset + param.size;
        if (end > kernel->kernarg_size)
            return coload_fail(COLOAD_MALFORMED, "argument %u of kernel %s ends at byte %" PRIu64 " of %u", i,
                               info->symbol, end, kernel->kernarg_size);
        msgpack_object kind = field(arguments.ptr[i], ".value_kind");
        if (coload_starts_with(as_text(kind), "hidden_")) {
            coload_amd_hidden_argument hidden = {copy_text(r, kind), param.offset, param.size};
            COLOAD_PUSH(r->arena, kernel->hidden, kernel->hidden_count, hidden);
        } else {
            COLOAD_PUSH(r->arena, params, info->param_count, param);
            info->param_bytes = COLOAD_MAX(info->param_bytes, (uint32_t)end);
        }
    }
    info->params = params;
    return COLOAD_OK;
}

static coload_status read_descriptor(reader *r, coload_bytes name, const coload_kernel_info *info,
                                     coload_amd_kernel *kernel) {
    const coload_elf *elf = &r->module->elf;
    const Elf64_Sym *symbol = coload_map_get(&r->descriptors, name.data, name.size);
    coload_elf_section section = coload_elf_section_at(elf, symbol ? symbol->st_shndx : SHN_UNDEF);
    coload_bytes descriptor;
    if (!symbol || !coload_slice(section.bytes, symbol->st_value - section.header.sh_addr,
                                 COLOAD_AMD_DESCRIPTOR_SIZE, &descriptor))
        return coload_fail(COLOAD_MALFORMED, "the metadata lists kernel %s, but its descriptor is missing",
                           info->symbol);
    kernel->descriptor = descriptor.data;
    if (elf->header.e_type != ET_REL) {
        kernel->descriptor_address = symbol->st_value;
        kernel->entry_address = symbol->st_value + coload_load_u64(descriptor, DESCRIPTOR_ENTRY_OFFSET);
    }
    return COLOAD_OK;
}

static coload_status read_kernel(reader *r, msgpack_object entry, coload_kernel_info *info,
                                 coload_amd_kernel *kernel) {
    *info = (coload_kernel_info){
        .symbol = copy_text(r, field(entry, ".name")),
        .shared_bytes = as_number(field(entry, ".group_segment_fixed_size")),
        .local_bytes = as_number(field(entry, ".private_segment_fixed_size")),
        .registers = as_number(field(entry, ".vgpr_count")),
        .scalar_registers = as_number(field(entry, ".sgpr_count")),
        .wave_size = as_number(field(entry, ".wavefront_size")),
        .max_threads = as_number(field(entry, ".max_flat_workgroup_size")),
    };
    msgpack_object_array required = as_array(field(entry, ".reqd_workgroup_size"));
    for (size_t i = 0; required.size == 3 && i < 3; i++)
        info->required_block[i] = as_number(required.ptr[i]);
    msgpack_object dynamic_stack = field(entry, ".uses_dynamic_stack");
    kernel->uses_dynamic_stack = dynamic_stack.type == MSGPACK_OBJECT_BOOLEAN && dynamic_stack.via.boolean;
    kernel->kernarg_size = as_number(field(entry, ".kernarg_segment_size"));
    kernel->kernarg_alignment = as_number(field(entry, ".kernarg_segment_align"));
    if (kernel->kernarg_size > MAX_KERNARG_BYTES)
        return coload_fail(COLOAD_LIMIT_EXCEEDED, "kernel %s has %u bytes of arguments; the limit is %d",
                           info->symbol, kernel->kernarg_size, MAX_KERNARG_BYTES);
    COLOAD_TRY(read_descriptor(r, as_text(field(entry, ".symbol")), info, kernel));
    return read_arguments(r, as_array(field(entry, ".args")), info, kernel);
}

static coload_status read_metadata(void *context) {
    reader *r = context;
    msgpack_object metadata = r->metadata.data;
    coload_image_contents *contents = r->contents;
    coload_amd_module *module = r->module;
    msgpack_object_array kernels = as_array(field(metadata, "amdhsa.kernels"));
    if (kernels.size > r->descriptors.count ||
        (r->descriptors.count > 0 && metadata.type == MSGPACK_OBJECT_NIL))
        return coload_fail(COLOAD_MALFORMED,
                           "there are %zu kernel descriptors, but the metadata lists %u kernels",
                           r->descriptors.count, kernels.size);
    contents->kernel_count = kernels.size;
    contents->kernels = COLOAD_NEW(r->arena, coload_kernel_info, kernels.size);
    module->kernels = COLOAD_NEW(r->arena, coload_amd_kernel, kernels.size);
    for (uint32_t i = 0; i < kernels.size; i++)
        COLOAD_TRY(read_kernel(r, kernels.ptr[i], &contents->kernels[i], &module->kernels[i]));
    msgpack_object_array formats = as_array(field(metadata, "amdhsa.printf"));
    for (uint32_t i = 0; i < formats.size; i++)
        COLOAD_PUSH(r->arena, module->printf_formats, module->printf_format_count,
                    copy_text(r, formats.ptr[i]));
    return COLOAD_OK;
}

/* The runtime finds only what is in the dynamic table. __hip_cuid_* tells translation units apart. */
/* Which of `count` symbols a relocation names. Older compilers leave the names of shared variables behind as
 * undefined symbols, which no loader minds. */
static const bool *find_used_symbols(reader *r, size_t count) {
    const coload_elf *elf = &r->module->elf;
    bool *used = COLOAD_NEW(r->arena, bool, count + 1);
    for (size_t i = 0; used && i < elf->section_count; i++) {
        coload_elf_section section = coload_elf_section_at(elf, i);
        size_t step = section.header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
        if (section.header.sh_type != SHT_RELA && section.header.sh_type != SHT_REL)
            continue;
        if (elf->header.e_type != ET_REL && !(section.header.sh_flags & SHF_ALLOC))
            continue;
        Elf64_Rel entry;
        for (uint64_t at = 0; coload_load(section.bytes, at, &entry, sizeof entry); at += step)
            used[COLOAD_MIN(ELF64_R_SYM(entry.r_info), count)] = true;
    }
    return used;
}

static coload_status read_symbols(reader *r) {
    const coload_elf *elf = &r->module->elf;
    coload_image_contents *contents = r->contents;
    coload_elf_symbols symbols;
    COLOAD_TRY(
        coload_elf_open_symbols(elf, elf->header.e_type == ET_REL ? SHT_SYMTAB : SHT_DYNSYM, &symbols));
    const bool *used = find_used_symbols(r, symbols.count);
    if (!used)
        return coload_fail_memory();
    for (size_t i = 0; i < symbols.count; i++) {
        coload_elf_symbol symbol = coload_elf_symbol_at(&symbols, i);
        coload_bytes name = coload_bytes_of(symbol.name);
        unsigned binding = ELF64_ST_BIND(symbol.entry.st_info);
        if (symbol.entry.st_shndx == SHN_UNDEF) {
            if (binding == STB_GLOBAL && name.size > 0 && used[i])
                COLOAD_PUSH(r->arena, contents->undefined, contents->undefined_count, symbol.name);
        } else if (ELF64_ST_TYPE(symbol.entry.st_info) != STT_OBJECT ||
                   symbol.entry.st_shndx == SECTION_LDS) {
            continue;
        } else if (coload_equals(coload_skip(name, name.size - strlen(".kd")), ".kd")) {
            Elf64_Sym *descriptor = COLOAD_NEW(r->arena, Elf64_Sym, 1);
            *descriptor = symbol.entry;
            if (!coload_map_put(&r->descriptors, r->arena, name.data, name.size, descriptor))
                return coload_fail_memory();
        } else if (binding != STB_LOCAL && !coload_starts_with(name, "__hip_cuid_")) {
            coload_image_variable_entry variable = {{.symbol = symbol.name, .size = symbol.entry.st_size},
                                                    symbol.entry.st_value};
            COLOAD_PUSH(r->arena, contents->variables, contents->variable_count, variable);
        }
    }
    return COLOAD_OK;
}

static coload_status read_segments(const coload_elf *elf, coload_image_contents *contents) {
    contents->data_alignment = 1;
    for (size_t i = 0; i < elf->segment_count; i++) {
        Elf64_Phdr segment = coload_elf_segment_at(elf, i).header;
        if (segment.p_type != PT_LOAD)
            continue;
        if (segment.p_filesz > segment.p_memsz || segment.p_memsz > UINT64_MAX - segment.p_vaddr)
            return coload_fail(COLOAD_MALFORMED,
                               "segment %zu has %" PRIu64 " bytes in the file and %" PRIu64 " in memory", i,
                               segment.p_filesz, segment.p_memsz);
        contents->data_size = COLOAD_MAX(contents->data_size, segment.p_vaddr + segment.p_memsz);
        if (coload_is_power_of_two(segment.p_align))
            contents->data_alignment = COLOAD_MAX(contents->data_alignment, segment.p_align);
    }
    for (size_t i = 0; elf->header.e_type != ET_REL && i < contents->variable_count; i++) {
        const coload_image_variable_entry *variable = &contents->variables[i];
        if (coload_add_sizes(variable->offset, variable->info.size) > contents->data_size)
            return coload_fail(COLOAD_MALFORMED, "variable %s lies outside the segments",
                               variable->info.symbol);
    }
    return COLOAD_OK;
}

coload_status coload_amd_read_contents(const coload_elf *elf, coload_arena *arena,
                                       coload_image_contents *contents) {
    reader r = {.arena = arena, .contents = contents, .module = COLOAD_NEW(arena, coload_amd_module, 1)};
    *r.module = (coload_amd_module){.elf = *elf, .version = version_of(elf)};
    contents->amd = r.module;
    if (contents->image->obsolete)
        return COLOAD_OK;
    COLOAD_TRY(read_symbols(&r));
    COLOAD_TRY(read_segments(elf, contents));
    /* The metadata is not in the arena, so running out of memory must come back here to free it. */
    coload_status status = unpack_metadata(elf, &r.metadata);
    if (status == COLOAD_OK)
        status = coload_guard(arena, read_metadata, &r);
    msgpack_unpacked_destroy(&r.metadata);
    return status;
}
