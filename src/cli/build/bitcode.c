/* Sources that are LLVM IR. clang prints them in one fixed form, a line for each instruction. IR that names
 * no intrinsic, library or calling convention of a vendor is portable, whichever target it was written for: a
 * few edits of that text fit it to any other. */
#include "build.h"

#include <string.h>

static const struct {
    const char *text;
    build_vendor vendor;
} marks[] = {
    {"@llvm.amdgcn.", BUILD_AMD}, {" amdgpu_kernel ", BUILD_AMD}, {"@__ocml_", BUILD_AMD},
    {"@__ockl_", BUILD_AMD},      {"@llvm.nvvm.", BUILD_NVIDIA},  {" ptx_kernel ", BUILD_NVIDIA},
    {"@__nv_", BUILD_NVIDIA},
};

/* Beginnings of the function attributes that belong to the former target. */
static const char *const former_attributes[] = {" \"target-cpu\"", " \"target-features\"", " \"tune-cpu\"",
                                                " ssp", NULL};

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

int coload_build_inspect_ir(build_job *job, build_source *source) {
    const char *printed = coload_build_scratch_file(job, ".ll");
    build_words arguments = {0};
    BUILD_ADD(job, &arguments, "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-Wno-override-module",
              "-fno-discard-value-names", "-x", "ir", source->path, "-o", printed);
    if (coload_build_run_clang(job, &arguments, NULL) != CLI_OK)
        return coload_cli_fail("%s is not LLVM IR that %s can read", source->name, job->clang);

    char *text;
    CLI_TRY(coload_build_read(job, printed, &text, NULL));
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (strstr(text, marks[i].text))
            source->vendors = marks[i].vendor;
    if (source->vendors == BUILD_ANY_VENDOR) {
        source->language = BUILD_PORTABLE_IR;
        source->path = printed;
    }
    /* Such code may count on its wave size. PTX for a later GPU is always right. */
    const char *processor = source->vendors == BUILD_AMD ? strstr(text, "\"target-cpu\"=\"gfx") : NULL;
    if (processor) {
        processor = strstr(processor, "gfx");
        source->target = coload_build_text(job, "%.*s", (int)strcspn(processor, "\""), processor);
    }
    return CLI_OK;
}

static void remove_former_attributes(char *line) {
    for (const char *const *attribute = former_attributes; *attribute; attribute++) {
        char *start = strstr(line, *attribute);
        if (start)
            memset(start, ' ', 1 + strcspn(start + 1, " "));
    }
}

/* AMD keeps the stack in address space 5, so the variable moves there, and its name goes to a generic
 * pointer. */
static void move_to_stack_space(FILE *file, const char *line, const char *operation, size_t number) {
    const char *metadata = strstr(operation, ", !");
    int length = (int)(metadata ? (size_t)(metadata - operation) : strlen(operation));
    fprintf(file, "  %%coload.stack.%zu%.*s, addrspace(5)\n", number, length, operation);
    fprintf(file, "%.*s = addrspacecast ptr addrspace(5) %%coload.stack.%zu to ptr\n",
            (int)(operation - line), line, number);
}

static void retarget_line(FILE *file, char *line, size_t number, const void *context) {
    const build_target *target = context;
    /* A lifetime marker must name the allocation itself, and is only a hint. */
    if (starts_with(line, "target ") || (starts_with(line, "  ") && strstr(line, " @llvm.lifetime.")))
        return;
    if (starts_with(line, "attributes "))
        remove_former_attributes(line);
    const char *allocation = starts_with(line, "  %") ? strstr(line, " = alloca ") : NULL;
    if (allocation && target->vendor == BUILD_AMD && !strstr(allocation, ", addrspace("))
        move_to_stack_space(file, line, allocation, number);
    else
        fprintf(file, "%s\n", line);
}

int coload_build_retarget_ir(build_job *job, const build_source *source, const build_target *target,
                             const char *path) {
    return coload_build_rewrite(job, source->path, path, retarget_line, target);
}
