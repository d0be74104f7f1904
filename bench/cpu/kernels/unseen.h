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

/* The block fetches its tile and the halo in one loop. */
KERNEL halo(int n, GLOBAL const float *in, GLOBAL float *out) {
    SHARED float tile[18][18];
    for (int i = TY * 16 + TX; i < 18 * 18; i += 256) {
        int x = BX * 16 + i % 18 - 1, y = BY * 16 + i / 18 - 1;
        tile[i / 18][i % 18] = x >= 0 && x < n && y >= 0 && y < n ? in[y * n + x] : 0.0f;
    }
    SYNC();
    out[(BY * 16 + TY) * n + BX * 16 + TX] = tile[TY][TX + 1] + tile[TY + 2][TX + 1] + tile[TY + 1][TX] +
                                             tile[TY + 1][TX + 2] + 4.0f * tile[TY + 1][TX + 1];
}

/* A walk down each of 16 trees of 255 nodes, which ends early at a node without a threshold. */
KERNEL forest(int n, GLOBAL const unsigned *choices, GLOBAL const float *thresholds,
              GLOBAL const float *features, GLOBAL float *out) {
    int i = BX * DX + TX;
    float sum = 0.0f;
    for (int tree = 0; tree < 16; tree++) {
        int node = 1;
        while (node < 128 && choices[tree * 256 + node] % 8 != 0)
            node = 2 * node +
                   (features[choices[tree * 256 + node] / 8 % 8 * n + i] > thresholds[tree * 256 + node]);
        sum += thresholds[tree * 256 + node];
    }
    out[i] = sum;
}

KERNEL im2col(int n, int side, GLOBAL const float *in, GLOBAL float *out) {
    int i = BX * DX + TX;
    if (i >= n)
        return;
    int x = i % side, y = i / side % side, channel = i / side / side;
    for (int j = 0; j < 9; j++) {
        int u = x + j % 3 - 1, v = y + j / 3 - 1;
        out[((channel * 9 + j) * side + y) * side + x] =
            u >= 0 && v >= 0 && u < side && v < side ? in[(channel * side + v) * side + u] : 0.0f;
    }
}

/* The least squared distance from each point of 16 coordinates to 64 others. */
KERNEL nearest(int dimensions, GLOBAL const float *points, GLOBAL const float *others, GLOBAL float *out) {
    int i = BX * DX + TX;
    float least = 1e30f;
    for (int j = 0; j < 64; j++) {
        float sum = 0.0f;
        for (int k = 0; k < dimensions; k++) {
            float d = points[i * dimensions + k] - others[j * dimensions + k];
            sum += d * d;
        }
        least = sum < least ? sum : least;
    }
    out[i] = least;
}

/* Newton's steps towards a cube root, until each has settled. */
KERNEL cube_root(int n, GLOBAL const float *in, GLOBAL float *out) {
    int i = BX * DX + TX;
    if (i >= n)
        return;
    float goal = 1.0f + 999.0f * in[i], x = goal, step;
    do {
        step = (x * x * x - goal) / (3.0f * x * x);
        x -= step;
    } while (step > 1e-4f * x);
    out[i] = x;
}

/* Fowler, Noll and Vo's hash of keys of 24 bytes. */
KERNEL hash_keys(int n, int length, GLOBAL const unsigned char *keys, GLOBAL unsigned *out) {
    int i = BX * DX + TX;
    if (i < n) {
        unsigned hash = 2166136261u;
        for (int k = 0; k < length; k++)
            hash = (hash ^ keys[i * length + k]) * 16777619u;
        out[i] = hash;
    }
}

/* Each block scales a row by the root of its mean square. */
KERNEL rms_norm(int width, GLOBAL const float *in, GLOBAL const float *gains, GLOBAL float *out) {
    SHARED float sums[128];
    float sum = 0.0f;
    for (int k = TX; k < width; k += DX)
        sum += in[BX * width + k] * in[BX * width + k];
    sums[TX] = sum;
    for (int d = DX / 2; d > 0; d /= 2) {
        SYNC();
        if (TX < d)
            sums[TX] += sums[TX + d];
    }
    SYNC();
    float scale = RSQRT(sums[0] / width + 1e-5f);
    for (int k = TX; k < width; k += DX)
        out[BX * width + k] = in[BX * width + k] * scale * gains[k];
}

/* Turns a picture about its corner, with the nearest pixel, on a torus. */
KERNEL rotation(int n, float c, float s, GLOBAL const float *in, GLOBAL float *out) {
    int x = BX * DX + TX, y = BY * DY + TY;
    int u = (int)(c * x + s * y), v = (int)(c * y + s * (n - x));
    out[y * n + x] = in[(v < n ? v : v - n) * n + (u < n ? u : u - n)];
}
