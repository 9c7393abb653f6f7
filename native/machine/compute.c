/* Arithmetic on registers. Known parts are computed exactly, once if all invocations share them.
   Sums, multiples and indexes keep an unknown part beside them; all else falls back on ranges. */
#include "machine/machine.h"

#define LARGEST_INDEX (INT64_C(1) << 30)

#define AS_LOOP(code, result)                                  \
    case code:                                                 \
        FOR_ALL(lane, padded) {                                \
            uint64_t a = as[lane], b = bs[lane], c = cs[lane]; \
            out[lane] = (uint64_t)(result) & mask;             \
            (void)b, (void)c;                                  \
        }                                                      \
        return;

static void compute_lanes(operation o, size_t padded, uint64_t *restrict out,
                          const uint64_t *restrict as, const uint64_t *restrict bs,
                          const uint64_t *restrict cs) {
    uint64_t mask = low_bits(o.result_width), sign = sign_bit(o.width);
    switch (o.code) {
        PLAIN_OPERATIONS(AS_LOOP)
        DIVISIONS(AS_LOOP)
    default:
        for (size_t lane = 0; lane < padded; lane++)
            out[lane] = cfg_calculate(o, as[lane], bs[lane], cs[lane]);
    }
}

static void compute_varying(machine *k, operation o, value *out, value *a, value *b, value *c) {
    const uint64_t *as = lanes_of(k, a);
    uint64_t *lanes = lanes_to_write(k, out), by = b->bits, padded = k->padded;
    out->is_known = true;
    out->width = o.result_width;
    /* Most divisions are of an id by a power of two. */
    if (!b->is_varying && by && !(by & (by - 1)) && (o.code == OpUDiv || o.code == OpUMod)) {
        uint32_t shift = o.code == OpUDiv ? trailing_zeros(by) : 0;
        uint64_t mask = o.code == OpUDiv ? UINT64_MAX : by - 1;
        FOR_ALL(lane, padded) lanes[lane] = as[lane] >> shift & mask;
    } else {
        compute_lanes(o, padded, lanes, as, lanes_of(k, b), lanes_of(k, c));
    }
}

static inline void compute_known(machine *k, operation o, value *out, value *a, value *b,
                                 value *c) {
    if (a->is_varying | b->is_varying | c->is_varying) compute_varying(k, o, out, a, b, c);
    else set_known(out, cfg_calculate(o, a->bits, b->bits, c->bits), o.result_width);
}

static bool is_undefined(operation o, uint64_t a, uint64_t b, uint64_t c) {
    uint64_t sign = sign_bit(o.width);
    switch (o.code) {
    case OpBitFieldSExtract:
    case OpBitFieldUExtract: return b + c > o.width;
    case EXTENDED + GlslUClamp: return b > c;
    case EXTENDED + GlslSClamp: return (b ^ sign) > (c ^ sign);
    case OpSDiv: return !b || (a == sign && b == low_bits(o.width));
    default:
        if (is_signed_remainder(o.code) && ((a | b) & sign)) return true;
        return is_shift(o.code) ? b >= o.width : !b;
    }
}

/* Whether SPIR-V or Vulkan may leave the result of a partial operation undefined in some
   invocation. */
static bool may_be_undefined(const machine *k, operation o, const value *a, const value *b,
                             const value *c) {
    bool rests_on_b = is_shift(o.code) || o.code == OpUDiv || o.code == OpUMod;
    if (rests_on_b && !b->is_varying) return is_undefined(o, 0, b->bits, 0);
    FOR_ACTIVE(lane, k)
        if (is_undefined(o, lane_of(a, lane), lane_of(b, lane), lane_of(c, lane))) return true;
    return false;
}

static spread own_spread(const value *v) { return v->is_known ? BY_WORKGROUP : (spread)v->spread; }

/* `false && unknown` is false, and `true && unknown` is that unknown. */
static void compute_truths(machine *k, uint32_t code, value *out, value *a, value *b) {
    const uint64_t *mask = k->now.mask;
    uint64_t deciding = code == OpLogicalOr,
             *lanes = a->is_varying || b->is_varying ? lanes_to_write(k, out) : NULL;
    bool is_known = true, is_one_unknown = a->is_known || b->is_known || code == OpLogicalNot;
    FOR_ACTIVE(lane, k) {
        uint64_t x = lane_of(a, lane), y = lane_of(b, lane);
        uint64_t truth = code == OpLogicalNot             ? (x == MAYBE ? MAYBE : !x)
                         : x == deciding || y == deciding ? deciding
                         : x > y                          ? x
                                                          : y;
        if (code == OpLogicalOr && truth != MAYBE) truth = x == 1 || y == 1;
        is_known &= truth != MAYBE;
        if (!lanes) {
            set_known(out, truth, 1);
            break;
        }
        lanes[lane] = truth;
    }
    uint8_t first = truths_by_inputs(a), second = truths_by_inputs(b);
    out->by_inputs =
        (uint8_t)(code == OpLogicalNot ? first >> 1 | (first & 1) << 1
                                       : (first & second) | ((first | second) & 1 << deciding));
    out->width = 1;
    out->is_known = is_known;
    const value *single =
        !a->is_known && a->lone && (code == OpLogicalNot || a->lone_truth != deciding) ? a : b;
    out->lone = !single->is_known && (code == OpLogicalNot || single->lone_truth != deciding)
                    ? single->lone
                    : 0;
    out->lone_truth = single->lone_truth != (code == OpLogicalNot);
    out->spread =
        (uint8_t)(is_one_unknown ? wider(own_spread(a), own_spread(b))
                                 : wider(cfg_spread_of(k, a, mask), cfg_spread_of(k, b, mask)));
}

static void compute_select(machine *k, value *out, value *condition, value *a, value *b) {
    uint64_t *is_true = k->masks, *is_false = k->masks + k->words;
    clear_mask(k, is_true), clear_mask(k, is_false);
    FOR_ACTIVE(lane, k) {
        if (lane_of(condition, lane)) add_lane(is_true, lane);
        if (lane_of(condition, lane) != 1) add_lane(is_false, lane);
    }
    cfg_copy_value(k, out, a);
    if (has_any(k, is_false))
        cfg_merge_value(k, out, is_true, b, is_false, cfg_spread_of(k, condition, k->now.mask));
}

static range applied(operation o, range a, range b) {
    const range operands[] = {a, b, b};
    return cfg_range_apply(o, operands);
}

/* The operations that work on the known and the unknown parts by themselves. */
static bool compute_parts(machine *k, operation o, value *out, value *a, value *b) {
    range zero = cfg_range_of(0, o.width), x = a->is_known ? zero : a->unknown,
          y = b->is_known ? zero : b->unknown;
    bool is_scaled = b->is_known && !b->is_varying &&
                     (o.code == OpIMul || (o.code == OpShiftLeftLogical && b->bits < o.width));
    bool is_narrowed = (o.code == OpUConvert || o.code == OpSConvert) && o.result_width <= o.width;
    uint64_t modulus = o.code == OpUMod ? b->bits : b->bits + 1;
    if (o.width == 1 || o.result_width == 1) return false;
    if ((o.code == OpUMod || o.code == OpBitwiseAnd) && b->is_known && !b->is_varying && modulus &&
        modulus <= low_bits(x.known_bits) + 1 && (o.code != OpUMod || !(modulus & (modulus - 1)))) {
        value low = {.bits = x.low_bits, .lanes = k->spare_lanes, .is_known = true};
        compute_known(k, (operation){OpIAdd, o.width, o.width}, &k->scratch, a, &low, a);
        compute_known(k, o, out, &k->scratch, b, b);
        return true;
    }
    if (o.code == OpUConvert || o.code == OpSConvert) {
        /* A wider type keeps the two parts only if their sum cannot wrap. */
        value known = *a;
        known.is_known = true;
        range part = cfg_range_of_value(k, &known, k->now.mask);
        if (!is_narrowed &&
            (has_half(part, 1) || has_half(x, 1) ||
             (o.code == OpSConvert &&
              has_half(applied((operation){OpIAdd, o.width, o.width}, part, x), 1))))
            return false;
        y = x;
    } else if (is_scaled) {
        y = cfg_range_of(b->bits, b->width);
    } else if (o.code != OpIAdd && o.code != OpISub) {
        return false;
    }
    range members = applied(o, x, y);
    uint64_t spacing = o.code == OpIAdd && b->is_known ? a->step : 0;
    spread how = wider(own_spread(a), own_spread(b));
    compute_known(k, o, out, a, b, b);
    out->is_known = !is_empty(members) && is_single(members) && !lowest(members, false);
    out->unknown = members;
    out->spread = (uint8_t)how;
    out->step = spacing;
    return true;
}

static bool is_rising(const machine *k, const value *v) {
    uint32_t before = NONE;
    FOR_ACTIVE(lane, k) {
        if (before != NONE && lane_of(v, lane) <= lane_of(v, before)) return false;
        before = lane;
    }
    return true;
}

static spread spread_of_operands(const machine *k, const value *a, const value *b, const value *c) {
    spread how = wider(own_spread(a), wider(own_spread(b), own_spread(c)));
    const value *operands[] = {a, b, c};
    for (uint32_t i = 0; i < 3 && how < BY_ID; i++)
        if (operands[i]->is_varying && (!i || operands[i] != operands[i - 1]))
            how = wider(how, cfg_spread_of(k, operands[i], k->now.mask));
    return how;
}

static range range_of_result(const machine *k, operation o, const value *a, const value *b,
                             const value *c) {
    const uint64_t *mask = k->now.mask;
    range operands[3] = {cfg_range_of_value(k, a, mask)};
    operands[1] = b == a ? operands[0] : cfg_range_of_value(k, b, mask);
    operands[2] = c == b || c->width != o.width ? operands[1] : cfg_range_of_value(k, c, mask);
    return cfg_range_apply(o, operands);
}

static void compute_unknown(machine *k, const step *it, value *out, value *a, value *b, value *c) {
    operation o = it->operation;
    bool are_known = a->is_known && b->is_known && c->is_known;
    if ((o.code == OpIMul || o.code == OpBitwiseAnd) && a->is_known) c = a, a = b, b = c;
    /* Ranges cost the most, and the quick pass needs them only for addresses. */
    bool is_typed = (k->is_precise || it->feeds_address || o.width == 1) && it->mode & IS_EXACT &&
                    a->width == o.width &&
                    (b->width == o.width || o.code == OpSelect || is_shift(o.code));
    if (is_typed && o.code == OpSelect && b->width == o.result_width &&
        c->width == o.result_width) {
        compute_select(k, out, a, b, c);
    } else if (is_typed && o.width == 1 && o.code >= OpLogicalOr && o.code <= OpLogicalNot) {
        compute_truths(k, o.code, out, a, b);
    } else if (!is_typed || are_known || !compute_parts(k, o, out, a, b)) {
        spread how = spread_of_operands(k, a, b, c);
        /* At most one invocation has an id that equals an input. */
        const value *id = a->is_varying ? a : b;
        bool picks_one = (o.code == OpIEqual || o.code == OpINotEqual) && how == BY_ID &&
                         a->is_varying != b->is_varying && own_spread(a) == BY_WORKGROUP &&
                         own_spread(b) == BY_WORKGROUP && o.width > 1 && is_rising(k, id);
        spend_on_lanes(k, a->is_varying + b->is_varying);
        if (is_typed && o.code != OpSelect)
            cfg_set_unknown(out, range_of_result(k, o, a, b, c), how);
        else set_any(out, o.result_width, how);
        if (picks_one) out->lone = ++k->time, out->lone_truth = o.code == OpIEqual;
    }
}

void cfg_run_compute(machine *k, const step *it) {
    operation o = it->operation;
    value *out = &k->registers[it->out], *a = &k->registers[it->a], *b = &k->registers[it->b],
          *c = &k->registers[it->c];
    bool is_partial = it->mode & IS_PARTIAL;
    if (!k->p->is_for_runs &&
        (!(a->is_known & b->is_known & c->is_known) || !(it->mode & IS_EXACT) ||
         (is_partial && may_be_undefined(k, o, a, b, c)))) {
        compute_unknown(k, it, out, a, b, c);
        return;
    }
    compute_known(k, o, out, a, b, c);
    out->origin = a->origin | b->origin | c->origin;
    /* A search makes up amounts and divisors that no host would give. */
    if (is_partial && k->cut_after && b->origin && may_be_undefined(k, o, a, b, c))
        out->origin |= CFG_FROM_UNKNOWN;
}

/* The unknown part of an index, as far as it keeps some invocation in bounds. Returns false if none
   is. `index` loses its known part where that cannot be kept apart. */
static bool bound_index(machine *k, const step *it, value *index, bounds *found) {
    int64_t end = it->count ? it->count : LARGEST_INDEX, start = it->count ? 0 : -LARGEST_INDEX;
    value known = *index;
    known.is_known = true;
    range part = cfg_range_of_value(k, &known, k->now.mask);
    int64_t low = as_signed(lowest(part, true), part.width),
            high = as_signed(highest(part, true), part.width);
    if (!index->is_varying || index->width < 32 || low < -LARGEST_INDEX / 2 ||
        high > LARGEST_INDEX / 2) {
        cfg_set_unknown(index, cfg_range_of_value(k, index, k->now.mask),
                        cfg_spread_of(k, index, k->now.mask));
        if (k->is_precise)
            cfg_narrow_value(
                index, cfg_fact_at(k->p->values, it->index, block_in(k->p, k->at)->block).range);
        if (index->is_known) return true;
        low = high = 0;
    }
    range kept = cfg_range_meet(
        index->unknown, cfg_range_from((uint64_t)(start - high),
                                       (uint64_t)(end - 1 - low - start + high), index->width));
    bool is_signed = index->width >= 32 || !it->count;
    if (is_empty(kept)) return false;
    *found = (bounds){(int64_t)lowest(kept, is_signed), (int64_t)highest(kept, is_signed)};
    if (is_signed)
        *found = (bounds){as_signed((uint64_t)found->low, kept.width),
                          as_signed((uint64_t)found->high, kept.width)};
    index->unknown = kept;
    return true;
}

typedef struct {
    uint64_t stride, last; /* an index past the last is out of bounds */
    uint64_t sign;         /* the sign bit of an index, if it may be negative; else 0 */
    uint64_t outside;      /* OUT_OF_BOUNDS if it is so in any case */
} indexing;

static inline uint64_t element_at(indexing how, uint64_t base, uint64_t index) {
    return index > how.last ? base | OUT_OF_BOUNDS
                            : (base + ((index ^ how.sign) - how.sign) * how.stride) | how.outside;
}

/* The first two cases are the commonest, and their loops are far shorter. */
static void index_lanes(machine *k, indexing how, value *out, value *base, value *index) {
    const uint64_t *bases = lanes_of(k, base), *indexes = lanes_of(k, index), padded = k->padded;
    uint64_t *lanes = lanes_to_write(k, out), one = index->bits;
    indexing plain = {how.stride, how.last, 0, 0};
    if (!index->is_varying && one <= how.last && !how.outside)
        FOR_ALL(lane, padded)
            lanes[lane] =
                element_at((indexing){how.stride, UINT64_MAX, how.sign, 0}, bases[lane], one);
    else if (!how.sign && !how.outside)
        FOR_ALL(lane, padded) lanes[lane] = element_at(plain, bases[lane], indexes[lane]);
    else
        FOR_ALL(lane, padded) lanes[lane] = element_at(how, bases[lane], indexes[lane]);
}

void cfg_run_index(machine *k, const step *it) {
    value *out = &k->registers[it->out], *base = &k->registers[it->a],
          *index = &k->registers[it->b];
    bounds more = {0, 0};
    uint64_t outside = 0, stride = it->bits, count = it->count;
    if (!index->is_known) {
        cfg_copy_value(k, &k->scratch, index);
        index = &k->scratch;
        if (index->width == 1) set_any(index, 32, BY_DATA);
        if (!bound_index(k, it, index, &more)) outside = OUT_OF_BOUNDS;
    }
    indexing how = {it->bits, index->is_known && count ? count - 1 : UINT64_MAX,
                    !index->is_known || !count ? sign_bit(index->width) : 0, outside};
    if (base->is_varying || index->is_varying) index_lanes(k, how, out, base, index);
    else set_known(out, element_at(how, base->bits, index->bits), 64);
    out->width = 64;
    out->origin = base->origin | index->origin;
    out->is_known = base->is_known && index->is_known;
    if (out->is_known) return;
    uint64_t spacing = index->is_known ? 0 : stride << least(index->unknown.known_bits, 30);
    range added =
        cfg_range_from((uint64_t)more.low * stride, (uint64_t)(more.high - more.low) * stride, 64);
    added = cfg_range_with_low_bits(added, (uint64_t)more.low * stride, trailing_zeros(spacing));
    out->unknown = base->is_known || base->width != 64
                       ? added
                       : applied((operation){OpIAdd, 64, 64}, base->unknown, added);
    out->step = base->is_known ? spacing : base->step ? common_divisor(base->step, spacing) : 0;
    out->spread = (uint8_t)wider(own_spread(base), own_spread(index));
}
