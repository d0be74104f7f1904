// nvcc: -lcudnn
// Batch normalization, activations, biases, sampling and the CTC loss, against their definitions. Gradients
// are differences of the definitions.
#include "dnn_tensors.h"

static cudnnActivationDescriptor_t activation;

// ---- Batch normalization ----

#define EPSILON 0.25

static struct {
    tensor x, z, dy, scale, bias;
    cudnnBatchNormOps_t operations;
    double means[64], variances[64];
} norm;

static int feature_of(int flat) {
    int index[5];
    indices_of(&norm.x, flat, index);
    return (int)((number *)element(&norm.scale, index) - norm.scale.all.want);
}

static void measure(void) {
    double share = (double)norm.scale.count / norm.x.count;
    EACH (i, norm.scale.count)
        norm.means[i] = norm.variances[i] = 0;
    EACH (i, norm.x.count)
        norm.means[feature_of(i)] += *nth(&norm.x, i) * share;
    EACH (i, norm.x.count)
        norm.variances[feature_of(i)] += pow(*nth(&norm.x, i) - norm.means[feature_of(i)], 2) * share;
}

static double normalized(int i) {
    int f = feature_of(i);
    double y = *nth(&norm.bias, f) +
               *nth(&norm.scale, f) * (*nth(&norm.x, i) - norm.means[f]) / sqrt(EPSILON + norm.variances[f]);
    y += norm.operations == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION ? *nth(&norm.z, i) : 0;
    return norm.operations == CUDNN_BATCHNORM_OPS_BN ? y : fmax(y, 0);
}

static double norm_loss(void) {
    double sum = 0;
    measure();
    EACH (i, norm.x.count)
        sum += normalized(i) * *nth(&norm.dy, i);
    return sum;
}

static void batch_norm(cudaDataType type, layout order, int rank, cudnnBatchNormMode_t mode,
                       cudnnBatchNormOps_t operations) {
    ABOUT("batch norm, type %d, layout %d, rank %d, mode %d, operations %d", type, order, rank, mode,
          operations);
    int sizes[] = {3, 4, 2, 2, 1}, features[] = {1, 4, 1, 1, 1};
    if (mode == CUDNN_BATCHNORM_PER_ACTIVATION)
        features[2] = features[3] = 2;
    tensor y, dx, dz, mean, variance, saved_mean, saved_inverse, dscale, dbias;
    tensor *images[] = {&norm.x, &norm.z, &norm.dy, &y, &dx, &dz};
    tensor *vectors[] = {&norm.scale, &norm.bias,     &mean,   &variance,
                         &saved_mean, &saved_inverse, &dscale, &dbias};
    EACH (i, COUNT(images))
        *images[i] = make_tensor(type, order, rank, sizes);
    EACH (i, COUNT(vectors))
        *vectors[i] = make_tensor(working(type), NCHW, rank, features);
    fill(&variance.all, 1.5);
    EACH (i, norm.bias.count) // away from ReLU's corner
        *nth(&norm.bias, i) += 0.21875;
    upload(&norm.bias.all);
    norm.operations = operations;
    bool is_fused = operations != CUDNN_BATCHNORM_OPS_BN;
    double alpha = is_fused ? 1 : 2, beta = is_fused ? 0 : -1;
    OK(cudnnSetActivationDescriptor(activation, CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0));
#define BLEND factor(type, alpha), factor(type, beta)
#define SAVED saved_mean.all.at, saved_inverse.all.at
#define AFFINE AT(norm.scale), norm.bias.all.at
#define STATISTICS 0.25, mean.all.at, variance.all.at, EPSILON, SAVED

    if (!is_fused) {
        OK(cudnnBatchNormalizationForwardInference(dnn, mode, BLEND, AT(norm.x), AT(y), AFFINE, mean.all.at,
                                                   variance.all.at, EPSILON));
        EACH (i, mean.count) {
            norm.means[i] = *nth(&mean, i);
            norm.variances[i] = *nth(&variance, i);
        }
        EACH (i, y.count)
            expect_blend(&y, i, alpha, normalized(i), beta);
        CHECK(holds(&y.all));
        fill(&y.all, 0.5);
    }

    size_t size = 0, backward_size = 0, reserve_size = 0;
    OK(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(dnn, mode, operations, norm.x.d, norm.z.d,
                                                                y.d, mean.d, activation, &size));
    OK(cudnnGetBatchNormalizationBackwardExWorkspaceSize(dnn, mode, operations, norm.x.d, y.d, y.d, dz.d,
                                                         dx.d, mean.d, activation, &backward_size));
    OK(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(dnn, mode, operations, activation, norm.x.d,
                                                            &reserve_size));
    size += backward_size;
    void *reserve = device_room(reserve_size);
#define SPACES activation, workspace(size), size, reserve, reserve_size
    if (is_fused)
        OK(cudnnBatchNormalizationForwardTrainingEx(dnn, mode, operations, BLEND, AT(norm.x), AT(norm.z),
                                                    AT(y), AFFINE, STATISTICS, SPACES));
    else
        OK(cudnnBatchNormalizationForwardTraining(dnn, mode, BLEND, AT(norm.x), AT(y), AFFINE, STATISTICS));
    measure();
    double count = (double)y.count / mean.count;
    EACH (i, y.count)
        expect_blend(&y, i, alpha, normalized(i), beta);
    EACH (i, mean.count) {
        expect_blend(&mean, i, 0.25, norm.means[i], 0.75);
        expect_blend(&variance, i, 0.25, norm.variances[i] * count / (count - 1), 0.75);
        *nth(&saved_mean, i) = norm.means[i];
        *nth(&saved_inverse, i) = 1 / sqrt(EPSILON + norm.variances[i]);
    }

    // With 5 dimensions, it has to find the statistics again.
    if (is_fused)
        OK(cudnnBatchNormalizationBackwardEx(dnn, mode, operations, BLEND, BLEND, AT(norm.x), AT(y),
                                             AT(norm.dy), AT(dz), AT(dx), AFFINE, dscale.all.at, dbias.all.at,
                                             EPSILON, SAVED, SPACES));
    else
        OK(cudnnBatchNormalizationBackward(dnn, mode, BLEND, factor(type, 0.5), factor(type, 1), AT(norm.x),
                                           AT(norm.dy), AT(dx), AT(norm.scale), dscale.all.at, dbias.all.at,
                                           EPSILON, rank == 4 ? saved_mean.all.at : NULL,
                                           rank == 4 ? saved_inverse.all.at : NULL));
    expect_gradient(&dx, norm_loss, &norm.x, alpha, beta);
    expect_gradient(&dscale, norm_loss, &norm.scale, is_fused ? 1 : 0.5, !is_fused);
    expect_gradient(&dbias, norm_loss, &norm.bias, is_fused ? 1 : 0.5, !is_fused);
    if (operations == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION)
        expect_gradient(&dz, norm_loss, &norm.z, 1, 0);

    if (is_standin()) // as the manual says
        BAD(cudnnBatchNormalizationForwardTraining(dnn, mode, BLEND, AT(norm.x), AT(y), AFFINE, 0.25,
                                                   mean.all.at, NULL, EPSILON, SAVED));
    BAD(cudnnBatchNormalizationForwardTraining(dnn, mode, BLEND, AT(norm.x), AT(y), AFFINE, 0.25, NULL, NULL,
                                               -1, SAVED));
    BAD(cudnnBatchNormalizationForwardTraining(dnn, !mode, BLEND, AT(norm.x), AT(y), AFFINE, STATISTICS));
    BAD(cudnnBatchNormalizationForwardTraining(dnn, mode, BLEND, AT(norm.x), AT(mean), AFFINE, STATISTICS));
    BAD(cudnnBatchNormalizationForwardTraining(dnn, mode, BLEND, norm.x.d, NULL, AT(y), AFFINE, STATISTICS));
    EACH (i, COUNT(images))
        CHECK(holds(&images[i]->all));
    EACH (i, COUNT(vectors))
        CHECK(holds(&vectors[i]->all));
    clear();
}

// ---- Each element alone ----

static void activations(cudnnActivationMode_t mode) {
    ABOUT("activation %d", mode);
    tensor x = make_tensor(CUDA_R_32F, GAPS, 4, INTS(2, 3, 4, 5)),
           y = make_tensor(CUDA_R_32F, NHWC, 4, x.size);
    OK(cudnnSetActivationDescriptor(activation, mode, CUDNN_PROPAGATE_NAN, 1.25));
    OK(cudnnSetActivationDescriptorSwishBeta(activation, 3));
    OK(cudnnActivationForward(dnn, activation, &(float){2}, AT(x), &(float){1}, AT(y)));
    EACH (i, x.count) {
        double v = *nth(&x, i);
        double results[] = {1 / (1 + exp(-v)),
                            fmax(v, 0),
                            tanh(v),
                            fmin(fmax(v, 0), 1.25),
                            v > 0 ? v : 1.25 * (exp(v) - 1),
                            v,
                            v / (1 + exp(-3 * v))};
        expect_blend(&y, i, 2, results[mode], 1);
    }
    CHECK(holds(&y.all));
    clear();
}

static void pointwise_modes(void) {
    static const cudnnPointwiseMode_t modes[] = {CUDNN_POINTWISE_SUB,
                                                 CUDNN_POINTWISE_MUL,
                                                 CUDNN_POINTWISE_DIV,
                                                 CUDNN_POINTWISE_MIN,
                                                 CUDNN_POINTWISE_MAX,
                                                 CUDNN_POINTWISE_GELU_FWD,
                                                 CUDNN_POINTWISE_GELU_APPROX_TANH_FWD,
                                                 CUDNN_POINTWISE_SOFTPLUS_FWD,
                                                 CUDNN_POINTWISE_RELU_FWD};
    EACH (m, COUNT(modes)) {
        ABOUT("pointwise mode %d", modes[m]);
        tensor x = make_tensor(CUDA_R_32F, NHWC, 4, INTS(2, 8, 3, 2)),
               y = make_tensor(CUDA_R_32F, NHWC, 4, x.size);
        tensor b = make_tensor(CUDA_R_32F, NHWC, 4, INTS(1, 8, 1, 1));
        EACH (i, b.count)
            *nth(&b, i) += 0.25;
        upload(&b.all);
        node function = open_function(modes[m]);
        if (modes[m] == CUDNN_POINTWISE_RELU_FWD)
            OK(SET(function, POINTWISE_RELU_LOWER_CLIP_SLOPE, DOUBLE, double, 0.125) |
               SET(function, POINTWISE_RELU_UPPER_CLIP, DOUBLE, double, 1));
        node operation =
            pointwise(function, tensor_node(&x, 0), m < 5 ? tensor_node(&b, 2) : NULL, 1, tensor_node(&y, 1));
        OK(execute(plan_of(1, &operation), m < 5 ? 3 : 2, (void *[]){x.all.at, y.all.at, b.all.at}));
        EACH (i, x.count) {
            double u = *nth(&x, i), v = *nth(&b, i / 6 % 8);
            double results[] = {u - v,
                                u * v,
                                u / v,
                                fmin(u, v),
                                fmax(u, v),
                                u * (1 + erf(u / sqrt(2))) / 2,
                                u * (1 + tanh(sqrt(2 / acos(-1)) * (u + 0.044715 * pow(u, 3)))) / 2,
                                log(1 + exp(u)),
                                u < 0 ? u / 8 : fmin(u, 1)};
            *nth(&y, i) = results[m];
        }
        CHECK(holds(&y.all));
        clear();
    }
}

static void biases(cudaDataType type) {
    ABOUT("biases, type %d", type);
    tensor y = make_tensor(type, NCHW, 4, INTS(3, 2, 15, 14)),
           other = make_tensor(CUDA_R_32F, NHWC, 4, y.size);
    tensor bias = make_tensor(type, NCHW, 4, INTS(1, 2, 1, 1));
    OK(cudnnAddTensor(dnn, factor(type, 2), AT(bias), factor(type, -1), AT(y)));
    OK(cudnnConvolutionBackwardBias(dnn, factor(type, 0.5), AT(y), factor(type, 1), AT(bias)));
    EACH (i, y.count)
        expect_blend(&y, i, 2, *nth(&bias, i / 210 % 2), -1);
    EACH (i, y.count)
        *nth(&bias, i / 210 % 2) += *nth(&y, i) / 2;
    OK(cudnnTransformTensor(dnn, &(float){1}, AT(y), &(float){0}, AT(other)));
    EACH (i, y.count)
        *nth(&other, i) = *nth(&y, i);
    BAD(cudnnAddTensor(dnn, factor(type, 1), AT(y), factor(type, 1), AT(bias)));
    CHECK(holds(&y.all) && holds(&bias.all) && holds(&other.all));
    clear();
}

// ---- Sampling ----

static tensor picture, grid, weights;

// Each pixel spreads like a tent.
static double sampled(int flat) {
    int y[4], pixels = picture.size[2] * picture.size[3];
    indices_of(&weights, flat, y);
    double sum = 0, column = (*element(&grid, INTS(y[0], y[2], y[3], 0)) + 1) / 2 * (picture.size[3] - 1);
    double row = (*element(&grid, INTS(y[0], y[2], y[3], 1)) + 1) / 2 * (picture.size[2] - 1);
    EACH (i, pixels) {
        int r = i / picture.size[3], c = i % picture.size[3];
        sum += *element(&picture, INTS(y[0], y[1], r, c)) * fmax(1 - fabs(row - r), 0) *
               fmax(1 - fabs(column - c), 0);
    }
    return sum;
}

static double sampling_loss(void) {
    double sum = 0;
    EACH (i, weights.count)
        sum += sampled(i) * *nth(&weights, i);
    return sum;
}

static void sampling(void) {
    ABOUT("sampling");
    picture = make_tensor(CUDA_R_32F, NCHW, 4, INTS(2, 2, 3, 4));
    weights = make_tensor(CUDA_R_32F, NCHW, 4, INTS(2, 2, 2, 3));
    grid = make_tensor(CUDA_R_32F, NCHW, 4, INTS(2, 2, 3, 2));
    tensor y = make_tensor(CUDA_R_32F, NCHW, 4, weights.size),
           dx = make_tensor(CUDA_R_32F, NCHW, 4, picture.size);
    tensor dgrid = make_tensor(CUDA_R_32F, NCHW, 4, grid.size);
    EACH (i, grid.count)
        *nth(&grid, i) = *nth(&grid, i) * 0.75 + 0.0625;
    upload(&grid.all);
    cudnnSpatialTransformerDescriptor_t sampler;
    const float two = 2, one = 1;
    OK(cudnnCreateSpatialTransformerDescriptor(&sampler));
    OK(cudnnSetSpatialTransformerNdDescriptor(sampler, CUDNN_SAMPLER_BILINEAR, CUDNN_DATA_FLOAT, 4, y.size));
    OK(cudnnSpatialTfSamplerForward(dnn, sampler, &two, AT(picture), grid.all.at, &one, AT(y)));
    OK(cudnnSpatialTfSamplerBackward(dnn, sampler, &two, AT(picture), &one, AT(dx), &one, AT(weights),
                                     grid.all.at, &two, dgrid.all.at));
    BAD(cudnnSpatialTfSamplerForward(dnn, sampler, &two, AT(picture), NULL, &one, AT(y)));
    EACH (i, y.count)
        expect_blend(&y, i, 2, sampled(i), 1);
    expect_gradient(&dx, sampling_loss, &picture, 2, 1);
    expect_gradient(&dgrid, sampling_loss, &grid, 1, 2);
    CHECK(holds(&y.all) && holds(&dx.all) && holds(&dgrid.all));
    OK(cudnnDestroySpatialTransformerDescriptor(sampler));
    clear();
}

// ---- The CTC loss ----

enum { STEPS = 4, SAMPLES = 4, LABELS = 3 };
static const int labels[] = {1, 2, 2, 2, 2, 1, 1, 1}, label_counts[] = {2, 2, 1, 3},
                 step_counts[] = {4, 4, 3, 4};
static tensor scores;

// Tries every path. The last sample has none, and so no cost.
static double cost_of(int sample) {
    const int *want = labels;
    EACH (i, sample)
        want += label_counts[i];
    double total = 0;
    EACH (path, (int)pow(LABELS, step_counts[sample])) {
        double chance = 1;
        int read[STEPS], count = 0;
        for (int step = 0, rest = path, last = 0; step < step_counts[sample];
             step++, last = rest % LABELS, rest /= LABELS) {
            double sum = 0;
            EACH (i, LABELS)
                sum += exp(*element(&scores, INTS(step, sample, i)));
            chance *= exp(*element(&scores, INTS(step, sample, rest % LABELS))) / sum;
            if (rest % LABELS != 0 && rest % LABELS != last)
                read[count++] = rest % LABELS;
        }
        total += count == label_counts[sample] && memcmp(read, want, (size_t)count * sizeof *read) == 0
                     ? chance
                     : 0;
    }
    return total > 0 ? -log(total) : 0;
}

static double all_costs(void) {
    return cost_of(0) + cost_of(1) + cost_of(2) + cost_of(3);
}

static void ctc(bool is_on_device) {
    ABOUT("CTC, labels on the device %d", is_on_device);
    scores = make_tensor(CUDA_R_32F, NCHW, 3, INTS(STEPS, SAMPLES, LABELS));
    tensor gradients = make_tensor(CUDA_R_32F, NCHW, 3, scores.size);
    array costs = make(CUDA_R_32F, SAMPLES);
    cudnnCTCLossDescriptor_t loss;
    cudnnCTCLossAlgo_t algorithm = CUDNN_CTC_LOSS_ALGO_DETERMINISTIC;
    size_t size;
    OK(cudnnCreateCTCLossDescriptor(&loss));
    OK(cudnnSetCTCLossDescriptor_v9(loss, CUDNN_DATA_FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX,
                                    CUDNN_CTC_ZERO_OOB_GRADIENTS, 3));
    if (is_on_device) {
        OK(cudnnGetCTCLossWorkspaceSize_v8(dnn, algorithm, loss, scores.d, gradients.d, &size));
        OK(cudnnCTCLoss_v8(dnn, algorithm, loss, AT(scores), on_device(labels, sizeof labels),
                           on_device(label_counts, sizeof label_counts),
                           on_device(step_counts, sizeof step_counts), costs.at, AT(gradients), size,
                           workspace(size)));
    } else {
        OK(cudnnGetCTCLossWorkspaceSize(dnn, scores.d, gradients.d, labels, label_counts, step_counts,
                                        algorithm, loss, &size));
        OK(cudnnCTCLoss(dnn, AT(scores), labels, label_counts, step_counts, costs.at, AT(gradients),
                        algorithm, loss, workspace(size), size));
        BAD(cudnnCTCLoss(dnn, AT(scores), labels, label_counts, INTS(4, 5, 4, 4), costs.at, AT(gradients),
                         algorithm, loss, workspace(size), size));
    }
    EACH (i, SAMPLES)
        costs.want[i] = cost_of(i);
    EACH (i, scores.count) // What lies beyond a sample's last step stays.
        if (i / (SAMPLES * LABELS) < step_counts[i / LABELS % SAMPLES])
            expect_blend(&gradients, i, 1, slope(all_costs, nth(&scores, i)), 0);
    CHECK(holds(&costs) && holds(&gradients.all));
    OK(cudnnDestroyCTCLossDescriptor(loss));
    clear();
}

int main(void) {
    OK(cudnnCreate(&dnn) | cudnnCreateActivationDescriptor(&activation));
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF};
    EACH (i, 6)
        batch_norm(types[i % 3], (i + i / 3) % 3, 4 + i / 3, i % 2, CUDNN_BATCHNORM_OPS_BN);
    batch_norm(CUDA_R_16F, NHWC, 4, CUDNN_BATCHNORM_SPATIAL_PERSISTENT, CUDNN_BATCHNORM_OPS_BN_ACTIVATION);
    batch_norm(CUDA_R_16F, NHWC, 4, CUDNN_BATCHNORM_SPATIAL_PERSISTENT,
               CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION);
    EACH (mode, CUDNN_ACTIVATION_SWISH + 1)
        if (mode != CUDNN_ACTIVATION_IDENTITY)
            activations(mode);
    pointwise_modes();
    biases(CUDA_R_32F);
    biases(CUDA_R_16F);
    sampling();
    ctc(false);
    ctc(true);
    OK(cudnnDestroyActivationDescriptor(activation) | cudnnDestroy(dnn));
    return conclude();
}
