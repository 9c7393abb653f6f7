/* Spin locks that are released only after their loop. Such a loop branches on nothing that changes
   but one word of memory, and lets one invocation through at a time: since each tries to set the
   word, or since each waits for the ticket that it drew earlier. */
#include "checkers/checkers.h"

/* Adding 0 only reads, and so does swapping a value for itself. */
static bool only_reads(cfg_values *v, ir_value n) {
    const ir_node *node = &v->ir->nodes[n];
    ir_value last = operand_of(v->ir, n, node->operand_count - 1);
    if (node->code == OpAtomicCompareExchange)
        return v->numbers[last] == v->numbers[operand_of(v->ir, n, node->operand_count - 2)];
    if (node->code != OpAtomicIAdd && node->code != OpAtomicOr && node->code != OpAtomicUMax)
        return node->code == OpAtomicLoad || node->code == OpLoad;
    range added = cfg_fact_at(v, last, node->block).range;
    return is_single(added) && !lowest(added, false);
}

static bool sets_lock(cfg_values *v, ir_value n, ir_label header) {
    uint32_t code = v->ir->nodes[n].code;
    FOR_INPUTS(operand, i, v->ir, n)
        if (changes_in(v, operand, header)) return false; /* as in a loop that retries a swap */
    return code == OpAtomicExchange || code == OpAtomicCompareExchange || code == OpAtomicOr ||
           code == OpAtomicAnd || code == OpAtomicUMax;
}

/* Arithmetic would be a count of the tries, which may end the loop. */
static bool is_logic(const ir_node *node) {
    return node->kind == IR_PHI || node->kind == IR_COPY ||
           (node->kind == IR_SCALAR && node->code >= OpLogicalEqual && node->code <= OpNot);
}

/* The access to the lock by which an invocation gets through the loop, or 0. */
static ir_value find_acquire(cfg_values *v, ir_label header, slice *s) {
    const cfg_ir *ir = v->ir;
    ir_value setter = 0, reader = 0, word = 0;
    bool has_ticket = false;
    for (ir_label b = header; b < ir->blocks[header].merge; b++)
        if (ir->blocks[b].condition && is_in_loop(v, b, header) &&
            !add_to_slice(s, ir->blocks[b].condition))
            return 0;
    for (uint32_t i = 0; i < s->count; i++) {
        ir_value n = s->nodes[i];
        const ir_node *node = &ir->nodes[n];
        if (!changes_in(v, n, header)) {
            uint32_t code = ir->nodes[v->numbers[n]].code;
            has_ticket |= (code == OpAtomicIAdd || code == OpAtomicIIncrement) &&
                          !only_reads(v, v->numbers[n]);
        } else if (is_logic(node)) {
            FOR_INPUTS(operand, k, ir, n)
                if (!add_to_slice(s, operand)) return 0;
        } else {
            if (node->kind != IR_LOAD && !is_atomic(node->code)) return 0;
            if (word && word != v->numbers[operand_of(ir, n, 0)]) return 0;
            word = v->numbers[operand_of(ir, n, 0)];
            if (only_reads(v, n)) reader = n;
            else if (sets_lock(v, n, header)) setter = n;
            else return 0;
        }
    }
    return setter ? setter : has_ticket ? reader : 0;
}

/* `accesses` has the stores and atomics. 0 if the loop's own construct writes the lock too. */
static ir_value find_release(cfg_values *v, const cfg_list *accesses, ir_label header,
                             ir_value acquire) {
    const cfg_ir *ir = v->ir;
    ir_value found = 0;
    for (uint32_t i = 0; i < accesses->count; i++, v->budget.spent++) {
        ir_value n = accesses->items[i];
        if (n == acquire ||
            v->numbers[operand_of(ir, n, 0)] != v->numbers[operand_of(ir, acquire, 0)] ||
            !dominates(ir, header, ir->nodes[n].block) || only_reads(v, n))
            continue;
        if (!dominates(ir, ir->blocks[header].merge, ir->nodes[n].block)) return 0;
        if (!found) found = n;
    }
    return found;
}

void cfg_check_locks(const cfg_ir *ir, cfg_list *rows) {
    cfg_values *v = ir->has_atomic ? cfg_values_of(ir, FOR_PATHS) : NULL;
    cfg_list accesses = {0};
    for (ir_value n = 0; v && n < ir->node_count; n++)
        if (ir->nodes[n].kind == IR_STORE ||
            (ir->nodes[n].kind == IR_OPAQUE && is_atomic(ir->nodes[n].code)))
            push(v->arena, &accesses, n);
    for (ir_label header = 0; v && header < ir->block_count; header++) {
        if (v->loop_kinds[header] != CFG_REDUCIBLE || ir->blocks[header].merge == NONE) continue;
        slice s = {0};
        ir_value acquire = find_acquire(v, header, &s);
        ir_value release = acquire ? find_release(v, &accesses, header, acquire) : 0;
        cfg_spin_lock row = {ir->blocks[header].source, ir->nodes[acquire].at,
                             ir->nodes[release].at, ir->entry};
        if (release && cfg_can_happen(v, header, NULL, 0)) APPEND(v->arena, rows, row);
        if (v->budget.spent <= v->budget.limit) continue;
        note_cap(ir->m, CFG_CAP_LOOPS, ir->blocks[header].start);
        return;
    }
}
