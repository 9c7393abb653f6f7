/* The indexes of edges and of switches. Each edge costs a few comparisons, however many
   constructs it leaves: the everyday crossings are recognised by their two ends. */
#include "check/facts.h"

typedef struct {
    uint32_t listed_by; /* the last switch whose list named this block */
    uint32_t next_case; /* the block that its dominator's list names after it */
    uint32_t is_noted;  /* not NONE once the switch that it heads is in the index */
} case_mark;

static void note_switch(cfg_module *m, case_mark *marks, block_index header) {
    if (header == NONE || m->nodes[header].merge == NONE || marks[header].is_noted != NONE) return;
    if (opcode_at(m, m->blocks[header].terminator) != OpSwitch) return;
    marks[header].is_noted = 1;
    note(m, CFG_ODD_SWITCHES, header);
}

static void read_case_list(cfg_module *m, case_mark *marks, block_index header) {
    const cfg_block *block = &m->blocks[header];
    const cfg_tree_node *tree = m->structural_dominators;
    uint32_t previous = NONE;
    /* One of its cases may be the continue target, to which an edge looks like any continue. */
    if (is_loop_header(m, header)) note_switch(m, marks, header);
    for (uint32_t i = block->first_target; i < end_of_targets(m, header); i++) {
        block_index b = block_labelled(m, m->words[m->tables.targets.items[i]], block->function);
        if (b == NONE || b == previous) continue;
        bool is_case = b != m->nodes[header].merge, is_default = i == block->first_target;
        if (is_case && (tree[b].parent != header || marks[b].listed_by == header))
            note_switch(m, marks, header);
        if (is_default) continue;
        if (previous != NONE && tree[previous].parent == header) marks[previous].next_case = b;
        marks[b].listed_by = header;
        previous = b;
    }
}

/* From the latch, back to the header or on to the merge block. */
static bool ends_iteration(const cfg_module *m, uint32_t c, uint32_t target) {
    block_index header = m->constructs[c].header;
    return (target == header || target == m->nodes[header].merge) &&
           m->nodes[target].outer == m->construct_tree[c].parent;
}

/* From inside construct c, to the merge block or continue target of `goal`. */
static bool breaks_or_continues(const cfg_module *m, uint32_t c, block_index goal) {
    if (m->constructs[c].kind == CFG_CASE) c = m->construct_tree[c].parent;
    if (c == goal) return true;
    const cfg_construct *inner = &m->constructs[c];
    if (!is_ancestor(m->construct_tree, goal, c)) return false;
    if (inner->continuing != m->constructs[goal].continuing) return false;
    uint32_t may = inner->kind <= CFG_SWITCH ? cfg_exits(inner->kind, CFG_MAY_ANYTHING, 0) : 0;
    if (inner->loop == goal) return may & (CFG_MAY_BREAK | CFG_MAY_CONTINUE);
    return inner->kind != CFG_SWITCH && inner->breakable == goal && may & CFG_MAY_LEAVE_SWITCH;
}

static bool is_everyday(const cfg_module *m, const case_mark *marks, uint32_t from, uint32_t to) {
    const cfg_node *source = &m->nodes[from], *target = &m->nodes[to];
    uint32_t c = source->innermost;
    block_index header = m->structural_dominators[to].parent;
    bool continues = target->roles & CFG_FOREIGN_CONTINUE ||
                     (target->roles & CFG_CONTINUE_TARGET && target->latch != to);
    if (m->own->has_overlap[m->blocks[from].function]) return false;
    if (source->roles & CFG_ENDS_CONTINUE) return !continues && ends_iteration(m, c, to);
    if (c == target->outer) return !continues;
    if (c == NONE || header == NONE || m->nodes[header].heads == NONE) return false;
    block_index goal = m->nodes[header].heads;
    if (continues && (target->continue_of != header || target->roles & CFG_SHARED_CONTINUE))
        return false;
    if (to == m->nodes[header].merge || to == m->nodes[header].continue_target)
        return breaks_or_continues(m, c, goal);
    return m->constructs[c].kind == CFG_CASE && m->constructs[c].header == header &&
           marks[m->constructs[c].start].next_case == to;
}

bool cfg_index_edges(cfg_module *m) {
    const cfg_graph *plain = &m->successors;
    case_mark *marks = NEW_NONES(m->arena, case_mark, m->block_count);
    if (!marks) return false;
    for (block_index b = 0; b < m->block_count; b++)
        if (opcode_at(m, m->blocks[b].terminator) == OpSwitch) read_case_list(m, marks, b);
    for (block_index b = 0; b < m->block_count; b++) {
        uint32_t entry = m->functions[m->blocks[b].function].first_block;
        for (uint32_t e = plain->first[b]; e < plain->first[b + 1]; e++) {
            uint32_t target = plain->to[e];
            if (target == entry) note(m, CFG_ENTRY_EDGES, e);
            if (m->is_back_edge[e] && !is_loop_header(m, target)) note(m, CFG_ODD_BACK_EDGES, e);
            if (m->nodes[b].rank == NONE || is_everyday(m, marks, b, target)) continue;
            note(m, CFG_CROSSING_EDGES, e);
            note_switch(m, marks, m->structural_dominators[target].parent);
        }
    }
    cfg_release(marks);
    return !m->arena->has_failed;
}
