/* Lists who touches what by the two accesses of a race, or by one that overruns, for a picture. */
#include "checkers/workgroup.h"

enum { MOST_TOUCHES = 1 << 16 };

static void add_touch(machine *k, touch_list *all, uint32_t which, uint32_t lane, int64_t place) {
    cfg_touch made = {place, which, k->workgroup * CFG_LARGEST_WORKGROUP + lane};
    if (ROW_COUNT(cfg_touch, all->rows) < MOST_TOUCHES) APPEND(k->arena, &all->rows, made);
}

static void add_indexes(machine *k, touch_list *all, const site *own) {
    chain_index indexes[CFG_DEEPEST_INDEX];
    uint32_t count = cfg_list_indexes(k->p, own->pointer, indexes), depth = 0;
    for (const chain_index *each = indexes; each < indexes + count; each++) {
        const value *index = &k->registers[k->p->register_of[each->node]];
        if (each->length)
            FOR_ACTIVE(lane, k)
                add_touch(k, all, depth, lane, as_signed(lane_of(index, lane), index->width));
        depth += each->length || each->is_member;
    }
}

/* What a full barrier has ordered is dropped, unless another workgroup may still race with it. */
void cfg_note_touches(race_finder *f, touch_list *all, const step *it, const uint64_t *lanes) {
    machine *k = &f->k;
    const site *own = site_at(k->p, it->count);
    if (own->at != f->until[0] && own->at != f->until[1]) return;
    if (k->p->request->subject == CFG_BOUNDS) {
        add_indexes(k, all, own);
        return;
    }
    if (all->ordered != f->order.ordered && !k->inputs.neighbours) all->rows.count = 0;
    all->ordered = f->order.ordered;
    spv_id variable = own->object == NONE ? 0 : object_at(k->p, own->object)->id;
    FOR_LANES(lane, k, lanes) {
        uint64_t address = lane_of(&k->registers[it->a], lane),
                 texel = lane_of(&k->registers[it->c], lane);
        uint64_t place = own->coordinates[0] ? texel
                         : !is_search(k->p)  ? (uint64_t)offset_in(address)
                         : variable          ? address - address_of(k->p->m, variable)
                                             : address;
        add_touch(k, all, own->at != f->until[0], lane, (int64_t)place);
    }
}
