/* Traces rays through a scene that the host has put in constant memory. */
#include "ray_tracer.h"
#include "book.h"

static sphere scene[SPHERES];
static uint32_t pixels[SIDE * SIDE];

static float between(float low, float high) {
    return low + (high - low) * next_random() / (1 << 24);
}

static uint32_t expected_pixel(int x, int y) {
    return trace(scene, x, y);
}

int main(int argc, char **argv) {
    begin(argc, argv);
    for (sphere *ball = scene; ball < scene + SPHERES; ball++) {
        ball->x = between(50, SIDE - 50);
        ball->y = between(50, SIDE - 50);
        ball->z = between(0, 200);
        ball->radius = between(20, 65);
        ball->red = between(0.1f, 1);
        ball->green = between(0.1f, 1);
        ball->blue = between(0.1f, 1);
    }
    void *device_scene;
    check(coload_module_variable(module, "scene", &device_scene, NULL));
    check(coload_memory_copy(device, device_scene, scene, sizeof scene));

    uint32_t *device_pixels = allocate(COLOAD_MEMORY_DEVICE, sizeof pixels);
    coload_launch_shape shape = square_shape(SIDE);
    check(COLOAD_LAUNCH(kernel_named("ray_tracer"), &shape, device_pixels));
    check(coload_memory_copy(device, pixels, device_pixels, sizeof pixels));
    save_png("ray_tracer.png", pixels, SIDE);
    return finish(matches_host(pixels, SIDE, expected_pixel), "ray_tracer.png");
}
