/* Opens a module: the header, the tables, then each stage of the analysis. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

static const uint32_t MAGIC = 0x07230203, MAX_WORDS = 1u << 28;

static uint32_t swapped(uint32_t word) {
    return word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
}

static bool load_words(cfg_module *m, const char *bytes) {
    uint32_t first;
    memcpy(&first, bytes, sizeof first);
    if (first == MAGIC && (uintptr_t)bytes % sizeof first == 0) {
        m->words = (const uint32_t *)(const void *)bytes;
        return true;
    }
    uint32_t *words = NEW(m, uint32_t, m->word_count);
    if (!words) return false;
    memcpy(words, bytes, m->word_count * sizeof *words);
    for (uint32_t i = 0; first != MAGIC && i < m->word_count; i++) words[i] = swapped(words[i]);
    m->words = words;
    return true;
}

static bool read_header(cfg_module *m, const char *bytes, size_t size) {
    if (size / 4 >= HEADER_WORDS && size / 4 <= MAX_WORDS) {
        m->word_count = (uint32_t)(size / 4);
        if (!load_words(m, bytes)) return false;
        bool is_version_1 = (m->words[1] & 0xFFFF00FF) == 0x00010000;
        if (m->words[0] == MAGIC && is_version_1 && m->words[3] <= m->limits.id_bound)
            return cfg_prepare_ids(m);
    }
    m->status = CFG_MALFORMED;
    return false;
}

static void count_rows(cfg_module *m) {
    m->functions = (const cfg_function *)m->tables.functions.items;
    m->blocks = (const cfg_block *)m->tables.blocks.items;
    m->function_count = m->tables.functions.count / (sizeof(cfg_function) / sizeof(uint32_t));
    m->block_count = m->tables.blocks.count / (sizeof(cfg_block) / sizeof(uint32_t));
}

static void analyse(cfg_module *m) {
    bool has_facts = cfg_build_graphs(m) && cfg_find_dominance(m) && cfg_find_constructs(m) &&
                     cfg_find_nesting(m);
    bool has_indexes = has_facts && cfg_index_instructions(m) && cfg_index_phis(m) &&
                       cfg_index_calls(m) && cfg_index_blocks(m) && cfg_index_edges(m);
    for (int index = 0; has_indexes && index < CFG_SETTINGS; index++)
        if (m->indexes[index].count) m->noted |= UINT64_C(1) << index;
}

static cfg_module *create(const cfg_limits *limits) {
    struct whole {
        cfg_module module;
        cfg_private own;
    } *whole = calloc(1, sizeof *whole);
    if (!whole) return NULL;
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
    if (m) cfg_lend_scratch(m, scratch, scratch_size);
    if (!m || !read_header(m, bytes, size) || !cfg_scan(m)) return m;
    count_rows(m);
    if (size % 4 == 0) {
        analyse(m);
    } else {
        m->status = CFG_MALFORMED;
        m->error_offset = m->word_count;
    }
    return m;
}

cfg_module *cfg_open_decoded(const char *bytes, size_t size, const cfg_limits *limits,
                             const cfg_tables *tables) {
    cfg_module *m = create(limits);
    if (!m || !read_header(m, bytes, size)) return m;
    m->tables = *tables;
    count_rows(m);
    for (uint32_t i = 0; i < tables->instructions.count; i++) {
        uint32_t offset = tables->instructions.items[i];
        define(m, offset, form_of(opcode_at(m, offset)), cfg_block_at(m, offset));
    }
    analyse(m);
    return m;
}

void cfg_close(cfg_module *m) {
    cfg_release_all(m);
    free(m);
}

/* Function and block rows both begin with their start and end. */
static uint32_t row_at(const cfg_list *table, uint32_t count, uint32_t offset) {
    if (count == 0) return NONE;
    size_t width = table->count / count;
    uint32_t low = 0, high = count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (table->items[middle * width + 1] <= offset) low = middle + 1;
        else high = middle;
    }
    return low < count && table->items[low * width] <= offset ? low : NONE;
}

uint32_t cfg_select(const cfg_module *m, const char *is_wanted, uint32_t *offsets) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < m->tables.instructions.count; i++) {
        offsets[count] = m->tables.instructions.items[i];
        count += is_wanted[opcode_at(m, offsets[count])] != 0;
    }
    return count;
}

uint32_t cfg_block_at(const cfg_module *m, uint32_t offset) {
    return row_at(&m->tables.blocks, m->block_count, offset);
}

uint32_t cfg_block_named(const cfg_module *m, uint32_t id) {
    return opcode_of(m, id) == OpLabel ? cfg_block_at(m, definition_of(m, id)->offset) : NONE;
}

uint32_t cfg_function_at(const cfg_module *m, uint32_t offset) {
    return row_at(&m->tables.functions, m->function_count, offset);
}
