/* Finds instructions by opcode, blocks and functions by offset, and where a cap was reached. */
#include "decode/module.h"

/* Function and block rows both begin with their start and end. */
static uint32_t row_at(const cfg_list *table, uint32_t count, word_offset offset) {
    if (count == 0) return NONE;
    size_t width = table->count / count;
    uint32_t low = 0;
    BISECT(low, count, middle, table->items[middle * width + 1] <= offset);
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

block_index cfg_block_at(const cfg_module *m, word_offset offset) {
    return row_at(&m->tables.blocks, m->block_count, offset);
}

block_index cfg_block_named(const cfg_module *m, spv_id id) {
    return opcode_of(m, id) == OpLabel ? cfg_block_at(m, offset_of(m, id)) : NONE;
}

uint32_t cfg_function_at(const cfg_module *m, word_offset offset) {
    return row_at(&m->tables.functions, m->function_count, offset);
}

word_offset cfg_cap_reached_at(const cfg_module *m, uint32_t cap) {
    return cap < CFG_CAP_COUNT ? m->own->caps[cap] : 0;
}
