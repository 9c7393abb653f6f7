/* Depth-first search with an explicit stack: post-order and back edges. */
#include "internal.h"

enum { UNSEEN, ON_STACK, FINISHED };

bool cfg_search_begin(cfg_module *m, cfg_search *s, const cfg_graph *graph, uint32_t size) {
    *s = (cfg_search){.graph = graph};
    s->state = NEW_ZEROS(m, uint8_t, (size_t)size + graph->first[size]);
    s->finished = NEW(m, uint32_t, 3 * (size_t)size);
    if (m->status) return false;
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
