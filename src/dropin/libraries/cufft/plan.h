/* cuFFT's calls. All the ways to describe a transform become one request. */
#ifndef COLOAD_CUFFT_PLAN_H
#define COLOAD_CUFFT_PLAN_H

#include "libraries/frame/numbers.h"
#include "libraries/frame/standin.h"

enum {
    CUFFT_INVALID_PLAN = 1,
    CUFFT_ALLOC_FAILED = 2,
    CUFFT_INVALID_TYPE = 3,
    CUFFT_INVALID_VALUE = 4,
    CUFFT_EXEC_FAILED = 6,
    CUFFT_SETUP_FAILED = 7,
    CUFFT_INVALID_SIZE = 8,
    CUFFT_NOT_SUPPORTED = 16,
};

enum {
    CUFFT_C2C = 0x29,
    CUFFT_R2C = 0x2a,
    CUFFT_C2R = 0x2c,
    CUFFT_Z2Z = 0x69,
    CUFFT_D2Z = 0x6a,
    CUFFT_Z2D = 0x6c,
};

enum { CUFFT_SIGN_FORWARD = -1, CUFFT_SIGN_INVERSE = 1, CUFFT_NO_PLAN = -1 };
enum { CUFFT_WORKAREA_PERFORMANCE = 2 };
enum cufft_property { CUFFT_PATIENT_JIT = 1, CUFFT_HOST_THREADS };

typedef struct cufft_types {
    standin_type input, output, execution;
} cufft_types;

typedef struct cufft_layout {
    const void *embedding;
    int64_t stride, distance;
} cufft_layout;

typedef struct cufft_request {
    cufft_types types;
    int64_t batch;
    int rank;
    const void *sizes;
    cufft_layout input, output;
    bool is_wide; /* its three arrays are of int64_t, not int */
} cufft_request;

/* Those of a cufftType. For any other number, no transform has them. */
cufft_types coload_cufft_types(int type);

/* ---- Actions ---- */

standin_status coload_cufft_accept(bool is_valid);
standin_status coload_cufft_check(int handle);
standin_status coload_cufft_create(int *out);
standin_status coload_cufft_destroy(int handle);
standin_status coload_cufft_estimate(const cufft_request *request, size_t *out_size);
standin_status coload_cufft_make(int handle, const cufft_request *request, size_t *out_size);
standin_status coload_cufft_plan(int *out, const cufft_request *request);
standin_status coload_cufft_size(int handle, size_t *out_size);
standin_status coload_cufft_set_stream(int handle, void *stream);
standin_status coload_cufft_check_type(int handle, int type);
standin_status coload_cufft_execute(int handle, const void *input, void *output, int direction);
standin_status coload_cufft_set_property(int handle, int property, int64_t value);
standin_status coload_cufft_get_property(int handle, int property, int64_t *out);
standin_status coload_cufft_version(int *out);
standin_status coload_cufft_version_part(int part, int *out);

#endif
