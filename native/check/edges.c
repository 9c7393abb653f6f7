/* Resolves labels to blocks and builds the plain and the structural graph, each in both directions.
   The functions of a module are disjoint parts of one graph. Labels that name no block of the
   function make no edge. */
#include "check/facts.h"

static bool create_nodes(cfg_module *m) {
    cfg_private *own = m->own;
    m->nodes = NEW_NONES(m->arena, cfg_node, m->block_count);
    own->entries = NEW(m->arena, uint32_t, m->function_count);
    if (m->arena->has_failed) return false;
    for (block_index b = 0; b < m->block_count; b++) {
        definition_of(m, m->words[m->blocks[b].start + DECLARED_ID])->block = b;
        m->nodes[b].roles = m->nodes[b].latch_count = 0;
    }
    for (uint32_t f = 0; f < m->function_count; f++)
        if (m->functions[f].block_count)
            own->entries[own->entry_count++] = m->functions[f].first_block;
    return true;
}

static void resolve_declarations(cfg_module *m, block_index header) {
    const cfg_block *block = &m->blocks[header];
    cfg_node *node = &m->nodes[header];
    node->merge = block_labelled(m, m->words[block->merge + MERGE_BLOCK], block->function);
    if (node->merge != NONE) {
        cfg_node *merge = &m->nodes[node->merge];
        merge->roles |= CFG_MERGE_BLOCK;
        if (merge->merge_of == NONE) merge->merge_of = header;
    }
    if (!is_loop_header(m, header)) return;
    node->continue_target =
        block_labelled(m, m->words[block->merge + CONTINUE_TARGET], block->function);
    if (node->continue_target != NONE) {
        cfg_node *target = &m->nodes[node->continue_target];
        if (target->roles & CFG_CONTINUE_TARGET) target->roles |= CFG_SHARED_CONTINUE;
        if (node->continue_target != header) target->roles |= CFG_FOREIGN_CONTINUE;
        target->roles |= CFG_CONTINUE_TARGET;
        target->continue_of = header;
    }
}

bool cfg_find_edges(cfg_module *m) {
    cfg_graph *plain = &m->successors, *structural = &m->own->structural;
    const cfg_list *targets = &m->tables.targets;
    uint32_t size = m->block_count, branches = 0, edges = 0;
    uint32_t *last_source = NEW_NONES(m->arena, uint32_t, size);
    if (!last_source || !create_nodes(m) ||
        !cfg_allocate_graph(m->arena, plain, size, targets->count) ||
        !cfg_allocate_graph(m->arena, structural, size, targets->count + 2 * (size_t)size))
        return false;
    for (block_index b = 0; b < size; b++) {
        const cfg_block *block = &m->blocks[b];
        const cfg_node *node = &m->nodes[b];
        /* The order of structural successors decides which edges of dead code are back edges. */
        if (block->merge) resolve_declarations(m, b);
        if (node->merge != NONE) structural->to[edges++] = node->merge;
        if (node->continue_target != NONE) structural->to[edges++] = node->continue_target;
        for (uint32_t i = block->first_target; i < end_of_targets(m, b); i++) {
            uint32_t target = block_labelled(m, m->words[targets->items[i]], block->function);
            if (target == NONE || last_source[target] == b) continue;
            last_source[target] = b;
            plain->to[branches++] = structural->to[edges++] = target;
            if (opcode_at(m, block->terminator) == OpSwitch)
                m->nodes[target].roles |= CFG_SWITCH_TARGET;
        }
        plain->first[b + 1] = branches;
        structural->first[b + 1] = edges;
    }
    cfg_release(last_source);
    return cfg_reverse(m->arena, plain, size, &m->predecessors) &&
           cfg_reverse(m->arena, structural, size, &m->own->structural_reversed);
}
