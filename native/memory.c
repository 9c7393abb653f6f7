/* Allocations belong to a module, so that giving up at any point leaks nothing. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* One that is cut from the module's scratch space has no link, and is never freed. */
struct cfg_allocation {
    cfg_allocation *next, **link; /* link: the pointer that leads here */
};

static void adopt(cfg_allocation *allocation) {
    *allocation->link = allocation;
    if (allocation->next) allocation->next->link = &allocation->next;
}

static bool is_scratch(const void *memory) { return !((const cfg_allocation *)memory - 1)->link; }

static void *resize(cfg_module *m, void *memory, size_t count, size_t size) {
    cfg_allocation *old = memory ? (cfg_allocation *)memory - 1 : NULL, *allocation = NULL;
    if (count <= (SIZE_MAX - sizeof *allocation) / size)
        allocation = realloc(old, sizeof *allocation + count * size);
    if (!allocation) {
        m->status = CFG_NO_MEMORY;
        return NULL;
    }
    if (!memory) *allocation = (cfg_allocation){m->own->allocations, &m->own->allocations};
    adopt(allocation);
    return allocation + 1;
}

void *cfg_allocate(cfg_module *m, size_t count, size_t size) {
    cfg_private *own = m->own;
    uint64_t cells = ((uint64_t)count * size + sizeof *own->scratch - 1) / sizeof *own->scratch + 1;
    if (count > UINT32_MAX || cells > own->scratch_cells) return resize(m, NULL, count, size);
    cfg_allocation *allocation = own->scratch;
    own->scratch += cells;
    own->scratch_cells -= (size_t)cells;
    allocation->link = NULL;
    return allocation + 1;
}

void *cfg_allocate_filled(cfg_module *m, size_t count, size_t size, int byte) {
    void *memory = cfg_allocate(m, count, size);
    return memory ? memset(memory, byte, count * size) : NULL;
}

void cfg_release(void *memory) {
    cfg_allocation *allocation = (cfg_allocation *)memory - 1;
    if (is_scratch(memory)) return;
    *allocation->link = allocation->next;
    if (allocation->next) allocation->next->link = allocation->link;
    free(allocation);
}

void cfg_release_all(cfg_module *m) {
    while (m->own->allocations) cfg_release(m->own->allocations + 1);
}

cfg_module *cfg_begin_arena(cfg_arena *arena, uint32_t block_count) {
    *arena = (cfg_arena){.m = {.block_count = block_count}};
    arena->m.own = &arena->own;
    return &arena->m;
}

bool cfg_end_arena(cfg_module *m) {
    cfg_release_all(m);
    return m->status == CFG_OK;
}

void cfg_lend_scratch(cfg_module *m, void *scratch, size_t size) {
    m->own->scratch = scratch;
    m->own->scratch_cells = size / sizeof(cfg_allocation);
}

static uint32_t *grow(cfg_module *m, const cfg_list *list, size_t capacity) {
    if (list->items && !is_scratch(list->items))
        return resize(m, list->items, capacity, sizeof *list->items);
    uint32_t *items = NEW(m, uint32_t, capacity);
    return items && list->items ? memcpy(items, list->items, list->count * sizeof *items) : items;
}

bool cfg_reserve(cfg_module *m, cfg_list *list, size_t extra) {
    if (extra <= list->capacity - list->count) return true;
    uint64_t capacity = (uint64_t)list->count + extra + list->count / 2 + 128;
    uint32_t *items = capacity < NONE ? grow(m, list, (size_t)capacity) : NULL;
    if (!items) {
        m->status = CFG_NO_MEMORY;
        return false;
    }
    list->items = items;
    list->capacity = (uint32_t)capacity;
    return true;
}
