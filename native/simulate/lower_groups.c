/* The steps of built-ins and of group operations. Subgroups are runs of consecutive invocations. */
#include "simulate/simulator.h"

enum { BALLOT_WORDS = 4, WORKGROUP_COUNT_BYTE = 12 };

static register_index number(simulator *s, uint64_t bits) { return cfg_constant(s, bits, 0); }

static register_index subgroup_lane(simulator *s) {
    return compute_32(s, OpUMod, LOCAL_INDEX, SUBGROUP_SIZE);
}

/* One word of the ballot that has the lanes below a given one. */
static register_index lanes_below(simulator *s, register_index lane, uint32_t word) {
    register_index count = compute_32(s, OpISub, lane, number(s, 32 * word));
    count = compute_32(s, EXTENDED + GlslSMin, compute_32(s, EXTENDED + GlslSMax, count, ZERO),
                       number(s, 32));
    return compute_32(s, OpISub, compute_32(s, OpShiftLeftLogical, number(s, 1), count),
                      number(s, 1));
}

static register_index lane_mask(simulator *s, uint32_t built_in, uint32_t word) {
    register_index lane = subgroup_lane(s), next = compute_32(s, OpIAdd, lane, number(s, 1));
    register_index from = built_in == BuiltInSubgroupGtMask ? next
                          : built_in == BuiltInSubgroupEqMask || built_in == BuiltInSubgroupGeMask
                              ? lane
                              : ZERO;
    register_index to = built_in == BuiltInSubgroupLtMask ? lane
                        : built_in == BuiltInSubgroupEqMask || built_in == BuiltInSubgroupLeMask
                            ? next
                            : SUBGROUP_SIZE;
    return compute_32(s, OpBitwiseXor, lanes_below(s, to, word), lanes_below(s, from, word));
}

static register_index local_id(simulator *s, uint32_t axis) {
    const uint32_t *size = s->result.size;
    uint32_t below = axis == 0 ? 1 : axis == 1 ? size[0] : size[0] * size[1];
    if (size[axis] == 1) return ZERO;
    register_index id =
        below == 1 ? LOCAL_INDEX : compute_32(s, OpUDiv, LOCAL_INDEX, number(s, below));
    return below * size[axis] == s->size ? id : compute_32(s, OpUMod, id, number(s, size[axis]));
}

static register_index dispatch_word(simulator *s, uint32_t byte) {
    return cfg_emit_value(
        s, (step){.kind = LOAD, .operation = on_bits(0, 32), .a = ZERO, .offset = byte});
}

/* Whatever is made up for it, the workgroup lies within the dispatch. */
static register_index workgroup_count(simulator *s, uint32_t axis) {
    register_index least_count = compute_32(s, OpIAdd, dispatch_word(s, 4 * axis), number(s, 1));
    return compute_32(s, EXTENDED + GlslUMax, dispatch_word(s, WORKGROUP_COUNT_BYTE + 4 * axis),
                      least_count);
}

static register_index built_in_leaf(simulator *s, uint32_t built_in, uint32_t i) {
    register_index size = number(s, s->result.size[i % 3]);
    switch (built_in) {
    case BuiltInLocalInvocationIndex: return LOCAL_INDEX;
    case BuiltInLocalInvocationId: return local_id(s, i % 3);
    case BuiltInWorkgroupId: return dispatch_word(s, 4 * (i % 3));
    case BuiltInNumWorkgroups: return workgroup_count(s, i % 3);
    case BuiltInWorkgroupSize:
    case BuiltInEnqueuedWorkgroupSize: return size;
    case BuiltInGlobalSize: return compute_32(s, OpIMul, workgroup_count(s, i % 3), size);
    case BuiltInGlobalOffset: return ZERO;
    case BuiltInGlobalInvocationId: {
        register_index first = compute_32(s, OpIMul, dispatch_word(s, 4 * (i % 3)), size);
        return compute_32(s, OpIAdd, first, local_id(s, i % 3));
    }
    case BuiltInSubgroupSize:
    case BuiltInSubgroupMaxSize: return SUBGROUP_SIZE;
    case BuiltInSubgroupLocalInvocationId: return subgroup_lane(s);
    case BuiltInSubgroupId: return compute_32(s, OpUDiv, LOCAL_INDEX, SUBGROUP_SIZE);
    case BuiltInNumSubgroups:
    case BuiltInNumEnqueuedSubgroups:
        return compute_32(s, OpUDiv, compute_32(s, OpIAdd, SUBGROUP_SIZE, number(s, s->size - 1)),
                          SUBGROUP_SIZE);
    default:
        return built_in >= BuiltInSubgroupEqMask && built_in <= BuiltInSubgroupLtMask
                   ? lane_mask(s, built_in, i)
                   : NONE;
    }
}

bool cfg_lower_built_in(simulator *s, uint32_t built_in, uint32_t count, register_index *out) {
    for (uint32_t i = 0; i < count; i++)
        if ((out[i] = built_in_leaf(s, built_in, i)) == NONE) return false;
    return true;
}

/* What a reduction or scan combines its values with; 0 for any other instruction. */
static uint32_t combining_code(uint32_t opcode) {
    switch (opcode) {
    case OpGroupIAdd:
    case OpGroupNonUniformIAdd: return OpIAdd;
    case OpGroupFAdd:
    case OpGroupNonUniformFAdd: return OpFAdd;
    case OpGroupNonUniformIMul: return OpIMul;
    case OpGroupNonUniformFMul: return OpFMul;
    case OpGroupSMin:
    case OpGroupNonUniformSMin: return EXTENDED + GlslSMin;
    case OpGroupUMin:
    case OpGroupNonUniformUMin: return EXTENDED + GlslUMin;
    case OpGroupFMin:
    case OpGroupNonUniformFMin: return EXTENDED + GlslFMin;
    case OpGroupSMax:
    case OpGroupNonUniformSMax: return EXTENDED + GlslSMax;
    case OpGroupUMax:
    case OpGroupNonUniformUMax: return EXTENDED + GlslUMax;
    case OpGroupFMax:
    case OpGroupNonUniformFMax: return EXTENDED + GlslFMax;
    case OpGroupNonUniformBitwiseAnd:
    case OpGroupNonUniformLogicalAnd: return OpBitwiseAnd;
    case OpGroupNonUniformBitwiseOr:
    case OpGroupNonUniformLogicalOr: return OpBitwiseOr;
    case OpGroupNonUniformBitwiseXor:
    case OpGroupNonUniformLogicalXor: return OpBitwiseXor;
    default: return 0;
    }
}

static uint32_t gather_mode_of(uint32_t opcode) {
    switch (opcode) {
    case OpGroupNonUniformBroadcastFirst: return FIRST_ACTIVE;
    case OpGroupBroadcast:
    case OpGroupNonUniformBroadcast:
    case OpGroupNonUniformShuffle: return BY_LANE;
    case OpGroupNonUniformQuadSwap:
    case OpGroupNonUniformShuffleXor: return BY_XOR;
    case OpGroupNonUniformShuffleUp: return BY_UP;
    case OpGroupNonUniformShuffleDown: return BY_DOWN;
    case OpGroupNonUniformRotateKHR: return BY_ROTATION;
    case OpGroupNonUniformQuadBroadcast: return BY_QUAD_LANE;
    default: return NONE;
    }
}

static register_index across(simulator *s, step group, step_kind kind, uint32_t mode,
                             register_index a) {
    group.kind = (uint8_t)kind;
    group.mode = (uint8_t)mode;
    group.a = a;
    return cfg_emit_value(s, group);
}

static register_index voted(simulator *s, step group, uint32_t code, register_index predicate) {
    group.operation = on_bits(code, 1);
    return across(s, group, REDUCE, GroupOperationReduce, predicate);
}

static register_index all_equal(simulator *s, step group, spv_id id) {
    register_index own = cfg_digest(s, ZERO, id),
                   first = across(s, group, GATHER, FIRST_ACTIVE, own);
    return voted(s, group, OpBitwiseAnd, cfg_compute(s, on_bits(OpIEqual, 64), own, first, ZERO));
}

static register_index ballot_bit(simulator *s, spv_id ballot, register_index lane) {
    register_index found = ZERO;
    for (uint32_t word = 0; word < BALLOT_WORDS; word++) {
        register_index next = compute_32(s, OpIAdd, lane, number(s, 1));
        register_index bit =
            compute_32(s, OpBitwiseXor, lanes_below(s, next, word), lanes_below(s, lane, word));
        found = compute_32(s, OpBitwiseOr, found,
                           compute_32(s, OpBitwiseAnd, cfg_leaf_of(s, ballot, word), bit));
    }
    return compute_32(s, OpINotEqual, found, ZERO);
}

static register_index ballot_count(simulator *s, word_offset at) {
    uint32_t mode = group_operation(s->m, at);
    register_index count = ZERO,
                   end = mode == GroupOperationReduce ? SUBGROUP_SIZE : subgroup_lane(s);
    if (mode == GroupOperationInclusiveScan) end = compute_32(s, OpIAdd, end, number(s, 1));
    for (uint32_t word = 0; word < BALLOT_WORDS; word++) {
        register_index bits =
            compute_32(s, OpBitwiseAnd, cfg_leaf_of(s, reduced_value(s->m, at), word),
                       lanes_below(s, end, word));
        count = compute_32(s, OpIAdd, count, compute_32(s, OpBitCount, bits, ZERO));
    }
    return count;
}

/* The word that is looked at last decides, if it has a bit. */
static register_index ballot_end(simulator *s, spv_id ballot, bool is_highest) {
    register_index found = ZERO;
    for (uint32_t i = 0; i < BALLOT_WORDS; i++) {
        uint32_t word = is_highest ? i : BALLOT_WORDS - 1 - i;
        register_index bits = compute_32(s, OpBitwiseAnd, cfg_leaf_of(s, ballot, word),
                                         lanes_below(s, SUBGROUP_SIZE, word));
        register_index place =
            compute_32(s, EXTENDED + (is_highest ? GlslFindUMsb : GlslFindILsb), bits, ZERO);
        place = compute_32(s, OpIAdd, place, number(s, 32 * word));
        found = cfg_compute(s, on_bits(OpSelect, 32), compute_32(s, OpINotEqual, bits, ZERO), place,
                            found);
    }
    return found;
}

static bool lower_vote(simulator *s, word_offset at, step group, register_index *out) {
    spv_id operand = broadcast_value(s->m, at);
    switch (opcode_at(s->m, at)) {
    case OpGroupNonUniformElect:
        *out = compute_32(s, OpIEqual, LOCAL_INDEX,
                          across(s, group, GATHER, FIRST_ACTIVE, LOCAL_INDEX));
        return true;
    case OpGroupAll:
    case OpGroupNonUniformAll:
        *out = voted(s, group, OpBitwiseAnd, cfg_leaf_of(s, operand, 0));
        return true;
    case OpGroupAny:
    case OpGroupNonUniformAny:
        *out = voted(s, group, OpBitwiseOr, cfg_leaf_of(s, operand, 0));
        return true;
    case OpGroupNonUniformAllEqual: *out = all_equal(s, group, operand); return true;
    case OpGroupNonUniformBallot:
        for (group.offset = 0; group.offset < BALLOT_WORDS; group.offset++)
            out[group.offset] = across(s, group, BALLOT, 0, cfg_leaf_of(s, operand, 0));
        return true;
    case OpGroupNonUniformInverseBallot:
        *out = ballot_bit(s, operand, subgroup_lane(s));
        return true;
    case OpGroupNonUniformBallotBitExtract:
        *out = ballot_bit(s, operand, cfg_leaf_of(s, broadcast_lane(s->m, at), 0));
        return true;
    case OpGroupNonUniformBallotBitCount: *out = ballot_count(s, at); return true;
    case OpGroupNonUniformBallotFindLSB: *out = ballot_end(s, operand, false); return true;
    case OpGroupNonUniformBallotFindMSB: *out = ballot_end(s, operand, true); return true;
    default: return false;
    }
}

bool cfg_lower_group(simulator *s, word_offset at, register_index *out) {
    const cfg_module *m = s->m;
    uint32_t opcode = opcode_at(m, at), code = combining_code(opcode),
             mode = gather_mode_of(opcode);
    if (form_of(opcode).role < ROLE_VOTE &&
        !(opcode >= OpGroupNonUniformElect && opcode <= OpGroupNonUniformQuadSwap))
        return false;
    spv_id result = result_id(m, at), cluster = cluster_size(m, at);
    step group = {.operation = on_bits(code, scalar_layout(s, result)->width),
                  .spans_workgroup =
                      cfg_constant_leaf(&s->globals, group_scope(m, at), 0).bits == ScopeWorkgroup};
    if (!code && mode == NONE) return lower_vote(s, at, group, out);
    if (!group.operation.width || (code && group_operation(m, at) > GroupOperationClusteredReduce))
        return false;
    if (cluster) group.c = cfg_leaf_of(s, cluster, 0);
    if (!code && mode != FIRST_ACTIVE) {
        if (leaf_count_of(s, broadcast_lane(m, at)) > 1) return false;
        group.b = cfg_leaf_of(s, broadcast_lane(m, at), 0);
    }
    if (opcode == OpGroupNonUniformQuadSwap) group.b = compute_32(s, OpIAdd, group.b, number(s, 1));
    for (uint32_t i = 0; i < leaf_count_of(s, result); i++)
        out[i] = code ? across(s, group, REDUCE, group_operation(m, at),
                               cfg_leaf_of(s, reduced_value(m, at), i))
                      : across(s, group, GATHER, mode, cfg_leaf_of(s, broadcast_value(m, at), i));
    return true;
}
