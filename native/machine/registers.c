/* The values of registers: what is known of them, and what is left when two of them merge. */
#include "machine/machine.h"

/* Without memory, all registers share one array, and the machine is about to stop. */
void cfg_allocate_lanes(machine *k, value *v) {
    if (!(v->lanes = NEW_ZEROS(k->arena, uint64_t, k->padded))) v->lanes = k->scratch.lanes;
}

const uint64_t *cfg_fill_lanes(machine *k, value *v) {
    uint64_t *lanes = lanes_to_write(k, v), bits = v->bits, padded = k->padded;
    FOR_ALL(lane, padded) lanes[lane] = bits;
    v->is_varying = false;
    return lanes;
}

void cfg_copy_value(machine *k, value *to, const value *from) {
    if (to == from) return;
    uint64_t *own = to->lanes;
    *to = *from;
    to->lanes = own;
    to->is_filled = false;
    if (from->is_varying) memmove(lanes_to_write(k, to), from->lanes, k->padded * sizeof *own);
}

void cfg_set_unknown(value *v, range members, spread how) {
    bool is_one = !is_empty(members) && is_single(members);
    set_known(v, is_one ? lowest(members, false) : members.width == 1 ? MAYBE : 0, members.width);
    v->is_known = is_one;
    v->unknown = is_empty(members) ? cfg_range_any(members.width) : members;
    v->spread = (uint8_t)how;
    v->step = v->lone = v->by_inputs = 0;
}

static bool are_all_equal(const uint64_t *lanes, uint32_t start, uint32_t end) {
    return !memcmp(lanes + start, lanes + start + 1, (end - start - 1) * sizeof *lanes);
}

static spread spread_of_known_part(const machine *k, const value *v, const uint64_t *mask) {
    spread found = BY_WORKGROUP;
    uint32_t before = NONE;
    if (!v->is_varying) return found;
    FOR_STRETCHES(start, end, k, mask) {
        end = least(end, (start | (k->subgroup_size - 1)) + 1);
        if (v->lanes[start] != v->lanes[end - 1] || !are_all_equal(v->lanes, start, end))
            return BY_ID;
        if (before != NONE && v->lanes[start] != v->lanes[before]) {
            if (start >> k->subgroup_shift == before >> k->subgroup_shift) return BY_ID;
            found = BY_SUBGROUP;
        }
        before = start;
    }
    return found;
}

spread cfg_spread_of(const machine *k, const value *v, const uint64_t *mask) {
    spread own = v->is_known ? BY_WORKGROUP : (spread)v->spread;
    return own >= BY_ID ? own : wider(own, spread_of_known_part(k, v, mask));
}

/* Of the question whether an invocation of `whole` is in `part`. */
spread cfg_spread_of_mask(const machine *k, const uint64_t *part, const uint64_t *whole) {
    uint32_t span = least(k->subgroup_size, 64);
    uint64_t any_in = 0, any_out = 0;
    for (uint32_t start = 0; start < k->size; start += k->subgroup_size) {
        uint64_t in = 0, out = 0;
        for (uint32_t lane = start; lane < least(start + k->subgroup_size, k->size); lane += span) {
            uint64_t own = whole[lane / 64] & low_bits(span) << lane % 64;
            in |= own & part[lane / 64];
            out |= own & ~part[lane / 64];
        }
        if (in && out) return BY_ID;
        any_in |= in, any_out |= out;
    }
    return any_in && any_out ? BY_SUBGROUP : BY_WORKGROUP;
}

/* Of the known parts, with their top bit flipped if `sign` has it. */
static interval hull_of_lanes(const machine *k, const uint64_t *lanes, const uint64_t *mask,
                              uint64_t sign, uint64_t *differing) {
    uint64_t first = lanes[next_bit(mask, 0, k->size)] ^ sign, low = first, high = first, any = 0;
    FOR_STRETCHES(start, end, k, mask) {
        UNROLLED for (size_t lane = start; lane < end; lane++) {
            uint64_t bits = lanes[lane] ^ sign;
            low = bits < low ? bits : low, high = bits > high ? bits : high;
            any |= bits ^ first;
        }
    }
    *differing = any;
    return (interval){low ^ sign, high ^ sign};
}

static range range_of_lanes(const machine *k, const value *v, const uint64_t *mask) {
    uint64_t sign = sign_bit(v->width), differing;
    interval all = hull_of_lanes(k, v->lanes, mask, 0, &differing);
    range found = cfg_range_empty(v->width);
    if (differing & sign) {
        interval as_signed = hull_of_lanes(k, v->lanes, mask, sign, &differing);
        found.half[0] = (interval){all.low, as_signed.high};
        found.half[1] = (interval){as_signed.low, all.high};
    } else {
        found.half[(all.low & sign) != 0] = all;
    }
    return cfg_range_with_low_bits(found, all.low, trailing_zeros(differing));
}

range cfg_range_of_value(const machine *k, const value *v, const uint64_t *mask) {
    if (!v->is_known && (v->width == 1 || is_any(v->unknown))) return cfg_range_any(v->width);
    bool is_varying = v->is_varying && has_any(k, mask);
    if (!v->is_known && !is_varying && !v->bits) return v->unknown;
    range known = is_varying ? range_of_lanes(k, v, mask) : cfg_range_of(v->bits, v->width);
    return v->is_known ? known : range_sum(known, v->unknown);
}

/* An invocation that is in both keeps its truth only if they agree. */
static void merge_truths(machine *k, value *into, const uint64_t *defined, value *from,
                         const uint64_t *mask, spread choice) {
    spread found = wider(into->is_known ? BY_WORKGROUP : into->spread,
                         from->is_known ? BY_WORKGROUP : from->spread);
    uint8_t by_inputs = choice == BY_WORKGROUP && are_equal_masks(k, defined, mask)
                            ? truths_by_inputs(into) | truths_by_inputs(from)
                            : 0;
    bool has_disagreed = false, are_both_unknown = !into->is_known && !from->is_known;
    /* The unknown truths are one and the same only if all come about in the same way. */
    bool are_alike = (!into->is_varying && into->is_known && from->is_known) ||
                     (!from->is_varying && from->is_known && into->is_known);
    spread mixed = are_alike ? BY_WORKGROUP
                             : wider(spread_of_known_part(k, into, defined),
                                     spread_of_known_part(k, from, mask));
    if (!into->is_varying && !from->is_varying &&
        (into->bits == from->bits || are_equal_masks(k, defined, mask))) {
        has_disagreed = into->bits != from->bits;
        if (has_disagreed) into->bits = MAYBE, into->is_filled = false;
    } else {
        lanes_of(k, into);
        uint64_t *lanes = lanes_to_write(k, into);
        FOR_LANES(lane, k, mask) {
            bool disagrees = has_lane(defined, lane) && lanes[lane] != lane_of(from, lane);
            has_disagreed |= disagrees;
            lanes[lane] = disagrees ? MAYBE : lane_of(from, lane);
        }
        if (has_disagreed && !are_alike && !are_equal_masks(k, defined, mask))
            mixed = wider(mixed, BY_ID);
    }
    into->is_known &= from->is_known && !has_disagreed;
    into->by_inputs = by_inputs;
    into->spread =
        (uint8_t)(has_disagreed || are_both_unknown ? wider(found, wider(choice, mixed)) : found);
}

/* Whether the known parts differ by one amount in all the invocations that have both. */
static bool find_shift(const machine *k, const value *a, const uint64_t *a_mask, const value *b,
                       const uint64_t *b_mask, uint64_t *shift) {
    bool has_shift = false;
    *shift = 0;
    FOR_LANES(lane, k, a_mask) {
        if (!has_lane(b_mask, lane)) continue;
        uint64_t own = (lane_of(b, lane) - lane_of(a, lane)) & low_bits(a->width);
        if (has_shift && own != *shift) return false;
        has_shift = true, *shift = own;
        if (!a->is_varying && !b->is_varying) break;
    }
    return true;
}

/* `choice` is the spread of the question which of the two an invocation gets. */
void cfg_merge_value(machine *k, value *into, const uint64_t *defined, value *from,
                     const uint64_t *mask, spread choice) {
    uint64_t shift;
    if (!has_any(k, defined)) {
        cfg_copy_value(k, into, from);
        return;
    }
    into->origin |= from->origin;
    into->lone = 0;
    if (into->width == 1 && from->width == 1) {
        merge_truths(k, into, defined, from, mask, choice);
    } else if (into->width != from->width) {
        if (!k->p->is_for_runs) set_any(into, into->width, BY_DATA);
    } else if (find_shift(k, into, defined, from, mask, &shift)) {
        range zero = cfg_range_of(0, into->width);
        if (into->is_varying || from->is_varying ||
            ((into->bits + shift) & low_bits(into->width)) != from->bits) {
            lanes_of(k, into);
            uint64_t *lanes = lanes_to_write(k, into);
            FOR_LANES(lane, k, mask)
                lanes[lane] = (lane_of(from, lane) - shift) & low_bits(into->width);
        }
        if (into->is_known && from->is_known && !shift) return;
        into->unknown = cfg_range_join(
            into->is_known ? zero : into->unknown,
            range_sum(from->is_known ? zero : from->unknown, cfg_range_of(shift, into->width)));
        into->spread = (uint8_t)wider(choice, wider(into->is_known ? BY_WORKGROUP : into->spread,
                                                    from->is_known ? BY_WORKGROUP : from->spread));
        into->is_known = false;
        into->step = 0;
    } else {
        cfg_set_unknown(
            into,
            cfg_range_join(cfg_range_of_value(k, into, defined), cfg_range_of_value(k, from, mask)),
            wider(choice, wider(cfg_spread_of(k, into, defined), cfg_spread_of(k, from, mask))));
    }
}

/* Only where all invocations have one known part. */
void cfg_narrow_value(value *v, range members) {
    if (v->is_known || v->is_varying || v->width != members.width) return;
    if (v->width > 1)
        members = cfg_range_meet(members, range_sum(v->unknown, cfg_range_of(v->bits, v->width)));
    if (!is_empty(members) && (v->width > 1 || is_single(members)))
        cfg_set_unknown(v, members, (spread)v->spread);
}

/* Widens `anchor` to any value if `next`, of a later iteration, is not yet covered. It keeps its
   known low bits if `keeps_low_bits`, and stays within a `limit`. Returns whether it changed. */
bool cfg_widen_value(machine *k, value *anchor, const uint64_t *defined, value *next,
                     const uint64_t *mask, bool keeps_low_bits, const range *limit) {
    value *before = &k->scratch;
    cfg_copy_value(k, before, anchor);
    cfg_merge_value(k, anchor, defined, next, mask, BY_WORKGROUP);
    if (anchor->is_known) return false;
    bool has_changed = before->lone || before->is_known || before->spread != anchor->spread ||
                       before->is_varying != anchor->is_varying;
    if (anchor->width == 1) {
        FOR_LANES(lane, k, defined) has_changed |= lane_of(before, lane) != lane_of(anchor, lane);
        return has_changed;
    }
    if (!has_changed && anchor->bits == before->bits &&
        cfg_range_includes(before->unknown, anchor->unknown))
        return false;
    uint32_t kept = keeps_low_bits ? least(anchor->unknown.known_bits, anchor->width - 1u) : 0;
    anchor->unknown =
        cfg_range_with_low_bits(cfg_range_any(anchor->width), anchor->unknown.low_bits, kept);
    if (limit) cfg_narrow_value(anchor, *limit);
    return has_changed || anchor->is_known || anchor->bits != before->bits ||
           !cfg_range_includes(before->unknown, anchor->unknown);
}
