/* Compares each phi with its block's parents, in time linear in its own length. */
#include "check/facts.h"

typedef struct {
    uint32_t child;    /* the last block examined that this one branches to */
    uint32_t last_phi; /* the last phi that listed this block */
} parent_mark;

static bool has_plain_type(const cfg_module *m, uint32_t phi) {
    uint32_t type = opcode_of(m, m->words[phi + RESULT_TYPE]);
    return (type >= OpTypeBool && type <= OpTypeMatrix) || type == OpTypeArray ||
           type == OpTypeStruct || type == OpTypeCooperativeMatrixKHR;
}

static bool matches(const cfg_module *m, uint32_t phi, block_index b, parent_mark *marks) {
    const uint32_t *words = &m->words[phi];
    uint32_t length = length_at(m, phi);
    if (length - FIRST_PHI_PAIR != 2 * degree(&m->predecessors, b)) return false;
    for (uint32_t i = FIRST_PHI_PAIR; i < length; i += 2) {
        uint32_t parent = block_labelled(m, words[i + PAIR_LABEL], m->blocks[b].function);
        if (parent == NONE || marks[parent].child != b || marks[parent].last_phi == phi)
            return false;
        marks[parent].last_phi = phi;
        if (words[RESULT_TYPE] == 0 || type_of(m, words[i]) != words[RESULT_TYPE]) return false;
        block_index home = definition_of(m, words[i])->block;
        if (home != NONE && in_tree(m->dominators, parent) &&
            !is_ancestor(m->dominators, home, parent))
            return false;
    }
    return true;
}

bool cfg_index_phis(cfg_module *m) {
    const cfg_list *phis = &m->indexes[CFG_PHIS];
    const cfg_graph *parents = &m->predecessors;
    if (phis->count == 0) return true;
    parent_mark *marks = NEW_NONES(m->arena, parent_mark, m->block_count);
    if (!marks) return false;
    for (uint32_t i = 0, marked = NONE; i < phis->count; i++) {
        uint32_t phi = phis->items[i];
        block_index b = definition_of(m, m->words[phi + RESULT_ID])->block;
        if (b != NONE && b != marked)
            for (uint32_t e = parents->first[b]; e < parents->first[b + 1]; e++)
                marks[parents->to[e]].child = b;
        marked = b;
        if (!has_plain_type(m, phi)) note(m, CFG_OPAQUE_PHIS, phi);
        if (b == NONE || !matches(m, phi, b, marks)) note(m, CFG_MISMATCHING_PHIS, phi);
    }
    cfg_release(marks);
    return !m->arena->has_failed;
}
