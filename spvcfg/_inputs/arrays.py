"""Modules spelled as numbers: arrays in C, C++ or Rust, bare lists, and hex dumps."""

import re
from collections import Counter
from collections.abc import Iterator

from spvcfg._base.errors import MalformedModuleError
from spvcfg._binary.words import HEADER_WORDS, MAGICS, pack
from spvcfg._inputs.preprocessor import live_text
from spvcfg._inputs.unit import Unit

_SUFFIX = re.compile(r"(?:[ui](?:8|16|32|64|size)|[uUlL]{1,3})$")
_NUMBER = r"-?\d[\w']*"
# Only a list that could begin with the magic number, in words or in bytes, is worth parsing.
_LIST_START = re.compile(rf"(?:\A|[{{\[(])\s*(?=({_NUMBER}(?:\s*,\s*{_NUMBER}){{0,3}}))")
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


def _integer(token: str) -> int | None:
    digits = _SUFFIX.sub("", token.replace("_", "").replace("'", ""))
    try:
        return int(digits, 8 if re.fullmatch(r"0[0-7]+", digits) else 0)
    except ValueError:
        return None


def _item_bits(first_items: str) -> int | None:
    values = [_integer(token.strip()) for token in first_items.split(",")]
    if values[0] in [int.from_bytes(magic, "little") for magic in MAGICS]:
        return 32
    return 8 if values in [list(magic) for magic in MAGICS] else None


def _contents(body: str, bits: int, line: int) -> bytes | MalformedModuleError:
    values, items = [], body.rstrip().removesuffix(",").split(",")
    for position, item in enumerate(items):
        value = _integer(item.strip())
        if value is None or not -(1 << bits - 1) <= value < 1 << bits:
            before = ",".join(items[:position]) + item[: len(item) - len(item.lstrip())]
            shown = " ".join(item.split())[:40]
            message = f"item {position} of the array, '{shown}', is not a number of {bits} bits"
            help = "spvcfg reads plain numbers; it expands no macros and computes no expressions"
            return MalformedModuleError(
                message, position * bits // 8, help, line + before.count("\n")
            )
        values.append(value % (1 << bits))
    return pack(values) if bits == 32 else bytes(values)


def _name(text: str, start: int) -> str | None:
    declaration = _ATTRIBUTE.sub("", text[max(0, start - 300) : start])
    return next((found[1] for pattern in _NAMES if (found := pattern.search(declaration))), None)


def _arrays(text: str, path: str | None) -> Iterator[Unit]:
    line, previous_line, counted, done = 1, 0, 0, 0
    taken: Counter[str | None] = Counter()
    for match in _LIST_START.finditer(text):
        bits, start = _item_bits(match[1]), match.end()
        if not bits or start < done:
            continue
        end = _LIST_END.search(text, start)
        done = end.start() if end else len(text)
        line, counted = line + text.count("\n", counted, start), start
        body, name = text[start:done], _name(text, match.start()) if match.start() else None
        # In code, less than a header is a loader's check of the magic number.
        if match.start() and (body.strip().rstrip(",").count(",") + 1) * bits < 32 * HEADER_WORDS:
            continue
        taken[name] += 1
        if taken[name] > 1 or (name is None and len(taken) > 1):
            name = f"{name or 'array'}@{line}" + f".{taken[name]}" * (line == previous_line)
        previous_line = line
        yield Unit(path, _contents(body, bits, line), name)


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


def modules_in(text: str, path: str | None) -> list[Unit]:
    # xxd's right-hand column could open a comment or a string.
    live = text if _XXD_LINE.match(text.lstrip()) else live_text(text, path)
    dump = _hex_dump(live)
    return [Unit(path, dump)] if dump else list(_arrays(live, path))
