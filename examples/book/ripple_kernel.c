#include "picture.h"

/* __cosf is the hardware's quick approximation. */
__global__ void ripple(uint32_t *pixels, float time) {
    float x = PIXEL_X - SIDE / 2, y = PIXEL_Y - SIDE / 2, distance = sqrtf(x * x + y * y);
    float height = __cosf(distance / 6 - time) / (1 + distance / 80);
    pixels[PIXEL_Y * SIDE + PIXEL_X] = rgb(0.2f + height / 2, 0.5f + height / 2, 0.75f + height / 4);
}
