/* The objects behind the public handles. The runtime checks each call once, for all back ends, and then goes
 * through the device's function table. */
#ifndef COLOAD_RUNTIME_RUNTIME_H
#define COLOAD_RUNTIME_RUNTIME_H

#include "backend/backend.h"
#include "base/error.h"

#include <pthread.h>

struct coload_stream {
    coload_device *device;
    void *handle;
    bool owned; /* destroying it destroys the back end's stream */
};

struct coload_device {
    const coload_backend *backend;
    void *handle;
    coload_device_info info;
    coload_device_target target;
    char id[24];
    coload_stream own_stream;

    /* Guarded by the lock on the list of open devices. */
    coload_device *next;
    size_t references;

    pthread_mutex_t memory_lock;
    void *allocations; /* a tree of <search.h> */
};

struct coload_kernel {
    coload_device *device;
    const coload_kernel_info *info;
    coload_backend_kernel loaded;
};

/* Refuses a NULL parameter of a public function. */
#define COLOAD_REQUIRE(parameter)                                                                            \
    do {                                                                                                     \
        if (!(parameter))                                                                                    \
            return coload_fail(COLOAD_INVALID_ARGUMENT, "%s: %s is NULL", __func__, #parameter);             \
    } while (0)

/* Adds a reference, which coload_device_close takes away. */
coload_device *coload_device_retain(coload_device *device);

/* Frees what the caller left allocated on a device that is closing. */
void coload_memory_free_all(coload_device *device);

/* Checks a caller's sized struct, which may come from a newer header: the bytes that this release does not
 * know must be zero. No struct has grown yet, so `known_size` is also the smallest. */
coload_status coload_check_sized(const void *sized, size_t known_size, const char *type_name);

#endif
