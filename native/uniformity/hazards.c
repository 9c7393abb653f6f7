/* The demands that are not met, and the chain from each back to what varies. */
#include "uniformity/analysis.h"

enum { LONGEST_STRETCH = 4096 /* words */ };

/* The state in which a node varies over a scope, or 0. */
static uint32_t state_of(const analysis *u, uint32_t n, uint32_t scope) {
    if (!(node_at(u, n)->varies & scope)) return 0;
    uint32_t for_all = state_number((variation){n, scope, false});
    return u->came_from[for_all] != NONE ? for_all : state_number((variation){n, scope, true});
}

static const node *node_of(const analysis *u, uint32_t state) { return node_at(u, state / STATES); }

/* What a node adds to the chain, if anything. */
static bool link_for(const analysis *u, const node *n, cfg_link *link) {
    const cfg_module *m = u->m;
    switch (n->kind) {
    case ARGUMENT: *link = (cfg_link){CFG_STEP_CALLED, n->b, 0}; break;
    case RESULT: *link = (cfg_link){CFG_STEP_RETURNED, n->b, 0}; break;
    case EXIT: *link = (cfg_link){CFG_STEP_EXIT, cfg_exit_offset(u, *n), n->part}; break;
    case BRANCH: *link = (cfg_link){CFG_STEP_BRANCH, m->blocks[n->a].terminator, 0}; break;
    case JOIN: *link = (cfg_link){CFG_STEP_JOIN, m->blocks[n->a].start, 0}; break;
    case LEFT_UNEVENLY: *link = (cfg_link){CFG_STEP_ITERATIONS, m->blocks[n->a].merge, 0}; break;
    case DEFINITION: *link = (cfg_link){CFG_STEP_STORE, n->b, 0}; break;
    default: return false;
    }
    return link->at != 0;
}

static bool is_same_link(cfg_link a, cfg_link b) { return a.step == b.step && a.at == b.at; }

uint32_t cfg_hazard_chain(const cfg_hazard *hazard, cfg_link *links, uint32_t capacity) {
    const analysis *u = hazard->analysis;
    const node *n = NULL;
    uint32_t count = 0, read = 0;
    for (uint32_t state = hazard->state; state; state = u->came_from[state]) {
        n = node_of(u, state);
        if (n->kind == VALUE) read = definition_of(u->m, n->a)->offset;
        if (count + 2 < capacity && link_for(u, n, &links[count]))
            count += !count || !is_same_link(links[count], links[count - 1]);
    }
    if (!n || capacity < 2) return 0;
    if (n->kind == INPUT && read) links[count++] = (cfg_link){CFG_STEP_READ, read, 0};
    links[count++] = (cfg_link){CFG_STEP_SOURCE, hazard->source ? hazard->source : hazard->at, 0};
    return count;
}

/* Searches along chains. Each remembers its answers, so that it passes a state only once. */
enum { TO_SOURCE, TO_BRANCH, TO_EXIT_OR_BRANCH, SEARCHES };

static bool stops_at(const node *n, uint32_t search) {
    if (n->kind == BRANCH) return search != TO_SOURCE;
    return n->kind == EXIT && n->part != CFG_OWN_MERGE && search == TO_EXIT_OR_BRANCH;
}

static const node *nearest(const analysis *u, uint32_t start, uint32_t search, uint32_t *known) {
    uint32_t state = start;
    while (!known[state] && u->came_from[state] && !stops_at(node_of(u, state), search))
        state = u->came_from[state];
    uint32_t found = known[state] ? known[state] : state;
    for (uint32_t passed = start; passed != state; passed = u->came_from[passed])
        known[passed] = found;
    return node_of(u, found);
}

/* A helper that is called under two varying branches has a hazard for each. `passed` has, by node,
   a bit for each kind of demand that has passed it. */
static void demand_of_other_calls(analysis *u, cfg_hazard hazard, uint8_t *passed) {
    uint8_t bit = (uint8_t)(1u << hazard.demand);
    for (uint32_t state = hazard.state; state; state = u->came_from[state]) {
        const node *n = node_of(u, state);
        if (n->kind == BRANCH || passed[state / STATES] & bit) return;
        passed[state / STATES] |= bit;
        for (uint32_t e = n->first_in; e != NONE; e = edge_at(u, e).next_in) {
            hazard.state = edge_at(u, e).from;
            if (edge_at(u, e).how == INTO_CALLEE && hazard.state != u->came_from[state] / STATES)
                APPEND(u->m->arena, &u->demands, hazard);
        }
    }
}

/* Whether subgroups cannot be formed anew between two instructions, since no loop, call or repack
   instruction lies between them. */
static bool keeps_subgroups(const cfg_module *m, uint32_t from, uint32_t to) {
    if (to < from || to - from > LONGEST_STRETCH) return false;
    for (word_offset at = from; at < to; at += length_at(m, at)) {
        uint32_t opcode = opcode_at(m, at);
        if (form_of(opcode).role == ROLE_REPACK || opcode == OpLoopMerge ||
            opcode == OpFunctionCall || opcode == OpFunctionEnd)
            return false;
    }
    return true;
}

void cfg_keep_hazards(analysis *u, cfg_list *hazards) {
    cfg_module *m = u->m;
    size_t nodes = ROW_COUNT(node, u->nodes), states = STATES * nodes;
    uint32_t *known = NULL;
    uint8_t *passed = NULL;
    for (uint32_t i = 0; i < ROW_COUNT(cfg_hazard, u->demands); i++) {
        cfg_hazard h = ROWS(cfg_hazard, u->demands)[i];
        bool may_be_repacked = h.operand && h.scope == CFG_SUBGROUP && u->declared->repacks;
        uint32_t plain = state_of(u, h.state, h.scope);
        h.state = plain || !may_be_repacked ? plain : state_of(u, h.state, NEW_SUBGROUP);
        if (!h.state) continue;
        if (!known) known = NEW_ZEROS(m->arena, uint32_t, SEARCHES *states);
        if (!passed) passed = NEW_ZEROS(m->arena, uint8_t, nodes);
        if (m->arena->has_failed) return;
        const node *source = nearest(u, h.state, TO_SOURCE, known);
        h.source = source->kind == EFFECT ? source->a : definition_of(m, source->a)->offset;
        if (!plain && keeps_subgroups(m, h.source, h.at)) continue;
        if (!h.operand) {
            const node *branch = nearest(u, h.state, TO_BRANCH, known + states);
            const node *exit = nearest(u, h.state, TO_EXIT_OR_BRANCH, known + 2 * states);
            h.branch = branch->kind == BRANCH ? m->blocks[branch->a].terminator : 0;
            h.exit = exit->kind == EXIT ? exit->part : CFG_OWN_MERGE;
            h.exit_at = exit->kind == EXIT ? cfg_exit_offset(u, *exit) : 0;
            demand_of_other_calls(u, h, passed);
        }
        APPEND(m->arena, hazards, h);
    }
    if (known) cfg_release(known);
    if (passed) cfg_release(passed);
}
