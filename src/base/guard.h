/* Runs code whose whole state is in an arena, so that it need not check each allocation. */
#ifndef COLOAD_BASE_GUARD_H
#define COLOAD_BASE_GUARD_H

#include "base/arena.h"
#include "base/error.h"

/* Calls `work` with the arena's escape set, and then restores the escape. Returns what `work` does, or the
 * status that it escapes with. */
static inline coload_status coload_guard(coload_arena *arena, coload_status (*work)(void *context),
                                         void *context) {
    jmp_buf escape, *outer = arena->escape;
    arena->escape = &escape;
    int escaped = setjmp(escape);
    coload_status status = escaped ? (coload_status)escaped : work(context);
    arena->escape = outer;
    return status;
}

#endif
