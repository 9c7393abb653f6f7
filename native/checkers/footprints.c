/* Works out which cells an access may touch, compares it with the record of each, and adds it
   there. An unknown address stands for all the words in its range. */
#include "checkers/workgroup.h"

/* Some words of an object: `count` of them, `spacing` bytes apart. */
typedef struct {
    const object *object; /* NULL if it may be any word of the site's objects */
    int64_t first;
    uint64_t count, spacing;
} candidates;

/* Bit i: an access of this kind conflicts with one of cfg_access_kind i. */
static uint32_t kinds_against(const object *o, uint32_t kind) {
    enum { READS = 1, WRITES = 2, ATOMIC_READS = 4, ATOMIC_WRITES = 8 };
    static const uint8_t usual[] = {WRITES | ATOMIC_WRITES,
                                    READS | WRITES | ATOMIC_READS | ATOMIC_WRITES, WRITES,
                                    READS | WRITES};
    uint32_t odd = !o->has_odd_atomics || !is_atomic_access(kind) ? 0
                   : is_writing(kind)                             ? ATOMIC_READS | ATOMIC_WRITES
                                                                  : ATOMIC_WRITES;
    return (usual[kind] | odd) & o->kinds;
}

/* Whatever is ordered with an access is also ordered with those that it has waited for. So of those
   only the instructions are kept, which still stand in the way of an assumption. */
static inline void add_to_cell(const machine *k, accesses *cell, const accesses *made) {
    if (has_met(k, cell, made->low, made->high))
        cell->low = made->low, cell->high = made->high, cell->execution = 0;
    merge_accesses(cell, made);
}

/* The invocations from `low` to `high` may touch some cells of one page. */
typedef struct {
    const object *object;
    uint32_t against; /* its kinds_against */
    uint32_t low, high;
    uint32_t page;
    uint64_t cells;
} footprint;

static footprint footprint_in(const prover *c, const object *o, uint32_t low, uint32_t high) {
    return (footprint){o, kinds_against(o, site_at(c->r.k.p, c->site)->kind), low, high, 0, 0};
}

static page **slots_to_write(recorder *r, uint32_t number) {
    record *own = r->k.now.memory;
    cover(own, number * r->kinds, (number + 1) * r->kinds);
    return own->pages + number * r->kinds;
}

static inline accesses made_by(const prover *c, uint32_t low, uint32_t high) {
    uint16_t own = (uint16_t)c->site;
    return (accesses){(uint16_t)low, (uint16_t)high, own, own, .execution = c->execution};
}

static inline uint64_t used_in(page *const *slots, uint32_t kinds) {
    uint64_t cells = 0;
    for (; kinds; kinds &= kinds - 1)
        cells |= slots[trailing_zeros(kinds)] ? slots[trailing_zeros(kinds)]->used : 0;
    return cells;
}

static ALWAYS_INLINE void compare_cells(prover *c, const footprint *f, page *const *slots) {
    const accesses *compared = NULL;
    for (uint32_t kinds = f->against; kinds; kinds &= kinds - 1) {
        const page *other = slots[trailing_zeros(kinds)];
        FOR_CELLS(i, other ? other->used & f->cells : 0) {
            const accesses *earlier = &other->cells[i];
            bool is_own = earlier->low == f->high && earlier->high == f->low;
            if (is_own || (compared && are_same_accesses(earlier, compared))) continue;
            cfg_compare_accesses(c, f->object, compared = earlier, f->low, f->high);
        }
    }
}

static ALWAYS_INLINE void record_cells(const prover *c, const footprint *f, page *mine) {
    const accesses made = made_by(c, f->low, f->high);
    uint64_t old = f->cells & mine->used;
    FOR_CELLS(i, f->cells & ~old) mine->cells[i] = made;
    mine->used |= f->cells;
    /* An access of several cells mostly finds them alike, so the first is merged for all. */
    while (old) {
        accesses *first = &mine->cells[trailing_zeros(old)];
        uint64_t alike = 0;
        for (old &= old - 1; old && are_same_accesses(&mine->cells[trailing_zeros(old)], first);
             old &= old - 1)
            alike |= old & (0 - old);
        add_to_cell(&c->r.k, first, &made);
        FOR_CELLS(i, alike) mine->cells[i] = *first;
    }
}

static ALWAYS_INLINE void note_initialisation(prover *c, const site *own, const footprint *f) {
    if (own->initialises) {
        c->written[f->page] |= f->cells;
    } else if (own->is_surely_used && c->address->is_known && own->is_exact) {
        uint64_t unwritten = f->cells & ~c->written[f->page];
        uint32_t *noted = &c->of_site[c->site].unwritten_cell;
        if (unwritten && !*noted) *noted = f->page * PAGE_CELLS + trailing_zeros(unwritten) + 1;
    }
}

static void touch_cells(prover *c, const footprint *f) {
    const site *own = site_at(c->r.k.p, c->site);
    note_initialisation(c, own, f);
    if (!own->is_needed || !f->cells) return;
    page **slots = slots_to_write(&c->r, f->page), *mine;
    compare_cells(c, f, slots);
    if (!own->is_unrecorded && (mine = page_to_write(&c->r, slots + own->kind)))
        record_cells(c, f, mine);
}

/* Adds the bytes from `start` up to `end`. What it had is touched first, if that is of another page
   or is among them, since an access may conflict with itself. */
static void add_bytes(prover *c, footprint *f, int64_t start, int64_t end) {
    const object *o = f->object;
    if (start < 0) start = 0;
    if (end > o->size) end = o->size;
    if (start >= end) return;
    uint32_t first = o->first_cell + (uint32_t)(start >> o->shift),
             last = o->first_cell + (uint32_t)((end - 1) >> o->shift);
    c->r.k.steps += (last - first) / 4;
    for (; first <= last; first = (first | (PAGE_CELLS - 1)) + 1) {
        uint64_t cells = low_bits(last - first + 1) << first % PAGE_CELLS;
        if (f->cells && (first / PAGE_CELLS != f->page || f->cells & cells))
            touch_cells(c, f), f->cells = 0;
        f->page = first / PAGE_CELLS, f->cells |= cells;
    }
}

static void touch_bytes(prover *c, const object *o, int64_t start, int64_t end, uint32_t low,
                        uint32_t high) {
    footprint f = footprint_in(c, o, low, high);
    add_bytes(c, &f, start, end);
    touch_cells(c, &f);
}

static void touch_everything(prover *c, uint32_t low, uint32_t high) {
    const program *p = c->r.k.p;
    uint32_t own = site_at(p, c->site)->object;
    for (uint32_t i = own == NONE ? 0 : own;
         i < (own == NONE ? ROW_COUNT(object, p->objects) : own + 1); i++) {
        const object *o = object_at(p, i);
        if (!o->cell_count) continue;
        touch_bytes(c, o, 0, o->size, low, high);
        /* This finds its conflict with itself. */
        if (is_writing(site_at(p, c->site)->kind)) touch_bytes(c, o, 0, o->size, low, high);
    }
}

/* An argument may be longer than was assumed. Its further words are taken for the first ones again,
   which can only add conflicts. */
static candidates folded_back(candidates all) {
    uint64_t size = all.object->size, spacing = common_divisor(all.spacing, size);
    return (candidates){all.object, (int64_t)((uint64_t)all.first % spacing), size / spacing,
                        spacing};
}

/* What an address may be, if its known part lies from `base` to `base + span`. */
static candidates candidates_of(const prover *c, uint64_t base, uint64_t span) {
    const value *address = c->address;
    uint64_t low = base, spacing = 1;
    if (!address->is_known) {
        uint64_t more = highest(address->unknown, true) - lowest(address->unknown, true);
        if (address->width != 64 || more >> OFFSET_BITS) return (candidates){0};
        low += lowest(address->unknown, true);
        if (!span)
            spacing = address->step ? address->step
                                    : UINT64_C(1) << least(address->unknown.known_bits, 30);
        span += more;
    }
    uint32_t number = object_behind(c->r.k.p, low);
    if (low >> OFFSET_BITS != (low + span) >> OFFSET_BITS || number == NONE) return (candidates){0};
    candidates found = {object_at(c->r.k.p, number), offset_in(low), span / spacing + 1, spacing};
    uint64_t below = found.first >= 0 ? 0 : ((uint64_t)-found.first + spacing - 1) / spacing;
    found.count -= below < found.count ? below : found.count;
    found.first += (int64_t)(below * spacing);
    uint64_t room = found.first < found.object->size
                        ? (found.object->size - (uint64_t)found.first + spacing - 1) / spacing
                        : 0;
    if (room < found.count && found.object->is_open_ended) return folded_back(found);
    if (room < found.count) found.count = room;
    return found;
}

static void touch_candidates(prover *c, candidates at, int64_t stride, uint32_t low,
                             uint32_t high) {
    const site *own = site_at(c->r.k.p, c->site);
    if (at.count > 1 && at.spacing <= own->bytes) {
        int64_t reach = stride * (own->lines - 1),
                end = at.first + (int64_t)((at.count - 1) * at.spacing) + own->bytes;
        /* A second time finds the conflict of a matrix whose lines overlap. */
        bool overlaps = own->lines > 1 && is_writing(own->kind) && magnitude(stride) < own->bytes;
        for (uint32_t i = 0; i < 1u + overlaps; i++)
            touch_bytes(c, at.object, at.first + (reach < 0 ? reach : 0),
                        end + (reach < 0 ? 0 : reach), low, high);
        return;
    }
    footprint f = footprint_in(c, at.object, low, high);
    for (uint64_t i = 0; i < at.count; i++)
        for (int64_t line = 0, start = at.first + (int64_t)(i * at.spacing); line < own->lines;
             line++, start += stride)
            add_bytes(c, &f, start, start + own->bytes);
    touch_cells(c, &f);
    c->r.k.steps += (uint32_t)(at.count * own->lines / 4);
}

static bool may_share_word(const site *own) {
    return !is_writing(own->kind) || (own->kind == CFG_WRITES_ATOMICALLY && !own->is_of_subgroup);
}

/* Returns false if each invocation is to be taken by itself, since their words may lie apart. */
static bool touch_as_one(prover *c, const uint64_t *lanes, int64_t stride) {
    machine *k = &c->r.k;
    const site *own = site_at(k->p, c->site);
    uint32_t first = next_bit(lanes, 0, k->size), last = first, party = party_size(k, own);
    uint64_t base = lane_of(c->address, first);
    int64_t below = 0, above = 0;
    uint32_t touches = 0;
    c->lanes = 0;
    FOR_LANES(lane, k, lanes) {
        touches += !may_share_word(own) || lane == first ||
                   lane_of(c->address, lane) != lane_of(c->address, last);
        int64_t distance = (int64_t)(lane_of(c->address, last = lane) - base);
        below = distance < below ? distance : below, above = distance > above ? distance : above;
        c->lanes++;
    }
    spend_on_lanes(k, 2);
    first = first / party * party, last = least(last / party * party + party, k->size) - 1;
    uint64_t span = (uint64_t)above - (uint64_t)below;
    candidates all =
        span >> OFFSET_BITS ? (candidates){0} : candidates_of(c, base + (uint64_t)below, span);
    if (!all.object) {
        c->words =
            own->object == NONE ? NONE : object_at(k->p, own->object)->size / most(own->bytes, 1);
        touch_everything(c, first, last);
        return true;
    }
    if (!all.object->cell_count) return true;
    c->words = (uint32_t)(span ? (all.count + own->bytes - 1) / most(own->bytes, 1) : all.count);
    c->ignores_itself = c->ignores_itself ||
                        cfg_find_collisions(c, all.object, lanes, base + (uint64_t)below, span);
    if (span && touches * candidates_of(c, base, 0).count <= 8 * (uint64_t)all.object->cell_count)
        return false;
    touch_candidates(c, all, stride, first, last);
    if (is_writing(own->kind) && !c->ignores_itself && last - first >= party)
        touch_candidates(c, all, stride, first, last);
    return true;
}

/* The last invocation before `end` that shares a word with this one, and so is recorded with it. */
static inline uint32_t last_sharing(const value *address, uint32_t lane, uint32_t end) {
    if (!address->is_varying) return end - 1;
    while (lane + 1 < end && address->lanes[lane + 1] == address->lanes[lane]) lane++;
    return lane;
}

/* The commonest access: each invocation has a known address, within the variable and one page. It
   does what touch_cells does, but finds a page once for all who touch it in a row. Returns the
   first invocation for which that does not hold. */
static uint32_t touch_known_cells(prover *c, const uint64_t *lanes) {
    recorder *r = &c->r;
    const site own = *site_at(r->k.p, c->site);
    const object o = *object_at(r->k.p, own.object);
    const uint32_t count = own.bytes >> o.shift, against = kinds_against(&o, own.kind);
    const uint64_t origin = address_of(r->k.p->m, o.id), span = low_bits(count),
                   *addresses = c->address->lanes;
    const bool shares = may_share_word(&own);
    uint32_t number = NONE;
    uint64_t contested = 0;
    page **slots = NULL, *mine = NULL;
    FOR_STRETCHES(start, end, &r->k, lanes)
        for (uint32_t low = start, high; low < end; low = high + 1) {
            uint64_t offset = addresses[low] - origin;
            uint32_t cell = o.first_cell + (uint32_t)(offset >> o.shift), first = cell % PAGE_CELLS;
            if (offset > o.size - own.bytes || first + count > PAGE_CELLS) return low;
            if (cell / PAGE_CELLS != number) {
                slots = slots_to_write(r, number = cell / PAGE_CELLS);
                if (!(mine = page_to_write(r, slots + own.kind))) return low;
                contested = used_in(slots, against & ~(1u << own.kind));
            }
            high = shares ? last_sharing(c->address, low, end) : low;
            footprint f = {
                object_at(r->k.p, own.object), against, low, high, number, span << first};
            note_initialisation(c, &own, &f);
            if ((contested | (against >> own.kind & 1 ? mine->used : 0)) & f.cells) {
                compare_cells(c, &f, slots);
                if (r->k.has_stopped) return r->k.size;
            }
            record_cells(c, &f, mine);
        }
    return r->k.size;
}

static bool is_plain(const prover *c, const site *own) {
    const object *o = own->object == NONE ? NULL : object_at(c->r.k.p, own->object);
    return o && c->address->is_known && c->address->is_varying && own->lines == 1 &&
           own->accessor == EACH_INVOCATION && own->is_needed && !own->is_unrecorded &&
           own->bytes && own->bytes <= o->size;
}

static bool is_in_widened_loop(const machine *k) {
    for (position at = block_in(k->p, k->at)->loop; at != NONE; at = block_in(k->p, at)->outer)
        if (k->loops[at].is_widened) return true;
    return false;
}

void cfg_record_access(machine *k, const step *it, const uint64_t *lanes) {
    prover *c = (prover *)k;
    site *own = site_at(k->p, it->count);
    const value *address = c->address = &k->registers[it->a], *stride = &k->registers[it->c];
    uint32_t party = party_size(k, own);
    k->has_stopped |= is_out_of_patience(c);
    c->site = it->count;
    /* All that one invocation does counts as one execution, which cannot conflict with itself. */
    bool is_lone = k->now.lone && party == 1;
    c->execution = is_lone ? IS_LONE | k->now.lone : ++c->executions;
    c->words = 0;
    c->ignores_itself = is_lone;
    own->coverage = (uint8_t)most(
        own->coverage, address->is_known && own->is_exact ? CFG_REACHED : CFG_UNKNOWN_ADDRESS);
    own->is_reached_unwidened = own->is_reached_unwidened || !is_in_widened_loop(k);
    if (c->survey) cfg_survey_access(c->survey, k, it, lanes);
    if (c->only_looks) return;
    if (!own->pointer ||
        (own->stride && (!stride->is_known || cfg_spread_of(k, stride, lanes) != BY_WORKGROUP))) {
        touch_everything(c, 0, k->size - 1);
        return;
    }
    int64_t line = line_stride(k, it, next_bit(lanes, 0, k->size));
    if (!address->is_known && touch_as_one(c, lanes, line)) return;
    spend_on_lanes(k, 4);
    uint32_t start = is_plain(c, own) ? touch_known_cells(c, lanes) : next_bit(lanes, 0, k->size);
    for (uint32_t lane = start, last; lane < k->size && !is_stopped(k);
         lane = next_bit(lanes, last + 1, k->size)) {
        uint64_t base = lane_of(address, lane);
        uint32_t first = lane & ~(party - 1);
        last = least(first + party, k->size) - 1;
        if (party == 1 && may_share_word(own))
            last = last_sharing(address, lane, next_gap(lanes, lane, k->size));
        uint32_t number = address->is_known ? object_behind(k->p, base) : NONE;
        candidates at = number == NONE
                            ? candidates_of(c, base, 0)
                            : (candidates){object_at(k->p, number), offset_in(base), 1, 1};
        if (at.object && !at.object->cell_count) continue;
        int64_t end = at.first + line * (own->lines - 1) + own->bytes;
        if (at.object && address->is_known && (at.first < 0 || end > at.object->size))
            note_overrun(k, own);
        if (!at.object) touch_everything(c, first, last);
        else if (address->is_known && own->lines == 1)
            touch_bytes(c, at.object, at.first, end, first, last);
        else touch_candidates(c, at, line, first, last);
    }
}
