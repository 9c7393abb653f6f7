/* Which descriptor an access goes through, and which capability lets that vary. */
#include "uniformity/analysis.h"

enum { LONGEST_CHAIN = 64, STORAGE_IMAGE = 2 /* OpTypeImage's Sampled operand */ };

static uint32_t marks(const cfg_module *m, spv_id id) {
    return m->own->declared->marks[id_row(m, id)];
}

/* Whether a variable or a parameter is an array of descriptors, and no array within one buffer. */
static bool holds_descriptors(const cfg_module *m, spv_id root) {
    word_offset at = offset_of(m, root);
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpVariable || opcode == OpUntypedVariableKHR) return is_descriptor_array(m, at);
    spv_id pointee = pointee_of(m, root);
    return is_array(opcode_of(m, pointee)) &&
           (storage_of(m, root) == StorageClassUniformConstant ||
            marks(m, element_type(m, offset_of(m, pointee))) & IS_BLOCK);
}

buffer_place cfg_place_in_buffer(const cfg_module *m, spv_id pointer) {
    uint32_t first = 0, second = 0; /* the indices that are nearest to the root so far */
    for (uint32_t steps = 0;; steps++) {
        word_offset at = offset_of(m, pointer);
        uint32_t opcode = opcode_at(m, at);
        uint32_t base =
            opcode == OpUntypedAccessChainKHR || opcode == OpUntypedInBoundsAccessChainKHR
                ? UNTYPED_CHAIN_BASE
                : CHAIN_BASE;
        bool has_indices = is_chain(opcode) || base == UNTYPED_CHAIN_BASE;
        if (!has_indices && opcode != OpCopyObject && opcode != OpImageTexelPointer &&
            opcode != OpPtrAccessChain && opcode != OpInBoundsPtrAccessChain &&
            opcode != OpRawAccessChainNV)
            break;
        if (steps == LONGEST_CHAIN) {
            note_cap(m, CFG_CAP_POINTER_CHAIN, at);
            break;
        }
        if (has_indices && word_at(m, at, base + 1)) {
            second = word_at(m, at, base + 2) ? m->words[at + base + 2] : first;
            first = m->words[at + base + 1];
        }
        pointer = m->words[at + base];
    }
    if (holds_descriptors(m, pointer)) return (buffer_place){pointer, first, second};
    return (buffer_place){pointer, 0, first};
}

/* Whether a select or a phi chooses among pointers into one buffer. */
static bool stays_in_buffer(const cfg_module *m, word_offset at, uint32_t first, uint32_t step) {
    buffer_place only = {0};
    for (uint32_t i = first; i < length_at(m, at); i += step) {
        buffer_place each = cfg_place_in_buffer(m, m->words[at + i]);
        if (each.root == m->words[at + RESULT_ID] || opcode_of(m, each.root) == OpConstantNull)
            continue;
        if (only.root && (only.root != each.root || only.index != each.index)) return false;
        only = each;
    }
    return true;
}

static void on_descriptors(analysis *u, uint32_t n, word_offset at, uint32_t first, uint32_t step) {
    block_index block = cfg_block_at(u->m, at);
    for (uint32_t i = first; i < length_at(u->m, at); i += step)
        cfg_depend(u, n, cfg_node_for(u, DESCRIPTOR, u->m->words[at + i], block, 0), AS_IT_IS);
}

/* Only the choice of the descriptor counts, and no index within a buffer. */
void cfg_expand_descriptor(analysis *u, uint32_t n, spv_id pointer, block_index block) {
    const cfg_module *m = u->m;
    buffer_place where = cfg_place_in_buffer(m, pointer);
    const cfg_definition *root = definition_of(m, where.root);
    word_offset at = root->offset;
    uint32_t opcode = opcode_at(m, at);
    if (block != NONE) cfg_use(u, n, where.index, EVERY_LEAF, block, AS_IT_IS);
    if (opcode == OpFunctionParameter) {
        uint32_t function = cfg_function_at(m, at);
        /* All uses of a parameter share one node, which has no block and only its callers' edges.
         */
        if (block != NONE)
            cfg_depend(u, n, cfg_node_for(u, DESCRIPTOR, where.root, NONE, 0), AS_IT_IS);
        else if (function != NONE) cfg_depend_on_callers(u, n, function);
    } else if (!can_run(u, root->block)) {
        return;
    } else if (opcode == OpSelect) {
        on_descriptors(u, n, at, SELECT_CONDITION + 1, 1);
        if (!stays_in_buffer(m, at, SELECT_CONDITION + 1, 1))
            cfg_use(u, n, m->words[at + SELECT_CONDITION], EVERY_LEAF, block, AS_IT_IS);
    } else if (opcode == OpPhi) {
        on_descriptors(u, n, at, FIRST_PHI_PAIR, 2);
        if (stays_in_buffer(m, at, FIRST_PHI_PAIR, 2)) return;
        depend_on(u, n, JOIN, root->block, 0);
        cfg_depend_on_iterations(u, n, root->block, block, AS_IT_IS);
    } else { /* it was loaded or returned, so any part of it may be the choice of a buffer */
        cfg_use(u, n, where.root, EVERY_LEAF, block, AS_IT_IS);
    }
}

static uint32_t image_capability(const cfg_module *m, uint32_t image) {
    uint32_t dim = image_dim(m, offset_of(m, image));
    bool is_storage = image_sampled(m, offset_of(m, image)) == STORAGE_IMAGE;
    if (dim == DimSubpassData) return CapabilityInputAttachmentArrayNonUniformIndexing;
    if (dim == DimBuffer)
        return is_storage ? CapabilityStorageTexelBufferArrayNonUniformIndexing
                          : CapabilityUniformTexelBufferArrayNonUniformIndexing;
    return is_storage ? CapabilityStorageImageArrayNonUniformIndexing
                      : CapabilitySampledImageArrayNonUniformIndexing;
}

uint32_t cfg_indexing_capability(cfg_module *m, spv_id operand) {
    if (!cfg_read_declarations(m)) return 0;
    spv_id root = cfg_place_in_buffer(m, operand).root;
    uint32_t storage = storage_of(m, root);
    spv_id type = storage == NONE ? type_of(m, root) : pointee_of(m, root);
    if (is_array(opcode_of(m, type))) type = element_type(m, offset_of(m, type));
    if (opcode_of(m, type) == OpTypeSampledImage) type = sampled_image_type(m, offset_of(m, type));
    if (opcode_of(m, type) == OpTypeTensorARM)
        return CapabilityStorageTensorArrayNonUniformIndexingARM;
    if (opcode_of(m, type) == OpTypeImage) return image_capability(m, type);
    if (storage == StorageClassStorageBuffer || marks(m, type) & IS_BUFFER_BLOCK)
        return CapabilityStorageBufferArrayNonUniformIndexing;
    return storage == StorageClassUniform ? CapabilityUniformBufferArrayNonUniformIndexing : 0;
}
