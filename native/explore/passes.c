/* The passes, from the cheapest on. The quick one proves most shaders, and stops at its first
   conflict. The precise one also asks the analysis of values. What that leaves and no run confirms
   is split into cases, by a value that all share and that is one of two:

       if (two_steps) tile[t] = x;   if (two_steps) barrier();   ... */
#include "explore/explorer.h"

enum {
    PASS_STEPS = 1 << 22,
    PASS_STEPS_EACH = 64,
    MOST_CASES = 48,
    MOST_SUPPOSITIONS = 6,
    MOST_CANDIDATES = 16,
    SPLIT_STEPS = 1 << 20
};

void cfg_add_conflicts(cfg_arena *arena, cfg_list *to, const cfg_list *from, uint32_t doubts) {
    for (uint32_t i = 0; i < ROW_COUNT(cfg_conflict, *from); i++) {
        cfg_conflict row = ROWS(cfg_conflict, *from)[i];
        bool is_new = doubts >> row.doubt & 1;
        for (uint32_t k = 0; is_new && k < ROW_COUNT(cfg_conflict, *to); k++)
            is_new = !is_same_conflict(&ROWS(cfg_conflict, *to)[k], &row);
        if (is_new) APPEND(arena, to, row);
    }
}

bool cfg_has_doubt(const cfg_list *conflicts, uint32_t doubts) {
    for (uint32_t i = 0; i < ROW_COUNT(cfg_conflict, *conflicts); i++)
        if (doubts >> ROWS(cfg_conflict, *conflicts)[i].doubt & 1) return true;
    return false;
}

static bool prepare(attempt *a) {
    if (!cfg_make_program(&a->p, false)) return false;
    a->passes = (prover){.r.k = machine_for(a), .stored = &a->stored, .of_site = a->of_site};
    a->passes.r.k.step_limit = PASS_STEPS + PASS_STEPS_EACH * ROW_COUNT(step, a->p.steps);
    return cfg_prepare_prover(&a->passes);
}

static bool make_pass(attempt *a, uint32_t subgroup_size, bool is_precise) {
    machine *k = &a->passes.r.k;
    k->subgroup_size = subgroup_size;
    k->is_precise = is_precise;
    return cfg_make_pass(&a->passes);
}

static void note_outcome(attempt *a, uint32_t outcome, word_offset at) {
    if (outcome > a->outcome) a->outcome = outcome, a->gap = at;
}

static void drop_unfit_conflicts(prover *c) {
    const program *p = c->r.k.p;
    cfg_conflict *rows = ROWS(cfg_conflict, c->conflicts);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < ROW_COUNT(cfg_conflict, c->conflicts); i++) {
        if (!object_at(p, object_behind(p, address_of(p->m, rows[i].variable)))->is_unfit)
            rows[kept++] = rows[i];
        else c->unexcused -= rows[i].doubt == CFG_CONFLICT;
    }
    c->conflicts.count = kept * (uint32_t)(sizeof *rows / sizeof(uint32_t));
}

/* An overrun at a subgroup size that the host has not named only means that it needs another. */
static void pass_with(attempt *a, uint32_t subgroup_size, bool may_not_fit) {
    prover *c = &a->passes;
    const program *p = &a->p;
    bool has_ended = make_pass(a, subgroup_size, false),
         is_guessed = p->rests_on_defaults || p->request->size;
    word_offset overrun = is_guessed ? c->r.k.overrun : 0;
    if (!(overrun && p->request->size) &&
        (!has_ended || c->r.k.overrun != overrun || c->added_barrier_diverges))
        has_ended = make_pass(a, subgroup_size, true);
    if (!overrun) overrun = c->r.k.overrun;
    has_ended |= overrun && p->request->size;
    if (overrun && may_not_fit) {
        for (uint32_t i = 0; i < ROW_COUNT(object, p->objects); i++)
            object_at(p, i)->is_unfit = false;
        return;
    }
    drop_unfit_conflicts(c);
    a->subgroup_sizes |= subgroup_size;
    a->added_barrier_diverges |= c->added_barrier_diverges;
    if (!has_ended) note_outcome(a, CFG_OVER_BUDGET, 0);
    if (overrun) note_outcome(a, CFG_OUT_OF_BOUNDS, overrun);
    if (c->inexact) note_outcome(a, CFG_UNMODELLED_ACCESS, c->inexact);
    cfg_add_conflicts(&a->arena, &a->conflicts, &c->conflicts, ALL_DOUBTS);
    bool is_suspect = c->unexcused || !has_ended ||
                      (p->request->purpose & CFG_FIND_SAME_VALUES && c->conflicts.count);
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++) {
        site_findings *own = &a->of_site[i];
        const object *o =
            site_at(p, i)->object == NONE ? NULL : object_at(p, site_at(p, i)->object);
        /* The host may give other constants, a task shader fills a payload, and aliases have
         * padding. */
        if (!o || o->is_zeroed || p->rests_on_defaults || p->request->size ||
            storage_of(p->m, o->id) != StorageClassWorkgroup)
            own->unwritten_cell = 0;
        is_suspect |= own->unwritten_cell || own->has_indexes_by_id;
    }
    if (is_suspect) a->suspect_sizes |= subgroup_size;
}

static void note_private_accesses(attempt *a) {
    const program *p = &a->p;
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites) && a->size > 1; i++) {
        const site *own = site_at(p, i);
        const object *o = own->object == NONE ? NULL : object_at(p, own->object);
        cfg_conflict made = {CFG_NOT_SHARED, own->at, own->at, o ? o->id : 0};
        bool is_written = !o || o->kinds & (1 << CFG_WRITES | 1 << CFG_WRITES_ATOMICALLY);
        if (!own->is_private || !is_written || cfg_has_doubt(&a->conflicts, 1 << CFG_NOT_SHARED))
            continue;
        APPEND(&a->arena, &a->conflicts, made);
    }
}

void cfg_make_passes(attempt *a) {
    const program *p = &a->p;
    uint32_t given = p->request->lockstep ? p->request->lockstep : p->m->host.subgroup_sizes;
    /* A host that sets constants is likely to set one for the subgroup size, whose default is 32.
     */
    uint32_t sizes = given ? given : p->globals.has_constants ? USUAL_SUBGROUP : 16 | 32 | 64;
    uint32_t first = sizes & USUAL_SUBGROUP ? USUAL_SUBGROUP : lowest_bit(sizes);
    if (!prepare(a)) {
        a->outcome = CFG_TOO_LARGE;
        return;
    }
    pass_with(a, first, false);
    a->stored.depends_on_subgroups |= p->has_subgroup_scope;
    for (uint32_t rest = sizes & ~first;
         rest && a->stored.depends_on_subgroups && a->outcome < CFG_OUT_OF_BOUNDS; rest &= rest - 1)
        pass_with(a, lowest_bit(rest), !given);
    note_private_accesses(a);
}

/* Case splits */

typedef struct {
    attempt *a;
    uint32_t subgroup_size, passes, steps;
    supposition supposed[MOST_SUPPOSITIONS];
    cfg_list assumptions;
} splitter;

static uint32_t conflicts_if(splitter *s, uint32_t depth) {
    machine *k = &s->a->passes.r.k;
    k->suppositions = s->supposed;
    k->supposition_count = depth;
    if (s->passes++ > MOST_CASES || s->steps > SPLIT_STEPS) return NONE;
    bool has_ended = make_pass(s->a, s->subgroup_size, true);
    s->steps += k->steps;
    if (!has_ended || k->overrun) return NONE;
    if (!s->a->passes.unexcused)
        cfg_add_conflicts(&s->a->arena, &s->assumptions, &s->a->passes.conflicts, ASSUMPTIONS);
    return s->a->passes.unexcused;
}

/* The values that the latest pass knew to be one of two. Each comes with the lower. */
static uint32_t list_candidates(attempt *a, supposition *found) {
    const program *p = &a->p;
    uint32_t count = 0;
    for (ir_value n = 1; n < p->ir->node_count && count < MOST_CANDIDATES; n++) {
        const value *v = &a->passes.r.k.registers[p->register_of[n]];
        if (!p->register_of[n] || v->is_known || v->is_varying || v->spread != BY_WORKGROUP ||
            !is_integer(&p->ir->nodes[n]))
            continue;
        range all = cfg_range_of_value(&a->passes.r.k, v, a->passes.r.k.everyone),
              low = cfg_range_of(lowest(all, false), all.width);
        variance how = cfg_fact_at(p->values, n, p->ir->nodes[n].block).variance;
        bool is_fixed = loop_of(p->values, p->ir->nodes[n].block) == NONE ||
                        (how.is_uniform && how.loop == NONE),
             is_new = true;
        for (uint32_t i = 0; i < count; i++)
            is_new &= p->values->numbers[found[i].node] != p->values->numbers[n];
        if (is_fixed && is_new && is_single(cfg_range_refine(all, GREATER, low, false)))
            found[count++] = (supposition){n, low};
    }
    return count;
}

/* Whether no case has a conflict. A split is kept if one of its two has fewer. */
static bool prove_cases(splitter *s, uint32_t depth) {
    supposition candidates[MOST_CANDIDATES];
    uint32_t whole = conflicts_if(s, depth);
    if (!whole || whole == NONE || depth == MOST_SUPPOSITIONS) return !whole;
    for (uint32_t i = 0, count = list_candidates(s->a, candidates); i < count; i++) {
        range low = candidates[i].range,
              cases[] = {
                  low, cfg_range_from(lowest(low, false) + 1, low_bits(low.width) - 1, low.width)};
        uint32_t left[2];
        s->supposed[depth].node = candidates[i].node;
        for (uint32_t k = 0; k < 2; k++)
            s->supposed[depth].range = cases[k], left[k] = conflicts_if(s, depth + 1);
        if (least(left[0], left[1]) >= whole) continue;
        for (uint32_t k = 0; k < 2; k++) {
            s->supposed[depth].range = cases[k];
            if (left[k] && !prove_cases(s, depth + 1)) return false;
        }
        return true;
    }
    return false;
}

void cfg_split_cases(attempt *a) {
    splitter s = {.a = a};
    bool is_proved = !a->p.is_for_runs || prepare(a);
    a->can_run = false;
    for (uint32_t rest = a->suspect_sizes; rest && is_proved; rest &= rest - 1) {
        s.subgroup_size = lowest_bit(rest), s.passes = 0;
        is_proved = prove_cases(&s, 0);
    }
    a->passes.r.k.supposition_count = 0;
    if (!is_proved) return;
    cfg_add_conflicts(&a->arena, &s.assumptions, &a->conflicts, ALL_DOUBTS & ~(1u << CFG_CONFLICT));
    a->conflicts = s.assumptions;
}
