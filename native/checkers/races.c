/* Finds races in a run. The order in which the machine makes accesses orders nothing; only barriers
   and atomics do. So one run shows the races of all schedules that take the same branches.

   Each cell has a shadow with its last store, and two of its reads and of its atomic updates: the
   latest, and one by another invocation, of another subgroup if there is such. Whoever stores next
   differs from one of the two. */
#include "checkers/workgroup.h"

bool cfg_prepare_race_finder(race_finder *f) {
    machine *k = &f->k;
    const program *p = k->p;
    bool is_partial = p->has_partial_order;
    for (uint32_t i = 0; i < p->request->added_barrier_count; i++)
        is_partial |= p->request->added_barriers[i].is_of_subgroup;
    f->shadows = NEW_ZEROS(k->arena, shadow, p->cell_count);
    f->seen = NEW_ZEROS(k->arena, site_in_run, ROW_COUNT(site, p->sites));
    return cfg_prepare_machine(k) && cfg_prepare_ordering(&f->order, k, is_partial);
}

static cfg_access described(const race_finder *f, touch t) {
    const site *own = site_at(f->k.p, t.site);
    uint32_t workgroup = t.time < f->workgroup_start ? 0 : f->k.workgroup;
    return (cfg_access){own->at, own->kind, workgroup * CFG_LARGEST_WORKGROUP + t.lane,
                        own->accessor != EACH_INVOCATION};
}

static bool is_unordered(const race_finder *f, touch earlier, touch now) {
    const machine *k = &f->k;
    if (happens_before(&f->order, earlier.lane, earlier.time, now.lane)) return false;
    const site *a = site_at(k->p, earlier.site), *b = site_at(k->p, now.site);
    bool is_alone =
        k->size == 1 || (a->accessor == EACH_INVOCATION && b->accessor == EACH_INVOCATION);
    if (earlier.lane == now.lane && (is_alone || (earlier.time == now.time && a == b)))
        return false;
    if (is_search(k->p) && cfg_is_passed_over(f, earlier, now)) return false;
    return !are_mutually_ordered(
        a, b, earlier.lane >> k->subgroup_shift == now.lane >> k->subgroup_shift);
}

static void note_collision(race_finder *f, touch earlier, touch now) {
    site_in_run *seen = &f->seen[now.site];
    if (!seen->partners && !(seen->partners = NEW(f->k.arena, uint16_t, f->k.size))) return;
    if (seen->collided_in != f->k.run)
        memset(seen->partners, 0, f->k.size * sizeof *seen->partners);
    seen->collided_in = f->k.run;
    if (!seen->partners[now.lane]) seen->partners[now.lane] = earlier.lane + 1;
}

/* Keeps one race for each pair of instructions. Returns it if it is new. */
cfg_race *cfg_note_race(race_finder *f, shadowed_word word, touch earlier, touch now,
                        bool is_same_value) {
    machine *k = &f->k;
    site_in_run *seen = &f->seen[now.site];
    uint32_t partner = 2u * earlier.site + 2 + is_same_value, count = ROW_COUNT(cfg_race, f->races);
    if (earlier.site == now.site && !is_same_value && rests_on_data(&f->of_site[now.site]) &&
        !seen->always_collides) {
        note_collision(f, earlier, now);
        return NULL;
    }
    if (seen->partner == partner) return NULL;
    seen->partner = partner;
    cfg_race made = {described(f, earlier),
                     described(f, now),
                     k->inputs,
                     word.byte,
                     word.variable,
                     is_same_value,
                     seen->origin | f->seen[earlier.site].origin,
                     f->weak_time > earlier.time ? f->weak_barrier : 0,
                     f->last_barrier,
                     0,
                     k->guessed_test,
                     false};
    /* Made-up indexes may break what the shader assumes of real ones. */
    bool is_made_up = !is_search(k->p) && seen->origin & (CFG_FROM_INPUT | CFG_FROM_DATA) &&
                      f->seen[earlier.site].origin & (CFG_FROM_INPUT | CFG_FROM_DATA);
    k->steps += count / 16;
    for (const cfg_race *each = ROWS(cfg_race, f->races);
         count && each < ROWS(cfg_race, f->races) + count; each++)
        if (is_between(each, made.first.at, made.second.at) && each->is_same_value <= is_same_value)
            return NULL;
    if (f->counts[is_same_value] == CFG_MOST_FINDINGS) {
        f->overflows |= 1u << is_same_value;
    } else if (cfg_reserve(k->arena, &f->made_up, 1) && APPEND(k->arena, &f->races, made) != NONE) {
        f->counts[is_same_value]++;
        push(k->arena, &f->made_up, is_made_up && earlier.site != now.site);
    }
    k->has_stopped |= !is_same_value && !is_made_up && is_between(&made, f->until[0], f->until[1]);
    return ROW_COUNT(cfg_race, f->races) > count ? &ROWS(cfg_race, f->races)[count] : NULL;
}

static void check_pair(race_finder *f, shadowed_word word, const touch pair[2], touch now,
                       bool is_same_value) {
    for (uint32_t i = 0; i < 2 && pair[0].time >= f->order.ordered; i++)
        if (is_unordered(f, pair[i], now)) cfg_note_race(f, word, pair[i], now, is_same_value);
}

static void remember(const race_finder *f, touch pair[2], touch now) {
    touch old = pair[0];
    uint32_t shift = f->k.subgroup_shift;
    pair[0] = now;
    if (old.lane == now.lane || old.time < f->order.ordered) return;
    bool has_better =
        pair[1].time >= f->order.ordered && pair[1].lane >> shift != now.lane >> shift;
    if (old.lane >> shift != now.lane >> shift || !has_better) pair[1] = old;
}

static bool stores_the_same(race_finder *f, touch a, touch b) {
    if (a.site != b.site) return cfg_store_the_same(f->stored, a.site, b.site);
    return cfg_stores_one_value(f->stored, &f->k, a.site, least(a.lane, b.lane),
                                most(a.lane, b.lane), a.time == b.time);
}

static void store_to(race_finder *f, shadowed_word word, touch now) {
    shadow *it = word.shadow;
    bool follows_store = it->write.time >= f->order.ordered,
         races = follows_store && is_unordered(f, it->write, now);
    bool has_others =
        it->reads[0].time >= f->order.ordered || it->updates[0].time >= f->order.ordered;
    bool is_same = follows_store && (races || has_others) && it->updates[0].time < it->write.time &&
                   stores_the_same(f, it->write, now);
    if (races) cfg_note_race(f, word, it->write, now, is_same);
    if (races && it->write.site == now.site && is_unordered(f, it->other_write, now))
        cfg_note_race(f, word, it->other_write, now, stores_the_same(f, it->other_write, now));
    check_pair(f, word, it->reads, now, is_same && it->first_writer < it->last_writer);
    check_pair(f, word, it->updates, now, false);
    if (site_at(f->k.p, now.site)->is_unrecorded) return;
    if (it->write.site != now.site ||
        (races && !is_same && it->other_write.time < f->order.ordered))
        it->other_write = it->write;
    it->write = now;
    it->first_writer = is_same ? (uint16_t)least(it->first_writer, now.lane) : now.lane;
    it->last_writer = is_same ? (uint16_t)most(it->last_writer, now.lane) : now.lane;
}

static void note_unwritten(race_finder *f, shadowed_word word, touch now) {
    cfg_unwritten_read made = {described(f, now),
                               f->k.inputs,
                               word.variable,
                               (uint32_t)word.byte,
                               f->of_site[now.site].is_written_later,
                               0};
    uint32_t count = ROW_COUNT(cfg_unwritten_read, f->unwritten);
    for (uint32_t i = 0; i < count; i++)
        if (ROWS(cfg_unwritten_read, f->unwritten)[i].read.at == made.read.at) return;
    if (count == CFG_MOST_FINDINGS) f->overflows |= 1u << CFG_UNWRITTEN_READ;
    else APPEND(f->k.arena, &f->unwritten, made);
}

void cfg_touch_word(race_finder *f, shadowed_word word, touch now) {
    const site *own = site_at(f->k.p, now.site);
    shadow *it = word.shadow;
    if (own->kind == CFG_WRITES) {
        store_to(f, word, now);
        return;
    }
    /* One who stored the same value as the others reads that value, whichever store it sees. */
    bool has_stored = own->kind == CFG_READS && it->first_writer < it->last_writer &&
                      it->first_writer <= now.lane && now.lane <= it->last_writer;
    if (is_unordered(f, it->write, now)) cfg_note_race(f, word, it->write, now, has_stored);
    else if (is_unordered(f, it->other_write, now))
        cfg_note_race(f, word, it->other_write, now, has_stored);
    check_pair(f, word, it->updates, now, false);
    if (is_writing(own->kind)) check_pair(f, word, it->reads, now, false);
    if (!own->is_unrecorded) remember(f, is_writing(own->kind) ? it->updates : it->reads, now);
}

static void touch_cell(race_finder *f, const object *o, uint32_t cell, touch now) {
    shadowed_word word = {&f->shadows[cell], (cell - o->first_cell) << o->shift, o->id};
    if (site_at(f->k.p, now.site)->initialises) word.shadow->initialised = now.time;
    if (f->of_site[now.site].unwritten_cell == cell + 1 &&
        word.shadow->initialised < f->run_start && !f->k.guessed_test)
        note_unwritten(f, word, now);
    cfg_touch_word(f, word, now);
}

static void access_by(race_finder *f, const step *it, uint32_t lane) {
    machine *k = &f->k;
    const site *own = site_at(k->p, it->count);
    uint64_t address = lane_of(&k->registers[it->a], lane);
    uint32_t number = object_behind(k->p, address);
    const object *o = number == NONE || address & OUT_OF_BOUNDS ? NULL : object_at(k->p, number);
    int64_t start = offset_in(address), stride = line_stride(k, it, lane);
    touch now = {f->order.time, (uint16_t)it->count, (uint16_t)lane};
    for (uint32_t line = 0;
         o && o->cell_count && line < own->lines && start >= 0 && start + own->bytes <= o->size;
         line++, start += stride)
        for (int64_t cell = start >> o->shift; cell << o->shift < start + own->bytes; cell++)
            touch_cell(f, o, o->first_cell + (uint32_t)cell, now);
    if (o) k->steps += own->lines * (own->bytes >> o->shift) / 8;
}

bool cfg_begin_access(race_finder *f, const step *it) {
    machine *k = &f->k;
    const site *own = site_at(k->p, it->count);
    site_in_run *seen = &f->seen[it->count];
    uint32_t origin = k->registers[it->a].origin | (it->c ? k->registers[it->c].origin : 0);
    if (!own->is_exact || is_unfit(k->p, own) || origin & (CFG_FROM_UNKNOWN | CFG_FROM_CHOICE))
        return false;
    if (seen->run != k->run) seen->run = k->run, seen->origin = seen->partner = 0;
    seen->origin |= origin;
    f->order.time++;
    return true;
}

void cfg_check_access(machine *k, const step *it, const uint64_t *lanes) {
    race_finder *f = (race_finder *)k;
    uint32_t party = party_size(k, site_at(k->p, it->count));
    if (!cfg_begin_access(f, it)) return;
    for (uint32_t lane = next_bit(lanes, 0, k->size); lane < k->size;
         lane = next_bit(lanes, (lane | (party - 1)) + 1, k->size))
        access_by(f, it, lane);
    spend_on_lanes(k, 6);
}

void cfg_pass_barrier(machine *k, const step *it) {
    race_finder *f = (race_finder *)k;
    if (it->bits & RELEASES_TO_DEVICE && !k->workgroup) f->released_at = ++f->order.time;
    if (it->mode == FULL_BARRIER) cfg_order_all(&f->order);
    else if (f->order.of) cfg_order_by_barrier(&f->order, it->mode), spend_on_lanes(k, 8);
    if (it->mode & WAITS_FOR_WORKGROUP) f->waited_at = ++f->order.time;
    k->has_stopped |= f->order.is_full;
    if (it->mode != FULL_BARRIER) {
        f->weak_barrier = it->count, f->weak_time = f->order.time;
        return;
    }
    f->last_barrier = it->count;
    for (uint32_t i = ROW_COUNT(cfg_race, f->races);
         i-- > f->first_race && !ROWS(cfg_race, f->races)[i].after;)
        ROWS(cfg_race, f->races)[i].after = it->count;
}

void cfg_pass_atomic(machine *k, const step *it, uint32_t lane, uint64_t address) {
    race_finder *f = (race_finder *)k;
    if (it->bits & RELEASES_TO_DEVICE && !k->workgroup) f->released_at = ++f->order.time;
    if (!f->order.of) return;
    cfg_order_by_atomic(&f->order, it, lane, address);
    k->has_stopped |= f->order.is_full;
    spend_on_lanes(k, 1);
}

/* A run in which indexes collide that are assumed not to says nothing of races by such indexes. */
static void drop_artefacts(race_finder *f) {
    const program *p = f->k.p;
    cfg_race *races = ROWS(cfg_race, f->races);
    uint32_t kept = f->first_race;
    bool has_collided = false;
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++)
        has_collided |=
            f->seen[i].collided_in == f->k.run && !(f->of_site[i].own_doubts & 1 << CFG_ONE_PASSES);
    for (uint32_t i = f->first_race; i < ROW_COUNT(cfg_race, f->races); i++)
        if (has_collided && f->made_up.items[i - f->first_race])
            f->counts[races[i].is_same_value]--;
        else races[kept++] = races[i];
    f->races.count = kept * (uint32_t)(sizeof(cfg_race) / sizeof(uint32_t));
}

/* Returns whether each workgroup came to its end. */
bool cfg_make_run(race_finder *f, const cfg_inputs *inputs) {
    machine *k = &f->k;
    bool has_ended = true;
    k->inputs = *inputs;
    k->subgroup_size = inputs->subgroup_size;
    f->first_race = ROW_COUNT(cfg_race, f->races);
    f->made_up.count = f->steps = 0;
    for (k->workgroup = 0; k->workgroup <= 3; k->workgroup++) {
        if (k->workgroup &&
            (!(inputs->neighbours >> (k->workgroup - 1) & 1) || k->workgroup == k->first_workgroup))
            continue;
        cfg_order_all(&f->order);
        f->order.is_full = false;
        f->workgroup_start = f->order.time;
        if (!k->workgroup) f->run_start = f->order.time;
        f->last_barrier = f->weak_barrier = 0;
        has_ended &= cfg_run_machine(k, f);
        f->steps += k->steps;
    }
    k->workgroup = 0;
    drop_artefacts(f);
    return has_ended;
}
