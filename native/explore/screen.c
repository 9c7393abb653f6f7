/* Examines all the entry points of a module, and keeps only whether there is anything to tell. */
#include "explore/explorer.h"

/* Each entry point costs a pass over the module. */
enum { MOST_ENTRY_WORDS = 1 << 28, LEAST_ENTRY_WORDS = 100000 };

static bool applies(const cfg_module *m, uint32_t subject, word_offset at) {
    return opcode_at(m, at) == OpEntryPoint &&
           (subject >= CFG_BOUNDS || has_workgroups(entry_model(m, at)));
}

uint32_t cfg_entries_for(const cfg_module *m, uint32_t subject, word_offset *entries) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < m->indexes[CFG_SETTINGS].count; i++)
        if (applies(m, subject, m->indexes[CFG_SETTINGS].items[i]))
            entries[count++] = m->indexes[CFG_SETTINGS].items[i];
    return count;
}

static void begin_briefly(cfg_explorer *e, cfg_module *m, cfg_simulation_request request) {
    *e = (cfg_explorer){
        .request = request, .m = m, .scratch = cfg_borrow_scratch(m->arena), .is_brief = true};
    cfg_explore(e);
}

static void end_briefly(cfg_explorer *e) {
    cfg_end_explorer(e);
    cfg_return_scratch(e->m->arena, &e->scratch);
}

/* Workgroup memory */

void cfg_add_to_screening(cfg_screening *all, word_offset entry, const cfg_simulation *r) {
    uint32_t worst = all->seen & CFG_OUTCOME;
    all->verdict = most(all->verdict, r->verdict);
    all->seen |= (r->has_failed ? CFG_SAW_NO_MEMORY : 0) |
                 (r->unwritten_count || r->overflows & ~(1u << CFG_SAME_VALUE) ? CFG_SAW_FAULT : 0);
    for (uint32_t i = 0; i < r->race_count; i++)
        all->seen |= r->races[i].is_same_value ? CFG_SAW_SAME_VALUE : CFG_SAW_FAULT;
    for (uint32_t i = 0; i < r->doubt_count; i++)
        if (r->doubts[i].kind < CFG_CONFLICT && all->assumption_count++ < CFG_MOST_ASSUMPTIONS)
            all->assumptions[all->assumption_count - 1] = r->doubts[i];
    if (worst > CFG_SIMULATED && r->outcome > CFG_SIMULATED) all->seen |= CFG_SAW_SEVERAL_GAPS;
    if (r->outcome <= worst) return;
    all->seen += r->outcome - worst;
    all->entry = entry;
    all->at = r->gap;
}

/* A kernel may get its workgroup memory as an argument. */
static bool has_shared_pointer(const cfg_module *m) {
    word_offset end = m->function_count ? m->functions[0].start : m->word_count;
    for (uint32_t i = 0; i < m->tables.instructions.count && m->tables.instructions.items[i] < end;
         i++) {
        word_offset at = m->tables.instructions.items[i];
        bool is_pointer =
            opcode_at(m, at) == OpTypePointer || opcode_at(m, at) == OpTypeUntypedPointerKHR;
        if (is_pointer && pointer_storage(m, at) == StorageClassWorkgroup) return true;
    }
    return false;
}

static cfg_screening screen(cfg_module *m, uint32_t purpose) {
    cfg_screening all = {.seen = CFG_NOTHING_TO_SIMULATE};
    uint64_t words = 0;
    for (uint32_t i = 0; i < m->indexes[CFG_SETTINGS].count; i++) {
        cfg_simulation_request request = {.entry = m->indexes[CFG_SETTINGS].items[i],
                                          .purpose = purpose};
        if (!applies(m, CFG_WORKGROUP_MEMORY, request.entry)) continue;
        if (!m->own->has_shared_memory &&
            !(entry_model(m, request.entry) == ExecutionModelKernel && has_shared_pointer(m)))
            continue;
        if ((words += m->word_count + LEAST_ENTRY_WORDS) > MOST_ENTRY_WORDS) {
            cfg_add_to_screening(
                &all, all.left_out = request.entry,
                &(cfg_simulation){.outcome = CFG_TOO_LARGE, .verdict = CFG_NOT_CHECKED});
            break;
        }
        if (all.seen & CFG_GAVE_UP) continue;
        cfg_explorer e;
        begin_briefly(&e, m, request);
        cfg_add_to_screening(&all, request.entry, &e.result);
        all.seen |= e.a.has_given_up ? CFG_GAVE_UP : 0;
        end_briefly(&e);
    }
    return all;
}

static void keep(cfg_module *m, const cfg_screening *found) {
    if ((m->own->screening = NEW(m->arena, cfg_screening, 1))) *m->own->screening = *found;
}

cfg_screening cfg_screen_workgroups(cfg_module *m, uint32_t purpose) {
    if (m->own->screening) return *m->own->screening;
    cfg_screening found = screen(m, purpose);
    keep(m, &found);
    return found;
}

/* The other subjects */

/* A bit for the subject of races on memory of a storage class, or 0. That of its resets follows. */
static uint32_t subject_of(uint32_t storage) {
    return storage == StorageClassImage     ? 1u << CFG_IMAGES
           : is_workgroup_storage(storage)  ? 1u << CFG_WORKGROUP_MEMORY
           : storage == StorageClassGeneric ? 1u << CFG_WORKGROUP_MEMORY | 1u << CFG_BUFFERS
           : is_buffer_storage(storage)     ? 1u << CFG_BUFFERS
                                            : 0;
}

static bool is_array_storage(uint32_t storage) {
    return is_workgroup_storage(storage) || storage == StorageClassFunction ||
           storage == StorageClassPrivate;
}

/* Those for which an entry point has any instruction at all. */
static uint32_t possible_subjects(const cfg_ir *ir) {
    const cfg_module *m = ir->m;
    uint32_t found = 0, with_reset = 0, with_arithmetic = 0;
    for (ir_value n = 1; n < ir->node_count; n++) {
        const ir_node *node = &ir->nodes[n], *second;
        uint32_t code = node->code;
        switch (node->kind) {
        case IR_SCALAR:
            if (is_shift(code) && (second = &ir->nodes[operand_of(ir, n, 1)],
                                   second->kind != IR_CONSTANT || second->bits >= node->width))
                found |= 1u << CFG_LANES;
            break;
        case IR_ADDRESS:
            if (!place_of(ir, n)->is_exact && is_array_storage(place_of(ir, n)->storage))
                found |= 1u << CFG_BOUNDS;
            break;
        case IR_PURE:
            if (is_any_chain(node) && is_array_storage(storage_of(m, result_id(m, node->at))))
                found |= 1u << CFG_BOUNDS;
            break;
        case IR_STORE: found |= subject_of(storage_of(m, store_pointer(m, node->at))); break;
        case IR_OPAQUE:
            if (code == OpImageWrite) found |= 1u << CFG_IMAGES;
            if (code == OpCooperativeMatrixStoreKHR || code == OpCooperativeMatrixStoreNV)
                found |= subject_of(storage_of(m, store_pointer(m, node->at)));
            if (cfg_source_of_shuffle(code) != NONE) found |= 1u << CFG_LANES;
            if (!is_atomic(code) || code == OpAtomicLoad) break;
            uint32_t memory = subject_of(storage_of(
                m, code == OpAtomicStore ? store_pointer(m, node->at) : load_pointer(m, node->at)));
            found |= memory;
            *(code <= OpAtomicExchange ? &with_reset : &with_arithmetic) |= memory;
            break;
        default: break;
        }
    }
    return found | (with_reset & with_arithmetic) << 1;
}

static void add_suspicions(cfg_suspicions *all, uint32_t bit, const cfg_simulation *r) {
    all->has_failed |= r->has_failed;
    all->too_large |= r->outcome == CFG_TOO_LARGE || r->outcome == CFG_OVER_BUDGET ? bit : 0;
    all->faults |= r->overflows ? bit : 0;
    for (uint32_t i = 0; i < r->race_count; i++)
        *(r->races[i].is_same_value ? &all->same_values : &all->faults) |= bit;
    for (uint32_t i = 0; i < r->excess_count; i++)
        *(r->excesses[i].rests_on_defaults ? &all->with_defaults : &all->faults) |= bit;
}

cfg_suspicions cfg_screen_subjects(cfg_module *m, uint32_t subjects, bool finds_same_values) {
    struct cfg_explored *own = cfg_explored_of(m);
    uint64_t words = 0;
    if (!own) return (cfg_suspicions){.has_failed = true};
    subjects &= ~own->screened & ~(1u << CFG_WORKGROUP_MEMORY);
    own->screened |= subjects;
    for (uint32_t i = 0; subjects && i < m->indexes[CFG_SETTINGS].count; i++) {
        cfg_simulation_request request = {
            .entry = m->indexes[CFG_SETTINGS].items[i],
            .purpose = CFG_FIND_RACES | (finds_same_values ? CFG_FIND_SAME_VALUES : 0)};
        const cfg_ir *ir = cfg_ir_of(m, request.entry);
        uint32_t wanted = ir ? subjects & possible_subjects(ir) : 0;
        if (wanted && (words += m->word_count + LEAST_ENTRY_WORDS) > MOST_ENTRY_WORDS) {
            own->found.left_out = request.entry;
            break;
        }
        for (; wanted; wanted &= wanted - 1) {
            cfg_explorer e;
            if (!applies(m, request.subject = trailing_zeros(wanted), request.entry)) continue;
            begin_briefly(&e, m, request);
            add_suspicions(&own->found, lowest_bit(wanted), &e.result);
            end_briefly(&e);
        }
    }
    own->found.has_failed |= m->arena->has_failed;
    return own->found;
}

void cfg_take_screenings(cfg_module *m, const cfg_screening *workgroups, uint32_t subjects,
                         const cfg_suspicions *found) {
    struct cfg_explored *own = cfg_explored_of(m);
    if (workgroups) keep(m, workgroups);
    if (own) own->screened = subjects, own->found = *found;
}
