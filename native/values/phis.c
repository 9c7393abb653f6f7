/* The facts of phis. No loop is iterated to a fixed point. For a value that each iteration updates
   by one operation, a range is guessed, and kept only if an iteration cannot leave it:

       for (i = t; i < 256; i += 64)      any i that gets to the back edge is below 256,
                                          so i is below 320, and is t + 64 * k for a uniform k */
#include "values/values.h"

enum { LARGEST_REGION = 256 };

/* `n` as it arrives at `to` from `from`. */
static void know_on_edge(cfg_values *v, fact *f, ir_value n, ir_label from, ir_label to) {
    uint32_t kept = v->tests.count;
    cfg_know(v, f, n, cfg_add_edge_tests(v, from, to, v->first_test[from]), to);
    v->tests.count = kept;
}

/* How the choice among a join's parents varies: as all the branches since its dominator do. */
static variance variance_of_choice(cfg_values *v, ir_label join) {
    const cfg_ir *ir = v->ir;
    ir_label pending[LARGEST_REGION] = {join}, start = ir->dominators[join].parent;
    variance found = {NONE, true}, unknown = {loop_of(v, join), false};
    fact condition;
    v->visit++;
    for (uint32_t i = 0, count = 1; i < count; i++) {
        if (pending[i] == start) continue;
        FOR_ADJACENT(parent, ir->predecessors, pending[i]) {
            v->budget.spent++;
            if (!is_reachable(ir, parent) || v->visited[parent] == v->visit) continue;
            if (parent >= pending[i] || count == LARGEST_REGION) return unknown;
            v->visited[pending[count++] = parent] = v->visit;
            if (degree(&ir->successors, parent) < 2) continue;
            cfg_know(v, &condition, ir->blocks[parent].condition, v->first_test[parent], join);
            found = combined(v, found, condition.variance);
        }
    }
    return found;
}

static void evaluate_join(cfg_values *v, ir_value phi, fact *f) {
    const cfg_ir *ir = v->ir;
    ir_label block = ir->nodes[phi].block;
    ir_value only = NONE;
    bool has_choice = false, stays_small = true;
    fact each;
    f->range = cfg_range_empty(width_of(ir, phi));
    f->variance = (variance){NONE, true};
    FOR_INPUTS(incoming, i, ir, phi) {
        ir_label parent = incoming_block(ir, phi, i);
        if (cfg_is_path_dead(v, ir->dominators[block].parent, parent, block)) continue;
        know_on_edge(v, &each, incoming, parent, block);
        f->range = cfg_range_join(f->range, each.range);
        /* What a test on the way says of a value does not make it uniform among those that join. */
        cfg_know(v, &each, incoming, 0, block);
        f->variance = combined(v, f->variance, each.variance);
        stays_small &= cfg_stays_small(&each);
        has_choice |= only != NONE && only != incoming;
        only = incoming;
    }
    if (has_choice) f->variance = combined(v, f->variance, variance_of_choice(v, block));
    if (has_choice || only == NONE) {
        f->is_unsigned_sum = stays_small;
        cfg_make_atom(v, f, phi);
    } else {
        each.range = f->range;
        *f = each;
    }
}

/* What one iteration does to a header's phi: `next` is `code` of the phi and of `other`. */
typedef struct {
    ir_value phi, next;
    operation operation;
    uint32_t side;  /* of the phi among the operands */
    uint32_t tests; /* that hold on the back edge */
    fact other;
} update;

/* `other` is taken as the latch sees it, since invocations may leave an inner loop with different
 * ones. */
static bool find_update(cfg_values *v, update *u, ir_label latch) {
    const cfg_ir *ir = v->ir;
    const ir_node *next = &ir->nodes[u->next];
    u->side = v->numbers[operand_of(ir, u->next, 1)] == u->phi;
    ir_value other = operand_of(ir, u->next, !u->side);
    if (next->kind != IR_SCALAR || next->operand_count != 2 || !is_integer(next) ||
        v->numbers[operand_of(ir, u->next, u->side)] != u->phi || !is_integer(&ir->nodes[other]) ||
        width_of(ir, other) != next->width || next->code == OpSelect)
        return false;
    u->operation = (operation){next->code, next->width, next->width};
    cfg_know(v, &u->other, other, v->first_test[next->block], latch);
    return true;
}

static range after_iteration(cfg_values *v, const update *u, range before) {
    range operands[3] = {u->other.range, u->other.range, u->other.range};
    cfg_refine_by_tests(v, u->phi, &before, u->tests);
    operands[u->side] = before;
    range after = cfg_range_apply(u->operation, operands);
    cfg_refine_by_tests(v, u->next, &after, u->tests);
    return after;
}

/* The guesses: that it stays as it starts, or never goes below or above that, in either sign. */
static range invariant_range(cfg_values *v, const update *u, range start) {
    uint32_t width = start.width;
    range found = cfg_range_join(start, after_iteration(v, u, cfg_range_any(width)));
    if (is_empty(start) || cfg_range_includes(start, after_iteration(v, u, start))) return start;
    for (uint32_t guess = 0; guess < 4; guess++) {
        range tried =
            cfg_range_refine(found, guess & 1 ? LESS | EQUAL : GREATER | EQUAL, start, guess & 2);
        if (cfg_range_includes(tried, found)) continue;
        range after = after_iteration(v, u, tried);
        if (cfg_range_includes(tried, after)) found = cfg_range_join(start, after);
    }
    return found;
}

/* A counter is its start, plus some number of times what divides each of its steps. */
static bool add_steps(const cfg_values *v, const update *u, fact *f, range reached) {
    const form *step = &u->other.form;
    bool is_sum = u->operation.code == OpIAdd;
    if (!is_sum && (u->operation.code != OpISub || u->side)) return false;
    uint64_t divisor = magnitude(step->constant), most_steps = low_bits(step->width);
    for (uint32_t i = 0; i < step->count; i++)
        divisor = common_divisor(divisor, magnitude(step->terms[i].factor));
    if (!divisor) return true;
    int64_t factor = step->count ? (int64_t)divisor : step->constant;
    /* One that goes up by a constant, and is never near enough to the end to wrap. */
    if (is_sum && !step->count && factor > 0 && highest(reached, false) <= most_steps - divisor)
        most_steps = highest(reached, false) / divisor;
    variance how = {v->ir->nodes[u->phi].block, u->other.variance.is_uniform};
    form steps;
    set_constant(&steps, 0, step->width);
    steps.terms[steps.count++] = (term){atom_named(ATOM_STEPS, u->phi), 1, 0, most_steps, how};
    bool is_upward = u->other.is_unsigned_sum && step->constant >= 0;
    for (uint32_t i = 0; i < step->count; i++) is_upward &= step->terms[i].factor > 0;
    f->is_unsigned_sum &= is_sum && is_upward && v->ir->nodes[u->next].is_unsigned;
    f->has_counter = true;
    f->variance = combined(v, f->variance, how);
    return cfg_form_add(&f->form, &steps, is_sum ? factor : (int64_t)(0 - (uint64_t)factor));
}

static void evaluate_header(cfg_values *v, ir_value phi, uint32_t entering, fact *f) {
    const cfg_ir *ir = v->ir;
    ir_label header = ir->nodes[phi].block, latch = incoming_block(ir, phi, !entering);
    update u = {.phi = phi, .next = operand_of(ir, phi, !entering)};
    uint32_t wanted = v->wanted.count;
    know_on_edge(v, f, operand_of(ir, phi, entering), incoming_block(ir, phi, entering), header);
    if (v->numbers[u.next] == phi || header == v->without_back_edges) return;
    uint32_t kept = v->tests.count;
    range reached;
    variance how = {header, false};
    bool has_form = false, was_small = cfg_stays_small(f), stays_small = false;
    u.tests = cfg_add_edge_tests(v, latch, header, v->first_test[latch]);
    if (is_integer(&ir->nodes[phi]) && find_update(v, &u, latch)) {
        /* An attempt that lacks a fact is thrown away, so it need not guess. */
        reached = v->wanted.count > wanted ? f->range : invariant_range(v, &u, f->range);
        how.is_uniform = f->variance.is_uniform && u.other.variance.is_uniform;
        stays_small = was_small && !u.side &&
                      cfg_keeps_small(u.operation.code, true, cfg_stays_small(&u.other));
        has_form = !is_empty(reached) && add_steps(v, &u, f, reached);
    } else {
        cfg_know(v, &u.other, u.next, u.tests, latch);
        reached = cfg_range_join(f->range, u.other.range);
    }
    v->tests.count = kept;
    f->range = reached;
    if (has_form) return;
    f->variance = how;
    f->is_unsigned_sum = stays_small;
    cfg_make_atom(v, f, phi);
}

void cfg_evaluate_phi(cfg_values *v, ir_value phi, fact *f) {
    const cfg_ir *ir = v->ir;
    ir_label block = ir->nodes[phi].block;
    uint32_t back_edges = 0, entering = 0;
    bool is_well_typed = block && is_reachable(ir, block);
    FOR_INPUTS(incoming, i, ir, phi) {
        if (incoming_block(ir, phi, i) >= block) back_edges++;
        else entering = i;
        is_well_typed &= width_of(ir, incoming) == width_of(ir, phi);
    }
    bool is_simple_loop = back_edges == 1 && ir->nodes[phi].operand_count == 2 &&
                          v->loop_kinds[block] == CFG_REDUCIBLE;
    if (is_well_typed && !back_edges) evaluate_join(v, phi, f);
    else if (is_well_typed && is_simple_loop) evaluate_header(v, phi, entering, f);
    else cfg_know_nothing(v, f, phi);
    cfg_settle(v, f, phi);
}
