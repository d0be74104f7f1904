/* A case is one launch of a kernel, with its data and a plain C version that says what it must compute. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_ARGUMENTS = 8, KI = 1 << 10, MI = 1 << 20 };

typedef enum item_type { NO_ITEM, U8, U32, F32, F64 } item_type;

typedef struct bench_argument {
    item_type type;
    size_t count; /* 0 for a scalar */
    bool random;  /* else a buffer starts zeroed; random floats are from 0 to 1 */
    union {
        uint32_t u32;
        float f32;
    } value;
} bench_argument;

// clang-format off
#define INT(number) {.type = U32, .value.u32 = (number)}
#define FLOAT(number) {.type = F32, .value.f32 = (number)}
#define IN(item, items) {.type = (item), .count = (items), .random = true}
#define OUT(item, items) {.type = (item), .count = (items)}
// clang-format on

typedef struct bench_case {
    const char *name;
    uint32_t grid[3], block[3]; /* 0 means 1 */
    bench_argument arguments[MAX_ARGUMENTS];
    /* Both take a pointer to each argument's value or buffer. */
    void (*reference)(void *const *a);
    void (*prepare)(void *const *a); /* optional: gives random inputs a structure */
    /* The share of items that may differ, where one rounding can change an integer result. */
    double outliers;
    double operations; /* the multiply-adds of floats that it needs, if they may set its floor */
} bench_case;

/* Each ends with a case that has no name. */
extern const bench_case core_cases[], more_cases[], kinds_cases[], unseen_cases[], overhead_cases[];

static inline size_t buffer_size(const bench_argument *argument) {
    static const size_t item_sizes[] = {[U8] = 1, [U32] = 4, [F32] = 4, [F64] = 8};
    return argument->count * item_sizes[argument->type];
}

static inline int int_at(void *const *a, int index) {
    return *(const int *)a[index];
}

static inline float float_at(void *const *a, int index) {
    return *(const float *)a[index];
}

/* (n, A, B, C) */
void reference_matrix_product(void *const *a);

#endif
