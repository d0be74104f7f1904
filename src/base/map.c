/* Open addressing with linear probing, at most half full. */
#include "base/map.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct coload_map_entry {
    const void *key;
    size_t length;
    uint64_t hash;
    void *value;
};

static struct coload_map_entry *probe(const coload_map *map, const void *key, size_t length, uint64_t hash) {
    for (size_t i = hash;; i++) {
        struct coload_map_entry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key ||
            (entry->hash == hash && entry->length == length && memcmp(entry->key, key, length) == 0))
            return entry;
    }
}

void *coload_map_get(const coload_map *map, const void *key, size_t length) {
    return map->count ? probe(map, key, length, XXH3_64bits(key, length))->value : NULL;
}

static bool grow(coload_map *map, coload_arena *arena) {
    coload_map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 8};
    grown.entries = COLOAD_NEW(arena, struct coload_map_entry, grown.capacity);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const struct coload_map_entry *entry = &map->entries[i];
        if (entry->key)
            *probe(&grown, entry->key, entry->length, entry->hash) = *entry;
    }
    *map = grown;
    return true;
}

bool coload_map_put(coload_map *map, coload_arena *arena, const void *key, size_t length, void *value) {
    if (2 * (map->count + 1) > map->capacity && !grow(map, arena))
        return false;
    uint64_t hash = XXH3_64bits(key, length);
    struct coload_map_entry *entry = probe(map, key, length, hash);
    map->count += !entry->key;
    *entry = (struct coload_map_entry){key, length, hash, value};
    return true;
}
