/* Fills the tables from the words in one pass, as spvcfg/_binary/layout.py does.
   It only says where it stopped; the construct decoder says why. */
#include "decode/module.h"

typedef struct {
    cfg_module *m;
    cfg_function function; /* open while its start is not 0 */
    cfg_block block;       /* likewise */
    uint32_t function_count, block_count;
    uint32_t open_block; /* its number, or NONE */
} scanner;

static void close_block(scanner *s, uint32_t end) {
    if (!s->block.start) return;
    s->block.end = end;
    APPEND(s->m->arena, &s->m->tables.blocks, s->block);
    s->block_count++;
    s->block.start = 0;
    s->open_block = NONE;
}

static void close_function(scanner *s, uint32_t end) {
    if (!s->function.start) return;
    close_block(s, end - s->function.has_end);
    s->function.end = end;
    s->function.block_count = s->block_count - s->function.first_block;
    APPEND(s->m->arena, &s->m->tables.functions, s->function);
    s->function_count++;
    s->function.start = 0;
}

static void terminate_block(scanner *s, word_offset offset, uint32_t first_use) {
    cfg_module *m = s->m;
    uint32_t opcode = opcode_at(m, offset);
    if (opcode == OpBranch || opcode == OpBranchConditional || opcode == OpSwitch) {
        const cfg_list *uses = &m->tables.uses;
        for (uint32_t i = first_use + (opcode != OpBranch); i < uses->count; i++)
            push(m->arena, &m->tables.targets, uses->items[i]);
    }
    s->block.terminator = offset;
    close_block(s, offset + length_at(m, offset));
}

static void lay_out(scanner *s, word_offset offset, uint32_t first_use) {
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
        s->open_block = s->block_count;
    } else if (opcode == OpSelectionMerge || opcode == OpLoopMerge) {
        s->block.merge = offset;
    } else if (form_of(opcode).traits & TRAIT_TERMINATOR && s->block.start) {
        terminate_block(s, offset, first_use);
    }
}

static bool stop(cfg_module *m, word_offset offset) {
    m->is_malformed = true;
    m->error_offset = offset;
    return false;
}

/* Always writes a whole row, since a loop that varies with the opcode is mispredicted. */
static inline uint32_t *list_uses(uint32_t *restrict next, word_offset offset, uint32_t ids) {
    const uint32_t *row = cfg_positions[ids / 2];
    for (uint32_t i = 0; i <= LONGEST_SHORTCUT; i++) next[i] = offset + row[i];
    return next + row[LONGEST_SHORTCUT];
}

/* Most instructions have only ids and plain literals, and no bearing on control flow. This takes
   them from an offset on, with all its state in registers, and returns where it had to stop. */
static uint32_t scan_plain_run(cfg_module *m, word_offset offset, block_index block) {
    cfg_list *uses = &m->tables.uses, *instructions = &m->tables.instructions;
    const uint32_t *words = m->words, end = m->word_count, bound = m->own->definition_count;
    uint32_t *next_use = uses->items + uses->count,
             *next = instructions->items + instructions->count;
    cfg_definition *definitions = m->own->definitions;
    for (uint32_t length; offset < end; offset += length) {
        cfg_form form = form_of(words[offset] & 0xFFFF);
        length = words[offset] >> 16;
        if (length - 1 >= end - offset || length < form.shortest || length > form.longest ||
            form.traits & TRAIT_SHAPING)
            break;
        if (form.traits & TRAIT_DEFINES) {
            spv_id id = words[offset + result_position(form)];
            if (id - 1 >= bound - 1 || definitions[id].offset) break;
            definitions[id] = (cfg_definition){offset, block};
        }
        next_use = list_uses(next_use, offset, form.ids & ((1u << length) - 1));
        *next++ = offset;
    }
    uses->count = (uint32_t)(next_use - uses->items);
    instructions->count = (uint32_t)(next - instructions->items);
    return offset;
}

bool cfg_scan(cfg_module *m) {
    cfg_tables *tables = &m->tables;
    scanner s = {.m = m, .open_block = NONE};
    if (!cfg_reserve(m->arena, &tables->uses, m->word_count)) return false;
    if (!cfg_reserve(m->arena, &tables->instructions, m->word_count)) return false;
    for (word_offset offset = HEADER_WORDS; offset < m->word_count;
         offset += length_at(m, offset)) {
        if (!m->own->sparse_ids) offset = scan_plain_run(m, offset, s.open_block);
        if (offset == m->word_count) break;
        uint32_t length = length_at(m, offset), first_use = tables->uses.count;
        if (length == 0 || length > m->word_count - offset) return stop(m, offset);
        cfg_form form = form_of(opcode_at(m, offset));
        /* Even an unknown enumerant, which ends the reading, cannot stand for fewer operands. */
        if (length < form.shortest) return stop(m, offset);
        if (length <= form.longest) {
            uint32_t *first = tables->uses.items + first_use, ids = form.ids & ((1u << length) - 1);
            tables->uses.count += (uint32_t)(list_uses(first, offset, ids) - first);
        } else {
            cfg_reading reading = cfg_read_operands(m, offset);
            if (reading == READ_MALFORMED) return stop(m, offset);
            if (reading == READ_UNKNOWN) push(m->arena, &tables->unknown, offset);
        }
        bool is_opening = opcode_at(m, offset) == OpFunction; /* which ends any open block */
        if (!define(m, offset, form, is_opening ? NONE : s.open_block)) return stop(m, offset);
        tables->instructions.items[tables->instructions.count++] = offset;
        if (form.traits & TRAIT_SHAPING) lay_out(&s, offset, first_use);
    }
    close_function(&s, m->word_count);
    return !m->arena->has_failed;
}
