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
#include "explore/explorer.h"

enum { FOR_NONE, FOR_SOME, FOR_ALL_ACTIVE, OUTCOMES };
enum {
    COUNTED_ITERATIONS = 3,
    MOST_UNDONE = 48,
    MOST_GOALS = 512,
    CHANGEABLE = CFG_FROM_INPUT | CFG_FROM_DATA
};

static operation on_bits(uint32_t code, uint32_t width) {
    return (operation){(uint16_t)code, (uint8_t)width, (uint8_t)width};
}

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

static bool choose(cfg_inputs *inputs, cfg_choice_of_input choice) {
    uint32_t i = 0;
    while (i < inputs->choice_count && inputs->choices[i].address != choice.address) i++;
    if (i == CFG_MOST_CHOICES) return false;
    inputs->choice_count = most(inputs->choice_count, i + 1);
    inputs->choices[i] = choice;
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

/* For a phi, the step whose value it has. NULL if there is none. */
static const step *step_behind(const machine *k, register_index r) {
    const attempt *a = k->owner;
    uint32_t number =
        a->step_of[r] ? a->step_of[r] : a->step_of[k->p->register_of[k->registers[r].producer]];
    return number ? step_at(k->p, number - 1) : NULL;
}

/* Sizes and ids are not negative, even where their type would let them be. */
static bool choose_word(const machine *k, const step *load, uint32_t lane, uint64_t wanted,
                        bool is_for_all, cfg_inputs *inputs) {
    const value *pointer = &k->registers[load->a];
    uint64_t address = lane_of(pointer, lane) + load->bits;
    uint32_t width = load->operation.width, number = object_behind(k->p, address);
    bool is_data = k->registers[load->out].origin & CFG_FROM_DATA;
    if (address & OUT_OF_BOUNDS || load->mode == A_POINTER ||
        (number != NONE && object_at(k->p, number)->kind > SETTINGS))
        return false;
    if (!is_data && load->mode != A_FLOAT && wanted >= sign_bit(width) &&
        wanted < low_bits(width) - 0xFF)
        return false;
    return choose(inputs, (cfg_choice_of_input){is_for_all && pointer->is_varying && number != NONE
                                                    ? all_words_of(address)
                                                    : address,
                                                wanted, 0, 0});
}

static bool choose_dispatch(const machine *k, const step *it, uint32_t lane, uint64_t wanted,
                            cfg_inputs *inputs) {
    enum { MOST_WORKGROUPS = 0xFFFF };
    uint32_t axis = it->count % 3, size = k->axes[axis];
    if (it->bits == BuiltInGlobalInvocationId)
        wanted = (wanted - lane_of(&k->registers[it->out], lane) % size + size / 2) / size;
    uint64_t address = 4 * axis + (it->bits == BuiltInNumWorkgroups ? WORKGROUP_COUNT_BYTE : 0);
    return wanted <= MOST_WORKGROUPS &&
           choose(inputs, (cfg_choice_of_input){address, wanted, 0, 0});
}

/* The nearest step ahead of a load that has its address; `lane` becomes the one that stores there.
 */
static const step *latest_store(const machine *k, const step *load, uint32_t *lane) {
    uint64_t address = lane_of(&k->registers[load->a], *lane) + load->bits;
    for (const step *it = load; it-- > step_at(k->p, 0) && load - it < 512;) {
        const value *pointer = &k->registers[it->a];
        if (it->kind != STORE || all_words_of(lane_of(pointer, *lane)) != all_words_of(address))
            continue;
        for (uint32_t writer = 0; writer < k->size; writer++)
            if (lane_of(pointer, writer) + it->bits == address) return *lane = writer, it;
    }
    return NULL;
}

static bool work_back(const machine *k, register_index r, uint32_t lane, uint64_t wanted,
                      bool is_for_all, cfg_inputs *inputs) {
    const step *it;
    for (uint32_t depth = 0;
         depth < MOST_UNDONE && k->registers[r].origin & CHANGEABLE && (it = step_behind(k, r));
         depth++) {
        const value *a = &k->registers[it->a], *b = &k->registers[it->b];
        if (it->kind == LOAD &&
            choose_word(k, it, lane, wanted & low_bits(it->operation.width), is_for_all, inputs))
            return true;
        if (it->kind == BUILT_IN) return choose_dispatch(k, it, lane, wanted, inputs);
        if (it->kind == LOAD && (it = latest_store(k, it, &lane))) {
            r = it->b;
        } else if (it && it->kind == INDEX && b->origin & CHANGEABLE) {
            wanted =
                lane_of(b, lane) +
                (uint64_t)((int64_t)(wanted - lane_of(&k->registers[r], lane)) / (int64_t)it->bits);
            r = it->b;
        } else if (it && it->kind == GROUP) {
            r = it->a, is_for_all = true;
        } else if (!it || it->kind != COMPUTE) {
            return false;
        } else if (it->operation.code == OpSelect) {
            r = lane_of(a, lane) ? it->b : it->c;
        } else {
            bool is_first = is_first_to_change(it->operation, a, b, lane);
            r = is_first ? it->a : it->b;
            wanted = undone(it->operation, is_first, lane_of(is_first ? a : b, lane),
                            lane_of(is_first ? b : a, lane), wanted) &
                     low_bits(it->operation.width);
        }
    }
    return false;
}

static bool add_goal(machine *k, goal made) {
    attempt *a = k->owner;
    return ROW_COUNT(goal, a->goals) < MOST_GOALS && APPEND(k->arena, &a->goals, made) != NONE;
}

static bool aim(machine *k, const step *it, uint32_t outcome, register_index r, uint32_t lane,
                uint64_t wanted) {
    goal made = {k->inputs, it ? (uint32_t)(it - step_at(k->p, 0)) : NONE, outcome};
    return work_back(k, r, lane, wanted, outcome % OUTCOMES != FOR_SOME, &made.inputs) &&
           add_goal(k, made);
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
static uint32_t aim_side(machine *k, const step *it, bool is_first, uint32_t open, uint32_t base) {
    const value *own = &k->registers[is_first ? it->a : it->b],
                *other = &k->registers[is_first ? it->b : it->a];
    uint32_t first = next_bit(k->now.mask, 0, k->size), last = first;
    FOR_ACTIVE(lane, k) last = lane;
    uint32_t lanes[3] = {next_bit(k->now.mask, (first + last + 1) / 2, k->size), last, first};
    const int changes[3] = {0, 1, -1};
    for (uint32_t i = 0; i < 18 && open && own->origin & CHANGEABLE; i++) {
        uint32_t lane = lanes[i / 3 % 3], true_count = 0;
        uint64_t to = lane_of(other, lane), from = lane_of(own, lane),
                 wanted = moved(it->operation, from, to, from, changes[i % 3]);
        bool is_data = own->origin & CFG_FROM_DATA && own->is_varying, moves_one = i >= 9;
        for (uint32_t j = 0; j < 3; j++) {
            uint64_t a = lane_of(own, lanes[j]), b = lane_of(other, lanes[j]);
            if (!is_data) a = moved(it->operation, a, to, from, changes[i % 3]);
            else if (!moves_one || lanes[j] == lane) a = wanted;
            true_count +=
                (uint32_t)cfg_calculate(it->operation, is_first ? a : b, is_first ? b : a, 0);
        }
        uint32_t outcome = base + outcome_of(true_count, 3);
        if (open >> outcome & 1 && aim(k, it, outcome, is_first ? it->a : it->b, lane, wanted))
            open &= ~(1u << outcome);
    }
    return open;
}

/* Whether arithmetic on data and inputs alone gives a value, so that equal data make it the same in
 * all. */
static bool is_of_data_alone(const machine *k, register_index r, uint32_t *budget) {
    const attempt *a = k->owner;
    const step *it = a->step_of[r] ? step_at(k->p, a->step_of[r] - 1) : NULL;
    if (!it || !*budget) return false;
    --*budget;
    if (it->kind == COMPUTE)
        return is_of_data_alone(k, it->a, budget) &&
               (it->b == it->a || is_of_data_alone(k, it->b, budget)) &&
               (it->c == it->b || is_of_data_alone(k, it->c, budget));
    uint32_t number =
        object_behind(k->p, lane_of(&k->registers[it->a], next_bit(k->now.mask, 0, k->size)));
    return it->kind == CONSTANT ||
           (it->kind == LOAD && number != NONE && object_at(k->p, number)->kind <= SETTINGS);
}

/* Whether each step back to one input can be undone, so that aiming tells the truth about it. */
static bool is_invertible(const machine *k, register_index r) {
    for (uint32_t depth = 0; depth < MOST_UNDONE; depth++) {
        const step *it = step_behind(k, r);
        if (!it || it->kind != COMPUTE) return true;
        const value *a = &k->registers[it->a], *b = &k->registers[it->b];
        bool is_large_factor = it->operation.code == OpIMul && (a->origin ? b : a)->bits > 0xFFFF;
        if (is_large_factor || (a != b && a->origin & CHANGEABLE && b->origin & CHANGEABLE))
            return false;
        r = a->origin & CHANGEABLE ? it->a : it->b;
    }
    return false;
}

/* Where no input can be worked out, as for a hash, the value itself is made equal to a constant.
   The analysis of values may rule that out. */
static void force_equality(machine *k, step *it) {
    const step *own = step_behind(k, it->a);
    const value *other = &k->registers[it->b];
    uint32_t budget = 4 * MOST_UNDONE;
    if (!own || !own->node || !it->node || other->origin || other->is_varying ||
        !is_of_data_alone(k, it->a, &budget))
        return;
    range members = cfg_fact_at(k->p->values, own->node, k->p->ir->nodes[own->node].block).range;
    goal made = {k->inputs, (uint32_t)(it - step_at(k->p, 0)),
                 it->operation.code == OpIEqual ? FOR_ALL_ACTIVE : FOR_NONE};
    cfg_choice_of_input choice = {CFG_FORCED | k->p->values->numbers[own->node], other->bits,
                                  k->p->ir->nodes[it->node].at, 0};
    if (members.width < 32 || highest(members, false) - lowest(members, false) < 0xFFFF ||
        !cfg_range_includes(members, cfg_range_of(other->bits, members.width)))
        return;
    if (!k->is_forced && !is_invertible(k, it->a) && choose(&made.inputs, choice))
        add_goal(k, made);
}

void cfg_aim_comparison(machine *k, step *it) {
    attempt *a = k->owner;
    const value *result = &k->registers[it->out];
    position loop = block_in(k->p, k->at)->loop;
    uint32_t iteration = loop == NONE ? 0 : k->loops[loop].iteration, true_count = 0, count = 0;
    a->depends_on_inputs |= result->origin & (CHANGEABLE | CFG_FROM_UNKNOWN);
    if (!a->is_searching || !(result->origin & CHANGEABLE) || result->origin & CFG_FROM_UNKNOWN ||
        iteration >= COUNTED_ITERATIONS)
        return;
    uint32_t base = OUTCOMES * iteration, all = ((1u << OUTCOMES) - 1) << base;
    if (!result->is_varying) all &= ~(1u << (base + FOR_SOME));
    if ((it->seen & all) == all) return;
    FOR_ACTIVE(lane, k) true_count += (uint32_t)lane_of(result, lane), count++;
    it->seen |= (uint16_t)(1u << (base + outcome_of(true_count, count)));
    uint32_t open = all & ~(uint32_t)(it->seen | it->aimed);
    it->aimed |= (uint16_t)open;
    if (!open) return;
    aim_side(k, it, true, aim_side(k, it, false, open, base), base);
    if (!iteration &&
        (it->operation.code == OpIEqual ? !true_count
                                        : it->operation.code == OpINotEqual && true_count == count))
        force_equality(k, it);
}

void cfg_aim_switch(machine *k, const scheduled_block *block) {
    attempt *a = k->owner;
    const value *selector = &k->registers[block->condition];
    switch_case *cases = ROWS(switch_case, k->p->cases);
    uint32_t lane = next_bit(k->now.mask, 0, k->size);
    uint64_t unlisted = 0;
    bool is_first = false;
    a->depends_on_inputs |= selector->origin & (CHANGEABLE | CFG_FROM_UNKNOWN);
    if (!a->is_searching || !(selector->origin & CHANGEABLE) || selector->origin & CFG_FROM_UNKNOWN)
        return;
    for (uint32_t i = block->first_case; i < block->end_case; i++) {
        if (cases[i].literal >= unlisted) unlisted = cases[i].literal + 1;
        if (!cases[i].is_aimed_at && cases[i].literal != lane_of(selector, lane))
            aim(k, NULL, FOR_ALL_ACTIVE, block->condition, lane, cases[i].literal);
        is_first |= !cases[i].is_aimed_at;
        cases[i].is_aimed_at = true;
    }
    if (is_first) aim(k, NULL, FOR_ALL_ACTIVE, block->condition, lane, unlisted);
}

/* An input may pick the word. The first invocation's is aimed at one that a conflicting access has.
 */
void cfg_aim_access(machine *k, step *it) {
    attempt *a = k->owner;
    const value *pointer = &k->registers[it->a];
    uint32_t lane = next_bit(k->now.mask, 0, k->size), last = lane;
    FOR_ACTIVE(each, k) last = each;
    a->depends_on_inputs |= pointer->origin & CHANGEABLE;
    a->latest[it->count] = lane_of(pointer, last);
    if (!(pointer->origin & CHANGEABLE) || pointer->origin & CFG_FROM_UNKNOWN || it->aimed) return;
    uint32_t other = (a->of_site[it->count].partner >> 3) - 1;
    for (uint32_t i = 0; i < ROW_COUNT(site, k->p->sites) && (other == NONE || other == it->count);
         i++)
        if (i != it->count && a->of_site[i].partner >> 3 == it->count + 1) other = i;
    if (other == NONE || other == it->count || !a->latest[other] ||
        a->latest[other] & OUT_OF_BOUNDS)
        return;
    it->aimed = true;
    aim(k, NULL, FOR_SOME, it->a, lane, a->latest[other]);
}
