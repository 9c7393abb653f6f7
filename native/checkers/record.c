/* The pass's record of the accesses that nothing has ordered yet.

   A barrier that is less than a full one moves them through the stages of the Vulkan memory model:
   their invocations release, a control barrier follows, and then the later one acquires. A flow may
   apply a fence to an invocation that is only maybe in it. For if that one is not, it is in another
   flow, whose record is joined with this one before the two can meet at a barrier. */
#include "checkers/workgroup.h"

bool cfg_prepare_recorder(recorder *r) {
    const program *p = r->k.p;
    uint32_t kinds = 0;
    for (uint32_t i = 0; i < ROW_COUNT(object, p->objects); i++) kinds |= object_at(p, i)->kinds;
    r->kinds = kinds >> CFG_READS_ATOMICALLY ? 4 : 2;
    r->page_count = slot_of(r, p->cell_count) + r->kinds;
    r->run_ends = NEW(r->k.arena, uint16_t, r->k.size);
    return r->run_ends && cfg_prepare_machine(&r->k);
}

/* A spare record has no pages. */
record *cfg_new_record(recorder *r) {
    record *made = r->free_records;
    if (made) r->free_records = made->next_free;
    else
        made = cfg_allocate_filled(r->k.arena, 1, sizeof *made + r->page_count * sizeof(page *), 0);
    if (made) made->users = 1, made->first = NONE, made->end = 0;
    return made;
}

static void drop_page(recorder *r, page **slot) {
    if (!--(*slot)->users) (*slot)->next_free = r->free_pages, r->free_pages = *slot;
    *slot = NULL;
}

/* Gives the slot a page of its own. NULL without memory. */
page *cfg_copy_page(recorder *r, page **slot) {
    page *old = *slot, *made = r->free_pages;
    if (made) r->free_pages = made->next_free;
    else if (r->k.steps += 64, !(made = NEW(r->k.arena, page, 1))) return NULL;
    if (old) *made = *old, old->users--;
    else made->used = 0;
    made->users = 1;
    r->k.steps += 2;
    return *slot = made;
}

void cfg_drop_record(machine *k, void *memory) {
    recorder *r = (recorder *)k;
    record *own = memory;
    if (!own || --own->users) return;
    for (uint32_t i = own->first; i < own->end; i++)
        if (own->pages[i]) drop_page(r, &own->pages[i]);
    own->next_free = r->free_records;
    r->free_records = own;
}

void *cfg_share_record(machine *k, void *memory, bool is_apart) {
    recorder *r = (recorder *)k;
    record *own = memory, *copy = is_apart ? cfg_new_record(r) : NULL;
    if (!copy) return own->users++, own;
    cover(copy, own->first, own->end);
    k->steps += r->page_count / 32;
    for (uint32_t i = own->first; i < own->end; i++)
        if ((copy->pages[i] = own->pages[i])) own->pages[i]->users++;
    return copy;
}

/* Whether `into` would conflict with more, if `from` were merged into it. */
static bool adds_conflicts(const accesses *into, const accesses *from) {
    if (are_same_accesses(into, from)) return false;
    return from->low < into->low || from->high > into->high || !has_sites_of(into, from) ||
           from->in_workgroup < into->in_workgroup || from->in_subgroup < into->in_subgroup ||
           from->first_met > into->first_met || from->last_met < into->last_met ||
           (into->execution & IS_LONE && into->execution != from->execution);
}

static bool join_pages(recorder *r, page **slot, page *from) {
    bool has_changed = false;
    if (!*slot) return from->users++, (*slot = from)->used;
    FOR_CELLS(i, from->used) {
        bool is_new = !((*slot)->used >> i & 1);
        if (!is_new && !adds_conflicts(&(*slot)->cells[i], &from->cells[i])) continue;
        if (!page_to_write(r, slot)) return false;
        if (is_new) (*slot)->cells[i] = from->cells[i];
        else merge_accesses(&(*slot)->cells[i], &from->cells[i]);
        (*slot)->used |= UINT64_C(1) << i;
        has_changed = true;
    }
    r->k.steps += 8;
    return has_changed;
}

bool cfg_join_records(machine *k, void **memory, void *other) {
    recorder *r = (recorder *)k;
    record *into = *memory, *from = other;
    bool has_changed = false;
    if (into == from) return false;
    cover(into, from->first, from->end);
    for (uint32_t i = from->first; i < from->end; i++)
        if (from->pages[i] && from->pages[i] != into->pages[i])
            has_changed |= join_pages(r, &into->pages[i], from->pages[i]);
    k->steps += r->page_count / 32;
    return has_changed;
}

/* The invocations wait for each other only if all of a subgroup's are surely here, or none is. */
static void order_in_subgroup(const recorder *r, accesses *a, uint32_t orders, bool are_here) {
    const machine *k = &r->k;
    uint32_t start = a->low & ~(k->subgroup_size - 1), first = a->low;
    if (a->high >= start + k->subgroup_size) return;
    if (orders & RELEASES_TO_SUBGROUP && a->in_subgroup == PENDING && are_here)
        a->in_subgroup = RELEASED;
    if (orders & WAITS_FOR_SUBGROUP && a->in_subgroup >= RELEASED && are_here &&
        (k->now.doubt <= BY_SUBGROUP || orders & WAITS_FOR_WORKGROUP)) {
        uint32_t last = least(r->run_ends[first] - start, k->subgroup_size - 1);
        if (has_lane(k->now.mask, start) && r->run_ends[start] >= first) first = start;
        while (first > start && has_lane(k->now.mask, first - 1)) first--;
        if (a->in_subgroup == RELEASED || first - start < a->first_met || last > a->last_met) {
            a->in_subgroup = WAITED_FOR;
            a->first_met = (uint8_t)(first - start), a->last_met = (uint8_t)last;
        }
    }
    if (orders & ACQUIRES_FROM_SUBGROUP && a->in_subgroup == WAITED_FOR) a->in_subgroup = ACQUIRED;
}

static void order_accesses(const recorder *r, accesses *a, uint32_t orders) {
    bool are_here = has_lane(r->k.now.mask, a->low) && r->run_ends[a->low] >= a->high;
    if (orders & RELEASES_TO_WORKGROUP && a->in_workgroup == PENDING && are_here)
        a->in_workgroup = RELEASED;
    if (orders & ARRIVES && a->in_workgroup == RELEASED) a->in_workgroup = ARRIVED;
    if (orders & WAITS_FOR_WORKGROUP && a->in_workgroup == ARRIVED) a->in_workgroup = WAITED_FOR;
    if (orders & ACQUIRES_FROM_WORKGROUP && a->in_workgroup == WAITED_FOR)
        a->in_workgroup = ACQUIRED;
    order_in_subgroup(r, a, orders, are_here);
}

static void order_page(recorder *r, page **slot, uint32_t orders) {
    accesses before = NO_ACCESSES, after = before;
    bool has_moved = false;
    FOR_CELLS(i, (*slot)->used) {
        if (!are_same_accesses(&(*slot)->cells[i], &before)) {
            before = after = (*slot)->cells[i];
            order_accesses(r, &after, orders);
            has_moved = after.in_workgroup != before.in_workgroup ||
                        after.in_subgroup != before.in_subgroup ||
                        after.first_met != before.first_met || after.last_met != before.last_met;
        }
        if (!has_moved) continue;
        if (!page_to_write(r, slot)) return;
        (*slot)->cells[i] = after;
        if (after.in_workgroup == ACQUIRED) (*slot)->used &= ~(UINT64_C(1) << i);
    }
    r->k.steps += 12;
    if (!(*slot)->used) drop_page(r, slot);
}

void cfg_order_record(recorder *r, uint32_t orders) {
    machine *k = &r->k;
    record *old = k->now.memory;
    record *own =
        orders == FULL_BARRIER ? cfg_new_record(r) : cfg_share_record(k, old, old->users > 1);
    if (!own) return;
    cfg_drop_record(k, old);
    k->now.memory = own;
    k->steps += r->page_count / 64;
    if (orders == FULL_BARRIER || own->first >= own->end) return;
    for (uint32_t lane = k->size; lane-- > 0;)
        r->run_ends[lane] = lane + 1 < k->size && has_lane(k->now.mask, lane + 1)
                                ? r->run_ends[lane + 1]
                                : (uint16_t)lane;
    spend_on_lanes(k, 1);
    for (uint32_t i = own->first; i < own->end; i++)
        if (own->pages[i]) order_page(r, &own->pages[i], orders);
}
