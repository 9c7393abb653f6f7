/* The proof's part on new ids that stand in for old ones. prover.h has the argument. */
#include <stdlib.h>

#include "proof/prover.h"

static block_index block_defining(const cfg_module *m, spv_id id) {
    return definition_of(m, id)->block;
}

/* Assumes that `new` replaces `old`, and likewise for its new operands. The second pass verifies
 * this. */
static void assume_stands_for(prover *p, uint32_t new, uint32_t old) {
    const cfg_module *m = p->new.m;
    for (p->stack.count = 0;;
         old = p->stack.items[--p->stack.count], new = p->stack.items[--p->stack.count]) {
        word_offset at = offset_of(m, new);
        uint32_t original = offset_of(p->old.m, old);
        if (is_new(p, new) && block_defining(m, new) != NONE && !p->stands_for[id_row(m, new)]) {
            p->stands_for[id_row(m, new)] = old;
            p->has_new_values = true;
            push(p->arena, &p->out.stand_ins, new);
            push(p->arena, &p->out.stand_ins, old);
            bool is_phi = opcode_at(m, at) == OpPhi;
            uint32_t length =
                is_phi || m->words[at] == p->old.m->words[original] ? length_at(m, at) : 0;
            for (uint32_t i = FIRST_OPERAND; i < length && cfg_reserve(p->arena, &p->stack, 2);
                 i += 1u + is_phi) {
                uint32_t meant = is_phi ? old : p->old.m->words[original + i];
                if (m->words[at + i] == meant) continue;
                push(p->arena, &p->stack, m->words[at + i]);
                push(p->arena, &p->stack, meant);
            }
        }
        if (!p->stack.count) return;
    }
}

/* In the order of the layout, so that a phi of such phis finds them done. */
void cfg_find_sole_values(prover *p) {
    const cfg_module *m = p->old.m;
    for (uint32_t i = 0; i < m->indexes[CFG_PHIS].count; i++) {
        word_offset at = m->indexes[CFG_PHIS].items[i];
        spv_id phi = result_id(m, at), sole = 0;
        if (!admits(p, phi, CFG_DROPS_PHI) || offset_of(p->new.m, phi)) continue;
        bool is_sole = block_defining(m, phi) != NONE;
        for (uint32_t k = FIRST_PHI_PAIR; is_sole && k < length_at(m, at); k += 2) {
            spv_id value = m->words[at + k], known = p->sole_value[id_row(m, value)];
            if (value == phi || opcode_of(m, value) == OpUndef) continue;
            is_sole = !sole || sole == (known ? known : value);
            sole = known ? known : value;
        }
        block_index home = block_defining(m, sole);
        if (is_sole && offset_of(p->new.m, sole) && type_of(m, sole) == result_type(m, at) &&
            (home == NONE || !is_ancestor(m->dominators, block_defining(m, phi), home)))
            p->sole_value[id_row(m, phi)] = sole;
    }
}

/* Whether `new` has the value of `old` at this use. True may be provisional, until
   cfg_are_reads_fresh has looked at the uses that are queued here. */
bool cfg_holds(prover *p, uint32_t new, uint32_t old, block_index block, word_offset old_at,
               word_offset new_at) {
    spv_id sole = p->sole_value[id_row(p->old.m, old)];
    if (sole)
        return new == sole &&
               is_ancestor(p->old.m->dominators, block_defining(p->old.m, old), block);
    if (new == old) return true;
    if (is_cast_selector(p, new)) return false;
    const cfg_module *m = p->new.m;
    const cfg_definition *original = definition_of(p->old.m, old),
                         *stand_in = definition_of(m, new);
    uint32_t here = block_of(&p->new, label_at(p->old.m, block));
    if (original->block == NONE || !stand_in->offset || type_of(m, new) != type_of(p->old.m, old))
        return false;
    if (original->block == block &&
        original->offset + length_at(p->old.m, original->offset) <= old_at)
        return false;
    bool dominated_its_use = strictly_dominates(p->old.m, original->block, block);
    if (!dominated_its_use && !admits(p, old, CFG_INVENTS_VALUE)) return false;
    if (stand_in->block == NONE) {
        if (opcode_at(m, stand_in->offset) != OpUndef) return false;
    } else {
        assume_stands_for(p, new, old);
        if (p->stands_for[id_row(m, new)] != old) return false;
        if (opcode_at(m, stand_in->offset) != OpPhi)
            return stand_in->block == here && stand_in->offset < new_at;
        if (!is_ancestor(m->dominators, stand_in->block, here)) return false;
        /* If the phi does not dominate the definition, every path from the definition to this use
         * passes the phi. */
        block_index home = block_of(&p->new, label_at(p->old.m, original->block));
        if (home == NONE || !is_ancestor(m->dominators, stand_in->block, home)) return true;
    }
    uint32_t read[] = {new, old, here, block};
    return APPEND(p->arena, &p->reads, read) != NONE;
}

static bool is_id_operand(const cfg_module *m, word_offset at) {
    uint32_t place = lower_bound(&m->tables.uses, at);
    return place < m->tables.uses.count && m->tables.uses.items[place] == at;
}

static bool are_same_operands(prover *p, word_offset new_at, word_offset old_at, uint32_t first,
                              block_index block, uint32_t place) {
    const uint32_t *new = &p->new.m->words[new_at], *old = &p->old.m->words[old_at];
    if (new[0] != old[0]) return false;
    for (uint32_t i = first; i < old[0] >> 16; i++)
        if (new[i] != old[i] && !(is_id_operand(p->old.m, old_at + i) &&
                                  cfg_holds(p, new[i], old[i], block, place, new_at)))
            return false;
    return true;
}

bool cfg_is_same_instruction(prover *p, word_offset new_at, word_offset old_at, block_index block,
                             uint32_t place) {
    return are_same_operands(p, new_at, old_at, 1, block, place);
}

/* Nothing writes to the memory that handles are loaded from. */
static bool reads_nothing_that_changes(const cfg_module *m, word_offset at) {
    if (opcode_at(m, at) != OpLoad) return cfg_is_pure(opcode_at(m, at));
    spv_id type = offset_of(m, type_of(m, m->words[at + LOAD_POINTER]));
    return length_at(m, type) > 2 && type &&
           m->words[type + POINTER_STORAGE] == StorageClassUniformConstant;
}

bool cfg_is_sound_copy(prover *p, word_offset new_at, block_index block, word_offset old_at) {
    const cfg_module *old = p->old.m;
    const cfg_list *uses = &old->tables.uses;
    p->has_new_values = true;
    if (!p->is_final) return true;
    uint32_t value = p->stands_for[id_row(p->new.m, result_at(p->new.m, new_at))];
    const cfg_definition *original = definition_of(old, value);
    if (!original->offset || !reads_nothing_that_changes(old, original->offset)) return false;
    uint32_t end = original->offset + length_at(old, original->offset);
    for (uint32_t i = lower_bound(uses, original->offset); i < uses->count && uses->items[i] < end;
         i++) {
        const cfg_definition *operand = definition_of(old, old->words[uses->items[i]]);
        bool comes_first =
            operand->block == NONE || strictly_dominates(old, operand->block, original->block) ||
            (operand->block == original->block && operand->offset < original->offset);
        if (!comes_first && !admits(p, value, CFG_INVENTS_VALUE)) return false;
    }
    return are_same_operands(p, new_at, original->offset, FIRST_OPERAND, block, old_at);
}

static int compare_reads(const void *a, const void *b) {
    return memcmp(a, b, 2 * sizeof(uint32_t));
}

/* Going back from a use, the stand-in's phi must come before the definition does. An undefined
   value has no phi, so then the definition must not come at all. */
bool cfg_are_reads_fresh(prover *p, uint32_t *block) {
    const cfg_module *m = p->new.m;
    if (p->reads.count)
        qsort(p->reads.items, p->reads.count / 4, 4 * sizeof(uint32_t), compare_reads);
    for (uint32_t i = 0; i < p->reads.count; i += 4) {
        const uint32_t *read = &p->reads.items[i];
        uint32_t phi = block_defining(m, read[0]);
        block_index home = block_of(&p->new, label_at(p->old.m, block_defining(p->old.m, read[1])));
        if (i == 0 || compare_reads(read, read - 4)) p->stamp++;
        *block = read[3];
        p->stack.count = 0;
        if (read[2] != phi) push(p->arena, &p->stack, read[2]);
        while (p->stack.count) {
            block_index b = p->stack.items[--p->stack.count];
            FOR_EDGES(e, m->predecessors, b) {
                uint32_t parent = m->predecessors.to[e];
                if (!in_tree(m->dominators, parent) || p->new_marks[parent] == p->stamp) continue;
                if (parent == home) return false;
                p->new_marks[parent] = p->stamp;
                if (parent != phi) push(p->arena, &p->stack, parent);
            }
        }
    }
    return true;
}
