/* A module, and the facts about its control flow. Functions, blocks, edges and constructs are
   numbered across the module. */
#pragma once
#include "cfg_base.h"
#include "cfg_exits.h"

/* An index lists the subjects that depart from the everyday pattern, so that rules need not visit
   the others. It may list a legal subject, and never omits an illegal one.
   spvcfg/_module/indexes.py gives each its type. */
enum cfg_index {
    /* Always just the module. */
    CFG_ODD_MODULES, /* no function, no memory model, or a version newer than the grammar */
    /* Instructions. */
    CFG_UNKNOWN,          /* an opcode or enumerant that the grammar lacks */
    CFG_MISPLACED,        /* not where its opcode belongs, or an OpFunction without an end */
    CFG_LATE_PHIS,        /* in the entry, or after something other than phis and lines */
    CFG_ODD_VARIABLES,    /* likewise late, or not of Function storage */
    CFG_ODD_MERGES,       /* detached from its branch, a rare control mask, a repeated label */
    CFG_SHARED_MERGES,    /* its merge operand may be another merge instruction's too */
    CFG_ODD_CONDITIONALS, /* weights, equal labels, or no bool condition */
    CFG_ODD_SELECTORS,    /* an OpSwitch that is long, not on 32 bits, or not ascending */
    CFG_ODD_RETURNS,      /* not the function's return type, or a pointer */
    CFG_SPECIAL_EXITS,    /* a terminator that this module might not be able to use */
    CFG_LOOP_HINTS,       /* OpLoopControlINTEL */
    CFG_OPAQUE_PHIS,      /* not of a numeric, bool or composite type */
    CFG_MISMATCHING_PHIS, /* its pairs differ from the block's parents, type or dominators */
    CFG_ODD_CALLS,        /* to an entry point, or not to a function */
    CFG_CYCLE_CALLS,      /* a back edge of the call graph */
    /* Id operands. */
    CFG_EARLY_USES,       /* ahead of the definition, where that is not routine */
    CFG_STRAY_TARGETS,    /* a label operand that names no block of this function */
    CFG_FOREIGN_USES,     /* defined in or after another function */
    CFG_UNDOMINATED_USES, /* not dominated by the definition */
    /* Functions. */
    CFG_ODD_FUNCTIONS,  /* no body, or perhaps imported */
    CFG_DEEP_FUNCTIONS, /* nested beyond the limit by either count */
    /* Blocks. */
    CFG_OPEN_BLOCKS,    /* no terminator */
    CFG_EARLY_BLOCKS,   /* laid out before the immediate dominator */
    CFG_ODD_HEADERS,    /* dead, or out of step with its merge, continue target or latch */
    CFG_ODD_SWITCHES,   /* a case is scattered, shared, or not left in list order */
    CFG_UNMERGED_FORKS, /* forks with no OpSelectionMerge and to no declared block */
    CFG_PLAIN_JOINS,    /* undeclared joins, in a module that asks for maximal reconvergence */
    /* Edges. */
    CFG_ENTRY_EDGES,    /* to a function's first block */
    CFG_ODD_BACK_EDGES, /* not to a loop header */
    CFG_CROSSING_EDGES, /* crosses a construct's boundary, and not by a usual exit */

    /* The rest are complete lists of instructions, for look-up; no rule runs over them. */
    CFG_SETTINGS, /* capabilities, extensions, memory model, entry points, modes */
    CFG_LINKAGE,  /* LinkageAttributes decorations, and OpGroupDecorate */
    CFG_NAMES,
    CFG_CALLS,
    CFG_PHIS,
    CFG_WATCHED,    /* barriers, group operations, derivatives and image instructions */
    CFG_ODD_SHAPES, /* after cfg_find_shapes: blocks that a translator may get wrong */
    CFG_ESCAPES,    /* and uses of access chains and selectors outside their constructs */
    CFG_INDEX_COUNT
};

enum cfg_role {
    CFG_MERGE_BLOCK = 1,
    CFG_CONTINUE_TARGET = 2,
    CFG_FOREIGN_CONTINUE = 4, /* the continue target of a loop other than its own */
    CFG_SHARED_CONTINUE = 8,
    CFG_SWITCH_TARGET = 16,
    CFG_ENDS_CONTINUE = 32, /* the latch at which a continue construct ends */
    CFG_INVENTED_EXIT = 64  /* stands in for an exit where none can be reached */
};

typedef struct {
    uint32_t id_bound, nesting_depth, switch_pairs;
} cfg_limits;

/* What the host sets when it makes a pipeline. A 0 leaves the module's own. */
typedef struct {
    spv_id constant;
    uint64_t bits;
} cfg_specialisation;
typedef struct {
    const cfg_specialisation *constants;
    uint32_t constant_count;
    uint32_t workgroup_size[3];
    uint32_t subgroup_sizes; /* each a power of two, so their sum says which */
    bool zeroes_privates;    /* the source language does, though its compiler writes nothing */
} cfg_host;

/* The rows of a decoder's tables; `end` is the offset just past the last instruction. */
typedef struct {
    uint32_t start, end, first_block, block_count, has_end;
} cfg_function;
typedef struct {
    uint32_t start, end, function, merge;
    word_offset terminator;
    uint32_t first_target;
} cfg_block;

/* What a decoder makes of the words: the C scanner or the construct decoder, with equal results. */
typedef struct {
    cfg_list instructions; /* offsets */
    cfg_list uses;      /* offsets of id operands, result types included; needs room for one more */
    cfg_list targets;   /* offsets of the terminators' label operands */
    cfg_list unknown;   /* offsets of instructions that could not be read to their end */
    cfg_list functions; /* cfg_function rows */
    cfg_list blocks;    /* cfg_block rows */
} cfg_tables;

/* A block's place in the structure. */
typedef struct {
    uint32_t merge;
    block_index continue_target; /* blocks that it declares */
    block_index latch;
    uint32_t latch_count;              /* the back edges that end here, and the likeliest source */
    block_index merge_of, continue_of; /* a header that declares it */
    uint32_t roles;                    /* cfg_role bits */
    uint32_t rank;                     /* reverse post-order in the structural graph */
    uint32_t declared_rank;            /* the least rank of a header that declares it */
    uint32_t region;                   /* its highest dominator that reaches it by branches alone */
    uint32_t innermost;                /* construct */
    uint32_t outer;                    /* the innermost construct that does not start here */
    uint32_t heads;                    /* the selection, switch or loop that it is the header of */
    uint32_t tail_of;      /* a continue construct that holds it, though past the latch */
    uint32_t depth;        /* nesting by dominators, as spirv-val counts */
    uint32_t open_headers; /* nesting by layout, as the specification counts */
} cfg_node;

typedef struct {
    uint32_t kind, start;
    block_index header;
    uint32_t loop;       /* the nearest loop around it, counting that loop's continue construct */
    uint32_t breakable;  /* the nearest switch around it, unless a loop lies between */
    uint32_t continuing; /* the nearest continue construct around it */
} cfg_construct;

typedef struct cfg_private cfg_private;

typedef struct {
    cfg_arena *arena;
    bool is_malformed;
    word_offset error_offset; /* where the scanner then stopped */
    uint64_t noted;           /* bit i: index i is not empty */
    const uint32_t *words;    /* in the machine's byte order */
    uint32_t word_count, has_strings;
    bool declares_shader; /* by name; another capability may imply it */
    cfg_limits limits;
    cfg_host host; /* the caller may set it, before it asks for any analysis */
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
    cfg_private *own;
} cfg_module;

/* The caps on work that can hide a fault. A cap that only costs a false alarm is not among them. */
enum cfg_cap {
    CFG_CAP_POINTER_CHAIN,
    CFG_CAP_LATE_READS,
    CFG_CAP_INLINED_SIZE,
    CFG_CAP_RECURSION,
    CFG_CAP_BLOCK_ORDER,
    CFG_CAP_UNDEFINED_STEPS,
    CFG_CAP_UNDEFINED_USES,
    CFG_CAP_UNDEFINED_SOURCES,
    CFG_CAP_LEAVES,
    CFG_CAP_LOOPS,
    CFG_CAP_COUNT
};

/* The instruction at which an analysis first reached a cap; 0 if none has. */
word_offset cfg_cap_reached_at(const cfg_module *m, uint32_t cap);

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
typedef struct {
    block_index latch;
    uint32_t use, constant_use;
} cfg_late_read;

/* Writes a row for each block of the function. */
void cfg_find_late_reads(const cfg_module *m, uint32_t function, cfg_late_read *found);

/* Where the next module starts among any bytes, from an offset on; `size` if none does. */
size_t cfg_find_header(const char *bytes, size_t size, size_t start);

/* For bytes that start with a header: the module's size, and how far it had to be read for that. */
typedef struct {
    size_t size, reach;
} cfg_extent;
cfg_extent cfg_measure_module(const char *bytes, size_t size);

/* The offset of the instruction that defines an id. */
word_offset cfg_definition_offset(const cfg_module *m, spv_id id);

/* Lists the instructions whose opcodes are marked in a table of all 65,536, and counts them.
   `offsets` needs room for every instruction. */
uint32_t cfg_select(const cfg_module *m, const char *is_wanted, uint32_t *offsets);

/* The block, or the function, whose words include an offset. */
block_index cfg_block_at(const cfg_module *m, word_offset offset);
uint32_t cfg_function_at(const cfg_module *m, word_offset offset);
block_index cfg_block_named(const cfg_module *m, spv_id id); /* by its label */

int cfg_contains(const cfg_module *m, uint32_t construct, block_index block);

/* The exits from a construct. A kind's target never lies beyond that of a greater kind. */
enum cfg_exit {
    CFG_OWN_MERGE,
    CFG_SWITCH_BREAK,
    CFG_LOOP_CONTINUE,
    CFG_LOOP_BREAK,
    CFG_RETURN,
    CFG_KILL,
    CFG_NO_EXIT
};

/* The construct that an edge ends, by going to its merge block or continue target; or CFG_NONE. */
uint32_t cfg_ended_construct(const cfg_module *m, block_index from, block_index to);

/* The cfg_exit that a forward edge is. */
uint32_t cfg_exit_kind(const cfg_module *m, block_index from, block_index to);
