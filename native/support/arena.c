/* Each allocation is linked into its arena, so that it can be released alone or with all. */
#include <stdlib.h>
#include <string.h>

#include "support/arena.h"

/* One that is cut from the arena's scratch space has no link, and is never freed. */
struct cfg_allocation {
    cfg_allocation *next, **link; /* link: the pointer that leads here */
};

static void adopt(cfg_allocation *allocation) {
    *allocation->link = allocation;
    if (allocation->next) allocation->next->link = &allocation->next;
}

static bool is_scratch(const void *memory) { return !((const cfg_allocation *)memory - 1)->link; }

static void *resize(cfg_arena *arena, void *memory, size_t count, size_t size) {
    cfg_allocation *old = memory ? (cfg_allocation *)memory - 1 : NULL, *allocation = NULL;
    if (count <= (SIZE_MAX - sizeof *allocation) / size)
        allocation = realloc(old, sizeof *allocation + count * size);
    if (!allocation) {
        arena->has_failed = true;
        return NULL;
    }
    if (!memory) *allocation = (cfg_allocation){arena->allocations, &arena->allocations};
    adopt(allocation);
    return allocation + 1;
}

void *cfg_allocate(cfg_arena *arena, size_t count, size_t size) {
    uint64_t cells =
        ((uint64_t)count * size + sizeof *arena->scratch - 1) / sizeof *arena->scratch + 1;
    if (count > UINT32_MAX || cells > arena->scratch_cells) return resize(arena, NULL, count, size);
    cfg_allocation *allocation = arena->scratch;
    arena->scratch += cells;
    arena->scratch_cells -= (size_t)cells;
    allocation->link = NULL;
    return allocation + 1;
}

void *cfg_allocate_filled(cfg_arena *arena, size_t count, size_t size, int byte) {
    void *memory = cfg_allocate(arena, count, size);
    return memory ? memset(memory, byte, count * size) : NULL;
}

void cfg_release(void *memory) {
    cfg_allocation *allocation = (cfg_allocation *)memory - 1;
    if (is_scratch(memory)) return;
    *allocation->link = allocation->next;
    if (allocation->next) allocation->next->link = allocation->link;
    free(allocation);
}

bool cfg_end_arena(cfg_arena *arena) {
    while (arena->allocations) cfg_release(arena->allocations + 1);
    return !arena->has_failed;
}

void cfg_lend_scratch(cfg_arena *arena, void *scratch, size_t size) {
    arena->scratch = scratch;
    arena->scratch_cells = size / sizeof(cfg_allocation);
}

cfg_arena cfg_borrow_scratch(cfg_arena *lender) {
    size_t cells = lender->scratch_cells / 2;
    lender->scratch_cells -= cells;
    return (cfg_arena){.scratch = cells ? lender->scratch + lender->scratch_cells : NULL,
                       .scratch_cells = cells};
}

void cfg_return_scratch(cfg_arena *lender, const cfg_arena *borrowed) {
    lender->scratch_cells += borrowed->scratch_cells;
}

static uint32_t *grow(cfg_arena *arena, const cfg_list *list, size_t capacity) {
    if (list->items && !is_scratch(list->items))
        return resize(arena, list->items, capacity, sizeof *list->items);
    uint32_t *items = NEW(arena, uint32_t, capacity);
    return items && list->items ? memcpy(items, list->items, list->count * sizeof *items) : items;
}

bool cfg_reserve(cfg_arena *arena, cfg_list *list, size_t extra) {
    if (extra <= list->capacity - list->count) return true;
    uint64_t capacity = (uint64_t)list->count + extra + list->count / 2 + 128;
    uint32_t *items = capacity < NONE ? grow(arena, list, (size_t)capacity) : NULL;
    if (!items) {
        arena->has_failed = true;
        return false;
    }
    list->items = items;
    list->capacity = (uint32_t)capacity;
    return true;
}
