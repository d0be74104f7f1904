// nvcc: -lcublas
// Products of mixed types, batches, groups, and LU and QR factors, against their formulas.
#include "blas_arrays.h"

enum { M = 5, N = 3, K = 4, LD = 8, STRIDE = 44, BATCH = 3 };

static const struct types {
    cublasComputeType_t compute;
    cudaDataType scale, factors, result;
} all_types[] = {
    {CUBLAS_COMPUTE_16F, CUDA_R_16F, CUDA_R_16F, CUDA_R_16F},
    {CUBLAS_COMPUTE_32I, CUDA_R_32I, CUDA_R_8I, CUDA_R_32I},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16F},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16BF, CUDA_R_16BF},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16F, CUDA_R_32F},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16BF, CUDA_R_32F},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_8I, CUDA_R_32F},
    {CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},
    {CUBLAS_COMPUTE_32F, CUDA_C_32F, CUDA_C_8I, CUDA_C_32F},
    {CUBLAS_COMPUTE_32F_PEDANTIC, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F},
    {CUBLAS_COMPUTE_64F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F},
    {CUBLAS_COMPUTE_64F, CUDA_C_64F, CUDA_C_64F, CUDA_C_64F},
};

static array a, b, c;
static cublasOperation_t transa, transb;
static number alpha, beta;

static void begin(cudaDataType factors, cudaDataType result) {
    forget();
    a = make(factors, BATCH * STRIDE), b = make(factors, BATCH * STRIDE), c = make(result, BATCH * STRIDE);
}

static void expect_product(int index, int m, int n, int b_stride) {
    const number *left = a.want + (ptrdiff_t)index * STRIDE, *right = b.want + (ptrdiff_t)index * b_stride;
    EACH (j, n)
        EACH (i, m) {
            number sum = 0, *own = &c.want[index * STRIDE + i + j * LD];
            EACH (l, K)
                sum += operated(left, LD, transa, i, l) * operated(right, LD, transb, l, j);
            *own = blend(alpha, sum, beta, *own);
        }
}

#define LIST(of) list_of(&(of), STRIDE, BATCH)
#define SIZES transa, transb, M, N, K

static void typed_products(struct types types, int form) {
    begin(types.factors, types.result);
    void *p = scalar(types.scale, alpha), *q = scalar(types.scale, beta);
    EACH (index, form == 0 ? 1 : BATCH)
        expect_product(index, M, N, form == 1 ? 0 : STRIDE);
    OK(form == 0 ? cublasGemmEx(handle, SIZES, p, a.at, a.type, LD, b.at, b.type, LD, q, c.at, c.type, LD,
                                types.compute, CUBLAS_GEMM_DEFAULT)
       : form == 1
           ? cublasGemmStridedBatchedEx(handle, SIZES, p, a.at, a.type, LD, STRIDE, b.at, b.type, LD, 0, q,
                                        c.at, c.type, LD, STRIDE, BATCH, types.compute, CUBLAS_GEMM_DEFAULT)
           : cublasGemmBatchedEx_64(handle, SIZES, p, LIST(a), a.type, LD, LIST(b), b.type, LD, q, LIST(c),
                                    c.type, LD, BATCH, types.compute, CUBLAS_GEMM_DEFAULT_TENSOR_OP));
    CHECK(holds(&c));
}

static void plain_batches(cudaDataType type, bool is_listed) {
    begin(type, type);
    void *p = scalar(type, alpha), *q = scalar(type, beta);
    EACH (index, BATCH)
        expect_product(index, M, N, STRIDE);
    OK(is_listed ? SDCZ(gemmBatched, SIZES, p, LIST(a), LD, LIST(b), LD, q, LIST(c), LD, BATCH)
                 : SDCZ(gemmStridedBatched, SIZES, p, a.at, LD, STRIDE, b.at, LD, STRIDE, q, c.at, LD, STRIDE,
                        BATCH));
    OK(SDCZ(gemmStridedBatched, SIZES, p, a.at, LD, STRIDE, b.at, LD, STRIDE, q, c.at, LD, STRIDE, 0));
    CHECK(holds(&c));
    // A vector is the first column of b, or its first row.
    int rows = transa ? K : M, columns = transa ? M : K, incx = transb ? LD : 1;
    if (transb == CUBLAS_OP_C)
        return;
    EACH (index, BATCH)
        expect_product(index, M, 1, STRIDE);
    OK(is_listed
           ? SDCZ(gemvBatched, transa, rows, columns, p, LIST(a), LD, LIST(b), incx, q, LIST(c), 1, BATCH)
           : SDCZ(gemvStridedBatched, transa, rows, columns, p, a.at, LD, STRIDE, b.at, incx, STRIDE, q, c.at,
                  1, STRIDE, BATCH));
    CHECK(holds(&c));
}

static void mixed_forms(void) {
    transa = CUBLAS_OP_T, transb = CUBLAS_OP_N, alpha = 2, beta = -1;
    void *p = scalar(CUDA_C_32F, alpha), *q = scalar(CUDA_C_32F, beta);
    begin(CUDA_R_16BF, CUDA_R_32F);
    expect_product(0, M, N, 0);
    OK(cublasSgemmEx(handle, SIZES, p, a.at, a.type, LD, b.at, b.type, LD, q, c.at, c.type, LD));
    CHECK(holds(&c));

    begin(is_standin() ? CUDA_C_8I : CUDA_C_32F, CUDA_C_32F);
    EACH (j, M)
        EACH (i, j + 1) {
            number sum = 0;
            EACH (l, K)
                sum += a.want[i + l * LD] * conj(a.want[j + l * LD]);
            c.want[i + j * LD] =
                blend(alpha, sum, beta, i == j ? creal(c.want[i + j * LD]) : c.want[i + j * LD]);
        }
    OK(cublasCherkEx(handle, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, M, K, p, a.at, a.type, LD, q, c.at, c.type,
                     LD));
    CHECK(holds(&c));
}

static void groups(void) {
    const cublasOperation_t first[] = {CUBLAS_OP_N, CUBLAS_OP_T}, second[] = {CUBLAS_OP_T, CUBLAS_OP_N};
    const int m[] = {M, 2}, n[] = {N, 4}, k[] = {K, K}, ld[] = {LD, LD}, sizes[] = {2, 1};
    const double alphas[] = {2, -1}, betas[] = {0, 1.5};
    begin(CUDA_R_64F, CUDA_R_64F);
    EACH (index, BATCH) {
        int group = index / 2;
        transa = first[group], transb = second[group], alpha = alphas[group], beta = betas[group];
        expect_product(index, m[group], n[group], STRIDE);
    }
    OK(cublasDgemmGroupedBatched(handle, first, second, m, n, k, alphas, LIST(a), ld, LIST(b), ld, betas,
                                 LIST(c), ld, 2, sizes));
    CHECK(holds(&c));
}

// ---- LU ----

// Each matrix has one large element in every row and column, which is on the diagonal unless rows may be
// exchanged.
static void factors(cudaDataType type, bool pivots) {
    begin(type, type);
    EACH (index, BATCH)
        EACH (i, M)
            a.want[index * STRIDE + (i + pivots * (index + 1)) % M + i * LD] = 16;
    upload(&a);
    array inverse = make(type, BATCH * STRIDE), direct = make(type, BATCH * STRIDE),
          info = make(CUDA_R_32I, BATCH);
    void *rows = pivots ? device_room(sizeof(int[BATCH][M])) : NULL;
    array lu = a;
    lu.at = device_room(sizeof(number[BATCH + 1][STRIDE]));
    upload(&lu);
    OK(SDCZ(getrfBatched, M, LIST(lu), LD, rows, info.at, BATCH));
    memset(info.want, 0, sizeof(number[BATCH]));
    CHECK(holds(&info));

    int wrong = 9;
    void *one = scalar(type, 1), *zero = scalar(type, 0);
    OK(SDCZ(gemmBatched, transa, CUBLAS_OP_N, M, N, M, one, LIST(a), LD, LIST(b), LD, zero, LIST(c), LD,
            BATCH));
    OK(SDCZ(getrsBatched, transa, M, N, LIST(lu), LD, rows, LIST(c), LD, &wrong, BATCH));
    EACH (index, BATCH)
        EACH (i, M * N)
            c.want[index * STRIDE + i % M + i / M * LD] = b.want[index * STRIDE + i % M + i / M * LD];
    CHECK(wrong == 0 && holds(&c));

    OK(SDCZ(getriBatched, M, LIST(lu), LD, rows, LIST(inverse), LD, info.at, BATCH));
    OK(SDCZ(matinvBatched, M, LIST(a), LD, LIST(direct), LD, info.at, BATCH));
    EACH (index, BATCH)
        EACH (i, M * M)
            c.want[index * STRIDE + i % M + i / M * LD] = i % M == i / M;
    EACH (way, 2) {
        OK(SDCZ(gemmBatched, CUBLAS_OP_N, CUBLAS_OP_N, M, M, M, one, LIST(a), LD,
                way ? LIST(direct) : LIST(inverse), LD, zero, LIST(c), LD, BATCH));
        CHECK(holds(&c) && holds(&info));
    }
}

// LAPACK's factors of (1 2; 4 4), and of (1 2; 2 4), which is singular.
static void known_factors(void) {
    forget();
    array both = make(CUDA_R_64F, 8), rows = make(CUDA_R_32I, 4), info = make(CUDA_R_32I, 2);
    memcpy(both.want, (number[]){1, 4, 2, 4, 1, 2, 2, 4}, sizeof(number[8]));
    upload(&both);
    OK(cublasDgetrfBatched(handle, 2, list_of(&both, 4, 2), 2, rows.at, info.at, 2));
    memcpy(both.want, (number[]){4, 0.25, 4, 1, 2, 0.5, 4, 0}, sizeof(number[8]));
    memcpy(rows.want, (number[]){2, 2, 2, 2}, sizeof(number[4]));
    info.want[0] = 0, info.want[1] = 2;
    CHECK(holds(&both) && holds(&rows) && holds(&info));
}

// ---- QR ----

// The reflections, applied last first, must turn R back into the matrix.
static void reflections(cudaDataType type, int m, int n) {
    begin(type, type);
    int wrong = 9;
    number r[STRIDE];
    OK(SDCZ(geqrfBatched, m, n, LIST(a), LD, LIST(b), &wrong, BATCH));
    CHECK(wrong == 0);
    EACH (index, BATCH) {
#define FOUND(of, place) value_of((char *)(of).at + (size_t)(index * STRIDE + (place)) * size_of(type), type)
        EACH (i, LD * n)
            r[i] = i % LD <= i / LD ? FOUND(a, i) : 0;
        for (int step = (m < n ? m : n) - 1; step >= 0; step--) {
            number v[M], tau = FOUND(b, step);
            EACH (i, m)
                v[i] = i <= step ? i == step : FOUND(a, i + step * LD);
            EACH (j, n) {
                number sum = 0;
                EACH (i, m)
                    sum += conj(v[i]) * r[i + j * LD];
                EACH (i, m)
                    r[i + j * LD] -= tau * v[i] * sum;
            }
        }
        EACH (i, m * n)
            CHECK(is_close(r[i % m + i / m * LD], a.want[index * STRIDE + i % m + i / m * LD], type));
    }
}

// What is left over must be orthogonal to the columns.
static void least_squares(cudaDataType type) {
    begin(type, type);
    int wrong = 9;
    array info = make(CUDA_R_32I, BATCH);
    OK(SDCZ(gelsBatched, CUBLAS_OP_N, M, N, 1, LIST(a), LD, LIST(c), LD, &wrong, info.at, BATCH));
    memset(info.want, 0, sizeof(number[BATCH]));
    CHECK(wrong == 0 && holds(&info));
    EACH (index, BATCH) {
        number *columns = &a.want[index * STRIDE], *rest = &c.want[index * STRIDE];
        EACH (i, M * N)
            rest[i % M] -= columns[i % M + i / M * LD] * FOUND(c, i / M);
        EACH (j, N) {
            number sum = 0;
            EACH (i, M)
                sum += conj(columns[i + j * LD]) * rest[i];
            CHECK(is_close(sum, 0, type));
        }
    }
}

int main(void) {
    OK(cublasCreate(&handle));
    EACH (i, 9) {
        transa = i % 3, transb = i / 3;
        use_device_scalars(i % 2);
        EACH (t, COUNT(all_types)) {
            ABOUT("trans %d %d, types %d", transa, transb, t);
            alpha = as_type(all_types[t].scale, 2 - I),
            beta = as_type(all_types[t].scale, i % 4 ? -1 + I : 0);
            // A GPU multiplies bytes in this one way.
            if (all_types[t].compute != CUBLAS_COMPUTE_32I ||
                (transa == CUBLAS_OP_T && transb == CUBLAS_OP_N))
                EACH (form, 3)
                    typed_products(all_types[t], form);
        }
        EACH (t, 4) {
            ABOUT("trans %d %d, type %d", transa, transb, sdcz[t]);
            alpha = as_type(sdcz[t], 0.5 + I), beta = as_type(sdcz[t], 1 - I);
            plain_batches(sdcz[t], i < 4);
        }
    }
    use_device_scalars(false);
    ABOUT("others");
    mixed_forms();
    groups();
    known_factors();
    EACH (t, 4) {
        reflections(sdcz[t], M, N);
        reflections(sdcz[t], N, M);
        least_squares(sdcz[t]);
    }
    EACH (i, 24) {
        ABOUT("LU %d", i);
        transa = i % 3;
        factors(sdcz[i / 3 % 4], i / 12);
    }
    OK(cublasDestroy(handle));
    return conclude();
}
