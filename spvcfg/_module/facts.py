"""The way into the C core: bytes in, a `cfg_module` out. See native/include."""

import os
from collections.abc import Sequence
from functools import lru_cache, partial
from struct import Struct
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, cast

from spvcfg._base.errors import MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._native import ffi, lib

if TYPE_CHECKING:
    from spvcfg._native import cfg_limits, cfg_list, cfg_module, cfg_paths

NONE = lib.CFG_NONE
_with_finaliser = cast(Any, ffi).gc


def integers(pointer: Any, count: int) -> Sequence[int]:
    """A C array as a sequence, which is several times quicker to index than cffi's own."""
    return memoryview(ffi.buffer(pointer, 4 * count)).cast("I") if count else ()


def items(table: "cfg_list") -> Sequence[int]:
    return integers(table.items, table.count)


def copied(pointer: Any, count: int) -> list[int]:
    """Quicker to make than `integers`, if the array is short or all of it will be read."""
    found: Any = ffi.unpack(pointer, count) if count else []
    return found  # type: ignore[no-any-return]


def powers(total: int) -> list[int]:
    """The C core gives a set of sizes, each a power of two, as their sum."""
    return [1 << bit for bit in range(total.bit_length()) if total >> bit & 1]


@lru_cache(maxsize=16)
def _limits(options: Options) -> "cfg_limits":
    depth, pairs = options.max_control_flow_nesting_depth, options.max_switch_branches
    return cast("cfg_limits", ffi.new("cfg_limits *", (options.max_id_bound, depth, pairs)))


def _explain(facts: "cfg_module", data: bytes, options: Options) -> NoReturn:
    """Have the construct decoder say what the scanner stopped at."""
    from spvcfg._binary import codec

    header = codec.parse_header(data, options.max_id_bound)
    words = integers(facts.words, facts.word_count)

    def earlier(result: int) -> Sequence[int]:
        offset = lib.cfg_definition_offset(facts, result)
        return words[offset : offset + (words[offset] >> 16)] if offset else ()

    next(codec.parse_instructions(data, header, facts.error_offset, earlier))
    raise AssertionError(f"only the scanner rejects word {facts.error_offset}")


def _owned(facts: "cfg_module", *borrowed: object) -> "cfg_module":
    """Tie the C memory, and the Python memory that it points into, to the pointer's life."""
    if facts:
        close = partial(lib.cfg_close)  # a finaliser written in Python would swallow Ctrl-C
        vars(close)["borrowed"] = borrowed
        facts = _with_finaliser(facts, close)
    if not facts or facts.arena.has_failed:
        raise MemoryError
    return facts


def _decode(data: bytes, options: Options) -> "cfg_module":
    from spvcfg._binary import codec, layout

    header = codec.parse_header(data, options.max_id_bound)
    flat = layout.lay_out(codec.parse_instructions(data, header)).flat()
    arrays = {name: ffi.new("uint32_t[]", [*table, 0]) for name, table in flat.items()}
    tables: Any = ffi.new("cfg_tables *", {n: (a, len(a) - 1, len(a)) for n, a in arrays.items()})
    pinned: Any = ffi.from_buffer(data)
    return _owned(lib.cfg_open_decoded(pinned, len(data), _limits(options), tables), pinned, arrays)


def _scan(data: bytes, options: Options, explains: bool) -> "cfg_module":
    pinned: Any = ffi.from_buffer(data)  # the facts point into it
    facts = _owned(lib.cfg_open(pinned, len(data), _limits(options)), pinned)
    if facts.is_malformed and not explains:
        close_facts(facts)
        raise MalformedModuleError("the module is malformed")
    if facts.is_malformed:
        _explain(facts, data, options)
    return facts


def open_facts(data: bytes, options: Options, explains: bool = True) -> "cfg_module":
    """Decode and analyse a binary module, or raise MalformedModuleError."""
    facts = (
        _decode(data, options) if options.decoder == "construct" else _scan(data, options, explains)
    )
    if options.workgroup_size or options.subgroup_sizes or options.zeroes_privates:
        host: Any = facts.host
        host.workgroup_size = options.workgroup_size or (0, 0, 0)
        host.subgroup_sizes = sum(set(options.subgroup_sizes))
        host.zeroes_privates = options.zeroes_privates
    return facts


def require_memory(facts: "cfg_module") -> None:
    if facts.arena.has_failed:
        raise MemoryError


def find_paths(facts: "cfg_module", searches: int) -> "cfg_paths":
    """Makes each `cfg_path_search` once."""
    found = lib.cfg_find_paths(facts, searches)
    require_memory(facts)
    return found


def find_shapes(facts: "cfg_module") -> int:
    """Fills in the index for the portable rules, and returns its size."""
    if not lib.cfg_find_shapes(facts):
        raise MemoryError
    return facts.indexes[lib.CFG_ODD_SHAPES].count


def escapes(facts: "cfg_module") -> Sequence[int]:
    """After `find_shapes`: where access chains and selectors are used outside their constructs."""
    return items(facts.indexes[lib.CFG_ESCAPES])


def late_reads(facts: "cfg_module", function: int) -> list[tuple[int, int]]:
    """By block of the function: the `use` and the `constant_use` of its `cfg_late_read`."""
    rows: Any = ffi.new("cfg_late_read[]", facts.functions[function].block_count)
    lib.cfg_find_late_reads(facts, function, rows)
    return [(row.use, row.constant_use) for row in rows]


_ANALYSES = {
    lib.CFG_UNIFORMITY: "uniform-barrier uniform-derivative uniform-collective uniform-index "
    "uniform-lanes uniform-possible",
    lib.CFG_RACES: "race-shared race-same-value race-possible undefined-value",
    lib.CFG_DOUBTS: "race-possible",
    lib.CFG_SAME_VALUES: "race-same-value",
    lib.CFG_UNDEFINED: "undefined-value",
    lib.CFG_HANGS: "hang-loop hang-spin-lock",
    lib.CFG_ONCE: "once-mesh-outputs once-emit-tasks once-interlock",
}


_SUBJECTS = {
    "race-buffer": (lib.CFG_BUFFERS, lib.CFG_IMAGES),
    "race-same-value": (lib.CFG_BUFFERS, lib.CFG_IMAGES),
    "race-reset": (lib.CFG_WORKGROUP_RESETS, lib.CFG_BUFFER_RESETS, lib.CFG_IMAGE_RESETS),
    "index-bounds": (lib.CFG_BOUNDS,),
    "undefined-value": (lib.CFG_LANES,),
}


def subjects_of(rule: str) -> Sequence[int]:
    """The `cfg_subject`s that a rule needs, beside workgroup memory."""
    return _SUBJECTS.get(rule, ())


def analyses_of(rule: str) -> int:
    """The `cfg_analyses` in which a rule's faults show."""
    own = sum(bit for bit, rules in _ANALYSES.items() if rule in rules.split())
    return own + sum(lib.CFG_SUBJECTS << subject for subject in subjects_of(rule))


@lru_cache(maxsize=16)
def analyses(options: Options) -> int:
    """The `cfg_analyses` that some rule needs, found without loading the rules."""
    if options.quick:
        return 0
    subjects = {each for rule in filter(options.runs, _SUBJECTS) for each in _SUBJECTS[rule]}
    bits = (bit for bit, rules in _ANALYSES.items() if any(map(options.runs, rules.split())))
    listed = lib.CFG_ASSUMPTIONS if options.shows_assumptions else 0
    return sum(bits) + listed + sum(lib.CFG_SUBJECTS << subject for subject in subjects)


class Screening(NamedTuple):
    """See `cfg_triaged`."""

    suspects: int = lib.CFG_ALL_SUSPECT
    outcome: int = lib.CFG_NOTHING_TO_SIMULATE
    verdict: int = lib.CFG_NO_VERDICT
    has_strings: int = 0
    rest: bytes = b""  # of its row, if it is from the triage

    @property
    def has_gap(self) -> bool:
        return self.outcome > lib.CFG_SIMULATED

    @property
    def has_assumptions(self) -> bool:
        return self.verdict == lib.CFG_ASSUMED


_ROW = Struct(f"4I{ffi.sizeof('cfg_triaged') - 16}s")  # far quicker than cffi's own fields


def screen(facts: "cfg_module", options: Options, known: Screening | None = None) -> Screening:
    """`known` is what the triage has found in the same file."""
    if known and lib.cfg_resume_triage(facts, analyses(options), _ROW.pack(*known)):
        return known
    found = lib.cfg_screen(facts, analyses(options))
    return Screening(found.suspects, found.outcome, found.verdict, found.has_strings)


def triage(paths: Sequence[str], options: Options) -> list[Screening]:
    """What `screen` would give for each file that is a binary module with no noted index."""
    joined = "\0".join(paths)
    has_host = options.spec or options.workgroup_size or options.subgroup_sizes
    is_ordinary = options.decoder == "native" and not options.portable and not has_host
    if not is_ordinary or "-" in paths or joined.count("\0") >= len(paths):
        return [Screening()] * len(paths)
    rows: Any = ffi.new("cfg_triaged[]", len(paths))
    lib.cfg_triage(os.fsencode(joined), len(paths), _limits(options), analyses(options), rows)
    return list(map(Screening._make, _ROW.iter_unpack(ffi.buffer(rows))))


def close_facts(facts: "cfg_module") -> None:
    """Free the C memory now; nothing made from these facts may be used afterwards."""
    ffi.release(cast(Any, facts))
