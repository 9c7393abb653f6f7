/* The steps of instructions that only compute. Each function fills `out` with the result's leaves.
 */
#include "simulate/simulator.h"

static spv_id operand_at(const simulator *s, word_offset at, uint32_t number) {
    uint32_t first = opcode_at(s->m, at) == OpExtInst ? FIRST_EXTENDED_OPERAND : FIRST_OPERAND;
    return word_at(s->m, at, first + number);
}

static register_index operand_leaf(simulator *s, word_offset at, uint32_t number, uint32_t leaf) {
    spv_id id = operand_at(s, at, number);
    return id ? cfg_leaf_of(s, id, leaf) : ZERO;
}

static bool has_all_leaves(const simulator *s, spv_id id) {
    const type_layout *t = layout_of_value(s, id);
    return t->leaves <= MOST_LEAVES && (t->width || t->count);
}

/* False for what is no plain number, such as a cooperative matrix or a float of 8 bits. */
static bool find_operation(const simulator *s, word_offset at, uint32_t code, operation *found) {
    const type_layout *from = scalar_layout(s, operand_at(s, at, 0));
    const type_layout *to = scalar_layout(s, result_id(s->m, at));
    *found = (operation){(uint16_t)code, from->width, to->width};
    return from->width && to->width && has_all_leaves(s, result_id(s->m, at)) &&
           from->is_float == (from->opcode == OpTypeFloat) &&
           to->is_float == (to->opcode == OpTypeFloat);
}

static bool lower_componentwise(simulator *s, word_offset at, uint32_t code, register_index *out) {
    operation o;
    if (!cfg_class_of_operation(code) || !find_operation(s, at, code, &o)) return false;
    for (uint32_t i = 0; i < leaf_count_of(s, result_id(s->m, at)); i++)
        out[i] = cfg_compute(s, o, operand_leaf(s, at, 0, i), operand_leaf(s, at, 1, i),
                             operand_leaf(s, at, 2, i));
    return true;
}

static bool lower_clamp(simulator *s, word_offset at, uint32_t at_least, uint32_t at_most,
                        register_index *out) {
    operation o;
    if (!find_operation(s, at, 0, &o)) return false;
    for (uint32_t i = 0; i < leaf_count_of(s, result_id(s->m, at)); i++) {
        register_index raised =
            cfg_compute(s, on_bits(EXTENDED + at_least, o.width), operand_leaf(s, at, 0, i),
                        operand_leaf(s, at, 1, i), ZERO);
        out[i] = cfg_compute(s, on_bits(EXTENDED + at_most, o.width), raised,
                             operand_leaf(s, at, 2, i), ZERO);
    }
    return true;
}

static bool lower_extended(simulator *s, word_offset at, register_index *out) {
    uint32_t code = cfg_code_of_extended(s->m, at);
    switch (code - EXTENDED) {
    case GlslUClamp: return lower_clamp(s, at, GlslUMax, GlslUMin, out);
    case GlslSClamp: return lower_clamp(s, at, GlslSMax, GlslSMin, out);
    case GlslNClamp:
    case GlslFClamp: return lower_clamp(s, at, GlslFMax, GlslFMin, out);
    default: return lower_componentwise(s, at, code, out);
    }
}

static register_index selected(simulator *s, register_index test, register_index yes,
                               register_index no) {
    return cfg_compute(s, (operation){OpSelect, 1, 64}, test, yes, no);
}

/* Bit by bit, the leaves of the operand are laid end to end and cut up anew. */
static bool lower_bitcast(simulator *s, word_offset at, register_index *out) {
    spv_id source = operand_at(s, at, 0);
    uint32_t from = scalar_layout(s, source)->width,
             to = scalar_layout(s, result_id(s->m, at))->width;
    if (!from || !to) return false;
    for (uint32_t i = 0; i < leaf_count_of(s, result_id(s->m, at)); i++) {
        out[i] = cfg_leaf_of(s, source, i * to / from);
        if (from > to)
            out[i] = cfg_compute(s, (operation){OpShiftRightLogical, (uint8_t)from, (uint8_t)to},
                                 out[i], cfg_constant(s, i * to % from, 0), ZERO);
        for (uint32_t bit = from; bit < to; bit += from) {
            register_index next = cfg_leaf_of(s, source, (i * to + bit) / from);
            next = cfg_compute(s, on_bits(OpShiftLeftLogical, to), next, cfg_constant(s, bit, 0),
                               ZERO);
            out[i] = cfg_compute(s, on_bits(OpBitwiseOr, to), out[i], next, ZERO);
        }
    }
    return true;
}

/* The result is a struct of the low parts and the high parts. */
static bool lower_extended_arithmetic(simulator *s, word_offset at, register_index *out) {
    uint32_t opcode = opcode_at(s->m, at), width = scalar_layout(s, operand_at(s, at, 0))->width;
    uint32_t half = leaf_count_of(s, result_id(s->m, at)) / 2;
    uint32_t low = opcode == OpIAddCarry ? OpIAdd : opcode == OpISubBorrow ? OpISub : OpIMul;
    uint32_t high = opcode == OpUMulExtended   ? MUL_HIGH_UNSIGNED
                    : opcode == OpSMulExtended ? MUL_HIGH_SIGNED
                                               : OpULessThan;
    for (uint32_t i = 0; i < half && width; i++) {
        register_index a = operand_leaf(s, at, 0, i), b = operand_leaf(s, at, 1, i);
        out[i] = cfg_compute(s, on_bits(low, width), a, b, ZERO);
        out[half + i] =
            cfg_compute(s, on_bits(high, width), opcode == OpIAddCarry ? out[i] : a, b, ZERO);
    }
    return width;
}

static bool lower_bit_insertion(simulator *s, word_offset at, register_index *out) {
    operation o;
    if (!find_operation(s, at, OpShiftLeftLogical, &o)) return false;
    register_index offset = operand_leaf(s, at, 2, 0), all = cfg_constant(s, low_bits(o.width), 0);
    register_index field =
        cfg_compute(s, on_bits(OpBitFieldUExtract, o.width), all, ZERO, operand_leaf(s, at, 3, 0));
    field = cfg_compute(s, o, field, offset, ZERO);
    for (uint32_t i = 0; i < leaf_count_of(s, result_id(s->m, at)); i++) {
        register_index base = operand_leaf(s, at, 0, i),
                       moved = cfg_compute(s, o, operand_leaf(s, at, 1, i), offset, ZERO);
        register_index changes = cfg_compute(s, on_bits(OpBitwiseXor, o.width), base, moved, ZERO);
        changes = cfg_compute(s, on_bits(OpBitwiseAnd, o.width), changes, field, ZERO);
        out[i] = cfg_compute(s, on_bits(OpBitwiseXor, o.width), base, changes, ZERO);
    }
    return true;
}

/* OpAll, OpAny and OpDot. */
static bool lower_fold(simulator *s, word_offset at, uint32_t code, register_index *out) {
    operation o;
    if (!find_operation(s, at, code, &o)) return false;
    for (uint32_t i = 0; i < leaf_count_of(s, operand_at(s, at, 0)); i++) {
        register_index term = operand_leaf(s, at, 0, i);
        if (code == OpFAdd)
            term = cfg_compute(s, on_bits(OpFMul, o.width), term, operand_leaf(s, at, 1, i), ZERO);
        out[0] = i ? cfg_compute(s, o, out[0], term, ZERO) : term;
    }
    return true;
}

static bool lower_dynamic_component(simulator *s, word_offset at, register_index *out) {
    bool inserts = opcode_at(s->m, at) == OpVectorInsertDynamic;
    register_index index = operand_leaf(s, at, inserts ? 2 : 1, 0);
    for (uint32_t i = 0; i < leaf_count_of(s, operand_at(s, at, 0)); i++) {
        register_index is_it =
            cfg_compute(s, on_bits(OpIEqual, 64), index, cfg_constant(s, i, 0), ZERO);
        register_index own = operand_leaf(s, at, 0, i);
        if (inserts) out[i] = selected(s, is_it, operand_leaf(s, at, 1, 0), own);
        else out[0] = i ? selected(s, is_it, own, out[0]) : own;
    }
    return has_all_leaves(s, operand_at(s, at, 0));
}

static bool lower_construct(simulator *s, word_offset at, register_index *out) {
    uint32_t count = 0, total = leaf_count_of(s, result_id(s->m, at));
    for (uint32_t i = FIRST_CONSTITUENT; i < length_at(s->m, at); i++)
        for (uint32_t leaf = 0; leaf < leaf_count_of(s, s->m->words[at + i]) && count < total;
             leaf++)
            out[count++] = cfg_leaf_of(s, s->m->words[at + i], leaf);
    for (uint32_t i = count; i < total && count; i++)
        out[i] = out[i - count]; /* it is replicated */
    return has_all_leaves(s, result_id(s->m, at));
}

static bool lower_rearrangement(simulator *s, word_offset at, register_index *out) {
    const cfg_module *m = s->m;
    uint32_t opcode = opcode_at(m, at), count = leaf_count_of(s, result_id(m, at));
    spv_id whole = opcode == OpCompositeInsert ? insert_composite(m, at) : operand_at(s, at, 0);
    uint32_t own = leaf_count_of(s, whole), first = 0;
    if (!has_all_leaves(s, whole)) return false;
    if (opcode != OpVectorShuffle)
        first = cfg_first_leaf_at(&s->globals, type_of(m, whole), at,
                                  opcode == OpCompositeInsert ? FIRST_INSERTED_INDEX
                                                              : FIRST_EXTRACTED_INDEX);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t component = word_at(m, at, FIRST_COMPONENT + i);
        if (opcode == OpCompositeExtract) out[i] = cfg_leaf_of(s, whole, first + i);
        else if (opcode == OpVectorShuffle)
            out[i] = component == NONE ? ZERO
                     : component < own ? cfg_leaf_of(s, whole, component)
                                       : operand_leaf(s, at, 1, component - own);
        else if (i - first < leaf_count_of(s, insert_object(m, at)))
            out[i] = cfg_leaf_of(s, insert_object(m, at), i - first);
        else out[i] = cfg_leaf_of(s, whole, i);
    }
    return true;
}

bool cfg_lower_value(simulator *s, word_offset at, register_index *out) {
    uint32_t opcode = opcode_at(s->m, at), count = leaf_count_of(s, result_id(s->m, at));
    switch (opcode) {
    case OpUndef:
        for (uint32_t i = 0; i < count; i++) out[i] = ZERO;
        return true;
    case OpCopyObject:
    case OpCopyLogical:
    case OpExpectKHR:
    case OpPtrCastToGeneric:
    case OpGenericCastToPtr:
    case OpGenericCastToPtrExplicit:
        for (uint32_t i = 0; i < count; i++) out[i] = operand_leaf(s, at, 0, i);
        return true;
    case OpSelect:
        for (uint32_t i = 0; i < count; i++)
            out[i] = selected(s, operand_leaf(s, at, 0, i), operand_leaf(s, at, 1, i),
                              operand_leaf(s, at, 2, i));
        return true;
    case OpConvertPtrToU:
    case OpConvertUToPtr:
        return scalar_layout(s, operand_at(s, at, 0))->width ==
                   scalar_layout(s, result_id(s->m, at))->width &&
               lower_bitcast(s, at, out);
    case OpBitcast: return lower_bitcast(s, at, out);
    case OpCompositeConstruct:
    case OpCompositeConstructReplicateEXT: return lower_construct(s, at, out);
    case OpCompositeExtract:
    case OpCompositeInsert:
    case OpVectorShuffle: return lower_rearrangement(s, at, out);
    case OpVectorExtractDynamic:
    case OpVectorInsertDynamic: return lower_dynamic_component(s, at, out);
    case OpIAddCarry:
    case OpISubBorrow:
    case OpUMulExtended:
    case OpSMulExtended: return lower_extended_arithmetic(s, at, out);
    case OpBitFieldInsert: return lower_bit_insertion(s, at, out);
    case OpAll: return lower_fold(s, at, OpLogicalAnd, out);
    case OpAny: return lower_fold(s, at, OpLogicalOr, out);
    case OpDot: return lower_fold(s, at, OpFAdd, out);
    case OpPtrEqual: return lower_componentwise(s, at, OpIEqual, out);
    case OpPtrNotEqual: return lower_componentwise(s, at, OpINotEqual, out);
    case OpExtInst: return lower_extended(s, at, out);
    default: return opcode < EXTENDED && lower_componentwise(s, at, opcode, out);
    }
}

/* A hash of its operands, so that equal operands give equal results. A texel is data: any value of
   it is as likely as another. */
void cfg_lower_unknown(simulator *s, word_offset at, register_index *out) {
    const cfg_module *m = s->m;
    uint32_t opcode = opcode_at(m, at);
    bool is_texel = opcode >= OpImageSampleImplicitLod && opcode <= OpImageRead;
    bool is_handle = opcode == OpSampledImage || opcode == OpImage;
    uint64_t origin = is_texel ? CFG_FROM_DATA : is_handle ? 0 : CFG_FROM_UNKNOWN;
    register_index digest =
        cfg_constant(s, scrambled(opcode == OpExtInst ? extended_number(m, at) : opcode), origin);
    FOR_OPERANDS(id, m, at)
        if (type_of(m, id)) digest = cfg_digest(s, digest, id);
    for (uint32_t i = 0; i < leaf_count_of(s, result_id(m, at)); i++) {
        const type_layout *leaf =
            layout_of(&s->globals, cfg_leaf(&s->globals, result_type(m, at), i).type);
        operation hash = {HASH, 64, leaf->is_float ? 8 : leaf->width ? leaf->width : 64};
        out[i] = cfg_compute(s, hash, digest, cfg_constant(s, i, 0), ZERO);
        if (!leaf->is_float) continue;
        out[i] = cfg_compute(s, (operation){OpConvertUToF, 8, leaf->width}, out[i], ZERO, ZERO);
        out[i] = cfg_compute(s, on_bits(OpFDiv, leaf->width), out[i],
                             cfg_constant(s, cfg_float_bits(255, leaf->width), 0), ZERO);
    }
}
