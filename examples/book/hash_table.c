/* Thousands of threads insert into one hash table, with a lock for each bucket. */
#include "hash_table.h"
#include "book.h"

static table contents;

int main(int argc, char **argv) {
    begin(argc, argv);
    for (int i = 0; i < KEYS; i++)
        contents.keys[i] = next_random();
    table *device_table = upload(&contents, sizeof contents);
    coload_launch_shape shape = {.grid = {(KEYS + 255) / 256}, .block = {256}};
    check(COLOAD_LAUNCH(kernel_named("hash_table"), &shape, device_table));
    check(coload_memory_copy(device, &contents, device_table, sizeof contents));

    /* A race would have lost an entry. */
    int found = 0;
    for (unsigned bucket = 0; bucket < BUCKETS; bucket++)
        for (int link = contents.heads[bucket]; link; link = contents.links[link - 1])
            found += contents.keys[link - 1] % BUCKETS == bucket;
    return finish(found == KEYS, "%d of %d keys in their buckets", found, KEYS);
}
