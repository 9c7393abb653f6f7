/* From the nodes of the slice to steps on scalars. What the arithmetic lacks is built from what it
   has, or else becomes a GUESS. */
#include "machine/emit.h"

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

/* An index past the end of a vector leaves the result undefined. The index is the last operand. */
static register_index if_indexed_within(program *p, ir_value n, uint32_t length,
                                        register_index result) {
    uint32_t last = p->ir->nodes[n].operand_count - 1, bits = input_bits(p, n, last);
    register_index is_within =
        apply(p, OpULessThan, bits, input(p, n, last), number(p, length, bits));
    return defined_if(p, bits_in(p, n), is_within, result);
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
        return if_indexed_within(p, n, last, found);
    case OpVectorInsertDynamic:
        found = apply(p, OpIEqual, input_bits(p, n, last), input(p, n, last),
                      number(p, node->leaf, input_bits(p, n, last)));
        found = chosen(p, width, found, input(p, n, last - 1), input(p, n, node->leaf));
        return if_indexed_within(p, n, last - 1, found);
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
        register_index end = apply(p, OpIAdd, 64, resized(p, offset, input_bits(p, n, 2), 64),
                                   resized(p, input(p, n, 3), input_bits(p, n, 3), 64));
        changes = apply(p, OpBitwiseAnd, width, changes, field);
        return defined_if(p, width, apply(p, OpULessThanEqual, 64, end, number(p, width, 64)),
                          apply(p, OpBitwiseXor, width, a, changes));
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
    register_index together = is_group_operation(code) ? cfg_lower_group(p, n) : 0;
    if (together) return together;
    if (is_atomic(code) && p->is_for_runs) return lower_atomic(p, n);
    if (is_size_query(code)) {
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

static void add_node(program *p, ir_value n) {
    uint32_t first = ROW_COUNT(step, p->steps);
    register_index out = p->register_of[n] = lower_node(p, n);
    uint32_t end = ROW_COUNT(step, p->steps);
    for (uint32_t i = first; i < end; i++)
        step_at(p, i)->feeds_address = p->node_marks[n] & FEEDS_ADDRESS;
    if (end > first && step_at(p, end - 1)->out == out) step_at(p, end - 1)->node = n;
}

/* Constants, variables, arguments and undefined values are set once. A phi gets its registers. */
void cfg_add_setup_steps(program *p) {
    const cfg_ir *ir = p->ir;
    p->truths[0] = number(p, 0, 1), p->truths[1] = number(p, 1, 1);
    FOR_MARKED(n, p) {
        const ir_node *node = &ir->nodes[n];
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
        } else if (!node->operand_count && node->kind == IR_READ_ONLY) {
            add_node(p, n);
        } else if (!node->operand_count) {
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

/* A coordinate that is negative or huge lies outside the image, where nothing is accessed. */
static void add_access(program *p, uint32_t number_of_site) {
    const site *own = site_at(p, number_of_site);
    step made = {.kind = ACCESS,
                 .a = p->register_of[own->pointer],
                 .c = p->register_of[own->stride],
                 .count = number_of_site};
    if (own->coordinates[0]) made.c = number(p, 0, 64);
    for (uint32_t axis = 0; axis < 3 && own->coordinates[axis]; axis++)
        made.c =
            emit(p, (step){UINT64_C(1) << axis * CFG_COORDINATE_BITS, INDEX, .operation = on(0, 64),
                           .a = made.c, .b = p->register_of[own->coordinates[axis]],
                           .count = 1 << CFG_COORDINATE_BITS});
    emit(p, made);
}

void cfg_add_steps_of(program *p, ir_label b) {
    const cfg_ir *ir = p->ir;
    const ir_block *block = &ir->blocks[b];
    const barrier *barriers = ROWS(barrier, p->barriers);
    uint32_t next_site = 0, next_barrier = 0, next_probe = 0,
             site_count = p->request->purpose ? ROW_COUNT(site, p->sites) : 0;
    word_offset done = block->start;
    BISECT(next_site, site_count, i, site_at(p, i)->node < block->first_node);
    BISECT(next_barrier, ROW_COUNT(barrier, p->barriers), i, barriers[i].node < block->first_node);
    BISECT(next_probe, ROW_COUNT(probe, p->probes), i, probe_at(p, i)->node < block->first_node);
    bool has_requests = p->request->added_barrier_count || p->request->watch_count;
    for (ir_value n = block->first_node; n < block->end_node; n++) {
        word_offset at = ir->nodes[n].at;
        if (!(p->node_marks[n] | is_effect(&ir->nodes[n]) | has_requests | p->probes.count))
            continue;
        if (done <= at && at < block->end) add_requested(p, b, done, at + 1), done = at + 1;
        for (; next_site < site_count && site_at(p, next_site)->node == n; next_site++)
            if (is_in_slice(p, site_at(p, next_site))) add_access(p, next_site);
        if (next_barrier < ROW_COUNT(barrier, p->barriers) && barriers[next_barrier].node == n) {
            barrier own = barriers[next_barrier++];
            emit(p, (step){own.releases_to_device ? RELEASES_TO_DEVICE : 0, BARRIER,
                           (uint8_t)own.orders, .count = at});
        }
        for (uint32_t i = p->follows_results ? cfg_first_result_of(p, n) : NONE;
             i < ir->nodes[n].operand_count; i++)
            emit(p, (step){.kind = RESULT, .a = input(p, n, i), .count = at});
        if (p->node_marks[n] && !p->register_of[n]) add_node(p, n);
        if (next_probe < ROW_COUNT(probe, p->probes) && probe_at(p, next_probe)->node == n) {
            register_index operand = p->register_of[probe_at(p, next_probe)->operand];
            emit(
                p,
                (step){.kind = PROBE, .a = p->register_of[n], .b = operand, .count = next_probe++});
        }
    }
    add_requested(p, b, done, block->end);
}
