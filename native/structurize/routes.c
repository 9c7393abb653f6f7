/* Stage 5: leads each edge to its target by legal exits alone.

   An edge goes to the *port* of the construct that it may leave: the place of its merge block. If
   all that arrive at a port want the follower there, that is the merge block. Otherwise new blocks
   test the flag, and send the others on by the exits that are legal from there. The flag is the
   position of the block that an edge wants, so each test is one comparison.

   After Bahmann and others, "Perfect Reconstructability of Control Flow from Demand Dependence
   Graphs" (2015), but with SPIR-V's breaks and continues, which spare most of the flags. */
#include "structurize/planner.h"

/* The destinations on an edge or at a port, as a skew heap that may hold one several times. */
typedef struct {
    uint32_t position, left, right;
} wanted;
typedef struct {
    uint32_t heap, high;
} destinations;

typedef struct {
    block_index header; /* that declares it; NONE ahead of the tests that pick a loop's entry */
    uint32_t limit;     /* it takes the destinations from here on */
    uint32_t first_edge, last_source;
    block_index block;
    destinations wanted;
} port;

/* The ports that a branch may go to from some place. */
typedef struct {
    uint32_t depth, exits, new_exits; /* by the exit policy, for the input's edges and for others */
    uint32_t loop, continuing, leaving_switch, selection;
    uint32_t captured;
} scope;

/* The work that is left; there is no recursion. */
enum { VISIT, VISIT_INSIDE, CONTINUE, FOLLOW };
typedef struct {
    uint32_t kind, node, port, role;
    scope scope;
} task;

typedef struct {
    planner *p;
    cfg_arena *arena;
    const plan_node *nodes;
    uint32_t *node_at;
    cfg_list heaps, ports, tasks, next_edge;
} router;

#define BLOCK(r, b) (&ROWS(spvcfg_block, (r)->p->new_blocks)[b])
#define EDGE(r, e) (&ROWS(spvcfg_edge, (r)->p->new_edges)[e])
#define PORT(r, n) (&ROWS(port, (r)->ports)[n])

/* Each step makes room first, so that the helpers below cannot fail. */
static bool make_room(router *r, size_t edges) {
    cfg_arena *arena = r->arena;
    size_t n = edges + 8;
    return cfg_reserve(arena, &r->p->new_blocks, 8 * n) &&
           cfg_reserve(arena, &r->p->new_edges, 8 * n) &&
           cfg_reserve(arena, &r->next_edge, 2 * n) && cfg_reserve(arena, &r->p->layout, n) &&
           cfg_reserve(arena, &r->heaps, 3 * n) &&
           cfg_reserve(arena, &r->ports, 4 * sizeof(port)) &&
           cfg_reserve(arena, &r->tasks, 4 * sizeof(task));
}

/* Destinations */

static uint32_t meld(router *r, uint32_t a, block_index b) {
    wanted *heaps = ROWS(wanted, r->heaps);
    uint32_t root, *link = &root;
    while (a != NONE && b != NONE) {
        uint32_t top = heaps[a].position <= heaps[b].position ? a : b;
        b = top == a ? b : a;
        a = heaps[top].right;
        heaps[top].right = heaps[top].left;
        *link = top;
        link = &heaps[top].left;
    }
    *link = a != NONE ? a : b;
    return root;
}

static destinations united(router *r, destinations a, destinations b) {
    return (destinations){meld(r, a.heap, b.heap), most(a.high, b.high)};
}

static destinations just(router *r, uint32_t position) {
    wanted one = {position, NONE, NONE};
    return (destinations){APPEND(r->arena, &r->heaps, one), position};
}

static uint32_t nearest(const router *r, destinations d) {
    return d.heap == NONE ? NONE : ROWS(wanted, r->heaps)[d.heap].position;
}

static destinations take_nearest(router *r, destinations *d) {
    uint32_t top = d->heap, position = nearest(r, *d);
    wanted *heaps = ROWS(wanted, r->heaps);
    while (nearest(r, *d) == position) d->heap = meld(r, heaps[d->heap].left, heaps[d->heap].right);
    heaps[top].left = heaps[top].right = NONE;
    return (destinations){top, position};
}

/* Blocks, edges and ports */

static block_index add_block(router *r, uint32_t origin, uint32_t beside) {
    spvcfg_block block = {origin, SPVCFG_JUMP, BLOCK(r, beside)->beside, NONE, NONE, 0, 0, NONE};
    block_index b = APPEND(r->arena, &r->p->new_blocks, block);
    push(r->arena, &r->p->layout, b);
    return b;
}

/* A block's edges are added one right after the other. */
static uint32_t add_edge(router *r, block_index b, uint32_t low, uint32_t high) {
    spvcfg_edge edge = {NONE, low, high, NONE};
    uint32_t e = APPEND(r->arena, &r->p->new_edges, edge);
    push(r->arena, &r->next_edge, NONE);
    if (BLOCK(r, b)->edge_count++ == 0) BLOCK(r, b)->first_edge = e;
    else BLOCK(r, b)->ending = SPVCFG_TEST;
    return e;
}

static uint32_t add_edge_for(router *r, block_index b, destinations d) {
    return add_edge(r, b, nearest(r, d), d.high);
}

static uint32_t add_port(router *r, block_index header, uint32_t limit) {
    port new = {header, limit, NONE, NONE, NONE, {NONE, 0}};
    return APPEND(r->arena, &r->ports, new);
}

static block_index block_at(const router *r, uint32_t position) {
    return r->nodes[r->node_at[position]].block;
}

/* Without a port, the destination is within the innermost construct. */
static void send(router *r, uint32_t e, destinations d, uint32_t to_port) {
    if (to_port == NONE) {
        if (nearest(r, d) != d.high) r->p->status = SPVCFG_BUG;
        EDGE(r, e)->to = block_at(r, d.high);
        return;
    }
    port *it = PORT(r, to_port);
    r->next_edge.items[e] = it->first_edge;
    it->first_edge = e;
    it->wanted = united(r, it->wanted, d);
}

static block_index close_port(router *r, uint32_t number, block_index block) {
    port *it = PORT(r, number);
    for (uint32_t e = it->first_edge; e != NONE; e = r->next_edge.items[e]) EDGE(r, e)->to = block;
    it->block = block;
    return block;
}

static block_index merge_at(router *r, uint32_t number, block_index block) {
    if (PORT(r, number)->header != NONE) BLOCK(r, PORT(r, number)->header)->merge = block;
    return close_port(r, number, block);
}

static block_index merge_at_new_block(router *r, uint32_t number, uint32_t follower) {
    block_index header = PORT(r, number)->header;
    uint32_t beside = header != NONE ? header : r->nodes[follower].block;
    return merge_at(r, number,
                    add_block(r, header != NONE ? SPVCFG_NEW_MERGE : SPVCFG_DISPATCH, beside));
}

/* So that a block can head one construct, and its branch another. */
static block_index split(router *r, block_index b, uint32_t ending) {
    uint32_t origin = is_dispatch(r->p, b) ? SPVCFG_DISPATCH : SPVCFG_SPLIT;
    uint32_t tail = add_block(r, origin, b), low = NONE, high = 0;
    spvcfg_block *head = BLOCK(r, b);
    BLOCK(r, tail)->ending = head->ending;
    BLOCK(r, tail)->first_edge = head->first_edge;
    BLOCK(r, tail)->edge_count = head->edge_count;
    for (uint32_t e = head->first_edge; e < head->first_edge + head->edge_count; e++) {
        low = least(low, EDGE(r, e)->low);
        high = most(high, EDGE(r, e)->high);
    }
    head->edge_count = 0;
    head->ending = ending;
    uint32_t e = add_edge(r, b, low, high);
    EDGE(r, e)->to = tail;
    return tail;
}

/* Scopes */

static scope enter(router *r, scope s, uint32_t kind, uint32_t own_port) {
    if (kind != CFG_CONTINUE && ++s.depth > r->p->most_depth) r->p->status = SPVCFG_TOO_DEEP;
    s.exits = cfg_exits(kind, s.exits, r->p->in->forbidden);
    s.new_exits = cfg_exits(kind, s.new_exits, r->p->forbidden_new);
    s.captured = NONE;
    if (kind == CFG_SELECTION) s.selection = own_port;
    else if (kind == CFG_LOOP || kind == CFG_CONTINUE) s.loop = own_port;
    else s.leaving_switch = own_port;
    return s;
}

static bool is_past(const router *r, uint32_t number, uint32_t position) {
    return number != NONE && position >= PORT(r, number)->limit;
}

/* The port of the widest exit that does not go too far; NONE if it is within the construct. */
static uint32_t port_for(const router *r, const scope *s, uint32_t exits, uint32_t position) {
    if (position == s->captured) return s->selection;
    if (is_past(r, s->loop, position)) {
        if (exits & CFG_MAY_BREAK) return s->loop;
    } else if (exits & CFG_MAY_CONTINUE && is_past(r, s->continuing, position)) {
        return s->continuing;
    }
    if (exits & CFG_MAY_LEAVE_SWITCH && is_past(r, s->leaving_switch, position))
        return s->leaving_switch;
    return exits & CFG_MAY_MERGE && is_past(r, s->selection, position) ? s->selection : NONE;
}

/* A switch that gets a new merge block anyway can take the input's own exits at no cost. */
static scope enter_switch(router *r, scope s, uint32_t own_port, bool is_lone, bool is_new) {
    s = enter(r, s, is_lone ? CFG_LONE_SWITCH : CFG_SWITCH, own_port);
    if (is_new) s.exits = s.new_exits;
    return s;
}

static void later(router *r, uint32_t kind, uint32_t node, uint32_t number, uint32_t role,
                  scope s) {
    task next = {kind, node, number, role, s};
    APPEND(r->arena, &r->tasks, next);
}

/* The walk */

/* Each edge takes the exit that goes farthest without passing its target, and is queued there. */
static void send_branches(router *r, uint32_t v, block_index b, const scope *s, uint32_t own_port) {
    const planner *p = r->p;
    FOR_EDGES(e, p->branches, v) {
        if (p->edges[e].target == NONE) continue;
        uint32_t position = EDGE(r, e)->low, last_edge = e;
        bool is_case = is_switch(p, v), is_direct = s->loop != NONE && p->edges[e].left != NONE
                                                        ? position == PORT(r, s->loop)->limit
                                                        : p->edges[e].target < p->size;
        uint32_t to_port =
            port_for(r, s, is_case || !is_direct ? s->new_exits : s->exits, position);
        bool is_last = e + 1 == p->branches.first[v + 1] && r->nodes[v].first_child == NONE;
        if (is_case && is_last && PORT(r, own_port)->last_source != b)
            to_port = own_port; /* or nothing would reach the merge block */
        /* A phi could not tell two edges from one block apart, and a case must be a block. */
        if (to_port != NONE &&
            (PORT(r, to_port)->last_source == b || (is_case && to_port != own_port))) {
            EDGE(r, e)->to = add_block(r, SPVCFG_ON_EDGE, b);
            last_edge = add_edge(r, EDGE(r, e)->to, position, position);
            to_port = port_for(r, s, s->new_exits, position);
        } else if (to_port != NONE) {
            PORT(r, to_port)->last_source = b;
        }
        send(r, last_edge, just(r, position), to_port);
    }
}

/* One test for each exit that some take, the farthest first. None needs a merge block. */
static void split_by_exit(router *r, block_index b, destinations rest, const scope *s) {
    struct {
        destinations wanted;
        uint32_t port;
    } groups[6];
    uint32_t count = 0, exits = s->new_exits, farthest = port_for(r, s, exits, rest.high);
    while (rest.heap != NONE && count < 6) {
        uint32_t to_port = port_for(r, s, exits, nearest(r, rest));
        destinations some = rest;
        if (to_port == farthest && to_port != NONE && s->captured == NONE) rest.heap = NONE;
        else some = take_nearest(r, &rest);
        if (count && groups[count - 1].port == to_port)
            some = united(r, groups[--count].wanted, some);
        groups[count].wanted = some;
        groups[count++].port = to_port;
    }
    if (rest.heap != NONE) r->p->status = SPVCFG_BUG;
    for (uint32_t low = count ? nearest(r, groups[0].wanted) : 0; count > 2; count--) {
        uint32_t onward = add_edge(r, b, low, groups[count - 2].wanted.high);
        send(r, add_edge_for(r, b, groups[count - 1].wanted), groups[count - 1].wanted,
             groups[count - 1].port);
        b = add_block(r, SPVCFG_NEW_MERGE, b);
        EDGE(r, onward)->to = b;
    }
    for (uint32_t i = 0; i < count; i++)
        send(r, add_edge_for(r, b, groups[i].wanted), groups[i].wanted, groups[i].port);
}

static bool needs_header(const router *r, uint32_t v, const scope *s) {
    const planner *p = r->p;
    const plan_node *node = &r->nodes[v];
    if (node->first_follower != NONE && r->nodes[node->first_follower].role == FOLLOWER)
        return true;
    if (is_switch(p, v) || node->captured != NONE) return true;
    if (degree(&p->branches, v) < 2 || p->blocks[v].is_latch) return false;
    FOR_EDGES(e, p->branches, v)
        if (port_for(r, s, s->new_exits, EDGE(r, e)->low) != NONE) return false;
    return true;
}

/* The header of a loop with two entries hands both to a test of the flag. If one is the continue
   target, that test needs no merge block, and the header can make it. */
static void visit_dispatch(router *r, uint32_t v, scope s) {
    destinations entries = {NONE, 0};
    FOR_EDGES(e, r->p->branches, v) entries = united(r, entries, just(r, EDGE(r, e)->low));
    BLOCK(r, v)->edge_count = 0;
    BLOCK(r, v)->ending = SPVCFG_JUMP;
    if (is_past(r, s.continuing, entries.high)) {
        split_by_exit(r, v, entries, &s);
        later(r, VISIT, r->nodes[v].first_follower, NONE, 0, s);
        return;
    }
    uint32_t number = add_port(r, NONE, limit_of(r->p, v));
    send(r, add_edge_for(r, v, entries), entries, number);
    later(r, FOLLOW, r->nodes[v].first_follower, number, FOLLOWER, s);
}

static void visit_block(router *r, uint32_t v, scope s) {
    const planner *p = r->p;
    const plan_node *node = &r->nodes[v];
    block_index b = v;
    uint32_t number = NONE;
    bool is_taken = is_header(p, v);
    if (node->last_follower != NONE && r->nodes[node->last_follower].role == PAST_WRAPPER) {
        if (is_taken) b = split(r, b, SPVCFG_JUMP);
        uint32_t wrapper = add_port(r, b, r->nodes[node->last_follower].position);
        later(r, FOLLOW, node->last_follower, wrapper, PAST_WRAPPER, s);
        s = enter_switch(r, s, wrapper, true, true);
        b = split(r, b, SPVCFG_WRAP);
        is_taken = false;
    }
    if (needs_header(r, v, &s)) {
        if (is_taken) b = split(r, b, SPVCFG_JUMP);
        number = add_port(r, b, limit_of(p, v));
        later(r, FOLLOW, node->first_follower, number, FOLLOWER, s);
        bool is_new = is_dispatch(p, v) || node->first_follower == NONE;
        s = is_switch(p, v) ? enter_switch(r, s, number, degree(&p->branches, v) == 1, is_new)
                            : enter(r, s, CFG_SELECTION, number);
        if (node->captured != NONE) s.captured = r->nodes[node->captured].position;
    }
    send_branches(r, v, b, &s, number);
    later(r, VISIT_INSIDE, node->first_child, NONE, 0, s);
}

static void visit(router *r, uint32_t v, scope s) {
    planner *p = r->p;
    const plan_node *node = &r->nodes[v];
    if (node->falls_into != NONE && r->nodes[node->falls_into].role == TAIL)
        BLOCK(r, node->block)->falls_into = r->nodes[node->falls_into].block;
    if (v < p->size) {
        push(r->arena, &p->layout, v);
        if (is_dispatch(p, v) && !is_switch(p, v)) visit_dispatch(r, v, s);
        else visit_block(r, v, s);
        return;
    }
    block_index header = node->block;
    uint32_t target = p->blocks[header].continue_node;
    uint32_t number = add_port(r, header, limit_of(p, v));
    later(r, FOLLOW, node->first_follower, number, FOLLOWER, s);
    s = enter(r, s, CFG_LOOP, number);
    s.continuing = target == header ? NONE : add_port(r, header, r->nodes[target].position);
    if (target == header) BLOCK(r, header)->continue_target = header;
    else later(r, CONTINUE, target, s.continuing, 0, s);
    later(r, VISIT, header, NONE, 0, s);
}

static void visit_continue(router *r, uint32_t target, uint32_t number, scope s) {
    block_index header = PORT(r, number)->header, b = r->nodes[target].block;
    if (b == header) {
        b = add_block(r, SPVCFG_NEW_CONTINUE, header);
        uint32_t position = r->nodes[target].position, e = add_edge(r, b, position, position);
        EDGE(r, e)->to = header;
    } else {
        later(r, VISIT, target, NONE, 0, enter(r, s, CFG_CONTINUE, s.loop));
    }
    BLOCK(r, header)->continue_target = close_port(r, number, b);
}

/* Whether a construct must not merge right at a loop's header. naga takes the back edge for an exit
   from that construct, which does no harm only to a selection and an unconditional back edge. */
static bool needs_forwarding(const router *r, block_index header, uint32_t v) {
    const planner *p = r->p;
    if (header == NONE || !is_loop_node(p, v)) return false;
    uint32_t loop = r->nodes[v].block;
    block_index latch = p->blocks[loop].latch;
    uint32_t count = p->in->block_count;
    const spvcfg_block *block = BLOCK(r, header);
    bool is_new = header >= count || loop >= count || block->ending == SPVCFG_WRAP;
    if (!((is_new ? p->forbidden_new : p->in->forbidden) & SPVCFG_DECLARED_HEADER)) return false;
    bool is_selection = block->continue_target == NONE && block->edge_count == 2 &&
                        (block->ending == SPVCFG_TEST || !is_switch(p, block->beside)) &&
                        block->ending != SPVCFG_PICK;
    return latch != loop && (!is_selection || (latch != NONE && degree(&p->branches, latch) > 1));
}

/* Gives the follower `v` a header that tests the flag: those that want it enter, and the rest skip
   it. If all want it, that header is a switch with only a default, so that `v` can break to the
   next. */
static scope guard_follower(router *r, uint32_t v, uint32_t number, destinations here,
                            destinations rest, scope s) {
    const plan_node *node = &r->nodes[v];
    block_index guard = merge_at_new_block(r, number, v);
    uint32_t past = add_port(r, guard, node->end);
    send(r, add_edge_for(r, guard, here), here, NONE);
    later(r, FOLLOW, node->next_sibling, past, node->role, s);
    if (rest.heap == NONE) {
        BLOCK(r, guard)->ending = SPVCFG_WRAP;
        return enter_switch(r, s, past, true, true);
    }
    send(r, add_edge_for(r, guard, rest), rest, past);
    return enter(r, s, CFG_SELECTION, past);
}

/* Closes the construct whose port is `number`, and goes on with its follower `v`, if that has the
   role. The edges at the port want `v` ("here"), or places beyond it ("rest"). There are three
   shapes:

     1. all want v        2. the rest can take exits     3. the rest must skip v

        construct              construct                      construct
            |                      |                              |
            v                    test ---> break                guard ----+
                                   |                              |       |
                                   v                              v       |
                                                                  |       |
                                                          next follower <-+   */
static void follow(router *r, uint32_t v, uint32_t number, uint32_t role, scope s) {
    destinations rest = PORT(r, number)->wanted;
    if (v == NONE || r->nodes[v].role != role) { /* no follower is left, so all take exits */
        split_by_exit(r, merge_at_new_block(r, number, NONE), rest, &s);
        return;
    }
    uint32_t next = r->nodes[v].next_sibling;
    bool is_last = next == NONE || r->nodes[next].role != role;
    bool is_wanted = nearest(r, rest) == r->nodes[v].position;
    /* A follower that no edge wants is left out, unless it can be the unreachable merge block. */
    if (!is_wanted && (rest.heap != NONE || !is_last)) {
        later(r, FOLLOW, next, number, role, s);
        return;
    }
    destinations here = is_wanted ? take_nearest(r, &rest) : rest;
    if (is_last && rest.heap == NONE) { /* 1 */
        if (is_wanted && needs_forwarding(r, PORT(r, number)->header, v))
            send(r, add_edge_for(r, merge_at_new_block(r, number, v), here), here, NONE);
        else merge_at(r, number, r->nodes[v].block);
    } else if (is_last && port_for(r, &s, s.new_exits, nearest(r, rest)) != NONE) { /* 2 */
        split_by_exit(r, merge_at_new_block(r, number, v), united(r, here, rest), &s);
    } else { /* 3 */
        s = guard_follower(r, v, number, here, rest, s);
    }
    later(r, VISIT, v, NONE, 0, s);
}

static void copy_input(router *r) {
    planner *p = r->p;
    for (block_index b = 0; b < p->size; b++) {
        bool is_input = !is_dispatch(p, b), is_live = r->nodes[b].position != NONE;
        spvcfg_block block = {is_input ? SPVCFG_INPUT : SPVCFG_DISPATCH,
                              is_input ? SPVCFG_OWN : SPVCFG_PICK,
                              place_of(p, b),
                              NONE,
                              NONE,
                              p->branches.first[b],
                              degree(&p->branches, b),
                              NONE};
        APPEND(r->arena, &p->new_blocks, block);
        FOR_EDGES(e, p->branches, b) {
            uint32_t goal = is_input ? p->in->targets[e] : p->branches.to[e];
            uint32_t target = is_live ? p->edges[e].target : NONE;
            bool is_moved = is_live && goal != p->branches.to[e];
            if (is_moved && target == NONE) target = entry_node(p, p->branches.to[e]);
            uint32_t position = target == NONE ? 0 : r->nodes[target].position;
            spvcfg_edge edge = {is_moved ? p->branches.to[e] : goal, position, position,
                                is_moved ? r->nodes[entry_node(p, goal)].position : NONE};
            APPEND(r->arena, &p->new_edges, edge);
            push(r->arena, &r->next_edge, NONE);
        }
    }
}

bool cfg_route_edges(planner *p) {
    router r = {.p = p,
                .arena = p->arena,
                .nodes = p->nodes,
                .node_at = NEW(p->arena, uint32_t, p->ranked_count)};
    if (!r.node_at) return false;
    for (uint32_t i = 0; i < p->ranked_count; i++)
        r.node_at[p->nodes[p->ranked[i]].position] = p->ranked[i];
    copy_input(&r);
    later(&r, VISIT, 0, NONE, 0, (scope){0, 0, 0, NONE, NONE, NONE, NONE, NONE});
    while (r.tasks.count && !p->status && !p->arena->has_failed) {
        r.tasks.count -= (uint32_t)(sizeof(task) / sizeof(uint32_t));
        task t = ROWS(task, r.tasks)[ROW_COUNT(task, r.tasks)];
        if (!make_room(&r, t.node < p->size ? degree(&p->branches, t.node) : 0)) break;
        if (t.kind == VISIT_INSIDE && t.node != NONE && p->nodes[t.node].role < FOLLOWER) {
            later(&r, VISIT_INSIDE, p->nodes[t.node].next_sibling, NONE, 0, t.scope);
            t.kind = VISIT;
        }
        if (t.kind == VISIT) visit(&r, t.node, t.scope);
        if (t.kind == CONTINUE) visit_continue(&r, t.node, t.port, t.scope);
        if (t.kind == FOLLOW) follow(&r, t.node, t.port, t.role, t.scope);
    }
    return !p->status && !p->arena->has_failed;
}
