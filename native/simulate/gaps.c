/* What the runs left out, so that their silence is not taken for a clean result. */
#include "simulate/simulator.h"

static void add_gap(simulator *s, uint32_t outcome, word_offset at) {
    cfg_gap gap = {outcome, at};
    APPEND(s->arena, &s->gaps, gap);
}

/* If only constants and ids decided the branches, and no loop was cut, any run takes the paths that
   these took. It is not enough that each branch on inputs went each way: two of them may together
   set a flag that a third tests. */
static bool has_seen_every_path(const simulator *s) {
    uint64_t fixed = CFG_FROM_DEFAULT | (s->request.host.subgroup_sizes ? CFG_FROM_SUBGROUP : 0);
    return s->result.is_exhaustive && !(s->result.steering & ~fixed);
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
    if (outcome == CFG_OUT_OF_BOUNDS || s->has_dropped_race)
        add_gap(s, CFG_OUT_OF_BOUNDS, s->stray_example);
    list_unmodelled(s);
    if (s->has_unfinished_run) add_gap(s, CFG_UNFINISHED_RUN, 0);
    for (position p = 0; p < ROW_COUNT(turn, s->turns); p++)
        if (turn_at(s, p)->is_too_long)
            add_gap(s, CFG_CUT_LOOP, s->m->blocks[turn_at(s, p)->block].terminator);
    if (!has_seen_every_path(s)) list_unreached(s);
}
