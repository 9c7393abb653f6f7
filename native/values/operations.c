/* The facts of constants, inputs and operations, from those of their operands. */
#include "values/values.h"

static const variance FIXED = {NONE, true}, VARYING = {NONE, false};

/* 0 if it is not known. A size of 1 x 1 x 1 in the module is one that the host will patch. */
static uint64_t axis_size(const cfg_values *v, uint32_t axis) {
    const scalar *size = v->ir->size;
    bool is_placeholder = size[0].bits <= 1 && size[1].bits <= 1 && size[2].bits <= 1 &&
                          !v->ir->m->host.workgroup_size[0];
    bool is_set = size[axis].is_known && (!size[axis].is_default || v->uses_defaults);
    return is_set && !is_placeholder && size[axis].bits <= UINT16_MAX ? size[axis].bits : 0;
}

static void add_term(form *f, uint64_t atom, uint64_t factor, uint64_t high, variance how) {
    if (high) f->terms[f->count++] = (term){atom, (int64_t)factor, 0, high, how};
}

/* The ids of an invocation, in terms of each other. A kernel's global id also has an offset that
   the host picks. */
static bool find_id_form(const cfg_values *v, uint32_t built_in, uint64_t axis, form *f) {
    bool is_kernel = entry_model(v->ir->m, v->ir->entry) == ExecutionModelKernel;
    if (axis > 2 || f->width < 32) return false;
    uint64_t size = axis_size(v, (uint32_t)axis), stride = 1;
    uint64_t local = atom_named(ATOM_LOCAL_ID, (uint32_t)axis),
             group = atom_named(ATOM_WORKGROUP_ID, (uint32_t)axis);
    switch (built_in) {
    case BuiltInWorkgroupId: add_term(f, group, 1, low_bits(f->width), FIXED); return true;
    case BuiltInGlobalInvocationId:
        if (!size || is_kernel) return false;
        add_term(f, group, size, low_bits(f->width), FIXED);
        /* fall through */
    case BuiltInLocalInvocationId:
        add_term(f, local, 1, size ? size - 1 : low_bits(f->width), VARYING);
        return true;
    case BuiltInLocalInvocationIndex:
        /* A kernel's last workgroup may be narrower, which changes the strides. */
        for (uint32_t i = 0; i < 3 && !(is_kernel && axis_size(v, 1) * axis_size(v, 2) != 1) &&
                             (size = axis_size(v, i)) && stride <= UINT16_MAX;
             i++, stride *= size) {
            add_term(f, atom_named(ATOM_LOCAL_ID, i), stride, size - 1, VARYING);
            if (i == 2) return true;
        }
        /* fall through */
    default: return false;
    }
}

static range range_in_subgroups(const cfg_values *v, uint32_t built_in, uint32_t width) {
    uint64_t size = v->subgroup_size,
             count = (axis_size(v, 0) * axis_size(v, 1) * axis_size(v, 2) + size - 1) / size;
    return built_in == BuiltInSubgroupSize                ? cfg_range_of(size, width)
           : built_in == BuiltInSubgroupLocalInvocationId ? cfg_range_from(0, size - 1, width)
           : built_in == BuiltInNumSubgroups && count     ? cfg_range_of(count, width)
           : built_in == BuiltInSubgroupId && count       ? cfg_range_from(0, count - 1, width)
                                                          : cfg_range_any(width);
}

static bool evaluate_input(const cfg_values *v, ir_value n, fact *f) {
    const cfg_ir *ir = v->ir;
    const ir_place *place = place_of(ir, operand_of(ir, n, 0));
    if (!place || place->storage != StorageClassInput) return false;
    f->variance.is_uniform &=
        place->built_in != NONE && cfg_class_of_built_in(place->built_in) == PER_COMMAND;
    f->variance.is_uniform &=
        !is_size_of_own_subgroup(entry_model(ir->m, ir->entry), place->built_in);
    f->is_unsigned_sum = true;
    if (v->subgroup_size && f->range.width == 32)
        f->range = range_in_subgroups(v, place->built_in, 32);
    return place->variable == operand_of(ir, n, 0) && is_integer(&ir->nodes[n]) &&
           find_id_form(v, place->built_in, ir->nodes[n].position, &f->form);
}

static bool is_constant_fact(const fact *f) { return !f->form.count && !is_empty(f->range); }

/* Whether the host can keep a sum from wrapping by keeping its inputs small. It cannot if the
   constants and the ids alone come near the end of the type, or if something is subtracted. */
static bool is_modest(const form *f) {
    const uint64_t limit = MODEST;
    bool is_small = f->width >= 32 && (uint64_t)f->constant < limit;
    for (const term *t = f->terms; t < f->terms + f->count; t++) {
        uint64_t factor = (uint64_t)t->factor;
        is_small &= factor < limit && t->low < limit &&
                    (t->variance.is_uniform || (t->high < limit && t->high * factor < limit));
    }
    return is_small;
}

bool cfg_stays_small(const fact *f) {
    return f->is_unsigned_sum && (f->form.width < 32 || is_modest(&f->form));
}

bool cfg_keeps_small(uint32_t code, bool is_first_small, bool is_second_small) {
    switch (code) {
    case OpUDiv:
    case OpShiftRightLogical: return is_first_small;
    case OpUMod:
    case OpBitwiseAnd:
    case EXTENDED + GlslUMin: return is_first_small || is_second_small;
    case OpIMul:
    case OpShiftLeftLogical:
    case OpBitwiseOr:
    case OpSelect:
    case OpUConvert:
    case EXTENDED + GlslUMax: return is_first_small && is_second_small;
    default: return false;
    }
}

static bool evaluate_sum(const ir_node *node, const fact *x, fact *f) {
    uint32_t code = node->code;
    bool is_first_constant = code == OpIMul && is_constant_fact(&x[0]);
    const fact *scaled = &x[code == OpIAdd || code == OpISub || is_first_constant];
    uint64_t by = lowest(x[!is_first_constant].range, false),
             factor = code == OpIAdd ? 1 : UINT64_MAX;
    if (code == OpIMul || code == OpShiftLeftLogical) {
        if (!is_constant_fact(&x[!is_first_constant]) || (code != OpIMul && by >= node->width))
            return false;
        factor = code == OpIMul ? by : UINT64_C(1) << by;
    }
    if (code == OpIAdd || code == OpISub) f->form = x[0].form;
    if (code == OpNot) f->form.constant = -1;
    f->has_counter = x[0].has_counter || x[1].has_counter;
    if (!cfg_form_add(&f->form, &scaled->form, (int64_t)factor)) return false;
    f->is_unsigned_sum = node->is_unsigned && factor < MODEST && cfg_stays_small(&x[0]) &&
                         cfg_stays_small(&x[1]) && is_modest(&f->form);
    return true;
}

/* Of `g / 64`, `g % 64` and their forms with shifts and masks, where g is 64 * group + lane. The
   quotient is uniform, and the remainder is the lane. */
static bool evaluate_division(const ir_node *node, const fact *x, fact *f) {
    uint32_t code = node->code, side = code == OpBitwiseAnd && is_constant_fact(&x[0]);
    if (!is_constant_fact(&x[!side]) || is_empty(x[side].range)) return false;
    uint64_t by = lowest(x[!side].range, false), divisor = by;
    bool is_remainder = code == OpUMod || code == OpSRem || code == OpSMod;
    if (code == OpBitwiseAnd) {
        is_remainder = by & 1;
        divisor = is_remainder ? by + 1 : by & (0 - by);
    } else if (code == OpShiftRightLogical || code == OpShiftRightArithmetic) {
        divisor = by < node->width ? UINT64_C(1) << by : 0;
    } else if (code != OpUDiv && code != OpUMod &&
               (has_half(x[0].range, 1) || has_half(x[1].range, 1))) {
        return false;
    }
    form rest;
    bool is_power_of_two = !(divisor & (divisor - 1));
    if (!divisor ||
        !(is_power_of_two || (code != OpBitwiseAnd && cfg_form_is_exact(&x[0].form, false))) ||
        !cfg_form_split(&x[side].form, divisor, &rest))
        return false;
    f->variance.is_uniform |= !is_remainder;
    f->is_unsigned_sum |= is_remainder;
    return is_remainder && cfg_form_add(&f->form, &rest, 1);
}

static void evaluate_comparison(const cfg_values *v, const ir_node *node, const fact *x, fact *f) {
    bool is_signed = is_signed_comparison(node->code), is_equality = node->code <= OpINotEqual;
    form difference;
    set_constant(&difference, 0, is_equality ? x[0].form.width : 64);
    if ((is_equality ||
         (cfg_form_is_exact(&x[0].form, is_signed) && cfg_form_is_exact(&x[1].form, is_signed))) &&
        cfg_form_add(&difference, &x[0].form, 1) && cfg_form_add(&difference, &x[1].form, -1)) {
        range gap = cfg_form_range(&difference), zero = cfg_range_of(0, gap.width);
        for (uint32_t holds = 0; holds < 2; holds++) {
            uint32_t orders = cfg_orders_of(node->code) ^ (holds ? 0 : ANY_ORDER);
            if (is_empty(cfg_range_refine(gap, orders, zero, true)))
                f->range = cfg_range_meet(f->range, cfg_range_of(!holds, 1));
        }
    }
    /* The one assumption: where a loop's counter is compared, unsigned sums do not wrap. */
    bool never_wrap = !is_signed && v->assumes_no_wrap && (x[0].has_counter || x[1].has_counter);
    for (uint32_t i = 0; i < 2; i++) never_wrap &= x[i].is_unsigned_sum && is_modest(&x[i].form);
    f->variance.is_uniform |=
        !f->variance.is_uniform &&
        cfg_form_compares_uniformly(node->code, &x[0].form, &x[1].form, never_wrap);
}

/* Whether the operands are integers of the widths that the operation takes. */
static bool is_well_typed(const cfg_ir *ir, ir_value n) {
    const ir_node *node = &ir->nodes[n];
    uint32_t code = node->code, first = width_of(ir, operand_of(ir, n, 0));
    bool is_conversion = code == OpUConvert || code == OpSConvert || code == OpBitCount;
    FOR_INPUTS(operand, i, ir, n) {
        uint32_t wanted = code == OpSelect && !i ? 1 : cfg_orders_of(code) ? first : node->width;
        if (!is_integer(&ir->nodes[operand])) return false;
        if (width_of(ir, operand) != wanted && !is_conversion && !(is_shift(code) && i))
            return false;
    }
    return is_integer(node) && node->operand_count && node->operand_count <= 3 &&
           (code != OpSelect || node->operand_count == 3) &&
           (!cfg_orders_of(code) || node->width == 1);
}

/* Returns whether it has found a form. */
static bool evaluate_scalar(const cfg_values *v, const ir_node *node, const fact *x, fact *f) {
    const range ranges[] = {x[0].range, x[1].range, x[2].range};
    f->range =
        cfg_range_apply((operation){node->code, (uint8_t)x[0].range.width, node->width}, ranges);
    uint32_t first = node->code == OpSelect;
    f->is_unsigned_sum =
        cfg_keeps_small(node->code, cfg_stays_small(&x[first]), cfg_stays_small(&x[first + 1]));
    if (cfg_orders_of(node->code)) evaluate_comparison(v, node, x, f);
    switch (node->code) {
    case OpIAdd:
    case OpISub:
    case OpIMul:
    case OpSNegate:
    case OpNot:
    case OpShiftLeftLogical: return evaluate_sum(node, x, f);
    case OpUDiv:
    case OpSDiv:
    case OpUMod:
    case OpSRem:
    case OpSMod:
    case OpShiftRightLogical:
    case OpShiftRightArithmetic:
    case OpBitwiseAnd: return evaluate_division(node, x, f);
    case OpUConvert:
    case OpSConvert:
        return (node->width <= x[0].range.width ||
                cfg_form_is_exact(&x[0].form, node->code == OpSConvert)) &&
               cfg_form_add(&f->form, &x[0].form, 1);
    default: return false;
    }
}

/* The operand that an operation just hands on, or NONE. */
static uint32_t chosen_operand(const ir_node *node, const fact *x) {
    if (node->kind == IR_COPY) return 0;
    if (node->code == OpSelect && is_constant_fact(&x[0])) return has_half(x[0].range, 1) ? 1 : 2;
    bool is_logical = node->code == OpLogicalAnd || node->code == OpLogicalOr;
    for (uint32_t i = 0; i < 2 && is_logical; i++)
        if (is_constant_fact(&x[i]) && has_half(x[i].range, node->code == OpLogicalAnd)) return !i;
    return NONE;
}

/* Whether a constant is an unsigned one that the host sets, or a small one, or a sum of such. */
static bool is_unsigned_constant(const cfg_module *m, spv_id id) {
    enum { LONGEST = 32 };
    spv_id pending[LONGEST + 2] = {id};
    for (uint32_t i = 0, count = 1; i < count; i++) {
        word_offset at = offset_of(m, pending[i]), type = offset_of(m, type_of(m, pending[i]));
        uint32_t opcode = opcode_at(m, at), code = constant_operation(m, at);
        if (opcode_at(m, type) != OpTypeInt || int_signedness(m, type) || count > LONGEST)
            return false;
        if (opcode == OpSpecConstant) continue;
        if (opcode == OpConstant && word_at(m, at, RESULT_ID + 1) < MODEST &&
            !word_at(m, at, RESULT_ID + 2))
            continue;
        if (opcode != OpSpecConstantOp || (code != OpIAdd && !cfg_keeps_small(code, true, true)))
            return false;
        for (uint32_t k = 1; k <= 2; k++) pending[count++] = word_at(m, at, CONSTANT_OPERATION + k);
    }
    return true;
}

/* A kernel's integers have no sign, so any of its inputs may be meant to be negative. */
static bool is_unsigned_input(const cfg_ir *ir, const ir_node *node) {
    if (!node->is_unsigned || entry_model(ir->m, ir->entry) == ExecutionModelKernel) return false;
    return node->kind == IR_READ_ONLY || (node->kind == IR_SPECIALISED &&
                                          is_unsigned_constant(ir->m, result_id(ir->m, node->at)));
}

void cfg_evaluate_operation(cfg_values *v, ir_value n, fact *f) {
    const cfg_ir *ir = v->ir;
    const ir_node *node = &ir->nodes[n];
    fact x[4];
    uint32_t wanted = v->wanted.count;
    const ir_node *given = node->kind == IR_SCALAR && node->code == OpBitcast
                               ? &ir->nodes[operand_of(ir, n, 0)]
                               : node;
    bool is_known =
        given->kind == IR_CONSTANT || (given->kind == IR_SPECIALISED && v->uses_defaults);
    f->range = is_known && is_integer(node) ? cfg_range_of(given->bits, node->width)
                                            : cfg_range_any(width_of(ir, n));
    set_constant(&f->form, 0, f->range.width);
    f->variance = FIXED;
    f->is_unsigned_sum = is_unsigned_input(ir, node);
    f->has_counter = false;
    FOR_INPUTS(operand, i, ir, n) {
        cfg_know(v, &x[least(i, 3)], operand, v->first_test[node->block], node->block);
        f->variance = combined(v, f->variance, x[least(i, 3)].variance);
    }
    if (v->wanted.count > wanted) return;
    bool has_form = node->kind == IR_READ_ONLY && evaluate_input(v, n, f);
    if ((node->kind == IR_SCALAR || node->kind == IR_COPY) && is_well_typed(ir, n)) {
        for (uint32_t i = node->operand_count; i < 3; i++) x[i] = x[0];
        uint32_t chosen = chosen_operand(node, x);
        if (chosen != NONE) *f = x[chosen];
        has_form = chosen != NONE || evaluate_scalar(v, node, x, f);
    }
    if (!has_form) cfg_make_atom(v, f, n);
    cfg_settle(v, f, n);
}
