/* The checks on the IR and its values. None of them reads another:

     causes.c      which values are undefined, and after which branch
     undefined.c   the uses of those
     hangs.c       loops that never end
     locks.c       spin locks that are released too late
     divergence.c  branches that are proved uniform
     checkers.c    runs them on each entry point */
#pragma once
#include "cfg_paths.h"
#include "values/values.h"

/* Why a value is undefined: always, or whenever one branch goes one way. "On some path" would be no
   use, since most real shaders have that. */
typedef struct {
    ir_value source;    /* an IR_UNDEFINED */
    word_offset read;   /* where its variable was first loaded, or 0 */
    ir_label fork, arm; /* both NONE if always; both a loop's header if in its first iteration */
    ir_label latch;     /* of the loop in whose first iteration alone this holds, or NONE */
} cause;

enum { MOST_CAUSES = 8 };

/* A value has one cause for each variable or OpUndef, and the surest come first. */
typedef struct {
    uint32_t first;
    uint16_t count, is_cut; /* there were more */
} cause_list;

typedef struct {
    const cfg_ir *ir;
    cfg_list causes;
    cause_list *of_node;
    cfg_list touched;      /* the nodes with an undefined operand, in order */
    uint8_t *is_plausible; /* by edge: 0 until it is asked, and then 1 + the answer */
    cfg_budget budget;
} undefined_values;

#define FOR_CAUSES(c, u, n)                                                                        \
    for (const cause *c = (u)->of_node[n].count ? ROWS(cause, (u)->causes) + (u)->of_node[n].first \
                                                : NULL,                                            \
                     *end_##c = c ? c + (u)->of_node[n].count : NULL;                              \
         c != end_##c; c++)

bool cfg_find_causes(undefined_values *u); /* false if it could not finish */
bool cfg_find_outcome(undefined_values *u, ir_label from, ir_label to, cause *found);

/* These add rows of the types in cfg_paths.h. */
void cfg_check_undefined(const cfg_ir *ir, cfg_list *rows);
void cfg_check_loops(const cfg_ir *ir, cfg_list *rows);
void cfg_check_locks(const cfg_ir *ir, cfg_list *rows);

/* Sets `may_diverge` for the module's blocks whose branch is not proved uniform. */
void cfg_check_branches(const cfg_ir *ir, word_offset target, bool *may_diverge);

/* The nodes that some values are computed from, as far as there is room. */
enum { LARGEST_SLICE = 64 };
typedef struct {
    uint32_t count;
    ir_value nodes[LARGEST_SLICE];
} slice;

static inline bool add_to_slice(slice *s, ir_value n) {
    for (uint32_t i = 0; i < s->count; i++)
        if (s->nodes[i] == n) return true;
    if (s->count == LARGEST_SLICE) return false;
    s->nodes[s->count++] = n;
    return true;
}
