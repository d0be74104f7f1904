/* Draws a Julia set with a two-dimensional grid, from a function that the host can call too. */
#include "julia.h"
#include "book.h"

static uint32_t pixels[SIDE * SIDE];

int main(int argc, char **argv) {
    begin(argc, argv);
    uint32_t *device_pixels = allocate(COLOAD_MEMORY_DEVICE, sizeof pixels);
    coload_launch_shape shape = square_shape(SIDE);
    check(COLOAD_LAUNCH(kernel_named("julia"), &shape, device_pixels));
    check(coload_memory_copy(device, pixels, device_pixels, sizeof pixels));
    save_png("julia.png", pixels, SIDE);
    return finish(matches_host(pixels, SIDE, julia_pixel), "julia.png");
}
