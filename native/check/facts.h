/* The stages that find a module's facts and indexes. */
#pragma once
#include "decode/module.h"

/* As cfg_open, with space that is used ahead of malloc. */
cfg_module *cfg_open_in(const char *bytes, size_t size, const cfg_limits *limits, void *scratch,
                        size_t scratch_size);

/* In order; each is the file of its name. */
bool cfg_find_edges(cfg_module *m);
bool cfg_find_dominance(cfg_module *m);
bool cfg_find_constructs(cfg_module *m);
bool cfg_find_nesting(cfg_module *m);
bool cfg_index_instructions(cfg_module *m);
bool cfg_index_phis(cfg_module *m);
bool cfg_index_calls(cfg_module *m);
bool cfg_index_blocks(cfg_module *m);
bool cfg_index_edges(cfg_module *m);

static inline void note(cfg_module *m, enum cfg_index index, uint32_t item) {
    push(m->arena, &m->indexes[index], item);
}

static inline bool is_loop_header(const cfg_module *m, block_index b) {
    return opcode_at(m, m->blocks[b].merge) == OpLoopMerge;
}

/* Of a merge instruction: at most one of its first two controls, which take no parameter. */
static inline bool has_plain_control(const cfg_module *m, word_offset at) {
    uint32_t length = opcode_at(m, at) == OpLoopMerge ? 4 : 3;
    return length_at(m, at) == length && m->words[at + length - 1] <= LoopControlDontUnroll;
}

static inline bool is_plain_join(const cfg_module *m, block_index b) {
    uint32_t declared = CFG_MERGE_BLOCK | CFG_CONTINUE_TARGET | CFG_SWITCH_TARGET;
    return degree(&m->predecessors, b) > 1 && !(m->nodes[b].roles & declared) &&
           !is_loop_header(m, b);
}
