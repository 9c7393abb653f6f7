/* Lists the loops that the rules on hangs should look at: those with no exit that plainly can be
   taken. It may list a loop that ends, and should seldom do so. */
#include "paths/paths.h"

enum { LONGEST_EXIT_PATH = 4, LONGEST_CONDITION = 32 };

typedef struct {
    cfg_module *m;
    block_index header;
    word_offset entry; /* under which constants are worked out */
} loop;

static bool is_inside(const loop *l, block_index b) {
    const cfg_module *m = l->m;
    return b != NONE && is_ancestor(m->dominators, l->header, b) &&
           !is_ancestor(m->structural_dominators, m->nodes[l->header].merge, b);
}

/* Then the other defaults are placeholders too. */
static bool has_placeholder_size(const loop *l) {
    bool is_default = false;
    for (uint32_t axis = 0; axis < 3; axis++) {
        cfg_scalar size = cfg_size_under(l->m, l->entry, axis);
        if (size.bits > 1) return false;
        is_default |= size.is_default;
    }
    return is_default;
}

/* Most constants are plain, and then the module's declarations need not be read. */
static bool read_constant(const loop *l, spv_id id, uint64_t *bits) {
    word_offset at = offset_of(l->m, id);
    uint32_t leaf = 0;
    if (opcode_at(l->m, at) == OpCompositeExtract) {
        leaf = word_at(l->m, at, FIRST_EXTRACTED_INDEX);
        at = offset_of(l->m, id = extract_composite(l->m, at));
    }
    *bits = (uint64_t)word_at(l->m, at, CONSTANT_HIGH) << 32 | constant_value(l->m, at);
    if (opcode_at(l->m, at) == OpConstant || !is_constant(opcode_at(l->m, at)))
        return opcode_at(l->m, at) == OpConstant;
    if (opcode_at(l->m, at) == OpSpecConstant && *bits && !l->m->host.constant_count) return true;
    cfg_scalar found = cfg_constant_under(l->m, l->entry, id, leaf);
    *bits = found.bits;
    return found.is_known && !(found.is_default && !found.bits && has_placeholder_size(l));
}

/* Through a variable that is set once, ahead of the loop. */
static spv_id seen_through(const loop *l, spv_id id) {
    word_offset at = offset_of(l->m, id);
    spv_id pointer = opcode_at(l->m, at) == OpLoad ? load_pointer(l->m, at) : 0;
    if (!pointer || cfg_root_of(l->m, pointer) != pointer) return id;
    cfg_write write = cfg_write_before(l->m, pointer, definition_of(l->m, id)->block, at);
    return write.kind == CFG_INSTRUCTION && opcode_at(l->m, write.at) == OpStore
               ? store_object(l->m, write.at)
               : id;
}

/* Whether an update of a counter changes it. `is_odd` asks that it can come to every value. */
static bool is_moving(const loop *l, spv_id next, bool is_odd) {
    word_offset at = offset_of(l->m, next);
    uint64_t step = 1;
    if (opcode_at(l->m, at) != OpIAdd && opcode_at(l->m, at) != OpISub) return true;
    return !read_constant(l, seen_through(l, second_operand(l->m, at)), &step) ||
           (is_odd ? step % 2 : step);
}

/* The store to a variable in the loop's continue target, which is where most counters get theirs.
 */
static spv_id usual_update(const loop *l, spv_id variable) {
    const cfg_module *m = l->m;
    const cfg_block *block = &m->blocks[m->nodes[l->header].continue_target];
    for (word_offset at = block->start; at < block->end; at += length_at(m, at))
        if (opcode_at(m, at) == OpStore && store_pointer(m, at) == variable)
            return store_object(m, at);
    return 0;
}

static bool is_load_changing(const loop *l, word_offset at, bool is_odd) {
    cfg_module *m = l->m;
    spv_id pointer = load_pointer(m, at), root = cfg_root_of(m, pointer),
           next = root ? usual_update(l, pointer) : 0;
    uint32_t storage = storage_of(m, pointer);
    if (!root) return storage != StorageClassPushConstant && storage != StorageClassInput;
    if (next) return is_moving(l, next, is_odd);
    block_index latch = m->nodes[l->header].latch;
    cfg_write last = cfg_write_before(m, root, latch, m->blocks[latch].end);
    if (last.kind == CFG_UNTRACKED) return true;
    if (!is_inside(l, last.block)) return false;
    return opcode_at(m, last.at) != OpStore || is_moving(l, store_object(m, last.at), is_odd);
}

static bool is_phi_changing(const loop *l, word_offset at, bool is_odd) {
    const cfg_module *m = l->m;
    if (definition_of(m, result_id(m, at))->block != l->header) return true;
    for (uint32_t i = FIRST_PHI_PAIR; i + PAIR_LABEL < length_at(m, at); i += 2)
        if (cfg_block_named(m, m->words[at + i + PAIR_LABEL]) == m->nodes[l->header].latch)
            return m->words[at + i] != result_id(m, at) && is_moving(l, m->words[at + i], is_odd);
    return true;
}

/* The greatest value that an operand can have, by its type or by how it is computed. */
static uint64_t highest(const loop *l, spv_id id) {
    const cfg_module *m = l->m;
    word_offset at = offset_of(m, id);
    uint32_t opcode = opcode_at(m, at);
    uint64_t bits;
    if (opcode == OpBitcast)
        at = offset_of(m, id = first_operand(m, at)), opcode = opcode_at(m, at);
    if ((opcode == OpBitwiseAnd || opcode == OpUMod) &&
        read_constant(l, second_operand(m, at), &bits))
        return bits - (opcode == OpUMod);
    if (opcode == OpUConvert || opcode == OpSConvert) id = first_operand(m, at);
    return low_bits(type_width(m, offset_of(m, type_of(m, id)))) >> (opcode == OpSConvert);
}

/* Whether the bound of a comparison is at or past an end of the other side's range. */
static bool has_extreme_bound(const loop *l, word_offset at) {
    const cfg_module *m = l->m;
    uint32_t opcode = opcode_at(m, at);
    for (uint32_t side = 0; side < 2; side++) {
        spv_id bound = word_at(m, at, FIRST_OPERAND + side),
               other = word_at(m, at, SECOND_OPERAND - side);
        uint64_t bits, top;
        if (opcode_of(m, bound) != OpConstant || !read_constant(l, bound, &bits)) continue;
        top = highest(l, other);
        bool is_at_least = opcode == (side ? OpUGreaterThanEqual : OpULessThanEqual) ||
                           opcode == (side ? OpULessThan : OpUGreaterThan);
        bool is_signed = (opcode - OpUGreaterThan) % 2 && opcode >= OpUGreaterThan;
        if ((!bits && is_at_least) || (bits >= top && !is_signed) ||
            (is_signed && (bits == top / 2 || (bits >= top && top < INT32_MAX))))
            return true;
    }
    return false;
}

static bool is_lock(const cfg_module *m, word_offset at) {
    uint32_t opcode = opcode_at(m, at);
    spv_id value = opcode == OpAtomicExchange          ? atomic_value(m, at)
                   : opcode == OpAtomicCompareExchange ? exchanged_value(m, at)
                                                       : 0;
    return opcode_of(m, value) == OpConstant;
}

static bool may_change(const loop *l, spv_id condition) {
    const cfg_module *m = l->m;
    spv_id pending[LONGEST_CONDITION + 4] = {condition};
    bool is_odd = false;
    for (uint32_t i = 0, count = 1; i < count; i++) {
        word_offset at = offset_of(m, pending[i]);
        uint32_t opcode = opcode_at(m, at);
        if (!is_inside(l, definition_of(m, pending[i])->block) || is_lock(m, at)) continue;
        if (opcode >= OpIEqual && opcode <= OpSLessThanEqual && has_extreme_bound(l, at)) continue;
        is_odd |= opcode == OpIEqual || opcode == OpINotEqual;
        if (opcode == OpPhi && is_phi_changing(l, at, is_odd)) return true;
        if (opcode == OpLoad && is_odd && is_lock(m, offset_of(m, seen_through(l, pending[i]))))
            continue;
        if (opcode == OpLoad && is_load_changing(l, at, is_odd)) return true;
        if (opcode == OpPhi || opcode == OpLoad) continue;
        if (!cfg_is_pure(opcode) && !(opcode == OpExtInst && cfg_is_ordinary_extended(m, at)))
            return true;
        if (count > LONGEST_CONDITION) continue; /* at worst the loop is listed, and looked at */
        uint32_t first = opcode == OpExtInst ? FIRST_EXTENDED_OPERAND : FIRST_OPERAND;
        uint32_t end =
            opcode == OpCompositeExtract ? first + 1 : least(length_at(m, at), first + 3);
        for (uint32_t word = first; word < end; word++) pending[count++] = m->words[at + word];
    }
    return false;
}

static bool leads_out(const loop *l, block_index b) {
    const cfg_module *m = l->m;
    for (uint32_t i = 0; i < LONGEST_EXIT_PATH && b != l->header; i++) {
        if (!is_inside(l, b) || !degree(&m->successors, b)) return true;
        if (degree(&m->successors, b) > 1) break;
        b = m->successors.to[m->successors.first[b]];
    }
    return false;
}

static bool is_live_exit(const loop *l, block_index fork) {
    const cfg_module *m = l->m;
    word_offset at = m->blocks[fork].terminator;
    FOR_EDGES(e, m->successors, fork) {
        block_index to = m->successors.to[e];
        if (!leads_out(l, to)) continue;
        uint32_t opcode = opcode_of(m, branch_condition(m, at));
        bool is_true_edge = cfg_block_named(m, true_label(m, at)) == to;
        if (opcode == OpConstantTrue || opcode == OpConstantFalse)
            return is_true_edge == (opcode == OpConstantTrue);
        return may_change(l, branch_condition(m, at));
    }
    return false;
}

static block_index loop_around(const cfg_module *m, block_index b) {
    uint32_t construct = m->nodes[b].innermost;
    if (construct == NONE) return NONE;
    block_index header = m->constructs[construct].header;
    if (opcode_at(m, m->blocks[header].merge) == OpLoopMerge) return header;
    return m->constructs[construct].loop == NONE
               ? NONE
               : m->constructs[m->constructs[construct].loop].header;
}

static bool repeats(const cfg_module *m, block_index header) {
    const cfg_node *node = &m->nodes[header];
    return node->latch != NONE && node->merge != NONE && node->continue_target != NONE &&
           in_tree(m->dominators, node->latch) &&
           opcode_at(m, m->blocks[header].merge) == OpLoopMerge;
}

void cfg_find_endless_loops(cfg_module *m, cfg_paths *found) {
    cfg_list listed = {0};
    loop l = {m, NONE, 0};
    bool *can_end = NULL;
    for (uint32_t i = 0; i < m->indexes[CFG_SETTINGS].count && !l.entry; i++)
        if (opcode_at(m, m->indexes[CFG_SETTINGS].items[i]) == OpEntryPoint)
            l.entry = m->indexes[CFG_SETTINGS].items[i];
    if (!l.entry || !m->construct_count || !(can_end = NEW_ZEROS(m->arena, bool, m->block_count)))
        return;
    for (block_index b = 0; b < m->block_count; b++) {
        if (degree(&m->successors, b) < 2 || !in_tree(m->dominators, b)) continue;
        l.header = loop_around(m, b);
        if (l.header != NONE && !can_end[l.header] && repeats(m, l.header))
            can_end[l.header] = is_live_exit(&l, b);
    }
    for (block_index b = 0; b < m->block_count; b++)
        if (m->nodes[b].latch != NONE && !can_end[b] && repeats(m, b)) push(m->arena, &listed, b);
    found->loops = listed.items;
    found->loop_count = listed.count;
}
