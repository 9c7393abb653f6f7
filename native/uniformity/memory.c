/* The rules for an invocation's own variables, in which unoptimised code keeps everything.

   A root is a variable or a pointer parameter. Each leaf of a root is put into SSA form in each
   function, when it is first read. A call counts as a write if its callee
   may write there. Parameters that may alias count as escaped.

   A root whose address is stored or chosen among others has escaped. All those, and all pointers of
   unknown origin, share one pool that holds whatever is ever written to any of them. */
#include "uniformity/analysis.h"

enum { ESCAPED = 0, LONGEST_INPUT_CHAIN = 8 }; /* the root of the pool that they share */

enum { MOST_ROUNDS = 6, MOST_COMPARED = 64 };

typedef struct {
    place place;
    uint64_t written; /* for a root: the leaves that any function may write */
    uint32_t first_write, has_escaped;
} pointer_row;

/* `parameter` is the callee's root for a call, and else 0. */
typedef struct {
    uint64_t leaves;
    uint32_t at, block, pointer, parameter, next, unused;
} write_row;
typedef struct {
    uint32_t write, next;
} write_link;

typedef struct {
    uint32_t function;
    spv_id root;
    uint32_t leaf, first_link;
    cfg_ssa_variable variable;
} slot_row;

struct cfg_memory {
    uint32_t *row_of; /* by definition: a pointer's row, or 0 */
    cfg_list pointers, writes, links, slots, escaped, pending;
    cfg_list
        passed; /* for each pointer that a parameter gets: the call, the parameter and the root */
    bool *may_alias, do_all_alias; /* the first by definition, for parameters */
    cfg_ssa ssa;                   /* a position there is the offset of a write */
    cfg_list slot_of;              /* by SSA definition */
};

static pointer_row *row_of(const analysis *u, spv_id pointer) {
    return &ROWS(pointer_row, u->memory->pointers)[u->memory->row_of[id_row(u->m, pointer)]];
}

static bool is_known(const analysis *u, spv_id id) { return u->memory->row_of[id_row(u->m, id)]; }
static bool is_global(const cfg_module *m, spv_id root) {
    return offset_of(m, root) < m->functions[0].start;
}

static write_row write_at(const analysis *u, uint32_t w) {
    return ROWS(write_row, u->memory->writes)[w];
}
static slot_row *slot_at(const analysis *u, uint32_t s) {
    return &ROWS(slot_row, u->memory->slots)[s];
}
static cfg_ssa_definition *definition_at(const analysis *u, uint32_t d) {
    return ssa_definition(&u->memory->ssa, d);
}

/* Finding the pointers and the writes */

static void add_pointer(analysis *u, spv_id id, place p) {
    pointer_row row = {p, 0, NONE, false};
    uint32_t number = APPEND(u->m->arena, &u->memory->pointers, row);
    if (number != NONE) u->memory->row_of[id_row(u->m, id)] = number;
}

static bool derives_pointer(uint32_t opcode) {
    return is_chain(opcode) || opcode == OpCopyObject || opcode == OpBitcast ||
           opcode == OpPtrCastToGeneric || opcode == OpPtrAccessChain ||
           opcode == OpInBoundsPtrAccessChain;
}

static void find_root(analysis *u, spv_id id) {
    if (cfg_memory_kind(u, id) == OWN_MEMORY && pointee_of(u->m, id))
        add_pointer(u, id, cfg_whole_place(id, pointee_of(u->m, id)));
}

static void escape(analysis *u, spv_id pointer) {
    spv_id root = row_of(u, pointer)->place.root;
    if (root != ESCAPED && !row_of(u, root)->has_escaped)
        push(u->m->arena, &u->memory->escaped, root);
    row_of(u, root)->has_escaped = true;
}

/* For an access that may run past what its pointer points to, as a kernel's vstore2 does. */
static void escape_if_part(analysis *u, spv_id pointer) {
    if (is_known(u, pointer) && opcode_of(u->m, pointer) != OpVariable) escape(u, pointer);
}

static void derive_pointer(analysis *u, word_offset at) {
    const uint32_t *words = &u->m->words[at], opcode = opcode_at(u->m, at);
    if (!is_known(u, words[CHAIN_BASE]) || !pointee_of(u->m, words[RESULT_ID])) return;
    place p = row_of(u, words[CHAIN_BASE])->place;
    if (is_chain(opcode)) {
        cfg_follow_chain(u, &p, at);
    } else if (opcode != OpCopyObject && opcode != OpPtrCastToGeneric) {
        /* From a parameter it may get to the rest of the caller's variable. */
        if (marks_of(u, p.root) & IS_PARAMETER) escape(u, p.root);
        p = row_of(u, p.root)->place;
        cfg_blur(u, &p);
    }
    add_pointer(u, words[RESULT_ID], p);
}

static void add_write(analysis *u, write_row write, uint64_t own_leaves) {
    const place *p = &row_of(u, write.pointer)->place;
    pointer_row *root = row_of(u, p->root);
    if (!(write.leaves = cfg_leaves_of(p, own_leaves))) return;
    write.next = root->first_write;
    uint32_t number = APPEND(u->m->arena, &u->memory->writes, write);
    if (number == NONE) return;
    root->first_write = number;
    root->written |= write.leaves;
}

static uint64_t all_leaves_at(const analysis *u, spv_id pointer) {
    return first_leaves(leaf_count(u, pointee_of(u->m, pointer)));
}

static bool may_be_own(const analysis *u, spv_id id) {
    if (is_known(u, id)) return true;
    memory_kind kind = cfg_memory_kind(u, id);
    return kind == OWN_MEMORY || kind == ANY_MEMORY;
}

static void pass_pointers(analysis *u, word_offset call, block_index block, uint32_t callee) {
    const cfg_module *m = u->m;
    word_offset at = m->functions[callee].start;
    uint32_t end = m->blocks[m->functions[callee].first_block].start;
    for (; at < end; at += length_at(m, at), u->work.spent++) {
        spv_id parameter = result_id(m, at), argument = argument_for(u, parameter, call);
        if (opcode_at(m, at) != OpFunctionParameter || !argument || !may_be_own(u, argument))
            continue;
        if (cfg_reserve(m->arena, &u->memory->passed, 3)) {
            push(m->arena, &u->memory->passed, call);
            push(m->arena, &u->memory->passed, parameter);
            push(m->arena, &u->memory->passed, row_of(u, argument)->place.root);
        }
        if (!is_known(u, parameter) || row_of(u, parameter)->has_escaped) escape(u, argument);
        else
            add_write(u, (write_row){0, call, block, argument, parameter, 0, 0},
                      row_of(u, parameter)->written);
    }
}

static bool keeps_address(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpReturnValue || opcode == OpConvertPtrToU || opcode == OpCompositeConstruct ||
        opcode == OpCompositeInsert)
        return true;
    uint32_t type =
        form_of(opcode).traits & TRAIT_TYPED ? opcode_of(m, m->words[at + RESULT_TYPE]) : 0;
    return type == OpTypePointer || type == OpTypeUntypedPointerKHR;
}

/* An operand that is a known pointer. Any instruction that is not known to read it may write. */
static void note_operand(analysis *u, word_offset at, spv_id pointer, block_index block) {
    const cfg_module *m = u->m;
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpLifetimeStart || opcode == OpLifetimeStop ||
        (opcode == OpExtInst && opcode_of(m, m->words[at + RESULT_TYPE]) == OpTypeVoid &&
         cfg_is_debug_info(m, m->words[at + EXTENDED_SET])))
        return;
    if (opcode == OpExtInst && !u->is_shader) escape_if_part(u, pointer);
    if (keeps_address(m, at)) escape(u, pointer);
    else add_write(u, (write_row){0, at, block, pointer, 0, 0, 0}, all_leaves_at(u, pointer));
}

static void find_store(analysis *u, word_offset at, block_index b) {
    spv_id pointer = u->m->words[at + STORE_POINTER];
    if (may_be_own(u, pointer))
        add_write(u, (write_row){0, at, b, pointer, 0, 0, 0}, all_leaves_at(u, pointer));
}

static void visit(analysis *u, word_offset at, block_index b) {
    const cfg_module *m = u->m;
    const cfg_list *uses = &m->tables.uses;
    uint32_t opcode = opcode_at(m, at), end = at + length_at(m, at);
    if (derives_pointer(opcode)) {
        derive_pointer(u, at);
        if (is_known(u, m->words[at + CHAIN_BASE]) && !is_known(u, m->words[at + RESULT_ID]))
            escape(u, m->words[at + CHAIN_BASE]);
    } else if (opcode == OpVariable) {
        find_root(u, m->words[at + RESULT_ID]);
        if (is_known(u, variable_initializer(m, at)))
            escape(u, m->words[at + VARIABLE_INITIALIZER]);
    } else if (opcode == OpStore) {
        find_store(u, at, b);
        if (is_known(u, m->words[at + STORE_OBJECT])) escape(u, m->words[at + STORE_OBJECT]);
    } else if (opcode == OpCopyMemory || opcode == OpCopyMemorySized) {
        find_store(u, at, b);
        if (opcode == OpCopyMemorySized)
            escape_if_part(u, store_pointer(m, at)), escape_if_part(u, copy_source(m, at));
    } else if (opcode == OpFunctionCall && callee_of(m, at) != NONE) {
        pass_pointers(u, at, b, callee_of(m, at));
    } else if (opcode != OpPhi || keeps_address(m, at)) {
        /* An imported function may write through any address that has been kept. */
        if (opcode == OpFunctionCall)
            add_write(u, (write_row){.at = at, .block = b, .pointer = ESCAPED}, 1);
        for (uint32_t i = first_use(m, at); i < uses->count && uses->items[i] < end; i++)
            if (storage_of(m, m->words[uses->items[i]]) != NONE &&
                may_be_own(u, m->words[uses->items[i]]))
                note_operand(u, at, m->words[uses->items[i]], b);
    }
}

/* Most instructions can neither make a pointer, nor write through one, nor keep one. */
static bool is_inert(uint32_t opcode) {
    return (opcode >= OpSNegate && opcode <= OpFwidthCoarse && opcode != OpSelect) ||
           (opcode >= OpLoopMerge && opcode <= OpReturn) || opcode == OpLoad ||
           (opcode >= OpConvertFToU && opcode <= OpQuantizeToF16) || opcode == OpCompositeExtract;
}

static bool is_block_opening(uint32_t opcode) {
    return opcode == OpLabel || opcode == OpPhi || opcode == OpLine || opcode == OpNoLine ||
           opcode == OpExtInst;
}

static void find_pointers_and_writes(analysis *u, const cfg_function *f) {
    const cfg_module *m = u->m;
    for (word_offset at = f->start; at < m->blocks[f->first_block].start; at += length_at(m, at)) {
        spv_id id = result_id(m, at);
        if (opcode_at(m, at) != OpFunctionParameter) continue;
        find_root(u, id);
        if (is_known(u, id) && (u->memory->do_all_alias || u->memory->may_alias[id_row(m, id)] ||
                                marks_of(u, id) & IS_BY_VALUE))
            escape(u, id);
    }
    for (block_index b = f->first_block; b < f->first_block + f->block_count; b++) {
        uint32_t end = can_run(u, b) ? m->blocks[b].end : 0;
        for (word_offset at = m->blocks[b].start; at < end; at += length_at(m, at))
            if (!is_inert(opcode_at(m, at))) visit(u, at, b);
    }
    /* What a phi gets along a back edge is known only now. */
    for (block_index b = f->first_block; b < f->first_block + f->block_count; b++)
        for (word_offset at = m->blocks[b].start;
             can_run(u, b) && at < m->blocks[b].end && is_block_opening(opcode_at(m, at));
             at += length_at(m, at))
            if (opcode_at(m, at) == OpPhi) visit(u, at, b);
}

/* Marks each parameter whose variable its function can also reach in another way. Returns whether
   there are new ones. */
static bool find_aliases(analysis *u) {
    const cfg_list *passed = &u->memory->passed;
    bool has_new = false;
    for (uint32_t i = 0; i < passed->count; i += 3) {
        spv_id call = passed->items[i], parameter = passed->items[i + 1],
               root = passed->items[i + 2];
        bool aliases = row_of(u, root)->has_escaped || is_global(u->m, root);
        for (uint32_t k = i, seen = 0; k && passed->items[k -= 3] == call && !aliases; seen++)
            aliases = passed->items[k + 2] == root || seen == MOST_COMPARED;
        if (aliases && !row_of(u, parameter)->has_escaped)
            has_new = u->memory->may_alias[id_row(u->m, parameter)] = true;
    }
    return has_new;
}

/* Callees come first, so what their callers show takes another round. */
static bool prepare_memory(analysis *u) {
    cfg_module *m = u->m;
    if (u->memory || m->arena->has_failed) return !m->arena->has_failed;
    cfg_memory *memory = u->memory = NEW_ZEROS(m->arena, cfg_memory, 1);
    if (!memory) return false;
    memory->row_of = NEW(m->arena, uint32_t, m->own->definition_count);
    memory->may_alias = NEW_ZEROS(m->arena, bool, m->own->definition_count);
    pointer_row unknown = {{1, ESCAPED, 0, true, true}, 0, NONE, true};
    for (uint32_t round = 0; !m->arena->has_failed && (!round || find_aliases(u)); round++) {
        memory->do_all_alias = round == MOST_ROUNDS;
        memory->pointers.count = memory->writes.count = memory->escaped.count =
            memory->passed.count = 0;
        memset(memory->row_of, 0, m->own->definition_count * sizeof *memory->row_of);
        if (APPEND(m->arena, &memory->pointers, unknown) == NONE) return false;
        for (uint32_t i = 0; i < u->declared->globals.count; i++)
            find_root(u, u->declared->globals.items[i]);
        for (uint32_t i = 0; i < u->order_count; i++)
            find_pointers_and_writes(u, &m->functions[u->order[i]]);
    }
    return !m->arena->has_failed;
}

/* SSA form, a slot at a time: one leaf of one root in one function */

static uint32_t slot_for(analysis *u, uint32_t function, spv_id root, uint32_t leaf) {
    uint32_t n = cfg_node_for(u, SLOT, function, root, leaf);
    slot_row slot = {function, root, leaf, NONE, {0, NONE}};
    if (n && node_at(u, n)->row == NONE)
        node_at(u, n)->row = APPEND(u->m->arena, &u->memory->slots, slot);
    return n ? node_at(u, n)->row : NONE;
}

/* The first write to a global in a function makes each call of that function a write too. */
static void link_write(analysis *u, uint32_t w, spv_id root, uint32_t leaf) {
    uint32_t function = u->m->blocks[write_at(u, w).block].function;
    uint32_t s = slot_for(u, function, root, leaf);
    if (s == NONE) return;
    write_link link = {w, slot_at(u, s)->first_link};
    if (link.next == NONE && is_global(u->m, root))
        push(u->m->arena, &u->memory->pending, function);
    slot_at(u, s)->first_link = APPEND(u->m->arena, &u->memory->links, link);
}

static void spread_writes(analysis *u, spv_id root, uint32_t leaf) {
    cfg_module *m = u->m;
    cfg_list *pending = &u->memory->pending;
    if (cfg_find_node(u, SPREAD, 0, root, leaf) || !cfg_node_for(u, SPREAD, 0, root, leaf)) return;
    for (uint32_t w = row_of(u, root)->first_write; w != NONE;
         w = write_at(u, w).next, u->work.spent++)
        if (write_at(u, w).leaves >> leaf & 1) link_write(u, w, root, leaf);
    while (pending->count && !has_failed(u)) {
        uint32_t i = u->first_call[pending->items[--pending->count]];
        for (; i != NONE; i = u->next_call[i], u->work.spent++) {
            word_offset call = m->indexes[CFG_CALLS].items[i];
            write_row write = {LEAF(leaf), call, block_of_call(m, call), root, root, NONE, 0};
            uint32_t w = APPEND(m->arena, &u->memory->writes, write);
            if (w != NONE) link_write(u, w, root, leaf);
        }
    }
}

static void place_definitions(analysis *u, uint32_t s) {
    cfg_module *m = u->m;
    cfg_memory *memory = u->memory;
    cfg_ssa *ssa = &memory->ssa;
    if (!ssa->arena &&
        !cfg_begin_ssa(ssa, m->arena, &m->predecessors, m->block_count, m->dominators, &u->work))
        return;
    uint32_t first = definition_count(ssa);
    for (uint32_t i = slot_at(u, s)->first_link; i != NONE;
         i = ROWS(write_link, memory->links)[i].next) {
        uint32_t w = ROWS(write_link, memory->links)[i].write;
        cfg_add_write(ssa, write_at(u, w).block, write_at(u, w).at, w);
    }
    slot_at(u, s)->variable = cfg_place_phis(ssa, first);
    while (memory->slot_of.count < definition_count(ssa) && !has_failed(u))
        push(m->arena, &memory->slot_of, s);
}

/* The definition that an instruction sees, or NONE. */
static uint32_t reaching(analysis *u, spv_id root, uint32_t leaf, word_offset at,
                         block_index block) {
    spread_writes(u, root, leaf);
    uint32_t s = slot_for(u, u->m->blocks[block].function, root, leaf);
    if (s != NONE && slot_at(u, s)->variable.count == NONE && !has_failed(u))
        place_definitions(u, s);
    if (has_failed(u)) return NONE;
    return cfg_reaching_definition(&u->memory->ssa, slot_at(u, s)->variable, block, at);
}

/* The rules */

static bool has_caller_contents(const analysis *u, spv_id root) {
    return is_global(u->m, root) || marks_of(u, root) & IS_PARAMETER;
}

static void on_definition(analysis *u, uint32_t to, uint32_t d, spv_id root, uint32_t leaf,
                          block_index block) {
    if (d != NONE) {
        cfg_ssa_definition row = *definition_at(u, d);
        uint32_t store = opcode_at(u->m, row.position) == OpStore ? row.position : 0;
        cfg_depend(u, to, cfg_node_for(u, DEFINITION, d, store, 0), AS_IT_IS);
        cfg_depend_on_iterations(u, to, row.block, block, AS_IT_IS);
    } else if (has_caller_contents(u, root)) {
        uint32_t function = u->m->blocks[block].function;
        cfg_depend(u, to, cfg_node_for(u, MEMORY_IN, function, root, leaf), AS_IT_IS);
    }
}

static bool is_pooled(const analysis *u, spv_id root) {
    return u->is_coarse || row_of(u, root)->has_escaped;
}

static void on_pool(analysis *u, uint32_t to, spv_id root, uint32_t leaf) {
    bool is_shared = row_of(u, root)->has_escaped;
    cfg_depend(u, to, cfg_node_for(u, POOL, 0, is_shared ? ESCAPED : root, is_shared ? 0 : leaf),
               FROM_ANY_CALL);
}

static void read_leaf(analysis *u, uint32_t to, spv_id root, uint32_t leaf, word_offset at,
                      block_index block) {
    if (is_pooled(u, root)) on_pool(u, to, root, leaf);
    else on_definition(u, to, reaching(u, root, leaf, at, block), root, leaf, block);
}

static void read_input(analysis *u, uint32_t to, spv_id pointer, uint64_t own_leaves) {
    const cfg_module *m = u->m;
    uint32_t chains[LONGEST_INPUT_CHAIN], count = 0;
    spv_id root = pointer;
    for (; count < LONGEST_INPUT_CHAIN && derives_pointer(opcode_of(m, root));
         root = chain_base(m, offset_of(m, root)))
        chains[count++] = offset_of(m, root);
    if (opcode_of(m, root) != OpVariable) { /* any input could be meant */
        depend_on(u, to, INPUT, pointer, ALL_SCOPES);
        return;
    }
    place p = cfg_whole_place(root, pointee_of(m, root));
    while (count-- > 0) {
        if (is_chain(opcode_at(m, chains[count]))) cfg_follow_chain(u, &p, chains[count]);
        else if (opcode_at(m, chains[count]) != OpCopyObject) cfg_blur(u, &p);
    }
    uint64_t leaves = cfg_leaves_of(&p, own_leaves);
    FOR_LEAVES(leaf, leaves) {
        uint32_t scopes = cfg_input_scopes(u, root, leaf);
        if (scopes) depend_on(u, to, INPUT, root, scopes);
    }
}

/* `to` depends on what a pointer points to, if it is one. Shared memory is the same for all. */
void cfg_read(analysis *u, uint32_t to, spv_id pointer, uint64_t own_leaves, word_offset at,
              block_index block) {
    memory_kind kind = cfg_memory_kind(u, pointer);
    if (kind == SHARED_MEMORY) return;
    if (kind == PATCH_MEMORY) {
        depend_on(u, to, INPUT, pointer, BETWEEN_PRIMITIVES);
        return;
    }
    own_leaves &= all_leaves_at(u, pointer);
    if (kind == INPUT_MEMORY) {
        read_input(u, to, pointer, own_leaves);
    } else if (kind == VARYING_MEMORY) {
        depend_on(u, to, INPUT, pointer, ALL_SCOPES);
    } else if (prepare_memory(u) &&
               (kind == OWN_MEMORY || is_known(u, pointer) || u->memory->escaped.count)) {
        place p = row_of(u, pointer)->place;
        uint64_t leaves = cfg_leaves_of(&p, own_leaves);
        FOR_LEAVES(leaf, leaves) read_leaf(u, to, p.root, leaf, at, block);
    }
}

/* All of each operand, and of what it points to. */
void cfg_use_operands(analysis *u, uint32_t to, word_offset at, block_index block, uint32_t how) {
    const cfg_list *uses = &u->m->tables.uses;
    uint32_t end = at + length_at(u->m, at);
    for (uint32_t i = first_use(u->m, at); i < uses->count && uses->items[i] < end; i++) {
        spv_id id = u->m->words[uses->items[i]];
        cfg_use(u, to, id, EVERY_LEAF, block, how);
        cfg_read(u, to, id, EVERY_LEAF, at, block);
    }
}

/* What a write puts into one leaf of its root. Returns whether the old contents may stay. */
static bool on_write(analysis *u, uint32_t to, write_row write, uint32_t leaf) {
    const cfg_module *m = u->m;
    place p = row_of(u, write.pointer)->place;
    uint64_t own = cfg_own_leaves(&p, leaf_count(u, pointee_of(m, write.pointer)), leaf);
    uint32_t opcode = opcode_at(m, write.at);
    cfg_use(u, to, write.pointer, EVERY_LEAF, write.block, AS_IT_IS);
    if (write.parameter) {
        uint32_t callee = callee_of(m, write.at);
        FOR_LEAVES(i, own)
            cfg_depend_on_callee(u, to, cfg_node_for(u, MEMORY_OUT, callee, write.parameter, i),
                                 write.at);
    } else if (opcode == OpStore) {
        cfg_use(u, to, m->words[write.at + STORE_OBJECT], own, write.block, AS_IT_IS);
    } else if (opcode == OpCopyMemory) {
        cfg_use(u, to, m->words[write.at + COPY_SOURCE], EVERY_LEAF, write.block, AS_IT_IS);
        cfg_read(u, to, m->words[write.at + COPY_SOURCE], own, write.at, write.block);
        if (cfg_may_change_between_reads(u, write.at)) depend_on(u, to, EFFECT, write.at, 0);
    } else {
        cfg_use_operands(u, to, write.at, write.block, AS_IT_IS);
        if (cfg_varies_by_itself(m, write.at)) depend_on(u, to, EFFECT, write.at, 0);
        return true;
    }
    return p.is_weak;
}

/* As for a phi: it matters where they come from, unless all bring the same, or nothing. */
typedef struct {
    uint32_t only;
    bool has_any, has_several;
} choice;

static void offer(const analysis *u, choice *c, uint32_t d, spv_id root) {
    if (d == NONE && !has_caller_contents(u, root) &&
        !variable_initializer(u->m, offset_of(u->m, root)))
        return;
    c->has_several |= c->has_any && c->only != d;
    c->has_any = true;
    c->only = d;
}

static void expand_definition(analysis *u, uint32_t n, uint32_t d) {
    const cfg_module *m = u->m;
    cfg_ssa_definition row = *definition_at(u, d);
    slot_row slot = *slot_at(u, u->memory->slot_of.items[d]);
    choice c = {0};
    if (row.position) {
        if (on_write(u, n, write_at(u, row.write), slot.leaf))
            on_definition(u, n, row.previous, slot.root, slot.leaf, row.block);
        return;
    }
    FOR_NEIGHBOURS(parent, m->predecessors, row.block) {
        if (!can_run(u, parent)) continue;
        uint32_t seen = reaching(u, slot.root, slot.leaf, m->blocks[parent].end, parent);
        on_definition(u, n, seen, slot.root, slot.leaf, row.block);
        if (cfg_reconverges_at(u, parent, row.block)) offer(u, &c, seen, slot.root);
        u->work.spent++;
    }
    if (c.has_several) depend_on(u, n, JOIN, row.block, 0);
}

static void expand_on_return(analysis *u, uint32_t n, uint32_t function, spv_id root,
                             uint32_t leaf) {
    choice c = {0};
    if (is_pooled(u, root)) {
        on_pool(u, n, root, leaf);
        return;
    }
    FOR_NEIGHBOURS(b, u->returns, function) {
        uint32_t seen = reaching(u, root, leaf, u->m->blocks[b].end, b);
        on_definition(u, n, seen, root, leaf, b);
        offer(u, &c, seen, root);
        c.has_several |= seen != NONE && cfg_share_a_loop(u, definition_at(u, seen)->block, b);
    }
    if (c.has_several) cfg_depend_on_returns(u, n, function);
}

/* Without a place in the flow, it also matters who writes. */
static void pool_writes(analysis *u, uint32_t n, spv_id root, uint64_t leaves) {
    for (uint32_t w = row_of(u, root)->first_write; w != NONE; w = write_at(u, w).next) {
        write_row write = write_at(u, w);
        uint64_t written = write.leaves & leaves;
        FOR_LEAVES(leaf, written) on_write(u, n, write, leaf);
        if (written) cfg_depend(u, n, cfg_flow_at(u, write.block, write.at), AS_IT_IS);
    }
    if (!(marks_of(u, root) & IS_PARAMETER)) return;
    uint32_t function = cfg_function_at(u->m, offset_of(u->m, root));
    leaves &= all_leaves_at(u, root);
    FOR_LEAVES(leaf, leaves)
        cfg_depend(u, n, cfg_node_for(u, MEMORY_IN, function, root, leaf), AS_IT_IS);
}

void cfg_expand_memory(analysis *u, uint32_t n, node key) {
    if (key.kind == DEFINITION) expand_definition(u, n, key.a);
    else if (key.kind == MEMORY_IN) cfg_depend_on_callers(u, n, key.a);
    else if (key.kind == MEMORY_OUT) expand_on_return(u, n, key.a, key.b, key.part);
    else pool_writes(u, n, key.b, LEAF(key.part));
    for (uint32_t i = 0; key.kind == POOL && key.b == ESCAPED && i < u->memory->escaped.count; i++)
        pool_writes(u, n, u->memory->escaped.items[i], EVERY_LEAF);
}

void cfg_pass_memory(analysis *u, uint32_t to, node input, word_offset call, block_index block) {
    spv_id pointer = is_global(u->m, input.b) ? input.b : argument_for(u, input.b, call);
    cfg_read(u, to, pointer, LEAF(input.part), call, block);
}
