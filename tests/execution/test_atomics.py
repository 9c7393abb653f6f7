"""Proofs that rest on atomics: tickets from a counter, and signals by release and acquire."""

import pytest

import spvcfg
from devtools.trials.divergence import optimised

HEAD = """shared uint s[256], two[4][64], n, m, bins[4];
struct List { uint size, items[64]; }; shared List list;
#define ORDER(order) gl_ScopeWorkgroup, gl_StorageSemanticsShared, order
#define ACQUIRE ORDER(gl_SemanticsAcquire)
#define RELEASE ORDER(gl_SemanticsRelease)
#define BOTH ORDER(gl_SemanticsAcquireRelease)
#define RELAXED gl_ScopeWorkgroup, 0, 0
"""
CLEAR = "if (t == 0) n = m = 0; if (t < 4) bins[t] = 0; barrier();"
SEND = "if (t == 1) { s[0] = count; atomicStore(n, 1u, RELEASE); }"
RECEIVE = "if (t == 40 && atomicLoad(n, ACQUIRE) == 1) dst[0] = s[0];"
LAST = "s[t] = t; if (atomicAdd(n, 1u, BOTH) == 63) dst[0] = s[count];"
BATCH = "for (uint i = 0; i < count; i++) {{ {} }}".format

PROVED = {
    "a list": "if (src[t] > 5) s[atomicAdd(n, 1u)] = t;",
    "a list that a loop fills": "for (uint i = t; i < count; i += 64) { uint k = atomicAdd(n, 1u); if (k < 256) s[k] = i; }",
    "a signed ticket": "s[int(atomicAdd(n, 1u)) + 3] = t;",
    "two additions": "if (src[t] > 5) s[atomicAdd(n, 1u)] = t; if (src[t] < 9) s[atomicAdd(n, 1u)] = 1;",
    "a slot that its owner reads": "uint k = atomicAdd(n, 1u); s[k] = t; dst[t] = s[k];",
    "three slots at once": "uint k = atomicAdd(n, 3u); s[k] = t; s[k + 1] = 0; s[k + 2] = 1;",
    "three slots in a cleared list": "s[t] = 0; barrier(); uint k = atomicAdd(n, 3u); s[k] = t; s[k + 1] = 0; s[k + 2] = 1;",
    "a counter beside its list": "list.items[atomicAdd(list.size, 1u)] = t; barrier(); dst[t] = list.items[count];",
    "a pair for each ticket": "uint k = atomicAdd(n, 1u); s[2 * k] = t; s[2 * k + 1] = 1;",
    "a list for each bin": "uint b = src[t] % 4; two[b][atomicAdd(bins[b], 1u)] = t;",
    "compaction in place": "uint v = s[t], k = atomicAdd(n, 1u); barrier(); s[k] = v;",
    "a reset for each batch": BATCH("s[atomicAdd(n, 1u)] = t; barrier(); if (t == 0) n = 0; barrier();"),
    "the first": "if (atomicAdd(n, 1u) == 0) m = t;",
    "the one that an input picks": "if (src[t] > 0 && atomicAdd(n, 1u) == count) { m = t; dst[0] = m; }",
    "a flag": SEND + RECEIVE,
    "a flag whose receiver comes first": RECEIVE + SEND,
    "a flag for all": SEND + "if (atomicLoad(n, ACQUIRE) != 0) dst[t] = s[0];",
    "a wait": SEND + "if (t >= 32) { while (atomicLoad(n, ACQUIRE) == 0); dst[t] = s[0]; }",
    "fences": "if (t == 1) { s[0] = count; memoryBarrierShared(); atomicExchange(n, 1u); } "
    "if (atomicAdd(n, 0u) == 1) { memoryBarrierShared(); dst[t] = s[0]; }",
    "the last one": LAST,
    "the last one writes": "s[t] = 0; s[t] += t; if (atomicAdd(n, 1u, BOTH) + 1 == 64) m = s[1];",
    "the last subgroup": "if (subgroupElect()) { s[gl_SubgroupID] = t; if (atomicAdd(n, 1u, BOTH) == gl_NumSubgroups - 1) dst[0] = s[count]; }",
    "a wait for all": "s[t] = t; atomicAdd(n, 1u, RELEASE); if (atomicLoad(n, ACQUIRE) >= 64) dst[t] = s[63 - t];",
}  # fmt: skip
RACY = {
    "two counters": "if (src[t] > 5) s[atomicAdd(n, 1u)] = t; else s[atomicAdd(m, 1u)] = 1;",
    "a counter for each bin": "s[atomicAdd(bins[t % 4], 1u)] = t;",
    "another bin": "two[t / 16][atomicAdd(bins[t % 4], 1u)] = t;",
    "two depths": "uint k = atomicAdd(n, 1u); if (k < 4) { two[k][1] = t; two[0][k] = 1; }",
    "nothing is added": "s[atomicAdd(n, 0u)] = t;",
    "a subtraction": "s[atomicAdd(n, 1u)] = t; atomicAdd(n, ~0u);",
    "an atomic reset": "s[atomicAdd(n, 1u)] = t; if (t == 9) atomicExchange(n, 0u);",
    "a reset of the whole struct": "s[atomicAdd(list.size, 1u)] = t; if (t == 9) list = List(0, list.items);",
    "a fourth slot of three": "uint k = atomicAdd(n, 3u); s[k] = t; s[k + 1] = 0; s[k + 2] = 1; s[k + 3] = 2;",
    "a fourth slot that comes third": "uint k = atomicAdd(n, 3u); s[k + 1] = t; s[k + 2] = 0; s[k] = 1; s[k + 3] = 2;",
    "a neighbour's slot": "uint k = atomicAdd(n, 1u); s[k] = t; dst[t] = s[k + 1];",
    "a slot past those taken": "uint k = atomicAdd(n, 3u); s[k] = t; s[k + 3] = 1;",
    "one slot too few for the other": "uint k = t < 9 ? 0 : 1; if (k == 0) s[atomicAdd(n, 1u) + 1] = t; else s[atomicAdd(n, 2u)] = 1;",
    "two scales": "uint k = atomicAdd(n, 1u); s[2 * k] = t; s[k] = 1;",
    "half a ticket": "s[atomicAdd(n, 1u) / 2] = t;",
    "a ticket that wraps": "s[atomicAdd(n, 1u) * 0x80000000u] = t;",
    "a shared ticket": "s[subgroupBroadcastFirst(atomicAdd(n, 1u))] = t;",
    "a reset before the use": "uint k = atomicAdd(n, 1u); barrier(); if (t == 0) n = 0; barrier(); s[k] = t; s[atomicAdd(n, 1u)] = 1;",
    "a reset in a loop before the use": "uint k = atomicAdd(n, 1u);" + BATCH("if (i == 1) { s[k] = t; s[atomicAdd(n, 1u)] = 1; } barrier(); if (t == 0) n = 0; barrier();"),
    "a third instruction": "uint k = atomicAdd(n, 1u); s[k] = t; s[k] += 1; if (t == 0) s[count] = 2; barrier();",
    "the first two": "if (atomicAdd(n, 1u) < 2) m = t;",
    "the first and the second": "uint k = atomicAdd(n, 1u); if (k == 0) m = t; if (k == 1) m = 1;",
    "each its own": "if (atomicAdd(n, 1u) == t) m = t;",
    "one test on the data of two": "uint k = atomicAdd(n, 1u); if (t == 0) { if (k == src[t]) m = 0; } if (t == 1) { if (k == src[t]) m = 1; }",
    "a ticket for each iteration": BATCH("if (atomicAdd(n, 1u) == i * 64) m = t;"),
    "the first or another": "if (src[t] > 0 || atomicAdd(n, 1u) == 0) m = t;",
    "no release": SEND.replace("RELEASE", "RELAXED") + RECEIVE,
    "no acquire": SEND + RECEIVE.replace("ACQUIRE", "RELAXED"),
    "a release of buffers": SEND.replace("RELEASE", "gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsRelease") + RECEIVE,
    "a release to the subgroup": SEND.replace("RELEASE", "gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsRelease") + RECEIVE,
    "a store after the release": "if (t == 1) { atomicStore(n, 1u, RELEASE); s[0] = count; }" + RECEIVE,
    "a store after the fence": "if (t == 1) { memoryBarrierShared(); s[0] = count; atomicStore(n, 1u, RELAXED); }" + RECEIVE,
    "a fence that may not run": "if (t == 1) { s[0] = count; if (mode > 0) memoryBarrierShared(); atomicStore(n, 1u, RELAXED); }" + RECEIVE,
    "a fence ahead of the load": SEND + "memoryBarrierShared();" + RECEIVE.replace("ACQUIRE", "RELAXED"),
    "a sender in a loop": BATCH(SEND) + RECEIVE,
    "another's store": "if (t == 2) s[0] = 1; if (t == 1) atomicStore(n, 1u, RELEASE);" + RECEIVE,
    "two senders of a flag": "if (t < 2) { s[t] = count; atomicStore(n, 1u, RELEASE); }" + RECEIVE,
    "a second writer of the flag": SEND + "if (t == 2) atomicStore(n, src[0], RELAXED);" + RECEIVE,
    "another flag": SEND + "if (t == 2) atomicStore(m, 1u, RELEASE);" + RECEIVE.replace("(n", "(m"),
    "a test that the clear flag passes": SEND + RECEIVE.replace("== 1", "<= 1"),
    "a flag that is still set": SEND + "barrier();" + SEND + RECEIVE,
    "a flag that an update of its own scope has set": "if (t == 0) { n = 1; atomicAdd(n, 1u, gl_ScopeInvocation, 0, 0); } barrier();" + SEND.replace("1u", "2u") + RECEIVE.replace("== 1", "== 2"),
    "a test or another": SEND + "if (t == 40 || atomicLoad(n, ACQUIRE) == 1) dst[t] = s[0];",
    "the last but one": LAST.replace("63", "62"),
    "a counter that starts above 0": "if (t == 0) n = mode & 1u; barrier();" + LAST,
    "some add twice": "if (t == 0) atomicAdd(n, 1u);" + LAST,
    "all add twice": "s[t] = t; for (uint i = 0; i < 2; i++) if (atomicAdd(n, 1u, BOTH) == 63) dst[0] = s[count];",
    "half take part": "s[t] = t; if (t < 32 && atomicAdd(n, 1u, BOTH) == 31) dst[0] = s[count];",
    "a wait for all but one": PROVED["a wait for all"].replace("64", "63"),
}  # fmt: skip


@pytest.fixture
def verdicts(glsl, oracle):
    def of(body, **options):
        kept = "barrier(); total = s[count] + m + two[mode & 3u][t];"
        data = glsl(f"{HEAD}void main() {{ {body} {kept} }}")
        return {
            spvcfg.validate(each, select=["race-shared"], **options).races
            for each in (data, optimised(data))
        }

    return of


@pytest.mark.parametrize("name", PROVED)
def test_proved(name, verdicts):
    assert verdicts(CLEAR + PROVED[name]) == {"proved"}


@pytest.mark.parametrize("name", RACY)
def test_a_race_is_not_proved_away(name, verdicts):
    assert verdicts(CLEAR + RACY[name], subgroup_sizes=32) <= {"assumed", "undecided", "found"}


@pytest.mark.parametrize(
    ("start", "is_proved"),
    [
        ("if (t < count) two[0][t] = 1; if (t == 0) n = 0; barrier();", True),
        ("if (mode == 7) return; if (t == 0) atomicStore(n, 0u, RELAXED); barrier();", True),
        ("", False),
        ("if (t == 0) atomicOr(n, 0u, gl_ScopeInvocation, 0, 0); barrier();", False),
        ("if (t == count) n = 0; barrier();", False),
        ("if (mode == 1) { if (t == 0) n = 0; } barrier();", False),
        ("if (t == 0) atomicStore(n, 0u, RELAXED);", False),
        ("if (t == 0) atomicStore(n, 0u, RELAXED); if (mode == 1) barrier();", False),
    ],
)
def test_a_flag_must_surely_start_clear(start, is_proved, verdicts):
    assert {each == "proved" for each in verdicts(start + SEND + RECEIVE)} == {is_proved}


@pytest.mark.parametrize(
    "body",
    [
        "if (t == 1) atomicStore(n, 7u, SCOPE, 0, 0); barrier(); dst[t] = n;",
        "if (t == 1) n = 7; barrier(); dst[t] = atomicLoad(n, SCOPE, 0, 0);",
    ],
)
@pytest.mark.parametrize("scope", ["Invocation", "Subgroup", "Workgroup"])
def test_under_the_vulkan_model_an_atomic_is_seen_only_within_its_scope(body, scope, glsl):
    head = f"#pragma use_vulkan_memory_model\n#define SCOPE gl_Scope{scope}\nshared uint n;"
    report = spvcfg.validate(glsl(f"{head} void main() {{ {body} }}"))
    assert report.races == ("proved" if scope == "Workgroup" else "undecided")
