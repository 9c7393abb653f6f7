/* Dominator trees by Lengauer and Tarjan, "A Fast Algorithm for Finding Dominators in a Flowgraph"
   (1979), in its simple form: O(E log V) at worst. Semi-NCA is shorter but can be quadratic.

   One virtual root leads to all the given roots, so one run serves a whole module, and with the
   graphs exchanged it finds post-dominators. Vertices are numbered in pre-order, the root 0. */
#include "support/digraph.h"

typedef struct {
    uint32_t block, parent, semi, dominator;
    uint32_t ancestor, best; /* the forest: `best` has the least semi on the compressed path */
    uint32_t bucket, next_in_bucket;
} vertex;

typedef struct {
    vertex *vertices;
    uint32_t count;
    uint32_t *number; /* by block; 0 if not reached */
    uint32_t *stack;
} solver;

static uint32_t add_vertex(solver *s, uint32_t block, uint32_t parent) {
    uint32_t v = s->count++;
    s->vertices[v] = (vertex){block, parent, v, 0, parent, v, 0, 0};
    return s->number[block] = v;
}

static void number_from(solver *s, const cfg_graph *graph, uint32_t root) {
    uint32_t *next_edge = s->stack; /* by vertex */
    uint32_t v = add_vertex(s, root, 0);
    next_edge[v] = graph->first[root];
    while (v != 0) {
        if (next_edge[v] == graph->first[s->vertices[v].block + 1]) {
            v = s->vertices[v].parent;
            continue;
        }
        uint32_t target = graph->to[next_edge[v]++];
        if (s->number[target]) continue;
        v = add_vertex(s, target, v);
        next_edge[v] = graph->first[target];
    }
}

/* The vertex of least semi on the way up from v, among those numbered `linked` or higher. */
static uint32_t evaluate(solver *s, uint32_t v, uint32_t linked) {
    vertex *vertices = s->vertices;
    uint32_t height = 0, top = v;
    for (; vertices[top].ancestor >= linked; top = vertices[top].ancestor) s->stack[height++] = top;
    while (height > 0) {
        vertex *below = &vertices[s->stack[--height]];
        const vertex *above = &vertices[below->ancestor];
        if (vertices[above->best].semi < vertices[below->best].semi) below->best = above->best;
        below->ancestor = above->ancestor;
    }
    return vertices[v].best;
}

static void find_dominators(solver *s, const cfg_graph *reversed) {
    vertex *vertices = s->vertices;
    for (uint32_t w = s->count - 1; w > 0; w--) {
        vertex *current = &vertices[w];
        uint32_t block = current->block;
        for (uint32_t e = reversed->first[block]; e < reversed->first[block + 1]; e++) {
            uint32_t v = s->number[reversed->to[e]];
            if (v == 0) continue;
            uint32_t semi = v <= w ? v : vertices[evaluate(s, v, w + 1)].semi;
            if (semi < current->semi) current->semi = semi;
        }
        current->next_in_bucket = vertices[current->semi].bucket;
        vertices[current->semi].bucket = w;
        vertex *parent = &vertices[current->parent];
        for (uint32_t v = parent->bucket; v; v = vertices[v].next_in_bucket) {
            uint32_t best = evaluate(s, v, w);
            vertices[v].dominator = vertices[best].semi < vertices[v].semi ? best : current->parent;
        }
        parent->bucket = 0;
    }
    for (uint32_t w = 1; w < s->count; w++)
        if (vertices[w].dominator != vertices[w].semi)
            vertices[w].dominator = vertices[vertices[w].dominator].dominator;
}

/* Gives each node its interval. `top_down` lists the nodes, parents first; NULL means 0, 1, ... */
void cfg_number_tree(cfg_tree_node *tree, const uint32_t *top_down, uint32_t count) {
    /* `leave` holds first the subtree's size, then the next number to hand to a child. */
    for (uint32_t i = 0; i < count; i++) tree[top_down ? top_down[i] : i].leave = 1;
    for (uint32_t i = count; i-- > 0;) {
        const cfg_tree_node *node = &tree[top_down ? top_down[i] : i];
        if (node->parent != NONE) tree[node->parent].leave += node->leave;
    }
    for (uint32_t i = 0, next_root = 0; i < count; i++) {
        cfg_tree_node *node = &tree[top_down ? top_down[i] : i];
        uint32_t *next = node->parent == NONE ? &next_root : &tree[node->parent].leave;
        node->enter = *next;
        *next += node->leave;
        node->leave = node->enter + 1;
    }
}

cfg_tree_node *cfg_dominator_tree(cfg_arena *arena, const cfg_graph *graph,
                                  const cfg_graph *reversed, uint32_t size, const uint32_t *roots,
                                  uint32_t root_count) {
    cfg_tree_node *tree = NEW(arena, cfg_tree_node, size);
    solver s = {NEW(arena, vertex, (size_t)size + 1), 1, NEW_ZEROS(arena, uint32_t, size),
                NEW(arena, uint32_t, (size_t)size + 1)};
    if (arena->has_failed) return NULL;
    s.vertices[0] = (vertex){.block = NONE};
    for (uint32_t i = 0; i < root_count; i++) {
        if (!s.number[roots[i]]) number_from(&s, graph, roots[i]);
        s.vertices[s.number[roots[i]]].semi = 0;
    }
    find_dominators(&s, reversed);
    for (size_t b = 0; b < size; b++) tree[b] = (cfg_tree_node){NONE, NONE, 0};
    for (uint32_t v = 1; v < s.count; v++) {
        s.stack[v - 1] = s.vertices[v].block;
        tree[s.vertices[v].block].parent = s.vertices[s.vertices[v].dominator].block;
    }
    cfg_number_tree(tree, s.stack, s.count - 1);
    cfg_release(s.vertices);
    cfg_release(s.number);
    cfg_release(s.stack);
    return tree;
}

cfg_tree_node *cfg_post_dominator_tree(cfg_arena *arena, const cfg_graph *graph,
                                       const cfg_graph *reversed, uint32_t size,
                                       cfg_list *invented) {
    uint32_t *exits = NEW(arena, uint32_t, size), count = 0;
    cfg_search search;
    if (!exits || !cfg_search_begin(arena, &search, reversed, size)) return NULL;
    for (uint32_t b = size; b-- > 0;)
        if (degree(graph, b) == 0 && cfg_search_from(&search, b)) exits[count++] = b;
    for (uint32_t b = size; b-- > 0;) {
        if (!cfg_search_from(&search, b)) continue;
        exits[count++] = b;
        if (invented) push(arena, invented, b);
    }
    cfg_search_end(&search);
    cfg_tree_node *tree = cfg_dominator_tree(arena, reversed, graph, size, exits, count);
    cfg_release(exits);
    return tree;
}

int cfg_is_ancestor(const cfg_tree_node *tree, uint32_t a, uint32_t b) {
    return is_ancestor(tree, a, b);
}
