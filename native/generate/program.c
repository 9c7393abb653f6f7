/* Random structured programs that are valid by construction. Statements nest by recursion, which
   goes no deeper than CFG_MOST_STATEMENTS. */
#include "generate/writer.h"

enum { MOST_CASES = 4, MOST_PAIRS = 2 * MOST_CASES + 1, WIDE_HIGH_WORD = 7 };

/* Where a statement may jump. */
typedef struct {
    spv_id exits[3];
    uint32_t exit_count;
    spv_id loop_merge, continue_target; /* 0 where no loop may be left */
    bool may_return;
} scope;

typedef struct {
    spv_id parent, target, value; /* the parent's last value */
} edge;

/* A phi is written last, when the back edges are known. */
typedef struct {
    spv_id block, result;
    uint32_t place; /* in `code` */
} phi;

static void write_sequence(writer *w, const scope *around);

/* Blocks and branches */

static uint32_t parent_count(const writer *w, spv_id block) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < ROW_COUNT(edge, w->edges); i++)
        count += ROWS(edge, w->edges)[i].target == block;
    return count;
}

static void open_block(writer *w, spv_id block, spv_id value) {
    EMIT(w, OpLabel, block);
    w->block = block;
    w->value = value;
    if (parent_count(w, block) && chance(w->dice, 0.3)) {
        phi row = {block, w->value = w->bound++, w->code.count};
        APPEND(w->arena, &w->phis, row);
    }
    if (w->style->is_portable && w->is_begun) cfg_portable_arrive(w);
    else if (w->style->is_portable) cfg_portable_begin(w);
    else if (!w->is_begun && chance(w->dice, 0.2))
        COMPUTE(w, OpVariable, CFG_ID_INT_POINTER, StorageClassFunction);
    w->is_begun = true;
}

/* A selection has no continue target. */
static void declare_merge(writer *w, spv_id merge, spv_id target) {
    if (!w->style->has_merges) return;
    w->merge_length = 0;
    w->merge[w->merge_length++] = target ? OpLoopMerge : OpSelectionMerge;
    w->merge[w->merge_length++] = merge;
    if (target) w->merge[w->merge_length++] = target;
    w->merge[w->merge_length++] = PICK(w->dice, 0, 0, 1, 2);
}

/* Call it just ahead of the terminator. */
static void end_block(writer *w, const spv_id *targets, uint32_t count) {
    if (w->merge_length) put_instruction(w->arena, &w->code, w->merge, w->merge_length);
    for (uint32_t i = 0; i < count; i++) {
        edge row = {w->block, targets[i], w->value};
        if (!is_among(targets[i], targets, i)) APPEND(w->arena, &w->edges, row);
    }
    w->block = w->merge_length = 0;
}

static void jump(writer *w, spv_id target) {
    if (!w->block) return;
    end_block(w, &target, 1);
    EMIT(w, OpBranch, target);
}

static void branch_on(writer *w, spv_id condition, spv_id if_true, spv_id if_false) {
    end_block(w, ITEMS(if_true, if_false));
    EMIT(w, OpBranchConditional, condition, if_true, if_false);
}

static void choose(writer *w, spv_id first, spv_id second) {
    spv_id condition = w->style->is_portable ? cfg_portable_condition(w) : CFG_ID_CONDITION;
    spv_id targets[] = {first, second};
    shuffle_pair(w->dice, targets);
    branch_on(w, condition, targets[0], targets[1]);
}

static void test_loop(writer *w, spv_id stay, spv_id merge) {
    if (w->style->is_portable) {
        bool stays_if_true;
        spv_id condition = cfg_portable_loop_test(w, &stays_if_true);
        branch_on(w, condition, stays_if_true ? stay : merge, stays_if_true ? merge : stay);
    } else {
        choose(w, stay, merge);
    }
}

static void leave_function(writer *w, uint32_t opcode) {
    end_block(w, NULL, 0);
    if (opcode == OpReturn && w->returns_value) EMIT(w, OpReturnValue, w->value);
    else EMIT(w, opcode);
}

/* Statements */

static void write_work(writer *w, const scope *around) {
    (void)around;
    if (w->callee_count && chance(w->dice, 0.4)) {
        spv_id callee = w->first_callee + cfg_below(w->dice, w->callee_count);
        w->value = COMPUTE(w, OpFunctionCall, CFG_ID_INT, callee, w->value);
    } else {
        w->value = COMPUTE(w, OpIAdd, CFG_ID_INT, w->value, CFG_ID_ONE);
    }
    if (w->style->is_portable) cfg_portable_work(w);
}

static void write_exit(writer *w, const scope *around) {
    if (around->exit_count && chance(w->dice, 0.7))
        jump(w, pick(w->dice, around->exits, around->exit_count));
    else if (around->may_return)
        leave_function(w, pick(w->dice, w->style->endings, w->style->ending_count));
    if (!w->block && w->style->has_dead_code && chance(w->dice, 0.5))
        open_block(w, w->bound++, w->value);
}

static void write_exit_if(writer *w, const scope *around) {
    if (!around->exit_count) return;
    spv_id following = w->bound++;
    choose(w, pick(w->dice, around->exits, around->exit_count), following);
    open_block(w, following, w->value);
}

static void write_selection(writer *w, const scope *around) {
    spv_id merge = w->bound++, value = w->value, first_arm = w->bound;
    uint32_t arm_count = PICK(w->dice, 1, 2);
    w->bound += arm_count;
    spv_id others[] = {merge, merge, around->exits[0], around->exits[1], around->exits[2]};
    spv_id other = pick(w->dice, others, 2 + around->exit_count);
    declare_merge(w, merge, 0);
    choose(w, first_arm, arm_count == 2 ? first_arm + 1 : other);
    for (spv_id arm = first_arm; arm < first_arm + arm_count; arm++) {
        open_block(w, arm, value);
        write_sequence(w, around);
        jump(w, merge);
    }
    open_block(w, merge, value);
}

/* The labels of the cases follow that of the merge block. `targets` starts with the default. */
static uint32_t list_targets(writer *w, spv_id merge, uint32_t case_count, spv_id *targets) {
    spv_id default_label = merge + cfg_below(w->dice, case_count + 1);
    bool lists_default = default_label != merge && chance(w->dice, 0.3);
    uint32_t count = 0;
    targets[count++] = default_label;
    for (spv_id label = merge + 1; label != merge + case_count + 1; label++)
        if (label != default_label || lists_default)
            for (uint32_t times = PICK(w->dice, 1, 1, 2); times; times--) targets[count++] = label;
    if (chance(w->dice, 0.2)) targets[count++] = merge;
    return count;
}

static void end_with_switch(writer *w, spv_id merge, uint32_t case_count, bool is_wide) {
    uint32_t targets[1 + MOST_PAIRS], literals[MOST_PAIRS];
    uint32_t pairs = list_targets(w, merge, case_count, targets) - 1, values = pairs + 3;
    cfg_sample(w->dice, values, pairs, literals);
    declare_merge(w, merge, 0);
    spv_id selector = w->style->is_portable ? cfg_portable_selector(w, values) : w->value;
    end_block(w, targets, 1 + pairs);
    uint32_t first = first_word(OpSwitch, 2 + pairs * (is_wide ? 3 : 2));
    put_words(w->arena, &w->code, ITEMS(first, is_wide ? CFG_ID_WIDE : selector, targets[0]));
    for (uint32_t i = 0; i < pairs; i++) {
        if (is_wide) push(w->arena, &w->code, WIDE_HIGH_WORD);
        put_words(w->arena, &w->code, ITEMS(literals[i], targets[1 + i]));
    }
}

static void write_switch(writer *w, const scope *around) {
    spv_id merge = w->bound++, value = w->value;
    bool is_wide = w->style->has_wide && chance(w->dice, 0.5);
    bool may_jump = w->style->has_jumps_from_cases;
    uint32_t case_count = cfg_below(w->dice, MOST_CASES + 1);
    w->bound += case_count;
    end_with_switch(w, merge, case_count, is_wide);
    scope inside = {{merge}, 1, around->loop_merge, around->continue_target, around->may_return};
    if (inside.loop_merge && may_jump) inside.exits[inside.exit_count++] = inside.loop_merge;
    if (inside.loop_merge) inside.exits[inside.exit_count++] = inside.continue_target;
    for (spv_id label = merge + 1, last = merge + case_count; label != last + 1; label++) {
        open_block(w, label, value);
        write_sequence(w, &inside);
        bool falls_through = may_jump && chance(w->dice, 0.4) && label != last;
        jump(w, falls_through ? label + 1 : merge);
    }
    open_block(w, merge, value);
}

enum { AT_TOP = 1, AT_BOTTOM = 2 };

/* Where a loop may be left. A portable one must end. */
static uint32_t loop_tests(writer *w) {
    if (w->style->is_portable) return PICK(w->dice, AT_TOP, AT_TOP, AT_BOTTOM, AT_TOP | AT_BOTTOM);
    uint32_t top = chance(w->dice, 0.5) ? AT_TOP : 0;
    return chance(w->dice, 0.5) ? top | AT_BOTTOM : top;
}

/* From the header's branch to the end of the continue construct, but for its back edge. */
static void write_loop_body(writer *w, const scope *inside, bool is_tested) {
    spv_id merge = inside->loop_merge, target = inside->continue_target, value = w->value;
    spv_id body = chance(w->dice, 0.15) ? target : w->bound++;
    bool is_tested_in_body = is_tested && body != target && chance(w->dice, 0.3);
    if (is_tested && !is_tested_in_body) test_loop(w, body, merge);
    else jump(w, body);
    if (is_tested_in_body) {
        open_block(w, body, value);
        body = w->bound++;
        test_loop(w, body, merge);
    }
    if (body != target) {
        open_block(w, body, value);
        write_sequence(w, inside);
        jump(w, target);
    }
    open_block(w, target, value);
    if (chance(w->dice, 0.4)) write_sequence(w, &(scope){.may_return = false});
}

static void write_loop(writer *w, const scope *around) {
    spv_id header = w->bound++, merge = w->bound++;
    jump(w, header);
    open_block(w, header, w->value);
    spv_id value = w->value, target = chance(w->dice, 0.2) ? header : w->bound++;
    uint32_t tests = loop_tests(w);
    declare_merge(w, merge, target);
    scope inside = {{merge, target}, 2, merge, target, around->may_return};
    if (target != header) write_loop_body(w, &inside, tests & AT_TOP);
    if (tests & AT_BOTTOM || (tests & AT_TOP && target == header)) test_loop(w, header, merge);
    else jump(w, header);
    open_block(w, merge, value);
}

static void write_sequence(writer *w, const scope *around) {
    static void (*const statements[])(writer *, const scope *) = {
        write_selection, write_selection, write_selection, write_selection, write_loop,
        write_switch,    write_work,      write_loop,      write_switch,    write_work,
        write_loop,      write_switch,    write_work,      write_exit,      write_exit_if,
        write_exit,      write_exit_if};
    uint32_t count = PICK(w->dice, 0, 1, 1, 2, 2, 3);
    for (; count && w->block && w->statements_left; count--) {
        w->statements_left--;
        statements[(uint32_t)(cfg_roll(w->dice) * LENGTH(statements))](w, around);
    }
}

/* Functions */

static void write_function(writer *w, spv_id id) {
    w->returns_value = id != CFG_ID_MAIN;
    w->is_begun = false;
    if (w->returns_value) EMIT(w, OpFunction, CFG_ID_INT, id, 0, CFG_ID_INT_FN);
    else EMIT(w, OpFunction, CFG_ID_VOID, id, 0, CFG_ID_VOID_FN);
    spv_id value = w->returns_value ? COMPUTE(w, OpFunctionParameter, CFG_ID_INT) : CFG_ID_ONE;
    open_block(w, w->bound++, value);
    while (w->block && w->statements_left) write_sequence(w, &(scope){.may_return = true});
    if (w->block) leave_function(w, OpReturn);
    EMIT(w, OpFunctionEnd);
}

static void put_code_with_phis(const writer *w, cfg_list *out) {
    uint32_t done = 0;
    for (uint32_t p = 0; p < ROW_COUNT(phi, w->phis); p++) {
        phi row = ROWS(phi, w->phis)[p];
        uint32_t first = first_word(OpPhi, 2 + 2 * parent_count(w, row.block));
        put_words(w->arena, out, w->code.items + done, row.place - done);
        put_words(w->arena, out, ITEMS(first, CFG_ID_INT, row.result));
        for (uint32_t e = 0; e < ROW_COUNT(edge, w->edges); e++) {
            edge in = ROWS(edge, w->edges)[e];
            if (in.target == row.block) put_words(w->arena, out, ITEMS(in.value, in.parent));
        }
        done = row.place;
    }
    put_words(w->arena, out, w->code.items + done, w->code.count - done);
}

void cfg_write_program(cfg_dice *dice, const uint32_t *preamble, uint32_t word_count,
                       const cfg_style *style, uint32_t size, cfg_output *output) {
    assert(size >= 1 && size <= CFG_MOST_STATEMENTS);
    writer w = {.dice = dice, .arena = &output->arena, .style = style};
    w.first_callee = preamble[HEADER_BOUND];
    w.callee_count = PICK(dice, 0, 0, 0, 1, 2);
    w.bound = w.first_callee + w.callee_count;
    w.statements_left = 1 + cfg_below(dice, size);
    write_function(&w, CFG_ID_MAIN);
    /* Each calls only later ones, so there is no recursion. */
    while (w.callee_count) {
        w.callee_count--;
        w.statements_left = 1 + cfg_below(dice, 2);
        write_function(&w, w.first_callee++);
    }
    if (w.arena->has_failed) return;
    put_words(w.arena, &output->words, preamble, word_count);
    put_words(w.arena, &output->words, w.constants.items, w.constants.count);
    put_code_with_phis(&w, &output->words);
    if (!w.arena->has_failed) output->words.items[HEADER_BOUND] = w.bound;
}
