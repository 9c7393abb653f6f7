/* Finds what the rules on paths need to look at. Each file uses only those above it:

     variables.c    SSA form for variables
     suspects.c     the variables that may be read before they are written
     outcomes.c     what is undefined where paths join, and after which branch
     transfer.c     what is undefined in an instruction's result
     undefined.c    follows undefined values to their uses, across calls
     loops.c        the loops that may never end
     paths.c        the public function */
#pragma once
#include "cfg_paths.h"
#include "evaluate/globals.h"
#include "paths/variables.h"

/* The leaves of a value or variable that are undefined: on every path, or whenever one branch goes
   one way. Such a way leads to `anchor` without fail, so the value is sure to be used only by a
   block that post-dominates the anchor. "On some path" is no use: most real shaders have that. */
typedef struct {
    uint64_t leaves;
    block_index fork, arm, anchor;
    word_offset source, read, call;
    block_index loop_plus_one; /* the loop in whose first iteration alone this holds, or 0 */
} undefined;

enum { MOST_PRIVATES = 64 };

typedef struct {
    undefined state;
    block_index parent, unused;
} arrival;

typedef struct {
    spv_id root;
    uint32_t number, next;
} variable_phi;

typedef struct {
    cfg_module *m;
    const cfg_globals *globals;
    const cfg_tree_node *post_dominators; /* by branches alone; NULL until it is needed */
    cfg_budget budget;
    cfg_list defined;    /* the sorted offsets of variables and OpUndefs that count as defined */
    uint8_t *is_suspect; /* by row */
    bool has_suspect;
    bool is_opening; /* the pass for suspects is in the entry point, ahead of any branch or call */
    cfg_list privates; /* the suspect Private variables */

    cfg_list states;    /* row 0 is that of all that is defined */
    uint32_t *of_value; /* by row: its state; for a root, that of its contents on entry */
    uint32_t *on_exit;  /* by row, for a parameter or a Private variable */
    cfg_list of_definition;
    uint32_t *tracked_in; /* by row: the function, from 1, in which its phis were last listed */
    uint32_t *first_phi;  /* by block, from 1 */
    cfg_list phis, arrivals, uses;
    uint8_t *progress;  /* by function */
    uint32_t *result;   /* by function: the state of what it returns */
    uint32_t spare_row; /* stands in for a row of `of_definition` when there is no memory */
    bool has_use;       /* some pass has seen one; if none has, no pass need note them */
    bool has_changed, has_new_phis;
} tracer;

/* suspects.c */
bool cfg_find_suspects(tracer *t); /* whether anything may be undefined */

/* outcomes.c */
bool cfg_is_inevitable(tracer *t, block_index from, block_index block);
undefined cfg_join(tracer *t, block_index block); /* of the arrivals; NONE for a function's exit */

/* transfer.c */
undefined cfg_state_of(const tracer *t, spv_id id);
undefined cfg_transfer(const tracer *t, word_offset at);
uint64_t cfg_all_leaves(const tracer *t, spv_id type);

/* loops.c */
void cfg_find_endless_loops(cfg_module *m, cfg_paths *found);

static inline bool is_taken_for_defined(const tracer *t, word_offset source) {
    uint32_t place = lower_bound(&t->defined, source);
    return place < t->defined.count && t->defined.items[place] == source;
}

static inline bool is_always(undefined state) { return state.leaves && state.fork == NONE; }

static inline undefined with_leaves(undefined state, uint64_t leaves) {
    state.leaves = leaves;
    return leaves ? state : (undefined){0};
}

/* A value has one cause. Of two, the surer is kept, with its leaves alone. */
static inline undefined either(undefined a, undefined b) {
    if (a.leaves && b.leaves && a.fork == b.fork && a.arm == b.arm)
        return with_leaves(a, a.leaves | b.leaves);
    return !a.leaves || (is_always(b) && !is_always(a)) ? b : a;
}
