/* Which values may differ between workgroups: all that is computed from ids, inputs or atomics.
   This disregards the order of instructions, and takes a variable as a whole. */
#include "uniformity/analysis.h"

enum { MOST_ROUNDS = 8 };

spv_id cfg_written_pointer(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpStore || opcode == OpCopyMemory || opcode == OpAtomicStore ||
        opcode == OpCooperativeMatrixStoreKHR || opcode == OpCooperativeMatrixStoreNV ||
        opcode == OpCooperativeVectorStoreNV)
        return m->words[at + STORE_POINTER];
    return form_of(opcode).role == ROLE_SOURCE && opcode != OpAtomicLoad ? load_pointer(m, at) : 0;
}

static bool has_marked_operand(const analysis *u, word_offset at) {
    FOR_OPERANDS(id, u->m, at)
        if (u->is_per_workgroup[id_row(u->m, id)]) return true;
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
    bool is_resource = is_buffer_storage(storage) || storage == StorageClassImage ||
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
    if (!has_marked_operand(u, at) && !cfg_varies_by_itself(m, at)) return has_new;
    if (opcode == OpReturnValue) return mark(u, result_id(m, m->functions[function].start));
    if (cfg_written_pointer(m, at)) has_new |= mark_variable(u, cfg_written_pointer(m, at));
    return (form_of(opcode).traits & TRAIT_TYPED && mark(u, result_id(m, at))) || has_new;
}

/* What the last round has not reached counts as the same in all, which errs towards a warning. */
static bool mark_all(analysis *u) {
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

bool cfg_has_operand_per_workgroup(analysis *u, word_offset at) {
    return (u->is_per_workgroup || mark_all(u)) && has_marked_operand(u, at);
}
