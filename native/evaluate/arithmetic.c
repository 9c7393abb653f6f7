/* Scalar arithmetic on integers of any width, and on floats of 16, 32 and 64 bits. */
#include "evaluate/arithmetic.h"

#include <math.h>

enum { HALF_INFINITY = 0x7C00, HALF_NAN = 0x7E00, HALF_SIGN = 0x8000, HALF_ONE = 1024 };

double cfg_float_value(uint64_t bits, uint32_t width) {
    if (width == 16) {
        int exponent = (int)(bits >> 10 & 31);
        double fraction = (double)(bits % HALF_ONE);
        double size = exponent == 31 ? (fraction > 0 ? NAN : INFINITY)
                      : exponent     ? ldexp(fraction + HALF_ONE, exponent - 25)
                                     : ldexp(fraction, -24);
        return bits & HALF_SIGN ? -size : size;
    }
    uint32_t word = (uint32_t)bits;
    float single;
    double value;
    memcpy(&single, &word, sizeof single);
    memcpy(&value, &bits, sizeof value);
    return width == 32 ? single : value;
}

static uint64_t half_bits(double value) {
    uint64_t sign = signbit(value) ? HALF_SIGN : 0;
    if (isnan(value)) return HALF_NAN;
    if (fabs(value) >= 65520) return sign | HALF_INFINITY;
    int exponent = fabs(value) < ldexp(1, -14) ? -14 : ilogb(value);
    /* A fraction that rounds up to 2 carries into the exponent. */
    return sign | (uint64_t)((exponent + 14) * HALF_ONE + rint(ldexp(fabs(value), 10 - exponent)));
}

uint64_t cfg_float_bits(double value, uint32_t width) {
    if (width == 16) return half_bits(value);
    float single = (float)value;
    uint32_t word;
    uint64_t bits;
    memcpy(&word, &single, sizeof word);
    memcpy(&bits, &value, sizeof bits);
    return width == 32 ? word : bits;
}

static uint64_t multiply_high(uint64_t a, uint64_t b, uint32_t width) {
    if (width <= 32) return a * b >> width;
    uint64_t a_low = (uint32_t)a, b_low = (uint32_t)b;
    uint64_t middle = (a >> 32) * b_low + (a_low * b_low >> 32);
    return (a >> 32) * (b >> 32) + (middle >> 32) + ((a_low * (b >> 32) + (uint32_t)middle) >> 32);
}

static uint64_t signed_division(uint32_t code, int64_t a, int64_t b) {
    if (b == 0 || b == -1) return code == OpSDiv && b ? 0 - (uint64_t)a : 0;
    int64_t rest = a % b;
    if (code == OpSMod && rest && (rest < 0) != (b < 0)) rest += b;
    return (uint64_t)(code == OpSDiv ? a / b : rest);
}

static uint64_t bit_count(uint64_t a) {
    uint64_t count = 0;
    for (; a; a &= a - 1) count++;
    return count;
}

static uint64_t highest_bit(uint64_t a) {
    uint64_t place = ~UINT64_C(0);
    for (; a; a >>= 1) place++;
    return place;
}

static uint64_t reversed_bits(uint64_t a, uint32_t width) {
    uint64_t result = 0;
    for (uint32_t i = 0; i < width; i++, a >>= 1) result = result << 1 | (a & 1);
    return result;
}

#define OTHER_INTEGER_OPERATIONS(X)                                                            \
    DIVISIONS(X)                                                                               \
    X(OpSDiv, signed_division(OpSDiv, as_signed(a, o.width), as_signed(b, o.width)))           \
    X(OpSRem, signed_division(OpSRem, as_signed(a, o.width), as_signed(b, o.width)))           \
    X(OpSMod, signed_division(OpSMod, as_signed(a, o.width), as_signed(b, o.width)))           \
    X(OpShiftRightArithmetic, ((a ^ sign) >> (b & 63)) - (sign >> (b & 63)))                   \
    X(OpBitFieldUExtract, a >> (b & 63) & low_bits((uint32_t)c))                               \
    X(OpBitFieldSExtract,                                                                      \
      c ? (uint64_t)as_signed(a >> (b & 63) & low_bits((uint32_t)c), (uint32_t)c) : 0)         \
    X(OpBitReverse, reversed_bits(a, o.width))                                                 \
    X(OpBitCount, bit_count(a))                                                                \
    X(OpConvertUToF, cfg_float_bits((double)a, o.result_width))                                \
    X(OpConvertSToF, cfg_float_bits((double)as_signed(a, o.width), o.result_width))            \
    X(MUL_HIGH_UNSIGNED, multiply_high(a, b, o.width))                                         \
    X(MUL_HIGH_SIGNED, multiply_high(a, b, o.width) - (a & sign ? b : 0) - (b & sign ? a : 0)) \
    X(EXTENDED + GlslUClamp, a < b ? b : a > c ? c : a)                                        \
    X(EXTENDED + GlslSClamp, (a ^ sign) < (b ^ sign) ? b : (a ^ sign) > (c ^ sign) ? c : a)    \
    X(EXTENDED + GlslSAbs, a & sign ? 0 - a : a)                                               \
    X(EXTENDED + GlslSSign, a & sign ? ~UINT64_C(0) : a != 0)                                  \
    X(EXTENDED + GlslFindILsb, highest_bit(a & (0 - a)))                                       \
    X(EXTENDED + GlslFindUMsb, highest_bit(a))                                                 \
    X(EXTENDED + GlslFindSMsb, highest_bit(a & sign ? ~a & low_bits(o.width) : a))

/* From x, y and z to a float. */
#define FLOAT_OPERATIONS(X)                              \
    X(OpFAdd, x + y)                                     \
    X(OpFSub, x - y)                                     \
    X(OpFMul, x *y)                                      \
    X(OpVectorTimesScalar, x *y)                         \
    X(OpFDiv, x / y)                                     \
    X(OpFRem, fmod(x, y))                                \
    X(OpFMod, x - y * floor(x / y))                      \
    X(OpFNegate, -x)                                     \
    X(OpFConvert, x)                                     \
    X(EXTENDED + GlslFAbs, fabs(x))                      \
    X(EXTENDED + GlslFSign, (double)((x > 0) - (x < 0))) \
    X(EXTENDED + GlslFloor, floor(x))                    \
    X(EXTENDED + GlslCeil, ceil(x))                      \
    X(EXTENDED + GlslTrunc, trunc(x))                    \
    X(EXTENDED + GlslRound, rint(x))                     \
    X(EXTENDED + GlslRoundEven, rint(x))                 \
    X(EXTENDED + GlslFract, x - floor(x))                \
    X(EXTENDED + GlslSqrt, sqrt(x))                      \
    X(EXTENDED + GlslInverseSqrt, 1 / sqrt(x))           \
    X(EXTENDED + GlslSin, sin(x))                        \
    X(EXTENDED + GlslCos, cos(x))                        \
    X(EXTENDED + GlslTanh, tanh(x))                      \
    X(EXTENDED + GlslExp, exp(x))                        \
    X(EXTENDED + GlslLog, log(x))                        \
    X(EXTENDED + GlslFClamp, fmin(fmax(x, y), z))        \
    X(EXTENDED + GlslNClamp, fmin(fmax(x, y), z))        \
    X(EXTENDED + GlslExp2, exp2(x))                      \
    X(EXTENDED + GlslLog2, log2(x))                      \
    X(EXTENDED + GlslPow, pow(x, y))                     \
    X(EXTENDED + GlslFMin, fmin(x, y))                   \
    X(EXTENDED + GlslFMax, fmax(x, y))                   \
    X(EXTENDED + GlslNMin, fmin(x, y))                   \
    X(EXTENDED + GlslNMax, fmax(x, y))                   \
    X(EXTENDED + GlslStep, y < x ? 0.0 : 1.0)            \
    X(EXTENDED + GlslFMix, x * (1 - z) + y * z)          \
    X(EXTENDED + GlslFma, x * y + z)

/* From x and y to a bool or an integer. */
#define FLOAT_TESTS(X)                                       \
    X(OpFOrdEqual, x == y)                                   \
    X(OpFUnordEqual, !(x < y || x > y))                      \
    X(OpFOrdNotEqual, x<y || x> y)                           \
    X(OpFUnordNotEqual, x != y)                              \
    X(OpFOrdLessThan, x < y)                                 \
    X(OpFUnordLessThan, !(x >= y))                           \
    X(OpFOrdGreaterThan, x > y)                              \
    X(OpFUnordGreaterThan, !(x <= y))                        \
    X(OpFOrdLessThanEqual, x <= y)                           \
    X(OpFUnordLessThanEqual, !(x > y))                       \
    X(OpFOrdGreaterThanEqual, x >= y)                        \
    X(OpFUnordGreaterThanEqual, !(x < y))                    \
    X(OpIsNan, isnan(x) != 0)                                \
    X(OpIsInf, isinf(x) != 0)                                \
    X(OpConvertFToU, x >= 0 && x < 0x1p64 ? (uint64_t)x : 0) \
    X(OpConvertFToS, fabs(x) < 0x1p63 ? (uint64_t)(int64_t)x : 0)

#define AS_CASE(code, result) case code:
#define AS_INTEGER(code, result) \
    case code: return (uint64_t)(result) & low_bits(o.result_width);
#define AS_FLOAT(code, result) \
    case code: return cfg_float_bits(result, o.result_width);

operation_class cfg_class_of_operation(uint32_t code) {
    switch (code) {
        PLAIN_OPERATIONS(AS_CASE) OTHER_INTEGER_OPERATIONS(AS_CASE) return ON_INTEGERS;
        FLOAT_OPERATIONS(AS_CASE) FLOAT_TESTS(AS_CASE) return ON_FLOATS;
    default: return NOT_MODELLED;
    }
}

static uint64_t calculate_floats(operation o, double x, double y, double z) {
    switch (o.code) { FLOAT_OPERATIONS(AS_FLOAT) FLOAT_TESTS(AS_INTEGER) default : return 0; }
}

uint64_t cfg_calculate(operation o, uint64_t a, uint64_t b, uint64_t c) {
    uint64_t sign = sign_bit(o.width);
    switch (o.code) {
        PLAIN_OPERATIONS(AS_INTEGER)
        OTHER_INTEGER_OPERATIONS(AS_INTEGER)
    default:
        return calculate_floats(o, cfg_float_value(a, o.width), cfg_float_value(b, o.width),
                                cfg_float_value(c, o.width));
    }
}

static uint32_t code_in_glsl(uint32_t opencl) {
    switch (opencl) {
    case OpenCL_u_min: return GlslUMin;
    case OpenCL_u_max: return GlslUMax;
    case OpenCL_s_min: return GlslSMin;
    case OpenCL_s_max: return GlslSMax;
    case OpenCL_u_clamp: return GlslUClamp;
    case OpenCL_s_clamp: return GlslSClamp;
    case OpenCL_s_abs: return GlslSAbs;
    case OpenCL_fmin: return GlslFMin;
    case OpenCL_fmax: return GlslFMax;
    case OpenCL_fclamp: return GlslFClamp;
    case OpenCL_fabs: return GlslFAbs;
    case OpenCL_floor: return GlslFloor;
    case OpenCL_ceil: return GlslCeil;
    case OpenCL_sqrt: return GlslSqrt;
    case OpenCL_fma:
    case OpenCL_mad: return GlslFma;
    default: return GlslPackHalf2x16; /* any that is not modelled */
    }
}

uint32_t cfg_code_of_extended(const cfg_module *m, word_offset at) {
    word_offset set = offset_of(m, extended_set(m, at));
    uint32_t number = extended_number(m, at);
    if (cfg_imports(m, set, "GLSL.std.450")) return number < 0x100 ? EXTENDED + number : 0;
    if (!cfg_imports(m, set, "OpenCL.std")) return 0;
    if (number == OpenCL_u_mul24 || number == OpenCL_s_mul24) return OpIMul;
    return EXTENDED + code_in_glsl(number);
}
