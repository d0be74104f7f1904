/* The host's time for a checked COLOAD_LAUNCH over that for a bare cuLaunchKernel of the same function.
 *
 * Short batches of each take turns, so that both meet the same clocks and an almost empty queue, and the
 * figure is the median of the ratios of neighbours. coload is timed twice: as in a program that has made the
 * context current, which cuLaunchKernel needs, and as in one that never has. */
#include "../tests/behaviour/libcuda.h"

#include <coload/coload.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 2001, BATCH = 100 };
enum { RAW, CURRENT, NO_CONTEXT, WAYS };
static const double target = 1.03;

static const char ptx[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                          ".visible .entry empty(.param .u64 out, .param .u64 in, .param .u32 n) { ret; }\n";

static libcuda cuda;

static void check(coload_status status) {
    if (status != COLOAD_OK) {
        fprintf(stderr, "launch: %s\n", coload_last_error());
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

/* Microseconds for each launch. */
static double time_batch(int way, void *context, coload_kernel *kernel, coload_stream *stream) {
    coload_launch_shape shape = {.grid = {1}, .block = {32}, .stream = stream};
    void *function = coload_kernel_native(kernel), *native = coload_stream_native(stream), *out = NULL,
         *in = NULL;
    int failed = cuda.cuCtxSetCurrent(way == NO_CONTEXT ? NULL : context);
    double start = now();
    for (int n = 0; n < BATCH; n++) {
        if (way == RAW)
            failed |= cuda.cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, native,
                                          (void *[]){(void *)&out, (void *)&in, &n}, NULL);
        else
            check(COLOAD_LAUNCH(kernel, &shape, out, in, n));
    }
    double elapsed = now() - start;
    check(coload_stream_wait(stream));
    if (failed) {
        fputs("launch: a direct call to the driver failed\n", stderr);
        exit(1);
    }
    return elapsed / BATCH;
}

static int compare(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double values[ROUNDS]) {
    qsort(values, ROUNDS, sizeof *values, compare);
    return values[ROUNDS / 2];
}

static void compare_ways(const char *title, void *context, coload_kernel *kernel, coload_stream *stream) {
    static const char *const names[WAYS] = {"cuLaunchKernel", "COLOAD_LAUNCH",
                                            "COLOAD_LAUNCH, no current context"};
    static double times[WAYS][ROUNDS], ratios[WAYS][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < WAYS; turn++) {
            int way = (round + turn) % WAYS;
            times[way][round] = time_batch(way, context, kernel, stream);
        }
        for (int way = 0; way < WAYS; way++)
            ratios[way][round] = times[way][round] / times[RAW][round];
    }

    puts(title);
    for (int way = 0; way < WAYS; way++) {
        double ratio = median(ratios[way]);
        printf("  %-34s %6.3f us  %.3f%s\n", names[way], median(times[way]), ratio,
               ratio > target ? "  missed" : "");
    }
}

int main(void) {
    coload_device *device = NULL;
    coload_module *module = NULL;
    coload_kernel *kernel = NULL;
    coload_stream *stream = NULL;
    void *context = NULL;
    coload_status status = coload_device_open("cuda", &device);
    if (status == COLOAD_NO_DRIVER || status == COLOAD_NO_DEVICE || !libcuda_load(&cuda)) {
        puts("Launch overhead: skipped, for want of an NVIDIA GPU.");
        return 0;
    }
    check(status);
    check(coload_device_native(device, &context));
    check(coload_module_load(device, ptx, sizeof ptx - 1, NULL, &module));
    check(coload_module_kernel(module, "empty", &kernel));
    check(coload_stream_create(device, &stream));

    const coload_device_info *info = coload_device_describe(device);
    printf("Launch overhead on %s, %s; the target is a ratio of at most %.2f.\n", info->name, info->driver,
           target);
    compare_ways("On a created stream:", context, kernel, stream);
    compare_ways("On the null stream:", context, kernel, coload_device_stream(device));
    coload_stream_destroy(stream);
    coload_module_unload(module);
    coload_device_close(device);
    return 0;
}
