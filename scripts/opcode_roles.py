"""What each instruction means for uniformity. native/grammar.h describes the roles.

The grammar does not say; these follow the specification's text, by class and by name.
"""

import re
from typing import Any

Entry = dict[str, Any]

# The first pattern that fits the name, without its "Op", decides.
_BY_NAME = {
    "ORDINARY": r"Type.*|AtomicLoad|GroupNonUniformBallot(BitExtract|Find.SB|BitCount)|Image"
    r"|ImageSparseTexelsResident|.*TexelPointer.*|Group(Member)?Decorate|Bitcast.*",
    "SOURCE": r"Atomic.*|RayQuery.*|HitObject.*|ReportIntersection.*|IsHelperInvocation.*"
    r"|ReadClock.*|.*AttachmentReadEXT|GroupNonUniformInverseBallot|(Reserved?)?(Read|Write)Pipe.*"
    r"|CooperativeMatrixGetCoordinate.*|CompositeExtractCoopMat.*|FinishWritingNodePayload.*"
    r"|Enqueue(Marker|Kernel)",
    "BARRIER": r"ControlBarrier.*",
    "MESH": r"SetMeshOutputsEXT|EmitMeshTasksEXT",
    "IMPLICIT_SAMPLE": r"Image.*ImplicitLod|ImageQueryLod",
    "GATHER": r"Image(Sparse)?(Dref)?Gather(QCOM)?|ImageSampleFootprintNV",
    "IMAGE": r"Image.*|Fragment(Mask)?FetchAMD",
    "BLOCK_TRANSFER": r"Subgroup(2D|Image|ImageMedia)?Block.*|SubgroupMatrixMultiply.*",
    "QUAD_VOTE": r"GroupNonUniformQuad(Broadcast|All.*|Any.*)",
    "BROADCAST": r"GroupNonUniform(Broadcast|Shuffle)|GroupBroadcast|SubgroupReadInvocationKHR"
    r"|SubgroupShuffleINTEL",
    "SHUFFLE": r"(GroupNonUniform|Subgroup)(Shuffle|Rotate|QuadSwap).*",
    "ELECTION": r"GroupNonUniform(Elect|Partition.*)",
    "VOTE": r"(Group|GroupNonUniform|Subgroup)(All|Any|AllEqual|Ballot)(KHR)?|GroupWaitEvents"
    r"|GroupNonUniformBroadcastFirst|SubgroupFirstInvocationKHR|(Untyped)?GroupAsyncCopy.*",
}
_COMPONENTWISE_CLASSES = ("Arithmetic", "Bit", "Conversion", "Relational_and_Logical")
_MIXING = re.compile("Matrix|Dot|OuterProduct|Carry|Borrow|Extended|^OpAll$|^OpAny$|QCOM|INTEL")
LANE_ROLES = ("VOTE", "ARITHMETIC", "BROADCAST", "SHUFFLE", "QUAD_VOTE", "ELECTION")


def role_of(entry: Entry) -> str:
    name, kinds = entry["opname"], [each["kind"] for each in entry.get("operands", ())]
    for role, pattern in _BY_NAME.items():
        if re.fullmatch(pattern, name[2:]):
            return role
    if "GroupOperation" in kinds:
        return "ARITHMETIC"
    if entry["class"] == "Derivative":
        return "DERIVATIVE"
    is_componentwise = entry["class"] in _COMPONENTWISE_CLASSES and not _MIXING.search(name)
    return "COMPONENTWISE" if is_componentwise else "ORDINARY"


def needs_whole_scope(entry: Entry) -> bool:
    """The group instructions of kernels, as opposed to those for any set of lanes."""
    name = entry["opname"]
    return role_of(entry) in LANE_ROLES and "NonUniform" not in name and "Subgroup" not in name
