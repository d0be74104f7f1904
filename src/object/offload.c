/* LLVM's offload binary, which clang's new driver writes: one image, and a map of strings that names its
 * triple and architecture. Offsets count from the header. */
#include "object/scan.h"

#include <inttypes.h>

typedef struct offload_header {
    uint32_t magic, version;
    uint64_t size, entry_offset, entry_size;
} offload_header;

typedef struct offload_entry {
    uint16_t image_kind, offload_kind;
    uint32_t flags;
    uint64_t strings_offset, string_count, image_offset, image_size;
} offload_entry;

typedef struct string_pair {
    uint64_t key_offset, value_offset;
} string_pair;

enum { KNOWN_VERSION = 1, MAX_STRING = 256 };

coload_status coload_offload_measure(coload_bytes bytes, uint64_t *out_size) {
    offload_header header;
    if (!coload_load(bytes, 0, &header, sizeof header))
        return coload_fail_truncated("the offload binary's header", sizeof header, bytes.size);
    if (header.version != KNOWN_VERSION)
        return coload_fail(
            COLOAD_UNSUPPORTED,
            "the offload binary has version %u, but coload reads version %d; link the object first",
            header.version, KNOWN_VERSION);
    if (header.size < sizeof header)
        return coload_fail(COLOAD_MALFORMED,
                           "the offload binary claims %" PRIu64 " bytes, but its header alone has %zu",
                           header.size, sizeof header);
    *out_size = header.size;
    return COLOAD_OK;
}

static coload_bytes string_at(coload_bytes bytes, uint64_t offset) {
    coload_bytes rest = coload_skip(bytes, offset);
    rest.size = COLOAD_MIN(rest.size, MAX_STRING);
    return coload_until(rest, 0);
}

coload_status coload_offload_scan(coload_place place, coload_bytes bytes) {
    COLOAD_TRY(coload_scan_enter(&place, "offload-binary", (coload_bytes){0}, bytes.size));
    uint64_t entry_offset = coload_load_u64(bytes, offsetof(offload_header, entry_offset));
    offload_entry entry;
    if (!coload_load(bytes, entry_offset, &entry, sizeof entry))
        return coload_fail_truncated("the offload binary's entry",
                                     coload_add_sizes(entry_offset, sizeof entry), bytes.size);
    coload_bytes image, strings;
    if (!coload_slice(bytes, entry.image_offset, entry.image_size, &image))
        return coload_fail_truncated("the offload binary's image",
                                     coload_add_sizes(entry.image_offset, entry.image_size), bytes.size);
    uint64_t strings_size = COLOAD_MIN(entry.string_count, UINT32_MAX) * sizeof(string_pair);
    if (!coload_slice(bytes, entry.strings_offset, strings_size, &strings))
        return coload_fail_truncated("the offload binary's string map",
                                     coload_add_sizes(entry.strings_offset, strings_size), bytes.size);
    coload_bytes triple = {0}, arch = {0};
    for (string_pair pair; coload_load(strings, 0, &pair, sizeof pair);
         strings = coload_skip(strings, sizeof pair)) {
        coload_bytes key = string_at(bytes, pair.key_offset);
        if (coload_equals(key, "triple"))
            triple = string_at(bytes, pair.value_offset);
        else if (coload_equals(key, "arch"))
            arch = string_at(bytes, pair.value_offset);
    }
    place.id = coload_scan_label(&place, triple);
    place.claimed = (coload_image){0};
    coload_target_parse((const char *)arch.data, arch.size, &place.claimed.target);
    return image.size ? coload_scan_entry(place, image) : COLOAD_OK;
}
