/* A stand-in for the HIP runtime, built on the real header, with two gfx90a devices whose kernels do nothing.
 * It prints what it is given, so that a test can see what the back end would have sent to AMD's.
 *
 * FAKE_HIP_INIT is the error code of hipInit. FAKE_HIP_REFUSE is the number of code objects to refuse. */
#include <hip/hip_runtime_api.h>

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-inconsistent-declaration-parameter-name) */

#define SUCCEEDS(name, effect, ...)                                                                          \
    hipError_t name(__VA_ARGS__) {                                                                           \
        effect;                                                                                              \
        return hipSuccess;                                                                                   \
    }

static int current_device, images_offered;
static char handle;

static long setting(const char *name) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : 0;
}

hipError_t hipInit(unsigned flags) {
    return (hipError_t)setting("FAKE_HIP_INIT");
}

const char *hipGetErrorName(hipError_t error) {
    return error == hipErrorNoBinaryForGpu ? "hipErrorNoBinaryForGpu" : "hipErrorUnknown";
}

const char *hipGetErrorString(hipError_t error) {
    return "as the fake runtime was told to say";
}

static int attribute_value(hipDeviceAttribute_t attribute) {
    switch (attribute) {
    case hipDeviceAttributeWarpSize: return 64;
    case hipDeviceAttributeMultiprocessorCount: return 110;
    case hipDeviceAttributeMaxSharedMemoryPerBlock: return 65536;
    case hipDeviceAttributeMaxGridDimX: return INT32_MAX;
    default: return 1024;
    }
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
    const Elf64_Ehdr *header = image;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return hipErrorInvalidImage;
    fprintf(stderr, "load machine %#x on %d\n", header->e_flags & 0xff, current_device);
    *module = (void *)&handle;
    return ++images_offered <= setting("FAKE_HIP_REFUSE") ? hipErrorNoBinaryForGpu : hipSuccess;
}

/* The tests launch scale(int*, int). */
hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                                 hipStream_t stream, void **arguments, void **extra) {
    fprintf(stderr, "launch %s on %d, grid %u,%u,%u, block %u,%u,%u, shared %u, arguments %d and %d\n",
            (const char *)function, current_device, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared,
            **(int **)arguments[0], *(int *)arguments[1]);
    return hipSuccess;
}

__attribute__((destructor)) static void report_current_device(void) {
    if (images_offered)
        fprintf(stderr, "device %d is current\n", current_device);
}

/* clang-format off */
SUCCEEDS(hipRuntimeGetVersion, *version = HIP_VERSION, int *version)
SUCCEEDS(hipGetDeviceCount, *count = 2, int *count)
SUCCEEDS(hipDeviceGet, *device = index, hipDevice_t *device, int index)
SUCCEEDS(hipGetDevice, *index = current_device, int *index)
SUCCEEDS(hipSetDevice, current_device = index, int index)
SUCCEEDS(hipDeviceGetName, snprintf(name, size, "Fake %d", device), char *name, int size, hipDevice_t device)
SUCCEEDS(hipDeviceTotalMem, *bytes = (size_t)64 << 30, size_t *bytes, hipDevice_t device)
SUCCEEDS(hipDeviceGetAttribute, *value = attribute_value(which), int *value, hipDeviceAttribute_t which, int index)
SUCCEEDS(hipGetDeviceProperties, *out = (hipDeviceProp_t){.gcnArchName = "gfx90a:sramecc+:xnack-"},
         hipDeviceProp_t *out, int index)
SUCCEEDS(hipModuleGetFunction, *function = (void *)name, hipFunction_t *function, hipModule_t module,
         const char *name)
SUCCEEDS(hipFuncGetAttribute, *value = which == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0,
         int *value, hipFunction_attribute which, hipFunction_t function)
SUCCEEDS(hipMalloc, *address = malloc(size), void **address, size_t size)
SUCCEEDS(hipFree, free(address), void *address)
SUCCEEDS(hipMemcpyAsync, memcpy(to, from, size),
         void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream)
SUCCEEDS(hipModuleUnload, , hipModule_t module)
SUCCEEDS(hipStreamSynchronize, , hipStream_t stream)
SUCCEEDS(hipDeviceSynchronize, , void)

/* The back end must find these, but the tests do not reach them. */
#define UNSUPPORTED(name) \
    hipError_t fake_##name(void) __asm__(#name); \
    hipError_t fake_##name(void) { return hipErrorNotSupported; }

UNSUPPORTED(hipEventCreateWithFlags) UNSUPPORTED(hipEventDestroy) UNSUPPORTED(hipEventElapsedTime)
UNSUPPORTED(hipEventQuery) UNSUPPORTED(hipEventRecord) UNSUPPORTED(hipEventSynchronize)
UNSUPPORTED(hipHostFree) UNSUPPORTED(hipHostMalloc) UNSUPPORTED(hipMemsetD8Async)
UNSUPPORTED(hipModuleGetGlobal) UNSUPPORTED(hipStreamAddCallback) UNSUPPORTED(hipStreamCreateWithFlags)
UNSUPPORTED(hipStreamDestroy) UNSUPPORTED(hipStreamQuery) UNSUPPORTED(hipStreamWaitEvent)
UNSUPPORTED(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor)
    /* clang-format on */

    /* NOLINTEND(misc-unused-parameters, readability-inconsistent-declaration-parameter-name) */
