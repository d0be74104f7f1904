/* The forms of the instructions that multiply matrices, with the layouts of their fragments; see ir/matrix.h.
 */
#ifndef COLOAD_JIT_PTX_FRAGMENT_H
#define COLOAD_JIT_PTX_FRAGMENT_H

#include "jit/ir/matrix.h"
#include "jit/ptx/arithmetic.h"

enum { PTX_FRAGMENT_REGISTERS = 8 };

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

void coload_ptx_require_sum(ptx_lowering *l, const ptx_matrix_form *form, ptx_type factor, ptx_type sum);

/* Takes the operand that selects the lanes with a sparse A's metadata. */
unsigned coload_ptx_take_selector(ptx_lowering *l, const ptx_matrix_form *form, uint32_t index);

/* As ldmatrix: a register of 8 by 8 halves, whose rows are at the `addresses` of lanes 8 * tile and up. */
ir_value *coload_ptx_load_tile(ir_builder *b, ir_value *addresses, uint32_t tile, bool transposes);

/* Takes .sync and, as it was implied before PTX 6.3, any .aligned. */
static inline void ptx_take_warp_wide(ptx_lowering *l) {
    coload_ptx_need_one(l, "sync");
    coload_ptx_take(l, "aligned");
}

static inline ir_format ptx_element_format(ptx_type type) {
    if (coload_ptx_type_class(type) == PTX_FLOAT)
        return coload_ptx_float(type).format;
    return type == PTX_B1 ? IR_BITS : ptx_is_signed(type) ? IR_SIGNED : IR_UNSIGNED;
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
