/* Turns the rows of calls.def into one library's functions. The file that includes this first defines
 * PICK(runtime, driver, hip) to choose its column of names.
 *
 * Each function also gets the variants that programs call when built for a default stream per thread. The
 * library's list in ../symbols/ decides which of all these are exported, and the linker drops the rest. */
#ifndef COLOAD_DROPIN_EXPORT_H
#define COLOAD_DROPIN_EXPORT_H

#include "../core/core.h"

/* Generated from that list. */
__attribute__((visibility("hidden"))) extern const dropin_api coload_dropin_api;

/* ---- Arguments, for the trace ---- */

static inline dropin_argument of_signed(const char *name, int value) {
    return (dropin_argument){name, DROPIN_SIGNED, {(uint64_t)value}, NULL};
}

static inline dropin_argument of_unsigned(const char *name, uint64_t value) {
    return (dropin_argument){name, DROPIN_UNSIGNED, {value}, NULL};
}

static inline dropin_argument of_pointer(const char *name, const void *value) {
    return (dropin_argument){name, DROPIN_POINTER, {0}, value};
}

static inline dropin_argument of_text(const char *name, const char *value) {
    return (dropin_argument){name, DROPIN_TEXT, {0}, value};
}

static inline dropin_argument of_dim3(const char *name, dropin_dim3 value) {
    return (dropin_argument){name, DROPIN_TRIPLE, {value.x, value.y, value.z}, NULL};
}

static inline dropin_argument of_extent(const char *name, dropin_extent value) {
    return (dropin_argument){name, DROPIN_TRIPLE, {value.width, value.height, value.depth}, NULL};
}

static inline dropin_argument of_pitched(const char *name, dropin_pitched value) {
    return of_pointer(name, value.address);
}

static inline dropin_argument of_int_result(const char *name, const int *value) {
    return (dropin_argument){name, DROPIN_RESULT, {sizeof *value, false}, value};
}

static inline dropin_argument of_size_result(const char *name, const size_t *value) {
    return (dropin_argument){name, DROPIN_RESULT, {sizeof *value, false}, value};
}

static inline dropin_argument of_pointer_result(const char *name, void *const *value) {
    return (dropin_argument){name, DROPIN_RESULT, {sizeof *value, true}, (const void *)value};
}

/* clang-format off */
#define AS_TRACED(type, name) _Generic((name), \
    int: of_signed, unsigned: of_unsigned, unsigned char: of_unsigned, unsigned short: of_unsigned, \
    size_t: of_unsigned, const char *: of_text, dropin_dim3: of_dim3, dropin_extent: of_extent, \
    dropin_pitched: of_pitched, int *: of_int_result, size_t *: of_size_result, void **: of_pointer_result, \
    default: of_pointer)(#name, name)
#define AS_PARAMETER(type, name) type name
#define AS_ARGUMENT(type, name) name

/* EACH(f, (a, b), (c, d)...) is f(a, b), f(c, d)... */
#define EACH(f, ...) FIFTEENTH(__VA_ARGS__, EACH14, EACH13, EACH12, EACH11, EACH10, EACH9, EACH8, EACH7, \
                               EACH6, EACH5, EACH4, EACH3, EACH2, EACH1, ~)(f, __VA_ARGS__)
#define FIFTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, chosen, ...) chosen
#define EACH1(f, pair) f pair
#define EACH2(f, pair, ...) f pair, EACH1(f, __VA_ARGS__)
#define EACH3(f, pair, ...) f pair, EACH2(f, __VA_ARGS__)
#define EACH4(f, pair, ...) f pair, EACH3(f, __VA_ARGS__)
#define EACH5(f, pair, ...) f pair, EACH4(f, __VA_ARGS__)
#define EACH6(f, pair, ...) f pair, EACH5(f, __VA_ARGS__)
#define EACH7(f, pair, ...) f pair, EACH6(f, __VA_ARGS__)
#define EACH8(f, pair, ...) f pair, EACH7(f, __VA_ARGS__)
#define EACH9(f, pair, ...) f pair, EACH8(f, __VA_ARGS__)
#define EACH10(f, pair, ...) f pair, EACH9(f, __VA_ARGS__)
#define EACH11(f, pair, ...) f pair, EACH10(f, __VA_ARGS__)
#define EACH12(f, pair, ...) f pair, EACH11(f, __VA_ARGS__)
#define EACH13(f, pair, ...) f pair, EACH12(f, __VA_ARGS__)
#define EACH14(f, pair, ...) f pair, EACH13(f, __VA_ARGS__)

/* ---- Functions ---- */

#define FUNCTION(name, needs_devices, action, parameters, arguments, ...) \
    dropin_error name parameters { \
        dropin_error call_error = coload_dropin_enter(&coload_dropin_api, #name, needs_devices); \
        if (!call_error) \
            call_error = coload_dropin_##action; \
        const dropin_argument traced[] = {{0}, __VA_ARGS__}; \
        return coload_dropin_leave(call_error, traced + 1, sizeof traced / sizeof *traced - 1); \
    } \
    dropin_error name##_ptsz parameters { \
        coload_dropin_use_thread_stream(); \
        return name arguments; \
    } \
    dropin_error name##_ptds parameters __attribute__((alias(#name "_ptsz"))); \
    dropin_error name##_spt parameters __attribute__((alias(#name "_ptsz")));

#define WITH_PARAMETERS(name, needs_devices, action, ...) \
    FUNCTION(name, needs_devices, action, (EACH(AS_PARAMETER, __VA_ARGS__)), \
             (EACH(AS_ARGUMENT, __VA_ARGS__)), EACH(AS_TRACED, __VA_ARGS__))
#define WITHOUT_PARAMETERS(name, needs_devices, action) FUNCTION(name, needs_devices, action, (void), (), )

/* IF_NAMED(name, macro, ...) is macro(name, ...), or nothing if the name is `_`. */
#define IF_NAMED(name, ...) IF_NAMED_(name, __VA_ARGS__)
#define IF_NAMED_(name, macro, ...) SECOND(UNNAMED_##name, macro, ~)(name, __VA_ARGS__)
#define UNNAMED__ ~, NOTHING
#define NOTHING(...)
#define SECOND(...) SECOND_(__VA_ARGS__)
#define SECOND_(first, second, ...) second

#define CALL(runtime, driver, hip, ...) \
    IF_NAMED(PICK(runtime, driver, hip), WITH_PARAMETERS, true, __VA_ARGS__)
#define EARLY(runtime, driver, hip, ...) \
    IF_NAMED(PICK(runtime, driver, hip), WITH_PARAMETERS, false, __VA_ARGS__)
#define BARE(runtime, driver, hip, action) \
    IF_NAMED(PICK(runtime, driver, hip), WITHOUT_PARAMETERS, true, action)
/* clang-format on */

#endif
