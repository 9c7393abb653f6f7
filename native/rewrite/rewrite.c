/* Rewrites the functions that are asked for, and copies the rest. writer.h has the outline. */
#include <stdlib.h>

#include "rewrite/writer.h"

static bool read_branches(function_writer *f) {
    const cfg_graph *all = &f->old->successors;
    uint32_t count = f->input_count, base = f->function->first_block, start = all->first[base];
    f->input_edges = all->first[base + count] - start;
    uint32_t *first = NEW(f->arena, uint32_t, (size_t)count + 1);
    uint32_t *targets = NEW(f->arena, uint32_t, f->input_edges);
    if (f->arena->has_failed) return false;
    for (block_index b = 0; b <= count; b++) first[b] = all->first[base + b] - start;
    for (uint32_t e = 0; e < f->input_edges; e++) targets[e] = all->to[start + e] - base;
    f->first = first;
    f->targets = targets;
    return true;
}

static bool needs_more(const function_writer *f) {
    uint32_t before = 0, after = 0;
    for (uint32_t i = 0; i < f->plan.order_count; i++) {
        block_index b = f->plan.order[i];
        if (f->plan.blocks[b].ending > SPVCFG_JUMP) return true;
        before += b < f->input_count && input_block(f, b)->merge;
        after += f->plan.blocks[b].merge != NONE;
    }
    return after > before;
}

static spvcfg_plan *find_plan(function_writer *f, const cfg_request *request,
                              const cfg_list *convergent) {
    uint32_t count = f->input_count, base = f->function->first_block;
    uint32_t *merges = NEW(f->arena, uint32_t, count), *targets = NEW(f->arena, uint32_t, count);
    uint8_t *traits = NEW(f->arena, uint8_t, count);
    cfg_late_read *late = NEW(f->arena, cfg_late_read, count);
    if (f->arena->has_failed) return NULL;
    cfg_find_late_reads(f->old, (uint32_t)(f->function - f->old->functions), late);
    for (block_index b = 0; b < count; b++) {
        const cfg_node *node = &f->old->nodes[base + b];
        merges[b] = node->merge == NONE ? NONE : node->merge - base;
        targets[b] = node->continue_target == NONE ? NONE : node->continue_target - base;
        traits[b] =
            opcode_at(f->old, input_block(f, b)->terminator) == OpSwitch ? SPVCFG_IS_SWITCH : 0;
        if (late[b].use || late[b].constant_use) traits[b] |= SPVCFG_LENDS_PHI;
    }
    for (uint32_t i = lower_bound(convergent, base);
         i < convergent->count && convergent->items[i] - base < count; i++)
        traits[convergent->items[i] - base] |= SPVCFG_IS_CONVERGENT;
    uint32_t depth = f->old->limits.nesting_depth;
    spvcfg_function in = {count,         f->first, f->targets,         traits,
                          merges,        targets,  request->forbidden, request->forbidden_new,
                          most(depth, 1)};
    spvcfg_plan *plan;
    enum spvcfg_status status = spvcfg_structurize(&in, &plan);
    if (status == SPVCFG_NO_MEMORY) f->arena->has_failed = true;
    else if (status) refuse(f, status == SPVCFG_TOO_DEEP ? CFG_NESTS_TOO_DEEP : CFG_NO_PLAN, depth);
    else f->plan = *plan;
    if (plan && f->task == CFG_MEND_DECLARED && needs_more(f)) refuse(f, CFG_NEEDS_MORE, 0);
    return plan;
}

/* The plan that changes nothing, and so lists no block. */
static void keep_branches(function_writer *f) {
    spvcfg_block *blocks = NEW(f->arena, spvcfg_block, f->input_count);
    spvcfg_edge *edges = NEW(f->arena, spvcfg_edge, f->input_edges);
    if (f->arena->has_failed) return;
    for (block_index b = 0; b < f->input_count; b++)
        blocks[b] = (spvcfg_block){
            SPVCFG_INPUT, SPVCFG_OWN, b, NONE, NONE, f->first[b], f->first[b + 1] - f->first[b],
            NONE};
    for (uint32_t e = 0; e < f->input_edges; e++)
        edges[e] = (spvcfg_edge){f->targets[e], 0, 0, NONE};
    f->plan = (spvcfg_plan){f->input_count, f->input_edges, 0, blocks, edges, NULL};
}

static bool bring_values(function_writer *f) {
    if (!cfg_find_scopes(f) || !cfg_carry_values(f)) return false;
    if (f->scoped & CFG_SELECTORS) cfg_cast_selectors(f);
    return cfg_write_junctions(f);
}

static void rewrite_function(module_writer *w, const cfg_request *request,
                             const cfg_list *convergent) {
    cfg_arena arena = {0};
    const cfg_function *function = &w->old->functions[request->function];
    function_writer f = {.w = w,
                         .arena = &arena,
                         .old = w->old,
                         .function = function,
                         .task = request->task,
                         .scoped = request->scoped,
                         .refusal = NONE,
                         .input_count = function->block_count,
                         .first_id = w->bound};
    cfg_rewritten before = w->out;
    spvcfg_plan *plan = NULL;
    for (block_index b = 0; b < f.input_count; b++)
        if (!input_block(&f, b)->terminator) refuse(&f, CFG_NO_PLAN, 0);
    if (!f.input_count) refuse(&f, CFG_NO_PLAN, 0);
    if (is_going_well(&f) && read_branches(&f)) {
        if (f.task == CFG_CARRY) keep_branches(&f);
        else plan = find_plan(&f, request, convergent);
    }
    if (is_going_well(&f) && cfg_place_blocks(&f) && (is_patch(&f) || bring_values(&f)))
        cfg_write_function(&f);
    if (f.refusal != NONE) {
        w->out.body.count = before.body.count;
        w->out.body_origins.count = before.body_origins.count;
        w->out.changes.count = before.changes.count;
        LOG(&f, CFG_REFUSED, refused, .reason = f.refusal, .value_or_limit = f.refused);
        cfg_copy_words(w, function->start, function->end);
    }
    spvcfg_free_plan(plan);
    if (!cfg_end_arena(f.arena)) w->arena->has_failed = true;
}

cfg_rewritten *cfg_rewrite(cfg_module *m, const cfg_request *requests, uint32_t count,
                           const uint32_t *convergent, uint32_t convergent_count,
                           uint32_t features) {
    const cfg_list sorted = {(uint32_t *)convergent, convergent_count, convergent_count};
    module_writer *w = calloc(1, sizeof *w);
    if (!w) return NULL;
    w->arena = &w->memory;
    w->old = m;
    w->features = features;
    w->bound = m->words[HEADER_BOUND];
    uint32_t done = m->function_count ? m->functions[0].start : m->word_count;
    cfg_reserve(w->arena, &w->out.body, m->word_count - done + m->block_count * (size_t)4);
    for (uint32_t i = 0; i < count && !w->arena->has_failed; i++) {
        const cfg_function *function = &m->functions[requests[i].function];
        cfg_copy_words(w, done, function->start);
        rewrite_function(w, &requests[i], &sorted);
        done = function->end;
    }
    cfg_copy_words(w, done, m->word_count);
    cfg_write_head(w);
    if (!w->arena->has_failed && !m->arena->has_failed) return &w->out;
    cfg_free_rewritten(&w->out);
    return NULL;
}

void cfg_free_rewritten(cfg_rewritten *rewritten) {
    cfg_end_arena(((module_writer *)rewritten)->arena);
    free(rewritten);
}
