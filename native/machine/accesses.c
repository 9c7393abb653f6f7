/* Lists the accesses to the memory that is examined, with their sizes. An instruction that is not
   modelled may read and write all of any workgroup variable that it can reach. */
#include "machine/program.h"

enum { LARGEST_MATRIX = 1024 };

/* The memory operands that have one; the last two are for aliasing. */
enum {
    WITH_OPERAND = MemoryAccessAligned | MemoryAccessMakePointerAvailable |
    MemoryAccessMakePointerVisible | 0x30000
};

static bool has_vulkan_model(const cfg_module *m) {
    for (uint32_t i = 0; i < m->indexes[CFG_SETTINGS].count; i++) {
        word_offset at = m->indexes[CFG_SETTINGS].items[i];
        if (opcode_at(m, at) == OpMemoryModel) return word_at(m, at, 2) == MemoryModelVulkan;
    }
    return false;
}

static bool may_be_shared(uint32_t storage) {
    return is_workgroup_storage(storage) || storage == StorageClassGeneric;
}

static bool may_be_examined(const program *p, uint32_t storage) {
    if (examines_images(p)) return storage == StorageClassImage;
    if (examines_device_memory(p))
        return is_buffer_storage(storage) || storage == StorageClassGeneric;
    return p->request->subject == CFG_BOUNDS
               ? may_be_shared(storage) || storage == StorageClassFunction ||
                     storage == StorageClassPrivate
               : !is_search(p) && may_be_shared(storage);
}

static bool is_examined(const program *p, const object *o) {
    if (examines_device_memory(p)) return o->kind == BUFFER;
    return o->kind == SHARED || (o->kind == OWN && p->request->subject == CFG_BOUNDS);
}

static void add_site(program *p, site made) {
    made.at = p->ir->nodes[made.node].at;
    object *o = made.object == NONE ? NULL : object_at(p, made.object);
    if (o && !is_examined(p, o)) return;
    if (p->request->subject == CFG_BOUNDS) {
        if (o) p->is_too_large |= APPEND(p->arena, &p->sites, made) >= MOST_SITES;
        return;
    }
    uint32_t units = made.bytes | made.stride_bytes;
    matrix_layout matrix = cfg_follow_chains(p, made.pointer, &units);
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
    made.initialises |= made.kind == CFG_WRITES && !is_atomic(p->ir->nodes[made.node].code);
    p->units |= units;
    for (uint32_t i = o ? made.object : 0; i < (o              ? made.object + 1
                                                : is_search(p) ? 0
                                                               : ROW_COUNT(object, p->objects));
         i++) {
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
    made.is_coherent = place_of(p->ir, pointer) && place_of(p->ir, pointer)->is_volatile;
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
        p->has_vulkan_model && !(bits & wanted && cfg_reach_of(scope) == ScopeWorkgroup);
    made->is_coherent |= bits & (wanted | MemoryAccessVolatile);
}

static void add_transfer(program *p, ir_value n) {
    const cfg_module *m = p->m;
    const ir_node *node = &p->ir->nodes[n];
    bool is_store = node->kind == IR_STORE, is_copy = opcode_at(m, node->at) == OpCopyMemory;
    spv_id pointer = is_store  ? store_pointer(m, node->at)
                     : is_copy ? copy_source(m, node->at)
                               : load_pointer(m, node->at);
    const ir_place *place = place_of(p->ir, operand_of(p->ir, n, 0));
    if (!may_be_examined(p, place ? place->storage : storage_of(m, pointer)) || examines_resets(p))
        return;
    spv_id type = is_copy    ? copied_type(m, node->at)
                  : is_store ? type_of(m, store_object(m, node->at))
                             : result_type(m, node->at);
    site made = site_for(p, n, is_store ? CFG_WRITES : CFG_READS, type);
    uint32_t mask = is_store || is_copy ? STORE_OBJECT + 1 : LOAD_POINTER + 1,
             second = end_of_operands(p, node->at, mask, WITH_OPERAND);
    note_privacy(p, &made, is_copy && !is_store && second < length_at(m, node->at) ? second : mask);
    add_site(p, made);
}

/* `texel` is the instruction whose first operands are an image, or a pointer to one, and a
   coordinate. */
static void add_texel(program *p, site made, ir_value texel) {
    const cfg_module *m = p->m;
    const ir_node *node = &p->ir->nodes[texel];
    ir_value image = operand_of(p->ir, texel, 0);
    uint32_t word = node->code == OpImageWrite ? WRITTEN_COORDINATE : RESULT_ID + 2;
    uint32_t count = split_count(layout_of(&p->globals, type_of(m, word_at(m, node->at, word))));
    made.pointer = node->code == OpImageTexelPointer ? image : operand_of(p->ir, image, 0);
    if (!place_of(p->ir, made.pointer)) return;
    made.object = cfg_object_of(p, made.pointer);
    made.is_coherent = place_of(p->ir, made.pointer)->is_volatile;
    made.bytes = made.lines = made.vector_length = 1;
    for (uint32_t i = 0; i < least(count, 3); i++)
        made.coordinates[i] = operand_of(p->ir, texel, 1 + i);
    add_site(p, made);
}

/* One with a level, a sample or an offset is left out, since its coordinate does not say all. */
static void add_image_access(program *p, ir_value n) {
    enum {
        LEFT_OUT = ImageOperandsLod | ImageOperandsSample | ImageOperandsOffset |
        ImageOperandsConstOffset
    };
    const ir_node *node = &p->ir->nodes[n];
    bool is_write = node->code == OpImageWrite;
    if (p->request->subject == CFG_IMAGES &&
        !(word_at(p->m, node->at, is_write ? WRITTEN_TEXEL + 1 : RESULT_ID + 3) & LEFT_OUT))
        add_texel(p, (site){.node = n, .kind = is_write ? CFG_WRITES : CFG_READS}, n);
}

/* A reset conflicts with arithmetic, and not with another reset. That is just how a read conflicts
   with an atomic update, so it is listed as one. NONE for an atomic that is neither: an exchange
   whose result is used takes the sum so far, and adding 0 only reads. */
static uint32_t kind_among_resets(program *p, const site *own) {
    uint32_t code = p->ir->nodes[own->node].code;
    if (code == OpAtomicStore || (code == OpAtomicExchange && use_of(p, own->node) == IS_UNUSED))
        return CFG_READS;
    return code >= OpAtomicIIncrement && !own->only_reads ? CFG_WRITES_ATOMICALLY : NONE;
}

static void note_update(const program *p, site *made) {
    uint32_t code = p->ir->nodes[made->node].code;
    scalar operand = constant_of(p, operand_of(p->ir, made->node, 3));
    if (code == OpAtomicIIncrement) code = OpAtomicIAdd, operand = (scalar){1, true, false};
    if (!operand.is_known || operand.bits > LARGEST_INCREMENT) return;
    made->only_reads =
        !operand.bits && (code == OpAtomicIAdd || code == OpAtomicOr || code == OpAtomicUMax);
    if (code == OpAtomicIAdd) made->increment = (uint8_t)operand.bits;
}

static void add_atomic(program *p, ir_value n) {
    const cfg_module *m = p->m;
    word_offset at = p->ir->nodes[n].at;
    uint32_t code = opcode_at(m, at);
    scalar semantics = constant_of(p, operand_of(p->ir, n, 2));
    p->has_ordering_atomic |= cfg_orders_of_atomic(p, n) != 0;
    p->has_lone_fence |= !semantics.is_known || semantics.bits & ANY_MEMORY_ORDER;
    p->has_any_atomic = true;
    if (!may_be_examined(
            p, storage_of(m, code == OpAtomicStore ? store_pointer(m, at) : load_pointer(m, at))))
        return;
    site made = site_for(p, n, code == OpAtomicLoad ? CFG_READS_ATOMICALLY : CFG_WRITES_ATOMICALLY,
                         code == OpAtomicStore ? type_of(m, atomic_store_value(m, at))
                                               : result_type(m, at));
    uint32_t scope = cfg_reach_of(constant_of(p, operand_of(p->ir, n, 1)));
    if (scope == ScopeInvocation) made.kind = code == OpAtomicLoad ? CFG_READS : CFG_WRITES;
    made.is_of_subgroup = scope == ScopeSubgroup;
    made.needs_barrier_operation = p->has_vulkan_model && scope != ScopeWorkgroup;
    made.initialises = code == OpAtomicStore || code == OpAtomicExchange;
    if (scope != ScopeInvocation) note_update(p, &made);
    if (examines_resets(p)) made.kind = kind_among_resets(p, &made), made.is_of_subgroup = false;
    if (made.kind == NONE) return;
    if (!examines_images(p)) add_site(p, made);
    else if (p->ir->nodes[made.pointer].code == OpImageTexelPointer)
        add_texel(p, made, made.pointer);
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
    if (may_be_examined(p, storage_of(m, pointer)) && !examines_resets(p)) add_site(p, made);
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
    uint32_t unseen_access =
        ir->runs_unseen_code && !is_search(p) ? access_of_unseen_code(p) : NONE;
    for (uint32_t i = 0; i < p->globals.variables.count; i++) {
        spv_id id = p->globals.variables.items[i];
        if (is_workgroup_storage(storage_of(p->m, id))) cfg_add_object(p, id);
    }
    /* A kernel's arguments are its first nodes. */
    for (ir_value n = 1; n < ir->blocks[0].first_node; n++)
        if (is_root(p, n)) cfg_object_of(p, n);
    FOR_EFFECTS(n, ir) {
        const ir_node *node = &ir->nodes[n];
        if (p->is_too_large || p->arena->has_failed) break;
        if (node->leaf || node->code == OpVariable || !is_reachable(ir, node->block)) continue;
        if (node->kind != IR_OPAQUE) add_transfer(p, n);
        else if (form_of(node->code).role == ROLE_BARRIER || node->code == OpMemoryBarrier)
            cfg_add_barrier(p, n);
        else if (is_atomic(node->code)) add_atomic(p, n);
        else if (node->code == OpImageRead || node->code == OpImageWrite) add_image_access(p, n);
        else if (!add_matrix(p, n) && p->request->subject == CFG_WORKGROUP_MEMORY)
            add_unmodelled(p, n, unseen_access);
    }
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++) {
        site *each = site_at(p, i);
        bool reads = !each->initialises || p->ir->nodes[each->node].code == OpAtomicExchange;
        each->is_private |=
            each->needs_barrier_operation &&
            ((reads && p->lacks_visibility) || (is_writing(each->kind) && p->lacks_availability));
        for (uint32_t k = 0; k < p->request->unrecorded_count; k++)
            each->is_unrecorded |= p->request->unrecorded[k] == each->at;
    }
    cfg_settle_barriers(p);
    if (!is_search(p)) divide_into_cells(p);
    return !p->is_too_large && !p->arena->has_failed;
}
