/* Gives any control-flow graph the structure that SPIR-V demands. docs/internals/structurizer.md is
   the manual, and examples/structurize.c a whole program.

   The plan keeps every input block, once. It adds empty blocks, some of which test one integer
   variable, the flag. No function here keeps state, so threads may call them at the same time. */
#pragma once
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPVCFG_NONE 0xFFFFFFFFu

enum spvcfg_status {
    SPVCFG_OK,
    SPVCFG_BAD_INPUT, /* it breaks a condition of spvcfg_function */
    SPVCFG_TOO_DEEP,  /* the plan would nest deeper than `most_depth` */
    SPVCFG_NO_MEMORY,
    SPVCFG_BUG /* a postcondition failed; please report the graph */
};

enum spvcfg_trait {
    SPVCFG_IS_SWITCH = 1,     /* implied by more than two targets */
    SPVCFG_IS_CONVERGENT = 2, /* it holds a barrier or the like, so it is nested least */
    SPVCFG_LENDS_PHI = 4      /* a phi of it is read by its back edge's condition, or later */
};

/* Legal SPIR-V that some translator or driver refuses or gets wrong. */
enum spvcfg_shape {
    SPVCFG_BREAK_IN_SWITCH = 1,     /* a loop break inside a switch */
    SPVCFG_CONTINUE_IN_DEFAULT = 2, /* a continue inside a switch with one target */
    SPVCFG_FALL_THROUGH = 4,
    SPVCFG_SHARED_TAIL = 8,         /* a join that is no merge block, which is only ever kept */
    SPVCFG_LATE_READ = 16,          /* a back edge with a condition, to a header that lends a phi */
    SPVCFG_DECLARED_HEADER = 32,    /* a loop's header as a merge block or continue target */
    SPVCFG_CHOICE_IN_CONTINUE = 64, /* whose back edge has a condition; only ever kept */
    SPVCFG_CONTINUE_IN_SWITCHES = 128, /* a continue out of several switches at once */
    SPVCFG_ALL_SHAPES = 255
};

/* Block 0 is the entry, and nothing branches to it. Block b has the edges from first[b] up to
   first[b + 1], and edge e goes to targets[e]. A block names each of its targets once. Where there
   is a choice, the plan follows the order of the blocks. */
typedef struct {
    uint32_t block_count; /* from 1 to 2^26; there are at most 2^27 edges */
    const uint32_t *first, *targets;
    const uint8_t *traits; /* spvcfg_trait bits by block, or NULL */
    /* What is declared already, by header, or NULL. What is sound is kept. A header with a
       continue target is a loop's; any other must end in a conditional branch or a switch, even if
       that has one target. SPVCFG_NONE stands for no block. */
    const uint32_t *merges, *continue_targets;
    uint32_t forbidden;     /* spvcfg_shape bits that the plan must not have */
    uint32_t forbidden_new; /* and those that it may have only where the input's own edges do */
    uint32_t most_depth;    /* 0 means SPIR-V's limit, 1023 */
} spvcfg_function;

enum spvcfg_origin {
    SPVCFG_INPUT,
    SPVCFG_SPLIT,    /* continues `beside`, which may head only one construct */
    SPVCFG_DISPATCH, /* picks one of a loop's entries; the header starts with `flag = entry` */
    SPVCFG_NEW_MERGE,
    SPVCFG_NEW_CONTINUE,
    SPVCFG_ON_EDGE /* gives an edge of `beside` a block of its own */
};

enum spvcfg_ending {
    SPVCFG_OWN,  /* the terminator of the input block `beside` */
    SPVCFG_JUMP, /* OpBranch; with no edge, OpUnreachable */
    SPVCFG_WRAP, /* an OpSwitch on a constant, with only a default */
    SPVCFG_TEST, /* if flag >= the second edge's `low` then that edge, else the first */
    SPVCFG_PICK  /* an OpSwitch on the flag, with each edge's `low` as its literal */
};

typedef struct {
    uint32_t origin, ending;
    uint32_t beside;                 /* an input block; for one of those, itself */
    uint32_t merge, continue_target; /* what it declares, or SPVCFG_NONE */
    uint32_t first_edge, edge_count;
    uint32_t falls_into; /* for a case: the case that the OpSwitch must list next */
} spvcfg_block;

/* The input's edges keep their numbers. Taking one sets `flag = low`, and `entry` too unless that
   is SPVCFG_NONE. On a new edge, the flag lies between `low` and `high`. */
typedef struct {
    uint32_t to, low, high, entry;
} spvcfg_edge;

/* The input's blocks keep their numbers. `order` is a legal layout; it leaves out the blocks that
   can never run and that no header needs, whose edges stay as they were. */
typedef struct {
    uint32_t block_count, edge_count, order_count;
    const spvcfg_block *blocks;
    const spvcfg_edge *edges;
    const uint32_t *order;
} spvcfg_plan;

/* Sets `*plan`, to NULL unless the result is SPVCFG_OK. */
enum spvcfg_status spvcfg_structurize(const spvcfg_function *function, spvcfg_plan **plan);
void spvcfg_free_plan(spvcfg_plan *plan);

#ifdef __cplusplus
}
#endif
