/* What a module declares outside its functions, once the host's constants are filled in: the
   layout of its types, the values of its constants, and its workgroup sizes.

   A value is taken as a row of scalars, its leaves: those of a struct's first member come first. */
#pragma once
#include "cfg_values.h"
#include "evaluate/arithmetic.h"

enum { MOST_LEAVES = 64, LARGEST_TYPE = 1 << 30 };

typedef struct {
    uint32_t opcode;
    uint32_t size, alignment; /* in bytes: by its decorations, or else as C would lay it out */
    uint32_t unit;            /* a power of two that divides the offset and size of each leaf */
    uint32_t leaves;          /* at most LARGEST_TYPE; anything opaque has one */
    uint32_t count;           /* of elements or members; 0 if only the host knows */
    uint32_t stride;          /* of elements; for a pointer, of its array */
    uint32_t part;            /* the type of the elements, or the first row of the members */
    uint8_t width;            /* of a number, bool or pointer; 0 for all else */
    bool is_float, is_unsigned, is_block, is_buffer_block;
    bool has_default_length; /* of some array in it */
} type_layout;

typedef struct {
    spv_id type;
    uint32_t offset, first_leaf;
} member_layout;

typedef cfg_scalar scalar;

typedef struct cfg_globals {
    const cfg_module *m;
    spv_id entry;
    cfg_arena *arena;
    cfg_host host;
    uint32_t *rows; /* by definition: its row of types or scalars; a variable's built-in + 1 */
    cfg_list types, members, scalars, variables;
    cfg_list decorations;      /* those that matter here, as sorted keys and offsets */
    uint64_t decoration_kinds; /* a bit for each of those, modulo 64 */
    bool has_constants;        /* that the host sets, other than the workgroup's size */
    bool has_matrix_strides;
    spv_id size_constant;  /* the one with the built-in WorkgroupSize; NONE if several have it */
    word_offset size_mode; /* the entry point's LocalSize or LocalSizeId */
} cfg_globals;

/* For the entry point that a function is, or for none with 0. False without memory. */
bool cfg_read_globals(cfg_globals *g, const cfg_module *m, cfg_arena *arena, const cfg_host *host,
                      spv_id entry);

/* queries.c */
const cfg_globals *cfg_globals_under(cfg_module *m, word_offset entry);

/* types.c */
void cfg_lay_out_type(cfg_globals *g, word_offset at, scalar length);
member_layout cfg_member(const cfg_globals *g, spv_id type, uint32_t index);
member_layout cfg_leaf(const cfg_globals *g, spv_id type, uint32_t leaf); /* its offset and type */
uint32_t cfg_first_leaf_at(const cfg_globals *g, spv_id type, word_offset at, uint32_t position);
word_offset cfg_find_decoration(const cfg_globals *g, spv_id id, uint32_t member, uint32_t kind);
uint64_t cfg_decoration_key(spv_id id, uint32_t member, uint32_t kind);

/* constants.c */
scalar cfg_constant_leaf(const cfg_globals *g, spv_id id, uint32_t leaf);
void cfg_workgroup_size(const cfg_globals *g, scalar size[3]);

typedef struct {
    uint64_t key;
    word_offset at, unused;
} keyed_decoration;

/* Of an OpDecorate or OpMemberDecorate. */
static inline uint32_t decoration_value(const cfg_module *m, word_offset at) {
    return word_at(m, at, DECORATION_VALUE + (opcode_at(m, at) == OpMemberDecorate));
}

static inline const type_layout *layout_of(const cfg_globals *g, spv_id type) {
    uint32_t row = g->rows[id_row(g->m, type)];
    bool is_type = !(form_of(opcode_of(g->m, type)).traits & TRAIT_TYPED);
    return &ROWS(type_layout, g->types)[is_type ? row : 0];
}

/* NONE for a variable that is no built-in. */
static inline uint32_t built_in_of(const cfg_globals *g, spv_id variable) {
    return g->rows[id_row(g->m, variable)] - 1;
}

static inline uint32_t lowest_bit(uint32_t bits) { return bits & (0 - bits); }
