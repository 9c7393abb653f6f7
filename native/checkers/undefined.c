/* The uses of undefined values that are certain to happen, and the OpUnreachables that are reached.
   Copying a value is no use of it. */
#include "checkers/checkers.h"

enum { MOST_USES = 1 << 14, NO_USE = CFG_IS_OPERAND + 1 };

static bool is_seen_by_others(uint32_t storage) {
    return storage != StorageClassFunction && storage != StorageClassPrivate &&
           storage != StorageClassGeneric && storage != NONE;
}

/* What an instruction does with the id in one of its words. */
static uint32_t use_of(const cfg_module *m, word_offset at, uint32_t position) {
    uint32_t opcode = opcode_at(m, at), role = form_of(opcode).role;
    if (opcode >= OpAccessChain && opcode <= OpPtrAccessChain)
        return position >= FIRST_INDEX ? CFG_INDEXES : NO_USE;
    if (opcode == OpImageWrite)
        return position == WRITTEN_COORDINATE ? CFG_INDEXES
               : position == WRITTEN_TEXEL    ? CFG_IS_STORED
                                              : NO_USE;
    if (opcode == OpStore || opcode == OpCopyMemory || opcode == OpAtomicStore)
        return is_seen_by_others(storage_of(m, store_pointer(m, at))) ? CFG_IS_STORED : NO_USE;
    if ((opcode >= OpAtomicExchange && opcode <= OpAtomicXor) || opcode == OpAtomicFAddEXT)
        return is_seen_by_others(storage_of(m, load_pointer(m, at))) ? CFG_IS_STORED : NO_USE;
    bool is_ray_query =
        opcode == OpRayQueryInitializeKHR || opcode == OpRayQueryGenerateIntersectionKHR;
    return role == ROLE_MESH || role == ROLE_REPACK || is_ray_query ? CFG_IS_OPERAND : NO_USE;
}

static bool is_certain(cfg_values *v, cause c, ir_label block) {
    if (c.fork != NONE && !cfg_is_inevitable(v, c.arm, block)) return false;
    return (c.latch == NONE || dominates(v->ir, block, c.latch)) &&
           cfg_can_happen(v, block, NULL, 0);
}

static void add_row(const cfg_ir *ir, cfg_list *rows, cfg_undefined_use row, cause c,
                    ir_label block) {
    word_offset call = ir->blocks[c.fork != NONE ? c.fork : ir->nodes[c.source].block].call;
    row.read = c.read;
    row.call = call == ir->blocks[block].call ? 0 : call;
    row.fork = c.fork == NONE ? NONE : ir->blocks[c.fork].source;
    row.arm = c.fork == NONE ? NONE : ir->blocks[c.arm].source;
    if (ROW_COUNT(cfg_undefined_use, *rows) < MOST_USES) APPEND(ir->m->arena, rows, row);
    else note_cap(ir->m, CFG_CAP_UNDEFINED_USES, row.at);
}

/* One row for each source that leaves some of an operand's leaves undefined. */
static void note_use(undefined_values *u, cfg_list *rows, cfg_undefined_use row, ir_label block,
                     const ir_value *leaves, uint32_t count) {
    uint32_t first_row = ROW_COUNT(cfg_undefined_use, *rows);
    for (uint32_t leaf = 0; leaf < count; leaf++)
        FOR_CAUSES(c, u, leaves[leaf]) {
            cfg_values *v = cfg_values_of(u->ir, FOR_PATHS);
            uint32_t i = first_row;
            row.source = u->ir->nodes[c->source].at;
            row.leaves = UINT64_C(1) << leaf;
            if (!v || !is_certain(v, *c, block)) continue;
            if (u->of_node[leaves[leaf]].is_cut)
                note_cap(u->ir->m, CFG_CAP_UNDEFINED_SOURCES, row.at);
            while (i < ROW_COUNT(cfg_undefined_use, *rows) &&
                   ROWS(cfg_undefined_use, *rows)[i].source != row.source)
                i++;
            if (i < ROW_COUNT(cfg_undefined_use, *rows))
                ROWS(cfg_undefined_use, *rows)[i].leaves |= row.leaves;
            else add_row(u->ir, rows, row, *c, block);
        }
}

/* A node's operands are the leaves of its instruction's values, in order. */
static void note_uses_by(undefined_values *u, cfg_list *rows, ir_value n) {
    const cfg_ir *ir = u->ir;
    const cfg_module *m = ir->m;
    const ir_node *node = &ir->nodes[n];
    if (node->leaf || node->kind == IR_SCALAR || node->kind == IR_PHI || node->code == OpLoad)
        return;
    const cfg_globals *globals = cfg_globals_under(ir->m, ir->entry);
    uint32_t first = 0;
    FOR_OPERANDS(id, m, node->at) {
        if (!globals || !type_of(m, id)) continue;
        uint32_t count = split_count(layout_of(globals, type_of(m, id)));
        if (node->kind == IR_STORE && first) count = node->operand_count - 1;
        cfg_undefined_use row = {.at = node->at, .operand = id};
        row.use = use_of(m, node->at, m->tables.uses.items[use_] - node->at);
        const ir_value *leaves = ir->operands + node->first_operand + first;
        if ((first += count) > node->operand_count) return;
        /* An image may have fewer components than the texel, and fewer axes than the coordinate. */
        if (node->code == OpImageWrite && !u->of_node[leaves[0]].count) continue;
        if (row.use != NO_USE) note_use(u, rows, row, node->block, leaves, count);
    }
}

static bool may_end_invocation(const cfg_ir *ir, ir_label block) {
    for (ir_value n = ir->blocks[block].first_node; n < ir->blocks[block].end_node; n++)
        if (ir->nodes[n].code == OpDemoteToHelperInvocation || ir->nodes[n].code == OpFunctionCall)
            return true;
    return false;
}

/* A compiler that knows a switch to be complete ends its default with OpUnreachable. In kernels,
   which come from LLVM, one behind a branch states an assumption. Neither is a fault. */
static void note_unreachable(undefined_values *u, cfg_list *rows, ir_label block) {
    const cfg_ir *ir = u->ir;
    word_offset at = ir->m->blocks[ir->blocks[block].source].terminator;
    cfg_undefined_use row = {1, at, CFG_STEERS, .source = at};
    cause c = {UNKNOWN_VALUE, 0, NONE, NONE, NONE};
    for (ir_label to = block; !may_end_invocation(ir, to); to = ir->dominators[to].parent) {
        FOR_ADJACENT(parent, ir->predecessors, to) {
            if (!is_reachable(ir, parent) ||
                opcode_at(ir->m, last_of(ir, parent)) != OpBranchConditional)
                continue;
            if (cfg_find_outcome(u, parent, to, &c)) add_row(ir, rows, row, c, block);
            return;
        }
        if (!to) add_row(ir, rows, row, c, block);
        if (!to || degree(&ir->predecessors, to) != 1 ||
            degree(&ir->successors, ir->dominators[to].parent) != 1)
            return;
    }
}

void cfg_check_undefined(const cfg_ir *ir, cfg_list *rows) {
    const cfg_module *m = ir->m;
    undefined_values u = {.ir = ir};
    bool has_causes = ir->undefined.count && cfg_find_causes(&u);
    if (ir->undefined.count && !has_causes)
        note_cap(m, CFG_CAP_UNDEFINED_STEPS, ir->blocks[0].start);
    if (ir->unsplit_store) note_cap(m, CFG_CAP_LEAVES, ir->unsplit_store);
    for (uint32_t i = 0; has_causes && i < u.touched.count; i++)
        note_uses_by(&u, rows, u.touched.items[i]);
    for (ir_label b = 0; b < ir->block_count; b++) {
        const ir_block *block = &ir->blocks[b];
        word_offset last = m->blocks[block->source].terminator;
        if (!is_reachable(ir, b)) continue;
        cfg_undefined_use row = {
            .at = last, .use = CFG_STEERS, .operand = branch_condition(m, last)};
        if (has_causes) note_use(&u, rows, row, b, &block->condition, 1);
        if (opcode_at(m, last) == OpUnreachable && !degree(&ir->successors, b) &&
            entry_model(m, ir->entry) != ExecutionModelKernel)
            note_unreachable(&u, rows, b);
    }
}
