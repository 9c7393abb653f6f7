/* What each barrier, fence and atomic orders of the memory that is examined. */
#include "machine/program.h"

enum { LONGEST_GAP = 256 }; /* in nodes, between a fence and its barrier */

static uint32_t examined_semantics(const program *p) {
    return examines_images(p) ? MemorySemanticsImageMemory
           : examines_device_memory(p)
               ? MemorySemanticsUniformMemory | MemorySemanticsCrossWorkgroupMemory
               : MemorySemanticsWorkgroupMemory;
}

/* OpenCL 1.2 has no wider fence than that of the workgroup, so kernels use it for the device. */
static bool reaches_device(const program *p, ir_value scope) {
    return constant_of(p, scope).bits != ScopeWorkgroup ||
           entry_model(p->m, p->ir->entry) == ExecutionModelKernel;
}

uint32_t cfg_reach_of(scalar found) {
    if (!found.is_known || found.bits == ScopeInvocation || found.bits > ScopeQueueFamily)
        return ScopeInvocation;
    return found.bits == ScopeSubgroup ? ScopeSubgroup : ScopeWorkgroup;
}

static uint32_t scope_of(const program *p, ir_value scope) {
    return cfg_reach_of(constant_of(p, scope));
}

/* Before the Vulkan memory model, compilers often named the storage and no order. */
static uint32_t orders_of(const program *p, ir_value scope, ir_value semantics,
                          bool is_atomic_order) {
    enum { BOTH = MemorySemanticsAcquireRelease | MemorySemanticsSequentiallyConsistent };
    uint32_t bits = (uint32_t)constant_of(p, semantics).bits, reach = scope_of(p, scope), found = 0;
    if (!(bits & examined_semantics(p)) || reach == ScopeInvocation ||
        !constant_of(p, semantics).is_known)
        return 0;
    if (!(bits & (BOTH | MemorySemanticsAcquire | MemorySemanticsRelease)) && !is_atomic_order &&
        !p->has_vulkan_model)
        bits |= BOTH;
    if (bits & (BOTH | MemorySemanticsRelease))
        found |= RELEASES_TO_SUBGROUP | RELEASES_TO_WORKGROUP;
    if (bits & (BOTH | MemorySemanticsAcquire))
        found |= ACQUIRES_FROM_SUBGROUP | ACQUIRES_FROM_WORKGROUP;
    if (found & RELEASES_TO_WORKGROUP && reaches_device(p, scope)) found |= RELEASES_TO_DEVICE;
    return reach == ScopeWorkgroup ? found : found & SUBGROUP_BARRIER;
}

uint32_t cfg_orders_of_atomic(const program *p, ir_value n) {
    return orders_of(p, operand_of(p->ir, n, 1), operand_of(p->ir, n, 2), true);
}

/* Whether a fence is followed at once by a barrier that waits for all. */
static bool leads_to_barrier(const program *p, ir_value n) {
    const cfg_ir *ir = p->ir;
    for (ir_value end = least(ir->blocks[ir->nodes[n].block].end_node, n + LONGEST_GAP); n < end;
         n++) {
        const ir_node *node = &ir->nodes[n];
        if (node->kind == IR_OPAQUE && node->code == OpControlBarrier)
            return scope_of(p, operand_of(ir, n, 0)) == ScopeWorkgroup;
        if (node->kind == IR_LOAD || node->kind == IR_STORE ||
            (node->kind == IR_OPAQUE && node->code != OpMemoryBarrier))
            break;
    }
    return false;
}

void cfg_add_barrier(program *p, ir_value n) {
    const cfg_ir *ir = p->ir;
    uint32_t code = ir->nodes[n].code, first = code != OpMemoryBarrier, waits = 0;
    uint32_t orders = orders_of(p, operand_of(ir, n, first), operand_of(ir, n, first + 1), false);
    barrier row = {n, orders & FULL_BARRIER, .releases_to_device = orders & RELEASES_TO_DEVICE};
    uint32_t scope = first ? scope_of(p, operand_of(ir, n, 0)) : ScopeInvocation;
    if (scope == ScopeSubgroup && code == OpControlBarrier) waits = WAITS_FOR_SUBGROUP;
    if (scope == ScopeWorkgroup)
        waits = code == OpControlBarrierArriveEXT ? ARRIVES
                : code == OpControlBarrierWaitEXT
                    ? WAITS_FOR_WORKGROUP
                    : WAITS_FOR_SUBGROUP | ARRIVES | WAITS_FOR_WORKGROUP;
    uint32_t order = constant_of(p, operand_of(ir, n, first + 1)).bits & ANY_MEMORY_ORDER;
    p->has_one_sided_order |= order == MemorySemanticsAcquire || order == MemorySemanticsRelease;
    row.orders |= waits;
    p->has_lone_fence |= !leads_to_barrier(p, n);
    uint32_t semantics = (uint32_t)constant_of(p, operand_of(ir, n, first + 1)).bits;
    if (row.orders & RELEASES_TO_SUBGROUP)
        p->lacks_availability |= !(semantics & MemorySemanticsMakeAvailable);
    if (row.orders & ACQUIRES_FROM_SUBGROUP)
        p->lacks_visibility |= !(semantics & MemorySemanticsMakeVisible);
    p->has_partial_order |= row.orders != FULL_BARRIER;
    /* Each bit for the subgroup stands just below the one that goes further. */
    p->has_subgroup_scope |= row.orders & SUBGROUP_BARRIER & ~(row.orders >> 1);
    APPEND(p->arena, &p->barriers, row);
}

/* Those compilers also wrote a fence and then a bare barrier, with no fence after it. */
static void let_barriers_acquire(program *p) {
    for (uint32_t i = 0; i < ROW_COUNT(barrier, p->barriers); i++) {
        uint32_t *orders = &ROWS(barrier, p->barriers)[i].orders;
        if (*orders & WAITS_FOR_SUBGROUP)
            *orders |= ACQUIRES_FROM_SUBGROUP |
                       (*orders & WAITS_FOR_WORKGROUP ? ACQUIRES_FROM_WORKGROUP : 0);
    }
}

static bool has_read_and_write(const program *p) {
    for (uint32_t i = 0; i < ROW_COUNT(site, p->sites); i++) {
        const site *each = site_at(p, i);
        if (!is_writing(each->kind) &&
            (each->object == NONE ||
             object_at(p, each->object)->kinds & (1 << CFG_WRITES | 1 << CFG_WRITES_ATOMICALLY)))
            return true;
    }
    return false;
}

/* Where nothing releases buffers, a barrier can only keep a store behind a read. If there is no
   such pair, a search leaves all barriers out, and so the loops around them. */
void cfg_settle_barriers(program *p) {
    uint32_t orders = 0;
    for (uint32_t i = 0; i < ROW_COUNT(barrier, p->barriers); i++)
        orders |= ROWS(barrier, p->barriers)[i].orders;
    p->has_partial_order |= p->has_ordering_atomic;
    bool has_release = orders & RELEASES_TO_SUBGROUP || p->has_ordering_atomic;
    if (is_search(p) && !(examines_device_memory(p) && has_release)) {
        p->has_partial_order = p->has_subgroup_scope = false;
        if (!examines_device_memory(p) || !has_read_and_write(p)) p->barriers.count = 0;
    }
    if (!p->has_vulkan_model && !p->has_one_sided_order) let_barriers_acquire(p);
}
