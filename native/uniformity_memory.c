/* The rules for an invocation's own variables, in which unoptimised code keeps everything.

   A root is a variable or a pointer parameter. Each leaf of a root is put into SSA form in each
   function, when it is first read (Cytron and others, 1991). A call counts as a write if its callee
   may write there. Pointers are taken not to alias.

   A root whose address is stored or chosen among others has escaped. All those, and all pointers of
   unknown origin, share one pool that holds whatever is ever written to any of them. */
#include <stdlib.h>

#include "uniformity.h"

enum { ESCAPED = 0, LONGEST_INPUT_CHAIN = 8 }; /* the root of the pool that they share */

typedef struct {
    place place;
    uint64_t written; /* for a root: the leaves that any function may write */
    uint32_t first_write, has_escaped;
} pointer_row;

/* `parameter` is the callee's root for a call, and else 0. */
typedef struct { uint64_t leaves; uint32_t at, block, pointer, parameter, next, unused; } write_row;
typedef struct { uint32_t write, next; } write_link;

/* In the order of the dominator tree. A phi has offset 0. `above` is the one that it follows. */
typedef struct { uint32_t order, at, block, write, above, slot; } definition_row;
typedef struct { uint32_t function, root, leaf, first_link, first_definition, count; } slot_row;

struct cfg_memory {
    uint32_t *row_of; /* by definition: a pointer's row, or 0 */
    cfg_list pointers, writes, links, definitions, slots, escaped, pending;
    frontiers frontiers;
    uint32_t *phi_for; /* by block: the last slot that has a phi there */
};

static pointer_row *row_of(const analysis *u, uint32_t pointer) {
    return &ROWS(pointer_row, u->memory->pointers)[u->memory->row_of[slot_of(u->m, pointer)]];
}

static bool is_known(const analysis *u, uint32_t id) {
    return u->memory->row_of[slot_of(u->m, id)];
}
static bool is_global(const cfg_module *m, uint32_t root) {
    return definition_of(m, root)->offset < m->functions[0].start;
}

static write_row write_at(const analysis *u, uint32_t w) {
    return ROWS(write_row, u->memory->writes)[w];
}
static slot_row *slot_at(const analysis *u, uint32_t s) {
    return &ROWS(slot_row, u->memory->slots)[s];
}
static definition_row *definition_at(const analysis *u, uint32_t d) {
    return &ROWS(definition_row, u->memory->definitions)[d];
}

/* Finding the pointers and the writes */

static void add_pointer(analysis *u, uint32_t id, place p) {
    pointer_row row = {p, 0, NONE, false};
    uint32_t number = APPEND(u->m, &u->memory->pointers, row);
    if (number != NONE) u->memory->row_of[slot_of(u->m, id)] = number;
}

static bool derives_pointer(uint32_t opcode) {
    return is_chain(opcode) || opcode == OpCopyObject || opcode == OpBitcast ||
           opcode == OpPtrCastToGeneric || opcode == OpPtrAccessChain ||
           opcode == OpInBoundsPtrAccessChain;
}

static void find_root(analysis *u, uint32_t id) {
    if (cfg_memory_kind(u, id) == OWN_MEMORY && pointee_of(u->m, id))
        add_pointer(u, id, cfg_whole_place(id, pointee_of(u->m, id)));
}

static void derive_pointer(analysis *u, uint32_t at) {
    const uint32_t *words = &u->m->words[at], opcode = opcode_at(u->m, at);
    if (!is_known(u, words[3]) || !pointee_of(u->m, words[2])) return;
    place p = row_of(u, words[3])->place;
    if (is_chain(opcode)) {
        cfg_follow_chain(u, &p, at);
    } else if (opcode != OpCopyObject && opcode != OpPtrCastToGeneric) {
        p = row_of(u, p.root)->place;
        cfg_blur(u, &p);
    }
    add_pointer(u, words[2], p);
}

static void escape(analysis *u, uint32_t pointer) {
    uint32_t root = row_of(u, pointer)->place.root;
    if (root != ESCAPED && !row_of(u, root)->has_escaped) push(u->m, &u->memory->escaped, root);
    row_of(u, root)->has_escaped = true;
}

static void add_write(analysis *u, write_row write, uint64_t own_leaves) {
    const place *p = &row_of(u, write.pointer)->place;
    pointer_row *root = row_of(u, p->root);
    if (!(write.leaves = cfg_leaves_of(p, own_leaves))) return;
    write.next = root->first_write;
    uint32_t number = APPEND(u->m, &u->memory->writes, write);
    if (number == NONE) return;
    root->first_write = number;
    root->written |= write.leaves;
}

static uint64_t all_leaves_at(const analysis *u, uint32_t pointer) {
    return first_leaves(leaf_count(u, pointee_of(u->m, pointer)));
}

static bool may_be_own(const analysis *u, uint32_t id) {
    if (is_known(u, id)) return true;
    memory_kind kind = cfg_memory_kind(u, id);
    return kind == OWN_MEMORY || kind == ANY_MEMORY;
}

static void pass_pointers(analysis *u, uint32_t call, uint32_t block, uint32_t callee) {
    const cfg_module *m = u->m;
    uint32_t at = m->functions[callee].start,
             end = m->blocks[m->functions[callee].first_block].start;
    for (; at < end; at += length_at(m, at), u->work++) {
        uint32_t parameter = word_at(m, at, 2), argument = argument_for(u, parameter, call);
        if (opcode_at(m, at) != OpFunctionParameter || !argument || !may_be_own(u, argument))
            continue;
        if (!is_known(u, parameter) || row_of(u, parameter)->has_escaped) escape(u, argument);
        else add_write(u, (write_row){0, call, block, argument, parameter, 0, 0},
                       row_of(u, parameter)->written);
    }
}

static bool keeps_address(const cfg_module *m, uint32_t at) {
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpReturnValue || opcode == OpConvertPtrToU || opcode == OpCompositeConstruct ||
        opcode == OpCompositeInsert)
        return true;
    uint32_t type = form_of(opcode).traits & TRAIT_TYPED ? opcode_of(m, m->words[at + 1]) : 0;
    return type == OpTypePointer || type == OpTypeUntypedPointerKHR;
}

/* An operand that is a known pointer. Any instruction that is not known to read it may write. */
static void note_operand(analysis *u, uint32_t at, uint32_t pointer, uint32_t block) {
    const cfg_module *m = u->m;
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpLifetimeStart || opcode == OpLifetimeStop ||
        (opcode == OpExtInst && opcode_of(m, m->words[at + 1]) == OpTypeVoid &&
         cfg_is_debug_info(m, m->words[at + 3])))
        return;
    if (keeps_address(m, at)) escape(u, pointer);
    else add_write(u, (write_row){0, at, block, pointer, 0, 0, 0}, all_leaves_at(u, pointer));
}

static void find_store(analysis *u, uint32_t at, uint32_t b) {
    uint32_t pointer = u->m->words[at + 1];
    if (may_be_own(u, pointer))
        add_write(u, (write_row){0, at, b, pointer, 0, 0, 0}, all_leaves_at(u, pointer));
}

static void visit(analysis *u, uint32_t at, uint32_t b) {
    const cfg_module *m = u->m;
    const cfg_list *uses = &m->tables.uses;
    uint32_t opcode = opcode_at(m, at), end = at + length_at(m, at);
    if (derives_pointer(opcode)) {
        derive_pointer(u, at);
        if (is_known(u, m->words[at + 3]) && !is_known(u, m->words[at + 2]))
            escape(u, m->words[at + 3]);
    } else if (opcode == OpVariable) {
        find_root(u, m->words[at + 2]);
        if (is_known(u, word_at(m, at, 4))) escape(u, m->words[at + 4]);
    } else if (opcode == OpStore) {
        find_store(u, at, b);
        if (is_known(u, m->words[at + 2])) escape(u, m->words[at + 2]);
    } else if (opcode == OpCopyMemory || opcode == OpCopyMemorySized) {
        find_store(u, at, b);
    } else if (opcode == OpFunctionCall && callee_of(m, at) != NONE) {
        pass_pointers(u, at, b, callee_of(m, at));
    } else if (opcode != OpPhi || keeps_address(m, at)) {
        for (uint32_t i = cfg_first_use(m, at); i < uses->count && uses->items[i] < end; i++)
            if (is_known(u, m->words[uses->items[i]]))
                note_operand(u, at, m->words[uses->items[i]], b);
    }
}

/* Most instructions can neither make a pointer, nor write through one, nor keep one. */
static bool is_inert(uint32_t opcode) {
    return (opcode >= OpSNegate && opcode <= OpFwidthCoarse && opcode != OpSelect) ||
           (opcode >= OpLoopMerge && opcode <= OpReturn) || opcode == OpLoad ||
           (opcode >= OpConvertFToU && opcode <= OpQuantizeToF16) || opcode == OpCompositeExtract;
}

static void find_pointers_and_writes(analysis *u, const cfg_function *f) {
    const cfg_module *m = u->m;
    for (uint32_t at = f->start; at < m->blocks[f->first_block].start; at += length_at(m, at))
        if (opcode_at(m, at) == OpFunctionParameter) find_root(u, m->words[at + 2]);
    for (uint32_t b = f->first_block; b < f->first_block + f->block_count; b++) {
        uint32_t end = can_run(u, b) ? m->blocks[b].end : 0;
        for (uint32_t at = m->blocks[b].start; at < end; at += length_at(m, at))
            if (!is_inert(opcode_at(m, at))) visit(u, at, b);
    }
}

static bool prepare_memory(analysis *u) {
    cfg_module *m = u->m;
    if (u->memory || m->status) return !m->status;
    if (!(u->memory = NEW_ZEROS(m, cfg_memory, 1))) return false;
    u->memory->row_of = NEW_ZEROS(m, uint32_t, m->own->definition_count);
    u->memory->phi_for = NEW_NONES(m, uint32_t, m->block_count);
    pointer_row unknown = {{1, ESCAPED, 0, true, true}, 0, NONE, true};
    if (m->status || APPEND(m, &u->memory->pointers, unknown) == NONE) return false;
    for (uint32_t i = 0; i < u->shapes->globals.count; i++)
        find_root(u, u->shapes->globals.items[i]);
    for (uint32_t i = 0; i < u->order_count; i++)
        find_pointers_and_writes(u, &m->functions[u->order[i]]);
    return !m->status;
}

/* SSA form, a slot at a time: one leaf of one root in one function */

static uint32_t slot_for(analysis *u, uint32_t function, uint32_t root, uint32_t leaf) {
    uint32_t n = cfg_node_for(u, SLOT, function, root, leaf);
    slot_row slot = {function, root, leaf, NONE, 0, NONE};
    if (n && node_at(u, n)->first_in == NONE)
        node_at(u, n)->first_in = APPEND(u->m, &u->memory->slots, slot);
    return n ? node_at(u, n)->first_in : NONE;
}

/* The first write to a global in a function makes each call of that function a write too. */
static void link_write(analysis *u, uint32_t w, uint32_t root, uint32_t leaf) {
    uint32_t function = u->m->blocks[write_at(u, w).block].function;
    uint32_t s = slot_for(u, function, root, leaf);
    if (s == NONE) return;
    write_link link = {w, slot_at(u, s)->first_link};
    if (link.next == NONE && is_global(u->m, root)) push(u->m, &u->memory->pending, function);
    slot_at(u, s)->first_link = APPEND(u->m, &u->memory->links, link);
}

static void spread_writes(analysis *u, uint32_t root, uint32_t leaf) {
    cfg_module *m = u->m;
    cfg_list *pending = &u->memory->pending;
    if (cfg_find_node(u, SPREAD, 0, root, leaf) || !cfg_node_for(u, SPREAD, 0, root, leaf)) return;
    for (uint32_t w = row_of(u, root)->first_write; w != NONE; w = write_at(u, w).next, u->work++)
        if (write_at(u, w).leaves >> leaf & 1) link_write(u, w, root, leaf);
    while (pending->count && !has_failed(u)) {
        uint32_t i = u->first_call[pending->items[--pending->count]];
        for (; i != NONE; i = u->next_call[i], u->work++) {
            uint32_t call = m->indexes[CFG_CALLS].items[i];
            write_row write = {LEAF(leaf), call, block_of_call(m, call), root, root, NONE, 0};
            uint32_t w = APPEND(m, &u->memory->writes, write);
            if (w != NONE) link_write(u, w, root, leaf);
        }
    }
}

static int compare_definitions(const void *a, const void *b) {
    const definition_row *x = a, *y = b;
    if (x->order != y->order) return x->order < y->order ? -1 : 1;
    if (x->at != y->at) return x->at < y->at ? -1 : 1;
    return (x->write > y->write) - (x->write < y->write);
}

static void add_definition(analysis *u, uint32_t s, uint32_t block, uint32_t at, uint32_t write) {
    definition_row row = {u->m->dominators[block].enter, at, block, write, NONE, s};
    APPEND(u->m, &u->memory->definitions, row);
    u->work++;
}

/* The nearest definition, from `d` back, whose block dominates `block`; NONE for the initial one.
 */
static uint32_t dominating(analysis *u, uint32_t d, uint32_t block) {
    for (; d != NONE && !is_ancestor(u->m->dominators, definition_at(u, d)->block, block);
         u->work++)
        d = definition_at(u, d)->above;
    return d;
}

static void place_definitions(analysis *u, uint32_t s) {
    cfg_module *m = u->m;
    cfg_memory *memory = u->memory;
    const frontiers *f = &memory->frontiers;
    if (!f->first && !cfg_find_frontiers(u, &memory->frontiers, &m->predecessors, m->dominators))
        return;
    uint32_t first = ROW_COUNT(definition_row, memory->definitions);
    for (uint32_t i = slot_at(u, s)->first_link; i != NONE;
         i = ROWS(write_link, memory->links)[i].next) {
        uint32_t w = ROWS(write_link, memory->links)[i].write;
        add_definition(u, s, write_at(u, w).block, write_at(u, w).at, w);
    }
    for (uint32_t d = first; d < ROW_COUNT(definition_row, memory->definitions) && !has_failed(u);
         d++)
        for (uint32_t i = f->first[definition_at(u, d)->block]; i != NONE;
             i = f->links.items[2 * i + 1], u->work++) {
            uint32_t join = f->links.items[2 * i];
            if (memory->phi_for[join] != s) add_definition(u, s, join, 0, NONE);
            memory->phi_for[join] = s;
        }
    uint32_t count = ROW_COUNT(definition_row, memory->definitions) - first;
    if (count) qsort(definition_at(u, first), count, sizeof(definition_row), compare_definitions);
    for (uint32_t d = first + 1; d < first + count; d++)
        definition_at(u, d)->above = dominating(u, d - 1, definition_at(u, d)->block);
    slot_at(u, s)->first_definition = first;
    slot_at(u, s)->count = count;
}

/* The definition that an instruction sees, or NONE. */
static uint32_t reaching(analysis *u, uint32_t root, uint32_t leaf, uint32_t at, uint32_t block) {
    spread_writes(u, root, leaf);
    uint32_t s = slot_for(u, u->m->blocks[block].function, root, leaf);
    if (s != NONE && slot_at(u, s)->count == NONE && !has_failed(u)) place_definitions(u, s);
    if (has_failed(u)) return NONE;
    definition_row here = {.order = u->m->dominators[block].enter, .at = at};
    uint32_t first = slot_at(u, s)->first_definition, low = first,
             high = first + slot_at(u, s)->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (compare_definitions(definition_at(u, middle), &here) < 0) low = middle + 1;
        else high = middle;
    }
    return low > first ? dominating(u, low - 1, block) : NONE;
}

/* The rules */

static bool has_caller_contents(const analysis *u, uint32_t root) {
    return is_global(u->m, root) || marks_of(u, root) & IS_PARAMETER;
}

static void on_definition(analysis *u, uint32_t to, uint32_t d, uint32_t root, uint32_t leaf,
                          uint32_t block) {
    if (d != NONE) {
        definition_row row = *definition_at(u, d);
        uint32_t store = opcode_at(u->m, row.at) == OpStore ? row.at : 0;
        cfg_depend(u, to, cfg_node_for(u, DEFINITION, d, store, 0), AS_IT_IS);
        cfg_depend_on_rounds(u, to, row.block, block, AS_IT_IS);
    } else if (has_caller_contents(u, root)) {
        uint32_t function = u->m->blocks[block].function;
        cfg_depend(u, to, cfg_node_for(u, MEMORY_IN, function, root, leaf), AS_IT_IS);
    }
}

static bool is_pooled(const analysis *u, uint32_t root) {
    return u->is_coarse || row_of(u, root)->has_escaped;
}

static void on_pool(analysis *u, uint32_t to, uint32_t root, uint32_t leaf) {
    bool is_shared = row_of(u, root)->has_escaped;
    cfg_depend(u, to, cfg_node_for(u, POOL, 0, is_shared ? ESCAPED : root, is_shared ? 0 : leaf),
               FROM_ANY_CALL);
}

static void read_leaf(analysis *u, uint32_t to, uint32_t root, uint32_t leaf, uint32_t at,
                      uint32_t block) {
    if (is_pooled(u, root)) on_pool(u, to, root, leaf);
    else on_definition(u, to, reaching(u, root, leaf, at, block), root, leaf, block);
}

static void read_input(analysis *u, uint32_t to, uint32_t pointer, uint64_t own_leaves) {
    const cfg_module *m = u->m;
    uint32_t chains[LONGEST_INPUT_CHAIN], count = 0, root = pointer;
    for (; count < LONGEST_INPUT_CHAIN && derives_pointer(opcode_of(m, root));
         root = word_of(m, root, 3))
        chains[count++] = definition_of(m, root)->offset;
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
    EACH_LEAF(leaf, leaves) {
        uint32_t scopes = cfg_input_scopes(u, root, leaf);
        if (scopes) depend_on(u, to, INPUT, root, scopes);
    }
}

/* `to` depends on what a pointer points to, if it is one. Shared memory is the same for all. */
void cfg_read(analysis *u, uint32_t to, uint32_t pointer, uint64_t own_leaves, uint32_t at,
              uint32_t block) {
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
        EACH_LEAF(leaf, leaves) read_leaf(u, to, p.root, leaf, at, block);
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
        EACH_LEAF(i, own)
            cfg_depend_on_callee(u, to, cfg_node_for(u, MEMORY_OUT, callee, write.parameter, i),
                                 write.at);
    } else if (opcode == OpStore) {
        cfg_use(u, to, m->words[write.at + 2], own, write.block, AS_IT_IS);
    } else if (opcode == OpCopyMemory) {
        cfg_use(u, to, m->words[write.at + 2], EVERY_LEAF, write.block, AS_IT_IS);
        cfg_read(u, to, m->words[write.at + 2], own, write.at, write.block);
        if (cfg_may_change_between_reads(u, write.at)) depend_on(u, to, EFFECT, write.at, 0);
    } else {
        cfg_use_operands(u, to, write.at, write.block, AS_IT_IS);
        if (cfg_varies_by_itself(m, write.at)) depend_on(u, to, EFFECT, write.at, 0);
        return true;
    }
    return p.is_weak;
}

/* As for a phi: it matters where they come from, unless all bring the same, or nothing. */
typedef struct { uint32_t only; bool has_any, has_several; } choice;

static void offer(const analysis *u, choice *c, uint32_t d, uint32_t root) {
    if (d == NONE && !has_caller_contents(u, root) && !word_of(u->m, root, 4)) return;
    c->has_several |= c->has_any && c->only != d;
    c->has_any = true;
    c->only = d;
}

static void expand_definition(analysis *u, uint32_t n, uint32_t d) {
    const cfg_module *m = u->m;
    definition_row row = *definition_at(u, d);
    slot_row slot = *slot_at(u, row.slot);
    choice c = {0};
    if (row.at) {
        if (on_write(u, n, write_at(u, row.write), slot.leaf))
            on_definition(u, n, row.above, slot.root, slot.leaf, row.block);
        return;
    }
    EACH_EDGE(parent, m->predecessors, row.block) {
        if (!can_run(u, parent)) continue;
        uint32_t seen = reaching(u, slot.root, slot.leaf, m->blocks[parent].end, parent);
        on_definition(u, n, seen, slot.root, slot.leaf, row.block);
        if (cfg_meets_at(u, parent, row.block)) offer(u, &c, seen, slot.root);
        u->work++;
    }
    if (c.has_several) depend_on(u, n, JOIN, row.block, 0);
}

static void expand_on_return(analysis *u, uint32_t n, uint32_t function, uint32_t root,
                             uint32_t leaf) {
    choice c = {0};
    if (is_pooled(u, root)) {
        on_pool(u, n, root, leaf);
        return;
    }
    EACH_EDGE(b, u->returns, function) {
        uint32_t seen = reaching(u, root, leaf, u->m->blocks[b].end, b);
        on_definition(u, n, seen, root, leaf, b);
        offer(u, &c, seen, root);
        c.has_several |= seen != NONE && cfg_may_repeat(u, definition_at(u, seen)->block, b);
    }
    if (c.has_several) cfg_depend_on_returns(u, n, function);
}

/* Without a place in the flow, it also matters who writes. */
static void pool_writes(analysis *u, uint32_t n, uint32_t root, uint64_t leaves) {
    for (uint32_t w = row_of(u, root)->first_write; w != NONE; w = write_at(u, w).next) {
        write_row write = write_at(u, w);
        uint64_t written = write.leaves & leaves;
        EACH_LEAF(leaf, written) on_write(u, n, write, leaf);
        if (written) cfg_depend(u, n, cfg_flow_at(u, write.block, write.at), AS_IT_IS);
    }
    if (!(marks_of(u, root) & IS_PARAMETER)) return;
    uint32_t function = cfg_function_at(u->m, definition_of(u->m, root)->offset);
    leaves &= all_leaves_at(u, root);
    EACH_LEAF(leaf, leaves)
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

void cfg_pass_memory(analysis *u, uint32_t to, node input, uint32_t call, uint32_t block) {
    uint32_t pointer = is_global(u->m, input.b) ? input.b : argument_for(u, input.b, call);
    cfg_read(u, to, pointer, LEAF(input.part), call, block);
}
