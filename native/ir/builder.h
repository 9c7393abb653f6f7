/* The state of lowering. Each file uses only those above it:

     nodes.c          new nodes, and the leaves of each id
     memory.c         pointers, loads and stores
     instructions.c   all other instructions
     promote.c        from the loads and stores of variables to SSA
     inline.c         blocks and calls; the public function */
#pragma once
#include "ir/ir.h"
#include "support/ssa.h"

/* A stretch of the builder's `leaves`. */
typedef struct {
    uint32_t first, count;
} ir_leaves;

/* A variable of one invocation has a slot for each leaf. */
typedef struct {
    ir_value node;
    uint32_t first_slot, slot_count;
    uint32_t escapes; /* a pointer to it goes where it cannot be followed */
} own_variable;

typedef struct {
    uint32_t first_access; /* from 1 */
    uint32_t span;         /* so many slots from here on are accessed as one; or 0 */
} slot;

typedef struct {
    ir_value node;
    ir_value stored; /* NONE for a load */
    uint32_t next;
} slot_access;

typedef struct {
    cfg_ir *ir;
    const cfg_module *m;
    cfg_arena *arena;
    const cfg_globals *globals;
    cfg_budget *budget;
    ir_leaves *of_id; /* by row; a function's ids are those of its latest copy */
    ir_label block;   /* the one that is being filled */
    cfg_list nodes, operands, places, blocks, leaves;
    cfg_list variables, slots, accesses;
} builder;

/* nodes.c. Without memory, a new node is UNKNOWN_VALUE. */
ir_value cfg_add_node(builder *b, ir_node node, spv_id type); /* in the current block */
ir_value cfg_add_constant(builder *b, spv_id id, uint32_t leaf, spv_id type);
void cfg_add_operand(builder *b, ir_value value);
void cfg_bind(builder *b, spv_id id, const ir_value *leaves, uint32_t count);
ir_leaves cfg_lower_global(builder *b, spv_id id);
spv_id cfg_leaf_type(const builder *b, spv_id type, uint32_t leaf);
ir_value cfg_add_variable(builder *b, word_offset at);

/* memory.c */
void cfg_lower_chain(builder *b, word_offset at);
void cfg_lower_transfer(builder *b, word_offset at); /* a load, store or copy */

/* instructions.c */
void cfg_lower_instruction(builder *b, word_offset at);

/* promote.c */
void cfg_promote_variables(builder *b);

static inline ir_node *node_at(const builder *b, ir_value n) { return &ROWS(ir_node, b->nodes)[n]; }

static inline ir_block *block_at(const builder *b, ir_label label) {
    return &ROWS(ir_block, b->blocks)[label];
}

static inline const ir_place *place_at(const builder *b, ir_value pointer) {
    const ir_node *node = node_at(b, pointer);
    bool has_place = node->kind == IR_VARIABLE || node->kind == IR_ADDRESS;
    return has_place ? &ROWS(ir_place, b->places)[node->place] : NULL;
}

/* There are none for a type, a label or a function. */
static inline ir_leaves leaves_of(builder *b, spv_id id) {
    ir_leaves known = b->of_id[id_row(b->m, id)];
    return known.count ? known : cfg_lower_global(b, id);
}

static inline ir_value leaf_at(const builder *b, ir_leaves leaves, uint32_t i) {
    return i < leaves.count ? b->leaves.items[leaves.first + i] : UNKNOWN_VALUE;
}

static inline ir_value scalar_of(builder *b, spv_id id) { return leaf_at(b, leaves_of(b, id), 0); }

static inline bool is_split(const type_layout *type) { return type->leaves == split_count(type); }

static inline bool may_go_on(const builder *b) {
    return !b->arena->has_failed && b->budget->spent <= b->budget->limit;
}

static inline void let_escape(builder *b, ir_value pointer) {
    const ir_place *place = place_at(b, pointer);
    if (place && place->own_variable != NONE)
        ROWS(own_variable, b->variables)[place->own_variable].escapes = true;
}
