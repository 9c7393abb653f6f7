/* Faults on a path. Without memory, the module's arena says so. */
#pragma once
#include "cfg_module.h"

enum cfg_use { CFG_STEERS, CFG_INDEXES, CFG_IS_STORED };

/* A value that was never written, and that reaches a branch, an address, an output or a buffer. */
typedef struct {
    uint64_t leaves; /* of the operand, that are undefined */
    word_offset at;
    uint32_t use;
    spv_id operand;
    word_offset source; /* the variable, or the OpUndef */
    word_offset read;   /* where that variable was first loaded; or 0 */
    word_offset call;   /* the latest call that it came through; or 0 */
    /* It is so whenever `fork` goes to `arm`. Both are CFG_NONE if it is so on every path, and both
       are a loop's header if it is so in the first iteration. */
    block_index fork, arm;
} cfg_undefined_use;

typedef struct {
    const cfg_undefined_use *rows;
    uint32_t count;
} cfg_undefined_uses;

/* A use shows one cause, the surest. To see those behind it, search again with the offsets of the
   earlier sources, sorted, in `defined`. */
cfg_undefined_uses cfg_find_undefined(cfg_module *m, uint32_t *defined, uint32_t count);

typedef struct {
    cfg_undefined_uses undefined;
    const block_index *loops; /* the headers of those with no exit that plainly can be taken */
    const block_index *unreachables; /* blocks with OpUnreachable that a branch leads to */
    uint32_t loop_count, unreachable_count;
    bool has_once; /* a mesh or task stage, or an interlock */
} cfg_paths;

/* Each is found only once. */
enum cfg_path_search { CFG_FIND_UNDEFINED = 1, CFG_FIND_LOOPS = 2 };
const cfg_paths *cfg_find_paths(cfg_module *m, uint32_t searches);
