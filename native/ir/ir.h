/* One entry point as scalar SSA. Calls are inlined, composites are split into their scalars (their
   leaves), and variables of one invocation are promoted to values:

       %p = OpAccessChain %v 1          nothing; `v.y` is the value that was stored there last
       %a = OpLoad %p
       %b = OpIAdd %uvec2 %c %d         two nodes, c.x + d.x and c.y + d.y

   It is built when a check first asks for it, and does not change afterwards. Blocks are numbered
   in reverse post-order. Types are not validated, so any operand may be UNKNOWN_VALUE, or have an
   unexpected width. */
#pragma once
#include "cfg_values.h"
#include "evaluate/globals.h"

enum { UNKNOWN_VALUE };

typedef enum {
    IR_OPAQUE,      /* an effect, or a result that is no function of its operands */
    IR_CONSTANT,    /* also a specialisation constant that the host has set */
    IR_SPECIALISED, /* one that it has not set; `bits` is the default */
    IR_UNDEFINED,   /* an OpUndef, or what a variable starts with */
    IR_SCALAR,      /* `code` applied to scalars, as in evaluate/arithmetic.h */
    IR_PURE,        /* one leaf of any other function of its operands */
    IR_PHI,
    IR_COPY,      /* a load of a promoted variable that may be unwritten, kept for the messages */
    IR_VARIABLE,  /* a pointer to all of one */
    IR_ADDRESS,   /* an access chain: a base, and indexes */
    IR_READ_ONLY, /* a leaf of memory that nothing writes, by its pointer; or a kernel's argument */
    IR_LOAD,      /* by a pointer; from an invocation's own memory, also the store that it sees */
    IR_STORE,     /* a pointer, and the leaves */
    IR_REMOVED
} ir_kind;

typedef struct {
    union {
        uint64_t bits;     /* IR_CONSTANT, IR_SPECIALISED */
        uint64_t variant;  /* IR_SCALAR, IR_PURE: what else sets its operation apart */
        uint64_t position; /* IR_READ_ONLY: which leaf of what its pointer points to */
        uint64_t place;    /* IR_VARIABLE, IR_ADDRESS: a row of the places */
        uint64_t next_phi; /* IR_PHI: the next one in its block, or 0 */
    };
    word_offset at;
    ir_label block;
    uint32_t first_operand, operand_count; /* a phi's operands are followed by their blocks */
    uint16_t code;                         /* for all but IR_SCALAR, the opcode at `at` */
    uint8_t kind, leaf;
    uint8_t width; /* of a number, bool or pointer; 0 for all else */
    bool is_float, is_unsigned;
    bool is_promoted; /* a store to a variable whose loads have all become values */
} ir_node;

/* Where a pointer points. With a computed index it is not exact, and the leaves are then those of
   the whole array. */
typedef struct {
    ir_value variable;
    spv_id type;
    uint32_t storage, first_leaf, leaf_count;
    uint32_t own_variable; /* its number among those of the invocation, or NONE */
    uint32_t built_in;     /* or NONE */
    bool is_exact, is_read_only, is_volatile;
} ir_place;

typedef struct cfg_ir {
    cfg_module *m;
    word_offset entry;
    ir_node *nodes;
    ir_value *operands;
    ir_place *places;
    ir_block *blocks;
    uint32_t node_count, block_count;
    cfg_graph successors, predecessors;
    cfg_tree_node *dominators;
    cfg_list undefined; /* the IR_UNDEFINED nodes */
    cfg_list effects;   /* in order, those for which is_effect holds */
    scalar size[3];     /* of the workgroup */
    bool has_loop, has_atomic;
    bool runs_unseen_code;     /* an imported function, or one that an instruction calls back */
    word_offset unsplit_store; /* one to a part of a variable that was too large to split, or 0 */
} cfg_ir;

/* For an OpEntryPoint. NULL if it has no body, without memory, or past a cap, which is noted. */
const cfg_ir *cfg_ir_of(cfg_module *m, word_offset entry);

/* By node, the first one that is computed in the same way from the same values. NULL without
   memory. */
const ir_value *cfg_number_values(const cfg_ir *ir);

/* By node. IS_SELECTED is only as an arm of a select, which may drop it. NULL without memory. */
enum { IS_UNUSED, IS_SELECTED, IS_USED };
const uint8_t *cfg_find_uses(const cfg_ir *ir);

/* How many nodes stand for a value. One with too many leaves stays whole. */
static inline uint32_t split_count(const type_layout *type) {
    return type->leaves && type->leaves <= MOST_LEAVES ? type->leaves : 1;
}

static inline bool is_effect(const ir_node *node) {
    return (1 << IR_OPAQUE | 1 << IR_LOAD | 1 << IR_STORE) >> node->kind & !node->is_promoted;
}

static inline ir_value operand_of(const cfg_ir *ir, ir_value n, uint32_t i) {
    const ir_node *node = &ir->nodes[n];
    return i < node->operand_count ? ir->operands[node->first_operand + i] : UNKNOWN_VALUE;
}

static inline ir_label incoming_block(const cfg_ir *ir, ir_value phi, uint32_t i) {
    return ir->operands[ir->nodes[phi].first_operand + ir->nodes[phi].operand_count + i];
}

static inline bool is_reachable(const cfg_ir *ir, ir_label b) { return in_tree(ir->dominators, b); }

static inline bool dominates(const cfg_ir *ir, ir_label a, ir_label b) {
    return is_ancestor(ir->dominators, a, b);
}

static inline bool holds_offset(const cfg_ir *ir, ir_label b, word_offset at) {
    return ir->blocks[b].start <= at && at < ir->blocks[b].end;
}

/* What an OpCopyMemory copies. One of its pointers may be untyped. */
static inline spv_id copied_type(const cfg_module *m, word_offset at) {
    spv_id type = pointee_of(m, copy_source(m, at));
    return type ? type : pointee_of(m, store_pointer(m, at));
}

/* NULL for a value that is no pointer into a known variable. */
static inline const ir_place *place_of(const cfg_ir *ir, ir_value pointer) {
    const ir_node *node = &ir->nodes[pointer];
    return node->kind == IR_VARIABLE || node->kind == IR_ADDRESS ? &ir->places[node->place] : NULL;
}

/* The instruction that ends a block: a terminator, or a call. */
static inline word_offset last_of(const cfg_ir *ir, ir_label b) {
    const cfg_list *all = &ir->m->tables.instructions;
    const cfg_block *source = &ir->m->blocks[ir->blocks[b].source];
    if (ir->blocks[b].end == source->end) return source->terminator;
    return all->items[lower_bound(all, ir->blocks[b].end) - 1];
}

#define FOR_INPUTS(operand, i, ir, n) \
    for (uint32_t i = 0, operand;     \
         i < (ir)->nodes[n].operand_count && (operand = operand_of(ir, n, i), true); i++)
#define FOR_EFFECTS(n, ir)      \
    for (uint32_t i_##n = 0, n; \
         i_##n < (ir)->effects.count && (n = (ir)->effects.items[i_##n], true); i_##n++)
#define FOR_BLOCK_PHIS(phi, ir, b) \
    for (ir_value phi = (ir)->blocks[b].first_phi; phi; phi = (ir_value)(ir)->nodes[phi].next_phi)
#define FOR_ADJACENT(other, graph, b)                  \
    for (uint32_t e_##other = (graph).first[b], other; \
         e_##other < (graph).first[(b) + 1] && (other = (graph).to[e_##other], true); e_##other++)
