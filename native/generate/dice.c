/* MT19937, of Matsumoto and Nishimura. Saved seeds rely on every draw being that of Python's
   `random`, and a test holds the two equal. */
#include "generate/dice.h"

enum { N = CFG_DICE_WORDS, SHIFT = 397, LARGEST_POOL = 21 };

static uint32_t folded(uint32_t word) { return word ^ word >> 30; }

static uint32_t key_word(const char *key, size_t size, size_t number) {
    uint32_t word = 0;
    for (size_t byte = 4 * number; byte < size && byte < 4 * number + 4; byte++)
        word |= (uint32_t)(uint8_t)key[size - 1 - byte] << byte % 4 * 8;
    return word;
}

static uint32_t next_to_mix(uint32_t *state, uint32_t i) {
    if (i + 1 < N) return i + 1;
    state[0] = state[N - 1];
    return 1;
}

void cfg_seed(cfg_dice *dice, const char *key, size_t size) {
    uint32_t *state = dice->state, i, word = state[0] = 19650218;
    size_t key_words = (size + 3) / 4;
    for (i = 1; i < N; i++) word = state[i] = 1812433253u * folded(word) + i;
    i = 1;
    word = state[0];
    for (size_t left = key_words > N ? key_words : N, j = 0; left; left--) {
        word = (state[i] ^ folded(word) * 1664525u) + key_word(key, size, j) + (uint32_t)j;
        state[i] = word;
        i = next_to_mix(state, i);
        j = j + 1 < key_words ? j + 1 : 0;
    }
    for (uint32_t left = N - 1; left; left--) {
        word = state[i] = (state[i] ^ folded(word) * 1566083941u) - i;
        i = next_to_mix(state, i);
    }
    state[0] = 0x80000000u;
    dice->position = N;
}

static uint32_t twisted(uint32_t word, uint32_t next, uint32_t far) {
    uint32_t joined = (word & 0x80000000u) | (next & 0x7FFFFFFFu);
    return far ^ joined >> 1 ^ (joined & 1) * 0x9908B0DFu;
}

static uint32_t next_word(cfg_dice *dice) {
    uint32_t *s = dice->state;
    if (dice->position >= N) {
        uint32_t i = 0;
        for (; i < N - SHIFT; i++) s[i] = twisted(s[i], s[i + 1], s[i + SHIFT]);
        for (; i < N - 1; i++) s[i] = twisted(s[i], s[i + 1], s[i + SHIFT - N]);
        s[i] = twisted(s[i], s[0], s[SHIFT - 1]);
        dice->position = 0;
    }
    uint32_t word = s[dice->position++];
    word ^= word >> 11;
    word ^= word << 7 & 0x9D2C5680u;
    word ^= word << 15 & 0xEFC60000u;
    return word ^ word >> 18;
}

double cfg_roll(cfg_dice *dice) {
    uint64_t high = next_word(dice) >> 5, low = next_word(dice) >> 6;
    return (double)(high << 26 | low) / (double)(UINT64_C(1) << 53);
}

uint32_t cfg_below(cfg_dice *dice, uint32_t count) {
    uint32_t bits = 1, drawn;
    while (bits < 32 && count >> bits) bits++;
    do drawn = next_word(dice) >> (32 - bits);
    while (drawn >= count);
    return drawn;
}

void cfg_sample(cfg_dice *dice, uint32_t count, uint32_t wanted, uint32_t *found) {
    uint32_t pool[LARGEST_POOL];
    for (uint32_t i = 0; i < LARGEST_POOL; i++) pool[i] = i;
    for (uint32_t i = 0; i < wanted; i++) {
        if (count <= LARGEST_POOL) {
            uint32_t place = cfg_below(dice, count - i);
            found[i] = pool[place];
            pool[place] = pool[count - i - 1];
        } else {
            do found[i] = cfg_below(dice, count);
            while (is_among(found[i], found, i));
        }
    }
}
