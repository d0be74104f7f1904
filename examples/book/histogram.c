/* Counts bytes with atomics in global and in shared memory, and times both with events. */
#include "book.h"

#include <string.h>

enum { N = 1 << 20 };

static unsigned char bytes[N];
static unsigned expected[256];

static bool count_with(const char *name, const unsigned char *device_bytes) {
    unsigned bins[256] = {0}, *device_bins = upload(bins, sizeof bins);
    coload_launch_shape shape = {.grid = {2 * coload_device_describe(device)->multiprocessors},
                                 .block = {256}};
    coload_event *start, *end;
    double seconds;
    check(coload_event_create(device, &start));
    check(coload_event_create(device, &end));
    check(coload_kernel_warm_up(kernel_named(name), &shape));

    check(coload_event_record(start, coload_device_stream(device)));
    check(COLOAD_LAUNCH(kernel_named(name), &shape, device_bins, device_bytes, (int){N}));
    check(coload_event_record(end, coload_device_stream(device)));
    check(coload_memory_copy(device, bins, device_bins, sizeof bins));
    check(coload_event_elapsed(start, end, &seconds));
    printf("%s took %.0f us\n", name, seconds * 1e6);

    coload_event_destroy(start);
    coload_event_destroy(end);
    return memcmp(bins, expected, sizeof bins) == 0;
}

int main(int argc, char **argv) {
    begin(argc, argv);
    for (int i = 0; i < N; i++) {
        bytes[i] = (unsigned char)(next_random() >> 16);
        expected[bytes[i]]++;
    }
    const unsigned char *device_bytes = upload(bytes, sizeof bytes);
    bool is_correct =
        count_with("histogram_global", device_bytes) && count_with("histogram_shared", device_bytes);
    return finish(is_correct, "two histograms of %d bytes", N);
}
