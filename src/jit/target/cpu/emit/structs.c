/* Shuffles between eight structs of 32-bit words, as they lie in memory, and a register for each field. What
 * LLVM finds for registers of that size by itself is three times as long. */
#include "jit/target/cpu/emit/transfer.h"

enum { COLUMNS = STRUCTS_AT_ONCE };

static LLVMValueRef pick(const emitter *e, LLVMValueRef x, LLVMValueRef y, const uint64_t sources[COLUMNS]) {
    return LLVMBuildShuffleVector(e->builder, x, y, coload_emit_ints(e, 32, sources, COLUMNS), "");
}

/* ---- With an odd number of fields, each stands once in each column. So blends bring a field into one
 * register, and a single permute puts it in order. ---- */

/* Word number n is field n % count, and stands in column n % 8 of register n / 8. This blends the words of
 * one field from the registers, or those of one register from the fields. */
static LLVMValueRef blend_words(const emitter *e, const LLVMValueRef *sources, unsigned count,
                                unsigned wanted, bool from_registers) {
    uint64_t origins[COLUMNS] = {0};
    for (unsigned n = 0; n < count * COLUMNS; n++)
        if ((from_registers ? n % count : n / COLUMNS) == wanted)
            origins[n % COLUMNS] = from_registers ? n / COLUMNS : n % count;
    LLVMValueRef blended = sources[0];
    for (unsigned source = 1; source < count; source++) {
        uint64_t picks[COLUMNS];
        for (unsigned column = 0; column < COLUMNS; column++)
            picks[column] = origins[column] == source ? COLUMNS + column : column;
        blended = pick(e, blended, sources[source], picks);
    }
    return blended;
}

static void odd_to_fields(const emitter *e, unsigned count, const LLVMValueRef *registers,
                          LLVMValueRef *out_fields) {
    for (unsigned field = 0; field < count; field++) {
        uint64_t columns[COLUMNS];
        for (unsigned lane = 0; lane < COLUMNS; lane++)
            columns[lane] = (lane * count + field) % COLUMNS;
        out_fields[field] =
            coload_emit_permute(e, blend_words(e, registers, count, field, true), columns, COLUMNS);
    }
}

static void odd_to_structs(const emitter *e, unsigned count, const LLVMValueRef *fields,
                           LLVMValueRef *out_registers) {
    LLVMValueRef placed[IR_MAX_ITEMS] = {0};
    for (unsigned field = 0; field < count; field++) {
        uint64_t lanes[COLUMNS] = {0};
        for (unsigned lane = 0; lane < COLUMNS; lane++)
            lanes[(lane * count + field) % COLUMNS] = lane;
        placed[field] = coload_emit_permute(e, fields[field], lanes, COLUMNS);
    }
    for (unsigned i = 0; i < count; i++)
        out_registers[i] = blend_words(e, placed, count, i, false);
}

/* ---- Fields in fours. With structs 0 to 3 in the low halves of four registers, and 4 to 7 in the high, the
 * rest is a transposition within the halves, where shuffles are cheap. ---- */

static void transpose_halves(const emitter *e, const LLVMValueRef *in, LLVMValueRef *out) {
    static const uint64_t words[2][COLUMNS] = {{0, 8, 1, 9, 4, 12, 5, 13}, {2, 10, 3, 11, 6, 14, 7, 15}};
    static const uint64_t pairs[2][COLUMNS] = {{0, 1, 8, 9, 4, 5, 12, 13}, {2, 3, 10, 11, 6, 7, 14, 15}};
    for (unsigned i = 0; i < QUAD; i++)
        out[i] =
            pick(e, pick(e, in[0], in[1], words[i / 2]), pick(e, in[2], in[3], words[i / 2]), pairs[i % 2]);
}

/* Half `x_half` of x, then half `y_half` of y. */
static LLVMValueRef join_halves(const emitter *e, LLVMValueRef x, unsigned x_half, LLVMValueRef y,
                                unsigned y_half) {
    LLVMValueRef halves[] = {coload_emit_slice(e, x, x_half * QUAD, QUAD),
                             coload_emit_slice(e, y, y_half * QUAD, QUAD)};
    return coload_emit_concat(e, halves, 2);
}

static void quads_to_fields(const emitter *e, unsigned count, const LLVMValueRef *registers,
                            LLVMValueRef *out_fields) {
    for (unsigned field = 0; field < count; field += QUAD) {
        LLVMValueRef rows[QUAD];
        for (unsigned lane = 0; lane < QUAD; lane++) {
            unsigned low = (lane * count + field) / QUAD, high = low + count;
            rows[lane] = join_halves(e, registers[low / 2], low % 2, registers[high / 2], high % 2);
        }
        transpose_halves(e, rows, out_fields + field);
    }
}

static void quads_to_structs(const emitter *e, unsigned count, const LLVMValueRef *fields,
                             LLVMValueRef *out_registers) {
    LLVMValueRef rows[IR_MAX_ITEMS] = {0}, by_quad[IR_MAX_ITEMS] = {0};
    for (unsigned field = 0; field < count; field += QUAD) {
        transpose_halves(e, fields + field, rows + field);
        for (unsigned lane = 0; lane < QUAD; lane++)
            by_quad[(lane * count + field) / QUAD] = rows[field + lane];
    }
    for (unsigned i = 0; i < count; i++)
        out_registers[i] =
            join_halves(e, by_quad[2 * i % count], 2 * i / count, by_quad[2 * i % count + 1], 2 * i / count);
}

bool coload_emit_shuffles_structs(const emitter *e, const transfer *t) {
    return e->isa->vector_bits == 32 * COLUMNS && t->item_size == 4 && t->count > 2 && t->count != 6;
}

void coload_emit_to_fields(const emitter *e, unsigned count, const LLVMValueRef *registers,
                           LLVMValueRef *out_fields) {
    (count % 2 ? odd_to_fields : quads_to_fields)(e, count, registers, out_fields);
}

void coload_emit_to_structs(const emitter *e, unsigned count, const LLVMValueRef *fields,
                            LLVMValueRef *out_registers) {
    (count % 2 ? odd_to_structs : quads_to_structs)(e, count, fields, out_registers);
}
