/* Proves branches uniform by their values, where the uniformity analysis, which knows only where
   values come from, must take them to diverge.

   For one barrier, only what happens before it last runs can matter. That leaves out the calls that
   come later, and the later iterations of a loop in whose first alone the barrier runs:

       for (n = 0; n <= t; n++)        The test of the loop diverges,
           if (n == 0) barrier();      but not before the barrier is past. */
#include "checkers/checkers.h"
#include "machine/program.h"

/* It is so if a phi of the header has a value there that no back edge can bring. */
static bool is_only_in_first_iteration(cfg_values *v, ir_label block, ir_label header) {
    const cfg_ir *ir = v->ir;
    FOR_BLOCK_PHIS(phi, ir, header) {
        range here = cfg_fact_at(v, phi, block).range;
        bool can_recur = !is_integer(&ir->nodes[phi]);
        FOR_INPUTS(incoming, i, ir, phi) {
            ir_label parent = incoming_block(ir, phi, i);
            if (can_recur || !is_in_loop(v, parent, header)) continue;
            range later = cfg_fact_at(v, incoming, parent).range;
            can_recur = later.width != here.width || !is_empty(cfg_range_meet(here, later));
        }
        if (!can_recur) return true;
    }
    return false;
}

/* The outermost loop in whose first iteration alone some blocks run, or NONE. */
static ir_label loop_that_runs_once(cfg_values *v, const cfg_list *blocks) {
    ir_label header = blocks->count ? outermost_loop(v, blocks->items[0]) : NONE;
    if (header == NONE || v->loop_kinds[header] != CFG_REDUCIBLE) return NONE;
    for (uint32_t i = 0; i < blocks->count; i++)
        if (!is_in_loop(v, blocks->items[i], header) ||
            !is_only_in_first_iteration(v, blocks->items[i], header))
            return NONE;
    return header;
}

/* Marks the live blocks from which a path leads to those of a list, which is used up. */
static bool *find_earlier(const cfg_values *v, const bool *is_live, cfg_list *pending) {
    bool *is_earlier = NEW_ZEROS(v->arena, bool, v->ir->block_count);
    while (is_earlier && pending->count) {
        ir_label b = pending->items[--pending->count];
        FOR_ADJACENT(parent, v->ir->predecessors, b) {
            if (is_earlier[parent] || !is_live[parent] ||
                (b == v->without_back_edges && is_in_loop(v, parent, b)))
                continue;
            is_earlier[parent] = true;
            push(v->arena, pending, parent);
        }
    }
    return is_earlier;
}

/* Only the target's iteration is the first. Others may well go on to the next. */
static bool is_uniform_branch(cfg_values *v, ir_label fork) {
    uint32_t taken = 0;
    if (cfg_fact_at(v, v->ir->blocks[fork].condition, fork).variance.is_uniform) return true;
    FOR_ADJACENT(arm, v->ir->successors, fork)
        if ((taken += arm == v->without_back_edges || cfg_can_take(v, fork, arm)) > 1) return false;
    return true;
}

/* The loads of workgroup memory that no store can come between, as WGSL's workgroupUniformLoad has
   them. NULL if there is no atomic, since the uniformity analysis then trusts every such load. */
static const bool *find_steady_loads(cfg_values *v) {
    const cfg_ir *ir = v->ir;
    bool has_atomic = false;
    FOR_EFFECTS(n, ir) has_atomic |= is_atomic(ir->nodes[n].code);
    if (!has_atomic) return NULL;
    cfg_arena arena = {0};
    program p = {ir, ir->m, &arena, .request = &(cfg_simulation_request){.entry = ir->entry},
                 .values = v};
    bool *is_steady = NEW_ZEROS(v->arena, bool, ir->node_count);
    bool is_listed = is_steady &&
                     cfg_read_globals(&p.globals, ir->m, &arena, &ir->m->host,
                                      entry_function(ir->m, ir->entry)) &&
                     cfg_list_accesses(&p) && cfg_choose_sites(&p);
    for (uint32_t i = 0; is_listed && i < ROW_COUNT(site, p.sites); i++) {
        const site *each = site_at(&p, i);
        is_steady[each->node] =
            !is_writing(each->kind) && each->is_exact && each->object != NONE && !each->is_needed;
    }
    v->arena->has_failed |= !cfg_end_arena(&arena);
    return is_steady;
}

void cfg_check_branches(const cfg_ir *ir, word_offset target, bool *may_diverge) {
    cfg_values *v = cfg_values_of(ir, FOR_CLEARING);
    if (v && !v->is_steady) v->is_steady = find_steady_loads(v);
    const bool *matters = v ? cfg_find_live_blocks(v) : NULL;
    if (matters && target) {
        cfg_list copies = {0};
        for (ir_label b = 0; b < ir->block_count; b++)
            if (matters[b] && ir->blocks[b].start <= target && target < ir->blocks[b].end)
                push(v->arena, &copies, b);
        ir_label header = loop_that_runs_once(v, &copies);
        if (header != NONE) v = cfg_begin_values(ir, FOR_CLEARING, header);
        matters = v ? find_earlier(v, matters, &copies) : NULL;
    }
    for (ir_label b = 0; matters && b < ir->block_count; b++) {
        bool *own = &may_diverge[ir->blocks[b].source];
        if (matters[b] && degree(&ir->successors, b) > 1 && !*own) *own = !is_uniform_branch(v, b);
    }
}
