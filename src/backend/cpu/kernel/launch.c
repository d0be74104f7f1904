/* A launch is one allocation, with its own copy of the arguments. */
#include "backend/cpu/kernel/launch.h"

#include <stdlib.h>
#include <string.h>

enum { ARGUMENT_PADDING = 64 };                    /* for vector loads */
enum { LEAST_SHARE = 4 };                          /* blocks */
enum { LEAST_TIME_BITS = 6, MOST_TIME_BITS = 31 }; /* of a tag; the number of the block has the rest */

static void describe(const cpu_task *task, cpu_work *work) {
    const cpu_launch *launch = (const cpu_launch *)task;
    const cpu_program *program = launch->program;
    uint64_t blocks = COLOAD_MIN(launch->cluster_count, UINT32_MAX) * launch->cluster_size;
    uint32_t time_bits = CPU_TAG_END - CPU_TAG_TIME - (64 - (uint32_t)__builtin_clzll(blocks));
    work->side =
        (coload_side){.kernel = program->info->name, .image = program->contents, .call = launch->call};
    work->is_one_thread = blocks == 1 && coload_block_lanes(program->block, 0) == 1;
    if (blocks >> (CPU_TAG_END - CPU_TAG_TIME - LEAST_TIME_BITS) ||
        !(work->legend = calloc(1, sizeof *work->legend)))
        return;
    memcpy(work->legend->grid, launch->grid, sizeof launch->grid);
    memcpy(work->legend->block, program->block, sizeof program->block);
    work->legend->block_shift = CPU_TAG_TIME + COLOAD_MIN(time_bits, MOST_TIME_BITS);
}

bool coload_cpu_launch_has_unclaimed(const cpu_launch *launch) {
    for (uint32_t i = 0; i < launch->share_count; i++)
        if (launch->shares[i].next < launch->shares[i].end)
            return true;
    return false;
}

size_t coload_cpu_argument_bytes(const cpu_program *program) {
    return (program->amd ? coload_amd_argument_bytes(program->amd->kernel) : program->info->param_bytes) +
           ARGUMENT_PADDING;
}

/* A thread that has the same blocks in each launch finds their data in its own caches. */
static uint32_t count_shares(const cpu_program *program, const coload_launch_request *request) {
    uint32_t width = coload_cpu_pool_width();
    bool is_large = (uint64_t)request->grid[0] * request->grid[1] >= (uint64_t)LEAST_SHARE * width;
    return is_large && program->code.in_any_order && !request->cooperative ? width : 1;
}

static _Atomic uint64_t *proof_of(const cpu_launch *launch) {
    return &launch->program->tiers->proven[launch->fingerprint % CPU_PROVEN_LAUNCHES];
}

/* Blocks in order meet the guard beyond a buffer that is too small, where a share could start past it. So
 * only a launch that has already run through, with no memory unmapped since, is divided. */
static void divide(cpu_launch *launch, uint32_t share_count) {
    if (share_count > 1) {
        coload_digest digest = {.low = coload_cpu_regions_released()};
        coload_digest_add(&digest, launch->grid, sizeof launch->grid);
        coload_digest_add(&digest, launch->arguments, launch->program->info->param_bytes);
        launch->fingerprint = digest.low;
    }
    launch->share_count = launch->fingerprint && *proof_of(launch) == launch->fingerprint ? share_count : 1;
    for (uint64_t i = 0, next = 0; i < launch->share_count; i++) {
        atomic_init(&launch->shares[i].next, next);
        launch->shares[i].end = next += (launch->cluster_count - next) / (launch->share_count - i);
    }
}

void coload_cpu_launch_prove(const cpu_launch *launch) {
    if (launch->fingerprint && launch->share_count == 1)
        *proof_of(launch) = launch->fingerprint;
}

cpu_launch *coload_cpu_launch_create(const cpu_program *program, const coload_launch_request *request,
                                     cpu_job_fn *run) {
    const coload_kernel_info *info = program->info;
    uint32_t share_count = count_shares(program, request);
    size_t room = coload_align_up(coload_cpu_argument_bytes(program), alignof(cpu_launch));
    size_t size =
        coload_align_up(sizeof(cpu_launch) + room + share_count * sizeof(cpu_share), alignof(cpu_launch));
    cpu_launch *launch = aligned_alloc(alignof(cpu_launch), size);
    if (!launch)
        return NULL;
    memset(launch, 0, size);
    launch->program = program;
    launch->cluster_size = 1;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t extent = COLOAD_MAX(program->cluster[axis], 1), given = request->grid[axis];
        launch->clusters[axis] = extent == 1 || info->grid_counts_clusters ? given : given / extent;
        launch->grid[axis] = launch->clusters[axis] * extent;
        launch->cluster_size *= extent;
    }
    launch->dynamic_shared = request->shared_bytes;
    /* Nobody lives to see the difference. */
    if (__builtin_mul_overflow((uint64_t)launch->clusters[0] * launch->clusters[1], launch->clusters[2],
                               &launch->cluster_count))
        launch->cluster_count = INT64_MAX;
    launch->cooperative = request->cooperative;
    launch->task.kind = CPU_TASK_DEPENDENT;
    launch->task.job.run = run;
    launch->task.describe = program->checked ? describe : NULL;
    launch->task.job.width = (uint32_t)COLOAD_MIN(launch->cluster_count, coload_cpu_pool_width());
    coload_pack_arguments(info, request, launch->arguments);
    launch->shares = (cpu_share *)(launch->arguments + room);
    divide(launch, share_count);
    if (program->amd)
        coload_cpu_amd_complete(launch);
    return launch;
}
