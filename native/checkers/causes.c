/* Follows undefined values forward. Where paths join, a value stays undefined only if that can be
   pinned on one branch outcome:

            F                 x is written in B alone.
          /   \               At J it is undefined whenever F goes to C,
         B     C              and a use is certain if every path from C gets to it.
          \   /
            J

   These are the two levels of clang's -Wuninitialized and -Wsometimes-uninitialized. At first a
   back edge counts for nothing, so a sum that starts from nothing stays undefined. Further passes
   take that back for the values that a loop writes. */
#include "checkers/checkers.h"

enum { STEPS_EACH = 32, LEAST_STEPS = 1 << 18 };

typedef struct {
    uint32_t count, is_cut;
    cause rows[MOST_CAUSES];
} cause_set;

static bool is_always(cause c) { return c.fork == NONE; }

static bool have_one_outcome(cause a, cause b) {
    return is_always(a) || is_always(b) || (a.fork == b.fork && a.arm == b.arm);
}

static bool have_one_source(const cfg_ir *ir, cause a, cause b) {
    return ir->nodes[a.source].at == ir->nodes[b.source].at;
}

static const cause *find_cause(const undefined_values *u, ir_value n, cause like) {
    FOR_CAUSES(c, u, n)
        if (have_one_source(u->ir, *c, like)) return c;
    return NULL;
}

static void add_cause(const undefined_values *u, cause_set *set, cause new) {
    uint32_t i = 0;
    while (i < set->count && !have_one_source(u->ir, set->rows[i], new)) i++;
    set->is_cut |= i == MOST_CAUSES;
    if (i == MOST_CAUSES || (i < set->count && (is_always(set->rows[i]) || !is_always(new))))
        return;
    set->count += i == set->count;
    for (; i && is_always(new) && !is_always(set->rows[i - 1]); i--)
        set->rows[i] = set->rows[i - 1];
    set->rows[i] = new;
}

static void add_all(const undefined_values *u, cause_set *set, ir_value n) {
    FOR_CAUSES(c, u, n) add_cause(u, set, *c);
    set->is_cut |= u->of_node[n].is_cut;
}

/* Either operand may mask the other out, so both must be undefined. */
static void add_shared(const undefined_values *u, cause_set *set, ir_value a, ir_value b) {
    FOR_CAUSES(first, u, a)
        FOR_CAUSES(second, u, b)
            if (have_one_outcome(*first, *second))
                add_cause(u, set, is_always(*first) ? *second : *first);
}

/* Whether any undefined operand makes the result undefined. In doubt it does not. */
static bool is_strict(const cfg_ir *ir, const ir_node *node) {
    if (node->kind == IR_SCALAR) return node->code != OpBitFieldInsert;
    if (node->kind != IR_PURE) return false;
    uint32_t code = node->code == OpExtInst ? cfg_code_of_extended(ir->m, node->at) : node->code;
    if (code >= EXTENDED)
        return code < EXTENDED + GlslPackSnorm4x8 || code > EXTENDED + GlslUnpackDouble2x32;
    return code == OpCompositeExtract || (code >= OpSNegate && code <= OpAll);
}

static void transfer(const undefined_values *u, ir_value n, cause_set *set) {
    const cfg_ir *ir = u->ir;
    const ir_node *node = &ir->nodes[n];
    uint32_t code = node->code;
    if (node->kind == IR_COPY || node->kind == IR_LOAD) {
        add_all(u, set, operand_of(ir, n, node->kind == IR_LOAD));
        for (uint32_t i = 0; i < set->count; i++)
            if (!set->rows[i].read) set->rows[i].read = node->at;
    } else if (code == OpLogicalAnd || code == OpLogicalOr || code == OpBitwiseAnd) {
        add_shared(u, set, operand_of(ir, n, 0), operand_of(ir, n, 1));
    } else if (code == OpSelect) {
        add_all(u, set, operand_of(ir, n, 0));
        add_shared(u, set, operand_of(ir, n, 1), operand_of(ir, n, 2));
    } else if (code >= OpImageSampleImplicitLod && code <= OpImageRead) {
        add_all(u, set, operand_of(ir, n, 1)); /* a coordinate may have spare components */
    } else if (code >= OpDPdx && code <= OpFwidthCoarse) {
        add_all(u, set, operand_of(ir, n, node->leaf));
    } else if (is_strict(ir, node)) {
        FOR_INPUTS(operand, i, ir, n) add_all(u, set, operand);
    }
}

/* Some outcomes may well never be taken: the missing default of a switch, the end of a search that
   always succeeds, and what a constant decides that the host has yet to set. */
static bool may_be_taken(cfg_values *v, ir_label fork, ir_label arm) {
    const cfg_ir *ir = v->ir;
    const cfg_module *m = ir->m;
    block_index source = ir->blocks[fork].source, ended = m->nodes[ir->blocks[arm].source].merge_of;
    const ir_label edge[] = {fork, arm};
    if (ir->nodes[v->numbers[ir->blocks[fork].condition]].kind == IR_SPECIALISED) return false;
    if (opcode_at(m, m->blocks[source].terminator) == OpSwitch) {
        if (ir->blocks[arm].source == m->nodes[source].merge) return false;
    } else if (ended != NONE && opcode_at(m, m->blocks[ended].merge) == OpLoopMerge) {
        return false;
    }
    return cfg_can_happen(v, fork, edge, 1);
}

/* Each phi of a join asks this of the same edge, in each pass. */
static bool is_plausible(undefined_values *u, cfg_values *v, ir_label fork, ir_label arm) {
    enum { WIDEST = 16 };
    const cfg_graph *edges = &u->ir->successors;
    uint32_t e = edges->first[fork];
    if (!u->is_plausible)
        u->is_plausible = NEW_ZEROS(v->arena, uint8_t, edges->first[u->ir->block_count]);
    if (!u->is_plausible || degree(edges, fork) > WIDEST) return may_be_taken(v, fork, arm);
    while (edges->to[e] != arm) e++;
    if (!u->is_plausible[e]) u->is_plausible[e] = 1u + may_be_taken(v, fork, arm);
    return u->is_plausible[e] - 1;
}

/* Finds the branch outcome after which an edge is sure to be taken. */
bool cfg_find_outcome(undefined_values *u, ir_label from, ir_label to, cause *found) {
    const cfg_ir *ir = u->ir;
    cfg_values *v = cfg_values_of(ir, FOR_PATHS);
    found->fork = from;
    found->arm = to;
    if (!v || degree(&ir->successors, from) > 1) return v && is_plausible(u, v, from, to);
    do found->fork = ir->dominators[found->fork].parent, v->search_budget.spent++;
    while (found->fork != NONE && cfg_is_inevitable(v, found->fork, from));
    if (found->fork != NONE)
        FOR_ADJACENT(arm, ir->successors, found->fork)
            if (cfg_is_inevitable(v, found->arm = arm, from) &&
                is_plausible(u, v, found->fork, arm))
                return true;
    return false;
}

/* Whether all that arrive at a phi are undefined for the reason of `c`, or always. */
static bool is_shared(const undefined_values *u, ir_value phi, cause *c, bool skips_back_edges) {
    const cfg_ir *ir = u->ir;
    FOR_INPUTS(incoming, i, ir, phi) {
        ir_label parent = incoming_block(ir, phi, i);
        bool is_back = parent >= ir->nodes[phi].block;
        if (!is_reachable(ir, parent) || (is_back && skips_back_edges)) continue;
        const cause *other = find_cause(u, incoming, *c);
        if (!other || !have_one_outcome(*c, *other) ||
            (is_back && is_always(*c) && !is_always(*other)))
            return false;
        if (is_always(*c) && !is_always(*other)) *c = *other;
    }
    return true;
}

/* Narrows a cause that arrives along one edge to the runs that take that edge. */
static bool pin_to_edge(undefined_values *u, ir_value phi, uint32_t edge, cause *c) {
    const cfg_ir *ir = u->ir;
    ir_label block = ir->nodes[phi].block, parent = incoming_block(ir, phi, edge), latch = NONE;
    cfg_values *v = cfg_values_of(u->ir, FOR_PATHS);
    for (uint32_t i = 0; i < ir->nodes[phi].operand_count; i++)
        if (incoming_block(ir, phi, i) >= block) latch = incoming_block(ir, phi, i);
    if (!v || c->latch != NONE || (latch != NONE && ir->nodes[phi].operand_count > 2)) return false;
    c->latch = latch;
    if (!is_always(*c))
        return degree(&ir->successors, parent) < 2 && cfg_is_inevitable(v, c->arm, parent);
    if (latch == NONE) return cfg_find_outcome(u, parent, block, c);
    c->fork = c->arm = block;
    return true;
}

static void join(undefined_values *u, ir_value phi, cause_set *set, bool is_first_pass) {
    const cfg_ir *ir = u->ir;
    FOR_INPUTS(incoming, i, ir, phi) {
        ir_label parent = incoming_block(ir, phi, i);
        if (parent >= ir->nodes[phi].block || !is_reachable(ir, parent)) continue;
        set->is_cut |= u->of_node[incoming].is_cut;
        FOR_CAUSES(each, u, incoming) {
            cause shared = *each, own = *each;
            bool is_known = false;
            for (uint32_t k = 0; k < set->count; k++)
                is_known |= have_one_source(ir, set->rows[k], own);
            if (is_known || u->budget.spent > u->budget.limit) continue;
            u->budget.spent += ir->nodes[phi].operand_count / 16;
            if (is_shared(u, phi, &shared, is_first_pass)) add_cause(u, set, shared);
            else if (pin_to_edge(u, phi, i, &own)) add_cause(u, set, own);
        }
    }
}

/* Returns whether its causes have changed. */
static bool update(undefined_values *u, ir_value n, bool is_first_pass) {
    cause_set set;
    cause_list *known = &u->of_node[n];
    set.count = set.is_cut = 0;
    if (u->ir->nodes[n].kind == IR_PHI) join(u, n, &set, is_first_pass);
    else transfer(u, n, &set);
    u->budget.spent += 1 + u->ir->nodes[n].operand_count;
    if (set.count == known->count &&
        (!set.count ||
         !memcmp(set.rows, ROWS(cause, u->causes) + known->first, set.count * sizeof(cause))))
        return false;
    *known = (cause_list){ROW_COUNT(cause, u->causes), 0, (uint16_t)set.is_cut};
    for (uint32_t i = 0; i < set.count; i++)
        if (APPEND(u->ir->m->arena, &u->causes, set.rows[i]) != NONE) known->count++;
    return true;
}

static void visit(undefined_values *u, ir_value n) {
    FOR_INPUTS(operand, i, u->ir, n) {
        if (!u->of_node[operand].count) continue;
        push(u->ir->m->arena, &u->touched, n);
        update(u, n, true);
        return;
    }
}

bool cfg_find_causes(undefined_values *u) {
    const cfg_ir *ir = u->ir;
    cfg_arena *arena = ir->m->arena;
    u->budget.limit = LEAST_STEPS + STEPS_EACH * (uint64_t)ir->node_count;
    if (!(u->of_node = NEW_ZEROS(arena, cause_list, ir->node_count))) return false;
    for (uint32_t i = 0; i < ir->undefined.count; i++) {
        cause always = {ir->undefined.items[i], 0, NONE, NONE, NONE};
        uint32_t row = APPEND(arena, &u->causes, always);
        u->of_node[always.source] = (cause_list){row, row != NONE, false};
    }
    for (ir_label b = 0; b < ir->block_count; b++) {
        if (!is_reachable(ir, b)) continue;
        FOR_BLOCK_PHIS(phi, ir, b) visit(u, phi);
        for (ir_value n = ir->blocks[b].first_node; n < ir->blocks[b].end_node; n++)
            if (ir->nodes[n].kind != IR_PHI && ir->nodes[n].kind != IR_REMOVED) visit(u, n);
    }
    for (bool has_changed = ir->has_loop;
         has_changed && u->budget.spent <= u->budget.limit && !arena->has_failed;) {
        has_changed = false;
        for (uint32_t i = 0; i < u->touched.count; i++)
            has_changed |= update(u, u->touched.items[i], false);
    }
    return u->budget.spent <= u->budget.limit && !arena->has_failed;
}
