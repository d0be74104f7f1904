#include "julia.h"

__global__ void julia(uint32_t *pixels) {
    pixels[PIXEL_Y * SIDE + PIXEL_X] = julia_pixel(PIXEL_X, PIXEL_Y);
}
