/* Allocations belong to a module, so that giving up at any point leaks nothing. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

struct cfg_allocation {
    cfg_allocation *next, **link; /* link: the pointer that leads here */
};

static void adopt(cfg_allocation *allocation) {
    *allocation->link = allocation;
    if (allocation->next) allocation->next->link = &allocation->next;
}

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
    return resize(m, NULL, count, size);
}

void *cfg_allocate_filled(cfg_module *m, size_t count, size_t size, int byte) {
    void *memory = cfg_allocate(m, count, size);
    return memory ? memset(memory, byte, count * size) : NULL;
}

void cfg_release(void *memory) {
    cfg_allocation *allocation = (cfg_allocation *)memory - 1;
    *allocation->link = allocation->next;
    if (allocation->next) allocation->next->link = allocation->link;
    free(allocation);
}

void cfg_release_all(cfg_module *m) {
    while (m->own->allocations) cfg_release(m->own->allocations + 1);
}

bool cfg_reserve(cfg_module *m, cfg_list *list, size_t extra) {
    if (extra <= list->capacity - list->count) return true;
    uint64_t capacity = (uint64_t)list->count + extra + list->count / 2 + 32;
    uint32_t *items = capacity < NONE ? resize(m, list->items, capacity, sizeof *items) : NULL;
    if (!items) {
        m->status = CFG_NO_MEMORY;
        return false;
    }
    list->items = items;
    list->capacity = (uint32_t)capacity;
    return true;
}
