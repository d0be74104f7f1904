/* Kernels that the compiler has not been tuned for. Whoever tunes on one moves it to another file, and writes
 * a fresh one here. The cases are in unseen_cases.c. */

/* Walsh and Hadamard's transform of each block's 512 items. */
KERNEL hadamard(GLOBAL const float *in, GLOBAL float *out) {
    SHARED float s[512];
    int t = TX;
    for (int i = t; i < 512; i += DX)
        s[i] = in[BX * 512 + i];
    for (int span = 256; span > 0; span >>= 1) {
        SYNC();
        int low = t & (span - 1), i = 2 * (t - low) + low;
        float x = s[i], y = s[i + span];
        s[i] = x + y;
        s[i + span] = x - y;
    }
    SYNC();
    for (int i = t; i < 512; i += DX)
        out[BX * 512 + i] = s[i];
}

/* The place of each block's largest item. */
KERNEL arg_max(GLOBAL const float *in, GLOBAL int *out) {
    SHARED float values[256];
    SHARED int places[256];
    int t = TX, i = BX * 512 + t;
    int own = in[i + 256] > in[i] ? i + 256 : i;
    values[t] = in[own];
    places[t] = own;
    SYNC();
    for (int d = DX / 2; d > 0; d /= 2) {
        if (t < d && values[t + d] > values[t]) {
            values[t] = values[t + d];
            places[t] = places[t + d];
        }
        SYNC();
    }
    if (t == 0)
        out[BX] = places[0];
}

/* 17 taps, from a tile with a halo. */
KERNEL fir(int n, GLOBAL const float *in, GLOBAL const float *taps, GLOBAL float *out) {
    SHARED float tile[256 + 16];
    int t = TX, i = BX * 256 + t;
    tile[t + 8] = in[i];
    if (t < 8) {
        tile[t] = i >= 8 ? in[i - 8] : 0.0f;
        tile[t + 264] = i + 256 < n ? in[i + 256] : 0.0f;
    }
    SYNC();
    float sum = 0.0f;
    for (int k = 0; k < 17; k++)
        sum += taps[k] * tile[t + k];
    out[i] = sum;
}

/* A step of Adam, with a soft plus on the gradient. */
KERNEL adam(int n, float rate, GLOBAL const float *gradients, GLOBAL const float *squares,
            GLOBAL const float *weights, GLOBAL float *out) {
    for (int i = BX * DX + TX; i < n; i += GX * DX) {
        float g = LOG(1.0f + EXP(4.0f * gradients[i] - 2.0f)), square = 0.99f * squares[i] + 0.01f * g * g;
        out[i] = weights[i] - rate * g / (SQRT(square) + 1e-3f);
    }
}

/* On a torus. A cell is alive if its byte is odd. */
KERNEL life(int n, GLOBAL const unsigned char *in, GLOBAL unsigned char *out) {
    int x = BX * DX + TX, y = BY * DY + TY, around = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++)
            if (i || j)
                around += in[(y + j + n) % n * n + (x + i + n) % n] & 1;
    out[y * n + x] = around == 3 || (around == 2 && (in[y * n + x] & 1));
}

KERNEL dilate(int n, GLOBAL const float *in, GLOBAL float *out) {
    int x = BX * DX + TX, y = BY * DY + TY;
    float most = 0.0f;
    for (int j = -1; j <= 1; j++)
        for (int i = -2; i <= 2; i++)
            if (x + i >= 0 && x + i < n && y + j >= 0 && y + j < n)
                most = FMAX(most, in[(y + j) * n + x + i]);
    out[y * n + x] = most;
}

/* The force on each atom in a line, from a list of its neighbours, which are stored a rank at a time. */
KERNEL forces(int n, GLOBAL const unsigned *counts, GLOBAL const unsigned *neighbours,
              GLOBAL const float *places, GLOBAL float *out) {
    int i = BX * DX + TX;
    float own = places[i], force = 0.0f;
    for (unsigned k = 0; k < counts[i] % 24; k++) {
        float d = own - places[(i + neighbours[k * n + i] % 512) % n], inverse = 1.0f / (d * d + 0.5f);
        force += d * inverse * inverse * inverse;
    }
    out[i] = force;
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

/* Adds a bias for each channel, and moves the channels from the second axis to the last. */
KERNEL channels_last(int n, int channels, int pixels, GLOBAL const float *in, GLOBAL const float *bias,
                     GLOBAL float *out) {
    int i = BX * DX + TX;
    if (i < n) {
        int channel = i % channels, pixel = i / channels % pixels, image = i / (channels * pixels);
        out[i] = in[(image * channels + channel) * pixels + pixel] + bias[channel];
    }
}

/* Stein's greatest common divisor of two odd numbers. */
KERNEL divisor(int n, GLOBAL const unsigned *a, GLOBAL const unsigned *b, GLOBAL unsigned *out) {
    int i = BX * DX + TX;
    if (i >= n)
        return;
    unsigned x = a[i] >> 16 | 1, y = b[i] >> 16 | 1;
    while (x != y) {
        if (x % 2 == 0)
            x /= 2;
        else if (y % 2 == 0)
            y /= 2;
        else if (x > y)
            x -= y;
        else
            y -= x;
    }
    out[i] = x;
}
