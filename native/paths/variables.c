#include "paths/variables.h"

#include <stdlib.h>

enum { STEPS_EACH = 32, LARGE_MODULE = 1 << 18 };

/* One root in one function. */
typedef struct {
    uint32_t function, next;
    cfg_ssa_variable variable;
} placed;

struct cfg_variables {
    cfg_ssa ssa;
    cfg_budget budget;
    cfg_list *writes; /* by function: sorted keys of a root's row and an offset; row 0 for calls */
    bool *is_listed;  /* by function */
    uint32_t *first_placed; /* by row, from 1 */
    bool *is_aliased;       /* by row: a pointer to it goes where it cannot be followed */
    cfg_list placed;
};

spv_id cfg_root_of(const cfg_module *m, spv_id pointer) {
    for (uint32_t i = 0; i <= LONGEST_CHAIN; i++) {
        word_offset at = offset_of(m, pointer);
        uint32_t opcode = opcode_at(m, at);
        if (opcode == OpVariable) return is_own_storage(variable_storage(m, at)) ? pointer : 0;
        if (opcode == OpFunctionParameter)
            return is_own_storage(storage_of(m, pointer)) ? pointer : 0;
        if (!is_chain(opcode)) break;
        if (i == LONGEST_CHAIN) note_cap(m, CFG_CAP_POINTER_CHAIN, at);
        pointer = chain_base(m, at);
    }
    return 0;
}

static void note_write(cfg_module *m, cfg_list *writes, spv_id root, word_offset at) {
    uint64_t key = (uint64_t)id_row(m, root) << 32 | at;
    APPEND(m->arena, writes, key);
}

/* Whatever is given a pointer may write through it, or, if it makes another, keep it. */
static void note_other_uses(cfg_module *m, cfg_list *writes, word_offset at) {
    uint32_t opcode = opcode_at(m, at);
    bool keeps = opcode == OpConvertPtrToU || opcode == OpReturnValue ||
                 (form_of(opcode).traits & TRAIT_TYPED && storage_of(m, result_id(m, at)) != NONE);
    if (opcode == OpExtInst && cfg_is_debug_info(m, extended_set(m, at))) return;
    FOR_OPERANDS(id, m, at) {
        spv_id root = opcode == OpCopyMemory && id != store_pointer(m, at) ? 0 : cfg_root_of(m, id);
        if (root) note_write(m, writes, root, at);
        if (root && keeps) m->own->variables->is_aliased[id_row(m, root)] = true;
    }
}

static bool may_write_or_keep(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at);
    if (opcode == OpPhi || opcode == OpSelect || opcode == OpCopyObject || opcode == OpBitcast)
        return opcode_of(m, result_type(m, at)) == OpTypePointer;
    if (opcode == OpConvertPtrToU || opcode == OpPtrCastToGeneric || opcode == OpReturnValue)
        return true;
    return opcode != OpLoad && !is_chain(opcode) &&
           (opcode < OpVectorExtractDynamic || opcode > OpBitCount) &&
           (opcode < OpLoopMerge || opcode > OpLifetimeStop) && opcode != OpLine;
}

static void list_writes(cfg_module *m, uint32_t function) {
    struct cfg_variables *v = m->own->variables;
    const cfg_function *f = &m->functions[function];
    cfg_list *writes = &v->writes[function];
    for (word_offset at = f->start; at < f->end; at += length_at(m, at)) {
        uint32_t opcode = opcode_at(m, at);
        if (!may_write_or_keep(m, at)) continue;
        if (opcode == OpFunctionCall) note_write(m, writes, 0, at);
        if (opcode == OpVariable) {
            if (variable_initializer(m, at)) note_write(m, writes, result_id(m, at), at);
        } else if (opcode == OpStore) {
            spv_id root = cfg_root_of(m, store_pointer(m, at));
            if (root) note_write(m, writes, root, at);
            v->is_aliased[id_row(m, cfg_root_of(m, store_object(m, at)))] = true;
        } else {
            note_other_uses(m, writes, at);
        }
    }
    if (writes->count)
        qsort(writes->items, ROW_COUNT(uint64_t, *writes), sizeof(uint64_t), compare_keys);
    v->is_listed[function] = true;
}

static void add_writes(cfg_module *m, uint32_t function, uint32_t row) {
    struct cfg_variables *v = m->own->variables;
    const uint64_t *keys = ROWS(uint64_t, v->writes[function]);
    uint32_t i = 0, count = ROW_COUNT(uint64_t, v->writes[function]);
    BISECT(i, count, middle, keys[middle] >> 32 < row);
    for (; i < count && keys[i] >> 32 == row; i++) {
        word_offset at = (word_offset)keys[i];
        block_index b = cfg_block_at(m, at);
        if (b != NONE && in_tree(m->dominators, b)) cfg_add_write(&v->ssa, b, at, at);
    }
}

static bool begin(cfg_module *m) {
    struct cfg_variables *v = m->own->variables = NEW_ZEROS(m->arena, struct cfg_variables, 1);
    if (!v) return false;
    /* In a very large module the steps for each word are fewer, since each takes memory. */
    v->budget.limit =
        STEPS_EACH * (uint64_t)least(m->word_count, LARGE_MODULE) + m->word_count + 100000;
    v->writes = NEW_ZEROS(m->arena, cfg_list, m->function_count);
    v->is_listed = NEW_ZEROS(m->arena, bool, m->function_count);
    v->first_placed = NEW_ZEROS(m->arena, uint32_t, m->own->definition_count);
    v->is_aliased = NEW_ZEROS(m->arena, bool, m->own->definition_count);
    return cfg_begin_ssa(&v->ssa, m->arena, &m->predecessors, m->block_count, m->dominators,
                         &v->budget);
}

/* A call may write any Private variable. */
static cfg_ssa_variable variable_in(cfg_module *m, spv_id root, uint32_t function) {
    struct cfg_variables *v = m->own->variables;
    uint32_t row = id_row(m, root), first = definition_count(&v->ssa);
    for (uint32_t i = v->first_placed[row]; i;
         i = ROWS(placed, v->placed)[i - 1].next, v->budget.spent++)
        if (ROWS(placed, v->placed)[i - 1].function == function)
            return ROWS(placed, v->placed)[i - 1].variable;
    add_writes(m, function, row);
    if (storage_of(m, root) == StorageClassPrivate) add_writes(m, function, 0);
    placed made = {function, v->first_placed[row], cfg_place_phis(&v->ssa, first)};
    v->first_placed[row] = APPEND(m->arena, &v->placed, made) + 1;
    return made.variable;
}

static bool can_go_on(const cfg_module *m) {
    return !m->arena->has_failed &&
           m->own->variables->budget.spent <= m->own->variables->budget.limit;
}

bool cfg_variables_ran_out(const cfg_module *m) { return m->own->variables && !can_go_on(m); }

static bool find_variable(cfg_module *m, spv_id root, uint32_t function, cfg_ssa_variable *found) {
    if ((!m->own->variables && !begin(m)) || !can_go_on(m)) return false;
    struct cfg_variables *v = m->own->variables;
    if (!v->is_listed[function]) list_writes(m, function);
    if (!id_row(m, root) || v->is_aliased[id_row(m, root)]) return false;
    *found = variable_in(m, root, function);
    return can_go_on(m);
}

cfg_ssa_variable cfg_definitions_of(cfg_module *m, spv_id root, uint32_t function) {
    cfg_ssa_variable found;
    return find_variable(m, root, function, &found) ? found : (cfg_ssa_variable){0, 0};
}

const cfg_ssa_definition *cfg_definition_numbered(const cfg_module *m, uint32_t number) {
    return ssa_definition(&m->own->variables->ssa, number);
}

cfg_write cfg_write_before(cfg_module *m, spv_id root, block_index block, word_offset at) {
    cfg_ssa_variable variable;
    if (block == NONE || !in_tree(m->dominators, block) ||
        !find_variable(m, root, m->blocks[block].function, &variable))
        return (cfg_write){CFG_UNTRACKED, 0, NONE, NONE};
    struct cfg_variables *v = m->own->variables;
    uint32_t number = cfg_reaching_definition(&v->ssa, variable, block, at);
    if (number == NONE) return (cfg_write){CFG_ON_ENTRY, 0, NONE, NONE};
    const cfg_ssa_definition *found = ssa_definition(&v->ssa, number);
    return (cfg_write){found->write == NONE ? CFG_JOIN : CFG_INSTRUCTION, found->position,
                       found->block, number};
}

cfg_write cfg_reaching_write(cfg_module *m, spv_id root, word_offset at) {
    return cfg_write_before(m, root, cfg_block_at(m, at), at);
}
