/* Devices and contexts. The runtime APIs are the driver's with a habit: they make a device's primary context
 * current, and start it, whenever they need one. Each vendor has its own contexts on the same devices.
 *
 * A context is never freed, since any thread may still have it current: destroying it frees what it owns. */
#include "state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 64, SCHEDULE_FLAGS = 7, MAP_HOST = 8, ALL_FLAGS = 0xff };

static coload_device *devices[DROPIN_MAX_DEVICES];
static int device_count;
static bool has_started[DROPIN_VENDOR_COUNT];
static dropin_context *primaries[DROPIN_VENDOR_COUNT][DROPIN_MAX_DEVICES];

static _Thread_local struct context_stack {
    dropin_context *contexts[MAX_DEPTH];
    int depth;
} stacks[DROPIN_VENDOR_COUNT];

/* ---- Devices ---- */

/* A back end's name means all of its devices, and an id just that one. */
static coload_status open_devices(const char *choice) {
    int count = 1;
    bool is_one = strchr(choice, ':');
    coload_status status = is_one ? COLOAD_OK : coload_device_count(choice, &count);
    for (int i = 0; status == COLOAD_OK && (i == 0 || i < count) && i < DROPIN_MAX_DEVICES; i++) {
        char id[32];
        snprintf(id, sizeof id, "%s:%d", choice, i);
        status = coload_device_open(is_one ? choice : id, &devices[i]);
        device_count += status == COLOAD_OK;
    }
    return status;
}

dropin_error coload_dropin_start(void) {
    if (coload_dropin_has_started())
        return DROPIN_OK;
    const char *choice = getenv("COLOAD_EXEC_DEVICE"), *own = dropin_is(DROPIN_HIP) ? "hip" : "cuda";
    choice = choice && *choice ? choice : "cpu";
    if (strncmp(choice, own, strlen(own)) == 0)
        return coload_dropin_explain(
            DROPIN_NO_DEVICE,
            "COLOAD_EXEC_DEVICE is %s, but a drop-in cannot be its own back end; use "
            "the vendor's library",
            choice);
    if (device_count == 0) {
        DROPIN_TRY(coload_dropin_read_targets());
        if (open_devices(choice) != COLOAD_OK && device_count == 0)
            return coload_dropin_explain(DROPIN_NO_DEVICE, "%s", coload_last_error());
        /* Being later than coload's handlers, this one takes its lock first. */
        pthread_atfork(coload_dropin_lock, coload_dropin_unlock, coload_dropin_unlock);
    }
    has_started[coload_dropin_call.vendor] = true;
    return DROPIN_OK;
}

bool coload_dropin_has_started(void) {
    return has_started[coload_dropin_call.vendor];
}

dropin_error coload_dropin_init(unsigned flags) {
    DROPIN_REQUIRE(flags == 0);
    return coload_dropin_start();
}

dropin_error coload_dropin_device(int index, coload_device **out_device) {
    if (index < 0 || index >= device_count)
        return DROPIN_INVALID_DEVICE;
    DROPIN_GIVE(out_device, devices[index]);
    return DROPIN_OK;
}

dropin_error coload_dropin_device_count(int *out) {
    return coload_dropin_give(out, device_count);
}

dropin_error coload_dropin_device_get(int *out, int device) {
    DROPIN_TRY(coload_dropin_device(device, NULL));
    return coload_dropin_give(out, device);
}

/* ---- The life of a context ---- */

static dropin_error create(int index, dropin_context **out_context) {
    DROPIN_TRY(coload_dropin_device(index, NULL));
    dropin_context *context = coload_dropin_create(sizeof *context, DROPIN_CONTEXT, NULL, NULL, NULL);
    if (!context)
        return DROPIN_OUT_OF_MEMORY;
    context->vendor = coload_dropin_call.vendor;
    context->index = index;
    context->device = devices[index];
    *out_context = context;
    return DROPIN_OK;
}

static dropin_error activate(dropin_context *context) {
    /* Stack, printf buffer, heap, depth and count of nested launches, L2 fetch size, persisting L2. */
    static const size_t limits[DROPIN_LIMIT_COUNT] = {1024, 1 << 20, 8 << 20, 2, 2048, 64, 0};
    if (context->is_active)
        return DROPIN_OK;
    memcpy(context->limits, limits, sizeof limits);
    DROPIN_TRY(coload_dropin_stream_open(context, 0, &context->null_stream));
    context->is_active = true;
    return DROPIN_OK;
}

dropin_error coload_dropin_drain(dropin_context *context) {
    coload_dropin_unlock();
    coload_status status = coload_device_wait(context->device);
    coload_dropin_lock();
    return coload_dropin_check(context, status);
}

static void deactivate(dropin_context *context) {
    if (!context->is_active)
        return;
    coload_dropin_drain(context);
    context->generation++;
    coload_dropin_destroy_all(&context->objects);
    context->is_active = false;
    context->fault = DROPIN_OK;
    context->peers = 0;
}

static dropin_error find_primary(int index, dropin_context **out_context) {
    DROPIN_TRY(coload_dropin_device(index, NULL));
    dropin_context **primary = &primaries[coload_dropin_call.vendor][index];
    if (!*primary)
        DROPIN_TRY(create(index, primary));
    (*primary)->is_primary = true;
    *out_context = *primary;
    return DROPIN_OK;
}

/* ---- The current context ---- */

static struct context_stack *own_stack(void) {
    return &stacks[coload_dropin_call.vendor];
}

static dropin_context *top(void) {
    const struct context_stack *stack = own_stack();
    return stack->depth > 0 ? stack->contexts[stack->depth - 1] : NULL;
}

static void replace_top(dropin_context *context) {
    struct context_stack *stack = own_stack();
    stack->depth -= stack->depth > 0;
    if (context)
        stack->contexts[stack->depth++] = context;
}

/* The runtime holds one reference, for good, to each primary context that it has used. */
static dropin_error use_primary(int index) {
    static bool is_held[DROPIN_VENDOR_COUNT][DROPIN_MAX_DEVICES];
    dropin_context *context;
    DROPIN_TRY(find_primary(index, &context));
    DROPIN_TRY(activate(context));
    context->references += !is_held[context->vendor][index];
    is_held[context->vendor][index] = true;
    replace_top(context);
    return DROPIN_OK;
}

/* As coload_dropin_current, but even after a fault. */
static dropin_error current_as_it_is(dropin_context **out_context) {
    dropin_context *context = top();
    if (!dropin_is(DROPIN_CUDA_DRIVER) && (!context || context->is_primary))
        DROPIN_TRY(use_primary(context ? context->index : 0));
    *out_context = context = top();
    if (!context)
        return DROPIN_INVALID_CONTEXT;
    return context->is_active ? DROPIN_OK : DROPIN_CONTEXT_DESTROYED;
}

dropin_error coload_dropin_current(dropin_context **out_context) {
    DROPIN_TRY(current_as_it_is(out_context));
    return (*out_context)->fault;
}

dropin_error coload_dropin_any_context(dropin_context **out_context) {
    static dropin_context *hidden;
    if (top() || !dropin_is(DROPIN_CUDA_DRIVER))
        return coload_dropin_current(out_context);
    if (!hidden)
        DROPIN_TRY(create(0, &hidden));
    *out_context = hidden;
    return activate(hidden);
}

/* NULL means the current one. */
static dropin_error find_context(void *handle, dropin_context **out_context) {
    if (!handle)
        return current_as_it_is(out_context);
    dropin_context *context = *out_context = coload_dropin_find(handle, DROPIN_CONTEXT);
    return context && (context->is_active || context->is_primary) ? DROPIN_OK : DROPIN_INVALID_CONTEXT;
}

dropin_error coload_dropin_set_device(int device) {
    return use_primary(device);
}

dropin_error coload_dropin_get_device(int *out) {
    return coload_dropin_give(out, top() ? top()->index : 0);
}

dropin_error coload_dropin_context_device(int *out, void *context_handle) {
    dropin_context *context;
    DROPIN_TRY(find_context(context_handle, &context));
    return coload_dropin_give(out, context->index);
}

dropin_error coload_dropin_context_get(void **out) {
    DROPIN_REQUIRE(out);
    *out = top();
    return DROPIN_OK;
}

dropin_error coload_dropin_context_set(void *context_handle) {
    dropin_context *context = NULL;
    if (context_handle)
        DROPIN_TRY(find_context(context_handle, &context));
    replace_top(context);
    return DROPIN_OK;
}

dropin_error coload_dropin_context_push(void *context_handle) {
    struct context_stack *stack = own_stack();
    DROPIN_REQUIRE(context_handle);
    if (stack->depth == MAX_DEPTH)
        return coload_dropin_explain(DROPIN_OUT_OF_MEMORY, "a thread can push at most %d contexts",
                                     MAX_DEPTH);
    DROPIN_TRY(find_context(context_handle, &stack->contexts[stack->depth]));
    stack->depth++;
    return DROPIN_OK;
}

dropin_error coload_dropin_context_pop(void **out) {
    if (!top())
        return DROPIN_INVALID_CONTEXT;
    DROPIN_GIVE(out, top());
    replace_top(NULL);
    return DROPIN_OK;
}

static bool are_valid_flags(unsigned flags) {
    unsigned schedule = flags & SCHEDULE_FLAGS;
    return flags <= ALL_FLAGS && (schedule & (schedule - 1)) == 0;
}

dropin_error coload_dropin_context_create(void **out, unsigned flags, int device) {
    dropin_context *context;
    DROPIN_REQUIRE(out && are_valid_flags(flags));
    DROPIN_TRY(create(device, &context));
    DROPIN_TRY(activate(context));
    context->flags = flags;
    *out = context;
    return coload_dropin_context_push(context);
}

dropin_error coload_dropin_context_destroy(void *context_handle) {
    dropin_context *context;
    DROPIN_REQUIRE(context_handle);
    DROPIN_TRY(find_context(context_handle, &context));
    if (context->is_primary)
        return DROPIN_INVALID_CONTEXT;
    deactivate(context);
    if (top() == context)
        replace_top(NULL);
    return DROPIN_OK;
}

/* ---- Primary contexts ---- */

dropin_error coload_dropin_primary_retain(void **out, int device) {
    dropin_context *context;
    DROPIN_REQUIRE(out);
    DROPIN_TRY(find_primary(device, &context));
    DROPIN_TRY(activate(context));
    context->references++;
    *out = context;
    return DROPIN_OK;
}

dropin_error coload_dropin_primary_release(int device) {
    dropin_context *context;
    DROPIN_TRY(find_primary(device, &context));
    if (context->references == 0)
        return DROPIN_INVALID_CONTEXT;
    if (--context->references == 0)
        deactivate(context);
    return DROPIN_OK;
}

dropin_error coload_dropin_primary_reset(int device) {
    dropin_context *context;
    DROPIN_TRY(find_primary(device, &context));
    deactivate(context);
    context->flags = 0;
    return DROPIN_OK;
}

dropin_error coload_dropin_reset_current(void) {
    return coload_dropin_primary_reset(top() ? top()->index : 0);
}

dropin_error coload_dropin_primary_set_flags(int device, unsigned flags) {
    dropin_context *context;
    DROPIN_TRY(find_primary(device, &context));
    DROPIN_REQUIRE(are_valid_flags(flags));
    context->flags = flags;
    return DROPIN_OK;
}

dropin_error coload_dropin_primary_state(int device, unsigned *out_flags, int *out_active) {
    dropin_context *context;
    DROPIN_TRY(find_primary(device, &context));
    DROPIN_GIVE(out_flags, context->flags);
    return coload_dropin_give(out_active, context->is_active);
}

/* ---- What a context does and holds ---- */

dropin_error coload_dropin_synchronize(void *context_handle) {
    dropin_context *context;
    DROPIN_TRY(find_context(context_handle, &context));
    DROPIN_TRY(context->fault);
    DROPIN_TRY(coload_dropin_check_captures(context));
    return coload_dropin_drain(context);
}

dropin_error coload_dropin_set_flags(unsigned flags) {
    dropin_context *context;
    DROPIN_REQUIRE(are_valid_flags(flags));
    DROPIN_TRY(coload_dropin_current(&context));
    context->flags = flags;
    return DROPIN_OK;
}

dropin_error coload_dropin_get_flags(unsigned *out) {
    dropin_context *context;
    DROPIN_REQUIRE(out);
    DROPIN_TRY(coload_dropin_current(&context));
    *out = context->flags | (dropin_is(DROPIN_CUDA_RUNTIME) ? MAP_HOST : 0);
    return DROPIN_OK;
}

dropin_error coload_dropin_set_limit(int limit, size_t value) {
    dropin_context *context;
    DROPIN_TRY(coload_dropin_current(&context));
    DROPIN_REQUIRE(limit >= 0 && limit < DROPIN_LIMIT_COUNT);
    context->limits[limit] = value;
    return DROPIN_OK;
}

dropin_error coload_dropin_get_limit(size_t *out, int limit) {
    dropin_context *context;
    DROPIN_TRY(coload_dropin_current(&context));
    DROPIN_REQUIRE(out && limit >= 0 && limit < DROPIN_LIMIT_COUNT);
    *out = context->limits[limit];
    return DROPIN_OK;
}

/* CPU devices share one address space; coload does not map one GPU's memory into another. */
static bool are_peers(int device, int peer) {
    return device != peer && strcmp(coload_device_describe(devices[device])->backend, "cpu") == 0;
}

dropin_error coload_dropin_can_access_peer(int *out, int device, int peer) {
    DROPIN_TRY(coload_dropin_device(device, NULL));
    DROPIN_TRY(coload_dropin_device(peer, NULL));
    return coload_dropin_give(out, are_peers(device, peer));
}

dropin_error coload_dropin_set_peer_access(int peer, unsigned flags, bool enable) {
    dropin_context *context;
    DROPIN_TRY(coload_dropin_current(&context));
    DROPIN_TRY(coload_dropin_device(peer, NULL));
    DROPIN_REQUIRE(flags == 0);
    if (enable && !are_peers(context->index, peer))
        return DROPIN_PEER_UNSUPPORTED;
    if ((context->peers >> peer & 1) == enable)
        return enable ? DROPIN_PEER_ALREADY_ENABLED : DROPIN_PEER_NOT_ENABLED;
    context->peers ^= UINT64_C(1) << peer;
    return DROPIN_OK;
}

dropin_error coload_dropin_set_context_access(void *peer, unsigned flags, bool enable) {
    const dropin_context *context = coload_dropin_find(peer, DROPIN_CONTEXT);
    return context ? coload_dropin_set_peer_access(context->index, flags, enable) : DROPIN_INVALID_CONTEXT;
}
