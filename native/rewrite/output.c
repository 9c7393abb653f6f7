/* Writes a function's words, and logs what has changed in its structure. */
#include <stdlib.h>

#include "rewrite/writer.h"

static void emit(function_writer *f, uint32_t origin, const uint32_t *words, size_t count) {
    cfg_list *body = &f->w->out.body;
    push_words(f->w->arena, body, words, count);
    push(f->w->arena, &f->w->out.body_origins, origin);
    if (!f->w->arena->has_failed)
        body->items[body->count - count] = first_word(words[0] & 0xFFFF, count);
}

static void emit_pooled(function_writer *f, uint32_t origin, word_offset at) {
    emit(f, origin, &f->pool.items[at], f->pool.items[at] >> 16);
}

static void emit_old(function_writer *f, word_offset at) {
    emit_pooled(f, at, at - f->function->start);
}

static uint32_t *last_words(function_writer *f, uint32_t count) {
    return f->w->arena->has_failed ? NULL : f->w->out.body.items + f->w->out.body.count - count;
}

void cfg_copy_words(module_writer *w, uint32_t start, uint32_t end) {
    push_words(w->arena, &w->out.body, &w->old->words[start], end - start);
    for (word_offset at = start; at < end; at += length_at(w->old, at))
        push(w->arena, &w->out.body_origins, at);
}

static spv_id label_of(const function_writer *f, block_index b) {
    return b == NONE ? 0 : f->blocks[b].label;
}

static spv_id target_label(const function_writer *f, block_index b, uint32_t number) {
    return label_of(f, f->plan.edges[f->plan.blocks[b].first_edge + number].to);
}

/* A block that is split off keeps the line and the scope that its terminator had. */
static void repeat_marks(function_writer *f, const cfg_block *block) {
    uint32_t marks[3] = {0, 0, 0};
    for (word_offset at = block->start; at < block->terminator; at += length_at(f->old, at)) {
        uint32_t opcode = opcode_at(f->old, at), number = cfg_debug_number(f->old, at);
        if (opcode == OpLine || opcode == OpNoLine) marks[0] = opcode == OpLine ? at : 0;
        if (number == DEBUG_SCOPE || number == DEBUG_NO_SCOPE)
            marks[1] = number == DEBUG_SCOPE ? at : 0;
        if (number == DEBUG_LINE || number == DEBUG_NO_LINE)
            marks[2] = number == DEBUG_LINE ? at : 0;
    }
    for (int k = 0; k < 3; k++) {
        if (!marks[k]) continue;
        uint32_t length = length_at(f->old, marks[k]);
        spv_id id = k ? cfg_new_id(f) : 0;
        emit(f, 0, &f->old->words[marks[k]], length);
        if (k && last_words(f, length)) last_words(f, length)[RESULT_ID] = id;
    }
}

static uint32_t emit_additions(function_writer *f, uint32_t next, uint32_t up_to) {
    const addition *all = ROWS(addition, f->additions);
    for (; next != NONE && all[next].ahead_of <= up_to; next = all[next].next)
        emit_pooled(f, 0, all[next].at);
    return next;
}

static void emit_body(function_writer *f, block_index b, bool keeps_merge) {
    const block_state *state = &f->blocks[b];
    const cfg_block *block = input_block(f, f->plan.blocks[b].beside);
    uint32_t next = state->first_other, phi = state->first_phi;
    emit(f, b < f->input_count ? block->start : 0, WORDS(OpLabel, state->label));
    emit_additions(f, state->new_phis, NONE);
    if (f->plan.blocks[b].origin == SPVCFG_SPLIT) repeat_marks(f, block);
    for (uint32_t at = block->start + length_at(f->old, block->start);
         b < f->input_count && at < block->terminator; at += length_at(f->old, at)) {
        next = emit_additions(f, next, at == block->merge ? NONE : at);
        if (state->phi_count && opcode_at(f->old, at) == OpPhi)
            emit_pooled(f, at, f->new_phi_at[phi++]);
        else if (at != block->merge || keeps_merge) emit_old(f, at);
    }
    emit_additions(f, next, NONE);
}

/* A construct keeps its controls, even if its declaration moves to another block. */
static word_offset like_declaration(const function_writer *f, block_index b, uint32_t opcode) {
    const spvcfg_block *block = &f->plan.blocks[b];
    uint32_t own = block->origin <= SPVCFG_SPLIT ? input_block(f, block->beside)->merge : 0;
    if (block->ending == SPVCFG_WRAP) return 0;
    if (opcode_at(f->old, own) == opcode) return own;
    if (opcode != OpLoopMerge || block->merge >= f->input_count) return 0;
    block_index header = f->old->nodes[f->function->first_block + block->merge].merge_of;
    return header != NONE && is_loop_header(f->old, header) ? f->old->blocks[header].merge : 0;
}

static void log_declaration(function_writer *f, block_index b, uint32_t opcode, uint32_t old) {
    const spvcfg_block *block = &f->plan.blocks[b];
    spv_id label = label_of(f, b);
    uint32_t named[] = {label_of(f, block->merge), label_of(f, block->continue_target)};
    bool is_switch = block->ending == SPVCFG_PICK ||
                     (block->ending == SPVCFG_OWN &&
                      opcode_at(f->old, input_block(f, block->beside)->terminator) == OpSwitch);
    uint32_t kind = opcode == OpLoopMerge ? CFG_LOOP : is_switch ? CFG_SWITCH : CFG_SELECTION;
    if (block->ending == SPVCFG_WRAP) {
        LOG(f, CFG_WRAPPED, wrapped, .header = label, .merge = named[0]);
    } else if (old && opcode_at(f->old, old) == opcode) {
        for (uint32_t k = 0; k < 1u + (opcode == OpLoopMerge); k++)
            if (f->old->words[old + MERGE_BLOCK + k] != named[k])
                LOG(f, CFG_REDECLARED, redeclared, .header = label, .kind = kind,
                    .is_continue_target = k, .before = f->old->words[old + MERGE_BLOCK + k],
                    .after = named[k]);
    } else {
        bool was_loop = opcode_at(f->old, old) == OpLoopMerge;
        uint32_t split_from = block->origin == SPVCFG_SPLIT ? label_of(f, block->beside) : 0;
        if (old && (was_loop || !opcode))
            LOG(f, CFG_UNDECLARED, undeclared, .header = label, .was_loop = was_loop);
        if (opcode)
            LOG(f, CFG_DECLARED, declared, .split_from = split_from, .header = label, .kind = kind,
                .merge = named[0], .continue_target = named[1]);
    }
}

static void emit_declaration(function_writer *f, block_index b) {
    const spvcfg_block *block = &f->plan.blocks[b];
    uint32_t old = b < f->input_count ? input_block(f, b)->merge : 0;
    uint32_t opcode = block->continue_target != NONE ? OpLoopMerge
                      : block->merge != NONE         ? OpSelectionMerge
                                                     : 0;
    log_declaration(f, b, opcode, old);
    if (!opcode) return;
    uint32_t like = like_declaration(f, b, opcode), length = opcode == OpLoopMerge ? 4 : 3;
    if (like) emit(f, old, &f->old->words[like], length = length_at(f->old, like));
    else emit(f, old, (const uint32_t[]){opcode, 0, 0, 0}, length);
    uint32_t *words = last_words(f, length);
    if (words) words[MERGE_BLOCK] = label_of(f, block->merge);
    if (words && opcode == OpLoopMerge)
        words[CONTINUE_TARGET] = label_of(f, block->continue_target);
}

/* Scratch space: by input block, the block that an edge to it now goes to; and by that, a rank. */
typedef struct {
    uint32_t *led_to, *rank;
} case_table;

/* Lists each case right before the one that it falls into, and otherwise as they were. A function
   without flags is left to a later stage, which changes only what is at fault. */
static void order_cases(function_writer *f, uint32_t input, case_table t) {
    const cfg_block *block = input_block(f, input);
    const spvcfg_block *blocks = f->plan.blocks;
    const uint32_t *old = &f->old->words[block->terminator];
    uint32_t *words = &f->pool.items[block->terminator - f->function->start], ranked = 0;
    uint32_t count =
        end_of_targets(f->old, f->function->first_block + input) - block->first_target - 1;
    bool falls = false, moves = false;
    FOR_EDGES(e, *f, input) t.rank[f->plan.edges[e].to] = NONE;
    FOR_EDGES(e, *f, input) {
        uint32_t following = blocks[f->plan.edges[e].to].falls_into;
        if (following != NONE) t.rank[following] = 0;
        falls |= following != NONE;
    }
    uint64_t *keys =
        falls && words[0] >> 16 == FIRST_CASE + 2 * count ? NEW(f->arena, uint64_t, count) : NULL;
    if (!keys) return;
    for (uint32_t i = 0; i < count; i++) keys[i] = words[FIRST_CASE + 2 * i];
    qsort(keys, count, sizeof *keys, compare_keys);
    for (uint32_t i = 1; i < count; i++)
        if (keys[i] == keys[i - 1]) return; /* then the order decides which label is taken */
    for (uint32_t i = 0; i <= count; i++) {
        block_index b =
            t.led_to[home_of(f, old[i < count ? FIRST_CASE + 2 * i + PAIR_LABEL : SWITCH_DEFAULT])];
        for (b = t.rank[b] == NONE ? b : NONE; b != NONE; b = blocks[b].falls_into)
            t.rank[b] = ++ranked;
    }
    for (uint32_t i = 0; i < count; i++)
        keys[i] =
            (uint64_t)t.rank[t.led_to[home_of(f, old[FIRST_CASE + 2 * i + PAIR_LABEL])]] << 32 | i;
    qsort(keys, count, sizeof *keys, compare_keys);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *pair = &words[FIRST_CASE + 2 * (uint32_t)keys[i]];
        moves |= (uint32_t)keys[i] != i;
        keys[i] = (uint64_t)pair[1] << 32 | pair[0];
    }
    cfg_span labels = begin_span(f);
    for (uint32_t i = 0; moves && i < count; i++) {
        words[FIRST_CASE + 2 * i] = (uint32_t)keys[i];
        extend_span(f, &labels, words[FIRST_CASE + 2 * i + PAIR_LABEL] = (uint32_t)(keys[i] >> 32));
    }
    if (moves) LOG(f, CFG_ORDERED, ordered, .block = label_of(f, input), .labels = labels);
    cfg_release(keys);
}

static void emit_own_ending(function_writer *f, block_index b, case_table t) {
    const cfg_module *old = f->old;
    uint32_t input = f->plan.blocks[b].beside, base = f->function->first_block;
    const cfg_block *block = input_block(f, input);
    FOR_EDGES(e, *f, input) t.led_to[f->targets[e]] = f->plan.edges[e].to;
    for (uint32_t i = block->first_target; i < end_of_targets(old, base + input); i++) {
        word_offset at = old->tables.targets.items[i];
        uint32_t target = block_labelled(old, old->words[at], block->function);
        if (target != NONE)
            f->pool.items[at - f->function->start] = label_of(f, t.led_to[target - base]);
    }
    if (f->has_flags && f->blocks[b].is_planned && opcode_at(old, block->terminator) == OpSwitch)
        order_cases(f, input, t);
    for (word_offset at = block->terminator; at < block->end; at += length_at(old, at))
        emit_old(f, at);
}

static void emit_new_ending(function_writer *f, block_index b) {
    const spvcfg_block *block = &f->plan.blocks[b];
    uint32_t test = f->blocks[b].test;
    word_offset at = f->pool.count;
    if (block->ending == SPVCFG_WRAP) test = cfg_number(f, 0);
    if (block->edge_count == 0) emit(f, 0, WORDS(OpUnreachable));
    else if (block->ending == SPVCFG_JUMP) emit(f, 0, WORDS(OpBranch, target_label(f, b, 0)));
    else if (block->ending == SPVCFG_TEST)
        emit(f, 0, WORDS(OpBranchConditional, test, target_label(f, b, 1), target_label(f, b, 0)));
    if (block->ending != SPVCFG_WRAP && block->ending != SPVCFG_PICK) return;
    push_words(f->arena, &f->pool, WORDS(OpSwitch, test, target_label(f, b, 0)));
    for (uint32_t i = 1; i < block->edge_count; i++)
        push_words(f->arena, &f->pool,
                   WORDS(f->plan.edges[block->first_edge + i].low, target_label(f, b, i)));
    if (f->pool.count - at > MOST_WORDS) refuse(f, CFG_PHI_TOO_LONG, MOST_WORDS);
    if (is_going_well(f)) emit(f, 0, &f->pool.items[at], f->pool.count - at);
}

/* The log */

static bool has_phis(const function_writer *f, block_index b, uint32_t number) {
    const block_state *target = &f->blocks[f->plan.edges[f->plan.blocks[b].first_edge + number].to];
    return target->phi_count || target->new_phis != NONE;
}

/* The blocks whose edges into `b` may go on by `out`; all of them, if that is NULL. */
static cfg_span sources_of(function_writer *f, block_index b, const spvcfg_edge *out) {
    cfg_span sources = begin_span(f);
    FOR_EDGES(i, f->arrivals, b) {
        const spvcfg_edge *in = &f->plan.edges[f->arrivals.to[i]];
        if (!out || (in->high >= out->low && out->high >= in->low))
            extend_span(f, &sources, label_of(f, f->from[f->arrivals.to[i]]));
    }
    return sources;
}

static void log_junction(function_writer *f, block_index b) {
    const spvcfg_block *block = &f->plan.blocks[b];
    if (block->ending == SPVCFG_TEST && !is_dispatch_header(f, b)) {
        const spvcfg_edge *out = &f->plan.edges[block->first_edge];
        cfg_span near_sources = sources_of(f, b, &out[0]), far_sources = sources_of(f, b, &out[1]);
        LOG(f, CFG_ROUTED, routed, .block = label_of(f, b), .near_target = target_label(f, b, 0),
            .far_target = target_label(f, b, 1), .near_sources = near_sources,
            .far_sources = far_sources, .has_phis = has_phis(f, b, 0) || has_phis(f, b, 1));
    } else if (block->origin != SPVCFG_DISPATCH) {
        spv_id target = block->edge_count ? target_label(f, b, 0) : 0;
        LOG(f, CFG_FORWARDED, forwarded, .block = label_of(f, b), .target = target,
            .sources = sources_of(f, b, NULL), .has_phis = target && has_phis(f, b, 0),
            .is_on_edge = block->origin == SPVCFG_ON_EDGE);
    }
}

static void log_dispatches(function_writer *f) {
    uint32_t *first = NEW_NONES(f->arena, uint32_t, f->plan.block_count);
    uint32_t *next = NEW(f->arena, uint32_t, f->input_count);
    if (f->arena->has_failed) return;
    for (block_index b = f->input_count; b-- > 0;) {
        block_index header = f->blocks[b].dispatch;
        if (header == NONE) continue;
        next[b] = first[header];
        first[header] = b;
    }
    for (block_index b = f->input_count; b < f->plan.block_count; b++) {
        cfg_span entries = begin_span(f);
        for (uint32_t entry = first[b]; entry != NONE; entry = next[entry])
            extend_span(f, &entries, label_of(f, entry));
        if (entries.count)
            LOG(f, CFG_DISPATCHED, dispatched, .header = label_of(f, b), .entries = entries);
    }
}

void cfg_write_function(function_writer *f) {
    const spvcfg_plan *plan = &f->plan;
    case_table table = {NEW(f->arena, uint32_t, f->input_count),
                        NEW(f->arena, uint32_t, plan->block_count)};
    if (f->has_flags) log_dispatches(f);
    cfg_copy_words(f->w, f->function->start, input_block(f, 0)->start);
    for (uint32_t i = 0; i < plan->block_count && f->layout[i] != NONE && is_going_well(f); i++) {
        block_index b = f->layout[i];
        emit_body(f, b, !f->blocks[b].is_planned);
        if (f->blocks[b].is_planned) emit_declaration(f, b);
        if (plan->blocks[b].ending == SPVCFG_OWN) emit_own_ending(f, b, table);
        else emit_new_ending(f, b);
    }
    cfg_copy_words(f->w, input_block(f, f->input_count - 1)->end, f->function->end);
    for (uint32_t i = 0; i < plan->order_count; i++)
        if (plan->blocks[plan->order[i]].origin > SPVCFG_SPLIT) log_junction(f, plan->order[i]);
}
