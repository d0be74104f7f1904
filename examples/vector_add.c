/* Usage: vector_add FILE
 * Loads a compiled kernel, runs it on the first GPU or else the CPU, and verifies every element. */
#include "check.h"

enum { N = 1000003, BLOCK = 256 };

static float a[N], b[N], sum[N];

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: vector_add FILE\n", stderr);
        return 2;
    }
    for (int i = 0; i < N; i++) {
        a[i] = (float)i / 7;
        b[i] = (float)(N - i) * 3;
    }

    coload_device *device;
    coload_module *module;
    coload_kernel *kernel;
    check(coload_device_open(NULL, &device));
    check(coload_module_load_file(device, argv[1], NULL, &module));
    check(coload_module_kernel(module, "vector_add", &kernel));

    void *device_a, *device_b, *device_sum;
    check(coload_memory_alloc(device, COLOAD_MEMORY_DEVICE, sizeof a, &device_a));
    check(coload_memory_alloc(device, COLOAD_MEMORY_DEVICE, sizeof b, &device_b));
    check(coload_memory_alloc(device, COLOAD_MEMORY_DEVICE, sizeof sum, &device_sum));
    check(coload_memory_copy(device, device_a, a, sizeof a));
    check(coload_memory_copy(device, device_b, b, sizeof b));

    int n = N;
    coload_launch_shape shape = {.grid = {(N + BLOCK - 1) / BLOCK}, .block = {BLOCK}};
    check(COLOAD_LAUNCH(kernel, &shape, device_sum, device_a, device_b, n));
    check(coload_memory_copy(device, sum, device_sum, sizeof sum));

    int correct = 0;
    for (int i = 0; i < N; i++)
        correct += sum[i] == a[i] + b[i];
    const coload_device_info *info = coload_device_describe(device);
    printf("vector_add on %s (%s): %d of %d elements are correct\n", info->id, info->name, correct, N);

    coload_module_unload(module);
    coload_device_close(device); /* which frees its memory */
    return correct == N ? EXIT_SUCCESS : EXIT_FAILURE;
}
