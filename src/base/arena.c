#include "base/arena.h"

#include "base/error.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST_CHUNK = 4096, LARGEST_CHUNK = 1 << 20, FIRST_CAPACITY = 4 };

struct coload_arena_chunk {
    struct coload_arena_chunk *next;
    max_align_t data[];
};

static void *exhausted(coload_arena *arena) {
    coload_status status = coload_fail_memory();
    if (arena->escape)
        longjmp(*arena->escape, (int)status);
    return NULL;
}

void *coload_arena_alloc(coload_arena *arena, size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX / 2)
        return exhausted(arena);
    size = coload_align_up(size ? size : 1, alignof(max_align_t));
    if (!arena->next || size > (size_t)(arena->end - arena->next)) {
        size_t usual = COLOAD_MIN(arena->reserved + SMALLEST_CHUNK, LARGEST_CHUNK);
        size_t capacity = COLOAD_MAX(size, usual);
        struct coload_arena_chunk *chunk = calloc(1, sizeof *chunk + capacity);
        if (!chunk)
            return exhausted(arena);
        chunk->next = arena->chunks;
        arena->chunks = chunk;
        arena->reserved += capacity;
        if (size >= usual)
            return chunk->data; /* The current chunk keeps its free space. */
        arena->next = (char *)chunk->data;
        arena->end = arena->next + capacity;
    }
    void *result = arena->next;
    arena->next += size;
    return result;
}

char *coload_arena_string(coload_arena *arena, const char *text, size_t length) {
    char *copy = coload_arena_alloc(arena, length + 1, 1);
    if (copy && length)
        memcpy(copy, text, length);
    return copy;
}

/* The capacity is implied: the next power of two. */
void *coload_arena_grow(coload_arena *arena, void *items, size_t count, size_t item_size) {
    if (items && (count < FIRST_CAPACITY || !coload_is_power_of_two(count)))
        return items;
    void *grown = coload_arena_alloc(arena, COLOAD_MAX(2 * count, FIRST_CAPACITY), item_size);
    if (grown && items)
        memcpy(grown, items, count * item_size);
    return grown;
}

void coload_arena_free(coload_arena *arena) {
    for (struct coload_arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *arena = (coload_arena){0};
}
