/* Decompression, for sizes that a container declares. */
#ifndef COLOAD_OBJECT_CODEC_H
#define COLOAD_OBJECT_CODEC_H

#include "base/bytes.h"
#include "base/error.h"

typedef enum coload_codec {
    COLOAD_CODEC_ZLIB,
    COLOAD_CODEC_ZSTD,
    COLOAD_CODEC_LZ4, /* One block, with no frame. */
} coload_codec;

const char *coload_codec_name(coload_codec codec);

/* Unpacks into memory that the caller frees. Fails unless exactly `plain_size` bytes result. */
coload_status coload_codec_unpack(coload_codec codec, coload_bytes packed, size_t plain_size,
                                  uint8_t **out_plain);

/* The length of the zlib or zstd stream at the start of `bytes`, which holds at most `plain_size` bytes. */
coload_status coload_codec_measure(coload_codec codec, coload_bytes bytes, size_t plain_size,
                                   uint64_t *out_size);

#endif
