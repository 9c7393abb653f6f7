/* Reading instructions by their offset, and finding them by their result id. */
#pragma once
#include "cfg_module.h"
#include "decode/grammar.h"
#include "support/digraph.h"

enum { HEADER_VERSION = 1, HEADER_GENERATOR, HEADER_BOUND, HEADER_SCHEMA, HEADER_WORDS };

/* Positions that the grammar does not name. A pair is a phi's, or a switch's on 32 bits. */
enum { PAIR_LABEL = 1, DECORATION_VALUE = 3, CONSTANT_HIGH = 4 };

typedef struct {
    word_offset offset;
    block_index block;
} cfg_definition;

/* What the parts of the core keep about a module, and Python does not see. */
struct cfg_private {
    cfg_definition *definitions; /* by id, or by position in sparse_ids; slot 0 stays empty */
    uint32_t definition_count;
    uint32_t *sparse_ids;
    cfg_graph structural, structural_reversed;
    uint32_t *entries; /* the first block of each function with a body */
    uint32_t entry_count;
    uint32_t *ranked; /* the structurally reachable blocks, by rank */
    uint32_t ranked_count;
    bool *has_overlap; /* by function: a continue construct does not nest with the others */
    bool wants_reconvergence;
    bool has_shared_memory;                 /* a variable of workgroup memory, or a task payload */
    bool has_matrices, chooses_descriptors; /* then any instruction may be a hazard */
    struct cfg_found_hazards *hazards;      /* once they are known */
    struct cfg_declarations *declared;
    struct cfg_screening *screening;
    struct cfg_explored *explored;
    struct cfg_analysed *analysed;   /* by position among the settings */
    word_offset caps[CFG_CAP_COUNT]; /* where each was first reached */
    struct cfg_globals *globals;
    struct cfg_lowered *lowered;
    struct cfg_found_paths *paths;
    bool has_undef, has_own_variables;
    uint8_t *phi_fits; /* by type, once it is asked for */
};

uint32_t cfg_sparse_slot(const cfg_private *own, spv_id id);

/* In a kernel, the last subgroup of a workgroup gives its real size, which may be smaller. */
static inline bool is_size_of_own_subgroup(uint32_t model, uint32_t built_in) {
    return model == ExecutionModelKernel && built_in == BuiltInSubgroupSize;
}

static inline void note_cap(const cfg_module *m, enum cfg_cap cap, word_offset at) {
    if (!m->own->caps[cap]) m->own->caps[cap] = at;
}

static inline bool is_constant(uint32_t opcode) {
    return opcode >= OpConstantTrue && opcode <= OpSpecConstantOp && form_of(opcode).traits;
}

/* Offset 0 holds the magic number, whose low half is no opcode: "no instruction" matches none. */
static inline uint32_t opcode_at(const cfg_module *m, word_offset offset) {
    return m->words[offset] & 0xFFFF;
}

static inline uint32_t length_at(const cfg_module *m, word_offset offset) {
    return m->words[offset] >> 16;
}

/* Word i of the instruction at an offset, or 0 if it has none. */
static inline uint32_t word_at(const cfg_module *m, word_offset at, uint32_t i) {
    return at && i < length_at(m, at) ? m->words[at + i] : 0;
}

static inline cfg_definition *definition_of(const cfg_module *m, spv_id id) {
    const cfg_private *own = m->own;
    if (own->sparse_ids) return &own->definitions[cfg_sparse_slot(own, id)];
    return &own->definitions[id < own->definition_count ? id : 0];
}

static inline word_offset offset_of(const cfg_module *m, spv_id id) {
    return definition_of(m, id)->offset;
}

/* For tables by id, which have `definition_count` rows. Row 0 is that of an undefined id. */
static inline uint32_t id_row(const cfg_module *m, spv_id id) {
    return (uint32_t)(definition_of(m, id) - m->own->definitions);
}

/* The word that holds an instruction's result id, or 0. */
static inline uint32_t result_position(cfg_form form) {
    return form.traits & TRAIT_DEFINES ? 1u + ((form.traits & TRAIT_TYPED) != 0) : 0;
}

/* Records an instruction's result, if it has one. Fails on an id that is out of range or taken. */
static inline bool define(cfg_module *m, word_offset offset, cfg_form form, block_index block) {
    if (!(form.traits & TRAIT_DEFINES)) return true;
    spv_id id = m->words[offset + result_position(form)];
    cfg_definition *definition = definition_of(m, id);
    if (id == 0 || id >= m->words[HEADER_BOUND] || definition->offset) return false;
    *definition = (cfg_definition){offset, block};
    return true;
}

static inline uint32_t opcode_of(const cfg_module *m, spv_id id) {
    return opcode_at(m, offset_of(m, id));
}
