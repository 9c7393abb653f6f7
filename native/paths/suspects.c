/* One quick pass that spares most modules the search for undefined values. A variable is no suspect
   if its first access in the layout stores all of it, and dominates all the others. Nor is an array
   whose first access is a store by a computed index, since which elements that fills is not known.
 */
#include "paths/paths.h"

#define FILLED (NONE - 1)

static bool has_computed_index(const cfg_module *m, spv_id pointer) {
    word_offset at = offset_of(m, pointer);
    for (uint32_t i = FIRST_INDEX; is_chain(opcode_at(m, at)) && i < length_at(m, at); i++)
        if (opcode_of(m, m->words[at + i]) != OpConstant) return true;
    return false;
}

/* `stored_in` has, by row, the block of a variable's first store. */
static void note_access(tracer *t, block_index *stored_in, spv_id pointer, block_index b,
                        bool writes) {
    const cfg_module *m = t->m;
    if (stored_in[id_row(m, pointer)] == FILLED || stored_in[id_row(m, pointer)] == b) return;
    spv_id root = cfg_root_of(m, pointer);
    if (opcode_of(m, root) != OpVariable || variable_initializer(m, offset_of(m, root))) return;
    uint32_t row = id_row(m, root);
    bool is_private = definition_of(m, root)->block == NONE;
    if (stored_in[row] == NONE && writes && root == pointer)
        stored_in[row] = is_private ? t->is_opening ? FILLED : NONE : b;
    if (stored_in[row] == NONE && writes && !is_private && has_computed_index(m, pointer))
        stored_in[row] = FILLED;
    if (writes || stored_in[row] == FILLED || t->is_suspect[row]) return;
    if (stored_in[row] != NONE && is_ancestor(m->dominators, stored_in[row], b)) return;
    if (is_private && t->privates.count == MOST_PRIVATES) {
        note_cap(m, CFG_CAP_PRIVATES, offset_of(m, root));
        return;
    }
    if (is_private) push(m->arena, &t->privates, root);
    t->is_suspect[row] = t->has_suspect = true;
}

static void scan_function(tracer *t, block_index *stored_in, uint32_t function,
                          bool is_only_entry) {
    const cfg_module *m = t->m;
    const cfg_function *f = &m->functions[function];
    for (block_index b = f->first_block; b < f->first_block + f->block_count; b++) {
        t->is_opening = is_only_entry && b == f->first_block;
        for (word_offset at = m->blocks[b].start;
             at < m->blocks[b].end && in_tree(m->dominators, b); at += length_at(m, at)) {
            uint32_t opcode = opcode_at(m, at);
            if (opcode == OpLoad) note_access(t, stored_in, load_pointer(m, at), b, false);
            if (opcode == OpStore) note_access(t, stored_in, store_pointer(m, at), b, true);
            if (opcode != OpFunctionCall) continue;
            t->is_opening = false;
            for (uint32_t i = FIRST_ARGUMENT; i < length_at(m, at); i++)
                note_access(t, stored_in, m->words[at + i], b, false);
        }
    }
}

/* The entry point's function goes first, since it sets the Private variables for the others. */
static uint32_t only_entry(const cfg_module *m) {
    uint32_t found = NONE, count = 0;
    for (uint32_t i = 0; i < m->indexes[CFG_SETTINGS].count; i++) {
        word_offset at = m->indexes[CFG_SETTINGS].items[i];
        if (opcode_at(m, at) == OpEntryPoint)
            found = function_named(m, entry_function(m, at)), count++;
    }
    return count == 1 ? found : NONE;
}

bool cfg_find_suspects(tracer *t) {
    cfg_module *m = t->m;
    if (!m->own->has_undef && !m->own->has_own_variables) return false;
    block_index *stored_in = NEW_NONES(m->arena, block_index, m->own->definition_count);
    t->is_suspect = NEW_ZEROS(m->arena, uint8_t, m->own->definition_count);
    if (m->arena->has_failed) return false;
    uint32_t entry = only_entry(m);
    if (entry != NONE && m->own->has_own_variables) scan_function(t, stored_in, entry, true);
    for (uint32_t f = 0; f < m->function_count && m->own->has_own_variables; f++)
        if (f != entry) scan_function(t, stored_in, f, false);
    cfg_release(stored_in);
    return t->has_suspect || m->own->has_undef;
}
