/* The symptoms of the subjects that indexes list. Each is found in a few steps, and in doubt it is
   there. */
#include "cfg_symptoms.h"
#include "check/facts.h"

enum { MOST_STEPS = 32 }; /* up the construct tree, or over the parents of a shared block */

static uint32_t symptom(enum cfg_symptom bit, bool is_there) { return is_there ? bit : 0; }

static bool dominates(const cfg_module *m, block_index a, block_index b) {
    return is_ancestor(m->structural_dominators, a, b);
}

static spv_id label_of(const cfg_module *m, block_index b) {
    return declared_id(m, m->blocks[b].start);
}

static bool separates(const cfg_module *m, uint32_t c, block_index inside, block_index outside) {
    return c != NONE && cfg_contains(m, c, inside) && !cfg_contains(m, c, outside);
}

/* Whether a continue construct, other than one that starts at `exempt`, separates two blocks. */
static bool continue_separates(const cfg_module *m, block_index inside, block_index outside,
                               block_index exempt) {
    uint32_t c = m->nodes[inside].innermost;
    if (separates(m, m->nodes[inside].tail_of, inside, outside)) return true;
    for (int step = 0; c != NONE && step < MOST_STEPS; step++, c = m->constructs[c].continuing)
        if (m->constructs[c].kind == CFG_CONTINUE && m->constructs[c].start != exempt &&
            separates(m, c, inside, outside))
            return true;
    return c != NONE;
}

static bool has_own_merge(const cfg_module *m, uint32_t c) {
    return m->constructs[c].kind != CFG_CASE && m->constructs[c].kind != CFG_CONTINUE;
}

static uint32_t of_merge(const cfg_module *m, word_offset at) {
    bool is_loop = opcode_at(m, at) == OpLoopMerge;
    word_offset end = at + length_at(m, at);
    uint32_t next = end < m->word_count ? opcode_at(m, end) : OpNop;
    block_index b = cfg_block_at(m, at);
    spv_id header = b == NONE ? 0 : label_of(m, b);
    return symptom(CFG_DETACHED,
                   next != OpBranchConditional && next != (is_loop ? OpBranch : OpSwitch)) |
           symptom(CFG_RARE_CONTROL, !has_plain_control(m, at)) |
           symptom(CFG_MERGES_AT_HEADER, is_loop && merge_block(m, at) == header) |
           symptom(CFG_MERGES_AT_CONTINUE, is_loop && merge_block(m, at) == continue_target(m, at));
}

static uint32_t of_conditional(const cfg_module *m, word_offset at) {
    bool may_forbid = m->words[HEADER_VERSION] >= 0x10600 || m->own->wants_reconvergence;
    return symptom(CFG_WEIGHTS, length_at(m, at) != 4) |
           symptom(CFG_EQUAL_LABELS, may_forbid && true_label(m, at) == false_label(m, at)) |
           symptom(CFG_ODD_CONDITION,
                   opcode_of(m, type_of(m, branch_condition(m, at))) != OpTypeBool);
}

static bool merges_outside(const cfg_module *m, block_index header, block_index merge) {
    uint32_t c = m->nodes[header].outer;
    for (int step = 0; c != NONE && !has_own_merge(m, c); c = m->construct_tree[c].parent)
        if (++step == MOST_STEPS) return true;
    return (c != NONE && !cfg_contains(m, c, merge)) ||
           continue_separates(m, header, merge, header);
}

static uint32_t of_header(const cfg_module *m, block_index b) {
    const cfg_node *node = &m->nodes[b];
    block_index merge = node->merge, target = node->continue_target, latch = node->latch;
    uint32_t found = 0;
    if (merge != NONE)
        found |= symptom(CFG_STRAY_MERGE, m->structural_dominators[merge].parent != b) |
                 symptom(CFG_MERGES_OUTSIDE, merges_outside(m, b, merge));
    if (target == NONE) return found;
    found |= symptom(CFG_STRAY_CONTINUE, !dominates(m, b, target)) |
             symptom(CFG_LATCH_COUNT, node->latch_count != 1);
    if (latch == NONE) return found;
    if (!dominates(m, target, latch)) return found | CFG_STRAY_LATCH;
    return found | symptom(CFG_AVOIDED_LATCH, !is_ancestor(m->post_dominators, latch, target));
}

/* The distinct pairs of a case and the target that it falls through to. */
enum { MOST_FALLS = 8 };
typedef struct {
    block_index from[MOST_FALLS], to[MOST_FALLS];
    uint32_t count;
    bool is_in_doubt;
} fall_throughs;

static void add_fall(const cfg_module *m, fall_throughs *all, block_index header, block_index from,
                     block_index to) {
    for (int step = 0; m->structural_dominators[from].parent != header; step++) {
        from = m->structural_dominators[from].parent;
        if ((all->is_in_doubt |= step == MOST_STEPS)) return;
    }
    for (uint32_t i = 0; i < all->count; i++)
        if (all->from[i] == from && all->to[i] == to) return;
    if (from == to || (all->is_in_doubt |= all->count == MOST_FALLS)) return;
    all->from[all->count] = from, all->to[all->count++] = to;
}

static void add_falls_into(const cfg_module *m, fall_throughs *all, block_index header,
                           block_index target) {
    const cfg_graph *parents = &m->predecessors;
    bool is_own = m->structural_dominators[target].parent == header;
    all->is_in_doubt |= !is_own && degree(parents, target) > MOST_STEPS;
    for (uint32_t e = parents->first[target]; e < parents->first[target + 1] && !all->is_in_doubt;
         e++)
        if (parents->to[e] != header && dominates(m, header, parents->to[e]))
            add_fall(m, all, header, parents->to[e], target);
}

/* Number 0 is the default. Past the end it is 0. */
static spv_id listed_label(const cfg_module *m, block_index header, uint32_t number) {
    uint32_t i = m->blocks[header].first_target + number;
    return i < end_of_targets(m, header) ? m->words[m->tables.targets.items[i]] : 0;
}

static bool is_listed_ahead_of(const cfg_module *m, block_index header, spv_id from, spv_id to) {
    for (uint32_t i = 1; listed_label(m, header, i); i++) {
        spv_id next = listed_label(m, header, i + 1);
        if (listed_label(m, header, i) == from && next != from && next != to) return false;
    }
    return true;
}

static bool may_list_apart(const cfg_module *m, block_index header) {
    spv_id merge = label_of(m, m->nodes[header].merge);
    for (uint32_t i = 3, label; (label = listed_label(m, header, i)); i++) {
        if (i == MOST_STEPS) return true;
        for (uint32_t k = 1; label != merge && label != listed_label(m, header, i - 1) && k < i;
             k++)
            if (listed_label(m, header, k) == label) return true;
    }
    return false;
}

static uint32_t of_switch(const cfg_module *m, block_index b) {
    uint32_t found = symptom(CFG_LISTED_APART, may_list_apart(m, b));
    fall_throughs all = {.count = 0};
    FOR_EDGES(e, m->successors, b) {
        block_index target = m->successors.to[e];
        if (target == m->nodes[b].merge) continue;
        found |= symptom(CFG_STRAY_CASE, m->structural_dominators[target].parent != b);
        add_falls_into(m, &all, b, target);
    }
    for (uint32_t i = 0; i < all.count; i++) {
        found |= symptom(CFG_ODD_FALL_THROUGH, !is_listed_ahead_of(m, b, label_of(m, all.from[i]),
                                                                   label_of(m, all.to[i])));
        for (uint32_t k = 0; k < i; k++)
            found |= symptom(CFG_SHARED_FALL_THROUGH,
                             all.from[i] == all.from[k] || all.to[i] == all.to[k]);
    }
    return all.is_in_doubt ? found | CFG_ODD_FALL_THROUGH | CFG_SHARED_FALL_THROUGH : found;
}

static bool is_surely_parent(const cfg_module *m, block_index parent, block_index b) {
    const cfg_graph *parents = &m->predecessors;
    for (uint32_t i = 0; i < least(degree(parents, b), MOST_STEPS); i++)
        if (parents->to[parents->first[b] + i] == parent) return true;
    return false;
}

static bool continues_from_outside(const cfg_module *m, block_index from, block_index to) {
    block_index header = m->nodes[to].continue_of;
    if (header == NONE) return false;
    uint32_t loop = m->nodes[header].heads;
    return m->nodes[to].roles & CFG_SHARED_CONTINUE ||
           (loop != NONE && !cfg_contains(m, loop, from));
}

static bool leaves(const cfg_module *m, block_index from, block_index to) {
    uint32_t c = m->nodes[from].innermost;
    for (int step = 0; c != NONE && step < MOST_STEPS; step++, c = m->construct_tree[c].parent) {
        if (!cfg_contains(m, c, from)) continue;
        if (cfg_contains(m, c, to)) return false;
        if (has_own_merge(m, c) && m->nodes[m->constructs[c].header].merge != to) return true;
    }
    return c != NONE;
}

static uint32_t of_edge(const cfg_module *m, uint32_t edge) {
    cfg_list firsts = {.items = m->successors.first, .count = m->block_count};
    block_index from = lower_bound(&firsts, edge + 1) - 1, to = m->successors.to[edge];
    block_index dominator = m->structural_dominators[to].parent;
    uint32_t above = dominator == NONE ? NONE : m->nodes[dominator].heads;
    bool is_in_switch = above != NONE && m->constructs[above].kind == CFG_SWITCH;
    return symptom(CFG_LEAVES, leaves(m, from, to)) |
           symptom(CFG_LEAVES_CONTINUE, continue_separates(m, from, to, NONE)) |
           symptom(CFG_ENTERS,
                   separates(m, above, to, from) || continue_separates(m, to, from, to)) |
           symptom(CFG_TO_CONTINUE, !m->is_back_edge[edge] && continues_from_outside(m, from, to)) |
           symptom(CFG_WITHIN_SWITCH, is_in_switch && to != m->nodes[dominator].merge &&
                                          !is_surely_parent(m, dominator, to));
}

static uint32_t symptoms_of(const cfg_module *m, uint32_t index, uint32_t item) {
    switch (index) {
    case CFG_ODD_MERGES: return CFG_LISTED | of_merge(m, item);
    case CFG_ODD_CONDITIONALS: return CFG_LISTED | of_conditional(m, item);
    case CFG_ODD_HEADERS: return CFG_LISTED | of_header(m, item);
    case CFG_ODD_SWITCHES: return CFG_LISTED | of_switch(m, item);
    case CFG_CROSSING_EDGES: return CFG_LISTED | of_edge(m, item);
    default: return CFG_LISTED;
    }
}

uint32_t cfg_list_suspects(const cfg_module *m, uint32_t index, uint32_t wanted, uint32_t *pairs) {
    const cfg_list *listed = &m->indexes[index];
    uint32_t count = 0;
    for (uint32_t i = 0; i < listed->count; i++) {
        uint32_t symptoms = symptoms_of(m, index, listed->items[i]);
        if (!(symptoms & wanted)) continue;
        pairs[count++] = listed->items[i];
        pairs[count++] = symptoms;
    }
    return count;
}

uint32_t cfg_all_symptoms(const cfg_module *m) {
    uint32_t found = 0;
    for (uint32_t index = 0; index < CFG_SETTINGS; index++)
        for (uint32_t i = 0; i < m->indexes[index].count; i++)
            found |= symptoms_of(m, index, m->indexes[index].items[i]);
    return found;
}
