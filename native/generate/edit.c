/* Tries random kinds of edit at random blocks, until one fits. */
#include "check/facts.h"
#include "generate/editor.h"

static uint32_t draw_kind(cfg_dice *dice, const cfg_edit_choice *choices, uint32_t count) {
    double drawn = cfg_roll(dice) * choices[count - 1].weight_so_far;
    uint32_t i = 0;
    while (i + 1 < count && drawn >= choices[i].weight_so_far) i++;
    return choices[i].kind;
}

static block_index make_edit(editor *e, const cfg_edit_choice *choices, uint32_t choice_count) {
    const cfg_module *m = e->m;
    for (uint32_t attempt = 0; m->block_count && attempt < EDIT_ATTEMPTS; attempt++) {
        e->block = cfg_below(e->dice, m->block_count);
        e->function = m->blocks[e->block].function;
        e->merge = m->blocks[e->block].merge;
        e->last = last_instruction(m, e->block);
        uint32_t kind = draw_kind(e->dice, choices, choice_count);
        cfg_edit_graph(e, kind);
        cfg_edit_code(e, kind);
        if (has_changes(e->p)) return e->p->is_too_large ? NONE : e->block;
    }
    return NONE;
}

block_index cfg_mutate(cfg_dice *dice, const char *bytes, size_t size, const cfg_limits *limits,
                       const cfg_edit_choice *choices, uint32_t choice_count, bool mends_phis,
                       cfg_output *output) {
    uint64_t scratch[4096]; /* enough for most modules, which then need no malloc */
    cfg_module *m = cfg_open_in(bytes, size, limits, scratch, sizeof scratch);
    block_index edited = NONE;
    if (!m || m->arena->has_failed) {
        output->arena.has_failed = true;
    } else if (!m->is_malformed) {
        patch p = {.m = m, .arena = &output->arena, .bound = m->words[HEADER_BOUND]};
        editor e = {.m = m, .p = &p, .dice = dice, .mends_phis = mends_phis};
        edited = make_edit(&e, choices, choice_count);
        if (edited != NONE) cfg_apply_patch(&p, &output->words);
    }
    if (m) cfg_close(m);
    return edited;
}
