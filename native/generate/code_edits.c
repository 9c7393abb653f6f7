/* Edits of instructions, operands and functions. */
#include "generate/editor.h"

enum { UNKNOWN_OPCODE = 0xFFF0, UNDEFINED_CONTROL = 0x200 };

static word_offset any_instruction(editor *e, block_index b) {
    offsets all = instructions_of(e->m, b);
    return pick(e->dice, all.items, all.count);
}

/* One of the block's, or 0. */
static word_offset any_with_opcode(editor *e, uint32_t opcode) {
    offsets all = instructions_of(e->m, e->block);
    uint32_t count = 0;
    for (uint32_t i = 0; i < all.count; i++) count += opcode_at(e->m, all.items[i]) == opcode;
    if (!count) return 0;
    for (uint32_t i = 0, left = cfg_below(e->dice, count);; i++)
        if (opcode_at(e->m, all.items[i]) == opcode && !left--) return all.items[i];
}

/* Mostly a value of the given type, so that spirv-val gets as far as control flow. Type 0 stands
   for whatever is no value. */
static spv_id any_id(editor *e, spv_id type) {
    const cfg_module *m = e->m;
    for (uint32_t attempt = 0; attempt < EDIT_ATTEMPTS; attempt++) {
        word_offset at = pick(e->dice, m->tables.instructions.items, m->tables.instructions.count);
        uint32_t position = result_position(form_of(opcode_at(m, at)));
        spv_id id = position ? m->words[at + position] : 0;
        if (id && (type_of(m, id) == type || chance(e->dice, 0.005))) return id;
    }
    return type ? undefined(e->p, type) : label_of(m, e->block);
}

/* Replaces a stretch of a phi's operands with some words. */
static void rewrite_phi(patch *p, word_offset phi, word_offset start, word_offset end,
                        const uint32_t *words, uint32_t count) {
    drop(p, phi);
    cfg_put_opcode(p, OpPhi, length_at(p->m, phi) - 1 - (end - start) + count);
    put_original(p, phi + 1, start);
    put_words(p->arena, &p->words, words, count);
    put_original(p, end, past(p->m, phi));
}

static void change_phi(editor *e) {
    const cfg_module *m = e->m;
    word_offset phi = any_with_opcode(e, OpPhi);
    if (!phi || length_at(m, phi) < FIRST_PHI_PAIR + 2) return;
    word_offset first = phi + FIRST_PHI_PAIR, end = past(m, phi);
    uint32_t type_opcode = PICK(e->dice, OpTypeVoid, OpTypeBool);
    spv_id type = DECLARE(e->p, type_opcode), parent = any_label(e);
    spv_id value = any_id(e, result_type(m, phi)), other_value = any_id(e, result_type(m, phi));
    spv_id condition = some_condition(e->p);
    const struct {
        word_offset start, end;
        const uint32_t *words;
        uint32_t count;
    } variants[] = {
        {end - 1, end, NULL, 0},             /* half a pair */
        {first, first + 2, NULL, 0},         /* a pair too few */
        {end, end, m->words + first, 2},     /* a pair too many */
        {end - 2, end, m->words + first, 2}, /* one pair twice */
        {end - 1, end, &parent, 1},
        {first, first + 1, &value, 1},
        {first, first + 1, &other_value, 1},
        {phi + RESULT_TYPE, phi + RESULT_ID, &type, 1},
        {first, first + 1, &condition, 1},
    };
    uint32_t i = cfg_below(e->dice, LENGTH(variants));
    rewrite_phi(e->p, phi, variants[i].start, variants[i].end, variants[i].words,
                variants[i].count);
}

static void change_value(editor *e) {
    const cfg_module *m = e->m;
    word_offset at = any_instruction(e, e->block);
    offsets uses = uses_of(m, at, form_of(opcode_at(m, at)).traits & TRAIT_TYPED ? 1 : 0);
    if (!uses.count) return;
    word_offset use = pick(e->dice, uses.items, uses.count);
    if (offset_of(m, m->words[use])) set_word(e->p, use, any_id(e, type_of(m, m->words[use])));
}

static void move_instruction(editor *e) {
    word_offset at = any_instruction(e, e->block), place = any_instruction(e, any_block(e));
    if (opcode_at(e->m, at) == OpLabel || at == place) return;
    drop(e->p, at);
    cfg_splice(e->p, place, place);
    put_original(e->p, at, past(e->m, at));
}

static void add_instruction(editor *e) {
    word_offset place = past(e->m, any_instruction(e, e->block));
    uint32_t opcode = PICK(e->dice, OpNop, OpNoLine, OpUnreachable);
    INSERT(e->p, place, opcode);
}

static void change_control(editor *e) {
    static const uint32_t controls[] = {LoopControlUnroll,
                                        LoopControlDontUnroll,
                                        LoopControlDependencyInfinite,
                                        LoopControlDependencyLength,
                                        LoopControlIterationMultiple,
                                        LoopControlPeelCount,
                                        LoopControlPartialCount,
                                        UNDEFINED_CONTROL,
                                        LoopControlNoFusionALTERA};
    const uint32_t with_parameter = LoopControlDependencyLength | LoopControlIterationMultiple |
                                    LoopControlPeelCount | LoopControlPartialCount;
    uint32_t count = PICK(e->dice, 1, 2), chosen[2], parameters[2], parameter_count = 0;
    cfg_sample(e->dice, LENGTH(controls), count, chosen);
    uint32_t mask = chance(e->dice, 0.3) ? LoopControlDontUnroll : 0;
    for (uint32_t i = 0; i < count; i++) {
        mask |= controls[chosen[i]];
        if (controls[chosen[i]] & with_parameter)
            parameters[parameter_count++] = PICK(e->dice, 0, 2);
    }
    uint32_t opcode = opcode_at(e->m, e->merge), labels = opcode == OpLoopMerge ? 2 : 1;
    drop(e->p, e->merge);
    cfg_put_opcode(e->p, opcode, labels + 1 + parameter_count);
    put_original(e->p, e->merge + 1, e->merge + 1 + labels);
    PUT(e->p, mask);
    put_words(e->p->arena, &e->p->words, parameters, parameter_count);
}

static void change_weights(editor *e) {
    static const struct {
        uint32_t count, words[3];
    } weights[] = {{1, {1}}, {2, {0, 0}}, {2, {3, 1}}, {2, {1u << 31, 1u << 31}}, {3, {1, 2, 3}}};
    uint32_t i = cfg_below(e->dice, LENGTH(weights));
    drop(e->p, e->last);
    cfg_put_opcode(e->p, OpBranchConditional, FALSE_LABEL + weights[i].count);
    put_original(e->p, e->last + BRANCH_CONDITION, e->last + FALSE_LABEL + 1);
    put_words(e->p->arena, &e->p->words, weights[i].words, weights[i].count);
}

static void change_hints(editor *e) {
    if (e->merge && chance(e->dice, 0.6)) change_control(e);
    else if (opcode_at(e->m, e->last) == OpBranchConditional) change_weights(e);
}

static void change_function(editor *e) {
    const cfg_module *m = e->m;
    const cfg_function *f = &m->functions[e->function];
    word_offset call = any_with_opcode(e, OpFunctionCall);
    if (call) {
        const cfg_function *callee = &m->functions[cfg_below(e->dice, m->function_count)];
        set_word(e->p, call + CALLED_FUNCTION, result_id(m, callee->start));
    } else if (chance(e->dice, 0.5)) {
        cfg_splice(e->p, m->blocks[f->first_block].start, f->end - f->has_end);
    } else if (f->has_end) {
        drop(e->p, f->end - 1);
    }
}

/* What compilers seldom get wrong */

static word_offset past_label(const cfg_module *m, block_index b) {
    return past(m, m->blocks[b].start);
}

static spv_id add_variable(editor *e, block_index b, uint32_t storage) {
    spv_id integer = integer_type(e->p), pointer = DECLARE(e->p, OpTypePointer, storage, integer);
    spv_id variable = cfg_patch_id(e->p);
    INSERT(e->p, past_label(e->m, b), OpVariable, pointer, variable, storage);
    return variable;
}

/* A parameter in a block, or a label after the function. */
static void add_stray(editor *e) {
    const cfg_module *m = e->m;
    spv_id id = cfg_patch_id(e->p);
    if (chance(e->dice, 0.5)) {
        spv_id integer = integer_type(e->p);
        INSERT(e->p, past_label(m, e->block), OpFunctionParameter, integer, id);
    } else {
        uint32_t next = e->function + 1;
        INSERT(e->p, next < m->function_count ? m->functions[next].start : m->word_count, OpLabel,
               id);
    }
}

static void put_extension(patch *p, const char *name) {
    uint32_t length = (uint32_t)strlen(name);
    cfg_put_opcode(p, OpExtension, length / 4 + 1);
    for (uint32_t start = 0; start <= length; start += 4) {
        uint32_t word = 0;
        for (uint32_t i = start; i < length && i < start + 4; i++)
            word |= (uint32_t)name[i] << i % 4 * 8;
        PUT(p, word);
    }
}

/* The instruction ahead of which the block's body ends; 0 if the block is only a label. */
static word_offset end_of_body(const editor *e) {
    if (e->merge) return e->merge;
    return opcode_at(e->m, e->last) == OpLabel ? 0 : e->last;
}

static void add_loop_hint(editor *e) {
    const cfg_module *m = e->m;
    uint32_t capabilities = 0;
    for (word_offset at = HEADER_WORDS; at < head_end(m); at = past(m, at))
        capabilities += opcode_at(m, at) == OpCapability;
    INSERT(e->p, m->tables.instructions.items[capabilities], OpCapability,
           CapabilityUnstructuredLoopControlsINTEL);
    put_extension(e->p, "SPV_INTEL_unstructured_loop_controls");
    if (end_of_body(e)) INSERT(e->p, end_of_body(e), OpLoopControlINTEL, LoopControlUnroll);
}

static void recurse(editor *e) {
    enum { FUNCTION_TYPE = 4, FIRST_PARAMETER_TYPE = 3 };
    const cfg_module *m = e->m;
    word_offset function = m->functions[e->function].start, place = end_of_body(e);
    word_offset signature = offset_of(m, word_at(m, function, FUNCTION_TYPE));
    if (opcode_at(m, signature) != OpTypeFunction || !place) return;
    spv_id result = cfg_patch_id(e->p);
    word_offset first = signature + FIRST_PARAMETER_TYPE, end = past(m, signature);
    cfg_splice(e->p, place, place);
    cfg_put_opcode(e->p, OpFunctionCall, CALLED_FUNCTION + end - first);
    PUT(e->p, result_type(m, function), result, result_id(m, function));
    for (word_offset type = first; type < end; type++) PUT(e->p, undefined(e->p, m->words[type]));
}

static void change_selector(editor *e) {
    if (opcode_at(e->m, e->last) != OpSwitch) return;
    spv_id condition = some_condition(e->p);
    REPLACE(e->p, e->last, OpSwitch, condition, switch_default(e->m, e->last));
}

/* To the limit, or just past it. */
static void repeat_case(editor *e) {
    const cfg_module *m = e->m;
    if (opcode_at(m, e->last) != OpSwitch) return;
    offsets labels = labels_of(m, e->last);
    uint32_t pairs = labels.count - 1, width = literal_width(labels);
    uint32_t wanted = m->limits.switch_pairs + cfg_below(e->dice, 3);
    uint32_t added = wanted > pairs ? wanted - pairs : 0;
    word_offset end = labels.items[pairs] + 1;
    drop(e->p, e->last);
    cfg_put_opcode(e->p, OpSwitch, end - e->last - 1 + added * (width + 1));
    put_original(e->p, e->last + 1, end);
    for (uint32_t pair = pairs; pair < wanted && !e->p->is_too_large; pair++) {
        PUT(e->p, 100 + pair);
        put_original(e->p, end - width, end); /* the last pair's high words, and its label */
    }
}

static void return_pointer(editor *e) {
    if (opcode_at(e->m, e->last) != OpReturnValue) return;
    block_index entry = e->m->functions[e->function].first_block;
    set_word(e->p, e->last + RETURNED_VALUE, add_variable(e, entry, StorageClassFunction));
}

void cfg_edit_code(editor *e, enum cfg_edit_kind kind) {
    switch (kind) {
    case CFG_EDIT_CHANGE_PHI: change_phi(e); break;
    case CFG_EDIT_CHANGE_VALUE: change_value(e); break;
    case CFG_EDIT_MOVE_INSTRUCTION: move_instruction(e); break;
    case CFG_EDIT_DROP_INSTRUCTION: drop(e->p, any_instruction(e, e->block)); break;
    case CFG_EDIT_ADD_INSTRUCTION: add_instruction(e); break;
    case CFG_EDIT_CHANGE_HINTS: change_hints(e); break;
    case CFG_EDIT_CHANGE_FUNCTION: change_function(e); break;
    case CFG_EDIT_ADD_VARIABLE:
        add_variable(e, e->block, PICK(e->dice, StorageClassFunction, StorageClassWorkgroup));
        break;
    case CFG_EDIT_ADD_STRAY: add_stray(e); break;
    case CFG_EDIT_ADD_LOOP_HINT: add_loop_hint(e); break;
    case CFG_EDIT_RECURSE: recurse(e); break;
    case CFG_EDIT_CHANGE_SELECTOR: change_selector(e); break;
    case CFG_EDIT_REPEAT_CASE: repeat_case(e); break;
    case CFG_EDIT_RETURN_POINTER: return_pointer(e); break;
    case CFG_EDIT_ADD_UNKNOWN: INSERT(e->p, past_label(e->m, e->block), UNKNOWN_OPCODE); break;
    /* A word too few, ahead of all that other edits touch, so that any decoder stops here. */
    case CFG_EDIT_GARBLE: INSERT(e->p, head_end(e->m), OpCapability); break;
    default: break;
    }
}
