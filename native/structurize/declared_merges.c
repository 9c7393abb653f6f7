/* Which of the merge blocks that selections and switches declare fit their branches. */
#include "structurize/survey.h"

static bool is_bypassed_by(const surveyor *n, block_index header, uint32_t merge) {
    if (is_switch(n->p, header)) return cfg_is_passed(n, header, merge);
    FOR_INSIDE(child, n->p, header)
        if (n->of[child].farthest > n->nodes[merge].position) return true;
    return cfg_branches_past(n, header, n->of[header].limit);
}

/* Whether a header names a block that is no join, while its branches do join later. */
static bool misses_its_join(const surveyor *n, block_index header, uint32_t inner_merge) {
    uint32_t merge = entry_node(n->p, n->p->blocks[header].merge);
    uint32_t last = n->nodes[header].last_follower;
    return merge != NONE && n->nodes[merge].in_count < 2 && last != NONE && last != inner_merge &&
           n->nodes[last].in_count > 1;
}

/* Judges the merge block that the header `v` declares, by where that block landed in the nest.

      SOUND           BYPASSED                UNSOUND            two constructs overlap
        v               v                   v                outer
       / \             / \                 / \               |   \
      a   b           a   merge           a   b              |    v
       \ /             \ /                 \ /               |   / \
      merge            join                join           outer's merge
                                            |                    \  |
                                          merge                  merge

   BYPASSED: a branch passes the merge block, which is legal only as a break from a switch around
   it. Where constructs overlap, the one that merges at a join is kept. Inner headers come first. */
static enum verdict judge_declared_merge(surveyor *n, uint32_t v, uint32_t merge) {
    const plan_node *header = &n->nodes[v];
    uint32_t outer = n->nodes[merge].parent;
    bool is_join = n->nodes[merge].in_count > 1;
    if (outer != v) { /* they overlap */
        bool is_outer_loop = !is_block(n->p, outer);
        bool is_unsound = is_outer_loop || (!is_join && !misses_its_join(n, outer, merge));
        n->of[outer].has_unsound_inner = is_unsound;
        return is_unsound ? UNSOUND : SOUND;
    }
    if (header->first_follower == header->last_follower) /* only the merge block follows it */
        return !is_join && is_bypassed_by(n, v, merge) ? BYPASSED : SOUND;
    if (n->of[v].has_unsound_inner) return SOUND; /* the other follower is that header's fault */
    return header->first_follower == merge ? BYPASSED : UNSOUND;
}

/* A bypassed merge is kept if a switch around it gets a new merge block, since the bypass may
   become a break. Returns whether any declared merge was dropped. */
bool cfg_drop_unsound_merges(surveyor *n) {
    planner *p = n->p;
    bool has_dropped = false;
    for (uint32_t i = p->ranked_count; i-- > 0;) {
        uint32_t v = p->ranked[i],
                 merge = is_block(p, v) ? entry_node(p, p->blocks[v].merge) : NONE;
        n->of[v].verdict = merge == NONE ? SOUND : judge_declared_merge(n, v, merge);
    }
    for (uint32_t i = 0; i < p->ranked_count; i++) {
        uint32_t v = p->ranked[i];
        subtree *here = &n->of[v];
        here->may_break = i && is_block(p, v) && n->of[n->nodes[v].parent].may_break;
        if (here->verdict == SOUND || (here->verdict == BYPASSED && here->may_break)) continue;
        p->blocks[v].merge = NONE;
        here->may_break |= is_switch(p, v);
        has_dropped = true;
    }
    return has_dropped;
}
