/* Stage 2: each loop's merge block and continue target, and which selections' claims may hold.

   A loop construct is more than its cycle. It also takes the code on the way out, as in
   `if (c) { work(); break; }`, so the choice is which one way out to leave outside. */
#include "plan.h"

/* An edge leaves a block's dominance just when its target is no deeper in the tree. Depths go up
   by two, so that a back edge can count as staying just inside its header. */
typedef struct {
    uint32_t depth;
    uint32_t reach, own_reach; /* the least depth that its subtree, and its cycle, branches to */
    uint32_t convergent;       /* blocks in its subtree */
    uint32_t parents;          /* by forward branches */
    uint32_t claims;           /* how many headers name it as their merge block */
    uint32_t claimant;         /* the selection that gets it */
    uint32_t last_latch, latch_count;
    /* The blocks just outside a cycle that it dominates; they are deep if past an inner cycle. */
    uint32_t first_exit[2], next_exit[2];
    bool is_taken; /* by a loop */
    bool is_fork_target; /* of a fork that needs a merge block or continue target as a target */
    bool has_orphan;     /* a join just below it that no header names */
} measure;

typedef struct {
    planner *p;
    measure *of;
    cfg_tree_node *post_dominators; /* once they are needed */
    bool has_dead_branches;
} chooser;

#define EXITS(x, c, header, deep) \
    (uint32_t x = (c)->of[header].first_exit[deep]; x != NONE; x = (c)->of[x].next_exit[deep])

static bool dominates(const planner *p, uint32_t a, uint32_t b) {
    return is_ancestor(p->dominators, a, b);
}

static uint32_t size_below(const planner *p, uint32_t b) {
    return p->dominators[b].leave - p->dominators[b].enter;
}

/* A header strictly dominates its merge block, which is not in the midst of some other loop, nor
   in a continue construct that the header is outside. */
static bool may_merge_at(const planner *p, uint32_t header, uint32_t merge) {
    if (merge == NONE || merge == header || !dominates(p, header, merge)) return false;
    if (!p->is_reachable[merge] && p->named_by[merge] != header &&
        p->named_by[merge] != NONE)
        return false;
    uint32_t loop = p->forest[merge].parent;
    if (loop == NONE) return true;
    uint32_t target = p->blocks[loop].continue_target;
    if (target != NONE && dominates(p, target, merge) && !dominates(p, target, header))
        return false;
    return is_ancestor(p->forest, loop, header);
}

static void measure_reach(chooser *c) {
    const planner *p = c->p;
    for (uint32_t i = 0; i < p->order_count; i++) {
        uint32_t b = p->order[i], above = p->dominators[b].parent;
        c->of[b] = (measure){.depth = above == NONE ? 0 : c->of[above].depth + 2,
                             .reach = NONE, .own_reach = NONE, .claimant = NONE,
                             .convergent = has_trait(p, b, SPVCFG_IS_CONVERGENT),
                             .first_exit = {NONE, NONE}};
    }
    for (uint32_t i = p->order_count; i-- > 0;) {
        uint32_t b = p->order[i], above = p->dominators[b].parent, loop = p->forest[b].parent;
        measure *here = &c->of[b];
        for EDGES(e, p->branches, b) {
            measure *there = &c->of[p->branches.to[e]];
            bool is_back = dominates(p, p->branches.to[e], b);
            here->reach = least(here->reach, there->depth + is_back);
            here->own_reach = least(here->own_reach, there->depth + is_back);
            c->has_dead_branches |= !p->is_reachable[b] && !is_back;
            there->parents += !is_back;
            there->latch_count += is_back;
            if (is_back) there->last_latch = most(there->last_latch, b);
        }
        if (above != NONE) {
            c->of[above].reach = least(c->of[above].reach, here->reach);
            c->of[above].convergent += here->convergent;
        }
        if (loop != NONE) c->of[loop].own_reach = least(c->of[loop].own_reach, here->own_reach);
    }
}

static void add_exit(chooser *c, uint32_t header, uint32_t exit, int deep) {
    c->of[exit].next_exit[deep] = c->of[header].first_exit[deep];
    c->of[header].first_exit[deep] = exit;
}

static void find_exits(chooser *c) {
    const planner *p = c->p;
    for (uint32_t i = 1; i < p->order_count; i++) {
        uint32_t b = p->order[i], loop = cycle_of(p, p->dominators[b].parent), widest = loop;
        if (loop == NONE || is_ancestor(p->forest, loop, b)) continue;
        add_exit(c, loop, b, 0);
        while (p->forest[widest].parent != NONE && p->forest[widest].parent != p->forest[b].parent)
            widest = p->forest[widest].parent;
        if (widest != loop) add_exit(c, widest, b, 1);
    }
}

/* What the declarations, taken together, say that blocks are for. */
static void count_claims(chooser *c) {
    const planner *p = c->p;
    for (uint32_t i = 0; i < p->order_count; i++) {
        uint32_t b = p->order[i], merge = claimed(p, p->in->merges, b);
        uint32_t target = claimed(p, p->in->continue_targets, b);
        if (target != NONE && is_header(p, b) && target != b && may_merge_at(p, b, target) &&
            is_ancestor(p->forest, b, target))
            c->of[target].is_taken = true; /* for now */
        if (declares_loop(p, b) == is_header(p, b) && may_merge_at(p, b, merge))
            c->of[merge].claims++;
    }
    for (uint32_t i = 0; i < p->order_count; i++) {
        uint32_t b = p->order[i], above = p->dominators[b].parent;
        if (c->of[b].parents > 1 && !c->of[b].claims && !c->of[b].is_taken)
            c->of[above].has_orphan = true;
        if (degree(&p->branches, b) != 2 || is_switch(p, b)) continue;
        const uint32_t *targets = &p->branches.to[p->branches.first[b]];
        bool needs_exit = claimed(p, p->in->merges, b) == NONE || declares_loop(p, b);
        for (int k = 0; k < 2; k++)
            needs_exit &= !c->of[targets[k]].claims && !c->of[targets[k]].is_taken;
        for (int k = 0; needs_exit && k < 2; k++) c->of[targets[k]].is_fork_target = true;
    }
    for (uint32_t i = 0; i < p->order_count; i++) c->of[p->order[i]].is_taken = false;
}

/* Whether the loop's own cycle branches there, and not only an inner one. */
static bool is_left_for(const planner *p, uint32_t header, uint32_t exit) {
    for EDGES(e, p->live_reversed, exit)
        if (cycle_of(p, p->live_reversed.to[e]) == header) return true;
    return false;
}

static uint32_t better_exit(const chooser *c, uint32_t header, uint32_t a, uint32_t b) {
    const planner *p = c->p;
    if (a == NONE) return b;
    uint32_t outer = p->forest[header].parent, exits[] = {a, b};
    uint64_t worth[2];
    for (int k = 0; k < 2; k++) {
        const measure *exit = &c->of[exits[k]];
        bool goes_round = outer != NONE && is_ancestor(p->forest, outer, exits[k]);
        worth[k] = (uint64_t)goes_round << 63 | (uint64_t)!exit->claims << 62 |
                   (uint64_t)(exit->parents > 1) << 61 |
                   heft(exit->convergent, size_below(p, exits[k])) << 28 | place_of(p, exits[k]);
    }
    return worth[0] > worth[1] ? a : b;
}

static bool is_free_exit(const chooser *c, uint32_t header, uint32_t exit) {
    return !c->of[exit].is_taken && c->p->is_reachable[exit] == c->p->is_reachable[header];
}

/* Where the only latch leaves for. With that outside the loop, it can be the continue target. */
static uint32_t latch_exit(const chooser *c, uint32_t header) {
    const planner *p = c->p;
    uint32_t latch = c->of[header].last_latch;
    if (c->of[header].latch_count != 1 || is_switch(p, latch)) return NONE;
    for EXITS(exit, c, header, 0)
        for EDGES(e, p->branches, latch)
            if (p->branches.to[e] == exit && is_free_exit(c, header, exit)) return exit;
    return NONE;
}

/* Whatever else goes on past the loop has to pass its merge block, and so needs a flag. */
static uint32_t best_exit(const chooser *c, uint32_t header, bool *is_left) {
    const measure *loop = &c->of[header];
    uint32_t going_on = 0, best = NONE, best_end = NONE;
    bool is_bypassed = loop->own_reach <= loop->depth;
    for (int deep = 0; deep < 2; deep++)
        for EXITS(exit, c, header, deep) {
            is_bypassed |= !deep && c->of[exit].is_taken;
            if (c->of[exit].reach <= loop->depth && (c->of[exit].parents || c->of[exit].is_taken))
                going_on++;
            if (!is_free_exit(c, header, exit) || !c->of[exit].parents) continue;
            if (c->of[exit].reach <= loop->depth) best = better_exit(c, header, best, exit);
            bool is_late = place_of(c->p, exit) > loop->last_latch;
            if (c->of[exit].reach > c->of[exit].depth &&
                (!deep || is_late || is_left_for(c->p, header, exit)))
                best_end = better_exit(c, header, best_end, exit);
        }
    *is_left = going_on || is_bypassed;
    if (!*is_left) return best_end;
    if (best == NONE || (going_on == 1 && !is_bypassed)) return best;
    bool is_worth_flag = size_below(c->p, best) > 4 || c->of[best].convergent;
    return is_worth_flag ? best : latch_exit(c, header);
}

/* A way out that needs to be the merge block, stands where a compiler puts that, and is no
   header's. Then it is the claim that is wrong, and not the branches to it. */
static uint32_t orphaned_exit(const chooser *c, uint32_t header) {
    uint32_t found = NONE;
    for (int deep = 0; deep < 2; deep++)
        for EXITS(exit, c, header, deep) {
            const measure *it = &c->of[exit];
            if ((it->parents > 1 || it->is_fork_target) && !it->claims && !it->is_taken &&
                place_of(c->p, exit) > c->of[header].last_latch && is_left_for(c->p, header, exit))
                found = least(found, exit);
        }
    return found;
}

static uint32_t choose_merge(const chooser *c, uint32_t header) {
    const planner *p = c->p;
    bool is_left;
    uint32_t best = best_exit(c, header, &is_left);
    uint32_t claim = declares_loop(p, header) ? claimed(p, p->in->merges, header) : NONE;
    if (!may_merge_at(p, header, claim) || is_ancestor(p->forest, header, claim) ||
        c->of[claim].is_taken || (is_left && !c->of[claim].parents))
        return best;
    uint32_t above = p->dominators[claim].parent;
    bool is_own_join = c->of[claim].parents > 1 && is_ancestor(p->forest, header, above) &&
                       c->of[claim].claims == 1;
    uint32_t orphan = is_own_join ? NONE : orphaned_exit(c, header);
    return orphan != NONE ? orphan : claim;
}

/* It may leave the loop too, but not for code that only the loop leads to. A way there through
   dead code does not count, since that may yet be left out. */
static bool may_be_latch(const chooser *c, uint32_t header, uint32_t latch, uint32_t merge) {
    const planner *p = c->p;
    if (is_switch(p, latch) || cycle_of(p, latch) != header) return false;
    for EDGES(e, p->branches, latch) {
        uint32_t other = p->branches.to[e];
        if (other == header || other == merge || c->of[other].is_taken) continue;
        if (c->has_dead_branches || dominates(p, header, other)) return false;
    }
    return true;
}

static bool is_sound_continue(chooser *c, uint32_t header, uint32_t target, uint32_t latch) {
    planner *p = c->p;
    if (target == NONE || target == header || !dominates(p, header, target) ||
        !dominates(p, target, latch) || p->forest[target].parent != header)
        return false;
    if (is_header(p, target) && p->in->forbidden & SPVCFG_DECLARED_HEADER) return false;
    if (p->in->forbidden & SPVCFG_CHOICE_IN_CONTINUE && degree(&p->branches, latch) > 1)
        for (uint32_t b = latch; b != target;)
            if (degree(&p->branches, b = p->dominators[b].parent) > 1 || is_switch(p, b))
                return false;
    if (!c->post_dominators) {
        cfg_tree_node *tree = NEW(p->m, cfg_tree_node, p->size);
        if (!tree || !cfg_graph_post_dominators(&p->live, p->size, tree)) {
            p->m->status = CFG_NO_MEMORY;
            return false;
        }
        c->post_dominators = tree;
    }
    return is_ancestor(c->post_dominators, latch, target);
}

static bool reads_phi_late(const planner *p, uint32_t header, uint32_t latch) {
    uint32_t forbidden = declares_loop(p, header) ? p->in->forbidden : p->forbidden_new;
    return forbidden & SPVCFG_LATE_READ && degree(&p->branches, latch) > 1 &&
           has_trait(p, header, SPVCFG_LENDS_PHI);
}

/* NONE if the loop needs a new block for its back edge. */
static uint32_t choose_continue(chooser *c, uint32_t header, uint32_t merge) {
    const planner *p = c->p;
    uint32_t latch = c->of[header].last_latch, claim = claimed(p, p->in->continue_targets, header);
    if (c->of[header].latch_count != 1 || !may_be_latch(c, header, latch, merge)) return NONE;
    if (reads_phi_late(p, header, latch)) return NONE;
    if (latch == header || claim == latch) return latch;
    bool is_rival = claim != NONE && in_tree(p->dominators, claim) && c->of[claim].claims &&
                    !c->of[latch].claims;
    if (!is_rival && is_sound_continue(c, header, claim, latch)) return claim;
    return c->of[latch].claims ? NONE : latch; /* a merge block cannot be the continue target */
}

/* Outermost first. */
static void choose_loops(chooser *c) {
    planner *p = c->p;
    uint32_t one_block_loops = 0;
    for (uint32_t i = 0; i < p->order_count; i++) {
        uint32_t header = p->order[i];
        if (!is_header(p, header)) continue;
        plan_block *loop = &p->blocks[header];
        loop->loop_merge = choose_merge(c, header);
        loop->continue_target = choose_continue(c, header, loop->loop_merge);
        /* spirv-val counts loops of one block as nested even when they stand in a row. */
        if (loop->continue_target == header && ++one_block_loops > p->most_depth / 4 &&
            claimed(p, p->in->continue_targets, header) != header)
            loop->continue_target = NONE;
        if (loop->loop_merge != NONE) c->of[loop->loop_merge].is_taken = true;
        if (loop->continue_target == NONE) continue;
        loop->latch = c->of[header].last_latch;
        p->blocks[loop->latch].is_latch = true;
        if (loop->continue_target != header) c->of[loop->continue_target].is_taken = true;
    }
}

/* Of those that share a merge block the nearest gets it, unless a switch needs it for breaks. */
static void choose_selections(chooser *c) {
    planner *p = c->p;
    for (uint32_t i = 0; i < p->order_count; i++) {
        uint32_t b = p->order[i], merge = claimed(p, p->in->merges, b);
        if (merge == NONE || declares_loop(p, b) || degree(&p->branches, b) == 0) continue;
        p->blocks[b].wish = merge;
        if (p->blocks[b].is_latch || !may_merge_at(p, b, merge) || c->of[merge].is_taken) continue;
        /* A switch around nothing holds no block, so it may as well serve for breaks. */
        if (is_switch(p, b) && degree(&p->branches, b) == 1 &&
            p->branches.to[p->branches.first[b]] == merge && c->of[merge].parents == 1)
            continue;
        uint32_t rival = c->of[merge].claimant;
        if (rival != NONE && is_switch(p, rival) && !c->of[rival].has_orphan && !is_switch(p, b) &&
            (degree(&p->branches, rival) > 1 || c->of[merge].parents > 1))
            continue;
        if (rival != NONE) p->blocks[rival].merge = NONE;
        c->of[merge].claimant = b;
        p->blocks[b].merge = merge;
    }
}

bool cfg_plan_claims(planner *p) {
    chooser c = {p, NEW(p->m, measure, p->size), NULL, false};
    p->blocks = NEW(p->m, plan_block, p->size);
    if (p->m->status) return false;
    for (uint32_t b = 0; b < p->size; b++)
        p->blocks[b] = (plan_block){NONE, NONE, NONE, NONE, NONE, NONE, NONE, false};
    measure_reach(&c);
    find_exits(&c);
    count_claims(&c);
    choose_loops(&c);
    choose_selections(&c);
    cfg_release(c.of);
    return !p->m->status;
}
