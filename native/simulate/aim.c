/* Chooses the inputs of later runs. When a comparison has an outcome that no run has seen, this
   works back from one of its operands to an input, undoing each step with the values at hand:

       (count + 63) / 64 > 1     is wanted, so the left side is to be 2,
        count + 63               is to be 128,
        count                    is to be 65.

   It is a guess, and the run that follows shows whether it was right. (Godefroid, Klarlund and Sen,
   "DART", 2005, ask a solver instead.)

   An outcome is true for none, for some or for all of the active invocations. The test of a loop
   has its own outcomes in each of its first iterations, since a reused tile shows only in the
   second. */
#include "simulate/simulator.h"

enum { FOR_NONE, FOR_SOME, FOR_ALL_ACTIVE, OUTCOMES };
enum {
    COUNTED_ITERATIONS = 3,
    MOST_UNDONE = 48,
    MOST_GOALS = 256,
    MOST_ATTEMPTS = 2,
    MOST_AIMED_CASES = 15
};

#define CHANGEABLE ((uint64_t)CFG_FROM_INPUTS | (uint64_t)CFG_FROM_DATA)

static uint64_t rounded_quotient(uint64_t a, uint64_t b, uint32_t width) {
    int64_t half = (int64_t)(b / 2);
    return cfg_calculate(on_bits(OpSDiv, width),
                         (a + (uint64_t)(as_signed(a, width) < 0 ? -half : half)) & low_bits(width),
                         b, 0);
}

/* What an operand, which is now `own`, must be for a result of `wanted`. */
static uint64_t undone(operation o, bool is_first, uint64_t own, uint64_t other, uint64_t wanted) {
    switch (o.code) {
    case OpIAdd: return wanted - other;
    case OpISub: return is_first ? wanted + other : other - wanted;
    case OpIMul: return rounded_quotient(wanted, other, o.width);
    case OpUDiv:
    case OpSDiv: return is_first ? wanted * other : wanted ? other / wanted : other + 1;
    case OpUMod:
    case OpSMod:
    case OpSRem:
        return is_first         ? (other ? own - own % other : 0) + wanted
               : other > wanted ? other - wanted
                                : other + 1;
    case OpShiftLeftLogical:
        return is_first ? wanted >> (other & 63)
                        : cfg_calculate(on_bits(EXTENDED + GlslFindUMsb, 64),
                                        wanted / (other | !other), 0, 0);
    case OpShiftRightArithmetic:
    case OpShiftRightLogical: return is_first ? wanted << (other & 63) : own + 1;
    case OpBitwiseAnd:
        return (own & ~other) | (wanted & other ? wanted & other
                                 : wanted       ? other & (0 - other)
                                                : 0);
    case OpBitwiseXor: return wanted ^ other;
    case OpSNegate: return 0 - wanted;
    case OpNot: return ~wanted;
    case OpConvertUToF:
    case OpConvertSToF:
        return cfg_calculate((operation){OpConvertFToS, o.result_width, o.width}, wanted, 0, 0);
    case OpConvertFToU:
    case OpConvertFToS:
        return cfg_calculate((operation){OpConvertSToF, o.result_width, o.width}, wanted, 0, 0);
    case OpFAdd: return cfg_calculate(on_bits(OpFSub, o.width), wanted, other, 0);
    case OpFSub:
        return is_first ? cfg_calculate(on_bits(OpFAdd, o.width), wanted, other, 0)
                        : cfg_calculate(o, other, wanted, 0);
    case OpFMul: return cfg_calculate(on_bits(OpFDiv, o.width), wanted, other, 0);
    default: return wanted; /* right for conversions, minima and maxima */
    }
}

static bool choose(cfg_inputs *inputs, uint64_t address, uint64_t bits) {
    uint32_t i = 0;
    while (i < inputs->choice_count && inputs->choices[i].address != address) i++;
    if (i == CFG_MOST_CHOICES) return false;
    inputs->choice_count = most(inputs->choice_count, i + 1);
    inputs->choices[i] = (cfg_choice_of_input){address, bits};
    return true;
}

/* Of two operands that could be changed, prefer an input to data, and one that is not 0: a product
   with a workgroup id of 0 does not move with its other factor. */
static bool is_first_to_change(operation o, const value *a, const value *b, uint32_t lane) {
    if (!(a->origin & CHANGEABLE) || !(b->origin & CHANGEABLE)) return a->origin & CHANGEABLE;
    if (o.code == OpIMul) return lane_of(b, lane) != 0;
    if (o.code == OpIAdd || (o.code >= EXTENDED + GlslFMin && o.code <= EXTENDED + GlslSMax))
        return lane_of(a, lane) >= lane_of(b, lane);
    return true;
}

static bool work_back(simulator *s, const value *v, uint32_t lane, uint64_t wanted,
                      cfg_inputs *inputs) {
    for (uint32_t depth = 0; depth < MOST_UNDONE && v->producer != NONE && v->origin & CHANGEABLE;
         depth++) {
        const step *it = step_at(s, v->producer);
        const value *a = value_in(s, it->a), *b = value_in(s, it->b);
        if (it->kind == LOAD) {
            uint64_t address = (lane_of(a, lane) + it->offset) & ~STRAY;
            uint32_t kind = object_at(s, address)->kind;
            wanted &= low_bits(it->operation.width);
            /* Sizes and ids are not negative, even where their type would let them be. */
            bool is_plausible = it->mode == A_FLOAT || wanted < sign_bit(it->operation.width) ||
                                wanted == low_bits(it->operation.width) ||
                                !(v->origin & CFG_FROM_INPUTS);
            return (kind == BUFFER || kind == SETTINGS) && it->mode != A_POINTER && is_plausible &&
                   !(address < 12 && wanted > 0xFFFF) && choose(inputs, address, wanted);
        }
        if (it->kind == INDEX) {
            if (!(b->origin & CHANGEABLE) || !it->stride) return false;
            wanted =
                lane_of(b, lane) + (uint64_t)((int64_t)(wanted - lane_of(v, lane)) / it->stride);
            v = b;
            continue;
        }
        if (it->kind != COMPUTE || it->operation.code == HASH) return false;
        if (it->operation.code == OpSelect) {
            v = lane_of(a, lane) ? b : value_in(s, it->c);
            continue;
        }
        bool is_first = is_first_to_change(it->operation, a, b, lane);
        v = is_first ? a : b;
        wanted = undone(it->operation, is_first, lane_of(v, lane), lane_of(is_first ? b : a, lane),
                        wanted) &
                 low_bits(it->operation.width);
    }
    return false;
}

static bool add_goal(simulator *s, step *it, uint32_t outcome, const value *side, uint32_t lane,
                     uint64_t wanted) {
    goal made = {.inputs = s->inputs, .step = (uint32_t)(it - step_at(s, 0)), .outcome = outcome};
    if (ROW_COUNT(goal, s->goals) == MOST_GOALS || !work_back(s, side, lane, wanted, &made.inputs))
        return false;
    APPEND(s->arena, &s->goals, made);
    return true;
}

static uint32_t outcome_of(uint32_t true_count, uint32_t count) {
    return !true_count ? FOR_NONE : true_count == count ? FOR_ALL_ACTIVE : FOR_SOME;
}

static uint64_t moved(operation o, uint64_t bits, uint64_t to, uint64_t from, int change) {
    if (cfg_class_of_operation(o.code) != ON_FLOATS)
        return (bits + to - from + (uint64_t)change) & low_bits(o.width);
    double by = cfg_float_value(to, o.width) - cfg_float_value(from, o.width);
    return cfg_float_bits(bits == from ? cfg_float_value(to, o.width) + change
                                       : cfg_float_value(bits, o.width) + by + change,
                          o.width);
}

/* Moves one side so that it meets the other at the middle, last or first invocation, or just misses
   it. Those three also show what the outcome would then be. */
static uint32_t aim_side(simulator *s, step *it, bool is_first, uint32_t open, uint32_t base) {
    const value *own = value_in(s, is_first ? it->a : it->b),
                *other = value_in(s, is_first ? it->b : it->a);
    uint32_t first = next_lane(s, s->active, 0), last = last_lane(s, s->active);
    uint32_t lanes[3] = {next_lane(s, s->active, (first + last + 1) / 2), last, first};
    const int changes[3] = {0, 1, -1};
    for (uint32_t i = 0; i < 9 && open && own->origin & CHANGEABLE; i++) {
        uint32_t lane = lanes[i / 3], true_count = 0;
        uint64_t to = lane_of(other, lane), from = lane_of(own, lane);
        for (uint32_t j = 0; j < 3; j++) {
            bool moves = lanes[j] == lane || !(own->origin & CFG_FROM_DATA);
            uint64_t a = moves ? moved(it->operation, lane_of(own, lanes[j]), to, from,
                                       changes[i % 3])
                               : lane_of(own, lanes[j]),
                     b = lane_of(other, lanes[j]);
            true_count +=
                (uint32_t)cfg_calculate(it->operation, is_first ? a : b, is_first ? b : a, 0);
        }
        uint32_t outcome = base + outcome_of(true_count, 3);
        if (open >> outcome & 1 && add_goal(s, it, outcome, own, lane,
                                            moved(it->operation, from, to, from, changes[i % 3])))
            open &= ~(1u << outcome);
    }
    return open;
}

/* Each run may aim at a step's outcomes once, and only the first few runs do. */
static uint32_t open_outcomes(simulator *s, step *it, uint32_t wanted) {
    if (it->aimed_run != (uint8_t)s->run && it->attempts < MOST_ATTEMPTS && !s->is_first_round) {
        it->attempts++;
        it->aimed = 0;
    }
    it->aimed_run = (uint8_t)s->run;
    uint32_t open = wanted & ~(uint32_t)(it->seen | it->aimed);
    it->aimed |= (uint16_t)open;
    return open;
}

static uint32_t sum_of(size_t padded, const uint64_t *lanes) {
    uint64_t sum = 0;
    FOR_ALL(lane, padded) sum += lanes[lane];
    return (uint32_t)sum;
}

void cfg_aim_comparison(simulator *s, step *it, const value *result) {
    if (!(result->origin & CHANGEABLE) || result->origin & CFG_FROM_UNKNOWN) return;
    position loop = turn_at(s, s->now)->loop;
    uint32_t iteration = it->ends_loop && loop != NONE ? turn_at(s, loop)->iteration : 0;
    if (iteration >= COUNTED_ITERATIONS) return;
    uint32_t base = OUTCOMES * iteration, true_count = 0, all = ((1u << OUTCOMES) - 1) << base;
    if (result->form != VARYING && !(result->origin & CFG_FROM_DATA))
        all &= ~(1u << (base + FOR_SOME));
    if ((it->seen & all) == all) return;
    if (result->form != VARYING) true_count = result->bits ? s->active_count : 0;
    else if (s->active_count == s->padded) true_count = sum_of(s->padded, result->lanes);
    else
        FOR_ACTIVE(lane, s) true_count += (uint32_t)result->lanes[lane];
    it->seen |= (uint16_t)(1u << (base + outcome_of(true_count, s->active_count)));
    uint32_t open = open_outcomes(s, it, all);
    if (open) aim_side(s, it, true, aim_side(s, it, false, open, base), base);
}

/* Outcome i is that some invocation takes edge i. */
void cfg_aim_switch(simulator *s, step *it) {
    const value *selector = value_in(s, it->a);
    if (!(selector->origin & CHANGEABLE) || selector->origin & CFG_FROM_UNKNOWN) return;
    uint32_t count = least(it->count, MOST_AIMED_CASES), lane = next_lane(s, s->active, 0);
    uint32_t open = open_outcomes(s, it, (1u << count) - 1);
    uint64_t unlisted = 0;
    for (uint32_t i = 1; i < it->count && open; i++)
        if (edge_of(s, it, i)->literal >= unlisted) unlisted = edge_of(s, it, i)->literal + 1;
    for (uint32_t i = 0; i < count; i++)
        if (open >> i & 1)
            add_goal(s, it, i, selector, lane, i ? edge_of(s, it, i)->literal : unlisted);
}

static void aim_address(simulator *s, step *it, uint64_t address) {
    if (open_outcomes(s, it, 1)) add_goal(s, it, 0, value_in(s, it->a), 0, address);
}

/* An input may pick one word for all invocations. It is aimed at the nearest store to that
   variable, before or after it, with no barrier between them. */
void cfg_aim_access(simulator *s, step *it) {
    const value *pointer = value_in(s, it->a);
    uint64_t address = lane_of(pointer, next_lane(s, s->active, 0));
    object *o = object_at(s, address);
    if (o->kind != SHARED || pointer->origin & CFG_FROM_UNKNOWN) return;
    if (pointer->form != VARYING && pointer->origin & CFG_FROM_INPUTS &&
        !(pointer->origin & CFG_FROM_SIZE)) {
        if (o->last_write >= s->ordered) aim_address(s, it, o->written_address);
        o->picking_step = (uint32_t)(it - step_at(s, 0));
        o->picking_time = s->clock;
    } else if (site_at(s, it->count)->kind == CFG_WRITES) {
        if (o->picking_time >= s->ordered) aim_address(s, step_at(s, o->picking_step), address);
        o->written_address = address;
    }
}
