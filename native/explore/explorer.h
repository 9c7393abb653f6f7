/* Which passes and runs are made. docs/internals/machine.md gives the method. Each file uses only
   those above it:

     cases.c     splits the pass into cases
     passes.c    the quick pass and the precise one
     aim.c       inputs that give a test another outcome
     runs.c      the search for a run that confirms a conflict
     searches.c  the runs for the subjects that have no pass
     explore.c   workgroup sizes, the verdict, and one request
     screen.c    all the entry points of a module */
#pragma once
#include "checkers/workgroup.h"

enum { ALL_SUBGROUP_SIZES = 4 | 8 | 16 | 32 | 64 | 128 };

typedef struct {
    cfg_inputs inputs;
    uint32_t step, outcome;
} goal;

/* One entry point at one workgroup size. */
typedef struct {
    cfg_arena arena;
    program p;
    stored_values stored;
    site_findings *of_site;
    uint32_t axes[3], size;
    bool is_size_open; /* the host sets it, by a constant or for a kernel */

    prover passes;
    cfg_list conflicts; /* of all the passes that count */
    uint32_t outcome;
    word_offset gap;
    uint32_t subgroup_sizes,
        suspect_sizes;          /* sums of those that fit, and of those with conflicts */
    bool tries_unusual_size;    /* of subgroups, at which a conflict is no finding */
    bool assumes_subgroup_size; /* some size is not among those that fit */
    bool added_barrier_diverges;
    bool may_give_up, has_given_up; /* as cfg_screen_workgroups does */
    bool needs_only_verdict;        /* so one assumption is as good as all */

    race_finder runs;
    word_table words;
    garbler garbler;
    touch_list touches;
    cfg_list excesses;
    bool can_run, is_searching, depends_on_inputs;
    bool needs_one_race;   /* only the verdict counts, so the search ends at the first */
    uint32_t *step_of;     /* by register, from 1 */
    uint64_t *latest;      /* by site: an address that it had */
    cfg_list goals, tried; /* the latter has the inputs of each run */
    uint32_t next_goal, spent;
} attempt;

/* What a module keeps of its entry points. */
struct cfg_explored {
    entry_facts *entries; /* by position among the settings */
    uint32_t screened;    /* a bit for each cfg_subject */
    cfg_suspicions found;
};

struct cfg_explorer {
    cfg_simulation result;
    cfg_simulation_request request;
    cfg_module *m;
    cfg_arena arena,
        scratch;   /* the first outlasts the attempts, and the second has their spare space */
    bool is_brief; /* it ends before any other entry point is looked at */
    cfg_list conflicts, doubts, sites;
    attempt a;
};

/* cases.c. After a precise pass, the first takes its conflicts away if no case has any. */
void cfg_split_cases(prover *c);
void cfg_add_conflicts(cfg_arena *arena, cfg_list *to, const cfg_list *from, uint32_t doubts);
bool cfg_has_doubt(const cfg_list *conflicts, uint32_t doubts); /* a bit for each cfg_doubt */

/* passes.c */
void cfg_make_passes(attempt *a);

/* aim.c */
void cfg_aim_comparison(machine *k, step *it);
void cfg_aim_switch(machine *k, const scheduled_block *block);
void cfg_aim_access(machine *k, step *it);

/* runs.c */
bool cfg_prepare_runs(attempt *a);
void cfg_search_runs(attempt *a);

/* searches.c */
void cfg_drop_ordered_resets(attempt *a);
void cfg_make_search(attempt *a);

/* explore.c. `e` is to have its request, its module and its spare space. */
struct cfg_explored *cfg_explored_of(cfg_module *m); /* NULL without memory */
void cfg_explore(cfg_explorer *e);
void cfg_end_explorer(cfg_explorer *e);

enum { ALL_DOUBTS = (2 << CFG_NOT_SHARED) - 1, ASSUMPTIONS = (1 << CFG_CONFLICT) - 1 };

static inline uint32_t first_subgroup_size(uint32_t sizes) {
    return sizes & USUAL_SUBGROUP ? USUAL_SUBGROUP : lowest_bit(sizes);
}

static inline machine machine_for(attempt *a) {
    machine made = {&a->p, &a->arena, .owner = a, .size = a->size, .traced = {NONE}};
    memcpy(made.axes, a->axes, sizeof made.axes);
    return made;
}
