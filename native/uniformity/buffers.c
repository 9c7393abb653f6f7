/* Loads of one address that can differ, because others write there in the meantime.

   That is so for volatile memory, and for a word of a buffer that every workgroup reads while this
   very shader writes to its member. A word that is picked by the workgroup or by data is taken to
   have one owner, so that its barriers order the accesses. */
#include "uniformity/analysis.h"

enum { MOST_STEPS = 32 };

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

static spv_id written_pointer(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpStore || opcode == OpCopyMemory || opcode == OpAtomicStore)
        return m->words[at + STORE_POINTER];
    return form_of(opcode).role == ROLE_SOURCE && opcode != OpAtomicLoad ? load_pointer(m, at) : 0;
}

static void find_writes(analysis *u) {
    const cfg_module *m = u->m;
    u->knows_writes = true;
    for (uint32_t i = 0; i < u->order_count; i++) {
        const cfg_function *f = &m->functions[u->order[i]];
        for (word_offset at = f->start; at < f->end; at += length_at(m, at)) {
            spv_id pointer = written_pointer(m, at);
            if (!pointer || !is_buffer(storage_of(m, pointer))) continue;
            key written = key_of(m, pointer);
            cfg_node_for(u, WRITTEN, written.buffer, written.member, 0);
        }
    }
}

/* Whether a pointer is computed from constants, parameters of a kernel and constant memory.
   Of a long computation only the last steps are read, which errs towards a warning. */
static bool is_same_in_all_workgroups(const analysis *u, spv_id pointer) {
    const cfg_module *m = u->m;
    const cfg_list *uses = &m->tables.uses;
    uint32_t pending[MOST_STEPS] = {pointer}, count = 1;
    for (uint32_t i = 0; i < count; i++) {
        word_offset at = offset_of(m, pending[i]);
        uint32_t opcode = opcode_at(m, at);
        uint32_t storage = opcode == OpLoad ? storage_of(m, m->words[at + LOAD_POINTER]) : NONE;
        if (at < m->functions[0].start) continue;
        if (opcode == OpFunctionParameter && !u->is_shader && is_buffer(storage_of(m, pending[i])))
            continue;
        if (!cfg_is_pure(opcode) && storage != StorageClassPushConstant &&
            storage != StorageClassUniform)
            return false;
        uint32_t end = at + length_at(m, at);
        for (uint32_t k = first_use(m, at + RESULT_ID); k < uses->count && uses->items[k] < end;
             k++)
            if (count < MOST_STEPS) pending[count++] = m->words[uses->items[k]];
    }
    return true;
}

static bool reads_volatile_texel(const analysis *u, word_offset at) {
    enum { READ_OPERANDS = 5, VOLATILE_TEXEL = 0x800 };
    const cfg_module *m = u->m;
    word_offset image = offset_of(m, first_operand(m, at));
    spv_id variable =
        opcode_at(m, image) == OpLoad ? cfg_place_in_buffer(m, load_pointer(m, image)).root : 0;
    return word_at(m, at, READ_OPERANDS) & VOLATILE_TEXEL || marks_of(u, variable) & IS_VOLATILE;
}

bool cfg_may_change_between_reads(analysis *u, uint32_t read) {
    const cfg_module *m = u->m;
    uint32_t opcode = opcode_at(m, read);
    if (opcode == OpImageRead || opcode == OpImageSparseRead) return reads_volatile_texel(u, read);
    if (opcode != OpLoad && opcode != OpCopyMemory) return false;
    uint32_t position = opcode == OpLoad ? LOAD_POINTER : COPY_SOURCE;
    spv_id pointer = m->words[read + position];
    if (!is_buffer(storage_of(m, pointer))) return false;
    spv_id root = cfg_place_in_buffer(m, pointer).root;
    uint32_t block = pointee_of(m, root);
    if (is_array(opcode_of(m, block))) block = element_type(m, offset_of(m, block));
    if (word_at(m, read, position + 1) & MemoryAccessVolatile ||
        (marks_of(u, root) | marks_of(u, block)) & IS_VOLATILE)
        return true;
    if (!is_same_in_all_workgroups(u, pointer)) return false;
    if (!u->knows_writes) find_writes(u);
    key wanted = key_of(m, pointer);
    return cfg_find_node(u, WRITTEN, wanted.buffer, wanted.member, 0) ||
           cfg_find_node(u, WRITTEN, wanted.buffer, NONE, 0);
}
