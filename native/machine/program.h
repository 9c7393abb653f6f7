/* The part of an entry point that the machine runs, as a list of steps on registers. Each file uses
   only those above it:

     loops.c         the blocks that run once for each iteration
     objects.c       the variables, and the access chains into them
     barriers.c      what barriers, fences and atomics order
     accesses.c      the accesses to the memory that is examined
     intervals.c     what is written between two barriers
     slice.c         which nodes and branches decide whether those run, and at which address
     dependences.c   what each value is computed from, and what decides whether a block runs
     group_steps.c   from group operations to steps
     steps.c         from the other nodes to steps
     schedule.c      the order of the blocks, their edges and their loops */
#pragma once
#include "cfg_simulation.h"
#include "values/values.h"

typedef uint32_t register_index; /* 0 stands for none */
typedef uint32_t position;       /* of a block in the schedule */

/* A pointer has the row of its variable's id, and an offset that starts in the middle of its bits,
   so that a negative one still names that variable. */
enum { OFFSET_BITS = 40, MOST_ROWS = 1 << 21, MOST_SITES = 0xFFFF, MOST_CELLS = 1 << 19 };
enum { LARGEST_INCREMENT = 16 };
#define ZERO_OFFSET (UINT64_C(1) << (OFFSET_BITS - 1))
#define OUT_OF_BOUNDS (UINT64_C(1) << 62)

typedef enum { BUFFER, SETTINGS, OWN, SHARED } object_kind;

/* A variable, or what a kernel's parameter points to. Workgroup blocks that alias are one object.
 */
typedef struct {
    spv_id id;
    uint32_t kind, size;
    uint32_t units; /* the offsets, strides and sizes of its accesses, or-ed */
    uint32_t kinds; /* bit i: some access to it is of cfg_access_kind i */
    bool is_aliased, is_zeroed;
    bool is_open_ended;   /* a kernel's argument, whose size only the host knows */
    bool has_odd_atomics; /* of several widths, or of a scope narrower than the workgroup */
    bool is_loaded;       /* a run needs its contents */
    bool is_unfit;        /* the default constants overrun it, so it is not examined */
    bool is_suspect;      /* the pass has left runs something to look for in it */
    uint32_t atomic_bytes;
    uint32_t first_counter, counters_end;   /* the leaves that atomics add to lie between these */
    uint32_t shift, first_cell, cell_count; /* a cell has 2^shift bytes, which no access divides */
    uint32_t stored_in;                     /* the latest run that has stored to it */
    uint32_t blurred_in; /* the run in which it got contents that are not modelled */
} object;

/* What a barrier, a fence or an atomic does for the examined memory, in this order. Each bit for
   the workgroup comes with the one for the subgroup. */
enum {
    RELEASES_TO_SUBGROUP = 1,
    RELEASES_TO_WORKGROUP = 2,
    WAITS_FOR_SUBGROUP = 4,
    ARRIVES = 8, /* a split barrier has these two apart */
    WAITS_FOR_WORKGROUP = 16,
    ACQUIRES_FROM_SUBGROUP = 32,
    ACQUIRES_FROM_WORKGROUP = 64,
    FULL_BARRIER = 127,
    RELEASES_TO_DEVICE = 128,
    SUBGROUP_BARRIER = RELEASES_TO_SUBGROUP | WAITS_FOR_SUBGROUP | ACQUIRES_FROM_SUBGROUP
};

typedef enum { EACH_INVOCATION, EACH_SUBGROUP, WHOLE_WORKGROUP } accessor;

/* One copy of an instruction that touches the examined memory. */
typedef struct {
    word_offset at;
    ir_value node, pointer; /* with no pointer, it may touch all of its object */
    uint32_t kind;          /* a cfg_access_kind */
    uint32_t object;        /* NONE if its pointer may lead to several */
    uint32_t bytes, lines;  /* a matrix has several lines of so many bytes */
    ir_value stride;        /* between the lines, in units of `stride_bytes`; or 0 */
    uint32_t stride_bytes;
    ir_value coordinates[3]; /* in an image, to which `pointer` leads */
    uint32_t vector_length;  /* 1 for a scalar, and 0 for any other type */
    uint8_t accessor, coverage;
    bool is_exact;       /* it touches no fewer bytes than these */
    bool is_of_subgroup; /* an atomic whose scope is narrower than the workgroup */
    bool is_needed;      /* some access that it may conflict with lies between the same barriers */
    bool is_surely_used; /* what it reads is written out */
    bool initialises;    /* it writes without reading */
    bool is_unrecorded;  /* see the request */
    bool is_private;     /* it lacks what the Vulkan memory model needs to order it */
    bool needs_barrier_operation; /* it does not make itself available or visible */
    bool is_coherent;
    uint8_t increment; /* of an atomic that adds a small positive constant; else 0 */
    bool only_reads;   /* an atomic update that changes nothing, as by adding 0 */
    bool may_be_reset; /* between the same barriers, its variable is written by other than these */
    bool is_reached_unwidened; /* by a pass, in iterations whose counters it knew */
    uint32_t address_depends_on, guards_depend_on; /* in a search: see dependences.c */
    bool is_never_inside;                          /* the analysis of values says so of an index */
    uint32_t leaves; /* of a load from a buffer whose result is used only in part; else 0 */
} site;

typedef struct {
    ir_value node;
    uint32_t orders; /* without RELEASES_TO_DEVICE */
    bool releases_to_device;
    bool is_idle; /* it is less than a full one, and no needed access follows before the next */
    uint64_t
        reset_after; /* of a full one: a bit_of each variable that may be reset before the next */
} barrier;

/* A shuffle, a broadcast or a shift, whose operand picks a lane or a bit. */
typedef struct {
    ir_value node, operand;
    uint32_t action; /* a group_action; NONE for a shift */
    bool is_reached, rests_on_defaults, depends_on_subgroups;
} probe;

/* Each with what it does to the registers `out`, `a`, `b` and `c`. */
typedef enum {
    COMPUTE,  /* out = the operation on a, b and c; `mode` has its traits */
    GUESS,    /* out = something of a and b that is not modelled; `mode` is its least spread */
    CONSTANT, /* out = `bits`, with the origin `mode` */
    BUILT_IN, /* out = component `count` of the built-in `bits` */
    INDEX,    /* out = a + b * `bits`, if b < `count`; any b will do if that is 0 */
    LOOK_UP,  /* out = the leaf at a + `bits` of the constant `count`, which a's variable holds */
    LOAD,     /* out = the leaf at a + `bits`; `mode` says whether it is a float or a pointer */
    ATOMIC,   /* out = the word at a, which becomes the operation on it and b; c is a comparator */
    GROUP,    /* out = the group_action `mode` on a; b names a lane, and c is a cluster's size */
    /* The rest have no result. */
    STORE,   /* the leaf at a + `bits` = b */
    BLUR,    /* what a points into gets contents that are not modelled */
    ACCESS,  /* site `count` touches a; c is its stride, or its texel */
    BARRIER, /* with the orders `mode`, at the offset `count`; `bits` has RELEASES_TO_DEVICE */
    PROBE,   /* probe `count` has the operand b, and has given a if that is needed */
    RESULT,  /* the instruction at the offset `count` lets others see a */
    WATCH    /* watch `count`, on the operand a */
} step_kind;

/* A device may round floats differently, so the pass takes only an exact result for known. A
   partial operation is undefined for some operands. */
enum { IS_EXACT = 1, IS_PARTIAL = 2 };

typedef enum { AN_INTEGER, A_FLOAT, A_POINTER } leaf_kind;

/* The first four are the GroupOperations. */
typedef enum {
    REDUCTION,
    INCLUSIVE_SCAN,
    EXCLUSIVE_SCAN,
    CLUSTERED_REDUCTION,
    BALLOT, /* its word `count` */
    FROM_FIRST,
    FROM_LANE,
    FROM_XOR,
    FROM_ABOVE,
    FROM_BELOW,
    FROM_ROTATED,
    FROM_QUAD_LANE
} group_action;

typedef struct {
    uint64_t bits;
    uint8_t kind, mode;
    bool spans_workgroup; /* a group operation's scope is not the subgroup */
    bool is_volatile;     /* a load may differ between invocations even at one address */
    bool feeds_address;
    bool is_added; /* a barrier is one of the request's */
    operation operation;
    register_index out, a, b, c;
    uint32_t count;
    ir_value node; /* whose value it gives, or 0 for a step on the way to that */
    uint16_t seen,
        aimed; /* for a comparison: a bit for each outcome that runs have had, or are to have */
    ir_value index; /* the node of an INDEX's b */
} step;

typedef struct {
    position target;
    ir_label next;                   /* the block that it really leads to, which may be skipped */
    uint32_t first_move, move_count; /* pairs of registers, for the target's phis */
} edge;

typedef struct {
    uint64_t literal;
    uint32_t edge, is_aimed_at;
} switch_case;

/* A value that is used after its loop is gathered as invocations leave. */
typedef struct {
    register_index value, gathered;
    ir_label block;
    uint32_t next;
} live_out;

/* A block; or the place after a loop's last block, where its back edges wait for each other. */
typedef struct {
    ir_label block;
    uint32_t first_step, end_step, first_edge, edge_count, first_case, end_case;
    uint32_t first_phi, end_phi; /* each has three registers: itself, what arrives, and an anchor */
    register_index condition;
    position loop;          /* the header of the innermost loop, which may be this block; or NONE */
    position rejoins;       /* a block whose invocations all come here; or NONE */
    position shared_switch; /* see shared_switch_of */
    bool is_repeat, is_switch;
    bool has_barrier; /* between its branch and the block at which all its paths meet */
    /* Of a loop's header. */
    bool feeds_address;   /* through one of its phis */
    bool passes_on_index; /* it leaves a value that a later address is computed from */
    position outer, repeat;
    uint32_t first_live_out; /* from 1 */
} scheduled_block;

enum { IS_NEEDED = 1, FEEDS_ADDRESS = 2, HAS_NEEDED_BRANCH = 4 };
enum { MAY_POINT_PAST_END = 4 }; /* of a pointer that is moved before it is used */

/* What a value is computed from. These only choose what a search looks at and reports, so they need
   not be sound. */
enum {
    ON_WORKGROUP_ID = 7, /* a bit for each axis */
    ON_LOCAL_ID = 8,
    ON_SUBGROUPS = 16,     /* their size */
    ON_DEFAULT = 32,       /* a specialisation constant that is not set */
    ON_INPUT = 64,         /* a word that the host gives, and that all invocations read */
    ON_DATA = 128,         /* any other word of memory, or a result that is not modelled */
    ON_OTHERS = 256,       /* a word through which other invocations may signal */
    MAY_DIVERGE = 512,     /* it may differ within a workgroup */
    ON_MODE = 1024,        /* only of guards: a test on inputs alone */
    READS_LOCAL_ID = 2048, /* ON_LOCAL_ID, by a built-in and not by memory */
    ON_COUNTER = 0xFF0000  /* a bit for the phis of the loops at each depth */
};

typedef struct {
    uint32_t guards;  /* of all the tests that decide whether it runs */
    uint32_t limited; /* the ids and counters that those tests compare with what the host gives */
    uint32_t exits;   /* of a loop's header: of the tests that leave the loop */
    uint32_t counter; /* the bit of its innermost loop */
} block_dependences;

/* What all the programs of one entry point share. It lasts as long as the module. */
typedef struct {
    const cfg_tree_node *loops; /* see loops.c */
    cfg_frontiers deciders;     /* by block: the branches that it is control dependent on */
    bool has_deciders;
    cfg_values *in_subgroups[8]; /* by the logarithm of their size; NULL until needed */
    uint32_t *of_node;           /* NULL until a search needs it, like the rest */
    block_dependences *of_block;
    uint32_t used;        /* of all addresses, stored values and tests */
    uint32_t indexed;     /* of the addresses alone */
    uint32_t single_axes; /* along these, a second workgroup would overrun a shared array */
    const uint8_t *uses;  /* see use_of */
    ir_label first_wait;  /* the first block whose test reads a signal, or NONE */
    ir_label first_spin;  /* likewise, of those that leave a loop */
    bool limits_ids;      /* some comparison is of a local id and an input */
} entry_facts;

typedef struct {
    const cfg_ir *ir;
    const cfg_module *m;
    cfg_arena *arena;
    entry_facts *entry;
    const cfg_simulation_request *request;
    cfg_values *values;
    const cfg_tree_node *loops;
    cfg_globals globals;
    bool is_too_large;

    cfg_list objects, sites, barriers, probes;
    uint32_t *object_of;    /* by row, from 1 */
    uint32_t cell_count;    /* of all shared objects */
    uint32_t units;         /* as of an object, for all */
    bool has_partial_order; /* some fence, atomic or barrier orders less than a full barrier does */
    bool has_vulkan_model, lacks_availability, lacks_visibility; /* the last two: in some barrier */
    bool has_any_atomic,
        has_lone_fence; /* the latter releases or acquires, and waits for no one else */
    bool has_one_sided_order, reads_subgroup_size;
    bool sees_missing_lanes; /* it can tell a subgroup that is not full from a smaller one */
    bool has_ordering_atomic, has_subgroup_scope, rests_on_defaults;

    bool is_for_runs; /* then memory and floats are computed too */
    uint8_t *node_marks, *block_marks;
    ir_label *shared_switch; /* NULL, or by block: see shared_switch_of */
    cfg_list marked;         /* the nodes that have marks, in order */
    cfg_list work, stores, queries;
    const cfg_tree_node *post_dominators;
    bool has_chosen_sites;
    bool follows_results; /* all that others can see is computed, and gets a RESULT */
    uint64_t slice_steps;

    register_index *register_of;          /* by node */
    register_index truths[2];             /* of false and true */
    uint32_t register_count, setup_count; /* so many steps come first, and set constants */
    cfg_list steps, blocks, edges, cases, moves, phis, live_outs;
} program;

/* loops.c. NULL without memory. */
const cfg_tree_node *cfg_find_loop_constructs(const cfg_values *v);

/* objects.c */
uint32_t cfg_add_object(program *p, spv_id variable);
uint32_t cfg_object_of(program *p, ir_value pointer); /* NONE if there may be several */
uint32_t cfg_element_stride(const program *p, const type_layout *array);

/* How the matrices and the vectors that a pointer leads to lie in an explicit layout. */
typedef struct {
    uint32_t column_stride, component_stride; /* 0 if they lie as usual */
} matrix_layout;
typedef struct {
    spv_id type;
    uint32_t stride, count, offset; /* an index adds `offset`, or else a multiple of `stride` */
    matrix_layout matrix;
} chain_link;
chain_link cfg_start_of_chain(const program *p, ir_value pointer, uint32_t *first_index);
void cfg_follow_index(const program *p, chain_link *link, ir_value index);

matrix_layout cfg_follow_chains(const program *p, ir_value pointer, uint32_t *units);

/* An index of some chain on the way to a pointer. */
typedef struct {
    ir_value node;
    uint32_t length; /* 0 for a member, and where only the host knows it */
    bool is_member, has_default_length;
} chain_index;
uint32_t cfg_list_indexes(const program *p, ir_value pointer, chain_index found[CFG_DEEPEST_INDEX]);

/* barriers.c */
enum {
    ANY_MEMORY_ORDER = MemorySemanticsAcquire | MemorySemanticsRelease |
    MemorySemanticsAcquireRelease | MemorySemanticsSequentiallyConsistent
};
uint32_t cfg_reach_of(scalar scope); /* the invocation, the subgroup, or at least the workgroup */
uint32_t cfg_orders_of_atomic(const program *p, ir_value n);
void cfg_add_barrier(program *p, ir_value n);
void cfg_settle_barriers(program *p);

/* accesses.c */
bool cfg_list_accesses(program *p);

/* intervals.c */
bool cfg_choose_sites(program *p); /* sets `is_needed` */
bool cfg_is_barrier_between(const program *p, ir_value first, ir_value second);
bool cfg_find_resets(program *p); /* sets `may_be_reset` and `reset_after` */

static inline uint64_t bit_of(uint32_t object_number) {
    return object_number == NONE ? UINT64_MAX : UINT64_C(1) << least(object_number, 63);
}

/* slice.c */
bool cfg_find_deciders(program *p);
bool cfg_slice(program *p);
spv_id cfg_table_behind(const program *p, ir_value load); /* the constant that it reads, or 0 */
ir_value cfg_watched_value(const program *p, const cfg_watch *watch, ir_label block);

uint32_t cfg_first_result_of(const program *p, ir_value n); /* the operand, or NONE */

/* dependences.c */
bool cfg_find_dependences(program *p);
uint32_t cfg_dependences_at(const program *p, ir_value n, ir_label user);
range cfg_range_in_search(program *p, ir_value n, ir_label block);
bool cfg_is_polled(program *p, ir_value read);

/* group_steps.c */
register_index cfg_lower_group(program *p, ir_value n); /* 0 if it is not modelled */
uint32_t cfg_source_of_shuffle(uint32_t opcode);        /* a group_action, or NONE */

/* steps.c */
void cfg_add_setup_steps(program *p);
void cfg_add_steps_of(program *p, ir_label block);

/* schedule.c. It may be called again, for runs. */
bool cfg_make_program(program *p, bool is_for_runs);

#define FOR_MARKED(n, p)                                                                           \
    for (uint32_t i_##n = 0, n; i_##n < (p)->marked.count && (n = (p)->marked.items[i_##n], true); \
         i_##n++)

static inline site *site_at(const program *p, uint32_t i) { return &ROWS(site, p->sites)[i]; }
static inline probe *probe_at(const program *p, uint32_t i) { return &ROWS(probe, p->probes)[i]; }
static inline object *object_at(const program *p, uint32_t i) {
    return &ROWS(object, p->objects)[i];
}
static inline step *step_at(const program *p, uint32_t i) { return &ROWS(step, p->steps)[i]; }
static inline scheduled_block *block_in(const program *p, position at) {
    return &ROWS(scheduled_block, p->blocks)[at];
}

static inline ir_label block_of(const program *p, ir_value n) { return p->ir->nodes[n].block; }

/* In reverse post-order, so only a back edge can lead from the second node to the first. */
static inline bool is_earlier(const program *p, ir_value first, ir_value second) {
    ir_label a = block_of(p, first), b = block_of(p, second);
    return a == b ? first < second : a < b;
}

/* Whether no path leads from the second node to the first. */
static inline bool cannot_follow(const program *p, ir_value first, ir_value second) {
    ir_label a = outermost_loop(p->values, block_of(p, first)),
             b = outermost_loop(p->values, block_of(p, second));
    if (a == NONE && b == NONE) return is_earlier(p, first, second);
    return (a == NONE ? block_of(p, first) : a) < (b == NONE ? block_of(p, second) : b);
}

/* Whether every path to the second node passes the first. */
static inline bool must_precede(const program *p, ir_value first, ir_value second) {
    return dominates(p->ir, block_of(p, first), block_of(p, second)) &&
           is_earlier(p, first, second);
}

/* The innermost switch in one of whose cases a block lies, among the cases that invocations with
   different selectors may run, together or apart. NONE if there is none. */
static inline ir_label shared_switch_of(const program *p, ir_label b) {
    return p->shared_switch ? p->shared_switch[b] : NONE;
}

static inline uint32_t use_of(const program *p, ir_value n) {
    if (!p->entry->uses) p->entry->uses = cfg_find_uses(p->ir);
    return p->entry->uses ? p->entry->uses[n] : IS_USED;
}

static inline bool is_search(const program *p) { return p->request->subject >= CFG_BUFFERS; }

/* A host that sets constants is likely to set one for the subgroup size, whose default is 32. */
enum { USUAL_SUBGROUP = 32 };
static inline uint32_t subgroup_sizes_for(const program *p) {
    uint32_t given = p->m->host.subgroup_sizes;
    return given ? given : p->globals.has_constants ? USUAL_SUBGROUP : 16 | 32 | 64;
}

static inline bool traces_all(const program *p) { return p->request->purpose & CFG_TRACE_ALL; }

static inline bool examines_images(const program *p) {
    return p->request->subject == CFG_IMAGES || p->request->subject == CFG_IMAGE_RESETS;
}

/* Buffers or images, which other workgroups see too. */
static inline bool examines_device_memory(const program *p) {
    return is_search(p) && p->request->subject < CFG_BOUNDS;
}

static inline bool examines_resets(const program *p) {
    uint32_t subject = p->request->subject;
    return subject == CFG_WORKGROUP_RESETS || subject == CFG_BUFFER_RESETS ||
           subject == CFG_IMAGE_RESETS;
}

/* If the size is only a placeholder, so are the other defaults, and a fault with them says nothing.
   Nor does it once the proof has a gap, whose finding asks for the constants anyway. */
static inline bool rests_on_placeholders(const program *p, uint32_t depends_on) {
    const cfg_screening *proof = p->m->own->screening;
    return depends_on & ON_DEFAULT &&
           (p->request->size || (proof && (proof->seen & CFG_OUTCOME) > CFG_SIMULATED));
}

static inline bool is_size_query(uint32_t code) {
    return code == OpArrayLength || (code >= OpImageQuerySizeLod && code <= OpImageQuerySize);
}

static inline ir_label loop_around(const program *p, ir_label b) {
    return p->values->loop_kinds[b] ? b : p->loops[b].parent;
}

static inline bool is_inside(const program *p, ir_label b, ir_label header) {
    return is_ancestor(p->loops, header, b);
}

static inline uint64_t address_of(const cfg_module *m, spv_id id) {
    return (uint64_t)id_row(m, id) << OFFSET_BITS | ZERO_OFFSET;
}

/* What stands for every word of a variable, in a choice of input. */
static inline uint64_t all_words_of(uint64_t address) {
    return address >> OFFSET_BITS << OFFSET_BITS;
}

static inline int64_t offset_in(uint64_t address) {
    return (int64_t)(address & (2 * ZERO_OFFSET - 1)) - (int64_t)ZERO_OFFSET;
}

/* NONE for memory that has no variable. */
static inline uint32_t object_behind(const program *p, uint64_t address) {
    uint64_t row = (address & ~OUT_OF_BOUNDS) >> OFFSET_BITS;
    return row < p->m->own->definition_count ? p->object_of[row] - 1 : NONE;
}

/* Then a word may change between the loads of two invocations, and no race need say so. */
static inline bool can_hand_over(const program *p) {
    return p->has_any_atomic && p->has_lone_fence;
}

static inline bool is_unfit(const program *p, const site *each) {
    return each->object != NONE && object_at(p, each->object)->is_unfit;
}

static inline bool is_in_slice(const program *p, const site *each) {
    bool is_examined =
        !p->is_for_runs || each->object == NONE || object_at(p, each->object)->is_suspect;
    return is_examined && !is_unfit(p, each) && (each->is_needed || each->is_surely_used);
}

static inline bool is_writing(uint32_t kind) {
    return kind == CFG_WRITES || kind == CFG_WRITES_ATOMICALLY;
}
static inline bool is_atomic_access(uint32_t kind) { return kind >= CFG_READS_ATOMICALLY; }

static inline bool is_group_operation(uint32_t code) {
    return form_of(code).role >= ROLE_VOTE ||
           (code >= OpGroupNonUniformElect && code <= OpGroupNonUniformQuadSwap);
}

static inline bool is_untyped_chain(uint32_t code) {
    return code == OpUntypedAccessChainKHR || code == OpUntypedInBoundsAccessChainKHR ||
           code == OpUntypedPtrAccessChainKHR || code == OpUntypedInBoundsPtrAccessChainKHR;
}

static inline bool is_any_chain(const ir_node *node) {
    return (node->kind == IR_ADDRESS || node->kind == IR_PURE) &&
           ((node->code >= OpAccessChain && node->code <= OpPtrAccessChain) ||
            node->code == OpInBoundsPtrAccessChain || is_untyped_chain(node->code));
}

/* A variable, an untyped one, or a kernel's parameter that is a pointer. */
static inline bool is_root(const program *p, ir_value n) {
    const ir_node *node = &p->ir->nodes[n];
    if (node->kind == IR_VARIABLE || node->kind == IR_SCALAR) return node->kind == IR_VARIABLE;
    uint32_t opcode = opcode_at(p->m, node->at);
    return opcode == OpUntypedVariableKHR ||
           (opcode == OpFunctionParameter && storage_of(p->m, result_id(p->m, node->at)) != NONE);
}

/* The bits of a constant, as the host's constants and the size that is tried make it. */
static inline scalar constant_of(const program *p, ir_value n) {
    const ir_node *node = &p->ir->nodes[n];
    if (node->kind != IR_SPECIALISED) return (scalar){node->bits, node->kind == IR_CONSTANT, false};
    return cfg_constant_leaf(&p->globals, result_id(p->m, node->at), node->leaf);
}
