/* The fuzz target's part for the public structurizer: any bytes as a graph, with any claims. */
#include <stdlib.h>

#include "spvcfg_structurize.h"

void plan_any_graph(const uint8_t *data, size_t size);

enum { MOST_BLOCKS = 64, MOST_TARGETS = 4 };

typedef struct {
    const uint8_t *data;
    size_t left;
} bytes;

/* From the end, since a module starts with what is always the same. */
static uint32_t next(bytes *b) { return b->left ? b->data[--b->left] : 0; }

static void require(int condition) {
    if (!condition) abort();
}

/* Follows an input edge through the new blocks, as the flag leads it. */
static uint32_t destination(const spvcfg_plan *plan, const spvcfg_edge *edge) {
    uint32_t flag = edge->low, entry = edge->entry, b = edge->to;
    for (uint32_t steps = 0; plan->blocks[b].origin != SPVCFG_INPUT; steps++) {
        const spvcfg_block *block = &plan->blocks[b];
        const spvcfg_edge *edges = &plan->edges[block->first_edge], *taken = edges;
        require(steps < plan->block_count && block->edge_count && block->ending != SPVCFG_OWN);
        if (block->origin == SPVCFG_DISPATCH && block->continue_target != SPVCFG_NONE) flag = entry;
        if (block->ending == SPVCFG_TEST) taken += flag >= edges[1].low;
        for (uint32_t i = 1; block->ending == SPVCFG_PICK && i < block->edge_count; i++)
            if (edges[i].low == flag) taken = &edges[i];
        b = taken->to;
    }
    return b;
}

void plan_any_graph(const uint8_t *data, size_t size) {
    uint32_t first[MOST_BLOCKS + 1] = {0}, targets[MOST_BLOCKS * MOST_TARGETS];
    uint32_t merges[MOST_BLOCKS], continue_targets[MOST_BLOCKS];
    uint8_t traits[MOST_BLOCKS];
    bytes in = {data, size};
    uint32_t count = 2 + next(&in) % (MOST_BLOCKS - 1), mode = next(&in);
    for (uint32_t b = 0; b < count; b++) {
        uint32_t kind = next(&in), target = next(&in), step = next(&in);
        first[b + 1] = first[b];
        for (uint32_t i = 0; i < kind % 8 % (MOST_TARGETS + 1); i++)
            targets[first[b + 1]++] =
                mode & 1 ? target + i * step : 1 + (target + i * step) % (count - 1);
        traits[b] = (uint8_t)(kind & 8 ? next(&in) : 0);
        merges[b] = kind & 16 ? next(&in) % count : SPVCFG_NONE;
        continue_targets[b] = kind & 32 ? next(&in) % count : SPVCFG_NONE;
    }
    spvcfg_function function = {count,
                                first,
                                targets,
                                traits,
                                mode & 2 ? NULL : merges,
                                mode & 4 ? NULL : continue_targets,
                                next(&in),
                                next(&in),
                                mode / 64};
    spvcfg_plan *plan;
    enum spvcfg_status status = spvcfg_structurize(&function, &plan);
    require(status != SPVCFG_BUG && (status == SPVCFG_OK) == (plan != NULL));
    for (uint32_t i = 0; plan && i < plan->order_count; i++) {
        uint32_t b = plan->order[i];
        for (uint32_t e = b < count ? first[b] : 0; b < count && e < first[b + 1]; e++)
            require(destination(plan, &plan->edges[e]) == targets[e]);
    }
    spvcfg_free_plan(plan);
}
