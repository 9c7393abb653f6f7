/* Reads a graph, plans its structure, and prints the result. docs/internals/structurizer.md is the manual.

   make library
   cc -Ibuild/include examples/structurize.c build/lib/libspvcfg_structurize.a -o structurize
   echo '1 2; 2; 1 3;' | ./structurize

   The input has each block's targets, and a semicolon between one block and the next. */
#include <spvcfg_structurize.h>
#include <stdio.h>

enum { MOST = 4096 };

static int read_graph(uint32_t *first, uint32_t *targets, uint32_t *block_count) {
    uint32_t blocks = 0, edges = 0;
    unsigned target;
    char separator;
    for (first[0] = 0; blocks < MOST;) {
        while (edges < MOST && scanf("%u", &target) == 1) targets[edges++] = target;
        first[++blocks] = edges;
        *block_count = blocks;
        if (scanf(" %c", &separator) != 1) return 1;
        if (separator != ';') break;
    }
    return 0;
}

/* A compiler would make these stores, or give the values to phis. */
static void print_own_edge(const spvcfg_edge *edge) {
    printf("    edge: flag = %u;", edge->low);
    if (edge->entry != SPVCFG_NONE) printf(" entry = %u;", edge->entry);
    printf(" goto b%u\n", edge->to);
}

static void print_ending(const spvcfg_block *block, const spvcfg_edge *edges) {
    switch (block->ending) {
    case SPVCFG_OWN:
        printf("  the terminator of b%u\n", block->beside);
        for (uint32_t i = 0; i < block->edge_count; i++) print_own_edge(&edges[i]);
        break;
    case SPVCFG_JUMP:
        if (block->edge_count) printf("  goto b%u\n", edges[0].to);
        else printf("  unreachable\n");
        break;
    case SPVCFG_WRAP: printf("  switch (0) default: goto b%u\n", edges[0].to); break;
    case SPVCFG_TEST:
        printf("  if (flag >= %u) goto b%u else goto b%u\n", edges[1].low, edges[1].to,
               edges[0].to);
        break;
    case SPVCFG_PICK:
        printf("  switch (flag)\n");
        for (uint32_t i = 0; i < block->edge_count; i++)
            printf("    case %u: goto b%u\n", edges[i].low, edges[i].to);
    }
}

static void print_block(const spvcfg_plan *plan, uint32_t number) {
    const spvcfg_block *block = &plan->blocks[number];
    printf("b%u:\n", number);
    if (block->origin == SPVCFG_INPUT) printf("  the code of b%u\n", number);
    if (block->falls_into != SPVCFG_NONE)
        printf("  its switch lists b%u right after it\n", block->falls_into);
    if (block->origin == SPVCFG_DISPATCH && block->continue_target != SPVCFG_NONE)
        printf("  flag = entry\n");
    if (block->continue_target != SPVCFG_NONE)
        printf("  OpLoopMerge b%u b%u\n", block->merge, block->continue_target);
    else if (block->merge != SPVCFG_NONE) printf("  OpSelectionMerge b%u\n", block->merge);
    print_ending(block, &plan->edges[block->first_edge]);
}

int main(void) {
    static const char *const complaints[] = {
        "", "a target is the entry, is repeated or is no block", "it would nest too deep",
        "there is no memory", "this is a bug of spvcfg"};
    static uint32_t first[MOST + 1], targets[MOST];
    spvcfg_function function = {.first = first, .targets = targets};
    function.forbidden_new = SPVCFG_ALL_SHAPES;
    if (!read_graph(first, targets, &function.block_count)) {
        fprintf(stderr, "expected at most %d numbers and semicolons\n", MOST);
        return 2;
    }
    spvcfg_plan *plan;
    enum spvcfg_status status = spvcfg_structurize(&function, &plan);
    if (status != SPVCFG_OK) {
        fprintf(stderr, "no plan: %s\n", complaints[status]);
        return 1;
    }
    for (uint32_t i = 0; i < plan->order_count; i++) print_block(plan, plan->order[i]);
    spvcfg_free_plan(plan);
    return 0;
}
