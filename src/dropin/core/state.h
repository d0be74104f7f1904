/* The objects behind the handles, and what the files of the core ask of each other. The lock guards all. */
#ifndef COLOAD_DROPIN_STATE_H
#define COLOAD_DROPIN_STATE_H

#include "core.h"

#include <coload/coload.h>

#include <pthread.h>

#define DROPIN_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define DROPIN_REQUIRE(condition)                                                                            \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            return DROPIN_INVALID_VALUE;                                                                     \
    } while (0)

/* Stores a result that the caller need not have asked for. */
#define DROPIN_GIVE(out, value) ((out) ? (void)(*(out) = (value)) : (void)0)

enum { DROPIN_MAX_DEVICES = 64, DROPIN_PITCH = 512, DROPIN_LIMIT_COUNT = 7 };

/* ---- Objects (objects.c) ---- */

typedef enum dropin_kind {
    DROPIN_CONTEXT,
    DROPIN_STREAM,
    DROPIN_EVENT,
    DROPIN_GRAPH,
    DROPIN_EXECUTABLE,
    DROPIN_CODE,
    DROPIN_INSTANCE,
    DROPIN_FUNCTION,
    DROPIN_VARIABLE,
    DROPIN_ALLOCATION,
} dropin_kind;

/* The start of every object. Each is in its owner's list, newest first, and can be found by its key. */
typedef struct dropin_object {
    dropin_kind kind;
    const void *key;
    void (*finish)(void *object); /* optional; may let go of the lock */
    struct dropin_object *next, **link;
    struct dropin_object *twin; /* a later object of the same kind and key */
} dropin_object;

/* A zeroed object of `size` bytes, or NULL. A NULL `key` makes the object its own handle. */
void *coload_dropin_create(size_t size, dropin_kind kind, const void *key, dropin_object **owner,
                           void (*finish)(void *object));
void *coload_dropin_find(const void *key, dropin_kind kind);
void coload_dropin_move(dropin_object *object, dropin_object **owner);
void coload_dropin_destroy(dropin_object *object);
dropin_error coload_dropin_destroy_handle(const void *key, dropin_kind kind);
void coload_dropin_destroy_all(dropin_object **owner);

/* ---- The calling thread (call.c) ---- */

typedef enum dropin_vendor { DROPIN_NVIDIA, DROPIN_AMD, DROPIN_VENDOR_COUNT } dropin_vendor;

typedef struct dropin_call {
    const dropin_api *api;
    const char *name;
    dropin_vendor vendor;
    bool uses_thread_stream;
} dropin_call;

/* The call in progress. */
extern _Thread_local dropin_call coload_dropin_call;

static inline bool dropin_is(dropin_family family) {
    return coload_dropin_call.api->family == family;
}

void coload_dropin_lock(void);
void coload_dropin_unlock(void);

/* Ends a bracket without a trace, and without touching the last error. */
void coload_dropin_leave_silently(void);

/* ---- Messages (trace.c) ---- */

bool coload_dropin_is_tracing(void);
void coload_dropin_trace_call(dropin_error error, const dropin_argument *arguments, size_t count);

/* coload_launch or, with `packed`, coload_launch_packed; when tracing, prints the launch once it has run. */
coload_status coload_dropin_traced_launch(coload_kernel *kernel, const coload_launch_shape *shape,
                                          void **arguments, const char *packed, bool is_captured);

/* ---- Devices and contexts (context.c) ---- */

typedef struct dropin_context {
    dropin_object object;
    dropin_vendor vendor;
    int index;
    coload_device *device;
    bool is_primary, is_active;
    unsigned references, flags;
    uint64_t generation; /* rises when all that it owns is destroyed */
    dropin_error fault;  /* of a kernel; all later work fails with it */
    dropin_object *objects;
    struct dropin_stream *null_stream, *streams;
    size_t limits[DROPIN_LIMIT_COUNT];
    uint64_t peers; /* a bit for each device */
} dropin_context;

/* Opens the devices, once. */
dropin_error coload_dropin_start(void);
bool coload_dropin_has_started(void);
dropin_error coload_dropin_device(int index, coload_device **out_device);

/* The thread's context. The runtime APIs make a primary context current if there is none. */
dropin_error coload_dropin_current(dropin_context **out_context);

/* The same or, where the driver API has none, a hidden one that serves to look into a library. */
dropin_error coload_dropin_any_context(dropin_context **out_context);

/* Waits for the device without the lock. */
dropin_error coload_dropin_drain(dropin_context *context);

/* The code for one of coload's statuses, explained if the code alone would not tell. A fault sticks to the
 * context. (errors.c) */
dropin_error coload_dropin_check(dropin_context *context, coload_status status);

/* ---- The GPU that the program sees (target.c) ---- */

typedef struct dropin_target {
    char name[48]; /* "sm_80", "gfx90a:xnack-" */
    bool is_forced;
    int major, minor, number;
    uint32_t wave_size, default_shared_bytes, max_shared_bytes;
} dropin_target;

/* Reads COLOAD_EXEC_TARGET. */
dropin_error coload_dropin_read_targets(void);

/* The calling vendor's. The first call settles it, from the code that is known by then. */
const dropin_target *coload_dropin_target(void);

/* The target of the image to load, or NULL to leave the choice, or the refusal, to coload. */
dropin_error coload_dropin_choose_image(const coload_object *object, const char **out_target);

/* ---- Memory (memory.c) ---- */

typedef struct dropin_allocation {
    dropin_object object;
    char *address;
    size_t size;
    dropin_memory_kind kind;
    unsigned flags;
    dropin_context *context;
    bool is_owned; /* coload_memory_free must free it */
} dropin_allocation;

/* The allocation that holds an address, or NULL. */
dropin_allocation *coload_dropin_allocation_at(const void *address);

/* Makes a range known. It is freed with `owner`, if `is_owned`; also when this fails. */
dropin_error coload_dropin_track(const dropin_allocation *range, dropin_object **owner);

/* ---- Streams (stream.c) and their capture (graph.c) ---- */

typedef struct dropin_capture dropin_capture;

typedef struct dropin_stream {
    dropin_object object;
    dropin_context *context;
    struct dropin_stream *next; /* in the context */
    coload_stream *queue;
    unsigned flags;
    uint64_t id;
    bool is_of_thread;
    pthread_t thread;

    /* For ordering against the null stream. */
    coload_event *mark;
    uint64_t submitted, marked; /* counts of work */
    uint64_t joined;            /* of its work, how much the null stream has waited for */
    uint64_t seen;              /* of the null stream's work, how much it has waited for */

    dropin_capture *capture;
    size_t tip; /* its latest point in the capture */
} dropin_stream;

dropin_error coload_dropin_stream_open(dropin_context *context, unsigned flags, dropin_stream **out_stream);
dropin_error coload_dropin_stream(void *handle, dropin_stream **out_stream);

/* Comes before each piece of work, and says where to queue it: a graph's recorder during a capture. */
dropin_error coload_dropin_begin_work(dropin_stream *stream, coload_stream **out_queue);

/* Waits for the stream without the lock. */
dropin_error coload_dropin_finish_work(dropin_stream *stream);

/* The capture of a stream that the null stream would wait for, or NULL. */
dropin_capture *coload_dropin_blocking_capture(const dropin_stream *stream);

/* A place in a capture, which an event keeps. */
typedef struct dropin_point {
    uint64_t capture_id; /* 0 for none */
    size_t index;
} dropin_point;

dropin_error coload_dropin_capture_work(dropin_stream *stream, coload_stream **out_recorder);
dropin_error coload_dropin_capture_point(const dropin_stream *stream, dropin_point *out_point);
dropin_error coload_dropin_capture_join(dropin_stream *stream, dropin_point place);
dropin_capture *coload_dropin_capture_at(dropin_point place);
void coload_dropin_capture_abandon(dropin_stream *stream);

/* The graph that is being captured will own the allocation. */
void coload_dropin_capture_keep(dropin_capture *capture, dropin_allocation *allocation);

/* Returns `error`. If it is one, it invalidates the capture, which may be NULL. */
dropin_error coload_dropin_spoil(dropin_capture *capture, dropin_error error);

/* Refuses a call that a capture's mode forbids, or with `context` any capture there. */
dropin_error coload_dropin_check_captures(const dropin_context *context);

/* ---- Code (code.c) ---- */

/* A fat binary, a module or a library. It is loaded into each context that uses it. */
typedef struct dropin_code {
    dropin_object object;
    dropin_vendor vendor;
    struct dropin_code *next; /* among all */
    dropin_context *context;  /* of a module; else NULL */
    const void *source;       /* its wrapper or first byte */
    const char *name;
    void *copy;
    const void *bytes;
    size_t size;
    coload_object *contents; /* NULL until opened */
    struct dropin_instance *instances;
    dropin_object *symbols;
    void *functions; /* a tree by name, of those that were looked up */
} dropin_code;

typedef struct dropin_instance {
    dropin_object object;
    struct dropin_instance *next;
    dropin_code *code;
    dropin_context *context;
    coload_module *module;
    int architecture; /* of a PTX image: 80 */
    dropin_object *variables;
} dropin_instance;

/* A function in one context. */
typedef struct dropin_binding {
    struct dropin_binding *next;
    dropin_context *context;
    uint64_t generation;
    coload_kernel *kernel;
    int architecture, max_dynamic_shared, carveout;
} dropin_binding;

typedef struct dropin_symbol {
    dropin_object object;
    dropin_code *code;
    const char *name;
    dropin_binding *bindings;
    void **managed; /* the host's pointer to a managed variable */
} dropin_symbol;

dropin_code *coload_dropin_code_create(const void *source, dropin_context *context);
dropin_code *coload_dropin_all_code(void);
coload_status coload_dropin_code_open(dropin_code *code);
dropin_symbol *coload_dropin_symbol_create(dropin_code *code, dropin_kind kind, const void *key,
                                           const char *name);
dropin_error coload_dropin_instance(dropin_code *code, dropin_context *context, dropin_instance **out);
dropin_error coload_dropin_instance_variable(dropin_instance *instance, const char *name,
                                             dropin_memory_kind kind, void **out_address, size_t *out_size);
dropin_error coload_dropin_bind(const void *function, dropin_context *context, dropin_binding **out_binding);

/* Ties the registered variables of a new instance to the host's. (registry.c) */
dropin_error coload_dropin_link_variables(dropin_instance *instance);

#endif
