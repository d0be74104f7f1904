/* `coload extract`: images as files of their own. A file's name is made of the input's, the image's number,
 * its target and its kind; no text from inside the input goes into a path. */
#include "objects.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct choice {
    const coload_object *object;
    const char *target, *kind, *number; /* NULL for any */
    bool exact;                         /* Whether the target must have just the features that were given. */
} choice;

static bool is_chosen(const choice *c, size_t index) {
    const coload_image_info *image = coload_object_image(c->object, index);
    char number[sizeof "18446744073709551615"];
    snprintf(number, sizeof number, "%zu", index);
    if (c->target &&
        !(c->exact ? strcmp(image->target, c->target) == 0 : coload_image_has_target(image, c->target)))
        return false;
    return (!c->kind || strcmp(c->kind, coload_image_kind_name(image->kind)) == 0) &&
           (!c->number || strcmp(c->number, number) == 0);
}

static size_t count_chosen(const choice *c) {
    size_t count = 0;
    for (size_t i = 0; i < coload_object_image_count(c->object); i++)
        count += is_chosen(c, i);
    return count;
}

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Without its dot; NULL if there is none. */
static const char *extension_of(const char *path) {
    const char *base = base_name(path), *dot = strrchr(base, '.');
    return dot && dot != base && dot[1] ? dot + 1 : NULL;
}

/* "-o k.ptx" picks the PTX among several images. */
static void narrow_by_extension(choice *c, const char *extension) {
    for (size_t i = 0; extension && !c->kind && i < coload_object_image_count(c->object); i++) {
        coload_image_kind kind = coload_object_image(c->object, i)->kind;
        if (is_chosen(c, i) && strcmp(extension, coload_image_kind_extension(kind)) == 0)
            c->kind = coload_image_kind_name(kind);
    }
}

static int fail_no_image(const cli_call *call, const choice *c) {
    enum { MAX_LISTED = 24 };
    fprintf(stderr, "coload: %s has no %s%s%s%s%s; it has", call->operands[0], c->kind ? c->kind : "image",
            c->number ? " numbered " : "", c->number ? c->number : "", c->target ? " for " : "",
            c->target ? c->target : "");
    size_t count = coload_object_image_count(c->object);
    for (size_t i = 0; i < count && i < MAX_LISTED; i++) {
        const coload_image_info *image = coload_object_image(c->object, i);
        fprintf(stderr, "\n  %zu: %s %s", i, image->target, coload_image_kind_name(image->kind));
    }
    fputs(count > MAX_LISTED ? "\n  and more; `coload list` shows them all\n" : "\n", stderr);
    return CLI_FAILED;
}

static int save(const cli_call *call, const coload_object *object, size_t index, const char *path) {
    CLI_TRY(coload_cli_check_output(call, path));
    void *bytes;
    size_t size;
    CLI_TRY(coload_cli_check(coload_object_extract(object, index, &bytes, &size)));
    int result = coload_cli_write_file(path, &(cli_bytes){bytes, size}, 1);
    free(bytes);
    return result;
}

static int save_in_folder(const cli_call *call, const coload_object *object, size_t index,
                          const char *folder) {
    enum { MAX_STEM = 128 };
    const coload_image_info *image = coload_object_image(object, index);
    const char *stem = base_name(call->operands[0]);
    size_t stem_length = strcspn(stem + 1, ".") + 1;
    char *path;
    int length = asprintf(&path, "%s%s%.*s.%zu.%s%s%s", folder, *base_name(folder) ? "/" : "",
                          stem_length < MAX_STEM ? (int)stem_length : MAX_STEM, stem, index, image->target,
                          image->target[0] ? "." : "", coload_image_kind_extension(image->kind));
    if (length < 0)
        return coload_cli_fail_memory();
    for (char *colon = strchr(path + strlen(folder), ':'); colon; colon = strchr(colon, ':'))
        *colon = '_';
    int result = save(call, object, index, path);
    if (result == CLI_OK)
        puts(path);
    free(path);
    return result;
}

static int make_folders(const char *folder) {
    char *path = strdup(folder);
    if (!path)
        return coload_cli_fail_memory();
    int result = CLI_OK;
    for (size_t end = 0; folder[end] && result == CLI_OK; path[end] = folder[end]) {
        end += strcspn(folder + end + 1, "/") + 1;
        path[end] = '\0';
        if (mkdir(path, ACCESSPERMS) != 0 && errno != EEXIST)
            result = coload_cli_fail("cannot create the folder %s: %s", path, strerror(errno));
    }
    free(path);
    return result;
}

/* A stripped section has nothing to write, which is a failure only if nothing else was chosen. */
static int save_all(const cli_call *call, const choice *c, const char *folder) {
    CLI_TRY(make_folders(folder));
    size_t saved = 0;
    for (size_t i = 0; i < coload_object_image_count(c->object); i++) {
        if (!is_chosen(c, i))
            continue;
        const coload_image_info *image = coload_object_image(c->object, i);
        if (image->kind == COLOAD_IMAGE_STRIPPED) {
            coload_cli_message("image %zu has no bytes: %s", i, image->remedy);
            continue;
        }
        CLI_TRY(save_in_folder(call, c->object, i, folder));
        saved++;
    }
    return saved > 0 ? CLI_OK : CLI_FAILED;
}

static bool names_a_file(const char *path, const choice *c) {
    struct stat about;
    if (stat(path, &about) == 0)
        return !S_ISDIR(about.st_mode);
    bool asked_for_one = (c->target || c->number) && count_chosen(c) == 1;
    return *base_name(path) && (extension_of(path) || asked_for_one);
}

static int extract(const cli_call *call, const coload_object *object) {
    choice c = {object, coload_cli_option(call, "target"), coload_cli_option(call, "kind"),
                coload_cli_option(call, "image"), true};
    c.exact = count_chosen(&c) > 0;
    if (count_chosen(&c) == 0)
        return fail_no_image(call, &c);
    const char *output = coload_cli_option(call, "output");
    if (!output || !names_a_file(output, &c))
        return save_all(call, &c, output ? output : "");
    narrow_by_extension(&c, extension_of(output));
    if (count_chosen(&c) > 1)
        return coload_cli_fail(
            "%zu images do not fit in the one file %s; choose with --target, --kind or --image, or "
            "name a folder, ending in /",
            count_chosen(&c), output);
    size_t index = 0;
    while (!is_chosen(&c, index))
        index++;
    return save(call, object, index, output);
}

static int run(const cli_call *call) {
    return coload_cli_with_object(call, extract);
}

const cli_command coload_cli_extract = {
    .name = "extract",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Unpack a file's images into files of their own",
    .details =
        "Images go into the folder PATH, or the current one, as NAME.NUMBER.TARGET.KIND, and the paths are\n"
        "printed. A new PATH is a file instead if it has an extension, or if --target or --image leaves one\n"
        "image; end it in / to make it a folder.\n\n"
        "  coload extract libfoo.so -o images/\n"
        "  coload extract add.o --target gfx90a -o add.hsaco\n",
    .options =
        {
            {.name = "target", .value = "T", .help = "only images for T, such as sm_90 or gfx90a:xnack+"},
            {.name = "kind", .value = "K", .help = "only images of kind K, such as ptx, cubin or hsaco"},
            {.name = "image", .value = "N", .help = "only the image that `coload list` numbers N"},
            {.name = "output",
             .letter = 'o',
             .value = "PATH",
             .help = "the folder, or the file for one image"},
        },
    .run = run,
};
