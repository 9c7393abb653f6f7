/* The map from an id to its definition. It is an array indexed by id, unless the header's bound
   is out of proportion to the module: then it is a sorted list, so memory follows the real size. */
#include <stdlib.h>

#include "decode/module.h"

static int compare_ids(const void *a, const void *b) {
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

static bool list_ids(cfg_module *m) {
    cfg_list ids = {0};
    push(m->arena, &ids, 0);
    for (word_offset offset = HEADER_WORDS; offset < m->word_count;
         offset += length_at(m, offset)) {
        uint32_t length = length_at(m, offset);
        uint32_t position = result_position(form_of(opcode_at(m, offset)));
        if (length == 0 || length > m->word_count - offset) break;
        if (position && position < length) push(m->arena, &ids, m->words[offset + position]);
    }
    if (m->arena->has_failed) return false;
    qsort(ids.items, ids.count, sizeof *ids.items, compare_ids);
    m->own->sparse_ids = ids.items;
    m->own->definition_count = ids.count;
    return true;
}

bool cfg_prepare_ids(cfg_module *m) {
    cfg_private *own = m->own;
    uint32_t bound = m->words[HEADER_BOUND];
    own->definition_count = bound ? bound : 1;
    if (bound / 4 > m->word_count && !list_ids(m)) return false;
    own->definitions = NEW(m->arena, cfg_definition, own->definition_count);
    if (!own->definitions) return false;
    for (uint32_t slot = 0; slot < own->definition_count; slot++)
        own->definitions[slot] = (cfg_definition){0, NONE};
    return true;
}

uint32_t cfg_sparse_slot(const cfg_private *own, spv_id id) {
    uint32_t low = 0;
    BISECT(low, own->definition_count, middle, own->sparse_ids[middle] < id);
    return low < own->definition_count && own->sparse_ids[low] == id ? low : 0;
}

word_offset cfg_definition_offset(const cfg_module *m, spv_id id) { return offset_of(m, id); }
