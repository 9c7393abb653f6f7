#include "support/ssa.h"

#include <stdlib.h>

static bool may_go_on(const cfg_arena *arena, const cfg_budget *budget) {
    return !arena->has_failed && budget->spent <= budget->limit;
}

/* After Cooper, Harvey and Kennedy (2001): walk up from each parent of a join to its dominator. */
bool cfg_find_frontiers(cfg_arena *arena, cfg_frontiers *found, const cfg_graph *parents,
                        uint32_t size, const cfg_tree_node *tree, const cfg_tree_node *reachable,
                        cfg_budget *budget) {
    *found = (cfg_frontiers){.first = NEW_NONES(arena, uint32_t, size)};
    for (block_index join = 0; join < size && may_go_on(arena, budget); join++) {
        if (degree(parents, join) < 2 || !in_tree(reachable, join)) continue;
        FOR_EDGES(e, *parents, join) {
            block_index b = in_tree(tree, parents->to[e]) ? parents->to[e] : NONE;
            for (; b != NONE && b != tree[join].parent; b = tree[b].parent, budget->spent++) {
                cfg_frontier_link link = {join, found->first[b]};
                if (link.next != NONE && frontier_block(found, link.next) == join) break;
                if ((found->first[b] = APPEND(arena, &found->links, link)) == NONE) return false;
            }
        }
    }
    return may_go_on(arena, budget);
}

bool cfg_begin_ssa(cfg_ssa *ssa, cfg_arena *arena, const cfg_graph *parents, uint32_t size,
                   const cfg_tree_node *dominators, cfg_budget *budget) {
    *ssa = (cfg_ssa){.arena = arena, .dominators = dominators, .budget = budget};
    ssa->has_phi = NEW_ZEROS(arena, uint32_t, size);
    return cfg_find_frontiers(arena, &ssa->frontiers, parents, size, dominators, dominators,
                              budget);
}

void cfg_add_write(cfg_ssa *ssa, block_index block, uint32_t position, uint32_t write) {
    cfg_ssa_definition row = {block, ssa->dominators[block].enter, position, write, NONE};
    APPEND(ssa->arena, &ssa->definitions, row);
    ssa->budget->spent++;
}

static int compare_definitions(const void *a, const void *b) {
    const cfg_ssa_definition *x = a, *y = b;
    if (x->order != y->order) return x->order < y->order ? -1 : 1;
    if (x->position != y->position) return x->position < y->position ? -1 : 1;
    return (x->write > y->write) - (x->write < y->write);
}

/* The nearest definition, from `d` back, whose block dominates `block`. */
static uint32_t dominating(cfg_ssa *ssa, uint32_t d, block_index block) {
    for (; d != NONE && !is_ancestor(ssa->dominators, ssa_definition(ssa, d)->block, block);
         ssa->budget->spent++)
        d = ssa_definition(ssa, d)->previous;
    return d;
}

cfg_ssa_variable cfg_place_phis(cfg_ssa *ssa, uint32_t first) {
    uint32_t mark = ++ssa->variable_count;
    for (uint32_t d = first; d < definition_count(ssa) && may_go_on(ssa->arena, ssa->budget); d++)
        FOR_FRONTIER(i, &ssa->frontiers, ssa_definition(ssa, d)->block) {
            block_index join = frontier_block(&ssa->frontiers, i);
            if (ssa->has_phi[join] != mark) cfg_add_write(ssa, join, 0, NONE);
            ssa->has_phi[join] = mark;
            ssa->budget->spent++;
        }
    uint32_t count = definition_count(ssa) - first;
    if (count > 1)
        qsort(ssa_definition(ssa, first), count, sizeof(cfg_ssa_definition), compare_definitions);
    for (uint32_t d = first + 1; d < first + count; d++)
        ssa_definition(ssa, d)->previous = dominating(ssa, d - 1, ssa_definition(ssa, d)->block);
    return (cfg_ssa_variable){first, count};
}

uint32_t cfg_reaching_definition(cfg_ssa *ssa, cfg_ssa_variable variable, block_index block,
                                 uint32_t position) {
    cfg_ssa_definition here = {.order = ssa->dominators[block].enter, .position = position};
    uint32_t low = variable.first;
    BISECT(low, variable.first + variable.count, middle,
           compare_definitions(ssa_definition(ssa, middle), &here) < 0);
    return low > variable.first ? dominating(ssa, low - 1, block) : NONE;
}
