"""Random programs in which variables may be read unwritten, and loops may not end.

A program is a tree of tuples, with one line for each statement. Its three inputs each have four
values, so all its runs can be made. Tests repeat and complement each other on purpose.
"""

INPUTS, VALUES = ("p0", "p1", "p2"), range(4)
SCALARS, COMPONENTS = ("a", "b", "c"), ("v.x", "v.y")
HEAD = """#version 450
layout(push_constant) uniform P { uint p0, p1, p2; };
layout(binding = 0) buffer B { uint results[]; };
uint g;
#line 1
"""


class Writer:
    def __init__(self, random):
        self.random, self.counters = random, 0

    def test(self):
        choose = self.random.choice
        left, right = choose(INPUTS), choose([*INPUTS, "1u", "2u", "1u", "2u"])
        return f"{left} {choose(['<', '>=', '==', '!='])} {right if right != left else '1u'}"

    def operands(self, places):
        return [
            self.random.choice([*places, *INPUTS, "7u"]) for _ in range(self.random.randint(1, 2))
        ]

    def loop(self, places, depth, kind):
        self.counters += 1
        i, bound = f"i{self.counters}", self.random.choice([*INPUTS, "2u"])
        forms = [("0u", f"{i} < {bound}", "1u")] * 30
        forms += [
            ("1u", f"{i} >= 0u", "4294967295u"),
            ("0u", f"{i} < {bound}", "0u"),
            ("0u", f"{i} != 5u", "2u"),
        ]
        forms += [
            ("0u", f"{i} != 6u", "2u"),
            ("4294967294u", f"{i} != 0u", "1u"),
            ("4294967294u", f"{i} > 0u", "1u"),
        ]
        body = self.block(places, depth - 1, kind)
        body += [("if", self.test(), [("break",)], [])] * (self.random.random() < 0.2)
        return "for", i, *self.random.choice(forms), body

    def statement(self, places, depth, kind):
        choose, chance = self.random.choice, self.random.random()
        if chance < 0.25 and depth:
            other = self.block(places, depth - 1, kind) if self.random.random() < 0.5 else []
            return "if", self.test(), self.block(places, depth - 1, kind), other
        if chance < 0.33 and depth:
            return self.loop(places, depth, kind)
        if chance < 0.43 and kind == "main":
            return choose([("fill", choose(SCALARS)), ("call", choose(places))])
        if chance < 0.5 and kind == "get":
            return "if", self.test(), [("return", self.operands(places))], []
        if chance < 0.58 and kind == "main":
            return "emit", self.operands(places)
        return "set", choose(places), self.operands(places if self.random.random() < 0.3 else [])

    def block(self, places, depth, kind):
        return [self.statement(places, depth, kind) for _ in range(self.random.randint(1, 3))]

    def program(self):
        places = [*SCALARS, *COMPONENTS, "g"]
        start = [("set", each, ["1u"]) for each in places if self.random.random() < 0.7]
        ending = [("return", ["2u"])] * (self.random.random() < 0.8)
        return {
            "void fill(out uint o) {": self.block(["o"], 1, "fill"),
            "uint get() {": [
                *self.block(["g"], 1, "get"),
                ("if", self.test(), [("return", ["3u"])], []),
                *ending,
            ],
            "void main() { uint a, b, c; uvec2 v;": [
                *start,
                *self.block(places, 2, "main"),
                ("emit", self.operands(places)),
            ],
        }


def _lay_out(statements, lines):
    """Adds their text, and returns them as (line, ...)."""
    forms = {
        "set": lambda place, operands: f"{place} = {' + '.join(operands)};",
        "emit": lambda operands: f"results[0] = {' + '.join(operands)};",
        "return": lambda operands: f"return {' + '.join(operands)};",
        "fill": lambda place: f"fill({place});",
        "call": lambda place: f"{place} = get();",
        "break": lambda: "break;",
        "if": lambda test, *_: f"if ({test}) {{",
        "for": lambda i, start, test, step, _: (
            f"for (uint {i} = {start}; {test}; {i} += {step}) {{"
        ),
    }
    result = []
    for kind, *parts in statements:
        lines.append(forms[kind](*parts))
        line = len(lines)
        if kind == "if":
            parts[1] = _lay_out(parts[1], lines)
            lines.append("} else {")
        if kind in ("if", "for"):
            parts[-1] = _lay_out(parts[-1], lines)
            lines.append("}")
        result.append((line, kind, *parts))
    return result


def program(random):
    """Its GLSL; and the bodies of fill, get and main, with their lines."""
    lines, bodies = [], []
    for opening, body in Writer(random).program().items():
        lines.append(opening)
        bodies.append(_lay_out(body, lines))
        lines.append("}")
    return HEAD + "\n".join(lines) + "\n", bodies
