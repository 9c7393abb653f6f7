/* The types that all parts share. cffi reads the headers of this folder, so they only declare. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CFG_NONE 0xFFFFFFFFu

typedef uint32_t spv_id;      /* a result id; 0 means none */
typedef uint32_t word_offset; /* in words from the module's start; 0 means no instruction */
typedef uint32_t block_index; /* in the order of the layout; CFG_NONE means none */

/* Owns allocations, so that giving up at any point leaks nothing. It must not be moved. */
typedef struct cfg_allocation cfg_allocation;
typedef struct {
    cfg_allocation *allocations;
    cfg_allocation *scratch; /* borrowed space, which is used ahead of malloc */
    size_t scratch_cells;
    bool has_failed; /* an allocation has */
} cfg_arena;

typedef struct {
    uint32_t *items;
    uint32_t count, capacity;
} cfg_list;

/* Block b's edges are numbered first[b] up to first[b + 1], and edge e goes to to[e]. */
typedef struct {
    uint32_t *first, *to;
} cfg_graph;

/* A is an ancestor of B when A.enter <= B.enter < A.leave. Outside the tree, enter is CFG_NONE. */
typedef struct {
    uint32_t parent, enter, leave;
} cfg_tree_node;
