/* What each value is computed from, and what decides whether each block runs. A search reports only
   what the host cannot prevent, and this tells the two apart:

       if (t < count) tile[t] = x;           the host keeps the index in bounds
       if (gid < count) tile[t + 1] = x;     that test matters only in the last workgroup */
#include "machine/program.h"

enum {
    FROM_HOST = ON_INPUT | ON_DATA,
    ANY_DATA = ON_DATA | ON_LOCAL_ID | MAY_DIVERGE,
    FIRST_COUNTER = 1 << 16,
    LONGEST_WALK = 16,
    MOST_SWEEPS = 8
};

/* A value that has left a loop also depends on when the loop ended. */
static uint32_t of_exits(const program *p, ir_label source, ir_label user) {
    const cfg_values *v = p->values;
    uint32_t found = 0, depth = 0;
    for (ir_label loop = loop_of(v, source);
         loop != NONE && !is_in_loop(v, user, loop) && depth++ < LONGEST_WALK;
         loop = v->loops[loop].parent)
        found |= p->entry->of_block[loop].exits;
    return found;
}

static inline uint32_t of_operand(const program *p, ir_value n, ir_label user) {
    uint32_t found = p->entry->of_node[n];
    bool may_have_left = (found & ON_COUNTER) != 0 && block_of(p, n) != user;
    return may_have_left ? found | of_exits(p, block_of(p, n), user) : found;
}

uint32_t cfg_dependences_at(const program *p, ir_value n, ir_label user) {
    return of_operand(p, n, user);
}

static uint32_t of_test(const program *p, ir_label fork) {
    return of_operand(p, p->ir->blocks[fork].condition, fork);
}

static uint32_t of_built_in(const program *p, ir_value n, const ir_place *place) {
    const scalar *size = p->ir->size;
    bool is_set =
        size[0].is_known && !size[0].is_default && !size[1].is_default && !size[2].is_default;
    uint32_t sized = is_set || !has_workgroups(entry_model(p->m, p->ir->entry)) ? 0 : ON_DEFAULT,
             own = ON_LOCAL_ID | READS_LOCAL_ID | MAY_DIVERGE;
    uint32_t axis =
        operand_of(p->ir, n, 0) == place->variable && p->ir->nodes[n].kind == IR_READ_ONLY
            ? 1u << p->ir->nodes[n].position % 3
            : ON_WORKGROUP_ID;
    switch (place->built_in) {
    case BuiltInWorkgroupId: return axis;
    case BuiltInGlobalInvocationId: return axis | own | sized;
    case BuiltInLocalInvocationId:
    case BuiltInLocalInvocationIndex: return own | sized;
    case BuiltInWorkgroupSize:
    case BuiltInEnqueuedWorkgroupSize: return sized;
    case BuiltInSubgroupSize:
    case BuiltInSubgroupMaxSize: return ON_SUBGROUPS;
    case BuiltInNumSubgroups:
    case BuiltInNumEnqueuedSubgroups: return ON_SUBGROUPS | sized;
    case BuiltInSubgroupId: return ON_SUBGROUPS | own | sized;
    case BuiltInSubgroupLocalInvocationId: return ON_SUBGROUPS | own;
    default:
        if (place->built_in >= BuiltInSubgroupEqMask && place->built_in <= BuiltInSubgroupLtMask)
            return ON_SUBGROUPS | own;
        return cfg_class_of_built_in(place->built_in) == PER_COMMAND ? ON_INPUT
                                                                     : ON_DATA | MAY_DIVERGE;
    }
}

static uint32_t of_load(const program *p, ir_value n, uint32_t address) {
    const ir_node *node = &p->ir->nodes[n];
    const ir_place *place = place_of(p->ir, operand_of(p->ir, n, 0));
    uint32_t data = (address & ~(uint32_t)ON_WORKGROUP_ID) | ON_DATA;
    uint32_t access =
        opcode_at(p->m, node->at) == OpLoad ? word_at(p->m, node->at, LOAD_POINTER + 1) : 0;
    if (place && place->built_in != NONE) return of_built_in(p, n, place) | address;
    if (place && place->own_variable != NONE)
        return cfg_table_behind(p, n) ? address : data | ANY_DATA;
    if (place && place->storage == StorageClassInput) return data | MAY_DIVERGE;
    /* One invocation often draws a ticket, and passes it on through workgroup memory. */
    if (place && is_workgroup_storage(place->storage))
        return data | ANY_DATA | (p->ir->has_atomic ? ON_OTHERS : 0);
    if (place && place->storage == StorageClassUniformConstant)
        return address | (place->is_volatile ? ON_OTHERS : 0);
    if ((place && place->is_volatile) ||
        access & (MemoryAccessVolatile | MemoryAccessMakePointerVisible))
        return data | ON_OTHERS;
    return address & ~(uint32_t)(ON_INPUT | ON_DEFAULT) ? data : ON_INPUT;
}

static void note_indexes(const program *p, ir_value chain, uint32_t depends_on) {
    p->entry->indexed |= depends_on;
    if (!is_workgroup_storage(place_of(p->ir, chain)->storage)) return;
    FOR_INPUTS(index, i, p->ir, chain)
        if (p->ir->nodes[index].kind == IR_READ_ONLY && p->entry->of_node[index] & READS_LOCAL_ID)
            p->entry->single_axes |= p->entry->of_node[index] & ON_WORKGROUP_ID;
}

static uint32_t of_node(const program *p, ir_value n) {
    const cfg_ir *ir = p->ir;
    const ir_node *node = &ir->nodes[n];
    uint32_t found = 0;
    if (node->kind == IR_SPECIALISED) return ON_DEFAULT;
    if (node->kind == IR_REMOVED || is_root(p, n)) return 0;
    const ir_value *operands = ir->operands + node->first_operand;
    for (uint32_t i = 0, count = node->kind == IR_LOAD ? 1 : node->operand_count; i < count; i++)
        found |= of_operand(p, operands[i], node->block);
    switch (node->kind) {
    case IR_ADDRESS: note_indexes(p, n, found); return found;
    case IR_SCALAR:
        /* Every workgroup but the last passes a test that compares its id with a size. */
        if (is_comparison(node->code) && found & ON_WORKGROUP_ID && (found & FROM_HOST) == ON_INPUT)
            found &= ~(uint32_t)(ON_LOCAL_ID | ON_COUNTER);
        p->entry->limits_ids |=
            is_comparison(node->code) && found & ON_LOCAL_ID && found & ON_INPUT;
        return found;
    case IR_READ_ONLY:
    case IR_LOAD: p->entry->used |= found; return of_load(p, n, found);
    case IR_STORE: p->entry->used |= found; return 0;
    case IR_OPAQUE:
        p->entry->used |= found;
        if (is_size_query(node->code)) return ON_INPUT;
        if (is_group_operation(node->code)) return found | ON_SUBGROUPS | ON_LOCAL_ID | MAY_DIVERGE;
        return (found & ~(uint32_t)ON_WORKGROUP_ID) | ANY_DATA |
               (is_atomic(node->code) ? ON_OTHERS : 0);
    default: return found;
    }
}

/* What picks the operand of a block's phis. */
static uint32_t of_choice(const program *p, ir_label join) {
    const cfg_ir *ir = p->ir;
    uint32_t found = 0;
    if (p->values->loop_kinds[join]) return p->entry->of_block[join].counter;
    FOR_ADJACENT(parent, ir->predecessors, join) {
        ir_label above = parent;
        for (uint32_t i = 0; i < LONGEST_WALK && above != NONE && is_reachable(ir, above); i++) {
            found |= of_test(p, above);
            if (above == ir->dominators[join].parent) break;
            above = ir->dominators[above].parent;
        }
    }
    return found;
}

static bool add_bits(uint32_t *to, uint32_t bits) {
    bool is_new = bits & ~*to;
    *to |= bits;
    return is_new;
}

static bool sweep_phis(const program *p, ir_label b) {
    uint32_t choice = p->ir->blocks[b].first_phi ? of_choice(p, b) : 0;
    bool has_changed = false;
    FOR_BLOCK_PHIS(phi, p->ir, b)
        has_changed |= add_bits(&p->entry->of_node[phi], of_node(p, phi) | choice);
    return has_changed;
}

static bool leaves_loop(const program *p, ir_label b) {
    ir_label loop = loop_of(p->values, b);
    FOR_ADJACENT(next, p->ir->successors, b)
        if (loop != NONE && !is_in_loop(p->values, next, loop)) return true;
    return false;
}

/* Returns the first header to which a back edge has brought news, or NONE. */
static ir_label sweep_values(const program *p, ir_label start) {
    const cfg_ir *ir = p->ir;
    entry_facts *entry = p->entry;
    ir_label again = NONE;
    for (ir_label b = start; b < ir->block_count; b++) {
        sweep_phis(p, b);
        for (ir_value n = ir->blocks[b].first_node; n < ir->blocks[b].end_node; n++)
            if (ir->nodes[n].kind != IR_PHI) entry->of_node[n] |= of_node(p, n);
        uint32_t tested = ir->blocks[b].condition ? of_test(p, b) : 0;
        entry->used |= tested;
        if (tested & ON_OTHERS) entry->first_wait = least(entry->first_wait, b);
        if (tested && leaves_loop(p, b)) {
            entry->of_block[loop_of(p->values, b)].exits |= tested & ~(uint32_t)ON_COUNTER;
            if (tested & ON_OTHERS)
                entry->first_spin = least(entry->first_spin, loop_of(p->values, b));
        }
        FOR_ADJACENT(header, ir->successors, b)
            if (header <= b && sweep_phis(p, header)) again = least(again, header);
    }
    return again;
}

static bool sweep_guards(const program *p) {
    block_dependences *of = p->entry->of_block;
    bool has_changed = false;
    for (ir_label b = 0; b < p->ir->block_count; b++)
        FOR_FRONTIER(i, &p->entry->deciders, b) {
            ir_label fork = frontier_block(&p->entry->deciders, i);
            uint32_t tested = of_test(p, fork), limited = of[fork].limited;
            if (tested & FROM_HOST)
                limited |= (tested & (ON_LOCAL_ID | ON_COUNTER)) |
                           (leaves_loop(p, fork) ? of[fork].counter : 0);
            bool is_mode = (tested & ~(uint32_t)ON_DEFAULT) == ON_INPUT;
            has_changed |=
                add_bits(&of[b].guards, tested | of[fork].guards | (is_mode ? ON_MODE : 0));
            has_changed |= add_bits(&of[b].limited, limited);
        }
    return has_changed;
}

bool cfg_find_dependences(program *p) {
    const cfg_ir *ir = p->ir;
    entry_facts *entry = p->entry;
    if (!cfg_find_deciders(p)) return false;
    if (entry->of_node) return !p->m->arena->has_failed;
    entry->of_node = NEW_ZEROS(p->m->arena, uint32_t, ir->node_count);
    entry->of_block = NEW_ZEROS(p->m->arena, block_dependences, ir->block_count);
    entry->first_wait = entry->first_spin = NONE;
    if (p->m->arena->has_failed) return false;
    for (ir_value n = 0; n < ir->node_count; n++)
        if (ir->nodes[n].kind == IR_SPECIALISED) entry->of_node[n] = ON_DEFAULT;
    for (ir_label b = 0; b < ir->block_count; b++) {
        ir_label outer = p->values->loops[b].parent;
        uint32_t around = outer == NONE ? 0 : entry->of_block[outer].counter;
        entry->of_block[b].counter = !p->values->loop_kinds[b]  ? around
                                     : around << 1 & ON_COUNTER ? around << 1
                                                                : FIRST_COUNTER;
    }
    ir_label start = 0;
    for (uint32_t i = 0; i < MOST_SWEEPS && start != NONE; i++) start = sweep_values(p, start);
    for (uint32_t i = 0; i < MOST_SWEEPS && sweep_guards(p); i++) {
    }
    return true;
}

/* For the subgroup sizes that a search runs. */
range cfg_range_in_search(program *p, ir_value n, ir_label block) {
    if (!((cfg_dependences_at(p, n, block) | p->entry->of_block[block].guards) & ON_SUBGROUPS))
        return cfg_fact_at(p->values, n, block).range;
    range found = cfg_range_empty(width_of(p->ir, n));
    for (uint32_t sizes = subgroup_sizes_for(p) & 0xFF; sizes; sizes &= sizes - 1) {
        cfg_values **own = &p->entry->in_subgroups[trailing_zeros(sizes)];
        if (!*own && (*own = cfg_begin_values(p->ir, FOR_WORKGROUPS, NONE)))
            (*own)->subgroup_size = lowest_bit(sizes);
        if (*own) found = cfg_range_join(found, cfg_fact_at(*own, n, block).range);
    }
    return found;
}

/* Whether some test waits for what a coherent load or an atomic gives. Since the result of an
   atomic is often only tested for a limit, there the test must end a loop. */
bool cfg_is_polled(program *p, ir_value read) {
    enum { LARGEST = 64 };
    const cfg_ir *ir = p->ir;
    ir_value pending[LARGEST];
    for (ir_label b = p->entry->first_wait; b < ir->block_count && p->slice_steps++ < 1 << 22;
         b++) {
        if (!(of_test(p, b) & ON_OTHERS) || (ir->nodes[read].kind == IR_OPAQUE &&
                                             is_atomic(ir->nodes[read].code) && !leaves_loop(p, b)))
            continue;
        uint32_t count = 0;
        pending[count++] = ir->blocks[b].condition;
        for (uint32_t i = 0; i < count; i++, p->slice_steps++) {
            const ir_node *node = &ir->nodes[pending[i]];
            if (node->at == ir->nodes[read].at) return true;
            if (node->kind == IR_LOAD) continue;
            FOR_INPUTS(operand, k, ir, pending[i])
                if (p->entry->of_node[operand] & ON_OTHERS && count < LARGEST)
                    pending[count++] = operand;
        }
    }
    return p->slice_steps >= 1 << 22;
}
