/* Edits of edges, merge instructions and the order of blocks. spirv-val looks at phis first, so
   stale ones would hide every fault of structure: these edits can keep them in step. */
#include "generate/editor.h"

/* Phis */

static uint32_t pairs_from(const cfg_module *m, word_offset phi, spv_id parent) {
    uint32_t count = 0;
    for (word_offset pair = phi + FIRST_PHI_PAIR; pair < past(m, phi); pair += 2)
        count += m->words[pair + PAIR_LABEL] == parent;
    return count;
}

static void drop_pairs(patch *p, word_offset phi, spv_id parent) {
    const cfg_module *m = p->m;
    set_word(p, phi, first_word(OpPhi, length_at(m, phi) - 1 - 2 * pairs_from(m, phi, parent)));
    for (word_offset pair = phi + FIRST_PHI_PAIR; pair < past(m, phi); pair += 2)
        if (m->words[pair + PAIR_LABEL] == parent) cfg_splice(p, pair, pair + 2);
}

static void add_pair(patch *p, word_offset phi, spv_id parent) {
    const cfg_module *m = p->m;
    if (pairs_from(m, phi, parent)) return;
    spv_id value = undefined(p, result_type(m, phi));
    drop(p, phi);
    cfg_put_opcode(p, OpPhi, length_at(m, phi) + 1);
    put_original(p, phi + 1, past(m, phi));
    PUT(p, value, parent);
}

/* Faults that the phis had before stay. */
static void mend_phis(editor *e, block_index b, spv_id parent, bool is_gained) {
    const cfg_module *m = e->m;
    if (!e->mends_phis || b == NONE) return;
    offsets phis = offsets_between(&m->indexes[CFG_PHIS], m->blocks[b].start, block_extent(m, b));
    for (uint32_t i = 0; i < phis.count; i++) {
        word_offset phi = phis.items[i];
        /* The last instruction of an open block may be a phi, which a branch then replaces. */
        bool is_replaced = phi == e->last && parent == label_of(m, e->block);
        if (is_replaced || length_at(m, phi) % 2 == 0) continue;
        if (is_gained) add_pair(e->p, phi, parent);
        else drop_pairs(e->p, phi, parent);
    }
}

/* Edges */

static uint32_t times_named(const cfg_module *m, offsets labels, spv_id label) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < labels.count; i++) count += m->words[labels.items[i]] == label;
    return count;
}

static uint32_t times_targeted(const editor *e, spv_id label) {
    word_offset terminator = e->m->blocks[e->block].terminator;
    return times_named(e->m, labels_of(e->m, terminator), label);
}

static void mend_edge(editor *e, spv_id label, bool is_gained) {
    mend_phis(e, block_labelled(e->m, label, e->function), label_of(e->m, e->block), is_gained);
}

static void gain_edge(editor *e, spv_id label) {
    if (!times_targeted(e, label)) mend_edge(e, label, true);
}

static uint32_t successor_count(const cfg_module *m, block_index b) {
    return m->successors.first[b + 1] - m->successors.first[b];
}

static spv_id successor(const cfg_module *m, block_index b, uint32_t number) {
    return label_of(m, m->successors.to[m->successors.first[b] + number]);
}

static spv_id any_successor(editor *e, block_index b) {
    return successor(e->m, b, cfg_below(e->dice, successor_count(e->m, b)));
}

static void lose_edges_but(editor *e, spv_id kept) {
    for (uint32_t i = 0; i < successor_count(e->m, e->block); i++)
        if (successor(e->m, e->block, i) != kept) mend_edge(e, successor(e->m, e->block, i), false);
}

static void branch_to(editor *e, spv_id label) {
    REPLACE(e->p, e->last, OpBranch, label);
    lose_edges_but(e, label);
    gain_edge(e, label);
}

/* The edits */

static void relabel(editor *e, word_offset instruction) {
    offsets labels = labels_of(e->m, instruction);
    if (!labels.count) return;
    word_offset use = pick(e->dice, labels.items, labels.count);
    spv_id old = e->m->words[use], label = any_label(e);
    set_word(e->p, use, label);
    if (label == old || instruction != e->m->blocks[e->block].terminator) return;
    if (times_targeted(e, old) == 1) mend_edge(e, old, false);
    gain_edge(e, label);
}

static void add_merge(editor *e) {
    uint32_t opcode = opcode_at(e->m, e->last);
    bool is_loop = opcode == OpBranch || (opcode != OpSwitch && chance(e->dice, 0.4));
    spv_id merge = any_label(e), target = is_loop ? any_label(e) : 0;
    drop(e->p, e->merge);
    if (e->last == e->merge) return;
    if (is_loop) INSERT(e->p, e->last, OpLoopMerge, merge, target, 0);
    else INSERT(e->p, e->last, OpSelectionMerge, merge, 0);
}

static void add_exit(editor *e) {
    uint32_t opcode = PICK(e->dice, OpReturn, OpReturn, OpUnreachable, OpUnreachable, OpKill,
                           OpTerminateInvocation);
    drop(e->p, e->merge);
    if (e->last != e->merge) REPLACE(e->p, e->last, opcode);
    lose_edges_but(e, 0);
}

static void add_case(editor *e, spv_id label) {
    offsets labels = labels_of(e->m, e->last);
    word_offset place = pick(e->dice, labels.items, labels.count) + 1;
    word_offset end = labels.items[labels.count - 1] + 1;
    uint32_t literal = cfg_below(e->dice, 99), width = literal_width(labels);
    drop(e->p, e->last);
    cfg_put_opcode(e->p, OpSwitch, end - e->last + width);
    put_original(e->p, e->last + 1, place);
    for (uint32_t i = 0; i < width; i++) PUT(e->p, i ? 0 : literal);
    PUT(e->p, label);
    put_original(e->p, place, end);
    gain_edge(e, label);
}

static void add_edge(editor *e) {
    uint32_t opcode = opcode_at(e->m, e->last);
    spv_id label = any_label(e);
    if (opcode == OpBranch) {
        spv_id labels[] = {branch_target(e->m, e->last), label};
        shuffle_pair(e->dice, labels);
        spv_id condition = some_condition(e->p);
        REPLACE(e->p, e->last, OpBranchConditional, condition, labels[0], labels[1]);
        gain_edge(e, label);
    } else if (opcode == OpSwitch) {
        add_case(e, label);
    } else if (opcode != OpBranchConditional) {
        branch_to(e, label);
    }
}

static void drop_edge(editor *e) {
    if (successor_count(e->m, e->block) < 2) return;
    if (opcode_at(e->m, e->merge) != OpLoopMerge) drop(e->p, e->merge);
    branch_to(e, any_successor(e, e->block));
}

static void make_switch(editor *e) {
    const cfg_module *m = e->m;
    if (opcode_at(m, e->last) != OpBranchConditional) return;
    spv_id selector = undefined(e->p, integer_type(e->p));
    REPLACE(e->p, e->last, OpSwitch, selector, true_label(m, e->last), 1, false_label(m, e->last));
}

static void swap_labels(editor *e) {
    offsets labels = labels_of(e->m, e->last);
    if (opcode_at(e->m, e->last) != OpSwitch || labels.count < 2) return;
    uint32_t two[2];
    cfg_sample(e->dice, labels.count, 2, two);
    set_word(e->p, labels.items[two[0]], e->m->words[labels.items[two[1]]]);
    set_word(e->p, labels.items[two[1]], e->m->words[labels.items[two[0]]]);
}

static void fall_through(editor *e) {
    const cfg_module *m = e->m;
    uint32_t construct = m->nodes[e->block].innermost;
    if (construct == NONE || opcode_at(m, e->last) != OpBranch) return;
    block_index header = m->constructs[construct].header;
    if (opcode_at(m, m->blocks[header].terminator) != OpSwitch || !successor_count(m, header))
        return;
    spv_id label = any_successor(e, header);
    if (label != branch_target(m, e->last)) branch_to(e, label);
}

static void add_dead_block(editor *e) {
    const cfg_module *m = e->m;
    block_index other = any_block(e);
    spv_id label = cfg_patch_id(e->p);
    if (m->blocks[other].function == e->function) mend_phis(e, e->block, label, true);
    INSERT(e->p, block_extent(m, other), OpLabel, label);
    INSERT(e->p, block_extent(m, other), OpBranch, label_of(m, e->block));
}

static void move_block(editor *e) {
    const cfg_module *m = e->m;
    block_index other = any_block(e);
    if (m->blocks[other].function != e->function || other == e->block || other + 1 == e->block)
        return;
    word_offset start = m->blocks[e->block].start, end = block_extent(m, e->block);
    cfg_splice(e->p, start, end);
    cfg_splice(e->p, block_extent(m, other), block_extent(m, other));
    put_original(e->p, start, end);
}

void cfg_edit_graph(editor *e, enum cfg_edit_kind kind) {
    switch (kind) {
    case CFG_EDIT_RETARGET: relabel(e, e->last); break;
    case CFG_EDIT_REDECLARE: relabel(e, e->merge); break;
    case CFG_EDIT_DROP_MERGE: drop(e->p, e->merge); break;
    case CFG_EDIT_ADD_MERGE: add_merge(e); break;
    case CFG_EDIT_ADD_EXIT: add_exit(e); break;
    case CFG_EDIT_ADD_EDGE: add_edge(e); break;
    case CFG_EDIT_DROP_EDGE: drop_edge(e); break;
    case CFG_EDIT_MAKE_SWITCH: make_switch(e); break;
    case CFG_EDIT_SWAP_LABELS: swap_labels(e); break;
    case CFG_EDIT_FALL_THROUGH: fall_through(e); break;
    case CFG_EDIT_ADD_DEAD_BLOCK: add_dead_block(e); break;
    case CFG_EDIT_MOVE_BLOCK: move_block(e); break;
    default: break;
    }
}
