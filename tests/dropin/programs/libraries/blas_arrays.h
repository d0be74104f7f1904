// Arrays on the device, each with what it should hold. A test changes `want` by the documented formula, makes
// the call, and has every element compared: those between the columns and around the ends too.
#ifndef COLOAD_TESTS_BLAS_ARRAYS_H
#define COLOAD_TESTS_BLAS_ARRAYS_H

#include <complex.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef double complex number;

static cublasHandle_t handle;
static int checks, failures;
static char about[200]; // the case, for a failure's message

#define ABOUT(...) snprintf(about, sizeof about, __VA_ARGS__)
#define CHECK(...) check(__VA_ARGS__, #__VA_ARGS__, __LINE__)
#define GIVES(want, ...) check_status(__VA_ARGS__, want, #__VA_ARGS__, __LINE__)
#define OK(...) GIVES(0, __VA_ARGS__)
#define INVALID(...) GIVES(CUBLAS_STATUS_INVALID_VALUE, __VA_ARGS__)
#define EACH(name, count) for (int name = 0; name < (count); name++) // NOLINT(bugprone-macro-parentheses)
#define COUNT(array) (int)(sizeof(array) / sizeof *(array))

static inline void check(bool holds, const char *text, int line) {
    checks++;
    if (!holds && failures++ < 20)
        printf("line %d (%s): %s\n", line, about, text);
}

static inline void check_status(int status, int want, const char *text, int line) {
    if (status != want && failures < 20)
        printf("status %d, not %d: ", status, want);
    check(status == want, text, line);
}

// For what the stand-ins can do, and NVIDIA's libraries have no kernel for.
static inline bool is_standin(void) {
    return getenv("LD_AUDIT") != NULL;
}

static inline int conclude(void) {
    fprintf(stderr, "%d checks\n", checks);
    printf("%d checks failed\n", failures);
    return failures > 0;
}

// ---- Types ----

static const cudaDataType sdcz[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};

// Calls the function for the variable `type`. Arrays are passed as void *.
#define FOUR(s, d, c, z, ...)                                                                                \
    (type == CUDA_R_32F   ? cublas##s(handle, __VA_ARGS__)                                                   \
     : type == CUDA_R_64F ? cublas##d(handle, __VA_ARGS__)                                                   \
     : type == CUDA_C_32F ? cublas##c(handle, __VA_ARGS__)                                                   \
                          : cublas##z(handle, __VA_ARGS__))
#define PAIR(real, imaginary, ...) FOUR(S##real, D##real, C##imaginary, Z##imaginary, __VA_ARGS__)
#define SDCZ(name, ...) PAIR(name, name, __VA_ARGS__)

static inline bool is_complex(cudaDataType type) {
    return type == CUDA_C_32F || type == CUDA_C_64F || type == CUDA_C_8I;
}

static inline cudaDataType real_of(cudaDataType type) {
    return type == CUDA_C_32F   ? CUDA_R_32F
           : type == CUDA_C_64F ? CUDA_R_64F
           : type == CUDA_C_8I  ? CUDA_R_8I
                                : type;
}

// The bits of its exponent and its fraction; no exponent for an integer.
typedef struct format {
    int exponent, fraction;
} format;

static inline format format_of(cudaDataType type) {
    switch (real_of(type)) {
    case CUDA_R_64F: return (format){11, 52};
    case CUDA_R_32F: return (format){8, 23};
    case CUDA_R_16F: return (format){5, 10};
    case CUDA_R_16BF: return (format){8, 7};
    case CUDA_R_8F_E4M3: return (format){4, 3};
    case CUDA_R_8F_E5M2: return (format){5, 2};
    case CUDA_R_32I: return (format){0, 31};
    default: return (format){0, 7};
    }
}

static inline size_t size_of(cudaDataType type) {
    return (size_t)(1 + format_of(type).exponent + format_of(type).fraction) / 8 << is_complex(type);
}

static inline double decode(const char *from, cudaDataType type) {
    format as = format_of(type);
    uint64_t bits = 0, unit = UINT64_C(1) << as.fraction;
    memcpy(&bits, from, size_of(real_of(type)));
    if (as.exponent == 0)
        return (double)(bits % unit) - (double)(bits & unit);
    int top = (1 << as.exponent) - 1, exponent = (int)(bits >> as.fraction) & top;
    double size = ldexp((double)(bits % unit + (exponent ? unit : 0)),
                        (exponent ? exponent : 1) - top / 2 - as.fraction);
    if (exponent == top && (type != CUDA_R_8F_E4M3 || bits % unit == 7))
        size = bits % unit ? NAN : INFINITY;
    return bits >> (as.exponent + as.fraction) ? -size : size;
}

// For zero, NaN and normal numbers. It truncates.
static inline void encode(char *to, cudaDataType type, double value) {
    format as = format_of(type);
    uint64_t bits = 0;
    int exponent;
    if (isnan(value)) {
        bits = UINT64_MAX;
    } else if (as.exponent == 0) {
        bits = (uint64_t)(int64_t)value;
    } else if (value != 0) {
        bits = (uint64_t)ldexp(frexp(fabs(value), &exponent), as.fraction + 1);
        bits += (uint64_t)(exponent + (1 << (as.exponent - 1)) - 3) << as.fraction;
        bits |= (uint64_t)(value < 0) << (as.exponent + as.fraction);
    }
    memcpy(to, &bits, size_of(real_of(type)));
}

static inline number get(const void *from, cudaDataType type, size_t index) {
    const char *at = (const char *)from + index * size_of(type);
    union {
        double parts[2];
        number whole;
    } value = {{decode(at, type), is_complex(type) ? decode(at + size_of(type) / 2, type) : 0}};
    return value.whole;
}

static inline void put(void *to, cudaDataType type, size_t index, number value) {
    char *at = (char *)to + index * size_of(type);
    encode(at, type, creal(value));
    if (is_complex(type))
        encode(at + size_of(type) / 2, type, cimag(value));
}

// ---- Arrays. They lie in one block, and last until the next `forget`. ----

enum { ROOM = 1 << 20, MARGIN = 2 };

typedef struct array {
    cudaDataType type;
    int count;
    number *want;
    void *at;
} array;

static char *block;
static size_t used, wanted;
static number wants[ROOM / 8];

static inline void forget(void) {
    used = wanted = 0;
}

static inline void *device_room(size_t size) {
    if (!block)
        OK(cudaMalloc((void **)&block, ROOM));
    used += (size + 255) / 256 * 256;
    if (used > ROOM)
        abort();
    return block + used - (size + 255) / 256 * 256;
}

static inline void *on_device(const void *data, size_t size) {
    void *copy = device_room(size);
    OK(cudaMemcpy(copy, data, size, cudaMemcpyHostToDevice));
    return copy;
}

static char staging[ROOM / 4];

static inline void upload(const array *of) {
    EACH (i, of->count + MARGIN)
        put(staging, of->type, (size_t)i, of->want[i]);
    OK(cudaMemcpy(of->at, staging, (size_t)(of->count + MARGIN) * size_of(of->type), cudaMemcpyHostToDevice));
}

// A multiple of 1/2 up to 2, or for integers of 1 up to 4, so that products and sums are exact.
static inline double small(cudaDataType type) {
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return ((int)(state >> 16) % 9 - 4) * (format_of(type).exponent ? 0.5 : 1);
}

// The caller may change it, and must then upload it again.
static inline array make(cudaDataType type, int count) {
    array made = {type, count, wants + wanted, device_room((size_t)(count + MARGIN) * size_of(type))};
    wanted += (size_t)count + MARGIN;
    if (wanted > COUNT(wants))
        abort();
    EACH (i, count + MARGIN)
        made.want[i] = small(type) + (is_complex(type) ? small(type) * I : 0);
    upload(&made);
    return made;
}

static inline void fill(const array *of, number value) {
    EACH (i, of->count)
        of->want[i] = value;
    upload(of);
}

// The addresses of `count` parts of an array, on the device.
static inline void *list_of(const array *of, int stride, int count) {
    void *parts[8];
    EACH (i, count)
        parts[i] = (char *)of->at + (size_t)(i * stride) * size_of(of->type);
    return on_device(parts, sizeof *parts * (size_t)count);
}

static inline bool is_close(number got, number want, cudaDataType type) {
    format as = format_of(type);
    double tolerance = as.exponent ? ldexp(as.fraction > 10 ? 64 : 1, -as.fraction) * (1 + cabs(want)) : 0.5;
    return isnan(creal(want)) ? isnan(creal(got)) : cabs(got - want) <= tolerance;
}

static inline bool holds(const array *of) {
    OK(cudaMemcpy(staging, of->at, (size_t)(of->count + MARGIN) * size_of(of->type), cudaMemcpyDeviceToHost));
    EACH (i, of->count + MARGIN) {
        number got = get(staging, of->type, (size_t)i);
        if (!is_close(got, of->want[i], of->type)) {
            if (failures < 20)
                printf("element %d is %g%+gi, not %g%+gi\n", i, creal(got), cimag(got), creal(of->want[i]),
                       cimag(of->want[i]));
            return false;
        }
    }
    return true;
}

// ---- Scalars ----

static bool scalars_are_on_device;

static inline void use_device_scalars(bool are_on_device) {
    scalars_are_on_device = are_on_device;
    OK(cublasSetPointerMode(handle, are_on_device ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST));
}

static inline void *scalar(cudaDataType type, number value) {
    static _Alignas(16) char ring[16][16];
    static unsigned next;
    char *own = ring[next++ % 16];
    put(own, type, 0, value);
    return scalars_are_on_device ? on_device(own, size_of(type)) : own;
}

static inline number value_of(const void *address, cudaDataType type) {
    char copy[16];
    OK(cudaMemcpy(copy, address, size_of(type), cudaMemcpyDefault));
    return get(copy, type, 0);
}

static inline number as_type(cudaDataType type, number value) {
    return is_complex(type) ? value : creal(value);
}

// Element (i, j) of a matrix in columns, after an operation.
static inline number operated(const number *matrix, int leading, cublasOperation_t operation, int i, int j) {
    number value = operation == CUBLAS_OP_N ? matrix[i + j * leading] : matrix[j + i * leading];
    return operation == CUBLAS_OP_C ? conj(value) : value;
}

// Where element i of a vector lies.
static inline int place(int i, int count, int step) {
    return step < 0 ? (count - 1 - i) * -step : i * step;
}

static inline number blend(number alpha, number sum, number beta, number old) {
    return (alpha == 0 ? 0 : alpha * sum) + (beta == 0 ? 0 : beta * old);
}

#endif
