/* The bracket around each call, the last error, and the look-up of a library's functions by name. */
#include "state.h"

#include <string.h>

_Thread_local dropin_call coload_dropin_call;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local dropin_error last_errors[DROPIN_VENDOR_COUNT];

/* Calls that coload made on behalf of the one in progress, having taken a drop-in for a vendor's library. */
static _Thread_local unsigned nested_calls;

void coload_dropin_lock(void) {
    pthread_mutex_lock(&lock);
}

void coload_dropin_unlock(void) {
    pthread_mutex_unlock(&lock);
}

static dropin_vendor vendor_of(const dropin_api *api) {
    return api->family == DROPIN_HIP ? DROPIN_AMD : DROPIN_NVIDIA;
}

void coload_dropin_use_thread_stream(void) {
    coload_dropin_call.uses_thread_stream = true;
}

dropin_error coload_dropin_enter(const dropin_api *api, const char *name, bool needs_devices) {
    if (coload_dropin_call.api) {
        nested_calls++;
        return coload_dropin_explain(DROPIN_NO_DEVICE, "one drop-in cannot be the back end of another");
    }
    coload_dropin_lock();
    coload_dropin_call.api = api;
    coload_dropin_call.name = name;
    coload_dropin_call.vendor = vendor_of(api);
    if (!needs_devices)
        return DROPIN_OK;
    if (api->family == DROPIN_CUDA_DRIVER)
        return coload_dropin_has_started() ? DROPIN_OK : DROPIN_NOT_INITIALIZED;
    return coload_dropin_start();
}

void coload_dropin_leave_silently(void) {
    if (nested_calls > 0) {
        nested_calls--;
        return;
    }
    coload_dropin_call = (dropin_call){0};
    coload_dropin_unlock();
}

/* Before release 7, HIP's last error is the result of the last call, even if that succeeded. */
static bool is_kept(const dropin_api *api, dropin_error error) {
    if (error == DROPIN_OK)
        return api->family == DROPIN_HIP && api->major < 7;
    return api->family != DROPIN_CUDA_DRIVER && error != DROPIN_NOT_READY;
}

dropin_error coload_dropin_leave(dropin_error error, const dropin_argument *arguments, size_t count) {
    if (nested_calls == 0 && is_kept(coload_dropin_call.api, error))
        last_errors[coload_dropin_call.vendor] = error;
    if (nested_calls == 0 && coload_dropin_is_tracing())
        coload_dropin_trace_call(error, arguments, count);
    coload_dropin_leave_silently();
    return error;
}

dropin_error coload_dropin_last_error(const dropin_api *api, bool clear) {
    dropin_error error = last_errors[vendor_of(api)];
    if (clear)
        last_errors[vendor_of(api)] = DROPIN_OK;
    return error;
}

dropin_error coload_dropin_refuse_call(const dropin_api *api, const char *name) {
    dropin_error error = coload_dropin_enter(api, name, false);
    if (!error)
        error = coload_dropin_explain(DROPIN_NOT_SUPPORTED, "this call is not implemented");
    return coload_dropin_leave(error, NULL, 0);
}

int coload_dropin_version_of(const dropin_api *api) {
    return api->family == DROPIN_HIP ? 10000000 * api->major + 100000 * api->minor
                                     : 1000 * api->major + 10 * api->minor;
}

dropin_error coload_dropin_version(int *out) {
    return coload_dropin_give(out, coload_dropin_version_of(coload_dropin_call.api));
}

dropin_error coload_dropin_give(int *out, int value) {
    DROPIN_REQUIRE(out);
    *out = value;
    return DROPIN_OK;
}

dropin_error coload_dropin_accept(bool is_valid) {
    return is_valid ? DROPIN_OK : DROPIN_INVALID_VALUE;
}

/* How well an export answers to a name: 0 for not at all, and more for a later revision.
 * export = name ("_v" digit)? ("_ptsz" | "_ptds" | "_spt")? */
static int rank_export(const char *symbol, const char *name, bool wants_thread_stream) {
    size_t length = strlen(name);
    if (strncmp(symbol, name, length) != 0)
        return 0;
    const char *rest = symbol + length;
    int revision = 1;
    if (!dropin_is(DROPIN_HIP) && rest[0] == '_' && rest[1] == 'v') {
        revision = rest[2] - '0';
        rest += 3;
    }
    if (strncmp(rest, "_pt", 3) == 0 || strcmp(rest, "_spt") == 0)
        return wants_thread_stream ? 2 * revision + 1 : 0;
    return *rest ? 0 : 2 * revision;
}

dropin_error coload_dropin_entry_point(const char *name, void **out, int version, uint64_t flags,
                                       int *out_why) {
    enum { FOUND = 0, UNKNOWN_NAME = 1, TOO_NEW = 2, HIP_6 = 600 };
    const dropin_api *api = coload_dropin_call.api;
    DROPIN_REQUIRE(name && out && flags <= DROPIN_THREAD_STREAM_VARIANT &&
                   version <= coload_dropin_version_of(api));
    if (api->family == DROPIN_HIP && version >= HIP_6 && strcmp(name, "hipGetDeviceProperties") == 0)
        name = "hipGetDevicePropertiesR0600";
    *out = NULL;
    int best = 0, why = UNKNOWN_NAME;
    for (const dropin_export *entry = api->exports; entry->name; entry++) {
        int rank = rank_export(entry->name, name, flags == DROPIN_THREAD_STREAM_VARIANT);
        if (rank > 0)
            why = TOO_NEW;
        if (rank > best && entry->since <= version) {
            best = rank;
            *out = (void *)entry->function;
        }
    }
    DROPIN_GIVE(out_why, *out ? FOUND : why);
    return *out || out_why ? DROPIN_OK : DROPIN_NOT_FOUND;
}
