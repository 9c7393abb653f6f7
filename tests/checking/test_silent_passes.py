"""A run says what it did not check, and its output is neither lost nor misleading."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from devtools.paths import CHECKOUT

from helpers import COMMAND, INVALID, VALID, Vector, posix_only, write

yaml = pytest.importorskip("yaml")
HOOKS = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
SHADER = """#version 450
#extension GL_GOOGLE_include_directive : require
#include "{}"
void main() {{ f(); }}
"""


def test_a_run_that_checked_nothing_says_so(cli):
    write("spvcfg.toml", 'exclude = ["build"]'), write("build/x.spv", INVALID)
    status, _, err = cli("-q", "build/x.spv")
    assert (status, "nothing was checked" in err) == (0, True)
    assert cli("--no-exclude", "build/x.spv").status == 1


def test_a_build_checks_its_files_in_an_excluded_directory(cli, monkeypatch):
    write("spvcfg.toml", 'exclude = ["build"]'), write("build/x.spv", INVALID)
    monkeypatch.chdir("build")
    assert cli("x.spv").status == 1


def test_a_module_that_spirv_val_saw_only_partly_is_never_clean(cli, oracle):
    text = Vector("other-abort-message-type").text
    write("a.spvasm", text)
    assert cli("--full", "a.spvasm", "--write-baseline", "known.json").status == 0
    status, out, _ = cli("--full", "a.spvasm", "--baseline", "known.json")
    assert (status, "no new error" in out, "only partly checked" in out) == (0, False, True)
    bad = "%other = OpFunction %void None %fn\n%in = OpLabel\n%bad = OpUndef %void\nOpReturn\n"
    write("a.spvasm", f"{text}{bad}OpFunctionEnd\n")
    status, out, _ = cli("--full", "a.spvasm", "--baseline", "known.json")
    assert (status, "has changed" in out) == (1, True)

    released = json.loads(Path("known.json").read_text())
    write("known.json", json.dumps({key: released[key] for key in ("version", "baseline")}))
    status, out, _ = cli("--full", "a.spvasm", "--baseline", "known.json")
    assert (status, "only partly checked" in out) == (0, True)


@pytest.fixture
def glsl_hook(cli, program, oracle):
    """Runs the hook's command, on what its pattern picks from the changed files."""
    program("glslangValidator"), program("git")
    hook = next(each for each in HOOKS if each["id"] == "spvcfg-glsl")
    git = "git", "-c", "user.name=Test", "-c", "user.email=test@example.com"
    subprocess.run([*git, "init", "-q"], check=True)

    def commit(files):
        for name, text in files.items():
            write(name, text) if text else Path(name).unlink()
        subprocess.run([*git, "add", "."], check=True)
        names = [name for name, text in files.items() if text and re.search(hook["files"], name)]
        is_run = names or hook.get("always_run")
        status = cli(*shlex.split(hook["entry"])[1:], *names).status if is_run else 0
        subprocess.run([*git, "commit", "-qm", "Change"], check=True)
        return status

    return commit


@pytest.mark.parametrize("header", ["lib/inner.glsl", "lib/inner.txt"])
def test_the_glsl_hook_checks_the_shaders_that_include_a_changed_file(header, glsl_hook):
    files = {"a.comp": SHADER.format("lib/outer.h"), "lib/outer.h": f'#include "{header[4:]}"\n'}
    assert glsl_hook({**files, header: "void f() {}\n"}) == 0
    assert glsl_hook({header: "void g() {}\n"}) == 1
    assert glsl_hook({"other.h": "not GLSL at all\n"}) == 0
    assert glsl_hook({header: "void f() { }\n"}) == 0
    assert glsl_hook({header: None}) == 1


def test_the_glsl_hook_compiles_every_stage_and_takes_the_configured_environment(glsl_hook):
    def shader(extension, body, head=""):
        return f"#version 460\n#extension {extension} : require\n{head}void main() {{ {body} }}\n"

    triangles = "layout(triangles, max_vertices = 3, max_primitives = 1) out;\n"
    files = {
        "a.comp": shader("GL_KHR_shader_subgroup_basic", "subgroupElect();"),
        "a.rgen": shader("GL_EXT_ray_tracing", ""),
        "a.mesh": shader("GL_EXT_mesh_shader", "SetMeshOutputsEXT(3, 1);", triangles),
        "a.task": shader("GL_EXT_mesh_shader", "EmitMeshTasksEXT(1, 1, 1);"),
    }
    assert glsl_hook(files) == 0
    assert glsl_hook({"spvcfg.toml": 'target-env = "vulkan1.0"', "b.comp": files["a.comp"]}) == 1


@posix_only
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_output_to_a_stream_is_appended_to_its_log(name):
    log = write("log", "earlier\n")
    with log.open("ab") as stream:
        subprocess.run([*COMMAND, write("b.spv", INVALID), "-o", name], stdout=stream)
    assert log.read_text().startswith("earlier\nerror[construct-exit]")


def test_two_spellings_of_one_path_count_once(cli):
    write("b.spv", VALID)
    assert cli("b.spv", "./b.spv", Path("b.spv").absolute(), ".").out.startswith("1 module ")


def test_diff_says_what_it_compared(cli, oracle):
    out = cli("diff", write("a.spv", VALID), write("b.spv", INVALID)).out
    assert "compared spvcfg's verdict with spirv-val's on 2 modules" in out


def test_explain_finds_each_message_of_a_log(cli):
    log = (
        "E/vulkan ( 812): Selection must be structured\n"
        "E/vulkan ( 812): Block '31[%31]' is already a merge block for another header\n"
    )
    assert cli("explain", log).out.count("A message is about") == 2


@pytest.mark.parametrize(
    ("message", "rule"),
    [
        ("cycle detected in the CFG during traversal at 7", "back-edge-target"),
        ("error: InvalidTerminator", "block-terminated"),
        ("recursive function call %4", "no-recursion"),
        ("Multiple `switch` cases for U32(1) are present", "switch-literal-unique"),
    ],
)
def test_explain_knows_nagas_reader(message, rule, cli):
    assert f"words of naga, and comes closest to {rule}" in cli("explain", message).out


def test_explain_blames_spirv_val_only_for_its_own_words(cli):
    assert "spirv-val" not in cli("explain", "the linker ran out of memory").err
    assert "spirv-val" in cli("explain", "error: line 3: Capability Foo is not allowed").err
