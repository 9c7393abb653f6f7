/* The indexes that concern whole functions: linkage, entry points and the call graph. */
#include "check/facts.h"

enum { IS_ENTRY_POINT = 1, MAY_BE_IMPORTED = 2 };

static void mark(const cfg_module *m, uint8_t *marks, spv_id id, uint8_t bit) {
    uint32_t f = function_named(m, id);
    if (f != NONE) marks[f] |= bit;
}

static void mark_functions(const cfg_module *m, uint8_t *marks) {
    const cfg_list *settings = &m->indexes[CFG_SETTINGS], *linkage = &m->indexes[CFG_LINKAGE];
    for (uint32_t i = 0; i < settings->count; i++) {
        word_offset offset = settings->items[i];
        uint32_t opcode = opcode_at(m, offset);
        if (opcode == OpEntryPoint || opcode == OpConditionalEntryPointINTEL)
            mark(m, marks,
                 m->words[offset + (opcode == OpEntryPoint ? ENTRY_FUNCTION : ENTRY_FUNCTION + 1)],
                 IS_ENTRY_POINT);
    }
    for (uint32_t i = 0; i < linkage->count; i++) {
        word_offset offset = linkage->items[i];
        uint32_t length = length_at(m, offset);
        const uint32_t *words = &m->words[offset];
        if (opcode_at(m, offset) == OpGroupDecorate)
            for (word_offset at = FIRST_GROUP_TARGET; at < length; at++)
                mark(m, marks, words[at], MAY_BE_IMPORTED);
        else if (words[length - 1] == LinkageTypeImport)
            mark(m, marks, words[DECORATION_TARGET], MAY_BE_IMPORTED);
    }
}

static bool index_call_graph(cfg_module *m, const uint8_t *marks) {
    const cfg_list *calls = &m->indexes[CFG_CALLS];
    cfg_graph graph = {NEW_ZEROS(m->arena, uint32_t, (size_t)m->function_count + 1),
                       NEW(m->arena, uint32_t, calls->count)};
    uint32_t *call_of_edge = NEW(m->arena, uint32_t, calls->count), edges = 0;
    if (m->arena->has_failed) return false;
    for (uint32_t i = 0; i < calls->count; i++) {
        word_offset call = calls->items[i];
        uint32_t caller = cfg_function_at(m, call),
                 callee = function_named(m, m->words[call + CALLED_FUNCTION]);
        if (callee == NONE || marks[callee] & IS_ENTRY_POINT) note(m, CFG_ODD_CALLS, call);
        if (caller == NONE || callee == NONE) continue;
        graph.first[caller + 1]++;
        call_of_edge[edges] = call;
        graph.to[edges++] = callee;
    }
    for (uint32_t f = 0; f < m->function_count; f++) graph.first[f + 1] += graph.first[f];
    cfg_search search;
    if (!cfg_search_begin(m->arena, &search, &graph, m->function_count)) return false;
    for (uint32_t f = 0; f < m->function_count; f++) cfg_search_from(&search, f);
    for (uint32_t e = 0; e < edges; e++)
        if (search.is_back_edge[e]) note(m, CFG_CYCLE_CALLS, call_of_edge[e]);
    cfg_search_end(&search);
    return !m->arena->has_failed;
}

bool cfg_index_calls(cfg_module *m) {
    uint8_t *marks = NEW_ZEROS(m->arena, uint8_t, m->function_count);
    if (!marks) return false;
    mark_functions(m, marks);
    for (uint32_t f = 0; f < m->function_count; f++)
        if (!m->functions[f].block_count || marks[f] & MAY_BE_IMPORTED)
            note(m, CFG_ODD_FUNCTIONS, f);
    return m->indexes[CFG_CALLS].count == 0 || index_call_graph(m, marks);
}
