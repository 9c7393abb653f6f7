/* Brings values to the uses that their definitions do not dominate.

   A use gets the value that was computed last on the way to it. Phis go on the definition's
   iterated dominance frontier (Cytron and others, 1991), but only those that some use asks for.
   What cannot pass through a phi is computed again, once in each block that uses it. */
#include <stdlib.h>

#include "rewrite.h"

/* Each block needs its own copy of a chain of pointers, so growth could be quadratic. */
enum { COPIES_PER_INSTRUCTION = 16 };

/* A value that some use has lost. */
typedef struct { uint32_t id, first_reader, copied_in, copy, is_being_copied; } lost;
typedef struct { uint32_t cell, block, is_at_end, next; } reader; /* `cell` is in the pool */
typedef struct { uint32_t item, next; } link;
typedef struct { uint32_t at, position; } copying;

/* A block in which the value is defined, or in which it may need a phi. */
typedef struct { uint32_t block, above, id, is_wanted, has_value, first_user; } holder;

typedef struct {
    function_writer *f;
    cfg_list lost, readers, stack, copies, phis;
    uint32_t most_copies, is_read;
    uint32_t *first_frontier; /* by block: a list in `frontiers` */
    cfg_list frontiers, holders, users;
    uint32_t *seen_for;
    uint64_t *sorted;
} carrier;

static bool dominated_in_input(const function_writer *f, uint32_t above, uint32_t below) {
    uint32_t base = f->function->first_block;
    return is_ancestor(f->old->dominators, base + above, base + below);
}

static bool is_stray_pointer(const function_writer *f, uint32_t value, uint32_t b) {
    return f->scoped & CFG_POINTERS && is_access_chain(f->old, value) && escapes(f, value, b);
}

/* For a use at an offset of an input block; a phi reads at the end of its parent. */
static bool is_available(const function_writer *f, uint32_t value, uint32_t b, uint32_t at) {
    uint32_t home = home_of(f, value), defined_at = definition_of(f->old, value)->offset;
    if (home == NONE || opcode_at(f->old, defined_at) == OpLabel) return true;
    if (home == b) return defined_at + length_at(f->old, defined_at) <= at || f->task != CFG_CARRY;
    if (at != NONE && is_stray_pointer(f, value, b)) return false;
    if (!runs(f, b)) return at == NONE || f->blocks[home].rank < f->blocks[b].rank;
    if (is_ancestor(f->dominators, home, b)) return true;
    /* A plan makes good only what it has taken away. */
    return f->task != CFG_CARRY && !dominated_in_input(f, home, b) &&
           in_tree(f->old->dominators, f->function->first_block + b);
}

static lost *lost_row(carrier *c, uint32_t value) {
    uint32_t *row = &c->f->w->by_id[id_row(c->f->old, value)];
    lost new = {value, NONE, NONE, 0, false};
    if (*row >= ROW_COUNT(lost, c->lost) || ROWS(lost, c->lost)[*row].id != value)
        *row = APPEND(c->f->m, &c->lost, new);
    return *row == NONE ? NULL : &ROWS(lost, c->lost)[*row];
}

static void read_by_phi(carrier *c, uint32_t cell, uint32_t b, bool is_at_end) {
    lost *value = lost_row(c, c->f->pool.items[cell]);
    if (!value) return;
    reader new = {cell, b, is_at_end, value->first_reader};
    value->first_reader = APPEND(c->f->m, &c->readers, new);
    c->is_read |= runs(c->f, b);
}

/* Copies */

/* A handle is loaded from memory that nothing writes to. */
static bool may_repeat(const cfg_module *old, uint32_t at) {
    if (opcode_at(old, at) != OpLoad) return cfg_is_pure(opcode_at(old, at));
    uint32_t type = definition_of(old, type_of(old, old->words[at + 3]))->offset;
    bool is_pointer =
        opcode_at(old, type) == OpTypePointer || opcode_at(old, type) == OpTypeUntypedPointerKHR;
    return is_pointer && old->words[type + 2] == StorageClassUniformConstant;
}

/* Settles the operand in a cell. Returns whether that has begun a copy, which is on the stack. */
static bool bring(carrier *c, uint32_t cell, uint32_t b) {
    function_writer *f = c->f;
    uint32_t value = f->pool.items[cell], at = definition_of(f->old, value)->offset;
    uint32_t fit = cfg_fits_phi(f->w->old, type_of(f->old, value), f->w->features);
    bool repeats = type_of(f->old, value) && may_repeat(f->old, at);
    /* A variable pointer has limits of its own, so a pointer becomes one only as a last resort. */
    if (fit >= (repeats ? CFG_FITS : CFG_AS_VARIABLE_POINTER) && !cfg_bars_a_phi(f->w, value) &&
        !is_stray_pointer(f, value, b)) {
        read_by_phi(c, cell, b, false);
        return false;
    }
    lost *row = lost_row(c, value);
    if (!repeats) refuse(f, CFG_NOT_REPEATABLE, value);
    if (row && row->is_being_copied) refuse(f, CFG_FROM_ITSELF, value);
    if (c->copies.count >= c->most_copies) refuse(f, CFG_TOO_MANY_COPIES, c->most_copies);
    if (!is_going_well(f)) return false;
    c->is_read |= runs(f, b);
    bool is_new = row->copied_in != b;
    if (is_new) {
        *row = (lost){value, row->first_reader, b, new_value(f, b), true};
        copying copy = {f->pool.count, lower_bound(&f->old->tables.uses, at)};
        push_words(f->m, &f->pool, &f->old->words[at], length_at(f->old, at));
        APPEND(f->m, &c->stack, copy);
        push(f->m, &c->copies, row->copy);
        cfg_decorate_like(f->w, row->copy, value, true);
    }
    f->pool.items[cell] = row->copy;
    return is_new;
}

/* A copy goes ahead of its first user, after the copies that it uses itself. */
static void bring_to_use(carrier *c, uint32_t use, uint32_t user, uint32_t b) {
    function_writer *f = c->f;
    const cfg_list *uses = &f->old->tables.uses;
    bring(c, use - f->function->start, b);
    while (c->stack.count && is_going_well(f)) {
        copying *top = &ROWS(copying, c->stack)[ROW_COUNT(copying, c->stack) - 1];
        uint32_t value = f->pool.items[top->at + 2], at = definition_of(f->old, value)->offset;
        uint32_t operand = top->position < uses->count ? uses->items[top->position] : NONE;
        if (operand < at + length_at(f->old, at)) {
            top->position++;
            if (!is_available(f, f->old->words[operand], b, user))
                bring(c, top->at + operand - at, b);
            continue;
        }
        lost *row = lost_row(c, value);
        row->is_being_copied = false;
        f->pool.items[top->at + 2] = row->copy;
        add_to_block(f, b, top->at, user);
        c->stack.count -= 2;
    }
}

static void find_lost_uses(carrier *c) {
    function_writer *f = c->f;
    const cfg_module *old = f->old;
    const cfg_list *uses = &old->tables.uses;
    for (uint32_t b = 0, i = lower_bound(uses, f->function->start); b < f->input_count; b++) {
        const cfg_block *block = input_block(f, b);
        uint32_t user = block->start;
        for (; i < uses->count && uses->items[i] < block->end && is_going_well(f); i++) {
            uint32_t use = uses->items[i];
            if (use < block->start || is_available(f, old->words[use], b, use)) continue;
            while (user + length_at(old, user) <= use) user += length_at(old, user);
            if (opcode_at(old, user) != OpPhi) bring_to_use(c, use, user, b);
        }
        for EDGES(e, *f, b)
            for (uint32_t k = 0; k < f->blocks[f->targets[e]].phi_count; k++)
                if (!is_available(f, f->pool.items[f->given[e] + k], b, NONE))
                    read_by_phi(c, f->given[e] + k, b, true);
    }
}

/* Phis */

static bool find_frontiers(carrier *c) {
    function_writer *f = c->f;
    uint32_t size = f->plan.block_count;
    c->first_frontier = NEW_NONES(f->m, uint32_t, size);
    c->seen_for = NEW_ZEROS(f->m, uint32_t, size);
    c->sorted = NEW(f->m, uint64_t, (size_t)size + 1);
    for (uint32_t join = 0; join < size && !f->m->status; join++)
        for EDGES(i, f->arrivals, join)
            for (uint32_t b = f->from[f->arrivals.to[i]];
                 runs(f, b) && b != f->dominators[join].parent; b = f->dominators[b].parent) {
                link new = {join, c->first_frontier[b]};
                if (new.next != NONE && ROWS(link, c->frontiers)[new.next].item == join) break;
                c->first_frontier[b] = APPEND(f->m, &c->frontiers, new);
                if (b == 0) break;
            }
    return !f->m->status;
}

/* In the order of the dominator tree. If the home needs a phi too, that comes just before it. */
static void find_holders(carrier *c, uint32_t value, uint32_t home) {
    function_writer *f = c->f;
    uint32_t count = 0;
    c->holders.count = c->users.count = 0;
    if (runs(f, home))
        c->sorted[count++] = (uint64_t)(2 * f->dominators[home].enter + 1) << 32 | home;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t n = c->first_frontier[(uint32_t)c->sorted[i]]; n != NONE;
             n = ROWS(link, c->frontiers)[n].next) {
            uint32_t join = ROWS(link, c->frontiers)[n].item;
            if (c->seen_for[join] == value) continue;
            c->seen_for[join] = value;
            c->sorted[count++] = (uint64_t)(2 * f->dominators[join].enter) << 32 | join;
        }
    qsort(c->sorted, count, sizeof *c->sorted, compare_keys);
    for (uint32_t i = 0; i < count && !f->m->status; i++) {
        const holder *all = ROWS(holder, c->holders);
        bool is_home = c->sorted[i] >> 32 & 1;
        holder new = {(uint32_t)c->sorted[i], i - 1, is_home ? value : 0, is_home, is_home, NONE};
        while (new.above != NONE && !is_ancestor(f->dominators, all[new.above].block, new.block))
            new.above = all[new.above].above;
        APPEND(f->m, &c->holders, new);
    }
}

/* The holder whose value a block has at its start or its end; NONE if no path brings one. */
static uint32_t holder_at(const carrier *c, uint32_t b, bool is_at_end) {
    const holder *all = ROWS(holder, c->holders);
    uint32_t low = 0, high = runs(c->f, b) ? ROW_COUNT(holder, c->holders) : 0;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (c->sorted[middle] >> 32 <= 2 * c->f->dominators[b].enter + is_at_end) low = middle + 1;
        else high = middle;
    }
    uint32_t found = low - 1;
    while (found != NONE && !is_ancestor(c->f->dominators, all[found].block, b))
        found = all[found].above;
    return found;
}

/* The input's edge to a block that the definition did not dominate need not bring the value. */
static uint32_t holder_on(const carrier *c, uint32_t e, uint32_t home) {
    const function_writer *f = c->f;
    bool is_spent = f->task != CFG_CARRY && e < f->input_edges &&
                    (f->targets[e] == home || !dominated_in_input(f, home, f->targets[e]));
    return is_spent ? NONE : holder_at(c, f->from[e], true);
}

static void want(carrier *c, uint32_t h) {
    if (h == NONE || ROWS(holder, c->holders)[h].is_wanted) return;
    ROWS(holder, c->holders)[h].is_wanted = true;
    push(c->f->m, &c->stack, h);
}

/* Uses ask for phis backwards; then the value goes forwards, to those that it can reach. */
static void choose_phis(carrier *c, const lost *value, uint32_t home) {
    function_writer *f = c->f;
    holder *all = ROWS(holder, c->holders);
    const reader *readers = ROWS(reader, c->readers);
    for (uint32_t n = value->first_reader; n != NONE; n = readers[n].next)
        want(c, holder_at(c, readers[n].block, readers[n].is_at_end));
    while (c->stack.count) {
        uint32_t h = c->stack.items[--c->stack.count];
        for EDGES(i, f->arrivals, all[h].block) {
            uint32_t giver = holder_on(c, f->arrivals.to[i], home);
            if (giver == NONE) continue;
            link user = {h, all[giver].first_user};
            all[giver].first_user = APPEND(f->m, &c->users, user);
            want(c, giver);
        }
    }
    for (uint32_t h = 0; h < ROW_COUNT(holder, c->holders); h++)
        if (all[h].has_value) push(f->m, &c->stack, h);
    while (c->stack.count && !f->m->status)
        for (uint32_t n = all[c->stack.items[--c->stack.count]].first_user; n != NONE;
             n = ROWS(link, c->users)[n].next) {
            uint32_t h = ROWS(link, c->users)[n].item;
            if (all[h].has_value) continue;
            all[h].has_value = true;
            push(f->m, &c->stack, h);
        }
}

static uint32_t id_of(carrier *c, uint32_t h, uint32_t type) {
    uint32_t id = h == NONE ? 0 : ROWS(holder, c->holders)[h].id;
    return id ? id : cfg_undefined(c->f, type);
}

static void carry(carrier *c, const lost *value) {
    function_writer *f = c->f;
    uint32_t home = home_of(f, value->id), type = type_of(f->old, value->id);
    find_holders(c, value->id, home);
    if (is_going_well(f)) choose_phis(c, value, home);
    holder *all = ROWS(holder, c->holders);
    uint32_t count = ROW_COUNT(holder, c->holders);
    for (uint32_t h = 0; h < count; h++)
        if (all[h].has_value && !all[h].id) all[h].id = new_value(f, all[h].block);
    for (uint32_t h = 0; h < count && is_going_well(f); h++) {
        if (!all[h].has_value || all[h].id == value->id) continue;
        uint32_t b = all[h].block, at = open_phi(f, b, type, all[h].id), cell = at + 3;
        if (at == NONE) return;
        for EDGES(i, f->arrivals, b) {
            f->pool.items[cell] = id_of(c, holder_on(c, f->arrivals.to[i], home), type);
            cell += 2;
        }
        add_to_block(f, b, at, 0);
        cfg_decorate_like(f->w, all[h].id, value->id, false);
        push_words(f->m, &c->phis, WORDS(all[h].id, value->id, f->blocks[b].label));
    }
    const reader *readers = ROWS(reader, c->readers);
    for (uint32_t n = value->first_reader; n != NONE && is_going_well(f); n = readers[n].next)
        f->pool.items[readers[n].cell] =
            id_of(c, holder_at(c, readers[n].block, readers[n].is_at_end), type);
}

bool cfg_carry_values(function_writer *f) {
    const cfg_list *all = &f->old->tables.instructions;
    uint32_t size = lower_bound(all, f->function->end) - lower_bound(all, f->function->start);
    carrier c = {.f = f,
                 .most_copies =
                     (uint32_t)least(size, NONE / COPIES_PER_INSTRUCTION) * COPIES_PER_INSTRUCTION};
    find_lost_uses(&c);
    if (!c.lost.count || !is_going_well(f) || !find_frontiers(&c)) return is_going_well(f);
    for (uint32_t n = 0; n < ROW_COUNT(lost, c.lost) && is_going_well(f); n++)
        if (ROWS(lost, c.lost)[n].first_reader != NONE) carry(&c, &ROWS(lost, c.lost)[n]);
    record(f, CFG_DID_PHIS, c.phis.items, c.phis.count);
    record(f, CFG_DID_COPY, c.copies.items, c.copies.count);
    uint32_t place = record(f, CFG_DID_CARRY, WORDS(c.is_read));
    for (uint32_t n = 0; n < ROW_COUNT(lost, c.lost); n++)
        extend_record(f, place, ROWS(lost, c.lost)[n].id);
    return is_going_well(f);
}
