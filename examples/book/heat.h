#include "picture.h"

enum { CELLS = 128 }; /* on a side */

/* A heater keeps its temperature. Any other cell moves towards its neighbours'; no heat leaves by the edges.
 */
static inline __device__ float next_temperature(const float *plate, const float *heaters, int x, int y) {
    int cell = y * CELLS + x;
    if (heaters[cell] > 0)
        return heaters[cell];
    float around = plate[cell - (x > 0)] + plate[cell + (x < CELLS - 1)] + plate[cell - (y > 0) * CELLS] +
                   plate[cell + (y < CELLS - 1) * CELLS];
    return plate[cell] + 0.2f * (around - 4 * plate[cell]);
}
