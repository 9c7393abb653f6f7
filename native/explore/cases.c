/* Splits the pass into cases, by something that all invocations share and that is one of two: a
   truth, the lowest bit of an input, or whether a loop makes an odd number of iterations.

       if (both) tile[t] = x;   if (both) barrier();   ...
       for (i = 0; i < n; i++) { side ^= 1; tile[side][t] = x; barrier(); ... }   tile[side ^ 1][t]
   = y;

   A split by a value is kept if one of its two cases has fewer conflicts than the whole. */
#include "explore/explorer.h"

enum {
    MOST_PASSES = 96,
    MOST_LOOPS = 4,
    MOST_SUPPOSITIONS = 8,
    MOST_CANDIDATES = 24,
    SPLIT_STEPS = 1 << 19,
    LONGEST_TEST = 64
};

void cfg_add_conflicts(cfg_arena *arena, cfg_list *to, const cfg_list *from, uint32_t doubts) {
    for (uint32_t i = 0; i < ROW_COUNT(cfg_conflict, *from); i++) {
        cfg_conflict row = ROWS(cfg_conflict, *from)[i];
        if (doubts >> row.doubt & 1 && !has_conflict(to, &row)) APPEND(arena, to, row);
    }
}

bool cfg_has_doubt(const cfg_list *conflicts, uint32_t doubts) {
    for (uint32_t i = 0; i < ROW_COUNT(cfg_conflict, *conflicts); i++)
        if (doubts >> ROWS(cfg_conflict, *conflicts)[i].doubt & 1) return true;
    return false;
}

typedef struct {
    prover *c;
    uint32_t passes, steps;
    supposition supposed[MOST_SUPPOSITIONS];
    cfg_list assumptions;
} splitter;

/* NONE if it cannot tell. */
static uint32_t conflicts_if(splitter *s, uint32_t depth) {
    machine *k = &s->c->r.k;
    k->supposition_count = depth;
    if (s->passes++ > MOST_PASSES || s->steps > SPLIT_STEPS) return NONE;
    bool has_ended = cfg_make_pass(s->c);
    s->steps += k->steps;
    if (!has_ended || k->overrun || k->cannot_suppose) return NONE;
    if (!s->c->unexcused)
        cfg_add_conflicts(k->arena, &s->assumptions, &s->c->conflicts, ASSUMPTIONS);
    return s->c->unexcused;
}

static void add_once(ir_value *pending, uint32_t *count, ir_value n) {
    for (uint32_t i = 0; i < least(*count, LONGEST_TEST); i++)
        if (pending[i] == n) return;
    if ((*count)++ < LONGEST_TEST) pending[*count - 1] = n;
}

static bool is_uniform_register(const machine *k, ir_value n) {
    const value *v = &k->registers[k->p->register_of[n]];
    return !v->is_varying && (v->is_known || v->spread == BY_WORKGROUP);
}

/* Whether every invocation that computes this, wherever and whenever, gets one value. It is not
   enough that those in one block do: `data[t]` is uniform under `t == 0`, and again under `t == 1`.
 */
static bool is_shared_by_all(const machine *k, ir_value n) {
    const program *p = k->p;
    ir_value pending[LONGEST_TEST] = {n};
    uint32_t count = 1;
    for (uint32_t i = 0; i < count && count <= LONGEST_TEST; i++) {
        const ir_node *node = &p->ir->nodes[pending[i]];
        const ir_place *place =
            node->kind == IR_READ_ONLY ? place_of(p->ir, operand_of(p->ir, pending[i], 0)) : NULL;
        if (place && place->storage == StorageClassInput &&
            (place->built_in == NONE || cfg_class_of_built_in(place->built_in) != PER_COMMAND ||
             place->built_in == BuiltInSubgroupSize))
            return false;
        if (node->kind == IR_OPAQUE || node->kind == IR_UNDEFINED || node->kind == IR_PHI ||
            node->kind == IR_LOAD) {
            if (loop_around(p, node->block) != NONE || !is_uniform_register(k, pending[i]))
                return false;
        } else {
            FOR_INPUTS(operand, each, p->ir, pending[i]) add_once(pending, &count, operand);
        }
    }
    return count <= LONGEST_TEST;
}

static bool is_fixed(const machine *k, ir_value n) {
    return loop_around(k->p, k->p->ir->nodes[n].block) == NONE || is_shared_by_all(k, n);
}

/* Whether a loop runs once; or else has one exit, which each iteration passes and only its own
   counters and fixed values decide. */
static bool has_fixed_count(const machine *k, position at) {
    const program *p = k->p;
    const cfg_ir *ir = p->ir;
    const scheduled_block *header = block_in(p, at);
    ir_value pending[LONGEST_TEST];
    uint32_t count = 0;
    if (header->outer == NONE) return true;
    for (position inner = at; inner < header->repeat; inner++) {
        const scheduled_block *own = block_in(p, inner);
        for (const edge *each = ROWS(edge, p->edges) + own->first_edge;
             each < ROWS(edge, p->edges) + own->first_edge + own->edge_count; each++) {
            if (at <= each->target && each->target <= header->repeat) continue;
            if (count || own->loop != at) return false;
            FOR_ADJACENT(latch, ir->predecessors, header->block)
                if (is_in_loop(p->values, latch, header->block) &&
                    !dominates(ir, own->block, latch))
                    return false;
            add_once(pending, &count, ir->blocks[own->block].condition);
        }
    }
    for (uint32_t i = 0; i < count && count <= LONGEST_TEST; i++) {
        const ir_node *node = &ir->nodes[pending[i]];
        if (pending[i] && is_fixed(k, pending[i])) continue;
        bool is_counter =
            node->kind == IR_PHI && node->block == header->block && node->operand_count == 2;
        if (!is_counter && node->kind != IR_SCALAR && node->kind != IR_COPY) return false;
        FOR_INPUTS(operand, each, ir, pending[i]) add_once(pending, &count, operand);
    }
    return count <= LONGEST_TEST;
}

/* The first case of a value, if the latest pass knew it to be one of two, or if it is an input that
   addresses are computed from. */
static bool find_first_case(const machine *k, ir_value n, range *first) {
    const program *p = k->p;
    const ir_node *node = &p->ir->nodes[n];
    const value *v = &k->registers[p->register_of[n]];
    if (!p->register_of[n] || v->is_known || v->is_varying || v->spread != BY_WORKGROUP ||
        !is_integer(node) || v->width != node->width)
        return false;
    range all = cfg_range_of_value(k, v, k->everyone);
    *first = cfg_range_of(lowest(all, false), all.width);
    if (is_single(cfg_range_refine(all, GREATER, *first, false))) return true;
    *first = cfg_range_with_low_bits(cfg_range_any(all.width), 0, 1);
    return p->node_marks[n] & FEEDS_ADDRESS && !all.known_bits &&
           (node->kind == IR_READ_ONLY || node->kind == IR_LOAD);
}

/* What a comparison with a constant says of its other operand. */
static void add_implication(const program *p, supposition *made) {
    const ir_node *node = &p->ir->nodes[made->node];
    ir_value left = operand_of(p->ir, made->node, 0);
    scalar right = constant_of(p, operand_of(p->ir, made->node, 1));
    uint32_t orders = node->kind == IR_SCALAR ? cfg_orders_of(node->code) : 0,
             width = width_of(p->ir, left);
    if (!orders || !right.is_known || width == 1 || !made->is_shared) return;
    made->compared = left;
    made->implied = cfg_range_refine(
        cfg_range_any(width), lowest(made->range, false) ? orders : orders ^ ANY_ORDER,
        cfg_range_of(right.bits & low_bits(width), width), is_signed_comparison(node->code));
}

static supposition case_of(const machine *k, supposition first, bool is_second) {
    uint32_t width = first.range.width;
    if (is_second && is_single(first.range))
        first.range = cfg_range_from(lowest(first.range, false) + 1, low_bits(width) - 1, width);
    else if (is_second) first.range = cfg_range_with_low_bits(cfg_range_any(width), 1, 1);
    if (first.node && width == 1) add_implication(k->p, &first);
    return first;
}

/* Those that addresses depend on come first. */
static uint32_t list_candidates(const splitter *s, supposition *found) {
    const machine *k = &s->c->r.k;
    const program *p = k->p;
    uint32_t count = 0;
    for (uint32_t feeds = 2; feeds-- > 0;)
        for (ir_value n = 1; n < p->ir->node_count && count < MOST_CANDIDATES; n++) {
            range first;
            bool is_new = (p->node_marks[n] & FEEDS_ADDRESS) == feeds * FEEDS_ADDRESS &&
                          find_first_case(k, n, &first);
            for (uint32_t i = 0; is_new && i < count; i++)
                is_new = p->values->numbers[found[i].node] != p->values->numbers[n];
            if (is_new && is_fixed(k, n))
                found[count++] = (supposition){
                    .node = n, .loop = NONE, .range = first, .is_shared = is_shared_by_all(k, n)};
        }
    return count;
}

/* Whether no case of the latest pass, which had `whole` conflicts, has any. */
static bool prove_cases(splitter *s, uint32_t depth, uint32_t whole) {
    supposition candidates[MOST_CANDIDATES];
    if (!whole || whole == NONE || depth == MOST_SUPPOSITIONS) return !whole;
    for (uint32_t i = 0, count = list_candidates(s, candidates); i < count; i++) {
        uint32_t left[2];
        for (uint32_t k = 0; k < 2; k++)
            s->supposed[depth] = case_of(&s->c->r.k, candidates[i], k),
            left[k] = conflicts_if(s, depth + 1);
        if (most(left[0], left[1]) == NONE || least(left[0], left[1]) >= whole) continue;
        if (!prove_cases(s, depth + 1, left[1])) return false;
        s->supposed[depth] = case_of(&s->c->r.k, candidates[i], false);
        return !left[0] || prove_cases(s, depth + 1, conflicts_if(s, depth + 1));
    }
    return false;
}

/* Loops may help only together, so all that leave an index behind are split at once. */
static bool prove_by_loops(splitter *s) {
    const machine *k = &s->c->r.k;
    const program *p = k->p;
    supposition loops[MOST_LOOPS];
    uint32_t count = 0, whole = s->c->unexcused;
    for (position at = 0; at < ROW_COUNT(scheduled_block, p->blocks) && count < MOST_LOOPS; at++)
        if (block_in(p, at)->passes_on_index && k->loops[at].had_unknown_exit &&
            has_fixed_count(k, at))
            loops[count++] = (supposition){
                .loop = at, .range = cfg_range_with_low_bits(cfg_range_any(32), 0, 1)};
    for (uint32_t odd = 0; odd < 1u << count; odd++) {
        for (uint32_t i = 0; i < count; i++)
            s->supposed[i] = case_of(&s->c->r.k, loops[i], odd >> i & 1);
        if (count) whole = conflicts_if(s, count);
        if (k->cannot_suppose) return prove_cases(s, 0, conflicts_if(s, 0));
        if (!prove_cases(s, count, whole)) return false;
    }
    return true;
}

void cfg_split_cases(prover *c) {
    machine *k = &c->r.k;
    splitter s = {.c = c};
    prover whole = *c;
    if (k->steps > SPLIT_STEPS / 4) return;
    size_t bytes = ROW_COUNT(site, k->p->sites) * sizeof *c->of_site;
    site_findings *kept = NEW(k->arena, site_findings, ROW_COUNT(site, k->p->sites));
    if (!kept) return;
    memcpy(kept, c->of_site, bytes);
    c->conflicts = (cfg_list){0};
    k->suppositions = s.supposed;
    bool is_proved = prove_by_loops(&s);
    k->supposition_count = 0;
    c->conflicts = is_proved ? s.assumptions : whole.conflicts;
    c->unexcused = is_proved ? 0 : whole.unexcused;
    c->inexact = 0;
    c->added_barrier_diverges = false;
    if (!is_proved) memcpy(c->of_site, kept, bytes);
}
