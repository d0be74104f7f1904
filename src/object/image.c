/* Opening an image: unpack it, let the reader of its kind list what it holds, and add what the names tell. */
#include "object/amd.h"
#include "object/cubin.h"
#include "object/demangle.h"
#include "object/ptx/ptx.h"
#include "object/scan.h"

#include "base/guard.h"
#include "base/map.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_LISTED = 16 };

typedef struct open_image {
    coload_image_contents contents; /* First, so that the public handle is this struct. */
    coload_image image;
    coload_arena arena;
    coload_code code;
    char *name;
    coload_map kernels, variables; /* By symbol. */
} open_image;

/* NVIDIA's driver links these in. The device runtime (cudaLaunchDevice and its kin) is a library instead. */
static bool driver_defines(const coload_image *image, const char *symbol) {
    static const char *const names[] = {"vprintf", "malloc", "free", "__assertfail", "__profile"};
    static const char *const prefixes[] = {"__cuda_syscall", "__cuda_sm", "__UFT", "__UDT",
                                           "__nv_reservedSMEM"};
    if (image->kind == COLOAD_IMAGE_HSACO)
        return false;
    for (size_t i = 0; i < COLOAD_COUNT(names); i++) {
        if (strcmp(symbol, names[i]) == 0)
            return true;
    }
    for (size_t i = 0; i < COLOAD_COUNT(prefixes); i++) {
        if (strncmp(symbol, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    /* What the device link left open in a cubin, it left for the driver. */
    return image->kind == COLOAD_IMAGE_CUBIN && !image->relocatable;
}

static coload_status read_elf(void *context) {
    open_image *self = context;
    coload_elf elf;
    COLOAD_TRY(coload_elf_open(self->code.bytes, &elf));
    coload_image_kind claimed = self->image.kind;
    if (!coload_identify_elf(&elf, &self->image) || self->image.kind != claimed)
        return coload_fail(COLOAD_MALFORMED, "its container calls it a %s, but it is for ELF machine %u",
                           coload_image_kind_name(claimed), elf.header.e_machine);
    if (claimed == COLOAD_IMAGE_CUBIN)
        return coload_cubin_read_contents(&elf, &self->arena, &self->contents);
    return coload_amd_read_contents(&elf, &self->arena, &self->contents);
}

static coload_status describe(void *context) {
    open_image *self = context;
    coload_image_contents *contents = &self->contents;
    for (size_t i = 0; i < contents->kernel_count; i++) {
        coload_kernel_info *kernel = &contents->kernels[i];
        coload_describe_kernel(&self->arena, kernel);
        if (!coload_map_put(&self->kernels, &self->arena, kernel->symbol, strlen(kernel->symbol), kernel))
            return coload_fail_memory();
    }
    for (size_t i = 0; i < contents->variable_count; i++) {
        coload_variable_info *info = &contents->variables[i].info;
        info->name = coload_demangle(&self->arena, info->symbol);
        if (!coload_map_put(&self->variables, &self->arena, info->symbol, strlen(info->symbol),
                            &contents->variables[i]))
            return coload_fail_memory();
    }
    size_t kept = 0;
    for (size_t i = 0; i < contents->undefined_count; i++) {
        if (!driver_defines(&self->image, contents->undefined[i]))
            contents->undefined[kept++] = contents->undefined[i];
    }
    contents->undefined_count = kept;
    return COLOAD_OK;
}

static coload_status fill(open_image *self, const coload_object *object, size_t index) {
    COLOAD_TRY(coload_object_read(object, index, &self->code));
    self->name = coload_object_image_name(object, index);
    if (!self->name)
        return coload_fail_memory();
    self->image = object->entries[index]->image;
    self->image.bytes = self->code.bytes.data;
    self->image.size = self->code.bytes.size;
    self->image.name = self->name;
    if (self->image.kind == COLOAD_IMAGE_PTX)
        COLOAD_TRY(coload_ptx_read_contents(&self->image, &self->arena, &self->contents));
    self->contents.image = &self->image;

    if (self->image.kind == COLOAD_IMAGE_CUBIN || self->image.kind == COLOAD_IMAGE_HSACO)
        COLOAD_TRY(coload_object_blame(object, index, coload_guard(&self->arena, read_elf, self)));
    return coload_guard(&self->arena, describe, self);
}

coload_status coload_image_open(const coload_object *object, size_t index,
                                coload_image_contents **out_contents) {
    if (!out_contents)
        return coload_fail(COLOAD_INVALID_ARGUMENT, "cannot open an image: out_contents is NULL");
    *out_contents = NULL;
    COLOAD_TRY(coload_object_check_index(object, index));
    open_image *self = calloc(1, sizeof *self);
    if (!self)
        return coload_fail_memory();
    coload_status status = fill(self, object, index);

    if (status == COLOAD_OK)
        *out_contents = &self->contents;
    else
        coload_image_close(&self->contents);
    return status;
}

void coload_image_close(coload_image_contents *contents) {
    open_image *self = (open_image *)contents;
    if (!self)
        return;
    coload_arena_free(&self->arena);
    free(self->code.buffer);
    free(self->name);
    free(self);
}

const void *coload_image_bytes(const coload_image_contents *contents, size_t *out_size) {
    if (out_size)
        *out_size = contents ? contents->image->size : 0;
    return contents ? contents->image->bytes : NULL;
}

const coload_kernel_info *coload_image_kernel(const coload_image_contents *contents, size_t index) {
    return contents && index < contents->kernel_count ? &contents->kernels[index] : NULL;
}

const coload_variable_info *coload_image_variable(const coload_image_contents *contents, size_t index) {
    return contents && index < contents->variable_count ? &contents->variables[index].info : NULL;
}

const char *coload_image_undefined(const coload_image_contents *contents, size_t index) {
    return contents && index < contents->undefined_count ? contents->undefined[index] : NULL;
}

const coload_kernel_info *coload_contents_kernel(const coload_image_contents *contents, const char *symbol) {
    return coload_map_get(&((const open_image *)contents)->kernels, symbol, strlen(symbol));
}

const coload_image_variable_entry *coload_contents_variable(const coload_image_contents *contents,
                                                            const char *symbol) {
    return coload_map_get(&((const open_image *)contents)->variables, symbol, strlen(symbol));
}

static coload_status fail_undefined(const coload_image_contents *contents, coload_arena *arena) {
    coload_set_error("%s uses symbols that it does not define:", contents->image->name);
    for (size_t i = 0; i < COLOAD_MIN(contents->undefined_count, MAX_LISTED); i++)
        coload_set_error("%s\n  %s", coload_last_error(), coload_demangle(arena, contents->undefined[i]));
    if (contents->undefined_count > MAX_LISTED)
        coload_set_error("%s\n  and %zu more", coload_last_error(), contents->undefined_count - MAX_LISTED);
    return coload_fail(
        COLOAD_INCOMPATIBLE, "%s\nLink it with the code that defines these undefined symbols (%s).",
        coload_last_error(),
        contents->image->kind == COLOAD_IMAGE_HSACO
            ? "clang++ -fgpu-rdc --hip-link; for __ocml_ and __ockl_, the ROCm device libraries"
            : "nvcc -dlink; for __nv_, libdevice");
}

coload_status coload_image_check_linked(const coload_image_contents *contents) {
    if (!contents)
        return coload_fail(COLOAD_INVALID_ARGUMENT, "the image is NULL");
    if (contents->undefined_count > 0) {
        coload_arena arena = {0};
        coload_status status = fail_undefined(contents, &arena);
        coload_arena_free(&arena);
        return status;
    }
    const char *remedy = coload_image_remedy(contents->image);
    return remedy[0] ? coload_fail(COLOAD_INCOMPATIBLE, "cannot load %s: %s", contents->image->name, remedy)
                     : COLOAD_OK;
}
