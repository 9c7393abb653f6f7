/* What each stage promises the next. A build without NDEBUG asserts these. */
#include "structurize/planner.h"

bool cfg_has_reducible_loops(const planner *p) {
    for (uint32_t i = 0; i < p->order_count; i++)
        if (p->loop_kinds[p->order[i]] == CFG_IRREDUCIBLE) return false;
    return true;
}

bool cfg_has_dominated_merges(const planner *p) {
    for (uint32_t i = 0; i < p->order_count; i++) {
        const plan_block *block = &p->blocks[p->order[i]];
        block_index named[] = {block->merge, block->loop_merge, block->continue_target};
        for (int k = 0; k < 3; k++)
            if (named[k] != NONE && !is_ancestor(p->dominators, p->order[i], named[k]))
                return false;
    }
    return true;
}

bool cfg_has_forward_edges(const planner *p) {
    for (uint32_t i = 0; i < p->ranked_count; i++) {
        const plan_node *node = &p->nodes[p->ranked[i]];
        for (uint32_t e = node->first_in; e != NONE; e = p->edges[e].next_in)
            if (p->nodes[p->edges[e].source].position >= node->position) return false;
    }
    return true;
}

bool cfg_has_routed_edges(const planner *p) {
    for (uint32_t i = 0; i < p->layout.count; i++) {
        const spvcfg_block *block = &ROWS(spvcfg_block, p->new_blocks)[p->layout.items[i]];
        for (uint32_t k = 0; k < block->edge_count; k++)
            if (ROWS(spvcfg_edge, p->new_edges)[block->first_edge + k].to == NONE) return false;
    }
    return true;
}
