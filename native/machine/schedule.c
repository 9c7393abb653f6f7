/* Puts the blocks of the slice in the order in which they run: reverse post-order, with each loop
   in one piece. Running the first block that has invocations then reconverges them as early as can
   be. An edge skips to the nearest post-dominator that is in the slice. */
#include "machine/program.h"

typedef struct {
    program *p;
    const cfg_values *v;
    position *position_of; /* by block; for one outside the slice, that of where it skips to */
    position exit;
} scheduler;

static bool is_header(const scheduler *s, ir_label b) { return s->v->loop_kinds[b] != CFG_NO_LOOP; }

static bool place_blocks(scheduler *s) {
    program *p = s->p;
    const cfg_ir *ir = p->ir;
    uint32_t *room =
        NEW_ZEROS(p->arena, uint32_t, ir->block_count); /* then: the next free place in it */
    if (!room) return false;
    for (ir_label b = ir->block_count; b-- > 0;) {
        if (!p->block_marks[b]) continue;
        room[b] += 1u + is_header(s, b);
        *(p->loops[b].parent == NONE ? &s->exit : &room[p->loops[b].parent]) += room[b];
    }
    for (position at = 0; at <= s->exit; at++)
        APPEND(p->arena, &p->blocks,
               ((scheduled_block){.block = NONE, .loop = NONE, .rejoins = NONE}));
    position next = 0;
    for (ir_label b = 0; b < ir->block_count && !p->arena->has_failed; b++) {
        if (!p->block_marks[b]) continue;
        ir_label outer = p->loops[b].parent;
        position *place = outer == NONE ? &next : &room[outer], at = s->position_of[b] = *place;
        scheduled_block *own = block_in(p, at);
        *place += room[b];
        own->block = b;
        own->outer = outer == NONE ? NONE : s->position_of[outer];
        own->loop = is_header(s, b) ? at : own->outer;
        own->repeat = *place - 1;
        own->shared_switch =
            shared_switch_of(p, b) == NONE ? NONE : s->position_of[shared_switch_of(p, b)];
        if (is_header(s, b))
            *block_in(p, own->repeat) = (scheduled_block){b, .loop = at, .rejoins = NONE,
                                                          .shared_switch = NONE, .is_repeat = true};
        room[b] = at + 1;
    }
    return !p->arena->has_failed;
}

static position skips_to(scheduler *s, ir_label b) {
    const cfg_tree_node *tree = s->p->post_dominators;
    ir_label last = b;
    while (last != NONE && s->position_of[last] == NONE) last = tree[last].parent;
    position found = last == NONE ? s->exit : s->position_of[last];
    for (; b != last; b = tree[b].parent) s->position_of[b] = found;
    return found;
}

/* A value that is used outside its loop is gathered at each loop that lies between. */
static void note_use(scheduler *s, ir_value n, ir_label user, ir_label *gathered_up_to) {
    program *p = s->p;
    const ir_node *node = &p->ir->nodes[n];
    if (!p->register_of[n] || !p->block_marks[node->block] ||
        (!node->operand_count && node->kind != IR_READ_ONLY))
        return;
    ir_label loop =
        gathered_up_to[n] ? p->loops[gathered_up_to[n] - 1].parent : loop_around(p, node->block);
    for (; loop != NONE && !is_inside(p, user, loop); loop = p->loops[loop].parent) {
        scheduled_block *header = block_in(p, s->position_of[loop]);
        live_out row = {p->register_of[n], p->register_count++, node->block,
                        header->first_live_out};
        header->first_live_out = APPEND(p->arena, &p->live_outs, row) + 1;
        header->passes_on_index |= p->node_marks[n] & FEEDS_ADDRESS;
        gathered_up_to[n] = loop + 1;
    }
}

static void note_operands(scheduler *s, ir_value n, ir_label *gathered_up_to) {
    const cfg_ir *ir = s->p->ir;
    FOR_INPUTS(operand, i, ir, n) {
        ir_label user = ir->nodes[n].kind == IR_PHI ? incoming_block(ir, n, i) : ir->nodes[n].block;
        if (ir->nodes[operand].block != user) note_use(s, operand, user, gathered_up_to);
    }
}

static bool find_live_outs(scheduler *s) {
    program *p = s->p;
    const cfg_ir *ir = p->ir;
    ir_label *gathered_up_to = NEW_ZEROS(p->arena, ir_label, ir->node_count); /* from 1 */
    if (!gathered_up_to) return false;
    FOR_MARKED(n, p) note_operands(s, n, gathered_up_to);
    if (p->follows_results)
        FOR_EFFECTS(n, ir)
            if (cfg_first_result_of(p, n) != NONE) note_operands(s, n, gathered_up_to);
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++) {
        const site *each = site_at(p, i);
        if (!is_in_slice(p, each)) continue;
        note_use(s, each->pointer, ir->nodes[each->node].block, gathered_up_to);
        note_use(s, each->stride, ir->nodes[each->node].block, gathered_up_to);
        for (uint32_t k = 0; k < 3; k++)
            note_use(s, each->coordinates[k], ir->nodes[each->node].block, gathered_up_to);
    }
    for (uint32_t i = 0; i < ROW_COUNT(probe, p->probes); i++)
        note_use(s, probe_at(p, i)->operand, ir->nodes[probe_at(p, i)->node].block, gathered_up_to);
    for (ir_label b = 0; b < ir->block_count; b++) {
        if (p->block_marks[b] & HAS_NEEDED_BRANCH)
            note_use(s, ir->blocks[b].condition, b, gathered_up_to);
        for (uint32_t i = 0; p->block_marks[b] && i < p->request->watch_count; i++)
            note_use(s, cfg_watched_value(p, &p->request->watches[i], b), b, gathered_up_to);
    }
    return true;
}

/* `a || b` is a phi of `a` and `b`, and on its edge `a` is known. A run keeps it, to aim by it. */
static register_index register_on_edge(const program *p, ir_value n, ir_label from, ir_label to) {
    uint32_t truth = p->is_for_runs ? NONE : cfg_truth_on_edge(p->ir, n, from, to);
    return truth == NONE ? p->register_of[n] : p->truths[truth];
}

static void add_edge(scheduler *s, ir_label from, ir_label to) {
    program *p = s->p;
    const cfg_ir *ir = p->ir;
    edge made = {to == NONE ? s->exit : skips_to(s, to), to, p->moves.count, 0};
    ir_label target = block_in(p, made.target)->block;
    if (target != NONE && is_header(s, target) && is_inside(p, from, target))
        made.target = block_in(p, made.target)->repeat;
    for (ir_value phi = target == NONE ? 0 : ir->blocks[target].first_phi; phi;
         phi = (ir_value)ir->nodes[phi].next_phi) {
        if (!p->node_marks[phi] || !cfg_reserve(p->arena, &p->moves, 2)) continue;
        register_index from_register = 0;
        FOR_INPUTS(incoming, i, ir, phi)
            if (incoming_block(ir, phi, i) == from)
                from_register = register_on_edge(p, incoming, from, to);
        push(p->arena, &p->moves, p->register_of[phi] + 1);
        push(p->arena, &p->moves, from_register);
        made.move_count++;
        p->is_too_large |= (p->slice_steps += ir->nodes[phi].operand_count) > 1 << 26;
    }
    APPEND(p->arena, &p->edges, made);
}

static ir_label successor_labelled(const cfg_ir *ir, ir_label b, spv_id label) {
    FOR_ADJACENT(next, ir->successors, b)
        if (declared_id(ir->m, ir->m->blocks[ir->blocks[next].source].start) == label) return next;
    return NONE;
}

/* The first edge is that of a true condition, or the default of a switch. */
static void add_edges(scheduler *s, scheduled_block *own) {
    program *p = s->p;
    const cfg_ir *ir = p->ir;
    const cfg_module *m = p->m;
    ir_label b = own->block;
    word_offset at = m->blocks[ir->blocks[b].source].terminator;
    own->first_edge = ROW_COUNT(edge, p->edges);
    own->first_case = ROW_COUNT(switch_case, p->cases);
    own->condition =
        p->block_marks[b] & HAS_NEEDED_BRANCH ? p->register_of[ir->blocks[b].condition] : 0;
    if (!(p->block_marks[b] & HAS_NEEDED_BRANCH)) {
        add_edge(s, b,
                 degree(&ir->successors, b) == 1 ? ir->successors.to[ir->successors.first[b]]
                                                 : p->post_dominators[b].parent);
    } else if (opcode_at(m, at) != OpSwitch) {
        add_edge(s, b, successor_labelled(ir, b, true_label(m, at)));
        add_edge(s, b, successor_labelled(ir, b, false_label(m, at)));
    } else {
        own->is_switch = true;
        add_edge(s, b, successor_labelled(ir, b, switch_default(m, at)));
        uint32_t pair = cfg_case_words(m, at);
        for (uint32_t i = FIRST_CASE; pair && i < length_at(m, at) && !p->is_too_large; i += pair) {
            uint64_t high = pair > 2 ? m->words[at + i + 1] : 0;
            switch_case row = {(high << 32 | m->words[at + i]) &
                                   low_bits(ir->nodes[ir->blocks[b].condition].width),
                               ROW_COUNT(edge, p->edges) - own->first_edge, false};
            APPEND(p->arena, &p->cases, row);
            add_edge(s, b, successor_labelled(ir, b, m->words[at + i + pair - 1]));
            p->is_too_large |= (p->slice_steps += degree(&ir->successors, b) / 4) > 1 << 26;
        }
    }
    own->edge_count = ROW_COUNT(edge, p->edges) - own->first_edge;
    own->end_case = ROW_COUNT(switch_case, p->cases);
}

/* The nearest dominator in the slice and in the same loop, if all its paths lead here. */
static position rejoined(const scheduler *s, ir_label b) {
    const program *p = s->p;
    ir_label loop = p->loops[b].parent;
    /* If a loop can be left only through it, some may get here in a later iteration. */
    for (ir_label around = loop; around != NONE && is_ancestor(p->post_dominators, b, around);
         around = p->loops[around].parent)
        FOR_ADJACENT(latch, p->ir->predecessors, around)
            if (is_inside(p, latch, around) && !dominates(p->ir, b, latch)) return NONE;
    for (ir_label above = p->ir->dominators[b].parent;
         above != NONE && is_ancestor(p->post_dominators, b, above);
         above = p->ir->dominators[above].parent)
        if (p->block_marks[above] && (p->loops[above].parent == loop || above == loop) &&
            shared_switch_of(p, above) == shared_switch_of(p, b))
            return s->position_of[above];
    return NONE;
}

/* Marks the branches that decide whether a barrier runs, and those that decide about these. */
static void mark_barrier_branches(scheduler *s, cfg_list *pending) {
    program *p = s->p;
    while (pending->count) {
        ir_label b = pending->items[--pending->count];
        FOR_FRONTIER(i, &p->entry->deciders, b) {
            ir_label fork = frontier_block(&p->entry->deciders, i);
            bool *has_barrier = &block_in(p, s->position_of[fork])->has_barrier;
            if (!*has_barrier) push(p->arena, pending, fork);
            *has_barrier = true;
        }
    }
}

bool cfg_make_program(program *p, bool is_for_runs) {
    const cfg_ir *ir = p->ir;
    scheduler s = {p, p->values, NEW_NONES(p->arena, position, ir->block_count), 0};
    cfg_list with_barrier = {0};
    p->is_for_runs = is_for_runs;
    p->steps.count = p->blocks.count = p->edges.count = p->cases.count = p->moves.count =
        p->phis.count = p->live_outs.count = 0;
    p->register_count = 1;
    p->register_of = NEW_ZEROS(p->arena, register_index, ir->node_count);
    if (p->arena->has_failed || !cfg_slice(p) || !place_blocks(&s)) return false;
    cfg_add_setup_steps(p);
    for (ir_label b = 0; b < ir->block_count && !p->arena->has_failed; b++) {
        if (!p->block_marks[b]) continue;
        scheduled_block *own = block_in(p, s.position_of[b]);
        own->first_phi = p->phis.count;
        FOR_BLOCK_PHIS(phi, ir, b) {
            if (p->node_marks[phi]) push(p->arena, &p->phis, phi);
            own->feeds_address |= (p->node_marks[phi] & FEEDS_ADDRESS) != 0;
        }
        own->end_phi = p->phis.count;
        own->first_step = ROW_COUNT(step, p->steps);
        cfg_add_steps_of(p, b);
        own->end_step = ROW_COUNT(step, p->steps);
        own->rejoins = rejoined(&s, b);
        for (uint32_t i = own->first_step; i < own->end_step; i++)
            if (step_at(p, i)->kind == BARRIER) push(p->arena, &with_barrier, b);
    }
    if (p->arena->has_failed || (ir->has_loop && !find_live_outs(&s))) return false;
    mark_barrier_branches(&s, &with_barrier);
    for (position at = 0; at < s.exit && !p->is_too_large; at++)
        if (!block_in(p, at)->is_repeat) add_edges(&s, block_in(p, at));
    return !p->is_too_large && !p->arena->has_failed;
}
