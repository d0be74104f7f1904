/* The cases for kernels/more.h. */
#include "cases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SPARSE_ROWS = 256 * KI, LONGEST_ROW = 24, SPARSE_BAND = 4096 };

static void transpose(void *const *a) {
    int n = int_at(a, 0);
    const float *in = a[1];
    float *out = a[2];
    for (int i = 0; i < n * n; i++)
        out[i % n * n + i / n] = in[i];
}

static void convolve(void *const *a) {
    int n = int_at(a, 0);
    const float *in = a[1], *weights = a[2];
    float *out = a[3];
    for (int i = 0; i < n * n; i++) {
        for (int w = 0; w < 25; w++) {
            int x = i % n + w % 5 - 2, y = i / n + w / 5 - 2;
            if (x >= 0 && x < n && y >= 0 && y < n)
                out[i] += weights[w] * in[y * n + x];
        }
    }
}

static int clamp(int value, int count) {
    return value < 0 ? 0 : value < count ? value : count - 1;
}

static void blur(void *const *a) {
    int n = int_at(a, 0), radius = int_at(a, 1), side = 2 * radius + 1;
    const float *in = a[2];
    float *out = a[3];
    for (int i = 0; i < n * n; i++) {
        for (int y = i / n - radius; y <= i / n + radius; y++)
            for (int x = i % n - radius; x <= i % n + radius; x++)
                out[i] += in[clamp(y, n) * n + clamp(x, n)];
        out[i] /= (float)(side * side);
    }
}

static void scan(void *const *a) {
    const uint32_t *in = a[0];
    uint32_t *out = a[1];
    for (int i = 0; i < 4 * MI; i++)
        out[i] = in[i] + (i % 256 ? out[i - 1] : 0);
}

static void softmax(void *const *a) {
    int columns = int_at(a, 0);
    const float *in = a[1];
    float *out = a[2];
    for (int row = 0; row < 4 * MI; row += columns) {
        double sum = 0;
        for (int i = row; i < row + columns; i++)
            sum += out[i] = expf(in[i]);
        for (int i = row; i < row + columns; i++)
            out[i] /= (float)sum;
    }
}

/* Rows of uneven length, with columns near the diagonal. */
static void prepare_sparse(void *const *a) {
    uint32_t *starts = a[1], *columns = a[2];
    starts[0] = 0;
    for (uint32_t row = 0; row < SPARSE_ROWS; row++) {
        starts[row + 1] = starts[row] + 1 + starts[row + 1] % LONGEST_ROW;
        for (uint32_t k = starts[row]; k < starts[row + 1]; k++)
            columns[k] = (row + columns[k] % SPARSE_BAND) % SPARSE_ROWS;
    }
}

static void spmv(void *const *a) {
    const uint32_t *starts = a[1], *columns = a[2];
    const float *values = a[3], *x = a[4];
    float *y = a[5];
    for (int row = 0; row < SPARSE_ROWS; row++)
        for (uint32_t k = starts[row]; k < starts[row + 1]; k++)
            y[row] += values[k] * x[columns[k]];
}

static void matvec(void *const *a) {
    int columns = int_at(a, 0);
    const float *A = a[1], *x = a[2];
    float *y = a[3];
    for (int i = 0; i < 8 * MI; i++)
        y[i / columns] += A[i] * x[i % columns];
}

static double normal(double x) {
    return erfc(-x / sqrt(2)) / 2;
}

static void options(void *const *a) {
    double rate = float_at(a, 1), sigma = float_at(a, 2);
    const float *spot = a[3], *strike = a[4], *years = a[5];
    float *price = a[6];
    for (int i = 0; i < int_at(a, 0); i++) {
        double s = 5 + 25.0 * spot[i], k = 5 + 25.0 * strike[i], t = 0.25 + 5.0 * years[i];
        double spread = sigma * sqrt(t), d = (log(s / k) + rate * t) / spread;
        price[i] = (float)(s * normal(d + spread / 2) - k * exp(-rate * t) * normal(d - spread / 2));
    }
}

static void turn(void *const *a) {
    const float *angles = a[1], *in = a[2];
    float *out = a[3];
    for (int i = 0; i < int_at(a, 0); i++, in += 2, out += 2) {
        float s = sinf(6 * angles[i] - 3), c = cosf(6 * angles[i] - 3);
        out[0] = in[0] * c - in[1] * s;
        out[1] = in[0] * s + in[1] * c;
    }
}

static void grid_stride(void *const *a) {
    const float *x = a[2], *y = a[3];
    float *out = a[4];
    for (int i = 0; i < int_at(a, 0); i++)
        out[i] = x[i] + float_at(a, 1) * y[i];
}

static void relu4(void *const *a) {
    const float *in = a[1];
    float *out = a[2];
    for (int i = 0; i < 4 * int_at(a, 0); i++)
        out[i] = fmaxf(in[i] - 0.5f, 0);
}

static int compare_keys(const void *left, const void *right) {
    uint32_t x = *(const uint32_t *)left, y = *(const uint32_t *)right;
    return (x > y) - (x < y);
}

static void bitonic(void *const *a) {
    uint32_t *out = memcpy(a[1], a[0], MI * sizeof *out);
    for (int i = 0; i < MI; i += 512)
        qsort(out + i, 512, sizeof *out, compare_keys);
}

static void prepare_table(void *const *a) {
    qsort(a[2], (size_t)int_at(a, 1), sizeof(uint32_t), compare_keys);
}

static void search(void *const *a) {
    const uint32_t *table = a[2], *keys = a[3];
    int size = int_at(a, 1), *out = a[4];
    for (int i = 0; i < int_at(a, 0); i++)
        for (int step = size; step > 0; step /= 2)
            if (out[i] + step <= size && table[out[i] + step - 1] < keys[i])
                out[i] += step;
}

static void kmeans(void *const *a) {
    int n = int_at(a, 0), dimensions = int_at(a, 1), *out = a[5];
    const float *points = a[3], *centres = a[4];
    for (int i = 0; i < n; i++) {
        double best = INFINITY;
        for (int c = 0; c < int_at(a, 2); c++) {
            double distance = 0;
            for (int d = 0; d < dimensions; d++) {
                double difference = points[d * n + i] - centres[c * dimensions + d];
                distance += difference * difference;
            }
            if (distance < best) {
                best = distance;
                out[i] = c;
            }
        }
    }
}

static void gray(void *const *a) {
    const uint8_t *rgb = a[1];
    uint8_t *out = a[2];
    for (int i = 0; i < int_at(a, 0); i++, rgb += 3)
        out[i] = (uint8_t)((77 * rgb[0] + 150 * rgb[1] + 29 * rgb[2]) / 256);
}

static void philox(void *const *a) {
    uint32_t *out = a[2];
    for (int i = 0; i < int_at(a, 0); i++) {
        uint32_t x = (uint32_t)i, y = 0;
        for (uint32_t round = 0; round < 10; round++) {
            uint64_t product = (uint64_t)x * 0xd256d193u;
            x = (uint32_t)(product >> 32) ^ ((uint32_t)int_at(a, 1) + round * 0x9e3779b9u) ^ y;
            y = (uint32_t)product;
        }
        out[i] = x ^ y;
    }
}

static void heat3d(void *const *a) {
    int n = int_at(a, 0);
    const double *in = a[1];
    double *out = a[2];
    for (int z = 1; z < n - 1; z++) {
        for (int y = 1; y < n - 1; y++) {
            for (int i = (z * n + y) * n + 1; i < (z * n + y + 1) * n - 1; i++) {
                out[i] = 0.4 * in[i];
                for (int step = 1; step <= n * n; step *= n)
                    out[i] += 0.1 * (in[i - step] + in[i + step]);
            }
        }
    }
}

static void particles(void *const *a) {
    float dt = float_at(a, 1), *out = a[3];
    memcpy(out, a[2], sizeof(float) * 7 * (size_t)int_at(a, 0));
    for (int i = 0; i < int_at(a, 0); i++, out += 7) {
        out[5] += dt * out[6];
        for (int axis = 0; axis < 3; axis++)
            out[axis] += dt * out[axis + 3];
    }
}

static void odd_blocks(void *const *a) {
    const float *x = a[1], *y = a[2];
    float *out = a[3];
    for (int i = 0; i < int_at(a, 0) * int_at(a, 0); i++)
        out[i] = x[i] + y[i];
}

static void lookup(void *const *a) {
    const uint8_t *in = a[1], *table = a[2];
    uint8_t *out = a[3];
    for (int i = 0; i < int_at(a, 0); i++)
        out[i] = table[in[i]];
}

// clang-format off
const bench_case more_cases[] = {
    {"transpose", {64, 64}, {32, 8}, {INT(2048), IN(F32, 4 * MI), OUT(F32, 4 * MI)},
     .reference = transpose},
    {"convolve", {128, 128}, {16, 16}, {INT(2048), IN(F32, 4 * MI), IN(F32, 25), OUT(F32, 4 * MI)},
     .reference = convolve, .operations = 25. * 4 * MI},
    {"blur", {32, 128}, {32, 8}, {INT(KI), INT(2), IN(F32, MI), OUT(F32, MI)},
     .reference = blur},
    {"scan", {16 * KI}, {256}, {IN(U32, 4 * MI), OUT(U32, 4 * MI)},
     .reference = scan},
    {"softmax", {4 * KI}, {256}, {INT(KI), IN(F32, 4 * MI), OUT(F32, 4 * MI)},
     .reference = softmax},
    {"spmv", {SPARSE_ROWS / 128}, {128},
     {INT(SPARSE_ROWS), IN(U32, SPARSE_ROWS + 1), IN(U32, SPARSE_ROWS * LONGEST_ROW),
      IN(F32, SPARSE_ROWS * LONGEST_ROW), IN(F32, SPARSE_ROWS), OUT(F32, SPARSE_ROWS)},
     .reference = spmv, .prepare = prepare_sparse},
    {"matvec", {KI}, {256}, {INT(KI), IN(F32, 8 * MI), IN(F32, KI), OUT(F32, 8 * KI)},
     .reference = matvec},
    {"options", {16 * KI}, {128},
     {INT(2 * MI), FLOAT(0.02f), FLOAT(0.3f), IN(F32, 2 * MI), IN(F32, 2 * MI), IN(F32, 2 * MI),
      OUT(F32, 2 * MI)},
     .reference = options},
    {"turn", {8 * KI}, {256}, {INT(2 * MI), IN(F32, 2 * MI), IN(F32, 4 * MI), OUT(F32, 4 * MI)},
     .reference = turn},
    {"mm_registers", {8, 8}, {16, 16}, {INT(512), IN(F32, 256 * KI), IN(F32, 256 * KI), OUT(F32, 256 * KI)},
     .reference = reference_matrix_product, .operations = 512. * 512 * 512},
    {"grid_stride", {264}, {256},
     {INT(8 * MI), FLOAT(0.5f), IN(F32, 8 * MI), IN(F32, 8 * MI), OUT(F32, 8 * MI)},
     .reference = grid_stride},
    {"relu4", {8 * KI}, {256}, {INT(2 * MI), IN(F32, 8 * MI), OUT(F32, 8 * MI)},
     .reference = relu4},
    {"bitonic", {2 * KI}, {512}, {IN(U32, MI), OUT(U32, MI)},
     .reference = bitonic},
    {"search", {4 * KI}, {256}, {INT(MI), INT(64 * KI), IN(U32, 64 * KI), IN(U32, MI), OUT(U32, MI)},
     .reference = search, .prepare = prepare_table},
    {"kmeans", {500}, {256},
     {INT(128000), INT(16), INT(32), IN(F32, 16 * 128000), IN(F32, 16 * 32), OUT(U32, 128000)},
     .reference = kmeans, .outliers = 0.0001, .operations = 128000. * 16 * 32},
    {"gray", {32 * KI}, {256}, {INT(8 * MI), IN(U8, 24 * MI), OUT(U8, 8 * MI)},
     .reference = gray},
    {"philox", {16 * KI}, {256}, {INT(4 * MI), INT(12345), OUT(U32, 4 * MI)},
     .reference = philox},
    {"heat3d", {20, 20, 40}, {8, 8, 4}, {INT(160), IN(F64, 160 * 160 * 160), OUT(F64, 160 * 160 * 160)},
     .reference = heat3d},
    {"particles", {4 * KI}, {256}, {INT(MI), FLOAT(0.01f), IN(F32, 7 * MI), OUT(F32, 7 * MI)},
     .reference = particles},
    {"row_dot", {32}, {256}, {INT(KI), IN(F32, 8 * MI), IN(F32, KI), OUT(F32, 8 * KI)},
     .reference = matvec},
    {"odd_blocks", {100, 100}, {20, 20}, {INT(2000), IN(F32, 4000000), IN(F32, 4000000), OUT(F32, 4000000)},
     .reference = odd_blocks},
    {"lookup", {32 * KI}, {256}, {INT(8 * MI), IN(U8, 8 * MI), IN(U8, 256), OUT(U8, 8 * MI)},
     .reference = lookup},
    {0},
};
// clang-format on
