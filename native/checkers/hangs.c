/* Loops that never end once they repeat. An exit cannot help if the values show that it is never
   taken, or if every iteration makes its test, on values that the loop does not change. */
#include "checkers/checkers.h"

typedef struct {
    ir_label fork;
    uint32_t next; /* from 1 */
} closed_exit;

static bool runs_in_every_iteration(const cfg_values *v, ir_label block, ir_label header) {
    FOR_ADJACENT(latch, v->ir->predecessors, header)
        if (is_in_loop(v, latch, header) && !dominates(v->ir, block, latch)) return false;
    return true;
}

static bool can_leave(cfg_values *v, ir_label fork, ir_label exit, ir_label header) {
    ir_value condition = v->ir->blocks[fork].condition;
    if (!cfg_can_take(v, fork, exit)) return false;
    return !condition || changes_in(v, condition, header) ||
           !runs_in_every_iteration(v, fork, header);
}

static void add_row(const cfg_ir *ir, cfg_list *rows, ir_label header, uint32_t what,
                    word_offset at, ir_label stays) {
    cfg_loop_row row = {ir->blocks[header].source, what, at,
                        stays == NONE ? NONE : ir->blocks[stays].source};
    APPEND(ir->m->arena, rows, row);
}

/* Says why an exit does not help, by what its test is computed from. */
static void describe_exit(cfg_values *v, cfg_list *rows, ir_label header, ir_label fork) {
    const cfg_ir *ir = v->ir;
    slice s = {1, {ir->blocks[fork].condition}};
    bool has_counter = false, is_changing = false, is_decided = true;
    for (uint32_t i = 0; i < s.count; i++) {
        const ir_node *node = &ir->nodes[s.nodes[i]];
        uint32_t opcode = opcode_at(ir->m, node->at);
        if (opcode >= OpSpecConstantTrue && opcode <= OpSpecConstantOp)
            add_row(ir, rows, header, CFG_RESTS_ON, node->at, NONE);
        has_counter |= node->kind == IR_PHI && node->block == header;
        is_changing |= changes_in(v, s.nodes[i], header);
        if (node->kind == IR_SCALAR || node->kind == IR_PURE || node->kind == IR_PHI ||
            node->kind == IR_COPY)
            FOR_INPUTS(operand, k, ir, s.nodes[i]) add_to_slice(&s, operand);
    }
    ir_label stays = NONE;
    FOR_ADJACENT(next, ir->successors, fork) {
        is_decided &= is_in_loop(v, next, header) || !cfg_can_take(v, fork, next);
        if (is_in_loop(v, next, header) && degree(&ir->successors, fork) == 2) stays = next;
    }
    uint32_t why = is_decided && is_changing ? CFG_TEST_OF_RANGE
                   : has_counter             ? CFG_ZERO_STEP
                   : is_decided              ? CFG_CONSTANT_TEST
                                             : CFG_UNCHANGED_TEST;
    add_row(ir, rows, header, why, last_of(ir, fork), stays);
}

static void describe_loop(cfg_values *v, cfg_list *rows, ir_label header, const cfg_list *exits,
                          uint32_t first) {
    FOR_ADJACENT(latch, v->ir->predecessors, header) {
        const ir_label back_edge[] = {latch, header};
        if (!is_in_loop(v, latch, header) || !cfg_can_happen(v, latch, back_edge, 1)) continue;
        for (uint32_t i = first; i; i = ROWS(closed_exit, *exits)[i - 1].next)
            describe_exit(v, rows, header, ROWS(closed_exit, *exits)[i - 1].fork);
        add_row(v->ir, rows, header, CFG_REPEATS, last_of(v->ir, latch), NONE);
        return;
    }
}

void cfg_check_loops(const cfg_ir *ir, cfg_list *rows) {
    cfg_values *v = cfg_values_of(ir, FOR_PATHS);
    uint32_t *first_closed =
        NEW_ZEROS(ir->m->arena, uint32_t, ir->block_count); /* NONE if it can end */
    cfg_list exits = {0};
    if (!v || !first_closed) return;
    for (ir_label b = 0; b < ir->block_count; b++)
        FOR_ADJACENT(exit, ir->successors, b)
            for (ir_label header = loop_of(v, b); header != NONE && !is_in_loop(v, exit, header) &&
                                                  v->budget.spent++ <= v->budget.limit;
                 header = v->loops[header].parent) {
                closed_exit row = {b, first_closed[header]};
                if (row.next == NONE) continue;
                first_closed[header] =
                    can_leave(v, b, exit, header) ? NONE : APPEND(v->arena, &exits, row) + 1;
            }
    if (v->budget.spent > v->budget.limit) {
        note_cap(ir->m, CFG_CAP_LOOPS, ir->blocks[0].start);
        return;
    }
    for (ir_label header = 0; header < ir->block_count; header++)
        if (v->loop_kinds[header] == CFG_REDUCIBLE && first_closed[header] != NONE)
            describe_loop(v, rows, header, &exits, first_closed[header]);
}
