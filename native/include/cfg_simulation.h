/* Proves a workgroup free of races, or finds a run that shows one; and searches for the other
   faults that a run can show. See explore/explorer.h. */
#pragma once
#include "cfg_module.h"

#define CFG_LARGEST_WORKGROUP 4096
#define CFG_MOST_CHOICES 16
#define CFG_MOST_FINDINGS 1024 /* of each cfg_finding_kind */

/* What is examined. The first two get the pass, and the others only a search. In the subjects of
   resets, the accesses are the atomics that clear a word and those that do arithmetic on it. */
enum cfg_subject {
    CFG_WORKGROUP_MEMORY,
    CFG_WORKGROUP_RESETS,
    CFG_BUFFERS,
    CFG_BUFFER_RESETS,
    CFG_IMAGES,
    CFG_IMAGE_RESETS,
    CFG_BOUNDS, /* the indexes of shared, private and function arrays */
    CFG_LANES,  /* the lanes that shuffles read, and the amounts of shifts */
    CFG_SUBJECT_COUNT
};

/* How much of an entry point was examined, from the best to the worst. */
enum cfg_outcome {
    CFG_NOTHING_TO_SIMULATE,
    CFG_SIMULATED,
    CFG_UNMODELLED_ACCESS, /* some access to workgroup memory could not be followed */
    CFG_UNFIT_DEFAULTS,    /* its races rest on defaults that do not fit each other */
    CFG_OUT_OF_BOUNDS,     /* an access leaves its shared array */
    CFG_OVER_BUDGET,       /* the pass did not come to its end */
    CFG_TOO_LARGE,
    CFG_NO_WORKGROUP_SIZE /* it is a placeholder, and none of the usual sizes fits */
};

/* What is known of its races, from the best to the worst. */
enum cfg_verdict {
    CFG_NO_VERDICT,
    CFG_PROVED,
    CFG_ASSUMED,
    CFG_UNDECIDED,
    CFG_NOT_CHECKED,
    CFG_FOUND
};

enum cfg_finding_kind { CFG_RACE, CFG_SAME_VALUE, CFG_UNWRITTEN_READ };

/* What a value of a run was computed from. */
enum cfg_origin {
    CFG_FROM_INPUT = 1,   /* a word that all invocations read alike */
    CFG_FROM_DATA = 2,    /* any other word of a buffer or an image */
    CFG_FROM_UNKNOWN = 4, /* an operation that is not modelled */
    CFG_FROM_DEFAULT = 8, /* a specialisation constant that was not set */
    CFG_FROM_CHOICE = 16, /* an input that a search has chosen, to pass some test */
    CFG_FROM_CUT = 32     /* a loop whose later iterations were skipped; it is unknown too */
};

/* The word at an address has these bits; or each word of a variable, if the address is its
   cfg_address_of less CFG_ALL_WORDS. With CFG_FORCED the address is a value of the IR instead,
   which gets them whatever it is computed from; `test` is the comparison that asked for that. */
#define CFG_ALL_WORDS 0x8000000000
#define CFG_FORCED 0x8000000000000000
typedef struct {
    uint64_t address, bits;
    word_offset test, unused;
} cfg_choice_of_input;

/* How the words that are not chosen are made up. */
enum cfg_data {
    CFG_RANDOM_DATA,  /* any bits */
    CFG_MIXED_DATA,   /* small numbers, those near the module's constants, and any bits */
    CFG_EQUAL_DATA,   /* one such number for all of a variable */
    CFG_DISTINCT_DATA /* neighbouring numbers differ, and are below the workgroup's size */
};

/* All the inputs of one run. With CFG_UNRELATED, each push constant, uniform and kernel argument is
   large and has a value of its own, so that addresses collide only if they always do. */
#define CFG_UNRELATED 0xFFFFFFFE
typedef struct {
    uint32_t usual; /* of each of those; or CFG_UNRELATED; or CFG_NONE for mixed ones */
    uint32_t data;  /* a cfg_data */
    uint32_t seed;  /* of the data, and of the order in which atomics take effect */
    uint32_t subgroup_size;
    uint32_t neighbours; /* bit i: the next workgroup along axis i runs too */
    uint32_t choice_count;
    cfg_choice_of_input choices[CFG_MOST_CHOICES];
} cfg_inputs;

/* A word that all invocations of the latest run read alike. */
typedef struct {
    uint64_t address, bits;
    spv_id variable; /* or parameter, or image query; 0 for a built-in, or for a device address */
    uint32_t byte;   /* for a built-in: 0, 4, 8 are WorkgroupId, and 12, 16, 20 NumWorkgroups */
    uint32_t width, is_float;
} cfg_input;

enum cfg_access_kind { CFG_READS, CFG_WRITES, CFG_READS_ATOMICALLY, CFG_WRITES_ATOMICALLY };

/* What the pass has seen of an access, from the best to the worst. */
enum cfg_coverage { CFG_NEVER_RUNS, CFG_NEEDS_NO_ADDRESS, CFG_REACHED, CFG_UNKNOWN_ADDRESS };

/* An instruction that touches the memory that is examined. */
typedef struct {
    word_offset at;
    uint32_t kind, coverage;
} cfg_site;

/* The invocations of the neighbour along axis i are numbered from (i + 1) * CFG_LARGEST_WORKGROUP.
 */
typedef struct {
    word_offset at;
    uint32_t kind, invocation, is_collective;
} cfg_access;

#define CFG_COORDINATE_BITS 20

/* Two accesses of one run that nothing orders, in the order in which it made them. */
typedef struct {
    cfg_access first, second;
    cfg_inputs inputs;
    uint64_t byte;   /* of an image: the coordinates, with CFG_COORDINATE_BITS for each */
    spv_id variable; /* 0 for a device address, which `byte` then is */
    uint32_t is_same_value;
    uint32_t origin;           /* of the second one's address */
    word_offset weak_barrier;  /* one between them that does not order them, or 0 */
    word_offset before, after; /* the barriers around them, or 0 */
    word_offset guessed_test;  /* a branch before them on a value that is not modelled, or 0 */
    uint32_t lacks_only_fence; /* of two workgroups: the second one has waited for the first */
} cfg_race;

/* What stands between the pass and a proof. The first four are assumptions. */
enum cfg_doubt {
    CFG_DISTINCT_INDEXES,    /* those that a store takes from data differ between invocations */
    CFG_DISTINCT_ITERATIONS, /* or between iterations, where all share what is unknown of them */
    CFG_ONE_PASSES,          /* at most one invocation passes a test on data ahead of a store */
    CFG_EQUAL_VALUES,        /* stores of one value are harmless */
    CFG_CONFLICT,            /* two accesses that the pass cannot order */
    CFG_NOT_SHARED /* an access that the Vulkan memory model leaves unordered by barriers */
};
typedef struct {
    uint32_t doubt;
    word_offset first, second;
    spv_id variable;
} cfg_conflict;

/* A conflict that no run has confirmed, with its cfg_doubt and its variable. Or an assumption on
   sizes, with their sum; it is at the entry point's function. Baselines record these numbers. */
enum { CFG_TRIED_SIZE = -1, CFG_SUBGROUP_SIZE = -2 };
typedef struct {
    int32_t kind;
    word_offset at, earlier;
    uint32_t subject;
} cfg_doubt_row;

/* A read of a word that no invocation has written. */
typedef struct {
    cfg_access read;
    cfg_inputs inputs;
    spv_id variable;
    uint32_t byte, is_written_later, unused;
} cfg_unwritten_read;

enum cfg_excess_kind {
    CFG_OVERRUN,       /* an index leaves its array */
    CFG_MISSING_LANE,  /* a shuffle or broadcast reads a lane that the subgroup does not have */
    CFG_INACTIVE_LANE, /* or one that does not run it */
    CFG_WIDE_SHIFT
};

/* An index, a lane or the amount of a shift that is out of range. */
#define CFG_DEEPEST_INDEX 16
typedef struct {
    cfg_access access; /* but for an overrun, only its instruction and its invocation count */
    cfg_inputs inputs;
    int64_t operand;
    uint32_t kind;
    uint32_t limit;          /* the array's length, the subgroup's size or the operand's width */
    uint32_t subgroup_sizes; /* the sum of those that show it; 0 if they play no part */
    uint32_t rests_on_defaults;
    word_offset use;                     /* of an undefined result: a store that depends on it */
    spv_id variable;                     /* of an overrun, like the rest */
    uint32_t depth, unused;              /* so many indexes lead from the variable to the array */
    uint32_t indexes[CFG_DEEPEST_INDEX]; /* these */
} cfg_excess;

/* An instruction that needs all invocations of a cfg_scope; or, if `operand` is not 0, one value of
   it among those that run it. */
typedef struct {
    word_offset at;
    uint32_t scope;
    spv_id operand;
    /* The rest is filled in. */
    uint32_t has_witness, present, absent;
    word_offset absent_end, unused; /* where the absent one has returned; 0 if it has not */
    cfg_inputs inputs;
} cfg_watch;

enum cfg_purpose {
    CFG_FIND_RACES = 1,       /* the pass, and then runs to confirm its conflicts */
    CFG_FIND_SAME_VALUES = 2, /* also to confirm that stores of one value meet */
    CFG_ONLY_PASS = 4,
    CFG_COMPUTE_ALL = 8, /* no search; a replay computes all that is stored to workgroup memory */
    CFG_TRACE_ALL = 16,  /* no search; a replay takes every branch, and lists the touches */
    CFG_LIST_ASSUMPTIONS = 32, /* else a screening ends once it has the verdict */
    CFG_ONE_RACE = 64          /* the runs end at the first */
};

/* A barrier that runs just ahead of an instruction. */
typedef struct {
    word_offset at;
    uint32_t is_of_subgroup;
} cfg_added_barrier;

typedef struct {
    word_offset entry;
    uint32_t subject, purpose;
    uint32_t size;       /* in place of a placeholder; or 0 to try the usual ones */
    uint32_t lockstep;   /* subgroups of this size are taken to run in lockstep; or 0 */
    word_offset pair[2]; /* if they are not 0, no other accesses are examined */
    const cfg_watch *watches;
    const cfg_added_barrier *added_barriers;
    /* Accesses that no later one is compared with. Only two accesses to a word are kept, so these
       would hide the races of others. */
    const word_offset *unrecorded;
    uint32_t watch_count, added_barrier_count, unrecorded_count;
} cfg_simulation_request;

/* A block that one or both of the two traced invocations ran; or its part between two calls. */
typedef struct {
    block_index block;
    word_offset start, end;
    uint32_t invocations; /* bit 0 for the first, and bit 1 for the second */
} cfg_visit;

/* What one invocation touched by one of the two instructions that a replay runs until. */
typedef struct {
    int64_t place;  /* a cfg_race's byte; for CFG_BOUNDS, an index */
    uint32_t which; /* of the two; for CFG_BOUNDS, the depth of the index */
    uint32_t invocation;
} cfg_touch;

typedef struct cfg_explorer cfg_explorer;
typedef struct {
    uint32_t outcome, verdict;
    word_offset gap; /* the instruction that an outcome other than CFG_SIMULATED concerns, or 0 */
    uint32_t size[3];
    uint32_t tried_size;     /* if `size` stands in for a placeholder; else 0 */
    uint32_t tried_sizes;    /* for a placeholder: the sum of those at which there is no conflict */
    uint32_t subgroup_sizes; /* the sum of those that it holds for; 0 if they play no part */
    uint32_t runs;
    uint32_t steps;             /* of the latest replay */
    uint32_t shared_bytes;      /* of the workgroup memory that it accesses */
    bool has_failed;            /* for lack of memory */
    bool rests_on_defaults;     /* some specialisation constant that it needs is not set */
    bool assumes_subgroup_size; /* the host has named none, and it does not hold for all */
    bool added_barrier_diverges;
    bool has_ended;     /* the latest replay came to its end */
    uint32_t overflows; /* bit i: there are more of cfg_finding_kind i than are listed */
    word_offset split;  /* in a replay: the latest branch at which the traced ones diverged */
    cfg_input *inputs;
    cfg_site *sites;
    cfg_conflict *conflicts;
    cfg_doubt_row *doubts;
    cfg_race *races;
    cfg_unwritten_read *unwritten;
    cfg_excess *excesses;
    cfg_watch *watches;
    cfg_visit *visits;
    cfg_touch *touches;
    uint32_t input_count, site_count, conflict_count, doubt_count, race_count, unwritten_count,
        excess_count, watch_count, visit_count, touch_count;
    cfg_explorer *explorer;
} cfg_simulation;

/* Examines one entry point. NULL without memory. The module must outlive the result. */
cfg_simulation *cfg_simulate(cfg_module *m, const cfg_simulation_request *request);
void cfg_end_simulation(cfg_simulation *simulation);

/* Forgets what runs have found, and makes just one. It traces two invocations, unless they are
   CFG_NONE, and ends at a race between the two instructions `until`, or at a witness for the first.
   Each workgroup stops after `most_steps`, if that is less than the usual limit. */
void cfg_replay(cfg_simulation *simulation, const cfg_inputs *inputs, const uint32_t *traced,
                const word_offset *until, uint32_t most_steps);

/* After a replay: a word of a shared variable; or of a buffer or block, as that run made it up. */
uint64_t cfg_simulated_word(cfg_simulation *simulation, spv_id variable, uint64_t byte,
                            uint32_t width, bool is_float);
spv_id cfg_variable_at(const cfg_simulation *simulation, uint64_t address);
uint64_t cfg_address_of(const cfg_module *m, spv_id variable, uint64_t byte);

/* For a byte of a variable: the indexes that lead to it, at most `capacity`. Returns their number.
 */
uint32_t cfg_indexes_of(cfg_simulation *simulation, spv_id variable, uint64_t byte,
                        uint32_t *indexes, uint32_t capacity);

/* The entry points to which a subject applies. `entries` needs room for all. */
uint32_t cfg_entries_for(const cfg_module *m, uint32_t subject, word_offset *entries);

enum cfg_observation {
    CFG_OUTCOME = 15,
    CFG_SAW_FAULT = 16,
    CFG_SAW_SAME_VALUE = 32,
    CFG_SAW_NO_MEMORY = 64,
    CFG_SAW_SEVERAL_GAPS = 128, /* more than one entry point has a gap */
    CFG_GAVE_UP = 256
};
#define CFG_MOST_ASSUMPTIONS 8
typedef struct cfg_screening {
    uint32_t seen;             /* the worst cfg_outcome, plus cfg_observation bits */
    word_offset entry, at;     /* of that gap */
    word_offset left_out;      /* the first entry point for which no time was left, or 0 */
    uint32_t verdict;          /* the worst */
    uint32_t assumption_count; /* it may be more than there is room for */
    cfg_doubt_row assumptions[CFG_MOST_ASSUMPTIONS];
} cfg_screening;

/* Examines every entry point that has workgroup memory, once. It gives up at a conflict that is
   costly to decide, since a race would have to be found again to be told. Then only `left_out` is
   known, and the caller adds the simulation of each entry point. */
cfg_screening cfg_screen_workgroups(cfg_module *m, uint32_t purpose);
void cfg_add_to_screening(cfg_screening *all, word_offset entry, const cfg_simulation *simulation);

/* Each has a bit for each cfg_subject. */
typedef struct cfg_suspicions {
    uint32_t faults, same_values;
    uint32_t with_defaults; /* faults that may rest on the defaults of specialisation constants */
    uint32_t too_large;
    word_offset left_out; /* the first entry point for which no time was left, or 0 */
    uint32_t has_failed;  /* for lack of memory */
} cfg_suspicions;

/* Examines every entry point for some of the other subjects, and for each only once. */
cfg_suspicions cfg_screen_subjects(cfg_module *m, uint32_t subjects, bool finds_same_values);

/* Takes the results of those two from an earlier opening of the module, in place of calling them.
 */
void cfg_take_screenings(cfg_module *m, const cfg_screening *workgroups, uint32_t subjects,
                         const cfg_suspicions *found);
