/* The shape of the operand tables in grammar.c. */
#pragma once
#include <stdint.h>

#include "decode/opcodes.h"

enum {
    OPERAND_ID = 1,
    OPERAND_RESULT,
    OPERAND_LITERAL,
    OPERAND_STRING,
    OPERAND_NUMBER,   /* takes the rest of the instruction */
    OPERAND_EXTENDED, /* an extended instruction's number; its operands follow */
    OPERAND_OPCODE,   /* OpSpecConstantOp's opcode; its operands follow */
    OPERAND_ID_ID,
    OPERAND_ID_LITERAL,
    OPERAND_LITERAL_ID,
    OPERAND_ENUM, /* plus a position in cfg_enums */
    OPERAND_KIND = 0xFF,
    OPERAND_OPTIONAL = 0x100,
    OPERAND_REPEATED = 0x200
};

enum {
    TRAIT_KNOWN = 1,
    TRAIT_TYPED = 2,
    TRAIT_DEFINES = 4,
    TRAIT_TERMINATOR = 8,
    TRAIT_LOOKS_AHEAD = 16, /* routinely names ids ahead of their definitions */
    TRAIT_GLOBAL = 32,      /* can stand outside functions */
    TRAIT_SHAPING = 64,     /* bears on control flow */
    TRAIT_WHOLE_SCOPE = 128 /* all the invocations of its scope must run it together */
};

/* What an instruction means for uniformity. devtools/scripts/uniformity_table.py assigns these. */
enum {
    ROLE_ORDINARY,      /* its result depends on its operands */
    ROLE_COMPONENTWISE, /* and each component only on theirs */
    ROLE_SOURCE,        /* its result varies, whatever its operands */
    /* The rest may be a hazard, and are listed in CFG_WATCHED. */
    ROLE_IMAGE,
    ROLE_IMAGE_PROCESSING,
    ROLE_REPACK, /* subgroups may be formed anew, as when a ray is traced */
    ROLE_GATHER,
    ROLE_IMPLICIT_SAMPLE,
    ROLE_DERIVATIVE,
    ROLE_BARRIER,
    ROLE_MESH,
    ROLE_BLOCK_TRANSFER,
    /* These depend on which invocations run them together. */
    ROLE_VOTE,       /* one result for all of them */
    ROLE_ARITHMETIC, /* a reduction or a scan */
    ROLE_BROADCAST,  /* its last operands are a value and a lane */
    ROLE_SHUFFLE,
    ROLE_QUAD_VOTE,
    ROLE_ELECTION
};

/* `operands` is where a zero-terminated list starts in cfg_operands. There is a shortcut for the
   lengths from `shortest` to `longest`: word i is then an id operand just if `ids` has bit i. */
typedef struct {
    uint16_t operands;
    uint8_t traits, role, shortest, longest;
    uint16_t ids;
} cfg_form;
typedef struct {
    uint32_t value;
    uint16_t operands;
} cfg_choice;
/* A sorted stretch of cfg_choices. */
typedef struct {
    uint16_t first, count, is_mask;
} cfg_enum;
typedef struct {
    const char *name;
    cfg_enum instructions;
} cfg_extended_set;

extern const cfg_form cfg_forms[];
extern const uint32_t cfg_form_count;
/* By half of a form's `ids`: the positions of its bits, and last their number. */
extern const uint32_t cfg_positions[][LONGEST_SHORTCUT + 1];
extern const uint16_t cfg_operands[];
extern const cfg_choice cfg_choices[];
extern const cfg_enum cfg_enums[];
extern const cfg_extended_set cfg_extended_sets[];

/* Whether it gives the same result wherever it stands, and does nothing else. */
int cfg_is_pure(uint32_t opcode);

/* Whether it can always tell which invocations run it together. */
int cfg_is_convergent(uint32_t opcode);

/* Whether a group operation's result depends on how many take part, even with equal operands. */
int cfg_counts_invocations(uint32_t opcode);

/* What a built-in input has one value for. */
typedef enum {
    PER_POINT,
    PER_COMMAND,
    PER_SUBGROUP,
    PER_PRIMITIVE,
    PER_VERTEX,
    PER_INVOCATION
} cfg_built_in_class;
cfg_built_in_class cfg_class_of_built_in(uint32_t built_in);

/* The extended instructions whose result depends only on their operands. A null name ends it. */
typedef struct {
    const char *set;
    uint32_t first, last;
} cfg_extended_range;
extern const cfg_extended_range cfg_ordinary_extended[];

static inline cfg_form form_of(uint32_t opcode) {
    return opcode < cfg_form_count ? cfg_forms[opcode] : (cfg_form){0};
}
