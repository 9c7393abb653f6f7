/* The indexes of blocks, and of deep functions. */
#include "check/facts.h"

static bool is_plain_header(const cfg_module *m, block_index b) {
    const cfg_tree_node *tree = m->structural_dominators;
    const cfg_node *node = &m->nodes[b];
    if (node->merge == NONE || tree[node->merge].parent != b) return false;
    if (m->own->has_overlap[m->blocks[b].function]) return false;
    if (!is_loop_header(m, b)) return true;
    uint32_t target = node->continue_target;
    if (target == NONE || node->latch_count != 1) return false;
    if (target == b) return node->latch == b;
    return tree[target].parent == b && is_ancestor(tree, target, node->latch) &&
           is_ancestor(m->post_dominators, node->latch, target);
}

static bool is_unmerged_fork(const cfg_module *m, block_index b) {
    const cfg_block *block = &m->blocks[b];
    const cfg_graph *plain = &m->successors;
    uint32_t rank = m->nodes[b].rank;
    if (opcode_at(m, block->merge) == OpSelectionMerge) return false;
    if (opcode_at(m, block->terminator) == OpSwitch) return true;
    if (degree(plain, b) < 2) return false;
    const uint32_t *targets = &plain->to[plain->first[b]];
    return rank == NONE ||
           (m->nodes[targets[0]].declared_rank > rank && m->nodes[targets[1]].declared_rank > rank);
}

bool cfg_index_blocks(cfg_module *m) {
    uint32_t limit = m->limits.nesting_depth, last_deep = NONE;
    for (block_index b = 0; b < m->block_count; b++) {
        const cfg_block *block = &m->blocks[b];
        const cfg_node *node = &m->nodes[b];
        uint32_t dominator = m->dominators[b].parent;
        if (!block->terminator) note(m, CFG_OPEN_BLOCKS, b);
        if (dominator != NONE && dominator > b) note(m, CFG_EARLY_BLOCKS, b);
        if (block->merge && !is_plain_header(m, b)) note(m, CFG_ODD_HEADERS, b);
        if (is_unmerged_fork(m, b)) note(m, CFG_UNMERGED_FORKS, b);
        if (m->own->wants_reconvergence && is_plain_join(m, b)) note(m, CFG_PLAIN_JOINS, b);
        if ((node->depth > limit || node->open_headers > limit) && block->function != last_deep)
            note(m, CFG_DEEP_FUNCTIONS, last_deep = block->function);
    }
    return !m->arena->has_failed;
}
