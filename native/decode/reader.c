/* Walks one instruction's operands by the grammar and lists those that are ids.
   spvcfg/_binary/codec.py is the definition that this follows. */
#include "decode/module.h"

typedef struct {
    cfg_module *m;
    uint32_t at, end;
} cursor;

static const uint16_t ANY_IDS[] = {OPERAND_ID | OPERAND_REPEATED, 0};

/* Rules, not the decoder, judge the tails of these instructions. */
static const uint16_t PHI[] = {OPERAND_ID, OPERAND_RESULT, OPERAND_ID | OPERAND_REPEATED, 0};
static const uint16_t LOOP_MERGE[] = {OPERAND_ID, OPERAND_ID, OPERAND_NUMBER, 0};
static const uint16_t SELECTION_MERGE[] = {OPERAND_ID, OPERAND_NUMBER, 0};

/* The scanner has reserved one entry for each word of the module. */
static inline void use(cursor *c) {
    cfg_list *uses = &c->m->tables.uses;
    uses->items[uses->count++] = c->at++;
}

static const uint16_t *parameters_of(const cfg_enum *kind, uint32_t value) {
    const cfg_choice *choices = &cfg_choices[kind->first];
    uint32_t low = 0, high = kind->count;
    if (value < high && choices[value].value == value) low = high = value;
    BISECT(low, high, middle, choices[middle].value < value);
    if (low == kind->count || choices[low].value != value) return NULL;
    return &cfg_operands[choices[low].operands];
}

static bool is_known(const cfg_enum *kind, uint32_t value) {
    if (!kind->is_mask) return parameters_of(kind, value) != NULL;
    for (; value; value &= value - 1)
        if (!parameters_of(kind, value & (0u - value))) return false;
    return true;
}

static bool has_zero_byte(uint32_t word) { return (word - 0x01010101u) & ~word & 0x80808080u; }

/* Reads one operand, of which at least one word is there, but not an enumerant's parameters. */
static inline cfg_reading read_operand(cursor *c, uint32_t kind) {
    const uint32_t *words = c->m->words;
    switch (kind) {
    case OPERAND_ID: use(c); return READ_OK;
    case OPERAND_RESULT:
    case OPERAND_LITERAL: c->at++; return READ_OK;
    case OPERAND_NUMBER: c->at = c->end; return READ_OK;
    case OPERAND_STRING:
        while (c->at < c->end)
            if (has_zero_byte(words[c->at++])) return READ_OK;
        return READ_MALFORMED;
    case OPERAND_ID_ID:
    case OPERAND_ID_LITERAL:
        if (c->end - c->at < 2) return READ_MALFORMED;
        use(c);
        if (kind == OPERAND_ID_ID) use(c);
        else c->at++;
        return READ_OK;
    case OPERAND_EXTENDED:
    case OPERAND_OPCODE:
    case OPERAND_LITERAL_ID: return READ_UNKNOWN; /* only when wrapped in OpSpecConstantOp */
    default:
        return is_known(&cfg_enums[kind - OPERAND_ENUM], words[c->at++]) ? READ_OK : READ_UNKNOWN;
    }
}

static cfg_reading at_end(uint16_t operand) {
    return operand & (OPERAND_OPTIONAL | OPERAND_REPEATED) ? READ_OK : READ_MALFORMED;
}

static cfg_reading read_parameter_list(cursor *c, const uint16_t *operand) {
    while (*operand) {
        if (c->at == c->end) return at_end(*operand);
        cfg_reading reading = read_operand(c, *operand & OPERAND_KIND);
        if (reading) return reading;
        if (!(*operand & OPERAND_REPEATED)) operand++;
    }
    return READ_OK;
}

static cfg_reading read_parameters(cursor *c, const cfg_enum *kind, uint32_t value) {
    if (!kind->is_mask) return read_parameter_list(c, parameters_of(kind, value));
    cfg_reading reading = READ_OK;
    for (; value && !reading; value &= value - 1)
        reading = read_parameter_list(c, parameters_of(kind, value & (0u - value)));
    return reading;
}

/* Whether the terminated string at an offset is `text`, or with `is_prefix` begins with it. */
static bool spells(const uint32_t *string, const char *text, bool is_prefix) {
    for (uint32_t i = 0;; i++) {
        char letter = (char)(string[i / 4] >> 8 * (i % 4));
        if (!text[i]) return is_prefix || !letter;
        if (letter != text[i]) return false;
    }
}

static const uint16_t *extended_operands(const cfg_module *m, uint32_t set, uint32_t number) {
    uint32_t import = offset_of(m, set);
    if (opcode_at(m, import) != OpExtInstImport) return NULL;
    const uint32_t *name = &m->words[import + IMPORT_NAME];
    for (const cfg_extended_set *known = cfg_extended_sets; known->name; known++)
        if (spells(name, known->name, false)) return parameters_of(&known->instructions, number);
    return spells(name, "NonSemantic.", true) || spells(name, "SPV_AMD_", true) ? ANY_IDS : NULL;
}

bool cfg_imports(const cfg_module *m, word_offset import, const char *name) {
    return opcode_at(m, import) == OpExtInstImport &&
           spells(&m->words[import + IMPORT_NAME], name, false);
}

/* Whether an id imports a set whose instructions may stand among the declarations. */
bool cfg_is_metadata(const cfg_module *m, uint32_t set) {
    uint32_t import = offset_of(m, set);
    return opcode_at(m, import) == OpExtInstImport &&
           spells(&m->words[import + IMPORT_NAME], "NonSemantic.", true);
}

/* Whether it imports a set whose instructions only describe their operands. */
bool cfg_is_debug_info(const cfg_module *m, uint32_t set) {
    uint32_t import = offset_of(m, set);
    if (opcode_at(m, import) != OpExtInstImport) return false;
    const uint32_t *name = &m->words[import + IMPORT_NAME];
    return cfg_is_metadata(m, set) || spells(name, "DebugInfo", false) ||
           spells(name, "OpenCL.DebugInfo", true);
}

/* Whether an extended instruction's result depends only on its operands. */
bool cfg_is_ordinary_extended(const cfg_module *m, uint32_t offset) {
    uint32_t import = offset_of(m, m->words[offset + EXTENDED_SET]),
             number = m->words[offset + EXTENDED_NUMBER];
    if (opcode_at(m, import) != OpExtInstImport) return false;
    for (const cfg_extended_range *range = cfg_ordinary_extended; range->set; range++)
        if (range->first <= number && number <= range->last &&
            spells(&m->words[import + IMPORT_NAME], range->set, false))
            return true;
    return false;
}

/* The number of a debug instruction in its set; NONE for any other instruction. */
uint32_t cfg_debug_number(const cfg_module *m, uint32_t offset) {
    if (opcode_at(m, offset) != OpExtInst) return NONE;
    uint32_t set = m->words[offset + EXTENDED_SET], import = offset_of(m, set);
    bool is_debug = cfg_is_metadata(m, set) ? spells(&m->words[import + IMPORT_NAME],
                                                     "NonSemantic.Shader.DebugInfo.", true)
                                            : cfg_is_debug_info(m, set);
    return is_debug ? m->words[offset + EXTENDED_NUMBER] : NONE;
}

static const uint16_t *wrapped_operands(uint32_t opcode) {
    cfg_form form = form_of(opcode);
    if (!(form.traits & TRAIT_TYPED) || !(form.traits & TRAIT_DEFINES)) return NULL;
    if (opcode == OpSpecConstantOp || opcode == OpExtInst || opcode == OpExtInstWithForwardRefsKHR)
        return NULL;
    return &cfg_operands[form.operands + 2];
}

static cfg_reading read_list(cursor *c, const uint16_t *operand) {
    const uint32_t *words = c->m->words;
    while (*operand) {
        if (c->at == c->end) return at_end(*operand);
        uint32_t kind = *operand & OPERAND_KIND, word = words[c->at];
        if (kind == OPERAND_EXTENDED || kind == OPERAND_OPCODE) {
            operand = kind == OPERAND_OPCODE ? wrapped_operands(word)
                                             : extended_operands(c->m, words[c->at - 1], word);
            if (!operand) return READ_UNKNOWN;
            c->at++;
            continue;
        }
        cfg_reading reading = read_operand(c, kind);
        if (!reading && kind >= OPERAND_ENUM)
            reading = read_parameters(c, &cfg_enums[kind - OPERAND_ENUM], word);
        if (reading) return reading;
        if (!(*operand & OPERAND_REPEATED)) operand++;
    }
    return c->at == c->end ? READ_OK : READ_MALFORMED;
}

/* The words in each (literal, label) pair of an OpSwitch, or 0 if the pairs cannot be told apart.
 */
uint32_t cfg_case_words(const cfg_module *m, uint32_t offset) {
    uint32_t selector = m->words[offset + SWITCH_SELECTOR];
    uint32_t type = offset_of(m, type_of(m, selector));
    if (opcode_at(m, type) != OpTypeInt || type > offset) return 0;
    uint32_t width = m->words[type + TYPE_WIDTH];
    if (offset_of(m, selector) > offset) return 0;
    uint32_t pair = width ? (width - 1) / 32 + 2 : 2;
    return (length_at(m, offset) - FIRST_CASE) % pair == 0 ? pair : 0;
}

static cfg_reading read_switch(cursor *c, uint32_t offset) {
    if (c->end - c->at < 2) return READ_MALFORMED;
    use(c);
    use(c);
    for (uint32_t pair = cfg_case_words(c->m, offset); pair && c->at < c->end;) {
        c->at += pair - 1;
        use(c);
    }
    return READ_OK;
}

cfg_reading cfg_read_operands(cfg_module *m, uint32_t offset) {
    cursor c = {m, offset + 1, offset + length_at(m, offset)};
    uint32_t opcode = opcode_at(m, offset);
    cfg_form form = form_of(opcode);
    if (!form.traits) return READ_UNKNOWN;
    if (opcode == OpSwitch) return read_switch(&c, offset);
    return read_list(&c, opcode == OpPhi              ? PHI
                         : opcode == OpLoopMerge      ? LOOP_MERGE
                         : opcode == OpSelectionMerge ? SELECTION_MERGE
                                                      : &cfg_operands[form.operands]);
}
