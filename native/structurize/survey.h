/* What stage 4 knows about each subtree of the nest. */
#pragma once
#include "structurize/planner.h"

/* A node's subtree, seen through its edges. Those that continue or leave its loop do not count. */
typedef struct {
    uint32_t own_reach, reach; /* the last position that it, and its subtree, branches to */
    uint32_t farthest;         /* the same, but leaving out breaks from a switch too */
    uint32_t limit;            /* from this position on, a branch from inside it is such a break */
    uint32_t following;        /* the follower that comes next after it */
    uint32_t far;              /* edges that reach it only by passing another follower */
    uint32_t forwardings;      /* forks that would need a block just to get there */
    uint32_t convergent, loop_exits, endings;
    uint32_t nearest, last; /* the least and greatest position, of any edge that leaves it */
    uint32_t unpainted;     /* leads to the nearest ancestor that has no `nearest` yet */
    uint32_t visited_by;    /* the header, plus one, whose search for shared tails has passed it */
    bool has_unsound_inner; /* a header in it declares a merge block outside it */
    enum verdict { SOUND, BYPASSED, UNSOUND } verdict; /* on its declared merge */
    bool reaches_latch, may_break;
} subtree;

typedef struct {
    planner *p;
    plan_node *nodes;
    subtree *of;
    uint32_t *node_at; /* by position */
} surveyor;

static inline bool is_continue_node(const planner *p, uint32_t v) {
    uint32_t loop = p->nodes[v].loop;
    return loop != NONE && p->blocks[p->nodes[loop].block].continue_node == v;
}

/* Whether an edge is a break or a continue, or goes further still. */
static inline bool is_loop_exit(const planner *p, uint32_t e) {
    const plan_branch *edge = &p->edges[e];
    return edge->target == NONE || edge->left != NONE || is_continue_node(p, edge->target);
}

static inline bool is_block(const planner *p, uint32_t v) { return v < p->size; }

/* One that has its own two-way branch, or could head a selection with its declared merge. */
static inline bool is_plain(const planner *p, uint32_t v) {
    return v < p->in->block_count && !is_switch(p, v);
}

/* Renumbers the nest, and fills in the subtrees. */
void cfg_survey(surveyor *n);

/* An edge out of a loop starts at the loop's node. NONE if it is a continue even from there. */
uint32_t cfg_start_of(const planner *p, uint32_t e);

/* How many arms of a node branch past its subtree, and the last of them. */
uint32_t cfg_count_passing_arms(const surveyor *n, uint32_t v, bool may_break, uint32_t *last);

/* Whether the code ahead of a follower branches past it. */
bool cfg_is_passed(const surveyor *n, uint32_t v, uint32_t follower);

/* Whether a fork itself branches past its subtree, other than by a break. */
bool cfg_branches_past(const surveyor *n, uint32_t v, uint32_t limit);

/* declared_merges.c. Returns whether any was dropped. */
bool cfg_drop_unsound_merges(surveyor *n);
