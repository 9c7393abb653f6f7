"""A phi of a pointer under Logical addressing: every fix that is offered gives a valid module."""

import pytest

import spvcfg
from spvcfg._base.options import DEFAULTS
from spvcfg._binary.words import pack
from spvcfg._fix.proof import Admitted, unproved
from spvcfg._module.module import open_module
from spvcfg._native import lib

from helpers import silent

MERGED = silent("merged-return-carries-pointer.bad.spvasm")
IN_BUFFER = MERGED.replace("OpPhi %pField", "OpPhi %pWord").replace("Undef %pField", "Undef %pWord")
COMPUTED = IN_BUFFER.replace(
    "%field = OpAccessChain %pField %ubo %u0",
    "%i = OpLoad %uint %at\n%field = OpAccessChain %pWord %buf %u0 %i",
)
TWICE = MERGED.replace(
    "%rest = OpLabel\n%got = OpLoad %uint %kept",
    "%rest = OpLabel\n%same = OpPhi %pField %kept %out\n%got = OpLoad %uint %same",
)
# The phi holds the pointer of the iteration before.
LAGGING = (
    IN_BUFFER.partition("%c = OpULessThan")[0]
    + """OpBranch %loop
%loop = OpLabel
%kept = OpPhi %pWord %nowhere %entry %field %loop
%i = OpLoad %uint %at
%field = OpAccessChain %pWord %buf %u0 %i
%got = OpLoad %uint %kept
%c = OpULessThan %bool %got %u9
OpLoopMerge %end %loop None
OpBranchConditional %c %loop %end
%end = OpLabel
OpReturn
OpFunctionEnd
"""
)


def is_pointer_phi(each):
    return each.name == "OpPhi" and each.code.type_of(each.result).name == "OpTypePointer"


def assembled(oracle, text):
    return oracle.assemble(text.encode(), "spv1.5", False)


@pytest.mark.parametrize("text", [MERGED, COMPUTED, TWICE], ids=["plain", "computed", "twice"])
def test_the_access_chain_is_repeated_at_its_use(text, oracle):
    data = assembled(oracle, text)
    findings = spvcfg.validate(data).findings
    help = " ".join(each.help for each in findings)
    assert findings[0].fixable and "again" in help and "VariablePointers" not in help
    result = spvcfg.fix(data)
    assert result.report.valid and not any(each.unsafe for each in result.repairs)
    assert oracle.validate(result.data, DEFAULTS) is None


@pytest.mark.parametrize(
    ("text", "offers_capability"),
    [
        (MERGED.replace("%kept = OpPhi %pField %nowhere", "%kept = OpPhi %pField %own"), False),
        (LAGGING, True),
    ],
)
def test_a_real_choice_is_not_repaired(text, offers_capability, oracle):
    text = text.replace("%n = OpLoad", "%own = OpAccessChain %pField %ubo %u0\n%n = OpLoad")
    data = assembled(oracle, text)
    (finding,) = spvcfg.validate(data).findings
    assert (finding.fixable, "VariablePointers" in finding.help) == (False, offers_capability)
    assert spvcfg.fix(data, unsafe=True).data == data
    declared = text.replace(
        "OpCapability Shader", "OpCapability Shader\nOpCapability VariablePointers"
    )
    assert (oracle.validate(assembled(oracle, declared), DEFAULTS) is None) == offers_capability


@pytest.mark.parametrize(("text", "is_proved"), [(MERGED, True), (LAGGING, False)])
def test_the_proof_lets_only_a_fresh_pointer_stand_for_its_phi(text, is_proved, oracle):
    before = open_module(assembled(oracle, text))
    (phi,) = (i for i in before.code.instructions if is_pointer_phi(i))
    words = list(before.code.words)
    for use in before.code.uses:
        if use.id == phi.result:
            words[use.instruction.offset + use.position] = phi.words[5]
    del words[phi.offset : phi.end]
    after, admitted = open_module(pack(words)), Admitted([(phi.result, lib.CFG_DROPS_PHI)])
    assert (unproved(before, after, admitted) == {}) == is_proved
    assert unproved(before, after, Admitted())
