#include "picture.h"

enum { SPHERES = 24 };

typedef struct sphere {
    float x, y, z, radius;
    float red, green, blue;
} sphere;

/* Looks down the z axis, and lights the nearest sphere from the upper left. */
static inline __device__ uint32_t trace(const sphere *scene, int x, int y) {
    uint32_t colour = rgb(0.05f, 0.06f, 0.1f + 0.15f * y / SIDE);
    float nearest = -INFINITY;
    for (const sphere *ball = scene; ball < scene + SPHERES; ball++) {
        float dx = (x - ball->x) / ball->radius, dy = (y - ball->y) / ball->radius,
              rest = 1 - dx * dx - dy * dy;
        if (rest <= 0)
            continue;
        float dz = sqrtf(rest), height = ball->z + dz * ball->radius;
        if (height > nearest) {
            float facing = fmaxf(0.8f * dz - 0.36f * dx - 0.48f * dy, 0);
            float light = 0.15f + 0.85f * facing, gloss = fmaxf(25 * (facing - 0.96f), 0);
            gloss *= 0.7f * gloss;
            colour = rgb(ball->red * light + gloss, ball->green * light + gloss, ball->blue * light + gloss);
            nearest = height;
        }
    }
    return colour;
}
