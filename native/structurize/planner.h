/* The structurizer: what its stages share. docs/internals/structurizer.md has each stage's
   postconditions, why it ends, its cost and a worked graph. A stage returns false when it cannot go
   on. */
#pragma once
#include "cfg_exits.h"
#include "spvcfg_structurize.h"
#include "support/digraph.h"

/* What is decided for a block before there is a tree. NONE in a loop stands for a new block. */
typedef struct {
    uint32_t merge; /* as a selection's header: its declared merge, while that seems sound */
    block_index preferred_merge; /* the one that it declared, sound or not */
    block_index loop_merge, continue_target, latch;
    uint32_t loop_node, continue_node;
    bool is_latch;
} plan_block;

/* An arm has no parent but the node above it, and nests in it. A tail is a join that may stay
   inside too, as a case that another falls into. Followers come after the node's construct. A
   wrapper is a switch with only a default, which lets code break to the last follower. */
enum plan_role { ARM, TAIL, FOLLOWER, PAST_WRAPPER };

/* The first nodes are the blocks. A loop has a node of its own: its arm is the header, and its
   tail the continue target. A new continue target is a node too. */
typedef struct {
    block_index block; /* where control arrives */
    uint32_t role, parent, first_child, next_sibling;
    uint32_t first_follower, last_follower;
    uint32_t position, end; /* in the code; `end` is just past its subtree */
    uint32_t loop;          /* the node of the loop around it */
    uint32_t first_in, in_count;
    uint32_t falls_into, captured;
} plan_node;

typedef struct {
    uint32_t source, next_in;
    uint32_t target; /* a node; NONE for a back edge that stays */
    uint32_t left;   /* the node of the widest loop that it leaves, or NONE */
} plan_branch;

typedef struct {
    cfg_arena *arena;
    const spvcfg_function *in;
    enum spvcfg_status status;
    uint32_t most_depth, forbidden_new;

    uint32_t size;      /* the input's blocks, and then the headers of irreducible loops */
    cfg_graph branches; /* an edge into an irreducible loop, or back in it, goes to that header */
    cfg_graph live, live_reversed; /* also to the unreachable blocks that headers name */
    uint32_t *order, order_count;  /* reverse post-order of that */
    cfg_tree_node *dominators, *forest;
    uint8_t *loop_kinds, *is_reachable;
    uint32_t *named_by; /* for an unreachable block: the one header that may name it */
    plan_block *blocks;

    plan_node *nodes;
    plan_branch *edges;
    uint32_t node_count;
    uint32_t *ranked, ranked_count; /* the nodes of the tree, parents and sources first */

    cfg_list new_blocks, new_edges, layout; /* spvcfg_block rows, spvcfg_edge rows, blocks */
} planner;

bool cfg_make_reducible(planner *p);
bool cfg_choose_loops(planner *p);
bool cfg_build_nest(planner *p);
void cfg_number_nest(planner *p);
bool cfg_choose_merges(planner *p);
bool cfg_route_edges(planner *p);

bool cfg_has_reducible_loops(const planner *p);
bool cfg_has_dominated_merges(const planner *p);
bool cfg_has_forward_edges(const planner *p);
bool cfg_has_routed_edges(const planner *p);

#define FOR_CHILDREN(c, p, v) \
    for (uint32_t c = (p)->nodes[v].first_child; c != NONE; c = (p)->nodes[c].next_sibling)
#define FOR_INSIDE(c, p, v)                                                         \
    for (uint32_t c = (p)->nodes[v].first_child; c != (p)->nodes[v].first_follower; \
         c = (p)->nodes[c].next_sibling)

static inline bool has_trait(const planner *p, block_index b, enum spvcfg_trait trait) {
    return b < p->in->block_count && p->in->traits && p->in->traits[b] & trait;
}

static inline uint32_t declared(const planner *p, const uint32_t *table, block_index header) {
    return table && header < p->in->block_count ? table[header] : NONE;
}

static inline bool declares_loop(const planner *p, block_index b) {
    return declared(p, p->in->continue_targets, b) != NONE;
}

static inline bool is_dispatch(const planner *p, uint32_t v) {
    return v >= p->in->block_count && v < p->size;
}

static inline bool is_switch(const planner *p, uint32_t v) {
    if (v >= p->size || degree(&p->branches, v) == 0) return false;
    return degree(&p->branches, v) > 2 || has_trait(p, v, SPVCFG_IS_SWITCH);
}

static inline bool is_header(const planner *p, block_index b) {
    return p->loop_kinds[b] != CFG_NO_LOOP;
}

/* The header of the nearest cycle that holds a block. */
static inline block_index cycle_of(const planner *p, block_index b) {
    return is_header(p, b) ? b : p->forest[b].parent;
}

/* The input block whose place in the layout a block has. */
static inline block_index place_of(const planner *p, block_index b) {
    return is_dispatch(p, b) ? p->branches.to[p->branches.first[b]] : b;
}

/* The node at which control enters a block. */
static inline uint32_t entry_node(const planner *p, block_index b) {
    return b != NONE && p->blocks[b].loop_node != NONE ? p->blocks[b].loop_node : b;
}

static inline bool is_loop_node(const planner *p, uint32_t v) {
    return p->blocks[p->nodes[v].block].loop_node == v;
}

/* The first position that is not inside a node's own construct. */
static inline uint32_t limit_of(const planner *p, uint32_t v) {
    uint32_t follower = p->nodes[v].first_follower;
    return follower == NONE ? p->nodes[v].end : p->nodes[follower].position;
}

/* How much a stretch of code gains from being left out of a construct. */
typedef struct {
    uint32_t convergent_blocks, size;
} weight;

/* For a list of tie-breakers in a function that returns whether its first candidate is the better.
 */
#define PREFER_GREATER(a, b)              \
    do {                                  \
        if ((a) != (b)) return (a) > (b); \
    } while (0)

/* Sizes count only by their order of magnitude, so that the layout decides between similar ones. */
static inline uint32_t magnitude(weight w) {
    uint32_t found = w.size > 1;
    for (uint32_t rest = w.size / 8; rest; rest /= 2) found++;
    return found;
}
