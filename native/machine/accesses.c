/* Lists the accesses to workgroup memory, with their sizes, and what each barrier orders. An
   instruction that is not modelled may read and write all of any variable that it can reach. */
#include "machine/program.h"

/* A kernel's host says how much local memory an argument has. This much is assumed. */
enum { LOCAL_ARGUMENT_BYTES = 32768, LONGEST_DERIVATION = 256, LARGEST_MATRIX = 1024 };

enum {
    ANY_MEMORY_ORDER = MemorySemanticsAcquire | MemorySemanticsRelease |
    MemorySemanticsAcquireRelease | MemorySemanticsSequentiallyConsistent
};

/* The memory operands that have one; the last two are for aliasing. */
enum {
    WITH_OPERAND = MemoryAccessAligned | MemoryAccessMakePointerAvailable |
    MemoryAccessMakePointerVisible | 0x30000
};

static bool is_shared(uint32_t storage) {
    return storage == StorageClassWorkgroup || storage == StorageClassTaskPayloadWorkgroupEXT;
}

static bool may_be_shared(uint32_t storage) {
    return is_shared(storage) || storage == StorageClassGeneric;
}

static uint32_t add_object(program *p, spv_id id) {
    const cfg_module *m = p->m;
    uint32_t *known = &p->object_of[id_row(m, id)], storage = storage_of(m, id);
    if (*known) return *known - 1;
    const type_layout *type = layout_of(&p->globals, held_type(m, id));
    object made = {id, BUFFER, type->size,
                   .is_aliased = storage == StorageClassWorkgroup && type->is_block};
    if (is_shared(storage)) made.kind = SHARED;
    else if (storage == StorageClassFunction || storage == StorageClassPrivate) made.kind = OWN;
    else if (storage == StorageClassPushConstant ||
             (storage == StorageClassUniform && !type->is_buffer_block))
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
        if (is_root(p, pointer)) return add_object(p, result_id(p->m, node->at));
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

void cfg_follow_index(const program *p, chain_link *link, ir_value index) {
    const cfg_globals *g = &p->globals;
    const type_layout *whole = layout_of(g, link->type);
    matrix_layout *matrix = &link->matrix;
    uint32_t number = whole->opcode == OpTypeStruct ? (uint32_t)constant_of(p, index).bits : 0;
    member_layout member = cfg_member(g, link->type, number);
    link->offset = member.offset;
    link->count = whole->opcode == OpTypeStruct ? 0 : whole->count;
    link->stride = whole->stride;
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
static matrix_layout follow_chains(const program *p, ir_value pointer, uint32_t *units) {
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
        link.matrix = follow_chains(p, operand_of(p->ir, pointer, 0), &units);
    return link;
}

/* Barriers */

static bool has_vulkan_model(const cfg_module *m) {
    for (uint32_t i = 0; i < m->indexes[CFG_SETTINGS].count; i++) {
        word_offset at = m->indexes[CFG_SETTINGS].items[i];
        if (opcode_at(m, at) == OpMemoryModel) return word_at(m, at, 2) == MemoryModelVulkan;
    }
    return false;
}

static uint32_t reach_of(scalar found) {
    if (!found.is_known || found.bits == ScopeInvocation || found.bits > ScopeQueueFamily)
        return ScopeInvocation;
    return found.bits == ScopeSubgroup ? ScopeSubgroup : ScopeWorkgroup;
}

static uint32_t scope_of(const program *p, ir_value scope) {
    return reach_of(constant_of(p, scope));
}

/* Before the Vulkan memory model, compilers often named the storage and no order. */
static uint32_t orders_of(const program *p, ir_value scope, ir_value semantics,
                          bool is_atomic_order) {
    enum { BOTH = MemorySemanticsAcquireRelease | MemorySemanticsSequentiallyConsistent };
    uint32_t bits = (uint32_t)constant_of(p, semantics).bits, reach = scope_of(p, scope), found = 0;
    if (!(bits & MemorySemanticsWorkgroupMemory) || reach == ScopeInvocation ||
        !constant_of(p, semantics).is_known)
        return 0;
    if (!(bits & (BOTH | MemorySemanticsAcquire | MemorySemanticsRelease)) && !is_atomic_order &&
        !p->has_vulkan_model)
        bits |= BOTH;
    if (bits & (BOTH | MemorySemanticsRelease))
        found |= RELEASES_TO_SUBGROUP | RELEASES_TO_WORKGROUP;
    if (bits & (BOTH | MemorySemanticsAcquire))
        found |= ACQUIRES_FROM_SUBGROUP | ACQUIRES_FROM_WORKGROUP;
    return reach == ScopeWorkgroup ? found : found & SUBGROUP_BARRIER;
}

uint32_t cfg_orders_of_atomic(const program *p, ir_value n) {
    return orders_of(p, operand_of(p->ir, n, 1), operand_of(p->ir, n, 2), true);
}

/* Whether a fence is followed at once by a barrier that waits for all. */
static bool leads_to_barrier(const program *p, ir_value n) {
    const cfg_ir *ir = p->ir;
    for (ir_value end = least(ir->blocks[ir->nodes[n].block].end_node, n + LONGEST_DERIVATION);
         n < end; n++) {
        const ir_node *node = &ir->nodes[n];
        if (node->kind == IR_OPAQUE && node->code == OpControlBarrier)
            return scope_of(p, operand_of(ir, n, 0)) == ScopeWorkgroup;
        if (node->kind == IR_LOAD || node->kind == IR_STORE ||
            (node->kind == IR_OPAQUE && node->code != OpMemoryBarrier))
            break;
    }
    return false;
}

static void add_barrier(program *p, ir_value n) {
    const cfg_ir *ir = p->ir;
    uint32_t code = ir->nodes[n].code, first = code != OpMemoryBarrier, waits = 0;
    barrier row = {n, orders_of(p, operand_of(ir, n, first), operand_of(ir, n, first + 1), false)};
    uint32_t scope = first ? scope_of(p, operand_of(ir, n, 0)) : ScopeInvocation;
    if (scope == ScopeSubgroup && code == OpControlBarrier) waits = WAITS_FOR_SUBGROUP;
    if (scope == ScopeWorkgroup)
        waits = code == OpControlBarrierArriveEXT ? ARRIVES
                : code == OpControlBarrierWaitEXT
                    ? WAITS_FOR_WORKGROUP
                    : WAITS_FOR_SUBGROUP | ARRIVES | WAITS_FOR_WORKGROUP;
    uint32_t order = constant_of(p, operand_of(ir, n, first + 1)).bits & ANY_MEMORY_ORDER;
    p->has_one_sided_order |= order == MemorySemanticsAcquire || order == MemorySemanticsRelease;
    row.orders |= waits;
    p->has_lone_fence |= !leads_to_barrier(p, n);
    uint32_t semantics = (uint32_t)constant_of(p, operand_of(ir, n, first + 1)).bits;
    if (row.orders & RELEASES_TO_SUBGROUP)
        p->lacks_availability |= !(semantics & MemorySemanticsMakeAvailable);
    if (row.orders & ACQUIRES_FROM_SUBGROUP)
        p->lacks_visibility |= !(semantics & MemorySemanticsMakeVisible);
    p->has_partial_order |= row.orders != FULL_BARRIER;
    /* Each bit for the subgroup stands just below the one that goes further. */
    p->has_subgroup_scope |= row.orders & SUBGROUP_BARRIER & ~(row.orders >> 1);
    APPEND(p->arena, &p->barriers, row);
}

/* Those compilers also wrote a fence and then a bare barrier, with no fence after it. */
static void let_barriers_acquire(program *p) {
    for (uint32_t i = 0; i < ROW_COUNT(barrier, p->barriers); i++) {
        uint32_t *orders = &ROWS(barrier, p->barriers)[i].orders;
        if (*orders & WAITS_FOR_SUBGROUP)
            *orders |= ACQUIRES_FROM_SUBGROUP |
                       (*orders & WAITS_FOR_WORKGROUP ? ACQUIRES_FROM_WORKGROUP : 0);
    }
}

/* Accesses */

static void add_site(program *p, site made) {
    made.at = p->ir->nodes[made.node].at;
    object *o = made.object == NONE ? NULL : object_at(p, made.object);
    if (o && o->kind != SHARED) return;
    uint32_t units = made.bytes | made.stride_bytes;
    matrix_layout matrix = follow_chains(p, made.pointer, &units);
    /* The components of a column of a row-major matrix lie apart. */
    if (o && matrix.component_stride && made.vector_length > 1) {
        made.lines = made.vector_length;
        made.bytes /= made.lines;
        made.stride_bytes = matrix.component_stride;
        units |= made.bytes | made.stride_bytes;
    } else if (o && o->is_aliased && !made.vector_length) {
        made.pointer = UNKNOWN_VALUE; /* its padding and its matrices may lie anyhow */
    }
    made.is_exact = made.pointer;
    made.initialises |= made.kind == CFG_WRITES;
    for (uint32_t i = o ? made.object : 0;
         i < (o ? made.object + 1 : ROW_COUNT(object, p->objects)); i++) {
        object *each = object_at(p, i);
        each->units |= !made.pointer ? 0 : o ? units : 1;
        each->kinds |= 1u << made.kind;
        if (!is_atomic_access(made.kind)) continue;
        each->has_odd_atomics |=
            made.is_of_subgroup || (each->atomic_bytes && each->atomic_bytes != made.bytes);
        each->atomic_bytes = made.bytes;
    }
    p->has_subgroup_scope |= made.is_of_subgroup || made.accessor == EACH_SUBGROUP;
    p->is_too_large |= APPEND(p->arena, &p->sites, made) >= MOST_SITES;
}

static site site_for(program *p, ir_value n, uint32_t kind, spv_id type) {
    const type_layout *layout = layout_of(&p->globals, type);
    ir_value pointer = operand_of(p->ir, n, 0);
    site made = {.node = n,
                 .pointer = pointer,
                 .kind = kind,
                 .object = cfg_object_of(p, pointer),
                 .bytes = layout->size,
                 .lines = 1};
    made.vector_length = layout->opcode == OpTypeVector ? layout->count : layout->width != 0;
    return made;
}

/* The position just past a mask of memory operands and what belongs to it. */
static uint32_t end_of_operands(const program *p, word_offset at, uint32_t mask, uint32_t kinds) {
    uint32_t end = mask + 1;
    for (uint32_t bits = word_at(p->m, at, mask) & kinds; bits; bits &= bits - 1) end++;
    return end;
}

/* `mask` is the position of its memory operands. */
static void note_privacy(const program *p, site *made, uint32_t mask) {
    word_offset at = p->ir->nodes[made->node].at;
    uint32_t bits = word_at(p->m, at, mask), wanted = made->kind == CFG_READS
                                                          ? MemoryAccessMakePointerVisible
                                                          : MemoryAccessMakePointerAvailable;
    scalar scope = cfg_constant_leaf(
        &p->globals, word_at(p->m, at, end_of_operands(p, at, mask, WITH_OPERAND & (wanted - 1))),
        0);
    made->is_private = p->has_vulkan_model && !(bits & MemoryAccessNonPrivatePointer);
    made->needs_barrier_operation =
        p->has_vulkan_model && !(bits & wanted && reach_of(scope) == ScopeWorkgroup);
}

static void add_transfer(program *p, ir_value n) {
    const cfg_module *m = p->m;
    const ir_node *node = &p->ir->nodes[n];
    bool is_store = node->kind == IR_STORE, is_copy = opcode_at(m, node->at) == OpCopyMemory;
    spv_id pointer = is_store  ? store_pointer(m, node->at)
                     : is_copy ? copy_source(m, node->at)
                               : load_pointer(m, node->at);
    const ir_place *place = place_of(p->ir, operand_of(p->ir, n, 0));
    if (!may_be_shared(place ? place->storage : storage_of(m, pointer))) return;
    spv_id type = is_copy    ? copied_type(m, node->at)
                  : is_store ? type_of(m, store_object(m, node->at))
                             : result_type(m, node->at);
    site made = site_for(p, n, is_store ? CFG_WRITES : CFG_READS, type);
    uint32_t mask = is_store || is_copy ? STORE_OBJECT + 1 : LOAD_POINTER + 1,
             second = end_of_operands(p, node->at, mask, WITH_OPERAND);
    note_privacy(p, &made, is_copy && !is_store && second < length_at(m, node->at) ? second : mask);
    add_site(p, made);
}

static void add_atomic(program *p, ir_value n) {
    const cfg_module *m = p->m;
    word_offset at = p->ir->nodes[n].at;
    uint32_t code = opcode_at(m, at);
    scalar semantics = constant_of(p, operand_of(p->ir, n, 2));
    p->has_ordering_atomic |= cfg_orders_of_atomic(p, n) != 0;
    p->has_lone_fence |= !semantics.is_known || semantics.bits & ANY_MEMORY_ORDER;
    p->has_any_atomic = true;
    if (!may_be_shared(
            storage_of(m, code == OpAtomicStore ? store_pointer(m, at) : load_pointer(m, at))))
        return;
    site made = site_for(p, n, code == OpAtomicLoad ? CFG_READS_ATOMICALLY : CFG_WRITES_ATOMICALLY,
                         code == OpAtomicStore ? type_of(m, atomic_store_value(m, at))
                                               : result_type(m, at));
    uint32_t scope = scope_of(p, operand_of(p->ir, n, 1));
    if (scope == ScopeInvocation) made.kind = code == OpAtomicLoad ? CFG_READS : CFG_WRITES;
    made.is_of_subgroup = scope == ScopeSubgroup;
    made.initialises = code == OpAtomicStore || code == OpAtomicExchange;
    add_site(p, made);
}

/* Any invocation of its scope may access any element (SPV_KHR_cooperative_matrix). */
static bool add_matrix(program *p, ir_value n) {
    const cfg_module *m = p->m;
    const cfg_globals *g = &p->globals;
    word_offset at = p->ir->nodes[n].at;
    uint32_t code = opcode_at(m, at);
    bool is_store = code == OpCooperativeMatrixStoreKHR || code == OpCooperativeMatrixStoreNV;
    bool is_nv = code == OpCooperativeMatrixLoadNV || code == OpCooperativeMatrixStoreNV;
    if (!is_store && !is_nv && code != OpCooperativeMatrixLoadKHR) return false;
    spv_id pointer = is_store ? store_pointer(m, at) : load_pointer(m, at);
    word_offset type =
        offset_of(m, is_store ? type_of(m, store_object(m, at)) : result_type(m, at));
    scalar layout = constant_of(p, operand_of(p->ir, n, 1u + is_store + is_nv));
    uint64_t rows = cfg_constant_leaf(g, matrix_rows(m, type), 0).bits,
             columns = cfg_constant_leaf(g, matrix_columns(m, type), 0).bits;
    site made = site_for(p, n, is_store ? CFG_WRITES : CFG_READS, element_type(m, type));
    made.stride = operand_of(p->ir, n, 1u + is_store + !is_nv);
    made.stride_bytes =
        pointee_of(m, pointer) ? layout_of(g, pointee_of(m, pointer))->size : made.bytes;
    if (!layout.is_known || layout.bits > 1 || !made.stride || rows - 1 >= LARGEST_MATRIX ||
        columns - 1 >= LARGEST_MATRIX)
        return false;
    made.lines = (uint32_t)(layout.bits ? columns : rows);
    made.bytes *= (uint32_t)(layout.bits ? rows : columns);
    made.accessor = cfg_constant_leaf(g, matrix_scope(m, type), 0).bits == ScopeSubgroup
                        ? EACH_SUBGROUP
                        : WHOLE_WORKGROUP;
    note_privacy(p, &made, (is_store ? MATRIX_STORE_STRIDE : MATRIX_LOAD_STRIDE) + 1);
    if (may_be_shared(storage_of(m, pointer))) add_site(p, made);
    return true;
}

/* Code that the IR does not have, such as the function that decodes a tensor's elements. Returns
   the kind of access that it may make to workgroup memory, or NONE. */
static uint32_t access_of_unseen_code(const program *p) {
    const cfg_module *m = p->m;
    bool *is_seen = NEW_ZEROS(p->arena, bool, m->function_count);
    uint32_t kind = NONE;
    for (ir_label b = 0; is_seen && b < p->ir->block_count; b++)
        is_seen[m->blocks[p->ir->blocks[b].source].function] = true;
    for (uint32_t f = 0; is_seen && f < m->function_count; f++) {
        if (!m->functions[f].block_count) return CFG_WRITES;
        /* An unseen function may call one that the entry point calls too. */
        for (word_offset at = m->functions[f].start; at < m->functions[f].end && !is_seen[f];
             at += length_at(m, at)) {
            uint32_t opcode = opcode_at(m, at),
                     callee = opcode == OpFunctionCall ? callee_of(m, at) : NONE;
            if (callee != NONE && is_seen[callee]) return CFG_WRITES;
            FOR_OPERANDS(id, m, at)
                if (may_be_shared(storage_of(m, id)) && !is_chain(opcode) && kind != CFG_WRITES)
                    kind = opcode == OpLoad ? CFG_READS : CFG_WRITES;
        }
    }
    return kind;
}

static void add_unmodelled(program *p, ir_value n, uint32_t unseen_access) {
    const cfg_module *m = p->m;
    const ir_node *node = &p->ir->nodes[n];
    uint32_t leaf = 0, code = node->code;
    bool is_collective =
        code == OpCooperativeMatrixLoadTensorNV || code == OpCooperativeMatrixStoreTensorNV;
    bool only_reads = code == OpCooperativeMatrixLoadTensorNV || code == OpCooperativeVectorLoadNV;
    if (code == OpEmitMeshTasksEXT || (code >= OpPtrEqual && code <= OpPtrDiff) ||
        code == OpGenericPtrMemSemantics)
        return;
    FOR_OPERANDS(id, m, node->at) {
        site made = {.node = n, .kind = only_reads ? CFG_READS : CFG_WRITES, .lines = 1};
        if (may_be_shared(storage_of(m, id))) {
            made.object = cfg_object_of(p, operand_of(p->ir, n, leaf));
            made.accessor = is_collective ? WHOLE_WORKGROUP : EACH_INVOCATION;
            add_site(p, made);
        }
        for (uint32_t i = 0; opcode_of(m, id) == OpFunction && unseen_access != NONE &&
                             i < ROW_COUNT(object, p->objects);
             i++)
            add_site(p, (site){.node = n, .kind = unseen_access, .object = i, .lines = 1});
        if (type_of(m, id)) leaf += split_count(layout_of(&p->globals, type_of(m, id)));
    }
}

static void divide_into_cells(program *p) {
    for (uint32_t i = 0; i < ROW_COUNT(object, p->objects) && !p->is_too_large; i++) {
        object *each = object_at(p, i);
        if (each->kind != SHARED || !each->kinds) continue;
        p->rests_on_defaults |=
            layout_of(&p->globals, held_type(p->m, each->id))->has_default_length;
        each->shift = trailing_zeros(each->units | LARGEST_TYPE);
        each->first_cell = p->cell_count;
        each->cell_count = (most(each->size, 1) - 1) / (1u << each->shift) + 1;
        p->is_too_large = (p->cell_count += each->cell_count) > MOST_CELLS;
    }
}

bool cfg_list_accesses(program *p) {
    const cfg_ir *ir = p->ir;
    if (!(p->object_of = NEW_ZEROS(p->arena, uint32_t, p->m->own->definition_count))) return false;
    p->has_vulkan_model = has_vulkan_model(p->m);
    uint32_t unseen_access = ir->runs_unseen_code ? access_of_unseen_code(p) : NONE;
    for (uint32_t i = 0; i < p->globals.variables.count; i++) {
        spv_id id = p->globals.variables.items[i];
        if (is_shared(storage_of(p->m, id))) add_object(p, id);
    }
    for (ir_value n = 1; n < ir->node_count && !p->is_too_large && !p->arena->has_failed; n++) {
        const ir_node *node = &ir->nodes[n];
        if (node->kind == IR_READ_ONLY && !node->operand_count && is_root(p, n))
            cfg_object_of(p, n);
        if ((node->kind != IR_LOAD && node->kind != IR_STORE && node->kind != IR_OPAQUE) ||
            node->leaf || node->code == OpVariable || !is_reachable(ir, node->block))
            continue;
        if (node->kind != IR_OPAQUE) add_transfer(p, n);
        else if (form_of(node->code).role == ROLE_BARRIER || node->code == OpMemoryBarrier)
            add_barrier(p, n);
        else if (is_atomic(node->code)) add_atomic(p, n);
        else if (!add_matrix(p, n)) add_unmodelled(p, n, unseen_access);
    }
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++) {
        site *each = site_at(p, i);
        each->is_private |= each->needs_barrier_operation &&
                            (each->kind == CFG_READS ? p->lacks_visibility : p->lacks_availability);
        for (uint32_t k = 0; k < p->request->unrecorded_count; k++)
            each->is_unrecorded |= p->request->unrecorded[k] == each->at;
    }
    p->has_partial_order |= p->has_ordering_atomic;
    if (!p->has_vulkan_model && !p->has_one_sided_order) let_barriers_acquire(p);
    divide_into_cells(p);
    return !p->is_too_large && !p->arena->has_failed;
}
