/* The contents of memory. Each invocation's own variables are registers, one for each leaf.
   Workgroup memory is bytes, with one origin for each variable. Stores to buffers are not kept. */
#include "simulate/simulator.h"

uint64_t cfg_shared_bits(const object *o, uint64_t offset, uint32_t width) {
    const uint8_t *b =
        o->bytes + offset; /* there is room past the end, and this becomes one load */
    uint64_t low = b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
    uint64_t high = b[4] | (uint32_t)b[5] << 8 | (uint32_t)b[6] << 16 | (uint32_t)b[7] << 24;
    return (high << 32 | low) & low_bits(width);
}

static void set_shared_bits(object *o, uint64_t offset, uint32_t width, uint64_t bits) {
    for (uint32_t i = 0; i < (width + 7) / 8; i++) o->bytes[offset + i] = (uint8_t)(bits >> 8 * i);
}

static bool is_written(const simulator *s, const object *o, uint64_t address) {
    return o->is_zeroed ||
           o->shadows[(address & OFFSET_MASK) >> o->shift].initialised >= s->run_start;
}

static register_index cell_at(const object *o, uint64_t address) {
    return o->first_cell + (uint32_t)((address & OFFSET_MASK) >> o->shift);
}

static bool is_defined(const simulator *s, register_index cell) {
    for (uint32_t i = 0; i < s->words; i++)
        if (defined_in(s, cell)[i]) return true;
    return false;
}

/* An address that is not a word of an OWN or SHARED object has no known contents. */
static bool has_word(const object *o, uint64_t address, uint32_t width) {
    return (o->kind == OWN || o->kind == SHARED) &&
           is_within(o, address, o->kind == OWN ? 1u << o->shift : (width + 7) / 8);
}

static uint64_t load_one(simulator *s, uint64_t address, uint32_t width, uint32_t lane,
                         uint64_t *origin) {
    const object *o = object_at(s, address);
    if (!has_word(o, address, width) ||
        !(o->kind == OWN ? is_defined(s, cell_at(o, address)) : is_written(s, o, address))) {
        *origin |= CFG_FROM_UNKNOWN;
        return scrambled(address) & low_bits(width);
    }
    *origin |= o->origin;
    if (o->kind == SHARED) return cfg_shared_bits(o, address & OFFSET_MASK, width);
    *origin |= value_in(s, cell_at(o, address))->origin;
    return lane_of(value_in(s, cell_at(o, address)), lane);
}

void cfg_run_load(simulator *s, const step *it, value *out) {
    const value *pointer = value_in(s, it->a);
    uint64_t address = lane_of(pointer, next_lane(s, s->active, 0)) + it->offset,
             origin = pointer->origin;
    const object *o = object_at(s, address);
    uint32_t width = it->operation.width;
    if (o->kind == BUFFER || o->kind == SETTINGS) {
        cfg_read_input(s, it, o, out);
        origin = out->origin;
    } else if (is_worthless(s, origin | o->origin)) {
        set_uniform(out, 0, origin |= o->origin);
    } else if (pointer->form == VARYING && !(o->kind == SHARED && cfg_is_alike(s, pointer))) {
        uint64_t *lanes = cfg_lanes_to_write(s, out);
        FOR_ACTIVE(lane, s) {
            lanes[lane] = load_one(s, pointer->lanes[lane] + it->offset, width, lane, &origin);
            if (is_worthless(s, origin)) break;
        }
    } else if (o->kind == OWN && has_word(o, address, width) &&
               is_defined(s, cell_at(o, address))) {
        cfg_copy(s, out, value_in(s, cell_at(o, address)));
        origin |= out->origin | o->origin;
    } else {
        set_uniform(out, load_one(s, address, width, 0, &origin), 0);
    }
    out->origin = origin | value_in(s, it->b)->origin;
}

static void store_one(simulator *s, uint64_t address, uint32_t width, uint32_t lane, uint64_t bits,
                      uint64_t origin) {
    object *o = object_at(s, address);
    if (!has_word(o, address, width)) return;
    if (o->kind == SHARED) {
        set_shared_bits(o, address & OFFSET_MASK, width, bits);
        o->origin |= origin;
        o->write_step = s->step_count;
        return;
    }
    register_index r = cell_at(o, address);
    value *cell = value_in(s, r);
    cell->origin = origin | (is_defined(s, r) ? cell->origin : 0);
    cell->stamp = s->step_count;
    cfg_lanes_to_read(s, cell);
    cfg_lanes_to_write(s, cell)[lane] = bits;
    add_lane(defined_in(s, r), lane);
}

void cfg_run_store(simulator *s, const step *it) {
    value *pointer = value_in(s, it->a), *stored = value_in(s, it->b);
    uint64_t address = lane_of(pointer, next_lane(s, s->active, 0)) + it->offset;
    object *o = object_at(s, address);
    if (it->kind == BLUR || pointer->origin & CFG_FROM_UNKNOWN) o->origin |= CFG_FROM_UNKNOWN;
    if (it->kind == BLUR || is_worthless(s, o->origin)) return;
    if (pointer->form != VARYING && o->kind == OWN && has_word(o, address, 0)) {
        cfg_assign(s, cell_at(o, address), stored);
        if (pointer->origin) o->origin |= pointer->origin & ~(uint64_t)CFG_FROM_DEFAULT;
        return;
    }
    /* With other inputs it might reach elements whose origin does not say so. */
    if (o->kind == OWN && pointer->origin & ~(uint64_t)CFG_FROM_SUBGROUP)
        s->result.is_exhaustive = false;
    FOR_ACTIVE(lane, s)
        store_one(s, lane_of(pointer, lane) + it->offset, it->operation.width, lane,
                  lane_of(stored, lane), stored->origin | pointer->origin | s->doubt);
}

static uint64_t updated(const simulator *s, const step *it, uint32_t lane, uint64_t old) {
    uint64_t operand = lane_of(value_in(s, it->b), lane);
    if (it->operation.code == OpAtomicCompareExchange)
        return old == lane_of(value_in(s, it->c), lane) ? operand : old;
    return it->operation.code == OpAtomicExchange ? operand
                                                  : cfg_calculate(it->operation, old, operand, 0);
}

/* Invocations take their turn in order, which is one of the orders that can happen. A word of a
   buffer starts from its made-up value, and is followed only while they keep to it. */
void cfg_run_atomic(simulator *s, const step *it, value *out) {
    const value *pointer = value_in(s, it->a);
    uint64_t given =
        pointer->origin | value_in(s, it->b)->origin | value_in(s, it->c)->origin | s->doubt;
    uint64_t *lanes = cfg_lanes_to_write(s, out), origin = given | CFG_FROM_TIMING, last = STRAY,
             word = 0;
    uint32_t width = it->operation.width;
    FOR_ACTIVE(lane, s) {
        uint64_t address = lane_of(pointer, lane);
        const object *o = object_at(s, address);
        if (o->kind == SHARED && has_word(o, address, width)) {
            word = load_one(s, address, width, lane, &origin);
        } else {
            if (address != last) word = cfg_made_up(s, BUFFER, last = address, width, it->mode);
            origin |= CFG_FROM_DATA | CFG_FROM_COINCIDENCE;
        }
        lanes[lane] = word;
        word = updated(s, it, lane, word);
        if (o->kind == SHARED)
            store_one(s, address, width, lane, word,
                      it->operation.code == OpAtomicExchange ? given : origin);
    }
    out->origin = origin;
}
