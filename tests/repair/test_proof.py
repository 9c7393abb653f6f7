"""The proof must reject whatever changes behaviour, and `fix` must then keep the function."""

from collections import Counter
from unittest import mock

import spvcfg
from devtools.generators import unstructured
from devtools.trials import corruptions, counting
from devtools.trials import repairs as trials
from spvcfg._binary import op
from spvcfg._binary.words import pack
from spvcfg._fix import run
from spvcfg._module.module import open_module


def test_no_corruption_that_changes_behaviour_is_accepted():
    counts = sum((corruptions.generated(7, number) for number in range(60)), Counter())
    assert not counting.remarks(counts, "FAILED")
    assert counts["rejected by the proof"] > 400
    assert counts["of a sample of the valid and rejected, the interpreter notices"] > 10
    assert not counts["of a sample of the valid and rejected, the interpreter misses"]


def test_a_repair_that_is_not_proved_is_not_kept():
    rewrite = run.rewrite

    def with_swapped_branch(*arguments):
        result = rewrite(*arguments)
        code = open_module(result.data).code
        words, at = list(code.words), next(iter(code.with_opcodes([op.BranchConditional]))).offset
        words[at + 2], words[at + 3] = words[at + 3], words[at + 2]
        return result._replace(data=pack(words))

    data = unstructured.module(trials.random_program(0, 1))
    with mock.patch.object(run, "rewrite", with_swapped_branch):
        result = spvcfg.fix(data)
    (refusal,) = result.refusals
    assert result.data == data
    assert ("a bug of spvcfg" in refusal.reason, "spvcfg reduce" in refusal.reason) == (True, True)
