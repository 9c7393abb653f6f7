/* Lowers the blocks of an entry point in reverse post-order, and each callee at its call. Edges and
   phis wait until their function ends, since they may name what comes later. */
#include "ir/builder.h"

enum { LEAST_STEPS = 1 << 22, STEPS_PER_WORD = 4 };

struct cfg_lowered {
    const cfg_ir **of_entry; /* by position among the settings; `failed` if there is none */
    cfg_ir failed;
    cfg_budget budget;            /* for all entry points together */
    ir_label *first_of, *last_of; /* by block of the module, for its latest copy */
    bool *is_running;             /* by function */
};

/* One copy of a function that is being lowered. */
typedef struct {
    uint32_t function, rank;
    word_offset at, call;
    uint32_t first_phi, first_end; /* its parts of the two lists of what waits */
} frame;

typedef struct {
    builder b;
    struct cfg_lowered *shared;
    cfg_list frames, edges, edge_starts;
    cfg_list phis; /* the first leaf of each */
    cfg_list ends; /* pairs: a block that ends one of the module, and what it returns */
    cfg_list returns;
} inliner;

static frame *top(const inliner *in) {
    return &ROWS(frame, in->frames)[ROW_COUNT(frame, in->frames) - 1];
}

static void open_block(inliner *in, block_index source) {
    builder *b = &in->b;
    ir_block block = {source,       top(in)->at, 0, top(in)->call, ROW_COUNT(ir_node, b->nodes),
                      .merge = NONE};
    ir_label label = APPEND(b->arena, &b->blocks, block);
    if (label != NONE) b->block = label;
    push(b->arena, &in->edge_starts, in->edges.count);
    b->budget->spent += 4;
}

static void close_block(inliner *in, word_offset end) {
    block_at(&in->b, in->b.block)->end = end;
    block_at(&in->b, in->b.block)->end_node = ROW_COUNT(ir_node, in->b.nodes);
}

/* Defines an id as phis of the current block. Their operands come later. */
static ir_value add_phis(builder *b, word_offset at) {
    ir_value leaves[MOST_LEAVES] = {0};
    spv_id type = result_type(b->m, at);
    uint32_t count = split_count(layout_of(b->globals, type));
    for (uint32_t i = 0; i < count; i++) {
        ir_node phi = {.kind = IR_PHI, .next_phi = block_at(b, b->block)->first_phi, .at = at};
        phi.code = (uint16_t)opcode_at(b->m, at);
        leaves[i] = cfg_add_node(b, phi, cfg_leaf_type(b, type, i));
        block_at(b, b->block)->first_phi = leaves[i];
    }
    cfg_bind(b, result_id(b->m, at), leaves, count);
    return leaves[0];
}

/* `pairs` has an id and a block for each incoming edge. */
static void fill_phis(builder *b, ir_value first, const cfg_list *pairs) {
    word_offset at = node_at(b, first)->at;
    uint32_t count = split_count(layout_of(b->globals, result_type(b->m, at)));
    for (uint32_t leaf = 0; leaf < count && may_go_on(b); leaf++) {
        node_at(b, first + leaf)->first_operand = b->operands.count;
        node_at(b, first + leaf)->operand_count = pairs->count / 2;
        for (uint32_t i = 0; i < pairs->count; i += 2)
            cfg_add_operand(b, leaf_at(b, leaves_of(b, pairs->items[i]), leaf));
        for (uint32_t i = 0; i < pairs->count; i += 2)
            push(b->arena, &b->operands, pairs->items[i + 1]);
    }
}

static void push_pair(builder *b, cfg_list *pairs, spv_id id, ir_label block) {
    if (!cfg_reserve(b->arena, pairs, 2)) return;
    push(b->arena, pairs, id);
    push(b->arena, pairs, block);
}

static void enter_function(inliner *in, uint32_t function, word_offset call) {
    builder *b = &in->b;
    const cfg_module *m = b->m;
    FOR_PARAMETERS(at, number, m, function) {
        ir_leaves argument = leaves_of(b, word_at(m, call, FIRST_ARGUMENT + number));
        ir_value leaves[MOST_LEAVES];
        uint32_t count = call ? 0 : split_count(layout_of(b->globals, result_type(m, at)));
        for (uint32_t i = 0; i < count; i++) {
            ir_node node = {.kind = IR_READ_ONLY, .position = (uint64_t)at << 8 | i, .at = at};
            leaves[i] = cfg_add_node(b, node, cfg_leaf_type(b, result_type(m, at), i));
        }
        /* Its copy is not modelled, so nothing is known of the variable. */
        if (call &&
            cfg_find_decoration(b->globals, result_id(m, at), NONE, DecorationFuncParamAttr))
            let_escape(b, leaf_at(b, argument, 0));
        if (call) b->of_id[id_row(m, result_id(m, at))] = argument;
        else cfg_bind(b, result_id(m, at), leaves, count);
    }
    block_index first = m->functions[function].first_block;
    frame new = {function, m->nodes[first].rank, m->blocks[first].start,
                 call,     in->phis.count,       in->ends.count};
    if (APPEND(b->arena, &in->frames, new) == NONE) return;
    in->shared->is_running[function] = true;
    open_block(in, first);
    in->shared->first_of[first] = b->block;
}

static void connect(inliner *in, const frame *f) {
    builder *b = &in->b;
    const cfg_module *m = b->m;
    for (uint32_t i = f->first_phi; i < in->phis.count; i++) {
        word_offset at = node_at(b, in->phis.items[i])->at;
        in->returns.count = 0;
        for (uint32_t k = FIRST_PHI_PAIR; k + PAIR_LABEL < length_at(m, at); k += 2) {
            block_index parent = block_labelled(m, m->words[at + k + PAIR_LABEL], f->function);
            if (parent != NONE && in_tree(m->dominators, parent))
                push_pair(b, &in->returns, m->words[at + k], in->shared->last_of[parent]);
        }
        fill_phis(b, in->phis.items[i], &in->returns);
    }
    in->returns.count = 0;
    for (uint32_t i = f->first_end; i < in->ends.count; i++) {
        ir_label label = in->ends.items[i];
        block_index source = block_at(b, label)->source, merge = m->nodes[source].merge;
        word_offset last = m->blocks[source].terminator;
        uint32_t *edge = in->edges.items + in->edge_starts.items[label];
        FOR_ADJACENT(target, m->successors, source) {
            *edge = in->shared->first_of[target];
            b->ir->has_loop |= *edge++ <= label;
        }
        if (merge != NONE && in_tree(m->dominators, merge) &&
            m->blocks[merge].function == f->function)
            block_at(b, in->shared->first_of[source])->merge = in->shared->first_of[merge];
        if (!f->call || (opcode_at(m, last) != OpReturn && opcode_at(m, last) != OpReturnValue))
            continue;
        *edge = ROW_COUNT(ir_block, b->blocks);
        push_pair(b, &in->returns, opcode_at(m, last) == OpReturn ? 0 : returned_value(m, last),
                  label);
    }
    in->phis.count = f->first_phi;
    in->ends.count = f->first_end;
}

static void leave_function(inliner *in) {
    builder *b = &in->b;
    frame callee = *top(in);
    connect(in, &callee);
    in->shared->is_running[callee.function] = false;
    in->frames.count -= (uint32_t)(sizeof(frame) / sizeof(uint32_t));
    if (!callee.call || !may_go_on(b)) return;
    open_block(in, b->m->own->ranked[top(in)->rank]);
    if (!in->returns.count || !in->returns.items[0]) return;
    if (in->returns.count > 2) {
        fill_phis(b, add_phis(b, callee.call), &in->returns);
    } else {
        ir_leaves result = leaves_of(b, in->returns.items[0]);
        b->of_id[id_row(b->m, result_id(b->m, callee.call))] = result;
    }
}

static void end_block(inliner *in, block_index source) {
    builder *b = &in->b;
    const cfg_module *m = b->m;
    frame *f = top(in);
    uint32_t opcode = opcode_at(m, m->blocks[source].terminator),
             count = degree(&m->successors, source);
    if ((count > 1 && opcode == OpBranchConditional) || opcode == OpSwitch) {
        ir_value condition = scalar_of(b, branch_condition(m, m->blocks[source].terminator));
        block_at(b, b->block)->condition = condition;
    }
    if (f->call && (opcode == OpReturn || opcode == OpReturnValue)) count++;
    for (uint32_t i = 0; i < count; i++) push(b->arena, &in->edges, 0);
    b->budget->spent += count;
    push(b->arena, &in->ends, in->shared->last_of[source] = b->block);
    close_block(in, m->blocks[source].end);
    while (++f->rank < m->own->ranked_count && may_go_on(b)) {
        block_index next = m->own->ranked[f->rank];
        if (m->blocks[next].function != f->function) break;
        b->budget->spent++;
        if (!in_tree(m->dominators, next)) continue;
        f->at = m->blocks[next].start;
        open_block(in, next);
        in->shared->first_of[next] = b->block;
        return;
    }
    if (may_go_on(b)) leave_function(in);
}

/* Wrong merges can rank a block ahead of its dominator. A baseline or a kernel lets them pass. */
static bool follows_dominator(const cfg_module *m, block_index b) {
    block_index above = m->dominators[b].parent;
    return above == NONE || m->nodes[above].rank < m->nodes[b].rank;
}

/* Lowers up to the next call, or to the end of a block. Returns false if it cannot go on. */
static bool lower_stretch(inliner *in) {
    builder *b = &in->b;
    const cfg_module *m = b->m;
    block_index source = m->own->ranked[top(in)->rank];
    if (!follows_dominator(m, source))
        return note_cap(m, CFG_CAP_BLOCK_ORDER, m->blocks[source].start), false;
    for (word_offset at = top(in)->at; at < m->blocks[source].end && may_go_on(b);
         at += length_at(m, at), b->budget->spent++) {
        uint32_t opcode = opcode_at(m, at);
        uint32_t callee = opcode == OpFunctionCall ? callee_of(m, at) : NONE;
        if (opcode == OpPhi) push(b->arena, &in->phis, add_phis(b, at));
        else if (callee == NONE) cfg_lower_instruction(b, at);
        if (callee == NONE) continue;
        if (in->shared->is_running[callee]) return note_cap(m, CFG_CAP_RECURSION, at), false;
        top(in)->at = at + length_at(m, at);
        close_block(in, top(in)->at);
        push(b->arena, &in->edges, b->block + 1);
        enter_function(in, callee, at);
        return true;
    }
    if (may_go_on(b)) end_block(in, source);
    return true;
}

static void list_effects(cfg_ir *ir) {
    if (!cfg_reserve(ir->m->arena, &ir->effects, ir->node_count)) return;
    for (ir_value n = 1; n < ir->node_count; n++) {
        ir->effects.items[ir->effects.count] = n;
        ir->effects.count += is_effect(&ir->nodes[n]);
    }
}

static bool finish(inliner *in) {
    builder *b = &in->b;
    cfg_ir *ir = b->ir;
    const ir_label entry = 0;
    push(b->arena, &in->edge_starts, in->edges.count);
    ir->block_count = ROW_COUNT(ir_block, b->blocks);
    ir->successors = (cfg_graph){in->edge_starts.items, in->edges.items};
    if (!may_go_on(b) ||
        !cfg_reverse(b->arena, &ir->successors, ir->block_count, &ir->predecessors))
        return false;
    ir->dominators = cfg_dominator_tree(b->arena, &ir->successors, &ir->predecessors,
                                        ir->block_count, &entry, 1);
    if (ir->dominators) cfg_promote_variables(b);
    ir->nodes = ROWS(ir_node, b->nodes);
    ir->node_count = ROW_COUNT(ir_node, b->nodes);
    ir->operands = b->operands.items;
    list_effects(ir);
    ir->places = ROWS(ir_place, b->places);
    ir->blocks = ROWS(ir_block, b->blocks);
    cfg_workgroup_size(b->globals, ir->size);
    return may_go_on(b);
}

static const cfg_ir *lower(cfg_module *m, struct cfg_lowered *shared, word_offset entry,
                           uint32_t function) {
    const cfg_function *f = &m->functions[function];
    inliner in = {.b = {.m = m, .arena = m->arena, .budget = &shared->budget}, .shared = shared};
    builder *b = &in.b;
    shared->budget.spent += m->own->definition_count / 16 + m->functions[0].start / 8;
    if (!may_go_on(b)) return NULL;
    b->globals = cfg_globals_under(m, entry);
    b->ir = NEW(m->arena, cfg_ir, 1);
    b->of_id = NEW_ZEROS(m->arena, ir_leaves, m->own->definition_count);
    /* Growing these step by step would cost more than filling them. */
    cfg_reserve(m->arena, &b->nodes, 2 * (size_t)(f->end - f->start));
    cfg_reserve(m->arena, &b->operands, (f->end - f->start) / 2);
    cfg_reserve(m->arena, &in.edges, 2 * (size_t)f->block_count);
    if (!may_go_on(b)) return NULL;
    *b->ir = (cfg_ir){.m = m, .entry = entry};
    push(m->arena, &b->leaves, cfg_add_node(b, (ir_node){0}, 0)); /* UNKNOWN_VALUE */
    if (may_go_on(b)) enter_function(&in, function, 0);
    while (in.frames.count && may_go_on(b) && lower_stretch(&in)) {
    }
    for (uint32_t i = 0; i < ROW_COUNT(frame, in.frames); i++)
        shared->is_running[ROWS(frame, in.frames)[i].function] = false;
    bool is_whole = !in.frames.count && finish(&in);
    cfg_release(b->of_id);
    return is_whole ? b->ir : NULL;
}

const cfg_ir *cfg_ir_of(cfg_module *m, word_offset entry) {
    const cfg_list *settings = &m->indexes[CFG_SETTINGS];
    uint32_t function =
        opcode_at(m, entry) == OpEntryPoint ? function_named(m, entry_function(m, entry)) : NONE;
    if (function == NONE || !m->functions[function].block_count) return NULL;
    struct cfg_lowered *shared = m->own->lowered;
    if (!shared && (shared = m->own->lowered = NEW_ZEROS(m->arena, struct cfg_lowered, 1))) {
        shared->budget.limit = LEAST_STEPS + STEPS_PER_WORD * (uint64_t)m->word_count;
        shared->of_entry = NEW_ZEROS(m->arena, const cfg_ir *, settings->count);
        shared->first_of = NEW_ZEROS(m->arena, ir_label, m->block_count);
        shared->last_of = NEW_ZEROS(m->arena, ir_label, m->block_count);
        shared->is_running = NEW_ZEROS(m->arena, bool, m->function_count);
    }
    if (m->arena->has_failed) return NULL;
    const cfg_ir **known = &shared->of_entry[lower_bound(settings, entry)];
    if (!*known && !(*known = lower(m, shared, entry, function))) {
        *known = &shared->failed;
        if (shared->budget.spent > shared->budget.limit)
            note_cap(m, CFG_CAP_INLINED_SIZE, m->functions[function].start);
    }
    return *known == &shared->failed ? NULL : *known;
}
