/* Finds races. The order in which the simulator makes accesses orders nothing; only barriers and
   atomics do. So one schedule shows the races of all schedules that take the same branches.

   A clock ticks at each barrier, fence and atomic. An earlier access is ordered with the present
   one if it is by the same invocation; or if its time is before `ordered`, which a workgroup
   barrier sets; or before `ordered_in_subgroup`, for two of one subgroup; or if its invocation has
   released since, and the present one has acquired since. The last takes no account of which word
   they synchronise on, so it can hide a race and never invents one.

   Each word has a shadow with its last write, and two of its reads and of its atomics: the latest,
   and one by another invocation, of another subgroup if there is such. Whoever writes next differs
   from one of the two.

   Most reads are of a variable that nobody writes until the next barrier. They go to a log, which
   reaches the shadows only if somebody does. */
#include "simulate/simulator.h"

/* An access by one invocation. */
typedef struct {
    object *object;
    uint32_t site, time, digest;
    uint32_t stride; /* of a matrix's rows */
} access;

enum { LOG_SITE, LOG_TIME, LOG_OBJECT, LOG_STRIDE, LOG_MASK };

static uint32_t subgroup_of(const simulator *s, uint32_t invocation) {
    return invocation >> s->subgroup_shift;
}

static void forget_log(simulator *s) {
    for (uint32_t i = 0; i < s->shared_objects.count && s->logged_words; i++)
        ROWS(object, s->objects)[s->shared_objects.items[i]].has_log = false;
    s->logged_words = 0;
}

void cfg_begin_ordering(simulator *s) {
    s->run_start = s->ordered = ++s->clock;
    s->last_barrier = s->weak_barrier = 0;
    s->bare_barrier = 0;
    forget_log(s);
}

static bool is_unordered(const simulator *s, touch earlier, uint32_t site, uint32_t invocation) {
    if (earlier.time < s->ordered) return false;
    bool was_collective = site_at(s, earlier.site)->rows, is_collective = site_at(s, site)->rows;
    /* Which invocation of a subgroup touches an element of a matrix is not specified. */
    if (earlier.invocation == invocation && was_collective == is_collective) return false;
    uint32_t subgroup = subgroup_of(s, invocation), lockstep = s->inputs.lockstep;
    if (subgroup_of(s, earlier.invocation) == subgroup &&
        earlier.time < s->ordered_in_subgroup[subgroup])
        return false;
    if (lockstep && earlier.invocation / lockstep == invocation / lockstep) return false;
    return !(s->released[earlier.invocation] > earlier.time &&
             s->acquired[invocation] > earlier.time);
}

static cfg_access described(const simulator *s, uint32_t number, uint32_t invocation) {
    const cfg_site *site = site_at(s, number);
    return (cfg_access){site->origin, site->at, site->kind, invocation, site->rows != 0};
}

static void ask_for_values(simulator *s, spv_id variable) {
    for (uint32_t i = 0; i < sizeof s->valued / sizeof *s->valued && s->valued[i] != variable;
         i++) {
        if (s->valued[i]) continue;
        s->valued[i] = variable;
        s->wants_values = true;
        return;
    }
}

/* Keeps one race for each pair of instructions. Made-up data is no permutation, and has no reason
   to be equal to anything, so a race that needs either on both sides is not one. */
static void note_race(simulator *s, const access *now, uint32_t invocation, touch earlier,
                      uint32_t cell, bool is_same_value) {
    cfg_site *site = site_at(s, now->site);
    const cfg_site *other = site_at(s, earlier.site);
    uint32_t partner = 2u * earlier.site + 2 + is_same_value;
    if (site->partner == partner) return;
    site->partner = partner;
    if (site->origin & other->origin & ((uint64_t)CFG_FROM_DATA | CFG_FROM_COINCIDENCE)) return;
    if (site->kind == CFG_WRITES && other->kind == CFG_WRITES &&
        !(site->has_value && other->has_value))
        ask_for_values(s, now->object->id);
    cfg_race *races = ROWS(cfg_race, s->races);
    uint32_t count = ROW_COUNT(cfg_race, s->races);
    s->step_count += count / 64;
    for (uint32_t i = 0; i < count; i++) {
        word_offset first = races[i].first.at, second = races[i].second.at;
        bool is_pair = (first == other->at && second == site->at) ||
                       (first == site->at && second == other->at);
        if (is_pair && races[i].is_same_value <= is_same_value) return;
    }
    cfg_race race = {.first = described(s, earlier.site, earlier.invocation),
                     .second = described(s, now->site, invocation),
                     .inputs = s->inputs,
                     .variable = now->object->id,
                     .byte = cell << now->object->shift,
                     .is_same_value = is_same_value,
                     .run = s->run,
                     .before = s->last_barrier,
                     .follows_cut = s->has_cut,
                     .weak_barrier = s->weak_time > earlier.time ? s->weak_barrier : 0};
    uint32_t kind = is_same_value ? CFG_SAME_VALUE : CFG_RACE;
    if (s->race_counts[kind] == CFG_MOST_FINDINGS) s->result.overflows |= 1u << kind;
    else s->race_counts[kind] += APPEND(s->arena, &s->races, race) != NONE;
    s->is_done |= s->until[0] && !is_same_value &&
                  ((s->until[0] == site->at && s->until[1] == other->at) ||
                   (s->until[1] == site->at && s->until[0] == other->at));
}

static inline void remember(const simulator *s, touch pair[2], touch new) {
    touch old = pair[0];
    pair[0] = new;
    if (old.invocation == new.invocation || old.time < s->ordered) return;
    uint32_t subgroup = subgroup_of(s, new.invocation);
    bool has_better = pair[1].time >= s->ordered && subgroup_of(s, pair[1].invocation) != subgroup;
    if (subgroup_of(s, old.invocation) != subgroup || !has_better) pair[1] = old;
}

static void check_pair(simulator *s, const access *now, uint32_t invocation, const touch pair[2],
                       uint32_t cell, bool is_same_value) {
    bool is_atomic = site_at(s, now->site)->kind >= CFG_READS_ATOMICALLY;
    for (uint32_t i = 0; i < 2; i++)
        if (is_unordered(s, pair[i], now->site, invocation) &&
            !(is_atomic && site_at(s, pair[i].site)->kind >= CFG_READS_ATOMICALLY))
            note_race(s, now, invocation, pair[i], cell, is_same_value);
}

static void record_write(const simulator *s, shadow *it, const access *now, uint32_t invocation) {
    it->initialised = now->time;
    if (site_at(s, now->site)->is_unrecorded) return;
    it->write = (touch){now->time, (uint16_t)now->site, (uint16_t)invocation};
    it->digest = now->digest;
    it->first_writer = it->last_writer = (uint16_t)invocation;
}

static void write_cell(simulator *s, const access *now, uint32_t invocation, uint32_t cell) {
    shadow *it = &now->object->shadows[cell];
    bool has_values = site_at(s, now->site)->has_value && it->write.time >= s->run_start &&
                      site_at(s, it->write.site)->has_value;
    bool is_same = has_values && it->digest == now->digest && it->atomics[0].time < it->write.time;
    bool conflicts = is_unordered(s, it->write, now->site, invocation);
    if (conflicts)
        note_race(s, now, invocation, it->write, cell,
                  is_same ||
                      (!has_values && !site_at(s, now->site)->rows && s->may_ask_for_values));
    if (it->reads[0].time >= s->ordered) check_pair(s, now, invocation, it->reads, cell, is_same);
    if (it->atomics[0].time >= s->ordered) check_pair(s, now, invocation, it->atomics, cell, false);
    uint32_t first = least(it->first_writer, invocation), last = most(it->last_writer, invocation);
    record_write(s, it, now, invocation);
    if (conflicts && is_same) it->first_writer = (uint16_t)first, it->last_writer = (uint16_t)last;
}

static void touch_cell(simulator *s, const access *now, uint32_t kind, uint32_t invocation,
                       uint32_t cell) {
    shadow *it = &now->object->shadows[cell];
    if (kind == CFG_WRITES) {
        write_cell(s, now, invocation, cell);
        return;
    }
    /* One who stored the same value as the others reads that value, whichever store it sees. */
    if (is_unordered(s, it->write, now->site, invocation))
        note_race(s, now, invocation, it->write, cell,
                  it->first_writer < it->last_writer && it->first_writer <= invocation &&
                      invocation <= it->last_writer);
    if (site_at(s, now->site)->initialises) it->initialised = now->time;
    if (kind == CFG_READS && it->atomics[0].time >= s->ordered)
        check_pair(s, now, invocation, it->atomics, cell, false);
    if (kind == CFG_WRITES_ATOMICALLY && it->reads[0].time >= s->ordered)
        check_pair(s, now, invocation, it->reads, cell, false);
    if (site_at(s, now->site)->is_unrecorded) return;
    remember(s, kind == CFG_WRITES_ATOMICALLY ? it->atomics : it->reads,
             (touch){now->time, (uint16_t)now->site, (uint16_t)invocation});
}

static uint64_t extent(const cfg_site *site, uint32_t stride) {
    return site->bytes + (site->rows ? (site->rows - UINT64_C(1)) * stride : 0);
}

static void touch_bytes(simulator *s, const access *now, uint32_t invocation, uint32_t offset) {
    const cfg_site *site = site_at(s, now->site);
    uint32_t shift = now->object->shift, kind = site->kind, bytes = site->bytes;
    for (uint32_t row = most(site->rows, 1); row--; offset += now->stride)
        for (uint32_t cell = offset >> shift; cell << shift < offset + bytes; cell++)
            touch_cell(s, now, kind, invocation, cell);
    s->step_count += (bytes >> shift) * most(site->rows, 1) / 64;
}

static uint32_t log_entry_words(const simulator *s) { return LOG_MASK + 2 * s->words + s->padded; }

static void apply_log(simulator *s) {
    for (uint32_t at = 0; at < s->logged_words; at += log_entry_words(s)) {
        const uint32_t *entry = s->read_log + at, *offsets = entry + LOG_MASK + 2 * s->words;
        access read = {&ROWS(object, s->objects)[entry[LOG_OBJECT]], entry[LOG_SITE],
                       entry[LOG_TIME], 0, entry[LOG_STRIDE]};
        memcpy(s->logged_mask, entry + LOG_MASK, s->words * sizeof(uint64_t));
        if (read.time >= s->ordered)
            FOR_LANES(lane, s, s->logged_mask) touch_bytes(s, &read, lane, offsets[lane]);
    }
    forget_log(s);
}

/* Copies the offsets. Returns whether every pointer is at most `room` past `start`. */
static bool copy_offsets(size_t padded, uint32_t *restrict offsets,
                         const uint64_t *restrict pointers, uint64_t start, uint64_t room) {
    uint64_t beyond = 0;
    FOR_ALL(lane, padded) {
        uint64_t offset = pointers[lane] - start;
        offsets[lane] = (uint32_t)offset;
        beyond |= offset | (room - offset);
    }
    return !(beyond & STRAY);
}

static bool log_read(simulator *s, const access *now, const uint64_t *mask,
                     const uint64_t *pointers) {
    uint64_t bytes = extent(site_at(s, now->site), now->stride),
             start = address_of(s->m, now->object->id);
    if (now->object->last_write >= s->ordered || bytes > now->object->size) return false;
    if (s->logged_words + log_entry_words(s) > s->log_capacity) apply_log(s);
    uint32_t *entry = s->read_log + s->logged_words;
    if (!copy_offsets(s->padded, entry + LOG_MASK + 2 * s->words, pointers, start,
                      now->object->size - bytes))
        FOR_LANES(lane, s, mask)
            if (pointers[lane] - start > now->object->size - bytes) return false;
    entry[LOG_SITE] = now->site;
    entry[LOG_TIME] = now->time;
    entry[LOG_OBJECT] = (uint32_t)(now->object - ROWS(object, s->objects));
    entry[LOG_STRIDE] = now->stride;
    memcpy(entry + LOG_MASK, mask, s->words * sizeof *mask);
    s->logged_words += log_entry_words(s);
    now->object->has_log = true;
    return true;
}

static void note_unwritten(simulator *s, const access *now, uint32_t invocation, uint32_t offset) {
    cfg_site *site = site_at(s, now->site);
    const object *o = now->object;
    if (storage_of(s->m, o->id) != StorageClassWorkgroup)
        return; /* a task shader fills the payload */
    if (o->is_zeroed || s->has_cut || o->is_blurred || site->unwritten_run == s->run ||
        site->origin & CFG_FROM_DEFAULT)
        return;
    const shadow *it = &o->shadows[offset >> o->shift];
    if (it->initialised >= s->run_start) return;
    site->unwritten_run = s->run;
    cfg_unwritten_read read = {
        described(s, now->site, invocation), s->inputs, o->id, offset, s->run, false, false};
    for (uint32_t i = 0; i < ROW_COUNT(cfg_unwritten_read, s->unwritten); i++)
        if (ROWS(cfg_unwritten_read, s->unwritten)[i].read.at == site->at) return;
    if (ROW_COUNT(cfg_unwritten_read, s->unwritten) < CFG_MOST_FINDINGS)
        APPEND(s->arena, &s->unwritten, read);
    else s->result.overflows |= 1u << CFG_UNWRITTEN_READ;
}

static void access_by_one(simulator *s, access *now, uint32_t invocation, uint64_t address) {
    cfg_site *site = site_at(s, now->site);
    object *o = now->object = object_at(s, address);
    bool writes = site->kind == CFG_WRITES || site->kind == CFG_WRITES_ATOMICALLY;
    if (o->kind != SHARED) return;
    if (!is_within(o, address, extent(site, now->stride))) {
        if (!(site->origin & CFG_FROM_DATA)) site->stray_run = s->run;
        /* A load just past the end is a common slip. With defaults, it shows that they do not fit.
         */
        if (site->stray_run == s->run && (writes || site->origin & CFG_FROM_DEFAULT))
            o->stray_run = s->run, s->stray_write = site->at;
        o->is_blurred |= writes;
        return;
    }
    if (writes && o->has_log) apply_log(s);
    if (writes) o->last_write = now->time;
    if (site->must_be_defined) note_unwritten(s, now, invocation, (uint32_t)address);
    touch_bytes(s, now, invocation, (uint32_t)address);
}

/* The commonest store: in bounds, to one word that nobody has touched since the last barrier. */
static inline bool writes_quietly(const simulator *s, const access *now, uint32_t invocation,
                                  uint64_t offset) {
    const object *o = now->object;
    if (offset >= o->size) return false;
    shadow *it = &o->shadows[offset >> o->shift];
    if ((it->write.time >= s->ordered) | (it->reads[0].time >= s->ordered) |
        (it->atomics[0].time >= s->ordered))
        return false;
    record_write(s, it, now, invocation);
    return true;
}

static void access_by_each(simulator *s, access now, const uint64_t *mask, const value *pointer,
                           const value *digest) {
    const cfg_site *site = site_at(s, now.site);
    object *o = now.object;
    bool is_one_word = site->kind == CFG_WRITES && o->kind == SHARED && !site->rows &&
                       site->bytes == 1u << o->shift;
    uint64_t start = address_of(s->m, o->id);
    if (is_one_word && o->has_log) apply_log(s);
    if (is_one_word) o->last_write = now.time;
    for (uint32_t word = 0; word < s->words; word++)
        for (uint64_t bits = mask[word]; bits; bits &= bits - 1) {
            uint32_t lane = 64 * word + lowest_set(bits);
            now.object = o;
            now.digest = (uint32_t)lane_of(digest, lane);
            if (!is_one_word || !writes_quietly(s, &now, lane, lane_of(pointer, lane) - start))
                access_by_one(s, &now, lane, lane_of(pointer, lane));
        }
}

/* The invocations that need be looked at. A subgroup accesses a matrix as one, and the first and
   the last stand for all that read one word. */
static const uint64_t *representatives(simulator *s, const cfg_site *site, const value *pointer) {
    if (!site->rows && (pointer->form == VARYING || site->kind != CFG_READS)) return s->active;
    memset(s->taken, 0, s->words * sizeof *s->taken);
    for (uint32_t lane = next_lane(s, s->active, 0); lane < s->size;
         lane = next_lane(s, s->active, (subgroup_of(s, lane) + 1) << s->subgroup_shift)) {
        add_lane(s->taken, lane);
        if (!site->rows) {
            add_lane(s->taken, last_lane(s, s->active));
            break;
        }
    }
    return s->taken;
}

static void synchronise(simulator *s, const step *it, uint32_t kind) {
    s->clock++;
    FOR_ACTIVE(lane, s) {
        if (kind == CFG_WRITES_ATOMICALLY)
            s->released[lane] =
                it->mode & RELEASES ? s->clock : most(s->released[lane], s->fence_times[lane]);
        if (it->mode & ACQUIRES) s->acquired[lane] = s->clock;
        s->atomic_times[lane] = s->clock;
    }
}

/* An access at an unknown address is left out, and after such a store nothing in memory is known.
 */
static void skip_access(simulator *s, cfg_site *site, const value *pointer) {
    if (!((pointer->origin | s->doubt) & CFG_FROM_SKIPPING)) site->unknown_run = s->run;
    if (site->kind == CFG_READS || site->kind == CFG_READS_ATOMICALLY) return;
    object *o = object_at(s, lane_of(pointer, next_lane(s, s->active, 0)));
    for (uint32_t i = 0; i < s->shared_objects.count; i++) {
        object *each = &ROWS(object, s->objects)[s->shared_objects.items[i]];
        if (each == o || o->kind != SHARED)
            each->is_blurred = true, each->origin |= CFG_FROM_UNKNOWN;
    }
}

void cfg_run_access(simulator *s, const step *it) {
    cfg_site *site = site_at(s, it->count);
    value *pointer = value_in(s, it->a), *digest = value_in(s, it->b), *stride = value_in(s, it->c);
    uint64_t origin = pointer->origin | stride->origin | s->doubt | s->doubt_until_barrier;
    uint32_t first = next_lane(s, s->active, 0);
    s->bare_barrier = 0;
    bool writes = site->kind == CFG_WRITES || site->kind == CFG_WRITES_ATOMICALLY;
    bool is_idle = !writes && s->last_write < s->ordered && !site->must_be_defined;
    if (origin & CFG_FROM_SKIPPING && is_idle) s->skip_time = s->clock;
    else if (origin & CFG_FROM_SKIPPING || (writes && s->skip_time >= s->ordered))
        s->must_not_skip = true;
    if (writes) s->last_write = s->clock;
    /* Real data may fill the words that made-up data leaves out. */
    if (site->kind == CFG_WRITES &&
        origin & ((uint64_t)CFG_FROM_DATA | CFG_FROM_COINCIDENCE | CFG_FROM_DEFAULT))
        object_at(s, lane_of(pointer, first))->is_blurred = true;
    if (origin & CFG_FROM_UNKNOWN) {
        skip_access(s, site, pointer);
    } else {
        if (site->run != s->run) site->origin = site->partner = 0;
        site->run = s->run;
        site->origin |= origin;
        s->addressing |= origin;
        access now = {object_at(s, lane_of(pointer, first)), it->count, s->clock, 0,
                      (uint32_t)lane_of(stride, first) * it->stride};
        const uint64_t *mask = representatives(s, site, pointer);
        bool may_wait = site->kind == CFG_READS && now.object->kind == SHARED &&
                        (pointer->form == VARYING || site->rows) && !site->must_be_defined;
        if (!may_wait || !log_read(s, &now, mask, cfg_lanes_to_read(s, pointer))) {
            access_by_each(s, now, mask, pointer, digest);
            s->step_count += mask == s->active ? ACCESS_STEPS : 0;
        }
    }
    if (site->kind >= CFG_READS_ATOMICALLY) synchronise(s, it, site->kind);
}

static void order_workgroup(simulator *s, word_offset at, uint32_t until) {
    s->ordered = most(s->ordered, until);
    s->last_barrier = at;
    s->barrier_count++;
    s->doubt_until_barrier = 0;
    if (until == s->clock) forget_log(s);
    for (uint32_t i = ROW_COUNT(cfg_race, s->races);
         i-- && ROWS(cfg_race, s->races)[i].run == s->run;)
        if (!ROWS(cfg_race, s->races)[i].after) ROWS(cfg_race, s->races)[i].after = at;
}

/* A fence beside a control barrier with no semantics counts as that barrier's own. */
void cfg_run_barrier(simulator *s, const step *it) {
    uint32_t mode = it->mode, now = ++s->clock;
    if (mode & ORDERS_SUBGROUP) s->fenced_in_subgroup = now;
    if (mode & ORDERS_WORKGROUP) s->fenced = now;
    if (mode & WAITS_FOR_WORKGROUP && mode & ORDERS_WORKGROUP) {
        order_workgroup(s, it->at, now);
        return;
    }
    s->weak_barrier = it->at;
    s->weak_time = now;
    if (mode & WAITS_FOR_WORKGROUP && s->fenced > s->ordered) order_workgroup(s, it->at, s->fenced);
    if (mode & ORDERS_WORKGROUP && s->bare_barrier) order_workgroup(s, it->at, s->bare_barrier);
    if (mode & WAITS_FOR_WORKGROUP) s->bare_barrier = now;
    FOR_ACTIVE(lane, s) {
        if (mode & WAITS_FOR_SUBGROUP)
            s->ordered_in_subgroup[subgroup_of(s, lane)] = s->fenced_in_subgroup;
        if (mode & ORDERS_SUBGROUP)
            s->fence_times[lane] = now,
            s->acquired[lane] = most(s->acquired[lane], s->atomic_times[lane]);
    }
}
