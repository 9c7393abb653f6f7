"""Loops that never end, and locks that are released too late. native/checkers finds them."""

from collections.abc import Iterator
from typing import NamedTuple

from spvcfg._analysis.uniformity import SUBGROUP, Uniformity
from spvcfg._module.code import Instruction
from spvcfg._module.facts import find_paths
from spvcfg._module.graph import Block
from spvcfg._module.module import Module
from spvcfg._native import lib


class EndlessLoop(NamedTuple):
    header: Block
    # By the offset of a branch that might have left it: a `cfg_loop_fact`, and its target's index.
    exits: dict[int, tuple[int, int]]
    constants: set[int]  # the specialisation constants that this rests on


class SpinLock(NamedTuple):
    acquire: Instruction
    release: Instruction


def endless_loops(module: Module, rule: str) -> list[EndlessLoop]:
    """Of the copies of a loop that calls and entry points make, the first stands for all."""
    paths = find_paths(module.facts, lib.CFG_FIND_HANGS)
    found, exits, rests_on = dict[int, EndlessLoop](), dict[int, tuple[int, int]](), set[int]()
    for row in (paths.loops[i] for i in range(paths.loop_row_count)):
        if row.fact == lib.CFG_RESTS_ON:
            rests_on.add(row.at)
        elif row.fact == lib.CFG_REPEATS:
            ids = (Instruction(module.code, at).result for at in rests_on)
            constants = {each for id in ids for each in module.host.settable_in(id)}
            loop = EndlessLoop(module.graph.block(row.header), exits, constants)
            found.setdefault(row.header, loop)
            exits, rests_on = {}, set()
        else:
            exits[row.at] = row.fact, row.stays
    return [found[header] for header in sorted(found)]


def _is_contended(module: Module, entry: Instruction, acquire: Instruction, header: Block) -> bool:
    """Whether all of a subgroup comes to the loop, for one lock."""
    sizes = [lib.cfg_size_under(module.facts, entry.offset, axis) for axis in range(3)]
    is_alone = all(each.bits == 1 and not each.is_default for each in sizes)
    if is_alone or module.options.subgroup_sizes == (1,):
        return False
    uniformity = module.once(_uniformity, (module, entry.offset))
    varying = uniformity.of_value(acquire.pointer), uniformity.of_end(header.dominator or header)
    return not any((each or 0) & SUBGROUP for each in varying)


def _uniformity(key: tuple[Module, int]) -> Uniformity:
    module, entry = key
    return Uniformity(module, Instruction(module.code, entry), lib.CFG_ALL_VALUES)


def spin_locks(module: Module, rule: str) -> Iterator[SpinLock]:
    paths, code = find_paths(module.facts, lib.CFG_FIND_HANGS), module.code
    for row in {paths.locks[i].header: paths.locks[i] for i in range(paths.lock_count)}.values():
        acquire, header = Instruction(code, row.acquire), module.graph.block(row.header)
        if _is_contended(module, Instruction(code, row.entry), acquire, header):
            yield SpinLock(acquire, Instruction(code, row.release))
