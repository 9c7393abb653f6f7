"""Random compute shaders whose races depend on inputs, data, tickets, iterations and fences.

A program is a list of statements, each a tuple that starts with its kind. Its expressions are GLSL
and Python at once, so that devtools/oracles/outcomes.py can run them as they are.
"""

from random import Random
from typing import NamedTuple

SIZE, SUBGROUP, WORDS = 8, 4, 16
WORKGROUP, OF_SUBGROUP, OF_INVOCATION, OF_DATA = range(4)  # among whom control flow is uniform

_OWN = ("t", "t", "t", "t + 8", "2 * t", "7 - t")
_OTHERS = ("t ^ 1", "t ^ 2", "t ^ 4", "(t + 1) % 8", "7 - t", "t >> 1", "0", "5", "(t + 3) % 16")
_TESTS = {
    WORKGROUP: (
        *("mode == 1", "mode != 2", "(mode & 1) == 0", "count > 2", "limit > 0.5"),
        *("note == 3", "mode * 3 + 1 == 7"),
    ),
    OF_SUBGROUP: ("subgroup == 0", "t >= 4", "subgroup == (mode & 1)"),
    OF_INVOCATION: ("t == 0", "t < 3", "(t & 1) == 0", "t == 5", "t < count", "t + shift < 6"),
    OF_DATA: (
        *("data[t] > 5", "data[t] == 77", "data[t] == mode", "real[t] < limit"),
        *("length(vec2(real[t], real[t + 8])) < limit", "(data[t] & 3) == 1", "t == shift"),
    ),
}
_HEAD = f"""#version 460
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = {SIZE}) in;
layout(push_constant) uniform P {{ uint mode, count, shift; float limit; }} inputs;
layout(binding = 0) readonly buffer D {{ uint words[]; }} given;
layout(binding = 1) readonly buffer R {{ float words[]; }} floats;
layout(binding = 2) writeonly buffer O {{ uint sums[]; }};
shared uint a[{WORDS}], b[{WORDS}], tickets[8], flags[8], shared_note;
#define data given.words
#define real floats.words
void main() {{
uint t = gl_LocalInvocationIndex, subgroup = gl_SubgroupID, sum = 0, side = 0;
uint mode = inputs.mode, count = inputs.count, shift = inputs.shift; float limit = inputs.limit;
a[t] = a[t + 8] = b[t] = b[t + 8] = tickets[t] = flags[t] = 0;
if (t == 0) shared_note = mode;
barrier();
uint note = shared_note;"""


class Place(NamedTuple):
    uniformity: int = WORKGROUP
    counters: tuple[str, ...] = ()
    depth: int = 0


class _Writer:
    def __init__(self, random):
        self.random, self.names = random, 0
        self.care = random.choice((0.6, 0.85, 0.95, 1))  # the chance that a barrier is there

    def name(self):
        self.names += 1
        return self.names

    def chance(self, share):
        return self.random.random() < share

    def index(self, place, is_own):
        choices = list(_OWN if is_own else _OTHERS)
        choices += ["(t + shift) % 8", "data[t] % 16", "shift % 16"] if self.chance(0.15) else []
        for i in place.counters if self.chance(0.3) else ():
            choices += [f"({i} + t) % 8", f"({i} & 1) * 8 + t"]
        return self.random.choice(choices)

    def test(self, place):
        uniformity = self.random.choice((0, 0, 1, 2, 2, 3, 3))
        tests = list(_TESTS[uniformity])
        for i in place.counters if uniformity == WORKGROUP else ():
            tests += [f"{i} != 0", f"({i} & 1) == 0", f"{i} == 2", f"{i} + 1 < count"]
        return self.random.choice(tests), max(uniformity, place.uniformity)

    def barrier(self, place):
        if place.uniformity > OF_SUBGROUP or not self.chance(self.care):
            return []
        if place.uniformity == OF_SUBGROUP or self.chance(0.06):
            return [("subgroup barrier",)]
        if self.chance(0.12):
            parts = [("release",), ("bare barrier",), ("acquire",)]
            return [each for each in parts if self.chance(self.care)]
        if self.chance(0.08):
            return [("if", self.random.choice(_TESTS[WORKGROUP]), [("barrier",)], [])]
        return [("barrier",)]

    def store(self, array, index):
        return ("store", array, index, f"{self.name()}" + " + t" * self.chance(0.9))

    def guarded(self, place, statements):
        return [("if", self.test(place)[0], statements, [])] if self.chance(0.3) else statements

    def exchange(self, place):
        array = self.random.choice("ab")
        writes = [self.store(array, self.index(place, self.chance(0.95)))]
        reads = [("load", array, self.index(place, self.chance(0.2)))]
        return [
            *self.guarded(place, writes),
            *self.barrier(place),
            *self.guarded(place, reads),
            *self.barrier(place),
        ]

    def double_buffer(self, place):
        array, i = self.random.choice("ab"), f"i{self.name()}"
        side = self.random.choice(("side", f"({i} & 1)", f"(({i} + mode) & 1)"))
        body = [self.store(array, f"{side} * 8 + t"), *self.barrier(place)]
        body += [("load", array, f"{side} * 8 + 7 - t")] + [("flip",)] * self.chance(self.care)
        return [("for", i, self.random.choice(("count", "4")), body), *self.barrier(place)]

    def tickets(self, place):
        array, counter = self.random.choice("ab"), self.name() % self.random.choice((2, 8))
        ticket = f"k{self.name()}"
        index = self.random.choice(("{}", "{}", "{} + 1", "2 * {}", "{} % 16", "{} >> 1"))
        use = ("if", f"{ticket} < 8", [self.store(array, index.format(ticket))], [])
        if self.chance(0.4):
            test = self.random.choice(("== 0", "== 7", "== mode", "== t", "< 2"))
            use = ("if", f"{ticket} {test}", [self.store(array, "3")], [])
        reset = [("if", "t == 3", [("reset", counter)], [])]
        between = [*self.barrier(place), *reset * self.chance(0.5), *self.barrier(place)]
        body = [("ticket", ticket, counter, False, False), *between * self.chance(0.15), use]
        if use[1].endswith("< 8") and self.chance(0.3):
            second = f"k{self.name()}"
            again = self.store(array, (index if self.chance(self.care) else "{}").format(second))
            drawn = ("ticket", second, counter, False, False)
            body.append(("if", "t == 5", [drawn, ("if", f"{second} < 8", [again], [])], []))
        body = body if len(body) > 2 else self.guarded(place, body)
        reads = [("load", array, self.index(place, False)), *reset * self.chance(0.3)]
        return [*body, *self.barrier(place), *reads, *self.barrier(place)]

    def last_one(self, place):
        array, ticket = self.random.choice("ab"), f"k{self.name()}"
        releases, acquires = self.chance(self.care), self.chance(self.care)
        last = 7 if self.chance(self.care) else 6
        reads = [("acquire",)] * (not acquires and self.chance(0.5)) + [("load", array, "5")]
        body = [self.store(array, "t"), *[("release",)] * (not releases and self.chance(0.5))]
        body += [("ticket", ticket, self.name() % 8, releases, acquires)]
        body += [("if", f"{ticket} == {last}", reads, [])]
        return [*self.guarded(place, body), *self.barrier(place)]

    def histogram(self, place):
        array = self.random.choice("ab")
        add = ("add", array, self.random.choice(("data[t] % 16", "t >> 1", "0")))
        return [add, *self.barrier(place), ("load", array, "t"), *self.barrier(place)]

    def message(self, place):
        array, flag = self.random.choice("ab"), self.name() % 8
        sends = [self.store(array, "2"), ("send", flag, self.chance(self.care))]
        receives = [("receive", flag, self.chance(self.care), [("load", array, "2")])]
        return [("if", "t == 1", sends, []), ("if", "t == 6", receives, []), *self.barrier(place)]

    def late_iteration(self, place):
        array, i = self.random.choice("ab"), f"i{self.name()}"
        late = self.random.choice((40, 70, 130))
        wait = ("if", f"{i} != {late if not self.chance(self.care) else 1000}", [("barrier",)], [])
        body = [self.store(array, "t"), wait, ("load", array, "7 - t"), ("barrier",)]
        return [("for", i, self.random.choice(("count % 256", "150")), body)]

    def loop(self, place):
        i = f"i{self.name()}"
        inner = place._replace(counters=(*place.counters, i), depth=place.depth + 1)
        return [
            ("for", i, self.random.choice(("count % 256", "count % 256", "3")), self.body(inner))
        ]

    def branch(self, place):
        test, uniformity = self.test(place)
        inner = place._replace(uniformity=uniformity, depth=place.depth + 1)
        arms = self.body(inner), self.body(inner) if self.chance(0.4) else []
        return [("if", test, *arms), *self.barrier(place)]

    def body(self, place):
        weights = {self.exchange: 10, self.histogram: 1, self.tickets: 1.5}
        if place.depth < 2:
            weights |= {self.loop: 3 * (not place.counters), self.branch: 3}
        if not place.depth:
            weights |= {self.double_buffer: 2, self.message: 0.5, self.late_iteration: 0.5}
            weights |= {self.last_one: 0.5}
        count = self.random.randint(1, 2 if place.depth else 3)
        parts = self.random.choices(list(weights), list(weights.values()), k=count)
        return [statement for part in parts for statement in part(place)]


def program(random: Random):
    return _Writer(random).body(Place())


def _atomic(is_ordered, order):
    semantics = f"gl_StorageSemanticsShared, gl_Semantics{order}" if is_ordered else "0, 0"
    return f"gl_ScopeWorkgroup, {semantics}"


def _lines(statements):
    for kind, *parts in statements:
        if kind == "if":
            yield from (
                f"if ({parts[0]}) {{",
                *_lines(parts[1]),
                "} else {",
                *_lines(parts[2]),
                "}",
            )
        elif kind == "for":
            i, end, body = parts
            yield from (f"for (uint {i} = 0; {i} < {end}; {i}++) {{", *_lines(body), "}")
        elif kind == "receive":
            yield f"if (atomicLoad(flags[{parts[0]}], {_atomic(parts[1], 'Acquire')}) == 1) {{"
            yield from (*_lines(parts[2]), "}")
        elif kind == "ticket":
            order = "Acquire" * parts[3] + "Release" * parts[2]
            yield f"uint {parts[0]} = atomicAdd(tickets[{parts[1]}], 1u, {_atomic(order, order)});"
        elif kind == "send":
            yield f"atomicStore(flags[{parts[0]}], 1u, {_atomic(parts[1], 'Release')});"
        else:
            yield {
                "store": "{}[{}] = {};",
                "load": "sum += {}[{}];",
                "add": "atomicAdd({}[{}], 1);",
                "reset": "atomicExchange(tickets[{}], 0);",
                "flip": "side ^= 1;",
                "barrier": "barrier();",
                "subgroup barrier": "subgroupBarrier();",
                "bare barrier": "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, 0, 0);",
                "release": f"memoryBarrier({_atomic(True, 'Release')});",
                "acquire": f"memoryBarrier({_atomic(True, 'Acquire')});",
            }[kind].format(*parts)


def glsl(statements):
    return "\n".join([_HEAD, *_lines(statements), "sums[t] = sum;", "}"])
