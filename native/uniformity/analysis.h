/* The uniformity analysis: over which scopes may a value, or the set of invocations that reach an
   instruction, vary? docs/uniformity.md says what it assumes.

   It builds a graph of dependences, on demand. A node stands for one question, such as "component
   1 of %7" or "who reaches block 12", and expanding it adds an edge from each node that the answer
   depends on. Only what some barrier, derivative or descriptor depends on is ever expanded.
   Variation then flows along the edges from the sources.

   Each file uses only those above it:

     declarations.c   the members of types, and decorations
     sources.c        entry points, inputs and built-ins
     convergent.c     which instructions are convergent
     dependences.c    nodes and edges
     regions.c        the exits from each construct
     uses.c           how an instruction depends on an operand
     descriptors.c    which descriptor an access goes through
     per_workgroup.c  which values may differ between workgroups
     buffers.c        loads of one address that can differ
     memory.c, flow.c, values.c   the rules that expand nodes
     solve.c          call summaries, and the flow of variation
     hazards.c        the demands that are not met, and their causes
     demands.c        which instructions need what; the public functions

   A value varies over a scope if two invocations of that scope that compute it together can get
   different results. So a value does not vary just because its block does. It does where
   divergent invocations reconverge: at a phi, and after a loop that they left in different
   iterations. (Rosemann, Moll and Hack, "An Abstract Interpretation for SPMD Divergence on
   Reducible Control Flow Graphs", 2021.)

   Each node is expanded once. Three things are not linear in the module: the phis of variables,
   dominance frontiers, and summaries. They share a budget. Past it the analysis starts again in a
   coarse form that has none of them: it misses nothing more, but raises more false alarms. */
#pragma once
#include "cfg_uniformity.h"
#include "check/facts.h"
#include "support/ssa.h"

enum {
    ALL_SCOPES = CFG_GROUP | CFG_PRIMITIVE | CFG_SUBGROUP | CFG_QUAD,
    /* A subgroup may span primitives, and a primitive subgroups. */
    BETWEEN_SUBGROUPS = CFG_GROUP | CFG_PRIMITIVE,
    BETWEEN_PRIMITIVES = CFG_GROUP | CFG_SUBGROUP
};

/* Each with the meaning of its keys `a`, `b` and `part`. */
typedef enum {
    UNIFORM, /* node 0, which depends on nothing */
    /* Values. A value has up to 64 leaves: its components and members. */
    VALUE,      /* id, -, leaf */
    WHOLE,      /* id: all its leaves */
    OPERAND,    /* id, block: all of it, as that block sees it */
    DESCRIPTOR, /* pointer, block: which buffer it points into */
    INPUT,      /* variable, -, the scopes over which it varies */
    EFFECT,     /* offset: what an instruction writes, where that varies by itself */
    RETURNED,   /* function, -, leaf */
    /* Variables. */
    DEFINITION, /* a write or a phi by its number, the offset of a store */
    MEMORY_IN,  /* function, root, leaf: on entry */
    MEMORY_OUT, /* function, root, leaf: on return */
    POOL,       /* -, root, leaf: all that is ever written there */
    /* Calls. */
    ARGUMENT, /* the callee's node for an input, call */
    RESULT,   /* the callee's node for an output, call */
    /* Control flow. A region is a selection, switch or loop, by its header, or else a function. */
    FLOW,     /* block, the calls that may kill so far: which invocations get there */
    ENTERED,  /* region: which enter it */
    DIVERGED, /* block, -, kind: whether an exit of a lesser kind made its region's flow divergent
               */
    DIVERGED_IN_LOOP, /* header, -, kind: likewise for the earlier iterations of a loop */
    ESCAPE,           /* region, -, kind: whether only some take an exit of this kind */
    EXIT,             /* one exit, by its number, -, kind */
    BRANCH,           /* block: its condition or selector */
    JOIN,             /* block: whether they arrive from different parents */
    LEFT_UNEVENLY,    /* header: whether they break in different iterations */
    KILLED,  /* a call that may kill, by its number: whether it, or one before in its block, did */
    KILLS,   /* function */
    LEAVING, /* block: whether it is on a path out of a loop that only some take */
    DECIDED, /* block: the forks that lead to it in this iteration */
    FALLEN,  /* block: whether it follows a fall-through that only some take */
    /* Tables that share the index of nodes, and are never expanded. */
    SLOT,   /* function, root, leaf */
    SPREAD, /* -, root, leaf: its writes have been sorted by function */
    WRITTEN /* buffer, member, whether it is an image: the shader writes there */
} node_kind;

/* An edge changes the scopes by one of the first three, and may cross a call. */
enum {
    AS_IT_IS = 0,
    BUT_NOT_IN_QUADS = 1,
    BUT_NOT_IN_SUBGROUPS = 2,
    TRANSFER = 3,
    INTO_CALLEE = 4,
    OUT_OF_CALLEE = 8,
    FROM_ANY_CALL = 16
};

typedef struct {
    uint32_t a, b;
    uint8_t kind, part, source, varies;
    uint32_t first_in, first_out; /* edges */
    uint32_t row;                 /* of a SLOT, in the table of slots */
} node;
typedef struct {
    uint32_t from, to, next_in, next_out, how;
} edge;

/* Where a pointer points, or a member lies, among the leaves of its root. Leaf i of it is one of
   `starts << i`; or, if it is flat, all its leaves are in `starts`. A store to a weak place may
   leave the old contents. */
typedef struct {
    uint64_t starts;
    spv_id root, type;
    uint32_t is_flat, is_weak;
} place;

/* Entry points with equal stages are analysed together. */
typedef struct {
    uint32_t model;
    uint8_t unit_axes; /* bit i: the workgroup is 1 wide along axis i */
    uint8_t quad_axes; /* bit i: a quad has one coordinate on axis i */
    bool has_derivatives, has_quad_derivatives, reconverges;
    bool has_equal_subgroups; /* whatever their size */
} stage;

/* An entry point's execution modes. A size of 0 is unknown. */
typedef struct {
    uint32_t size[3], derivative_group;
    bool has_quad_derivatives, reconverges;
} modes;

/* Ray tracing stages have no quads. There this bit marks what was uniform over a subgroup only
   until subgroups were formed anew. */
enum { NEW_SUBGROUP = CFG_QUAD };

/* What is declared about an id. */
enum {
    LEAF_COUNT = 0x7F,
    IS_COLLAPSED = 0x80, /* a type whose members share leaves */
    IS_PER_PRIMITIVE = 0x100,
    IS_PER_WORKGROUP = 0x200,
    IS_NON_UNIFORM = 0x400,
    IS_SUBGROUP_UNIFORM = 0x800,
    IS_BUILT_IN = 0x1000,
    HAS_FLAT_MEMBER = 0x2000,
    IS_PARAMETER = 0x4000,
    IS_BLOCK = 0x8000,
    IS_BUFFER_BLOCK = 0x10000,
    IS_BY_VALUE = 0x40000,
    IS_VOLATILE = 0x20000 /* a variable, or a struct with such a member */
};
typedef struct cfg_declarations {
    uint32_t *marks;        /* by definition */
    uint32_t *numbers;      /* likewise: a variable's built-in, or a parameter's position */
    uint64_t *flat_members; /* likewise, where HAS_FLAT_MEMBER */
    cfg_list globals;       /* the ids of variables */
    spv_id size_constant;   /* the id with the built-in WorkgroupSize; NONE if several have it */
    uint32_t indexing;      /* the indexing_bit of each capability that it declares */
    bool has_implicit_gathers, has_heap;
    bool cooperates, repacks; /* it has barriers or group operations; it has ROLE_REPACK */
    modes *modes;             /* by function */
} cfg_declarations;

typedef struct cfg_flow cfg_flow;
typedef struct cfg_memory cfg_memory;

struct cfg_uniformity {
    cfg_module *m;
    const cfg_declarations *declared;
    stage stage;
    word_offset entry;
    uint32_t options;
    bool is_shader, is_coarse, knows_writes;
    bool hands_over;        /* some atomic acquires workgroup memory */
    bool *is_per_workgroup; /* by definition: it may differ between workgroups; NULL until needed */
    const bool *is_accepted; /* by block, or NULL: its terminator causes no divergence */
    cfg_budget work;

    uint32_t *order, order_count;     /* the functions that can run, callees first */
    uint32_t *rank;                   /* by function: its place in that order, or NONE */
    uint32_t *first_call, *next_call; /* by callee, and by position in CFG_CALLS */
    cfg_graph returns;                /* from a function to its blocks that return */

    cfg_list nodes, edges, demands;
    uint32_t *index, index_mask;
    uint32_t *came_from; /* by state: the one that made it vary, or 0 for a source */
    cfg_flow *flow;
    cfg_memory *memory;
};
typedef cfg_uniformity analysis;

typedef enum {
    SHARED_MEMORY,
    PATCH_MEMORY,
    OWN_MEMORY,
    INPUT_MEMORY,
    VARYING_MEMORY,
    ANY_MEMORY
} memory_kind;

typedef struct {
    spv_id root;     /* a variable, a parameter, or whatever else made the pointer */
    uint32_t index;  /* into an array of descriptors, or 0 */
    uint32_t member; /* the id of the first index within the buffer, or 0 */
} buffer_place;

/* A node that varies over one scope: whoever calls its function, or only for some callers. */
typedef struct {
    uint32_t node, scope;
    bool is_for_some_callers;
} variation;

/* A state is the number of a variation. */
enum { SCOPES = 4, STATES = 2 * SCOPES };

static inline uint32_t state_number(variation v) {
    uint32_t bit = v.scope == CFG_QUAD ? 3 : v.scope / 2;
    return STATES * v.node + (v.is_for_some_callers ? SCOPES : 0u) + bit;
}

static inline variation variation_of(uint32_t state) {
    return (variation){state / STATES, 1u << state % SCOPES, state % STATES >= SCOPES};
}

/* declarations.c */
const cfg_declarations *cfg_read_declarations(cfg_module *m);
bool cfg_read_constant(const cfg_module *m, spv_id id, uint32_t *value);
place cfg_whole_place(spv_id root, spv_id type);
void cfg_blur(const analysis *u, place *p);
void cfg_enter_member(const analysis *u, place *p, uint32_t index); /* NONE: any of them */
void cfg_follow_chain(const analysis *u, place *p, word_offset chain);
uint64_t cfg_leaves_of(const place *p, uint64_t own_leaves);
uint64_t cfg_own_leaves(const place *p, uint32_t count, uint32_t leaf);
void cfg_read_size(const cfg_module *m, word_offset at, bool are_ids, uint32_t *size);

/* sources.c */
bool cfg_is_known_model(uint32_t model);
stage cfg_stage_of(cfg_module *m, word_offset entry);
uint32_t cfg_possible_scopes(const analysis *u);
uint32_t cfg_input_scopes(const analysis *u, uint32_t variable, uint32_t leaf);
memory_kind cfg_memory_kind(const analysis *u, spv_id pointer);

/* convergent.c */
bool cfg_takes_derivative(const cfg_module *m, word_offset at); /* of a gather */
spv_id cfg_matrix_type_at(const cfg_module *m, word_offset at);

/* dependences.c */
bool cfg_begin_graph(analysis *u);
uint32_t cfg_node_for(analysis *u, node_kind kind, uint32_t a, uint32_t b, uint32_t part);
uint32_t cfg_find_node(const analysis *u, node_kind kind, uint32_t a, uint32_t b, uint32_t part);
void cfg_depend(analysis *u, uint32_t to, uint32_t from, uint32_t how);
void cfg_depend_on_callers(analysis *u, uint32_t input, uint32_t function);
void cfg_depend_on_callee(analysis *u, uint32_t to, uint32_t output, word_offset call);

/* regions.c */
bool cfg_prepare_flow(analysis *u);
uint32_t cfg_flow_at(analysis *u, block_index block, word_offset at);
uint32_t cfg_branch_of(analysis *u, block_index block);
uint32_t cfg_iterations_of(analysis *u, block_index header);
bool cfg_reconverges_at(const analysis *u, uint32_t parent, block_index block);
bool cfg_share_a_loop(const analysis *u, block_index home, block_index block);
void cfg_depend_on_iterations(analysis *u, uint32_t to, block_index home, block_index block,
                              uint32_t how);
word_offset cfg_exit_offset(const analysis *u, node exit);

/* uses.c */
void cfg_use(analysis *u, uint32_t to, spv_id id, uint64_t leaves, block_index block, uint32_t how);
bool cfg_varies_by_itself(const cfg_module *m, word_offset at);

/* descriptors.c */
buffer_place cfg_place_in_buffer(const cfg_module *m, spv_id pointer);
void cfg_expand_descriptor(analysis *u, uint32_t n, spv_id pointer, block_index block);

/* per_workgroup.c */
spv_id cfg_written_pointer(const cfg_module *m, word_offset at); /* or 0 */
bool cfg_has_operand_per_workgroup(analysis *u, word_offset at);

/* buffers.c */
bool cfg_may_change_between_reads(analysis *u, uint32_t read);

/* memory.c */
void cfg_use_operands(analysis *u, uint32_t to, word_offset at, block_index block, uint32_t how);
void cfg_read(analysis *u, uint32_t to, spv_id pointer, uint64_t leaves, word_offset at,
              block_index block);
void cfg_expand_memory(analysis *u, uint32_t n, node key);
void cfg_pass_memory(analysis *u, uint32_t to, node input, word_offset call, block_index block);

/* flow.c */
void cfg_depend_on_returns(analysis *u, uint32_t to, uint32_t function);
void cfg_expand_flow(analysis *u, uint32_t n, node key);
void cfg_pass_flow(analysis *u, uint32_t to, node input, word_offset call, block_index block);

/* values.c */
void cfg_expand_value(analysis *u, uint32_t n, node key);
void cfg_pass_value(analysis *u, uint32_t to, node input, word_offset call, block_index block);

/* solve.c */
bool cfg_solve(analysis *u); /* false if it is over budget, too */

/* hazards.c */
void cfg_keep_hazards(analysis *u, cfg_list *hazards); /* those of its demands that vary */

#define EVERY_LEAF (~UINT64_C(0))
#define LEAF(i) (UINT64_C(1) << (i))
#define FOR_LEAVES(i, mask)                          \
    for (uint32_t i = 0; i < 64 && (mask) >> i; i++) \
        if ((mask) >> i & 1)
#define FOR_CODE(at, u)                                                   \
    for (uint32_t rank_ = 0; rank_ < (u)->order_count; rank_++)           \
        for (word_offset at = (u)->m->functions[(u)->order[rank_]].start; \
             at < (u)->m->functions[(u)->order[rank_]].end; at += length_at((u)->m, at))
#define FOR_NEIGHBOURS(b, graph, of)            \
    for (uint32_t e_##b = (graph).first[of], b; \
         e_##b < (graph).first[(of) + 1] && (b = (graph).to[e_##b], true); e_##b++)

static inline node *node_at(const analysis *u, uint32_t n) { return &ROWS(node, u->nodes)[n]; }

static inline edge edge_at(const analysis *u, uint32_t e) { return ROWS(edge, u->edges)[e]; }

static inline void depend_on(analysis *u, uint32_t to, node_kind kind, uint32_t a, uint32_t part) {
    cfg_depend(u, to, cfg_node_for(u, kind, a, 0, part), AS_IT_IS);
}

/* 0 for a capability that has nothing to do with indexing. */
static inline uint32_t indexing_bit(uint32_t capability) {
    if (capability == CapabilityStorageTensorArrayNonUniformIndexingARM) return 1u << 31;
    return capability - CapabilityShaderNonUniform < 31
               ? 1u << (capability - CapabilityShaderNonUniform)
               : 0;
}

static inline bool is_accepted(const analysis *u, uint32_t b) {
    return u->is_accepted && u->is_accepted[b];
}

static inline bool has_failed(const analysis *u) {
    return u->m->arena->has_failed || u->work.spent > u->work.limit;
}

static inline uint32_t marks_of(const analysis *u, spv_id id) {
    return u->declared->marks[id_row(u->m, id)];
}

static inline uint32_t leaf_count(const analysis *u, spv_id type) {
    uint32_t count = marks_of(u, type) & LEAF_COUNT;
    return count ? count : 1;
}

static inline uint64_t first_leaves(uint32_t count) {
    return count < 64 ? LEAF(count) - 1 : EVERY_LEAF;
}

/* What a call gives for a parameter, or 0. */
static inline spv_id argument_for(const analysis *u, spv_id parameter, word_offset call) {
    if (!(marks_of(u, parameter) & IS_PARAMETER)) return 0;
    return word_at(u->m, call, FIRST_ARGUMENT + u->declared->numbers[id_row(u->m, parameter)]);
}

/* Whether the analysed entry points can run a block. */
static inline bool can_run(const analysis *u, uint32_t b) {
    return b != NONE && in_tree(u->m->dominators, b) && u->rank[u->m->blocks[b].function] != NONE;
}
