/* A cluster's shape comes from the kernel's code, the function's attributes or the launch's. Whatever is
 * wrong with it, CUDA has one error, so each is explained. */
#include "core/queue/cluster.h"

#include "core/code/code.h"

#include <string.h>

#define REFUSE(binding, format, ...)                                                                         \
    coload_dropin_refuse(DROPIN_INVALID_CLUSTER_SIZE, NULL, "cannot launch %s: " format,                     \
                         coload_kernel_describe((binding)->kernel)->name, __VA_ARGS__)
#define DIMENSIONS(size) (size)[0], (size)[1], (size)[2]

enum { PORTABLE_BLOCKS = 8, FIRST_MAJOR = 9, LAST_MAJOR_WITH_MORE = 10 };

/* The last of that kind, or zeros. */
static dropin_attribute_value find_attribute(const dropin_launch *launch, int id) {
    for (unsigned i = launch->attribute_count; i-- > 0;)
        if (launch->attributes[i].id == id)
            return launch->attributes[i].value;
    return (dropin_attribute_value){0};
}

static uint32_t device_limit(const dropin_binding *binding) {
    bool has_clusters = !dropin_is(DROPIN_HIP) && binding->state.model.target->major >= FIRST_MAJOR;
    return has_clusters ? coload_device_describe(binding->context->device)->max_cluster_blocks : 0;
}

uint32_t coload_dropin_device_cluster_limit(const dropin_binding *binding, const dropin_launch *launch) {
    enum { AS_THE_FUNCTION, PORTABLE, ANY };
    int mode = find_attribute(launch, DROPIN_ATTRIBUTE_CLUSTER_MODE).number;
    bool allows_more =
        mode == AS_THE_FUNCTION ? binding->state.attributes[DROPIN_FUNCTION_LARGE_CLUSTERS] : mode == ANY;
    uint32_t most = device_limit(binding);
    if (most > PORTABLE_BLOCKS && (!allows_more || binding->state.model.target->major > LAST_MAJOR_WITH_MORE))
        most = PORTABLE_BLOCKS;
    return most > 0 ? most : 1;
}

uint32_t coload_dropin_cluster_limit(const dropin_binding *binding, const dropin_launch *launch) {
    uint32_t most = coload_dropin_device_cluster_limit(binding, launch),
             bound = coload_kernel_describe(binding->kernel)->max_cluster_blocks;
    return bound > 0 && bound < most ? bound : most;
}

dropin_error coload_dropin_cluster_of(const dropin_binding *binding, const dropin_launch *launch,
                                      uint32_t out_shape[3], uint32_t *out_blocks) {
    dropin_dim3 asked = find_attribute(launch, DROPIN_ATTRIBUTE_CLUSTER).cluster;
    uint32_t given[] = {asked.x, asked.y, asked.z}, required[3];
    memcpy(required, &binding->state.attributes[DROPIN_FUNCTION_CLUSTER_X], sizeof required);
    bool is_given = given[0] | given[1] | given[2], is_required = required[0] | required[1] | required[2];
    memcpy(out_shape, is_given ? given : required, sizeof given);
    *out_blocks = 1;
    if (is_given && is_required && memcmp(given, required, sizeof given) != 0)
        return REFUSE(binding, "the cluster is %u,%u,%u, and the function requires %u,%u,%u",
                      DIMENSIONS(given), DIMENSIONS(required));
    for (int axis = 0; axis < 3 && (is_given || is_required); axis++)
        if (out_shape[axis] == 0 || __builtin_mul_overflow(*out_blocks, out_shape[axis], out_blocks))
            return REFUSE(binding, "a cluster cannot be %u,%u,%u", DIMENSIONS(out_shape));
    return DROPIN_OK;
}

dropin_error coload_dropin_read_cluster(const dropin_binding *binding, const dropin_launch *launch,
                                        coload_launch_shape *shape) {
    const coload_kernel_info *info = coload_kernel_describe(binding->kernel);
    uint32_t cluster[3], blocks;
    DROPIN_TRY(coload_dropin_cluster_of(binding, launch, cluster, &blocks));
    if (!cluster[0])
        return info->needs_cluster ? REFUSE(binding, "%s", "it needs a cluster's shape, and none is set")
                                   : DROPIN_OK;
    for (int axis = 0; axis < 3 && !info->grid_counts_clusters; axis++)
        if (shape->grid[axis] % cluster[axis] != 0)
            return REFUSE(binding, "a cluster of %u,%u,%u must divide the grid, %u,%u,%u",
                          DIMENSIONS(cluster), DIMENSIONS(shape->grid));
    if (device_limit(binding) == 0 && blocks > 1)
        return coload_dropin_explain(
            DROPIN_NOT_SUPPORTED,
            "cannot launch %s in clusters: they need sm_90 or later, on the CPU device or such a GPU",
            info->name);
    uint32_t most = coload_dropin_cluster_limit(binding, launch);
    if (blocks > most)
        return REFUSE(binding,
                      "the cluster has %u blocks, and may have %u; more than %d need the attribute for "
                      "non-portable sizes",
                      blocks, most, PORTABLE_BLOCKS);
    if (device_limit(binding) > 0)
        memcpy(shape->cluster, cluster, sizeof cluster);
    return DROPIN_OK;
}
