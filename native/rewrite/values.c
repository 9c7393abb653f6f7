/* Brings values to the uses that their definitions do not dominate.

   A use gets the value that was computed last on the path to it. Of the phis that SSA form would
   have, only those are made that some use asks for.
   What cannot pass through a phi is computed again, once in each block that uses it. */
#include "rewrite/writer.h"
#include "support/ssa.h"

/* Each block needs its own copy of a chain of pointers, so growth could be quadratic. */
enum { COPIES_PER_INSTRUCTION = 16 };
enum { DEFINITION_POSITION = 1 }; /* in its block: after any phi */

/* A value that some use has lost. */
typedef struct {
    spv_id id;
    uint32_t first_reader, copied_in, copy, is_being_copied;
} lost;
typedef struct {
    uint32_t cell;
    block_index block;
    uint32_t is_at_end, next;
} reader; /* `cell` is in the pool */
typedef struct {
    uint32_t item, next;
} link;
typedef struct {
    word_offset at;
    uint32_t position;
} copying;

/* A block in which the value is defined, or in which it may need a phi. */
typedef struct {
    block_index block;
    spv_id id;
    uint32_t is_wanted, has_value, first_user;
} holder;

typedef struct {
    function_writer *f;
    cfg_list lost, readers, stack, copies, phis;
    uint32_t most_copies, is_read;
    cfg_budget budget;
    cfg_ssa ssa;
    cfg_ssa_variable variable; /* the value that is being carried */
    cfg_list holders, users;
} carrier;

static bool dominated_in_input(const function_writer *f, uint32_t above, uint32_t below) {
    uint32_t base = f->function->first_block;
    return is_ancestor(f->old->dominators, base + above, base + below);
}

static bool is_stray_pointer(const function_writer *f, spv_id value, block_index b) {
    return f->scoped & CFG_POINTERS && is_access_chain(f->old, value) && escapes(f, value, b);
}

/* For a use at an offset of an input block; a phi reads at the end of its parent. */
static bool is_available(const function_writer *f, spv_id value, block_index b, word_offset at) {
    block_index home = home_of(f, value);
    word_offset defined_at = offset_of(f->old, value);
    if (home == NONE || opcode_at(f->old, defined_at) == OpLabel) return true;
    if (home == b) return defined_at + length_at(f->old, defined_at) <= at || f->task != CFG_CARRY;
    if (at != NONE && is_stray_pointer(f, value, b)) return false;
    if (!runs(f, b)) return at == NONE || f->blocks[home].rank < f->blocks[b].rank;
    if (is_ancestor(f->dominators, home, b)) return true;
    /* A plan makes good only what it has taken away. */
    return f->task != CFG_CARRY && !dominated_in_input(f, home, b) &&
           in_tree(f->old->dominators, f->function->first_block + b);
}

static lost *lost_row(carrier *c, spv_id value) {
    uint32_t *row = &c->f->w->lost_row_of[id_row(c->f->old, value)];
    lost new = {value, NONE, NONE, 0, false};
    if (*row >= ROW_COUNT(lost, c->lost) || ROWS(lost, c->lost)[*row].id != value)
        *row = APPEND(c->f->arena, &c->lost, new);
    return *row == NONE ? NULL : &ROWS(lost, c->lost)[*row];
}

static void read_by_phi(carrier *c, uint32_t cell, block_index b, bool is_at_end) {
    lost *value = lost_row(c, c->f->pool.items[cell]);
    if (!value) return;
    reader new = {cell, b, is_at_end, value->first_reader};
    value->first_reader = APPEND(c->f->arena, &c->readers, new);
    c->is_read |= runs(c->f, b);
}

/* Copies */

/* Settles the operand in a cell. Returns whether that has begun a copy, which is on the stack. */
static bool bring(carrier *c, uint32_t cell, block_index b) {
    function_writer *f = c->f;
    spv_id value = f->pool.items[cell];
    word_offset at = offset_of(f->old, value);
    uint32_t fit = cfg_fits_phi(f->w->old, type_of(f->old, value), f->w->features);
    bool repeats = type_of(f->old, value) && can_rematerialise(f->old, at);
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
        push_words(f->arena, &f->pool, &f->old->words[at], length_at(f->old, at));
        APPEND(f->arena, &c->stack, copy);
        push(f->arena, &c->copies, row->copy);
        cfg_decorate_like(f->w, row->copy, value, true);
    }
    f->pool.items[cell] = row->copy;
    return is_new;
}

/* A copy goes ahead of its first user, after the copies that it uses itself. */
static void bring_to_use(carrier *c, uint32_t use, uint32_t user, block_index b) {
    function_writer *f = c->f;
    const cfg_list *uses = &f->old->tables.uses;
    bring(c, use - f->function->start, b);
    while (c->stack.count && is_going_well(f)) {
        copying *top = &ROWS(copying, c->stack)[ROW_COUNT(copying, c->stack) - 1];
        spv_id value = f->pool.items[top->at + RESULT_ID];
        word_offset at = offset_of(f->old, value);
        uint32_t operand = top->position < uses->count ? uses->items[top->position] : NONE;
        if (operand < at + length_at(f->old, at)) {
            top->position++;
            if (!is_available(f, f->old->words[operand], b, user))
                bring(c, top->at + operand - at, b);
            continue;
        }
        lost *row = lost_row(c, value);
        row->is_being_copied = false;
        f->pool.items[top->at + RESULT_ID] = row->copy;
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
        FOR_EDGES(e, *f, b)
            for (uint32_t k = 0; k < f->blocks[f->targets[e]].phi_count; k++)
                if (!is_available(f, f->pool.items[f->given[e] + k], b, NONE))
                    read_by_phi(c, f->given[e] + k, b, true);
    }
}

/* Phis */

static bool begin_ssa(carrier *c) {
    function_writer *f = c->f;
    uint32_t size = f->plan.block_count, edges = f->arrivals.first[size];
    cfg_graph parents = {f->arrivals.first, NEW(f->arena, uint32_t, edges)};
    for (uint32_t i = 0; parents.to && i < edges; i++) parents.to[i] = f->from[f->arrivals.to[i]];
    c->budget.limit = UINT64_MAX;
    return parents.to &&
           cfg_begin_ssa(&c->ssa, f->arena, &parents, size, f->dominators, &c->budget);
}

/* Treats the value as a variable that is written once. Each SSA definition gets a holder. */
static void find_holders(carrier *c, spv_id value, block_index home) {
    c->holders.count = c->users.count = c->ssa.definitions.count = 0;
    if (runs(c->f, home)) cfg_add_write(&c->ssa, home, DEFINITION_POSITION, 0);
    c->variable = cfg_place_phis(&c->ssa, 0);
    for (uint32_t d = 0; d < c->variable.count; d++) {
        bool is_home = ssa_definition(&c->ssa, d)->position == DEFINITION_POSITION;
        holder new = {ssa_definition(&c->ssa, d)->block, is_home ? value : 0, is_home, is_home,
                      NONE};
        APPEND(c->f->arena, &c->holders, new);
    }
}

/* The holder whose value a block has at its start or its end; NONE if no path brings one. */
static uint32_t holder_at(carrier *c, block_index b, bool is_at_end) {
    if (!runs(c->f, b)) return NONE;
    return cfg_reaching_definition(&c->ssa, c->variable, b, DEFINITION_POSITION + is_at_end);
}

/* The input's edge to a block that the definition did not dominate need not bring the value. */
static uint32_t holder_on(carrier *c, uint32_t e, block_index home) {
    const function_writer *f = c->f;
    bool is_spent = f->task != CFG_CARRY && e < f->input_edges &&
                    (f->targets[e] == home || !dominated_in_input(f, home, f->targets[e]));
    return is_spent ? NONE : holder_at(c, f->from[e], true);
}

static void want(carrier *c, uint32_t h) {
    if (h == NONE || ROWS(holder, c->holders)[h].is_wanted) return;
    ROWS(holder, c->holders)[h].is_wanted = true;
    push(c->f->arena, &c->stack, h);
}

/* Uses ask for phis backwards; then the value goes forwards, to those that it can reach. */
static void choose_phis(carrier *c, const lost *value, block_index home) {
    function_writer *f = c->f;
    holder *all = ROWS(holder, c->holders);
    const reader *readers = ROWS(reader, c->readers);
    for (uint32_t n = value->first_reader; n != NONE; n = readers[n].next)
        want(c, holder_at(c, readers[n].block, readers[n].is_at_end));
    while (c->stack.count) {
        uint32_t h = c->stack.items[--c->stack.count];
        FOR_EDGES(i, f->arrivals, all[h].block) {
            uint32_t giver = holder_on(c, f->arrivals.to[i], home);
            if (giver == NONE) continue;
            link user = {h, all[giver].first_user};
            all[giver].first_user = APPEND(f->arena, &c->users, user);
            want(c, giver);
        }
    }
    for (uint32_t h = 0; h < ROW_COUNT(holder, c->holders); h++)
        if (all[h].has_value) push(f->arena, &c->stack, h);
    while (c->stack.count && !f->arena->has_failed)
        for (uint32_t n = all[c->stack.items[--c->stack.count]].first_user; n != NONE;
             n = ROWS(link, c->users)[n].next) {
            uint32_t h = ROWS(link, c->users)[n].item;
            if (all[h].has_value) continue;
            all[h].has_value = true;
            push(f->arena, &c->stack, h);
        }
}

static spv_id id_of(carrier *c, uint32_t h, spv_id type) {
    spv_id id = h == NONE ? 0 : ROWS(holder, c->holders)[h].id;
    return id ? id : cfg_undefined(c->f, type);
}

static void carry(carrier *c, const lost *value) {
    function_writer *f = c->f;
    block_index home = home_of(f, value->id);
    spv_id type = type_of(f->old, value->id);
    find_holders(c, value->id, home);
    if (is_going_well(f)) choose_phis(c, value, home);
    holder *all = ROWS(holder, c->holders);
    uint32_t count = ROW_COUNT(holder, c->holders);
    for (uint32_t h = 0; h < count; h++)
        if (all[h].has_value && !all[h].id) all[h].id = new_value(f, all[h].block);
    for (uint32_t h = 0; h < count && is_going_well(f); h++) {
        if (!all[h].has_value || all[h].id == value->id) continue;
        block_index b = all[h].block;
        word_offset at = open_phi(f, b, type, all[h].id);
        uint32_t cell = at + FIRST_PHI_PAIR;
        if (at == NONE) return;
        FOR_EDGES(i, f->arrivals, b) {
            f->pool.items[cell] = id_of(c, holder_on(c, f->arrivals.to[i], home), type);
            cell += 2;
        }
        add_to_block(f, b, at, 0);
        cfg_decorate_like(f->w, all[h].id, value->id, false);
        push_words(f->arena, &c->phis, WORDS(all[h].id, value->id, f->blocks[b].label));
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
    if (!c.lost.count || !is_going_well(f) || !begin_ssa(&c)) return is_going_well(f);
    for (uint32_t n = 0; n < ROW_COUNT(lost, c.lost) && is_going_well(f); n++)
        if (ROWS(lost, c.lost)[n].first_reader != NONE) carry(&c, &ROWS(lost, c.lost)[n]);
    cfg_carried carried = {.is_read = c.is_read, .values = begin_span(f)};
    for (uint32_t n = 0; n < ROW_COUNT(lost, c.lost); n++)
        extend_span(f, &carried.values, ROWS(lost, c.lost)[n].id);
    carried.copies = span_of(f, &c.copies, 0, 1);
    carried.phis = span_of(f, &c.phis, 0, 3);
    carried.phi_values = span_of(f, &c.phis, 1, 3);
    carried.phi_blocks = span_of(f, &c.phis, 2, 3);
    log_change(f, (cfg_change){.kind = CFG_CARRIED, .carried = carried});
    assert(!is_going_well(f) || !c.stack.count);
    return is_going_well(f);
}
