#include "ray_tracer.h"

/* Every thread reads the same sphere at the same time, which is what constant memory is quick at. */
__constant__ sphere scene[SPHERES];

__global__ void ray_tracer(uint32_t *pixels) {
    pixels[PIXEL_Y * SIDE + PIXEL_X] = trace(scene, PIXEL_X, PIXEL_Y);
}
