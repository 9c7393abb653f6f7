/* A counter that is only added to gives each addition another result, its ticket. So two
   invocations cannot meet at an index that is their ticket, and only one has the ticket that a test
   asks for:

       list[atomicAdd(count, 1)] = x;            if (atomicAdd(count, 1) == 0) first = t;

   That holds for as long as nothing resets the counter, and it does not wrap around. */
#include "checkers/workgroup.h"

typedef struct {
    atomic_result drawn;
    uint32_t depth;    /* of the index that it is */
    ir_value compared; /* or the value that it equals; if that is 0, `literal` */
    uint64_t literal;
} ticket;

struct site_tickets {
    bool is_worked_out;
    ticket as_index, as_test;
};

/* The indexes from a variable to the one element that an access touches. */
typedef struct {
    uint32_t count;
    chain_index at[CFG_DEEPEST_INDEX];
} index_path;

static bool find_path(const program *p, const site *own, index_path *found) {
    ir_value pointer = own->pointer;
    found->count = 0;
    if (own->object == NONE || object_at(p, own->object)->is_aliased || !own->is_exact ||
        own->lines > 1 || own->accessor != EACH_INVOCATION)
        return false;
    for (uint32_t i = 0; i < CFG_DEEPEST_INDEX && p->ir->nodes[pointer].kind == IR_ADDRESS &&
                         p->ir->nodes[pointer].code == OpAccessChain;
         i++)
        pointer = operand_of(p->ir, pointer, 0);
    if (p->ir->nodes[pointer].kind != IR_VARIABLE) return false;
    found->count = cfg_list_indexes(p, own->pointer, found->at);
    return found->count || pointer == own->pointer;
}

static bool is_constant_index(const program *p, chain_index index) {
    return p->ir->nodes[index.node].kind == IR_CONSTANT;
}

/* Invocations that use different counters of an array may have one ticket. So the access must be
   told apart by the same indexes, as in `list[bin][atomicAdd(count[bin], 1)]`. */
static bool has_indexes_of(const program *p, const index_path *own, const index_path *counter) {
    for (uint32_t i = 0; i < counter->count; i++) {
        bool has_it = is_constant_index(p, counter->at[i]);
        for (uint32_t k = 0; k < own->count; k++)
            has_it |=
                p->values->numbers[own->at[k].node] == p->values->numbers[counter->at[i].node];
        if (!has_it) return false;
    }
    return true;
}

/* Whether a node may run after an atomic, and ahead of an access that uses its latest result. */
static bool may_lie_between(const program *p, ir_value n, ir_value atomic, ir_value use) {
    const cfg_values *v = p->values;
    ir_label start = block_of(p, n);
    bool repeats = false;
    if (is_earlier(p, n, atomic)) return false;
    for (ir_label loop = loop_of(v, start);
         loop != NONE && !is_in_loop(v, block_of(p, atomic), loop); loop = v->loops[loop].parent)
        start = loop, repeats = true;
    return repeats ? start <= block_of(p, use) : is_earlier(p, n, use);
}

static bool is_ticket(machine *k, atomic_result drawn, const site *use, const index_path *path) {
    const program *p = k->p;
    const site *counter = drawn.site == NONE ? NULL : site_at(p, drawn.site);
    index_path counter_path;
    if (!counter || !counter->increment || counter->may_be_reset ||
        magnitude(drawn.factor) > LARGEST_INCREMENT || !find_path(p, counter, &counter_path) ||
        !has_indexes_of(p, path, &counter_path))
        return false;
    k->steps += ROW_COUNT(barrier, p->barriers) / 8;
    for (uint32_t i = 0; i < ROW_COUNT(barrier, p->barriers); i++) {
        const barrier *each = &ROWS(barrier, p->barriers)[i];
        if (each->reset_after & bit_of(counter->object) &&
            may_lie_between(p, each->node, counter->node, use->node))
            return false;
    }
    return true;
}

static bool is_same_for_all(const program *p, ir_value n) {
    variance own = cfg_fact_at(p->values, n, block_of(p, n)).variance;
    return own.is_uniform && own.loop == NONE;
}

static site_tickets tickets_of(machine *k, const site *own) {
    const program *p = k->p;
    site_tickets found = {true, {.drawn.site = NONE}, {.drawn.site = NONE}};
    result_test tests[MOST_RESULT_TESTS];
    index_path path;
    if (!find_path(p, own, &path)) return found;
    for (uint32_t i = 0; i < path.count; i++) {
        atomic_result drawn = cfg_atomic_result_in(p, path.at[i].node, block_of(p, own->node));
        if (is_ticket(k, drawn, own, &path)) found.as_index = (ticket){drawn, .depth = i};
    }
    for (uint32_t i = cfg_list_result_tests(p, block_of(p, own->node), tests); i-- > 0;) {
        test each = tests[i].test;
        if (p->ir->nodes[each.right].kind == IR_CONSTANT)
            each.literal = p->ir->nodes[each.right].bits, each.right = 0;
        if (each.orders == EQUAL && (!each.right || is_same_for_all(p, each.right)) &&
            is_ticket(k, tests[i].result, own, &path))
            found.as_test = (ticket){tests[i].result, 0, each.right, each.literal};
    }
    return found;
}

static bool are_of_one_counter(const program *p, const ticket *a, const ticket *b,
                               bool is_one_site) {
    if (a->drawn.site == NONE || b->drawn.site == NONE) return false;
    if (is_one_site) return true;
    ir_value first = site_at(p, a->drawn.site)->pointer,
             second = site_at(p, b->drawn.site)->pointer;
    return p->values->numbers[first] == p->values->numbers[second] &&
           place_of(p->ir, first)->is_exact && a->drawn.factor == b->drawn.factor;
}

/* An addition owns all the numbers from its ticket up to the next. */
static bool are_other_indexes(const program *p, const ticket *a, const ticket *b) {
    int64_t factor = a->drawn.factor;
    if (a->depth != b->depth || magnitude(a->drawn.offset) >> 31 ||
        magnitude(b->drawn.offset) >> 31)
        return false;
    int64_t ahead = (a->drawn.offset - b->drawn.offset) * (factor < 0 ? -1 : 1);
    const site *owner = site_at(p, ahead > 0 ? a->drawn.site : b->drawn.site);
    return magnitude(ahead) < magnitude(factor) * owner->increment;
}

static bool are_one_test(const ticket *a, const ticket *b) {
    return a->drawn.offset == b->drawn.offset && a->compared == b->compared &&
           a->literal == b->literal;
}

bool cfg_have_other_tickets(machine *k, site_tickets **known, uint32_t number, uint32_t other) {
    program *p = k->p;
    if (p->request->subject != CFG_WORKGROUP_MEMORY) return false;
    if (!*known && cfg_find_resets(p))
        *known = NEW_ZEROS(p->arena, site_tickets, ROW_COUNT(site, p->sites));
    if (!*known) return false;
    site_tickets *a = &(*known)[number], *b = &(*known)[other];
    if (!a->is_worked_out) *a = tickets_of(k, site_at(p, number));
    if (!b->is_worked_out) *b = tickets_of(k, site_at(p, other));
    return (are_of_one_counter(p, &a->as_index, &b->as_index, a == b) &&
            are_other_indexes(p, &a->as_index, &b->as_index)) ||
           (are_of_one_counter(p, &a->as_test, &b->as_test, a == b) &&
            are_one_test(&a->as_test, &b->as_test));
}
