/* The runs of clang that build one target. Sources are not optimized until all are linked, so that a function
 * is inlined across files and languages. */
#include "build.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The oldest PTX that has the target, but not below 7.8, which drivers have read since 2022. */
static const char *ptx_version_flag(build_job *job, const build_target *target) {
    char *suffix;
    long sm = strtol(target->name + strlen("sm_"), &suffix, 10);
    int version = sm == 88 || sm == 110                      ? 90
                  : sm == 103 || sm >= 121 || *suffix == 'f' ? 88
                  : sm >= 100                                ? 87
                  : *suffix                                  ? 80
                                                             : 78;
    return coload_build_text(job, "--cuda-feature=+ptx%d",
                             job->vendor_headers && version < 87 ? 87 : version);
}

/* Version 6 brought generic targets, and nothing else; ROCm reads it from 6.2 on. */
unsigned coload_build_code_object_version(const build_target *target) {
    return strstr(target->name, "-generic") ? 6 : 5;
}

static const char *code_object_flag(build_job *job, const build_target *target) {
    return coload_build_text(job, "-mcode-object-version=%u", coload_build_code_object_version(target));
}

void coload_build_name_target(build_job *job, const build_target *target, build_words *arguments) {
    if (target->vendor == BUILD_NVIDIA)
        BUILD_ADD(job, arguments, "--target=nvptx64-nvidia-cuda",
                  coload_build_text(job, "-march=%s", target->name), ptx_version_flag(job, target),
                  coload_build_text(job, "--cuda-path=%s", job->scratch));
    if (target->vendor == BUILD_AMD)
        BUILD_ADD(job, arguments, "--target=amdgcn-amd-amdhsa",
                  coload_build_text(job, "-mcpu=%s", target->name), code_object_flag(job, target));
    if (target->vendor == BUILD_HOST)
        BUILD_ADD(job, arguments, "-fPIC");
    else
        BUILD_ADD(job, arguments, "-nogpulib", "-ffreestanding", "-fbuiltin", "-fconvergent-functions");
}

static void add_bitcode_output(build_job *job, build_words *arguments, const char *output) {
    BUILD_ADD(job, arguments, "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", output);
}

int coload_build_assemble(build_job *job, const build_target *target, const char *path, const char *output) {
    build_words arguments = {0};
    coload_build_name_target(job, target, &arguments);
    add_bitcode_output(job, &arguments, output);
    BUILD_ADD(job, &arguments, "-Wno-override-module", "-x", "ir", path);
    return coload_build_run_clang(job, &arguments, NULL);
}

static void add_offload_language(build_job *job, const build_target *target, build_words *arguments) {
    BUILD_ADD(job, arguments, "-x", target->vendor == BUILD_AMD ? "hip" : "cuda", "--offload-device-only",
              coload_build_text(job, "--offload-arch=%s", target->name), "--no-gpu-bundle-output",
              "-nogpulib", "-fgpu-rdc");
    if (target->vendor == BUILD_NVIDIA) /* Without a version, clang parses <<< >>> as CUDA 9 did. */
        BUILD_ADD(job, arguments, ptx_version_flag(job, target), "-Wno-unknown-cuda-version", "-Xclang",
                  "-target-sdk-version=12.0");
    if (target->vendor == BUILD_AMD)
        BUILD_ADD(job, arguments, code_object_flag(job, target));
    if (!job->vendor_headers)
        BUILD_ADD(job, arguments, "-nogpuinc", coload_build_text(job, "--cuda-path=%s", job->scratch));
}

static void add_language(build_job *job, const build_source *source, const build_target *target,
                         build_words *arguments) {
    bool is_c = source->language == BUILD_C, is_host = target->vendor == BUILD_HOST;
    if (is_c || is_host) {
        coload_build_name_target(job, target, arguments);
        BUILD_ADD(job, arguments, "-x", is_c ? "c" : "c++");
    } else {
        add_offload_language(job, target, arguments);
    }
    if (is_host)
        BUILD_ADD(job, arguments, "-D__COLOAD_HOST__", "-fno-exceptions");
    else if (is_c)
        BUILD_ADD(job, arguments, "-nostdlibinc", "-isystem",
                  coload_build_text(job, "%s/coload/kernel/libc", job->include));
    if (!is_c && !job->vendor_headers)
        BUILD_ADD(job, arguments, "-include", coload_build_text(job, "%s/coload/kernel.h", job->include),
                  "-isystem", coload_build_text(job, "%s/coload/kernel/vendor", job->include));
    /* Last, since this may be /usr/include. As nvcc does, multiplications and additions fuse. */
    BUILD_ADD(job, arguments, "-idirafter", job->include, job->optimization, "-fno-math-errno",
              "-ffp-contract=fast");
    coload_build_append(job, arguments, job->flags.items);
}

/* Outside CUDA and HIP, __shared__ has to expand to `static`, and no macro can then spell `extern
 * __shared__`. This blanks the words that are too many in preprocessed text, and says whether there were any.
 */
static bool respell_dynamic_shared(char *text) {
    static const char surplus[] = "static __attribute__((loader_uninitialized))", keyword[] = "extern";
    bool changed = false;
    for (char *at = text; (at = strstr(at, surplus)); at++) {
        const char *start = at; /* of the declaration */
        while (start > text && !strchr(";{}", start[-1]))
            start--;
        for (const char *word = start; (word = memmem(word, (size_t)(at - word), keyword, strlen(keyword)));
             word++) {
            if ((word == start || isspace((unsigned char)word[-1])) &&
                isspace((unsigned char)word[strlen(keyword)])) {
                memset(at, ' ', strlen(surplus));
                changed = true;
            }
        }
    }
    return changed;
}

static int show(build_job *job, const char *log) {
    char *text;
    CLI_TRY(coload_build_read(job, log, &text, NULL));
    fputs(text, stderr);
    return CLI_OK;
}

/* clang lists a header on each line, with a backslash before each quote and backslash. */
static int spare_headers(build_job *job, const char *list) {
    char *rest;
    CLI_TRY(coload_build_read(job, list, &rest, NULL));
    for (char *header; (header = strsep(&rest, "\n"));) {
        for (char *mark = header; (mark = strchr(mark, '\\')) && mark[1]; mark++)
            memmove(mark, mark + 1, strlen(mark));
        for (const char *const *output = job->outputs; *output; output++)
            CLI_TRY(coload_cli_spare_input(header, *output));
    }
    return CLI_OK;
}

static const char *quote_for_make(build_job *job, const char *path) {
    char *quoted = coload_build_text(job, "%s%s", path, path), *end = quoted; /* for its length */
    for (; *path; *end++ = *path++)
        if (strchr("$# \t", *path))
            *end++ = *path == '$' ? '$' : '\\';
    *end = '\0';
    return quoted;
}

static int compile_text(build_job *job, const build_source *source, const build_target *target,
                        const char *output) {
    const char *log = coload_build_text(job, "%s.log", output),
               *expanded = coload_build_text(job, "%s.i", output),
               *headers = coload_build_text(job, "%s.headers", output);
    build_words compile = {0}, preprocess = {0};
    add_language(job, source, target, &compile);
    BUILD_ADD(job, &compile, "-Xclang", "-header-include-file", "-Xclang", headers, "-Xclang",
              "-sys-header-deps");
    if (job->dependent) /* The driver ignores -MD when it compiles HIP for a device. */
        BUILD_ADD(job, &compile, "-Xclang", "-dependency-file", "-Xclang",
                  coload_build_text(job, "%s.d", output), "-Xclang", "-MT", "-Xclang",
                  quote_for_make(job, job->dependent));
    coload_build_append(job, &preprocess, compile.items);
    BUILD_ADD(job, &preprocess, "-E", source->path, "-o", expanded);
    add_bitcode_output(job, &compile, output);
    BUILD_ADD(job, &compile, source->path);
    int result = coload_build_run_clang(job, &compile, log);

    char *text;
    if (result != CLI_OK && coload_build_run_clang(job, &preprocess, "/dev/null") == CLI_OK &&
        coload_build_read(job, expanded, &text, NULL) == CLI_OK && respell_dynamic_shared(text)) {
        CLI_TRY(coload_cli_write_file(expanded, &(cli_bytes){text, strlen(text)}, 1));
        BUILD_ADD(job, &compile, "-Wno-duplicate-decl-specifier", "-Wno-parentheses-equality", "-x",
                  source->language == BUILD_C ? "cpp-output" : "c++-cpp-output", expanded);
        for (size_t i = 0; i < compile.count; i++)
            if (compile.items[i] == source->path)
                compile.items[i] = ""; /* which clang passes over */
        result = coload_build_run_clang(job, &compile, log);
    }
    CLI_TRY(show(job, log));
    return result == CLI_OK ? spare_headers(job, headers) : result;
}

static int compile(build_job *job, const build_source *source, const build_target *target,
                   const char *output) {
    if (source->language == BUILD_C || source->language == BUILD_CXX)
        return compile_text(job, source, target, output);
    if (source->language == BUILD_BOUND_IR && target->vendor != BUILD_AMD)
        return coload_build_assemble(job, target, source->path, output);
    const char *fitted = coload_build_text(job, "%s.ll", output);
    CLI_TRY(coload_build_retarget_ir(job, source, target, fitted));
    return coload_build_assemble(job, target, fitted, output);
}

/* PTX has no linker to say that a function is missing, so this does. */
static int finish_ptx(build_job *job, const build_target *target) {
    CLI_TRY(coload_build_mend_ptx(job, target->output));
    coload_object *object;
    coload_image_contents *contents;
    CLI_TRY(coload_cli_check(coload_object_open_file(target->output, &object)));
    int result = coload_cli_check(coload_image_open(object, 0, &contents));
    const char *symbol;
    for (size_t i = 0; contents && (symbol = coload_image_undefined(contents, i)); i++)
        result = coload_cli_fail("undefined symbol: %s", symbol);
    coload_image_close(contents);
    coload_object_close(object);
    return result;
}

static int link_and_finish(build_job *job, const build_target *target, const build_words *files) {
    build_words arguments = {0};
    coload_build_name_target(job, target, &arguments);
    BUILD_ADD(job, &arguments, job->optimization, "-ffp-contract=fast", "-x", "c", "/dev/null", "-o",
              target->output);
    for (size_t i = 0; i < files->count; i++)
        BUILD_ADD(job, &arguments, "-Xclang", "-mlink-bitcode-file", "-Xclang", files->items[i]);
    const char *advice = NULL;
    CLI_TRY(coload_build_link_libraries(job, target, files, &arguments, &advice));

    if (target->vendor == BUILD_NVIDIA) /* By default LLVM unrolls loops much less than nvcc does. */
        BUILD_ADD(job, &arguments, "-S", "-fno-verbose-asm", "-mllvm", "-unroll-partial-threshold=200",
                  "-mllvm", "-unroll-max-count=8", "-mllvm", "-nvvm-reflect-add=__CUDA_PREC_SQRT=1");
    else if (target->vendor == BUILD_AMD) /* The sources say which version of code object they are for. */
        BUILD_ADD(job, &arguments, "-mllvm", "-amdgpu-internalize-symbols", "-Xclang",
                  "-mcode-object-version=none");
    else if (job->shared_library)
        BUILD_ADD(job, &arguments, "-shared", "-Wl,-Bsymbolic,--no-undefined", "-lm");
    else
        BUILD_ADD(job, &arguments, "-c");
    coload_build_append(job, &arguments, job->link_flags.items);

    int result = coload_build_run_clang(job, &arguments, NULL);
    if (result == CLI_OK && target->vendor == BUILD_NVIDIA)
        result = finish_ptx(job, target);
    if (result != CLI_OK && advice)
        coload_cli_message("%s", advice);
    return result;
}

int coload_build_target(build_job *job, const build_target *target) {
    build_words files = {0}, dependency_lists = {0};
    for (const build_source *source = job->sources; source < job->sources + job->source_count; source++) {
        if (!coload_build_uses(job, source, target))
            continue;
        const char *file = coload_build_text(job, "%s.%zu.bc", target->stem, files.count);
        BUILD_ADD(job, &files, file);
        CLI_TRY(compile(job, source, target, file));
        if (source->language == BUILD_C || source->language == BUILD_CXX)
            BUILD_ADD(job, &dependency_lists, coload_build_text(job, "%s.d", file));
    }
    if (job->dependent)
        CLI_TRY(
            coload_build_concatenate(job, &dependency_lists, coload_build_text(job, "%s.d", target->stem)));
    return link_and_finish(job, target, &files);
}
