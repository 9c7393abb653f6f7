"""Modules spelled as numbers: arrays in C, C++ or Rust, bare lists, and hex dumps."""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from spvcfg._base.errors import MalformedModuleError
from spvcfg._binary.words import HEADER_WORDS, MAGICS, pack
from spvcfg._inputs import preprocessor
from spvcfg._inputs.carving import is_worth_searching
from spvcfg._inputs.number_runs import MARK, NumberRuns
from spvcfg._inputs.preprocessor import plain_item
from spvcfg._inputs.unit import Unit

_SUFFIX = re.compile(r"(?:[ui](?:8|16|32|64|size)|[uUlL]{1,3})$")
_NUMBER = r"-?\d[\w']*"
# A name, and then the rest of a header: a version, a generator, a bound and a zero.
_MACRO_FIRST = (
    r"[A-Za-z_][\w:]*(?=\s*,\s*(?:0x0*10[0-6]00|6[5-7]\d{3})\w*(?:\s*,\s*\w+){2}\s*,\s*0)"
)
_FIRST_ITEMS = rf"{_NUMBER}(?:\s*,\s*{_NUMBER}){{0,3}}|\ue000|{_MACRO_FIRST}"
_LIST_START = re.compile(rf"(?:\A|[{{\[(])\s*(?=({_FIRST_ITEMS}))")
_CODES = {8: "B", 16: "H", 32: "I", 64: "Q"}
_LIST_END = re.compile(r"[}\]);]")
_XXD_LINE = re.compile(r"^[0-9a-f]{7,8}: +((?:[0-9a-f]{2,8} )+)", re.M | re.I)
_HEX_TOKEN = re.compile(r"(?:0?x)?([0-9a-f]+)", re.I)
_ATTRIBUTE = re.compile(r"\b(?:__attribute__|__declspec|alignas|_Alignas) ?\([^=;]{0,60}\)")
# Rust's `NAME: Type =`, then C's `name[size] =` or `name =`, or C++'s `name{`.
_NAMES = (
    re.compile(r"\b(?:const|static|let)\s+(?:mut\s+|ref\s+)?(\w+)\s*:[^:=][^=]*=[^=;]*\Z"),
    re.compile(r"\b([A-Za-z_]\w*)\b\s*(?:\[[^\][]*\]\s*(?:[A-Z_]+\s*)?)*=[^=;]*\Z"),
    re.compile(r"\b([A-Za-z_]\w*)\s*(?:\[[^\][]*\]\s*)*(?:[{(]\s*)*\Z"),
)
_MOST_SPELLINGS, _LOOKAHEAD = 100_000, 4096


def _integer(token: str) -> int | None:
    digits = _SUFFIX.sub("", token.replace("_", "").replace("'", ""))
    try:
        return int(digits, 8 if re.fullmatch(r"0[0-7]+", digits) else 0)
    except ValueError:
        return None


def _item_bits(first_items: str) -> int | None:
    """The width at which a list starts as a module."""
    if first_items[0].isalpha() or first_items[0] == "_":
        return 32
    values = [_integer(token.strip()) or 0 for token in first_items.split(",")]
    for bits in _CODES:
        fitting = takewhile(lambda value: 0 <= value < 1 << bits, values)  # noqa: B023
        if b"".join(each.to_bytes(bits // 8, "little") for each in fitting).startswith(MAGICS):
            return bits
    return None


class _Items(dict[str, int]):
    """The value of each spelling of an item, since most come again and again."""

    def __init__(self, bits: int, is_rust: bool) -> None:
        self.bits, self.is_rust = bits, is_rust

    def __missing__(self, item: str) -> int:
        value = _integer(plain_item(item, self.is_rust).strip())
        if value is None or not -(1 << self.bits - 1) <= value < 1 << self.bits:
            raise KeyError(item)
        if len(self) > _MOST_SPELLINGS:
            self.clear()
        return self.setdefault(item, value % (1 << self.bits))


class _Lists:
    def __init__(self, runs: NumberRuns, is_rust: bool) -> None:
        self.runs, self.items = runs, {bits: _Items(bits, is_rust) for bits in _CODES}

    def _runs(self, body: str) -> Iterator[str | bytes]:
        """Stretches of whole items, in order."""
        for number, part in enumerate(MARK.split(body.rstrip().removesuffix(","))):
            if number % 2:
                yield self.runs.part(part)
            elif run := (part.lstrip("\n") if number else part).strip(","):
                yield run

    def contents(self, body: str, bits: int, line: int) -> bytes | MalformedModuleError:
        value_of, data = self.items[bits].__getitem__, bytearray()
        for run in self._runs(body):
            if isinstance(run, bytes):
                data += run
                continue
            items = run.split(",")
            try:
                data += struct.pack(f"<{len(items)}{_CODES[bits]}", *map(value_of, items))
            except KeyError as error:
                place = items.index(item := error.args[0])
                before = ",".join(items[:place]) + item[: len(item) - len(item.lstrip())]
                return _no_number(
                    item, len(data) * 8 // bits + place, bits, line + before.count("\n")
                )
            line += run.count("\n")
        is_padded = bits == 64 and data.endswith(bytes(4))  # an odd number of words
        return bytes(data[:-4] if is_padded else data)


def _no_number(item: str, position: int, bits: int, line: int) -> MalformedModuleError:
    shown = " ".join(item.split())[:40]
    message = f"item {position} of the array, '{shown}', is not a number of {bits} bits"
    help = "spvcfg reads plain numbers; it expands no macros and computes no expressions"
    return MalformedModuleError(message, position * bits // 8, help, line)


def declared_name(text: str, start: int) -> str | None:
    """Of the variable whose value starts there."""
    declaration = _ATTRIBUTE.sub("", text[max(0, start - 300) : start])
    return next((found[1] for pattern in _NAMES if (found := pattern.search(declaration))), None)


def _contents(
    lists: _Lists, first_items: str, body: str, line: int
) -> bytes | MalformedModuleError | None:
    """A list that does not start as a module may still hold some."""
    if bits := _item_bits(first_items):
        return lists.contents(body, bits, line)
    readings = (lists.contents(body, bits, line) for bits in (8, 32, 64))
    data = next((each for each in readings if isinstance(each, bytes)), b"")
    return data if is_worth_searching(data) else None


def _arrays(text: str, path: str | None, lists: _Lists) -> Iterator[Unit]:
    line, previous_line, counted, done = 1, 0, 0, 0
    taken: Counter[str | None] = Counter()
    for match in _LIST_START.finditer(text):
        if (start := match.end()) < done:
            continue
        end = _LIST_END.search(text, start)
        body = text[start : (done := end.start() if end else len(text))]
        line, counted = line + text.count("\n", counted, start), start
        # In code, less than a header is a loader's check of the magic number.
        size = (body.strip().rstrip(",").count(",") + 1) * (_item_bits(match[1]) or 8)
        is_short = match.start() and size < 32 * HEADER_WORDS and not MARK.search(body)
        contents = None if is_short else _contents(lists, match[1], body, line)
        if contents is None:
            done = start + max(map(body.rfind, "{[(")) + 1  # the innermost list may be one
            continue
        name = declared_name(text, match.start()) if match.start() else None
        taken[name] += 1
        if taken[name] > 1 or (name is None and len(taken) > 1):
            name = f"{name or 'array'}@{line}" + f".{taken[name]}" * (line == previous_line)
        previous_line = line
        yield Unit(path, contents, name)


def _hex_dump(text: str) -> bytes | None:
    """Words or bytes between spaces or commas, as spirv-val reads them; or the output of xxd."""
    is_xxd = _XXD_LINE.match(text.lstrip())
    tokens = " ".join(_XXD_LINE.findall(text)).split() if is_xxd else text.replace(",", " ").split()
    digits = []
    for token in tokens:
        match = _HEX_TOKEN.fullmatch(token)
        if not match:
            return None
        digits.append(match[1])
    if not digits:
        return None
    if len(digits[0]) in (7, 8) and max(map(len, digits)) <= 8:
        data = pack([int(word, 16) for word in digits])
    else:
        data = bytes.fromhex("".join(run.zfill(len(run) + len(run) % 2) for run in digits))
    return data if data.startswith(MAGICS) else None


def modules_in(text: str, path: str | None, is_rust: bool = False) -> list[Unit]:
    if _XXD_LINE.match(text[:_LOOKAHEAD].lstrip()):  # whose right-hand column could open a comment
        dump = _hex_dump(text)
        return [Unit(path, dump)] if dump else []
    runs = NumberRuns(text)
    text = runs.shortened()
    is_rust = is_rust or preprocessor.is_rust(text)
    live = preprocessor.live_text(text, is_rust, runs)
    dump = None if re.search(r"[{\[(=]", live) else _hex_dump(runs.restored(live))
    return [Unit(path, dump)] if dump else list(_arrays(live, path, _Lists(runs, is_rust)))
