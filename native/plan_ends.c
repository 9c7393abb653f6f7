/* Stage 4: where each construct ends, so that as few edges as possible need a flag.

   Any tree can be routed; a poor choice here only costs blocks. An edge needs a flag when it
   *passes* a follower on its way to a later place, unless it can break out past it. */
#include "plan.h"

enum { LONGEST_CHAIN = 8 }; /* more else-ifs than this are flattened with breaks */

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
    uint32_t unpainted, mark;
    enum verdict { SOUND, CUT, UNSOUND } verdict; /* on its claim */
    bool goes_round, may_break;
} subtree;

typedef struct {
    planner *p;
    plan_node *nodes;
    subtree *of;
    uint32_t *node_at; /* by position */
} ender;

static bool is_continue_node(const planner *p, uint32_t v) {
    uint32_t loop = p->nodes[v].loop;
    return loop != NONE && p->blocks[p->nodes[loop].block].continue_node == v;
}

/* Whether an edge is a break or a continue, or goes further still. */
static bool is_loop_exit(const planner *p, uint32_t e) {
    const plan_branch *edge = &p->edges[e];
    return edge->target == NONE || edge->left != NONE || is_continue_node(p, edge->target);
}

static bool is_block(const planner *p, uint32_t v) { return v < p->size; }

/* One that has its own two-way branch, or could head a selection with its claim. */
static bool is_plain(const planner *p, uint32_t v) {
    return v < p->in->block_count && !is_switch(p, v);
}

/* Fall-through and shared tails */

/* The case that falls into a join from its outermost level, so that no new block has to. */
static uint32_t falling_case(const planner *p, uint32_t header, uint32_t join) {
    const plan_node *nodes = p->nodes;
    if (nodes[join].in_count != 2) return NONE;
    uint32_t e = nodes[join].first_in, other = p->edges[e].next_in; /* the later source is first */
    uint32_t v = p->edges[e].source;
    if (p->edges[other].source != header || !is_plain(p, v) || nodes[v].first_child != NONE)
        return NONE;
    for (; nodes[v].parent != header; v = nodes[v].parent) {
        const plan_node *above = &nodes[nodes[v].parent];
        if ((above->last_follower != v || nodes[v].role == TAIL) &&
            (above->last_follower != NONE || !is_plain(p, nodes[v].parent)))
            return NONE;
    }
    return nodes[v].role != FOLLOWER && nodes[v].falls_into == NONE ? v : NONE;
}

static void find_fall_throughs(planner *p, uint32_t header) {
    for (uint32_t join = p->nodes[header].first_follower; join != NONE;
         join = p->nodes[join].next_sibling) {
        if (join == entry_node(p, p->blocks[header].merge)) continue;
        uint32_t from = falling_case(p, header, join);
        if (from == NONE) continue;
        p->nodes[from].falls_into = join;
        p->nodes[join].role = TAIL;
    }
}

/* Whether what a node leads to is in no construct of the node's. */
static bool is_unnested(const planner *p, uint32_t v, uint32_t merge) {
    if (!is_plain(p, v) || p->blocks[v].wish != NONE) return false;
    bool has_exit = degree(&p->branches, v) < 2;
    for EDGES(e, p->branches, v) has_exit |= p->edges[e].target == merge || is_loop_exit(p, e);
    return has_exit;
}

/* Arms may join ahead of a declared merge block, if no construct nested in them must be left. */
static void keep_shared_tails(ender *n, uint32_t header, uint32_t merge) {
    const planner *p = n->p;
    plan_node *nodes = n->nodes;
    n->of[header].mark = header + 1;
    for (uint32_t join = nodes[header].first_follower; join != merge;
         join = nodes[join].next_sibling)
        for (uint32_t e = nodes[join].first_in; e != NONE; e = p->edges[e].next_in) {
            uint32_t v = p->edges[e].source;
            if (is_dispatch(p, nodes[join].block)) return; /* one block may have two edges there */
            if (v != header && !is_unnested(p, v, merge)) return;
            for (; n->of[v].mark != header + 1; v = nodes[v].parent) {
                uint32_t above = nodes[v].parent;
                n->of[v].mark = header + 1;
                if (above != header && nodes[above].last_follower != v &&
                    !is_unnested(p, above, merge))
                    return;
            }
        }
    for (uint32_t join = nodes[header].first_follower; join != merge;
         join = nodes[join].next_sibling)
        nodes[join].role = TAIL;
}

/* Innermost first, since what stays inside one switch cannot fall into a case of another. */
static void find_tails(ender *n) {
    planner *p = n->p;
    for (uint32_t i = 0; i < p->ranked_count; i++) n->of[p->ranked[i]].mark = 0;
    for (uint32_t i = p->ranked_count; i-- > 0;) {
        uint32_t v = p->ranked[i],
                 merge = is_block(p, v) ? entry_node(p, p->blocks[v].merge) : NONE;
        if (is_switch(p, v) && !(p->in->forbidden & SPVCFG_FALL_THROUGH)) find_fall_throughs(p, v);
        if (is_plain(p, v) && merge != NONE && merge == n->nodes[v].last_follower &&
            !(p->in->forbidden & SPVCFG_SHARED_TAIL))
            keep_shared_tails(n, v, merge);
    }
}

/* Surveying */

/* An edge out of a loop starts at the loop's node. NONE if it is a continue even from there. */
static uint32_t start_of(const planner *p, uint32_t e) {
    const plan_branch *edge = &p->edges[e];
    if (edge->target == NONE || is_continue_node(p, edge->target)) return NONE;
    return edge->left != NONE ? edge->left : edge->source;
}

static uint32_t count_going_on(const ender *n, uint32_t v, bool by_breaks, uint32_t *last) {
    uint32_t count = 0;
    for INSIDE(child, n->p, v) {
        if ((by_breaks ? n->of[child].reach : n->of[child].farthest) < n->nodes[v].end) continue;
        count++;
        if (last) *last = child;
    }
    return count;
}

static void survey_edge(ender *n, uint32_t e) {
    const planner *p = n->p;
    const plan_branch *edge = &p->edges[e];
    uint32_t start = start_of(p, e), target = edge->target;
    if (target == NONE) return;
    subtree *source = &n->of[edge->source];
    source->last = most(source->last, n->nodes[target].position);
    if (is_loop_exit(p, e)) {
        source->loop_exits++;
        n->of[start == NONE ? n->nodes[target].loop : start].loop_exits--;
    }
    if (start == NONE) {
        n->of[edge->left != NONE ? edge->left : edge->source].goes_round |= edge->left == NONE;
        return;
    }
    uint32_t next = n->nodes[start].first_follower;
    n->of[target].far += target != (next != NONE ? next : n->of[start].following);
    n->of[start].own_reach = most(n->of[start].own_reach, n->nodes[target].position);
}

static void survey(ender *n) {
    planner *p = n->p;
    cfg_plan_number(p);
    n->of[0] = (subtree){.following = NONE};
    for (uint32_t i = 0; i < p->ranked_count; i++) {
        uint32_t v = p->ranked[i], first = n->nodes[v].first_follower, later = n->of[v].following;
        n->node_at[n->nodes[v].position] = v;
        for CHILDREN(child, p, v) {
            uint32_t next = n->nodes[child].role >= FOLLOWER ? n->nodes[child].next_sibling : first;
            bool is_in_loop = n->nodes[child].loop == v;
            n->of[child] = (subtree){.following = is_in_loop ? NONE : next != NONE ? next : later};
        }
    }
    for (uint32_t i = 0; i < p->ranked_count; i++)
        if (is_block(p, p->ranked[i]))
            for EDGES(e, p->branches, p->ranked[i]) survey_edge(n, e);
    for (uint32_t i = p->ranked_count; i-- > 0;) {
        uint32_t v = p->ranked[i];
        subtree *here = &n->of[v], *above = i ? &n->of[n->nodes[v].parent] : NULL;
        here->reach = most(here->reach, here->own_reach);
        here->convergent += has_trait(p, v, SPVCFG_IS_CONVERGENT);
        here->endings += is_block(p, v) && degree(&p->branches, v) == 0;
        if (n->nodes[v].first_follower == NONE && here->following != NONE &&
            count_going_on(n, v, true, NULL) > 1)
            n->of[here->following].forwardings++;
        if (!above) break;
        above->reach = most(above->reach, here->reach);
        above->last = most(above->last, here->last);
        above->convergent += here->convergent;
        above->loop_exits += here->loop_exits;
        above->endings += here->endings;
        above->goes_round |= here->goes_round;
    }
}

static bool is_passed(const ender *n, uint32_t v, uint32_t follower) {
    uint32_t reach = n->of[v].own_reach;
    for (uint32_t c = n->nodes[v].first_child; c != follower; c = n->nodes[c].next_sibling)
        reach = most(reach, n->of[c].reach);
    return reach > n->nodes[follower].position;
}

/* Whether a fork itself branches past its subtree, other than by a break. */
static bool leaves(const ender *n, uint32_t v, uint32_t limit) {
    for EDGES(e, n->p->branches, v) {
        if (is_loop_exit(n->p, e)) continue;
        uint32_t position = n->nodes[n->p->edges[e].target].position;
        if (n->nodes[v].end <= position && position < limit) return true;
    }
    return false;
}

/* The arm or case that can come after a fork whose branches never join, if there is one. */
static uint32_t best_merge(const ender *n, uint32_t v, bool by_breaks, uint32_t limit) {
    const planner *p = n->p;
    uint32_t best = NONE, going_on = count_going_on(n, v, by_breaks, &best);
    if (going_on > 1 || leaves(n, v, limit)) return NONE;
    if (going_on) return n->nodes[best].falls_into == NONE ? best : NONE;
    uint64_t most_worth = 0;
    for INSIDE(child, p, v) {
        const plan_node *node = &n->nodes[child];
        uint64_t worth = (uint64_t)(entry_node(p, p->blocks[v].wish) == child) << 63 |
                         (uint64_t)(node->in_count > 1) << 62 |
                         (uint64_t)(node->loop != NONE && n->of[child].goes_round) << 61 |
                         heft(n->of[child].convergent, node->end - node->position) << 28 |
                         place_of(p, node->block);
        if (node->falls_into != NONE || worth < most_worth) continue;
        best = child;
        most_worth = worth;
    }
    return best;
}

/* Switches */

static uint32_t main_arm(const ender *n, uint32_t v) {
    uint32_t best = NONE, best_size = 0;
    bool any_goes_on = count_going_on(n, v, true, NULL);
    for INSIDE(child, n->p, v) {
        uint32_t size = n->nodes[child].end - n->nodes[child].position;
        if (size <= best_size || (any_goes_on && n->of[child].reach < n->nodes[v].end)) continue;
        best = child;
        best_size = size;
    }
    return best;
}

/* The first join on the way on from a node that code would like to break to. */
static uint32_t break_target(const ender *n, uint32_t v) {
    const planner *p = n->p;
    while (v != NONE) {
        uint32_t join = n->nodes[v].last_follower;
        if (join == NONE) {
            v = is_plain(p, v) && count_going_on(n, v, true, NULL) < 2 ? main_arm(n, v) : NONE;
            continue;
        }
        bool is_free = is_plain(p, v) && entry_node(p, p->blocks[v].merge) != join;
        if (is_free && (n->of[join].far || n->of[join].forwardings))
            return is_passed(n, v, join) ? NONE : join;
        v = join;
    }
    return NONE;
}

static bool has_loop_break(const ender *n, uint32_t v) {
    uint32_t loop = n->nodes[v].loop;
    for EDGES(e, n->p->branches, v)
        if (n->p->edges[e].left != NONE && loop != NONE) return true;
    return false;
}

/* One whose cases never join merges at a case, or at a later join that code can break to. */
static void end_switches(ender *n) {
    planner *p = n->p;
    bool has_changed = false;
    for (uint32_t i = 0; i < p->ranked_count; i++) {
        uint32_t v = p->ranked[i];
        if (!is_switch(p, v) || n->nodes[v].first_follower != NONE) continue;
        uint32_t merge = best_merge(n, v, true, NONE);
        if (merge == NONE) continue;
        if (has_loop_break(n, v) && p->forbidden_new & SPVCFG_BREAK_IN_SWITCH &&
            !n->of[merge].convergent &&
            n->nodes[merge].end - n->nodes[merge].position < 64)
            continue;
        uint32_t later = n->nodes[merge].in_count == 1 ? break_target(n, merge) : NONE;
        merge = later != NONE ? later : merge;
        n->nodes[merge].parent = v;
        n->nodes[merge].role = FOLLOWER;
        has_changed = true;
    }
    if (has_changed) survey(n);
}

/* Wrappers */

static bool wants_wrapper(const ender *n, uint32_t v, uint32_t last) {
    const planner *p = n->p;
    if (last == NONE || !is_plain(p, v)) return false;
    if (!n->of[last].far && n->of[last].forwardings <= LONGEST_CHAIN) return false;
    for INSIDE(child, p, v)
        if (n->nodes[child].role == TAIL) return false;
    uint32_t all = CFG_MAY_BREAK | CFG_MAY_CONTINUE;
    bool blocks_exits = (cfg_exits(CFG_LONE_SWITCH, all, p->forbidden_new) & all) != all;
    bool is_worth_flag = n->of[last].far + n->of[last].forwardings > LONGEST_CHAIN;
    if (blocks_exits && n->of[v].loop_exits != n->of[last].loop_exits && !is_worth_flag)
        return false;
    return !is_passed(n, v, last);
}

static void add_wrappers(ender *n) {
    const planner *p = n->p;
    n->of[0].limit = NONE;
    for (uint32_t i = 0; i < p->ranked_count; i++) {
        uint32_t v = p->ranked[i], last = n->nodes[v].last_follower, around = n->of[v].limit;
        uint32_t between = around;
        if (wants_wrapper(n, v, last)) {
            n->nodes[last].role = PAST_WRAPPER;
            between = n->nodes[last].position;
        }
        n->of[v].limit = is_switch(p, v) ? limit_of(p, v) : between;
        for CHILDREN(child, p, v)
            n->of[child].limit = child == last                        ? around
                                 : n->nodes[child].role == FOLLOWER ? between
                                 : is_block(p, v)                     ? n->of[v].limit
                                                                      : NONE;
    }
    for (uint32_t i = 0; i < p->ranked_count; i++)
        for (uint32_t e = n->nodes[p->ranked[i]].first_in; e != NONE; e = p->edges[e].next_in) {
            uint32_t start = start_of(p, e), position = n->nodes[p->ranked[i]].position;
            if (start != NONE && position < n->of[start].limit)
                n->of[start].farthest = most(n->of[start].farthest, position);
        }
    for (uint32_t i = p->ranked_count; i-- > 1;) {
        subtree *here = &n->of[p->ranked[i]], *above = &n->of[n->nodes[p->ranked[i]].parent];
        if (here->reach < above->limit) here->farthest = here->reach;
        above->farthest = most(above->farthest, here->farthest);
    }
}

/* Claims */

static bool is_cut_by(const ender *n, uint32_t header, uint32_t merge) {
    if (is_switch(n->p, header)) return is_passed(n, header, merge);
    for INSIDE(child, n->p, header)
        if (n->of[child].farthest > n->nodes[merge].position) return true;
    return leaves(n, header, n->of[header].limit);
}

/* Whether a header names a block that is no join, while its branches do join later. */
static bool misses_its_join(const ender *n, uint32_t header, uint32_t inner_merge) {
    uint32_t merge = entry_node(n->p, n->p->blocks[header].merge);
    uint32_t last = n->nodes[header].last_follower;
    return merge != NONE && n->nodes[merge].in_count < 2 && last != NONE && last != inner_merge &&
           n->nodes[last].in_count > 1;
}

/* A claim is unsound if the header's branches join somewhere else too, or if they pass a merge
   block that they need not have had. Where two constructs overlap, the one that merges at a join is
   believed. */
static enum verdict judge_claim(ender *n, uint32_t v, uint32_t merge) {
    const plan_node *node = &n->nodes[v], *end = &n->nodes[merge];
    if (end->parent != v) {
        bool is_unsound = !is_block(n->p, end->parent) ||
                          (end->in_count < 2 && !misses_its_join(n, end->parent, merge));
        n->of[end->parent].mark = is_unsound;
        return is_unsound ? UNSOUND : SOUND;
    }
    if (node->first_follower != node->last_follower)
        return n->of[v].mark ? SOUND : node->first_follower == merge ? CUT : UNSOUND;
    return end->in_count < 2 && is_cut_by(n, v, merge) ? CUT : SOUND;
}

/* What cuts a construct may be a break, once a switch around it has the right merge block.
   Returns whether any claim was dropped. */
static bool drop_unsound_claims(ender *n) {
    planner *p = n->p;
    bool has_dropped = false;
    for (uint32_t i = p->ranked_count; i-- > 0;) {
        uint32_t v = p->ranked[i],
                 merge = is_block(p, v) ? entry_node(p, p->blocks[v].merge) : NONE;
        n->of[v].verdict = merge == NONE ? SOUND : judge_claim(n, v, merge);
    }
    for (uint32_t i = 0; i < p->ranked_count; i++) {
        uint32_t v = p->ranked[i];
        subtree *here = &n->of[v];
        here->may_break = i && is_block(p, v) && n->of[n->nodes[v].parent].may_break;
        if (here->verdict == SOUND || (here->verdict == CUT && here->may_break)) continue;
        p->blocks[v].merge = NONE;
        here->may_break |= is_switch(p, v);
        has_dropped = true;
    }
    return has_dropped;
}

/* Selections */

/* Each node is painted once, with the nearest target of an edge that leaves it. */
static void find_nearest(ender *n) {
    const planner *p = n->p;
    subtree *of = n->of;
    for (uint32_t i = 0; i < p->ranked_count; i++) {
        of[p->ranked[i]].unpainted = p->ranked[i];
        of[p->ranked[i]].nearest = NONE;
    }
    for (uint32_t position = 1; position < p->ranked_count; position++) {
        const plan_node *target = &n->nodes[n->node_at[position]];
        for (uint32_t e = target->first_in; e != NONE; e = p->edges[e].next_in)
            for (uint32_t v = p->edges[e].source;;) {
                while (of[v].unpainted != v) v = of[v].unpainted = of[of[v].unpainted].unpainted;
                if (n->nodes[v].end > position) break;
                of[v].nearest = position;
                of[v].unpainted = n->nodes[v].parent;
            }
    }
}

/* The exit in front of which a fork's arms all meet, if the fork should merge there: because it
   said so, or because it ends a loop's header, which has to be split in any case. */
static uint32_t captured_exit(const ender *n, uint32_t v) {
    const planner *p = n->p;
    uint32_t exit = entry_node(p, p->blocks[v].wish), first = n->nodes[v].first_child;
    if (exit == NONE && first != NONE && n->nodes[first].next_sibling != NONE)
        exit = p->blocks[v].continue_node;
    if (exit == NONE || n->nodes[exit].parent == NONE || n->of[v].endings) return NONE;
    uint32_t position = n->nodes[exit].position;
    return n->of[v].nearest == position && n->of[v].last == position ? exit : NONE;
}

/* Whether it has a break, a continue or a merge block as a target, and so needs no header. */
static bool has_exit(const ender *n, uint32_t fork) {
    for EDGES(e, n->p->branches, fork) {
        if (is_loop_exit(n->p, e)) return true;
        const plan_node *target = &n->nodes[n->p->edges[e].target];
        if (target->role >= FOLLOWER) return true;
    }
    return false;
}

static void end_selections(ender *n) {
    planner *p = n->p;
    find_nearest(n);
    for (uint32_t i = 0; i < p->ranked_count; i++) {
        uint32_t v = p->ranked[i];
        plan_node *node = &n->nodes[v];
        if (!is_plain(p, v) || degree(&p->branches, v) != 2 || p->blocks[v].is_latch) continue;
        bool is_wrapped = node->first_follower != NONE;
        if (is_wrapped && n->nodes[node->first_follower].role != PAST_WRAPPER) continue;
        if (is_wrapped) node->end = limit_of(p, v); /* inside its wrapper, nothing follows it */
        else node->captured = captured_exit(n, v);
        if (node->captured != NONE || (p->blocks[v].wish == NONE && has_exit(n, v))) continue;
        uint32_t merge = best_merge(n, v, false, n->of[v].limit);
        if (merge != NONE) n->nodes[merge].role = FOLLOWER;
    }
    cfg_plan_number(p);
}

static bool lay_out(ender *n) {
    planner *p = n->p;
    if (!cfg_plan_tree(p)) return false;
    if (!n->of)
        *n = (ender){p, p->nodes, NEW(p->m, subtree, p->node_count),
                     NEW(p->m, uint32_t, p->node_count)};
    if (p->m->status) return false;
    find_tails(n);
    survey(n);
    end_switches(n);
    add_wrappers(n);
    return true;
}

/* The claims are judged on a tree that has them all. The plan is made on one with the sound. */
bool cfg_plan_ends(planner *p) {
    ender n = {.p = p};
    if (!lay_out(&n) || (drop_unsound_claims(&n) && !lay_out(&n))) return false;
    end_selections(&n);
    cfg_release(n.of);
    cfg_release(n.node_at);
    return true;
}
