/* Gives a plan's blocks their labels, their places in the layout, and the values of their phis. */
#include "rewrite/writer.h"

static bool label_blocks(function_writer *f) {
    const spvcfg_plan *plan = &f->plan;
    f->blocks = NEW(f->arena, block_state, plan->block_count);
    f->layout = NEW(f->arena, uint32_t, plan->block_count);
    f->from = NEW_NONES(f->arena, uint32_t, plan->edge_count);
    if (f->arena->has_failed) return false;
    for (block_index b = 0; b < plan->block_count; b++) {
        spv_id label =
            b < f->input_count ? f->old->words[input_block(f, b)->start + DECLARED_ID] : 0;
        f->blocks[b] = (block_state){label, NONE, 0, 0, NONE, NONE, NONE, 0, NONE, 0, NONE, false};
    }
    for (uint32_t i = 0; i < plan->order_count; i++) {
        block_index b = plan->order[i];
        f->blocks[b].is_planned = true;
        f->has_flags |= plan->blocks[b].ending >= SPVCFG_TEST;
        if (b < f->input_count) continue;
        f->blocks[b].label = cfg_new_id(f);
        LOG(f, CFG_ADDED, added, .label = f->blocks[b].label, .origin = plan->blocks[b].origin,
            .beside = f->blocks[plan->blocks[b].beside].label);
    }
    for (block_index b = 0; b < plan->block_count; b++)
        for (uint32_t i = 0; f->blocks[b].label && i < plan->blocks[b].edge_count; i++)
            f->from[plan->blocks[b].first_edge + i] = b;
    return is_going_well(f);
}

static bool link_blocks(function_writer *f) {
    const spvcfg_plan *plan = &f->plan;
    uint32_t size = plan->block_count, count = 0;
    cfg_graph graph, *arrivals = &f->arrivals;
    f->dominators = NEW(f->arena, cfg_tree_node, size);
    if (!cfg_allocate_graph(f->arena, &graph, size, plan->edge_count) ||
        !cfg_allocate_graph(f->arena, arrivals, size, plan->edge_count) || !f->dominators)
        return false;
    for (block_index b = 0; b < size; b++) {
        for (uint32_t i = 0; f->blocks[b].label && i < plan->blocks[b].edge_count; i++) {
            graph.to[count] = plan->edges[plan->blocks[b].first_edge + i].to;
            arrivals->first[graph.to[count++] + 2]++;
        }
        graph.first[b + 1] = count;
    }
    for (block_index b = 0; b < size; b++) arrivals->first[b + 2] += arrivals->first[b + 1];
    for (uint32_t e = 0; e < plan->edge_count; e++)
        if (f->from[e] != NONE) arrivals->to[arrivals->first[plan->edges[e].to + 1]++] = e;
    if (!cfg_graph_dominators(&graph, size, f->dominators)) f->arena->has_failed = true;
    return !f->arena->has_failed;
}

static bool find_dispatches(function_writer *f) {
    f->dispatch_at = NEW(f->arena, uint32_t, most_positions(f->input_count));
    if (!f->dispatch_at) return false;
    for (block_index b = f->input_count; b < f->plan.block_count; b++)
        if (is_dispatch_header(f, b))
            FOR_EDGES(i, f->arrivals, b) f->dispatch_at[f->plan.edges[f->arrivals.to[i]].low] = b;
    for (uint32_t e = 0; e < f->input_edges; e++)
        if (f->plan.edges[e].entry != NONE && f->blocks[f->from[e]].is_planned)
            f->blocks[f->targets[e]].dispatch = f->dispatch_at[f->plan.edges[e].low];
    return true;
}

typedef struct {
    uint32_t *next, *first_waiting, *next_waiting, *stack, count;
    bool keeps_dominance;
} placer;

/* Its new phi may lie in any dominator, and a switch cannot be read ahead of its selector. */
static bool has_lost_selector(const function_writer *f) {
    for (block_index b = 0; f->dominators && b < f->input_count; b++) {
        word_offset at = input_block(f, b)->terminator;
        block_index home = opcode_at(f->old, at) == OpSwitch
                               ? home_of(f, f->old->words[at + SWITCH_SELECTOR])
                               : NONE;
        if (home != NONE && in_tree(f->dominators, b) && !is_ancestor(f->dominators, home, b))
            return true;
    }
    return false;
}

/* Holds a block back until its dominator has come. */
static void place(function_writer *f, placer *p, block_index b) {
    uint32_t above = f->dominators ? f->dominators[b].parent : NONE, height = 0;
    if (above != NONE && f->blocks[above].rank == NONE && p->keeps_dominance) {
        p->next_waiting[b] = p->first_waiting[above];
        p->first_waiting[above] = b;
        return;
    }
    for (p->stack[height++] = b; height > 0;) {
        b = p->stack[--height];
        f->layout[f->blocks[b].rank = p->count++] = b;
        for (uint32_t w = p->first_waiting[b]; w != NONE; w = p->next_waiting[w])
            p->stack[height++] = w;
    }
}

/* Blocks stay where they were, unless flags have changed the order in which they run. */
static bool lay_out(function_writer *f) {
    const spvcfg_plan *plan = &f->plan;
    size_t size = plan->block_count;
    placer p = {NEW_NONES(f->arena, uint32_t, size),
                NEW_NONES(f->arena, uint32_t, size),
                NEW(f->arena, uint32_t, size),
                NEW(f->arena, uint32_t, size),
                0,
                f->task != CFG_CARRY || has_lost_selector(f)};
    if (f->arena->has_failed) return false;
    for (uint32_t i = 1; i < plan->order_count; i++)
        if (plan->order[i] >= f->input_count || f->has_flags)
            p.next[plan->order[i - 1]] = plan->order[i];
    for (uint32_t first = 0; first < f->input_count; first++)
        if (first == 0 || !f->has_flags || !f->blocks[first].is_planned)
            for (block_index b = first; b != NONE; b = p.next[b]) place(f, &p, b);
    for (uint32_t i = p.count; i < size; i++) f->layout[i] = NONE;
    return true;
}

/* Puts each input edge's values for the phis of its target in the pool, where they can be changed.
   A phi that has none for it gets 0. */
static bool list_phis(function_writer *f) {
    const cfg_module *old = f->old;
    const cfg_list *all = &old->indexes[CFG_PHIS];
    uint32_t *edge_from = NEW_NONES(f->arena, uint32_t, f->input_count),
             base = f->function->first_block;
    uint32_t *first_in = NEW_NONES(f->arena, uint32_t, f->input_count);
    uint32_t *next_in = NEW(f->arena, uint32_t, f->input_edges);
    f->given = NEW(f->arena, uint32_t, f->input_edges);
    for (uint32_t b = 0, i = lower_bound(all, f->function->start); b < f->input_count; b++) {
        f->blocks[b].first_phi = f->phis.count;
        for (; i < all->count && all->items[i] < input_block(f, b)->terminator; i++)
            if (all->items[i] > input_block(f, b)->start) push(f->arena, &f->phis, all->items[i]);
        f->blocks[b].phi_count = f->phis.count - f->blocks[b].first_phi;
    }
    for (uint32_t e = 0; e < f->input_edges && !f->arena->has_failed; e++) {
        next_in[e] = first_in[f->targets[e]];
        first_in[f->targets[e]] = e;
        f->given[e] = f->pool.count;
        for (uint32_t k = 0; k < f->blocks[f->targets[e]].phi_count; k++)
            push(f->arena, &f->pool, 0);
    }
    for (block_index b = 0; b < f->input_count && !f->arena->has_failed; b++) {
        for (uint32_t e = first_in[b]; e != NONE; e = next_in[e])
            edge_from[f->plan.blocks[f->from[e]].beside] = e;
        for (uint32_t k = 0; k < f->blocks[b].phi_count; k++) {
            word_offset at = f->phis.items[f->blocks[b].first_phi + k];
            uint32_t copy = f->pool.count;
            push(f->arena, &f->pair_edges_at, copy);
            /* Each pair's edge, or NONE if its parent does not branch there. */
            for (uint32_t i = FIRST_PHI_PAIR; i + 1 < length_at(old, at); i += 2) {
                uint32_t parent = block_labelled(old, old->words[at + i + PAIR_LABEL],
                                                 input_block(f, b)->function);
                uint32_t e = parent == NONE ? NONE : edge_from[parent - base];
                if (e != NONE && (f->targets[e] != b || f->pool.items[f->given[e] + k])) e = NONE;
                if (e != NONE) f->pool.items[f->given[e] + k] = old->words[at + i];
                push(f->arena, &f->pool, e);
            }
        }
    }
    return !f->arena->has_failed;
}

bool cfg_place_blocks(function_writer *f) {
    push_words(f->arena, &f->pool, &f->old->words[f->function->start],
               f->function->end - f->function->start);
    if (!label_blocks(f) || !(is_patch(f) || link_blocks(f)) || !lay_out(f)) return false;
    return is_patch(f) || (cfg_read_head(f->w) && find_dispatches(f) && list_phis(f));
}
