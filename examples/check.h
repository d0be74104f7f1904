/* The examples stop at the first failure. */
#ifndef EXAMPLES_CHECK_H
#define EXAMPLES_CHECK_H

#include <coload/coload.h>

#include <stdio.h>
#include <stdlib.h>

static inline void check(coload_status status) {
    if (status != COLOAD_OK) {
        fprintf(stderr, "%s: %s\n", coload_status_name(status), coload_last_error());
        exit(EXIT_FAILURE);
    }
}

#endif
