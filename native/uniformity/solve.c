/* Expands the graph of dependences, and lets variation flow through it.

   Calls follow Horwitz, Reps and Binkley, "Interprocedural Slicing Using Dependence Graphs" (1990).
   A callee's summary says which inputs reach which outputs, and becomes edges at each call. What
   comes into a callee never flows out of it again, so a helper serves uniform and varying callers.
 */
#include "uniformity/analysis.h"

static void expand(analysis *u, uint32_t n) {
    node key = *node_at(u, n);
    if (key.kind == RESULT) {
        cfg_depend(u, n, key.a, u->is_coarse ? FROM_ANY_CALL : OUT_OF_CALLEE);
    } else if (key.kind == ARGUMENT) {
        node input = *node_at(u, key.a);
        block_index block = block_of_call(u->m, key.b);
        if (input.kind == VALUE || input.kind == DESCRIPTOR)
            cfg_pass_value(u, n, input, key.b, block);
        else if (input.kind == MEMORY_IN) cfg_pass_memory(u, n, input, key.b, block);
        else cfg_pass_flow(u, n, input, key.b, block);
    } else if (key.kind <= RETURNED) {
        cfg_expand_value(u, n, key);
    } else if (key.kind <= POOL) {
        cfg_expand_memory(u, n, key);
    } else if (key.kind <= FALLEN) {
        cfg_expand_flow(u, n, key);
    }
}

/* Searches back from an output. An item is a node, and what the path from it does to scopes. */
static void summarise(analysis *u, uint32_t output, uint32_t *seen_by, uint32_t *stack) {
    uint32_t height = 0;
    stack[height++] = 3 * output;
    while (height > 0 && !has_failed(u)) {
        uint32_t item = stack[--height], n = item / 3, transfer = item % 3;
        for (uint32_t e = node_at(u, n)->first_in; e != NONE; e = edge_at(u, e).next_in) {
            edge in = edge_at(u, e);
            u->work.spent++;
            if (in.how & INTO_CALLEE) { /* n is an input, and all its edges are such */
                uint32_t out = node_at(u, output)->first_out;
                for (; out != NONE; out = edge_at(u, out).next_out) {
                    uint32_t result = edge_at(u, out).to;
                    word_offset call = node_at(u, result)->b;
                    cfg_depend(u, result, cfg_find_node(u, ARGUMENT, n, call, 0), transfer);
                }
                break;
            }
            uint32_t next = 3 * in.from + (in.how > transfer ? in.how : transfer);
            if (in.how > TRANSFER || seen_by[next] == output) continue;
            seen_by[next] = output;
            stack[height++] = next;
        }
    }
}

static void summarise_callees(analysis *u) {
    cfg_module *m = u->m;
    size_t count = ROW_COUNT(node, u->nodes);
    uint32_t *seen_by = NEW_ZEROS(m->arena, uint32_t, 3 * count),
             *stack = NEW(m->arena, uint32_t, 3 * count + 1);
    uint32_t *first = NEW_ZEROS(m->arena, uint32_t, m->function_count),
             *next = NEW(m->arena, uint32_t, count);
    if (m->arena->has_failed) return;
    for (uint32_t n = 1; n < count; n++) {
        const node *each = node_at(u, n);
        if (each->kind != RETURNED && each->kind != MEMORY_OUT && each->kind != KILLS) continue;
        next[n] = first[each->a];
        first[each->a] = n;
    }
    for (uint32_t i = 0; i < u->order_count; i++)
        for (uint32_t n = first[u->order[i]]; n; n = next[n]) summarise(u, n, seen_by, stack);
    cfg_release(seen_by);
    cfg_release(stack);
    cfg_release(first);
    cfg_release(next);
}

/* The search is breadth first, so that `came_from` gives the shortest explanation. What varies for
   all callers need not be followed again for some. */
static void reach(analysis *u, cfg_list *queue, variation found, uint32_t from) {
    variation for_all = {found.node, found.scope, false};
    if (u->came_from[state_number(found)] != NONE || u->came_from[state_number(for_all)] != NONE)
        return;
    u->came_from[state_number(found)] = from;
    node_at(u, found.node)->varies |= (uint8_t)found.scope;
    push(u->m->arena, queue, state_number(found));
}

/* Passes one variation on to the nodes that depend on it.

       caller 1:  varying argument --INTO_CALLEE--> parameter --> returned value
                          |                                             |
                       summary                                    OUT_OF_CALLEE
                          v                                             v
                       result 1                        result 1, and result 2 of caller 2

   The parameter varies only for some callers, so that must not leave the callee, or result 2 would
   vary. Result 1 gets it by the summary edge. What varies within the callee by itself does reach
   both. */
static void follow_edges(analysis *u, cfg_list *queue, uint32_t state) {
    variation here = variation_of(state);
    for (uint32_t e = node_at(u, here.node)->first_out; e != NONE; e = edge_at(u, e).next_out) {
        edge out = edge_at(u, e);
        if (here.is_for_some_callers && out.how & OUT_OF_CALLEE) continue;
        variation there = {out.to, here.scope, here.is_for_some_callers};
        if (out.how & INTO_CALLEE) there.is_for_some_callers = true;
        if (out.how & FROM_ANY_CALL)
            there.is_for_some_callers = false; /* calls are not told apart */
        uint32_t transfer = out.how & TRANSFER;
        if (transfer == BUT_NOT_IN_QUADS && here.scope == CFG_QUAD) continue;
        if (transfer == BUT_NOT_IN_SUBGROUPS && here.scope != CFG_GROUP) continue;
        reach(u, queue, there, state);
        /* What differs between subgroups may differ within a primitive, which can span several. */
        there.scope = CFG_PRIMITIVE;
        if (transfer == BUT_NOT_IN_SUBGROUPS) reach(u, queue, there, state);
    }
}

static void propagate(analysis *u) {
    uint32_t count = ROW_COUNT(node, u->nodes), possible = cfg_possible_scopes(u);
    cfg_list queue = {0};
    for (uint32_t n = 1; n < count; n++) {
        uint32_t scopes = node_at(u, n)->source & possible;
        if (scopes && !u->came_from)
            u->came_from = NEW_NONES(u->m->arena, uint32_t, (size_t)STATES *count);
        for (uint32_t bit = 0; u->came_from && bit < SCOPES; bit++)
            if (scopes >> bit & 1) reach(u, &queue, (variation){n, 1u << bit, false}, 0);
    }
    for (uint32_t i = 0; i < queue.count; i++) follow_edges(u, &queue, queue.items[i]);
    if (queue.items) cfg_release(queue.items);
}

bool cfg_solve(analysis *u) {
    for (uint32_t n = 1; n < ROW_COUNT(node, u->nodes) && !has_failed(u); n++) expand(u, n);
    if (u->order_count > 1 && !u->is_coarse && !has_failed(u)) summarise_callees(u);
    if (!has_failed(u)) propagate(u);
    return !has_failed(u);
}
