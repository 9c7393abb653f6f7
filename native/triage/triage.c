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

static uint32_t path_searches(uint32_t analyses) {
    return (analyses & CFG_UNDEFINED ? CFG_FIND_UNDEFINED : 0) |
           (analyses & CFG_HANGS ? CFG_FIND_HANGS : 0);
}

static uint32_t suspects_on_paths(cfg_module *m, uint32_t analyses) {
    if (!path_searches(analyses) && !(analyses & CFG_ONCE)) return 0;
    const cfg_paths *found = cfg_find_paths(m, path_searches(analyses));
    return (found->undefined_count ? CFG_UNDEFINED : 0) |
           (found->loop_row_count || found->lock_count ? CFG_HANGS : 0) |
           (found->has_once ? analyses & CFG_ONCE : 0);
}

static bool has_reached_a_cap(const cfg_module *m) {
    for (uint32_t cap = 0; cap < CFG_CAP_COUNT; cap++)
        if (cfg_cap_reached_at(m, cap)) return true;
    return false;
}

uint32_t cfg_purpose_of(uint32_t analyses) {
    return CFG_FIND_RACES | (analyses & CFG_SAME_VALUES ? CFG_FIND_SAME_VALUES : 0) |
           (analyses & CFG_ASSUMPTIONS ? CFG_LIST_ASSUMPTIONS : 0);
}

static uint32_t suspects_in_workgroups(const cfg_screening *found, uint32_t analyses) {
    uint32_t harmless = CFG_OUTCOME | (analyses & CFG_SAME_VALUES ? 0 : CFG_SAW_SAME_VALUE);
    return (found->seen & ~harmless || found->left_out ? CFG_RACES : 0) |
           (found->verdict > CFG_PROVED ? analyses & CFG_DOUBTS : 0);
}

static uint32_t suspect_subjects(const cfg_triaged *row) {
    const cfg_suspicions *found = &row->subjects;
    /* A gap in the proof already asks for the constants. */
    bool is_told = row->outcome > CFG_SIMULATED && !(row->suspects & CFG_RACES);
    uint32_t subjects = found->faults | found->same_values | found->too_large |
                        (is_told ? 0 : found->with_defaults);
    return CFG_SUBJECTS * (found->left_out ? row->analyses / CFG_SUBJECTS : subjects);
}

static const cfg_triaged UNKNOWN = {.suspects = CFG_ALL_SUSPECT};

cfg_triaged cfg_screen(cfg_module *m, uint32_t analyses) {
    cfg_triaged row = {.has_strings = m->has_strings, .analyses = analyses};
    if (analyses & CFG_UNIFORMITY && cfg_find_hazards(m).count) row.suspects |= CFG_UNIFORMITY;
    row.suspects |= suspects_on_paths(m, analyses);
    if (analyses & CFG_RACES) row.workgroups = cfg_screen_workgroups(m, cfg_purpose_of(analyses));
    row.outcome = row.workgroups.seen & CFG_OUTCOME, row.verdict = row.workgroups.verdict;
    row.suspects |= suspects_in_workgroups(&row.workgroups, analyses);
    if (analyses >= CFG_SUBJECTS)
        row.subjects = cfg_screen_subjects(m, analyses / CFG_SUBJECTS, analyses & CFG_SAME_VALUES);
    row.suspects |= suspect_subjects(&row);
    return m->arena->has_failed || row.subjects.has_failed || has_reached_a_cap(m) ? UNKNOWN : row;
}

/* Only to notice a file that was rebuilt between its triage and its check. */
static uint32_t checksum(const cfg_module *m) {
    uint32_t sum = m->word_count;
    for (uint32_t i = 0; i < m->word_count; i++) sum += m->words[i] * (2 * i + 1);
    return sum;
}

void cfg_triage(const char *paths, uint32_t count, const cfg_limits *limits, uint32_t analyses,
                cfg_triaged *rows) {
    char *buffer = malloc(BUFFER_BYTES + SCRATCH_BYTES);
    for (uint32_t i = 0; i < count; i++, paths += strlen(paths) + 1) {
        size_t size = buffer ? read_small_file(paths, buffer) : 0;
        cfg_module *m =
            size ? cfg_open_in(buffer, size, limits, buffer + BUFFER_BYTES, SCRATCH_BYTES) : NULL;
        bool is_plain = m && !m->is_malformed && !m->noted && !m->arena->has_failed;
        rows[i] = is_plain ? cfg_screen(m, analyses) : UNKNOWN;
        if (is_plain && analyses) rows[i].checksum = checksum(m);
        if (m) cfg_close(m);
    }
    free(buffer);
}

bool cfg_resume_triage(cfg_module *m, uint32_t analyses, const char *bytes) {
    cfg_triaged row;
    memcpy(&row, bytes, sizeof row);
    if (row.suspects == CFG_ALL_SUSPECT || row.analyses != analyses || row.checksum != checksum(m))
        return false;
    cfg_skip_paths(m, path_searches(row.analyses & ~row.suspects));
    cfg_take_screenings(m, row.analyses & CFG_RACES ? &row.workgroups : NULL,
                        row.analyses / CFG_SUBJECTS, &row.subjects);
    return true;
}
