#pragma once
#include "cfg_module.h"

/* For each of `count` zero-terminated paths, whether it is a binary module with empty indexes and
   no hazard. */
void cfg_triage(const char *paths, uint32_t count, const cfg_limits *limits, uint8_t *is_plain);
