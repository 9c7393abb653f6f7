/* The invocations that wait at each block. Those that arrive along several edges become one flow,
   and so do their values for the block's phis. */
#include "machine/machine.h"

static bool are_concurrent(const flow *a, const flow *b) {
    return a->left & b->right || a->right & b->left;
}

static spread spread_between(const machine *k, const flow *a, const flow *b) {
    uint64_t *either = k->masks + 2 * k->words;
    spread found = wider((spread)a->doubt, (spread)b->doubt);
    if (found >= BY_ID || are_equal_masks(k, a->mask, b->mask)) return found;
    FOR_WORDS(i, k) either[i] = a->mask[i] | b->mask[i];
    found = wider(found, wider(cfg_spread_of_mask(k, a->mask, either),
                               cfg_spread_of_mask(k, b->mask, either)));
    return found;
}

/* The spread of the question which of two flows an invocation is in. */
spread cfg_choice_between(const machine *k, const flow *a, const flow *b) {
    if (k->p->is_for_runs || !are_concurrent(a, b)) return BY_WORKGROUP;
    return wider(BY_SUBGROUP, spread_between(k, a, b));
}

/* `into` is empty, and gets the very record of `from`. */
static void take_over(machine *k, flow *into, const flow *from) {
    uint64_t *mask = copy_mask(k, into->mask, from->mask);
    *into = *from;
    into->mask = mask;
    into->changed_at = ++k->time;
}

/* Returns whether `into` has changed. `from` keeps its record of accesses. */
bool cfg_absorb(machine *k, flow *into, const flow *from) {
    if (!has_any(k, into->mask)) {
        take_over(k, into, from);
        if (from->memory) into->memory = k->listener->share(k, from->memory, false);
        return true;
    }
    flow before = *into;
    uint64_t new_lanes = 0;
    into->is_open_to_all = !are_concurrent(into, from) &&
                           are_equal_masks(k, into->mask, from->mask) &&
                           (may_all_be_there(into) || may_all_be_there(from));
    if (!k->p->is_for_runs) into->doubt = (uint8_t)spread_between(k, into, from);
    FOR_WORDS(i, k) new_lanes |= from->mask[i] & ~into->mask[i], into->mask[i] |= from->mask[i];
    if (into->lone != from->lone) into->lone = 0;
    into->left |= from->left;
    into->right |= from->right;
    into->changed_at = ++k->time;
    into->compared_at = least(into->compared_at, from->compared_at);
    bool has_new_accesses = into->memory && k->listener->join(k, &into->memory, from->memory);
    return has_new_accesses || into->lone != before.lone || new_lanes ||
           into->doubt != before.doubt || into->left != before.left || into->right != before.right;
}

void cfg_clear_flow(machine *k, flow *f) {
    if (f->memory) k->listener->drop(k, f->memory);
    f->memory = NULL;
    clear_mask(k, f->mask);
}

static void spread_at_least(value *v, spread how) {
    if (v->is_known || how == BY_WORKGROUP) return;
    v->spread = (uint8_t)wider((spread)v->spread, how);
    v->lone = 0;
}

/* An iteration of a widened loop stands for many, and invocations may leave in different ones. */
static void leave_loop(machine *k, position header, const edge *taken, flow *going) {
    const program *p = k->p;
    loop_state *loop = &k->loops[header];
    if (loop->is_widened && going->lone != loop->entry_lone) going->lone = 0;
    flow bare = *going;
    spread least_spread = loop->is_widened ? (spread)going->doubt : BY_WORKGROUP;
    loop->was_left = true;
    uint8_t origin = loop->is_cut ? CFG_FROM_CUT | CFG_FROM_UNKNOWN : 0;
    for (uint32_t i = 0; i < taken->move_count; i++) {
        value *moved = &k->registers[p->moves.items[taken->first_move + 2 * i]];
        spread_at_least(moved, least_spread);
        moved->origin |= origin;
    }
    if (!block_in(p, header)->first_live_out) return;
    spread choice =
        has_any(k, loop->exited.mask) ? cfg_choice_between(k, &loop->exited, going) : BY_WORKGROUP;
    for (uint32_t i = block_in(p, header)->first_live_out; i;
         i = ROWS(live_out, p->live_outs)[i - 1].next) {
        live_out row = ROWS(live_out, p->live_outs)[i - 1];
        uint64_t *defined = k->gathered_masks + (size_t)(i - 1) * k->words;
        if (!dominates(p->ir, row.block, block_in(p, k->at)->block)) continue;
        cfg_merge_value(k, &k->registers[row.gathered], defined, &k->registers[row.value],
                        going->mask, choice);
        spread_at_least(&k->registers[row.gathered], least_spread);
        k->registers[row.gathered].origin |= origin;
        FOR_WORDS(w, k) defined[w] |= going->mask[w];
        k->steps++;
    }
    bare.memory = NULL;
    cfg_absorb(k, &loop->exited, &bare);
}

/* The blocks that an edge skips are those that its invocations surely run. */
static void trace(machine *k, const edge *taken, const uint64_t *mask) {
    const program *p = k->p;
    uint32_t most_visits = traces_all(p) ? 1 << 17 : 4096;
    ir_label last = block_in(p, k->at)->block, target = block_in(p, taken->target)->block;
    uint32_t who = 0;
    for (uint32_t i = 0; i < 2; i++)
        if (traced_lane(k, i) != NONE && has_lane(mask, traced_lane(k, i))) who |= 1u << i;
    if (!who && (target != NONE || !p->request->watch_count)) return;
    for (ir_label b = taken->next; b != NONE;
         b = b == target ? NONE : p->post_dominators[b].parent, k->steps++) {
        const ir_block *own = &p->ir->blocks[last = b];
        cfg_visit visit = {own->source, own->start, own->end, who};
        if (who && ROW_COUNT(cfg_visit, k->visits) < most_visits)
            APPEND(k->arena, &k->visits, visit);
    }
    if (target == NONE)
        FOR_LANES(lane, k, mask) k->ended_at[lane] = last_of(p->ir, last);
}

/* Takes over the flow's record of accesses. */
void cfg_take_edge(machine *k, const edge *taken, flow *going) {
    const program *p = k->p;
    flow *there = &k->waiting[taken->target];
    spread choice = taken->move_count && has_any(k, there->mask)
                        ? cfg_choice_between(k, there, going)
                        : BY_WORKGROUP;
    for (uint32_t i = 0; i < taken->move_count; i++, k->steps++) {
        const uint32_t *pair = p->moves.items + taken->first_move + 2 * i;
        cfg_merge_value(k, &k->registers[pair[0]], there->mask, &k->registers[pair[1]], going->mask,
                        choice);
    }
    for (position header = block_in(p, k->at)->loop;
         header != NONE && (taken->target < header || taken->target > block_in(p, header)->repeat);
         header = block_in(p, header)->outer, k->steps++)
        leave_loop(k, header, taken, going);
    if (k->traced[0] != NONE || p->request->watch_count) trace(k, taken, going->mask);
    add_lane(k->is_waiting, taken->target);
    if (has_any(k, there->mask)) cfg_absorb(k, there, going), k->listener->drop(k, going->memory);
    else take_over(k, there, going);
    going->memory = NULL;
}

/* What a flow that runs at the same time has done may conflict with what this one does. A branch's
   bit is dropped once no flow is left on its other arm. */
static void meet_concurrent_flows(machine *k) {
    uint64_t left = 0, right = 0;
    FOR_BITS(at, k->is_waiting, 0, ROW_COUNT(scheduled_block, k->p->blocks)) {
        const flow *other = &k->waiting[at];
        k->steps++;
        if (!other->memory) continue;
        left |= other->left, right |= other->right;
        if (are_concurrent(&k->now, other) && other->changed_at > k->now.compared_at)
            k->listener->join(k, &k->now.memory, other->memory);
    }
    k->now.compared_at = k->time;
    k->now.left &= right;
    k->now.right &= left;
}

/* Makes the flow at the first block that has one the current flow. Returns false if none is left.
 */
bool cfg_begin_block(machine *k) {
    const program *p = k->p;
    position exit = ROW_COUNT(scheduled_block, p->blocks) - 1;
    if ((k->at = next_bit(k->is_waiting, k->at, exit)) == exit) return false;
    const scheduled_block *block = block_in(p, k->at);
    flow *waiting = &k->waiting[k->at];
    uint64_t *empty = k->now.mask;
    k->is_waiting[k->at / 64] &= ~(UINT64_C(1) << k->at % 64);
    cfg_clear_flow(k, &k->now);
    k->now = *waiting;
    waiting->mask = empty, waiting->memory = NULL;
    if (p->is_for_runs || !k->now.memory) return true;
    if (k->now.left | k->now.right) meet_concurrent_flows(k);
    if (block->rejoins != NONE && !k->loops[k->at].is_repeating) {
        bool is_after_loop =
            block_in(p, block->rejoins)->loop == block->rejoins && block->outer != block->rejoins;
        k->now.doubt =
            (uint8_t)least(k->now.doubt, is_after_loop ? k->loops[block->rejoins].entry_doubt
                                                       : k->doubts[block->rejoins]);
    }
    k->now.doubt = (uint8_t)most(k->now.doubt, least(spread_of_case(k), BY_ID));
    k->doubts[k->at] = k->now.doubt;
    return true;
}
