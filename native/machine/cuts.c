/* A search makes sizes large, and so their loops are long. It runs the first iterations, and then
   sends all invocations out of the loop. What the skipped iterations might have changed is unknown
   from then on, so that nothing is reported that rests on it. */
#include "machine/machine.h"

enum { KEPT_ITERATIONS = 2, FROM_HOST = CFG_FROM_INPUT | CFG_FROM_DATA | CFG_FROM_UNKNOWN };

/* A barrier that has not run yet may run in one of those iterations. */
static void skip_iterations(machine *k, position header) {
    const program *p = k->p;
    uint32_t lane = next_bit(k->now.mask, 0, k->size);
    for (position at = header; at < block_in(p, header)->repeat; at++, k->steps++)
        for (uint32_t i = block_in(p, at)->first_step; i < block_in(p, at)->end_step; i++) {
            const step *it = step_at(p, i);
            if (it->kind == BARRIER && it->seen != (uint16_t)k->run) k->listener->barrier(k, it);
            if (it->kind != STORE && it->kind != ATOMIC) continue;
            uint32_t number = object_behind(p, lane_of(&k->registers[it->a], lane));
            if (number != NONE) object_at(p, number)->blurred_in = k->dispatch;
        }
    k->loops[header].is_cut = true;
}

static bool would_all_take(const machine *k, const value *condition, uint32_t number) {
    FOR_ACTIVE(lane, k)
        if (lane_of(condition, lane) == number) return false;
    return true;
}

/* Only an exit to which all paths lead is sure to be taken in the end. Invocations that find no
   such exit stop. So do all, at any other test of what a cut has left unknown. */
bool cfg_cut_loop(machine *k, const scheduled_block *block) {
    const program *p = k->p;
    const value *condition = &k->registers[block->condition];
    const edge *edges = ROWS(edge, p->edges) + block->first_edge;
    if (condition->origin & CFG_FROM_CUT && !p->follows_results && !traces_all(p))
        return k->has_stopped = true;
    if (block->loop == NONE || block->is_switch) return false;
    uint32_t iteration = k->loops[block->loop].iteration, exit = !leaves(k, edges, block->loop);
    uint32_t kept = k->steps > k->cut_after         ? 1
                    : condition->origin & FROM_HOST ? KEPT_ITERATIONS
                                                    : NONE;
    if (iteration < kept || !leaves(k, edges + exit, block->loop) ||
        would_all_take(k, condition, exit))
        return false;
    ir_label target = block_in(p, edges[exit].target)->block;
    if (target != NONE && !is_ancestor(p->post_dominators, target, block_in(p, block->loop)->block))
        return iteration > kept + 1;
    skip_iterations(k, block->loop);
    cfg_take_edge(k, edges + exit, &k->now);
    return true;
}
