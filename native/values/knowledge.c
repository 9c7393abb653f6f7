/* A fact as one block sees it: narrowed by the tests on the way there, and no longer uniform once
   its loop has been left, since invocations may have left in different iterations. */
#include "values/values.h"

/* The low bits that are known go into the constant, so that the factor shows them. */
void cfg_make_atom(const cfg_values *v, fact *f, ir_value n) {
    range r = f->range;
    set_constant(&f->form, r.low_bits, r.width);
    f->is_unsigned_sum |= is_empty(r) || highest(r, false) < MODEST;
    f->has_counter = false;
    if (is_empty(r) || r.known_bits >= r.width) return;
    uint32_t shift = r.known_bits;
    int64_t factor = as_signed(UINT64_C(1) << shift, r.width);
    f->form.terms[f->form.count++] =
        (term){atom_named(shift, v->numbers[n]), factor, lowest(r, false) >> shift,
               highest(r, false) >> shift, f->variance};
}

void cfg_know_nothing(const cfg_values *v, fact *f, ir_value n) {
    f->range = cfg_range_any(width_of(v->ir, n));
    f->variance = (variance){loop_of(v, v->ir->nodes[n].block), false};
    f->is_unsigned_sum = false;
    cfg_make_atom(v, f, n);
}

/* Lets the range, the form and the variance each narrow the others. */
void cfg_settle(const cfg_values *v, fact *f, ir_value n) {
    variance of_terms = {NONE, true};
    bool is_own_atom = f->form.count == 1 &&
                       f->form.terms[0].atom == atom_named(f->range.known_bits, v->numbers[n]);
    if (!is_own_atom) f->range = cfg_range_meet(f->range, cfg_form_range(&f->form));
    if (is_empty(f->range) || is_single(f->range)) cfg_make_atom(v, f, n);
    for (uint32_t i = 0; i < f->form.count; i++)
        of_terms = combined(v, of_terms, f->form.terms[i].variance);
    if (of_terms.is_uniform || !f->variance.is_uniform) f->variance = of_terms;
}

static const fact *stored_fact(cfg_values *v, ir_value n) {
    if (v->row_of[n] >= FIRST_ROW)
        return (const fact *)(const void *)(v->facts.items + v->row_of[n] - FIRST_ROW);
    if (v->row_of[n] == NO_ROW && v->budget.spent <= v->budget.limit) push(v->arena, &v->wanted, n);
    return NULL;
}

bool cfg_want_operands(cfg_values *v, ir_value n) {
    uint32_t before = v->wanted.count;
    FOR_INPUTS(operand, i, v->ir, n) stored_fact(v, operand);
    return v->wanted.count > before;
}

static range range_of(cfg_values *v, ir_value n) {
    const fact *f = stored_fact(v, n);
    return f ? f->range : cfg_range_any(width_of(v->ir, n));
}

bool cfg_refine_by_tests(cfg_values *v, ir_value n, range *known, uint32_t tests) {
    bool is_tested = false;
    if (!v->is_tested[v->numbers[n]] || !is_integer(&v->ir->nodes[n])) return false;
    FOR_TESTS(number, v, tests, MOST_GUARDS) {
        const test *t = &ROWS(test, v->tests)[number - 1];
        bool is_left = v->numbers[t->left] == v->numbers[n];
        if ((!is_left && v->numbers[t->right] != v->numbers[n]) ||
            width_of(v->ir, t->left) != known->width)
            continue;
        range other = t->right ? range_of(v, is_left ? t->right : t->left)
                               : cfg_range_of(t->literal, known->width);
        *known =
            cfg_range_refine(*known, is_left ? t->orders : swapped(t->orders), other, t->is_signed);
        is_tested = true;
    }
    return is_tested;
}

static void leave_loops(cfg_values *v, variance *own, ir_label block) {
    for (; own->loop != NONE && !is_in_loop(v, block, own->loop); v->budget.spent++)
        *own = (variance){v->loops[own->loop].parent, false};
}

void cfg_know(cfg_values *v, fact *f, ir_value n, uint32_t tests, ir_label block) {
    const fact *stored = stored_fact(v, n);
    if (stored) memcpy(f, stored, size_of_fact(stored));
    else cfg_know_nothing(v, f, n);
    leave_loops(v, &f->variance, block);
    for (uint32_t i = 0; i < f->form.count; i++) leave_loops(v, &f->form.terms[i].variance, block);
    if (!f->form.count || !cfg_refine_by_tests(v, n, &f->range, tests)) return;
    if (f->form.count == 1 && f->form.terms[0].atom == atom_named(0, v->numbers[n]))
        cfg_make_atom(v, f, n);
    cfg_settle(v, f, n);
}

bool cfg_is_edge_dead(cfg_values *v, ir_label from, ir_label to) {
    ir_value condition = v->ir->blocks[from].condition;
    if (to == v->without_back_edges && is_in_loop(v, from, to)) return true;
    if (!is_integer(&v->ir->nodes[condition])) return false;
    fact f;
    cfg_know(v, &f, condition, v->first_test[from], from);
    word_offset at = v->ir->m->blocks[v->ir->blocks[from].source].terminator;
    if (opcode_at(v->ir->m, at) == OpBranchConditional) {
        spv_id label = declared_id(v->ir->m, v->ir->m->blocks[v->ir->blocks[to].source].start);
        return !has_half(f.range, true_label(v->ir->m, at) == label);
    }
    /* A test of inequality narrows a range only at its ends, so their order matters. */
    uint32_t kept = v->tests.count, tests = cfg_add_edge_tests(v, from, to, 0);
    range before;
    do before = f.range, cfg_refine_by_tests(v, condition, &f.range, tests);
    while (!cfg_range_includes(f.range, before));
    v->tests.count = kept;
    return is_empty(f.range);
}

/* Whether an edge is dead, or one of those that guard it since `start`, which dominates it. */
bool cfg_is_path_dead(cfg_values *v, ir_label start, ir_label from, ir_label to) {
    bool is_dead = !is_reachable(v->ir, from) || cfg_is_edge_dead(v, from, to);
    for (uint32_t i = 0; i < MOST_GUARDS && !is_dead; i++) {
        to = v->guard[from];
        if (to == NONE || dominates(v->ir, to, start)) break;
        from = v->ir->dominators[to].parent;
        is_dead = cfg_is_edge_dead(v, from, to);
    }
    return is_dead;
}
