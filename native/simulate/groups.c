/* What the active invocations of a subgroup, or of the workgroup, do together. */
#include <math.h>

#include "simulate/simulator.h"

typedef struct {
    uint32_t start, end;
} span;

#define FOR_SPANS(group, s, size)                                           \
    for (span group = {0, least(size, (s)->size)}; group.start < (s)->size; \
         group = (span){group.end, least(group.end + (size), (s)->size)})
#define FOR_ACTIVE_IN(lane, s, group)                                                  \
    for (uint32_t lane = next_lane(s, (s)->active, (group).start); lane < (group).end; \
         lane = next_lane(s, (s)->active, lane + 1))

static uint64_t identity_of(operation o) {
    switch (o.code) {
    case OpIMul: return 1;
    case OpFMul: return cfg_float_bits(1, o.width);
    case OpBitwiseAnd:
    case EXTENDED + GlslUMin: return low_bits(o.width);
    case EXTENDED + GlslSMin: return sign_bit(o.width) - 1;
    case EXTENDED + GlslSMax: return sign_bit(o.width);
    case EXTENDED + GlslFMin: return cfg_float_bits(INFINITY, o.width);
    case EXTENDED + GlslFMax: return cfg_float_bits(-INFINITY, o.width);
    default: return 0;
    }
}

static void reduce(const simulator *s, const step *it, span group, uint64_t *out) {
    uint64_t total = identity_of(it->operation);
    FOR_ACTIVE_IN(lane, s, group) {
        uint64_t before = total;
        total = cfg_calculate(it->operation, total, lane_of(value_in(s, it->a), lane), 0);
        out[lane] = it->mode == GroupOperationExclusiveScan ? before : total;
    }
    if (it->mode == GroupOperationReduce || it->mode == GroupOperationClusteredReduce)
        FOR_ACTIVE_IN(lane, s, group) out[lane] = total;
}

static uint64_t source_lane(const step *it, uint64_t own, uint64_t operand, uint32_t size) {
    switch (it->mode) {
    case BY_XOR: return own ^ operand;
    case BY_UP: return own - operand;
    case BY_DOWN: return own + operand;
    case BY_ROTATION: return (own + operand) % size;
    case BY_QUAD_LANE: return own / 4 * 4 + operand;
    default: return operand;
    }
}

/* From an invocation that is not active the result is undefined, so each keeps its own. */
static void gather(const simulator *s, const step *it, span group, uint32_t size, uint64_t *out) {
    uint32_t first = next_lane(s, s->active, group.start) - group.start;
    FOR_ACTIVE_IN(lane, s, group) {
        uint64_t from =
            it->mode == FIRST_ACTIVE
                ? first
                : source_lane(it, lane - group.start, lane_of(value_in(s, it->b), lane), size);
        bool is_there =
            from < group.end - group.start && has_lane(s->active, group.start + (uint32_t)from);
        out[lane] = lane_of(value_in(s, it->a), is_there ? group.start + (uint32_t)from : lane);
    }
}

static void ballot(const simulator *s, const step *it, span group, uint64_t *out) {
    uint64_t bits = 0;
    span word = {group.start + 32 * it->offset,
                 least(group.start + 32 * it->offset + 32, group.end)};
    FOR_ACTIVE_IN(lane, s, word)
    bits |= (lane_of(value_in(s, it->a), lane) & 1) << (lane - word.start);
    for (uint32_t lane = group.start; lane < group.end; lane++) out[lane] = bits;
}

void cfg_run_group(simulator *s, const step *it, value *out) {
    const value *cluster = value_in(s, it->c);
    uint32_t size = it->spans_workgroup ? s->size : s->inputs.subgroup_size;
    if (cluster->form != VARYING && cluster->bits && cluster->bits < size)
        size = (uint32_t)cluster->bits;
    out->origin = value_in(s, it->a)->origin | value_in(s, it->b)->origin | cluster->origin |
                  s->doubt | CFG_FROM_SUBGROUP;
    if (it->kind == BALLOT && 32 * it->offset >= size) {
        set_uniform(out, 0, CFG_FROM_SUBGROUP);
        return;
    }
    uint64_t *lanes = cfg_lanes_to_write(s, out);
    FOR_SPANS(group, s, size) {
        if (it->kind == REDUCE) reduce(s, it, group, lanes);
        else if (it->kind == GATHER) gather(s, it, group, size, lanes);
        else ballot(s, it, group, lanes);
    }
    s->step_count += ACCESS_STEPS;
}

/* An invocation of the group that is not with the first active one; `end` if there is none. */
static uint32_t odd_one_out(const simulator *s, const step *it, const cfg_watch *watch, span group,
                            uint32_t first) {
    const value *operand = value_in(s, it->a);
    uint32_t lane = group.start;
    for (; lane < group.end; lane++) {
        bool is_active = has_lane(s->active, lane);
        if (watch->operand ? is_active && lane_of(operand, lane) != lane_of(operand, first)
                           : !is_active)
            break;
    }
    return lane;
}

void cfg_run_watch(simulator *s, const step *it) {
    if (it->count == NONE) {
        s->result.added_barrier_diverges |= s->active_count < s->size;
        return;
    }
    cfg_watch *watch = &ROWS(cfg_watch, s->watches)[it->count];
    const value *operand = value_in(s, it->a);
    uint32_t size = watch->scope == CFG_SUBGROUP ? s->inputs.subgroup_size
                    : watch->scope == CFG_QUAD   ? 4
                                                 : s->size;
    if ((operand->origin | s->doubt | s->doubt_until_barrier) & CFG_FROM_UNKNOWN) return;
    watch->origin |= operand->origin | s->doubt;
    if (watch->has_witness) return;
    if (!watch->operand && s->active_count == s->size) return;
    FOR_SPANS(group, s, size) {
        uint32_t first = next_lane(s, s->active, group.start);
        uint32_t other = first < group.end ? odd_one_out(s, it, watch, group, first) : group.end;
        if (other == group.end) continue;
        watch->has_witness = true;
        watch->present = first;
        watch->absent = other;
        watch->absent_end = s->ended_at[other];
        watch->inputs = s->inputs;
        s->is_done |= s->until[0] == it->at;
        return;
    }
}
