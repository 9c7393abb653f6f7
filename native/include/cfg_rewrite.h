#pragma once
#include "cfg_module.h"

/* Rewriting functions: see rewrite/writer.h. */
enum cfg_feature { /* of a module, for the types that its phis may have */
                   CFG_INT8 = 1,
                   CFG_INT16 = 2,
                   CFG_FLOAT16 = 4,
                   CFG_ANY_POINTER = 8,
                   CFG_BUFFER_POINTERS = 16,
                   CFG_WORKGROUP_POINTERS = 32,
                   CFG_SHADER = 64
};
enum cfg_fit { CFG_NO_FIT, CFG_AS_VARIABLE_POINTER, CFG_FITS };
uint32_t cfg_fits_phi(cfg_module *m, uint32_t type, uint32_t features);

enum cfg_task {
    CFG_CARRY, /* only bring values to the uses that they do not dominate */
    CFG_STRUCTURE,
    CFG_RESCOPE,      /* the same, but see to `scoped` even if the plan has no new block */
    CFG_MEND_DECLARED /* structure it only if that takes no flag and no further header */
};
enum cfg_scoped { CFG_POINTERS = 1, CFG_SELECTORS = 2 }; /* not for use outside their construct */
typedef struct {
    uint32_t function, task, forbidden, forbidden_new, scoped;
} cfg_request;

enum cfg_refusal {
    CFG_NESTS_TOO_DEEP,
    CFG_NO_MORE_IDS,
    CFG_PHI_TOO_LONG,
    CFG_NOT_REPEATABLE,
    CFG_FROM_ITSELF,
    CFG_TOO_MANY_COPIES,
    CFG_NEEDS_MORE,
    CFG_NO_PLAN
};

/* What a rewrite did to a function. Blocks are named by their labels, and 0 stands for none. */
typedef struct {
    uint32_t first, count;
} cfg_span; /* of `cfg_rewritten.ids` */
typedef struct {
    uint32_t reason /* cfg_refusal */, value_or_limit;
} cfg_refused;
typedef struct {
    spv_id label, beside;
    uint32_t origin; /* spvcfg_origin */
} cfg_added;
typedef struct {
    spv_id split_from, header, merge, continue_target;
    uint32_t kind;
} cfg_declared;
typedef struct {
    spv_id header, before, after;
    uint32_t kind, is_continue_target;
} cfg_redeclared;
typedef struct {
    spv_id header;
    uint32_t was_loop;
} cfg_undeclared;
typedef struct {
    spv_id header, merge;
} cfg_wrapped;
typedef struct {
    spv_id block, target;
    cfg_span sources;
    uint32_t has_phis, is_on_edge;
} cfg_forwarded;
typedef struct {
    spv_id block, near_target, far_target;
    cfg_span near_sources, far_sources;
    uint32_t has_phis;
} cfg_routed;
typedef struct {
    spv_id block;
    cfg_span labels;
} cfg_ordered;
typedef struct {
    spv_id block, selector;
} cfg_cast;
typedef struct {
    spv_id header;
    cfg_span entries;
} cfg_dispatched;
typedef struct {
    cfg_span phis;
} cfg_flagged;
typedef struct {
    cfg_span values, copies;
    cfg_span phis, phi_values, phi_blocks; /* three columns of one table */
    uint32_t is_read;                      /* by code that can run */
} cfg_carried;

enum cfg_change_kind {
    CFG_REFUSED,
    CFG_ADDED,
    CFG_DECLARED,
    CFG_REDECLARED,
    CFG_UNDECLARED,
    CFG_WRAPPED,
    CFG_FORWARDED,
    CFG_ROUTED,
    CFG_ORDERED,
    CFG_CAST,
    CFG_DISPATCHED,
    CFG_FLAGGED,
    CFG_CARRIED
};
typedef struct {
    spv_id function;
    uint32_t kind; /* names the member that is set */
    union {
        cfg_refused refused;
        cfg_added added;
        cfg_declared declared;
        cfg_redeclared redeclared;
        cfg_undeclared undeclared;
        cfg_wrapped wrapped;
        cfg_forwarded forwarded;
        cfg_routed routed;
        cfg_ordered ordered;
        cfg_cast cast;
        cfg_dispatched dispatched;
        cfg_flagged flagged;
        cfg_carried carried;
    };
} cfg_change;

/* The new module is `head` and then `body`. An origin is an offset of the input, or 0. */
typedef struct {
    cfg_list head, body, head_origins, body_origins;
    cfg_list changes; /* cfg_change rows */
    cfg_list ids;
} cfg_rewritten;

/* `requests` is in the order of the functions, and `convergent` lists blocks, in order. A function
   that is refused is copied. The result is NULL without memory. */
cfg_rewritten *cfg_rewrite(cfg_module *m, const cfg_request *requests, uint32_t count,
                           const uint32_t *convergent, uint32_t convergent_count,
                           uint32_t features);
void cfg_free_rewritten(cfg_rewritten *rewritten);
