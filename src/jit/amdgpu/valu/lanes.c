/* Moving data between lanes: DPP, which routes the first source of an ordinary instruction, and the
 * instructions that do nothing else.
 *
 * A route is arithmetic on the lane number. The shape analysis evaluates that, and the emitter then has a
 * permutation by constants. */
#include "jit/amdgpu/valu/valu.h"

enum { ROW = 16, HALF_WAVE = 32 };

ir_value *coload_valu_shuffle(ir_builder *b, ir_value *x, ir_value *lane) {
    if (x->op == IR_CONST)
        return x;
    if (x->width == 32)
        return coload_ir_shuffle(b, NULL, IR_NO_WAIT, x, lane);
    ir_value *low = coload_valu_shuffle(b, soft_half(b, x, 0), lane);
    return soft_join(b, coload_valu_shuffle(b, soft_half(b, x, 1), lane), low);
}

static ir_value *always(ir_builder *b) {
    return coload_ir_const(b, 1, 1);
}

/* A route to `lane`, which exists where `in_range` holds. A lane that is out of range, or inactive unless
 * `fetches_inactive`, gives zero with `zeroes`, and otherwise stops the write. */
static valu_route route_to(amd_lowering *l, ir_value *lane, ir_value *in_range, bool fetches_inactive,
                           bool zeroes) {
    ir_builder *b = l->b;
    ir_value *found = in_range;
    if (!fetches_inactive) {
        ir_value *active = soft_resize(b, coload_amd_active(l), 32);
        found = soft_and(b, found, soft_nek(b, coload_valu_shuffle(b, active, lane), 0));
    }
    return (valu_route){lane, zeroes ? found : always(b), zeroes ? always(b) : found};
}

ir_value *coload_valu_read_routed(amd_lowering *l, const valu_route *route, const amd_operand *operand,
                                  amd_type type) {
    if (!route->lane)
        return coload_amd_read(l, operand, type);
    ir_value *x = coload_valu_shuffle(l->b, coload_amd_read_wave(l, operand, type), route->lane);
    return coload_ir_select(l->b, route->valid, x, soft_like(l->b, x, 0));
}

/* Lane `index`, modulo `size`, of the group of that size to which each lane belongs. */
static ir_value *within(ir_builder *b, unsigned size, ir_value *index) {
    return soft_or(b, soft_andk(b, coload_ir_lane(b), ~(size - 1)), soft_andk(b, index, size - 1));
}

/* Each lane's entry in a table of `count` entries of `bits` bits, which repeats along the wave. */
static ir_value *look_up(ir_builder *b, ir_value *table, unsigned count, unsigned bits) {
    ir_value *start = soft_mulk(b, soft_andk(b, coload_ir_lane(b), count - 1), bits);
    ir_value *rest = soft_resize(b, soft_lshr(b, table, soft_resize(b, start, table->width)), 32);
    return soft_andk(b, rest, coload_low_bits(bits));
}

/* ---- DPP ---- */

typedef enum motion { SHIFT, ROTATE, FLIP, SHARE, LIST, BROADCAST } motion;

typedef struct control {
    const char *name;
    motion motion;
    unsigned group; /* lanes */
    int step;       /* the direction of a shift or rotation, or the bits that a mirror flips */
} control;

static const control controls[] = {
    {"row_shl", SHIFT, ROW, 1},       {"row_shr", SHIFT, ROW, -1},   {"row_ror", ROTATE, ROW, -1},
    {"wave_shl", SHIFT, 64, 1},       {"wave_shr", SHIFT, 64, -1},   {"wave_rol", ROTATE, 64, 1},
    {"wave_ror", ROTATE, 64, -1},     {"row_mirror", FLIP, ROW, 15}, {"row_half_mirror", FLIP, ROW, 7},
    {"row_xmask", FLIP, ROW, 0},      {"row_share", SHARE, ROW, 0},  {"row_newbcast", SHARE, ROW, 0},
    {"row_bcast", BROADCAST, ROW, 0}, {"quad_perm", LIST, 4, 0},     {"dpp8", LIST, 8, 0},
};

static ir_value *listed(ir_builder *b, const amd_modifier *list, unsigned count) {
    uint64_t table = 0;
    for (unsigned i = 0; i < count; i++)
        table |= (uint64_t)(list->items[i] & 15) << 4 * i;
    return look_up(b, coload_ir_const(b, 32, table), count, 4);
}

static ir_value *source_lane(ir_builder *b, const control *c, const amd_modifier *given,
                             ir_value **in_range) {
    ir_value *lane = coload_ir_lane(b);
    uint64_t number = (uint64_t)given->number;
    switch (c->motion) {
    case SHIFT:
    case ROTATE: {
        ir_value *index = soft_addk(b, soft_andk(b, lane, c->group - 1), number * (uint64_t)c->step);
        if (c->motion == SHIFT)
            *in_range = soft_ultk(b, index, c->group);
        return within(b, c->group, index);
    }
    case FLIP: return soft_xork(b, lane, c->step ? (uint64_t)c->step : number);
    case SHARE: return within(b, c->group, soft_like(b, lane, number));
    case LIST: return within(b, c->group, listed(b, given, c->group));
    default:
        /* Lane 15 of each row goes to the next row, or lane 31 to the upper half. */
        *in_range = soft_ult(b, soft_like(b, lane, number), lane);
        return soft_subk(b, soft_andk(b, lane, ~number), 1);
    }
}

/* Whether the bit of `mask` is set that each run of `size` lanes has; runs count modulo 4. */
static ir_value *in_mask(ir_builder *b, int64_t mask, unsigned size) {
    if ((mask & 15) == 15)
        return always(b);
    ir_value *run = soft_andk(b, coload_ir_opk(b, IR_UDIV, coload_ir_lane(b), size), 3);
    return soft_nek(b, soft_andk(b, soft_lshr(b, soft_like(b, run, (uint64_t)mask), run), 1), 0);
}

valu_route coload_valu_take_route(amd_lowering *l) {
    ir_builder *b = l->b;
    /* The encoding does not tell: comparisons are printed without its suffix. */
    if (!coload_amd_take(l, "row_mask") && !coload_amd_take(l, "dpp8"))
        return (valu_route){.enabled = always(b)};
    for (const control *c = controls; c < controls + COLOAD_COUNT(controls); c++) {
        const amd_modifier *given = coload_amd_take(l, c->name);
        if (!given)
            continue;
        ir_value *in_range = always(b);
        ir_value *lane = source_lane(b, c, given, &in_range);
        bool zeroes = coload_amd_take(l, "bound_ctrl") || c->group == 8;
        valu_route route = route_to(l, lane, in_range, coload_amd_take_number(l, "fi", 0), zeroes);
        route.enabled =
            soft_and(b, route.enabled, in_mask(b, coload_amd_take_number(l, "row_mask", 15), ROW));
        route.enabled = soft_and(b, route.enabled, in_mask(b, coload_amd_take_number(l, "bank_mask", 15), 4));
        return route;
    }
    coload_amd_unsupported(l, "its DPP control is unknown");
}

/* ---- Permutations ---- */

/* Writes what operand `from` has along the route to operand `to`. */
static void move_along(amd_lowering *l, const valu_route *route, uint32_t to, uint32_t from) {
    ir_value *x = coload_valu_read_routed(l, route, coload_amd_operand(l, from), AMD_B32);
    coload_amd_write_where(l, coload_amd_operand(l, to), x, route->enabled);
}

/* Within each row or, with an x in the name, from the other row of the pair. */
static void lower_permlane16(amd_lowering *l) {
    ir_builder *b = l->b;
    bool crosses = l->choices[0], per_lane = l->choices[1];
    ir_value *index = coload_amd_source(l, 2, AMD_B32);
    if (!per_lane)
        index = look_up(b, soft_join(b, coload_amd_source(l, 3, AMD_B32), index), ROW, 4);
    ir_value *lane = soft_xork(b, within(b, ROW, index), crosses ? ROW : 0);
    unsigned op_sel = coload_amd_take_bits(l, "op_sel", 0);
    valu_route route = route_to(l, lane, always(b), op_sel & 1, op_sel & 2);
    move_along(l, &route, 0, 1);
}

static void lower_permlane64(amd_lowering *l) {
    ir_builder *b = l->b;
    valu_route route = route_to(l, soft_xork(b, coload_ir_lane(b), HALF_WAVE), always(b), true, false);
    route.enabled = coload_ir_const(b, 1, l->lanes == 64);
    move_along(l, &route, 0, 1);
}

/* The odd groups of the first operand change places with the even groups of the second. */
static void lower_permlane_swap(amd_lowering *l) {
    ir_builder *b = l->b;
    unsigned group = ROW << l->choices[0];
    ir_value *lane = coload_ir_lane(b);
    bool zeroes = coload_amd_take(l, "bound_ctrl");
    valu_route both =
        route_to(l, soft_xork(b, lane, group), always(b), coload_amd_take_number(l, "fi", 0), zeroes);
    for (uint32_t to = 0; to < 2; to++) {
        valu_route route = both;
        route.enabled = soft_and(b, both.enabled, soft_eqk(b, soft_andk(b, lane, group), to ? 0 : group));
        move_along(l, &route, to, 1 - to);
    }
}

/* ---- Single lanes ---- */

static void read_lane(amd_lowering *l, ir_value *lane) {
    ir_value *x = coload_amd_read_wave(l, coload_amd_operand(l, 1), AMD_B32);
    coload_amd_result(l, 0, coload_valu_shuffle(l->b, x, lane));
}

static void lower_readlane(amd_lowering *l) {
    read_lane(l, coload_amd_source(l, 2, AMD_B32));
}

/* With no lane active the count is the wave's size, which wraps to lane 0 as it should. */
static void lower_readfirstlane(amd_lowering *l) {
    read_lane(l, soft_resize(l->b, coload_ir_op1(l->b, IR_CTZ, coload_amd_exec(l)), 32));
}

static void lower_writelane(amd_lowering *l) {
    ir_builder *b = l->b;
    const amd_operand *destination = coload_amd_operand(l, 0);
    ir_value *lane = soft_andk(b, coload_amd_source(l, 2, AMD_B32), l->lanes - 1);
    ir_value *here = soft_eq(b, coload_ir_lane(b), lane);
    ir_value *x = coload_amd_source(l, 1, AMD_B32);
    coload_amd_write_wave(l, destination,
                          coload_ir_select(b, here, x, coload_amd_read_wave(l, destination, AMD_B32)));
}

/* Adds how many bits are set in one half of a mask, for the lanes below. */
static ir_value *count_below(valu *v) {
    ir_builder *b = v->b;
    bool high = v->l->choices[0];
    if (high && v->l->lanes == HALF_WAVE)
        return v->x[1];
    ir_value *lane = coload_ir_lane(b);
    ir_value *low_lanes = v->l->lanes == HALF_WAVE ? lane : soft_umink(b, lane, HALF_WAVE);
    ir_value *count = high ? soft_sub(b, lane, low_lanes) : low_lanes;
    /* With a full mask this is how a thread finds its lane, which addresses are made of. */
    if (v->x[0]->op != IR_CONST || v->x[0]->imm != UINT32_MAX) {
        ir_value *below = coload_ir_not(b, soft_shl(b, soft_like(b, lane, UINT32_MAX), count));
        count = coload_ir_op1(b, IR_POPCOUNT, soft_and(b, v->x[0], below));
    }
    return soft_add(b, count, v->x[1]);
}

static const amd_opcode opcodes[] = {
    {"v_readlane_b32", .lower = lower_readlane},
    {"v_readfirstlane_b32", .lower = lower_readfirstlane},
    {"v_writelane_b32", .lower = lower_writelane},
    {"v_permlane{,x}16{,_var}_b32", .lower = lower_permlane16},
    {"v_permlane64_b32", .lower = lower_permlane64},
    {"v_permlane{16,32}_swap_b32", .lower = lower_permlane_swap},
    VALU("v_mbcnt_{lo,hi}_u32_b32", "T <- T T", count_below),
};

AMD_FAMILY(vector_lanes, "Across lanes", opcodes);
