/* Which construct an edge leaves, and by which kind of exit. */
#include "check/facts.h"

/* A header's construct if it holds a block, or else its continue construct if that does. */
static uint32_t construct_around(const cfg_module *m, block_index header, block_index b) {
    uint32_t own = header == NONE ? NONE : m->nodes[header].heads, inner = m->nodes[b].innermost;
    if (own == NONE || cfg_contains(m, own, b)) return own;
    if (inner != NONE && m->constructs[inner].kind != CFG_CONTINUE)
        inner = m->constructs[inner].continuing;
    return inner != NONE && m->constructs[inner].header == header ? inner : NONE;
}

uint32_t cfg_ended_construct(const cfg_module *m, block_index from, block_index to) {
    uint32_t merging = construct_around(m, m->nodes[to].merge_of, from);
    return merging != NONE ? merging : construct_around(m, m->nodes[to].continue_of, from);
}

uint32_t cfg_exit_kind(const cfg_module *m, block_index from, block_index to) {
    uint32_t ended = m->nodes[to].roles ? cfg_ended_construct(m, from, to) : NONE;
    if (ended == NONE) return CFG_NO_EXIT;
    const cfg_construct *construct = &m->constructs[ended];
    if (m->nodes[construct->header].merge != to) return CFG_LOOP_CONTINUE;
    if (construct->kind == CFG_LOOP || construct->kind == CFG_CONTINUE) return CFG_LOOP_BREAK;
    return construct->kind == CFG_SWITCH ? CFG_SWITCH_BREAK : CFG_OWN_MERGE;
}
