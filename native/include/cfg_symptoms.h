/* Facts that are found only for a module with something in its indexes. */
#pragma once
#include "cfg_module.h"

/* Where many rules share an index, symptoms tell which of them need to see a subject. As with an
   index, a legal subject may have one, and an illegal subject never lacks that of its rule. */
enum cfg_symptom {
    CFG_LISTED = 1, /* every subject of an index has this */
    /* Of merge instructions. */
    CFG_DETACHED = 2, /* not followed by a branch that suits it */
    CFG_RARE_CONTROL = 4,
    CFG_MERGES_AT_HEADER = 8,
    CFG_MERGES_AT_CONTINUE = 16,
    /* Of conditional branches. */
    CFG_WEIGHTS = 32,
    CFG_EQUAL_LABELS = 64, /* in a module that may forbid them */
    CFG_ODD_CONDITION = 128,
    /* Of headers. */
    CFG_STRAY_MERGE = 256,    /* it is not the immediate dominator of its merge block */
    CFG_STRAY_CONTINUE = 512, /* it does not dominate its continue target */
    CFG_LATCH_COUNT = 1024,   /* a loop without exactly one */
    CFG_STRAY_LATCH = 2048,   /* the continue target does not dominate it */
    CFG_AVOIDED_LATCH = 4096, /* it does, but the latch does not post-dominate the target */
    CFG_MERGES_OUTSIDE = 8192,
    /* Of switches. */
    CFG_STRAY_CASE = 16384,          /* it is not the immediate dominator of a case */
    CFG_ODD_FALL_THROUGH = 32768,    /* to another block than the one that is listed next */
    CFG_SHARED_FALL_THROUGH = 65536, /* two come from one case, or go to one */
    CFG_LISTED_APART = 131072,       /* a case has several runs of literals */
    /* Of edges. */
    CFG_LEAVES = 262144, /* a selection, switch or loop, and not for its merge block */
    CFG_LEAVES_CONTINUE = 524288,
    CFG_ENTERS = 1048576,      /* a construct, past its first block */
    CFG_TO_CONTINUE = 2097152, /* from outside the loop's body */
    CFG_WITHIN_SWITCH =
        4194304 /* to a block that a switch immediately dominates, and does not name */
};

/* Writes a pair for each item of an index that has a wanted symptom: the item, and all its
   cfg_symptom bits. Returns the number of words, which is at most twice the index's count. */
uint32_t cfg_list_suspects(const cfg_module *m, uint32_t index, uint32_t wanted, uint32_t *pairs);

/* Those of all the items of all indexes. */
uint32_t cfg_all_symptoms(const cfg_module *m);

/* Lists the decorations, loads, stores and copies that say Volatile, and counts them. `offsets`
   needs room for every instruction. */
uint32_t cfg_list_volatile(const cfg_module *m, word_offset *offsets);
