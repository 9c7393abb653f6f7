"""Random barriers behind tests on ids, inputs and constants of both signs, in loops or not.

The text of a case is both GLSL and C++, given the macros of each. Most tests are near misses of a
uniform one: two sides that share a term, or a bound that is almost a multiple of the size.
"""

from typing import NamedTuple

SIZES = (64, 1), (64, 1), (96, 1), (32, 2), (8, 8), (16, 3), (128, 1)
UNIFORM = {"uint": ["n", "m", "K", "wx"], "int": ["s", "R"]}
VARYING = ["t", "t", "g", "g", "x", "y", "gy"]
ODD_CONSTANTS = [0, 1, 2, 3, 7, 255, 1000, 1 << 24, 1 << 28]
ODD_CONSTANTS += [2**31 - 64, 2**31 - 1, 2**31, -1, -8, -64, -65]
OPERATIONS = "ADD ADD ADD SUB SUB MUL MUL DIV MOD SHL SHR AND OR XOR min max".split()
RELATIONS = "< < <= > >= >= == !=".split()
GLSL = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = {}, local_size_y = {}) in;
layout(push_constant) uniform P {{ uint n, m, which; int s; }};
layout(constant_id = 0) const uint K = 64; layout(constant_id = 1) const int R = -2;
layout(binding = 0) buffer B {{ uint data[]; }};
#define ADD(a, b) ((a) + (b))
#define SUB(a, b) ((a) - (b))
#define MUL(a, b) ((a) * (b))
#define DIV(a, b) ((a) / (b))
#define MOD(a, b) ((a) % (b))
#define SHL(a, b) ((a) << (b))
#define SHR(a, b) ((a) >> (b))
#define AND(a, b) ((a) & (b))
#define OR(a, b) ((a) | (b))
#define XOR(a, b) ((a) ^ (b))
#define OUTER
#define INNER
void main() {{ uint t = gl_LocalInvocationIndex,
    x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y,
    g = gl_GlobalInvocationID.x, gy = gl_GlobalInvocationID.y, wx = gl_WorkGroupID.x, d = data[t];
#line 1
"""


class Case(NamedTuple):
    text: str  # one line, with one barrier
    has_loop: bool


class Writer:
    def __init__(self, random, size):
        self.random, self.size, self.names = random, size, []

    def constant(self, kind):
        near = self.random.choice((self.size[0], self.size[0] * self.size[1]))
        usual = near, near, near, 2 * near, near // 2, near - 1, near + 1, 3 * near, 4
        value = self.random.choice(usual if self.random.random() < 0.65 else ODD_CONSTANTS)
        return f"{kind}({value % 2**32}u)"

    def leaf(self, kind, varies):
        choose, chance = self.random.choice, self.random.random()
        if self.names and chance < 0.35:
            return f"{kind}({choose(self.names)})"
        if varies:
            return f"{kind}({choose(VARYING) if chance < 0.97 else 'd'})"
        if self.random.random() < 0.5:
            return self.constant(kind)
        return f"{kind}({choose(UNIFORM[kind if chance < 0.85 else choose(list(UNIFORM))])})"

    def value(self, kind, depth, varies):
        choose, chance = self.random.choice, self.random.random()
        if not depth or chance < 0.25:
            return self.leaf(kind, varies)
        if chance < 0.33:
            other = choose(["int", "uint", "uint8_t", "int8_t", "uint16_t", "int64_t"])
            inner = self.value(choose(list(UNIFORM)), depth - 1, varies)
            return f"{kind}({other}({inner}))"
        if chance < 0.37:
            a, b = (self.value(kind, depth - 1, each) for each in (varies, False))
            return f"({self.test(0)} ? {a} : {b})"
        if chance < 0.4:
            return f"{choose('-~')}({self.value(kind, depth - 1, varies)})"
        name, left = choose(OPERATIONS), self.value(kind, depth - 1, varies)
        if name in ("SHL", "SHR"):
            return f"{name}({left}, {choose((1, 3, 5, 6, 6, 7, 26, 31))}u)"
        is_scaled = name in ("MUL", "DIV", "MOD", "AND") and self.random.random() < 0.8
        right = (
            self.constant(kind)
            if is_scaled
            else self.value(kind, depth - 1, varies and chance > 0.85)
        )
        return f"{name}({', '.join((left, right)[:: choose((1, 1, 1, -1))])})"

    def bound(self, kind):
        if self.random.random() < 0.5:
            return self.value(kind, 2, False)
        return f"MUL({self.value(kind, 1, False)}, {self.constant(kind)})"

    def test(self, depth):
        chance, kind = self.random.random(), self.random.choice(("uint", "uint", "int"))
        if depth and chance < 0.12:
            joint = self.random.choice(("&&", "||"))
            return f"({self.test(depth - 1)} {joint} {self.test(depth - 1)})"
        left, right = (
            self.value(kind, depth + 1, True),
            self.bound(kind) if depth else self.leaf(kind, False),
        )
        if chance > 0.75:
            left, right = (f"ADD({left}, {self.bound(kind)})", f"ADD({right}, {left})")
        return f"({left} {self.random.choice(RELATIONS)} {right})"

    def loop(self, mark, body):
        choose, kind, i = (
            self.random.choice,
            self.random.choice(("uint", "uint", "int")),
            f"i{len(self.names)}",
        )
        own = self.value(kind, choose((0, 0, 1)), self.random.random() < 0.7)
        start = choose((own, f"ADD({own}, {self.bound(kind)})"))
        end = choose((self.bound(kind), self.bound(kind), f"ADD({self.bound(kind)}, {own})"))
        step = choose((self.constant(kind), self.constant(kind), f"{kind}(1)", self.bound(kind)))
        update = choose(
            (f"ADD({i}, {step})", f"ADD({step}, {i})", f"SUB({i}, {step})", f"SHR({i}, 1u)")
        )
        self.names.append(i)
        test, inside = f"{i} {choose(['<', '<', *RELATIONS])} {end}", body()
        self.names.pop()
        return choose(
            (
                f"for ({kind} {i} = {start}; {test}; {i} = {update}) {{ {mark} {inside} }}",
                f"{{ {kind} {i} = {start}; "
                f"do {{ {mark} {inside} {i} = {update}; }} while ({test}); }}",
            )
        )

    def variable(self):
        """One that a branch or a loop writes."""
        kind, name = self.random.choice(list(UNIFORM)), f"v{len(self.names)}"

        def value():
            return self.value(kind, 1, self.random.random() < 0.4)

        text = f"{kind} {name} = {value()}; "
        self.names.append(name)
        if self.random.random() < 0.3:
            return text + self.loop("INNER", lambda: f"{name} = {value()};")
        return text + f"if {self.test(1)} {name} = {value()};"

    def statement(self, depth, is_in_loop=False):
        chance, count = self.random.random(), len(self.names)
        if not depth:
            return "barrier();"
        if chance < 0.12:
            text = f"{{ {self.variable()} {self.statement(depth, is_in_loop)} }}"
            del self.names[count:]
            return text
        if chance < 0.35:
            mark = "INNER" if is_in_loop else "OUTER"
            return self.loop(mark, lambda: self.statement(depth - 1, True))
        inner = self.statement(depth - 1, is_in_loop)
        return (
            f"if {self.test(1)} {{ {inner} }}"
            if chance < 0.7
            else f"if {self.test(1)} {{}} else {{ {inner} }}"
        )


def shader(random, count):
    """Its workgroup size, its cases, and its GLSL, in which case i is on line i + 1."""
    size = random.choice(SIZES)
    texts = [Writer(random, size).statement(random.choice((1, 1, 1, 2, 3))) for _ in range(count)]
    cases = [Case(text, "OUTER" in text or "INNER" in text) for text in texts]
    # Each runs alone, since the code behind an endless loop would be dead.
    lines = (f"if (which == {number}u) {{ {text} }}\n" for number, text in enumerate(texts))
    return size, cases, GLSL.format(*size) + "".join(lines) + "}\n"
