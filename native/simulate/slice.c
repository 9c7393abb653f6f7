/* Which instructions must run. The seeds are the accesses to workgroup memory, the barriers and the
   watched instructions. An instruction needs its operands; a load needs the stores to its variable;
   and a block needs the branches of the constructs around it. A construct that nothing needs is
   skipped whole. In a kernel, which declares none, every branch of a needed function is needed. */
#include "simulate/simulator.h"

enum { LONGEST_USE = 32 };

/* Row 0 is the class of the pointers that were loaded, or made from integers. */
static uint32_t class_row(simulator *s, spv_id pointer) {
    uint32_t row = id_row(s->m, pointer);
    while (s->classes[row].parent) {
        uint32_t above = s->classes[row].parent - 1;
        if (s->classes[above].parent) s->classes[row].parent = s->classes[above].parent;
        row = above;
    }
    return row;
}

pointer_class *cfg_class_of_pointer(simulator *s, spv_id pointer) {
    return &s->classes[class_row(s, pointer)];
}

static void unite(simulator *s, spv_id one, spv_id other) {
    uint32_t a = class_row(s, one), b = class_row(s, other);
    if (a == b) return;
    s->classes[a].parent = b + 1;
    s->classes[b].is_opaque |= s->classes[a].is_opaque;
}

static bool is_pointer(const cfg_module *m, spv_id id) { return storage_of(m, id) != NONE; }

bool cfg_may_be_shared(const cfg_module *m, spv_id pointer) {
    uint32_t storage = storage_of(m, pointer);
    return storage == StorageClassWorkgroup || storage == StorageClassGeneric ||
           storage == StorageClassTaskPayloadWorkgroupEXT;
}

memory_use cfg_memory_use(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at);
    switch (opcode) {
    case OpLoad:
    case OpCooperativeMatrixLoadKHR: return (memory_use){load_pointer(m, at), CFG_READS};
    case OpStore:
    case OpCopyMemory:
    case OpCooperativeMatrixStoreKHR: return (memory_use){store_pointer(m, at), CFG_WRITES};
    case OpAtomicLoad: return (memory_use){load_pointer(m, at), CFG_READS_ATOMICALLY};
    case OpAtomicStore: return (memory_use){store_pointer(m, at), CFG_WRITES_ATOMICALLY};
    default:;
    }
    bool is_atomic = (opcode >= OpAtomicExchange && opcode <= OpAtomicXor) ||
                     opcode == OpAtomicFAddEXT || opcode == OpAtomicFMinEXT ||
                     opcode == OpAtomicFMaxEXT;
    return (memory_use){is_atomic ? load_pointer(m, at) : 0, CFG_WRITES_ATOMICALLY};
}

static void want(simulator *s, word_offset at, uint8_t what) {
    if (!at || (s->wanted[at] & what) == what) return;
    s->wanted[at] |= what;
    s->wanted_count++;
    push(s->arena, &s->work, at);
}

static void want_id(simulator *s, spv_id id) { want(s, offset_of(s->m, id), WANTS_VALUE); }

/* ---- One pass over the functions that can run ---- */

typedef struct {
    cfg_list functions, writes;
    bool is_in_callback;
} survey;

static void note_reachable(simulator *s, survey *found, uint32_t function, bool is_callback) {
    routine *r = &s->routines[function];
    if (r->is_reachable || !s->m->functions[function].block_count) return;
    r->is_reachable = true;
    r->is_callback = is_callback;
    push(s->arena, &found->functions, function);
}

static void note_call(simulator *s, survey *found, word_offset at, uint32_t callee) {
    const cfg_module *m = s->m;
    routine *r = &s->routines[callee];
    note_reachable(s, found, callee, found->is_in_callback);
    r->first_call = linked(s, at, r->first_call);
    FOR_PARAMETERS(parameter, number, m, callee) {
        if (FIRST_ARGUMENT + number >= length_at(m, at)) break;
        if (is_pointer(m, result_id(m, parameter)))
            unite(s, result_id(m, parameter), word_at(m, at, FIRST_ARGUMENT + number));
    }
}

/* An instruction that is not modelled may do anything to the memory that it is given. */
static void note_unmodelled(simulator *s, survey *found, word_offset at) {
    FOR_OPERANDS(id, s->m, at) {
        uint32_t callback = opcode_at(s->m, at) == OpFunctionCall ? NONE : function_named(s->m, id);
        if (callback != NONE) note_reachable(s, found, callback, true);
        uint32_t storage = storage_of(s->m, id);
        if (cfg_may_be_shared(s->m, id)) s->unmodelled = at;
        if (cfg_may_be_shared(s->m, id) || storage == StorageClassFunction ||
            storage == StorageClassPrivate)
            cfg_class_of_pointer(s, id)->is_opaque = true;
    }
}

static void note_pointer_result(simulator *s, word_offset at) {
    const cfg_module *m = s->m;
    spv_id result = result_id(m, at);
    bool has_source = false;
    if (!is_pointer(m, result)) return;
    FOR_OPERANDS(id, m, at) {
        if (opcode_at(m, at) == OpLoad || opcode_at(m, at) == OpFunctionCall || !is_pointer(m, id))
            continue;
        unite(s, result, id);
        has_source = true;
    }
    if (!has_source) unite(s, result, 0);
    if (opcode_at(m, at) == OpBitcast && storage_of(m, result) == StorageClassFunction)
        cfg_class_of_pointer(s, result)->is_opaque = true;
}

static void note_instruction(simulator *s, survey *found, word_offset at) {
    const cfg_module *m = s->m;
    uint32_t opcode = opcode_at(m, at);
    if (opcode >= OpSNegate && opcode <= OpBitCount && opcode != OpSelect) return;
    if (is_chain(opcode)) {
        unite(s, result_id(m, at), chain_base(m, at));
        return;
    }
    memory_use use = cfg_memory_use(m, at);
    if (use.pointer && (use.kind == CFG_WRITES || use.kind == CFG_WRITES_ATOMICALLY))
        push(s->arena, &found->writes, at);
    if ((use.pointer && cfg_may_be_shared(m, use.pointer)) ||
        (opcode == OpCopyMemory && cfg_may_be_shared(m, copy_source(m, at)))) {
        if (found->is_in_callback) s->unmodelled = at;
        push(s->arena, &s->shared_accesses, at);
    }
    switch (opcode) {
    case OpStore:
        if (is_pointer(m, store_object(m, at))) unite(s, store_object(m, at), 0);
        return;
    case OpReturnValue:
        if (is_pointer(m, returned_value(m, at))) unite(s, returned_value(m, at), 0);
        return;
    case OpConvertPtrToU: unite(s, first_operand(m, at), 0); return;
    case OpVariable: return;
    case OpControlBarrier:
    case OpMemoryBarrier:
    case OpMemoryNamedBarrier:
    case OpControlBarrierWaitEXT: push(s->arena, &s->barriers, at); return;
    case OpFunctionCall:
        if (callee_of(m, at) != NONE) note_call(s, found, at, callee_of(m, at));
        else note_unmodelled(s, found, at);
        break;
    case OpExtInst:
        if (!cfg_is_debug_info(m, extended_set(m, at))) note_unmodelled(s, found, at);
        return;
    case OpEmitMeshTasksEXT:
    case OpLifetimeStart:
    case OpLifetimeStop: return;
    default:
        if (!use.pointer && (opcode == OpCopyMemorySized || opcode > OpUnreachable) &&
            !(form_of(opcode).traits & TRAIT_TYPED && is_pointer(m, result_id(m, at))))
            note_unmodelled(s, found, at);
    }
    if (form_of(opcode).traits & TRAIT_TYPED &&
        layout_of(&s->globals, result_type(m, at))->width == 64)
        note_pointer_result(s, at);
}

/* Workgroup blocks with an explicit layout all lie at the start of one stretch of memory. */
static void unite_blocks(simulator *s) {
    spv_id first = 0;
    for (uint32_t i = 0; i < s->globals.variables.count; i++) {
        spv_id id = s->globals.variables.items[i];
        if (storage_of(s->m, id) != StorageClassWorkgroup ||
            !layout_of(&s->globals, held_type(s->m, id))->is_block)
            continue;
        if (first) unite(s, id, first);
        else first = id;
    }
}

static void survey_functions(simulator *s, survey *found) {
    const cfg_module *m = s->m;
    note_reachable(s, found, s->entry_function, false);
    for (uint32_t i = 0; i < found->functions.count; i++) {
        const cfg_function *f = &m->functions[found->functions.items[i]];
        found->is_in_callback = s->routines[found->functions.items[i]].is_callback;
        for (block_index b = f->first_block; b < f->first_block + f->block_count; b++)
            for (word_offset at = m->blocks[b].start;
                 at < m->blocks[b].end && in_tree(m->dominators, b); at += length_at(m, at))
                note_instruction(s, found, at);
    }
    unite_blocks(s);
    s->writes = found->writes;
    for (uint32_t i = found->writes.count; i--;) {
        word_offset at = found->writes.items[i];
        pointer_class *class = cfg_class_of_pointer(s, cfg_memory_use(m, at).pointer);
        class->first_write = linked(s, at, class->first_write);
        class->first_buffer_write = at;
    }
}

/* ---- From the seeds to all that they need ---- */

static void want_terminator(simulator *s, block_index b) {
    want(s, s->m->blocks[b].terminator, WANTS_VALUE);
}

/* A branch steers the construct that it breaks from or continues; any other fork, its own. */
static void list_steerers(simulator *s, const routine *r) {
    const cfg_module *m = s->m;
    for (position p = r->first; p < r->end; p++) {
        const turn *t = turn_at(s, p);
        position own = t->end != NONE ? p : t->header;
        if (t->is_repeat) continue;
        if (degree(&m->successors, t->block) > 1) {
            if (own == NONE || s->is_kernel) want_terminator(s, t->block);
            else
                turn_at(s, own)->first_steerer =
                    linked(s, t->block, turn_at(s, own)->first_steerer);
        }
        FOR_EDGES(e, m->successors, t->block) {
            const cfg_node *target = &m->nodes[m->successors.to[e]];
            block_index ended = target->merge_of != NONE ? target->merge_of : target->continue_of;
            position header = ended == NONE || s->is_kernel ? NONE : s->turn_of[ended];
            if (header != NONE && header != own && header < p)
                turn_at(s, header)->first_steerer =
                    linked(s, t->block, turn_at(s, header)->first_steerer);
        }
        /* A return from the entry point matters only if something that is needed comes later. */
        if (!degree(&m->successors, t->block) && r != &s->routines[s->entry_function])
            want_terminator(s, t->block);
    }
}

static void need_construct(simulator *s, position header) {
    for (; header != NONE && !turn_at(s, header)->is_construct_needed;
         header = turn_at(s, header)->header) {
        turn *t = turn_at(s, header);
        t->is_construct_needed = t->is_needed = true;
        FOR_LIST(steerer, s, t->first_steerer) want_terminator(s, steerer);
    }
}

static bool need_function(simulator *s, uint32_t function) {
    if (s->routines[function].is_ordered) return true;
    if (!cfg_order_turns(s, function)) return false;
    list_steerers(s, &s->routines[function]);
    return true;
}

/* Returns whether the block can run. */
static bool need_block(simulator *s, block_index b) {
    if (b == NONE || !s->routines[s->m->blocks[b].function].is_reachable) return false;
    if (!need_function(s, s->m->blocks[b].function) || s->turn_of[b] == NONE) return false;
    turn *t = turn_at(s, s->turn_of[b]);
    if (!t->is_needed) need_construct(s, t->repeat != NONE ? s->turn_of[b] : t->header);
    return t->is_needed = true;
}

/* Then every call of the function is needed, and not just those whose result is. */
static void note_effect(simulator *s, uint32_t function) {
    routine *r = &s->routines[function];
    if (r->has_effects) return;
    r->has_effects = true;
    FOR_LIST(call, s, r->first_call) want(s, call, WANTS_SITE);
}

static void need_contents(simulator *s, spv_id pointer) {
    pointer_class *class = cfg_class_of_pointer(s, pointer);
    uint32_t storage = storage_of(s->m, pointer);
    bool is_kept = storage == StorageClassFunction || storage == StorageClassPrivate ||
                   cfg_may_be_shared(s->m, pointer);
    if (class->is_needed || class->is_opaque || !is_kept) return;
    class->is_needed = true;
    FOR_LIST(write, s, class->first_write) want(s, write, WANTS_VALUE);
}

static void need_phi(simulator *s, word_offset at, uint32_t function) {
    for (uint32_t i = FIRST_PHI_PAIR; i + PAIR_LABEL < length_at(s->m, at); i += 2) {
        block_index parent = block_labelled(s->m, s->m->words[at + i + PAIR_LABEL], function);
        if (!need_block(s, parent)) continue;
        want_id(s, s->m->words[at + i]);
        want_terminator(s, parent);
    }
}

static void need_call(simulator *s, word_offset at, uint32_t callee) {
    const cfg_module *m = s->m;
    routine *r = &s->routines[callee];
    if (!need_function(s, callee)) return;
    FOR_PARAMETERS(parameter, number, m, callee) {
        if (FIRST_ARGUMENT + number >= length_at(m, at)) break;
        if (s->wanted[parameter]) want_id(s, word_at(m, at, FIRST_ARGUMENT + number));
    }
    if (!(s->wanted[at] & WANTS_VALUE) || r->returns_value) return;
    r->returns_value = true;
    for (position p = r->first; p < r->end; p++) {
        word_offset last = m->blocks[turn_at(s, p)->block].terminator;
        if (opcode_at(m, last) == OpReturnValue) want_id(s, returned_value(m, last));
    }
}

static void need_arguments(simulator *s, word_offset wanted) {
    uint32_t function = cfg_function_at(s->m, wanted);
    if (function == NONE || !s->routines[function].is_reachable) return;
    FOR_PARAMETERS(parameter, number, s->m, function) {
        if (parameter != wanted) continue;
        FOR_LIST(call, s, s->routines[function].first_call)
            if (s->wanted[call]) want_id(s, word_at(s->m, call, FIRST_ARGUMENT + number));
        return;
    }
}

static void need_for_site(simulator *s, word_offset at) {
    const cfg_module *m = s->m;
    want_id(s, cfg_memory_use(m, at).pointer);
    if (opcode_at(m, at) == OpCopyMemory) want_id(s, copy_source(m, at));
    if (opcode_at(m, at) == OpCooperativeMatrixLoadKHR) want_id(s, matrix_load_stride(m, at));
    if (opcode_at(m, at) == OpCooperativeMatrixStoreKHR) want_id(s, matrix_store_stride(m, at));
}

static void need_for_value(simulator *s, word_offset at, block_index b) {
    const cfg_module *m = s->m;
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpPhi) {
        need_phi(s, at, m->blocks[b].function);
    } else if (at == m->blocks[b].terminator) {
        if (turn_at(s, s->turn_of[b])->end != NONE) need_construct(s, s->turn_of[b]);
        if (opcode == OpBranchConditional || opcode == OpSwitch)
            want_id(s, branch_condition(m, at));
    } else {
        FOR_OPERANDS(id, m, at)
            if (type_of(m, id)) want_id(s, id);
    }
    memory_use use = cfg_memory_use(m, at);
    if (!use.pointer) return;
    if (use.kind != CFG_WRITES) need_contents(s, use.pointer);
    if (opcode == OpCopyMemory) need_contents(s, copy_source(m, at));
    if (cfg_may_be_shared(m, use.pointer)) s->wanted[at] |= WANTS_SITE;
    bool is_local =
        opcode_of(m, use.pointer) == OpVariable && definition_of(m, use.pointer)->block != NONE;
    if (use.kind != CFG_READS && !is_local) note_effect(s, m->blocks[b].function);
}

static void follow(simulator *s, word_offset at) {
    const cfg_module *m = s->m;
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpFunctionParameter) need_arguments(s, at);
    block_index b = form_of(opcode).traits & TRAIT_TYPED ? definition_of(m, result_id(m, at))->block
                                                         : cfg_block_at(m, at);
    if (!need_block(s, b)) return;
    if (s->wanted[at] & ~WANTS_VALUE) note_effect(s, m->blocks[b].function);
    if (opcode == OpFunctionCall && callee_of(m, at) != NONE) {
        if (s->wanted[at] & (WANTS_VALUE | WANTS_SITE)) need_call(s, at, callee_of(m, at));
    } else if (s->wanted[at] & WANTS_VALUE) {
        need_for_value(s, at, b);
    } else if (s->wanted[at] & WANTS_SITE) {
        need_for_site(s, at);
    }
}

static void follow_all(simulator *s) {
    while (s->work.count && !is_stopped(s)) follow(s, s->work.items[--s->work.count]);
}

static void need_early_returns(simulator *s) {
    const routine *r = &s->routines[s->entry_function];
    position last = r->first;
    for (position p = r->first; p < r->end; p++) {
        const turn *t = turn_at(s, p);
        if (t->is_needed) last = most(last, t->repeat != NONE ? t->repeat : p);
    }
    for (position p = r->first; p < last; p++)
        if (!degree(&s->m->successors, turn_at(s, p)->block))
            want_terminator(s, turn_at(s, p)->block);
}

static bool is_instruction(const cfg_module *m, word_offset at) {
    uint32_t i = lower_bound(&m->tables.instructions, at);
    return i < m->tables.instructions.count && m->tables.instructions.items[i] == at;
}

/* The last store to a variable ahead of an instruction, in its block. */
static word_offset store_before(const cfg_module *m, spv_id variable, word_offset at,
                                block_index b) {
    const cfg_list *all = &m->tables.instructions;
    for (uint32_t i = lower_bound(all, at), steps = 0;
         i-- && all->items[i] > m->blocks[b].start && steps < LONGEST_USE; steps++)
        if (opcode_at(m, all->items[i]) == OpStore && store_pointer(m, all->items[i]) == variable)
            return all->items[i];
    return 0;
}

/* Many shaders read words that nobody wrote, and then discard them. A read is sure to matter if its
   own block computes with it, with no choice on the way, and stores the result outside. */
static void mark_sure_uses(simulator *s, word_offset store) {
    const cfg_module *m = s->m;
    spv_id pending[LONGEST_USE + 2] = {store_object(m, store)};
    block_index b = definition_of(m, pending[0])->block;
    for (uint32_t i = 0, count = 1;
         i < count && count <= LONGEST_USE && b != NONE && m->blocks[b].end > store; i++) {
        word_offset at = offset_of(m, pending[i]);
        uint32_t opcode = opcode_at(m, at);
        if (definition_of(m, pending[i])->block != b) continue;
        if (opcode == OpLoad && cfg_may_be_shared(m, load_pointer(m, at))) {
            s->wanted[at] |= IS_SURELY_USED;
        } else if (opcode == OpLoad && storage_of(m, load_pointer(m, at)) == StorageClassFunction) {
            pending[count++] = store_object(m, store_before(m, load_pointer(m, at), at, b));
        } else if (opcode >= OpConvertFToU && opcode <= OpFMod) {
            pending[count++] = first_operand(m, at);
            pending[count++] = second_operand(m, at);
        }
    }
}

static void seed(simulator *s) {
    const cfg_simulation_request *request = &s->request;
    for (uint32_t i = 0; i < s->shared_accesses.count && request->purpose & CFG_FIND_RACES; i++) {
        word_offset at = s->shared_accesses.items[i];
        want(s, at, WANTS_SITE);
        if (request->purpose & CFG_COMPUTE_ALL) need_contents(s, cfg_memory_use(s->m, at).pointer);
    }
    for (uint32_t i = 0; i < s->writes.count && request->purpose & CFG_FIND_RACES; i++) {
        word_offset at = s->writes.items[i];
        uint32_t storage = opcode_at(s->m, at) == OpStore
                               ? storage_of(s->m, store_pointer(s->m, at))
                               : StorageClassFunction;
        if (storage != StorageClassFunction && storage != StorageClassPrivate &&
            !cfg_may_be_shared(s->m, store_pointer(s->m, at)))
            mark_sure_uses(s, at);
    }
    for (uint32_t i = 0; i < sizeof s->valued / sizeof *s->valued && s->valued[i]; i++)
        need_contents(s, s->valued[i]);
    for (uint32_t i = 0; i < s->barriers.count && request->purpose & CFG_FIND_RACES; i++)
        want(s, s->barriers.items[i], WANTS_SITE);
    for (uint32_t i = 0; i < request->watch_count; i++) {
        if (is_instruction(s->m, request->watches[i].at))
            want(s, request->watches[i].at, WANTS_WATCH);
        want_id(s, request->watches[i].operand);
    }
    for (uint32_t i = 0; i < request->added_barrier_count; i++)
        if (is_instruction(s->m, request->added_barriers[i]))
            want(s, request->added_barriers[i], WANTS_BARRIER_AHEAD);
    for (uint32_t i = 0; i < request->unrecorded_count; i++)
        if (is_instruction(s->m, request->unrecorded[i]) && s->wanted[request->unrecorded[i]])
            s->wanted[request->unrecorded[i]] |= IS_UNRECORDED;
}

bool cfg_survey_accesses(simulator *s) {
    const cfg_module *m = s->m;
    survey found = {0};
    s->wanted = NEW_ZEROS(s->arena, uint8_t, m->word_count);
    s->classes = NEW_ZEROS(s->arena, pointer_class, m->own->definition_count);
    s->routines = NEW_ZEROS(s->arena, routine, m->function_count);
    s->turn_of = NEW_NONES(s->arena, position, m->block_count);
    linked(s, 0, 0); /* so that 0 ends a list */
    if (is_stopped(s)) return false;
    survey_functions(s, &found);
    return !is_stopped(s) && (s->shared_accesses.count || s->unmodelled || s->request.watch_count);
}

bool cfg_slice(simulator *s) {
    if (!need_function(s, s->entry_function)) return false;
    seed(s);
    follow_all(s);
    if (!is_stopped(s)) need_early_returns(s);
    follow_all(s);
    return !is_stopped(s);
}
