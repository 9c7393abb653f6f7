/* Runs a program for all the invocations of a workgroup at once, under masks, and tells a listener
   of each access, barrier and branch. It judges nothing. docs/internals/machine.md gives the
   method.

   In the pass, inputs are unknown, and a branch on an unknown value goes both ways. In a run they
   are made up, and so every value is known. After program.h, each file uses only those above it:

     registers.c   values: their spread, their range, and how they merge
     compute.c     arithmetic and indexing
     memory.c      made-up inputs; loads, stores and atomics
     groups.c      built-ins and group operations
     flows.c       the invocations that wait at each block
     cuts.c        how a search skips the rest of a long loop
     iterations.c  when a loop is widened, and when it ends
     run.c         steps, branches and blocks */
#pragma once
#include "machine/program.h"

/* Among which invocations a value is the same, or a branch goes one way. */
typedef enum {
    BY_WORKGROUP,
    BY_SUBGROUP,
    BY_ID,  /* it differs by the ids, and by inputs that all share */
    BY_DATA /* and by what each invocation reads for itself */
} spread;

enum { WORKGROUP_COUNT_BYTE = 12 }; /* see cfg_input */
enum { MAYBE = 2 };                 /* in place of the 0 or 1 of a bool */

/* For each invocation, its known part; plus, unless `is_known`, some member of a range. With the
   spread BY_WORKGROUP that is one member for all. */
typedef struct {
    uint64_t bits, *lanes;
    bool is_varying; /* the known part is in `lanes`, and else it is `bits` */
    bool is_filled;  /* `lanes` is up to date in any case */
    bool is_known;
    uint8_t width, spread;
    uint8_t origin;    /* in a run: cfg_origin bits */
    ir_value producer; /* in a run: the node that computed it, phis aside */
    bool lone_truth;
    uint8_t by_inputs; /* see truths_by_inputs */
    uint32_t set_in;   /* of a built-in: the pass or run, since once is enough */
    uint32_t lone;     /* if at most one invocation has that truth: a name for that one; else 0 */
    uint64_t step;     /* of an address: its members lie this far apart; or 0 */
    range unknown;
} value;

/* Some invocations on their way through the program.

   Two flows that a divergent branch has split run at the same time; those of a uniform branch
   exclude each other. Each divergent branch has a bit, which it sets in `left` for one of its arms
   and in `right` for the other. */
typedef struct {
    uint64_t *mask; /* who may be there */
    void *memory;   /* the listener's record of their accesses */
    uint64_t left, right;
    uint32_t changed_at, compared_at; /* times, so that one flow takes in another's record once */
    uint32_t lone;                    /* as of a value: only that one is there */
    bool is_open_to_all;              /* see may_all_be_there */
    uint8_t doubt; /* a spread: in which groups the mask's invocations are all there or none is */
} flow;

enum { LONGEST_PERIOD = 4 };

typedef struct {
    uint64_t signatures[LONGEST_PERIOD + 1]; /* of the accesses in the latest iterations */
    uint64_t outer_signature;                /* of the iteration of the loop around it */
    uint32_t iteration, period, next_widening, entry_step, entry_lone;
    bool was_left;         /* by some flow, in this period */
    bool had_unknown_exit; /* at any time in this pass */
    bool has_unknown_exit, is_widened, is_repeating, is_cut;
    uint8_t entry_doubt;
    flow exited;    /* all that have left it so far */
    flow invariant; /* what holds at its header, once it is widened */
} loop_state;

typedef struct machine machine;
typedef struct {
    void *(*share)(machine *k, void *memory, bool is_apart); /* for the second arm of a branch */
    bool (*join)(machine *k, void **memory, void *other);    /* returns whether it has changed */
    void (*drop)(machine *k, void *memory);
    void (*access)(machine *k, const step *it, const uint64_t *lanes);
    void (*barrier)(machine *k, const step *it);
    void (*atomic)(machine *k, const step *it, uint32_t lane, uint64_t address);
    void (*watch)(machine *k, const step *it); /* also a PROBE or a RESULT */
    void (*test)(machine *k, step *it);        /* a comparison, in a run */
    void (*branch)(
        machine *k,
        const scheduled_block *block); /* a switch in a run; an unknown one in the pass */
} listener;

/* One case of a split. The pass takes a value to lie in a range; it is one that all invocations
   share, and no loop changes. Or it takes the count of a loop's iterations to; then the range says
   only whether that is odd, and the count is the same whenever the loop runs. */
typedef struct {
    ir_value node;
    position loop; /* NONE for a value */
    range range;
    bool is_shared;    /* so it holds for every node with the same number */
    ir_value compared; /* for a comparison with a constant, its other operand; else 0 */
    range implied;     /* of that */
} supposition;

/* What the analysis of values says of a register. It is asked once. */
typedef struct {
    range range;
    bool is_asked, is_uniform, narrows;
} register_fact;

typedef struct {
    uint64_t address, bits;
    uint32_t run;
    uint16_t lane, origin;
} memory_word;
_Static_assert(4 * CFG_LARGEST_WORKGROUP <= 1 << 16, "`lane` numbers those of four workgroups");

struct machine {
    program *p;
    cfg_arena *arena;
    const listener *listener;
    void *owner;                           /* for the listener */
    uint32_t axes[3], size, padded, words; /* masks have `words` words, and arrays `padded` lanes */
    uint32_t subgroup_size, subgroup_shift;

    value *registers, scratch;
    uint64_t *spare_lanes;
    flow now, *waiting;   /* the latter by position */
    uint64_t *is_waiting; /* likewise, a bit each */
    uint8_t *doubts;      /* likewise: of the flow that last ran there */
    uint8_t
        *selectors;    /* likewise, for switches: the spread of the selector, or of one around it */
    loop_state *loops; /* likewise, for headers */
    uint64_t *everyone, *masks, *gathered_masks;
    position at;
    uint32_t time, steps, step_limit;
    bool has_stopped;

    /* The pass. */
    bool is_precise;      /* it uses the analysis of values, and keeps all exclusive arms apart */
    register_fact *facts; /* by register; NULL until they are needed */
    const supposition *suppositions;
    uint32_t supposition_count;
    bool has_cut_short;  /* it has widened a loop whose end it could have worked out */
    bool cannot_suppose; /* such a loop may not end for all invocations at once */
    bool has_conflict;   /* the listener says so */
    bool stops_at_overrun;
    uint64_t signature;
    word_offset overrun;

    /* A run. */
    cfg_inputs inputs;
    uint32_t run;       /* counts each workgroup's */
    uint32_t dispatch;  /* the run of the first workgroup, whose buffers its neighbours see */
    uint32_t workgroup; /* 0, or 1 + the axis along which it is the neighbour */
    uint32_t stored_count, memory_size;
    memory_word *memory;
    cfg_list known_inputs, visits;
    cfg_list integers, floats; /* the program's constants, as 64 bits each */
    word_offset *ended_at;     /* by invocation */
    word_offset guessed_test, split;
    uint32_t traced[2];
    bool is_forced;

    /* A search. */
    uint32_t cut_after;       /* so many steps, even loops with known bounds are cut; else 0 */
    uint32_t first_workgroup; /* if it is not 0, that neighbour runs in place of the first */
    bool marks_choices;       /* with CFG_FROM_CHOICE */
};

/* registers.c */
void cfg_allocate_lanes(machine *k, value *v);
const uint64_t *cfg_fill_lanes(machine *k, value *v);
void cfg_copy_value(machine *k, value *to, const value *from);
void cfg_set_unknown(value *v, range members, spread how);
spread cfg_spread_of(const machine *k, const value *v, const uint64_t *mask);
spread cfg_spread_of_mask(const machine *k, const uint64_t *part, const uint64_t *whole);
range cfg_range_of_value(const machine *k, const value *v, const uint64_t *mask);
void cfg_merge_value(machine *k, value *into, const uint64_t *defined, value *from,
                     const uint64_t *mask, spread choice);
void cfg_narrow_value(value *v, range members);
bool cfg_widen_value(machine *k, value *anchor, const uint64_t *defined, value *next,
                     const uint64_t *mask, bool keeps_low_bits, const range *limit);

/* compute.c */
void cfg_run_compute(machine *k, const step *it);
void cfg_run_index(machine *k, const step *it);

/* memory.c */
void cfg_list_constants(machine *k);
uint64_t cfg_read_word(machine *k, uint64_t address, uint32_t lane, uint32_t width, uint32_t leaf,
                       uint8_t *origin);
void cfg_run_guess(machine *k, const step *it);
void cfg_run_load(machine *k, const step *it);
void cfg_run_store(machine *k, const step *it);
void cfg_run_atomic(machine *k, const step *it);
void cfg_read_dispatch(machine *k, value *out, uint32_t byte, uint32_t width);

/* groups.c */
void cfg_run_built_in(machine *k, const step *it);
void cfg_run_group(machine *k, const step *it);
uint64_t cfg_source_lane(uint32_t action, uint64_t own, uint64_t operand, uint32_t size);

/* flows.c */
spread cfg_choice_between(const machine *k, const flow *a, const flow *b);
bool cfg_absorb(machine *k, flow *into, const flow *from);
void cfg_take_edge(machine *k, const edge *taken, flow *going);
bool cfg_begin_block(machine *k);
void cfg_clear_flow(machine *k, flow *f);

/* cuts.c. Returns whether it has dealt with the branch. */
bool cfg_cut_loop(machine *k, const scheduled_block *block);

/* iterations.c. The second is for the loop with a header, once all of an iteration has run. */
void cfg_enter_loop(machine *k, const scheduled_block *header);
void cfg_end_iteration(machine *k, position at);

/* run.c. The second returns whether it came to the end. */
bool cfg_prepare_machine(machine *k);
bool cfg_run_machine(machine *k, void *memory);

static inline uint64_t lane_of(const value *v, uint32_t lane) {
    return v->is_varying ? v->lanes[lane] : v->bits;
}

static inline value *phi_at(const machine *k, uint32_t i) {
    return &k->registers[k->p->register_of[k->p->phis.items[i]]];
}

static inline void set_known(value *v, uint64_t bits, uint32_t width) {
    v->bits = bits;
    v->width = (uint8_t)width;
    v->is_varying = v->is_filled = false;
    v->is_known = true;
}

static inline void set_any(value *v, uint32_t width, spread how) {
    set_known(v, width == 1 ? MAYBE : 0, width);
    v->is_known = false;
    v->unknown = cfg_range_any(width);
    v->spread = (uint8_t)how;
    v->step = v->lone = v->by_inputs = 0;
}

static inline spread wider(spread a, spread b) { return a > b ? a : b; }

/* Bit i: some inputs give a bool the truth i in all invocations, whatever their own data is. So
   `mode == 1 || key[t] == wanted` may be true in all. This only withholds an assumption, so it need
   not be sound. */
static inline uint8_t truths_by_inputs(const value *v) {
    if (v->is_varying) return 0;
    if (v->is_known) return (uint8_t)(1 << (v->bits & 1));
    return v->spread == BY_WORKGROUP ? 3 : v->by_inputs;
}

/* Likewise, whether some inputs bring all the invocations of its mask there. */
static inline bool may_all_be_there(const flow *f) {
    return f->doubt == BY_WORKGROUP || f->is_open_to_all;
}

static inline bool has_lane(const uint64_t *mask, uint32_t lane) {
    return mask[lane / 64] >> lane % 64 & 1;
}

static inline void add_lane(uint64_t *mask, uint32_t lane) {
    mask[lane / 64] |= UINT64_C(1) << lane % 64;
}

/* The first bit of a mask from `lane` on; `size` if there is none below that. */
static inline uint32_t next_bit(const uint64_t *mask, uint32_t lane, uint32_t size) {
    for (; lane < size; lane = (lane | 63) + 1)
        if (mask[lane / 64] >> lane % 64)
            return least(lane + trailing_zeros(mask[lane / 64] >> lane % 64), size);
    return size;
}

/* Likewise the first that it lacks. */
static inline uint32_t next_gap(const uint64_t *mask, uint32_t lane, uint32_t size) {
    for (; lane < size; lane = (lane | 63) + 1)
        if (~mask[lane / 64] >> lane % 64)
            return least(lane + trailing_zeros(~mask[lane / 64] >> lane % 64), size);
    return size;
}

/* Most masks have one word, for which these three spare a loop or a call. */
static inline bool has_any(const machine *k, const uint64_t *mask) {
    if (mask[0]) return true;
    for (uint32_t i = 1; i < k->words; i++)
        if (mask[i]) return true;
    return false;
}

static inline uint64_t *copy_mask(const machine *k, uint64_t *to, const uint64_t *from) {
    to[0] = from[0];
    if (k->words > 1) memcpy(to, from, k->words * sizeof *to);
    return to;
}

static inline void clear_mask(const machine *k, uint64_t *mask) {
    mask[0] = 0;
    if (k->words > 1) memset(mask, 0, k->words * sizeof *mask);
}

static inline bool are_equal_masks(const machine *k, const uint64_t *a, const uint64_t *b) {
    uint64_t differing = 0;
    for (uint32_t i = 0; i < k->words; i++) differing |= a[i] ^ b[i];
    return !differing;
}

/* Among which of the active invocations it is sure that they run the block together. */
static inline spread spread_of_case(const machine *k) {
    position fork = block_in(k->p, k->at)->shared_switch;
    return fork == NONE ? BY_WORKGROUP : (spread)k->selectors[fork];
}

static inline bool is_stopped(const machine *k) {
    return k->has_stopped || k->steps > k->step_limit || k->arena->has_failed;
}

/* Whether it is the edge after which no further iteration can follow. */
static inline bool leaves(const machine *k, const edge *taken, position header) {
    const program *p = k->p;
    ir_label loop = block_in(p, header)->block, target = block_in(p, taken->target)->block;
    return is_in_loop(p->values, block_in(p, k->at)->block, loop) &&
           (target == NONE || !is_in_loop(p->values, target, loop));
}

/* Whether the workgroup that runs lies one further along an axis than the inputs say. */
static inline bool is_moved_along(const machine *k, uint32_t axis) {
    return (k->workgroup ? k->workgroup : k->first_workgroup) == axis + 1;
}

/* The lane of a traced invocation, or NONE if it is not in the workgroup that runs. */
static inline uint32_t traced_lane(const machine *k, uint32_t i) {
    bool is_here = k->traced[0] != NONE && k->traced[i] / CFG_LARGEST_WORKGROUP == k->workgroup;
    return is_here ? k->traced[i] % CFG_LARGEST_WORKGROUP : NONE;
}

/* How many invocations make one access together. Any of them may touch any element of a matrix. */
static inline uint32_t party_size(const machine *k, const site *own) {
    return own->accessor == EACH_INVOCATION ? 1
           : own->accessor == EACH_SUBGROUP ? k->subgroup_size
                                            : CFG_LARGEST_WORKGROUP;
}

/* The bytes from one line of a matrix to the next. A larger number would leave any variable too. */
static inline int64_t line_stride(const machine *k, const step *it, uint32_t lane) {
    const site *own = site_at(k->p, it->count);
    int64_t bytes =
        own->stride_bytes * (own->stride ? as_signed(lane_of(&k->registers[it->c], lane), 32) : 1);
    return bytes > LARGEST_TYPE ? LARGEST_TYPE : bytes < -LARGEST_TYPE ? -LARGEST_TYPE : bytes;
}

static inline void note_overrun(machine *k, const site *own) {
    if (!k->overrun) k->overrun = own->at;
    if (own->object != NONE && !k->supposition_count &&
        (k->p->rests_on_defaults || k->p->request->size))
        object_at(k->p, own->object)->is_unfit = true;
    k->has_stopped |= k->stops_at_overrun;
}

/* What it costs to visit every invocation. */
static inline void spend_on_lanes(machine *k, uint32_t times) {
    k->steps += times * (k->padded / 32 + 1);
}

static inline uint64_t *lanes_to_write(machine *k, value *v) {
    if (!v->lanes) cfg_allocate_lanes(k, v);
    v->is_varying = v->is_filled = true;
    spend_on_lanes(k, 1);
    return v->lanes;
}

static inline const uint64_t *lanes_of(machine *k, value *v) {
    return v->is_varying || v->is_filled ? v->lanes : cfg_fill_lanes(k, v);
}

/* Active invocations mostly lie side by side, so the mask is read only at the ends of a stretch. */
#define FOR_BITS(bit, mask, first, end)                                                          \
    for (uint32_t bit = next_bit(mask, first, end), gap_ = next_gap(mask, bit, end); bit < gap_; \
         ++bit == gap_ ? bit = next_bit(mask, bit, end), gap_ = next_gap(mask, bit, end) : 0)
#define FOR_STRETCHES(start, end, k, mask)                                    \
    for (uint32_t start = next_bit(mask, 0, (k)->size), end;                  \
         start < (k)->size && (end = next_gap(mask, start, (k)->size), true); \
         start = next_bit(mask, end, (k)->size))
#define FOR_LANES(lane, k, mask) FOR_BITS(lane, mask, 0, (k)->size)
#define FOR_ACTIVE(lane, k) FOR_LANES(lane, k, (k)->now.mask)
#define FOR_WORDS(i, k) for (uint32_t i = 0; i < (k)->words; i++)

/* In chunks of a fixed length, which compilers vectorise even at -O2. */
enum { CHUNK = 8 };
#define FOR_ALL(lane, padded)                                   \
    for (size_t chunk_ = 0; chunk_ < (padded); chunk_ += CHUNK) \
    UNROLLED for (size_t i_ = 0, lane = chunk_; i_ < CHUNK; i_++, lane++)
