/* From the slice to a program: a prologue that fills the variables and calls the entry point, and
   then the turns of each function.

   A phi has two registers for each leaf. The edges into its block write the first, each for the
   invocations that take it. The block's turn then takes all of that into the second. */
#include "simulate/simulator.h"

enum { LONGEST_EXIT_PATH = 8, LONGEST_LOOP_TEST = 2 };

/* The registers that a caller or a parent block writes. */
static register_index incoming(simulator *s, spv_id id) {
    uint32_t *first = &s->first_incoming[id_row(s->m, id)];
    if (!*first) *first = cfg_new_registers(s, leaf_count_of(s, id));
    return *first;
}

static void take(simulator *s, spv_id id, register_index first, uint32_t available) {
    register_index leaves[MOST_LEAVES];
    for (uint32_t i = 0; i < leaf_count_of(s, id); i++)
        leaves[i] = i < available && !is_stopped(s)
                        ? cfg_emit_value(s, (step){.kind = TAKE, .a = first + i})
                        : UNKNOWN_VALUE;
    cfg_define(s, id, leaves);
}

static void add_moves(simulator *s, register_index to, uint32_t count, spv_id from) {
    for (uint32_t i = 0; i < count && !is_stopped(s); i++) {
        register_index source = cfg_leaf_of(s, from, i);
        cfg_note_read(s, source);
        push(s->arena, &s->moves, to + i);
        push(s->arena, &s->moves, source);
    }
    s->is_too_large |= s->moves.count > 4 * MOST_REGISTERS;
}

static void add_phi_moves(simulator *s, block_index from, block_index to) {
    const cfg_module *m = s->m;
    spv_id label = declared_id(m, m->blocks[from].start);
    for (word_offset at = m->blocks[to].start; at < m->blocks[to].end && !is_stopped(s);
         at += length_at(m, at)) {
        uint32_t opcode = opcode_at(m, at);
        if (opcode != OpPhi && opcode != OpLabel && opcode != OpLine && opcode != OpNoLine &&
            opcode != OpExtInst)
            break;
        s->lowering_work += length_at(m, at);
        s->is_too_large |= s->lowering_work > 64 * (uint64_t)MOST_REGISTERS;
        if (opcode != OpPhi || !(s->wanted[at] & WANTS_VALUE)) continue;
        for (uint32_t i = FIRST_PHI_PAIR; i + PAIR_LABEL < length_at(m, at); i += 2)
            if (m->words[at + i + PAIR_LABEL] == label)
                add_moves(s, incoming(s, result_id(m, at)), leaf_count_of(s, result_id(m, at)),
                          m->words[at + i]);
    }
}

/* A `break` stands in a block of its own, which is still within the loop. */
static bool leaves_loop(const simulator *s, block_index target) {
    position loop = turn_at(s, s->now)->loop;
    for (uint32_t i = 0; i < LONGEST_EXIT_PATH && loop != NONE; i++) {
        if (s->turn_of[target] > turn_at(s, loop)->repeat || !degree(&s->m->successors, target))
            return true;
        if (degree(&s->m->successors, target) != 1 || s->turn_of[target] == loop) return false;
        target = s->m->successors.to[s->m->successors.first[target]];
    }
    return false;
}

static void add_edge(simulator *s, step *branch, block_index target, uint64_t literal) {
    step_edge made = {literal, NONE, s->moves.count, 0, false};
    if (target != NONE && s->turn_of[target] != NONE) {
        made.target = s->turn_of[target];
        position repeat = turn_at(s, made.target)->repeat;
        if (made.target <= s->now && repeat != NONE && repeat > s->now) made.target = repeat;
        turn_at(s, made.target)->is_lowered = true;
        made.leaves_loop = leaves_loop(s, target);
        add_phi_moves(s, turn_at(s, s->now)->block, target);
        made.move_count = (s->moves.count - made.first_move) / 2;
    }
    branch->ends_loop |= made.leaves_loop;
    branch->count++;
    APPEND(s->arena, &s->edges, made);
}

static void add_cases(simulator *s, step *branch, word_offset at, uint32_t function) {
    const cfg_module *m = s->m;
    uint32_t width = scalar_layout(s, switch_selector(m, at))->width, size = width > 32 ? 2 : 1;
    branch->operation = on_bits(OpIEqual, width);
    add_edge(s, branch, block_labelled(m, switch_default(m, at), function), 0);
    for (uint32_t i = FIRST_CASE; i + size < length_at(m, at); i += size + 1) {
        uint64_t high = size > 1 ? m->words[at + i + 1] : 0;
        add_edge(s, branch, block_labelled(m, m->words[at + i + size], function),
                 (high << 32 | m->words[at + i]) & low_bits(width));
    }
}

static void lower_return(simulator *s, word_offset at, uint32_t function) {
    routine *r = &s->routines[function];
    step made = {.kind = RETURN, .offset = s->moves.count};
    if (opcode_at(s->m, at) == OpReturnValue && r->returns_value)
        add_moves(s, r->result, r->result_count, returned_value(s->m, at));
    made.count = (s->moves.count - made.offset) / 2;
    cfg_emit(s, made);
}

/* Marks the comparisons in a condition such as `i < n && i < 64`. It recurses `depth` deep at most.
 */
static void mark_loop_test(simulator *s, register_index condition, uint32_t depth) {
    step *it = step_at(s, value_in(s, condition)->definition);
    if (it->kind != COMPUTE) return;
    it->ends_loop = true;
    if (!depth || it->operation.width != 1) return;
    mark_loop_test(s, it->a, depth - 1);
    mark_loop_test(s, it->b, depth - 1);
}

static void lower_terminator(simulator *s, word_offset at, uint32_t function) {
    const cfg_module *m = s->m;
    step branch = {.kind = JUMP, .first_edge = ROW_COUNT(step_edge, s->edges)};
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpBranch) {
        add_edge(s, &branch, block_labelled(m, branch_target(m, at), function), 0);
    } else if (opcode == OpBranchConditional) {
        branch.kind = FORK;
        add_edge(s, &branch, block_labelled(m, true_label(m, at), function), 1);
        add_edge(s, &branch, block_labelled(m, false_label(m, at), function), 0);
    } else if (opcode == OpSwitch) {
        branch.kind = SWITCH;
        add_cases(s, &branch, at, function);
    } else if (opcode == OpReturn || opcode == OpReturnValue) {
        lower_return(s, at, function);
        return;
    } else {
        branch.kind = END;
    }
    if (branch.kind == FORK || branch.kind == SWITCH)
        branch.a = branch.count > 1 ? cfg_leaf_of(s, branch_condition(m, at), 0) : ZERO;
    if (branch.ends_loop && branch.a >= FIRST_FREE_REGISTER && !is_stopped(s))
        mark_loop_test(s, branch.a, LONGEST_LOOP_TEST);
    cfg_emit(s, branch);
}

static void lower_call(simulator *s, word_offset at, uint32_t callee) {
    const cfg_module *m = s->m;
    const routine *r = &s->routines[callee];
    step call = {.kind = CALL, .stride = callee, .offset = s->moves.count};
    if (!r->is_ordered) return;
    FOR_PARAMETERS(parameter, number, m, callee) {
        spv_id id = result_id(m, parameter);
        if (FIRST_ARGUMENT + number >= length_at(m, at)) break;
        if (s->wanted[parameter])
            add_moves(s, incoming(s, id), leaf_count_of(s, id),
                      word_at(m, at, FIRST_ARGUMENT + number));
    }
    call.count = (s->moves.count - call.offset) / 2;
    cfg_emit(s, call);
    if (r->returns_value) take(s, result_id(m, at), r->result, r->result_count);
}

static void lower_watches(simulator *s, word_offset at, bool is_of_result) {
    for (uint32_t i = 0; i < s->request.watch_count; i++) {
        const cfg_watch *watch = &s->request.watches[i];
        if (watch->at != at || is_of_result != (offset_of(s->m, watch->operand) == at)) continue;
        cfg_emit(s, (step){.kind = WATCH,
                           .count = i,
                           .a = watch->operand ? cfg_digest(s, ZERO, watch->operand) : ZERO});
    }
}

static void lower_result(simulator *s, word_offset at) {
    const cfg_module *m = s->m;
    uint32_t opcode = opcode_at(m, at);
    bool has_result = form_of(opcode).traits & TRAIT_TYPED;
    spv_id id = has_result ? result_id(m, at) : 0;
    register_index out[MOST_LEAVES] = {0};
    if (opcode == OpPhi) take(s, id, incoming(s, id), MOST_LEAVES);
    else if (opcode == OpVariable || opcode == OpUntypedVariableKHR) cfg_lower_variable(s, id);
    else if (cfg_lower_memory(s, at, out) || !has_result || cfg_lower_value(s, at, out) ||
             cfg_lower_group(s, at, out))
        cfg_define(s, id, out);
    else cfg_lower_unknown(s, at, out), cfg_define(s, id, out);
}

static void lower_instruction(simulator *s, word_offset at, bool is_last) {
    const cfg_module *m = s->m;
    uint8_t wanted = s->wanted[at];
    s->at = at;
    if (wanted & WANTS_BARRIER_AHEAD) {
        cfg_emit(s, (step){.kind = WATCH, .count = NONE});
        cfg_lower_barrier(s, 0);
    }
    if (wanted & WANTS_WATCH) lower_watches(s, at, false);
    if (is_last) return;
    if (opcode_at(m, at) == OpFunctionCall && callee_of(m, at) != NONE) {
        if (wanted & (WANTS_VALUE | WANTS_SITE)) lower_call(s, at, callee_of(m, at));
    } else {
        if (wanted & WANTS_SITE)
            (cfg_memory_use(m, at).pointer ? cfg_lower_site : cfg_lower_barrier)(s, at);
        if (wanted & WANTS_VALUE) lower_result(s, at);
    }
    if (wanted & WANTS_WATCH) lower_watches(s, at, true);
}

static void lower_turn(simulator *s, uint32_t function) {
    const cfg_module *m = s->m;
    const turn *t = turn_at(s, s->now);
    const cfg_block *block = &m->blocks[t->block];
    if (t->is_repeat) {
        cfg_emit(s, (step){.kind = REPEAT, .count = s->turn_of[t->block]});
        return;
    }
    for (word_offset at = block->start; at < block->end && t->is_needed; at += length_at(m, at))
        if (s->wanted[at]) lower_instruction(s, at, at == block->terminator);
    s->at = block->terminator;
    if (s->is_kernel || t->end == NONE || t->is_construct_needed ||
        m->nodes[t->block].merge == NONE) {
        lower_terminator(s, block->terminator, function);
        return;
    }
    step skip = {.kind = JUMP, .first_edge = ROW_COUNT(step_edge, s->edges)};
    add_edge(s, &skip, m->nodes[t->block].merge, 0);
    cfg_emit(s, skip);
}

static void lower_function(simulator *s, uint32_t function) {
    const routine *r = &s->routines[function];
    turn_at(s, r->first)->is_lowered = true;
    for (s->now = r->first; s->now < r->end && !is_stopped(s); s->now++) {
        turn *t = turn_at(s, s->now);
        if (!t->is_lowered && !r->is_irreducible) continue;
        t->first_step = ROW_COUNT(step, s->steps);
        if (s->now == r->first && function != s->entry_function)
            FOR_PARAMETERS(at, number, s->m, function)
                if (s->wanted[at])
                    take(s, result_id(s->m, at), incoming(s, result_id(s->m, at)), MOST_LEAVES);
        lower_turn(s, function);
    }
}

static void lower_prologue(simulator *s) {
    const cfg_module *m = s->m;
    s->now = NONE;
    for (uint32_t i = 0; i < s->globals.variables.count && !is_stopped(s); i++)
        if (s->wanted[offset_of(m, s->globals.variables.items[i])])
            cfg_lower_variable(s, s->globals.variables.items[i]);
    FOR_PARAMETERS(at, number, m, s->entry_function)
        if (s->wanted[at]) cfg_lower_kernel_parameter(s, result_id(m, at));
    cfg_emit(s, (step){.kind = CALL, .stride = s->entry_function});
}

bool cfg_lower(simulator *s) {
    const cfg_module *m = s->m;
    object nameless = {.kind = BUFFER};
    s->first_leaf = NEW_ZEROS(s->arena, uint32_t, m->own->definition_count);
    s->first_incoming = NEW_ZEROS(s->arena, uint32_t, m->own->definition_count);
    s->object_of = NEW_ZEROS(s->arena, uint32_t, m->own->definition_count);
    APPEND(s->arena, &s->objects, nameless);
    cfg_reserve(s->arena, &s->steps, s->wanted_count * 2 * (sizeof(step) / sizeof(uint32_t)));
    cfg_reserve(s->arena, &s->registers, s->wanted_count * 2 * (sizeof(value) / sizeof(uint32_t)));
    cfg_new_registers(s, FIRST_FREE_REGISTER);
    if (is_stopped(s)) return false;
    set_uniform(value_in(s, ZERO), 0, 0);
    value_in(s, ZERO)->is_constant = true;
    s->now = NONE;
    cfg_emit(s, (step){.kind = END}); /* step 0, for the turns that are not lowered */
    for (uint32_t f = 0; f < m->function_count; f++) {
        routine *r = &s->routines[f];
        r->result_count =
            r->returns_value
                ? leaves_in(layout_of(&s->globals, result_type(m, m->functions[f].start)))
                : 0;
        r->result = cfg_new_registers(s, r->result_count);
    }
    lower_prologue(s);
    for (uint32_t f = 0; f < m->function_count && !is_stopped(s); f++)
        if (s->routines[f].is_ordered) lower_function(s, f);
    return !is_stopped(s);
}
