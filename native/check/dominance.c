/* The three dominator trees, and the facts that depend on the order of a search:
   ranks, back edges and latches. docs/internals/semantics.md defines each. */
#include "check/facts.h"

static bool find_post_dominators(cfg_module *m) {
    const cfg_private *own = m->own;
    cfg_list invented = {0};
    m->post_dominators = cfg_post_dominator_tree(
        m->arena, &own->structural, &own->structural_reversed, m->block_count, &invented);
    for (uint32_t i = 0; i < invented.count; i++)
        m->nodes[invented.items[i]].roles |= CFG_INVENTED_EXIT;
    return !m->arena->has_failed;
}

static void declare(cfg_module *m, block_index block, uint32_t rank) {
    if (block != NONE && rank < m->nodes[block].declared_rank) m->nodes[block].declared_rank = rank;
}

static bool find_ranks(cfg_module *m) {
    cfg_private *own = m->own;
    cfg_search search;
    own->ranked = NEW(m->arena, uint32_t, m->block_count);
    if (!own->ranked || !cfg_search_begin(m->arena, &search, &own->structural, m->block_count))
        return false;
    for (uint32_t i = own->entry_count; i-- > 0;) cfg_search_from(&search, own->entries[i]);
    own->ranked_count = search.finished_count;
    for (uint32_t rank = 0; rank < own->ranked_count; rank++) {
        own->ranked[rank] = search.finished[own->ranked_count - 1 - rank];
        cfg_node *node = &m->nodes[own->ranked[rank]];
        node->rank = rank;
        declare(m, node->merge, rank);
        declare(m, node->continue_target, rank);
    }
    cfg_search_end(&search);
    return true;
}

/* Of several latches, the one that fits the continue target is the one that was meant. */
static int latch_fit(const cfg_module *m, block_index header, block_index latch) {
    uint32_t target = m->nodes[header].continue_target;
    if (latch == NONE) return -1;
    if (target == NONE) return 0;
    return 2 * is_ancestor(m->structural_dominators, target, latch) +
           is_ancestor(m->post_dominators, latch, target);
}

static bool find_back_edges(cfg_module *m) {
    const cfg_graph *plain = &m->successors, *structural = &m->own->structural;
    cfg_search search;
    m->is_back_edge = NEW(m->arena, uint8_t, plain->first[m->block_count]);
    if (!m->is_back_edge || !cfg_search_begin(m->arena, &search, structural, m->block_count))
        return false;
    for (block_index b = 0; b < m->block_count; b++)
        if (degree(&m->own->structural_reversed, b) == 0) cfg_search_from(&search, b);
    for (block_index b = 0; b < m->block_count; b++) cfg_search_from(&search, b);
    for (block_index b = 0; b < m->block_count; b++) {
        /* A block's branch edges are the last of its structural edges. */
        uint32_t shift = structural->first[b + 1] - plain->first[b + 1];
        for (uint32_t e = plain->first[b]; e < plain->first[b + 1]; e++) {
            m->is_back_edge[e] = search.is_back_edge[e + shift];
            if (!m->is_back_edge[e]) continue;
            block_index header = plain->to[e];
            cfg_node *node = &m->nodes[header];
            node->latch_count++;
            if (latch_fit(m, header, b) >= latch_fit(m, header, node->latch)) node->latch = b;
        }
    }
    cfg_search_end(&search);
    return true;
}

/* Floods from each block that no dominator of it has reached by branch edges. */
static bool find_regions(cfg_module *m) {
    const cfg_graph *plain = &m->successors;
    uint32_t *stack = NEW(m->arena, uint32_t, m->block_count);
    if (!stack) return false;
    for (uint32_t rank = 0; rank < m->own->ranked_count; rank++) {
        uint32_t root = m->own->ranked[rank], height = 0;
        if (m->nodes[root].region != NONE) continue;
        m->nodes[root].region = stack[height++] = root;
        while (height > 0) {
            block_index b = stack[--height];
            for (uint32_t e = plain->first[b]; e < plain->first[b + 1]; e++) {
                uint32_t next = plain->to[e];
                if (m->nodes[next].region != NONE) continue;
                if (!is_ancestor(m->structural_dominators, root, next)) continue;
                m->nodes[next].region = root;
                stack[height++] = next;
            }
        }
    }
    cfg_release(stack);
    return true;
}

bool cfg_find_dominance(cfg_module *m) {
    const cfg_private *own = m->own;
    m->dominators = cfg_dominator_tree(m->arena, &m->successors, &m->predecessors, m->block_count,
                                       own->entries, own->entry_count);
    m->structural_dominators =
        cfg_dominator_tree(m->arena, &own->structural, &own->structural_reversed, m->block_count,
                           own->entries, own->entry_count);
    return !m->arena->has_failed && find_post_dominators(m) && find_ranks(m) &&
           find_back_edges(m) && find_regions(m);
}
