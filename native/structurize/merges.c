/* Stage 4: where each construct ends, so that as few edges as possible need a flag.

   Any tree can be routed; a poor choice here only costs blocks. An edge needs a flag when it
   *passes* a follower as it goes to a later place, unless it can break out past it. */
#include "structurize/survey.h"

enum { LONGEST_CHAIN = 8 }; /* more else-ifs than this are flattened with breaks */

/* Fall-through and shared tails */

/* The case that falls into a join from its outermost level, so that no new block has to. */
static uint32_t falling_case(const planner *p, block_index header, uint32_t join) {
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

static void find_fall_throughs(planner *p, block_index header) {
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
    if (!is_plain(p, v) || p->blocks[v].preferred_merge != NONE) return false;
    bool has_exit = degree(&p->branches, v) < 2;
    FOR_EDGES(e, p->branches, v) has_exit |= p->edges[e].target == merge || is_loop_exit(p, e);
    return has_exit;
}

/* Arms may join ahead of a declared merge block, if no construct nested in them must be left. */
static void keep_shared_tails(surveyor *n, block_index header, uint32_t merge) {
    const planner *p = n->p;
    plan_node *nodes = n->nodes;
    n->of[header].visited_by = header + 1;
    for (uint32_t join = nodes[header].first_follower; join != merge;
         join = nodes[join].next_sibling)
        for (uint32_t e = nodes[join].first_in; e != NONE; e = p->edges[e].next_in) {
            uint32_t v = p->edges[e].source;
            if (is_dispatch(p, nodes[join].block)) return; /* one block may have two edges there */
            if (v != header && !is_unnested(p, v, merge)) return;
            for (; n->of[v].visited_by != header + 1; v = nodes[v].parent) {
                uint32_t above = nodes[v].parent;
                n->of[v].visited_by = header + 1;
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
static void find_tails(surveyor *n) {
    planner *p = n->p;
    for (uint32_t i = 0; i < p->ranked_count; i++) n->of[p->ranked[i]].visited_by = 0;
    for (uint32_t i = p->ranked_count; i-- > 0;) {
        uint32_t v = p->ranked[i],
                 merge = is_block(p, v) ? entry_node(p, p->blocks[v].merge) : NONE;
        if (is_switch(p, v) && !(p->in->forbidden & SPVCFG_FALL_THROUGH)) find_fall_throughs(p, v);
        if (is_plain(p, v) && merge != NONE && merge == n->nodes[v].last_follower &&
            !(p->in->forbidden & SPVCFG_SHARED_TAIL))
            keep_shared_tails(n, v, merge);
    }
}

/* Whether arm `a` makes a better merge block than `b`. The first criterion that differs decides. */
static bool is_better_merge(const surveyor *n, uint32_t fork, uint32_t a, block_index b) {
    if (b == NONE) return true;
    const plan_node *x = &n->nodes[a], *y = &n->nodes[b];
    uint32_t preferred = entry_node(n->p, n->p->blocks[fork].preferred_merge);
    weight of_a = {n->of[a].convergent, x->end - x->position},
           of_b = {n->of[b].convergent, y->end - y->position};
    PREFER_GREATER(a == preferred, b == preferred);
    PREFER_GREATER(x->in_count > 1, y->in_count > 1);
    PREFER_GREATER(x->loop != NONE && n->of[a].reaches_latch,
                   y->loop != NONE && n->of[b].reaches_latch);
    PREFER_GREATER(of_a.convergent_blocks, of_b.convergent_blocks);
    PREFER_GREATER(magnitude(of_a), magnitude(of_b));
    return place_of(n->p, x->block) >= place_of(n->p, y->block);
}

/* The arm or case that can come after a fork whose branches never join, if there is one. */
static uint32_t best_merge(const surveyor *n, uint32_t v, bool may_break, uint32_t limit) {
    const planner *p = n->p;
    uint32_t best = NONE, passing = cfg_count_passing_arms(n, v, may_break, &best);
    if (passing > 1 || cfg_branches_past(n, v, limit)) return NONE;
    if (passing) return n->nodes[best].falls_into == NONE ? best : NONE;
    FOR_INSIDE(child, p, v)
        if (n->nodes[child].falls_into == NONE && is_better_merge(n, v, child, best)) best = child;
    return best;
}

/* Switches */

static uint32_t main_arm(const surveyor *n, uint32_t v) {
    uint32_t best = NONE, best_size = 0;
    bool any_passes = cfg_count_passing_arms(n, v, true, NULL);
    FOR_INSIDE(child, n->p, v) {
        uint32_t size = n->nodes[child].end - n->nodes[child].position;
        if (size <= best_size || (any_passes && n->of[child].reach < n->nodes[v].end)) continue;
        best = child;
        best_size = size;
    }
    return best;
}

/* The first join after a node that code would like to break to. */
static uint32_t break_target(const surveyor *n, uint32_t v) {
    const planner *p = n->p;
    while (v != NONE) {
        uint32_t join = n->nodes[v].last_follower;
        if (join == NONE) {
            v = is_plain(p, v) && cfg_count_passing_arms(n, v, true, NULL) < 2 ? main_arm(n, v)
                                                                               : NONE;
            continue;
        }
        bool is_free = is_plain(p, v) && entry_node(p, p->blocks[v].merge) != join;
        if (is_free && (n->of[join].far || n->of[join].forwardings))
            return cfg_is_passed(n, v, join) ? NONE : join;
        v = join;
    }
    return NONE;
}

static bool has_loop_break(const surveyor *n, uint32_t v) {
    uint32_t loop = n->nodes[v].loop;
    FOR_EDGES(e, n->p->branches, v)
        if (n->p->edges[e].left != NONE && loop != NONE) return true;
    return false;
}

/* A switch whose cases never join merges at a case, or at a later join that code can break to. */
static void end_switches(surveyor *n) {
    planner *p = n->p;
    bool has_changed = false;
    for (uint32_t i = 0; i < p->ranked_count; i++) {
        uint32_t v = p->ranked[i];
        if (!is_switch(p, v) || n->nodes[v].first_follower != NONE) continue;
        uint32_t merge = best_merge(n, v, true, NONE);
        if (merge == NONE) continue;
        if (has_loop_break(n, v) && p->forbidden_new & SPVCFG_BREAK_IN_SWITCH &&
            !n->of[merge].convergent && n->nodes[merge].end - n->nodes[merge].position < 64)
            continue;
        uint32_t later = n->nodes[merge].in_count == 1 ? break_target(n, merge) : NONE;
        merge = later != NONE ? later : merge;
        n->nodes[merge].parent = v;
        n->nodes[merge].role = FOLLOWER;
        has_changed = true;
    }
    if (has_changed) cfg_survey(n);
}

/* Wrappers */

static bool wants_wrapper(const surveyor *n, uint32_t v, uint32_t last) {
    const planner *p = n->p;
    if (last == NONE || !is_plain(p, v)) return false;
    if (!n->of[last].far && n->of[last].forwardings <= LONGEST_CHAIN) return false;
    FOR_INSIDE(child, p, v)
        if (n->nodes[child].role == TAIL) return false;
    uint32_t all = CFG_MAY_BREAK | CFG_MAY_CONTINUE;
    bool blocks_exits = (cfg_exits(CFG_LONE_SWITCH, all, p->forbidden_new) & all) != all;
    bool is_worth_flag = n->of[last].far + n->of[last].forwardings > LONGEST_CHAIN;
    if (blocks_exits && n->of[v].loop_exits != n->of[last].loop_exits && !is_worth_flag)
        return false;
    return !cfg_is_passed(n, v, last);
}

static void add_wrappers(surveyor *n) {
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
        FOR_CHILDREN(child, p, v)
            n->of[child].limit = child == last                      ? around
                                 : n->nodes[child].role == FOLLOWER ? between
                                 : is_block(p, v)                   ? n->of[v].limit
                                                                    : NONE;
    }
    for (uint32_t i = 0; i < p->ranked_count; i++)
        for (uint32_t e = n->nodes[p->ranked[i]].first_in; e != NONE; e = p->edges[e].next_in) {
            uint32_t start = cfg_start_of(p, e), position = n->nodes[p->ranked[i]].position;
            if (start != NONE && position < n->of[start].limit)
                n->of[start].farthest = most(n->of[start].farthest, position);
        }
    for (uint32_t i = p->ranked_count; i-- > 1;) {
        subtree *here = &n->of[p->ranked[i]], *above = &n->of[n->nodes[p->ranked[i]].parent];
        if (here->reach < above->limit) here->farthest = here->reach;
        above->farthest = most(above->farthest, here->farthest);
    }
}

/* Selections */

/* Each node is painted once, with the nearest target of an edge that leaves it. */
static void find_nearest(surveyor *n) {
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

/* The exit in front of which a fork's arms all join, if the fork should merge there: because it
   said so, or because it ends a loop's header, which has to be split in any case. */
static uint32_t captured_exit(const surveyor *n, uint32_t v) {
    const planner *p = n->p;
    block_index exit = entry_node(p, p->blocks[v].preferred_merge);
    uint32_t first = n->nodes[v].first_child;
    if (exit == NONE && first != NONE && n->nodes[first].next_sibling != NONE)
        exit = p->blocks[v].continue_node;
    if (exit == NONE || n->nodes[exit].parent == NONE || n->of[v].endings) return NONE;
    uint32_t position = n->nodes[exit].position;
    return n->of[v].nearest == position && n->of[v].last == position ? exit : NONE;
}

/* Whether it has a break, a continue or a merge block as a target, and so needs no header. */
static bool has_exit(const surveyor *n, uint32_t fork) {
    FOR_EDGES(e, n->p->branches, fork) {
        if (is_loop_exit(n->p, e)) return true;
        const plan_node *target = &n->nodes[n->p->edges[e].target];
        if (target->role >= FOLLOWER) return true;
    }
    return false;
}

static void end_selections(surveyor *n) {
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
        if (node->captured != NONE || (p->blocks[v].preferred_merge == NONE && has_exit(n, v)))
            continue;
        uint32_t merge = best_merge(n, v, false, n->of[v].limit);
        if (merge != NONE) n->nodes[merge].role = FOLLOWER;
    }
    cfg_number_nest(p);
}

static bool lay_out(surveyor *n) {
    planner *p = n->p;
    if (!cfg_build_nest(p)) return false;
    if (!n->of)
        *n = (surveyor){p, p->nodes, NEW(p->arena, subtree, p->node_count),
                        NEW(p->arena, uint32_t, p->node_count)};
    if (p->arena->has_failed) return false;
    find_tails(n);
    cfg_survey(n);
    end_switches(n);
    add_wrappers(n);
    return true;
}

/* Declared merges are judged on a nest that has them all. The plan is made on one without the
 * unsound. */
bool cfg_choose_merges(planner *p) {
    surveyor n = {.p = p};
    if (!lay_out(&n) || (cfg_drop_unsound_merges(&n) && !lay_out(&n))) return false;
    end_selections(&n);
    cfg_release(n.of);
    cfg_release(n.node_at);
    return true;
}
