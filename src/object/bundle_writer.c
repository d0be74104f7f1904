/* Writes a clang offload bundle (see bundle.c) as clang does: an empty host entry first, and each payload
 * aligned to a page. */
#include "object/scan.h"

#include <md5.h>
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

#if defined(__aarch64__)
#define HOST_ID "host-aarch64-unknown-linux-gnu-"
#else
#define HOST_ID "host-x86_64-unknown-linux-gnu-"
#endif

enum { PAYLOAD_ALIGNMENT = 4096, MAX_ENTRIES = 1024, ID_SIZE = 96, ZSTD_LEVEL = 9, ZSTD_WINDOW_LOG = 27 };

typedef struct entry {
    coload_image_contents *contents; /* NULL for the host's. */
    char id[ID_SIZE];
    uint64_t offset, size;
} entry;

typedef struct writer {
    entry entries[MAX_ENTRIES];
    size_t count;
    uint8_t *bytes;
    size_t size;
} writer;

static coload_status add_image(writer *w, const coload_object *object, size_t index) {
    if (w->count == MAX_ENTRIES)
        return coload_fail(COLOAD_LIMIT_EXCEEDED, "a bundle holds at most %d images", MAX_ENTRIES - 1);
    entry *added = &w->entries[w->count++];
    COLOAD_TRY(coload_image_open(object, index, &added->contents));
    const coload_image *image = added->contents->image;
    const coload_image_info *info = coload_object_image(object, index);
    bool is_code = image->kind == COLOAD_IMAGE_PTX || image->kind == COLOAD_IMAGE_CUBIN ||
                   image->kind == COLOAD_IMAGE_HSACO;
    if (!is_code || !info->target[0])
        return coload_fail(COLOAD_UNSUPPORTED, "cannot bundle %s: %s", image->name,
                           is_code ? "it names no target" : info->remedy);
    for (size_t i = 1; i < w->count - 1; i++) {
        const coload_image *other = w->entries[i].contents->image;
        if (other->kind == image->kind && coload_target_matches(&other->target, &image->target) &&
            coload_target_matches(&image->target, &other->target))
            return coload_fail(
                COLOAD_AMBIGUOUS,
                "%s and %s are both %s for %s, and a bundle holds one image per target; leave one "
                "out, or link them into one",
                other->name, image->name, coload_image_kind_name(image->kind), info->target);
    }
    added->size = image->size;
    return COLOAD_OK;
}

/* Ids must differ, in a way that the bundler sees, so PTX beside a cubin for the same target has a triple
 * without an operating system. */
static void name_entry(const writer *w, entry *e) {
    const coload_image *image = e->contents->image;
    char target[COLOAD_TARGET_NAME_SIZE];
    coload_target_name(&image->target, target);
    if (image->kind == COLOAD_IMAGE_HSACO) {
        snprintf(e->id, sizeof e->id, "hipv4-amdgcn-amd-amdhsa--%s", target);
        return;
    }
    bool beside_cubin = false;
    for (size_t i = 1; i < w->count && image->kind == COLOAD_IMAGE_PTX; i++) {
        const coload_image *other = w->entries[i].contents->image;
        beside_cubin |=
            other->kind == COLOAD_IMAGE_CUBIN && coload_target_matches(&other->target, &image->target);
    }
    snprintf(e->id, sizeof e->id, "hip-nvptx64-nvidia-%s--%s", beside_cubin ? "unknown" : "cuda", target);
}

static uint8_t *put_number(uint8_t *out, uint64_t value, size_t size) {
    return mempcpy(out, &value, size);
}

static coload_status write_plain(writer *w) {
    strcpy(w->entries[0].id, HOST_ID);
    for (size_t i = 1; i < w->count; i++)
        name_entry(w, &w->entries[i]);
    w->size = strlen(COLOAD_BUNDLE_MAGIC) + sizeof(uint64_t);
    for (size_t i = 0; i < w->count; i++)
        w->size += 3 * sizeof(uint64_t) + strlen(w->entries[i].id);
    for (size_t i = 0; i < w->count; i++) {
        w->entries[i].offset = coload_align_up(w->size, PAYLOAD_ALIGNMENT);
        w->size = w->entries[i].offset + w->entries[i].size;
    }
    w->bytes = calloc(w->size, 1);
    if (!w->bytes)
        return coload_fail_memory();
    uint8_t *out = mempcpy(w->bytes, COLOAD_BUNDLE_MAGIC, strlen(COLOAD_BUNDLE_MAGIC));
    out = put_number(out, w->count, sizeof(uint64_t));
    for (size_t i = 0; i < w->count; i++) {
        const entry *e = &w->entries[i];
        out = put_number(out, e->offset, sizeof(uint64_t));
        out = put_number(out, e->size, sizeof(uint64_t));
        out = put_number(out, strlen(e->id), sizeof(uint64_t));
        out = mempcpy(out, e->id, strlen(e->id));
        if (e->contents)
            memcpy(w->bytes + e->offset, e->contents->image->bytes, e->size);
    }
    return COLOAD_OK;
}

/* Images for related targets repeat each other from far apart, so the window is long. */
static size_t run_zstd(const writer *w, uint8_t *out, size_t room) {
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        return 0;
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, ZSTD_WINDOW_LOG);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(context, out, room, w->bytes, w->size);
    ZSTD_freeCCtx(context);
    return ZSTD_isError(size) ? 0 : size;
}

static coload_status write_packed(writer *w) {
    enum { VERSION = 2, METHOD_ZSTD = 1, HEADER_SIZE = 24, HASH_SIZE = 8 };
    size_t room = ZSTD_compressBound(w->size);
    if (room > UINT32_MAX - HEADER_SIZE)
        return coload_fail(COLOAD_LIMIT_EXCEEDED,
                           "the bundle has %zu bytes, and a compressed one must have under 4 GiB; "
                           "leave it uncompressed",
                           w->size);
    uint8_t *packed = malloc(HEADER_SIZE + room);
    size_t size = packed ? run_zstd(w, packed + HEADER_SIZE, room) : 0;
    coload_status status =
        size ? coload_check_unpacked_size(HEADER_SIZE + size, w->size) : coload_fail_memory();
    if (status != COLOAD_OK) {
        free(packed);
        return status;
    }
    MD5_CTX md5;
    uint8_t digest[MD5_DIGEST_LENGTH];
    MD5Init(&md5);
    MD5Update(&md5, w->bytes, w->size);
    MD5Final(digest, &md5);
    uint8_t *out = mempcpy(packed, COLOAD_PACKED_BUNDLE_MAGIC, strlen(COLOAD_PACKED_BUNDLE_MAGIC));
    out = put_number(out, VERSION, sizeof(uint16_t));
    out = put_number(out, METHOD_ZSTD, sizeof(uint16_t));
    out = put_number(out, HEADER_SIZE + size, sizeof(uint32_t));
    out = put_number(out, w->size, sizeof(uint32_t));
    memcpy(out, digest, HASH_SIZE);
    free(w->bytes);
    w->bytes = packed;
    w->size = HEADER_SIZE + size;
    return COLOAD_OK;
}

static coload_status write_bundle(writer *w, const coload_object *const *objects, size_t count,
                                  unsigned flags) {
    w->count = 1;
    for (size_t i = 0; i < count; i++) {
        COLOAD_TRY(coload_object_check_index(objects[i], 0));
        for (size_t index = 0; index < objects[i]->entry_count; index++)
            COLOAD_TRY(add_image(w, objects[i], index));
    }
    COLOAD_TRY(write_plain(w));
    return flags & COLOAD_BUNDLE_COMPRESS ? write_packed(w) : COLOAD_OK;
}

coload_status coload_bundle_create(const coload_object *const *objects, size_t count, unsigned flags,
                                   void **out_bytes, size_t *out_size) {
    COLOAD_TRY(coload_clear_result(out_bytes, out_size));
    if (!objects || count == 0)
        return coload_fail(COLOAD_INVALID_ARGUMENT, "a bundle needs at least one object");
    if (flags & ~(unsigned)COLOAD_BUNDLE_COMPRESS)
        return coload_fail(COLOAD_INVALID_ARGUMENT,
                           "the bundle flags 0x%x have bits that this release does not know", flags);
    writer *w = calloc(1, sizeof *w);
    if (!w)
        return coload_fail_memory();
    coload_status status = write_bundle(w, objects, count, flags);
    if (status == COLOAD_OK) {
        *out_bytes = w->bytes;
        *out_size = w->size;
    } else {
        free(w->bytes);
    }
    for (size_t i = 0; i < w->count; i++)
        coload_image_close(w->entries[i].contents);
    free(w);
    return status;
}
