/* The steps that all lowerings are made of. Each function returns the register of its result. */
#pragma once
#include "machine/machine.h"

enum { BALLOT_WORDS = 4 };

static inline uint8_t traits_of(uint32_t code) {
    bool is_exact = cfg_class_of_operation(code) == ON_INTEGERS && code != OpConvertUToF &&
                    code != OpConvertSToF;
    bool is_partial = is_shift(code) || is_division(code) || code == OpBitFieldSExtract ||
                      code == OpBitFieldUExtract || code == EXTENDED + GlslUClamp ||
                      code == EXTENDED + GlslSClamp;
    return (uint8_t)((is_exact ? IS_EXACT : 0) | (is_partial ? IS_PARTIAL : 0));
}

static inline register_index emit(program *p, step made) {
    if (made.kind == COMPUTE) made.mode = traits_of(made.operation.code);
    if (made.kind < STORE) made.out = p->register_count++;
    APPEND(p->arena, &p->steps, made);
    return made.out;
}

static inline operation on(uint32_t code, uint32_t width) {
    return (operation){(uint16_t)code, (uint8_t)width, is_comparison(code) ? 1 : (uint8_t)width};
}

static inline register_index number(program *p, uint64_t bits, uint32_t width) {
    return emit(p, (step){bits & low_bits(width), CONSTANT, .operation = on(0, width)});
}

static inline register_index apply(program *p, uint32_t code, uint32_t width, register_index a,
                                   register_index b) {
    return emit(p, (step){.kind = COMPUTE, .operation = on(code, width), .a = a, .b = b, .c = b});
}

static inline register_index chosen(program *p, uint32_t width, register_index condition,
                                    register_index a, register_index b) {
    return emit(p, (step){.kind = COMPUTE,
                          .operation = {OpSelect, 1, (uint8_t)width},
                          .a = condition,
                          .b = a,
                          .c = b});
}

/* It divides by 1 or by 0, because the pass already knows that the second is undefined. */
static inline register_index defined_if(program *p, uint32_t width, register_index condition,
                                        register_index a) {
    register_index by = chosen(p, width, condition, number(p, 1, width), number(p, 0, width));
    return apply(p, OpUDiv, width, a, by);
}

static inline register_index resized(program *p, register_index a, uint32_t from, uint32_t to) {
    operation o = {OpUConvert, (uint8_t)from, (uint8_t)to};
    return emit(p, (step){.kind = COMPUTE, .operation = o, .a = a, .b = a, .c = a});
}

static inline register_index input(const program *p, ir_value n, uint32_t i) {
    return p->register_of[operand_of(p->ir, n, i)];
}

/* A pointer's node has no width, and neither has anything opaque. */
static inline uint32_t bits_in(const program *p, ir_value n) {
    return p->ir->nodes[n].width ? p->ir->nodes[n].width : 64;
}

static inline uint32_t input_bits(const program *p, ir_value n, uint32_t i) {
    return bits_in(p, operand_of(p->ir, n, i));
}

static inline register_index built_in(program *p, uint32_t which, uint32_t component,
                                      uint32_t width) {
    p->has_subgroup_scope |=
        which >= BuiltInSubgroupSize && which <= BuiltInSubgroupLocalInvocationId;
    p->has_subgroup_scope |= which >= BuiltInSubgroupEqMask && which <= BuiltInSubgroupLtMask;
    p->reads_subgroup_size |= which >= BuiltInSubgroupSize && which <= BuiltInNumEnqueuedSubgroups;
    p->sees_missing_lanes |= which == BuiltInSubgroupSize || which == BuiltInSubgroupMaxSize ||
                             which == BuiltInSubgroupGeMask || which == BuiltInSubgroupGtMask;
    return emit(p, (step){which, BUILT_IN, .operation = on(0, width), .count = component});
}
