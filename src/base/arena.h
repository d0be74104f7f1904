/* A bump allocator: many zeroed allocations, freed together. Not thread-safe. */
#ifndef COLOAD_BASE_ARENA_H
#define COLOAD_BASE_ARENA_H

#include "base/util.h"

#include <setjmp.h>

/* Zero is an empty arena. */
typedef struct coload_arena {
    struct coload_arena_chunk *chunks;
    char *next, *end;
    size_t reserved;
    /* A failed allocation sets the error message. It then returns NULL or, if this is set, jumps here with
     * COLOAD_OUT_OF_MEMORY: code whose whole state is in the arena need not check each allocation. */
    jmp_buf *escape;
} coload_arena;

/* `count` zeroed items, aligned for any type. */
void *coload_arena_alloc(coload_arena *arena, size_t count, size_t item_size);
#define COLOAD_NEW(arena, type, count) ((type *)coload_arena_alloc((arena), (count), sizeof(type)))

/* A NUL-terminated copy of `length` bytes. */
char *coload_arena_string(coload_arena *arena, const char *text, size_t length);

/* Makes room for item number `count` in an array that only this function has grown, starting from NULL.
 * Returns the array, which may have moved. */
void *coload_arena_grow(coload_arena *arena, void *items, size_t count, size_t item_size);

/* Appends to such an array. The arena must have an escape. */
#define COLOAD_PUSH(arena, items, count, item)                                                               \
    ((items) = (__typeof__(items))coload_arena_grow((arena), (void *)(items), (count),                       \
                                                    sizeof(__typeof__(*(items)))),                           \
     (items)[(count)++] = (item))

/* Frees every allocation and leaves an empty arena. */
void coload_arena_free(coload_arena *arena);

#endif
