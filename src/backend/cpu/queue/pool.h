/* The worker threads, which all CPU devices share, and the one lock that guards them and the streams. */
#ifndef COLOAD_BACKEND_CPU_QUEUE_POOL_H
#define COLOAD_BACKEND_CPU_QUEUE_POOL_H

#include "backend/cpu/host/faults.h"

#include <stdatomic.h>

/* What a thread keeps from one job to the next. */
typedef struct cpu_worker {
    cpu_catcher catcher;
    uint32_t index;         /* in the pool */
    struct cpu_block *home; /* where its blocks run, unless one of them waits for another */
    struct cpu_block *spares;
    uint32_t spare_count;
    void (*free_slots)(struct cpu_worker *worker); /* set by whoever makes those */
    long preemptions;                              /* when it last asked */
} cpu_worker;

/* Returns when nothing is left to claim. `number` counts the job's threads from 0. */
struct cpu_job;
typedef void cpu_job_fn(struct cpu_job *job, cpu_worker *worker, uint32_t number);

/* Work that up to `width` threads share. The first is guaranteed; others join when they are free. */
typedef struct cpu_job {
    cpu_job_fn *run;
    /* Called with the lock held, once every `run` has returned. */
    void (*finish)(struct cpu_job *job);
    uint32_t width;

    uint32_t joined, running;
    struct cpu_job *next;
} cpu_job;

/* Lets threads wait until something has happened. Zero is shut. */
typedef struct cpu_gate {
    atomic_uint state;
    int opener; /* the processor on which it was opened */
} cpu_gate;

/* Each open device holds the pool. The first reads the settings, and the last release joins the threads; no
 * job may be left by then. */
coload_status coload_cpu_pool_acquire(void);
void coload_cpu_pool_release(void);

/* How many threads one job can use. */
uint32_t coload_cpu_pool_width(void);

void coload_cpu_pool_lock(void);
/* Also sends threads to the jobs that were submitted, and wakes those who wait at opened gates. */
void coload_cpu_pool_unlock(void);

/* These need the lock. Submitting cannot fail once coload_cpu_pool_start has succeeded. */
coload_status coload_cpu_pool_start(void);
void coload_cpu_pool_submit(cpu_job *job);
void coload_cpu_gate_open(cpu_gate *gate);

bool coload_cpu_gate_is_open(cpu_gate *gate);
/* Without the lock. Spins for a moment, then sleeps. */
void coload_cpu_gate_wait(cpu_gate *gate);

/* Around a fork: the first takes the lock. The child has no threads, and must forget them and their jobs. */
void coload_cpu_pool_before_fork(void);
void coload_cpu_pool_forget_threads(void);
void coload_cpu_pool_after_fork(void);

#endif
