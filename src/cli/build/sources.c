/* What to build, and for which targets. Text is told by its name and binary files by their content. C, C++
 * and portable IR suit every target; other IR suits one vendor, or one target. */
#include "build.h"
#include "command.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct extension {
    const char *text;
    build_language language;
} extensions[] = {
    {".c", BUILD_C},         {".cu", BUILD_CXX},      {".hip", BUILD_CXX}, {".cpp", BUILD_CXX},
    {".ll", BUILD_BOUND_IR}, {".bc", BUILD_BOUND_IR}, {NULL, BUILD_C},
};

static const struct extension *find_extension(const char *path) {
    const char *dot = strrchr(path, '.');
    for (const struct extension *extension = extensions; dot && extension->text; extension++)
        if (strcasecmp(dot, extension->text) == 0)
            return extension;
    return NULL;
}

bool coload_cli_is_source(const char *path) {
    return find_extension(path) != NULL;
}

bool coload_build_is_c_or_cxx(const char *path) {
    const struct extension *extension = find_extension(path);
    return extension && extension->language != BUILD_BOUND_IR;
}

/* 0 if this is no target's name. clang knows which of them exist. */
static build_vendor vendor_of(const char *name) {
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_:+-")])
        return 0;
    if (strncmp(name, "sm_", 3) == 0)
        return BUILD_NVIDIA;
    if (strncmp(name, "gfx", 3) == 0)
        return BUILD_AMD;
    return strcmp(name, "host") == 0 ? BUILD_HOST : 0;
}

static int next_unit(const build_job *job) {
    return job->source_count ? job->sources[job->source_count - 1].unit + 1 : 0;
}

static void push_source(build_job *job, build_source source) {
    job->sources = coload_build_grow(job, job->sources, job->source_count, sizeof source);
    job->sources[job->source_count++] = source;
}

static int write_scratch(build_job *job, const void *bytes, size_t size, const char **out_path) {
    *out_path = coload_build_scratch_file(job, ".ir");
    return coload_cli_write_file(*out_path, &(cli_bytes){bytes, size}, 1);
}

static int add_images(build_job *job, const char *path, const coload_object *object) {
    int first_unit = next_unit(job);
    size_t former_count = job->source_count;
    const coload_image_info *image;
    for (size_t i = 0; (image = coload_object_image(object, i)); i++) {
        if (image->kind != COLOAD_IMAGE_BITCODE || !vendor_of(image->target))
            continue;
        build_source source = {.name = path,
                               .language = BUILD_BOUND_IR,
                               .vendors = vendor_of(image->target),
                               .target = coload_build_text(job, "%s", image->target),
                               .unit = first_unit + (int)image->unit};
        void *bytes;
        size_t size;
        CLI_TRY(coload_cli_check(coload_object_extract(object, i, &bytes, &size)));
        int result = write_scratch(job, bytes, size, &source.path);
        free(bytes);
        CLI_TRY(result);
        push_source(job, source);
    }
    if (job->source_count == former_count)
        return coload_cli_fail("%s holds no LLVM bitcode; 'coload bundle' packs code that is finished", path);
    return CLI_OK;
}

static int add_object(build_job *job, const char *path, const char *bytes, size_t size) {
    coload_object *object;
    if (coload_object_open_memory(bytes, size, path, &object) != COLOAD_OK)
        return coload_cli_fail("%s\nbuild takes .c, .cu, .hip, .cpp, .ll and .bc files, and objects compiled "
                               "with -fgpu-rdc",
                               coload_last_error());
    int result = add_images(job, path, object);
    coload_object_close(object);
    return result;
}

int coload_build_add_source(build_job *job, const char *path) {
    static const char bitcode_magic[] = "BC\xc0\xde", byte_order_mark[] = "\xef\xbb\xbf";
    char *bytes;
    size_t size;
    CLI_TRY(coload_build_read(job, path, &bytes, &size));
    const struct extension *extension = find_extension(path);
    bool is_bitcode = strncmp(bytes, bitcode_magic, strlen(bitcode_magic)) == 0;
    if (!is_bitcode && (!extension || strlen(bytes) < size))
        return add_object(job, path, bytes, size);

    /* clang would take these two for an option and for a file of options. */
    build_source source = {.name = path,
                           .path = *path == '-' || *path == '@' ? coload_build_text(job, "./%s", path) : path,
                           .language = is_bitcode ? BUILD_BOUND_IR : extension->language,
                           .vendors = BUILD_ANY_VENDOR,
                           .unit = next_unit(job)};
    if (source.language == BUILD_BOUND_IR) {
        size_t mark = strlen(byte_order_mark);
        if (strncmp(bytes, byte_order_mark, mark) == 0)
            CLI_TRY(write_scratch(job, bytes + mark, size - mark, &source.path));
        CLI_TRY(coload_build_inspect_ir(job, &source));
    }
    push_source(job, source);
    return CLI_OK;
}

static bool suits(const build_source *source, const build_target *target) {
    return source->vendors & target->vendor && (!source->target || strcmp(source->target, target->name) == 0);
}

/* The first source of a unit that suits the target, given any source of that unit. */
static const build_source *choose(const build_job *job, const build_source *source,
                                  const build_target *target) {
    while (source > job->sources && source[-1].unit == source->unit)
        source--;
    for (int unit = source->unit; source < job->sources + job->source_count && source->unit == unit; source++)
        if (suits(source, target))
            return source;
    return NULL;
}

bool coload_build_uses(const build_job *job, const build_source *source, const build_target *target) {
    return choose(job, source, target) == source;
}

/* Adds the target unless it is there already, or some unit has no code for it. Returns such a unit. */
static const build_source *try_target(build_job *job, const char *name) {
    build_target target = {.name = name, .vendor = vendor_of(name)};
    for (size_t i = 0; i < job->target_count; i++)
        if (strcmp(job->targets[i].name, name) == 0)
            return NULL;
    for (size_t i = 0; i < job->source_count; i++)
        if (!choose(job, &job->sources[i], &target))
            return &job->sources[i];
    target.stem = coload_build_scratch_file(job, "");
    target.output = coload_build_text(job, "%s.out", target.stem);
    job->targets = coload_build_grow(job, job->targets, job->target_count, sizeof target);
    job->targets[job->target_count++] = target;
    return NULL;
}

int coload_build_add_targets(build_job *job, const char *list) {
    static const char virtual[] = "compute_";
    for (char *rest = coload_build_text(job, "%s", list), *name; (name = strsep(&rest, ", "));) {
        if (!*name && rest)
            continue;
        if (strncmp(name, virtual, strlen(virtual)) == 0)
            name = coload_build_text(job, "sm_%s", name + strlen(virtual));
        if (!vendor_of(name))
            return coload_cli_misuse("'%s' is not a target; write one such as sm_80, gfx942 or host", name);
        const build_source *unfit = try_target(job, name);
        if (unfit)
            return coload_cli_fail("%s has no code for %s: it was compiled for %s", unfit->name, name,
                                   unfit->target                 ? unfit->target
                                   : unfit->vendors == BUILD_AMD ? "AMD"
                                                                 : "NVIDIA");
    }
    return CLI_OK;
}

int coload_build_choose_targets(build_job *job, const char *list) {
    for (size_t i = 0; i < job->source_count; i++)
        if (job->sources[i].target && vendor_of(job->sources[i].target))
            try_target(job, job->sources[i].target);
    for (char *rest = coload_build_text(job, "%s", list), *name; (name = strsep(&rest, ","));)
        try_target(job, name);
    if (job->target_count == 0)
        return coload_cli_fail("no target suits all of the sources; compile their bitcode for the same one");
    return CLI_OK;
}
