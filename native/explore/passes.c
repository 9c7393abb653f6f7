/* The passes, from the cheapest on. The quick one proves most shaders, and stops at its first
   conflict. The precise one also asks the analysis of values. What that leaves is split into cases.
 */
#include "explore/explorer.h"

enum { PASS_STEPS = 1 << 22, PASS_STEPS_EACH = 64, COSTLY_STEPS = 4096, MOST_RESTARTS = 3 };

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
    for (uint32_t i = 0; is_precise && !a->subgroup_sizes && i < ROW_COUNT(site, a->p.sites); i++)
        a->of_site[i] = (site_findings){0};
    a->passes.patience = a->may_give_up || a->tries_unusual_size ? 16 * COSTLY_STEPS : 0;
    bool has_ended = cfg_make_pass(&a->passes);
    a->has_given_up |= !a->tries_unusual_size && is_out_of_patience(&a->passes);
    a->passes.patience = 0;
    return has_ended;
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

static bool is_guessed(const program *p) { return p->rests_on_defaults || p->request->size; }

/* One pass finds the signals, and another then knows which accesses they order. */
static bool pass_with_signals(attempt *a, uint32_t subgroup_size) {
    prover *c = &a->passes;
    signals *found = c->survey = cfg_begin_survey(&c->r.k);
    if (!found) return true;
    bool has_ended = make_pass(a, subgroup_size, true);
    c->survey = NULL;
    if (!has_ended || !cfg_find_signals(found)) return has_ended;
    c->signals = found;
    return make_pass(a, subgroup_size, true);
}

/* The quick pass, and the precise one if that leaves doubt. With sizes that are only guessed, the
   quick one is believed if it sees an overrun. Returns whether the last came to its end. */
static bool make_passes_in_turn(attempt *a, uint32_t subgroup_size, word_offset *overrun) {
    prover *c = &a->passes;
    const machine *k = &c->r.k;
    c->signals = NULL;
    bool has_ended = make_pass(a, subgroup_size, false), is_believed = is_guessed(&a->p);
    if (is_believed && !*overrun) *overrun = k->overrun;
    if (is_believed && k->overrun && k->stops_at_overrun) return has_ended;
    if (!has_ended || (c->conflicts.count && k->has_cut_short) || (k->overrun && !is_believed) ||
        c->added_barrier_diverges)
        has_ended = make_pass(a, subgroup_size, true);
    if (has_ended && c->unexcused && !k->overrun) has_ended = pass_with_signals(a, subgroup_size);
    if (!*overrun) *overrun = k->overrun;
    return has_ended;
}

/* After a pass has stopped: whether it could have gone on to an access of a variable that fits. */
static bool has_more_to_examine(const machine *k) {
    const program *p = k->p;
    position first = k->at;
    for (position at = block_in(p, first)->loop; at != NONE; at = block_in(p, at)->outer)
        first = at;
    for (position at = first; at < ROW_COUNT(scheduled_block, p->blocks); at++)
        for (uint32_t i = block_in(p, at)->first_step; i < block_in(p, at)->end_step; i++)
            if (step_at(p, i)->kind == ACCESS && !is_unfit(p, site_at(p, step_at(p, i)->count)))
                return true;
    return false;
}

/* A variable that the default constants overrun is not examined. So the pass starts again, on a
   slice without it, which is mostly far smaller. */
static bool pass_without_unfit(attempt *a, uint32_t subgroup_size, word_offset *overrun) {
    machine *k = &a->passes.r.k;
    for (uint32_t count = 0;; count++) {
        k->stops_at_overrun = count < MOST_RESTARTS;
        bool has_ended = make_passes_in_turn(a, subgroup_size, overrun);
        if (!k->overrun || !k->stops_at_overrun) return has_ended;
        a->p.has_chosen_sites = false;
        if (!has_more_to_examine(k) && !k->has_cut_short) return true;
        if (!prepare(a)) return note_outcome(a, CFG_TOO_LARGE, 0), false;
    }
}

static void forget_overruns(const program *p) {
    for (uint32_t i = 0; i < ROW_COUNT(object, p->objects); i++) object_at(p, i)->is_unfit = false;
}

/* An overrun at a size that the host has not named only means that it needs another. */
static void pass_with(attempt *a, uint32_t subgroup_size, bool may_not_fit) {
    prover *c = &a->passes;
    const program *p = &a->p;
    word_offset overrun = 0;
    if (a->has_given_up) return;
    c->r.k.stops_at_overrun = may_not_fit || p->request->size;
    bool has_ended = p->rests_on_defaults && !c->r.k.stops_at_overrun
                         ? pass_without_unfit(a, subgroup_size, &overrun)
                         : make_passes_in_turn(a, subgroup_size, &overrun);
    if (a->outcome == CFG_TOO_LARGE || a->has_given_up) return;
    has_ended |= overrun && p->request->size;
    if (overrun && may_not_fit) {
        forget_overruns(p);
        return;
    }
    drop_unfit_conflicts(c);
    bool is_costly = c->r.k.steps > COSTLY_STEPS;
    if (has_ended && !overrun && !c->inexact && c->unexcused && !c->added_barrier_diverges)
        cfg_split_cases(c);
    if ((a->has_given_up = a->may_give_up && c->unexcused && !overrun && is_costly)) return;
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
        if (own->unwritten_cell)
            own->is_written_later = has_lane(c->written, own->unwritten_cell - 1);
        is_suspect |= own->unwritten_cell || rests_on_data(own);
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

/* One that only a widened loop reaches counts half, since it may not really run. */
static uint32_t count_unreached(const program *p) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++) {
        const site *each = site_at(p, i);
        if (each->is_needed && !each->is_reached_unwidened)
            count += each->coverage == CFG_NEVER_RUNS ? 2 : 1;
    }
    return count;
}

/* A shader may have code of its own for an unusual subgroup size. */
static void pass_with_other_sizes(attempt *a, uint32_t sizes) {
    for (uint32_t unreached;
         sizes && a->outcome == CFG_SIMULATED && (unreached = count_unreached(&a->p));
         sizes &= sizes - 1) {
        a->passes.only_looks = true;
        a->passes.r.k.stops_at_overrun = a->p.request->size;
        make_pass(a, lowest_bit(sizes), false);
        a->passes.only_looks = false;
        forget_overruns(&a->p);
        if (count_unreached(&a->p) < unreached) pass_with(a, lowest_bit(sizes), false);
    }
}

/* Whether the pass has no doubt at this size that it has not at the usual ones. */
static bool holds_at(attempt *a, uint32_t subgroup_size) {
    prover *c = &a->passes;
    word_offset overrun = 0;
    c->r.k.stops_at_overrun = true;
    bool has_ended = make_passes_in_turn(a, subgroup_size, &overrun);
    forget_overruns(&a->p);
    if (!has_ended || overrun || c->inexact || c->added_barrier_diverges) return false;
    if (c->unexcused) cfg_split_cases(c);
    for (uint32_t i = 0; i < ROW_COUNT(cfg_conflict, c->conflicts); i++)
        if (!has_conflict(&a->conflicts, &ROWS(cfg_conflict, c->conflicts)[i])) return false;
    return true;
}

/* A shader need not be meant for every subgroup size, so a conflict at an unusual one is no
   finding. But a proof then rests on an assumption about the size. */
static void try_unusual_sizes(attempt *a, uint32_t usual) {
    uint32_t sizes = ALL_SUBGROUP_SIZES & ~usual & ~a->subgroup_sizes;
    bool has_doubts = a->conflicts.count || a->p.request->size;
    if (a->outcome != CFG_SIMULATED || a->has_given_up || (a->needs_only_verdict && has_doubts) ||
        cfg_has_doubt(&a->conflicts, 1 << CFG_CONFLICT))
        return;
    /* The runs are to go by what was found at the usual sizes. */
    if (!(a->passes.of_site = NEW_ZEROS(&a->arena, site_findings, ROW_COUNT(site, a->p.sites))))
        return;
    a->tries_unusual_size = true;
    a->assumes_subgroup_size = usual & ~a->subgroup_sizes;
    for (; sizes && !(a->needs_only_verdict && a->assumes_subgroup_size); sizes &= sizes - 1) {
        uint32_t size = lowest_bit(sizes);
        /* Once one subgroup holds the workgroup, a larger one only has more missing lanes. */
        bool is_alike =
            a->subgroup_sizes & size / 2 && size / 2 >= a->size && !a->p.sees_missing_lanes;
        if (is_alike || holds_at(a, size)) a->subgroup_sizes |= size;
        else a->assumes_subgroup_size = true;
    }
}

void cfg_make_passes(attempt *a) {
    const program *p = &a->p;
    uint32_t given = p->request->lockstep ? p->request->lockstep : p->m->host.subgroup_sizes;
    uint32_t sizes = given ? given : subgroup_sizes_for(p), first = first_subgroup_size(sizes);
    if (!prepare(a)) {
        a->outcome = CFG_TOO_LARGE;
        return;
    }
    pass_with(a, first, false);
    a->stored.depends_on_subgroups |= p->has_subgroup_scope;
    for (uint32_t rest = sizes & ~first;
         rest && a->stored.depends_on_subgroups && a->outcome < CFG_OUT_OF_BOUNDS; rest &= rest - 1)
        pass_with(a, lowest_bit(rest), !given);
    if (!given && p->reads_subgroup_size) pass_with_other_sizes(a, ALL_SUBGROUP_SIZES & ~sizes);
    if (examines_resets(p)) return;
    if (!given && a->stored.depends_on_subgroups) try_unusual_sizes(a, sizes);
    note_private_accesses(a);
}
