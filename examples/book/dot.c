/* A dot product, by a reduction in shared memory. */
#include "dot.h"

static float a[N], b[N];

int main(int argc, char **argv) {
    begin(argc, argv);
    fill_vectors(a, b);
    float *device_a = upload(a, sizeof a), *device_b = upload(b, sizeof b);
    double total = 0, *device_total = upload(&total, sizeof total);
    check(COLOAD_LAUNCH(kernel_named("dot"), &dot_shape, device_total, device_a, device_b, (int){N}));
    check(coload_memory_copy(device, &total, device_total, sizeof total));
    return finish(total == expected_product, "a . b = %.0f", total);
}
