/* What Python sees of the C core. cffi reads this file, so it holds only declarations.

   An "offset" counts words from the start of the module; 0 means no instruction.
   Functions, blocks, edges and constructs are numbered across the module; CFG_NONE means none. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "spvcfg_structurize.h"

#define CFG_NONE 0xFFFFFFFFu

enum cfg_status { CFG_OK, CFG_MALFORMED, CFG_NO_MEMORY };
/* The exit policy tells a switch with one target apart; a module's constructs do not. */
enum cfg_kind { CFG_SELECTION, CFG_SWITCH, CFG_CASE, CFG_LOOP, CFG_CONTINUE, CFG_LONE_SWITCH };

/* An index lists the subjects that depart from the everyday pattern, so that rules need not visit
   the others. It may list a legal subject, and never omits an illegal one.
   spvcfg/_module/indexes.py gives each its type. */
enum cfg_index {
    /* Always just the module. */
    CFG_ODD_MODULES,        /* no function, no memory model, or a version newer than the grammar */
    /* Instructions. */
    CFG_UNKNOWN,            /* an opcode or enumerant that the grammar lacks */
    CFG_MISPLACED,          /* not where its opcode belongs, or an OpFunction without an end */
    CFG_LATE_PHIS,          /* in the entry, or after something other than phis and lines */
    CFG_ODD_VARIABLES,      /* likewise late, or not of Function storage */
    CFG_ODD_MERGES,         /* detached from its branch, a rare control mask, a repeated label */
    CFG_SHARED_MERGES,      /* its merge operand may be another merge instruction's too */
    CFG_ODD_CONDITIONALS,   /* weights, equal labels, or no bool condition */
    CFG_ODD_SELECTORS,      /* an OpSwitch that is long, not on 32 bits, or not ascending */
    CFG_ODD_RETURNS,        /* not the function's return type, or a pointer */
    CFG_SPECIAL_EXITS,      /* a terminator that this module might not be able to use */
    CFG_LOOP_HINTS,         /* OpLoopControlINTEL */
    CFG_OPAQUE_PHIS,        /* not of a numeric, bool or composite type */
    CFG_MISMATCHING_PHIS,   /* its pairs differ from the block's parents, type or dominators */
    CFG_ODD_CALLS,          /* to an entry point, or not to a function */
    CFG_CYCLE_CALLS,        /* a back edge of the call graph */
    /* Id operands. */
    CFG_EARLY_USES,         /* ahead of the definition, where that is not routine */
    CFG_STRAY_TARGETS,      /* a label operand that names no block of this function */
    CFG_FOREIGN_USES,       /* defined in or after another function */
    CFG_UNDOMINATED_USES,   /* not dominated by the definition */
    /* Functions. */
    CFG_ODD_FUNCTIONS,      /* no body, or perhaps imported */
    CFG_DEEP_FUNCTIONS,     /* nested beyond the limit by either count */
    /* Blocks. */
    CFG_OPEN_BLOCKS,        /* no terminator */
    CFG_EARLY_BLOCKS,       /* laid out before the immediate dominator */
    CFG_ODD_HEADERS,        /* dead, or out of step with its merge, continue target or latch */
    CFG_ODD_SWITCHES,       /* a case is scattered, shared, or not left in list order */
    CFG_UNMERGED_FORKS,     /* forks with no OpSelectionMerge and to no declared block */
    CFG_PLAIN_JOINS,        /* undeclared joins, in a module that asks for maximal reconvergence */
    /* Edges. */
    CFG_ENTRY_EDGES,        /* to a function's first block */
    CFG_ODD_BACK_EDGES,     /* not to a loop header */
    CFG_CROSSING_EDGES,     /* crosses a construct's boundary, and not in an everyday way */

    /* The rest are complete lists of instructions, for look-up; no rule runs over them. */
    CFG_SETTINGS,           /* capabilities, extensions, memory model, entry points, modes */
    CFG_LINKAGE,            /* LinkageAttributes decorations, and OpGroupDecorate */
    CFG_NAMES,
    CFG_CALLS,
    CFG_PHIS,
    CFG_WATCHED,            /* barriers, group operations, derivatives and image instructions */
    CFG_ODD_SHAPES,         /* after cfg_find_shapes: blocks that a translator may get wrong */
    CFG_ESCAPES,            /* and uses of access chains and selectors outside their constructs */
    CFG_INDEX_COUNT
};

enum cfg_role {
    CFG_MERGE_BLOCK = 1,
    CFG_CONTINUE_TARGET = 2,
    CFG_FOREIGN_CONTINUE = 4, /* the continue target of a loop other than its own */
    CFG_SHARED_CONTINUE = 8,
    CFG_SWITCH_TARGET = 16,
    CFG_ENDS_CONTINUE = 32,   /* the latch at which a continue construct ends */
    CFG_INVENTED_EXIT = 64    /* stands in for an exit where none can be reached */
};

typedef struct { uint32_t id_bound, nesting_depth, switch_pairs; } cfg_limits;
typedef struct { uint32_t *items; uint32_t count, capacity; } cfg_list;

/* Block b's edges are numbered first[b] up to first[b + 1], and edge e goes to to[e]. */
typedef struct { uint32_t *first, *to; } cfg_graph;

/* A is an ancestor of B when A.enter <= B.enter < A.leave. Outside the tree, enter is CFG_NONE. */
typedef struct { uint32_t parent, enter, leave; } cfg_tree_node;

/* The rows of a decoder's tables; `end` is the offset just past the last instruction. */
typedef struct { uint32_t start, end, first_block, block_count, has_end; } cfg_function;
typedef struct { uint32_t start, end, function, merge, terminator, first_target; } cfg_block;

/* What a decoder makes of the words: the C scanner or the construct decoder, with equal results. */
typedef struct {
    cfg_list instructions; /* offsets */
    cfg_list uses; /* offsets of id operands, result types included; needs room for one more */
    cfg_list targets;      /* offsets of the terminators' label operands */
    cfg_list unknown;      /* offsets of instructions that could not be read to their end */
    cfg_list functions;    /* cfg_function rows */
    cfg_list blocks;       /* cfg_block rows */
} cfg_tables;

/* A block's place in the structure. */
typedef struct {
    uint32_t merge, continue_target; /* blocks that it declares */
    uint32_t latch, latch_count;     /* the back edges that end here, and the likeliest source */
    uint32_t merge_of, continue_of;  /* a header that declares it */
    uint32_t roles;                  /* cfg_role bits */
    uint32_t rank;                   /* reverse post-order in the structural graph */
    uint32_t declared_rank;          /* the least rank of a header that declares it */
    uint32_t region;                 /* its highest dominator that reaches it by branches alone */
    uint32_t innermost;              /* construct */
    uint32_t outer;                  /* the innermost construct that does not start here */
    uint32_t heads;                  /* the selection, switch or loop that it is the header of */
    uint32_t tail_of;                /* a continue construct that holds it, though past the latch */
    uint32_t depth;                  /* nesting by dominators, as spirv-val counts */
    uint32_t open_headers;           /* nesting by layout, as the specification counts */
} cfg_node;

typedef struct {
    uint32_t kind, start, header;
    uint32_t loop;       /* the nearest loop around it, counting that loop's continue construct */
    uint32_t breakable;  /* the nearest switch around it, unless a loop lies between */
    uint32_t continuing; /* the nearest continue construct around it */
} cfg_construct;

typedef struct cfg_private cfg_private;
typedef struct cfg_uniformity cfg_uniformity;

/* Uniformity. A set of these says over which scopes something may vary. */
enum cfg_scope { CFG_GROUP = 1, CFG_PRIMITIVE = 2, CFG_SUBGROUP = 4, CFG_QUAD = 8 };

enum cfg_demand {
    CFG_BARRIER_FLOW,
    CFG_DERIVATIVE_FLOW,
    CFG_COLLECTIVE_FLOW,
    CFG_LANES_LEAVING,      /* the decision to leave a loop by way of a subgroup operation */
    CFG_LANES_FALLING,      /* the selector of a case that is fallen into */
    CFG_COLLECTIVE_OPERAND,
    CFG_DESCRIPTOR,            /* the operand is not decorated NonUniform */
    CFG_DESCRIPTOR_CAPABILITY, /* it is, but the capability for its kind is not declared */
    CFG_FIXED_DESCRIPTOR       /* no decoration lets it vary */
};

/* The ways out of a construct. A kind's target never lies beyond that of a greater kind. */
enum cfg_exit {
    CFG_OWN_MERGE, CFG_SWITCH_BREAK, CFG_LOOP_CONTINUE, CFG_LOOP_BREAK, CFG_RETURN, CFG_KILL
};

/* An instruction that wants something to be uniform over a scope, where that may vary. */
typedef struct {
    uint32_t demand, at, operand, scope;
    uint32_t branch; /* the one that parts the invocations; 0 for an operand */
    uint32_t exit;   /* the cfg_exit that only some of them take; CFG_OWN_MERGE if none */
    uint32_t source; /* the variable or instruction that varies by itself; 0 if it is unknown */
    uint32_t exit_at; /* the instruction by which they take that exit */
    uint32_t entry;  /* an OpEntryPoint of the kind under which it does */
    uint32_t state;  /* where its chain starts */
    cfg_uniformity *analysis;
} cfg_hazard;
typedef struct { const cfg_hazard *rows; uint32_t count; } cfg_hazards;

/* A step on the way from a hazard back to what varies. */
enum cfg_step {
    CFG_STEP_CALLED, CFG_STEP_RETURNED, CFG_STEP_EXIT, CFG_STEP_BRANCH, CFG_STEP_JOIN,
    CFG_STEP_ROUNDS, CFG_STEP_STORE, CFG_STEP_READ, CFG_STEP_SOURCE
};
typedef struct { uint32_t step, at, exit; } cfg_link;

enum cfg_question {
    CFG_OF_VALUE,  /* by id */
    CFG_OF_BLOCK,  /* which invocations reach its start */
    CFG_OF_END,    /* and its end, after calls that may kill */
    CFG_OF_BRANCH, /* its condition or selector */
    CFG_OF_ROUNDS  /* in which round they leave the loop that it heads */
};

enum cfg_analysis {
    CFG_ALIKE = 1,      /* for all entry points of this one's model, modes and size */
    CFG_ALL_BLOCKS = 2, /* answer every question about blocks */
    CFG_ALL_VALUES = 4,
    CFG_COARSE = 8      /* as if it had passed its budget */
};

typedef struct {
    uint32_t status;       /* cfg_status */
    uint32_t error_offset; /* where the scanner stopped, if CFG_MALFORMED */
    uint64_t noted;        /* bit i: index i is not empty */
    const uint32_t *words; /* in the machine's byte order */
    uint32_t word_count, has_strings;
    cfg_limits limits;
    cfg_tables tables;

    const cfg_function *functions;
    const cfg_block *blocks;
    uint32_t function_count, block_count, construct_count;

    cfg_graph successors, predecessors; /* distinct branch edges */
    uint8_t *is_back_edge;
    cfg_tree_node *dominators, *structural_dominators, *post_dominators;
    cfg_node *nodes;
    cfg_construct *constructs;
    cfg_tree_node *construct_tree;
    cfg_list indexes[CFG_INDEX_COUNT];
    cfg_hazards hazards; /* after cfg_find_hazards */
    cfg_private *own;
} cfg_module;

/* Scans and analyses a module. `bytes` must outlive the result, which is NULL without memory. */
cfg_module *cfg_open(const char *bytes, size_t size, const cfg_limits *limits);

/* Analyses a module that another decoder has already turned into tables. */
cfg_module *cfg_open_decoded(const char *bytes, size_t size, const cfg_limits *limits,
                             const cfg_tables *tables);

void cfg_close(cfg_module *m);

/* Fills in CFG_ODD_SHAPES and CFG_ESCAPES. Returns 0 without memory. */
int cfg_find_shapes(cfg_module *m);

/* For a header whose back edge has a condition: `use` is the offset at which that condition, or
   code after the loop, reads one of the header's phis. It is 0 if there is none. `constant_use` is
   the same for a phi that a loop of one block never changes, where a continue construct reads it
   or may come to. */
typedef struct { uint32_t latch, use, constant_use; } cfg_late_read;

/* Writes a row for each block of the function. */
void cfg_find_late_reads(const cfg_module *m, uint32_t function, cfg_late_read *found);

/* Fills in the hazards, once. Returns 0 without memory. */
int cfg_find_hazards(cfg_module *m);

/* The hazards that are left if the terminators of some blocks are taken to cause no divergence.
   The rows live as long as the module. Without memory, the module's status says so. */
cfg_hazards cfg_find_other_hazards(cfg_module *m, const uint32_t *accepted, uint32_t count);

/* The capability that lets the descriptor behind an operand vary, or 0 if there is no telling. */
uint32_t cfg_indexing_capability(cfg_module *m, uint32_t operand);

/* The first steps of a hazard's chain, and always its last two. Returns how many it wrote. */
uint32_t cfg_hazard_chain(const cfg_hazard *hazard, cfg_link *links, uint32_t capacity);

/* Whether variables were too many to follow by their place in the flow. */
int cfg_is_coarse(const cfg_uniformity *u);

/* The entry points that stand for all others with CFG_ALIKE. `entries` needs room for all. */
uint32_t cfg_entry_kinds(cfg_module *m, uint32_t *entries);

/* For an OpEntryPoint, with cfg_analysis bits. It belongs to the module; NULL without memory. */
cfg_uniformity *cfg_analyse_uniformity(cfg_module *m, uint32_t entry, uint32_t options);

/* The cfg_scope bits; CFG_NONE if it was not asked for, or the entry point never gets there. */
uint32_t cfg_varying_scopes(cfg_uniformity *u, uint32_t question, uint32_t subject);

/* The scopes that the entry point's execution model has. */
uint32_t cfg_model_scopes(const cfg_uniformity *u);

/* For each of `count` zero-terminated paths, whether it is a binary module with empty indexes and
   no hazard. */
void cfg_triage(const char *paths, uint32_t count, const cfg_limits *limits, uint8_t *is_plain);

/* Where the next module starts among any bytes, from an offset on; `size` if none does. */
size_t cfg_find_header(const char *bytes, size_t size, size_t start);

/* For bytes that start with a header: the module's size, and how far it had to be read for that. */
typedef struct { size_t size, reach; } cfg_extent;
cfg_extent cfg_measure_module(const char *bytes, size_t size);

/* The offset of the instruction that defines an id. */
uint32_t cfg_definition_offset(const cfg_module *m, uint32_t id);

/* Lists the instructions whose opcodes are marked in a table of all 65,536, and counts them.
   `offsets` needs room for every instruction. */
uint32_t cfg_select(const cfg_module *m, const char *is_wanted, uint32_t *offsets);

/* The block, or the function, whose words include an offset. */
uint32_t cfg_block_at(const cfg_module *m, uint32_t offset);
uint32_t cfg_function_at(const cfg_module *m, uint32_t offset);
uint32_t cfg_block_named(const cfg_module *m, uint32_t id); /* by its label */

/* The exit policy. Where a branch may go from directly inside a construct of some kind, given where
   one may go from just outside it, and the spvcfg_shape bits that are forbidden. */
enum cfg_may {
    CFG_MAY_MERGE = 1,        /* to the merge block of the innermost selection */
    CFG_MAY_LEAVE_SWITCH = 2, /* of the nearest switch */
    CFG_MAY_CONTINUE = 4,
    CFG_MAY_BREAK = 8,
    CFG_MAY_REPEAT = 16,
    CFG_MAY_ANYTHING = 31
};
uint32_t cfg_exits(uint32_t kind, uint32_t around, uint32_t forbidden);

int cfg_is_ancestor(const cfg_tree_node *tree, uint32_t a, uint32_t b);
int cfg_contains(const cfg_module *m, uint32_t construct, uint32_t block);

/* Rewriting functions: see rewrite.h. */
enum cfg_feature { /* of a module, for the types that its phis may have */
    CFG_INT8 = 1, CFG_INT16 = 2, CFG_FLOAT16 = 4, CFG_ANY_POINTER = 8, CFG_BUFFER_POINTERS = 16,
    CFG_WORKGROUP_POINTERS = 32, CFG_SHADER = 64
};
enum cfg_fit { CFG_NO_FIT, CFG_AS_VARIABLE_POINTER, CFG_FITS };
uint32_t cfg_fits_phi(cfg_module *m, uint32_t type, uint32_t features);

enum cfg_task {
    CFG_CARRY,        /* only bring values to the uses that they do not dominate */
    CFG_STRUCTURE,
    CFG_RESCOPE,      /* the same, but see to `scoped` even if the plan has no new block */
    CFG_MEND_DECLARED /* structure it only if that takes no flag and no further header */
};
enum cfg_scoped { CFG_POINTERS = 1, CFG_SELECTORS = 2 }; /* not for use outside their construct */
typedef struct { uint32_t function, task, forbidden, forbidden_new, scoped; } cfg_request;

/* The log is a row of records: a kind, the number of ids that follow, and those. */
enum cfg_record {
    CFG_DID_FUNCTION,  /* its id; the records up to the next such are about it */
    CFG_DID_REFUSE,    /* a cfg_refusal, and the value or the limit concerned */
    CFG_DID_ADD,       /* a label, its spvcfg_origin, and the label that it lies beside */
    CFG_DID_DECLARE,   /* split from, header, cfg_kind, merge block, continue target */
    CFG_DID_REDECLARE, /* header, cfg_kind, whether it is the continue target, old, new */
    CFG_DID_UNDECLARE, /* header, whether it was a loop's */
    CFG_DID_WRAP,      /* header, merge block */
    CFG_DID_FORWARD,   /* block, whether phis follow, whether it is on an edge, target, sources */
    CFG_DID_ROUTE,     /* block, whether phis follow, two targets, the first's count, sources */
    CFG_DID_ORDER,     /* a switch's block, the labels of its pairs */
    CFG_DID_CAST,      /* a switch's block, its selector */
    CFG_DID_DISPATCH,  /* header, entries */
    CFG_DID_FLAG,      /* the phis that hold flags */
    CFG_DID_CARRY,     /* whether code that can run reads one, the values */
    CFG_DID_PHIS,      /* for each: its id, the value that it carries, its block */
    CFG_DID_COPY       /* the copies */
};
enum cfg_refusal {
    CFG_NESTS_TOO_DEEP, CFG_NO_MORE_IDS, CFG_PHI_TOO_LONG, CFG_NOT_REPEATABLE, CFG_FROM_ITSELF,
    CFG_TOO_MANY_COPIES, CFG_NEEDS_MORE, CFG_NO_PLAN
};

/* The new module is `head` and then `body`. An origin is an offset of the input, or 0. */
typedef struct { cfg_list head, body, head_origins, body_origins, log; } cfg_rewritten;

/* `requests` is in the order of the functions, and `convergent` lists blocks, in order. A function
   that is refused is copied. The result is NULL without memory. */
cfg_rewritten *cfg_rewrite(cfg_module *m, const cfg_request *requests, uint32_t count,
                           const uint32_t *convergent, uint32_t convergent_count,
                           uint32_t features);
void cfg_free_rewritten(cfg_rewritten *rewritten);

/* Proving a repair: see proof.h. An admission is one of these, and the id that it is about. */
enum cfg_admission {
    CFG_INVENTS_VALUE = 1, /* on a path that does not pass its definition */
    CFG_MOVES_DEFINITION = 2,
    CFG_INVENTS_PAIR = 4,  /* of a phi, for a parent that it had none for */
    CFG_INVENTS_ENDING = 8 /* of a block that had none, or that returned no value */
};
typedef struct {
    cfg_list unproved;  /* pairs: a function's id, and the label at which the proof fails, or 0 */
    cfg_list stand_ins; /* pairs: a new id, and the old one whose value it has */
} cfg_proof;

/* `admitted` has `count` pairs of an id and its cfg_admission bits. NULL without memory. */
cfg_proof *cfg_prove(const cfg_module *before, const cfg_module *after, const uint32_t *admitted,
                     uint32_t count);
void cfg_free_proof(cfg_proof *proof);

/* Any graph of `size` nodes, of which 0 is the entry. Each function fills the caller's arrays of
   that size, and returns 0 without memory. */
enum cfg_loop_kind { CFG_NO_LOOP, CFG_REDUCIBLE, CFG_IRREDUCIBLE };

/* The reachable nodes in reverse post-order, then CFG_NONE. */
int cfg_graph_order(const cfg_graph *graph, uint32_t size, uint32_t *order);
int cfg_graph_dominators(const cfg_graph *graph, uint32_t size, cfg_tree_node *tree);
int cfg_graph_post_dominators(const cfg_graph *graph, uint32_t size, cfg_tree_node *tree);

/* A node's parent in the forest is the header of the nearest loop around it, not counting its own.
   `kinds` has the cfg_loop_kind of the loop that each node heads. */
int cfg_graph_loops(const cfg_graph *graph, uint32_t size, const cfg_tree_node *dominators,
                    cfg_tree_node *forest, uint8_t *kinds);
