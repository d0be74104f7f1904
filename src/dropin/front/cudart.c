/* libcudart: the first column of the table, and what nvcc's own code calls. */
#define PICK(runtime, driver, hip) runtime
#define NAMED(stem) cuda##stem
#define INTERNAL(stem) __cuda##stem

#include "runtime.h"

#include "calls.def"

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
