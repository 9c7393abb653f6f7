/* The ids, types, constants and decorations that a rewrite adds ahead of the functions. */
#include <stdlib.h>

#include "rewrite/writer.h"

static word_offset head_end(const cfg_module *m) {
    return m->function_count ? m->functions[0].start : m->word_count;
}

#define FOR_HEAD(at, m) for (uint32_t at = HEADER_WORDS; at < head_end(m); at += length_at(m, at))

static uint32_t pointer_fit(uint32_t storage, uint32_t features) {
    if (features & CFG_ANY_POINTER || storage == StorageClassPhysicalStorageBuffer) return CFG_FITS;
    uint32_t needed = storage == StorageClassStorageBuffer ? CFG_BUFFER_POINTERS
                      : storage == StorageClassWorkgroup   ? CFG_WORKGROUP_POINTERS
                                                           : 0;
    return features & needed ? CFG_AS_VARIABLE_POINTER : CFG_NO_FIT;
}

/* Not logical pointers or handles, nor narrow numbers that may only be loaded and stored. */
static uint32_t type_fit(const cfg_module *m, word_offset at, uint32_t features) {
    const uint32_t *words = &m->words[at];
    uint32_t fit = CFG_FITS, length = length_at(m, at);
    switch (opcode_at(m, at)) {
    case OpTypeInt:
        return words[TYPE_WIDTH] >= 32 || features & (words[TYPE_WIDTH] == 8 ? CFG_INT8 : CFG_INT16)
                   ? fit
                   : CFG_NO_FIT;
    case OpTypeFloat:
        return words[TYPE_WIDTH] >= 32 || length > FLOAT_ENCODING || features & CFG_FLOAT16
                   ? fit
                   : CFG_NO_FIT;
    case OpTypeVector:
    case OpTypeMatrix:
    case OpTypeArray: return m->own->phi_fits[id_row(m, words[ELEMENT_TYPE])];
    case OpTypeStruct:
        for (uint32_t i = FIRST_MEMBER_TYPE; i < length; i++)
            fit = least(fit, m->own->phi_fits[id_row(m, words[i])]);
        return fit;
    case OpTypePointer:
    case OpTypeUntypedPointerKHR: return pointer_fit(words[POINTER_STORAGE], features);
    case OpTypeBool:
    case OpTypeCooperativeMatrixKHR:
    case OpTypeCooperativeMatrixNV:
    case OpTypeVectorIdEXT:
    case OpTypeTensorLayoutNV:
    case OpTypeTensorViewNV: return fit;
    }
    return CFG_NO_FIT;
}

uint32_t cfg_fits_phi(cfg_module *m, spv_id type, uint32_t features) {
    if (!m->own->phi_fits) {
        uint8_t *fits = m->own->phi_fits = NEW_ZEROS(m->arena, uint8_t, m->own->definition_count);
        if (!fits) return CFG_NO_FIT;
        FOR_HEAD(at, m) {
            uint32_t fit = opcode_at(m, at) == OpTypeForwardPointer
                               ? pointer_fit(m->words[at + POINTER_STORAGE], features)
                               : type_fit(m, at, features);
            if (fit) fits[id_row(m, m->words[at + DECLARED_ID])] = (uint8_t)fit;
        }
        fits[0] = CFG_NO_FIT;
    }
    return m->own->phi_fits[id_row(m, type)];
}

/* Types and constants */

static void note_declaration(module_writer *w, word_offset at) {
    const uint32_t *words = &w->old->words[at];
    uint32_t opcode = opcode_at(w->old, at), *known = NULL;
    if (opcode == OpTypeBool && !w->bool_type) w->bool_type = words[DECLARED_ID];
    if (opcode == OpTypeInt && words[TYPE_WIDTH] == 32 && words[INT_SIGNEDNESS] < 2 &&
        !w->int_types[words[INT_SIGNEDNESS]])
        w->int_types[words[INT_SIGNEDNESS]] = words[DECLARED_ID];
    if (opcode == OpUndef && id_row(w->old, words[RESULT_TYPE]))
        known = &w->undefined[id_row(w->old, words[RESULT_TYPE])];
    if ((opcode == OpConstantTrue || opcode == OpConstantFalse) &&
        words[RESULT_TYPE] == w->bool_type)
        known = &w->truths[opcode == OpConstantTrue];
    if (opcode == OpConstant && words[RESULT_TYPE] == w->int_types[0] &&
        length_at(w->old, at) == 4 && words[CONSTANT_VALUE] < w->position_count)
        known = &w->numbers[words[CONSTANT_VALUE]];
    if (known && !*known) *known = words[RESULT_ID];
}

static bool is_decoration(uint32_t opcode) {
    return opcode == OpDecorate || opcode == OpDecorateId || opcode == OpDecorateString;
}

bool cfg_read_head(module_writer *w) {
    const cfg_module *old = w->old;
    if (w->numbers) return !w->arena->has_failed;
    w->position_count = (uint32_t)most_positions(old->block_count);
    size_t key_count = (size_t)w->position_count + old->indexes[CFG_PHIS].count + 8;
    w->numbers = NEW_ZEROS(w->arena, uint32_t, w->position_count);
    w->undefined = NEW_ZEROS(w->arena, uint32_t, old->own->definition_count);
    w->lost_row_of = NEW_NONES(w->arena, uint32_t, old->own->definition_count);
    w->leaves_its_construct = NEW(w->arena, bool, old->own->definition_count);
    w->last_key_of = NEW(w->arena, uint32_t, old->own->definition_count);
    w->first_key = NEW_NONES(w->arena, uint32_t, old->own->definition_count);
    w->demand_of = NEW(w->arena, uint32_t, key_count);
    w->value_of = NEW(w->arena, uint32_t, key_count);
    w->stamp_by_key = NEW_ZEROS(w->arena, uint32_t, key_count);
    w->annotations = NEW(w->arena, uint64_t, head_end(old));
    if (w->arena->has_failed) return false;
    FOR_HEAD(at, old) {
        note_declaration(w, at);
        bool is_group = opcode_at(old, at) == OpGroupDecorate;
        uint32_t end = is_group ? length_at(old, at) : is_decoration(opcode_at(old, at)) ? 2 : 0;
        for (uint32_t i = 1u + is_group; i < end; i++)
            w->annotations[w->annotation_count++] = (uint64_t)old->words[at + i] << 32 | at;
    }
    qsort(w->annotations, w->annotation_count, sizeof *w->annotations, compare_keys);
    return true;
}

spv_id cfg_new_id(function_writer *f) {
    if (f->w->bound >= f->old->limits.id_bound) {
        refuse(f, CFG_NO_MORE_IDS, f->old->limits.id_bound);
        return 0;
    }
    push(f->arena, &f->homes, NONE);
    return f->w->bound++;
}

/* `words` has the instruction with 0 for its result. */
static uint32_t declare(function_writer *f, uint32_t *known, const uint32_t *words, size_t count) {
    cfg_list *list = &f->w->declared;
    if (*known || !(*known = cfg_new_id(f))) return *known;
    push_words(f->w->arena, list, words, count);
    if (f->w->arena->has_failed) return *known;
    uint32_t *new = list->items + list->count - count;
    new[result_position(form_of(words[0]))] = *known;
    new[0] = first_word(words[0], count);
    return *known;
}

spv_id cfg_bool_type(function_writer *f) {
    return declare(f, &f->w->bool_type, WORDS(OpTypeBool, 0));
}

spv_id cfg_int_type(function_writer *f, bool is_signed) {
    return declare(f, &f->w->int_types[is_signed], WORDS(OpTypeInt, 0, 32, is_signed));
}

spv_id cfg_truth(function_writer *f, bool truth) {
    spv_id type = cfg_bool_type(f);
    return declare(f, &f->w->truths[truth],
                   WORDS(truth ? OpConstantTrue : OpConstantFalse, type, 0));
}

spv_id cfg_number(function_writer *f, uint32_t number) {
    spv_id type = cfg_int_type(f, false);
    return declare(f, &f->w->numbers[number], WORDS(OpConstant, type, 0, number));
}

spv_id cfg_undefined(function_writer *f, spv_id type) {
    return declare(f, &f->w->undefined[id_row(f->old, type)], WORDS(OpUndef, type, 0));
}

/* Decorations. A copy of an instruction takes them all. A phi takes only those that describe the
   value itself: the rest describe an operation, a variable, a type or a function, or make a promise
   that a join may not keep. tests/test_decorations.py holds this against spirv-val. */

static uint32_t first_annotation(const module_writer *w, spv_id id) {
    uint32_t low = 0;
    BISECT(low, w->annotation_count, middle, w->annotations[middle] >> 32 < id);
    return low;
}

#define FOR_ANNOTATIONS(i, w, id)              \
    for (uint32_t i = first_annotation(w, id); \
         i < (w)->annotation_count && (w)->annotations[i] >> 32 == (id); i++)

static bool has_directly(const module_writer *w, spv_id id, uint32_t decoration) {
    FOR_ANNOTATIONS(i, w, id) {
        word_offset at = (uint32_t)w->annotations[i];
        if (opcode_at(w->old, at) == OpDecorate &&
            w->old->words[at + DECORATION_KIND] == decoration)
            return true;
    }
    return false;
}

static bool has_decoration(const module_writer *w, spv_id id, uint32_t decoration) {
    FOR_ANNOTATIONS(i, w, id) {
        word_offset at = (uint32_t)w->annotations[i];
        if (opcode_at(w->old, at) == OpGroupDecorate &&
            has_directly(w, w->old->words[at + DECORATION_GROUP], decoration))
            return true;
    }
    return has_directly(w, id, decoration);
}

/* In a shader, only OpStore may use such a result. */
bool cfg_bars_a_phi(module_writer *w, spv_id value) {
    return w->features & CFG_SHADER && has_decoration(w, value, DecorationFPRoundingMode);
}

void cfg_decorate_like(module_writer *w, spv_id id, uint32_t original, bool is_copy) {
    static const uint32_t of_the_value[] = {DecorationRelaxedPrecision, DecorationNonUniform};
    for (int k = 0; !is_copy && k < 2; k++)
        if (has_decoration(w, original, of_the_value[k]))
            push_words(w->arena, &w->decorated,
                       WORDS(first_word(OpDecorate, 3), id, of_the_value[k]));
    FOR_ANNOTATIONS(i, w, is_copy ? original : 0) {
        const uint32_t *words = &w->old->words[(uint32_t)w->annotations[i]];
        if ((words[0] & 0xFFFF) == OpGroupDecorate) {
            push_words(w->arena, &w->decorated,
                       WORDS(first_word(OpGroupDecorate, 3), words[DECORATION_GROUP], id));
            continue;
        }
        push_words(w->arena, &w->decorated, WORDS(words[0], id));
        push_words(w->arena, &w->decorated, words + 2, (words[0] >> 16) - 2);
    }
}

static void add_new(module_writer *w, const cfg_list *new) {
    push_words(w->arena, &w->out.head, new->items, new->count);
    for (word_offset at = 0; at < new->count && !w->arena->has_failed; at += new->items[at] >> 16)
        push(w->arena, &w->out.head_origins, 0);
}

/* New decorations follow the last old one, and new declarations all the old. */
void cfg_write_head(module_writer *w) {
    const cfg_module *old = w->old;
    uint32_t last = 0;
    for (uint32_t i = 0; i < w->annotation_count; i++)
        last = most(last, (uint32_t)w->annotations[i]);
    push_words(w->arena, &w->out.head,
               WORDS(old->words[0], old->words[HEADER_VERSION], old->words[HEADER_GENERATOR],
                     w->bound, old->words[HEADER_SCHEMA]));
    FOR_HEAD(at, old) {
        push_words(w->arena, &w->out.head, &old->words[at], length_at(old, at));
        push(w->arena, &w->out.head_origins, at);
        if (at == last) add_new(w, &w->decorated);
    }
    add_new(w, &w->declared);
}
