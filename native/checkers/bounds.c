/* Indexes that leave a shared, private or function array. The analysis of values clears most. A run
   then looks at those that the ids and the constants alone decide, and that no test on the host's
   input limits; and at those that are outside whatever the input is. */
#include "checkers/workgroup.h"

static bool is_kernel(const program *p) {
    return entry_model(p->m, p->ir->entry) == ExecutionModelKernel;
}

static bool is_below(range members, uint32_t length) {
    return is_empty(members) || highest(members, false) < length;
}

static bool is_suspect(program *p, site *own) {
    chain_index indexes[CFG_DEEPEST_INDEX];
    ir_label block = p->ir->nodes[own->node].block;
    uint32_t count = cfg_list_indexes(p, own->pointer, indexes);
    bool is_found = false;
    for (const chain_index *each = indexes; each < indexes + count; each++) {
        const ir_node *node = &p->ir->nodes[each->node];
        bool is_open = !each->length && (!is_kernel(p) || object_at(p, own->object)->is_open_ended);
        if (each->is_member || is_open || !is_integer(node) ||
            (node->kind == IR_CONSTANT && node->bits < most(each->length, 1)))
            continue;
        if (!cfg_find_dependences(p)) return false;
        uint32_t depends_on =
            cfg_dependences_at(p, each->node, block) | (each->has_default_length ? ON_DEFAULT : 0);
        if (rests_on_placeholders(p, depends_on | p->entry->of_block[block].guards)) continue;
        /* The shared facts cost less than those of a search, and clear most indexes. */
        if (is_below(cfg_fact_at(p->values, each->node, block).range, each->length)) continue;
        range members = cfg_range_in_search(p, each->node, block);
        if (is_below(members, each->length)) continue;
        bool is_never_inside = each->length && lowest(members, false) >= each->length;
        if (!is_never_inside &&
            depends_on & (ON_INPUT | ON_DATA | p->entry->of_block[block].limited))
            continue;
        own->is_never_inside |= is_never_inside;
        own->address_depends_on |= depends_on;
        own->guards_depend_on = p->entry->of_block[block].guards;
        is_found = true;
    }
    return is_found;
}

bool cfg_choose_indexed_sites(program *p) {
    bool has_any = false;
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++) {
        site *each = site_at(p, i);
        const ir_place *place = place_of(p->ir, each->pointer);
        has_any |= each->is_needed = !(place && place->is_exact) && is_suspect(p, each);
    }
    return has_any;
}

/* One row for each instruction, which gathers the subgroup sizes. */
void cfg_note_excess(machine *k, cfg_list *rows, cfg_excess made, bool depends_on_subgroups) {
    cfg_excess *all = ROWS(cfg_excess, *rows);
    made.subgroup_sizes = depends_on_subgroups ? k->subgroup_size : 0;
    made.inputs = k->inputs;
    for (uint32_t i = 0; i < ROW_COUNT(cfg_excess, *rows); i++, k->steps++) {
        if (all[i].access.at != made.access.at) continue;
        all[i].subgroup_sizes |= made.subgroup_sizes;
        return;
    }
    if (ROW_COUNT(cfg_excess, *rows) <= CFG_MOST_FINDINGS) APPEND(k->arena, rows, made);
}

/* Fills in the first index that is out of range, if the host cannot be to blame for it. LLVM lets a
   kernel's inner index run on into the next row, so there only the outermost counts. */
static bool find_index(const machine *k, const site *own, uint32_t lane, cfg_excess *found) {
    const program *p = k->p;
    chain_index indexes[CFG_DEEPEST_INDEX];
    ir_label block = p->ir->nodes[own->node].block;
    uint32_t count = cfg_list_indexes(p, own->pointer, indexes);
    for (const chain_index *each = indexes; each < indexes + count; each++) {
        const value *index = &k->registers[p->register_of[each->node]];
        uint64_t bits = lane_of(index, lane);
        if (each->length && bits >= each->length) {
            bool is_sure = !(cfg_dependences_at(p, each->node, block) & (ON_INPUT | ON_DATA)) &&
                           !(index->origin & (CFG_FROM_UNKNOWN | CFG_FROM_CHOICE));
            found->operand = as_signed(bits, index->width), found->limit = each->length;
            return (is_sure ||
                    (own->is_never_inside && lowest(cfg_range_in_search(k->p, each->node, block),
                                                    false) >= each->length)) &&
                   !(is_kernel(p) && found->depth);
        }
        if (each->length || each->is_member) found->indexes[found->depth++] = (uint32_t)bits;
    }
    return false;
}

/* A kernel may also move a pointer past its array. */
static bool find_offset(const machine *k, const site *own, const value *pointer, uint32_t lane,
                        cfg_excess *found) {
    const program *p = k->p;
    const object *o = object_at(p, own->object);
    const type_layout *array = layout_of(&p->globals, held_type(p->m, o->id));
    int64_t start = (int64_t)(lane_of(pointer, lane) - address_of(p->m, o->id));
    if (!is_kernel(p) || (start >= 0 && start + own->bytes <= o->size) || o->is_open_ended ||
        !array->stride || pointer->origin & ~CFG_FROM_INPUT ||
        cfg_dependences_at(p, own->pointer, p->ir->nodes[own->node].block) & (ON_INPUT | ON_DATA))
        return false;
    found->operand =
        (start < 0 ? start + 1 - array->stride : start + own->bytes - 1) / array->stride;
    found->limit = array->count;
    return true;
}

void cfg_check_bounds(machine *k, cfg_list *rows, const step *it, const uint64_t *inside) {
    const site *own = site_at(k->p, it->count);
    uint32_t depends_on = own->address_depends_on | own->guards_depend_on;
    if (are_equal_masks(k, inside, k->now.mask) && !is_kernel(k->p)) return;
    cfg_excess made = {{own->at, own->kind, 0, false},
                       .kind = CFG_OVERRUN,
                       .rests_on_defaults = depends_on & ON_DEFAULT,
                       .variable = object_at(k->p, own->object)->id};
    spend_on_lanes(k, 2);
    FOR_ACTIVE(lane, k) {
        made.access.invocation = lane;
        if (has_lane(inside, lane) ? find_offset(k, own, &k->registers[it->a], lane, &made)
                                   : find_index(k, own, lane, &made)) {
            cfg_note_excess(k, rows, made, depends_on & ON_SUBGROUPS);
            return;
        }
        if (!has_lane(inside, lane)) return;
    }
}
