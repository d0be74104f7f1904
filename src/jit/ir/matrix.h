/* Matrix products over a wave, and fragments: how its registers hold a matrix.
 *
 * In every layout that hardware uses, each bit of a lane's number, and each bit of an element's number within
 * that lane, is one bit of a coordinate in the matrix. So a layout is spelled with one letter a bit:
 *
 *     m, n, k   the next bit of the row of A and C, of the column of B and C, or of the index summed over
 *     h         bit 3 of m, where it comes out of turn
 *     p         the next bit of a number that picks one of several matrices
 *     x         no coordinate: both values of the bit hold the same element, and a lane reads its own copy
 *
 * Capitals are the lane's bits and small letters the element's, each from the lowest up. "nNNMMMm" says that
 * element e of lane l has the column (e & 1) + 2 * (l & 3) and the row (l >> 2) + 8 * (e >> 1). Lanes beyond
 * those that the capitals count hold nothing. */
#ifndef COLOAD_JIT_IR_MATRIX_H
#define COLOAD_JIT_IR_MATRIX_H

#include "jit/ir/build.h"

enum {
    IR_LANE_BITS = 6,
    /* The most that one lane has of one matrix. */
    IR_ELEMENT_BITS = 5,
    IR_MAX_ELEMENTS = 1 << IR_ELEMENT_BITS,
    IR_TILE_BITS = 3, /* in each coordinate of what IR_TRANSPOSES takes */
};

/* A position is a word with a byte for each coordinate. These are the shifts. */
typedef enum ir_axis { IR_AXIS_M = 0, IR_AXIS_N = 8, IR_AXIS_K = 16, IR_AXIS_P = 24 } ir_axis;

static inline uint32_t ir_axis_mask(ir_axis axis) {
    return UINT32_C(0xff) << axis;
}

static inline uint32_t ir_coordinate(uint32_t position, ir_axis axis) {
    return position >> axis & 0xff;
}

/* For each bit of the two numbers, the bit of a position that it is, or 0. */
typedef struct ir_layout {
    uint32_t lane[IR_LANE_BITS], element[IR_ELEMENT_BITS];
    uint32_t copies; /* the lane's bits that are spelled X */
    uint32_t count;  /* of elements in a lane; 0 if the spelling is wrong */
    uint32_t last;   /* the position with the largest coordinates */
} ir_layout;

ir_layout coload_ir_layout(const char *spelling);

/* The part of an element's position that does not depend on the lane. */
uint32_t coload_ir_element_position(const ir_layout *layout, uint32_t element);
/* The first element of a lane, and the first lane, that may have this position. */
uint32_t coload_ir_element_at(const ir_layout *layout, uint32_t position);
uint32_t coload_ir_lane_at(const ir_layout *layout, uint32_t position);

/* Elements are packed into registers of 32 bits, lowest first; one of 64 bits has a register of its own. An
 * element of IR_BITS is 32 of them. An IR_E2M1 that has a byte lies in its middle. */
typedef struct ir_fragment {
    uint8_t format, width;
    char layout[IR_LANE_BITS + IR_ELEMENT_BITS + 1];
} ir_fragment;

/* The fragments of a product. All but the first are its operands, in this order. */
enum { IR_MATRIX_D, IR_MATRIX_A, IR_MATRIX_B, IR_MATRIX_C, IR_MATRIX_PLACES, IR_FRAGMENTS };

/* With `has_gaps`, stands in A for a float that is not there. A zero would not do across from an infinity or
 * a NaN, and no narrower float widens to this one. */
enum { IR_MATRIX_GAP = 0x7f800001 };

/* D = A * B + C. The order and the rounding of sums of floats are open, except in 64 bits, where each product
 * is added in turn with one rounding. A product of IR_BITS is the count of the bits set in both. It has no
 * padding.
 *
 * If there are places, A is sparse: each row is cut into chunks of four pieces, of which two are stored. A
 * piece has 16 bits, or 8 if the elements are narrower than that. Its place in its chunk is the element of
 * the places whose k counts the stored pieces, and whose p is the selector. */
typedef struct ir_matrix {
    ir_fragment of[IR_FRAGMENTS]; /* the places have width 0 if there are none */
    uint8_t rounding, selector;
    uint8_t part, parts; /* if `parts` is not 0, k runs over just one of so many equal ranges */
    uint8_t saturates, uses_xor, has_gaps;
} ir_matrix;

ir_fragment coload_ir_fragment(ir_format format, unsigned width, const char *layout);

static inline unsigned coload_ir_register_width(const ir_fragment *fragment) {
    return COLOAD_MAX(fragment->width, 32U);
}

uint32_t coload_ir_register_count(const ir_fragment *fragment);

/* Takes the registers of all operands in a row, and gives those of D. The whole wave is here. */
void coload_ir_multiply(ir_builder *b, const ir_matrix *product, ir_value *const *registers,
                        ir_value **out_registers);

#endif
