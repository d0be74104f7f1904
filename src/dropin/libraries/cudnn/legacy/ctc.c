/* Graves's forward and backward recursions, in logarithms, for one sample at a time. Its states are its
 * labels with blanks around each, and label 0 is the blank. The gradient is that of the scores before their
 * softmax. */
#include "libraries/cudnn/legacy/ctc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct settings {
    bool is_set, skips;
} settings;

const dnn_kind coload_cudnn_losses = DNN_KIND("CTC loss", settings, 0);

typedef struct ctc_job {
    dnn_tensor scores, gradients; /* sample, step, label */
    dnn_tensor costs;
    dnn_targets targets;
    bool skips;   /* leaves the gradients of an impossible sample alone */
    int copies[]; /* of targets on the host: the step counts, the label counts and the labels */
} ctc_job;

typedef struct sample {
    const int *labels;
    int64_t steps, states, alphabet;
    double *logs, *gradients; /* step, label */
    double *before;           /* step, state: of the paths up to and with it */
    double *after;            /* state: of the paths from it on, in the step at hand */
} sample;

static double log_sum(double a, double b) {
    return a == -INFINITY ? b : b == -INFINITY ? a : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static int label_of(const sample *s, int64_t state) {
    return state % 2 ? s->labels[state / 2] : 0;
}

/* The sum over a state and those that neighbour it on one side. A blank between two different labels may be
 * skipped. */
static double neighbours(const sample *s, const double *paths, int64_t state, int side) {
    double sum = paths[state];
    for (int64_t other = state + side, i = 0; i < 2 && other >= 0 && other < s->states; other += side, i++)
        if (label_of(s, other) != label_of(s, state))
            sum = log_sum(sum, paths[other]);
    return sum;
}

/* Returns the logarithm of the labels' probability. */
static double go_forward(const sample *s) {
    for (int64_t step = 0; step < s->steps; step++) {
        double *logs = s->logs + step * s->alphabet, *paths = s->before + step * s->states, total = -INFINITY;
        for (int64_t i = 0; i < s->alphabet; i++)
            total = log_sum(total, logs[i]);
        for (int64_t i = 0; i < s->alphabet; i++)
            logs[i] -= total;
        for (int64_t i = 0; i < s->states; i++) {
            double earlier = step > 0 ? neighbours(s, paths - s->states, i, -1) : i < 2 ? 0 : -INFINITY;
            paths[i] = earlier + logs[label_of(s, i)]; // NOLINT(clang-analyzer-security.ArrayBound): checked.
        }
    }
    return s->steps > 0 ? neighbours(s, s->before + (s->steps - 1) * s->states, s->states - 1, -1) : 0;
}

static void go_backward(const sample *s, double total) {
    for (int64_t step = s->steps - 1; step >= 0; step--) {
        double *logs = s->logs + step * s->alphabet, *gradients = s->gradients + step * s->alphabet;
        for (int64_t i = 0; i < s->alphabet; i++)
            gradients[i] = exp(logs[i]);
        for (int64_t i = 0; i < s->states; i++) {
            double later = step + 1 < s->steps  ? neighbours(s, s->after, i, 1)
                           : i + 2 >= s->states ? 0
                                                : -INFINITY;
            gradients[label_of(s, i)] -= exp(s->before[step * s->states + i] + later - total);
            s->after[i] = later + logs[label_of(s, i)];
        }
    }
}

static dropin_error run_sample(const ctc_job *job, int64_t index, const int *labels, int64_t count,
                               int64_t steps) {
    sample s = {.labels = labels, .steps = steps, .states = 2 * count + 1, .alphabet = job->scores.size[2]};
    int64_t size = job->scores.size[1] * s.alphabet, needed = count;
    for (int64_t i = 1; i < count; i++)
        needed += labels[i] == labels[i - 1];
    bool is_possible = needed <= steps;
    s.logs = calloc((size_t)(2 * size + (is_possible ? (steps + 1) * s.states : 0)), sizeof(double));
    if (!s.logs)
        return DROPIN_OUT_OF_MEMORY;
    s.gradients = s.logs + size;
    double cost = 0;
    if (is_possible) {
        s.after = s.gradients + size;
        s.before = s.after + s.states;
        coload_cudnn_read_all(&job->scores, index * size, size, CUDNN_DATA_DOUBLE, s.logs);
        cost = -go_forward(&s);
        go_backward(&s, -cost);
    }
    coload_cudnn_write(&job->costs, (dnn_run){index, 1}, &cost, DNN_REPLACE);
    if (job->gradients.data && (is_possible || !job->skips))
        DNN_FOR_RUNS (run, index * size, index * size + (is_possible ? steps * s.alphabet : size))
            coload_cudnn_write(&job->gradients, run, s.gradients + run.first - index * size, DNN_REPLACE);
    free(s.logs);
    return DROPIN_OK;
}

/* Gives the number of labels, or -1 if a count or a label is out of range. */
static int64_t count_labels(const dnn_tensor *scores, dnn_targets targets) {
    int64_t total = 0;
    for (int64_t i = 0; i < scores->size[0]; total += targets.label_counts[i++])
        if (targets.label_counts[i] < 0 || targets.step_counts[i] < 0 ||
            targets.step_counts[i] > scores->size[1])
            return -1;
    if (coload_standin_reach(targets.labels, (size_t)total * sizeof(int)) != DROPIN_OK)
        return -1;
    for (int64_t i = 0; i < total; i++)
        if (targets.labels[i] < 1 || targets.labels[i] >= scores->size[2])
            return -1;
    return total;
}

static dropin_error run_ctc(const void *data) {
    const ctc_job *job = data;
    int64_t samples = job->scores.size[0];
    dnn_targets targets = job->targets;
    if (targets.is_on_host)
        targets = (dnn_targets){job->copies + 2 * samples, job->copies + samples, job->copies, true};
    DROPIN_TRY(coload_cudnn_reach(&job->scores));
    DROPIN_TRY(coload_cudnn_reach(&job->gradients));
    DROPIN_TRY(coload_cudnn_reach(&job->costs));
    DROPIN_TRY(coload_standin_reach(targets.label_counts, (size_t)samples * sizeof(int)));
    DROPIN_TRY(coload_standin_reach(targets.step_counts, (size_t)samples * sizeof(int)));
    DROPIN_REQUIRE(count_labels(&job->scores, targets) >= 0);
    for (int64_t i = 0; i < samples; targets.labels += targets.label_counts[i++])
        DROPIN_TRY(run_sample(job, i, targets.labels, targets.label_counts[i], targets.step_counts[i]));
    return DROPIN_OK;
}

/* ---- Calls ---- */

standin_status coload_cudnn_set_loss(void *descriptor, int type, int normalization, int gradient_mode) {
    DNN_FIND(settings, loss, losses, descriptor);
    DNN_REQUIRE(gradient_mode == 0 || gradient_mode == CUDNN_CTC_SKIP_OOB_GRADIENTS,
                "%d is not a gradient mode", gradient_mode);
    DNN_SUPPORT(type == CUDNN_DATA_FLOAT, "data type %d is not implemented; use float", type);
    DNN_SUPPORT(normalization == CUDNN_LOSS_NORMALIZATION_SOFTMAX,
                "normalization %d is not implemented; use CUDNN_LOSS_NORMALIZATION_SOFTMAX", normalization);
    *loss = (settings){true, gradient_mode == CUDNN_CTC_SKIP_OOB_GRADIENTS};
    return 0;
}

standin_status coload_cudnn_check_loss(void *loss, int algorithm, const void *scores) {
    DNN_FIND(const settings, found, losses, loss);
    DNN_REQUIRE(found->is_set, "the CTC loss descriptor has not been set");
    DNN_REQUIRE(algorithm >= 0 && algorithm <= CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC,
                "%d is not an algorithm", algorithm);
    dnn_tensor layout;
    DROPIN_TRY(coload_cudnn_layout(&coload_cudnn_tensors, scores, &layout));
    DNN_REQUIRE(layout.rank == 3 && layout.type == CUDNN_DATA_FLOAT,
                "the scores are %s, of data type %d; they must be floats, by step, sample and label",
                coload_cudnn_shape(&layout).text, layout.type);
    return 0;
}

static standin_status queue_with_copies(void *handle, const ctc_job *start) {
    dnn_targets targets = start->targets;
    int64_t samples = start->scores.size[0], labels = count_labels(&start->scores, targets);
    DNN_REQUIRE(labels >= 0, "a length or a label is out of range");
    size_t counts = (size_t)samples * sizeof(int),
           size = sizeof *start + 2 * counts + (size_t)labels * sizeof(int);
    ctc_job *job = malloc(size);
    if (!job)
        return coload_standin_status(DROPIN_OUT_OF_MEMORY);
    *job = *start;
    memcpy(job->copies, targets.step_counts, counts);
    memcpy(job->copies + samples, targets.label_counts, counts);
    if (labels > 0)
        memcpy(job->copies + 2 * samples, targets.labels, (size_t)labels * sizeof(int));
    standin_status status = coload_cudnn_queue(handle, run_ctc, job, size);
    free(job);
    return status;
}

standin_status coload_cudnn_ctc(void *handle, void *loss, dnn_operand scores, dnn_targets targets,
                                void *costs, dnn_operand gradients) {
    DNN_FIND(const settings, found, losses, loss);
    ctc_job job = {.targets = targets, .skips = found->skips};
    DNN_REQUIRE(costs && targets.label_counts && targets.step_counts,
                "the address of the costs or of the lengths is null");
    DROPIN_TRY(coload_cudnn_bind(scores, &job.scores));
    if (gradients.data) {
        DROPIN_TRY(coload_cudnn_bind(gradients, &job.gradients));
        DROPIN_TRY(coload_cudnn_match(&job.gradients, &job.scores));
        job.gradients = coload_cudnn_moved(job.gradients, 1, 0);
    }
    job.scores = coload_cudnn_moved(job.scores, 1, 0);
    job.costs = (dnn_tensor){CUDNN_DATA_FLOAT, 1, {job.scores.size[0]}, {1}, costs};
    return targets.is_on_host ? queue_with_copies(handle, &job)
                              : coload_cudnn_queue(handle, run_ctc, &job, sizeof job);
}
