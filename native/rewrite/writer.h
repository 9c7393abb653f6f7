/* Applies the structurizer's plans to a module's words: what the parts share.

   For each function, in this order: blocks.c gives the plan's blocks their labels and
   their places; values.c brings values to the uses that they no longer dominate;
   scopes.c sees to those that leave a construct; junctions.c writes the new blocks'
   phis and tests; and output.c puts it all together. head.c adds the constants and
   decorations that they ask for. A plan that holds only declarations skips the three in the middle,
   and so is a patch of the words. */
#pragma once
#include "cfg_rewrite.h"
#include "check/facts.h"
#include "spvcfg_structurize.h"

enum { MOST_WORDS = 0xFFFF };

typedef struct {
    cfg_rewritten out; /* first, since the caller holds this */
    cfg_arena memory, *arena;
    cfg_module *old;
    uint32_t features, bound;

    /* The head, once it has been read. */
    uint32_t bool_type, int_types[2] /* by signedness */, truths[2];
    uint32_t *numbers, position_count; /* the constants, by value */
    uint32_t *undefined;               /* by type */
    uint64_t *annotations;             /* sorted by target, with the offset */
    uint32_t annotation_count;
    cfg_list declared, decorated; /* new words */

    /* Scratch tables, which functions share so that a small one costs little. */
    uint32_t *lost_row_of;             /* by value */
    bool *leaves_its_construct;        /* by value */
    uint32_t *first_key, *last_key_of; /* by type */
    uint32_t *demand_of, *value_of;    /* by key; valid while its stamp is the current one */
    uint32_t *stamp_by_key, stamp;
    cfg_list keys;
} module_writer;

/* A new instruction, in a list of a block's. It goes ahead of the input's at `ahead_of`. */
typedef struct {
    word_offset at;
    uint32_t ahead_of, next;
} addition;

typedef struct {
    spv_id label;
    uint32_t rank;
    uint32_t first_phi, phi_count;              /* of the input, among `phis` */
    uint32_t new_phis, first_other, last_other; /* lists of additions */
    uint32_t test;                              /* the id that a new fork branches on */
    uint32_t dispatch;         /* for an entry of an irreducible loop: its new header */
    uint32_t place, scope_end; /* in the plan's order: its own, and the end of its construct */
    bool is_planned;           /* else it never runs, and stays as it was */
} block_state;

typedef struct {
    module_writer *w;
    cfg_arena *arena; /* for this function alone */
    const cfg_module *old;
    const cfg_function *function;
    uint32_t task, scoped, refusal, refused; /* `refusal` is NONE so far */

    spvcfg_plan plan;
    uint32_t input_count, input_edges;
    const uint32_t *first, *targets; /* the input's edges */
    uint32_t *from;                  /* by edge; NONE if it is not used */
    cfg_graph arrivals;              /* edges, by the block that they go to */
    cfg_tree_node *dominators;
    block_state *blocks;
    uint32_t *layout;
    uint32_t *dispatch_at; /* by position: the header that an edge with an `entry` goes to */
    bool has_flags;

    /* The function's words, and then each new instruction. Operands are changed here. */
    cfg_list pool, additions;
    cfg_list phis;          /* their offsets */
    cfg_list pair_edges_at; /* by phi: where the pool has the edge of each of its pairs */
    uint32_t *new_phi_at;   /* by phi: where the pool has it with its new pairs */
    uint32_t *given;        /* by input edge: where the pool has its value for each phi */
    uint32_t first_id;
    cfg_list homes; /* the block of each new value, from `first_id` on */
} function_writer;

/* head.c */
spv_id cfg_new_id(function_writer *f);
spv_id cfg_bool_type(function_writer *f);
spv_id cfg_int_type(function_writer *f, bool is_signed);
spv_id cfg_truth(function_writer *f, bool truth);
spv_id cfg_number(function_writer *f, uint32_t number);
spv_id cfg_undefined(function_writer *f, spv_id type);
bool cfg_read_head(module_writer *w);
bool cfg_bars_a_phi(module_writer *w, spv_id value);
void cfg_decorate_like(module_writer *w, spv_id id, uint32_t original, bool is_copy);
void cfg_write_head(module_writer *w);

bool cfg_place_blocks(function_writer *f);
bool cfg_find_scopes(function_writer *f);
bool cfg_carry_values(function_writer *f);
void cfg_cast_selectors(function_writer *f);
spv_id cfg_as_signed(function_writer *f, block_index b, spv_id value);
bool cfg_write_junctions(function_writer *f);
void cfg_write_function(function_writer *f);
void cfg_copy_words(module_writer *w, uint32_t start, uint32_t end);

static inline bool is_going_well(const function_writer *f) {
    return f->refusal == NONE && !f->arena->has_failed && !f->w->arena->has_failed;
}

static inline void refuse(function_writer *f, enum cfg_refusal refusal, uint32_t subject) {
    if (f->refusal != NONE) return;
    f->refusal = refusal;
    f->refused = subject;
}

static inline void push_words(cfg_arena *arena, cfg_list *list, const uint32_t *words,
                              size_t count) {
    if (!count || !cfg_reserve(arena, list, count)) return;
    memcpy(list->items + list->count, words, count * sizeof *words);
    list->count += (uint32_t)count;
}

#define WORDS(...) (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / 4

static inline uint32_t first_word(uint32_t opcode, size_t length) {
    return (uint32_t)length << 16 | opcode;
}

#define LOG(f, KIND, member, ...) log_change(f, (cfg_change){.kind = KIND, .member = {__VA_ARGS__}})

static inline void log_change(function_writer *f, cfg_change change) {
    change.function = result_id(f->old, f->function->start);
    APPEND(f->w->arena, &f->w->out.changes, change);
}

/* A span is filled before the next one is begun. */
static inline cfg_span begin_span(const function_writer *f) {
    return (cfg_span){f->w->out.ids.count, 0};
}

static inline void extend_span(function_writer *f, cfg_span *span, spv_id id) {
    push(f->w->arena, &f->w->out.ids, id);
    span->count++;
}

/* One column of a table of ids. */
static inline cfg_span span_of(function_writer *f, const cfg_list *table, uint32_t column,
                               uint32_t width) {
    cfg_span span = begin_span(f);
    for (uint32_t i = column; i < table->count; i += width) extend_span(f, &span, table->items[i]);
    return span;
}

static inline const cfg_block *input_block(const function_writer *f, block_index b) {
    return &f->old->blocks[f->function->first_block + b];
}

/* The header of a loop with several entries. */
static inline bool is_dispatch_header(const function_writer *f, block_index b) {
    return f->plan.blocks[b].origin == SPVCFG_DISPATCH && f->plan.blocks[b].continue_target != NONE;
}

/* A plan has a position for each block, and two more for each loop. */
static inline size_t most_positions(uint32_t block_count) { return 5 * (size_t)block_count + 8; }

/* The block of this function that defines an id, old or new; NONE if it is available anywhere. */
static inline block_index home_of(const function_writer *f, spv_id id) {
    if (id >= f->old->words[HEADER_BOUND])
        return id - f->first_id < f->homes.count ? f->homes.items[id - f->first_id] : NONE;
    block_index b = definition_of(f->old, id)->block - f->function->first_block;
    return definition_of(f->old, id)->block != NONE && b < f->input_count ? b : NONE;
}

static inline bool runs(const function_writer *f, block_index b) {
    return in_tree(f->dominators, b);
}

/* Whether a block that can run lies outside the construct that defines a value. */
static inline bool escapes(const function_writer *f, spv_id value, block_index b) {
    block_index home = home_of(f, value);
    return home != NONE && runs(f, b) && f->blocks[b].place >= f->blocks[home].scope_end;
}

static inline bool is_patch(const function_writer *f) {
    return f->task != CFG_CARRY && f->task != CFG_RESCOPE && f->plan.block_count == f->input_count;
}

static inline spv_id new_value(function_writer *f, block_index b) {
    spv_id id = cfg_new_id(f);
    if (is_going_well(f)) f->homes.items[id - f->first_id] = b;
    return id;
}

/* Adds the pool's last instruction, which starts at `at`, to a block. */
static inline void add_to_block(function_writer *f, block_index b, word_offset at,
                                uint32_t ahead_of) {
    block_state *block = &f->blocks[b];
    bool is_phi = ahead_of == 0;
    addition new = {at, ahead_of, is_phi ? block->new_phis : NONE};
    uint32_t number = APPEND(f->arena, &f->additions, new);
    if (number == NONE) return;
    if (is_phi) block->new_phis = number;
    else if (block->first_other == NONE) block->first_other = number;
    else ROWS(addition, f->additions)[block->last_other].next = number;
    if (!is_phi) block->last_other = number;
}

/* A phi in the pool whose values are still 0. Returns where it is, or NONE. */
static inline uint32_t open_phi(function_writer *f, block_index b, spv_id type, spv_id id) {
    word_offset at = f->pool.count;
    uint32_t pairs = degree(&f->arrivals, b);
    if (FIRST_PHI_PAIR + 2 * (size_t)pairs > MOST_WORDS) refuse(f, CFG_PHI_TOO_LONG, MOST_WORDS);
    push_words(f->arena, &f->pool, WORDS(first_word(OpPhi, FIRST_PHI_PAIR + 2 * pairs), type, id));
    FOR_EDGES(i, f->arrivals, b)
        push_words(f->arena, &f->pool, WORDS(0, f->blocks[f->from[f->arrivals.to[i]]].label));
    return is_going_well(f) ? at : NONE;
}
