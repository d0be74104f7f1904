/* Allocation. Each device records its blocks, so that one call frees any kind and a stray address is refused
 * rather than passed on.
 *
 * A block that is freed on a stream is not given back, but shelved by size. That same stream may take it
 * again at once, without a word to the driver, since its earlier work will have finished by then. Another
 * stream may take it once an event has shown that; the event is recorded only when first wanted. */
#include "runtime/runtime.h"

#include <search.h>
#include <stdlib.h>

typedef struct coload_allocation {
    void *address;
    size_t size;
    coload_memory_kind kind;
    coload_device *device;

    bool shelved;
    struct coload_allocation *next; /* on its shelf */
    const coload_stream *freed_on;  /* NULL once that stream is gone */
    void *event;
    bool event_recorded; /* since it was shelved */
} allocation;

/* There are four shelves for each power of two, so less than a fifth of a block is waste. */
static size_t shelf_size(unsigned shelf) {
    return shelf < 4 ? shelf : (size_t)(4 + shelf % 4) << (shelf / 4 - 1);
}

/* The last shelf whose size is at most this. */
static unsigned shelf_of(size_t size) {
    unsigned power = 63 - (unsigned)__builtin_clzll(size | 1);
    return size < 4 ? (unsigned)size : 4 * (power - 1) + (unsigned)(size >> (power - 2)) % 4;
}

/* What a shelved block counts for: however small it is, it has its costs. */
static size_t weight(const allocation *block) {
    return COLOAD_MAX(block->size, 4096);
}

static int compare_addresses(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const allocation *)left)->address;
    uintptr_t b = (uintptr_t)((const allocation *)right)->address;
    return (a > b) - (a < b);
}

static void forget(allocation *block) {
    if (block->event)
        block->device->backend->event_destroy(block->device->handle, block->event);
    free(block);
}

static coload_status release(allocation *block) {
    coload_device *device = block->device;
    coload_status status =
        device->backend->memory_free(device->handle, block->kind, block->size, block->address);
    forget(block);
    return status;
}

/* Waits for the device, then releases a list of blocks that are no longer in the tree. */
static coload_status wait_and_release(coload_device *device, allocation *list) {
    coload_status status = device->backend->device_wait(device->handle);
    while (list) {
        allocation *next = list->next;
        coload_status released = release(list);
        status = released != COLOAD_OK ? released : status;
        list = next;
    }
    return status;
}

coload_status coload_memory_trim(coload_device *device) {
    COLOAD_REQUIRE(device);
    coload_memory *memory = &device->memory;
    allocation *list = NULL;
    pthread_mutex_lock(&memory->lock);
    for (unsigned shelf = 0; shelf < COLOAD_SHELVES; shelf++) {
        for (allocation *block; (block = memory->shelves[shelf]);) {
            memory->shelves[shelf] = block->next;
            tdelete(block, &memory->tree, compare_addresses);
            block->next = list;
            list = block;
        }
    }
    memory->shelved_bytes = 0;
    pthread_mutex_unlock(&memory->lock);
    return wait_and_release(device, list);
}

static coload_status allocate(coload_device *device, coload_memory_kind kind, size_t size,
                              void **out_address) {
    /* Sizes that nobody asks for again must not crowd out the rest of the process. */
    if (device->memory.shelved_bytes > device->info.memory_bytes / 4)
        COLOAD_TRY(coload_memory_trim(device));
    allocation *block = malloc(sizeof *block);
    if (!block)
        return coload_fail_memory();
    *block = (allocation){.size = size, .kind = kind, .device = device};
    coload_status status = device->backend->memory_alloc(device->handle, kind, block->size, &block->address);
    if (status != COLOAD_OK) {
        free(block);
        return status;
    }
    pthread_mutex_lock(&device->memory.lock);
    allocation **entry = (allocation **)tsearch(block, &device->memory.tree, compare_addresses);
    allocation *stale = entry && *entry != block ? *entry : NULL;
    if (stale)
        *entry =
            block; /* The caller freed it through the vendor's own call, and the address has come round. */
    pthread_mutex_unlock(&device->memory.lock);
    if (stale)
        forget(stale);
    if (!entry) {
        release(block);
        return coload_fail_memory();
    }
    *out_address = block->address;
    return COLOAD_OK;
}

coload_status coload_memory_alloc(coload_device *device, coload_memory_kind kind, size_t size,
                                  void **out_address) {
    COLOAD_REQUIRE(out_address);
    *out_address = NULL;
    COLOAD_REQUIRE(device);
    if ((unsigned)kind > COLOAD_MEMORY_MAPPED)
        return coload_fail(COLOAD_INVALID_ARGUMENT, "%d is not a coload_memory_kind", (int)kind);
    if (size == 0)
        return COLOAD_OK;
    if (size > PTRDIFF_MAX)
        return coload_fail(COLOAD_OUT_OF_MEMORY, "%s cannot allocate %zu bytes; was the size negative?",
                           device->id, size);
    coload_status status = allocate(device, kind, size, out_address);
    if (status != COLOAD_OUT_OF_MEMORY || device->memory.shelved_bytes == 0)
        return status;
    COLOAD_TRY(coload_memory_trim(device));
    return allocate(device, kind, size, out_address);
}

/* The caller holds the lock. */
static coload_status find_live(coload_device *device, void *address, allocation **out_block) {
    allocation key = {.address = address};
    allocation **entry = (allocation **)tfind(&key, &device->memory.tree, compare_addresses);
    if (!entry || (*entry)->shelved)
        return coload_fail(COLOAD_INVALID_ARGUMENT,
                           "%p was not allocated on %s by coload, or is already free", address, device->id);
    *out_block = *entry;
    return COLOAD_OK;
}

coload_status coload_memory_free(coload_device *device, void *address) {
    if (!address)
        return COLOAD_OK;
    COLOAD_REQUIRE(device);
    allocation *block = NULL;
    pthread_mutex_lock(&device->memory.lock);
    coload_status status = find_live(device, address, &block);
    if (status == COLOAD_OK)
        tdelete(block, &device->memory.tree, compare_addresses);
    pthread_mutex_unlock(&device->memory.lock);
    return status == COLOAD_OK ? wait_and_release(device, block) : status;
}

static void discard(void *block) {
    release(block);
}

void coload_memory_free_all(coload_device *device) {
    if (!device->memory.tree)
        return;
    device->backend->device_wait(device->handle);
    tdestroy(device->memory.tree, discard);
}

/* Marks the point in its stream after which a shelved block is surely idle. */
static coload_status record_event(allocation *block) {
    const coload_device *device = block->device;
    if (block->event_recorded)
        return COLOAD_OK;
    if (!block->event)
        COLOAD_TRY(device->backend->event_create(device->handle, false, &block->event));
    COLOAD_TRY(device->backend->event_record(device->handle, block->event, block->freed_on->handle));
    block->event_recorded = true;
    return COLOAD_OK;
}

/* The link to a block that the stream may use, or to the shelf's end. The caller holds the lock. */
static coload_status find_shelved(const coload_stream *stream, unsigned shelf, allocation ***out_link) {
    coload_device *device = stream->device;
    allocation **link = &device->memory.shelves[shelf];
    while (*link && (*link)->freed_on != stream)
        link = &(*link)->next;
    *out_link = link;
    if (*link)
        return COLOAD_OK;

    for (link = &device->memory.shelves[shelf]; *link; link = &(*link)->next) {
        if (!(*link)->freed_on && !(*link)->event_recorded)
            continue; /* Its stream was broken; only a trim takes it. */
        COLOAD_TRY(record_event(*link));
        coload_status status = device->backend->event_query(device->handle, (*link)->event);
        if (status != COLOAD_NOT_READY) {
            *out_link = link;
            return status;
        }
    }
    return COLOAD_OK;
}

static coload_status take_shelved(const coload_stream *stream, unsigned shelf, void **out_address) {
    coload_memory *memory = &stream->device->memory;
    allocation **link = NULL;
    pthread_mutex_lock(&memory->lock);
    coload_status status = find_shelved(stream, shelf, &link);
    if (status == COLOAD_OK && *link) {
        allocation *block = *link;
        *link = block->next;
        block->next = NULL;
        block->shelved = false;
        memory->shelved_bytes -= weight(block);
        *out_address = block->address;
    }
    pthread_mutex_unlock(&memory->lock);
    return status;
}

coload_status coload_memory_alloc_async(coload_stream *stream, size_t size, void **out_address) {
    COLOAD_REQUIRE(out_address);
    *out_address = NULL;
    COLOAD_REQUIRE_RUNNING(stream);
    coload_device *device = stream->device;
    if (size == 0 || size > device->info.memory_bytes)
        return coload_memory_alloc(device, COLOAD_MEMORY_DEVICE, size, out_address);

    unsigned shelf = shelf_of(size - 1) + 1;
    COLOAD_TRY(take_shelved(stream, shelf, out_address));
    if (*out_address)
        return COLOAD_OK;
    coload_status status = allocate(device, COLOAD_MEMORY_DEVICE, shelf_size(shelf), out_address);
    return status == COLOAD_OUT_OF_MEMORY
               ? coload_memory_alloc(device, COLOAD_MEMORY_DEVICE, size, out_address)
               : status;
}

static coload_status shelve(const coload_stream *stream, void *address) {
    coload_memory *memory = &stream->device->memory;
    allocation *block = NULL;
    COLOAD_TRY(find_live(stream->device, address, &block));
    if (block->kind != COLOAD_MEMORY_DEVICE)
        return coload_fail(COLOAD_INVALID_ARGUMENT, "%p is host memory; use coload_memory_free", address);
    allocation **shelf = &memory->shelves[shelf_of(block->size)];
    block->shelved = true;
    block->freed_on = stream;
    block->event_recorded = false;
    block->next = *shelf;
    *shelf = block;
    memory->shelved_bytes += weight(block);
    return COLOAD_OK;
}

coload_status coload_memory_free_async(coload_stream *stream, void *address) {
    if (!address)
        return COLOAD_OK;
    COLOAD_REQUIRE_RUNNING(stream);
    pthread_mutex_lock(&stream->device->memory.lock);
    coload_status status = shelve(stream, address);
    pthread_mutex_unlock(&stream->device->memory.lock);
    return status;
}

void coload_memory_forget_stream(const coload_stream *stream) {
    coload_memory *memory = &stream->device->memory;
    pthread_mutex_lock(&memory->lock);
    for (unsigned shelf = 0; shelf < COLOAD_SHELVES && memory->shelved_bytes > 0; shelf++) {
        for (allocation *block = memory->shelves[shelf]; block; block = block->next) {
            if (block->freed_on == stream) {
                record_event(block);
                block->freed_on = NULL;
            }
        }
    }
    pthread_mutex_unlock(&memory->lock);
}
