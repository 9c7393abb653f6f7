/* Happens-before in a run, by vector clocks. A clock is never changed once it is made, so the
   invocations that have met at a barrier share one.

   An atomic counts as if it had the scope of the workgroup, and two words may share a clock. That
   can hide a race from a run, and so leave it undecided. It cannot invent one. */
#include "checkers/workgroup.h"

enum { TO_SUBGROUP, TO_WORKGROUP, FIRST_POOL = 1 << 14, LARGEST_POOL = 1 << 22 };

bool cfg_prepare_ordering(ordering *o, const machine *k, bool is_partial) {
    o->k = k;
    if (is_partial) o->of = NEW(k->arena, invocation_order, k->size);
    return !k->arena->has_failed;
}

void cfg_order_all(ordering *o) {
    o->ordered = ++o->time;
    if (!o->of) return;
    memset(o->of, 0, o->k->size * sizeof *o->of);
    if (o->k->p->has_ordering_atomic || o->pool_used) memset(o->at_word, 0, sizeof o->at_word);
    o->arrived = o->joined[0] = o->joined[1] = o->joined[2] = NULL;
    o->pool_used = 0;
}

/* A copy that may be added to. Earlier pools stay, since their clocks are still in use. */
static uint32_t *new_clock(ordering *o, vector_clock from) {
    uint32_t size = o->k->size;
    if (o->pool_used + size > o->pool_size) {
        uint32_t wanted = most(4 * o->pool_size, FIRST_POOL),
                 *pool = wanted <= LARGEST_POOL ? NEW(o->k->arena, uint32_t, wanted) : NULL;
        if (!pool) return o->is_full = true, NULL;
        o->pool = pool, o->pool_size = wanted, o->pool_used = 0;
    }
    uint32_t *made = o->pool + o->pool_used;
    o->pool_used += size;
    return from ? memcpy(made, from, size * sizeof *made) : memset(made, 0, size * sizeof *made);
}

static void add_clock(const ordering *o, uint32_t *into, vector_clock from) {
    for (uint32_t lane = 0; from && lane < o->k->size; lane++)
        into[lane] = most(into[lane], from[lane]);
}

static vector_clock joined(ordering *o, vector_clock a, vector_clock b) {
    if (!a || !b || a == b) return a ? a : b;
    if (a == o->joined[1] && b == o->joined[2]) return o->joined[0];
    uint32_t *made = new_clock(o, a);
    if (made) add_clock(o, made, b);
    o->joined[1] = a, o->joined[2] = b;
    return o->joined[0] = made;
}

/* All that the active invocations from `start` up to `end` have released, beside `known`. */
static vector_clock gathered(ordering *o, vector_clock known, uint32_t reach, uint32_t start,
                             uint32_t end) {
    uint32_t *made = new_clock(o, known);
    FOR_BITS(lane, o->k->now.mask, start, made ? end : start) {
        release own = o->of[lane].released[reach];
        if (own.known != known) add_clock(o, made, known = own.known);
        made[lane] = most(made[lane], own.time);
    }
    return made;
}

static void release_by(ordering *o, uint32_t lane, uint32_t orders) {
    release now = {o->of[lane].known, o->time};
    if (orders & RELEASES_TO_SUBGROUP) o->of[lane].released[TO_SUBGROUP] = now;
    if (orders & RELEASES_TO_WORKGROUP) o->of[lane].released[TO_WORKGROUP] = now;
}

static void acquire(ordering *o, uint32_t reach, uint32_t lane) {
    o->of[lane].known = joined(o, o->of[lane].known, o->of[lane].awaited[reach]);
    o->of[lane].awaited[reach] = NULL;
}

void cfg_order_by_barrier(ordering *o, uint32_t orders) {
    const machine *k = o->k;
    o->time++;
    FOR_ACTIVE(lane, k) release_by(o, lane, orders);
    for (uint32_t start = 0; orders & WAITS_FOR_SUBGROUP && start < k->size;
         start += k->subgroup_size) {
        uint32_t end = least(start + k->subgroup_size, k->size);
        vector_clock all = next_bit(k->now.mask, start, end) < end
                               ? gathered(o, NULL, TO_SUBGROUP, start, end)
                               : NULL;
        FOR_BITS(lane, k->now.mask, start, end)
            o->of[lane].awaited[TO_SUBGROUP] = joined(o, o->of[lane].awaited[TO_SUBGROUP], all);
    }
    if (orders & ARRIVES) o->arrived = gathered(o, o->arrived, TO_WORKGROUP, 0, k->size);
    if (orders & WAITS_FOR_WORKGROUP)
        FOR_ACTIVE(lane, k)
            o->of[lane].awaited[TO_WORKGROUP] =
                joined(o, o->of[lane].awaited[TO_WORKGROUP], o->arrived);
    if (orders & ACQUIRES_FROM_SUBGROUP)
        FOR_ACTIVE(lane, k) acquire(o, TO_SUBGROUP, lane);
    if (orders & ACQUIRES_FROM_WORKGROUP)
        FOR_ACTIVE(lane, k) acquire(o, TO_WORKGROUP, lane);
}

/* A word keeps all that was ever released through it. */
void cfg_order_by_atomic(ordering *o, const step *it, uint32_t lane, uint64_t address) {
    vector_clock *word = &o->at_word[scrambled(address) % ORDERED_WORDS];
    invocation_order *own = &o->of[lane];
    o->time++;
    if (it->operation.code != OpAtomicStore) {
        own->awaited[TO_SUBGROUP] = joined(o, own->awaited[TO_SUBGROUP], *word);
        if (it->bits & ACQUIRES_FROM_SUBGROUP) acquire(o, TO_SUBGROUP, lane);
    }
    if (it->operation.code == OpAtomicLoad) return;
    release given = it->bits & RELEASES_TO_SUBGROUP ? (release){own->known, o->time}
                                                    : own->released[TO_SUBGROUP];
    uint32_t *made = given.time ? new_clock(o, *word) : NULL;
    if (!made) return;
    add_clock(o, made, given.known);
    made[lane] = most(made[lane], given.time);
    *word = made;
}
