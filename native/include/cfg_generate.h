/* Writes random programs, and makes random edits of modules. spvcfg/_generate says of what size and
   style, and how often each kind of edit comes. */
#pragma once
#include "cfg_module.h"

/* The Mersenne Twister. It gives the draws of Python's `random`, so they can share a stream. */
enum { CFG_DICE_WORDS = 624 };
typedef struct {
    uint32_t state[CFG_DICE_WORDS], position;
} cfg_dice;

/* The key is a number, with its highest byte first, and that is not 0. */
void cfg_seed(cfg_dice *dice, const char *key, size_t size);
double cfg_roll(cfg_dice *dice);                    /* from 0 up to 1 */
uint32_t cfg_below(cfg_dice *dice, uint32_t count); /* which is not 0 */

/* A new module. It starts as zeros, and `cfg_clear_output` makes it so again. */
typedef struct {
    cfg_arena arena;
    cfg_list words; /* in the machine's byte order */
} cfg_output;
void cfg_clear_output(cfg_output *output);

/* What the preamble of a program declares. */
enum cfg_preamble_id {
    CFG_ID_MAIN = 1,
    CFG_ID_VOID,
    CFG_ID_BOOL,
    CFG_ID_INT,
    CFG_ID_LONG,
    CFG_ID_VOID_FN,
    CFG_ID_INT_FN,
    CFG_ID_INT_POINTER,
    CFG_ID_CONDITION,
    CFG_ID_ONE,
    CFG_ID_WIDE,
    /* Only a portable program has the rest. */
    CFG_ID_ARRAY,
    CFG_ID_BLOCK,
    CFG_ID_BLOCK_POINTER,
    CFG_ID_INPUT_POINTER,
    CFG_ID_CELL_POINTER,
    CFG_ID_BUFFER,
    CFG_ID_INDEX
};
enum { CFG_PORTABLE_INVOCATIONS = 16, CFG_MOST_STATEMENTS = 128 };

typedef struct {
    bool is_portable;
    bool has_merges, has_dead_code;
    bool has_wide;             /* switches on 64 bits */
    bool has_jumps_from_cases; /* to the next case, or out of the loop around */
    uint32_t ending_count, endings[4];
} cfg_style;

/* Adds functions to a module that has none: the entry point, of up to `size` statements, and a few
   small ones for it to call. `size` is from 1 to CFG_MOST_STATEMENTS. */
void cfg_write_program(cfg_dice *dice, const uint32_t *preamble, uint32_t word_count,
                       const cfg_style *style, uint32_t size, cfg_output *output);

enum cfg_edit_kind {
    /* The graph. */
    CFG_EDIT_RETARGET,
    CFG_EDIT_REDECLARE,
    CFG_EDIT_DROP_MERGE,
    CFG_EDIT_ADD_MERGE,
    CFG_EDIT_ADD_EXIT,
    CFG_EDIT_ADD_EDGE,
    CFG_EDIT_DROP_EDGE,
    CFG_EDIT_MAKE_SWITCH,
    CFG_EDIT_SWAP_LABELS,
    CFG_EDIT_FALL_THROUGH,
    CFG_EDIT_ADD_DEAD_BLOCK,
    CFG_EDIT_MOVE_BLOCK,
    /* Instructions and operands. */
    CFG_EDIT_CHANGE_PHI,
    CFG_EDIT_CHANGE_VALUE,
    CFG_EDIT_MOVE_INSTRUCTION,
    CFG_EDIT_DROP_INSTRUCTION,
    CFG_EDIT_ADD_INSTRUCTION,
    CFG_EDIT_CHANGE_HINTS,
    CFG_EDIT_CHANGE_FUNCTION,
    /* What compilers seldom get wrong. */
    CFG_EDIT_ADD_VARIABLE,
    CFG_EDIT_ADD_STRAY,
    CFG_EDIT_ADD_LOOP_HINT,
    CFG_EDIT_RECURSE,
    CFG_EDIT_CHANGE_SELECTOR,
    CFG_EDIT_REPEAT_CASE,
    CFG_EDIT_RETURN_POINTER,
    CFG_EDIT_ADD_UNKNOWN,
    CFG_EDIT_GARBLE
};

typedef struct {
    uint32_t kind;
    double weight_so_far; /* its own, and those of the choices before it */
} cfg_edit_choice;

/* Makes one edit, and returns the block that it was made at. That is CFG_NONE, and nothing is
   written, if the module is malformed or no edit fitted. */
block_index cfg_mutate(cfg_dice *dice, const char *bytes, size_t size, const cfg_limits *limits,
                       const cfg_edit_choice *choices, uint32_t choice_count, bool mends_phis,
                       cfg_output *output);
