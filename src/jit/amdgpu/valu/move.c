/* Moves, selections and swaps, with registers that an instruction names or that M0 indexes.
 *
 * The IR has no arrays of registers, so an indexed access chooses among all that it could reach. */
#include "jit/amdgpu/valu/valu.h"

enum { LONGEST_ARRAY = 32 }; /* registers in the largest tuple, which is what compilers index */

static ir_value *choose(valu *v) {
    return coload_ir_select(v->b, v->x[2], v->x[1], v->x[0]);
}

static void lower_nop(amd_lowering *l) {
    (void)l;
}

static void lower_swap(amd_lowering *l) {
    amd_type type = l->choices[0] ? AMD_B32 : AMD_B16;
    coload_amd_take(l, "op_sel");
    for (uint32_t i = 0; i < 2; i++)
        coload_amd_result(l, i, coload_amd_source(l, 1 - i, type));
}

/* Each half of the result comes from one source, and op_sel says from which half of that. */
static void lower_packed_move(amd_lowering *l) {
    unsigned op_sel = coload_amd_take_bits(l, "op_sel", 0);
    coload_amd_take(l, "op_sel_hi");
    for (unsigned part = 0; part < 2; part++) {
        amd_operand from = coload_amd_part(l, coload_amd_operand(l, 1 + part), op_sel >> part & 1, 1);
        amd_operand to = coload_amd_part(l, coload_amd_operand(l, 0), part, 1);
        coload_amd_write(l, &to, coload_amd_read(l, &from, AMD_B32));
    }
}

/* ---- Indexed registers ---- */

/* How many registers an index can reach from `base`. */
static unsigned reach(const amd_operand *base) {
    return COLOAD_MIN(LONGEST_ARRAY, AMD_AGPR - base->index % AMD_AGPR);
}

/* `index` is NULL for the operand itself. An index beyond the array gives its first element. */
static ir_value *read_indexed(amd_lowering *l, uint32_t place, ir_value *index) {
    amd_operand element = *coload_amd_operand(l, place);
    ir_value *x = coload_amd_read(l, &element, AMD_B32);
    for (unsigned i = 1, count = index && element.kind == AMD_VGPR ? reach(&element) : 1; i < count; i++) {
        element.index++;
        x = coload_ir_select(l->b, soft_eqk(l->b, index, i), coload_amd_read(l, &element, AMD_B32), x);
    }
    return x;
}

static void write_indexed(amd_lowering *l, uint32_t place, ir_value *index, ir_value *x) {
    amd_operand element = *coload_amd_operand(l, place);
    if (!index) {
        coload_amd_write(l, &element, x);
        return;
    }
    for (unsigned i = 0, count = reach(&element); i < count; i++, element.index++)
        coload_amd_write_where(l, &element, x, soft_eqk(l->b, index, i));
}

static ir_value *m0_field(amd_lowering *l, unsigned start, unsigned length) {
    amd_operand m0 = coload_amd_sgpr(AMD_M0, 1);
    return soft_field(l->b, coload_amd_read(l, &m0, AMD_B32), start, length, false);
}

enum { FROM_INDEXED = 1, TO_INDEXED = 8 }; /* as in amd_mode's `indexing` */

static void move_indexed(amd_lowering *l, unsigned which, ir_value *index) {
    ir_value *x = read_indexed(l, 1, which & FROM_INDEXED ? index : NULL);
    write_indexed(l, 0, which & TO_INDEXED ? index : NULL, x);
}

static void lower_movrel(amd_lowering *l) {
    move_indexed(l, (unsigned)l->variant, m0_field(l, 0, 32));
}

/* gfx9 indexes with a mode, which compilers turn on just for such moves. */
static void lower_move(amd_lowering *l) {
    if (l->mode.indexing && l->instruction->encoding != AMD_SDWA && l->instruction->encoding != AMD_DPP)
        move_indexed(l, l->mode.indexing, m0_field(l, 0, 8));
    else
        coload_valu_lower(l);
}

/* M0 holds two indices. */
static void lower_two_indices(amd_lowering *l) {
    bool swaps = l->choices[0];
    ir_value *from = m0_field(l, 0, 10), *to = m0_field(l, 16, 10);
    write_indexed(l, 0, to, read_indexed(l, 1, from));
    if (swaps)
        write_indexed(l, 1, from, read_indexed(l, 0, to));
}

static const amd_opcode opcodes[] = {
    {"v_mov_b32", lower_move, .data = &(const valu_operation){"T <- T", .formula = coload_valu_same}},
    VALU("v_mov_b{16,64}", "T <- T", coload_valu_same),
    VALU("v_accvgpr_{read,write,mov}_b32", "T <- T", coload_valu_same),
    VALU("v_cndmask_b{16,32}", "T <- T T mask", choose),
    {"v_pk_mov_b32", .lower = lower_packed_move},
    {"v_swap_b{16,32}", .lower = lower_swap},
    {"v_movrels_b32", lower_movrel, .variant = FROM_INDEXED},
    {"v_movreld_b32", lower_movrel, .variant = TO_INDEXED},
    {"v_movrelsd_b32", lower_movrel, .variant = FROM_INDEXED | TO_INDEXED},
    {"v_{movrelsd_2,swaprel}_b32", .lower = lower_two_indices},
    {"v_{nop,pipeflush,clrexcp}", .lower = lower_nop},
};

AMD_FAMILY(vector_move, "Vector moves", opcodes);
