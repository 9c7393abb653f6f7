/* The path by which control gets around a block that ought to dominate. */
#include "cfg_evidence.h"
#include "decode/module.h"

enum { BUDGET = 3000 }; /* blocks and edges that one search may visit */

/* The tables are by a block's position in its function. */
typedef struct {
    const cfg_module *m;
    const cfg_tree_node *tree;
    block_index entry, avoided;
    block_index *queue, *following;
    uint32_t count;
    bool *is_downstream;
} search;

static void reach_parent(search *s, block_index parent, block_index child) {
    if (parent == NONE || s->following[parent - s->entry] != NONE) return;
    if (!in_tree(s->tree, parent) || is_ancestor(s->tree, s->avoided, parent)) return;
    s->following[parent - s->entry] = child;
    s->queue[s->count++] = parent;
}

/* Searches back from the goal, which follows itself. Returns the earliest block that it finds. */
static block_index search_back(search *s, block_index goal, bool is_structural) {
    const cfg_graph *parents = &s->m->predecessors;
    const cfg_node *nodes = s->m->nodes;
    s->queue[0] = s->following[goal - s->entry] = goal;
    s->count = 1;
    for (uint32_t i = 0, steps = 0; i < s->count && s->queue[i] != s->entry && steps <= BUDGET;
         i++) {
        block_index b = s->queue[i];
        steps += degree(parents, b) + 1;
        for (uint32_t e = 0; e < degree(parents, b) && e < BUDGET; e++)
            reach_parent(s, parents->to[parents->first[b] + e], b);
        if (!is_structural) continue;
        reach_parent(s, nodes[b].merge_of, b);
        reach_parent(s, nodes[b].continue_of, b);
    }
    block_index earliest = goal;
    for (uint32_t i = 1; i < s->count; i++)
        if (nodes[s->queue[i]].rank < nodes[earliest].rank) earliest = s->queue[i];
    return earliest;
}

static void reach_child(search *s, block_index child, block_index parent) {
    if (child == NONE || child <= parent || s->is_downstream[child - s->entry]) return;
    s->is_downstream[child - s->entry] = true;
    s->queue[s->count++] = child;
}

/* By the layout, since a wrong edge can turn any edge of a loop into its back edge. */
static void mark_downstream(search *s) {
    const cfg_graph *children = &s->m->successors;
    s->is_downstream[s->avoided - s->entry] = true;
    s->queue[0] = s->avoided;
    s->count = 1;
    for (uint32_t i = 0, steps = 0; i < s->count; i++) {
        block_index b = s->queue[i];
        steps += degree(children, b) + 1;
        if (steps > BUDGET) return;
        for (uint32_t e = children->first[b]; e < children->first[b + 1]; e++)
            reach_child(s, children->to[e], b);
        reach_child(s, s->m->nodes[b].merge, b);
        reach_child(s, s->m->nodes[b].continue_target, b);
    }
}

static void extend(cfg_route *route, block_index b) {
    if (route->count == CFG_ROUTE_ROOM) {
        block_index *end = &route->blocks[CFG_ROUTE_START];
        memmove(end, end + 1, (CFG_ROUTE_END - 1) * sizeof *end);
        route->count--;
    }
    route->blocks[route->count++] = b;
}

cfg_route cfg_find_route(const cfg_module *m, block_index avoided, block_index goal,
                         bool is_structural) {
    const cfg_function *function = &m->functions[m->blocks[goal].function];
    cfg_arena arena = {0};
    cfg_route route = {.source = NONE, .target = NONE};
    search s = {.m = m, .entry = function->first_block, .avoided = avoided};
    s.tree = is_structural ? m->structural_dominators : m->dominators;
    s.queue = NEW(&arena, block_index, function->block_count);
    s.following = NEW_NONES(&arena, block_index, function->block_count);
    s.is_downstream = NEW_ZEROS(&arena, bool, function->block_count);
    if (!arena.has_failed) {
        block_index b = search_back(&s, goal, is_structural);
        if (m->blocks[avoided].function == m->blocks[goal].function) mark_downstream(&s);
        for (extend(&route, b); b != goal; extend(&route, b)) {
            block_index from = b;
            b = s.following[from - s.entry];
            bool joins = s.is_downstream[b - s.entry] && !s.is_downstream[from - s.entry];
            if (!joins || route.source != NONE) continue;
            route.source = from;
            route.target = b;
        }
    }
    cfg_end_arena(&arena);
    return route;
}
