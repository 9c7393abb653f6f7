#pragma once
#include "cfg_module.h"

/* Proving a repair: see proof/prover.h. An admission is one of these, and the id that it is about.
 */
enum cfg_admission {
    CFG_INVENTS_VALUE = 1, /* on a path that does not pass its definition */
    CFG_MOVES_DEFINITION = 2,
    CFG_INVENTS_PAIR = 4,   /* of a phi, for a parent that it had none for */
    CFG_INVENTS_ENDING = 8, /* of a block that had none, or that returned no value */
    CFG_DROPS_PHI = 16      /* whose only value takes its place */
};
typedef struct {
    cfg_list unproved;  /* pairs: a function's id, and the label at which the proof fails, or 0 */
    cfg_list stand_ins; /* pairs: a new id, and the old one whose value it has */
} cfg_proof;

/* `admitted` has `count` pairs of an id and its cfg_admission bits. NULL without memory. */
cfg_proof *cfg_prove(const cfg_module *before, const cfg_module *after, const uint32_t *admitted,
                     uint32_t count);
void cfg_free_proof(cfg_proof *proof);
