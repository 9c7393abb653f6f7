/* Which runs are made, and the public functions. */
#include <stdlib.h>

#include "simulate/simulator.h"

/* A run may take this many steps. No further run starts once all together have taken the budget. */
enum { RUN_STEPS = 200000, RUN_STEPS_EACH = 16, COMPLETE_RUN_STEPS = 20000000 };
enum { SHORT_RUN = 2500, SHORT_RUNS = 8 }; /* runs that are this cheap can be many */
enum {
    BUDGET = 6000,
    BUDGET_EACH = 4,
    MOST_RUNS = 96,
    RANDOM_RUNS = 16,
    SMALL = 3,
    USUAL_SUBGROUP = 32
};
#define MOST_ENTRY_WORDS (UINT64_C(1) << 28)

/* If the shader stores out of bounds, its sizes do not fit each other, and its races mean nothing.
 */
static void drop_stray_races(simulator *s) {
    cfg_race *races = ROWS(cfg_race, s->races);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < ROW_COUNT(cfg_race, s->races); i++)
        if (races[i].run != s->run ||
            object_at(s, address_of(s->m, races[i].variable))->stray_run != s->run)
            races[kept++] = races[i];
        else s->race_counts[races[i].is_same_value ? CFG_SAME_VALUE : CFG_RACE]--;
    s->races.count = kept * (uint32_t)(sizeof(cfg_race) / sizeof(uint32_t));
}

/* A read is at fault only if every run that makes it finds a word unwritten. */
static void refute_unwritten(simulator *s) {
    for (uint32_t i = 0; i < ROW_COUNT(cfg_site, s->sites); i++) {
        cfg_site *site = site_at(s, i);
        if (site->run == s->run &&
            ((site->unwritten_run != s->run && !s->has_cut) || s->stray_write))
            site->must_be_defined = false;
    }
    for (uint32_t i = 0; i < ROW_COUNT(cfg_unwritten_read, s->unwritten); i++) {
        cfg_unwritten_read *it = &ROWS(cfg_unwritten_read, s->unwritten)[i];
        const object *o = object_at(s, address_of(s->m, it->variable));
        if (it->run == s->run)
            it->is_written_later = o->shadows[it->byte >> o->shift].initialised >= s->run_start;
    }
}

static void make_run(simulator *s, cfg_inputs inputs) {
    uint32_t start = s->step_count;
    bool has_ended = cfg_run(s, &inputs);
    if (s->has_skipped && s->must_not_skip) {
        drop_stray_races(s);
        has_ended = cfg_run(s, &inputs);
    }
    /* Long loops are run in full on top of the budget, so that they leave room for other inputs. */
    uint32_t steps = s->step_count - start;
    uint32_t counted = s->has_run_long_loop ? least(steps, LONG_RUN) : steps;
    s->free_steps += steps - counted;
    s->longest_run = most(s->longest_run, counted);
    s->result.runs++;
    s->result.is_exhaustive &= has_ended && !s->has_cut && !s->has_skipped;
    s->has_ended |= has_ended;
    s->has_unfinished_run |= !has_ended;
    s->has_fitted |= has_ended && !s->stray_write;
    if (s->stray_write) s->stray_example = s->stray_write;
    uint32_t races = s->race_counts[CFG_RACE];
    drop_stray_races(s);
    s->has_dropped_race |= s->race_counts[CFG_RACE] < races;
    refute_unwritten(s);
}

static bool depends_on(const simulator *s, uint64_t origins) {
    uint64_t watched = 0;
    for (uint32_t i = 0; i < s->request.watch_count; i++)
        watched |= ROWS(cfg_watch, s->watches)[i].origin;
    return (s->result.steering | s->addressing | watched) & origins;
}

static bool has_subgroup_scope(const simulator *s) {
    for (uint32_t i = 0; i < s->request.watch_count; i++)
        if (s->request.watches[i].scope != CFG_GROUP) return true;
    return s->has_subgroup_barrier;
}

static bool has_budget(const simulator *s) {
    uint32_t budget = BUDGET + BUDGET_EACH * ROW_COUNT(step, s->steps);
    if (s->longest_run < SHORT_RUN) budget += SHORT_RUN * SHORT_RUNS;
    if (s->request.watch_count) budget *= 8; /* few modules have a hazard, so each can have more */
    return s->step_count - s->free_steps < budget && s->result.runs < MOST_RUNS && !is_stopped(s);
}

static void pursue_goals(simulator *s) {
    for (; s->next_goal < ROW_COUNT(goal, s->goals) && has_budget(s); s->next_goal++) {
        goal next = ROWS(goal, s->goals)[s->next_goal];
        if (!(step_at(s, next.step)->seen >> next.outcome & 1)) make_run(s, next.inputs);
    }
}

/* Sizes of twice the workgroup pass most tests of bounds, and give most loops a second iteration.
 */
static void explore(simulator *s) {
    uint32_t given = s->request.host.subgroup_sizes;
    uint32_t sizes = given                    ? given
                     : s->request.watch_count ? 2 * LARGEST_SUBGROUP - SMALLEST_SUBGROUP
                                              : 16 | 32 | 64;
    /* A host that sets constants is likely to set one for the subgroup size, whose default is 32.
     */
    if (!given && !s->request.watch_count && s->globals.has_constants) sizes = USUAL_SUBGROUP;
    const cfg_inputs first = {.usual = 2 * s->size,
                              .seed = 1,
                              .subgroup_size =
                                  sizes & USUAL_SUBGROUP ? USUAL_SUBGROUP : lowest_bit(sizes)};
    s->is_exploring = s->is_first_round = true;
    make_run(s, first);
    for (uint32_t rest = sizes & ~first.subgroup_size;
         rest && (depends_on(s, CFG_FROM_SUBGROUP) || has_subgroup_scope(s)); rest &= rest - 1) {
        cfg_inputs other = first;
        other.subgroup_size = lowest_bit(rest);
        if (given || s->request.watch_count || has_budget(s)) make_run(s, other);
    }
    /* Odd sizes leave a tile partly filled, and small data pass tests for equality. */
    for (uint32_t i = 0;
         i < 2 && depends_on(s, (uint64_t)CFG_FROM_INPUTS | CFG_FROM_DATA) && has_budget(s); i++)
        make_run(s, (cfg_inputs){.usual = i ? SMALL : s->size / 2 + 7,
                                 .seed = 2,
                                 .data_bound = SMALL + 1,
                                 .subgroup_size = first.subgroup_size});
    s->is_first_round = false;
    pursue_goals(s);
    /* Aims change one input at a time, so some combinations are left to chance. */
    const uint32_t spreads[] = {4, s->size / 2 + 2, 8, 3 * s->size};
    for (uint32_t i = 0; depends_on(s, (uint64_t)CFG_FROM_INPUTS | CFG_FROM_DATA) &&
                         has_budget(s) && i < RANDOM_RUNS;
         i++) {
        make_run(s, (cfg_inputs){.spread = spreads[i % 4],
                                 .workgroup = i % 3 == 2,
                                 .seed = 3 + i,
                                 .data_bound = i % 2 * s->size,
                                 .subgroup_size = first.subgroup_size});
        pursue_goals(s);
    }
    s->is_exploring = false;
}

static void publish(simulator *s) {
    cfg_simulation *r = &s->result;
    r->has_failed = s->arena->has_failed;
    r->steps = s->step_count;
    r->latest_run = s->run;
    r->accesses = s->shared_accesses;
    r->inputs = ROWS(cfg_input, s->known_inputs),
    r->input_count = ROW_COUNT(cfg_input, s->known_inputs);
    r->sites = ROWS(cfg_site, s->sites), r->site_count = ROW_COUNT(cfg_site, s->sites);
    r->races = ROWS(cfg_race, s->races), r->race_count = ROW_COUNT(cfg_race, s->races);
    r->watches = ROWS(cfg_watch, s->watches), r->watch_count = ROW_COUNT(cfg_watch, s->watches);
    r->visits = ROWS(cfg_visit, s->visits), r->visit_count = ROW_COUNT(cfg_visit, s->visits);
    r->gaps = ROWS(cfg_gap, s->gaps), r->gap_count = ROW_COUNT(cfg_gap, s->gaps);
    r->unwritten = ROWS(cfg_unwritten_read, s->unwritten),
    r->unwritten_count = ROW_COUNT(cfg_unwritten_read, s->unwritten);
    for (uint32_t i = 0; i < r->unwritten_count; i++)
        for (const cfg_site *site = r->sites; site < r->sites + r->site_count; site++) {
            bool is_missed_store = site->kind == CFG_WRITES && !site->run; /* it may be the one */
            r->unwritten[i].is_refuted |=
                is_missed_store || (site->at == r->unwritten[i].read.at && !site->must_be_defined);
        }
}

static uint32_t outcome_of_runs(simulator *s) {
    if (s->is_too_large) return CFG_TOO_LARGE;
    if (!s->has_ended) return CFG_OVER_BUDGET;
    if (!s->has_fitted) return CFG_OUT_OF_BOUNDS;
    for (uint32_t i = 0; i < ROW_COUNT(cfg_site, s->sites) && !s->unmodelled; i++)
        if (site_at(s, i)->unknown_run && !site_at(s, i)->run) s->unmodelled = site_at(s, i)->at;
    return s->unmodelled ? CFG_UNMODELLED_ACCESS : CFG_SIMULATED;
}

/* Returns CFG_SIMULATED if there is a size. One invocation needs no workgroup memory, so a size of
   1 that the host has not confirmed is a placeholder. */
static uint32_t read_size(simulator *s) {
    scalar size[3];
    uint64_t total = 1;
    cfg_workgroup_size(&s->globals, size);
    for (uint32_t axis = 0; axis < 3; axis++) {
        s->result.size[axis] =
            size[axis].bits <= CFG_LARGEST_WORKGROUP ? (uint32_t)size[axis].bits : NONE;
        total *= least(s->result.size[axis], CFG_LARGEST_WORKGROUP + 1) * size[axis].is_known;
        s->result.is_size_default |= size[axis].is_default;
    }
    s->size = (uint32_t)total;
    bool is_confirmed = s->request.host.workgroup_size[0] ||
                        (s->request.host.constant_count && !s->result.is_size_default &&
                         opcode_of(s->m, s->globals.size_constant) == OpSpecConstantComposite);
    return total > CFG_LARGEST_WORKGROUP ? CFG_TOO_LARGE
           : total > !is_confirmed       ? CFG_SIMULATED
                                         : CFG_NO_WORKGROUP_SIZE;
}

static uint32_t simulate(simulator *s) {
    const cfg_module *m = s->m;
    spv_id entry = entry_function(m, s->request.entry);
    s->entry_function = function_named(m, entry);
    s->is_kernel = entry_model(m, s->request.entry) == ExecutionModelKernel;
    if (s->entry_function == NONE || !m->functions[s->entry_function].block_count)
        return CFG_NOTHING_TO_SIMULATE;
    if (m->own->definition_count > MOST_ROWS ||
        !cfg_read_globals(&s->globals, m, s->arena, &s->request.host, entry))
        return CFG_TOO_LARGE;
    uint32_t sized = read_size(s);
    if (!cfg_survey_accesses(s)) return is_stopped(s) ? CFG_TOO_LARGE : CFG_NOTHING_TO_SIMULATE;
    if (sized != CFG_SIMULATED) return sized;
    for (uint32_t i = 0; i < s->request.watch_count; i++) {
        cfg_watch watch = {.at = s->request.watches[i].at,
                           .scope = s->request.watches[i].scope,
                           .operand = s->request.watches[i].operand};
        APPEND(s->arena, &s->watches, watch);
    }
    if (!cfg_slice(s) || !cfg_lower(s) || !cfg_prepare_runs(s)) return CFG_TOO_LARGE;
    s->request.watches = ROWS(cfg_watch, s->watches);
    s->step_limit = s->request.purpose & CFG_COMPUTE_ALL
                        ? COMPLETE_RUN_STEPS
                        : RUN_STEPS + RUN_STEPS_EACH * ROW_COUNT(step, s->steps);
    s->is_ready = s->result.is_exhaustive = true;
    if (s->request.purpose & CFG_DO_NOT_EXPLORE) return CFG_SIMULATED;
    explore(s);
    return outcome_of_runs(s);
}

/* Stored values are left out of the slice until two stores conflict. Then all starts again, with
   the values of those variables. `scratch` lends its spare space. */
static void simulate_in(simulator *s, const cfg_module *m, const cfg_simulation_request *request,
                        const cfg_arena *scratch) {
    spv_id valued[MOST_VALUED] = {0};
    for (bool is_first = true;; is_first = false) {
        *s = (simulator){.m = m,
                         .request = *request,
                         .traced = {NONE, NONE},
                         .may_ask_for_values = is_first && !(request->purpose & CFG_COMPUTE_ALL)};
        s->arena = &s->memory;
        s->result.simulator = s;
        memcpy(s->valued, valued, sizeof valued);
        if (scratch)
            s->memory =
                (cfg_arena){.scratch = scratch->scratch, .scratch_cells = scratch->scratch_cells};
        s->result.outcome = simulate(s);
        if (!s->wants_values || !s->may_ask_for_values || is_stopped(s)) break;
        memcpy(valued, s->valued, sizeof valued);
        cfg_end_arena(s->arena);
    }
    s->may_ask_for_values = false;
    cfg_list_gaps(s);
    publish(s);
}

cfg_simulation *cfg_simulate(const cfg_module *m, const cfg_simulation_request *request) {
    simulator *s = malloc(sizeof *s);
    if (s) simulate_in(s, m, request, NULL);
    return s ? &s->result : NULL;
}

void cfg_end_simulation(cfg_simulation *simulation) {
    cfg_end_arena(simulation->simulator->arena);
    free(simulation->simulator);
}

void cfg_replay(cfg_simulation *simulation, const cfg_inputs *inputs, const uint32_t *traced,
                const word_offset *until) {
    simulator *s = simulation->simulator;
    if (!s->is_ready || is_stopped(s)) return;
    s->races.count = s->visits.count = s->unwritten.count = s->result.runs = s->result.split = 0;
    s->race_counts[CFG_RACE] = s->race_counts[CFG_SAME_VALUE] = 0;
    s->has_ended = s->has_fitted = s->is_exploring = false;
    for (uint32_t i = 0; i < s->request.watch_count; i++)
        ROWS(cfg_watch, s->watches)[i].has_witness = false;
    s->traced[0] = traced[0] < s->size && traced[1] < s->size ? traced[0] : NONE;
    s->traced[1] = traced[1];
    memcpy(s->until, until, sizeof s->until);
    make_run(s, *inputs);
    s->result.outcome = outcome_of_runs(s);
    publish(s);
}

spv_id cfg_variable_at(const cfg_simulation *simulation, uint64_t address) {
    return simulation->simulator->is_ready ? object_at(simulation->simulator, address)->id : 0;
}

uint64_t cfg_address_of(const cfg_module *m, spv_id variable, uint32_t byte) {
    return address_of(m, variable) + byte;
}

uint64_t cfg_simulated_word(cfg_simulation *simulation, spv_id variable, uint32_t byte,
                            uint32_t width, bool is_float) {
    const simulator *s = simulation->simulator;
    if (!s->is_ready || width > 64) return 0;
    uint64_t address = cfg_address_of(s->m, variable, byte);
    const object *o = object_at(s, address);
    if (o->kind == SHARED) return byte < o->size ? cfg_shared_bits(o, byte, width) : 0;
    return cfg_made_up(s, o->kind, address, width, is_float ? A_FLOAT : AN_INTEGER);
}

uint32_t cfg_indexes_of(cfg_simulation *simulation, spv_id variable, uint32_t byte,
                        uint32_t *indexes, uint32_t capacity) {
    const cfg_globals *g = &simulation->simulator->globals;
    spv_id type = held_type(g->m, variable);
    uint32_t count = 0;
    if (opcode_of(g->m, variable) == OpFunctionParameter && type && capacity) {
        const type_layout *t = layout_of(g, type);
        uint32_t stride = most((t->size + t->alignment - 1) / t->alignment * t->alignment, 1);
        indexes[count++] = byte / stride;
        byte %= stride;
    }
    for (const type_layout *t;
         count < capacity && ((t = layout_of(g, type))->count || t->stride) && !t->width;) {
        uint32_t index = t->opcode == OpTypeStruct ? 0 : byte / most(t->stride, 1);
        for (uint32_t i = 0; t->opcode == OpTypeStruct && i < t->count; i++) {
            uint32_t offset = cfg_member(g, type, i).offset;
            if (offset <= byte && (offset >= cfg_member(g, type, index).offset ||
                                   cfg_member(g, type, index).offset > byte))
                index = i;
        }
        member_layout member = cfg_member(g, type, index);
        indexes[count++] = index;
        byte -= least(member.offset, byte);
        type = member.type;
    }
    return count;
}

uint32_t cfg_workgroup_entries(const cfg_module *m, word_offset *entries) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < m->indexes[CFG_SETTINGS].count; i++) {
        word_offset at = m->indexes[CFG_SETTINGS].items[i];
        if (opcode_at(m, at) == OpEntryPoint && has_workgroups(entry_model(m, at)))
            entries[count++] = at;
    }
    return count;
}

static uint32_t sightings_of(const cfg_simulation *r) {
    uint32_t seen = r->has_failed ? CFG_SAW_NO_MEMORY : 0;
    if (r->overflows & ~(1u << CFG_SAME_VALUE)) seen |= CFG_SAW_FAULT;
    for (uint32_t i = 0; i < r->race_count; i++)
        seen |= r->races[i].is_same_value ? CFG_SAW_SAME_VALUE : CFG_SAW_FAULT;
    for (uint32_t i = 0; i < r->unwritten_count; i++)
        seen |= r->unwritten[i].is_refuted ? 0 : CFG_SAW_FAULT;
    return seen;
}

static void add_outcome(cfg_screening *all, word_offset entry, cfg_gap gap) {
    uint32_t worst = all->seen & CFG_OUTCOME;
    if (worst > CFG_SIMULATED && gap.outcome > CFG_SIMULATED) all->seen |= CFG_SAW_SEVERAL_GAPS;
    if (gap.outcome <= worst) return;
    all->seen += gap.outcome - worst;
    all->entry = entry;
    all->at = gap.at;
}

static cfg_screening screen(cfg_module *m) {
    cfg_screening all = {.seen = CFG_NOTHING_TO_SIMULATE, .has_strings = m->has_strings};
    uint64_t words = 0;
    for (uint32_t i = 0; i < m->indexes[CFG_SETTINGS].count; i++) {
        cfg_simulation_request request = {
            .entry = m->indexes[CFG_SETTINGS].items[i], .purpose = CFG_FIND_RACES, .host = m->host};
        if (opcode_at(m, request.entry) != OpEntryPoint ||
            !has_workgroups(entry_model(m, request.entry)))
            continue;
        if (!m->own->has_shared_memory && entry_model(m, request.entry) != ExecutionModelKernel)
            continue;
        /* Each entry point costs a pass over the module. */
        if ((words += m->word_count + 100000) > MOST_ENTRY_WORDS) {
            add_outcome(&all, all.left_out = request.entry, (cfg_gap){CFG_TOO_LARGE, 0});
            break;
        }
        simulator s;
        simulate_in(&s, m, &request, m->arena);
        add_outcome(&all, request.entry,
                    s.result.gap_count ? s.result.gaps[0] : (cfg_gap){s.result.outcome, 0});
        all.seen |= sightings_of(&s.result);
        cfg_end_arena(s.arena);
    }
    return all;
}

cfg_screening cfg_screen_workgroups(cfg_module *m) {
    if (m->own->screening) return *m->own->screening;
    cfg_screening found = screen(m);
    if ((m->own->screening = NEW(m->arena, cfg_screening, 1))) *m->own->screening = found;
    return found;
}
