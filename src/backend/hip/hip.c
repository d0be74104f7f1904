/* The AMD back end: backend/gpu over libamdhip64 of HIP 5, 6 or 7. The runtime is only ever given a plain
 * code object, because the containers that it reads differ from release to release. */
#include "backend/gpu/gpu.h"
#include "backend/hip/calls.h"

#include <dlfcn.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>

typedef int hip_copy_kind;
typedef struct hip_properties {
    alignas(16) char bytes[COLOAD_HIP_PROPERTIES_ROOM];
} hip_properties;
enum { COLOAD_HIP_CONSTANTS(COLOAD_VENDOR_ENUMERATOR) };

static struct {
    COLOAD_HIP_CALLS(COLOAD_VENDOR_FIELD)
    COLOAD_HIP_OPTIONAL_CALLS(COLOAD_VENDOR_FIELD)
} hip;

static coload_status judge_init(gpu_error error) {
    /* HIP 5 says this when there is no device. */
    return error == GPU_INVALID_DEVICE ? COLOAD_OK : COLOAD_DRIVER_ERROR;
}

static void explain(gpu_error error, const char **out_name, const char **out_text) {
    *out_name = hip.hipGetErrorName(error);
    *out_text = hip.hipGetErrorString(error);
}

static coload_status describe(coload_gpu_device *device, coload_device_target *out_target) {
    void *newer = dlsym(device->driver->library, "hipGetDevicePropertiesR0600");
    void *function = newer ? newer : dlsym(device->driver->library, "hipGetDeviceProperties");
    if (!function)
        return coload_fail(COLOAD_DRIVER_ERROR, "the HIP runtime has no hipGetDeviceProperties");
    struct {
        COLOAD_HIP_PROPERTIES_CALL(COLOAD_VENDOR_FIELD)
    } found;
    memcpy(&found, (const void *)&function, sizeof found);

    hip_properties properties = {0};
    int version = 0;
    gpu_error error = found.hipGetDeviceProperties(&properties, device->index);
    if (!error)
        error = hip.hipRuntimeGetVersion(&version);
    if (error)
        return coload_gpu_fail(device, error, "read its architecture");
    snprintf(device->version, sizeof device->version, "HIP %d.%d", version / 10000000,
             version / 100000 % 100);

    const char *architecture = properties.bytes + (newer ? COLOAD_HIP6_ARCH_OFFSET : COLOAD_HIP5_ARCH_OFFSET);
    size_t length = strnlen(architecture, COLOAD_HIP_ARCH_SIZE);
    if (!coload_target_parse(architecture, length, &out_target->target))
        return coload_fail(COLOAD_UNSUPPORTED,
                           "hip:%d has the architecture '%.*s', which coload does not know", device->index,
                           (int)length, architecture);
    return COLOAD_OK;
}

static gpu_error enter(coload_gpu_device *device, coload_gpu_scope *scope) {
    gpu_error error = hip.hipGetDevice(&scope->previous);
    if (error || scope->previous == device->index)
        return error;
    error = hip.hipSetDevice(device->index);
    scope->switched = !error;
    return error;
}

static void leave(const coload_gpu_scope *scope) {
    hip.hipSetDevice(scope->previous);
}

static coload_status load(coload_gpu_device *device, const coload_image *image, gpu_module *out_module) {
    gpu_error error = hip.hipModuleLoadData(out_module, image->bytes);
    if (!error)
        return COLOAD_OK;
    coload_status status = coload_gpu_fail(device, error, "load %s", image->name);
    return coload_fail(status, "%s\nThe runtime is %s; AMD_LOG_LEVEL=1 makes it print its reason.",
                       coload_last_error(), device->version);
}

static gpu_error copy(void *to, const void *from, size_t size, gpu_stream stream) {
    return hip.hipMemcpyAsync(to, from, size, hipMemcpyDefault, stream);
}

#define SYMBOL(result, name, ...) {#name, (void *)&hip.name},

static const coload_gpu_vendor amd = {
    .id = COLOAD_VENDOR_AMD,
    .backend = "hip",
    .title = "HIP runtime",
    .libraries = (const char *const[]){"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                       "libamdhip64.so", NULL},
    .override = "COLOAD_HIP_LIBRARY",
    .usual_path = "/opt/rocm/lib/libamdhip64.so",
    .symbols = (const coload_gpu_symbol[]){COLOAD_HIP_CALLS(SYMBOL){0}},
    .optional_symbols = (const coload_gpu_symbol[]){COLOAD_HIP_OPTIONAL_CALLS(SYMBOL){0}},
    .extra_end = HIP_LAUNCH_PARAM_END,
    .judge_init = judge_init,
    .explain = explain,
    .describe = describe,
    .enter = enter,
    .leave = leave,
    .load = load,
    .copy = copy,
};

static coload_gpu_driver driver = {.vendor = &amd};

static coload_status device_count(int *out_count) {
    return coload_gpu_device_count(&driver, out_count);
}

static coload_status device_open(int index, coload_device_info *out_info, coload_device_target *out_target,
                                 void **out_device) {
    return coload_gpu_device_open(&driver, index, out_info, out_target, out_device);
}

static coload_status launch_cooperative(void *device, const coload_gpu_kernel *kernel,
                                        const coload_launch_request *request) {
    const uint32_t *grid = request->grid, *block = request->block;
    if (!hip.hipModuleLaunchCooperativeKernel)
        return coload_fail(COLOAD_UNSUPPORTED, "cannot launch %s cooperatively: %s is too old for that",
                           kernel->info->name, ((coload_gpu_device *)device)->version);
    COLOAD_GPU_RETURN(device,
                      hip.hipModuleLaunchCooperativeKernel(
                          kernel->function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                          request->shared_bytes, request->stream, (void **)request->arguments),
                      "launch %s", kernel->info->name);
}

/* AMD hardware counts a grid in threads, in 32 bits, and some runtimes let the product wrap. */
static coload_status launch(void *device, void *kernel, const coload_launch_request *request) {
    for (int axis = 0; axis < 3; axis++)
        if ((uint64_t)request->grid[axis] * request->block[axis] > UINT32_MAX)
            return coload_fail(COLOAD_INVALID_ARGUMENT,
                               "cannot launch %s: %u blocks of %u make more than AMD's %u threads along %c",
                               ((coload_gpu_kernel *)kernel)->info->name, request->grid[axis],
                               request->block[axis], UINT32_MAX, "xyz"[axis]);
    return request->cooperative ? launch_cooperative(device, kernel, request)
                                : coload_gpu_launch(device, kernel, request);
}

const coload_backend coload_hip_backend = {
    .name = "hip",
    .device_count = device_count,
    .device_open = device_open,
    .launch = launch,
    COLOAD_GPU_BACKEND_ENTRIES,
};
