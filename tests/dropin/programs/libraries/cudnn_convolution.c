// nvcc: -lcudnn
// Convolutions through both interfaces, against the sum that defines them.
#include "dnn_tensors.h"

#include <unistd.h>

enum { FORWARD, BACKWARD_DATA, BACKWARD_FILTER };

typedef struct shape {
    int images, groups, inputs, outputs; // the last two are a group's channels
    int size[3], taps[3];
    window how;
} shape;

typedef struct problem {
    shape is;
    tensor x, w, y;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t convolution;
} problem;

static problem pose(const shape *is, cudaDataType type, layout order) {
    const window *how = &is->how;
    int x[5] = {is->images, is->groups * is->inputs}, w[5] = {is->groups * is->outputs, is->inputs};
    int y[5] = {is->images, w[0]}, rank = how->axes + 2;
    EACH (i, how->axes) {
        x[2 + i] = is->size[i];
        w[2 + i] = is->taps[i];
        y[2 + i] =
            1 + (is->size[i] + how->before[i] + how->after[i] - ((is->taps[i] - 1) * how->dilation[i] + 1)) /
                    how->step[i];
    }
    problem p = {.is = *is};
    p.x = make_tensor(type, order, rank, x);
    p.w = make_tensor(type, order == NHWC ? NHWC : NCHW, rank, w);
    p.y = make_tensor(type, order, rank, y);
    OK(cudnnCreateFilterDescriptor(&p.filter) | cudnnCreateConvolutionDescriptor(&p.convolution));
    OK(cudnnSetFilterNdDescriptor(p.filter, dnn_type(type),
                                  order == NHWC ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW, rank, w));
    OK(cudnnSetConvolutionNdDescriptor(p.convolution, how->axes, how->before, how->step, how->dilation,
                                       how->mode, dnn_type(working(type))));
    OK(cudnnSetConvolutionGroupCount(p.convolution, is->groups));
    return p;
}

static void finish(const problem *p) {
    CHECK(holds(&p->x.all) && holds(&p->w.all) && holds(&p->y.all));
    OK(cudnnDestroyFilterDescriptor(p->filter) | cudnnDestroyConvolutionDescriptor(p->convolution));
    clear();
}

// y is a sum of products of an x and a w. Each product adds to the gradient of either of its factors too.
static void expect(const problem *p, int direction, double alpha, double beta) {
    const tensor *result = direction == FORWARD ? &p->y : direction == BACKWARD_DATA ? &p->x : &p->w;
    const window *how = &p->is.how;
    int products = p->w.count / p->w.size[0];
    EACH (i, result->count)
        expect_blend(result, i, 0, 0, beta);
    EACH (i, p->y.count * products) {
        int y[5] = {0}, w[5] = {0};
        indices_of(&p->y, i / products, y);
        indices_of(&p->w, y[1] * products + i % products, w);
        int x[5] = {y[0], y[1] / p->is.outputs * p->is.inputs + w[1]};
        bool is_inside = true;
        EACH (a, how->axes) {
            int tap = how->mode == CUDNN_CONVOLUTION ? p->is.taps[a] - 1 - w[2 + a] : w[2 + a];
            x[2 + a] = y[2 + a] * how->step[a] + tap * how->dilation[a] - how->before[a];
            is_inside &= x[2 + a] >= 0 && x[2 + a] < p->is.size[a];
        }
        if (!is_inside)
            continue;
        double *terms[] = {element(&p->y, y), element(&p->x, x), element(&p->w, w)};
        *terms[direction] += alpha * *terms[(direction + 1) % 3] * *terms[(direction + 2) % 3];
    }
}

// Declares `best`, the first algorithm that is recommended, and `size`, that of its workspace.
#define CHOOSE(name, type, ...)                                                                              \
    type best;                                                                                               \
    size_t size = 0;                                                                                         \
    int found;                                                                                               \
    OK(cudnnGetConvolution##name##Algorithm_v7(dnn, __VA_ARGS__, 1, &found, &best));                         \
    if (found != 1 || best.status)                                                                           \
        return CUDNN_STATUS_NOT_SUPPORTED;                                                                   \
    OK(cudnnGetConvolution##name##WorkspaceSize(dnn, __VA_ARGS__, best.algo, &size))

static cudnnStatus_t run_legacy(const problem *p, int direction, double alpha, double beta) {
    void *a = factor(p->x.all.type, alpha), *b = factor(p->x.all.type, beta);
    if (direction == FORWARD) {
        CHOOSE(Forward, cudnnConvolutionFwdAlgoPerf_t, p->x.d, p->filter, p->convolution, p->y.d);
        return cudnnConvolutionForward(dnn, a, AT(p->x), p->filter, p->w.all.at, p->convolution, best.algo,
                                       workspace(size), size, b, AT(p->y));
    }
    if (direction == BACKWARD_DATA) {
        CHOOSE(BackwardData, cudnnConvolutionBwdDataAlgoPerf_t, p->filter, p->y.d, p->convolution, p->x.d);
        return cudnnConvolutionBackwardData(dnn, a, p->filter, p->w.all.at, AT(p->y), p->convolution,
                                            best.algo, workspace(size), size, b, AT(p->x));
    }
    CHOOSE(BackwardFilter, cudnnConvolutionBwdFilterAlgoPerf_t, p->x.d, p->y.d, p->convolution, p->filter);
    return cudnnConvolutionBackwardFilter(dnn, a, AT(p->x), AT(p->y), p->convolution, best.algo,
                                          workspace(size), size, b, p->filter, p->w.all.at);
}

static node window_node(const problem *p) {
    return finalized(open_window(&p->is.how, dnn_type(working(p->x.all.type))));
}

#define OPERATION(kind, name, x_name, w_name, y_name)                                                        \
    operation = NEW(OPERATION_CONVOLUTION_##kind);                                                           \
    OK(LINK(operation, OPERATION_CONVOLUTION_##name##_CONV_DESC, window_node(p)) |                           \
       LINK(operation, OPERATION_CONVOLUTION_##name##_##x_name, tensor_node(&p->x, 0)) |                     \
       LINK(operation, OPERATION_CONVOLUTION_##name##_##w_name, tensor_node(&p->w, 1)) |                     \
       LINK(operation, OPERATION_CONVOLUTION_##name##_##y_name, tensor_node(&p->y, 2)));                     \
    set_factor(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_ALPHA, p->x.all.type, alpha);            \
    set_factor(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_##name##_BETA, p->x.all.type, beta)

static void set_factor(node of, cudnnBackendAttributeName_t name, cudaDataType type, double value) {
    OK(cudnnBackendSetAttribute(of, name, type == CUDA_R_64F ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT, 1,
                                factor(type, value)));
}

static cudnnStatus_t run_graph(const problem *p, int direction, double alpha, double beta) {
    node operation;
    if (direction == FORWARD) {
        OPERATION(FORWARD, FORWARD, X, W, Y);
    } else if (direction == BACKWARD_DATA) {
        OPERATION(BACKWARD_DATA, BWD_DATA, DX, W, DY);
    } else {
        OPERATION(BACKWARD_FILTER, BWD_FILTER, X, DW, DY);
    }
    return execute(plan_of(1, (node[]){finalized(operation)}), 3,
                   (void *[]){p->x.all.at, p->w.all.at, p->y.all.at});
}

static int below(int limit) {
    static uint32_t state = 7;
    state = state * 22695477 + 1;
    return (int)(state >> 16) % limit;
}

// Only a graph can have one axis, or uneven padding. With a beta of 0, the result starts as NaNs.
static void all_directions(const shape *is, cudaDataType type, layout order, bool is_graph) {
    EACH (direction, 3) {
        ABOUT("%d axes, %d groups of %d by %d, type %d, layout %d, direction %d, graph %d", is->how.axes,
              is->groups, is->inputs, is->outputs, type, order, direction, is_graph);
        problem p = pose(is, type, order);
        double alpha = below(2) ? 1 : -0.5, beta = below(2) ? 0 : 2;
        if (beta == 0)
            fill(direction == FORWARD ? &p.y.all : direction == BACKWARD_DATA ? &p.x.all : &p.w.all, NAN);
        // NVIDIA's sums for these are sometimes wrong.
        bool is_faulty = is_graph && type == CUDA_R_64F && direction == BACKWARD_FILTER && !is_standin();
        cudnnStatus_t status = is_faulty ? CUDNN_STATUS_NOT_SUPPORTED
                                         : (is_graph ? run_graph : run_legacy)(&p, direction, alpha, beta);
        if (status / 1000 * 1000 == CUDNN_STATUS_NOT_SUPPORTED && !is_standin()) {
            fprintf(stderr, "NVIDIA has no kernel: %s\n", about);
        } else {
            OK(status);
            expect(&p, direction, alpha, beta);
        }
        finish(&p);
    }
}

static void random_shapes(void) {
    EACH (i, 240) {
        bool is_graph = i % 2;
        shape is = {
            .images = 1 + below(2), .groups = 1 + below(3), .inputs = 1 + below(3), .outputs = 1 + below(3)};
        window *how = &is.how;
        *how = (window){.axes = is_graph ? 1 + below(3) : 2 + below(2), .mode = below(2)};
        EACH (a, how->axes) {
            is.taps[a] = 1 + below(how->axes == 3 ? 2 : 4);
            how->step[a] = 1 + below(4);
            how->dilation[a] = 1 + below(3);
            how->before[a] = below(3);
            how->after[a] = is_graph ? below(3) : how->before[a];
            int least = (is.taps[a] - 1) * how->dilation[a] + 1 - how->before[a] - how->after[a];
            is.size[a] = (least > 1 ? least : 1) + below(how->axes == 3 ? 3 : 6);
        }
        all_directions(&is, floats[below(4)], below(3), is_graph);
    }
}

#define PLAIN(padding) {2, {padding, padding}, {padding, padding}, {1, 1}, {1, 1}, CUDNN_CROSS_CORRELATION}

static const shape usual = {2, 1, 4, 8, {5, 6}, {3, 3}, PLAIN(1)};

// More positions than any tile of a matrix product has, which ends within a row; and a deep filter.
static void large_shapes(void) {
    all_directions(&(shape){3, 2, 1, 1, {19, 23}, {2, 3}, PLAIN(1)}, CUDA_R_32F, NHWC, true);
    all_directions(&(shape){1, 1, 150, 2, {4, 3}, {3, 2}, PLAIN(0)}, CUDA_R_16F, NCHW, false);
}

// relu(conv + z / 2 + bias), where z is y itself.
static cudnnStatus_t fused(cudaDataType type, bool is_graph) {
    ABOUT("fused, type %d, graph %d", type, is_graph);
    problem p = pose(&usual, type, NHWC);
    tensor bias = make_tensor(type, NHWC, 4, INTS(1, 8, 1, 1));
    if (is_graph) {
        node sum = virtual_like(&p.y, 10), with_z = virtual_like(&p.y, 11),
             with_bias = virtual_like(&p.y, 12);
        node operations[] = {
            pointwise(open_function(CUDNN_POINTWISE_ADD), with_z, tensor_node(&bias, 4), 1, with_bias),
            pointwise(open_function(CUDNN_POINTWISE_RELU_FWD), with_bias, NULL, 0, tensor_node(&p.y, 2)),
            finalized(open_forward(window_node(&p), tensor_node(&p.x, 0), tensor_node(&p.w, 1), sum)),
            pointwise(open_function(CUDNN_POINTWISE_ADD), sum, tensor_node(&p.y, 3), 0.5F, with_z)};
        OK(execute(plan_of(4, operations), 5,
                   (void *[]){p.x.all.at, p.w.all.at, p.y.all.at, p.y.all.at, bias.all.at}));
    } else {
        cudnnActivationDescriptor_t relu;
        OK(cudnnCreateActivationDescriptor(&relu));
        OK(cudnnSetActivationDescriptor(relu, CUDNN_ACTIVATION_RELU, CUDNN_NOT_PROPAGATE_NAN, 0));
        CHOOSE(Forward, cudnnConvolutionFwdAlgoPerf_t, p.x.d, p.filter, p.convolution, p.y.d);
        OK(cudnnConvolutionBiasActivationForward(dnn, factor(type, 1), AT(p.x), p.filter, p.w.all.at,
                                                 p.convolution, best.algo, workspace(size), size,
                                                 factor(type, 0.5), AT(p.y), AT(bias), relu, AT(p.y)));
        OK(cudnnDestroyActivationDescriptor(relu));
    }
    expect(&p, FORWARD, 1, 0.5);
    EACH (i, p.y.count)
        *nth(&p.y, i) = fmax(*nth(&p.y, i) + *nth(&bias, i / 30 % 8), 0);
    finish(&p);
    return CUDNN_STATUS_SUCCESS;
}

static void linger(void *unused) {
    (void)unused;
    usleep(20000);
}

// The input arrives late, on the stream; then a captured convolution adds to y with each launch.
static void in_order(bool is_graph) {
    ABOUT("order, graph %d", is_graph);
    cudnnStatus_t (*run)(const problem *, int, double, double) = is_graph ? run_graph : run_legacy;
    problem p = pose(&usual, CUDA_R_32F, NCHW);
    array late = make(CUDA_R_32F, p.x.count);
    cudaStream_t stream, told;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(!cudnnSetStream(dnn, stream) && !cudnnGetStream(dnn, &told) && told == stream);
    OK(cudaLaunchHostFunc(stream, linger, NULL));
    OK(cudaMemcpyAsync(p.x.all.at, late.at, (size_t)late.count * sizeof(float), cudaMemcpyDeviceToDevice,
                       stream));
    OK(run(&p, FORWARD, 1, 1));
    OK(cudaStreamSynchronize(stream));
    memcpy(p.x.all.want, late.want, (size_t)late.count * sizeof(number));
    expect(&p, FORWARD, 1, 1);

    cudaGraph_t graph;
    cudaGraphExec_t ready;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(run(&p, FORWARD, 1, 1));
    OK(cudaStreamEndCapture(stream, &graph));
    CHECK(holds(&p.y.all));
    OK(cudaGraphInstantiate(&ready, graph, 0));
    OK(cudaGraphDestroy(graph));
    EACH (i, 2)
        OK(cudaGraphLaunch(ready, stream));
    OK(cudaStreamSynchronize(stream));
    expect(&p, FORWARD, 2, 1);
    OK(cudnnSetStream(dnn, NULL) | cudaGraphExecDestroy(ready) | cudaStreamDestroy(stream));
    finish(&p);
}

static void wrong_arguments(void) {
    ABOUT("wrong arguments");
    problem p = pose(&usual, CUDA_R_32F, NCHW);
    tensor short_y = make_tensor(CUDA_R_32F, NCHW, 4, INTS(2, 8, 5, 5)),
           few_x = make_tensor(CUDA_R_32F, NCHW, 4, INTS(2, 2, 5, 6));
    tensor double_y = make_tensor(CUDA_R_64F, NCHW, 4, p.y.size),
           deep_x = make_tensor(CUDA_R_32F, NCHW, 5, INTS(2, 4, 5, 6, 1));
    const float one = 1;
#define FORWARD_WITH(with, alpha, x, w, y)                                                                   \
    cudnnConvolutionForward(with, alpha, x, p.filter, w, p.convolution, 0, NULL, 0, &one, y)
    BAD(FORWARD_WITH(NULL, &one, AT(p.x), p.w.all.at, AT(p.y)));
    BAD(FORWARD_WITH(dnn, NULL, AT(p.x), p.w.all.at, AT(p.y)));
    BAD(FORWARD_WITH(dnn, &one, AT(p.x), NULL, AT(p.y)));
    BAD(FORWARD_WITH(dnn, &one, AT(few_x), p.w.all.at, AT(p.y)));
    BAD(FORWARD_WITH(dnn, &one, AT(deep_x), p.w.all.at, AT(p.y)));
    BAD(FORWARD_WITH(dnn, &one, AT(p.x), p.w.all.at, AT(short_y)));
    GIVES(CUDNN_STATUS_NOT_SUPPORTED,
          FORWARD_WITH(dnn, &one, AT(p.x), p.w.all.at, AT(double_y)) / 1000 * 1000);
    node forward = finalized(
        open_forward(window_node(&p), tensor_node(&p.x, 0), tensor_node(&p.w, 1), tensor_node(&p.y, 2)));
    node plan = plan_of(1, &forward);
    BAD(execute(plan, 2, (void *[]){p.x.all.at, p.w.all.at}));
    BAD(cudnnBackendExecute(dnn, plan, NEW(VARIANT_PACK)));
    if (is_standin()) // NVIDIA's crashes.
        BAD(cudnnBackendExecute(dnn, forward, finalized(NEW(VARIANT_PACK))));
    finish(&p);
}

int main(void) {
    OK(cudnnCreate(&dnn));
    random_shapes();
    large_shapes();
    EACH (is_graph, 2) {
        OK(fused(CUDA_R_32F, is_graph));
        OK(fused(CUDA_R_16F, is_graph));
        in_order(is_graph);
    }
    wrong_arguments();
    OK(cudnnDestroy(dnn));
    return conclude();
}
