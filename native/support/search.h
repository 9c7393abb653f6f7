/* Ordering and binary search. */
#pragma once
#include "cfg_base.h"

static inline uint32_t least(uint32_t a, uint32_t b) { return a < b ? a : b; }
static inline uint32_t most(uint32_t a, uint32_t b) { return a > b ? a : b; }

/* Moves `low` up to the first place before `end` at which `is_before`, a test of `middle`, fails.
 */
#define BISECT(low, end, middle, is_before)                \
    do                                                     \
        for (uint32_t high_ = (end); (low) < high_;) {     \
            uint32_t middle = (low) + (high_ - (low)) / 2; \
            if (is_before) (low) = middle + 1;             \
            else high_ = middle;                           \
        }                                                  \
    while (0)

/* The first place in a sorted list whose item is not less than a value. */
static inline uint32_t lower_bound(const cfg_list *list, uint32_t value) {
    uint32_t low = 0;
    BISECT(low, list->count, middle, list->items[middle] < value);
    return low;
}

static inline int compare_keys(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}
