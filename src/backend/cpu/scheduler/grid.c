/* Threads claim blocks in order, in runs that shrink toward the grid's end, and take them one at a time.
 * Where the order cannot matter, each may have a share of the grid to itself, and then helps with the
 * others'.
 *
 * A block may spin until a later one has run, which works on a GPU as long as both fit on it at once. So when
 * no thread's blocks get anywhere, each makes more of them resident, each with stacks and shared memory of
 * its own, and visits them in turn. A cooperative launch says beforehand that this will be needed: each
 * thread claims an even share, and makes it resident without delay.
 *
 * A cluster is claimed, started and visited as one block is. */
#include "backend/cpu/scheduler/scheduler.h"
#include "backend/cpu/services/services.h"

enum {
    /* A run is long enough to make claiming cheap and prefetching work, and no longer: all of it may have to
     * become resident. */
    MAX_CLAIMED_THREADS = 32768,
    MAX_CLAIMED_BLOCKS = 256,
    /* What an H100 holds: 64 waves on each of 132 multiprocessors, in blocks that count as two at least. */
    MAX_EXTRA_WAVES = 64 * 132,
    LEAST_WAVES = 2,
    /* Room for a grid that was sized for a GPU. Programs that fill the device gain nothing from more. */
    COOPERATIVE_BLOCKS = MAX_EXTRA_WAVES / CPU_MAX_WAVES,
    MULTIPROCESSOR_BLOCKS = 32, /* the most that one of a GPU's holds */
    /* What a fruitless visit to a block costs the patience of lanes that are held. */
    STUCK_VISIT_POLLS = 8192,
    POLLING_VISIT_POLLS = 1024,
};

/* The blocks that one thread has started and not finished, oldest first. */
typedef struct resident_list {
    cpu_block *first, **end;
    uint32_t count;
    bool home_is_free;
    bool lacks_memory; /* for the last block that was to be let in */
} resident_list;

uint32_t coload_cpu_occupancy(void) {
    return COLOAD_MAX((COOPERATIVE_BLOCKS - 1) / coload_cpu_pool_width() + 1, MULTIPROCESSOR_BLOCKS);
}

/* ---- A slot's block, or its cluster ---- */

static bool has_clusters(const cpu_executor *executor) {
    return executor->launch->cluster_size > 1;
}

static bool prepare_slot(cpu_executor *executor, cpu_block *slot) {
    return (has_clusters(executor) ? coload_cpu_cluster_prepare : coload_cpu_block_prepare)(slot, executor);
}

static bool start_slot(const cpu_executor *executor, cpu_block *slot) {
    return has_clusters(executor) ? coload_cpu_cluster_start(slot) : coload_cpu_block_start(slot);
}

static cpu_progress continue_slot(const cpu_executor *executor, cpu_block *slot) {
    return has_clusters(executor) ? coload_cpu_cluster_continue(slot) : coload_cpu_block_continue(slot);
}

/* ---- Claiming ---- */

static uint64_t run_length(cpu_launch *launch, uint64_t blocks_left) {
    uint32_t width = launch->task.job.width;
    if (launch->cooperative)
        return (launch->cluster_count - 1) / width + 1;
    /* Where each block waits for the one before it, runs would only make the threads take turns. */
    if (atomic_load_explicit(&launch->has_waited, memory_order_relaxed))
        return 1;
    const uint32_t *shape = launch->program->block;
    uint64_t longest = COLOAD_MIN(MAX_CLAIMED_THREADS / (shape[0] * shape[1] * shape[2]), MAX_CLAIMED_BLOCKS);
    return COLOAD_MAX(
        1, COLOAD_MIN(blocks_left / (4 * width / launch->share_count + 1), longest / launch->cluster_size));
}

static bool claim_from(cpu_executor *executor, cpu_share *share) {
    cpu_launch *launch = executor->launch;
    uint64_t claimed = atomic_load_explicit(&share->next, memory_order_relaxed);
    if (claimed >= share->end)
        return false;
    uint64_t length = run_length(launch, share->end - claimed);
    uint64_t first = atomic_fetch_add_explicit(&share->next, length, memory_order_relaxed);
    if (first >= share->end)
        return false;
    executor->next = first;
    executor->end = COLOAD_MIN(first + length, share->end);
    uint64_t row = first / launch->clusters[0];
    executor->next_id[0] = (uint32_t)(first % launch->clusters[0]);
    executor->next_id[1] = (uint32_t)(row % launch->clusters[1]);
    executor->next_id[2] = (uint32_t)(row / launch->clusters[1]);
    return true;
}

static bool claim(cpu_executor *executor) {
    const cpu_launch *launch = executor->launch;
    for (; executor->shares_done < launch->share_count; executor->shares_done++)
        if (claim_from(
                executor,
                &launch->shares[(executor->worker->index + executor->shares_done) % launch->share_count]))
            return true;
    return false;
}

/* Runs one new block after another in `block`. True if one of them has to wait, false when none is left. */
static bool run_new_blocks(cpu_executor *executor, cpu_block *block) {
    cpu_launch *launch = executor->launch;
    uint32_t *id = executor->next_id;
    while (!coload_cpu_task_has_failed(&launch->task) &&
           (executor->next < executor->end || claim(executor))) {
        for (int axis = 0; axis < 3; axis++)
            block->abi.id[axis] = id[axis];
        executor->next++;
        for (int axis = 0; axis < 3 && ++id[axis] == launch->clusters[axis]; axis++)
            id[axis] = 0;
        if (!start_slot(executor, block) && continue_slot(executor, block) != CPU_BLOCK_ENDED)
            return true;
    }
    return false;
}

/* ---- Several resident blocks ---- */

static uint32_t block_cost(const cpu_executor *executor) {
    const cpu_block *home = executor->worker->home,
                    *block = has_clusters(executor) ? home->tenant->blocks[0] : home;
    return COLOAD_MAX(block->wave_count, LEAST_WAVES) * executor->launch->cluster_size;
}

/* Making a slot takes dozens of system calls, so a thread keeps as many as a cooperative launch needs. With
 * their clusters, those would take too many mappings. */
static void release_slot(cpu_executor *executor, resident_list *residents, cpu_block *block) {
    if (block && block->buffers)
        coload_cpu_buffers_flush(block);
    cpu_worker *worker = executor->worker;
    if (block == worker->home) {
        residents->home_is_free = true;
        return;
    }
    atomic_fetch_sub(&executor->launch->extra_waves, block_cost(executor));
    if (block)
        coload_cpu_cluster_destroy(block);
    if (block && worker->spare_count < coload_cpu_occupancy()) {
        block->next = worker->spares;
        worker->spares = block;
        worker->spare_count++;
    } else {
        coload_cpu_block_destroy(block);
    }
}

static cpu_block *take_spare(cpu_worker *worker) {
    cpu_block *block = worker->spares;
    if (!block)
        return coload_cpu_block_create(false);
    worker->spares = block->next;
    worker->spare_count--;
    return block;
}

/* Blocks that this thread has claimed get a slot beyond the limit, since nobody else will start them. */
static cpu_block *find_slot(cpu_executor *executor, resident_list *residents) {
    cpu_launch *launch = executor->launch;
    bool has_claim = executor->next < executor->end;
    if (!has_claim && !coload_cpu_launch_has_unclaimed(launch))
        return NULL;
    if (residents->home_is_free) {
        residents->home_is_free = false;
        return executor->worker->home;
    }
    bool fits = atomic_fetch_add(&launch->extra_waves, block_cost(executor)) < MAX_EXTRA_WAVES;
    cpu_block *block = fits || has_claim ? take_spare(executor->worker) : NULL;
    bool found = block && prepare_slot(executor, block);
    residents->lacks_memory = (fits || has_claim) && !found;
    if (found)
        return block;
    release_slot(executor, residents, block);
    return NULL;
}

static void add_resident(resident_list *residents, cpu_block *block) {
    block->next = NULL;
    *residents->end = block;
    residents->end = &block->next;
    residents->count++;
}

/* Grows by a fraction, so that a barrier across thousands of blocks takes a few dozen steps. False if there
 * was no block to start, or no slot for one. */
static bool admit_blocks(cpu_executor *executor, resident_list *residents) {
    for (uint32_t admitted = 0, wanted = 1 + residents->count / 4; admitted < wanted; admitted++) {
        if (admitted > 0 && executor->launch->cooperative && executor->next == executor->end)
            break;
        cpu_block *block = find_slot(executor, residents);
        if (!block)
            return admitted > 0;
        if (run_new_blocks(executor, block))
            add_resident(residents, block);
        else
            release_slot(executor, residents, block);
    }
    return true;
}

/* Gives each resident a turn, and returns the best that any of them did. */
static cpu_progress visit_residents(cpu_executor *executor, resident_list *residents) {
    cpu_progress best = CPU_BLOCK_STUCK;
    cpu_block *block = residents->first;
    residents->first = NULL;
    residents->end = &residents->first;
    residents->count = 0;
    for (cpu_block *next; block; block = next) {
        next = block->next;
        cpu_progress progress = continue_slot(executor, block);
        best = COLOAD_MAX(best, progress);
        /* When older blocks outlast the youngest, they probably wait for blocks yet to come. */
        bool keeps_slot = !next && residents->count > 0;
        if (progress != CPU_BLOCK_ENDED || (keeps_slot && run_new_blocks(executor, block)))
            add_resident(residents, block);
        else
            release_slot(executor, residents, block);
    }
    return best;
}

/* No thread gets anywhere, and no block can be let in. It may be lanes that are held that all wait for. */
static void note_standstill(const resident_list *residents, bool is_stuck) {
    uint64_t polls = is_stuck ? STUCK_VISIT_POLLS : POLLING_VISIT_POLLS;
    for (cpu_block *block = residents->first; block; block = block->next)
        coload_cpu_reconverge_note_stall(block, polls * residents->count);
}

/* After a turn of each resident, if the thread is stalled or has a cooperative launch's share to start. */
static void admit_or_wait(cpu_watchdog *watchdog, resident_list *residents, bool has_share) {
    cpu_executor *executor = watchdog->executor;
    if (has_share || coload_cpu_watchdog_all_stalled(watchdog)) {
        if (admit_blocks(executor, residents)) {
            coload_cpu_watchdog_reset(watchdog);
            return;
        }
        note_standstill(residents, watchdog->is_stuck);
    }
    if (!coload_cpu_watchdog_wait(watchdog) && residents->lacks_memory)
        coload_cpu_task_fail(&executor->launch->task, COLOAD_OUT_OF_MEMORY,
                             "kernel %s: its blocks wait, and there is no host memory to start more of them "
                             "beside the %u on one thread; use a smaller grid, or raise ulimit -v",
                             executor->launch->program->info->name, residents->count);
}

/* The block in the thread's home has to wait. Runs until it, and all that were let in, have ended. */
static void run_residents(cpu_executor *executor) {
    resident_list residents = {.end = &residents.first};
    add_resident(&residents, executor->worker->home);
    cpu_watchdog watchdog = coload_cpu_watchdog_start(executor);
    while (residents.count > 0) {
        coload_cpu_watchdog_observe(&watchdog, visit_residents(executor, &residents));
        bool has_share = executor->launch->cooperative && executor->next < executor->end;
        if (watchdog.is_stalled || has_share)
            admit_or_wait(&watchdog, &residents, has_share);
    }
    coload_cpu_watchdog_back_off(&watchdog);
}

/* ---- The job ---- */

static void free_slots(cpu_worker *worker) {
    if (worker->home)
        coload_cpu_cluster_destroy(worker->home);
    coload_cpu_block_destroy(worker->home);
    while (worker->spares)
        coload_cpu_block_destroy(take_spare(worker));
}

void coload_cpu_run_grid(cpu_job *job, cpu_worker *worker, uint32_t number) {
    cpu_launch *launch = (cpu_launch *)job;
    cpu_executor executor = {
        .launch = launch, .worker = worker, .number = number, .patience = CPU_FULL_PATIENCE};
    if (!claim(&executor))
        return;
    worker->free_slots = free_slots;
    if (!worker->home)
        worker->home = coload_cpu_block_create(true);
    if (!worker->home || !prepare_slot(&executor, worker->home)) {
        coload_cpu_task_fail(&launch->task, COLOAD_OUT_OF_MEMORY,
                             "kernel %s: no host memory for a block's stacks and local memory; use a smaller "
                             "block, or raise ulimit -v",
                             launch->program->info->name);
        return;
    }
    coload_cpu_faults_arm();
    coload_cpu_see_new_code();
    launch->active_threads++;
    while (run_new_blocks(&executor, worker->home))
        run_residents(&executor);
    launch->active_threads--;
    if (!coload_cpu_task_has_failed(&launch->task))
        coload_cpu_launch_prove(launch);
    if (executor.stamp)
        coload_cpu_tiers_tick(launch->program->tiers, &executor.stamp);
    if (worker->home->buffers)
        coload_cpu_buffers_flush(worker->home);
    coload_cpu_nested_forget(&executor);
    coload_print_rest(&executor.output);
}
