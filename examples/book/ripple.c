/* Animates a ripple: the same kernel draws each frame, from the time. The last frame is saved. */
#include "book.h"
#include "picture.h"

enum { FRAMES = 8 };

static uint32_t pixels[SIDE * SIDE];
static float now;

static uint32_t expected_pixel(int x, int y) {
    double distance = hypot(x - SIDE / 2.0, y - SIDE / 2.0),
           height = cos(distance / 6 - now) / (1 + distance / 80);
    return rgb(0.2 + height / 2, 0.5 + height / 2, 0.75 + height / 4);
}

int main(int argc, char **argv) {
    begin(argc, argv);
    uint32_t *device_pixels = allocate(COLOAD_MEMORY_DEVICE, sizeof pixels);
    coload_launch_shape shape = square_shape(SIDE);
    for (int frame = 0; frame < FRAMES; frame++) {
        now = 0.75f * frame;
        check(COLOAD_LAUNCH(kernel_named("ripple"), &shape, device_pixels, now));
        check(coload_memory_copy(device, pixels, device_pixels, sizeof pixels));
    }
    save_png("ripple.png", pixels, SIDE);
    return finish(matches_host(pixels, SIDE, expected_pixel), "ripple.png");
}
