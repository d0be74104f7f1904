/* The cases for kernels/kinds.h. */
#include "cases.h"

#include <math.h>
#include <string.h>

enum { NODES = 512 * KI, MOST_EDGES = 16 };

static void wavelet(void *const *a) {
    float *out = memcpy(a[1], a[0], sizeof(float[4 * MI])), old[512];
    for (; out < (float *)a[1] + 4 * MI; out += 512) {
        for (int pairs = 256; pairs > 0; pairs /= 2) {
            memcpy(old, out, sizeof old);
            for (int i = 0; i < pairs; i++) {
                out[i] = (old[2 * i] + old[2 * i + 1]) / 2;
                out[pairs + i] = old[2 * i] - old[2 * i + 1];
            }
        }
    }
}

static void diffuse(void *const *a) {
    float *out = memcpy(a[1], a[0], sizeof(float[4 * MI])), old[256];
    for (; out < (float *)a[1] + 4 * MI; out += 256) {
        for (int step = 0; step < 6; step++) {
            memcpy(old, out, sizeof old);
            for (int i = 0; i < 256; i++)
                out[i] = (old[(i + 255) % 256] + 2 * old[i] + old[(i + 1) % 256]) / 4;
        }
    }
}

static void layer_norm(void *const *a) {
    int columns = int_at(a, 0);
    const float *in = a[1], *gain = a[2];
    float *out = a[3];
    for (int row = 0; row < 4096 * columns; row += columns) {
        double mean = 0, variance = 1e-5;
        for (int c = 0; c < columns; c++)
            mean += (double)in[row + c] / columns;
        for (int c = 0; c < columns; c++)
            variance += (in[row + c] - mean) * (in[row + c] - mean) / columns;
        for (int c = 0; c < columns; c++)
            out[row + c] = (float)((in[row + c] - mean) / sqrt(variance) * gain[c]);
    }
}

static void likelihood(void *const *a) {
    const float *x = a[1], *variance = a[2];
    float *out = a[3];
    for (int i = 0; i < int_at(a, 0); i++) {
        float v = variance[i] + 0.1f, distance = logf(x[i] + 0.5f) - 0.2f;
        out[i] = expf(-distance * distance / (2 * v)) / (v + 1);
    }
}

static void sobel(void *const *a) {
    int width = int_at(a, 0), height = int_at(a, 1);
    float *out = a[3];
    for (int y = 1; y < height - 1; y++) {
        for (int x = 1; x < width - 1; x++) {
            const uint8_t *at = (const uint8_t *)a[2] + y * width + x, *up = at - width, *down = at + width;
            int across = up[1] + 2 * at[1] + down[1] - up[-1] - 2 * at[-1] - down[-1];
            int along = down[-1] + 2 * down[0] + down[1] - up[-1] - 2 * up[0] - up[1];
            out[y * width + x] = hypotf((float)across, (float)along);
        }
    }
}

static void prepare_graph(void *const *a) {
    uint32_t *starts = a[1], *sources = a[2];
    starts[0] = 0;
    for (int i = 0; i < NODES; i++) {
        starts[i + 1] = starts[i] + (starts[i + 1] >> 8) % (MOST_EDGES + 1);
        for (uint32_t edge = starts[i]; edge < starts[i + 1]; edge++)
            sources[edge] = (i + (sources[edge] >> 20)) % NODES;
    }
}

static void rank(void *const *a) {
    const uint32_t *starts = a[1], *sources = a[2];
    const float *shares = a[3];
    float *out = a[4];
    for (int i = 0; i < NODES; i++) {
        out[i] = 0.15f;
        for (uint32_t edge = starts[i]; edge < starts[i + 1]; edge++)
            out[i] += 0.85f * shares[sources[edge]];
    }
}

static void max_pool(void *const *a) {
    int side = int_at(a, 1), pooled = int_at(a, 2);
    const float *in = a[3];
    float *out = a[4];
    for (int i = 0; i < int_at(a, 0); i++) {
        for (int tap = 0; tap < 9; tap++) {
            int x = i % pooled * 2 + tap % 3 - 1, y = i / pooled % pooled * 2 + tap / 3 - 1;
            if (x >= 0 && y >= 0)
                out[i] = fmaxf(out[i], in[(i / (pooled * pooled) * side + y) * side + x]);
        }
    }
}

static void enlarge(void *const *a) {
    int side = int_at(a, 0), large = int_at(a, 1);
    const float *in = a[2];
    float *out = a[3];
    for (int i = 0; i < large * large; i++) {
        for (int corner = 0; corner < 4; corner++) {
            int u = i % large * 5, v = i / large * 5, x = u / 8 + corner % 2, y = v / 8 + corner / 2;
            int weight = (corner % 2 ? u % 8 : 8 - u % 8) * (corner / 2 ? v % 8 : 8 - v % 8);
            out[i] += (float)weight / 64 * in[(y - (y == side)) * side + x - (x == side)];
        }
    }
}

static void shortest(void *const *a) {
    int n = int_at(a, 0), k = int_at(a, 1);
    const float *in = a[2];
    float *out = a[3];
    for (int i = 0; i < n * n; i++)
        out[i] = fminf(in[i], in[i / n * n + k] + in[k * n + i % n]);
}

static void collatz(void *const *a) {
    int *out = a[1];
    for (uint32_t start = 2; start < (uint32_t)int_at(a, 0) + 2; start++, out++)
        for (uint32_t x = start; x >= start && *out < 200; ++*out)
            x = x % 2 ? 3 * x + 1 : x / 2;
}

static void row_softmax(void *const *a) {
    int columns = int_at(a, 1);
    const float *in = a[2];
    float *out = a[3];
    for (int row = 0; row < int_at(a, 0); row++, in += columns, out += columns) {
        float sum = 0;
        for (int k = 0; k < columns; k++)
            sum += expf(in[k]);
        for (int k = 0; k < columns; k++)
            out[k] = expf(in[k]) / sum;
    }
}

static void embed(void *const *a) {
    unsigned width = int_at(a, 0);
    const uint32_t *tokens = a[1];
    const float *table = a[2], *positions = a[3];
    float *out = a[4];
    for (unsigned i = 0; i < 8 * KI * width; i++)
        out[i] = table[tokens[i / width] % 4096 * width + i % width] + positions[i % (128 * width)];
}

static void mm_transposed(void *const *a) {
    int n = int_at(a, 0);
    const float *A = a[1], *B = a[2];
    float *C = a[3];
    for (int i = 0; i < n * n; i++)
        for (int k = 0; k < n; k++)
            C[i] += A[i / n * n + k] * B[i % n * n + k];
}

// clang-format off
const bench_case kinds_cases[] = {
    {"wavelet", {8 * KI}, {256}, {IN(F32, 4 * MI), OUT(F32, 4 * MI)}, .reference = wavelet},
    {"diffuse", {16 * KI}, {256}, {IN(F32, 4 * MI), OUT(F32, 4 * MI)}, .reference = diffuse},
    {"layer_norm", {4 * KI}, {128}, {INT(768), IN(F32, 3 * MI), IN(F32, 768), OUT(F32, 3 * MI)},
     .reference = layer_norm},
    {"likelihood", {16 * KI}, {256}, {INT(4 * MI), IN(F32, 4 * MI), IN(F32, 4 * MI), OUT(F32, 4 * MI)},
     .reference = likelihood},
    {"sobel", {160, 90}, {16, 16}, {INT(2560), INT(1440), IN(U8, 2560 * 1440), OUT(F32, 2560 * 1440)},
     .reference = sobel},
    {"rank", {NODES / 256}, {256},
     {INT(NODES), IN(U32, NODES + 1), IN(U32, NODES * MOST_EDGES), IN(F32, NODES), OUT(F32, NODES)},
     .reference = rank, .prepare = prepare_graph},
    {"mm_wide", {4, 4}, {256}, {INT(512), IN(F32, 256 * KI), IN(F32, 256 * KI), OUT(F32, 256 * KI)},
     .reference = reference_matrix_product, .operations = 512. * 512 * 512},
    {"max_pool", {3136}, {256},
     {INT(256 * 56 * 56), INT(112), INT(56), IN(F32, 256 * 112 * 112), OUT(F32, 256 * 56 * 56)},
     .reference = max_pool},
    {"enlarge", {64, 256}, {32, 8}, {INT(1280), INT(2048), IN(F32, 1280 * 1280), OUT(F32, 4 * MI)},
     .reference = enlarge},
    {"shortest", {125, 125}, {16, 16}, {INT(2000), INT(77), IN(F32, 4000000), OUT(F32, 4000000)},
     .reference = shortest},
    {"collatz", {8 * KI}, {256}, {INT(2 * MI), OUT(U32, 2 * MI)}, .reference = collatz},
    {"row_softmax", {64}, {128}, {INT(8000), INT(256), IN(F32, 8000 * 256), OUT(F32, 8000 * 256)},
     .reference = row_softmax},
    {"embed", {8 * KI}, {128},
     {INT(384), IN(U32, 8 * KI), IN(F32, 4096 * 384), IN(F32, 128 * 384), OUT(F32, 8 * KI * 384)},
     .reference = embed},
    {"mm_transposed", {16, 16}, {32, 8}, {INT(512), IN(F32, 256 * KI), IN(F32, 256 * KI), OUT(F32, 256 * KI)},
     .reference = mm_transposed, .operations = 512. * 512 * 512},
    {0},
};
// clang-format on
