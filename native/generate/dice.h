/* Drawing from small sets. C leaves the order of arguments open, so a statement draws only once. */
#pragma once
#include "cfg_generate.h"

#define LENGTH(array) ((uint32_t)(sizeof(array) / sizeof *(array)))
/* The items and their number, as two arguments. They are evaluated once. */
#define ITEMS(...) (const uint32_t[]){__VA_ARGS__}, LENGTH(((const uint32_t[]){__VA_ARGS__}))
#define PICK(dice, ...) pick(dice, ITEMS(__VA_ARGS__))

static inline bool chance(cfg_dice *dice, double probability) {
    return cfg_roll(dice) < probability;
}

static inline uint32_t pick(cfg_dice *dice, const uint32_t *items, uint32_t count) {
    return items[cfg_below(dice, count)];
}

static inline bool is_among(uint32_t number, const uint32_t *numbers, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (numbers[i] == number) return true;
    return false;
}

/* Distinct numbers below `count`, in any order. */
void cfg_sample(cfg_dice *dice, uint32_t count, uint32_t wanted, uint32_t *found);

static inline void shuffle_pair(cfg_dice *dice, uint32_t pair[2]) {
    uint32_t order[2], before[] = {pair[0], pair[1]};
    cfg_sample(dice, 2, 2, order);
    pair[0] = before[order[0]];
    pair[1] = before[order[1]];
}
