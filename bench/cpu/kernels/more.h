/* More kernels of the kinds that people run, in the dialect of core.h, which must come first. The sizes and
 * block shapes are in more_cases.c. */
#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define TZ ((int)get_local_id(2))
#define BZ ((int)get_group_id(2))
#define DZ ((int)get_local_size(2))
#define GX ((int)get_num_groups(0))
#define EXP(x) exp(x)
#define LOG(x) log(x)
#define SIN(x) sin(x)
#define COS(x) cos(x)
#define SQRT(x) sqrt(x)
#define FMAX(x, y) fmax(x, y)
#define FABS(x) fabs(x)
#define MULHI(x, y) mul_hi(x, y)
/* OpenCL 1.2 has no shuffles, so it sums 32 threads through local memory. */
#define WARP_SUM(x)                                                                                          \
    SHARED float lanes[256];                                                                                 \
    lanes[TX] = x;                                                                                           \
    for (int d = 16; d > 0; d >>= 1) {                                                                       \
        SYNC();                                                                                              \
        if (TX % 32 < d)                                                                                     \
            lanes[TX] += lanes[TX + d];                                                                      \
    }                                                                                                        \
    x = lanes[TX]
#else
#define TZ ((int)threadIdx.z)
#define BZ ((int)blockIdx.z)
#define DZ ((int)blockDim.z)
#define GX ((int)gridDim.x)
#define EXP(x) expf(x)
#define LOG(x) logf(x)
#define SIN(x) sinf(x)
#define COS(x) cosf(x)
#define SQRT(x) sqrtf(x)
#define FMAX(x, y) fmaxf(x, y)
#define FABS(x) fabsf(x)
#define MULHI(x, y) __umulhi(x, y)
#define WARP_SUM(x)                                                                                          \
    for (int d = 16; d > 0; d >>= 1)                                                                         \
    x += __shfl_down_sync(0xffffffffu, x, d)
#endif

KERNEL transpose(int n, GLOBAL const float *in, GLOBAL float *out) {
    SHARED float tile[32][33];
    int x = BX * 32 + TX, y = BY * 32 + TY;
    for (int j = 0; j < 32; j += 8)
        tile[TY + j][TX] = in[(y + j) * n + x];
    SYNC();
    x = BY * 32 + TX;
    y = BX * 32 + TY;
    for (int j = 0; j < 32; j += 8)
        out[(y + j) * n + x] = tile[TX][TY + j];
}

/* 5 by 5, from a tile with a halo; zero outside the image. */
KERNEL convolve(int n, GLOBAL const float *in, GLOBAL const float *weights, GLOBAL float *out) {
    SHARED float tile[20][20];
    for (int i = TY * 16 + TX; i < 400; i += 256) {
        int x = BX * 16 + i % 20 - 2, y = BY * 16 + i / 20 - 2;
        tile[i / 20][i % 20] = x >= 0 && x < n && y >= 0 && y < n ? in[y * n + x] : 0.0f;
    }
    SYNC();
    float sum = 0.0f;
    for (int j = 0; j < 5; j++)
        for (int i = 0; i < 5; i++)
            sum += weights[j * 5 + i] * tile[TY + j][TX + i];
    out[(BY * 16 + TY) * n + BX * 16 + TX] = sum;
}

/* A box of any radius, with clamped edges and no shared memory. */
KERNEL blur(int n, int radius, GLOBAL const float *in, GLOBAL float *out) {
    int x = BX * DX + TX, y = BY * DY + TY;
    if (x >= n || y >= n)
        return;
    float sum = 0.0f;
    for (int j = -radius; j <= radius; j++)
        for (int i = -radius; i <= radius; i++)
            sum += in[min(max(y + j, 0), n - 1) * n + min(max(x + i, 0), n - 1)];
    out[y * n + x] = sum / ((2 * radius + 1) * (2 * radius + 1));
}

/* Inclusive, within each block. */
KERNEL scan(GLOBAL const unsigned *in, GLOBAL unsigned *out) {
    SHARED unsigned s[256];
    int t = TX, i = BX * DX + t;
    s[t] = in[i];
    SYNC();
    for (int d = 1; d < DX; d <<= 1) {
        unsigned before = t >= d ? s[t - d] : 0;
        SYNC();
        s[t] += before;
        SYNC();
    }
    out[i] = s[t];
}

/* A block for each row. */
KERNEL softmax(int columns, GLOBAL const float *in, GLOBAL float *out) {
    SHARED float s[256];
    int t = TX, row = BX * columns;
    float most = -1e30f, sum = 0.0f;
    for (int c = t; c < columns; c += DX)
        most = FMAX(most, in[row + c]);
    s[t] = most;
    SYNC();
    for (int d = DX / 2; d > 0; d >>= 1) {
        if (t < d)
            s[t] = FMAX(s[t], s[t + d]);
        SYNC();
    }
    most = s[0];
    SYNC();
    for (int c = t; c < columns; c += DX) {
        float e = EXP(in[row + c] - most);
        out[row + c] = e;
        sum += e;
    }
    s[t] = sum;
    SYNC();
    for (int d = DX / 2; d > 0; d >>= 1) {
        if (t < d)
            s[t] += s[t + d];
        SYNC();
    }
    float scale = 1.0f / s[0];
    for (int c = t; c < columns; c += DX)
        out[row + c] *= scale;
}

/* Compressed sparse rows, a thread for each. */
KERNEL spmv(int rows, GLOBAL const int *starts, GLOBAL const int *columns, GLOBAL const float *values,
            GLOBAL const float *x, GLOBAL float *y) {
    int row = BX * DX + TX;
    if (row < rows) {
        float sum = 0.0f;
        for (int k = starts[row]; k < starts[row + 1]; k++)
            sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}

/* Dense, a warp for each row. */
KERNEL matvec(int columns, GLOBAL const float *A, GLOBAL const float *x, GLOBAL float *y) {
    int row = (BX * DX + TX) / 32, lane = TX % 32;
    float sum = 0.0f;
    for (int c = lane; c < columns; c += 32)
        sum += A[row * columns + c] * x[c];
    WARP_SUM(sum);
    if (lane == 0)
        y[row] = sum;
}

/* Black and Scholes's price of a call, with Abramowitz and Stegun's formula 26.2.17 for the normal. */
KERNEL options(int n, float rate, float sigma, GLOBAL const float *spot, GLOBAL const float *strike,
               GLOBAL const float *years, GLOBAL float *price) {
    int i = BX * DX + TX;
    if (i >= n)
        return;
    float s = 5.0f + 25.0f * spot[i], k = 5.0f + 25.0f * strike[i], t = 0.25f + 5.0f * years[i];
    float spread = sigma * SQRT(t), d[2];
    d[0] = (LOG(s / k) + (rate + 0.5f * sigma * sigma) * t) / spread;
    d[1] = d[0] - spread;
    for (int j = 0; j < 2; j++) {
        float u = 1.0f / (1.0f + 0.2316419f * FABS(d[j]));
        float tail =
            0.39894228f * EXP(-0.5f * d[j] * d[j]) * u *
            (0.31938153f + u * (-0.35656378f + u * (1.7814779f + u * (-1.821256f + u * 1.3302744f))));
        d[j] = d[j] > 0.0f ? 1.0f - tail : tail;
    }
    price[i] = s * d[0] - k * EXP(-rate * t) * d[1];
}

/* Turns each complex number by its own angle. */
KERNEL turn(int n, GLOBAL const float *angles, GLOBAL const float *in, GLOBAL float *out) {
    int i = BX * DX + TX;
    if (i < n) {
        float angle = 6.0f * angles[i] - 3.0f, s = SIN(angle), c = COS(angle);
        float re = in[2 * i], im = in[2 * i + 1];
        out[2 * i] = re * c - im * s;
        out[2 * i + 1] = re * s + im * c;
    }
}

/* 64 by 64 for each block, and 4 by 4 in the registers of each thread. */
KERNEL mm_registers(int n, GLOBAL const float *A, GLOBAL const float *B, GLOBAL float *C) {
    SHARED float As[16][64];
    SHARED float Bs[16][64];
    int t = TY * 16 + TX, top = BY * 64, left = BX * 64;
    float sums[4][4] = {{0.0f}};
    for (int k0 = 0; k0 < n; k0 += 16) {
        for (int i = t; i < 1024; i += 256) {
            As[i % 16][i / 16] = A[(top + i / 16) * n + k0 + i % 16];
            Bs[i / 64][i % 64] = B[(k0 + i / 64) * n + left + i % 64];
        }
        SYNC();
        for (int k = 0; k < 16; k++) {
#pragma unroll
            for (int i = 0; i < 4; i++)
#pragma unroll
                for (int j = 0; j < 4; j++)
                    sums[i][j] += As[k][TY * 4 + i] * Bs[k][TX * 4 + j];
        }
        SYNC();
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
#pragma unroll
        for (int j = 0; j < 4; j++)
            C[(top + TY * 4 + i) * n + left + TX * 4 + j] = sums[i][j];
}

KERNEL grid_stride(int n, float a, GLOBAL const float *x, GLOBAL const float *y, GLOBAL float *out) {
    for (size_t i = BX * DX + TX; i < (size_t)n; i += GX * DX)
        out[i] = x[i] + a * y[i];
}

KERNEL relu4(int n, GLOBAL const float4 *in, GLOBAL float4 *out) {
    int i = BX * DX + TX;
    if (i < n) {
        float4 v = in[i];
        v.x = FMAX(v.x - 0.5f, 0.0f);
        v.y = FMAX(v.y - 0.5f, 0.0f);
        v.z = FMAX(v.z - 0.5f, 0.0f);
        v.w = FMAX(v.w - 0.5f, 0.0f);
        out[i] = v;
    }
}

/* Sorts each block's keys. */
KERNEL bitonic(GLOBAL const unsigned *in, GLOBAL unsigned *out) {
    SHARED unsigned s[512];
    int t = TX;
    s[t] = in[BX * DX + t];
    SYNC();
    for (int run = 2; run <= DX; run <<= 1) {
        for (int d = run / 2; d > 0; d >>= 1) {
            int partner = t ^ d;
            if (partner > t) {
                unsigned a = s[t], b = s[partner];
                if ((a > b) == ((t & run) == 0)) {
                    s[t] = b;
                    s[partner] = a;
                }
            }
            SYNC();
        }
    }
    out[BX * DX + t] = s[t];
}

/* The first place in a sorted table that is not below each key. */
KERNEL search(int n, int size, GLOBAL const unsigned *table, GLOBAL const unsigned *keys, GLOBAL int *out) {
    int i = BX * DX + TX;
    if (i < n) {
        unsigned key = keys[i];
        int low = 0, high = size;
        while (low < high) {
            int middle = (low + high) / 2;
            if (table[middle] < key)
                low = middle + 1;
            else
                high = middle;
        }
        out[i] = low;
    }
}

/* The nearest centre to each point. Points are stored a coordinate at a time. */
KERNEL kmeans(int n, int dimensions, int k, GLOBAL const float *points, GLOBAL const float *centres,
              GLOBAL int *out) {
    int i = BX * DX + TX;
    if (i >= n)
        return;
    float best = 1e30f;
    int nearest = 0;
    for (int c = 0; c < k; c++) {
        float distance = 0.0f;
        for (int d = 0; d < dimensions; d++) {
            float difference = points[d * n + i] - centres[c * dimensions + d];
            distance += difference * difference;
        }
        if (distance < best) {
            best = distance;
            nearest = c;
        }
    }
    out[i] = nearest;
}

KERNEL gray(int n, GLOBAL const unsigned char *rgb, GLOBAL unsigned char *out) {
    int i = BX * DX + TX;
    if (i < n)
        out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

/* Philox 2x32, as Salmon and others define it: ten rounds on a counter. */
KERNEL philox(int n, unsigned key, GLOBAL unsigned *out) {
    int i = BX * DX + TX;
    if (i < n) {
        unsigned x = i, y = 0;
        for (int round = 0; round < 10; round++, key += 0x9e3779b9u) {
            unsigned low = x * 0xd256d193u;
            x = MULHI(x, 0xd256d193u) ^ key ^ y;
            y = low;
        }
        out[i] = x ^ y;
    }
}

/* Seven points in three dimensions, in double precision. */
KERNEL heat3d(int n, GLOBAL const double *in, GLOBAL double *out) {
    int x = BX * DX + TX, y = BY * DY + TY, z = BZ * DZ + TZ;
    if (x > 0 && y > 0 && z > 0 && x < n - 1 && y < n - 1 && z < n - 1) {
        int i = (z * n + y) * n + x;
        out[i] = 0.4 * in[i] +
                 0.1 * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n]);
    }
}

/* An array of structs, each of seven floats: position, velocity and mass. */
KERNEL particles(int n, float dt, GLOBAL const float *in, GLOBAL float *out) {
    int i = BX * DX + TX;
    if (i < n) {
        float p[7];
        for (int k = 0; k < 7; k++)
            p[k] = in[7 * i + k];
        p[5] += dt * p[6];
        for (int k = 0; k < 7; k++)
            out[7 * i + k] = k < 3 ? p[k] + dt * p[k + 3] : p[k];
    }
}

/* matvec again, but with a thread for each row. */
KERNEL row_dot(int columns, GLOBAL const float *A, GLOBAL const float *x, GLOBAL float *y) {
    int row = BX * DX + TX;
    float sum = 0;
    for (int k = 0; k < columns; k++)
        sum += A[row * columns + k] * x[k];
    y[row] = sum;
}

/* Its blocks are 20 threads wide. */
KERNEL odd_blocks(int n, GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *out) {
    int x = BX * DX + TX, y = BY * DY + TY;
    if (x < n && y < n)
        out[y * n + x] = a[y * n + x] + b[y * n + x];
}

KERNEL lookup(int n, GLOBAL const unsigned char *in, GLOBAL const unsigned char *table,
              GLOBAL unsigned char *out) {
    int i = BX * DX + TX;
    if (i < n)
        out[i] = table[in[i]];
}
