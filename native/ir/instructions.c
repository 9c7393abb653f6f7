/* Lowers one instruction. Those that only move leaves about make no node. */
#include "ir/builder.h"

static const type_layout *layout_of_value(const builder *b, spv_id id) {
    return layout_of(b->globals, type_of(b->m, id));
}

/* A cooperative matrix has no leaves of its own, so its elements cannot be picked out. */
static bool has_parts(const builder *b, spv_id id) {
    return layout_of_value(b, id)->count && is_split(layout_of_value(b, id));
}

/* Each result depends on every leaf of every operand. */
static void lower_whole(builder *b, word_offset at, ir_kind kind) {
    const cfg_module *m = b->m;
    bool has_result = form_of(opcode_at(m, at)).traits & TRAIT_TYPED;
    ir_node node = {
        .at = at, .code = (uint16_t)opcode_at(m, at), .first_operand = b->operands.count};
    uint32_t id_count = 0;
    FOR_OPERANDS(id, m, at) {
        ir_leaves leaves = leaves_of(b, id);
        for (uint32_t i = 0; i < leaves.count; i++) cfg_add_operand(b, leaf_at(b, leaves, i));
        b->ir->runs_unseen_code |= opcode_of(m, id) == OpFunction;
        if (node.code == OpExtInst && storage_of(m, id) != NONE) kind = IR_OPAQUE;
        id_count++;
    }
    node.kind = (uint8_t)kind;
    b->ir->has_atomic |= node.code >= OpAtomicExchange && node.code <= OpAtomicXor;
    node.operand_count = b->operands.count - node.first_operand;
    spv_id type = has_result ? result_type(m, at) : 0;
    if (node.code == OpExtInst)
        node.variant = (uint64_t)extended_set(m, at) << 32 | extended_number(m, at);
    else
        node.variant = id_count + RESULT_ID < length_at(m, at)
                           ? at
                           : (uint64_t)type << 32; /* it has literals */
    ir_value leaves[MOST_LEAVES];
    uint32_t count = split_count(layout_of(b->globals, type));
    for (node.leaf = 0; node.leaf < count; node.leaf++)
        leaves[node.leaf] = cfg_add_node(b, node, cfg_leaf_type(b, type, node.leaf));
    if (has_result) cfg_bind(b, result_id(m, at), leaves, count);
}

/* Each leaf of the result depends on the same leaf of each operand, or on a scalar one. */
static bool lower_componentwise(builder *b, word_offset at, uint32_t code, uint32_t first) {
    enum { MOST_OPERANDS = 4 };
    const cfg_module *m = b->m;
    spv_id type = result_type(m, at);
    uint32_t count = split_count(layout_of(b->globals, type));
    ir_node node = {.kind = IR_SCALAR, .at = at, .code = (uint16_t)code};
    if (code >= OpConvertFToU && code <= OpSConvert &&
        cfg_find_decoration(b->globals, result_id(m, at), NONE, DecorationSaturatedConversion))
        return false;
    node.operand_count = length_at(m, at) - first;
    ir_leaves operands[MOST_OPERANDS];
    ir_value leaves[MOST_LEAVES];
    if (node.operand_count > MOST_OPERANDS) return false;
    for (uint32_t k = 0; k < node.operand_count; k++) {
        operands[k] = leaves_of(b, m->words[at + first + k]);
        if (operands[k].count != count && (operands[k].count != 1 || code == OpBitcast))
            return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        node.first_operand = b->operands.count;
        for (uint32_t k = 0; k < node.operand_count; k++)
            cfg_add_operand(b, leaf_at(b, operands[k], operands[k].count == 1 ? 0 : i));
        leaves[i] = cfg_add_node(b, node, cfg_leaf_type(b, type, i));
    }
    cfg_bind(b, result_id(m, at), leaves, count);
    return true;
}

static bool is_componentwise_extended(uint32_t number) {
    return (number < GlslDeterminant || number > GlslModfStruct) &&
           (number < GlslFrexp || number > GlslRefract) &&
           (number < GlslInterpolateAtCentroid || number > GlslInterpolateAtOffset) &&
           number <= GlslNClamp;
}

static void lower_extended(builder *b, word_offset at) {
    uint32_t code = cfg_code_of_extended(b->m, at);
    if (code >= EXTENDED && is_componentwise_extended(code - EXTENDED) &&
        lower_componentwise(b, at, code, FIRST_EXTENDED_OPERAND))
        return;
    if (!cfg_is_debug_info(b->m, extended_set(b->m, at)))
        lower_whole(b, at, cfg_is_ordinary_extended(b->m, at) ? IR_PURE : IR_OPAQUE);
}

static bool has_index_past_default(const builder *b, word_offset at) {
    bool is_extract = opcode_at(b->m, at) == OpCompositeExtract;
    if (!is_extract && opcode_at(b->m, at) != OpCompositeInsert) return false;
    spv_id type = is_extract ? type_of(b->m, extract_composite(b->m, at)) : result_type(b->m, at);
    return layout_of(b->globals, type)->count &&
           cfg_first_leaf_at(b->globals, type, at,
                             is_extract ? FIRST_EXTRACTED_INDEX : FIRST_INSERTED_INDEX) ==
               LARGEST_TYPE;
}

static bool is_vector_of_default_length(const builder *b, spv_id id) {
    return layout_of_value(b, id)->opcode == OpTypeVector &&
           layout_of_value(b, id)->has_default_length;
}

static bool rearrange(builder *b, word_offset at) {
    const cfg_module *m = b->m;
    uint32_t opcode = opcode_at(m, at), count = 0;
    uint32_t wanted = split_count(layout_of(b->globals, result_type(m, at)));
    spv_id whole = opcode == OpCompositeExtract ? extract_composite(m, at) : result_id(m, at);
    ir_value leaves[MOST_LEAVES];
    if (!has_parts(b, whole) || has_index_past_default(b, at)) return false;
    /* It may list more components than the default length has room for. */
    if (opcode != OpCompositeExtract && opcode != OpCompositeInsert &&
        is_vector_of_default_length(b, whole))
        return false;
    if (opcode == OpCompositeExtract) {
        ir_leaves all = leaves_of(b, whole);
        uint32_t first =
            cfg_first_leaf_at(b->globals, type_of(m, whole), at, FIRST_EXTRACTED_INDEX);
        for (; count < wanted; count++) leaves[count] = leaf_at(b, all, first + count);
    } else if (opcode == OpCompositeInsert) {
        ir_leaves all = leaves_of(b, insert_composite(m, at)),
                  part = leaves_of(b, insert_object(m, at));
        uint32_t first = cfg_first_leaf_at(b->globals, type_of(m, whole), at, FIRST_INSERTED_INDEX);
        if (!is_split(layout_of_value(b, insert_object(m, at)))) return false;
        for (; count < wanted; count++)
            leaves[count] = count - first < part.count ? leaf_at(b, part, count - first)
                                                       : leaf_at(b, all, count);
    } else if (opcode == OpVectorShuffle) {
        ir_leaves low = leaves_of(b, first_operand(m, at)),
                  high = leaves_of(b, second_operand(m, at));
        const type_layout *first = layout_of_value(b, first_operand(m, at)),
                          *second = layout_of_value(b, second_operand(m, at));
        if (!is_split(first) || !is_split(second) || first->has_default_length ||
            second->has_default_length)
            return false;
        for (; count < wanted; count++) {
            uint32_t picked = word_at(m, at, FIRST_COMPONENT + count);
            leaves[count] =
                picked < low.count ? leaf_at(b, low, picked) : leaf_at(b, high, picked - low.count);
        }
    } else {
        for (uint32_t i = FIRST_CONSTITUENT; i < length_at(m, at); i++) {
            ir_leaves part = leaves_of(b, m->words[at + i]);
            if (!is_split(layout_of_value(b, m->words[at + i])) ||
                is_vector_of_default_length(b, m->words[at + i]))
                return false;
            for (uint32_t k = 0; k < part.count && count < wanted; k++)
                leaves[count++] = leaf_at(b, part, k);
        }
    }
    if (count == wanted) cfg_bind(b, result_id(m, at), leaves, count);
    return count == wanted;
}

/* Between integers of one width, a bitcast changes nothing. */
static bool keeps_bits(const builder *b, word_offset at) {
    const type_layout *to = layout_of(b->globals, cfg_leaf_type(b, result_type(b->m, at), 0));
    spv_id from_type = cfg_leaf_type(b, type_of(b->m, first_operand(b->m, at)), 0);
    const type_layout *from = layout_of(b->globals, from_type);
    return to->opcode == OpTypeInt && from->opcode == OpTypeInt && to->width == from->width;
}

static void copy(builder *b, word_offset at) {
    ir_leaves leaves = leaves_of(b, first_operand(b->m, at));
    b->of_id[id_row(b->m, result_id(b->m, at))] = leaves;
}

static void lower_undefined(builder *b, word_offset at) {
    ir_value leaves[MOST_LEAVES];
    spv_id type = result_type(b->m, at);
    uint32_t count = split_count(layout_of(b->globals, type));
    ir_node node = {.kind = IR_UNDEFINED, .at = at, .code = OpUndef};
    for (uint32_t i = 0; i < count; i++)
        leaves[i] = cfg_add_node(b, node, cfg_leaf_type(b, type, i));
    cfg_bind(b, result_id(b->m, at), leaves, count);
}

void cfg_lower_instruction(builder *b, word_offset at) {
    uint32_t opcode = opcode_at(b->m, at);
    switch (opcode) {
    case OpNop:
    case OpLabel:
    case OpLine:
    case OpNoLine:
    case OpLoopMerge:
    case OpSelectionMerge:
    case OpBranch:
    case OpBranchConditional:
    case OpSwitch:
    case OpReturn:
    case OpReturnValue:
    case OpLifetimeStart:
    case OpLifetimeStop: return;
    case OpVariable: cfg_add_variable(b, at); return;
    case OpUndef: lower_undefined(b, at); return;
    case OpAccessChain:
    case OpInBoundsAccessChain: cfg_lower_chain(b, at); return;
    case OpLoad:
    case OpStore:
    case OpCopyMemory: cfg_lower_transfer(b, at); return;
    case OpExtInst: lower_extended(b, at); return;
    case OpCopyObject:
    case OpCopyLogical:
    case OpExpectKHR: copy(b, at); return;
    case OpBitcast:
        if (keeps_bits(b, at)) copy(b, at);
        else if (!lower_componentwise(b, at, opcode, FIRST_OPERAND)) break;
        return;
    case OpCompositeExtract:
    case OpCompositeInsert:
    case OpCompositeConstruct:
    case OpVectorShuffle:
        if (rearrange(b, at)) return;
        break;
    default:
        if (form_of(opcode).role == ROLE_COMPONENTWISE && opcode != OpGenericCastToPtrExplicit &&
            lower_componentwise(b, at, opcode, FIRST_OPERAND))
            return;
    }
    lower_whole(b, at, cfg_is_pure(opcode) && !has_index_past_default(b, at) ? IR_PURE : IR_OPAQUE);
}
