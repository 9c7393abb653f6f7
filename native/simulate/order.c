/* The order in which blocks get their turn. The simulator always runs the first block at which
   invocations wait, so this order decides where they reconverge:

       header  body ...  continue target  (repeat)  merge block
         ^                                    |
         +------------------------------------+

   A construct's blocks stand together, ahead of its merge block. A back edge goes to the loop's
   `repeat` turn, so that an iteration starts only when all have finished the last one. That is
   maximal reconvergence. In a kernel, the exits of each loop stand in for its merge block.

   The order is a reverse post-order. The search visits first what is to come last. */
#include "simulate/simulator.h"

/* Node 2 * i is the function's block i, and the node after it the repeat turn of its loop. */
typedef struct {
    simulator *s;
    block_index first;
    uint32_t count;
    uint8_t *heads_loop;
    uint32_t *first_exit; /* by loop header of a kernel: a list of the blocks that follow it */
} ordering;

static bool find_loops(ordering *o, routine *r) {
    simulator *s = o->s;
    const cfg_graph *all = &s->m->successors;
    uint32_t start = all->first[o->first];
    cfg_graph own;
    cfg_tree_node *dominators = NEW(s->arena, cfg_tree_node, o->count);
    cfg_tree_node *forest = NEW(s->arena, cfg_tree_node, o->count);
    if (!dominators || !forest ||
        !cfg_allocate_graph(s->arena, &own, o->count, all->first[o->first + o->count] - start))
        return false;
    for (uint32_t i = 0; i <= o->count; i++) own.first[i] = all->first[o->first + i] - start;
    for (uint32_t e = 0; e < own.first[o->count]; e++) own.to[e] = all->to[start + e] - o->first;
    if (!cfg_graph_dominators(&own, o->count, dominators) ||
        !cfg_graph_loops(&own, o->count, dominators, forest, o->heads_loop))
        return !(s->arena->has_failed = true);
    uint64_t climbs = 0;
    for (uint32_t i = 0; i < o->count; i++) {
        r->is_irreducible |= o->heads_loop[i] == CFG_IRREDUCIBLE;
        FOR_EDGES(e, own, i) {
            uint32_t left = NONE, loop = o->heads_loop[i] ? i : forest[i].parent;
            for (; loop != NONE && !is_ancestor(forest, loop, own.to[e]);
                 loop = forest[loop].parent, climbs++)
                left = loop;
            if (left != NONE) o->first_exit[left] = linked(s, own.to[e], o->first_exit[left]);
            if (climbs > MOST_REGISTERS) return !(s->is_too_large = true);
        }
    }
    return true;
}

static void add_successors(const ordering *o, cfg_list *to, uint32_t i) {
    const simulator *s = o->s;
    const cfg_node *node = &s->m->nodes[o->first + i];
    bool is_declared = !s->is_kernel && node->merge != NONE;
    if (is_declared) push(s->arena, to, 2 * (node->merge - o->first));
    FOR_LIST(exit, s, o->first_exit[i]) push(s->arena, to, 2 * exit);
    if (o->heads_loop[i]) push(s->arena, to, 2 * i + 1);
    if (is_declared && node->continue_target != NONE)
        push(s->arena, to, 2 * (node->continue_target - o->first));
    const cfg_graph *graph = &s->m->successors;
    for (uint32_t e = graph->first[o->first + i + 1]; e-- > graph->first[o->first + i];)
        push(s->arena, to, 2 * (graph->to[e] - o->first));
}

static bool list_turns(const ordering *o) {
    simulator *s = o->s;
    cfg_list to = {0};
    cfg_graph graph = {NEW(s->arena, uint32_t, 2 * o->count + 1), NULL};
    if (!graph.first || !cfg_reserve(s->arena, &to, 3 * o->count)) return false;
    graph.first[0] = 0;
    for (uint32_t i = 0; i < o->count; i++) {
        add_successors(o, &to, i);
        graph.first[2 * i + 1] = graph.first[2 * i + 2] = to.count;
    }
    graph.to = to.items;
    cfg_search search;
    if (s->arena->has_failed || !cfg_search_begin(s->arena, &search, &graph, 2 * o->count))
        return false;
    cfg_search_from(&search, 0);
    if (!cfg_reserve(s->arena, &s->turns,
                     search.finished_count * (sizeof(turn) / sizeof(uint32_t))))
        return false;
    for (uint32_t i = search.finished_count; i--;) {
        uint32_t node = search.finished[i];
        turn made = {.block = o->first + node / 2,
                     .is_repeat = node % 2,
                     .repeat = NONE,
                     .end = NONE,
                     .rejoins = NONE};
        position p = APPEND(s->arena, &s->turns, made);
        if (made.is_repeat) turn_at(s, s->turn_of[made.block])->repeat = p;
        else s->turn_of[made.block] = p;
    }
    cfg_search_end(&search);
    return true;
}

/* The turn whose invocations reconverge at this one. */
static position rejoined(const simulator *s, const turn *t) {
    const cfg_module *m = s->m;
    if (t->is_repeat) return s->turn_of[t->block];
    block_index above = s->is_kernel ? m->dominators[t->block].parent : m->nodes[t->block].merge_of;
    if (above == NONE || (s->is_kernel && !is_ancestor(m->post_dominators, t->block, above)))
        return NONE;
    return s->turn_of[above];
}

static void nest(simulator *s, const routine *r) {
    position header = NONE, loop = NONE;
    for (position p = r->first; p < r->end; p++) {
        turn *t = turn_at(s, p);
        while (header != NONE && turn_at(s, header)->end <= p) header = turn_at(s, header)->header;
        while (loop != NONE && turn_at(s, loop)->repeat < p)
            loop = turn_at(s, loop)->header == NONE ? NONE
                                                    : turn_at(s, turn_at(s, loop)->header)->loop;
        block_index merge = s->is_kernel || t->is_repeat ? NONE : s->m->nodes[t->block].merge;
        t->header = header;
        t->rejoins = rejoined(s, t);
        if (t->repeat != NONE) t->end = t->repeat + 1, loop = p;
        if (merge != NONE && s->turn_of[merge] > p) t->end = s->turn_of[merge];
        if (t->end != NONE) header = p;
        t->loop = loop;
    }
}

bool cfg_order_turns(simulator *s, uint32_t function) {
    routine *r = &s->routines[function];
    const cfg_function *f = &s->m->functions[function];
    ordering o = {s, f->first_block, f->block_count, NEW(s->arena, uint8_t, f->block_count),
                  NEW_ZEROS(s->arena, uint32_t, f->block_count)};
    if (!o.heads_loop || !o.first_exit) return false;
    for (uint32_t i = 0; i < o.count; i++)
        o.heads_loop[i] = opcode_at(s->m, s->m->blocks[o.first + i].merge) == OpLoopMerge;
    if (s->is_kernel && !find_loops(&o, r)) return false;
    r->first = ROW_COUNT(turn, s->turns);
    if (!list_turns(&o)) return false;
    r->end = ROW_COUNT(turn, s->turns);
    r->is_ordered = true;
    nest(s, r);
    return true;
}
