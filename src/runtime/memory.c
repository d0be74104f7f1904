/* Memory. Each device records its allocations, so that one call frees any kind and a stray address is refused
 * rather than passed on. A blocking copy or fill is the queued one and a wait. */
#include "runtime/runtime.h"

#include <search.h>
#include <stdlib.h>

typedef struct allocation {
    void *address;
    size_t size;
    coload_memory_kind kind;
    coload_device *device;
} allocation;

static int compare_addresses(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const allocation *)left)->address;
    uintptr_t b = (uintptr_t)((const allocation *)right)->address;
    return (a > b) - (a < b);
}

static coload_status release(allocation *record) {
    coload_device *device = record->device;
    coload_status status =
        device->backend->memory_free(device->handle, record->kind, record->size, record->address);
    free(record);
    return status;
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

    allocation *record = malloc(sizeof *record);
    if (!record)
        return coload_fail_memory();
    *record = (allocation){.size = size, .kind = kind, .device = device};
    coload_status status = device->backend->memory_alloc(device->handle, kind, size, &record->address);
    if (status != COLOAD_OK) {
        free(record);
        return status;
    }
    pthread_mutex_lock(&device->memory_lock);
    allocation **entry = (allocation **)tsearch(record, &device->allocations, compare_addresses);
    if (entry && *entry != record) {
        /* The caller freed this address through the vendor's own call, and it has come round again. */
        free(*entry);
        *entry = record;
    }
    pthread_mutex_unlock(&device->memory_lock);
    if (!entry) {
        release(record);
        return coload_fail_memory();
    }
    *out_address = record->address;
    return COLOAD_OK;
}

coload_status coload_memory_free(coload_device *device, void *address) {
    if (!address)
        return COLOAD_OK;
    COLOAD_REQUIRE(device);
    allocation key = {.address = address};
    pthread_mutex_lock(&device->memory_lock);
    allocation **entry = (allocation **)tfind(&key, &device->allocations, compare_addresses);
    allocation *record = entry ? *entry : NULL;
    tdelete(&key, &device->allocations, compare_addresses);
    pthread_mutex_unlock(&device->memory_lock);
    if (!record)
        return coload_fail(COLOAD_INVALID_ARGUMENT,
                           "%p was not allocated on %s by coload, or is already free", address, device->id);
    coload_status waited = device->backend->device_wait(device->handle);
    coload_status released = release(record);
    return released != COLOAD_OK ? released : waited;
}

static void discard(void *record) {
    release(record);
}

void coload_memory_free_all(coload_device *device) {
    if (!device->allocations)
        return;
    device->backend->device_wait(device->handle);
    tdestroy(device->allocations, discard);
}

coload_status coload_memory_copy_async(coload_stream *stream, void *to, const void *from, size_t size) {
    COLOAD_REQUIRE(stream);
    if (size == 0)
        return COLOAD_OK;
    if (!to || !from)
        return coload_fail(COLOAD_INVALID_ARGUMENT, "cannot copy %zu bytes %s NULL", size,
                           to ? "from" : "to");
    return stream->device->backend->memory_copy(stream->device->handle, stream->handle, to, from, size);
}

coload_status coload_memory_set_async(coload_stream *stream, void *to, unsigned char byte, size_t size) {
    COLOAD_REQUIRE(stream);
    if (size == 0)
        return COLOAD_OK;
    if (!to)
        return coload_fail(COLOAD_INVALID_ARGUMENT, "cannot set %zu bytes at NULL", size);
    return stream->device->backend->memory_set(stream->device->handle, stream->handle, to, byte, size);
}

coload_status coload_memory_copy(coload_device *device, void *to, const void *from, size_t size) {
    COLOAD_REQUIRE(device);
    COLOAD_TRY(coload_memory_copy_async(&device->own_stream, to, from, size));
    return coload_stream_wait(&device->own_stream);
}

coload_status coload_memory_set(coload_device *device, void *to, unsigned char byte, size_t size) {
    COLOAD_REQUIRE(device);
    COLOAD_TRY(coload_memory_set_async(&device->own_stream, to, byte, size));
    return coload_stream_wait(&device->own_stream);
}

/* Neither vendor's driver knows the other's addresses. */
static coload_status copy_through_host(coload_device *to_device, char *to, coload_device *from_device,
                                       const char *from, size_t size) {
    enum { STAGE_BYTES = 8 << 20 };
    void *stage = malloc(STAGE_BYTES);
    coload_status status = stage ? COLOAD_OK : coload_fail_memory();
    for (size_t done = 0; done < size && status == COLOAD_OK; done += STAGE_BYTES) {
        size_t part = COLOAD_MIN(size - done, (size_t)STAGE_BYTES);
        status = coload_memory_copy(from_device, stage, from + done, part);
        if (status == COLOAD_OK)
            status = coload_memory_copy(to_device, to + done, stage, part);
    }
    free(stage);
    return status;
}

coload_status coload_memory_copy_between(coload_device *to_device, void *to, coload_device *from_device,
                                         const void *from, size_t size) {
    COLOAD_REQUIRE(to_device);
    COLOAD_REQUIRE(from_device);
    COLOAD_TRY(coload_stream_wait(&from_device->own_stream));
    COLOAD_TRY(coload_stream_wait(&to_device->own_stream));
    /* The CPU device's memory is the host's, which every GPU can copy. */
    if (to_device->target.is_cpu)
        return coload_memory_copy(from_device, to, from, size);
    if (from_device->target.is_cpu || from_device->backend == to_device->backend || !to || !from)
        return coload_memory_copy(to_device, to, from, size);
    return copy_through_host(to_device, to, from_device, from, size);
}
