/* Stage 3: the function as a nest of code, after Ramsey, "Beyond Relooper" (2022).

   This is the dominator tree of the graph without its back edges, but with an edge from each
   header to the blocks that it is to name. planner.h describes the nodes. */
#include <stdlib.h>

#include "structurize/planner.h"

static uint32_t add_node(planner *p, block_index block) {
    p->nodes[p->node_count] = (plan_node){block, ARM,  NONE, NONE, NONE, NONE, NONE,
                                          NONE,  NONE, NONE, NONE, 0,    NONE, NONE};
    return p->node_count++;
}

static bool add_nodes(planner *p) {
    size_t count = p->size;
    for (uint32_t i = 0; i < p->order_count; i++) count += is_header(p, p->order[i]) ? 2u : 0u;
    if (!p->nodes) {
        p->nodes = NEW(p->arena, plan_node, count);
        p->ranked = NEW(p->arena, uint32_t, count);
        p->edges = NEW(p->arena, plan_branch, p->branches.first[p->size]);
    }
    if (p->arena->has_failed) return false;
    for (p->node_count = 0; p->node_count < p->size;) add_node(p, p->node_count);
    for (block_index b = 0; b < p->size; b++)
        if (is_header(p, b)) p->blocks[b].loop_node = add_node(p, b);
    for (block_index b = 0; b < p->size; b++) {
        uint32_t target = p->blocks[b].continue_target;
        if (!is_header(p, b)) continue;
        p->blocks[b].continue_node = target == NONE ? add_node(p, b)
                                     : target == b  ? b
                                                    : entry_node(p, target);
    }
    return true;
}

static uint32_t target_node(const planner *p, uint32_t source, uint32_t target) {
    if (!is_header(p, target) || !is_ancestor(p->dominators, target, source))
        return entry_node(p, target);
    return p->blocks[target].latch == NONE ? p->blocks[target].continue_node : NONE;
}

/* The search meets them in the reverse of the layout, which reverse post-order restores. */
static uint32_t list_targets(planner *p, block_index b, uint64_t *keys, uint32_t *to) {
    uint32_t count = 0;
    FOR_EDGES(e, p->branches, b) {
        uint32_t target = target_node(p, b, p->branches.to[e]);
        p->edges[e] = (plan_branch){b, NONE, target, NONE};
        if (target == NONE) continue;
        bool is_new = target >= p->size && !is_loop_node(p, target);
        keys[count++] =
            (uint64_t)(is_new ? NONE : place_of(p, p->nodes[target].block)) << 32 | target;
    }
    if (count > 1) qsort(keys, count, sizeof *keys, compare_keys);
    for (uint32_t i = 0; i < count; i++) to[count - 1 - i] = (uint32_t)keys[i];
    return count;
}

static bool find_parents(planner *p) {
    cfg_arena *arena = p->arena;
    uint32_t size = p->node_count, edges = p->branches.first[p->size], count = 0;
    cfg_graph forward = {NEW_ZEROS(arena, uint32_t, (size_t)size + 1),
                         NEW(arena, uint32_t, edges + 3 * (size_t)size)};
    cfg_tree_node *tree = NEW(arena, cfg_tree_node, size);
    uint64_t *keys = NEW(arena, uint64_t, edges);
    if (arena->has_failed) return false;
    for (uint32_t v = 0; v < size; v++) {
        const plan_block *block = &p->blocks[p->nodes[v].block];
        uint32_t merge = v < p->size ? block->merge : is_loop_node(p, v) ? block->loop_merge : NONE;
        if (merge != NONE) forward.to[count++] = entry_node(p, merge);
        if (v < p->size && in_tree(p->dominators, v))
            count += list_targets(p, v, keys, forward.to + count);
        if (is_loop_node(p, v)) {
            forward.to[count++] = block->continue_node;
            forward.to[count++] = p->nodes[v].block;
        }
        forward.first[v + 1] = count;
    }
    if (!cfg_graph_order(&forward, size, p->ranked) || !cfg_graph_dominators(&forward, size, tree))
        return false;
    for (p->ranked_count = 0; p->ranked_count < size && p->ranked[p->ranked_count] != NONE;)
        p->ranked_count++;
    for (uint32_t v = 0; v < size; v++) p->nodes[v].parent = tree[v].parent;
    cfg_release(forward.first), cfg_release(forward.to), cfg_release(tree), cfg_release(keys);
    return true;
}

static uint32_t role_of(const planner *p, uint32_t v) {
    const plan_node *node = &p->nodes[v];
    const plan_block *above = &p->blocks[p->nodes[node->parent].block];
    if (is_loop_node(p, node->parent))
        return v == p->nodes[node->parent].block ? ARM
               : v == above->continue_node       ? TAIL
                                                 : FOLLOWER;
    /* A test of the flag leads to each entry of a loop that has two. */
    if (is_dispatch(p, node->parent) && !is_switch(p, node->parent)) return FOLLOWER;
    bool has_one_parent = node->in_count == 1 && p->edges[node->first_in].source == node->parent;
    return has_one_parent && entry_node(p, above->merge) != v ? ARM : FOLLOWER;
}

static void find_roles(planner *p) {
    for (uint32_t i = 0; i < p->ranked_count; i++) {
        uint32_t v = p->ranked[i];
        plan_node *node = &p->nodes[v];
        if (i > 0) {
            node->role = role_of(p, v);
            bool is_in_loop = is_loop_node(p, node->parent) && node->role != FOLLOWER;
            node->loop = is_in_loop ? node->parent : p->nodes[node->parent].loop;
        }
        for (uint32_t e = node->first_in; e != NONE; e = p->edges[e].next_in)
            for (uint32_t loop = p->nodes[p->edges[e].source].loop;
                 loop != node->loop && loop != NONE; loop = p->nodes[loop].loop)
                p->edges[e].left = loop;
        if (v >= p->size) continue;
        FOR_EDGES(e, p->branches, v) {
            if (p->edges[e].target == NONE) continue;
            plan_node *target = &p->nodes[p->edges[e].target];
            p->edges[e].next_in = target->first_in;
            target->first_in = e;
            target->in_count++;
        }
    }
}

/* Lists each node's children by role and then by rank, and gives out the positions. */
void cfg_number_nest(planner *p) {
    for (uint32_t i = 0; i < p->ranked_count; i++) {
        plan_node *node = &p->nodes[p->ranked[i]];
        node->first_child = node->first_follower = node->last_follower = NONE;
        node->end = 1;
    }
    for (uint32_t role = PAST_WRAPPER + 1; role-- > 0;)
        for (uint32_t i = p->ranked_count; i-- > 1;) {
            uint32_t v = p->ranked[i];
            plan_node *node = &p->nodes[v], *parent = &p->nodes[node->parent];
            if (role == ARM) parent->end += node->end;
            if (node->role != role) continue;
            node->next_sibling = parent->first_child;
            parent->first_child = v;
            if (role >= FOLLOWER) parent->first_follower = v;
            if (role >= FOLLOWER && parent->last_follower == NONE) parent->last_follower = v;
        }
    p->nodes[0].position = 0;
    for (uint32_t i = 0; i < p->ranked_count; i++) {
        uint32_t v = p->ranked[i], following = p->nodes[v].position + 1;
        FOR_CHILDREN(child, p, v) {
            p->nodes[child].position = following;
            following += p->nodes[child].end;
        }
        p->nodes[v].end = following;
    }
}

bool cfg_build_nest(planner *p) {
    if (!add_nodes(p) || !find_parents(p)) return false;
    find_roles(p);
    cfg_number_nest(p);
    return true;
}
