"""The hooks under the real pre-commit, the action, and each recipe of docs/integration.md."""

import configparser
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import spvcfg
from devtools.paths import CHECKOUT
from spvcfg._inputs.discover import ASSEMBLY_NAME

from helpers import EXAMPLES, INVALID, VALID, WARNED, Vector, write
from project.projects import PROJECTS, planted

yaml = pytest.importorskip("yaml")
PAGE = (CHECKOUT / "docs/integration.md").read_text()
HOOKS = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
OTHER, TEXT = Vector("other-abort-message-type"), Vector("case-order-ok").text
GLSL = (EXAMPLES / "search.frag").read_text()
# For each hook: a file's name, a bad content with its rule, and a good one.
CASES = {
    "spvcfg": ("a.SPV", INVALID, "construct-exit", VALID),
    "spvcfg-asm": ("a.asm.frag", Vector("case-order").text, "case-order", TEXT),
    "spvcfg-full": ("a.spirv", OTHER.data, "spirv-val", VALID),
    "spvcfg-full-asm": ("a.spvasm", OTHER.text, "spirv-val", TEXT),
    "spvcfg-glsl": ("a.frag", GLSL.replace("break;", "brake;"), "compile", GLSL),
}


def recipes(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.S | re.M)


def run(*command, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(list(map(str, command)), text=True, **streams, **options)


def git(*arguments):
    return run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments)


@pytest.fixture(scope="module")
def published(tmp_path_factory, program):
    """A repository with a copy of this one."""
    program("git")
    copy = tmp_path_factory.mktemp("published") / "spvcfg"
    leftovers = ".venv", ".tools", ".git", "build", "dist", "*.so", "*.egg-info", ".*_cache"
    shutil.copytree(CHECKOUT, copy, ignore=shutil.ignore_patterns(*leftovers))
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("GIT_")]:
            patch.delenv(name)
        patch.setenv("PRE_COMMIT_HOME", str(copy.parent / "cache"))
        for step in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
            assert git("-C", copy, *step).returncode == 0
        yield copy, git("-C", copy, "rev-parse", "HEAD").stdout.strip()


@pytest.fixture
def commit(published, program, monkeypatch):
    """Commits files in a new repository, under some hooks or a whole configuration."""
    url, revision = published
    if not shutil.which("conda"):
        program("micromamba")
        monkeypatch.setenv("PRE_COMMIT_USE_MICROMAMBA", "1")
    git("init")
    run(sys.executable, "-m", "pre_commit", "install", check=True)

    def attempt(hook, files):
        text = hook if "\n" in hook else f"repos: [{{repo: URL, rev: REV, hooks: [id: {hook}]}}]"
        write(".pre-commit-config.yaml", text.replace("URL", str(url)).replace("REV", revision))
        for name, content in files.items():
            write(name, content)
        git("add", ".")
        return git("commit", "-m", "Add shaders")

    return attempt


@pytest.mark.parametrize("hook", CASES)
def test_a_hook_stops_a_bad_commit_and_passes_a_good_one(hook, commit, oracle, monkeypatch):
    if next(each for each in HOOKS if each["id"] == hook)["language"] == "conda":
        folders = os.environ["PATH"].split(os.pathsep)
        without = (each for each in folders if not shutil.which("spirv-val", path=each))
        monkeypatch.setenv("PATH", os.pathsep.join(without))
    name, bad, rule, good = CASES[hook]
    stopped = commit(hook, {name: bad, "notes.txt": "no module"})
    assert (stopped.returncode, f"error[{rule}]" in stopped.stdout) == (1, True), stopped.stdout
    assert set(re.findall(r"--> ([\w.]+)", stopped.stdout)) == {name}
    passed = commit(hook, {name: good})
    assert (passed.returncode, "Passed" in passed.stdout) == (0, True), passed.stdout


@pytest.mark.parametrize("name", PROJECTS)
def test_a_project_passes_and_its_planted_fault_is_shown(name, commit, monkeypatch):
    folders = os.environ["PATH"].split(os.pathsep)
    without = (each for each in folders if not shutil.which("slangc", path=each))
    monkeypatch.setenv("PATH", os.pathsep.join(without))
    hook = "spvcfg-slang" if name == "slang" else "spvcfg-sources"
    assert PROJECTS[name]["spvcfg.toml"].count("\n") <= 10
    passed = commit(hook, PROJECTS[name])
    assert (passed.returncode, " valid" in passed.stdout) == (0, True), passed.stdout
    assert "note:" not in passed.stdout
    files, (path, line, rule) = planted(name)
    stopped = commit(hook, files)
    assert (stopped.returncode, stopped.stdout.count(f"error[{rule}]")) == (1, 1), stopped.stdout
    assert f"{path}:{line}" in stopped.stdout


def test_the_slang_hook_lists_what_spvcfg_needs():
    settings = configparser.ConfigParser()
    settings.read(CHECKOUT / "setup.cfg")
    (hook,) = (each for each in HOOKS if each["id"] == "spvcfg-slang")
    needs = settings["options"]["install_requires"].strip().splitlines()
    assert hook["additional_dependencies"][2:] == needs


def test_the_repairing_hook_stops_once(commit):
    stopped = commit("spvcfg-fix", {"a.spv": INVALID})
    assert (stopped.returncode, "repaired 1 of 1 module" in stopped.stdout) == (1, True)
    assert Path("a.spv").read_bytes() == spvcfg.fix(INVALID).data
    assert commit("spvcfg-fix", {}).returncode == 0


def test_the_recipe_for_pre_commit_shows_warnings(commit):
    passed = commit(recipes("yaml")[0], {"a.spv": WARNED, "a.frag": GLSL})
    assert (passed.returncode, passed.stdout.count("Passed")) == (0, 2), passed.stdout
    assert "warning[weights-nonzero]" in passed.stdout


def test_every_hook_is_tried_and_listed():
    ids = {hook["id"] for hook in HOOKS}
    assert ids == {*CASES, "spvcfg-fix", "spvcfg-sources", "spvcfg-slang"}
    assert ids == set(re.findall(r"^\| `(spvcfg.*?)`", PAGE, re.M))
    assert {hook["files"] for hook in HOOKS if "asm" in hook["id"]} == {f"(?i){ASSEMBLY_NAME}"}


def test_the_recipes_for_github_actions(published, program, tmp_path):
    action = yaml.safe_load((published[0] / "action.yml").read_text())
    (step,) = action["runs"]["steps"]

    def use(recipe):
        (given,) = (each["with"] for each in yaml.safe_load(recipe) if "/spvcfg@" in each["uses"])
        values = {name: given[re.search(r"inputs\.(\w+)", e)[1]] for name, e in step["env"].items()}
        values |= {"GITHUB_ACTION_PATH": str(published[0]), "RUNNER_TEMP": str(tmp_path / "temp")}
        return run(program("bash"), "-e", "-c", step["run"], env=os.environ | values)

    _, annotating, scanning = recipes("yaml")
    write("shaders/a.spv", WARNED)
    done = use(annotating)
    assert (done.returncode, "::error file=shaders/a.spv" in done.stdout) == (1, True), done.stdout
    assert use(scanning).returncode == 0
    (result,) = json.loads(Path("spvcfg.sarif").read_text())["runs"][0]["results"]
    assert result["ruleId"] == "weights-nonzero"


def test_the_recipe_for_cmake(program):
    """With the one name that Debian 12 has for glslang, and then with a compiler that errs."""
    cmake, (recipe,) = program("cmake"), recipes("cmake")
    write("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.18)\nproject(a NONE)\n{recipe}")
    write("bad.spv", INVALID)
    shutil.copy(EXAMPLES / "blur.comp", ".")
    tools = [Path("bin").absolute(), Path(sys.executable).parent, Path(program("make")).parent]
    path = {"PATH": os.pathsep.join(map(str, tools))}
    for build, script in (("a", f'{program("glslang")} "$@"'), ("b", "cp ../bad.spv blur.spv")):
        write("bin/glslangValidator", f"#!/bin/sh\n{script}\n").chmod(0o755)
        run(cmake, "-B", build, "-DCMAKE_PREFIX_PATH=" + os.getcwd(), env=path, check=True)
        done = run(cmake, "--build", build, env=path)
        assert bool(done.returncode) == ("[construct-exit]" in done.stdout) == (build == "b")


def test_the_recipe_for_pytest_works_from_any_folder():
    (recipe,) = recipes("python")
    command = sys.executable, "-m", "pytest", "-q", write("project/test_shaders.py", recipe)
    assert "no shaders were found" in run(*command).stdout
    write("project/shaders/good.spv", VALID), write("project/shaders/deep/bad.spv", INVALID)
    assert "1 failed, 1 passed" in run(*command).stdout
