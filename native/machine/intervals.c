/* What is written in each barrier interval, which is all that runs between two full barriers. Most
   reads need no examining, and neither do the loops that only read:

       tile[t] = x;  barrier();  for (...) sum += tile[i];  barrier();

   Nothing writes between the two barriers, so no address of a read is needed. */
#include "machine/program.h"

/* The variables that are written in a block: before its first full barrier, and after its last. */
typedef struct {
    uint64_t leading, trailing;
    uint64_t ahead;  /* from its start on, up to the next barriers */
    uint64_t within; /* anywhere between the barriers around its start */
    bool has_barrier;
} block_writes;

static void spread_writes(const program *p, block_writes *of) {
    const cfg_ir *ir = p->ir;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (ir_label b = ir->block_count; b-- > 0;) {
            uint64_t later = 0;
            FOR_ADJACENT(next, ir->successors, b) later |= of[next].ahead;
            if (of[b].has_barrier) of[b].trailing |= later, later = 0;
            has_changed |= (of[b].leading | later) != of[b].ahead;
            of[b].ahead = of[b].leading | later;
        }
    }
    of[0].within = of[0].ahead;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (ir_label b = 0; b < ir->block_count; b++)
            FOR_ADJACENT(next, ir->successors, b) {
                uint64_t passed = of[b].has_barrier ? of[b].trailing : of[b].within;
                has_changed |= next <= b && passed & ~of[next].within;
                of[next].within |= passed;
            }
    }
}

/* The first full barrier after a node, as a row of the barriers; `row` is at or before it. */
static uint32_t next_barrier(const program *p, ir_value n, uint32_t row) {
    const barrier *rows = ROWS(barrier, p->barriers);
    while (row < ROW_COUNT(barrier, p->barriers) &&
           (rows[row].node < n || rows[row].orders != FULL_BARRIER))
        row++;
    return row;
}

typedef struct {
    block_writes *of;        /* by block */
    uint64_t *before;        /* by barrier: what is written since the one before it in its block */
    ir_value *first_barrier; /* by block */
    bool is_spread;
} written_variables;

/* What is written around a node of a block: within the block, or once that is spread, between the
   barriers. `row` is as for next_barrier, and moves on. */
static uint64_t *written_around(const program *p, written_variables *w, ir_value n, ir_label b,
                                uint32_t *row) {
    *row = next_barrier(p, n, *row);
    if (n < w->first_barrier[b]) return w->is_spread ? &w->of[b].within : &w->of[b].leading;
    bool is_between = *row < ROW_COUNT(barrier, p->barriers) &&
                      block_of(p, ROWS(barrier, p->barriers)[*row].node) == b;
    return is_between ? &w->before[*row] : &w->of[b].trailing;
}

static bool is_examined(const program *p, const site *each) {
    const word_offset *pair = p->request->pair;
    return (!pair[0] || each->at == pair[0] || each->at == pair[1]) && !is_unfit(p, each);
}

typedef bool site_filter(const program *p, const site *each);

static bool find_writes(const program *p, written_variables *w, site_filter *counts) {
    const barrier *barriers = ROWS(barrier, p->barriers);
    uint32_t count = ROW_COUNT(barrier, p->barriers);
    *w = (written_variables){NEW_ZEROS(p->arena, block_writes, p->ir->block_count),
                             NEW_ZEROS(p->arena, uint64_t, count + 1),
                             NEW_NONES(p->arena, ir_value, p->ir->block_count), false};
    if (p->arena->has_failed) return false;
    for (uint32_t row = count; row-- > 0;) {
        if (barriers[row].orders != FULL_BARRIER) continue;
        w->of[block_of(p, barriers[row].node)].has_barrier = true;
        w->first_barrier[block_of(p, barriers[row].node)] = barriers[row].node;
    }
    for (uint32_t i = 0, row = 0; i < ROW_COUNT(site, p->sites); i++) {
        const site *each = site_at(p, i);
        if (is_writing(each->kind) && counts(p, each))
            *written_around(p, w, each->node, block_of(p, each->node), &row) |=
                bit_of(each->object);
    }
    spread_writes(p, w->of);
    return w->is_spread = true;
}

/* Without atomics, a barrier can only order the accesses that its own invocations go on to make.
   `of` is used again, for those. */
static void find_idle_barriers(program *p, block_writes *of) {
    for (ir_label b = 0; b < p->ir->block_count; b++)
        of[b] = (block_writes){.has_barrier = of[b].has_barrier};
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++)
        of[block_of(p, site_at(p, i)->node)].leading |=
            site_at(p, i)->is_needed && !is_unfit(p, site_at(p, i));
    spread_writes(p, of);
    for (uint32_t i = 0; i < ROW_COUNT(barrier, p->barriers); i++) {
        barrier *each = &ROWS(barrier, p->barriers)[i];
        const block_writes *own = &of[block_of(p, each->node)];
        each->is_idle = each->orders != FULL_BARRIER && !own->ahead && !own->trailing;
    }
}

/* All invocations start from one barrier, so two accesses can meet only if it reaches both. */
bool cfg_choose_sites(program *p) {
    written_variables w;
    bool takes_all = p->request->purpose & CFG_COMPUTE_ALL;
    if (!find_writes(p, &w, is_examined)) return false;
    for (uint32_t i = 0, row = 0; i < ROW_COUNT(site, p->sites); i++) {
        site *each = site_at(p, i);
        if (!is_examined(p, each)) continue;
        each->is_needed =
            takes_all || *written_around(p, &w, each->node, block_of(p, each->node), &row) &
                             bit_of(each->object);
    }
    if (p->has_partial_order && !p->has_any_atomic && !takes_all) find_idle_barriers(p, w.of);
    return p->has_chosen_sites = true;
}

bool cfg_is_barrier_between(const program *p, ir_value first, ir_value second) {
    for (uint32_t i = 0; i < ROW_COUNT(barrier, p->barriers); i++) {
        const barrier *each = &ROWS(barrier, p->barriers)[i];
        if (each->orders == FULL_BARRIER && cannot_follow(p, first, each->node) &&
            must_precede(p, each->node, second))
            return true;
    }
    return false;
}

/* The leaves of its variable that a site may touch, as a first one and an end. */
static interval leaves_of(const program *p, const site *each) {
    const ir_place *place = place_of(p->ir, each->pointer);
    if (!place || each->lines > 1 || each->accessor != EACH_INVOCATION) return (interval){0, NONE};
    return (interval){place->first_leaf, place->first_leaf + most(place->leaf_count, 1)};
}

/* A counter may share a struct with the list that it counts. */
static bool may_reset(const program *p, const site *each) {
    if (each->increment || each->only_reads) return false;
    const object *o = each->object == NONE ? NULL : object_at(p, each->object);
    return !o ||
           (leaves_of(p, each).low < o->counters_end && o->first_counter < leaves_of(p, each).high);
}

bool cfg_find_resets(program *p) {
    written_variables w;
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++) {
        const site *each = site_at(p, i);
        if (!each->increment || each->object == NONE) continue;
        object *o = object_at(p, each->object);
        interval own = leaves_of(p, each);
        o->first_counter = least(o->counters_end ? o->first_counter : NONE, (uint32_t)own.low);
        o->counters_end = most(o->counters_end, (uint32_t)own.high);
    }
    if (!find_writes(p, &w, may_reset)) return false;
    for (uint32_t i = 0, row = 0; i < ROW_COUNT(site, p->sites); i++) {
        site *each = site_at(p, i);
        each->may_be_reset = *written_around(p, &w, each->node, block_of(p, each->node), &row) &
                             bit_of(each->object);
    }
    for (uint32_t i = 0, row = 0; i < ROW_COUNT(barrier, p->barriers); i++) {
        barrier *each = &ROWS(barrier, p->barriers)[i];
        if (each->orders == FULL_BARRIER)
            each->reset_after =
                *written_around(p, &w, each->node + 1, block_of(p, each->node), &row);
    }
    return true;
}
