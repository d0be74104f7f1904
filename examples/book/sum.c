/* Adds two vectors that are longer than the grid. */
#include "book.h"

enum { N = 100003 };

static int a[N], b[N], sums[N];

int main(int argc, char **argv) {
    begin(argc, argv);
    for (int i = 0; i < N; i++) {
        a[i] = (int)next_random();
        b[i] = -i;
    }
    int *device_a = upload(a, sizeof a), *device_b = upload(b, sizeof b);
    int *device_sums = allocate(COLOAD_MEMORY_DEVICE, sizeof sums);
    coload_launch_shape shape = {.grid = {64}, .block = {128}};
    check(COLOAD_LAUNCH(kernel_named("sum"), &shape, device_sums, device_a, device_b, (int){N}));
    check(coload_memory_copy(device, sums, device_sums, sizeof sums));

    bool is_correct = true;
    for (int i = 0; i < N; i++)
        is_correct &= sums[i] == a[i] + b[i];
    return finish(is_correct, "%d sums", N);
}
