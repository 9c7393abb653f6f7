"""Which violations a comment accepts."""

from collections.abc import Iterable, Iterator

from spvcfg._module.code import Instruction
from spvcfg._module.comments import ignores, lines_of
from spvcfg._module.module import Module
from spvcfg._module.source_lines import Sources
from spvcfg._rules.registry import Violation


def unaccepted(module: Module, rule: str, violations: Iterable[Violation]) -> Iterator[Violation]:
    """A comment may stand on any line that a finding shows. But one on the line of a use that is
    reported itself was written for that use, and accepts no other."""
    if not module.may_accept:
        yield from violations
        return

    def line(instruction: Instruction | None) -> str:
        sources = module.once(Sources, module.code)
        return lines_of(module, sources.with_line(instruction)) if instruction else ""

    found = list(violations)
    spent = {line(each.at) for each in found if rule == "undefined-value"}
    for each in found:
        lines = {line(each.at)} | {line(at) for at, _ in each.also} - spent
        if each.hazard or not any(ignores(text, rule) for text in lines):
            yield each
