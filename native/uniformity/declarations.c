/* What the module declares: the leaves of each type, and the decorations that matter here.

   A type has a leaf for each scalar in it, so that members are told apart. The elements of a long
   array share their leaves, and each member of a very large struct gets just one. */
#include "uniformity/analysis.h"

enum { MOST_LEAVES = 64, MOST_ARRAY_LEAVES = 16 };

/* Not a specialisation constant, which may yet be anything. */
bool cfg_read_constant(const cfg_module *m, spv_id id, uint32_t *value) {
    uint32_t opcode = opcode_of(m, id);
    *value = constant_value(m, offset_of(m, id));
    return (opcode == OpConstant && !word_at(m, offset_of(m, id), CONSTANT_HIGH)) ||
           opcode == OpConstantNull;
}

static uint32_t leaves(const cfg_module *m, const cfg_declarations *s, spv_id type) {
    uint32_t count = s->marks[id_row(m, type)] & LEAF_COUNT;
    return count ? count : 1;
}

static uint32_t leaves_of_type(const cfg_module *m, const cfg_declarations *s, word_offset at) {
    uint32_t opcode = opcode_at(m, at), length = length_at(m, at), total = 0;
    if (opcode == OpTypeStruct) {
        for (uint32_t i = FIRST_MEMBER_TYPE; i < length; i++)
            total += leaves(m, s, m->words[at + i]);
        if (total <= MOST_LEAVES) return total;
        return IS_COLLAPSED | (length - 2 < MOST_LEAVES ? length - 2 : MOST_LEAVES);
    }
    uint32_t each = leaves(m, s, m->words[at + ELEMENT_TYPE]), count = element_count(m, at);
    bool is_sized = !is_array(opcode) || cfg_read_constant(m, count, &count);
    return is_sized && count && count <= MOST_ARRAY_LEAVES / each ? count * each
                                                                  : IS_COLLAPSED | each;
}

static uint32_t mark_for(uint32_t decoration) {
    switch (decoration) {
    case DecorationFlat:
    case DecorationPerPrimitiveEXT:
    case DecorationPerVertexKHR:
    case DecorationExplicitInterpAMD: return IS_PER_PRIMITIVE;
    case DecorationPerTaskNV: return IS_PER_WORKGROUP;
    case DecorationNonUniform: return IS_NON_UNIFORM;
    case DecorationUniform:
    case DecorationUniformId: return IS_SUBGROUP_UNIFORM;
    case DecorationBlock: return IS_BLOCK;
    case DecorationBufferBlock: return IS_BLOCK | IS_BUFFER_BLOCK;
    case DecorationVolatile: return IS_VOLATILE;
    case DecorationBuiltIn: return IS_BUILT_IN;
    default: return 0;
    }
}

static void read_member_decoration(cfg_module *m, cfg_declarations *s, const uint32_t *words) {
    uint32_t slot = id_row(m, words[DECORATED_STRUCT]), mark = mark_for(words[MEMBER_DECORATION]);
    s->marks[slot] |= mark & (IS_PER_WORKGROUP | IS_VOLATILE);
    if (mark != IS_PER_PRIMITIVE || words[DECORATED_MEMBER] >= 64) return;
    if (!s->flat_members) s->flat_members = NEW_ZEROS(m->arena, uint64_t, m->own->definition_count);
    if (!s->flat_members) return;
    s->flat_members[slot] |= LEAF(words[DECORATED_MEMBER]);
    s->marks[slot] |= HAS_FLAT_MEMBER;
}

/* From three operands, or from one that stands for all. */
void cfg_read_size(const cfg_module *m, word_offset at, bool are_ids, uint32_t *size) {
    for (uint32_t axis = 0; axis < 3; axis++) {
        size[axis] = word_at(m, at,
                             length_at(m, at) == FIRST_CONSTITUENT + 1 ? FIRST_CONSTITUENT
                                                                       : FIRST_CONSTITUENT + axis);
        if (are_ids && !cfg_read_constant(m, size[axis], &size[axis])) size[axis] = 0;
    }
}

static void read_mode(const cfg_module *m, cfg_declarations *s, word_offset at) {
    uint32_t f = function_named(m, m->words[at + MODE_FUNCTION]), mode = m->words[at + MODE_KIND];
    if (f == NONE) return;
    s->modes[f].reconverges |= mode == ExecutionModeMaximallyReconvergesKHR;
    s->modes[f].has_quad_derivatives |= mode == ExecutionModeQuadDerivativesKHR;
    if (mode == ExecutionModeDerivativeGroupQuadsKHR ||
        mode == ExecutionModeDerivativeGroupLinearKHR)
        s->modes[f].derivative_group = mode;
    if (mode == ExecutionModeLocalSize || mode == ExecutionModeLocalSizeId)
        cfg_read_size(m, at, mode == ExecutionModeLocalSizeId, s->modes[f].size);
}

static void read_declaration(cfg_module *m, cfg_declarations *s, word_offset at) {
    const uint32_t *words = &m->words[at];
    switch (opcode_at(m, at)) {
    case OpCapability:
        s->has_implicit_gathers |= words[DECLARED_CAPABILITY] == CapabilityImageGatherBiasLodAMD;
        s->indexing |= indexing_bit(words[DECLARED_CAPABILITY]);
        s->has_heap |= words[DECLARED_CAPABILITY] == CapabilityDescriptorHeapEXT;
        break;
    case OpExecutionMode:
    case OpExecutionModeId: read_mode(m, s, at); break;
    case OpDecorate:
    case OpDecorateId:
        s->marks[id_row(m, words[DECORATION_TARGET])] |= mark_for(words[DECORATION_KIND]);
        if (passes_by_value(m, at)) s->marks[id_row(m, words[DECORATION_TARGET])] |= IS_BY_VALUE;
        if (words[DECORATION_KIND] != DecorationBuiltIn) break;
        s->numbers[id_row(m, words[DECORATION_TARGET])] = word_at(m, at, DECORATION_VALUE);
        if (word_at(m, at, DECORATION_VALUE) == BuiltInWorkgroupSize &&
            opcode_of(m, words[DECORATION_TARGET]) != OpVariable)
            s->size_constant = s->size_constant && s->size_constant != words[DECORATION_TARGET]
                                   ? NONE
                                   : words[DECORATION_TARGET];
        break;
    case OpGroupDecorate:
        for (uint32_t i = FIRST_GROUP_TARGET, group = id_row(m, words[DECORATION_GROUP]);
             i < length_at(m, at); i++) {
            s->marks[id_row(m, words[i])] |= s->marks[group] & ~(uint32_t)UINT8_MAX;
            if (s->marks[group] & IS_BUILT_IN) s->numbers[id_row(m, words[i])] = s->numbers[group];
        }
        break;
    case OpMemberDecorate: read_member_decoration(m, s, words); break;
    case OpVariable: push(m->arena, &s->globals, words[RESULT_ID]); break;
    case OpTypeVector:
    case OpTypeMatrix:
    case OpTypeArray:
    case OpTypeRuntimeArray:
    case OpTypeStruct: s->marks[id_row(m, words[DECLARED_ID])] |= leaves_of_type(m, s, at); break;
    default: break;
    }
}

static void number_parameters(const cfg_module *m, cfg_declarations *s, const cfg_function *f) {
    uint32_t end = f->block_count ? m->blocks[f->first_block].start : f->end, position = 0;
    for (word_offset at = f->start; at < end; at += length_at(m, at)) {
        if (opcode_at(m, at) != OpFunctionParameter) continue;
        s->marks[id_row(m, m->words[at + RESULT_ID])] |= IS_PARAMETER;
        s->numbers[id_row(m, m->words[at + RESULT_ID])] = position++;
    }
}

const cfg_declarations *cfg_read_declarations(cfg_module *m) {
    if (m->own->declared) return m->own->declared;
    cfg_declarations *s = NEW_ZEROS(m->arena, cfg_declarations, 1);
    if (!s) return NULL;
    s->marks = NEW_ZEROS(m->arena, uint32_t, m->own->definition_count);
    s->numbers = NEW(m->arena, uint32_t, m->own->definition_count);
    s->modes = NEW_ZEROS(m->arena, modes, m->function_count);
    uint32_t end = m->function_count ? m->functions[0].start : 0;
    if (m->arena->has_failed) return NULL;
    for (word_offset at = HEADER_WORDS; at < end; at += length_at(m, at))
        if (!is_constant(opcode_at(m, at))) read_declaration(m, s, at);
    if (m->arena->has_failed) return NULL;
    for (uint32_t f = 0; f < m->function_count; f++) number_parameters(m, s, &m->functions[f]);
    const cfg_list *watched = &m->indexes[CFG_WATCHED];
    for (uint32_t i = 0; i < watched->count; i++) {
        uint32_t role = form_of(opcode_at(m, watched->items[i])).role;
        s->cooperates |= role >= ROLE_BARRIER && role != ROLE_MESH;
        s->repacks |= role == ROLE_REPACK;
    }
    s->cooperates |= m->own->has_matrices;
    s->marks[0] = 0; /* which stands for every id that is not defined */
    return m->own->declared = s;
}

place cfg_whole_place(spv_id root, spv_id type) { return (place){1, root, type, false, false}; }

static void shift(place *p, uint32_t by) { p->starts = by < 64 ? p->starts << by : 0; }

static void enter_struct(const analysis *u, place *p, word_offset at, uint32_t index) {
    const cfg_module *m = u->m;
    uint32_t member = m->words[at + FIRST_MEMBER_TYPE + index];
    if (marks_of(u, p->type) & IS_COLLAPSED) {
        shift(p, index < MOST_LEAVES ? index : MOST_LEAVES - 1);
        p->is_flat = true;
        p->is_weak |= index >= MOST_LEAVES - 1;
    } else {
        for (uint32_t i = 0; i < index && i < MOST_LEAVES; i++)
            shift(p, leaf_count(u, m->words[at + FIRST_MEMBER_TYPE + i]));
    }
    p->type = member;
}

void cfg_blur(const analysis *u, place *p) {
    p->starts = cfg_leaves_of(p, first_leaves(leaf_count(u, p->type)));
    p->is_flat = p->is_weak = true;
}

void cfg_enter_member(const analysis *u, place *p, uint32_t index) {
    const cfg_module *m = u->m;
    word_offset at = offset_of(m, p->type);
    uint32_t opcode = opcode_at(m, at);
    bool has_elements = opcode == OpTypeVector || opcode == OpTypeMatrix || is_array(opcode);
    if (!p->is_flat && opcode == OpTypeStruct && index < length_at(m, at) - 2) {
        enter_struct(u, p, at, index);
    } else if (!p->is_flat && has_elements) {
        uint32_t each = leaf_count(u, m->words[at + ELEMENT_TYPE]),
                 count = leaf_count(u, p->type) / each;
        uint64_t first = p->starts;
        if (marks_of(u, p->type) & IS_COLLAPSED) index = NONE;
        if (index < count) shift(p, index * each);
        for (uint32_t i = 1; index >= count && i < count; i++) p->starts |= first << i * each;
        p->is_weak |= index >= count;
        p->type = m->words[at + ELEMENT_TYPE];
    } else {
        cfg_blur(u, p);
    }
}

void cfg_follow_chain(const analysis *u, place *p, word_offset chain) {
    for (uint32_t i = FIRST_INDEX, index; i < length_at(u->m, chain); i++)
        cfg_enter_member(u, p,
                         cfg_read_constant(u->m, u->m->words[chain + i], &index) ? index : NONE);
}

/* The root's leaves that may hold some of a place's own. */
uint64_t cfg_leaves_of(const place *p, uint64_t own_leaves) {
    if (p->is_flat) return own_leaves ? p->starts : 0;
    uint64_t found = 0;
    FOR_LEAVES(i, own_leaves) found |= p->starts << i;
    return found;
}

/* Those of a place's `count` own leaves that one of the root's may hold. */
uint64_t cfg_own_leaves(const place *p, uint32_t count, uint32_t leaf) {
    uint64_t found = 0;
    for (uint32_t i = 0; i < count; i++) found |= (cfg_leaves_of(p, LEAF(i)) >> leaf & 1) << i;
    return found;
}
