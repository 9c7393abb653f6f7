/* The sizes of types, and where their members and leaves lie. */
#include "evaluate/globals.h"

static uint32_t bounded(uint64_t size) {
    return size < LARGEST_TYPE ? (uint32_t)size : LARGEST_TYPE;
}

static uint32_t aligned(uint64_t size, uint32_t alignment) {
    return bounded((size + alignment - 1) / alignment * alignment);
}

/* `member` is NONE for the id itself. */
uint64_t cfg_decoration_key(spv_id id, uint32_t member, uint32_t kind) {
    return (uint64_t)id << 32 | (member & 0xFFFFFF) << 8 | (kind & 0xFF);
}

word_offset cfg_find_decoration(const cfg_globals *g, spv_id id, uint32_t member, uint32_t kind) {
    if (!(g->decoration_kinds >> kind % 64 & 1)) return 0;
    const keyed_decoration *rows = ROWS(keyed_decoration, g->decorations);
    uint32_t low = 0, count = ROW_COUNT(keyed_decoration, g->decorations);
    uint64_t key = cfg_decoration_key(id, member, kind);
    BISECT(low, count, middle, rows[middle].key < key);
    return low < count && rows[low].key == key ? rows[low].at : 0;
}

static uint32_t array_stride(const cfg_globals *g, spv_id type) {
    word_offset at = cfg_find_decoration(g, type, NONE, DecorationArrayStride);
    return bounded(word_at(g->m, at, DECORATION_VALUE));
}

static void lay_out_scalar(type_layout *t, uint32_t width, uint32_t bytes) {
    t->width = (uint8_t)width;
    t->size = t->alignment = t->unit = bytes;
}

static void lay_out_elements(const cfg_globals *g, type_layout *t, word_offset at, uint32_t count) {
    t->part = element_type(g->m, at);
    const type_layout *element = layout_of(g, t->part);
    t->count = bounded(count);
    t->stride = array_stride(g, declared_id(g->m, at));
    if (!t->stride) t->stride = aligned(element->size, element->alignment);
    t->size = bounded((uint64_t)t->count * t->stride);
    t->unit = lowest_bit(element->unit | t->stride);
    t->leaves = bounded((uint64_t)t->count * element->leaves);
    t->alignment = element->alignment;
    t->has_default_length = element->has_default_length;
    if (t->opcode == OpTypeVector && count <= 16) t->alignment *= most(count == 3 ? 4 : count, 1);
}

/* An explicit layout puts the columns of a matrix, or its rows, a stride apart. */
static uint32_t size_of_member(const cfg_globals *g, spv_id whole, uint32_t index,
                               const type_layout *own) {
    word_offset stride = own->opcode == OpTypeMatrix
                             ? cfg_find_decoration(g, whole, index, DecorationMatrixStride)
                             : 0;
    if (!stride) return own->size;
    uint32_t lines = cfg_find_decoration(g, whole, index, DecorationRowMajor)
                         ? layout_of(g, own->part)->count
                         : own->count;
    return most(own->size, bounded((uint64_t)lines * decoration_value(g->m, stride)));
}

static void lay_out_members(cfg_globals *g, type_layout *t, word_offset at) {
    spv_id id = declared_id(g->m, at);
    uint32_t units = 8;
    t->part = ROW_COUNT(member_layout, g->members);
    t->size = t->leaves = 0;
    t->alignment = 1;
    t->is_block = cfg_find_decoration(g, id, NONE, DecorationBlock);
    t->is_buffer_block = cfg_find_decoration(g, id, NONE, DecorationBufferBlock);
    for (uint32_t i = FIRST_MEMBER_TYPE; i < length_at(g->m, at); i++) {
        const type_layout *own = layout_of(g, g->m->words[at + i]);
        word_offset given = cfg_find_decoration(g, id, t->count, DecorationOffset);
        uint32_t offset =
            given ? bounded(decoration_value(g->m, given)) : aligned(t->size, own->alignment);
        member_layout member = {g->m->words[at + i], offset, t->leaves};
        if (APPEND(g->arena, &g->members, member) == NONE) return;
        t->size = most(t->size, bounded((uint64_t)offset + size_of_member(g, id, t->count++, own)));
        t->leaves = bounded((uint64_t)t->leaves + own->leaves);
        t->alignment = most(t->alignment, own->alignment);
        t->has_default_length |= own->has_default_length;
        units |= own->unit | offset;
    }
    t->unit = lowest_bit(units);
}

/* `length` is that of an array, or of a vector that has it as an id; else 0. */
void cfg_lay_out_type(cfg_globals *g, word_offset at, scalar length) {
    const cfg_module *m = g->m;
    type_layout t = ROWS(type_layout, g->types)[0];
    uint32_t width = type_width(m, at);
    switch (t.opcode = opcode_at(m, at)) {
    case OpTypeBool: lay_out_scalar(&t, 1, 4); break;
    case OpTypeInt:
    case OpTypeFloat:
        if (width != 8 && width != 16 && width != 32 && width != 64) break;
        lay_out_scalar(&t, width, width / 8);
        t.is_unsigned = t.opcode == OpTypeInt && !int_signedness(m, at);
        t.is_float = t.opcode == OpTypeFloat && width > 8 && length_at(m, at) <= FLOAT_ENCODING;
        break;
    case OpTypePointer:
    case OpTypeUntypedPointerKHR:
        lay_out_scalar(&t, 64, 8);
        t.stride = array_stride(g, declared_id(m, at));
        break;
    case OpTypeVector:
    case OpTypeMatrix: lay_out_elements(g, &t, at, component_count(m, at)); break;
    case OpTypeVectorIdEXT: t.opcode = OpTypeVector; /* fall through */
    case OpTypeArray:
    case OpTypeRuntimeArray:
        lay_out_elements(g, &t, at, bounded(length.bits));
        t.has_default_length |= length.is_default;
        break;
    case OpTypeStruct: lay_out_members(g, &t, at); break;
    default: return;
    }
    uint32_t row = APPEND(g->arena, &g->types, t);
    if (row != NONE) g->rows[id_row(m, declared_id(m, at))] = row;
}

/* Its type is 0 if there is no such member. An array's index is not checked. */
member_layout cfg_member(const cfg_globals *g, spv_id type, uint32_t index) {
    const type_layout *t = layout_of(g, type);
    if (t->opcode == OpTypeStruct)
        return index < t->count ? ROWS(member_layout, g->members)[t->part + index]
                                : (member_layout){0};
    return (member_layout){t->part, bounded((uint64_t)index * t->stride),
                           bounded((uint64_t)index * layout_of(g, t->part)->leaves)};
}

member_layout cfg_leaf(const cfg_globals *g, spv_id type, uint32_t leaf) {
    member_layout found = {type, 0, leaf};
    for (uint32_t depth = 0; depth < MOST_LEAVES && layout_of(g, found.type)->count; depth++) {
        const type_layout *t = layout_of(g, found.type);
        uint32_t index = 0;
        if (t->opcode != OpTypeStruct) index = leaf / most(layout_of(g, t->part)->leaves, 1);
        else BISECT(index, t->count - 1, i, cfg_member(g, found.type, i + 1).first_leaf <= leaf);
        member_layout member = cfg_member(g, found.type, index);
        found.type = member.type;
        found.offset += member.offset;
        leaf -= member.first_leaf;
    }
    return found;
}

/* The first leaf of the part that an instruction's literal indexes, from a position on, select. */
/* LARGEST_TYPE for an index past the end, which is valid if the host makes its array longer. */
uint32_t cfg_first_leaf_at(const cfg_globals *g, spv_id type, word_offset at, uint32_t position) {
    uint32_t first = 0;
    for (; position < length_at(g->m, at); position++) {
        member_layout member = cfg_member(g, type, g->m->words[at + position]);
        if (g->m->words[at + position] >= layout_of(g, type)->count) return LARGEST_TYPE;
        first = bounded((uint64_t)first + member.first_leaf);
        type = member.type;
    }
    return first;
}
