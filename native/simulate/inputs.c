/* What buffers, push constants and kernel arguments hold. Each word is a function of its address
   and the run's inputs, so it is the same whoever reads it, and a run can be made again elsewhere.
 */
#include "simulate/simulator.h"

/* Uniform reads of a buffer may be a loop over data, so they get only some of the rows. */
enum { MOST_BUFFER_INPUTS = 12, DISPATCH_BYTES = 24 };

static uint64_t as_leaf(uint64_t number, uint32_t width, uint32_t leaf) {
    return leaf == A_FLOAT ? cfg_float_bits((double)number, width) : number & low_bits(width);
}

static uint64_t unchosen(const cfg_inputs *inputs, uint32_t kind, uint64_t address, uint32_t width,
                         uint32_t leaf) {
    uint64_t noise = scrambled(address + inputs->seed * UINT64_C(0x9E3779B97F4A7C15));
    if (address < DISPATCH_BYTES) return address ? 0 : inputs->workgroup;
    if (leaf == A_POINTER) return (noise & OFFSET_MASK & ~UINT64_C(0xFFFF)) | 0x10000;
    if (kind == SETTINGS)
        return as_leaf(inputs->spread ? noise % inputs->spread : inputs->usual, width, leaf);
    /* A buffer often starts with a count, and with none there is nothing to see. */
    if (inputs->data_bound)
        noise = address & OFFSET_MASK ? noise % inputs->data_bound : inputs->data_bound - 1;
    if (leaf != A_FLOAT) return noise & low_bits(width);
    return cfg_float_bits(inputs->data_bound ? (double)noise : (double)(noise % 4096) / 1024 - 2,
                          width);
}

uint64_t cfg_made_up(const simulator *s, uint32_t kind, uint64_t address, uint32_t width,
                     uint32_t leaf) {
    for (uint32_t i = 0; i < s->inputs.choice_count; i++)
        if (s->inputs.choices[i].address == address)
            return s->inputs.choices[i].bits & low_bits(width);
    return unchosen(&s->inputs, kind, address, width, leaf);
}

/* NULL if there is no room for it. */
cfg_input *cfg_note_input(simulator *s, uint64_t address, uint32_t width, uint32_t leaf) {
    cfg_input *rows = ROWS(cfg_input, s->known_inputs);
    uint32_t count = ROW_COUNT(cfg_input, s->known_inputs);
    for (uint32_t i = 0; i < count; i++)
        if (rows[i].address == address) return &rows[i];
    const object *o = object_at(s, address);
    bool is_of_buffer = o->kind == BUFFER && address >= DISPATCH_BYTES;
    if (count == MOST_INPUTS || (is_of_buffer && s->buffer_inputs == MOST_BUFFER_INPUTS))
        return NULL;
    s->buffer_inputs += is_of_buffer;
    cfg_input made = {.address = address,
                      .variable = o->id,
                      .byte = (uint32_t)address,
                      .width = width,
                      .is_float = leaf == A_FLOAT};
    return APPEND(s->arena, &s->known_inputs, made) == NONE
               ? NULL
               : &ROWS(cfg_input, s->known_inputs)[count];
}

void cfg_read_input(simulator *s, const step *it, const object *from, value *out) {
    const value *pointer = value_in(s, it->a);
    uint32_t width = it->operation.width;
    uint64_t kept = pointer->origin & ~((uint64_t)CFG_FROM_INPUTS | CFG_FROM_SIZE);
    if (!cfg_is_alike(s, pointer)) {
        uint64_t *lanes = cfg_lanes_to_write(s, out);
        FOR_ACTIVE(lane, s)
            lanes[lane] = cfg_made_up(s, from->kind, (pointer->lanes[lane] + it->offset) & ~STRAY,
                                      width, it->mode);
        out->origin = kept | CFG_FROM_DATA;
        return;
    }
    uint64_t address = (lane_of(pointer, next_lane(s, s->active, 0)) + it->offset) & ~STRAY;
    cfg_input *input = cfg_note_input(s, address, width, it->mode);
    uint64_t origin =
        input ? UINT64_C(1) << (input - ROWS(cfg_input, s->known_inputs)) | CFG_FROM_SIZE
              : CFG_FROM_DATA;
    set_uniform(out, cfg_made_up(s, from->kind, address, width, it->mode), kept | origin);
    if (!input) return;
    input->bits = out->bits;
    input->run = s->run;
}
