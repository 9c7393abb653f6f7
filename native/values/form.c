/* Arithmetic on linear forms. */
#include "values/form.h"

#define LARGEST_TERM (INT64_C(1) << 59) /* so that a sum of all terms cannot overflow */

bool cfg_form_add(form *sum, const form *other, int64_t factor) {
    uint32_t width = sum->width;
    sum->constant =
        wrapped((uint64_t)sum->constant + (uint64_t)factor * (uint64_t)other->constant, width);
    for (uint32_t k = 0; k < other->count; k++) {
        uint32_t i = 0;
        while (i < sum->count && sum->terms[i].atom != other->terms[k].atom) i++;
        if (i == MOST_TERMS) return false;
        if (i == sum->count)
            sum->terms[sum->count] = other->terms[k], sum->terms[sum->count++].factor = 0;
        term *own = &sum->terms[i];
        own->factor = wrapped(
            (uint64_t)own->factor + (uint64_t)factor * (uint64_t)other->terms[k].factor, width);
        if (!own->factor) *own = sum->terms[--sum->count];
    }
    return true;
}

bool cfg_form_bounds(const form *f, bounds *found) {
    *found = (bounds){f->constant, f->constant};
    if (magnitude(f->constant) > LARGEST_TERM) return false;
    for (const term *t = f->terms; t < f->terms + f->count; t++) {
        if (t->high > LARGEST_TERM / magnitude(t->factor)) return false;
        found->low += t->factor * (int64_t)(t->factor > 0 ? t->low : t->high);
        found->high += t->factor * (int64_t)(t->factor > 0 ? t->high : t->low);
    }
    return true;
}

range cfg_form_range(const form *f) {
    bounds sum;
    uint64_t factors = 0;
    for (uint32_t i = 0; i < f->count; i++) factors |= (uint64_t)f->terms[i].factor;
    range r = cfg_form_bounds(f, &sum)
                  ? cfg_range_from((uint64_t)sum.low, (uint64_t)(sum.high - sum.low), f->width)
                  : cfg_range_any(f->width);
    return cfg_range_with_low_bits(r, (uint64_t)f->constant, trailing_zeros(factors));
}

bool cfg_form_is_exact(const form *f, bool is_signed) {
    bounds sum;
    if (!cfg_form_bounds(f, &sum)) return false;
    if (f->width > 62) return is_signed || sum.low >= 0;
    int64_t bottom = is_signed ? -(int64_t)sign_bit(f->width) : 0;
    return sum.low >= bottom && sum.high <= bottom + (int64_t)low_bits(f->width);
}

uint64_t cfg_form_uniform_step(const form *f) {
    uint64_t step = 0;
    for (const term *t = f->terms; t < f->terms + f->count; t++)
        if (t->variance.is_uniform) step = common_divisor(magnitude(t->factor), step);
    return step;
}

static int64_t floor_quotient(int64_t n, int64_t divisor) {
    return n / divisor - (n % divisor < 0);
}

bool cfg_form_split(const form *f, uint64_t step, form *rest) {
    bounds sum;
    set_constant(rest, (uint64_t)f->constant, 64);
    for (const term *t = f->terms; t < f->terms + f->count; t++)
        if (!t->variance.is_uniform || magnitude(t->factor) % step) rest->terms[rest->count++] = *t;
    if (step > LARGEST_TERM || !cfg_form_bounds(rest, &sum)) return false;
    int64_t carried = floor_quotient(sum.low, (int64_t)step);
    rest->constant -= carried * (int64_t)step;
    return carried == floor_quotient(sum.high, (int64_t)step);
}

/* In 64 bits, so that the difference of two narrower forms does not wrap. */
static bool subtract(const form *a, const form *b, form *difference) {
    set_constant(difference, 0, 64);
    return cfg_form_add(difference, a, 1) && cfg_form_add(difference, b, -1);
}

/* Whether `difference < 0`, or `<= 0`, is the same for all. It is if only a uniform multiple of
   some step decides it. */
static bool has_uniform_sign(form difference, uint32_t orders) {
    bounds sum;
    form rest;
    if (magnitude(difference.constant) > LARGEST_TERM) return false;
    difference.constant -= orders == (LESS | EQUAL) || orders == GREATER;
    if (cfg_form_bounds(&difference, &sum) && (sum.high < 0 || sum.low >= 0)) return true;
    uint64_t step = cfg_form_uniform_step(&difference);
    return step && cfg_form_split(&difference, step, &rest);
}

static bool is_uniform(const form *f) {
    for (uint32_t i = 0; i < f->count; i++)
        if (!f->terms[i].variance.is_uniform) return false;
    return true;
}

/* Wrapping moves a value by a multiple of any power of two below 2 to its width. So if each side
   is a uniform multiple of such a step plus a smaller rest, the multiples decide the comparison;
   or, where they are equal, the rests do. */
bool cfg_form_compares_uniformly(uint32_t code, const form *a, const form *b, bool never_wrap) {
    uint32_t orders = cfg_orders_of(code);
    bool is_signed = is_signed_comparison(code);
    form difference = *a, a_rest, b_rest;
    if (orders == EQUAL || orders == (LESS | GREATER))
        return cfg_form_add(&difference, b, -1) && is_uniform(&difference);
    if ((never_wrap || (cfg_form_is_exact(a, is_signed) && cfg_form_is_exact(b, is_signed))) &&
        subtract(a, b, &difference) && has_uniform_sign(difference, orders))
        return true;
    uint64_t steps =
        cfg_form_uniform_step(a) | cfg_form_uniform_step(b) | sign_bit(least(a->width, 59));
    uint64_t step = steps & (0 - steps);
    return cfg_form_split(a, step, &a_rest) && cfg_form_split(b, step, &b_rest) &&
           subtract(&a_rest, &b_rest, &difference) && has_uniform_sign(difference, orders);
}
