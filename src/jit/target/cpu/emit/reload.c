/* Data that was loaded into a wave's registers, only to be rearranged, is cheaper to read again in the runs
 * in which it lies in memory. LLVM then drops the first loads. */
#include "jit/target/cpu/emit/address.h"
#include "jit/target/cpu/emit/transpose.h"

#include <string.h>

enum { LOOK_AHEAD = 1000, FAR_APART = INT32_MAX };

typedef struct loaded {
    const emitter *e;
    const ir_value *const *words;
    unsigned in_word; /* the bits of an index that lie below the lane's */
} loaded;

typedef struct place {
    const ir_value *load;
    unsigned lane;
    int64_t offset; /* from the lane's address */
} place;

static bool is_still_there(const ir_value *word, const ir_value *user) {
    const ir_value *load = word->op == IR_RESULT ? word->operands[0] : word;
    if (load->op != IR_LOAD || load->order != IR_PLAIN || load->width != 32 || load->space == IR_LOCAL ||
        !coload_ir_is_constant(load->operands[1], 1))
        return false;
    const ir_value *value = load;
    for (unsigned distance = 0; value && value != user && distance < LOOK_AHEAD;
         distance++, value = value->next) {
        bool is_idiom = value->op == IR_CALL && value->callee->idiom != IR_NO_IDIOM;
        if ((coload_ir_is(value->op, IR_IS_EFFECT) && !is_idiom && value->op != IR_SHUFFLE) ||
            coload_ir_may_race(value))
            return false;
    }
    return value == user;
}

static place place_of(const loaded *l, unsigned index) {
    const ir_value *word = l->words[(index >> l->in_word) / l->e->lanes], *load = word->operands[0];
    return (place){load, (index >> l->in_word) % l->e->lanes,
                   (int64_t)(load->imm + 4 * word->imm + 2 * (uint64_t)(index & l->in_word))};
}

static bool is_same_sum(const ir_value *x, const ir_value *y) {
    return coload_ir_is_same(x, y) ||
           (x->op == IR_ADD && y->op == IR_ADD && coload_ir_is_same(x->operands[0], y->operands[0]) &&
            coload_ir_is_same(x->operands[1], y->operands[1]));
}

/* In bytes. */
static int64_t distance(const emitter *e, place from, place to) {
    const ir_value *load = from.load, *address = load->operands[0];
    if (load->space != to.load->space || !is_same_sum(address, to.load->operands[0]))
        return FAR_APART;
    int64_t bytes = to.offset - from.offset;
    cpu_shape shape = coload_emit_shape(e, address);
    if (shape.groups && !shape.doubt && (from.lane ^ to.lane) < e->lanes / shape.groups)
        return bytes + coload_sign_extend(coload_plan_lane_offset(shape, to.lane) -
                                              coload_plan_lane_offset(shape, from.lane),
                                          address->width);
    if ((from.lane ^ to.lane) < (load->flags & IR_IN_QUADS ? QUAD : 1))
        return bytes + 4 * (int64_t)load->count * ((int)to.lane - (int)from.lane);
    return FAR_APART;
}

static bool always_steps(const loaded *l, const labelled *data, unsigned bit, int64_t bytes) {
    for (unsigned i = 0; i < 1U << data->bits; i++)
        if (!(i >> bit & 1) && distance(l->e, place_of(l, i), place_of(l, i | 1U << bit)) != bytes)
            return false;
    return true;
}

/* Lists the bits of the index that go along a run in memory, and returns their number. */
static unsigned find_run(const loaded *l, const labelled *data, uint8_t *out_bits) {
    unsigned count = 0;
    for (unsigned bit = 0; bit < data->bits && count < data->within;) {
        if (always_steps(l, data, bit, 4 >> l->in_word << count)) {
            out_bits[count++] = (uint8_t)bit;
            bit = 0;
        } else {
            bit++;
        }
    }
    return count;
}

static unsigned add_bit(uint8_t *bits, unsigned count, unsigned bit) {
    if (!memchr(bits, (int)bit, count))
        bits[count++] = (uint8_t)bit;
    return count;
}

void coload_emit_reload(const emitter *e, const ir_value *const *words, unsigned count, const ir_value *user,
                        const uint8_t *wanted, unsigned wanted_count, labelled *data) {
    for (unsigned i = 0; i < count; i++)
        if (!is_still_there(words[i], user))
            return;
    unsigned width = e->isa->vector_bits >> data->within;
    loaded l = {e, words, width == 16};
    uint8_t bits[MAX_INDEX_BITS] = {0}, labels[MAX_INDEX_BITS];
    unsigned run_bits = find_run(&l, data, bits), known = run_bits;
    if (width << run_bits < LEAST_VECTOR_BITS)
        return;
    for (unsigned i = 0; i < wanted_count; i++)
        known = add_bit(bits, known, (unsigned)__builtin_ctz(coload_emit_bit_of(data, wanted[i])));
    for (unsigned bit = 0; bit < data->bits; bit++)
        known = add_bit(bits, known, bit);

    LLVMTypeRef type = LLVMVectorType(coload_emit_int_type(e, width), 1U << run_bits);
    LLVMValueRef runs[MAX_REGISTERS];
    for (size_t n = 0; n < 1U << data->bits >> run_bits; n++) {
        unsigned index = 0;
        for (unsigned bit = run_bits; bit < data->bits; bit++)
            index |= (unsigned)(n >> (bit - run_bits) & 1) << bits[bit];
        place start = place_of(&l, index);
        runs[n] = coload_emit_load_from(
            e, type,
            coload_emit_offset(e, coload_emit_true_address(e, start.load, start.lane), start.offset));
    }
    for (size_t i = 0, each = 1U << (data->within - run_bits); i < 1U << data->bits >> data->within; i++)
        data->registers[i] = coload_emit_concat(e, runs + i * each, (unsigned)each);
    for (unsigned bit = 0; bit < data->bits; bit++)
        labels[bit] = data->labels[bits[bit]];
    memcpy(data->labels, labels, data->bits);
}
