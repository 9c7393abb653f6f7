/* SSA form for the variables of one invocation, built for each function and root on demand. A root
   is a Function or Private variable, or a pointer parameter. */
#pragma once
#include "cfg_values.h"
#include "decode/module.h"
#include "support/ssa.h"

cfg_write cfg_write_before(cfg_module *m, spv_id root, block_index block, word_offset at);

/* The definitions of a root in a function, by their numbers. There are none if it is not tracked.
 */
cfg_ssa_variable cfg_definitions_of(cfg_module *m, spv_id root, uint32_t function);
const cfg_ssa_definition *cfg_definition_numbered(const cfg_module *m, uint32_t number);

static inline bool is_own_storage(uint32_t storage) {
    return storage == StorageClassFunction || storage == StorageClassPrivate;
}

enum { LONGEST_CHAIN = 32 }; /* of access chains, from a pointer back to its variable */

/* Whether some variable was left untracked because the budget was spent. */
bool cfg_variables_ran_out(const cfg_module *m);
