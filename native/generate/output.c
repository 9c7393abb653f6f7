/* The memory of a generated module. */
#include "cfg_generate.h"
#include "support/arena.h"

void cfg_clear_output(cfg_output *output) {
    cfg_end_arena(&output->arena);
    *output = (cfg_output){0};
}
