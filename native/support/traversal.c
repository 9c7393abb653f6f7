/* Walking any graph: depth first with an explicit stack, and along its edges reversed. */
#include "support/digraph.h"

enum { UNSEEN, ON_STACK, FINISHED };

bool cfg_search_begin(cfg_arena *arena, cfg_search *s, const cfg_graph *graph, uint32_t size) {
    *s = (cfg_search){.graph = graph};
    s->state = NEW_ZEROS(arena, uint8_t, (size_t)size + graph->first[size]);
    s->finished = NEW(arena, uint32_t, 3 * (size_t)size);
    if (arena->has_failed) return false;
    s->is_back_edge = s->state + size;
    s->stack = s->finished + size;
    s->next_edge = s->stack + size;
    return true;
}

bool cfg_search_from(cfg_search *s, uint32_t root) {
    const cfg_graph *graph = s->graph;
    if (s->state[root] != UNSEEN) return false;
    uint32_t height = 0, node = root, edge = graph->first[root];
    s->state[root] = ON_STACK;
    for (;;) {
        if (edge == graph->first[node + 1]) {
            s->state[node] = FINISHED;
            s->finished[s->finished_count++] = node;
            if (height-- == 0) return true;
            node = s->stack[height];
            edge = s->next_edge[height];
        } else if (s->state[graph->to[edge]] == UNSEEN) {
            s->stack[height] = node;
            s->next_edge[height++] = edge + 1;
            node = graph->to[edge];
            edge = graph->first[node];
            s->state[node] = ON_STACK;
        } else {
            s->is_back_edge[edge] = s->state[graph->to[edge]] == ON_STACK;
            edge++;
        }
    }
}

void cfg_search_end(cfg_search *s) {
    cfg_release(s->state);
    cfg_release(s->finished);
}

bool cfg_allocate_graph(cfg_arena *arena, cfg_graph *graph, uint32_t size, size_t edges) {
    graph->first = NEW_ZEROS(arena, uint32_t, (size_t)size + 2);
    graph->to = NEW(arena, uint32_t, edges);
    return graph->first && graph->to;
}

bool cfg_reverse(cfg_arena *arena, const cfg_graph *graph, uint32_t size, cfg_graph *reversed) {
    uint32_t edges = graph->first[size];
    if (!cfg_allocate_graph(arena, reversed, size, edges)) return false;
    /* A counting sort, with the counts shifted so that filling leaves the right starts behind. */
    for (uint32_t e = 0; e < edges; e++) reversed->first[graph->to[e] + 2]++;
    for (uint32_t b = 0; b < size; b++) reversed->first[b + 2] += reversed->first[b + 1];
    for (uint32_t b = 0; b < size; b++)
        for (uint32_t e = graph->first[b]; e < graph->first[b + 1]; e++)
            reversed->to[reversed->first[graph->to[e] + 1]++] = b;
    return true;
}
