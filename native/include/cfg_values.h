/* What is known about values without running anything. Without memory, the module's arena says so.
 */
#pragma once
#include "cfg_module.h"

typedef struct {
    uint64_t bits;
    bool is_known;
    bool is_default; /* it rests on a specialisation constant that the host has not set */
} cfg_scalar;

/* Sets the host's constants, which are copied. */
void cfg_specialise(cfg_module *m, const cfg_specialisation *constants, uint32_t count);

/* A scalar of a constant, and an axis of the workgroup's size, under an OpEntryPoint. */
cfg_scalar cfg_constant_under(cfg_module *m, word_offset entry, spv_id constant, uint32_t leaf);
cfg_scalar cfg_size_under(cfg_module *m, word_offset entry, uint32_t axis);

/* An entry point is lowered to an IR with its calls inlined; see ir/ir.h. */
typedef uint32_t ir_value; /* the number of a node */
typedef uint32_t ir_label; /* the number of a block, in reverse post-order; CFG_NONE means none */

/* A block of the module is cut at each call. */
typedef struct {
    block_index source;
    word_offset start, end;
    word_offset call;              /* the innermost one that it was inlined for, or 0 */
    ir_value first_node, end_node; /* all but the phis of variables */
    ir_value first_phi, condition; /* each 0 if there is none */
    ir_label merge;                /* at a header's start: its merge block, if that is reached */
} ir_block;

/* The analysis of values in that IR; see values/values.h. It belongs to the module. */
typedef struct cfg_values cfg_values;

/* False only if the values show that no invocation can take an edge. */
bool cfg_can_take(cfg_values *v, ir_label from, ir_label to);

/* False only if no invocation can take some edges, given as pairs of blocks, and also run `block`.
 */
bool cfg_can_happen(cfg_values *v, ir_label block, const ir_label *edges, uint32_t edge_count);
