/* A launch: a grid of blocks, shared out among the pool's threads. */
#ifndef COLOAD_BACKEND_CPU_KERNEL_LAUNCH_H
#define COLOAD_BACKEND_CPU_KERNEL_LAUNCH_H

#include "backend/backend.h"
#include "backend/cpu/arch/arch.h"
#include "backend/cpu/kernel/amd.h"
#include "backend/cpu/kernel/tiers.h"
#include "backend/cpu/memory/heap.h"
#include "backend/cpu/queue/stream.h"
#include "backend/translated/printf.h"
#include "report/report.h"

enum {
    CPU_MAX_BLOCK_THREADS = COLOAD_MAX_BLOCK_LANES,
    CPU_MAX_SHARED_BYTES = 227 * 1024,
};

/* What kernels may ask of their device. */
typedef struct cpu_runtime {
    const coload_device_info *info;
    _Atomic(coload_runtime_handler *) handler;
    void *handler_data;
} cpu_runtime;

/* A kernel as compiled for one shape of block and cluster, with all that its launches have in common. */
typedef struct cpu_program {
    const coload_image_contents *contents;
    const coload_kernel_info *info;
    coload_check_mode mode;
    bool checked; /* COLOAD_MODE_CHECK, or more */
    uint32_t block[3];
    uint32_t cluster[3]; /* all zero for none */
    const cpu_isa *isa;
    coload_code code;
    cpu_tiers *tiers;
    uint8_t *module;
    struct cpu_module *owner;
    const cpu_runtime *runtime;
    cpu_heap *heap;                    /* for its calls of malloc */
    const cpu_amd_kernel *amd;         /* NULL for PTX */
    _Atomic uint64_t *overtaken_loops; /* see reconverge.c */
} cpu_program;

/* Clusters in a row, which threads claim from the start. */
typedef struct cpu_share {
    alignas(64) _Atomic uint64_t next;
    uint64_t end;
} cpu_share;

typedef struct cpu_launch {
    cpu_task task;
    const cpu_program *program;
    const coload_call_site *call; /* that queued it, if the program is checked */
    uint32_t grid[3], dynamic_shared;
    /* Threads take whole clusters. Without clusters, each block counts as one. */
    uint32_t clusters[3], cluster_size;
    uint64_t cluster_count;
    bool cooperative;
    atomic_bool has_waited; /* some block has waited for another */
    atomic_uint extra_waves;
    _Atomic uint64_t stalls; /* an epoch in the high half, and in the low the threads seen stalled in it */
    atomic_uint active_threads;
    cpu_share *shares; /* the whole grid, or one for each thread; they follow the arguments */
    uint32_t share_count;
    uint64_t fingerprint; /* of the grid and the arguments, if it could have several shares; else 0 */
    alignas(64) uint32_t workspace[16]; /* for cooperative_groups, which counts arrivals in it */
    alignas(128) uint8_t arguments[];   /* as a CUtensorMap asks */
} cpu_launch;

/* One thread's part in a launch. */
typedef struct cpu_executor {
    cpu_launch *launch;
    cpu_worker *worker;
    uint32_t number;
    uint32_t shares_done;
    uint64_t next, end; /* the clusters that it has claimed and not started */
    uint32_t next_id[3];
    uint32_t patience; /* with lanes that keep their wave's other lanes waiting; see rounds.c */
    uint32_t backoffs, stall_epoch;
    uint64_t stamp; /* for coload_cpu_tiers_tick */
    coload_text output;
    struct cpu_prepared *prepared; /* see nested.c */
} cpu_executor;

bool coload_cpu_launch_has_unclaimed(const cpu_launch *launch);
/* Notes that its threads have come to the grid's end with no fault. */
void coload_cpu_launch_prove(const cpu_launch *launch);

/* How many a kernel may read of its arguments. */
size_t coload_cpu_argument_bytes(const cpu_program *program);

/* A task for a stream, whose threads will call `run`; or NULL if out of memory. The program must live until
 * the stream has passed it. */
cpu_launch *coload_cpu_launch_create(const cpu_program *program, const coload_launch_request *request,
                                     cpu_job_fn *run);

#endif
