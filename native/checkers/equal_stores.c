/* Whether invocations that store to one address surely store one value. That is so if the value
   follows from the indexes of that address, from what all share, and from ids in which they agree:

       tile[x] = data[base + x];            whatever their y is
       sums[subgroup] = subgroupAdd(v);     within one subgroup

   Memory that two invocations read at one address is taken to be the same, since any store between
   their reads would race with one of them. */
#include "checkers/workgroup.h"

/* The first three are the axes of the local id. */
enum {
    BY_ITS_SUBGROUP = 8,
    BY_ITERATION = 16,
    BY_ANYTHING = 32,
    BY_ITS_INDEXES = 64,
    IS_WORKED_OUT = 128,
    BY_WORKGROUP_X = 256, /* the other two axes follow */
    BY_ITS_WORKGROUP = 7 * BY_WORKGROUP_X
};
enum { LONGEST_CHAIN = 16, IS_BLOCK = 1, IS_EARLIER = 2 };

static bool is_index_of(const program *p, const site *own, ir_value n) {
    const cfg_ir *ir = p->ir;
    ir_value pointer = own->pointer;
    for (uint32_t axis = 0; axis < 3 && own->coordinates[axis]; axis++)
        if (p->values->numbers[own->coordinates[axis]] == p->values->numbers[n]) return true;
    for (uint32_t depth = 0; depth < LONGEST_CHAIN && ir->nodes[pointer].kind == IR_ADDRESS &&
                             ir->nodes[pointer].code == OpAccessChain;
         depth++) {
        FOR_INPUTS(index, i, ir, pointer)
            if (i && p->values->numbers[index] == p->values->numbers[n]) return true;
        pointer = operand_of(ir, pointer, 0);
    }
    return false;
}

/* A node; or a block, for the branches that lead to it. IS_EARLIER says that it is behind a phi,
   and so may be of an earlier iteration than the address. */
static void visit(stored_values *s, uint32_t item, uint32_t flags) {
    uint32_t *mark = &s->visits[4 * (size_t)item + flags];
    if (*mark != s->visit) push(s->p->arena, &s->pending, item << 2 | flags);
    *mark = s->visit;
    s->budget.spent++;
}

/* Each branch that may decide from where an invocation comes to `join`. */
static void visit_choice(stored_values *s, ir_label join) {
    const cfg_ir *ir = s->p->ir;
    ir_label start = ir->dominators[join].parent;
    cfg_list blocks = {0};
    push(s->p->arena, &blocks, join);
    for (uint32_t i = 0; i < blocks.count; i++)
        FOR_ADJACENT(parent, ir->predecessors, blocks.items[i]) {
            uint32_t *mark = &s->visits[4 * (size_t)parent + IS_BLOCK];
            bool is_entry = s->p->values->loop_kinds[join] &&
                            !is_in_loop(s->p->values, parent, join) &&
                            degree(&ir->predecessors, join) == 2;
            if (s->budget.spent++, !is_reachable(ir, parent) || is_entry || *mark == join + 1)
                continue;
            *mark = join + 1;
            if (degree(&ir->successors, parent) > 1)
                visit(s, ir->blocks[parent].condition, IS_EARLIER);
            if (parent != start && parent != join) push(s->p->arena, &blocks, parent);
        }
    for (uint32_t i = 0; i < blocks.count; i++)
        FOR_ADJACENT(parent, ir->predecessors, blocks.items[i])
            s->visits[4 * (size_t)parent + IS_BLOCK] = 0;
    if (blocks.items) cfg_release(blocks.items);
}

static uint32_t of_built_in(const ir_node *node, const ir_place *place, bool is_whole) {
    bool is_axis = is_whole && node->position < 3;
    switch (place->built_in) {
    case BuiltInLocalInvocationId: return is_axis ? 1u << node->position : BY_ANYTHING;
    case BuiltInGlobalInvocationId:
        return is_axis ? (1u | BY_WORKGROUP_X) << node->position : BY_ANYTHING;
    case BuiltInWorkgroupId:
        return is_axis ? (uint32_t)BY_WORKGROUP_X << node->position : BY_ITS_WORKGROUP;
    case BuiltInSubgroupId:
    case BuiltInSubgroupSize: return BY_ITS_SUBGROUP;
    case BuiltInNumSubgroups: return 0;
    default:
        return place->built_in != NONE && cfg_class_of_built_in(place->built_in) == PER_COMMAND
                   ? 0
                   : BY_ANYTHING;
    }
}

static uint32_t of_group_operation(stored_values *s, ir_value n) {
    const program *p = s->p;
    const ir_node *node = &p->ir->nodes[n];
    uint32_t code = node->code;
    bool is_reduction = (code >= OpGroupIAdd && code <= OpGroupSMax) ||
                        (code >= OpGroupNonUniformIAdd && code <= OpGroupNonUniformLogicalXor);
    bool is_shared = is_reduction
                         ? group_operation(p->m, node->at) == GroupOperationReduce
                         : (code >= OpGroupAll && code <= OpGroupBroadcast) ||
                               (code >= OpGroupNonUniformAll && code <= OpGroupNonUniformBallot);
    /* Those that have run it in different iterations may have different results. */
    for (ir_label loop = loop_around(p, node->block); loop != NONE; loop = p->loops[loop].parent)
        visit(s, loop, IS_BLOCK | IS_EARLIER);
    /* So may those that came into a case with different selectors. */
    for (ir_label fork = shared_switch_of(p, node->block); fork != NONE;
         fork = shared_switch_of(p, fork))
        visit(s, p->ir->blocks[fork].condition, IS_EARLIER);
    return !is_shared                                                       ? BY_ANYTHING
           : constant_of(p, operand_of(p->ir, n, 0)).bits == ScopeWorkgroup ? 0
                                                                            : BY_ITS_SUBGROUP;
}

static uint32_t of_node(stored_values *s, const site *own, ir_value n, uint32_t flags) {
    const program *p = s->p;
    const cfg_ir *ir = p->ir;
    const ir_node *node = &ir->nodes[n];
    const ir_place *place = place_of(ir, operand_of(ir, n, 0));
    bool is_in_a_loop = loop_around(p, node->block) != NONE;
    if (node->kind == IR_CONSTANT || node->kind == IR_SPECIALISED || node->kind == IR_VARIABLE)
        return 0;
    if (!(flags & IS_EARLIER && is_in_a_loop) && is_index_of(p, own, n)) return BY_ITS_INDEXES;
    if (node->kind == IR_READ_ONLY && place && place->storage == StorageClassInput)
        return of_built_in(node, place, operand_of(ir, n, 0) == place->variable);
    if (node->kind == IR_OPAQUE && is_group_operation(node->code))
        return of_group_operation(s, n) | BY_ITS_WORKGROUP | (is_in_a_loop ? BY_ITERATION : 0);
    if (node->kind == IR_OPAQUE && node->code == OpCooperativeMatrixLengthKHR && is_search(p))
        return 0;
    bool is_fetch = examines_device_memory(p) &&
                    (is_size_query(node->code) || form_of(node->code).role == ROLE_IMAGE);
    if ((node->kind == IR_OPAQUE && !is_fetch) || node->kind == IR_UNDEFINED) return BY_ANYTHING;
    if (node->kind == IR_LOAD &&
        (!place || can_hand_over(p) || place->is_volatile || place->storage == StorageClassInput ||
         (place->own_variable != NONE && !cfg_table_behind(p, n))))
        return BY_ANYTHING;
    /* Those that have left a loop in different iterations may have loaded different values. */
    for (ir_label loop = node->kind == IR_LOAD ? loop_around(p, node->block) : NONE;
         loop != NONE && !is_inside(p, block_of(p, own->node), loop); loop = p->loops[loop].parent)
        visit(s, loop, IS_BLOCK | IS_EARLIER);
    if (node->kind == IR_PHI) visit(s, node->block, IS_BLOCK | IS_EARLIER), flags = IS_EARLIER;
    FOR_INPUTS(operand, i, ir, n)
        if (node->kind != IR_LOAD || !i) visit(s, operand, flags);
    bool changes =
        node->kind == IR_LOAD || (node->kind == IR_PHI && p->values->loop_kinds[node->block]);
    return (changes && (is_in_a_loop || p->has_partial_order) ? BY_ITERATION : 0u) |
           (node->kind == IR_LOAD && is_workgroup_storage(place->storage) ? BY_ITS_WORKGROUP : 0);
}

/* Whether two of its stores have one address if they have a byte in common. */
static bool cannot_overlap(const program *p, const site *own) {
    ir_value pointer = own->pointer;
    if (is_search(p)) return true; /* to err this way only picks the milder rule */
    if (own->object == NONE || own->lines > 1) return false;
    for (uint32_t depth = 0; depth < LONGEST_CHAIN && p->ir->nodes[pointer].kind == IR_ADDRESS &&
                             p->ir->nodes[pointer].code == OpAccessChain;
         depth++)
        pointer = operand_of(p->ir, pointer, 0);
    return own->bytes == 1u << object_at(p, own->object)->shift ||
           (is_root(p, pointer) && !object_at(p, own->object)->is_aliased);
}

/* The operands of a store that it stores; none for any other access. */
static interval stored_operands(const program *p, const site *own) {
    const ir_node *node = &p->ir->nodes[own->node];
    if (node->kind == IR_STORE) return (interval){1, node->operand_count - 1};
    if (node->code != OpImageWrite) return (interval){1, 0};
    uint32_t first =
        1 + split_count(layout_of(&p->globals, type_of(p->m, written_coordinate(p->m, node->at))));
    return (interval){first, node->operand_count - 1};
}

static uint32_t varies_by(stored_values *s, uint32_t number) {
    const program *p = s->p;
    const site *own = site_at(p, number);
    interval stored = stored_operands(p, own);
    uint32_t found =
        IS_WORKED_OUT | (stored.low <= stored.high && cannot_overlap(p, own) ? 0 : BY_ANYTHING);
    if (!s->visits) {
        s->varies_by = NEW_ZEROS(p->arena, uint16_t, ROW_COUNT(site, p->sites));
        s->visits =
            NEW_ZEROS(p->arena, uint32_t, 4 * (size_t)most(p->ir->node_count, p->ir->block_count));
        s->budget.limit = (1 << 16) + 16 * (uint64_t)p->ir->node_count;
    }
    if (p->arena->has_failed) return BY_ANYTHING;
    if (s->varies_by[number]) return s->varies_by[number];
    s->visit++;
    s->pending.count = 0;
    FOR_INPUTS(leaf, i, p->ir, own->node)
        if (i >= stored.low) visit(s, leaf, 0);
    while (s->pending.count && !(found & BY_ANYTHING)) {
        uint32_t item = s->pending.items[--s->pending.count];
        if (item & IS_BLOCK) visit_choice(s, item >> 2);
        else found |= of_node(s, own, item >> 2, item & IS_EARLIER);
        if (s->budget.spent > s->budget.limit) found |= BY_ANYTHING;
    }
    return s->varies_by[number] = (uint16_t)found;
}

bool cfg_stores_one_value(stored_values *s, const machine *k, uint32_t number, uint32_t a,
                          uint32_t b, bool are_together) {
    uint32_t by =
        s->varies_by && s->varies_by[number] ? s->varies_by[number] : varies_by(s, number);
    if (by & (are_together ? BY_ANYTHING : BY_ANYTHING | BY_ITERATION)) return false;
    if (a != NONE && b >= CFG_LARGEST_WORKGROUP) {
        if (by & (uint32_t)BY_WORKGROUP_X << (b / CFG_LARGEST_WORKGROUP - 1)) return false;
        b %= CFG_LARGEST_WORKGROUP;
    }
    s->depends_on_subgroups |= by & BY_ITS_SUBGROUP;
    if (by & BY_ITS_SUBGROUP &&
        (a == NONE ? k->size > k->subgroup_size : a >> k->subgroup_shift != b >> k->subgroup_shift))
        return false;
    for (uint32_t axis = 0, below = 1; axis < 3; below *= k->axes[axis++]) {
        if (!(by >> axis & 1) || k->axes[axis] == 1) continue;
        bool agree =
            a != NONE && (are_together ? a / below % k->axes[axis] == b / below % k->axes[axis]
                                       : a / below == b / below);
        if (!agree) return false;
    }
    return true;
}

bool cfg_store_the_same(stored_values *s, uint32_t number, uint32_t other) {
    const program *p = s->p;
    const site *a = site_at(p, number), *b = site_at(p, other);
    bool is_same = (varies_by(s, number) | varies_by(s, other) | BY_ITS_WORKGROUP) ==
                       (IS_WORKED_OUT | BY_ITS_WORKGROUP) &&
                   a->bytes == b->bytes;
    FOR_INPUTS(leaf, i, p->ir, a->node)
        is_same &= i < stored_operands(p, a).low ||
                   p->values->numbers[leaf] == p->values->numbers[operand_of(p->ir, b->node, i)];
    return is_same;
}
