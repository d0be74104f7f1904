/* What lets programs and the library come from different releases. */
#include "runtime/runtime.h"

#include <string.h>

#define TEXT(macro) LITERAL(macro)
#define LITERAL(value) #value

const char *coload_version(void) {
    return TEXT(COLOAD_VERSION_MAJOR) "." TEXT(COLOAD_VERSION_MINOR) "." TEXT(COLOAD_VERSION_PATCH);
}

coload_status coload_check_sized(const void *sized, size_t known_size, const char *type_name) {
    enum { LARGEST_PLAUSIBLE = 1024 };
    size_t size = 0;
    memcpy(&size, sized, sizeof size);
    if (size != 0 && (size < known_size || size > LARGEST_PLAUSIBLE))
        return coload_fail(COLOAD_INVALID_ARGUMENT,
                           "%s.size is %zu; zero the struct, then set that field to its sizeof, %zu",
                           type_name, size, known_size);
    for (size_t offset = known_size; offset < size; offset++)
        if (((const unsigned char *)sized)[offset] != 0)
            return coload_fail(COLOAD_UNSUPPORTED,
                               "%s has a field at byte %zu that coload %s does not know; upgrade the library",
                               type_name, offset, coload_version());
    return COLOAD_OK;
}
