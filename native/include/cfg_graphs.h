#pragma once
#include "cfg_base.h"

/* Any graph of `size` nodes, of which 0 is the entry. Each function fills the caller's arrays of
   that size, and returns 0 without memory. */
enum cfg_loop_kind { CFG_NO_LOOP, CFG_REDUCIBLE, CFG_IRREDUCIBLE };

/* The reachable nodes in reverse post-order, then CFG_NONE. */
int cfg_graph_order(const cfg_graph *graph, uint32_t size, uint32_t *order);
int cfg_graph_dominators(const cfg_graph *graph, uint32_t size, cfg_tree_node *tree);
int cfg_graph_post_dominators(const cfg_graph *graph, uint32_t size, cfg_tree_node *tree);

/* A node's parent in the forest is the header of the nearest loop around it, not counting its own.
   `kinds` has the cfg_loop_kind of the loop that each node heads. */
int cfg_graph_loops(const cfg_graph *graph, uint32_t size, const cfg_tree_node *dominators,
                    cfg_tree_node *forest, uint8_t *kinds);

int cfg_is_ancestor(const cfg_tree_node *tree, uint32_t a, uint32_t b);
