// nvcc: -lcusolver -lcusparse -w
// The handles of cuSOLVER and cuSPARSE.
#define DISABLE_CUSOLVER_DEPRECATED
#include "blas_arrays.h"

#include <cusolverDn.h>
#include <cusolverSp.h>

static void solver(cudaStream_t stream) {
    cusolverDnHandle_t dense;
    cusolverSpHandle_t sparse;
    cusolverDeterministicMode_t mode;
    cudaStream_t told;
    int version, parts[3];
    EACH (i, 3)
        OK(cusolverGetProperty(i, &parts[i]));
    CHECK(!cusolverGetVersion(&version) && version == parts[0] * 1000 + parts[1] * 100 + parts[2]);
    CHECK(parts[0] == CUSOLVER_VER_MAJOR);
    OK(cusolverDnCreate(&dense) | cusolverSpCreate(&sparse));
    CHECK(!cusolverDnSetStream(dense, stream) && !cusolverDnGetStream(dense, &told) && told == stream);
    CHECK(!cusolverSpGetStream(sparse, &told) && !told);
    CHECK(!cusolverDnGetDeterministicMode(dense, &mode) && mode == CUSOLVER_DETERMINISTIC_RESULTS);
    OK(cusolverDnSetDeterministicMode(dense, CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS));
    CHECK(!cusolverDnGetDeterministicMode(dense, &mode) && mode == CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS);
    CHECK(cusolverDnSetDeterministicMode(dense, 7) != CUSOLVER_STATUS_SUCCESS);
    OK(cusolverDnDestroy(dense) | cusolverSpDestroy(sparse));
}

static void sparse(cudaStream_t stream) {
    cusparseHandle_t opened;
    cusparseMatDescr_t matrix;
    cusparsePointerMode_t mode;
    cudaStream_t told;
    int version;
    OK(cusparseCreate(&opened) | cusparseCreateMatDescr(&matrix));
    CHECK(!cusparseGetVersion(opened, &version) && version / 1000 == CUSPARSE_VER_MAJOR);
    CHECK(!cusparseSetStream(opened, stream) && !cusparseGetStream(opened, &told) && told == stream);
    CHECK(!cusparseGetPointerMode(opened, &mode) && mode == CUSPARSE_POINTER_MODE_HOST);
    OK(cusparseSetPointerMode(opened, CUSPARSE_POINTER_MODE_DEVICE));
    CHECK(!cusparseGetPointerMode(opened, &mode) && mode == CUSPARSE_POINTER_MODE_DEVICE);
    CHECK(cusparseSetStream(NULL, stream) == CUSPARSE_STATUS_INVALID_VALUE);
    OK(cusparseSetMatType(matrix, CUSPARSE_MATRIX_TYPE_TRIANGULAR));
    CHECK(cusparseGetMatType(matrix) == CUSPARSE_MATRIX_TYPE_TRIANGULAR &&
          cusparseGetMatIndexBase(matrix) == CUSPARSE_INDEX_BASE_ZERO);
    CHECK(cusparseSetMatIndexBase(matrix, 2) == CUSPARSE_STATUS_INVALID_VALUE);
    CHECK(strcmp(cusparseGetErrorName(CUSPARSE_STATUS_ZERO_PIVOT), "CUSPARSE_STATUS_ZERO_PIVOT") == 0);
    CHECK(strcmp(cusparseGetErrorString(CUSPARSE_STATUS_NOT_SUPPORTED), "operation not supported") == 0);
    OK(cusparseDestroyMatDescr(matrix) | cusparseDestroy(opened));
}

int main(void) {
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    solver(stream);
    sparse(stream);
    OK(cudaStreamDestroy(stream));
    return conclude();
}
