/* Forward progress across blocks. Nothing says that a block waits for one that has not started, so time is
 * the judge: a thread is stalled when its resident blocks have stood still, or polled without ending, for
 * long enough. No result depends on these thresholds. */
#include "backend/cpu/scheduler/scheduler.h"

#include <sched.h>
#include <sys/resource.h>
#include <time.h>

enum {
    /* How long blocks may stand still, or poll without ending, before others are let in. */
    STUCK_NANOSECONDS = 200000,
    POLLING_NANOSECONDS = 20000000,
    NAP_AFTER_NANOSECONDS = 2000000,
    NAP_NANOSECONDS = 50000,
    GIVE_UP_NANOSECONDS = 2000000000,
    MAX_BACKOFFS = 8,
};

static void nap(long nanoseconds) {
    nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
}

static void read_clock(cpu_watchdog *watchdog) {
    uint64_t now = coload_cpu_scheduling_clock();
    watchdog->lost += watchdog->is_stuck ? now - watchdog->now : 0;
    watchdog->now = now;
}

void coload_cpu_watchdog_reset(cpu_watchdog *watchdog) {
    read_clock(watchdog);
    watchdog->last_progress = watchdog->last_turnover = watchdog->now;
    watchdog->is_stalled = false;
}

cpu_watchdog coload_cpu_watchdog_start(cpu_executor *executor) {
    cpu_watchdog watchdog = {.executor = executor};
    coload_cpu_watchdog_reset(&watchdog);
    return watchdog;
}

/* ---- Stalls ---- */

static bool has_timed_out(const cpu_watchdog *watchdog) {
    const cpu_launch *launch = watchdog->executor->launch;
    /* A share that is taken from a thread on its way stays taken until the kernel ends. */
    bool would_take_share = launch->cooperative && coload_cpu_launch_has_unclaimed(launch);
    return watchdog->now - watchdog->last_progress >=
               (would_take_share ? NAP_AFTER_NANOSECONDS : STUCK_NANOSECONDS) ||
           watchdog->now - watchdog->last_turnover >= POLLING_NANOSECONDS;
}

/* A thread that has just stalled may have set others free on its way, so all are counted anew. */
static void begin_epoch(cpu_launch *launch) {
    uint64_t stalls = launch->stalls;
    while (!atomic_compare_exchange_weak(&launch->stalls, &stalls, (stalls | UINT32_MAX) + 1)) {
    }
}

void coload_cpu_watchdog_observe(cpu_watchdog *watchdog, cpu_progress progress) {
    cpu_launch *launch = watchdog->executor->launch;
    watchdog->is_stuck = progress == CPU_BLOCK_STUCK;
    read_clock(watchdog);
    if (watchdog->is_stuck)
        atomic_store_explicit(&launch->has_waited, true, memory_order_relaxed);
    else
        watchdog->last_progress = watchdog->now;
    if (progress == CPU_BLOCK_ENDED)
        watchdog->last_turnover = watchdog->now;
    bool was_stalled = watchdog->is_stalled;
    watchdog->is_stalled = has_timed_out(watchdog);
    if (watchdog->is_stalled && !was_stalled)
        begin_epoch(launch);
}

/* While any thread is getting somewhere, it may be running the block that the rest wait for. More blocks
 * would then only queue up behind them. */
bool coload_cpu_watchdog_all_stalled(const cpu_watchdog *watchdog) {
    cpu_executor *executor = watchdog->executor;
    cpu_launch *launch = executor->launch;
    uint64_t stalls = launch->stalls;
    if (stalls >> 32 != executor->stall_epoch) {
        stalls = ++launch->stalls;
        executor->stall_epoch = (uint32_t)(stalls >> 32);
    }
    return (uint32_t)stalls >= launch->active_threads;
}

/* ---- Leaving the processor to others ---- */

bool coload_cpu_watchdog_wait(cpu_watchdog *watchdog) {
    uint64_t stuck = watchdog->now - watchdog->last_progress;
    if (stuck < NAP_AFTER_NANOSECONDS)
        sched_yield();
    else
        nap(NAP_NANOSECONDS);
    read_clock(watchdog);
    return stuck < GIVE_UP_NANOSECONDS;
}

/* Where each block waits for the one before it, all threads stop whenever one of them is off its processor,
 * and on a crowded machine that is most of the time. So a thread that has lost time, and has been preempted,
 * backs off exponentially. The launch's first goes on at full speed. */
void coload_cpu_watchdog_back_off(const cpu_watchdog *watchdog) {
    cpu_executor *executor = watchdog->executor;
    cpu_launch *launch = executor->launch;
    struct rusage usage;
    if (executor->number == 0 || executor->next < executor->end || watchdog->lost < STUCK_NANOSECONDS ||
        getrusage(RUSAGE_THREAD, &usage) != 0 || usage.ru_nivcsw == executor->worker->preemptions)
        return;
    executor->worker->preemptions = usage.ru_nivcsw;
    executor->backoffs = COLOAD_MIN(executor->backoffs + 1, MAX_BACKOFFS);
    uint64_t end = coload_cpu_scheduling_clock() + (watchdog->lost << executor->backoffs);
    launch->active_threads--;
    while (coload_cpu_launch_has_unclaimed(launch) && !coload_cpu_task_has_failed(&launch->task) &&
           coload_cpu_scheduling_clock() < end)
        nap(STUCK_NANOSECONDS);
    launch->active_threads++;
}
