/* The subjects that have no pass. A search makes one run with large, unrelated inputs; and a few
   more, with aimed inputs, if that has left some of its subject unreached. It proves nothing, and
   reports only what does not depend on the luck of its inputs. */
#include "explore/explorer.h"

/* In steps. Past the first, each loop is cut. Those of buffers are fewer, since nearly every
   compute shader has that search, and the others start only on a suspicion. */
enum {
    BUFFER_STEPS = 1500,
    SUSPECT_STEPS = 12000,
    STEPS_EACH = 2,
    MOST_AIMED = 12,
    OTHER_SEEDS = 4
};

/* A reset behind a test on data may be that of whoever comes last. And what follows a wait for an
   atomic may be ordered by that. */
void cfg_drop_ordered_resets(attempt *a) {
    program *p = &a->p;
    uint32_t kept = 0;
    ir_value wait = 0;
    if (!cfg_find_dependences(p)) return;
    while (wait < p->ir->node_count &&
           !(p->ir->nodes[wait].kind == IR_OPAQUE && is_atomic(p->ir->nodes[wait].code) &&
             cfg_is_polled(p, wait)))
        wait++;
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++) {
        const site *each = site_at(p, i);
        uint32_t guards = p->entry->of_block[p->ir->nodes[each->node].block].guards;
        if (each->node < wait && !(each->kind == CFG_READS && guards & ON_DATA))
            *site_at(p, kept++) = *each;
    }
    p->sites.count = kept * (uint32_t)(sizeof(site) / sizeof(uint32_t));
}

static bool prepare(attempt *a) {
    machine *k = &a->runs.k;
    if (!cfg_prepare_runs(a)) return a->outcome = CFG_TOO_LARGE, a->can_run = false;
    k->cut_after =
        (examines_device_memory(&a->p) ? BUFFER_STEPS : SUSPECT_STEPS) * (a->size / 256 + 1);
    k->cut_after *= traces_all(&a->p) ? 64 : 1;
    k->step_limit =
        2 * k->cut_after + STEPS_EACH * ROW_COUNT(step, a->p.steps) * (a->size / 32 + 2);
    return true;
}

static bool has_unreached(const program *p) {
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++)
        if (site_at(p, i)->is_needed && site_at(p, i)->coverage == CFG_NEVER_RUNS) return true;
    for (uint32_t i = 0; i < ROW_COUNT(probe, p->probes); i++)
        if (!probe_at(p, i)->is_reached) return true;
    return false;
}

static bool depends_on_subgroups(const program *p) {
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++)
        if ((site_at(p, i)->address_depends_on | site_at(p, i)->guards_depend_on) & ON_SUBGROUPS)
            return true;
    for (uint32_t i = 0; i < ROW_COUNT(probe, p->probes); i++)
        if (probe_at(p, i)->depends_on_subgroups) return true;
    return p->has_subgroup_scope;
}

/* The aims come from a second run, since the first mostly reaches all. */
static void run_until_reached(attempt *a, cfg_inputs first) {
    uint32_t spent = 0;
    cfg_make_run(&a->runs, &first);
    if (!a->depends_on_inputs || !has_unreached(&a->p)) return;
    a->is_searching = true;
    uint32_t neighbours = first.neighbours;
    first.neighbours = 0;
    cfg_make_run(&a->runs, &first);
    for (uint32_t count = 0;
         a->next_goal < ROW_COUNT(goal, a->goals) && count < MOST_AIMED &&
         spent < 2 * a->runs.k.cut_after && has_unreached(&a->p) && !a->arena.has_failed;
         a->next_goal++) {
        goal next = ROWS(goal, a->goals)[a->next_goal];
        if (next.step != NONE && step_at(&a->p, next.step)->seen >> next.outcome & 1) continue;
        next.inputs.neighbours = neighbours;
        cfg_make_run(&a->runs, &next.inputs);
        spent += a->runs.steps, count++;
    }
    a->is_searching = false;
}

/* Races */

static uint32_t neighbour_in(const cfg_race *race) {
    return race->second.invocation / CFG_LARGEST_WORKGROUP;
}

static bool has_made(const attempt *a, word_offset at) {
    for (uint32_t i = 0; i < ROW_COUNT(site, a->p.sites); i++)
        if (site_at(&a->p, i)->at == at && a->runs.seen[i].run >= a->runs.k.dispatch) return true;
    return false;
}

/* A run that leaves only its own races. Returns a bit for each workgroup in which the second access
   of this pair races, or of any on its variable. */
static uint32_t run_again(attempt *a, const cfg_race *race, const cfg_inputs *inputs,
                          bool takes_any_pair) {
    race_finder *f = &a->runs;
    uint32_t found = 0;
    f->races.count = f->counts[CFG_RACE] = f->counts[CFG_SAME_VALUE] = 0;
    cfg_make_run(f, inputs);
    a->spent += f->steps;
    for (const cfg_race *each = ROWS(cfg_race, f->races);
         each && each < ROWS(cfg_race, f->races) + ROW_COUNT(cfg_race, f->races); each++)
        if (takes_any_pair ? each->variable == race->variable
                           : is_between(each, race->first.at, race->second.at))
            found |= 1u << neighbour_in(each);
    return found;
}

/* An index such as `512 * id.y + id.x` bounds x. If the neighbour along x already lies where the
   one along y does, and that one is clear of the first, then the dispatch is one workgroup wide. */
static bool is_one_wide(attempt *a, const cfg_race *race) {
    uint32_t neighbour = neighbour_in(race);
    bool is_found = false;
    for (uint32_t other = neighbour + 1; neighbour && other <= 3 && !is_found; other++) {
        cfg_inputs inputs = race->inputs;
        if (!(race->inputs.neighbours >> (other - 1) & 1)) continue;
        inputs.neighbours = 1u << (other - 1);
        if (run_again(a, race, &inputs, true)) continue;
        a->runs.k.first_workgroup = other;
        is_found = run_again(a, race, &race->inputs, true) == 1u << neighbour;
        a->runs.k.first_workgroup = 0;
    }
    return is_found;
}

/* With other inputs: whether some run shows it again, and each that makes both accesses does. */
static bool is_no_accident(attempt *a, const cfg_race *race) {
    cfg_inputs other = race->inputs;
    uint32_t shown = 0;
    if (!(race->origin & (CFG_FROM_INPUT | CFG_FROM_DATA))) return true;
    for (uint32_t i = 0; i < OTHER_SEEDS && shown < 2; i++) {
        other.seed += i == OTHER_SEEDS - 1 ? 1 : 2 - other.seed % 2;
        bool shows = run_again(a, race, &other, false);
        if (!shows && has_made(a, race->first.at) && has_made(a, race->second.at)) return false;
        shown += shows;
    }
    return shown;
}

static void drop_accidents(attempt *a) {
    enum { BUDGET = 1 << 19 };
    race_finder *f = &a->runs;
    cfg_list found = f->races;
    cfg_race *all = ROWS(cfg_race, found);
    uint32_t kept = 0, counts[2] = {0, 0};
    uint32_t left_out = 0; /* a bit for each neighbour that the host cannot dispatch */
    f->races = (cfg_list){0};
    for (uint32_t i = 0; i < ROW_COUNT(cfg_race, found) && a->spent < BUDGET / 2; i++)
        if (!(left_out >> neighbour_in(&all[i]) & 1) && is_one_wide(a, &all[i]))
            left_out |= 1u << neighbour_in(&all[i]);
    for (uint32_t i = 0; i < ROW_COUNT(cfg_race, found); i++) {
        if (left_out >> neighbour_in(&all[i]) & 1) continue;
        if (all[i].is_same_value && !(a->p.request->purpose & CFG_FIND_SAME_VALUES)) continue;
        if (a->spent > BUDGET) f->overflows |= 1u << all[i].is_same_value;
        else if (is_no_accident(a, &all[i])) counts[all[i].is_same_value]++, all[kept++] = all[i];
    }
    found.count = kept * (uint32_t)(sizeof *all / sizeof(uint32_t));
    f->races = found;
    memcpy(f->counts, counts, sizeof counts);
}

/* Undefined results */

/* Runs with the first `end` invocations' results replaced. Returns an instruction whose results
   then differ from `usual`, or 0. */
static word_offset run_garbled(attempt *a, const cfg_inputs *inputs, uint32_t end,
                               const uint64_t *usual) {
    garbler *g = &a->garbler;
    uint32_t count = ROW_COUNT(step, a->p.steps);
    g->end = end;
    a->excesses.count = 0;
    memset(g->results, 0, count * sizeof *g->results);
    cfg_make_run(&a->runs, inputs);
    a->spent += a->runs.steps;
    for (uint32_t i = 0; usual && i < count; i++)
        if (g->results[i] != usual[i]) return step_at(&a->p, i)->count;
    return 0;
}

/* Leaves the results without garbage in `usual`, and the garbler with a kind that changes them. */
static bool is_used(attempt *a, const cfg_inputs *inputs, word_offset at, uint64_t *usual) {
    garbler *g = &a->garbler;
    g->at = at;
    run_garbled(a, inputs, 0, NULL);
    memcpy(usual, g->results, ROW_COUNT(step, a->p.steps) * sizeof *usual);
    for (g->garbage = GARBAGE_KINDS; g->garbage-- > 0;)
        if (run_garbled(a, inputs, a->size, usual)) return true;
    return false;
}

/* Adds the first invocation whose result is used, if there is one. Where a test compares ids with
   an input, the host may keep that input down to the subgroup's size. */
static void confirm_use(attempt *a, cfg_list *rows, word_offset at, cfg_inputs inputs,
                        uint64_t *usual) {
    cfg_inputs small = inputs;
    uint32_t lane = 0;
    small.usual = inputs.subgroup_size;
    if ((a->p.entry->limits_ids && !is_used(a, &small, at, usual)) ||
        !is_used(a, &inputs, at, usual))
        return;
    BISECT(lane, a->size, middle, !run_garbled(a, &inputs, middle + 1, usual));
    word_offset use = run_garbled(a, &inputs, lane + 1, usual);
    if (!use || !a->excesses.count) return;
    cfg_excess made = ROWS(cfg_excess, a->excesses)[0];
    made.use = use;
    cfg_note_excess(&a->runs.k, rows, made, made.subgroup_sizes);
}

static void keep_used_results(attempt *a, uint32_t sizes) {
    enum { BUDGET = 1 << 21 };
    cfg_list suspects = a->excesses, used = {0};
    const cfg_excess *all = ROWS(cfg_excess, suspects);
    a->excesses = (cfg_list){0};
    a->p.follows_results = true;
    if (!prepare(a)) return;
    uint64_t *usual = NEW(&a->arena, uint64_t, ROW_COUNT(step, a->p.steps));
    a->garbler.results = NEW(&a->arena, uint64_t, ROW_COUNT(step, a->p.steps));
    for (uint32_t size = first_subgroup_size(sizes); size && !a->arena.has_failed;
         size = lowest_bit(sizes &= ~size)) {
        bool has_asked = false, is_any_used = false;
        for (const cfg_excess *each = all; each < all + ROW_COUNT(cfg_excess, suspects); each++) {
            cfg_inputs inputs = each->inputs;
            if (each->subgroup_sizes ? !(each->subgroup_sizes & size)
                                     : size != inputs.subgroup_size)
                continue;
            inputs.subgroup_size = size;
            /* Most are harmless, which one trial of all together shows. */
            if (!has_asked && !inputs.choice_count)
                is_any_used = is_used(a, &inputs, NONE, usual), has_asked = true;
            if (!is_any_used && !inputs.choice_count) continue;
            if (a->spent > BUDGET) a->runs.overflows |= 1u << CFG_RACE;
            else confirm_use(a, &used, each->access.at, inputs, usual);
        }
    }
    a->garbler.end = 0;
    a->excesses = used;
}

static bool choose(program *p) {
    if (p->request->subject == CFG_LANES) return cfg_choose_probes(p);
    if (p->request->subject == CFG_BOUNDS) return cfg_choose_indexed_sites(p);
    return cfg_find_dependences(p) && cfg_choose_buffer_sites(p);
}

static bool may_barrier_diverge(const program *p) {
    for (uint32_t i = 0; i < p->request->added_barrier_count; i++)
        for (ir_label b = 0; b < p->ir->block_count; b++)
            if (holds_offset(p->ir, b, p->request->added_barriers[i].at) &&
                p->entry->of_block[b].guards & MAY_DIVERGE)
                return true;
    return false;
}

/* A shader that only stores its id along y or z, as in `vec3(gl_GlobalInvocationID)`, does not
   thereby ask for more workgroups along that axis. */
static uint32_t dispatched_axes(const program *p) {
    uint32_t axes = 1 | p->entry->indexed;
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++)
        axes |= site_at(p, i)->address_depends_on | site_at(p, i)->guards_depend_on;
    return axes & p->entry->used & ~p->entry->single_axes & ON_WORKGROUP_ID;
}

void cfg_make_search(attempt *a) {
    program *p = &a->p;
    p->has_chosen_sites = true;
    if (!choose(p)) {
        a->outcome = p->entry->deciders.first && !p->entry->has_deciders ? CFG_TOO_LARGE
                                                                         : CFG_NOTHING_TO_SIMULATE;
        return;
    }
    /* A kernel that reads no id may be meant for one invocation. */
    if (p->request->size && examines_device_memory(p) && !(p->entry->used & READS_LOCAL_ID))
        a->size = a->axes[0] = 1;
    if (!prepare(a) || traces_all(p)) return;
    uint32_t all = subgroup_sizes_for(p),
             sizes = depends_on_subgroups(p) ? all : first_subgroup_size(all);
    cfg_inputs first = {.usual = CFG_UNRELATED,
                        .data = CFG_RANDOM_DATA,
                        .seed = 1,
                        .neighbours = examines_device_memory(p) ? dispatched_axes(p) : 0};
    a->runs.k.marks_choices = true;
    a->added_barrier_diverges = may_barrier_diverge(p);
    a->stored.depends_on_subgroups = depends_on_subgroups(p);
    a->subgroup_sizes = sizes;
    for (uint32_t rest = sizes; (first.subgroup_size = first_subgroup_size(rest));
         rest &= ~first.subgroup_size) {
        run_until_reached(a, first);
        /* The data picks a bin of a histogram, and is then small. */
        if (examines_resets(p))
            cfg_make_run(&a->runs, &(cfg_inputs){CFG_UNRELATED,
                                                 CFG_MIXED_DATA,
                                                 1,
                                                 first.subgroup_size,
                                                 first.neighbours,
                                                 0,
                                                 {{0}}});
    }
    if (a->runs.races.count) drop_accidents(a);
    if (a->excesses.count && p->request->subject == CFG_LANES) keep_used_results(a, sizes);
    a->runs.k.marks_choices = false;
}
