/* Kernels of the kinds that a CPU finds hard: many barriers, library math, neighbours, gathers under
 * divergence, and flat indices. In the dialect of core.h and more.h, with the cases in kinds_cases.c. */

/* Haar's transform of each block's 512 items, through all its levels. */
KERNEL wavelet(GLOBAL const float *in, GLOBAL float *out) {
    SHARED float s[512];
    int t = TX, base = BX * 512;
    s[t] = in[base + t];
    s[t + 256] = in[base + t + 256];
    SYNC();
    for (int pairs = 256; pairs > 0; pairs /= 2) {
        float x = 0.0f, y = 0.0f;
        if (t < pairs) {
            x = s[2 * t];
            y = s[2 * t + 1];
        }
        SYNC();
        if (t < pairs) {
            s[t] = 0.5f * (x + y);
            s[pairs + t] = x - y;
        }
        SYNC();
    }
    out[base + t] = s[t];
    out[base + t + 256] = s[t + 256];
}

/* Six steps of diffusion round a ring of each block's items. */
KERNEL diffuse(GLOBAL const float *in, GLOBAL float *out) {
    SHARED float s[2][256];
    int t = TX, i = BX * DX + t;
    s[0][t] = in[i];
    SYNC();
    for (int step = 0; step < 6; step++) {
        int from = step & 1;
        s[1 - from][t] = 0.5f * s[from][t] + 0.25f * (s[from][(t + 255) & 255] + s[from][(t + 1) & 255]);
        SYNC();
    }
    out[i] = s[0][t];
}

KERNEL layer_norm(int columns, GLOBAL const float *in, GLOBAL const float *gain, GLOBAL float *out) {
    SHARED float sums[128];
    SHARED float squares[128];
    int t = TX, row = BX * columns;
    float sum = 0.0f, square = 0.0f;
    for (int c = t; c < columns; c += DX) {
        sum += in[row + c];
        square += in[row + c] * in[row + c];
    }
    sums[t] = sum;
    squares[t] = square;
    SYNC();
    for (int d = 64; d > 0; d >>= 1) {
        if (t < d) {
            sums[t] += sums[t + d];
            squares[t] += squares[t + d];
        }
        SYNC();
    }
    float mean = sums[0] / columns, scale = RSQRT(squares[0] / columns - mean * mean + 1e-5f);
    for (int c = t; c < columns; c += DX)
        out[row + c] = (in[row + c] - mean) * scale * gain[c];
}

KERNEL likelihood(int n, GLOBAL const float *x, GLOBAL const float *variance, GLOBAL float *out) {
    int i = BX * DX + TX;
    if (i < n) {
        float v = variance[i] + 0.1f, z = (LOG(x[i] + 0.5f) - 0.2f) / SQRT(v);
        out[i] = EXP(-0.5f * z * z) / (v + 1.0f);
    }
}

KERNEL sobel(int width, int height, GLOBAL const unsigned char *in, GLOBAL float *out) {
    int x = BX * DX + TX, y = BY * DY + TY;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1)
        return;
    int across = 0, down = 0;
    for (int j = -1; j <= 1; j++) {
        for (int i = -1; i <= 1; i++) {
            int pixel = in[(y + j) * width + x + i];
            across += pixel * i * (j == 0 ? 2 : 1);
            down += pixel * j * (i == 0 ? 2 : 1);
        }
    }
    out[y * width + x] = SQRT((float)(across * across + down * down));
}

/* A step of PageRank, over each node's incoming edges. */
KERNEL rank(int nodes, GLOBAL const int *starts, GLOBAL const int *sources, GLOBAL const float *shares,
            GLOBAL float *out) {
    int node = BX * DX + TX;
    if (node >= nodes)
        return;
    float sum = 0.0f;
    for (int edge = starts[node], end = starts[node + 1]; edge < end; edge++)
        sum += shares[sources[edge]];
    out[node] = 0.15f + 0.85f * sum;
}

/* 128 by 128 for each block, and 8 by 8 for each thread, whose columns are 16 apart. */
KERNEL mm_wide(int n, GLOBAL const float *A, GLOBAL const float *B, GLOBAL float *C) {
    SHARED float As[8][128];
    SHARED float Bs[8][128];
    int t = TX, row = t / 16, column = t % 16;
    float sums[8][8] = {{0.0f}};
    for (int k0 = 0; k0 < n; k0 += 8) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            As[t % 8][t / 8 + 32 * i] = A[(BY * 128 + t / 8 + 32 * i) * n + k0 + t % 8];
            Bs[t / 128 + 2 * i][t % 128] = B[(k0 + t / 128 + 2 * i) * n + BX * 128 + t % 128];
        }
        SYNC();
        for (int k = 0; k < 8; k++) {
#pragma unroll
            for (int i = 0; i < 8; i++)
#pragma unroll
                for (int j = 0; j < 8; j++)
                    sums[i][j] += As[k][row * 8 + i] * Bs[k][column + 16 * j];
        }
        SYNC();
    }
#pragma unroll
    for (int i = 0; i < 8; i++)
#pragma unroll
        for (int j = 0; j < 8; j++)
            C[(BY * 128 + row * 8 + i) * n + BX * 128 + column + 16 * j] = sums[i][j];
}

/* 3 by 3 with a stride of 2, from a flat index. */
KERNEL max_pool(int n, int side, int pooled, GLOBAL const float *in, GLOBAL float *out) {
    int i = BX * DX + TX;
    if (i >= n)
        return;
    int x = i % pooled, y = i / pooled % pooled, plane = i / pooled / pooled;
    float most = -1.0f;
    for (int v = max(2 * y - 1, 0); v < min(2 * y + 2, side); v++)
        for (int u = max(2 * x - 1, 0); u < min(2 * x + 2, side); u++)
            most = FMAX(most, in[(plane * side + v) * side + u]);
    out[i] = most;
}

KERNEL enlarge(int side, int large, GLOBAL const float *in, GLOBAL float *out) {
    int x = BX * DX + TX, y = BY * DY + TY;
    if (x >= large || y >= large)
        return;
    float u = x * 0.625f, v = y * 0.625f;
    int left = (int)u, top = (int)v, right = min(left + 1, side - 1), bottom = min(top + 1, side - 1);
    float a = u - left, b = v - top;
    out[y * large + x] = (1.0f - b) * ((1.0f - a) * in[top * side + left] + a * in[top * side + right]) +
                         b * ((1.0f - a) * in[bottom * side + left] + a * in[bottom * side + right]);
}

/* A step of Floyd and Warshall's shortest paths. */
KERNEL shortest(int n, int k, GLOBAL const float *in, GLOBAL float *out) {
    int x = BX * DX + TX, y = BY * DY + TY;
    if (x < n && y < n) {
        float direct = in[y * n + x], round = in[y * n + k] + in[k * n + x];
        out[y * n + x] = round < direct ? round : direct;
    }
}

/* Steps until Collatz's sequence falls below its start. */
KERNEL collatz(int n, GLOBAL int *out) {
    int i = BX * DX + TX, steps = 0;
    if (i >= n)
        return;
    unsigned start = i + 2;
    for (unsigned x = start; x >= start && steps < 200; steps++)
        x = x & 1 ? 3 * x + 1 : x / 2;
    out[i] = steps;
}

/* Each thread normalizes a row of its own. */
KERNEL row_softmax(int rows, int columns, GLOBAL const float *in, GLOBAL float *out) {
    int row = BX * DX + TX;
    if (row >= rows)
        return;
    float most = 0.0f, sum = 0.0f;
    for (int k = 0; k < columns; k++)
        most = FMAX(most, in[row * columns + k]);
    for (int k = 0; k < columns; k++)
        sum += EXP(in[row * columns + k] - most);
    for (int k = 0; k < columns; k++)
        out[row * columns + k] = EXP(in[row * columns + k] - most) / sum;
}

/* The rows of a table that the tokens name, plus a position's. A block makes one row. */
KERNEL embed(int width, GLOBAL const unsigned *tokens, GLOBAL const float *table,
             GLOBAL const float *positions, GLOBAL float *out) {
    int token = tokens[BX] % 4096;
    for (int k = TX; k < width; k += DX)
        out[BX * width + k] = table[token * width + k] + positions[BX % 128 * width + k];
}

/* C = A times the transpose of B, in tiles of 32 by 32, with four rows for each thread. */
KERNEL mm_transposed(int n, GLOBAL const float *A, GLOBAL const float *B, GLOBAL float *C) {
    SHARED float As[32][33];
    SHARED float Bs[32][33];
    float sums[4] = {0.0f};
    for (int k0 = 0; k0 < n; k0 += 32) {
        for (int i = TY; i < 32; i += 8) {
            As[i][TX] = A[(BY * 32 + i) * n + k0 + TX];
            Bs[TX][i] = B[(BX * 32 + i) * n + k0 + TX];
        }
        SYNC();
        for (int k = 0; k < 32; k++)
#pragma unroll
            for (int i = 0; i < 4; i++)
                sums[i] += As[TY + 8 * i][k] * Bs[k][TX];
        SYNC();
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
        C[(BY * 32 + TY + 8 * i) * n + BX * 32 + TX] = sums[i];
}
