#include "heat.h"

__global__ void heat(float *next, const float *plate, const float *heaters) {
    next[PIXEL_Y * CELLS + PIXEL_X] = next_temperature(plate, heaters, PIXEL_X, PIXEL_Y);
}
