/* How an instruction depends on an operand. */
#include "uniformity/analysis.h"

/* The value of a phi that its loop never changes; any other id stands for itself. */
static spv_id invariant_value(const cfg_module *m, spv_id id) {
    enum { LONGEST = 19 /* words */ };
    word_offset at = offset_of(m, id);
    uint32_t only = 0;
    if (opcode_at(m, at) != OpPhi || length_at(m, at) > LONGEST) return id;
    for (uint32_t i = FIRST_PHI_PAIR; i < length_at(m, at); i += 2) {
        if (m->words[at + i] == id) continue;
        if (only && only != m->words[at + i]) return id;
        only = m->words[at + i];
    }
    return only ? only : id;
}

/* `to` depends on some leaves of a value, as a block sees it. */
void cfg_use(analysis *u, uint32_t to, spv_id id, uint64_t leaves, block_index block,
             uint32_t how) {
    const cfg_module *m = u->m;
    for (int depth = 0; depth < 4; depth++) id = invariant_value(m, id);
    const cfg_definition *definition = definition_of(m, id);
    if (id && !definition->offset) /* an instruction that the grammar lacks defines it */
        cfg_depend(u, to, cfg_node_for(u, INPUT, id, 0, ALL_SCOPES), how);
    if (definition->offset < m->functions[0].start || !type_of(m, id)) return; /* a constant */
    uint64_t all = first_leaves(leaf_count(u, type_of(m, id)));
    if (!(leaves &= all)) return;
    if (leaves == all && all > 1) cfg_depend(u, to, cfg_node_for(u, WHOLE, id, 0, 0), how);
    else
        FOR_LEAVES(leaf, leaves) cfg_depend(u, to, cfg_node_for(u, VALUE, id, 0, leaf), how);
    cfg_depend_on_iterations(u, to, definition->block, block, how);
}

/* Whatever is not known to follow from its operands may vary, as an imported function may. */
bool cfg_varies_by_itself(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at), role = form_of(opcode).role;
    if (opcode == OpExtInst || opcode == OpExtInstWithForwardRefsKHR)
        return !cfg_is_ordinary_extended(m, at);
    if (opcode == OpFunctionCall) return callee_of(m, at) == NONE;
    return role == ROLE_SOURCE || role == ROLE_REPACK || role == ROLE_ELECTION ||
           role == ROLE_BLOCK_TRANSFER;
}
