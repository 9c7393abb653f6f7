/* Which leaves of a result are undefined, given those of the operands. In doubt, none are. */
#include "paths/paths.h"

/* A type with too many leaves has all of them undefined, or none. */
uint64_t cfg_all_leaves(const tracer *t, spv_id type) {
    return low_bits(layout_of(t->globals, type)->leaves);
}

static uint32_t leaves_of(const tracer *t, spv_id id) {
    return layout_of(t->globals, type_of(t->m, id))->leaves;
}

undefined cfg_state_of(const tracer *t, spv_id id) {
    uint32_t row = t->of_value[id_row(t->m, id)];
    return ROWS(undefined, t->states)[row && storage_of(t->m, id) == NONE ? row : 0];
}

static undefined moved(undefined state, uint32_t from, uint32_t count, uint32_t to) {
    return with_leaves(state, from < MOST_LEAVES && to < MOST_LEAVES
                                  ? (state.leaves >> from & low_bits(count)) << to
                                  : 0);
}

static undefined both(undefined a, undefined b) {
    bool is_one_cause = is_always(a) || is_always(b) || (a.fork == b.fork && a.arm == b.arm);
    return with_leaves(is_always(a) ? b : a, is_one_cause ? a.leaves & b.leaves : 0);
}

static undefined rearranged(const tracer *t, word_offset at) {
    const cfg_module *m = t->m;
    uint32_t opcode = opcode_at(m, at), count = leaves_of(t, result_id(m, at)), place = 0;
    spv_id whole = opcode == OpCompositeInsert ? insert_composite(m, at) : first_operand(m, at);
    undefined state = cfg_state_of(t, whole), found = {0};
    const type_layout *type = layout_of(t->globals, type_of(m, whole));
    if (opcode == OpCompositeExtract && type->leaves > MOST_LEAVES)
        return with_leaves(state, state.leaves ? low_bits(count) : 0);
    if (opcode == OpCompositeExtract)
        return moved(state,
                     cfg_first_leaf_at(t->globals, type_of(m, whole), at, FIRST_EXTRACTED_INDEX),
                     count, 0);
    if (count > MOST_LEAVES) return found;
    if (opcode == OpCompositeInsert) {
        uint32_t size = leaves_of(t, insert_object(m, at));
        place = cfg_first_leaf_at(t->globals, type_of(m, whole), at, FIRST_INSERTED_INDEX);
        if (!type->count || place >= MOST_LEAVES) return found;
        return either(moved(cfg_state_of(t, insert_object(m, at)), 0, size, place),
                      with_leaves(state, state.leaves & ~(low_bits(size) << place)));
    }
    for (uint32_t i = opcode == OpVectorShuffle ? FIRST_COMPONENT : FIRST_CONSTITUENT;
         i < length_at(m, at); i++) {
        uint32_t word = m->words[at + i], size = opcode == OpVectorShuffle ? 1 : leaves_of(t, word);
        if (opcode != OpVectorShuffle)
            found = either(found, moved(cfg_state_of(t, word), 0, size, place));
        else if (word < type->leaves) found = either(found, moved(state, word, 1, place));
        else
            found = either(found, moved(cfg_state_of(t, second_operand(m, at)), word - type->leaves,
                                        1, place));
        place += least(size, MOST_LEAVES);
    }
    return found;
}

/* An operand's state, as it bears on each leaf of the result. */
static undefined spread(const tracer *t, word_offset at, spv_id operand, bool is_componentwise) {
    undefined state = cfg_state_of(t, operand);
    if (!state.leaves ||
        (is_componentwise && leaves_of(t, operand) == leaves_of(t, result_id(t->m, at))))
        return state;
    return with_leaves(state, cfg_all_leaves(t, result_type(t->m, at)));
}

static undefined of_all_operands(const tracer *t, word_offset at, uint32_t first,
                                 bool is_componentwise) {
    undefined found = {0};
    for (uint32_t i = first; i < length_at(t->m, at); i++)
        found = either(found, spread(t, at, t->m->words[at + i], is_componentwise));
    return found;
}

/* `choice` picks one of the two others, as in a select or a mix. */
static undefined chosen(const tracer *t, word_offset at, uint32_t choice, uint32_t first) {
    const uint32_t *words = t->m->words + at;
    if (length_at(t->m, at) <= most(choice, first + 1)) return (undefined){0};
    return either(spread(t, at, words[choice], true),
                  both(cfg_state_of(t, words[first]), cfg_state_of(t, words[first + 1])));
}

static undefined of_extended(const tracer *t, word_offset at) {
    uint32_t number = cfg_code_of_extended(t->m, at) - EXTENDED, first = FIRST_EXTENDED_OPERAND;
    if (number == GlslFMix) return chosen(t, at, first + 2, first);
    if (number > GlslNClamp || !cfg_is_ordinary_extended(t->m, at)) return (undefined){0};
    bool packs = number >= GlslPackSnorm4x8 && number <= GlslUnpackDouble2x32;
    return packs ? (undefined){0}
                 : of_all_operands(t, at, first, number < GlslLength || number > GlslRefract);
}

undefined cfg_transfer(const tracer *t, word_offset at) {
    const cfg_module *m = t->m;
    uint32_t opcode = opcode_at(m, at);
    switch (opcode) {
    case OpUndef:
        if (is_taken_for_defined(t, at)) return (undefined){0};
        return (undefined){cfg_all_leaves(t, result_type(m, at)), NONE, NONE, NONE, at, 0, 0, 0};
    case OpCopyObject:
    case OpCopyLogical: return cfg_state_of(t, first_operand(m, at));
    case OpCompositeExtract:
    case OpCompositeInsert:
    case OpCompositeConstruct:
    case OpVectorShuffle: return rearranged(t, at);
    case OpSelect: return chosen(t, at, SELECT_CONDITION, SELECT_CONDITION + 1);
    case OpExtInst: return of_extended(t, at);
    /* The other operand may mask it out. */
    case OpLogicalAnd:
    case OpLogicalOr:
    case OpBitwiseAnd:
        return both(cfg_state_of(t, first_operand(m, at)), cfg_state_of(t, second_operand(m, at)));
    case OpBitFieldInsert: return (undefined){0};
    case OpBitcast:
        return leaves_of(t, first_operand(m, at)) == leaves_of(t, result_id(m, at))
                   ? cfg_state_of(t, first_operand(m, at))
                   : (undefined){0};
    default:;
    }
    if (opcode >= OpImageSampleImplicitLod &&
        opcode <= OpImageRead) { /* a coordinate may have spare components */
        undefined coordinate = cfg_state_of(t, second_operand(m, at));
        return with_leaves(coordinate,
                           coordinate.leaves & 1 ? cfg_all_leaves(t, result_type(m, at)) : 0);
    }
    bool mixes = opcode >= OpVectorTimesMatrix && opcode <= OpDot;
    bool is_arithmetic = (opcode >= OpConvertFToU && opcode <= OpQuantizeToF16) ||
                         (opcode >= OpSNegate && opcode <= OpFwidthCoarse);
    return is_arithmetic ? of_all_operands(t, at, FIRST_OPERAND, !mixes) : (undefined){0};
}
