/* What a GPU's special function unit computes, on floats of 32 bits.
 *
 * Zeros, infinities and NaNs give what C's functions give. With `flushes`, subnormal operands and results
 * count as zeros, which takes fewer operations. */
#ifndef COLOAD_JIT_SOFT_APPROXIMATE_H
#define COLOAD_JIT_SOFT_APPROXIMATE_H

#include "jit/ir/ir.h"

/* Within one unit in the last place, and exact for integers. */
ir_value *coload_soft_exp2(ir_builder *b, ir_value *x, bool flushes);
/* Within one unit in the last place, and exact for powers of two. */
ir_value *coload_soft_log2(ir_builder *b, ir_value *x, bool flushes);
/* Of an angle in whole turns. Within 2^-22, exact at quarter turns, and never larger than 1. */
ir_value *coload_soft_sin(ir_builder *b, ir_value *turns);
ir_value *coload_soft_cos(ir_builder *b, ir_value *turns);
/* Within 2^-19 of the result, and never larger than 1. */
ir_value *coload_soft_tanh(ir_builder *b, ir_value *x);

#endif
