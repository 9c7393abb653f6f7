"""The random numbers, programs and edits that campaigns are made of."""

from random import Random

import pytest

from spvcfg._base.options import DEFAULTS
from spvcfg._binary.words import swapped
from spvcfg._fuzz.compare import judge
from spvcfg._generate.dice import Dice, drawing_from
from spvcfg._generate.module_sources import Generated
from spvcfg._generate.mutate import CAMPAIGN_EDITS, GRAPH_EDITS, edit
from spvcfg._generate.programs import generate
from spvcfg._module.module import open_module
from spvcfg._native import lib

PROGRAMS = [Generated(0, valid_only=True).module(number) for number in range(150)]


def draws(source):
    """More than the generator's state holds, from sets of many sizes."""
    return [(source.random(), source.choice(range(1 + n**3))) for n in range(1000)]


@pytest.mark.parametrize("seed", ["0/0", "-7/123456789", "é" * 3000])
def test_dice_draw_what_random_does(seed):
    assert draws(Dice(seed)) == draws(Random(seed))


def test_dice_go_on_with_a_stream_and_hand_it_back():
    random, alone = Random(1), Random(1)
    before = draws(random)
    with drawing_from(random) as dice:
        between = draws(dice)
    assert [before, between, draws(random)] == [draws(alone) for _ in range(3)]


def test_every_kind_of_edit_has_a_weight():
    kinds = {name for name in dir(lib) if name.startswith("CFG_EDIT_")}
    assert kinds == {f"CFG_EDIT_{name.upper()}" for name in CAMPAIGN_EDITS}


@pytest.mark.parametrize("kind", CAMPAIGN_EDITS)
def test_an_edit_is_the_same_in_either_byte_order(kind):
    changed = 0
    for number, data in enumerate(PROGRAMS[:40]):
        little, big = (
            edit(open_module(each), Random(number), {kind: 1})[0] for each in (data, swapped(data))
        )
        assert big == swapped(little)
        changed += little != data
    assert changed


def test_edits_of_the_graph_keep_phis_in_step_if_asked():
    def stale(mend_phis):
        random = Random(0)
        edited = (edit(open_module(data), random, GRAPH_EDITS, mend_phis) for data in PROGRAMS * 8)
        errors = (judge(data, DEFAULTS, "").errors for data, _ in edited)
        return sum(not each.isdisjoint({"phi-count", "phi-parent"}) for each in errors)

    assert stale(True) == 0 < stale(False)


@pytest.mark.parametrize("size", [0, lib.CFG_MOST_STATEMENTS + 1])
def test_a_program_of_a_senseless_size_is_refused(size):
    with pytest.raises(ValueError, match="statements"):
        generate(Random(0), size)
