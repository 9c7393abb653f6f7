"""The verdict on one module."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from spvcfg._report.outcomes import OUTCOMES
from spvcfg._report.printing import findings_text

if TYPE_CHECKING:  # importing dataclasses would add a fifth to the time for a valid file
    from spvcfg._report.findings import Finding


class Report:
    """`valid` means no errors; there may be warnings.

    `findings` holds at most 20 for each rule, and `omitted` counts the rest by rule. `path` is None
    for bytes, and `name` says where in its file the module is, unless it is all of it.

    `valid` is known at once. The rest is worked out when it is first read.
    """

    __slots__ = (
        *("_digest", "_fails", "_known", "_note", "_partly_seen", "_constants", "_simulation"),
        *("_variants", "_pending", "_host", "_is_unread", "_is_library", "_if_accepted"),
        *("findings", "name", "omitted", "path", "valid"),
    )

    def __init__(
        self,
        path: str | None,
        name: str | None = None,
        findings: tuple[Finding, ...] = (),
        omitted: Mapping[str, int] | None = None,
        note: str = "",
        simulation: int = 0,
    ) -> None:
        self._note = note  # what could not be checked
        self._partly_seen = ""  # if spirv-val stopped at an error: the module's digest
        self._digest = ""  # of the module, if there are findings and a baseline
        self._host = ""  # and what the host had set for it
        self._is_unread = False  # nothing of it was checked, and no error says so
        self._is_library = False  # it is unread, unless some shader imports it
        self._if_accepted: Report | None = None  # stands in for it if a baseline has all its errors
        self._simulation = simulation  # a `cfg_outcome`
        # Under --spec: the SpecIds and names that it has. None if there is no module to ask.
        self._constants: tuple[str, ...] | None = ()
        self._variants = 1
        self._pending: Callable[[], Report] | None = None
        self.path = path
        self.name = name
        self.findings = findings
        self.omitted: Mapping[str, int] = omitted or {}
        self.valid = not findings or all(finding.severity != "error" for finding in findings)
        self._fails, self._known = not self.valid, 0  # under a baseline, by its new findings alone

    @classmethod
    def _deferred(
        cls, path: str | None, name: str | None, valid: bool, compute: Callable[[], Report]
    ) -> Report:
        """Its other attributes stay unset until one is read."""
        report = cls.__new__(cls)
        report.path, report.name, report.valid, report._pending = path, name, valid, compute
        return report

    def _complete(self) -> None:
        """Two threads may both get here, and then set equal values. `_pending` goes last."""
        if compute := self._pending:
            whole = compute()
            for slot in self.__slots__:
                if slot != "_pending":
                    setattr(self, slot, getattr(whole, slot))
            self._pending = None

    if not TYPE_CHECKING:  # which would take it to mean that any attribute exists

        def __getattr__(self, name):
            if name in self.__slots__ and name != "_pending":
                self._complete()
            return object.__getattribute__(self, name)

    def _with(
        self, findings: Iterable[Finding], omitted: Mapping[str, int] | None = None
    ) -> Report:
        omitted = self.omitted if omitted is None else omitted
        new = Report(self.path, self.name, tuple(findings), omitted, self._note, self._simulation)
        new._constants, new._variants = self._constants, self._variants
        new._partly_seen, new._digest, new._host = self._partly_seen, self._digest, self._host
        new._is_unread, new._is_library = self._is_unread, self._is_library
        new._if_accepted = self._if_accepted
        return new

    @property
    def simulation(self) -> str | None:
        """`done`, or why races may have been missed; None if there was nothing to simulate."""
        return OUTCOMES[self._simulation].key

    def __bool__(self) -> bool:
        """So that `assert spvcfg.validate(path)` means what it seems to."""
        return self.valid

    def __repr__(self) -> str:
        return f"Report(path={self.path!r}, valid={self.valid}, findings={self.findings!r})"

    def __str__(self) -> str:
        """The findings, as `spvcfg check` prints them."""
        return (
            findings_text(self.path, self.name, self.findings, self.omitted, False) or "no findings"
        )
