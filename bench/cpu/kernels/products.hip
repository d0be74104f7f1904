// The product of products.cu on AMD's matrix instructions, MFMA or WMMA. It is given the transpose of B.
#ifdef __GFX9__
#define NAME mfma
#define MULTIPLY(x, y, sum) __builtin_amdgcn_mfma_f32_16x16x16f16(x, y, sum, 0, 0, 0)
enum { LANES = 64 };
#else
#define NAME amd_wmma
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
enum { LANES = 32 };
#endif

// A block of 256 threads makes a square of C, and each wave 64 rows of it.
enum { SIDE = 128, DEPTH = 32, PADDING = 8, THREADS = 256, CHUNK = 8, COLUMNS = LANES, RUN = 256 / LANES };

typedef _Float16 chunk __attribute__((ext_vector_type(CHUNK))), factor __attribute__((ext_vector_type(RUN)));
typedef float sum __attribute__((ext_vector_type(RUN)));

extern "C" __global__ __attribute__((amdgpu_flat_work_group_size(THREADS, THREADS))) void
NAME(int n, const _Float16 *A, const _Float16 *B, float *C) {
    __shared__ __attribute__((aligned(16))) _Float16 a[SIDE][DEPTH + PADDING], b[SIDE][DEPTH + PADDING];
    int t = threadIdx.x, top = t / 128 * 64, left = t % 128 / LANES * COLUMNS;
    int line = t % 16, run = t % LANES / 16 * RUN;
    sum sums[4][COLUMNS / 16] = {};
    for (int k = 0; k < n; k += DEPTH) {
        __syncthreads();
        for (int i = t * CHUNK; i < SIDE * DEPTH; i += THREADS * CHUNK) {
            int row = i / DEPTH, column = i % DEPTH;
            *(chunk *)&a[row][column] = *(chunk *)&A[(blockIdx.y * SIDE + row) * n + k + column];
            *(chunk *)&b[row][column] = *(chunk *)&B[(blockIdx.x * SIDE + row) * n + k + column];
        }
        __syncthreads();
        for (int step = run; step < run + DEPTH; step += 16)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < COLUMNS / 16; j++)
                    sums[i][j] = MULTIPLY(*(factor *)&a[top + 16 * i + line][step],
                                          *(factor *)&b[left + 16 * j + line][step], sums[i][j]);
    }
    float *own = &C[(blockIdx.y * SIDE + top + run) * n + blockIdx.x * SIDE + left + line];
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < COLUMNS / 16; j++)
            for (int row = 0; row < RUN; row++)
                own[(16 * i + row) * n + 16 * j] = sums[i][j][row];
}
