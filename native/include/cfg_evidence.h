/* What advice shows as evidence: the path behind a fault, and what a repair has changed. */
#pragma once
#include "cfg_module.h"

/* A path to a block that goes around one which ought to dominate it. It starts at the entry, unless
   that is too far to search for. Of a long one, `blocks` has only the start and the end. */
enum { CFG_ROUTE_START = 2, CFG_ROUTE_END = 12, CFG_ROUTE_ROOM = 14 };
typedef struct {
    block_index blocks[CFG_ROUTE_ROOM];
    uint32_t count; /* 0 without memory */
    block_index source,
        target; /* the edge by which it joins the flow from the avoided block, if any */
} cfg_route;
cfg_route cfg_find_route(const cfg_module *m, block_index avoided, block_index goal,
                         bool is_structural);

/* `offsets` are those of instructions of m, or 0. Replaces each but 0 with that instruction's entry
   of `origins`. */
void cfg_trace_back(const cfg_module *m, const word_offset *origins, word_offset *offsets,
                    uint32_t count);

/* Keeps the longest rising subsequence of the values, and sets the others to CFG_NONE. Those that
   are CFG_NONE already take no part. Returns false without memory. */
bool cfg_keep_rising(uint32_t *values, uint32_t count);

/* At an offset of the old module so many instructions go, and some of the new module's come. */
typedef struct {
    word_offset at;
    uint32_t removed;
    uint32_t first, end; /* by their positions among all instructions */
} cfg_edit;

/* `origins` has for each instruction of `after` its offset in `before`, or 0. `edits` needs room
   for one more than there are such. Returns the number of edits, or CFG_NONE without memory. */
uint32_t cfg_find_edits(const cfg_module *before, const cfg_module *after,
                        const word_offset *origins, cfg_edit *edits);
