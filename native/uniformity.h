/* The uniformity analysis: over which scopes may a value, or the set of invocations that reach an
   instruction, vary? docs/uniformity.md says what it assumes.

   It builds a graph of dependences, on demand. A node stands for one question, such as "component
   1 of %7" or "who reaches block 12", and expanding it adds an edge from each node that the answer
   depends on. Only what some barrier, derivative or descriptor depends on is ever expanded.
   Variation then flows along the edges from the sources.

     uniformity_demands.c   which instructions want what; the public functions
     uniformity_flow.c      the rules for control flow
     uniformity_values.c    the rules for values
     uniformity_memory.c    the rules for variables
     uniformity_buffers.c   the rules for memory that others write
     uniformity_descriptors.c   which descriptor an access goes through
     uniformity_sources.c   entry points, inputs and built-ins
     uniformity_shapes.c    the members of types
     uniformity_graph.c     nodes, call summaries, and the flow of variation
     uniformity_hazards.c   the demands that are not met, and the way back to their causes

   A value varies over a scope if two invocations of that scope that compute it together can get
   different results. So a value does not vary just because its block does. It does where
   invocations that were parted meet again: at a phi, and after a loop that they left in different
   rounds. (Rosemann, Moll and Hack, "An Abstract Interpretation for SPMD Divergence on Reducible
   Control Flow Graphs", 2021.)

   Each node is expanded once. Three things are not linear in the module: the phis of variables,
   dominance frontiers, and summaries. They share a budget. Past it the analysis starts again in a
   coarse form that has none of them: it misses nothing more, but raises more false alarms. */
#pragma once
#include "internal.h"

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
    VALUE, /* id, -, leaf */
    WHOLE, /* id: all its leaves */
    OPERAND, /* id, block: all of it, as that block sees it */
    DESCRIPTOR, /* pointer, block: which buffer it points into */
    INPUT, /* variable, -, the scopes over which it varies */
    EFFECT, /* offset: what an instruction writes, where that varies by itself */
    RETURNED, /* function, -, leaf */
    /* Variables. */
    DEFINITION, /* a write or a phi by its number, the offset of a store */
    MEMORY_IN, /* function, root, leaf: on entry */
    MEMORY_OUT, /* function, root, leaf: on return */
    POOL, /* -, root, leaf: all that is ever written there */
    /* Calls. */
    ARGUMENT, /* the callee's node for an input, call */
    RESULT, /* the callee's node for an output, call */
    /* Control flow. A region is a selection, switch or loop, by its header, or else a function. */
    FLOW, /* block, the calls that may kill so far: which invocations get there */
    ENTERED, /* region: which enter it */
    APART, /* block, -, kind: whether exits of lesser kinds parted those of its region */
    ROUND, /* header, -, kind: likewise for the earlier rounds of a loop */
    ESCAPE, /* region, -, kind: whether only some take an exit of this kind */
    EXIT, /* one exit, by its number, -, kind */
    BRANCH, /* block: its condition or selector */
    JOIN, /* block: whether they arrive from different parents */
    ROUNDS, /* header: whether they break in different rounds */
    KILLED, /* a call that may kill, by its number: whether it, or one before in its block, did */
    KILLS, /* function */
    LEAVING, /* block: whether it is on a way out of a loop that only some take */
    DECIDED, /* block: the forks that lead to it in this round */
    FALLEN, /* block: whether it follows a fall-through that only some take */
    /* Tables that share the index of nodes, and are never expanded. */
    SLOT, /* function, root, leaf */
    SPREAD, /* -, root, leaf: its writes have been sorted by function */
    WRITTEN /* buffer, member: the shader writes there */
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
    uint32_t first_in, first_out; /* edges; a table keeps its own number in first_in */
} node;
typedef struct { uint32_t from, to, next_in, next_out, how; } edge;

/* Where a pointer points, or a member lies, among the leaves of its root. Leaf i of it is one of
   `starts << i`; or, if it is flat, all its leaves are in `starts`. A store to a weak place may
   leave the old contents. */
typedef struct {
    uint64_t starts;
    uint32_t root, type;
    uint32_t is_flat, is_weak;
} place;

/* Entry points with equal stages are analysed together. */
typedef struct {
    uint32_t model;
    uint8_t unit_axes; /* bit i: the workgroup is 1 wide along axis i */
    uint8_t quad_axes; /* bit i: a quad has one coordinate on axis i */
    bool has_quad_derivatives, reconverges;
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
    IS_VOLATILE = 0x20000 /* a variable, or a struct with such a member */
};
typedef struct cfg_shapes {
    uint32_t *marks;       /* by definition */
    uint32_t *numbers;     /* likewise: a variable's built-in, or a parameter's position */
    uint64_t *flat_members; /* likewise, where HAS_FLAT_MEMBER */
    cfg_list globals;       /* the ids of variables */
    uint32_t size_constant; /* the id with the built-in WorkgroupSize; NONE if several have it */
    uint32_t indexing;      /* bit i: it declares the capability ShaderNonUniform + i */
    bool has_implicit_gathers, has_heap;
    bool cooperates, repacks; /* it has barriers or group operations; it has ROLE_REPACK */
    modes *modes;              /* by function */
} cfg_shapes;

typedef struct cfg_flow cfg_flow;
typedef struct cfg_memory cfg_memory;

struct cfg_uniformity {
    cfg_module *m;
    const cfg_shapes *shapes;
    stage stage;
    uint32_t entry, options;
    bool is_shader, is_coarse, knows_writes;
    const bool *is_accepted; /* by block, or NULL: its terminator causes no divergence */
    uint64_t work, budget;

    uint32_t *order, order_count; /* the functions that can run, callees first */
    uint32_t *rank;               /* by function: its place in that order, or NONE */
    uint32_t *first_call, *next_call; /* by callee, and by position in CFG_CALLS */
    cfg_graph returns;                /* from a function to its blocks that return */

    cfg_list nodes, edges, demands;
    uint32_t *index, index_mask;
    uint32_t *came_from; /* by state: the one that made it vary, or 0 for a source */
    cfg_flow *flow;
    cfg_memory *memory;
};
typedef cfg_uniformity analysis;

/* uniformity_graph.c */
bool cfg_begin_graph(analysis *u);
uint32_t cfg_node_for(analysis *u, node_kind kind, uint32_t a, uint32_t b, uint32_t part);
uint32_t cfg_find_node(const analysis *u, node_kind kind, uint32_t a, uint32_t b, uint32_t part);
void cfg_depend(analysis *u, uint32_t to, uint32_t from, uint32_t how);
void cfg_depend_on_callers(analysis *u, uint32_t input, uint32_t function);
void cfg_depend_on_callee(analysis *u, uint32_t to, uint32_t output, uint32_t call);
bool cfg_solve(analysis *u); /* false if it is over budget, too */

/* A state is a node that varies over one scope: whoever calls its function, or for some callers. */
enum { SCOPES = 4, STATES = 2 * SCOPES, FOR_SOME_CALLERS = SCOPES };

/* uniformity_hazards.c */
void cfg_keep_hazards(analysis *u, cfg_list *hazards); /* those of its demands that vary */

/* uniformity_shapes.c */
const cfg_shapes *cfg_read_shapes(cfg_module *m);
bool cfg_read_constant(const cfg_module *m, uint32_t id, uint32_t *value);
place cfg_whole_place(uint32_t root, uint32_t type);
void cfg_blur(const analysis *u, place *p);
void cfg_enter_member(const analysis *u, place *p, uint32_t index); /* NONE: any of them */
void cfg_follow_chain(const analysis *u, place *p, uint32_t chain);
uint64_t cfg_leaves_of(const place *p, uint64_t own_leaves);
uint64_t cfg_own_leaves(const place *p, uint32_t count, uint32_t leaf);

/* uniformity_sources.c */
void cfg_read_mode(const cfg_module *m, cfg_shapes *s, uint32_t at);
bool cfg_is_known_model(uint32_t model);
stage cfg_stage_of(const cfg_module *m, uint32_t entry);
uint32_t cfg_possible_scopes(const analysis *u);
uint32_t cfg_input_scopes(const analysis *u, uint32_t variable, uint32_t leaf);
typedef enum {
    SHARED_MEMORY, PATCH_MEMORY, OWN_MEMORY, INPUT_MEMORY, VARYING_MEMORY, ANY_MEMORY
} memory_kind;
memory_kind cfg_memory_kind(const analysis *u, uint32_t pointer);

/* uniformity_values.c */
void cfg_use(analysis *u, uint32_t to, uint32_t id, uint64_t leaves, uint32_t block, uint32_t how);
void cfg_use_operands(analysis *u, uint32_t to, uint32_t at, uint32_t block, uint32_t how);
bool cfg_varies_by_itself(const cfg_module *m, uint32_t at);
uint32_t cfg_first_use(const cfg_module *m, uint32_t at);
void cfg_expand_value(analysis *u, uint32_t n, node key);
void cfg_pass_value(analysis *u, uint32_t to, node input, uint32_t call, uint32_t block);

/* uniformity_memory.c */
void cfg_read(analysis *u, uint32_t to, uint32_t pointer, uint64_t leaves, uint32_t at,
              uint32_t block);
void cfg_expand_memory(analysis *u, uint32_t n, node key);
void cfg_pass_memory(analysis *u, uint32_t to, node input, uint32_t call, uint32_t block);

/* uniformity_buffers.c */
bool cfg_may_change_between_reads(analysis *u, uint32_t read);

/* uniformity_descriptors.c */
typedef struct {
    uint32_t root;        /* a variable, a parameter, or whatever else made the pointer */
    uint32_t index;       /* into an array of descriptors, or 0 */
    uint32_t member;      /* the id of the first index within the buffer, or 0 */
} buffer_place;
buffer_place cfg_place_in_buffer(const cfg_module *m, uint32_t pointer);
void cfg_expand_descriptor(analysis *u, uint32_t n, uint32_t pointer, uint32_t block);

/* uniformity_flow.c */
bool cfg_prepare_flow(analysis *u);
uint32_t cfg_flow_at(analysis *u, uint32_t block, uint32_t at);
uint32_t cfg_branch_of(analysis *u, uint32_t block);
uint32_t cfg_rounds_of(analysis *u, uint32_t header);
bool cfg_meets_at(const analysis *u, uint32_t parent, uint32_t block);
bool cfg_may_repeat(const analysis *u, uint32_t home, uint32_t block);
void cfg_depend_on_rounds(analysis *u, uint32_t to, uint32_t home, uint32_t block, uint32_t how);
void cfg_depend_on_returns(analysis *u, uint32_t to, uint32_t function);
void cfg_expand_flow(analysis *u, uint32_t n, node key);
void cfg_pass_flow(analysis *u, uint32_t to, node input, uint32_t call, uint32_t block);
uint32_t cfg_exit_offset(const analysis *u, node exit);
typedef struct { uint32_t *first; cfg_list links; } frontiers; /* a link is a block and the next */
bool cfg_find_frontiers(analysis *u, frontiers *f, const cfg_graph *parents,
                        const cfg_tree_node *tree);

#define EVERY_LEAF (~UINT64_C(0))
#define LEAF(i) (UINT64_C(1) << (i))
#define EACH_LEAF(i, mask) \
    for (uint32_t i = 0; i < 64 && (mask) >> i; i++) \
        if ((mask) >> i & 1)
#define EACH_EDGE(b, graph, of) \
    for (uint32_t e_##b = (graph).first[of], b; \
         e_##b < (graph).first[(of) + 1] && (b = (graph).to[e_##b], true); e_##b++)

static inline node *node_at(const analysis *u, uint32_t n) { return &ROWS(node, u->nodes)[n]; }

static inline edge edge_at(const analysis *u, uint32_t e) { return ROWS(edge, u->edges)[e]; }

static inline void depend_on(analysis *u, uint32_t to, node_kind kind, uint32_t a, uint32_t part) {
    cfg_depend(u, to, cfg_node_for(u, kind, a, 0, part), AS_IT_IS);
}

static inline bool is_accepted(const analysis *u, uint32_t b) {
    return u->is_accepted && u->is_accepted[b];
}

static inline bool has_failed(const analysis *u) { return u->m->status || u->work > u->budget; }

static inline uint32_t slot_of(const cfg_module *m, uint32_t id) {
    return (uint32_t)(definition_of(m, id) - m->own->definitions);
}

static inline uint32_t marks_of(const analysis *u, uint32_t id) {
    return u->shapes->marks[slot_of(u->m, id)];
}

static inline uint32_t leaf_count(const analysis *u, uint32_t type) {
    uint32_t count = marks_of(u, type) & LEAF_COUNT;
    return count ? count : 1;
}

static inline uint64_t first_leaves(uint32_t count) {
    return count < 64 ? LEAF(count) - 1 : EVERY_LEAF;
}

/* Word i of the instruction at an offset, or 0 if it has none. */
static inline uint32_t word_at(const cfg_module *m, uint32_t at, uint32_t i) {
    return at && i < length_at(m, at) ? m->words[at + i] : 0;
}

static inline uint32_t word_of(const cfg_module *m, uint32_t id, uint32_t i) {
    return word_at(m, definition_of(m, id)->offset, i);
}

/* What a call gives for a parameter, or 0. */
static inline uint32_t argument_for(const analysis *u, uint32_t parameter, uint32_t call) {
    if (!(marks_of(u, parameter) & IS_PARAMETER)) return 0;
    return word_at(u->m, call, 4 + u->shapes->numbers[slot_of(u->m, parameter)]);
}

static inline uint32_t pointee_of(const cfg_module *m, uint32_t pointer) {
    uint32_t type = type_of(m, pointer);
    return opcode_of(m, type) == OpTypePointer ? word_of(m, type, 3) : 0;
}

static inline bool is_array(uint32_t opcode) {
    return opcode == OpTypeArray || opcode == OpTypeRuntimeArray;
}

static inline bool is_chain(uint32_t opcode) {
    return opcode == OpAccessChain || opcode == OpInBoundsAccessChain;
}

/* The storage class of a pointer; NONE for any other value. */
static inline uint32_t storage_of(const cfg_module *m, uint32_t id) {
    uint32_t type = type_of(m, id), opcode = opcode_of(m, type);
    return opcode == OpTypePointer || opcode == OpTypeUntypedPointerKHR ? word_of(m, type, 2) : NONE;
}

static inline bool is_matrix_type(const cfg_module *m, uint32_t type) {
    uint32_t opcode = opcode_of(m, type);
    return opcode == OpTypeCooperativeMatrixKHR || opcode == OpTypeCooperativeMatrixNV;
}

static inline bool is_descriptor_array(const cfg_module *m, uint32_t variable) {
    uint32_t storage = m->words[variable + 3], type = m->words[variable + 1];
    if (storage != StorageClassUniformConstant && storage != StorageClassUniform &&
        storage != StorageClassStorageBuffer)
        return false;
    bool is_typed = opcode_at(m, variable) == OpVariable;
    return is_array(opcode_of(m, is_typed ? word_of(m, type, 3) : word_at(m, variable, 4)));
}

/* Whether the analysed entry points can run a block. */
static inline bool can_run(const analysis *u, uint32_t b) {
    return b != NONE && in_tree(u->m->dominators, b) && u->rank[u->m->blocks[b].function] != NONE;
}

static inline uint32_t block_of_call(const cfg_module *m, uint32_t call) {
    return definition_of(m, m->words[call + 2])->block;
}

/* The function that a call runs, or NONE if its body is not here. */
static inline uint32_t callee_of(const cfg_module *m, uint32_t call) {
    uint32_t f = function_named(m, m->words[call + 3]);
    return f != NONE && m->functions[f].block_count ? f : NONE;
}
