/* What the blocks of a portable program compute, so that it ends and writes its path.

   Each invocation has two words of the buffer. One is a hash of the blocks that it has passed,
   which also decides its branches. The other counts the laps of all its loops: past a limit, it
   leaves each loop at the next test. */
#include "generate/writer.h"

#define HASH_FACTOR 0x9E3779B1u
enum { MOST_LAPS = 24 };

static spv_id constant(writer *w, const uint32_t *items, uint32_t count) {
    spv_id found = find_declaration(w->constants.items, 0, w->constants.count, items, count);
    if (found) return found;
    put_declaration(w->arena, &w->constants, w->bound, items, count);
    return w->bound++;
}

static spv_id number(writer *w, uint32_t value) {
    return value == 1 ? CFG_ID_ONE : constant(w, ITEMS(OpConstant, CFG_ID_INT, value));
}

static spv_id load(writer *w, spv_id pointer) { return COMPUTE(w, OpLoad, CFG_ID_INT, pointer); }

static spv_id binary(writer *w, uint32_t opcode, spv_id first, spv_id second) {
    return COMPUTE(w, opcode, CFG_ID_INT, first, second);
}

static spv_id cell(writer *w, spv_id index) {
    spv_id member = number(w, 0);
    return COMPUTE(w, OpAccessChain, CFG_ID_CELL_POINTER, CFG_ID_BUFFER, member, index);
}

static void mark_path(writer *w) {
    spv_id factor = number(w, HASH_FACTOR + 2 * cfg_below(w->dice, 64));
    spv_id mixed = binary(w, OpIAdd, load(w, w->path_cell), w->value);
    spv_id hash = binary(w, OpIMul, mixed, factor);
    EMIT(w, OpStore, w->path_cell, hash);
}

/* A number below `count` that depends on the path so far. */
static spv_id from_path(writer *w, uint32_t count) {
    spv_id shift = number(w, 8 + cfg_below(w->dice, 20));
    spv_id bits = binary(w, OpShiftRightLogical, load(w, w->path_cell), shift);
    return binary(w, OpUMod, bits, number(w, count));
}

void cfg_portable_begin(writer *w) {
    w->local = COMPUTE(w, OpVariable, CFG_ID_INT_POINTER, StorageClassFunction);
    spv_id index = load(w, CFG_ID_INDEX);
    w->path_cell = cell(w, index);
    w->laps_cell = cell(w, binary(w, OpIAdd, index, number(w, CFG_PORTABLE_INVOCATIONS)));
    EMIT(w, OpStore, w->local, index);
    w->value = binary(w, OpIAdd, w->value, index);
    mark_path(w);
}

/* Some blocks stay empty, since optimisers treat those in ways of their own. */
void cfg_portable_arrive(writer *w) {
    if (chance(w->dice, 0.7)) mark_path(w);
}

void cfg_portable_work(writer *w) {
    if (chance(w->dice, 0.6)) {
        w->value = binary(w, OpIAdd, w->value, load(w, w->local));
        EMIT(w, OpStore, w->local, w->value);
    }
    mark_path(w);
}

spv_id cfg_portable_condition(writer *w) {
    if (chance(w->dice, 0.15)) {
        uint32_t opcode = PICK(w->dice, OpConstantTrue, OpConstantFalse);
        return constant(w, ITEMS(opcode, CFG_ID_BOOL));
    }
    spv_id bit = from_path(w, 2), zero = number(w, 0);
    return COMPUTE(w, OpIEqual, CFG_ID_BOOL, bit, zero);
}

spv_id cfg_portable_selector(writer *w, uint32_t values) {
    return chance(w->dice, 0.15) ? number(w, cfg_below(w->dice, values)) : from_path(w, values);
}

spv_id cfg_portable_loop_test(writer *w, bool *stays_if_true) {
    spv_id laps = binary(w, OpIAdd, load(w, w->laps_cell), CFG_ID_ONE);
    EMIT(w, OpStore, w->laps_cell, laps);
    spv_id thirds = from_path(w, 4), limit = binary(w, OpIMul, thirds, number(w, MOST_LAPS / 3));
    *stays_if_true = chance(w->dice, 0.5);
    return *stays_if_true ? COMPUTE(w, OpULessThan, CFG_ID_BOOL, laps, limit)
                          : COMPUTE(w, OpULessThan, CFG_ID_BOOL, limit, laps);
}
