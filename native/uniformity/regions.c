/* Lists the exits from each region, and makes the nodes that stand for control flow. */
#include "uniformity/regions.h"

static void add_exit(analysis *u, uint32_t region, exit_row row) {
    cfg_flow *f = u->flow;
    row.next = f->first_exit[region];
    uint32_t number = APPEND(u->m->arena, &f->exits, row);
    if (number != NONE) f->first_exit[region] = number;
    f->kinds[region] |= (uint8_t)row.kinds;
}

static void list_exits_of(analysis *u, block_index b) {
    const cfg_module *m = u->m;
    uint32_t opcode = opcode_at(m, m->blocks[b].terminator), kinds = 0, targets = 0;
    bool reaches_latch = false;
    FOR_NEIGHBOURS(to, m->successors, b) {
        uint32_t kind = kind_of_edge(m, b, to);
        kinds |= kind == CFG_NO_EXIT ? 0 : 1u << kind;
        reaches_latch |= kind == CFG_LOOP_CONTINUE || is_back(m, b, to) ||
                         (kind != CFG_LOOP_BREAK && u->flow->reaches_latch[to]);
        targets++;
    }
    if (opcode == OpReturn || opcode == OpReturnValue) kinds = 1u << CFG_RETURN;
    else if (!targets && opcode != OpUnreachable) kinds = 1u << CFG_KILL;
    if (targets < 2 && is_accepted(u, b)) kinds = 0;
    if (targets < 2 || is_header(m, b))
        kinds &= ~(1u << CFG_OWN_MERGE); /* no divergence starts there */
    /* A branch with no selection merge and no exit diverges until the region ends. */
    if (targets > 1 && !kinds && (!is_header(m, b) || heads_loop(m, b)))
        kinds = 1u << CFG_OWN_MERGE;
    if (kinds)
        add_exit(u, is_header(m, b) ? b : region_around(m, b), (exit_row){b, 0, 0, kinds, 0});
    if (heads_loop(m, b)) {
        block_index merge = m->nodes[b].merge;
        reaches_latch = can_run(u, merge) && u->flow->reaches_latch[merge];
    }
    u->flow->reaches_latch[b] = reaches_latch;
}

static bool may_kill(const analysis *u, uint32_t function) {
    return function != NONE && u->flow->kinds[function_region(u->m, function)] >> CFG_KILL & 1;
}

/* Callees first, and in each function inner regions before the outer. */
static void list_exits(analysis *u, uint32_t function) {
    const cfg_module *m = u->m;
    const cfg_function *f = &m->functions[function];
    const cfg_list *calls = &m->indexes[CFG_CALLS];
    for (uint32_t i = lower_bound(calls, f->start); i < calls->count; i++) {
        word_offset call = calls->items[i];
        block_index b = block_of_call(m, call);
        if (call >= f->end) break;
        if (can_run(u, b) && may_kill(u, callee_of(m, call)))
            add_exit(u, region_of(m, b), (exit_row){b, call, 0, 1u << CFG_KILL, 0});
    }
    uint32_t first = m->nodes[f->first_block].rank, end = first;
    while (end < m->own->ranked_count && m->blocks[m->own->ranked[end]].function == function) end++;
    for (uint32_t rank = end; rank-- > first;) {
        block_index b = m->own->ranked[rank];
        if (!in_tree(m->dominators, b)) continue;
        list_exits_of(u, b);
        if (is_header(m, b) && escaping_kinds(u, b))
            add_exit(u, region_around(m, b), (exit_row){b, 0, true, escaping_kinds(u, b), 0});
    }
}

/* Of all functions at once: the first block also leads to the entry of each. NULL without memory.
 */
static cfg_tree_node *find_loops(cfg_module *m) {
    uint32_t count = m->block_count, extra = m->own->entry_count - 1,
             edges = m->successors.first[count];
    cfg_tree_node *forest = NEW(m->arena, cfg_tree_node, count);
    uint8_t *kinds = NEW(m->arena, uint8_t, count);
    cfg_graph graph;
    if (m->arena->has_failed || !cfg_allocate_graph(m->arena, &graph, count, (size_t)edges + extra))
        return NULL;
    for (uint32_t b = 0; b <= count; b++) graph.first[b] = b ? m->successors.first[b] + extra : 0;
    for (uint32_t e = 0; e < edges + extra; e++)
        graph.to[e] = e < extra ? m->own->entries[e + 1] : m->successors.to[e - extra];
    m->arena->has_failed |= !cfg_graph_loops(&graph, count, m->dominators, forest, kinds);
    return m->arena->has_failed ? NULL : forest;
}

bool cfg_prepare_flow(analysis *u) {
    cfg_module *m = u->m;
    cfg_flow *f = u->flow = NEW_ZEROS(m->arena, cfg_flow, 1);
    if (!f) return false;
    if (!u->is_shader) {
        f->post_dominators = cfg_post_dominator_tree(m->arena, &m->successors, &m->predecessors,
                                                     m->block_count, NULL);
        if (!f->post_dominators || !(f->loops = find_loops(m))) return false;
        return u->is_coarse ||
               cfg_find_frontiers(m->arena, &f->deciders, &m->successors, m->block_count,
                                  f->post_dominators, m->dominators, &u->work);
    }
    size_t regions = (size_t)m->block_count + m->function_count;
    f->first_exit = NEW_NONES(m->arena, uint32_t, regions);
    f->kinds = NEW_ZEROS(m->arena, uint8_t, regions);
    f->reaches_latch = NEW_ZEROS(m->arena, bool, m->block_count);
    for (uint32_t i = 0; i < u->order_count && !m->arena->has_failed; i++)
        list_exits(u, u->order[i]);
    const cfg_list *calls = &m->indexes[CFG_CALLS];
    for (uint32_t i = 0; i < calls->count && !m->arena->has_failed; i++)
        if (can_run(u, block_of_call(m, calls->items[i])) &&
            may_kill(u, callee_of(m, calls->items[i])))
            push(m->arena, &f->killers, calls->items[i]);
    return !m->arena->has_failed;
}

uint32_t cfg_flow_at(analysis *u, block_index block, word_offset at) {
    return cfg_node_for(u, FLOW, block, killers_before(u, block, at), 0);
}

uint32_t cfg_branch_of(analysis *u, block_index block) {
    bool is_fork = degree(&u->m->successors, block) > 1;
    return is_fork && !is_accepted(u, block) ? cfg_node_for(u, BRANCH, block, 0, 0) : 0;
}

uint32_t cfg_iterations_of(analysis *u, block_index header) {
    bool is_loop = u->is_shader && heads_loop(u->m, header) && repeats(u->m, header);
    return is_loop ? cfg_node_for(u, DIVERGED_IN_LOOP, header, 0, ANY_KIND) : 0;
}

/* Those that come back to a loop's header never run it together with those that enter. But a
   kernel's loop may have several back edges, whose invocations do. */
bool cfg_reconverges_at(const analysis *u, uint32_t parent, block_index block) {
    return !is_ancestor(u->m->dominators, block, parent) ||
           (!u->is_shader && degree(&u->m->predecessors, block) > 2);
}

static bool is_in_loop(const cfg_module *m, block_index header, block_index b) {
    const cfg_tree_node *tree = m->structural_dominators;
    return is_ancestor(tree, header, b) && !is_ancestor(tree, m->nodes[header].merge, b);
}

/* Whether a loop contains both blocks, so that `block` may see what `home` computed in any
 * iteration. */
bool cfg_share_a_loop(const analysis *u, block_index home, block_index block) {
    if (!can_run(u, home) || !u->is_shader) return home != NONE;
    uint32_t loop = loop_of(u->m, home);
    for (uint32_t left = 0; left < MOST_LOOPS_LEFT; left++, loop = loop_around(u->m, loop)) {
        if (loop == NONE || !is_header(u->m, loop)) return false;
        if (is_in_loop(u->m, loop, block) && repeats(u->m, loop)) return true;
    }
    return true;
}

/* What `home` computed last differs in `block`, if they left a loop between in different
 * iterations. */
void cfg_depend_on_iterations(analysis *u, uint32_t to, block_index home, block_index block,
                              uint32_t how) {
    const cfg_module *m = u->m;
    if (home == block || !can_run(u, home)) return;
    uint32_t loop = u->is_shader ? loop_of(m, home) : home;
    for (uint32_t left = 0; u->is_shader && left < MOST_LOOPS_LEFT; left++) {
        if (loop == NONE || !is_header(m, loop)) return;
        if (is_in_loop(m, loop, block)) return;
        if (repeats(m, loop)) cfg_depend(u, to, cfg_node_for(u, LEFT_UNEVENLY, loop, 0, 0), how);
        loop = loop_around(m, loop);
    }
    cfg_depend(u, to, cfg_flow_at(u, home, 0), how); /* which includes all that */
}

/* For a whole region, the first exit of the kind in it. */
word_offset cfg_exit_offset(const analysis *u, node exit) {
    const exit_row *rows = ROWS(exit_row, u->flow->exits), *row = &rows[exit.a];
    while (row->is_region) {
        uint32_t i = u->flow->first_exit[row->block];
        while (i != NONE && (i >= (uint32_t)(row - rows) || !(rows[i].kinds >> exit.part & 1)))
            i = rows[i].next;
        if (i == NONE) return 0;
        row = &rows[i];
    }
    return row->call ? row->call : u->m->blocks[row->block].terminator;
}
