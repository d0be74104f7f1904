/* A way to run kernels: on a CPU or a GPU. One is open in a process, with one kernel at a time. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include "cases.h"

#include <time.h>

typedef struct bench_peer {
    /* `path` is PTX for coload, and source for OpenCL, whose platform has the number `index`. */
    void (*open)(int index, const char *path);
    /* A buffer that holds a copy of `bytes`. */
    void *(*upload)(const void *bytes, size_t size);
    /* NULL for one that has no results. */
    void (*download)(void *buffer, void *bytes, size_t size);
    void (*release)(void *buffer);
    /* `values` points to each scalar, or to each result of `upload`, and outlives the runs. */
    void (*select)(const bench_case *test, size_t count, void *const *values, const size_t *sizes);
    /* Launches, and waits. */
    void (*run)(void);
    /* Optional: after the first result, waits for the best code. */
    void (*warm_up)(void);
} bench_peer;

extern const bench_peer coload_peer, gpu_peer, translated_peer, opencl_peer, floor_peer;

/* For opencl_peer: the device that coload calls opencl:0, which is the first GPU if there is one. */
enum { FIRST_DEVICE = -1 };

/* A wait takes as long as some kernels do on a GPU, so there every run but the first, which is checked, is a
 * batch of this many launches. */
extern int batch_size;

/* Prints the number and name of each platform that has a CPU device. */
void list_opencl_platforms(void);

/* Any failure ends the process. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

double milliseconds(clockid_t clock);

#endif
