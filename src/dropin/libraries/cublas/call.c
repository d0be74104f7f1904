/* Checks a call against its routine's row, queues it, and later runs each problem of its batch. */
#include "libraries/cublas/call.h"

#include "libraries/cublas/handle.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

/* ---- Arguments by their letters ---- */

typedef struct argument {
    const char *name;
    int64_t value;
    const char *options; /* BLAS's letter for each value; NULL for a size */
} argument;

/* Has no name for a scalar or an array. */
static argument argument_of(const cublas_call *call, char letter) {
    switch (letter) {
    case 's': return (argument){"side", call->side, "LR"};
    case 'u': return (argument){"uplo", call->uplo, "LU"};
    case 't': return (argument){"transa", call->transa, "NTC"};
    case 'T': return (argument){"transb", call->transb, "NTC"};
    case 'd': return (argument){"diag", call->diag, "NU"};
    case 'm': return (argument){"m", call->m, NULL};
    case 'n': return (argument){"n", call->n, NULL};
    case 'k': return (argument){"k", call->k, NULL};
    case 'l': return (argument){"kl", call->kl, NULL};
    case 'r': return (argument){"ku", call->ku, NULL};
    case 'x': return (argument){"the lesser of m and n", call->m < call->n ? call->m : call->n, NULL};
    default: return (argument){0};
    }
}

static const cublas_routine *routine_of(const cublas_call *call) {
    return &coload_cublas_routines[call->routine];
}

static bool has(const cublas_call *call, const char *letters) {
    return strpbrk(routine_of(call)->arguments, letters) != NULL;
}

static standin_type scalar_type(const cublas_call *call, const char *real_letter) {
    return has(call, real_letter) ? coload_standin_real(call->type) : call->type;
}

typedef struct operand {
    const cublas_array *array;
    cublas_form form;
    int64_t rows, columns;
} operand;

/* `letter` is A, B or C. The sizes have been checked. */
static operand operand_of(const cublas_call *call, char letter) {
    const cublas_routine *routine = routine_of(call);
    cublas_shape shape = letter == 'A' ? routine->a : letter == 'B' ? routine->b : routine->c;
    operand one = {letter == 'A' ? &call->a : letter == 'B' ? &call->b : &call->c, shape.form, 0, 0};
    if (shape.form == CUBLAS_ABSENT)
        return one;
    bool is_exchanged = argument_of(call, shape.sizes[2]).value != 0;
    one.rows = argument_of(call, shape.sizes[is_exchanged]).value;
    one.columns = argument_of(call, shape.sizes[!is_exchanged]).value;
    if (shape.form == CUBLAS_SQUARE)
        one.columns = one.rows;
    else if (shape.form == CUBLAS_BAND)
        one.rows = call->k + call->kl + call->ku + 1;
    else if (shape.form == CUBLAS_PACKED)
        one.rows = one.rows * (one.rows + 1) / 2;
    if (shape.form == CUBLAS_PACKED || shape.form == CUBLAS_VECTOR)
        one.columns = 1;
    return one;
}

/* ---- On the device's thread ---- */

typedef struct call_job {
    cublas_call call; /* without the addresses of scalars that have been read */
    standin_number alpha, beta;
} call_job;

dropin_error coload_cublas_openblas(const cublas_problem *problem, const char *omitted) {
    const cublas_call *call = problem->call;
    openblas_argument list[OPENBLAS_MAX_ARGUMENTS] = {0};
    int integers[OPENBLAS_MAX_ARGUMENTS], count = 0;
    standin_number alpha, beta;
    coload_standin_store(&alpha, scalar_type(call, "P"), 0, problem->alpha);
    coload_standin_store(&beta, scalar_type(call, "Q"), 0, problem->beta);
    for (const char *letter = routine_of(call)->arguments; *letter; letter++) {
        argument plain = argument_of(call, *letter);
        if (strchr(omitted, *letter))
            continue;
        if (plain.options) {
            bool is_real_adjoint = plain.value == CUBLAS_OP_C && !standin_is_complex(call->type);
            list[count++] = &plain.options[is_real_adjoint ? CUBLAS_OP_T : plain.value];
            continue;
        }
        if (strchr("pPqQ", *letter)) {
            list[count++] = strchr("pP", *letter) ? &alpha : &beta;
            continue;
        }
        if (!plain.name) {
            operand one = operand_of(call, *letter);
            const standin_matrix *matrix = *letter == 'A'   ? &problem->a
                                           : *letter == 'B' ? &problem->b
                                                            : &problem->c;
            bool is_reversed = one.form == CUBLAS_VECTOR && one.array->step < 0 && matrix->data;
            list[count++] = is_reversed ? standin_element(matrix, one.rows - 1, 0) : matrix->data;
            if (one.form == CUBLAS_PACKED)
                continue;
            plain.value = one.array->step;
        }
        integers[count] = (int)plain.value;
        list[count] = &integers[count];
        count++;
    }
    return coload_standin_blas(routine_of(call)->openblas, call->c.type, list);
}

/* An array that the problem does not use is left without data. */
static dropin_error locate(const cublas_problem *problem, char letter, bool is_used, standin_matrix *out) {
    const cublas_call *call = problem->call;
    operand one = operand_of(call, letter);
    *out = (standin_matrix){is_used ? (void *)one.array->data : NULL, one.array->type, 1, one.array->step,
                            false};
    if (!is_used || one.rows == 0 || one.columns == 0)
        return DROPIN_OK;
    DROPIN_TRY(coload_cublas_pick(out, problem->index, one.array->stride, call->batch == CUBLAS_LISTED));
    DROPIN_TRY(coload_standin_check_operand(out->data));
    if (one.form == CUBLAS_VECTOR)
        *out = cublas_column(out->data, out->type, one.array->step, one.rows);
    /* The last column of a band is not full. */
    return coload_standin_reach_matrix(out, one.form == CUBLAS_BAND ? 1 : one.rows, one.columns);
}

static dropin_error run(const void *data) {
    const call_job *job = data;
    const cublas_call *call = &job->call;
    const cublas_routine *routine = routine_of(call);
    cublas_problem problem = {.call = call, .alpha = job->alpha, .beta = job->beta};
    DROPIN_TRY(coload_cublas_fetch(call->alpha, scalar_type(call, "P"), &problem.alpha));
    DROPIN_TRY(coload_cublas_fetch(call->beta, scalar_type(call, "Q"), &problem.beta));
    for (; problem.index < call->count; problem.index++) {
        DROPIN_TRY(locate(&problem, 'A', problem.alpha != 0, &problem.a));
        DROPIN_TRY(locate(&problem, 'B', (call->routine == CUBLAS_GEAM ? problem.beta : problem.alpha) != 0,
                          &problem.b));
        DROPIN_TRY(locate(&problem, 'C', true, &problem.c));
        DROPIN_TRY(routine->method ? routine->method(&problem) : coload_cublas_openblas(&problem, ""));
    }
    return DROPIN_OK;
}

/* ---- Checks ---- */

static standin_status check_range(const char *name, int64_t value, int64_t least) {
    if (value < least)
        return cublas_reject("%s is %" PRId64 ", but must be at least %" PRId64, name, value, least);
    if (value > INT_MAX || value < -INT_MAX)
        return standin_refuse("%s is %" PRId64 ", but OpenBLAS counts only to %d", name, value, INT_MAX);
    return CUBLAS_STATUS_SUCCESS;
}

/* NVIDIA's library takes more than its manual says. */
static cublas_call as_taken(const cublas_call *given) {
    cublas_call call = *given;
    bool is_transposed = call.transa == CUBLAS_OP_T || call.transa == CUBLAS_OP_C;
    if (routine_of(&call)->c.form == CUBLAS_SQUARE && is_transposed)
        call.transa = has(&call, "Q") ? CUBLAS_OP_C : CUBLAS_OP_T;
    if (call.routine == CUBLAS_GEMV) {
        call.m = call.m < 0 ? 0 : call.m;
        call.n = call.n < 0 ? 0 : call.n;
    }
    return call;
}

static bool is_empty(const cublas_call *call) {
    return (has(call, "m") && call->m == 0) || call->n == 0 ||
           (call->routine == CUBLAS_GETRS && call->k == 0) ||
           (call->batch != CUBLAS_SINGLE && call->count == 0);
}

/* Most routines want a leading dimension of 1 even for nothing. */
static int64_t least_leading(const cublas_call *call, int64_t rows) {
    switch (call->routine) {
    case CUBLAS_GEMV:
    case CUBLAS_SYMV:
    case CUBLAS_HEMV:
    case CUBLAS_GETRF:
    case CUBLAS_GETRI:
    case CUBLAS_MATINV: return is_empty(call) ? 0 : rows;
    default: return rows > 1 ? rows : 1;
    }
}

static standin_status check_plain(argument plain) {
    if (!plain.options)
        return check_range(plain.name, plain.value, 0);
    if ((uint64_t)plain.value >= strlen(plain.options))
        return cublas_reject("%s cannot be %" PRId64, plain.name, plain.value);
    return CUBLAS_STATUS_SUCCESS;
}

static standin_status check_step(const cublas_call *call, char letter) {
    operand one = operand_of(call, letter);
    if (one.form == CUBLAS_PACKED)
        return CUBLAS_STATUS_SUCCESS;
    if (one.form != CUBLAS_VECTOR)
        return check_range("a leading dimension", one.array->step, least_leading(call, one.rows));
    if (one.array->step == 0 && call->routine != CUBLAS_DGMM && call->routine != CUBLAS_GEMV)
        return cublas_reject("an increment is 0");
    return check_range("an increment", one.array->step, INT64_MIN);
}

static bool may_be_in_place(const cublas_call *call, const cublas_array *term, int operation) {
    return !term->data || term->data != call->c.data ||
           (operation == CUBLAS_OP_N && term->step == call->c.step);
}

/* Gives the letter of a wrong one, which is # for the batch's count. */
static standin_status check_arguments(const cublas_call *call, char *out_letter) {
    if (call->routine == CUBLAS_GELS && call->transa != CUBLAS_OP_N)
        return standin_refuse("A must not be transposed");
    for (const char *letter = routine_of(call)->arguments; *letter; letter++) {
        *out_letter = *letter;
        if (strchr("ABC", *letter))
            DROPIN_TRY(check_step(call, *letter));
        else if (argument_of(call, *letter).name)
            DROPIN_TRY(check_plain(argument_of(call, *letter)));
    }
    *out_letter = '#';
    return call->count < 0 ? check_range("the batch's count", call->count, 0) : CUBLAS_STATUS_SUCCESS;
}

static standin_status check(const cublas_call *call) {
    DROPIN_TRY(check_arguments(call, &(char){0}));
    if (call->routine == CUBLAS_GELS && call->m < call->n && !is_empty(call))
        return standin_refuse("A must not have fewer rows than columns");
    if (call->routine == CUBLAS_GEAM &&
        !(may_be_in_place(call, &call->a, call->transa) && may_be_in_place(call, &call->b, call->transb)))
        return cublas_reject(
            "a term that is also the result must not be transposed, and must have its leading dimension");
    if (call->routine == CUBLAS_MATINV && call->n > CUBLAS_MATINV_MAX_SIZE)
        return cublas_reject("n is %" PRId64 ", but must be at most %d", call->n, CUBLAS_MATINV_MAX_SIZE);
    return CUBLAS_STATUS_SUCCESS;
}

static standin_status take_scalar(const cublas_handle *handle, const char *name, const void **address,
                                  standin_type type, standin_number *out_value) {
    if (!*address)
        return cublas_reject("%s is NULL", name);
    if (cublas_has_host_scalars(handle)) {
        *out_value = coload_standin_load(*address, type, 0);
        *address = NULL;
    }
    return CUBLAS_STATUS_SUCCESS;
}

/* ---- Actions ---- */

standin_status coload_cublas_run(void *handle, const cublas_call *call) {
    cublas_handle *own;
    DROPIN_TRY(coload_cublas_find(handle, &own));
    call_job job = {as_taken(call), 1, 1};
    DROPIN_TRY(check(&job.call));
    if (is_empty(&job.call))
        return CUBLAS_STATUS_SUCCESS;
    if (call->batch == CUBLAS_SINGLE)
        job.call.count = 1;
    if (has(call, "pP"))
        DROPIN_TRY(take_scalar(own, "alpha", &job.call.alpha, scalar_type(call, "P"), &job.alpha));
    if (has(call, "qQ"))
        DROPIN_TRY(take_scalar(own, "beta", &job.call.beta, scalar_type(call, "Q"), &job.beta));
    if (!call->c.data)
        return cublas_reject("the address of the result is NULL");
    DROPIN_TRY(coload_standin_load_blas());
    return coload_standin_queue(own->stream, &(standin_job){.run = run, .data = &job, .size = sizeof job});
}

static standin_status settle_type(int compute_type, cublas_call *call) {
    standin_type precision;
    DROPIN_TRY(coload_cublas_precision(compute_type, &precision));
    if ((has(call, "B") && call->b.type != call->a.type) ||
        !coload_cublas_multiplies(precision, call->a.type, call->c.type))
        return standin_refuse("cuBLAS has no such combination of types: A %d, B %d, C %d, compute type %d",
                              call->a.type, call->b.type, call->c.type, compute_type);
    if (precision == STANDIN_R_32I && (call->a.step % 4 || call->b.step % 4))
        return standin_refuse("a product of integers needs leading dimensions that are multiples of 4");
    call->type = standin_is_complex(call->c.type) ? call->c.type : precision;
    return CUBLAS_STATUS_SUCCESS;
}

standin_status coload_cublas_run_typed(void *handle, int compute_type, const cublas_call *call) {
    cublas_handle *own;
    cublas_call typed = as_taken(call);
    DROPIN_TRY(coload_cublas_find(handle, &own));
    DROPIN_TRY(check(&typed));
    DROPIN_TRY(settle_type(compute_type, &typed));
    return coload_cublas_run(handle, &typed);
}

standin_status coload_cublas_run_in_floats(void *handle, const cublas_call *call) {
    if (standin_is_complex(call->type) != standin_is_complex(call->c.type))
        return standin_refuse("C cannot have type %d", call->c.type);
    return coload_cublas_run_typed(handle, CUBLAS_COMPUTE_32F, call);
}

standin_status coload_cublas_run_solver(void *handle, int *out_info, const cublas_call *call) {
    cublas_handle *own;
    DROPIN_TRY(coload_cublas_find(handle, &own));
    STANDIN_REQUIRE(out_info);
    /* The places, from 1, by which NVIDIA's library tells of each. It gives none for the rest. */
    const char *places = call->routine == CUBLAS_GETRS   ? "tnk A  C"
                         : call->routine == CUBLAS_GEQRF ? "mn C  #"
                                                         : "mkn A C#";
    char letter = '?';
    standin_status status = check_arguments(call, &letter);
    const char *place = status ? strchr(places, letter) : NULL;
    *out_info = place ? -1 - (int)(place - places) : 0;
    return status ? status : coload_cublas_run(handle, call);
}

static int64_t entry(const cublas_groups *groups, const void *array, int64_t index) {
    return groups->width == sizeof(int) ? ((const int *)array)[index] : ((const int64_t *)array)[index];
}

/* `first` counts the problems of the groups before it. */
static cublas_call group_call(const cublas_groups *groups, const cublas_call *all, int64_t index,
                              int64_t first) {
    cublas_call call = *all;
    size_t offset = (size_t)index * coload_standin_size(all->type);
    call.transa = groups->transa[index];
    call.transb = groups->transb[index];
    call.m = entry(groups, groups->m, index);
    call.n = entry(groups, groups->n, index);
    call.k = entry(groups, groups->k, index);
    call.count = entry(groups, groups->sizes, index);
    call.alpha = (const char *)all->alpha + offset;
    call.beta = (const char *)all->beta + offset;
    call.a =
        (cublas_array){(void *const *)all->a.data + first, all->a.type, entry(groups, groups->lda, index), 0};
    call.b =
        (cublas_array){(void *const *)all->b.data + first, all->b.type, entry(groups, groups->ldb, index), 0};
    call.c =
        (cublas_array){(void *const *)all->c.data + first, all->c.type, entry(groups, groups->ldc, index), 0};
    return call;
}

standin_status coload_cublas_run_groups(void *handle, int compute_type, const cublas_groups *groups,
                                        const cublas_call *call) {
    cublas_handle *own;
    cublas_call all = *call;
    DROPIN_TRY(coload_cublas_find(handle, &own));
    if (!cublas_has_host_scalars(own))
        return standin_refuse("groups take their scalars only from the host");
    if (groups->count <= 0)
        return check_range("the count of groups", groups->count, 0);
    STANDIN_REQUIRE(groups->transa && groups->transb && groups->m && groups->n && groups->k && groups->lda &&
                    groups->ldb && groups->ldc && groups->sizes);
    STANDIN_REQUIRE(all.alpha && all.beta && all.a.data && all.b.data && all.c.data);
    DROPIN_TRY(settle_type(compute_type, &all));
    for (int runs = 0; runs <= 1; runs++) {
        for (int64_t index = 0, first = 0; index < groups->count; index++) {
            cublas_call group = group_call(groups, &all, index, first);
            DROPIN_TRY(runs ? coload_cublas_run(handle, &group) : check(&group));
            first += group.count;
        }
    }
    return CUBLAS_STATUS_SUCCESS;
}
