/* The workings of COLOAD_LAUNCH. Include <coload/coload.h> rather than this file, and use no name from it. */
#ifndef COLOAD_LAUNCH_MACRO_H
#define COLOAD_LAUNCH_MACRO_H

#ifdef __cplusplus

extern "C++" template <typename... Values>
COLOAD_MUST_USE coload_status coload_launch_values(coload_kernel *kernel, const coload_launch_shape *shape,
                                                   Values... values) {
    void *const arguments[] = {&values..., nullptr};
    const size_t sizes[] = {sizeof values..., 0};
    return coload_launch_checked(kernel, shape, sizeof...(values), arguments, sizes);
}

#else

/* C99 allows neither an empty `...` nor an empty array, so each list carries one item more than it needs. */
#define COLOAD_LAUNCH_(kernel, count, ...) COLOAD_LAUNCH_COUNTED_(kernel, count, __VA_ARGS__)
#define COLOAD_LAUNCH_COUNTED_(kernel, count, shape, ...)                                                    \
    coload_launch_checked(kernel, shape, count,                                                              \
                          (void *const[]){COLOAD_EACH_##count(COLOAD_ADDRESS_, __VA_ARGS__) 0},              \
                          (const size_t[]){COLOAD_EACH_##count(COLOAD_SIZE_, __VA_ARGS__) 0})
#define COLOAD_ADDRESS_(value) (void *)&(value),
#define COLOAD_SIZE_(value) sizeof(value), /* NOLINT(bugprone-sizeof-expression): often a pointer's */

/* The number of arguments after the first. */
#define COLOAD_ARITY_(...)                                                                                   \
    COLOAD_PICK_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14,    \
                 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define COLOAD_PICK_(a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, a18,    \
                     a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, count, ...)       \
    count

#define COLOAD_EACH_0(f, ...)
#define COLOAD_EACH_1(f, a, ...) f(a) COLOAD_EACH_0(f, __VA_ARGS__)
#define COLOAD_EACH_2(f, a, ...) f(a) COLOAD_EACH_1(f, __VA_ARGS__)
#define COLOAD_EACH_3(f, a, ...) f(a) COLOAD_EACH_2(f, __VA_ARGS__)
#define COLOAD_EACH_4(f, a, ...) f(a) COLOAD_EACH_3(f, __VA_ARGS__)
#define COLOAD_EACH_5(f, a, ...) f(a) COLOAD_EACH_4(f, __VA_ARGS__)
#define COLOAD_EACH_6(f, a, ...) f(a) COLOAD_EACH_5(f, __VA_ARGS__)
#define COLOAD_EACH_7(f, a, ...) f(a) COLOAD_EACH_6(f, __VA_ARGS__)
#define COLOAD_EACH_8(f, a, ...) f(a) COLOAD_EACH_7(f, __VA_ARGS__)
#define COLOAD_EACH_9(f, a, ...) f(a) COLOAD_EACH_8(f, __VA_ARGS__)
#define COLOAD_EACH_10(f, a, ...) f(a) COLOAD_EACH_9(f, __VA_ARGS__)
#define COLOAD_EACH_11(f, a, ...) f(a) COLOAD_EACH_10(f, __VA_ARGS__)
#define COLOAD_EACH_12(f, a, ...) f(a) COLOAD_EACH_11(f, __VA_ARGS__)
#define COLOAD_EACH_13(f, a, ...) f(a) COLOAD_EACH_12(f, __VA_ARGS__)
#define COLOAD_EACH_14(f, a, ...) f(a) COLOAD_EACH_13(f, __VA_ARGS__)
#define COLOAD_EACH_15(f, a, ...) f(a) COLOAD_EACH_14(f, __VA_ARGS__)
#define COLOAD_EACH_16(f, a, ...) f(a) COLOAD_EACH_15(f, __VA_ARGS__)
#define COLOAD_EACH_17(f, a, ...) f(a) COLOAD_EACH_16(f, __VA_ARGS__)
#define COLOAD_EACH_18(f, a, ...) f(a) COLOAD_EACH_17(f, __VA_ARGS__)
#define COLOAD_EACH_19(f, a, ...) f(a) COLOAD_EACH_18(f, __VA_ARGS__)
#define COLOAD_EACH_20(f, a, ...) f(a) COLOAD_EACH_19(f, __VA_ARGS__)
#define COLOAD_EACH_21(f, a, ...) f(a) COLOAD_EACH_20(f, __VA_ARGS__)
#define COLOAD_EACH_22(f, a, ...) f(a) COLOAD_EACH_21(f, __VA_ARGS__)
#define COLOAD_EACH_23(f, a, ...) f(a) COLOAD_EACH_22(f, __VA_ARGS__)
#define COLOAD_EACH_24(f, a, ...) f(a) COLOAD_EACH_23(f, __VA_ARGS__)
#define COLOAD_EACH_25(f, a, ...) f(a) COLOAD_EACH_24(f, __VA_ARGS__)
#define COLOAD_EACH_26(f, a, ...) f(a) COLOAD_EACH_25(f, __VA_ARGS__)
#define COLOAD_EACH_27(f, a, ...) f(a) COLOAD_EACH_26(f, __VA_ARGS__)
#define COLOAD_EACH_28(f, a, ...) f(a) COLOAD_EACH_27(f, __VA_ARGS__)
#define COLOAD_EACH_29(f, a, ...) f(a) COLOAD_EACH_28(f, __VA_ARGS__)
#define COLOAD_EACH_30(f, a, ...) f(a) COLOAD_EACH_29(f, __VA_ARGS__)
#define COLOAD_EACH_31(f, a, ...) f(a) COLOAD_EACH_30(f, __VA_ARGS__)
#define COLOAD_EACH_32(f, a, ...) f(a) COLOAD_EACH_31(f, __VA_ARGS__)

#endif

#endif
