/* Adds vectors a chunk at a time. With two streams, one chunk's copies can overlap another's kernel; that
 * needs pinned host memory. Events join the streams, and time the whole. */
#include "book.h"

#include <string.h>

enum { CHUNK = 1 << 17, CHUNKS = 8, N = CHUNK * CHUNKS, STREAMS = 2 };

static int *a, *b, *sums;
static coload_stream *streams[STREAMS];
static int *on_device[STREAMS][3];
static coload_event *start, *joined, *end;

static void queue_chunk(int lane, int first) {
    const size_t size = CHUNK * sizeof(int);
    int **buffers = on_device[lane];
    coload_launch_shape shape = {.grid = {CHUNK / 256}, .block = {256}, .stream = streams[lane]};
    check(coload_memory_copy_async(shape.stream, buffers[1], a + first, size));
    check(coload_memory_copy_async(shape.stream, buffers[2], b + first, size));
    check(COLOAD_LAUNCH(kernel_named("sum"), &shape, buffers[0], buffers[1], buffers[2], (int){CHUNK}));
    check(coload_memory_copy_async(shape.stream, sums + first, buffers[0], size));
}

static bool add_on(int stream_count) {
    memset(sums, 0, N * sizeof *sums);
    check(coload_event_record(start, streams[0]));
    for (int chunk = 0; chunk < CHUNKS; chunk++)
        queue_chunk(chunk % stream_count, chunk * CHUNK);
    check(coload_event_record(joined, streams[1]));
    check(coload_stream_wait_event(streams[0], joined));
    check(coload_event_record(end, streams[0]));

    double seconds;
    check(coload_event_wait(end));
    check(coload_event_elapsed(start, end, &seconds));
    printf("%d stream(s) took %.0f us\n", stream_count, seconds * 1e6);
    bool is_correct = true;
    for (int i = 0; i < N; i++)
        is_correct &= sums[i] == a[i] + b[i];
    return is_correct;
}

int main(int argc, char **argv) {
    begin(argc, argv);
    a = allocate(COLOAD_MEMORY_PINNED, N * sizeof *a);
    b = allocate(COLOAD_MEMORY_PINNED, N * sizeof *b);
    sums = allocate(COLOAD_MEMORY_PINNED, N * sizeof *sums);
    for (int i = 0; i < N; i++) {
        a[i] = (int)next_random();
        b[i] = i;
    }
    for (int lane = 0; lane < STREAMS; lane++) {
        check(coload_stream_create(device, &streams[lane]));
        for (int i = 0; i < 3; i++)
            on_device[lane][i] = allocate(COLOAD_MEMORY_DEVICE, CHUNK * sizeof(int));
    }
    check(coload_event_create(device, &start));
    check(coload_event_create(device, &joined));
    check(coload_event_create(device, &end));
    check(coload_kernel_warm_up(kernel_named("sum"), &(coload_launch_shape){.block = {256}}));

    bool is_correct = add_on(1) && add_on(STREAMS);
    coload_event_destroy(start);
    coload_event_destroy(joined);
    coload_event_destroy(end);
    for (int lane = 0; lane < STREAMS; lane++)
        coload_stream_destroy(streams[lane]);
    return finish(is_correct, "%d sums in %d chunks", N, CHUNKS);
}
