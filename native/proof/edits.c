/* What a repair has changed: the instructions that went and came, around the most that stayed in
   their order. It is known where each instruction came from, so this takes O(n log n). */
#include "cfg_evidence.h"
#include "decode/module.h"

/* Most instructions follow the one that they followed before, which spares the search. */
static uint32_t position_of(const cfg_module *m, word_offset at, uint32_t previous) {
    const cfg_list *all = &m->tables.instructions;
    bool is_next = previous + 1 < all->count && all->items[previous + 1] == at;
    return is_next ? previous + 1 : lower_bound(all, at);
}

void cfg_trace_back(const cfg_module *m, const word_offset *origins, word_offset *offsets,
                    uint32_t count) {
    for (uint32_t i = 0, position = 0; i < count; i++)
        if (offsets[i]) offsets[i] = origins[position = position_of(m, offsets[i], position)];
}

bool cfg_keep_rising(uint32_t *values, uint32_t count) {
    cfg_arena arena = {0};
    /* The least value that ends a run of each length; and how many precede each in its own run. */
    cfg_list ends = {.items = NEW(&arena, uint32_t, count)};
    uint32_t *preceding = NEW_NONES(&arena, uint32_t, count);
    if (arena.has_failed) return cfg_end_arena(&arena);
    for (uint32_t i = 0; i < count; i++) {
        if (values[i] == NONE) continue;
        bool is_greatest = ends.count == 0 || ends.items[ends.count - 1] < values[i];
        preceding[i] = is_greatest ? ends.count++ : lower_bound(&ends, values[i]);
        ends.items[preceding[i]] = values[i];
    }
    for (uint32_t i = count, wanted = ends.count; i-- > 0;) {
        if (wanted > 0 && preceding[i] == wanted - 1) wanted--;
        else values[i] = NONE;
    }
    return cfg_end_arena(&arena);
}

static bool is_same(const cfg_module *before, word_offset old, const cfg_module *after,
                    word_offset now) {
    const uint32_t *a = &before->words[old], *b = &after->words[now];
    return *a == *b && memcmp(a, b, length_at(before, old) * sizeof *a) == 0;
}

uint32_t cfg_find_edits(const cfg_module *before, const cfg_module *after,
                        const word_offset *origins, cfg_edit *edits) {
    const cfg_list *old = &before->tables.instructions, *now = &after->tables.instructions;
    cfg_arena arena = {0};
    uint32_t *kept = NEW_NONES(&arena, uint32_t, now->count), count = 0;
    for (uint32_t i = 0, position = 0; kept && i < now->count; i++)
        if (origins[i] && is_same(before, origins[i], after, now->items[i]))
            kept[i] = position = position_of(before, origins[i], position);
    bool has_run = kept && cfg_keep_rising(kept, now->count);
    for (uint32_t i = 0, old_done = 0, done = 0; has_run && i <= now->count; i++) {
        uint32_t position = i < now->count ? kept[i] : old->count; /* the two ends match */
        if (position == NONE) continue;
        word_offset at = old_done < old->count ? old->items[old_done] : before->word_count;
        if (position != old_done || i != done)
            edits[count++] = (cfg_edit){at, position - old_done, done, i};
        old_done = position + 1;
        done = i + 1;
    }
    cfg_end_arena(&arena);
    return has_run ? count : NONE;
}
