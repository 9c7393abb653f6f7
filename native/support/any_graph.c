/* Order and dominators of any graph, for callers that have no arena. */
#include "support/digraph.h"

int cfg_graph_order(const cfg_graph *graph, uint32_t size, uint32_t *order) {
    cfg_arena memory = {0}, *arena = &memory;
    cfg_search search;
    if (!cfg_search_begin(arena, &search, graph, size)) return cfg_end_arena(arena);
    cfg_search_from(&search, 0);
    for (uint32_t i = 0; i < size; i++)
        order[i] =
            i < search.finished_count ? search.finished[search.finished_count - 1 - i] : NONE;
    return cfg_end_arena(arena);
}

static int copy_tree(cfg_arena *arena, const cfg_tree_node *found, uint32_t size,
                     cfg_tree_node *tree) {
    if (found) memcpy(tree, found, size * sizeof *tree);
    return cfg_end_arena(arena);
}

int cfg_graph_dominators(const cfg_graph *graph, uint32_t size, cfg_tree_node *tree) {
    cfg_arena memory = {0}, *arena = &memory;
    cfg_graph reversed;
    const uint32_t root = 0;
    if (!cfg_reverse(arena, graph, size, &reversed)) return cfg_end_arena(arena);
    return copy_tree(arena, cfg_dominator_tree(arena, graph, &reversed, size, &root, 1), size,
                     tree);
}

int cfg_graph_post_dominators(const cfg_graph *graph, uint32_t size, cfg_tree_node *tree) {
    cfg_arena memory = {0}, *arena = &memory;
    cfg_graph reversed;
    if (!cfg_reverse(arena, graph, size, &reversed)) return cfg_end_arena(arena);
    return copy_tree(arena, cfg_post_dominator_tree(arena, graph, &reversed, size, NULL), size,
                     tree);
}
