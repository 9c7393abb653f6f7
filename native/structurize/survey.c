#include "structurize/survey.h"

uint32_t cfg_start_of(const planner *p, uint32_t e) {
    const plan_branch *edge = &p->edges[e];
    if (edge->target == NONE || is_continue_node(p, edge->target)) return NONE;
    return edge->left != NONE ? edge->left : edge->source;
}

uint32_t cfg_count_passing_arms(const surveyor *n, uint32_t v, bool may_break, uint32_t *last) {
    uint32_t count = 0;
    FOR_INSIDE(child, n->p, v) {
        if ((may_break ? n->of[child].reach : n->of[child].farthest) < n->nodes[v].end) continue;
        count++;
        if (last) *last = child;
    }
    return count;
}

static void survey_edge(surveyor *n, uint32_t e) {
    const planner *p = n->p;
    const plan_branch *edge = &p->edges[e];
    uint32_t start = cfg_start_of(p, e), target = edge->target;
    if (target == NONE) return;
    subtree *source = &n->of[edge->source];
    source->last = most(source->last, n->nodes[target].position);
    if (is_loop_exit(p, e)) {
        source->loop_exits++;
        n->of[start == NONE ? n->nodes[target].loop : start].loop_exits--;
    }
    if (start == NONE) {
        n->of[edge->left != NONE ? edge->left : edge->source].reaches_latch |= edge->left == NONE;
        return;
    }
    uint32_t next = n->nodes[start].first_follower;
    n->of[target].far += target != (next != NONE ? next : n->of[start].following);
    n->of[start].own_reach = most(n->of[start].own_reach, n->nodes[target].position);
}

void cfg_survey(surveyor *n) {
    planner *p = n->p;
    cfg_number_nest(p);
    n->of[0] = (subtree){.following = NONE};
    for (uint32_t i = 0; i < p->ranked_count; i++) {
        uint32_t v = p->ranked[i], first = n->nodes[v].first_follower, later = n->of[v].following;
        n->node_at[n->nodes[v].position] = v;
        FOR_CHILDREN(child, p, v) {
            uint32_t next = n->nodes[child].role >= FOLLOWER ? n->nodes[child].next_sibling : first;
            bool is_in_loop = n->nodes[child].loop == v;
            n->of[child] = (subtree){.following = is_in_loop ? NONE : next != NONE ? next : later};
        }
    }
    for (uint32_t i = 0; i < p->ranked_count; i++)
        if (is_block(p, p->ranked[i]))
            FOR_EDGES(e, p->branches, p->ranked[i]) survey_edge(n, e);
    for (uint32_t i = p->ranked_count; i-- > 0;) {
        uint32_t v = p->ranked[i];
        subtree *here = &n->of[v], *above = i ? &n->of[n->nodes[v].parent] : NULL;
        here->reach = most(here->reach, here->own_reach);
        here->convergent += has_trait(p, v, SPVCFG_IS_CONVERGENT);
        here->endings += is_block(p, v) && degree(&p->branches, v) == 0;
        if (n->nodes[v].first_follower == NONE && here->following != NONE &&
            cfg_count_passing_arms(n, v, true, NULL) > 1)
            n->of[here->following].forwardings++;
        if (!above) break;
        above->reach = most(above->reach, here->reach);
        above->last = most(above->last, here->last);
        above->convergent += here->convergent;
        above->loop_exits += here->loop_exits;
        above->endings += here->endings;
        above->reaches_latch |= here->reaches_latch;
    }
}

bool cfg_is_passed(const surveyor *n, uint32_t v, uint32_t follower) {
    uint32_t reach = n->of[v].own_reach;
    for (uint32_t c = n->nodes[v].first_child; c != follower; c = n->nodes[c].next_sibling)
        reach = most(reach, n->of[c].reach);
    return reach > n->nodes[follower].position;
}

bool cfg_branches_past(const surveyor *n, uint32_t v, uint32_t limit) {
    FOR_EDGES(e, n->p->branches, v) {
        if (is_loop_exit(n->p, e)) continue;
        uint32_t position = n->nodes[n->p->edges[e].target].position;
        if (n->nodes[v].end <= position && position < limit) return true;
    }
    return false;
}
