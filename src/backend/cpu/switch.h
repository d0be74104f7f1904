/* The routines of switch.S, which move a thread between the scheduler's stack and those of waves. */
#ifndef COLOAD_BACKEND_CPU_SWITCH_H
#define COLOAD_BACKEND_CPU_SWITCH_H

/* Offsets into coload_wave and coload_block, for the assembler; block.c checks them. */
#define CPU_WAVE_SP 0
#define CPU_WAVE_BP 8
#define CPU_WAVE_PC 16
#define CPU_WAVE_NEXT 24
#define CPU_WAVE_BLOCK 32
#define CPU_WAVE_REQUEST 72
#define CPU_BLOCK_LAST 72
#define CPU_BLOCK_SCHEDULER 128
#define CPU_REQUEST_DONE 1

#ifndef __ASSEMBLER__

#include "base/wave_abi.h"

/* Saves the caller in `scheduler` and switches to `first`. Returns once some wave switches to `scheduler`. */
void coload_cpu_run_ring(coload_wave *first, coload_wave *scheduler);

/* Copy and fill memory that may not exist. False after a fault, on a thread that catches them (faults.h). */
bool coload_cpu_try_copy(void *to, const void *from, size_t size);
bool coload_cpu_try_fill(void *to, int byte, size_t size);

/* The rest are places to jump to, and never called from C. */

/* A new wave's pc. Its bp holds the kernel's entry, and its sp is 8 short of a multiple of 16. */
void coload_cpu_wave_start(void);
/* Continues the wave in rdi. */
void coload_cpu_wave_resume(void);
/* coload_block.suspend, for each instruction set. */
void coload_cpu_suspend_avx2(void);
void coload_cpu_suspend_avx512(void);
/* A fault between these two continues at the second. */
void coload_cpu_try_begin(void);
void coload_cpu_try_failed(void);

#endif

#endif
