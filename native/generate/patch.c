/* Records splices, and writes the module that they make. */
#include <stdlib.h>

#include "generate/patch.h"

typedef struct {
    word_offset start, end;
    uint32_t number, first_word, word_count;
} splice;

void cfg_splice(patch *p, word_offset start, word_offset end) {
    splice row = {start, end, ROW_COUNT(splice, p->splices), p->words.count, 0};
    APPEND(p->arena, &p->splices, row);
}

void cfg_put_opcode(patch *p, uint32_t opcode, uint32_t operand_count) {
    if (operand_count >= UINT16_MAX) p->is_too_large = true;
    PUT(p, first_word(opcode, operand_count));
}

spv_id cfg_patch_id(patch *p) {
    if (p->bound == UINT32_MAX) p->is_too_large = true;
    return p->bound++;
}

spv_id cfg_patch_declare(patch *p, const uint32_t *items, uint32_t count) {
    spv_id id = find_declaration(p->m->words, HEADER_WORDS, head_end(p->m), items, count);
    if (!id) id = find_declaration(p->declarations.items, 0, p->declarations.count, items, count);
    if (id) return id;
    id = cfg_patch_id(p);
    put_declaration(p->arena, &p->declarations, id, items, count);
    return id;
}

/* At one place, insertions come in the order in which they were made, and then a replacement. */
static int by_place(const void *first, const void *second) {
    const splice *a = first, *b = second;
    if (a->start != b->start) return a->start < b->start ? -1 : 1;
    if (a->end != b->end) return a->end < b->end ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

void cfg_apply_patch(patch *p, cfg_list *out) {
    const cfg_module *m = p->m;
    cfg_splice(p, head_end(m), head_end(m));
    put_words(p->arena, &p->words, p->declarations.items, p->declarations.count);
    set_word(p, HEADER_BOUND, p->bound);
    cfg_reserve(p->arena, out, (size_t)m->word_count + p->words.count);
    if (p->arena->has_failed) return;
    splice *rows = ROWS(splice, p->splices);
    uint32_t count = ROW_COUNT(splice, p->splices);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t end = i + 1 < count ? rows[i + 1].first_word : p->words.count;
        rows[i].word_count = end - rows[i].first_word;
    }
    qsort(rows, count, sizeof *rows, by_place);
    word_offset done = 0;
    for (const splice *row = rows; row < rows + count; row++) {
        assert(done <= row->start);
        put_words(p->arena, out, m->words + done, row->start - done);
        if (row->word_count)
            put_words(p->arena, out, p->words.items + row->first_word, row->word_count);
        done = row->end;
    }
    put_words(p->arena, out, m->words + done, m->word_count - done);
}
