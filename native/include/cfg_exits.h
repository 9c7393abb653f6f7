#pragma once
#include "cfg_base.h"

/* The exit policy tells a switch with one target apart; a module's constructs do not. */
enum cfg_kind { CFG_SELECTION, CFG_SWITCH, CFG_CASE, CFG_LOOP, CFG_CONTINUE, CFG_LONE_SWITCH };

/* The exit policy. Where a branch may go from directly inside a construct of some kind, given where
   one may go from just outside it, and the spvcfg_shape bits that are forbidden. */
enum cfg_may {
    CFG_MAY_MERGE = 1,        /* to the merge block of the innermost selection */
    CFG_MAY_LEAVE_SWITCH = 2, /* of the nearest switch */
    CFG_MAY_CONTINUE = 4,
    CFG_MAY_BREAK = 8,
    CFG_MAY_REPEAT = 16,
    CFG_MAY_ANYTHING = 31
};
uint32_t cfg_exits(uint32_t kind, uint32_t around, uint32_t forbidden);
