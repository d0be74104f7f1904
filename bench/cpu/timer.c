/* Times cases on one peer, after checking its results. compare.py runs this once for each peer.
 *
 * For each case it prints the name and four times in milliseconds: from the start of the process to the first
 * result, then of one launch and wait the least, the median, and the least processor time. */
#include "peer.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MIN_RUNS = 3, MAX_RUNS = 20000, GPU_BATCH = 50 };

int batch_size = 1;

/* Any other word is the number of a platform. */
static const struct named_peer {
    const char *name;
    const bench_peer *peer;
    int batch_size;
} peers[] = {
    {"coload", &coload_peer, 1},         {"gpu", &gpu_peer, GPU_BATCH},
    {"translated", &translated_peer, 1}, {"translated-gpu", &translated_peer, GPU_BATCH},
    {"source", &opencl_peer, 1},         {"source-gpu", &opencl_peer, GPU_BATCH},
    {"floor", &floor_peer, 1},           {NULL, &opencl_peer, 1},
};

/* Relative to an item, or to the buffer's mean magnitude where that is larger. */
static const double tolerances[] = {[U8] = 0, [U32] = 0, [F32] = 1e-4, [F64] = 1e-12};

static const struct {
    const char *name;
    const bench_case *cases;
} suites[] = {{"core", core_cases},
              {"more", more_cases},
              {"kinds", kinds_cases},
              {"unseen", unseen_cases},
              {"overhead", overhead_cases}};
enum { SUITES = sizeof suites / sizeof *suites };

/* A case's arguments, on the host and with the peer. */
typedef struct case_data {
    size_t count;
    void *host[MAX_ARGUMENTS], *buffers[MAX_ARGUMENTS], *values[MAX_ARGUMENTS];
    size_t sizes[MAX_ARGUMENTS];
} case_data;

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(1);
}

double milliseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void *make_buffer(const bench_argument *argument) {
    void *items = calloc(1, buffer_size(argument));
    if (!items)
        die("out of memory");
    return items;
}

/* The high bits of Knuth's 64-bit linear congruential generator. */
static void fill_randomly(const bench_argument *argument, void *items, uint64_t *state) {
    for (size_t i = 0; i < argument->count; i++) {
        *state = *state * 6364136223846793005u + 1442695040888963407u;
        uint32_t bits = (uint32_t)(*state >> 32);
        switch (argument->type) {
        case U8: ((uint8_t *)items)[i] = (uint8_t)(bits >> 24); break;
        case F32: ((float *)items)[i] = (float)(bits >> 8) * 0x1p-24f; break;
        case F64: ((double *)items)[i] = bits * 0x1p-32; break;
        default: ((uint32_t *)items)[i] = bits;
        }
    }
}

static double item_at(item_type type, const void *items, size_t i) {
    switch (type) {
    case U8: return ((const uint8_t *)items)[i];
    case F32: return ((const float *)items)[i];
    case F64: return ((const double *)items)[i];
    default: return ((const uint32_t *)items)[i];
    }
}

static void set_up(const bench_peer *peer, const bench_case *test, case_data *data) {
    uint64_t state = 1;
    for (; data->count < MAX_ARGUMENTS && test->arguments[data->count].type != NO_ITEM; data->count++) {
        const bench_argument *argument = &test->arguments[data->count];
        data->host[data->count] = argument->count ? make_buffer(argument) : (void *)&argument->value;
        if (argument->random)
            fill_randomly(argument, data->host[data->count], &state);
    }
    if (test->prepare)
        test->prepare(data->host);
    for (size_t i = 0; i < data->count; i++) {
        const bench_argument *argument = &test->arguments[i];
        if (argument->count)
            data->buffers[i] = peer->upload(data->host[i], buffer_size(argument));
        data->values[i] = argument->count ? &data->buffers[i] : data->host[i];
        data->sizes[i] = argument->count ? sizeof(void *) : sizeof argument->value;
    }
    peer->select(test, data->count, data->values, data->sizes);
}

static void compare_buffer(const bench_case *test, size_t index, const void *actual, const void *expected) {
    const bench_argument *argument = &test->arguments[index];
    if (memcmp(actual, expected, buffer_size(argument)) == 0)
        return;
    double mean = 0;
    for (size_t i = 0; i < argument->count; i++)
        mean += fabs(item_at(argument->type, expected, i)) / (double)argument->count;
    size_t wrong = 0;
    for (size_t i = 0; i < argument->count; i++) {
        double got = item_at(argument->type, actual, i), want = item_at(argument->type, expected, i);
        if (fabs(got - want) <= tolerances[argument->type] * fmax(fabs(want), mean))
            continue;
        if ((double)++wrong > test->outliers * (double)argument->count)
            die("%s: item %zu of argument %zu is %.9g, and should be %.9g", test->name, i, index, got, want);
    }
}

/* Inputs are compared too, since they must not change. */
static void check_results(const bench_peer *peer, const bench_case *test, const case_data *data) {
    test->reference(data->host);
    for (size_t i = 0; i < data->count; i++) {
        if (!data->buffers[i])
            continue;
        void *actual = make_buffer(&test->arguments[i]);
        peer->download(data->buffers[i], actual, buffer_size(&test->arguments[i]));
        compare_buffer(test, i, actual, data->host[i]);
        free(actual);
    }
}

static int compare_times(const void *left, const void *right) {
    double x = *(const double *)left, y = *(const double *)right;
    return (x > y) - (x < y);
}

static void time_case(const bench_peer *peer, const bench_case *test, double process_start, double budget) {
    case_data data = {0};
    set_up(peer, test, &data);
    peer->run();
    if (peer->download)
        check_results(peer, test, &data);
    double first_result = milliseconds(CLOCK_MONOTONIC) - process_start;
    if (peer->warm_up)
        peer->warm_up();
    double begin = milliseconds(CLOCK_MONOTONIC), least_processor = INFINITY;
    static double times[MAX_RUNS];
    size_t runs = 0;
    while (runs < MIN_RUNS || (runs < MAX_RUNS && milliseconds(CLOCK_MONOTONIC) - begin < budget)) {
        double processor = milliseconds(CLOCK_PROCESS_CPUTIME_ID), start = milliseconds(CLOCK_MONOTONIC);
        peer->run();
        times[runs++] = milliseconds(CLOCK_MONOTONIC) - start;
        least_processor = fmin(least_processor, milliseconds(CLOCK_PROCESS_CPUTIME_ID) - processor);
    }
    qsort(times, runs, sizeof *times, compare_times);
    printf("%s %.6f %.6f %.6f %.6f\n", test->name, first_result, times[0], times[runs / 2], least_processor);
    fflush(stdout);
    for (size_t i = 0; i < data.count; i++) {
        if (data.buffers[i]) {
            peer->release(data.buffers[i]);
            free(data.host[i]);
        }
    }
}

static const bench_case *find_case(const char *name) {
    for (size_t i = 0; i < SUITES; i++)
        for (const bench_case *test = suites[i].cases; test->name; test++)
            if (strcmp(test->name, name) == 0)
                return test;
    die("there is no case '%s'; `cpu_timer cases` lists them", name);
}

int main(int argc, char **argv) {
    double process_start = milliseconds(CLOCK_MONOTONIC);
    if (argc == 2 && strcmp(argv[1], "cases") == 0) {
        for (size_t i = 0; i < SUITES; i++)
            for (const bench_case *test = suites[i].cases; test->name; test++)
                printf("%s %s\n", test->name, suites[i].name);
    } else if (argc == 2 && strcmp(argv[1], "platforms") == 0) {
        list_opencl_platforms();
    } else if (argc >= 5) {
        const struct named_peer *named = peers;
        while (named->name && strcmp(named->name, argv[1]) != 0)
            named++;
        const bench_peer *peer = named->peer;
        batch_size = named->batch_size;
        peer->open(named->name ? FIRST_DEVICE : (int)strtol(argv[1], NULL, 10), argv[2]);
        for (int i = 4; i < argc; i++)
            time_case(peer, find_case(argv[i]), process_start, 1e3 * strtod(argv[3], NULL));
    } else {
        die("usage: cpu_timer cases | platforms\n"
            "       cpu_timer coload|floor|gpu|translated[-gpu] FILE.ptx SECONDS CASE...\n"
            "       cpu_timer PLATFORM_NUMBER|source[-gpu] FILE.cl SECONDS CASE...");
    }
    return 0;
}
