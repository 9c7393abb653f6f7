/* The checks that rest on the analysis of values. Without memory, the module's arena says so. */
#pragma once
#include "cfg_values.h"

enum cfg_use { CFG_STEERS, CFG_INDEXES, CFG_IS_STORED, CFG_IS_OPERAND };

/* A value that was never written, and that reaches a branch, an address, memory that others see, or
   a mesh or ray instruction. Or an OpUnreachable that is reached, which is then its own source. */
typedef struct {
    uint64_t leaves; /* of the operand, that are undefined */
    word_offset at;
    uint32_t use;
    spv_id operand;
    word_offset source; /* the variable, or the OpUndef */
    word_offset read;   /* where that variable was first loaded; or 0 */
    word_offset call;   /* the one in which it was left undefined, if the use is elsewhere; or 0 */
    /* It is so whenever `fork` goes to `arm`. Both are CFG_NONE if it is so on every path, and both
       are a loop's header if it is so in the first iteration. */
    block_index fork, arm;
} cfg_undefined_use;

enum cfg_loop_fact {
    /* `at` is a branch that might have left the loop. */
    CFG_ZERO_STEP,
    CFG_UNCHANGED_TEST,
    CFG_TEST_OF_RANGE,
    CFG_CONSTANT_TEST,
    CFG_RESTS_ON, /* `at` is a specialisation constant */
    CFG_REPEATS   /* `at` is the back edge. This row comes last */
};

/* Some rows of these describe a loop that never ends once it repeats. */
typedef struct {
    block_index header;
    uint32_t fact;
    word_offset at;
    block_index stays; /* where that branch goes each time, or CFG_NONE */
} cfg_loop_row;

/* A loop that waits for a lock, which is released only after the loop. */
typedef struct {
    block_index header;
    word_offset acquire, release, entry;
} cfg_spin_lock;

typedef struct {
    const cfg_undefined_use *undefined;
    const cfg_loop_row *loops;
    const cfg_spin_lock *locks;
    uint32_t undefined_count, loop_row_count, lock_count;
    bool has_once; /* a mesh or task stage, or an interlock */
} cfg_paths;

/* Each is made only once, in every entry point. */
enum cfg_path_search { CFG_FIND_UNDEFINED = 1, CFG_FIND_HANGS = 2 };
const cfg_paths *cfg_find_paths(cfg_module *m, uint32_t searches);
void cfg_skip_paths(cfg_module *m, uint32_t searches); /* they are known to find nothing */

/* Lists the blocks whose branch is proved not to diverge within a workgroup, and counts them. With
   a `target`, it is enough that a branch does not diverge before that instruction last runs.
   `blocks` needs room for every block. */
uint32_t cfg_list_uniform_branches(cfg_module *m, word_offset target, block_index *blocks);

/* An entry point's blocks, with calls inlined. There are none if it could not be lowered. */
typedef struct {
    const ir_block *blocks;
    uint32_t block_count;
    cfg_graph successors;
    cfg_values *values; /* with no default taken for a specialisation constant */
} cfg_inlined_graph;
cfg_inlined_graph cfg_inline_entry_point(cfg_module *m, word_offset entry);
