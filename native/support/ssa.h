/* SSA construction, one variable at a time, after Cytron and others (1991). Phis go on the iterated
   dominance frontier of a variable's writes, and a read sees the nearest definition that dominates
   it:

          A            The variable is written in A and B.
         / \           B's frontier is D, so D gets a phi.
        B   C          A read in C sees A's write, and a read in D the phi.
         \ /
          D

   Frontiers and phis are not linear in the graph, so the steps that they take are counted. */
#pragma once
#include "support/digraph.h"

typedef struct {
    uint64_t spent, limit;
} cfg_budget;

/* For each block, the joins at which its dominance ends. */
typedef struct {
    block_index join;
    uint32_t next;
} cfg_frontier_link;
typedef struct {
    uint32_t *first;
    cfg_list links;
} cfg_frontiers;

#define FOR_FRONTIER(i, frontiers, b)                   \
    for (uint32_t i = (frontiers)->first[b]; i != NONE; \
         i = ROWS(cfg_frontier_link, (frontiers)->links)[i].next)

static inline block_index frontier_block(const cfg_frontiers *frontiers, uint32_t link) {
    return ROWS(cfg_frontier_link, frontiers->links)[link].join;
}

/* With successors for `parents` and post-dominators for `tree`, this gives control dependence.
   Joins outside the tree `reachable` are left out. */
bool cfg_find_frontiers(cfg_arena *arena, cfg_frontiers *found, const cfg_graph *parents,
                        uint32_t size, const cfg_tree_node *tree, const cfg_tree_node *reachable,
                        cfg_budget *budget);

typedef struct {
    block_index block;
    uint32_t order;    /* of the block in the dominator tree */
    uint32_t position; /* within the block; 0 for a phi */
    uint32_t write;    /* the caller's number for it; NONE for a phi */
    uint32_t previous; /* the nearest definition that dominates this one, or NONE */
} cfg_ssa_definition;

/* A stretch of the definitions, in the order of the dominator tree. */
typedef struct {
    uint32_t first, count;
} cfg_ssa_variable;

typedef struct {
    cfg_arena *arena;
    const cfg_tree_node *dominators;
    cfg_budget *budget;
    cfg_frontiers frontiers;
    cfg_list definitions;
    uint32_t *has_phi, variable_count; /* by block: the last variable with a phi there, from 1 */
} cfg_ssa;

bool cfg_begin_ssa(cfg_ssa *ssa, cfg_arena *arena, const cfg_graph *parents, uint32_t size,
                   const cfg_tree_node *dominators, cfg_budget *budget);

/* Add a variable's writes, and then place its phis. `first` is the number of its first write. */
void cfg_add_write(cfg_ssa *ssa, block_index block, uint32_t position, uint32_t write);
cfg_ssa_variable cfg_place_phis(cfg_ssa *ssa, uint32_t first);

/* The definition that a read just ahead of a position sees; NONE if no write comes before it. */
uint32_t cfg_reaching_definition(cfg_ssa *ssa, cfg_ssa_variable variable, block_index block,
                                 uint32_t position);

static inline uint32_t definition_count(const cfg_ssa *ssa) {
    return ROW_COUNT(cfg_ssa_definition, ssa->definitions);
}

static inline cfg_ssa_definition *ssa_definition(const cfg_ssa *ssa, uint32_t number) {
    return &ROWS(cfg_ssa_definition, ssa->definitions)[number];
}
