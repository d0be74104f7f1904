/* HIP's module API, and a fat binary registered by hand, from plain C. Usage: modules BUNDLE, where the
 * bundle was compiled from features.cu. */
#include "either.h"

#include <string.h>

enum { N = 300 };
static const char saxpy[] = "_Z5saxpyifPKfPf";

/* As clang's generated code declares them. */
void **__hipRegisterFatBinary(const void *wrapper);
void __hipUnregisterFatBinary(void **handle);
void __hipRegisterFunction(void **handle, const void *stub, const char *symbol, const char *name, int limit,
                           void *thread, void *block, void *block_size, void *grid_size, int *wave_size);

static struct {
    int n;
    float a;
    float *x, *y;
} packed = {N, 2, NULL, NULL};
static void *arguments[] = {&packed.n, &packed.a, (void *)&packed.x, (void *)&packed.y};

/* Each launch adds 2 * x to y. */
static void expect_launches(int count) {
    OK(hipDeviceSynchronize());
    for (int i = 0; i < N; i++)
        EXPECT(packed.y[i] == (float)(2 * i * count));
    OK(hipMemset(packed.y, 0, N * sizeof(float)));
}

static void use_module(hipModule_t module) {
    hipFunction_t function = NULL;
    size_t size = sizeof packed;
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &packed, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     HIP_LAUNCH_PARAM_END};
    EXPECT(hipModuleGetFunction(&function, module, "absent") == hipErrorNotFound);
    OK(hipModuleGetFunction(&function, module, saxpy));
    OK(hipModuleLaunchKernel(function, 3, 1, 1, 128, 1, 1, 0, NULL, arguments, NULL));
    OK(hipModuleLaunchKernel(function, 3, 1, 1, 128, 1, 1, 0, NULL, NULL, extra));
    expect_launches(2);

    hipDeviceptr_t counter = NULL;
    int value = 0, grid = 0, block = 0;
    OK(hipModuleGetGlobal(&counter, &size, module, "counter"));
    OK(hipMemcpyDtoH(&value, counter, size));
    EXPECT(size == sizeof value && value == 40);
    OK(hipModuleOccupancyMaxPotentialBlockSize(&grid, &block, function, 0, 512));
    EXPECT(grid > 0 && block > 0 && block <= 512);
    OK(hipModuleUnload(module));
}

static void register_by_hand(const void *bundle) {
    static const char stub;
    const struct {
        unsigned magic, version;
        const void *bundle, *unused;
    } wrapper = {0x48495046, 1, bundle, NULL};
    void **handle = __hipRegisterFatBinary(&wrapper);
    __hipRegisterFunction(handle, &stub, saxpy, saxpy, -1, NULL, NULL, NULL, NULL, NULL);
    OK(hipLaunchKernel(&stub, (dim3){3, 1, 1}, (dim3){128, 1, 1}, arguments, 0, NULL));
    expect_launches(1);
    EXPECT(hipLaunchKernel(&stub, (dim3){1, 1, 1}, (dim3){2048, 1, 1}, arguments, 0, NULL) ==
           hipErrorInvalidConfiguration);
    __hipUnregisterFatBinary(handle);
    EXPECT(hipLaunchKernel(&stub, (dim3){1, 1, 1}, (dim3){1, 1, 1}, arguments, 0, NULL) ==
           hipErrorInvalidDeviceFunction);
}

/* What changed between releases. The headers may be a later release's than the library. */
static void check_release(void) {
    int version = 0;
    hipPointerAttribute_t pointer;
    OK(hipRuntimeGetVersion(&version));
    printf("HIP %d\n", version / 10000000);
    EXPECT(hipSetDevice(99) == hipErrorInvalidDevice && hipPeekAtLastError() == hipErrorInvalidDevice);
    OK(hipPointerGetAttributes(&pointer, packed.x));
    EXPECT(hipGetLastError() == (version >= 70000000 ? hipErrorInvalidDevice : hipSuccess));
#if HIP_VERSION_MAJOR < 6
    EXPECT(pointer.memoryType == hipMemoryTypeHost);
#else
    EXPECT(pointer.type == hipMemoryTypeHost);
#endif
}

int main(int argc, char **argv) {
    static char bundle[1 << 20];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    EXPECT(file && fread(bundle, 1, sizeof bundle, file) < sizeof bundle);
    fclose(file);
    OK(hipHostMalloc((void **)&packed.x, sizeof(float) * 2 * N, 0));
    EXPECT(packed.x);
    packed.y = memset(packed.x + N, 0, N * sizeof(float));
    for (int i = 0; i < N; i++)
        packed.x[i] = (float)i;

    hipModule_t module = NULL;
    EXPECT(hipModuleLoad(&module, "/no/such/file") == hipErrorFileNotFound);
    OK(hipModuleLoad(&module, argv[1]));
    use_module(module);
    OK(hipModuleLoadData(&module, bundle));
    use_module(module);
    register_by_hand(bundle);
    check_release();
    return 0;
}
