/* The rules for control flow: which invocations get to a block together.

   Invocations that diverge at a branch reconverge at the end of the region that they do not leave.
   The six kinds of exit are ordered by how far they jump, from a construct's own merge to a kill.
   So whether an exit is taken by only some invocations depends on the branches that lead to it, and
   on the earlier exits of lesser kinds, whose invocations will carry on without having taken it:

       loop { if (a) continue;  if (b) break;  if (c) continue; }

   Here the break is divergent if a or b varies. If only c does, all are together in every
   iteration.

   Kernels have no regions. There a block depends on the branches that decide whether it runs
   (Ferrante, Ottenstein and Warren, 1987), and a join on all that decide about its parents. */
#include "uniformity/regions.h"

static void on_branch(analysis *u, uint32_t to, block_index b) {
    cfg_depend(u, to, cfg_branch_of(u, b), AS_IT_IS);
}

static void on_escapes(analysis *u, uint32_t to, uint32_t region, uint32_t kinds) {
    kinds &= u->flow->kinds[region];
    for (uint32_t kind = 0; kinds >> kind; kind++)
        if (kinds >> kind & 1) depend_on(u, to, ESCAPE, region, kind);
}

static uint32_t below(uint32_t kind) { return (1u << kind) - 1; }

/* Depends on whatever makes the flow divergent, within its region, at a block's start. */
static void on_start(analysis *u, uint32_t to, block_index b, uint32_t kind) {
    if (!heads_loop(u->m, b)) depend_on(u, to, DIVERGED, b, kind);
    else if (repeats(u->m, b)) depend_on(u, to, DIVERGED_IN_LOOP, b, kind);
}

static void on_calls(analysis *u, uint32_t to, block_index b, uint32_t kind) {
    uint32_t killers = kind == ANY_KIND ? killers_before(u, b, u->m->blocks[b].end) : 0;
    if (killers) depend_on(u, to, KILLED, killers, 0);
}

/* As on_start, but for the enclosing region, just before the header's construct is entered. */
static void on_entering(analysis *u, uint32_t to, block_index header, uint32_t kind) {
    depend_on(u, to, DIVERGED, header, kind);
    if (!heads_loop(u->m, header)) on_calls(u, to, header, kind);
}

static void on_edge(analysis *u, uint32_t to, uint32_t parent, block_index b, uint32_t kind) {
    const cfg_module *m = u->m;
    if (is_header(m, parent) && !heads_loop(m, parent)) {
        on_branch(u, to, parent);
        return;
    }
    on_start(u, to, parent, kind);
    on_calls(u, to, parent, kind);
    FOR_NEIGHBOURS(other, m->successors, parent) {
        uint32_t taken = kind_of_edge(m, parent, other);
        if (other != b && (taken < kind || taken == CFG_NO_EXIT)) on_branch(u, to, parent);
        if (degree(&m->successors, parent) > 2) break; /* an OpSwitch with no merge is invalid */
    }
}

static void expand_diverged(analysis *u, uint32_t n, block_index b, uint32_t kind) {
    const cfg_module *m = u->m;
    uint32_t above = m->structural_dominators[b].parent;
    if (above == NONE) return;
    if (m->nodes[above].merge == b) {
        on_entering(u, n, above, kind);
        on_escapes(u, n, above, escaping_kinds(u, above) & below(kind));
    } else if (m->nodes[above].continue_target == b) {
        depend_on(u, n, DIVERGED_IN_LOOP, above, kind);
    } else {
        FOR_NEIGHBOURS(parent, m->predecessors, b)
            if (can_run(u, parent) && !is_back(m, parent, b)) on_edge(u, n, parent, b, kind);
    }
}

static void on_kills(analysis *u, uint32_t to, word_offset call) {
    cfg_depend_on_callee(u, to, cfg_node_for(u, KILLS, callee_of(u->m, call), 0, 0), call);
}

static void expand_exit(analysis *u, uint32_t n, exit_row exit, uint32_t kind) {
    block_index b = exit.block;
    if (exit.is_region) {
        depend_on(u, n, DIVERGED, b, kind);
        depend_on(u, n, ESCAPE, b, kind);
        return;
    }
    if (exit.call || !is_header(u->m, b) || heads_loop(u->m, b)) on_start(u, n, b, kind);
    if (exit.call) on_kills(u, n, exit.call);
    else on_branch(u, n, b);
}

static void expand_join(analysis *u, uint32_t n, block_index b) {
    const cfg_module *m = u->m;
    uint32_t above = m->structural_dominators[b].parent;
    if (above != NONE && m->nodes[above].merge == b) {
        if (!heads_loop(m, above)) on_branch(u, n, above);
        on_escapes(u, n, above, 1u << merge_kind(m, above));
    } else if (above != NONE && m->nodes[above].continue_target == b) {
        on_escapes(u, n, above, 1u << CFG_LOOP_CONTINUE);
    } else { /* they reconverge only later, but with the values that they get here */
        depend_on(u, n, DIVERGED, b, ANY_KIND);
    }
}

/* For the entry block, the question goes to the callers. */
static void on_dominator(analysis *u, uint32_t n, node_kind kind, block_index b) {
    uint32_t above = u->m->structural_dominators[b].parent;
    if (above != NONE) depend_on(u, n, kind, above, 0);
    else cfg_depend_on_callers(u, n, u->m->blocks[b].function);
}

/* A path out of a loop starts at a block that cannot reach the next iteration, under one that can.
 */
static void expand_leaving(analysis *u, uint32_t n, block_index b) {
    const cfg_module *m = u->m;
    uint32_t above = m->structural_dominators[b].parent, loop = loop_around(m, b);
    on_dominator(u, n, LEAVING, b);
    if (loop == NONE || above == NONE || u->flow->reaches_latch[b] || !repeats(m, loop)) return;
    if (above == loop || u->flow->reaches_latch[above]) depend_on(u, n, DECIDED, b, 0);
}

static void expand_fallen(analysis *u, uint32_t n, block_index b) {
    const cfg_module *m = u->m;
    uint32_t above = m->structural_dominators[b].parent, parents = 0;
    on_dominator(u, n, FALLEN, b);
    if (above == NONE || !(m->nodes[b].roles & CFG_SWITCH_TARGET) || m->nodes[above].merge == b ||
        opcode_at(m, m->blocks[above].terminator) != OpSwitch)
        return;
    FOR_NEIGHBOURS(parent, m->predecessors, b)
        parents += can_run(u, parent) && !is_back(m, parent, b);
    if (parents > 1) on_branch(u, n, above);
}

static void on_parents(analysis *u, uint32_t to, block_index b) {
    FOR_NEIGHBOURS(parent, u->m->predecessors, b) {
        if (!can_run(u, parent)) continue;
        depend_on(u, to, FLOW, parent, 0);
        on_branch(u, to, parent);
    }
}

/* An invocation that can go round a loop without passing a block may get there in a later iteration
   than the others, even if all paths lead there in the end. */
static void on_skipping_iterations(analysis *u, uint32_t n, block_index b) {
    const cfg_module *m = u->m;
    for (block_index header = u->flow->loops[b].parent; header != NONE;
         header = u->flow->loops[header].parent)
        FOR_NEIGHBOURS(latch, m->predecessors, header) {
            u->work.spent++;
            if (!can_run(u, latch) || !is_ancestor(u->flow->loops, header, latch) ||
                is_ancestor(m->dominators, b, latch))
                continue;
            depend_on(u, n, FLOW, latch, 0);
            on_branch(u, n, latch);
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
    on_skipping_iterations(u, n, key.a);
    FOR_FRONTIER(i, &f->deciders, key.a) {
        depend_on(u, n, FLOW, frontier_block(&f->deciders, i), 0);
        on_branch(u, n, frontier_block(&f->deciders, i));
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
        depend_on(u, n, DIVERGED, a, CFG_LOOP_BREAK);
        region = region_around(m, a);
        if (region < m->block_count && !heads_loop(m, region)) depend_on(u, n, DECIDED, region, 0);
        break;
    case DIVERGED: expand_diverged(u, n, a, key.part); break;
    case DIVERGED_IN_LOOP: on_escapes(u, n, a, below(key.part) & ~below(CFG_LOOP_BREAK)); break;
    case LEFT_UNEVENLY: on_escapes(u, n, a, 1u << CFG_LOOP_BREAK); break;
    case KILLS: on_escapes(u, n, function_region(m, a), 1u << CFG_KILL); break;
    case EXIT: expand_exit(u, n, ROWS(exit_row, f->exits)[a], key.part); break;
    case JOIN: expand_join(u, n, a); break;
    case LEAVING: expand_leaving(u, n, a); break;
    default: expand_fallen(u, n, a);
    }
}

void cfg_expand_flow(analysis *u, uint32_t n, node key) {
    if (key.kind == BRANCH)
        cfg_use(u, n, branch_condition(u->m, u->m->blocks[key.a].terminator), EVERY_LEAF, key.a,
                AS_IT_IS);
    else if (u->is_shader) expand_in_regions(u, n, key);
    else expand_without_regions(u, n, key);
}

void cfg_pass_flow(analysis *u, uint32_t to, node input, word_offset call, block_index block) {
    if (input.kind == ENTERED) cfg_depend(u, to, cfg_flow_at(u, block, call), AS_IT_IS);
    else depend_on(u, to, (node_kind)input.kind, block, 0);
}

/* Whether they return from different places, or in different iterations. */
void cfg_depend_on_returns(analysis *u, uint32_t to, uint32_t function) {
    if (u->is_shader) on_escapes(u, to, function_region(u->m, function), 1u << CFG_RETURN);
    else
        FOR_NEIGHBOURS(b, u->returns, function) depend_on(u, to, FLOW, b, 0);
}
