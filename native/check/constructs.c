/* The construct tree, in one walk down the structural dominator tree.

   A merge edge makes a merge block a child of its header in that tree, and a continue edge does the
   same for a continue target. So a block is in the constructs of its immediate dominator, less the
   one that it is the merge block or continue target of, less a continue construct that ended at
   that dominator, plus those that start at it.

   Selections, switches, cases and loops always nest, even in an invalid function. A continue
   construct may not, because it can end in the middle of another one: cfg_contains makes up for
   that, and the function is marked as having an overlap. */
#include "check/facts.h"

/* What a block hands down to the blocks that it immediately dominates. */
typedef struct {
    uint32_t after; /* the innermost construct, once those that end here are closed */
    uint32_t loop, breakable;
    uint32_t first_continued, next_continued; /* the headers that name a block to continue at */
    bool is_visited, is_body_visited;
    bool is_past_loop; /* only its dominator's merge block and continue target lead to it */
} scope;

static bool dominates(const cfg_module *m, uint32_t a, block_index b) {
    return a != NONE && b != NONE && is_ancestor(m->structural_dominators, a, b);
}

static bool ends_loop_at(const cfg_module *m, block_index header, block_index b) {
    return header != NONE && m->structural_dominators[b].parent == header &&
           is_loop_header(m, header) &&
           (m->nodes[header].merge == b || m->nodes[header].continue_target == b);
}

/* Floods the graph, finishing the body of each loop before its merge block and continue target. */
static bool find_blocks_past_loops(cfg_module *m, scope *scopes) {
    const cfg_graph *graph = &m->own->structural;
    const uint32_t BODY_DONE = 1u << 31;
    uint32_t *stack = NEW(m->arena, uint32_t, 2 * (size_t)m->block_count), height = 0;
    if (!stack) return false;
    for (uint32_t i = 0; i < m->own->entry_count; i++) {
        stack[height++] = m->own->entries[i];
        scopes[m->own->entries[i]].is_visited = true;
    }
    while (height > 0) {
        uint32_t top = stack[--height];
        block_index b = top & ~BODY_DONE;
        if (top & BODY_DONE) scopes[b].is_body_visited = true;
        else if (is_loop_header(m, b)) stack[height++] = b | BODY_DONE;
        for (uint32_t e = graph->first[b]; e < graph->first[b + 1]; e++) {
            uint32_t next = graph->to[e], dominator = m->structural_dominators[next].parent;
            if (scopes[next].is_visited) continue;
            if (ends_loop_at(m, dominator, next) && !scopes[dominator].is_body_visited) continue;
            scopes[next].is_visited = true;
            scopes[next].is_past_loop = scopes[dominator].is_body_visited;
            stack[height++] = next;
        }
    }
    cfg_release(stack);
    return true;
}

/* The latch at which a loop's continue construct ends, if it has one. */
static uint32_t closing_latch(const cfg_module *m, block_index header) {
    const cfg_node *node = &m->nodes[header];
    return dominates(m, node->continue_target, node->latch) ? node->latch : NONE;
}

/* A misplaced continue target gets no construct, which would only swallow innocent blocks. */
static bool has_continue_construct(const cfg_module *m, block_index header) {
    uint32_t target = m->nodes[header].continue_target;
    block_index latch = closing_latch(m, header);
    if (target == NONE || m->nodes[header].rank == NONE) return false;
    if (m->structural_dominators[target].parent == header) return target != m->nodes[header].merge;
    return latch != NONE && is_ancestor(m->post_dominators, latch, target);
}

static bool holds_its_header(const cfg_module *m, block_index header) {
    const cfg_node *node = &m->nodes[header];
    if (dominates(m, node->merge, header)) return false;
    return !dominates(m, node->continue_target, header) || !has_continue_construct(m, header);
}

static uint32_t add_construct(cfg_module *m, const scope *around, enum cfg_kind kind,
                              uint32_t start, block_index header) {
    uint32_t c = m->construct_count++, parent = m->nodes[start].innermost, continuing = parent;
    if (parent != NONE && m->constructs[parent].kind != CFG_CONTINUE)
        continuing = m->constructs[parent].continuing;
    m->constructs[c] =
        (cfg_construct){kind, start, header, around->loop, around->breakable, continuing};
    m->construct_tree[c].parent = parent;
    return c;
}

static void inherit(cfg_module *m, scope *scopes, block_index b) {
    uint32_t dominator = m->structural_dominators[b].parent;
    scope *here = &scopes[b];
    here->loop = here->breakable = NONE;
    if (dominator == NONE) return;
    const cfg_node *above = &m->nodes[dominator];
    bool is_open = above->heads != NONE && !dominates(m, above->merge, b);
    bool is_inside = is_open && above->innermost == above->heads && !here->is_past_loop;
    m->nodes[b].outer = is_inside ? above->heads : scopes[dominator].after;
    here->loop = scopes[dominator].loop;
    here->breakable = scopes[dominator].breakable;
    if (is_open && m->constructs[above->heads].kind == CFG_SWITCH) here->breakable = above->heads;
    if (is_open && m->constructs[above->heads].kind == CFG_LOOP) {
        here->loop = above->heads;
        here->breakable = NONE;
    }
}

static bool starts_case(const cfg_module *m, block_index b) {
    uint32_t outer = m->nodes[b].outer, dominator = m->structural_dominators[b].parent;
    if (outer == NONE || m->constructs[outer].kind != CFG_SWITCH) return false;
    if (m->constructs[outer].header != dominator) return false;
    for (uint32_t e = m->predecessors.first[b]; e < m->predecessors.first[b + 1]; e++)
        if (m->predecessors.to[e] == dominator) return true;
    return false;
}

static void open_constructs(cfg_module *m, const scope *scopes, block_index b) {
    const scope *here = &scopes[b];
    cfg_node *node = &m->nodes[b];
    node->innermost = node->outer;
    if (starts_case(m, b))
        node->innermost = add_construct(m, here, CFG_CASE, b, m->structural_dominators[b].parent);
    for (uint32_t h = here->first_continued; h != NONE; h = scopes[h].next_continued)
        node->innermost = add_construct(m, here, CFG_CONTINUE, b, h);
    if (node->merge == NONE) return;
    bool is_switch = opcode_at(m, m->blocks[b].terminator) == OpSwitch;
    enum cfg_kind kind = is_loop_header(m, b) ? CFG_LOOP : is_switch ? CFG_SWITCH : CFG_SELECTION;
    node->heads = add_construct(m, here, kind, b, b);
    if (holds_its_header(m, b)) {
        node->innermost = node->heads;
    } else if (node->innermost != NONE && m->constructs[node->innermost].header == b) {
        /* A single-block loop is all continue construct; its empty loop stands beside that. */
        m->construct_tree[node->heads].parent = m->construct_tree[node->innermost].parent;
    }
}

static uint32_t close_constructs(const cfg_module *m, block_index b) {
    const cfg_node *node = &m->nodes[b];
    uint32_t c = node->innermost;
    if (c != NONE && c == node->heads) c = m->construct_tree[c].parent;
    while (c != NONE && m->constructs[c].kind == CFG_CONTINUE &&
           dominates(m, closing_latch(m, m->constructs[c].header), b))
        c = m->construct_tree[c].parent;
    return c;
}

/* A continue construct also takes the blocks after its latch that must come back to the latch. */
static void mark_tail(cfg_module *m, uint32_t c, block_index latch, uint32_t *stack) {
    const cfg_graph *graph = &m->own->structural;
    uint32_t height = 0;
    stack[height++] = latch;
    while (height > 0) {
        block_index b = stack[--height];
        for (uint32_t e = graph->first[b]; e < graph->first[b + 1]; e++) {
            uint32_t next = graph->to[e];
            if (next == latch || m->nodes[next].tail_of != NONE) continue;
            if (!dominates(m, latch, next) || !is_ancestor(m->post_dominators, latch, next))
                continue;
            m->nodes[next].tail_of = c;
            m->own->has_overlap[m->blocks[next].function] = true;
            stack[height++] = next;
        }
    }
}

static bool mark_latches(cfg_module *m) {
    uint32_t *stack = NEW(m->arena, uint32_t, m->block_count);
    m->own->has_overlap = NEW_ZEROS(m->arena, bool, m->function_count);
    if (m->arena->has_failed) return false;
    for (uint32_t c = 0; c < m->construct_count; c++) {
        if (m->constructs[c].kind != CFG_CONTINUE) continue;
        block_index latch = closing_latch(m, m->constructs[c].header);
        if (latch == NONE) continue;
        cfg_node *node = &m->nodes[latch];
        if (node->innermost != c) m->own->has_overlap[m->blocks[latch].function] = true;
        if (!(node->roles & CFG_ENDS_CONTINUE)) mark_tail(m, c, latch, stack);
        node->roles |= CFG_ENDS_CONTINUE;
    }
    cfg_release(stack);
    return true;
}

bool cfg_find_constructs(cfg_module *m) {
    scope *scopes = NEW(m->arena, scope, m->block_count);
    if (!scopes) return false;
    size_t most = 0;
    for (block_index b = 0; b < m->block_count; b++) {
        scopes[b] = (scope){.first_continued = NONE};
        most += m->nodes[b].merge != NONE;
        most += m->nodes[b].continue_target != NONE;
        most += (m->nodes[b].roles & CFG_SWITCH_TARGET) != 0;
    }
    for (block_index b = m->block_count; b-- > 0;) {
        if (!has_continue_construct(m, b)) continue;
        scopes[b].next_continued = scopes[m->nodes[b].continue_target].first_continued;
        scopes[m->nodes[b].continue_target].first_continued = b;
    }
    m->constructs = NEW(m->arena, cfg_construct, most);
    m->construct_tree = NEW(m->arena, cfg_tree_node, most);
    if (m->arena->has_failed || !find_blocks_past_loops(m, scopes)) return false;
    for (uint32_t rank = 0; rank < m->own->ranked_count; rank++) {
        block_index b = m->own->ranked[rank];
        inherit(m, scopes, b);
        open_constructs(m, scopes, b);
        scopes[b].after = close_constructs(m, b);
    }
    cfg_release(scopes);
    cfg_number_tree(m->construct_tree, NULL, m->construct_count);
    return mark_latches(m);
}

int cfg_contains(const cfg_module *m, uint32_t c, block_index b) {
    const cfg_construct *construct = &m->constructs[c];
    uint32_t innermost = m->nodes[b].innermost;
    if (construct->kind != CFG_CONTINUE)
        return innermost != NONE && is_ancestor(m->construct_tree, c, innermost);
    block_index latch = closing_latch(m, construct->header);
    if (b == latch || !dominates(m, latch, b)) return dominates(m, construct->start, b);
    return m->nodes[b].tail_of != NONE && is_ancestor(m->post_dominators, latch, b);
}
