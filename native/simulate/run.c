/* One run. Each turn has a mask of the invocations that wait for it. The first such turn of the
   running function takes its mask as the active one, runs, and hands them on along its edges. */
#include "simulate/simulator.h"

/* A loop is cut short once it has had this many iterations, and this many steps: few if the
   inputs decide its length, since other runs then try a short one, or if the run is long already.
   A loop of a fixed length is first run to its end once, unless that run passes LONGEST_FULL_RUN.
 */
enum {
    FEWEST_ITERATIONS = 3,
    FEW_STEPS = 200,
    SOME_STEPS = 600,
    MANY_STEPS = 20000,
    LONGEST_FULL_RUN = 100000,
    LONGEST_RUN_ON_DEFAULTS = 10000, /* which may be placeholders, and not worth more */
    STEPS_OF_READS = 24
};
enum { LOG_WORDS = 1 << 15, MOST_VISITS = 4096, LARGEST_SHADOW_SHIFT = 6 };

static uint64_t *new_masks(simulator *s, size_t count) {
    return NEW_ZEROS(s->arena, uint64_t, count * s->words);
}

static uint64_t *waiting_at(const simulator *s, position p) {
    return s->waiting + (size_t)p * s->words;
}

static bool prepare_shared(simulator *s) {
    uint64_t shadows = 0;
    for (uint32_t i = 0; i < ROW_COUNT(object, s->objects); i++) {
        object *o = &ROWS(object, s->objects)[i];
        if (o->kind != SHARED) continue;
        o->shift = lowest_set(cfg_class_of_pointer(s, o->id)->units | 1u << LARGEST_SHADOW_SHIFT);
        uint32_t count = (o->size >> o->shift) + 1;
        if ((shadows += count + o->size / sizeof(shadow)) > MOST_SHADOWS)
            return !(s->is_too_large = true);
        o->shadows = NEW_ZEROS(s->arena, shadow, count);
        o->bytes = NEW_ZEROS(s->arena, uint8_t, o->size + sizeof(uint64_t));
        push(s->arena, &s->shared_objects, i);
    }
    return !is_stopped(s);
}

bool cfg_prepare_runs(simulator *s) {
    uint32_t turns = ROW_COUNT(turn, s->turns);
    s->words = (s->size + 63) / 64;
    s->padded = (s->size + CHUNK - 1) / CHUNK * CHUNK;
    s->everyone = new_masks(s, 4);
    s->waiting = new_masks(s, turns);
    s->defined = new_masks(s, ROW_COUNT(value, s->registers));
    s->returned = new_masks(s, s->m->function_count);
    s->has_waiting = NEW_ZEROS(s->arena, uint64_t, turns / 64 + 1);
    s->frames = NEW(s->arena, frame, s->m->function_count);
    s->spare_array = NEW_ZEROS(s->arena, uint64_t, s->padded);
    s->ended_at = NEW_ZEROS(s->arena, uint32_t, 6 * s->size);
    s->log_capacity = LOG_WORDS + 2 * s->padded;
    s->read_log = NEW(s->arena, uint32_t, s->log_capacity);
    if (is_stopped(s)) return false;
    s->active = s->everyone + s->words;
    s->taken = s->active + s->words;
    s->logged_mask = s->taken + s->words;
    s->ordered_in_subgroup = s->ended_at + s->size;
    s->fence_times = s->ordered_in_subgroup + s->size;
    s->atomic_times = s->fence_times + s->size;
    s->acquired = s->atomic_times + s->size;
    s->released = s->acquired + s->size;
    uint64_t *indexes = cfg_lanes_to_write(s, value_in(s, LOCAL_INDEX));
    for (uint32_t lane = 0; lane < s->padded; lane++) indexes[lane] = least(lane, s->size - 1);
    for (uint32_t lane = 0; lane < s->size; lane++) add_lane(s->everyone, lane);
    value_in(s, LOCAL_INDEX)->origin = 0;
    return prepare_shared(s);
}

static uint32_t count_lanes(const simulator *s, const uint64_t *mask) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < s->words; i++) {
        uint64_t bits = mask[i] - (mask[i] >> 1 & UINT64_C(0x5555555555555555));
        bits = (bits & UINT64_C(0x3333333333333333)) + (bits >> 2 & UINT64_C(0x3333333333333333));
        count += (uint32_t)(((bits + (bits >> 4)) & UINT64_C(0x0F0F0F0F0F0F0F0F)) *
                                UINT64_C(0x0101010101010101) >>
                            56);
    }
    return count;
}

static void wait_at(simulator *s, position p) {
    uint64_t *mask = waiting_at(s, p);
    for (uint32_t i = 0; i < s->words; i++) mask[i] |= s->active[i];
    add_lane(s->has_waiting, p);
    turn_at(s, p)->arriving_doubt |= s->doubt;
    s->lowest_waiting = least(s->lowest_waiting, p);
}

static void move(simulator *s, uint32_t first, uint32_t count) {
    const uint32_t *pairs = s->moves.items;
    for (uint32_t i = first; i < first + 2 * count; i += 2)
        cfg_assign(s, pairs[i], value_in(s, pairs[i + 1]));
    s->step_count += count;
}

static void take_edge(simulator *s, const step_edge *edge) {
    if (edge->target == NONE) return;
    if (edge->move_count) move(s, edge->first_move, edge->move_count);
    wait_at(s, edge->target);
}

static void find_lanes_with(const simulator *s, const uint64_t *lanes, uint64_t bits,
                            uint64_t *found) {
    for (uint32_t i = 0; i < s->words; i++) {
        uint64_t word = 0;
        for (uint32_t lane = s->active[i] ? least(64 * i + 64, s->size) : 0; lane-- > 64 * i;)
            word = word << 1 | (lanes[lane] == bits);
        found[i] = word & s->active[i];
    }
}

static void note_split(simulator *s, const step *it, const uint64_t *others) {
    uint32_t a = s->traced[0], b = s->traced[1];
    if (a == NONE) return;
    if ((has_lane(s->active, a) && has_lane(others, b)) ||
        (has_lane(s->active, b) && has_lane(others, a)))
        s->result.split = it->at;
}

static uint32_t edge_for(const simulator *s, const step *it, uint64_t bits) {
    if (it->kind == FORK) return bits ? 0 : 1;
    for (uint32_t i = 1; i < it->count; i++)
        if (edge_of(s, it, i)->literal == bits) return i;
    return 0;
}

static void grant_barrier(simulator *s) {
    cfg_run_barrier(s,
                    &(step){.mode = ORDERS_WORKGROUP | WAITS_FOR_WORKGROUP, .at = s->last_barrier});
}

/* Sends the invocations off, all those with one value of the condition at a time. */
static void branch(simulator *s, step *it) {
    const value *condition = value_in(s, it->a);
    position loop = turn_at(s, s->now)->loop;
    for (uint32_t i = 0; it->ends_loop && loop != NONE && turn_at(s, loop)->is_cut && i < it->count;
         i++) {
        if (!edge_of(s, it, i)->leaves_loop) continue;
        take_edge(s, edge_of(s, it, i));
        return;
    }
    if (it->ends_loop && loop != NONE) turn_at(s, loop)->exit_origin |= condition->origin;
    s->result.steering |= condition->origin;
    s->doubt |= condition->origin & DOUBTS;
    /* A barrier is not taken to be skipped on the strength of a guess. */
    if (condition->origin & CFG_FROM_UNKNOWN &&
        turn_at(s, it->ends_loop && loop != NONE ? loop : s->now)->has_barrier) {
        s->must_not_skip |= (condition->origin & CFG_FROM_SKIPPING) != 0;
        grant_barrier(s);
    }
    for (uint32_t lane = next_lane(s, s->active, 0); lane < s->size;
         lane = next_lane(s, s->active, lane)) {
        uint64_t bits = lane_of(condition, lane), *rest = s->taken;
        uint32_t edge = edge_for(s, it, bits);
        if (edge < 16) it->seen |= (uint16_t)(1u << edge);
        s->step_count += it->count / 16;
        if (condition->form != VARYING) {
            take_edge(s, edge_of(s, it, edge));
            break;
        }
        find_lanes_with(s, condition->lanes, bits, rest);
        for (uint32_t i = 0; i < s->words; i++) {
            uint64_t going = rest[i];
            rest[i] = s->active[i] & ~going;
            s->active[i] = going;
        }
        note_split(s, it, rest);
        take_edge(s, edge_of(s, it, edge));
        memcpy(s->active, rest, s->words * sizeof *rest);
        s->step_count++;
    }
}

/* What the skipped iterations would have changed becomes unknown, and their barriers are granted.
   The next branch that can leave the loop then does. */
static void cut_loop(simulator *s, turn *header, uint64_t origin) {
    header->is_cut = true;
    for (register_index r = FIRST_FREE_REGISTER; r < ROW_COUNT(value, s->registers); r++)
        if (value_in(s, r)->stamp > header->entry_step) value_in(s, r)->origin |= origin;
    for (uint32_t i = 0; i < s->shared_objects.count; i++) {
        object *o = &ROWS(object, s->objects)[s->shared_objects.items[i]];
        if (o->write_step > header->entry_step) o->origin |= CFG_FROM_UNKNOWN;
    }
    s->step_count += ROW_COUNT(value, s->registers) / 32;
    /* If they wait for each other, as for a lock, they would not all have left together. */
    if (header->exit_origin & CFG_FROM_TIMING && header->exit_origin & CFG_FROM_SHARED)
        s->doubt_until_barrier = CFG_FROM_UNKNOWN;
    if (s->barrier_count > header->entry_barriers) grant_barrier(s);
}

/* Most steps go to loops that only read workgroup memory, which nobody writes until the next
   barrier. Their later iterations are skipped. If a store or an address then turns out to need
   them, the run is made again in full. */
static bool may_skip(const simulator *s, const turn *header) {
    return !header->does_more_than_read && !s->must_not_skip && !s->request.watch_count &&
           s->last_write < s->ordered;
}

static void repeat(simulator *s, position p) {
    turn *header = turn_at(s, p);
    bool is_by_inputs =
        header->exit_origin & ((uint64_t)CFG_FROM_INPUTS | CFG_FROM_DATA | CFG_FROM_UNKNOWN);
    /* A loop of reads is run in full only because a later access needs it, so it gets more room. */
    uint32_t long_run = s->must_not_skip && !header->does_more_than_read ? 3 * LONG_RUN : LONG_RUN;
    bool is_long_run = s->step_count - s->run_first_step > long_run && !s->request.watch_count;
    uint32_t allowed = is_long_run ? FEW_STEPS : is_by_inputs ? SOME_STEPS : MANY_STEPS;
    if (header->is_cut) { /* it has no exit, so these invocations are left in it */
        s->has_lost_invocations = true;
        return;
    }
    uint32_t steps = s->request.purpose & CFG_COMPUTE_ALL ? 0 : s->step_count - header->entry_step;
    header->iteration++;
    if (!header->full_run) header->full_run = s->run;
    bool is_overlong = steps > allowed && header->iteration >= FEWEST_ITERATIONS;
    uint32_t room =
        header->exit_origin & CFG_FROM_DEFAULT ? LONGEST_RUN_ON_DEFAULTS : LONGEST_FULL_RUN;
    bool is_wanted_in_full = !is_by_inputs && (header->full_run == s->run || !s->is_exploring);
    if (steps > STEPS_OF_READS && may_skip(s, header)) {
        s->has_skipped = true;
        header->full_run = 0;
        s->skip_time = s->clock;
        cut_loop(s, header, (uint64_t)CFG_FROM_UNKNOWN | CFG_FROM_SKIPPING);
    } else if (is_overlong && is_wanted_in_full && s->step_count - s->run_first_step < room) {
        s->has_run_long_loop = true;
    } else if (is_overlong) {
        header->is_too_long |= is_wanted_in_full;
        s->has_cut = true;
        cut_loop(s, header, CFG_FROM_UNKNOWN);
    }
    header->is_repeating = true;
    wait_at(s, p);
}

static void trace(simulator *s, const turn *t) {
    cfg_visit visit = {t->block, (uint32_t)(has_lane(s->active, s->traced[0]) |
                                            has_lane(s->active, s->traced[1]) << 1)};
    if (visit.invocations && !t->is_repeat && ROW_COUNT(cfg_visit, s->visits) < MOST_VISITS)
        APPEND(s->arena, &s->visits, visit);
}

/* Returns the turn's first step. Doubt ends where all that a branch divided are together again. */
static uint32_t begin_turn(simulator *s, position p) {
    turn *t = turn_at(s, s->now = s->lowest_waiting = p);
    uint64_t *mask = waiting_at(s, p);
    for (uint32_t i = 0; i < s->words; i++) s->active[i] = mask[i], mask[i] = 0;
    s->has_waiting[p / 64] &= ~(UINT64_C(1) << p % 64);
    s->active_count = count_lanes(s, s->active);
    s->doubt = t->arriving_doubt;
    t->arriving_doubt = 0;
    if (s->doubt && t->rejoins != NONE && turn_at(s, t->rejoins)->active_count == s->active_count)
        s->doubt &= turn_at(s, t->rejoins)->doubt;
    if (!t->is_repeating) {
        t->active_count = s->active_count;
        t->doubt = s->doubt;
        t->entry_step = s->step_count;
        t->entry_barriers = s->barrier_count;
        t->exit_origin = t->iteration = t->is_cut = 0;
    }
    t->is_repeating = false;
    if (s->traced[0] != NONE) trace(s, t);
    return t->first_step;
}

static position first_waiting(const simulator *s, const routine *r) {
    for (position p = most(s->lowest_waiting, r->first); p < r->end; p = (p | 63) + 1)
        if (s->has_waiting[p / 64] >> p % 64)
            return least(p + lowest_set(s->has_waiting[p / 64] >> p % 64), r->end);
    return r->end;
}

/* The step to go on with: in this function, or else in a caller. 0 at the end of the run. */
static uint32_t next_turn(simulator *s) {
    while (s->depth) {
        const frame *top = &s->frames[s->depth - 1];
        routine *r = &s->routines[top->function];
        position p = first_waiting(s, r);
        if (p < r->end) return begin_turn(s, p);
        r->is_running = false;
        memcpy(s->active, s->returned + (size_t)--s->depth * s->words,
               s->words * sizeof *s->active);
        s->active_count = count_lanes(s, s->active);
        s->now = s->lowest_waiting = top->turn;
        s->doubt = top->doubt;
        if (s->active_count && s->depth) return top->resume;
    }
    return 0;
}

static void call(simulator *s, const step *it, uint32_t resume) {
    routine *r = &s->routines[it->stride];
    if (r->is_running) { /* recursion, which kernels and shaders alike may not have */
        s->has_lost_invocations = true;
        return;
    }
    move(s, it->offset, it->count);
    r->is_running = true;
    memset(s->returned + (size_t)s->depth * s->words, 0, s->words * sizeof *s->returned);
    s->frames[s->depth++] = (frame){it->stride, resume, s->now, s->doubt};
    s->lowest_waiting = r->first;
    wait_at(s, r->first);
}

static void leave(simulator *s, const step *it) {
    uint64_t *returned = s->returned + (size_t)(s->depth - 1) * s->words;
    if (it->kind == RETURN) move(s, it->offset, it->count);
    for (uint32_t i = 0; i < s->words && it->kind == RETURN; i++) returned[i] |= s->active[i];
    if (s->request.watch_count && (it->kind == END || s->depth == 1))
        FOR_ACTIVE(lane, s) s->ended_at[lane] = it->at;
}

static void take(simulator *s, const step *it, value *out) {
    cfg_copy(s, out, value_in(s, it->a));
    memset(defined_in(s, it->a), 0, s->words * sizeof *s->defined);
}

static void produce(simulator *s, step *it, uint32_t number) {
    value *out = value_in(s, it->keeps_inactive ? SCRATCH : it->out);
    out->producer = number;
    switch (it->kind) {
    case COMPUTE:
        cfg_run_compute(s, it, out);
        if (s->is_exploring && is_comparison(it->operation.code) && s->depth)
            cfg_aim_comparison(s, it, out);
        break;
    case TAKE: take(s, it, out); break;
    case INDEX: cfg_run_index(s, it, out); break;
    case LOAD: cfg_run_load(s, it, out); break;
    case ATOMIC: cfg_run_atomic(s, it, out); break;
    default: cfg_run_group(s, it, out);
    }
    if (it->keeps_inactive) cfg_assign(s, it->out, out);
}

/* Runs one step, and returns the number of the next. */
static uint32_t execute(simulator *s, uint32_t number) {
    step *it = step_at(s, number);
    switch (it->kind) {
    case STORE:
    case BLUR: cfg_run_store(s, it); break;
    case ACCESS:
        if (s->is_exploring) cfg_aim_access(s, it);
        cfg_run_access(s, it);
        break;
    case BARRIER: cfg_run_barrier(s, it); break;
    case WATCH: cfg_run_watch(s, it); break;
    case JUMP: take_edge(s, edge_of(s, it, 0)); break;
    case SWITCH:
        if (s->is_exploring) cfg_aim_switch(s, it);
        branch(s, it);
        break;
    case FORK: branch(s, it); break;
    case REPEAT: repeat(s, it->count); break;
    case CALL: call(s, it, number + 1); break;
    case RETURN:
    case END: leave(s, it); break;
    default: produce(s, it, number);
    }
    return it->kind >= JUMP ? next_turn(s) : number + 1;
}

static void begin_run(simulator *s, const cfg_inputs *inputs) {
    s->inputs = *inputs;
    s->inputs.choice_count = least(inputs->choice_count, CFG_MOST_CHOICES);
    s->subgroup_shift = lowest_set(inputs->subgroup_size | LARGEST_SUBGROUP);
    s->inputs.subgroup_size = 1u << s->subgroup_shift;
    s->run++;
    s->run_first_step = s->step_count;
    s->doubt = s->doubt_until_barrier = s->stray_write = 0;
    s->is_done = s->has_cut = s->has_skipped = s->has_lost_invocations = s->has_run_long_loop =
        false;
    s->now = 0;
    memset(s->defined, 0, ROW_COUNT(value, s->registers) * (size_t)s->words * sizeof *s->defined);
    memset(s->ended_at, 0, s->size * sizeof *s->ended_at);
    memcpy(s->active, s->everyone, s->words * sizeof *s->active);
    s->active_count = s->size;
    set_uniform(value_in(s, SUBGROUP_SIZE), s->inputs.subgroup_size, CFG_FROM_SUBGROUP);
    for (uint32_t i = 0; i < ROW_COUNT(object, s->objects); i++) {
        object *o = &ROWS(object, s->objects)[i];
        o->origin = o->kind == SHARED ? CFG_FROM_SHARED : 0;
        o->is_blurred = cfg_class_of_pointer(s, o->id)->is_opaque;
        if (o->is_zeroed) memset(o->bytes, 0, o->size);
    }
    cfg_begin_ordering(s);
}

static void abandon_run(simulator *s) {
    memset(s->waiting, 0, ROW_COUNT(turn, s->turns) * (size_t)s->words * sizeof *s->waiting);
    memset(s->has_waiting, 0, (ROW_COUNT(turn, s->turns) / 64 + 1) * sizeof *s->has_waiting);
    for (position p = 0; p < ROW_COUNT(turn, s->turns); p++)
        turn_at(s, p)->arriving_doubt = turn_at(s, p)->is_repeating = 0;
    while (s->depth) s->routines[s->frames[--s->depth].function].is_running = false;
}

bool cfg_run(simulator *s, const cfg_inputs *inputs) {
    uint32_t start = s->step_count, number = 1;
    begin_run(s, inputs);
    while (number && s->step_count++ - start < s->step_limit && !s->has_lost_invocations &&
           !s->is_done && !is_stopped(s))
        number = execute(s, number);
    if (number) abandon_run(s);
    return s->is_done || (!number && !s->has_lost_invocations);
}
