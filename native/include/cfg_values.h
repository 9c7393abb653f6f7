/* What is known about values without running anything: constants as the host sets them, and which
   store a load sees. Without memory, the module's arena says so. */
#pragma once
#include "cfg_module.h"

typedef struct {
    uint64_t bits;
    bool is_known;
    bool is_default; /* it rests on a specialisation constant that the host has not set */
} cfg_scalar;

/* Sets the host's constants, which are copied. */
void cfg_specialise(cfg_module *m, const cfg_specialisation *constants, uint32_t count);

/* A scalar of a constant, and an axis of the workgroup's size, under an OpEntryPoint. */
cfg_scalar cfg_constant_under(cfg_module *m, word_offset entry, spv_id constant, uint32_t leaf);
cfg_scalar cfg_size_under(cfg_module *m, word_offset entry, uint32_t axis);

/* The variable of one invocation, or the parameter, that a pointer leads into; 0 for any other. */
spv_id cfg_root_of(const cfg_module *m, spv_id pointer);

enum cfg_write_kind {
    CFG_ON_ENTRY,    /* nothing in this function has written it */
    CFG_INSTRUCTION, /* `at` may have: a store, a call, or a variable with an initialiser */
    CFG_JOIN,        /* it depends on the parent from which `block` is entered */
    CFG_UNTRACKED
};
typedef struct {
    uint32_t kind;
    word_offset at;
    block_index block;
    uint32_t number; /* of the definition, across the module */
} cfg_write;

/* The last write to a root ahead of an instruction. */
cfg_write cfg_reaching_write(cfg_module *m, spv_id root, word_offset at);
