/* The machine's listener during a pass. */
#include "checkers/workgroup.h"

static void pass_barrier(machine *k, const step *it) {
    prover *c = (prover *)k;
    spread allowed = it->mode == FULL_BARRIER ? BY_WORKGROUP : BY_SUBGROUP;
    if (it->is_added)
        c->added_barrier_diverges |=
            wider((spread)k->now.doubt, cfg_spread_of_mask(k, k->now.mask, k->everyone)) > allowed;
    cfg_order_record(&c->r, it->mode);
}

static void note_branch(machine *k, const scheduled_block *block) {
    prover *c = (prover *)k;
    if (c->survey) cfg_survey_branch(c->survey, k, block);
}

static void ignore(machine *k, const step *it) { (void)k, (void)it; }

static const listener proving = {cfg_share_record,     cfg_join_records, cfg_drop_record,
                                 cfg_record_access,    pass_barrier,     .watch = ignore,
                                 .branch = note_branch};

bool cfg_prepare_prover(prover *c) {
    machine *k = &c->r.k;
    k->listener = &proving;
    c->written = NEW(k->arena, uint64_t, k->p->cell_count / 64 + 1);
    c->claims = NEW_ZEROS(k->arena, uint32_t, k->p->cell_count);
    return cfg_prepare_recorder(&c->r);
}

bool cfg_make_pass(prover *c) {
    machine *k = &c->r.k;
    record *empty = cfg_new_record(&c->r);
    c->conflicts.count = c->unexcused = c->inexact = 0;
    c->added_barrier_diverges = false;
    memset(c->written, 0, (k->p->cell_count / 64 + 1) * sizeof *c->written);
    for (uint32_t i = 0; i < ROW_COUNT(site, k->p->sites); i++) c->of_site[i].partner = 0;
    return empty && cfg_run_machine(k, empty);
}
