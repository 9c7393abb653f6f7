/* The instructions that say Volatile. Only a repair needs them, so they are listed on demand. */
#include "cfg_symptoms.h"
#include "check/facts.h"

/* Where the mask of memory operands is, if there is one. */
enum { STORE_MASK = 3, COPY_MASK = 3, LOAD_MASK = 4, SIZED_COPY_MASK = 4 };

static bool says_volatile(const cfg_module *m, word_offset at) {
    switch (opcode_at(m, at)) {
    case OpDecorate: return decoration_kind(m, at) == DecorationVolatile;
    case OpMemberDecorate: return member_decoration(m, at) == DecorationVolatile;
    case OpLoad: return word_at(m, at, LOAD_MASK) & MemoryAccessVolatile;
    case OpStore: return word_at(m, at, STORE_MASK) & MemoryAccessVolatile;
    case OpCopyMemory: return word_at(m, at, COPY_MASK) & MemoryAccessVolatile;
    case OpCopyMemorySized: return word_at(m, at, SIZED_COPY_MASK) & MemoryAccessVolatile;
    default: return false;
    }
}

uint32_t cfg_list_volatile(const cfg_module *m, word_offset *offsets) {
    const cfg_list *all = &m->tables.instructions;
    uint32_t count = 0;
    for (uint32_t i = 0; i < all->count; i++)
        if (says_volatile(m, all->items[i])) offsets[count++] = all->items[i];
    return count;
}
