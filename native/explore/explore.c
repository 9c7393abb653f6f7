/* From the passes and runs at each workgroup size to a verdict; and the public functions. */
#include <stdlib.h>

#include "explore/explorer.h"

enum { SMALLEST_TRIED = 32, LARGEST_TRIED = 256, SHOWN_SIZE = 64 };

struct cfg_explored *cfg_explored_of(cfg_module *m) {
    struct cfg_explored *own = m->own->explored;
    if (!own && (own = m->own->explored = NEW_ZEROS(m->arena, struct cfg_explored, 1)))
        own->entries = NEW_ZEROS(m->arena, entry_facts, m->indexes[CFG_SETTINGS].count);
    return m->arena->has_failed ? NULL : own;
}

static bool find_entry_facts(program *p, word_offset at) {
    cfg_module *m = p->ir->m;
    if (!cfg_explored_of(m)) return false;
    entry_facts *entry = p->entry =
        &m->own->explored->entries[lower_bound(&m->indexes[CFG_SETTINGS], at)];
    p->values = cfg_values_of(p->ir, FOR_WORKGROUPS);
    if (p->values && !entry->loops) entry->loops = cfg_find_loop_constructs(p->values);
    return (p->loops = entry->loops);
}

static bool read_globals(cfg_explorer *e, const cfg_host *host) {
    program *p = &e->a.p;
    if (e->request.size || !e->is_brief)
        return cfg_read_globals(&p->globals, e->m, p->arena, host,
                                entry_function(e->m, e->request.entry));
    const cfg_globals *kept = cfg_globals_under(e->m, e->request.entry);
    if (kept) p->globals = *kept;
    return kept;
}

/* The axis along which sizes are tried. A shader that uses only its local id along y, as a vertical
   filter does, is meant for a workgroup that is one wide. */
static uint32_t open_axis(const program *p) {
    const cfg_ir *ir = p->ir;
    uint32_t open = 0, used = 0;
    for (uint32_t axis = 0; axis < 3; axis++)
        open |= (uint32_t)(ir->size[axis].is_default || !ir->size[axis].is_known) << axis;
    for (ir_value n = 1; open > 1 && n < ir->node_count; n++) {
        const ir_place *place =
            ir->nodes[n].kind == IR_READ_ONLY ? place_of(ir, operand_of(ir, n, 0)) : NULL;
        if (!place || use_of(p, n) == IS_UNUSED) continue;
        bool is_whole = operand_of(ir, n, 0) == place->variable;
        if (place->built_in == BuiltInLocalInvocationId)
            used |= 1u << (is_whole ? ir->nodes[n].position % 3 : place->first_leaf % 3);
        used |= place->built_in == BuiltInLocalInvocationIndex;
    }
    return used & open && !(used & 1) ? trailing_zeros(used & open) : 0;
}

/* The program of the entry point, with a size in place of a placeholder unless that is 0. */
static uint32_t begin_attempt(cfg_explorer *e, uint32_t size) {
    attempt *a = &e->a;
    cfg_module *m = e->m;
    cfg_host host = m->host;
    scalar axes[3];
    uint64_t total = 1;
    e->arena.has_failed |= !cfg_end_arena(&a->arena);
    e->request.size = size;
    *a = (attempt){.arena = e->scratch,
                   .p = {.m = m, .arena = &a->arena, .request = &e->request},
                   .stored.p = &a->p,
                   .may_give_up = e->is_brief};
    if (m->own->definition_count > MOST_ROWS || !(a->p.ir = cfg_ir_of(m, e->request.entry)) ||
        !find_entry_facts(&a->p, e->request.entry))
        return CFG_TOO_LARGE;
    for (uint32_t axis = 0, along = size ? open_axis(&a->p) : 0; size && axis < 3; axis++)
        host.workgroup_size[axis] = axis == along ? size : 1;
    if (!read_globals(e, &host) || !cfg_list_accesses(&a->p)) return CFG_TOO_LARGE;
    if (examines_resets(&a->p)) cfg_drop_ordered_resets(a);
    if (!a->p.sites.count && !e->request.watch_count && e->request.subject != CFG_LANES)
        return CFG_NOTHING_TO_SIMULATE;
    cfg_workgroup_size(&a->p.globals, axes);
    /* The other stages have subgroups too. */
    for (uint32_t axis = 0; axis < 3 && !has_workgroups(entry_model(m, e->request.entry)); axis++)
        axes[axis] =
            (scalar){axis ? 1 : most(SHOWN_SIZE, m->host.subgroup_sizes & 128), true, false};
    bool is_default = false;
    for (uint32_t axis = 0; axis < 3; axis++) {
        a->axes[axis] = axes[axis].bits <= CFG_LARGEST_WORKGROUP ? (uint32_t)axes[axis].bits : NONE;
        total *= least(a->axes[axis], CFG_LARGEST_WORKGROUP + 1) * axes[axis].is_known;
        is_default |= axes[axis].is_default;
    }
    /* One invocation needs no workgroup memory, so a size of 1 is a placeholder until the host
     * confirms it. */
    bool is_confirmed = host.workgroup_size[0] ||
                        (host.constant_count && !is_default &&
                         opcode_of(m, a->p.globals.size_constant) == OpSpecConstantComposite);
    is_confirmed |= is_search(&a->p) && e->request.subject != CFG_LANES && !is_default;
    a->size = (uint32_t)total;
    a->is_size_open = is_default || !total;
    a->p.rests_on_defaults |= is_default;
    a->of_site = NEW_ZEROS(&a->arena, site_findings, ROW_COUNT(site, a->p.sites));
    return total > CFG_LARGEST_WORKGROUP || !a->of_site ? CFG_TOO_LARGE
           : total > !is_confirmed                      ? CFG_SIMULATED
                                                        : CFG_NO_WORKGROUP_SIZE;
}

static uint32_t verdict_of(const attempt *a) {
    if (a->runs.counts[CFG_RACE]) return CFG_FOUND;
    if (a->outcome != CFG_SIMULATED)
        return a->outcome == CFG_NOTHING_TO_SIMULATE ? CFG_NO_VERDICT : CFG_NOT_CHECKED;
    return cfg_has_doubt(&a->conflicts, ALL_DOUBTS & ~ASSUMPTIONS) ? CFG_UNDECIDED
           : a->conflicts.count || a->assumes_subgroup_size        ? CFG_ASSUMED
                                                                   : CFG_PROVED;
}

static void examine(attempt *a, bool may_run) {
    const cfg_simulation_request *request = a->p.request;
    if (is_search(&a->p)) {
        cfg_make_search(a);
        return;
    }
    if (!request->purpose || request->purpose & (CFG_COMPUTE_ALL | CFG_TRACE_ALL)) {
        a->suspect_sizes =
            a->p.m->host.subgroup_sizes ? a->p.m->host.subgroup_sizes : ALL_SUBGROUP_SIZES;
        if (!cfg_prepare_runs(a)) a->outcome = CFG_TOO_LARGE;
        else if (!request->purpose) cfg_search_runs(a);
        return;
    }
    cfg_make_passes(a);
    bool is_unfit = a->outcome == CFG_OUT_OF_BOUNDS && request->size;
    if (may_run && !a->has_given_up && a->suspect_sizes && !is_unfit &&
        a->outcome < CFG_TOO_LARGE && cfg_prepare_runs(a))
        cfg_search_runs(a);
}

static bool lists_nothing(const cfg_explorer *e) {
    return e->is_brief && !(e->request.purpose & (CFG_FIND_SAME_VALUES | CFG_LIST_ASSUMPTIONS));
}

/* A screening words nothing, so one race says all that it needs to. */
static bool stops_at_first_race(const cfg_explorer *e) {
    return e->request.purpose & CFG_ONE_RACE ||
           (e->is_brief && !(e->request.purpose & CFG_FIND_SAME_VALUES));
}

static void make_attempt(cfg_explorer *e, uint32_t size, bool needs_one_race) {
    e->a.outcome = begin_attempt(e, size);
    e->a.needs_one_race = needs_one_race || stops_at_first_race(e);
    e->a.needs_only_verdict = lists_nothing(e);
    if (e->a.outcome == CFG_SIMULATED) examine(&e->a, !(e->request.purpose & CFG_ONLY_PASS));
}

/* Keeps those that fit at every workgroup size. */
static void note_subgroup_sizes(cfg_simulation *r, const attempt *a) {
    if (!a->stored.depends_on_subgroups) return;
    r->subgroup_sizes = a->subgroup_sizes & (r->subgroup_sizes ? r->subgroup_sizes : NONE);
    r->assumes_subgroup_size |= a->assumes_subgroup_size;
}

/* A race at every size that fits is a finding. Otherwise the host is taken to choose one that has
 * no conflict. */
static void try_sizes(cfg_explorer *e) {
    cfg_simulation *r = &e->result;
    uint32_t fitting = 0, racy = 0, shown = 0;
    for (uint32_t size = SMALLEST_TRIED; size <= LARGEST_TRIED; size *= 2) {
        make_attempt(e, size, true);
        if (e->a.has_given_up) return;
        uint32_t verdict = verdict_of(&e->a);
        if (e->a.outcome > CFG_UNMODELLED_ACCESS) continue;
        fitting |= size;
        racy |= verdict == CFG_FOUND ? size : 0;
        if (verdict > CFG_ASSUMED) continue;
        r->tried_sizes |= shown = size;
        note_subgroup_sizes(r, &e->a);
        cfg_add_conflicts(&e->arena, &e->conflicts, &e->a.conflicts, ASSUMPTIONS);
        /* One such size settles the verdict. The others only add to the list of assumptions. */
        if (lists_nothing(e)) return;
    }
    uint32_t open = racy == fitting ? fitting : fitting & ~racy;
    if (!shown) shown = open & SHOWN_SIZE ? SHOWN_SIZE : lowest_bit(open);
    if (shown != e->request.size || (shown & racy && !stops_at_first_race(e)))
        make_attempt(e, shown, false);
}

static bool has_findings(const attempt *a) { return a->runs.races.count || a->excesses.count; }

/* A search, too, reports only what it finds at every size. */
static void search_sizes(cfg_explorer *e) {
    const uint32_t sizes[] = {SHOWN_SIZE, SMALLEST_TRIED, LARGEST_TRIED, SHOWN_SIZE};
    for (uint32_t i = 0; i < 4 && (!i || has_findings(&e->a)); i++)
        make_attempt(e, sizes[i], false);
}

static bool is_placeholder(cfg_module *m, const cfg_simulation_request *request) {
    const cfg_ir *ir =
        has_workgroups(entry_model(m, request->entry)) ? cfg_ir_of(m, request->entry) : NULL;
    bool is_one = ir && !m->host.workgroup_size[0], is_open = false;
    for (uint32_t axis = 0; axis < 3 && is_one; axis++)
        is_one = ir->size[axis].bits <= 1,
        is_open |= ir->size[axis].is_default || !ir->size[axis].is_known;
    return is_one && (is_open || (request->subject == CFG_LANES && !m->host.constant_count));
}

static uint32_t shared_bytes(const program *p) {
    uint64_t total = 0;
    for (uint32_t i = 0; i < ROW_COUNT(object, p->objects); i++) {
        const object *o = object_at(p, i);
        if (o->kind == SHARED && o->kinds && !o->is_open_ended &&
            storage_of(p->m, o->id) == StorageClassWorkgroup)
            total += o->size;
    }
    return total < NONE ? (uint32_t)total : NONE;
}

static void list_sites(cfg_explorer *e) {
    const program *p = &e->a.p;
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++) {
        const site *own = site_at(p, i);
        cfg_site row = {own->at, own->kind,
                        own->is_needed || own->coverage ? own->coverage : CFG_NEEDS_NO_ADDRESS};
        APPEND(&e->arena, &e->sites, row);
    }
}

static bool has_raced(const attempt *a, const cfg_conflict *conflict) {
    for (uint32_t i = 0; i < ROW_COUNT(cfg_race, a->runs.races); i++) {
        const cfg_race *race = &ROWS(cfg_race, a->runs.races)[i];
        if (!race->is_same_value && is_between(race, conflict->first, conflict->second))
            return true;
    }
    return false;
}

static void list_doubts(cfg_explorer *e, word_offset function) {
    const cfg_simulation *r = &e->result;
    cfg_doubt_row size = {CFG_TRIED_SIZE, function, function, r->tried_sizes},
                  subgroup_size = {CFG_SUBGROUP_SIZE, function, function, r->subgroup_sizes};
    if (r->tried_sizes) APPEND(&e->arena, &e->doubts, size);
    if (r->assumes_subgroup_size) APPEND(&e->arena, &e->doubts, subgroup_size);
    for (uint32_t i = 0; i < ROW_COUNT(cfg_conflict, e->conflicts); i++) {
        const cfg_conflict *each = &ROWS(cfg_conflict, e->conflicts)[i];
        cfg_doubt_row row = {(int32_t)each->doubt, each->second, each->first, each->variable};
        if (!has_raced(&e->a, each)) APPEND(&e->arena, &e->doubts, row);
    }
}

#define PUBLISH(field, count, type, list) \
    r->field = ROWS(type, list), r->count = ROW_COUNT(type, list)

static void publish(cfg_explorer *e) {
    cfg_simulation *r = &e->result;
    const race_finder *f = &e->a.runs;
    r->has_failed = e->arena.has_failed || e->a.arena.has_failed || e->m->arena->has_failed;
    r->runs = f->k.run, r->steps = f->steps, r->overflows = f->overflows, r->split = f->k.split;
    r->watches = f->watches, r->watch_count = f->watches ? e->request.watch_count : 0;
    PUBLISH(inputs, input_count, cfg_input, f->k.known_inputs);
    PUBLISH(sites, site_count, cfg_site, e->sites);
    PUBLISH(conflicts, conflict_count, cfg_conflict, e->conflicts);
    PUBLISH(doubts, doubt_count, cfg_doubt_row, e->doubts);
    PUBLISH(races, race_count, cfg_race, f->races);
    PUBLISH(unwritten, unwritten_count, cfg_unwritten_read, f->unwritten);
    PUBLISH(excesses, excess_count, cfg_excess, e->a.excesses);
    PUBLISH(touches, touch_count, cfg_touch, e->a.touches.rows);
    PUBLISH(visits, visit_count, cfg_visit, f->k.visits);
}

void cfg_explore(cfg_explorer *e) {
    const cfg_simulation_request *request = &e->request;
    cfg_module *m = e->m;
    cfg_simulation *r = &e->result;
    attempt *a = &e->a;
    r->explorer = e;
    uint32_t function = function_named(m, entry_function(m, request->entry));
    if (function == NONE || !m->functions[function].block_count) return;
    if (request->subject >= CFG_BUFFERS && !request->size && is_placeholder(m, request))
        search_sizes(e);
    else make_attempt(e, request->size, false);
    if (a->outcome == CFG_NO_WORKGROUP_SIZE && a->is_size_open && request->subject < CFG_BUFFERS &&
        request->purpose & CFG_FIND_RACES && !m->host.workgroup_size[0])
        try_sizes(e);
    r->verdict = r->tried_sizes                      ? CFG_ASSUMED
                 : request->purpose & CFG_FIND_RACES ? verdict_of(a)
                                                     : CFG_NO_VERDICT;
    r->outcome = a->outcome, r->gap = a->gap;
    r->tried_size = e->request.size;
    r->rests_on_defaults = a->p.rests_on_defaults;
    r->added_barrier_diverges = a->added_barrier_diverges;
    note_subgroup_sizes(r, a);
    memcpy(r->size, a->axes, sizeof r->size);
    cfg_add_conflicts(&e->arena, &e->conflicts, &a->conflicts, ALL_DOUBTS);
    list_doubts(e, m->functions[function].start);
    if (!e->is_brief) list_sites(e), r->shared_bytes = shared_bytes(&a->p);
    publish(e);
}

void cfg_end_explorer(cfg_explorer *e) {
    cfg_end_arena(&e->a.arena);
    cfg_end_arena(&e->arena);
}

cfg_simulation *cfg_simulate(cfg_module *m, const cfg_simulation_request *request) {
    cfg_explorer *e = malloc(sizeof *e);
    if (!e) return NULL;
    *e = (cfg_explorer){.request = *request, .m = m};
    cfg_explore(e);
    return &e->result;
}

void cfg_end_simulation(cfg_simulation *simulation) {
    cfg_end_explorer(simulation->explorer);
    free(simulation->explorer);
}

void cfg_replay(cfg_simulation *simulation, const cfg_inputs *inputs, const uint32_t *traced,
                const word_offset *until, uint32_t most_steps) {
    attempt *a = &simulation->explorer->a;
    race_finder *f = &a->runs;
    if (!a->can_run || a->arena.has_failed) return;
    a->touches.rows.count = a->excesses.count = f->races.count = f->unwritten.count =
        f->counts[CFG_RACE] = f->counts[CFG_SAME_VALUE] = 0;
    for (uint32_t i = 0; i < a->p.request->watch_count; i++) f->watches[i].has_witness = false;
    bool are_there = traced[0] != NONE && most(traced[0] % CFG_LARGEST_WORKGROUP,
                                               traced[1] % CFG_LARGEST_WORKGROUP) < a->size;
    f->k.traced[0] = are_there ? traced[0] : NONE;
    f->k.traced[1] = traced[1];
    memcpy(f->until, until, sizeof f->until);
    uint32_t usual_limit = f->k.step_limit;
    f->k.step_limit = least(usual_limit, most_steps);
    simulation->has_ended = cfg_make_run(f, inputs);
    f->k.step_limit = usual_limit;
    publish(simulation->explorer);
}

spv_id cfg_variable_at(const cfg_simulation *simulation, uint64_t address) {
    const attempt *a = &simulation->explorer->a;
    uint32_t number = a->can_run ? object_behind(&a->p, address) : NONE;
    return number == NONE ? 0 : object_at(&a->p, number)->id;
}

uint64_t cfg_address_of(const cfg_module *m, spv_id variable, uint64_t byte) {
    return address_of(m, variable) + byte;
}

uint64_t cfg_simulated_word(cfg_simulation *simulation, spv_id variable, uint64_t byte,
                            uint32_t width, bool is_float) {
    attempt *a = &simulation->explorer->a;
    uint8_t origin = 0;
    if (!a->can_run || width > 64) return 0;
    return cfg_read_word(&a->runs.k, cfg_address_of(a->p.m, variable, byte), 0, width,
                         is_float ? A_FLOAT : AN_INTEGER, &origin);
}

uint32_t cfg_indexes_of(cfg_simulation *simulation, spv_id variable, uint64_t byte,
                        uint32_t *indexes, uint32_t capacity) {
    const program *p = &simulation->explorer->a.p;
    const cfg_globals *g = &p->globals;
    spv_id type = held_type(g->m, variable);
    uint32_t count = 0;
    if (opcode_of(g->m, variable) == OpFunctionParameter && type && capacity) {
        const type_layout *t = layout_of(g, type);
        uint32_t stride = most((t->size + t->alignment - 1) / t->alignment * t->alignment, 1);
        indexes[count++] = (uint32_t)(byte / stride);
        byte %= stride;
    }
    for (const type_layout *t;
         count < capacity && ((t = layout_of(g, type))->count || t->stride) && !t->width;) {
        uint32_t stride = t->opcode == OpTypeStruct ? 1 : most(cfg_element_stride(p, t), 1);
        uint32_t index = t->opcode == OpTypeStruct ? 0 : (uint32_t)(byte / stride);
        for (uint32_t i = 0; t->opcode == OpTypeStruct && i < t->count; i++) {
            uint32_t offset = cfg_member(g, type, i).offset;
            if (offset <= byte && (offset >= cfg_member(g, type, index).offset ||
                                   cfg_member(g, type, index).offset > byte))
                index = i;
        }
        member_layout member = cfg_member(g, type, index);
        indexes[count++] = index;
        byte = t->opcode != OpTypeStruct ? byte % stride
               : member.offset < byte    ? byte - member.offset
                                         : 0;
        type = member.type;
    }
    return count;
}
