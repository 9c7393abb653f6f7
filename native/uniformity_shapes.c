/* What the module declares: the leaves of each type, and the decorations that matter here.

   A type has a leaf for each scalar in it, so that members are told apart. The elements of a long
   array share their leaves, and each member of a very large struct gets just one. */
#include "uniformity.h"

enum { MOST_LEAVES = 64, MOST_ARRAY_LEAVES = 16 };

/* Not a specialisation constant, which may yet be anything. */
bool cfg_read_constant(const cfg_module *m, uint32_t id, uint32_t *value) {
    uint32_t opcode = opcode_of(m, id);
    *value = word_of(m, id, 3);
    return (opcode == OpConstant && !word_of(m, id, 4)) || opcode == OpConstantNull;
}

static uint32_t leaves(const cfg_module *m, const cfg_shapes *s, uint32_t type) {
    uint32_t count = s->marks[slot_of(m, type)] & LEAF_COUNT;
    return count ? count : 1;
}

static uint32_t shape_of(const cfg_module *m, const cfg_shapes *s, uint32_t at) {
    uint32_t opcode = opcode_at(m, at), length = length_at(m, at), total = 0;
    if (opcode == OpTypeStruct) {
        for (uint32_t i = 2; i < length; i++) total += leaves(m, s, m->words[at + i]);
        if (total <= MOST_LEAVES) return total;
        return IS_COLLAPSED | (length - 2 < MOST_LEAVES ? length - 2 : MOST_LEAVES);
    }
    uint32_t each = leaves(m, s, m->words[at + 2]), count = word_at(m, at, 3);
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

static void read_member_decoration(cfg_module *m, cfg_shapes *s, const uint32_t *words) {
    uint32_t slot = slot_of(m, words[1]), mark = mark_for(words[3]);
    s->marks[slot] |= mark & (IS_PER_WORKGROUP | IS_VOLATILE);
    if (mark != IS_PER_PRIMITIVE || words[2] >= 64) return;
    if (!s->flat_members) s->flat_members = NEW_ZEROS(m, uint64_t, m->own->definition_count);
    if (!s->flat_members) return;
    s->flat_members[slot] |= LEAF(words[2]);
    s->marks[slot] |= HAS_FLAT_MEMBER;
}

static void read_declaration(cfg_module *m, cfg_shapes *s, uint32_t at) {
    const uint32_t *words = &m->words[at];
    switch (opcode_at(m, at)) {
    case OpCapability:
        s->has_implicit_gathers |= words[1] == CapabilityImageGatherBiasLodAMD;
        if (words[1] - CapabilityShaderNonUniform < 32)
            s->indexing |= 1u << (words[1] - CapabilityShaderNonUniform);
        s->has_heap |= words[1] == CapabilityDescriptorHeapEXT;
        break;
    case OpExecutionMode:
    case OpExecutionModeId:
        cfg_read_mode(m, s, at);
        break;
    case OpDecorate:
    case OpDecorateId:
        s->marks[slot_of(m, words[1])] |= mark_for(words[2]);
        if (words[2] != DecorationBuiltIn) break;
        s->numbers[slot_of(m, words[1])] = word_at(m, at, 3);
        if (word_at(m, at, 3) == BuiltInWorkgroupSize && opcode_of(m, words[1]) != OpVariable)
            s->size_constant = s->size_constant && s->size_constant != words[1] ? NONE : words[1];
        break;
    case OpGroupDecorate:
        for (uint32_t i = 2, group = slot_of(m, words[1]); i < length_at(m, at); i++) {
            s->marks[slot_of(m, words[i])] |= s->marks[group] & ~(uint32_t)UINT8_MAX;
            if (s->marks[group] & IS_BUILT_IN)
                s->numbers[slot_of(m, words[i])] = s->numbers[group];
        }
        break;
    case OpMemberDecorate:
        read_member_decoration(m, s, words);
        break;
    case OpVariable:
        push(m, &s->globals, words[2]);
        break;
    case OpTypeVector:
    case OpTypeMatrix:
    case OpTypeArray:
    case OpTypeRuntimeArray:
    case OpTypeStruct:
        s->marks[slot_of(m, words[1])] |= shape_of(m, s, at);
        break;
    default: break;
    }
}

static void number_parameters(const cfg_module *m, cfg_shapes *s, const cfg_function *f) {
    uint32_t end = f->block_count ? m->blocks[f->first_block].start : f->end, position = 0;
    for (uint32_t at = f->start; at < end; at += length_at(m, at)) {
        if (opcode_at(m, at) != OpFunctionParameter) continue;
        s->marks[slot_of(m, m->words[at + 2])] |= IS_PARAMETER;
        s->numbers[slot_of(m, m->words[at + 2])] = position++;
    }
}

const cfg_shapes *cfg_read_shapes(cfg_module *m) {
    if (m->own->shapes) return m->own->shapes;
    cfg_shapes *s = NEW_ZEROS(m, cfg_shapes, 1);
    if (!s) return NULL;
    s->marks = NEW_ZEROS(m, uint32_t, m->own->definition_count);
    s->numbers = NEW(m, uint32_t, m->own->definition_count);
    s->modes = NEW_ZEROS(m, modes, m->function_count);
    uint32_t end = m->function_count ? m->functions[0].start : 0;
    if (m->status) return NULL;
    for (uint32_t at = HEADER_WORDS; at < end; at += length_at(m, at))
        if (!is_constant(opcode_at(m, at))) read_declaration(m, s, at);
    if (m->status) return NULL;
    for (uint32_t f = 0; f < m->function_count; f++) number_parameters(m, s, &m->functions[f]);
    const cfg_list *watched = &m->indexes[CFG_WATCHED];
    for (uint32_t i = 0; i < watched->count; i++) {
        uint32_t role = form_of(opcode_at(m, watched->items[i])).role;
        s->cooperates |= role >= ROLE_BARRIER && role != ROLE_MESH;
        s->repacks |= role == ROLE_REPACK;
    }
    s->cooperates |= m->own->has_matrices;
    s->marks[0] = 0; /* which stands for every id that is not defined */
    return m->own->shapes = s;
}

place cfg_whole_place(uint32_t root, uint32_t type) { return (place){1, root, type, false, false}; }

static void shift(place *p, uint32_t by) { p->starts = by < 64 ? p->starts << by : 0; }

static void enter_struct(const analysis *u, place *p, uint32_t at, uint32_t index) {
    const cfg_module *m = u->m;
    uint32_t member = m->words[at + 2 + index];
    if (marks_of(u, p->type) & IS_COLLAPSED) {
        shift(p, index < MOST_LEAVES ? index : MOST_LEAVES - 1);
        p->is_flat = true;
        p->is_weak |= index >= MOST_LEAVES - 1;
    } else {
        for (uint32_t i = 0; i < index && i < MOST_LEAVES; i++)
            shift(p, leaf_count(u, m->words[at + 2 + i]));
    }
    p->type = member;
}

void cfg_blur(const analysis *u, place *p) {
    p->starts = cfg_leaves_of(p, first_leaves(leaf_count(u, p->type)));
    p->is_flat = p->is_weak = true;
}

void cfg_enter_member(const analysis *u, place *p, uint32_t index) {
    const cfg_module *m = u->m;
    uint32_t at = definition_of(m, p->type)->offset, opcode = opcode_at(m, at);
    bool has_elements = opcode == OpTypeVector || opcode == OpTypeMatrix || is_array(opcode);
    if (!p->is_flat && opcode == OpTypeStruct && index < length_at(m, at) - 2) {
        enter_struct(u, p, at, index);
    } else if (!p->is_flat && has_elements) {
        uint32_t each = leaf_count(u, m->words[at + 2]), count = leaf_count(u, p->type) / each;
        uint64_t first = p->starts;
        if (marks_of(u, p->type) & IS_COLLAPSED) index = NONE;
        if (index < count) shift(p, index * each);
        for (uint32_t i = 1; index >= count && i < count; i++) p->starts |= first << i * each;
        p->is_weak |= index >= count;
        p->type = m->words[at + 2];
    } else {
        cfg_blur(u, p);
    }
}

void cfg_follow_chain(const analysis *u, place *p, uint32_t chain) {
    for (uint32_t i = 4, index; i < length_at(u->m, chain); i++)
        cfg_enter_member(u, p,
                         cfg_read_constant(u->m, u->m->words[chain + i], &index) ? index : NONE);
}

/* The root's leaves that may hold some of a place's own. */
uint64_t cfg_leaves_of(const place *p, uint64_t own_leaves) {
    if (p->is_flat) return own_leaves ? p->starts : 0;
    uint64_t found = 0;
    EACH_LEAF(i, own_leaves) found |= p->starts << i;
    return found;
}

/* Those of a place's `count` own leaves that one of the root's may hold. */
uint64_t cfg_own_leaves(const place *p, uint32_t count, uint32_t leaf) {
    uint64_t found = 0;
    for (uint32_t i = 0; i < count; i++) found |= (cfg_leaves_of(p, LEAF(i)) >> leaf & 1) << i;
    return found;
}
