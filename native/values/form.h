/* A value as a constant plus multiples of atoms, modulo 2 to its width. An atom is an unsigned
   integer of which only bounds are known. Equal atoms cancel, and the uniform ones can be told
   from the rest:

       GlobalInvocationId.x  =  64 * WorkgroupId.x  +  LocalInvocationId.x
                                uniform                0 to 63 */
#pragma once
#include "values/range.h"

enum { MOST_TERMS = 6 };

/* How a value differs between invocations and between iterations. */
typedef struct {
    uint32_t loop;       /* the header of the innermost loop in which it may change, or NONE */
    uint32_t is_uniform; /* over the invocations of a workgroup that are in one iteration of it */
} variance;

typedef struct {
    uint64_t atom; /* equal for atoms that are known to be equal */
    int64_t factor;
    uint64_t low, high;
    variance variance;
} term;

/* The constant and the factors are read as signed. */
typedef struct {
    int64_t constant;
    uint32_t count, width;
    term terms[MOST_TERMS];
} form;

/* Of a form's sum, with no wrapping. */
typedef struct {
    int64_t low, high;
} bounds;

static inline int64_t wrapped(uint64_t bits, uint32_t width) {
    return as_signed(bits & low_bits(width), width);
}

static inline void set_constant(form *f, uint64_t bits, uint32_t width) {
    f->constant = wrapped(bits, width);
    f->count = 0;
    f->width = width;
}

/* Adds a multiple of `other`. Returns false, and spoils `sum`, if there would be too many terms. */
bool cfg_form_add(form *sum, const form *other, int64_t factor);

/* Returns false if they are too large to compute with. */
bool cfg_form_bounds(const form *f, bounds *found);
range cfg_form_range(const form *f);

/* Whether its sum is the value itself, read as signed or as unsigned. */
bool cfg_form_is_exact(const form *f, bool is_signed);

/* The greatest common divisor of the factors of the uniform terms; 0 if there are none. */
uint64_t cfg_form_uniform_step(const form *f);

/* Whether its sum is a uniform multiple of `step`, plus a `rest` from 0 to below `step`. */
bool cfg_form_split(const form *f, uint64_t step, form *rest);

/* Whether a comparison of two forms of one width has one result for all invocations. With
   `never_wrap`, the sums of both are taken to be their values. */
bool cfg_form_compares_uniformly(uint32_t code, const form *a, const form *b, bool never_wrap);

static inline uint64_t common_divisor(uint64_t a, uint64_t b) {
    while (b) {
        uint64_t rest = a % b;
        a = b, b = rest;
    }
    return a;
}

static inline uint64_t magnitude(int64_t n) { return n < 0 ? 0 - (uint64_t)n : (uint64_t)n; }
