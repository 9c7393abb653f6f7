/* Picks out the files that need no second look, a batch at a time. For a small module, Python's
   cost of opening and reading the file is more than that of the whole analysis. */
#ifndef _WIN32
#define _POSIX_C_SOURCE 200809L
#include <fcntl.h>
#include <unistd.h>
#endif
#include <stdlib.h>
#include <string.h>

#include "cfg_paths.h"
#include "cfg_simulation.h"
#include "cfg_triage.h"
#include "cfg_uniformity.h"
#include "check/facts.h"

/* The analysis works in one scratch space, since malloc and fresh pages would cost a tenth. */
enum { BUFFER_BYTES = 1 << 19, SCRATCH_BYTES = 1 << 22 };

/* The size of a file that fits in the buffer, else 0. Python deals with all that goes wrong. */
static size_t read_small_file(const char *path, char *buffer) {
#ifdef _WIN32
    (void)path, (void)buffer;
    return 0;
#else
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return 0;
    size_t size = 0;
    ssize_t more; /* pread, since it fails on a pipe without taking anything from it */
    while ((more = pread(file, buffer + size, BUFFER_BYTES - size, (off_t)size)) > 0)
        size += (size_t)more;
    close(file);
    return more == 0 && size < BUFFER_BYTES ? size : 0;
#endif
}

static bool has_odd_paths(cfg_module *m, uint32_t analyses) {
    uint32_t searches = (analyses & CFG_UNDEFINED ? CFG_FIND_UNDEFINED : 0) |
                        (analyses & CFG_HANGS ? CFG_FIND_HANGS : 0);
    if (!searches && !(analyses & CFG_ONCE)) return false;
    const cfg_paths *found = cfg_find_paths(m, searches);
    return found->undefined_count || found->loop_row_count || found->lock_count ||
           (found->has_once && analyses & CFG_ONCE);
}

static bool has_reached_a_cap(const cfg_module *m) {
    for (uint32_t cap = 0; cap < CFG_CAP_COUNT; cap++)
        if (cfg_cap_reached_at(m, cap)) return true;
    return false;
}

static const cfg_screening SUSPECT = {.seen = CFG_IS_SUSPECT};

cfg_screening cfg_screen(cfg_module *m, uint32_t analyses) {
    if (m->is_malformed || m->noted) return SUSPECT;
    if (analyses & CFG_UNIFORMITY && cfg_find_hazards(m).count) return SUSPECT;
    if (has_odd_paths(m, analyses) || has_reached_a_cap(m)) return SUSPECT;
    cfg_screening found = analyses & CFG_RACES
                              ? cfg_screen_workgroups(m, analyses & CFG_SAME_VALUES)
                              : (cfg_screening){0};
    uint32_t harmless = CFG_OUTCOME | (analyses & CFG_SAME_VALUES ? 0 : CFG_SAW_SAME_VALUE);
    if (found.seen & ~harmless || found.left_out || m->arena->has_failed) return SUSPECT;
    if (analyses & CFG_DOUBTS && found.verdict > CFG_PROVED) return SUSPECT;
    found.seen &= CFG_OUTCOME;
    if (analyses < CFG_SUBJECTS) return found;
    cfg_suspicions more =
        cfg_screen_subjects(m, analyses / CFG_SUBJECTS, analyses & CFG_SAME_VALUES);
    /* One gap already asks for the constants. */
    bool needs_constants = more.with_defaults && found.seen <= CFG_SIMULATED;
    if (more.faults || more.same_values || more.too_large || more.left_out || more.has_failed ||
        needs_constants || has_reached_a_cap(m))
        return SUSPECT;
    return found;
}

void cfg_triage(const char *paths, uint32_t count, const cfg_limits *limits, uint32_t analyses,
                cfg_screening *verdicts) {
    char *buffer = malloc(BUFFER_BYTES + SCRATCH_BYTES);
    for (uint32_t i = 0; i < count; i++, paths += strlen(paths) + 1) {
        size_t size = buffer ? read_small_file(paths, buffer) : 0;
        cfg_module *m =
            size ? cfg_open_in(buffer, size, limits, buffer + BUFFER_BYTES, SCRATCH_BYTES) : NULL;
        verdicts[i] = m ? cfg_screen(m, analyses) : SUSPECT;
        if (m) cfg_close(m);
    }
    free(buffer);
}
