/* The indexes of instructions and of id operands, in one walk over both tables. */
#include "internal.h"

enum {
    SMALL_SWITCH_WORDS = 256,
    LAST_PLAIN_CONTROL = LoopControlDontUnroll /* a selection's controls have the same bits */
};

typedef enum { EXPECT_NOTHING, EXPECT_PARAMETERS, EXPECT_VARIABLES, EXPECT_PHIS } expectation;

typedef struct {
    cfg_module *m;
    uint32_t function, block; /* around the current instruction */
    uint32_t next_function, next_block, next_use;
    uint32_t globals_end; /* where the first function starts */
    expectation expects;
    bool has_memory_model, declares_shader, has_other_stage; /* other than Fragment */
    uint32_t *first_claim; /* by block: the first merge instruction that names it, NONE once noted */
} walker;

static void locate(walker *w, uint32_t offset) {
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
    return (opcode == OpCooperativeMatrixLoadTensorNV && position > 7) ||
           (opcode == OpCooperativeMatrixReduceEXT && position == 5) ||
           (opcode == OpCooperativeMatrixPerElementOpEXT && position == 4);
}

static void visit_use(walker *w, uint32_t offset, uint32_t use) {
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
                          (opcode == OpFunctionCall && position == 3) ||
                          (is_matrix_callback(opcode, position) &&
                           opcode_at(m, definition->offset) == OpFunction);
        if (!is_routine || definition->offset == 0) note(m, CFG_EARLY_USES, use);
    }
    if (w->function == NONE || definition->offset < w->globals_end) return;
    const cfg_function *function = &m->functions[w->function];
    if (definition->offset < function->start || definition->offset >= function->end) {
        if (opcode_at(m, definition->offset) != OpFunction) note(m, CFG_FOREIGN_USES, use);
    } else if (opcode != OpPhi && w->block != NONE && in_tree(m->dominators, w->block)) {
        if (is_early || (definition->block != NONE &&
                         !is_ancestor(m->dominators, definition->block, w->block)))
            note(m, CFG_UNDOMINATED_USES, use);
    }
}

/* Whether an operand is an earlier global, or an earlier value that dominates the current block. */
static inline bool is_plain_use(const walker *w, uint32_t use) {
    const cfg_module *m = w->m;
    const cfg_definition *definition = definition_of(m, m->words[use]);
    uint32_t offset = definition->offset, home = definition->block;
    if (offset == 0 || offset + length_at(m, offset) > use) return false;
    if (offset < w->globals_end) return true;
    return home != NONE && w->block != NONE && is_ancestor(m->dominators, home, w->block);
}

/* Visits the operands before `end`, of the instructions from number `first` on. */
static void visit_uses(walker *w, uint32_t first, uint32_t end, bool has_labels) {
    const cfg_list *uses = &w->m->tables.uses, *instructions = &w->m->tables.instructions;
    uint32_t next = w->next_use;
    for (; next < uses->count && uses->items[next] < end; next++) {
        uint32_t use = uses->items[next];
        if (!has_labels && is_plain_use(w, use)) continue;
        while (first + 1 < instructions->count && instructions->items[first + 1] < use) first++;
        visit_use(w, instructions->items[first], use);
    }
    w->next_use = next;
}

/* Takes the arithmetic and the like from instruction number i on, and returns where that ends. */
static uint32_t visit_ordinary_run(walker *w, uint32_t i) {
    cfg_module *m = w->m;
    uint32_t first = i, offset = m->tables.instructions.items[i], end = m->blocks[w->block].end;
    for (; offset < end; offset += length_at(m, offset), i++) {
        cfg_form form = form_of(opcode_at(m, offset));
        if (form.traits & (TRAIT_SHAPING | TRAIT_GLOBAL)) break;
        if (form.traits & TRAIT_DEFINES)
            definition_of(m, m->words[offset + result_position(form)])->block = w->block;
    }
    if (i > first) w->expects = EXPECT_NOTHING;
    visit_uses(w, first, offset, false);
    return i;
}

static void claim_merge_block(walker *w, uint32_t offset) {
    cfg_module *m = w->m;
    uint32_t merge = block_labelled(m, m->words[offset + 1], w->function);
    if (merge != NONE && w->first_claim[merge] == 0) {
        w->first_claim[merge] = offset;
        return;
    }
    if (merge != NONE && w->first_claim[merge] != NONE) {
        note(m, CFG_SHARED_MERGES, w->first_claim[merge]);
        w->first_claim[merge] = NONE;
    }
    note(m, CFG_SHARED_MERGES, offset);
}

static bool is_plain_merge(const walker *w, uint32_t offset) {
    const cfg_module *m = w->m;
    const uint32_t *words = &m->words[offset];
    uint32_t length = length_at(m, offset);
    if (w->block == NONE || m->blocks[w->block].terminator != offset + length) return false;
    if (words[length - 1] > LAST_PLAIN_CONTROL) return false;
    uint32_t next = opcode_at(m, offset + length), label = m->words[m->blocks[w->block].start + 1];
    if (opcode_at(m, offset) == OpSelectionMerge)
        return length == 3 && (next == OpBranchConditional || next == OpSwitch);
    return length == 4 && (next == OpBranchConditional || next == OpBranch) &&
           words[1] != words[2] && words[1] != label;
}

static bool is_plain_conditional(const cfg_module *m, uint32_t offset) {
    const uint32_t *words = &m->words[offset];
    return length_at(m, offset) == 4 && words[2] != words[3] &&
           opcode_of(m, type_of(m, words[1])) == OpTypeBool;
}

static bool is_plain_switch(const cfg_module *m, uint32_t offset) {
    const uint32_t *words = &m->words[offset];
    uint32_t length = length_at(m, offset);
    if (cfg_case_words(m, offset) != 2 || (length - 3) / 2 > m->limits.switch_pairs) return false;
    if (m->words[definition_of(m, type_of(m, words[1]))->offset + 2] != 32) return false;
    /* Each literal is compared with all before it in a small switch; a large one must be sorted. */
    for (uint32_t i = 5; i < length; i += 2) {
        if (length > SMALL_SWITCH_WORDS && words[i] <= words[i - 2]) return false;
        for (uint32_t j = 3; length <= SMALL_SWITCH_WORDS && j < i; j += 2)
            if (words[i] == words[j]) return false;
    }
    return true;
}

static bool is_plain_return(const walker *w, uint32_t offset) {
    const cfg_module *m = w->m;
    if (w->function == NONE) return false;
    uint32_t type = m->words[m->functions[w->function].start + 1], kind = opcode_of(m, type);
    if (opcode_at(m, offset) == OpReturn) return kind == OpTypeVoid;
    return type != 0 && type_of(m, m->words[offset + 1]) == type && kind != OpTypeVoid &&
           kind != OpTypePointer && kind != OpTypeUntypedPointerKHR;
}

static void visit_setting(walker *w, uint32_t offset) {
    cfg_module *m = w->m;
    uint32_t opcode = opcode_at(m, offset);
    note(m, CFG_SETTINGS, offset);
    if (opcode == OpConditionalEntryPointINTEL) w->has_other_stage = true;
    if (opcode == OpCapability && m->words[offset + 1] == CapabilityShader)
        w->declares_shader = true;
    if (opcode == OpEntryPoint && m->words[offset + 1] != ExecutionModelFragment)
        w->has_other_stage = true;
    if (opcode == OpMemoryModel) w->has_memory_model = true;
    if (opcode == OpExecutionMode && m->words[offset + 2] == ExecutionModeMaximallyReconvergesKHR)
        m->own->wants_reconvergence = true;
}

/* Returns whether the instruction stands where it usually does. */
static bool visit(walker *w, uint32_t offset) {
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
        w->expects = EXPECT_PARAMETERS;
        return true;
    case OpFunctionEnd:
        return w->function != NONE;
    case OpLabel:
        if (w->function == NONE) return false;
        w->block = w->next_block++;
        if (w->block != m->functions[w->function].first_block) w->expects = EXPECT_PHIS;
        else if (expected == EXPECT_PARAMETERS) w->expects = EXPECT_VARIABLES;
        return true;
    case OpLine:
    case OpNoLine:
        w->expects = expected;
        return true;
    case OpVariable:
    case OpUntypedVariableKHR:
        w->expects = expected;
        if (w->function != NONE &&
            (expected != EXPECT_VARIABLES || m->words[offset + 3] != StorageClassFunction))
            note(m, CFG_ODD_VARIABLES, offset);
        break;
    case OpPhi:
        w->expects = expected;
        note(m, CFG_PHIS, offset);
        if (expected != EXPECT_PHIS) note(m, CFG_LATE_PHIS, offset);
        break;
    case OpSelectionMerge:
    case OpLoopMerge:
        claim_merge_block(w, offset);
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
        if (!w->declares_shader || w->has_other_stage) note(m, CFG_SPECIAL_EXITS, offset);
        break;
    case OpBranch:
    case OpUnreachable:
        break;
    case OpLoopControlINTEL:
        note(m, CFG_LOOP_HINTS, offset);
        break;
    case OpFunctionCall:
        note(m, CFG_CALLS, offset);
        break;
    case OpName:
        note(m, CFG_NAMES, offset);
        break;
    case OpDecorate:
    case OpGroupDecorate:
        if (opcode == OpGroupDecorate || m->words[offset + 2] == DecorationLinkageAttributes)
            note(m, CFG_LINKAGE, offset);
        break;
    case OpCapability:
    case OpExtension:
    case OpMemoryModel:
    case OpEntryPoint:
    case OpExecutionMode:
    case OpConditionalCapabilityINTEL:
    case OpConditionalExtensionINTEL:
    case OpConditionalEntryPointINTEL:
        visit_setting(w, offset);
        break;
    case OpExtInst:
        return offset < w->globals_end && cfg_is_metadata(m, m->words[offset + 3]);
    default:
        if (form_of(opcode).traits & TRAIT_TERMINATOR) note(m, CFG_SPECIAL_EXITS, offset);
    }
    return w->block != NONE || (offset < w->globals_end && form_of(opcode).traits & TRAIT_GLOBAL);
}

bool cfg_index_instructions(cfg_module *m) {
    walker w = {.m = m, .function = NONE, .block = NONE};
    w.globals_end = m->function_count ? m->functions[0].start : m->word_count;
    w.first_claim = NEW_ZEROS(m, uint32_t, m->block_count);
    if (!w.first_claim) return false;
    for (uint32_t i = 0; i < m->tables.instructions.count; i++) {
        if (w.block != NONE) i = visit_ordinary_run(&w, i);
        if (i == m->tables.instructions.count) break;
        uint32_t offset = m->tables.instructions.items[i], opcode = opcode_at(m, offset);
        locate(&w, offset);
        if (!visit(&w, offset)) note(m, CFG_MISPLACED, offset);
        uint32_t result = result_position(form_of(opcode));
        if (result) definition_of(m, m->words[offset + result])->block = w.block;
        visit_uses(&w, i, offset + length_at(m, offset), is_label_operand(opcode, 2));
    }
    cfg_release(w.first_claim);
    for (uint32_t i = 0; i < m->tables.unknown.count; i++)
        note(m, CFG_UNKNOWN, m->tables.unknown.items[i]);
    bool is_newer = (m->words[1] >> 8 & 0xFF) > NEWEST_MINOR_VERSION;
    if (m->function_count == 0 || !w.has_memory_model || is_newer) note(m, CFG_ODD_MODULES, 0);
    return m->status == CFG_OK;
}
