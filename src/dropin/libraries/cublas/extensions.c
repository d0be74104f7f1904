/* The routines that BLAS lacks, or has for fewer types. Most are a general product underneath. */
#include "libraries/cublas/call.h"

#include <complex.h>
#include <stdlib.h>

/* The part of a column that is in the call's triangle. */
typedef struct span {
    int64_t first, end;
} span;

static span span_of(const cublas_call *call, int64_t column) {
    return call->uplo == CUBLAS_FILL_MODE_LOWER ? (span){column, call->n} : (span){0, column + 1};
}

/* ---- Products ---- */

static standin_product product_of(const cublas_problem *problem, int64_t m, int64_t n, int64_t k) {
    return (standin_product){m,
                             n,
                             k,
                             problem->alpha,
                             problem->beta,
                             cublas_operated(problem->a, problem->call->transa),
                             cublas_operated(problem->b, problem->call->transb),
                             problem->c};
}

dropin_error coload_cublas_gemm(const cublas_problem *problem) {
    standin_product product = product_of(problem, problem->call->m, problem->call->n, problem->call->k);
    return coload_standin_gemm(&product);
}

dropin_error coload_cublas_gemv(const cublas_problem *problem) {
    const cublas_call *call = problem->call;
    if (call->a.type == call->type && call->b.step != 0 && call->c.step != 0)
        return coload_cublas_openblas(problem, "");
    standin_product product = call->transa == CUBLAS_OP_N ? product_of(problem, call->m, 1, call->n)
                                                          : product_of(problem, call->n, 1, call->m);
    return coload_standin_gemm(&product);
}

dropin_error coload_cublas_symv(const cublas_problem *problem) {
    int64_t n = problem->call->n;
    standin_product product = product_of(problem, n, 1, n);
    DROPIN_TRY(coload_standin_new_matrix(&product.a, problem->a.type, n, n));
    for (int64_t j = 0; j < n && problem->alpha != 0; j++) {
        span rows = span_of(problem->call, j);
        for (int64_t i = rows.first; i < rows.end; i++) {
            cublas_put(&product.a, i, j, cublas_get(&problem->a, i, j));
            cublas_put(&product.a, j, i, cublas_get(&problem->a, i, j));
        }
    }
    dropin_error error = coload_standin_gemm(&product);
    free(product.a.data);
    return error;
}

dropin_error coload_cublas_trmm(const cublas_problem *problem) {
    if (problem->alpha != 0 && problem->b.data != problem->c.data)
        coload_standin_copy_matrix(&problem->c, &problem->b, problem->call->m, problem->call->n);
    return coload_cublas_openblas(problem, "B");
}

/* ---- Updates of a triangle ---- */

/* c = alpha a b' + beta c, where a and b are n by k. It is made in panels of whole columns. */
static dropin_error update(const cublas_problem *problem, standin_matrix a, standin_matrix b, int64_t k,
                           bool is_hermitian) {
    enum { PANEL = 128 };
    int64_t n = problem->call->n;
    standin_product product = {n, 0, k, problem->alpha, 0, .a = a};
    DROPIN_TRY(coload_standin_new_matrix(&product.c, problem->c.type, n, n < PANEL ? n : PANEL));
    b.is_conjugated ^= is_hermitian;
    dropin_error error = DROPIN_OK;
    for (int64_t j = 0; j < n && !error; j++) {
        if (j % PANEL == 0) {
            product.n = n - j < PANEL ? n - j : PANEL;
            product.b = standin_transposed(b.data ? standin_corner(b, j, 0) : b);
            error = coload_standin_gemm(&product);
        }
        span rows = span_of(problem->call, j);
        for (int64_t i = rows.first; i < rows.end && !error; i++) {
            standin_number sum = cublas_get(&product.c, i, j % PANEL),
                           old = problem->beta != 0 ? cublas_get(&problem->c, i, j) : 0;
            bool is_real = is_hermitian && i == j;
            cublas_put(&problem->c, i, j,
                       is_real ? creal(sum) + creal(problem->beta) * creal(old) : sum + problem->beta * old);
        }
    }
    free(product.c.data);
    return error;
}

dropin_error coload_cublas_syr(const cublas_problem *problem) {
    if (problem->call->routine == CUBLAS_SYR)
        return update(problem, problem->a, problem->a, 1, false);
    DROPIN_TRY(update(problem, problem->a, problem->b, 1, false));
    return update(problem, problem->b, problem->a, 1, false);
}

dropin_error coload_cublas_syrk(const cublas_problem *problem) {
    const cublas_call *call = problem->call;
    standin_matrix a = cublas_operated(problem->a, call->transa);
    return a.type == problem->c.type ? coload_cublas_openblas(problem, "")
                                     : update(problem, a, a, call->k, call->routine == CUBLAS_HERK);
}

dropin_error coload_cublas_syrkx(const cublas_problem *problem) {
    const cublas_call *call = problem->call;
    return update(problem, cublas_operated(problem->a, call->transa),
                  cublas_operated(problem->b, call->transa), call->k, call->routine == CUBLAS_HERKX);
}

/* ---- Element by element ---- */

dropin_error coload_cublas_geam(const cublas_problem *problem) {
    standin_product sum = product_of(problem, problem->call->m, problem->call->n, 0);
    return coload_cublas_add(&sum);
}

dropin_error coload_cublas_dgmm(const cublas_problem *problem) {
    const cublas_call *call = problem->call;
    for (int64_t j = 0; j < call->n; j++)
        for (int64_t i = 0; i < call->m; i++)
            cublas_put(&problem->c, i, j,
                       cublas_get(&problem->a, i, j) *
                           cublas_get(&problem->b, call->side == CUBLAS_SIDE_LEFT ? i : j, 0));
    return DROPIN_OK;
}

dropin_error coload_cublas_repack(const cublas_problem *problem) {
    const cublas_call *call = problem->call;
    bool packs = call->routine == CUBLAS_TRTTP;
    for (int64_t j = 0, place = 0; j < call->n; j++) {
        span rows = span_of(call, j);
        standin_matrix whole = standin_corner(packs ? problem->a : problem->c, rows.first, j);
        standin_matrix packed = standin_corner(packs ? problem->c : problem->a, place, 0);
        coload_standin_copy_matrix(packs ? &packed : &whole, packs ? &whole : &packed, rows.end - rows.first,
                                   1);
        place += rows.end - rows.first;
    }
    return DROPIN_OK;
}
