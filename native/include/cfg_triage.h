#pragma once
#include "cfg_simulation.h"

enum cfg_analyses {
    CFG_UNIFORMITY = 1,
    CFG_RACES = 2,
    CFG_SAME_VALUES = 4,
    CFG_UNDEFINED = 8,
    CFG_HANGS = 16,
    CFG_ONCE = 32,
    CFG_DOUBTS = 64,       /* then all but a proof is suspect */
    CFG_ASSUMPTIONS = 128, /* all of them are listed */
    CFG_SUBJECTS = 256     /* times a bit for each cfg_subject but the first */
};

/* What the analyses have seen in a module. Python reads the first four words of every row. */
#define CFG_ALL_SUSPECT 0xFFFFFFFF
typedef struct {
    /* The cfg_analyses whose rules may have more to say than `workgroups` does. With
       CFG_ALL_SUSPECT, nothing is known. */
    uint32_t suspects;
    uint32_t outcome, verdict; /* of `workgroups` */
    uint32_t has_strings;      /* as in the module; without them, no comment can accept a gap */
    uint32_t checksum, analyses;
    cfg_screening workgroups;
    cfg_suspicions subjects;
} cfg_triaged;

/* Runs the analyses that are asked for. */
cfg_triaged cfg_screen(cfg_module *m, uint32_t analyses);

/* The same for each of `count` zero-terminated paths. Nothing is run on a module with a noted
   index, nor on a file that is no binary module. */
void cfg_triage(const char *paths, uint32_t count, const cfg_limits *limits, uint32_t analyses,
                cfg_triaged *rows);

/* Gives a module the row of its triage, so that what was clean there does not run again. Returns
   false if that tells nothing, or was made for other words or other analyses. */
bool cfg_resume_triage(cfg_module *m, uint32_t analyses, const char *row);

uint32_t cfg_purpose_of(uint32_t analyses); /* for cfg_screen_workgroups */
