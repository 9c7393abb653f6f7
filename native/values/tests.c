/* What holds when an edge is taken, as comparisons. This reads only the shape of the conditions. */
#include "values/values.h"

enum { MOST_PARTS = 16 };

static ir_value original(const cfg_ir *ir, ir_value n) {
    for (uint32_t i = 0; i < MOST_PARTS && ir->nodes[n].kind == IR_COPY; i++)
        n = operand_of(ir, n, 0);
    return n;
}

static uint32_t append_test(cfg_values *v, test new, uint32_t list) {
    const ir_node *left = &v->ir->nodes[new.left], *right = &v->ir->nodes[new.right];
    if (!left->width ||
        (new.right && (left->width != right->width || left->is_float != right->is_float)))
        return list;
    new.next = list;
    v->is_tested[v->numbers[new.left]] = v->is_tested[v->numbers[new.right]] = true;
    uint32_t row = APPEND(v->arena, &v->tests, new);
    return row == NONE ? list : row + 1;
}

/* A test of a bool also adds what follows for the comparisons that it is made of. */
uint32_t cfg_add_test(cfg_values *v, test new, uint32_t list) {
    const cfg_ir *ir = v->ir;
    test pending[MOST_PARTS] = {new};
    for (uint32_t i = 0, count = 1; i < count; i++) {
        ir_value n = original(ir, pending[i].left), a = operand_of(ir, n, 0),
                 b = operand_of(ir, n, 1);
        const ir_node *node = &ir->nodes[n];
        bool is_bool =
            node->kind == IR_SCALAR && node->width == 1 && !pending[i].right && !pending[i].literal;
        bool holds = !(pending[i].orders & EQUAL);
        uint8_t orders = (uint8_t)(is_bool ? cfg_orders_of(node->code) : 0);
        if (orders && a && b) {
            test compared = {
                0, a, b, 0, holds ? orders : ANY_ORDER & ~orders, is_signed_comparison(node->code)};
            list = append_test(v, compared, list);
            continue;
        }
        list = append_test(v, pending[i], list);
        if (!is_bool || count + 2 > MOST_PARTS) continue;
        if (node->code == OpLogicalNot) {
            pending[count++] = (test){.left = a, .orders = holds ? EQUAL : GREATER};
        } else if (node->code == (holds ? OpLogicalAnd : OpLogicalOr)) {
            pending[count++] = (test){.left = a, .orders = pending[i].orders};
            pending[count++] = (test){.left = b, .orders = pending[i].orders};
        }
    }
    return list;
}

/* A case says what the selector is, if one literal leads there. The default says what it is not. */
static uint32_t add_switch_tests(cfg_values *v, word_offset at, ir_value selector, spv_id label,
                                 uint32_t list) {
    const cfg_module *m = v->ir->m;
    uint32_t pair = cfg_case_words(m, at), found = 0;
    bool is_default = switch_default(m, at) == label;
    test equal = {.left = selector, .orders = EQUAL};
    if (!is_default && length_at(m, at) > 16 * MOST_GUARDS) return list;
    for (uint32_t i = FIRST_CASE; pair && i < length_at(m, at) && found < MOST_GUARDS; i += pair) {
        if ((m->words[at + i + pair - 1] == label) == is_default) continue;
        uint64_t high = pair > 2 ? m->words[at + i + 1] : 0;
        equal.literal = (high << 32 | m->words[at + i]) & low_bits(width_of(v->ir, selector));
        found++;
        if (is_default)
            list = append_test(v, (test){equal.literal, selector, .orders = LESS | GREATER}, list);
    }
    return !is_default && found == 1 ? append_test(v, equal, list) : list;
}

uint32_t cfg_add_edge_tests(cfg_values *v, ir_label from, ir_label to, uint32_t list) {
    const cfg_ir *ir = v->ir;
    const cfg_module *m = ir->m;
    ir_value condition = ir->blocks[from].condition;
    if (!is_integer(&ir->nodes[condition])) return list;
    word_offset at = m->blocks[ir->blocks[from].source].terminator;
    spv_id label = declared_id(m, m->blocks[ir->blocks[to].source].start);
    if (opcode_at(m, at) == OpSwitch) return add_switch_tests(v, at, condition, label, list);
    return cfg_add_test(
        v, (test){.left = condition, .orders = true_label(m, at) == label ? GREATER : EQUAL}, list);
}

uint32_t cfg_truth_on_edge(const cfg_ir *ir, ir_value n, ir_label from, ir_label to) {
    const cfg_module *m = ir->m;
    word_offset at = m->blocks[ir->blocks[from].source].terminator;
    if (ir->nodes[n].width != 1 || to == NONE) return NONE;
    if (ir->nodes[n].kind == IR_CONSTANT) return ir->nodes[n].bits & 1;
    if (opcode_at(m, at) != OpBranchConditional || degree(&ir->successors, from) != 2) return NONE;
    bool truth = declared_id(m, m->blocks[ir->blocks[to].source].start) == true_label(m, at);
    ir_value condition = ir->blocks[from].condition;
    if (condition == n) return truth;
    bool is_negated =
        ir->nodes[condition].kind == IR_SCALAR && ir->nodes[condition].code == OpLogicalNot;
    return is_negated && operand_of(ir, condition, 0) == n ? !truth : NONE;
}

/* A block is guarded by an edge that is its only way in, apart from its own back edges. */
bool cfg_find_guards(cfg_values *v) {
    const cfg_ir *ir = v->ir;
    v->first_test = NEW_ZEROS(v->arena, uint32_t, ir->block_count);
    v->is_tested = NEW_ZEROS(v->arena, bool, ir->node_count);
    v->guard = NEW_NONES(v->arena, ir_label, ir->block_count);
    for (ir_label b = 1; b < ir->block_count && !v->arena->has_failed; b++) {
        ir_label above = ir->dominators[b].parent;
        uint32_t entries = 0;
        if (above == NONE) continue;
        FOR_ADJACENT(parent, ir->predecessors, b)
            entries += is_reachable(ir, parent) && !dominates(ir, b, parent);
        bool is_guarded = entries == 1 && ir->blocks[above].condition;
        v->guard[b] = is_guarded ? b : v->guard[above];
        v->first_test[b] = is_guarded ? cfg_add_edge_tests(v, above, b, v->first_test[above])
                                      : v->first_test[above];
    }
    return !v->arena->has_failed;
}
