/* The instructions that can tell which invocations run them together. */
#include "uniformity/analysis.h"

/* With AMD's capability, a gather that is given no level of detail takes an implicit one. */
bool cfg_takes_derivative(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at);
    bool is_longer = opcode == OpImageSampleFootprintNV || opcode == OpImageGatherQCOM;
    uint32_t mask = word_at(m, at, is_longer ? FOOTPRINT_OPERANDS : GATHER_OPERANDS);
    if (mask & (ImageOperandsLod | ImageOperandsGrad)) return false;
    return mask & ImageOperandsBias || opcode == OpImageSampleFootprintNV ||
           m->own->declared->has_implicit_gathers;
}

/* The cooperative matrix that an instruction works on as a whole. Moving one between registers,
   or picking an element, is what optimisers make of legal accesses, and is passed over. */
spv_id cfg_matrix_type_at(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at);
    spv_id type;
    bool is_typed = form_of(opcode).traits & TRAIT_TYPED;
    if (is_typed && !is_matrix_type(m, m->words[at + RESULT_TYPE])) return 0;
    switch (opcode) {
    case OpPhi:
    case OpUndef:
    case OpCopyObject:
    case OpSelect:
    case OpCompositeInsert:
    case OpCompositeExtract:
    case OpFunctionCall: return 0;
    case OpStore:
    case OpCooperativeMatrixStoreKHR:
    case OpCooperativeMatrixStoreNV:
    case OpCooperativeMatrixStoreTensorNV: type = type_of(m, m->words[at + STORE_OBJECT]); break;
    default: return is_typed ? m->words[at + RESULT_TYPE] : 0;
    }
    return is_matrix_type(m, type) ? type : 0;
}

/* What the grammar or the table does not know may be convergent too. */
static bool is_convergent(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at);
    if (!form_of(opcode).traits || cfg_is_convergent(opcode)) return true;
    if (form_of(opcode).role == ROLE_GATHER) return cfg_takes_derivative(m, at);
    if (opcode == OpExtInst && !cfg_is_debug_info(m, extended_set(m, at)) &&
        !cfg_is_ordinary_extended(m, at))
        return true;
    return m->own->has_matrices && cfg_matrix_type_at(m, at);
}

uint32_t cfg_list_convergent(cfg_module *m, word_offset *offsets) {
    const cfg_list *all = &m->tables.instructions;
    uint32_t count = 0, first = m->block_count ? lower_bound(all, m->blocks[0].start) : all->count;
    for (uint32_t i = first; i < all->count && cfg_read_declarations(m); i++)
        if (is_convergent(m, all->items[i])) offsets[count++] = all->items[i];
    return count;
}
