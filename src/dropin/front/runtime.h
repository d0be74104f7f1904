/* What libcudart and libamdhip64 both have beside the table: calls that return no error code, or must leave
 * the last one alone. The file that includes this first defines NAMED(stem) and INTERNAL(stem). */
#ifndef COLOAD_DROPIN_RUNTIME_H
#define COLOAD_DROPIN_RUNTIME_H

#include "export.h"

dropin_error NAMED(GetLastError)(void) {
    return coload_dropin_last_error(&coload_dropin_api, true);
}

dropin_error NAMED(PeekAtLastError)(void) {
    return coload_dropin_last_error(&coload_dropin_api, false);
}

const char *NAMED(GetErrorName)(dropin_error error) {
    const char *name = coload_dropin_error_name(coload_dropin_api.family, error);
    return name ? name : PICK("unrecognized error code", _, "hipErrorUnknown");
}

const char *NAMED(GetErrorString)(dropin_error error) {
    const char *text = coload_dropin_error_text(coload_dropin_api.family, error);
    return text ? text : PICK("unrecognized error code", _, "unknown error");
}

typedef struct channel_format {
    int bits[4], kind;
} channel_format;

channel_format NAMED(CreateChannelDesc)(int x, int y, int z, int w, int kind) {
    return (channel_format){{x, y, z, w}, kind};
}

/* ---- What compilers call ---- */

void *INTERNAL(RegisterFatBinary)(const void *wrapper) {
    return coload_dropin_register_binary(&coload_dropin_api, wrapper);
}

void INTERNAL(UnregisterFatBinary)(void *code) {
    coload_dropin_unregister_binary(&coload_dropin_api, code);
}

void INTERNAL(RegisterFunction)(void *code, const void *stub, const char *unused, const char *name) {
    (void)unused;
    coload_dropin_register_symbol(code, stub, name, true);
}

void INTERNAL(RegisterVar)(void *code, const void *shadow, const char *unused, const char *name) {
    (void)unused;
    coload_dropin_register_symbol(code, shadow, name, false);
}

dropin_error INTERNAL(PushCallConfiguration)(dropin_dim3 grid, dropin_dim3 block, size_t shared,
                                             void *stream) {
    return coload_dropin_push_launch(&(dropin_launch){grid, block, shared, stream, NULL, 0});
}

dropin_error INTERNAL(PopCallConfiguration)(dropin_dim3 *out_grid, dropin_dim3 *out_block, size_t *out_shared,
                                            void **out_stream) {
    return coload_dropin_pop_launch(out_grid, out_block, out_shared, out_stream);
}

#endif
