/* Memory. To the pass, what is loaded is unknown, and as uniform as its address. In a run, a word
   that was not stored is a function of its address and the inputs, so the run can be made again. */
#include "machine/machine.h"

/* Uniform reads of a buffer may be a loop over data, so they get only some of the rows. */
enum {
    MOST_INPUTS = 48,
    MOST_BUFFER_INPUTS = 12,
    DISPATCH_BYTES = 24,
    MOST_WORDS = 1 << 20,
    MOST_CONSTANTS = 64
};

static void add_constant(machine *k, cfg_list *list, uint64_t bits) {
    for (uint32_t i = 0; i < ROW_COUNT(uint64_t, *list); i++)
        if (ROWS(uint64_t, *list)[i] == bits) return;
    if (ROW_COUNT(uint64_t, *list) < MOST_CONSTANTS) APPEND(k->arena, list, bits);
}

/* Those that something is compared with, since data near them takes both arms of a branch. */
void cfg_list_constants(machine *k) {
    const program *p = k->p;
    add_constant(k, &k->integers, k->size);
    add_constant(k, &k->floats, cfg_float_bits(0, 64));
    FOR_MARKED(n, p)
        FOR_INPUTS(operand, i, p->ir, n) {
            const ir_node *node = &p->ir->nodes[operand];
            if (p->ir->nodes[n].kind != IR_SCALAR || !is_comparison(p->ir->nodes[n].code)) break;
            scalar found = constant_of(p, operand);
            if (found.is_known && node->is_float)
                add_constant(k, &k->floats,
                             cfg_float_bits(cfg_float_value(found.bits, node->width), 64));
            else if (found.is_known) add_constant(k, &k->integers, found.bits);
        }
    for (uint32_t i = 0; i < ROW_COUNT(switch_case, p->cases); i++)
        add_constant(k, &k->integers, ROWS(switch_case, p->cases)[i].literal);
}

static uint64_t picked(const cfg_list *list, uint64_t noise) {
    return list->count ? ROWS(uint64_t, *list)[noise % ROW_COUNT(uint64_t, *list)] : 0;
}

static uint64_t made_up(const machine *k, uint64_t noise, bool is_mixed, uint32_t width,
                        uint32_t leaf) {
    uint32_t kind = is_mixed ? noise % 8 : 7;
    int nudge = (int)(noise / 8 % 3) - 1;
    noise >>= 8;
    if (leaf == A_POINTER) return (noise & (ZERO_OFFSET - 1) & ~UINT64_C(0xFFFF)) | 0x10000;
    if (leaf == A_FLOAT) {
        double near = cfg_float_value(picked(&k->floats, noise), 64),
               any = (double)(noise % 4096) / 1024 - 2;
        return cfg_float_bits(kind < 4    ? near + nudge * (near < 0 ? -near : near + 1) / 8
                              : kind == 4 ? 1000 * any
                                          : any,
                              width);
    }
    uint64_t bits = kind < 2   ? noise % 4
                    : kind < 5 ? picked(&k->integers, noise) + (uint64_t)(int64_t)nudge
                    : kind < 7 ? noise % ((kind - 4) * k->size)
                               : scrambled(noise);
    return bits & low_bits(width);
}

static inline object *object_of_address(const machine *k, uint64_t address) {
    uint32_t number = object_behind(k->p, address);
    return number == NONE ? NULL : object_at(k->p, number);
}

static inline uint32_t kind_of(const object *o, uint64_t address) {
    return o ? o->kind : address >> OFFSET_BITS || address < DISPATCH_BYTES ? SETTINGS : BUFFER;
}

static uint32_t kind_behind(const machine *k, uint64_t address) {
    return kind_of(object_of_address(k, address), address);
}

/* Tells apart the copies of a word that each workgroup or each invocation has. */
static uint32_t owner_of(const machine *k, uint32_t kind, uint32_t lane) {
    return kind < OWN ? 0 : k->workgroup * CFG_LARGEST_WORKGROUP + (kind == OWN ? lane : 0);
}

/* A multiple of 32, as most sizes and strides must be. With an odd seed a product of two does not
   overflow; with an even one, two are hardly ever near each other. A wide one may be an address. */
static uint64_t unrelated(uint64_t noise, uint32_t seed, uint32_t width) {
    uint64_t factor = seed % 2 ? 512 + noise % 930 : (1 << 15) + noise % (1 << 22);
    return width < 32 ? 32 + noise % 3 * 32
                      : ((factor | 1) << 5 | (noise >> 57) << 32) & low_bits(width);
}

/* The word itself, or the free place for it. Fibonacci hashing spreads the words of an array
   evenly. */
static inline memory_word *place_for(const machine *k, uint64_t address, uint32_t lane) {
    uint64_t at = (address + ((uint64_t)lane << 24)) * UINT64_C(0x9E3779B97F4A7C15) >>
                  (64 - trailing_zeros(k->memory_size));
    for (;; at++) {
        memory_word *word = &k->memory[at & (k->memory_size - 1)];
        if (word->run != k->dispatch || (word->address == address && word->lane == lane))
            return word;
    }
}

static bool grow_memory(machine *k) {
    uint32_t old_size = k->memory_size, size = most(4 * old_size, 1024);
    memory_word *old = k->memory,
                *new = size <= MOST_WORDS ? NEW_ZEROS(k->arena, memory_word, size) : NULL;
    if (!new) return k->has_stopped = true, false;
    k->memory = new, k->memory_size = size;
    for (uint32_t i = 0; i < old_size; i++)
        if (old[i].run == k->dispatch) *place_for(k, old[i].address, old[i].lane) = old[i];
    if (old) cfg_release(old);
    return true;
}

/* NULL if it has not been stored. */
static inline const memory_word *find_word(const machine *k, uint64_t address, uint32_t lane) {
    const memory_word *word = k->stored_count ? place_for(k, address, lane) : NULL;
    return word && word->run == k->dispatch ? word : NULL;
}

uint64_t cfg_read_word(machine *k, uint64_t address, uint32_t lane, uint32_t width, uint32_t leaf,
                       uint8_t *origin) {
    const cfg_inputs *inputs = &k->inputs;
    const object *o = object_of_address(k, address);
    uint32_t kind = kind_of(o, address);
    const memory_word *word =
        !o || o->stored_in == k->dispatch ? find_word(k, address, owner_of(k, kind, lane)) : NULL;
    if (address & OUT_OF_BOUNDS || (o && (o->blurred_in == k->dispatch || o->is_aliased)))
        *origin |= CFG_FROM_UNKNOWN;
    if (word) return *origin |= (uint8_t)word->origin, word->bits & low_bits(width);
    if (o && o->is_zeroed) return *origin |= kind == OWN ? CFG_FROM_UNKNOWN : 0, 0;
    *origin |= kind == BUFFER     ? CFG_FROM_DATA
               : kind == SETTINGS ? CFG_FROM_INPUT
                                  : CFG_FROM_UNKNOWN;
    for (uint32_t i = inputs->choice_count; i-- > 0;)
        if (inputs->choices[i].address == address ||
            (o && inputs->choices[i].address == all_words_of(address)))
            return *origin |= k->marks_choices ? CFG_FROM_CHOICE : 0,
                   inputs->choices[i].bits & low_bits(width);
    if (address < DISPATCH_BYTES) return 0;
    if (kind == SETTINGS && inputs->usual < CFG_UNRELATED && leaf != A_POINTER)
        return leaf == A_FLOAT ? cfg_float_bits(inputs->usual, width)
                               : inputs->usual & low_bits(width);
    if (kind == BUFFER && inputs->data == CFG_DISTINCT_DATA && leaf != A_POINTER) {
        uint64_t start = scrambled((address >> OFFSET_BITS) + inputs->seed) % 7 + 1,
                 distinct = (address / most(width / 8, 1) + start) % k->size;
        return leaf == A_FLOAT ? cfg_float_bits((double)distinct, width)
                               : distinct & low_bits(width);
    }
    if (kind == BUFFER && inputs->data == CFG_EQUAL_DATA && leaf != A_POINTER)
        address >>= OFFSET_BITS;
    uint64_t noise = scrambled(address + inputs->seed * UINT64_C(0x9E3779B97F4A7C15));
    if (kind == SETTINGS && inputs->usual == CFG_UNRELATED && leaf == AN_INTEGER)
        return unrelated(noise, inputs->seed, width);
    return made_up(k, noise, kind == SETTINGS || inputs->data != CFG_RANDOM_DATA, width, leaf);
}

static void note_input(machine *k, uint64_t address, uint64_t bits, uint32_t width, uint32_t leaf) {
    const cfg_module *m = k->p->m;
    uint32_t count = ROW_COUNT(cfg_input, k->known_inputs), kind = kind_behind(k, address),
             of_buffers = 0;
    uint64_t row = address >> OFFSET_BITS;
    for (const cfg_input *each = ROWS(cfg_input, k->known_inputs);
         count && each < ROWS(cfg_input, k->known_inputs) + count; each++) {
        if (each->address == address) return;
        of_buffers += kind == BUFFER && kind_behind(k, each->address) == BUFFER;
    }
    if (kind > SETTINGS || count == MOST_INPUTS || of_buffers == MOST_BUFFER_INPUTS ||
        leaf == A_POINTER || row >= m->own->definition_count)
        return;
    cfg_input made = {address,           bits,  result_id(m, m->own->definitions[row].offset),
                      (uint32_t)address, width, leaf == A_FLOAT};
    APPEND(k->arena, &k->known_inputs, made);
}

void cfg_read_dispatch(machine *k, value *out, uint32_t byte, uint32_t width) {
    if (!k->p->is_for_runs) {
        set_any(out, width, BY_WORKGROUP);
        return;
    }
    out->origin = 0;
    set_known(out, cfg_read_word(k, byte, 0, width, AN_INTEGER, &out->origin), width);
    note_input(k, byte, out->bits, width, AN_INTEGER);
    out->bits += is_moved_along(k, byte / 4);
}

void cfg_run_guess(machine *k, const step *it) {
    value *out = &k->registers[it->out];
    const value *a = &k->registers[it->a], *b = &k->registers[it->b];
    uint32_t width = it->operation.width,
             leaf = it->operation.code == OpTypeFloat ? A_FLOAT : AN_INTEGER;
    if (!k->p->is_for_runs) {
        spread how = wider(it->a ? cfg_spread_of(k, a, k->now.mask) : BY_WORKGROUP,
                           it->b ? cfg_spread_of(k, b, k->now.mask) : BY_WORKGROUP);
        set_any(out, width, wider(how, (spread)it->mode));
        return;
    }
    set_known(out, 0, width);
    uint64_t *lanes = a->is_varying || b->is_varying ? lanes_to_write(k, out) : &out->bits;
    for (uint32_t lane = 0; lane < (out->is_varying ? k->size : 1); lane++) {
        uint64_t noise =
            scrambled(scrambled(lane_of(a, lane) + it->bits + k->inputs.seed) + lane_of(b, lane));
        lanes[lane] = it->node ? made_up(k, noise, k->inputs.data != CFG_RANDOM_DATA, width, leaf)
                               : noise & low_bits(width);
    }
    out->origin = (uint8_t)((it->a ? a->origin : 0) | (it->b ? b->origin : 0) | it->count);
}

/* The leaf of a constant that lies at an offset. */
static uint64_t looked_up(const machine *k, const step *it, uint64_t address, bool *is_known) {
    const cfg_globals *g = &k->p->globals;
    spv_id type = type_of(g->m, it->count);
    uint32_t leaf = 0, offset = (uint32_t)offset_in(address);
    BISECT(leaf, layout_of(g, type)->leaves, i, cfg_leaf(g, type, i).offset < offset);
    scalar found = cfg_constant_leaf(g, it->count, leaf);
    *is_known &= found.is_known && !(address & OUT_OF_BOUNDS) && leaf < layout_of(g, type)->leaves;
    return found.bits & low_bits(it->operation.width);
}

void cfg_run_load(machine *k, const step *it) {
    value *out = &k->registers[it->out];
    const value *pointer = &k->registers[it->a];
    uint32_t width = it->operation.width, first = next_bit(k->now.mask, 0, k->size);
    spread how = cfg_spread_of(k, pointer, k->now.mask);
    bool is_known = k->p->is_for_runs || (it->kind == LOOK_UP && pointer->is_known);
    bool is_one = how == BY_WORKGROUP &&
                  (it->kind == LOOK_UP || kind_behind(k, lane_of(pointer, first)) != OWN);
    uint8_t origin = pointer->origin & (CFG_FROM_UNKNOWN | CFG_FROM_CHOICE);
    if (is_known) {
        set_known(out, 0, width);
        uint64_t *lanes = is_one ? NULL : lanes_to_write(k, out);
        FOR_ACTIVE(lane, k) {
            uint64_t address = lane_of(pointer, lane) + it->bits;
            *(is_one ? &out->bits : &lanes[lane]) =
                it->kind == LOOK_UP ? looked_up(k, it, address, &is_known)
                                    : cfg_read_word(k, address, lane, width, it->mode, &origin);
            if (is_one) break;
        }
        spend_on_lanes(k, is_one ? 0 : 8);
        if (is_one && it->kind == LOAD)
            note_input(k, lane_of(pointer, first) + it->bits, out->bits, width, it->mode);
        out->origin =
            it->kind == LOAD ? origin : pointer->origin | (is_known ? 0 : CFG_FROM_UNKNOWN);
    }
    if (!is_known && !k->p->is_for_runs)
        set_any(out, width, how >= BY_ID || (it->is_volatile && it->kind == LOAD) ? BY_DATA : how);
}

static inline void write_word(machine *k, uint64_t address, uint32_t lane, uint64_t bits,
                              uint32_t origin) {
    if (address & OUT_OF_BOUNDS || (2 * k->stored_count >= k->memory_size && !grow_memory(k)))
        return;
    object *o = object_of_address(k, address);
    uint32_t owner = owner_of(k, kind_of(o, address), lane);
    memory_word *word = place_for(k, address, owner);
    if (o) o->stored_in = k->dispatch;
    k->stored_count += word->run != k->dispatch;
    *word = (memory_word){address, bits, k->dispatch, (uint16_t)owner, (uint16_t)origin};
}

void cfg_run_store(machine *k, const step *it) {
    const value *pointer = &k->registers[it->a], *stored = &k->registers[it->b];
    bool is_modelled = it->kind == STORE && !(pointer->origin & CFG_FROM_UNKNOWN);
    FOR_ACTIVE(lane, k) {
        uint64_t address = lane_of(pointer, lane) + it->bits;
        object *blurred = is_modelled ? NULL : object_of_address(k, address);
        if (is_modelled) write_word(k, address, lane, lane_of(stored, lane), stored->origin);
        if (blurred) blurred->blurred_in = k->dispatch;
    }
    spend_on_lanes(k, 8);
}

typedef struct {
    uint32_t first, stride;
} turns;

/* The seed picks the order in which invocations get their turn at an atomic: backwards, forwards,
   or from any of them on. */
static turns turns_of(const machine *k) {
    uint32_t seed = k->inputs.seed, stride = seed % 4 == 3 ? seed / 2 % k->size + 1 : 1;
    if (seed % 4 == 0) return (turns){k->size - 1, k->size - 1};
    while (common_divisor(stride, k->size) > 1) stride++;
    return (turns){seed % 4 == 1 ? 0 : (uint32_t)(scrambled(seed) % k->size), stride};
}

/* A counter that several update
   with an order in mind starts from 0, as its host would set it. */
void cfg_run_atomic(machine *k, const step *it) {
    value *out = &k->registers[it->out];
    const value *pointer = &k->registers[it->a], *operand = &k->registers[it->b],
                *comparator = &k->registers[it->c];
    uint32_t code = it->operation.code, width = it->operation.width,
             first = next_bit(k->now.mask, 0, k->size);
    bool is_counter = k->inputs.neighbours || (k->p->has_partial_order &&
                                               next_bit(k->now.mask, first + 1, k->size) < k->size);
    uint8_t origin = pointer->origin & (CFG_FROM_UNKNOWN | CFG_FROM_CHOICE);
    set_known(out, 0, width);
    uint64_t *lanes = lanes_to_write(k, out);
    turns order = turns_of(k);
    for (uint32_t turn = 0; turn < k->size; turn++) {
        uint32_t lane = (order.first + turn * order.stride) % k->size;
        if (!has_lane(k->now.mask, lane)) continue;
        uint64_t address = lane_of(pointer, lane), given = lane_of(operand, lane);
        if (is_counter && kind_behind(k, address) == BUFFER && !find_word(k, address, 0))
            write_word(k, address, lane, 0, 0);
        uint64_t old = lanes[lane] =
            code == OpAtomicStore ? 0 : cfg_read_word(k, address, lane, width, it->mode, &origin);
        if (code == OpAtomicCompareExchange && old != lane_of(comparator, lane)) given = old;
        if (cfg_class_of_operation(code)) given = cfg_calculate(it->operation, old, given, 0);
        if (code != OpAtomicLoad)
            write_word(k, address, lane, given,
                       (code == OpAtomicStore || code == OpAtomicExchange ? 0u : origin) |
                           operand->origin);
        k->listener->atomic(k, it, lane, address);
    }
    out->origin = origin;
    spend_on_lanes(k, 12);
}
