/* Reads the header, and puts the words into the machine's byte order. */
#include "decode/module.h"

static const uint32_t MAGIC = 0x07230203, MAX_WORDS = 1u << 28;

static uint32_t swapped(uint32_t word) {
    return word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
}

static bool load_words(cfg_module *m, const char *bytes) {
    uint32_t first;
    memcpy(&first, bytes, sizeof first);
    if (first == MAGIC && (uintptr_t)bytes % sizeof first == 0) {
        m->words = (const uint32_t *)(const void *)bytes;
        return true;
    }
    uint32_t *words = NEW(m->arena, uint32_t, m->word_count);
    if (!words) return false;
    memcpy(words, bytes, m->word_count * sizeof *words);
    for (uint32_t i = 0; first != MAGIC && i < m->word_count; i++) words[i] = swapped(words[i]);
    m->words = words;
    return true;
}

bool cfg_read_header(cfg_module *m, const char *bytes, size_t size) {
    if (size / 4 >= HEADER_WORDS && size / 4 <= MAX_WORDS) {
        m->word_count = (uint32_t)(size / 4);
        if (!load_words(m, bytes)) return false;
        bool is_version_1 = (m->words[HEADER_VERSION] & 0xFFFF00FF) == 0x00010000;
        if (m->words[0] == MAGIC && is_version_1 && m->words[HEADER_BOUND] <= m->limits.id_bound)
            return cfg_prepare_ids(m);
    }
    m->is_malformed = true;
    return false;
}
