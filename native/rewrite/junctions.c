/* The phis and tests of the new blocks, or *junctions*, through which edges are led.

   The values that phis take from a rerouted edge travel in *slots*: phis of the junctions. Since an
   invocation has one destination at a time, all destinations share the slots of a type. A junction
   has at most one phi for the flag: a bool if one comparison is all that is asked of it, and else
   the number. Values are asked for backwards, and then made forwards.

   A *key* names what is asked for. One below `position_count` asks whether the flag is at least
   that; those that follow are counted from there. */
#include "rewrite/writer.h"

enum { FLAG, ENTRY, IS_SECOND_ENTRY, FIRST_SLOT };

typedef struct {
    spv_id type;
    uint32_t next;
} slot;

/* It is wanted for the destinations from `low` to `high`. */
typedef struct {
    uint32_t key, low, high;
    spv_id value;
    uint32_t is_derived, next;
} demand;

typedef struct {
    function_writer *f;
    uint32_t base;          /* the key of FLAG */
    uint32_t *first_demand; /* by block */
    uint32_t *phi_keys;     /* by input phi */
    cfg_list demands, table, flags;
} joiner;

#define DEMAND(j, n) (&ROWS(demand, (j)->demands)[n])
#define FOR_DEMANDS(n, j, b) \
    for (uint32_t n = (j)->first_demand[b]; n != NONE; n = DEMAND(j, n)->next)

static bool is_junction(const function_writer *f, block_index b) {
    return f->plan.blocks[b].origin > SPVCFG_SPLIT && f->blocks[b].label;
}

static const spvcfg_edge *edge_out(const function_writer *f, block_index b, uint32_t number) {
    return &f->plan.edges[f->plan.blocks[b].first_edge + number];
}

static uint32_t entry_key(const joiner *j, block_index header) {
    bool is_own = j->f->plan.blocks[header].ending == SPVCFG_TEST;
    uint32_t test = is_own ? header : edge_out(j->f, header, 0)->to;
    const spvcfg_edge *second = edge_out(j->f, test, 1);
    bool has_two = j->f->plan.blocks[test].ending == SPVCFG_TEST && second->low == second->high;
    return j->base + (has_two ? IS_SECOND_ENTRY : ENTRY);
}

/* The nth phi of a type, in any block, has the same key. `last_key_of` has the last that was given.
 */
static void give_keys(joiner *j) {
    function_writer *f = j->f;
    module_writer *w = f->w;
    for (block_index b = 0; b < f->input_count; b++) {
        uint32_t first = f->blocks[b].first_phi, end = first + f->blocks[b].phi_count;
        for (uint32_t k = first; k < end; k++)
            w->last_key_of[id_row(f->old, f->old->words[f->phis.items[k] + RESULT_TYPE])] = NONE;
        for (uint32_t k = first; k < end && cfg_reserve(w->arena, &w->keys, 2); k++) {
            slot new = {f->old->words[f->phis.items[k] + RESULT_TYPE], NONE};
            uint32_t row = id_row(f->old, new.type), last = w->last_key_of[row];
            uint32_t *next = last == NONE ? &w->first_key[row] : &ROWS(slot, w->keys)[last].next;
            if (*next == NONE) *next = APPEND(w->arena, &w->keys, new);
            j->phi_keys[k] = j->base + FIRST_SLOT + (w->last_key_of[row] = *next);
        }
    }
}

static spv_id type_of_key(joiner *j, uint32_t key) {
    if (key >= j->base + FIRST_SLOT)
        return ROWS(slot, j->f->w->keys)[key - j->base - FIRST_SLOT].type;
    return key == j->base + FLAG || key == j->base + ENTRY ? cfg_int_type(j->f, false)
                                                           : cfg_bool_type(j->f);
}

/* Backwards */

static void ask(joiner *j, block_index b, uint32_t key, uint32_t low, uint32_t high) {
    demand new = {key, low, high, 0, false, j->first_demand[b]};
    uint32_t number = APPEND(j->f->arena, &j->demands, new);
    if (number != NONE) j->first_demand[b] = number;
}

static bool is_constant_on(const joiner *j, const spvcfg_edge *edge, uint32_t key) {
    if (key < j->base) return (edge->low < key) == (edge->high < key);
    return key == j->base + FLAG && edge->low == edge->high;
}

static void ask_edge(joiner *j, uint32_t e, demand d) {
    const spvcfg_edge *edge = &j->f->plan.edges[e];
    uint32_t low = most(d.low, edge->low), high = least(d.high, edge->high);
    block_index b = j->f->from[e];
    if (!is_junction(j->f, b) || is_constant_on(j, edge, d.key) || low > high) return;
    if (d.key <= j->base + FLAG || !is_dispatch_header(j->f, b)) ask(j, b, d.key, low, high);
}

/* Leaves one demand for each key, and returns how many are about the flag. */
static uint32_t unite_demands(joiner *j, block_index b) {
    module_writer *w = j->f->w;
    uint32_t flags = 0;
    w->stamp++;
    for (uint32_t *link = &j->first_demand[b]; *link != NONE;) {
        demand *d = DEMAND(j, *link);
        if (w->stamp_by_key[d->key] == w->stamp) {
            demand *first = DEMAND(j, w->demand_of[d->key]);
            first->low = least(first->low, d->low);
            first->high = most(first->high, d->high);
            *link = d->next;
            continue;
        }
        w->stamp_by_key[d->key] = w->stamp;
        w->demand_of[d->key] = *link;
        flags += d->key <= j->base + FLAG;
        link = &d->next;
    }
    return flags;
}

/* Such a header gets its phis first, like a block of the input, since a back edge goes there. */
static void ask_for_dispatches(joiner *j) {
    function_writer *f = j->f;
    for (block_index b = 0; b < f->input_count; b++)
        for (uint32_t k = 0; f->blocks[b].dispatch != NONE && k < f->blocks[b].phi_count; k++)
            ask(j, f->blocks[b].dispatch, j->phi_keys[f->blocks[b].first_phi + k], 0, NONE);
    for (block_index b = f->input_count; b < f->plan.block_count && !f->arena->has_failed; b++) {
        if (!is_dispatch_header(f, b)) continue;
        ask(j, b, entry_key(j, b), 0, NONE);
        unite_demands(j, b);
        FOR_DEMANDS(n, j, b) {
            DEMAND(j, n)->value = new_value(f, b);
            FOR_EDGES(i, f->arrivals, b) ask_edge(j, f->arrivals.to[i], *DEMAND(j, n));
        }
    }
}

static void ask_backwards(joiner *j) {
    function_writer *f = j->f;
    ask_for_dispatches(j);
    for (block_index b = 0; b < f->input_count; b++)
        FOR_EDGES(i, f->arrivals, b)
            for (uint32_t k = 0; f->arrivals.to[i] >= f->input_edges && k < f->blocks[b].phi_count;
                 k++)
                ask_edge(j, f->arrivals.to[i],
                         (demand){.key = j->phi_keys[f->blocks[b].first_phi + k], .high = NONE});
    for (block_index b = f->plan.block_count; b-- > f->input_count && !f->arena->has_failed;) {
        if (!is_junction(f, b)) continue;
        if (f->plan.blocks[b].ending == SPVCFG_TEST) ask(j, b, edge_out(f, b, 1)->low, 0, NONE);
        if (f->plan.blocks[b].ending == SPVCFG_PICK) ask(j, b, j->base + FLAG, 0, NONE);
        bool compares = unite_demands(j, b) > 1 && degree(&f->arrivals, b) > 1;
        if (is_dispatch_header(f, b)) continue;
        if (compares) {
            ask(j, b, j->base + FLAG, 0, NONE); /* it comes first, and so is made first */
            unite_demands(j, b);
        }
        FOR_DEMANDS(n, j, b) {
            DEMAND(j, n)->is_derived = compares && DEMAND(j, n)->key < j->base;
            if (!DEMAND(j, n)->is_derived)
                FOR_EDGES(i, f->arrivals, b) ask_edge(j, f->arrivals.to[i], *DEMAND(j, n));
        }
    }
}

/* Forwards */

static void offer(module_writer *w, uint32_t key, spv_id value) {
    w->stamp_by_key[key] = w->stamp;
    w->value_of[key] = value;
}

/* Makes what an edge brings ready for `value_on`. */
static void load_edge(joiner *j, uint32_t e) {
    function_writer *f = j->f;
    f->w->stamp++;
    if (e >= f->input_edges) {
        FOR_DEMANDS(n, j, f->from[e]) offer(f->w, DEMAND(j, n)->key, DEMAND(j, n)->value);
        return;
    }
    const block_state *target = &f->blocks[f->targets[e]];
    for (uint32_t k = 0; k < target->phi_count; k++)
        offer(f->w, j->phi_keys[target->first_phi + k], f->pool.items[f->given[e] + k]);
}

/* 0 if none of the edge's destinations needs one. */
static spv_id value_on(joiner *j, uint32_t e, const demand *d) {
    function_writer *f = j->f;
    const spvcfg_edge *edge = &f->plan.edges[e];
    if (is_constant_on(j, edge, d->key))
        return d->key < j->base ? cfg_truth(f, edge->low >= d->key) : cfg_number(f, edge->low);
    if (d->key > j->base + FLAG && (edge->high < d->low || edge->low > d->high)) return 0;
    block_index header = edge->entry == NONE ? NONE : f->dispatch_at[edge->low];
    if (header != NONE && d->key == entry_key(j, header))
        return d->key == j->base + ENTRY ? cfg_number(f, edge->entry)
                                         : cfg_truth(f, edge->entry > edge_out(f, header, 0)->low);
    return f->w->stamp_by_key[d->key] == f->w->stamp ? f->w->value_of[d->key] : 0;
}

static spv_id filler(joiner *j, uint32_t key) {
    if (key >= j->base + FIRST_SLOT) return cfg_undefined(j->f, type_of_key(j, key));
    return key == j->base + ENTRY || key == j->base + FLAG ? cfg_number(j->f, 0)
                                                           : cfg_truth(j->f, false);
}

/* Whether an edge leaves a loop beside the back edge to this phi. Tint then gives the phi its next
   value first, so only another phi can take the old one out. */
static bool is_overwritten(const function_writer *f, uint32_t e, spv_id value) {
    const spvcfg_block *source = &f->plan.blocks[f->from[e]];
    if (source->edge_count != 2 || opcode_of(f->old, value) != OpPhi) return false;
    uint32_t other = f->plan.edges[source->first_edge + (e == source->first_edge)].to;
    return other == home_of(f, value);
}

/* `values` has one for each edge that arrives, `stride` apart. */
static void join(joiner *j, block_index b, demand *d, const uint32_t *values, uint32_t stride) {
    function_writer *f = j->f;
    uint32_t count = degree(&f->arrivals, b), only = 0;
    bool needs_phi = d->value;
    for (uint32_t i = 0; i < count; i++) {
        spv_id value = values[(size_t)i * stride];
        needs_phi |= value && only && value != only;
        needs_phi |= is_overwritten(f, f->arrivals.to[f->arrivals.first[b] + i], value);
        only = value ? value : only;
    }
    block_index home = only ? home_of(f, only) : NONE;
    if (!needs_phi && (count == 1 || home == NONE || is_ancestor(f->dominators, home, b))) {
        d->value = only;
        return;
    }
    if (!d->value) d->value = new_value(f, b);
    word_offset at = open_phi(f, b, type_of_key(j, d->key), d->value);
    for (uint32_t i = 0; at != NONE && i < count; i++) {
        spv_id value = values[(size_t)i * stride];
        f->pool.items[at + FIRST_PHI_PAIR + 2 * i] = value ? value : filler(j, d->key);
    }
    if (at != NONE) add_to_block(f, b, at, 0);
    if (d->key < j->base + FIRST_SLOT) push(f->arena, &j->flags, d->value);
}

/* For a dispatch header, only the demands that it has had from the start. */
static void join_all(joiner *j, block_index b) {
    function_writer *f = j->f;
    uint32_t stride = 0, column = 0;
    FOR_DEMANDS(n, j, b) stride += !DEMAND(j, n)->is_derived;
    j->table.count = 0;
    if (!stride ||
        !cfg_reserve(f->arena, &j->table, (size_t)stride * degree(&f->arrivals, b) + stride))
        return;
    FOR_EDGES(i, f->arrivals, b) {
        load_edge(j, f->arrivals.to[i]);
        FOR_DEMANDS(n, j, b)
            if (!DEMAND(j, n)->is_derived)
                j->table.items[j->table.count++] = value_on(j, f->arrivals.to[i], DEMAND(j, n));
    }
    FOR_DEMANDS(n, j, b)
        if (!DEMAND(j, n)->is_derived) join(j, b, DEMAND(j, n), j->table.items + column++, stride);
}

static spv_id value_for(const joiner *j, block_index b, uint32_t key) {
    FOR_DEMANDS(n, j, b)
        if (DEMAND(j, n)->key == key) return DEMAND(j, n)->value;
    return 0;
}

static void derive(joiner *j, block_index b, uint32_t flag, bool is_bool) {
    function_writer *f = j->f;
    FOR_DEMANDS(n, j, b) {
        demand *d = DEMAND(j, n);
        if (is_dispatch_header(f, b)) d->is_derived = d->key <= j->base + FLAG;
        if (!d->is_derived) continue;
        d->value = flag;
        if (is_bool || d->key == j->base + FLAG) continue;
        spv_id type = cfg_bool_type(f);
        uint32_t threshold = cfg_number(f, d->key);
        word_offset at = f->pool.count;
        d->value = new_value(f, b);
        push_words(f->arena, &f->pool,
                   WORDS(first_word(OpUGreaterThanEqual, 5), type, d->value, flag, threshold));
        add_to_block(f, b, at, NONE);
    }
}

/* Pairs keep their order, and those from junctions come last. A phi that is left with one pair
   becomes a copy, and so keeps its id. */
static void rewrite_phis(joiner *j, block_index b) {
    function_writer *f = j->f;
    const block_state *block = &f->blocks[b];
    uint32_t first_new = f->arrivals.first[b], end = f->arrivals.first[b + 1];
    while (first_new < end && f->arrivals.to[first_new] < f->input_edges) first_new++;
    bool has_one_pair = degree(&f->arrivals, b) == 1 && in_tree(f->dominators, b) &&
                        degree(&f->old->predecessors, f->function->first_block + b) > 1;
    j->table.count = 0;
    for (uint32_t i = first_new; i < end; i++) {
        load_edge(j, f->arrivals.to[i]);
        for (uint32_t k = 0; k < block->phi_count; k++) {
            demand d = {.key = j->phi_keys[block->first_phi + k], .high = NONE};
            spv_id value = value_on(j, f->arrivals.to[i], &d);
            push(f->arena, &j->table, value ? value : filler(j, d.key));
        }
    }
    for (uint32_t k = 0; k < block->phi_count && is_going_well(f); k++) {
        const uint32_t *old = &f->old->words[f->phis.items[block->first_phi + k]];
        uint32_t edges = f->pair_edges_at.items[block->first_phi + k];
        word_offset at = f->pool.count;
        push_words(f->arena, &f->pool, old, FIRST_PHI_PAIR);
        for (uint32_t i = FIRST_PHI_PAIR; i + 1 < old[0] >> 16; i += 2) {
            uint32_t e = f->pool.items[edges++];
            if (e == NONE) push_words(f->arena, &f->pool, old + i, 2);
            else if (f->plan.edges[e].to == b)
                push_words(f->arena, &f->pool,
                           WORDS(f->pool.items[f->given[e] + k], f->blocks[f->from[e]].label));
        }
        for (uint32_t i = first_new; i < end; i++)
            push_words(f->arena, &f->pool,
                       WORDS(j->table.items[(size_t)(i - first_new) * block->phi_count + k],
                             f->blocks[f->from[f->arrivals.to[i]]].label));
        if (f->pool.count - at > MOST_WORDS) refuse(f, CFG_PHI_TOO_LONG, MOST_WORDS);
        if (!is_going_well(f)) break;
        bool is_copy = has_one_pair && !is_overwritten(f, f->arrivals.to[end - 1],
                                                       f->pool.items[at + FIRST_PHI_PAIR]);
        f->pool.items[at] =
            is_copy ? first_word(OpCopyObject, 4) : first_word(OpPhi, f->pool.count - at);
        f->new_phi_at[block->first_phi + k] = at;
    }
}

bool cfg_write_junctions(function_writer *f) {
    uint32_t size = f->plan.block_count;
    joiner j = {.f = f,
                .base = f->w->position_count,
                .first_demand = NEW_NONES(f->arena, uint32_t, size),
                .phi_keys = NEW(f->arena, uint32_t, f->phis.count)};
    f->new_phi_at = NEW(f->arena, uint32_t, f->phis.count);
    if (is_going_well(f)) give_keys(&j);
    if (is_going_well(f)) ask_backwards(&j);
    for (block_index b = f->input_count; b < size && is_going_well(f); b++) {
        const spvcfg_block *block = &f->plan.blocks[b];
        if (!is_junction(f, b)) continue;
        bool is_header = is_dispatch_header(f, b);
        uint32_t key = is_header ? entry_key(&j, b) : j.base + FLAG;
        if (!is_header) join_all(&j, b);
        derive(&j, b, value_for(&j, b, key), key == j.base + IS_SECOND_ENTRY);
        if (block->ending < SPVCFG_TEST) continue;
        key = block->ending == SPVCFG_TEST ? edge_out(f, b, 1)->low : j.base + FLAG;
        uint32_t test = value_for(&j, b, key);
        f->blocks[b].test = block->ending == SPVCFG_PICK ? cfg_as_signed(f, b, test) : test;
    }
    for (block_index b = 0; b < size && is_going_well(f); b++) {
        if (b < f->input_count) rewrite_phis(&j, b);
        else if (is_dispatch_header(f, b)) join_all(&j, b);
    }
    if (j.flags.count) LOG(f, CFG_FLAGGED, flagged, .phis = span_of(f, &j.flags, 0, 1));
    return is_going_well(f);
}
