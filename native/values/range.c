/* Transfer functions on ranges. Each works on one half of each operand at a time. */
#include "values/range.h"

#define FOR_HALVES(i, r) UNROLLED for (uint32_t i = 0; i < 2; i++) if (has_half(r, i))

static uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }
static uint64_t larger(uint64_t a, uint64_t b) { return a > b ? a : b; }

static interval hull(interval a, interval b) {
    if (a.low > a.high || b.low > b.high) return a.low > a.high ? b : a;
    return (interval){smaller(a.low, b.low), larger(a.high, b.high)};
}

static void include(range *r, uint64_t low, uint64_t high) {
    uint64_t sign = sign_bit(r->width);
    r->half[0] = hull(r->half[0], (interval){low, smaller(high, sign - 1)});
    r->half[1] = hull(r->half[1], (interval){larger(low, sign), high});
}

static void include_from(range *r, uint64_t start, uint64_t span) {
    uint64_t mask = low_bits(r->width), low = start & mask,
             high = (start + smaller(span, mask)) & mask;
    include(r, low, high < low ? mask : high);
    if (high < low) include(r, 0, high);
}

static inline interval aligned(interval own, uint64_t bits, uint64_t mask) {
    uint64_t up = (bits - own.low) & mask, down = (own.high - bits) & mask;
    if (own.low > own.high || up > own.high - own.low) return NOTHING;
    return (interval){own.low + up, own.high - down};
}

/* Adds a congruence, and moves the ends of the intervals onto it. A single value then has all its
   bits known. */
static ALWAYS_INLINE void align(range *r, uint64_t bits, uint32_t count) {
    count = least(count, r->width);
    if ((r->low_bits ^ bits) & low_bits(least(r->known_bits, count)))
        r->half[0] = r->half[1] = NOTHING;
    if (count > r->known_bits) r->known_bits = count, r->low_bits = bits & low_bits(count);
    uint64_t mask = low_bits(r->known_bits);
    if (mask) {
        r->half[0] = aligned(r->half[0], r->low_bits, mask);
        r->half[1] = aligned(r->half[1], r->low_bits, mask);
    }
    if (!is_empty(*r) && is_single(*r)) r->known_bits = r->width, r->low_bits = lowest(*r, false);
}

range cfg_range_from(uint64_t start, uint64_t span, uint32_t width) {
    if (!span) return cfg_range_of(start, width);
    range r = cfg_range_empty(width);
    include_from(&r, start, span);
    return r;
}

range cfg_range_join(range a, range b) {
    if (is_empty(a) || is_empty(b)) return is_empty(a) ? b : a;
    for (uint32_t i = 0; i < 2; i++) a.half[i] = hull(a.half[i], b.half[i]);
    uint64_t differing =
        (a.low_bits ^ b.low_bits) | UINT64_C(1) << least(least(a.known_bits, b.known_bits), 63);
    a.known_bits = trailing_zeros(differing);
    a.low_bits &= low_bits(a.known_bits);
    return a;
}

range cfg_range_with_low_bits(range a, uint64_t bits, uint32_t count) {
    align(&a, bits, count);
    return a;
}

range cfg_range_meet(range a, range b) {
    for (uint32_t i = 0; i < 2; i++)
        a.half[i] = (interval){larger(a.half[i].low, b.half[i].low),
                               smaller(a.half[i].high, b.half[i].high)};
    align(&a, b.low_bits, b.known_bits);
    return a;
}

bool cfg_range_includes(range outer, range inner) {
    FOR_HALVES(i, inner)
        if (inner.half[i].low < outer.half[i].low || inner.half[i].high > outer.half[i].high)
            return false;
    return is_empty(inner) || (inner.known_bits >= outer.known_bits &&
                               !((inner.low_bits ^ outer.low_bits) & low_bits(outer.known_bits)));
}

/* With the sign bit flipped, signed order is unsigned order. */
range cfg_range_refine(range a, uint32_t orders, range b, bool is_signed) {
    if (is_empty(b)) return b;
    if (orders == EQUAL) return cfg_range_meet(a, b);
    uint64_t flip = is_signed ? sign_bit(a.width) : 0, is_strict = !(orders & EQUAL);
    uint64_t low = lowest(b, is_signed) ^ flip, high = highest(b, is_signed) ^ flip;
    FOR_HALVES(i, a) {
        interval own = {a.half[i].low ^ flip, a.half[i].high ^ flip}, kept = NOTHING;
        if (orders & LESS && high >= is_strict)
            kept = (interval){own.low, smaller(own.high, high - is_strict)};
        if (orders & GREATER && low + is_strict >= low)
            kept = hull(kept, (interval){larger(own.low, low + is_strict), own.high});
        a.half[i] = kept.low > kept.high ? NOTHING : (interval){kept.low ^ flip, kept.high ^ flip};
    }
    align(&a, 0, 0);
    return a;
}

uint32_t cfg_orders_of(uint32_t code) {
    /* Each comparison is followed by its signed or unordered twin. */
    static const uint8_t of_integers[] = {GREATER, GREATER | EQUAL, LESS, LESS | EQUAL};
    static const uint8_t of_floats[] = {EQUAL,   LESS | GREATER, LESS,
                                        GREATER, LESS | EQUAL,   GREATER | EQUAL};
    if (code == OpIEqual || code == OpLogicalEqual) return EQUAL;
    if (code == OpINotEqual || code == OpLogicalNotEqual) return LESS | GREATER;
    if (!is_comparison(code)) return 0;
    return code < OpFOrdEqual ? of_integers[(code - OpUGreaterThan) / 2]
                              : of_floats[(code - OpFOrdEqual) / 2];
}

/* For an operation that is monotonic in each operand, within these halves. */
static void include_corners(range *r, operation o, interval a, interval b, bool is_signed) {
    uint64_t bias = is_signed ? sign_bit(r->width) : 0, low = UINT64_MAX, high = 0;
    for (uint32_t corner = 0; corner < 4; corner++) {
        uint64_t value =
            cfg_calculate(o, corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low, 0) ^ bias;
        low = smaller(low, value);
        high = larger(high, value);
    }
    include_from(r, low ^ bias, high - low);
}

static bool include_product(range *r, interval a, interval b) {
    const uint64_t ends[] = {a.low, a.high, b.low, b.high};
    int64_t factors[4], low = INT64_MAX, high = INT64_MIN;
    for (uint32_t i = 0; i < 4; i++) {
        factors[i] = as_signed(ends[i], r->width);
        if (factors[i] < INT32_MIN || factors[i] > INT32_MAX) return false;
    }
    for (uint32_t corner = 0; corner < 4; corner++) {
        int64_t product = factors[corner & 1] * factors[2 + corner / 2];
        if (product < low) low = product;
        if (product > high) high = product;
    }
    include_from(r, (uint64_t)low, (uint64_t)high - (uint64_t)low);
    return true;
}

static bool may_be_undefined(operation o, interval a, interval b) {
    uint64_t sign = sign_bit(o.width);
    if (is_signed_remainder(o.code) && ((a.low | b.low) & sign)) return true;
    if (o.code == OpSDiv && a.low == sign && b.high == low_bits(o.width)) return true;
    return is_division(o.code) ? !b.low : is_shift(o.code) && b.high >= o.width;
}

static uint64_t filled_below(uint64_t bits) {
    for (uint32_t by = 1; by < 64; by *= 2) bits |= bits >> by;
    return bits;
}

/* Returns false if the result may be any value. */
static bool include_results(range *r, operation o, interval a, interval b) {
    uint64_t spans = (a.high - a.low) + (b.high - b.low);
    if (may_be_undefined(o, a, b)) return false;
    switch (spans ? o.code : OpUDiv) { /* with single values, any operation is monotonic */
    case OpIAdd: include_from(r, a.low + b.low, spans); break;
    case OpISub: include_from(r, a.low - b.high, spans); break;
    case OpSNegate: include_from(r, 0 - a.high, a.high - a.low); break;
    case OpUConvert:
    case OpSConvert: include_from(r, cfg_calculate(o, a.low, 0, 0), a.high - a.low); break;
    case OpIMul: return include_product(r, a, b);
    case OpBitwiseAnd: include(r, 0, smaller(a.high, b.high)); break;
    case OpBitwiseOr: include(r, larger(a.low, b.low), filled_below(a.high | b.high)); break;
    case OpBitwiseXor: include(r, 0, filled_below(a.high | b.high)); break;
    case OpSRem:
    case OpSMod:
    case OpUMod: include(r, a.high < b.low ? a.low : 0, smaller(a.high, b.high - 1)); break;
    case OpNot:
    case OpUDiv:
    case OpShiftRightLogical:
    case EXTENDED + GlslSAbs:
    case EXTENDED + GlslUMin:
    case EXTENDED + GlslUMax: include_corners(r, o, a, b, false); break;
    case OpSDiv:
    case OpShiftRightArithmetic:
    case EXTENDED + GlslSMin:
    case EXTENDED + GlslSMax: include_corners(r, o, a, b, true); break;
    default: return false;
    }
    return true;
}

/* Sums and products of an input are the commonest, and wrap to any value. */
static bool include_all_results(range *r, operation o, const range *a, const range *b) {
    bool wraps = o.code == OpIAdd || o.code == OpISub || o.code == OpIMul;
    if (wraps && (is_any(*a) || is_any(*b))) return false;
    FOR_HALVES(i, *a)
        FOR_HALVES(k, *b)
            if (!include_results(r, o, a->half[i], b->half[k])) return false;
    return true;
}

static uint32_t known_zeros(range r) { return least(r.known_bits, trailing_zeros(r.low_bits)); }

/* How many low bits of the result follow from the known low bits of the operands. */
static uint32_t known_bits_of(uint32_t code, range a, range b) {
    uint32_t both = least(a.known_bits, b.known_bits);
    switch (code) {
    case OpIMul: return least(a.known_bits + known_zeros(b), b.known_bits + known_zeros(a));
    case OpBitwiseAnd: return most(both, most(known_zeros(a), known_zeros(b)));
    case OpIAdd:
    case OpISub:
    case OpSNegate:
    case OpNot:
    case OpBitwiseOr:
    case OpBitwiseXor:
    case OpUConvert:
    case OpSConvert: return both;
    default: return 0;
    }
}

static range compared(operation o, uint32_t orders, const range *a, const range *b) {
    bool is_signed = is_signed_comparison(o.code);
    uint64_t flip = is_signed ? sign_bit(a->width) : 0;
    uint32_t possible =
        ((lowest(*a, is_signed) ^ flip) < (highest(*b, is_signed) ^ flip) ? LESS : 0) |
        ((highest(*a, is_signed) ^ flip) > (lowest(*b, is_signed) ^ flip) ? GREATER : 0);
    bool is_open = possible & orders && possible & ~orders;
    if (!is_open && !is_empty(cfg_range_meet(*a, *b))) possible |= EQUAL;
    return !(possible & orders)    ? cfg_range_of(0, o.result_width)
           : !(possible & ~orders) ? cfg_range_of(1, o.result_width)
                                   : cfg_range_from(0, 1, o.result_width);
}

static range apply_to_two(operation o, range a, range b) {
    range r = cfg_range_empty(o.result_width);
    uint32_t orders = cfg_orders_of(o.code);
    if (is_empty(a) || is_empty(b)) return r;
    if (orders) return compared(o, orders, &a, &b);
    if (o.code == OpShiftLeftLogical && highest(b, false) < o.width) {
        uint64_t factor = UINT64_C(1) << lowest(b, false);
        range factors =
            cfg_range_from(factor, (UINT64_C(1) << highest(b, false)) - factor, o.width);
        b = cfg_range_with_low_bits(factors, 0, (uint32_t)lowest(b, false));
        o.code = OpIMul;
    }
    if (!include_all_results(&r, o, &a, &b)) r = cfg_range_any(r.width);
    uint32_t known = known_bits_of(o.code, a, b);
    align(&r, known ? cfg_calculate(o, a.low_bits, b.low_bits, 0) : 0, known);
    return r;
}

range cfg_range_apply(operation o, const range *operands) {
    const range *x = operands;
    switch (o.code) {
    case OpSelect:
        return cfg_range_join(has_half(x[0], 1) ? x[1] : cfg_range_empty(o.result_width),
                              has_half(x[0], 0) ? x[2] : cfg_range_empty(o.result_width));
    case EXTENDED + GlslUClamp:
    case EXTENDED + GlslSClamp: {
        bool is_signed = o.code == EXTENDED + GlslSClamp;
        if (!is_empty(cfg_range_refine(x[1], GREATER, x[2], is_signed))) break; /* undefined */
        o.code = EXTENDED + (is_signed ? GlslSMax : GlslUMax);
        range raised = apply_to_two(o, x[0], x[1]);
        o.code = EXTENDED + (is_signed ? GlslSMin : GlslUMin);
        return apply_to_two(o, raised, x[2]);
    }
    case OpBitFieldUExtract:
    case OpBitFieldSExtract: break;
    default:
        if (cfg_class_of_operation(o.code) == ON_INTEGERS) return apply_to_two(o, x[0], x[1]);
    }
    return cfg_range_any(o.result_width);
}
