/* What the scalar instructions compute. A value is its bits, extended with zeros; a bool has one.
   Where SPIR-V leaves a result undefined, these give some result and never trap. */
#pragma once
#include "decode/module.h"

/* A code is an opcode, an instruction of GLSL.std.450 plus EXTENDED, or one of these. */
enum { EXTENDED = 0x8000, MUL_HIGH_UNSIGNED = 0x8100, MUL_HIGH_SIGNED };

typedef struct {
    uint16_t code;
    uint8_t width, result_width; /* `width` is that of the first operand */
} operation;

typedef enum { NOT_MODELLED, ON_INTEGERS, ON_FLOATS } operation_class;
operation_class cfg_class_of_operation(uint32_t code);
uint32_t cfg_code_of_extended(const cfg_module *m, word_offset at); /* 0 if it has none */
uint64_t cfg_calculate(operation o, uint64_t a, uint64_t b, uint64_t c);
double cfg_float_value(uint64_t bits, uint32_t width);
uint64_t cfg_float_bits(double value, uint32_t width);

static inline uint64_t low_bits(uint32_t width) {
    return width < 64 ? (UINT64_C(1) << width) - 1 : ~UINT64_C(0);
}

static inline uint64_t sign_bit(uint32_t width) { return UINT64_C(1) << ((width - 1) & 63); }

static inline int64_t as_signed(uint64_t bits, uint32_t width) {
    return (int64_t)((bits ^ sign_bit(width)) - sign_bit(width));
}

/* The finaliser of SplitMix64 (Steele, Lea and Flood, 2014). */
static inline uint64_t scrambled(uint64_t x) {
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return x ^ x >> 31;
}

static inline bool is_comparison(uint32_t code) {
    return code >= OpIEqual && code <= OpFUnordGreaterThanEqual;
}

static inline bool is_shift(uint32_t code) {
    return code >= OpShiftRightLogical && code <= OpShiftLeftLogical;
}

static inline bool is_division(uint32_t code) {
    return code == OpUDiv || code == OpSDiv || code == OpUMod || code == OpSRem || code == OpSMod;
}

/* Vulkan leaves these undefined for a negative operand, unless the host enables maintenance8. */
static inline bool is_signed_remainder(uint32_t code) { return code == OpSRem || code == OpSMod; }

/* The operations that addresses are made of, as X(code, result from a, b and c). They have no
   branches, so that a loop over invocations vectorises. `sign` is the sign bit of a and b, and
   the caller cuts the result to its width. */
#define PLAIN_OPERATIONS(X)                                 \
    X(OpIAdd, a + b)                                        \
    X(OpISub, a - b)                                        \
    X(OpIMul, a *b)                                         \
    X(OpSNegate, 0 - a)                                     \
    X(OpNot, ~a)                                            \
    X(OpBitwiseAnd, a &b)                                   \
    X(OpBitwiseOr, a | b)                                   \
    X(OpBitwiseXor, a ^ b)                                  \
    X(OpShiftLeftLogical, a << (b & 63))                    \
    X(OpShiftRightLogical, a >> (b & 63))                   \
    X(OpLogicalAnd, a &b)                                   \
    X(OpLogicalOr, a | b)                                   \
    X(OpLogicalNot, ~a)                                     \
    X(OpLogicalEqual, ~(a ^ b))                             \
    X(OpLogicalNotEqual, a ^ b)                             \
    X(OpUConvert, a)                                        \
    X(OpSConvert, (a ^ sign) - sign)                        \
    X(OpSelect, (b & (0 - (a & 1))) | (c & ((a & 1) - 1)))  \
    X(OpIEqual, a == b)                                     \
    X(OpINotEqual, a != b)                                  \
    X(OpULessThan, a < b)                                   \
    X(OpULessThanEqual, a <= b)                             \
    X(OpUGreaterThan, a > b)                                \
    X(OpUGreaterThanEqual, a >= b)                          \
    X(OpSLessThan, (a ^ sign) < (b ^ sign))                 \
    X(OpSLessThanEqual, (a ^ sign) <= (b ^ sign))           \
    X(OpSGreaterThan, (a ^ sign) > (b ^ sign))              \
    X(OpSGreaterThanEqual, (a ^ sign) >= (b ^ sign))        \
    X(EXTENDED + GlslUMin, a < b ? a : b)                   \
    X(EXTENDED + GlslUMax, a > b ? a : b)                   \
    X(EXTENDED + GlslSMin, (a ^ sign) < (b ^ sign) ? a : b) \
    X(EXTENDED + GlslSMax, (a ^ sign) > (b ^ sign) ? a : b)

#define DIVISIONS(X)         \
    X(OpUDiv, b ? a / b : 0) \
    X(OpUMod, b ? a % b : 0)
