"""Assembly text: SPIRV-Tools assembles it, and this ties the result to its lines and names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise, takewhile

from spvcfg._base.errors import MalformedModuleError
from spvcfg._base.options import TARGET_ENVS, Options, checked
from spvcfg._binary.grammar import REQUIREMENTS
from spvcfg._inputs.unit import Unit
from spvcfg._module.code import Code, Instruction
from spvcfg._module.facts import open_facts
from spvcfg._tools.interface import RejectedError
from spvcfg._tools.locate import connect, locate

_TOKEN = re.compile(r';[^\r\n]*|"[^"\\]*(?:\\.[^"\\]*)*"?|[^\s;"\0\x1a]+', re.S)
_OPCODE = re.compile(r"Op[A-Z]")
_VERSION = re.compile(r"; Version: 1\.([0-6])(?!\d)")
_TARGET_ENV = re.compile(r"; target-env: (\S+)")
_NEWEST = max(TARGET_ENVS.values())
_TIMEOUT = 300.0


@dataclass(slots=True)
class Statement:
    """One instruction: its first line, its place in the text, and its names without the `%`."""

    line: int
    start: int
    end: int
    result: str | None
    ids: list[str]


def _tokens(text: str) -> Iterator[tuple[int, str]]:
    """Each with its position."""
    return ((m.start(), m[0]) for m in _TOKEN.finditer(text) if not m[0].startswith(";"))


def comments(text: str) -> list[str]:
    return [token[0] for token in _TOKEN.finditer(text) if token[0].startswith(";")]


def is_assembly(text: str) -> bool:
    _, first = next(_tokens(text), (0, ""))
    return bool(_OPCODE.match(first) or re.match(r"%\w+(=|$)", first))


def statements(text: str) -> list[Statement]:
    found: list[Statement] = []
    previous, line, counted = "", 1, 0
    for (start, token), (_, following) in pairwise(chain(_tokens(text), [(0, "")])):
        if following == "=" or (_OPCODE.match(token) and previous != "="):
            line, counted = line + text.count("\n", counted, start), start
            found.append(Statement(line, start, start, token[1:] if following == "=" else None, []))
        elif token.startswith("%") and found:
            found[-1].ids.append(token[1:])
        if found:
            found[-1].end = start + len(token)
        previous = token
    return found


def _spelling(statements: list[Statement], code: Code) -> dict[int, str]:
    spelling = {}
    for statement, offset in zip(statements, code.offsets, strict=True):
        result = Instruction(code, offset).result_id
        if result and statement.result:
            spelling[result] = statement.result
    defined = set(spelling.values())
    for statement, offset in zip(statements, code.offsets, strict=True):
        if not defined.issuperset(statement.ids):
            uses = Instruction(code, offset).uses
            if len(uses) == len(statement.ids):
                spelling.update(
                    (use.id, name) for use, name in zip(uses, statement.ids, strict=True)
                )
    return spelling


def _needed_minor(text: str) -> int:
    """The version that the text's terminators and loop controls need."""
    words = {part for _, token in _tokens(text) for part in token.split("|")}
    return max(
        int(version[2:])
        for feature, (version, _, extensions) in REQUIREMENTS.items()
        if version == "1.0"
        or (
            feature in words
            and version != "None"
            and words.isdisjoint(f'"{e}"' for e in extensions)
        )
    )


def _minor_version(text: str, options: Options) -> int:
    """Text has no header, and its Version comment is often stale; see docs/inputs.md."""
    tokens = (match[0] for match in _TOKEN.finditer(text))
    leading = takewhile(lambda token: token.startswith(";"), tokens)
    comment = next(filter(None, map(_VERSION.match, leading)), None)
    everywhere = _TOKEN.findall(text) if "; target-env: " in text else ()
    pinned = next(filter(None, map(_TARGET_ENV.match, everywhere)), None)
    newest = TARGET_ENVS[options.target_env]
    if pinned:
        return TARGET_ENVS[checked(options._replace(target_env=pinned[1])).target_env]
    if not comment:
        return newest
    return max(int(comment[1]), min(_needed_minor(text), newest))


def _keeps_numbers(statements: list[Statement], options: Options) -> bool:
    """Whether `%12` can be id 12, as it was in the binary that the text came from."""
    names = {name for s in statements for name in (s.result or "", *s.ids) if name[:1].isdigit()}
    limit = options.max_id_bound
    return all(re.fullmatch(r"[1-9]\d{0,9}", name) and int(name) < limit for name in names)


def assemble(text: str, path: str | None, options: Options, tools: str | None) -> Unit:
    assembler = connect(locate(tools, "reading assembly text"), _TIMEOUT)
    source = text.encode("utf-8", "surrogateescape")
    keep = _keeps_numbers(statements(text), options)
    # The assembler refuses some instructions that are newer than the version.
    for attempt in range(_minor_version(text, options), _NEWEST + 1):
        try:
            data = assembler.assemble(source, f"spv1.{attempt}", keep)
            break
        except RejectedError as error:
            rejection = error
    else:
        lines = text.split("\n")
        line = min(rejection.line, len(lines))
        message = f"the text does not assemble: {rejection}"
        help = "correct the assembly, or update SPIRV-Tools if it uses a new extension"
        return Unit(path, MalformedModuleError(message, 0, help, line, lines[line - 1]))
    return tied_to_text(data, text, path, options)


def tied_to_text(data: bytes, text: str, path: str | None, options: Options) -> Unit:
    found, lines = statements(text), text.split("\n")
    try:
        code = Code(open_facts(data, options._replace(decoder="native")))
    except MalformedModuleError as error:
        return Unit(path, error, text_lines=lines)
    if len(code.offsets) != len(found):  # raw words can stand for whole instructions
        return Unit(path, data, text_lines=lines)
    return Unit(path, data, None, _spelling(found, code), [s.line for s in found], lines)
