"""Looks for inputs that split a workgroup at a barrier, by running its case as C++.

A run is left out if GLSL leaves one of its divisions undefined, or if an inner loop is too long. An
outer loop is cut at one iteration for all invocations, which keeps what they did up to there.
"""

import subprocess
import tempfile
from pathlib import Path

NO_SPLIT, SPLIT_BY_WRAPPING, SPLIT = range(3)
_HEAD = """
extern "C" int printf(const char *, ...);
typedef unsigned uint; typedef unsigned char uint8_t; typedef signed char int8_t;
typedef unsigned short uint16_t; typedef long long int64_t; typedef unsigned long long u64;
static uint n, m, K, wx, wy, t, x, y, g, gy, d, outer, inner; static int s, R;
static u64 trace; static bool is_void, has_wrapped;
static uint ADD(uint a, uint b) { has_wrapped |= a + b < a; return a + b; }
static uint MUL(uint a, uint b) { has_wrapped |= u64(a) * b >> 32; return a * b; }
static uint SHL(uint a, uint b) { return MUL(a, 1u << b); }
static int ADD(int a, int b) { return uint(a) + b; }
static int MUL(int a, int b) { return uint(a) * b; }
static int SHL(int a, uint b) { return uint(a) << b; }
template <class T> bool divides(T a, T b) {
    if (!b || (T(-1) < 0 && b == T(-1) && uint(a) == 1u << 31)) is_void = true;
    return !is_void;
}
template <class T> T DIV(T a, T b) { return divides(a, b) ? a / b : 0; }
template <class T> T MOD(T a, T b) { is_void |= a < 0 || b < 0; return divides(a, b) ? a % b : 0; }
template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a < b ? b : a; }
template <class T> T SUB(T a, T b) { return a - b; }
template <class T> T SHR(T a, uint b) { return a >> b; }
template <class T> T AND(T a, T b) { return a & b; }
template <class T> T OR(T a, T b) { return a | b; }
template <class T> T XOR(T a, T b) { return a ^ b; }
#define OUTER if (++outer > 12) return; inner = 0;
#define INNER if (++inner > 40) { is_void = true; return; }
#define barrier() trace = trace * 1000003 + outer + 1
static u64 state;
static uint random() {
    return (state = state * 6364136223846793005ull + 1442695040888963407ull) >> 33;
}
static uint extreme(uint size) {
    const uint ends[] = {0, 0, 0, size, 2 * size, 1u << 31, (1u << 31) / size,
                         ~0u / size, 1u << 26, 1000, 256};
    const uint steps[] = {0, 0, 1, 2, ~0u, -2u, random() % size, -(random() % size), size, -size};
    return random() % 16 ? ends[random() % 11] + steps[random() % 10] : random() * 2 + random() % 2;
}
static int judge(void (*run)(), uint width, uint height) {
    int worst = 0;
    for (uint i = 0; i < 400 && worst < 2; i++) {
        n = extreme(width), m = extreme(width), K = extreme(width);
        s = extreme(width), R = extreme(width);
        wx = extreme(width), wy = extreme(height), is_void = has_wrapped = false;
        u64 first = 0;
        bool splits = false;
        for (t = 0; t < width * height && !is_void; t++) {
            x = t % width, y = t / width, d = extreme(width), trace = outer = inner = 0;
            g = ADD(MUL(wx, width), x), gy = ADD(MUL(wy, height), y);
            run();
            if (!t) first = trace;
            splits |= trace != first;
        }
        if (splits && !is_void) worst = max(worst, has_wrapped ? 1 : 2);
    }
    return worst;
}
int main() {
"""


def verdicts(cases):
    """For each pair of a workgroup size and a text, the worst that some input does."""
    calls = (f'printf("%d\\n", judge([] {{ {text} }}, {x}, {y}));\n' for (x, y), text in cases)
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "a.cpp"), Path(folder, "a")
        source.write_text(_HEAD + "".join(calls) + "}\n")
        command = "clang", "-O1", "-w", "-fwrapv", "-fno-exceptions", source, "-o", program
        subprocess.run(command, check=True)
        return list(
            map(int, subprocess.run([program], capture_output=True, check=True).stdout.split())
        )
