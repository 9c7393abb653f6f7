/* Fills the tables from the words in one pass, as spvcfg/_binary/layout.py does.
   It only says where it stopped; the construct decoder says why. */
#include <string.h>

#include "internal.h"

typedef struct {
    cfg_module *m;
    cfg_function function; /* open while its start is not 0 */
    cfg_block block;       /* likewise */
    uint32_t function_count, block_count;
} scanner;

static void push_row(cfg_module *m, cfg_list *table, const void *row, size_t size) {
    if (!cfg_reserve(m, table, size / sizeof(uint32_t))) return;
    memcpy(table->items + table->count, row, size);
    table->count += (uint32_t)(size / sizeof(uint32_t));
}

static void close_block(scanner *s, uint32_t end) {
    if (!s->block.start) return;
    s->block.end = end;
    push_row(s->m, &s->m->tables.blocks, &s->block, sizeof s->block);
    s->block_count++;
    s->block.start = 0;
}

static void close_function(scanner *s, uint32_t end) {
    if (!s->function.start) return;
    close_block(s, end - s->function.has_end);
    s->function.end = end;
    s->function.block_count = s->block_count - s->function.first_block;
    push_row(s->m, &s->m->tables.functions, &s->function, sizeof s->function);
    s->function_count++;
    s->function.start = 0;
}

static void terminate_block(scanner *s, uint32_t offset, uint32_t first_use) {
    cfg_module *m = s->m;
    uint32_t opcode = opcode_at(m, offset);
    if (opcode == OpBranch || opcode == OpBranchConditional || opcode == OpSwitch) {
        const cfg_list *uses = &m->tables.uses;
        for (uint32_t i = first_use + (opcode != OpBranch); i < uses->count; i++)
            push(m, &m->tables.targets, uses->items[i]);
    }
    s->block.terminator = offset;
    close_block(s, offset + length_at(m, offset));
}

static void lay_out(scanner *s, uint32_t offset, uint32_t first_use) {
    uint32_t opcode = opcode_at(s->m, offset);
    if (opcode == OpFunction) {
        close_function(s, offset);
        s->function = (cfg_function){.start = offset, .first_block = s->block_count};
    } else if (opcode == OpFunctionEnd) {
        s->function.has_end = 1;
        close_function(s, offset + 1);
    } else if (opcode == OpLabel && s->function.start) {
        close_block(s, offset);
        s->block = (cfg_block){.start = offset,
                               .function = s->function_count,
                               .first_target = s->m->tables.targets.count};
    } else if (opcode == OpSelectionMerge || opcode == OpLoopMerge) {
        s->block.merge = offset;
    } else if (form_of(opcode).traits & TRAIT_TERMINATOR && s->block.start) {
        terminate_block(s, offset, first_use);
    }
}

static bool stop(cfg_module *m, uint32_t offset) {
    m->status = CFG_MALFORMED;
    m->error_offset = offset;
    return false;
}

/* Always the same number of steps, since a loop that varies with the opcode is mispredicted. */
static inline void list_uses(cfg_list *uses, uint32_t offset, uint32_t ids) {
    uint32_t *next = uses->items + uses->count;
#pragma GCC unroll 8
    for (uint32_t position = 1; position < LONGEST_SHORTCUT; position++) {
        *next = offset + position;
        next += ids >> position & 1;
    }
    uses->count = (uint32_t)(next - uses->items);
}

bool cfg_scan(cfg_module *m) {
    cfg_tables *tables = &m->tables;
    scanner s = {.m = m};
    if (!cfg_reserve(m, &tables->uses, m->word_count)) return false;
    if (!cfg_reserve(m, &tables->instructions, m->word_count)) return false;
    for (uint32_t offset = HEADER_WORDS; offset < m->word_count; offset += length_at(m, offset)) {
        uint32_t length = length_at(m, offset), first_use = tables->uses.count;
        if (length == 0 || length > m->word_count - offset) return stop(m, offset);
        cfg_form form = form_of(opcode_at(m, offset));
        /* Even an unknown enumerant, which ends the reading, cannot stand for fewer operands. */
        if (length < form.shortest) return stop(m, offset);
        if (length <= form.longest) {
            list_uses(&tables->uses, offset, form.ids & ((1u << length) - 1));
        } else {
            cfg_reading reading = cfg_read_operands(m, offset);
            if (reading == READ_MALFORMED) return stop(m, offset);
            if (reading == READ_UNKNOWN) push(m, &tables->unknown, offset);
        }
        if (!define(m, offset, form)) return stop(m, offset);
        tables->instructions.items[tables->instructions.count++] = offset;
        if (form.traits & TRAIT_SHAPING) lay_out(&s, offset, first_use);
    }
    close_function(&s, m->word_count);
    return m->status == CFG_OK;
}
