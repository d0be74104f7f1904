/* A hash map from byte strings to pointers, in an arena. Keys are not copied. */
#ifndef COLOAD_BASE_MAP_H
#define COLOAD_BASE_MAP_H

#include "base/arena.h"

/* Zero is an empty map. */
typedef struct coload_map {
    struct coload_map_entry *entries;
    size_t count, capacity;
} coload_map;

/* The key's value, or NULL. */
void *coload_map_get(const coload_map *map, const void *key, size_t length);

/* Adds or replaces a value. False when out of memory. */
bool coload_map_put(coload_map *map, coload_arena *arena, const void *key, size_t length, void *value);

#endif
