/* Registers, and the steps that fill them. Each leaf of a value has a register. An instruction that
   only rearranges leaves makes no step: its result names the registers of its operands. */
#include "simulate/simulator.h"

register_index cfg_new_registers(simulator *s, uint32_t count) {
    register_index first = ROW_COUNT(value, s->registers);
    value blank = {.origin = CFG_FROM_UNKNOWN, .producer = NONE, .lasts_until = NONE};
    s->is_too_large |= first + count > MOST_REGISTERS;
    for (uint32_t i = 0; i < count && !is_stopped(s); i++) APPEND(s->arena, &s->registers, blank);
    return is_stopped(s) ? UNKNOWN_VALUE : first;
}

register_index cfg_constant(simulator *s, uint64_t bits, uint64_t origin) {
    if (!bits && !origin) return ZERO;
    register_index r = cfg_new_registers(s, 1);
    set_uniform(value_in(s, r), bits, origin);
    value_in(s, r)->is_constant = true;
    return r;
}

/* A step overwrites its result for all invocations, active or not. That harms none unless some have
   left its loop and will read what they computed last. */
void cfg_note_read(simulator *s, register_index r) {
    const value *v = value_in(s, r);
    if (s->now > v->lasts_until && s->now != NONE) step_at(s, v->definition)->keeps_inactive = true;
}

static bool does_more_than_read(const simulator *s, const step *it) {
    if (it->kind == ACCESS)
        return site_at(s, it->count)->kind != CFG_READS || site_at(s, it->count)->must_be_defined;
    return it->kind == BARRIER || it->kind == WATCH || it->kind == CALL || it->kind == RETURN;
}

static void mark_loops(simulator *s) {
    for (position p = turn_at(s, s->now)->loop; p != NONE && !turn_at(s, p)->does_more_than_read;
         p = turn_at(s, p)->header)
        turn_at(s, p)->does_more_than_read = true;
}

static void mark_headers(simulator *s) {
    for (position p = turn_at(s, s->now)->header; p != NONE && !turn_at(s, p)->has_barrier;
         p = turn_at(s, p)->header)
        turn_at(s, p)->has_barrier = true;
}

uint32_t cfg_emit(simulator *s, step made) {
    if (is_stopped(s)) return 0;
    cfg_note_read(s, made.a);
    cfg_note_read(s, made.b);
    cfg_note_read(s, made.c);
    made.at = s->at;
    if (s->now != NONE && (made.kind == BARRIER || made.kind == CALL)) mark_headers(s);
    if (s->now != NONE && does_more_than_read(s, &made)) mark_loops(s);
    uint32_t number = APPEND(s->arena, &s->steps, made);
    s->is_too_large |= number > MOST_REGISTERS;
    return number == NONE ? 0 : number;
}

register_index cfg_emit_value(simulator *s, step made) {
    const turn *t = s->now == NONE ? NULL : turn_at(s, s->now);
    made.out = cfg_new_registers(s, 1);
    made.keeps_inactive = t && s->routines[s->m->blocks[t->block].function].is_irreducible;
    uint32_t number = cfg_emit(s, made);
    if (is_stopped(s)) return UNKNOWN_VALUE;
    value *v = value_in(s, made.out);
    v->definition = number;
    if (t && t->loop != NONE) v->lasts_until = turn_at(s, t->loop)->repeat;
    return made.out;
}

register_index cfg_compute(simulator *s, operation o, register_index a, register_index b,
                           register_index c) {
    value x = *value_in(s, a), y = *value_in(s, b), z = *value_in(s, c);
    if (x.is_constant && y.is_constant && z.is_constant && !(is_division(o.code) && !y.bits))
        return cfg_constant(s, cfg_calculate(o, x.bits, y.bits, z.bits),
                            x.origin | y.origin | z.origin);
    return cfg_emit_value(s, (step){.kind = COMPUTE, .operation = o, .a = a, .b = b, .c = c});
}

void cfg_define(simulator *s, spv_id id, const register_index *leaves) {
    uint32_t count = leaf_count_of(s, id), row = id_row(s->m, id);
    if (!row || !cfg_reserve(s->arena, &s->leaves, count + 1)) return;
    s->first_leaf[row] = s->leaves.count + 1;
    for (uint32_t i = 0; i < count; i++) s->leaves.items[s->leaves.count++] = leaves[i];
}

/* OpUndef may be any value, so it is 0. */
static void define_constant(simulator *s, spv_id id) {
    register_index leaves[MOST_LEAVES];
    const type_layout *t = layout_of_value(s, id);
    bool is_whole = t->leaves <= MOST_LEAVES && (t->width || t->count);
    for (uint32_t i = 0; i < leaves_in(t); i++) {
        scalar leaf = cfg_constant_leaf(&s->globals, id, i);
        bool is_known = opcode_of(s->m, id) == OpUndef || (leaf.is_known && is_whole);
        leaves[i] = is_known ? cfg_constant(s, leaf.bits, leaf.is_default ? CFG_FROM_DEFAULT : 0)
                             : cfg_constant(s, scrambled(id + i), CFG_FROM_UNKNOWN);
    }
    cfg_define(s, id, leaves);
}

/* A scalar gives its one leaf for any number, as an operand of a vector instruction does. */
register_index cfg_leaf_of(simulator *s, spv_id id, uint32_t leaf) {
    uint32_t row = id_row(s->m, id), count = leaf_count_of(s, id);
    if (!s->first_leaf[row]) define_constant(s, id);
    if (count == 1) leaf = 0;
    return s->first_leaf[row] && leaf < count ? s->leaves.items[s->first_leaf[row] - 1 + leaf]
                                              : UNKNOWN_VALUE;
}

register_index cfg_digest(simulator *s, register_index so_far, spv_id id) {
    for (uint32_t i = 0; i < leaf_count_of(s, id); i++)
        so_far = cfg_compute(s, on_bits(HASH, 64), so_far, cfg_leaf_of(s, id, i), ZERO);
    return so_far;
}
