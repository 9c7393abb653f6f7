/* Which instructions want something to be uniform, and the analysis of one kind of entry point. */
#include "uniformity/analysis.h"

enum { WORK_PER_WORD = 8, LEAST_WORK = 1 << 21 };

/* The functions that can run */

static bool is_entry(const cfg_module *m, word_offset at) {
    uint32_t f =
        opcode_at(m, at) == OpEntryPoint ? function_named(m, m->words[at + ENTRY_FUNCTION]) : NONE;
    return f != NONE && m->functions[f].block_count;
}

static bool are_alike(stage a, stage b) {
    return a.model == b.model && a.unit_axes == b.unit_axes && a.reconverges == b.reconverges &&
           a.has_quad_derivatives == b.has_quad_derivatives && a.quad_axes == b.quad_axes &&
           a.has_derivatives == b.has_derivatives && a.has_equal_subgroups == b.has_equal_subgroups;
}

/* Unknown models are left out, so the kinds are few, however many the entry points. */
uint32_t cfg_entry_kinds(cfg_module *m, uint32_t *entries) {
    const cfg_list *settings = &m->indexes[CFG_SETTINGS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < settings->count && cfg_read_declarations(m); i++) {
        word_offset at = settings->items[i];
        uint32_t other = 0;
        if (!is_entry(m, at) || !cfg_is_known_model(m->words[at + ENTRY_MODEL])) continue;
        stage own = cfg_stage_of(m, at);
        while (other < count && !are_alike(own, cfg_stage_of(m, entries[other]))) other++;
        if (other == count) entries[count++] = at;
    }
    return count;
}

static bool order_functions(analysis *u) {
    cfg_module *m = u->m;
    const cfg_list *calls = &m->indexes[CFG_CALLS], *settings = &m->indexes[CFG_SETTINGS];
    size_t count = m->function_count;
    cfg_graph graph = {NEW_ZEROS(m->arena, uint32_t, count + 1),
                       NEW(m->arena, uint32_t, calls->count)};
    u->order = NEW(m->arena, uint32_t, count);
    u->rank = NEW_NONES(m->arena, uint32_t, count);
    if (m->arena->has_failed) return false;
    for (uint32_t i = 0, edges = 0; i < calls->count; i++) {
        block_index b = block_of_call(m, calls->items[i]);
        uint32_t callee = callee_of(m, calls->items[i]);
        if (b == NONE || callee == NONE || !in_tree(m->dominators, b)) continue;
        graph.first[m->blocks[b].function + 1]++;
        graph.to[edges++] = callee;
    }
    for (uint32_t f = 0; f < count; f++) graph.first[f + 1] += graph.first[f];
    cfg_search search;
    if (!cfg_search_begin(m->arena, &search, &graph, m->function_count)) return false;
    cfg_search_from(&search, function_named(m, m->words[u->entry + ENTRY_FUNCTION]));
    for (uint32_t i = 0; u->options & CFG_ALIKE && i < settings->count; i++) {
        word_offset at = settings->items[i];
        if (is_entry(m, at) && are_alike(u->stage, cfg_stage_of(m, at)))
            cfg_search_from(&search, function_named(m, m->words[at + ENTRY_FUNCTION]));
    }
    for (; u->order_count < search.finished_count; u->order_count++)
        u->rank[u->order[u->order_count] = search.finished[u->order_count]] = u->order_count;
    cfg_search_end(&search);
    cfg_release(graph.first);
    cfg_release(graph.to);
    return true;
}

static bool list_calls_and_returns(analysis *u) {
    cfg_module *m = u->m;
    const cfg_list *calls = &m->indexes[CFG_CALLS];
    u->first_call = NEW_NONES(m->arena, uint32_t, m->function_count);
    u->next_call = NEW(m->arena, uint32_t, calls->count);
    u->returns.first = NEW_ZEROS(m->arena, uint32_t, (size_t)m->function_count + 1);
    u->returns.to = NEW(m->arena, uint32_t, calls->count ? m->block_count : 0);
    if (m->arena->has_failed) return false;
    for (uint32_t i = 0; i < calls->count; i++) {
        uint32_t callee = callee_of(m, calls->items[i]);
        if (callee == NONE || !can_run(u, block_of_call(m, calls->items[i]))) continue;
        u->next_call[i] = u->first_call[callee];
        u->first_call[callee] = i;
    }
    for (uint32_t f = 0, count = 0; f < m->function_count; u->returns.first[++f] = count) {
        uint32_t first = m->functions[f].first_block, end = first + m->functions[f].block_count;
        for (block_index b = first; u->first_call[f] != NONE && b < end; b++) {
            uint32_t opcode = opcode_at(m, m->blocks[b].terminator);
            if ((opcode == OpReturn || opcode == OpReturnValue) && can_run(u, b))
                u->returns.to[count++] = b;
        }
    }
    return true;
}

/* Demands */

typedef struct {
    analysis *u;
    const cfg_module *m;
    uint32_t at, block;
} site;

static void demand(site s, enum cfg_demand kind, spv_id operand, uint32_t scope, uint32_t n) {
    cfg_hazard row = {.demand = kind,
                      .at = s.at,
                      .operand = operand,
                      .scope = scope,
                      .entry = s.u->entry,
                      .state = n,
                      .analysis = s.u};
    if (n && scope) APPEND(s.u->m->arena, &s.u->demands, row);
}

static void demand_flow(site s, enum cfg_demand kind, uint32_t scope) {
    if (scope) demand(s, kind, 0, scope, cfg_flow_at(s.u, s.block, s.at));
}

static void demand_value(site s, enum cfg_demand kind, spv_id operand, uint32_t scope) {
    if (scope && !is_constant(opcode_of(s.m, operand)))
        demand(s, kind, operand, scope, cfg_node_for(s.u, OPERAND, operand, s.block, 0));
}

/* A tessellation control shader's workgroup is its patch. */
static uint32_t scope_named(site s, spv_id id) {
    uint32_t opcode = opcode_of(s.m, id), scope = constant_value(s.m, offset_of(s.m, id));
    if (!s.u->is_shader && opcode != OpConstant) return CFG_GROUP; /* it may be any */
    if ((opcode != OpConstant && opcode != OpSpecConstant) || scope == ScopeInvocation) return 0;
    if (scope == ScopeSubgroup || scope == ScopeShaderCallKHR) return CFG_SUBGROUP;
    return s.u->stage.model == ExecutionModelTessellationControl ? CFG_PRIMITIVE : CFG_GROUP;
}

static void demand_derivative(site s) {
    bool is_fragment = s.u->stage.model == ExecutionModelFragment;
    bool by_primitive = is_fragment && !s.u->stage.has_quad_derivatives;
    demand_flow(s, CFG_DERIVATIVE_FLOW,
                by_primitive ? CFG_PRIMITIVE : CFG_QUAD & cfg_model_scopes(s.u));
}

/* It is enough that a descriptor is uniform over the subgroup. If it is not, it needs both the
   decoration and the capability for its kind. */
static void demand_descriptor(site s, spv_id operand, node_kind which) {
    if (!s.m->own->chooses_descriptors || s.u->declared->has_heap || !s.u->is_shader) return;
    enum cfg_demand kind = CFG_DESCRIPTOR;
    if (marks_of(s.u, operand) & IS_NON_UNIFORM) {
        uint32_t needed = cfg_indexing_capability(s.u->m, operand);
        if (!needed || s.u->declared->indexing & indexing_bit(needed)) return;
        kind = CFG_DESCRIPTOR_CAPABILITY;
    }
    demand(s, kind, operand, CFG_SUBGROUP, cfg_node_for(s.u, which, operand, s.block, 0));
}

static void demand_image(site s) {
    bool has_result = form_of(opcode_at(s.m, s.at)).traits & TRAIT_TYPED;
    demand_descriptor(s, word_at(s.m, s.at, has_result ? ACCESSED_IMAGE : WRITTEN_IMAGE), OPERAND);
}

static void demand_fixed_images(site s) {
    if (opcode_at(s.m, s.at) == OpImageSampleWeightedQCOM) demand_image(s);
    else demand_value(s, CFG_FIXED_DESCRIPTOR, s.m->words[s.at + ACCESSED_IMAGE], CFG_GROUP);
    demand_value(s, CFG_FIXED_DESCRIPTOR, s.m->words[s.at + WEIGHT_IMAGE], CFG_GROUP);
}

/* The operand that names another invocation, and must be equal in all of them. */
static void demand_same_lane(site s, uint32_t scope) {
    switch (opcode_at(s.m, s.at)) {
    case OpGroupNonUniformBroadcast:
    case OpGroupNonUniformQuadBroadcast:
    case OpGroupNonUniformRotateKHR:
    case OpGroupBroadcast:
        demand_value(s, CFG_COLLECTIVE_OPERAND, s.m->words[s.at + BROADCAST_LANE], scope);
        break;
    case OpSubgroupReadInvocationKHR:
        demand_value(s, CFG_COLLECTIVE_OPERAND, s.m->words[s.at + READ_INVOCATION_INDEX], scope);
    }
}

static void demand_lanes(site s) {
    uint32_t opcode = opcode_at(s.m, s.at);
    if (form_of(opcode).traits & TRAIT_WHOLE_SCOPE) {
        uint32_t scope = scope_named(
            s, s.m->words[s.at + (opcode == OpGroupWaitEvents ? BARRIER_SCOPE : GROUP_SCOPE)]);
        demand_flow(s, CFG_COLLECTIVE_FLOW, scope);
        demand_same_lane(s, scope);
        return;
    }
    bool is_quad = form_of(opcode).role == ROLE_QUAD_VOTE || opcode == OpGroupNonUniformQuadSwap;
    uint32_t scope = is_quad ? CFG_QUAD : CFG_SUBGROUP;
    demand_same_lane(s, scope);
    if (!s.u->is_shader) return;
    demand(s, CFG_LANES_FALLING, 0, scope, cfg_node_for(s.u, FALLEN, s.block, 0, 0));
    if (!s.u->stage.reconverges)
        demand(s, CFG_LANES_LEAVING, 0, scope, cfg_node_for(s.u, LEAVING, s.block, 0, 0));
}

static void demand_by_role(site s) {
    switch (form_of(opcode_at(s.m, s.at)).role) {
    case ROLE_BARRIER:
        demand_flow(s, CFG_BARRIER_FLOW,
                    scope_named(s, s.m->words[s.at + BARRIER_SCOPE]) & ~(uint32_t)CFG_SUBGROUP);
        break;
    case ROLE_MESH: demand_flow(s, CFG_COLLECTIVE_FLOW, CFG_GROUP); break;
    case ROLE_BLOCK_TRANSFER: demand_flow(s, CFG_COLLECTIVE_FLOW, CFG_SUBGROUP); break;
    case ROLE_DERIVATIVE: demand_derivative(s); break;
    case ROLE_IMAGE: demand_image(s); break;
    case ROLE_IMAGE_PROCESSING: demand_fixed_images(s); break;
    case ROLE_REPACK: break;
    case ROLE_GATHER:
        /* Outside fragment shaders there are no neighbours, unless an entry point groups them. */
        if (cfg_takes_derivative(s.m, s.at) && s.u->stage.has_derivatives) demand_derivative(s);
        demand_image(s);
        break;
    case ROLE_IMPLICIT_SAMPLE:
        demand_derivative(s);
        demand_image(s);
        break;
    default: demand_lanes(s);
    }
}

static void demand_matrix(site s, spv_id type) {
    const cfg_module *m = s.m;
    const cfg_list *uses = &m->tables.uses;
    uint32_t scope = scope_named(s, matrix_scope(m, offset_of(m, type))),
             opcode = opcode_at(m, s.at);
    demand_flow(s, CFG_COLLECTIVE_FLOW, scope);
    if (opcode == OpLoad || opcode == OpStore || opcode == OpCooperativeMatrixPerElementOpEXT ||
        opcode == OpCompositeConstructCoopMatQCOM)
        return;
    uint32_t end = s.at + length_at(m, s.at);
    for (uint32_t i = first_use(m, s.at); i < uses->count && uses->items[i] < end; i++) {
        spv_id id = m->words[uses->items[i]];
        uint32_t own = type_of(m, id);
        if (own && !is_matrix_type(m, own)) demand_value(s, CFG_COLLECTIVE_OPERAND, id, scope);
    }
}

/* An instruction accesses each buffer that it takes a pointer into, unless it only hands it on. */
static void demand_buffers(site s) {
    const cfg_module *m = s.m;
    const cfg_list *uses = &m->tables.uses;
    uint32_t opcode = opcode_at(m, s.at), end = s.at + length_at(m, s.at);
    if (cfg_is_pure(opcode) || opcode == OpPhi || opcode == OpFunctionCall || opcode == OpExtInst ||
        form_of(opcode).traits & TRAIT_TERMINATOR)
        return;
    end = opcode == OpStore ? s.at + STORE_OBJECT : end;
    for (uint32_t i = first_use(m, s.at); i < uses->count && uses->items[i] < end; i++) {
        spv_id pointer = m->words[uses->items[i]];
        uint32_t storage = storage_of(m, pointer);
        if (storage == StorageClassUniform || storage == StorageClassStorageBuffer ||
            storage == StorageClassImage)
            demand_descriptor(s, pointer, DESCRIPTOR);
    }
}

static void demand_in_block(analysis *u, block_index b) {
    const cfg_module *m = u->m;
    for (site s = {u, m, m->blocks[b].start, b}; s.at < m->blocks[b].end;
         s.at += length_at(m, s.at)) {
        uint32_t matrix = m->own->has_matrices ? cfg_matrix_type_at(m, s.at) : 0;
        if (matrix) demand_matrix(s, matrix);
        if (m->own->chooses_descriptors) demand_buffers(s);
    }
}

static void ask_about_block(analysis *u, block_index b) {
    cfg_flow_at(u, b, 0);
    cfg_flow_at(u, b, u->m->blocks[b].end);
    cfg_branch_of(u, b);
    cfg_iterations_of(u, b);
}

static void ask_about_values(analysis *u, const cfg_function *f) {
    const cfg_module *m = u->m;
    for (uint32_t at = f->start + length_at(m, f->start); at < f->end; at += length_at(m, at))
        if (form_of(opcode_at(m, at)).traits & TRAIT_TYPED && type_of(m, m->words[at + RESULT_ID]))
            cfg_node_for(u, WHOLE, m->words[at + RESULT_ID], 0, 0);
}

static void make_demands(analysis *u) {
    const cfg_module *m = u->m;
    const cfg_list *watched = &m->indexes[CFG_WATCHED];
    bool scans = m->own->has_matrices || m->own->chooses_descriptors;
    for (uint32_t i = 0; i < watched->count; i++) {
        site s = {u, m, watched->items[i], cfg_block_at(m, watched->items[i])};
        if (can_run(u, s.block)) demand_by_role(s);
    }
    for (uint32_t i = 0; i < u->order_count; i++) {
        const cfg_function *f = &m->functions[u->order[i]];
        for (block_index b = f->first_block; b < f->first_block + f->block_count; b++) {
            if (scans && can_run(u, b)) demand_in_block(u, b);
            if (u->options & CFG_ALL_BLOCKS && can_run(u, b)) ask_about_block(u, b);
        }
        if (u->options & CFG_ALL_VALUES) ask_about_values(u, f);
    }
}

/* The public functions */

static bool attempt(analysis *u) {
    u->work.spent = 0;
    u->memory = NULL;
    if (!cfg_begin_graph(u) || !cfg_prepare_flow(u)) return false;
    make_demands(u);
    return cfg_solve(u);
}

static analysis *analyse(cfg_module *m, word_offset entry, uint32_t options,
                         const bool *is_accepted) {
    analysis *u = NEW_ZEROS(m->arena, analysis, 1);
    if (!u || !(u->declared = cfg_read_declarations(m))) return NULL;
    u->m = m;
    u->entry = entry;
    u->options = options;
    u->is_accepted = is_accepted;
    if (!is_entry(m, entry)) return u;
    u->stage = cfg_stage_of(m, entry);
    u->is_shader = u->stage.model != ExecutionModelKernel;
    u->work.limit = LEAST_WORK + (uint64_t)WORK_PER_WORD * m->word_count;
    if (!order_functions(u) || !list_calls_and_returns(u)) return NULL;
    if (!(options & CFG_COARSE) && attempt(u)) return u;
    u->is_coarse = true;
    u->work.limit = UINT64_MAX;
    return !m->arena->has_failed && attempt(u) ? u : NULL;
}

cfg_uniformity *cfg_analyse_uniformity(cfg_module *m, word_offset entry, uint32_t options) {
    return analyse(m, entry, options, NULL);
}

cfg_hazards cfg_find_other_hazards(cfg_module *m, const uint32_t *accepted, uint32_t count) {
    cfg_list found = {0};
    bool *is_accepted = count ? NEW_ZEROS(m->arena, bool, m->block_count) : NULL;
    uint32_t *entries = NEW(m->arena, uint32_t, m->indexes[CFG_SETTINGS].count);
    if (m->arena->has_failed) return (cfg_hazards){0};
    for (uint32_t i = 0; i < count; i++)
        if (accepted[i] < m->block_count) is_accepted[accepted[i]] = true;
    for (uint32_t i = 0, kinds = cfg_entry_kinds(m, entries); i < kinds; i++) {
        analysis *u = analyse(m, entries[i], CFG_ALIKE, is_accepted);
        if (u) cfg_keep_hazards(u, &found);
    }
    return (cfg_hazards){ROWS(cfg_hazard, found), ROW_COUNT(cfg_hazard, found)};
}

struct cfg_found_hazards {
    cfg_hazards all;
};

cfg_hazards cfg_find_hazards(cfg_module *m) {
    cfg_private *own = m->own;
    bool has_demands =
        m->indexes[CFG_WATCHED].count || own->has_matrices || own->chooses_descriptors;
    if (!own->hazards && has_demands && (own->hazards = NEW(m->arena, struct cfg_found_hazards, 1)))
        own->hazards->all = cfg_find_other_hazards(m, NULL, 0);
    return own->hazards ? own->hazards->all : (cfg_hazards){0};
}

int cfg_is_coarse(const cfg_uniformity *u) { return u->is_coarse; }

uint32_t cfg_varying_scopes(cfg_uniformity *u, uint32_t question, uint32_t subject) {
    const cfg_module *m = u->m;
    if (!u->index) return NONE;
    if (question == CFG_OF_VALUE) {
        uint32_t n = cfg_find_node(u, WHOLE, subject, 0, 0);
        word_offset at = offset_of(m, subject);
        return n                                                   ? node_at(u, n)->varies
               : type_of(m, subject) && at < m->functions[0].start ? 0
                                                                   : NONE;
    }
    if (!(u->options & CFG_ALL_BLOCKS) || subject >= m->block_count || !can_run(u, subject))
        return NONE;
    uint32_t n = question == CFG_OF_BRANCH ? cfg_branch_of(u, subject)
                 : question == CFG_OF_ITERATIONS
                     ? cfg_iterations_of(u, subject)
                     : cfg_flow_at(u, subject, question == CFG_OF_END ? m->blocks[subject].end : 0);
    return node_at(u, n)->varies;
}
