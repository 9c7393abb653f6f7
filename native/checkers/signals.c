/* Accesses that a release and an acquire order. A flag or a counter is a signal if a test of it
   shows that each of its senders has written it:

       if (t == 0) { data = x; atomicStore(flag, 1, release); }
       else if (atomicLoad(flag, acquire) == 1) use(data);

       part[t] = x;   if (atomicAdd(done, 1, acquire and release) == SIZE - 1) sum(part);

   All that the senders did ahead of their release then happens before all that the test guards. The
   word must have been initialised, and its other stores must be of values that fail the test. */
#include "checkers/checkers.h"
#include "checkers/workgroup.h"

enum { MOST_SIGNALS = 64, MOST_STEPS = 1 << 20 };

/* What the survey has seen of a site. */
typedef struct {
    uint64_t *lanes;         /* who may run it; NULL if no one does */
    uint64_t first, end;     /* it touches no address outside these */
    uint64_t sent, received; /* a bit for each signal */
} surveyed_site;

typedef struct {
    uint32_t sender, reader; /* sites */
    ir_value release;        /* the sender, or a fence ahead of it */
    range early;             /* what the reader may see before all have sent */
} signal_word;

struct signals {
    const machine *k;
    surveyed_site *of_site;
    uint16_t *initialisers; /* by cell, from 1: the first site that is known to store there */
    bool *is_unknown; /* by block: the pass did not always know who takes which of its edges */
    uint32_t count, steps;
};

signals *cfg_begin_survey(const machine *k) {
    const program *p = k->p;
    bool has_atomic = false;
    for (uint32_t i = 0; i < ROW_COUNT(object, p->objects); i++) {
        if (object_at(p, i)->is_unfit) return NULL;
        has_atomic |= object_at(p, i)->kinds >> CFG_WRITES_ATOMICALLY;
    }
    signals *s = has_atomic && p->has_partial_order && !p->request->pair[0] &&
                         p->request->subject == CFG_WORKGROUP_MEMORY
                     ? NEW(k->arena, signals, 1)
                     : NULL;
    if (!s) return NULL;
    *s = (signals){k,
                   NEW_ZEROS(k->arena, surveyed_site, ROW_COUNT(site, p->sites)),
                   NEW_ZEROS(k->arena, uint16_t, p->cell_count),
                   NEW_ZEROS(k->arena, bool, p->ir->block_count),
                   0,
                   0};
    return k->arena->has_failed ? NULL : s;
}

static uint16_t *initialiser_of(const signals *s, const object *o, uint64_t address) {
    uint64_t offset = address - address_of(s->k->p->m, o->id);
    return offset < o->size ? &s->initialisers[o->first_cell + (offset >> o->shift)] : NULL;
}

void cfg_survey_access(signals *s, machine *k, const step *it, const uint64_t *lanes) {
    const site *own = site_at(k->p, it->count);
    const value *address = &k->registers[it->a];
    surveyed_site *seen = &s->of_site[it->count];
    if (!seen->lanes) {
        if (!(seen->lanes = NEW_ZEROS(k->arena, uint64_t, k->words))) return;
        seen->first = UINT64_MAX;
    }
    FOR_WORDS(i, k) seen->lanes[i] |= lanes[i];
    if (!address->is_known || !own->is_exact || own->lines > 1 || own->object == NONE ||
        object_at(k->p, own->object)->is_aliased) {
        seen->first = 0, seen->end = UINT64_MAX;
        return;
    }
    FOR_LANES(lane, k, lanes) {
        uint64_t first = lane_of(address, lane);
        uint16_t *initialiser = initialiser_of(s, object_at(k->p, own->object), first);
        if (first < seen->first) seen->first = first;
        if (first + own->bytes > seen->end) seen->end = first + own->bytes;
        if (own->initialises && initialiser && !*initialiser)
            *initialiser = (uint16_t)(it->count + 1);
    }
    spend_on_lanes(k, 2);
}

/* A test for a return cannot skip an initialisation, since all must reach the barrier after it. */
void cfg_survey_branch(signals *s, const machine *k, const scheduled_block *block) {
    uint32_t staying = 0;
    for (uint32_t i = 0; i < block->edge_count; i++)
        staying +=
            block_in(k->p, ROWS(edge, k->p->edges)[block->first_edge + i].target)->block != NONE;
    s->is_unknown[block->block] |= staying > 1;
}

/* Whether the pass knew every branch that decides who runs a block. */
static bool surely_runs(signals *s, ir_label block) {
    const program *p = s->k->p;
    slice deciders = {1, {block}};
    for (uint32_t i = 0; i < deciders.count; i++)
        FOR_FRONTIER(each, &p->entry->deciders, deciders.nodes[i]) {
            ir_label fork = frontier_block(&p->entry->deciders, each);
            if (s->is_unknown[fork] || !add_to_slice(&deciders, fork)) return false;
        }
    return true;
}

static bool is_initialised(signals *s, uint32_t reader) {
    const program *p = s->k->p;
    const site *own = site_at(p, reader);
    const object *o = object_at(p, own->object);
    const uint16_t *initialiser = initialiser_of(s, o, s->of_site[reader].first);
    if (o->is_zeroed) return true;
    if (!initialiser || !*initialiser) return false;
    ir_value store = site_at(p, *initialiser - 1u)->node;
    s->steps += ROW_COUNT(barrier, p->barriers);
    return cfg_is_barrier_between(p, store, own->node) && surely_runs(s, block_of(p, store));
}

static bool touches_one_word(const signals *s, uint32_t number) {
    const site *own = site_at(s->k->p, number);
    const surveyed_site *seen = &s->of_site[number];
    return seen->lanes && is_atomic_access(own->kind) && seen->end - seen->first == own->bytes &&
           1u << object_at(s->k->p, own->object)->shift == own->bytes &&
           !object_at(s->k->p, own->object)->has_odd_atomics;
}

/* Any value, for a site that is no plain store of an integer of this width. */
static range stored_by(const program *p, const site *own, uint32_t width) {
    const ir_node *node = &p->ir->nodes[own->node];
    ir_value stored = operand_of(p->ir, own->node, node->operand_count - 1);
    if (!own->initialises || 8 * own->bytes != width || own->lines > 1 || !own->is_exact ||
        width_of(p->ir, stored) != width || (node->kind != IR_STORE && !is_atomic(node->code)))
        return cfg_range_any(width);
    return cfg_fact_at(p->values, stored, node->block).range;
}

/* All that the word may hold without the sender. */
static range other_values(signals *s, uint32_t sender) {
    const program *p = s->k->p;
    const site *own = site_at(p, sender);
    uint32_t width = 8 * own->bytes;
    range found =
        object_at(p, own->object)->is_zeroed ? cfg_range_of(0, width) : cfg_range_empty(width);
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++, s->steps++) {
        const site *each = site_at(p, i);
        if (i != sender && is_writing(each->kind) && !each->only_reads &&
            (each->object == own->object || each->object == NONE) &&
            s->of_site[i].first < s->of_site[sender].end &&
            s->of_site[sender].first < s->of_site[i].end)
            found = cfg_range_join(found, stored_by(p, each, width));
    }
    return found;
}

/* A flag has one sender. A counter has any number, each of which adds once. */
static bool find_early_values(signals *s, signal_word *w) {
    const program *p = s->k->p;
    const site *sender = site_at(p, w->sender);
    uint32_t senders = 0;
    FOR_LANES(lane, s->k, s->of_site[w->sender].lanes) senders++;
    w->early = other_values(s, w->sender);
    if (is_empty(w->early) || w->early.width < 32) return false;
    if (sender->initialises) return senders == 1 && w->reader != w->sender;
    uint32_t missing = 1 + (w->reader == w->sender);
    if (!sender->increment || senders < missing ||
        loop_of(p->values, block_of(p, sender->node)) != NONE)
        return false;
    w->early = range_sum(
        w->early, cfg_range_from(0, (senders - missing) * sender->increment, w->early.width));
    return true;
}

/* The sender itself, or the last fence that it must pass. 0 if nothing releases. */
static ir_value release_of(signals *s, ir_value sender) {
    const program *p = s->k->p;
    ir_value found = 0;
    if (cfg_orders_of_atomic(p, sender) & RELEASES_TO_WORKGROUP) return sender;
    for (uint32_t i = 0; i < ROW_COUNT(barrier, p->barriers); i++, s->steps++) {
        const barrier *each = &ROWS(barrier, p->barriers)[i];
        if (each->orders & RELEASES_TO_WORKGROUP && must_precede(p, each->node, sender) &&
            (!found || is_earlier(p, found, each->node)))
            found = each->node;
    }
    return found;
}

/* Outside loops a register is set once, so the survey's value holds. It may be a size, of which the
   analysis of values knows nothing. */
static range range_of_operand(const signals *s, const test *own, uint32_t width) {
    const program *p = s->k->p;
    if (!own->right) return cfg_range_of(own->literal, width);
    const value *v = &s->k->registers[p->register_of[own->right]];
    if (p->register_of[own->right] && v->is_known && !v->is_varying &&
        loop_around(p, block_of(p, own->right)) == NONE)
        return cfg_range_of(v->bits, width);
    return cfg_fact_at(p->values, own->right, block_of(p, own->right)).range;
}

/* Whether an invocation that runs a node has read the word after all have sent. */
static bool has_seen_all(signals *s, const signal_word *w, ir_value n) {
    const program *p = s->k->p;
    result_test tests[MOST_RESULT_TESTS];
    uint32_t width = w->early.width;
    s->steps += MOST_GUARDS;
    for (uint32_t i = cfg_list_result_tests(p, block_of(p, n), tests); i-- > 0;) {
        const result_test *each = &tests[i];
        if (each->result.site != w->reader || each->result.factor != 1) continue;
        range left = range_sum(w->early, cfg_range_of((uint64_t)each->result.offset, width));
        if (is_empty(cfg_range_refine(left, each->test.orders,
                                      range_of_operand(s, &each->test, width),
                                      each->test.is_signed)))
            return true;
    }
    return false;
}

/* Under the Vulkan memory model, an access must also make itself available or visible. */
static bool can_be_ordered(const signals *s, uint32_t number) {
    const site *own = site_at(s->k->p, number);
    return s->of_site[number].lanes && own->accessor == EACH_INVOCATION &&
           !own->needs_barrier_operation;
}

static bool is_sent(const signals *s, const signal_word *w, uint32_t number) {
    const program *p = s->k->p;
    ir_value n = site_at(p, number)->node;
    FOR_WORDS(i, s->k)
        if (s->of_site[number].lanes[i] & ~s->of_site[w->sender].lanes[i]) return false;
    return cannot_follow(p, n, w->release) ||
           (n == w->release && loop_of(p->values, block_of(p, n)) == NONE);
}

/* `fence` is the one that acquires, or 0 if the reader does. */
static void add_signal(signals *s, const signal_word *w, ir_value fence) {
    const program *p = s->k->p;
    if (s->count == MOST_SIGNALS) return;
    uint64_t bit = UINT64_C(1) << s->count++;
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites) && s->steps < MOST_STEPS; i++, s->steps++) {
        ir_value n = site_at(p, i)->node;
        if (!can_be_ordered(s, i)) continue;
        if (is_sent(s, w, i)) s->of_site[i].sent |= bit;
        if (fence ? must_precede(p, fence, n) : has_seen_all(s, w, n))
            s->of_site[i].received |= bit;
    }
}

static void add_signals(signals *s, signal_word w) {
    const program *p = s->k->p;
    if (!(w.release = release_of(s, site_at(p, w.sender)->node)) || !find_early_values(s, &w))
        return;
    if (cfg_orders_of_atomic(p, site_at(p, w.reader)->node) & ACQUIRES_FROM_WORKGROUP) {
        add_signal(s, &w, 0);
        return;
    }
    for (uint32_t i = 0; i < ROW_COUNT(barrier, p->barriers) && s->steps < MOST_STEPS; i++) {
        const barrier *each = &ROWS(barrier, p->barriers)[i];
        if (each->orders & ACQUIRES_FROM_WORKGROUP && has_seen_all(s, &w, each->node))
            add_signal(s, &w, each->node);
    }
}

bool cfg_find_signals(signals *s) {
    const program *p = s->k->p;
    uint32_t count = ROW_COUNT(site, p->sites);
    for (uint32_t reader = 0; reader < count && s->steps < MOST_STEPS; reader++) {
        if (!touches_one_word(s, reader) || !is_initialised(s, reader)) continue;
        for (uint32_t sender = 0; sender < count && s->steps++ < MOST_STEPS; sender++)
            if (site_at(p, sender)->kind == CFG_WRITES_ATOMICALLY && touches_one_word(s, sender) &&
                s->of_site[sender].first == s->of_site[reader].first)
                add_signals(s, (signal_word){.sender = sender, .reader = reader});
    }
    return s->count;
}

bool cfg_is_signalled(const signals *s, uint32_t number, uint32_t other) {
    const surveyed_site *a = &s->of_site[number], *b = &s->of_site[other];
    return a->sent & b->received || b->sent & a->received;
}
