/* What the parts of the C core share. A function that returns bool returns false when it cannot
   go on, and has then set the module's status. */
#pragma once
#include <stdbool.h>
#include <string.h>

#include "grammar.h"
#include "spvcfg.h"

#define NONE CFG_NONE
enum { HEADER_WORDS = 5 };

typedef struct { uint32_t offset, block; } cfg_definition;
typedef struct cfg_allocation cfg_allocation;

struct cfg_private {
    cfg_allocation *allocations, *scratch;
    size_t scratch_cells;
    cfg_definition *definitions; /* by id, or by position in sparse_ids; slot 0 stays empty */
    uint32_t definition_count;
    uint32_t *sparse_ids;
    cfg_graph structural, structural_reversed;
    uint32_t *entries; /* the first block of each function with a body */
    uint32_t entry_count;
    uint32_t *ranked; /* the structurally reachable blocks, by rank */
    uint32_t ranked_count;
    bool *is_tangled; /* by function: a continue construct does not nest with the others */
    bool wants_reconvergence;
    bool has_matrices, chooses_descriptors; /* then any instruction may be a hazard */
    bool knows_hazards;
    struct cfg_shapes *shapes;
    uint8_t *phi_fits; /* by type, once it is asked for */
};

/* A module with no words, which only owns the allocations of one job. */
typedef struct {
    cfg_module m;
    cfg_private own;
} cfg_arena;

/* memory.c: what is not released earlier goes with the module. */
cfg_module *cfg_begin_arena(cfg_arena *arena, uint32_t block_count);
bool cfg_end_arena(cfg_module *m); /* whether memory sufficed */
void *cfg_allocate(cfg_module *m, size_t count, size_t size);
void *cfg_allocate_filled(cfg_module *m, size_t count, size_t size, int byte);
void cfg_release(void *memory);
void cfg_release_all(cfg_module *m);
bool cfg_reserve(cfg_module *m, cfg_list *list, size_t extra);
void cfg_lend_scratch(cfg_module *m, void *scratch, size_t size); /* to be used ahead of malloc */
#define APPEND(m, table, row) append(m, table, &(row), sizeof(row)) /* its number, or NONE */
#define ROWS(type, table) ((type *)(void *)(table).items)
#define ROW_COUNT(type, table) ((table).count / (uint32_t)(sizeof(type) / sizeof(uint32_t)))
#define EDGES(e, graph, v) (uint32_t e = (graph).first[v]; e < (graph).first[(v) + 1]; e++)
#define NEW(m, type, count) ((type *)cfg_allocate(m, count, sizeof(type)))
#define NEW_ZEROS(m, type, count) ((type *)cfg_allocate_filled(m, count, sizeof(type), 0))
#define NEW_NONES(m, type, count) ((type *)cfg_allocate_filled(m, count, sizeof(type), 0xFF))

/* module.c */
cfg_module *cfg_open_in(const char *bytes, size_t size, const cfg_limits *limits, void *scratch,
                        size_t scratch_size);

/* ids.c */
bool cfg_prepare_ids(cfg_module *m);
uint32_t cfg_sparse_slot(const cfg_private *own, uint32_t id);

/* operands.c */
typedef enum { READ_OK, READ_UNKNOWN, READ_MALFORMED } cfg_reading;
cfg_reading cfg_read_operands(cfg_module *m, uint32_t offset);
bool cfg_is_metadata(const cfg_module *m, uint32_t set);
bool cfg_is_debug_info(const cfg_module *m, uint32_t set);
enum { DEBUG_SCOPE = 23, DEBUG_NO_SCOPE, DEBUG_DEFINITION = 101, DEBUG_LINE = 103, DEBUG_NO_LINE };
bool cfg_is_ordinary_extended(const cfg_module *m, uint32_t offset);
uint32_t cfg_debug_number(const cfg_module *m, uint32_t offset);
uint32_t cfg_case_words(const cfg_module *m, uint32_t offset);

/* scan.c */
bool cfg_scan(cfg_module *m);

/* graph.c */
bool cfg_build_graphs(cfg_module *m);

/* search.c: a depth-first search that can be resumed from further roots. */
typedef struct {
    const cfg_graph *graph;
    uint8_t *state;
    uint32_t *stack, *next_edge;
    uint32_t *finished, finished_count; /* post-order */
    uint8_t *is_back_edge;
} cfg_search;
bool cfg_search_begin(cfg_module *m, cfg_search *s, const cfg_graph *graph, uint32_t size);
bool cfg_search_from(cfg_search *s, uint32_t root); /* whether the root was new */
void cfg_search_end(cfg_search *s);
bool cfg_allocate_graph(cfg_module *m, cfg_graph *graph, uint32_t size, size_t edges);
bool cfg_reverse(cfg_module *m, const cfg_graph *graph, uint32_t size, cfg_graph *reversed);

/* dominators.c */
cfg_tree_node *cfg_dominator_tree(cfg_module *m, const cfg_graph *graph, const cfg_graph *reversed,
                                  const uint32_t *roots, uint32_t root_count);
cfg_tree_node *cfg_post_dominator_tree(cfg_module *m, const cfg_graph *graph,
                                       const cfg_graph *reversed, cfg_node *nodes);
void cfg_number_tree(cfg_tree_node *tree, const uint32_t *top_down, uint32_t count);

/* The stages of the analysis, in order; each is the file of its name. */
bool cfg_find_dominance(cfg_module *m);
bool cfg_find_constructs(cfg_module *m);
bool cfg_find_nesting(cfg_module *m);
bool cfg_index_instructions(cfg_module *m);
bool cfg_index_phis(cfg_module *m);
bool cfg_index_calls(cfg_module *m);
bool cfg_index_blocks(cfg_module *m);
bool cfg_index_edges(cfg_module *m);

static inline void push(cfg_module *m, cfg_list *list, uint32_t item) {
    if (list->count < list->capacity || cfg_reserve(m, list, 1)) list->items[list->count++] = item;
}

static inline uint32_t append(cfg_module *m, cfg_list *table, const void *row, size_t size) {
    uint32_t width = (uint32_t)(size / sizeof(uint32_t)), count = table->count;
    if (table->capacity - count < width && !cfg_reserve(m, table, width)) return NONE;
    memcpy(table->items + count, row, size);
    table->count = count + width;
    return count / width;
}

static inline void note(cfg_module *m, enum cfg_index index, uint32_t item) {
    push(m, &m->indexes[index], item);
}

static inline uint32_t least(uint32_t a, uint32_t b) { return a < b ? a : b; }
static inline uint32_t most(uint32_t a, uint32_t b) { return a > b ? a : b; }

static inline bool is_constant(uint32_t opcode) {
    return opcode >= OpConstantTrue && opcode <= OpSpecConstantOp && form_of(opcode).traits;
}

/* Offset 0 holds the magic number, whose low half is no opcode: "no instruction" matches none. */
static inline uint32_t opcode_at(const cfg_module *m, uint32_t offset) {
    return m->words[offset] & 0xFFFF;
}

static inline uint32_t length_at(const cfg_module *m, uint32_t offset) {
    return m->words[offset] >> 16;
}

static inline cfg_definition *definition_of(const cfg_module *m, uint32_t id) {
    const cfg_private *own = m->own;
    if (own->sparse_ids) return &own->definitions[cfg_sparse_slot(own, id)];
    return &own->definitions[id < own->definition_count ? id : 0];
}

/* For tables by id, which have `definition_count` rows. Row 0 is that of an undefined id. */
static inline uint32_t id_row(const cfg_module *m, uint32_t id) {
    return (uint32_t)(definition_of(m, id) - m->own->definitions);
}

/* The first place in a sorted list whose item is not less than a value. */
static inline uint32_t lower_bound(const cfg_list *list, uint32_t value) {
    uint32_t low = 0, high = list->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (list->items[middle] < value) low = middle + 1;
        else high = middle;
    }
    return low;
}

static inline int compare_keys(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* The word that holds an instruction's result id, or 0. */
static inline uint32_t result_position(cfg_form form) {
    return form.traits & TRAIT_DEFINES ? 1u + ((form.traits & TRAIT_TYPED) != 0) : 0;
}

/* Records an instruction's result, if it has one. Fails on an id that is out of range or taken. */
static inline bool define(cfg_module *m, uint32_t offset, cfg_form form, uint32_t block) {
    if (!(form.traits & TRAIT_DEFINES)) return true;
    uint32_t id = m->words[offset + result_position(form)];
    cfg_definition *definition = definition_of(m, id);
    if (id == 0 || id >= m->words[3] || definition->offset) return false;
    *definition = (cfg_definition){offset, block};
    return true;
}

static inline uint32_t opcode_of(const cfg_module *m, uint32_t id) {
    return opcode_at(m, definition_of(m, id)->offset);
}

/* One that a block computes. */
static inline bool is_access_chain(const cfg_module *m, uint32_t id) {
    uint32_t opcode = opcode_of(m, id);
    return (opcode == OpAccessChain || opcode == OpInBoundsAccessChain) &&
           definition_of(m, id)->block != NONE;
}

/* The id of a value's type, or 0. A function has a result type, but is no value. */
static inline uint32_t type_of(const cfg_module *m, uint32_t id) {
    uint32_t offset = definition_of(m, id)->offset, opcode = opcode_at(m, offset);
    return form_of(opcode).traits & TRAIT_TYPED && opcode != OpFunction ? m->words[offset + 1] : 0;
}

/* The block that an id labels, if that block is in the given function. */
static inline uint32_t block_labelled(const cfg_module *m, uint32_t id, uint32_t function) {
    const cfg_definition *label = definition_of(m, id);
    if (opcode_at(m, label->offset) != OpLabel || label->block == NONE) return NONE;
    return m->blocks[label->block].function == function ? label->block : NONE;
}

static inline uint32_t function_named(const cfg_module *m, uint32_t id) {
    uint32_t offset = definition_of(m, id)->offset;
    return opcode_at(m, offset) == OpFunction ? cfg_function_at(m, offset) : NONE;
}

/* Where block b's stretch of the table of targets ends. */
static inline uint32_t end_of_targets(const cfg_module *m, uint32_t b) {
    return b + 1 < m->block_count ? m->blocks[b + 1].first_target : m->tables.targets.count;
}

static inline bool in_tree(const cfg_tree_node *tree, uint32_t a) { return tree[a].enter != NONE; }

/* A node outside the tree is related only to itself. */
static inline bool is_ancestor(const cfg_tree_node *tree, uint32_t a, uint32_t b) {
    return a == b || (tree[a].enter <= tree[b].enter && tree[b].enter < tree[a].leave);
}

static inline uint32_t degree(const cfg_graph *graph, uint32_t b) {
    return graph->first[b + 1] - graph->first[b];
}

static inline bool is_loop_header(const cfg_module *m, uint32_t b) {
    return opcode_at(m, m->blocks[b].merge) == OpLoopMerge;
}

static inline bool is_plain_join(const cfg_module *m, uint32_t b) {
    uint32_t declared = CFG_MERGE_BLOCK | CFG_CONTINUE_TARGET | CFG_SWITCH_TARGET;
    return degree(&m->predecessors, b) > 1 && !(m->nodes[b].roles & declared) &&
           !is_loop_header(m, b);
}
