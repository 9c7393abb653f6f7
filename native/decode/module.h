/* A decoded module: its types, values and labels. */
#pragma once
#include "decode/operands.h"

/* header.c, ids.c and scan.c, in the order in which a module is opened. */
bool cfg_read_header(cfg_module *m, const char *bytes, size_t size);
bool cfg_prepare_ids(cfg_module *m);
bool cfg_scan(cfg_module *m);

/* reader.c */
typedef enum { READ_OK, READ_UNKNOWN, READ_MALFORMED } cfg_reading;
cfg_reading cfg_read_operands(cfg_module *m, word_offset offset);
bool cfg_imports(const cfg_module *m, word_offset import, const char *name);
bool cfg_is_metadata(const cfg_module *m, uint32_t set);
bool cfg_is_debug_info(const cfg_module *m, uint32_t set);
enum { DEBUG_SCOPE = 23, DEBUG_NO_SCOPE, DEBUG_DEFINITION = 101, DEBUG_LINE = 103, DEBUG_NO_LINE };
bool cfg_is_ordinary_extended(const cfg_module *m, word_offset offset);
uint32_t cfg_debug_number(const cfg_module *m, word_offset offset);
uint32_t cfg_case_words(const cfg_module *m, word_offset offset);

/* The id of a value's type, or 0. A function has a result type, but is no value. */
static inline spv_id type_of(const cfg_module *m, spv_id id) {
    word_offset offset = offset_of(m, id);
    uint32_t opcode = opcode_at(m, offset);
    return form_of(opcode).traits & TRAIT_TYPED && opcode != OpFunction
               ? m->words[offset + RESULT_TYPE]
               : 0;
}

/* The block that an id labels, if that block is in the given function. */
static inline block_index block_labelled(const cfg_module *m, spv_id id, uint32_t function) {
    const cfg_definition *label = definition_of(m, id);
    if (opcode_at(m, label->offset) != OpLabel || label->block == NONE) return NONE;
    return m->blocks[label->block].function == function ? label->block : NONE;
}

static inline uint32_t function_named(const cfg_module *m, spv_id id) {
    word_offset offset = offset_of(m, id);
    return opcode_at(m, offset) == OpFunction ? cfg_function_at(m, offset) : NONE;
}

/* Where block b's stretch of the table of targets ends. */
static inline uint32_t end_of_targets(const cfg_module *m, block_index b) {
    return b + 1 < m->block_count ? m->blocks[b + 1].first_target : m->tables.targets.count;
}

/* One that a block computes. */
static inline bool is_access_chain(const cfg_module *m, spv_id id) {
    uint32_t opcode = opcode_of(m, id);
    return (opcode == OpAccessChain || opcode == OpInBoundsAccessChain) &&
           definition_of(m, id)->block != NONE;
}

static inline spv_id pointee_of(const cfg_module *m, spv_id pointer) {
    spv_id type = type_of(m, pointer);
    return opcode_of(m, type) == OpTypePointer ? pointer_pointee(m, offset_of(m, type)) : 0;
}

static inline bool is_array(uint32_t opcode) {
    return opcode == OpTypeArray || opcode == OpTypeRuntimeArray;
}

static inline bool is_workgroup_storage(uint32_t storage) {
    return storage == StorageClassWorkgroup || storage == StorageClassTaskPayloadWorkgroupEXT;
}

static inline bool is_buffer_storage(uint32_t storage) {
    return storage == StorageClassStorageBuffer || storage == StorageClassUniform ||
           storage == StorageClassPhysicalStorageBuffer || storage == StorageClassCrossWorkgroup;
}

static inline bool is_atomic(uint32_t code) {
    return (code >= OpAtomicLoad && code <= OpAtomicXor) || code == OpAtomicFAddEXT ||
           code == OpAtomicFMinEXT || code == OpAtomicFMaxEXT;
}

static inline bool is_chain(uint32_t opcode) {
    return opcode == OpAccessChain || opcode == OpInBoundsAccessChain;
}

/* The storage class of a pointer; NONE for any other value. */
static inline uint32_t storage_of(const cfg_module *m, spv_id id) {
    spv_id type = type_of(m, id);
    uint32_t opcode = opcode_of(m, type);
    return opcode == OpTypePointer || opcode == OpTypeUntypedPointerKHR
               ? pointer_storage(m, offset_of(m, type))
               : NONE;
}

static inline bool is_matrix_type(const cfg_module *m, spv_id type) {
    uint32_t opcode = opcode_of(m, type);
    return opcode == OpTypeCooperativeMatrixKHR || opcode == OpTypeCooperativeMatrixNV;
}

static inline bool is_descriptor_array(const cfg_module *m, uint32_t variable) {
    uint32_t storage = m->words[variable + VARIABLE_STORAGE];
    spv_id type = m->words[variable + RESULT_TYPE];
    if (storage != StorageClassUniformConstant && storage != StorageClassUniform &&
        storage != StorageClassStorageBuffer)
        return false;
    bool is_typed = opcode_at(m, variable) == OpVariable;
    return is_array(opcode_of(m, is_typed ? pointer_pointee(m, offset_of(m, type))
                                          : untyped_data_type(m, variable)));
}

static inline block_index block_of_call(const cfg_module *m, word_offset call) {
    return definition_of(m, m->words[call + RESULT_ID])->block;
}

/* The function that a call runs, or NONE if its body is not here. */
static inline uint32_t callee_of(const cfg_module *m, word_offset call) {
    uint32_t f = function_named(m, m->words[call + CALLED_FUNCTION]);
    return f != NONE && m->functions[f].block_count ? f : NONE;
}

/* The position, in the table of uses, of the first at or after an offset. */
static inline uint32_t first_use(const cfg_module *m, word_offset at) {
    return lower_bound(&m->tables.uses, at);
}

/* Whether an instruction can be rematerialised: it is pure, or loads a handle, which nothing
 * writes. */
static inline bool can_rematerialise(const cfg_module *m, word_offset at) {
    if (opcode_at(m, at) != OpLoad) return cfg_is_pure(opcode_at(m, at));
    return storage_of(m, load_pointer(m, at)) == StorageClassUniformConstant;
}

/* The type that a variable holds. */
static inline spv_id held_type(const cfg_module *m, spv_id variable) {
    word_offset at = offset_of(m, variable);
    return opcode_at(m, at) == OpUntypedVariableKHR ? untyped_data_type(m, at)
                                                    : pointee_of(m, variable);
}

/* Each id that an instruction names, its result type included. */
#define FOR_OPERANDS(id, m, at)                                    \
    for (uint32_t use_ = first_use(m, at), id;                     \
         use_ < (m)->tables.uses.count &&                          \
         (m)->tables.uses.items[use_] < (at) + length_at(m, at) && \
         (id = (m)->words[(m)->tables.uses.items[use_]], true);    \
         use_++)

static inline word_offset first_parameter(const cfg_module *m, uint32_t function) {
    return m->functions[function].start + length_at(m, m->functions[function].start);
}

/* Debug lines may stand among the parameters. */
#define FOR_PARAMETERS(at, number, m, function)                                     \
    for (uint32_t at = first_parameter(m, function), number = 0;                    \
         at < (m)->blocks[(m)->functions[function].first_block].start;              \
         number += opcode_at(m, at) == OpFunctionParameter, at += length_at(m, at)) \
        if (opcode_at(m, at) == OpFunctionParameter)

static inline bool has_workgroups(uint32_t model) {
    return model == ExecutionModelGLCompute || model == ExecutionModelKernel ||
           model == ExecutionModelTaskNV || model == ExecutionModelMeshNV ||
           model == ExecutionModelTaskEXT || model == ExecutionModelMeshEXT;
}
