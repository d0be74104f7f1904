/* The contract between the CPU back end's block scheduler and the code that the target cpu compiles. Both
 * sides come from one build, so it may change freely.
 *
 * Each wave of a block is a coroutine with a stack of its own, and the waves that can run form a ring through
 * `next`. A wave gives way by saving sp, bp and pc in its coload_wave, loading those of `next`, and jumping
 * there with `next` as a first argument would be passed; no other register survives. A plain barrier is that
 * switch and nothing else: once control has gone round a closed ring, every wave has arrived.
 *
 * For anything else a wave fills in `request` and calls block->suspend. That routine saves all registers on
 * the wave's stack, opens the ring (block->last->next = &block->scheduler) and gives way, so the scheduler
 * runs at the end of the round, on the thread's own stack. A wave whose request is then COLOAD_REQUEST_NONE
 * stands at a plain barrier.
 *
 * Lanes of one wave sometimes need each other to make progress: one holds a lock that the rest spin on, or
 * two arms of a branch meet in a shuffle. The scheduler then splits the wave into several coroutines. Each is
 * a copy of the wave's stack with a subset of `alive`; coroutines take turns on the one stack and the one
 * coload_wave. Code that returns from `suspend` drops the lanes that `alive` no longer holds.
 *
 * Stacks cannot be merged, so coroutines reconverge by acting as one. Wherever a thread could tell that its
 * wave is split, the code stops and says where it is, and the scheduler lets the coroutines on in the order
 * in which a whole wave would have run their lanes. */
#ifndef COLOAD_BASE_WAVE_ABI_H
#define COLOAD_BASE_WAVE_ABI_H

#include "base/kernel_abi.h"
#include "base/race_abi.h"

#include <coload/status.h>

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    COLOAD_REQUEST_OPERANDS = 11,
    /* Those that a kernel can name, and then one for each warpgroup. */
    COLOAD_BARRIERS = COLOAD_NAMED_BARRIERS + COLOAD_MAX_BLOCK_LANES / COLOAD_WARPGROUP_LANES,
    /* Compiled code may read, and ignore, this many bytes on either side of shared memory. */
    COLOAD_SHARED_PADDING = 4096,
    COLOAD_DEFAULT_MXCSR = 0x1f80, /* on x86-64: round to nearest, keep subnormals, raise no exception */
    COLOAD_FLUSHING_MXCSR = COLOAD_DEFAULT_MXCSR | 0x8040,
};

/* What `request_lanes` ask for. "0:" describes operands[0][lane], and so on; a result replaces operand 0. */
typedef enum coload_request {
    COLOAD_REQUEST_NONE,
    /* The entry function has returned. Set by the back end's own return address. */
    COLOAD_REQUEST_DONE,
    /* The lanes are in a loop that may be waiting for memory to change. Others should run: other waves, then
     * their wave's other lanes (by a split), then blocks that have not started. `position` is the loop. */
    COLOAD_REQUEST_YIELD,
    /* 0: barrier number, 1: threads expected, or 0 for all that have not exited, 2: a vote, 0 or 1.
     * Result: the number of true votes in the low half, the number of voters in the high half. */
    COLOAD_REQUEST_BARRIER,
    /* As BARRIER, without waiting. */
    COLOAD_REQUEST_ARRIVE,
    /* The two halves of the cluster's barrier. All blocks of a cluster run on one thread. */
    COLOAD_REQUEST_CLUSTER_ARRIVE,
    COLOAD_REQUEST_CLUSTER_WAIT,
    /* 0: the lanes to meet, 1: a value. Waits until each of those lanes has exited or asks to meet the same
     * set. Result: `request_lanes` gains the lanes met, and operand 1 holds their values too. */
    COLOAD_REQUEST_MEET,
    /* Waits for the coroutines that are behind `position`, unless they are stuck in a loop. */
    COLOAD_REQUEST_KEEP_STEP,
    /* 1: a value. Waits for stuck coroutines too, for as long as anything else could set them free. Result:
     * as for MEET, from all coroutines at the same position. */
    COLOAD_REQUEST_CONVERGE,
    /* 0: an address, 1: a coload_suspect, 2: what else that needs; see check_abi.h. May end the launch.
     */
    COLOAD_REQUEST_CHECK,
    /* 0: a coload_trap. Ends the launch. */
    COLOAD_REQUEST_TRAP,
    /* 0: message, 1: file, 2: line, 3: function, as CUDA's __assertfail. Ends the launch. */
    COLOAD_REQUEST_ASSERT,
    /* 0: format, 1: packed arguments, as CUDA's vprintf. Result: the number of arguments used. */
    COLOAD_REQUEST_PRINTF,
    /* 0: size. Result: memory aligned to 16, or 0. */
    COLOAD_REQUEST_MALLOC,
    /* 0: a result of MALLOC, or 0. */
    COLOAD_REQUEST_FREE,
    /* Result: nanoseconds since the epoch. */
    COLOAD_REQUEST_TIME,
    /* 0: a coload_runtime_id, 1 and on: its operands; see device_runtime.def. */
    COLOAD_REQUEST_RUNTIME,
    /* AMD code has put a packet in its hostcall buffer. */
    COLOAD_REQUEST_HOSTCALL,
    /* See tensor_abi.h. */
    COLOAD_REQUEST_TENSOR_COPY,
    /* Made by the texture unit. Ends the launch. */
    COLOAD_REQUEST_TEXTURE_FAULT,
    /* Made by the interpreter: the block would rather start again, as machine code. See coload_journal. */
    COLOAD_REQUEST_RESTART,
} coload_request;

/* A stretch of code. Its operations are numbered in the order in which a wave comes to them. */
typedef struct coload_position {
    uint32_t first, last;
} coload_position;

typedef struct coload_wave {
    void *sp, *bp, *pc;
    struct coload_wave *next;
    struct coload_block *block;
    uint8_t *local; /* lane L's local memory starts at local + L * local_size */
    uint64_t alive; /* this coroutine's lanes that have not exited */
    uint64_t apart; /* the lanes alive in this wave's other coroutines */
    uint32_t index; /* within the block */
    int32_t polls;  /* polling loops count this down, and yield when it goes below zero */
    uint32_t request;
    uint32_t
        counts; /* rises at the yields of a loop that keeps its count in memory, and so never stands still */
    uint64_t request_lanes;
    coload_position position;
    /* Where it stopped, as an address that is lower in a deeper call. NULL if `bp` is such an address. */
    const void *frame;
    alignas(64) uint64_t operands[COLOAD_REQUEST_OPERANDS][COLOAD_MAX_LANES];
} coload_wave;

/* What an interpreted block has overwritten, so that it can be undone. Each entry is the old bytes, and then
 * a coload_overwrite. `next` is NULL once the block has done what another could rightly have seen. */
typedef struct coload_journal {
    uint8_t *next, *end;
} coload_journal;

typedef struct coload_overwrite {
    uint8_t *address;
    size_t size;
} coload_overwrite;

typedef struct coload_block {
    const void *arguments; /* the kernel's packed parameters */
    uint8_t *module;       /* the module's variables, each at its offset */
    uint8_t *shared;       /* static, then dynamic */
    uint32_t id[3], grid[3];
    uint32_t dynamic_shared; /* in bytes */
    uint32_t worker;         /* the thread's number in the pool, which kernels see as their multiprocessor */
    uint32_t workers;
    /* Takes the wave as an argument, and preserves every register but the flags and that of its return
     * address. */
    void (*suspend)(void);
    coload_wave *last;
    /* Where a cooperative launch keeps its grid's barrier, as the low and the high half of an address; else
     * 0. */
    uint32_t workspace[2];
    uint32_t reach[2]; /* likewise, the table of check_abi.h */
    /* See texture_abi.h. */
    void (*texture_unit)(coload_wave *wave, uint64_t op, uint64_t lanes, void *rows);
    coload_wave scheduler;
    /* See race_abi.h. */
    coload_watcher *watcher;
    uint32_t quiet[COLOAD_QUIET_GRANULES]; /* each at its own number, modulo the count */
    /* For the interpreter, which counts the rounds of loops and now and then asks `tick` if there is machine
     * code. */
    const struct coload_bytecode *bytecode;
    bool (*tick)(struct coload_block *block);
    coload_journal journal;
    uint32_t laps;
} coload_block;

/* Compiled code is entered by a jump, as if called, and returns when no lane is left. It expects floats to
 * round to nearest, and subnormals to be flushed only if its coload_code says so. A kernel whose waves never
 * wait for each other is `sequential`: it is given one coload_wave, and runs all waves of the block on it,
 * setting `index` and `alive` itself. It is never split. */
typedef void coload_entry(coload_wave *wave);

/* A compiled kernel: this header, then `code_size` bytes that run at any address aligned to 4096. The code
 * refers to nothing outside itself, so the cache can load it without LLVM. */
typedef struct coload_code {
    uint32_t code_size, entry_offset;
    uint32_t wave_size;
    uint32_t padding;    /* lanes after each row of the block, which are no threads and exit at once */
    uint32_t local_size; /* bytes for each thread */
    uint32_t sequential;
    uint32_t flushes;
    uint32_t in_any_order; /* no block can tell which others have run */
} coload_code;

static inline uint32_t coload_block_lanes(const uint32_t block[3], uint32_t padding) {
    return (block[0] + padding) * block[1] * block[2];
}

/* The `variant` of a job for the target cpu. */
typedef enum coload_isa {
    COLOAD_ISA_BASELINE, /* the least of this architecture */
    COLOAD_ISA_AVX2,
    COLOAD_ISA_AVX512,
    COLOAD_ISA_NEON,
    COLOAD_ISA_NEON_LSE
} coload_isa;

#endif
