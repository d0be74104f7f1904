/* The cases for kernels/core.h and kernels/first.h. */
#include "cases.h"

#include <math.h>

static void saxpy(void *const *a) {
    const float *x = a[2];
    float *y = a[3];
    for (int i = 0; i < int_at(a, 0); i++)
        y[i] += float_at(a, 1) * x[i];
}

void reference_matrix_product(void *const *a) {
    int n = int_at(a, 0);
    const float *A = a[1], *B = a[2];
    float *C = a[3];
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                C[i * n + j] += A[i * n + k] * B[k * n + j];
}

static void reduce(void *const *a) {
    const float *in = a[1];
    float *out = a[2];
    for (int i = 0; i < int_at(a, 0); i++)
        out[i / 256] += in[i];
}

static void stencil(void *const *a) {
    int n = int_at(a, 0);
    const float *in = a[1];
    float *out = a[2];
    for (int y = 1; y < n - 1; y++)
        for (int i = y * n + 1; i < y * n + n - 1; i++)
            out[i] = (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]) / 5;
}

static void mandel(void *const *a) {
    int n = int_at(a, 0), limit = int_at(a, 1), *out = a[2];
    for (int i = 0; i < n * n; i++) {
        int x = i % n, y = i / n;
        float cr = 3.0f * x / n - 2, ci = 3.0f * y / n - 1.5f, zr = 0, zi = 0;
        for (; out[i] < limit && zr * zr + zi * zi <= 4; out[i]++) {
            float real = zr * zr - zi * zi + cr;
            zi = 2 * zr * zi + ci;
            zr = real;
        }
    }
}

static void hist(void *const *a) {
    const uint8_t *in = a[1];
    uint32_t *bins = a[2];
    for (int i = 0; i < int_at(a, 0); i++)
        bins[in[i]]++;
}

static void nbody(void *const *a) {
    int n = int_at(a, 0);
    const float (*bodies)[4] = (const float (*)[4])a[1];
    float (*pull)[3] = a[2];
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            float d[3], square = 0.01f;
            for (int axis = 0; axis < 3; axis++) {
                d[axis] = bodies[j][axis] - bodies[i][axis];
                square += d[axis] * d[axis];
            }
            float strength = bodies[j][3] / (square * sqrtf(square));
            for (int axis = 0; axis < 3; axis++)
                pull[i][axis] += d[axis] * strength;
        }
    }
}

static void nothing(void *const *a) {
    (void)a;
}

// clang-format off
const bench_case core_cases[] = {
    {"saxpy", {64 * KI}, {256}, {INT(16 * MI), FLOAT(0.5f), IN(F32, 16 * MI), IN(F32, 16 * MI)},
     .reference = saxpy},
    {"mm_tiled", {32, 32}, {16, 16}, {INT(512), IN(F32, 256 * KI), IN(F32, 256 * KI), OUT(F32, 256 * KI)},
     .reference = reference_matrix_product, .operations = 512. * 512 * 512},
    {"mm_naive", {32, 32}, {16, 16}, {INT(512), IN(F32, 256 * KI), IN(F32, 256 * KI), OUT(F32, 256 * KI)},
     .reference = reference_matrix_product, .operations = 512. * 512 * 512},
    {"reduce", {64 * KI}, {256}, {INT(16 * MI), IN(F32, 16 * MI), OUT(F32, 64 * KI)},
     .reference = reduce},
    {"stencil", {128, 128}, {16, 16}, {INT(2048), IN(F32, 4 * MI), OUT(F32, 4 * MI)},
     .reference = stencil},
    {"mandel", {64, 64}, {16, 16}, {INT(1024), INT(256), OUT(U32, MI)},
     .reference = mandel, .outliers = 0.005, .operations = 4. * 47 * MI}, /* A point takes 47 rounds on average. */
    {"hist", {KI}, {256}, {INT(16 * MI), IN(U8, 16 * MI), OUT(U32, 256)},
     .reference = hist},
    {"nbody", {16}, {256}, {INT(4096), IN(F32, 4 * 4096), OUT(F32, 3 * 4096)},
     .reference = nbody, .operations = 12. * 4096 * 4096},
    {0},
};

const bench_case overhead_cases[] = {
    {"empty", {1}, {256}, {INT(0)}, .reference = nothing},
    {"first", {4}, {256}, {INT(KI), FLOAT(0.5f), IN(F32, KI), IN(F32, KI)}, .reference = saxpy},
    {0},
};
// clang-format on
