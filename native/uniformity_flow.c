/* The rules for control flow: which invocations get to a block together.

   Invocations that a branch parts meet again at the end of the region that they do not leave. There
   are only six kinds of exit, and a kind's target never lies beyond that of a greater kind. So
   whether an exit is taken by only some invocations depends on the branches on the way to it, and
   on the earlier exits of lesser kinds, whose invocations will carry on without having taken it:

       loop { if (a) continue;  if (b) break;  if (c) continue; }

   Here the break parts them if a or b varies. If only c does, all are together in every round.

   Kernels have no regions. There a block depends on the branches that decide whether it runs
   (Ferrante, Ottenstein and Warren, 1987), and a join on all that decide about its parents. */
#include "uniformity.h"

enum { ANY_KIND = CFG_KILL + 1, NO_EXIT = ANY_KIND, MOST_LOOPS_LEFT = 16 };

/* A terminator, a call, or a whole inner region, by which invocations may leave a region. */
typedef struct { uint32_t block, call, is_region, kinds, next; } exit_row;

struct cfg_flow {
    cfg_list exits;
    uint32_t *first_exit; /* by region */
    uint8_t *kinds;       /* by region: a bit for each kind of exit in it */
    bool *goes_round;     /* by block: it can reach the next round of its loop */
    cfg_list killers;     /* the calls that may kill, in order */
    frontiers deciders;   /* without regions: the forks that decide about a block */
    cfg_tree_node *post_dominators;
};

static uint32_t function_region(const cfg_module *m, uint32_t f) { return m->block_count + f; }

static uint32_t header_of(const cfg_module *m, uint32_t construct) {
    return construct == NONE ? NONE : m->constructs[construct].header;
}

static bool is_header(const cfg_module *m, uint32_t b) { return m->nodes[b].heads != NONE; }
static bool heads_loop(const cfg_module *m, uint32_t b) {
    return is_header(m, b) && is_loop_header(m, b);
}

/* The region in which invocations arrive at a block. */
static uint32_t region_around(const cfg_module *m, uint32_t b) {
    const cfg_node *n = &m->nodes[b];
    uint32_t h = header_of(m, is_header(m, b) ? m->construct_tree[n->heads].parent : n->innermost);
    return h == NONE ? function_region(m, m->blocks[b].function) : h;
}

/* The region in which its instructions run: a loop includes its header, and a selection does not.
 */
static uint32_t region_of(const cfg_module *m, uint32_t b) {
    return heads_loop(m, b) ? b : region_around(m, b);
}

static uint32_t loop_around(const cfg_module *m, uint32_t b) {
    uint32_t region = region_around(m, b);
    if (region >= m->block_count) return NONE;
    if (heads_loop(m, region)) return region;
    return is_header(m, region) ? header_of(m, m->constructs[m->nodes[region].heads].loop) : NONE;
}

static uint32_t loop_of(const cfg_module *m, uint32_t b) {
    return heads_loop(m, b) ? b : loop_around(m, b);
}

/* `do { } while (false)` is only something to break out of. */
static bool repeats(const cfg_module *m, uint32_t header) {
    uint32_t latch = m->nodes[header].latch;
    if (latch == NONE || !in_tree(m->dominators, latch)) return false;
    uint32_t at = m->blocks[latch].terminator, label = m->words[m->blocks[header].start + 1];
    if (opcode_at(m, at) != OpBranchConditional) return true;
    uint32_t condition = opcode_of(m, m->words[at + 1]);
    if (condition == OpConstantTrue) return m->words[at + 2] == label;
    return (condition != OpConstantFalse && condition != OpConstantNull) ||
           m->words[at + 3] == label;
}

static uint32_t merge_kind(const cfg_module *m, uint32_t header) {
    if (is_loop_header(m, header)) return CFG_LOOP_BREAK;
    return opcode_at(m, m->blocks[header].terminator) == OpSwitch ? CFG_SWITCH_BREAK
                                                                  : CFG_OWN_MERGE;
}

static bool is_back(const cfg_module *m, uint32_t from, uint32_t to) {
    return is_ancestor(m->structural_dominators, to, from);
}

static uint32_t kind_of_edge(const cfg_module *m, uint32_t from, uint32_t to) {
    uint32_t header = m->structural_dominators[to].parent;
    if (header == NONE || !m->nodes[to].roles || is_back(m, from, to)) return NO_EXIT;
    if (m->nodes[header].merge == to) return merge_kind(m, header);
    return m->nodes[header].continue_target == to ? CFG_LOOP_CONTINUE : NO_EXIT;
}

static void add_exit(analysis *u, uint32_t region, exit_row row) {
    cfg_flow *f = u->flow;
    row.next = f->first_exit[region];
    uint32_t number = APPEND(u->m, &f->exits, row);
    if (number != NONE) f->first_exit[region] = number;
    f->kinds[region] |= (uint8_t)row.kinds;
}

/* The kinds of exit that go beyond a region's merge block. */
static uint32_t escaping_kinds(const analysis *u, uint32_t header) {
    uint32_t own = merge_kind(u->m, header);
    return u->flow->kinds[header] & ~((2u << own) - 1);
}

static void list_exits_of(analysis *u, uint32_t b) {
    const cfg_module *m = u->m;
    uint32_t opcode = opcode_at(m, m->blocks[b].terminator), kinds = 0, targets = 0;
    bool goes_round = false;
    EACH_EDGE(to, m->successors, b) {
        uint32_t kind = kind_of_edge(m, b, to);
        kinds |= kind == NO_EXIT ? 0 : 1u << kind;
        goes_round |= kind == CFG_LOOP_CONTINUE || is_back(m, b, to) ||
                      (kind != CFG_LOOP_BREAK && u->flow->goes_round[to]);
        targets++;
    }
    if (opcode == OpReturn || opcode == OpReturnValue) kinds = 1u << CFG_RETURN;
    else if (!targets && opcode != OpUnreachable) kinds = 1u << CFG_KILL;
    if (targets < 2 && is_accepted(u, b)) kinds = 0;
    if (targets < 2 || is_header(m, b)) kinds &= ~(1u << CFG_OWN_MERGE); /* it parts nobody new */
    if (targets > 1 && !kinds && (!is_header(m, b) || heads_loop(m, b)))
        kinds = 1u << CFG_OWN_MERGE;
    if (kinds)
        add_exit(u, is_header(m, b) ? b : region_around(m, b), (exit_row){b, 0, 0, kinds, 0});
    if (heads_loop(m, b)) {
        uint32_t merge = m->nodes[b].merge;
        goes_round = can_run(u, merge) && u->flow->goes_round[merge];
    }
    u->flow->goes_round[b] = goes_round;
}

static bool may_kill(const analysis *u, uint32_t function) {
    return function != NONE && u->flow->kinds[function_region(u->m, function)] >> CFG_KILL & 1;
}

static uint32_t calls_before(const cfg_list *calls, uint32_t at) {
    uint32_t low = 0, high = calls->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (calls->items[middle] < at) low = middle + 1;
        else high = middle;
    }
    return low;
}

/* Callees first, and in each function inner regions before the outer. */
static void list_exits(analysis *u, uint32_t function) {
    const cfg_module *m = u->m;
    const cfg_function *f = &m->functions[function];
    const cfg_list *calls = &m->indexes[CFG_CALLS];
    for (uint32_t i = calls_before(calls, f->start); i < calls->count; i++) {
        uint32_t call = calls->items[i], b = block_of_call(m, call);
        if (call >= f->end) break;
        if (can_run(u, b) && may_kill(u, callee_of(m, call)))
            add_exit(u, region_of(m, b), (exit_row){b, call, 0, 1u << CFG_KILL, 0});
    }
    uint32_t first = m->nodes[f->first_block].rank, end = first;
    while (end < m->own->ranked_count && m->blocks[m->own->ranked[end]].function == function) end++;
    for (uint32_t rank = end; rank-- > first;) {
        uint32_t b = m->own->ranked[rank];
        if (!in_tree(m->dominators, b)) continue;
        list_exits_of(u, b);
        if (is_header(m, b) && escaping_kinds(u, b))
            add_exit(u, region_around(m, b), (exit_row){b, 0, true, escaping_kinds(u, b), 0});
    }
}

/* For each block, the joins at which its dominance ends (Cooper, Harvey and Kennedy, 2001). */
bool cfg_find_frontiers(analysis *u, frontiers *f, const cfg_graph *parents,
                        const cfg_tree_node *tree) {
    cfg_module *m = u->m;
    if (!(f->first = NEW_NONES(m, uint32_t, m->block_count))) return false;
    for (uint32_t join = 0; join < m->block_count && !has_failed(u); join++) {
        if (degree(parents, join) < 2 || !can_run(u, join)) continue;
        EACH_EDGE(parent, *parents, join) {
            uint32_t b = in_tree(tree, parent) ? parent : NONE;
            for (; b != NONE && b != tree[join].parent; b = tree[b].parent, u->work++) {
                if (f->first[b] != NONE && f->links.items[2 * f->first[b]] == join) break;
                uint32_t link[2] = {join, f->first[b]};
                if ((f->first[b] = APPEND(m, &f->links, link)) == NONE) return false;
            }
        }
    }
    return !has_failed(u);
}

bool cfg_prepare_flow(analysis *u) {
    cfg_module *m = u->m;
    cfg_flow *f = u->flow = NEW_ZEROS(m, cfg_flow, 1);
    if (!f) return false;
    if (!u->is_shader) {
        f->post_dominators = cfg_post_dominator_tree(m, &m->successors, &m->predecessors, NULL);
        if (!f->post_dominators) return false;
        return u->is_coarse ||
               cfg_find_frontiers(u, &f->deciders, &m->successors, f->post_dominators);
    }
    size_t regions = (size_t)m->block_count + m->function_count;
    f->first_exit = NEW_NONES(m, uint32_t, regions);
    f->kinds = NEW_ZEROS(m, uint8_t, regions);
    f->goes_round = NEW_ZEROS(m, bool, m->block_count);
    for (uint32_t i = 0; i < u->order_count && !m->status; i++) list_exits(u, u->order[i]);
    const cfg_list *calls = &m->indexes[CFG_CALLS];
    for (uint32_t i = 0; i < calls->count && !m->status; i++)
        if (can_run(u, block_of_call(m, calls->items[i])) &&
            may_kill(u, callee_of(m, calls->items[i])))
            push(m, &f->killers, calls->items[i]);
    return !m->status;
}

/* How many calls that may kill precede an offset, if the last of them is in this block; else 0. */
static uint32_t killers_before(const analysis *u, uint32_t b, uint32_t at) {
    const cfg_list *killers = &u->flow->killers;
    uint32_t count = calls_before(killers, at);
    return count && killers->items[count - 1] > u->m->blocks[b].start ? count : 0;
}

uint32_t cfg_flow_at(analysis *u, uint32_t block, uint32_t at) {
    return cfg_node_for(u, FLOW, block, killers_before(u, block, at), 0);
}

uint32_t cfg_branch_of(analysis *u, uint32_t block) {
    bool is_fork = degree(&u->m->successors, block) > 1;
    return is_fork && !is_accepted(u, block) ? cfg_node_for(u, BRANCH, block, 0, 0) : 0;
}

uint32_t cfg_rounds_of(analysis *u, uint32_t header) {
    bool is_loop = u->is_shader && heads_loop(u->m, header) && repeats(u->m, header);
    return is_loop ? cfg_node_for(u, ROUND, header, 0, ANY_KIND) : 0;
}

static void on_branch(analysis *u, uint32_t to, uint32_t b) {
    cfg_depend(u, to, cfg_branch_of(u, b), AS_IT_IS);
}

static void on_escapes(analysis *u, uint32_t to, uint32_t region, uint32_t kinds) {
    kinds &= u->flow->kinds[region];
    for (uint32_t kind = 0; kinds >> kind; kind++)
        if (kinds >> kind & 1) depend_on(u, to, ESCAPE, region, kind);
}

static uint32_t below(uint32_t kind) { return (1u << kind) - 1; }

/* What has parted the invocations of its region at a block's start. */
static void on_start(analysis *u, uint32_t to, uint32_t b, uint32_t kind) {
    if (!heads_loop(u->m, b)) depend_on(u, to, APART, b, kind);
    else if (repeats(u->m, b)) depend_on(u, to, ROUND, b, kind);
}

static void on_calls(analysis *u, uint32_t to, uint32_t b, uint32_t kind) {
    uint32_t killers = kind == ANY_KIND ? killers_before(u, b, u->m->blocks[b].end) : 0;
    if (killers) depend_on(u, to, KILLED, killers, 0);
}

/* What has parted those of the region around it, when they enter a header's own region. */
static void on_entering(analysis *u, uint32_t to, uint32_t header, uint32_t kind) {
    depend_on(u, to, APART, header, kind);
    if (!heads_loop(u->m, header)) on_calls(u, to, header, kind);
}

static void on_edge(analysis *u, uint32_t to, uint32_t parent, uint32_t b, uint32_t kind) {
    const cfg_module *m = u->m;
    if (is_header(m, parent) && !heads_loop(m, parent)) {
        on_branch(u, to, parent);
        return;
    }
    on_start(u, to, parent, kind);
    on_calls(u, to, parent, kind);
    EACH_EDGE(other, m->successors, parent) {
        uint32_t way = kind_of_edge(m, parent, other);
        if (other != b && (way < kind || way == NO_EXIT)) on_branch(u, to, parent);
        if (degree(&m->successors, parent) > 2) break; /* an OpSwitch with no merge is invalid */
    }
}

static void expand_apart(analysis *u, uint32_t n, uint32_t b, uint32_t kind) {
    const cfg_module *m = u->m;
    uint32_t above = m->structural_dominators[b].parent;
    if (above == NONE) return;
    if (m->nodes[above].merge == b) {
        on_entering(u, n, above, kind);
        on_escapes(u, n, above, escaping_kinds(u, above) & below(kind));
    } else if (m->nodes[above].continue_target == b) {
        depend_on(u, n, ROUND, above, kind);
    } else {
        EACH_EDGE(parent, m->predecessors, b)
            if (can_run(u, parent) && !is_back(m, parent, b)) on_edge(u, n, parent, b, kind);
    }
}

static void on_kills(analysis *u, uint32_t to, uint32_t call) {
    cfg_depend_on_callee(u, to, cfg_node_for(u, KILLS, callee_of(u->m, call), 0, 0), call);
}

static void expand_exit(analysis *u, uint32_t n, exit_row exit, uint32_t kind) {
    uint32_t b = exit.block;
    if (exit.is_region) {
        depend_on(u, n, APART, b, kind);
        depend_on(u, n, ESCAPE, b, kind);
        return;
    }
    if (exit.call || !is_header(u->m, b) || heads_loop(u->m, b)) on_start(u, n, b, kind);
    if (exit.call) on_kills(u, n, exit.call);
    else on_branch(u, n, b);
}

static void expand_join(analysis *u, uint32_t n, uint32_t b) {
    const cfg_module *m = u->m;
    uint32_t above = m->structural_dominators[b].parent;
    if (above != NONE && m->nodes[above].merge == b) {
        if (!heads_loop(m, above)) on_branch(u, n, above);
        on_escapes(u, n, above, 1u << merge_kind(m, above));
    } else if (above != NONE && m->nodes[above].continue_target == b) {
        on_escapes(u, n, above, 1u << CFG_LOOP_CONTINUE);
    } else { /* they stay apart here, but will meet with what they have now */
        depend_on(u, n, APART, b, ANY_KIND);
    }
}

/* For the entry block, the question goes to the callers. */
static void on_dominator(analysis *u, uint32_t n, node_kind kind, uint32_t b) {
    uint32_t above = u->m->structural_dominators[b].parent;
    if (above != NONE) depend_on(u, n, kind, above, 0);
    else cfg_depend_on_callers(u, n, u->m->blocks[b].function);
}

/* A way out starts at a block that cannot reach the next round, under one that can. */
static void expand_leaving(analysis *u, uint32_t n, uint32_t b) {
    const cfg_module *m = u->m;
    uint32_t above = m->structural_dominators[b].parent, loop = loop_around(m, b);
    on_dominator(u, n, LEAVING, b);
    if (loop == NONE || above == NONE || u->flow->goes_round[b] || !repeats(m, loop)) return;
    if (above == loop || u->flow->goes_round[above]) depend_on(u, n, DECIDED, b, 0);
}

static void expand_fallen(analysis *u, uint32_t n, uint32_t b) {
    const cfg_module *m = u->m;
    uint32_t above = m->structural_dominators[b].parent, parents = 0;
    on_dominator(u, n, FALLEN, b);
    if (above == NONE || !(m->nodes[b].roles & CFG_SWITCH_TARGET) || m->nodes[above].merge == b ||
        opcode_at(m, m->blocks[above].terminator) != OpSwitch)
        return;
    EACH_EDGE(parent, m->predecessors, b) parents += can_run(u, parent) && !is_back(m, parent, b);
    if (parents > 1) on_branch(u, n, above);
}

static void on_parents(analysis *u, uint32_t to, uint32_t b) {
    EACH_EDGE(parent, u->m->predecessors, b) {
        if (!can_run(u, parent)) continue;
        depend_on(u, to, FLOW, parent, 0);
        on_branch(u, to, parent);
    }
}

static void expand_without_regions(analysis *u, uint32_t n, node key) {
    const cfg_module *m = u->m;
    const cfg_flow *f = u->flow;
    if (key.kind == JOIN) on_parents(u, n, key.a);
    if (key.kind == ENTERED) cfg_depend_on_callers(u, n, key.a - m->block_count);
    if (key.kind != FLOW) return;
    depend_on(u, n, ENTERED, function_region(m, m->blocks[key.a].function), 0);
    if (u->is_coarse) {
        on_parents(u, n, key.a);
        return;
    }
    for (uint32_t i = f->deciders.first[key.a]; i != NONE; i = f->deciders.links.items[2 * i + 1]) {
        depend_on(u, n, FLOW, f->deciders.links.items[2 * i], 0);
        on_branch(u, n, f->deciders.links.items[2 * i]);
    }
}

static void expand_in_regions(analysis *u, uint32_t n, node key) {
    const cfg_module *m = u->m;
    const cfg_flow *f = u->flow;
    uint32_t a = key.a, region;
    switch (key.kind) {
    case FLOW:
        if (key.b) depend_on(u, n, KILLED, key.b, 0);
        depend_on(u, n, ENTERED, region_of(m, a), 0);
        on_start(u, n, a, ANY_KIND);
        break;
    case ENTERED:
        if (a >= m->block_count) {
            cfg_depend_on_callers(u, n, a - m->block_count);
            break;
        }
        depend_on(u, n, ENTERED, region_around(m, a), 0);
        on_entering(u, n, a, ANY_KIND);
        break;
    case ESCAPE:
        for (uint32_t i = f->first_exit[a]; i != NONE; i = ROWS(exit_row, f->exits)[i].next)
            if (ROWS(exit_row, f->exits)[i].kinds >> key.part & 1)
                depend_on(u, n, EXIT, i, key.part);
        break;
    case KILLED:
        on_kills(u, n, f->killers.items[a - 1]);
        if (killers_before(u, block_of_call(m, f->killers.items[a - 1]), f->killers.items[a - 1]))
            depend_on(u, n, KILLED, a - 1, 0);
        break;
    case DECIDED:
        depend_on(u, n, APART, a, CFG_LOOP_BREAK);
        region = region_around(m, a);
        if (region < m->block_count && !heads_loop(m, region)) depend_on(u, n, DECIDED, region, 0);
        break;
    case APART: expand_apart(u, n, a, key.part); break;
    case ROUND: on_escapes(u, n, a, below(key.part) & ~below(CFG_LOOP_BREAK)); break;
    case ROUNDS: on_escapes(u, n, a, 1u << CFG_LOOP_BREAK); break;
    case KILLS: on_escapes(u, n, function_region(m, a), 1u << CFG_KILL); break;
    case EXIT: expand_exit(u, n, ROWS(exit_row, f->exits)[a], key.part); break;
    case JOIN: expand_join(u, n, a); break;
    case LEAVING: expand_leaving(u, n, a); break;
    default: expand_fallen(u, n, a);
    }
}

void cfg_expand_flow(analysis *u, uint32_t n, node key) {
    if (key.kind == BRANCH)
        cfg_use(u, n, word_at(u->m, u->m->blocks[key.a].terminator, 1), EVERY_LEAF, key.a,
                AS_IT_IS);
    else if (u->is_shader) expand_in_regions(u, n, key);
    else expand_without_regions(u, n, key);
}

void cfg_pass_flow(analysis *u, uint32_t to, node input, uint32_t call, uint32_t block) {
    if (input.kind == ENTERED) cfg_depend(u, to, cfg_flow_at(u, block, call), AS_IT_IS);
    else depend_on(u, to, (node_kind)input.kind, block, 0);
}

/* Those that come back to a loop's header never run it together with those that enter. */
bool cfg_meets_at(const analysis *u, uint32_t parent, uint32_t block) {
    return !is_ancestor(u->m->dominators, block, parent);
}

static bool is_in_loop(const cfg_module *m, uint32_t header, uint32_t b) {
    const cfg_tree_node *tree = m->structural_dominators;
    return is_ancestor(tree, header, b) && !is_ancestor(tree, m->nodes[header].merge, b);
}

/* Whether a loop holds both, so that `block` may see what `home` computed in any round. */
bool cfg_may_repeat(const analysis *u, uint32_t home, uint32_t block) {
    if (!can_run(u, home) || !u->is_shader) return home != NONE;
    uint32_t loop = loop_of(u->m, home);
    for (uint32_t left = 0; left < MOST_LOOPS_LEFT; left++, loop = loop_around(u->m, loop)) {
        if (loop == NONE || !is_header(u->m, loop)) return false;
        if (is_in_loop(u->m, loop, block) && repeats(u->m, loop)) return true;
    }
    return true;
}

/* What `home` computed last differs in `block`, if they left a loop between in different rounds. */
void cfg_depend_on_rounds(analysis *u, uint32_t to, uint32_t home, uint32_t block, uint32_t how) {
    const cfg_module *m = u->m;
    if (home == block || !can_run(u, home)) return;
    uint32_t loop = u->is_shader ? loop_of(m, home) : home;
    for (uint32_t left = 0; u->is_shader && left < MOST_LOOPS_LEFT; left++) {
        if (loop == NONE || !is_header(m, loop)) return;
        if (is_in_loop(m, loop, block)) return;
        if (repeats(m, loop)) cfg_depend(u, to, cfg_node_for(u, ROUNDS, loop, 0, 0), how);
        loop = loop_around(m, loop);
    }
    cfg_depend(u, to, cfg_flow_at(u, home, 0), how); /* which includes all that */
}

/* Whether they return from different places, or in different rounds. */
void cfg_depend_on_returns(analysis *u, uint32_t to, uint32_t function) {
    if (u->is_shader) on_escapes(u, to, function_region(u->m, function), 1u << CFG_RETURN);
    else EACH_EDGE(b, u->returns, function) depend_on(u, to, FLOW, b, 0);
}

/* For a whole region, the first exit of the kind in it. */
uint32_t cfg_exit_offset(const analysis *u, node exit) {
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
