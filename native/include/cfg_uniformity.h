/* Over which scopes values and control flow may vary. uniformity/analysis.h says how. */
#pragma once
#include "cfg_module.h"

typedef struct cfg_uniformity cfg_uniformity;

/* A set of these says over which scopes something may vary. */
enum cfg_scope { CFG_GROUP = 1, CFG_PRIMITIVE = 2, CFG_SUBGROUP = 4, CFG_QUAD = 8 };

enum cfg_demand {
    CFG_BARRIER_FLOW,
    CFG_DERIVATIVE_FLOW,
    CFG_COLLECTIVE_FLOW,
    CFG_LANES_LEAVING, /* the decision to leave a loop through a subgroup operation */
    CFG_LANES_FALLING, /* the selector of a case that is fallen into */
    CFG_COLLECTIVE_OPERAND,
    CFG_DESCRIPTOR,            /* the operand is not decorated NonUniform */
    CFG_DESCRIPTOR_CAPABILITY, /* it is, but the capability for its kind is not declared */
    CFG_FIXED_DESCRIPTOR       /* no decoration lets it vary */
};

/* An instruction that wants something to be uniform over a scope, where that may vary. */
typedef struct {
    uint32_t demand;
    word_offset at;
    spv_id operand;
    uint32_t scope;
    word_offset branch;  /* where the invocations diverge; 0 for an operand */
    uint32_t exit;       /* the cfg_exit that only some of them take; CFG_OWN_MERGE if none */
    uint32_t source;     /* the variable or instruction that varies by itself; 0 if it is unknown */
    word_offset exit_at; /* the instruction by which they take that exit */
    word_offset entry;   /* an OpEntryPoint of the kind under which it does */
    uint32_t state;      /* where its chain starts */
    cfg_uniformity *analysis;
} cfg_hazard;
typedef struct {
    const cfg_hazard *rows;
    uint32_t count;
} cfg_hazards;

/* A step of the chain from a hazard back to what varies. */
enum cfg_step {
    CFG_STEP_CALLED,
    CFG_STEP_RETURNED,
    CFG_STEP_EXIT,
    CFG_STEP_BRANCH,
    CFG_STEP_JOIN,
    CFG_STEP_ITERATIONS,
    CFG_STEP_STORE,
    CFG_STEP_READ,
    CFG_STEP_SOURCE
};
typedef struct {
    uint32_t step;
    word_offset at;
    uint32_t exit;
} cfg_link;

enum cfg_question {
    CFG_OF_VALUE,     /* by id */
    CFG_OF_BLOCK,     /* which invocations reach its start */
    CFG_OF_END,       /* and its end, after calls that may kill */
    CFG_OF_BRANCH,    /* its condition or selector */
    CFG_OF_ITERATIONS /* in which iteration they leave the loop that it heads */
};

enum cfg_analysis {
    CFG_ALIKE = 1,      /* for all entry points of this one's model, modes and size */
    CFG_ALL_BLOCKS = 2, /* answer every question about blocks */
    CFG_ALL_VALUES = 4,
    CFG_COARSE = 8 /* as if it had passed its budget */
};

/* The analysis runs only once. Without memory, the module's arena says so. */
cfg_hazards cfg_find_hazards(cfg_module *m);

/* The hazards that are left if the terminators of some blocks are taken to cause no divergence.
   The rows live as long as the module. Without memory, the module's arena says so. */
cfg_hazards cfg_find_other_hazards(cfg_module *m, const uint32_t *accepted, uint32_t count);

/* The capability that lets the descriptor behind an operand vary, or 0 if there is no telling. */
uint32_t cfg_indexing_capability(cfg_module *m, spv_id operand);

/* The first steps of a hazard's chain, and always its last two. Returns how many it wrote. */
uint32_t cfg_hazard_chain(const cfg_hazard *hazard, cfg_link *links, uint32_t capacity);

/* Whether variables were too many to follow by their place in the flow. */
int cfg_is_coarse(const cfg_uniformity *u);

/* The entry points that stand for all others with CFG_ALIKE. `entries` needs room for all. */
uint32_t cfg_entry_kinds(cfg_module *m, uint32_t *entries);

/* For an OpEntryPoint, with cfg_analysis bits. It belongs to the module; NULL without memory. */
cfg_uniformity *cfg_analyse_uniformity(cfg_module *m, word_offset entry, uint32_t options);

/* The cfg_scope bits; CFG_NONE if it was not asked for, or the entry point never gets there. */
uint32_t cfg_varying_scopes(cfg_uniformity *u, uint32_t question, uint32_t subject);

/* The scopes that the entry point's execution model has. */
uint32_t cfg_model_scopes(const cfg_uniformity *u);

/* Lists the instructions that can tell which invocations run them together, and counts them.
   `offsets` needs room for every instruction. */
uint32_t cfg_list_convergent(cfg_module *m, word_offset *offsets);
