"""Random kernels that index a buffer, a shared array and a private one, as GLSL and as OpenCL C.

An index is mostly right, and else slightly wrong, in the ways that people get it wrong. Each
statement has one line, with the same number in both languages. Barriers are uniform, and what is
read from the three arrays never steers.
"""

from typing import NamedTuple

INPUTS, DATA_WORDS, PRIVATE_WORDS = 3, 256, 8
SIZES = [(8, 1), (16, 1), (32, 1), (24, 1), (4, 4), (8, 4), (64, 1)]


class Kernel(NamedTuple):
    size: tuple
    lines: list


class Writer:
    """`t` is the local index, `w` the workgroup's id, and `g` the global index."""

    def __init__(self, random):
        self.random, self.size = random, random.choice(SIZES)
        self.count, self.lines = self.size[0] * self.size[1], []
        self.care = random.choice((1, 0.95, 0.9, 0.7))
        self.layout = random.choice(["g", "g + p0", "w * p0 + t", "w * {n}u + ({n}u - 1u - t)"])

    def pick(self, right, wrong):
        choices = right if self.random.random() < self.care else wrong
        return self.random.choice(choices).format(n=self.count)

    def constant(self, limit):
        return f"{self.random.randrange(limit)}u"

    def datum(self):
        return f"src[(t + {self.constant(64)}) % {DATA_WORDS}u]"

    def buffer_index(self):
        own = self.layout
        beside = [f"{own} + 1u", f"({own}) ^ 1u", f"({own}) / 2u", f"{own} + {{n}}u"]
        return self.pick(
            [own], [*beside, "t", "w * {n}u + x", "w", "0u", f"{self.datum()} % {{n}}u"]
        )

    def shared_index(self, counters):
        right = ["t", "{n}u - 1u - t", "t / 2u", "(t + 1u) % {n}u", f"{self.datum()} % {{n}}u"]
        wrong = ["t + 1u", "t - 1u", "2u * t", "{n}u - t", "g", "t + p1 % 2u", "{n}u + p2 % 4u"]
        return self.pick(right, [*wrong, *(f"t + {i}" for i in counters)])

    def private_index(self, counters):
        right = [
            "t % 8u",
            "p1 & 7u",
            self.constant(PRIVATE_WORDS),
            *(f"{i} % 8u" for i in counters),
        ]
        wrong = [
            "t % 9u",
            "t",
            "p1 & 15u",
            *(f"{i} * 3u" for i in counters),
            *(f"{i} + 6u" for i in counters),
        ]
        return self.pick(right, wrong)

    def test(self):
        limit = self.random.choice([self.constant(self.count), "p1"])
        varying = [
            f"t < {limit}",
            f"t == {limit}",
            "g < p2",
            "(t & 1u) == 0u",
            f"{self.datum()} % 16u < 9u",
        ]
        return self.random.choice(varying)

    def uniform_test(self):
        return self.random.choice(
            [f"p1 == {self.constant(4)}", "p2 > 2u", "w == 0u", "w == 1u", "p1 < p2"]
        )

    def access(self, counters):
        array, index = self.random.choice(
            [("dst", self.buffer_index)] * 2
            + [
                ("tile", lambda: self.shared_index(counters)),
                ("own", lambda: self.private_index(counters)),
            ]
        )
        kinds = ["load", "store", *["atomic"] * (array == "dst" and self.random.random() < 0.3)]
        self.lines.append((self.random.choice(kinds), array, index()))

    def block(self, counters, depth, is_uniform):
        for _ in range(self.random.randint(1, 3)):
            kind = self.random.random() if depth else 0
            if kind < 0.6:
                self.access(counters)
                if is_uniform and self.random.random() < 0.5:
                    self.lines.append((self.random.choice(("barrier", "full barrier")),))
                continue
            if kind < 0.85:
                stays_uniform = self.random.random() < 0.5
                self.lines.append(("if", self.uniform_test() if stays_uniform else self.test()))
                self.block(counters, depth - 1, is_uniform and stays_uniform)
            else:
                counter = f"i{len(self.lines)}"
                self.lines.append(
                    ("for", counter, self.random.choice(("2u", "3u", "4u", "p2 % 5u")))
                )
                self.block([*counters, counter], depth - 1, is_uniform)
            self.lines.append(("end",))


def kernel(random):
    writer = Writer(random)
    for _ in range(2):
        writer.block([], 2, True)
    return Kernel(writer.size, writer.lines)


def _text(kernel, forms):
    forms = {
        "load": "acc = acc * 3u + {0}[{1}];",
        "store": "{0}[{1}] = (acc + g + LINEu * 977u) * 2654435761u;",
        "if": "if ({0}) {{",
        "for": "for (uint {0} = 0u; {0} < {1}; {0}++) {{",
        "end": "}}",
        "nothing": "",
        **forms,
    }
    lines = (
        forms[kind].format(*parts).replace("LINE", str(n))
        for n, (kind, *parts) in enumerate(kernel.lines, 1)
    )
    count = kernel.size[0] * kernel.size[1]
    start = f"uint g = w * {count}u + t, acc = 1u;"
    start += f" for (uint k = 0u; k < {PRIVATE_WORDS}u; k++) own[k] = k;"
    return f"{start}\n#line 1\n" + "\n".join(lines) + "\n}\n"


def glsl(kernel):
    x, y = kernel.size
    forms = {
        "barrier": "barrier();",
        "full barrier": "memoryBarrierBuffer(); barrier();",
        "atomic": "atomicAdd({0}[{1}], 1u);",
    }
    return (
        f"#version 450\nlayout(local_size_x = {x}, local_size_y = {y}) in;\n"
        "layout(push_constant) uniform P { uint p0, p1, p2; } inputs;\n"
        "layout(binding = 0) readonly buffer I { uint src[]; } data;\n#define src data.src\n"
        "layout(binding = 1) buffer O { uint dst[]; };\n"
        + "".join(f"#define p{number} inputs.p{number}\n" for number in range(INPUTS))
        + f"shared uint tile[{x * y}];\nvoid main() {{ uint own[{PRIVATE_WORDS}];\n"
        "uint x = gl_LocalInvocationID.x, t = gl_LocalInvocationIndex, w = gl_WorkGroupID.x;\n"
        + _text(kernel, forms)
    )


def opencl(kernel, name):
    """`first` is the id of its first workgroup."""
    x, y = kernel.size
    forms = {
        "barrier": "barrier(CLK_LOCAL_MEM_FENCE);",
        "full barrier": "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
        "atomic": "atomic_add(&{0}[{1}], 1u);",
    }
    return (
        f"kernel void {name}(global const uint *src, global uint *dst, uint p0, uint p1, uint p2, "
        f"uint first) {{ local uint tile[{x * y}]; uint own[{PRIVATE_WORDS}];\n"
        f"uint x = get_local_id(0), t = get_local_id(1) * {x}u + x, w = get_group_id(1) + first;\n"
        + _text(kernel, forms)
    )
