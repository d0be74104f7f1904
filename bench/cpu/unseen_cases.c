/* The cases for kernels/unseen.h. */
#include "cases.h"

#include <math.h>
#include <string.h>

static void hadamard(void *const *a) {
    float *out = memcpy(a[1], a[0], sizeof(float[4 * MI]));
    for (int span = 256; span > 0; span /= 2) {
        for (int i = 0; i < 4 * MI; i++) {
            if (i & span)
                continue;
            float sum = out[i] + out[i + span];
            out[i + span] = out[i] - out[i + span];
            out[i] = sum;
        }
    }
}

static void arg_max(void *const *a) {
    const float *in = a[0];
    int *out = a[1];
    for (int i = 0; i < 8 * MI; i++)
        if (i % 512 == 0 || in[i] > in[out[i / 512]])
            out[i / 512] = i;
}

static void fir(void *const *a) {
    int n = int_at(a, 0);
    const float *in = a[1], *taps = a[2];
    float *out = a[3];
    for (int i = 0; i < n; i++)
        for (int k = 0; k < 17; k++)
            out[i] += i + k >= 8 && i + k - 8 < n ? taps[k] * in[i + k - 8] : 0;
}

static void adam(void *const *a) {
    const float *gradients = a[2], *squares = a[3], *weights = a[4];
    float *out = a[5];
    for (int i = 0; i < int_at(a, 0); i++) {
        float g = log1pf(expf(4 * gradients[i] - 2));
        out[i] = weights[i] - float_at(a, 1) * g / (sqrtf(0.99f * squares[i] + g * g / 100) + 1e-3f);
    }
}

static void life(void *const *a) {
    int n = int_at(a, 0);
    const uint8_t *in = a[1];
    uint8_t *out = a[2];
    for (int i = 0; i < n * n; i++) {
        int all = 0;
        for (int cell = 0; cell < 9; cell++)
            all += in[(i / n + n + cell / 3 - 1) % n * n + (i + n + cell % 3 - 1) % n] % 2;
        out[i] = all == 3 || (all == 4 && in[i] % 2);
    }
}

static void dilate(void *const *a) {
    int n = int_at(a, 0);
    const float *in = a[1];
    float *out = a[2];
    for (int i = 0; i < n * n; i++) {
        for (int cell = 0; cell < 15; cell++) {
            unsigned x = i % n + cell % 5 - 2, y = i / n + cell / 5 - 1;
            if (x < (unsigned)n && y < (unsigned)n)
                out[i] = fmaxf(out[i], in[y * n + x]);
        }
    }
}

static void forces(void *const *a) {
    unsigned n = int_at(a, 0);
    const uint32_t *counts = a[1], *neighbours = a[2];
    const float *places = a[3];
    float *out = a[4];
    for (unsigned i = 0; i < n; i++) {
        for (unsigned k = 0; k < counts[i] % 24; k++) {
            float d = places[i] - places[(i + neighbours[k * n + i] % 512) % n];
            out[i] += d / powf(d * d + 0.5f, 3);
        }
    }
}

static void channels_last(void *const *a) {
    int channels = int_at(a, 1), pixels = int_at(a, 2);
    const float *in = a[3], *bias = a[4];
    float *out = a[5];
    for (int i = 0; i < int_at(a, 0); i++) {
        int channel = i / pixels % channels, image = i / pixels / channels;
        out[(image * pixels + i % pixels) * channels + channel] = in[i] + bias[channel];
    }
}

static void divisor(void *const *a) {
    const uint32_t *first = a[1], *second = a[2];
    uint32_t *out = a[3];
    for (int i = 0; i < int_at(a, 0); i++) {
        out[i] = first[i] >> 16 | 1;
        for (uint32_t y = second[i] >> 16 | 1, rest; y; out[i] = y, y = rest)
            rest = out[i] % y;
    }
}

static void halo(void *const *a) {
    int n = int_at(a, 0);
    const float *in = a[1];
    float *out = a[2];
    for (int i = 0; i < n * n; i++)
        out[i] = 4 * in[i] + (i >= n ? in[i - n] : 0) + (i < n * n - n ? in[i + n] : 0) +
                 (i % n ? in[i - 1] : 0) + ((i + 1) % n ? in[i + 1] : 0);
}

static void forest(void *const *a) {
    int n = int_at(a, 0);
    const float *features = a[3];
    float *out = a[4];
    for (int i = 0; i < 16 * n; i++) {
        const uint32_t *choices = (const uint32_t *)a[1] + (ptrdiff_t)(i / n * 256);
        const float *thresholds = (const float *)a[2] + (ptrdiff_t)(i / n * 256);
        int node = 1;
        while (node < 128 && choices[node] % 8)
            node += node + (features[choices[node] / 8 % 8 * n + i % n] > thresholds[node]);
        out[i % n] += thresholds[node];
    }
}

static void im2col(void *const *a) {
    unsigned side = int_at(a, 1), area = side * side;
    const float *in = a[2];
    float *out = a[3];
    for (unsigned i = 0; i < 9U * int_at(a, 0); i++) {
        unsigned x = i % side + i / area % 3 - 1, y = i / side % side + i / area % 9 / 3 - 1;
        out[i] = x < side && y < side ? in[i / area / 9 * area + y * side + x] : 0;
    }
}

static void nearest(void *const *a) {
    int dimensions = int_at(a, 0);
    const float *points = a[1], *others = a[2];
    float *out = a[3];
    for (int i = 0; i < 32 * KI * 64; i++) {
        float sum = 0;
        for (int k = 0; k < dimensions; k++)
            sum += powf(points[i / 64 * dimensions + k] - others[i % 64 * dimensions + k], 2);
        out[i / 64] = i % 64 ? fminf(out[i / 64], sum) : sum;
    }
}

static void cube_root(void *const *a) {
    const float *in = a[1];
    float *out = a[2];
    for (int i = 0; i < int_at(a, 0); i++)
        out[i] = cbrtf(1 + 999 * in[i]);
}

static void hash_keys(void *const *a) {
    int length = int_at(a, 1);
    const uint8_t *keys = a[2];
    uint32_t *out = a[3];
    for (int i = 0; i < int_at(a, 0) * length; i++)
        out[i / length] = ((i % length ? out[i / length] : 2166136261U) ^ keys[i]) * 16777619U;
}

static void rms_norm(void *const *a) {
    int width = int_at(a, 0);
    const float *in = a[1], *gains = a[2];
    float *out = a[3];
    for (int row = 0; row < 4 * KI; row++, in += width, out += width) {
        float sum = 0;
        for (int k = 0; k < width; k++)
            sum += in[k] * in[k];
        for (int k = 0; k < width; k++)
            out[k] = in[k] * gains[k] / sqrtf(sum / (float)width + 1e-5f);
    }
}

static void rotation(void *const *a) {
    int n = int_at(a, 0);
    float c = float_at(a, 1), s = float_at(a, 2), *out = a[4];
    const float *in = a[3];
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            *out++ =
                in[(int)(c * (float)y + s * (float)(n - x)) % n * n + (int)(c * (float)x + s * (float)y) % n];
}

// clang-format off
const bench_case unseen_cases[] = {
    {"hadamard", {8 * KI}, {256}, {IN(F32, 4 * MI), OUT(F32, 4 * MI)}, .reference = hadamard},
    {"arg_max", {16 * KI}, {256}, {IN(F32, 8 * MI), OUT(U32, 16 * KI)}, .reference = arg_max,
     .outliers = 0.001},
    {"fir", {16 * KI}, {256}, {INT(4 * MI), IN(F32, 4 * MI), IN(F32, 17), OUT(F32, 4 * MI)},
     .reference = fir, .operations = 17. * 4 * MI},
    {"adam", {KI}, {256},
     {INT(3000000), FLOAT(0.01f), IN(F32, 3000000), IN(F32, 3000000), IN(F32, 3000000), OUT(F32, 3000000)},
     .reference = adam},
    {"life", {96, 96}, {16, 16}, {INT(1536), IN(U8, 1536 * 1536), OUT(U8, 1536 * 1536)}, .reference = life},
    {"dilate", {48, 192}, {32, 8}, {INT(1536), IN(F32, 1536 * 1536), OUT(F32, 1536 * 1536)},
     .reference = dilate},
    {"forces", {2000}, {128},
     {INT(256000), IN(U32, 256000), IN(U32, 24 * 256000), IN(F32, 256000), OUT(F32, 256000)},
     .reference = forces},
    {"channels_last", {9408}, {256},
     {INT(8 * 96 * 3136), INT(96), INT(3136), IN(F32, 8 * 96 * 3136), IN(F32, 96), OUT(F32, 8 * 96 * 3136)},
     .reference = channels_last},
    {"divisor", {KI}, {256}, {INT(256 * KI), IN(U32, 256 * KI), IN(U32, 256 * KI), OUT(U32, 256 * KI)},
     .reference = divisor},
    {"halo", {96, 96}, {16, 16}, {INT(1536), IN(F32, 1536 * 1536), OUT(F32, 1536 * 1536)}, .reference = halo},
    {"forest", {256}, {256},
     {INT(64 * KI), IN(U32, 4 * KI), IN(F32, 4 * KI), IN(F32, 512 * KI), OUT(F32, 64 * KI)}, .reference = forest},
    {"im2col", {1568}, {256}, {INT(128 * 3136), INT(56), IN(F32, 128 * 3136), OUT(F32, 9 * 128 * 3136)},
     .reference = im2col},
    {"nearest", {128}, {256}, {INT(16), IN(F32, 512 * KI), IN(F32, KI), OUT(F32, 32 * KI)}, .reference = nearest,
     .operations = 32. * MI},
    {"cube_root", {4 * KI}, {256}, {INT(MI), IN(F32, MI), OUT(F32, MI)}, .reference = cube_root},
    {"hash_keys", {2 * KI}, {256}, {INT(512 * KI), INT(24), IN(U8, 12 * MI), OUT(U32, 512 * KI)},
     .reference = hash_keys},
    {"rms_norm", {4 * KI}, {128}, {INT(1000), IN(F32, 4096000), IN(F32, 1000), OUT(F32, 4096000)},
     .reference = rms_norm},
    {"rotation", {96, 96}, {16, 16},
     {INT(1536), FLOAT(0.875f), FLOAT(0.5f), IN(F32, 1536 * 1536), OUT(F32, 1536 * 1536)}, .reference = rotation},
    {0},
};
// clang-format on
