/* What is known of each scalar of the IR, for every input: its range, its linear form, and how it
   varies. docs/internals/values.md gives the method. Each file uses only those above it:

     range.c        sets of integers
     form.c         linear forms
     tests.c        what holds on an edge, and in a block
     knowledge.c    a fact as a block sees it, and edges that are never taken
     operations.c   the facts of inputs and operations
     phis.c         the facts of joins and of loop counters
     solve.c        works facts out on demand
     paths.c        whether some path passes a number of tests

   A fact is worked out when it is first asked for, and once. Where it would rest on itself, or the
   budget is spent, nothing is known. */
#pragma once
#include "ir/ir.h"
#include "support/ssa.h"
#include "values/form.h"

typedef struct {
    range range; /* of one bit for all but integers and bools; empty in code that cannot run */
    variance variance;
    bool is_unsigned_sum; /* of unsigned inputs and small numbers, with nothing subtracted */
    bool has_counter;     /* and has the iterations of a loop among its atoms */
    form form;
} fact;

/* `left` compares with `right` in one of `orders`. A bool is compared with 0. */
typedef struct {
    uint64_t literal; /* stands in if `right` is 0 */
    ir_value left, right;
    uint32_t next; /* in a list of tests that hold together; from 1 */
    uint8_t orders;
    bool is_signed;
} test;

/* Facts that clear warnings hold for any value of a specialisation constant that is not set, and
   assume that sums do not wrap. The other users share facts that take the defaults. */
typedef enum { FOR_CLEARING, FOR_PATHS, FOR_WORKGROUPS } values_user;

struct cfg_values {
    const cfg_ir *ir;
    cfg_arena *arena;
    bool uses_defaults;          /* of the specialisation constants that the host has not set */
    ir_label without_back_edges; /* a loop that is taken to be in its first iteration, or NONE */
    cfg_budget budget, search_budget; /* for facts, and for searches of paths */
    const ir_value *numbers;
    values_user user;       /* the latest */
    bool assumes_no_wrap;   /* of unsigned sums, where a loop's counter is compared */
    uint32_t subgroup_size; /* to be taken for granted, with subgroups that are full; or 0 */
    const bool *is_steady;  /* by node, or NULL: a load of a word that nothing writes meanwhile */

    cfg_tree_node *loops;
    uint8_t *loop_kinds; /* by block: the cfg_loop_kind of the loop that it heads */
    const cfg_tree_node *post_dominators; /* these two are NULL until they are needed */
    ir_label *skips_to;

    cfg_list tests;
    bool *is_tested;      /* by value number: some test has named it */
    uint32_t *first_test; /* by block: the list of those that hold whenever it runs */
    ir_label *guard;      /* by block: its nearest dominator that one edge of a branch leads to */

    cfg_list facts;           /* each as long as size_of_fact says */
    uint32_t *row_of;         /* by node: where its fact starts, from FIRST_ROW on */
    cfg_list wanted;          /* the nodes whose facts were asked for, and are not there yet */
    uint32_t *visited, visit; /* by block, for searches */
};

/* What counts as small, where sums are assumed not to wrap. */
enum { MODEST = 1 << 24 };

enum { NO_ROW, BEING_SOLVED, FIRST_ROW };

/* solve.c. Without memory the first two give NULL. The others work out whatever they need. */
cfg_values *cfg_values_of(const cfg_ir *ir, values_user user);
cfg_values *cfg_begin_values(const cfg_ir *ir, values_user user, ir_label without_back_edges);
fact cfg_fact_at(cfg_values *v, ir_value n, ir_label block);
const bool *cfg_find_live_blocks(cfg_values *v);

/* paths.c */
const cfg_tree_node *cfg_post_dominators(cfg_values *v); /* NULL without memory */
bool cfg_is_inevitable(cfg_values *v, ir_label from, ir_label block);

/* tests.c. Those that add tests put them in front of a list, and return the new one. */
bool cfg_find_guards(cfg_values *v);
uint32_t cfg_truth_on_edge(const cfg_ir *ir, ir_value n, ir_label from, ir_label to); /* or NONE */
uint32_t cfg_add_test(cfg_values *v, test new, uint32_t list);
uint32_t cfg_add_edge_tests(cfg_values *v, ir_label from, ir_label to, uint32_t list);

/* knowledge.c. These only note what they lack, in `wanted`, and then assume nothing of it. */
void cfg_know_nothing(const cfg_values *v, fact *f, ir_value n);
void cfg_know(cfg_values *v, fact *found, ir_value n, uint32_t tests, ir_label block);
bool cfg_want_operands(cfg_values *v, ir_value n); /* returns whether it lacks any */
bool cfg_refine_by_tests(cfg_values *v, ir_value n, range *known, uint32_t tests); /* if any */
bool cfg_is_edge_dead(cfg_values *v, ir_label from, ir_label to);
bool cfg_is_path_dead(cfg_values *v, ir_label start, ir_label from, ir_label to);
void cfg_make_atom(const cfg_values *v, fact *f, ir_value n);
void cfg_settle(const cfg_values *v, fact *f, ir_value n);

/* operations.c and phis.c */
bool cfg_stays_small(const fact *f); /* if the host's inputs do */
bool cfg_keeps_small(uint32_t code, bool is_first_small, bool is_second_small);
void cfg_evaluate_operation(cfg_values *v, ir_value n, fact *f);
void cfg_evaluate_phi(cfg_values *v, ir_value n, fact *f);

/* The kinds of atom. The first has the bits of a node, from some bit on. */
enum { ATOM_STEPS = 64, ATOM_LOCAL_ID, ATOM_WORKGROUP_ID };

static inline uint64_t atom_named(uint32_t kind, uint32_t subject) {
    return (uint64_t)subject << 8 | kind;
}

static inline uint32_t subject_of_atom(uint64_t atom) { return (uint32_t)(atom >> 8); }

static inline bool is_integer(const ir_node *node) { return node->width && !node->is_float; }

static inline uint32_t width_of(const cfg_ir *ir, ir_value n) {
    return is_integer(&ir->nodes[n]) ? ir->nodes[n].width : 1;
}

static inline ir_label loop_of(const cfg_values *v, ir_label block) {
    return v->loop_kinds[block] ? block : v->loops[block].parent;
}

static inline ir_label outermost_loop(const cfg_values *v, ir_label block) {
    ir_label header = loop_of(v, block);
    while (header != NONE && v->loops[header].parent != NONE) header = v->loops[header].parent;
    return header;
}

static inline bool is_in_loop(const cfg_values *v, ir_label block, ir_label header) {
    return is_ancestor(v->loops, header, block);
}

/* Of a value that is computed from two others, as one block sees both. */
static inline variance combined(const cfg_values *v, variance a, variance b) {
    bool is_b_deeper = a.loop == NONE || (b.loop != NONE && is_in_loop(v, b.loop, a.loop));
    return (variance){is_b_deeper ? b.loop : a.loop, a.is_uniform && b.is_uniform};
}

static inline bool changes_in(cfg_values *v, ir_value n, ir_label header) {
    ir_label loop = cfg_fact_at(v, n, v->ir->nodes[n].block).variance.loop;
    return loop != NONE && is_in_loop(v, loop, header);
}

/* Most forms have far fewer terms than there is room for. */
static inline size_t size_of_fact(const fact *f) {
    return offsetof(fact, form.terms) + f->form.count * sizeof(term);
}

static inline test test_at(const cfg_values *v, uint32_t number) {
    return ROWS(test, v->tests)[number - 1];
}

/* Looking no further only loses precision. */
enum { MOST_GUARDS = 32 };
#define FOR_TESTS(number, v, list, most)                                  \
    for (uint32_t number = (list), seen_ = 0; number && seen_++ < (most); \
         number = test_at(v, number).next)
