/* For both the kernels and the host. */
#ifndef EXAMPLES_PICTURE_H
#define EXAMPLES_PICTURE_H

#include <coload/kernel.h>

#include <math.h>

enum { SIDE = 512 };

/* Thread (x, y) of a square_shape() has pixel y * SIDE + x. */
#define PIXEL_X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define PIXEL_Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))

static inline __device__ uint32_t channel(float level) {
    return (uint32_t)(255 * fminf(fmaxf(level, 0), 1));
}

static inline __device__ uint32_t rgb(float red, float green, float blue) {
    return channel(red) | channel(green) << 8 | channel(blue) << 16 | 0xff000000;
}

#endif
