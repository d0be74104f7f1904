/* A kernel starts in the interpreter, and changes to machine code once that seems worth its price. */
#ifndef COLOAD_BACKEND_CPU_KERNEL_TIERS_H
#define COLOAD_BACKEND_CPU_KERNEL_TIERS_H

#include "backend/cpu/host/region.h"
#include "base/bytecode_abi.h"
#include "compiler/compiler.h"

#include <stdatomic.h>

/* The values of COLOAD_CPU_TIER. */
typedef enum cpu_tier { CPU_EITHER_TIER, CPU_FIRST_TIER, CPU_SECOND_TIER } cpu_tier;

enum { CPU_PROVEN_LAUNCHES = 16 };

/* Its maker sets the fields down to `tier`, and zeroes the rest. */
typedef struct cpu_tiers {
    const coload_compiler *compiler;
    coload_compile_job job; /* for machine code */
    coload_digest context;
    cpu_tier tier;

    _Atomic(void *) entry; /* of the machine code, or NULL */
    const coload_bytecode *bytecode;
    _Atomic uint64_t spent; /* processor time in the interpreter, in nanoseconds */
    _Atomic uint64_t patience;

    atomic_bool is_taken; /* by a thread that looks after these */
    coload_product *first;
    coload_errand *errand;
    cpu_region region;
    _Atomic uint64_t proven[CPU_PROVEN_LAUNCHES]; /* fingerprints; see launch.c */
} cpu_tiers;

/* Gets whichever code is soonest to be had or, with `wants_speed`, the machine code. It must be closed even
 * if this fails. */
coload_status coload_cpu_tiers_open(cpu_tiers *tiers, bool wants_speed, coload_code *out_code);
void coload_cpu_tiers_close(cpu_tiers *tiers);

/* Waits for the machine code. */
coload_status coload_cpu_tiers_finish(cpu_tiers *tiers);

/* A thread that runs the kernel calls this now and then, with a stamp of its own that starts as zero. It
 * never waits. */
void coload_cpu_tiers_tick(cpu_tiers *tiers, uint64_t *stamp);

#endif
