/* Every ready job gets a thread at once, a new one if need be, so a kernel that never ends holds up nothing
 * but its own stream. Further threads join a job only while fewer than the pool's width are busy. Each that
 * joins recruits two more: a short launch is over before many have been woken, and a long one has all of them
 * after a few steps. Idle threads form a stack, whose top is the one most likely to be spinning still. */
#include "backend/cpu/queue/pool.h"

#include "backend/cpu/arch/arch.h"
#include "backend/cpu/host/hiding.h"
#include "backend/cpu/host/host.h"
#include "backend/rank.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/thread.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    EXTRA_THREADS = 128, /* beyond the width, for streams that run at the same time */
    RECRUITS = 2,
    SPIN_NANOSECONDS = 30000,
    YIELD_BACKOFF = 16,
    MAX_DEFERRED_WAKES = 8,
};

enum { GATE_SHUT, GATE_HAS_SLEEPER, GATE_OPEN };

typedef struct pool_thread {
    alignas(64) cpu_gate call;
    struct pool_thread *next, *next_idle;
    pthread_t handle;
    alignas(64) cpu_worker worker;
} pool_thread;

static struct {
    pthread_mutex_t lock;
    cpu_job *ready, *last_ready; /* a queue of jobs that have no thread yet */
    cpu_job *open;               /* running jobs that more threads can join */
    pool_thread *threads, *idle;
    uint32_t ready_count, thread_count;
    uint32_t busy, called; /* threads in a job, and threads on their way to look for one */
    bool stopping;
    cpu_gate *wakes[MAX_DEFERRED_WAKES];
    uint32_t wake_count;
    pool_thread *inherited; /* from the parent of a fork, in whatever state they were */
} pool = {.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};

/* These change only while nobody holds the pool. */
static struct {
    pthread_mutex_t lock;
    uint32_t holders, width;
    cpu_set_t processors;
} settings = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* ---- Gates ---- */

static void wake_sleepers(cpu_gate *gate) {
    syscall(SYS_futex, &gate->state, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

/* A sleeper that woke now would only run into the lock. By the time that the lock is released the gate may
 * be gone, which is harmless: a futex's waiters must expect stray wake-ups. */
void coload_cpu_gate_open(cpu_gate *gate) {
    gate->opener = sched_getcpu();
    if (atomic_exchange(&gate->state, GATE_OPEN) != GATE_HAS_SLEEPER)
        return;
    if (pool.wake_count < MAX_DEFERRED_WAKES)
        pool.wakes[pool.wake_count++] = gate;
    else
        wake_sleepers(gate);
}

bool coload_cpu_gate_is_open(cpu_gate *gate) {
    return atomic_load_explicit(&gate->state, memory_order_acquire) == GATE_OPEN;
}

/* Threads that take turns may share a processor, where one that spins only delays the other. Yielding is then
 * twice as fast as sleeping, unless a third thread takes the processor for a whole time slice; after that has
 * happened, this thread does not yield for many times as long. */
static void linger(cpu_gate *gate, bool shares_processor) {
    static _Thread_local uint64_t next_yield;
    uint64_t start = coload_cpu_nanoseconds(), waited = 0;
    if (shares_processor && start < next_yield)
        return;
    while (!coload_cpu_gate_is_open(gate) && waited < SPIN_NANOSECONDS) {
        if (shares_processor)
            sched_yield();
        else
            coload_cpu_relax();
        waited = coload_cpu_nanoseconds() - start;
    }
    if (shares_processor && waited > 2 * SPIN_NANOSECONDS)
        next_yield = start + YIELD_BACKOFF * waited;
}

void coload_cpu_gate_wait(cpu_gate *gate) {
    static _Thread_local bool shares_processor;
    linger(gate, shares_processor);
    while (!coload_cpu_gate_is_open(gate)) {
        unsigned shut = GATE_SHUT;
        atomic_compare_exchange_strong(&gate->state, &shut, GATE_HAS_SLEEPER);
        syscall(SYS_futex, &gate->state, FUTEX_WAIT_PRIVATE, GATE_HAS_SLEEPER, NULL, NULL, 0);
    }
    shares_processor = gate->opener == sched_getcpu();
}

/* ---- Threads ---- */

static void *serve(void *argument);

static void destroy_thread(pool_thread *thread) {
    if (thread->worker.free_slots)
        thread->worker.free_slots(&thread->worker);
    coload_cpu_catcher_destroy(&thread->worker.catcher);
    free(thread);
}

static bool add_thread(void) {
    pool_thread *thread = aligned_alloc(alignof(pool_thread), sizeof *thread);
    if (!thread)
        return false;
    memset(thread, 0, sizeof *thread);
    thread->worker.index = pool.thread_count;
    if (!coload_cpu_catcher_create(&thread->worker.catcher) ||
        !coload_thread_start(&thread->handle, 0, serve, thread)) {
        destroy_thread(thread);
        return false;
    }
    thread->next = pool.threads;
    pool.threads = thread;
    pool.thread_count++;
    return true;
}

/* Calls threads until `count` are on their way. If there are no more, the jobs wait for a busy one. */
static void call_threads(uint32_t count) {
    for (; pool.called < count; pool.called++) {
        pool_thread *thread = pool.idle;
        if (thread) {
            pool.idle = thread->next_idle;
            coload_cpu_gate_open(&thread->call);
        } else if (pool.thread_count == settings.width + EXTRA_THREADS || !add_thread()) {
            return;
        }
    }
}

void coload_cpu_pool_lock(void) {
    pthread_mutex_lock(&pool.lock);
}

void coload_cpu_pool_unlock(void) {
    call_threads(pool.ready_count);
    cpu_gate *wakes[MAX_DEFERRED_WAKES];
    uint32_t count = pool.wake_count;
    memcpy(wakes, pool.wakes, count * sizeof *wakes);
    pool.wake_count = 0;
    pthread_mutex_unlock(&pool.lock);
    for (uint32_t i = 0; i < count; i++)
        wake_sleepers(wakes[i]);
}

coload_status coload_cpu_pool_start(void) {
    if (pool.thread_count == 0)
        call_threads(1);
    if (pool.thread_count == 0)
        return coload_fail(COLOAD_OUT_OF_MEMORY,
                           "the CPU device cannot start a worker thread; check the limits "
                           "on processes and memory (ulimit -u and -v)");
    return COLOAD_OK;
}

/* ---- Jobs ---- */

void coload_cpu_pool_submit(cpu_job *job) {
    job->next = NULL;
    *(pool.ready ? &pool.last_ready->next : &pool.ready) = job;
    pool.last_ready = job;
    pool.ready_count++;
}

static void close_job(cpu_job *job) {
    cpu_job **link = &pool.open;
    while (*link && *link != job)
        link = &(*link)->next;
    if (*link)
        *link = job->next;
}

static cpu_job *find_job(void) {
    cpu_job *job = pool.ready;
    if (!job)
        return pool.busy < settings.width ? pool.open : NULL;
    pool.ready = job->next;
    pool.ready_count--;
    job->next = pool.open;
    pool.open = job;
    return job;
}

static void recruit_for(const cpu_job *job) {
    uint32_t spare = settings.width - COLOAD_MIN(settings.width, pool.busy + pool.ready_count);
    uint32_t wanted = COLOAD_MIN(job->width - job->joined, spare);
    call_threads(COLOAD_MIN(pool.ready_count + wanted, pool.called + RECRUITS));
}

static void take_part(cpu_job *job, cpu_worker *worker) {
    uint32_t number = job->joined++;
    job->running++;
    pool.busy++;
    if (job->joined == job->width)
        close_job(job);
    recruit_for(job);
    coload_cpu_pool_unlock();
    coload_cpu_work_for_device(true);
    job->run(job, worker, number);
    coload_cpu_work_for_device(false);
    coload_cpu_pool_lock();
    pool.busy--;
    close_job(job);
    if (--job->running == 0)
        job->finish(job);
}

static void *serve(void *argument) {
    pool_thread *thread = argument;
    pthread_setname_np(pthread_self(), "coload-cpu");
    /* The thread that started this one may be pinned more tightly than the one that opened the device. */
    sched_setaffinity(0, sizeof settings.processors, &settings.processors);
    coload_cpu_catcher_attach(&thread->worker.catcher);
    for (;;) {
        coload_cpu_pool_lock();
        pool.called--;
        for (cpu_job *job; (job = find_job());)
            take_part(job, &thread->worker);
        if (pool.stopping)
            break;
        atomic_store_explicit(&thread->call.state, GATE_SHUT, memory_order_relaxed);
        thread->next_idle = pool.idle;
        pool.idle = thread;
        coload_cpu_pool_unlock();
        coload_cpu_gate_wait(&thread->call);
    }
    coload_cpu_pool_unlock();
    coload_cpu_catcher_detach(&thread->worker.catcher);
    return NULL;
}

/* ---- The pool's life ---- */

/* A rank's own affinity does not say how many others share it. Its launcher's covers them all. */
static uint32_t launchers_processors(void) {
    cpu_set_t set;
    return sched_getaffinity(getppid(), sizeof set, &set) == 0 ? (uint32_t)CPU_COUNT(&set) : settings.width;
}

/* `processors` are for all ranks on the node together; 0 is no limit. */
static void limit_width(coload_rank rank, uint32_t processors) {
    if (processors > 0)
        settings.width = COLOAD_MIN(settings.width, coload_rank_share(rank, processors));
}

static coload_status read_settings(void) {
    /* With more processors than a cpu_set_t holds, the set stays empty and the threads inherit theirs. */
    CPU_ZERO(&settings.processors);
    long processors = sched_getaffinity(0, sizeof settings.processors, &settings.processors) == 0
                          ? CPU_COUNT(&settings.processors)
                          : sysconf(_SC_NPROCESSORS_ONLN);
    settings.width = (uint32_t)COLOAD_MAX(1, COLOAD_MIN(processors, CPU_MAX_THREADS));
    coload_rank rank = coload_local_rank();
    if (rank.count > 1)
        limit_width(rank, rank.processors ? rank.processors : launchers_processors());
    limit_width(rank, coload_cpu_cgroup_quota(""));
    return coload_env_number("COLOAD_CPU_THREADS", 1, CPU_MAX_THREADS, &settings.width);
}

static void join_threads(void) {
    coload_cpu_pool_lock();
    pool.stopping = true;
    call_threads(pool.thread_count);
    pool_thread *threads = pool.threads;
    coload_cpu_pool_unlock();
    for (pool_thread *next; threads; threads = next) {
        next = threads->next;
        pthread_join(threads->handle, NULL);
        destroy_thread(threads);
    }
    coload_cpu_pool_lock();
    pool.threads = NULL;
    pool.thread_count = 0;
    pool.stopping = false;
    coload_cpu_pool_unlock();
    coload_cpu_faults_disarm();
}

coload_status coload_cpu_pool_acquire(void) {
    pthread_mutex_lock(&settings.lock);
    coload_status status = settings.holders == 0 ? read_settings() : COLOAD_OK;
    settings.holders += status == COLOAD_OK;
    pthread_mutex_unlock(&settings.lock);
    return status;
}

void coload_cpu_pool_release(void) {
    pthread_mutex_lock(&settings.lock);
    if (--settings.holders == 0)
        join_threads();
    pthread_mutex_unlock(&settings.lock);
}

uint32_t coload_cpu_pool_width(void) {
    return settings.width;
}

void coload_cpu_pool_before_fork(void) {
    pthread_mutex_lock(&settings.lock);
    coload_cpu_pool_lock();
}

void coload_cpu_pool_forget_threads(void) {
    pool_thread **end = &pool.inherited;
    while (*end)
        end = &(*end)->next;
    *end = pool.threads;
    pool.threads = pool.idle = NULL;
    pool.ready = pool.open = NULL;
    pool.ready_count = pool.thread_count = pool.busy = pool.called = 0;
}

void coload_cpu_pool_after_fork(void) {
    coload_cpu_pool_unlock();
    pthread_mutex_unlock(&settings.lock);
}
