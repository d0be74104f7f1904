/* The vendors' error codes: their names, and which of them stands for each of coload's statuses. */
#include "state.h"

#include <string.h>

static const struct error_row {
    dropin_error code;
    const char *names[3]; /* by dropin_family */
    const char *text;
} errors[] = {
#define ERROR(code, runtime, driver, hip, text) {code, {runtime, driver, hip}, text},
#include "errors.def"
#undef ERROR
};

static const struct error_row *find_error(dropin_family family, dropin_error error) {
    for (size_t i = 0; i < DROPIN_COUNT(errors); i++)
        if (errors[i].code == error && errors[i].names[family])
            return &errors[i];
    return NULL;
}

const char *coload_dropin_error_name(dropin_family family, dropin_error error) {
    const struct error_row *row = find_error(family, error);
    return row ? row->names[family] : NULL;
}

const char *coload_dropin_error_text(dropin_family family, dropin_error error) {
    const struct error_row *row = find_error(family, error);
    return row && row->text ? row->text : coload_dropin_error_name(family, error);
}

dropin_error coload_dropin_describe_error(dropin_error error, bool as_name, const char **out) {
    DROPIN_REQUIRE(out);
    dropin_family family = coload_dropin_call.api->family;
    *out = as_name ? coload_dropin_error_name(family, error) : coload_dropin_error_text(family, error);
    return coload_dropin_accept(*out != NULL);
}

/* coload has one status for all faults, and tells them apart in words; on a GPU those hold the driver's name.
 */
static dropin_error classify_fault(const char *message) {
    static const struct {
        const char *sign;
        dropin_error error;
    } signs[] = {
        {"an assertion failed", DROPIN_ASSERT},
        {"ERROR_ASSERT", DROPIN_ASSERT},
        {"invalid address", DROPIN_ILLEGAL_ADDRESS},
        {"ILLEGAL_ADDRESS", DROPIN_ILLEGAL_ADDRESS},
    };
    for (size_t i = 0; i < DROPIN_COUNT(signs); i++)
        if (strstr(message, signs[i].sign))
            return signs[i].error;
    return DROPIN_LAUNCH_FAILURE;
}

static dropin_error error_for(coload_status status) {
    switch (status) {
    case COLOAD_MALFORMED:
    case COLOAD_LIMIT_EXCEEDED: return DROPIN_INVALID_IMAGE;
    case COLOAD_UNSUPPORTED: return DROPIN_NOT_SUPPORTED;
    case COLOAD_INCOMPATIBLE: return DROPIN_NO_IMAGE;
    case COLOAD_NO_DRIVER:
    case COLOAD_NO_DEVICE: return DROPIN_NO_DEVICE;
    case COLOAD_IO_ERROR: return DROPIN_FILE_NOT_FOUND;
    case COLOAD_FORKED: return DROPIN_NOT_INITIALIZED;
    case COLOAD_KERNEL_FAULT: return classify_fault(coload_last_error());
    default: return DROPIN_UNKNOWN;
    }
}

dropin_error coload_dropin_check(dropin_context *context, coload_status status) {
    switch (status) {
    case COLOAD_OK: return DROPIN_OK;
    case COLOAD_NOT_READY: return DROPIN_NOT_READY;
    case COLOAD_INVALID_ARGUMENT: return DROPIN_INVALID_VALUE;
    case COLOAD_OUT_OF_MEMORY: return DROPIN_OUT_OF_MEMORY;
    case COLOAD_NOT_FOUND:
    case COLOAD_AMBIGUOUS: return DROPIN_NOT_FOUND;
    default: break;
    }
    dropin_error error = error_for(status);
    if (status == COLOAD_KERNEL_FAULT && context && !context->fault)
        context->fault = error;
    return coload_dropin_explain(error, "%s", coload_last_error());
}
