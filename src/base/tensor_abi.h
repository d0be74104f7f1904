/* Tensor maps, as the drop-ins and tensormap.replace write them, and the copies that the CPU device makes by
 * them. NVIDIA's layout is opaque, and this one is coload's own. It has no signature, since kernels make maps
 * by replacing the fields of 128 zeros. */
#ifndef COLOAD_BASE_TENSOR_ABI_H
#define COLOAD_BASE_TENSOR_ABI_H

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    COLOAD_TENSOR_RANK = 5,  /* at most */
    COLOAD_TENSOR_BOX = 256, /* the longest side */
    COLOAD_TENSOR_MAP_ALIGNMENT = 64,
    COLOAD_TENSOR_CHUNK = 16, /* the bytes to which rows are aligned */
    COLOAD_TENSOR_FLAW_SIZE = 160,
};

/* As PTX numbers them. */
typedef enum coload_tensor_type {
    COLOAD_TENSOR_U8,
    COLOAD_TENSOR_U16,
    COLOAD_TENSOR_U32,
    COLOAD_TENSOR_S32,
    COLOAD_TENSOR_U64,
    COLOAD_TENSOR_S64,
    COLOAD_TENSOR_F16,
    COLOAD_TENSOR_F32,
    COLOAD_TENSOR_F32_FTZ,
    COLOAD_TENSOR_F64,
    COLOAD_TENSOR_BF16,
    COLOAD_TENSOR_TF32,
    COLOAD_TENSOR_TF32_FTZ,
    COLOAD_TENSOR_TYPES,
} coload_tensor_type;

/* Dimensions start with the innermost. */
typedef struct coload_tensor_map {
    uint64_t address;
    uint8_t last; /* the number of the outermost dimension */
    uint8_t type;
    uint8_t ignored; /* CUTLASS and Triton clear a bit here, to get round a fault of some drivers */
    uint8_t slice;   /* the chunks of channels that an interleaved tensor has at each place, or 0 */
    uint8_t swizzle; /* the logarithm of the chunks in its span */
    uint8_t atom;    /* the logarithm of those that it keeps together */
    uint8_t fills_nan, is_im2col;
    uint64_t sizes[COLOAD_TENSOR_RANK];
    uint64_t strides[COLOAD_TENSOR_RANK]; /* in bytes, each of the next dimension */
    uint16_t box[COLOAD_TENSOR_RANK];     /* for im2col: the channels, then the pixels */
    int16_t lower[COLOAD_TENSOR_RANK - 2], upper[COLOAD_TENSOR_RANK - 2]; /* im2col's corners */
    uint8_t steps[COLOAD_TENSOR_RANK];
    uint8_t unused[5];
} coload_tensor_map;
_Static_assert(sizeof(coload_tensor_map) == 128, "the size of a CUtensorMap");

static inline unsigned coload_tensor_element_size(const coload_tensor_map *map) {
    static const uint8_t sizes[COLOAD_TENSOR_TYPES] = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
    return sizes[map->type];
}

/* The bytes that dimension 0 counts in: an element, or the slice of channels of an interleaved tensor. */
static inline unsigned coload_tensor_unit(const coload_tensor_map *map) {
    return map->slice ? (unsigned)COLOAD_TENSOR_CHUNK * map->slice : coload_tensor_element_size(map);
}

/* A rule of cuTensorMapEncodeTiled or cuTensorMapEncodeIm2col. */
typedef struct coload_tensor_rule {
    const char *what;
    uint64_t value, least, most, multiple;
} coload_tensor_rule;

static inline bool coload_tensor_obeys(const coload_tensor_rule *rules, size_t count,
                                       char out_flaw[COLOAD_TENSOR_FLAW_SIZE]) {
    for (const coload_tensor_rule *rule = rules; rule < rules + count; rule++) {
        if (rule->value < rule->least || rule->value > rule->most)
            snprintf(out_flaw, COLOAD_TENSOR_FLAW_SIZE,
                     "%s is %" PRIu64 ", and must be from %" PRIu64 " to %" PRIu64, rule->what, rule->value,
                     rule->least, rule->most);
        else if (rule->multiple && rule->value % rule->multiple)
            snprintf(out_flaw, COLOAD_TENSOR_FLAW_SIZE,
                     "%s is %" PRIu64 ", and must be a multiple of %" PRIu64, rule->what, rule->value,
                     rule->multiple);
        else
            continue;
        return false;
    }
    return true;
}

#define COLOAD_TENSOR_OBEYS(rules, out_flaw)                                                                 \
    coload_tensor_obeys(rules, sizeof(rules) / sizeof *(rules), out_flaw)

/* A map that a kernel has made may be empty, and have any stride along a dimension of one element. */
static inline bool coload_tensor_is_valid(const coload_tensor_map *map, bool is_from_host,
                                          char out_flaw[COLOAD_TENSOR_FLAW_SIZE]) {
    enum { MOST_PIXELS = 1024, LONGEST_STEP = 8 };
    bool is_wide = map->slice == 2;
    uint64_t alignment = COLOAD_TENSOR_CHUNK << is_wide;
    const coload_tensor_rule modes[] = {
        {"the rank", map->last + 1U, map->slice || map->is_im2col ? 3 : 1, COLOAD_TENSOR_RANK, 0},
        {"the type", map->type, 0, COLOAD_TENSOR_TYPES - 1, 0},
        {"the interleave", map->slice, 0, map->is_im2col ? 0 : 2, 0},
        {"the swizzle", map->swizzle, 0, 3, 0},
        {"the swizzle's atomicity", map->atom, 0, map->swizzle == 3 ? 2 : 0, 0},
        {"the fill", map->fills_nan, 0, map->type >= COLOAD_TENSOR_F16, 0},
        {"the mode", map->is_im2col, 0, 1, 0},
        {"the lowest byte of the address", (uint8_t)map->address, 0, UINT8_MAX, alignment},
    };
    if (!COLOAD_TENSOR_OBEYS(modes, out_flaw))
        return false;
    for (unsigned i = 0; i <= map->last; i++) {
        bool has_stride = i > 0 && (is_from_host || map->sizes[i] > 1);
        const coload_tensor_rule dimension[] = {
            {"a dimension's size", map->sizes[i], is_from_host, UINT64_C(1) << 32, 0},
            {"a stride", has_stride ? map->strides[i - 1] : 0, 0, (UINT64_C(1) << 40) - 1, alignment},
            {"a side of the box", map->is_im2col && i > 1 ? 1 : map->box[i], 1,
             map->is_im2col && i == 1 ? MOST_PIXELS : COLOAD_TENSOR_BOX, 0},
            {"an element stride", map->steps[i], 1, LONGEST_STEP, 0},
        };
        if (!COLOAD_TENSOR_OBEYS(dimension, out_flaw))
            return false;
    }
    const coload_tensor_rule row = {
        "the number of bytes in a row of the box", (uint64_t)map->box[0] * coload_tensor_unit(map), 0,
        map->swizzle && !map->slice ? (uint64_t)COLOAD_TENSOR_CHUNK << map->swizzle : UINT64_MAX,
        COLOAD_TENSOR_CHUNK};
    return coload_tensor_obeys(&row, 1, out_flaw);
}

/* ---- Copies ---- */

/* The operands of IR_TENSOR_COPY and of its request. The box's address is one in distributed shared memory.
 * After the coordinates come im2col's offsets, if it loads. The result is the number of bytes copied. */
enum { COLOAD_TENSOR_OPERATION, COLOAD_TENSOR_MAP, COLOAD_TENSOR_SHARED, COLOAD_TENSOR_COORDINATES };

typedef enum coload_tensor_mode {
    COLOAD_TENSOR_TILE,
    COLOAD_TENSOR_FOUR_ROWS, /* of two dimensions; the coordinates are a column and the rows */
    COLOAD_TENSOR_IM2COL,
} coload_tensor_mode;

#define COLOAD_TENSOR_REDUCTIONS "add min max inc dec and or xor"

typedef enum coload_tensor_action {
    COLOAD_TENSOR_LOAD,
    COLOAD_TENSOR_STORE,
    /* In the order of that list. */
    COLOAD_TENSOR_ADD,
    COLOAD_TENSOR_MIN,
    COLOAD_TENSOR_MAX,
    COLOAD_TENSOR_INC,
    COLOAD_TENSOR_DEC,
    COLOAD_TENSOR_AND,
    COLOAD_TENSOR_OR,
    COLOAD_TENSOR_XOR,
} coload_tensor_action;

typedef union coload_tensor_operation {
    struct {
        uint32_t site; /* the line of PTX */
        uint8_t rank, mode, action;
    };
    uint64_t bits;
} coload_tensor_operation;

#endif
