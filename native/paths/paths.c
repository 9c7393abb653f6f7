#include "paths/paths.h"

struct cfg_found_paths {
    cfg_paths paths;
    uint32_t searches;
};

static bool is_once_setting(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at), mode = mode_kind(m, at);
    if (opcode == OpEntryPoint)
        return entry_model(m, at) == ExecutionModelTaskEXT ||
               entry_model(m, at) == ExecutionModelMeshEXT;
    return opcode == OpExecutionMode && mode >= ExecutionModePixelInterlockOrderedEXT &&
           mode <= ExecutionModeShadingRateInterlockUnorderedEXT;
}

/* A compiler that knows a switch to be complete ends its default so; that is no fault. */
static bool is_reached_by_condition(const cfg_module *m, block_index b) {
    FOR_EDGES(e, m->predecessors, b) {
        block_index parent = m->predecessors.to[e];
        if (in_tree(m->dominators, parent) &&
            opcode_at(m, m->blocks[parent].terminator) != OpSwitch)
            return true;
    }
    return m->dominators[b].parent == NONE;
}

static void find_unreachables(cfg_module *m, cfg_paths *found) {
    cfg_list listed = {0};
    for (block_index b = 0; b < m->block_count; b++)
        if (opcode_at(m, m->blocks[b].terminator) == OpUnreachable && in_tree(m->dominators, b) &&
            is_reached_by_condition(m, b))
            push(m->arena, &listed, b);
    found->unreachables = listed.items;
    found->unreachable_count = listed.count;
}

const cfg_paths *cfg_find_paths(cfg_module *m, uint32_t searches) {
    static const cfg_paths nothing = {0};
    struct cfg_found_paths *own = m->own->paths;
    if (!own && !(own = m->own->paths = NEW_ZEROS(m->arena, struct cfg_found_paths, 1)))
        return &nothing;
    for (uint32_t i = 0; i < m->indexes[CFG_SETTINGS].count; i++)
        own->paths.has_once |= is_once_setting(m, m->indexes[CFG_SETTINGS].items[i]);
    searches &= ~own->searches;
    own->searches |= searches;
    if (searches & CFG_FIND_UNDEFINED) {
        own->paths.undefined = cfg_find_undefined(m, NULL, 0);
        find_unreachables(m, &own->paths);
    }
    if (searches & CFG_FIND_LOOPS) cfg_find_endless_loops(m, &own->paths);
    return m->arena->has_failed ? &nothing : &own->paths;
}
