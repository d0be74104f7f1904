#include "hash_table.h"

#include <coload/kernel.h>

/* The lanes of a wave may move together, so one that has a lock must release it before it waits for the
 * others: the work is inside the loop, and no lane leaves the loop until all are done. */
__global__ void hash_table(table *shared_table) {
    int entry = blockIdx.x * blockDim.x + threadIdx.x;
    for (bool is_waiting = entry < KEYS; __any_sync(0xffffffff, is_waiting);) {
        unsigned bucket = is_waiting ? shared_table->keys[entry] % BUCKETS : 0;
        if (is_waiting && atomicCAS(&shared_table->locks[bucket], 0, 1) == 0) {
            volatile int *head = &shared_table->heads[bucket];
            __threadfence();
            shared_table->links[entry] = *head;
            *head = entry + 1;
            __threadfence();
            atomicExch(&shared_table->locks[bucket], 0);
            is_waiting = false;
        }
    }
}
