/* Tells formats apart, and keeps the walk within its limits. A container checks that its parts add up to no
 * more than itself, so the work is at most the depth times the bytes, and those are bounded here. */
#include "object/scan.h"

#include "object/amd.h"
#include "object/cubin.h"
#include "object/ptx/ptx.h"

#include <inttypes.h>

#define BITCODE_MAGIC "BC\xc0\xde"

enum {
    MAX_PARTS = 1 << 18,
    MAX_LABEL = 255,
    /* Everything in a file may unpack to this much, and this many times the file's size on top. */
    FREE_UNPACKED_MIB = 128,
    UNPACK_RATIO = 200,
    CONTAINER_ALIGNMENT = 8,
};

/* Recording what is found */

coload_status coload_fail_truncated(const char *what, uint64_t end, size_t size) {
    return coload_fail(COLOAD_MALFORMED,
                       "%s ends at byte %" PRIu64
                       ", but there are only %zu; the file is truncated or damaged",
                       what, end, size);
}

const char *coload_scan_label(const coload_place *place, coload_bytes text) {
    size_t length = COLOAD_MIN(text.size, MAX_LABEL);
    if (length == 0)
        return "";
    char *label = coload_arena_string(&place->scan->object->arena, (const char *)text.data, length);
    for (size_t i = 0; i < length; i++) {
        if (text.data[i] < ' ' || text.data[i] == 0x7f)
            label[i] = '?';
    }
    return label;
}

static coload_status count_part(coload_scan *scan) {
    if (++scan->part_count > MAX_PARTS)
        return coload_fail(COLOAD_LIMIT_EXCEEDED,
                           "there are more than %d containers and images; split the file", MAX_PARTS);
    return COLOAD_OK;
}

coload_status coload_scan_enter(coload_place *place, const char *kind, coload_bytes name, uint64_t size) {
    if (++place->depth > COLOAD_MAX_NESTING)
        return coload_fail(COLOAD_LIMIT_EXCEEDED, "containers are nested more than %d deep",
                           COLOAD_MAX_NESTING);
    COLOAD_TRY(count_part(place->scan));
    coload_container_info *container = COLOAD_NEW(&place->scan->object->arena, coload_container_info, 1);
    *container = (coload_container_info){place->container, kind, coload_scan_label(place, name), size};
    place->container = container;
    return COLOAD_OK;
}

static uint32_t unit_of(const coload_place *place) {
    coload_object *object = place->scan->object;
    if (!place->unit)
        return object->unit_count++;
    if (*place->unit == COLOAD_NO_UNIT)
        *place->unit = object->unit_count++;
    return *place->unit;
}

static coload_status add_entry(const coload_place *place, size_t offset, size_t size) {
    COLOAD_TRY(count_part(place->scan));
    coload_object *object = place->scan->object;
    coload_entry *entry = COLOAD_NEW(&object->arena, coload_entry, 1);
    *entry = (coload_entry){.image = place->claimed, .packing = place->packing, .offset = offset};
    entry->image.bytes = place->packing ? NULL : place->base + offset;
    entry->image.size = size;
    char target[COLOAD_TARGET_NAME_SIZE];
    entry->info = (coload_image_info){
        .kind = entry->image.kind,
        .target = coload_scan_label(place, coload_bytes_of(coload_target_name(&entry->image.target, target))),
        .id = place->id ? place->id : "",
        .compression = place->packing ? coload_codec_name(place->packing->codec) : "",
        .size = size,
        .container = place->container,
        .unit = unit_of(place),
        .remedy = coload_image_remedy(&entry->image),
    };
    COLOAD_PUSH(&object->arena, object->entries, object->entry_count, entry);
    return COLOAD_OK;
}

coload_status coload_scan_add(coload_place place, coload_bytes bytes) {
    if (place.claimed.kind == COLOAD_IMAGE_PTX)
        bytes = coload_trim_padding(bytes);
    return add_entry(&place, bytes.size ? (size_t)(bytes.data - place.base) : 0, bytes.size);
}

/* Compressed streams */

coload_status coload_check_unpacked_size(uint64_t file_size, uint64_t plain_size) {
    uint64_t allowance = (uint64_t)FREE_UNPACKED_MIB << 20;
    if (plain_size > allowance && (plain_size - allowance) / UNPACK_RATIO > file_size)
        return coload_fail(COLOAD_LIMIT_EXCEEDED,
                           "%" PRIu64 " bytes claim to unpack to %" PRIu64
                           "; the limit is %d MiB plus %d times "
                           "their size, so if the file is sound, build it without compression",
                           file_size, plain_size, FREE_UNPACKED_MIB, UNPACK_RATIO);
    return COLOAD_OK;
}

/* Moves `place` into a stream. Its base stays unknown until the stream is unpacked. */
static coload_status enter_stream(coload_place *place, coload_codec codec, coload_bytes packed,
                                  uint64_t plain_size) {
    coload_scan *scan = place->scan;
    scan->unpacked_so_far = coload_add_sizes(scan->unpacked_so_far, plain_size);
    COLOAD_TRY(coload_check_unpacked_size(scan->object->bytes.size, scan->unpacked_so_far));
    coload_packing *packing = COLOAD_NEW(&scan->object->arena, coload_packing, 1);
    *packing = (coload_packing){
        .parent = place->packing,
        .level = place->packing ? place->packing->level + 1 : 0,
        .codec = codec,
        .offset = (size_t)(packed.data - place->base),
        .size = packed.size,
        .plain_size = plain_size,
    };
    place->packing = packing;
    place->base = NULL;
    return COLOAD_OK;
}

coload_status coload_scan_add_packed(coload_place place, coload_codec codec, coload_bytes packed,
                                     uint64_t plain_size) {
    COLOAD_TRY(enter_stream(&place, codec, packed, plain_size));
    COLOAD_TRY(add_entry(&place, 0, plain_size));
    /* A fatbin counts the NUL after its PTX. */
    coload_object *object = place.scan->object;
    if (place.claimed.kind == COLOAD_IMAGE_PTX && plain_size > 0)
        object->entries[object->entry_count - 1]->info.size--;
    return COLOAD_OK;
}

coload_status coload_scan_packed(coload_place place, coload_codec codec, coload_bytes packed,
                                 uint64_t plain_size) {
    COLOAD_TRY(enter_stream(&place, codec, packed, plain_size));
    coload_bytes plain;
    COLOAD_TRY(coload_object_unpack(place.scan->object, place.packing, &plain));
    place.base = plain.data;
    return coload_scan_sequence(place, plain);
}

/* Formats that are images */

static coload_status measure_elf(coload_bytes bytes, uint64_t *out_size) {
    coload_elf elf;
    COLOAD_TRY(coload_elf_open(bytes, &elf));
    *out_size = elf.bytes.size;
    return COLOAD_OK;
}

bool coload_identify_elf(const coload_elf *elf, coload_image *image) {
    if (elf->header.e_machine == EM_CUDA) {
        coload_target target = coload_cubin_target(elf);
        if (!target.suffix && target.sm == image->target.sm)
            target.suffix = image->target.suffix;
        image->kind = COLOAD_IMAGE_CUBIN;
        image->target = target;
    } else if (elf->header.e_machine == EM_AMDGPU) {
        image->kind = COLOAD_IMAGE_HSACO;
        coload_amd_identify(elf, image);
    } else {
        return false;
    }
    image->relocatable = elf->header.e_type == ET_REL;
    return true;
}

static coload_status scan_elf(coload_place place, coload_bytes bytes) {
    coload_elf elf;
    COLOAD_TRY(coload_elf_open(bytes, &elf));
    return coload_identify_elf(&elf, &place.claimed) ? coload_scan_add(place, bytes)
                                                     : coload_host_scan(place, &elf);
}

static coload_status measure_text(coload_bytes bytes, uint64_t *out_size) {
    *out_size = strnlen((const char *)bytes.data, bytes.size);
    return COLOAD_OK;
}

/* A broken header is left for the parser, which can point at the line. */
static coload_status scan_ptx(coload_place place, coload_bytes bytes) {
    ptx_header header = {0};
    coload_ptx_sniff(bytes.data, bytes.size, &header);
    place.claimed.kind = COLOAD_IMAGE_PTX;
    place.claimed.ptx_version = header.version;
    coload_target_parse(header.target, strlen(header.target), &place.claimed.target);
    return coload_scan_add(place, bytes);
}

/* bitcode = magic (u32 that opens a block, u32 count, count words)* */
static coload_status measure_bitcode(coload_bytes bytes, uint64_t *out_size) {
    enum { WORD = 4, ABBREVIATION_MASK = 3, ENTER_BLOCK = 1 };
    *out_size = strlen(BITCODE_MAGIC);
    while ((coload_load_u32(bytes, *out_size) & ABBREVIATION_MASK) == ENTER_BLOCK)
        *out_size += WORD * (2 + (uint64_t)coload_load_u32(bytes, *out_size + WORD));
    return COLOAD_OK;
}

/* The symbol table at the end of bitcode spells out the target triple. */
bool coload_is_host_bitcode(coload_bytes bytes) {
    return coload_starts_with(bytes, BITCODE_MAGIC) && !coload_contains(bytes, "amd-amdhsa") &&
           !coload_contains(bytes, "nvptx64");
}

static coload_status measure_rest(coload_bytes bytes, uint64_t *out_size) {
    *out_size = bytes.size;
    return COLOAD_OK;
}

/* Telling formats apart */

typedef struct format {
    const char *magic, *noun;
    coload_status (*measure)(coload_bytes bytes, uint64_t *out_size);
    coload_status (*scan)(coload_place place, coload_bytes bytes); /* If NULL, it is an image of `kind`. */
    coload_image_kind kind;
    bool is_container; /* More may follow it in the same file or entry. */
    bool open_ended;   /* Measuring it looks past its end. */
} format;

static const format formats[] = {
    {COLOAD_FATBIN_MAGIC, "the fatbin", coload_fatbin_measure, coload_fatbin_scan, .is_container = true},
    {COLOAD_BUNDLE_MAGIC, "the bundle", coload_bundle_measure, coload_bundle_scan, .is_container = true},
    {COLOAD_PACKED_BUNDLE_MAGIC, "the compressed bundle", coload_packed_bundle_measure,
     coload_packed_bundle_scan, .is_container = true},
    {COLOAD_OFFLOAD_MAGIC, "the offload binary", coload_offload_measure, coload_offload_scan,
     .is_container = true},
    {COLOAD_ARCHIVE_MAGIC, "the archive", coload_archive_measure, coload_archive_scan, .open_ended = true},
    {ELFMAG, "the ELF file", measure_elf, .scan = scan_elf},
    {BITCODE_MAGIC, "the bitcode", measure_bitcode, .kind = COLOAD_IMAGE_BITCODE, .open_ended = true},
    {"\xde\xc0\x17\x0b", "the bitcode", measure_rest, .kind = COLOAD_IMAGE_BITCODE, .open_ended = true},
    {"\xed\x43\x4e\x7f", "the LTO-IR", measure_rest, .kind = COLOAD_IMAGE_LTO_IR, .open_ended = true},
    {"\x03\x02\x23\x07", "the SPIR-V", measure_rest, .kind = COLOAD_IMAGE_SPIRV, .open_ended = true},
};

static const format ptx_format = {"", "the PTX", measure_text, .scan = scan_ptx};

/* strncmp stops at the first difference, which matters when the size is not known. */
static bool has_magic(coload_bytes bytes, const char *magic) {
    return bytes.size >= strlen(magic) && strncmp((const char *)bytes.data, magic, strlen(magic)) == 0;
}

static const format *binary_format(coload_bytes bytes) {
    for (size_t i = 0; i < COLOAD_COUNT(formats); i++) {
        if (has_magic(bytes, formats[i].magic))
            return &formats[i];
    }
    return NULL;
}

static const format *identify(coload_bytes bytes) {
    const format *found = binary_format(bytes);
    ptx_header header;
    return found || bytes.size == 0 || !coload_ptx_sniff(bytes.data, bytes.size, &header) ? found
                                                                                          : &ptx_format;
}

bool coload_scan_recognizes(coload_bytes bytes) {
    return identify(bytes) != NULL;
}

static coload_status scan_as(const format *f, coload_place place, coload_bytes bytes) {
    place.claimed.kind = f->kind;
    return f->scan ? f->scan(place, bytes) : coload_scan_add(place, bytes);
}

/* Cuts `bytes` down to the container or image that they start with. */
static coload_status measure(const format *f, coload_bytes *bytes) {
    uint64_t size;
    COLOAD_TRY(f->measure(*bytes, &size));
    return coload_slice(*bytes, 0, size, bytes) ? COLOAD_OK
                                                : coload_fail_truncated(f->noun, size, bytes->size);
}

static bool is_padding(uint8_t byte) {
    return byte == 0 || byte == '\n' || byte == '\r';
}

coload_status coload_scan_sequence(coload_place place, coload_bytes bytes) {
    uint32_t offload_unit =
        COLOAD_NO_UNIT; /* An offload binary holds one target, so a unit is a run of them. */
    for (size_t offset = 0;;) {
        size_t end = offset;
        while (end < bytes.size && is_padding(bytes.data[end]))
            end++;
        if (end == bytes.size)
            return COLOAD_OK;
        while (offset < end && bytes.data[offset] == 0)
            offset++; /* Line ends may be the start of PTX. */
        coload_bytes part = coload_skip(bytes, offset);
        const format *f = identify(part);
        if (!f)
            return coload_fail(
                COLOAD_MALFORMED,
                "the %zu bytes from byte %zu on are no container or image; the file is damaged", part.size,
                offset);
        COLOAD_TRY(measure(f, &part));
        coload_place inner = place;
        if (!inner.unit && f->scan == coload_offload_scan)
            inner.unit = &offload_unit;
        COLOAD_TRY(scan_as(f, inner, part));
        offset += part.size;
    }
}

coload_status coload_scan_entry(coload_place place, coload_bytes bytes) {
    const format *f = identify(bytes);
    if (!f)
        return coload_scan_add(place, bytes);
    if (f->is_container)
        return coload_scan_sequence(place, bytes);
    coload_bytes measured = bytes;
    COLOAD_TRY(measure(f, &measured));
    return scan_as(f, place, bytes);
}

/* Magic numbers also occur as constants, in programs that read these formats. What fails to parse is such a
 * constant; there are few, and looking at each could otherwise cost the whole file, or a stream's unpacking.
 */
coload_status coload_scan_search(coload_place place, coload_bytes bytes) {
    enum { MAX_FALSE_STARTS = 64 };
    coload_object *object = place.scan->object;

    for (size_t offset = 0; offset < bytes.size && place.scan->false_starts < MAX_FALSE_STARTS;) {
        coload_bytes part = coload_skip(bytes, offset);
        const format *f = formats;
        while (f->is_container && (part.data[0] != (uint8_t)f->magic[0] || !has_magic(part, f->magic)))
            f++;
        size_t step = CONTAINER_ALIGNMENT;
        if (f->is_container) {
            size_t entry_count = object->entry_count;
            uint32_t unit_count = object->unit_count;
            coload_status status = measure(f, &part);
            if (status == COLOAD_OK) {
                status = scan_as(f, place, part);
                step = coload_align_up(part.size, CONTAINER_ALIGNMENT);
            }
            if (status == COLOAD_OUT_OF_MEMORY || status == COLOAD_LIMIT_EXCEEDED)
                return status;
            if (status != COLOAD_OK) {
                object->entry_count = entry_count;
                object->unit_count = unit_count;
                place.scan->false_starts += status == COLOAD_MALFORMED && f->scan == coload_packed_bundle_scan
                                                ? MAX_FALSE_STARTS / 4
                                                : 1;
            }
        }
        offset += step;
    }
    return COLOAD_OK;
}

/* The whole object */

#define CUDA_WRAPPER_MAGIC "\xb1\x43\x62\x46"
#define HIP_WRAPPER_MAGIC "FPIH"
#define KPACK_WRAPPER_MAGIC "KPIH"

static coload_status fail_unrecognized(coload_bytes bytes) {
    enum { LOOKED_AT = 1 << 16 };
    static const char wrapper[] = "a fat-binary wrapper, which only points at the code; give it to "
                                  "coload_object_measure, or open the program that it came from";
    static const char utf16[] = "UTF-16 text; if it is PTX, save it as UTF-8";
    static const char packed[] = "a compressed file; unpack it first";
    static const char source[] = "source code; compile it first, as with nvcc -ptx or clang++ -x hip -c";
    static const struct {
        const char *sign, *verdict;
        bool anywhere;
    } guesses[] = {
        {CUDA_WRAPPER_MAGIC, wrapper, false},
        {HIP_WRAPPER_MAGIC, wrapper, false},
        {"!<thin>\n", "a thin archive, which only names its members; open those, or archive them without T",
         false},
        {"KPAK", "a kpack archive; unpack its code objects with ROCm's kpack tools", false},
        {"\xff\xfe", utf16, false},
        {"\xfe\xff", utf16, false},
        {"\x1f\x8b", packed, false},
        {"\x28\xb5\x2f\xfd", packed, false},
        {"PK\x03\x04", packed, false},
        {"MZ", "a Windows program; give the PTX, fatbin or code object that it was built with", false},
        {"version https://git-lfs", "a Git LFS pointer; run git lfs pull", false},
        {".amdgcn_target", "AMD assembly; assemble and link it with clang --target=amdgcn-amd-amdhsa", true},
        {"target triple", "LLVM IR; compile it with clang first", true},
        {"__global__", source, true},
        {"#include", source, true},
    };
    coload_bytes start = {bytes.data, COLOAD_MIN(bytes.size, LOOKED_AT)};
    if (bytes.size == 0)
        return coload_fail(COLOAD_MALFORMED, "it is empty; expected GPU code");
    for (size_t i = 0; i < COLOAD_COUNT(guesses); i++) {
        if (guesses[i].anywhere ? coload_contains(start, guesses[i].sign) : has_magic(start, guesses[i].sign))
            return coload_fail(COLOAD_MALFORMED, "this is %s", guesses[i].verdict);
    }
    return coload_fail(
        COLOAD_MALFORMED,
        "these %zu bytes are not GPU code; expected PTX (which starts with .version), a cubin, a "
        "fatbin, an AMD code object, an offload bundle, or a host file that carries any of these",
        bytes.size);
}

coload_status coload_scan_object(coload_object *object) {
    coload_scan scan = {.object = object};
    if (!identify(object->bytes))
        return fail_unrecognized(object->bytes);
    COLOAD_TRY(coload_scan_entry((coload_place){.scan = &scan, .base = object->bytes.data}, object->bytes));
    if (object->entry_count == 0)
        return coload_fail(
            COLOAD_MALFORMED,
            "it holds no GPU code; compile the kernels with nvcc, or with clang and --offload-arch");
    return COLOAD_OK;
}

/* wrapper = u32 magic, u32 version, pointer to the code, pointer */
coload_status coload_object_measure(const void *address, const void **out_bytes, size_t *out_size) {
    enum { WRAPPER_POINTER = 8 };
    if (!address || !out_bytes || !out_size)
        return coload_fail(COLOAD_INVALID_ARGUMENT, "cannot measure an object: an argument is NULL");
    coload_bytes bytes = {address, PTRDIFF_MAX / 2};
    if (has_magic(bytes, KPACK_WRAPPER_MAGIC))
        return coload_fail(COLOAD_UNSUPPORTED, "cannot follow the wrapper: %s",
                           coload_image_remedy(&(coload_image){.kind = COLOAD_IMAGE_KPACK}));
    if (has_magic(bytes, CUDA_WRAPPER_MAGIC) || has_magic(bytes, HIP_WRAPPER_MAGIC))
        memcpy((void *)&bytes.data, bytes.data + WRAPPER_POINTER, sizeof bytes.data);
    if (!bytes.data)
        return coload_fail(COLOAD_MALFORMED, "the fat-binary wrapper at %p points at nothing", address);
    const format *f = binary_format(bytes);
    if (f && f->open_ended)
        return coload_fail(COLOAD_UNSUPPORTED, "%s at %p does not record its size; pass that too", f->noun,
                           address);
    COLOAD_TRY(measure(f ? f : &ptx_format, &bytes));
    *out_bytes = bytes.data;
    *out_size = bytes.size;
    return COLOAD_OK;
}
