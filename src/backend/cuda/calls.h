/* What only NVIDIA's driver has, beside backend/gpu/calls.h, and checked in the same way. */
#ifndef COLOAD_BACKEND_CUDA_CALLS_H
#define COLOAD_BACKEND_CUDA_CALLS_H

/* clang-format off */
/* CALL(return type, name, parameters) */
#define COLOAD_CUDA_CALLS(CALL) \
    CALL(gpu_error, cuDriverGetVersion, int *version) \
    CALL(gpu_error, cuGetErrorName, gpu_error error, const char **name) \
    CALL(gpu_error, cuGetErrorString, gpu_error error, const char **text) \
    CALL(gpu_error, cuDevicePrimaryCtxRetain, cuda_context *context, int device) \
    CALL(gpu_error, cuDevicePrimaryCtxRelease_v2, int device) \
    CALL(gpu_error, cuCtxGetCurrent, cuda_context *context) \
    CALL(gpu_error, cuCtxPushCurrent_v2, cuda_context context) \
    CALL(gpu_error, cuCtxPopCurrent_v2, cuda_context *context) \
    CALL(gpu_error, cuModuleLoadDataEx, \
         gpu_module *module, const void *image, unsigned count, cuda_jit_option *options, void **values) \
    CALL(gpu_error, cuFuncSetAttribute, \
         gpu_function function, gpu_function_attribute attribute, int value) \
    CALL(gpu_error, cuMemcpyAsync, gpu_address to, gpu_address from, size_t size, gpu_stream stream)

/* CONSTANT(name, value) */
#define COLOAD_CUDA_CONSTANTS(CONSTANT) \
    CONSTANT(CUDA_ERROR_STUB_LIBRARY, 34) \
    CONSTANT(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222) \
    CONSTANT(CUDA_ERROR_HARDWARE_STACK_ERROR, 714) \
    CONSTANT(CUDA_ERROR_INVALID_PC, 718) \
    CONSTANT(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    CONSTANT(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    CONSTANT(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
    CONSTANT(CU_JIT_ERROR_LOG_BUFFER, 5) \
    CONSTANT(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6) \
    CONSTANT(CU_LAUNCH_PARAM_END, 0) \
    CONSTANT(CU_STREAM_PER_THREAD, 2)
/* clang-format on */

#endif
