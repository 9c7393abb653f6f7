"""Random kernels with shared arrays, loops, early exits and barriers, as GLSL and as OpenCL C.

A kernel is a tree of tuples. Each statement has one line, with the same number in both languages.
Every index is in bounds and every barrier uniform, so a race is the only fault that can occur. What
is read from shared memory never steers, so the races do not depend on the schedule. Only loads and
atomics take their index from data.
"""

from typing import NamedTuple

INPUTS, DATA_WORDS, WORDS = 3, 256, 128
SIZES = [(8, 1), (16, 1), (32, 1), (24, 1), (4, 4), (8, 4), (64, 1)]
ARRAYS = "ab"


class Kernel(NamedTuple):
    size: tuple
    helper: list
    body: list

    @property
    def invocations(self):
        return self.size[0] * self.size[1]


class Writer:
    """Expressions are text that C, GLSL and Python all read alike, once the `u`s are gone."""

    def __init__(self, random):
        self.random, self.size = random, random.choice(SIZES)
        self.count, self.loops = self.size[0] * self.size[1], 0
        self.care = random.choice((0.9, 0.7, 0.5, 0.2))  # how likely a needed barrier is

    def input(self):
        return f"p{self.random.randrange(INPUTS)}"

    def constant(self, limit):
        return f"{self.random.randrange(limit)}u"

    def datum(self):
        return f"src[(t + {self.constant(64)}) % {DATA_WORDS}u]"

    def own_index(self, counters):
        """Different for each invocation."""
        n, choose = self.count, self.random.choice
        shift = choose([self.constant(n), self.input(), *counters])
        plain = choose(
            ["t", "t", f"({n - 1}u - t)", f"(t + {shift}) % {n}u", f"(x * {self.size[1]}u + y)"]
        )
        half = choose(["", "", "", f" + {n}u", *(f" + ({i} & 1u) * {n}u" for i in counters)])
        return plain + half

    def any_index(self, counters):
        n = self.count
        others = [
            self.constant(n),
            f"(t ^ 1u) % {n}u",
            "(t >> 1u)",
            "x",
            f"{self.input()} % {n}u",
            f"{self.datum()} % {n}u",
        ]
        return self.random.choice(
            [self.own_index(counters), *others, *(f"{i} % {n}u" for i in counters)]
        )

    def uniform_test(self, counters):
        left = self.random.choice([self.input(), self.input(), *counters])
        right = self.random.choice([self.constant(6), self.constant(40), self.input()])
        return self.random.choice(
            [f"{left} == {right}", f"{left} < {right}", f"{left} > {right}", f"({left} & 2u) != 0u"]
        )

    def varying_test(self):
        limit = self.random.choice([self.constant(self.count), self.input()])
        return self.random.choice(
            [
                f"t < {limit}",
                f"t > {limit}",
                f"t == {limit}",
                "(t & 1u) == 0u",
                "x < y",
                f"{self.datum()} % 16u < 9u",
            ]
        )

    def access(self, counters):
        array, kind = self.random.choice(["a", *ARRAYS]), self.random.random()
        if kind < 0.45:
            return "load", array, self.any_index(counters)
        if kind < 0.55:
            return "atomic", array, self.any_index(counters)
        if kind < 0.65:
            return (
                "if",
                f"t == {self.constant(self.count)}",
                [("store", array, self.constant(self.count))],
                [],
            )
        return "store", array, self.own_index(counters)

    def loop(self, bound, body):
        self.loops += 1
        counter = f"i{self.loops}"
        return "for", counter, bound, body(counter)

    def divergent(self, counters, in_loop=False):
        """A statement with one access, and no barrier."""
        kind = self.random.random()
        if kind < 0.6:
            return [self.access(counters)]
        if kind < 0.85 or in_loop:
            return [("if", self.varying_test(), self.divergent(counters, in_loop), [])]

        def body(counter):
            exits = [
                ("if", self.varying_test(), [(self.random.choice(("break", "continue")),)], [])
            ]
            return [
                *exits * self.random.randrange(2),
                ("load", self.random.choice(ARRAYS), self.any_index([counter])),
            ]

        return [self.loop(self.random.choice(["t % 3u", "4u", f"{self.input()} % 5u"]), body)]

    def barrier(self, counters):
        if self.random.random() < self.care:
            return [("barrier",)]
        return [("if", self.uniform_test(counters), [("barrier",)], [])] * self.random.randrange(2)

    def block(self, counters, depth, may_call=True):
        statements = []
        for _ in range(self.random.randint(1, 3)):
            kind = self.random.random() if depth else 0
            if kind < 0.55:
                statements += self.divergent(counters) + self.barrier(counters)
            elif kind < 0.7:
                arms = (self.block(counters, depth - 1, may_call) for _ in range(2))
                statements.append(("if", self.uniform_test(counters), *arms))
            elif kind < 0.88:
                bound = self.random.choice(
                    ["2u", "3u", f"{self.input()} % 4u", f"({self.input()} % 64u + 15u) >> 4u"]
                )
                statements.append(
                    self.loop(bound, lambda i: self.block([*counters, i], depth - 1, may_call))
                )
            elif kind < 0.94 or not may_call:
                exits = ["return", *["break", "continue"] * bool(counters)]
                statements.append(
                    ("if", self.uniform_test(counters), [(self.random.choice(exits),)], [])
                )
            else:
                statements.append(("call",))
        return statements

    def kernel(self):
        fill = [("fill", array) for array in ARRAYS]
        last = [
            ("if", self.varying_test(), [("return",)], []),
            *self.divergent([]),
        ] * self.random.randrange(2)
        helper = self.block([], 1, may_call=False)
        return Kernel(self.size, helper, [*fill, ("barrier",), *self.block([], 2), *last])


def kernel(random):
    return Writer(random).kernel()


def numbered(statements, lines):
    """The same tree, with each statement as (line, ...). Their text is added to `lines`."""
    result = []
    for kind, *parts in statements:
        lines.append((kind, *parts))
        line = len(lines)
        if kind == "if":
            then = numbered(parts[1], lines)
            lines.append(("else",))
            parts = parts[0], then, numbered(parts[2], lines)
        elif kind == "for":
            parts = *parts[:2], numbered(parts[2], lines)
        lines += [("end",)] * (kind in ("if", "for"))
        result.append((line, kind, *parts))
    return result


def laid_out(kernel):
    """The lines, and the helper and the body with their line numbers."""
    lines = [("helper",)]
    helper = numbered(kernel.helper, lines)
    lines += [("end",), ("main",)]
    body = numbered(kernel.body, lines)
    return [*lines, ("end",)], helper, body


def _text(kernel, forms):
    count = kernel.invocations
    forms = {
        "load": "ACC = ACC * 3u + {0}[{1}];",
        "store": "{0}[{1}] = (ACC + t) * 2654435761u + LINEu;",
        "fill": f"for (uint k = t; k < {WORDS}u; k += {count}u) {{0}}[k] = k;",
        "if": "if ({0}) {{",
        "else": "}} else {{",
        "for": "for (uint {0} = 0u; {0} < ({1}); {0}++) {{",
        "end": "}}",
        **{word: f"{word};" for word in ("break", "continue", "return")},
        **forms,
    }
    lines = enumerate(laid_out(kernel)[0], 1)
    return "".join(
        forms[kind].format(*parts).replace("LINE", str(n)) + "\n" for n, (kind, *parts) in lines
    )


def glsl(kernel):
    names = ", ".join(f"p{number}" for number in range(INPUTS))
    ids = (
        "uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y, t = gl_LocalInvocationIndex;"
    )
    forms = {
        "helper": f"void helper(inout uint acc) {{{{ {ids}",
        "main": f"void main() {{{{ {ids} uint acc = 1u;",
        "call": "helper(acc);",
        "barrier": "barrier();",
        "atomic": "atomicAdd({0}[{1}], 1u);",
    }
    return (
        "#version 450\n"
        f"layout(local_size_x = {kernel.size[0]}, local_size_y = {kernel.size[1]}) in;\n"
        f"layout(push_constant) uniform P {{ uint {names}; }} inputs;\n"
        "layout(binding = 0) readonly buffer B { uint src[]; } data;\n#define src data.src\n"
        + "".join(f"#define p{number} inputs.p{number}\n" for number in range(INPUTS))
        + f"shared uint a[{WORDS}], b[{WORDS}];\n#line 1\n"
        + _text(kernel, forms).replace("ACC", "acc")
    )


def opencl(kernel, name):
    inputs = ", ".join(f"p{number}" for number in range(INPUTS))
    parameters = "global const uint *src, " + inputs.replace("p", "uint p")
    ids = f"uint x = get_local_id(0), y = get_local_id(1), t = y * {kernel.size[0]}u + x;"
    forms = {
        "helper": f"void helper_{name}({parameters}, local uint *a, local uint *b, uint *acc)"
        f" {{{{ {ids}",
        "main": f"kernel void {name}({parameters}) {{{{ {ids} local uint a[{WORDS}], b[{WORDS}];"
        " uint own = 1u, *acc = &own;",
        "call": f"helper_{name}(src, {inputs}, a, b, acc);",
        "barrier": "barrier(CLK_LOCAL_MEM_FENCE);",
        "atomic": "atomic_add(&{0}[{1}], 1u);",
    }
    return "#line 1\n" + _text(kernel, forms).replace("ACC", "(*acc)")
