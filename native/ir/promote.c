/* Promotes the variables of an invocation to SSA values, leaf by leaf. A load becomes the value
   that was stored last, or a phi, which is made only if some load needs it.

   Leaves that a computed index may reach stay in memory, as one piece. A load from there only gets
   the store that it sees as a further operand, so that it is known whether there was any. */
#include "ir/builder.h"

typedef struct {
    builder *b;
    cfg_ssa ssa;
    const own_variable *variable;
    uint32_t leaf;
    bool is_in_memory;
    /* The rest is about the leaf or piece at hand. */
    cfg_ssa_variable definitions;
    cfg_list values;    /* by definition: its node, or 0 if it has none yet */
    cfg_list open_phis; /* those that still lack their operands */
    ir_value initial;   /* 0 until it is needed */
    ir_node model;      /* a load, whose type the new nodes get */
} promoter;

static ir_value add_like_model(promoter *p, ir_node node, ir_label block) {
    builder *b = p->b;
    b->block = block;
    ir_value n = cfg_add_node(b, node, 0);
    node_at(b, n)->width = p->is_in_memory || !n ? 0 : p->model.width;
    node_at(b, n)->is_float = p->model.is_float;
    return n;
}

static ir_value initial_value(promoter *p) {
    builder *b = p->b;
    ir_node variable = *node_at(b, p->variable->node);
    spv_id initializer = variable_initializer(b->m, variable.at);
    bool is_zeroed =
        b->m->host.zeroes_privates && variable_storage(b->m, variable.at) == StorageClassPrivate;
    if (p->initial || (is_zeroed && !initializer)) return p->initial;
    if (!p->is_in_memory && is_constant(opcode_of(b->m, initializer))) {
        spv_id type = cfg_leaf(b->globals, type_of(b->m, initializer), p->leaf).type;
        return p->initial = cfg_add_constant(b, initializer, p->leaf, type);
    }
    ir_node node = {
        .kind = initializer ? IR_OPAQUE : IR_UNDEFINED, .at = variable.at, .code = OpVariable};
    return p->initial = add_like_model(p, node, variable.block);
}

/* What the leaf holds just ahead of a node of a block. */
static ir_value value_before(promoter *p, ir_label block, ir_value position) {
    builder *b = p->b;
    uint32_t number = cfg_reaching_definition(&p->ssa, p->definitions, block, position);
    if (number == NONE) return UNKNOWN_VALUE; /* ahead of an inlined function's variable */
    cfg_ssa_definition found = *ssa_definition(&p->ssa, number);
    if (found.write == p->variable->node) return initial_value(p);
    if (found.write != NONE) return found.write;
    if (!p->values.items[number]) {
        ir_node phi = {
            .kind = IR_PHI, .next_phi = block_at(b, found.block)->first_phi, .code = OpPhi};
        phi.at = block_at(b, found.block)->start;
        ir_value n = p->values.items[number] = add_like_model(p, phi, found.block);
        if (n) push(b->arena, &p->open_phis, block_at(b, found.block)->first_phi = n);
    }
    return p->values.items[number];
}

static void fill_phis(promoter *p) {
    builder *b = p->b;
    const cfg_ir *ir = b->ir;
    while (p->open_phis.count && may_go_on(b)) {
        ir_value phi = p->open_phis.items[--p->open_phis.count];
        ir_label block = node_at(b, phi)->block;
        node_at(b, phi)->first_operand = b->operands.count;
        FOR_ADJACENT(parent, ir->predecessors, block) {
            if (!is_reachable(ir, parent)) continue;
            cfg_add_operand(b, value_before(p, parent, NONE));
            node_at(b, phi)->operand_count++;
        }
        FOR_ADJACENT(parent, ir->predecessors, block)
            if (is_reachable(ir, parent)) push(b->arena, &b->operands, parent);
    }
}

#define FOR_ACCESSES(access, b, slots, count)                                               \
    for (uint32_t slot_ = 0; slot_ < (count); slot_++)                                      \
        for (const slot_access *access = access_at(b, (slots)[slot_].first_access); access; \
             access = access_at(b, access->next))                                           \
            if (is_reachable((b)->ir, node_at(b, access->node)->block))

static const slot_access *access_at(const builder *b, uint32_t number) {
    return number ? &ROWS(slot_access, b->accesses)[number - 1] : NULL;
}

/* A piece that is in memory only because of its size can hide a part that was never written. */
static void note_unsplit(builder *b, const slot *slots, uint32_t count) {
    ir_value earliest = NONE;
    FOR_ACCESSES(access, b, slots, count) {
        if (!place_at(b, b->operands.items[node_at(b, access->node)->first_operand])->is_exact)
            return;
        if (access->stored != NONE) earliest = least(earliest, access->node);
    }
    if (earliest == NONE || b->ir->unsplit_store) return;
    const ir_place *place = place_at(b, b->operands.items[node_at(b, earliest)->first_operand]);
    if (is_split(layout_of(b->globals, place->type)) &&
        !variable_initializer(b->m, node_at(b, place->variable)->at))
        b->ir->unsplit_store = node_at(b, earliest)->at;
}

/* What a piece in memory holds after a store: the store, unless that leaves all of it undefined. */
static ir_value contents_after(const builder *b, ir_value store, uint32_t slot_count) {
    const ir_node *node = node_at(b, store);
    const ir_value *operands = b->operands.items + node->first_operand;
    const ir_place *place = place_at(b, operands[0]);
    bool is_undefined = place->is_exact && place->leaf_count >= slot_count;
    for (uint32_t i = 1; i < node->operand_count; i++)
        is_undefined &= node_at(b, operands[i])->kind == IR_UNDEFINED;
    return is_undefined ? operands[1] : store;
}

static void promote(promoter *p, const slot *slots, uint32_t count) {
    builder *b = p->b;
    ir_value variable = p->variable->node;
    bool is_global = definition_of(b->m, result_id(b->m, node_at(b, variable)->at))->block == NONE;
    bool is_read = false;
    p->ssa.definitions.count = p->values.count = p->initial = 0;
    cfg_add_write(&p->ssa, node_at(b, variable)->block, is_global ? 0 : variable, variable);
    FOR_ACCESSES(access, b, slots, count) {
        const ir_node *node = node_at(b, access->node);
        node_at(b, access->node)->is_promoted = !p->is_in_memory && node->operand_count == 2;
        if (access->stored == NONE) is_read = true, p->model = *node;
        else
            cfg_add_write(&p->ssa, node->block, access->node,
                          p->is_in_memory ? contents_after(b, access->node, count)
                                          : access->stored);
    }
    if (!is_read) return;
    if (p->is_in_memory) note_unsplit(b, slots, count);
    p->definitions = cfg_place_phis(&p->ssa, 0);
    for (uint32_t i = 0; i < p->definitions.count; i++) push(b->arena, &p->values, 0);
    FOR_ACCESSES(access, b, slots, count) {
        if (access->stored != NONE || !may_go_on(b)) continue;
        ir_value value = value_before(p, node_at(b, access->node)->block, access->node);
        ir_node *load = node_at(b, access->node);
        b->operands.items[load->first_operand + p->is_in_memory] = value;
        load->operand_count += p->is_in_memory;
    }
    fill_phis(p);
    ir_kind kind = node_at(b, p->initial)->kind == IR_UNDEFINED ? IR_COPY : IR_REMOVED;
    FOR_ACCESSES(access, b, slots, count)
        if (access->stored == NONE && !p->is_in_memory)
            node_at(b, access->node)->kind = (uint8_t)kind;
}

static ir_value forwarded(const builder *b, ir_value n) {
    return node_at(b, n)->kind == IR_REMOVED ? b->operands.items[node_at(b, n)->first_operand] : n;
}

/* A load comes after the store that it sees, so one pass in order leaves no chain of loads. */
static void forward_loads(builder *b) {
    for (uint32_t is_phi = 0; is_phi < 2; is_phi++)
        for (ir_value n = 1; n < ROW_COUNT(ir_node, b->nodes); n++) {
            const ir_node *node = node_at(b, n);
            ir_value *operands = b->operands.items + node->first_operand;
            for (uint32_t i = 0; (node->kind == IR_PHI) == is_phi && i < node->operand_count; i++)
                operands[i] = forwarded(b, operands[i]);
        }
    for (ir_label label = 0; label < b->ir->block_count; label++)
        block_at(b, label)->condition = forwarded(b, block_at(b, label)->condition);
}

void cfg_promote_variables(builder *b) {
    const cfg_ir *ir = b->ir;
    promoter p = {.b = b};
    if (!b->accesses.count || !cfg_begin_ssa(&p.ssa, b->arena, &ir->predecessors, ir->block_count,
                                             ir->dominators, b->budget))
        return;
    for (uint32_t v = 0; v < ROW_COUNT(own_variable, b->variables); v++) {
        p.variable = &ROWS(own_variable, b->variables)[v];
        const slot *slots = &ROWS(slot, b->slots)[p.variable->first_slot];
        bool is_private = place_at(b, p.variable->node)->storage == StorageClassPrivate;
        if (p.variable->escapes || (is_private && b->ir->runs_unseen_code) ||
            !is_reachable(ir, node_at(b, p.variable->node)->block))
            continue;
        for (uint32_t first = 0, end; first < p.variable->slot_count && may_go_on(b); first = end) {
            end = first + 1;
            for (uint32_t i = first; i < end; i++) end = most(end, i + slots[i].span);
            p.leaf = first;
            p.is_in_memory = slots[first].span;
            if (slots[first].first_access) promote(&p, slots + first, end - first);
        }
    }
    if (may_go_on(b)) forward_loads(b);
}
