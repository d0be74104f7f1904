/* The arguments are put into a map, where any that is too large stays too large, and the map is then held to
 * the rules that the device has for it. */
#include "core/memory/tensor_maps.h"

#include "base/tensor_abi.h"
#include "core/device/context.h"
#include "core/device/device.h"
#include "core/device/target.h"

#include <string.h>

static uint32_t at_most(uint32_t value, uint32_t most) {
    return value < most ? value : most;
}

static dropin_error check_destination(const void *out) {
    dropin_context *context;
    DROPIN_TRY(coload_dropin_current(&context));
    if (!coload_dropin_is_host(coload_dropin_any_device()) || coload_dropin_target()->major < 9)
        return coload_dropin_lacks("tensor maps, which need the CPU device as sm_90 or later");
    return coload_dropin_accept(out != NULL);
}

/* Fills in all but the box. */
static dropin_error describe(const dropin_tensor *tensor, coload_tensor_map *map) {
    static const uint8_t types[COLOAD_TENSOR_TYPES] = {
        COLOAD_TENSOR_U8,      COLOAD_TENSOR_U16,  COLOAD_TENSOR_U32,     COLOAD_TENSOR_S32,
        COLOAD_TENSOR_U64,     COLOAD_TENSOR_S64,  COLOAD_TENSOR_F16,     COLOAD_TENSOR_F32,
        COLOAD_TENSOR_F64,     COLOAD_TENSOR_BF16, COLOAD_TENSOR_F32_FTZ, COLOAD_TENSOR_TF32,
        COLOAD_TENSOR_TF32_FTZ};
    DROPIN_REQUIRE(tensor->rank >= 1 && tensor->rank <= COLOAD_TENSOR_RANK);
    DROPIN_REQUIRE(tensor->sizes && tensor->steps && (tensor->strides || tensor->rank == 1));
    DROPIN_REQUIRE(tensor->type < DROPIN_TENSOR_TYPES && tensor->swizzle <= DROPIN_SWIZZLE_ATOM_64 &&
                   tensor->promotion < DROPIN_PROMOTIONS);
    if (tensor->type >= COLOAD_TENSOR_TYPES)
        return coload_dropin_lacks("tensor maps of elements smaller than a byte");
    if (tensor->swizzle == DROPIN_SWIZZLE_ATOM_32_FLIPPED)
        return coload_dropin_lacks("tensor maps with CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B");
    *map = (coload_tensor_map){
        .address = (uintptr_t)tensor->address,
        .last = (uint8_t)(tensor->rank - 1),
        .type = types[tensor->type],
        .slice = (uint8_t)at_most(tensor->interleave, UINT8_MAX),
        .swizzle = (uint8_t)at_most(tensor->swizzle, DROPIN_SWIZZLE_128),
        .atom = tensor->swizzle == DROPIN_SWIZZLE_ATOM_64 ? 2 : tensor->swizzle == DROPIN_SWIZZLE_ATOM_32,
        .fills_nan = (uint8_t)at_most(tensor->fill, UINT8_MAX)};
    for (unsigned i = 0; i < tensor->rank; i++) {
        map->sizes[i] = tensor->sizes[i];
        map->strides[i] = i < map->last ? tensor->strides[i] : 0;
        map->steps[i] = (uint8_t)at_most(tensor->steps[i], UINT8_MAX);
    }
    return DROPIN_OK;
}

static dropin_error give(void *out, const coload_tensor_map *map, bool is_new) {
    char flaw[COLOAD_TENSOR_FLAW_SIZE];
    if (!coload_tensor_is_valid(map, is_new, flaw))
        return coload_dropin_explain(DROPIN_INVALID_VALUE, "%s", flaw);
    memcpy(out, map, sizeof *map);
    return DROPIN_OK;
}

dropin_error coload_dropin_tensor_tiled(void *map, const dropin_tensor *tensor, const uint32_t *box) {
    coload_tensor_map made = {0};
    DROPIN_TRY(check_destination(map));
    DROPIN_REQUIRE(box);
    DROPIN_TRY(describe(tensor, &made));
    for (unsigned i = 0; i < tensor->rank; i++)
        made.box[i] = (uint16_t)at_most(box[i], UINT16_MAX);
    return give(map, &made, true);
}

dropin_error coload_dropin_tensor_im2col(void *map, const dropin_tensor *tensor, const int *lower,
                                         const int *upper, uint32_t channels, uint32_t pixels) {
    enum { CORNER_BITS = 16 }; /* for all its dimensions together */
    coload_tensor_map made = {0};
    DROPIN_TRY(check_destination(map));
    DROPIN_REQUIRE(lower && upper && tensor->rank >= 3);
    DROPIN_TRY(describe(tensor, &made));
    if (made.slice == 1 || made.slice == 2)
        return coload_dropin_lacks("interleaved tensor maps for im2col");
    made.is_im2col = true;
    made.box[0] = (uint16_t)at_most(channels, UINT16_MAX);
    made.box[1] = (uint16_t)at_most(pixels, UINT16_MAX);
    int limit = 1 << (CORNER_BITS / (tensor->rank - 2) - 1);
    for (unsigned i = 0; i < tensor->rank - 2; i++) {
        DROPIN_REQUIRE(lower[i] >= -limit && lower[i] < limit && upper[i] >= -limit && upper[i] < limit);
        DROPIN_REQUIRE(lower[i] < upper[i] || made.sizes[i + 1] > (uint64_t)(lower[i] - upper[i]));
        made.lower[i] = (int16_t)lower[i];
        made.upper[i] = (int16_t)upper[i];
    }
    return give(map, &made, true);
}

dropin_error coload_dropin_tensor_move(void *map, const void *address) {
    coload_tensor_map moved;
    DROPIN_TRY(check_destination(map));
    memcpy(&moved, map, sizeof moved);
    moved.address = (uintptr_t)address;
    return give(map, &moved, false);
}
