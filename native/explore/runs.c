/* The search for runs that confirm what the passes suspect, or that give a watch its witness. A run
   can only add a finding, so the search may stop wherever its budget ends. */
#include "explore/explorer.h"

/* The steps of one run: to test an assumption, to search, and where its length is the point. */
enum {
    SHORT_RUN = 1000,
    USUAL_RUN = 12000,
    LONG_RUN = 400000,
    COMPLETE_RUN = 200000000,
    RUN_STEPS_EACH = 4
};
enum { BUDGET = 150000, BUDGET_EACH = 8, MOST_RUNS = 192, RANDOM_RUNS = 24, MOST_REVISITED = 4 };
enum { SMALL = 3, LONGEST_LOOP = 1 << 16 };

static void *share(machine *k, void *memory, bool is_apart) {
    return (void)k, (void)is_apart, memory;
}

static bool join(machine *k, void **memory, void *other) {
    return (void)k, (void)memory, (void)other, false;
}

static void drop(machine *k, void *memory) { (void)k, (void)memory; }

static void access(machine *k, const step *it, const uint64_t *lanes) {
    attempt *a = k->owner;
    if (traces_all(k->p)) cfg_note_touches(&a->runs, &a->touches, it, lanes);
    if (is_search(k->p)) site_at(k->p, it->count)->coverage = CFG_REACHED;
    if (k->p->request->subject == CFG_BOUNDS) {
        cfg_check_bounds(k, &a->excesses, it, lanes);
    } else if (is_search(k->p)) {
        cfg_check_buffer_access(&a->runs, &a->words, it, lanes);
    } else if (has_any(k, lanes)) {
        cfg_check_access(k, it, lanes);
        if (a->is_searching) cfg_aim_access(k, step_at(k->p, (uint32_t)(it - step_at(k->p, 0))));
    }
}

static void watch(machine *k, const step *it) {
    attempt *a = k->owner;
    if (it->kind == PROBE) cfg_check_probe(k, &a->excesses, &a->garbler, it);
    else if (it->kind == RESULT) cfg_hash_result(k, &a->garbler, it);
    else cfg_check_watch(k, it);
}

/* All flows of a run have one memory. */
static const listener running = {
    share,         join, drop, access, cfg_pass_barrier, cfg_pass_atomic, watch, cfg_aim_comparison,
    cfg_aim_switch};

static void mark_suspects(attempt *a) {
    const program *p = &a->p;
    bool is_all = p->request->purpose & (CFG_COMPUTE_ALL | CFG_TRACE_ALL) ||
                  a->outcome == CFG_OVER_BUDGET || is_search(p);
    for (uint32_t i = 0; i < ROW_COUNT(object, p->objects); i++) {
        object *o = object_at(p, i);
        o->is_suspect = is_all && !o->is_unfit;
        for (uint32_t k = 0; o->cell_count && k < ROW_COUNT(cfg_conflict, a->conflicts); k++)
            o->is_suspect |= ROWS(cfg_conflict, a->conflicts)[k].variable == o->id;
    }
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++)
        if (a->of_site[i].unwritten_cell) object_at(p, site_at(p, i)->object)->is_suspect = true;
}

static void limit_runs(attempt *a, uint32_t steps) {
    a->runs.k.step_limit =
        steps + RUN_STEPS_EACH * ROW_COUNT(step, a->p.steps) * (a->size / 64 + 1);
}

bool cfg_prepare_runs(attempt *a) {
    program *p = &a->p;
    const cfg_simulation_request *request = p->request;
    race_finder *f = &a->runs;
    mark_suspects(a);
    if (!cfg_make_program(p, true)) return false;
    *f = (race_finder){.k = machine_for(a), .stored = &a->stored, .of_site = a->of_site};
    f->k.listener = &running;
    limit_runs(a, request->purpose & CFG_COMPUTE_ALL ? COMPLETE_RUN : LONG_RUN);
    f->watches = NEW(&a->arena, cfg_watch, request->watch_count);
    a->step_of = NEW_ZEROS(&a->arena, uint32_t, p->register_count);
    a->latest = NEW_ZEROS(&a->arena, uint64_t, ROW_COUNT(site, p->sites));
    if (!cfg_prepare_race_finder(f)) return false;
    for (uint32_t i = 0; i < request->watch_count; i++)
        f->watches[i] = (cfg_watch){.at = request->watches[i].at,
                                    .scope = request->watches[i].scope,
                                    .operand = request->watches[i].operand};
    for (uint32_t i = 0; i < ROW_COUNT(step, p->steps); i++)
        if (step_at(p, i)->out) a->step_of[step_at(p, i)->out] = i + 1;
    return a->can_run = true;
}

static bool is_confirmed(const attempt *a, const cfg_conflict *conflict) {
    const race_finder *f = &a->runs;
    bool is_wanted =
        conflict->doubt == CFG_CONFLICT ||
        (conflict->doubt == CFG_EQUAL_VALUES && a->p.request->purpose & CFG_FIND_SAME_VALUES);
    for (uint32_t i = 0; is_wanted && i < ROW_COUNT(cfg_race, f->races); i++)
        if (is_between(&ROWS(cfg_race, f->races)[i], conflict->first, conflict->second))
            return true;
    return !is_wanted;
}

static bool has_more_to_find(const attempt *a) {
    const race_finder *f = &a->runs;
    uint32_t unwritten = 0;
    if (a->needs_one_race && f->counts[CFG_RACE]) return false;
    for (uint32_t i = 0; i < a->p.request->watch_count; i++)
        if (!f->watches[i].has_witness) return true;
    for (uint32_t i = 0; i < ROW_COUNT(cfg_conflict, a->conflicts); i++)
        if (!is_confirmed(a, &ROWS(cfg_conflict, a->conflicts)[i])) return true;
    for (uint32_t i = 0; i < ROW_COUNT(site, a->p.sites); i++)
        unwritten += a->of_site[i].unwritten_cell && !f->seen[i].run;
    return unwritten || (a->outcome == CFG_OVER_BUDGET && !f->races.count);
}

static bool may_go_on(const attempt *a) {
    uint32_t budget = BUDGET + BUDGET_EACH * ROW_COUNT(step, a->p.steps);
    return a->spent < budget && a->runs.k.run < MOST_RUNS && !a->arena.has_failed &&
           has_more_to_find(a);
}

/* One long run does not use up the budget of all. */
static void make_run(attempt *a, cfg_inputs inputs) {
    if (APPEND(&a->arena, &a->tried, inputs) == NONE) return;
    cfg_make_run(&a->runs, &inputs);
    a->spent += least(a->runs.k.steps, BUDGET / 4) +
                ROW_COUNT(cfg_conflict, a->conflicts) * ROW_COUNT(cfg_race, a->runs.races) / 16;
}

static void pursue_goals(attempt *a, uint32_t most_runs) {
    for (uint32_t end = a->runs.k.run + most_runs;
         a->next_goal < ROW_COUNT(goal, a->goals) && a->runs.k.run < end && may_go_on(a);
         a->next_goal++) {
        goal next = ROWS(goal, a->goals)[a->next_goal];
        if (next.step == NONE || !(step_at(&a->p, next.step)->seen >> next.outcome & 1))
            make_run(a, next.inputs);
    }
}

/* Keeps the pairs of invocations that have collided at a store in every run so far. A run that does
   not reach it says nothing of its indexes. Returns whether any are left. */
static bool keep_collisions(attempt *a, uint16_t **kept, bool is_first) {
    bool has_some = false;
    for (uint32_t i = 0; i < ROW_COUNT(site, a->p.sites); i++) {
        const site_in_run *seen = &a->runs.seen[i];
        bool has_collided = seen->collided_in == a->runs.k.run, has_pair = false;
        if (is_first && has_collided && (kept[i] = NEW(&a->arena, uint16_t, a->size)))
            memcpy(kept[i], seen->partners, a->size * sizeof *kept[i]);
        bool counts = seen->run == a->runs.k.run || a->of_site[i].own_doubts & 1 << CFG_ONE_PASSES;
        for (uint32_t lane = 0; kept[i] && lane < a->size; lane++) {
            if (counts && (!has_collided || kept[i][lane] != seen->partners[lane]))
                kept[i][lane] = 0;
            has_pair |= kept[i][lane];
        }
        if (!has_pair) kept[i] = NULL;
        has_some |= has_pair;
    }
    return has_some;
}

/* An assumption is false if the same two invocations collide, whatever is made up or aimed at. */
static void test_assumptions(attempt *a, cfg_inputs first) {
    uint16_t **kept = NEW_ZEROS(&a->arena, uint16_t *, ROW_COUNT(site, a->p.sites));
    const uint32_t sizes[] = {a->size / 2 + 7, first.usual, SMALL, 4 * a->size + 1};
    bool was_searching = a->is_searching, is_false = kept && keep_collisions(a, kept, true);
    cfg_inputs other = first;
    for (uint32_t i = 0; i < 2 * 4 && is_false; i++) {
        a->is_searching |= i == 4;
        other.usual = sizes[i % 4], other.data = (CFG_DISTINCT_DATA + i) % 4, other.seed = 2 + i;
        make_run(a, other);
        is_false = keep_collisions(a, kept, false);
    }
    for (uint32_t i = a->next_goal; is_false && i < ROW_COUNT(goal, a->goals); i++) {
        make_run(a, ROWS(goal, a->goals)[i].inputs);
        is_false = keep_collisions(a, kept, false) && a->runs.k.run < MOST_RUNS;
    }
    a->is_searching = was_searching;
    for (uint32_t i = 0; is_false && i < ROW_COUNT(site, a->p.sites); i++)
        a->runs.seen[i].always_collides |= kept[i] != NULL;
    if (is_false) make_run(a, first);
}

static void forget_aims(attempt *a) {
    const program *p = &a->p;
    for (uint32_t i = 0; i < ROW_COUNT(step, p->steps); i++)
        step_at(p, i)->seen = step_at(p, i)->aimed = 0;
    for (uint32_t i = 0; i < ROW_COUNT(switch_case, p->cases); i++)
        ROWS(switch_case, p->cases)[i].is_aimed_at = false;
    a->goals.count = a->next_goal = 0;
}

/* Two accesses may each need their own inputs, and one may need several. So the aims start afresh
   from a run that reached one; or, if none did, from the first few that were aimed. */
static void revisit(attempt *a, word_offset at) {
    const program *p = &a->p;
    uint32_t reaching = 0, count = 0, end = ROW_COUNT(cfg_inputs, a->tried);
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++)
        if (site_at(p, i)->at == at) reaching = most(reaching, a->runs.seen[i].run);
    for (uint32_t run = 1; run <= end && count < MOST_REVISITED && may_go_on(a); run++) {
        cfg_inputs inputs = ROWS(cfg_inputs, a->tried)[run - 1];
        if (reaching ? run != reaching : !inputs.choice_count) continue;
        forget_aims(a);
        make_run(a, inputs);
        pursue_goals(a, MOST_RUNS / 8);
        count++;
    }
}

static void vary_inputs(attempt *a, cfg_inputs first, bool was_cut) {
    uint32_t subgroup_size = first.subgroup_size;
    /* Odd sizes leave a tile partly filled. */
    const cfg_inputs others[] = {
        {a->size / 2 + 7, CFG_DISTINCT_DATA, 4, subgroup_size, 0, 0, {{0}}},
        {SMALL, CFG_EQUAL_DATA, 2, subgroup_size, 0, 0, {{0}}}};
    /* If large sizes make a run too long, the aims start from small ones. */
    if (was_cut) forget_aims(a);
    for (uint32_t i = was_cut; i < 2 && may_go_on(a); i++) make_run(a, others[i]);
    pursue_goals(a, MOST_RUNS / 3);
    for (uint32_t i = 0, count = 0;
         i < ROW_COUNT(cfg_conflict, a->conflicts) && count < MOST_REVISITED; i++) {
        cfg_conflict each = ROWS(cfg_conflict, a->conflicts)[i];
        if (!is_confirmed(a, &each)) revisit(a, count++ % 2 ? each.second : each.first);
    }
    for (uint32_t i = 0; i < RANDOM_RUNS && may_go_on(a); i++) {
        make_run(a, (cfg_inputs){.usual = NONE,
                                 .data = i % 4,
                                 .seed = 5 + i + i / 4,
                                 .subgroup_size = subgroup_size});
        pursue_goals(a, 2);
    }
}

/* A loop must be long enough for its counter to pass what it is compared with. */
static void run_long_loops(attempt *a, cfg_inputs first, bool was_cut) {
    const cfg_list *constants = &a->runs.k.integers;
    uint32_t count = 0;
    limit_runs(a, LONG_RUN);
    if (was_cut && !a->runs.counts[CFG_RACE] && has_more_to_find(a)) make_run(a, first);
    for (uint32_t i = 0; i < ROW_COUNT(uint64_t, *constants) && count < SMALL &&
                         !a->runs.counts[CFG_RACE] && has_more_to_find(a);
         i++) {
        first.usual = (uint32_t)ROWS(uint64_t, *constants)[i] + 2;
        if (first.usual > 2 * a->size && first.usual < LONGEST_LOOP) make_run(a, first), count++;
    }
}

/* Sizes of twice the workgroup pass most tests of bounds, and give most loops a second iteration.
 */
void cfg_search_runs(attempt *a) {
    uint32_t sizes = a->suspect_sizes, usual = first_subgroup_size(sizes);
    cfg_inputs first = {
        .usual = 2 * a->size, .data = CFG_MIXED_DATA, .seed = 1, .subgroup_size = usual};
    bool was_cut = false;
    /* With nothing to find, the runs only test an assumption, which the first iterations do. */
    a->is_searching = has_more_to_find(a);
    limit_runs(a, a->is_searching ? USUAL_RUN : SHORT_RUN);
    for (uint32_t size = usual; size; size = lowest_bit(sizes &= ~size)) {
        cfg_inputs own = first;
        own.subgroup_size = size;
        bool may_end = !a->p.request->purpose || (a->needs_one_race && a->runs.counts[CFG_RACE]);
        if (size != usual && may_end && !may_go_on(a)) break;
        make_run(a, own);
        was_cut |= a->runs.k.steps > a->runs.k.step_limit;
        test_assumptions(a, own);
    }
    if (a->depends_on_inputs || a->p.ir->has_atomic || a->runs.k.guessed_test)
        vary_inputs(a, first, was_cut);
    a->is_searching = false;
    run_long_loops(a, first, was_cut);
}
