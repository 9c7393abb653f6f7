#pragma once
#include "cfg_simulation.h"

enum cfg_analyses {
    CFG_UNIFORMITY = 1,
    CFG_RACES = 2,
    CFG_SAME_VALUES = 4,
    CFG_UNDEFINED = 8,
    CFG_HANGS = 16,
    CFG_ONCE = 32,
    CFG_DOUBTS = 64,   /* then all but a proof is suspect */
    CFG_SUBJECTS = 256 /* times a bit for each cfg_subject but the first */
};

/* Runs the analyses that are asked for. `seen` is CFG_IS_SUSPECT if a rule might fire for more
   than the one gap that is given, and else the cfg_outcome of the simulation. Nothing is run on a
   module with a noted index. */
enum { CFG_IS_SUSPECT = 256 };
cfg_screening cfg_screen(cfg_module *m, uint32_t analyses);

/* The same for each of `count` zero-terminated paths. All but binary modules are suspect. */
void cfg_triage(const char *paths, uint32_t count, const cfg_limits *limits, uint32_t analyses,
                cfg_screening *verdicts);
