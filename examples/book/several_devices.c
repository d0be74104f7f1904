/* Splits the dot product among all devices of the default one's kind. Launches return at once, so one host
 * thread keeps them all busy. COLOAD_CPU_DEVICES=2 gives two CPU devices to try it on. */
#include "dot.h"

enum { MAX_DEVICES = 16 };

typedef struct worker {
    coload_device *device;
    coload_module *module;
    void *total;
} worker;

static float a[N], b[N];

static void *copy_to(const worker *to, const void *bytes, size_t size) {
    void *address;
    check(coload_memory_alloc(to->device, COLOAD_MEMORY_DEVICE, size, &address));
    check(coload_memory_copy(to->device, address, bytes, size));
    return address;
}

static void start(worker *self, const char *id, int first, int count) {
    coload_kernel *dot;
    check(coload_device_open(id, &self->device));
    self->module = load_kernels(self->device);
    check(coload_module_kernel(self->module, "dot", &dot));
    float *part_a = copy_to(self, a + first, count * sizeof *a),
          *part_b = copy_to(self, b + first, count * sizeof *b);
    self->total = copy_to(self, &(double){0}, sizeof(double));
    check(COLOAD_LAUNCH(dot, &dot_shape, self->total, part_a, part_b, count));
}

int main(int argc, char **argv) {
    begin(argc, argv);
    fill_vectors(a, b);
    const char *backend = coload_device_describe(device)->backend;
    int count;
    check(coload_device_count(backend, &count));
    count = count < MAX_DEVICES ? count : MAX_DEVICES;

    worker workers[MAX_DEVICES];
    for (int i = 0; i < count; i++) {
        char id[32];
        snprintf(id, sizeof id, "%s:%d", backend, i);
        start(&workers[i], id, N * i / count, N * (i + 1) / count - N * i / count);
    }
    double total = 0, part;
    for (int i = 0; i < count; i++) {
        check(coload_memory_copy(workers[i].device, &part, workers[i].total, sizeof part));
        total += part;
        coload_module_unload(workers[i].module);
        coload_device_close(workers[i].device);
    }
    return finish(total == expected_product, "a . b = %.0f from %d device(s), starting", total, count);
}
