/* Directed graphs: traversal and dominator trees. */
#pragma once
#include "cfg_graphs.h"
#include "support/arena.h"
#include "support/search.h"

#define FOR_EDGES(e, graph, v) for (uint32_t e = (graph).first[v]; e < (graph).first[(v) + 1]; e++)

/* A depth-first search that can be resumed from further roots. */
typedef struct {
    const cfg_graph *graph;
    uint8_t *state;
    uint32_t *stack, *next_edge;
    uint32_t *finished, finished_count; /* post-order */
    uint8_t *is_back_edge;
} cfg_search;
bool cfg_search_begin(cfg_arena *arena, cfg_search *s, const cfg_graph *graph, uint32_t size);
bool cfg_search_from(cfg_search *s, uint32_t root); /* whether the root was new */
void cfg_search_end(cfg_search *s);
bool cfg_allocate_graph(cfg_arena *arena, cfg_graph *graph, uint32_t size, size_t edges);
bool cfg_reverse(cfg_arena *arena, const cfg_graph *graph, uint32_t size, cfg_graph *reversed);

cfg_tree_node *cfg_dominator_tree(cfg_arena *arena, const cfg_graph *graph,
                                  const cfg_graph *reversed, uint32_t size, const uint32_t *roots,
                                  uint32_t root_count);

/* Going backwards, a node that reaches no exit becomes one, and is added to `invented` if given. */
cfg_tree_node *cfg_post_dominator_tree(cfg_arena *arena, const cfg_graph *graph,
                                       const cfg_graph *reversed, uint32_t size,
                                       cfg_list *invented);
void cfg_number_tree(cfg_tree_node *tree, const uint32_t *top_down, uint32_t count);

static inline bool in_tree(const cfg_tree_node *tree, uint32_t a) { return tree[a].enter != NONE; }

/* A node outside the tree is related only to itself. */
static inline bool is_ancestor(const cfg_tree_node *tree, uint32_t a, uint32_t b) {
    return a == b || (tree[a].enter <= tree[b].enter && tree[b].enter < tree[a].leave);
}

static inline uint32_t degree(const cfg_graph *graph, uint32_t b) {
    return graph->first[b + 1] - graph->first[b];
}
