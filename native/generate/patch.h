/* A few splices into a module's words, which may leave it as broken as they like. Offsets are those
   of the original, and the stretches that are replaced must not overlap. */
#pragma once
#include "generate/words.h"

typedef struct {
    const cfg_module *m;
    cfg_arena *arena;
    spv_id bound;
    cfg_list splices;      /* rows */
    cfg_list words;        /* of all the splices */
    cfg_list declarations; /* the words of new types and constants */
    bool is_too_large;     /* the format has no room for an id, or for an instruction */
} patch;

/* Removes a stretch, which may be empty. The words that are put next take its place. */
void cfg_splice(patch *p, word_offset start, word_offset end);
/* Starts an instruction whose operands are put next. */
void cfg_put_opcode(patch *p, uint32_t opcode, uint32_t operand_count);
spv_id cfg_patch_id(patch *p);
/* The id of a type or constant, given without its result id. It is added if need be. */
spv_id cfg_patch_declare(patch *p, const uint32_t *items, uint32_t count);
void cfg_apply_patch(patch *p, cfg_list *out);

#define PUT(p, ...) put_words((p)->arena, &(p)->words, ITEMS(__VA_ARGS__))
/* These take an opcode and its operands. */
#define INSERT(p, at, ...) splice_instruction(p, at, at, ITEMS(__VA_ARGS__))
#define REPLACE(p, at, ...) splice_instruction(p, at, past((p)->m, at), ITEMS(__VA_ARGS__))
#define DECLARE(p, ...) cfg_patch_declare(p, ITEMS(__VA_ARGS__))

static inline word_offset past(const cfg_module *m, word_offset at) {
    return at + length_at(m, at);
}

static inline word_offset head_end(const cfg_module *m) { return m->functions[0].start; }

static inline bool has_changes(const patch *p) { return p->splices.count || p->declarations.count; }

static inline void put_original(patch *p, word_offset start, word_offset end) {
    put_words(p->arena, &p->words, p->m->words + start, end - start);
}

static inline void splice_instruction(patch *p, word_offset start, word_offset end,
                                      const uint32_t *items, uint32_t count) {
    cfg_splice(p, start, end);
    put_instruction(p->arena, &p->words, items, count);
}

/* Removes an instruction, if there is one. The words that are put next take its place. */
static inline void drop(patch *p, word_offset at) {
    if (at) cfg_splice(p, at, past(p->m, at));
}

static inline void set_word(patch *p, word_offset at, uint32_t word) {
    if (p->m->words[at] == word) return;
    cfg_splice(p, at, at + 1);
    PUT(p, word);
}

static inline spv_id undefined(patch *p, spv_id type) { return DECLARE(p, OpUndef, type); }
