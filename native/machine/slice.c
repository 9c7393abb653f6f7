/* Marks what the machine must run: the accesses that may conflict, the barriers, and all that their
   addresses and branches depend on. */
#include "machine/program.h"

/* The reads whose value goes straight into a store that others see. */
static void find_sure_uses(program *p) {
    enum { LONGEST = 32 };
    const cfg_ir *ir = p->ir;
    FOR_EFFECTS(store, ir) {
        const ir_place *place =
            ir->nodes[store].kind == IR_STORE ? place_of(ir, operand_of(ir, store, 0)) : NULL;
        if (!place || place->own_variable != NONE || place->storage == StorageClassWorkgroup)
            continue;
        ir_value pending[LONGEST + 2] = {operand_of(ir, store, 1)};
        for (uint32_t i = 0, count = 1; i < count; i++) {
            const ir_node *node = &ir->nodes[pending[i]];
            uint32_t row = 0;
            if (node->block != block_of(p, store)) continue;
            if (node->kind == IR_SCALAR && node->code >= OpConvertFToU && node->code <= OpFMod &&
                count < LONGEST)
                for (uint32_t k = 0; k < 2; k++) pending[count++] = operand_of(ir, pending[i], k);
            if (node->kind != IR_LOAD) continue;
            BISECT(row, ROW_COUNT(site, p->sites), middle,
                   site_at(p, middle)->node < pending[i] - node->leaf);
            if (row < ROW_COUNT(site, p->sites) && site_at(p, row)->node == pending[i] - node->leaf)
                site_at(p, row)->is_surely_used = true;
        }
    }
}

static void need(program *p, ir_value n, uint8_t marks) {
    if (!n || (p->node_marks[n] | marks) == p->node_marks[n]) return;
    p->node_marks[n] |= marks;
    push(p->arena, &p->work, n);
}

static void need_block(program *p, ir_label b, cfg_list *blocks) {
    if (p->block_marks[b] || !is_reachable(p->ir, b)) return;
    p->block_marks[b] = IS_NEEDED;
    push(p->arena, blocks, b);
}

spv_id cfg_table_behind(const program *p, ir_value load) {
    const cfg_ir *ir = p->ir;
    const ir_place *place = place_of(ir, operand_of(ir, load, 0));
    ir_value seen = operand_of(ir, load, 1);
    if (!place || ir->nodes[load].operand_count < 2 || !seen) return 0;
    word_offset at = ir->nodes[seen].at;
    bool is_whole_store = ir->nodes[seen].kind == IR_STORE &&
                          operand_of(ir, seen, 0) == place->variable &&
                          opcode_at(p->m, at) == OpStore;
    spv_id table = is_whole_store                      ? store_object(p->m, at)
                   : opcode_at(p->m, at) == OpVariable ? variable_initializer(p->m, at)
                                                       : 0;
    return is_constant(opcode_of(p->m, table)) ? table : 0;
}

/* A run needs what a load may see: each store to its variable that can come first. */
static void need_contents(program *p, ir_value load) {
    const cfg_ir *ir = p->ir;
    uint32_t own = cfg_object_of(p, operand_of(ir, load, 0));
    if (own != NONE && object_at(p, own)->is_loaded) return;
    if (own != NONE && object_at(p, own)->kind != BUFFER) object_at(p, own)->is_loaded = true;
    for (uint32_t i = 0; i < p->stores.count; i += 2) {
        ir_value store = p->stores.items[i];
        bool is_other =
            own != NONE && p->stores.items[i + 1] != NONE && p->stores.items[i + 1] != own;
        bool is_later = store > load && loop_around(p, block_of(p, store)) == NONE;
        if (!is_other && !(is_later && (own == NONE || object_at(p, own)->kind == BUFFER)))
            need(p, store, IS_NEEDED);
    }
    p->is_too_large |= (p->slice_steps += p->stores.count) > 1 << 26;
}

static void list_stores(program *p) {
    const cfg_ir *ir = p->ir;
    FOR_EFFECTS(n, ir) {
        const ir_node *node = &ir->nodes[n];
        bool may_write = node->kind == IR_OPAQUE && !node->leaf && node->code != OpAtomicLoad &&
                         node->code != OpCooperativeMatrixLoadKHR;
        FOR_INPUTS(operand, i, ir, n) {
            if ((node->kind != IR_STORE || i) &&
                !(may_write && (place_of(ir, operand) || (!i && is_atomic(node->code)))))
                continue;
            if (!cfg_reserve(p->arena, &p->stores, 2)) return;
            push(p->arena, &p->stores, n);
            push(p->arena, &p->stores, cfg_object_of(p, operand));
        }
    }
}

static bool moves_pointer(const ir_node *node) {
    return node->code == OpPtrAccessChain || node->code == OpInBoundsPtrAccessChain ||
           node->code == OpConvertPtrToU || is_untyped_chain(node->code);
}

static void need_operands(program *p, ir_value n, cfg_list *blocks) {
    const cfg_ir *ir = p->ir;
    const ir_node *node = &ir->nodes[n];
    bool is_read = node->kind == IR_LOAD || (node->kind == IR_OPAQUE && is_atomic(node->code));
    /* The pass knows nothing of an opaque result, unless it is that of a group operation. */
    bool has_use = node->kind != IR_OPAQUE || p->is_for_runs || is_group_operation(node->code);
    if (node->kind != IR_CONSTANT && node->kind != IR_SPECIALISED && node->kind != IR_VARIABLE)
        need_block(p, node->block, blocks);
    if (is_read && p->is_for_runs && (node->kind != IR_LOAD || !cfg_table_behind(p, n)))
        need_contents(p, n);
    FOR_INPUTS(operand, i, ir, n) {
        if (node->kind == IR_PHI && !is_reachable(ir, incoming_block(ir, n, i))) continue;
        if (node->kind == IR_PHI) need_block(p, incoming_block(ir, n, i), blocks);
        if (has_use && (node->kind != IR_LOAD || !i))
            need(p, operand,
                 p->node_marks[n] | (!i && moves_pointer(node) ? MAY_POINT_PAST_END : 0));
    }
}

ir_value cfg_watched_value(const program *p, const cfg_watch *watch, ir_label block) {
    const cfg_ir *ir = p->ir;
    for (ir_value n = ir->blocks[block].first_node;
         watch->operand && n < ir->blocks[block].end_node; n++) {
        uint32_t leaf = 0;
        if (ir->nodes[n].at != watch->at) continue;
        FOR_OPERANDS(id, p->m, watch->at) {
            if (id == watch->operand) return operand_of(ir, n, leaf);
            if (type_of(p->m, id)) leaf += split_count(layout_of(&p->globals, type_of(p->m, id)));
        }
    }
    return UNKNOWN_VALUE;
}

/* In a kernel, a switch need not declare one. */
static bool is_merge_of(const program *p, ir_label fork, ir_label b) {
    block_index merge = p->m->nodes[p->ir->blocks[fork].source].merge;
    return merge == NONE ? p->post_dominators[fork].parent == b : merge == p->ir->blocks[b].source;
}

/* Marks the cases that invocations with different selectors may run: by the default, by several
   literals, or by falling through. `entries` is scratch space, by source block. */
static bool mark_shared_cases(program *p, ir_label fork, uint32_t *entries, cfg_list *blocks) {
    const cfg_ir *ir = p->ir;
    const cfg_module *m = p->m;
    const cfg_block *source = &m->blocks[ir->blocks[fork].source];
    word_offset at = source->terminator;
    uint32_t pair = cfg_case_words(m, at);
    bool has_any = false;
    FOR_ADJACENT(target, ir->successors, fork)
        entries[ir->blocks[target].source] = degree(&ir->predecessors, target) - 1;
    for (uint32_t i = FIRST_CASE; pair && i < length_at(m, at); i += pair) {
        block_index target = block_labelled(m, m->words[at + i + pair - 1], source->function);
        if (target != NONE) entries[target]++;
    }
    FOR_ADJACENT(target, ir->successors, fork) {
        block_index own = ir->blocks[target].source;
        bool is_default = declared_id(m, m->blocks[own].start) == switch_default(m, at);
        if (is_merge_of(p, fork, target) || (entries[own] < 2 && !is_default)) continue;
        need_block(p, target, blocks);
        p->shared_switch[target] = fork;
        has_any = true;
    }
    return has_any;
}

static bool ends_in_open_switch(const program *p, ir_label b) {
    const cfg_ir *ir = p->ir;
    word_offset at = p->m->blocks[ir->blocks[b].source].terminator;
    return opcode_at(p->m, at) == OpSwitch && holds_offset(ir, b, at) && is_reachable(ir, b) &&
           ir->nodes[ir->blocks[b].condition].kind != IR_CONSTANT;
}

/* Only invocations with one selector are sure to run a case together. That lasts up to the merge.
 */
static void need_shared_cases(program *p, cfg_list *blocks) {
    const cfg_ir *ir = p->ir;
    uint32_t *entries = NULL;
    for (ir_label b = 0; b < ir->block_count; b++) {
        ir_label above = ir->dominators[b].parent;
        if (p->shared_switch && p->shared_switch[b] == NONE && above != NONE) {
            ir_label fork = p->shared_switch[above];
            p->shared_switch[b] =
                fork != NONE && is_merge_of(p, fork, b) ? p->shared_switch[fork] : fork;
        }
        if (!ends_in_open_switch(p, b)) continue;
        if (!p->shared_switch) {
            entries = NEW(p->arena, uint32_t, p->m->block_count);
            if (!entries || !(p->shared_switch = NEW_NONES(p->arena, ir_label, ir->block_count)))
                return;
        }
        if (!mark_shared_cases(p, b, entries, blocks)) continue;
        need_block(p, b, blocks);
        need(p, ir->blocks[b].condition, IS_NEEDED);
        p->block_marks[b] |= HAS_NEEDED_BRANCH;
    }
}

/* The operands from this one on leave the workgroup, or say where others do. */
uint32_t cfg_first_result_of(const program *p, ir_value n) {
    const ir_node *node = &p->ir->nodes[n];
    const ir_place *place = place_of(p->ir, operand_of(p->ir, n, 0));
    uint32_t code = node->code, role = form_of(code).role;
    if (node->kind == IR_STORE ||
        (node->kind == IR_OPAQUE && is_atomic(code) && code != OpAtomicLoad)) {
        bool stays = place ? place->own_variable != NONE || place->storage == StorageClassWorkgroup
                           : !is_buffer_storage(
                                 storage_of(p->m, node->kind == IR_STORE || code == OpAtomicStore
                                                      ? store_pointer(p->m, node->at)
                                                      : load_pointer(p->m, node->at)));
        return stays || node->leaf ? NONE : 0;
    }
    bool is_seen = code == OpImageWrite || code == OpCooperativeMatrixStoreKHR ||
                   role == ROLE_MESH || role == ROLE_REPACK;
    return node->kind == IR_OPAQUE && is_seen && !node->leaf ? code == OpImageWrite : NONE;
}

static void need_roots(program *p, cfg_list *blocks) {
    const cfg_ir *ir = p->ir;
    const cfg_simulation_request *request = p->request;
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites) && request->purpose; i++) {
        const site *each = site_at(p, i);
        if (!is_in_slice(p, each)) continue;
        need_block(p, block_of(p, each->node), blocks);
        need(p, each->pointer, IS_NEEDED | FEEDS_ADDRESS);
        need(p, each->stride, IS_NEEDED | FEEDS_ADDRESS);
        for (uint32_t k = 0; k < 3; k++) need(p, each->coordinates[k], IS_NEEDED | FEEDS_ADDRESS);
        if (p->is_for_runs && request->purpose & CFG_COMPUTE_ALL && is_writing(each->kind))
            need(p, each->node, IS_NEEDED);
    }
    for (ir_label b = 0; traces_all(p) && b < ir->block_count; b++) need_block(p, b, blocks);
    for (uint32_t i = 0; i < ROW_COUNT(probe, p->probes); i++) {
        need_block(p, block_of(p, probe_at(p, i)->node), blocks);
        need(p, probe_at(p, i)->operand, IS_NEEDED);
    }
    for (ir_value n = 0; p->follows_results && n < ir->node_count; n++) {
        for (uint32_t i = cfg_first_result_of(p, n); i < ir->nodes[n].operand_count; i++)
            need_block(p, block_of(p, n), blocks), need(p, operand_of(ir, n, i), IS_NEEDED);
    }
    for (uint32_t i = 0; i < ROW_COUNT(barrier, p->barriers) && request->purpose; i++)
        if (!ROWS(barrier, p->barriers)[i].is_idle)
            need_block(p, block_of(p, ROWS(barrier, p->barriers)[i].node), blocks);
    for (ir_value n = 0; p->is_for_runs && p->has_partial_order && n < ir->node_count; n++)
        if (ir->nodes[n].kind == IR_OPAQUE && is_atomic(ir->nodes[n].code)) need(p, n, IS_NEEDED);
    for (ir_label b = 0; b < ir->block_count && request->watch_count + request->added_barrier_count;
         b++) {
        for (uint32_t i = 0; i < request->added_barrier_count; i++)
            if (holds_offset(ir, b, request->added_barriers[i].at)) need_block(p, b, blocks);
        for (uint32_t i = 0; i < request->watch_count; i++) {
            if (!holds_offset(ir, b, request->watches[i].at)) continue;
            need_block(p, b, blocks);
            need(p, cfg_watched_value(p, &request->watches[i], b), IS_NEEDED);
        }
    }
}

bool cfg_find_deciders(program *p) {
    const cfg_ir *ir = p->ir;
    entry_facts *entry = p->entry;
    cfg_budget budget = {0, (1 << 20) + 64 * (uint64_t)ir->block_count};
    if (!(p->post_dominators = cfg_post_dominators(p->values))) return false;
    if (!entry->deciders.first)
        entry->has_deciders =
            cfg_find_frontiers(p->m->arena, &entry->deciders, &ir->successors, ir->block_count,
                               p->post_dominators, ir->dominators, &budget);
    return entry->has_deciders;
}

/* A block needs the branches that it is control dependent on, and the header of its loop. */
bool cfg_slice(program *p) {
    const cfg_ir *ir = p->ir;
    cfg_list blocks = {0};
    p->node_marks = NEW_ZEROS(p->arena, uint8_t, ir->node_count);
    p->block_marks = NEW_ZEROS(p->arena, uint8_t, ir->block_count);
    if (!cfg_find_deciders(p) || p->arena->has_failed) return false;
    if (!p->has_chosen_sites && !cfg_choose_sites(p)) return false;
    if (!p->is_for_runs && p->request->subject == CFG_WORKGROUP_MEMORY &&
        !(p->request->purpose & CFG_ONLY_PASS))
        find_sure_uses(p);
    if (p->is_for_runs && !p->stores.count) list_stores(p);
    for (uint32_t i = 0; i < ROW_COUNT(object, p->objects); i++) object_at(p, i)->is_loaded = false;
    need_block(p, 0, &blocks);
    need_roots(p, &blocks);
    p->shared_switch = NULL;
    if (!is_search(p)) need_shared_cases(p, &blocks);
    while ((p->work.count || blocks.count) && !p->is_too_large) {
        if (p->work.count) {
            need_operands(p, p->work.items[--p->work.count], &blocks);
            continue;
        }
        ir_label b = blocks.items[--blocks.count], outer = p->loops[b].parent;
        if (outer != NONE) need_block(p, outer, &blocks);
        p->is_too_large |= p->values->loop_kinds[b] == CFG_IRREDUCIBLE;
        FOR_FRONTIER(i, &p->entry->deciders, b) {
            ir_label fork = frontier_block(&p->entry->deciders, i);
            need_block(p, fork, &blocks);
            p->block_marks[fork] |= HAS_NEEDED_BRANCH;
            need(p, ir->blocks[fork].condition, IS_NEEDED);
        }
    }
    p->marked.count = 0;
    if (!cfg_reserve(p->arena, &p->marked, ir->node_count)) return false;
    for (ir_value n = 0; n < ir->node_count; n++)
        p->marked.items[p->marked.count] = n, p->marked.count += p->node_marks[n] != 0;
    return !p->is_too_large && !p->arena->has_failed;
}
