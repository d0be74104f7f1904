/* No peer, but a floor under them all. A run reads each input once and writes each output, on all processors;
 * or, if that takes less time, makes the multiply-adds that the case cannot do without. */
#include "peer.h"

#include <stdlib.h>
#include <string.h>

enum { LINE = 64, SLICES = 256, CHAINS = 12 };

#ifdef __AVX512F__
typedef float vector __attribute__((vector_size(64)));
#else
typedef float vector __attribute__((vector_size(32)));
#endif

static const bench_case *selected;
static void *const *buffers;
static bool is_arithmetic;
static volatile float sink;

static void open_peer(int index, const char *path) {
    (void)index, (void)path;
}

static void *upload(const void *bytes, size_t size) {
    void *buffer = aligned_alloc(LINE, size + LINE - size % LINE);
    if (!buffer)
        die("out of memory");
    return memcpy(buffer, bytes, size);
}

/* The buffers go side by side, as they would in a kernel. */
static void stream(void) {
#pragma omp parallel for
    for (size_t slice = 0; slice < SLICES; slice++) {
        vector sum = {0};
        for (size_t i = 0; i < MAX_ARGUMENTS; i++) {
            const bench_argument *argument = &selected->arguments[i];
            size_t count = buffer_size(argument) / sizeof(vector) / SLICES;
            vector *items = count ? *(vector **)buffers[i] + slice * count : NULL;
            if (argument->random)
                for (size_t j = 0; j < count; j += LINE / sizeof(vector))
                    sum += items[j];
            else
                for (size_t j = 0; j < count; j++)
                    items[j] = sum;
        }
        sink = sum[0];
    }
}

static void multiply(void) {
#pragma omp parallel for
    for (size_t slice = 0; slice < SLICES; slice++) {
        vector sums[CHAINS], half = (vector){0} + 0.5f;
        for (int i = 0; i < CHAINS; i++)
            sums[i] = half + (float)(slice + i);
        size_t rounds = (size_t)selected->operations / (CHAINS * sizeof half / sizeof half[0]) / SLICES;
        for (size_t round = 0; round < rounds; round++)
#pragma GCC unroll 16
            for (int i = 0; i < CHAINS; i++)
                sums[i] = sums[i] * half + half;
        for (int i = 1; i < CHAINS; i++)
            sums[0] += sums[i];
        sink = sums[0][0];
    }
}

static double least_time(void (*work)(void)) {
    double least = 1e9;
    for (int i = 0; i < 5; i++) {
        double start = milliseconds(CLOCK_MONOTONIC);
        work();
        double time = milliseconds(CLOCK_MONOTONIC) - start;
        least = time < least ? time : least;
    }
    return least;
}

static void select_case(const bench_case *test, size_t count, void *const *values, const size_t *sizes) {
    (void)count, (void)sizes;
    selected = test;
    buffers = values;
    is_arithmetic = least_time(multiply) > least_time(stream);
}

static void run(void) {
    (is_arithmetic ? multiply : stream)();
}

const bench_peer floor_peer = {open_peer, upload, NULL, free, select_case, run, NULL};
