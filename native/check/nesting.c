/* Each block's nesting depth, counted both ways that docs/internals/semantics.md describes. */
#include "check/facts.h"

static bool is_own_continue_target(const cfg_module *m, block_index b) {
    return m->nodes[b].continue_of == b;
}

/* The block whose depth b's follows from, and how much deeper b is. */
static uint32_t depth_source(const cfg_module *m, block_index b, uint32_t *step) {
    const cfg_node *node = &m->nodes[b];
    uint32_t dominator = m->dominators[b].parent;
    *step = 0;
    if (dominator == NONE) return NONE;
    if (node->continue_of != NONE && !is_own_continue_target(m, b)) {
        *step = 1;
        return node->continue_of;
    }
    if (node->merge_of != NONE) return node->merge_of;
    *step = m->blocks[dominator].merge != 0;
    return dominator;
}

static bool count_by_dominators(cfg_module *m) {
    uint32_t *stack = NEW(m->arena, uint32_t, m->block_count), step;
    if (!stack) return false;
    for (uint32_t start = 0; start < m->block_count; start++) {
        uint32_t height = 0;
        /* Merge declarations can form a cycle; the 0 set on the way down breaks it. */
        for (block_index b = start; b != NONE && m->nodes[b].depth == NONE;) {
            m->nodes[b].depth = 0;
            stack[height++] = b;
            b = depth_source(m, b, &step);
        }
        while (height > 0) {
            block_index b = stack[--height];
            uint32_t source = depth_source(m, b, &step);
            if (source != NONE) m->nodes[b].depth = m->nodes[source].depth + step;
        }
    }
    /* A single-block loop lies one level down, but unlike in spirv-val what follows it does not. */
    for (block_index b = 0; b < m->block_count; b++) {
        uint32_t dominator = m->dominators[b].parent;
        stack[b] = is_own_continue_target(m, b) && dominator != NONE &&
                   m->nodes[b].depth <= m->nodes[dominator].depth;
    }
    for (block_index b = 0; b < m->block_count; b++) m->nodes[b].depth += stack[b];
    cfg_release(stack);
    return true;
}

static void count_by_layout(cfg_module *m) {
    /* Until a block is passed, its field counts the headers that it will close. */
    for (block_index b = 0; b < m->block_count; b++) m->nodes[b].open_headers = 0;
    for (uint32_t b = 0, open = 0; b < m->block_count; b++) {
        cfg_node *node = &m->nodes[b];
        open -= node->open_headers;
        if (node->merge != NONE && node->merge > b) {
            open++;
            m->nodes[node->merge].open_headers++;
        }
        node->open_headers = open;
    }
}

bool cfg_find_nesting(cfg_module *m) {
    count_by_layout(m);
    return count_by_dominators(m);
}
