/* Follows undefined values from each entry point to their uses. A function is gone through in
   reverse post-order, again while its loops change anything, and once more to note the uses. At
   first a back edge counts for nothing, so a sum that starts from nothing stays undefined. A callee
   is gone through for each call that passes it something undefined, so this recurses, DEEPEST_CALL
   deep. */
#include "paths/paths.h"

enum { MOST_PASSES = 8, DEEPEST_CALL = 24, MOST_USES = 256, STEPS_EACH = 48 };
enum {
    IS_RUNNING = 1,
    HAS_PLAIN_RESULT = 2,
    HAS_PLAIN_USES = 4
}; /* plain: all it was given is defined */

/* One pass over one function. */
typedef struct {
    uint32_t function, depth;
    block_index block;
    bool is_first, notes_uses, has_loop;
} pass;

/* The leaves of a root that a pointer may point to. */
typedef struct {
    spv_id root;
    uint32_t first;
    uint64_t leaves;
    bool is_exact;
    bool is_too_large; /* a constant picks a part, of a variable whose parts are not told apart */
} place;

static undefined state_in(const tracer *t, uint32_t row) { return ROWS(undefined, t->states)[row]; }

static void set_state(tracer *t, uint32_t *row, undefined state) {
    undefined old = state_in(t, *row);
    if (old.leaves == state.leaves && (!old.leaves || !memcmp(&old, &state, sizeof old))) return;
    t->has_changed |= old.leaves != state.leaves || old.fork != state.fork;
    uint32_t own = *row ? *row : APPEND(t->m->arena, &t->states, state);
    if (own != NONE) ROWS(undefined, t->states)[ *row = own] = state;
}

static uint32_t *definition_row(tracer *t, uint32_t number) {
    while (t->of_definition.count <= number && !t->m->arena->has_failed)
        push(t->m->arena, &t->of_definition, 0);
    t->spare_row = 0;
    return number < t->of_definition.count ? &t->of_definition.items[number] : &t->spare_row;
}

static place place_of(const tracer *t, spv_id pointer) {
    const cfg_module *m = t->m;
    word_offset chains[LONGEST_CHAIN];
    uint32_t depth = 0;
    place found = {cfg_root_of(m, pointer), 0, 0, true, false};
    for (; pointer != found.root && depth < LONGEST_CHAIN; pointer = chain_base(m, chains[depth++]))
        chains[depth] = offset_of(m, pointer);
    spv_id type = pointee_of(m, found.root);
    found.is_exact =
        pointer == found.root && (!depth || layout_of(t->globals, type)->leaves <= MOST_LEAVES);
    found.is_too_large = pointer == found.root && !found.is_exact &&
                         opcode_of(m, word_at(m, chains[depth - 1], FIRST_INDEX)) == OpConstant;
    while (found.is_exact && depth--)
        for (uint32_t i = FIRST_INDEX; i < length_at(m, chains[depth]) && found.is_exact; i++) {
            word_offset index = offset_of(m, m->words[chains[depth] + i]);
            found.is_exact = opcode_at(m, index) == OpConstant &&
                             constant_value(m, index) < layout_of(t->globals, type)->count;
            if (!found.is_exact) break;
            member_layout member = cfg_member(t->globals, type, constant_value(m, index));
            found.first = least(found.first + member.first_leaf, MOST_LEAVES - 1);
            type = member.type;
        }
    found.leaves = cfg_all_leaves(t, type) << found.first;
    return found;
}

/* Lists a root's phis at their blocks, the first time that it matters in a function. */
static void track(tracer *t, const pass *p, spv_id root) {
    cfg_module *m = t->m;
    uint32_t row = id_row(m, root);
    t->is_suspect[row] = true;
    if (t->tracked_in[row] == p->function + 1) return;
    t->tracked_in[row] = p->function + 1;
    cfg_ssa_variable variable = cfg_definitions_of(m, root, p->function);
    for (uint32_t number = variable.first; number < variable.first + variable.count; number++) {
        const cfg_ssa_definition *it = cfg_definition_numbered(m, number);
        t->budget.spent++;
        if (it->write != NONE || *definition_row(t, number)) continue;
        *definition_row(t, number) = APPEND(m->arena, &t->states, (undefined){0}) % NONE;
        variable_phi phi = {root, number, t->first_phi[it->block]};
        t->first_phi[it->block] = APPEND(m->arena, &t->phis, phi) + 1;
        t->has_new_phis = true;
    }
}

static undefined contents(tracer *t, spv_id root, block_index b, word_offset at) {
    cfg_write write = cfg_write_before(t->m, root, b, at);
    if (write.kind == CFG_ON_ENTRY) return state_in(t, t->of_value[id_row(t->m, root)]);
    return write.kind == CFG_UNTRACKED ? (undefined){0}
                                       : state_in(t, *definition_row(t, write.number));
}

static bool is_tracked(const tracer *t, spv_id pointer) {
    spv_id root = cfg_root_of(t->m, pointer);
    return root && t->is_suspect[id_row(t->m, root)];
}

/* By a computed index, it is undefined only if every element is. */
static undefined loaded(tracer *t, const pass *p, spv_id pointer, word_offset at) {
    if (!is_tracked(t, pointer)) return (undefined){0};
    place it = place_of(t, pointer);
    track(t, p, it.root);
    undefined state = contents(t, it.root, p->block, at);
    uint64_t own = cfg_all_leaves(t, pointee_of(t->m, pointer));
    return with_leaves(state, it.is_exact ? state.leaves >> it.first & own
                              : (state.leaves & it.leaves) == it.leaves ? own
                                                                        : 0);
}

/* By a computed index, it counts as a store to every element. */
static void store(tracer *t, const pass *p, spv_id pointer, undefined state, word_offset at) {
    if (!(state.leaves ? cfg_root_of(t->m, pointer) : is_tracked(t, pointer))) return;
    place it = place_of(t, pointer);
    if (definition_of(t->m, it.root)->block == NONE && opcode_of(t->m, it.root) == OpVariable &&
        !is_tracked(t, pointer))
        return;
    track(t, p, it.root);
    cfg_write own = cfg_write_before(t->m, it.root, p->block, at + 1);
    if (own.kind != CFG_INSTRUCTION || own.at != at) return;
    undefined old = contents(t, it.root, p->block, at);
    if (it.is_too_large && (old.leaves || state.leaves)) note_cap(t->m, CFG_CAP_LEAVES, at);
    state = with_leaves(state, it.is_exact ? state.leaves << it.first : 0);
    old = with_leaves(old, old.leaves & ~it.leaves);
    set_state(t, definition_row(t, own.number),
              state.leaves && state.fork != old.fork ? state : either(state, old));
}

static bool is_certain(tracer *t, undefined state, block_index b) {
    if (state.fork == NONE || !state.leaves) return state.leaves;
    block_index latch = state.loop_plus_one ? t->m->nodes[state.loop_plus_one - 1].latch : NONE;
    bool is_own_loop = latch != NONE && t->m->blocks[latch].function == t->m->blocks[b].function;
    return cfg_is_inevitable(t, state.anchor, b) &&
           (!is_own_loop || is_ancestor(t->m->dominators, b, latch));
}

static void note_use(tracer *t, const pass *p, word_offset at, spv_id operand, enum cfg_use use) {
    undefined state = cfg_state_of(t, operand);
    if (!is_certain(t, state, p->block)) return;
    t->has_use = true;
    if (!p->notes_uses) return;
    if (ROW_COUNT(cfg_undefined_use, t->uses) == MOST_USES) {
        note_cap(t->m, CFG_CAP_UNDEFINED_USES, at);
        return;
    }
    cfg_undefined_use row = {state.leaves, at,         use,        operand,  state.source,
                             state.read,   state.call, state.fork, state.arm};
    APPEND(t->m->arena, &t->uses, row);
}

static bool is_seen_outside(uint32_t storage) {
    return storage == StorageClassOutput || storage == StorageClassStorageBuffer ||
           storage == StorageClassUniform || storage == StorageClassPhysicalStorageBuffer ||
           storage == StorageClassCrossWorkgroup || storage == StorageClassImage;
}

static void arrive(tracer *t, const pass *p, undefined state, block_index parent) {
    const cfg_module *m = t->m;
    arrival row = {state, parent, 0};
    t->budget.spent++;
    if (parent == NONE || !in_tree(m->dominators, parent)) return;
    if (p->block == NONE || !p->is_first || m->nodes[parent].rank < m->nodes[p->block].rank)
        APPEND(m->arena, &t->arrivals, row);
}

static undefined joined_value(tracer *t, const pass *p, word_offset at) {
    const cfg_module *m = t->m;
    bool has_any = false;
    for (uint32_t i = FIRST_PHI_PAIR; i < length_at(m, at) && !has_any; i += 2)
        has_any = cfg_state_of(t, m->words[at + i]).leaves;
    for (uint32_t i = FIRST_PHI_PAIR; i + PAIR_LABEL < length_at(m, at) && has_any; i += 2)
        arrive(t, p, cfg_state_of(t, m->words[at + i]),
               block_labelled(m, m->words[at + i + PAIR_LABEL], p->function));
    return cfg_join(t, p->block);
}

static void join_variables(tracer *t, const pass *p) {
    const cfg_module *m = t->m;
    for (uint32_t i = t->first_phi[p->block]; i; i = ROWS(variable_phi, t->phis)[i - 1].next) {
        variable_phi phi = ROWS(variable_phi, t->phis)[i - 1];
        FOR_EDGES(e, m->predecessors, p->block) {
            block_index parent = m->predecessors.to[e];
            arrive(t, p, contents(t, phi.root, parent, m->blocks[parent].end), parent);
        }
        undefined state = cfg_join(t, p->block);
        set_state(t, definition_row(t, phi.number), state);
    }
}

static void trace_function(tracer *t, uint32_t function, uint32_t depth, bool notes_uses);

static undefined passed(tracer *t, const pass *p, undefined state, uint32_t callee) {
    if (!is_certain(t, state, p->block)) return (undefined){0};
    state.anchor = t->m->functions[callee].first_block;
    return state;
}

static undefined returned(const pass *p, undefined state, word_offset call) {
    state.anchor = p->block;
    state.call = state.call ? state.call : call;
    return with_leaves(state, state.leaves);
}

/* Returns whether any is undefined. */
static bool pass_arguments(tracer *t, const pass *p, word_offset at, uint32_t callee,
                           uint32_t *saved) {
    const cfg_module *m = t->m;
    bool has_any = false;
    FOR_PARAMETERS(parameter, number, m, callee) {
        spv_id argument = word_at(m, at, FIRST_ARGUMENT + number), id = result_id(m, parameter);
        undefined state = passed(t, p,
                                 storage_of(m, id) != NONE ? loaded(t, p, argument, at)
                                                           : cfg_state_of(t, argument),
                                 callee);
        set_state(t, &t->of_value[id_row(m, id)], state);
        t->is_suspect[id_row(m, id)] |= state.leaves && storage_of(m, id) != NONE;
        has_any |= state.leaves != 0;
        t->budget.spent++;
    }
    for (uint32_t i = 0; i < t->privates.count; i++) {
        uint32_t *row = &t->of_value[id_row(m, t->privates.items[i])];
        undefined state = passed(t, p, loaded(t, p, t->privates.items[i], at), callee);
        saved[i] = *row;
        *row = 0;
        set_state(t, row, state);
        has_any |= state.leaves != 0;
        t->budget.spent += 4;
    }
    return has_any;
}

static undefined call(tracer *t, const pass *p, word_offset at, uint32_t callee) {
    const cfg_module *m = t->m;
    uint32_t saved[MOST_PRIVATES];
    bool had_changed = t->has_changed, had_new_phis = t->has_new_phis;
    if (p->depth == DEEPEST_CALL) note_cap(m, CFG_CAP_CALL_DEPTH, at);
    if (p->depth == DEEPEST_CALL || t->progress[callee] & IS_RUNNING) return (undefined){0};
    bool is_plain = !pass_arguments(t, p, at, callee, saved);
    had_new_phis |= t->has_new_phis;
    bool notes_uses = p->notes_uses && !(is_plain && t->progress[callee] & HAS_PLAIN_USES);
    if (!is_plain || notes_uses || !(t->progress[callee] & HAS_PLAIN_RESULT))
        trace_function(t, callee, p->depth + 1, notes_uses);
    t->progress[callee] =
        (uint8_t)((t->progress[callee] & HAS_PLAIN_USES) |
                  (is_plain ? HAS_PLAIN_RESULT | (notes_uses ? HAS_PLAIN_USES : 0) : 0));
    t->has_changed = had_changed;
    t->has_new_phis = had_new_phis;
    for (uint32_t i = 0; i < t->privates.count; i++) {
        uint32_t row = id_row(m, t->privates.items[i]);
        t->of_value[row] = saved[i];
        store(t, p, t->privates.items[i],
              returned(p, state_in(t, is_plain ? 0 : t->on_exit[row]), at), at);
    }
    FOR_PARAMETERS(parameter, number, m, callee)
        store(t, p, word_at(m, at, FIRST_ARGUMENT + number),
              returned(p, state_in(t, t->on_exit[id_row(m, result_id(m, parameter))]), at), at);
    return returned(p, state_in(t, t->result[callee]), at);
}

static void trace_effect(tracer *t, const pass *p, word_offset at) {
    const cfg_module *m = t->m;
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpStore) {
        store(t, p, store_pointer(m, at), cfg_state_of(t, store_object(m, at)), at);
        if (cfg_state_of(t, store_object(m, at)).leaves &&
            is_seen_outside(storage_of(m, store_pointer(m, at))))
            note_use(t, p, at, store_object(m, at), CFG_IS_STORED);
    } else if (opcode == OpBranchConditional || opcode == OpSwitch) {
        if (degree(&m->successors, p->block) > 1)
            note_use(t, p, at, branch_condition(m, at), CFG_STEERS);
    } else if (opcode == OpImageWrite) {
        note_use(t, p, at, written_coordinate(m, at), CFG_INDEXES);
        if (cfg_state_of(t, written_texel(m, at)).leaves & 1)
            note_use(t, p, at, written_texel(m, at), CFG_IS_STORED);
    }
}

/* A quick test, which takes literals for ids. */
static inline bool names_a_state(const tracer *t, word_offset at) {
    uint32_t rows = 0;
    for (uint32_t i = FIRST_OPERAND; i < length_at(t->m, at); i++)
        rows |= t->of_value[id_row(t->m, t->m->words[at + i])];
    return rows;
}

static undefined trace_result(tracer *t, const pass *p, word_offset at) {
    const cfg_module *m = t->m;
    uint32_t opcode = opcode_at(m, at);
    if (opcode != OpUndef && opcode != OpVariable && opcode != OpLoad && opcode != OpFunctionCall &&
        !names_a_state(t, at))
        return (undefined){0};
    if (opcode == OpPhi) return joined_value(t, p, at);
    if (opcode == OpFunctionCall)
        return callee_of(m, at) == NONE ? (undefined){0} : call(t, p, at, callee_of(m, at));
    if (opcode == OpVariable) {
        bool is_blank = t->is_suspect[id_row(m, result_id(m, at))] &&
                        !variable_initializer(m, at) && !is_taken_for_defined(t, at);
        return (undefined){is_blank ? cfg_all_leaves(t, pointee_of(m, result_id(m, at))) : 0,
                           NONE,
                           NONE,
                           NONE,
                           at,
                           0,
                           0,
                           0};
    }
    if (opcode == OpLoad) {
        undefined state = loaded(t, p, load_pointer(m, at), at);
        state.read = state.read ? state.read : at;
        return with_leaves(state, state.leaves);
    }
    for (uint32_t i = FIRST_INDEX;
         opcode >= OpAccessChain && opcode <= OpPtrAccessChain && i < length_at(m, at); i++)
        note_use(t, p, at, m->words[at + i], CFG_INDEXES);
    if (opcode >= OpAtomicIAdd && opcode <= OpAtomicXor &&
        is_seen_outside(storage_of(m, load_pointer(m, at))))
        note_use(t, p, at, atomic_value(m, at), CFG_IS_STORED);
    return cfg_transfer(t, at);
}

static bool has_budget(const tracer *t) {
    return t->budget.spent <= t->budget.limit && !t->m->arena->has_failed;
}

static void trace_blocks(tracer *t, pass *p) {
    const cfg_module *m = t->m;
    for (uint32_t rank = m->nodes[m->functions[p->function].first_block].rank;
         rank < m->own->ranked_count && has_budget(t); rank++) {
        const cfg_block *block = &m->blocks[p->block = m->own->ranked[rank]];
        if (block->function != p->function) break;
        if (!in_tree(m->dominators, p->block)) continue;
        p->has_loop |= m->nodes[p->block].latch_count > 0;
        join_variables(t, p);
        for (word_offset at = block->start; at < block->end;
             at += length_at(m, at), t->budget.spent++) {
            if (!(form_of(opcode_at(m, at)).traits & TRAIT_TYPED)) trace_effect(t, p, at);
            else {
                undefined state = trace_result(t, p, at);
                uint32_t *row = &t->of_value[id_row(m, result_id(m, at))];
                if (state.leaves || *row) set_state(t, row, state);
            }
        }
    }
}

/* What a root holds, or with 0 what is returned, joined over the function's returns. */
static undefined at_exit(tracer *t, pass *p, spv_id root) {
    const cfg_module *m = t->m;
    const cfg_function *f = &m->functions[p->function];
    p->block = NONE;
    t->budget.spent += f->block_count;
    for (block_index b = f->first_block; b < f->first_block + f->block_count; b++) {
        word_offset last = m->blocks[b].terminator;
        if (opcode_at(m, last) != OpReturn && opcode_at(m, last) != OpReturnValue) continue;
        arrive(t, p, root ? contents(t, root, b, last) : cfg_state_of(t, returned_value(m, last)),
               b);
    }
    return cfg_join(t, NONE);
}

static void trace_function(tracer *t, uint32_t function, uint32_t depth, bool notes_uses) {
    const cfg_module *m = t->m;
    pass p = {function, depth, NONE, true, false, false};
    t->progress[function] |= IS_RUNNING;
    for (uint32_t i = 0; i < t->privates.count; i++) track(t, &p, t->privates.items[i]);
    FOR_PARAMETERS(at, number, m, function)
        if (is_tracked(t, result_id(m, at))) track(t, &p, result_id(m, at));
    uint32_t passes = 0;
    do {
        t->has_changed = t->has_new_phis = false;
        trace_blocks(t, &p);
        t->has_changed = t->has_new_phis || (p.has_loop && (p.is_first || t->has_changed));
        p.is_first = t->has_new_phis;
    } while (t->has_changed && ++passes < MOST_PASSES);
    bool is_settled = !t->has_changed;
    if (!is_settled) note_cap(m, CFG_CAP_UNDEFINED_PASSES, m->functions[function].start);
    p.notes_uses = notes_uses && is_settled && t->has_use;
    if (p.notes_uses) trace_blocks(t, &p);
    set_state(t, &t->result[function], is_settled && depth ? at_exit(t, &p, 0) : (undefined){0});
    FOR_PARAMETERS(at, number, m, function) {
        spv_id id = result_id(m, at);
        set_state(t, &t->on_exit[id_row(m, id)],
                  is_settled && is_tracked(t, id) ? at_exit(t, &p, id) : (undefined){0});
    }
    for (uint32_t i = 0; i < t->privates.count && depth; i++)
        set_state(t, &t->on_exit[id_row(m, t->privates.items[i])],
                  is_settled ? at_exit(t, &p, t->privates.items[i]) : (undefined){0});
    t->progress[function] &= (uint8_t)~IS_RUNNING;
}

static bool prepare(tracer *t, word_offset entry) {
    cfg_module *m = t->m;
    t->globals = cfg_globals_under(m, entry);
    t->of_value = NEW_ZEROS(m->arena, uint32_t, m->own->definition_count);
    t->on_exit = NEW_ZEROS(m->arena, uint32_t, m->own->definition_count);
    t->tracked_in = NEW_ZEROS(m->arena, uint32_t, m->own->definition_count);
    t->first_phi = NEW_ZEROS(m->arena, uint32_t, m->block_count);
    t->progress = NEW_ZEROS(m->arena, uint8_t, m->function_count);
    t->result = NEW_ZEROS(m->arena, uint32_t, m->function_count);
    APPEND(m->arena, &t->states, (undefined){0});
    for (word_offset at = HEADER_WORDS;
         m->own->has_undef && at < m->functions[0].start && !m->arena->has_failed;
         at += length_at(m, at))
        if (opcode_at(m, at) == OpUndef)
            set_state(t, &t->of_value[id_row(m, result_id(m, at))], cfg_transfer(t, at));
    return !m->arena->has_failed;
}

cfg_undefined_uses cfg_find_undefined(cfg_module *m, uint32_t *defined, uint32_t count) {
    tracer t = {.m = m,
                .defined = {defined, count, count},
                .budget = {0, STEPS_EACH * (uint64_t)m->tables.instructions.count + 200000}};
    if (!cfg_find_suspects(&t)) return (cfg_undefined_uses){0};
    for (uint32_t i = 0; i < m->indexes[CFG_SETTINGS].count && has_budget(&t); i++) {
        word_offset entry = m->indexes[CFG_SETTINGS].items[i];
        uint32_t function = opcode_at(m, entry) == OpEntryPoint
                                ? function_named(m, entry_function(m, entry))
                                : NONE;
        if (function == NONE || !m->functions[function].block_count ||
            (!t.globals && !prepare(&t, entry)))
            continue;
        for (uint32_t j = 0; j < t.privates.count; j++) {
            spv_id id = t.privates.items[j];
            if (is_taken_for_defined(&t, offset_of(m, id))) continue;
            set_state(&t, &t.of_value[id_row(m, id)],
                      (undefined){cfg_all_leaves(&t, pointee_of(m, id)), NONE, NONE, NONE,
                                  offset_of(m, id), 0, 0, 0});
        }
        uint32_t before = t.uses.count;
        trace_function(&t, function, 0, true);
        if (!has_budget(&t)) t.uses.count = before;
        if (!has_budget(&t) || cfg_variables_ran_out(m))
            note_cap(m, CFG_CAP_UNDEFINED_STEPS, m->functions[function].start);
    }
    return (cfg_undefined_uses){ROWS(cfg_undefined_use, t.uses),
                                ROW_COUNT(cfg_undefined_use, t.uses)};
}
