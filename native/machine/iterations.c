/* Loops. In the pass, a loop iterates with known counters for as long as that may touch new words.
   Once its accesses repeat with some period, its phis are widened, one period at a time, until they
   and the record of accesses no longer change. So odd and even iterations stay apart for a double
   buffer. */
#include "machine/machine.h"

/* A loop whose accesses keep changing is widened after this many iterations, or steps. */
enum { MOST_ITERATIONS = 4096, MOST_QUICK_ITERATIONS = 64, MOST_LOOP_STEPS = 1 << 17 };

void cfg_enter_loop(machine *k, const scheduled_block *header) {
    const program *p = k->p;
    loop_state *loop = &k->loops[k->at];
    /* A loop that was widened before will be again, so it need not wait for that. */
    bool is_hurried =
        loop->is_widened && loop->period == 1 && !header->feeds_address && !k->is_precise;
    cfg_clear_flow(k, &loop->exited);
    cfg_clear_flow(k, &loop->invariant);
    for (uint32_t i = header->first_live_out; i; i = ROWS(live_out, p->live_outs)[i - 1].next)
        clear_mask(k, k->gathered_masks + (size_t)(i - 1) * k->words);
    *loop = (loop_state){.entry_step = k->steps,
                         .entry_lone = k->now.lone,
                         .had_unknown_exit = loop->had_unknown_exit,
                         .entry_doubt = k->now.doubt,
                         .exited = loop->exited,
                         .invariant = loop->invariant};
    if (!is_hurried) return;
    loop->is_widened = true;
    loop->period = loop->next_widening = 1;
    cfg_absorb(k, &loop->invariant, &k->now);
    k->listener->drop(k, loop->invariant.memory);
    loop->invariant.memory = k->listener->share(k, k->now.memory, true);
    for (uint32_t i = header->first_phi; i < header->end_phi; i++) {
        cfg_widen_value(k, phi_at(k, i) + 2, k->now.mask, phi_at(k, i) + 1, k->now.mask, false,
                        NULL);
        cfg_copy_value(k, phi_at(k, i) + 1, phi_at(k, i) + 2);
    }
}

/* The period with which its accesses repeat, or 0. */
static uint32_t period_of(const loop_state *loop) {
    for (uint32_t period = 1; period <= LONGEST_PERIOD && period < loop->iteration; period++)
        if (loop->signatures[period] == loop->signatures[0]) return period;
    return 0;
}

static void decide_on_widening(machine *k, const scheduled_block *header, loop_state *loop) {
    uint32_t period = period_of(loop);
    /* Once there is a conflict, going on with known counters can lead to no proof. */
    uint32_t allowed =
        k->has_conflict && loop->has_unknown_exit ? MOST_LOOP_STEPS / 64 : MOST_LOOP_STEPS;
    bool is_long = loop->iteration >= MOST_ITERATIONS || k->steps - loop->entry_step > allowed;
    if (!k->is_precise && loop->has_unknown_exit && !header->feeds_address) period = 1;
    if (!is_long && !(period && (loop->has_unknown_exit ||
                                 (!k->is_precise && loop->iteration >= MOST_QUICK_ITERATIONS))))
        return;
    /* Two iterations may look alike though the barrier between them depends on their parity. */
    loop->period = k->is_precise && period == 1 ? 2 : most(period, 1);
    loop->is_widened = true;
    loop->was_left = false;
    k->has_cut_short |= !loop->has_unknown_exit;
    loop->next_widening =
        loop->iteration + (loop->period == 1 && !k->is_precise ? 0 : loop->period);
    for (uint32_t i = header->first_phi; i < header->end_phi; i++)
        cfg_copy_value(k, phi_at(k, i) + 2, phi_at(k, i) + (loop->next_widening > loop->iteration));
}

/* What the analysis of values knows of a phi's value on its back edges. */
static range limit_of(const machine *k, ir_value phi) {
    const cfg_ir *ir = k->p->ir;
    range found = cfg_range_empty(width_of(ir, phi));
    FOR_INPUTS(incoming, i, ir, phi) {
        if (incoming_block(ir, phi, i) < ir->nodes[phi].block) continue;
        range own = cfg_fact_at(k->p->values, incoming, incoming_block(ir, phi, i)).range;
        found = cfg_range_join(found, own.width == found.width ? own : cfg_range_any(found.width));
    }
    return found;
}

/* Returns whether another period must be run. */
static bool widen(machine *k, const scheduled_block *header, loop_state *loop) {
    bool is_first = !loop->invariant.memory, has_changed = false;
    for (uint32_t i = header->first_phi; i < header->end_phi; i++) {
        ir_value phi = k->p->phis.items[i];
        bool has_limit = k->is_precise && is_integer(&k->p->ir->nodes[phi]);
        /* The quick pass has ranges only for addresses, so other low bits would soon be lost. */
        bool keeps_low_bits = k->is_precise || k->p->node_marks[phi] & FEEDS_ADDRESS;
        range limit = has_limit ? limit_of(k, phi) : cfg_range_any(1);
        has_changed |= cfg_widen_value(
            k, phi_at(k, i) + 2, is_first ? k->now.mask : loop->invariant.mask, phi_at(k, i) + 1,
            k->now.mask, keeps_low_bits, has_limit ? &limit : NULL);
        cfg_copy_value(k, phi_at(k, i) + 1, phi_at(k, i) + 2);
    }
    has_changed |= cfg_absorb(k, &loop->invariant, &k->now);
    if (is_first) {
        k->listener->drop(k, loop->invariant.memory);
        loop->invariant.memory = k->listener->share(k, k->now.memory, true);
    } else if (has_changed) {
        cfg_absorb(k, &k->now, &loop->invariant);
    }
    /* Those that never leave may still race with others, so they wait at the end. */
    position exit = ROW_COUNT(scheduled_block, k->p->blocks) - 1;
    if (!has_changed && !loop->was_left)
        cfg_absorb(k, &k->waiting[exit], &k->now), add_lane(k->is_waiting, exit);
    loop->was_left = false;
    loop->next_widening = loop->iteration + loop->period;
    return has_changed;
}

/* All of an iteration has run. Either some invocations go on, or the values that left are final. */
void cfg_end_iteration(machine *k, position at) {
    const program *p = k->p;
    const scheduled_block *header = block_in(p, at);
    loop_state *loop = &k->loops[at];
    bool goes_on = has_any(k, k->now.mask);
    loop->iteration++;
    memmove(loop->signatures + 1, loop->signatures, LONGEST_PERIOD * sizeof *loop->signatures);
    loop->signatures[0] = k->signature;
    loop->outer_signature += k->signature;
    if (goes_on && !p->is_for_runs) {
        if (!loop->is_widened) decide_on_widening(k, header, loop);
        if (loop->is_widened && loop->iteration == loop->next_widening)
            goes_on = widen(k, header, loop);
    }
    if (goes_on) {
        cfg_absorb(k, &k->waiting[at], &k->now);
        add_lane(k->is_waiting, k->at = at);
        loop->is_repeating = true;
        return;
    }
    k->signature = loop->outer_signature;
    cfg_clear_flow(k, &loop->invariant);
    for (uint32_t i = header->first_live_out; i; i = ROWS(live_out, p->live_outs)[i - 1].next) {
        live_out row = ROWS(live_out, p->live_outs)[i - 1];
        if (has_any(k, k->gathered_masks + (size_t)(i - 1) * k->words))
            cfg_copy_value(k, &k->registers[row.value], &k->registers[row.gathered]);
    }
}
