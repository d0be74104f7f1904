// C = A B for square matrices of halves, summed in floats, on each of NVIDIA's matrix instructions. A and C
// lie in rows. B does too, except for wgmma, which is given its transpose.
#include <cuda_fp16.h>
#include <mma.h>
#include <stdint.h>

using namespace nvcuda::wmma;

// A block of 256 threads makes a square of C. With wmma and mma, each warp makes 64 rows of 32 columns.
enum { SIDE = 128, DEPTH = 32, PADDING = 8, THREADS = 256, CHUNK = 8 };

typedef half tile_a[SIDE][DEPTH + PADDING], tile_b[DEPTH][SIDE + PADDING];

__device__ void stage(tile_a &a, tile_b &b, int n, int k, const half *A, const half *B) {
    __syncthreads();
    for (int i = threadIdx.x * CHUNK; i < SIDE * DEPTH; i += THREADS * CHUNK) {
        *(uint4 *)&a[i / DEPTH][i % DEPTH] =
            *(uint4 *)&A[(blockIdx.y * SIDE + i / DEPTH) * n + k + i % DEPTH];
        *(uint4 *)&b[i / SIDE][i % SIDE] = *(uint4 *)&B[(k + i / SIDE) * n + blockIdx.x * SIDE + i % SIDE];
    }
    __syncthreads();
}

extern "C" __global__ void wmma(int n, const half *A, const half *B, float *C) {
    __shared__ __align__(32) tile_a a;
    __shared__ __align__(32) tile_b b;
    int top = threadIdx.x / 128 * 64, left = threadIdx.x / 32 % 4 * 32;
    fragment<accumulator, 16, 16, 16, float> sums[4][2];
    for (int i = 0; i < 8; i++)
        fill_fragment(sums[i / 2][i % 2], 0);
    for (int k = 0; k < n; k += DEPTH) {
        stage(a, b, n, k, A, B);
        for (int step = 0; step < DEPTH; step += 16) {
            fragment<matrix_a, 16, 16, 16, half, row_major> x;
            fragment<matrix_b, 16, 16, 16, half, row_major> y[2];
            for (int j = 0; j < 2; j++)
                load_matrix_sync(y[j], &b[step][left + 16 * j], SIDE + PADDING);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                load_matrix_sync(x, &a[top + 16 * i][step], DEPTH + PADDING);
                for (int j = 0; j < 2; j++)
                    mma_sync(sums[i][j], x, y[j], sums[i][j]);
            }
        }
    }
#pragma unroll
    for (int i = 0; i < 8; i++)
        store_matrix_sync(
            &C[(blockIdx.y * SIDE + top + i / 2 * 16) * n + blockIdx.x * SIDE + left + i % 2 * 16],
            sums[i / 2][i % 2], n, mem_row_major);
}

// As tutorials have it: no shared memory, and one tile at a time for each warp.
extern "C" __global__ void wmma_plain(int n, const half *A, const half *B, float *C) {
    int top = blockIdx.y * SIDE + threadIdx.x / 32 * 16;
    for (int left = blockIdx.x * SIDE; left < (blockIdx.x + 1) * SIDE; left += 16) {
        fragment<matrix_a, 16, 16, 16, half, row_major> x;
        fragment<matrix_b, 16, 16, 16, half, row_major> y;
        fragment<accumulator, 16, 16, 16, float> sum;
        fill_fragment(sum, 0);
        for (int k = 0; k < n; k += 16) {
            load_matrix_sync(x, &A[top * n + k], n);
            load_matrix_sync(y, &B[k * n + left], n);
            mma_sync(sum, x, y, sum);
        }
        store_matrix_sync(&C[top * n + left], sum, n, mem_row_major);
    }
}

#define FOUR(letter, x) letter((x)[0]), letter((x)[1]), letter((x)[2]), letter((x)[3])
#define IN_SHARED(x) (unsigned)__cvta_generic_to_shared(x)

#define MMA_OPERANDS "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"

__device__ void load_tiles(unsigned *words, const void *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : FOUR("=r", words)
                 : "r"(IN_SHARED(row)));
}

// 16 rows of 8 columns, as mma and wgmma leave them.
template <class sum> __device__ void store_sums(float *corner, int n, const sum *sums) {
    float *own = corner + threadIdx.x % 32 / 4 * n + threadIdx.x % 4 * 2;
    *(float2 *)own = make_float2(sums[0], sums[1]);
    *(float2 *)(own + 8 * n) = make_float2(sums[2], sums[3]);
}

// A warp's 64 rows of 32 columns.
template <class sum>
__device__ void store_tiles(float *C, int n, int top, int left, const sum (&sums)[4][4][4]) {
#pragma unroll
    for (int i = 0; i < 16; i++)
        store_sums(&C[(blockIdx.y * SIDE + top + i / 4 * 16) * n + blockIdx.x * SIDE + left + i % 4 * 8], n,
                   sums[i / 4][i % 4]);
}

extern "C" __global__ void mma(int n, const half *A, const half *B, float *C) {
    __shared__ __align__(16) tile_a a;
    __shared__ __align__(16) tile_b b;
    int top = threadIdx.x / 128 * 64, left = threadIdx.x / 32 % 4 * 32;
    int line = threadIdx.x % 16, shift = threadIdx.x % 32 / 16 * 8;
    float sums[4][4][4] = {};
    for (int k = 0; k < n; k += DEPTH) {
        stage(a, b, n, k, A, B);
#pragma unroll
        for (int step = 0; step < DEPTH; step += 16) {
            unsigned x[4], y[8];
            for (int j = 0; j < 2; j++)
                asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                             : FOUR("=r", y + 4 * j)
                             : "r"(IN_SHARED(&b[step + line][left + 16 * j + shift])));
#pragma unroll
            for (int i = 0; i < 4; i++) {
                load_tiles(x, &a[top + 16 * i + line][step + shift]);
                for (int j = 0; j < 4; j++)
                    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 " MMA_OPERANDS
                        : FOUR("+f", sums[i][j])
                        : FOUR("r", x), "r"(y[2 * j]), "r"(y[2 * j + 1]));
            }
        }
    }
    store_tiles(C, n, top, left, sums);
}

#define SIXTEEN(x) FOUR("+f", x), FOUR("+f", (x) + 4), FOUR("+f", (x) + 8), FOUR("+f", (x) + 12)
#define TEN(t)                                                                                               \
    "%" #t "0, %" #t "1, %" #t "2, %" #t "3, %" #t "4, %" #t "5, %" #t "6, %" #t "7, %" #t "8, %" #t "9, "

// Lines of 128 bytes, with their swizzle.
__device__ uint64_t describe(const half *start) {
    return IN_SHARED(start) / 16 | 1ULL << 16 | 64ULL << 32 | 1ULL << 62;
}

// Each of the two warpgroups makes 64 rows.
extern "C" __global__ void wgmma(int n, const half *A, const half *B, float *C) {
    enum { LINE = 64 };
    __shared__ __align__(1024) half a[SIDE][LINE], b[SIDE][LINE];
    float sums[64] = {};
    for (int k = 0; k < n; k += LINE) {
        __syncthreads();
        for (int i = threadIdx.x * CHUNK; i < SIDE * LINE; i += THREADS * CHUNK) {
            int row = i / LINE, column = i % LINE, swizzled = column ^ row % 8 * CHUNK;
            *(uint4 *)&a[row][swizzled] = *(uint4 *)&A[(blockIdx.y * SIDE + row) * n + k + column];
            *(uint4 *)&b[row][swizzled] = *(uint4 *)&B[(blockIdx.x * SIDE + row) * n + k + column];
        }
        asm volatile("fence.proxy.async;" ::: "memory");
        __syncthreads();
        asm volatile("wgmma.fence.sync.aligned;");
#pragma unroll
        for (int step = 0; step < LINE; step += 16)
            asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" TEN() TEN(1) TEN(2) TEN(3)
                             TEN(4) TEN(5) "%60, %61, %62, %63}, %64, %65, 1, 1, 1, 0, 0;"
                         : SIXTEEN(sums), SIXTEEN(sums + 16), SIXTEEN(sums + 32), SIXTEEN(sums + 48)
                         : "l"(describe(&a[threadIdx.x / 128 * 64][step])), "l"(describe(&b[0][step])));
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    }
#pragma unroll
    for (int j = 0; j < SIDE / 8; j++)
        store_sums(&C[(blockIdx.y * SIDE + threadIdx.x / 32 * 16) * n + blockIdx.x * SIDE + 8 * j], n,
                   sums + 4 * j);
}

// Signed bytes, summed in integers, of which B is transposed. The tiles are those of the kernel mma.
extern "C" __global__ void mma_bytes(int n, const int8_t *A, const int8_t *B, float *C) {
    enum { LINE = 2 * DEPTH, WIDE = 2 * CHUNK };
    __shared__ __align__(16) int8_t a[SIDE][LINE + WIDE], b[SIDE][LINE + WIDE];
    int top = threadIdx.x / 128 * 64, left = threadIdx.x / 32 % 4 * 32, lane = threadIdx.x % 32;
    int sums[4][4][4] = {};
    for (int k = 0; k < n; k += LINE) {
        __syncthreads();
        for (int i = threadIdx.x * WIDE; i < SIDE * LINE; i += THREADS * WIDE) {
            int row = i / LINE, column = i % LINE;
            *(uint4 *)&a[row][column] = *(uint4 *)&A[(blockIdx.y * SIDE + row) * n + k + column];
            *(uint4 *)&b[row][column] = *(uint4 *)&B[(blockIdx.x * SIDE + row) * n + k + column];
        }
        __syncthreads();
#pragma unroll
        for (int step = 0; step < LINE; step += 32) {
            unsigned x[4], y[8];
            for (int j = 0; j < 2; j++)
                load_tiles(y + 4 * j, &b[left + 16 * j + lane / 16 * 8 + lane % 8][step + lane / 8 % 2 * 16]);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                load_tiles(x, &a[top + 16 * i + lane % 16][step + lane / 16 * 16]);
                for (int j = 0; j < 4; j++)
                    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 " MMA_OPERANDS
                        : FOUR("+r", sums[i][j])
                        : FOUR("r", x), "r"(y[2 * j]), "r"(y[2 * j + 1]));
            }
        }
    }
    store_tiles(C, n, top, left, sums);
}
