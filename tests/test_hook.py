"""The hooks, installed by the real pre-commit from a copy of this repository."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import spvcfg
from spvcfg._inputs.discover import ASSEMBLY_NAME

from helpers import CHECKOUT, INVALID, VALID, Vector, write


def test_hooks_stop_a_bad_commit_and_pass_a_good_one(tmp_path, program, oracle, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]

    def git(*arguments, check=True):
        command = [program("git"), *identity, *arguments]
        return subprocess.run(command, check=check, capture_output=True, text=True)

    leftovers = shutil.ignore_patterns(
        ".venv", ".tools", ".git", "build", "*.so", "*.egg-info", ".*_cache"
    )
    shutil.copytree(CHECKOUT, "hooks", ignore=leftovers)
    for step in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        git("-C", "hooks", *step)
    revision = git("-C", "hooks", "rev-parse", "HEAD").stdout.strip()

    git("init", "shaders")
    os.chdir("shaders")
    hooks = "[{id: spvcfg}, {id: spvcfg-asm}]"
    write(
        ".pre-commit-config.yaml",
        f"repos: [{{repo: '{tmp_path}/hooks', rev: '{revision}', hooks: {hooks}}}]",
    )
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], check=True)
    bad = {"a.SPV": INVALID, "b.spirv": b"", "c.asm.frag": Vector("case-order").text}
    for name, content in {**bad, "good.spv": VALID, "notes.txt": "no module"}.items():
        write(name, content)
    git("add", ".")
    stopped = git("commit", "-m", "Add shaders", check=False)
    assert stopped.returncode == 1
    assert re.findall(r"--> ([\w.]+)", stopped.stderr) == list(bad), stopped.stderr
    assert "2 of 3 modules invalid" in stopped.stderr

    (
        write("a.SPV", VALID),
        write("b.spirv", VALID),
        write("c.asm.frag", Vector("case-order-ok").text),
    )
    assert git("commit", "-am", "Add shaders").stderr.count("Passed") == 2
    assert git("rev-list", "--count", "HEAD").stdout == "1\n"

    configuration = Path(".pre-commit-config.yaml")
    write(configuration, configuration.read_text().replace(hooks, "[{id: spvcfg-fix}]"))
    write("a.SPV", INVALID)
    stopped = git("commit", "-am", "Break a shader", check=False)
    assert (stopped.returncode, "repaired 1 of 1 module" in stopped.stderr) == (1, True)
    assert Path("a.SPV").read_bytes() == spvcfg.fix(INVALID).data
    assert "Passed" in git("commit", "-am", "Take the repair").stderr


def test_the_assembly_hook_takes_the_names_that_directories_do():
    assert f"files: (?i){ASSEMBLY_NAME}\n" in (CHECKOUT / ".pre-commit-hooks.yaml").read_text()
