/* The part of the libFuzzer target that runs workgroups, and looks for faults on paths. */
#include <stdlib.h>

#include "cfg_paths.h"
#include "cfg_simulation.h"
#include "cfg_triage.h"
#include "cfg_values.h"

void run_workgroups(cfg_module *m);

enum { MOST_WATCHES = 8 };

static void require(int condition) {
    if (!condition) abort();
}

static void replay_findings(cfg_simulation *found) {
    uint32_t indexes[4];
    if (found->excess_count) {
        cfg_excess excess = found->excesses[0];
        const uint32_t alone[] = {excess.access.invocation, CFG_NONE};
        const word_offset at[] = {excess.access.at, excess.access.at};
        require(excess.depth <= CFG_DEEPEST_INDEX);
        cfg_replay(found, &excess.inputs, alone, at, CFG_NONE);
    }
    if (!found->race_count) return;
    cfg_race race = found->races[0];
    const uint32_t traced[] = {race.first.invocation, race.second.invocation};
    const word_offset until[] = {race.first.at, race.second.at};
    require(race.first.invocation != race.second.invocation || race.first.is_collective ||
            race.second.is_collective);
    (void)cfg_indexes_of(found, race.variable, race.byte, indexes, 4);
    cfg_replay(found, &race.inputs, traced, until, CFG_NONE);
    (void)cfg_simulated_word(found, race.variable, race.byte, 32, false);
}

/* The module's length picks what is asked for. */
static void simulate(cfg_module *m, word_offset entry, uint32_t subject) {
    const cfg_list *watched = &m->indexes[CFG_WATCHED], *all = &m->tables.instructions;
    cfg_watch watches[MOST_WATCHES] = {0};
    cfg_added_barrier barrier = {all->items[m->word_count % all->count], m->word_count / 2 % 2};
    cfg_simulation_request request = {entry,
                                      subject,
                                      m->word_count % 3
                                          ? CFG_FIND_RACES | (m->word_count & CFG_FIND_SAME_VALUES)
                                          : m->word_count & (CFG_TRACE_ALL | CFG_COMPUTE_ALL),
                                      0,
                                      m->word_count % 7 ? 0 : 8,
                                      {0},
                                      watches,
                                      &barrier,
                                      all->items,
                                      0,
                                      m->word_count % 2,
                                      m->word_count % 5 ? 0 : all->count / 2};
    for (; request.watch_count < watched->count && request.watch_count < MOST_WATCHES;
         request.watch_count++)
        watches[request.watch_count] =
            (cfg_watch){.at = watched->items[request.watch_count],
                        .scope = 1u << request.watch_count % 4,
                        .operand = request.watch_count % 3 ? 0 : m->word_count % 64};
    cfg_simulation *found = cfg_simulate(m, &request);
    if (!found) return;
    if (!found->has_failed) replay_findings(found);
    cfg_end_simulation(found);
}

void run_workgroups(cfg_module *m) {
    word_offset *entries = malloc((m->indexes[CFG_SETTINGS].count + 1) * sizeof *entries);
    if (m->word_count % 4)
        m->host = (cfg_host){.workgroup_size = {m->word_count % 70 + 1, m->word_count % 2 + 1, 1}};
    (void)cfg_screen_workgroups(m, cfg_purpose_of(m->word_count));
    (void)cfg_screen_subjects(m, (1u << CFG_SUBJECT_COUNT) - 2, m->word_count % 2);
    const uint32_t subjects[] = {CFG_WORKGROUP_MEMORY, m->word_count / 3 % CFG_SUBJECT_COUNT};
    for (uint32_t i = 0; entries && i < 2; i++)
        if (cfg_entries_for(m, subjects[i], entries)) simulate(m, entries[0], subjects[i]);
    free(entries);
    const cfg_paths *paths = cfg_find_paths(m, CFG_FIND_UNDEFINED | CFG_FIND_HANGS);
    for (uint32_t i = 0; i < paths->undefined_count; i++)
        require(paths->undefined[i].source < m->word_count);
    for (uint32_t i = 0; i < paths->loop_row_count; i++)
        require(paths->loops[i].header < m->block_count);
    const cfg_list *watched = &m->indexes[CFG_WATCHED];
    block_index *blocks = malloc((m->block_count + 1) * sizeof *blocks);
    if (blocks)
        require(cfg_list_uniform_branches(m, watched->count ? watched->items[0] : 0, blocks) <=
                m->block_count);
    free(blocks);
}
