/* Runs one workgroup on made-up inputs. simulate/simulator.h says how. */
#pragma once
#include "cfg_module.h"

#define CFG_LARGEST_WORKGROUP 4096
#define CFG_MOST_CHOICES 16
#define CFG_MOST_FINDINGS 1024 /* of each cfg_finding_kind */

enum cfg_outcome {
    CFG_NOTHING_TO_SIMULATE,
    CFG_SIMULATED,
    /* These three are only in gaps: what the runs did show is as good as under CFG_SIMULATED. */
    CFG_UNREACHED_ACCESS,  /* no run reached it, and other inputs might */
    CFG_CUT_LOOP,          /* a loop of a fixed length was never run to its end */
    CFG_UNFINISHED_RUN,    /* on some inputs, the run did not come to its end */
    CFG_UNMODELLED_ACCESS, /* some access to workgroup memory could not be followed */
    CFG_UNFIT_DEFAULTS,    /* for the caller: its races rest on defaults that do not fit */
    CFG_OUT_OF_BOUNDS,     /* every run stores past the end of a shared variable */
    CFG_OVER_BUDGET,       /* no run came to its end */
    CFG_TOO_LARGE,
    CFG_NO_WORKGROUP_SIZE
};

/* Something that the runs left out: a cfg_outcome, and an instruction that it concerns, or 0. */
typedef struct {
    uint32_t outcome;
    word_offset at;
} cfg_gap;

enum cfg_finding_kind { CFG_RACE, CFG_SAME_VALUE, CFG_UNWRITTEN_READ };

/* What a value was computed from. The lower bits stand for the rows of `inputs`. */
#define CFG_FROM_INPUTS 0x0000FFFFFFFFFFFF
#define CFG_FROM_UNKNOWN 0x0001000000000000     /* an operation that is not modelled */
#define CFG_FROM_DATA 0x0002000000000000        /* made-up data that differs between invocations */
#define CFG_FROM_COINCIDENCE 0x0004000000000000 /* a test of such data for equality */
#define CFG_FROM_DEFAULT 0x0008000000000000     /* a specialisation constant that was not set */
#define CFG_FROM_SUBGROUP 0x0010000000000000    /* the subgroup size */
#define CFG_FROM_SHARED 0x0020000000000000      /* workgroup memory, or another invocation */
#define CFG_FROM_TIMING 0x0040000000000000      /* an atomic, or a buffer that is being written */
#define CFG_FROM_SIZE 0x0080000000000000        /* an input that no remainder or mask has bounded */
#define CFG_FROM_SKIPPING 0x0100000000000000    /* unknown only since a loop of reads was skipped */

/* All the inputs of one run. Any word that is not chosen has a made-up value. */
typedef struct {
    uint64_t address, bits;
} cfg_choice_of_input;
typedef struct {
    uint32_t usual;      /* of each push constant, uniform and kernel argument */
    uint32_t spread;     /* or if this is not 0, each of those is its own number, below this */
    uint32_t workgroup;  /* its id along x */
    uint32_t seed;       /* of the data in buffers */
    uint32_t data_bound; /* the data are below this; 0 for any bits */
    uint32_t subgroup_size;
    uint32_t lockstep; /* runs of this many invocations are taken to be in order; 0 for none */
    uint32_t choice_count;
    cfg_choice_of_input choices[CFG_MOST_CHOICES];
} cfg_inputs;

/* A word that all invocations read alike, or one of the data that was chosen. */
typedef struct {
    uint64_t address;
    uint64_t bits;   /* in the latest run that read it */
    spv_id variable; /* or parameter, or image query; 0 for a built-in, or for a device address */
    uint32_t byte;   /* for a built-in: 0, 4, 8 are WorkgroupId, and 12, 16, 20 NumWorkgroups */
    uint32_t width, is_float, run, unused;
} cfg_input;

enum cfg_access_kind { CFG_READS, CFG_WRITES, CFG_READS_ATOMICALLY, CFG_WRITES_ATOMICALLY };

/* An instruction that touches workgroup memory. */
typedef struct {
    uint64_t origin; /* of its addresses, in the latest run */
    word_offset at;
    uint32_t kind, bytes;
    uint32_t rows;            /* of a cooperative matrix; 0 for any other access */
    uint32_t run;             /* the latest that reached it, from 1 */
    uint32_t unknown_run;     /* and that did so only on an unknown address or condition */
    uint32_t stray_run;       /* and out of bounds */
    uint32_t partner;         /* the site of its latest conflict, from 1 */
    uint32_t initialises;     /* it is an atomic that ignores what was there */
    uint32_t unwritten_run;   /* the latest in which it read a word that none had written */
    uint32_t has_value;       /* what it stores is computed */
    uint32_t must_be_defined; /* what it reads is certain to be used */
    uint32_t is_unrecorded;   /* see the request */
    uint32_t unused;
} cfg_site;

typedef struct {
    uint64_t origin; /* of its address; and of its condition, the bits UNKNOWN and COINCIDENCE */
    word_offset at;
    uint32_t kind, invocation, is_collective;
} cfg_access;

/* Two accesses that nothing orders, in the order in which the simulator made them. */
typedef struct {
    cfg_access first, second;
    cfg_inputs inputs;
    spv_id variable;
    uint32_t byte, is_same_value, run;
    word_offset weak_barrier;  /* one between them that does not order them, or 0 */
    word_offset before, after; /* the barriers around them, or 0 */
    uint32_t follows_cut;      /* a long loop had been cut short */
} cfg_race;

/* A read of a word that no invocation has written. */
typedef struct {
    cfg_access read;
    cfg_inputs inputs;
    spv_id variable;
    uint32_t byte, run;
    uint32_t is_refuted;       /* another run wrote all that it read there */
    uint32_t is_written_later; /* in the same run */
} cfg_unwritten_read;

/* An instruction that needs all invocations of a cfg_scope; or, if `operand` is not 0, one value of
   it among those that run it. */
typedef struct {
    word_offset at;
    uint32_t scope;
    spv_id operand;
    /* The rest is filled in. */
    uint32_t has_witness, present, absent;
    word_offset absent_end; /* where the absent one has returned; 0 if it has not */
    cfg_inputs inputs;
    uint64_t origin; /* of the operand */
} cfg_watch;

enum cfg_purpose {
    CFG_FIND_RACES = 1,
    CFG_COMPUTE_ALL =
        2, /* every value that is stored to workgroup memory, with no loop cut short */
    CFG_DO_NOT_EXPLORE = 4
};
typedef struct {
    word_offset entry;
    uint32_t purpose;
    cfg_host host;
    const cfg_watch *watches;
    const word_offset *added_barriers; /* each runs just ahead of that instruction */
    /* Accesses that no later one is compared with. Only the latest accesses to a word are kept, so
       these would hide the races of earlier ones. */
    const word_offset *unrecorded;
    uint32_t watch_count, added_barrier_count, unrecorded_count;
} cfg_simulation_request;

/* A block that one or both of the two traced invocations ran. */
typedef struct {
    block_index block;
    uint32_t invocations; /* bit 0 for the first, and bit 1 for the second */
} cfg_visit;

typedef struct cfg_simulator cfg_simulator;
typedef struct {
    uint32_t outcome, size[3], runs, steps, latest_run;
    bool has_failed;      /* for lack of memory */
    bool is_exhaustive;   /* every run came to its end, with no loop cut short */
    bool is_size_default; /* the host could set another */
    bool added_barrier_diverges;
    uint64_t steering;  /* the origins of all conditions */
    uint32_t overflows; /* bit i: there are more of cfg_finding_kind i than are listed */
    word_offset split;  /* in a replay: the latest branch at which the traced ones diverged */
    cfg_input *inputs;
    cfg_site *sites;
    cfg_race *races;
    cfg_unwritten_read *unwritten;
    cfg_watch *watches;
    cfg_visit *visits;
    cfg_gap *gaps; /* of the exploration, the worst first. A replay leaves them as they are */
    uint32_t gap_count, input_count, site_count, race_count, unwritten_count, watch_count,
        visit_count;
    cfg_list accesses; /* the offsets of all that touch workgroup memory, with or without a site */
    cfg_simulator *simulator;
} cfg_simulation;

/* Explores inputs for one entry point. NULL without memory. The module must outlive the result. */
cfg_simulation *cfg_simulate(const cfg_module *m, const cfg_simulation_request *request);
void cfg_end_simulation(cfg_simulation *simulation);

/* Forgets what was found, and makes just one run. It traces two invocations, unless they are
   CFG_NONE, and ends at a race between the two instructions `until`, or at a witness for the first.
 */
void cfg_replay(cfg_simulation *simulation, const cfg_inputs *inputs, const uint32_t *traced,
                const word_offset *until);

/* After a replay: a word of a shared variable; or of a buffer or block, as that run made it up. */
uint64_t cfg_simulated_word(cfg_simulation *simulation, spv_id variable, uint32_t byte,
                            uint32_t width, bool is_float);
spv_id cfg_variable_at(const cfg_simulation *simulation, uint64_t address);
uint64_t cfg_address_of(const cfg_module *m, spv_id variable, uint32_t byte);

/* For a byte of a variable: the indexes that lead to it, at most `capacity`. Returns their number.
 */
uint32_t cfg_indexes_of(cfg_simulation *simulation, spv_id variable, uint32_t byte,
                        uint32_t *indexes, uint32_t capacity);

/* The entry points that have workgroups. `entries` needs room for all. */
uint32_t cfg_workgroup_entries(const cfg_module *m, word_offset *entries);

enum cfg_sighting {
    CFG_OUTCOME = 15,
    CFG_SAW_FAULT = 16,
    CFG_SAW_SAME_VALUE = 32,
    CFG_SAW_NO_MEMORY = 64,
    CFG_SAW_SEVERAL_GAPS = 128 /* more than one entry point has a gap */
};
typedef struct cfg_screening {
    uint32_t seen;         /* the worst cfg_outcome of any gap or run, plus cfg_sighting bits */
    word_offset entry, at; /* of that gap */
    word_offset left_out;  /* from this entry point on, none was simulated; or 0 */
    uint32_t has_strings;  /* as in the module; without them, no comment can accept the gap */
} cfg_screening;

/* Simulates every entry point that has workgroup memory, once. */
cfg_screening cfg_screen_workgroups(cfg_module *m);
