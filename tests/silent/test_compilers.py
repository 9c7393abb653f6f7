"""Sources as they are saved, compilers as they are installed, and help in a source's own terms."""

import json
import os
import re
import stat
import sys
from pathlib import Path

import pytest

from devtools.paths import CHECKOUT

from helpers import compute, posix_only, silent, write

DEBIAN_GLSLANG = CHECKOUT / "build/debian-glslang/usr/bin/glslangValidator"
PROJECT = {
    "gpu/a.comp": "// é\n"
    + compute(
        "tile[t] = v[t];\nf(t);\nfloat u; v[0] = u;", '#include "../lib/k.h"\n#include <f.h>'
    ),
    "lib/k.h": "// empty\n",
    "lib/f.h": "// reads\nvoid f(uint t) {\nv[t] = tile[63 - t];\n}\n",
    "gpu/b.comp.hlsl": silent("stageless/b.hlsl"),
    "gpu/c.slang": silent("impl.slang"),
}
PLACES = [("a.comp", 11), ("f.h", 3), ("b.comp.hlsl", 3), ("c.slang", 7)]


def places(found, encoding="utf-8", newline="\n"):
    write("spvcfg.toml", '[[shaders]]\nfiles = ["gpu"]\ninclude-dirs = ["lib"]')
    for path, text in PROJECT.items():
        write(path, text.replace("\n", newline).encode(encoding))
    return [(os.path.basename(f["source"]["file"]), f["source"]["line"]) for f in found(".")]


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("utf-8", "\r")],
)
def test_encodings_and_line_ends_change_no_finding(encoding, newline, found):
    assert places(found, encoding, newline) == PLACES


def test_a_command_that_misreads_a_file_is_not_believed(cli, sources):
    command = "--compile", "glslang -V -g {} -o {out}"
    text = compute("float u; v[0] = u;")
    assert (
        "is in UTF-16" in cli(*command, write("a.comp", text.encode("utf-16"))).out.split("\n")[0]
    )
    assert "end in CR alone" in cli(*command, write("a.comp", text.replace("\n", "\r"))).out


def program_in_front(monkeypatch, name, script=None):
    os.mkdir("bin")
    if script is None:
        os.symlink(DEBIAN_GLSLANG, f"bin/{name}")
    else:
        write(f"bin/{name}", f"#!{sys.executable}\nimport sys\n{script}").chmod(stat.S_IRWXU)
    monkeypatch.setenv("PATH", os.path.abspath("bin"), prepend=os.pathsep)


@pytest.fixture
def debian_glslang(monkeypatch):
    if not DEBIAN_GLSLANG.exists():
        pytest.skip("Debian's glslang is not here; `make test` fetches it where there is apt")
    program_in_front(monkeypatch, "glslang")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_debians_glslang_finds_the_same(encoding, found, debian_glslang):
    assert places(found, encoding) == PLACES


def test_debians_glslang_under_a_name_beyond_ascii(found, debian_glslang, monkeypatch):
    os.mkdir("zoë"), monkeypatch.chdir("zoë")
    ignore = "// é spvcfg: ignore[undefined-value] é"
    write("é/k.h", f"void f() {{ float u, w;\nv[0] = u; {ignore}\nv[1] = w; }}\n")
    (only,) = found(write("é/ä.comp", compute("f();", '#include "k.h"')))
    assert only["source"] == {"file": os.path.join("é", "k.h"), "line": 3}


def test_debians_glslang_keeps_lines_environments_and_digests(found, sources, debian_glslang):
    write("a.frag", "/* #version 100 */\n#version 150\nvoid main() {\noops;\n}")
    assert found("a.frag")[0]["source"] == {"file": "a.frag", "line": 4}
    write("a.comp", compute("float u; v[0] = u;"))
    for name in ("one.json", "two.json"):
        assert sources("a.comp", "--target-env", "vulkan1.4", "--write-baseline", name).status == 0
    assert "undefined-value" in Path("one.json").read_text() == Path("two.json").read_text()


@posix_only
def test_a_compiler_that_refuses_its_options_makes_no_file_invalid(sources, monkeypatch):
    script = "sys.exit('glslang: Error: -g: unrecognized command-line option (use -h for usage)')"
    program_in_front(monkeypatch, "glslang", script)
    status, _, err = sources(write("a.comp", compute("")))
    assert (status, "refuses its options" in err) == (2, True)


@posix_only
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("vulkan1.1spv1.4", "vulkan1.1spirv1.4"),
        ("vulkan1.4", "vulkan1.3"),
        ("spv1.3", "vulkan1.1"),
        ("spv1.2", "vulkan1.0"),
        ("vulkan1.2", "vulkan1.2"),
    ],
)
def test_dxc_gets_an_environment_that_it_has(ours, theirs, found, monkeypatch):
    program_in_front(monkeypatch, "dxc", "sys.exit('a:1:1: error: ' + ' '.join(sys.argv[1:]))")
    (finding,) = found(write("a.comp.hlsl", "void"), "--target-env", ours)
    assert f" -fspv-target-env={theirs} " in finding["message"]


@posix_only
@pytest.mark.parametrize(
    "said",
    [
        "Could not parse WGSL:\nerror: no such name\n  ┌─ {}:2:5\n  │\n2 │     y;\n  │     ^ unknown\n",
        "{}:2:5 error: no such name\n    y;\n    ^\n",
    ],
    ids=["naga", "tint"],
)
def test_the_recipe_for_wgsl(said, cli, monkeypatch):
    script = f"sys.stderr.buffer.write({said!r}.format(sys.argv[2]).encode()); sys.exit(1)"
    program_in_front(monkeypatch, "naga", script)
    write("s/a.wgsl", "fn f() {\n    y;\n}"), write("s/b.comp", compute(""))
    flags = "--language", "wgsl", "--compile", "naga -g {} {out}", "--format=json"
    (module,) = json.loads(cli(*flags, "s").out)["modules"]
    (finding,) = module["findings"]
    assert (finding["message"], finding["source"]) == (
        "no such name",
        {"file": "s/a.wgsl", "line": 2},
    )


def test_an_hlsl_static_starts_at_zero_and_hides_nothing(found):
    text = silent("hlsl-static-zero.good.comp.hlsl")
    assert found(write("a.comp.hlsl", text)) == []
    write("a.comp.hlsl", text.replace("total += n;", "uint u; if (n > 0) u = 1; total += u;"))
    assert [each["message"][:10] for each in found("a.comp.hlsl")] == ["%u is used"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.comp", '#include "version.h"\nvoid main() {}'),
        ("a.comp.hlsl", '#include "k.h"\n[numthreads(1, 1, 1)] void main() {}'),
        ("a.slang", '#include <k.h>\n[shader("compute")] [numthreads(1, 1, 1)] void main() {}'),
        ("a.slang", 'import a_b.m;\n[shader("compute")] [numthreads(1, 1, 1)] void main() {}'),
    ],
)
def test_a_missing_include_gets_a_table_with_all_the_folders(name, text, sources):
    for header in ("version.h", "k.h", "a-b/m.slang"):
        write(f"lib/{header}", '#include "more.h"\n')
    write("third/more.h", "")
    err = sources(write(f"gpu/{name}", text)).err
    assert 'include-dirs = ["lib", "third"]' in err


@pytest.mark.parametrize(
    ("config", "name", "header"),
    [
        ("spvcfg.toml", "my lib.h", "📦/my lib.h"),
        ("pyproject.toml", "../common/k.h", "lib/common/k.h"),
    ],
)
def test_the_suggested_table_works_when_pasted(config, name, header, sources):
    start = "[tool.spvcfg]\n" * (config == "pyproject.toml")
    (
        write(config, start),
        write(header, ""),
        write("a/b/c[0].comp", compute("", f'#include "{name}"')),
    )
    note, _, table = sources(".").err.partition("may mend that:\n")
    write(config, (start + table).encode())
    assert (config in note, sources(".").status) == (True, 0)


def test_a_linkers_error_is_the_message(found):
    (error,) = found(write("a.comp", "#version 450\n"))
    assert "Missing entry point" in error["message"]


SLANG = """groupshared float tile[64]; RWStructuredBuffer<float> v; uniform uint n;
[shader("compute")] [numthreads(64, 1, 1)] void main(uint t : SV_GroupIndex) {
    for (uint i = 0; i < n; i++) {
        tile[t] = v[t + i];
        GroupMemoryBarrierWithGroupSync();
        if (t < 32) v[t] = tile[63 - t];
    }
    while (true) { v[0] += 1; }
}
struct Out { float4 at : SV_Position; float2 uv : TEXCOORD0; float fog : FOG; };
[shader("vertex")] Out returned() {
    Out o; o.at = 1;
    return o;
}
[shader("vertex")] void filled(out Out o) {
    o.at = 1; o.fog = 1;
    if (n > 0) o.uv = 1;
}
"""


def test_findings_on_a_source_use_its_lines_and_names(sources, found):
    write("a.slang", SLANG), write("b.comp", compute("while (true) {\nv[0] += 1;\n}"))
    for format in ("text", "concise", "github"):
        assert not re.search(
            r"byte \d|the Op[A-Z]|= Op|\(-g\)|%\d+ is|_\d+ is",
            sources(".", f"--format={format}").out,
        )
    said = [(each["source"]["line"], each["help"]) for each in found("a.slang")]
    assert [line for line, _ in said] == [4, 8, 13, 18]
    assert [help for _, help in said[2:]] == [
        "write %o.uv on every path",
        "write o.uv on every path",
    ]
    assert "(o.fog)" in sources("a.slang").out


def test_inspect_and_graph_take_sources(cli, sources):
    write("a.comp", compute("tile[t] = 1;\n#ifdef READ\nv[t] = tile[0];\n#endif"))
    write(
        "spvcfg.toml",
        'strict = true\n[[shaders]]\nfiles = ["*"]\nvariants = [{}, {defines = {READ = 1}}]',
    )
    first = cli("inspect", "--sources", "a.comp")
    assert ("reads %tile" in first.out, "[default] and [READ=1]" in first.err) == (False, True)
    second = cli("inspect", "--sources", "a.comp", "--variant", "READ=1")
    assert ("reads %tile at a.comp:9" in second.out, second.err) == (True, "")
    assert "; a.comp:11: }" in second.out
    assert cli("graph", "--sources", "a.comp", "--variant", "[READ=1]", "-o", "a.html").status == 0
    assert "race-shared" in Path("a.html").read_text()
    assert "it has [default] and" in cli("inspect", "--sources", "a.comp", "--variant", "X").err
    assert "add --sources" in cli("inspect", "a.comp").err
    status, _, err = cli("inspect", "--sources", write("a.comp", compute("oops;")))
    assert (status, "does not compile: a.comp:7" in err) == (1, True)
