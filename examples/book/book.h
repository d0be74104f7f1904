/* What these examples share. Each takes one optional argument, the target whose code to load, such as gfx90a;
 * it checks its own results, and stops at the first failure. */
#ifndef EXAMPLES_BOOK_H
#define EXAMPLES_BOOK_H

#include "../check.h"

#include <stdbool.h>

/* The device that `begin` has opened: $COLOAD_DEVICE, else the first GPU, else the CPU. */
extern coload_device *device;
extern coload_module *module;

void begin(int argc, char **argv);

/* Prints the verdict, closes the device, which frees its memory, and returns an exit status. */
int finish(bool is_correct, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The examples' kernels, for another device. */
coload_module *load_kernels(coload_device *other);

coload_kernel *kernel_named(const char *name);
void *allocate(coload_memory_kind kind, size_t size);

/* New device memory, with a copy of these bytes. */
void *upload(const void *bytes, size_t size);

/* Blocks of 16 by 16 threads, one for each pixel of a square whose side is a multiple of 16. */
coload_launch_shape square_shape(unsigned side);

/* The same numbers on every run: 24 bits each. */
unsigned next_random(void);

/* A picture is a square of pixels, from rgb() in picture.h. */
void save_png(const char *path, const uint32_t *pixels, unsigned side);

/* Whether `paint` gives the same picture on the host. Rounding may differ, and move an edge by a pixel. */
bool matches_host(const uint32_t *pixels, unsigned side, uint32_t (*paint)(int x, int y));

#endif
