// nvcc: -lcublas
// Levels 2 and 3, against their formulas. Each case draws its options, sizes, steps, scalars and pointer mode
// from a fixed sequence. Where beta is 0 the result starts as NaNs.
#include "blas_arrays.h"

enum { CASES = 24, MAX = 7 };

static cudaDataType type;
static cublasOperation_t trans, transb;
static cublasFillMode_t uplo;
static cublasDiagType_t diag;
static cublasSideMode_t side;
static int m, n, k, incx, incy;
static number alpha, beta;

static int draw(int count) {
    static uint32_t state = 7;
    state = state * 22695477 + 1;
    return (int)(state >> 16) % count;
}

// ---- How a matrix is stored, and what it stands for ----

typedef enum storage { FULL, BAND, PACKED } storage;
typedef enum meaning { GENERAL, SYMMETRIC, HERMITIAN, TRIANGULAR } meaning;

typedef struct matrix {
    array all;
    storage storage;
    meaning meaning;
    int rows, columns, below, above, ld;
    void *at;
} matrix;

// NULL for an element that is not stored.
static number *stored(const matrix *a, int i, int j) {
    if (i - j > a->below || j - i > a->above)
        return NULL;
    if (a->storage == PACKED)
        return &a->all
                    .want[i + (uplo == CUBLAS_FILL_MODE_UPPER ? j * (j + 1) : j * (2 * a->rows - j - 1)) / 2];
    return &a->all.want[(a->storage == BAND ? a->above + i - j : i) + j * a->ld];
}

static number element(const matrix *a, cublasOperation_t operation, int i, int j) {
    if (operation != CUBLAS_OP_N)
        return operation == CUBLAS_OP_C ? conj(element(a, CUBLAS_OP_N, j, i)) : element(a, CUBLAS_OP_N, j, i);
    const number *own = stored(a, i, j), *mirror = a->meaning == GENERAL ? NULL : stored(a, j, i);
    if (i == j && a->meaning == TRIANGULAR && diag == CUBLAS_DIAG_UNIT)
        return 1;
    if (own)
        return i == j && a->meaning == HERMITIAN ? creal(*own) : *own;
    return !mirror || a->meaning == TRIANGULAR ? 0 : a->meaning == HERMITIAN ? conj(*mirror) : *mirror;
}

// A band has k diagonals beside the main one, and a general band one more below.
static matrix new_matrix(storage how, meaning what, int rows, int columns) {
    int width = how == BAND ? k : rows + columns;
    matrix a = {.storage = how, what, rows, columns, width + (what == GENERAL), width};
    if (what != GENERAL)
        *(uplo == CUBLAS_FILL_MODE_UPPER ? &a.below : &a.above) = 0;
    a.ld = (how == BAND ? a.below + a.above + 1 : rows ? rows : 1) + draw(3);
    a.all = make(type, how == PACKED ? rows * (rows + 1) / 2 : a.ld * columns);
    a.at = a.all.at;
    EACH (i, what == TRIANGULAR ? rows : 0)
        *stored(&a, i, i) = as_type(type, draw(2) ? 2 : -4 + 4 * I);
    upload(&a.all);
    return a;
}

static matrix general(cublasOperation_t operation, int rows, int columns) {
    return operation == CUBLAS_OP_N ? new_matrix(FULL, GENERAL, rows, columns)
                                    : new_matrix(FULL, GENERAL, columns, rows);
}

static void poison_if_zero(number factor, const array *of) {
    if (factor == 0)
        fill(of, NAN);
}

static number dot(const matrix *a, cublasOperation_t on_a, const matrix *b, cublasOperation_t on_b, int i,
                  int j, int count) {
    number sum = 0;
    EACH (l, count)
        sum += element(a, on_a, i, l) * element(b, on_b, l, j);
    return sum;
}

#define ALPHA scalar(type, alpha)
#define BETA scalar(type, beta)
#define REAL(value) scalar(real_of(type), value)
#define CZ(name, ...)                                                                                        \
    (type == CUDA_C_32F ? cublasC##name(handle, __VA_ARGS__) : cublasZ##name(handle, __VA_ARGS__))

// ---- Level 2 ----

static void vector_product(storage how, meaning what) {
    matrix a = new_matrix(how, what, what == GENERAL ? m : n, n);
    cublasOperation_t operation = what == GENERAL ? trans : CUBLAS_OP_N;
    int rows = operation ? n : a.rows, columns = operation ? a.rows : n;
    array x = make(type, columns * abs(incx)), y = make(type, rows * abs(incy));
    poison_if_zero(beta, &y);
    EACH (i, columns ? rows : 0) {
        number sum = 0, *own = &y.want[place(i, rows, incy)];
        EACH (j, columns)
            sum += element(&a, operation, i, j) * x.want[place(j, columns, incx)];
        *own = blend(alpha, sum, beta, *own);
    }
#define REST x.at, incx, BETA, y.at, incy
    if (what == GENERAL)
        OK(how == FULL ? SDCZ(gemv, trans, m, n, ALPHA, a.at, a.ld, REST)
                       : SDCZ(gbmv, trans, m, n, a.below, a.above, ALPHA, a.at, a.ld, REST));
    else if (what == SYMMETRIC)
        OK(SDCZ(symv, uplo, n, ALPHA, a.at, a.ld, REST));
    else
        OK(how == FULL   ? PAIR(symv_64, hemv_64, uplo, n, ALPHA, a.at, a.ld, REST)
           : how == BAND ? PAIR(sbmv, hbmv, uplo, n, k, ALPHA, a.at, a.ld, REST)
                         : PAIR(spmv, hpmv, uplo, n, ALPHA, a.at, REST));
    CHECK(holds(&y));
}

// The solution undoes the product.
static void triangle_and_vector(storage how) {
    matrix a = new_matrix(how, TRIANGULAR, n, n);
    array x = make(type, n * abs(incx));
    number old[MAX];
    EACH (i, n)
        old[i] = x.want[place(i, n, incx)];
    EACH (i, n) {
        x.want[place(i, n, incx)] = 0;
        EACH (j, n)
            x.want[place(i, n, incx)] += element(&a, trans, i, j) * old[j];
    }
#define BY_STORAGE(name)                                                                                     \
    (how == FULL   ? SDCZ(tr##name, uplo, trans, diag, n, a.at, a.ld, x.at, incx)                            \
     : how == BAND ? SDCZ(tb##name, uplo, trans, diag, n, k, a.at, a.ld, x.at, incx)                         \
                   : SDCZ(tp##name, uplo, trans, diag, n, a.at, x.at, incx))
    OK(BY_STORAGE(mv));
    CHECK(holds(&x));
    EACH (i, n)
        x.want[place(i, n, incx)] = old[i];
    OK(BY_STORAGE(sv));
    CHECK(holds(&x));
}

static void outer_product(bool conjugates) {
    matrix a = general(CUBLAS_OP_N, m, n);
    array x = make(type, m * abs(incx)), y = make(type, n * abs(incy));
    EACH (j, n)
        EACH (i, m) {
            number right = y.want[place(j, n, incy)];
            *stored(&a, i, j) += alpha * x.want[place(i, m, incx)] * (conjugates ? conj(right) : right);
        }
    OK(conjugates ? PAIR(ger, gerc, m, n, ALPHA, x.at, incx, y.at, incy, a.at, a.ld)
                  : PAIR(ger, geru, m, n, ALPHA, x.at, incx, y.at, incy, a.at, a.ld));
    CHECK(holds(&a.all));
}

static number mirrored(meaning what, number value) {
    return what == HERMITIAN ? conj(value) : value;
}

static matrix new_result(storage how, meaning what) {
    matrix c = new_matrix(how, what, n, n);
    EACH (i, what == HERMITIAN ? n : 0)
        *stored(&c, i, i) = creal(*stored(&c, i, i));
    upload(&c.all);
    return c;
}

static void rank_update(storage how, meaning what, bool has_two) {
    matrix a = new_result(how, what);
    array x = make(type, n * abs(incx)), y = make(type, n * abs(incy));
    number factor = what == HERMITIAN && !has_two ? creal(alpha) : alpha;
    EACH (j, n)
        EACH (i, n) {
            number xi = x.want[place(i, n, incx)], xj = mirrored(what, x.want[place(j, n, incx)]);
            number yi = y.want[place(i, n, incy)], yj = mirrored(what, y.want[place(j, n, incy)]);
            if (stored(&a, i, j))
                *stored(&a, i, j) +=
                    has_two ? factor * xi * yj + mirrored(what, factor) * yi * xj : factor * xi * xj;
        }
    if (has_two)
        OK(what == SYMMETRIC ? SDCZ(syr2, uplo, n, ALPHA, x.at, incx, y.at, incy, a.at, a.ld)
           : how == FULL     ? PAIR(syr2, her2, uplo, n, ALPHA, x.at, incx, y.at, incy, a.at, a.ld)
                             : PAIR(spr2, hpr2, uplo, n, ALPHA, x.at, incx, y.at, incy, a.at));
    else
        OK(what == SYMMETRIC ? SDCZ(syr, uplo, n, ALPHA, x.at, incx, a.at, a.ld)
           : how == FULL     ? PAIR(syr, her, uplo, n, REAL(factor), x.at, incx, a.at, a.ld)
                             : PAIR(spr, hpr, uplo, n, REAL(factor), x.at, incx, a.at));
    CHECK(holds(&a.all));
}

// ---- Level 3 ----

static void product(void) {
    matrix a = general(trans, m, k), b = general(transb, k, n), c = general(CUBLAS_OP_N, m, n);
    poison_if_zero(beta, &c.all);
    EACH (j, n)
        EACH (i, m)
            *stored(&c, i, j) = blend(alpha, dot(&a, trans, &b, transb, i, j, k), beta, *stored(&c, i, j));
    OK(draw(2)
           ? SDCZ(gemm, trans, transb, m, n, k, ALPHA, a.at, a.ld, b.at, b.ld, BETA, c.at, c.ld)
           : PAIR(gemm_64, gemm3m, trans, transb, m, n, k, ALPHA, a.at, a.ld, b.at, b.ld, BETA, c.at, c.ld));
    CHECK(holds(&c.all));
}

static void one_sided(meaning what) {
    int order = side == CUBLAS_SIDE_LEFT ? m : n;
    cublasOperation_t operation = what == TRIANGULAR ? trans : CUBLAS_OP_N;
    matrix a = new_matrix(FULL, what, order, order), b = general(CUBLAS_OP_N, m, n),
           c = general(CUBLAS_OP_N, m, n);
    number kept = what == TRIANGULAR ? 0 : beta;
    poison_if_zero(kept, &c.all);
    EACH (j, n)
        EACH (i, m) {
            number sum = side == CUBLAS_SIDE_LEFT ? dot(&a, operation, &b, CUBLAS_OP_N, i, j, m)
                                                  : dot(&b, CUBLAS_OP_N, &a, operation, i, j, n);
            *stored(&c, i, j) = blend(alpha, sum, kept, *stored(&c, i, j));
        }
    OK(what == TRIANGULAR
           ? SDCZ(trmm, side, uplo, trans, diag, m, n, ALPHA, a.at, a.ld, b.at, b.ld, c.at, c.ld)
       : what == SYMMETRIC
           ? SDCZ(symm, side, uplo, m, n, ALPHA, a.at, a.ld, b.at, b.ld, BETA, c.at, c.ld)
           : PAIR(symm, hemm, side, uplo, m, n, ALPHA, a.at, a.ld, b.at, b.ld, BETA, c.at, c.ld));
    CHECK(holds(&c.all));
    if (what != TRIANGULAR)
        return;
    EACH (j, n)
        EACH (i, m)
            *stored(&c, i, j) = alpha * alpha * *stored(&b, i, j);
    OK(draw(2) ? SDCZ(trsm, side, uplo, trans, diag, m, n, ALPHA, a.at, a.ld, c.at, c.ld)
               : SDCZ(trsmBatched, side, uplo, trans, diag, m, n, ALPHA, list_of(&a.all, 0, 1), a.ld,
                      list_of(&c.all, 0, 1), c.ld, 1));
    CHECK(holds(&c.all));
}

// Of rank k from one matrix, of rank 2k, and of rank k from two.
static void block_update(meaning what, int form) {
    cublasOperation_t adjoint = what == HERMITIAN ? CUBLAS_OP_C : CUBLAS_OP_T,
                      left = trans ? adjoint : CUBLAS_OP_N;
    cublasOperation_t right = trans ? CUBLAS_OP_N : adjoint;
    matrix a = general(left, n, k), b = form == 1 ? general(left, n, k) : a, c = new_result(FULL, what);
    number factor = what == HERMITIAN && form != 1 ? creal(alpha) : alpha,
           kept = what == HERMITIAN ? creal(beta) : beta;
    poison_if_zero(kept, &c.all);
    EACH (j, n)
        EACH (i, n)
            if (stored(&c, i, j))
                *stored(&c, i, j) =
                    blend(factor, dot(&a, left, &b, right, i, j, k), kept, *stored(&c, i, j)) +
                    (form == 1 ? mirrored(what, factor) * dot(&b, left, &a, right, i, j, k) : 0);
#define UPDATE(call, name, ...)                                                                              \
    call(name, uplo, left, n, k, scalar(type, factor), a.at, a.ld, __VA_ARGS__, c.at, c.ld)
    if (what == SYMMETRIC)
        OK(form == 0   ? UPDATE(SDCZ, syrk, BETA)
           : form == 1 ? UPDATE(SDCZ, syr2k, b.at, b.ld, BETA)
                       : UPDATE(SDCZ, syrkx, b.at, b.ld, BETA));
    else
        OK(form == 0   ? UPDATE(CZ, herk, REAL(kept))
           : form == 1 ? UPDATE(CZ, her2k, b.at, b.ld, REAL(kept))
                       : UPDATE(CZ, herkx, b.at, b.ld, REAL(kept)));
    CHECK(holds(&c.all));
}

// ---- cuBLAS's own ----

static void sum_and_scaling(void) {
    matrix a = general(trans, m, n), b = general(transb, m, n), c = general(CUBLAS_OP_N, m, n),
           d = general(CUBLAS_OP_N, m, n);
    int length = side == CUBLAS_SIDE_LEFT ? m : n;
    array x = make(type, length * abs(incx));
    poison_if_zero(alpha, &a.all);
    poison_if_zero(beta, &b.all);
    EACH (j, n)
        EACH (i, m) {
            *stored(&c, i, j) = blend(alpha, element(&a, trans, i, j), beta, element(&b, transb, i, j));
            *stored(&d, i, j) =
                *stored(&c, i, j) * x.want[place(side == CUBLAS_SIDE_LEFT ? i : j, length, incx)];
        }
    OK(SDCZ(geam, trans, transb, m, n, ALPHA, a.at, a.ld, BETA, b.at, b.ld, c.at, c.ld));
    OK(SDCZ(dgmm, side, m, n, c.at, c.ld, x.at, incx, d.at, d.ld));
    CHECK(holds(&c.all) && holds(&d.all));
}

static void repacking(void) {
    matrix a = new_matrix(FULL, SYMMETRIC, n, n), b = new_matrix(PACKED, SYMMETRIC, n, n),
           c = new_matrix(FULL, SYMMETRIC, n, n);
    EACH (j, n)
        EACH (i, n)
            if (stored(&a, i, j))
                *stored(&c, i, j) = *stored(&b, i, j) = *stored(&a, i, j);
    OK(SDCZ(trttp, uplo, n, a.at, a.ld, b.at));
    OK(SDCZ(tpttr, uplo, n, b.at, c.at, c.ld));
    CHECK(holds(&b.all) && holds(&c.all));
}

static void run_case(void) {
    EACH (how, 3) {
        if (how != PACKED)
            vector_product(how, GENERAL);
        vector_product(how, HERMITIAN);
        triangle_and_vector(how);
    }
    vector_product(FULL, SYMMETRIC);
    EACH (option, 2) {
        outer_product(option);
        rank_update(FULL, SYMMETRIC, option);
        rank_update(FULL, HERMITIAN, option);
        rank_update(PACKED, HERMITIAN, option);
    }
    product();
    for (meaning what = SYMMETRIC; what <= TRIANGULAR; what++)
        one_sided(what);
    EACH (form, 3) {
        block_update(SYMMETRIC, form);
        if (is_complex(type))
            block_update(HERMITIAN, form);
    }
    sum_and_scaling();
    repacking();
}

int main(void) {
    static const int steps[] = {1, 2, -1, -3};
    static const number factors[] = {0, 1, -1.5 + I, 0.5 - 2 * I};
    OK(cublasCreate(&handle));
    EACH (i, 4 * CASES) {
        type = sdcz[i % 4];
        trans = draw(3), transb = draw(3), uplo = draw(2), diag = draw(2), side = draw(2);
        m = draw(MAX + 1), n = draw(MAX + 1), k = draw(4), incx = steps[draw(4)], incy = steps[draw(4)];
        alpha = as_type(type, factors[draw(4)]), beta = as_type(type, factors[draw(4)]);
        ABOUT(
            "type %d, trans %d %d, uplo %d, diag %d, side %d, sizes %d %d %d, steps %d %d, alpha %g, beta %g",
            type, trans, transb, uplo, diag, side, m, n, k, incx, incy, creal(alpha), creal(beta));
        forget();
        use_device_scalars(draw(2));
        run_case();
    }
    ABOUT("larger than a tile or a panel");
    type = CUDA_C_32F, m = 35, n = 131, k = 3, alpha = 1 - I, beta = 0.5;
    EACH (i, 2) {
        trans = i ? CUBLAS_OP_C : CUBLAS_OP_N, uplo = i;
        forget();
        block_update(HERMITIAN, 2);
        sum_and_scaling();
    }
    OK(cublasDestroy(handle));
    return conclude();
}
