/* Works facts out on demand, with no recursion. An attempt that lacks some facts is thrown away,
   and made again once they are there. */
#include "values/values.h"

enum { LEAST_STEPS = 1 << 16, STEPS_EACH = 64, LEAST_SEARCH_STEPS = 1 << 21 };

static bool find_graphs(cfg_values *v) {
    const cfg_ir *ir = v->ir;
    v->numbers = cfg_number_values(ir);
    v->loops = NEW(v->arena, cfg_tree_node, ir->block_count);
    v->loop_kinds = NEW(v->arena, uint8_t, ir->block_count);
    if (v->arena->has_failed) return false;
    v->arena->has_failed |=
        !cfg_graph_loops(&ir->successors, ir->block_count, ir->dominators, v->loops, v->loop_kinds);
    return cfg_find_guards(v);
}

/* What no assumption changes. The tests are copied, since each analysis adds its own. */
static bool share_graphs(cfg_values *v, const cfg_values *other) {
    v->numbers = other->numbers;
    v->loops = other->loops, v->loop_kinds = other->loop_kinds;
    v->post_dominators = other->post_dominators;
    v->first_test = other->first_test, v->guard = other->guard, v->is_tested = other->is_tested;
    if (!cfg_reserve(v->arena, &v->tests, other->tests.count + 1)) return false;
    if ((v->tests.count = other->tests.count))
        memcpy(v->tests.items, other->tests.items, v->tests.count * sizeof *v->tests.items);
    return true;
}

struct cfg_analysed {
    cfg_values *for_clearing, *with_defaults;
    const cfg_values *first; /* later ones share its graphs */
};

static struct cfg_analysed *analyses_of(const cfg_ir *ir) {
    cfg_module *m = ir->m;
    const cfg_list *settings = &m->indexes[CFG_SETTINGS];
    if (!m->own->analysed)
        m->own->analysed = NEW_ZEROS(m->arena, struct cfg_analysed, settings->count);
    return m->own->analysed ? &m->own->analysed[lower_bound(settings, ir->entry)] : NULL;
}

/* If the size is only a placeholder, so are the other defaults. */
static bool has_placeholder_size(const cfg_ir *ir) {
    const scalar *size = ir->size;
    return size[0].bits <= 1 && size[1].bits <= 1 && size[2].bits <= 1 &&
           (size[0].is_default || size[1].is_default || size[2].is_default);
}

cfg_values *cfg_begin_values(const cfg_ir *ir, values_user user, ir_label without_back_edges) {
    cfg_arena *arena = ir->m->arena;
    struct cfg_analysed *all = analyses_of(ir);
    cfg_values *v = NEW(arena, cfg_values, 1);
    if (!v || !all) return NULL;
    *v = (cfg_values){ir,
                      arena,
                      user != FOR_CLEARING && !has_placeholder_size(ir),
                      without_back_edges,
                      .user = user,
                      .assumes_no_wrap = user == FOR_CLEARING};
    v->budget.limit = LEAST_STEPS + STEPS_EACH * ((uint64_t)ir->node_count + ir->block_count);
    v->search_budget.limit = LEAST_SEARCH_STEPS + 8 * (uint64_t)ir->block_count;
    v->visited = NEW_ZEROS(arena, uint32_t, ir->block_count);
    v->row_of = NEW_ZEROS(arena, uint32_t, ir->node_count);
    if (arena->has_failed || !(all->first ? share_graphs(v, all->first) : find_graphs(v)))
        return NULL;
    if (!all->first) all->first = v;
    return v;
}

cfg_values *cfg_values_of(const cfg_ir *ir, values_user user) {
    struct cfg_analysed *all = analyses_of(ir);
    if (!all) return NULL;
    cfg_values **kept = user == FOR_CLEARING ? &all->for_clearing : &all->with_defaults, *v = *kept;
    if (v && v->user == user) return v;
    /* Each user gets a whole budget. Facts that were found past one are too weak to hand on. */
    if (!v || v->budget.spent > v->budget.limit) return *kept = cfg_begin_values(ir, user, NONE);
    v->user = user;
    v->budget.spent = v->search_budget.spent = 0;
    return v;
}

static void evaluate_opaque(cfg_values *v, ir_value n, fact *f) {
    ir_label block = v->ir->nodes[n].block;
    fact pointer;
    cfg_know_nothing(v, f, n);
    if (!v->is_steady || !v->is_steady[n - v->ir->nodes[n].leaf]) return;
    cfg_know(v, &pointer, operand_of(v->ir, n, 0), v->first_test[block], block);
    f->variance.is_uniform = pointer.variance.is_uniform;
    cfg_make_atom(v, f, n);
}

static void evaluate(cfg_values *v, ir_value n, fact *f) {
    switch (v->ir->nodes[n].kind) {
    case IR_PHI: cfg_evaluate_phi(v, n, f); break;
    case IR_LOAD:
    case IR_OPAQUE: evaluate_opaque(v, n, f); break;
    case IR_UNDEFINED:
    case IR_STORE:
    case IR_REMOVED: cfg_know_nothing(v, f, n); break;
    default:
        if (!cfg_want_operands(v, n)) cfg_evaluate_operation(v, n, f);
    }
}

/* Returns whether anything was wanted, in which case the caller asks its question again. */
static bool solve_wanted(cfg_values *v) {
    bool was_wanted = v->wanted.count;
    while (v->wanted.count && !v->arena->has_failed) {
        uint32_t height = v->wanted.count;
        ir_value n = v->wanted.items[height - 1];
        if (v->row_of[n] < FIRST_ROW) {
            fact f;
            v->row_of[n] = BEING_SOLVED;
            v->budget.spent += 4 + v->ir->nodes[n].operand_count;
            evaluate(v, n, &f);
            if (v->wanted.count > height) continue;
            uint32_t start = v->facts.count;
            if (append(v->arena, &v->facts, &f, size_of_fact(&f)) != NONE)
                v->row_of[n] = FIRST_ROW + start;
        }
        v->wanted.count--;
    }
    return was_wanted && !v->arena->has_failed;
}

fact cfg_fact_at(cfg_values *v, ir_value n, ir_label block) {
    fact f;
    do cfg_know(v, &f, n, v->first_test[block], block);
    while (solve_wanted(v));
    return f;
}

/* By its own condition, and by those that guard it within its loop. */
bool cfg_can_take(cfg_values *v, ir_label from, ir_label to) {
    ir_label start = loop_of(v, from) == NONE ? from : loop_of(v, from);
    bool is_dead;
    do is_dead = cfg_is_path_dead(v, start, from, to);
    while (solve_wanted(v));
    return !is_dead;
}

/* By block. NULL without memory. */
const bool *cfg_find_live_blocks(cfg_values *v) {
    const cfg_ir *ir = v->ir;
    bool *is_live = NEW_ZEROS(v->arena, bool, ir->block_count), is_dead;
    ir_label *pending = NEW_ZEROS(v->arena, ir_label, ir->block_count);
    if (!is_live || !pending) return NULL;
    is_live[0] = true;
    for (uint32_t i = 0, count = 1; i < count; i++)
        FOR_ADJACENT(next, ir->successors, pending[i]) {
            if (is_live[next]) continue;
            do is_dead = cfg_is_edge_dead(v, pending[i], next);
            while (solve_wanted(v));
            if (!is_dead) is_live[pending[count++] = next] = true;
        }
    cfg_release(pending);
    return is_live;
}
