/* libcudart: the first column of the table, and what nvcc's own code calls. */
#define PICK(runtime, driver, hip) runtime
#define NAMED(stem) cuda##stem
#define INTERNAL(stem) __cuda##stem

#include "runtime.h"

#include "calls.def"

#include <dlfcn.h>

/* From CUDA 13 on, <<<...>>> asks for the kernel's handle once, and launches that. */
/* clang-format off */
EARLY(__cudaGetKernel, _, _, same_function(out, function), OUT, KERNEL)
CALL(__cudaLaunchKernel, _, _, launch(function, DIM3_SHAPE, arguments, NULL, DROPIN_BY_HOST_STUB),
     BY_DIM3(size_t))
/* clang-format on */

void __cudaRegisterFatBinaryEnd(void *code) {
    (void)code;
}

void __cudaRegisterManagedVar(void *code, void **host, const char *unused, const char *name) {
    (void)unused;
    coload_dropin_register_managed(&coload_dropin_api, code, host, name, NULL, 0);
}

/* The host calls this before it first touches a managed variable. */
char __cudaInitModule(void *code) {
    dropin_error error = coload_dropin_enter(&coload_dropin_api, __func__, true);
    return coload_dropin_leave(error ? error : coload_dropin_load_registered(code), NULL, 0) == DROPIN_OK;
}

/* ---- The driver's functions, which are those of the libcuda beside this library ---- */

typedef dropin_error driver_look_up(const char *name, void **out, int version, uint64_t flags, int *out_why);

dropin_error cudaGetDriverEntryPointByVersion(const char *name, void **out, int version, uint64_t flags,
                                              int *out_why) {
    void *driver = dlopen("$ORIGIN/libcuda.so.1", RTLD_NOW);
    driver_look_up *look_up = driver ? (driver_look_up *)dlsym(driver, "cuGetProcAddress_v2") : NULL;
    dropin_error found = look_up ? look_up(name, out, version, flags, out_why) : DROPIN_NOT_SUPPORTED;
    /* As with any call of the runtime, the driver has been initialized afterwards. */
    dropin_error error = coload_dropin_enter(&coload_dropin_api, __func__, true);
    return coload_dropin_leave(error ? error : found, NULL, 0);
}

dropin_error cudaGetDriverEntryPointByVersion_ptsz(const char *name, void **out, int version, uint64_t flags,
                                                   int *out_why) {
    return cudaGetDriverEntryPointByVersion(name, out, version, flags ? flags : DROPIN_THREAD_STREAM_VARIANT,
                                            out_why);
}

dropin_error cudaGetDriverEntryPoint(const char *name, void **out, uint64_t flags, int *out_why) {
    return cudaGetDriverEntryPointByVersion(name, out, coload_dropin_version_of(&coload_dropin_api), flags,
                                            out_why);
}

dropin_error cudaGetDriverEntryPoint_ptsz(const char *name, void **out, uint64_t flags, int *out_why) {
    return cudaGetDriverEntryPoint(name, out, flags ? flags : DROPIN_THREAD_STREAM_VARIANT, out_why);
}
