/* A block on the way to a `break` is on no cycle, but it is in its loop's construct. Invocations
   that get there in different iterations do not run it together:

       for (;;) if (subgroupBroadcastFirst(key) == key) { if (subgroupElect()) ...; break; }

   So the machine's loops are those of a graph that has a back edge from each block of a construct.
 */
#include "machine/program.h"

/* The loop that an invocation is still in, once it has gone from `from`, which is in `loop`, to
 * `to`. */
static ir_label loop_after(const cfg_ir *ir, const ir_label *outer, ir_label loop, ir_label from,
                           ir_label to) {
    const cfg_module *m = ir->m;
    uint32_t opcode = opcode_at(m, last_of(ir, from)),
             function = m->blocks[ir->blocks[from].source].function;
    while (loop != NONE && (opcode == OpReturn || opcode == OpReturnValue) &&
           m->blocks[ir->blocks[loop].source].function == function)
        loop = outer[loop];
    return loop != NONE && ir->blocks[loop].merge == to ? outer[loop] : loop;
}

const cfg_tree_node *cfg_find_loop_constructs(const cfg_values *v) {
    const cfg_ir *ir = v->ir;
    uint32_t count = ir->block_count, edges = 0;
    if (!ir->has_loop || entry_model(ir->m, ir->entry) == ExecutionModelKernel) return v->loops;
    ir_label *outer = NEW_NONES(v->arena, ir_label, count);
    cfg_tree_node *found = NEW(v->arena, cfg_tree_node, count);
    uint8_t *kinds = NEW(v->arena, uint8_t, count);
    cfg_graph graph;
    if (v->arena->has_failed ||
        !cfg_allocate_graph(v->arena, &graph, count, (size_t)ir->successors.first[count] + count))
        return NULL;
    for (ir_label b = 0; b < count; b++) {
        ir_label own = v->loop_kinds[b] ? b : outer[b];
        graph.first[b] = edges;
        FOR_ADJACENT(next, ir->successors, b) {
            graph.to[edges++] = next;
            if (next > b && is_reachable(ir, b)) outer[next] = loop_after(ir, outer, own, b, next);
        }
        if (outer[b] != NONE && !is_in_loop(v, b, outer[b]) && dominates(ir, outer[b], b))
            graph.to[edges++] = outer[b];
    }
    graph.first[count] = edges;
    if (edges == ir->successors.first[count]) return v->loops;
    v->arena->has_failed |= !cfg_graph_loops(&graph, count, ir->dominators, found, kinds);
    return v->arena->has_failed ? NULL : found;
}
