/* cmocka, and checks on the results of the public API. */
#ifndef COLOAD_TESTS_SUPPORT_CHECK_H
#define COLOAD_TESTS_SUPPORT_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <coload/coload.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define OK(call) check_status((call), COLOAD_OK, "", __FILE__, __LINE__)

/* The call gives that status, and its message holds that text. */
#define FAILS(call, status, text) check_status((call), (status), (text), __FILE__, __LINE__)

static inline void check_status(coload_status actual, coload_status expected, const char *text,
                                const char *file, int line) {
    if (actual == expected && strstr(coload_last_error(), text))
        return;
    print_error("%s:%d: expected %s and \"%s\", but got %s and \"%s\"\n", file, line,
                coload_status_name(expected), text, coload_status_name(actual), coload_last_error());
    fail();
    abort();
}

#endif
