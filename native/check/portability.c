/* Facts for the portable rules: shapes that are legal, but that a translator may get wrong. */
#include "check/facts.h"

enum { STAYS = 1, ESCAPES };      /* what becomes of a selector */
enum { LONGEST_CONDITION = 256 }; /* how many values behind a condition or a pointer count */

/* By construct: whether it is, or lies in, a switch with one target. Parents come first. */
static void find_lone_switches(const cfg_module *m, uint8_t *is_in_lone) {
    for (uint32_t c = 0; c < m->construct_count; c++) {
        uint32_t kind = m->constructs[c].kind, parent = m->construct_tree[c].parent;
        is_in_lone[c] = kind == CFG_SWITCH && degree(&m->successors, m->constructs[c].header) == 1;
        is_in_lone[c] |= kind != CFG_LOOP && parent != NONE && is_in_lone[parent];
    }
}

static bool exits_loop_from_switch(const cfg_module *m, block_index b, const uint8_t *is_in_lone) {
    if (m->nodes[b].innermost == NONE) return false;
    const cfg_construct *inner = &m->constructs[m->nodes[b].innermost];
    if (inner->loop == NONE || (inner->kind != CFG_CASE && inner->breakable == NONE)) return false;
    const cfg_node *loop = &m->nodes[m->constructs[inner->loop].header];
    FOR_EDGES(e, m->successors, b)
        if (m->successors.to[e] == loop->merge ||
            (is_in_lone[m->nodes[b].innermost] && m->successors.to[e] == loop->continue_target))
            return true;
    return false;
}

/* The everyday switch has cases that only it leads to, literals of one word that do not name its
   default, and a selector that stays where it is computed. */
static bool is_odd_switch(const cfg_module *m, block_index b, const uint8_t *selectors) {
    word_offset at = m->blocks[b].terminator;
    if (opcode_at(m, at) != OpSwitch) return false;
    FOR_EDGES(e, m->successors, b)
        if (m->successors.to[e] != m->nodes[b].merge &&
            degree(&m->predecessors, m->successors.to[e]) > 1)
            return true;
    for (uint32_t k = FIRST_CASE + PAIR_LABEL; k < length_at(m, at); k += 2)
        if (m->words[at + k] == m->words[at + SWITCH_DEFAULT]) return true;
    spv_id selector = m->words[at + SWITCH_SELECTOR];
    uint32_t opcode = opcode_of(m, selector);
    return cfg_case_words(m, at) != 2 || opcode == OpPhi || opcode == OpCopyObject ||
           selectors[id_row(m, selector)] == ESCAPES;
}

/* The everyday loop can be left, has a header with no other role, and a back edge that is plain. */
static bool is_odd_loop(const cfg_module *m, block_index b) {
    const cfg_node *node = &m->nodes[b];
    if (!is_loop_header(m, b)) return false;
    return node->roles & (CFG_MERGE_BLOCK | CFG_CONTINUE_TARGET) || node->merge == NONE ||
           !in_tree(m->dominators, node->merge) || node->latch == NONE ||
           degree(&m->successors, node->latch) > 1;
}

static bool is_join_within_arm(const cfg_module *m, block_index b) {
    block_index header = m->nodes[b].merge_of;
    return header != NONE && !is_loop_header(m, header) && degree(&m->predecessors, b) > 1 &&
           m->dominators[b].parent != header;
}

/* Goes through a function's uses in order. */
typedef struct {
    uint32_t function;
    block_index block;
    uint32_t phi;
} cursor;

static cursor first_place(const cfg_module *m, uint32_t function) {
    const cfg_function *f = &m->functions[function];
    return (cursor){function, f->first_block, lower_bound(&m->indexes[CFG_PHIS], f->start)};
}

#define FOR_USES(i, m, f)                                                                      \
    for (uint32_t i = lower_bound(&(m)->tables.uses, (f)->start);                              \
         (f)->block_count && i < (m)->tables.uses.count &&                                     \
         (m)->tables.uses.items[i] < (m)->blocks[(f)->first_block + (f)->block_count - 1].end; \
         i++)

/* The block that reads a value, which for a phi is the parent; NONE if that never runs. */
static block_index place_of_use(const cfg_module *m, cursor *c, word_offset at) {
    const cfg_list *phis = &m->indexes[CFG_PHIS];
    while (m->blocks[c->block].end <= at) c->block++;
    while (c->phi < phis->count &&
           phis->items[c->phi] + length_at(m, phis->items[c->phi]) <= at + 1)
        c->phi++;
    bool is_pair = c->phi < phis->count && phis->items[c->phi] < at;
    uint32_t place = is_pair ? block_labelled(m, m->words[at + PAIR_LABEL], c->function) : c->block;
    return place != NONE && in_tree(m->dominators, place) ? place : NONE;
}

/* The construct in which a block's values are declared. A selection's header is outside it. */
static uint32_t scope_of(const cfg_module *m, block_index b) {
    uint32_t c = m->nodes[b].innermost;
    bool is_own = c != NONE && c == m->nodes[b].heads && !is_loop_header(m, b);
    return is_own ? m->construct_tree[c].parent : c;
}

static void find_escapes(cfg_module *m, uint32_t function, uint8_t *selectors, uint8_t *is_odd) {
    cursor c = first_place(m, function);
    FOR_USES(i, m, &m->functions[function]) {
        word_offset at = m->tables.uses.items[i];
        spv_id id = m->words[at];
        block_index home = definition_of(m, id)->block;
        if (home == NONE || !(selectors[id_row(m, id)] || is_access_chain(m, id))) continue;
        uint32_t scope = scope_of(m, home), place = place_of_use(m, &c, at);
        if (scope == NONE || place == NONE || place == home || cfg_contains(m, scope, place))
            continue;
        note(m, CFG_ESCAPES, at);
        if (selectors[id_row(m, id)]) selectors[id_row(m, id)] = ESCAPES;
        is_odd[c.block] = true;
    }
}

int cfg_find_shapes(cfg_module *m) {
    uint8_t *selectors = NEW_ZEROS(m->arena, uint8_t, m->own->definition_count);
    uint8_t *is_odd = NEW_ZEROS(m->arena, uint8_t, m->block_count);
    uint8_t *is_in_lone = NEW(m->arena, uint8_t, m->construct_count);
    if (m->arena->has_failed) return false;
    m->indexes[CFG_ODD_SHAPES].count = m->indexes[CFG_ESCAPES].count = 0;
    for (block_index b = 0; b < m->block_count; b++) {
        word_offset at = m->blocks[b].terminator;
        if (opcode_at(m, at) == OpSwitch)
            selectors[id_row(m, m->words[at + SWITCH_SELECTOR])] = STAYS;
    }
    find_lone_switches(m, is_in_lone);
    for (uint32_t f = 0; f < m->function_count; f++) find_escapes(m, f, selectors, is_odd);
    for (block_index b = 0; b < m->block_count; b++) {
        bool is_fork = opcode_at(m, m->blocks[b].terminator) == OpBranchConditional;
        if (is_odd[b] || is_odd_switch(m, b, selectors) || is_odd_loop(m, b) ||
            !in_tree(m->dominators, b) || (is_fork && degree(&m->successors, b) < 2) ||
            is_plain_join(m, b) || is_join_within_arm(m, b) ||
            exits_loop_from_switch(m, b, is_in_lone))
            note(m, CFG_ODD_SHAPES, b);
    }
    cfg_release(selectors), cfg_release(is_odd), cfg_release(is_in_lone);
    return !m->arena->has_failed;
}

/* Whether it is a phi of the header that the back edge may give another value. */
static bool changes_by_iteration(const cfg_module *m, spv_id id, block_index header,
                                 block_index latch) {
    word_offset at = offset_of(m, id);
    spv_id label = m->words[m->blocks[latch].start + DECLARED_ID];
    if (opcode_at(m, at) != OpPhi || definition_of(m, id)->block != header) return false;
    for (uint32_t k = FIRST_PHI_PAIR; k + 1 < least(length_at(m, at), LONGEST_CONDITION); k += 2)
        if (m->words[at + k + PAIR_LABEL] == label) return m->words[at + k] != id;
    return true;
}

static bool is_loop_carried(const cfg_module *m, spv_id id, block_index header) {
    const cfg_list *phis = &m->indexes[CFG_PHIS];
    uint32_t i = lower_bound(phis, m->blocks[header].start);
    for (; i < phis->count && phis->items[i] < m->blocks[header].end; i++)
        for (uint32_t k = FIRST_PHI_PAIR; k < length_at(m, phis->items[i]); k += 2)
            if (m->words[phis->items[i] + k] == id) return true;
    return false;
}

static bool is_used_twice_before(const cfg_module *m, spv_id id, uint32_t end) {
    const cfg_list *uses = &m->tables.uses;
    uint32_t i = lower_bound(uses, offset_of(m, id)), count = 0;
    for (; i < uses->count && uses->items[i] < end && count < 2; i++)
        count += m->words[uses->items[i]] == id;
    return count == 2;
}

/* Tint writes such a value's expression where it is used, and not where it is defined. */
static bool may_be_deferred(const cfg_module *m, spv_id id, block_index header, block_index latch) {
    block_index b = definition_of(m, id)->block;
    uint32_t target = m->nodes[header].continue_target;
    uint32_t opcode = opcode_of(m, id);
    if (b == NONE || opcode == OpPhi || opcode == OpLoad || opcode == OpFunctionCall) return false;
    bool is_near = b == latch || (target != NONE && is_ancestor(m->dominators, target, b));
    return is_near && !is_used_twice_before(m, id, m->blocks[latch].end) &&
           !is_loop_carried(m, id, header);
}

static word_offset read_by_condition(const cfg_module *m, block_index header, block_index latch) {
    const cfg_list *uses = &m->tables.uses;
    uint32_t pending[LONGEST_CONDITION] = {m->blocks[latch].terminator + 1}, count = 1;
    for (uint32_t i = 0; i < count; i++) {
        spv_id id = m->words[pending[i]];
        word_offset at = offset_of(m, id);
        if (changes_by_iteration(m, id, header, latch)) return pending[i];
        if (!may_be_deferred(m, id, header, latch)) continue;
        for (uint32_t k = lower_bound(uses, at); k < uses->count && count < LONGEST_CONDITION;
             k++) {
            if (uses->items[k] >= at + length_at(m, at)) break;
            pending[count++] = uses->items[k];
        }
    }
    if (count == LONGEST_CONDITION) note_cap(m, CFG_CAP_LATE_READS, m->blocks[latch].terminator);
    return 0;
}

static bool find_forking_latches(const cfg_module *m, const cfg_function *f, cfg_late_read *found) {
    bool has_any = false;
    for (uint32_t i = 0; i < f->block_count; i++) found[i] = (cfg_late_read){NONE, 0, 0};
    for (block_index b = f->first_block; b < f->first_block + f->block_count; b++) {
        if (degree(&m->successors, b) != 2 || !in_tree(m->dominators, b)) continue;
        FOR_EDGES(e, m->successors, b) {
            block_index header = m->successors.to[e];
            if (!is_ancestor(m->dominators, header, b)) continue;
            found[header - f->first_block] = (cfg_late_read){b, read_by_condition(m, header, b), 0};
            has_any = true;
        }
    }
    return has_any;
}

static bool is_in_continue(const cfg_module *m, block_index b) {
    uint32_t inner = m->nodes[b].innermost;
    return m->nodes[b].roles & CFG_CONTINUE_TARGET ||
           (inner != NONE &&
            (m->constructs[inner].kind == CFG_CONTINUE || m->constructs[inner].continuing != NONE));
}

static void note_read(const cfg_module *m, const cfg_function *f, word_offset at, uint32_t place,
                      cfg_late_read *found) {
    block_index header = definition_of(m, m->words[at])->block - f->first_block;
    if (header >= f->block_count) return;
    cfg_late_read *loop = &found[header];
    header += f->first_block;
    if (loop->latch == NONE || m->nodes[place].rank <= m->nodes[loop->latch].rank) return;
    if (changes_by_iteration(m, m->words[at], header, loop->latch)) {
        if (!loop->use) loop->use = at;
    } else if (loop->latch == header && opcode_of(m, m->words[at]) == OpPhi) {
        if (!is_loop_header(m, header) || is_in_continue(m, place)) loop->constant_use = at;
    }
}

/* An access chain has to be computed again where it is used, so its indices count as read there. */
void cfg_find_late_reads(const cfg_module *m, uint32_t function, cfg_late_read *found) {
    const cfg_function *f = &m->functions[function];
    if (!find_forking_latches(m, f, found)) return;
    cursor c = first_place(m, function);
    FOR_USES(i, m, f) {
        word_offset at = m->tables.uses.items[i];
        spv_id id = m->words[at];
        if (opcode_of(m, id) != OpPhi && !is_access_chain(m, id)) continue;
        uint32_t place = place_of_use(m, &c, at), budget = LONGEST_CONDITION;
        if (place != NONE) note_read(m, f, at, place, found);
        for (; place != NONE && budget && is_access_chain(m, id); budget -= budget > 0) {
            word_offset chain = offset_of(m, id);
            for (uint32_t k = FIRST_INDEX; k < length_at(m, chain) && budget; k++, budget--)
                note_read(m, f, chain + k, place, found);
            id = m->words[chain + CHAIN_BASE];
        }
        if (!budget) note_cap(m, CFG_CAP_LATE_READS, offset_of(m, m->words[at]));
    }
}
