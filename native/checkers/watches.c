/* Finds the witness of a barrier or a collective that some invocation of its scope is missing from,
   or of an operand that differs among those that are there. */
#include "cfg_uniformity.h"
#include "checkers/workgroup.h"

void cfg_check_watch(machine *k, const step *it) {
    race_finder *f = (race_finder *)k;
    cfg_watch *watch = &f->watches[it->count];
    const value *operand = &k->registers[it->a];
    uint32_t size = watch->scope == CFG_SUBGROUP ? k->subgroup_size
                    : watch->scope == CFG_QUAD   ? 4
                                                 : k->size;
    if (watch->has_witness || k->guessed_test ||
        (watch->operand && operand->origin & CFG_FROM_UNKNOWN))
        return;
    spend_on_lanes(k, 1);
    for (uint32_t start = 0; start < k->size; start += size) {
        uint32_t end = least(start + size, k->size), first = next_bit(k->now.mask, start, end);
        for (uint32_t lane = start; first < end && lane < end; lane++) {
            bool is_here = has_lane(k->now.mask, lane);
            if (watch->operand ? !is_here || lane_of(operand, lane) == lane_of(operand, first)
                               : is_here)
                continue;
            *watch = (cfg_watch){watch->at, watch->scope, watch->operand,    true,
                                 first,     lane,         k->ended_at[lane], 0,
                                 k->inputs};
            k->has_stopped |= f->until[0] == watch->at;
            return;
        }
    }
}
