/* Shuffles and broadcasts from a lane that is inactive or missing, and shifts by the whole width or
   more. Their result is undefined, but correct code often computes one and then drops it:

       uint before = subgroupShuffleUp(sum, 1);
       if (lane > 0) sum += before;

   So a run is made again with garbage in its place. It is used only if the shader's results change.
 */
#include "checkers/workgroup.h"

/* The operand that picks a lane; UNKNOWN_VALUE for a shuffle within clusters or a workgroup. */
static ir_value lane_operand(const program *p, ir_value n) {
    const ir_node *node = &p->ir->nodes[n];
    uint32_t number = 1 + split_count(layout_of(&p->globals, result_type(p->m, node->at)));
    bool is_plain = node->operand_count == number + 1 &&
                    constant_of(p, operand_of(p->ir, n, 0)).bits == ScopeSubgroup;
    return is_plain ? operand_of(p->ir, n, number) : UNKNOWN_VALUE;
}

static bool may_be_wide(program *p, ir_value shift) {
    const ir_node *node = &p->ir->nodes[shift],
                  *amount = &p->ir->nodes[operand_of(p->ir, shift, 1)];
    if (amount->kind == IR_CONSTANT) return amount->bits >= node->width;
    if (!cfg_find_dependences(p) ||
        cfg_dependences_at(p, operand_of(p->ir, shift, 1), node->block) & (ON_INPUT | ON_DATA))
        return false;
    range members = cfg_range_in_search(p, operand_of(p->ir, shift, 1), node->block);
    return !is_empty(members) && highest(members, false) >= node->width;
}

bool cfg_choose_probes(program *p) {
    const cfg_ir *ir = p->ir;
    for (ir_value n = 1; n < ir->node_count; n++) {
        const ir_node *node = &ir->nodes[n];
        probe made = {.node = n,
                      .action = node->kind == IR_OPAQUE ? cfg_source_of_shuffle(node->code) : NONE};
        if (made.action != NONE && made.action != FROM_FIRST) made.operand = lane_operand(p, n);
        else if (node->kind == IR_SCALAR && is_shift(node->code) && is_integer(node) &&
                 may_be_wide(p, n))
            made.operand = operand_of(ir, n, 1);
        if (!made.operand || !is_reachable(ir, node->block) || !cfg_find_dependences(p)) continue;
        block_dependences around = p->entry->of_block[node->block];
        uint32_t depends_on = cfg_dependences_at(p, made.operand, node->block);
        if (depends_on & (ON_INPUT | ON_DATA | around.limited)) continue;
        if (rests_on_placeholders(p, depends_on | around.guards)) continue;
        made.rests_on_defaults = (depends_on | around.guards) & ON_DEFAULT;
        made.depends_on_subgroups =
            made.action != NONE || (depends_on | around.guards) & ON_SUBGROUPS;
        APPEND(p->arena, &p->probes, made);
    }
    return p->probes.count;
}

/* Fills in what is wrong in an invocation, if anything is. */
static bool is_undefined(const machine *k, const probe *own, const value *operand, uint32_t lane,
                         cfg_excess *found) {
    const ir_node *node = &k->p->ir->nodes[own->node];
    uint32_t size = k->subgroup_size, start = lane & ~(size - 1);
    uint64_t bits = lane_of(operand, lane) + (node->code == OpGroupNonUniformQuadSwap);
    found->access.invocation = lane;
    if (own->action == NONE) {
        found->kind = CFG_WIDE_SHIFT, found->limit = node->width;
        found->operand = as_signed(bits, operand->width);
        return bits >= node->width;
    }
    uint64_t source = cfg_source_lane(own->action, lane - start, bits, size);
    found->kind = source < size ? CFG_INACTIVE_LANE : CFG_MISSING_LANE;
    found->operand = (int64_t)source, found->limit = size;
    return source >= size || start + source >= k->size ||
           !has_lane(k->now.mask, start + (uint32_t)source);
}

/* Extremes, so that a minimum or a maximum shows them too. */
static uint64_t garbage(uint32_t kind, const ir_node *node) {
    const uint64_t integers[GARBAGE_KINDS] = {0, sign_bit(node->width) - 1,
                                              sign_bit(node->width) | 2};
    const double floats[GARBAGE_KINDS] = {0, 12345, -12345};
    return node->is_float ? cfg_float_bits(floats[kind], node->width)
                          : integers[kind] & low_bits(node->width);
}

/* With `g->end` it notes only the last invocation whose result it replaces. */
void cfg_check_probe(machine *k, cfg_list *rows, const garbler *g, const step *it) {
    probe *own = probe_at(k->p, it->count);
    const ir_node *node = &k->p->ir->nodes[own->node];
    const value *operand = &k->registers[it->b];
    cfg_excess made = {{node->at, 0, 0, false}, .rests_on_defaults = own->rests_on_defaults};
    bool is_garbled = g->results && (g->at == NONE || g->at == node->at), is_noted = false;
    uint64_t *lanes = NULL;
    own->is_reached = true;
    if (operand->origin & (CFG_FROM_UNKNOWN | CFG_FROM_CHOICE) || !node->width) return;
    /* Also where nothing is replaced, so that each run takes the same steps. */
    if (g->results && it->a)
        lanes_of(k, &k->registers[it->a]), lanes = lanes_to_write(k, &k->registers[it->a]);
    spend_on_lanes(k, 2);
    uint32_t steps = k->steps;
    FOR_ACTIVE(lane, k) {
        if (!is_undefined(k, own, operand, lane, &made)) continue;
        if (lanes && is_garbled && lane < g->end) lanes[lane] = garbage(g->garbage, node);
        if (!is_noted && (!g->results || (is_garbled && lane + 1 == g->end)))
            cfg_note_excess(k, rows, made, own->depends_on_subgroups), is_noted = true;
    }
    k->steps = steps;
}

void cfg_hash_result(machine *k, garbler *g, const step *it) {
    uint64_t hash = 0, *own = &g->results[it - step_at(k->p, 0)];
    FOR_ACTIVE(lane, k) hash += scrambled(scrambled(lane_of(&k->registers[it->a], lane)) + lane);
    *own = scrambled(*own + hash);
    spend_on_lanes(k, 2);
}
