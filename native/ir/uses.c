/* Which values have any effect. Compilers load a whole structure for the sake of one member, and
   store an atomic's result to a variable that nothing reads. */
#include "ir/ir.h"

/* By node: whether it is a variable that is still read through a pointer, and not only as values.
 */
static const bool *find_kept_variables(const cfg_ir *ir) {
    bool *is_kept = NEW_ZEROS(ir->m->arena, bool, ir->node_count);
    for (ir_value n = 1; is_kept && n < ir->node_count; n++) {
        bool only_points = ir->nodes[n].kind == IR_STORE || ir->nodes[n].kind == IR_ADDRESS;
        FOR_INPUTS(operand, i, ir, n)
            if (place_of(ir, operand) && (i || !only_points))
                is_kept[place_of(ir, operand)->variable] = true;
    }
    return is_kept;
}

static bool has_effect(const cfg_ir *ir, const bool *is_kept, ir_value n) {
    if (ir->nodes[n].kind != IR_STORE) return ir->nodes[n].kind == IR_OPAQUE;
    const ir_place *place = place_of(ir, operand_of(ir, n, 0));
    return !place || is_kept[place->variable] ||
           (place->storage != StorageClassFunction && place->storage != StorageClassPrivate);
}

static void add_use(cfg_arena *arena, uint8_t *uses, cfg_list *pending, ir_value n, uint8_t use) {
    if (uses[n] >= use) return;
    uses[n] = use;
    push(arena, pending, n);
}

const uint8_t *cfg_find_uses(const cfg_ir *ir) {
    cfg_arena *arena = ir->m->arena;
    uint8_t *uses = NEW_ZEROS(arena, uint8_t, ir->node_count);
    cfg_list pending = {0};
    const bool *is_kept = find_kept_variables(ir);
    if (arena->has_failed) return NULL;
    for (ir_value n = 1; n < ir->node_count; n++)
        if (has_effect(ir, is_kept, n))
            FOR_INPUTS(operand, i, ir, n) add_use(arena, uses, &pending, operand, IS_USED);
    for (ir_label b = 0; b < ir->block_count; b++)
        add_use(arena, uses, &pending, ir->blocks[b].condition, IS_USED);
    while (pending.count && !arena->has_failed) {
        ir_value n = pending.items[--pending.count];
        const ir_node *node = &ir->nodes[n];
        FOR_INPUTS(operand, i, ir, n)
            add_use(arena, uses, &pending, operand,
                    node->kind == IR_COPY         ? uses[n]
                    : i && node->code == OpSelect ? IS_SELECTED
                                                  : IS_USED);
    }
    return arena->has_failed ? NULL : uses;
}
