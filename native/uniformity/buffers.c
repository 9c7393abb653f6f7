/* Loads of one address that can differ, because others write there in the meantime.

   That is so for volatile memory; for workgroup memory that invocations can hand to each other by
   release and acquire; and for a word of a buffer or an image that every workgroup reads while this
   very shader writes there. A word that is picked by the workgroup is taken to have one owner, so
   that its barriers order the accesses. */
#include "uniformity/analysis.h"

/* The key of a WRITTEN node. A buffer that is reached by its address is known only by its type. */
typedef struct {
    uint32_t buffer, member;
} key;

/* In a key: a buffer that a helper's parameter or a cast hides; all members, or one that is not
   known; and, beside the key of each write, some buffer and some member. */
enum { HIDDEN = 0, SOME = INT32_MAX };

static key key_of(const analysis *u, spv_id pointer) {
    const cfg_module *m = u->m;
    buffer_place where = cfg_place_in_buffer(m, pointer);
    word_offset root = offset_of(m, where.root);
    key found = {where.root, NONE};
    if (storage_of(m, pointer) == StorageClassPhysicalStorageBuffer)
        found.buffer = type_of(m, where.root);
    else if (root >= m->functions[0].start && (opcode_at(m, root) != OpFunctionParameter ||
                                               u->first_call[cfg_function_at(m, root)] != NONE))
        return (key){HIDDEN, NONE};
    if (storage_of(m, where.root) == StorageClassUniformConstant ||
        !cfg_read_constant(m, where.member, &found.member))
        found.member = NONE;
    return found;
}

/* The pointer from which an image was loaded, or 0. */
static spv_id image_pointer(const cfg_module *m, spv_id image) {
    word_offset at = offset_of(m, image);
    return opcode_at(m, at) == OpLoad ? load_pointer(m, at) : 0;
}

/* The pointer that an instruction reads through, if its result can be uniform; else 0. */
static spv_id read_pointer(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpLoad || opcode == OpCooperativeVectorLoadNV) return load_pointer(m, at);
    if (opcode != OpExtInst) return opcode == OpCopyMemory ? copy_source(m, at) : 0;
    FOR_OPERANDS(id, m, at)
        if (storage_of(m, id) != NONE) return id; /* as vloadn does */
    return 0;
}

static bool acquires_workgroup_memory(const cfg_module *m, spv_id semantics) {
    enum {
        ACQUIRES = MemorySemanticsAcquire | MemorySemanticsAcquireRelease |
        MemorySemanticsSequentiallyConsistent
    };
    uint32_t bits;
    return cfg_read_constant(m, semantics, &bits) && bits & ACQUIRES &&
           bits & MemorySemanticsWorkgroupMemory;
}

/* It takes an atomic that acquires; or any atomic, and a fence that belongs to no barrier. */
static bool can_hand_over(const analysis *u) {
    const cfg_module *m = u->m;
    bool has_atomic = false, has_lone_fence = false, is_fence_open = false, follows_barrier = false;
    FOR_CODE(at, u) {
        uint32_t opcode = opcode_at(m, at);
        if (opcode == OpMemoryBarrier)
            is_fence_open |=
                !follows_barrier && acquires_workgroup_memory(m, fence_semantics(m, at));
        if (opcode == OpMemoryBarrier || opcode == OpLine || opcode == OpExtInst) continue;
        follows_barrier = opcode == OpControlBarrier;
        has_lone_fence |= is_fence_open && !follows_barrier;
        is_fence_open = false;
        if (!is_atomic(opcode) || opcode == OpAtomicStore) continue;
        if (acquires_workgroup_memory(m, atomic_semantics(m, at))) return true;
        has_atomic = true;
    }
    return has_atomic && has_lone_fence;
}

static void find_writes(analysis *u) {
    const cfg_module *m = u->m;
    u->knows_writes = true;
    u->hands_over = can_hand_over(u);
    FOR_CODE(at, u) {
        bool is_texel = opcode_at(m, at) == OpImageWrite;
        spv_id pointer = is_texel ? image_pointer(m, m->words[at + 1]) : cfg_written_pointer(m, at);
        uint32_t storage = storage_of(m, pointer);
        if (!is_texel && storage != StorageClassImage && !is_buffer_storage(storage)) continue;
        key written = key_of(u, pointer);
        uint32_t is_image = !is_buffer_storage(storage);
        cfg_node_for(u, WRITTEN, written.buffer, written.member, is_image);
        cfg_node_for(u, WRITTEN, written.buffer, SOME, is_image);
        cfg_node_for(u, WRITTEN, SOME, SOME, is_image);
    }
}

static bool is_written(const analysis *u, key read, bool is_image) {
    if (read.buffer == HIDDEN) return cfg_find_node(u, WRITTEN, SOME, SOME, is_image);
    return cfg_find_node(u, WRITTEN, read.buffer, read.member == NONE ? SOME : read.member,
                         is_image) ||
           cfg_find_node(u, WRITTEN, read.buffer, NONE, is_image) ||
           cfg_find_node(u, WRITTEN, HIDDEN, NONE, is_image);
}

/* Whether a read is of a place that this shader writes, and that all workgroups pick alike. */
static bool is_contended(analysis *u, word_offset read, spv_id pointer, bool is_image) {
    if (!u->knows_writes) find_writes(u);
    return is_written(u, key_of(u, pointer), is_image) && !cfg_has_operand_per_workgroup(u, read);
}

static bool may_texel_change(analysis *u, word_offset at) {
    enum { READ_OPERANDS = 5, VOLATILE_TEXEL = 0x800 };
    spv_id pointer = image_pointer(u->m, first_operand(u->m, at));
    return word_at(u->m, at, READ_OPERANDS) & VOLATILE_TEXEL ||
           marks_of(u, cfg_place_in_buffer(u->m, pointer).root) & IS_VOLATILE ||
           is_contended(u, at, pointer, true);
}

bool cfg_may_change_between_reads(analysis *u, uint32_t read) {
    const cfg_module *m = u->m;
    uint32_t opcode = opcode_at(m, read);
    if (opcode == OpImageRead || opcode == OpImageSparseRead) return may_texel_change(u, read);
    spv_id pointer = read_pointer(m, read);
    if (is_workgroup_storage(storage_of(m, pointer))) {
        if (!u->knows_writes) find_writes(u);
        return u->hands_over;
    }
    if (!is_buffer_storage(storage_of(m, pointer))) return false;
    spv_id root = cfg_place_in_buffer(m, pointer).root;
    uint32_t block = pointee_of(m, root),
             operands = opcode == OpLoad                      ? word_at(m, read, LOAD_POINTER + 1)
                        : opcode == OpCopyMemory              ? word_at(m, read, COPY_SOURCE + 1)
                        : opcode == OpCooperativeVectorLoadNV ? word_at(m, read, LOAD_POINTER + 2)
                                                              : 0;
    if (is_array(opcode_of(m, block))) block = element_type(m, offset_of(m, block));
    return operands & MemoryAccessVolatile ||
           (marks_of(u, root) | marks_of(u, block)) & IS_VOLATILE ||
           is_contended(u, read, pointer, false);
}
