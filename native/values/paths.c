/* Whether control can get to a block: a search back to the entry point, for a path whose tests do
   not contradict each other. In doubt there is one. Floats are taken not to be NaN.

       if (a < b) x = 1;             No path skips both stores,
       else if (a >= b) x = 2;       since a >= b and a < b cannot both hold. */
#include "values/values.h"

enum { MOST_STEPS = 512, MOST_TESTS = 64, MOST_VALUES = 12 };

const cfg_tree_node *cfg_post_dominators(cfg_values *v) {
    const cfg_ir *ir = v->ir;
    if (!v->post_dominators && !v->arena->has_failed)
        v->post_dominators = cfg_post_dominator_tree(v->arena, &ir->successors, &ir->predecessors,
                                                     ir->block_count, NULL);
    return v->post_dominators;
}

bool cfg_is_inevitable(cfg_values *v, ir_label from, ir_label block) {
    return from == block ||
           (cfg_post_dominators(v) && is_ancestor(v->post_dominators, block, from));
}

/* Some values that tests relate to each other. */
typedef struct {
    uint32_t count;
    ir_value nodes[MOST_VALUES];
    range ranges[MOST_VALUES];
    uint8_t orders[2][MOST_VALUES][MOST_VALUES]; /* unsigned, and signed */
} relations;

static uint32_t find_value(const cfg_values *v, const relations *r, ir_value n) {
    for (uint32_t i = 0; i < r->count && n; i++)
        if (v->numbers[r->nodes[i]] == v->numbers[n]) return i;
    return NONE;
}

static uint32_t add_value(cfg_values *v, relations *r, ir_value n) {
    uint32_t i = find_value(v, r, n);
    if (i != NONE || r->count == MOST_VALUES) return i;
    const ir_node *node = &v->ir->nodes[n];
    r->nodes[i = r->count++] = n;
    r->ranges[i] = cfg_fact_at(v, n, node->block).range;
    for (uint32_t k = 0; k <= i; k++) {
        const ir_node *other = &v->ir->nodes[r->nodes[k]];
        uint8_t orders = k == i ? EQUAL : ANY_ORDER;
        if (node->is_float && other->is_float && node->kind == IR_CONSTANT &&
            other->kind == IR_CONSTANT) {
            double a = cfg_float_value(node->bits, node->width),
                   b = cfg_float_value(other->bits, other->width);
            orders = a < b ? LESS : a > b ? GREATER : EQUAL;
        }
        r->orders[0][i][k] = r->orders[1][i][k] = orders;
        r->orders[0][k][i] = r->orders[1][k][i] = (uint8_t)swapped(orders);
    }
    return i;
}

static bool is_variable_in(const cfg_values *v, const relations *r, ir_value n) {
    return v->ir->nodes[n].kind != IR_CONSTANT && find_value(v, r, n) != NONE;
}

/* Returns whether it changed anything. */
static bool narrow(relations *r, uint32_t i, uint32_t orders, range other, bool is_signed) {
    if (other.width != r->ranges[i].width) return false;
    range before = r->ranges[i];
    r->ranges[i] = cfg_range_refine(before, orders, other, is_signed);
    return !cfg_range_includes(r->ranges[i], before);
}

static bool apply_test(cfg_values *v, relations *r, test t) {
    uint32_t count = r->count, a = add_value(v, r, t.left),
             b = t.right ? add_value(v, r, t.right) : a;
    if (a == NONE || b == NONE) return false;
    if (!t.right) return narrow(r, a, t.orders, cfg_range_of(t.literal, r->ranges[a].width), false);
    bool has_changed = r->count > count;
    for (uint32_t sign = 0; sign < 2; sign++) {
        /* In the other sign, it only tells whether they are equal. */
        uint32_t orders =
            sign == t.is_signed || t.orders == EQUAL ? t.orders : t.orders | LESS | GREATER;
        r->orders[sign][a][b] &= (uint8_t)orders;
        r->orders[sign][b][a] &= (uint8_t)swapped(orders);
    }
    if (v->ir->nodes[t.left].is_float) return has_changed;
    has_changed |= narrow(r, a, t.orders, r->ranges[b], t.is_signed);
    return narrow(r, b, swapped(t.orders), r->ranges[a], t.is_signed) || has_changed;
}

/* How a can compare with c, given how it does with b, and b with c. */
static uint8_t chained(uint8_t first, uint8_t second) {
    if (first == EQUAL || second == EQUAL) return first == EQUAL ? second : first;
    uint8_t both = (first | second) & (LESS | GREATER);
    return both == (LESS | GREATER) ? ANY_ORDER : both | (first & second & EQUAL);
}

static bool has_an_order(relations *r, uint32_t sign) {
    for (uint32_t b = 0; b < r->count; b++)
        for (uint32_t a = 0; a < r->count; a++)
            for (uint32_t c = 0; c < r->count; c++)
                if (!(r->orders[sign][a][c] &=
                      chained(r->orders[sign][a][b], r->orders[sign][b][c])) ||
                    is_empty(r->ranges[a]))
                    return false;
    return true;
}

/* Whether the tests ahead of `older` in a list agree with those that share their values. */
static bool is_consistent(cfg_values *v, uint32_t list, uint32_t older) {
    for (uint32_t new = list; new != older; new = test_at(v, new).next) {
        relations r;
        r.count = 0;
        apply_test(v, &r, test_at(v, new));
        for (uint32_t pass = 0, has_changed = true; pass < MOST_VALUES && has_changed; pass++) {
            has_changed = false;
            FOR_TESTS(number, v, list, MOST_TESTS) {
                test t = test_at(v, number);
                if (is_variable_in(v, &r, t.left) || is_variable_in(v, &r, t.right))
                    has_changed |= apply_test(v, &r, t);
            }
        }
        if (!has_an_order(&r, 0) || !has_an_order(&r, 1)) return false;
    }
    return true;
}

static bool is_phi_of(const cfg_values *v, ir_value n, ir_label block) {
    const ir_node *node = &v->ir->nodes[v->numbers[n]];
    return node->kind == IR_PHI && node->block == block;
}

static ir_value coming_from(const cfg_values *v, ir_value n, ir_label parent, ir_label block) {
    if (!is_phi_of(v, n, block)) return n;
    FOR_INPUTS(incoming, i, v->ir, v->numbers[n])
        if (incoming_block(v->ir, v->numbers[n], i) == parent && incoming) return incoming;
    return n;
}

/* One path, which is known from `block` on. `checked` is the part of its tests that agree. */
typedef struct {
    ir_label block;
    uint32_t tests, checked;
    ir_label repeated; /* the loop into whose previous iteration it has gone back, or NONE */
} path;

/* A test of a phi is also one of the value that came along the edge. Once the path has gone back
   into an earlier iteration, it is no longer known which iteration that is. */
static path extended(cfg_values *v, path p, ir_label parent) {
    bool knows_phis = !v->loop_kinds[p.block] || p.repeated == NONE;
    path longer = {parent, cfg_add_edge_tests(v, parent, p.block, p.tests), p.tests,
                   p.repeated == p.block ? NONE : p.repeated};
    FOR_TESTS(number, v, knows_phis ? p.tests : 0, MOST_TESTS) {
        test t = test_at(v, number), earlier = t;
        earlier.left = coming_from(v, t.left, parent, p.block);
        earlier.right = coming_from(v, t.right, parent, p.block);
        if (earlier.left != t.left || earlier.right != t.right)
            longer.tests = cfg_add_test(v, earlier, longer.tests);
    }
    return longer;
}

/* Along a back edge, only the tests of what the loop does not change still hold. */
static path repeated(cfg_values *v, path p, ir_label latch) {
    uint32_t kept = 0;
    FOR_TESTS(number, v, p.tests, MOST_TESTS) {
        test t = test_at(v, number);
        if (!changes_in(v, t.left, p.block) && !changes_in(v, t.right, p.block) &&
            !changes_in(v, v->numbers[t.left], p.block) &&
            !changes_in(v, v->numbers[t.right], p.block))
            kept = cfg_add_test(v, t, kept);
    }
    return (path){latch, cfg_add_edge_tests(v, latch, p.block, kept), kept, p.block};
}

/* The branches between a join and its dominator cannot matter if they all lead there. By block,
   this finds how far back a search can skip so. */
static bool find_skips(cfg_values *v) {
    const cfg_ir *ir = v->ir;
    if (v->skips_to || !(v->skips_to = NEW(v->arena, ir_label, ir->block_count)))
        return v->skips_to;
    for (ir_label b = 0; b < ir->block_count; b++) {
        ir_label above = ir->dominators[b].parent;
        v->skips_to[b] = above < b && !v->loop_kinds[b] && cfg_is_inevitable(v, above, b) &&
                                 (degree(&ir->predecessors, b) > 1 || !ir->blocks[above].condition)
                             ? v->skips_to[above]
                             : b;
    }
    return true;
}

/* It must stop at a phi that the path has tested. */
static ir_label skipped_to(const cfg_values *v, path p) {
    ir_label found = v->skips_to[p.block];
    FOR_TESTS(number, v, p.tests, MOST_TESTS)
        for (uint32_t side = 0; side < 2; side++) {
            const ir_node *node =
                &v->ir
                     ->nodes[v->numbers[side ? test_at(v, number).right : test_at(v, number).left]];
            if (node->kind == IR_PHI && node->block > found &&
                dominates(v->ir, node->block, p.block))
                found = node->block;
        }
    return found;
}

static bool search(cfg_values *v, path start) {
    const cfg_ir *ir = v->ir;
    path pending[MOST_STEPS];
    uint32_t count = 0, steps = 0;
    for (pending[count++] = start; count;) {
        path p = pending[--count];
        if (!is_consistent(v, p.tests, p.checked)) continue;
        steps += p.tests == p.checked ? 1 : 4;
        v->search_budget.spent += p.tests == p.checked ? 1 : 16;
        if (v->search_budget.spent > v->search_budget.limit) return true;
        p.block = skipped_to(v, p);
        if (!p.block || steps + degree(&ir->predecessors, p.block) >= MOST_STEPS) return true;
        FOR_ADJACENT(parent, ir->predecessors, p.block) {
            bool is_back = dominates(ir, p.block, parent);
            if (!is_reachable(ir, parent) || (is_back && p.repeated != NONE)) continue;
            if ((parent > p.block && !is_back) || count == MOST_STEPS)
                return true; /* irreducible */
            if (cfg_can_take(v, parent, p.block))
                pending[count++] = is_back ? repeated(v, p, parent) : extended(v, p, parent);
        }
    }
    return false;
}

bool cfg_can_happen(cfg_values *v, ir_label block, const ir_label *edges, uint32_t edge_count) {
    uint32_t kept = v->tests.count, tests = 0;
    bool is_possible = is_reachable(v->ir, block);
    for (uint32_t i = 0; i < 2 * edge_count && is_possible; i += 2) {
        is_possible = cfg_can_take(v, edges[i], edges[i + 1]);
        /* Once a loop has ended, a test in it may have been made again with other values. */
        ir_label loop = loop_of(v, edges[i]);
        if (loop == NONE || is_in_loop(v, block, loop))
            tests = cfg_add_edge_tests(v, edges[i], edges[i + 1], tests);
    }
    is_possible = is_possible && (!find_skips(v) || search(v, (path){block, tests, 0, NONE}));
    v->tests.count = kept;
    return is_possible;
}
