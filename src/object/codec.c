/* Each library unpacks into a buffer of the declared size, so a stream that lies about it runs out of room.
 */
#include "object/codec.h"

#include <limits.h>
#include <lz4.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

const char *coload_codec_name(coload_codec codec) {
    static const char *const names[] = {"zlib", "zstd", "lz4"};
    return names[codec];
}

static coload_status fail_damaged(coload_codec codec, size_t plain_size, const char *problem) {
    return coload_fail(COLOAD_MALFORMED,
                       "the %s data does not unpack to the %zu bytes that its header declares (%s)",
                       coload_codec_name(codec), plain_size, problem);
}

/* Returns what went wrong, or NULL. `size` goes in as the room and comes out as the length. */
static const char *unpack(coload_codec codec, coload_bytes packed, uint8_t *plain, size_t *size) {
    if (codec == COLOAD_CODEC_ZSTD) {
        *size = ZSTD_decompress(plain, *size, packed.data, packed.size);
        return ZSTD_isError(*size) ? ZSTD_getErrorName(*size) : NULL;
    }
    if (codec == COLOAD_CODEC_ZLIB) {
        uLongf length = *size;
        int result = uncompress(plain, &length, packed.data, packed.size);
        *size = length;
        return result == Z_OK ? NULL : zError(result);
    }
    if (packed.size > INT_MAX || *size > INT_MAX)
        return "too large for one block";
    int length = LZ4_decompress_safe((const char *)packed.data, (char *)plain, (int)packed.size, (int)*size);
    *size = (size_t)length;
    return length < 0 ? "corrupt block" : NULL;
}

coload_status coload_codec_unpack(coload_codec codec, coload_bytes packed, size_t plain_size,
                                  uint8_t **out_plain) {
    uint8_t *plain = malloc(COLOAD_MAX(plain_size, 1));
    if (!plain)
        return coload_fail(COLOAD_OUT_OF_MEMORY, "out of host memory for %zu unpacked bytes", plain_size);
    size_t size = plain_size;
    const char *problem = unpack(codec, packed, plain, &size);
    if (problem || size != plain_size) {
        free(plain);
        return fail_damaged(codec, plain_size, problem ? problem : "it ends early");
    }
    *out_plain = plain;
    return COLOAD_OK;
}

/* A zlib stream shows its end only to one who unpacks it. */
static coload_status measure_zlib(coload_bytes bytes, size_t plain_size, uint64_t *out_size) {
    z_stream stream = {.next_in = bytes.data, .avail_in = (uInt)COLOAD_MIN(bytes.size, UINT_MAX)};
    if (inflateInit(&stream) != Z_OK)
        return coload_fail_memory();
    int result = Z_OK;
    while (result == Z_OK && stream.total_out <= plain_size) {
        uint8_t discarded[16384];
        stream.next_out = discarded;
        stream.avail_out = sizeof discarded;
        result = inflate(&stream, Z_NO_FLUSH);
    }
    *out_size = stream.total_in;
    inflateEnd(&stream);
    if (result != Z_STREAM_END)
        return fail_damaged(COLOAD_CODEC_ZLIB, plain_size, result == Z_OK ? "it is longer" : zError(result));
    return COLOAD_OK;
}

coload_status coload_codec_measure(coload_codec codec, coload_bytes bytes, size_t plain_size,
                                   uint64_t *out_size) {
    if (codec == COLOAD_CODEC_ZLIB)
        return measure_zlib(bytes, plain_size, out_size);
    *out_size = ZSTD_findFrameCompressedSize(bytes.data, bytes.size);
    return ZSTD_isError(*out_size) ? fail_damaged(codec, plain_size, ZSTD_getErrorName(*out_size))
                                   : COLOAD_OK;
}
