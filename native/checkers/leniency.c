/* The races on buffers and images that a search does not report. By the letter they are races, or
   may be; but correct shaders have them, and a false alarm costs more than a miss. */
#include "checkers/workgroup.h"

/* A read ahead of an atomic that is no sum only makes a first guess, which the atomic corrects. */
static bool is_first_guess(const program *p, const site *read, const site *update) {
    uint32_t code = p->ir->nodes[update->node].code;
    bool is_sum = (code >= OpAtomicIIncrement && code <= OpAtomicISub) || code == OpAtomicFAddEXT;
    return read->kind == CFG_READS && update->kind == CFG_WRITES_ATOMICALLY &&
           read->node < update->node && !is_sum && !examines_resets(p);
}

/* A search has no assumptions to list. It passes over two accesses that the host's data may keep
   apart: by both their indexes, or by tests ahead of both. */
static bool is_left_to_host(const program *p, const site *a, const site *b, bool is_one_workgroup) {
    uint32_t ids = is_one_workgroup ? ON_LOCAL_ID : ON_LOCAL_ID | ON_WORKGROUP_ID;
    uint32_t addresses = a->address_depends_on & b->address_depends_on,
             guards = a->guards_depend_on & b->guards_depend_on;
    if (addresses & ON_DATA && (addresses & MAY_DIVERGE || !is_one_workgroup)) return true;
    if (guards & ON_DATA && (guards & MAY_DIVERGE || !is_one_workgroup) &&
        (a == b || guards & ON_OTHERS || (a->address_depends_on | b->address_depends_on) & ids))
        return true;
    return is_first_guess(p, a, b) || is_first_guess(p, b, a);
}

static bool has_group_operation(const cfg_ir *ir, ir_value first, ir_value last) {
    enum { LONGEST = 1024 };
    for (ir_value n = first; n < last && n < first + LONGEST; n++)
        if (ir->nodes[n].kind == IR_OPAQUE && is_group_operation(ir->nodes[n].code)) return true;
    return false;
}

/* To read a buffer, meet the others and then write it is how shaders work in place. No GPU lets
   that store overtake the read, whatever the barrier names. And a search cuts a spin short, so it
   cannot tell what the wait would have ordered. */
static bool is_ordered_in_practice(const race_finder *f, touch earlier, touch now) {
    const program *p = f->k.p;
    const site *a = site_at(p, earlier.site), *b = site_at(p, now.site);
    if (p->ir->nodes[b->node].block >= p->entry->first_spin) return true;
    if (is_writing(a->kind) || examines_resets(p)) return false;
    if (earlier.time < f->waited_at) return true;
    if (earlier.lane >> f->k.subgroup_shift != now.lane >> f->k.subgroup_shift) return false;
    return a->accessor != EACH_INVOCATION || b->accessor != EACH_INVOCATION ||
           (p->entry->used & ON_SUBGROUPS && has_group_operation(p->ir, a->node, b->node));
}

/* In the mode in which the index ignores an axis, the host may dispatch one workgroup along it. And
   the first workgroup would have spun until the second had come to its own spin. */
bool cfg_is_passed_over_along(const program *p, const site *a, const site *b, uint32_t axis) {
    bool ignores_axis = !((a->address_depends_on | b->address_depends_on) >> axis & 1);
    ir_label spin = p->entry->first_spin;
    if (p->ir->nodes[a->node].block >= spin && p->ir->nodes[b->node].block < spin) return true;
    return is_left_to_host(p, a, b, false) ||
           (ignores_axis && (a->guards_depend_on | b->guards_depend_on) & ON_MODE);
}

bool cfg_is_passed_over(const race_finder *f, touch earlier, touch now) {
    const program *p = f->k.p;
    return is_left_to_host(p, site_at(p, earlier.site), site_at(p, now.site), true) ||
           is_ordered_in_practice(f, earlier, now);
}
