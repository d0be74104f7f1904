/* A plan is a handle, a stream and, once it has been made, a transform. Jobs allocate the memory that they
 * work in, so every plan asks for a work area of 0 bytes. */
#include "libraries/cufft/plan.h"

#include "libraries/cufft/transform.h"

#include <limits.h>

/* No array is that large, and sums of a few such counts of bytes cannot overflow. */
#define MOST_ELEMENTS (INT64_C(1) << 52)

const standin_statuses coload_cufft_statuses = {CUFFT_SETUP_FAILED, CUFFT_ALLOC_FAILED, CUFFT_INVALID_VALUE,
                                                CUFFT_EXEC_FAILED, CUFFT_NOT_SUPPORTED};

typedef struct cufft_plan {
    dropin_object object;
    void *stream;
    cufft_types types;
    cufft_transform *transform;
    int64_t is_patient;
} cufft_plan;

/* ---- Requests ---- */

cufft_types coload_cufft_types(int type) {
    switch (type) {
    case CUFFT_C2C: return (cufft_types){STANDIN_C_32F, STANDIN_C_32F, STANDIN_C_32F};
    case CUFFT_R2C: return (cufft_types){STANDIN_R_32F, STANDIN_C_32F, STANDIN_C_32F};
    case CUFFT_C2R: return (cufft_types){STANDIN_C_32F, STANDIN_R_32F, STANDIN_C_32F};
    case CUFFT_Z2Z: return (cufft_types){STANDIN_C_64F, STANDIN_C_64F, STANDIN_C_64F};
    case CUFFT_D2Z: return (cufft_types){STANDIN_R_64F, STANDIN_C_64F, STANDIN_C_64F};
    case CUFFT_Z2D: return (cufft_types){STANDIN_C_64F, STANDIN_R_64F, STANDIN_C_64F};
    default: return (cufft_types){STANDIN_R_32F, STANDIN_R_32F, STANDIN_R_32F};
    }
}

static bool are_valid(cufft_types types) {
    standin_type real = coload_standin_real(types.execution);
    return coload_standin_real(types.input) == real && coload_standin_real(types.output) == real &&
           (types.input != real || types.output != real) && real != STANDIN_R_8I;
}

static size_t complex_size(cufft_types types) {
    return 2 * coload_standin_size(coload_standin_real(types.execution));
}

static int64_t along(const cufft_request *request, const void *array, int axis) {
    int index = axis - (CUFFT_AXES - request->rank);
    if (index < 0)
        return 1;
    return request->is_wide ? ((const int64_t *)array)[index] : ((const int *)array)[index];
}

/* Of numbers that are not negative. It saturates. */
static int64_t product(int64_t a, int64_t b) {
    return b && a > MOST_ELEMENTS / b ? MOST_ELEMENTS : a * b;
}

static bool is_advanced(const cufft_request *request) {
    return request->input.embedding && request->output.embedding;
}

static standin_status lay_out(const cufft_request *request, const cufft_shape *shape, bool is_input,
                              bool is_in_place, cufft_array *out) {
    const cufft_layout *layout = is_input ? &request->input : &request->output;
    standin_type type = is_input ? request->types.input : request->types.output;
    bool is_real = !standin_is_complex(type);
    int64_t length = shape->sizes[CUFFT_LAST], half = length / 2 + 1;
    int64_t width = is_real || request->types.input == request->types.output ? length : half;

    int64_t stride = 1, row = is_real && is_in_place ? 2 * half : width, rows = shape->sizes[1];
    int64_t distance = product(product(row, rows), shape->sizes[0]);
    if (is_advanced(request)) {
        stride = layout->stride;
        row = request->rank > 1 ? along(request, layout->embedding, CUFFT_LAST) : 1;
        rows = request->rank > 2 ? along(request, layout->embedding, 1) : 1;
        distance = shape->batch > 1 ? layout->distance : 0;
        STANDIN_REQUIRE(stride > 0 && row > 0 && rows > 0 && layout->distance > 0);
    }
    *out = (cufft_array){.type = type,
                         .width = width,
                         .distance = distance,
                         .steps = {product(product(stride, row), rows), product(stride, row), stride}};
    out->extent = 1 + product(shape->batch - 1, distance);
    for (int axis = 0; axis < CUFFT_AXES; axis++)
        out->extent += product((axis == CUFFT_LAST ? width : shape->sizes[axis]) - 1, out->steps[axis]);
    return out->extent < MOST_ELEMENTS && stride < MOST_ELEMENTS ? 0 : CUFFT_INVALID_SIZE;
}

/* These would work here, but not on a GPU. */
static standin_status check_half_precision(const cufft_shape *shape) {
    for (int axis = 0; axis < CUFFT_AXES; axis++)
        if (shape->sizes[axis] & (shape->sizes[axis] - 1))
            return standin_refuse(
                "cuFFT's transforms of 16-bit floats need sizes that are powers of two, not %lld",
                (long long)shape->sizes[axis]);
    const cufft_array *input = &shape->apart.input,
                      *real = standin_is_complex(input->type) ? &shape->apart.output : input;
    if (!standin_is_complex(real->type) && real->steps[CUFFT_LAST] != 1)
        return standin_refuse(
            "cuFFT's transforms of 16-bit floats need real data with a stride of 1, not %lld",
            (long long)real->steps[CUFFT_LAST]);
    return 0;
}

static standin_status read_request(const cufft_request *request, cufft_shape *out) {
    STANDIN_REQUIRE(request->sizes && request->rank >= 1 && request->rank <= CUFFT_AXES);
    if (!are_valid(request->types))
        return CUFFT_INVALID_TYPE;
    int64_t elements = out->batch = request->batch;
    for (int axis = 0; axis < CUFFT_AXES; axis++) {
        out->sizes[axis] = along(request, request->sizes, axis);
        if (elements < 1 || out->sizes[axis] < 1)
            return CUFFT_INVALID_SIZE;
        elements = product(elements, out->sizes[axis]);
    }
    if (elements >= MOST_ELEMENTS)
        return CUFFT_INVALID_SIZE;
    DROPIN_TRY(lay_out(request, out, true, false, &out->apart.input));
    DROPIN_TRY(lay_out(request, out, false, false, &out->apart.output));
    DROPIN_TRY(lay_out(request, out, true, true, &out->in_place.input));
    DROPIN_TRY(lay_out(request, out, false, true, &out->in_place.output));
    return complex_size(request->types) == 2 * sizeof(uint16_t) ? check_half_precision(out) : 0;
}

standin_status coload_cufft_estimate(const cufft_request *request, size_t *out_size) {
    STANDIN_REQUIRE(out_size);
    *out_size = 0;
    return read_request(request, &(cufft_shape){0});
}

/* ---- Plans ---- */

static void finish(void *plan) {
    coload_cufft_transform_release(((cufft_plan *)plan)->transform);
}

static const dropin_kind plan_kind = {finish};

static const void *key_of(int handle) {
    return (const void *)(uintptr_t)handle;
}

static standin_status find(int handle, cufft_plan **out) {
    *out = coload_dropin_find(key_of(handle), &plan_kind);
    return *out ? 0 : CUFFT_INVALID_PLAN;
}

static standin_status find_made(int handle, cufft_plan **out) {
    DROPIN_TRY(find(handle, out));
    return (*out)->transform ? 0 : CUFFT_INVALID_PLAN;
}

standin_status coload_cufft_accept(bool is_valid) {
    return is_valid ? 0 : CUFFT_INVALID_VALUE;
}

standin_status coload_cufft_check(int handle) {
    return find(handle, &(cufft_plan *){NULL});
}

standin_status coload_cufft_create(int *out) {
    static atomic_uint created;
    STANDIN_REQUIRE(out);
    DROPIN_TRY(coload_standin_open());
    int handle;
    do
        handle = (int)(created++ % INT_MAX) + 1;
    while (coload_cufft_check(handle) == 0);
    if (!coload_dropin_create(sizeof(cufft_plan), &plan_kind, key_of(handle), NULL))
        return CUFFT_ALLOC_FAILED;
    *out = handle;
    return 0;
}

standin_status coload_cufft_destroy(int handle) {
    if (handle != CUFFT_NO_PLAN && coload_dropin_destroy_handle(key_of(handle), &plan_kind))
        return CUFFT_INVALID_PLAN;
    return 0;
}

standin_status coload_cufft_make(int handle, const cufft_request *request, size_t *out_size) {
    cufft_plan *plan;
    cufft_shape shape;
    DROPIN_TRY(find(handle, &plan));
    if (plan->transform)
        return coload_dropin_explain(CUFFT_INVALID_PLAN, "plan %d has been made already", handle);
    DROPIN_TRY(read_request(request, &shape));
    DROPIN_GIVE(out_size, 0);
    plan->types = request->types;
    plan->transform = coload_cufft_transform_create(&shape);
    return plan->transform ? 0 : CUFFT_ALLOC_FAILED;
}

standin_status coload_cufft_plan(int *out, const cufft_request *request) {
    DROPIN_TRY(coload_cufft_create(out));
    standin_status status = coload_cufft_make(*out, request, NULL);
    if (status) {
        coload_cufft_destroy(*out);
        *out = CUFFT_NO_PLAN;
    }
    return status;
}

standin_status coload_cufft_size(int handle, size_t *out_size) {
    DROPIN_TRY(coload_cufft_check(handle));
    STANDIN_REQUIRE(out_size);
    *out_size = 0;
    return 0;
}

standin_status coload_cufft_set_stream(int handle, void *stream) {
    cufft_plan *plan;
    DROPIN_TRY(find(handle, &plan));
    plan->stream = stream;
    return 0;
}

standin_status coload_cufft_check_type(int handle, int type) {
    cufft_plan *plan;
    DROPIN_TRY(find_made(handle, &plan));
    cufft_types types = coload_cufft_types(type);
    if (types.input == plan->types.input && types.output == plan->types.output)
        return 0;
    return coload_dropin_explain(CUFFT_INVALID_VALUE, "plan %d was made for another type of transform",
                                 handle);
}

standin_status coload_cufft_execute(int handle, const void *input, void *output, int direction) {
    cufft_plan *plan;
    DROPIN_TRY(find_made(handle, &plan));
    if (plan->types.input != plan->types.output)
        direction = standin_is_complex(plan->types.output) ? CUFFT_SIGN_FORWARD : CUFFT_SIGN_INVERSE;
    STANDIN_REQUIRE(input && output);
    STANDIN_REQUIRE(direction == CUFFT_SIGN_FORWARD || direction == CUFFT_SIGN_INVERSE);
    size_t alignment = complex_size(plan->types);
    if (((uintptr_t)input | (uintptr_t)output) & (alignment - 1))
        return coload_dropin_explain(
            CUFFT_INVALID_VALUE, "the input %p and the output %p must be aligned to %zu bytes, real ones too",
            input, output, alignment);
    return coload_cufft_transform_queue(plan->transform, plan->stream, input, output,
                                        direction == CUFFT_SIGN_INVERSE);
}

/* ---- Properties. A plan's are hints. ---- */

static standin_status find_property(int handle, int property, cufft_plan **out) {
    DROPIN_TRY(find(handle, out));
    if (property == CUFFT_HOST_THREADS)
        return standin_refuse("cuFFT does not support a limit on the host's threads");
    return coload_cufft_accept(property == CUFFT_PATIENT_JIT);
}

standin_status coload_cufft_set_property(int handle, int property, int64_t value) {
    cufft_plan *plan;
    DROPIN_TRY(find_property(handle, property, &plan));
    plan->is_patient = value;
    return 0;
}

standin_status coload_cufft_get_property(int handle, int property, int64_t *out) {
    cufft_plan *plan;
    DROPIN_TRY(find_property(handle, property, &plan));
    STANDIN_REQUIRE(out);
    *out = plan->is_patient;
    return 0;
}

/* Those of CUDA 12.9 and 13.0. */
static const int *version(void) {
    static const int versions[][3] = {{11, 4, 1}, {12, 0, 0}};
    return versions[standin_caller()->release != versions[0][0]];
}

standin_status coload_cufft_version(int *out) {
    DROPIN_GIVE(out, version()[0] * 1000 + version()[1] * 100 + version()[2]);
    return 0;
}

standin_status coload_cufft_version_part(int part, int *out) {
    STANDIN_REQUIRE(out);
    if (part < 0 || part > 2)
        return CUFFT_INVALID_TYPE;
    *out = version()[part];
    return 0;
}
