/* Loads of one address that can differ, because others write there in the meantime.

   That is so for volatile memory; for workgroup memory that invocations can hand to each other by
   release and acquire; and for a word of a buffer or an image that every workgroup reads while this
   very shader writes there. A word that is picked by the workgroup is taken to have one owner, so
   that its barriers order the accesses. */
#include "uniformity/analysis.h"

enum { MOST_ROUNDS = 8 };

#define FOR_CODE(at, u)                                                   \
    for (uint32_t rank_ = 0; rank_ < (u)->order_count; rank_++)           \
        for (word_offset at = (u)->m->functions[(u)->order[rank_]].start; \
             at < (u)->m->functions[(u)->order[rank_]].end; at += length_at((u)->m, at))

static bool is_buffer(uint32_t storage) {
    return storage == StorageClassStorageBuffer || storage == StorageClassUniform ||
           storage == StorageClassPhysicalStorageBuffer || storage == StorageClassCrossWorkgroup;
}

/* The key of a WRITTEN node. A buffer that is reached by its address is known only by its type. */
typedef struct {
    uint32_t buffer, member;
} key;

static key key_of(const cfg_module *m, spv_id pointer) {
    buffer_place where = cfg_place_in_buffer(m, pointer);
    bool is_address = storage_of(m, pointer) == StorageClassPhysicalStorageBuffer;
    key found = {is_address ? type_of(m, where.root) : where.root, NONE};
    if (!cfg_read_constant(m, where.member, &found.member)) found.member = NONE;
    return found;
}

static spv_id image_variable(const cfg_module *m, spv_id image) {
    word_offset at = offset_of(m, image);
    return opcode_at(m, at) == OpLoad ? cfg_place_in_buffer(m, load_pointer(m, at)).root : 0;
}

static spv_id written_pointer(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpStore || opcode == OpCopyMemory || opcode == OpAtomicStore)
        return m->words[at + STORE_POINTER];
    return form_of(opcode).role == ROLE_SOURCE && opcode != OpAtomicLoad ? load_pointer(m, at) : 0;
}

static bool acquires_workgroup_memory(const cfg_module *m, word_offset at) {
    enum {
        ACQUIRES = MemorySemanticsAcquire | MemorySemanticsAcquireRelease |
        MemorySemanticsSequentiallyConsistent
    };
    uint32_t opcode = opcode_at(m, at), bits;
    return opcode >= OpAtomicLoad && opcode <= OpAtomicXor && opcode != OpAtomicStore &&
           cfg_read_constant(m, atomic_semantics(m, at), &bits) && bits & ACQUIRES &&
           bits & MemorySemanticsWorkgroupMemory;
}

static void find_writes(analysis *u) {
    const cfg_module *m = u->m;
    u->knows_writes = true;
    FOR_CODE(at, u) {
        spv_id pointer = written_pointer(m, at);
        u->hands_over |= acquires_workgroup_memory(m, at);
        if (opcode_at(m, at) == OpImageWrite)
            cfg_node_for(u, WRITTEN, image_variable(m, m->words[at + 1]), NONE, 0);
        if (storage_of(m, pointer) == StorageClassImage)
            cfg_node_for(u, WRITTEN, cfg_place_in_buffer(m, pointer).root, NONE, 0);
        if (!pointer || !is_buffer(storage_of(m, pointer))) continue;
        key written = key_of(m, pointer);
        cfg_node_for(u, WRITTEN, written.buffer, written.member, 0);
    }
}

/* Whether an operand of an instruction is marked, or is an input that tells workgroups apart. */
static bool has_own_operand(const analysis *u, word_offset at) {
    const cfg_module *m = u->m;
    const cfg_list *uses = &m->tables.uses;
    for (uint32_t i = first_use(m, at); i < uses->count && uses->items[i] < at + length_at(m, at);
         i++)
        if (u->is_per_workgroup[id_row(m, m->words[uses->items[i]])]) return true;
    return false;
}

/* Returns whether that is new. */
static bool mark(analysis *u, spv_id id) {
    bool *is_marked = &u->is_per_workgroup[id_row(u->m, id)], is_new = !*is_marked;
    return id_row(u->m, id) && (*is_marked = true) && is_new;
}

/* A variable is marked for what it holds. */
static bool mark_variable(analysis *u, spv_id pointer) {
    uint32_t storage = storage_of(u->m, pointer);
    bool is_resource = is_buffer(storage) || storage == StorageClassImage ||
                       storage == StorageClassUniformConstant;
    return storage != NONE && !is_resource && mark(u, cfg_place_in_buffer(u->m, pointer).root);
}

static bool mark_parameters(analysis *u, word_offset call, const cfg_function *callee) {
    const cfg_module *m = u->m;
    bool has_new = false;
    for (word_offset at = callee->start; at < m->blocks[callee->first_block].start;
         at += length_at(m, at)) {
        spv_id parameter = result_id(m, at), argument = argument_for(u, parameter, call);
        if (opcode_at(m, at) != OpFunctionParameter) continue;
        if (u->is_per_workgroup[id_row(m, argument)]) has_new |= mark(u, parameter);
        if (u->is_per_workgroup[id_row(m, parameter)]) has_new |= mark_variable(u, argument);
    }
    return has_new;
}

/* A function is marked for what it returns. */
static bool mark_effects(analysis *u, word_offset at, uint32_t function) {
    const cfg_module *m = u->m;
    uint32_t opcode = opcode_at(m, at), callee = opcode == OpFunctionCall ? callee_of(m, at) : NONE;
    bool has_new = callee != NONE && mark_parameters(u, at, &m->functions[callee]);
    if (!has_own_operand(u, at) && !cfg_varies_by_itself(m, at)) return has_new;
    if (opcode == OpReturnValue) return mark(u, result_id(m, m->functions[function].start));
    if (written_pointer(m, at)) has_new |= mark_variable(u, written_pointer(m, at));
    return (form_of(opcode).traits & TRAIT_TYPED && mark(u, result_id(m, at))) || has_new;
}

/* Marks all that is computed from ids, inputs or atomics. What the last round has not reached
   counts as the same in all workgroups, which errs towards a warning. */
static bool find_own_values(analysis *u) {
    const cfg_module *m = u->m;
    const cfg_declarations *s = u->declared;
    if (!(u->is_per_workgroup = NEW_ZEROS(m->arena, bool, m->own->definition_count))) return false;
    for (uint32_t i = 0; i < s->globals.count; i++) {
        spv_id id = s->globals.items[i];
        uint32_t built_in = marks_of(u, id) & IS_BUILT_IN ? s->numbers[id_row(m, id)] : NONE;
        memory_kind kind = cfg_memory_kind(u, id);
        if (storage_of(m, id) == StorageClassTaskPayloadWorkgroupEXT || kind == VARYING_MEMORY ||
            (kind == INPUT_MEMORY && (built_in == NONE || built_in == BuiltInWorkgroupId ||
                                      cfg_class_of_built_in(built_in) != PER_COMMAND)))
            mark(u, id);
    }
    for (uint32_t round = 0, has_new = true; has_new && round < MOST_ROUNDS; round++) {
        has_new = false;
        FOR_CODE(at, u) has_new |= mark_effects(u, at, u->order[rank_]);
    }
    return true;
}

/* Whether a read is of a place that this shader writes, and that all workgroups pick alike. */
static bool is_contended(analysis *u, word_offset read, key wanted) {
    if (!u->knows_writes) find_writes(u);
    return (cfg_find_node(u, WRITTEN, wanted.buffer, wanted.member, 0) ||
            cfg_find_node(u, WRITTEN, wanted.buffer, NONE, 0)) &&
           (u->is_per_workgroup || find_own_values(u)) && !has_own_operand(u, read);
}

static bool may_texel_change(analysis *u, word_offset at) {
    enum { READ_OPERANDS = 5, VOLATILE_TEXEL = 0x800 };
    spv_id variable = image_variable(u->m, first_operand(u->m, at));
    return word_at(u->m, at, READ_OPERANDS) & VOLATILE_TEXEL ||
           marks_of(u, variable) & IS_VOLATILE || is_contended(u, at, (key){variable, NONE});
}

bool cfg_may_change_between_reads(analysis *u, uint32_t read) {
    const cfg_module *m = u->m;
    uint32_t opcode = opcode_at(m, read);
    if (opcode == OpImageRead || opcode == OpImageSparseRead) return may_texel_change(u, read);
    if (opcode != OpLoad && opcode != OpCopyMemory) return false;
    uint32_t position = opcode == OpLoad ? LOAD_POINTER : COPY_SOURCE;
    spv_id pointer = m->words[read + position];
    if (storage_of(m, pointer) == StorageClassWorkgroup) {
        if (!u->knows_writes) find_writes(u);
        return u->hands_over;
    }
    if (!is_buffer(storage_of(m, pointer))) return false;
    spv_id root = cfg_place_in_buffer(m, pointer).root;
    uint32_t block = pointee_of(m, root);
    if (is_array(opcode_of(m, block))) block = element_type(m, offset_of(m, block));
    if (word_at(m, read, position + 1) & MemoryAccessVolatile ||
        (marks_of(u, root) | marks_of(u, block)) & IS_VOLATILE)
        return true;
    return is_contended(u, read, key_of(m, pointer));
}
