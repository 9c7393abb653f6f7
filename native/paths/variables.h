/* SSA form for the variables of one invocation, built for each function and root on demand. A root
   is a Function or Private variable, or a pointer parameter. */
#pragma once
#include "cfg_values.h"
#include "decode/module.h"
#include "support/ssa.h"

cfg_write cfg_write_before(cfg_module *m, spv_id root, block_index block, word_offset at);

static inline bool is_own_storage(uint32_t storage) {
    return storage == StorageClassFunction || storage == StorageClassPrivate;
}
