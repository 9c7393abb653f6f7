/* The graph of dependences, and the flow of variation through it.

   Calls follow Horwitz, Reps and Binkley, "Interprocedural Slicing Using Dependence Graphs" (1990).
   A callee's summary says which inputs reach which outputs, and becomes edges at each call. What
   comes into a callee never flows out of it again, so a helper serves uniform and varying callers.
 */
#include "uniformity.h"

static uint32_t *index_entry(const analysis *u, uint32_t kind, uint32_t a, uint32_t b,
                             uint32_t part) {
    uint32_t hash = (a * 0x9E3779B1u ^ (b * 64 + part) * 0x85EBCA6Bu) + kind * 0xC2B2AE35u;
    for (uint32_t i = hash ^ hash >> 15;; i++) {
        uint32_t *entry = &u->index[i & u->index_mask];
        const node *n = node_at(u, *entry);
        if (!*entry || (n->a == a && n->b == b && n->kind == kind && n->part == part)) return entry;
    }
}

static bool resize_index(analysis *u, uint32_t size) {
    uint32_t *index = NEW_ZEROS(u->m, uint32_t, size);
    if (!index) return false;
    if (u->index) cfg_release(u->index);
    u->index = index;
    u->index_mask = size - 1;
    for (uint32_t n = 1; n < ROW_COUNT(node, u->nodes); n++) {
        const node *each = node_at(u, n);
        *index_entry(u, each->kind, each->a, each->b, each->part) = n;
    }
    return true;
}

bool cfg_begin_graph(analysis *u) {
    node uniform = {.first_in = NONE, .first_out = NONE};
    u->nodes.count = u->edges.count = u->demands.count = 0;
    u->knows_writes = false;
    return cfg_reserve(u->m, &u->nodes, 1024) && cfg_reserve(u->m, &u->edges, 1024) &&
           APPEND(u->m, &u->nodes, uniform) == 0 && resize_index(u, 1024);
}

uint32_t cfg_find_node(const analysis *u, node_kind kind, uint32_t a, uint32_t b, uint32_t part) {
    return *index_entry(u, kind, a, b, part);
}

/* A new node is expanded later, in its turn. Without memory, this gives node 0. */
uint32_t cfg_node_for(analysis *u, node_kind kind, uint32_t a, uint32_t b, uint32_t part) {
    uint32_t *entry = index_entry(u, kind, a, b, part);
    if (*entry || u->m->status) return *entry;
    node made = {a, b, (uint8_t)kind, (uint8_t)part, 0, 0, NONE, NONE};
    uint32_t n = APPEND(u->m, &u->nodes, made);
    if (n == NONE) return 0;
    *entry = n;
    u->work++;
    if (n > u->index_mask / 2 && n < 1u << 28) resize_index(u, 4 * (u->index_mask + 1));
    if (n >= 1u << 28) u->m->status = CFG_NO_MEMORY; /* a state's number would overflow */
    return n;
}

void cfg_depend(analysis *u, uint32_t to, uint32_t from, uint32_t how) {
    if (!from || !to) return;
    edge made = {from, to, node_at(u, to)->first_in, node_at(u, from)->first_out, how};
    uint32_t e = APPEND(u->m, &u->edges, made);
    if (e != NONE) node_at(u, to)->first_in = node_at(u, from)->first_out = e;
    u->work++;
}

void cfg_depend_on_callers(analysis *u, uint32_t input, uint32_t function) {
    const uint32_t *calls = u->m->indexes[CFG_CALLS].items;
    for (uint32_t i = u->first_call[function]; i != NONE; i = u->next_call[i])
        cfg_depend(u, input, cfg_node_for(u, ARGUMENT, input, calls[i], 0), INTO_CALLEE);
}

void cfg_depend_on_callee(analysis *u, uint32_t to, uint32_t output, uint32_t call) {
    cfg_depend(u, to, cfg_node_for(u, RESULT, output, call, 0), AS_IT_IS);
}

static void expand(analysis *u, uint32_t n) {
    node key = *node_at(u, n);
    if (key.kind == RESULT) {
        cfg_depend(u, n, key.a, u->is_coarse ? FROM_ANY_CALL : OUT_OF_CALLEE);
    } else if (key.kind == ARGUMENT) {
        node input = *node_at(u, key.a);
        uint32_t block = block_of_call(u->m, key.b);
        if (input.kind == VALUE || input.kind == DESCRIPTOR) cfg_pass_value(u, n, input, key.b, block);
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

/* Searches back from an output. An item is a node, and what the way on from it does to scopes. */
static void summarise(analysis *u, uint32_t output, uint32_t *seen_by, uint32_t *stack) {
    uint32_t height = 0;
    stack[height++] = 3 * output;
    while (height > 0 && !has_failed(u)) {
        uint32_t item = stack[--height], n = item / 3, transfer = item % 3;
        for (uint32_t e = node_at(u, n)->first_in; e != NONE; e = edge_at(u, e).next_in) {
            edge in = edge_at(u, e);
            u->work++;
            if (in.how & INTO_CALLEE) { /* n is an input, and all its edges are such */
                uint32_t out = node_at(u, output)->first_out;
                for (; out != NONE; out = edge_at(u, out).next_out) {
                    uint32_t result = edge_at(u, out).to, call = node_at(u, result)->b;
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
    uint32_t *seen_by = NEW_ZEROS(m, uint32_t, 3 * count), *stack = NEW(m, uint32_t, 3 * count + 1);
    uint32_t *first = NEW_ZEROS(m, uint32_t, m->function_count), *next = NEW(m, uint32_t, count);
    if (m->status) return;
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

/* The search is breadth first, so that the chain of `came_from` is the shortest story. */
static void reach(analysis *u, cfg_list *queue, uint32_t n, uint32_t which, uint32_t from) {
    uint32_t *states = &u->came_from[STATES * n];
    if (states[which] != NONE || states[which % SCOPES] != NONE) return;
    states[which] = from;
    node_at(u, n)->varies |= (uint8_t)(1u << which % SCOPES);
    push(u->m, queue, STATES * n + which);
}

static void follow_edges(analysis *u, cfg_list *queue, uint32_t state) {
    uint32_t bit = state % SCOPES, scope = 1u << bit, layer = state & FOR_SOME_CALLERS;
    for (uint32_t e = node_at(u, state / STATES)->first_out; e != NONE;) {
        edge out = edge_at(u, e);
        uint32_t transfer = out.how & TRANSFER;
        uint32_t next = out.how & INTO_CALLEE ? FOR_SOME_CALLERS : out.how > TRANSFER ? 0 : layer;
        e = out.next_out;
        if (layer && out.how & OUT_OF_CALLEE) continue;
        if (transfer == BUT_NOT_IN_SUBGROUPS) {
            /* Whatever varies at all varies over the group. A subgroup may span primitives. */
            for (uint32_t wide = 0; scope == CFG_GROUP && wide < 2; wide++)
                reach(u, queue, out.to, next + wide, state);
        } else if (transfer != BUT_NOT_IN_QUADS || scope != CFG_QUAD) {
            reach(u, queue, out.to, next + bit, state);
        }
    }
}

static void propagate(analysis *u) {
    uint32_t count = ROW_COUNT(node, u->nodes), possible = cfg_possible_scopes(u);
    cfg_list queue = {0};
    for (uint32_t n = 1; n < count; n++) {
        uint32_t scopes = node_at(u, n)->source & possible;
        if (scopes && !u->came_from)
            u->came_from = NEW_NONES(u->m, uint32_t, (size_t)STATES *count);
        for (uint32_t bit = 0; u->came_from && bit < SCOPES; bit++)
            if (scopes >> bit & 1) reach(u, &queue, n, bit, 0);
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
