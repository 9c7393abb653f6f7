/* One pass over the declarations, in order, since types and constants rest on each other. */
#include <stdlib.h>

#include "evaluate/globals.h"

static bool is_composite(uint32_t opcode) {
    return opcode == OpConstantComposite || opcode == OpSpecConstantComposite;
}

static bool is_replicated(uint32_t opcode) {
    return opcode == OpConstantCompositeReplicateEXT ||
           opcode == OpSpecConstantCompositeReplicateEXT;
}

static bool is_settable(uint32_t opcode) {
    return opcode >= OpSpecConstantTrue && opcode <= OpSpecConstant;
}

/* The constant that gives a leaf of a composite. `leaf` becomes its place in that one. */
static spv_id constituent(const cfg_globals *g, spv_id id, uint32_t *leaf) {
    const cfg_module *m = g->m;
    for (uint32_t depth = 0; depth < MOST_LEAVES; depth++) {
        word_offset at = offset_of(m, id);
        if (!is_composite(opcode_at(m, at)) && !is_replicated(opcode_at(m, at))) break;
        spv_id type = result_type(m, at);
        uint32_t index = 0, count = most(layout_of(g, type)->count, 1);
        BISECT(index, count - 1, i, cfg_member(g, type, i + 1).first_leaf <= *leaf);
        *leaf -= cfg_member(g, type, index).first_leaf;
        id = word_at(m, at, FIRST_CONSTITUENT + (is_replicated(opcode_at(m, at)) ? 0 : index));
    }
    return id;
}

static uint64_t literal_of(const cfg_globals *g, word_offset at) {
    uint32_t opcode = opcode_at(g->m, at);
    if (opcode == OpConstantTrue || opcode == OpSpecConstantTrue) return 1;
    uint64_t high = word_at(g->m, at, CONSTANT_HIGH), bits = high << 32 | constant_value(g->m, at);
    return bits & low_bits(layout_of(g, result_type(g->m, at))->width);
}

scalar cfg_constant_leaf(const cfg_globals *g, spv_id id, uint32_t leaf) {
    if (leaf == LARGEST_TYPE) return (scalar){0};
    id = constituent(g, id, &leaf);
    word_offset at = offset_of(g->m, id);
    uint32_t opcode = opcode_at(g->m, at);
    if (opcode == OpSpecConstantOp && !layout_of(g, result_type(g->m, at))->width)
        return (scalar){0};
    if (is_settable(opcode) || opcode == OpSpecConstantOp)
        return ROWS(scalar, g->scalars)[g->rows[id_row(g->m, id)]];
    bool is_plain = (opcode >= OpConstantTrue && opcode <= OpConstant) || opcode == OpConstantNull;
    return (scalar){is_plain ? literal_of(g, at) : 0, is_plain, false};
}

static uint32_t spec_id_of(const cfg_globals *g, spv_id constant) {
    word_offset at = cfg_find_decoration(g, constant, NONE, DecorationSpecId);
    return at ? word_at(g->m, at, DECORATION_VALUE) : NONE;
}

/* The constant that sizes an axis, or 0 if it is a literal. */
static spv_id axis_constant(const cfg_globals *g, uint32_t axis) {
    word_offset at = g->size_constant ? offset_of(g->m, g->size_constant) : g->size_mode;
    if (opcode_at(g->m, at) == OpExecutionMode) return 0;
    return word_at(g->m, at, FIRST_CONSTITUENT + (is_replicated(opcode_at(g->m, at)) ? 0 : axis));
}

/* glslang writes `local_size_x_id = 0` as a constant of 1, beside the author's own constant with
   that SpecId. The host sets both at once, so the larger default stands for both. */
static uint64_t default_of_axis(const cfg_globals *g, uint32_t spec_id) {
    uint64_t largest = 0;
    for (uint32_t i = 0; i < ROW_COUNT(keyed_decoration, g->decorations); i++) {
        word_offset at = ROWS(keyed_decoration, g->decorations)[i].at;
        if (opcode_at(g->m, at) != OpDecorate || decoration_kind(g->m, at) != DecorationSpecId ||
            word_at(g->m, at, DECORATION_VALUE) != spec_id)
            continue;
        uint32_t value = constant_value(g->m, offset_of(g->m, decoration_target(g->m, at)));
        if (value > largest) largest = value;
    }
    return largest;
}

typedef struct {
    uint32_t spec_id;
    scalar value;
} axis_setting;

static scalar specialised(cfg_globals *g, const axis_setting *axes, word_offset at) {
    spv_id id = result_id(g->m, at);
    uint64_t mask = low_bits(layout_of(g, result_type(g->m, at))->width);
    uint32_t spec_id = spec_id_of(g, id);
    g->has_constants |=
        spec_id != axes[0].spec_id && spec_id != axes[1].spec_id && spec_id != axes[2].spec_id;
    for (uint32_t i = 0; i < g->host.constant_count; i++)
        if (g->host.constants[i].constant == id)
            return (scalar){g->host.constants[i].bits & mask, true, false};
    for (uint32_t axis = 0; axis < 3 && spec_id != NONE; axis++)
        if (axes[axis].spec_id == spec_id) return axes[axis].value;
    return (scalar){literal_of(g, at), true, spec_id != NONE};
}

static scalar folded(const cfg_globals *g, word_offset at) {
    const cfg_module *m = g->m;
    uint32_t code = constant_operation(m, at), first = CONSTANT_OPERATION + 1;
    spv_id operand = word_at(m, at, first);
    if (code == OpCompositeExtract)
        return cfg_constant_leaf(g, operand,
                                 cfg_first_leaf_at(g, type_of(m, operand), at, first + 1));
    operation o = {(uint16_t)code, layout_of(g, type_of(m, operand))->width,
                   layout_of(g, result_type(m, at))->width};
    scalar result = {0, o.width && o.result_width && cfg_class_of_operation(o.code), false};
    uint64_t bits[3] = {0};
    for (uint32_t i = 0; i < 3 && first + i < length_at(m, at); i++) {
        scalar each = cfg_constant_leaf(g, m->words[at + first + i], 0);
        bits[i] = each.bits;
        result.is_known &= each.is_known;
        result.is_default |= each.is_default;
    }
    result.is_known &= !is_division(code) || bits[1];
    if (result.is_known) result.bits = cfg_calculate(o, bits[0], bits[1], bits[2]);
    return result;
}

static bool is_kept(uint32_t kind) {
    return kind == DecorationOffset || kind == DecorationArrayStride || kind == DecorationSpecId ||
           kind == DecorationBlock || kind == DecorationBufferBlock ||
           kind == DecorationNonWritable || kind == DecorationVolatile ||
           kind == DecorationCoherent || kind == DecorationMatrixStride ||
           kind == DecorationRowMajor || kind == DecorationSaturatedConversion;
}

/* `at` may decorate a group that `id` is in. */
static void note_decoration(cfg_globals *g, word_offset at, spv_id id, uint32_t member) {
    const cfg_module *m = g->m;
    uint32_t kind =
        opcode_at(m, at) == OpMemberDecorate ? member_decoration(m, at) : decoration_kind(m, at);
    if (kind == DecorationBuiltIn && member == NONE) {
        uint32_t built_in = decoration_value(m, at);
        if (opcode_of(m, id) == OpVariable) g->rows[id_row(m, id)] = built_in + 1;
        else if (built_in == BuiltInWorkgroupSize)
            g->size_constant = g->size_constant && g->size_constant != id ? NONE : id;
    } else if (is_kept(kind) || (member == NONE && passes_by_value(m, at))) {
        g->has_matrix_strides |= kind == DecorationMatrixStride;
        g->decoration_kinds |= UINT64_C(1) << kind % 64;
        keyed_decoration row = {cfg_decoration_key(id, member, kind), at, 0};
        APPEND(g->arena, &g->decorations, row);
    }
}

/* Until the declarations are read, a group's row leads to a list of its decorations in `of_groups`.
 */
static void read_annotation(cfg_globals *g, word_offset at, cfg_list *of_groups) {
    enum { MOST_IN_GROUP = 32 };
    const cfg_module *m = g->m;
    uint32_t opcode = opcode_at(m, at), *first = &g->rows[id_row(m, decoration_target(m, at))],
             step = 1u + (opcode == OpGroupMemberDecorate);
    bool is_of_group = opcode_of(m, decoration_target(m, at)) == OpDecorationGroup;
    if (!is_of_group && (opcode == OpDecorate || opcode == OpMemberDecorate)) {
        note_decoration(g, at, decoration_target(m, at),
                        opcode == OpDecorate ? NONE : decorated_member(m, at));
    } else if (opcode == OpDecorate &&
               (is_kept(decoration_kind(m, at)) || passes_by_value(m, at) ||
                decoration_kind(m, at) == DecorationBuiltIn) &&
               cfg_reserve(g->arena, of_groups, 2)) {
        push(g->arena, of_groups, at);
        push(g->arena, of_groups, *first);
        *first = of_groups->count;
    } else if (is_of_group && (opcode == OpGroupDecorate || opcode == OpGroupMemberDecorate)) {
        for (uint32_t link = *first, count = 0; link && count++ < MOST_IN_GROUP;
             link = of_groups->items[link - 1])
            for (uint32_t i = FIRST_GROUP_TARGET; i < length_at(m, at); i += step)
                note_decoration(g, of_groups->items[link - 2], word_at(m, at, i),
                                step == 2 ? word_at(m, at, i + 1) : NONE);
    }
}

static void read_declaration(cfg_globals *g, const axis_setting *axes, word_offset at) {
    const cfg_module *m = g->m;
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpConstant || opcode == OpConstantComposite || opcode < OpTypeVoid) return;
    if (is_settable(opcode) || opcode == OpSpecConstantOp) {
        scalar value = opcode == OpSpecConstantOp ? folded(g, at) : specialised(g, axes, at);
        uint32_t row = APPEND(g->arena, &g->scalars, value);
        if (row != NONE) g->rows[id_row(m, result_id(m, at))] = row;
    } else if (opcode == OpVariable || opcode == OpUntypedVariableKHR) {
        push(g->arena, &g->variables, result_id(m, at));
    } else if (!(form_of(opcode).traits & TRAIT_TYPED)) {
        bool has_length = opcode == OpTypeArray || opcode == OpTypeVectorIdEXT;
        cfg_lay_out_type(g, at, cfg_constant_leaf(g, has_length ? element_count(m, at) : 0, 0));
    }
}

/* Returns the number of instructions ahead of the first function. */
static uint32_t read_annotations(cfg_globals *g, spv_id entry) {
    const cfg_module *m = g->m;
    word_offset end = m->function_count ? m->functions[0].start : m->word_count;
    uint32_t count = lower_bound(&m->tables.instructions, end);
    cfg_list of_groups = {0};
    for (uint32_t i = 0; i < count; i++) {
        word_offset at = m->tables.instructions.items[i];
        uint32_t opcode = opcode_at(m, at);
        if (opcode >= OpDecorate && opcode <= OpGroupMemberDecorate)
            read_annotation(g, at, &of_groups);
        if ((opcode == OpExecutionMode || opcode == OpExecutionModeId) &&
            mode_function(m, at) == entry &&
            (mode_kind(m, at) == ExecutionModeLocalSize ||
             mode_kind(m, at) == ExecutionModeLocalSizeId))
            g->size_mode = at;
    }
    for (uint32_t i = 0; i < of_groups.count; i += 2)
        g->rows[id_row(m, decoration_target(m, of_groups.items[i]))] = 0;
    if (g->decorations.count)
        qsort(g->decorations.items, ROW_COUNT(keyed_decoration, g->decorations),
              sizeof(keyed_decoration), compare_keys);
    return count;
}

bool cfg_read_globals(cfg_globals *g, const cfg_module *m, cfg_arena *arena, const cfg_host *host,
                      spv_id entry) {
    *g = (cfg_globals){.m = m, .entry = entry, .arena = arena, .host = *host};
    type_layout opaque = {.size = 8, .alignment = 8, .unit = 8, .leaves = 1};
    scalar unknown = {0};
    g->rows = NEW_ZEROS(arena, uint32_t, m->own->definition_count);
    if (!g->rows || APPEND(arena, &g->types, opaque) || APPEND(arena, &g->scalars, unknown))
        return false;
    uint32_t count = read_annotations(g, entry);
    axis_setting axes[3];
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint32_t spec_id = spec_id_of(g, axis_constant(g, axis)), set = host->workgroup_size[axis];
        uint64_t size = set || spec_id == NONE ? set : default_of_axis(g, spec_id);
        axes[axis] = (axis_setting){spec_id, {size, true, !set}};
    }
    for (uint32_t i = 0; i < count; i++) read_declaration(g, axes, m->tables.instructions.items[i]);
    return !arena->has_failed;
}

/* The host's size counts only if the module leaves its own open: with none, or with 1 x 1 x 1. */
void cfg_workgroup_size(const cfg_globals *g, scalar size[3]) {
    bool is_open = true;
    for (uint32_t axis = 0; axis < 3; axis++) {
        spv_id constant = axis_constant(g, axis);
        uint32_t literal = word_at(g->m, g->size_mode, FIRST_CONSTITUENT + axis);
        size[axis] =
            constant ? cfg_constant_leaf(g, constant, 0) : (scalar){literal, literal, false};
        if (g->size_constant == NONE) size[axis] = (scalar){0};
        is_open &= size[axis].bits <= 1;
    }
    for (uint32_t axis = 0; axis < 3 && is_open && g->host.workgroup_size[0]; axis++)
        size[axis] = (scalar){g->host.workgroup_size[axis], true, false};
}
