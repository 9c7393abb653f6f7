/* A set of integers of one width, which may be read as signed or unsigned.

   It is an interval among the values whose top bit is clear, another among those whose top bit is
   set, and a congruence modulo a power of two. Within each half both readings have one order, so
   neither a comparison nor a sum that wraps loses more than it must:

       0 ......[-----].......... 2^(w-1) ..........[-----]...... 2^w - 1
                half 0                              half 1

   The contract of each function: its result has every value that the operation can give on members
   of its arguments. A result that SPIR-V leaves undefined may be any value. */
#pragma once
#include "evaluate/arithmetic.h"

typedef struct {
    uint64_t low, high; /* empty if low > high */
} interval;

typedef struct {
    interval half[2];
    uint64_t low_bits; /* what the lowest `known_bits` bits are */
    uint32_t known_bits;
    uint32_t width;
} range;

/* How one value may compare with another. */
enum { LESS = 1, EQUAL = 2, GREATER = 4, ANY_ORDER = 7 };

#define NOTHING ((interval){1, 0})

static inline range cfg_range_empty(uint32_t width) {
    return (range){{NOTHING, NOTHING}, 0, 0, width};
}

static inline range cfg_range_any(uint32_t width) {
    return (range){{{0, low_bits(width) >> 1}, {sign_bit(width), low_bits(width)}}, 0, 0, width};
}

static inline range cfg_range_of(uint64_t bits, uint32_t width) {
    interval own = {bits & low_bits(width), bits & low_bits(width)};
    bool is_high = own.low & sign_bit(width);
    return (range){{is_high ? NOTHING : own, is_high ? own : NOTHING}, own.low, width, width};
}

range cfg_range_from(uint64_t start, uint64_t span, uint32_t width); /* up from start, wrapping */
range cfg_range_join(range a, range b);
range cfg_range_meet(range a, range b);
range cfg_range_with_low_bits(range a, uint64_t bits, uint32_t count);
bool cfg_range_includes(range outer, range inner);

/* The result of an operation on up to three operands. A single operand is given twice. */
range cfg_range_apply(operation o, const range *operands);

/* The members of `a` that compare in one of some orders with a member of `b`. */
range cfg_range_refine(range a, uint32_t orders, range b, bool is_signed);

/* The orders in which a comparison holds; 0 for any other operation. */
uint32_t cfg_orders_of(uint32_t code);

static inline bool is_signed_comparison(uint32_t code) {
    return code == OpSGreaterThan || code == OpSGreaterThanEqual || code == OpSLessThan ||
           code == OpSLessThanEqual;
}

static inline uint32_t swapped(uint32_t orders) {
    return (orders & EQUAL) | (orders & LESS ? GREATER : 0) | (orders & GREATER ? LESS : 0);
}

static inline range range_sum(range a, range b) {
    const range operands[] = {a, b, b};
    return cfg_range_apply((operation){OpIAdd, (uint8_t)a.width, (uint8_t)a.width}, operands);
}

static inline bool has_half(range r, uint32_t i) { return r.half[i].low <= r.half[i].high; }

static inline bool is_empty(range r) { return !has_half(r, 0) && !has_half(r, 1); }

/* As bits; of a range that is not empty. */
static inline uint64_t lowest(range r, bool is_signed) {
    return (is_signed ? has_half(r, 1) : !has_half(r, 0)) ? r.half[1].low : r.half[0].low;
}

static inline uint64_t highest(range r, bool is_signed) {
    return (is_signed ? !has_half(r, 0) : has_half(r, 1)) ? r.half[1].high : r.half[0].high;
}

static inline bool is_single(range r) { return lowest(r, false) == highest(r, false); }

static inline bool is_any(range r) {
    return !r.known_bits && !r.half[0].low && r.half[0].high + 1 == r.half[1].low &&
           r.half[1].high == low_bits(r.width);
}

static inline uint32_t trailing_zeros(uint64_t bits) {
#ifdef __GNUC__
    return bits ? (uint32_t)__builtin_ctzll(bits) : 64;
#else
    uint32_t count = 0;
    while (count < 64 && !(bits >> count & 1)) count++;
    return count;
#endif
}
