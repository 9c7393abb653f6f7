/* Finds the results of atomics in indexes and in the tests that guard a block. */
#include "checkers/workgroup.h"

atomic_result cfg_atomic_result_in(const program *p, ir_value n, ir_label block) {
    form sum = cfg_fact_at(p->values, n, block).form;
    ir_value source = sum.count == 1 ? subject_of_atom(sum.terms[0].atom) : 0;
    uint32_t count = ROW_COUNT(site, p->sites), row = 0;
    if (!source || sum.width < 32 || sum.terms[0].atom != atom_named(0, source))
        return (atomic_result){.site = NONE};
    BISECT(row, count, middle, site_at(p, middle)->node < source);
    const site *own = row < count ? site_at(p, row) : NULL;
    if (!own || own->node != source || !is_atomic_access(own->kind) || own->object == NONE ||
        object_at(p, own->object)->has_odd_atomics || object_at(p, own->object)->is_aliased ||
        width_of(p->ir, source) != sum.width)
        return (atomic_result){.site = NONE};
    return (atomic_result){row, sum.terms[0].factor, sum.constant};
}

/* `a && b` is a phi of `false` and `b`. So if it is true, `b` was computed and is true. */
static uint32_t add_short_circuit(cfg_values *v, test own, uint32_t list) {
    const cfg_ir *ir = v->ir;
    const ir_node *phi = &ir->nodes[own.left];
    test implied = {.orders = own.orders};
    uint32_t count = 0;
    if (phi->kind != IR_PHI || phi->width != 1 || own.right || own.literal ||
        v->loop_kinds[phi->block])
        return list;
    FOR_INPUTS(incoming, i, ir, own.left)
        if (cfg_truth_on_edge(ir, incoming, incoming_block(ir, own.left, i), phi->block) !=
            (own.orders == EQUAL))
            implied.left = incoming, count++;
    return count == 1 ? cfg_add_test(v, implied, list) : list;
}

uint32_t cfg_list_result_tests(const program *p, ir_label block,
                               result_test found[MOST_RESULT_TESTS]) {
    cfg_values *v = p->values;
    uint32_t tests = v->first_test[block], count = 0;
    FOR_TESTS(number, v, v->first_test[block], MOST_GUARDS)
        tests = add_short_circuit(v, test_at(v, number), tests);
    FOR_TESTS(number, v, tests, 2 * MOST_GUARDS) {
        test own = test_at(v, number);
        for (uint32_t side = 0; side < 2 && own.left && count < MOST_RESULT_TESTS; side++) {
            atomic_result result = cfg_atomic_result_in(p, own.left, p->ir->nodes[own.left].block);
            if (result.site != NONE) found[count++] = (result_test){result, own};
            own = (test){0, own.right, own.left, 0, (uint8_t)swapped(own.orders), own.is_signed};
        }
    }
    return count;
}
