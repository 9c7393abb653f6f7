/* The loops of any graph, whatever its merge instructions declare.

   The loop forest is Havlak's, "Nesting of Reducible and Irreducible Loops" (1997), with the
   change of Ramalingam, "Identifying Loops in Almost Linear Time" (1999): an edge waits until the
   search has finished the common ancestor of its ends, so that no edge is looked at twice. */
#include <string.h>

#include "support/digraph.h"

typedef struct {
    uint32_t next_edge, parent;       /* of the search; next_edge is NONE until it gets here */
    uint32_t open_ancestor;           /* leads to the nearest ancestor that is not finished */
    uint32_t outermost;               /* leads to the header of the widest loop found so far */
    uint32_t back, waiting, incoming; /* lists of edges */
    bool is_finished;
} visit;

typedef struct {
    const cfg_graph *graph;
    const cfg_tree_node *dominators;
    visit *visits;
    uint32_t *source, *next; /* by edge */
    uint32_t *body;
    cfg_tree_node *forest;
    uint8_t *kinds;
} finder;

static uint32_t find_open_ancestor(visit *visits, uint32_t v) {
    while (visits[v].open_ancestor != v)
        v = visits[v].open_ancestor = visits[visits[v].open_ancestor].open_ancestor;
    return v;
}

static uint32_t find_outermost(visit *visits, uint32_t v) {
    while (visits[v].outermost != v)
        v = visits[v].outermost = visits[visits[v].outermost].outermost;
    return v;
}

static void add_edge(finder *f, uint32_t *list, uint32_t e) {
    f->next[e] = *list;
    *list = e;
}

/* Takes the sources of a list of edges into a loop's body, and returns the body's new size. */
static uint32_t absorb(finder *f, uint32_t header, uint32_t list, uint32_t count) {
    for (uint32_t e = list; e != NONE; e = f->next[e]) {
        uint32_t member = find_outermost(f->visits, f->source[e]);
        if (member == header) continue;
        f->visits[member].outermost = f->forest[member].parent = header;
        f->body[count++] = member;
    }
    return count;
}

static void close_loop(finder *f, uint32_t header) {
    visit *visits = f->visits;
    for (uint32_t e = visits[header].waiting, following; e != NONE; e = following) {
        following = f->next[e];
        add_edge(f, &visits[find_outermost(visits, f->graph->to[e])].incoming, e);
    }
    for (uint32_t e = visits[header].back; e != NONE; e = f->next[e])
        if (f->kinds[header] != CFG_IRREDUCIBLE)
            f->kinds[header] =
                is_ancestor(f->dominators, header, f->source[e]) ? CFG_REDUCIBLE : CFG_IRREDUCIBLE;
    uint32_t count = absorb(f, header, visits[header].back, 0);
    for (uint32_t i = 0; i < count; i++)
        count = absorb(f, header, visits[f->body[i]].incoming, count);
}

int cfg_graph_loops(const cfg_graph *graph, uint32_t size, const cfg_tree_node *dominators,
                    cfg_tree_node *forest, uint8_t *kinds) {
    cfg_arena memory = {0}, *arena = &memory;
    uint32_t edges = graph->first[size], *top_down = NEW(arena, uint32_t, size), unfinished = size;
    finder f = {graph,
                dominators,
                NEW(arena, visit, size),
                NEW(arena, uint32_t, edges),
                NEW(arena, uint32_t, edges),
                NEW(arena, uint32_t, size),
                forest,
                kinds};
    if (arena->has_failed) return cfg_end_arena(arena);
    for (uint32_t v = 0; v < size; v++) {
        f.visits[v] = (visit){NONE, NONE, v, v, NONE, NONE, NONE, false};
        forest[v] = (cfg_tree_node){NONE, NONE, 0};
        kinds[v] = CFG_NO_LOOP;
    }
    f.visits[0].next_edge = graph->first[0];
    for (uint32_t v = 0; v != NONE;) {
        visit *here = &f.visits[v];
        if (here->next_edge == graph->first[v + 1]) {
            close_loop(&f, v);
            here->is_finished = true;
            top_down[--unfinished] = v;
            v = here->open_ancestor = here->parent;
            continue;
        }
        uint32_t e = here->next_edge++, target = graph->to[e];
        visit *there = &f.visits[target];
        f.source[e] = v;
        if (there->next_edge == NONE) {
            add_edge(&f, &here->waiting, e);
            there->next_edge = graph->first[target];
            there->parent = v;
            v = target;
        } else if (there->is_finished) {
            add_edge(&f, &f.visits[find_open_ancestor(f.visits, target)].waiting, e);
        } else {
            add_edge(&f, &there->back, e);
        }
    }
    cfg_number_tree(forest, top_down + unfinished, size - unfinished);
    return cfg_end_arena(arena);
}
