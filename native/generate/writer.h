/* The state of a program that is being written. Blocks are known by their labels. */
#pragma once
#include "generate/words.h"

typedef struct {
    cfg_dice *dice;
    cfg_arena *arena;
    const cfg_style *style;
    spv_id bound;
    cfg_list constants, code; /* the words that follow the preamble; `code` lacks its phis */
    cfg_list edges, phis;     /* rows */

    /* Of the current function. */
    spv_id first_callee;
    uint32_t callee_count, statements_left;
    bool returns_value, is_begun;
    spv_id block;                       /* 0 after a terminator */
    spv_id value;                       /* one whose definition dominates the current block */
    uint32_t merge[4], merge_length;    /* an instruction that waits for its branch's condition */
    spv_id local, path_cell, laps_cell; /* the pointers of a portable program */
} writer;

#define EMIT(w, ...) put_instruction((w)->arena, &(w)->code, ITEMS(__VA_ARGS__))
/* The opcode, the type and the operands. It gives the result. */
#define COMPUTE(w, ...) compute(w, ITEMS(__VA_ARGS__))

static inline spv_id compute(writer *w, const uint32_t *items, uint32_t count) {
    put_declaration(w->arena, &w->code, w->bound, items, count);
    return w->bound++;
}

/* portable.c gives the blocks and branches of a portable program their meaning. */
void cfg_portable_begin(writer *w);
void cfg_portable_arrive(writer *w);
void cfg_portable_work(writer *w);
spv_id cfg_portable_condition(writer *w);
spv_id cfg_portable_selector(writer *w, uint32_t values);
spv_id cfg_portable_loop_test(writer *w, bool *stays_if_true);
