/* Two accesses to a cell conflict if one of them writes, different invocations may make them, and
   nothing orders them. No conflict means no race. Only a conflict of one store with itself can be
   excused, by an assumption about the host's data. */
#include "checkers/workgroup.h"

enum { CLAIM_BITS = 12 };

static uint32_t excuse_for(prover *c, const accesses *earlier, uint32_t low, uint32_t high) {
    const machine *k = &c->r.k;
    const site *own = site_at(k->p, c->site);
    if (own->kind != CFG_WRITES || own->accessor != EACH_INVOCATION || !own->is_exact)
        return CFG_CONFLICT;
    /* One that comes by itself is compared with the first of its execution, as the others were. */
    bool is_pair = earlier->execution == c->execution && low == high;
    if (cfg_stores_one_value(c->stored, k, c->site, least(earlier->low, low),
                             is_pair ? low : most(earlier->high, high), is_pair) ||
        (earlier->execution == c->execution &&
         cfg_stores_one_value(c->stored, k, c->site, NONE, NONE, true)))
        return CFG_EQUAL_VALUES;
    if (!c->address->is_known && c->words) {
        if (c->ignores_itself && c->address->spread == BY_WORKGROUP) return CFG_DISTINCT_ITERATIONS;
        if (k->now.doubt != BY_WORKGROUP || c->lanes <= c->words) return CFG_DISTINCT_INDEXES;
    }
    return k->now.doubt == BY_DATA && !may_all_be_there(&k->now) ? CFG_ONE_PASSES : CFG_CONFLICT;
}

static void note_conflict(prover *c, const object *o, uint32_t other, uint32_t doubt) {
    machine *k = &c->r.k;
    site_findings *own = &c->of_site[c->site];
    const site *first = site_at(k->p, other), *second = site_at(k->p, c->site);
    uint32_t partner = (other + 1) << 3 | doubt, count = ROW_COUNT(cfg_conflict, c->conflicts);
    if (own->partner == partner) return;
    k->steps++;
    own->partner = partner;
    if (doubt == CFG_CONFLICT && !k->is_precise) {
        k->has_stopped = true;
        return;
    }
    if (other == c->site) own->own_doubts |= (uint8_t)(1u << doubt);
    if (doubt == CFG_CONFLICT && !c->inexact)
        c->inexact = !first->is_exact ? first->at : !second->is_exact ? second->at : 0;
    cfg_conflict made = {doubt, first->at, second->at, o->id};
    k->steps += count / 16;
    if (has_conflict(&c->conflicts, &made)) return;
    c->unexcused += doubt == CFG_CONFLICT;
    k->has_conflict = c->unexcused;
    if (count == CFG_MOST_FINDINGS) k->has_stopped = true;
    else APPEND(k->arena, &c->conflicts, made);
}

/* Whether atomics keep the access at hand from racing with any by a site. */
static bool is_settled_by_atomics(prover *c, uint32_t other) {
    return c->r.k.p->has_any_atomic &&
           (cfg_have_other_tickets(&c->r.k, &c->tickets, c->site, other) ||
            (c->signals && cfg_is_signalled(c->signals, c->site, other)));
}

/* A cell's record names only two sites. The others are among those of that kind and variable from
   which no barrier keeps the access at hand. */
static bool are_all_settled(prover *c, const object *o, uint32_t kind) {
    const program *p = c->r.k.p;
    site_findings *own = &c->of_site[c->site];
    ir_value n = site_at(p, c->site)->node;
    if (site_at(p, c->site)->object == NONE) return false;
    if (own->settled_in[kind] == c->r.k.run) return true;
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites) && !is_stopped(&c->r.k); i++) {
        const site *each = site_at(p, i);
        if (each->kind != kind || !each->is_needed ||
            (each->object != NONE && object_at(p, each->object) != o) ||
            is_settled_by_atomics(c, i))
            continue;
        c->r.k.steps += ROW_COUNT(barrier, p->barriers) / 4;
        if (!cfg_is_barrier_between(p, each->node, n) && !cfg_is_barrier_between(p, n, each->node))
            return false;
    }
    c->r.k.steps += ROW_COUNT(site, p->sites) / 8;
    own->settled_in[kind] = c->r.k.run;
    return true;
}

void cfg_compare_accesses(prover *c, const object *o, const accesses *earlier, uint32_t low,
                          uint32_t high) {
    const machine *k = &c->r.k;
    const program *p = k->p;
    bool is_one_subgroup = least(low, earlier->low) >> k->subgroup_shift ==
                           most(high, earlier->high) >> k->subgroup_shift;
    bool is_itself = earlier->execution == c->execution;
    if (is_itself ? c->ignores_itself
                  : has_met(k, earlier, low, high) || (p->request->lockstep && is_one_subgroup))
        return;
    if (earlier->has_more_sites && is_settled_by_atomics(c, earlier->site) &&
        are_all_settled(c, o, site_at(p, earlier->site)->kind))
        return;
    const uint32_t sites[] = {earlier->site, earlier->other_site};
    for (uint32_t i = 0; i < 1u + (sites[0] != sites[1]); i++) {
        if (!earlier->has_more_sites &&
            (are_mutually_ordered(site_at(p, sites[i]), site_at(p, c->site), is_one_subgroup) ||
             is_settled_by_atomics(c, sites[i])))
            continue;
        note_conflict(c, o, sites[i],
                      sites[i] == c->site ? excuse_for(c, earlier, low, high) : CFG_CONFLICT);
    }
}

/* Where all invocations add one unknown to their known parts, those alone decide who collides. */
bool cfg_find_collisions(prover *c, const object *o, const uint64_t *lanes, uint64_t base,
                         uint64_t span) {
    const machine *k = &c->r.k;
    const site *own = site_at(k->p, c->site);
    if (c->address->spread != BY_WORKGROUP || own->lines > 1 || own->accessor != EACH_INVOCATION ||
        span + own->bytes > o->size || c->execution >> (32 - CLAIM_BITS) || own->kind != CFG_WRITES)
        return false;
    if (is_settled_by_atomics(c, c->site)) return true;
    if (!span && c->lanes > 1 && cfg_stores_one_value(c->stored, k, c->site, NONE, NONE, true)) {
        note_conflict(c, o, c->site, CFG_EQUAL_VALUES);
        return true;
    }
    uint32_t words = c->words;
    c->words = 0;
    FOR_LANES(lane, k, lanes) {
        uint64_t start = lane_of(c->address, lane) - base;
        for (uint64_t cell = start >> o->shift; cell << o->shift < start + own->bytes; cell++) {
            uint32_t *claim = &c->claims[o->first_cell + cell];
            uint16_t first = *claim % CFG_LARGEST_WORKGROUP;
            accesses earlier = {first, first, .execution = c->execution};
            if (*claim >> CLAIM_BITS == c->execution)
                note_conflict(c, o, c->site, excuse_for(c, &earlier, lane, lane));
            else *claim = c->execution << CLAIM_BITS | lane;
        }
    }
    c->words = words;
    return true;
}
