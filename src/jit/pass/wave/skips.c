/* A wave takes a branch if any of its lanes wants to, and drags the others along. Those may stay behind if it
 * is all one to them. To see that, both ways are run symbolically for such a lane, up to where they join: it
 * must touch no memory, vote for no further branch, and bring the same values to the join's phis. A phi may
 * differ after all if doubts.c finds that the lane has no use for it.
 *
 * A number is a term over the values that the lane had at the fork. A predicate is two sets of the states
 * that it may have had there: those in which it may be true, and false. */
#include "base/map.h"
#include "jit/pass/wave/facts.h"

#include <string.h>

typedef struct term {
    uint64_t key[5];
    bdd truth; /* of a comparison */
} term;

typedef struct symbol {
    uint32_t stamp;   /* it holds if that is the current one */
    const void *term; /* a value from before the fork, a `term`, UNSET, or NULL if it is not known */
    bdd may[2];
} symbol;

static const char UNSET[1];

struct wave_prover {
    wave_facts *f;
    bdd_table *t;
    bdd idle;
    symbol *values, *incoming; /* by value; the second has what a phi's edges have brought */
    uint32_t *entered;         /* by block: the stamp, if a latch has led there */
    uint32_t stamp, join_stamp, variable_count;
    const ir_block *join;
    coload_map terms;
    wave_agenda agenda;
    wave_doubter *doubter;
    ir_value **doubtful;
};

wave_prover *coload_skips_start(wave_facts *f) {
    coload_arena *arena = f->table.arena;
    uint32_t values = f->kernel->value_count, blocks = f->kernel->block_count;
    wave_prover *p = COLOAD_NEW(arena, wave_prover, 1);
    *p = (wave_prover){f,
                       &f->table,
                       .values = COLOAD_NEW(arena, symbol, values),
                       .incoming = COLOAD_NEW(arena, symbol, values),
                       .entered = COLOAD_NEW(arena, uint32_t, blocks),
                       .variable_count = 2 * f->atom_count,
                       .agenda.has = COLOAD_NEW(arena, bool, blocks),
                       .doubter = coload_doubts_start(f),
                       .doubtful = COLOAD_NEW(arena, ir_value *, values)};
    return p;
}

/* ---- Symbols ---- */

static term *intern(wave_prover *p, const ir_value *value, const uint64_t operands[3]) {
    uint64_t kind =
        (uint64_t)value->op << 32 | (uint32_t)value->width << 24 | value->flags << 8 | value->rounding;
    term wanted = {.key = {kind, value->imm, operands[0], operands[1], operands[2]}};
    term *found = coload_map_get(&p->terms, wanted.key, sizeof wanted.key);
    if (!found) {
        *(found = COLOAD_NEW(p->t->arena, term, 1)) = wanted;
        coload_map_put(&p->terms, p->t->arena, found->key, sizeof found->key, found);
    }
    return found;
}

static symbol truth_symbol(wave_prover *p, bdd truth) {
    return (symbol){.may = {bdd_and_not(p->t, p->idle, truth), bdd_and(p->t, p->idle, truth)}};
}

static bool is_known(wave_prover *p, symbol s, unsigned width) {
    return width == 1 ? bdd_and(p->t, s.may[0], s.may[1]) == BDD_FALSE : s.term != NULL;
}

static symbol symbol_of(wave_prover *p, const ir_value *value) {
    if (value->block && p->values[value->id].stamp == p->stamp)
        return p->values[value->id];
    if (value->width == 1)
        return truth_symbol(p, coload_facts_of(p->f, value));
    for (int way;
         value->op == IR_SELECT && (way = coload_facts_decide(p->f, p->idle, value->operands[0])) >= 0;)
        value = value->operands[way ? 1 : 2];
    if (value->block)
        return (symbol){.term = value};
    return (symbol){.term = value->op == IR_UNDEF ? UNSET : (const void *)intern(p, value, (uint64_t[3]){0})};
}

static symbol evaluate_logic(wave_prover *p, const ir_value *value) {
    symbol in[3], result = {0};
    for (uint32_t i = 0; i < value->operand_count; i++)
        in[i] = symbol_of(p, value->operands[i]);
    for (unsigned bits = 0; bits < 1U << value->operand_count; bits++) {
        bdd when = BDD_TRUE;
        for (uint32_t i = 0; i < value->operand_count; i++)
            when = bdd_and(p->t, when, in[i].may[bits >> i & 1]);
        bdd *may = &result.may[coload_ir_fold(value->op, 1, bits & 1, bits >> 1 & 1, bits >> 2) & 1];
        *may = bdd_or(p->t, *may, when);
    }
    return result;
}

static symbol evaluate(wave_prover *p, const ir_value *value) {
    const symbol unknown = {.may = {p->idle, p->idle}};
    if (coload_facts_is_logic(value))
        return evaluate_logic(p, value);
    if (value->op == IR_IN_MASK)
        return truth_symbol(p, coload_facts_of(p->f, value));
    bool is_function = !coload_ir_is(value->op, IR_IS_EFFECT) && value->op != IR_MASK_OF &&
                       (value->op != IR_LOAD || value->space == IR_ARGUMENTS) && value->op != IR_BASE;
    if (!is_function || value->operand_count > 3)
        return unknown;
    symbol in[3] = {0};
    for (uint32_t i = 0; i < value->operand_count; i++)
        in[i] = symbol_of(p, value->operands[i]);
    if (value->op == IR_SELECT && (!in[0].may[0] || !in[0].may[1] || in[1].term == in[2].term))
        return in[in[0].may[1] ? 1 : 2];
    uint64_t operands[3] = {0};
    for (uint32_t i = 0; i < value->operand_count; i++) {
        if (!is_known(p, in[i], value->operands[i]->width))
            return unknown;
        operands[i] = value->operands[i]->width == 1 ? in[i].may[1] : (uintptr_t)in[i].term;
    }
    term *result = intern(p, value, operands);
    if (value->width == 1 && !result->truth)
        result->truth = coload_bdd_variable(p->t, p->variable_count++);
    return value->width == 1 ? truth_symbol(p, result->truth) : (symbol){.term = result};
}

/* ---- Running one way ---- */

static void follow_edge(wave_prover *p, const ir_block *from, const ir_block *to) {
    uint32_t stamp = to == p->join ? p->join_stamp : p->stamp;
    bool is_news = to->id > from->id || p->entered[to->id] != stamp;
    if (to->id <= from->id)
        p->entered[to->id] = stamp;
    for (const ir_value *phi = to->first; phi->op == IR_PHI; phi = phi->next) {
        symbol *all = &p->incoming[phi->id],
               one = symbol_of(p, phi->operands[coload_ir_edge_index(from, to)]);
        if (all->stamp == stamp) {
            one.term = all->term == UNSET                           ? one.term
                       : one.term == all->term || one.term == UNSET ? all->term
                                                                    : NULL;
            for (unsigned i = 0; i < 2; i++)
                one.may[i] = bdd_or(p->t, one.may[i], all->may[i]);
        }
        is_news |=
            all->stamp != stamp || one.term != all->term || memcmp(one.may, all->may, sizeof one.may) != 0;
        *all = one;
        all->stamp = stamp;
    }
    if (is_news && to != p->join)
        coload_agenda_add(&p->agenda, to);
}

/* `skips` says that this is the way which the lane is to take alone. */
static bool is_harmless(wave_prover *p, const ir_value *value, bool skips) {
    switch (value->op) {
    case IR_STORE:
    case IR_ATOMIC: return !symbol_of(p, value->operands[1]).may[1];
    case IR_LOAD: return !skips || value->space == IR_ARGUMENTS || !symbol_of(p, value->operands[1]).may[1];
    case IR_EXIT_IF:
        return value == p->f->forks[value->block->id].chooser || !symbol_of(p, value->operands[0]).may[1];
    case IR_BARRIER:
    case IR_TRAP: return !skips;
    case IR_FENCE:
    case IR_CLOCK:
    case IR_TIME:
    case IR_SHUFFLE:
    case IR_CALL: return true; /* votes.c has seen that they need no other lanes */
    default: return !coload_ir_is(value->op, IR_IS_EFFECT) || coload_ir_is(value->op, IR_IS_TERMINATOR);
    }
}

static bool run_block(wave_prover *p, const ir_block *block, bool skips) {
    IR_FOR_VALUES (value, block) {
        symbol *own = &p->values[value->id];
        if (--p->t->effort <= 0 || !is_harmless(p, value, skips))
            return false;
        *own = value->op == IR_PHI ? p->incoming[value->id] : evaluate(p, value);
        own->stamp = p->stamp;
        if (value->op == IR_PHI && !coload_ir_is_header(block))
            p->incoming[value->id].stamp = 0;
    }
    const wave_fork *fork = &p->f->forks[block->id];
    if (!fork->chooser) {
        if (block->successor_count)
            follow_edge(p, block, block->successors[0]);
        return true;
    }
    const ir_value *own = coload_wave_voted_on(fork->test);
    if (own && symbol_of(p, own).may[1])
        return false;
    symbol test = symbol_of(p, fork->test);
    for (unsigned way = 0; way < 2; way++)
        if (fork->ways[way] && test.may[way] && !(own && skips && way))
            follow_edge(p, block, fork->ways[way]);
    return true;
}

static bool run_way(wave_prover *p, const ir_block *from, unsigned way) {
    const ir_block *first = p->f->forks[from->id].ways[way];
    bool holds = true;
    p->stamp++;
    if (first)
        follow_edge(p, from, first);
    for (const ir_block *block; (block = coload_agenda_take(&p->agenda, p->f->kernel));)
        holds = holds && run_block(p, block, way == 0);
    return holds;
}

bool coload_skips_prove(wave_prover *p, const ir_block *block, const wave_region *region, bdd idle) {
    p->idle = idle;
    p->join = region->join;
    p->join_stamp = ++p->stamp;
    if (!run_way(p, block, 0) || !run_way(p, block, 1))
        return false;
    uint32_t count = 0;
    for (ir_value *phi = p->join ? p->join->first : NULL; phi && phi->op == IR_PHI; phi = phi->next)
        if (p->incoming[phi->id].stamp == p->join_stamp && !is_known(p, p->incoming[phi->id], phi->width))
            p->doubtful[count++] = phi;
    if (count && !coload_doubts_are_idle(p->doubter, block, idle, p->doubtful, count))
        return false;
    /* A lane's own copy of these no longer tells what the rest of its wave has. */
    for (uint32_t i = 0; i < count; i++) {
        p->f->varies_more |= !p->f->varying[p->doubtful[i]->id];
        p->f->varying[p->doubtful[i]->id] = true;
    }
    return true;
}
