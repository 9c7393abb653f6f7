/* The proof's part on blocks and edges. prover.h has the argument. */
#include "proof/prover.h"

#include <stdlib.h>

enum { SHORT_PHI = 19 /* words */ };
static const uint32_t IS_FALSE = NONE - 1,
                      IS_TRUE = NONE; /* in place of ids, for a test's result */

/* Phis and constants */

static bool index_long_phis(prover *p, side *s) {
    const cfg_module *m = s->m;
    const cfg_list *phis = &m->indexes[CFG_PHIS];
    size_t total = 0;
    for (uint32_t i = 0; i < phis->count; i++)
        if (length_at(m, phis->items[i]) > SHORT_PHI) total += length_at(m, phis->items[i]) / 2;
    if (!total) return true;
    s->pairs = NEW(p->arena, uint64_t, total);
    s->first_pair = NEW(p->arena, uint32_t, m->own->definition_count);
    for (uint32_t i = 0, count = 0; i < phis->count && !p->arena->has_failed; i++) {
        word_offset at = phis->items[i];
        uint32_t first = s->first_pair[id_row(m, m->words[at + RESULT_ID])] = count;
        for (uint32_t k = FIRST_PHI_PAIR; length_at(m, at) > SHORT_PHI && k + 1 < length_at(m, at);
             k += 2)
            s->pairs[count++] = (uint64_t)m->words[at + k + PAIR_LABEL] << 32 | (at + k);
        qsort(s->pairs + first, count - first, sizeof *s->pairs, compare_keys);
    }
    return !p->arena->has_failed;
}

/* The first value that a phi has for a parent, or 0. */
static spv_id phi_value(const side *s, word_offset at, uint32_t parent) {
    const uint32_t *words = s->m->words;
    uint32_t count = (length_at(s->m, at) - FIRST_PHI_PAIR) / 2, low = 0;
    if (length_at(s->m, at) <= SHORT_PHI) {
        while (low < count && words[at + FIRST_PHI_PAIR + 2 * low + PAIR_LABEL] != parent) low++;
        return low < count ? words[at + FIRST_PHI_PAIR + 2 * low] : 0;
    }
    const uint64_t *pairs = s->pairs + s->first_pair[id_row(s->m, words[at + RESULT_ID])];
    BISECT(low, count, middle, pairs[middle] >> 32 < parent);
    return low < count && pairs[low] >> 32 == parent ? words[(uint32_t)pairs[low]] : 0;
}

/* Whatever stands ahead of the first label belongs to the entry. */
static uint32_t start_of(const side *s, block_index b) {
    return b == s->function->first_block ? s->function->start : s->m->blocks[b].start;
}

static word_offset end_of(const side *s, block_index b) {
    return s->m->blocks[b].terminator ? s->m->blocks[b].terminator : s->m->blocks[b].end;
}

#define FOR_PHIS(i, s, b)                                                                          \
    for (uint32_t i = lower_bound(&(s)->m->indexes[CFG_PHIS], start_of(s, b));                     \
         i < (s)->m->indexes[CFG_PHIS].count && (s)->m->indexes[CFG_PHIS].items[i] < end_of(s, b); \
         i++)

static bool read_constant(const cfg_module *m, spv_id id, uint64_t *value) {
    word_offset at = offset_of(m, id);
    uint32_t opcode = opcode_at(m, at), length = length_at(m, at);
    *value = id == IS_TRUE || opcode == OpConstantTrue;
    if (opcode == OpConstant && (length == 4 || length == 5))
        *value = m->words[at + CONSTANT_VALUE] |
                 (length == 5 ? (uint64_t)m->words[at + CONSTANT_HIGH] << 32 : 0);
    else if (id < IS_FALSE && opcode != OpConstantTrue && opcode != OpConstantFalse &&
             opcode != OpConstantNull)
        return false;
    return true;
}

/* Terminators */

typedef struct {
    uint64_t key;
    uint32_t place, label;
} choice; /* `key` first, for sorting */

static bool is_fork(const cfg_module *m, word_offset at) {
    return opcode_at(m, at) == OpBranchConditional || opcode_at(m, at) == OpSwitch;
}

static uint32_t case_length(const cfg_module *m, word_offset at) {
    spv_id type = offset_of(m, type_of(m, m->words[at + SWITCH_SELECTOR]));
    return opcode_at(m, type) == OpTypeInt && m->words[type + TYPE_WIDTH] > 32 ? 3 : 2;
}

static int compare_choices(const void *a, const void *b) {
    int order = compare_keys(a, b);
    return order ? order : ((const choice *)a)->place < ((const choice *)b)->place ? -1 : 1;
}

/* A branch, as the labels that it takes for certain values and the one for all others. */
typedef struct {
    choice *choices;
    uint32_t count, otherwise;
} branch;

static branch read_branch(prover *p, const cfg_module *m, word_offset at) {
    const uint32_t *words = &m->words[at];
    branch b = {NEW(p->arena, choice, length_at(m, at)), 0,
                words[opcode_at(m, at) == OpBranch ? 1 : 2]};
    if (b.choices && opcode_at(m, at) == OpBranchConditional)
        b.choices[b.count++] = (choice){0, 0, words[FALSE_LABEL]};
    if (!b.choices || opcode_at(m, at) != OpSwitch) return b;
    for (uint32_t size = case_length(m, at), i = FIRST_CASE; i + size <= length_at(m, at);
         i += size)
        b.choices[b.count++] = (choice){words[i] | (size == 3 ? (uint64_t)words[i + 1] << 32 : 0),
                                        i, words[i + size - 1]};
    qsort(b.choices, b.count, sizeof *b.choices, compare_choices);
    return b;
}

static spv_id label_for(const branch *b, uint64_t value) {
    uint32_t low = 0;
    BISECT(low, b->count, middle, b->choices[middle].key < value);
    return low < b->count && b->choices[low].key == value ? b->choices[low].label : b->otherwise;
}

/* Instructions that do nothing where they stand */

static bool is_variable(const cfg_module *m, word_offset at) {
    return opcode_at(m, at) == OpVariable || opcode_at(m, at) == OpUntypedVariableKHR;
}

/* An initial value counts as a store, unless its block runs just once. */
static bool stores_initial_value(const side *s, word_offset at, block_index b) {
    bool runs_once = b == s->function->first_block && degree(&s->m->predecessors, b) == 0;
    return !runs_once && length_at(s->m, at) >
                             (uint32_t)VARIABLE_INITIALIZER + (opcode_at(s->m, at) != OpVariable);
}

static bool is_mark(const prover *p, const cfg_module *m, word_offset at) {
    switch (opcode_at(m, at)) {
    case OpLine:
    case OpNoLine:
    case OpSelectionMerge:
    case OpLoopMerge:
    case OpLoopControlINTEL:
    case OpFunction:
    case OpFunctionParameter:
    case OpFunctionEnd: return true;
    }
    uint32_t number = cfg_debug_number(m, at);
    return number == DEBUG_DEFINITION ||
           ((number == DEBUG_SCOPE || number == DEBUG_LINE) && is_new(p, m->words[at + RESULT_ID]));
}

static bool is_silent(const prover *p, const side *s, word_offset at, block_index b) {
    uint32_t opcode = opcode_at(s->m, at);
    spv_id id = result_at(s->m, at);
    uint32_t original = offset_of(p->old.m, id);
    if (is_variable(s->m, at))
        return is_variable(p->old.m, original) && !stores_initial_value(s, at, b);
    if (opcode == OpUndef && opcode_at(p->old.m, original) == OpPhi)
        return admits(p, id, CFG_INVENTS_PAIR);
    if (admits(p, id, CFG_MOVES_DEFINITION) && cfg_is_pure(opcode))
        return s == &p->old ||
               (is_same_text(p, at, original) &&
                label_at(p->old.m, definition_of(p->old.m, id)->block) == label_at(s->m, b));
    if (opcode == OpBitcast) return s == &p->new && is_cast_selector(p, id);
    return opcode == OpLabel || opcode == OpPhi || is_mark(p, s->m, at);
}

/* The path through the inserted blocks */

static spv_id resolve(const prover *p, spv_id id) {
    const binding *it = &p->bindings[id_row(p->new.m, id)];
    return it->stamp == p->stamp && it != p->bindings ? it->value : id;
}

static void bind(prover *p, spv_id id, uint32_t value) {
    p->bindings[id_row(p->new.m, id)] = (binding){value, p->stamp};
}

static spv_id condition_of(const prover *p, word_offset at) {
    const cfg_module *m = p->new.m;
    spv_id id = m->words[at + BRANCH_CONDITION];
    const cfg_definition *cast = definition_of(m, id);
    bool is_cast = is_cast_selector(p, id) && m->blocks[cast->block].terminator == at;
    return is_cast ? m->words[cast->offset + FIRST_OPERAND] : id;
}

/* Where a branch goes if its condition is known by now; else 0. */
static spv_id decided_label(const prover *p, word_offset at) {
    const cfg_module *m = p->new.m;
    const uint32_t *words = &m->words[at];
    uint64_t value;
    if (opcode_at(m, at) == OpBranch) return words[BRANCH_TARGET];
    if (!is_fork(m, at) || !read_constant(m, resolve(p, condition_of(p, at)), &value)) return 0;
    if (opcode_at(m, at) == OpBranchConditional) return words[value ? TRUE_LABEL : FALSE_LABEL];
    if (case_length(m, at) != 2) return 0;
    for (uint32_t i = FIRST_CASE; i + 1 < length_at(m, at); i += 2)
        if (words[i] == value) return words[i + PAIR_LABEL];
    return words[SWITCH_DEFAULT];
}

static bool run_inserted_block(prover *p, block_index b) {
    const cfg_module *m = p->new.m;
    for (uint32_t at = start_of(&p->new, b); at < end_of(&p->new, b); at += length_at(m, at)) {
        uint64_t left, right;
        if (is_silent(p, &p->new, at, b)) continue;
        if (opcode_at(m, at) != OpUGreaterThanEqual || !is_new(p, m->words[at + RESULT_ID]) ||
            !read_constant(m, resolve(p, m->words[at + FIRST_OPERAND]), &left) ||
            !read_constant(m, resolve(p, m->words[at + SECOND_OPERAND]), &right))
            return false;
        bind(p, m->words[at + RESULT_ID], left >= right ? IS_TRUE : IS_FALSE);
    }
    return true;
}

/* An edge of the input. `source` is NONE for the start of the function. */
typedef struct {
    block_index source, goal;
} input_edge;

/* A new phi that stands in for an old value must receive that value, wherever it can still be read.
 */
static bool is_right_for_new_phi(prover *p, spv_id phi, spv_id value, input_edge edge) {
    spv_id original = p->stands_for[id_row(p->new.m, phi)];
    if (!original || edge.source == NONE) return true; /* it holds a flag, or is not yet known */
    block_index home = definition_of(p->old.m, original)->block;
    bool can_be_read =
        strictly_dominates(p->old.m, home, edge.goal) || admits(p, original, CFG_INVENTS_VALUE);
    return !can_be_read || cfg_holds(p, value, original, edge.source, NONE, NONE);
}

/* A phi of the input must still be in the edge's target, and receive what it did from the source.
 */
static bool is_right_for_old_phi(prover *p, word_offset at, block_index b, spv_id value,
                                 input_edge edge) {
    const cfg_module *m = p->new.m, *old = p->old.m;
    spv_id phi = result_id(m, at);
    word_offset original = offset_of(old, phi);
    bool was_in_goal =
        original >= start_of(&p->old, edge.goal) && original < end_of(&p->old, edge.goal);
    if (opcode_at(old, original) != OpPhi || !was_in_goal ||
        label_at(m, b) != label_at(old, edge.goal) ||
        result_type(m, at) != result_type(old, original))
        return false;
    if (edge.source == NONE) return true; /* a phi of the entry block has no value at the start */
    spv_id expected = phi_value(&p->old, original, label_at(old, edge.source));
    if (!expected && (!value || admits(p, phi, CFG_INVENTS_PAIR))) return true;
    return cfg_holds(p, value, expected, edge.source, NONE, NONE);
}

/* Runs the phis of the block `b`, which is entered from the label `parent`, and checks their
   values. `b` lies on the path that has taken the place of one edge of the input:

       input:    source ------------------> goal     %x = OpPhi %v source
       output:   source ---> inserted ----> goal     %x = OpPhi %y inserted
                             %y = OpPhi %v source

   At `inserted`, %y is bound to %v. At `goal`, %x takes %y, which resolves to %v, as it must.
   All phis of a block read before any of them writes, so the values are collected first. */
static bool check_phis_on_edge(prover *p, block_index b, spv_id parent, input_edge edge) {
    const cfg_module *m = p->new.m;
    const word_offset *phis = m->indexes[CFG_PHIS].items;
    p->values.count = 0;
    FOR_PHIS(i, &p->new, b)
        push(p->arena, &p->values, resolve(p, phi_value(&p->new, phis[i], parent)));
    if (p->arena->has_failed) return false;
    const spv_id *value = p->values.items;
    FOR_PHIS(i, &p->new, b) {
        spv_id phi = result_id(m, phis[i]);
        if (is_new(p, phi)) bind(p, phi, *value);
        bool is_right = is_new(p, phi) ? is_right_for_new_phi(p, phi, *value, edge)
                                       : is_right_for_old_phi(p, phis[i], b, *value, edge);
        if (!is_right) return false;
        value++;
    }
    return true;
}

static bool was_phi(const prover *p, word_offset at) {
    return opcode_at(p->new.m, at) == OpCopyObject &&
           opcode_of(p->old.m, result_at(p->new.m, at)) == OpPhi;
}

static bool take_copies(prover *p, block_index b, block_index source, uint32_t goal) {
    const cfg_module *m = p->new.m, *old = p->old.m;
    FOR_PHIS(i, &p->old, goal) {
        uint32_t phi = old->indexes[CFG_PHIS].items[i];
        word_offset at = offset_of(m, old->words[phi + RESULT_ID]);
        if (!was_phi(p, at)) continue;
        uint32_t value = m->words[at + FIRST_OPERAND];
        if (source == NONE || m->words[at + RESULT_TYPE] != old->words[phi + RESULT_TYPE] ||
            definition_of(m, value)->block == b ||
            !cfg_holds(p, resolve(p, value), phi_value(&p->old, phi, label_at(old, source)), source,
                       NONE, NONE))
            return false;
    }
    return true;
}

/* Evaluates the inserted blocks from `label` on, which must lead to the input's block `goal`. */
static bool follow(prover *p, uint32_t parent, spv_id label, block_index source, uint32_t goal) {
    p->stamp++;
    if (goal == NONE) return false;
    if (!p->old_marks[goal]) push(p->arena, &p->pending, goal);
    p->old_marks[goal] = true;
    for (uint32_t steps = 0; steps <= p->new.function->block_count; steps++) {
        block_index b = block_of(&p->new, label);
        if (b == NONE || !check_phis_on_edge(p, b, parent, (input_edge){source, goal}))
            return false;
        if (!is_new(p, label))
            return label == label_at(p->old.m, goal) && take_copies(p, b, source, goal);
        if (!run_inserted_block(p, b)) return false;
        parent = label;
        label = decided_label(p, p->new.m->blocks[b].terminator);
    }
    return false;
}

/* Each pair of labels is followed once. `turn` tells this terminator's marks from others'. */
static bool follow_once(prover *p, uint32_t last, spv_id label, block_index source, uint32_t goal,
                        uint32_t turn) {
    uint32_t first = block_of(&p->new, label);
    if (first == NONE) return false;
    if (p->new_marks[first] == turn) return p->led_to[first] == goal;
    p->new_marks[first] = turn;
    p->led_to[first] = goal;
    return follow(p, label_at(p->new.m, last), label, source, block_of(&p->old, goal));
}

/* A fork may have moved on to a block of its own, past new blocks that leave no choice. */
static block_index block_of_fork(prover *p, block_index b) {
    const cfg_module *m = p->new.m;
    p->stamp++;
    for (uint32_t steps = 0; steps < p->new.function->block_count; steps++) {
        spv_id label = decided_label(p, m->blocks[b].terminator);
        uint32_t next = block_of(&p->new, label);
        if (next == NONE || !is_new(p, label)) break;
        for (word_offset at = m->blocks[next].start; at < end_of(&p->new, next);
             at += length_at(m, at))
            if (opcode_at(m, at) != OpLabel && !is_mark(p, m, at) &&
                !is_cast_selector(p, result_at(m, at)))
                return b;
        b = next;
    }
    return b;
}

static bool branches_alike(prover *p, block_index source, block_index b) {
    const cfg_module *m = p->new.m, *old = p->old.m;
    word_offset from = old->blocks[source].terminator;
    uint64_t value = 0;
    b = block_of_fork(p, b);
    word_offset at = m->blocks[b].terminator;
    uint32_t turn = ++p->stamp;
    if (!is_fork(m, at) && opcode_at(m, at) != OpBranch) return false;
    bool is_fixed =
        is_fork(old, from) && read_constant(old, old->words[from + BRANCH_CONDITION], &value);
    uint32_t decided = decided_label(p, at);
    if (!decided && !(opcode_at(m, at) == opcode_at(old, from) &&
                      cfg_holds(p, condition_of(p, at), old->words[from + BRANCH_CONDITION], source,
                                from, NONE)))
        return false;
    branch was = read_branch(p, old, from), now = read_branch(p, m, at);
    bool is_alike = !p->arena->has_failed;
    if (decided) now = (branch){now.choices, 0, decided};
    if (is_alike && is_fixed)
        is_alike = follow_once(p, b, label_for(&now, value), source, label_for(&was, value), turn);
    else if (is_alike) is_alike = follow_once(p, b, now.otherwise, source, was.otherwise, turn);
    for (uint32_t i = 0; is_alike && !is_fixed && i < was.count + now.count; i++) {
        value = i < was.count ? was.choices[i].key : now.choices[i - was.count].key;
        is_alike = follow_once(p, b, label_for(&now, value), source, label_for(&was, value), turn);
    }
    if (was.choices) cfg_release(was.choices);
    if (now.choices) cfg_release(now.choices);
    return is_alike;
}

/* Blocks */

static bool ends_alike(prover *p, block_index source, block_index b) {
    const cfg_module *m = p->new.m, *old = p->old.m;
    word_offset from = old->blocks[source].terminator, at = m->blocks[b].terminator;
    if (is_fork(old, from) || opcode_at(old, from) == OpBranch) return branches_alike(p, source, b);
    if (!admits(p, label_at(old, source), CFG_INVENTS_ENDING))
        return from && at ? cfg_is_same_instruction(p, at, from, source, from) : from == at;
    if (opcode_at(m, at) != OpBranch) return !is_fork(m, at);
    return !from && follow(p, label_at(m, b), m->words[at + BRANCH_TARGET], source,
                           block_of(&p->old, m->words[at + BRANCH_TARGET]));
}

/* A phi or a variable is still one. A variable may have handed its initial value to a store. */
static bool is_kept(const prover *p, word_offset at, block_index source, block_index b) {
    const cfg_module *m = p->new.m, *old = p->old.m;
    spv_id id = result_at(old, at);
    const cfg_definition *now = definition_of(m, id);
    if (p->sole_value[id_row(old, id)]) return true;
    if (opcode_at(old, at) == OpPhi || admits(p, id, CFG_MOVES_DEFINITION)) {
        bool is_same_kind = opcode_at(m, now->offset) == opcode_at(old, at) ||
                            was_phi(p, now->offset) || admits(p, id, CFG_INVENTS_PAIR);
        return is_same_kind && now->offset >= start_of(&p->new, b) &&
               now->offset < end_of(&p->new, b);
    }
    if (!is_variable(old, at) || is_same_text(p, now->offset, at)) return true;
    uint32_t length = length_at(old, at) - 1;
    return stores_initial_value(&p->old, at, source) &&
           m->words[now->offset] == (length << 16 | opcode_at(old, at)) &&
           !memcmp(&m->words[now->offset + RESULT_TYPE], &old->words[at + RESULT_TYPE],
                   (length - 1) * sizeof(uint32_t));
}

static bool is_initial_store(const prover *p, word_offset at, uint32_t variable) {
    const uint32_t *store = &p->new.m->words[at], *old = &p->old.m->words[variable];
    return is_variable(p->old.m, variable) && store[0] == (3u << 16 | OpStore) &&
           store[STORE_POINTER] == old[RESULT_ID] && store[STORE_OBJECT] == old[(old[0] >> 16) - 1];
}

static bool is_same_block(prover *p, block_index source) {
    const cfg_module *m = p->new.m, *old = p->old.m;
    block_index b = block_of(&p->new, label_at(old, source));
    if (b == NONE) return false;
    word_offset at = start_of(&p->new, b);
    uint32_t end = end_of(&p->new, b), old_end = end_of(&p->old, source);
    while (at < end && (was_phi(p, at) || is_silent(p, &p->new, at, b))) at += length_at(m, at);
    for (uint32_t from = start_of(&p->old, source);; from += length_at(old, from)) {
        if (from < old_end && !is_kept(p, from, source, b)) return false;
        if (from < old_end && is_silent(p, &p->old, from, source)) continue;
        for (; at < end; at += length_at(m, at)) {
            if (is_silent(p, &p->new, at, b)) continue;
            if (!is_new(p, result_at(m, at))) break;
            if (!cfg_is_sound_copy(p, at, source, from)) return false;
        }
        if (from >= old_end || at >= end)
            return from >= old_end && at >= end && ends_alike(p, source, b);
        if (!cfg_is_same_instruction(p, at, from, source, from) && !is_initial_store(p, at, from))
            return false;
        at += length_at(m, at);
    }
}

/* Functions */

static word_offset next_of(const prover *p, const side *s, word_offset at, bool is_signature) {
    for (; at < s->function->end; at += length_at(s->m, at)) {
        uint32_t opcode = opcode_at(s->m, at);
        bool is_first_label =
            s->function->block_count && at == s->m->blocks[s->function->first_block].start;
        if (is_signature ? opcode == OpFunction || opcode == OpFunctionParameter
                         : !is_mark(p, s->m, at) &&
                               !(is_first_label && is_new(p, s->m->words[at + DECLARED_ID])))
            return at;
    }
    return 0;
}

/* Word for word: either the signature, or all but the marks and a label that the entry lacked. */
static bool reads_the_same(const prover *p, bool is_signature) {
    for (uint32_t at = p->new.function->start, from = p->old.function->start;;) {
        at = next_of(p, &p->new, at, is_signature);
        from = next_of(p, &p->old, from, is_signature);
        if (!at || !from || !is_same_text(p, at, from)) return !at && !from;
        at += length_at(p->new.m, at);
        from += length_at(p->old.m, from);
    }
}

/* Sets `*block` to the old block at which it fails. */
static bool is_same_function(prover *p, uint32_t *block) {
    const cfg_function *old = p->old.function, *new = p->new.function;
    if (!reads_the_same(p, true)) return false;
    if (reads_the_same(p, false)) return true;
    if (!old->block_count || !new->block_count) return false;
    p->has_new_values = false;
    for (int pass = 0; pass < 1 + p->has_new_values; pass++) {
        p->is_final = pass;
        p->pending.count = p->reads.count = 0;
        memset(p->old_marks + old->first_block, 0, old->block_count * sizeof *p->old_marks);
        *block = old->first_block;
        if (!follow(p, 0, label_at(p->new.m, new->first_block), NONE, old->first_block))
            return false;
        while (p->pending.count)
            if (!is_same_block(p, *block = p->pending.items[--p->pending.count])) return false;
    }
    return cfg_are_reads_fresh(p, block);
}

cfg_proof *cfg_prove(const cfg_module *before, const cfg_module *after, const uint32_t *admitted,
                     uint32_t count) {
    prover *p = calloc(1, sizeof *p);
    if (!p) return NULL;
    cfg_arena *arena = p->arena = &p->memory;
    p->old.m = before;
    p->new.m = after;
    p->admitted = NEW_ZEROS(arena, uint8_t, before->own->definition_count);
    p->sole_value = NEW_ZEROS(arena, spv_id, before->own->definition_count);
    p->stands_for = NEW_ZEROS(arena, uint32_t, after->own->definition_count);
    p->bindings = NEW_ZEROS(arena, binding, after->own->definition_count);
    p->old_marks = NEW(arena, uint32_t, before->block_count);
    p->new_marks = NEW_ZEROS(arena, uint32_t, after->block_count);
    p->led_to = NEW(arena, uint32_t, after->block_count);
    bool is_ready =
        !arena->has_failed && index_long_phis(p, &p->old) && index_long_phis(p, &p->new);
    for (uint32_t i = 0; is_ready && i < count; i++, admitted += 2)
        if (id_row(before, admitted[0]))
            p->admitted[id_row(before, admitted[0])] |= (uint8_t)admitted[1];
    if (is_ready) cfg_find_sole_values(p);
    for (uint32_t f = 0; f < before->function_count && !arena->has_failed; f++) {
        spv_id id = before->words[before->functions[f].start + RESULT_ID];
        block_index block = NONE;
        uint32_t now = function_named(after, id);
        p->old.function = &before->functions[f];
        p->new.function = now == NONE ? NULL : &after->functions[now];
        if (p->new.function && is_same_function(p, &block)) continue;
        push(arena, &p->out.unproved, id);
        push(arena, &p->out.unproved, block == NONE ? 0 : label_at(before, block));
    }
    if (!arena->has_failed) return &p->out;
    cfg_free_proof(&p->out);
    return NULL;
}

void cfg_free_proof(cfg_proof *proof) {
    cfg_end_arena(((prover *)proof)->arena);
    free(proof);
}
