/* Regions, and the exits from them. A region is a selection, a switch or a loop, known by its
 * header; or else a whole function. */
#pragma once
#include "uniformity/analysis.h"

enum { ANY_KIND = CFG_KILL + 1, MOST_LOOPS_LEFT = 16 };

/* A terminator, a call, or a whole inner region, by which invocations may leave a region. */
typedef struct {
    block_index block;
    word_offset call;
    uint32_t is_region, kinds, next;
} exit_row;

struct cfg_flow {
    cfg_list exits;
    uint32_t *first_exit;   /* by region */
    uint8_t *kinds;         /* by region: a bit for each kind of exit in it */
    bool *reaches_latch;    /* by block: it can reach the next iteration of its loop */
    cfg_list killers;       /* the calls that may kill, in order */
    cfg_frontiers deciders; /* without regions: the forks that decide about a block */
    cfg_tree_node *post_dominators;
    cfg_tree_node *loops; /* likewise */
};

static inline uint32_t function_region(const cfg_module *m, uint32_t f) {
    return m->block_count + f;
}

static inline block_index header_of(const cfg_module *m, uint32_t construct) {
    return construct == NONE ? NONE : m->constructs[construct].header;
}

static inline bool is_header(const cfg_module *m, block_index b) {
    return m->nodes[b].heads != NONE;
}
static inline bool heads_loop(const cfg_module *m, block_index b) {
    return is_header(m, b) && is_loop_header(m, b);
}

/* The region in which invocations arrive at a block. */
static inline uint32_t region_around(const cfg_module *m, block_index b) {
    const cfg_node *n = &m->nodes[b];
    uint32_t h = header_of(m, is_header(m, b) ? m->construct_tree[n->heads].parent : n->innermost);
    return h == NONE ? function_region(m, m->blocks[b].function) : h;
}

/* The region in which its instructions run: a loop includes its header, and a selection does not.
 */
static inline uint32_t region_of(const cfg_module *m, block_index b) {
    return heads_loop(m, b) ? b : region_around(m, b);
}

static inline block_index loop_around(const cfg_module *m, block_index b) {
    uint32_t region = region_around(m, b);
    if (region >= m->block_count) return NONE;
    if (heads_loop(m, region)) return region;
    return is_header(m, region) ? header_of(m, m->constructs[m->nodes[region].heads].loop) : NONE;
}

static inline block_index loop_of(const cfg_module *m, block_index b) {
    return heads_loop(m, b) ? b : loop_around(m, b);
}

/* `do { } while (false)` is only something to break out of. */
static inline bool repeats(const cfg_module *m, block_index header) {
    block_index latch = m->nodes[header].latch;
    if (latch == NONE || !in_tree(m->dominators, latch)) return false;
    word_offset at = m->blocks[latch].terminator;
    spv_id label = m->words[m->blocks[header].start + DECLARED_ID];
    if (opcode_at(m, at) != OpBranchConditional) return true;
    uint32_t condition = opcode_of(m, m->words[at + BRANCH_CONDITION]);
    if (condition == OpConstantTrue) return m->words[at + TRUE_LABEL] == label;
    return (condition != OpConstantFalse && condition != OpConstantNull) ||
           m->words[at + FALSE_LABEL] == label;
}

static inline uint32_t merge_kind(const cfg_module *m, block_index header) {
    if (is_loop_header(m, header)) return CFG_LOOP_BREAK;
    return opcode_at(m, m->blocks[header].terminator) == OpSwitch ? CFG_SWITCH_BREAK
                                                                  : CFG_OWN_MERGE;
}

static inline bool is_back(const cfg_module *m, uint32_t from, uint32_t to) {
    return is_ancestor(m->structural_dominators, to, from);
}

static inline uint32_t kind_of_edge(const cfg_module *m, uint32_t from, uint32_t to) {
    return is_back(m, from, to) ? CFG_NO_EXIT : cfg_exit_kind(m, from, to);
}

/* The kinds of exit that go beyond a region's merge block. */
static inline uint32_t escaping_kinds(const analysis *u, block_index header) {
    uint32_t own = merge_kind(u->m, header);
    return u->flow->kinds[header] & ~((2u << own) - 1);
}

/* How many calls that may kill precede an offset, if the last of them is in this block; else 0. */
static inline uint32_t killers_before(const analysis *u, block_index b, word_offset at) {
    const cfg_list *killers = &u->flow->killers;
    uint32_t count = lower_bound(killers, at);
    return count && killers->items[count - 1] > u->m->blocks[b].start ? count : 0;
}
