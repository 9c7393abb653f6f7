/* Where paths join, a value stays undefined only if that can be pinned on one branch outcome:

            F                 x is written in B alone.
          /   \               At J it is undefined whenever F goes to C,
         B     C              and a use is certain if it post-dominates J.
          \   /
            J

   These are the two levels of clang's -Wuninitialized and -Wsometimes-uninitialized. */
#include "paths/paths.h"

bool cfg_is_inevitable(tracer *t, block_index from, block_index block) {
    const cfg_module *m = t->m;
    if (from == block) return true;
    if (!t->post_dominators && !m->arena->has_failed)
        t->post_dominators = cfg_post_dominator_tree(m->arena, &m->successors, &m->predecessors,
                                                     m->block_count, NULL);
    return t->post_dominators && is_ancestor(t->post_dominators, block, from);
}

/* Some outcomes may well never be taken: the missing default of a switch, the end of a search that
   always succeeds, and what a constant decides. */
static bool is_plausible(const cfg_module *m, block_index fork, block_index arm) {
    word_offset at = m->blocks[fork].terminator;
    if (is_constant(opcode_of(m, branch_condition(m, at)))) return false;
    if (opcode_at(m, at) == OpSwitch) return arm != m->nodes[fork].merge;
    return m->nodes[arm].merge_of == NONE ||
           opcode_at(m, m->blocks[m->nodes[arm].merge_of].merge) != OpLoopMerge;
}

/* Finds the branch outcome after which an edge is sure to be taken; `to` is NONE for a return. */
static bool find_outcome(tracer *t, block_index from, block_index to, undefined *state) {
    const cfg_module *m = t->m;
    state->fork = from;
    state->arm = to;
    if (degree(&m->successors, from) > 1) return is_plausible(m, from, to);
    for (block_index above = m->dominators[from].parent; above != NONE;
         above = m->dominators[above].parent) {
        t->budget.spent++;
        if (cfg_is_inevitable(t, above, from)) continue;
        FOR_EDGES(e, m->successors, above) {
            state->fork = above;
            state->arm = m->successors.to[e];
            if (cfg_is_inevitable(t, state->arm, from) && is_plausible(m, above, state->arm))
                return true;
        }
        break;
    }
    return false;
}

/* What all arrivals have in common: undefined always, or else by the one cause that some share. */
static undefined common(const arrival *rows, uint32_t count) {
    undefined found = rows[0].state;
    for (uint32_t i = 1; i < count && found.leaves; i++) {
        undefined next = rows[i].state;
        uint64_t leaves = found.leaves & next.leaves;
        if (!is_always(found) && !is_always(next) &&
            (found.fork != next.fork || found.arm != next.arm))
            leaves = 0;
        found = with_leaves(is_always(found) && !is_always(next) ? next : found, leaves);
    }
    return found;
}

static bool is_back_edge(const cfg_module *m, block_index from, block_index to) {
    return to != NONE && m->nodes[from].rank >= m->nodes[to].rank;
}

undefined cfg_join(tracer *t, block_index block) {
    const cfg_module *m = t->m;
    const arrival *rows = ROWS(arrival, t->arrivals);
    uint32_t count = ROW_COUNT(arrival, t->arrivals), entries = 0;
    undefined found = count ? common(rows, count) : (undefined){0}, entering = {0};
    t->arrivals.count = 0;
    bool is_header = false;
    for (uint32_t i = 0; i < count; i++) {
        bool is_back = is_back_edge(m, rows[i].parent, block);
        is_header |= is_back;
        if (!is_back) entering = rows[i].state, entries++;
    }
    if (is_header) {
        /* What an earlier iteration's branch left undefined, a still earlier one may have written.
         */
        if (entries != 1 || (found.leaves && found.fork == entering.fork))
            return entries == 1 ? found : (undefined){0};
        if (is_always(entering)) entering.fork = entering.arm = block;
        else if (!entering.leaves || entering.loop_plus_one ||
                 !cfg_is_inevitable(t, entering.anchor, block))
            return (undefined){0};
        entering.anchor = block;
        entering.loop_plus_one = block + 1;
        return entering;
    }
    if (is_always(found)) return found;
    if (found.leaves && block != NONE && is_ancestor(m->dominators, found.anchor, block))
        return found;
    for (uint32_t i = 0; i < count; i++) {
        undefined state = rows[i].state;
        block_index parent = rows[i].parent;
        if (!state.leaves || state.loop_plus_one) continue;
        bool is_sure =
            is_always(state) ? find_outcome(t, parent, block, &state)
            : found.leaves
                ? cfg_is_inevitable(t, state.anchor, block == NONE ? parent : block)
                : degree(&m->successors, parent) < 2 && cfg_is_inevitable(t, state.anchor, parent);
        state.anchor = block;
        if (is_sure)
            return found.leaves && !is_always(rows[i].state) ? with_leaves(state, found.leaves)
                                                             : state;
    }
    return (undefined){0};
}
