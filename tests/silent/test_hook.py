"""The hook fails for every commit that makes a full run fail, and compiles little else."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import compute, posix_only, write

GOOD, BAD = "#define SYNC barrier()\n", "#define SYNC\n"
GIT = "git", "-c", "user.name=Test", "-c", "user.email=test@example.com"


def git(*arguments):
    command = *GIT, "-c", "protocol.file.allow=always", *arguments
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def commit(*where):
    git(*where, "add", "-A"), git(*where, "commit", "-qm", "Change")


def shader(directive, path="a.comp"):
    write(path, compute("tile[t] = v[t]; SYNC;\nv[t] = tile[63 - t];", directive))


def submodule(header):
    write("../lib/s.h", header)
    git("-C", "../lib", "init", "-q"), commit("-C", "../lib")
    git("submodule", "add", "-q", "../lib", "lib")
    shader('#include "lib/s.h"')


@pytest.fixture
def hook(sources, program, monkeypatch):
    """Stages everything, and names the changed files as pre-commit does."""
    program("git"), os.mkdir("project"), monkeypatch.chdir("project"), git("init", "-q")

    def run(*flags):
        git("add", "-A")
        names = git("diff", "--cached", "--name-only").split()
        plain = (each for each in names if os.path.isfile(each) and not os.path.islink(each))
        return sources("--includers", *flags, *plain)

    return run


def bumped_submodule():
    submodule(GOOD), commit(), write("lib/s.h", BAD), commit("-C", "lib")


def through_submodule():
    submodule('#include "conf.h"\n'), write("conf.h", GOOD), commit(), write("conf.h", BAD)


def through_ignored():
    shader('#include "gen.h"'), write(".gitignore", "gen.h"), write("gen.h", '#include "s.h"\n')
    write("s.h", GOOD), commit(), write("s.h", BAD)


def generated():
    shader('#include "gen.h"'), write(".gitignore", "gen.h"), write("gen.h", GOOD), commit()
    write("generate.py", "changed"), write("gen.h", BAD)


def linked():
    shader('#include "s.h"'), write("sync.h", GOOD), os.symlink("sync.h", "s.h"), commit()
    write("sync.h", BAD)


def relinked_folder():
    shader('#include "lib/s.h"'), write("good/s.h", GOOD), write("bad/s.h", BAD)
    os.symlink("good", "lib"), commit(), os.remove("lib"), os.symlink("bad", "lib")


def commented():
    shader('#include /* why */ "s.h"'), write("s.h", GOOD), commit(), write("s.h", BAD)


def continued():
    shader('#include \\\n"s.h"'), write("s.h", GOOD), commit(), write("s.h", BAD)


def configured_in_a_subfolder():
    shader('#include "../c/a.h"', "gpu/a.comp"), write("c/a.h", '#include "s.h"\n')
    write("c/s.h", GOOD), write("gpu/spvcfg.toml", ""), commit(), write("c/s.h", BAD)
    return "--config", "gpu/spvcfg.toml"


def lost_configuration():
    shader(BAD), write("spvcfg.toml", 'ignore = ["race"]'), commit(), os.remove("spvcfg.toml")


def emptied_baseline():
    shader(BAD), write("known.json", "{}"), commit()
    write("known.json", '{"version": 1, "baseline": []}')
    return "--baseline", "known.json"


def orphaned():
    write("s.glsl", GOOD), shader('#include "s.glsl"'), commit(), shader(GOOD)


def orphaned_further_down():
    write("s.glsl", GOOD), write("s.h", '#include "s.glsl"\n'), shader('#include "s.h"'), commit()
    shader(f'/*\n#include "s.h"\n*/\n{GOOD}')


def orphaned_beside_a_namesake():
    for folder in ("a", "b"):
        write(f"{folder}/s.glsl", GOOD), shader('#include "s.glsl"', f"{folder}/a.comp")
    commit(), os.remove("b/a.comp")


@posix_only
@pytest.mark.parametrize(
    "change",
    [
        *(bumped_submodule, through_submodule, through_ignored, generated, linked, relinked_folder),
        *(commented, continued, configured_in_a_subfolder, lost_configuration, emptied_baseline),
        *(orphaned, orphaned_further_down, orphaned_beside_a_namesake),
    ],
)
def test_the_hook_fails_where_a_full_run_does(change, hook, sources):
    flags = change() or ()
    assert (hook(*flags).status, sources(*flags, ".").status) == (1, 1)


def test_a_range_of_commits_counts_as_a_change(hook, monkeypatch):
    shader('#include "s.h"'), write("s.h", GOOD), commit(), os.remove("s.h"), commit()
    assert hook().status == 0
    (
        monkeypatch.setenv("PRE_COMMIT_FROM_REF", "HEAD~1"),
        monkeypatch.setenv("PRE_COMMIT_TO_REF", "HEAD"),
    )
    assert hook().status == 1


def test_a_command_may_search_anywhere(hook):
    shader('#include "s.h"'), write(".gitignore", "out"), write("out/s.h", GOOD), commit()
    write("out/s.h", BAD), write("generate.py", "changed")
    assert hook("--compile", "glslc -g -Iout {} -o {out}").status == 1


def test_an_unrelated_commit_compiles_nothing(hook):
    submodule(GOOD), shader(GOOD, "b.comp"), write("old.glsl", ""), commit()
    write("notes.py", "import os\n"), write("lib.h", ""), write("slang", ""), write("metal", "")
    assert json.loads(hook("--format=json").out)["modules"] == []
    os.remove("old.glsl")
    Path("b.comp").write_text(Path("b.comp").read_text() + "\n")
    assert [each["path"] for each in json.loads(hook("--format=json").out)["modules"]] == ["b.comp"]


@posix_only
def test_a_header_behind_a_linked_folder_is_used(hook, sources):
    write("common/lib/s.glsl", '#include "../k.glsl"\n'), write("common/k.glsl", GOOD)
    shader('#include "lib/s.glsl"', "gpu/a.comp"), os.symlink("../common/lib", "gpu/lib")
    assert (hook().status, sources(".").status) == (0, 0)


TILE = "layout(constant_id = 0) const int TILE = 8;\n"


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda: shader(GOOD + "\n", "b.comp"), 0),
        (lambda: write("k.txt", TILE.replace("TILE", "SIZE")), 2),
        (lambda: shader(f"{GOOD}// TILE"), 2),
        (lambda: os.remove("a.comp"), 2),
    ],
)
@pytest.mark.parametrize("table", ["", '[[shaders]]\nfiles = ["*.comp"]\n'])
def test_the_hook_judges_a_constant_as_a_full_run_does(change, status, table, hook, sources):
    write("k.txt", TILE.encode("utf-16")), shader(f'{GOOD}#include "k.txt"')
    shader(GOOD, "b.comp"), write("spvcfg.toml", table + "spec = {TILE = 4}"), commit()
    change()
    assert (hook().status, sources(".").status) == (status, status)


def test_a_clean_shader_loads_no_rule(hook, oracle):
    shader(GOOD)
    script = "import sys; from spvcfg._cli.main import main; print(main(), *sys.modules)"
    command = sys.executable, "-c", script, "-q", "--full", "--includers", "--sources", "a.comp"
    status, *loaded = subprocess.check_output(command, text=True).split()
    assert status == "0"
    assert "spvcfg._sources.compile" in loaded
    assert "spvcfg._rules" not in loaded
