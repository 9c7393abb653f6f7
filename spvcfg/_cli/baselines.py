"""`--baseline` and `--write-baseline`."""

import os
from argparse import Namespace
from collections.abc import Callable

from spvcfg._base.errors import Error
from spvcfg._base.files import write_whole
from spvcfg._base.options import Options
from spvcfg._base.outside_rules import SPIRV_VAL
from spvcfg._base.text import counted, listed
from spvcfg._cli.outputs import claim_for_report
from spvcfg._cli.terminal import remark
from spvcfg._formats.results import Results, title
from spvcfg._report.baseline import Baseline

_MOST_SHOWN = 5


def _for_writing(path: str, inputs: list[str]) -> Baseline:
    """Only a baseline is ever replaced."""
    claim_for_report(path, inputs)
    try:
        has_content = os.path.isfile(path) and os.path.getsize(path)
        return Baseline(path).read() if has_content else Baseline(path)
    except Error as error:
        raise Error(f"will not write over it: {error}") from None


class Baselines:
    def __init__(self, arguments: Namespace, options: Options, inputs: list[str]) -> None:
        new = arguments.write_baseline
        self._file = (
            Baseline(arguments.baseline).read() if new is None else _for_writing(new, inputs)
        )
        self._is_new = new is not None
        self._skipped = options.skipped.union(() if arguments.full else [SPIRV_VAL])

    def added_to(self, options_for: Callable[[str], Options]) -> Callable[[str], Options]:
        """So that each file's check knows which of its faults are recorded."""

        def with_entries(path: str) -> Options:
            recorded = None if self._is_new else self._file.recorded_for(path)
            return options_for(path)._replace(recorded=recorded)

        return with_entries

    def write(self, results: Results) -> str:
        if results.problems:
            raise Error("no baseline was written, since not every path could be checked")
        file = self._file
        write_whole(file.path, file.record(results.reports, self._skipped).encode())
        stand_ins = (each.baseline.if_accepted for each in results.reports)
        unread = [each for each in stand_ins if each is not None and each.coverage.is_unread]
        if names := listed(title(each) for each in unread if each.findings):
            remark(f"note: the errors of {names} keep all else from view, so not-checked will stay")
        return f"wrote {counted(sum(file.entries.values()), 'finding')} to {file.path}"

    def apply(self, results: Results) -> None:
        results.reports[:] = map(self._file.without_known, results.reports)
        stale = self._file.stale(results.reports, self._skipped)
        if stale:
            count = counted(sum(stale.values()), "stale finding")
            remark(f"note: {self._file.path} has {count}, which --write-baseline would drop:")
        for entry in sorted(stale)[:_MOST_SHOWN]:
            remark(f"  {entry.path}: {entry.rule}" + f" in {entry.function}" * bool(entry.function))
