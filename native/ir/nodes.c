/* New nodes, and the leaves that stand for each id. Constants and global variables get theirs when
   they are first used. */
#include "ir/builder.h"

enum { MOST_SLOTS = 4096 };

ir_value cfg_add_node(builder *b, ir_node node, spv_id type) {
    const type_layout *layout = layout_of(b->globals, type);
    node.width = layout->width;
    node.is_float = layout->opcode == OpTypeFloat;
    node.is_unsigned = layout->is_unsigned;
    node.block = b->block;
    b->budget->spent++;
    ir_value n = APPEND(b->arena, &b->nodes, node);
    if (n != NONE && node.kind == IR_UNDEFINED) push(b->arena, &b->ir->undefined, n);
    return n == NONE ? UNKNOWN_VALUE : n;
}

/* For any use but as the pointer of an access or the base of a chain. */
void cfg_add_operand(builder *b, ir_value value) {
    let_escape(b, value);
    b->budget->spent++;
    push(b->arena, &b->operands, value);
}

void cfg_bind(builder *b, spv_id id, const ir_value *leaves, uint32_t count) {
    if (!id_row(b->m, id) || !cfg_reserve(b->arena, &b->leaves, count)) return;
    b->of_id[id_row(b->m, id)] = (ir_leaves){b->leaves.count, count};
    for (uint32_t i = 0; i < count; i++) b->leaves.items[b->leaves.count++] = leaves[i];
    b->budget->spent += count / 4;
}

spv_id cfg_leaf_type(const builder *b, spv_id type, uint32_t leaf) {
    const type_layout *layout = layout_of(b->globals, type);
    if (!layout->count || !is_split(layout)) return type;
    return layout->opcode == OpTypeVector ? layout->part : cfg_leaf(b->globals, type, leaf).type;
}

/* `type` is that of the leaf. */
ir_value cfg_add_constant(builder *b, spv_id id, uint32_t leaf, spv_id type) {
    scalar value = cfg_constant_leaf(b->globals, id, leaf);
    ir_node node = {.bits = value.bits, .at = offset_of(b->m, id)};
    node.kind = value.is_default ? IR_SPECIALISED : IR_CONSTANT;
    if (value.is_default) node.leaf = (uint8_t)leaf;
    if (!value.is_known || !layout_of(b->globals, type)->width) {
        node.kind = IR_PURE;
        node.variant = (uint64_t)leaf << 32 | node.at;
    }
    ir_value n = cfg_add_node(b, node, type);
    node_at(b, n)->block = 0;
    return n;
}

static bool is_decorated(const builder *b, spv_id id, uint32_t decoration) {
    return cfg_find_decoration(b->globals, id, NONE, decoration);
}

static void classify(const builder *b, spv_id variable, ir_place *place) {
    const type_layout *block = layout_of(b->globals, place->type);
    if (is_array(block->opcode)) block = layout_of(b->globals, block->part);
    /* A demotion changes HelperInvocation, whether or not it is decorated. */
    place->is_volatile = is_decorated(b, variable, DecorationVolatile) ||
                         is_decorated(b, variable, DecorationCoherent) ||
                         place->built_in == BuiltInHelperInvocation;
    place->is_read_only = place->storage == StorageClassInput ||
                          place->storage == StorageClassPushConstant ||
                          place->storage == StorageClassUniformConstant ||
                          (place->storage == StorageClassUniform && block->is_block) ||
                          is_decorated(b, variable, DecorationNonWritable);
}

ir_value cfg_add_variable(builder *b, word_offset at) {
    spv_id id = result_id(b->m, at), type = pointee_of(b->m, id);
    uint32_t leaves = layout_of(b->globals, type)->leaves, storage = variable_storage(b->m, at);
    ir_node node = {.place = ROW_COUNT(ir_place, b->places), .at = at, .code = OpVariable};
    ir_value n = cfg_add_node(b, node, 0);
    ir_place place = {
        n, type, storage, 0, leaves, NONE, built_in_of(b->globals, id), .is_exact = true};
    if (storage == StorageClassFunction || storage == StorageClassPrivate) {
        own_variable own = {n, ROW_COUNT(slot, b->slots),
                            leaves <= MOST_SLOTS ? most(leaves, 1) : 1, false};
        for (uint32_t i = 0; i < own.slot_count; i++) APPEND(b->arena, &b->slots, (slot){0});
        place.own_variable = APPEND(b->arena, &b->variables, own);
        b->budget->spent += own.slot_count / 4;
    } else {
        classify(b, id, &place);
    }
    if (APPEND(b->arena, &b->places, place) != NONE && n) node_at(b, n)->kind = IR_VARIABLE;
    cfg_bind(b, id, &n, 1);
    return n;
}

ir_leaves cfg_lower_global(builder *b, spv_id id) {
    const cfg_definition *definition = definition_of(b->m, id);
    uint32_t opcode = opcode_at(b->m, definition->offset);
    spv_id type = type_of(b->m, id);
    if (definition->offset && !type) return (ir_leaves){0, 0};
    if (!type || definition->block != NONE || opcode == OpFunctionParameter)
        return (ir_leaves){0, 1}; /* it is used ahead of its definition */
    ir_label current = b->block;
    ir_value leaves[MOST_LEAVES];
    uint32_t count = split_count(layout_of(b->globals, type));
    ir_node undefined = {.kind = IR_UNDEFINED, .at = definition->offset, .code = OpUndef};
    b->block = 0;
    for (uint32_t i = 0; i < count; i++) {
        spv_id own = cfg_leaf_type(b, type, i);
        if (opcode == OpVariable) leaves[i] = cfg_add_variable(b, definition->offset);
        else if (opcode == OpUndef) leaves[i] = cfg_add_node(b, undefined, own);
        else leaves[i] = cfg_add_constant(b, id, i, own);
    }
    b->block = current;
    cfg_bind(b, id, leaves, count);
    return b->of_id[id_row(b->m, id)];
}
