/* Pointers, loads and stores. An access to an invocation's own variable is also listed at its
   slots, for promote.c. */
#include "ir/builder.h"

static void enter_member(const builder *b, ir_place *place, const ir_node *index) {
    const cfg_globals *g = b->globals;
    const type_layout *whole = layout_of(g, place->type);
    bool is_known = index->kind == IR_CONSTANT && index->bits < whole->count;
    uint32_t number = is_known ? (uint32_t)index->bits : 0;
    member_layout member = cfg_member(g, place->type, number);
    if (whole->is_block || whole->is_buffer_block) {
        place->is_read_only |=
            cfg_find_decoration(g, place->type, number, DecorationNonWritable) != 0;
        place->is_volatile |= cfg_find_decoration(g, place->type, number, DecorationVolatile) ||
                              cfg_find_decoration(g, place->type, number, DecorationCoherent);
    }
    place->type = member.type;
    place->is_exact &= is_known && whole->leaves < LARGEST_TYPE;
    if (!place->is_exact) return;
    place->first_leaf += member.first_leaf;
    place->leaf_count = layout_of(g, member.type)->leaves;
}

void cfg_lower_chain(builder *b, word_offset at) {
    const cfg_module *m = b->m;
    ir_value base = scalar_of(b, chain_base(m, at));
    ir_node node = {.kind = IR_PURE, .at = at, .code = OpAccessChain};
    node.first_operand = b->operands.count;
    push(b->arena, &b->operands, base);
    for (uint32_t i = FIRST_INDEX; i < length_at(m, at); i++)
        cfg_add_operand(b, scalar_of(b, m->words[at + i]));
    node.operand_count = b->operands.count - node.first_operand;
    if (place_at(b, base)) {
        ir_place place = *place_at(b, base);
        for (uint32_t i = 1; i < node.operand_count; i++)
            enter_member(b, &place, node_at(b, b->operands.items[node.first_operand + i]));
        node.place = APPEND(b->arena, &b->places, place);
        if (node.place != NONE) node.kind = IR_ADDRESS;
    }
    ir_value n = cfg_add_node(b, node, 0);
    cfg_bind(b, result_id(m, at), &n, 1);
}

/* `leaf` counts within what the pointer points to. */
static void note_access(builder *b, ir_value pointer, uint32_t leaf, slot_access access) {
    const ir_place *place = place_at(b, pointer);
    if (!place || place->own_variable == NONE || b->arena->has_failed) return;
    const own_variable *variable = &ROWS(own_variable, b->variables)[place->own_variable];
    bool is_single = place->is_exact && is_split(layout_of(b->globals, place->type));
    uint32_t first = place->first_leaf + (is_single ? leaf : 0);
    uint32_t span = is_single ? 0 : most(place->leaf_count, 1);
    if (place_at(b, place->variable)->leaf_count != variable->slot_count ||
        first + most(span, 1) > variable->slot_count)
        first = 0, span = variable->slot_count;
    slot *own = &ROWS(slot, b->slots)[variable->first_slot + first];
    own->span = most(own->span, span);
    access.next = own->first_access;
    own->first_access = APPEND(b->arena, &b->accesses, access) + 1;
}

static bool is_read_only(const builder *b, ir_value pointer, word_offset at) {
    const ir_place *place = place_at(b, pointer);
    /* A whole block may have members that are volatile. */
    return place && place->is_read_only && !place->is_volatile && opcode_at(b->m, at) == OpLoad &&
           !(word_at(b->m, at, LOAD_POINTER + 1) & MemoryAccessVolatile) &&
           (place->storage != StorageClassStorageBuffer || pointer != place->variable);
}

static uint32_t load(builder *b, word_offset at, ir_value pointer, spv_id type, ir_value *leaves) {
    uint32_t count = split_count(layout_of(b->globals, type));
    ir_node node = {.kind = IR_LOAD, .at = at, .code = OpLoad, .operand_count = 1};
    ir_value base = pointer;
    if (is_read_only(b, pointer, at)) {
        /* So that `v.y` is one value, whether it is loaded alone or with all of `v`. */
        const ir_place *place = place_at(b, pointer);
        node.kind = IR_READ_ONLY;
        if (place->is_exact && is_split(layout_of(b->globals, type)))
            base = place->variable, node.position = place->first_leaf;
    }
    for (uint32_t i = 0; i < count; i++) {
        node.first_operand = b->operands.count;
        push(b->arena, &b->operands, base);
        push(b->arena, &b->operands, UNKNOWN_VALUE); /* room for the store that it sees */
        if (node.kind == IR_LOAD) node.leaf = (uint8_t)i;
        leaves[i] = cfg_add_node(b, node, cfg_leaf_type(b, type, i));
        if (node.kind == IR_LOAD) note_access(b, pointer, i, (slot_access){leaves[i], NONE, 0});
        else node.position++;
    }
    return count;
}

static void store(builder *b, word_offset at, const ir_value *leaves, uint32_t count) {
    ir_value pointer = scalar_of(b, store_pointer(b->m, at));
    ir_node node = {.kind = IR_STORE, .at = at, .code = OpStore, .operand_count = count + 1};
    node.first_operand = b->operands.count;
    push(b->arena, &b->operands, pointer);
    for (uint32_t i = 0; i < count; i++) cfg_add_operand(b, leaves[i]);
    ir_value n = cfg_add_node(b, node, 0);
    for (uint32_t i = 0; i < count; i++) note_access(b, pointer, i, (slot_access){n, leaves[i], 0});
}

void cfg_lower_transfer(builder *b, word_offset at) {
    const cfg_module *m = b->m;
    ir_value leaves[MOST_LEAVES];
    if (opcode_at(m, at) == OpLoad) {
        uint32_t count = load(b, at, scalar_of(b, load_pointer(m, at)), result_type(m, at), leaves);
        cfg_bind(b, result_id(m, at), leaves, count);
    } else if (opcode_at(m, at) == OpStore) {
        ir_leaves object = leaves_of(b, store_object(m, at));
        for (uint32_t i = 0; i < object.count; i++) leaves[i] = leaf_at(b, object, i);
        store(b, at, leaves, object.count);
    } else {
        spv_id source = copy_source(m, at);
        store(b, at, leaves, load(b, at, scalar_of(b, source), copied_type(m, at), leaves));
    }
}
