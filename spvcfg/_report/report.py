"""The verdict on one module."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from spvcfg._report.outcomes import OUTCOMES, VERDICTS
from spvcfg._report.printing import findings_text

if TYPE_CHECKING:  # importing dataclasses would add a fifth to the time for a valid file
    from spvcfg._report.findings import Assumption, Finding


class Coverage(NamedTuple):
    """How much of a file was checked."""

    note: str = ""  # what could not be checked
    outcome: int = 0  # of the simulation: a `cfg_outcome`
    races: int = 0  # a `cfg_verdict`
    assumptions: tuple["Assumption", ...] = ()
    is_unread: bool = False  # nothing was checked, and no error says so
    is_library: bool = False  # it has no entry point, so it is checked only where it is imported
    variants: int = 1
    # Under --spec: the module's SpecIds and their names. None if there is no module to ask.
    constants: tuple[str, ...] | None = ()


_WHOLE = Coverage()


class Report:
    """`valid` means no errors; there may be warnings.

    `findings` holds at most 20 for each rule, and `omitted` counts the rest by rule. `path` is None
    for bytes, and `name` says where in its file the module is, unless it is all of it.

    `valid` is known at once. The rest is worked out when it is first read.

    `coverage`, `baseline`, `fails` and `in_baseline` are not public API. `fails` is the opposite of
    `valid`, until a baseline takes findings away: then only the new ones count, and `in_baseline`
    is the number of the others.
    """

    # `_pending` is last, so that pickling completes a deferred report before it reads that slot.
    __slots__ = (
        *("path", "name", "valid", "findings", "omitted"),
        *("coverage", "baseline", "fails", "in_baseline", "_pending"),
    )

    def __init__(
        self,
        path: str | None,
        name: str | None = None,
        findings: tuple["Finding", ...] = (),
        omitted: Mapping[str, int] | None = None,
        coverage: Coverage = _WHOLE,
        baseline: "BaselineFacts | None" = None,
    ) -> None:
        self._pending: Callable[[], Report] | None = None
        self.path = path
        self.name = name
        self.findings = findings
        self.omitted: Mapping[str, int] = omitted or {}
        self.coverage = coverage
        self.baseline = baseline or _NO_FACTS
        self.valid = not findings or all(finding.severity != "error" for finding in findings)
        self.fails = not self.valid
        self.in_baseline = 0

    @classmethod
    def deferred(
        cls, path: str | None, name: str | None, valid: bool, compute: Callable[[], "Report"]
    ) -> "Report":
        """Its other attributes stay unset until one is read."""
        report = cls.__new__(cls)
        report.path, report.name, report.valid = path, name, valid
        report._pending = compute  # noqa: SLF001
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

    def replaced(
        self,
        findings: Iterable["Finding"] | None = None,
        omitted: Mapping[str, int] | None = None,
        *,
        coverage: Coverage | None = None,
        baseline: "BaselineFacts | None" = None,
    ) -> "Report":
        """A copy with the given parts. Its verdict follows from its findings."""
        return Report(
            self.path,
            self.name,
            self.findings if findings is None else tuple(findings),
            self.omitted if omitted is None else omitted,
            coverage or self.coverage,
            baseline or self.baseline,
        )

    @property
    def simulation(self) -> str | None:
        """`done`, or why races may have been missed; None if there was nothing to simulate."""
        return OUTCOMES[self.coverage.outcome]

    @property
    def races(self) -> str | None:
        """`proved`, `assumed`, `found`, `undecided` or `not-checked`; None if there is no workgroup
        memory, or it was not examined."""
        return VERDICTS[self.coverage.races]

    @property
    def assumptions(self) -> tuple["Assumption", ...]:
        """Those on which `races` is `assumed`."""
        return self.coverage.assumptions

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


class BaselineFacts(NamedTuple):
    """What a baseline needs to know of a module, besides its findings."""

    digest: str = ""  # of the module, if it has findings and there is a baseline
    host: str = ""  # what the host had set for it
    partly_seen: str = ""  # the module's digest, if spirv-val stopped at an error
    if_accepted: Report | None = None  # what to report instead if the baseline has all its errors


_NO_FACTS = BaselineFacts()
