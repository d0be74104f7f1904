// nvcc: -lcublasLt -lcublas
// cuBLASLt's products and transforms against their formulas, with a handle of cuBLAS's and with its own.
// Given any argument, it checks only the descriptors, for which NVIDIA's library needs no GPU.
#include "blas_arrays.h"

#include <cublasLt.h>

enum { M = 16, N = 8, K = 32, LD = 48, STRIDE = LD * K, MASK_LD = 128 };

#define SET(name, type, value)                                                                               \
    OK(cublasLtMatmulDescSetAttribute(&how, CUBLASLT_MATMUL_DESC_##name, &(type){value}, sizeof(type)))
#define LAY(layout, name, type, value)                                                                       \
    OK(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_##name, &(type){value}, sizeof(type)))

static cublasLtHandle_t light;
static cublasLtMatmulDescOpaque_t how;

typedef struct matrix {
    array all;
    cublasLtMatrixLayoutOpaque_t layout;
    cublasOperation_t operation;
    bool is_by_rows;
} matrix;

static matrix a, b, c, d;
static int batch;

static matrix new_matrix(cudaDataType type, int rows, int columns, cublasOperation_t operation,
                         bool is_by_rows) {
    matrix made = {make(type, batch * STRIDE), .operation = operation, is_by_rows};
    OK(cublasLtMatrixLayoutInit(&made.layout, type, (uint64_t)(operation ? columns : rows),
                                (uint64_t)(operation ? rows : columns), LD));
    LAY(&made.layout, ORDER, int32_t, is_by_rows ? CUBLASLT_ORDER_ROW : CUBLASLT_ORDER_COL);
    LAY(&made.layout, BATCH_COUNT, int32_t, batch);
    LAY(&made.layout, STRIDED_BATCH_OFFSET, int64_t, STRIDE);
    return made;
}

static number *at(const matrix *of, int index, int i, int j) {
    return &of->all.want[index * STRIDE +
                         (of->is_by_rows == (of->operation == CUBLAS_OP_N) ? i * LD + j : i + j * LD)];
}

static number element(const matrix *of, int index, int i, int j) {
    return of->operation == CUBLAS_OP_C ? conj(*at(of, index, i, j)) : *at(of, index, i, j);
}

static number sum_at(int index, int i, int j) {
    number sum = 0;
    EACH (l, K)
        sum += element(&a, index, i, l) * element(&b, index, l, j);
    return sum;
}

typedef struct types {
    cublasComputeType_t compute;
    cudaDataType scale, factors, old, result;
} types;

static void begin(types are, cublasOperation_t transa, cublasOperation_t transb, bool is_by_rows) {
    forget();
    a = new_matrix(are.factors, M, K, transa, is_by_rows),
    b = new_matrix(are.factors, K, N, transb, is_by_rows);
    c = new_matrix(are.old, M, N, CUBLAS_OP_N, is_by_rows),
    d = new_matrix(are.result, M, N, CUBLAS_OP_N, is_by_rows);
    OK(cublasLtMatmulDescInit(&how, are.compute, are.scale));
    SET(TRANSA, int32_t, transa);
    SET(TRANSB, int32_t, transb);
    SET(POINTER_MODE, int32_t, scalars_are_on_device);
}

static void multiply(const void *alpha, const void *beta) {
    enum { WORKSPACE = 1 << 16 };
    cublasLtMatmulPreferenceOpaque_t wishes;
    cublasLtMatmulHeuristicResult_t best;
    int count = 0;
    OK(cublasLtMatmulPreferenceInit(&wishes));
    OK(cublasLtMatmulPreferenceSetAttribute(&wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                            &(uint64_t){WORKSPACE}, 8));
    OK(cublasLtMatmulAlgoGetHeuristic(light, &how, &a.layout, &b.layout, &c.layout, &d.layout, &wishes, 1,
                                      &best, &count));
    CHECK(count == 1 && best.state == CUBLAS_STATUS_SUCCESS);
    OK(cublasLtMatmulAlgoCheck(light, &how, &a.layout, &b.layout, &c.layout, &d.layout, &best.algo, &best));
    OK(cublasLtMatmul(light, &how, alpha, a.all.at, &a.layout, b.all.at, &b.layout, beta, c.all.at, &c.layout,
                      d.all.at, &d.layout, &best.algo, device_room(WORKSPACE), WORKSPACE, NULL));
    CHECK(holds(&d.all));
}

#define EACH_RESULT                                                                                          \
    EACH (index, batch)                                                                                      \
        EACH (j, N)                                                                                          \
            EACH (i, M)

// Out of place, in place, and over NaNs with a beta of 0.
static void product(types are, int variant) {
    bool is_of_bytes = are.factors == CUDA_R_8I;
    begin(are, is_of_bytes ? CUBLAS_OP_T : variant % 3, is_of_bytes ? CUBLAS_OP_N : variant / 2,
          variant % 2 && !is_of_bytes);
    number alpha = as_type(are.scale, 2 - I), beta = variant == 4 ? 0 : as_type(are.scale, -1 + I);
    if (variant < 2)
        c = d;
    if (beta == 0 && !is_of_bytes)
        fill(&c.all, NAN);
    EACH_RESULT
        *at(&d, index, i, j) = blend(alpha, sum_at(index, i, j), beta, *at(&c, index, i, j));
    multiply(scalar(are.scale, alpha), scalar(are.scale, beta));
}

static double gelu(double x) {
    return 0.5 * x * (1 + tanh(sqrt(2 / acos(-1)) * (x + 0.044715 * x * x * x)));
}

static double gelu_slope(double x) {
    return (gelu(x + 1e-5) - gelu(x - 1e-5)) / 2e-5;
}

static void epilogue(cudaDataType type, cublasLtEpilogue_t steps) {
    enum { DRELU = 8, BGRAD = 16, DGELU = 64, AUX = 128 };
    begin((types){CUBLAS_COMPUTE_32F, CUDA_R_32F, type, type, type}, CUBLAS_OP_N,
          steps == CUBLASLT_EPILOGUE_BGRADB, false);
    bool has_mask = steps & (CUBLASLT_EPILOGUE_RELU | DRELU);
    array bias = make(type, batch * M),
          aux = has_mask ? make(CUDA_R_8I, batch * N * MASK_LD / 8) : make(type, batch * STRIDE);
    SET(EPILOGUE, uint32_t, steps);
    if (steps & (CUBLASLT_EPILOGUE_BIAS | BGRAD) || steps >= CUBLASLT_EPILOGUE_BGRADA) {
        SET(BIAS_POINTER, void *, bias.at);
        SET(BIAS_BATCH_STRIDE, int64_t, M);
    }
    if (steps & AUX) {
        SET(EPILOGUE_AUX_POINTER, void *, aux.at);
        SET(EPILOGUE_AUX_LD, int64_t, has_mask ? MASK_LD : LD);
        SET(EPILOGUE_AUX_BATCH_STRIDE, int64_t, has_mask ? N *MASK_LD : STRIDE);
    }
    EACH_RESULT {
        number *own_bias = &bias.want[index * M + i];
        number *own_aux =
            &aux.want[has_mask ? ((index * N + j) * MASK_LD + i) / 8 : index * STRIDE + i + j * LD];
        double x = creal(0.25 * sum_at(index, i, j) + *at(&c, index, i, j) / 64 +
                         (steps & CUBLASLT_EPILOGUE_BIAS ? *own_bias : 0));
        int bits = (int)creal(*own_aux), bit = 1 << i % 8;
        if (steps & AUX && !(steps & (DRELU | DGELU)))
            *own_aux = has_mask ? (int8_t)(x > 0 ? bits | bit : bits & ~bit) : x;
        x = steps & CUBLASLT_EPILOGUE_RELU   ? fmax(x, 0)
            : steps & CUBLASLT_EPILOGUE_GELU ? gelu(x)
            : steps & DRELU                  ? (bits & bit ? x : 0)
            : steps & DGELU                  ? x * gelu_slope(creal(*own_aux))
                                             : x;
        *at(&d, index, i, j) = x;
        if (steps & BGRAD)
            *own_bias = (j ? *own_bias : 0) + x;
    }
    EACH (index, steps >= CUBLASLT_EPILOGUE_BGRADA ? batch : 0)
        EACH (i, steps == CUBLASLT_EPILOGUE_BGRADA ? M : N) {
            bias.want[index * M + i] = 0;
            EACH (l, K)
                bias.want[index * M + i] +=
                    steps == CUBLASLT_EPILOGUE_BGRADA ? *at(&a, index, i, l) : *at(&b, index, l, i);
        }
    multiply(scalar(CUDA_R_32F, 0.25), scalar(CUDA_R_32F, 1.0 / 64));
    CHECK(holds(&bias) && holds(&aux));
}

static void scaled_product(cudaDataType result, bool has_vectors) {
    begin((types){CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_8F_E4M3, CUDA_R_16BF, result}, CUBLAS_OP_T,
          CUBLAS_OP_N, false);
    array left = make(CUDA_R_32F, M), right = make(CUDA_R_32F, N), last = make(CUDA_R_32F, 1),
          largest = make(CUDA_R_32F, 1);
    bool is_narrow = result == CUDA_R_8F_E4M3;
    fill(&last, 0.25);
    left.want[0] = 1.5, right.want[0] = -0.5;
    upload(&left), upload(&right);
    SET(A_SCALE_POINTER, void *, left.at);
    SET(B_SCALE_POINTER, void *, right.at);
    SET(A_SCALE_MODE, int32_t, has_vectors ? CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F : 0);
    SET(B_SCALE_MODE, int32_t, has_vectors ? CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F : 0);
    SET(D_SCALE_POINTER, void *, is_narrow ? last.at : NULL);
    SET(AMAX_D_POINTER, void *, is_narrow ? largest.at : NULL);
    double most = 0;
    EACH_RESULT {
        number x = sum_at(index, i, j) * left.want[has_vectors ? i : 0] * right.want[has_vectors ? j : 0] +
                   *at(&c, index, i, j);
        most = fmax(most, cabs(x));
        *at(&d, index, i, j) = is_narrow ? x * 0.25 : x;
    }
    multiply(scalar(CUDA_R_32F, 1), scalar(CUDA_R_32F, 1));
    largest.want[0] = is_narrow ? most : largest.want[0];
    CHECK(holds(&largest));
}

static double saturated(number x) {
    return fmin(fmax(rint(creal(x)), -128), 127);
}

static void saturating_product(void) {
    begin((types){CUBLAS_COMPUTE_32I, CUDA_R_32F, CUDA_R_8I, CUDA_R_8I, CUDA_R_8I}, CUBLAS_OP_T, CUBLAS_OP_N,
          false);
    EACH_RESULT
        *at(&d, index, i, j) = saturated(2.5 * sum_at(index, i, j));
    multiply(scalar(CUDA_R_32F, 2.5), scalar(CUDA_R_32F, 0));
}

static void product_with_vector(void) {
    begin((types){CUBLAS_COMPUTE_32I, CUDA_R_32F, CUDA_R_8I, CUDA_R_8I, CUDA_R_8I}, CUBLAS_OP_T, CUBLAS_OP_N,
          false);
    array alphas = make(CUDA_R_32F, M);
    SET(POINTER_MODE, int32_t, CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO);
    EACH_RESULT
        *at(&d, index, i, j) = saturated(alphas.want[i] * sum_at(index, i, j));
    multiply(alphas.at, scalar(CUDA_R_32F, 0));
}

static void transform(void) {
    cublasLtMatrixTransformDesc_t sum;
    forget();
    a = new_matrix(CUDA_R_16F, M, N, CUBLAS_OP_T, false),
    b = new_matrix(CUDA_R_16F, M, N, CUBLAS_OP_N, false);
    d = new_matrix(CUDA_R_32F, M, N, CUBLAS_OP_N, true);
    OK(cublasLtMatrixTransformDescCreate(&sum, CUDA_R_32F));
    OK(cublasLtMatrixTransformDescSetAttribute(sum, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA, &a.operation, 4));
    EACH (has_b, 2) {
        EACH_RESULT
            *at(&d, index, i, j) = 2 * *at(&a, index, i, j) - has_b * *at(&b, index, i, j);
        OK(cublasLtMatrixTransform(light, sum, &(float){2}, a.all.at, &a.layout, &(float){(float)-has_b},
                                   has_b ? b.all.at : NULL, has_b ? &b.layout : NULL, d.all.at, &d.layout,
                                   NULL));
        CHECK(holds(&d.all));
    }
    OK(cublasLtMatrixTransformDescDestroy(sum));
}

// Every finite 16-bit number, the point halfway to the next, and the floats on either side of that.
static void rounding(cudaDataType type, int count) {
    static float wide[0x7f80][4];
    static uint16_t narrow[0x7f80][4];
    cublasLtMatrixTransformDescOpaque_t copy;
    cublasLtMatrixLayoutOpaque_t from, to;
    EACH (i, count) {
        double value = decode((char *)&(uint16_t){(uint16_t)i}, type),
               below = decode((char *)&(uint16_t){(uint16_t)(i - 1)}, type);
        double gap =
            i + 1 < count ? decode((char *)&(uint16_t){(uint16_t)(i + 1)}, type) - value : value - below;
        float half = (float)(value + gap / 2);
        memcpy(wide[i], (float[]){(float)value, nextafterf(half, 0), half, -nextafterf(half, INFINITY)},
               sizeof *wide);
    }
    forget();
    void *source = on_device(wide, sizeof wide), *target = device_room(sizeof narrow);
    OK(cublasLtMatrixTransformDescInit(&copy, CUDA_R_32F));
    OK(cublasLtMatrixLayoutInit(&from, CUDA_R_32F, 4, (uint64_t)count, 4) |
       cublasLtMatrixLayoutInit(&to, type, 4, (uint64_t)count, 4));
    OK(cublasLtMatrixTransform(light, &copy, &(float){1}, source, &from, &(float){0}, NULL, NULL, target, &to,
                               NULL));
    OK(cudaMemcpy(narrow, target, sizeof narrow, cudaMemcpyDeviceToHost));
    int wrong = 0;
    EACH (i, count)
        wrong += narrow[i][0] != i || narrow[i][1] != i || narrow[i][2] != i + i % 2 ||
                 narrow[i][3] != 0x8000 + i + 1;
    CHECK(wrong == 0);
}

static void wrong_products(void) {
    begin((types){CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F}, CUBLAS_OP_N,
          CUBLAS_OP_N, false);
#define MATMUL(with)                                                                                         \
    cublasLtMatmul(with, &how, &(float){1}, a.all.at, &a.layout, b.all.at, &b.layout, &(float){1}, c.all.at, \
                   &c.layout, d.all.at, &d.layout, NULL, NULL, 0, NULL)
#define WITH(change, restoration) change, printf("%s: %d\n", #change, MATMUL(light)), restoration
    GIVES(CUBLAS_STATUS_NOT_INITIALIZED, MATMUL(NULL));
    WITH(SET(TRANSA, int32_t, CUBLAS_OP_T), SET(TRANSA, int32_t, CUBLAS_OP_N));
    WITH(LAY(&b.layout, LD, int64_t, K - 1), LAY(&b.layout, LD, int64_t, LD));
    WITH(LAY(&d.layout, LD, int64_t, M - 1), LAY(&d.layout, LD, int64_t, LD));
    WITH(LAY(&b.layout, TYPE, uint32_t, CUDA_R_64F), LAY(&b.layout, TYPE, uint32_t, CUDA_R_32F));
    WITH(LAY(&b.layout, TYPE, uint32_t, CUDA_R_16F), LAY(&b.layout, TYPE, uint32_t, CUDA_R_32F));
    WITH(LAY(&d.layout, TYPE, uint32_t, CUDA_R_16F), LAY(&d.layout, TYPE, uint32_t, CUDA_R_32F));
    WITH(LAY(&b.layout, BATCH_COUNT, int32_t, 2), LAY(&b.layout, BATCH_COUNT, int32_t, 1));
    WITH(SET(SCALE_TYPE, int32_t, CUDA_R_16F), SET(SCALE_TYPE, int32_t, CUDA_R_32F));
    WITH(SET(EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_BIAS), SET(EPILOGUE, uint32_t, 1));
    WITH(SET(EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_GELU_AUX), SET(EPILOGUE, uint32_t, 1));
    CHECK(holds(&d.all));
    WITH(SET(BIAS_POINTER, void *, c.all.at), SET(BIAS_POINTER, void *, NULL));
    WITH(SET(BIAS_BATCH_STRIDE, int64_t, M), SET(BIAS_BATCH_STRIDE, int64_t, 0));
    WITH(SET(EPILOGUE_AUX_POINTER, void *, c.all.at), SET(EPILOGUE_AUX_POINTER, void *, NULL));
    SET(EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_RELU);
    WITH(SET(BIAS_POINTER, void *, c.all.at), SET(BIAS_POINTER, void *, NULL));
    WITH(SET(EPILOGUE_AUX_POINTER, void *, c.all.at), SET(EPILOGUE_AUX_POINTER, void *, NULL));
    LAY(&a.layout, COLS, uint64_t, 0);
    WITH(LAY(&b.layout, ROWS, uint64_t, 0), LAY(&a.layout, ROWS, uint64_t, 0));
    LAY(&c.layout, ROWS, uint64_t, 0);
    LAY(&d.layout, ROWS, uint64_t, 0);
    if (is_standin()) // NVIDIA's fails to launch an empty grid.
        OK(MATMUL(light));
    OK(cudaDeviceSynchronize());
}

static void descriptors(void) {
    cublasLtMatmulDesc_t made;
    int32_t value = 0;
    size_t size = 0;
    OK(cublasLtMatmulDescCreate(&made, CUBLAS_COMPUTE_64F, CUDA_C_64F));
    const int defaults[][2] = {{CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, CUBLAS_COMPUTE_64F},
                               {CUBLASLT_MATMUL_DESC_SCALE_TYPE, CUDA_C_64F},
                               {CUBLASLT_MATMUL_DESC_FILL_MODE, CUBLAS_FILL_MODE_FULL},
                               {CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT},
                               {CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, -1}};
    EACH (i, COUNT(defaults))
        CHECK(!cublasLtMatmulDescGetAttribute(made, defaults[i][0], &value, 4, &size) &&
              value == defaults[i][1] && size == 4);
    CHECK(!cublasLtMatmulDescGetAttribute(made, CUBLASLT_MATMUL_DESC_BIAS_POINTER, NULL, 0, &size) &&
          size == 8);
    INVALID(cublasLtMatmulDescGetAttribute(made, CUBLASLT_MATMUL_DESC_TRANSA, NULL, 0, NULL));
    INVALID(cublasLtMatmulDescGetAttribute(made, CUBLASLT_MATMUL_DESC_TRANSA, &value, 2, &size));
    INVALID(cublasLtMatmulDescSetAttribute(made, CUBLASLT_MATMUL_DESC_TRANSA, &size, 8));
    INVALID(cublasLtMatmulDescSetAttribute(made, CUBLASLT_MATMUL_DESC_TRANSA, NULL, 4));
    INVALID(cublasLtMatmulDescSetAttribute(made, 999, &value, 4));
    OK(cublasLtMatmulDescDestroy(made) | cublasLtMatmulDescDestroy(NULL));
    CHECK(cublasLtGetVersion() / 10000 == CUBLAS_VER_MAJOR);
}

static const types all_types[] = {
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16BF, CUDA_R_16BF, CUDA_R_16BF},
    {CUBLAS_COMPUTE_16F, CUDA_R_16F, CUDA_R_16F, CUDA_R_16F, CUDA_R_16F},
    {CUBLAS_COMPUTE_32I, CUDA_R_32I, CUDA_R_8I, CUDA_R_32I, CUDA_R_32I},
    {CUBLAS_COMPUTE_64F, CUDA_C_64F, CUDA_C_64F, CUDA_C_64F, CUDA_C_64F},
};

static const cublasLtEpilogue_t epilogues[] = {
    CUBLASLT_EPILOGUE_BIAS,        CUBLASLT_EPILOGUE_RELU,          CUBLASLT_EPILOGUE_RELU_BIAS,
    CUBLASLT_EPILOGUE_RELU_AUX,    CUBLASLT_EPILOGUE_RELU_AUX_BIAS, CUBLASLT_EPILOGUE_GELU,
    CUBLASLT_EPILOGUE_GELU_BIAS,   CUBLASLT_EPILOGUE_GELU_AUX,      CUBLASLT_EPILOGUE_GELU_AUX_BIAS,
    CUBLASLT_EPILOGUE_DRELU,       CUBLASLT_EPILOGUE_DRELU_BGRAD,   CUBLASLT_EPILOGUE_DGELU,
    CUBLASLT_EPILOGUE_DGELU_BGRAD, CUBLASLT_EPILOGUE_BGRADA,        CUBLASLT_EPILOGUE_BGRADB,
};

int main(int argc, char **argv) {
    (void)argv;
    descriptors();
    if (argc > 1)
        return conclude();
    OK(cublasCreate(&handle));
    light = (cublasLtHandle_t)handle;
    EACH (i, 6 * COUNT(all_types)) {
        ABOUT("types %d, variant %d", i / 6, i % 6);
        batch = 1 + i % 4 / 2, scalars_are_on_device = i % 5 < 2;
        product(all_types[i / 6], i % 6);
    }
    OK(cublasLtCreate(&light));
    scalars_are_on_device = false;
    EACH (i, 2 * COUNT(epilogues)) {
        ABOUT("epilogue %d, case %d", epilogues[i / 2], i % 2);
        batch = 1 + i % 2;
        epilogue(i % 2 ? CUDA_R_16F : CUDA_R_32F, epilogues[i / 2]);
    }
    ABOUT("others");
    transform();
    batch = 1;
    ABOUT("scaled");
    scaled_product(CUDA_R_8F_E4M3, false);
    ABOUT("scaled by vectors");
    scaled_product(CUDA_R_16BF, true);
    ABOUT("saturating");
    saturating_product();
    ABOUT("a vector of alphas");
    if (is_standin()) // NVIDIA has no kernel for it on an H200.
        product_with_vector();
    ABOUT("others");
    rounding(CUDA_R_16F, 0x7c00);
    rounding(CUDA_R_16BF, 0x7f80);
    wrong_products();
    OK(cublasLtDestroy(light) | cublasDestroy(handle));
    return conclude();
}
