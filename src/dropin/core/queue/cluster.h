/* The cluster of a launch. */
#ifndef COLOAD_DROPIN_CLUSTER_H
#define COLOAD_DROPIN_CLUSTER_H

#include "core/queue/launch.h"

/* From the launch's attributes and the function's, which must agree. For none, all zero and one block. */
dropin_error coload_dropin_cluster_of(const struct dropin_binding *binding, const dropin_launch *launch,
                                      uint32_t out_shape[3], uint32_t *out_blocks);

/* The most blocks that it may have. A block by itself counts as a cluster, even where there are no larger. */
uint32_t coload_dropin_cluster_limit(const struct dropin_binding *binding, const dropin_launch *launch);

/* The same without the bound in the kernel's code. */
uint32_t coload_dropin_device_cluster_limit(const struct dropin_binding *binding,
                                            const dropin_launch *launch);

/* Checks it against the function and the shape's grid, and puts it in the shape. */
dropin_error coload_dropin_read_cluster(const struct dropin_binding *binding, const dropin_launch *launch,
                                        coload_launch_shape *shape);

#endif
