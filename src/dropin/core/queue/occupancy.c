/* Occupancy is that of the GPU that is posed as, unless the real device holds fewer blocks. */
#include "core/queue/occupancy.h"

#include "core/code/code.h"
#include "core/device/limits.h"
#include "core/queue/cluster.h"

#include <inttypes.h>

static int carveout_of(const dropin_binding *binding) {
    static const int by_wish[] = {[DROPIN_PREFER_NOTHING] = -1,
                                  [DROPIN_PREFER_SHARED] = 100,
                                  [DROPIN_PREFER_L1] = 0,
                                  [DROPIN_PREFER_EQUAL] = 50};
    const dropin_function_state *state = &binding->state;
    int carveout = state->attributes[DROPIN_FUNCTION_CARVEOUT];
    return carveout >= 0 ? carveout
                         : by_wish[state->cache_wish ? state->cache_wish : binding->context->cache_wish];
}

/* On each multiprocessor of the real device. A block that it cannot launch sets no bound here. */
static uint32_t held_by_device(const dropin_binding *binding, uint32_t threads, size_t shared_bytes) {
    coload_launch_shape shape = {.size = sizeof shape, .block = {threads}, .shared_bytes = shared_bytes};
    const uint32_t *required = coload_kernel_describe(binding->kernel)->required_block;
    if (required[0] * required[1] * required[2] == threads)
        shape.block[0] = 0;
    uint32_t blocks;
    return coload_kernel_occupancy(binding->kernel, &shape, &blocks) == COLOAD_OK ? blocks : UINT32_MAX;
}

/* The vendors leave a function's launch bounds out of this. */
static uint32_t held_by_pose(const dropin_binding *binding, uint32_t threads, size_t shared_bytes) {
    const int *values = binding->state.attributes;
    if (shared_bytes > (size_t)values[DROPIN_FUNCTION_MAX_DYNAMIC_SHARED])
        return 0;
    dropin_demand demand = {
        .threads = threads,
        .wave_size = coload_kernel_describe(binding->kernel)->wave_size,
        .registers = (uint32_t)values[DROPIN_FUNCTION_REGISTERS],
        .shared = (size_t)values[DROPIN_FUNCTION_SHARED_BYTES] + shared_bytes,
        .carveout = carveout_of(binding),
    };
    return coload_dropin_blocks_that_fit(&binding->state.model, &demand);
}

static uint32_t count_blocks(const dropin_binding *binding, uint32_t threads, size_t shared_bytes) {
    uint32_t posed = held_by_pose(binding, threads, shared_bytes);
    uint32_t real = held_by_device(binding, threads, shared_bytes);
    return posed < real ? posed : real;
}

/* The device may have fewer multiprocessors than a cluster has blocks, and still runs one. */
static uint64_t count_clusters(uint64_t blocks, uint64_t size) {
    return blocks > 0 && blocks < size ? 1 : blocks / size;
}

/* A GPU has many more multiprocessors than this device, so a grid that a program has not worked out from the
 * occupancy is allowed all that the device can hold. */
dropin_error coload_dropin_check_resident(dropin_binding *binding, const coload_launch_shape *shape,
                                          const dropin_context *green) {
    uint32_t threads = shape->block[0] * shape->block[1] * shape->block[2];
    coload_dropin_count_registers(binding);
    uint64_t each = count_blocks(binding, threads, shape->shared_bytes);
    if (each > 0 && !binding->state.has_told_occupancy)
        each = held_by_device(binding, threads, shape->shared_bytes);
    uint64_t room = each * (green ? green : binding->context)->multiprocessors;
    uint64_t cluster =
        shape->cluster[0] ? (uint64_t)shape->cluster[0] * shape->cluster[1] * shape->cluster[2] : 1;
    room = count_clusters(room, cluster) *
           (coload_kernel_describe(binding->kernel)->grid_counts_clusters ? 1 : cluster);
    uint64_t rows = (uint64_t)shape->grid[0] * shape->grid[1];
    if (rows <= room && rows * shape->grid[2] <= room)
        return DROPIN_OK;
    return coload_dropin_refuse(
        DROPIN_COOPERATIVE_TOO_LARGE, NULL,
        "cannot launch %s: its cooperative grid is (%u, %u, %u), and the device holds %" PRIu64
        " such blocks at once; ask for the kernel's occupancy",
        coload_kernel_describe(binding->kernel)->name, shape->grid[0], shape->grid[1], shape->grid[2], room);
}

static dropin_error ask(const void *function, dropin_binding **out_binding) {
    DROPIN_TRY(coload_dropin_function_on(function, DROPIN_CURRENT_DEVICE, out_binding));
    (*out_binding)->state.has_told_occupancy = true;
    return DROPIN_OK;
}

static unsigned multiprocessors_for(const dropin_binding *binding) {
    const dropin_context *green = coload_dropin_green(NULL);
    return (green ? green : binding->context)->multiprocessors;
}

dropin_error coload_dropin_occupancy(int *out, const void *function, int threads, size_t shared_bytes) {
    dropin_binding *binding;
    DROPIN_TRY(ask(function, &binding));
    DROPIN_REQUIRE(threads > 0);
    return coload_dropin_give(out, (int)count_blocks(binding, (uint32_t)threads, shared_bytes));
}

/* The largest of the blocks, in whole waves, that put the most threads on a multiprocessor. */
dropin_error coload_dropin_best_block(int *out_grid, int *out_block, const void *function,
                                      dropin_shared_for_block *shared_for, size_t shared_bytes, int limit) {
    dropin_binding *binding;
    DROPIN_TRY(ask(function, &binding));
    DROPIN_REQUIRE(out_grid && out_block && limit >= 0);
    int most = binding->state.attributes[DROPIN_FUNCTION_MAX_THREADS];
    int wave = (int)coload_kernel_describe(binding->kernel)->wave_size, best_blocks = 0, best_threads = 0;
    for (int threads = limit > 0 && limit < most ? limit : most; threads > 0;
         threads = (threads - 1) / wave * wave) {
        if (shared_for)
            DROPIN_UNLOCKED(shared_bytes = shared_for(threads));
        /* The real device may have to translate the kernel for each size that it is asked about. */
        if ((int)held_by_pose(binding, (uint32_t)threads, shared_bytes) * threads <=
            best_blocks * best_threads)
            continue;
        int blocks = (int)count_blocks(binding, (uint32_t)threads, shared_bytes);
        if (blocks * threads > best_blocks * best_threads) {
            best_blocks = blocks;
            best_threads = threads;
        }
    }
    *out_grid = best_blocks * (int)multiprocessors_for(binding);
    *out_block = best_threads;
    return DROPIN_OK;
}

dropin_error coload_dropin_room_for_shared(size_t *out, const void *function, int blocks, int threads) {
    dropin_binding *binding;
    DROPIN_TRY(ask(function, &binding));
    DROPIN_REQUIRE(out && blocks > 0 && threads > 0 &&
                   (uint32_t)blocks <= count_blocks(binding, (uint32_t)threads, 0));
    const int *values = binding->state.attributes;
    size_t share =
        coload_dropin_share_of_shared(&binding->state.model, carveout_of(binding), (uint32_t)blocks);
    size_t fixed = (size_t)values[DROPIN_FUNCTION_SHARED_BYTES],
           most = (size_t)values[DROPIN_FUNCTION_MAX_DYNAMIC_SHARED];
    *out = share < fixed ? 0 : share - fixed < most ? share - fixed : most;
    return DROPIN_OK;
}

/* ---- Clusters ---- */

static dropin_error count_for_launch(const void *function, const dropin_launch *launch,
                                     dropin_binding **out_binding, uint32_t *out_blocks) {
    DROPIN_TRY(ask(function, out_binding));
    DROPIN_REQUIRE(launch && (launch->attributes || launch->attribute_count == 0));
    uint64_t threads = (uint64_t)launch->block.x * launch->block.y * launch->block.z;
    DROPIN_REQUIRE(threads > 0 && threads <= DROPIN_MAX_BLOCK_THREADS);
    *out_blocks = count_blocks(*out_binding, (uint32_t)threads, launch->shared_bytes) *
                  multiprocessors_for(*out_binding);
    return DROPIN_OK;
}

dropin_error coload_dropin_active_clusters(int *out, const void *function, const dropin_launch *launch) {
    dropin_binding *binding;
    uint32_t blocks, shape[3], size;
    DROPIN_TRY(count_for_launch(function, launch, &binding, &blocks));
    DROPIN_TRY(coload_dropin_cluster_of(binding, launch, shape, &size));
    return coload_dropin_give(
        out, size <= coload_dropin_cluster_limit(binding, launch) ? (int)count_clusters(blocks, size) : 0);
}

dropin_error coload_dropin_largest_cluster(int *out, const void *function, const dropin_launch *launch) {
    dropin_binding *binding;
    uint32_t blocks;
    DROPIN_TRY(count_for_launch(function, launch, &binding, &blocks));
    /* As on a GPU, what the kernel's code requires does not count. */
    return coload_dropin_give(out, blocks > 0 ? (int)coload_dropin_device_cluster_limit(binding, launch) : 0);
}
