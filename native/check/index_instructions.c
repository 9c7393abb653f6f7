/* The indexes of instructions and of id operands, in one walk over both tables. */
#include "check/facts.h"

enum { SMALL_SWITCH_WORDS = 256 };

typedef enum { EXPECT_NOTHING, EXPECT_PARAMETERS, EXPECT_VARIABLES, EXPECT_PHIS } expectation;

typedef struct {
    cfg_module *m;
    uint32_t function;
    block_index block; /* around the current instruction */
    uint32_t next_function, next_block, next_use;
    word_offset globals_end; /* where the first function starts */
    word_offset run_start;
    expectation expects;
    bool has_memory_model, has_other_stage; /* other than Fragment */
    uint32_t
        *first_naming; /* by block: the first merge instruction that names it, NONE once noted */
} walker;

static void locate(walker *w, word_offset offset) {
    const cfg_module *m = w->m;
    if (w->block != NONE && offset == m->blocks[w->block].end) w->block = NONE;
    if (w->function != NONE && offset == m->functions[w->function].end) w->function = NONE;
}

static bool is_label_operand(uint32_t opcode, uint32_t position) {
    if (opcode == OpBranchConditional || opcode == OpSwitch) return position > 1;
    return opcode == OpBranch || opcode == OpLoopMerge || opcode == OpSelectionMerge;
}

/* Production shaders name later functions here, so that is not worth a look by the rules. */
static bool is_matrix_callback(uint32_t opcode, uint32_t position) {
    const uint32_t tensor_operands = TENSOR_LOAD_MEMORY + 1; /* the mask that announces one */
    return (opcode == OpCooperativeMatrixLoadTensorNV && position > tensor_operands) ||
           (opcode == OpCooperativeMatrixReduceEXT && position == REDUCE_FUNCTION) ||
           (opcode == OpCooperativeMatrixPerElementOpEXT && position == ELEMENT_FUNCTION);
}

static void visit_use(walker *w, word_offset offset, uint32_t use) {
    cfg_module *m = w->m;
    uint32_t opcode = opcode_at(m, offset), position = use - offset;
    const cfg_definition *definition = definition_of(m, m->words[use]);
    bool is_early = definition->offset == 0 || definition->offset >= offset;
    if (is_label_operand(opcode, position)) {
        if (definition->offset == 0) note(m, CFG_EARLY_USES, use);
        if (block_labelled(m, m->words[use], w->function) == NONE) note(m, CFG_STRAY_TARGETS, use);
        return;
    }
    if (is_early) {
        bool is_routine = form_of(opcode).traits & TRAIT_LOOKS_AHEAD ||
                          (opcode == OpPhi && position > 2) ||
                          (opcode == OpGroupDecorate && position > 1) ||
                          (opcode == OpFunctionCall && position == CALLED_FUNCTION) ||
                          (is_matrix_callback(opcode, position) &&
                           opcode_at(m, definition->offset) == OpFunction);
        if (!is_routine || definition->offset == 0) note(m, CFG_EARLY_USES, use);
    }
    if (w->function == NONE || definition->offset < w->globals_end) return;
    const cfg_function *function = &m->functions[w->function];
    if (definition->offset < function->start || definition->offset >= function->end) {
        if (opcode_at(m, definition->offset) != OpFunction) note(m, CFG_FOREIGN_USES, use);
    } else if (opcode != OpPhi && w->block != NONE && in_tree(m->dominators, w->block)) {
        if (is_early ||
            (definition->block != NONE && !is_ancestor(m->dominators, definition->block, w->block)))
            note(m, CFG_UNDOMINATED_USES, use);
    }
}

/* Passes the operands before `end` that are earlier globals, or earlier values that dominate the
   current block. Returns whether that was all of them. */
static bool passes_plain_uses(walker *w, uint32_t end) {
    const cfg_module *m = w->m;
    const uint32_t *words = m->words, *first = m->tables.uses.items, *next = first + w->next_use;
    const cfg_definition *definitions = m->own->definitions;
    const cfg_tree_node *tree = m->dominators;
    uint32_t bound = m->own->sparse_ids ? 0 : m->own->definition_count;
    block_index block = w->block;
    uint32_t here = block == NONE ? NONE : tree[block].enter;
    uint32_t earlier_globals = (block == NONE ? w->run_start : w->globals_end) - 1;
    for (uint32_t use; (use = *next) < end && words[use] < bound; next++) {
        word_offset offset = definitions[words[use]].offset;
        block_index home = definitions[words[use]].block;
        if (offset - 1 < earlier_globals) continue;
        if (offset == 0 || offset + (words[offset] >> 16) > use) break;
        if (home != block && (home == NONE || here < tree[home].enter || here >= tree[home].leave))
            break;
    }
    w->next_use = (uint32_t)(next - first);
    return *next >= end;
}

/* Passes the labels of a branch or a merge instruction, if all name blocks of its function. */
static void pass_own_labels(walker *w, uint32_t end) {
    const cfg_module *m = w->m;
    const uint32_t *uses = m->tables.uses.items;
    while (uses[w->next_use] < end &&
           block_labelled(m, m->words[uses[w->next_use]], w->function) != NONE)
        w->next_use++;
}

/* Visits the operands of the instructions from `offset` up to `end`. */
static void visit_uses(walker *w, word_offset offset, uint32_t end) {
    const cfg_list *uses = &w->m->tables.uses;
    for (; uses->items[w->next_use] < end; w->next_use++) {
        uint32_t use = uses->items[w->next_use];
        while (offset + length_at(w->m, offset) <= use) offset += length_at(w->m, offset);
        visit_use(w, offset, use);
    }
}

/* Takes the arithmetic in a block, or the constants ahead of the functions, from instruction number
   i on. Returns where that ends. */
static uint32_t visit_ordinary_run(walker *w, uint32_t i) {
    cfg_module *m = w->m;
    const uint32_t *words = m->words, *offsets = m->tables.instructions.items;
    uint32_t first = i, count = m->tables.instructions.count;
    uint32_t end = w->block == NONE ? w->globals_end : m->blocks[w->block].end;
    if (w->block == NONE) {
        while (i < count && offsets[i] < end && is_constant(words[offsets[i]] & 0xFFFF)) i++;
    } else {
        for (; i < count && offsets[i] < end; i++) {
            cfg_form form = form_of(words[offsets[i]] & 0xFFFF);
            if (form.traits & (TRAIT_SHAPING | TRAIT_GLOBAL)) break;
            if (form.role >= ROLE_IMAGE) note(m, CFG_WATCHED, offsets[i]);
        }
    }
    if (i == first) return i;
    w->expects = EXPECT_NOTHING;
    w->run_start = offsets[first];
    end = i < count ? offsets[i] : m->word_count;
    if (!passes_plain_uses(w, end)) visit_uses(w, offsets[first], end);
    return i;
}

static void note_merge_block(walker *w, word_offset offset) {
    cfg_module *m = w->m;
    block_index merge = block_labelled(m, m->words[offset + MERGE_BLOCK], w->function);
    if (merge != NONE && w->first_naming[merge] == 0) {
        w->first_naming[merge] = offset;
        return;
    }
    if (merge != NONE && w->first_naming[merge] != NONE) {
        note(m, CFG_SHARED_MERGES, w->first_naming[merge]);
        w->first_naming[merge] = NONE;
    }
    note(m, CFG_SHARED_MERGES, offset);
}

static bool is_plain_merge(const walker *w, word_offset offset) {
    const cfg_module *m = w->m;
    const uint32_t *words = &m->words[offset];
    uint32_t length = length_at(m, offset);
    if (w->block == NONE || m->blocks[w->block].terminator != offset + length) return false;
    if (!has_plain_control(m, offset)) return false;
    uint32_t next = opcode_at(m, offset + length);
    spv_id label = m->words[m->blocks[w->block].start + DECLARED_ID];
    if (opcode_at(m, offset) == OpSelectionMerge)
        return next == OpBranchConditional || next == OpSwitch;
    return (next == OpBranchConditional || next == OpBranch) &&
           words[MERGE_BLOCK] != words[CONTINUE_TARGET] && words[MERGE_BLOCK] != label;
}

static bool is_plain_conditional(const cfg_module *m, word_offset offset) {
    const uint32_t *words = &m->words[offset];
    return length_at(m, offset) == 4 && words[TRUE_LABEL] != words[FALSE_LABEL] &&
           opcode_of(m, type_of(m, words[BRANCH_CONDITION])) == OpTypeBool;
}

static uint64_t literal_at(const uint32_t *pair, uint32_t pair_words) {
    return pair_words == 2 ? pair[0] : (uint64_t)pair[1] << 32 | pair[0];
}

static bool is_plain_switch(const cfg_module *m, word_offset offset) {
    const uint32_t *words = &m->words[offset];
    uint32_t length = length_at(m, offset), pair = cfg_case_words(m, offset);
    if ((pair != 2 && pair != 3) || (length - FIRST_CASE) / pair > m->limits.switch_pairs)
        return false;
    if (m->words[offset_of(m, type_of(m, words[SWITCH_SELECTOR])) + TYPE_WIDTH] != 32 * (pair - 1))
        return false;
    /* Each literal is compared with all before it in a small switch; a large one must be sorted. */
    for (uint32_t i = FIRST_CASE + pair; i < length; i += pair) {
        uint64_t own = literal_at(words + i, pair);
        if (length > SMALL_SWITCH_WORDS && own <= literal_at(words + i - pair, pair)) return false;
        for (uint32_t j = FIRST_CASE; length <= SMALL_SWITCH_WORDS && j < i; j += pair)
            if (own == literal_at(words + j, pair)) return false;
    }
    return true;
}

static bool is_plain_return(const walker *w, word_offset offset) {
    const cfg_module *m = w->m;
    if (w->function == NONE) return false;
    spv_id type = m->words[m->functions[w->function].start + RESULT_TYPE];
    uint32_t kind = opcode_of(m, type);
    if (opcode_at(m, offset) == OpReturn) return kind == OpTypeVoid;
    return type != 0 && type_of(m, m->words[offset + RETURNED_VALUE]) == type &&
           kind != OpTypeVoid && kind != OpTypePointer && kind != OpTypeUntypedPointerKHR;
}

static void visit_setting(walker *w, word_offset offset) {
    cfg_module *m = w->m;
    uint32_t opcode = opcode_at(m, offset);
    note(m, CFG_SETTINGS, offset);
    if (opcode == OpConditionalEntryPointINTEL) w->has_other_stage = true;
    if (opcode == OpCapability && m->words[offset + DECLARED_CAPABILITY] == CapabilityShader)
        m->declares_shader = true;
    if (opcode == OpCapability &&
        m->words[offset + DECLARED_CAPABILITY] == CapabilityVariablePointers)
        m->own->chooses_descriptors = true;
    if (opcode == OpEntryPoint && m->words[offset + ENTRY_MODEL] != ExecutionModelFragment)
        w->has_other_stage = true;
    if (opcode == OpMemoryModel) w->has_memory_model = true;
    if (opcode == OpExecutionMode &&
        m->words[offset + MODE_KIND] == ExecutionModeMaximallyReconvergesKHR)
        m->own->wants_reconvergence = true;
}

/* Returns whether the instruction stands where it usually does. */
static bool visit(walker *w, word_offset offset) {
    cfg_module *m = w->m;
    uint32_t opcode = opcode_at(m, offset);
    expectation expected = w->expects;
    w->expects = EXPECT_NOTHING;
    switch (opcode) {
    case OpFunction:
        w->function = w->next_function++;
        w->expects = EXPECT_PARAMETERS;
        return m->functions[w->function].has_end;
    case OpFunctionParameter:
        if (w->function == NONE || w->next_block != m->functions[w->function].first_block)
            return false;
        w->expects = expected;
        return true;
    case OpFunctionEnd: return w->function != NONE;
    case OpLabel:
        if (w->function == NONE) return false;
        w->block = w->next_block++;
        if (w->block != m->functions[w->function].first_block) w->expects = EXPECT_PHIS;
        else if (expected == EXPECT_PARAMETERS) w->expects = EXPECT_VARIABLES;
        return true;
    case OpLine:
    case OpNoLine: w->expects = expected; return true;
    case OpVariable:
    case OpUntypedVariableKHR:
        if (expected != EXPECT_PARAMETERS) w->expects = expected;
        m->own->has_own_variables |=
            w->function != NONE || variable_storage(m, offset) == StorageClassPrivate;
        m->own->has_shared_memory |=
            variable_storage(m, offset) == StorageClassWorkgroup ||
            variable_storage(m, offset) == StorageClassTaskPayloadWorkgroupEXT;
        if (is_descriptor_array(m, offset)) m->own->chooses_descriptors = true;
        if (w->function != NONE && (expected != EXPECT_VARIABLES ||
                                    m->words[offset + VARIABLE_STORAGE] != StorageClassFunction))
            note(m, CFG_ODD_VARIABLES, offset);
        break;
    case OpPhi:
        if (expected != EXPECT_PARAMETERS) w->expects = expected;
        note(m, CFG_PHIS, offset);
        if (expected != EXPECT_PHIS) note(m, CFG_LATE_PHIS, offset);
        break;
    case OpSelectionMerge:
    case OpLoopMerge:
        note_merge_block(w, offset);
        if (!is_plain_merge(w, offset)) note(m, CFG_ODD_MERGES, offset);
        break;
    case OpBranchConditional:
        if (!is_plain_conditional(m, offset)) note(m, CFG_ODD_CONDITIONALS, offset);
        break;
    case OpSwitch:
        if (!is_plain_switch(m, offset)) note(m, CFG_ODD_SELECTORS, offset);
        break;
    case OpReturn:
    case OpReturnValue:
        if (!is_plain_return(w, offset)) note(m, CFG_ODD_RETURNS, offset);
        break;
    case OpKill:
        if (!m->declares_shader || w->has_other_stage) note(m, CFG_SPECIAL_EXITS, offset);
        break;
    case OpBranch:
    case OpUnreachable: break;
    case OpLoopControlINTEL: note(m, CFG_LOOP_HINTS, offset); break;
    case OpFunctionCall: note(m, CFG_CALLS, offset); break;
    case OpTypeCooperativeMatrixKHR:
    case OpTypeCooperativeMatrixNV: m->own->has_matrices = true; break;
    case OpUndef: m->own->has_undef = true; break;
    case OpString: m->has_strings = true; break;
    case OpName: note(m, CFG_NAMES, offset); break;
    case OpDecorate:
    case OpGroupDecorate:
        if (opcode == OpGroupDecorate ||
            m->words[offset + DECORATION_KIND] == DecorationLinkageAttributes)
            note(m, CFG_LINKAGE, offset);
        break;
    case OpCapability:
    case OpExtension:
    case OpMemoryModel:
    case OpEntryPoint:
    case OpExecutionMode:
    case OpConditionalCapabilityINTEL:
    case OpConditionalExtensionINTEL:
    case OpConditionalEntryPointINTEL: visit_setting(w, offset); break;
    case OpExtInst:
        return offset < w->globals_end && cfg_is_metadata(m, m->words[offset + EXTENDED_SET]);
    default:
        if (form_of(opcode).traits & TRAIT_TERMINATOR) note(m, CFG_SPECIAL_EXITS, offset);
        if (opcode == OpEmitMeshTasksEXT) note(m, CFG_WATCHED, offset);
    }
    return w->block != NONE || (offset < w->globals_end && form_of(opcode).traits & TRAIT_GLOBAL);
}

static void visit_operands(walker *w, word_offset offset) {
    uint32_t opcode = opcode_at(w->m, offset), end = offset + length_at(w->m, offset);
    bool has_labels = is_label_operand(opcode, 2);
    w->run_start = offset;
    if (opcode == OpLabel || (!has_labels && w->function == NONE && passes_plain_uses(w, end)))
        return;
    if (has_labels && w->block != NONE &&
        (is_label_operand(opcode, 1) || passes_plain_uses(w, offset + 2)))
        pass_own_labels(w, end);
    visit_uses(w, offset, end);
}

bool cfg_index_instructions(cfg_module *m) {
    walker w = {.m = m, .function = NONE, .block = NONE};
    w.globals_end = m->function_count ? m->functions[0].start : m->word_count;
    w.first_naming = NEW_ZEROS(m->arena, uint32_t, m->block_count);
    if (!w.first_naming) return false;
    m->tables.uses.items[m->tables.uses.count] = NONE; /* ends every walk over the uses */
    for (uint32_t i = 0; i < m->tables.instructions.count; i++) {
        i = visit_ordinary_run(&w, i);
        if (i == m->tables.instructions.count) break;
        word_offset offset = m->tables.instructions.items[i];
        locate(&w, offset);
        if (!visit(&w, offset)) note(m, CFG_MISPLACED, offset);
        visit_operands(&w, offset);
    }
    cfg_release(w.first_naming);
    for (uint32_t i = 0; i < m->tables.unknown.count; i++)
        note(m, CFG_UNKNOWN, m->tables.unknown.items[i]);
    bool is_newer = (m->words[HEADER_VERSION] >> 8 & 0xFF) > NEWEST_MINOR_VERSION;
    if (m->function_count == 0 || !w.has_memory_model || is_newer) note(m, CFG_ODD_MODULES, 0);
    return !m->arena->has_failed;
}
