/* Arithmetic on registers. A uniform value is computed once. Any other is computed for all
   invocations, active or not, in a loop with no branches. */
#include "simulate/simulator.h"

enum { ARRAYS_AT_ONCE = 16 };
#define MOST_LANE_BYTES (UINT64_C(1) << 28)

/* Arrays are handed out when they are first needed. Past the limit, all share a spare one, and the
   run stops at the end of the turn. */
uint64_t *cfg_lanes_to_write(simulator *s, value *v) {
    v->form = VARYING;
    if (v->lanes) return v->lanes;
    if (!s->free_arrays) {
        s->lane_bytes += ARRAYS_AT_ONCE * s->padded * sizeof(uint64_t);
        s->is_too_large |= s->lane_bytes > MOST_LANE_BYTES;
        s->next_array =
            is_stopped(s) ? NULL : NEW_ZEROS(s->arena, uint64_t, ARRAYS_AT_ONCE * s->padded);
        if (!s->next_array) return v->lanes = s->spare_array;
        s->free_arrays = ARRAYS_AT_ONCE;
    }
    return v->lanes = s->next_array + (size_t)--s->free_arrays * s->padded;
}

const uint64_t *cfg_lanes_to_read(simulator *s, value *v) {
    if (v->form != UNIFORM) return v->lanes;
    uint64_t *lanes = cfg_lanes_to_write(s, v), bits = v->bits;
    size_t padded = s->padded;
    FOR_ALL(lane, padded) lanes[lane] = bits;
    v->form = UNIFORM_AND_SPREAD;
    return lanes;
}

void cfg_copy(simulator *s, value *to, value *from) {
    if (to == from) return;
    if (from->form == VARYING)
        memmove(cfg_lanes_to_write(s, to), from->lanes, s->padded * sizeof(uint64_t));
    else set_uniform(to, from->bits, 0);
    to->origin = from->origin;
    to->producer = from->producer;
}

/* Each register has a mask of the invocations that have assigned it. If they are all active now,
   nothing of it need be kept, and so a value stays uniform within a divergent branch. */
void cfg_assign(simulator *s, register_index r, value *from) {
    value *to = value_in(s, r);
    uint64_t *defined = defined_in(s, r), others = 0;
    for (uint32_t i = 0; i < s->words; i++) {
        others |= defined[i] & ~s->active[i];
        defined[i] |= s->active[i];
    }
    to->stamp = s->step_count;
    if (!others) {
        cfg_copy(s, to, from);
    } else if (is_worthless(s, to->origin | from->origin)) {
        to->form = UNIFORM;
    } else if (to->form == VARYING || from->form == VARYING || to->bits != from->bits) {
        cfg_lanes_to_read(s, to);
        uint64_t *lanes = cfg_lanes_to_write(s, to);
        FOR_ACTIVE(lane, s) lanes[lane] = lane_of(from, lane);
        to->producer = from->producer;
    }
    to->origin |= from->origin | s->doubt;
}

bool cfg_is_alike(const simulator *s, const value *v) {
    if (v->form != VARYING) return true;
    uint64_t first = v->lanes[next_lane(s, s->active, 0)];
    FOR_ACTIVE(lane, s)
        if (v->lanes[lane] != first) return false;
    return true;
}

/* Returns whether it is such an operation. */
static bool compute_plain(operation o, size_t padded, uint64_t *restrict out,
                          const uint64_t *restrict as, const uint64_t *restrict bs,
                          const uint64_t *restrict cs) {
    const uint64_t sign = sign_bit(o.width), mask = low_bits(o.result_width);
#define AS_LOOP(code, result)                                  \
    case code:                                                 \
        FOR_ALL(lane, padded) {                                \
            uint64_t a = as[lane], b = bs[lane], c = cs[lane]; \
            out[lane] = (uint64_t)(result) & mask;             \
            (void)b, (void)c;                                  \
        }                                                      \
        return true;
    switch (o.code) {
        PLAIN_OPERATIONS(AS_LOOP)
    default: return false;
    }
}

/* Division and shifts by a uniform operand are the commonest steps that would not vectorise. */
static bool compute_by_uniform(operation o, size_t padded, uint64_t *restrict out,
                               const uint64_t *restrict as, uint64_t b) {
    bool divides = o.code == OpUDiv || o.code == OpUMod, is_power = b && !(b & (b - 1));
    uint64_t mask = low_bits(o.result_width), shift = divides && is_power ? lowest_set(b) : b & 63;
    if (o.code == OpUMod && is_power)
        FOR_ALL(lane, padded) out[lane] = as[lane] & (b - 1);
    else if (o.code == OpShiftRightLogical || (divides && is_power))
        FOR_ALL(lane, padded) out[lane] = as[lane] >> shift & mask;
    else if (o.code == OpShiftLeftLogical)
        FOR_ALL(lane, padded) out[lane] = as[lane] << shift & mask;
    else if (o.code == OpIMul && o.width <= 32)
        FOR_ALL(lane, padded) out[lane] = (uint64_t)(uint32_t)as[lane] * (uint32_t)b & mask;
    else return false;
    return true;
}

void cfg_run_compute(simulator *s, const step *it, value *out) {
    value *a = value_in(s, it->a), *b = value_in(s, it->b), *c = value_in(s, it->c);
    operation o = it->operation;
    uint64_t origin = a->origin | b->origin | c->origin;
    if (is_division(o.code) && b->form != VARYING && !b->bits) origin |= CFG_FROM_UNKNOWN;
    if (o.code == OpUMod || o.code == OpSMod || o.code == OpBitwiseAnd)
        origin &= b->origin | ~(uint64_t)CFG_FROM_SIZE;
    if ((a->form != VARYING && b->form != VARYING && c->form != VARYING) ||
        is_worthless(s, origin)) {
        set_uniform(out, cfg_calculate(o, a->bits, b->bits, c->bits), origin);
        return;
    }
    bool is_equality = o.code == OpIEqual || o.code == OpINotEqual ||
                       (o.code >= OpFOrdEqual && o.code <= OpFUnordNotEqual);
    out->origin = origin | (is_equality && origin & CFG_FROM_DATA ? CFG_FROM_COINCIDENCE : 0);
    uint64_t *lanes = cfg_lanes_to_write(s, out);
    const uint64_t *as = cfg_lanes_to_read(s, a);
    if (is_stopped(s) ||
        (b->form != VARYING && compute_by_uniform(o, s->padded, lanes, as, b->bits)))
        return;
    const uint64_t *bs = cfg_lanes_to_read(s, b), *cs = cfg_lanes_to_read(s, c);
    if (is_stopped(s) || compute_plain(o, s->padded, lanes, as, bs, cs)) return;
    FOR_ACTIVE(lane, s) lanes[lane] = cfg_calculate(o, as[lane], bs[lane], cs[lane]);
}

static inline uint64_t advanced(uint64_t base, uint64_t bytes) {
    return (base & ~OFFSET_MASK) | ((base + bytes) & OFFSET_MASK);
}

static uint64_t indexed(const step *it, uint64_t base, uint64_t index) {
    uint64_t bytes = (uint64_t)as_signed(index, it->operation.width) * it->stride + it->offset;
    return advanced(base, bytes) | (it->count && index >= it->count ? STRAY : 0);
}

/* The same for a sized array and an index of 32 bits, in a form that vectorises. */
static void index_array(const step *it, size_t padded, uint64_t *restrict out,
                        const uint64_t *restrict bases, const uint64_t *restrict indexes) {
    const uint64_t offset = it->offset, last = it->count - 1;
    const uint32_t stride = it->stride;
    FOR_ALL(lane, padded)
        out[lane] = advanced(bases[lane], (uint64_t)(uint32_t)indexes[lane] * stride + offset) |
                    ((last - indexes[lane]) & STRAY);
}

void cfg_run_index(simulator *s, const step *it, value *out) {
    value *base = value_in(s, it->a), *index = value_in(s, it->b);
    if (is_worthless(s, index->origin)) {
        set_uniform(out, lane_of(base, next_lane(s, s->active, 0)), 0);
    } else if (base->form == VARYING || index->form == VARYING) {
        uint64_t *lanes = cfg_lanes_to_write(s, out);
        const uint64_t *bases = cfg_lanes_to_read(s, base), *indexes = cfg_lanes_to_read(s, index);
        if (it->count && it->operation.width <= 32 && !is_stopped(s))
            index_array(it, s->padded, lanes, bases, indexes);
        else
            FOR_ACTIVE(lane, s) lanes[lane] = indexed(it, bases[lane], indexes[lane]);
    } else {
        set_uniform(out, indexed(it, base->bits, index->bits), 0);
    }
    out->origin = base->origin | index->origin;
}
