/* Built-ins, and what the active invocations of a subgroup or of the workgroup do together. A
   subgroup is a run of consecutive invocations. */
#include <math.h>

#include "machine/machine.h"

static uint64_t lanes_below(uint32_t lane, uint32_t word) {
    return low_bits(least(lane - least(lane, 32 * word), 32));
}

static bool is_partial(const machine *k, uint32_t which) {
    return k->size % k->subgroup_size &&
           is_size_of_own_subgroup(entry_model(k->p->m, k->p->ir->entry), which);
}

/* UINT64_MAX for a built-in that the ids and the sizes do not decide. */
static uint64_t built_in_of_lane(const machine *k, uint32_t which, uint32_t component,
                                 uint32_t index) {
    uint32_t lane = index & (k->subgroup_size - 1), axis = component % 3;
    switch (which) {
    case BuiltInLocalInvocationIndex: return index;
    case BuiltInGlobalInvocationId:
    case BuiltInLocalInvocationId:
        return index / (axis ? k->axes[0] : 1) / (axis > 1 ? k->axes[1] : 1) % k->axes[axis];
    case BuiltInWorkgroupSize:
    case BuiltInEnqueuedWorkgroupSize: return k->axes[axis];
    case BuiltInSubgroupSize:
        return is_partial(k, which) ? least(k->subgroup_size, k->size - (index - lane))
                                    : k->subgroup_size;
    case BuiltInSubgroupMaxSize: return k->subgroup_size;
    case BuiltInSubgroupLocalInvocationId: return lane;
    case BuiltInSubgroupId: return index >> k->subgroup_shift;
    case BuiltInNumSubgroups:
    case BuiltInNumEnqueuedSubgroups: return (k->size + k->subgroup_size - 1) >> k->subgroup_shift;
    case BuiltInSubgroupEqMask:
        return lanes_below(lane + 1, component) ^ lanes_below(lane, component);
    case BuiltInSubgroupGeMask:
        return lanes_below(k->subgroup_size, component) ^ lanes_below(lane, component);
    case BuiltInSubgroupGtMask:
        return lanes_below(k->subgroup_size, component) ^ lanes_below(lane + 1, component);
    case BuiltInSubgroupLeMask: return lanes_below(lane + 1, component);
    case BuiltInSubgroupLtMask: return lanes_below(lane, component);
    default: return UINT64_MAX;
    }
}

/* The usual ids are some bits of the index. */
static void fill_lanes(const machine *k, const step *it, uint64_t *lanes, uint64_t start,
                       uint64_t mask) {
    uint32_t which = (uint32_t)it->bits, shift = which == BuiltInSubgroupId ? k->subgroup_shift : 0;
    uint64_t kept = which == BuiltInSubgroupLocalInvocationId ? k->subgroup_size - 1 : UINT64_MAX,
             padded = k->padded;
    bool is_id = which == BuiltInGlobalInvocationId || which == BuiltInLocalInvocationId;
    if (which == BuiltInLocalInvocationIndex || which == BuiltInSubgroupId ||
        which == BuiltInSubgroupLocalInvocationId || (is_id && k->axes[it->count % 3] == k->size))
        FOR_ALL(lane, padded) lanes[lane] = (start + (lane >> shift & kept)) & mask;
    else
        for (uint32_t lane = 0; lane < k->size; lane++)
            lanes[lane] = (start + built_in_of_lane(k, which, it->count, lane)) & mask;
}

void cfg_run_built_in(machine *k, const step *it) {
    value *out = &k->registers[it->out], group = {.is_known = true};
    uint32_t which = (uint32_t)it->bits, width = it->operation.width, axis = it->count % 3;
    uint64_t first = built_in_of_lane(k, which, it->count, 0), start = 0;
    if (first == UINT64_MAX) {
        /* In a run, the workgroup lies within the dispatch, whatever is made up for the two. */
        bool is_count = which == BuiltInNumWorkgroups || which == BuiltInGlobalSize;
        cfg_read_dispatch(k, &group, 4 * axis, width);
        cfg_read_dispatch(k, out, 4 * axis + (is_count ? WORKGROUP_COUNT_BYTE : 0), width);
        uint64_t last = group.bits + (k->inputs.neighbours >> axis & 1 && !is_moved_along(k, axis));
        if (is_count && out->is_known)
            out->bits = (out->bits > last ? out->bits : last + 1) *
                            (which == BuiltInGlobalSize ? k->axes[axis] : 1) &
                        low_bits(width);
        if (!is_count && which != BuiltInWorkgroupId && out->is_known) out->bits = 0;
        if (cfg_class_of_built_in(which) != PER_COMMAND)
            out->spread = BY_DATA, out->origin = CFG_FROM_UNKNOWN;
        return;
    }
    if (which == BuiltInGlobalInvocationId) cfg_read_dispatch(k, &group, 4 * axis, width);
    if (group.is_known) start = group.bits * k->axes[axis];
    set_known(out, (start + first) & low_bits(width), width);
    out->origin = group.origin;
    bool is_id = which == BuiltInGlobalInvocationId || which == BuiltInLocalInvocationId;
    if ((cfg_class_of_built_in(which) != PER_COMMAND || is_partial(k, which)) &&
        !(is_id && k->axes[axis] == 1)) {
        uint64_t *lanes = lanes_to_write(k, out);
        fill_lanes(k, it, lanes, start, low_bits(width));
    }
    if (group.is_known) return;
    /* A kernel's global id also has an offset, which may be anything. */
    bool is_kernel = entry_model(k->p->m, k->p->ir->entry) == ExecutionModelKernel;
    out->unknown =
        cfg_range_with_low_bits(group.unknown, 0, is_kernel ? 0 : trailing_zeros(k->axes[axis]));
    out->is_known = false;
    out->spread = BY_WORKGROUP;
    out->step = 0;
}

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

uint64_t cfg_source_lane(uint32_t action, uint64_t own, uint64_t operand, uint32_t size) {
    switch (action) {
    case FROM_XOR: return own ^ operand;
    case FROM_BELOW: return own - operand;
    case FROM_ABOVE: return own + operand;
    case FROM_ROTATED: return (own + operand) % size;
    case FROM_QUAD_LANE: return own / 4 * 4 + operand;
    default: return operand;
    }
}

/* Returns false if some invocation reads one that is not active, which gives an undefined value. */
static bool run_in_group(const machine *k, const step *it, uint32_t start, uint32_t size,
                         uint64_t *out) {
    const value *a = &k->registers[it->a], *b = &k->registers[it->b];
    const uint64_t *mask = k->now.mask;
    uint32_t end = least(start + size, k->size), first = next_bit(mask, start, end);
    uint64_t total = it->mode == BALLOT ? 0 : identity_of(it->operation);
    bool is_defined = true;
    FOR_BITS(lane, mask, start, end) {
        uint64_t own = lane_of(a, lane), before = total;
        if (it->mode > BALLOT) {
            uint64_t from = it->mode == FROM_FIRST
                                ? first - start
                                : cfg_source_lane(it->mode, lane - start, lane_of(b, lane), size);
            bool is_there = from < end - start && has_lane(mask, start + (uint32_t)from);
            is_defined &= is_there && (it->mode != FROM_QUAD_LANE || lane_of(b, lane) < 4);
            total = is_there ? lane_of(a, start + (uint32_t)from) : own;
        } else if (it->mode != BALLOT) {
            total = cfg_calculate(it->operation, total, own, 0);
        } else if ((lane - start) / 32 == it->count) {
            total |= (own & 1) << (lane - start) % 32;
        }
        out[lane] = it->mode == EXCLUSIVE_SCAN ? before : total;
    }
    if (it->mode == REDUCTION || it->mode == CLUSTERED_REDUCTION || it->mode == BALLOT)
        FOR_BITS(lane, mask, start, end) out[lane] = total;
    return is_defined;
}

void cfg_run_group(machine *k, const step *it) {
    value *out = &k->registers[it->out];
    const value *a = &k->registers[it->a], *b = &k->registers[it->b],
                *cluster = &k->registers[it->c];
    uint32_t size = it->spans_workgroup ? k->size : k->subgroup_size, code = it->operation.code;
    spread whole = size >= k->size ? BY_WORKGROUP : BY_SUBGROUP;
    bool is_clustered =
        it->c && !(cluster->is_known && !cluster->is_varying && cluster->bits == size);
    /* A cluster that is larger than its subgroup leaves the result undefined. */
    bool does_cluster_fit = !it->c || (cluster->is_known && cluster->bits <= size);
    bool is_known = a->is_known && (!it->b || b->is_known) && does_cluster_fit &&
                    k->now.doubt <= whole && cfg_class_of_operation(code) != ON_FLOATS;
    if (is_clustered && cluster->is_known && cluster->bits)
        size = least(size, (uint32_t)cluster->bits | (cluster->bits >> 32 ? size : 0));
    if (k->p->is_for_runs || is_known) {
        set_known(out, 0, it->operation.width);
        uint64_t *lanes = lanes_to_write(k, out);
        for (uint32_t start = 0; start < k->size; start += size)
            is_known &= run_in_group(k, it, start, size, lanes);
        out->origin = a->origin | (it->b ? b->origin : 0);
        spend_on_lanes(k, 4);
        if (k->p->is_for_runs || is_known) return;
    }
    bool is_idempotent = it->mode == FROM_FIRST ||
                         (it->mode == REDUCTION &&
                          (code == OpBitwiseAnd || code == OpBitwiseOr || code >= EXTENDED));
    bool is_shared = it->mode == REDUCTION || it->mode == CLUSTERED_REDUCTION ||
                     it->mode == BALLOT || it->mode == FROM_FIRST ||
                     (it->mode == FROM_LANE && cfg_spread_of(k, b, k->now.mask) <= whole);
    if (is_idempotent && cfg_spread_of(k, a, k->now.mask) <= whole) cfg_copy_value(k, out, a);
    else
        set_any(out, it->operation.width,
                is_shared && !is_clustered && spread_of_case(k) <= whole ? whole : BY_DATA);
}
