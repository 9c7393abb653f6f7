/* The simulator runs one workgroup, to find races on workgroup memory and barriers that only some
   invocations reach. docs/internals/simulator.md has the reasons behind it.

   It first translates the part of the module that matters into a program of scalar steps:

     order.c          the order in which blocks get their turn
     slice.c          which instructions decide a shared address, or whether it is reached
     emit.c           registers and steps
     lower_values.c, lower_groups.c, lower_memory.c, lower.c   from instructions to steps

   Then it runs that program on all invocations at once, under a mask of the active ones:

     registers.c      arithmetic: once for a uniform value, and else over an array
     inputs.c         the made-up contents of buffers and push constants
     shadow.c         who touched each word last, and what orders them
     memory.c         loads, stores and atomics
     groups.c         subgroup operations, and watched instructions
     aim.c            which inputs would give a comparison an outcome not yet seen
     run.c            branches, loops and calls
     gaps.c           what the runs left out
     explore.c        the runs that are made; the public functions

   Each file uses only those above it. Every value carries its origin, as CFG_FROM_ bits, so that a
   finding can say what it rests on. */
#pragma once
#include "cfg_simulation.h"
#include "cfg_uniformity.h"
#include "evaluate/globals.h"

typedef uint32_t register_index;
typedef uint32_t position; /* of a turn; each function's turns are consecutive */

/* A pointer is an offset, the row of its variable's id, and a bit for an index out of bounds. */
enum { OFFSET_BITS = 40, MOST_ROWS = 1 << 23 };
#define OFFSET_MASK ((UINT64_C(1) << OFFSET_BITS) - 1)
#define STRAY (UINT64_C(1) << 63)

/* A condition passes on only these bits of its origin. */
#define DOUBTS \
    ((uint64_t)CFG_FROM_UNKNOWN | (uint64_t)CFG_FROM_COINCIDENCE | (uint64_t)CFG_FROM_SKIPPING)

enum { ZERO, UNKNOWN_VALUE, SCRATCH, LOCAL_INDEX, SUBGROUP_SIZE, FIRST_FREE_REGISTER };
enum { MOST_REGISTERS = 1 << 20, MOST_SITES = 0xFFFF, MOST_CELLS = 4096, MOST_SHADOWS = 1 << 19 };
enum { LONG_RUN = 2000 };  /* steps */
enum { ACCESS_STEPS = 4 }; /* what a step that visits each invocation in turn counts as */
enum { MOST_VALUED = 8, MOST_INPUTS = 48, SMALLEST_SUBGROUP = 4, LARGEST_SUBGROUP = 128 };

/* Each with what it does to the registers `out`, `a`, `b` and `c`. */
typedef enum {
    COMPUTE, /* out = the operation on a, b and c */
    TAKE,    /* out = a, which is forgotten: it gathered arguments, results or a phi's operands */
    INDEX,   /* out = a + b * stride + offset, if b < count */
    LOAD,    /* out = the leaf at a + offset; b adds to its origin */
    STORE,   /* the leaf at a + offset = b */
    BLUR,    /* what a points into gets unknown contents */
    ATOMIC,  /* out = the word at a, which becomes the operation on it and b; c is a comparator */
    ACCESS,  /* site `count` touches a. b is a hash of what it stores, and c a matrix's stride */
    BARRIER, /* `mode` has the ORDERS_ and WAITS_ bits */
    REDUCE,  /* out = the operation over a, with the GroupOperation `mode`; c is a cluster size */
    GATHER,  /* out = a of the invocation that `mode` and b name */
    BALLOT,  /* out = word `offset` of the ballot of a */
    WATCH,   /* watch `count`, on the operand a; NONE for an added barrier */
    /* These end a turn. Their edges start at `first_edge`. */
    JUMP,
    FORK,   /* on a */
    SWITCH, /* on a, with `count` edges, of which the first is the default */
    REPEAT, /* the next iteration of the loop whose header has the position `count` */
    CALL,   /* the function `stride`, after `count` moves from `offset` on */
    RETURN, /* after such moves */
    END     /* the active invocations end for good */
} step_kind;

enum {
    ORDERS_SUBGROUP = 1,
    ORDERS_WORKGROUP = 2,
    WAITS_FOR_SUBGROUP = 4,
    WAITS_FOR_WORKGROUP = 8,
    ACQUIRES = 16, /* these two are for atomics */
    RELEASES = 32
};
typedef enum {
    FIRST_ACTIVE,
    BY_LANE,
    BY_XOR,
    BY_UP,
    BY_DOWN,
    BY_ROTATION,
    BY_QUAD_LANE
} gather_mode;
typedef enum { AN_INTEGER, A_FLOAT, A_POINTER } leaf_kind; /* the `mode` of a LOAD */

typedef struct {
    uint8_t kind, mode;
    bool keeps_inactive;  /* its result is read after its loop, by those that left earlier */
    bool spans_workgroup; /* a group operation's scope is not the subgroup */
    operation operation;
    register_index out, a, b, c;
    uint32_t offset, stride, count, first_edge;
    word_offset at;
    /* For a comparison or switch: the outcomes that were seen, and those aimed at. See aim.c. */
    uint16_t seen, aimed;
    uint8_t attempts, aimed_run;
    bool ends_loop; /* it is a branch that can, or the comparison that decides one */
    uint8_t unused;
} step;

typedef struct {
    uint64_t literal;
    position target;
    uint32_t first_move, move_count; /* pairs of registers, for the target's phis */
    uint32_t leaves_loop;
} step_edge;

/* A block's turn, or the turn at which a loop's back edges wait for the rest of its iteration. */
typedef struct {
    block_index block;
    uint32_t first_step;
    position loop;    /* the header of the innermost loop, or NONE */
    position repeat;  /* of a loop header; else NONE */
    position end;     /* of a header: its merge block, or the turn after its loop */
    position header;  /* of the innermost construct that it is in, and does not head; or NONE */
    position rejoins; /* a turn whose invocations all come here, unless they leave early; or NONE */
    uint32_t first_steerer; /* of a header: the blocks whose branches matter if it does */
    bool is_repeat, is_needed, is_construct_needed, is_lowered;
    bool has_barrier;         /* of any header; or a call, which may lead to one */
    bool does_more_than_read; /* of a loop header: it has a store, a barrier, a watch, a call or a
                                 return */
    /* During a run. */
    bool is_repeating;
    uint32_t active_count;
    uint64_t doubt, arriving_doubt;
    uint64_t exit_origin;
    uint32_t iteration, entry_step, entry_barriers, is_cut;
    /* Of a loop whose length no input decides. */
    uint32_t full_run;    /* the first run in which it repeated, which does not cut it short */
    uint32_t is_too_long; /* even that run had to */
} turn;

typedef struct {
    position first, end;
    uint32_t first_call; /* a list of its callers, in `links` */
    uint32_t result_count;
    uint32_t result;  /* the first of the registers that gather what it returns */
    bool is_callback; /* an instruction other than a call names it, so it is never run */
    bool is_reachable, is_ordered, has_effects, returns_value, is_irreducible, is_running;
} routine;

typedef enum { BUFFER, SETTINGS, OWN, SHARED, OPAQUE } object_kind;

typedef struct {
    uint32_t time;
    uint16_t site, invocation;
} touch;

/* Two of each are enough to find one that conflicts with a later access. See shadow.c. */
typedef struct {
    touch write, reads[2], atomics[2];
    uint32_t initialised;               /* the time of the last store, atomic or not */
    uint32_t digest;                    /* of what was written */
    uint16_t first_writer, last_writer; /* of those that wrote it together */
} shadow;

/* A variable, or what a kernel's parameter points to. */
typedef struct {
    spv_id id;
    uint32_t kind, size;
    uint32_t shift;            /* a cell or shadow stands for 1 << shift bytes */
    register_index first_cell; /* of one that each invocation has of its OWN */
    uint32_t is_zeroed, is_blurred, last_write, write_step, has_log, stray_run;
    uint64_t origin; /* of all that it holds in this run */
    uint64_t
        written_address; /* for aim.c: the latest store, and access at a word that an input picks */
    uint32_t picking_step, picking_time;
    uint8_t *bytes;
    shadow *shadows;
} object;

typedef enum { UNIFORM, UNIFORM_AND_SPREAD, VARYING } register_form;
typedef struct {
    uint64_t bits, origin;
    uint64_t *lanes;
    uint32_t producer; /* the step that computed it, copies aside */
    uint32_t stamp;    /* the count of steps when it was last assigned under a mask */
    uint32_t form;
    /* While lowering: the step that defines it, and the last turn of its loop. */
    uint32_t definition;
    position lasts_until;
    uint32_t is_constant;
} value;

/* What the slice wants of an instruction, by its offset. */
enum {
    WANTS_VALUE = 1,
    WANTS_SITE = 2,
    WANTS_WATCH = 4,
    WANTS_BARRIER_AHEAD = 8,
    IS_SURELY_USED = 16,
    IS_UNRECORDED = 32
};

/* Pointers that may point into the same variable are of one class. */
typedef struct {
    uint32_t parent;      /* by row; 0 for a class's own row */
    uint32_t first_write; /* a list in `links` */
    uint32_t units;       /* the offsets, strides and sizes of its accesses, or-ed */
    word_offset first_buffer_write;
    bool is_needed, is_opaque;
} pointer_class;

typedef struct {
    uint32_t item, next;
} list_link;

typedef struct {
    uint32_t function, resume, turn;
    uint64_t doubt;
} frame;

typedef struct {
    cfg_inputs inputs;
    uint32_t step, outcome;
} goal;

struct cfg_simulator {
    cfg_simulation result;
    const cfg_module *m;
    cfg_arena memory, *arena;
    cfg_simulation_request request;
    cfg_globals globals;
    uint32_t entry_function;
    bool is_kernel, is_too_large, wants_values;
    bool is_ready, may_ask_for_values, has_subgroup_barrier;
    bool compares_values;       /* of some stores; only then do unknown ones matter */
    spv_id valued[MOST_VALUED]; /* the shared variables whose stored values are to be computed */

    /* The slice. */
    uint8_t *wanted;
    pointer_class *classes;
    routine *routines;
    position *turn_of; /* by block */
    uint32_t wanted_count;
    cfg_list turns, links, work, shared_accesses, barriers, writes;

    /* The program. */
    cfg_list steps, edges, moves, registers, objects, leaves, sites, watches;
    uint32_t *first_leaf, *first_incoming, *object_of; /* by row; each plus 1 */
    uint64_t lowering_work;
    position now;
    word_offset at;

    /* A run. Masks have `words` words, and arrays `padded` invocations. */
    cfg_inputs inputs;
    uint32_t size, padded, words, run, run_first_step, step_count, step_limit, active_count,
        barrier_count;
    uint64_t *everyone, *active, *taken, *logged_mask, *waiting, *defined, *returned, *has_waiting;
    uint64_t doubt, doubt_until_barrier, lane_bytes;
    uint64_t *next_array, *spare_array;
    uint32_t free_arrays;
    word_offset *ended_at; /* by invocation */
    frame *frames;
    uint32_t depth;
    position lowest_waiting;
    bool has_skipped, must_not_skip; /* loops that only read; see run.c */
    uint32_t skip_time, last_write;
    bool has_cut, has_lost_invocations;
    bool has_run_long_loop; /* in full, where a later run would cut it short */
    word_offset stray_write;
    uint32_t subgroup_shift;
    cfg_list shared_objects;

    /* All runs. */
    bool is_exploring, is_first_round, has_ended, has_fitted, has_unfinished_run;
    bool has_dropped_race; /* with a run that stored out of bounds */
    word_offset stray_example, unmodelled;
    uint32_t free_steps;     /* that the budget does not count */
    uint32_t race_counts[2]; /* by cfg_finding_kind */
    uint64_t addressing;     /* the origins of all shared addresses */
    uint32_t buffer_inputs, next_goal, longest_run;
    uint32_t traced[2];
    word_offset until[2]; /* a replay ends at a finding about these */
    bool is_done;
    cfg_list known_inputs, goals, races, unwritten, visits, gaps;

    /* What orders accesses. See shadow.c. */
    uint32_t clock, run_start, ordered, fenced, fenced_in_subgroup, bare_barrier, weak_time;
    uint32_t *ordered_in_subgroup, *fence_times, *atomic_times, *acquired, *released;
    word_offset last_barrier, weak_barrier;
    uint32_t *read_log, logged_words, log_capacity;
};
typedef cfg_simulator simulator;

/* order.c */
bool cfg_order_turns(simulator *s, uint32_t function);

/* slice.c */
bool cfg_survey_accesses(simulator *s); /* whether there is anything to run */
bool cfg_slice(simulator *s);
pointer_class *cfg_class_of_pointer(simulator *s, spv_id pointer);
typedef struct {
    spv_id pointer; /* 0 if there is no access */
    uint32_t kind;
} memory_use;
memory_use cfg_memory_use(const cfg_module *m, word_offset at);
bool cfg_may_be_shared(const cfg_module *m, spv_id pointer);

/* emit.c */
register_index cfg_new_registers(simulator *s, uint32_t count);
register_index cfg_constant(simulator *s, uint64_t bits, uint64_t origin);
uint32_t cfg_emit(simulator *s, step made);             /* returns its number */
register_index cfg_emit_value(simulator *s, step made); /* returns its result */
register_index cfg_compute(simulator *s, operation o, register_index a, register_index b,
                           register_index c);
register_index cfg_leaf_of(simulator *s, spv_id id, uint32_t leaf);
void cfg_note_read(simulator *s, register_index r);
void cfg_define(simulator *s, spv_id id, const register_index *leaves);
register_index cfg_digest(simulator *s, register_index so_far, spv_id id);

/* lower_values.c, lower_groups.c and lower_memory.c. Each returns whether it knows the instruction.
 */
bool cfg_lower_value(simulator *s, word_offset at, register_index *out);
void cfg_lower_unknown(simulator *s, word_offset at, register_index *out);
bool cfg_lower_group(simulator *s, word_offset at, register_index *out);
bool cfg_lower_built_in(simulator *s, uint32_t built_in, uint32_t count, register_index *out);
bool cfg_lower_memory(simulator *s, word_offset at, register_index *out);
void cfg_lower_variable(simulator *s, spv_id id);
void cfg_lower_kernel_parameter(simulator *s, spv_id id);
void cfg_lower_site(simulator *s, word_offset at);
void cfg_lower_barrier(simulator *s, word_offset at);

/* lower.c */
bool cfg_lower(simulator *s);

/* registers.c */
uint64_t *cfg_lanes_to_write(simulator *s, value *v);
const uint64_t *cfg_lanes_to_read(simulator *s, value *v);
void cfg_copy(simulator *s, value *to, value *from);
void cfg_assign(simulator *s, register_index to, value *from); /* for the active invocations */
void cfg_run_compute(simulator *s, const step *it, value *out);
void cfg_run_index(simulator *s, const step *it, value *out);
bool cfg_is_alike(const simulator *s, const value *v); /* among the active invocations */

/* inputs.c */
uint64_t cfg_made_up(const simulator *s, uint32_t kind, uint64_t address, uint32_t width,
                     uint32_t leaf);
void cfg_read_input(simulator *s, const step *it, const object *from, value *out);
cfg_input *cfg_note_input(simulator *s, uint64_t address, uint32_t width, uint32_t leaf);

/* shadow.c */
void cfg_begin_ordering(simulator *s);
void cfg_run_access(simulator *s, const step *it);
void cfg_run_barrier(simulator *s, const step *it);

/* memory.c */
void cfg_run_load(simulator *s, const step *it, value *out);
void cfg_run_store(simulator *s, const step *it);
void cfg_run_atomic(simulator *s, const step *it, value *out);
uint64_t cfg_shared_bits(const object *o, uint64_t offset, uint32_t width);

/* groups.c */
void cfg_run_group(simulator *s, const step *it, value *out);
void cfg_run_watch(simulator *s, const step *it);

/* aim.c */
void cfg_aim_comparison(simulator *s, step *it, const value *result);
void cfg_aim_access(simulator *s, step *it);
void cfg_aim_switch(simulator *s, step *it);

/* run.c */
bool cfg_prepare_runs(simulator *s);
bool cfg_run(simulator *s, const cfg_inputs *inputs); /* whether it came to its end */

/* gaps.c */
void cfg_list_gaps(simulator *s);

static inline turn *turn_at(const simulator *s, position p) { return &ROWS(turn, s->turns)[p]; }
static inline step *step_at(const simulator *s, uint32_t i) { return &ROWS(step, s->steps)[i]; }
static inline value *value_in(const simulator *s, register_index r) {
    return &ROWS(value, s->registers)[r];
}
static inline cfg_site *site_at(const simulator *s, uint32_t i) {
    return &ROWS(cfg_site, s->sites)[i];
}
static inline step_edge *edge_of(const simulator *s, const step *it, uint32_t i) {
    return &ROWS(step_edge, s->edges)[it->first_edge + i];
}

static inline uint64_t *defined_in(const simulator *s, register_index r) {
    return s->defined + (size_t)r * s->words;
}

static inline bool is_stopped(const simulator *s) {
    return s->is_too_large || s->arena->has_failed;
}

static inline const type_layout *layout_of_value(const simulator *s, spv_id id) {
    return layout_of(&s->globals, type_of(s->m, id));
}

/* A value with too many leaves is a single unknown one. */
static inline uint32_t leaves_in(const type_layout *t) {
    return t->leaves <= MOST_LEAVES ? t->leaves : 1;
}

static inline uint32_t leaf_count_of(const simulator *s, spv_id id) {
    return leaves_in(layout_of_value(s, id));
}

/* The type of a scalar, or of the components of a vector. */
static inline const type_layout *scalar_layout(const simulator *s, spv_id id) {
    const type_layout *t = layout_of_value(s, id);
    return t->opcode == OpTypeVector ? layout_of(&s->globals, t->part) : t;
}

static inline operation on_bits(uint32_t code, uint32_t width) {
    return (operation){(uint16_t)code, (uint8_t)width, is_comparison(code) ? 1 : (uint8_t)width};
}

static inline register_index compute_32(simulator *s, uint32_t code, register_index a,
                                        register_index b) {
    return cfg_compute(s, on_bits(code, 32), a, b, ZERO);
}

static inline register_index resized(simulator *s, register_index r, uint32_t from, uint32_t to) {
    return from == to
               ? r
               : cfg_compute(s, (operation){OpUConvert, (uint8_t)from, (uint8_t)to}, r, ZERO, ZERO);
}

static inline uint64_t address_of(const cfg_module *m, spv_id id) {
    return (uint64_t)id_row(m, id) << OFFSET_BITS;
}

/* Object 0 stands for all memory that has no variable. */
static inline object *object_at(const simulator *s, uint64_t address) {
    uint64_t row = (address & ~STRAY) >> OFFSET_BITS;
    uint32_t number = row < s->m->own->definition_count ? s->object_of[row] : 0;
    return &ROWS(object, s->objects)[number];
}

static inline bool is_within(const object *o, uint64_t address, uint64_t bytes) {
    return !(address & STRAY) && (address & OFFSET_MASK) + bytes <= o->size;
}

static inline uint64_t lane_of(const value *v, uint32_t lane) {
    return v->form == VARYING ? v->lanes[lane] : v->bits;
}

static inline void set_uniform(value *v, uint64_t bits, uint64_t origin) {
    v->bits = bits;
    v->origin = origin;
    v->form = UNIFORM;
}

static inline uint32_t lowest_set(uint64_t bits) {
#ifdef __GNUC__
    return (uint32_t)__builtin_ctzll(bits);
#else
    uint32_t place = 0;
    while (!(bits >> place & 1)) place++;
    return place;
#endif
}

static inline bool has_lane(const uint64_t *mask, uint32_t lane) {
    return mask[lane / 64] >> lane % 64 & 1;
}

static inline void add_lane(uint64_t *mask, uint32_t lane) {
    mask[lane / 64] |= UINT64_C(1) << lane % 64;
}

/* The first invocation of a mask from `lane` on; `size` if there is none. */
static inline uint32_t next_lane(const simulator *s, const uint64_t *mask, uint32_t lane) {
    for (; lane < s->size; lane = (lane | 63) + 1)
        if (mask[lane / 64] >> lane % 64) return lane + lowest_set(mask[lane / 64] >> lane % 64);
    return s->size;
}

static inline uint32_t last_lane(const simulator *s, const uint64_t *mask) {
    uint32_t lane = s->size - 1;
    while (lane && !has_lane(mask, lane))
        lane = mask[lane / 64] ? lane - 1 : most(lane / 64 * 64, 1) - 1;
    return lane;
}

#define FOR_LANES(lane, s, mask)                                  \
    for (uint32_t lane = next_lane(s, mask, 0); lane < (s)->size; \
         lane = next_lane(s, mask, lane + 1))
#define FOR_ACTIVE(lane, s) FOR_LANES(lane, s, (s)->active)

/* In chunks of a fixed length, which compilers vectorise even at -O2. */
enum { CHUNK = 8 };
#define FOR_ALL(lane, padded)                                   \
    for (size_t chunk_ = 0; chunk_ < (padded); chunk_ += CHUNK) \
        for (size_t i_ = 0, lane = chunk_; i_ < CHUNK; i_++, lane++)

#define FOR_LIST(item_, s, first)                                          \
    for (uint32_t link_ = (first), item_;                                  \
         link_ && (item_ = ROWS(list_link, (s)->links)[link_].item, true); \
         link_ = ROWS(list_link, (s)->links)[link_].next)

/* Puts an item in front of a list, and returns the new front. */
static inline uint32_t linked(simulator *s, uint32_t item, uint32_t first) {
    list_link made = {item, first};
    uint32_t number = APPEND(s->arena, &s->links, made);
    return number == NONE ? first : number;
}

/* Nothing is reported that rests on an unknown value, so it is seldom worth computing. */
static inline bool is_worthless(const simulator *s, uint64_t origin) {
    return origin & CFG_FROM_UNKNOWN && !s->compares_values;
}
