/* Tests each transfer function of native/values against the arithmetic, on all inputs at a small
   width. Usage: transfer WIDTH. It prints each failure, and then the number of cases. */
#include <stdio.h>
#include <stdlib.h>

#include "values/form.h"

typedef uint32_t set; /* bit i: the value i */
typedef struct {
    range range;
    set members;
} sample;

static uint32_t width, size, sample_count;
static sample samples[1 << 16];
static unsigned long cases, failures;

#define FOR_MEMBERS(x, s)               \
    for (uint64_t x = 0; x < size; x++) \
        if ((s) >> x & 1)
#define FOR_SAMPLES(a) for (const sample *a = samples; a < samples + sample_count; a++)

static void expect(bool holds, const char *what, uint32_t code, set a, set b) {
    cases++;
    if (!holds && failures++ < 20) printf("FAILED %s %u on %#x and %#x\n", what, code, a, b);
}

/* By the definition of a range, and none of its functions. */
static bool has(range r, uint64_t x) {
    interval half = r.half[x >> (r.width - 1) & 1];
    return half.low <= x && x <= half.high && !((x ^ r.low_bits) & low_bits(r.known_bits));
}

static set members_of(range r) {
    set found = 0;
    FOR_MEMBERS(x, ~0u) found |= (set)has(r, x) << x;
    return found;
}

/* Every range is the join of its members. */
static void list_ranges(void) {
    static bool is_listed[1 << 16];
    for (set wanted = 0; wanted < 1u << size; wanted++) {
        range r = cfg_range_empty(width);
        FOR_MEMBERS(x, wanted) r = cfg_range_join(r, cfg_range_of(x, width));
        set members = members_of(r);
        expect(!(wanted & ~members), "join of members", 0, wanted, 0);
        if (!is_listed[members]) samples[sample_count++] = (sample){r, members};
        is_listed[members] = true;
    }
}

static bool is_undefined(uint32_t code, uint64_t x, uint64_t y) {
    if ((code == OpSRem || code == OpSMod) && (x >= size / 2 || y >= size / 2)) return true;
    if (is_division(code)) return !y || (code == OpSDiv && x == size / 2 && y == size - 1);
    return code >= OpShiftRightLogical && code <= OpShiftLeftLogical && y >= width;
}

static uint32_t order_of(uint64_t x, uint64_t y, bool is_signed) {
    uint64_t flip = is_signed ? size / 2 : 0;
    return x == y ? EQUAL : (x ^ flip) < (y ^ flip) ? LESS : GREATER;
}

static void test_lattice(const sample *a, const sample *b) {
    set x = a->members, y = b->members;
    expect(!((x | y) & ~members_of(cfg_range_join(a->range, b->range))), "join", 0, x, y);
    expect((x & y) == members_of(cfg_range_meet(a->range, b->range)), "meet", 0, x, y);
    expect(!cfg_range_includes(a->range, b->range) || !(y & ~x), "includes", 0, x, y);
    for (uint32_t code = 0; code < 2 * (ANY_ORDER + 1); code++) {
        set kept = 0, found = members_of(cfg_range_refine(a->range, code / 2, b->range, code & 1));
        FOR_MEMBERS(i, x)
            FOR_MEMBERS(k, y) kept |= (set)((order_of(i, k, code & 1) & code / 2) != 0) << i;
        expect(!(kept & ~found) && !(found & ~x), "refine", code, x, y);
    }
}

static void test_operation(operation o, const sample *a, const sample *b, bool is_unary) {
    const range operands[] = {a->range, b->range, a->range};
    range found = cfg_range_apply(o, operands);
    bool holds = true;
    FOR_MEMBERS(x, a->members)
        FOR_MEMBERS(y, is_unary ? 1u << x : b->members)
            holds &= is_undefined(o.code, x, y) ? members_of(found) == low_bits(size)
                                                : has(found, cfg_calculate(o, x, y, 0));
    expect(holds, "operation", o.code, a->members, b->members);
}

static void test_three_operands(const sample *a, const sample *b, const sample *c) {
    const range operands[] = {a->range, b->range, c->range};
    for (uint32_t sign = 0; sign < 2; sign++) {
        operation o = {EXTENDED + (sign ? GlslSClamp : GlslUClamp), (uint8_t)width, (uint8_t)width};
        set found = members_of(cfg_range_apply(o, operands)), wanted = 0;
        FOR_MEMBERS(x, a->members)
            FOR_MEMBERS(low, b->members)
                FOR_MEMBERS(high, c->members)
                    wanted |= order_of(low, high, sign) == GREATER
                                  ? (set)low_bits(size)
                                  : 1u << (order_of(x, low, sign) == LESS       ? low
                                           : order_of(x, high, sign) == GREATER ? high
                                                                                : x);
        expect(!(wanted & ~found), "clamp", sign, a->members, b->members);
    }
}

static void test_select(const sample *a, const sample *b) {
    for (uint32_t truths = 1; truths < 4; truths++) {
        const range operands[] = {cfg_range_from(truths == 2, truths == 3, 1), a->range, b->range};
        set found = members_of(cfg_range_apply((operation){OpSelect, 1, (uint8_t)width}, operands));
        expect(!(((truths & 2 ? a->members : 0) | (truths & 1 ? b->members : 0)) & ~found),
               "select", truths, a->members, b->members);
    }
}

static bool is_unary(uint32_t code) {
    return code == OpSNegate || code == OpNot || code == OpLogicalNot || code == OpUConvert ||
           code == OpSConvert || code == OpBitReverse || code == OpBitCount ||
           code == EXTENDED + GlslSAbs || code == EXTENDED + GlslSSign ||
           (code >= EXTENDED + GlslFindILsb && code <= EXTENDED + GlslFindUMsb);
}

/* Whatever the arithmetic models on integers, so that a new operation cannot be forgotten. */
static void test_ranges(void) {
    for (uint32_t code = 0; code < MUL_HIGH_UNSIGNED; code++) {
        bool is_logical = code >= OpLogicalEqual && code <= OpLogicalNot;
        if (cfg_class_of_operation(code) != ON_INTEGERS || code == OpSelect ||
            code == EXTENDED + GlslUClamp || code == EXTENDED + GlslSClamp ||
            code == OpConvertUToF || code == OpConvertSToF || (is_logical && width > 1))
            continue;
        operation o = {(uint16_t)code, (uint8_t)width, (uint8_t)(is_comparison(code) ? 1 : width)};
        FOR_SAMPLES(a) {
            if (is_unary(code)) test_operation(o, a, a, true);
            else
                FOR_SAMPLES(b) test_operation(o, a, b, false);
            for (uint8_t to = 1; (code == OpUConvert || code == OpSConvert) && to <= 6; to++)
                test_operation((operation){o.code, o.width, to}, a, a, true);
        }
    }
    FOR_SAMPLES(a)
        FOR_SAMPLES(b) {
            test_lattice(a, b);
            test_select(a, b);
            if (width <= 3)
                FOR_SAMPLES(c) test_three_operands(a, b, c);
        }
}

/* The forms have a uniform atom u and a varying one t, with any constant and any factors. */
static form form_numbered(uint32_t number, uint64_t u_high, uint64_t t_high) {
    form f, atom;
    set_constant(&f, number % size, width);
    set_constant(&atom, 0, width);
    atom.count = 1;
    atom.terms[0] = (term){1, 1, 0, u_high, {NONE, true}};
    cfg_form_add(&f, &atom, number / size % size);
    atom.terms[0] = (term){2, 1, 0, t_high, {NONE, false}};
    cfg_form_add(&f, &atom, number / size / size);
    return f;
}

static int64_t sum_of(const form *f, uint64_t u, uint64_t t) {
    int64_t sum = f->constant;
    for (uint32_t i = 0; i < f->count; i++)
        sum += f->terms[i].factor * (int64_t)(f->terms[i].atom == 1 ? u : t);
    return sum;
}

static uint64_t bits_of(const form *f, uint64_t u, uint64_t t) {
    return (uint64_t)sum_of(f, u, t) % size;
}

#define FOR_ATOMS(u, t)                    \
    for (uint64_t u = 0; u <= u_high; u++) \
        for (uint64_t t = 0; t <= t_high; t++)

static void test_form(uint32_t number, uint64_t u_high, uint64_t t_high) {
    form f = form_numbered(number, u_high, t_high), rest;
    FOR_ATOMS(u, t) {
        int64_t sum = sum_of(&f, u, t);
        uint64_t bits = bits_of(&f, u, t);
        expect(bits == (number + number / size * u + number / size / size * t) % size, "form", 0,
               number, 0);
        expect(has(cfg_form_range(&f), bits), "range of a form", 0, number, 0);
        expect(!cfg_form_is_exact(&f, false) || sum == (int64_t)bits, "exact", 0, number, 0);
        expect(!cfg_form_is_exact(&f, true) || sum == as_signed(bits, width), "exact", 1, number,
               0);
        for (int64_t step = 1; step <= size; step++) {
            if (!cfg_form_split(&f, (uint64_t)step, &rest)) continue;
            int64_t own = sum_of(&rest, u, t), first = sum_of(&f, u, 0) - sum_of(&rest, u, 0);
            expect(0 <= own && own < step && (sum - own) % step == 0 && sum - own == first, "split",
                   (uint32_t)step, number, 0);
        }
    }
}

static void test_two_forms(uint32_t first, uint32_t second, uint64_t u_high, uint64_t t_high) {
    form a = form_numbered(first, u_high, t_high), b = form_numbered(second, u_high, t_high),
         sum = a;
    bool holds = cfg_form_add(&sum, &b, -3);
    FOR_ATOMS(u, t)
        holds &= bits_of(&sum, u, t) == (bits_of(&a, u, t) - 3 * bits_of(&b, u, t)) % size;
    expect(holds, "sum of forms", 0, first, second);
    for (uint16_t code = OpIEqual; code <= OpSLessThanEqual; code++)
        for (uint32_t never_wrap = 0; never_wrap < (is_signed_comparison(code) ? 1u : 2u);
             never_wrap++) {
            if (!cfg_form_compares_uniformly(code, &a, &b, never_wrap)) continue;
            for (uint64_t u = 0; u <= u_high; u++) {
                set results = 0;
                for (uint64_t t = 0; t <= t_high; t++) {
                    uint64_t x = bits_of(&a, u, t), y = bits_of(&b, u, t);
                    if (!never_wrap ||
                        (sum_of(&a, u, t) == (int64_t)x && sum_of(&b, u, t) == (int64_t)y))
                        results |= 1u
                                   << cfg_calculate((operation){code, (uint8_t)width, 1}, x, y, 0);
                }
                expect(results != 3, "uniform comparison", code, first, second);
            }
        }
}

static void test_forms(void) {
    const uint64_t u_highs[] = {1, size - 1};
    for (uint32_t i = 0; i < 2; i++)
        for (uint64_t t_high = 1; t_high <= 3; t_high++)
            for (uint32_t first = 0; first < size * size * size; first++) {
                test_form(first, u_highs[i], t_high);
                for (uint32_t second = 0; second < size * size * size; second++)
                    test_two_forms(first, second, u_highs[i], t_high);
            }
}

int main(int count, char **arguments) {
    width = count > 1 ? (uint32_t)atoi(arguments[1]) : 0;
    if (width < 1 || width > 4) return fputs("the width must be 1 to 4\n", stderr), 2;
    size = 1u << width;
    list_ranges();
    test_ranges();
    test_forms();
    printf("%u ranges, %lu cases, %lu failures\n", sample_count, cases, failures);
    return failures != 0;
}
