/* The nodes and edges of the graph of dependences. */
#include "uniformity/analysis.h"

/* The trial of mutants builds this with a test that leaves out one kind of dependence. */
#ifndef IS_MUTATED
#define IS_MUTATED(u, to, from) false
#endif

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
    uint32_t *index = NEW_ZEROS(u->m->arena, uint32_t, size);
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
    return cfg_reserve(u->m->arena, &u->nodes, 1024) && cfg_reserve(u->m->arena, &u->edges, 1024) &&
           APPEND(u->m->arena, &u->nodes, uniform) == 0 && resize_index(u, 1024);
}

uint32_t cfg_find_node(const analysis *u, node_kind kind, uint32_t a, uint32_t b, uint32_t part) {
    return *index_entry(u, kind, a, b, part);
}

/* A new node is expanded later, in its turn. Without memory, this gives node 0. */
uint32_t cfg_node_for(analysis *u, node_kind kind, uint32_t a, uint32_t b, uint32_t part) {
    uint32_t *entry = index_entry(u, kind, a, b, part);
    if (*entry || u->m->arena->has_failed) return *entry;
    node made = {a, b, (uint8_t)kind, (uint8_t)part, 0, 0, NONE, NONE, NONE};
    uint32_t n = APPEND(u->m->arena, &u->nodes, made);
    if (n == NONE) return 0;
    *entry = n;
    u->work.spent++;
    if (n > u->index_mask / 2 && n < 1u << 28) resize_index(u, 4 * (u->index_mask + 1));
    if (n >= 1u << 28) u->m->arena->has_failed = true; /* a state's number would overflow */
    return n;
}

void cfg_depend(analysis *u, uint32_t to, uint32_t from, uint32_t how) {
    if (!from || !to || IS_MUTATED(u, to, from)) return;
    edge made = {from, to, node_at(u, to)->first_in, node_at(u, from)->first_out, how};
    uint32_t e = APPEND(u->m->arena, &u->edges, made);
    if (e != NONE) node_at(u, to)->first_in = node_at(u, from)->first_out = e;
    u->work.spent++;
}

void cfg_depend_on_callers(analysis *u, uint32_t input, uint32_t function) {
    const uint32_t *calls = u->m->indexes[CFG_CALLS].items;
    for (uint32_t i = u->first_call[function]; i != NONE; i = u->next_call[i])
        cfg_depend(u, input, cfg_node_for(u, ARGUMENT, input, calls[i], 0), INTO_CALLEE);
}

void cfg_depend_on_callee(analysis *u, uint32_t to, uint32_t output, uint32_t call) {
    cfg_depend(u, to, cfg_node_for(u, RESULT, output, call, 0), AS_IT_IS);
}
