"""Takes apart what people paste: messages that are quoted, wrapped, or lines of a log."""

import re
from collections.abc import Iterator
from os.path import commonprefix
from typing import NamedTuple

from spvcfg._explain.consumer_messages import complaint_in
from spvcfg._explain.spirv_val_messages import rules_named_by
from spvcfg._rules import RULES

_COLOR = re.compile(r"\x1b\[[\d;]*m")
_OPENING = re.compile(
    r"\berror(\[[a-z-]+\])?: |Validation Error|parsing FAILED|threw an exc|: Assertion|Produced inv"
)
_FILE = re.compile(r"[^\s'\"`(\[]{1,300}\.(?:spv|spirv|spvasm)\b", re.I)
_INSTRUCTION = re.compile(r"\s+(%\S+ = )?Op[A-Z]")
_LONGEST_LINE, _LONGEST_MESSAGE = 2000, 20  # characters, and lines


class Message(NamedTuple):
    """`consumer` is None for the words of spirv-val, or of spvcfg itself."""

    rules: tuple[str, ...]
    consumer: str | None
    file: str | None


def _without_common_prefix(lines: list[str]) -> list[str]:
    """A log starts each line alike but for its digits, up to a bracket, a colon or a space."""
    shapes = [re.sub(r"\d", "0", line) + " " for line in lines if line.strip()]
    prefix = commonprefix(shapes) if len(shapes) > 1 else ""  # noqa: RUF071 - these are no paths
    shared = re.match(r".*[\]:|)>Z0](?= )", prefix)
    return [line[shared.end() + 1 :] for line in lines] if shared else lines


def _recognised(lines: list[str], file: str | None) -> Message | None:
    """spirv-val quotes an instruction on a line of its own; other line breaks may be wrapping."""
    unwrapped = "".join(
        ("\n" if _INSTRUCTION.match(line) else " ") + line.strip() for line in lines
    )
    flat = " ".join(unwrapped.split())
    own = (id for id in re.findall(r"\[([a-z-]+)\]", flat) if id in RULES)
    if id := next(own, None):
        return Message((id,), None, file)
    if complaint := complaint_in(flat):
        return Message(complaint.rules, complaint.consumer, file)
    readings = unwrapped.strip(), "\n".join(lines), flat, "".join(lines)  # a terminal cuts words
    rules = next(filter(None, map(rules_named_by, readings)), ())
    return Message(rules, None, file) if rules else None


def _starts_another(part: list[str], line: str) -> bool:
    """Without an opening word, only a line that is a message in itself can start another."""
    own = None if _INSTRUCTION.match(line) or not part else _recognised([line], None)
    last = own and _recognised(part[-_LONGEST_MESSAGE:], None)
    return bool(last and (last != own or _FILE.search(line)))


def _messages(lines: list[str]) -> Iterator[Message | None]:
    """A message's file is on its first line; or else a log names each file before it, or after."""
    parts: list[list[str]] = [[]]
    for line in lines:
        parts += [[]] * bool(_OPENING.search(line) or _starts_another(parts[-1], line))
        parts[-1].append(line)
    later = [_FILE.findall("\n".join(part[bool(number) :])) for number, part in enumerate(parts)]
    for number, part in enumerate(parts):
        own = _FILE.findall(part[0]) if part else []
        beside = later[max(number - 1, 0)][-1:] if later[0] else later[number][:1]
        yield _recognised(part, next(iter(own or beside), None))


def messages_in(text: str) -> list[Message]:
    """Only those about control flow."""
    raw = _COLOR.sub("", text).replace("\\n", "\n").splitlines()
    lines = [re.sub(r"^(\s*>)+ ?", "", line[:_LONGEST_LINE]) for line in raw]
    readings = ([*filter(None, _messages(each))] for each in (_without_common_prefix(lines), lines))
    return max(readings, key=lambda found: (len(found), sum(bool(each.file) for each in found)))
