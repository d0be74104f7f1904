/* A fuzz target is one function, called by libFuzzer or by driver.c. */
#ifndef COLOAD_TESTS_FUZZ_H
#define COLOAD_TESTS_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert, it stays in release builds. */
#define REQUIRE(condition)                                                                                   \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

/* Reads a whole string, for the sanitizers to see. */
static inline void touch(const char *text) {
    REQUIRE(text != NULL);
    volatile size_t length = strlen(text);
    (void)length;
}

#endif
