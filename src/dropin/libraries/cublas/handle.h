/* cuBLAS's handles, and its calls that copy. */
#ifndef COLOAD_CUBLAS_HANDLE_H
#define COLOAD_CUBLAS_HANDLE_H

#include "core/queue/stream.h"
#include "libraries/cublas/common.h"

/* Only the first changes what a call does. The rest allow faster ways, which are not taken. */
typedef enum cublas_setting {
    CUBLAS_POINTER_MODE,
    CUBLAS_ATOMICS_MODE,
    CUBLAS_MATH_MODE,
    CUBLAS_SM_COUNT_TARGET,
    CUBLAS_EMULATION_STRATEGY,
    CUBLAS_SETTING_COUNT,
} cublas_setting;

typedef struct cublas_handle {
    dropin_object object;
    void *stream;
    int settings[CUBLAS_SETTING_COUNT];
} cublas_handle;

standin_status coload_cublas_find(void *handle, cublas_handle **out_handle);

static inline bool cublas_has_host_scalars(const cublas_handle *handle) {
    return handle->settings[CUBLAS_POINTER_MODE] == 0;
}

/* ---- Actions ---- */

standin_status coload_cublas_create(void **out);
standin_status coload_cublas_get_version(int *out);
standin_status coload_cublas_set_stream(void *handle, void *stream);
standin_status coload_cublas_get_stream(void *handle, void **out);
standin_status coload_cublas_set_workspace(void *handle);
standin_status coload_cublas_set(void *handle, cublas_setting setting, int value);
standin_status coload_cublas_get(void *handle, cublas_setting setting, int *out);

/* A vector is a matrix of one row. */
standin_status coload_cublas_copy(int64_t rows, int64_t columns, int64_t size, const void *from,
                                  int64_t from_step, void *to, int64_t to_step, void *stream);

#endif
