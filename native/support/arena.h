/* Memory, and lists that grow in it. A function that returns bool returns false when it cannot go
   on; if that is for lack of memory, its arena says so. */
#pragma once
#include <assert.h>
#include <string.h>

#include "cfg_base.h"

#define NONE CFG_NONE

#ifdef __GNUC__
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")
#else
#define ALWAYS_INLINE inline
#define UNROLLED
#endif

void *cfg_allocate(cfg_arena *arena, size_t count, size_t size);
void *cfg_allocate_filled(cfg_arena *arena, size_t count, size_t size, int byte);
void cfg_release(void *memory);
bool cfg_end_arena(cfg_arena *arena); /* releases all, and returns whether memory sufficed */
void cfg_lend_scratch(cfg_arena *arena, void *scratch, size_t size);
cfg_arena cfg_borrow_scratch(cfg_arena *lender); /* a new arena, with half of its spare space */
void cfg_return_scratch(cfg_arena *lender, const cfg_arena *borrowed); /* as it was borrowed */
bool cfg_reserve(cfg_arena *arena, cfg_list *list, size_t extra);

#define NEW(arena, type, count) ((type *)cfg_allocate(arena, count, sizeof(type)))
#define NEW_ZEROS(arena, type, count) ((type *)cfg_allocate_filled(arena, count, sizeof(type), 0))
#define NEW_NONES(arena, type, count) \
    ((type *)cfg_allocate_filled(arena, count, sizeof(type), 0xFF))

/* A list can also hold rows: structs whose size is a multiple of four bytes. */
#define APPEND(arena, table, row) \
    append(arena, table, &(row), sizeof(row)) /* its number, or NONE */
#define ROWS(type, table) ((type *)(void *)(table).items)
#define ROW_COUNT(type, table) ((table).count / (uint32_t)(sizeof(type) / sizeof(uint32_t)))

static inline void push(cfg_arena *arena, cfg_list *list, uint32_t item) {
    if (list->count < list->capacity || cfg_reserve(arena, list, 1))
        list->items[list->count++] = item;
}

static inline uint32_t append(cfg_arena *arena, cfg_list *table, const void *row, size_t size) {
    uint32_t width = (uint32_t)(size / sizeof(uint32_t)), count = table->count;
    if (table->capacity - count < width && !cfg_reserve(arena, table, width)) return NONE;
    memcpy(table->items + count, row, size);
    table->count = count + width;
    return count / width;
}
