/* What the drop-in libraries do. The CUDA runtime, the CUDA driver and HIP agree on nearly all parameters,
 * flags and error codes, so each call is written once, and asks which API is calling where they differ.
 *
 * A front (../front/) brackets each call with coload_dropin_enter and coload_dropin_leave. Between them it
 * holds the one lock, which is let go only to wait for a device. Handles come from the program, so they are
 * `void *` until they have been looked up. All functions return the vendors' error codes. */
#ifndef COLOAD_DROPIN_CORE_H
#define COLOAD_DROPIN_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

typedef int dropin_error;

enum {
    DROPIN_OK = 0,
    DROPIN_INVALID_VALUE = 1,
    DROPIN_OUT_OF_MEMORY = 2,
    DROPIN_NOT_INITIALIZED = 3,
    DROPIN_INVALID_CONFIGURATION = 9,
    DROPIN_INVALID_PITCH = 12,
    DROPIN_INVALID_SYMBOL = 13,
    DROPIN_INVALID_DIRECTION = 21,
    DROPIN_MISSING_CONFIGURATION = 52,
    DROPIN_INVALID_FUNCTION = 98,
    DROPIN_NO_DEVICE = 100,
    DROPIN_INVALID_DEVICE = 101,
    DROPIN_INVALID_IMAGE = 200,
    DROPIN_INVALID_CONTEXT = 201,
    DROPIN_NO_IMAGE = 209,
    DROPIN_PEER_UNSUPPORTED = 217,
    DROPIN_INVALID_PTX = 218,
    DROPIN_FILE_NOT_FOUND = 301,
    DROPIN_INVALID_HANDLE = 400,
    DROPIN_ILLEGAL_STATE = 401,
    DROPIN_NOT_FOUND = 500,
    DROPIN_NOT_READY = 600,
    DROPIN_ILLEGAL_ADDRESS = 700,
    DROPIN_PEER_ALREADY_ENABLED = 704,
    DROPIN_PEER_NOT_ENABLED = 705,
    DROPIN_CONTEXT_DESTROYED = 709,
    DROPIN_ASSERT = 710,
    DROPIN_ALREADY_REGISTERED = 712,
    DROPIN_NOT_REGISTERED = 713,
    DROPIN_LAUNCH_FAILURE = 719,
    DROPIN_COOPERATIVE_TOO_LARGE = 720,
    DROPIN_NOT_SUPPORTED = 801,
    DROPIN_CAPTURE_UNSUPPORTED = 900,
    DROPIN_CAPTURE_INVALIDATED = 901,
    DROPIN_CAPTURE_MERGE = 902,
    DROPIN_CAPTURE_UNMATCHED = 903,
    DROPIN_CAPTURE_UNJOINED = 904,
    DROPIN_CAPTURE_ISOLATION = 905,
    DROPIN_CAPTURE_IMPLICIT = 906,
    DROPIN_CAPTURED_EVENT = 907,
    DROPIN_CAPTURE_WRONG_THREAD = 908,
    DROPIN_UNKNOWN = 999,
};

#define DROPIN_TRY(call)                                                                                     \
    do {                                                                                                     \
        dropin_error try_error = (call);                                                                     \
        if (try_error != DROPIN_OK)                                                                          \
            return try_error;                                                                                \
    } while (0)

/* ---- The vendors' structs ---- */

typedef struct dropin_dim3 {
    unsigned x, y, z;
} dropin_dim3;

typedef struct dropin_extent {
    size_t width, height, depth; /* the width in bytes; also a position */
} dropin_extent;

typedef struct dropin_pitched {
    char *address;
    size_t pitch, width, height;
} dropin_pitched;

/* ---- Calls (call.c, errors.c) ---- */

typedef enum dropin_family { DROPIN_CUDA_RUNTIME, DROPIN_CUDA_DRIVER, DROPIN_HIP } dropin_family;

typedef struct dropin_export {
    const char *name;
    int since; /* the first release for which a look-up by name finds it */
    dropin_error (*function)(void);
} dropin_export;

/* One library. */
typedef struct dropin_api {
    dropin_family family;
    int major, minor;
    const dropin_export *exports; /* to a NULL name */
} dropin_api;

/* An argument, for the trace. */
typedef struct dropin_argument {
    const char *name;
    enum { DROPIN_SIGNED, DROPIN_UNSIGNED, DROPIN_POINTER, DROPIN_TEXT, DROPIN_TRIPLE, DROPIN_RESULT } form;
    uint64_t numbers[3]; /* for a result, which the pointer leads to, its size */
    const void *pointer;
} dropin_argument;

/* `needs_devices` opens them, or for the driver API insists that cuInit has. Leave even if this fails. */
dropin_error coload_dropin_enter(const dropin_api *api, const char *name, bool needs_devices);

/* Keeps the last error, traces the call, and returns `error`. */
dropin_error coload_dropin_leave(dropin_error error, const dropin_argument *arguments, size_t count);

/* Makes the null stream mean the thread's own in the next call. */
void coload_dropin_use_thread_stream(void);

/* The whole of a call that is not implemented. */
dropin_error coload_dropin_refuse_call(const dropin_api *api, const char *name);

/* Says why a call fails, unless told to be quiet, and returns `error`. */
dropin_error coload_dropin_explain(dropin_error error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* These need no bracket. The look-ups give NULL for an unknown code. */
dropin_error coload_dropin_last_error(const dropin_api *api, bool clear);
const char *coload_dropin_error_name(dropin_family family, dropin_error error);
const char *coload_dropin_error_text(dropin_family family, dropin_error error);
dropin_error coload_dropin_describe_error(dropin_error error, bool as_name, const char **out);

int coload_dropin_version_of(const dropin_api *api);
dropin_error coload_dropin_version(int *out);

enum { DROPIN_THREAD_STREAM_VARIANT = 2 }; /* in the flags of a look-up */
dropin_error coload_dropin_entry_point(const char *name, void **out, int version, uint64_t flags,
                                       int *out_why);

/* For calls whose answer is a constant, and for hints that change nothing here. */
dropin_error coload_dropin_give(int *out, int value);
dropin_error coload_dropin_accept(bool is_valid);

/* ---- Devices and contexts (context.c, properties.c) ---- */

typedef enum dropin_layout { DROPIN_CUDA_12, DROPIN_CUDA_13, DROPIN_HIP_5, DROPIN_HIP_6 } dropin_layout;

dropin_error coload_dropin_init(unsigned flags);
dropin_error coload_dropin_device_count(int *out);
dropin_error coload_dropin_device_get(int *out, int device);
dropin_error coload_dropin_set_device(int device);
dropin_error coload_dropin_get_device(int *out);
dropin_error coload_dropin_synchronize(void *context);
dropin_error coload_dropin_reset_current(void);
dropin_error coload_dropin_set_flags(unsigned flags);
dropin_error coload_dropin_get_flags(unsigned *out);
dropin_error coload_dropin_set_limit(int limit, size_t value);
dropin_error coload_dropin_get_limit(size_t *out, int limit);
dropin_error coload_dropin_can_access_peer(int *out, int device, int peer);
dropin_error coload_dropin_set_peer_access(int peer, unsigned flags, bool enable);
dropin_error coload_dropin_set_context_access(void *peer, unsigned flags, bool enable);

dropin_error coload_dropin_primary_retain(void **out, int device);
dropin_error coload_dropin_primary_release(int device);
dropin_error coload_dropin_primary_reset(int device);
dropin_error coload_dropin_primary_set_flags(int device, unsigned flags);
dropin_error coload_dropin_primary_state(int device, unsigned *out_flags, int *out_active);
dropin_error coload_dropin_context_create(void **out, unsigned flags, int device);
dropin_error coload_dropin_context_destroy(void *context);
dropin_error coload_dropin_context_push(void *context);
dropin_error coload_dropin_context_pop(void **out);
dropin_error coload_dropin_context_set(void *context);
dropin_error coload_dropin_context_get(void **out);
dropin_error coload_dropin_context_device(int *out, void *context);

dropin_error coload_dropin_properties(void *out, int device, dropin_layout layout);
dropin_error coload_dropin_attribute(int *out, int attribute, int device);
dropin_error coload_dropin_device_name(char *out, int size, int index);
dropin_error coload_dropin_device_uuid(char *out, int device);
dropin_error coload_dropin_device_bus_id(char *out, int size, int device);
dropin_error coload_dropin_device_memory(size_t *out, int index);
dropin_error coload_dropin_capability(int *out_major, int *out_minor, int device);
dropin_error coload_dropin_priority_range(int *out_least, int *out_greatest);

/* ---- Memory (memory.c, copy.c) ---- */

typedef enum dropin_memory_kind {
    DROPIN_DEVICE_MEMORY,
    DROPIN_PINNED_MEMORY,
    DROPIN_MANAGED_MEMORY,
    DROPIN_REGISTERED_MEMORY,
    DROPIN_VARIABLE_MEMORY,
} dropin_memory_kind;

typedef enum dropin_direction {
    DROPIN_HOST_TO_HOST,
    DROPIN_HOST_TO_DEVICE,
    DROPIN_DEVICE_TO_HOST,
    DROPIN_DEVICE_TO_DEVICE,
    DROPIN_ANY_DIRECTION,
} dropin_direction;

/* In place of a stream: use the null stream, and wait for it. */
#define DROPIN_BLOCKING ((void *)UINTPTR_MAX)

dropin_error coload_dropin_allocate(void **out, size_t size, dropin_memory_kind kind, unsigned flags);
dropin_error coload_dropin_allocate_rows(void **out, size_t *out_pitch, size_t width, size_t height,
                                         unsigned element_size);
dropin_error coload_dropin_allocate_box(dropin_pitched *out, dropin_extent extent);
dropin_error coload_dropin_allocate_async(void **out, size_t size, void *stream);
dropin_error coload_dropin_free(void *address, dropin_memory_kind kind);
dropin_error coload_dropin_free_async(void *address, void *stream);
dropin_error coload_dropin_host_register(void *address, size_t size, unsigned flags);
dropin_error coload_dropin_host_unregister(void *address);
dropin_error coload_dropin_host_device_pointer(void **out, void *address, unsigned flags);
dropin_error coload_dropin_host_flags(unsigned *out, void *address);
dropin_error coload_dropin_advise(const void *address, size_t size);
dropin_error coload_dropin_memory_info(size_t *out_free, size_t *out_total);
dropin_error coload_dropin_address_range(void **out_base, size_t *out_size, const void *address);
dropin_error coload_dropin_pointer_struct(void *out, const void *address);
dropin_error coload_dropin_pointer_attribute(void *out, int attribute, const void *address);
dropin_error coload_dropin_pointer_attributes(unsigned count, const int *attributes, void **out,
                                              const void *address);

dropin_error coload_dropin_copy(void *to, const void *from, size_t size, int direction, void *stream);
dropin_error coload_dropin_copy_and_wait(void *to, const void *from, size_t size, int direction,
                                         void *stream);
dropin_error coload_dropin_copy_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                                     size_t width, size_t height, int direction, void *stream);
dropin_error coload_dropin_copy_peer(void *to, int to_device, const void *from, int from_device, size_t size,
                                     void *stream);
/* These take a cudaMemcpy3DParms, a CUDA_MEMCPY2D and a CUDA_MEMCPY3D. */
dropin_error coload_dropin_copy_box(const void *parameters, void *stream);
dropin_error coload_dropin_driver_copy_rows(const void *parameters, void *stream);
dropin_error coload_dropin_driver_copy_box(const void *parameters, void *stream);
dropin_error coload_dropin_copy_to_symbol(const void *symbol, const void *from, size_t size, size_t offset,
                                          int direction, void *stream);
dropin_error coload_dropin_copy_from_symbol(void *to, const void *symbol, size_t size, size_t offset,
                                            int direction, void *stream);
/* `count` elements of `element_size` bytes, in each of `height` rows. */
dropin_error coload_dropin_fill(void *to, size_t pitch, unsigned value, size_t element_size, size_t count,
                                size_t height, void *stream);
dropin_error coload_dropin_fill_box(dropin_pitched to, int value, dropin_extent extent, void *stream);

/* ---- Streams, events and graphs (stream.c, event.c, graph.c) ---- */

typedef void dropin_host_function(void *data);
typedef void dropin_callback(void *stream, dropin_error error, void *data);

dropin_error coload_dropin_stream_create(void **out, unsigned flags);
dropin_error coload_dropin_stream_destroy(void *stream);
dropin_error coload_dropin_stream_wait(void *stream);
dropin_error coload_dropin_stream_query(void *stream);
/* Any result but one may be NULL. */
dropin_error coload_dropin_stream_describe(void *stream, unsigned *out_flags, int *out_priority,
                                           int *out_device, void **out_context, uint64_t *out_id);
dropin_error coload_dropin_stream_call(void *stream, dropin_host_function *function, void *data);
dropin_error coload_dropin_stream_callback(void *stream, dropin_callback *function, void *data,
                                           unsigned flags);

dropin_error coload_dropin_event_create(void **out, unsigned flags);
dropin_error coload_dropin_event_destroy(void *event);
dropin_error coload_dropin_event_record(void *event, void *stream, unsigned flags);
dropin_error coload_dropin_event_wait(void *event);
dropin_error coload_dropin_event_query(void *event);
dropin_error coload_dropin_event_elapsed(float *out_milliseconds, void *start, void *end);
dropin_error coload_dropin_stream_wait_event(void *stream, void *event, unsigned flags);

dropin_error coload_dropin_capture_begin(void *stream, int mode);
dropin_error coload_dropin_capture_end(void *stream, void **out_graph);
dropin_error coload_dropin_capture_status(void *stream, int *out_status, uint64_t *out_id, bool wants_nodes);
dropin_error coload_dropin_capture_exchange_mode(int *mode);
dropin_error coload_dropin_graph_nodes(void *graph, void **out_nodes, size_t *out_count);
dropin_error coload_dropin_graph_clone(void **out, void *graph);
dropin_error coload_dropin_graph_instantiate(void **out, void *graph);
dropin_error coload_dropin_graph_update(void *executable, void *graph, int *out_result);
dropin_error coload_dropin_graph_launch(void *executable, void *stream);
dropin_error coload_dropin_graph_upload(void *executable);
dropin_error coload_dropin_graph_destroy(void *graph, bool is_executable);

/* ---- Code (code.c, registry.c) ---- */

/* From memory, or else from a file. A module belongs to the current context, and a library to none. `options`
 * are the JIT's, of which only the logs matter. */
dropin_error coload_dropin_load(void **out, const void *image, const char *path, bool is_library,
                                unsigned count, const int *options, void **values);
dropin_error coload_dropin_unload(void *code);
dropin_error coload_dropin_get_function(void **out, void *code, const char *name);
dropin_error coload_dropin_get_global(void **out_address, size_t *out_size, void *code, const char *name);
/* A module and a library, or a kernel, a function and a host stub, have one handle between them. */
dropin_error coload_dropin_same_code(void **out, void *code);
dropin_error coload_dropin_same_function(void **out, const void *function);

/* What compilers call as a program starts and ends. These need no bracket, and keep a failure for later. */
void *coload_dropin_register_binary(const dropin_api *api, const void *wrapper);
void coload_dropin_unregister_binary(const dropin_api *api, void *code);
void coload_dropin_register_symbol(void *code, const void *host, const char *name, bool is_function);
/* CUDA gives no `initial`: its variable lives in the module, and `*host` is set as that loads. */
void coload_dropin_register_managed(const dropin_api *api, void *code, void **host, const char *name,
                                    const void *initial, size_t size);
dropin_error coload_dropin_load_registered(void *code);
/* Either result may be NULL. */
dropin_error coload_dropin_find_variable(void **out_address, size_t *out_size, const void *host);

/* ---- Kernels (function.c, launch.c) ---- */

typedef struct dropin_launch {
    dropin_dim3 grid, block;
    size_t shared_bytes;
    void *stream;
    const struct dropin_launch_attribute *attributes;
    unsigned attribute_count;
} dropin_launch; /* a cudaLaunchConfig_t */

enum {
    DROPIN_BY_HOST_STUB = 1, /* as the runtime APIs launch, which have error codes of their own */
    DROPIN_COOPERATIVE = 2,
    DROPIN_GRID_IN_THREADS = 4, /* for coload_dropin_timed_launch only */
};

dropin_error coload_dropin_launch(const void *function, const dropin_launch *launch, void **arguments,
                                  void **extra, unsigned how);
/* Takes a CUlaunchConfig. */
dropin_error coload_dropin_driver_launch(const void *config, const void *function, void **arguments,
                                         void **extra);
/* Records the events, which may be NULL, before and after. */
dropin_error coload_dropin_timed_launch(const void *function, const dropin_launch *launch, void **arguments,
                                        void **extra, unsigned how, void *start, void *end);
/* Between <<<...>>> and the stub that it calls. These need no bracket. */
dropin_error coload_dropin_push_launch(const dropin_launch *launch);
dropin_error coload_dropin_pop_launch(dropin_dim3 *out_grid, dropin_dim3 *out_block, size_t *out_shared,
                                      void **out_stream);

dropin_error coload_dropin_function_struct(void *out, const void *function);
dropin_error coload_dropin_function_attribute(int *out, int attribute, const void *function);
dropin_error coload_dropin_function_set_attribute(const void *function, int attribute, int value);
dropin_error coload_dropin_function_check(const void *function);
dropin_error coload_dropin_function_name(const char **out, const void *function);
dropin_error coload_dropin_function_parameter(const void *function, size_t index, size_t *out_offset,
                                              size_t *out_size);
dropin_error coload_dropin_occupancy(int *out, const void *function, int threads, size_t shared_bytes);

typedef size_t dropin_shared_for_block(int threads);
dropin_error coload_dropin_best_block(int *out_grid, int *out_block, const void *function,
                                      dropin_shared_for_block *shared_for, size_t shared_bytes, int limit);

#pragma GCC visibility pop

#endif
