/* Constants for callers that have no globals of their own. The module keeps those last read. */
#include "evaluate/globals.h"

void cfg_specialise(cfg_module *m, const cfg_specialisation *constants, uint32_t count) {
    cfg_specialisation *copy = NEW(m->arena, cfg_specialisation, count);
    if (!copy || !count) return;
    m->host.constants = memcpy(copy, constants, count * sizeof *copy);
    m->host.constant_count = count;
}

/* NULL without memory. */
const cfg_globals *cfg_globals_under(cfg_module *m, word_offset entry) {
    cfg_globals *g = m->own->globals;
    spv_id function = entry_function(m, entry);
    if (g && g->entry == function) return m->arena->has_failed ? NULL : g;
    if (g && g->rows) cfg_release(g->rows);
    if (!g) g = m->own->globals = NEW(m->arena, cfg_globals, 1);
    return g && cfg_read_globals(g, m, m->arena, &m->host, function) ? g : NULL;
}

cfg_scalar cfg_constant_under(cfg_module *m, word_offset entry, spv_id constant, uint32_t leaf) {
    const cfg_globals *g = cfg_globals_under(m, entry);
    return g ? cfg_constant_leaf(g, constant, leaf) : (cfg_scalar){0};
}

cfg_scalar cfg_size_under(cfg_module *m, word_offset entry, uint32_t axis) {
    const cfg_globals *g = cfg_globals_under(m, entry);
    cfg_scalar size[3] = {0};
    if (g) cfg_workgroup_size(g, size);
    return size[axis % 3];
}
