/* Joins a thread's accesses to neighbouring items: the fields of a struct, or the steps of an unrolled loop
 * over a row. Where the lanes lie far apart, one access of several items costs little more than one of a
 * single item, and a store that leaves no gaps needs no mask. */
#include "jit/target/cpu/plan.h"

#include <stdlib.h>

enum { MAX_OPEN = 16 }; /* bundles of loads at a time */

/* Accesses that can become one. Their items lie from `start` up to `end`, in bytes from `base`. */
typedef struct bundle {
    ir_value *base, *members[IR_MAX_ITEMS];
    unsigned count;
    int64_t start, end;
} bundle;

typedef struct merger {
    const cpu_plan *plan;
    ir_value **heirs; /* by value: the access that has taken over a member's items */
    uint8_t *places;  /* by value: where those start among its heir's */
    bundle loads[MAX_OPEN], stores;
    unsigned oldest;
    bool changed;
} merger;

/* The access as a bundle of one. A constant that is added to a 32-bit address may wrap, so that one stays. */
static bundle alone(ir_value *access) {
    bundle b = {access->operands[0], {access}, 1, (int64_t)access->imm, 0};
    while (b.base->op == IR_ADD && b.base->width == 64 && b.base->operands[1]->op == IR_CONST &&
           b.base->operands[1]->imm + INT32_MAX <= UINT32_MAX) {
        b.start += (int64_t)b.base->operands[1]->imm;
        b.base = b.base->operands[0];
    }
    b.end = b.start + access->count * access->width / 8;
    return b;
}

static bool is_candidate(const merger *m, const ir_value *access) {
    return access->order == IR_PLAIN && access->space != IR_LOCAL && !(access->flags & IR_IN_QUADS) &&
           access->imm + INT32_MAX <= UINT32_MAX &&
           !coload_plan_is_uniform(coload_plan_shape(m->plan, access->operands[0]));
}

/* Adds the access if it goes with the others, and neighbouring lanes would probably not overlap. */
static bool admit(const merger *m, bundle *b, const bundle *one) {
    ir_value *access = one->members[0], *first = b->members[0];
    if (!b->count || b->count == IR_MAX_ITEMS || b->base != one->base || access->space != first->space ||
        access->flags != first->flags || access->width != first->width ||
        !coload_ir_is_same(access->operands[1], first->operands[1]))
        return false;
    int64_t item = access->width / 8, start = COLOAD_MIN(b->start, one->start),
            end = COLOAD_MAX(b->end, one->end);
    cpu_shape shape = coload_plan_shape(m->plan, access->operands[0]);
    int64_t stride = shape.run > CPU_QUAD || shape.guess ? shape.guess : CPU_NO_GUESS;
    if ((one->start - b->start) % item || end - start > IR_MAX_ITEMS * item ||
        (stride != CPU_NO_GUESS && llabs(stride) < end - start))
        return false;
    /* Loads may skip items, which lie between two good addresses. Stores must adjoin. */
    if (access->op == IR_STORE && one->start != b->end && one->end != b->start)
        return false;
    b->members[b->count++] = access;
    b->start = start;
    b->end = end;
    return true;
}

/* The first load takes over, or the last store. */
static void close_bundle(merger *m, bundle *b) {
    bool is_store = b->count && b->members[0]->op == IR_STORE;
    if (b->count >= 2) {
        ir_value *heir = b->members[is_store ? b->count - 1 : 0];
        int64_t item = heir->width / 8;
        unsigned count = (unsigned)((b->end - b->start) / item);
        ir_value **operands = COLOAD_NEW(m->plan->function->program->arena, ir_value *, 2 + count);
        for (ir_value **member = b->members; member < b->members + b->count; member++) {
            unsigned place = (unsigned)((alone(*member).start - b->start) / item);
            m->heirs[(*member)->id] = heir;
            m->places[(*member)->id] = (uint8_t)place;
            for (unsigned i = 0; is_store && i < (*member)->count; i++)
                operands[2 + place + i] = (*member)->operands[2 + i];
        }
        operands[0] = b->base;
        operands[1] = heir->operands[1];
        heir->operands = operands;
        heir->operand_count = is_store ? 2 + count : 2;
        heir->count = (uint8_t)count;
        heir->imm = (uint64_t)b->start;
        m->changed = true;
    }
    b->count = 0;
}

static bool may_change(const ir_value *load) {
    return load->space != IR_ARGUMENTS && !(load->flags & IR_UNCHANGING);
}

/* A store leaves open the loads that it cannot concern. */
static void close_loads(merger *m, const ir_value *effect) {
    bool is_plain_store = effect->op == IR_STORE && effect->order == IR_PLAIN;
    for (bundle *b = m->loads; b < m->loads + MAX_OPEN; b++)
        if (b->count && !(is_plain_store && !may_change(b->members[0])))
            close_bundle(m, b);
}

static void add_load(merger *m, ir_value *load) {
    bundle one = alone(load);
    for (unsigned i = 0; i < MAX_OPEN; i++)
        if (admit(m, &m->loads[i], &one))
            return;
    bundle *place = &m->loads[m->oldest++ % MAX_OPEN];
    close_bundle(m, place);
    *place = one;
}

/* In machine code a later store wins over another lane's earlier one, so the lanes must be known to be apart.
 */
static void add_store(merger *m, ir_value *store) {
    cpu_shape shape = coload_plan_shape(m->plan, store->operands[0]);
    bundle one = alone(store);
    if (m->plan->function->program->lockstep &&
        (!shape.groups || shape.guess == CPU_NO_GUESS || shape.run == CPU_QUAD)) {
        close_bundle(m, &m->stores);
    } else if (!admit(m, &m->stores, &one)) {
        close_bundle(m, &m->stores);
        m->stores = one;
    }
}

/* No load moves past an effect, and no store past an effect or a load. The terminator closes all. */
static void find_bundles(merger *m, const ir_block *block) {
    IR_FOR_VALUES (value, block) {
        bool moves = (value->op == IR_LOAD || value->op == IR_STORE) && is_candidate(m, value);
        bool orders = coload_ir_is(value->op, IR_IS_EFFECT) || coload_ir_may_race(value);
        if (orders)
            close_loads(m, value);
        if (moves && value->op == IR_STORE)
            add_store(m, value);
        else if (orders || (value->op == IR_LOAD && may_change(value)))
            close_bundle(m, &m->stores);
        if (moves && value->op == IR_LOAD)
            add_load(m, value);
    }
}

static void merge_accesses(ir_function *function) {
    coload_arena *arena = function->program->arena;
    merger m = {.plan = coload_plan_of(function),
                .heirs = COLOAD_NEW(arena, ir_value *, function->value_count),
                .places = COLOAD_NEW(arena, uint8_t, function->value_count)};
    IR_FOR_BLOCKS (block, function)
        find_bundles(&m, block);
    IR_FOR_BLOCKS (block, function) {
        for (ir_value *value = coload_ir_take_values(block), *next; value; value = next) {
            next = value->next;
            if (value->op == IR_RESULT && m.heirs[value->operands[0]->id]) {
                value->imm += m.places[value->operands[0]->id];
                value->operands[0] = m.heirs[value->operands[0]->id];
            }
            if (!m.heirs[value->id] || m.heirs[value->id] == value)
                coload_ir_put_value(block, value);
        }
    }
    if (m.changed)
        coload_plan_renew(function);
}

const ir_pass coload_pass_merge = {"merge", .on_function = merge_accesses};
