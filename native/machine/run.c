/* Runs the first block at which invocations wait, until none are left. */
#include "machine/machine.h"

enum { SPARE_MASKS = 8 };

static uint64_t *new_masks(machine *k, size_t count) {
    return NEW_ZEROS(k->arena, uint64_t, count * k->words);
}

bool cfg_prepare_machine(machine *k) {
    const program *p = k->p;
    uint32_t count = ROW_COUNT(scheduled_block, p->blocks);
    k->words = (k->size + 63) / 64;
    k->padded = (k->size + CHUNK - 1) / CHUNK * CHUNK;
    uint64_t *masks = new_masks(k, 3 * (size_t)count + 2 + SPARE_MASKS);
    k->gathered_masks = new_masks(k, ROW_COUNT(live_out, p->live_outs));
    k->registers = NEW_ZEROS(k->arena, value, p->register_count);
    k->waiting = NEW_ZEROS(k->arena, flow, count);
    k->loops = NEW_ZEROS(k->arena, loop_state, count);
    k->doubts = NEW_ZEROS(k->arena, uint8_t, count);
    k->selectors = NEW_ZEROS(k->arena, uint8_t, count);
    k->is_waiting = NEW_ZEROS(k->arena, uint64_t, count / 64 + 1);
    k->scratch.lanes = NEW_ZEROS(k->arena, uint64_t, 2 * k->padded);
    k->ended_at = NEW_ZEROS(k->arena, word_offset, k->size);
    if (k->arena->has_failed) return false;
    k->spare_lanes = k->scratch.lanes + k->padded;
    for (position at = 0; at < count; at++, masks += 3 * k->words) {
        k->waiting[at].mask = masks;
        k->loops[at].exited.mask = masks + k->words;
        k->loops[at].invariant.mask = masks + 2 * k->words;
    }
    k->now = (flow){.mask = masks};
    k->everyone = masks + k->words;
    k->masks = masks + 2 * k->words;
    for (uint32_t lane = 0; lane < k->size; lane++) add_lane(k->everyone, lane);
    for (register_index r = 0; r < p->register_count; r++) set_known(&k->registers[r], 0, 64);
    if (!p->is_for_runs) set_any(&k->registers[0], 64, BY_DATA);
    else k->registers[0].origin = CFG_FROM_UNKNOWN, cfg_list_constants(k);
    return !k->arena->has_failed;
}

/* Steps */

static bool may_have_ended(const machine *k) {
    for (position header = block_in(k->p, k->at)->loop; header != NONE;
         header = block_in(k->p, header)->outer)
        if (k->loops[header].has_unknown_exit && k->loops[header].iteration) return true;
    return false;
}

/* Indexes are taken to be in bounds. So a loop that may have ended by now has; and an invocation
   that may not be here is not. Any other overrun is real, or means that the constants do not fit.
 */
static void run_access(machine *k, const step *it) {
    site *own = site_at(k->p, it->count);
    const value *address = &k->registers[it->a];
    uint64_t *inside = k->masks + 4 * k->words, any = address->bits, hash = 0;
    if (address->is_varying) {
        const uint64_t *lanes = address->lanes, padded = k->padded;
        any = 0;
        FOR_ALL(lane, padded) any |= lanes[lane], hash += lanes[lane] ^ lane << 8;
    }
    copy_mask(k, inside, k->now.mask);
    /* What is unknown of it may be the choice of another pointer. */
    bool is_near =
        address->is_known ||
        !((highest(address->unknown, true) - lowest(address->unknown, true)) >> OFFSET_BITS);
    if (any & OUT_OF_BOUNDS && own->pointer && is_near)
        FOR_ACTIVE(lane, k)
            inside[lane / 64] &= ~((uint64_t)(lane_of(address, lane) >> 62 == 1) << lane % 64);
    if (!k->p->is_for_runs && !are_equal_masks(k, inside, k->now.mask)) {
        if (may_have_ended(k))
            FOR_WORDS(i, k) k->now.mask[i] = inside[i] = k->now.doubt ? inside[i] : 0;
        else if (!k->now.doubt || k->p->rests_on_defaults) note_overrun(k, own);
    }
    hash += address->is_known ? any : address->unknown.low_bits;
    FOR_WORDS(i, k) hash = scrambled(hash + inside[i]);
    k->signature = scrambled(k->signature + hash + it->count);
    if ((k->p->is_for_runs || has_any(k, inside)) && !is_unfit(k->p, own))
        k->listener->access(k, it, inside);
}

/* Barriers are taken to be uniform. So past one, no other flow is running, and all are here. */
static void run_barrier(machine *k, step *it) {
    k->listener->barrier(k, it);
    it->seen = (uint16_t)k->run;
    k->signature = scrambled(k->signature + it->count);
    if (!(it->mode & WAITS_FOR_WORKGROUP)) return;
    k->now.left = k->now.right = 0;
    k->now.doubt = BY_WORKGROUP;
    k->now.lone = 0;
}

static void apply_facts(machine *k, value *out, ir_value n) {
    cfg_values *v = k->p->values;
    if (!is_integer(&k->p->ir->nodes[n]) || out->is_varying) return;
    if (!k->facts && !(k->facts = NEW_ZEROS(k->arena, register_fact, k->p->register_count))) return;
    register_fact *known = &k->facts[out - k->registers];
    if (!known->is_asked) {
        fact f = cfg_fact_at(v, n, k->p->ir->nodes[n].block);
        *known = (register_fact){f.range, true, f.variance.is_uniform, !is_any(f.range)};
    }
    if (known->is_uniform) out->spread = BY_WORKGROUP;
    if (known->narrows || out->bits) cfg_narrow_value(out, known->range);
    for (uint32_t i = 0; i < k->supposition_count && out->spread == BY_WORKGROUP; i++) {
        const supposition *each = &k->suppositions[i];
        if (each->node == n || (each->is_shared && v->numbers[each->node] == v->numbers[n]))
            cfg_narrow_value(out, each->range);
        if (each->compared && v->numbers[each->compared] == v->numbers[n])
            cfg_narrow_value(out, each->implied);
    }
}

static void apply_choices(machine *k, value *out, ir_value n) {
    out->producer = n;
    for (uint32_t i = 0; k->is_forced && i < k->inputs.choice_count; i++)
        if (k->inputs.choices[i].address == (CFG_FORCED | k->p->values->numbers[n]))
            set_known(out, k->inputs.choices[i].bits & low_bits(out->width), out->width);
}

static void run_step(machine *k, step *it) {
    value *out = &k->registers[it->out];
    k->steps++;
    switch (it->kind) {
    case COMPUTE:
        cfg_run_compute(k, it);
        if (k->p->is_for_runs && is_comparison(it->operation.code)) k->listener->test(k, it);
        break;
    case GUESS: cfg_run_guess(k, it); break;
    case CONSTANT: set_known(out, it->bits, it->operation.width), out->origin = it->mode; break;
    case BUILT_IN:
        if (out->set_in != k->run) cfg_run_built_in(k, it);
        out->set_in = k->run;
        break;
    case INDEX: cfg_run_index(k, it); break;
    case LOOK_UP:
    case LOAD: cfg_run_load(k, it); break;
    case ATOMIC: cfg_run_atomic(k, it); break;
    case GROUP: cfg_run_group(k, it); break;
    case STORE:
    case BLUR: cfg_run_store(k, it); break;
    case ACCESS: run_access(k, it); break;
    case BARRIER: run_barrier(k, it); break;
    default: k->listener->watch(k, it);
    }
    if (it->node && k->p->is_for_runs) apply_choices(k, out, it->node);
    else if (it->node && k->is_precise && !out->is_known) apply_facts(k, out, it->node);
}

/* Branches */

static void note_split(machine *k, const scheduled_block *block, const uint64_t *mask) {
    uint32_t a = traced_lane(k, 0), b = traced_lane(k, 1);
    if (a != NONE && b != NONE && has_lane(k->now.mask, a) && has_lane(k->now.mask, b) &&
        has_lane(mask, a) != has_lane(mask, b))
        k->split = last_of(k->p->ir, block->block);
}

/* An iteration of a widened loop stands for all that are a whole number of periods later. */
static bool is_ruled_out(machine *k, const edge *taken, const flow *going) {
    for (const supposition *each = k->suppositions; each < k->suppositions + k->supposition_count;
         each++) {
        if (each->loop == NONE || !leaves(k, taken, each->loop)) continue;
        const loop_state *loop = &k->loops[each->loop];
        k->cannot_suppose |= going->doubt != BY_WORKGROUP ||
                             !are_equal_masks(k, going->mask, k->everyone) || loop->period % 2;
        if (loop->iteration % 2 != each->range.low_bits % 2) return true;
    }
    return false;
}

static void send(machine *k, const scheduled_block *block, uint32_t number, flow going,
                 bool is_apart) {
    const edge *taken = &ROWS(edge, k->p->edges)[block->first_edge + number];
    if (!has_any(k, going.mask)) return;
    if (!k->registers[block->condition].is_known && block->loop != NONE &&
        leaves(k, taken, block->loop))
        k->loops[block->loop].has_unknown_exit = k->loops[block->loop].had_unknown_exit = true;
    if (k->supposition_count && is_ruled_out(k, taken, &going)) return;
    note_split(k, block, going.mask);
    going.memory = k->listener->share(k, k->now.memory, is_apart);
    cfg_take_edge(k, taken, &going);
}

/* A chunk's truths go into the bytes of a word, whose lowest bits one product then gathers. */
static void gather_truths(const uint64_t *lanes, uint32_t count, uint64_t *ones, uint64_t *maybes) {
    const uint64_t lowest_bits = 0x0101010101010101, gatherer = 0x0102040810204080;
    *ones = *maybes = 0;
    for (uint32_t start = 0; start < count; start += CHUNK) {
        uint64_t bytes = 0;
        FOR_ALL(lane, CHUNK) bytes |= (lanes[start + lane] & 0xFF) << 8 * lane;
        *ones |= (bytes & lowest_bits) * gatherer >> 56 << start;
        *maybes |= (bytes >> 1 & lowest_bits) * gatherer >> 56 << start;
    }
}

static void run_fork(machine *k, const scheduled_block *block, const value *condition) {
    uint64_t *masks = k->masks + 5 * k->words, *unsure = masks + 2 * k->words,
             bit = UINT64_C(1) << k->at % 64;
    flow arms[2] = {k->now, k->now};
    FOR_WORDS(i, k) {
        uint64_t ones = condition->bits == 1 ? UINT64_MAX : 0,
                 maybes = condition->bits > 1 ? UINT64_MAX : 0;
        if (condition->is_varying && k->now.mask[i])
            gather_truths(condition->lanes + 64 * i, least(k->padded - 64 * i, 64), &ones, &maybes);
        if (condition->width != 1 && !condition->is_known) ones = 0, maybes = UINT64_MAX;
        unsure[i] = k->now.mask[i] & maybes;
        masks[i] = k->now.mask[i] & (ones | maybes);
        masks[k->words + i] = k->now.mask[i] & ~ones;
    }
    spend_on_lanes(k, condition->is_varying);
    bool has_two = has_any(k, masks) && has_any(k, masks + k->words),
         is_unsure = has_any(k, unsure);
    bool are_exclusive =
        are_equal_masks(k, unsure, k->now.mask) && condition->spread == BY_WORKGROUP;
    if (is_unsure && condition->width == 1 && condition->lone && !k->now.lone)
        arms[!condition->lone_truth].lone = condition->lone;
    if (has_two && !are_exclusive) arms[0].left |= bit, arms[1].right |= bit;
    for (uint32_t i = 0; i < 2; i++) {
        arms[i].mask = masks + i * k->words;
        arms[i].is_open_to_all =
            may_all_be_there(&k->now) && (!is_unsure || truths_by_inputs(condition) >> !i & 1);
        if (is_unsure)
            arms[i].doubt = (uint8_t)wider(wider(k->now.doubt, condition->spread),
                                           cfg_spread_of_mask(k, unsure, arms[i].mask));
        send(k, block, i, arms[i], has_two && !i && (block->has_barrier || k->is_precise));
    }
}

static void run_switch(machine *k, const scheduled_block *block, const value *selector) {
    const switch_case *cases = ROWS(switch_case, k->p->cases);
    uint64_t *rest = k->masks + 5 * k->words, *own = rest + k->words;
    spread how = cfg_spread_of(k, selector, k->now.mask);
    range members = cfg_range_of_value(k, selector, k->now.mask), others = members;
    flow going = k->now;
    k->selectors[k->at] = (uint8_t)wider(how, spread_of_case(k));
    if (how != BY_WORKGROUP)
        going.left |= UINT64_C(1) << k->at % 64, going.right |= UINT64_C(1) << k->at % 64;
    if (!selector->is_known) going.doubt = (uint8_t)wider(going.doubt, how);
    going.is_open_to_all &= selector->is_known || how == BY_WORKGROUP;
    copy_mask(k, rest, k->now.mask);
    for (uint32_t i = block->first_case; i < block->end_case; i++, k->steps++) {
        range literal = cfg_range_of(cases[i].literal, members.width);
        if (!cfg_range_includes(members, literal)) continue;
        others = cfg_range_refine(others, LESS | GREATER, literal, false);
        FOR_WORDS(w, k) own[w] = selector->is_known ? 0 : rest[w];
        FOR_LANES(lane, k, selector->is_known ? rest : own)
            if (selector->is_known && lane_of(selector, lane) == cases[i].literal)
                add_lane(own, lane);
        FOR_WORDS(w, k) rest[w] &= selector->is_known ? ~own[w] : UINT64_MAX;
        spend_on_lanes(k, 1);
        going.mask = own;
        send(k, block, cases[i].edge, going, block->has_barrier || k->is_precise);
    }
    going.mask = rest;
    if (!is_empty(others)) send(k, block, 0, going, false);
}

static void run_branch(machine *k, const scheduled_block *block) {
    const value *condition = &k->registers[block->condition];
    if (block->edge_count == 1 && !block->is_switch) {
        cfg_take_edge(k, &ROWS(edge, k->p->edges)[block->first_edge], &k->now);
        return;
    }
    if (k->cut_after && cfg_cut_loop(k, block)) return;
    if (k->p->is_for_runs && condition->origin & CFG_FROM_UNKNOWN)
        k->guessed_test = last_of(k->p->ir, block->block);
    if (k->p->is_for_runs ? block->is_switch : !condition->is_known) k->listener->branch(k, block);
    if (block->is_switch) {
        run_switch(k, block, condition);
    } else if (condition->is_known && !condition->is_varying && condition->bits <= 1) {
        k->now.is_open_to_all = may_all_be_there(&k->now);
        send(k, block, !condition->bits, k->now, false);
    } else {
        run_fork(k, block, condition);
    }
}

/* Blocks */

static void run_block(machine *k, const scheduled_block *block) {
    if (block->loop == k->at) {
        loop_state *loop = &k->loops[k->at];
        if (!loop->is_repeating) cfg_enter_loop(k, block), loop->outer_signature = k->signature;
        loop->is_repeating = false;
        k->signature = 0;
        add_lane(k->is_waiting, block->repeat);
    }
    for (uint32_t i = block->first_phi; i < block->end_phi; i++, k->steps++) {
        value *phi = phi_at(k, i), arrived = phi[1];
        phi[1] = phi[0], phi[0] = arrived;
        if (k->is_precise && !phi->is_known) apply_facts(k, phi, k->p->phis.items[i]);
    }
    for (uint32_t i = block->first_step; i < block->end_step && !k->has_stopped; i++) {
        run_step(k, step_at(k->p, i));
        if (step_at(k->p, i)->kind == ACCESS && !has_any(k, k->now.mask)) return;
    }
    if (!k->has_stopped) run_branch(k, block);
}

bool cfg_run_machine(machine *k, void *memory) {
    const program *p = k->p;
    uint32_t count = ROW_COUNT(scheduled_block, p->blocks);
    k->subgroup_shift = trailing_zeros(k->subgroup_size);
    k->run++;
    k->has_conflict = false;
    k->at = k->steps = k->guessed_test = k->overrun = 0;
    if (!k->workgroup) {
        k->dispatch = k->run;
        k->stored_count = k->split = k->known_inputs.count = k->visits.count = 0;
    }
    k->has_stopped = k->is_forced = k->cannot_suppose = k->has_cut_short = false;
    for (position at = 0; at < count; at++) k->loops[at].had_unknown_exit = false;
    for (uint32_t i = 0; i < k->inputs.choice_count; i++)
        k->is_forced |= k->inputs.choices[i].address >= CFG_FORCED;
    memset(k->ended_at, 0, k->size * sizeof *k->ended_at);
    k->now = (flow){copy_mask(k, k->now.mask, k->everyone), memory, .doubt = BY_WORKGROUP};
    for (uint32_t i = 0; i < p->setup_count; i++) run_step(k, step_at(p, i));
    cfg_take_edge(k, &(edge){0, 0, 0, 0}, &k->now);
    while (!is_stopped(k) && cfg_begin_block(k)) {
        const scheduled_block *block = block_in(p, k->at);
        k->steps++;
        if (block->is_repeat) cfg_end_iteration(k, block->loop);
        else run_block(k, block);
    }
    cfg_clear_flow(k, &k->now);
    for (position at = 0; at < count; at++) {
        cfg_clear_flow(k, &k->waiting[at]);
        cfg_clear_flow(k, &k->loops[at].invariant);
        k->loops[at].is_widened = k->loops[at].is_repeating = false;
    }
    memset(k->is_waiting, 0, (count / 64 + 1) * sizeof *k->is_waiting);
    return !is_stopped(k);
}
