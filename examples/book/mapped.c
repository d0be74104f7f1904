/* The dot product again, with no copy of the vectors: the kernel reads the host's memory. */
#include "dot.h"

int main(int argc, char **argv) {
    begin(argc, argv);
    float *a = allocate(COLOAD_MEMORY_MAPPED, N * sizeof *a),
          *b = allocate(COLOAD_MEMORY_MAPPED, N * sizeof *b);
    fill_vectors(a, b);
    double total = 0, *device_total = upload(&total, sizeof total); /* Atomics may not cross the bus. */
    check(COLOAD_LAUNCH(kernel_named("dot"), &dot_shape, device_total, a, b, (int){N}));
    check(coload_memory_copy(device, &total, device_total, sizeof total));
    return finish(total == expected_product, "a . b = %.0f from mapped memory", total);
}
