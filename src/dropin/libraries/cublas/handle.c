/* A handle is a stream and some settings. Jobs copy what they need of it, so it may be destroyed under them.
 */
#include "libraries/cublas/handle.h"

#include "core/memory/copy.h"

standin_status coload_cublas_find(void *handle, cublas_handle **out_handle) {
    *out_handle = coload_dropin_find(handle, &coload_standin_blas_handle_kind);
    return *out_handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

standin_status coload_cublas_create(void **out) {
    STANDIN_REQUIRE(out);
    DROPIN_TRY(coload_standin_open());
    *out = coload_dropin_create(sizeof(cublas_handle), &coload_standin_blas_handle_kind, NULL, NULL);
    return *out ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

standin_status coload_cublas_get_version(int *out) {
    STANDIN_REQUIRE(out);
    *out = (int)coload_cublas_version();
    return CUBLAS_STATUS_SUCCESS;
}

standin_status coload_cublas_set_stream(void *handle, void *stream) {
    cublas_handle *own;
    DROPIN_TRY(coload_cublas_find(handle, &own));
    own->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

standin_status coload_cublas_get_stream(void *handle, void **out) {
    cublas_handle *own;
    DROPIN_TRY(coload_cublas_find(handle, &own));
    STANDIN_REQUIRE(out);
    *out = own->stream;
    return CUBLAS_STATUS_SUCCESS;
}

/* The manual asks for an alignment, which NVIDIA's library does not test. */
standin_status coload_cublas_set_workspace(void *handle) {
    cublas_handle *own;
    return coload_cublas_find(handle, &own);
}

static bool is_valid(cublas_setting setting, unsigned value) {
    enum { EMULATED_FLOATS = 4, EMULATED_DOUBLES = 8, FULL_REDUCTIONS = 16, LAST_PLAIN_MATH = 3 };
    switch (setting) {
    case CUBLAS_MATH_MODE:
        return (value & ~(EMULATED_FLOATS | EMULATED_DOUBLES | FULL_REDUCTIONS)) <= LAST_PLAIN_MATH;
    case CUBLAS_SM_COUNT_TARGET: return value <= INT32_MAX;
    case CUBLAS_EMULATION_STRATEGY: return value <= 2;
    default: return value <= 1;
    }
}

standin_status coload_cublas_set(void *handle, cublas_setting setting, int value) {
    cublas_handle *own;
    DROPIN_TRY(coload_cublas_find(handle, &own));
    STANDIN_REQUIRE(is_valid(setting, (unsigned)value));
    own->settings[setting] = value;
    return CUBLAS_STATUS_SUCCESS;
}

standin_status coload_cublas_get(void *handle, cublas_setting setting, int *out) {
    cublas_handle *own;
    DROPIN_TRY(coload_cublas_find(handle, &own));
    STANDIN_REQUIRE(out);
    *out = own->settings[setting];
    return CUBLAS_STATUS_SUCCESS;
}

standin_status coload_cublas_copy(int64_t rows, int64_t columns, int64_t size, const void *from,
                                  int64_t from_step, void *to, int64_t to_step, void *stream) {
    enum { BY_ADDRESSES = 4 }; /* cudaMemcpyDefault */
    size_t width, from_pitch, to_pitch, whole;
    STANDIN_REQUIRE(rows >= 0 && columns >= 0 && size > 0 && from_step > 0 && to_step > 0);
    STANDIN_REQUIRE(!__builtin_mul_overflow(rows, size, &width) &&
                    !__builtin_mul_overflow(width, columns, &whole));
    STANDIN_REQUIRE(!__builtin_mul_overflow(from_step, size, &from_pitch));
    STANDIN_REQUIRE(!__builtin_mul_overflow(to_step, size, &to_pitch));
    if (whole == 0)
        return CUBLAS_STATUS_SUCCESS;
    DROPIN_TRY(coload_standin_open());
    dropin_error error = columns == 1 || (from_step == rows && to_step == rows)
                             ? coload_dropin_copy(to, from, whole, BY_ADDRESSES, stream)
                             : coload_dropin_copy_rows(to, to_pitch, from, from_pitch, width, (size_t)columns,
                                                       BY_ADDRESSES, stream);
    return error ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_SUCCESS;
}
