/* Stage 2: each loop's merge block and continue target, and which declared merges of selections may
   hold.

   A loop construct is more than its cycle. It also takes the code ahead of a break, as in
   `if (c) { work(); break; }`, so the choice is which one exit to leave outside. */
#include "structurize/planner.h"

/* An edge leaves a block's dominance just when its target is no deeper in the tree. Depths go up
   by two, so that a back edge can count as staying just inside its header. */
typedef struct {
    uint32_t depth;
    uint32_t reach, own_reach; /* the least depth that its subtree, and its cycle, branches to */
    uint32_t convergent;       /* blocks in its subtree */
    uint32_t parents;          /* by forward branches */
    uint32_t declarations;     /* how many headers name it as their merge block */
    uint32_t owner;            /* the selection that gets it */
    block_index last_latch;
    uint32_t latch_count;
    /* The blocks just outside a cycle that it dominates; they are deep if past an inner cycle. */
    uint32_t first_exit[2], next_exit[2];
    bool is_taken; /* by a loop */
    bool is_declared_continue;
    bool is_fork_target; /* of a fork that needs a merge block or continue target as a target */
    bool has_orphan;     /* a join just below it that no header names */
} measure;

typedef struct {
    planner *p;
    measure *of;
    cfg_tree_node *post_dominators; /* once they are needed */
    bool has_dead_branches;
} chooser;

#define FOR_EXITS(x, c, header, deep) \
    for (uint32_t x = (c)->of[header].first_exit[deep]; x != NONE; x = (c)->of[x].next_exit[deep])

static bool dominates(const planner *p, uint32_t a, block_index b) {
    return is_ancestor(p->dominators, a, b);
}

static uint32_t size_below(const planner *p, block_index b) {
    return p->dominators[b].leave - p->dominators[b].enter;
}

/* A header strictly dominates its merge block, which is not in the midst of some other loop, nor
   in a continue construct that the header is outside. */
static bool may_merge_at(const planner *p, block_index header, uint32_t merge) {
    if (merge == NONE || merge == header || !dominates(p, header, merge)) return false;
    if (!p->is_reachable[merge] && p->named_by[merge] != header && p->named_by[merge] != NONE)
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
        block_index b = p->order[i];
        uint32_t above = p->dominators[b].parent;
        c->of[b] = (measure){.depth = above == NONE ? 0 : c->of[above].depth + 2,
                             .reach = NONE,
                             .own_reach = NONE,
                             .owner = NONE,
                             .convergent = has_trait(p, b, SPVCFG_IS_CONVERGENT),
                             .first_exit = {NONE, NONE}};
    }
    for (uint32_t i = p->order_count; i-- > 0;) {
        block_index b = p->order[i];
        uint32_t above = p->dominators[b].parent, loop = p->forest[b].parent;
        measure *here = &c->of[b];
        FOR_EDGES(e, p->branches, b) {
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

static void add_exit(chooser *c, block_index header, block_index exit, int deep) {
    c->of[exit].next_exit[deep] = c->of[header].first_exit[deep];
    c->of[header].first_exit[deep] = exit;
}

static void find_exits(chooser *c) {
    const planner *p = c->p;
    for (uint32_t i = 1; i < p->order_count; i++) {
        block_index b = p->order[i];
        uint32_t loop = cycle_of(p, p->dominators[b].parent), widest = loop;
        if (loop == NONE || is_ancestor(p->forest, loop, b)) continue;
        add_exit(c, loop, b, 0);
        while (p->forest[widest].parent != NONE && p->forest[widest].parent != p->forest[b].parent)
            widest = p->forest[widest].parent;
        if (widest != loop) add_exit(c, widest, b, 1);
    }
}

/* What the declarations, taken together, say that blocks are for. */
static void count_declarations(chooser *c) {
    const planner *p = c->p;
    for (uint32_t i = 0; i < p->order_count; i++) {
        block_index b = p->order[i];
        uint32_t merge = declared(p, p->in->merges, b);
        uint32_t target = declared(p, p->in->continue_targets, b);
        if (target != NONE && is_header(p, b) && target != b && may_merge_at(p, b, target) &&
            is_ancestor(p->forest, b, target))
            c->of[target].is_declared_continue = true;
        if (declares_loop(p, b) == is_header(p, b) && may_merge_at(p, b, merge))
            c->of[merge].declarations++;
    }
    for (uint32_t i = 0; i < p->order_count; i++) {
        block_index b = p->order[i];
        uint32_t above = p->dominators[b].parent;
        if (c->of[b].parents > 1 && !c->of[b].declarations && !c->of[b].is_declared_continue)
            c->of[above].has_orphan = true;
        if (degree(&p->branches, b) != 2 || is_switch(p, b)) continue;
        const uint32_t *targets = &p->branches.to[p->branches.first[b]];
        bool needs_exit = declared(p, p->in->merges, b) == NONE || declares_loop(p, b);
        for (int k = 0; k < 2; k++)
            needs_exit &=
                !c->of[targets[k]].declarations && !c->of[targets[k]].is_declared_continue;
        for (int k = 0; needs_exit && k < 2; k++) c->of[targets[k]].is_fork_target = true;
    }
}

/* Whether the loop's own cycle branches there, and not only an inner one. */
static bool is_left_for(const planner *p, block_index header, block_index exit) {
    FOR_EDGES(e, p->live_reversed, exit)
        if (cycle_of(p, p->live_reversed.to[e]) == header) return true;
    return false;
}

/* Whether the exit `a` makes a better merge block for a loop than `b`. */
static bool is_better_exit(const chooser *c, block_index header, block_index a, block_index b) {
    const planner *p = c->p;
    if (b == NONE) return true;
    block_index outer = p->forest[header].parent;
    weight of_a = {c->of[a].convergent, size_below(p, a)},
           of_b = {c->of[b].convergent, size_below(p, b)};
    if (outer != NONE)
        PREFER_GREATER(is_ancestor(p->forest, outer, a), is_ancestor(p->forest, outer, b));
    PREFER_GREATER(c->of[a].declarations == 0,
                   c->of[b].declarations == 0);                 /* no other header wants it */
    PREFER_GREATER(c->of[a].parents > 1, c->of[b].parents > 1); /* it is a join */
    PREFER_GREATER(of_a.convergent_blocks, of_b.convergent_blocks);
    PREFER_GREATER(magnitude(of_a), magnitude(of_b));
    return place_of(p, a) >= place_of(p, b);
}

static bool is_free_exit(const chooser *c, block_index header, block_index exit) {
    return !c->of[exit].is_taken && c->p->is_reachable[exit] == c->p->is_reachable[header];
}

/* Where the only latch leaves for. With that outside the loop, it can be the continue target. */
static block_index latch_exit(const chooser *c, block_index header) {
    const planner *p = c->p;
    block_index latch = c->of[header].last_latch;
    if (c->of[header].latch_count != 1 || is_switch(p, latch)) return NONE;
    FOR_EXITS(exit, c, header, 0)
        FOR_EDGES(e, p->branches, latch)
            if (p->branches.to[e] == exit && is_free_exit(c, header, exit)) return exit;
    return NONE;
}

/* What a loop's exits lead to. An exit *passes* the loop if the code that it dominates branches to
   a block that the header does not dominate. It is *final* if that code branches nowhere else. */
typedef struct {
    uint32_t passing_count;
    bool is_bypassed; /* the cycle itself branches beyond the header's dominance, or to a taken
                         block */
    block_index best_passing, best_final;
} exit_survey;

static exit_survey survey_exits(const chooser *c, block_index header) {
    const measure *loop = &c->of[header];
    exit_survey found = {0, loop->own_reach <= loop->depth, NONE, NONE};
    for (int deep = 0; deep < 2; deep++)
        FOR_EXITS(exit, c, header, deep) {
            const measure *it = &c->of[exit];
            bool passes = it->reach <= loop->depth, is_final = it->reach > it->depth;
            found.is_bypassed |= !deep && it->is_taken;
            found.passing_count += passes && (it->parents || it->is_taken);
            if (!is_free_exit(c, header, exit) || !it->parents) continue;
            if (passes && is_better_exit(c, header, exit, found.best_passing))
                found.best_passing = exit;
            /* An exit from an inner loop that is laid out within this one belongs to the inner. */
            bool is_ours =
                !deep || place_of(c->p, exit) > loop->last_latch || is_left_for(c->p, header, exit);
            if (is_final && is_ours && is_better_exit(c, header, exit, found.best_final))
                found.best_final = exit;
        }
    return found;
}

static bool is_passed_by_control(exit_survey exits) {
    return exits.passing_count || exits.is_bypassed;
}

/* Chooses a loop's merge block among its exits, or NONE for a new block.

       header <--+
        |  \     |       A is final, so it can stay inside the loop, as `if (c) { A; return; }`.
        A   latch        B passes, and is the only exit that does. So B is the merge block.
     return   |
              B ---> the code after the loop

   All control that passes the loop must go through its merge block. If several exits pass, the
   others then need a flag to skip the chosen one, which pays only if that is large or convergent.
 */
static block_index best_exit(const chooser *c, block_index header, exit_survey exits) {
    enum { SMALL = 4 /* blocks */ };
    block_index best = exits.best_passing;
    if (!is_passed_by_control(exits)) return exits.best_final;
    if (best == NONE || (exits.passing_count == 1 && !exits.is_bypassed)) return best;
    bool is_worth_flag = size_below(c->p, best) > SMALL || c->of[best].convergent;
    return is_worth_flag ? best : latch_exit(c, header);
}

/* An exit that has to be a merge block, stands where a compiler puts one, and is named by no
   header. Then it is the declared merge that is wrong, and not the branches to it. */
static block_index orphaned_exit(const chooser *c, block_index header) {
    uint32_t found = NONE;
    for (int deep = 0; deep < 2; deep++)
        FOR_EXITS(exit, c, header, deep) {
            const measure *it = &c->of[exit];
            if ((it->parents > 1 || it->is_fork_target) && !it->declarations && !it->is_taken &&
                place_of(c->p, exit) > c->of[header].last_latch && is_left_for(c->p, header, exit))
                found = least(found, exit);
        }
    return found;
}

static block_index choose_merge(const chooser *c, block_index header) {
    const planner *p = c->p;
    exit_survey exits = survey_exits(c, header);
    uint32_t best = best_exit(c, header, exits);
    uint32_t named = declares_loop(p, header) ? declared(p, p->in->merges, header) : NONE;
    if (!may_merge_at(p, header, named) || is_ancestor(p->forest, header, named) ||
        c->of[named].is_taken || (is_passed_by_control(exits) && !c->of[named].parents))
        return best;
    uint32_t above = p->dominators[named].parent;
    bool is_own_join = c->of[named].parents > 1 && is_ancestor(p->forest, header, above) &&
                       c->of[named].declarations == 1;
    uint32_t orphan = is_own_join ? NONE : orphaned_exit(c, header);
    return orphan != NONE ? orphan : named;
}

/* It may leave the loop too, but not for code that only the loop leads to. A path there through
   dead code does not count, since that may yet be left out. */
static bool may_be_latch(const chooser *c, block_index header, block_index latch, uint32_t merge) {
    const planner *p = c->p;
    if (is_switch(p, latch) || cycle_of(p, latch) != header) return false;
    FOR_EDGES(e, p->branches, latch) {
        uint32_t other = p->branches.to[e];
        if (other == header || other == merge || c->of[other].is_taken) continue;
        if (c->has_dead_branches || dominates(p, header, other)) return false;
    }
    return true;
}

static bool is_sound_continue(chooser *c, block_index header, uint32_t target, block_index latch) {
    planner *p = c->p;
    if (target == NONE || target == header || !dominates(p, header, target) ||
        !dominates(p, target, latch) || p->forest[target].parent != header)
        return false;
    if (is_header(p, target) && p->in->forbidden & SPVCFG_DECLARED_HEADER) return false;
    if (p->in->forbidden & SPVCFG_CHOICE_IN_CONTINUE && degree(&p->branches, latch) > 1)
        for (block_index b = latch; b != target;)
            if (degree(&p->branches, b = p->dominators[b].parent) > 1 || is_switch(p, b))
                return false;
    if (!c->post_dominators) {
        cfg_tree_node *tree = NEW(p->arena, cfg_tree_node, p->size);
        if (!tree || !cfg_graph_post_dominators(&p->live, p->size, tree)) {
            p->arena->has_failed = true;
            return false;
        }
        c->post_dominators = tree;
    }
    return is_ancestor(c->post_dominators, latch, target);
}

static bool reads_phi_late(const planner *p, block_index header, block_index latch) {
    uint32_t forbidden = declares_loop(p, header) ? p->in->forbidden : p->forbidden_new;
    return forbidden & SPVCFG_LATE_READ && degree(&p->branches, latch) > 1 &&
           has_trait(p, header, SPVCFG_LENDS_PHI);
}

/* NONE if the loop needs a new block for its back edge. */
static block_index choose_continue(chooser *c, block_index header, uint32_t merge) {
    const planner *p = c->p;
    block_index latch = c->of[header].last_latch;
    uint32_t named = declared(p, p->in->continue_targets, header);
    if (c->of[header].latch_count != 1 || !may_be_latch(c, header, latch, merge)) return NONE;
    if (reads_phi_late(p, header, latch)) return NONE;
    if (latch == header || named == latch) return latch;
    bool is_rival = named != NONE && in_tree(p->dominators, named) && c->of[named].declarations &&
                    !c->of[latch].declarations;
    if (!is_rival && is_sound_continue(c, header, named, latch)) return named;
    return c->of[latch].declarations ? NONE
                                     : latch; /* a merge block cannot be the continue target */
}

/* Outermost first. */
static void choose_loops(chooser *c) {
    planner *p = c->p;
    uint32_t one_block_loops = 0;
    for (uint32_t i = 0; i < p->order_count; i++) {
        block_index header = p->order[i];
        if (!is_header(p, header)) continue;
        plan_block *loop = &p->blocks[header];
        loop->loop_merge = choose_merge(c, header);
        loop->continue_target = choose_continue(c, header, loop->loop_merge);
        /* spirv-val counts loops of one block as nested even when they stand in a row. */
        if (loop->continue_target == header && ++one_block_loops > p->most_depth / 4 &&
            declared(p, p->in->continue_targets, header) != header)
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
        block_index b = p->order[i];
        uint32_t merge = declared(p, p->in->merges, b);
        if (merge == NONE || declares_loop(p, b) || degree(&p->branches, b) == 0) continue;
        p->blocks[b].preferred_merge = merge;
        if (p->blocks[b].is_latch || !may_merge_at(p, b, merge) || c->of[merge].is_taken) continue;
        /* A switch around nothing holds no block, so it may as well serve for breaks. */
        if (is_switch(p, b) && degree(&p->branches, b) == 1 &&
            p->branches.to[p->branches.first[b]] == merge && c->of[merge].parents == 1)
            continue;
        uint32_t rival = c->of[merge].owner;
        if (rival != NONE && is_switch(p, rival) && !c->of[rival].has_orphan && !is_switch(p, b) &&
            (degree(&p->branches, rival) > 1 || c->of[merge].parents > 1))
            continue;
        if (rival != NONE) p->blocks[rival].merge = NONE;
        c->of[merge].owner = b;
        p->blocks[b].merge = merge;
    }
}

bool cfg_choose_loops(planner *p) {
    chooser c = {p, NEW(p->arena, measure, p->size), NULL, false};
    p->blocks = NEW(p->arena, plan_block, p->size);
    if (p->arena->has_failed) return false;
    for (block_index b = 0; b < p->size; b++)
        p->blocks[b] = (plan_block){NONE, NONE, NONE, NONE, NONE, NONE, NONE, false};
    measure_reach(&c);
    find_exits(&c);
    count_declarations(&c);
    choose_loops(&c);
    choose_selections(&c);
    cfg_release(c.of);
    return !p->arena->has_failed;
}
