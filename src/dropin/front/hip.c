/* libamdhip64: the third column of the table, and what clang's own code calls. */
#define PICK(runtime, driver, hip) hip
#define NAMED(stem) hip##stem
#define INTERNAL(stem) __hip##stem

#include "runtime.h"

#include "calls.def"

/* Older headers declare these two with C++ linkage. */
/* clang-format off */
CALL(_, _, _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j, IN_THREADS)
CALL(_, _, _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_, IN_THREADS)
/* clang-format on */

void __hipRegisterManagedVar(void *code, void **host, const void *initial, const char *name, size_t size) {
    coload_dropin_register_managed(&coload_dropin_api, code, host, name, initial, size);
}

dropin_error hipExtGetLastError(void) {
    return hipGetLastError();
}

/* These return no error code, so the usual refusal would be taken for an answer. */

int hipGetStreamDeviceId(void *stream) {
    int device = -1;
    hipStreamGetDevice(stream, &device);
    return device;
}

const char *hipKernelNameRef(const void *function) {
    const char *name = NULL;
    hipKernelGetName(&name, function);
    return name;
}

const char *hipKernelNameRefByPtr(const void *stub) {
    return hipKernelNameRef(stub);
}

const char *hipApiName(void) {
    coload_dropin_refuse_call(&coload_dropin_api, __func__);
    return "unknown";
}

const char *hipGetCmdName(void) {
    coload_dropin_refuse_call(&coload_dropin_api, __func__);
    return "unknown";
}
