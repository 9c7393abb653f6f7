"""From a run that shows a fault to what a reader needs of it: few inputs, by their names."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spvcfg._binary import op
from spvcfg._binary.names import enumerant
from spvcfg._execution.simulation import Input, Inputs, Shows, Simulation
from spvcfg._execution.traces import Pattern, Trace, trace
from spvcfg._module.code import Code, Instruction
from spvcfg._module.facts import NONE
from spvcfg._module.host import FLOAT_FORMATS
from spvcfg._module.module import Module
from spvcfg._module.types import held_type, member_names, variable_name
from spvcfg._native import lib

_DISPATCH = [f"{name}.{axis}" for name in ("WorkgroupId", "NumWorkgroups") for axis in "xyz"]
_WRAPPERS = "@data", "__member0"  # how glslang and Slang name the array of a structured buffer
_COORDINATES = {"1D": 1, "Buffer": 1, "3D": 3, "Cube": 3}  # of a texel, without its layer
_MOST_TRIED, _SMALL = 24, (1, 2, 3)


class Witness(NamedTuple):
    run: Inputs
    invocations: tuple[int, ...]
    size: tuple[int, ...]
    subgroup_size: int | None  # if it plays a part
    inputs: tuple[tuple[str, str], ...]  # those that the fault needs
    trace: Trace = Trace()
    element: str | None = None
    rests_on_defaults: bool = False
    needs_data: bool = False  # other contents of the buffers do not show it
    is_size_tried: bool = False  # in place of a placeholder
    supposed: tuple[int, ...] = ()  # the offsets of tests whose outcomes were not worked out
    split: int = 0  # the offset of the branch at which the two invocations diverged
    absent_end: int = 0  # and of the instruction at which the second one ended
    has_named_subgroups: bool = False  # the headline gives their sizes
    pattern: Pattern | None = None  # only for the page

    def invocation(self, index: int) -> str:
        (neighbour, index), (x, y, z) = divmod(index, lib.CFG_LARGEST_WORKGROUP), self.size
        place = (index % x, index // x % y, index // (x * y))[: 3 if z > 1 else 2]
        whose = f" of the next workgroup along {'xyz'[neighbour - 1]}" if neighbour else ""
        return f"invocation {index if y == z == 1 else place}{whose}"

    @property
    def conditions(self) -> list[str]:
        subgroups = [f"subgroups of {self.subgroup_size}"] * bool(
            self.subgroup_size and not self.has_named_subgroups
        )
        data = ["some contents of the buffers"] * self.needs_data
        return [*(f"{name} = {value}" for name, value in self.inputs), *subgroups, *data]


def _located(simulation: Simulation, id: int, byte: int) -> tuple[str, Instruction | None]:
    """As source would name it, such as `tile[3].x`; and its type."""
    code = simulation.module.code
    variable = code.definition(id)
    if not variable:
        return "a word behind a device address", None
    kind, name = held_type(variable), variable_name(code, id)
    if variable.opcode in (op.ImageQuerySize, op.ImageQuerySizeLod, op.ArrayLength):
        return f"the size {name}" + f".{'xyzw'[byte // 4 % 4]}" * (
            kind is not None and kind.opcode == op.TypeVector
        ), kind
    return _indexed(simulation.module, variable, simulation.indexes_of(id, byte))


def _indexed(
    module: Module, variable: Instruction, indexes: list[int]
) -> tuple[str, Instruction | None]:
    code, kind, name = module.code, held_type(variable), variable_name(module.code, variable.result)
    if variable.opcode == op.FunctionParameter and indexes:
        name += f"[{indexes.pop(0)}]"
    for index in indexes:
        if kind and kind.opcode == op.TypeStruct:
            member = module.once(member_names, code).get((kind.words[1], index))
            is_bare = member and name.startswith("%") and "." not in name and "[" not in name
            if member not in _WRAPPERS:
                name = member if member and is_bare else f"{name}.{member or index}"
            kind = code.definition(kind.words[2 + index])
        elif kind:
            name += (
                f".{'xyzw'[index]}" if kind.opcode == op.TypeVector and index < 4 else f"[{index}]"
            )
            kind = code.definition(kind.words[2])
    return name, kind


def _texel_name(code: Code, variable: int, packed: int) -> str:
    bits, definition = lib.CFG_COORDINATE_BITS, code.definition(variable)
    image = held_type(definition) if definition else None
    while image and image.opcode in (op.TypeArray, op.TypeRuntimeArray):
        image = code.definition(image.words[2])
    count = 3
    if image and image.opcode == op.TypeImage:
        count = _COORDINATES.get(enumerant("Dim", image.words[3]), 2) + bool(image.words[5])
    place = tuple(packed >> axis * bits & (1 << bits) - 1 for axis in range(min(count, 3)))
    return f"texel {place if count > 1 else place[0]} of {variable_name(code, variable)}"


def element_name(simulation: Simulation, variable: int, byte: int) -> str:
    """Of an access that races, or that reads what no one wrote."""
    if simulation.request.subject in (lib.CFG_IMAGES, lib.CFG_IMAGE_RESETS):
        return _texel_name(simulation.module.code, variable, byte)
    return _located(simulation, variable, byte)[0]


def array_name(simulation: Simulation, id: int, indexes: Iterable[int]) -> str:
    variable = simulation.module.code.definition(id)
    return _indexed(simulation.module, variable, [*indexes])[0] if variable else "an array"


def _spelled(bits: int, kind: Instruction | None) -> str:
    if kind and kind.opcode == op.TypeFloat and kind.width in FLOAT_FORMATS:
        raw = (bits % (1 << kind.width)).to_bytes(kind.width // 8, "little")
        return f"{struct.unpack(FLOAT_FORMATS[kind.width], raw)[0]:g}"
    is_signed = kind and kind.opcode == op.TypeInt and kind.signedness and 0 < kind.width <= 64
    return str(bits - (1 << kind.width) if kind and is_signed and bits >> kind.width - 1 else bits)


def _named(simulation: Simulation, variable: int, byte: int, bits: int) -> tuple[str, str]:
    if not variable and byte < 4 * len(_DISPATCH):
        return _DISPATCH[byte // 4], str(bits)
    name, kind = _located(simulation, variable, byte)
    return name, _spelled(bits, kind)


def _needed(simulation: Simulation, run: Inputs, shows: Shows) -> Iterator[tuple[str, str]]:
    """An input is needed if the fault goes with some other value of it."""
    shows(run)
    read: list[Input] = simulation.inputs_read
    chosen = {each.address: each.bits for each in run.choices if not each.test}
    size = simulation.invocations
    for each in read[:_MOST_TRIED]:
        is_default_id = not each.variable and not each.bits
        others = (0, 1, 16 * size) if not each.is_float else (0,)
        if (each.address in chosen and not simulation.is_search) or (
            not is_default_id
            and not all(shows(run.with_choice(each.address, bits)) for bits in others)
        ):
            yield _named(simulation, each.variable, each.byte, each.bits)
        chosen.pop(each.address, None)
    for address, bits in chosen.items():
        if simulation.is_search and shows(run.with_choice(address, None)):
            continue
        variable = lib.cfg_variable_at(simulation.raw, address)
        name, value = _named(simulation, variable, address & 0xFFFFFFFF, bits)
        is_each = variable and not address & lib.CFG_ALL_WORDS
        yield name.replace("[0]", "[i]", 1) if is_each else name, value


def simplest(simulation: Simulation, run: Inputs, shows: Shows) -> Inputs:
    """Without the choices that were made for other ends, and with small values where those do."""
    for address, _, _ in run.choices:
        run = fewer if shows(fewer := run.with_choice(address, None)) else run
    shows(run)
    # A search's inputs are huge, and so would be the indexes that it names.
    sizes = (simulation.invocations << shift for shift in range(4))
    values = (0, *_SMALL, *sizes) if simulation.is_search else _SMALL
    # A value that does not show it soon is no simpler, and its run may be very long.
    soon = simulation.hurried(shows)
    for each in simulation.inputs_read[:_MOST_TRIED]:
        is_large = each.variable and not each.is_float and each.bits > _SMALL[-1]
        if is_large and (simulation.is_search or not soon(run.with_choice(each.address, 0))):
            run = next(filter(soon, (run.with_choice(each.address, n) for n in values)), run)
    return run


def witness(
    simulation: Simulation,
    run: Inputs,
    invocations: tuple[int, ...],
    stops: Sequence[int],
    shows: Shows,
) -> Witness:
    """`stops` has for each invocation the instruction at which it stops, or 0. The simulation is
    left with that run."""
    inputs = tuple(_needed(simulation, run, shows))
    sizes = simulation.module.options.subgroup_sizes or (16, 64)
    is_by_subgroup = not all(
        shows(run._replace(subgroup_size=size)) for size in {32, *sizes} - {run.subgroup_size}
    )
    other_data = (lib.CFG_RANDOM_DATA, lib.CFG_EQUAL_DATA)
    needs_data = not any(shows(run._replace(data=data, seed=run.seed + 4)) for data in other_data)
    return Witness(
        run,
        invocations,
        simulation.size,
        run.subgroup_size if is_by_subgroup else None,
        inputs,
        trace(simulation, run, invocations, stops, filter(None, stops)),
        rests_on_defaults=simulation.raw.rests_on_defaults,
        needs_data=needs_data and run.usual != NONE,
        is_size_tried=bool(simulation.raw.tried_size),
        supposed=tuple(each.test for each in run.choices if each.test),
    )


def bare_witness(
    simulation: Simulation, run: Inputs, invocations: tuple[int, ...], variable: int, byte: int
) -> Witness:
    """For an access to workgroup memory; it names no inputs, and so needs no further run."""
    element = element_name(simulation, variable, byte)
    return Witness(run, invocations, simulation.size, None, (), element=element)
