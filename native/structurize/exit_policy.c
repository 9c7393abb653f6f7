/* The exit policy: the one place that says how each kind of construct can be left. */
#include "cfg_exits.h"
#include "spvcfg_structurize.h"
#include "support/digraph.h"

uint32_t cfg_exits(uint32_t kind, uint32_t around, uint32_t forbidden) {
    uint32_t of_loop = around & (CFG_MAY_CONTINUE | CFG_MAY_BREAK);
    switch (kind) {
    case CFG_SELECTION: return CFG_MAY_MERGE | of_loop | (around & CFG_MAY_LEAVE_SWITCH);
    case CFG_CASE: return around;
    case CFG_LOOP: return CFG_MAY_CONTINUE | CFG_MAY_BREAK;
    case CFG_CONTINUE: return CFG_MAY_REPEAT | CFG_MAY_BREAK;
    }
    if (forbidden & SPVCFG_BREAK_IN_SWITCH) of_loop &= ~(uint32_t)CFG_MAY_BREAK;
    if (forbidden & SPVCFG_CONTINUE_IN_DEFAULT && kind == CFG_LONE_SWITCH)
        of_loop &= ~(uint32_t)CFG_MAY_CONTINUE;
    if (forbidden & SPVCFG_CONTINUE_IN_SWITCHES && around & CFG_MAY_LEAVE_SWITCH)
        of_loop &= ~(uint32_t)CFG_MAY_CONTINUE;
    return CFG_MAY_LEAVE_SWITCH | of_loop;
}
