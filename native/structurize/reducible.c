/* Stage 1: a graph in which every loop has one entry.

   An irreducible loop gets a new header, which takes its entering edges and its back edges and
   sends each on to the block that it wanted. Irreducible loops that lie directly in one another
   share that header, so an irreducible region costs one level of nesting. Forward edges stay as
   they are. */
#include "structurize/planner.h"

/* An unreachable block counts as live for one header: a reachable one if any, else the nearest. */
static void offer(planner *p, block_index header, block_index block) {
    if (block == NONE || p->is_reachable[block]) return;
    uint32_t rival = p->named_by[block];
    if (rival == NONE || p->is_reachable[header] > p->is_reachable[rival] ||
        (p->is_reachable[header] == p->is_reachable[rival] && header < block))
        p->named_by[block] = header;
}

static bool find_named_blocks(planner *p) {
    const spvcfg_function *in = p->in;
    cfg_search search;
    uint8_t *repeats = NEW_ZEROS(p->arena, uint8_t, p->size);
    p->is_reachable = NEW_ZEROS(p->arena, uint8_t, 2 * (size_t)p->size);
    p->named_by = NEW_NONES(p->arena, uint32_t, p->size);
    if (!cfg_search_begin(p->arena, &search, &p->branches, p->size)) return false;
    cfg_search_from(&search, 0);
    for (uint32_t i = 0; i < search.finished_count; i++) p->is_reachable[search.finished[i]] = true;
    for (uint32_t e = 0; e < in->first[p->size]; e++)
        if (search.is_back_edge[e]) repeats[in->targets[e]] = true;
    cfg_search_end(&search);
    for (block_index b = 0; b < p->size; b++) {
        uint32_t target = declared(p, in->continue_targets, b);
        if (degree(&p->branches, b) == 0 || (repeats[b] && target == NONE)) continue;
        if (!repeats[b]) offer(p, b, target);
        offer(p, b, declared(p, in->merges, b));
    }
    return true;
}

/* `header_of` has the new header, if any, that stands in for an unreachable block. */
static bool analyse(planner *p, const uint32_t *header_of) {
    cfg_arena *arena = p->arena;
    uint32_t size = p->size, count = 0;
    p->live.first = NEW_ZEROS(arena, uint32_t, (size_t)size + 1);
    p->live.to = NEW(arena, uint32_t, (size_t)p->branches.first[size] + 2 * (size_t)size);
    p->order = NEW(arena, uint32_t, size);
    p->dominators = NEW(arena, cfg_tree_node, size);
    p->forest = NEW(arena, cfg_tree_node, size);
    p->loop_kinds = NEW(arena, uint8_t, size);
    if (arena->has_failed) return false;
    for (block_index b = 0; b < size; b++) {
        FOR_EDGES(e, p->branches, b) p->live.to[count++] = p->branches.to[e];
        uint32_t named[] = {declared(p, p->in->merges, b), declared(p, p->in->continue_targets, b)};
        for (int i = 0; i < 2; i++)
            if (named[i] != NONE && p->named_by[named[i]] == b)
                p->live.to[count++] =
                    header_of && header_of[named[i]] != NONE ? header_of[named[i]] : named[i];
        p->live.first[b + 1] = count;
    }
    if (!cfg_graph_order(&p->live, size, p->order) ||
        !cfg_graph_dominators(&p->live, size, p->dominators) ||
        !cfg_graph_loops(&p->live, size, p->dominators, p->forest, p->loop_kinds))
        return false;
    for (p->order_count = 0; p->order_count < size && p->order[p->order_count] != NONE;)
        p->order_count++;
    return true;
}

/* By block: the outermost header of the irreducible region that it lies directly in, and its new
   header. For a loop's header: the one block that its cycle is left for, or SEVERAL. */
typedef struct {
    uint32_t *region, *header_of, *only_exit, *entry_count;
} regions;
#define SEVERAL (NONE - 1)

static bool enters_or_repeats(const planner *p, const regions *t, uint32_t source,
                              uint32_t target) {
    if (t->region[target] == NONE) return false;
    if (!is_ancestor(p->forest, t->region[target], source)) return true;
    return p->loop_kinds[target] == CFG_IRREDUCIBLE && is_ancestor(p->forest, target, source);
}

/* Numbers the new headers from p->size on, and returns how many there are. */
static uint32_t find_entries(planner *p, const regions *t) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < p->order_count; i++) {
        block_index b = p->order[i];
        uint32_t above = p->forest[b].parent;
        if (above != NONE && p->loop_kinds[above] == CFG_IRREDUCIBLE)
            t->region[b] = t->region[above];
        else if (p->loop_kinds[b] == CFG_IRREDUCIBLE) t->region[b] = b;
        if (t->region[b] != b) continue;
        t->header_of[b] = p->size + count;
        t->entry_count[count++] = 1;
    }
    for (uint32_t i = 0; count && i < p->order_count; i++)
        FOR_EDGES(e, p->live, p->order[i]) {
            uint32_t target = p->live.to[e];
            if (t->header_of[target] != NONE || !enters_or_repeats(p, t, p->order[i], target))
                continue;
            t->header_of[target] = t->header_of[t->region[target]];
            t->entry_count[t->header_of[target] - p->size]++;
        }
    return count;
}

static void find_only_exits(const planner *p, const regions *t) {
    for (uint32_t i = 0; i < p->order_count; i++) {
        block_index b = p->order[i];
        uint32_t loop = cycle_of(p, b);
        FOR_EDGES(e, p->branches, b) {
            uint32_t target = p->branches.to[e];
            if (loop == NONE || is_ancestor(p->forest, loop, target)) continue;
            bool is_only = t->only_exit[loop] == NONE || t->only_exit[loop] == target;
            t->only_exit[loop] = is_only ? target : SEVERAL;
        }
    }
}

/* Under a switch the entries are its cases, so even a forward edge goes through the header. An
   entry's own loop does too, if it would need a flag in any case and is not declared. */
static bool goes_by_header(const planner *p, const regions *t, uint32_t source, uint32_t target) {
    if (t->header_of[target] == NONE) return false;
    bool has_switch = t->entry_count[t->header_of[target] - p->size] > 2;
    bool is_kept = t->only_exit[target] != SEVERAL || declares_loop(p, target);
    if (enters_or_repeats(p, t, source, target)) return true;
    return is_ancestor(p->forest, target, source) ? !is_kept : has_switch;
}

static bool add_headers(planner *p, const regions *t, uint32_t count) {
    cfg_graph old = p->branches, *new = &p->branches;
    uint32_t size = p->size, edges = old.first[size];
    new->first = NEW(p->arena, uint32_t, (size_t)size + count + 1);
    new->to = NEW(p->arena, uint32_t, (size_t)edges + size);
    if (p->arena->has_failed) return false;
    memcpy(new->first, old.first, ((size_t)size + 1) * sizeof *old.first);
    for (block_index b = 0; b < size; b++)
        FOR_EDGES(e, old, b) {
            bool is_moved = in_tree(p->dominators, b) && goes_by_header(p, t, b, old.to[e]);
            new->to[e] = is_moved ? t->header_of[old.to[e]] : old.to[e];
        }
    for (uint32_t i = 0; i < count; i++) {
        new->first[size + i + 1] = new->first[size + i] + t->entry_count[i];
        p->is_reachable[size + i] = true;
    }
    for (block_index b = 0; b < size; b++) {
        block_index header = t->header_of[b];
        if (header != NONE) new->to[new->first[header + 1] - t->entry_count[header - size]--] = b;
    }
    p->size += count;
    return true;
}

bool cfg_make_reducible(planner *p) {
    cfg_arena *arena = p->arena;
    uint32_t size = p->size = p->in->block_count;
    p->branches = (cfg_graph){(uint32_t *)p->in->first, (uint32_t *)p->in->targets};
    regions t = {NEW_NONES(arena, uint32_t, size), NEW_NONES(arena, uint32_t, size),
                 NEW_NONES(arena, uint32_t, size), NEW(arena, uint32_t, size)};
    if (!find_named_blocks(p) || !analyse(p, NULL)) return false;
    uint32_t count = find_entries(p, &t);
    if (count) find_only_exits(p, &t);
    if (count && !(add_headers(p, &t, count) && analyse(p, t.header_of))) return false;
    uint32_t *depth = NEW(arena, uint32_t, p->size);
    for (uint32_t i = 0; depth && i < p->order_count && !p->status; i++) {
        block_index b = p->order[i];
        uint32_t above = p->forest[b].parent;
        depth[b] = (above == NONE ? 0 : depth[above]) + is_header(p, b);
        if (depth[b] > p->most_depth) p->status = SPVCFG_TOO_DEEP;
        if (p->loop_kinds[b] == CFG_IRREDUCIBLE) p->status = SPVCFG_BUG;
    }
    return depth && !p->status && cfg_reverse(arena, &p->live, p->size, &p->live_reversed);
}
