/* Races on buffers and images. Within a workgroup they are found as races.c finds them, but with a
   shadow for only those words that are touched.

   The first workgroup runs to its end, and then each neighbour is compared with it. No barrier
   orders two workgroups. Only a hand-over does: the first stores, releases to the device and
   signals; the second waits for the signal, and then reads. */
#include "checkers/workgroup.h"

enum { MOST_WORDS = 1 << 17, MOST_CELLS_EACH = 8 };

/* Whether an access of one of some kinds, a bit each, can conflict with one of this kind. */
static bool can_conflict(uint32_t kinds, uint32_t kind) {
    enum {
        PLAIN = 1 << CFG_READS | 1 << CFG_WRITES,
        WRITING = 1 << CFG_WRITES | 1 << CFG_WRITES_ATOMICALLY
    };
    return kinds & (is_writing(kind) ? 15u : WRITING) & (is_atomic_access(kind) ? PLAIN : 15u);
}

/* Returns whether there are any. */
static bool find_used_leaves(const program *p, site *load) {
    const ir_node *first = &p->ir->nodes[load->node];
    uint32_t count = 0, used = 0;
    for (; load->node + count < p->ir->node_count && first[count].at == first->at &&
           first[count].leaf == count;
         count++)
        used += use_of(p, load->node + count) == IS_USED;
    if (used < count && opcode_at(p->m, load->at) == OpLoad) load->leaves = count;
    return used;
}

static bool is_in_unused_leaf(const program *p, const site *load, uint64_t byte) {
    uint32_t after = 0;
    BISECT(after, load->leaves, middle,
           cfg_leaf(&p->globals, result_type(p->m, load->at), middle).offset <= byte);
    return after && use_of(p, load->node + after - 1) != IS_USED;
}

static bool is_candidate(program *p, site *own) {
    const word_offset *pair = p->request->pair;
    ir_label block = p->ir->nodes[own->node].block;
    if (!own->is_exact || (pair[0] && own->at != pair[0] && own->at != pair[1])) return false;
    if (own->is_coherent && own->kind != CFG_WRITES && cfg_is_polled(p, own->node)) return false;
    if (p->ir->nodes[own->node].kind == IR_LOAD && !find_used_leaves(p, own)) return false;
    own->guards_depend_on = p->entry->of_block[block].guards;
    own->address_depends_on =
        cfg_dependences_at(p, own->pointer, block) | cfg_dependences_at(p, own->stride, block);
    for (uint32_t k = 0; k < 3; k++)
        own->address_depends_on |= cfg_dependences_at(p, own->coordinates[k], block);
    return true;
}

/* One whose index each invocation takes from data can be reported only with one that has a plainer
   index. Device addresses have no variable, so all of them count as one. */
bool cfg_choose_buffer_sites(program *p) {
    uint8_t (*kinds)[2] = cfg_allocate_filled(p->arena, ROW_COUNT(object, p->objects) + 1, 2, 0);
    bool has_any = false;
    for (uint32_t is_choosing = 0; kinds && is_choosing < 2; is_choosing++)
        for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++) {
            site *each = site_at(p, i);
            uint8_t *all = kinds[each->object + 1], *plain = all + 1,
                    bit = (uint8_t)(1u << each->kind);
            if (!(each->is_needed = is_choosing ? each->is_needed : is_candidate(p, each)))
                continue;
            bool is_scattered =
                each->address_depends_on & ON_DATA && each->address_depends_on & MAY_DIVERGE;
            if (!is_choosing) *all |= bit, *plain |= is_scattered ? 0 : bit;
            else
                has_any |= each->is_needed = can_conflict(is_scattered ? *plain : *all, each->kind);
        }
    return has_any;
}

static inline uint32_t *row_for(const word_table *words, uint64_t key) {
    const keyed_shadow *all = ROWS(keyed_shadow, words->shadows);
    uint32_t at = (uint32_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> 40), last = words->size - 1;
    while (words->rows[at & last] && all[words->rows[at & last] - 1].key != key) at++;
    return &words->rows[at & last];
}

/* Returns false if there is no room for so many more words. */
static bool make_room(machine *k, word_table *words, uint32_t more) {
    if (words->dispatch != k->dispatch && words->shadows.count)
        memset(words->rows, 0, words->size * sizeof *words->rows);
    if (words->dispatch != k->dispatch) words->shadows.count = 0;
    words->dispatch = k->dispatch;
    uint32_t count = ROW_COUNT(keyed_shadow, words->shadows), size = most(words->size, 64);
    if (count + more > MOST_WORDS) return false;
    while (size < 2 * (count + more)) size *= 4;
    if (size == words->size) return true;
    uint32_t *rows = NEW_ZEROS(k->arena, uint32_t, size);
    if (!rows || !cfg_reserve(k->arena, &words->shadows,
                              (size / 2 - count) * (sizeof(keyed_shadow) / sizeof(uint32_t))))
        return false;
    words->rows = rows, words->size = size;
    for (uint32_t i = 0; i < count; i++)
        *row_for(words, ROWS(keyed_shadow, words->shadows)[i].key) = i + 1;
    return true;
}

static bool has_waited(const program *p, const site *own) {
    ir_label block = p->ir->nodes[own->node].block, wait = p->entry->first_wait;
    return wait != NONE && (wait < block || own->guards_depend_on & ON_OTHERS);
}

static void compare_workgroups(race_finder *f, shadowed_word word, touch earlier, touch now) {
    const program *p = f->k.p;
    const site *a = site_at(p, earlier.site), *b = site_at(p, now.site);
    if (earlier.time < f->run_start || !can_conflict(1u << a->kind, b->kind) ||
        cfg_is_passed_over_along(p, a, b, f->k.workgroup - 1))
        return;
    /* A flag that each workgroup sets in its turn needs no release after it. */
    bool is_released =
        a->kind != CFG_WRITES || f->released_at > earlier.time || (a == b && a->is_coherent);
    if (is_released && has_waited(p, b)) return;
    uint32_t invocation = f->k.workgroup * CFG_LARGEST_WORKGROUP + now.lane;
    bool is_same =
        a->kind == CFG_WRITES && b->kind == CFG_WRITES &&
        (a == b ? cfg_stores_one_value(f->stored, &f->k, now.site, earlier.lane, invocation, true)
                : cfg_store_the_same(f->stored, earlier.site, now.site));
    cfg_race *made = cfg_note_race(f, word, earlier, now, is_same);
    if (!made) return;
    made->lacks_only_fence = has_waited(p, b);
    made->weak_barrier = made->before = 0;
}

static void compare_with_first(race_finder *f, const shadow *first, shadowed_word word, touch now) {
    const touch earlier[] = {first->write, first->other_write, first->reads[0], first->updates[0]};
    for (uint32_t i = 0; i < 4; i++) compare_workgroups(f, word, earlier[i], now);
}

static ALWAYS_INLINE void touch_key(race_finder *f, word_table *words, uint64_t key,
                                    shadowed_word word, touch now, bool is_kept) {
    keyed_shadow *all = ROWS(keyed_shadow, words->shadows);
    uint32_t *row = row_for(words, key);
    if (f->k.workgroup && *row) compare_with_first(f, &all[*row - 1].shadow, word, now);
    if (!is_kept) return;
    if (f->k.workgroup) row = row_for(words, key = scrambled(key + f->k.workgroup));
    if (*row) {
        word.shadow = &all[*row - 1].shadow;
        cfg_touch_word(f, word, now);
        return;
    }
    keyed_shadow *made = &all[ROW_COUNT(keyed_shadow, words->shadows)];
    made->key = key;
    begin_shadow(&made->shadow, site_at(f->k.p, now.site), now);
    words->shadows.count += sizeof(keyed_shadow) / sizeof(uint32_t);
    *row = ROW_COUNT(keyed_shadow, words->shadows);
}

/* A neighbour mostly does what the first workgroup did. So among its own accesses it looks for
   races only at those that the first did not make. Of a long access, a few words stand for all. */
void cfg_check_buffer_access(race_finder *f, word_table *words, const step *it,
                             const uint64_t *lanes) {
    machine *k = &f->k;
    const program *p = k->p;
    const site *own = site_at(p, it->count);
    site_in_run *seen = &f->seen[it->count];
    uint32_t party = party_size(k, own), shift = trailing_zeros(p->units | LARGEST_TYPE);
    uint32_t cells = most(own->bytes >> shift, 1),
             spacing = own->lines > 1 ? most(cells - 1, 1) : (cells - 1) / MOST_CELLS_EACH + 1;
    uint32_t each = own->lines * ((cells - 1) / spacing + 1);
    spv_id variable = own->object == NONE ? 0 : object_at(p, own->object)->id;
    if (!cfg_begin_access(f, it)) return;
    if (!k->workgroup) seen->made_in = k->dispatch;
    bool is_kept = !k->workgroup || seen->made_in != k->dispatch;
    if (!make_room(k, words, is_kept ? each * ((k->size - 1) / party + 1) : 0)) return;
    uint64_t origin = variable ? address_of(p->m, variable) : 0;
    for (uint32_t lane = next_bit(lanes, 0, k->size); lane < k->size;
         lane = next_bit(lanes, (lane | (party - 1)) + 1, k->size)) {
        uint64_t start = lane_of(&k->registers[it->a], lane);
        touch now = {f->order.time, (uint16_t)it->count, (uint16_t)lane};
        if (own->coordinates[0]) {
            uint64_t texel = lane_of(&k->registers[it->c], lane);
            if (!(texel & OUT_OF_BOUNDS))
                touch_key(f, words, scrambled(start) + texel,
                          (shadowed_word){NULL, texel, variable}, now, is_kept);
            continue;
        }
        uint64_t stride = own->lines > 1 ? (uint64_t)line_stride(k, it, lane) : 0;
        for (uint32_t lines = own->lines; lines--; start += stride)
            for (uint64_t offset = 0; offset < (uint64_t)cells << shift;
                 offset += (uint64_t)spacing << shift) {
                shadowed_word word = {NULL, start + offset - origin, variable};
                if ((int64_t)word.byte >= 0 && !(own->leaves && is_in_unused_leaf(p, own, offset)))
                    touch_key(f, words, start + offset, word, now, is_kept);
            }
    }
    spend_on_lanes(k, 6 * (1 + each / party));
}
