/* Facts for the portable rules: shapes that are legal, but that a translator may get wrong. */
#include "internal.h"

enum { LONGEST_CONDITION = 256 }; /* how many of the values behind a condition are looked at */

static bool exits_loop_from_switch(const cfg_module *m, uint32_t b) {
    if (m->nodes[b].innermost == NONE) return false;
    const cfg_construct *inner = &m->constructs[m->nodes[b].innermost];
    if (inner->loop == NONE || (inner->kind != CFG_CASE && inner->breakable == NONE)) return false;
    const cfg_node *loop = &m->nodes[m->constructs[inner->loop].header];
    for EDGES(e, m->successors, b)
        if (m->successors.to[e] == loop->merge || m->successors.to[e] == loop->continue_target)
            return true;
    return false;
}

int cfg_find_shapes(cfg_module *m) {
    m->indexes[CFG_ODD_SHAPES].count = 0;
    for (uint32_t b = 0; b < m->block_count; b++) {
        uint32_t opcode = opcode_at(m, m->blocks[b].terminator);
        if (opcode == OpSwitch || (opcode == OpBranchConditional && degree(&m->successors, b) < 2) ||
            !in_tree(m->dominators, b) || is_loop_header(m, b) || exits_loop_from_switch(m, b))
            note(m, CFG_ODD_SHAPES, b);
    }
    return m->status == CFG_OK;
}

static bool is_phi_of(const cfg_module *m, uint32_t id, uint32_t header) {
    return opcode_of(m, id) == OpPhi && definition_of(m, id)->block == header;
}

static bool is_carried_round(const cfg_module *m, uint32_t id, uint32_t header) {
    const cfg_list *phis = &m->indexes[CFG_PHIS];
    uint32_t i = lower_bound(phis, m->blocks[header].start);
    for (; i < phis->count && phis->items[i] < m->blocks[header].end; i++)
        for (uint32_t k = 3; k < length_at(m, phis->items[i]); k += 2)
            if (m->words[phis->items[i] + k] == id) return true;
    return false;
}

/* Tint writes such a value's expression where it is used, and not where it is defined. */
static bool may_be_deferred(const cfg_module *m, uint32_t id, uint32_t header, uint32_t latch) {
    uint32_t b = definition_of(m, id)->block, target = m->nodes[header].continue_target;
    uint32_t opcode = opcode_of(m, id);
    if (b == NONE || opcode == OpPhi || opcode == OpLoad || opcode == OpFunctionCall) return false;
    bool is_near = b == latch || (target != NONE && is_ancestor(m->dominators, target, b));
    return is_near && !is_carried_round(m, id, header);
}

static uint32_t read_by_condition(const cfg_module *m, uint32_t header, uint32_t latch) {
    const cfg_list *uses = &m->tables.uses;
    uint32_t pending[LONGEST_CONDITION] = {m->blocks[latch].terminator + 1}, count = 1;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t id = m->words[pending[i]], at = definition_of(m, id)->offset;
        if (is_phi_of(m, id, header)) return pending[i];
        if (!may_be_deferred(m, id, header, latch)) continue;
        for (uint32_t k = lower_bound(uses, at); k < uses->count && count < LONGEST_CONDITION; k++) {
            if (uses->items[k] >= at + length_at(m, at)) break;
            pending[count++] = uses->items[k];
        }
    }
    return 0;
}

static bool find_forking_latches(const cfg_module *m, const cfg_function *f, cfg_late_read *found) {
    bool has_any = false;
    for (uint32_t i = 0; i < f->block_count; i++) found[i] = (cfg_late_read){NONE, 0};
    for (uint32_t b = f->first_block; b < f->first_block + f->block_count; b++) {
        if (degree(&m->successors, b) != 2 || !in_tree(m->dominators, b)) continue;
        for EDGES(e, m->successors, b) {
            uint32_t header = m->successors.to[e];
            if (!is_ancestor(m->dominators, header, b)) continue;
            found[header - f->first_block] = (cfg_late_read){b, read_by_condition(m, header, b)};
            has_any = true;
        }
    }
    return has_any;
}

void cfg_find_late_reads(const cfg_module *m, uint32_t function, cfg_late_read *found) {
    const cfg_function *f = &m->functions[function];
    const cfg_list *uses = &m->tables.uses, *phis = &m->indexes[CFG_PHIS];
    if (!find_forking_latches(m, f, found)) return;
    uint32_t b = f->first_block, phi = lower_bound(phis, f->start);
    uint32_t end = m->blocks[b + f->block_count - 1].end;
    for (uint32_t i = lower_bound(uses, f->start); i < uses->count && uses->items[i] < end; i++) {
        uint32_t at = uses->items[i], id = m->words[at];
        uint32_t header = definition_of(m, id)->block - f->first_block;
        if (header >= f->block_count || opcode_of(m, id) != OpPhi) continue;
        if (found[header].latch == NONE || found[header].use) continue;
        while (m->blocks[b].end <= at) b++;
        while (phi < phis->count && phis->items[phi] + length_at(m, phis->items[phi]) <= at) phi++;
        /* A phi reads its value in the parent. */
        bool is_pair = phi < phis->count && phis->items[phi] < at && at + 1 < end;
        uint32_t place = is_pair ? block_labelled(m, m->words[at + 1], function) : b;
        if (place != NONE && in_tree(m->dominators, place) &&
            m->nodes[place].rank > m->nodes[found[header].latch].rank)
            found[header].use = at;
    }
}
