/* The rules for values: what each leaf of a result depends on. */
#include "uniformity/analysis.h"

/* One instruction's result, while one of its leaves is expanded. */
typedef struct {
    analysis *u;
    const cfg_module *m;
    const uint32_t *words;
    uint32_t n, leaf;
    word_offset at;
    uint32_t length;
    block_index block;
} result;

static void use(const result *r, uint32_t position, uint64_t leaves, uint32_t how) {
    if (position < r->length) cfg_use(r->u, r->n, r->words[position], leaves, r->block, how);
}

static void use_from(const result *r, uint32_t first, uint32_t how) {
    for (uint32_t position = first; position < r->length; position++)
        use(r, position, EVERY_LEAF, how);
}

static uint32_t leaves_at(const result *r, uint32_t position) {
    return leaf_count(r->u, type_of(r->m, word_at(r->m, r->at, position)));
}

/* The same leaf of an operand of the same shape, and all of any other. */
static void use_alike(const result *r, uint32_t position, uint32_t how) {
    bool is_alike = leaves_at(r, position) == leaf_count(r->u, r->words[RESULT_TYPE]);
    use(r, position, is_alike ? LEAF(r->leaf) : EVERY_LEAF, how);
}

static void varies(const result *r) { node_at(r->u, r->n)->source = ALL_SCOPES; }

/* Invocations that come from different parents differ, unless all bring the same, or nothing. */
static void phi(const result *r) {
    const cfg_module *m = r->m;
    uint32_t only = 0;
    bool has_choice = false;
    for (uint32_t i = FIRST_PHI_PAIR; i + 1 < r->length; i += 2) {
        uint32_t parent = block_labelled(m, r->words[i + PAIR_LABEL], m->blocks[r->block].function);
        if (!can_run(r->u, parent)) continue;
        use(r, i, LEAF(r->leaf), AS_IT_IS);
        if (opcode_of(m, r->words[i]) == OpUndef || !cfg_reconverges_at(r->u, parent, r->block))
            continue;
        has_choice |= only && only != r->words[i];
        only = r->words[i];
    }
    if (has_choice) depend_on(r->u, r->n, JOIN, r->block, 0);
}

static place member_at(const result *r, uint32_t composite) {
    place p = cfg_whole_place(0, type_of(r->m, r->words[composite]));
    for (uint32_t i = composite + 1; i < r->length; i++) cfg_enter_member(r->u, &p, r->words[i]);
    return p;
}

static void extract(const result *r) {
    place member = member_at(r, EXTRACT_COMPOSITE);
    use(r, EXTRACT_COMPOSITE, cfg_leaves_of(&member, LEAF(r->leaf)), AS_IT_IS);
}

static void insert(const result *r) {
    place member = member_at(r, INSERT_COMPOSITE);
    uint64_t inserted = cfg_own_leaves(&member, leaves_at(r, INSERT_OBJECT), r->leaf);
    use(r, INSERT_OBJECT, inserted, AS_IT_IS);
    if (!inserted || member.is_weak) use(r, INSERT_COMPOSITE, LEAF(r->leaf), AS_IT_IS);
}

/* A long vector has one leaf for all its components. */
static bool is_short_vector(const result *r, spv_id type) {
    return opcode_of(r->m, type) == OpTypeVector && !(marks_of(r->u, type) & IS_COLLAPSED);
}

static void construct(const result *r) {
    bool is_vector = is_short_vector(r, r->words[RESULT_TYPE]);
    bool has_long_part = false;
    for (uint32_t i = FIRST_CONSTITUENT; is_vector && i < r->length; i++)
        has_long_part |= opcode_of(r->m, type_of(r->m, r->words[i])) == OpTypeVectorIdEXT;
    if (has_long_part || leaf_count(r->u, r->words[RESULT_TYPE]) == 1) {
        use_from(r, FIRST_CONSTITUENT, AS_IT_IS);
        return;
    }
    place member = cfg_whole_place(0, r->words[RESULT_TYPE]);
    for (uint32_t i = FIRST_CONSTITUENT; i < r->length; i++) {
        if (!is_vector) {
            member = cfg_whole_place(0, r->words[RESULT_TYPE]);
            cfg_enter_member(r->u, &member, i - FIRST_CONSTITUENT);
        }
        uint32_t count = leaves_at(r, i);
        use(r, i, cfg_own_leaves(&member, count, r->leaf), AS_IT_IS);
        member.starts = count < 64 ? member.starts << count : 0;
    }
}

static void shuffle_vector(const result *r) {
    uint32_t component = word_at(r->m, r->at, FIRST_COMPONENT + r->leaf),
             first = leaves_at(r, FIRST_OPERAND);
    if (!is_short_vector(r, r->words[RESULT_TYPE]) ||
        !is_short_vector(r, type_of(r->m, r->words[FIRST_OPERAND])) ||
        !is_short_vector(r, type_of(r->m, r->words[SECOND_OPERAND])))
        cfg_use_operands(r->u, r->n, r->at, r->block, AS_IT_IS);
    else if (component < first) use(r, FIRST_OPERAND, LEAF(component), AS_IT_IS);
    else if (component - first < 64) use(r, SECOND_OPERAND, LEAF(component - first), AS_IT_IS);
}

static void call(const result *r) {
    uint32_t callee = callee_of(r->m, r->at);
    cfg_depend_on_callee(r->u, r->n, cfg_node_for(r->u, RETURNED, callee, 0, r->leaf), r->at);
}

/* The result is the same for all that take part. Which those are differs from place to place. */
static void combine(const result *r, uint32_t value, uint32_t how) {
    uint32_t scope;
    bool needs_all = form_of(opcode_at(r->m, r->at)).traits & TRAIT_WHOLE_SCOPE;
    if (needs_all && cfg_read_constant(r->m, r->words[GROUP_SCOPE], &scope) &&
        scope != ScopeSubgroup)
        return;
    use_alike(r, value, how);
    if (cfg_counts_invocations(opcode_at(r->m, r->at)) && !r->u->stage.has_equal_subgroups)
        node_at(r->u, r->n)->source |= BETWEEN_SUBGROUPS;
    if (r->u->declared->repacks && !(cfg_model_scopes(r->u) & CFG_QUAD))
        node_at(r->u, r->n)->source |= NEW_SUBGROUP;
    cfg_depend(r->u, r->n, cfg_flow_at(r->u, r->block, r->at), how);
}

/* A shuffle up or down reaches past the subgroup at one end, and gives any value there. */
static void from_another_lane(const result *r, uint32_t first) {
    uint32_t opcode = opcode_at(r->m, r->at);
    use_from(r, first, AS_IT_IS);
    if (opcode == OpGroupNonUniformShuffleUp || opcode == OpGroupNonUniformShuffleDown) varies(r);
    else if (opcode != OpGroupNonUniformQuadSwap) use_from(r, first, BUT_NOT_IN_SUBGROUPS);
}

static void group_arithmetic(const result *r) {
    if (r->words[GROUP_OPERATION] == GroupOperationReduce) {
        combine(r, REDUCED_VALUE, BUT_NOT_IN_SUBGROUPS);
    } else if (r->words[GROUP_OPERATION] == GroupOperationClusteredReduce) {
        from_another_lane(r, REDUCED_VALUE);
        if (cfg_counts_invocations(opcode_at(r->m, r->at)) && !r->u->stage.has_equal_subgroups)
            varies(r); /* the last cluster may not be full */
        cfg_depend(r->u, r->n, cfg_flow_at(r->u, r->block, r->at), AS_IT_IS);
    } else {
        varies(r);
    }
}

static void by_role(const result *r, cfg_form form) {
    uint32_t last = r->length - 1;
    switch (form.role) {
    case ROLE_COMPONENTWISE:
        if (r->length > form.longest) cfg_use_operands(r->u, r->n, r->at, r->block, AS_IT_IS);
        for (uint32_t i = FIRST_OPERAND; r->length <= form.longest && i < r->length; i++)
            if (form.ids >> i & 1) use_alike(r, i, AS_IT_IS);
        break;
    case ROLE_VOTE: combine(r, last, BUT_NOT_IN_SUBGROUPS); break;
    case ROLE_QUAD_VOTE: combine(r, last, BUT_NOT_IN_QUADS); break;
    case ROLE_ARITHMETIC: group_arithmetic(r); break;
    case ROLE_SHUFFLE: from_another_lane(r, FIRST_OPERAND); break;
    case ROLE_BROADCAST:
        combine(r, last - 1, BUT_NOT_IN_SUBGROUPS);
        use(r, last, EVERY_LEAF, AS_IT_IS);
        break;
    default: cfg_use_operands(r->u, r->n, r->at, r->block, AS_IT_IS);
    }
}

static bool reads_own_pixel(const result *r) {
    return image_dim(r->m, offset_of(r->m, type_of(r->m, accessed_image(r->m, r->at)))) ==
           DimSubpassData;
}

/* Each invocation holds other elements of a cooperative matrix, so it varies unless all are equal.
 */
static bool makes_matrix(const result *r, uint32_t opcode) {
    enum { ROWS_AND_COLUMNS = 3 };
    uint32_t scope;
    if (!is_matrix_type(r->m, r->words[RESULT_TYPE]) || opcode == OpLoad || opcode == OpPhi ||
        opcode == OpCopyObject || opcode == OpUndef || opcode == OpFunctionCall)
        return false;
    if (opcode == OpCompositeConstruct) use_from(r, FIRST_CONSTITUENT, AS_IT_IS);
    else if (opcode != OpCooperativeMatrixReduceEXT || r->words[REDUCE_MASK] != ROWS_AND_COLUMNS)
        varies(r);
    else if (!cfg_read_constant(r->m, matrix_scope(r->m, offset_of(r->m, result_type(r->m, r->at))),
                                &scope) ||
             scope == ScopeSubgroup)
        node_at(r->u, r->n)->source = BETWEEN_SUBGROUPS;
    return true;
}

static void expand_result(const result *r) {
    uint32_t opcode = opcode_at(r->m, r->at);
    if (r->m->own->has_matrices && makes_matrix(r, opcode)) return;
    if (cfg_varies_by_itself(r->m, r->at) || cfg_may_change_between_reads(r->u, r->at)) {
        varies(r);
        return;
    }
    switch (opcode) {
    case OpVariable:
    case OpUntypedVariableKHR:
    case OpUndef: break;
    case OpPhi: phi(r); break;
    case OpFunctionCall: call(r); break;
    case OpCompositeExtract: extract(r); break;
    case OpCompositeInsert: insert(r); break;
    case OpCompositeConstruct: construct(r); break;
    case OpVectorShuffle: shuffle_vector(r); break;
    case OpCopyObject:
    case OpCopyLogical:
    case OpFreezeKHR: use_alike(r, FIRST_OPERAND, AS_IT_IS); break;
    case OpLoad:
        use(r, LOAD_POINTER, EVERY_LEAF, AS_IT_IS);
        cfg_read(r->u, r->n, r->words[LOAD_POINTER], LEAF(r->leaf), r->at, r->block);
        break;
    case OpAccessChain:
    case OpInBoundsAccessChain:
    case OpPtrAccessChain:
    case OpInBoundsPtrAccessChain:
    case OpBitcast:
    case OpPtrCastToGeneric:
        use_from(r, CHAIN_BASE, AS_IT_IS); /* an address, and not what is there */
        break;
    case OpGroupNonUniformQuadBroadcast:
        use_alike(r, BROADCAST_VALUE, BUT_NOT_IN_QUADS);
        use(r, BROADCAST_LANE, EVERY_LEAF, AS_IT_IS);
        break;
    case OpGroupNonUniformBallotBitCount:
        if (r->words[GROUP_OPERATION] == GroupOperationReduce)
            use(r, REDUCED_VALUE, EVERY_LEAF, AS_IT_IS);
        else varies(r);
        break;
    default:
        if (opcode == OpImageRead && reads_own_pixel(r)) varies(r);
        else by_role(r, form_of(opcode));
    }
}

static void expand_returned(analysis *u, uint32_t n, uint32_t function, uint32_t leaf) {
    const cfg_module *m = u->m;
    uint32_t only = 0;
    bool has_choice = false;
    for (uint32_t i = u->returns.first[function]; i < u->returns.first[function + 1]; i++) {
        block_index b = u->returns.to[i];
        uint32_t value = returned_value(m, m->blocks[b].terminator);
        cfg_use(u, n, value, LEAF(leaf), b, AS_IT_IS);
        has_choice |=
            (only && only != value) || cfg_share_a_loop(u, definition_of(m, value)->block, b);
        only = value;
    }
    if (has_choice) cfg_depend_on_returns(u, n, function);
}

void cfg_expand_value(analysis *u, uint32_t n, node key) {
    const cfg_module *m = u->m;
    const cfg_definition *definition = definition_of(m, key.a);
    word_offset at = definition->offset;
    if (key.kind == RETURNED) {
        expand_returned(u, n, key.a, key.part);
    } else if (key.kind == OPERAND) {
        cfg_use(u, n, key.a, EVERY_LEAF, key.b, AS_IT_IS);
    } else if (key.kind == DESCRIPTOR) {
        cfg_expand_descriptor(u, n, key.a, key.b);
    } else if (key.kind == EFFECT) {
        node_at(u, n)->source = ALL_SCOPES;
    } else if (key.kind == INPUT) {
        node_at(u, n)->source = key.part;
    } else if (key.kind == WHOLE) {
        for (uint32_t leaf = leaf_count(u, type_of(m, key.a)); leaf-- > 0;)
            depend_on(u, n, VALUE, key.a, leaf);
    } else if (!key.b && marks_of(u, key.a) & IS_SUBGROUP_UNIFORM) { /* the author's promise */
        cfg_depend(u, n, cfg_node_for(u, VALUE, key.a, 1, key.part), BUT_NOT_IN_SUBGROUPS);
    } else if (opcode_at(m, at) == OpFunctionParameter) {
        uint32_t function = cfg_function_at(m, at);
        if (function != NONE) cfg_depend_on_callers(u, n, function);
    } else if (can_run(u, definition->block) && length_at(m, at) > 2) {
        expand_result(
            &(result){u, m, &m->words[at], n, key.part, at, length_at(m, at), definition->block});
    }
}

void cfg_pass_value(analysis *u, uint32_t to, node input, word_offset call, block_index block) {
    spv_id argument = argument_for(u, input.a, call);
    if (input.kind == VALUE) cfg_use(u, to, argument, LEAF(input.part), block, AS_IT_IS);
    else cfg_depend(u, to, cfg_node_for(u, DESCRIPTOR, argument, block, 0), AS_IT_IS);
}
