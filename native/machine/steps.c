/* From the nodes of the slice to steps on scalars. What the arithmetic lacks is built from what it
   has, or else becomes a GUESS. */
#include "machine/machine.h"

enum { BALLOT_WORDS = 4 };

static register_index emit(program *p, step made) {
    if (made.kind < STORE) made.out = p->register_count++;
    APPEND(p->arena, &p->steps, made);
    return made.out;
}

static operation on(uint32_t code, uint32_t width) {
    return (operation){(uint16_t)code, (uint8_t)width, is_comparison(code) ? 1 : (uint8_t)width};
}

static register_index number(program *p, uint64_t bits, uint32_t width) {
    return emit(p, (step){bits & low_bits(width), CONSTANT, .operation = on(0, width)});
}

static register_index apply(program *p, uint32_t code, uint32_t width, register_index a,
                            register_index b) {
    return emit(p, (step){.kind = COMPUTE, .operation = on(code, width), .a = a, .b = b, .c = b});
}

static register_index chosen(program *p, uint32_t width, register_index condition, register_index a,
                             register_index b) {
    return emit(p, (step){.kind = COMPUTE,
                          .operation = {OpSelect, 1, (uint8_t)width},
                          .a = condition,
                          .b = a,
                          .c = b});
}

static register_index resized(program *p, register_index a, uint32_t from, uint32_t to) {
    operation o = {OpUConvert, (uint8_t)from, (uint8_t)to};
    return emit(p, (step){.kind = COMPUTE, .operation = o, .a = a, .b = a, .c = a});
}

static register_index input(const program *p, ir_value n, uint32_t i) {
    return p->register_of[operand_of(p->ir, n, i)];
}

/* A pointer's node has no width, and neither has anything opaque. */
static uint32_t bits_in(const program *p, ir_value n) {
    return p->ir->nodes[n].width ? p->ir->nodes[n].width : 64;
}

static uint32_t input_bits(const program *p, ir_value n, uint32_t i) {
    return bits_in(p, operand_of(p->ir, n, i));
}

/* One function of the same operands gives the same bits in a run, whichever node it is. */
static register_index guessed(program *p, ir_value n, uint32_t least_spread, uint32_t origin) {
    const ir_node *node = &p->ir->nodes[n];
    step made = {(uint64_t)node->code << 8 | node->leaf, GUESS, (uint8_t)least_spread,
                 .operation = on(0, 64), .count = origin};
    if (node->kind == IR_PURE) made.bits ^= scrambled(node->variant);
    if (!node->operand_count) made.bits ^= scrambled(node->at);
    for (uint32_t i = 0; i + 1 < node->operand_count; i++)
        made.b = input(p, n, i), made.a = emit(p, made);
    made.b = input(p, n, node->operand_count - 1);
    made.operation = on(node->is_float ? OpTypeFloat : 0, bits_in(p, n));
    return emit(p, made);
}

static register_index sum_of_products(program *p, ir_value n, uint32_t count, uint32_t second,
                                      bool of_differences) {
    uint32_t width = input_bits(p, n, 0);
    register_index sum = number(p, 0, width);
    for (uint32_t i = 0; i < count; i++) {
        register_index a = input(p, n, i), b = input(p, n, second + i);
        if (of_differences) a = b = apply(p, OpFSub, width, a, b);
        sum = apply(p, OpFAdd, width, sum, apply(p, OpFMul, width, a, b));
    }
    return sum;
}

/* A leaf of a bitcast between vectors of different lengths. */
static register_index repacked(program *p, ir_value n) {
    uint32_t from = input_bits(p, n, 0), to = bits_in(p, n), start = p->ir->nodes[n].leaf * to;
    register_index found = number(p, 0, 64);
    for (uint32_t bit = start / from * from; bit < start + to; bit += from) {
        register_index part = resized(p, input(p, n, bit / from), from, 64);
        part = apply(p, bit < start ? OpShiftRightLogical : OpShiftLeftLogical, 64, part,
                     number(p, bit < start ? start - bit : bit - start, 64));
        found = apply(p, OpBitwiseOr, 64, found, part);
    }
    return resized(p, found, 64, to);
}

/* The second member of the result of a wide sum or product. */
static register_index wide_part(program *p, ir_value n) {
    const ir_node *node = &p->ir->nodes[n];
    uint32_t half = node->operand_count / 2, width = node->width, code = node->code,
             i = node->leaf % most(half, 1);
    register_index a = input(p, n, i), b = input(p, n, half + i);
    uint32_t plain = code == OpIAddCarry ? OpIAdd : code == OpISubBorrow ? OpISub : OpIMul;
    if (node->leaf < half) return apply(p, plain, width, a, b);
    if (plain == OpIMul)
        return apply(p, code == OpUMulExtended ? MUL_HIGH_UNSIGNED : MUL_HIGH_SIGNED, width, a, b);
    register_index has_wrapped =
        plain == OpIAdd ? apply(p, OpULessThan, width, apply(p, OpIAdd, width, a, b), a)
                        : apply(p, OpULessThan, width, a, b);
    return chosen(p, width, has_wrapped, number(p, 1, width), number(p, 0, width));
}

static register_index lower_pure(program *p, ir_value n) {
    const ir_node *node = &p->ir->nodes[n];
    uint32_t count = node->operand_count, width = bits_in(p, n), last = count - 1;
    uint32_t code = node->code == OpExtInst ? cfg_code_of_extended(p->m, node->at) : node->code;
    register_index found = input(p, n, 0);
    switch (count && node->width && p->ir->nodes[operand_of(p->ir, n, 0)].width ? code : 0) {
    case OpAny:
    case OpAll:
        for (uint32_t i = 1; i < count; i++)
            found = apply(p, code == OpAny ? OpLogicalOr : OpLogicalAnd, 1, found, input(p, n, i));
        return found;
    case OpVectorExtractDynamic:
        for (uint32_t i = 1; i < last; i++)
            found = chosen(p, width,
                           apply(p, OpIEqual, input_bits(p, n, last), input(p, n, last),
                                 number(p, i, input_bits(p, n, last))),
                           input(p, n, i), found);
        return found;
    case OpVectorInsertDynamic:
        found = apply(p, OpIEqual, input_bits(p, n, last), input(p, n, last),
                      number(p, node->leaf, input_bits(p, n, last)));
        return chosen(p, width, found, input(p, n, last - 1), input(p, n, node->leaf));
    case OpBitcast: return repacked(p, n);
    case OpIAddCarry:
    case OpISubBorrow:
    case OpUMulExtended:
    case OpSMulExtended: return wide_part(p, n);
    case OpDot: return sum_of_products(p, n, count / 2, count / 2, false);
    case EXTENDED + GlslDistance:
        found = sum_of_products(p, n, count / 2, count / 2, true);
        return apply(p, EXTENDED + GlslSqrt, width, found, found);
    case EXTENDED + GlslLength:
    case EXTENDED + GlslNormalize:
        found = sum_of_products(p, n, count, 0, false);
        found = apply(p, EXTENDED + GlslSqrt, width, found, found);
        return code == EXTENDED + GlslLength
                   ? found
                   : apply(p, OpFDiv, width, input(p, n, node->leaf), found);
    default: return guessed(p, n, BY_WORKGROUP, CFG_FROM_UNKNOWN);
    }
}

static register_index lower_scalar(program *p, ir_value n) {
    const cfg_ir *ir = p->ir;
    const ir_node *node = &ir->nodes[n];
    uint32_t code = node->code, width = bits_in(p, n), last = node->operand_count - 1;
    register_index a = input(p, n, 0);
    if (code == OpBitcast || code == OpPtrCastToGeneric || code == OpGenericCastToPtr ||
        code == OpConvertPtrToU || code == OpConvertUToPtr)
        return resized(p, a, input_bits(p, n, 0), width);
    if (code == OpBitFieldInsert) {
        register_index one = number(p, 1, 64), offset = input(p, n, 2);
        register_index field =
            apply(p, OpISub, 64, apply(p, OpShiftLeftLogical, 64, one, input(p, n, 3)), one);
        field = resized(p, apply(p, OpShiftLeftLogical, 64, field, offset), 64, width);
        register_index changes = apply(p, OpBitwiseXor, width, a,
                                       apply(p, OpShiftLeftLogical, width, input(p, n, 1), offset));
        return apply(p, OpBitwiseXor, width, a, apply(p, OpBitwiseAnd, width, changes, field));
    }
    if (code != OpSelect && (!cfg_class_of_operation(code) || !node->width || last > 2))
        return guessed(p, n, BY_WORKGROUP, CFG_FROM_UNKNOWN);
    operation o = {(uint16_t)code, (uint8_t)input_bits(p, n, 0), (uint8_t)width};
    return emit(p, (step){.kind = COMPUTE,
                          .operation = o,
                          .a = a,
                          .b = input(p, n, least(1, last)),
                          .c = input(p, n, last)});
}

static register_index lower_chain(program *p, ir_value n) {
    uint32_t first;
    chain_link link = cfg_start_of_chain(p, n, &first);
    register_index found = input(p, n, 0);
    for (uint32_t i = 1; i < p->ir->nodes[n].operand_count; i++) {
        if (i >= first) cfg_follow_index(p, &link, operand_of(p->ir, n, i));
        step made = {link.stride,
                     INDEX,
                     .operation = on(0, 64),
                     .a = found,
                     .b = input(p, n, i),
                     .count = link.count + (link.count && p->node_marks[n] & MAY_POINT_PAST_END),
                     .index = operand_of(p->ir, n, i)};
        if (link.stride) found = emit(p, made);
        else if (link.offset) found = apply(p, OpIAdd, 64, found, number(p, link.offset, 64));
    }
    return found;
}

static register_index built_in(program *p, uint32_t which, uint32_t component, uint32_t width) {
    p->has_subgroup_scope |=
        which >= BuiltInSubgroupSize && which <= BuiltInSubgroupLocalInvocationId;
    p->has_subgroup_scope |= which >= BuiltInSubgroupEqMask && which <= BuiltInSubgroupLtMask;
    p->reads_subgroup_size |= which >= BuiltInSubgroupSize && which <= BuiltInNumEnqueuedSubgroups;
    return emit(p, (step){which, BUILT_IN, .operation = on(0, width), .count = component});
}

static register_index lower_load(program *p, ir_value n) {
    const cfg_module *m = p->m;
    const ir_node *node = &p->ir->nodes[n];
    ir_value pointer = operand_of(p->ir, n, 0);
    const ir_place *place = place_of(p->ir, pointer);
    spv_id type = opcode_at(m, node->at) == OpCopyMemory ? copied_type(m, node->at)
                                                         : result_type(m, node->at);
    uint32_t leaf = node->kind == IR_LOAD
                        ? node->leaf
                        : (uint32_t)node->position & (node->operand_count ? NONE : 0xFF);
    if (node->kind == IR_READ_ONLY && place && pointer == place->variable) type = place->type;
    if (place && place->built_in != NONE) {
        if (place->is_exact)
            return built_in(p, place->built_in,
                            leaf + (pointer == place->variable ? 0 : place->first_leaf),
                            bits_in(p, n));
        register_index found = built_in(p, place->built_in, 0, bits_in(p, n));
        for (uint32_t i = 1, width = input_bits(p, pointer, 1);
             i < least(place->leaf_count, BALLOT_WORDS); i++)
            found = chosen(p, bits_in(p, n),
                           apply(p, OpIEqual, width, input(p, pointer, 1), number(p, i, width)),
                           built_in(p, place->built_in, i, bits_in(p, n)), found);
        return found;
    }
    member_layout part = cfg_leaf(&p->globals, type, leaf);
    step made = {part.offset, LOAD, node->is_float ? A_FLOAT : AN_INTEGER,
                 .operation = on(0, bits_in(p, n)), .a = input(p, n, 0)};
    uint32_t opcode = layout_of(&p->globals, part.type)->opcode;
    if (opcode == OpTypePointer || opcode == OpTypeUntypedPointerKHR) made.mode = A_POINTER;
    if (!node->operand_count) made.a = number(p, address_of(m, result_id(m, node->at)), 64);
    made.is_volatile =
        place ? place->is_volatile || place->own_variable != NONE ||
                    place->storage == StorageClassInput
              : node->operand_count &&
                    storage_of(m, load_pointer(m, node->at)) != StorageClassCrossWorkgroup &&
                    storage_of(m, load_pointer(m, node->at)) != StorageClassWorkgroup &&
                    storage_of(m, load_pointer(m, node->at)) != StorageClassPhysicalStorageBuffer;
    made.is_volatile |= opcode_at(m, node->at) == OpLoad &&
                        word_at(m, node->at, LOAD_POINTER + 1) & MemoryAccessVolatile;
    made.is_volatile |= node->kind == IR_LOAD && can_hand_over(p);
    if (node->kind == IR_LOAD && (made.count = cfg_table_behind(p, n))) made.kind = LOOK_UP;
    return emit(p, made);
}

static void lower_store(program *p, ir_value n) {
    const cfg_module *m = p->m;
    word_offset at = p->ir->nodes[n].at;
    spv_id type =
        opcode_at(m, at) == OpCopyMemory ? copied_type(m, at) : type_of(m, store_object(m, at));
    for (uint32_t i = 1; i < p->ir->nodes[n].operand_count; i++) {
        member_layout part = cfg_leaf(&p->globals, type, i - 1);
        bool is_leaf = layout_of(&p->globals, type)->leaves == p->ir->nodes[n].operand_count - 1;
        emit(p,
             (step){part.offset, is_leaf ? STORE : BLUR, .a = input(p, n, 0), .b = input(p, n, i)});
    }
}

static register_index lower_atomic(program *p, ir_value n) {
    static const uint16_t codes[] = {OpIAdd,
                                     OpISub,
                                     OpIAdd,
                                     OpISub,
                                     EXTENDED + GlslSMin,
                                     EXTENDED + GlslUMin,
                                     EXTENDED + GlslSMax,
                                     EXTENDED + GlslUMax,
                                     OpBitwiseAnd,
                                     OpBitwiseOr,
                                     OpBitwiseXor};
    const ir_node *node = &p->ir->nodes[n];
    uint32_t code = node->code, last = node->operand_count - 1;
    uint32_t width = code == OpAtomicStore ? input_bits(p, n, last) : bits_in(p, n);
    step made = {cfg_orders_of_atomic(p, n), ATOMIC, node->is_float, .a = input(p, n, 0),
                 .b = input(p, n, last)};
    if (code == OpAtomicCompareExchangeWeak) code = OpAtomicCompareExchange;
    if (code == OpAtomicCompareExchange) made.b = input(p, n, last - 1), made.c = input(p, n, last);
    if (code == OpAtomicIIncrement || code == OpAtomicIDecrement) made.b = number(p, 1, width);
    if (code >= OpAtomicIIncrement && code <= OpAtomicXor) code = codes[code - OpAtomicIIncrement];
    else if (code > OpAtomicXor)
        code = code == OpAtomicFAddEXT ? OpFAdd
                                       : EXTENDED + (code == OpAtomicFMinEXT ? GlslFMin : GlslFMax);
    made.operation = on(code, width);
    return emit(p, made);
}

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

static uint32_t source_of(uint32_t opcode) {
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
    register_index zero = number(p, 0, 32), found = zero;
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
        }
    }
    return code == OpGroupNonUniformInverseBallot ? apply(p, OpINotEqual, 32, found, zero)
                                                  : resized(p, found, 32, bits_in(p, n));
}

/* Its operands are a scope, the leaves of a value, and then a lane or the size of a cluster. */
static register_index lower_group(program *p, ir_value n) {
    const ir_node *node = &p->ir->nodes[n];
    uint32_t code = node->code, combining = combining_code(code), source = source_of(code),
             width = bits_in(p, n);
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
    default: return guessed(p, n, BY_DATA, CFG_FROM_UNKNOWN);
    }
}

/* Two queries of one resource's size get one answer. */
static ir_value first_query_like(program *p, ir_value n) {
    enum { MOST_QUERIES = 256 };
    const cfg_ir *ir = p->ir;
    const ir_value *numbers = p->values->numbers;
    for (uint32_t i = 0; i < p->queries.count; i++) {
        ir_value other = p->queries.items[i];
        bool is_alike = ir->nodes[other].code == ir->nodes[n].code;
        FOR_INPUTS(operand, k, ir, n)
            is_alike &= numbers[operand] == numbers[operand_of(ir, other, k)];
        if (is_alike) return other;
    }
    if (p->queries.count < MOST_QUERIES) push(p->arena, &p->queries, n);
    return n;
}

static register_index lower_opaque(program *p, ir_value n) {
    const ir_node *node = &p->ir->nodes[n];
    uint32_t code = node->code, role = form_of(code).role;
    if (is_group_operation(code)) return lower_group(p, n);
    if (is_atomic(code) && p->is_for_runs) return lower_atomic(p, n);
    if (code == OpArrayLength || (code >= OpImageQuerySizeLod && code <= OpImageQuerySize)) {
        /* Such a size is an input that all read alike, unless they name different resources. */
        spv_id root = result_id(p->m, p->ir->nodes[first_query_like(p, n)].at);
        step made = {4u * node->leaf, LOAD, .operation = on(0, bits_in(p, n)),
                     .a = number(p, address_of(p->m, root), 64)};
        made.is_volatile = p->m->own->chooses_descriptors || code == OpImageQuerySizeLod;
        return emit(p, made);
    }
    FOR_INPUTS(operand, i, p->ir, n)
        if (p->is_for_runs && !node->leaf && place_of(p->ir, operand) &&
            code != OpCooperativeMatrixLoadKHR)
            emit(p, (step){.kind = BLUR, .a = p->register_of[operand]});
    return guessed(p, n, BY_DATA,
                   role == ROLE_IMAGE || role == ROLE_GATHER ? CFG_FROM_DATA : CFG_FROM_UNKNOWN);
}

static register_index lower_node(program *p, ir_value n) {
    const ir_node *node = &p->ir->nodes[n];
    if (is_any_chain(node)) return lower_chain(p, n);
    switch (node->kind) {
    case IR_SCALAR: return lower_scalar(p, n);
    case IR_PURE: return lower_pure(p, n);
    case IR_COPY: return input(p, n, 0);
    case IR_READ_ONLY:
    case IR_LOAD: return lower_load(p, n);
    case IR_STORE: lower_store(p, n); return 0;
    default: return lower_opaque(p, n);
    }
}

/* Constants, variables and undefined values are set once. A phi gets its registers. */
void cfg_add_setup_steps(program *p) {
    const cfg_ir *ir = p->ir;
    for (ir_value n = 1; n < ir->node_count; n++) {
        const ir_node *node = &ir->nodes[n];
        if (!p->node_marks[n]) continue;
        scalar constant = constant_of(p, n);
        if (is_root(p, n)) {
            cfg_object_of(p, n);
            p->register_of[n] = number(p, address_of(p->m, result_id(p->m, node->at)), 64);
        } else if (constant.is_known) {
            p->rests_on_defaults |= constant.is_default;
            p->register_of[n] =
                emit(p, (step){constant.bits, CONSTANT, constant.is_default ? CFG_FROM_DEFAULT : 0,
                               .operation = on(0, bits_in(p, n))});
        } else if (node->kind == IR_PHI) {
            p->register_of[n] = p->register_count;
            p->register_count += 3;
        } else if (!node->operand_count && node->kind != IR_READ_ONLY) {
            p->register_of[n] =
                guessed(p, n, node->kind == IR_PURE ? BY_WORKGROUP : BY_DATA, CFG_FROM_UNKNOWN);
        }
    }
    p->setup_count = ROW_COUNT(step, p->steps);
}

/* The barriers and watches that a request puts ahead of the instructions in a stretch. */
static void add_requested(program *p, ir_label block, word_offset start, word_offset end) {
    const cfg_simulation_request *request = p->request;
    for (uint32_t i = 0; i < request->added_barrier_count; i++) {
        cfg_added_barrier added = request->added_barriers[i];
        p->has_subgroup_scope |= added.is_of_subgroup;
        if (start <= added.at && added.at < end)
            emit(p, (step){.kind = BARRIER,
                           .mode = added.is_of_subgroup ? SUBGROUP_BARRIER : FULL_BARRIER,
                           .count = added.at,
                           .is_added = true});
    }
    for (uint32_t i = 0; i < request->watch_count; i++)
        if (start <= request->watches[i].at && request->watches[i].at < end)
            emit(p, (step){.kind = WATCH,
                           .a = p->register_of[cfg_watched_value(p, &request->watches[i], block)],
                           .count = i});
}

void cfg_add_steps_of(program *p, ir_label b) {
    const cfg_ir *ir = p->ir;
    const ir_block *block = &ir->blocks[b];
    const barrier *barriers = ROWS(barrier, p->barriers);
    uint32_t next_site = 0, next_barrier = 0,
             site_count = p->request->purpose ? ROW_COUNT(site, p->sites) : 0;
    word_offset done = block->start;
    BISECT(next_site, site_count, i, site_at(p, i)->node < block->first_node);
    BISECT(next_barrier, ROW_COUNT(barrier, p->barriers), i, barriers[i].node < block->first_node);
    for (ir_value n = block->first_node; n < block->end_node; n++) {
        word_offset at = ir->nodes[n].at;
        if (done <= at && at < block->end) add_requested(p, b, done, at + 1), done = at + 1;
        for (; next_site < site_count && site_at(p, next_site)->node == n; next_site++) {
            const site *each = site_at(p, next_site);
            step made = {.kind = ACCESS,
                         .a = p->register_of[each->pointer],
                         .c = p->register_of[each->stride],
                         .count = next_site};
            if (is_in_slice(p, each)) emit(p, made);
        }
        if (next_barrier < ROW_COUNT(barrier, p->barriers) && barriers[next_barrier].node == n)
            emit(p, (step){.kind = BARRIER,
                           .mode = (uint8_t)barriers[next_barrier++].orders,
                           .count = at});
        if (!p->node_marks[n] || p->register_of[n]) continue;
        uint32_t first = ROW_COUNT(step, p->steps);
        register_index out = p->register_of[n] = lower_node(p, n);
        uint32_t end = ROW_COUNT(step, p->steps);
        for (uint32_t i = first; i < end; i++)
            step_at(p, i)->feeds_address = p->node_marks[n] & FEEDS_ADDRESS;
        if (end > first && step_at(p, end - 1)->out == out) step_at(p, end - 1)->node = n;
    }
    add_requested(p, b, done, block->end);
}
