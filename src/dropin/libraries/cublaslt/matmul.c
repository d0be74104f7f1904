/* Checks descriptors against each other, and makes a job of them. The heuristics run the same checks, and
 * then offer the one algorithm that there is. */
#include "libraries/cublaslt/matmul.h"

#include <inttypes.h>
#include <limits.h>

const dropin_kind coload_cublas_lt_handle_kind;

standin_status coload_cublas_lt_create(void **out) {
    STANDIN_REQUIRE(out);
    DROPIN_TRY(coload_standin_open());
    *out = coload_dropin_create(sizeof(dropin_object), &coload_cublas_lt_handle_kind, NULL, NULL);
    return *out ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

standin_status coload_cublas_lt_find(void *handle) {
    bool is_known = coload_dropin_find(handle, &coload_standin_blas_handle_kind) ||
                    coload_dropin_find(handle, &coload_cublas_lt_handle_kind);
    return is_known ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

/* ---- Checks ---- */

/* `count` is that of the result's batch, or -1 for the result itself. */
static standin_status read_layout(lt_operand *out, char name, const lt_layout *layout, int operation,
                                  int64_t count) {
    if (!coload_cublas_lt_is(layout, LT_LAYOUT))
        return cublas_reject("%c has no layout", name);
    if ((unsigned)operation > CUBLAS_OP_C)
        return cublas_reject("the operation on %c cannot be %d", name, operation);
    if ((unsigned)layout->order > CUBLASLT_ORDER_ROW || layout->plane_offset)
        return standin_refuse("%c lies in tiles or in planes, but only rows and columns are implemented",
                              name);
    if (!coload_standin_size(layout->type))
        return standin_refuse("%c has type %d, which is not implemented", name, layout->type);
    if (layout->rows > INT_MAX || layout->columns > INT_MAX)
        return standin_refuse("%c has more than %d rows or columns", name, INT_MAX);
    bool is_by_rows = layout->order == CUBLASLT_ORDER_ROW, is_plain = operation == CUBLAS_OP_N;
    int64_t rows = (int64_t)layout->rows, columns = (int64_t)layout->columns,
            least = is_by_rows ? columns : rows;
    if (layout->leading < least)
        return cublas_reject("the leading dimension of %c is %" PRId64 ", but must be at least %" PRId64,
                             name, layout->leading, least);
    if (layout->count < 0 || (count >= 0 && layout->count != count && layout->count != 1))
        return cublas_reject("%c cannot be a batch of %d", name, layout->count);
    STANDIN_REQUIRE(layout->batch_mode <= CUBLASLT_BATCH_MODE_POINTER_ARRAY);
    standin_matrix matrix = {NULL, layout->type, 1, layout->leading, false};
    *out = (lt_operand){cublas_operated(is_by_rows ? standin_transposed(matrix) : matrix, operation),
                        is_plain ? rows : columns, is_plain ? columns : rows,
                        layout->count == 1 ? 0 : layout->stride,
                        layout->batch_mode == CUBLASLT_BATCH_MODE_POINTER_ARRAY};
    STANDIN_REQUIRE(!out->is_listed || count < 0 || layout->count == count);
    return CUBLAS_STATUS_SUCCESS;
}

static standin_status check_shape(char name, const lt_operand *operand, int64_t rows, int64_t columns) {
    if (operand->rows == rows && operand->columns == columns)
        return CUBLAS_STATUS_SUCCESS;
    return cublas_reject("%c is %" PRId64 " by %" PRId64 ", but must be %" PRId64 " by %" PRId64, name,
                         operand->rows, operand->columns, rows, columns);
}

static bool is_tiny(int type) {
    return type == STANDIN_R_8F_E4M3 || type == STANDIN_R_8F_E5M2;
}

static standin_status check_types(int compute_type, int scale, const int types[4],
                                  standin_type *out_sum_type) {
    int a = types[0], b = types[1], c = types[2], d = types[3];
    standin_type precision;
    DROPIN_TRY(coload_cublas_precision(compute_type, &precision));
    *out_sum_type = standin_is_complex(d)        ? (standin_type)d
                    : precision == STANDIN_R_16F ? STANDIN_R_32F
                                                 : precision;
    bool are_tiny = is_tiny(a) && is_tiny(b),
         saturates = precision == STANDIN_R_32I && scale == STANDIN_R_32F;
    if (a != b && !are_tiny)
        return cublas_reject("A has type %d and B type %d, but they must have one", a, b);
    if (scale != (standin_is_complex(d) ? d : (int)precision) && !saturates)
        return cublas_reject("scale type %d does not go with compute type %d", scale, compute_type);
    bool fits = c == d && coload_cublas_multiplies(precision, a, c);
    if (are_tiny)
        fits = precision == STANDIN_R_32F && (d == c || is_tiny(d)) &&
               (c == STANDIN_R_16F || c == STANDIN_R_16BF || c == STANDIN_R_32F);
    else if (saturates)
        fits = a == STANDIN_R_8I && c == a && d == a;
    if (fits)
        return CUBLAS_STATUS_SUCCESS;
    return standin_refuse(
        "cuBLASLt has no such combination of types: A %d, B %d, C %d, D %d, scale %d, compute type %d", a, b,
        c, d, scale, compute_type);
}

static bool is_epilogue(uint32_t epilogue) {
    uint32_t forward = epilogue & ~(CUBLASLT_EPILOGUE_BIAS | LT_AUX), backward = epilogue & ~LT_BGRAD;
    return epilogue == CUBLASLT_EPILOGUE_DEFAULT || epilogue == CUBLASLT_EPILOGUE_BIAS ||
           epilogue == CUBLASLT_EPILOGUE_BGRADA || epilogue == CUBLASLT_EPILOGUE_BGRADB ||
           forward == CUBLASLT_EPILOGUE_RELU || forward == CUBLASLT_EPILOGUE_GELU ||
           backward == (LT_DRELU | LT_AUX) || backward == (LT_DGELU | LT_AUX);
}

static standin_status check_epilogue(lt_job *job) {
    lt_matmul *how = &job->how;
    int d = job->d.matrix.type, c = job->c.matrix.type;
    if (!is_epilogue(how->epilogue))
        return cublas_reject("there is no epilogue %u", how->epilogue);
    if (standin_is_complex(d) && how->epilogue != CUBLASLT_EPILOGUE_DEFAULT)
        return standin_refuse("a complex product has no epilogue");
    if (how->bias_type == LT_UNSET && is_tiny(job->a.matrix.type))
        how->bias_type = c == STANDIN_R_16F ? STANDIN_R_16F : STANDIN_R_16BF;
    else if (how->bias_type == LT_UNSET)
        how->bias_type = d == STANDIN_R_8I ? STANDIN_R_32F : d;
    if (how->aux_type == LT_UNSET)
        how->aux_type = d;
    STANDIN_REQUIRE(coload_standin_size(how->bias_type) && coload_standin_size(how->aux_type));
    int unit = how->epilogue & (CUBLASLT_EPILOGUE_RELU | LT_DRELU) ? 128 : 8;
    if (how->epilogue & LT_AUX &&
        (how->aux_leading < job->d.rows || how->aux_leading % unit || how->aux_stride % unit))
        return standin_refuse("the auxiliary matrix needs a leading dimension of at least %" PRId64
                              ", which like its stride is a multiple of %d",
                              job->d.rows, unit);
    return CUBLAS_STATUS_SUCCESS;
}

static bool is_scale_mode(int mode) {
    return mode == CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F ||
           mode == CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
}

static standin_status plan(lt_job *job, const lt_matmul *how, const void *const layouts[4]) {
    *job = (lt_job){0};
    STANDIN_REQUIRE(coload_cublas_lt_is(how, LT_MATMUL));
    STANDIN_REQUIRE((unsigned)how->pointer_mode <= CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST);
    job->how = *how;
    DROPIN_TRY(read_layout(&job->d, 'D', layouts[3], CUBLAS_OP_N, -1));
    job->count = ((const lt_layout *)layouts[3])->count;
    DROPIN_TRY(read_layout(&job->a, 'A', layouts[0], how->transa, job->count));
    DROPIN_TRY(read_layout(&job->b, 'B', layouts[1], how->transb, job->count));
    DROPIN_TRY(read_layout(&job->c, 'C', layouts[2] ? layouts[2] : layouts[3], CUBLAS_OP_N, job->count));
    DROPIN_TRY(check_shape('A', &job->a, job->d.rows, job->a.columns));
    DROPIN_TRY(check_shape('B', &job->b, job->a.columns, job->d.columns));
    DROPIN_TRY(check_shape('C', &job->c, job->d.rows, job->d.columns));
    if (how->transc != CUBLAS_OP_N || how->fill_mode != CUBLAS_FILL_MODE_FULL)
        return standin_refuse("C must be whole, and not transposed");
    if (!is_scale_mode(how->a_scale_mode) || !is_scale_mode(how->b_scale_mode) || how->c_scale_mode ||
        how->d_scale_mode || how->aux_scale_mode)
        return standin_refuse("scales for blocks are not implemented");
    int types[] = {job->a.matrix.type, job->b.matrix.type, job->c.matrix.type, job->d.matrix.type};
    DROPIN_TRY(check_types(how->compute_type, how->scale_type, types, &job->sum_type));
    return check_epilogue(job);
}

/* ---- Jobs ---- */

static standin_status take_scalars(lt_job *job, const void *alpha, const void *beta) {
    int mode = job->how.pointer_mode;
    bool has_beta = mode != CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO;
    if (!alpha || (has_beta && !beta))
        return cublas_reject("%s is NULL", alpha ? "beta" : "alpha");
    if (mode == CUBLASLT_POINTER_MODE_HOST)
        job->alpha_value = coload_standin_load(alpha, job->how.scale_type, 0);
    else
        job->alpha = alpha;
    if (mode == CUBLASLT_POINTER_MODE_DEVICE || mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR)
        job->beta = beta;
    else if (has_beta)
        job->beta_value = coload_standin_load(beta, job->how.scale_type, 0);
    return CUBLAS_STATUS_SUCCESS;
}

/* Narrows a job to one of its batch, and reads its scalars unless they are vectors. */
static dropin_error pick(lt_job *job, int64_t index) {
    lt_operand *all[] = {&job->a, &job->b, &job->c, &job->d};
    for (size_t i = 0; i < DROPIN_COUNT(all); i++)
        DROPIN_TRY(coload_cublas_pick(&all[i]->matrix, index, all[i]->stride, all[i]->is_listed));
    if (job->how.pointer_mode != CUBLASLT_POINTER_MODE_DEVICE)
        return DROPIN_OK;
    DROPIN_TRY(coload_cublas_fetch(job->alpha, job->how.scale_type, &job->alpha_value));
    DROPIN_TRY(coload_cublas_fetch(job->beta, job->how.scale_type, &job->beta_value));
    job->alpha = job->beta = NULL;
    return DROPIN_OK;
}

static dropin_error run(const void *data) {
    const lt_job *job = data;
    for (int64_t index = 0; index < job->count; index++) {
        lt_job one = *job;
        DROPIN_TRY(pick(&one, index));
        if (coload_cublas_lt_is(&one.how, LT_MATMUL))
            DROPIN_TRY(coload_cublas_lt_multiply(&one, index));
        else
            DROPIN_TRY(coload_cublas_add(&(standin_product){one.d.rows, one.d.columns, 0, one.alpha_value,
                                                            one.beta_value, one.a.matrix, one.b.matrix,
                                                            one.d.matrix}));
    }
    return DROPIN_OK;
}

static standin_status queue(const lt_job *job, void *stream) {
    if (job->count == 0 || job->d.rows == 0 || job->d.columns == 0)
        return CUBLAS_STATUS_SUCCESS;
    if (!job->d.matrix.data)
        return cublas_reject("the address of the result is NULL");
    return coload_standin_queue(stream, &(standin_job){.run = run, .data = job, .size = sizeof *job});
}

standin_status coload_cublas_lt_matmul(const void *matmul, const void *const layouts[4],
                                       const void *const data[4], const void *alpha, const void *beta,
                                       void *stream) {
    lt_job job;
    DROPIN_TRY(plan(&job, matmul, layouts));
    DROPIN_TRY(take_scalars(&job, alpha, beta));
    lt_operand *all[] = {&job.a, &job.b, &job.c, &job.d};
    for (size_t i = 0; i < DROPIN_COUNT(all); i++)
        all[i]->matrix.data = (void *)data[i];
    if ((job.how.epilogue & LT_BIASED && !job.how.bias) || (job.how.epilogue & LT_AUX && !job.how.aux))
        return cublas_reject("epilogue %u lacks its bias or its auxiliary matrix", job.how.epilogue);
    if (job.how.bias && !(job.how.epilogue & LT_BIASED))
        return cublas_reject("epilogue %u takes no bias, and has one", job.how.epilogue);
    if (job.how.aux && job.how.epilogue == CUBLASLT_EPILOGUE_RELU)
        return standin_refuse("epilogue %u takes no auxiliary matrix, and has one", job.how.epilogue);
    DROPIN_TRY(coload_standin_load_blas());
    return queue(&job, stream);
}

standin_status coload_cublas_lt_transform(const void *transform, const void *const layouts[3],
                                          const void *const data[3], const void *alpha, const void *beta,
                                          void *stream) {
    const lt_transform *how = transform;
    STANDIN_REQUIRE(coload_cublas_lt_is(how, LT_TRANSFORM) && coload_standin_size(how->scale_type));
    STANDIN_REQUIRE((unsigned)how->pointer_mode <= CUBLASLT_POINTER_MODE_DEVICE);
    lt_job job = {.how = {.scale_type = how->scale_type, .pointer_mode = how->pointer_mode}};
    DROPIN_TRY(read_layout(&job.d, 'C', layouts[2], CUBLAS_OP_N, -1));
    job.count = ((const lt_layout *)layouts[2])->count;
    job.d.matrix.data = (void *)data[2];
    static const standin_number zero = 0; /* for a term that is left out; the device reaches it too */
    for (int i = 0; i < 2; i++) {
        lt_operand *term = i ? &job.b : &job.a;
        if (!data[i])
            continue;
        DROPIN_TRY(read_layout(term, "AB"[i], layouts[i], i ? how->transb : how->transa, job.count));
        DROPIN_TRY(check_shape("AB"[i], term, job.d.rows, job.d.columns));
        term->matrix.data = (void *)data[i];
    }
    DROPIN_TRY(take_scalars(&job, data[0] ? alpha : &zero, data[1] ? beta : &zero));
    return queue(&job, stream);
}

/* ---- Algorithms ---- */

standin_status coload_cublas_lt_judge(const void *matmul, const void *const layouts[4], const void *algorithm,
                                      lt_result *out) {
    lt_job job;
    STANDIN_REQUIRE(out && coload_cublas_lt_is(algorithm, LT_ALGORITHM));
    out->workspace_size = 0;
    out->waves = 1;
    return out->state = plan(&job, matmul, layouts);
}

standin_status coload_cublas_lt_suggest(const void *matmul, const void *const layouts[4],
                                        const void *preference, int room, lt_result *out, int *out_count) {
    STANDIN_REQUIRE(coload_cublas_lt_is(preference, LT_PREFERENCE) && room > 0 && out && out_count);
    *out_count = 0;
    for (int i = 0; i < room; i++)
        out[i] = (lt_result){.state = CUBLAS_STATUS_NOT_SUPPORTED};
    DROPIN_TRY(coload_cublas_lt_init(out->algorithm, LT_ALGORITHM, sizeof out->algorithm));
    DROPIN_TRY(coload_cublas_lt_judge(matmul, layouts, out->algorithm, out));
    *out_count = 1;
    return CUBLAS_STATUS_SUCCESS;
}

standin_status coload_cublas_lt_list(int compute_type, int scale_type, const int types[4], int room, int *out,
                                     int *out_count) {
    standin_type sum_type;
    STANDIN_REQUIRE(room > 0 && out && out_count);
    *out = 0;
    *out_count = check_types(compute_type, scale_type, types, &sum_type) == CUBLAS_STATUS_SUCCESS;
    return CUBLAS_STATUS_SUCCESS;
}

standin_status coload_cublas_lt_choose(int compute_type, int scale_type, const int types[4], int id,
                                       void *out) {
    standin_type sum_type;
    STANDIN_REQUIRE(id >= 0);
    DROPIN_TRY(check_types(compute_type, scale_type, types, &sum_type));
    DROPIN_TRY(coload_cublas_lt_init(out, LT_ALGORITHM, sizeof(lt_result){0}.algorithm));
    ((lt_algorithm *)out)->id = id;
    return CUBLAS_STATUS_SUCCESS;
}
