"""Findings as text for people: a headline, the place, a labelled listing, and help."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from spvcfg._base.text import clipped, counted, printable

if TYPE_CHECKING:
    from spvcfg._base.source import Source
    from spvcfg._report.findings import Finding, FixOffer

_COLORS = {"error": "1;31", "warning": "1;33", "frame": "1;34", "strong": "1", "good": "1;32"}
_MOST_FOLDED, _HELP_WIDTH = 4, 100
SOURCE_WIDTH = 160


def paint(text: str, role: str, color: bool) -> str:
    return f"\x1b[{_COLORS[role]}m{text}\x1b[0m" if color else text


def helps(finding: Finding) -> list[str]:
    return [*filter(None, [finding.help, finding.advice.other_help])]


def help_parts(finding: Finding) -> list[tuple[str, ...]]:
    """Each of `helps`, split into its steps."""
    advice = finding.advice
    return [advice.steps or (finding.help,), (advice.other_help,)][: len(helps(finding))]


def byte_place(finding: Finding) -> list[str]:
    """Empty for a finding about a source or a whole file: users have no module to look it up in."""
    has_place = finding.offset or (finding.help and not finding.gap_reason)
    return [f"byte {finding.offset}"] if has_place and not finding.display.hides_offset else []


def _offered(fix: FixOffer) -> str:
    caveat = ", but may need --unsafe" if fix.needs_unsafe == "maybe" else ""
    return f"`{fix.command}` can repair this" + (fix.reason and f", though {fix.reason}") + caveat


def _chain(finding: Finding) -> dict[Source, list[str]]:
    """The chain's lines of source with their labels, in reading order, if all can be quoted."""
    is_assembly, lines = (
        any(row.line for row in finding.display.listing),
        dict["Source", list[str]](),
    )
    for link in finding.chain:
        if is_assembly or not link.source or link.source.text is None:
            return {}
        place = link.source.file, link.source.line
        known = next((each for each in lines if (each.file, each.line) == place), link.source)
        lines.setdefault(known, []).append(link.message)
    files = [source.file for source in lines]
    return dict(sorted(lines.items(), key=lambda item: (files.index(item[0].file), item[0].line)))


def _quoted(source: Source) -> str:
    return printable(clipped((source.text or "").expandtabs(4).rstrip(), SOURCE_WIDTH))


class _Printer:
    def __init__(self, path: str | None, title: str, finding: Finding, color: bool) -> None:
        self.path, self.title, self.finding, self.color = path, title, finding, color
        self.chain = _chain(finding)
        numbers = [row.line or 0 for row in finding.display.listing] + [s.line for s in self.chain]
        self.width = len(str(max([*numbers, self.line])))

    @property
    def line(self) -> int:
        return self.finding.source.line if self.finding.source else 0

    def frame(self, mark: str, text: str = "", number: int | None = None) -> str:
        margin = paint(f"{number or '':>{self.width}} {mark}", "frame", self.color)
        return f"{margin} {text}" if text else margin

    def arrow(self, mark: str, text: str) -> str:
        return " " * self.width + paint(mark, "frame", self.color) + " " + printable(text)

    def places(self) -> Iterator[str]:
        finding, source = self.finding, self.finding.source
        where = [*filter(None, [finding.display.where])]
        if source and source.file == self.path:
            yield self.arrow("-->", ", ".join([f"{self.title}:{source.line}", *where]))
        else:
            yield self.arrow("-->", ", ".join([self.title, *byte_place(finding), *where]))

    def quotation(self) -> Iterator[str]:
        source = self.finding.source
        if not source or any(row.line for row in self.finding.display.listing):
            return
        if source.file != self.path:
            column = f":{source.column}" if source.column else ""
            yield self.arrow(":::", f"{source.file}:{source.line}{column}")
        if source.text is not None:
            yield self.frame("|")
            yield self.frame("|", _quoted(source), source.line)

    def underlined(self, text: str, label: str, is_guilty: bool) -> str:
        code = text.lstrip()
        mark, role = ("^", self.finding.severity) if is_guilty else ("-", "frame")
        underline = f"{mark * min(len(code), 64)} {printable(label)}"
        return self.frame("|", text[: len(text) - len(code)] + paint(underline, role, self.color))

    def quoted_chain(self) -> Iterator[str]:
        guilty, file, line = self.finding.source, self.path, 0
        for source, labels in self.chain.items():
            if source.file != file:
                is_own = guilty is not None and guilty.file == source.file
                yield self.arrow(":::", f"{source.file}:{self.line if is_own else source.line}")
            if source.file != file or source.line != line + 1 or not line:
                yield self.frame(":" if line and source.file == file else "|")
            yield self.frame("|", _quoted(source), source.line)
            label = "; ".join(dict.fromkeys(reversed(labels)))
            yield self.underlined(_quoted(source), label, source == guilty)
            file, line = source.file, source.line

    def listing(self) -> Iterator[str]:
        if self.finding.display.listing:
            yield self.frame("|")
        for row in self.finding.display.listing:
            if row.follows_gap:
                yield self.frame(":")
            yield self.frame("|", row.text, row.line)
            if row.label:
                yield self.underlined(row.text, row.label, row.is_guilty)

    def remark(self, kind: str, text: str) -> str:
        return self.frame("=", f"{paint(kind, 'strong', self.color)}: {text}")

    def lines(self, folded: list[Finding]) -> Iterator[str]:
        finding = self.finding
        name = paint(f"{finding.severity}[{finding.rule}]", finding.severity, self.color)
        yield name + paint(f": {finding.message}", "strong", self.color)
        yield from self.places()
        yield from self.quoted_chain() if self.chain else [*self.quotation(), *self.listing()]
        if finding.notes or finding.help:
            yield self.frame("|")
        yield from (self.remark("note", note) for note in finding.notes)
        for parts in help_parts(finding):  # a long one is a step a line
            first, *steps = parts if len(help := "; ".join(parts)) > _HELP_WIDTH else [help]
            yield self.remark("help", first)
            yield from (" " * (self.width + len(" = help: ")) + step for step in steps)
        for other in folded[:_MOST_FOLDED]:
            yield self.remark("also", f"{other.message} [{other.rule}]")
        if folded[_MOST_FOLDED:]:
            rules = ", ".join(dict.fromkeys(other.rule for other in folded[_MOST_FOLDED:]))
            yield self.remark(
                "also", f"{len(folded) - _MOST_FOLDED} more, in --format json [{rules}]"
            )
        if finding.advice.fix:
            yield self.remark("fix", _offered(finding.advice.fix))
        if finding.display.citation:
            manual = f"`spvcfg explain {finding.rule}`"
            yield self.remark("see", f"{finding.display.citation}; {manual}")


def module_title(path: str | None, name: str | None) -> str:
    shown = {None: "<bytes>", "-": "<stdin>"}.get(path) or path or ""
    return f"{shown}[{name}]" if name else shown


def causes(findings: Sequence[Finding]) -> list[tuple[Finding, list[Finding]]]:
    """Each finding that stands alone, with those folded under it."""
    groups: list[tuple[Finding, list[Finding]]] = []
    for finding in findings:
        if finding.caused_by is None:
            groups.append((finding, []))
        else:
            groups[-1][1].append(finding)
    return groups


def omissions(omitted: Mapping[str, int]) -> list[str]:
    return [f"{counted(n, f'more {rule} finding')} not listed" for rule, n in omitted.items()]


def findings_text(
    path: str | None,
    name: str | None,
    findings: Sequence[Finding],
    omitted: Mapping[str, int],
    color: bool,
) -> str:
    title = module_title(path, name)
    parts = [
        "\n".join(_Printer(path, title, cause, color).lines(folded))
        for cause, folded in causes(findings)
    ]
    notes = [f"note: {printable(title)}: {omission}" for omission in omissions(omitted)]
    return "\n\n".join(parts + ["\n".join(notes)] * bool(notes))
