// nvcc: -lcublas
// Settings, copies, wrong arguments, and the order of work in streams and graphs.
#include "blas_arrays.h"

#include <unistd.h>

#define N CUBLAS_OP_N
#define T CUBLAS_OP_T

static const float one = 1;

static void settings(void) {
    int version, major, minor, patch, count;
    cublasMath_t math;
    cublasPointerMode_t mode;
    cudaStream_t stream;
    OK(cublasGetVersion(handle, &version));
    OK(cublasGetProperty(MAJOR_VERSION, &major) | cublasGetProperty(MINOR_VERSION, &minor) |
       cublasGetProperty(PATCH_LEVEL, &patch));
    CHECK(major == CUBLAS_VER_MAJOR && version == major * 10000 + minor * 100 + patch);
    CHECK(strcmp(cublasGetStatusName(CUBLAS_STATUS_NOT_SUPPORTED), "CUBLAS_STATUS_NOT_SUPPORTED") == 0);
    CHECK(strcmp(cublasGetStatusString(CUBLAS_STATUS_SUCCESS), "success") == 0);
    CHECK(!cublasGetPointerMode(handle, &mode) && mode == CUBLAS_POINTER_MODE_HOST);
    CHECK(!cublasGetStream(handle, &stream) && !stream);
    cublasMath_t wish = CUBLAS_TF32_TENSOR_OP_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    CHECK(!cublasSetMathMode(handle, wish) && !cublasGetMathMode(handle, &math) && math == wish);
    OK(cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH));
    CHECK(!cublasGetSmCountTarget(handle, &count) && count == 0);
    INVALID(cublasSetPointerMode(handle, 2));
    INVALID(cublasSetMathMode(handle, 1000));
    INVALID(cublasSetSmCountTarget(handle, -1));
    OK(cublasSetWorkspace(handle, (char *)device_room(512) + 4, 256));
    GIVES(CUBLAS_STATUS_NOT_INITIALIZED, cublasSetStream(NULL, NULL));
}

static void copies(void) {
    float from[12], back[12] = {0};
    EACH (i, 12)
        from[i] = (float)i;
    array x = make(CUDA_R_32F, 12), a = make(CUDA_R_32F, 15);
    EACH (i, 4)
        x.want[3 * (ptrdiff_t)i] = from[2 * (ptrdiff_t)i];
    EACH (i, 6)
        a.want[i % 2 + i / 2 * 5] = from[i % 2 + i / 2 * 4];
    OK(cublasSetVector(4, sizeof(float), from, 2, x.at, 3));
    OK(cublasSetMatrixAsync(2, 3, sizeof(float), from, 4, a.at, 5, NULL));
    CHECK(holds(&x) && holds(&a));
    OK(cublasGetMatrix(2, 3, sizeof(float), a.at, 5, back, 2));
    OK(cublasGetVector_64(4, sizeof(float), x.at, 3, back + 6, 1));
    CHECK(memcmp((char *)back, (char *)(float[12]){0, 1, 4, 5, 8, 9, 0, 2, 4, 6}, sizeof back) == 0);
    INVALID(cublasSetVector(4, sizeof(float), from, 0, x.at, 1));
    INVALID(cublasGetMatrix(-1, 3, sizeof(float), a.at, 5, back, 2));
}

static void wrong_arguments(void) {
    array all = make(CUDA_R_32F, 64);
    void *p = all.at;
    GIVES(CUBLAS_STATUS_NOT_INITIALIZED, cublasSgemm(NULL, N, N, 2, 2, 2, &one, p, 2, p, 2, &one, p, 2));
    if (is_standin()) { // NVIDIA's crashes, or prints.
        INVALID(cublasSgemm(handle, N, N, 2, 2, 2, NULL, p, 2, p, 2, &one, p, 2));
        INVALID(cublasSgeam(handle, T, N, 2, 2, &one, p, 2, &one, p, 2, p, 2));
    }
    CHECK(cublasGemmEx(handle, N, N, 2, 2, 2, &one, p, CUDA_R_16F, 2, p, CUDA_R_32F, 2, &one, p, CUDA_R_32F,
                       2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT) == CUBLAS_STATUS_NOT_SUPPORTED);
    OK(cublasSgemm(handle, N, N, 0, 2, 2, &one, NULL, 1, p, 2, &one, NULL, 1));
    CHECK(holds(&all));
    OK(cudaGetLastError());
}

// ---- Order ----

static void linger(void *unused) {
    (void)unused;
    usleep(10000);
}

// x = factor x, as a product.
static void multiply(const array *x, const array *unit, float factor) {
    const float zero = 0;
    void *copy = device_room(sizeof(float));
    OK(cublasSgemm(handle, N, N, 1, 1, 1, &factor, x->at, 1, unit->at, 1, &zero, copy, 1));
    OK(cublasScopy(handle, 1, copy, 1, x->at, 1));
}

// Each step waits behind the last, whose stream is held up, and long after its scalar has gone.
static void streams(void) {
    cudaStream_t own;
    OK(cudaStreamCreate(&own));
    array x = make(CUDA_R_32F, 1), unit = make(CUDA_R_32F, 1);
    fill(&x, 1), fill(&unit, 1);
    cudaStream_t order[] = {own, NULL, cudaStreamPerThread, cudaStreamLegacy, own};
    EACH (i, COUNT(order)) {
        OK(cublasSetStream(handle, order[i]));
        if (i % 2 == 0)
            OK(cudaLaunchHostFunc(order[i], linger, NULL));
        multiply(&x, &unit, (float)i + 2);
        OK(cublasSaxpy(handle, 1, &one, unit.at, 1, x.at, 1));
        x.want[0] = x.want[0] * (i + 2) + 1;
    }
    float result = 0;
    OK(cublasSasum(handle, 1, x.at, 1, &result));
    CHECK(result == x.want[0]);
    OK(cublasSetStream(handle, NULL) | cudaStreamDestroy(own));
}

static cudaGraph_t capture(cudaStream_t stream, const array *x, const array *unit, float factor) {
    cudaGraph_t graph = NULL;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    multiply(x, unit, factor);
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void graphs(void) {
    cudaStream_t stream;
    cudaGraph_t clone;
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo update;
    OK(cudaStreamCreate(&stream));
    OK(cublasSetStream(handle, stream));
    // Without one, NVIDIA's graph would allocate, and could not be cloned.
    OK(cublasSetWorkspace(handle, device_room(1 << 16), 1 << 16));
    array x = make(CUDA_R_32F, 1), unit = make(CUDA_R_32F, 1);
    fill(&x, 1), fill(&unit, 1);
    cudaGraph_t doubling = capture(stream, &x, &unit, 2), tripling = capture(stream, &x, &unit, 3);
    CHECK(holds(&x));
    OK(cudaGraphClone(&clone, doubling));
    OK(cudaGraphDestroy(doubling));
    OK(cudaGraphInstantiate(&executable, clone, 0));
    OK(cudaGraphDestroy(clone));
    OK(cudaLaunchHostFunc(stream, linger, NULL));
    EACH (i, 3)
        OK(cudaGraphLaunch(executable, stream));
    OK(cudaGraphExecUpdate(executable, tripling, &update));
    OK(cudaGraphDestroy(tripling));
    EACH (i, 2)
        OK(cudaGraphLaunch(executable, stream));
    OK(cudaGraphExecDestroy(executable));
    x.want[0] = 8 * 9;
    CHECK(holds(&x));

    // A scalar on the device is read by each launch.
    cudaGraph_t graph;
    OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cublasSscal(handle, 1, unit.at, x.at, 1));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    fill(&unit, 0.5);
    OK(cudaGraphLaunch(executable, stream));
    x.want[0] /= 2;
    CHECK(holds(&x));
    OK(cudaGraphExecDestroy(executable) | cudaGraphDestroy(graph));

    // A result for the host cannot be captured.
    float result;
    OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cublasSasum(handle, 1, x.at, 1, &result) != CUBLAS_STATUS_SUCCESS);
    CHECK(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
    OK(cudaStreamDestroy(stream));
}

static void conditional_body(void) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t executable;
    struct cudaGraphNodeParams branch = {.type = cudaGraphNodeTypeConditional,
                                         .conditional = {.type = cudaGraphCondTypeIf, .size = 1}};
    array x = make(CUDA_R_32F, 1);
    fill(&x, 3);
    OK(cudaStreamCreate(&stream));
    OK(cublasSetStream(handle, stream));
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphConditionalHandleCreate(&branch.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
    OK(cudaGraphAddNode(&node, graph, NULL, NULL, 0, &branch));
    cudaGraph_t body = branch.conditional.phGraph_out[0];
    OK(cudaStreamBeginCaptureToGraph(stream, body, NULL, NULL, 0, cudaStreamCaptureModeGlobal));
    OK(cublasSscal(handle, 1, &(float){2}, x.at, 1));
    OK(cudaStreamEndCapture(stream, &body));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphLaunch(executable, stream));
    x.want[0] = 6;
    CHECK(holds(&x));
    OK(cudaGraphExecDestroy(executable) | cudaGraphDestroy(graph) | cudaStreamDestroy(stream));
}

int main(void) {
    OK(cublasCreate(&handle));
    settings();
    copies();
    wrong_arguments();
    streams();
    graphs();
    conditional_body();
    OK(cublasDestroy(handle));
    return conclude();
}
