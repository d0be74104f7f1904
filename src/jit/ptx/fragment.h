/* Fragments: how the registers of a warp hold a matrix.
 *
 * In every layout that the hardware uses, each bit of a lane's number, and each bit of an element's number
 * within that lane, is one bit of a coordinate in the matrix. So a layout is spelled with one letter a bit:
 *
 *     m, n, k   the next bit of the row of A and C, of the column of B and C, or of the index summed over
 *     h         bit 3 of m, where it comes out of turn
 *     p         the next bit of a number that picks one of several matrices
 *     x         no coordinate: both values of the bit hold the same element
 *
 * Capitals are the lane's bits and small letters the element's, each from the lowest up. "nNNMMMm" says that
 * element e of lane l has the column (e & 1) + 2 * (l & 3) and the row (l >> 2) + 8 * (e >> 1). */
#ifndef COLOAD_JIT_PTX_FRAGMENT_H
#define COLOAD_JIT_PTX_FRAGMENT_H

#include "jit/ptx/lower.h"

enum {
    PTX_LANE_BITS = 5,
    /* The most that one lane has of one matrix. */
    PTX_ELEMENT_BITS = 5,
    PTX_MAX_ELEMENTS = 1 << PTX_ELEMENT_BITS,
    PTX_FRAGMENT_REGISTERS = 8,
};

/* A position is a word with a byte for each coordinate. These are the shifts. */
typedef enum ptx_axis { PTX_AXIS_M = 0, PTX_AXIS_N = 8, PTX_AXIS_K = 16, PTX_AXIS_P = 24 } ptx_axis;

static inline uint32_t ptx_axis_mask(ptx_axis axis) {
    return UINT32_C(0xff) << axis;
}

static inline uint32_t ptx_coordinate(uint32_t position, ptx_axis axis) {
    return position >> axis & 0xff;
}

/* For each bit of the two numbers, the bit of a position that it is, or 0. */
typedef struct ptx_fragment_layout {
    uint32_t lane[PTX_LANE_BITS], element[PTX_ELEMENT_BITS];
    uint32_t count; /* of elements in a lane */
    uint32_t last;  /* the position with the largest coordinates */
} ptx_fragment_layout;

ptx_fragment_layout coload_ptx_fragment_layout(const char *spelling);

/* An element's position is the OR of these two parts. The second has only the coordinates in `mask`. */
uint32_t coload_ptx_element_position(const ptx_fragment_layout *layout, uint32_t element);
ir_value *coload_ptx_lane_position(ir_builder *b, const ptx_fragment_layout *layout, uint32_t mask);

/* The first element of a lane that may have this position. */
uint32_t coload_ptx_element_at(const ptx_fragment_layout *layout, uint32_t position);

/* The part of a position that differs by lane, prepared for looking up many elements of one fragment. */
typedef struct ptx_cursor {
    const ptx_fragment_layout *layout;
    ir_value *const *elements; /* of 32 or 64 bits */
    ir_value *position, *lane;
    uint32_t mask; /* the bits that `position` may have */
} ptx_cursor;

ptx_cursor coload_ptx_cursor(ir_builder *b, const ptx_fragment_layout *layout, ir_value *const *elements,
                             ir_value *position, uint32_t mask);

/* The element at the cursor's position OR `fixed`, from whichever lane has it. The whole warp is here. */
ir_value *coload_ptx_element(ir_builder *b, const ptx_cursor *cursor, uint32_t fixed);

/* ---- The forms of the multiplying instructions ---- */

typedef enum ptx_matrix_family { PTX_MMA, PTX_SPARSE_MMA, PTX_WMMA } ptx_matrix_family;

typedef struct ptx_matrix_form {
    ptx_matrix_family family;
    const char *shape;
    ptx_type_set factors, sums; /* the types of A and B, and of C and D */
    const char *a, *b, *c;
    const char *metadata; /* of a sparse A: k counts its indices, and p is the selector */
} ptx_matrix_form;

extern const ptx_matrix_form coload_ptx_matrix_forms[];

/* Takes the shape, and returns the form in which `type` is that of a factor, or else of a sum. */
const ptx_matrix_form *coload_ptx_take_matrix_form(ptx_lowering *l, ptx_matrix_family family, ptx_type type,
                                                   bool is_factor);

/* Takes .sync and, as it was implied before PTX 6.3, any .aligned. */
static inline void ptx_take_warp_wide(ptx_lowering *l) {
    coload_ptx_need_one(l, "sync");
    coload_ptx_take(l, "aligned");
}

/* Single bits are handled 32 to an element. */
static inline unsigned ptx_element_width(ptx_type type) {
    return type == PTX_B1 ? 32 : coload_ptx_type_bits(type);
}

static inline ptx_type ptx_fragment_register(ptx_type type) {
    return type == PTX_F64 || type == PTX_F32 ? type : PTX_B32;
}

static inline uint32_t ptx_elements_per_register(ptx_type type) {
    return type == PTX_F64 ? 1 : 32 / ptx_element_width(type);
}

#endif
