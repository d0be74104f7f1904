/* The algebra of shapes, for analyze.c. */
#ifndef COLOAD_JIT_IR_SHAPE_H
#define COLOAD_JIT_IR_SHAPE_H

#include "base/map.h"
#include "jit/ir/passes.h"

typedef struct ir_analysis {
    ir_plan plan;
    unsigned lanes;
    coload_map patterns;
} ir_analysis;

#define IR_VARYING ((ir_shape){0})

/* The shape of any value but a phi, from those of its operands. */
ir_shape coload_ir_infer_shape(ir_analysis *a, const ir_value *value);

/* The most precise shape that covers two values of `width` bits. */
ir_shape coload_ir_merge_shapes(ir_analysis *a, unsigned width, ir_shape x, ir_shape y);

/* The same shape, with nothing known of the low bits. */
ir_shape coload_ir_forget_alignment(ir_analysis *a, unsigned width, ir_shape shape);

#endif
