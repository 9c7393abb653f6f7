/* The structurizer's entry point: checks the input, runs the stages, and hands out the plan. */
#include <stdlib.h>

#include "structurize/planner.h"

enum { MOST_BLOCKS = 1 << 26, MOST_EDGES = 1 << 27, SPIRV_DEPTH = 1023 };

static bool names_blocks(const spvcfg_function *in, const uint32_t *table) {
    for (block_index b = 0; table && b < in->block_count; b++)
        if (table[b] != NONE && table[b] >= in->block_count) return false;
    return true;
}

static bool is_well_formed(planner *p) {
    const spvcfg_function *in = p->in;
    if (!in->first || in->block_count == 0 || in->block_count > MOST_BLOCKS || in->first[0] != 0)
        return false;
    for (block_index b = 0; b < in->block_count; b++)
        if (in->first[b + 1] < in->first[b] || in->first[b + 1] > MOST_EDGES) return false;
    uint32_t *last_source = NEW_NONES(p->arena, uint32_t, in->block_count);
    if (!last_source || (!in->targets && in->first[in->block_count])) return false;
    for (block_index b = 0; b < in->block_count; b++)
        FOR_EDGES(e, *in, b) {
            uint32_t target = in->targets[e];
            if (target == 0 || target >= in->block_count || last_source[target] == b) return false;
            last_source[target] = b;
        }
    return names_blocks(in, in->merges) && names_blocks(in, in->continue_targets);
}

static void *copy_out(char **place, const cfg_list *list) {
    void *start = *place;
    if (list->count) memcpy(start, list->items, list->count * sizeof *list->items);
    *place += list->count * sizeof *list->items;
    return start;
}

static spvcfg_plan *hand_out(const planner *p) {
    uint64_t words = (uint64_t)p->new_blocks.count + p->new_edges.count + p->layout.count;
    if (words > (SIZE_MAX - sizeof(spvcfg_plan)) / sizeof(uint32_t)) return NULL;
    spvcfg_plan *plan = malloc(sizeof *plan + (size_t)words * sizeof(uint32_t));
    if (!plan) return NULL;
    char *place = (char *)(plan + 1);
    plan->block_count = ROW_COUNT(spvcfg_block, p->new_blocks);
    plan->edge_count = ROW_COUNT(spvcfg_edge, p->new_edges);
    plan->order_count = p->layout.count;
    plan->blocks = copy_out(&place, &p->new_blocks);
    plan->edges = copy_out(&place, &p->new_edges);
    plan->order = copy_out(&place, &p->layout);
    return plan;
}

static bool run_stages(planner *p) {
    if (!cfg_make_reducible(p)) return false;
    assert(cfg_has_reducible_loops(p));
    if (!cfg_choose_loops(p)) return false;
    assert(cfg_has_dominated_merges(p));
    if (!cfg_choose_merges(p)) return false;
    assert(cfg_has_forward_edges(p));
    if (!cfg_route_edges(p)) return false;
    assert(cfg_has_routed_edges(p));
    return true;
}

enum spvcfg_status spvcfg_structurize(const spvcfg_function *function, spvcfg_plan **plan) {
    if (plan) *plan = NULL;
    if (!function || !plan) return SPVCFG_BAD_INPUT;
    cfg_arena arena = {0};
    planner p = {.arena = &arena,
                 .in = function,
                 .most_depth = function->most_depth ? function->most_depth : SPIRV_DEPTH,
                 .forbidden_new = function->forbidden | function->forbidden_new};
    if (!is_well_formed(&p)) p.status = SPVCFG_BAD_INPUT;
    else if (run_stages(&p)) *plan = hand_out(&p);
    bool has_memory = cfg_end_arena(p.arena);
    return *plan ? SPVCFG_OK : has_memory && p.status ? p.status : SPVCFG_NO_MEMORY;
}

void spvcfg_free_plan(spvcfg_plan *plan) { free(plan); }
