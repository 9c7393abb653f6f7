"""Random structured programs that are valid by construction. `native/generate` writes them."""

from collections.abc import Sequence
from functools import cache
from random import Random
from typing import Any, NamedTuple

from spvcfg._base.options import DEFAULTS, TARGET_ENVS
from spvcfg._binary import op
from spvcfg._binary.words import unpack
from spvcfg._generate import preamble as ids
from spvcfg._generate.dice import Dice, drawing_from
from spvcfg._generate.output import new_output, taken
from spvcfg._ir.builder import Builder
from spvcfg._native import ffi, lib

_KERNEL_SHARES = {"spv": 0.15, "opencl": 1}
_MINOR_VERSION_BYTE = 5


class Style(NamedTuple):
    """See `cfg_style`."""

    is_portable: bool
    has_merges: bool
    has_dead_code: bool
    has_wide: bool
    has_jumps_from_cases: bool


class Writer:
    """Writes programs of one style, which all start with the same preamble."""

    def __init__(self, preamble: Builder, style: Style, endings: Sequence[int]) -> None:
        self._preamble: Any = ffi.new("uint32_t[]", unpack(preamble.finish(0)))
        fields = {**style._asdict(), "endings": endings, "ending_count": len(endings)}
        self._style: Any = ffi.new("cfg_style *", fields)

    def write(self, dice: Dice, size: int) -> bytes:
        """The entry point, of up to `size` statements, and a few small ones for it to call."""
        if not 1 <= size <= lib.CFG_MOST_STATEMENTS:
            raise ValueError(f"a program has from 1 to {lib.CFG_MOST_STATEMENTS} statements")
        preamble, output = self._preamble, new_output()
        lib.cfg_write_program(dice.native, preamble, len(preamble), self._style, size, output)
        return taken(output)


def with_version(data: bytes, minor_version: int) -> bytes:
    return data[:_MINOR_VERSION_BYTE] + bytes((minor_version,)) + data[_MINOR_VERSION_BYTE + 1 :]


@cache
def _writer(is_kernel: bool, reconverges: bool, has_wide: bool, has_merges: bool) -> Writer:
    # Under maximal reconvergence a dead parent could make an undeclared join.
    style = Style(False, has_merges, not reconverges, has_wide, has_jumps_from_cases=True)
    endings = op.Return, op.Return, op.Unreachable, op.Return if is_kernel else op.Kill
    return Writer(ids.begin(is_kernel, reconverges, has_wide), style, endings)


def any_program(dice: Dice, size: int, target_env: str) -> bytes:
    """A module that is valid in the environment."""
    is_kernel = dice.random() < _KERNEL_SHARES.get(family(target_env), 0)
    reconverges = not is_kernel and dice.random() < 0.1
    has_wide = dice.random() < 0.3 and "embedded" not in target_env
    has_merges = not is_kernel or dice.random() < 0.6
    data = _writer(is_kernel, reconverges, has_wide, has_merges).write(dice, size)
    return with_version(data, min(dice.choice((0, 3, 5, 5, 6)), TARGET_ENVS[target_env]))


def generate(random: Random, size: int, target_env: str = DEFAULTS.target_env) -> bytes:
    with drawing_from(random) as dice:
        return any_program(dice, size, target_env)


def family(target_env: str) -> str:
    """Such as vulkan."""
    return target_env.partition(".")[0][:-1]
