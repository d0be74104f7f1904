#include "book.h"

#include "book_kernels.h" /* written by coload_add_kernels() */

#include <png.h>
#include <stdarg.h>

coload_device *device;
coload_module *module;
static const char *target;

coload_module *load_kernels(coload_device *other) {
    coload_module *kernels;
    coload_module_options options = {.size = sizeof options, .target = target, .flags = COLOAD_MODULE_BORROW};
    check(coload_module_load(other, book_kernels, book_kernels_size, &options, &kernels));
    return kernels;
}

void begin(int argc, char **argv) {
    target = argc > 1 ? argv[1] : NULL;
    check(coload_device_open(NULL, &device));
    module = load_kernels(device);
}

int finish(bool is_correct, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf(" on %s: %s\n", coload_device_describe(device)->id, is_correct ? "correct" : "WRONG");
    coload_module_unload(module);
    coload_device_close(device);
    return is_correct ? EXIT_SUCCESS : EXIT_FAILURE;
}

coload_kernel *kernel_named(const char *name) {
    coload_kernel *kernel;
    check(coload_module_kernel(module, name, &kernel));
    return kernel;
}

void *allocate(coload_memory_kind kind, size_t size) {
    void *address;
    check(coload_memory_alloc(device, kind, size, &address));
    return address;
}

void *upload(const void *bytes, size_t size) {
    void *address = allocate(COLOAD_MEMORY_DEVICE, size);
    check(coload_memory_copy(device, address, bytes, size));
    return address;
}

coload_launch_shape square_shape(unsigned side) {
    return (coload_launch_shape){.grid = {side / 16, side / 16}, .block = {16, 16}};
}

unsigned next_random(void) {
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return state >> 8;
}

void save_png(const char *path, const uint32_t *pixels, unsigned side) {
    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = side, .height = side, .format = PNG_FORMAT_RGBA};
    if (!png_image_write_to_file(&image, path, 0, pixels, 0, NULL)) {
        fprintf(stderr, "cannot write %s: %s\n", path, image.message);
        exit(EXIT_FAILURE);
    }
}

bool matches_host(const uint32_t *pixels, unsigned side, uint32_t (*paint)(int x, int y)) {
    unsigned different = 0;
    for (unsigned i = 0; i < side * side; i++) {
        uint32_t expected = paint((int)(i % side), (int)(i / side));
        bool is_close = true;
        for (int shift = 0; shift < 32; shift += 8)
            is_close &= abs((int)(pixels[i] >> shift & 255) - (int)(expected >> shift & 255)) <= 2;
        different += !is_close;
    }
    return different < side * side / 500;
}
