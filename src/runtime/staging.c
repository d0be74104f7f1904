/* Blocking copies between ordinary host memory and a GPU. A driver moves such memory through a pinned buffer
 * on the calling thread, at the speed of one memcpy. Here several threads move a large copy: each has a lane
 * of two pinned slots, takes the next chunk, and fills or empties one slot while the device works on the
 * other. They share one stream, because a copy engine loses time whenever it turns to another. The lanes are
 * kept for the next copy, and the threads are not. A small copy to the host is also quicker by way of a slot.
 */
#include "runtime/runtime.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LANES = 12,
    SLOT_BYTES = 2 << 20,
    FEWEST_CHUNKS = 32,
    LARGEST_READ = 1 << 20,
    STACK_BYTES = 1 << 20, /* small enough for the C library to keep all the stacks between copies */
    SMALLEST_THREADED = 16 << 20,
    BYTES_PER_LANE = 4 << 20, /* less would not pay for starting the thread */
};

typedef struct staged_copy {
    char *to;
    const char *from;
    size_t size, chunk_size;
    void *stream;
    bool to_device;
    atomic_size_t next; /* the offset of the chunk to take next */
} staged_copy;

typedef struct lane {
    coload_device *device;
    void *slots, *events[2];
    /* For the copy in hand. */
    staged_copy *copy;
    pthread_t thread;
    coload_status status;
} lane;

typedef struct coload_staging {
    void *stream;
    lane lanes[MAX_LANES];
} coload_staging;

/* The part of the copy that a slot holds; empty if `size` is zero. */
typedef struct chunk {
    size_t offset, size;
} chunk;

static coload_status open_lane(lane *self) {
    const coload_backend *backend = self->device->backend;
    void *device = self->device->handle;
    for (int slot = 0; slot < 2; slot++)
        if (!self->events[slot])
            COLOAD_TRY(backend->event_create(device, false, &self->events[slot]));
    return self->slots ? COLOAD_OK
                       : backend->memory_alloc(device, COLOAD_MEMORY_PINNED, 2 * SLOT_BYTES, &self->slots);
}

void coload_staging_close(coload_device *device) {
    const coload_backend *backend = device->backend;
    coload_staging *staging = device->staging;
    if (!staging)
        return;
    for (lane *self = staging->lanes; self < staging->lanes + MAX_LANES; self++) {
        for (int slot = 0; slot < 2; slot++)
            if (self->events[slot])
                backend->event_destroy(device->handle, self->events[slot]);
        if (self->slots)
            backend->memory_free(device->handle, COLOAD_MEMORY_PINNED, 2 * SLOT_BYTES, self->slots);
    }
    if (staging->stream)
        backend->stream_destroy(device->handle, staging->stream);
    free(staging);
}

static char *slot_bytes(const lane *self, int slot) {
    return (char *)self->slots + slot * SLOT_BYTES;
}

/* Takes the next chunk, if there is one, and sets the device to work on it. */
static coload_status begin_chunk(lane *self, int slot, chunk *out_chunk) {
    const coload_backend *backend = self->device->backend;
    staged_copy *copy = self->copy;
    size_t offset = atomic_fetch_add(&copy->next, copy->chunk_size);
    *out_chunk = (chunk){offset, offset < copy->size ? COLOAD_MIN(copy->size - offset, copy->chunk_size) : 0};
    if (out_chunk->size == 0)
        return COLOAD_OK;
    char *bytes = slot_bytes(self, slot);
    if (copy->to_device)
        memcpy(bytes, copy->from + offset, out_chunk->size);
    COLOAD_TRY(backend->memory_copy(self->device->handle, copy->stream,
                                    copy->to_device ? copy->to + offset : bytes,
                                    copy->to_device ? bytes : copy->from + offset, out_chunk->size));
    return backend->event_record(self->device->handle, self->events[slot], copy->stream);
}

static coload_status end_chunk(lane *self, int slot, chunk held) {
    if (held.size == 0)
        return COLOAD_OK;
    COLOAD_TRY(self->device->backend->event_wait(self->device->handle, self->events[slot]));
    if (!self->copy->to_device)
        memcpy(self->copy->to + held.offset, slot_bytes(self, slot), held.size);
    return COLOAD_OK;
}

static coload_status copy_chunks(lane *self) {
    chunk held[2] = {{0}};
    int slot = 0;
    do {
        COLOAD_TRY(end_chunk(self, slot, held[slot]));
        COLOAD_TRY(begin_chunk(self, slot, &held[slot]));
        slot = !slot;
    } while (held[0].size || held[1].size);
    return COLOAD_OK;
}

static void *run_lane(void *argument) {
    lane *self = argument;
    self->status = copy_chunks(self);
    if (self->status != COLOAD_OK)
        self->device->backend->stream_wait(self->device->handle, self->copy->stream);
    return NULL;
}

static bool run_lanes(lane *lanes, size_t count, staged_copy *copy) {
    /* The host's signals are not for these threads, but a bad address must reach its handlers as usual. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    for (size_t i = 0; i < count; i++)
        lanes[i].copy = copy;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    size_t started = 1;
    while (started < count &&
           pthread_create(&lanes[started].thread, &attributes, run_lane, &lanes[started]) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    run_lane(&lanes[0]);
    bool copied = lanes[0].status == COLOAD_OK;
    for (size_t i = 1; i < started; i++) {
        pthread_join(lanes[i].thread, NULL);
        copied &= lanes[i].status == COLOAD_OK;
    }
    return copied;
}

static size_t lanes_for(size_t size) {
    cpu_set_t allowed;
    if (size < SMALLEST_THREADED || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 0;
    return COLOAD_MIN(COLOAD_MIN(size / BYTES_PER_LANE, MAX_LANES), (size_t)CPU_COUNT(&allowed));
}

/* The caller holds the lock. Returns how many are ready. */
static size_t open_lanes(coload_device *device, size_t wanted) {
    if (!device->staging)
        device->staging = calloc(1, sizeof *device->staging);
    size_t count = 0;
    for (; device->staging && count < wanted; count++) {
        device->staging->lanes[count].device = device;
        if (open_lane(&device->staging->lanes[count]) != COLOAD_OK)
            break;
    }
    return count;
}

/* What the addresses from `start` on are, judging by both ends. */
static coload_place locate(const coload_device *device, const char *start, size_t size) {
    coload_place place = device->backend->memory_locate(device->handle, start);
    return place == device->backend->memory_locate(device->handle, start + size - 1) ? place
                                                                                     : COLOAD_PLACE_OTHER;
}

static bool copy_by_threads(coload_device *device, void *to, const void *from, size_t size, size_t wanted) {
    coload_place to_place = locate(device, to, size), from_place = locate(device, from, size);
    if (to_place == COLOAD_PLACE_OTHER || from_place == COLOAD_PLACE_OTHER || to_place == from_place ||
        coload_stream_wait(&device->own_stream) != COLOAD_OK)
        return false;
    staged_copy copy = {.to = to,
                        .from = from,
                        .size = size,
                        .chunk_size = COLOAD_MIN(coload_align_up(size / FEWEST_CHUNKS, 4096), SLOT_BYTES),
                        .to_device = to_place == COLOAD_PLACE_DEVICE};
    pthread_mutex_lock(&device->staging_lock);
    size_t count = open_lanes(device, wanted);
    if (count >= 2 && !device->staging->stream &&
        device->backend->stream_create(device->handle, &copy.stream) == COLOAD_OK)
        device->staging->stream = copy.stream;
    copy.stream = count >= 2 ? device->staging->stream : NULL;
    bool copied = copy.stream && run_lanes(device->staging->lanes, count, &copy);
    pthread_mutex_unlock(&device->staging_lock);
    return copied;
}

static bool read_through_slot(coload_device *device, void *to, const void *from, size_t size) {
    if (size > LARGEST_READ || pthread_mutex_trylock(&device->staging_lock) != 0)
        return false;
    void *slot = open_lanes(device, 1) ? device->staging->lanes[0].slots : NULL;
    bool copied = slot && device->backend->memory_read(device->handle, slot, from, size) == COLOAD_OK;
    if (copied)
        memcpy(to, slot, size);
    pthread_mutex_unlock(&device->staging_lock);
    return copied;
}

bool coload_staging_copy(coload_device *device, void *to, const void *from, size_t size) {
    const coload_backend *backend = device->backend;
    if (!backend->memory_locate || !to || !from || size == 0)
        return false;
    size_t wanted = lanes_for(size);
    if (wanted >= 2)
        return copy_by_threads(device, to, from, size, wanted);
    if (backend->memory_locate(device->handle, to) != COLOAD_PLACE_PAGEABLE ||
        backend->memory_locate(device->handle, from) != COLOAD_PLACE_DEVICE)
        return false;
    return read_through_slot(device, to, from, size) ||
           backend->memory_read(device->handle, to, from, size) == COLOAD_OK;
}
