#include "picture.h"

/* Iterates z -> z * z + c from the pixel's place in the plane, and colours it by how soon z escapes. */
static inline __device__ uint32_t julia_pixel(int x, int y) {
    enum { LIMIT = 120 };
    float real = 3.0f * x / SIDE - 1.5f, imaginary = 1.5f - 3.0f * y / SIDE;
    int steps = 0;
    for (; steps < LIMIT && real * real + imaginary * imaginary < 4; steps++) {
        float next_real = real * real - imaginary * imaginary - 0.4f;
        imaginary = 2 * real * imaginary + 0.6f;
        real = next_real;
    }
    float depth = (float)steps / LIMIT;
    return rgb(2.2f * depth - 0.2f, 1.3f * depth, 0.15f + 3 * depth * (0.7f - depth));
}
