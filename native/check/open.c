/* Opens a module: the header, the tables, then each stage of the analysis. */
#include <stdlib.h>
#include <string.h>

#include "check/facts.h"

static void count_rows(cfg_module *m) {
    m->functions = (const cfg_function *)m->tables.functions.items;
    m->blocks = (const cfg_block *)m->tables.blocks.items;
    m->function_count = m->tables.functions.count / (sizeof(cfg_function) / sizeof(uint32_t));
    m->block_count = m->tables.blocks.count / (sizeof(cfg_block) / sizeof(uint32_t));
}

static void analyse(cfg_module *m) {
    bool has_facts =
        cfg_find_edges(m) && cfg_find_dominance(m) && cfg_find_constructs(m) && cfg_find_nesting(m);
    bool has_indexes = has_facts && cfg_index_instructions(m) && cfg_index_phis(m) &&
                       cfg_index_calls(m) && cfg_index_blocks(m) && cfg_index_edges(m);
    for (int index = 0; has_indexes && index < CFG_SETTINGS; index++)
        if (m->indexes[index].count) m->noted |= UINT64_C(1) << index;
}

static cfg_module *create(const cfg_limits *limits) {
    struct whole {
        cfg_module module;
        cfg_private own;
        cfg_arena arena;
    } *whole = calloc(1, sizeof *whole);
    if (!whole) return NULL;
    whole->module.arena = &whole->arena;
    whole->module.own = &whole->own;
    whole->module.limits = *limits;
    return &whole->module;
}

cfg_module *cfg_open(const char *bytes, size_t size, const cfg_limits *limits) {
    return cfg_open_in(bytes, size, limits, NULL, 0);
}

cfg_module *cfg_open_in(const char *bytes, size_t size, const cfg_limits *limits, void *scratch,
                        size_t scratch_size) {
    cfg_module *m = create(limits);
    if (m) cfg_lend_scratch(m->arena, scratch, scratch_size);
    if (!m || !cfg_read_header(m, bytes, size) || !cfg_scan(m)) return m;
    count_rows(m);
    if (size % 4 == 0) {
        analyse(m);
    } else {
        m->is_malformed = true;
        m->error_offset = m->word_count;
    }
    return m;
}

cfg_module *cfg_open_decoded(const char *bytes, size_t size, const cfg_limits *limits,
                             const cfg_tables *tables) {
    cfg_module *m = create(limits);
    if (!m || !cfg_read_header(m, bytes, size)) return m;
    m->tables = *tables;
    count_rows(m);
    for (uint32_t i = 0; i < tables->instructions.count; i++) {
        word_offset offset = tables->instructions.items[i];
        define(m, offset, form_of(opcode_at(m, offset)), cfg_block_at(m, offset));
    }
    analyse(m);
    return m;
}

void cfg_close(cfg_module *m) {
    cfg_end_arena(m->arena);
    free(m);
}
