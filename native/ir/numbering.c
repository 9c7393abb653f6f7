/* Global value numbering, by hashing each pure node after its operands. Two nodes with one number
   have one value wherever both dominate. */
#include "ir/ir.h"

static bool is_given(const ir_node *node) {
    return node->kind == IR_CONSTANT || node->kind == IR_READ_ONLY;
}

/* A compiler may round two copies of a float expression differently, so what is concluded from
   them need not agree. Inputs and constants are not rounded. */
static bool is_repeatable(const cfg_ir *ir, const ir_value *numbers, ir_value n) {
    const ir_node *node = &ir->nodes[n], *first = &ir->nodes[numbers[operand_of(ir, n, 0)]];
    if (node->kind == IR_SCALAR && is_comparison(node->code) && is_given(first) &&
        is_given(&ir->nodes[numbers[operand_of(ir, n, 1)]]))
        return true;
    if (node->kind == IR_SCALAR || node->kind == IR_PURE)
        return node->is_float || !ir->nodes[operand_of(ir, n, 0)].is_float;
    return is_given(node) || node->kind == IR_ADDRESS;
}

static uint64_t detail(const ir_node *node) { return node->kind == IR_ADDRESS ? 0 : node->bits; }

static bool are_alike(const cfg_ir *ir, const ir_value *numbers, ir_value a, ir_value b) {
    const ir_node *x = &ir->nodes[a], *y = &ir->nodes[b];
    if (x->kind != y->kind || x->code != y->code || x->width != y->width || x->leaf != y->leaf ||
        x->is_float != y->is_float || detail(x) != detail(y) ||
        x->operand_count != y->operand_count)
        return false;
    FOR_INPUTS(operand, i, ir, a)
        if (!operand || numbers[operand] != numbers[operand_of(ir, b, i)]) return false;
    return true;
}

const ir_value *cfg_number_values(const cfg_ir *ir) {
    enum { MOST_PROBES = 16 };
    uint32_t size = 16;
    while (size < 2 * ir->node_count) size *= 2;
    ir_value *numbers = NEW(ir->m->arena, ir_value, ir->node_count);
    ir_value *table = NEW_ZEROS(ir->m->arena, ir_value, size);
    if (!numbers || !table) return NULL;
    for (ir_value n = 0; n < ir->node_count; n++) numbers[n] = n;
    for (ir_value n = 0; n < ir->node_count; n++) {
        const ir_node *node = &ir->nodes[n];
        if (node->kind == IR_COPY && operand_of(ir, n, 0))
            numbers[n] = numbers[operand_of(ir, n, 0)];
        if (!is_repeatable(ir, numbers, n)) continue;
        uint64_t hash = detail(node) + ((uint64_t)node->code << 40) + ((uint64_t)node->leaf << 56);
        FOR_INPUTS(operand, i, ir, n) hash = hash * 0x9E3779B1 + numbers[operand];
        hash = scrambled(hash);
        for (uint32_t probe = 0; probe < MOST_PROBES; probe++) {
            ir_value *earlier = &table[(hash + probe) & (size - 1)];
            if (*earlier && !are_alike(ir, numbers, n, *earlier)) continue;
            if (!*earlier) *earlier = n;
            numbers[n] = *earlier;
            break;
        }
    }
    cfg_release(table);
    return numbers;
}
