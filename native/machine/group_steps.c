/* From group operations to steps. */
#include "machine/emit.h"

/* What a reduction or scan combines its values with; 0 for any other instruction. */
static uint32_t combining_code(uint32_t opcode) {
    static const uint16_t of_groups[] = {OpIAdd,
                                         OpFAdd,
                                         EXTENDED + GlslFMin,
                                         EXTENDED + GlslUMin,
                                         EXTENDED + GlslSMin,
                                         EXTENDED + GlslFMax,
                                         EXTENDED + GlslUMax,
                                         EXTENDED + GlslSMax};
    static const uint16_t of_subgroups[] = {OpIAdd,
                                            OpFAdd,
                                            OpIMul,
                                            OpFMul,
                                            EXTENDED + GlslSMin,
                                            EXTENDED + GlslUMin,
                                            EXTENDED + GlslFMin,
                                            EXTENDED + GlslSMax,
                                            EXTENDED + GlslUMax,
                                            EXTENDED + GlslFMax,
                                            OpBitwiseAnd,
                                            OpBitwiseOr,
                                            OpBitwiseXor,
                                            OpBitwiseAnd,
                                            OpBitwiseOr,
                                            OpBitwiseXor};
    if (opcode >= OpGroupIAdd && opcode <= OpGroupSMax) return of_groups[opcode - OpGroupIAdd];
    return opcode >= OpGroupNonUniformIAdd && opcode <= OpGroupNonUniformLogicalXor
               ? of_subgroups[opcode - OpGroupNonUniformIAdd]
               : 0;
}

uint32_t cfg_source_of_shuffle(uint32_t opcode) {
    switch (opcode) {
    case OpGroupNonUniformBroadcastFirst: return FROM_FIRST;
    case OpGroupBroadcast:
    case OpGroupNonUniformBroadcast:
    case OpGroupNonUniformShuffle: return FROM_LANE;
    case OpGroupNonUniformQuadSwap:
    case OpGroupNonUniformShuffleXor: return FROM_XOR;
    case OpGroupNonUniformShuffleUp: return FROM_BELOW;
    case OpGroupNonUniformShuffleDown: return FROM_ABOVE;
    case OpGroupNonUniformRotateKHR: return FROM_ROTATED;
    case OpGroupNonUniformQuadBroadcast: return FROM_QUAD_LANE;
    default: return NONE;
    }
}

static register_index across(program *p, step group, uint32_t action, operation o,
                             register_index a) {
    group.mode = (uint8_t)action;
    group.operation = o;
    group.a = a;
    return emit(p, group);
}

/* A word of a ballot, with only the lanes that a mask among the built-ins has. */
static register_index masked_word(program *p, ir_value n, uint32_t word, uint32_t mask) {
    register_index lanes = built_in(p, mask, word, 32);
    if (mask == BuiltInSubgroupGeMask)
        lanes = apply(p, OpBitwiseOr, 32, lanes, built_in(p, BuiltInSubgroupLtMask, word, 32));
    return apply(p, OpBitwiseAnd, 32, input(p, n, 1 + word), lanes);
}

static register_index lower_ballot_query(program *p, ir_value n) {
    static const uint32_t masks[] = {BuiltInSubgroupGeMask, BuiltInSubgroupLeMask,
                                     BuiltInSubgroupLtMask};
    const ir_node *node = &p->ir->nodes[n];
    uint32_t code = node->code;
    register_index zero = number(p, 0, 32), found = zero, all_bits = zero;
    for (uint32_t i = 0; i < BALLOT_WORDS; i++) {
        uint32_t word = code == OpGroupNonUniformBallotFindLSB ? BALLOT_WORDS - 1 - i : i;
        if (code == OpGroupNonUniformInverseBallot) {
            found =
                apply(p, OpBitwiseOr, 32, found, masked_word(p, n, word, BuiltInSubgroupEqMask));
        } else if (code == OpGroupNonUniformBallotBitCount) {
            register_index bits =
                masked_word(p, n, word, masks[group_operation(p->m, node->at) % 3]);
            found = apply(p, OpIAdd, 32, found, apply(p, OpBitCount, 32, bits, bits));
        } else { /* the word that is looked at last decides, if it has a bit */
            register_index bits = masked_word(p, n, word, BuiltInSubgroupGeMask);
            register_index place = apply(
                p,
                EXTENDED + (code == OpGroupNonUniformBallotFindLSB ? GlslFindILsb : GlslFindUMsb),
                32, bits, bits);
            found = chosen(p, 32, apply(p, OpINotEqual, 32, bits, zero),
                           apply(p, OpIAdd, 32, place, number(p, 32 * word, 32)), found);
            all_bits = apply(p, OpBitwiseOr, 32, all_bits, bits);
        }
    }
    if (all_bits != zero)
        found = defined_if(p, 32, apply(p, OpINotEqual, 32, all_bits, zero), found);
    return code == OpGroupNonUniformInverseBallot ? apply(p, OpINotEqual, 32, found, zero)
                                                  : resized(p, found, 32, bits_in(p, n));
}

/* Its operands are a scope, the leaves of a value, and then a lane or the size of a cluster. */
register_index cfg_lower_group(program *p, ir_value n) {
    const ir_node *node = &p->ir->nodes[n];
    uint32_t code = node->code, combining = combining_code(code),
             source = cfg_source_of_shuffle(code), width = bits_in(p, n);
    uint32_t after = 1 + split_count(layout_of(&p->globals, result_type(p->m, node->at)));
    step group = {.kind = GROUP,
                  .spans_workgroup =
                      constant_of(p, operand_of(p->ir, n, 0)).bits == ScopeWorkgroup};
    register_index own = input(p, n, 1u + node->leaf);
    p->has_subgroup_scope = true;
    if (combining && group_operation(p->m, node->at) <= GroupOperationClusteredReduce) {
        group.c = input(p, n, after);
        return across(p, group, group_operation(p->m, node->at), on(combining, width), own);
    }
    if (source != NONE && node->operand_count <= after + 1 + (source == FROM_ROTATED)) {
        p->sees_missing_lanes |= source == FROM_ROTATED;
        group.b = input(p, n, after);
        group.c = input(p, n, after + 1);
        if (code == OpGroupNonUniformQuadSwap)
            group.b = apply(p, OpIAdd, 32, group.b, number(p, 1, 32));
        return across(p, group, source, on(0, width), own);
    }
    switch (code) {
    case OpGroupNonUniformElect:
        own = built_in(p, BuiltInLocalInvocationIndex, 0, 32);
        return apply(p, OpIEqual, 32, own, across(p, group, FROM_FIRST, on(0, 32), own));
    case OpGroupNonUniformAllEqual:
        own = number(p, 1, 1);
        for (uint32_t i = 1; i < node->operand_count; i++) {
            uint32_t bits = input_bits(p, n, i),
                     equal =
                         p->ir->nodes[operand_of(p->ir, n, i)].is_float ? OpFOrdEqual : OpIEqual;
            register_index first = across(p, group, FROM_FIRST, on(0, bits), input(p, n, i));
            own = apply(p, OpLogicalAnd, 1, own, apply(p, equal, bits, input(p, n, i), first));
        }
        /* fall through */
    case OpGroupAll:
    case OpGroupNonUniformAll: return across(p, group, REDUCTION, on(OpBitwiseAnd, 1), own);
    case OpGroupAny:
    case OpGroupNonUniformAny: return across(p, group, REDUCTION, on(OpBitwiseOr, 1), own);
    case OpGroupNonUniformBallot:
        group.count = node->leaf;
        return across(p, group, BALLOT, on(0, width), input(p, n, 1));
    case OpGroupNonUniformInverseBallot:
    case OpGroupNonUniformBallotBitCount:
    case OpGroupNonUniformBallotFindLSB:
    case OpGroupNonUniformBallotFindMSB: return lower_ballot_query(p, n);
    default: return 0;
    }
}
