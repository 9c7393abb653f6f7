/* Appending instructions to a list of words. */
#pragma once
#include "decode/module.h"
#include "generate/dice.h"

static inline uint32_t first_word(uint32_t opcode, uint32_t operand_count) {
    return (operand_count + 1) << 16 | opcode;
}

static inline void put_words(cfg_arena *arena, cfg_list *to, const uint32_t *words,
                             uint32_t count) {
    if (!count || !cfg_reserve(arena, to, count)) return;
    memcpy(to->items + to->count, words, count * sizeof *words);
    to->count += count;
}

/* The first item is the opcode, and the others are its operands. */
static inline void put_instruction(cfg_arena *arena, cfg_list *to, const uint32_t *items,
                                   uint32_t count) {
    push(arena, to, first_word(items[0], count - 1));
    put_words(arena, to, items + 1, count - 1);
}

/* Whether an instruction is the one that the items describe, which leave out its result id. */
static inline bool declares(const uint32_t *words, const uint32_t *items, uint32_t count) {
    if (words[0] != first_word(items[0], count)) return false;
    uint32_t result = result_position(form_of(items[0]));
    for (uint32_t i = 1; i < count; i++)
        if (items[i] != words[i + (i >= result)]) return false;
    return true;
}

/* The result id of the first such instruction among some words, or 0. */
static inline spv_id find_declaration(const uint32_t *words, uint32_t start, uint32_t end,
                                      const uint32_t *items, uint32_t count) {
    for (uint32_t at = start; at < end; at += words[at] >> 16)
        if (declares(words + at, items, count))
            return words[at + result_position(form_of(items[0]))];
    return 0;
}

static inline void put_declaration(cfg_arena *arena, cfg_list *to, spv_id id, const uint32_t *items,
                                   uint32_t count) {
    uint32_t result = result_position(form_of(items[0]));
    if (!cfg_reserve(arena, to, count + 1)) return;
    push(arena, to, first_word(items[0], count));
    put_words(arena, to, items + 1, result - 1);
    push(arena, to, id);
    put_words(arena, to, items + result, count - result);
}
