/* What the runs left out, so that their silence is not taken for a clean result. */
#include "simulate/simulator.h"

enum { RECORDED_OUTCOMES = 16 }; /* the bits of a step's `seen` */

static void add_gap(simulator *s, uint32_t outcome, word_offset at) {
    cfg_gap gap = {outcome, at};
    APPEND(s->arena, &s->gaps, gap);
}

/* If every branch on inputs went every way, code that no run reached is taken to be dead. */
static bool has_untaken_outcome(const simulator *s) {
    for (uint32_t i = 0; i < ROW_COUNT(step, s->steps); i++) {
        const step *it = step_at(s, i);
        for (uint32_t edge = 0; it->reads_inputs && edge < it->count; edge++)
            if (edge >= RECORDED_OUTCOMES || !(it->seen >> edge & 1)) return true;
    }
    return false;
}

static void list_unreached(simulator *s) {
    for (uint32_t i = 0; i < ROW_COUNT(cfg_site, s->sites); i++) {
        const cfg_site *site = site_at(s, i);
        if (!site->run && !site->unknown_run) add_gap(s, CFG_UNREACHED_ACCESS, site->at);
    }
}

static void list_unmodelled(simulator *s) {
    bool is_listed = false;
    for (uint32_t i = 0; i < ROW_COUNT(cfg_site, s->sites); i++) {
        const cfg_site *site = site_at(s, i);
        if (site->run || !site->unknown_run) continue;
        add_gap(s, CFG_UNMODELLED_ACCESS, site->at);
        is_listed |= site->at == s->unmodelled;
    }
    if (s->unmodelled && !is_listed) add_gap(s, CFG_UNMODELLED_ACCESS, s->unmodelled);
}

void cfg_list_gaps(simulator *s) {
    uint32_t outcome = s->result.outcome;
    if (outcome == CFG_NOTHING_TO_SIMULATE) return;
    if (outcome >= CFG_OVER_BUDGET) {
        add_gap(s, outcome, 0);
        return;
    }
    if (outcome == CFG_OUT_OF_BOUNDS) add_gap(s, outcome, s->stray_example);
    list_unmodelled(s);
    if (s->has_unfinished_run) add_gap(s, CFG_UNFINISHED_RUN, 0);
    for (position p = 0; p < ROW_COUNT(turn, s->turns); p++)
        if (turn_at(s, p)->is_too_long)
            add_gap(s, CFG_CUT_LOOP, s->m->blocks[turn_at(s, p)->block].terminator);
    if (has_untaken_outcome(s)) list_unreached(s);
}
