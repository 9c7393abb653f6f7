/* The checks on what the machine does. They are its listeners.

   For the pass:
     record.c           who may have touched each cell, with nothing ordering that yet
     atomic_results.c   the results of atomics, in indexes and in tests
     tickets.c          accesses that are apart because a counter gives each its own number
     signals.c          accesses that a release and an acquire order
     conflicts.c        the pairs that are left, and the assumptions that excuse some
     footprints.c       the cells that an access may touch
     prover.c           one pass

   For a run:
     order.c            which accesses happen before which
     races.c            two accesses that nothing orders; and reads of words that no one wrote
     buffers.c          the same for buffers and images, also between workgroups
     leniency.c         which of those are not reported
     bounds.c           an index outside its array
     lanes.c            a shuffle or a shift whose result is undefined, and is used
     touches.c          who touches what, for a picture
     watches.c          an invocation that is missing from a barrier or a collective

   For both:
     equal_stores.c     whether two invocations surely store one value */
#pragma once
#include "machine/machine.h"

/* equal_stores.c */
typedef struct {
    const program *p;
    uint16_t *varies_by; /* by site; 0 until it is needed */
    uint32_t *visits, visit;
    cfg_list pending;
    cfg_budget budget;
    bool depends_on_subgroups; /* some answer did, on their size */
} stored_values;

/* Of stores by one site to one address: those of the invocations `a` and `b` in one execution, if
   `are_together`; else those of any invocations from `a` to `b`, at any time. NONE is anyone. `b`
   may be of a neighbouring workgroup. */
bool cfg_stores_one_value(stored_values *s, const machine *k, uint32_t site, uint32_t a, uint32_t b,
                          bool are_together);
bool cfg_store_the_same(stored_values *s, uint32_t site, uint32_t other); /* whoever runs them */

/* Two atomics need no barrier if they have one width, and each is in the other's scope. */
static inline bool are_mutually_ordered(const site *a, const site *b, bool is_one_subgroup) {
    return is_atomic_access(a->kind) && is_atomic_access(b->kind) && a->bytes == b->bytes &&
           (is_one_subgroup || !(a->is_of_subgroup || b->is_of_subgroup));
}

/* record.c */

/* How far the accesses to a cell are on their way to being ordered with later ones. */
typedef enum { PENDING, RELEASED, ARRIVED, WAITED_FOR, ACQUIRED } stage;

/* The accesses of one cfg_access_kind to one cell. */
typedef struct {
    uint16_t low, high;        /* the invocations that made them lie between these */
    uint16_t site, other_site; /* two of their instructions; the same if there is only one */
    uint8_t in_workgroup : 4, in_subgroup : 4; /* each a stage */
    bool has_more_sites;                       /* than those two */
    uint8_t first_met, last_met; /* the lanes of their subgroup that have waited for them */
    uint32_t execution;          /* of an instruction, if one made them all; else 0 */
} accesses;

/* Neighbouring cells often have the same accesses, so a loop over cells remembers the latest. This
   is unlike any. */
#define NO_ACCESSES ((accesses){.low = 1})

static inline bool are_same_accesses(const accesses *a, const accesses *b) {
    return !memcmp(a, b, sizeof *a);
}

static inline bool has_site(const accesses *a, uint32_t number) {
    return a->site == number || a->other_site == number;
}

static inline bool has_sites_of(const accesses *a, const accesses *b) {
    return a->has_more_sites ||
           (!b->has_more_sites && has_site(a, b->site) && has_site(a, b->other_site));
}

static inline void merge_accesses(accesses *into, const accesses *from) {
    if (from->low < into->low) into->low = from->low;
    if (from->high > into->high) into->high = from->high;
    if (into->other_site == into->site)
        into->other_site = from->site == into->site ? from->other_site : from->site;
    into->has_more_sites |= !has_sites_of(into, from);
    if (from->in_workgroup < into->in_workgroup) into->in_workgroup = from->in_workgroup;
    if (from->in_subgroup < into->in_subgroup) into->in_subgroup = from->in_subgroup;
    if (from->first_met > into->first_met) into->first_met = from->first_met;
    if (from->last_met < into->last_met) into->last_met = from->last_met;
    if (from->execution != into->execution) into->execution = 0;
}

enum { PAGE_CELLS = 64, IS_LONE = 1 << 30 };

#define FOR_CELLS(i, cells)                                                       \
    for (uint64_t rest_ = (cells), i; rest_ && (i = trailing_zeros(rest_), true); \
         rest_ &= rest_ - 1)

typedef struct page {
    struct page *next_free;
    uint64_t used; /* a bit for each cell */
    uint32_t users;
    accesses cells[PAGE_CELLS];
} page;

/* Flows share records, and records share pages. To add accesses to a record that others hold only
   makes them see more, so it is copied just before accesses are ordered or dropped. */
typedef struct record {
    struct record *next_free;
    uint32_t users;
    uint32_t first, end; /* it has no pages outside these */
    page *pages[];       /* for each run of cells, one for each cfg_access_kind */
} record;

typedef struct {
    machine k; /* first, since the listener is given only this */
    uint32_t kinds, page_count;
    page *free_pages;
    record *free_records;
    uint16_t
        *run_ends; /* by invocation: the last of the active ones that follow it without a gap */
} recorder;

static inline uint32_t slot_of(const recorder *r, uint32_t cell) {
    return cell / PAGE_CELLS * r->kinds;
}

static inline void cover(record *own, uint32_t first, uint32_t end) {
    own->first = least(own->first, first);
    own->end = most(own->end, end);
}

bool cfg_prepare_recorder(recorder *r);
record *cfg_new_record(recorder *r); /* NULL without memory */
page *cfg_copy_page(recorder *r, page **slot);
void *cfg_share_record(machine *k, void *memory, bool is_apart);
bool cfg_join_records(machine *k, void **memory, void *other);
void cfg_drop_record(machine *k, void *memory);
void cfg_order_record(recorder *r, uint32_t orders);

static inline page *page_to_write(recorder *r, page **slot) {
    return *slot && (*slot)->users == 1 ? *slot : cfg_copy_page(r, slot);
}

/* atomic_results.c */

/* `factor` times what an atomic on examined memory returns, plus `offset`. */
typedef struct {
    uint32_t site; /* NONE for any other value */
    int64_t factor, offset;
} atomic_result;

typedef struct {
    atomic_result result;
    test test; /* which has that on its left */
} result_test;

enum { MOST_RESULT_TESTS = 8 };

atomic_result cfg_atomic_result_in(const program *p, ir_value n, ir_label block);

/* Those that an invocation has passed if it runs a block. Returns their number. */
uint32_t cfg_list_result_tests(const program *p, ir_label block,
                               result_test found[MOST_RESULT_TESTS]);

/* tickets.c. `*known` starts as NULL. */
typedef struct site_tickets site_tickets;
bool cfg_have_other_tickets(machine *k, site_tickets **known, uint32_t site, uint32_t other);

/* signals.c. One pass surveys the program, and later ones can then ask. */
typedef struct signals signals;
signals *cfg_begin_survey(const machine *k); /* NULL if there can be no signal */
void cfg_survey_access(signals *s, machine *k, const step *it, const uint64_t *lanes);
void cfg_survey_branch(signals *s, const machine *k, const scheduled_block *block);
bool cfg_find_signals(signals *s); /* returns whether there are any */
bool cfg_is_signalled(const signals *s, uint32_t site, uint32_t other);

/* conflicts.c */

/* What the passes have learnt of a site. */
typedef struct {
    uint32_t partner;        /* of its latest conflict, with the doubt, to spare a search */
    uint32_t unwritten_cell; /* from 1: it reads this one, which no store can have reached */
    uint32_t settled_in[4];  /* by cfg_access_kind: a pass in which atomics settle all such pairs */
    uint8_t own_doubts;      /* bit i: cfg_doubt i stands between it and itself */
    bool is_written_later;   /* some store may reach that cell afterwards */
} site_findings;

static inline bool rests_on_data(const site_findings *own) {
    return own->own_doubts & ((1 << CFG_EQUAL_VALUES) - 1) &&
           !(own->own_doubts & 1 << CFG_CONFLICT);
}

typedef struct {
    recorder r;
    stored_values *stored;
    site_findings *of_site;
    cfg_list conflicts;  /* of the latest pass */
    uint32_t unexcused;  /* of those, the ones that no assumption covers */
    word_offset inexact; /* an access in one of those that could not be followed */
    uint32_t patience;   /* with a conflict, it stops after so many steps; or 0 */
    bool added_barrier_diverges;
    bool only_looks; /* for the accesses that it reaches */
    site_tickets *tickets;
    signals *survey;        /* that this pass makes; or NULL */
    const signals *signals; /* that an earlier one has found; or NULL */
    uint64_t *written;      /* a bit for each cell that some store may have reached */
    uint32_t *claims; /* by cell: an execution, and the first invocation that stored there in it */

    /* The access at hand. */
    uint32_t executions, site, execution, words, lanes;
    const value *address;
    bool ignores_itself;
} prover;

static inline bool has_conflict(const cfg_list *conflicts, const cfg_conflict *a) {
    for (uint32_t i = 0; i < ROW_COUNT(cfg_conflict, *conflicts); i++) {
        const cfg_conflict *b = &ROWS(cfg_conflict, *conflicts)[i];
        if (a->doubt == b->doubt && least(a->first, a->second) == least(b->first, b->second) &&
            most(a->first, a->second) == most(b->first, b->second))
            return true;
    }
    return false;
}

static inline bool is_out_of_patience(const prover *c) {
    return c->patience && c->unexcused && c->r.k.steps > c->patience;
}

/* Whether a subgroup barrier has ordered them with the invocations from `low` to `high`. */
static inline bool has_met(const machine *k, const accesses *earlier, uint32_t low, uint32_t high) {
    uint32_t start = earlier->low & ~(k->subgroup_size - 1);
    return earlier->in_subgroup == ACQUIRED && earlier->high < start + k->subgroup_size &&
           low >= start + earlier->first_met && high <= start + earlier->last_met;
}

void cfg_compare_accesses(prover *c, const object *o, const accesses *earlier, uint32_t low,
                          uint32_t high);
bool cfg_find_collisions(prover *c, const object *o, const uint64_t *lanes, uint64_t base,
                         uint64_t span);

/* footprints.c */
void cfg_record_access(machine *k, const step *it, const uint64_t *lanes);

/* prover.c */
bool cfg_prepare_prover(prover *c);
bool cfg_make_pass(prover *c); /* returns whether it came to the end */

/* order.c */

/* By invocation, a time. Its accesses before that are known of. NULL knows of none. */
typedef const uint32_t *vector_clock;

typedef struct {
    vector_clock known;
    uint32_t time; /* of the release; 0 if there was none */
} release;

typedef struct {
    vector_clock known;
    release released[2];     /* to its subgroup, and to the workgroup */
    vector_clock awaited[2]; /* what its next acquire from each will learn */
} invocation_order;

enum { ORDERED_WORDS = 1024 };

typedef struct {
    const machine *k;
    uint32_t time, ordered; /* all that came before the latter is ordered with all that follows */
    invocation_order *of;   /* NULL if all barriers are full ones */
    vector_clock arrived, at_word[ORDERED_WORDS];
    vector_clock joined[3]; /* the latest join, and its operands */
    uint32_t *pool, pool_used, pool_size;
    bool is_full; /* there was no room for a clock, so the run must end */
} ordering;

bool cfg_prepare_ordering(ordering *o, const machine *k, bool is_partial);
void cfg_order_all(ordering *o);
void cfg_order_by_barrier(ordering *o, uint32_t orders);
void cfg_order_by_atomic(ordering *o, const step *it, uint32_t lane, uint64_t address);

static inline bool happens_before(const ordering *o, uint32_t lane, uint32_t time,
                                  uint32_t later_lane) {
    return time < o->ordered ||
           (o->of && o->of[later_lane].known && time < o->of[later_lane].known[lane]);
}

/* races.c */

typedef struct {
    uint32_t time;
    uint16_t site, lane;
} touch;

typedef struct {
    touch write,
        other_write; /* the second is by another instruction, or else races with the first */
    touch reads[2], updates[2];
    uint16_t first_writer, last_writer; /* of the stores of one value that the latest is among */
    uint32_t initialised;               /* a time */
} shadow;

/* Of a word that is touched for the first time, which can race with nothing. */
static inline void begin_shadow(shadow *it, const site *own, touch now) {
    *it = (shadow){0};
    if (own->is_unrecorded) return;
    if (own->kind == CFG_WRITES) it->write = now, it->first_writer = it->last_writer = now.lane;
    else (is_writing(own->kind) ? it->updates : it->reads)[0] = now;
}

typedef struct {
    shadow *shadow;
    uint64_t byte; /* as in a cfg_race */
    spv_id variable;
} shadowed_word;

/* What a run has learnt of a site. */
typedef struct {
    uint32_t run, origin, partner;
    uint32_t made_in; /* the latest dispatch whose first workgroup has made it */
    /* Where an assumption excuses its races with itself. */
    uint32_t collided_in; /* the latest run in which it had one */
    uint16_t *partners;   /* by invocation, from 1: with whom, in that run */
    bool always_collides; /* so the assumption is false */
} site_in_run;

typedef struct {
    machine k;
    ordering order;
    stored_values *stored;
    const site_findings *of_site;
    site_in_run *seen;
    shadow *shadows;
    cfg_list races, unwritten;
    cfg_watch *watches;
    uint32_t counts[2], overflows, run_start, first_race; /* the last two: of this run */
    uint32_t workgroup_start; /* a time, like `run_start` and `released_at` */
    uint32_t released_at;     /* the first workgroup's latest release to the others */
    uint32_t waited_at;       /* the latest control barrier, whatever it orders */
    uint32_t steps;           /* of all the workgroups of this run */
    cfg_list made_up; /* by race of this run: whether both of its addresses come from inputs */
    word_offset last_barrier, weak_barrier, until[2];
    uint32_t weak_time;
} race_finder;

static inline bool is_between(const cfg_race *race, word_offset a, word_offset b) {
    return (race->first.at == a && race->second.at == b) ||
           (race->first.at == b && race->second.at == a);
}

bool cfg_prepare_race_finder(race_finder *f);
bool cfg_make_run(race_finder *f, const cfg_inputs *inputs);
bool cfg_begin_access(race_finder *f, const step *it); /* whether its address can be trusted */
void cfg_touch_word(race_finder *f, shadowed_word word, touch now);
cfg_race *cfg_note_race(race_finder *f, shadowed_word word, touch earlier, touch now,
                        bool is_same_value);
void cfg_check_access(machine *k, const step *it, const uint64_t *lanes);
void cfg_pass_barrier(machine *k, const step *it);
void cfg_pass_atomic(machine *k, const step *it, uint32_t lane, uint64_t address);

/* leniency.c */
bool cfg_is_passed_over_along(const program *p, const site *a, const site *b, uint32_t axis);
bool cfg_is_passed_over(const race_finder *f, touch earlier, touch now); /* in one workgroup */

/* buffers.c */

typedef struct {
    uint64_t key;
    shadow shadow;
} keyed_shadow;

/* The words that the workgroups of one run have touched. */
typedef struct {
    uint32_t dispatch;
    uint32_t *rows, size; /* a hash table of the shadows' numbers, from 1 */
    cfg_list shadows;
} word_table;

bool cfg_choose_buffer_sites(program *p); /* each of these three returns whether there are any */
void cfg_check_buffer_access(race_finder *f, word_table *words, const step *it,
                             const uint64_t *lanes);

/* bounds.c. Its rows, and those of lanes.c, are of the type cfg_excess. */
bool cfg_choose_indexed_sites(program *p);
void cfg_check_bounds(machine *k, cfg_list *rows, const step *it, const uint64_t *inside);
void cfg_note_excess(machine *k, cfg_list *rows, cfg_excess made, bool depends_on_subgroups);

/* lanes.c */

enum { GARBAGE_KINDS = 3 };

/* An undefined result is used if the shader's results change with it. */
typedef struct {
    uint64_t *results; /* by step: a hash of all that a RESULT has seen in this run */
    word_offset at;    /* the instruction whose undefined results are replaced; NONE for all */
    uint32_t end;      /* in the invocations below this */
    uint32_t garbage;  /* with which kind */
} garbler;

bool cfg_choose_probes(program *p);
void cfg_check_probe(machine *k, cfg_list *rows, const garbler *g, const step *it);
void cfg_hash_result(machine *k, garbler *g, const step *it);

/* touches.c */
typedef struct {
    cfg_list rows;
    uint32_t ordered; /* as of the ordering, when the last was added */
} touch_list;

void cfg_note_touches(race_finder *f, touch_list *all, const step *it, const uint64_t *lanes);

/* watches.c */
void cfg_check_watch(machine *k, const step *it);
