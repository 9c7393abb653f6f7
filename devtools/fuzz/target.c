/* The libFuzzer target for native/: opens any bytes, then asks every question that Python may. */
#include <stdlib.h>
#include <string.h>

#include "cfg_evidence.h"
#include "cfg_generate.h"
#include "cfg_graphs.h"
#include "cfg_proof.h"
#include "cfg_rewrite.h"
#include "cfg_symptoms.h"
#include "cfg_uniformity.h"
#include "spvcfg_structurize.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
void plan_any_graph(const uint8_t *data, size_t size);
void run_workgroups(cfg_module *m);

static void require(int condition) {
    if (!condition) abort();
}

static bool is_sound(const cfg_module *m) { return !m->is_malformed && !m->arena->has_failed; }

static void ask_about_block(const cfg_module *m, uint32_t b) {
    const cfg_block *block = &m->blocks[b];
    const cfg_node *node = &m->nodes[b];
    require(cfg_block_at(m, block->start) == b);
    require(cfg_function_at(m, block->start) == block->function);
    require(cfg_definition_offset(m, m->words[block->start + 1]) == block->start);
    const cfg_tree_node *trees[] = {m->dominators, m->structural_dominators, m->post_dominators};
    for (int t = 0; t < 3; t++)
        require(trees[t][b].parent == CFG_NONE || cfg_is_ancestor(trees[t], trees[t][b].parent, b));
    require(node->innermost == CFG_NONE || node->innermost < m->construct_count);
    for (uint32_t c = 0; c < m->construct_count && c < 16; c++) (void)cfg_contains(m, c, b);
    for (uint32_t e = m->successors.first[b]; e < m->successors.first[b + 1]; e++)
        require(m->blocks[m->successors.to[e]].function == block->function);
}

/* The module's branches as any graph, whose dominators must be those of its first function. */
static void ask_about_graph(const cfg_module *m) {
    uint32_t size = m->block_count, *order = malloc(size * sizeof *order);
    cfg_tree_node *tree = malloc(size * sizeof *tree), *forest = malloc(size * sizeof *forest);
    uint8_t *kinds = malloc(size);
    const cfg_graph *graph = &m->successors;
    if (order && tree && forest && kinds && cfg_graph_order(graph, size, order) &&
        cfg_graph_post_dominators(graph, size, tree) && cfg_graph_dominators(graph, size, tree) &&
        cfg_graph_loops(graph, size, tree, forest, kinds)) {
        for (uint32_t i = 0; i < size && order[i] != CFG_NONE; i++) {
            uint32_t b = order[i], header = forest[b].parent;
            require(tree[b].parent == m->dominators[b].parent);
            require(header == CFG_NONE || kinds[header] == CFG_IRREDUCIBLE ||
                    cfg_is_ancestor(tree, header, b));
        }
    }
    free(order);
    free(tree);
    free(forest);
    free(kinds);
}

static void ask_about_uniformity(cfg_module *m) {
    cfg_link links[8];
    cfg_hazards hazards = cfg_find_hazards(m);
    if (!is_sound(m)) return;
    for (uint32_t i = 0; i < hazards.count; i++)
        for (uint32_t n = cfg_hazard_chain(&hazards.rows[i], links, 8); n-- > 0;)
            require(links[n].at < m->word_count);
    const cfg_list *settings = &m->indexes[CFG_SETTINGS];
    for (uint32_t i = 0; i < settings->count && i < 16; i++) {
        uint32_t options = CFG_ALL_BLOCKS | CFG_ALL_VALUES | (m->word_count % 5 ? 0 : CFG_COARSE);
        cfg_uniformity *u = cfg_analyse_uniformity(m, settings->items[i], options);
        if (!u) return;
        for (uint32_t subject = 0; subject < m->block_count + 16; subject++)
            for (uint32_t question = CFG_OF_VALUE; question <= CFG_OF_ITERATIONS; question++)
                (void)cfg_varying_scopes(u, question, subject);
    }
}

static void ask_about_shapes(cfg_module *m) {
    cfg_late_read *reads = malloc(m->block_count * sizeof *reads + 1);
    for (uint32_t f = 0; reads && f < m->function_count; f++) cfg_find_late_reads(m, f, reads);
    free(reads);
    (void)cfg_find_shapes(m);
}

static void ask_about_faults(const cfg_module *m) {
    uint32_t *room = malloc(2 * (size_t)m->word_count * sizeof *room), all = cfg_all_symptoms(m);
    for (uint32_t index = 0; room && index < CFG_SETTINGS; index++)
        if (m->indexes[index].count <= m->word_count)
            require(cfg_list_suspects(m, index, all, room) <= 2 * m->indexes[index].count);
    if (room) require(cfg_list_volatile(m, room) <= m->tables.instructions.count);
    free(room);
    for (uint32_t b = 0; b < m->block_count && b < 32; b++) {
        uint32_t merge = m->nodes[b].merge;
        if (merge != CFG_NONE && m->nodes[b].rank != CFG_NONE &&
            m->blocks[merge].function == m->blocks[b].function &&
            !cfg_is_ancestor(m->structural_dominators, b, merge))
            require(cfg_find_route(m, b, merge, true).count <= CFG_ROUTE_ROOM);
    }
}

/* Of two modules whose instructions are taken to correspond where their offsets are alike. */
static void compare_versions(const cfg_module *before, const cfg_module *after) {
    const cfg_list *old = &before->tables.instructions, *new = &after->tables.instructions;
    word_offset *origins = calloc(new->count + 1, sizeof *origins);
    cfg_edit *edits = malloc((new->count + 1) * sizeof *edits);
    for (uint32_t i = 0; origins && i < new->count && i < old->count; i++)
        origins[i] = old->items[i] % 3 == new->items[i] % 3 ? old->items[i] : 0;
    if (origins && edits) (void)cfg_find_edits(before, after, origins, edits);
    free(origins);
    free(edits);
}

/* Each function is rewritten, whatever else is wrong with it, and the result goes to the proof. */
static void rewrite_and_prove(cfg_module *m, const cfg_limits *limits) {
    cfg_request requests[8];
    uint32_t count = 0, task = m->word_count % 4 ? CFG_STRUCTURE : m->word_count / 4 % 4;
    uint32_t forbidden = m->word_count / 2 & SPVCFG_ALL_SHAPES, scoped = m->word_count / 5 % 4;
    /* As in Python, there has to be a graph. */
    if (m->indexes[CFG_STRAY_TARGETS].count || m->indexes[CFG_ODD_SELECTORS].count) return;
    for (uint32_t b = 0; b < m->block_count; b++)
        if (!m->blocks[b].terminator) return;
    for (uint32_t f = 0; f < m->function_count && count < 8; f++)
        if (m->functions[f].block_count)
            requests[count++] = (cfg_request){f, task, forbidden, SPVCFG_ALL_SHAPES, scoped};
    cfg_rewritten *out = count ? cfg_rewrite(m, requests, count, NULL, 0, 0) : NULL;
    if (!out) return;
    size_t head = 4 * (size_t)out->head.count, body = 4 * (size_t)out->body.count;
    char *bytes = malloc(head + body + 1);
    if (bytes && head) memcpy(bytes, out->head.items, head);
    if (bytes && body) memcpy(bytes + head, out->body.items, body);
    cfg_module *after = bytes ? cfg_open(bytes, head + body, limits) : NULL;
    cfg_proof *proof = after && is_sound(after) ? cfg_prove(m, after, NULL, 0) : NULL;
    if (proof) cfg_free_proof(proof), compare_versions(m, after);
    if (after) cfg_close(after);
    free(bytes);
    cfg_free_rewritten(out);
}

/* Each kind of edit, and a program with the module for its preamble. */
static void edit_and_extend(const cfg_module *m, const uint8_t *data, size_t size) {
    cfg_dice dice;
    cfg_output output = {0};
    cfg_seed(&dice, (const char *)data, size);
    for (cfg_edit_choice only = {0, 1}; only.kind <= CFG_EDIT_GARBLE; only.kind++) {
        cfg_mutate(&dice, (const char *)data, size, &m->limits, &only, 1, true, &output);
        cfg_clear_output(&output);
    }
    cfg_style style = {size & 8, true, true, !(size & 8), size & 16, 1, {0}};
    cfg_write_program(&dice, m->words, m->word_count, &style, CFG_MOST_STATEMENTS, &output);
    cfg_clear_output(&output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    plan_any_graph(data, size);
    size_t start = cfg_find_header((const char *)data, size, 0);
    if (start < size)
        require(cfg_measure_module((const char *)data + start, size - start).size <= size - start);
    /* Low limits half the time, and no limit on the bound, to reach the code behind them. */
    cfg_limits limits = {0xFFFFFFFF, size & 4 ? 2 : 1023, size & 4 ? 2 : 16383};
    cfg_module *m = cfg_open((const char *)data, size, &limits);
    if (!m) return 0;
    for (uint32_t b = 0; is_sound(m) && b < m->block_count; b++) ask_about_block(m, b);
    if (is_sound(m) && m->block_count) ask_about_graph(m);
    if (is_sound(m)) ask_about_faults(m);
    if (is_sound(m)) ask_about_uniformity(m);
    if (is_sound(m)) run_workgroups(m);
    if (is_sound(m)) ask_about_shapes(m);
    if (is_sound(m)) rewrite_and_prove(m, &limits);
    if (is_sound(m)) edit_and_extend(m, data, size);
    cfg_close(m);
    return 0;
}
