/* Loading LLVM takes longer than most launches, so the plug-in is opened at the first miss, and then stays.
 * A hit must still notice that the compiler has changed. The plug-in's file is part of the key, and each
 * entry names the LLVM library that made it. */
#include "backend/cpu/compiler.h"

#include "backend/cpu/check.h"
#include "backend/cpu/host.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PLUGIN_NAME "libcoload-jit.so"

static struct {
    pthread_mutex_t lock;
    char folder[PATH_MAX]; /* of the library or program that holds this code */
    char *path;
    cpu_digest identity; /* as it was when found */
    coload_compile_fn *compile;
    const char *llvm_path;
} plugin = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The loader's record of the folder is absolute even if the host has since changed directory. */
static void find_own_folder(void) {
    Dl_info info;
    struct link_map *self = NULL;
    if (dladdr1(&plugin, &info, (void **)&self, RTLD_DL_LINKMAP) && self->l_name[0] &&
        dlinfo(self, RTLD_DI_ORIGIN, plugin.folder) == 0)
        return;
    char *slash = realpath("/proc/self/exe", plugin.folder) ? strrchr(plugin.folder, '/') : NULL;
    *(slash ? slash : plugin.folder) = '\0';
}

/* Leaves plugin.path NULL if the plug-in is neither in the folder nor in its coload/. */
static coload_status look_in(const char *folder) {
    static const char *const places[] = {"", "/coload"};
    for (size_t i = 0; folder[0] == '/' && !plugin.path && i < COLOAD_COUNT(places); i++) {
        char *path;
        if (asprintf(&path, "%s%s/" PLUGIN_NAME, folder, places[i]) < 0)
            return coload_fail_memory();
        if (coload_cpu_digest_add_file(&plugin.identity, path)) {
            coload_cpu_digest_add(&plugin.identity, path, strlen(path));
            plugin.path = path;
        } else {
            free(path);
        }
    }
    return COLOAD_OK;
}

/* For a program that was linked statically: its run path, LD_LIBRARY_PATH and the system's folders. */
static coload_status look_on_library_path(void) {
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size, *folders = NULL;
    if (program && dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0 && (folders = calloc(1, size.dls_size))) {
        folders->dls_size = size.dls_size;
        folders->dls_cnt = size.dls_cnt;
    }
    coload_status status = COLOAD_OK;
    if (folders && dlinfo(program, RTLD_DI_SERINFO, folders) == 0)
        for (const Dl_serpath *folder = folders->dls_serpath;
             status == COLOAD_OK && folder < folders->dls_serpath + folders->dls_cnt; folder++)
            status = look_in(folder->dls_name);
    free(folders);
    if (program)
        dlclose(program);
    return status;
}

static coload_status find_plugin(void) {
    if (plugin.path)
        return COLOAD_OK;
    find_own_folder();
    COLOAD_TRY(look_in(plugin.folder));
    if (!plugin.path)
        COLOAD_TRY(look_on_library_path());
    if (plugin.path)
        return COLOAD_OK;
    return coload_fail(COLOAD_NO_DRIVER,
                       "the CPU device's compiler, " PLUGIN_NAME
                       ", is not in %s or on the library path, nor in a "
                       "folder coload of those; install it, or build coload with LLVM and -DCOLOAD_JIT=ON",
                       plugin.folder);
}

static coload_status load_plugin(void) {
    if (plugin.compile)
        return COLOAD_OK;
    void *library = dlopen(plugin.path, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return coload_fail(
            COLOAD_NO_DRIVER,
            "the CPU device's compiler does not load: %s; install the LLVM that it was built with",
            dlerror());
    void *compile = dlsym(library, COLOAD_COMPILE_SYMBOL);
    if (!compile) {
        dlclose(library);
        return coload_fail(COLOAD_NO_DRIVER, "%s is not coload's compiler; install coload again",
                           plugin.path);
    }
    Dl_info llvm;
    void *symbol = dlsym(library, "LLVMContextCreate");
    plugin.llvm_path = symbol && dladdr(symbol, &llvm) ? llvm.dli_fname : "";
    plugin.compile = (coload_compile_fn *)compile;
    return COLOAD_OK;
}

static coload_status with_lock(coload_status (*step)(void)) {
    pthread_mutex_lock(&plugin.lock);
    coload_status status = step();
    pthread_mutex_unlock(&plugin.lock);
    return status;
}

coload_status coload_cpu_compiler_open(cpu_compiler *out_compiler) {
    *out_compiler = (cpu_compiler){0};
    uint32_t dump = 0;
    COLOAD_TRY(coload_cpu_choose_isa(&out_compiler->isa));
    COLOAD_TRY(coload_cpu_check_configure());
    out_compiler->checked = coload_cpu_granules();
    COLOAD_TRY(coload_cpu_env_number("COLOAD_CPU_DUMP", 0, 1, &dump));
    out_compiler->dump = dump;
    return dump ? COLOAD_OK : coload_cpu_cache_open(&out_compiler->cache);
}

void coload_cpu_compiler_close(cpu_compiler *compiler) {
    coload_cpu_cache_close(&compiler->cache);
}

static void print_dump(const char *stage, const char *text) {
    fprintf(stderr, "==== %s ====\n%s\n", stage, text);
}

static cpu_digest make_key(const coload_compile_job *job, cpu_digest image_digest) {
    cpu_digest key = image_digest;
    uint64_t numbers[] = {job->kernel, job->block[0], job->block[1], job->block[2], job->isa, job->checked};
    coload_cpu_digest_add(&key, numbers, sizeof numbers);
    coload_cpu_digest_add(&key, coload_cpu_processor(), sizeof(cpu_processor));
    coload_cpu_digest_add(&key, &plugin.identity, sizeof plugin.identity);
    return key;
}

/* The compiler folds floating-point constants, which must not follow the host's rounding or flushing. */
static coload_status run_plugin(const coload_compile_job *job, coload_code **out_code) {
    char *message = NULL;
    unsigned modes = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(COLOAD_DEFAULT_MXCSR);
    coload_status status = plugin.compile(job, out_code, &message);
    __builtin_ia32_ldmxcsr(modes);
    if (status != COLOAD_OK)
        coload_set_error("cannot compile kernel %s for the CPU: %s", job->image->kernels[job->kernel].name,
                         message ? message : coload_status_name(status));
    free(message);
    return status;
}

coload_status coload_cpu_compile(const cpu_compiler *compiler, const coload_image_contents *contents,
                                 cpu_digest image_digest, size_t kernel, const uint32_t block[3],
                                 coload_code **out_code) {
    coload_compile_job job = {
        .image = contents,
        .kernel = kernel,
        .block = {block[0], block[1], block[2]},
        .isa = compiler->isa,
        .checked = compiler->checked,
        .dump = compiler->dump ? print_dump : NULL,
    };
    COLOAD_TRY(with_lock(find_plugin));
    cpu_digest key = make_key(&job, image_digest);
    if ((*out_code = coload_cpu_cache_load(&compiler->cache, key)))
        return COLOAD_OK;
    COLOAD_TRY(with_lock(load_plugin));
    COLOAD_TRY(run_plugin(&job, out_code));
    coload_cpu_cache_store(&compiler->cache, key, *out_code, plugin.llvm_path);
    return COLOAD_OK;
}
