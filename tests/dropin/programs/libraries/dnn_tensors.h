// Tensors on the arrays of blas_arrays.h, and cuDNN's graphs in few words.
#ifndef COLOAD_TESTS_DNN_TENSORS_H
#define COLOAD_TESTS_DNN_TENSORS_H

#include "blas_arrays.h"

#include <cudnn.h>

// Any of the kinds of bad parameter.
#define BAD(...) GIVES(CUDNN_STATUS_BAD_PARAM, (__VA_ARGS__) / 1000 * 1000)
#define INTS(...) ((int[]){__VA_ARGS__})

static cudnnHandle_t dnn;

static const cudaDataType floats[] = {CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF};

static inline cudnnDataType_t dnn_type(cudaDataType type) {
    return type == CUDA_R_64F    ? CUDNN_DATA_DOUBLE
           : type == CUDA_R_16F  ? CUDNN_DATA_HALF
           : type == CUDA_R_16BF ? CUDNN_DATA_BFLOAT16
                                 : CUDNN_DATA_FLOAT;
}

static inline cudaDataType working(cudaDataType type) {
    return type == CUDA_R_64F ? type : CUDA_R_32F;
}

// An alpha or a beta.
static inline void *factor(cudaDataType type, double value) {
    return scalar(working(type), value);
}

// ---- Descriptors. They last until the next `clear`. ----

static struct owned {
    void *descriptor;
    bool is_backend;
} owned[256];
static int owned_count;

static inline void *own(void *descriptor, bool is_backend) {
    if (owned_count == COUNT(owned))
        abort();
    owned[owned_count++] = (struct owned){descriptor, is_backend};
    return descriptor;
}

static inline void clear(void) {
    for (; owned_count > 0; owned_count--) {
        struct owned *last = &owned[owned_count - 1];
        OK(last->is_backend ? cudnnBackendDestroyDescriptor(last->descriptor)
                            : cudnnDestroyTensorDescriptor(last->descriptor));
    }
    forget();
}

static inline cudnnTensorDescriptor_t new_descriptor(void) {
    cudnnTensorDescriptor_t made;
    OK(cudnnCreateTensorDescriptor(&made));
    return own(made, false);
}

// ---- Tensors ----

typedef enum layout { NCHW, NHWC, GAPS } layout;

typedef struct tensor {
    array all;
    int rank, size[5], stride[5], count;
    cudnnTensorDescriptor_t d;
} tensor;

// The descriptor and the address, as most calls take them.
#define AT(of) (of).d, (of).all.at

// Those with GAPS have unused elements along each dimension.
static inline tensor make_tensor(cudaDataType type, layout order, int rank, const int *size) {
    tensor made = {.rank = rank, .count = 1, .d = new_descriptor()};
    int span = order == GAPS ? 2 : 1;
    EACH (i, rank) {
        int d = order != NHWC ? rank - 1 - i : i == 0 ? 1 : i == rank - 1 ? 0 : rank - i;
        made.size[d] = size[d];
        made.stride[d] = span;
        made.count *= size[d];
        span = span * size[d] + (order == GAPS);
    }
    made.all = make(type, span);
    OK(cudnnSetTensorNdDescriptor(made.d, dnn_type(type), rank, made.size, made.stride));
    return made;
}

// The indices of element `flat`, counted with the last dimension fastest.
static inline void indices_of(const tensor *of, int flat, int *out) {
    for (int d = of->rank - 1; d >= 0; flat /= of->size[d--])
        out[d] = flat % of->size[d];
}

// What an element should hold. A dimension of size 1 takes any index.
static inline double *element(const tensor *of, const int *index) {
    int offset = 0;
    EACH (d, of->rank)
        offset += of->size[d] > 1 ? index[d] * of->stride[d] : 0;
    return (double *)&of->all.want[offset];
}

static inline double *nth(const tensor *of, int flat) {
    int index[5];
    indices_of(of, flat, index);
    return element(of, index);
}

static inline void expect_blend(const tensor *of, int flat, double alpha, double value, double beta) {
    *nth(of, flat) = creal(blend(alpha, value, beta, *nth(of, flat)));
}

// How a function of the expected values changes with one of them.
static inline double slope(double (*function)(void), double *variable) {
    const double step = 0x1p-12, start = *variable;
    double values[4];
    EACH (i, 4) {
        *variable = start + (i < 2 ? i - 2 : i - 1) * step;
        values[i] = function();
    }
    *variable = start;
    return (values[0] - 8 * values[1] + 8 * values[2] - values[3]) / (12 * step);
}

static inline void expect_gradient(const tensor *gradient, double (*function)(void), const tensor *of,
                                   double alpha, double beta) {
    EACH (i, of->count)
        expect_blend(gradient, i, alpha, slope(function, nth(of, i)), beta);
}

// ---- Graphs ----

typedef cudnnBackendDescriptor_t node;

static inline node new_node(cudnnBackendDescriptorType_t kind) {
    node made;
    OK(cudnnBackendCreateDescriptor(kind, &made));
    return own(made, true);
}

#define NEW(kind) new_node(CUDNN_BACKEND_##kind##_DESCRIPTOR)
#define SET(of, name, type, c_type, ...)                                                                     \
    cudnnBackendSetAttribute(of, CUDNN_ATTR_##name, CUDNN_TYPE_##type, COUNT(((c_type[]){__VA_ARGS__})),     \
                             (c_type[]){__VA_ARGS__})
#define LINK(of, name, ...) SET(of, name, BACKEND_DESCRIPTOR, node, __VA_ARGS__)

static inline void set_integers(node of, cudnnBackendAttributeName_t name, int count, const int *values) {
    int64_t wide[8];
    EACH (i, count)
        wide[i] = values[i];
    OK(cudnnBackendSetAttribute(of, name, CUDNN_TYPE_INT64, count, wide));
}

static inline int64_t get_integer(node of, cudnnBackendAttributeName_t name) {
    int64_t value = -1;
    OK(cudnnBackendGetAttribute(of, name, CUDNN_TYPE_INT64, 1, NULL, &value));
    return value;
}

static inline node finalized(node of) {
    OK(cudnnBackendFinalize(of));
    return of;
}

static inline node open_tensor(cudnnDataType_t type, int64_t id, int rank, const int *size,
                               const int *stride) {
    node made = NEW(TENSOR);
    OK(SET(made, TENSOR_DATA_TYPE, DATA_TYPE, cudnnDataType_t, type));
    OK(SET(made, TENSOR_UNIQUE_ID, INT64, int64_t, id));
    OK(SET(made, TENSOR_BYTE_ALIGNMENT, INT64, int64_t, 16));
    set_integers(made, CUDNN_ATTR_TENSOR_DIMENSIONS, rank, size);
    set_integers(made, CUDNN_ATTR_TENSOR_STRIDES, rank, stride);
    return made;
}

static inline node tensor_node(const tensor *of, int64_t id) {
    return finalized(open_tensor(dnn_type(of->all.type), id, of->rank, of->size, of->stride));
}

static inline node virtual_like(const tensor *of, int64_t id) {
    node made = open_tensor(dnn_type(working(of->all.type)), id, of->rank, of->size, of->stride);
    OK(SET(made, TENSOR_IS_VIRTUAL, BOOLEAN, bool, true));
    return finalized(made);
}

typedef struct window {
    int axes, before[3], after[3], step[3], dilation[3];
    cudnnConvolutionMode_t mode;
} window;

static inline node open_window(const window *of, cudnnDataType_t type) {
    node made = NEW(CONVOLUTION);
    OK(SET(made, CONVOLUTION_COMP_TYPE, DATA_TYPE, cudnnDataType_t, type));
    OK(SET(made, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, cudnnConvolutionMode_t, of->mode));
    OK(SET(made, CONVOLUTION_SPATIAL_DIMS, INT64, int64_t, of->axes));
    set_integers(made, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, of->axes, of->before);
    set_integers(made, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, of->axes, of->after);
    set_integers(made, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, of->axes, of->step);
    set_integers(made, CUDNN_ATTR_CONVOLUTION_DILATIONS, of->axes, of->dilation);
    return made;
}

static inline node open_forward(node how, node x, node w, node y) {
    node made = NEW(OPERATION_CONVOLUTION_FORWARD);
    OK(LINK(made, OPERATION_CONVOLUTION_FORWARD_CONV_DESC, how) |
       LINK(made, OPERATION_CONVOLUTION_FORWARD_X, x) | LINK(made, OPERATION_CONVOLUTION_FORWARD_W, w) |
       LINK(made, OPERATION_CONVOLUTION_FORWARD_Y, y));
    return made;
}

static inline node open_function(cudnnPointwiseMode_t mode) {
    node made = NEW(POINTWISE);
    OK(SET(made, POINTWISE_MODE, POINTWISE_MODE, cudnnPointwiseMode_t, mode));
    OK(SET(made, POINTWISE_MATH_PREC, DATA_TYPE, cudnnDataType_t, CUDNN_DATA_FLOAT));
    return made;
}

// y = function(x, scale * b), where b may be NULL.
static inline node pointwise(node function, node x, node b, float scale, node y) {
    node made = NEW(OPERATION_POINTWISE);
    OK(LINK(made, OPERATION_POINTWISE_PW_DESCRIPTOR, finalized(function)) |
       LINK(made, OPERATION_POINTWISE_XDESC, x) | LINK(made, OPERATION_POINTWISE_YDESC, y));
    if (b)
        OK(LINK(made, OPERATION_POINTWISE_BDESC, b) |
           SET(made, OPERATION_POINTWISE_ALPHA2, FLOAT, float, scale));
    return finalized(made);
}

// From the first of the heuristics' engines; or NULL, if they have none.
static inline node plan_of(int count, const node *operations) {
    node graph = NEW(OPERATIONGRAPH), heuristics = NEW(ENGINEHEUR), choice = NEW(ENGINECFG),
         plan = NEW(EXECUTION_PLAN);
    OK(SET(graph, OPERATIONGRAPH_HANDLE, HANDLE, cudnnHandle_t, dnn));
    OK(cudnnBackendSetAttribute(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, count,
                                operations));
    OK(LINK(heuristics, ENGINEHEUR_OPERATION_GRAPH, finalized(graph)));
    OK(SET(heuristics, ENGINEHEUR_MODE, HEUR_MODE, cudnnBackendHeurMode_t, CUDNN_HEUR_MODE_A));
    int64_t found = -1;
    OK(cudnnBackendGetAttribute(finalized(heuristics), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &found, &choice));
    if (found == 0)
        return NULL;
    OK(SET(plan, EXECUTION_PLAN_HANDLE, HANDLE, cudnnHandle_t, dnn) |
       LINK(plan, EXECUTION_PLAN_ENGINE_CONFIG, choice));
    return finalized(plan);
}

static inline void *workspace(size_t size) {
    static void *room;
    static size_t room_size;
    if (size > room_size) {
        OK(cudaFree(room));
        OK(cudaMalloc(&room, room_size = size));
    }
    return room;
}

// The ids of the tensors count from 0.
static inline cudnnStatus_t execute(node plan, int count, void *const *addresses) {
    if (!plan)
        return CUDNN_STATUS_NOT_SUPPORTED;
    node pack = NEW(VARIANT_PACK);
    void *room = workspace((size_t)get_integer(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE));
    set_integers(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, count, INTS(0, 1, 2, 3, 4));
    OK(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count,
                                addresses));
    OK(SET(pack, VARIANT_PACK_WORKSPACE, VOID_PTR, void *, room));
    return cudnnBackendExecute(dnn, plan, finalized(pack));
}

#endif
