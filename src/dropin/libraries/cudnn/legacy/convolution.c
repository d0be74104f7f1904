/* Convolutions, biases and activations. Every algorithm's number means the one of ../compute/convolution.c,
 * which is deterministic and needs no workspace. */
#include "libraries/cudnn/legacy/layers.h"

#include <inttypes.h>

static standin_status read_input(const dnn_problem *problem, dnn_convolution *out) {
    DNN_FIND(const dnn_convolver, convolver, convolvers, problem->convolver);
    *out = (dnn_convolution){.direction = problem->direction, .window = convolver->window};
    DROPIN_TRY(coload_cudnn_layout(&coload_cudnn_tensors, problem->x, &out->x));
    DROPIN_TRY(coload_cudnn_layout(&coload_cudnn_filters, problem->w, &out->w));
    DNN_REQUIRE(out->x.size[1] == out->w.size[1] * convolver->groups,
                "the input has %" PRId64 " channels, but the filter takes %d groups of %" PRId64,
                out->x.size[1], convolver->groups, out->w.size[1]);
    return 0;
}

static standin_status read_problem(const dnn_problem *problem, int algorithm, dnn_convolution *out) {
    static const int algorithms[] = {[DNN_FORWARD] = CUDNN_CONVOLUTION_FWD_ALGO_COUNT,
                                     [DNN_BACKWARD_DATA] = CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT,
                                     [DNN_BACKWARD_FILTER] = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT};
    DNN_REQUIRE(algorithm >= 0 && algorithm < algorithms[problem->direction], "%d is not an algorithm",
                algorithm);
    DROPIN_TRY(read_input(problem, out));
    DROPIN_TRY(coload_cudnn_layout(&coload_cudnn_tensors, problem->y, &out->y));
    DNN_SUPPORT(out->x.type == out->w.type && out->x.type == out->y.type,
                "the input, filter and output have data types %d, %d and %d; they must have one", out->x.type,
                out->w.type, out->y.type);
    DROPIN_TRY(coload_cudnn_check_convolution(out));
    return coload_cudnn_support_convolution(out);
}

standin_status coload_cudnn_output_shape(const dnn_problem *problem, int rank, int *out) {
    dnn_convolution job;
    DROPIN_TRY(read_input(problem, &job));
    DROPIN_TRY(coload_cudnn_convolved_shape(&job.window, &job.x, &job.w, &job.y));
    STANDIN_REQUIRE(out && rank <= job.y.rank);
    for (int i = 0; i < rank; i++)
        out[i] = (int)job.y.size[i];
    return 0;
}

standin_status coload_cudnn_output_shape_2d(const dnn_problem *problem, int *const out[4]) {
    int sizes[4] = {0};
    DROPIN_TRY(coload_cudnn_output_shape(problem, 4, sizes));
    for (int i = 0; i < 4; i++)
        DROPIN_TRY(coload_cudnn_give_int(out[i], sizes[i]));
    return 0;
}

/* Algorithm 1 is deterministic and general in each direction. With nothing to compare it with, it is not
 * timed. */
standin_status coload_cudnn_list_algorithms(const dnn_problem *problem, int room, int *out_count,
                                            dnn_algorithm *out) {
    dnn_convolution job;
    DROPIN_TRY(read_problem(problem, 1, &job));
    STANDIN_REQUIRE(room > 0 && out_count && out);
    *out_count = 1;
    *out = (dnn_algorithm){.algorithm = 1, .determinism = CUDNN_DETERMINISTIC};
    return coload_cudnn_get_math((void *)problem->convolver, &out->math);
}

standin_status coload_cudnn_convolution_workspace(const dnn_problem *problem, int algorithm, size_t *out) {
    dnn_convolution job;
    DROPIN_TRY(read_problem(problem, algorithm, &job));
    return coload_cudnn_give_size(out, 0);
}

standin_status coload_cudnn_convolve(void *handle, const dnn_problem *problem, int algorithm,
                                     const void *alpha, const void *beta, const void *x, const void *w,
                                     const void *y, const dnn_epilogue *epilogue) {
    dnn_convolution job;
    DROPIN_TRY(read_problem(problem, algorithm, &job));
    DROPIN_TRY(coload_cudnn_blend(job.y.type, alpha, beta, &job.blend));
    DNN_REQUIRE(x && w && y, "the input, filter and output are at %p, %p and %p; none may be null", x, w, y);
    job.x.data = (void *)x;
    job.w.data = (void *)w;
    job.y.data = (void *)y;
    if (epilogue) {
        DROPIN_TRY(coload_cudnn_bind(epilogue->z, &job.z));
        DROPIN_TRY(coload_cudnn_match(&job.z, &job.y));
        DROPIN_TRY(coload_cudnn_bind(epilogue->bias, &job.bias));
        DROPIN_TRY(coload_cudnn_check_bias(&job.bias, &job.y));
        DROPIN_TRY(coload_cudnn_function(epilogue->activation, &job.activation));
    }
    return coload_cudnn_queue_convolution(handle, &job);
}

/* ---- Calls with one input and one output ---- */

static standin_status read_pair(const void *alpha, dnn_operand x, const void *beta, dnn_operand y,
                                dnn_pointwise *out) {
    *out = (dnn_pointwise){.function = DNN_IDENTITY, .x_scale = 1};
    DROPIN_TRY(coload_cudnn_bind(x, &out->x));
    DROPIN_TRY(coload_cudnn_bind(y, &out->y));
    return coload_cudnn_blend(out->y.type, alpha, beta, &out->blend);
}

standin_status coload_cudnn_bias_gradient(void *handle, const void *alpha, dnn_operand dy, const void *beta,
                                          dnn_operand db) {
    dnn_pointwise pair;
    DROPIN_TRY(read_pair(alpha, dy, beta, db, &pair));
    return coload_cudnn_queue_bias_gradient(handle, &pair.x, &pair.y, pair.blend);
}

standin_status coload_cudnn_add(void *handle, const void *alpha, dnn_operand x, const void *beta,
                                dnn_operand y, bool broadcasts) {
    dnn_pointwise job;
    DROPIN_TRY(read_pair(alpha, x, beta, y, &job));
    DNN_REQUIRE(broadcasts || coload_cudnn_same_shape(&job.x, &job.y),
                "a tensor of %s cannot become one of %s", coload_cudnn_shape(&job.x).text,
                coload_cudnn_shape(&job.y).text);
    return coload_cudnn_queue_pointwise(handle, &job);
}

standin_status coload_cudnn_activate(void *handle, const void *activation, const void *alpha, dnn_operand x,
                                     const void *beta, dnn_operand y) {
    dnn_pointwise job;
    DROPIN_TRY(read_pair(alpha, x, beta, y, &job));
    DROPIN_TRY(coload_cudnn_match(&job.x, &job.y));
    DROPIN_TRY(coload_cudnn_function(activation, &job.function));
    return coload_cudnn_queue_pointwise(handle, &job);
}
