/* Keeps values within what translators to WGSL can follow, once a plan has put constructs between
   them and their uses. The rules portable-pointer and portable-selector say why. */
#include "rewrite/writer.h"

/* A plan's order is a nest, so each construct is a stretch of it. A selection's header is outside
   its own, and a continue construct is beside its loop. */
bool cfg_find_scopes(function_writer *f) {
    const spvcfg_plan *plan = &f->plan;
    uint32_t *ends = NEW(f->arena, uint32_t, 2 * (size_t)plan->order_count + 1), height = 0;
    if (!ends) return false;
    for (uint32_t i = 0; i < plan->order_count; i++) f->blocks[plan->order[i]].place = i;
    ends[0] = NONE;
    for (uint32_t i = 0; i < plan->order_count; i++) {
        block_index b = plan->order[i];
        uint32_t target = plan->blocks[b].continue_target;
        while (ends[height] <= i) height--;
        f->blocks[b].scope_end = ends[height];
        if (plan->blocks[b].merge != NONE) ends[++height] = f->blocks[plan->blocks[b].merge].place;
        if (target != NONE && target != b) ends[++height] = f->blocks[target].place;
        if (target != NONE) f->blocks[b].scope_end = ends[height];
    }
    return true;
}

/* Marks each value that leaves its construct, or that may, since a phi or a copy takes it along. */
static void mark_leaving_values(function_writer *f) {
    const cfg_module *old = f->old;
    const cfg_list *uses = &old->tables.uses;
    for (uint32_t b = 0, i = lower_bound(uses, f->function->start); b < f->input_count; b++) {
        for (; i < uses->count && uses->items[i] < input_block(f, b)->end; i++)
            if (escapes(f, old->words[uses->items[i]], b))
                f->w->leaves_its_construct[id_row(old, old->words[uses->items[i]])] = true;
        FOR_EDGES(e, *f, b)
            for (uint32_t k = 0; k < f->blocks[f->targets[e]].phi_count; k++)
                f->w->leaves_its_construct[id_row(old, f->pool.items[f->given[e] + k])] = true;
    }
    for (uint32_t n = 0; n < ROW_COUNT(addition, f->additions); n++) {
        const uint32_t *words = &f->pool.items[ROWS(addition, f->additions)[n].at];
        for (uint32_t k = FIRST_OPERAND; k < words[0] >> 16; k++)
            f->w->leaves_its_construct[id_row(old, words[k])] = true;
    }
}

/* The selector of a switch that can run and has cases, if that is unsigned and computed; else 0. */
static spv_id unsigned_selector(const function_writer *f, block_index b) {
    const cfg_module *old = f->old;
    word_offset at = input_block(f, b)->terminator;
    if (opcode_at(old, at) != OpSwitch || length_at(old, at) == FIRST_CASE || !runs(f, b)) return 0;
    spv_id selector = old->words[at + SWITCH_SELECTOR], type = type_of(old, selector);
    const uint32_t *words = &old->words[offset_of(old, type)];
    bool is_unsigned =
        opcode_of(old, type) == OpTypeInt && words[TYPE_WIDTH] == 32 && !words[INT_SIGNEDNESS];
    return is_unsigned && home_of(f, selector) != NONE ? selector : 0;
}

void cfg_cast_selectors(function_writer *f) {
    bool has_any = false;
    for (block_index b = 0; b < f->input_count; b++) {
        spv_id selector = unsigned_selector(f, b);
        uint32_t opcode = opcode_of(f->old, selector);
        f->w->leaves_its_construct[id_row(f->old, selector)] =
            opcode == OpPhi || opcode == OpCopyObject;
        has_any |= selector != 0;
    }
    if (has_any) mark_leaving_values(f);
    for (uint32_t i = 0; has_any && i < f->plan.order_count && is_going_well(f); i++) {
        block_index b = f->plan.order[i];
        uint32_t input = f->plan.blocks[b].beside;
        bool is_own = f->plan.blocks[b].ending == SPVCFG_OWN;
        spv_id selector = is_own ? unsigned_selector(f, input) : 0;
        uint32_t cell = input_block(f, input)->terminator + SWITCH_SELECTOR - f->function->start;
        if (!selector || !f->w->leaves_its_construct[id_row(f->old, selector)]) continue;
        uint32_t cast = cfg_as_signed(f, b, f->pool.items[cell]);
        f->pool.items[cell] = cast;
        LOG(f, CFG_CAST, cast, .block = f->blocks[b].label, .selector = selector);
    }
}

spv_id cfg_as_signed(function_writer *f, block_index b, spv_id value) {
    spv_id type = cfg_int_type(f, true);
    uint32_t cast = new_value(f, b);
    word_offset at = f->pool.count;
    push_words(f->arena, &f->pool, WORDS(first_word(OpBitcast, 4), type, cast, value));
    add_to_block(f, b, at, NONE);
    return cast;
}
