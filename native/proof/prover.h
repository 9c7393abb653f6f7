/* Proves that a function after a repair does what it did before, without running it and without
   knowing how it was repaired. After Necula, "Translation Validation for an Optimizing Compiler".

   An id is *old* if the input had it. Every block of the input that can run is checked:

   1. The block of its label has the same instructions, in order. Merge instructions and line marks
      do not count, nor does the place of a phi, a parameter or a variable.
   2. For each edge that its terminator can take, the new blocks lead to the same old block. They
      hold only phis and tests of constants, so they are simply evaluated.
   3. On that path, each of the target's phis gets the same value. An OpCopyObject at the head of
   the block may take a phi's place.
   4. An operand is the same id, or a new one that *stands in* for it. A phi may do so if it takes
      that value on every path to a block that the definition dominates, and if the definition
   cannot run again between the phi and the use. A copy of a pure instruction may do so if its
   operands stand in, since in SSA form they cannot have changed since the original ran.

   A phi whose only value is one old id, OpUndef aside, may give way to that id. The phi must not
   dominate its definition, which then cannot run again between the phi and a use.

   A switch's selector may also be cast to the other 32-bit integer type, which keeps its bits.

   By induction over a run, both functions pass the same old blocks with the same old values.
   blocks.c has 1 to 3, and values.c has 4. The time is linear in the function, plus the new
   blocks that each edge passes. */
#pragma once
#include "cfg_proof.h"
#include "decode/module.h"

/* A module, with a way to find a phi's value for a parent. */
typedef struct {
    const cfg_module *m;
    const cfg_function *function;
    uint64_t *pairs;      /* of the long phis: the parent and the value's offset, sorted by phi */
    uint32_t *first_pair; /* by the phi's id */
} side;

typedef struct {
    uint32_t value, stamp;
} binding;

typedef struct {
    cfg_proof out; /* first, since the caller holds this */
    cfg_arena memory, *arena;
    side old, new;
    uint8_t *admitted;    /* cfg_admission bits, by old id */
    uint32_t *stands_for; /* by new id */
    spv_id *sole_value;   /* by the id of an old phi that is gone: what may take its place, or 0 */
    bool has_new_values;  /* then a second pass checks those that the first has only met */
    bool is_final;

    binding *bindings; /* by new id: what the path so far has put in a phi or a test */
    uint32_t stamp;
    uint32_t *old_marks, *new_marks, *led_to; /* by block */
    cfg_list pending, values, reads, stack;
} prover;

/* Whether a new id has an old one's value, at an offset of an old block and of its new form. */
bool cfg_holds(prover *p, uint32_t new, uint32_t old, block_index block, word_offset old_at,
               word_offset new_at);
bool cfg_is_same_instruction(prover *p, word_offset new_at, word_offset old_at, block_index block,
                             uint32_t place);
bool cfg_is_sound_copy(prover *p, word_offset new_at, block_index block, word_offset old_at);
void cfg_find_sole_values(prover *p);
bool cfg_are_reads_fresh(prover *p, uint32_t *block);

static inline bool is_new(const prover *p, spv_id id) {
    return id >= p->old.m->words[HEADER_BOUND];
}

static inline bool admits(const prover *p, spv_id id, enum cfg_admission admission) {
    return p->admitted[id_row(p->old.m, id)] & admission;
}

static inline spv_id result_at(const cfg_module *m, word_offset at) {
    uint32_t position = result_position(form_of(opcode_at(m, at)));
    return position ? m->words[at + position] : 0;
}

static inline bool is_word(const cfg_module *m, spv_id id) {
    spv_id type = offset_of(m, type_of(m, id));
    return opcode_at(m, type) == OpTypeInt && m->words[type + TYPE_WIDTH] == 32;
}

/* Whether an id is a new cast that its block's switch selects by, and that nothing follows. */
static inline bool is_cast_selector(const prover *p, spv_id id) {
    const cfg_module *m = p->new.m;
    const cfg_definition *cast = definition_of(m, id);
    if (!is_new(p, id) || opcode_at(m, cast->offset) != OpBitcast || cast->block == NONE)
        return false;
    const cfg_block *block = &m->blocks[cast->block];
    return opcode_at(m, block->terminator) == OpSwitch &&
           m->words[block->terminator + SWITCH_SELECTOR] == id &&
           cast->offset + 4 == (block->merge ? block->merge : block->terminator) &&
           is_word(m, id) && is_word(m, m->words[cast->offset + FIRST_OPERAND]);
}

static inline spv_id label_at(const cfg_module *m, block_index b) {
    return m->words[m->blocks[b].start + DECLARED_ID];
}

static inline bool is_same_text(const prover *p, word_offset new_at, word_offset old_at) {
    const uint32_t *new = &p->new.m->words[new_at], *old = &p->old.m->words[old_at];
    return new[0] == old[0] && !memcmp(new, old, (old[0] >> 16) * sizeof *old);
}

/* The block of a side's function that an id labels. */
static inline block_index block_of(const side *s, spv_id label) {
    return block_labelled(s->m, label, (uint32_t)(s->function - s->m->functions));
}

static inline bool strictly_dominates(const cfg_module *m, uint32_t above, uint32_t below) {
    return above != NONE && above != below && is_ancestor(m->dominators, above, below);
}
