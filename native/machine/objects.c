/* The variables that pointers lead to, and where in them each index of an access chain leads. */
#include "machine/program.h"

/* A kernel's host says how much local memory an argument has. This much is assumed. */
enum { LOCAL_ARGUMENT_BYTES = 32768, LONGEST_DERIVATION = 256 };

/* The type of each descriptor, if the variable is an array of them. */
static const type_layout *descriptor_of(const program *p, const type_layout *type) {
    bool is_array = type->opcode == OpTypeArray || type->opcode == OpTypeRuntimeArray;
    return is_array ? layout_of(&p->globals, type->part) : type;
}

uint32_t cfg_add_object(program *p, spv_id id) {
    const cfg_module *m = p->m;
    uint32_t *known = &p->object_of[id_row(m, id)], storage = storage_of(m, id);
    if (*known) return *known - 1;
    const type_layout *type = layout_of(&p->globals, held_type(m, id));
    object made = {id, BUFFER, type->size,
                   .is_aliased = storage == StorageClassWorkgroup && type->is_block};
    if (is_workgroup_storage(storage)) made.kind = SHARED;
    else if (storage == StorageClassFunction || storage == StorageClassPrivate) made.kind = OWN;
    else if (storage == StorageClassPushConstant ||
             (storage == StorageClassUniform && !descriptor_of(p, type)->is_buffer_block))
        made.kind = SETTINGS;
    if ((made.is_open_ended = opcode_of(m, id) == OpFunctionParameter))
        made.size = LOCAL_ARGUMENT_BYTES;
    made.is_zeroed = opcode_of(m, id) == OpVariable && variable_initializer(m, offset_of(m, id));
    for (uint32_t i = 0; made.is_aliased && i < ROW_COUNT(object, p->objects); i++) {
        object *other = object_at(p, i);
        if (!other->is_aliased) continue;
        other->size = most(other->size, made.size);
        other->is_zeroed |= made.is_zeroed;
        return (*known = i + 1) - 1;
    }
    return (*known = APPEND(p->arena, &p->objects, made) + 1) - 1;
}

uint32_t cfg_object_of(program *p, ir_value pointer) {
    for (uint32_t i = 0; i < LONGEST_DERIVATION; i++) {
        const ir_node *node = &p->ir->nodes[pointer];
        if (is_root(p, pointer)) return cfg_add_object(p, result_id(p->m, node->at));
        bool is_cast = node->code == OpBitcast || node->code == OpPtrCastToGeneric ||
                       node->code == OpGenericCastToPtr;
        if (!is_any_chain(node) && !is_cast && node->kind != IR_COPY) break;
        pointer = operand_of(p->ir, pointer, 0);
    }
    return NONE;
}

/* Chains */

static uint32_t member_decoration_value(const program *p, spv_id type, uint32_t member,
                                        uint32_t kind) {
    return decoration_value(p->m, cfg_find_decoration(&p->globals, type, member, kind));
}

/* Each block of an array of descriptors is a buffer of its own, and may be of any length. */
uint32_t cfg_element_stride(const program *p, const type_layout *array) {
    const type_layout *element = examines_device_memory(p) ? descriptor_of(p, array) : array;
    bool has_buffers = element != array && (element->is_block || element->is_buffer_block);
    return has_buffers ? UINT32_C(1) << 31 : array->stride;
}

void cfg_follow_index(const program *p, chain_link *link, ir_value index) {
    const cfg_globals *g = &p->globals;
    const type_layout *whole = layout_of(g, link->type);
    matrix_layout *matrix = &link->matrix;
    uint32_t number = whole->opcode == OpTypeStruct ? (uint32_t)constant_of(p, index).bits : 0;
    member_layout member = cfg_member(g, link->type, number);
    link->offset = member.offset;
    link->count = whole->opcode == OpTypeStruct ? 0 : whole->count;
    link->stride = cfg_element_stride(p, whole);
    if (whole->opcode == OpTypeStruct) {
        uint32_t stride = member_decoration_value(p, link->type, number, DecorationMatrixStride);
        bool is_row_major =
            stride && cfg_find_decoration(g, link->type, number, DecorationRowMajor);
        *matrix = is_row_major ? (matrix_layout){0, stride} : (matrix_layout){stride, 0};
    } else if (whole->opcode == OpTypeMatrix &&
               (matrix->column_stride || matrix->component_stride)) {
        link->stride =
            matrix->column_stride ? matrix->column_stride : layout_of(g, member.type)->stride;
    } else if (whole->opcode == OpTypeVector && matrix->component_stride) {
        link->stride = matrix->component_stride;
    }
    link->type = member.type;
}

/* The type that a chain starts from. Its first index may step over whole such values. */
static chain_link start_of(const program *p, ir_value chain, uint32_t *first_index) {
    const cfg_module *m = p->m;
    const ir_node *node = &p->ir->nodes[chain];
    bool is_untyped = is_untyped_chain(node->code);
    spv_id base = is_untyped ? untyped_chain_base(m, node->at) : chain_base(m, node->at);
    chain_link link = {is_untyped ? chain_base(m, node->at) : pointee_of(m, base), 0, 0, 0, {0, 0}};
    *first_index = 1;
    if (node->code == OpAccessChain || node->code == OpUntypedAccessChainKHR ||
        node->code == OpUntypedInBoundsAccessChainKHR)
        return link;
    const type_layout *element = layout_of(&p->globals, link.type);
    link.stride = layout_of(&p->globals, type_of(m, base))->stride;
    if (!link.stride)
        link.stride = (element->size + element->alignment - 1) / most(element->alignment, 1) *
                      element->alignment;
    *first_index = 2;
    return link;
}

/* Follows the chains that lead to a pointer. `units` gets their offsets and strides. */
matrix_layout cfg_follow_chains(const program *p, ir_value pointer, uint32_t *units) {
    ir_value chains[LONGEST_DERIVATION];
    uint32_t count = 0, first;
    matrix_layout matrix = {0, 0};
    for (; !is_root(p, pointer) && pointer && count < LONGEST_DERIVATION;
         pointer = operand_of(p->ir, pointer, 0))
        chains[count++] = pointer;
    while (count--) {
        if (!is_any_chain(&p->ir->nodes[chains[count]])) continue;
        chain_link link = start_of(p, chains[count], &first);
        link.matrix = matrix;
        for (uint32_t i = first;
             *units |= link.stride | link.offset, i < p->ir->nodes[chains[count]].operand_count;
             i++)
            cfg_follow_index(p, &link, operand_of(p->ir, chains[count], i));
        matrix = link.matrix;
    }
    return matrix;
}

chain_link cfg_start_of_chain(const program *p, ir_value pointer, uint32_t *first_index) {
    uint32_t units = 0;
    chain_link link = start_of(p, pointer, first_index);
    if (layout_of(&p->globals, link.type)->opcode != OpTypeStruct && p->globals.has_matrix_strides)
        link.matrix = cfg_follow_chains(p, operand_of(p->ir, pointer, 0), &units);
    return link;
}

/* From the variable on. Returns their number, or 0 if anything but a chain lies on the way. */
uint32_t cfg_list_indexes(const program *p, ir_value pointer,
                          chain_index found[CFG_DEEPEST_INDEX]) {
    ir_value chains[CFG_DEEPEST_INDEX];
    uint32_t chain_count = 0, count = 0, first;
    for (; !is_root(p, pointer); pointer = operand_of(p->ir, pointer, 0)) {
        if (chain_count == CFG_DEEPEST_INDEX || !is_any_chain(&p->ir->nodes[pointer])) return 0;
        chains[chain_count++] = pointer;
    }
    while (chain_count--) {
        chain_link link = start_of(p, chains[chain_count], &first);
        FOR_INPUTS(index, i, p->ir, chains[chain_count]) {
            if (!i) continue;
            if (count == CFG_DEEPEST_INDEX) return 0;
            const type_layout *whole = layout_of(&p->globals, i >= first ? link.type : 0);
            if (i >= first) cfg_follow_index(p, &link, index);
            found[count++] = (chain_index){index, link.count, whole->opcode == OpTypeStruct,
                                           whole->has_default_length};
        }
    }
    return count;
}
