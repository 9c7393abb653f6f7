/* Runs the checkers on each entry point. */
#include "checkers/checkers.h"

struct cfg_found_paths {
    cfg_paths paths;
    uint32_t searches;
    cfg_list undefined, loops, locks;
};

static bool is_once_setting(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at), mode = mode_kind(m, at);
    if (opcode == OpEntryPoint)
        return entry_model(m, at) == ExecutionModelTaskEXT ||
               entry_model(m, at) == ExecutionModelMeshEXT;
    return opcode == OpExecutionMode && mode >= ExecutionModePixelInterlockOrderedEXT &&
           mode <= ExecutionModeShadingRateInterlockUnorderedEXT;
}

static struct cfg_found_paths *state_of(cfg_module *m) {
    const cfg_list *settings = &m->indexes[CFG_SETTINGS];
    struct cfg_found_paths *own = m->own->paths;
    if (!own && (own = m->own->paths = NEW_ZEROS(m->arena, struct cfg_found_paths, 1))) {
        for (uint32_t i = 0; i < settings->count; i++)
            own->paths.has_once |= is_once_setting(m, settings->items[i]);
    }
    return m->arena->has_failed ? NULL : own;
}

/* The searches for which the module has anything at all: a variable, an OpUndef, an OpUnreachable
   or a back edge. */
static uint32_t possible_searches(const cfg_module *m) {
    uint32_t found = m->own->has_undef || m->own->has_own_variables ? CFG_FIND_UNDEFINED : 0;
    for (block_index b = 0; b < m->block_count; b++) {
        if (m->nodes[b].latch_count) found |= CFG_FIND_HANGS;
        if (opcode_at(m, m->blocks[b].terminator) == OpUnreachable && in_tree(m->dominators, b))
            found |= CFG_FIND_UNDEFINED;
    }
    return found;
}

const cfg_paths *cfg_find_paths(cfg_module *m, uint32_t searches) {
    static const cfg_paths nothing = {0};
    struct cfg_found_paths *own = state_of(m);
    if (!own) return &nothing;
    searches &= ~own->searches;
    own->searches |= searches;
    if (searches) searches &= possible_searches(m);
    for (uint32_t i = 0; searches && i < m->indexes[CFG_SETTINGS].count; i++) {
        const cfg_ir *ir = cfg_ir_of(m, m->indexes[CFG_SETTINGS].items[i]);
        if (ir && searches & CFG_FIND_UNDEFINED) cfg_check_undefined(ir, &own->undefined);
        if (!ir || !(searches & CFG_FIND_HANGS) || !ir->has_loop) continue;
        cfg_check_loops(ir, &own->loops);
        cfg_check_locks(ir, &own->locks);
    }
    own->paths = (cfg_paths){ROWS(cfg_undefined_use, own->undefined),
                             ROWS(cfg_loop_row, own->loops),
                             ROWS(cfg_spin_lock, own->locks),
                             ROW_COUNT(cfg_undefined_use, own->undefined),
                             ROW_COUNT(cfg_loop_row, own->loops),
                             ROW_COUNT(cfg_spin_lock, own->locks),
                             own->paths.has_once};
    return m->arena->has_failed ? &nothing : &own->paths;
}

void cfg_skip_paths(cfg_module *m, uint32_t searches) {
    if (state_of(m)) m->own->paths->searches |= searches;
}

uint32_t cfg_list_uniform_branches(cfg_module *m, word_offset target, block_index *blocks) {
    const cfg_list *settings = &m->indexes[CFG_SETTINGS];
    bool *may_diverge = NEW_ZEROS(m->arena, bool, m->block_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < settings->count; i++) {
        if (opcode_at(m, settings->items[i]) != OpEntryPoint) continue;
        const cfg_ir *ir = cfg_ir_of(m, settings->items[i]);
        if (!ir) return 0;
        cfg_check_branches(ir, target, may_diverge);
    }
    for (block_index b = 0; b < m->block_count && !m->arena->has_failed; b++)
        if (degree(&m->successors, b) > 1 && !may_diverge[b]) blocks[count++] = b;
    return count;
}

cfg_inlined_graph cfg_inline_entry_point(cfg_module *m, word_offset entry) {
    const cfg_ir *ir = cfg_ir_of(m, entry);
    cfg_values *v = ir ? cfg_values_of(ir, FOR_CLEARING) : NULL;
    if (!v) return (cfg_inlined_graph){0};
    return (cfg_inlined_graph){ir->blocks, ir->block_count, ir->successors, v};
}
