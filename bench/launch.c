/* The host's time for a checked COLOAD_LAUNCH over that for a bare cuLaunchKernel of the same function.
 *
 * Short batches of each take turns, so that both meet the same clocks and an almost empty queue, and the
 * figure is the median of the ratios of neighbours. coload is timed twice: as in a program that has made the
 * context current, which cuLaunchKernel needs, and as in one that never has. */
#include "peer.h"

enum { ROUNDS = 2001, BATCH = 100 };
enum { RAW, CURRENT, NO_CONTEXT, WAYS };
static const double target = 1.03;

static const char ptx[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                          ".visible .entry empty(.param .u64 out, .param .u64 in, .param .u32 n) { ret; }\n";

/* Microseconds for each launch. */
static double time_batch(int way, void *context, coload_kernel *kernel, coload_stream *stream) {
    coload_launch_shape shape = {.grid = {1}, .block = {32}, .stream = stream};
    void *function = coload_kernel_native(kernel), *native = coload_stream_native(stream), *out = NULL,
         *in = NULL;
    int failed = cuda.cuCtxSetCurrent(way == NO_CONTEXT ? NULL : context);
    double start = now_in_microseconds();
    for (int n = 0; n < BATCH; n++) {
        if (way == RAW)
            failed |= cuda.cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, native,
                                          (void *[]){(void *)&out, (void *)&in, &n}, NULL);
        else
            check(COLOAD_LAUNCH(kernel, &shape, out, in, n));
    }
    double elapsed = now_in_microseconds() - start;
    check(coload_stream_wait(stream));
    verify(!failed, "a direct call to the driver");
    return elapsed / BATCH;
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
        double ratio = median(ratios[way], ROUNDS);
        printf("  %-34s %6.3f us  %.3f%s\n", names[way], median(times[way], ROUNDS), ratio,
               ratio > target ? "  missed 1.03" : "");
    }
}

int main(void) {
    coload_module *module = NULL;
    coload_kernel *kernel = NULL;
    coload_stream *stream = NULL;
    void *context = NULL;
    coload_device *device = open_nvidia_device("Launch overhead", &context);
    check(coload_module_load(device, ptx, sizeof ptx - 1, NULL, &module));
    check(coload_module_kernel(module, "empty", &kernel));
    check(coload_stream_create(device, &stream));

    compare_ways("On a created stream:", context, kernel, stream);
    compare_ways("On the null stream:", context, kernel, coload_device_stream(device));
    coload_stream_destroy(stream);
    coload_module_unload(module);
    coload_device_close(device);
    return 0;
}
