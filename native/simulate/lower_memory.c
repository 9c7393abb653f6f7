/* The steps of variables, pointers, loads, stores, atomics and barriers. */
#include "simulate/simulator.h"

/* A kernel's host says how much local memory an argument has. This much is assumed. */
enum {
    LOCAL_BYTES = 16384,
    LOCAL_BYTES_EACH = 64,
    LONGEST_INITIALISER = 256,
    MATRIX_BY_COLUMNS = 1
};

static leaf_kind kind_of_leaf(const type_layout *t) {
    return t->is_float                                                          ? A_FLOAT
           : t->opcode == OpTypePointer || t->opcode == OpTypeUntypedPointerKHR ? A_POINTER
                                                                                : AN_INTEGER;
}

static step access_of_leaf(const simulator *s, step_kind kind, register_index pointer, spv_id type,
                           uint32_t i) {
    member_layout leaf = cfg_leaf(&s->globals, type, i);
    const type_layout *t = layout_of(&s->globals, leaf.type);
    return (step){.kind = (uint8_t)kind,
                  .mode = (uint8_t)kind_of_leaf(t),
                  .a = pointer,
                  .operation = on_bits(0, t->width ? t->width : 64),
                  .offset = leaf.offset};
}

static void store_leaves(simulator *s, register_index pointer, spv_id type,
                         const register_index *leaves) {
    const type_layout *t = layout_of(&s->globals, type);
    if (t->leaves > MOST_LEAVES) cfg_emit(s, (step){.kind = BLUR, .a = pointer});
    for (uint32_t i = 0; i < t->leaves && t->leaves <= MOST_LEAVES; i++) {
        step store = access_of_leaf(s, STORE, pointer, type, i);
        store.b = leaves[i];
        cfg_emit(s, store);
    }
}

/* The origin of a word of a buffer that this shader writes. What it wrote is not kept. */
static uint64_t origin_by_writes(simulator *s, spv_id pointer) {
    const pointer_class *class = cfg_class_of_pointer(s, pointer);
    uint32_t storage = storage_of(s->m, pointer);
    if (class->is_opaque) return CFG_FROM_UNKNOWN;
    if (!class->first_write || storage == StorageClassFunction || storage == StorageClassPrivate ||
        cfg_may_be_shared(s->m, pointer))
        return 0;
    return CFG_FROM_TIMING | (class->first_buffer_write < s->at ? CFG_FROM_UNKNOWN : 0);
}

static bool load_leaves(simulator *s, spv_id pointer, spv_id type, register_index *out) {
    const type_layout *t = layout_of(&s->globals, type);
    bool is_handle =
        storage_of(s->m, pointer) == StorageClassUniformConstant && !t->width && !t->count;
    register_index address = cfg_leaf_of(s, pointer, 0),
                   origin = cfg_constant(s, 0, origin_by_writes(s, pointer));
    *out = address;
    if (t->leaves > MOST_LEAVES) return false;
    for (uint32_t i = 0; i < t->leaves && !is_handle; i++) {
        step load = access_of_leaf(s, LOAD, address, type, i);
        load.b = origin;
        out[i] = cfg_emit_value(s, load);
    }
    return true;
}

static object *new_object(simulator *s, spv_id id, object_kind kind, uint32_t size) {
    object made = {.id = id, .kind = kind, .size = size};
    uint32_t number = APPEND(s->arena, &s->objects, made);
    if (number == NONE) return NULL;
    s->object_of[id_row(s->m, id)] = number;
    return &ROWS(object, s->objects)[number];
}

static register_index define_pointer(simulator *s, spv_id id, spv_id root) {
    register_index pointer = cfg_constant(s, address_of(s->m, root), 0);
    if (leaf_count_of(s, id) == 1) cfg_define(s, id, &pointer);
    return pointer;
}

static void lower_shared_variable(simulator *s, spv_id id, const type_layout *t) {
    object *found = NULL;
    for (uint32_t i = 1; i < ROW_COUNT(object, s->objects) && t->is_block && !found; i++) {
        object *other = &ROWS(object, s->objects)[i];
        if (other->kind == SHARED &&
            cfg_class_of_pointer(s, other->id) == cfg_class_of_pointer(s, id))
            found = other;
    }
    if (!found && !(found = new_object(s, id, SHARED, 0))) return;
    found->size = most(found->size, t->size ? t->size : LOCAL_BYTES);
    found->is_zeroed |=
        opcode_of(s->m, id) == OpVariable && variable_initializer(s->m, offset_of(s->m, id));
    define_pointer(s, id, found->id);
}

static void lower_own_variable(simulator *s, spv_id id, spv_id type) {
    const type_layout *t = layout_of(&s->globals, type);
    word_offset at = offset_of(s->m, id);
    spv_id initial = opcode_at(s->m, at) == OpVariable ? variable_initializer(s->m, at) : 0;
    uint32_t cells = t->size / t->unit, built_in = s->globals.rows[id_row(s->m, id)];
    register_index leaves[MOST_LEAVES], pointer = define_pointer(s, id, id);
    bool is_kept = cells <= MOST_CELLS && !(initial && t->leaves > LONGEST_INITIALISER);
    if (storage_of(s->m, id) == StorageClassInput)
        is_kept = built_in && t->leaves <= 4 && cells <= MOST_CELLS &&
                  cfg_lower_built_in(s, built_in - 1, t->leaves, leaves);
    register_index first = cfg_new_registers(s, is_kept ? cells : 0);
    object *made = new_object(s, id, is_kept ? OWN : OPAQUE, t->size);
    if (!made || !is_kept) return;
    made->first_cell = first;
    made->shift = lowest_set(t->unit);
    if (storage_of(s->m, id) == StorageClassInput) store_leaves(s, pointer, type, leaves);
    else
        for (uint32_t i = 0; i < t->leaves && initial; i++) {
            scalar leaf = cfg_constant_leaf(&s->globals, initial, i);
            step store = access_of_leaf(s, STORE, pointer, type, i);
            store.b = leaf.is_known
                          ? cfg_constant(s, leaf.bits, leaf.is_default ? CFG_FROM_DEFAULT : 0)
                          : UNKNOWN_VALUE;
            cfg_emit(s, store);
        }
}

static bool holds_settings(const simulator *s, spv_id id, const type_layout *t) {
    if (is_array(t->opcode)) t = layout_of(&s->globals, t->part);
    uint32_t storage = storage_of(s->m, id);
    return storage == StorageClassPushConstant ||
           (storage == StorageClassUniform && !t->is_buffer_block);
}

void cfg_lower_variable(simulator *s, spv_id id) {
    spv_id type = held_type(s->m, id);
    const type_layout *t = layout_of(&s->globals, type);
    uint32_t storage = storage_of(s->m, id);
    bool is_table =
        storage == StorageClassUniformConstant && variable_initializer(s->m, offset_of(s->m, id));
    if (cfg_may_be_shared(s->m, id)) {
        lower_shared_variable(s, id, t);
    } else if (storage == StorageClassFunction || storage == StorageClassPrivate ||
               storage == StorageClassInput || is_table) {
        lower_own_variable(s, id, type);
    } else {
        new_object(s, id,
                   storage == StorageClassOutput ? OPAQUE
                   : holds_settings(s, id, t)    ? SETTINGS
                                                 : BUFFER,
                   0);
        define_pointer(s, id, id);
    }
}

/* A result that the host decides: a kernel's argument, or the size of an image. */
static void lower_setting(simulator *s, spv_id id, register_index *out) {
    new_object(s, id, SETTINGS, 0);
    register_index pointer = cfg_constant(s, address_of(s->m, id), 0);
    for (uint32_t i = 0; i < leaf_count_of(s, id); i++)
        out[i] = cfg_emit_value(s, access_of_leaf(s, LOAD, pointer, type_of(s->m, id), i));
}

void cfg_lower_kernel_parameter(simulator *s, spv_id id) {
    uint32_t storage = storage_of(s->m, id);
    register_index leaves[MOST_LEAVES];
    if (storage == NONE) {
        lower_setting(s, id, leaves);
        cfg_define(s, id, leaves);
        return;
    }
    object_kind kind = storage == StorageClassWorkgroup  ? SHARED
                       : storage == StorageClassFunction ? SETTINGS
                                                         : BUFFER;
    new_object(s, id, kind, most(LOCAL_BYTES, LOCAL_BYTES_EACH * s->size));
    define_pointer(s, id, id);
}

static register_index indexed(simulator *s, register_index base, spv_id index, uint32_t stride,
                              uint32_t count, uint32_t offset) {
    step made = {.kind = INDEX,
                 .a = base,
                 .b = index ? cfg_leaf_of(s, index, 0) : ZERO,
                 .stride = stride,
                 .count = count,
                 .offset = offset,
                 .operation = on_bits(0, index ? scalar_layout(s, index)->width : 32)};
    if (!index && value_in(s, base)->is_constant)
        return cfg_constant(s, value_in(s, base)->bits + offset, value_in(s, base)->origin);
    return cfg_emit_value(s, made);
}

static register_index lower_chain(simulator *s, word_offset at, bool is_untyped, bool has_element) {
    const cfg_module *m = s->m;
    spv_id base = is_untyped ? untyped_chain_base(m, at) : chain_base(m, at);
    spv_id type = is_untyped ? first_operand(m, at) : pointee_of(m, base);
    register_index pointer = cfg_leaf_of(s, base, 0);
    uint32_t offset = 0, units = 0, first = FIRST_INDEX + (uint32_t)is_untyped;
    for (uint32_t i = first; i < length_at(m, at); i++) {
        spv_id index = m->words[at + i];
        const type_layout *t = layout_of(&s->globals, type);
        uint32_t stride = t->stride, count = t->count;
        if (has_element && i == first) {
            stride = layout_of_value(s, base)->stride;
            if (!stride) stride = (t->size + t->alignment - 1) / t->alignment * t->alignment;
            count = 0;
        } else {
            bool is_fixed = opcode_of(m, index) == OpConstant &&
                            constant_value(m, offset_of(m, index)) < t->count;
            member_layout member = cfg_member(
                &s->globals, type, is_fixed ? constant_value(m, offset_of(m, index)) : 0);
            type = member.type;
            offset += member.offset;
            if (is_fixed) continue;
        }
        units |= stride | offset;
        pointer = indexed(s, pointer, index, stride, count, offset);
        offset = 0;
    }
    cfg_class_of_pointer(s, base)->units |= units | offset;
    return offset ? indexed(s, pointer, 0, 0, 0, offset) : pointer;
}

static uint32_t atomic_code(uint32_t opcode) {
    switch (opcode) {
    case OpAtomicIIncrement:
    case OpAtomicIAdd: return OpIAdd;
    case OpAtomicIDecrement:
    case OpAtomicISub: return OpISub;
    case OpAtomicSMin: return EXTENDED + GlslSMin;
    case OpAtomicUMin: return EXTENDED + GlslUMin;
    case OpAtomicSMax: return EXTENDED + GlslSMax;
    case OpAtomicUMax: return EXTENDED + GlslUMax;
    case OpAtomicAnd: return OpBitwiseAnd;
    case OpAtomicOr: return OpBitwiseOr;
    case OpAtomicXor: return OpBitwiseXor;
    case OpAtomicFAddEXT: return OpFAdd;
    case OpAtomicFMinEXT: return EXTENDED + GlslFMin;
    case OpAtomicFMaxEXT: return EXTENDED + GlslFMax;
    case OpAtomicLoad: return OpUConvert;
    case OpAtomicCompareExchangeWeak:
    case OpAtomicCompareExchange: return OpAtomicCompareExchange;
    default: return OpAtomicExchange;
    }
}

static bool lower_atomic(simulator *s, word_offset at, spv_id pointer, register_index *out) {
    const cfg_module *m = s->m;
    uint32_t opcode = opcode_at(m, at), code = atomic_code(opcode);
    spv_id operand = opcode == OpAtomicStore           ? atomic_store_value(m, at)
                     : code == OpAtomicCompareExchange ? exchanged_value(m, at)
                                                       : atomic_value(m, at);
    spv_id type = opcode == OpAtomicStore ? type_of(m, operand) : result_type(m, at);
    step made = access_of_leaf(s, ATOMIC, cfg_leaf_of(s, pointer, 0), type, 0);
    if (layout_of(&s->globals, type)->leaves != 1) {
        cfg_emit(s, (step){.kind = BLUR, .a = made.a});
        return opcode == OpAtomicStore;
    }
    made.operation.code = (uint16_t)code;
    made.b = operand ? cfg_leaf_of(s, operand, 0) : cfg_constant(s, 1, 0);
    if (code == OpAtomicCompareExchange) made.c = cfg_leaf_of(s, exchange_comparator(m, at), 0);
    *out = cfg_emit_value(s, made);
    return true;
}

bool cfg_lower_memory(simulator *s, word_offset at, register_index *out) {
    const cfg_module *m = s->m;
    memory_use use = cfg_memory_use(m, at);
    switch (opcode_at(m, at)) {
    case OpAccessChain:
    case OpInBoundsAccessChain: *out = lower_chain(s, at, false, false); return true;
    case OpPtrAccessChain:
    case OpInBoundsPtrAccessChain: *out = lower_chain(s, at, false, true); return true;
    case OpUntypedAccessChainKHR:
    case OpUntypedInBoundsAccessChainKHR: *out = lower_chain(s, at, true, false); return true;
    case OpUntypedPtrAccessChainKHR:
    case OpUntypedInBoundsPtrAccessChainKHR: *out = lower_chain(s, at, true, true); return true;
    case OpArrayLength:
    case OpImageQuerySize:
    case OpImageQuerySizeLod: lower_setting(s, result_id(m, at), out); return true;
    case OpLoad: return load_leaves(s, use.pointer, result_type(m, at), out);
    case OpStore:
        for (uint32_t i = 0; i < leaf_count_of(s, store_object(m, at)); i++)
            out[i] = cfg_leaf_of(s, store_object(m, at), i);
        store_leaves(s, cfg_leaf_of(s, use.pointer, 0), type_of(m, store_object(m, at)), out);
        return true;
    case OpCopyMemory:
        load_leaves(s, copy_source(m, at), pointee_of(m, use.pointer), out);
        store_leaves(s, cfg_leaf_of(s, use.pointer, 0), pointee_of(m, use.pointer), out);
        return true;
    case OpCooperativeMatrixLoadKHR: return false;
    case OpCooperativeMatrixStoreKHR:
        cfg_emit(s, (step){.kind = BLUR, .a = cfg_leaf_of(s, use.pointer, 0)});
        return true;
    default: return use.pointer && lower_atomic(s, at, use.pointer, out);
    }
}

/* A scope or semantics that cannot be told is taken to be the strongest. */
static uint64_t known_or(const simulator *s, spv_id id, uint64_t otherwise) {
    scalar found = cfg_constant_leaf(&s->globals, id, 0);
    return found.is_known ? found.bits : otherwise;
}

static uint8_t ordering(const simulator *s, spv_id scope_id, spv_id semantics) {
    uint64_t scope = known_or(s, scope_id, ScopeWorkgroup);
    if (!(known_or(s, semantics, NONE) & MemorySemanticsWorkgroupMemory) ||
        scope == ScopeInvocation)
        return 0;
    return scope == ScopeSubgroup ? ORDERS_SUBGROUP : ORDERS_SUBGROUP | ORDERS_WORKGROUP;
}

void cfg_lower_barrier(simulator *s, word_offset at) {
    const cfg_module *m = s->m;
    uint8_t mode = ORDERS_SUBGROUP | ORDERS_WORKGROUP | WAITS_FOR_SUBGROUP | WAITS_FOR_WORKGROUP;
    if (opcode_at(m, at) == OpMemoryBarrier) {
        mode = ordering(s, fence_scope(m, at), fence_semantics(m, at));
    } else if (opcode_at(m, at) == OpControlBarrier) {
        mode = ordering(s, barrier_memory(m, at), barrier_semantics(m, at)) | WAITS_FOR_SUBGROUP;
        if (known_or(s, barrier_scope(m, at), ScopeWorkgroup) != ScopeSubgroup)
            mode |= WAITS_FOR_WORKGROUP;
    }
    s->has_subgroup_barrier |= mode & WAITS_FOR_SUBGROUP && !(mode & WAITS_FOR_WORKGROUP);
    cfg_emit(s, (step){.kind = BARRIER, .mode = mode});
}

static uint8_t atomic_ordering(const simulator *s, word_offset at) {
    spv_id id = opcode_at(s->m, at) == OpAtomicStore ? atomic_store_semantics(s->m, at)
                                                     : atomic_semantics(s->m, at);
    uint64_t semantics = known_or(s, id, NONE),
             both = MemorySemanticsAcquireRelease | MemorySemanticsSequentiallyConsistent;
    return (uint8_t)((semantics & (MemorySemanticsAcquire | both) ? ACQUIRES : 0) |
                     (semantics & (MemorySemanticsRelease | both) ? RELEASES : 0));
}

/* A cooperative matrix is rows of bytes, a stride apart. Returns whether it is modelled. */
static bool shape_matrix(simulator *s, word_offset at, spv_id pointer, cfg_site *site,
                         step *access) {
    const cfg_module *m = s->m;
    bool loads = site->kind == CFG_READS;
    word_offset type = offset_of(m, loads ? result_type(m, at) : type_of(m, store_object(m, at)));
    uint64_t layout =
        known_or(s, loads ? matrix_load_layout(m, at) : matrix_store_layout(m, at), NONE);
    uint64_t rows = known_or(s, matrix_rows(m, type), 0),
             columns = known_or(s, matrix_columns(m, type), 0);
    const type_layout *pointee = layout_of(&s->globals, pointee_of(m, pointer));
    spv_id stride = loads ? matrix_load_stride(m, at) : matrix_store_stride(m, at);
    if (layout > MATRIX_BY_COLUMNS || rows - 1 >= 256 || columns - 1 >= 256 || !stride ||
        known_or(s, matrix_scope(m, type), 0) != ScopeSubgroup)
        return false;
    site->rows = (uint32_t)(layout == MATRIX_BY_COLUMNS ? columns : rows);
    site->bytes = (uint32_t)(layout == MATRIX_BY_COLUMNS ? rows : columns) *
                  least(layout_of(&s->globals, element_type(m, type))->size, 8);
    access->stride = is_array(pointee->opcode) ? pointee->stride : pointee->size;
    access->c = cfg_leaf_of(s, stride, 0);
    return true;
}

static void add_site(simulator *s, word_offset at, memory_use use) {
    const cfg_module *m = s->m;
    uint32_t opcode = opcode_at(m, at);
    if (!cfg_may_be_shared(m, use.pointer)) return;
    spv_id type = opcode == OpStore                      ? type_of(m, store_object(m, at))
                  : form_of(opcode).traits & TRAIT_TYPED ? result_type(m, at)
                                                         : pointee_of(m, use.pointer);
    cfg_site site = {.at = at,
                     .kind = use.kind,
                     .bytes = layout_of(&s->globals, type)->size,
                     .must_be_defined = (s->wanted[at] & IS_SURELY_USED) != 0,
                     .is_unrecorded = (s->wanted[at] & IS_UNRECORDED) != 0};
    step access = {.kind = ACCESS, .a = cfg_leaf_of(s, use.pointer, 0)};
    if (use.kind >= CFG_READS_ATOMICALLY) access.mode = atomic_ordering(s, at);
    if ((opcode == OpCooperativeMatrixLoadKHR || opcode == OpCooperativeMatrixStoreKHR) &&
        !shape_matrix(s, at, use.pointer, &site, &access)) {
        s->unmodelled = at;
        access.a = UNKNOWN_VALUE;
    }
    site.initialises = opcode == OpAtomicStore || opcode == OpAtomicExchange;
    site.has_value = use.kind == CFG_WRITES && s->wanted[at] & WANTS_VALUE;
    s->compares_values |= site.has_value;
    if (site.has_value) access.b = cfg_digest(s, ZERO, store_object(m, at)); /* or its source */
    cfg_class_of_pointer(s, use.pointer)->units |= site.bytes | access.stride;
    access.count = APPEND(s->arena, &s->sites, site);
    s->is_too_large |= access.count >= MOST_SITES;
    cfg_emit(s, access);
}

void cfg_lower_site(simulator *s, word_offset at) {
    if (opcode_at(s->m, at) == OpCopyMemory)
        add_site(s, at, (memory_use){copy_source(s->m, at), CFG_READS});
    add_site(s, at, cfg_memory_use(s->m, at));
}
