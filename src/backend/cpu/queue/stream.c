/* A stream is a queue whose head is either with the pool or waiting for a mark. Marks and awaits need no
 * thread: whoever finishes the task before them deals with them. An event is its latest mark, and the host
 * waits for a stream by queueing a mark of its own. All of this is under the pool's lock.
 *
 * A failure sticks to its stream, to the marks that follow and to the streams that await those, until it has
 * been reported from any one of them. */
#include "backend/cpu/queue/stream.h"

#include "backend/cpu/host/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

typedef struct cpu_failure {
    coload_status status;
    coload_fault fault;
    char *message;
    uint32_t references;
    bool reported;
} cpu_failure;

typedef struct cpu_mark {
    cpu_task task;
    cpu_gate reached;
    uint32_t references;
    uint64_t nanoseconds;
    cpu_failure *failure;
    cpu_stream *waiting;
} cpu_mark;

struct cpu_stream {
    cpu_task *head, *tail;
    cpu_failure *failure;
    cpu_stream *parent; /* itself, for a device's own */
    bool destroyed;
    cpu_sequence sequence;
    cpu_clock departed; /* in a device's own: what its destroyed streams had done */
    cpu_stream *next_waiting;
    cpu_stream *next, **link;    /* among all streams */
    LIST_ENTRY(cpu_stream) busy; /* while it has a head */
};

struct cpu_event {
    cpu_mark *mark; /* NULL until it is recorded */
};

static cpu_stream *all_streams;
static uint64_t last_ticket;
/* With these, a wait for a device need not visit its idle streams. */
static LIST_HEAD(, cpu_stream) busy_streams;
static bool may_have_failures; /* that are pending in some stream */

/* ---- Failures ---- */

/* Stands in for a failure that could not be allocated. */
static cpu_failure no_memory = {.status = COLOAD_OUT_OF_MEMORY,
                                .message = "queued work failed, and there was no host memory to say why"};

static void release_failure(cpu_failure *failure) {
    if (failure && failure != &no_memory && --failure->references == 0) {
        free(failure->message);
        free(failure);
    }
}

COLOAD_PRINTF(4, 0)
static void fail_task(cpu_task *task, coload_status status, coload_fault fault, const char *format,
                      va_list arguments) {
    cpu_failure *failure = malloc(sizeof *failure), *none = NULL;
    char *message;
    if (failure && vasprintf(&message, format, arguments) >= 0) {
        *failure = (cpu_failure){.status = status, .fault = fault, .message = message, .references = 1};
    } else {
        free(failure);
        failure = &no_memory;
    }
    if (!atomic_compare_exchange_strong(&task->failure, &none, failure))
        release_failure(failure);
}

void coload_cpu_task_fail(cpu_task *task, coload_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fail_task(task, status, COLOAD_FAULT_OTHER, format, arguments);
    va_end(arguments);
}

void coload_cpu_task_fault(cpu_task *task, coload_fault fault, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fail_task(task, COLOAD_KERNEL_FAULT, fault, format, arguments);
    va_end(arguments);
}

static bool is_pending(const cpu_failure *failure) {
    return failure && !failure->reported;
}

/* An earlier failure keeps its place. */
static void pass_failure(cpu_failure **place, cpu_failure *failure) {
    if (!is_pending(failure) || is_pending(*place))
        return;
    release_failure(*place);
    failure->references++;
    *place = failure;
}

static coload_status report(cpu_failure *failure) {
    if (!is_pending(failure))
        return COLOAD_OK;
    failure->reported = true;
    coload_set_fault(failure->fault);
    return coload_fail(failure->status, "%s", failure->message);
}

/* ---- The queue ---- */

static void release_mark(cpu_mark *mark) {
    if (mark && --mark->references == 0) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the mark holds a counted reference.
        release_failure(mark->failure);
        coload_cpu_work_release(mark->task.work);
        free(mark);
    }
}

/* A failure that nobody has asked for goes to the device's own stream. */
static void free_stream(cpu_stream *stream) {
    if (stream->parent != stream)
        pass_failure(&stream->parent->failure, stream->failure);
    coload_cpu_clock_join(&stream->parent->departed, &stream->sequence.done);
    release_failure(stream->failure);
    *stream->link = stream->next;
    if (stream->next)
        stream->next->link = stream->link;
    free(stream);
}

static void push_stream(cpu_stream **list, cpu_stream *stream) {
    stream->next_waiting = *list;
    *list = stream;
}

static void finish_task(cpu_job *job);

static void follow_order(cpu_task *task) {
    task->work = coload_cpu_work_queue();
    if (task->work && task->describe)
        task->describe(task, task->work);
}

/* A mark that was queued before order was followed has no clock. */
static void tell_host(const cpu_mark *mark) {
    if (mark->task.work)
        coload_cpu_host_learn(&mark->task.work->after);
}

void coload_cpu_task_spawn(cpu_task *parent, cpu_task *child, bool at_tail) {
    _Atomic(cpu_task *) *list = at_tail ? &parent->tail_children : &parent->children;
    child->job.finish = finish_task;
    child->stream = parent->stream;
    child->ticket = parent->ticket;
    child->next = *list;
    while (!atomic_compare_exchange_weak(list, &child->next, child)) {
    }
}

/* Puts a task's children at the front of its stream, unless it has failed. */
static void adopt(cpu_task *parent, cpu_task *newest) {
    cpu_stream *stream = parent->stream;
    for (cpu_task *child = newest, *older; child; child = older) {
        older = child->next;
        if (parent->failure) {
            free(child);
            continue;
        }
        follow_order(child);
        if (!stream->head)
            stream->tail = child;
        child->next = stream->head;
        stream->head = child;
    }
}

/* Takes a stream's head, which has nothing left to do. Streams that may now go on are added to `unblocked`.
 */
static void retire_head(cpu_stream *stream, cpu_stream **unblocked) {
    cpu_task *task = stream->head;
    stream->head = task->next;
    if (task->awaited && task->awaited->task.work)
        coload_cpu_clock_join(&stream->sequence.done, &task->awaited->task.work->after);
    coload_cpu_work_finish(task->work, &stream->sequence);
    if (task->kind == CPU_TASK_MARK) {
        cpu_mark *mark = (cpu_mark *)task;
        mark->nanoseconds = coload_cpu_nanoseconds();
        pass_failure(&mark->failure, stream->failure);
        while (mark->waiting) {
            cpu_stream *waiting = mark->waiting;
            mark->waiting = waiting->next_waiting;
            push_stream(unblocked, waiting);
        }
        coload_cpu_gate_open(&mark->reached);
        release_mark(mark);
        return;
    }
    adopt(task, task->tail_children);
    adopt(task, task->children);
    cpu_failure *own = task->failure;
    if (own == &no_memory)
        no_memory.reported = false;
    if (task->awaited)
        pass_failure(&stream->failure, task->awaited->failure);
    if (is_pending(stream->failure)) {
        release_failure(own);
    } else {
        release_failure(stream->failure);
        stream->failure = own;
    }
    may_have_failures |= is_pending(stream->failure);
    release_mark(task->awaited);
    coload_cpu_work_release(task->work);
    free(task);
}

/* True if the head needs time, and has been handed to whoever will say when it is over. */
static bool start_head(cpu_stream *stream) {
    cpu_task *task = stream->head;
    coload_cpu_work_start(task->work, &stream->sequence);
    if (task->kind == CPU_TASK_WORK || (task->kind == CPU_TASK_DEPENDENT && !is_pending(stream->failure))) {
        coload_cpu_order_submit();
        coload_cpu_pool_submit(&task->job);
        return true;
    }
    if (task->kind == CPU_TASK_AWAIT && !coload_cpu_gate_is_open(&task->awaited->reached)) {
        push_stream(&task->awaited->waiting, stream);
        return true;
    }
    return false;
}

/* Moves a stream whose head has not been started, and each that this unblocks, as far as they go at once. */
static void advance(cpu_stream *first) {
    cpu_stream *unblocked = NULL;
    push_stream(&unblocked, first);
    while (unblocked) {
        cpu_stream *stream = unblocked;
        unblocked = stream->next_waiting;
        while (stream->head && !start_head(stream))
            retire_head(stream, &unblocked);
        if (stream->head)
            continue;
        LIST_REMOVE(stream, busy);
        if (stream->destroyed)
            free_stream(stream);
    }
}

static void finish_task(cpu_job *job) {
    cpu_task *task = (cpu_task *)job;
    task->kind = CPU_TASK_DROPPED;
    advance(task->stream);
}

static void append(cpu_stream *stream, cpu_task *task) {
    task->job.finish = finish_task;
    task->stream = stream;
    task->ticket = ++last_ticket;
    follow_order(task);
    bool was_empty = !stream->head;
    *(was_empty ? &stream->head : &stream->tail->next) = task;
    stream->tail = task;
    if (was_empty) {
        LIST_INSERT_HEAD(&busy_streams, stream, busy);
        advance(stream);
    }
}

/* Gives up the lock meanwhile. */
static void wait_for_mark(cpu_mark *mark) {
    if (coload_cpu_gate_is_open(&mark->reached))
        return;
    coload_cpu_pool_unlock();
    coload_cpu_gate_wait(&mark->reached);
    coload_cpu_pool_lock();
}

/* Waits for what is queued now, and returns a reference to its failure, or NULL. */
static cpu_failure *drain(cpu_stream *stream, bool for_program) {
    /* The second reference keeps the mark from being freed. */
    cpu_mark mark = {.task.kind = CPU_TASK_MARK, .references = 2};
    append(stream, &mark.task);
    wait_for_mark(&mark);
    if (for_program)
        tell_host(&mark);
    coload_cpu_work_release(mark.task.work);
    // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): a mark that is reached has left its stream.
    return mark.failure;
}

/* ---- Streams ---- */

coload_status coload_cpu_stream_create(cpu_stream *parent, cpu_stream **out_stream) {
    cpu_stream *stream = *out_stream = malloc(sizeof *stream);
    if (!stream)
        return coload_fail_memory();
    coload_cpu_pool_lock();
    *stream = (cpu_stream){.parent = parent ? parent : stream, .next = all_streams, .link = &all_streams};
    stream->sequence = coload_cpu_sequence();
    if (all_streams)
        all_streams->link = &stream->next;
    all_streams = stream;
    coload_cpu_pool_unlock();
    return COLOAD_OK;
}

void coload_cpu_stream_destroy(cpu_stream *stream) {
    coload_cpu_pool_lock();
    stream->destroyed = true;
    if (!stream->head)
        free_stream(stream);
    coload_cpu_pool_unlock();
}

coload_status coload_cpu_stream_enqueue(cpu_stream *stream, cpu_task *task) {
    coload_cpu_pool_lock();
    coload_status status = coload_cpu_pool_start();
    bool lingers = coload_cpu_order_wants_linger();
    if (status == COLOAD_OK)
        append(stream, task);
    else
        free(task);
    if (lingers)
        coload_cpu_order_linger();
    coload_cpu_pool_unlock();
    return status;
}

coload_status coload_cpu_stream_wait(cpu_stream *stream) {
    coload_cpu_pool_lock();
    cpu_failure *failure = drain(stream, true);
    coload_status status = report(failure);
    release_failure(failure);
    coload_cpu_pool_unlock();
    return status;
}

coload_status coload_cpu_stream_query(cpu_stream *stream) {
    coload_cpu_pool_lock();
    if (!stream->head)
        coload_cpu_host_learn(&stream->sequence.done);
    coload_status status = stream->head ? COLOAD_NOT_READY : report(stream->failure);
    coload_cpu_pool_unlock();
    return status;
}

/* Waits until no stream of the device has work with this ticket or an earlier one. */
static void drain_all(const cpu_stream *parent, uint64_t ticket) {
    for (cpu_stream *stream = LIST_FIRST(&busy_streams); stream;) {
        if (stream->parent == parent && stream->head->ticket <= ticket) {
            release_failure(drain(stream, false));
            stream = LIST_FIRST(&busy_streams); /* the list may have changed */
        } else {
            stream = LIST_NEXT(stream, busy);
        }
    }
}

void coload_cpu_stream_hold_all(cpu_stream *parent) {
    coload_cpu_pool_lock();
    drain_all(parent, UINT64_MAX);
    coload_cpu_order_submit();
}

coload_status coload_cpu_stream_wait_all(cpu_stream *parent) {
    coload_cpu_pool_lock();
    drain_all(parent, last_ticket);
    cpu_clock done = parent->departed;
    for (cpu_stream *stream = all_streams; stream && coload_cpu_order_is_enabled(); stream = stream->next)
        if (stream->parent == parent)
            coload_cpu_clock_join(&done, &stream->sequence.done);
    coload_cpu_host_learn(&done);
    /* One message stands for all, so that the next wait starts clean. */
    coload_status status = COLOAD_OK;
    cpu_stream *first = may_have_failures ? all_streams : NULL;
    may_have_failures = false;
    for (cpu_stream *stream = first; stream; stream = stream->next) {
        if (stream->parent == parent && is_pending(stream->failure))
            status = report(stream->failure);
        may_have_failures |= is_pending(stream->failure);
    }
    coload_cpu_pool_unlock();
    return status;
}

coload_status coload_cpu_stream_await(cpu_stream *stream, cpu_event *event) {
    cpu_task *task = calloc(1, sizeof *task);
    if (!task)
        return coload_fail_memory();
    task->kind = CPU_TASK_AWAIT;
    coload_cpu_pool_lock();
    task->awaited = event->mark;
    if (task->awaited) {
        task->awaited->references++;
        append(stream, task);
    } else {
        free(task);
    }
    coload_cpu_pool_unlock();
    return COLOAD_OK;
}

void coload_cpu_streams_drop_work(void) {
    for (cpu_stream *stream = all_streams; stream; stream = stream->next) {
        for (cpu_task *task = stream->head; task; task = task->next) {
            if (task->kind != CPU_TASK_WORK && task->kind != CPU_TASK_DEPENDENT)
                continue;
            task->kind = CPU_TASK_DROPPED;
            coload_cpu_task_fail(
                task, COLOAD_FORKED,
                "work that was unfinished when this process forked does not run in the child; "
                "wait for the device before forking");
        }
    }
    for (cpu_stream *stream = all_streams; stream;) {
        if (stream->head && stream->head->kind == CPU_TASK_DROPPED) {
            advance(stream);
            stream = all_streams;
        } else {
            stream = stream->next;
        }
    }
}

/* ---- Events ---- */

coload_status coload_cpu_event_create(cpu_event **out_event) {
    *out_event = calloc(1, sizeof **out_event);
    return *out_event ? COLOAD_OK : coload_fail_memory();
}

void coload_cpu_event_destroy(cpu_event *event) {
    coload_cpu_pool_lock();
    release_mark(event->mark);
    coload_cpu_pool_unlock();
    free(event);
}

coload_status coload_cpu_event_record(cpu_event *event, cpu_stream *stream) {
    cpu_mark *mark = malloc(sizeof *mark);
    if (!mark)
        return coload_fail_memory();
    *mark = (cpu_mark){.task.kind = CPU_TASK_MARK, .references = 2}; /* the event's and the stream's */
    coload_cpu_pool_lock();
    release_mark(event->mark);
    event->mark = mark;
    append(stream, &mark->task);
    coload_cpu_pool_unlock();
    return COLOAD_OK;
}

static coload_status query_mark(cpu_mark *mark) {
    if (!mark)
        return COLOAD_OK;
    if (!coload_cpu_gate_is_open(&mark->reached))
        return COLOAD_NOT_READY;
    tell_host(mark);
    return report(mark->failure);
}

coload_status coload_cpu_event_wait(cpu_event *event) {
    coload_cpu_pool_lock();
    cpu_mark *mark = event->mark;
    if (mark) {
        mark->references++;
        wait_for_mark(mark);
    }
    coload_status status = query_mark(mark);
    release_mark(mark);
    coload_cpu_pool_unlock();
    return status;
}

coload_status coload_cpu_event_query(cpu_event *event) {
    coload_cpu_pool_lock();
    coload_status status = query_mark(event->mark);
    coload_cpu_pool_unlock();
    return status;
}

coload_status coload_cpu_event_elapsed(cpu_event *start, cpu_event *end, double *out_seconds) {
    coload_cpu_pool_lock();
    coload_status status = query_mark(start->mark);
    if (status == COLOAD_OK)
        status = query_mark(end->mark);
    if (status == COLOAD_OK)
        *out_seconds = (double)(int64_t)(end->mark->nanoseconds - start->mark->nanoseconds) * 1e-9;
    coload_cpu_pool_unlock();
    return status;
}
