/* One attempt at an edit, at one block. An edit that does not fit there changes nothing. */
#pragma once
#include "generate/patch.h"

enum { EDIT_ATTEMPTS = 20 };

typedef struct {
    const cfg_module *m;
    patch *p;
    cfg_dice *dice;
    bool mends_phis;
    block_index block;
    uint32_t function;
    word_offset merge; /* its merge instruction, if it has one */
    word_offset last;  /* its terminator, if it has one, and else its last instruction */
} editor;

/* graph_edits.c and code_edits.c each ignore the other's kinds. */
void cfg_edit_graph(editor *e, enum cfg_edit_kind kind);
void cfg_edit_code(editor *e, enum cfg_edit_kind kind);

/* A stretch of a sorted table of offsets. */
typedef struct {
    const word_offset *items;
    uint32_t count;
} offsets;

static inline offsets offsets_between(const cfg_list *table, word_offset start, word_offset end) {
    uint32_t first = lower_bound(table, start), count = lower_bound(table, end) - first;
    return (offsets){count ? table->items + first : NULL, count};
}

static inline offsets instructions_of(const cfg_module *m, block_index b) {
    return offsets_between(&m->tables.instructions, m->blocks[b].start, m->blocks[b].end);
}

static inline word_offset last_instruction(const cfg_module *m, block_index b) {
    offsets all = instructions_of(m, b);
    return all.items[all.count - 1];
}

/* An instruction's id operands, but for the first few. */
static inline offsets uses_of(const cfg_module *m, word_offset at, uint32_t skipped) {
    return offsets_between(&m->tables.uses, at + 1 + skipped, past(m, at));
}

static inline offsets labels_of(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpBranchConditional || opcode == OpSwitch) return uses_of(m, at, 1);
    bool has_labels = opcode == OpBranch || opcode == OpLoopMerge || opcode == OpSelectionMerge;
    return has_labels ? uses_of(m, at, 0) : (offsets){0};
}

/* The words of each literal of a switch. */
static inline uint32_t literal_width(offsets labels) {
    return labels.count > 1 ? labels.items[1] - labels.items[0] - 1 : 1;
}

static inline spv_id label_of(const cfg_module *m, block_index b) {
    return declared_id(m, m->blocks[b].start);
}

/* Past any misplaced instructions that follow its terminator. */
static inline word_offset block_extent(const cfg_module *m, block_index b) {
    const cfg_function *f = &m->functions[m->blocks[b].function];
    return b + 1 < f->first_block + f->block_count ? m->blocks[b + 1].start : f->end - f->has_end;
}

/* Mostly a block of the same function other than its entry, and in a long function a near one. */
static inline block_index any_block(editor *e) {
    enum { NEAR = 8 };
    const cfg_function *f = &e->m->functions[e->function];
    block_index start = f->first_block + 1, end = f->first_block + f->block_count;
    if (start == end || chance(e->dice, 0.04)) start--;
    if (chance(e->dice, 0.01)) return cfg_below(e->dice, e->m->block_count);
    if (end - start > 2 * NEAR && chance(e->dice, 0.6)) {
        if (start + NEAR < e->block) start = e->block - NEAR;
        if (end > e->block + NEAR) end = e->block + NEAR + 1;
    }
    return start + cfg_below(e->dice, end - start);
}

static inline spv_id any_label(editor *e) { return label_of(e->m, any_block(e)); }

static inline spv_id integer_type(patch *p) { return DECLARE(p, OpTypeInt, 32, 0); }

static inline spv_id some_condition(patch *p) { return undefined(p, DECLARE(p, OpTypeBool)); }
